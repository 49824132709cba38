"""Deciding whether `w_{t+1} = …` is one update of w, or a recurrence that later lines solve."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from proofs.formulas.elaboration.prose.declarations import is_name
from proofs.formulas.elaboration.symbols.occurrences import Occurrence
from proofs.formulas.syntax.relations import INEQUALITIES


def iter_scripts(occurrence: Occurrence) -> Iterator[tuple[str, str]]:
    """Yield the kind and text of each script and bracket of `occurrence`."""
    yield from (("_", subscript) for subscript in occurrence.subscripts)
    yield from (("^", superscript.strip("()[]")) for superscript in occurrence.superscripts)
    if occurrence.arguments:
        yield "(", occurrence.arguments


def is_iterated(
    update: Occurrence, script_kind: str, letter: str, occurrences: Sequence[Occurrence]
) -> bool:
    """Return whether the text relates several steps of the name that `update` increments.

    Args:
        update: The left side of the update.
        script_kind: The kind of script that holds the step.
        letter: The index of the step.
        occurrences: All the occurrences of the name.
    """
    steps = [
        (use, text)
        for use in occurrences
        for kind, text in iter_scripts(use)
        if kind == script_kind and use.formula is not update.formula
        if kind != "^" or text != "2" or use.superscripts != ("2",)  # not a square
    ]
    general_uses = [use for use, text in steps if re.fullmatch(rf"{letter}(?:[-+]1)?", text)]
    fixed_steps = [(use, text) for use, text in steps if text.isdigit()]
    initial_formulas = {use.formula for use, text in fixed_steps if text == "0"}
    if any("induction" in use.formula.topics or text == letter.upper() for use, text in steps):
        return True
    left_uses = [(use, text) for use, text in steps if use.side_index == 0]
    new_value_formulas = {
        use.formula for use, text in left_uses if (script_kind, text) in iter_scripts(update)
    }
    if any(use.is_derivative_operand and use.formula in new_value_formulas for use, _ in left_uses):
        return True  # the new value is differentiated, as in a residual layer
    if any(use.formula in initial_formulas for use in general_uses):  # a closed form
        return True
    step_counts = Counter(use.formula for use, _ in steps)
    if initial_formulas and any(
        is_name(use.formula.chain.sides[0])
        and (step_counts[use.formula] == 1 or "=" not in use.formula.chain.signs)
        for use, text in left_uses
        if text != "0" and (use.formula.chain.signs[0] in INEQUALITIES or not text.isdigit())
    ):
        return True  # a bound or a solution, and not the update again
    # A model may use w_0 and w_1 as components. Here they occur only in equations for w.
    equations = {use.formula for use in occurrences if use.is_head}
    if not initial_formulas or any(use.formula not in equations for use, _ in fixed_steps):
        return False
    return any(text != "0" for _, text in fixed_steps) or any(
        use.formula.cue == "assume"
        or (use.is_head and (script_kind, text) not in iter_scripts(update))
        for use, text in steps
        if not text.isdigit()
    )

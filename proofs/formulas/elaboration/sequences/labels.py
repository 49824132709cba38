"""Converting step labels to indices: `a^(l−1)`, `a^(l)` and `a^(L)` become entries of one array."""

import re
from collections.abc import Collection, Iterator, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import TypeGuard

from proofs.formulas.algebra.activations import exp, log
from proofs.formulas.algebra.identifiers import Name, split_name
from proofs.formulas.algebra.offsets import shift_index
from proofs.formulas.algebra.traversal import find_nodes
from proofs.formulas.elaboration.choices import Choices
from proofs.formulas.elaboration.resolved_tree import Gradient, ResolvedFormula
from proofs.formulas.elaboration.sequences.steps import get_step, iter_indexed_entries
from proofs.kernel.terms import Call, Mul, Range, Symbol, Term, Var, as_term

_STEP_LABEL = re.compile("([A-Za-zℓ])([+−][0-9])?|[0-9]")
_DIFFERENCE = re.compile("[A-Za-z]−[a-z]")


def convert_step_labels(
    formulas: Sequence[ResolvedFormula], choices: Choices
) -> list[ResolvedFormula]:
    """Return `formulas` with step labels as first indices, if the labels form a recurrence.

    The other reading keeps each labelled step as a separate array, which suits a text that
    describes a single layer.
    """
    names = {n for formula in formulas for n in _iter_labelled_names(formula)}
    entries = (entry for formula in formulas for entry in iter_indexed_entries(formula.terms))
    layer_indices = {
        (split_name(entry.name).stem, getattr(get_step(entry).base, "name", ""))
        for entry in entries
        if split_name(entry.name).has_superscript_index
    }
    if letters := {name.label[0] for name in names if (name.stem, name.label[0]) in layer_indices}:
        # The same superscript is an index elsewhere, as in `z^l` beside `z^(l+1)`.
        sequences = {_get_sequence_name(name) for name in names if name.label[0] in letters}
        return convert_labels(formulas, set(map(str, sequences)))
    for letter in sorted({name.label[0] for name in names if re.match("[a-zℓ][+−]", name.label)}):
        if formula := _find_cyclic_equation(formulas, letter):
            sequences = {_get_sequence_name(name) for name in names if name.label[0] == letter}
            display_names = ", ".join(sorted({sequence.stem for sequence in sequences}))
            interpretations = ["all-steps", "one-step"]
            if _ends_at_step(formulas, letter):
                interpretations.reverse()
            if _has_induction_hypothesis(formulas, formula, letter):
                interpretations.remove("one-step")
            if choices.pick(formula.source.span, display_names, *interpretations) == "one-step":
                break
            return convert_labels(formulas, {str(sequence) for sequence in sequences})
    return list(formulas)


def _ends_at_step(formulas: Sequence[ResolvedFormula], letter: str) -> bool:
    """Return whether a quantity without steps, such as the loss, is defined from step `letter`."""
    return any(
        isinstance(left, Var)
        and not split_name(left.name).label
        and not find_nodes(right, Gradient)
        and any(split_name(name).label[:1] == letter for name in right.array_names)
        for left, right, *_ in (formula.terms for formula in formulas)
    )


def _has_induction_hypothesis(
    formulas: Sequence[ResolvedFormula], equation: ResolvedFormula, letter: str
) -> bool:
    """Return whether `formulas` suppose something of a step, and may conclude it for all steps.

    `equation` is a part of the recurrence, whose step is `letter`.
    """
    if _ends_at_step(formulas, letter) and not any(
        {"induction", "universal"} & formula.source.topics for formula in formulas
    ):
        return False
    left_names = (split_name(f.terms[0].name) for f in formulas if isinstance(f.terms[0], Var))
    states = {_get_sequence_name(name) for name in left_names if name.label[:1] == letter}
    return any(
        formula.source.cue == "assume"
        and formula.source.span > equation.source.span
        and not states.isdisjoint(map(_get_sequence_name, _iter_labelled_names(formula)))
        for formula in formulas
    )


def _iter_labelled_names(formula: ResolvedFormula) -> Iterator[Name]:
    names = (split_name(part.name) for part in formula.find_nodes(Var | Call))  # type: ignore[arg-type]
    return (name for name in names if _STEP_LABEL.fullmatch(name.label))


def _get_sequence_name(name: Name) -> Name:
    return name._replace(label="", has_superscript_index=True)


def _find_cyclic_equation(
    formulas: Sequence[ResolvedFormula], letter: str
) -> ResolvedFormula | None:
    """Return an equation on a dependency cycle among the names labelled by `letter`, or None."""
    equations: dict[Name, ResolvedFormula] = {}
    for formula in formulas:
        left, right = formula.terms[:2]
        is_definition = formula.relations[0].text == "=" and not find_nodes(right, Gradient)
        if isinstance(left, Var) and is_definition and not formula.updated_weight:
            name = split_name(left.name)
            is_adjoint = name.stem[0] in "δd"
            if name.label[:1] == letter and not is_adjoint and left not in find_nodes(right, Var):
                equations.setdefault(_get_sequence_name(name), formula)
    graph = {
        sequence: {
            _get_sequence_name(name)
            for name in map(split_name, formula.terms[1].array_names)
            if name.label[:1] == letter
        }
        for sequence, formula in equations.items()
    }
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as cycle:
        return equations[min(cycle.args[1])]
    return None


def convert_labels(
    formulas: Sequence[ResolvedFormula], sequence_names: Collection[str]
) -> list[ResolvedFormula]:
    """Return `formulas` with `a^(L−1)` or `h_T` as an entry, if `sequence_names` has its array.

    `h_0` is also the first entry of a defined `h^(t)` that has no subscripts.
    """
    entries = [entry for formula in formulas for entry in formula.find_nodes(Var)]
    state_names = {f.terms[0].name for f in formulas if isinstance(f.terms[0], Var)}
    state_names = {str(_get_sequence_name(split_name(name))) for name in state_names if "^" in name}
    state_names -= {
        str(_get_sequence_name(split_name(entry.name)))
        for entry in entries
        if len(entry.indices) > split_name(entry.name).has_superscript_index
    }

    def convert_label(term: Term) -> Term:
        if not isinstance(term, (Var, Call)):
            return term
        name = split_name(term.name)
        sequence, text = (
            (_get_sequence_name(name), name.label)
            if name.label
            else (name._replace(word=""), name.word)
        )
        if name.label and name.word.isupper() and str(name._replace(word="")) in sequence_names:
            sequence, text = name._replace(word=""), name.word  # the last entry of `δ^(h)_t`
        if name == Name(name.stem, "0") and str(_get_sequence_name(sequence)) in state_names:
            sequence = _get_sequence_name(sequence)
        label = _STEP_LABEL.fullmatch(text)
        is_step = name.label or (not name.has_superscript_index and not text.islower())
        if not label or not is_step or str(sequence) not in sequence_names:
            return term
        offset = int((label[2] or "0").replace("−", "-"))
        step = shift_index(Symbol(label[1]), offset) if label[1] else as_term(int(label[0]))
        return type(term)(str(sequence), (step, *term.indices), *term.fields[2:])

    return [formula.map(convert_label) for formula in formulas]


def name_last_layer(
    formulas: Sequence[ResolvedFormula], state_names: Collection[str]
) -> list[ResolvedFormula]:
    """Return `formulas` with a size for the n_l of `a^(n_l)`, which has one value in all layers."""
    stems = {split_name(n).stem for n in state_names if split_name(n).has_superscript_index} | {"δ"}

    def convert_power(term: Term) -> Term:
        match term:
            case Call(
                "exp", _, Mul((Var(_, (_,)) as step, Call("log", _, Var(name, indices))))
            ) if name in stems and step.name in "nN":
                return Var(str(_get_sequence_name(split_name(name))), (step, *indices))
        return term

    converted = [formula.map(convert_power) for formula in formulas]
    entries = (entry for formula in converted for entry in iter_indexed_entries(formula.terms))
    steps = (get_step(entry).base for entry in entries if entry.name in state_names)
    count = next((step for step in steps if _is_layer_size(step)), None)
    names = {name for formula in formulas for term in formula.terms for name in term.array_names}
    size = Var(next(name for name in ("L", "K", "N", "L0") if name not in names), ())
    return [f.map(lambda term: size if term is count else term) for f in converted]


def restore_powers(
    formulas: Sequence[ResolvedFormula], bodies: Sequence[Term]
) -> list[ResolvedFormula]:
    """Read `w^(t−k)` as a power, if the recurrence `bodies` have one weight w for all steps."""
    entries = {entry for body in bodies for entry in find_nodes(body, Var)}
    shared_names = {entry.name for entry in entries if not entry.indices}
    excluded_names = {e.name for e in entries} | {
        f.terms[0].name for f in formulas if isinstance(f.terms[0], Var)
    }

    def restore_power(term: Term) -> Term:
        if not isinstance(term, Var) or term.name in excluded_names:
            return term
        name = split_name(term.name)
        base = Var(str(name._replace(label="", has_superscript_index=False)), ())
        if base.name in shared_names and name.has_superscript_index and len(term.indices) == 1:
            return exp(term.indices[0] * log(base))
        if base.name in shared_names and not term.indices and _DIFFERENCE.fullmatch(name.label):
            return exp((Symbol(name.label[0]) - Symbol(name.label[2])) * log(base))
        return term

    return [formula.map(restore_power) for formula in formulas]


def convert_to_label(entry: Var | Call) -> Var | Call:
    """Return `entry` as an array of its own, whose label is its step: `a^(k+1)` or `n^(L−1)`."""
    base, offset = get_step(entry)
    letter = base.name if isinstance(base, (Symbol, Var)) else ""
    label = letter + f"{offset:+}".replace("-", "−") * bool(offset) if letter else str(offset)
    name = split_name(entry.name)._replace(has_superscript_index=False, label=label)
    return type(entry)(str(name), entry.indices[1:], *entry.fields[2:])


def separate_layer_sizes(formulas: Sequence[ResolvedFormula]) -> list[ResolvedFormula]:
    """Make each limit such as `n_L` or `n_{l−1}` a separate size, if there is no recurrence."""
    limits = (over.high for formula in formulas for over in formula.find_nodes(Range))
    names = {limit.name for limit in limits if _is_layer_size(limit)}

    def convert_size(term: Term) -> Term:
        return convert_to_label(term) if _is_layer_size(term) and term.name in names else term

    return [formula.map(convert_size) if names else formula for formula in formulas]


def _is_layer_size(term: Term | None) -> TypeGuard[Var]:
    is_entry = isinstance(term, Var) and len(term.indices) == 1
    return is_entry and getattr(get_step(term).base, "name", "") in ("l", "ℓ", "L")  # type: ignore[arg-type]

"""Finding the class c of a loss `−log p_c`, and the names of the one-hot vector of that class."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from proofs.formulas.elaboration.prose.statements import DocumentStatements
from proofs.formulas.elaboration.symbols.occurrences import Occurrence
from proofs.formulas.syntax import tree
from proofs.formulas.syntax.flattening import flatten_expression

_CLASS_LOSS = re.compile(r"-(?:log|ln)\(?([^\W\d_]\u0302?)_([ckty])\)?")


class TrueClass(NamedTuple):
    """The class index `letter`, which selects an entry of the probabilities `probability_stem`."""

    probability_stem: str
    letter: str
    label_stems: frozenset[str]  # the inputs that the text declares one-hot


def find_true_class(
    statements: DocumentStatements, by_stem: Mapping[str, Sequence[Occurrence]]
) -> TrueClass | None:
    """Return the class of the first side `−log p_c` whose left side does not have the index c."""
    for formula in statements.formulas:
        first, *others = map(flatten_expression, formula.chain.sides)
        for match in filter(None, map(_CLASS_LOSS.fullmatch, others)):
            stem, letter = match.groups()
            is_defined = any(use.is_head and use.subscripts != (letter,) for use in by_stem[stem])
            if is_defined and f"_{letter}" not in first:
                labels = (s for s in _list_one_hot_stems(statements) if s != stem)
                inputs = (s for s in labels if _is_class_vector(by_stem[s], letter))
                return TrueClass(stem, letter, frozenset(inputs))
    return None


def _list_one_hot_stems(statements: DocumentStatements) -> list[str]:
    """Return the stems that are declared one-hot. A submission cannot change those of a problem."""
    subjects = [d.subject for d in statements.declarations if d.kind == "one_hot"]
    if statements.has_problem_statement or not subjects:
        return []
    return [tree.get_base_text(subject) for subject in subjects if subject] or ["t", "y"]


def _is_class_vector(occurrences: Sequence[Occurrence], letter: str) -> bool:
    """Return whether `occurrences` are of an input with one index, outside sums over `letter`."""
    return not any(
        use.is_head
        or use.superscripts
        or len("".join(use.subscripts)) > 1
        or f"Σ_{letter}" in flatten_expression(use.formula.chain)
        for use in occurrences
    )

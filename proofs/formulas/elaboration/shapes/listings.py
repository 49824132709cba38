"""The layout that a listing such as `W = (w_1, …, w_n)` gives to the name of a matrix."""

from collections.abc import Sequence

from proofs.formulas.algebra.traversal import find_nodes
from proofs.formulas.elaboration.choices import Choices
from proofs.formulas.elaboration.resolution.assertions import Assertion
from proofs.formulas.elaboration.resolved_tree import ArrayOperation, Tabulate
from proofs.formulas.elaboration.shapes.expansion import Expander, Shapes
from proofs.formulas.syntax.source import ReadError
from proofs.kernel.terms import Var


def find_transposed_names(
    assertions: Sequence[Assertion], shapes: Shapes, choices: Choices
) -> frozenset[str]:
    """Return the matrices whose listing has the entry `w_ji` in row i and column j."""
    names = set[str]()
    for listing in (a for a in assertions if a.role == "unchecked" and not a.error):
        left, right = listing.left.term, listing.right.term
        if not isinstance(left, Var) or left.indices or shapes.ranks.get(left.name) != 2:
            continue
        if not isinstance(right, (ArrayOperation, Tabulate)) or not find_nodes(right, Tabulate):
            continue
        local_choices = Choices()
        try:
            matrix = Expander(shapes, local_choices, listing.span).expand(right)
        except ReadError:
            continue
        row, column = shapes.letters[:2]
        entry = matrix.get_entry((row, column), 0) if matrix.rank == 2 else None
        if entry in (Var(left.name, (row, column)), Var(left.name, (column, row))):
            is_transposed = entry.indices[0] is column
            rules = ("listed-columns", "listed-rows")[:: 1 if is_transposed else -1]
            is_ambiguous = any(p.rules[0] in rules for p in local_choices.points.values())
            is_ambiguous &= isinstance(right, Tabulate) or right.name != "transpose"
            rule = choices.pick(listing.span, left.name, *rules[: 1 + is_ambiguous])
            names |= {left.name} if rule == "listed-columns" else set()
    return frozenset(names)

"""Resolving the scripts of a sum, a product or an extremum to index ranges."""

import re
from typing import TYPE_CHECKING

from proofs.formulas.algebra.identifiers import LETTER
from proofs.formulas.algebra.offsets import shift_index
from proofs.formulas.algebra.ranges import fold_constants
from proofs.formulas.algebra.traversal import UNKNOWN
from proofs.formulas.elaboration.resolved_tree import (
    IMPLICIT_INDEX,
    create_open_range,
)
from proofs.formulas.syntax import tree
from proofs.formulas.syntax.flattening import flatten_expression
from proofs.formulas.syntax.limits import match_bounded_letters
from proofs.formulas.syntax.tree import Expression
from proofs.kernel.terms import (
    ONE,
    Range,
    Symbol,
    Term,
)

if TYPE_CHECKING:
    from proofs.formulas.elaboration.resolution.expressions import ExpressionResolver


def resolve_limits(
    parent: ExpressionResolver, node: Expression
) -> tuple[list[Range], dict[Symbol, Term]]:
    """Return the ranges in the scripts of `node`, and the value that `≠` excludes per index."""
    scripts = dict(tree.split_scripts(node)[1])
    lower = scripts.get("_")
    ranges: dict[Symbol, Range] = {}
    excluded_values: dict[Symbol, Term] = {}
    limits = lower.items if isinstance(lower, tree.Group) else tuple(filter(None, [lower]))
    if (bounded := match_bounded_letters(limits)) and "^" not in scripts:
        low, high = (
            fold_constants(shift_index(parent.resolve(end), step * is_strict))
            for (end, is_strict), step in ((bounded.low, 1), (bounded.high, -1))
        )
        return [Range(Symbol(letter), low, high) for letter in bounded.letters], {}
    for limit in limits:
        index_letters, sign = (
            (limit.sides[0], limit.signs[0]) if isinstance(limit, tree.Chain) else (limit, "")
        )
        text = flatten_expression(index_letters)
        if sign == "∈" and text[0] == "(":  # the samples of a data set, as in (x_i, y_i) ∈ D
            subscript = re.search(r"[_^]\(?([i-np])", text)
            index = Symbol(subscript[1]) if subscript else IMPLICIT_INDEX
            ranges[index] = create_open_range(index)
            continue
        text = text.partition("_")[2] if sign == "∈" and "_" in text else text
        if not re.fullmatch(f"(?:{LETTER}′*)+", text) or sign not in ("", "=", "≠", "∈"):
            raise parent.create_unsupported_error(limit)
        indices = [Symbol(name) for name in re.findall(f"{LETTER}′*", text)]
        indices = [IMPLICIT_INDEX] if len(indices) > 3 else indices
        for index in indices:
            ranges.setdefault(index, create_open_range(index))
        value = limit.children[-1] if sign else limit
        if sign == "≠":
            excluded_values[indices[-1]] = parent.identifiers.read_index(value)
        elif isinstance(value, tree.Interval):
            ranges[indices[-1]] = parent.resolve_range(index_letters, value)
        elif sign == "=":
            ranges[indices[-1]] = Range(indices[-1], parent.resolve(value), UNKNOWN)
    *others, last = ranges.values() or [create_open_range(IMPLICIT_INDEX)]
    if "^" in scripts:
        last = Range(
            last.index, ONE if last.low is UNKNOWN else last.low, parent.resolve(scripts["^"])
        )
    normalized_ranges = [
        create_open_range(r.index) if r.high is UNKNOWN else r for r in (*others, last)
    ]
    return normalized_ranges, excluded_values

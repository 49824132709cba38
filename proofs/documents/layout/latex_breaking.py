"""Break points of LaTeX formulas, found in their layout trees. Widths are in ems."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import reduce
from operator import add
from typing import NamedTuple

from proofs.documents.layout.line_breaking import Rank, break_lines, split_at_lowest_rank
from proofs.documents.layout.widths import estimate_latex_width, estimate_layout_width
from proofs.formulas.printing.layout_tree import (
    Fraction,
    Group,
    Layout,
    LayoutNode,
    Operator,
    flatten_layout,
    join_layout,
)
from proofs.formulas.printing.styles import EXPONENTIAL_OPENING, ROOT_OPENING, LatexStyle

_MIN_SPLIT_GROUP_WIDTH = 5
# The start of a derivative's numerator or denominator: ∂, an upright d, or a d with no subscript.
_DIFFERENTIAL = re.compile(r"\s*(?:\\partial|\\mathrm\{d|d(?![_']))")
_DIFFERENTIAL_OPERATOR = re.compile(r"\s*(?:\\partial|d)\s*(?:\^\{?\d+\}?)?\s*")


class _Segment(NamedTuple):
    text: str
    line_start_text: str  # replaces `text` at the start of a line


def break_latex(layout: Layout, available_width: float) -> list[str]:
    """Return `layout` as LaTeX lines of at most `available_width`, where its structure allows it.

    Breaks go before operators, and operators of lower rank are tried first.
    """
    first, *remaining_parts = _split_layout(layout, available_width)
    if not remaining_parts:
        return [join_layout(first)]
    segments = [
        _Segment(join_layout(first), join_layout(first)),
        *map(_create_segment, remaining_parts),
    ]
    lines = break_lines(
        segments,
        available_width,
        lambda line: reduce(add, map(estimate_latex_width, _list_texts(line))),
    )
    return ["".join(_list_texts(line)) for line in lines]


def rewrite_wide_nodes(layout: Layout, max_width: float) -> Layout:
    """Return `layout` with brackets for each fraction, root or exponential over `max_width`."""
    if estimate_layout_width(layout) <= max_width:
        return layout
    match layout:
        case tuple():
            return tuple(
                node if isinstance(node, (str, Operator)) else rewrite_wide_nodes(node, max_width)
                for node in flatten_layout(layout)
            )
        case Group(content=content) if layout.closing != "}":
            return replace(layout, content=rewrite_wide_nodes(content, max_width))
    linear_form = _rewrite_with_brackets(layout)
    return rewrite_wide_nodes(linear_form, max_width) if linear_form else layout


def _create_segment(layout: Layout) -> _Segment:
    """Return the segment for `layout`, which starts with an operator."""
    operator, *rest = flatten_layout(layout)
    # The empty group keeps the sign binary. An implicit product gets an explicit dot.
    sign = r"\cdot " if operator == LatexStyle.space else operator
    return _Segment(join_layout(layout), join_layout(("{} ", sign, *rest)))


def _list_texts(line: Sequence[_Segment]) -> list[str]:
    return [line[0].line_start_text, *(segment.text for segment in line[1:])]


def _split_layout(layout: Layout, available_width: float) -> list[Layout]:
    """Split `layout` recursively until each segment fits `available_width` or cannot be split."""
    if estimate_layout_width(layout) <= available_width:
        return [layout]
    nodes = flatten_layout(layout)
    if ranks := dict(_iter_break_points(nodes)):
        parts = map(tuple, split_at_lowest_rank(nodes, ranks))
        return [segment for part in parts for segment in _split_layout(part, available_width)]
    return _split_widest_group(nodes, available_width)


def _iter_break_points(nodes: Sequence[LayoutNode]) -> Iterator[tuple[int, Rank]]:
    """Yield the index and rank of each operator in `nodes` that follows an operand."""
    follows_operand = False
    for index, node in enumerate(nodes):
        if follows_operand and isinstance(node, Operator):
            yield index, (node.rank,)
        if node not in ("", " "):
            follows_operand = not isinstance(node, Operator)


def _split_widest_group(nodes: tuple[LayoutNode, ...], available_width: float) -> list[Layout]:
    """Split `nodes` inside the group with the widest content.

    A fraction, square root or exponential is first rewritten in a form that has brackets.
    """
    widths = list(map(_estimate_content_width, nodes))
    if max(widths, default=0) < _MIN_SPLIT_GROUP_WIDTH:
        return [nodes]
    widest_index = widths.index(max(widths))
    group = nodes[widest_index]
    if isinstance(group, Group) and group.closing != "}":
        opening = nodes[:widest_index], r"\biggl", group.opening.removeprefix(r"\left")
        closing = r"\biggr", group.closing.removeprefix(r"\right"), nodes[widest_index + 1 :]
        inner_width = available_width - estimate_layout_width((opening, closing))
        segments = _split_layout(group.content, max(inner_width, available_width / 2))
        segments[0] = opening, segments[0]
        segments[-1] = segments[-1], closing
        return segments
    fraction_indices = [index for index, node in enumerate(nodes) if isinstance(node, Fraction)]
    for index in (*fraction_indices, widest_index):
        if linear_form := _rewrite_with_brackets(nodes[index]):
            return _split_layout((nodes[:index], linear_form, nodes[index + 1 :]), available_width)
    return [nodes]


def _estimate_content_width(node: LayoutNode) -> float:
    if isinstance(node, Fraction):
        return max(estimate_layout_width(node.numerator), estimate_layout_width(node.denominator))
    return estimate_layout_width(node.content) if isinstance(node, Group) else 0


def _rewrite_with_brackets(node: LayoutNode) -> Layout | None:
    """Return `node` in a splittable form that cannot absorb a following factor, or None."""
    match node:
        case Group(opening, radicand) if opening == ROOT_OPENING:
            return Group("(", radicand, ")"), "^{1/2}"
        case Group(opening, exponent) if opening == EXPONENTIAL_OPENING:
            return r"\exp", Group("(", exponent, ")")
        case Fraction(numerator, denominator) if all(
            _DIFFERENTIAL.match(join_layout(part)) for part in (numerator, denominator)
        ):
            return _extract_derivative_operand(node)
        case Fraction(numerator, denominator):
            return (
                _wrap_in_parentheses(numerator),
                LatexStyle.dot,
                _wrap_in_parentheses(denominator),
                "^{-1}",
            )
    return None


def _extract_derivative_operand(derivative: Fraction) -> Layout | None:
    """Rewrite d(u)/dx as (d/dx (u)). Return None unless the operand starts with a bracket."""
    nodes = flatten_layout(derivative.numerator)
    for index, node in enumerate(nodes):
        if isinstance(node, Group) and node.opening in ("(", r"\left("):
            operator = join_layout(nodes[:index]).strip()
            if _DIFFERENTIAL_OPERATOR.fullmatch(operator):
                return _wrap_in_parentheses(
                    (Fraction(operator, derivative.denominator), nodes[index:])
                )
    return None


def _wrap_in_parentheses(content: Layout) -> Group:
    return Group(r"\left(", content, r"\right)")

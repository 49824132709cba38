"""Break points of text and Unicode formulas. Widths are in terminal columns."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from operator import attrgetter
from typing import NamedTuple

from proofs.documents.layout.line_breaking import Rank, break_lines
from proofs.documents.layout.widths import measure_character_width, measure_display_width
from proofs.formulas.algebra.activations import is_prefix_operator

_NO_BREAK_SPACE = "\N{NO-BREAK SPACE}"
# By precedence, from lowest to highest.
_OPERATORS = ("= := += −= ≠ < ≤ > ≥ ≈ ← → ∈ ∝ ∼ ⇒ ⇔", "+ − - ±", "· × ⊙ * @")
_PRECEDENCES = {sign: index for index, signs in enumerate(_OPERATORS) for sign in signs.split()}
_PRODUCT_SIGN = "· "
_KEYWORD = re.compile(r"\b(?:for|otherwise)\b|[\u4e00-\u9fff]")
_QUOTED_NAME_OR_SCRIPT = re.compile(r'"(?:\\.|[^"\\])*"|(?<=[_^])\{[^{}]*\}')
# The name or prefix operator at the end of a token, followed by its scripts.
_LAST_NAME = re.compile(
    r"([ΣΠ∂∇∀]|[^\W\d_ΣΠ¹²³⁰-⁹ᵀ]+)(?:[_^](?:\([^()]*\)|[^\W_]+|\*)|[′¹²³⁰-⁹])*$"
)
_FACTOR_PRECEDENCE = len(_OPERATORS)  # of a space that no operator follows
_NO_BREAK_BEFORE = "，。、；：？！）》〉】」』”’…—,.;:?!)]%"
_NO_BREAK_AFTER = "（《〈【「『“‘(["
_MAX_SHORT_FACTOR_LENGTH = 4


class _Segment(NamedTuple):
    text: str
    space: str  # printed before `text`, except at the start of a line
    width: int  # of `space` and `text`
    rank: Rank  # inside a formula: the bracket depth and precedence of the break before `text`
    sign: str  # printed before `text` at the start of a line, for an implicit product


def make_unbreakable(formula: str) -> str:
    """Replace the spaces in `formula`, so that `wrap_text` breaks it only if it exceeds a line."""
    return formula.replace(" ", _NO_BREAK_SPACE)


def wrap_text(text: str, width: int) -> list[str]:
    """Wrap `text` to `width` columns, at spaces and between wide (Chinese) characters."""
    runs = re.findall(r"[^ \t\r\n]+", text)
    line = " ".join(runs).replace(_NO_BREAK_SPACE, " ")
    if runs and measure_display_width(line) <= width:
        return [line]
    segments: list[_Segment] = []
    for run in runs:
        for index, word in enumerate(split_at_wide_characters(run.replace(_NO_BREAK_SPACE, " "))):
            segments += _split_formula(word, "" if index else " ", width)
    return _break_segments(segments, width)


def split_at_wide_characters(run: str) -> list[str]:
    """Split `run`, a text without breaking spaces, wherever a line of Chinese may end."""
    if run.isascii():
        return [run]
    break_indices = [
        index for index in range(1, len(run)) if can_break_between(run[index - 1], run[index])
    ]
    return [run[start:end] for start, end in pairwise([0, *break_indices, len(run)])]


def can_break_between(before: str, after: str) -> bool:
    """Return whether a line may break between the characters `before` and `after`.

    One of them must be wide, and the break must not separate a punctuation mark from its text.
    """
    is_wide = 2 in (measure_character_width(before), measure_character_width(after))
    return is_wide and before not in _NO_BREAK_AFTER and after not in _NO_BREAK_BEFORE


def break_formula(formula: str, width: int) -> list[str]:
    """Break `formula` into lines of at most `width` columns, where its spaces allow it.

    Of the break points that fit, the one with the lowest bracket depth and precedence is used.
    """
    return _break_segments(_split_formula(formula, "", width), width)


def _break_segments(segments: Sequence[_Segment], width: int) -> list[str]:
    return list(map(_join_segments, break_lines(segments, width, _measure_line, _get_break_rank)))


def _measure_line(line: Sequence[_Segment]) -> int:
    return len(line[0].sign) - len(line[0].space) + sum(map(attrgetter("width"), line))


def _join_segments(line: Sequence[_Segment]) -> str:
    first, *rest = line
    return "".join([first.sign, first.text, *(segment.space + segment.text for segment in rest)])


def _get_break_rank(line: Sequence[_Segment], following: _Segment) -> Rank | None:
    """Return the rank of `following`, or None if `line` is a sign or a short factor, such as −½."""
    if not following.rank:
        return ()
    text, (_, precedence) = _join_segments(line), following.rank
    is_short_factor = precedence == _FACTOR_PRECEDENCE and len(text) <= _MAX_SHORT_FACTOR_LENGTH
    return None if is_short_factor or text in _PRECEDENCES else following.rank


def _split_formula(formula: str, space: str, width: int) -> list[_Segment]:
    """Split `formula` at its break points if it exceeds `width`. `space` precedes the formula."""
    segments, start, rank, sign = [], 0, Rank(), ""
    if measure_display_width(formula) > width:
        for index, next_rank, next_sign in _iter_break_points(formula):
            segments.append(_create_segment(formula[start:index], space, rank, sign))
            start, space, rank, sign = index + 1, " ", next_rank, next_sign
    return [*segments, _create_segment(formula[start:], space, rank, sign)]


def _create_segment(text: str, space: str, rank: Rank, sign: str) -> _Segment:
    return _Segment(text, space, len(space) + measure_display_width(text), rank, sign)


def _iter_break_points(formula: str) -> Iterator[tuple[int, Rank, str]]:
    """Yield the index, the rank and the line-start sign of each breaking space of `formula`."""
    depth, formula = 0, _mask_atoms(formula)
    for index, character in enumerate(formula[:-1]):
        depth += (character in "([{") - (character in ")]}")
        if character in "|‖":  # an opening bar follows what cannot end a term
            depth += 1 if index == 0 or formula[index - 1] in " ([{−/" else -1
        if character != " " or formula[index + 1] == " ":
            continue
        before, after = formula[:index].rpartition(" ")[2], formula[index + 1 :].partition(" ")[0]
        if before in _PRECEDENCES:  # a sign keeps its operand
            continue
        if after in _PRECEDENCES or not _is_juxtaposition(before, after):
            yield index, (depth, _PRECEDENCES.get(after, _FACTOR_PRECEDENCE)), ""
        elif _is_product(before, after):
            yield index, (depth, _FACTOR_PRECEDENCE), _PRODUCT_SIGN


def _mask_atoms(formula: str) -> str:
    """Replace each quoted name and braced script of `formula` by as many letters."""
    masked, count = _QUOTED_NAME_OR_SCRIPT.subn(lambda atom: "x" * len(atom[0]), formula)
    return _mask_atoms(masked) if count else masked


def _is_juxtaposition(before: str, after: str) -> bool:
    """Return whether no punctuation or keyword separates the tokens `before` and `after`."""
    has_keyword = any(_KEYWORD.search(token) for token in (before, after))
    return bool(before) and before[-1] not in ",;:" and not has_keyword


def _is_product(before: str, after: str) -> bool:
    """Return whether the juxtaposed tokens `before` and `after` are certain to be two factors.

    `Σ_i x_i` and `ln x` are not, and `f (x)` may not be.
    """
    last_name = _LAST_NAME.search(before)
    return not last_name or not (is_prefix_operator(last_name[1]) or after[0] in "([")

"""Split the blocks of a document into parsed clauses and the prose between them.

Rows, columns, commas and wide spaces separate formulas, unless a formula continues on a new line.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise, takewhile
from typing import NamedTuple

from proofs.formulas.algebra.identifiers import INDICATOR_PREFIXES
from proofs.formulas.syntax.conditionals import rewrite_conditionals
from proofs.formulas.syntax.lexer import Token, tokenize_math
from proofs.formulas.syntax.macros import MacroExpander, normalize_width
from proofs.formulas.syntax.parser import parse_statement
from proofs.formulas.syntax.reason_columns import is_reason_row, split_reason
from proofs.formulas.syntax.respelling import normalize_row_tokens
from proofs.formulas.syntax.source import Block, ReadError, SourceDocument, Span
from proofs.formulas.syntax.sum_abbreviations import SumAbbreviations
from proofs.formulas.syntax.tree import Expression, Invalid
from proofs.formulas.syntax.unmarked_subscripts import has_unmarked_sum, mark_subscripts

_BREAKS = ("row", "separator", "text", "gap", "column")


class Prose(NamedTuple):
    """A run of natural-language text, inside or outside math delimiters."""

    text: str
    span: Span
    is_heading: bool = False
    is_in_math: bool = False
    is_reason: bool = False  # it is in a column beside the previous formula


class Clause(NamedTuple):
    """One formula, or one condition or name on its own."""

    expression: Expression
    span: Span
    is_display: bool
    is_attached: bool  # a comma or a wide space, and no new row, separates it from the previous one
    has_relation: bool  # even if it could not be parsed
    follows_semicolon: bool = False
    is_label: bool = False  # a brace inside another clause states it
    is_bracketed: bool = False  # it was in brackets after another clause
    is_reason: bool = False  # it is in a column beside the previous formula
    continues_system: bool = False  # it is a later row of a braced system


def parse_blocks(source: SourceDocument, blocks: Sequence[Block]) -> Iterator[Prose | Clause]:
    """Yield the clauses and prose of `blocks` in order, skipping comments and code."""
    macros, abbreviations = MacroExpander(source), SumAbbreviations()
    tokens: list[Token] = []  # of the math blocks since the last prose
    display_offsets: set[int] = set()  # their offsets, if they are in display math
    labels: list[Clause] = []
    lacks_subscript_marks = has_unmarked_sum(source.text)
    for block in blocks:
        if block.kind == "prose":
            yield from _parse_tokens(tokens, display_offsets)
            tokens, display_offsets = [], set()
            yield Prose(normalize_width(source.get_text(block.span)), block.span, block.is_heading)
        elif block.kind in ("math", "macro"):
            try:
                block_tokens, *equations = tokenize_math(source, block, macros)
            except ReadError as error:
                yield from _parse_tokens(tokens, display_offsets)
                tokens, display_offsets = [], set()
                yield Clause(Invalid(block.span, error), block.span, True, False, True)
                continue
            if block.kind == "math" and block_tokens:
                if lacks_subscript_marks:
                    block_tokens = list(mark_subscripts(block_tokens))
                block_tokens = abbreviations.expand_sums(block_tokens)
                for equation in equations:
                    expression = parse_statement(list(takewhile(_is_math, equation)))
                    labels.append(
                        Clause(expression, expression.span, True, False, True, is_label=True)
                    )
                is_same_line = bool(tokens) and tokens[-1].span.line == block.span.line
                tokens += [Token("gap" if is_same_line else "row", "\n", block.span), *block_tokens]
                display_offsets.update(
                    token.span.start for token in block_tokens if block.is_display
                )
    yield from _parse_tokens(tokens, display_offsets)
    yield from labels


def _is_math(token: Token) -> bool:
    return token.kind != "text"


def _parse_tokens(tokens: list[Token], display_offsets: set[int]) -> Iterator[Prose | Clause]:
    """Yield the clauses and prose in `tokens`; `display_offsets` marks those in display math."""
    rows = _separate_reasons(map(normalize_row_tokens, _split_rows(tokens)))
    reasons = [reason for _, reason in reversed(rows) if reason]
    for row in _join_wrapped_rows(rows):
        while reasons and reasons[-1][0].span < row[0].span:
            yield from _parse_reason(reasons.pop(), display_offsets)
        is_attached = False
        after_semicolons = [token for before, token in pairwise(row) if before.text == ";"]
        after_brackets = [token for before, token in pairwise(row) if before.text == "("]
        for part in _split_row(rewrite_conditionals(_unwrap_trailing_parentheses(row))):
            span = part[0].span.extend_to(part[-1].span)
            if part[0].kind == "text":
                yield Prose(part[0].text, span, is_in_math=True)
                continue
            expression = parse_statement(part)
            has_relation = any(token.kind == "relation" for token in part)
            is_display, follows_semicolon = (
                span.start in display_offsets,
                part[0] in after_semicolons,
            )
            clause = Clause(
                expression, span, is_display, is_attached, has_relation, follows_semicolon
            )
            yield clause._replace(
                is_bracketed=part[0] in after_brackets, continues_system=part[0].is_in_system
            )
            is_attached = True
    for reason in reversed(reasons):
        yield from _parse_reason(reason, display_offsets)


def _separate_reasons(rows: Iterator[list[Token]]) -> list[tuple[list[Token], list[Token]]]:
    """Return the formula and the reason of each of `rows`. A reason may go on in the rows below."""
    pairs: list[tuple[list[Token], list[Token]]] = []
    for row in rows:
        if pairs and is_reason_row(row, pairs[-1][0], bool(pairs[-1][1])):
            pairs[-1][1].extend(t for t in row if t.kind not in ("row", "gap", "column"))
        else:
            pairs.append(split_reason(row, _compute_bracket_depths(row)))
    return pairs


def _parse_reason(tokens: list[Token], display_offsets: set[int]) -> Iterator[Prose | Clause]:
    """Yield the words and relations of a reason. One with no relation is all prose."""
    if any(token.kind == "relation" for token in tokens):
        for item in _parse_tokens(tokens, display_offsets):
            if isinstance(item, Clause):
                yield item._replace(is_attached=True, is_reason=True)
            else:
                yield item
    else:
        span = tokens[0].span.extend_to(tokens[-1].span)
        yield Prose(" ".join(t.text for t in tokens), span, is_in_math=True, is_reason=True)


def _compute_bracket_depths(tokens: Sequence[Token]) -> list[int]:
    """Return how many brackets enclose each token. A bracket does not enclose itself."""
    depths, depth = [], 0
    for token in tokens:
        depth = max(depth - (token.kind == "close"), 0)
        depths.append(depth)
        depth += token.kind == "open"
    return depths


def _split_rows(tokens: list[Token]) -> Iterator[list[Token]]:
    """Split at row breaks, except inside cases, matrices and scripts. A row keeps its break."""
    row: list[Token] = []
    enclosing: list[bool] = []  # for each open bracket, whether rows are a part of its content
    for token in tokens:
        if token.kind == "row" and (token.text == "\n" or not any(enclosing)):
            yield row
            row, enclosing = [], []
        elif token.kind == "open":
            enclosing.append(len(token.text) > 1 or (bool(row) and row[-1].text in ("_", "^")))
        elif token.kind == "close" and enclosing:
            enclosing.pop()
        if token.kind != "space":
            row.append(token)
    yield row


def _has_outer_relation(tokens: Sequence[Token]) -> bool:
    pairs = zip(tokens, _compute_bracket_depths(tokens), strict=True)
    return any(token.kind == "relation" and not depth for token, depth in pairs)


def _join_wrapped_rows(rows: Sequence[tuple[list[Token], list[Token]]]) -> list[list[Token]]:
    """Return the nonempty formulas of `rows`, with each continuation line joined to its formula.

    Each row has a formula and a reason. After a reason, a row starts a new block.
    """
    trimmed = []
    for (_, previous_reason), (row, _) in pairwise([([], []), *rows]):
        content_indices = [
            n for n, token in enumerate(row) if token.kind not in ("row", "gap", "column")
        ]
        if any(row[n].text != "…" for n in content_indices):
            is_new_block = row[0].text == "\n" or bool(previous_reason)
            trimmed.append((is_new_block, row[content_indices[0] : content_indices[-1] + 1]))
    joined: list[list[Token]] = []
    open_count = 0
    for index, (is_new_block, row) in enumerate(trimmed):
        if joined and row[0].text == joined[-1][-1].text == "=":  # repeated after a line break
            joined[-1].pop()
            joined[-1] += row
            continue
        first, last = row[0], joined[-1][-1] if joined else None
        next_kind = trimmed[index + 1][1][0].kind if index + 1 < len(trimmed) else ""
        is_fragment = not _has_outer_relation(row) and first.kind != "text"
        is_in_bracket = open_count > 0 and not is_new_block
        depth_change = sum((token.kind == "open") - (token.kind == "close") for token in row)
        is_wrapped = last is not None and (
            last.kind in ("operator", "open")
            or (is_in_bracket and (last.kind == "separator" or depth_change < 0))
            or (last.kind == "relation" and first.kind != "relation")
            or (first.kind == "operator" and first.text != "-")
            or (is_fragment and (first.text == "-" or open_count > 0))
            or (is_fragment and not is_new_block and next_kind != "relation")
        )
        is_range = re.match(r"\([a-z]=.*…", "".join(token.text for token in row))
        if joined and is_range and not is_new_block:
            joined[-1] += [first._replace(kind="gap", text=" "), *row]
        elif (
            is_wrapped
            and last
            and last.kind != "text"
            and (last.kind != "separator" or open_count > 0)
        ):
            joined[-1] += row
        else:
            joined.append(row)
            open_count = 0
        open_count += depth_change
    return joined


def _unwrap_trailing_parentheses(row: list[Token]) -> list[Token]:
    """Drop a trailing equation number, and make a clause of a trailing `(i ≠ j)` or `(since …)`."""
    depths, unwrapped, index = _compute_bracket_depths(row), list[Token](), 0
    while index < len(row):
        token, end = row[index], index + 1
        if token.text in ("(", "[") and not depths[index]:
            while end < len(row) and depths[end]:
                end += 1
            content, previous = row[index + 1 : end], unwrapped[-1] if unwrapped else None
            ends_clause = end < len(row) and (end + 1 == len(row) or row[end + 1].kind in _BREAKS)
            follows_break = previous is None or previous.kind in _BREAKS or previous.text == "…"
            text = "".join(part.text for part in content)
            if ends_clause and follows_break and re.fullmatch(r"[0-9]+(?:[-.][0-9]+)*[a-z]?", text):
                while unwrapped and unwrapped[-1].text == "…":
                    unwrapped.pop()
                index = end + 1
                continue
            is_remark = token.text == "(" and _is_parenthetical_clause(content, previous)
            if (
                ends_clause
                and is_remark
                and (token.is_spaced or not _has_trailing_unit_term(unwrapped))
            ):
                unwrapped += [token._replace(kind="separator", text=","), *content]
                index = end + 1
                continue
        unwrapped += row[index:end]
        index = end
    return unwrapped


def _has_trailing_unit_term(tokens: list[Token]) -> bool:
    """Return whether `tokens` end like `p_k − 1`, so that a following `(k = y)` is an indicator."""
    match tokens[-3:]:
        case [operand, Token(text="+" | "-"), Token(text="1")]:
            return operand.kind != "relation"
    return False


def _is_parenthetical_clause(content: list[Token], previous: Token | None) -> bool:
    """Return whether the bracketed `content` after `previous` is a clause, not an operand."""
    if previous and (previous.kind in ("operator", "relation", "script") or previous.text == "Σ"):
        return False
    if previous and previous.text in INDICATOR_PREFIXES and previous.kind != "number":
        return False
    is_nested_guard = any(token.text == "for" for token in content[1:])
    if is_nested_guard and previous and previous.kind != "gap":
        return False
    is_condition_list = (
        bool(content) and content[0].text == "(" and previous and previous.kind == "gap"
    )
    has_relation = any(token.kind == "relation" for token in content)
    return (
        (_has_outer_relation(content) and not any(token.text == "|" for token in content[1:-1:2]))
        or bool(is_condition_list and has_relation)
        or (bool(content) and content[0].kind == "text")
    )


def _split_row(row: list[Token]) -> Iterator[list[Token]]:
    """Yield the tokens of each clause, and each text token alone."""
    depths, part, environment_depth = _compute_bracket_depths(row), list[Token](), 0
    for index, token in enumerate(row):
        environment_depth += len(token.text) > 1 and (token.kind == "open") - (
            token.kind == "close"
        )
        if token.kind in ("gap", "column") and depths[index]:
            if environment_depth:
                part.append(token)
            elif _is_bracketed_condition(row, depths, index):
                part.append(token._replace(kind="text", text="for"))
            elif token.kind == "gap" and index + 1 < len(row):
                row[index + 1] = row[index + 1]._replace(is_spaced=True)
        elif token.kind not in _BREAKS or depths[index]:
            part.append(token)
        elif token.kind == "text" or _ends_clause(part, row, depths, index):
            yield from filter(None, [part, [token] if token.kind == "text" else []])
            part = []
        elif token.kind == "separator":
            part.append(token)
        elif index + 1 < len(row):
            row[index + 1] = row[index + 1]._replace(is_spaced=True)
    if part:
        yield part


def _is_bracketed_condition(row: list[Token], depths: list[int], index: int) -> bool:
    end = index + 2
    while end < len(row) and depths[end] > depths[index]:
        end += 1
    content = row[index + 2 : end]
    is_bracket = index + 1 < len(row) and row[index + 1].text == "("
    return is_bracket and any(token.kind == "relation" for token in content)


def _ends_clause(part: list[Token], row: list[Token], depths: list[int], index: int) -> bool:
    """Whether the comma or wide space at `index` ends the clause `part`."""
    if not part:
        return True
    end = index + 1
    if row[index].kind == "separator":
        while end < min(len(row), index + 12) and row[end].kind != "relation":
            if row[end].text == "…" and not depths[end] and row[end - 1].kind == "separator":
                return False
            end += 1
        return part[-1].text != "…"
    while end < len(row) and (depths[end] or row[end].kind not in ("relation", *_BREAKS)):
        end += 1
    while end < len(row) and row[end].kind in ("gap", "column") and end > index + 1:
        end += 1
    starts_formula = index + 1 < end < len(row) and row[end].kind == "relation"
    is_complete = part[-1].kind not in ("operator", "relation") and _has_outer_relation(part)
    return starts_formula and is_complete and row[index + 1].kind != "operator"

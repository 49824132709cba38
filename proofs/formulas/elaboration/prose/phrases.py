"""Rewriting the equations that a text states in words, such as "let x be 2", as clauses.

The items are matched as one string, in which a private-use character stands for each clause.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

from proofs.formulas.elaboration.prose.conditions import is_literal
from proofs.formulas.elaboration.prose.cue_words import get_table
from proofs.formulas.elaboration.prose.declarations import is_name
from proofs.formulas.syntax import tree
from proofs.formulas.syntax.clauses import Clause, Prose
from proofs.formulas.syntax.flattening import flatten_expression
from proofs.formulas.syntax.source import Span
from proofs.formulas.syntax.tree import Chain, Expression, RelationSign

type Item = Prose | Clause
type Groups = Mapping[str, list[Expression]]  # the terms in each named group of a phrase
type Equations = list[tuple[Expression, Expression]]

_NAME, _INDEX, _LITERAL, _TERM, _VALUE, _INDEX_VALUE, _CONTINUATION, _RELATION = map(
    chr, range(0xF8F0, 0xF8F8)
)
_NUMBER = r"-?[0-9]+(?:\.[0-9]+)?"
_PLACEHOLDERS = {
    "NAME": f"[{_NAME}{_INDEX}]",
    "INDEX": _INDEX,
    "NUMBER": f"(?:{_LITERAL}|{_NUMBER})",
    "TERM": f"[{_NAME}{_INDEX}{_TERM}]",
    "VALUE": f"[{_VALUE}{_INDEX_VALUE}]",
    "INDEX_VALUE": _INDEX_VALUE,
    "CONTINUATION": _CONTINUATION,
    "RELATION": f"[{_VALUE}{_INDEX_VALUE}{_RELATION}]",
    "END": rf"(?= *(?:[,;。]|\.(?![0-9])|and\b|\n(?![\n ]*{_CONTINUATION})|\Z))",
}
_FUNCTION_BY_WORD = {"logistic": "sigmoid", "hyperbolic tangent": "tanh", "双曲正切": "tanh"}


class _ProseWord(tree.Word):
    """The words in a group of a phrase, such as the name of a function or a conjunction."""


def rewrite_phrases(items: Sequence[Item]) -> list[Item]:
    """Return `items` with each phrase of the table `phrases` replaced by its equations."""
    template = _Template(items)
    for name, patterns in get_table("phrases").items():
        for pattern in patterns:
            expanded = re.sub(r"\{([A-Z_]+)\}", lambda match: _PLACEHOLDERS[match[1]], pattern)
            template = template.rewrite(expanded, *_BUILDERS[name])
    return template.items


def _encode_item(item: Item) -> str:
    if isinstance(item, Prose):
        return item.text or " "
    node = item.expression
    if isinstance(node, Chain) and node.is_continuation:
        return _CONTINUATION
    if isinstance(node, Chain) and node.signs == ("=",) and is_name(node.sides[0]):
        name, value = map(flatten_expression, node.sides)
        if re.fullmatch("[i-ntℓ]", name) and value.isdigit():
            return _INDEX_VALUE
        return _VALUE if is_literal(node.sides[1]) else _RELATION
    if item.has_relation or isinstance(node, tree.Invalid):
        return _RELATION
    if flatten_expression(node) in tuple("ijkl"):
        return _INDEX
    return _NAME if is_name(node) else _LITERAL if is_literal(node) else _TERM


class _Template:
    """The `text` that stands for `items`, with the range of offsets of each item in it."""

    def __init__(self, items: Sequence[Item]) -> None:
        self.items, self.text = list(items), ""
        self.ranges: list[range] = []
        for previous, item in pairwise([*items[:1], *items]):
            is_attached = isinstance(item, Clause) and item.is_attached
            self.text += "\n" * (item.span.line != previous.span.line and not is_attached)
            start = len(self.text)
            self.text += _encode_item(item)
            self.ranges.append(range(start, len(self.text)))

    def rewrite(self, pattern: str, build: Callable[[Groups], Equations], sign: str) -> _Template:
        """Replace the group `phrase` of each match of `pattern` by the equations from `build`."""
        result: list[Item] = []
        offset = 0
        for match in re.finditer(pattern, self.text, re.IGNORECASE):
            start, end = match.span("phrase")
            clauses = self._list_clauses(start, end) or self._list_clauses(*match.span())[-1:]
            groups = {name: self._read_terms(*match.span(name)) for name in match.groupdict()}
            if equations := build(groups):
                result += self._slice_items(offset, start)
                result += _create_clauses(equations, sign, clauses)
                offset = end
        return _Template([*result, *self._slice_items(offset, len(self.text))]) if offset else self

    def _list_clauses(self, start: int, end: int) -> list[Clause]:
        return [item for item in self._slice_items(start, end) if isinstance(item, Clause)]

    def _slice_items(self, start: int, end: int) -> Iterator[Item]:
        first = bisect_right(self.ranges, start, key=lambda offsets: offsets.stop)
        last = bisect_left(self.ranges, end, key=lambda offsets: offsets.start)
        for offsets, item in zip(self.ranges[first:last], self.items[first:last], strict=True):
            if isinstance(item, Prose):
                skipped_count = max(start - offsets.start, 0)
                text = item.text[skipped_count : end - offsets.start]
                span = item.span._replace(start=min(item.span.start + skipped_count, item.span.end))
                yield item._replace(text=text, span=span)
            else:
                yield item

    def _read_terms(self, start: int, end: int) -> list[Expression]:
        """Return the terms from `start` to `end`: those of clauses, and numbers or a word."""
        terms: list[Expression] = []
        for item in self._slice_items(start, end):
            if isinstance(item, Clause):
                node = item.expression
                terms += node.sides if isinstance(node, Chain) else [node]
            elif not re.search("[0-9]", word := item.text.lower()):
                terms.append(_ProseWord(item.span, _FUNCTION_BY_WORD.get(word, word)))
            else:
                terms += (_create_number(m, item.span) for m in re.finditer(_NUMBER, item.text))
        return terms


def _create_number(match: re.Match[str], parent: Span) -> Expression:
    span = parent._replace(start=parent.start + match.start(), end=parent.start + match.end())
    number = tree.Number(span, match[0].removeprefix("-"))
    return tree.Addition(span, (number,), ("-",)) if match[0][0] == "-" else number


def _create_clauses(equations: Equations, sign: str, clauses: Sequence[Clause]) -> Iterator[Clause]:
    """Yield a clause for each of `equations`, which replace `clauses`."""
    for index, (left, right) in enumerate(equations):
        span = left.span.extend_to(right.span)
        yield clauses[0]._replace(
            expression=Chain(span, (left, right), (RelationSign(sign, right.span),)),
            span=span,
            is_display=clauses[-1].is_display,
            is_attached=clauses[0].is_attached or index > 0,
            has_relation=True,
        )


def _build_values(groups: Groups) -> Equations:
    """Pair the names of the phrase with its numbers, if there are equally many."""
    names = [term for term in groups["names"] if is_name(term) and not isinstance(term, _ProseWord)]
    values = list(filter(is_literal, groups["phrase"]))
    return list(zip(names, values, strict=True)) if len(names) == len(values) else []


def _build_range(groups: Groups) -> Equations:
    """Give the index of `t = 1 to T`, or of the consecutive `t = 1, 2, 3`, a range."""
    index, first = groups["first"]
    terms = groups.get("last") or groups["others"]
    terms = [term for term in terms if not isinstance(term, _ProseWord)]
    *middle, last = [term for term in terms if term != index] or terms
    if "others" in groups:
        start = int(flatten_expression(first))
        texts = [flatten_expression(term) for term in (first, *middle, last)]
        if texts != [str(start + offset) for offset in range(len(texts))]:
            return []
    return [(index, tree.Interval(first.span.extend_to(last.span), (first,), last))]


def _build_default_case(groups: Groups) -> Equations:
    """Repeat the left side of `y = a if c, and b otherwise` before the b."""
    [value] = groups["phrase"]
    return [(replace(left, span=value.span), value) for left in groups["first"][:1]]


def _build_bound(groups: Groups) -> Equations:
    index, first = groups["first"]
    return [(index, first)]


def _build_comparison(groups: Groups) -> Equations:
    return [(groups["left"][0], groups["right"][0])]


def _build_derivative(groups: Groups) -> Equations:
    """Equate a derivative with its value. By default, the variable is the only one in the body."""
    [body], [value] = groups["body"], groups["value"]
    letters = {
        part for part in body.walk() if isinstance(part, tree.Word) and len(part.text) == 1
    } - {tree.Word(body.span, letter) for letter in "eσ"}
    variables = groups["variable"] or ([] if is_name(body) else list(letters))
    if len(variables) != 1 or re.search("[∂∇×]", flatten_expression(value)):
        return []
    operand = body if is_name(body) else tree.Group(body.span, "(", (body,))
    return [(tree.Derivative(body.span, operand, tuple(variables)), value)]


def _build_bare_derivative(groups: Groups) -> Equations:
    """Equate the derivative of an unstated subject, `∂/∂w`, with its value."""
    variable, *values = (t for t in groups["phrase"] if not isinstance(t, _ProseWord))
    if (
        len(values) != 1
        or not is_name(variable)
        or re.search("[∂∇×]", flatten_expression(values[0]))
    ):
        return []
    return [(tree.Derivative(variable.span, None, (variable,)), values[0])]


def _build_application(groups: Groups) -> Equations:
    """Define an output as a built-in function of an argument, or a function as a built-in one."""
    [name], [function] = groups["name"], groups["function"]
    function = tree.Word(name.span.extend_to(function.span), flatten_expression(function))
    if arguments := groups.get("argument"):
        return [(name, _create_call(function, arguments[0]))]
    if flatten_expression(name) not in tuple("fgσφϕψ"):
        return []
    parameter = tree.Word(name.span, "u")
    return [(_create_call(name, parameter), _create_call(function, parameter))]


def _create_call(function: Expression, argument: Expression) -> Expression:
    return tree.create_product((function, tree.Group(argument.span, "(", (argument,))), ("", ""))


_BUILDERS = {  # by phrase, with the relation sign
    "range": (_build_range, "="),
    "default_case": (_build_default_case, "="),
    "lower_bound": (_build_bound, "≥"),
    "values": (_build_values, "="),
    "equal": (_build_comparison, "="),
    "unequal": (_build_comparison, "≠"),
    "derivative": (_build_derivative, "="),
    "bare_derivative": (_build_bare_derivative, "="),
    "call": (_build_application, "="),
}

"""Conditions with several alternatives, such as `t = 1, T`, `t ∈ {1, 3}` and `x > 0 or x < −1`."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice, product
from typing import NamedTuple

from proofs.formulas.elaboration.prose.conditions import (
    is_index_relation,
    is_index_term,
    is_literal,
    is_possible_condition,
)
from proofs.formulas.elaboration.prose.cue_words import search_pattern
from proofs.formulas.elaboration.prose.declarations import is_name, read_membership
from proofs.formulas.elaboration.prose.statements import SourceFormula, UncheckedFormula
from proofs.formulas.syntax import tree
from proofs.formulas.syntax.clauses import Clause, Prose
from proofs.formulas.syntax.flattening import flatten_expression
from proofs.formulas.syntax.source import Span
from proofs.formulas.syntax.tree import Chain, Expression

MAX_CASES = 16  # of one formula


class ConditionList(NamedTuple):
    """The alternatives of a condition, the first included."""

    conditions: tuple[Chain, ...]
    item_count: int  # the items after the first condition that the list covers
    is_complete: bool  # no further value is given in words


def read_condition_list(first: Chain, rest: Sequence[Prose | Clause]) -> ConditionList:
    """Return the list that starts with the condition `first`, and continues in the items `rest`."""
    if members := _list_members(first):
        return ConditionList(members, 0, True)
    if not (is_possible_condition(first) or _is_assignment(first)):
        return ConditionList((first,), 0, True)
    conditions, item_count, separator = [first], 0, ""
    for index, item in enumerate(rest):
        if isinstance(item, Prose):
            separator += item.text
            continue
        following = "".join(i.text for i in rest[index + 1 : index + 2] if isinstance(i, Prose))
        is_case_value = not item.has_relation and search_pattern("case_word", following)
        if is_case_value or not search_pattern("value_separator", separator):
            break
        if condition := _read_alternative(first, separator, item.expression, following):
            conditions.append(condition)
            item_count, separator = index + 1, ""
        elif first.signs == ("=",) and is_literal(item.expression) and not item.has_relation:
            return ConditionList(tuple(conditions), item_count, False)
        else:
            break
    is_complete = first.signs != ("=",) or not search_pattern("further_values", separator)
    is_last = not any(isinstance(item, Clause) and item.has_relation for item in rest[item_count:])
    if is_last and _is_assignment(first) and is_literal(first.sides[1]):
        is_complete &= not search_pattern("open_list", separator)
    return ConditionList(tuple(conditions), item_count, is_complete)


def _list_members(chain: Chain) -> tuple[Chain, ...]:
    """Return `t = a` and `t = b` for `t ∈ {a, b}`, unless that declares a range or a label."""
    match chain:
        case Chain(sides=(name, tree.Group(bracket="{", items=items) as domain), signs=("∈",)):
            is_label = read_membership(name, domain) and not is_index_term(name)
            if is_name(name) and not is_label and all(map(_is_value, items)):
                sign = chain.relations[0]._replace(text="=")
                return tuple(Chain(chain.span, (name, item), (sign,)) for item in items)
    return ()


def _read_alternative(
    first: Chain, separator: str, node: Expression, following: str
) -> Chain | None:
    """Return the condition that `node` offers in place of `first`, or None if it offers none.

    `separator` and `following` are the prose before and after `node`.
    """
    if not isinstance(node, Chain):
        if is_literal(node):  # the 0 of `δ_ij = 1, i = j; 0, i ≠ j` is no value of i
            is_listed = not is_index_relation(first)
        else:
            is_listed = search_pattern("value_end", following) is not None
        is_listed &= first.signs == ("=",) and _is_value(node)
        return replace(first, sides=(first.sides[0], node)) if is_listed else None
    if not is_possible_condition(node) and not _is_assignment(node):
        return None
    if search_pattern("disjunction", separator):
        return node
    # `i = j and i = k` is a conjunction, but `t = 1 and t = T` cannot be one.
    is_exclusive = node.signs == first.signs == ("=",) and node.sides[0] == first.sides[0]
    return node if is_exclusive and is_literal(first.sides[1]) and _is_assignment(node) else None


def _is_assignment(chain: Chain) -> bool:
    return (
        chain.signs == ("=",)
        and not chain.is_continuation
        and is_name(chain.sides[0])
        and _is_value(chain.sides[-1])
    )


def _is_value(node: Expression) -> bool:
    """Return whether `node` has only numbers and letters, as `3`, `T − 1` and `a` do."""
    return bool(re.fullmatch(r"(?:[-+/.\d]|\w(?![^\W\d]))+", flatten_expression(node))) and not any(
        isinstance(part, tree.Scripted) for part in node.walk()
    )


def has_unread_values(alternatives: ConditionList) -> bool:
    """Return whether `alternatives` assign one name several numbers that are not class labels."""
    names, values = zip(*(c.sides[:2] for c in alternatives.conditions), strict=True)
    texts = {flatten_expression(value).lstrip("+") for value in values}
    is_label = texts in ({"0", "1"}, {"-1", "1"})
    return len(set(names)) == 1 < len(texts) and all(map(is_literal, values)) and not is_label


def split_alternatives(
    formula: SourceFormula, lists: Mapping[Span, ConditionList]
) -> Iterator[SourceFormula | UncheckedFormula]:
    """Yield `formula` under each combination of alternatives, and each list that is not covered.

    `lists` has the alternatives of each condition, by its span. A name in a list, as in
    "for x = 1, a", may belong to the sentence instead, so its case is never refuted.
    """
    own_lists = [lists[c.span] for c in formula.conditions if c.span in lists]
    options = (lists[c.span].conditions if c.span in lists else (c,) for c in formula.conditions)
    _, *cases = islice(product(*options), MAX_CASES + 1)
    yield formula
    for conditions in cases[: MAX_CASES - 1]:
        values = (c.children[-1] for c in conditions if c not in formula.conditions)
        is_uncertain = formula.is_uncertain or not all(
            is_literal(value) or is_index_term(value) for value in values
        )
        yield replace(formula, conditions=conditions, is_uncertain=is_uncertain)
    for alternatives in own_lists:
        if len(cases) >= MAX_CASES or not alternatives.is_complete:
            span = alternatives.conditions[0].span
            yield UncheckedFormula(span, "listed-value", is_possible_answer=True)

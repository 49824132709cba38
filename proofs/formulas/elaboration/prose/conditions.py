"""Syntactic tests for the relations that qualify a formula: ranges, cases and quantifiers."""

import re
from collections.abc import Sequence

from proofs.formulas.elaboration.prose.cue_words import search_pattern
from proofs.formulas.elaboration.prose.declarations import is_name
from proofs.formulas.elaboration.prose.statements import (
    DocumentStatements,
    SourceFormula,
    UncheckedFormula,
)
from proofs.formulas.syntax import tree
from proofs.formulas.syntax.flattening import flatten_expression
from proofs.formulas.syntax.relations import INEQUALITIES
from proofs.formulas.syntax.tree import Chain, Expression, RelationSign

_SIGN_BY_GROUP = {"positive": ">", "nonnegative": "≥", "negative": "<", "nonzero": "≠"}


def is_range(node: Expression) -> bool:
    """Return whether `node` has the form `i = 1, …, n`, `i ∈ {1, …, n}` or `1 ≤ i ≤ n`."""
    if not isinstance(node, Chain) or node.is_continuation:
        return False
    if node.signs == ("≤", "≤"):
        return _is_index(node.sides[1]) and flatten_expression(node.sides[0]).isdigit()
    last = node.sides[-1]
    if isinstance(last, tree.Group) and node.signs == ("∈",) and len(last.items) == 1:
        last = last.items[0]
    if not isinstance(last, tree.Interval) or len(node.sides) != 2:
        return False
    starts_with_entry = any(
        isinstance(p, tree.Scripted) for first in last.leading[:1] for p in first.walk()
    )
    return _is_letter(node.sides[0]) and not starts_with_entry


def _is_letter(node: Expression) -> bool:
    return bool(re.fullmatch(r"\w′*", flatten_expression(node)))


def _is_index(node: Expression) -> bool:
    return bool(re.fullmatch("[i-nt]′*", flatten_expression(node)))


def is_index_relation(node: Expression) -> bool:
    """Return whether `node` compares two indices, as `i ≠ j`, `k = y` and `t = T` do."""
    if not isinstance(node, Chain) or node.is_continuation or node.signs not in (("=",), ("≠",)):
        return False
    if not all(re.fullmatch("[a-zA-Z]′*|[yc]_.", flatten_expression(side)) for side in node.sides):
        return False
    texts = [flatten_expression(side) for side in node.sides]
    return texts == ["t", "T"] or any(re.match("[i-n]", text) for text in texts)


def is_index_term(node: Expression) -> bool:
    """Return whether `node` is an integer, an index or a size, with an optional offset."""
    return bool(re.fullmatch(r"[-+\d]*[i-ntℓK-NT]?[-+\d]*", flatten_expression(node)))


def is_index_value(chain: Chain) -> bool:
    """Return whether `chain` gives an index a value, as `t = 1` and `j = i + 1` do."""
    is_equation = chain.signs == ("=",) and not chain.is_continuation
    return is_equation and _is_index(chain.sides[0]) and is_index_term(chain.sides[1])


def has_script(node: Expression, index: Expression) -> bool:
    """Return whether `index` occurs in a subscript or a superscript within `node`."""
    scripts = (script for part in node.walk() for script in tree.split_scripts(part)[1])
    return any(index in script.content.walk() for script in scripts)


def has_opposite_cases(conditions: Sequence[Expression]) -> bool:
    """Return whether `conditions` has both `i = j` and `i ≠ j`, for some pair of indices."""
    cases = {
        (c.sides, c.signs[0]) for c in conditions if isinstance(c, Chain) and is_index_relation(c)
    }
    return any((sides, "=") in cases for sides, sign in cases if sign == "≠")


def is_literal(node: Expression) -> bool:
    """Return whether `node` has no name and no unparsed part."""
    return not any(isinstance(part, (tree.Word, tree.Invalid)) for part in node.walk())


def is_possible_condition(chain: Chain) -> bool:
    """Return whether `chain` is a range, an index relation, an inequality or a value."""
    is_value = chain.signs == ("=",) and is_name(chain.sides[0]) and is_literal(chain.sides[-1])
    return not chain.is_continuation and (
        is_range(chain)
        or is_index_relation(chain)
        or INEQUALITIES.issuperset(chain.signs)
        or is_value
    )


def read_quantifier(text: str, name: Expression) -> tuple[int, tuple[Chain, ...]] | None:
    """Return the offset of a final "for all" in `text`, and the conditions that it puts on `name`.

    The conditions come from an adjective such as "positive". Return None if there is no quantifier.
    """
    if not is_name(name) or not (match := search_pattern("quantifier", text)):
        return None
    sides = name, tree.Number(name.span, "0")
    signs = (sign for group, sign in _SIGN_BY_GROUP.items() if match[group])
    return match.start(), tuple(
        Chain(name.span, sides, (RelationSign(s, name.span),)) for s in signs
    )


def find_diagonal_case(chain: Chain, introduction: frozenset[str]) -> Chain | None:
    """Return `i = j` or `i ≠ j`, if `introduction` puts `∂y_i/∂x_j` on or off the diagonal."""
    parts = chain.sides[0].children if isinstance(chain.sides[0], tree.Derivative) else ()
    indices = tuple(s.content for part in parts for s in tree.split_scripts(part)[1])
    signs = [s for cue, s in (("diagonal", "="), ("off_diagonal", "≠")) if cue in introduction]
    if len(set(indices)) != 2 or len(indices) != 2 or len(signs) != 1:
        return None
    case = Chain(chain.sides[0].span, indices, (RelationSign(signs[0], chain.span),))
    return case if is_index_relation(case) else None


def is_instance(chain: Chain) -> bool:
    """Return whether `chain` is an equation for one numbered entry, such as `h_1 = 2`."""
    is_numbered = re.search(r"[_^]\(?[0-9]", flatten_expression(chain.sides[0])) is not None
    return chain.signs == ("=",) and is_name(chain.sides[0]) and is_numbered


def has_defined_name(chain: Chain, formulas: Sequence[SourceFormula]) -> bool:
    """Return whether one of `formulas` equates a name in `chain` with a term that is no literal."""
    defined_texts = {
        tree.get_base_text(tree.get_factors(formula.chain.sides[0])[0])
        for formula in formulas
        if formula.chain.signs[0] == "=" and not is_literal(formula.chain.sides[1])
    }
    return any(tree.get_base_text(name) in defined_texts for name in filter(is_name, chain.walk()))


def is_input_value(chain: Chain, formulas: Sequence[SourceFormula]) -> bool:
    """Return whether `chain` gives a literal to a datum or parameter that `formulas` leave free."""
    name = chain.sides[0]
    return (
        chain.signs == ("=",)
        and not chain.is_continuation
        and is_name(name)
        and re.fullmatch("[xtdywbθηα][0-9]*", tree.get_base_text(name)) is not None
        and is_literal(chain.sides[1])
        and not has_defined_name(chain, formulas)
    )


def is_case_label(chain: Chain, formulas: Sequence[SourceFormula]) -> bool:
    """Return whether `chain` gives a value to a name that `formulas` only give other values.

    The rest of its line is then a case, as in `t = 1: E = −log y` and `t = 0: E = −log(1 − y)`.
    """
    name = chain.sides[0]
    if not is_name(name) or not is_literal(chain.sides[-1]):
        return False
    uses = [formula.chain for formula in formulas if name in formula.chain.walk()]
    return len(uses) > 1 and all(use.sides[0] == name and is_literal(use.sides[-1]) for use in uses)


def list_unattached_conditions(statements: DocumentStatements) -> list[UncheckedFormula]:
    """Return a remark for each condition that qualifies no formula, and has not become one.

    One on the line after another condition on its subject may continue a list of values.
    """
    spans = {node.span for f in statements.formulas for node in (f.chain, *f.conditions)}
    subjects = {(c.span.line, *c.children[:1]) for f in statements.formulas for c in f.conditions}
    return [
        UncheckedFormula(c.span, "listed-value", is_possible_answer=True)
        if (c.span.line - 1, c.sides[0]) in subjects
        and is_index_value(c)
        and not is_index_relation(c)
        else UncheckedFormula(c.span, "remark")
        for c in statements.leading_conditions
        if c.span not in spans
    ]

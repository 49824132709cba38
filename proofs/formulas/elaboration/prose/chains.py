"""Syntactic operations on relation chains, and on the terms that stand outside any chain."""

import re
from collections.abc import Iterator, Sequence

from proofs.formulas.elaboration.prose.conditions import has_defined_name, is_literal
from proofs.formulas.elaboration.prose.declarations import is_name
from proofs.formulas.elaboration.prose.statements import SourceFormula
from proofs.formulas.syntax import tree
from proofs.formulas.syntax.flattening import flatten_expression
from proofs.formulas.syntax.relations import INEQUALITIES
from proofs.formulas.syntax.tree import Chain, Expression

RECENT_COUNT = 20  # the earlier formulas that a test examines, so that reading takes linear time
_PRODUCT_WORD = re.compile("(?!d|lr)[A-Za-z]{2}")  # the `wx` of `y = wx = 1`
_SHAPE = r"[\w+-]+×[\w+-]+"


def is_derivative(node: Expression) -> bool:
    """Return whether `node` is one derivative or one short gradient."""
    return isinstance(node, tree.Derivative) or bool(
        re.fullmatch("∇.{0,12}", flatten_expression(node))
    )


def is_constraint(chain: Chain) -> bool:
    """Return whether `chain` has only inequalities, and no derivative."""
    return INEQUALITIES.issuperset(chain.signs) and not any(map(is_derivative, chain.walk()))


def is_possible_answer(
    term: Expression, introduction: frozenset[str], formulas: Sequence[SourceFormula]
) -> bool:
    """Return whether the displayed `term` may be a result that none of `formulas` states."""
    text = flatten_expression(term)
    factors = tree.get_factors(term)
    is_reference = all(map(is_derivative, factors)) or any(
        term in formula.chain.walk() for formula in formulas[-RECENT_COUNT:]
    )
    is_goal_or_constant = re.match(
        r"(?:arg)?m(?:in|ax)|.?∂[^/]*/.?∂[^/]*$|∇|[-+×\d.,(){}\[\]∞]*$", text
    )
    is_objective = "objective" in introduction and introduction.isdisjoint(
        ["result", "restatement"]
    )
    is_objective &= not any(is_derivative(formula.chain.sides[0]) for formula in formulas)
    return len(text) > 1 and not (is_reference or is_goal_or_constant or is_objective)


def is_dimension_check(chain: Chain) -> bool:
    """Return whether `chain` only multiplies the shapes of matrices, as `(m×n)(n×1) = m×1` does."""
    shapes = rf"\({_SHAPE}\)(?:[×·*]?\({_SHAPE}\))+"
    pattern = rf"{shapes}=(?:{_SHAPE}|\({_SHAPE}\))|(?:{_SHAPE}|\({_SHAPE}\))={shapes}"
    text = flatten_expression(chain)
    return re.fullmatch(pattern, text) is not None and re.search("[A-Za-z]", text) is not None


def has_only_new_words(chain: Chain, formulas: Sequence[SourceFormula]) -> bool:
    """Return whether each operand of `chain` is a whole word that is in none of `formulas`."""
    leaves = {part for part in chain.walk() if not part.children}
    return all(re.fullmatch("[a-z]{4,}", tree.get_base_text(leaf)) for leaf in leaves) and all(
        leaves.isdisjoint(formula.chain.walk()) for formula in formulas
    )


def is_setting(continuation: Chain, formulas: Sequence[SourceFormula]) -> bool:
    """Return whether `continuation` is the end of "batch size = N", or of "batch size = 32".

    After a formula with a numeric value, a number may be the result of a calculation.
    """
    follows_value = any(is_literal(f.chain.sides[-1]) for f in formulas[-RECENT_COUNT:])
    return all(map(is_name, continuation.sides)) or (is_literal(continuation) and not follows_value)


def is_other_root(previous: Chain, chain: Chain, formulas: Sequence[SourceFormula]) -> bool:
    """Return whether `previous` and `chain` give two values of w, after a derivative in w."""
    name = flatten_expression(chain.sides[0])
    first_sides = (formula.chain.sides[0] for formula in formulas)
    return previous.sides[0] == chain.sides[0] and any(
        is_derivative(side) and flatten_expression(side).endswith(name) for side in first_sides
    )


def is_further_value(formula: SourceFormula, chain: Chain) -> bool:
    """Return whether `chain` is the `t = 0` of `formula`, in "… when x = 1, t = 0"."""
    values = (*formula.conditions[-1:], chain)
    are_values = all(
        isinstance(value, Chain) and value.signs == ("=",) and is_literal(value.sides[-1])
        for value in values
    )
    names = {formula.chain.sides[0], *(value.children[0] for value in values)}
    is_same_line = chain.span.line == values[0].span.line and values[0].span > formula.span
    return are_values and len(names) == 3 and is_name(chain.sides[0]) and is_same_line


def split_shared_value(chain: Chain, formulas: Sequence[SourceFormula]) -> list[Chain]:
    """Split `w = b = 1` into a value for each name, unless `formulas` define one of them."""
    *names, value = chain.sides
    is_shared = set(chain.signs) == {"="} and len(names) > 1 and all(map(is_name, names))
    is_shared &= not any(_PRODUCT_WORD.fullmatch(tree.get_base_text(name)) for name in names[1:])
    if not (is_shared and is_literal(value)) or has_defined_name(chain, formulas):
        return [chain]
    return [
        Chain(name.span.extend_to(value.span), (name, value), (sign,))
        for name, sign in zip(names, chain.relations, strict=True)
    ]


def join_chains(chain: Chain, continuation: Chain) -> Chain:
    """Return `chain` followed by `continuation`, which starts with a relation sign."""
    sides, relations = chain.sides + continuation.sides, chain.relations + continuation.relations
    return Chain(chain.span.extend_to(continuation.span), sides, relations)


def split_at_arrows(chain: Chain) -> Iterator[Chain]:
    """Split `chain` at each `→` that means "implies". In `w → w + …` the arrow is an update."""
    signs: Sequence[str] = chain.signs
    start = 0
    for index in [*(n for n, sign in enumerate(signs) if sign == "→"), len(signs)]:
        is_update = len(signs) == 1 and isinstance(chain.sides[1], tree.Addition)
        if is_update and index == 0:
            continue
        if index > start:
            sides = chain.sides[start : index + 1]
            yield Chain(
                sides[0].span.extend_to(sides[-1].span), sides, chain.relations[start:index]
            )
        start = index + 1

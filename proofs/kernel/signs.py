"""Sign analysis: the possible signs of a term, from its structure, the ranges and the facts."""

from collections.abc import Iterable, Iterator
from fractions import Fraction
from functools import cache, reduce

from proofs.kernel import polynomials as poly
from proofs.kernel import terms as t
from proofs.kernel.context import (
    ANY_SIGN,
    POSITIVE,
    Context,
    Signs,
    enter_binder,
    memoize_per_context,
)
from proofs.kernel.indices import compute_lower_bound, is_at_most
from proofs.kernel.matching import find_instance
from proofs.kernel.normal_form import normalize_term
from proofs.kernel.polynomials import Polynomial

# For each relation operator, the signs that `left − right` may have.
RELATION_SIGNS: dict[str, Signs] = {
    "=": frozenset([0]),
    "≠": frozenset([-1, 1]),
    "<": frozenset([-1]),
    "≤": frozenset([-1, 0]),
    ">": frozenset([1]),
    "≥": frozenset([0, 1]),
}


def add_signs(operand_signs: Iterable[Signs]) -> Signs:
    """Return the possible signs of a sum whose operands have `operand_signs`."""
    return reduce(_add_sign_pair, operand_signs, RELATION_SIGNS["="])


@cache
def _add_sign_pair(first: Signs, second: Signs) -> Signs:
    pairs = [(a, b) for a in first for b in second]
    return ANY_SIGN if any(a * b < 0 for a, b in pairs) else frozenset(a or b for a, b in pairs)


def multiply_signs(operand_signs: Iterable[Signs]) -> Signs:
    """Return the possible signs of a product whose operands have `operand_signs`."""
    return reduce(lambda x, y: frozenset(a * b for a in x for b in y), operand_signs, POSITIVE)


def is_provable_by_sign_analysis(context: Context, statement: t.Statement) -> bool:
    """Return whether `statement` is one of `context.facts` or follows from sign analysis."""
    if statement in context.facts:
        return True
    if isinstance(statement, t.ForAll):
        inner, _, body = enter_binder(context, statement)
        return is_provable_by_sign_analysis(inner, body)
    return (
        isinstance(statement, t.Relation)
        and infer_signs(context, statement.difference) <= RELATION_SIGNS[statement.op]
    )


@memoize_per_context
def infer_signs(context: Context, term: t.Term) -> Signs:
    """Return the possible signs of the well-formed `term`. Contradictory facts may leave none."""
    signs = _infer_structural_signs(context, term)
    if len(signs) <= 1:
        return signs
    polynomial = normalize_term(context, term)
    signs &= infer_range_signs(context, polynomial)
    for fact in _iter_matching_facts(context, term) if len(signs) > 1 else ():
        fact_form = normalize_term(context, fact.difference)
        # Write `term` as `ratio` times the fact's difference, plus a slack that the ranges bound.
        for ratio in {Fraction(polynomial[m], fact_form[m]) for m in fact_form if m in polynomial}:
            slack = infer_range_signs(
                context,
                poly.add_polynomials([polynomial, poly.scale_polynomial(fact_form, -ratio)]),
            )
            signs &= add_signs(
                [multiply_signs([RELATION_SIGNS[fact.op], RELATION_SIGNS["<>"[ratio > 0]]]), slack]
            )
    return signs


def infer_range_signs(context: Context, polynomial: Polynomial) -> Signs:
    """Return the possible signs of `polynomial`, using only the ranges and the minimum sizes."""
    signs = ANY_SIGN
    for direction in (1, -1):
        bound = compute_lower_bound(context, poly.scale_polynomial(polynomial, direction))
        if bound is not None and bound >= 0:
            signs &= {direction} if bound else {direction, 0}
    return signs


def _iter_matching_facts(context: Context, term: t.Term) -> Iterator[t.Relation]:
    for fact in context.facts:
        binders, relation = t.strip_quantifiers(fact)
        for side in (relation.left, relation.right) if binders else (relation.left,):
            match = find_instance(context, fact, side, term)
            if match and not match[0]:
                yield match[1]


def _infer_structural_signs(context: Context, term: t.Term) -> Signs:
    match term:
        case t.Num(digits):
            return RELATION_SIGNS[">" if digits else "="]
        case t.Var(name):
            return context.arrays[name].signs
        case t.Call("sqrt", _, argument, _):
            return infer_signs(context, argument) - {-1}
        case t.Call("arctan" | "erf", _, argument, _):
            return infer_signs(context, argument)
        case t.Call(name, _, _, 0):
            return context.functions[name].signs
        case t.Delta():
            return RELATION_SIGNS["≥"]
        case t.Neg(operand):
            return multiply_signs([RELATION_SIGNS["<"], infer_signs(context, operand)])
        case t.Add(terms):
            return add_signs(infer_signs(context, part) for part in terms)
        case t.Mul(factors):
            return multiply_signs(infer_signs(context, part) for part in factors)
        case t.Div(numerator, denominator):
            return multiply_signs(
                [infer_signs(context, numerator), infer_signs(context, denominator) - {0}]
            )
        case t.Pow(base, n):
            return frozenset(
                sign ** abs(n) for sign in infer_signs(context, base) if sign or n >= 0
            )
        case t.Sum(over, _, skip):
            inner, _, body = enter_binder(context, term)
            body_signs = infer_signs(inner, body)
            is_nonempty = skip is None and is_at_most(context, over.low, over.high)
            return add_signs([body_signs, body_signs]) | (frozenset() if is_nonempty else {0})
    return ANY_SIGN

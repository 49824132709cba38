"""Value-preserving rearrangements that make a term easier to read."""

from collections import Counter
from collections.abc import Iterable
from fractions import Fraction
from functools import lru_cache
from itertools import pairwise
from math import gcd, prod

from proofs.formulas.algebra.decimals import to_decimal_term
from proofs.formulas.algebra.factors import create_product, create_sum, get_terms
from proofs.formulas.algebra.fresh_names import generate_fresh_index
from proofs.formulas.algebra.index_arithmetic import compute_length
from proofs.formulas.algebra.ranges import fold_constants
from proofs.formulas.algebra.traversal import contains_node
from proofs.kernel.context import Context
from proofs.kernel.terms import (
    ONE,
    ZERO,
    Add,
    Call,
    Delta,
    Div,
    Mul,
    Neg,
    Node,
    Num,
    Partial,
    Pow,
    Range,
    Sum,
    Symbol,
    Term,
    Var,
    as_term,
    cache_recent,
    rename_bound_symbol,
)

_UNIT = Fraction(1)


def multiply_factors(factors: Iterable[Term]) -> Term:
    """Return the flattened product of `factors`, with its sign and coefficient first."""
    return _assemble_product(*_split_coefficient(Mul(tuple(factors))))


def add_terms(terms: Iterable[Term]) -> Term:
    """Return the flattened sum of `terms`, without zero terms."""
    return create_sum([part for term in terms for part in get_terms(term) if part is not ZERO])


@lru_cache(maxsize=4096)
def reorder_term(term: Term, *, hoist: bool = False) -> Term:
    """Move the signs and coefficients in `term` to the front of their products.

    With `hoist`, factors that do not depend on a summation index move out of the Σ, and each Σ is
    last in its product.
    """
    if isinstance(term, Add):
        parts = [reorder_term(part, hoist=hoist) for part in term.terms]
        first_position = next(
            (position for position, part in enumerate(parts) if not isinstance(part, Neg)), 0
        )
        # A sum that still has a derivative is an intermediate step, so its order is kept.
        if contains_node(term, Partial):
            first_position = 0
        return add_terms([parts.pop(first_position), *parts])
    coefficient, factors = _split_coefficient(term)
    leading_factors: list[Term] = []
    trailing_factors: list[Term] = []
    for factor in factors:
        if isinstance(factor, Sum):
            inner_coefficient, parts = _split_coefficient(reorder_term(factor.body, hoist=hoist))
            parts = [
                split_factor
                for part in parts
                for split_factor in _split_constant_divisor(part, factor, hoist)
            ]
            hoisted_factors = [
                part for part in parts if hoist and factor.over.index not in part.free_symbols
            ]
            body = _assemble_product(_UNIT, [part for part in parts if part not in hoisted_factors])
            coefficient *= inner_coefficient
            leading_factors += hoisted_factors
            (trailing_factors if hoist else leading_factors).append(
                Sum(factor.over, body, factor.skip)
            )
        elif isinstance(factor, Div) and isinstance(factor.numerator, Add):
            leading_factors.append(
                Div(reorder_term(factor.numerator, hoist=hoist), factor.denominator)
            )
        else:
            leading_factors.append(
                reorder_term(factor, hoist=hoist) if isinstance(factor, Add) else factor
            )
    return _assemble_product(coefficient, leading_factors + trailing_factors)


def _split_constant_divisor(factor: Term, enclosing_sum: Sum, hoist: bool) -> list[Term]:
    if (
        hoist
        and isinstance(factor, Div)
        and enclosing_sum.over.index not in factor.denominator.free_symbols
    ):
        return [*_split_coefficient(factor.numerator)[1], 1 / factor.denominator]
    return [factor]


def simplify_trivial_terms(term: Term) -> Term:
    """Remove the factors 0 and 1 and the sums of constants from `term`, and write `a a` as a².

    A sum is assumed not to have a negative number of terms.
    """
    if not isinstance(term, (Add, Neg, Mul, Div, Pow, Sum)):
        return term
    tidied = term.map(lambda part: simplify_trivial_terms(part) if isinstance(part, Term) else part)
    match tidied:
        case Add(terms) if tidied is not term or ZERO in terms:
            return add_terms(terms)
        case Div(numerator, _) | Sum(_, numerator, _) if numerator is ZERO:
            return ZERO
        case Sum(over, body, None) if over.index not in body.free_symbols:
            return multiply_factors([compute_length(over), body])
        case Mul(factors):
            counts = Counter(factors)
            if tidied is not term or len(counts) < len(factors) or counts.keys() & {ZERO, ONE}:
                return multiply_factors(
                    factor if count == 1 or isinstance(factor, Delta) else Pow(factor, count)
                    for factor, count in counts.items()
                )
        case Neg() if tidied is not term:
            return multiply_factors([tidied])
    return tidied


def rename_shadowing_indices[N: Node](
    context: Context, node: N, reserved: tuple[Symbol, ...] = ()
) -> N:
    """Rename each summation index in `node` that has a prime or is in use outside its sum."""
    if isinstance(node, Sum):
        index = node.over.index
        if index in context.bound or index in reserved or index.name.endswith("′"):
            inner_indices = (part.index for part in node.body.walk() if isinstance(part, Range))
            index = generate_fresh_index(
                context, Symbol(index.name.rstrip("′")), *reserved, *inner_indices
            )
            node = rename_bound_symbol(node, index)
        reserved = (*reserved, index)
    if not any(contains_node(child, Sum) for child in node.children):
        return node
    return node.map(lambda child: rename_shadowing_indices(context, child, reserved))


@cache_recent
def fold_index_constants[N: Node](node: N) -> N:
    """Add up the constants in each index of `node`: l − 1 + 1 becomes l."""
    overrides = {"argument": fold_index_constants(node.argument)} if isinstance(node, Call) else {}
    has_index_children = isinstance(node, (Var, Range, Call, Delta))
    return node.map(fold_constants if has_index_children else fold_index_constants, **overrides)


def _split_coefficient(term: Term) -> tuple[Fraction, list[Term]]:
    """Return the rational coefficient of `term`, including its sign, and its other factors."""
    match term:
        case Num(digits, 0):
            return Fraction(digits), []
        case Div(Num(numerator, 0), Num(denominator, 0)) if denominator:
            return Fraction(numerator, denominator), []
        case Div(numerator, denominator):
            coefficient, factors = _split_coefficient(numerator)
            if coefficient.denominator == 1:
                return coefficient, [Div(_assemble_product(_UNIT, factors), denominator)]
        case Neg(operand):
            coefficient, factors = _split_coefficient(operand)
            return -coefficient, factors
        case Mul(parts):
            coefficient, factors = _UNIT, []
            for inner_coefficient, inner_factors in map(
                _split_coefficient, map(_factor_out_sign, parts)
            ):
                if inner_coefficient is not _UNIT:  # multiplying fractions is slow
                    coefficient *= inner_coefficient
                factors += inner_factors
            return coefficient, factors
    return _UNIT, [term]


def _factor_out_sign(factor: Term) -> Term:
    """Rewrite a `factor` of the form −a − b as −(a + b)."""
    if isinstance(factor, Add) and all(isinstance(part, Neg) for part in factor.terms):
        return Neg(Add(tuple(part.operand for part in factor.terms if isinstance(part, Neg))))
    return factor


def _assemble_product(coefficient: Fraction, factors: list[Term]) -> Term:
    """Return `coefficient` times `factors`, with reciprocals merged into fractions."""
    if not coefficient:
        return ZERO
    decimals = [factor for factor in factors if isinstance(factor, Num)]
    if decimals and coefficient.denominator == 1 and any(f.array_names for f in factors):
        # 2 a · 0.25 becomes 0.5 a. A single decimal keeps its digits.
        value = abs(coefficient) * prod(decimal.value for decimal in decimals)
        product = decimals[0] if value == decimals[0].value else to_decimal_term(value)
        other_factors = [factor for factor in factors if not isinstance(factor, Num)]
        factors = other_factors if product is ONE else [product, *other_factors]
        coefficient /= abs(coefficient)
    for position, factor in enumerate(factors):  # 2 · a/(2 b) becomes a/b
        if isinstance(factor, Div):
            multiple, divisors = _split_coefficient(factor.denominator)
            if divisors and (common := gcd(coefficient.numerator, multiple.numerator)) > 1:
                quotient = Div(factor.numerator, _assemble_product(multiple / common, divisors))
                return _assemble_product(
                    coefficient / common, [*factors[:position], quotient, *factors[position + 1 :]]
                )
    for position, (previous, factor) in enumerate(pairwise(factors)):  # a · 1/b becomes a/b
        if (
            isinstance(factor, Div)
            and factor.numerator is ONE
            and isinstance(previous, (Var, Add, Call, Pow))
        ):
            return _assemble_product(
                coefficient,
                [*factors[:position], Div(previous, factor.denominator), *factors[position + 2 :]],
            )
    magnitude = abs(coefficient)
    if magnitude.denominator == 1 and magnitude != 1 and factors and isinstance(factors[0], Div):
        numerator = _assemble_product(magnitude, _split_coefficient(factors[0].numerator)[1])
        factors = [Div(numerator, factors[0].denominator), *factors[1:]]
    elif magnitude != 1:
        factors = [as_term(magnitude), *factors]
    term = create_product(factors)
    return Neg(term) if coefficient.numerator < 0 else term

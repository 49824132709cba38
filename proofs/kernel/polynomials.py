"""Polynomials with rational coefficients, whose variables ("atoms") are terms.

An atom may have a negative exponent, and `exp(…)` a fractional one. A sum of several terms is an
atom only in a denominator.
"""

from collections.abc import Callable, Iterable, Mapping
from contextvars import ContextVar
from fractions import Fraction
from operator import attrgetter
from typing import Any

from proofs.kernel.errors import KernelError
from proofs.kernel.terms import ONE, ZERO, Add, Call, Delta, Mul, Pow, Term, as_term, cache_recent

Rational = int | Fraction
Monomial = frozenset[tuple[Term, Rational]]
Polynomial = Mapping[Monomial, Rational]

UNIT_MONOMIAL: Monomial = frozenset()
MAX_PRODUCTS = 200_000  # per multiplication, weighted by the bit length of the coefficients
MAX_BITS = 100_000
STEPS_PER_PRODUCT, STEPS_PER_SUBTERM = 2, 10
# Called with the cost of the work that follows. It may raise to cancel; it cannot affect a result.
STEP_HOOK: ContextVar[Callable[[int], None]] = ContextVar("step_hook", default=lambda _: None)
_get_key = attrgetter("key")


@cache_recent
def from_constant(value: Rational) -> Polynomial:
    """Return the constant polynomial `value`."""
    return {UNIT_MONOMIAL: value} if value else {}


@cache_recent
def from_atom(term: Term, exponent: Rational = 1) -> Polynomial:
    """Return the polynomial `term ** exponent`, with `term` as an atom."""
    return {frozenset([(term, exponent)]): 1}


def add_polynomials[M, C: Rational](polynomials: Iterable[Mapping[M, C]]) -> Mapping[M, C]:
    """Return the sum of `polynomials`."""
    total: dict[M, Any] = {}
    for polynomial in polynomials:
        for monomial, coefficient in polynomial.items():
            total[monomial] = total[monomial] + coefficient if monomial in total else coefficient
    return _drop_zeros(total)


def _drop_zeros[M, C](terms: dict[M, C]) -> dict[M, C]:
    return terms if all(terms.values()) else {m: value for m, value in terms.items() if value}


def scale_polynomial[M](polynomial: Mapping[M, Rational], factor: Rational) -> dict[M, Any]:
    """Return `polynomial` multiplied by the number `factor`."""
    if factor == 1:  # a `Fraction` of 1 would turn fast integers into fractions
        return dict(polynomial)
    return {monomial: value * factor for monomial, value in polynomial.items() if factor}


def multiply_polynomials(polynomials: Iterable[Polynomial]) -> Polynomial:
    """Return the product of `polynomials`. Raise `KernelError` above `MAX_PRODUCTS`."""
    factors = iter(polynomials)
    product = next(factors, from_constant(1))
    for polynomial in factors:
        if (cost := len(product) * len(polynomial)) > 16:
            cost *= 1 + (_count_bits(product) + _count_bits(polynomial)) // 1024
            if cost > MAX_PRODUCTS:
                raise create_too_large_error()
            STEP_HOOK.get()(cost * STEPS_PER_PRODUCT)
        total: dict[Monomial, Rational] = {}
        for first, a in product.items():
            for second, b in polynomial.items():
                monomial = _multiply_monomials(first, second)
                total[monomial] = total[monomial] + a * b if monomial in total else a * b
        product = _drop_zeros(total)
    return product


def raise_to_power(polynomial: Polynomial, exponent: int) -> Polynomial:
    """Return `polynomial ** exponent` for `exponent ≥ 0`. Raise `KernelError` above `MAX_BITS`."""
    if _count_bits(polynomial) * exponent > MAX_BITS:
        raise create_too_large_error()
    if exponent < 2:
        return polynomial if exponent else from_constant(1)
    half = raise_to_power(polynomial, exponent // 2)
    return multiply_polynomials([half, half, raise_to_power(polynomial, exponent % 2)])


def create_too_large_error() -> KernelError:
    """Return the error for an expansion that exceeds a size limit."""
    return KernelError("too-large")


def _count_bits(polynomial: Polynomial) -> int:
    """Return the bit length of the largest numerator or denominator."""
    sizes = (max(abs(value.numerator), value.denominator) for value in polynomial.values())
    return max(sizes, default=1).bit_length()


@cache_recent
def _multiply_monomials(first: Monomial, second: Monomial) -> Monomial:
    if not first or not second:
        return first or second
    exponents = dict(first)
    for term, exponent in second:
        exponents[term] = exponents.get(term, 0) + exponent
    return frozenset(
        (term, 1 if isinstance(term, Delta) else exponent)  # a delta is 0 or 1
        for term, exponent in exponents.items()
        if exponent
    )


def list_atoms(polynomial: Polynomial) -> list[Term]:
    """Return the distinct atoms of `polynomial`, sorted by key."""
    atoms = {term for monomial in polynomial for term, _ in monomial}
    return sorted(atoms, key=_get_key)


def get_leading_coefficient(polynomial: Polynomial) -> Rational:
    """Return the coefficient of the monomial of `polynomial` with the smallest key."""
    return polynomial[min(polynomial, key=lambda monomial: to_monomial_term(monomial).key)]


def to_monomial_term(factors: Iterable[tuple[Term, Rational]]) -> Term:
    """Return the canonical product of `factors`, which are (atom, exponent) pairs."""
    terms = [_create_power(term, exponent) for term, exponent in factors]
    if len(terms) > 1:
        return Mul(tuple(sorted(terms, key=_get_key)))
    return terms[0] if terms else ONE


def _create_power(term: Term, exponent: Rational) -> Term:
    if exponent == 1:
        return term
    if isinstance(term, Call) and term.name == "exp":
        return Call("exp", (), Mul((as_term(exponent), term.argument)), 0)
    return Pow(term, int(exponent))


@cache_recent
def _create_summand(monomial: Monomial, coefficient: Rational) -> Term:
    if coefficient == 1:
        return to_monomial_term(monomial)
    factor = as_term(coefficient)
    return Mul((factor, to_monomial_term(monomial))) if monomial else factor


def to_term(polynomial: Polynomial) -> Term:
    """Return the canonical term for `polynomial`."""
    terms = [_create_summand(monomial, value) for monomial, value in polynomial.items()]
    if len(terms) > 1:
        return Add(tuple(sorted(terms, key=_get_key)))
    return terms[0] if terms else ZERO

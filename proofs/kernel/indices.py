"""Index arithmetic: inequalities implied by the ranges of bound symbols and the minimum sizes."""

from fractions import Fraction
from math import prod

from proofs.kernel import polynomials as poly
from proofs.kernel.context import Context, memoize_per_context
from proofs.kernel.errors import KernelError
from proofs.kernel.polynomials import Polynomial, Rational
from proofs.kernel.terms import (
    Add,
    Mul,
    Neg,
    Num,
    Pow,
    Range,
    Symbol,
    Term,
    Var,
    substitute_symbols,
)


@memoize_per_context
def normalize_index(context: Context, term: Term) -> Polynomial:
    """Return the index `term` as a polynomial. Reject a term that is not an integer expression."""
    match term:
        case Num(digits, 0):
            return poly.from_constant(digits)
        case Symbol() if isinstance(context.bound.get(term), Range):
            return poly.from_atom(term)
        case Var(name, indices) if _get_minimum_size(context, term) is not None:
            return poly.from_atom(Var(name, canonicalize_indices(context, indices)))
        case Neg(operand):
            return poly.scale_polynomial(normalize_index(context, operand), -1)
        case Add(terms):
            return poly.add_polynomials(normalize_index(context, part) for part in terms)
        case Mul(factors):
            return poly.multiply_polynomials(normalize_index(context, part) for part in factors)
        case Pow(base, exponent) if exponent >= 0:
            return poly.raise_to_power(normalize_index(context, base), exponent)
    raise KernelError("not-an-index", term=term)


def canonicalize_indices(context: Context, indices: tuple[Term, ...]) -> tuple[Term, ...]:
    """Return each of `indices` in canonical form."""
    return tuple(
        index if isinstance(index, Symbol) else poly.to_term(normalize_index(context, index))
        for index in indices
    )


def _get_minimum_size(context: Context, term: Term) -> int | None:
    array = context.arrays.get(term.name) if isinstance(term, Var) else None
    return array.minimum if array else None


def compute_lower_bound(context: Context, polynomial: Polynomial) -> Rational | None:
    """Return a lower bound of `polynomial`, or None if the ranges imply none."""
    atoms = [term for monomial in polynomial for term, _ in monomial]
    if any(type(term) is not Symbol and _get_minimum_size(context, term) is None for term in atoms):
        return None
    # A range refers only to earlier symbols, so eliminate the innermost symbol first.
    for symbol, binder in reversed(list(context.bound.items())) if atoms else ():
        factor = (symbol, 1)
        cofactor = {term - {factor}: value for term, value in polynomial.items() if factor in term}
        if not cofactor:
            continue
        signs = {value > 0 for value in cofactor.values()}
        is_monotonic = len(signs) == 1 and all(
            (_get_minimum_size(context, atom) or 0) > 0 for term in cofactor for atom, _ in term
        )
        if is_monotonic and isinstance(binder, Range):
            limit = normalize_index(context, binder.low if True in signs else binder.high)
            remainder = {term: value for term, value in polynomial.items() if factor not in term}
            extreme = poly.multiply_polynomials([cofactor, limit])
            polynomial = poly.add_polynomials([remainder, extreme])
    bound: Rational = 0
    for monomial, coefficient in polynomial.items():
        sizes = [
            _get_minimum_size(context, term) if exponent == 1 else None
            for term, exponent in monomial
        ]
        if None in sizes or (monomial and coefficient < 0):
            return None
        bound += coefficient * prod(size or 0 for size in sizes)
    return bound


def is_at_most(context: Context, left: Term, right: Term, gap: int = 0) -> bool:
    """Return whether the ranges imply `left + gap ≤ right`."""
    bound = _bound_difference(context, (left, right))
    return bound is not None and bound >= gap


@memoize_per_context
def _bound_difference(context: Context, sides: tuple[Term, Term]) -> Rational | None:
    left, right = normalize_index(context, sides[0]), normalize_index(context, sides[1])
    difference = poly.add_polynomials([right, poly.scale_polynomial(left, -1)])
    return compute_lower_bound(context, difference)


def is_in_range(context: Context, index: Term, over: Range) -> bool:
    """Return whether the ranges imply that `index` is in the range `over`."""
    binder = context.bound.get(index) if isinstance(index, Symbol) else None
    if isinstance(binder, Range) and binder.low is over.low and binder.high is over.high:
        return True
    return is_at_most(context, over.low, index) and is_at_most(context, index, over.high)


def find_out_of_range_index(
    context: Context, indices: tuple[Term, ...], axes: tuple[Range, ...]
) -> dict[str, Term] | None:
    """Return the first of `indices` that is not provably on its axis, with that axis's limits."""
    previous_indices: dict[Symbol, Term] = {}
    for index, axis in zip(indices, axes, strict=True):
        axis = substitute_symbols(axis, previous_indices)
        if not is_in_range(context, index, axis):
            return {"index": index, "low": axis.low, "high": axis.high}
        previous_indices[axis.index] = index
    return None


def divide_index(context: Context, index: Polynomial) -> tuple[Term, Term] | None:
    """Return integers (q, r) with `index = s q + r` and |r| < s, for a stride s ≠ 1, or None."""
    for monomial in sorted(index, key=lambda monomial: poly.to_monomial_term(monomial).key):
        sizes = frozenset(factor for factor in monomial if not factor[0].free_symbols)
        scale = abs(int(index[monomial]))
        if sizes == monomial or (scale == 1 and not sizes):
            continue
        multiples = {m - sizes: int(Fraction(c, scale)) for m, c in index.items() if sizes <= m}
        stride = poly.to_term({sizes: scale})
        quotient = poly.to_term({m: c for m, c in multiples.items() if c})
        remainder = poly.to_term(index) - stride * quotient
        if all(is_at_most(context, side, stride, gap=1) for side in (remainder, -remainder)):
            return quotient, remainder
    return None


def solve_for_symbol(difference: Polynomial, symbol: Symbol) -> Term | None:
    """Solve `difference = 0` for `symbol`. Return None unless it is linear with coefficient ±1."""
    coefficient = difference.get(frozenset([(symbol, 1)]), 0)
    # The symbol cancels here only if its coefficient is ±1.
    value = poly.to_term(
        poly.add_polynomials(
            [poly.from_atom(symbol), poly.scale_polynomial(difference, -coefficient)]
        )
    )
    return None if symbol in value.free_symbols else value

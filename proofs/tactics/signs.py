"""Proving the sign of a term by unfolding it, factorizing it and analyzing the factors' signs."""

from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction

from proofs.formulas.algebra.side_conditions import generalize_condition
from proofs.kernel import polynomials as poly
from proofs.kernel import rules
from proofs.kernel.context import Context
from proofs.kernel.errors import KernelError, SideConditionError
from proofs.kernel.normal_form import normalize_term
from proofs.kernel.rules import Theorem
from proofs.kernel.terms import ONE, Add, Call, Mul, Pow, Relation, Term, as_term
from proofs.tactics.basic import get_relation, lift_tactic
from proofs.tactics.unfolding import iter_unfoldings
lazy from proofs.formulas.backends.sympy_algebra import factorize_term  # SymPy is slow to import

_PRIMES = (2, 3, 5, 7)
_MAX_FACTORED_TERMS, _MAX_FACTORED_DEGREE = 100, 32  # no timeout can interrupt `sympy.factor`


def prove_sign_from_form(context: Context, goal: Relation, unfolded: Theorem) -> Theorem:
    """Prove `goal` from `unfolded`, an equation for its difference, factorizing if necessary."""
    form = get_relation(unfolded).right
    with suppress(KernelError):
        return rules.combine_linearly(context, goal, [(ONE, unfolded)], remainder=form)
    factors = extract_common_factors(context, form)
    with suppress(KernelError):
        product: Term = Mul((ONE, *(Pow(factor, n) for factor, n in factors)))
        return rules.combine_linearly(context, goal, [(ONE, unfolded)], remainder=product)
    cofactor = normalize_term(context, factors[-1][0]) if factors else {}
    is_linear = all([n for _, n in monomial] in ([], [1]) for monomial in cofactor)
    degree = max((sum(abs(int(n)) for _, n in monomial) for monomial in cofactor), default=0)
    if is_linear or len(cofactor) > _MAX_FACTORED_TERMS or degree > _MAX_FACTORED_DEGREE:
        raise KernelError("wrong-sign", goal=goal)
    poly.STEP_HOOK.get()(len(factors[-1][0].key))  # SymPy's time grows with the size of the tree
    product = Mul(
        (
            *(Pow(factor, n) for factor, n in factors[:-1]),
            Pow(factorize_term(factors[-1][0]), factors[-1][1]),
        )
    )
    return rules.combine_linearly(context, goal, [(ONE, unfolded)], remainder=product)


@lift_tactic
def prove_by_factorization(context: Context, goal: Relation) -> Theorem:
    """Prove `goal` from the first unfolding of its difference whose factors determine its sign."""
    for unfolded in iter_unfoldings(context, goal.difference):
        try:
            return prove_sign_from_form(context, goal, unfolded)
        except KernelError:
            continue
    raise KernelError("wrong-sign", goal=goal)


def prove_sign_condition(context: Context, error: SideConditionError) -> Context:
    """Prove the side condition of `error`, and return `context` with it as a lemma.

    Normalization rewrites denominators, which must then be proved non-zero again.
    """
    return rules.add_lemma(
        context, prove_by_factorization(context, generalize_condition(context, error))
    )


def extract_common_factors(context: Context, argument: Term) -> list[tuple[Term, int]]:
    """Return `argument` as (factor, exponent) pairs, with any remaining sum last.

    The terms are put over a common denominator, and the factors that they all share are extracted.
    """
    form = normalize_term(context, argument)
    factors: list[tuple[Term, int]] = []
    for atom in poly.list_atoms(form):
        min_exponent = min(dict(monomial).get(atom, 0) for monomial in form)
        if min_exponent and isinstance(atom, Call) and atom.name == "exp":
            factors.append((poly.to_monomial_term([(atom, min_exponent)]), 1))
        elif min_exponent:
            factors.append((atom, int(min_exponent)))
    cofactor = poly.add_polynomials(
        normalize_term(context, Mul((as_term(value), *_divide_monomial(monomial, factors))))
        for monomial, value in form.items()
    )
    magnitude = abs(Fraction(poly.get_leading_coefficient(cofactor))) if cofactor else Fraction(1)
    cofactor = poly.scale_polynomial(cofactor, 1 / magnitude)
    for integer, sign in ((magnitude.numerator, 1), (magnitude.denominator, -1)):
        for prime in (*_PRIMES, 0):
            while integer > 1 and not integer % (divisor := prime or integer):
                factors.append((as_term(divisor), sign))
                integer //= divisor
    return factors if cofactor == poly.from_constant(1) else [*factors, (poly.to_term(cofactor), 1)]


def _divide_monomial(monomial: poly.Monomial, factors: list[tuple[Term, int]]) -> Iterator[Term]:
    """Yield the factors of `monomial` divided by `factors`. Denominators cancel unexpanded."""
    exponents = dict(monomial)
    for factor, n in factors:
        if isinstance(factor, Add):
            exponents[factor] = exponents.get(factor, 0) - n
        else:
            yield Pow(factor, -n)
    yield poly.to_monomial_term((atom, n) for atom, n in exponents.items() if n)

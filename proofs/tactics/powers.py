"""Rewriting roots and real powers to `uⁿ exp(c log u)`, with an integer n and 0 ≤ c < 1."""

from fractions import Fraction
from math import floor, isqrt

from proofs.formulas.algebra.activations import HALF, exp, log
from proofs.formulas.algebra.side_conditions import ensure_well_formed
from proofs.kernel import rules
from proofs.kernel.context import Context
from proofs.kernel.errors import KernelError
from proofs.kernel.normal_form import normalize_term
from proofs.kernel.polynomials import UNIT_MONOMIAL, Polynomial
from proofs.kernel.rules import Theorem
from proofs.kernel.terms import (
    ONE,
    ZERO,
    Call,
    Mul,
    Pow,
    Reals,
    Relation,
    Symbol,
    Term,
    as_term,
    create_equation,
)
from proofs.tactics.basic import extend_context, generalize_theorem, specialize_theorem
from proofs.tactics.signs import prove_by_factorization, prove_sign_condition


def rewrite_power(context: Context, call: Call) -> Theorem:
    """Prove `call = …` for a square root or an `exp(c log u)` that is not yet in that form.

    Raises:
        KernelError: `call` is neither, or its base is not provably positive.
    """
    if call.name == "sqrt":
        return _convert_root(_add_positivity(context, call.argument), call)
    terms = normalize_term(context, call.argument).items() if call.name == "exp" else ()
    match [(tuple(monomial), value) for monomial, value in terms]:
        case [(((Call("log", _, base, _), 1),), exponent)] if integer_part := floor(exponent):
            remainder = exp(Mul((as_term(exponent - integer_part), log(base))))
            power = Pow(base, integer_part)
            return _extract_power(_add_positivity(context, base), call, power, remainder)
    raise KernelError("does-not-follow", goal=call)


def reduce_root_power(context: Context, exponent: int) -> Theorem:
    """Prove `(√u)ⁿ = u^⌊n/2⌋ (√u)^(n mod 2)` for all u > 0, where n is `exponent`."""
    u = Symbol("%u")
    binders, root = (Reals(u), Relation(u, ">", ZERO)), Call("sqrt", (), u, 0)
    inner = extend_context(context, binders)
    product = Mul((Pow(Pow(root, 2), exponent // 2), Pow(root, exponent % 2)))
    equation = rules.combine_linearly(inner, create_equation(Pow(root, exponent), product))
    axiom = rules.get_definition(inner, "sqrt")
    lemma = rules.rewrite_relation(inner, equation, axiom, as_written=True)
    return generalize_theorem(context, binders, lemma)


def _add_positivity(context: Context, base: Term) -> Context:
    """Return `context` with the lemma `base > 0`."""
    positivity = Relation(base, ">", ZERO)
    context = ensure_well_formed(context, positivity, prove_sign_condition)
    return rules.add_lemma(context, prove_by_factorization(context, positivity))


def _instantiate_axiom(context: Context, name: str, base: Term) -> Theorem:
    [axiom] = rules.get_definition(context, name)
    return specialize_theorem(context, axiom, base)


def _convert_root(context: Context, root: Call) -> Theorem:
    """Prove `√u = exp(½ log u)`: both are positive, and their squares are u.

    The root of the square of a rational number is that number instead.
    """
    base = root.argument
    if value := _find_rational_root(normalize_term(context, base)):
        lemma = _instantiate_axiom(context, "sqrt", base)
        return rules.combine_linearly(
            context, create_equation(root, value), [(1 / (root + value), lemma)]
        )
    power = exp(Mul((HALF, log(base))))
    factor = 1 / (root + power)
    certificate = [
        (factor, _instantiate_axiom(context, "sqrt", base)),
        (-factor, _instantiate_axiom(context, "exp", base)),
    ]
    return rules.combine_linearly(context, create_equation(root, power), certificate)


def _find_rational_root(polynomial: Polynomial) -> Term | None:
    """Return the square root of the positive `polynomial` if that is a rational number, or None."""
    square = Fraction(polynomial.get(UNIT_MONOMIAL, 0) if len(polynomial) == 1 else 0)
    root = Fraction(isqrt(abs(square.numerator)), isqrt(square.denominator))
    return as_term(root) if root and root * root == square else None


def _extract_power(context: Context, call: Call, power: Pow, remainder: Term) -> Theorem:
    """Prove `call = power · remainder`, from `exp(log u) = u`."""
    product = Mul((Pow(exp(log(power.base)), power.exponent), remainder))
    rewritten = rules.rewrite_relation(
        context,
        rules.combine_linearly(context, create_equation(call, product)),
        [_instantiate_axiom(context, "exp", power.base)],
        as_written=True,
    )
    goal = create_equation(call, Mul((power, remainder)))
    return rules.combine_linearly(context, goal, [(ONE, rewritten)])

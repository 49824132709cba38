"""Simplification of square roots and real powers."""

from contextlib import suppress

from proofs.derivation.proof.steps import Calculation, create_reason
from proofs.formulas.algebra.activations import build_call, exp, log
from proofs.formulas.algebra.factors import list_factors
from proofs.formulas.algebra.rearrangement import multiply_factors
from proofs.formulas.algebra.traversal import find_nodes, rewrite_terms
from proofs.kernel import rules
from proofs.kernel.errors import KernelError
from proofs.kernel.rules import Theorem
from proofs.kernel.terms import (
    ZERO,
    Call,
    Div,
    Mul,
    Pow,
    Reals,
    Relation,
    Symbol,
    Term,
    as_term,
    create_equation,
)
from proofs.tactics.basic import extend_context, generalize_theorem, prove_by_algebra
from proofs.tactics.powers import rewrite_power
from proofs.tactics.search import prove_by_search


def add_squared_root_step(calculation: Calculation) -> None:
    """Append the last line with u for each (√u)², if the kernel accepts it."""
    with suppress(KernelError):
        calculation.rewrite(
            rules.get_definition(calculation.context, "sqrt"), create_reason("derive.roots")
        )


def add_power_quotient_step(calculation: Calculation) -> None:
    """Append the last line with u^(c − 1) for each u^c/u, if the kernel accepts it."""
    if (line := rewrite_terms(calculation.current, _lower_exponent)) is calculation.current:
        return
    u = Symbol("%u")
    binders = Reals(u), Relation(u, ">", ZERO)
    with suppress(KernelError):
        reciprocal = rewrite_power(
            extend_context(calculation.context, binders),
            Call("exp", (), Mul((as_term(-1), log(u))), 0),
        )
        lemma = generalize_theorem(calculation.context, binders, reciprocal)
        calculation.add_step(line, create_reason("cancel"), prove_by_algebra(lemma))


def _lower_exponent(term: Term) -> Term:
    """Return `term` with u^(c − 1) for a factor u^c, if u is a denominator among its factors."""
    factors = list_factors(term) if isinstance(term, (Mul, Div)) else []
    for quotient in (factor for factor in factors if isinstance(factor, Div)):
        others = [
            part
            for factor in factors
            for part in (list_factors(quotient.numerator) if factor is quotient else [factor])
        ]
        for position, factor in enumerate(others):
            match factor:
                case Call("exp", _, Mul((exponent, Call("log", _, base)))) if (
                    base is quotient.denominator and factors.count(quotient) == 1
                ):
                    others[position] = exp(Mul((exponent - 1, log(base))))
                    return multiply_factors(others)
    return term


def simplify_constant_roots(calculation: Calculation) -> None:
    """Append lines in which (√2)² is 2 and √π √2 is √(2π), if the kernel accepts them.

    Proof search sees only the constants, so its time does not depend on the length of the line.
    """
    reason, lemmas = create_reason("derive.roots"), list[Theorem]()

    def prove_equation(left: Term, right: Term) -> Theorem:
        return prove_by_search(max_splits=0)(calculation.context, create_equation(left, right))

    def merge_roots(term: Term) -> Term:
        factors = term.factors if isinstance(term, Mul) else ()
        roots = [f for f in factors if isinstance(f, Call) and _is_constant_root(f)]
        if len(roots) < 2:
            return term
        merged = build_call("sqrt", multiply_factors(root.argument for root in roots))
        lemmas.append(prove_equation(merged, Mul(tuple(roots))))
        return multiply_factors([merged, *(factor for factor in factors if factor not in roots)])

    with suppress(KernelError):
        squares = [
            prove_equation(power, root.argument)
            for power in dict.fromkeys(find_nodes(calculation.current, Pow))
            if power.exponent == 2 and isinstance(root := power.base, Call)
            if _is_constant_root(root)
        ]
        calculation.rewrite(squares, reason)
    with suppress(KernelError):
        line = rewrite_terms(calculation.current, merge_roots)
        calculation.add_step(line, reason, prove_by_algebra(lemmas))


def _is_constant_root(call: Call) -> bool:
    return call.name == "sqrt" and not call.array_names and not call.free_symbols

"""Simplification in normalization layers: sums that vanish, and standardized values."""

from contextlib import suppress
from functools import lru_cache

from proofs.decision.numeric_test import get_numeric_tester
from proofs.derivation.proof.builder import ProofBuilder
from proofs.derivation.proof.steps import Calculation, create_reason
from proofs.formulas.algebra.rearrangement import reorder_term, simplify_trivial_terms
from proofs.formulas.algebra.traversal import find_nodes, rewrite_terms
from proofs.formulas.backends.sympy_algebra import extract_common_factors
from proofs.kernel import rules
from proofs.kernel.context import Context
from proofs.kernel.errors import KernelError
from proofs.kernel.rules import Theorem
from proofs.kernel.terms import (
    ZERO,
    Add,
    Div,
    Range,
    Statement,
    Sum,
    Term,
    add_quantifiers,
    create_equation,
    strip_quantifiers,
)
from proofs.tactics.basic import prove_by_algebra, try_tactics
from proofs.tactics.rewriting import apply_lemmas
from proofs.tactics.search import prove_by_search


def remove_vanishing_sums(proof: ProofBuilder, calculation: Calculation) -> bool:
    """Remove each sum such as Σ (x_i − μ) from the last line, and return whether there was one.

    That the sum is 0 is shown in `proof` as a lemma.
    """
    context, line = calculation.outer_context, calculation.current
    for total in dict.fromkeys(find_nodes(line, Sum)):
        is_candidate = isinstance(total.body, Add) and any(
            context.arrays[name].clauses for name in total.array_names
        )
        if not is_candidate or not total.free_symbols <= calculation.context.bound.keys():
            continue
        ranges = (b for b in calculation.binders if isinstance(b, Range))
        binders = tuple(over for over in ranges if over.index in total.free_symbols)
        statement = add_quantifiers(binders, create_equation(total, ZERO))
        if get_numeric_tester(context).test_statement(statement):
            with suppress(KernelError):
                reason = create_reason("derive.vanishing-sum")
                lemma = proof.prove_and_show(statement, reason, prove_by_search(max_splits=0))
                calculation.rewrite(lemma, create_reason("known", equation=lemma))
                simplified = reorder_term(simplify_trivial_terms(calculation.current))
                calculation.add_step(simplified, create_reason("rearrange"))
    return calculation.current is not line


def fold_standardized_values(calculation: Calculation) -> bool:
    """Write the last line with x̂ for x − μ, and return whether that shortened it.

    This applies to each array that is defined as a difference over a scale.
    """
    line = calculation.current
    for definition, equation in _list_standardizations(calculation.outer_context):
        rewritten = apply_lemmas(calculation.context, calculation.current, [equation])
        if rewritten is calculation.current:
            continue
        candidate = _collect_factors(rewritten, calculation.current)
        if _count_nodes(candidate) < _count_nodes(calculation.current):
            with suppress(KernelError):
                tactic = try_tactics(prove_by_algebra(definition), prove_by_search(max_splits=0))
                calculation.add_step(candidate, create_reason("known", equation=definition), tactic)
    return calculation.current is not line


def add_factoring_step(calculation: Calculation) -> None:
    """Append the last line with its common factors in front, if that is shorter."""
    candidate = _collect_factors(calculation.current, calculation.current)
    if _count_nodes(candidate) < _count_nodes(calculation.current):
        with suppress(KernelError):
            calculation.add_step(candidate, create_reason("rearrange"))


@lru_cache(maxsize=1)  # consecutive calculations have the same context
def _list_standardizations(context: Context) -> list[tuple[Theorem, Theorem]]:
    """Return each definition `x̂ = (x − μ)/s`, with the equation `x − μ = x̂ s`."""
    standardizations = []
    for name, array in context.arrays.items():
        if len(array.clauses) == 1 and (equation := _clear_scale(array.clauses[0])):
            [definition] = rules.get_definition(context, name)
            with suppress(KernelError):
                theorem = prove_by_algebra(definition)(context, equation)
                standardizations.append((definition, theorem))
    return standardizations


def _clear_scale(clause: Statement) -> Statement | None:
    """Return `x − μ = x̂ s` if `clause` is `x̂ = (x − μ)/s`, or else None."""
    binders, relation = strip_quantifiers(clause)
    if isinstance(body := relation.right, Div) and type(body.numerator) is Add:
        equation = create_equation(body.numerator, relation.left * body.denominator)
        return add_quantifiers(binders, equation)
    return None


def _collect_factors(term: Term, example: Term) -> Term:
    hoisted = rewrite_terms(
        term, lambda part: reorder_term(part, hoist=True) if isinstance(part, Sum) else part
    )
    return extract_common_factors(hoisted, example)


def _count_nodes(term: Term) -> int:
    return sum(1 for _ in term.walk())

"""The final steps of a calculation: cancellation, and contraction of Kronecker deltas."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import combinations

from proofs.derivation.proof.steps import Calculation, create_reason
from proofs.formulas.algebra.factors import list_factors
from proofs.formulas.algebra.rearrangement import (
    add_terms,
    multiply_factors,
    reorder_term,
    simplify_trivial_terms,
)
from proofs.formulas.algebra.traversal import (
    contains_node,
    find_nodes,
    replace_terms,
    rewrite_terms,
)
from proofs.formulas.backends.sympy_algebra import (
    collect_like_terms,
    factorize_term,
    measure_complexity,
)
from proofs.kernel.calculus import PI
from proofs.kernel.context import Context, enter_binder
from proofs.kernel.errors import KernelError
from proofs.kernel.indices import is_in_range
from proofs.kernel.terms import (
    ONE,
    ZERO,
    Add,
    Call,
    Delta,
    Div,
    Mul,
    Neg,
    Range,
    Sum,
    Term,
    Var,
    substitute_symbols,
)
from proofs.tactics.basic import prove_by_algebra, try_tactics
from proofs.tactics.search import prove_by_search

MAX_FACTORIZED_COMPLEXITY = 28  # the time of factorization grows exponentially with this


def simplify_calculation(calculation: Calculation, *, is_second_order: bool = False) -> None:
    """Append a cancellation step and a contraction step to `calculation`, where they apply.

    If `is_second_order`, contraction is first, because it removes most of a line.
    """
    if is_second_order:
        _add_contraction_step(calculation)
        _add_diagonal_step(calculation)
    _add_optional_step(calculation, reorder_term(_cancel_factors(calculation.current)), "cancel")
    _add_contraction_step(calculation)


def _add_optional_step(calculation: Calculation, line: Term, reason_key: str) -> None:
    """Append `line`, unless the kernel rejects it: it may need more side conditions."""
    # Cancelling under a sum needs a search.
    tactic = try_tactics(prove_by_algebra(), prove_by_search(max_splits=0))
    with suppress(KernelError):
        calculation.add_step(line, create_reason(reason_key), tactic)


def _add_contraction_step(calculation: Calculation) -> None:
    contracted = _contract_deltas(calculation.context, calculation.current)
    if contracted is not calculation.current:
        line = collect_like_terms(reorder_term(contracted, hoist=True), calculation.current)
        _add_optional_step(calculation, reorder_term(line, hoist=True), "contract")


def _add_diagonal_step(calculation: Calculation) -> None:
    """If the last line is 0 unless i = k, append it as `[i = k]` times its value for k = i."""
    line, diagonals = calculation.current, list[Term]()
    indices = list(calculation.context.bound)
    for first, second in combinations(indices, 2):
        deltas = Delta(first, second), Delta(second, first)
        if (
            line is not ZERO
            and simplify_trivial_terms(replace_terms(line, dict.fromkeys(deltas, ZERO))) is ZERO
        ):
            line = simplify_trivial_terms(replace_terms(line, dict.fromkeys(deltas, ONE)))
            line = substitute_symbols(line, {second: first})
            diagonals.append(deltas[0])
    if diagonals:
        line = reorder_term(collect_like_terms(line, line))
        _add_optional_step(calculation, multiply_factors([*diagonals, line]), "rearrange")


def add_tidying_step(calculation: Calculation) -> None:
    """Append the last line without factors 0 and 1, repeated factors and sums of constants."""
    line = rewrite_terms(calculation.current, _cancel_steps)
    _add_optional_step(calculation, simplify_trivial_terms(line), "rearrange")


def _cancel_steps(term: Term) -> Term:
    """Return 0 if `term` has both the factors step(u) and 1 − step(u), or else `term`."""
    factors = list_factors(term) if isinstance(term, Mul) else []
    steps = (factor for factor in factors if isinstance(factor, Call) and factor.name == "step")
    return ZERO if any(1 - step in factors for step in steps) else term


def add_collection_step(calculation: Calculation) -> None:
    """Append the last line with like terms collected, and free entries last in each product."""
    arrays, line = calculation.context.arrays, calculation.current

    def rank_factor(factor: Term) -> tuple[bool, bool]:
        is_entry = isinstance(factor, Var) and bool(factor.indices)
        return isinstance(factor, Sum), is_entry and not any(
            arrays[n].clauses for n in factor.array_names
        )

    def simplify_term(term: Term) -> Term:
        if isinstance(term, Add) and term is not PI and not find_nodes(term, Sum):
            candidates = [term, collect_like_terms(term, line)]
            is_short = measure_complexity(term) <= MAX_FACTORIZED_COMPLEXITY
            entries = find_nodes(term, Var)
            has_repeated_entry = len(set(entries)) < len(entries)
            if (
                is_short
                and has_repeated_entry
                and not isinstance(product := factorize_term(term, line), Add)
            ):
                candidates.append(product)
            return min(candidates, key=measure_complexity)
        if isinstance(term, Mul):
            return multiply_factors(sorted(list_factors(term), key=rank_factor))
        return term

    with suppress(KernelError):
        calculation.add_step(rewrite_terms(line, simplify_term), create_reason("rearrange"))


def absorb_sign(term: Term, *, allows_tie: bool = False) -> Term:
    """Move a leading minus sign into a factor with more negative terms than positive.

    `−(a − b − c) d` becomes `(b + c − a) d`. With `allows_tie`, equal counts suffice, unless the
    factor has a constant term, as `1 − y` does.
    """
    factors = list(list_factors(term.operand)) if isinstance(term, Neg) else []
    for index, factor in enumerate(factors):
        if isinstance(factor, Add):
            positive = [part.operand for part in factor.terms if isinstance(part, Neg)]
            negative = [Neg(part) for part in factor.terms if not isinstance(part, Neg)]
            accepts_tie = allows_tie and all(part.array_names for part in factor.terms)
            if len(positive) + accepts_tie > len(negative):
                factors[index] = Add((*positive, *negative))
                return multiply_factors(factors)
    return term


def reverse_nested_difference(term: Term) -> Term:
    """Move the leading minus sign of `term` into a factor `Σ Σ a − b`, even one under a sum."""

    def negate_product(product: Term) -> Term | None:
        match product:
            case Add((first, Neg(second))) if len(find_nodes(first, Sum)) > 1:
                return Add((second, Neg(first)))
            case Mul(factors):
                for position, factor in enumerate(factors):
                    if negated := negate_product(factor):
                        return Mul((*factors[:position], negated, *factors[position + 1 :]))
            case Sum(over, body, skip) if negated := negate_product(body):
                return Sum(over, negated, skip)
            case Div(numerator, denominator) if negated := negate_product(numerator):
                return Div(negated, denominator)
        return None

    return (isinstance(term, Neg) and negate_product(term.operand)) or term


def _cancel_factors(term: Term) -> Term:
    subterms = list(term.walk())
    if not any(isinstance(subterm, Div) for subterm in subterms):
        return term
    if isinstance(term, Sum):
        return Sum(term.over, _cancel_factors(term.body), term.skip)
    if any(isinstance(subterm, Sum) for subterm in subterms):
        term = term.map(_cancel_factors)
        if isinstance(term, Add) and not contains_node(term, Div):
            return term  # nothing is left to cancel, and the summands keep their factors
    if measure_complexity(term) > MAX_FACTORIZED_COMPLEXITY:
        return term
    return min(term, factorize_term(term), key=measure_complexity)


def _contract_deltas(context: Context, term: Term) -> Term:
    """Evaluate sums over Kronecker deltas: Σ_k a_k ([k = j] − b) becomes a_j − Σ_k a_k b."""
    if isinstance(term, Delta) or not _list_deltas(term):
        return term
    if not isinstance(term, Sum) or term.skip is not None:
        return term.map(lambda part: _contract_deltas(context, part))
    inner_context, index, body = enter_binder(context, term)
    over, body = (
        Range(index, term.over.low, term.over.high),
        reorder_term(_contract_deltas(inner_context, body)),
    )
    if isinstance(body, Neg):
        return Neg(_contract_deltas(context, Sum(over, body.operand, None)))
    factors = list(_split_delta_quotients(body))
    for position, factor in enumerate(factors):
        other_factors = (*factors[:position], *factors[position + 1 :])
        if isinstance(factor, Delta) and index in factor.children:
            value = factor.second if factor.first is index else factor.first
            if index not in value.free_symbols and is_in_range(context, value, over):
                return substitute_symbols(multiply_factors(other_factors), {index: value})
        if isinstance(factor, Add) and any(
            index in delta.free_symbols for delta in _list_deltas(factor)
        ):
            sums = (
                Sum(over, multiply_factors([*other_factors, part]), None) for part in factor.terms
            )
            return add_terms(_contract_deltas(context, part) for part in sums)
    return Sum(over, body, None)


def _list_deltas(term: Term) -> list[Delta]:
    return [subterm for subterm in term.walk() if isinstance(subterm, Delta)]


def _split_delta_quotients(term: Term) -> Iterator[Term]:
    """Yield the factors of `term`, with a/b as a · 1/b if a contains a Kronecker delta."""
    for factor in list_factors(term):
        if isinstance(factor, Div) and _list_deltas(factor.numerator):
            yield from (*_split_delta_quotients(factor.numerator), 1 / factor.denominator)
        else:
            yield factor

"""Products of Jacobians over steps, whose factors may be negative or be matrices.

The kernel has products of positive numbers only. `P = ∏_{i=k+1}^t F_i` is therefore read as
`∂h_t/∂h_k`, with the further claim that this derivative satisfies the recurrence of P.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from proofs.formulas.algebra.factors import get_factors
from proofs.formulas.algebra.fresh_names import choose_fresh_symbol
from proofs.formulas.algebra.offsets import shift_index, split_offset
from proofs.formulas.algebra.traversal import UNKNOWN, find_nodes
from proofs.formulas.elaboration.choices import Choices
from proofs.formulas.elaboration.resolved_tree import (
    ArrayOperation,
    Gradient,
    Reading,
    ResolvedFormula,
    Side,
)
from proofs.formulas.elaboration.sequences.step_indices import narrow_range
from proofs.formulas.elaboration.sequences.steps import get_step, iter_indexed_entries
from proofs.kernel.terms import ZERO, Call, Mul, Range, Relation, Sum, Symbol, Term, Var


def resolve_jacobian_products(
    formulas: Sequence[ResolvedFormula], state_names: frozenset[str], choices: Choices
) -> list[ResolvedFormula]:
    """Return `formulas` with a derivative of one of `state_names` for each product of Jacobians."""
    result: list[ResolvedFormula] = []
    for formula in formulas:
        derivatives: dict[Term, Term] = {}
        for side in formula.sides:
            for product, over, factor in _iter_products(side.term):
                state, is_certain = _find_state(formula, side, product, over, factor, state_names)
                if state and product not in derivatives and _has_ordered_limits(formula, over):
                    choices.pick(side.span, state.name, "jacobian-product")
                    derivatives[product] = _create_jacobian(
                        state, over.high, shift_index(over.low, -1)
                    )
                    formula = formula if is_certain else formula.mark_uncertain()
                    result.append(_create_step_claim(formula, side, state, over, factor))
        formula = formula.map(lambda term, known=derivatives: known.get(term, term))  # type: ignore[misc]
        result.append(_order_steps(formula, state_names))
    return result


def _iter_products(term: Term) -> Iterator[tuple[Term, Range, Term]]:
    """Yield each product over a range in `term`, with that range and its factor."""
    for call in find_nodes(term, Call):
        match call:
            case Call("exp", _, Sum(over, Call("log", _, factor), None)):
                yield call, over, factor


def _has_ordered_limits(formula: ResolvedFormula, over: Range) -> bool:
    """Return whether k ≤ t in the `∏_{i=k+1}^t` of `formula`. Otherwise it is no derivative."""
    first, last = split_offset(over.low).shift(-1), split_offset(over.high)
    if not isinstance(first.base, Symbol) or not over.high.free_symbols:
        return True
    sums = [total.over for total in formula.find_nodes(Sum) if total.over.index is first.base]
    free_range = Range(first.base, UNKNOWN, UNKNOWN)
    qualifiers = _order_steps(formula, formula.terms[0].array_names).qualifiers
    limits = (split_offset(r.high) for r in sums or [narrow_range(free_range, qualifiers)[0]])
    return all(h.base is last.base and h.offset + first.offset <= last.offset for h in limits)


def _find_state(
    formula: ResolvedFormula,
    side: Side,
    product: Term,
    over: Range,
    factor: Term,
    state_names: frozenset[str],
) -> tuple[Var | None, bool]:
    """Return the entry whose Jacobian `factor` is, and whether the text certainly says so."""
    match _cancel_chain(factor), formula.terms[0]:
        case Gradient(Var(name, (_,)) as state, Var(other, (_,)) as previous), _ if (
            name == other and name in state_names and get_step(previous).shift(1) == get_step(state)
        ):
            return (state, True) if get_step(state).base is over.index else (None, False)
        case _, Gradient(Var(name, (last,)), Var(other, (first,))) if (
            name == other and name in state_names and side.term is product
        ):
            is_scalar = not over.high.free_symbols and not find_nodes(factor, ArrayOperation)
            for offset in () if is_scalar else (0, 1):
                limits = shift_index(over.high, offset), shift_index(over.low, offset - 1)
                if limits == (last, first):
                    return Var(name, (shift_index(over.index, offset),)), True
    states = (e for e in iter_indexed_entries([factor]) if e.name in state_names)
    name = next((entry.name for entry in states if len(entry.indices) == 1), "")
    is_matrix = any(part.name == "diag" for part in find_nodes(factor, ArrayOperation))
    return (Var(name, (over.index,)) if name and is_matrix else None), False


def _cancel_chain(factor: Term) -> Term:
    """Return `∂h_i/∂h_{i−1}` for `∂h_i/∂z_i ∂z_i/∂h_{i−1}`, and any other `factor` unchanged."""
    match factor:
        case Mul((Gradient(last, middle), Gradient(other, first))) if middle is other:
            return Gradient(last, first)
    return factor


def _create_jacobian(state: Var, last: Term, first: Term) -> Term:
    """Return the derivative of `state` at the index `last` in itself at the index `first`."""
    offset = get_step(state).offset
    return Gradient(*(Var(state.name, (shift_index(index, offset),)) for index in (last, first)))


def _create_step_claim(
    formula: ResolvedFormula, side: Side, state: Var, over: Range, factor: Term
) -> ResolvedFormula:
    """Return `∂h_i/∂h_k = F_i ∂h_{i−1}/∂h_k` for k < i, in the order of `formula`, if any."""
    first = choose_fresh_symbol("kjm", {over.index, *find_nodes(factor, Symbol)})
    whole, rest = (_create_jacobian(state, shift_index(over.index, n), first) for n in (0, -1))
    products = {True: Mul((factor, rest)), False: Mul((rest, factor))}
    orders = products if formula.is_descending is None else [formula.is_descending]
    right = Side(side.span, tuple(Reading(products[order]) for order in orders))
    sign = formula.relations[0]._replace(text="=", span=side.span)
    source = replace(formula.source, cue="conclude", conditions=())
    return ResolvedFormula(
        source, (side.replace_term(whole), right), (sign,), (Relation(first, "<", over.index),)
    )


def _order_steps(formula: ResolvedFormula, state_names: frozenset[str]) -> ResolvedFormula:
    """Add k ≤ t to a `formula` that gives `∂h_t/∂h_k`, unless it says that this is 0."""
    match get_factors(formula.terms[0])[0]:
        case Gradient(Var(name, (Symbol() as last, *_)), Var(other, (Symbol() as first, *_))) if (
            {name, other} <= state_names and first is not last and ZERO not in formula.terms
        ):
            if not formula.qualifiers and first.name not in formula.source.quantified_names:
                return formula.replace_qualifiers((Relation(first, "≤", last),))
    return formula

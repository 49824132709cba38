"""Folding a product of consecutive Jacobians with an ellipsis into a product over an index."""

from collections.abc import Sequence

from proofs.formulas.algebra.activations import exp, log
from proofs.formulas.algebra.factors import create_product, get_factors
from proofs.formulas.algebra.offsets import shift_index, split_offset
from proofs.formulas.elaboration.resolved_tree import Gradient
from proofs.kernel.terms import Range, Sum, Symbol, Term, Var


def _match_step(factor: Term) -> Var | None:
    """Return `h_j` if `factor` is `∂h_j/∂h_{j−1}`, or else None."""
    match factor:
        case Gradient(Var(name, (step,)) as state, previous) if previous is Var(
            name, (shift_index(step, -1),)
        ):
            return state
    return None


def fold_jacobians(cells: Sequence[Term | None], index: Symbol) -> Term | None:
    """Return `∂h_t/∂h_{t−1} ⋯ ∂h_{k+1}/∂h_k` as a product over `index`, or None for other `cells`.

    `cells` has the factors before the ellipsis, None, and the factors after it.
    """
    if len(cells) != 3 or not cells[0] or cells[1] or not cells[2]:
        return None
    before, after = list(get_factors(cells[0])), list(get_factors(cells[2]))
    last, first = _match_step(before.pop()), _match_step(after.pop(0))
    if not last or not first or last.name != first.name:
        return None
    name, [high], [low] = last.name, last.indices, first.indices
    if not isinstance(split_offset(high).base, (Symbol, Var)):
        return None  # the steps ascend from a number
    while before and _match_step(before[-1]) is Var(name, (shift_index(high, 1),)):
        high, before = shift_index(high, 1), before[:-1]
    while after and _match_step(after[0]) is Var(name, (shift_index(low, -1),)):
        low, after = shift_index(low, -1), after[1:]
    jacobian = Gradient(Var(name, (index,)), Var(name, (shift_index(index, -1),)))
    return create_product([*before, exp(Sum(Range(index, low, high), log(jacobian), None)), *after])

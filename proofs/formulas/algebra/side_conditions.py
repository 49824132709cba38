"""Retrying an operation after a side condition, such as u ≠ 0, has been proved or assumed."""

from collections.abc import Callable

from proofs.formulas.algebra.offsets import split_offset
from proofs.formulas.algebra.ranges import fold_constants
from proofs.kernel.context import Context
from proofs.kernel.errors import SideConditionError
from proofs.kernel.terms import Binder, ForAll, Range, Statement, substitute_symbols
from proofs.kernel.well_formedness import check_well_formed

# Takes the current context and the error for a condition that sign analysis cannot prove. Returns a
# context in which the condition is known.
SideConditionHandler = Callable[[Context, SideConditionError], Context]


def retry_with_side_conditions[Result](
    context: Context, operation: Callable[[Context], Result], settle: SideConditionHandler | None
) -> Result:
    """Return `operation(context)`, calling `settle` and retrying after each `SideConditionError`.

    The error propagates if `settle` is None or if the same condition fails twice.
    """
    handled_conditions = set()
    while True:
        try:
            return operation(context)
        except SideConditionError as error:
            condition = error.values["condition"]
            if settle is None or condition in handled_conditions:
                raise
            handled_conditions.add(condition)
            context = settle(context, error)


def ensure_well_formed(
    context: Context, statement: Statement, settle: SideConditionHandler
) -> Context:
    """Return `context`, extended by `settle` with the side conditions that `statement` needs."""

    def check_statement(context: Context) -> Context:
        check_well_formed(context, statement)
        return context

    return retry_with_side_conditions(context, check_statement, settle)


def generalize_condition(context: Context, error: SideConditionError) -> Statement:
    """Return the condition of `error`, quantified over its indices that `context` does not bind."""
    condition, error_context = error.values["condition"], error.values["context"]
    if not isinstance(condition, Statement) or not isinstance(error_context, Context):
        raise error
    for binder in reversed(error_context.scope[len(context.scope) :]):
        if isinstance(binder, Binder) and binder.index in condition.free_symbols:
            condition = _widen_range(binder, condition) or ForAll(binder, condition)
    return condition


def _widen_range(outer: Binder, condition: Statement) -> Statement | None:
    """Eliminate the index j of `outer` from `for k = j + 1..N`, if `condition` has it only there.

    The kernel can instantiate a condition only if its relation determines every index.
    """
    match outer, condition:
        case Range(index, low, _), ForAll(Range() as over, body) if (
            split_offset(over.low).base is index
            and index not in body.free_symbols | over.high.free_symbols
        ):
            first = fold_constants(substitute_symbols(over.low, {index: low}))
            return ForAll(Range(over.index, first, over.high), body)
    return None

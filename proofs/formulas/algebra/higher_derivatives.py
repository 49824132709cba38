"""Reducing a derivative of a derivative, which the kernel rejects, to a first derivative.

Each inner derivative is replaced by the derivative-free term that the kernel's differentiation
rules give for it. Defined names stay folded and no hypothesis is used, so the two are equal as
functions of every entry, including an intermediate one, and have the same derivatives.
"""

from functools import lru_cache

from proofs.formulas.algebra.side_conditions import SideConditionHandler, retry_with_side_conditions
from proofs.kernel import rules
from proofs.kernel.calculus import can_depend, can_vary, create_identity_delta, differentiate_term
from proofs.kernel.context import Context, add_hypothesis, enter_binder
from proofs.kernel.errors import KernelError
from proofs.kernel.rules import Theorem
from proofs.kernel.terms import (
    ZERO,
    Binding,
    Call,
    Implies,
    Node,
    Partial,
    Reals,
    Statement,
    Term,
    Var,
    strip_quantifiers,
    substitute_symbols,
)
from proofs.kernel.well_formedness import check_differentiable, check_well_formed


def reduce_derivative_order[N: Node](context: Context, node: N) -> N:
    """Return `node` without nested derivatives, or `node` itself if it has none.

    Raises:
        SideConditionError: An inner derivative needs a condition that sign analysis cannot prove.
        KernelError: An inner derivative is ill-formed, or passes through a recurrence.
    """
    return _reduce_node(context, node, ()) if has_higher_derivative(context, node) else node


def reduce_with_side_conditions(
    context: Context, statement: Statement, settle: SideConditionHandler
) -> tuple[Context, Statement]:
    """Return `context` with the side conditions from `settle`, and the reduced `statement`."""

    def reduce_and_check(context: Context) -> tuple[Context, Statement]:
        reduced = reduce_derivative_order(context, statement)
        check_well_formed(context, reduced)
        return context, reduced

    return retry_with_side_conditions(context, reduce_and_check, settle)


def has_higher_derivative(context: Context, node: Node) -> bool:
    """Return whether `node` differentiates a derivative, directly or through a definition."""
    return any(
        list_derivatives(partial.body)
        or any(_uses_derivative(context, name, (partial.wrt,)) for name in partial.body.array_names)
        for partial in list_derivatives(node)
    )


@lru_cache(maxsize=4096)
def list_derivatives(node: Node) -> tuple[Partial, ...]:
    """Return the outermost derivatives in `node`."""
    if isinstance(node, Partial):
        return (node,)
    return tuple(partial for child in node.children for partial in list_derivatives(child))


def _uses_derivative(context: Context, name: str, variables: tuple[Var, ...]) -> bool:
    """Return whether the array `name` is defined from a derivative that varies with `variables`."""
    array = context.arrays.get(name)
    return array is not None and any(
        list_derivatives(condition) and can_vary(context, condition, wrt)
        for condition in array.derivative_conditions
        for wrt in variables
    )


def _reduce_node[N: Node](context: Context, node: N, variables: tuple[Var, ...]) -> N:
    """Reduce `node`, which is inside a derivative with respect to each of `variables`."""
    if isinstance(node, Partial):
        return _reduce_partial(context, node, variables)  # type: ignore[return-value]
    if isinstance(node, Var):
        is_variable = any(wrt.name == node.name for wrt in variables)
        if is_variable or not _uses_derivative(context, node.name, variables):
            return node
        body = _instantiate_clause(context, node, rules.get_definition(context, node.name))
        return _reduce_node(context, body, variables)  # type: ignore[return-value]
    if isinstance(node, Binding):
        check_well_formed(context, node.over)
        inner, index, body = enter_binder(context, node)
        body = _reduce_node(inner, body, variables)
        return node.replace(over=inner.bound[index], body=body)  # type: ignore[return-value]
    if isinstance(node, Implies):
        check_well_formed(context, node.guard)
        conclusion = _reduce_node(add_hypothesis(context, node.guard), node.body, variables)
        return node.replace(body=conclusion)
    return node.map(lambda part: _reduce_node(context, part, variables))


def _reduce_partial(context: Context, partial: Partial, variables: tuple[Var, ...]) -> Term:
    wrt = partial.wrt
    check_well_formed(context, wrt)
    body = _reduce_node(context, partial.body, (*variables, wrt))
    for outer in variables:
        check_differentiable(context, body, outer)
    if can_vary(context, partial.body, wrt) and not can_vary(context, body, wrt):
        check_well_formed(context, body)
        return ZERO  # the kernel rejects this derivative as one that its author did not intend
    if not variables:
        return Partial(body, wrt)
    check_well_formed(context, Partial(body, wrt))
    return _unfold_function_derivatives(context, _unfold_derivatives(context, Partial(body, wrt)))


def _unfold_function_derivatives[N: Node](context: Context, node: N) -> N:
    """Replace each `f′(u)` in the well-formed `node` by its formula, unless f is smooth.

    The kernel has no second derivative of such an f. The two terms agree where f is known to be
    differentiable, which is an open set.
    """
    node = node.map(lambda part: _unfold_function_derivatives(context, part))
    if not isinstance(node, Call) or node.order != 1:
        return node
    function = context.functions[node.name]
    if function.is_smooth or not function.clauses:
        return node
    (binder,), definition = strip_quantifiers(function.clauses[0])
    assert isinstance(binder, Reals)
    derivative = differentiate_term(context, definition.right, binder.index, lambda _: ZERO)
    derivative = _unfold_function_derivatives(context, derivative)
    return substitute_symbols(derivative, {binder.index: node.argument})  # type: ignore[return-value]


def _unfold_derivatives[N: Node](context: Context, node: N) -> N:
    """Replace each first derivative in the well-formed `node` by a derivative-free term."""
    if not list_derivatives(node):
        return node
    match node:
        case Partial(Var() as entry, wrt) if not can_depend(context, entry, wrt):
            return create_identity_delta(entry, wrt)  # type: ignore[return-value]
        case Partial(Var() as entry, wrt):
            clauses = rules.differentiate_definition(context, entry.name, wrt)
            return _unfold_derivatives(context, _instantiate_clause(context, entry, clauses))  # type: ignore[return-value]
        case Partial(body, wrt):
            derivative = differentiate_term(context, body, wrt, lambda part: Partial(part, wrt))
            return _unfold_derivatives(context, derivative)  # type: ignore[return-value]
    if isinstance(node, Binding):
        inner, index, body = enter_binder(context, node)
        body = _unfold_derivatives(inner, body)
        return node.replace(over=inner.bound[index], body=body)  # type: ignore[return-value]
    return node.map(lambda part: _unfold_derivatives(context, part))


def _instantiate_clause(context: Context, entry: Var, clauses: list[Theorem]) -> Term:
    """Return the right side of the only equation in `clauses`, at the indices of `entry`."""
    if len(clauses) > 1 or entry.name in context.arrays[entry.name].dependencies:
        raise KernelError("not-differentiable.through", term=entry)
    check_well_formed(context, entry)
    [theorem] = clauses
    for index in entry.indices:
        theorem = rules.instantiate_quantifier(context, theorem, index)
    return strip_quantifiers(theorem.statement)[1].right

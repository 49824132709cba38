"""Well-formedness: a term may enter a proof only if it is defined for all values of its variables.

Names are declared, indices are in range, denominators are non-zero, logarithms and roots have
arguments in their domains, and derivatives exist.
"""

from collections.abc import Iterable, Iterator

from proofs.kernel import terms as t
from proofs.kernel.calculus import can_vary
from proofs.kernel.context import (
    ARGUMENT,
    BUILT_IN_FUNCTIONS,
    Context,
    add_hypothesis,
    enter_binder,
    memoize_per_context,
)
from proofs.kernel.errors import KernelError, SideConditionError
from proofs.kernel.indices import find_out_of_range_index, normalize_index
from proofs.kernel.signs import RELATION_SIGNS, is_provable_by_sign_analysis


@memoize_per_context
def check_well_formed(context: Context, node: t.Node) -> None:
    """Check that the term, binder or statement `node` is well-formed in `context`.

    Raises:
        SideConditionError: `node` needs a side condition that sign analysis cannot prove.
        KernelError: `node` is ill-formed for any other reason.
    """
    check_symbols_bound(node, context.bound)
    match node:
        case t.Var(name, indices):
            if name not in context.arrays:
                raise KernelError("unknown-name.quantity", name=name)
            _check_indices(context, node, indices, context.arrays[name].axes)
        case t.Num() | t.Symbol() | t.Add() | t.Neg() | t.Mul() | t.Div() | t.Pow() | t.Relation():
            _check_arithmetic(context, node)
        case t.Delta(first, second):
            _check_integers(context, first, second)
        case t.Range() | t.Reals():
            scalar = context.arrays.get(node.index.name)
            if scalar and not scalar.axes:
                raise KernelError("name-in-use", name=node.index.name)
            _check_integers(context, *node.fields[1:])
        case t.Call():
            _check_call(context, node)
        case t.Partial(body, wrt):
            _check_partial(context, body, wrt)
        case t.Sum() | t.VectorCall() | t.ForAll():
            _check_binding(context, node)
        case t.Implies(guard, body):
            check_well_formed(context, guard)
            check_well_formed(add_hypothesis(context, guard), body)
        case _:
            raise KernelError("not-a-term", term=node)


def check_symbols_bound(node: t.Node, bound: Iterable[t.Symbol]) -> None:
    """Raise `KernelError` if `node` has a free symbol that is not in `bound`."""
    if unbound := node.free_symbols.difference(bound):
        raise KernelError("unbound-index", name=min(s.name for s in unbound))


def _check_integers(context: Context, *indices: t.Term) -> None:
    for index in indices:
        if type(context.bound.get(index)) is not t.Range:  # type: ignore[call-overload]
            check_well_formed(context, index)
            normalize_index(context, index)


def _check_arithmetic(context: Context, node: t.Node) -> None:
    for child in node.children:
        check_well_formed(context, child)
    match node:
        case t.Div(_, denominator):
            check_side_condition(context, t.Relation(denominator, "≠", t.ZERO))
        case t.Pow(base, exponent) if exponent < 0:
            check_side_condition(context, t.Relation(base, "≠", t.ZERO))
        case t.Relation(_, op, _) if op not in RELATION_SIGNS:
            raise KernelError("unknown-relation", op=op)


def _check_indices(
    context: Context, term: t.Term, indices: tuple[t.Term, ...], axes: tuple[t.Range, ...]
) -> None:
    if len(indices) != len(axes):
        raise KernelError("index-count.term", term=term, count=len(axes), actual=len(indices))
    _check_integers(context, *indices)
    if violation := find_out_of_range_index(context, indices, axes):
        raise KernelError("out-of-range", term=term, **violation)


def _check_function(context: Context, call: t.Call | t.VectorCall) -> None:
    function = context.functions.get(call.name)
    if function is None or function.takes_vector != isinstance(call, t.VectorCall):
        raise KernelError("unknown-function.kind", name=call.name)
    _check_indices(context, call, call.indices, function.axes)


def _check_call(context: Context, call: t.Call) -> None:
    _check_function(context, call)
    check_well_formed(context, call.argument)
    function = context.functions[call.name]
    if call.name in ("log", "sqrt"):
        check_side_condition(
            context, t.Relation(call.argument, ">" if call.name == "log" else "≥", t.ZERO)
        )
    max_order = 0 if call.name in BUILT_IN_FUNCTIONS else call.order if function.is_smooth else 1
    if not 0 <= call.order <= max_order:
        raise KernelError("not-differentiable.existence", term=call)
    for condition in function.derivative_conditions if call.order else ():
        if ARGUMENT in condition.free_symbols:
            check_side_condition(
                context, t.substitute_symbols(condition, {ARGUMENT: call.argument})
            )


def _check_binding(context: Context, node: t.Binding) -> None:
    check_well_formed(context, node.over)
    inner, _, body = enter_binder(context, node)
    check_well_formed(inner, body)
    if isinstance(node, t.VectorCall):
        _check_function(context, node)
        if node.slot is not None:
            _check_indices(context, node, (node.slot,), (node.over,))
    elif isinstance(node, t.Sum) and node.skip is not None:
        _check_integers(context, node.skip)


def _check_partial(context: Context, body: t.Term, wrt: t.Var) -> None:
    """Check that ∂`body`/∂`wrt` exists, and that no hypothesis ties `wrt` to another array."""
    check_well_formed(context, body)
    check_well_formed(context, wrt)
    # For a real symbol u, ∂u/∂wrt = 0 would become false when u is instantiated with `wrt`.
    has_real_symbol = any(
        isinstance(context.bound[symbol], t.Reals) for symbol in body.free_symbols
    )
    if has_real_symbol or context.arrays[wrt.name].minimum is not None:
        raise KernelError("not-differentiable.existence", term=t.Partial(body, wrt))
    # These derivatives would be 0, which is not what their author intends.
    if not can_vary(context, body, wrt) and (
        context.arrays[wrt.name].clauses
        or (isinstance(body, t.Var) and not context.arrays[body.name].clauses)
    ):
        raise KernelError("no-dependence", term=body, wrt=wrt)
    for hypothesis in context.hypotheses:
        relation = t.strip_quantifiers(hypothesis)[1]
        constrained_names = {
            name for name in relation.array_names if context.arrays[name].minimum is None
        }
        has_partial = any(isinstance(part, t.Partial) for part in relation.walk())
        if (
            relation.op == "="
            and wrt.name in constrained_names
            and len(constrained_names) > 1
            and not has_partial
        ):
            raise KernelError("tied-variable", wrt=wrt, hypothesis=hypothesis)
    check_differentiable(context, body, wrt)


def check_side_condition(context: Context, condition: t.Statement) -> None:
    """Raise `SideConditionError` unless sign analysis proves `condition`.

    The unsatisfiable condition `t ≠ t` raises `KernelError` instead.
    """
    if is_provable_by_sign_analysis(context, condition):
        return
    relation = t.strip_quantifiers(condition)[1]
    if relation.left is relation.right is not t.ZERO:
        raise KernelError("not-differentiable.through", term=relation.left)
    raise SideConditionError("side-condition", condition=condition, context=context)


def check_differentiable(context: Context, node: t.Node, wrt: t.Var | t.Symbol) -> None:
    """Check each derivative condition of `node` that can vary with `wrt`."""
    for condition in sorted(
        collect_derivative_conditions(context, [node]), key=lambda condition: condition.key
    ):
        if can_vary(context, condition, wrt):
            check_side_condition(context, condition)


def collect_derivative_conditions(
    context: Context, nodes: Iterable[t.Node]
) -> frozenset[t.Statement]:
    """Return the conditions for `nodes`, and the arrays they depend on, to be differentiable."""
    conditions: set[t.Statement] = set()
    for node in nodes:
        conditions.update(
            iter_derivative_conditions(context, node),
            *(context.arrays[name].derivative_conditions for name in node.array_names),
        )
    return frozenset(conditions)


def iter_derivative_conditions(
    context: Context, node: t.Node, freeze_arrays: bool = False
) -> Iterator[t.Statement]:
    """Yield the conditions for the calls in `node` to be differentiable; `t ≠ t` if none suffices.

    With `freeze_arrays`, each array entry also yields `t ≠ t`, which forbids differentiating it.
    """
    match node:
        case t.Call(name, _, argument, order):
            function = context.functions[name]
            yield from (
                t.substitute_symbols(condition, {ARGUMENT: argument})
                for condition in function.derivative_conditions
            )
            if order and not function.is_smooth:
                yield t.Relation(node, "≠", node)
        case t.Partial() | t.VectorCall(slot=t.Term()):
            yield t.Relation(node, "≠", node)
        case t.Var(name) if freeze_arrays:
            yield t.Relation(node, "≠", node)
            yield from context.arrays[name].derivative_conditions  # including frozen dependencies
    if isinstance(node, t.Binding):
        yield from (
            t.ForAll(node.over, condition)
            for condition in iter_derivative_conditions(context, node.body, freeze_arrays)
        )
    else:
        for child in node.children:
            yield from iter_derivative_conditions(context, child, freeze_arrays)

"""Declarations and definitions. Each adds only new names, so it is a conservative extension."""

from collections.abc import Mapping
from dataclasses import dataclass

from proofs.kernel import terms as t
from proofs.kernel.context import (
    ARGUMENT,
    INDEX_LESS,
    INDEX_LESS_EQUAL,
    INDEX_UNORDERED,
    Array,
    Context,
    Function,
    enter_binder,
)
from proofs.kernel.errors import KernelError
from proofs.kernel.indices import is_at_most
from proofs.kernel.signs import infer_signs
from proofs.kernel.well_formedness import (
    check_symbols_bound,
    check_well_formed,
    collect_derivative_conditions,
    iter_derivative_conditions,
)

Axes = tuple[t.Range, ...]


@dataclass(frozen=True)
class Definition:
    """`name[axes] = body`. If `start` is set, it is the value at the first axis's lowest index."""

    name: str
    axes: Axes
    body: t.Term
    start: t.Term | None = None

    @property
    def entry(self) -> t.Var:
        return t.Var(self.name, tuple(axis.index for axis in self.axes))

    @property
    def clauses(self) -> tuple[t.Statement, ...]:
        """The defining equations: that of `start`, if it is set, then that of `body`."""
        entry, axes = self.entry, self.axes
        if self.start is None:
            return (t.add_quantifiers(axes, t.create_equation(entry, self.body)),)
        if not axes:
            raise KernelError("index-count.missing", term=entry)
        first_axis, other_axes = axes[0], axes[1:]
        start = t.add_quantifiers(other_axes, t.create_equation(entry, self.start))
        step_range = t.Range(first_axis.index, t.increment_index(first_axis.low), first_axis.high)
        return (
            t.substitute_symbols(start, {first_axis.index: first_axis.low}),
            t.add_quantifiers((step_range, *other_axes), t.create_equation(entry, self.body)),
        )


def declare_array(
    context: Context, name: str, axes: Axes = (), *, minimum: int | None = None
) -> Context:
    """Declare `name` as an array of arbitrary reals or, if `minimum` is set, of integer sizes."""
    _check_declaration(context, name, axes)
    if minimum is not None and (type(minimum) is not int or minimum < 0):
        raise KernelError("bad-size", name=name, minimum=minimum)
    return _add_arrays(context, {name: Array(axes, minimum)})


def declare_function(
    context: Context, name: str, axes: Axes = (), *, takes_vector: bool = False
) -> Context:
    """Declare `name` as an arbitrary differentiable function, one for each entry of `axes`."""
    _check_declaration(context, name, axes)
    return _add_function(context, name, Function(axes, takes_vector))


def declare_any_function(context: Context, name: str, axes: Axes = ()) -> Context:
    """Declare `name` as an arbitrary real function, of which no derivative may be taken."""
    _check_declaration(context, name, axes)
    unsatisfiable = frozenset([t.Relation(ARGUMENT, "≠", ARGUMENT)])
    return _add_function(context, name, Function(axes, derivative_conditions=unsatisfiable))


def define_function(context: Context, name: str, parameter: t.Symbol, body: t.Term) -> Context:
    """Define `name(parameter) = body`. `body` must be well-formed at every real number."""
    _check_declaration(context, name, ())
    statement = t.ForAll(t.Reals(parameter), t.create_equation(body, t.ZERO))
    _check_closed(context, statement)
    inner, _, relation = enter_binder(context, statement)
    calls = [part for part in body.walk() if isinstance(part, (t.Call, t.VectorCall))]
    # Arrays in `body` are constants: differentiation does not search function bodies for them.
    conditions = frozenset(
        iter_derivative_conditions(
            context, t.substitute_symbols(body, {parameter: ARGUMENT}), freeze_arrays=True
        )
    )
    function = Function(
        clauses=(
            t.ForAll(t.Reals(parameter), t.create_equation(t.Call(name, (), parameter, 0), body)),
        ),
        is_smooth=all(context.functions[call.name].is_smooth for call in calls),
        derivative_conditions=conditions,
        signs=infer_signs(inner, relation.left),
    )
    return _add_function(context, name, function)


def define_arrays(context: Context, *definitions: Definition) -> Context:
    """Define arrays, which may be mutually recursive if each cycle decreases the first index."""
    provisional_context = context
    for definition in definitions:
        _check_declaration(provisional_context, definition.name, definition.axes)
        provisional_context = _add_arrays(
            provisional_context, {definition.name: Array(definition.axes)}
        )
    clauses = {definition.name: definition.clauses for definition in definitions}
    all_clauses = [clause for group in clauses.values() for clause in group]
    for clause in all_clauses:
        for part in clause.walk():
            if isinstance(part, t.Partial) and not part.array_names.isdisjoint(clauses):
                raise _create_cycle_error(min(part.array_names & clauses.keys()))
        _check_closed(provisional_context, clause)
    dependencies = _compute_dependencies(provisional_context, clauses)
    conditions = collect_derivative_conditions(provisional_context, all_clauses)
    arrays = {}
    for name, group in clauses.items():
        entered_clauses = [_enter_clause(provisional_context, clause) for clause in group]
        possible_signs = frozenset().union(
            *(infer_signs(inner, body) for inner, _, body in entered_clauses)
        )
        axes = provisional_context.arrays[name].axes
        arrays[name] = Array(axes, None, group, dependencies[name], conditions, possible_signs)
    return _add_arrays(context, arrays)


def _enter_clause(context: Context, clause: t.Statement) -> tuple[Context, t.Var, t.Term]:
    """Return the context inside the binders of `clause`, the defined entry and its body."""
    while isinstance(clause, t.ForAll):
        context, _, clause = enter_binder(context, clause)
    relation = t.strip_quantifiers(clause)[1]
    return context, relation.left, relation.right  # type: ignore[return-value]


def _compute_dependencies(
    context: Context, clauses: Mapping[str, tuple[t.Statement, ...]]
) -> dict[str, dict[str, int]]:
    """Return the transitive dependencies of each array in `clauses`, with their lags."""
    dependencies: dict[str, dict[str, int]] = {name: {} for name in clauses}
    for name, group in clauses.items():
        for clause in group:
            _collect_dependencies(*_enter_clause(context, clause), dependencies[name])
    direct_dependencies = {name: dict(lags) for name, lags in dependencies.items()}
    has_changed = True
    while has_changed:
        has_changed = False
        for name, lags in dependencies.items():
            for intermediate, first_lag in direct_dependencies[name].items():
                indirect_dependencies = dependencies.get(
                    intermediate, context.arrays[intermediate].dependencies
                )
                for target, second_lag in list(indirect_dependencies.items()):
                    is_unordered = INDEX_UNORDERED in (first_lag, second_lag)
                    lag = INDEX_UNORDERED if is_unordered else min(first_lag, second_lag)
                    if target not in lags or lag > lags[target]:
                        lags[target], has_changed = lag, True
    for name, lags in dependencies.items():
        if lags.get(name, INDEX_LESS) != INDEX_LESS:
            raise _create_cycle_error(name)
    return dependencies


def _collect_dependencies(
    context: Context, entry: t.Var, node: t.Node, dependencies: dict[str, int]
) -> None:
    """Record in `dependencies` the lag, relative to `entry`, of each real array in `node`."""
    if isinstance(node, t.Var) and context.arrays[node.name].minimum is None:
        lag = INDEX_UNORDERED
        if (
            entry.indices
            and node.indices
            and is_at_most(context, node.indices[0], entry.indices[0])
        ):
            is_less = is_at_most(context, node.indices[0], entry.indices[0], gap=1)
            lag = INDEX_LESS if is_less else INDEX_LESS_EQUAL
        dependencies[node.name] = max(lag, dependencies.get(node.name, INDEX_LESS))
    elif isinstance(node, t.Binding):
        inner, _, body = enter_binder(context, node)
        _collect_dependencies(inner, entry, body, dependencies)
    else:
        for child in node.children:
            _collect_dependencies(context, entry, child, dependencies)


def _create_cycle_error(name: str) -> KernelError:
    return KernelError("circular-definition", name=name)


def _check_declaration(context: Context, name: str, axes: Axes) -> None:
    if name in context.arrays or name in context.functions or t.Symbol(name) in context.bound:
        raise KernelError("name-in-use", name=name)
    if len({axis.index for axis in axes}) < len(axes):
        raise KernelError("repeated-index", name=name)
    _check_closed(context, t.create_nested_sum(axes, t.ZERO))


def _check_closed(context: Context, node: t.Node) -> None:
    check_symbols_bound(node, ())
    check_well_formed(context, node)


def _add_arrays(context: Context, arrays: Mapping[str, Array]) -> Context:
    declarations = (*context.declarations, *arrays.values())
    return context.replace(declarations=declarations, arrays={**context.arrays, **arrays})


def _add_function(context: Context, name: str, function: Function) -> Context:
    functions = {**context.functions, name: function}
    return context.replace(declarations=(*context.declarations, function), functions=functions)

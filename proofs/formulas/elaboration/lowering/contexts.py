"""Building kernel contexts from a model's definitions and hypotheses."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from proofs.formulas.algebra.higher_derivatives import reduce_derivative_order
from proofs.formulas.algebra.identifiers import split_name
from proofs.formulas.algebra.offsets import shift_index
from proofs.formulas.algebra.side_conditions import SideConditionHandler, retry_with_side_conditions
from proofs.formulas.algebra.traversal import UNKNOWN, rewrite_terms
from proofs.formulas.elaboration.dependencies import collect_names
from proofs.formulas.elaboration.resolution.assertions import Assertion
from proofs.formulas.elaboration.resolved_tree import ArrayOperation, Gradient, Select, Tabulate
from proofs.formulas.elaboration.shapes.indexed_model import IndexedModel
from proofs.kernel import rules
from proofs.kernel.context import Context
from proofs.kernel.declarations import (
    Definition,
    declare_array,
    declare_function,
    define_arrays,
    define_function,
)
from proofs.kernel.errors import ProofsError
from proofs.kernel.terms import (
    ZERO,
    Add,
    Call,
    ForAll,
    Node,
    Range,
    Reals,
    Statement,
    Symbol,
    Term,
    Var,
    VectorCall,
    add_quantifiers,
    create_equation,
    strip_quantifiers,
    substitute_symbols,
)

type AddDefinition = Callable[[Context, Definition], Context]


def lower_definition(model: IndexedModel, assertion: Assertion) -> tuple[Statement, ...]:
    """Return the definition `assertion` as closed equations: any initial value, then the rest.

    Raises:
        ReadError: The right side has an index that the left side does not bind.
    """
    if isinstance(model.equations[assertion].left, Call):
        return (_lower_function(model, assertion),)
    return _lower_array(model, assertion).clauses


def _bind_body(model: IndexedModel, assertion: Assertion, left: Term, right: Term) -> Term:
    """Return `right` with a range for each sum, after checking that `left` binds its indices."""
    if any(isinstance(part, (Gradient, ArrayOperation, Select, Tabulate)) for part in right.walk()):
        raise assertion.span.create_error("unsupported-notation", text=f"{assertion.name}(…)")
    body = model.create_quantifier(assertion.span).bind_sums(right)
    if unbound := body.free_symbols - left.free_symbols:
        raise assertion.span.create_error(
            "unbound-index.missing-sum", name=min(s.name for s in unbound)
        )
    return body


def _lower_function(model: IndexedModel, assertion: Assertion) -> Statement:
    """Return the function definition `assertion`, quantified over its parameter."""
    equation, quantifier = model.equations[assertion], model.create_quantifier(assertion.span)
    left, body = equation.left, _bind_body(model, assertion, equation.left, equation.right)
    assert isinstance(left, Call)
    parameter = Symbol(split_name(min(left.array_names)).stem)
    if quantifier.is_scalar(parameter) and any(
        parameter.name in other.array_names
        for a, e in model.equations.items()
        if not (a.role == "definition" and isinstance(e.left, Call))
        for other in e.nodes
    ):
        parameter = quantifier.generate_fresh_symbol(Reals(parameter), [body])
    parameterized_equation = rewrite_terms(
        create_equation(left, body), lambda t: parameter if t is left.argument else t
    )
    return ForAll(Reals(parameter), parameterized_equation)


def _lower_array(model: IndexedModel, assertion: Assertion) -> Definition:
    """Return the array definition `assertion` as a kernel `Definition` with explicit axes."""
    equation, quantifier = model.equations[assertion], model.create_quantifier(assertion.span)
    left, initial = equation.left, equation.initial
    sides = [equation.right, initial.right] if initial else [equation.right]
    bodies = tuple(_bind_body(model, assertion, left, side) for side in sides)
    explicit_ranges = {over.index: over for over in equation.qualifiers if isinstance(over, Range)}
    declared_axes = model.axes.shapes[assertion.name]
    index_substitutions = {
        axis.index: i for axis, i in zip(declared_axes, left.children, strict=True)
    }
    axes = tuple(
        explicit_ranges.get(index)
        or Range(
            index,
            *(substitute_symbols(end, index_substitutions) for end in (axis.low, axis.high)),  # type: ignore[arg-type]
        )
        for index, axis in zip(left.children, declared_axes, strict=True)
        if isinstance(index, Symbol)
    )
    if initial:
        axes = (Range(axes[0].index, shift_index(axes[0].low, -1), axes[0].high), *axes[1:])
    closed_equation = add_quantifiers(axes, create_equation(left, Add(bodies)))
    binders, relation = strip_quantifiers(quantifier.rename_shadowing_binders(closed_equation))
    return Definition(assertion.name, binders, *relation.right.children)  # type: ignore[arg-type]


def inline_functions[N: Node](context: Context, node: N) -> N:
    """Inline the functions in `node` whose bodies use arrays, which ∂ would otherwise ignore."""
    clauses = {
        name: clause
        for name in collect_names(node)
        for clause in getattr(context.functions.get(name), "clauses", ())
    }
    if not any(clause.array_names or len(collect_names(clause)) > 2 for clause in clauses.values()):
        return node

    def inline_call(term: Term) -> Term:
        if isinstance(term, Call) and not term.order and term.name in clauses:
            (parameter,), relation = strip_quantifiers(clauses[term.name])
            body = inline_functions(context, relation.right)
            if body.array_names:
                return substitute_symbols(body, {parameter.index: term.argument})  # type: ignore[union-attr]
        return term

    return rewrite_terms(node, inline_call)


@dataclass
class ContextBuilder:
    """Extends a context with names on demand. A name that fails has its error in `errors`."""

    model: IndexedModel
    definitions: Mapping[str, Assertion]  # the definitions in scope
    settle: SideConditionHandler | None
    add_definition: AddDefinition = define_arrays

    def __post_init__(self) -> None:
        self.context = self.model.axes.context
        self.errors: dict[str, ProofsError] = {}
        self.pending_hypotheses: list[tuple[Assertion, Statement]] = []
        self.assumed: dict[Assertion, Statement] = {}

    def add_names(self, names: Iterable[str]) -> None:
        """Add `names` and their dependencies: undefined names first, then definitions in order."""
        sorted_names = self._sort_topologically(names)
        for name in sorted(sorted_names, key=lambda name: name in self.definitions):
            if name in self.definitions:
                self._assume_pending()
            try:
                self._add_name(name)
            except ProofsError as error:
                if name in self.definitions:
                    error.values.setdefault("line", self.definitions[name].line)
                    self.model.errors.setdefault(self.definitions[name], error)
                self.errors[name] = error
        self._assume_pending()

    def _get_group(self, name: str) -> list[Assertion]:
        """Return the definition of `name`, or those of all the names in its recurrence."""
        recurrence = name in self.definitions and self.definitions[name].formula.recurrence
        names = sorted(recurrence.names) if recurrence else [name]
        return [self.definitions[member] for member in names if member in self.definitions]

    def _list_dependencies(self, name: str) -> list[str]:
        names: set[str] = set()
        for assertion in self._get_group(name):
            if definition := self.model.equations.get(assertion):
                used_names = frozenset().union(*map(collect_names, definition.nodes[1:]))
                if isinstance(definition.left, Call):
                    used_names -= definition.left.array_names
                recurrence = assertion.formula.recurrence
                names |= used_names - recurrence.names if recurrence else used_names
        return sorted(names)

    def _sort_topologically(self, names: Iterable[str]) -> list[str]:
        """Return those of `names` and their dependencies that the context lacks, in dependency
        order.
        """
        context, sorted_names, path = self.context, dict[str, None](), list[str]()
        stack: list[tuple[str, bool]] = [(name, False) for name in reversed(list(names))]
        while stack:
            name, is_finished = stack.pop()
            if is_finished:
                sorted_names[path.pop()] = None
            elif name in path:
                self._record_cycle(path[path.index(name) :])
            elif not (name in sorted_names or name in context.arrays or name in context.functions):
                path.append(name)
                stack += [
                    (name, True),
                    *((dependency, False) for dependency in self._list_dependencies(name)[::-1]),
                ]
        return [name for name in sorted_names if name not in self.errors and name != UNKNOWN.name]

    def _record_cycle(self, cycle: list[str]) -> None:
        first = min(cycle, key=lambda name: self.definitions[name].span)
        cycle = [*cycle[cycle.index(first) :], *cycle[: cycle.index(first) + 1]]
        chain = ", ".join(str(split_name(name)) for name in cycle)
        definition = self.definitions[first]
        error = definition.left.span.create_error(
            "circular-definition.cycle", name=first, chain=chain
        )
        self.model.errors.setdefault(definition, error)
        self.errors.update(dict.fromkeys(cycle, error))

    def _add_name(self, name: str) -> None:
        model, definition = self.model, self.definitions.get(name)
        if definition is None:
            axes, kind = model.axes.shapes.get(name, ()), model.kinds.get(name, Var)
            if kind is Var:
                self.context = declare_array(self.context, name, axes)
            else:
                self.context = declare_function(
                    self.context, name, axes, takes_vector=kind is VectorCall
                )
        elif failed_definitions := [a for a in self._get_group(name) if a not in model.equations]:
            raise model.errors[failed_definitions[0]]
        elif error := self.find_error(self._list_dependencies(name)):
            self.errors[name] = error
        elif name not in self.context.arrays:  # its recurrence may have defined it
            self.context = retry_with_side_conditions(
                self.context, partial(self._define_group, self._get_group(name)), self.settle
            )

    def _define_group(self, group: Sequence[Assertion], context: Context) -> Context:
        if isinstance(self.model.equations[group[0]].left, Call):
            relation = strip_quantifiers(_lower_function(self.model, group[0]))[1]
            [parameter] = relation.left.free_symbols
            return define_function(context, group[0].name, parameter, relation.right)
        definitions = (_lower_array(self.model, assertion) for assertion in group)
        inlined_definitions = [
            replace(d, body=inline_functions(context, d.body)) for d in definitions
        ]
        if group[0].formula.recurrence:
            return self.add_definition(context, *inlined_definitions)
        return self.add_definition(
            context, *(_reduce_definition(context, d) for d in inlined_definitions)
        )

    def find_error(self, names: Iterable[str]) -> ProofsError | None:
        return next((self.errors[name] for name in sorted(names) if name in self.errors), None)

    def add_hypotheses(self, hypotheses: Sequence[tuple[Assertion, Statement]]) -> None:
        """Queue `hypotheses`. Each is assumed once its names exist, for side conditions."""
        self.pending_hypotheses += (pair for pair in hypotheses if pair[0] not in self.assumed)

    def _assume_pending(self) -> None:
        context = self.context
        for assertion, statement in list(self.pending_hypotheses):
            if all(n in context.arrays or n in context.functions for n in collect_names(statement)):
                self.pending_hypotheses.remove((assertion, statement))
                self.assumed[assertion] = statement
                try:
                    self.context = retry_with_side_conditions(
                        self.context, partial(_assume_statement, statement), self.settle
                    )
                except ProofsError as error:
                    error.values.setdefault("line", assertion.line)
                    self.model.errors.setdefault(assertion, error)


def _reduce_definition(context: Context, definition: Definition) -> Definition:
    """Return `definition` without nested derivatives, as in that of a Hessian."""
    closed_equation = add_quantifiers(definition.axes, create_equation(ZERO, definition.body))
    body = strip_quantifiers(reduce_derivative_order(context, closed_equation))[1].right
    return replace(definition, body=body)


def _assume_statement(statement: Statement, context: Context) -> Context:
    return rules.assume_hypothesis(context, reduce_derivative_order(context, statement)).context

"""Modelling an unspecified loss, such as `L = ℓ(y, t)` or an L that is never defined.

The loss is replaced by `c + Σ g y` with free c and g. At one point, the value and the gradient of a
differentiable function are arbitrary numbers, so a claim about first derivatives holds for every
such loss if and only if it holds for this one. A second derivative through it is rejected.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import count

from proofs.formulas.algebra.activations import STANDARD_FUNCTIONS
from proofs.formulas.algebra.traversal import find_nodes, rewrite_terms
from proofs.formulas.elaboration.choices import Choices
from proofs.formulas.elaboration.conventions import get_stem, is_loss
from proofs.formulas.elaboration.dependencies import collect_dependencies
from proofs.formulas.elaboration.resolution.assertions import Assertion
from proofs.formulas.elaboration.resolved_tree import Apply, ArrayOperation, Gradient, Side
from proofs.formulas.elaboration.shapes.expansion import Expander, Shapes
from proofs.kernel.errors import ProofsError
from proofs.kernel.terms import (
    ZERO,
    Add,
    Call,
    Node,
    Symbol,
    Term,
    Var,
    VectorCall,
    substitute_symbols,
)


def define_implicit_losses(assertions: Sequence[Assertion], choices: Choices) -> list[Assertion]:
    """Define each undefined loss as a function of its outermost variables of differentiation."""
    bodies = {a.name: a.right.term for a in reversed(assertions) if a.role == "definition"}
    functions = {a.name for a in assertions if a.role == "definition"} | STANDARD_FUNCTIONS - {"f"}
    result = [_mark_loss_function(assertion, functions) for assertion in assertions]
    variables: dict[str, dict[str, Assertion]] = {}
    gradients = [(a, p) for a in assertions for n in a.nodes for p in find_nodes(n, Gradient)]
    undefined_names = {p.body.name for _, p in gradients if isinstance(p.body, Var)} - bodies.keys()
    loss_names = {
        name
        for name in undefined_names
        if is_loss(name) or _is_downstream(name, [part for _, part in gradients], bodies)
    }
    for assertion, part in gradients:
        for name in sorted(loss_names & collect_dependencies([part.body], bodies)):
            if isinstance(part.variable, Var) and part.variable.name != name:
                variables.setdefault(name, {}).setdefault(part.variable.name, assertion)
    for loss, uses in variables.items():
        entries = {e for a in assertions for node in a.nodes for e in find_nodes(node, Var)}
        first = next(iter(uses.values()))
        index_count = max(len(entry.indices) for entry in entries if entry.name == loss)
        if index_count > (loss in first.formula.sequence_names):
            continue
        intermediate_names = set[str]().union(
            *(collect_dependencies([bodies[n]], bodies) for n in uses if n in bodies)
        )
        outputs = [
            name
            for name in uses
            if name not in intermediate_names
            and loss not in collect_dependencies([Var(name, ())], bodies)
        ]
        step_indices = (
            Symbol("t"),
        ) * index_count  # the loss of one step depends on that step's output
        arguments = _list_recurrence_outputs(assertions, bodies, None if step_indices else choices)
        arguments = [Var(a.name, step_indices) for a in arguments] if step_indices else arguments
        left = first.left.replace_term(Var(loss, step_indices))
        call = Apply(loss, step_indices, tuple(arguments or [Var(name, ()) for name in outputs]), 0)
        right = first.right.replace_term(call)
        result.insert(
            0,
            Assertion(
                "definition",
                replace(first.formula, updated_weight=None, recurrence=None),
                left,
                "=",
                right,
                first.span,
                is_implied=True,
                is_unspecified=True,
            ),
        )
    return result


def _is_downstream(name: str, gradients: Sequence[Gradient], bodies: dict[str, Term]) -> bool:
    """Return whether `name` is differentiated by an output of the model and by an input of that.

    `name` must not be an input itself. An example is the f of `∂f/∂w = ∂f/∂y x`, for `y = w x`.
    """
    variables = {n for g in gradients if g.body is Var(name, ()) for n in g.variable.array_names}
    model_bodies = [body for body in bodies.values() if not find_nodes(body, Gradient)]
    return name not in collect_dependencies(model_bodies, {}) and any(
        variables & collect_dependencies([bodies[output]], bodies) - {output}
        for output in variables & bodies.keys()
    )


def _list_recurrence_outputs(
    assertions: Sequence[Assertion], bodies: dict[str, Term], choices: Choices | None
) -> list[Var]:
    """Return the arguments of a loss on a recurrence: the last layer, or all the outputs.

    `choices` selects between those, and is None for the loss of a single step.
    """
    model_definitions = [
        a for a in assertions if a.role == "definition" and isinstance(a.left.term, Var)
    ]
    model_definitions = [
        a
        for a in model_definitions
        if not find_nodes(a.right.term, Gradient) and not a.formula.updated_weight
    ]
    recurrences = {a.name: a for a in model_definitions if a.formula.recurrence}
    if not recurrences:
        return []
    dependent_names = [
        a.name
        for a in model_definitions
        if a.name not in recurrences
        and not is_loss(a.name)
        and not recurrences.keys().isdisjoint(
            closure := collect_dependencies([a.right.term], bodies)
        )
        and not any(find_nodes(bodies[name], Gradient) for name in closure & bodies.keys())
    ]
    if outputs := [
        n
        for n in dependent_names
        if not any(n in bodies[other].array_names for other in dependent_names)
    ]:
        return [Var(name, ()) for name in outputs]
    state = max(
        recurrences.values(),
        key=lambda a: bool(a.formula.recurrence and a.formula.recurrence.initial),
    )
    names = state.formula.sequence_names
    weights = {
        n for a in recurrences.values() for n in a.right.term.array_names if get_stem(n) in "wWVΘθ"
    }
    interpretations = ("last-step-loss", "every-step-loss")[:: 1 if weights & names else -1]
    if not choices or choices.pick(state.span, state.name, *interpretations) == "every-step-loss":
        return [Var(state.name, ())]
    return [Var(state.name, state.qualifiers[0].fields[2:])]


def _mark_loss_function(assertion: Assertion, functions: set[str]) -> Assertion:
    """Mark the undefined f in `L = f(y)` as scalar-valued, whatever the rank of y."""
    call = assertion.right.term
    if assertion.role != "definition" or not is_loss(assertion.name) or not isinstance(call, Call):
        return assertion
    if call.name in functions or call.order:
        return assertion
    right = assertion.right.replace_term(Apply(call.name, call.indices, (call.argument,), 0))
    return replace(assertion, right=right)


def reject_higher_derivatives(assertions: Sequence[Assertion]) -> list[Assertion]:
    """Set an error on each side that differentiates an unspecified function more than once."""
    terms = [r.term for a in assertions for side in (a.left, a.right) for r in side.readings]
    if not any(find_nodes(term, Apply) for term in terms):
        return list(assertions)
    bodies: dict[str, Term] = {}  # all the readings of all the definitions of each name
    for a in assertions:
        if a.role == "definition":
            bodies[a.name] = Add((bodies.get(a.name, ZERO), *(r.term for r in a.right.readings)))

    def find_reachable[N: Node](term: Term, node_type: type[N]) -> list[N]:
        names = sorted(collect_dependencies([term], bodies) & bodies.keys())
        return find_nodes(Add((term, *(bodies[name] for name in names))), node_type)

    def check_side(side: Side) -> Side:
        def check_term(term: Term) -> Term:
            for outer in find_nodes(term, Gradient):
                for inner in find_reachable(outer.body, Gradient):
                    if calls := find_reachable(inner.body, Apply):
                        raise ProofsError("unspecified-curvature", name=calls[0].name)
            return term

        checked_side = side.map(check_term)
        return checked_side if checked_side.error else side

    sides = ((a, check_side(a.left), check_side(a.right)) for a in assertions)
    return [
        a if left is a.left and right is a.right else replace(a, left=left, right=right)
        for a, left, right in sides
    ]


class Linearizer:
    """Replaces each call of an unspecified function by its linearization at the arguments."""

    def __init__(self, shapes: Shapes, choices: Choices) -> None:
        self.shapes, self.choices = shapes, choices
        self.coefficients: dict[tuple[Term, int], str] = {}

    def rewrite(self, assertion: Assertion) -> Assertion:
        def rewrite_side(term: Term) -> Term:
            return rewrite_terms(term, lambda part: self._rewrite_call(part, assertion))

        if not any(
            find_nodes(term, Apply) or find_nodes(term, VectorCall) for term in assertion.nodes
        ):
            return assertion
        # An equation with the value of a function on one side only may be its definition.
        left, right = ({c.name for c in find_nodes(term, Apply)} for term in assertion.nodes[:2])
        return replace(
            assertion,
            is_uncertain=assertion.is_uncertain or left != right,
            left=assertion.left.map(rewrite_side),
            right=assertion.right.map(rewrite_side),
        )

    def _rewrite_call(self, call: Term, assertion: Assertion) -> Term:
        if not isinstance(call, Apply) or call.order:
            return call
        span = assertion.span
        ranks = [
            Expander(self.shapes, Choices(), span).expand(part).rank for part in call.arguments
        ]
        if ranks == [0] and not assertion.is_implied:
            return Call(call.name, call.indices, call.arguments[0], 0)
        self.choices.pick(span, call.name, "unspecified-function")
        indices = tuple(
            dict.fromkeys(s for s in find_nodes(call, Symbol) if s in call.free_symbols)
        )
        terms: list[Term] = [self._create_coefficient(call, -1, indices, 0)]
        for position, (argument, rank) in enumerate(zip(call.arguments, ranks, strict=True)):
            coefficient = self._create_coefficient(call, position, indices, rank)
            terms.append(ArrayOperation("inner", (coefficient, argument)))
        return Add(tuple(terms))

    def _create_coefficient(
        self, call: Apply, position: int, indices: tuple[Symbol, ...], rank: int
    ) -> Var:
        # Different arguments are a different point, with different coefficients.
        renaming: dict[Symbol, Term] = {index: Symbol(f"#{n}") for n, index in enumerate(indices)}
        key = substitute_symbols(call, renaming), position
        names = (f"{'c' if position < 0 else 'g'}{number}" for number in count(1))
        if key not in self.coefficients:
            self.coefficients[key] = next(name for name in names if name not in self.shapes.ranks)
            self.shapes.ranks[self.coefficients[key]] = len(indices) + rank
            self.shapes.orientations[self.coefficients[key]] = "any"
        return Var(self.coefficients[key], indices)

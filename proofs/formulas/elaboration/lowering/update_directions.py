"""The derivatives and learning rules that an update, or a name such as δ, may denote."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import product

from proofs.formulas.algebra.activations import ACTIVATIONS
from proofs.formulas.algebra.factors import strip_sign
from proofs.formulas.algebra.identifiers import split_name
from proofs.formulas.algebra.traversal import UNKNOWN, find_nodes, replace_terms
from proofs.formulas.elaboration.choices import Interpretation
from proofs.formulas.elaboration.conventions import (
    HYPERPARAMETER_STEMS,
    SIZE_STEMS,
    get_stem,
    is_loss,
)
from proofs.formulas.elaboration.dependencies import collect_dependencies
from proofs.formulas.elaboration.resolution.assertions import Assertion
from proofs.formulas.elaboration.resolution.gradient_names import (
    find_gradient_variable,
    list_objectives,
)
from proofs.formulas.elaboration.resolved_tree import Gradient, create_open_range
from proofs.formulas.elaboration.shapes.equations import Equation
from proofs.kernel.terms import (
    ONE,
    Add,
    Call,
    Mul,
    Neg,
    Partial,
    Sum,
    Symbol,
    Term,
    Var,
    create_nested_sum,
    substitute_symbols,
)

_LABEL_AND_OUTPUT_STEMS = (*"tdTDyY", "ŷ", "o")
_THRESHOLD_FUNCTIONS = frozenset(a.symbol for a in ACTIVATIONS.values() if a.is_piecewise_constant)


class DirectionFinder:
    """Enumerates candidate directions for updates and gradient names.

    `definitions` holds the indexed equations in scope, and `bodies` their resolved right sides.
    """

    def __init__(self, definitions: Mapping[str, Equation], bodies: dict[str, Term]) -> None:
        self.definitions, self.bodies = definitions, bodies

    def list_readings(self, assertion: Assertion, equation: Equation) -> Iterator[Equation]:
        """Yield `equation` with its left side replaced by each candidate direction."""
        entry = equation.left
        assert isinstance(entry, Var)
        if weight := assertion.formula.updated_weight:
            candidates = self._list_update_directions(
                Var(weight.name, entry.indices), equation.right
            )
        else:
            candidates = self._list_named_gradients(entry)
        for rule, subject, direction in candidates:
            interpretation = Interpretation(rule, assertion.span, subject)
            yield replace(
                equation,
                left=direction,
                interpretations=(*equation.interpretations, interpretation),
            )

    @cached_property
    def _dependencies(self) -> dict[str, set[str]]:
        return {n: collect_dependencies([body], self.bodies) for n, body in self.bodies.items()}

    @cached_property
    def _gradient_dependent_names(self) -> set[str]:
        return {name for name, body in self.bodies.items() if find_nodes(body, Gradient)}

    def _get_objectives(self, variable: str) -> list[Equation]:
        names = list_objectives(self._dependencies, self._gradient_dependent_names, variable)
        return [self.definitions[name] for name in names if name in self.definitions]

    def _list_update_directions(self, weight: Var, step: Term) -> Iterator[tuple[str, str, Term]]:
        """Yield the rule, the loss name or "", and the direction of each reading of an update.

        `step` is the right side of the update of `weight`.
        """
        samples = sorted(step.free_symbols - weight.free_symbols, key=str)
        closure = collect_dependencies([step], self.bodies)
        uses_threshold_function = not _THRESHOLD_FUNCTIONS.isdisjoint(closure)
        objectives = [] if uses_threshold_function else self._get_objectives(weight.name)
        step_bodies = (self.bodies[name] for name in sorted(step.array_names & self.bodies.keys()))
        differentiated_names = (
            part.body.array_names for body in step_bodies for part in find_nodes(body, Gradient)
        )
        losses = filter(is_loss, set[str]().union(*differentiated_names) & self.definitions.keys())
        objectives = [self.definitions[name] for name in sorted(losses)] or objectives
        objectives = [objective for objective in objectives if isinstance(objective.left, Var)]
        for function in () if objectives else self._list_minimized_functions(weight, step):
            yield "descent", function, Partial(Call(function, (), weight, 0), weight)
        for part in find_nodes(step, Partial):
            differentiates_non_loss = isinstance(part.body, Var) and not is_loss(part.body.name)
            other_stems = set(map(get_stem, step.array_names - part.array_names))
            if not objectives and other_stems <= HYPERPARAMETER_STEMS:  # as in `Δw = −η ∂y/∂w`
                differentiates_non_loss = False
            if (
                part.wrt is weight
                and not differentiates_non_loss
                and part.free_symbols <= step.free_symbols
            ):
                yield "descent", "", part
        for objective in objectives:
            name = min(
                objective.left.array_names
                - {n for i in objective.left.children for n in i.array_names}
            )
            loss_indices = tuple(map(Symbol, ("p′", "q′")))[: len(objective.left.children)]
            if len(samples) == len(loss_indices):
                yield "descent", name, Partial(Var(name, tuple(samples)), weight)
            if loss_indices and not samples:
                total = create_nested_sum(
                    tuple(map(create_open_range, loss_indices)), Var(name, loss_indices)
                )
                yield "descent", name, Partial(total, weight)
            if not loss_indices and len(samples) == 1:
                for summand in list_summands(objective.right, samples[0]):
                    yield "descent-on-one-sample", name, Partial(summand, weight)
                yield "descent", name, Partial(objective.left, weight)
        if not objectives:
            yield from self._list_classic_rules(weight, step)

    def _list_minimized_functions(self, weight: Var, step: Term) -> list[str]:
        """Return the defined functions of `weight` that the update `step` may minimize.

        Such a function is named as a loss, or `step` has its derivative or a learning rate.
        """
        differentiated_names = {call.name for call in find_nodes(step, Call) if call.order}
        has_rate = not HYPERPARAMETER_STEMS.isdisjoint(map(get_stem, step.array_names))
        return [
            name
            for name, definition in self.definitions.items()
            if isinstance(definition.left, Call)
            and definition.left.argument is weight
            and (is_loss(name) or name in differentiated_names or has_rate)
        ]

    def _list_classic_rules(self, weight: Var, step: Term) -> Iterator[tuple[str, str, Term]]:
        """Yield the perceptron, Hebb and competitive directions, with the sign of a gradient."""
        entries = list(dict.fromkeys(self._iter_signals(step)))
        units = [
            e
            for e in entries
            if weight.name in collect_dependencies([e], self.bodies) - {e.name}
            and e.name in self.definitions
        ]
        units = units or [
            d.left
            for d in self.definitions.values()
            if weight.name in d.right.array_names and not _is_weight(d.left)
            if isinstance(d.left, Var) and get_stem(d.left.name) != get_stem(weight.name)
        ]
        signals = sorted(  # targets come first
            filter(self._is_label_or_output, entries),
            key=lambda e: _LABEL_AND_OUTPUT_STEMS.index(get_stem(e.name)),
        )
        inputs = [e for e in entries if re.fullmatch("[xX][0-9]*", get_stem(e.name))]
        is_bias = weight.name == "b" and not inputs
        if not units and signals and (len(inputs) == 1 or is_bias):  # no formula uses the weight
            error = signals[0] - signals[1] if signals[1:] else signals[0]
            yield "unitless-perceptron-rule", "", Neg(Mul((error, *inputs)) if inputs else error)
        for unit in units[:2]:
            if (preactivation := self._find_preactivation(unit)) is None:
                continue
            slope = Partial(preactivation, weight)
            if any(self._is_label_or_output(strip_sign(t)) for t in self._list_terms(unit)):
                yield "lms-rule", "", Mul((unit, Partial(unit, weight)))  # as for `e = t − w x`
                continue
            targets = [e for e in signals if e.free_symbols <= unit.free_symbols]
            outputs = [unit] if unit in entries else targets[1:2]
            for target, output in product(targets, outputs):
                if target is not output:
                    yield "perceptron-rule", "", Neg(Mul((target - output, slope)))
            for factor in (*targets, unit):
                yield "hebb-rule", "", Neg(Mul((factor, slope)))
        for entry in entries if re.fullmatch("[wWcmμ][0-9]*", get_stem(weight.name)) else ():
            if re.fullmatch("[xXp][0-9]*", get_stem(entry.name)) and self._is_input(entry):
                yield "competitive-rule", "", weight - entry

    def _iter_signals(self, term: Term) -> Iterator[Var]:
        """Yield the entries of `term`, with the operands of a Δw or `e = t − y` in its place."""
        for entry in find_nodes(term, Var):
            body = self._instantiate_definition(entry)
            operands = list(map(strip_sign, self._list_terms(entry)))
            is_error = len(operands) == 2 and all(isinstance(o, Var) for o in operands)
            if body and entry.name[0] == "Δ" and entry.name not in self._dependencies[entry.name]:
                yield from self._iter_signals(body)
            elif is_error and any(map(self._is_label_or_output, operands)):
                yield from (operand for operand in operands if isinstance(operand, Var))
            else:
                yield entry

    def _list_terms(self, entry: Var) -> Sequence[Term]:
        """Return the terms of the sum that defines `entry`, or () if no sum does."""
        body = self._instantiate_definition(entry)
        return body.terms if isinstance(body, Add) else ()

    def _is_input(self, entry: Var) -> bool:
        """Return whether `entry` has no definition, or only a value."""
        return not self.bodies.get(entry.name, ONE).array_names

    def _is_label_or_output(self, term: Term) -> bool:
        """Return whether `term` is a label, or an output that has a value and no formula."""
        return (
            isinstance(term, Var)
            and get_stem(term.name) in _LABEL_AND_OUTPUT_STEMS
            and self._is_input(term)
        )

    def _instantiate_definition(self, entry: Var) -> Term | None:
        """Return the right side of the definition of `entry`, at its indices, or None."""
        definition = self.definitions.get(entry.name)
        if not definition or not isinstance(definition.left, Var):
            return None
        pairs = zip(definition.left.indices, entry.indices, strict=False)
        return substitute_symbols(
            definition.right, {s: i for s, i in pairs if isinstance(s, Symbol)}
        )

    def _find_preactivation(self, unit: Var) -> Term | None:
        if (body := self._instantiate_definition(unit)) is None:
            return None
        calls = [call for call in find_nodes(body, Call) if call.free_symbols <= unit.free_symbols]
        return calls[0].argument if calls else unit

    def _list_named_gradients(self, entry: Var) -> Iterator[tuple[str, str, Term]]:
        """Yield the rule, the name and the derivative of each reading of the gradient `entry`."""
        model_names = collect_dependencies(self.bodies.values(), self.bodies) | self.bodies.keys()
        if variable := find_gradient_variable(entry.name, model_names):
            calls = (call for body in self.bodies.values() for call in find_nodes(body, Call))
            if any(call.name == variable for call in calls):
                return  # a function has no gradient
            for objective in self._get_objectives(variable):
                if objective.left.free_symbols <= entry.free_symbols:
                    yield (
                        "gradient-name",
                        entry.name,
                        Partial(objective.left, Var(variable, entry.indices)),
                    )
            match self.definitions.get(variable):
                case Equation(Var(_, entry.indices), _, Call(name, indices, argument, 0)):
                    yield "possible-local-derivative", entry.name, Call(name, indices, argument, 1)
            return
        entry_name = split_name(entry.name)
        candidates: list[tuple[tuple[bool, ...], Term]] = []
        for name, definition in self.definitions.items():
            left, body = definition.left, definition.right
            if not isinstance(left, Var) or len(left.indices) != len(entry.indices):
                continue
            for objective in self._get_objectives(name)[:1]:
                derivative: Term = Partial(objective.left, Var(name, entry.indices))
                is_activation = isinstance(body, Call) and not isinstance(body.argument, Var)
                defined_name = split_name(name)
                sort_key = (
                    left.indices != entry.indices,
                    defined_name.label != entry_name.label,
                    defined_name.word != entry_name.word,
                )
                candidates.append(((*sort_key, isinstance(body, Call)), derivative))
                if (
                    is_activation
                    and isinstance(body, Call)
                    and body.name not in ("exp", "log", "sqrt", "step")
                ):
                    activation_derivative = Call(body.name, body.indices, body.argument, 1)
                    renaming = dict(zip(left.indices, entry.indices, strict=True))
                    activation_derivative = substitute_symbols(activation_derivative, renaming)  # type: ignore[arg-type]
                    candidates.append(
                        ((*sort_key, False), Mul((derivative, activation_derivative)))
                    )
        for _, direction in sorted(candidates, key=lambda candidate: candidate[0]):
            yield "error-signal", entry.name, direction


def list_summands(body: Term, sample: Symbol) -> Iterator[Term]:
    """Yield `body` with one sum replaced by its term for `sample`.

    For a mean, the variant with its divisor set to 1 comes first.
    """
    for total in find_nodes(body, Sum)[:2]:
        size = total.over.high

        def replace_sum(term: Term, total: Sum = total) -> Term:
            return (
                substitute_symbols(total.body, {total.over.index: sample})
                if term is total
                else term.map(replace_sum)
            )

        summand = replace_sum(body)
        if summand.free_symbols <= {sample}:
            divisors = (Var(name, ()) for name in SIZE_STEMS - total.body.array_names)
            sizes = [size] if isinstance(size, Var) and size is not UNKNOWN else divisors
            yield replace_terms(summand, dict.fromkeys(sizes, ONE))
            yield summand


def _is_weight(entry: Term) -> bool:
    """Return whether `entry` is a weight, its change or its new value, and so is not a unit."""
    return any(re.fullmatch("Δ?[wWθ][0-9]*′?", get_stem(name)) for name in entry.array_names)

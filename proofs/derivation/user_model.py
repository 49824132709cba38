"""Derivation of the gradient of a model that a user wrote in the formula language."""

from collections.abc import Callable, Sequence
from itertools import chain
from typing import NamedTuple

from proofs.decision.models import has_model
from proofs.decision.statement import resolve_side_condition
from proofs.derivation.arguments import (
    ModelError,
    Request,
)
from proofs.derivation.autodiff.adjoints import (
    assign_adjoint_names,
    assign_matrix_adjoint_names,
    find_given_adjoints,
)
from proofs.derivation.autodiff.backward_pass import BackwardPass
from proofs.derivation.autodiff.dependency_graph import (
    format_left_name,
    get_definition_body,
    list_intermediates,
    sort_arrays,
)
from proofs.derivation.autodiff.explanations import join_values
from proofs.derivation.autodiff.function_lemmas import FunctionLemmas
from proofs.derivation.autodiff.inline_activations import is_activation
from proofs.derivation.autodiff.preactivations import extract_preactivations
from proofs.derivation.goals import (
    Target,
    list_function_goals,
    list_goal_targets,
    list_goals,
    parse_target,
)
from proofs.derivation.hessian import derive_second_derivative
from proofs.derivation.interpretations import list_padding_notes, show_interpretations
from proofs.derivation.matrix_results import list_matrix_names
from proofs.derivation.model_section import show_model
from proofs.derivation.model_selection import MEAN_DIVISORS, ModelReading
from proofs.derivation.proof.builder import ProofBuilder
from proofs.derivation.proof.steps import create_reason, to_checked_formula
from proofs.derivation.summary import ResultSummary
from proofs.documents.model import InlineFormula
from proofs.formulas.algebra.side_conditions import retry_with_side_conditions
from proofs.formulas.algebra.traversal import find_nodes
from proofs.formulas.reading import ElaboratedModule
from proofs.kernel.context import Context
from proofs.kernel.terms import Delta, Var
from proofs.kernel.well_formedness import check_well_formed
from proofs.tactics.backward_unfolding import depends_on_recurrence
from proofs.tactics.basic import extend_context

MAX_INLINED_ADJOINTS = 2  # with more adjoints than this, the result keeps their names


class Derivation(NamedTuple):
    """A written derivation, with one backward pass for each differentiated quantity."""

    proof: ProofBuilder
    passes: list[BackwardPass]
    results: list[InlineFormula]  # each requested derivative in its final form


def derive_model(
    create_builder: Callable[[], ProofBuilder], reading: ModelReading, request: Request
) -> Derivation:
    """Derive the derivatives of the model in `reading`.

    Args:
        create_builder: Returns an empty builder, whose notation supplies the letters of δ, the
            preactivation and the learning rate.
        reading: The parsed model or problem.
        request: The derivatives to derive, if `reading` is not a problem.

    Raises:
        ModelError: `request` or a goal is invalid, or the model is not supported.
    """
    if reading.is_problem_statement:  # an answer may not change the definitions of its problem
        module = reading.module
        targets = list_goal_targets(module)
    else:
        module = extract_preactivations(reading, create_builder().notation.net)
        targets = [
            parse_target(
                module,
                request.wrt,
                request.of,
                request.order,
                split_zero_index=not request.is_for_code,
            )
        ]

    def write_derivation(context: Context) -> Derivation:
        proof = create_builder()
        proof.context = context
        writer = _DerivationWriter(proof, module, is_problem_statement=reading.is_problem_statement)
        return writer.write_derivation(targets, applies_hypotheses=not request.is_for_code)

    # A derivative may have a denominator that the model does not have. Its side condition is then
    # added to the model's hypotheses.
    return retry_with_side_conditions(module.context, write_derivation, resolve_side_condition)


class _DerivationWriter:
    """Writes the sections of a derivation into `proof`, and collects its results."""

    def __init__(
        self, proof: ProofBuilder, module: ElaboratedModule, *, is_problem_statement: bool
    ) -> None:
        self._proof, self._module, self._is_problem = proof, module, is_problem_statement
        self._summary = ResultSummary(proof, module)

    def write_derivation(
        self, targets: Sequence[Target], *, applies_hypotheses: bool
    ) -> Derivation:
        """Write the model, the derivation of `targets` and of each goal, and the results."""
        proof, module = self._proof, self._module
        functions = FunctionLemmas(proof)
        passes = [
            BackwardPass(
                proof,
                target.quantity,
                target.sources,
                functions,
                applies_hypotheses=applies_hypotheses,
            )
            for target in targets
        ]
        _show_model_section(proof, module, passes)
        function_goals = list_function_goals(module) if self._is_problem else []
        functions.show_derivatives(goal.name for goal in function_goals)
        for backward_pass, target in zip(passes, targets, strict=True):
            backward_pass.differentiate_functions()
            self._derive_target(backward_pass, target)
        for call in function_goals:
            check_well_formed(proof.context, call)
            calculation = proof.start_calculation(call)
            functions.substitute_derivatives(calculation)
            self._summary.add_result(calculation.prove_conclusion(), "derive.function-derivative")
        for goal in list_goals(module) if self._is_problem else ():
            self._summary.add_claim(goal)
        return Derivation(proof, passes, self._summary.show_results())

    def _derive_target(self, backward_pass: BackwardPass, target: Target) -> None:
        proof, summary, loss = self._proof, self._summary, target.quantity.term
        context = backward_pass.model_context
        given_names = find_given_adjoints(context, loss, target.sources) if self._is_problem else {}
        matrix_names = assign_matrix_adjoint_names(
            proof.context, list_matrix_names(self._module), loss, target.sources
        )
        if not loss.indices:
            delta = proof.notation.delta
            names = matrix_names or assign_adjoint_names(proof.context, delta, loss, target.sources)
            names = names | given_names
            backward_pass.derive_adjoints(
                {name: names[name] for name in reversed(sort_arrays(context)) if name in names},
                uses_notation_sign=not matrix_names,
            )
        variables = {source for source, _ in target.variable_pairs}
        backward_pass.sources = [
            source
            for source in target.sources
            if source.term.name not in given_names or source in variables
        ]
        backward_pass.derive_gradients()
        should_inline = len(backward_pass.adjoints) <= MAX_INLINED_ADJOINTS
        should_inline &= not (matrix_names or depends_on_recurrence(context, loss))
        should_inline &= not any(find_nodes(a.statement, Delta) for a in backward_pass.adjoints)
        should_inline |= bool(variables)
        gradients = [
            backward_pass.inline_adjoints(gradient) if should_inline else gradient
            for gradient in backward_pass.gradients
        ]
        for adjoint in backward_pass.adjoints:
            is_goal = format_left_name(adjoint.statement) in given_names.values()
            if is_goal or not should_inline:
                summary.add_result(adjoint, "adjoint", is_requested=is_goal)
        gradients_by_source = dict(zip(backward_pass.sources, gradients, strict=True))
        results = {
            source: summary.add_result(gradient, "derive.gradient")
            for source, gradient in gradients_by_source.items()
            if source not in variables or self._is_problem
        }
        updates = [] if variables or self._is_problem else backward_pass.derive_updates(results)
        for update in updates:
            summary.add_result(update, "derive.update", is_requested=False)
        backward_pass.record_results([*chain(*results.values())], updates)
        steps = [
            derive_second_derivative(backward_pass, gradients_by_source[source], variable)
            for source, variable in target.variable_pairs
        ]
        for step in steps:
            summary.add_second_derivative(step)
        if steps:  # generated code returns these
            backward_pass.gradients, backward_pass.order = [step.theorem for step in steps], 2


def _show_model_section(
    proof: ProofBuilder, module: ElaboratedModule, passes: Sequence[BackwardPass]
) -> None:
    """Show the model as parsed, with notes on sizes, interpretations and shared weights."""
    context = module.context
    proof.add_heading("model-heading")
    arrays = [name for name in sort_arrays(context) if context.arrays[name].clauses]
    if module.definitions.keys() >= set(arrays):
        arrays.sort(key=module.definitions.__getitem__)
    stated_hypotheses = [
        hypothesis.statement for hypothesis in module.hypotheses if hypothesis.statement
    ]
    reasons = (
        "derive.definition"
        if name in module.definitions or is_activation(get_definition_body(context, name))
        else "net-input"
        for name in arrays
    )
    show_model(proof, [*zip(arrays, map(create_reason, reasons), strict=True)], stated_hypotheses)
    for backward_pass in passes:
        backward_pass.assume_differentiability()
    if proof.context.hypotheses and not has_model(proof.context):
        raise ModelError("contradictory-model")
    size_arrays = {name: array for name, array in context.arrays.items() if array.minimum}
    if sizes := [Var(name, ()) for name, array in size_arrays.items() if not array.axes]:
        proof.add_paragraph("sizes", sizes=join_values("derive.comma", sizes))
    for name, count in module.term_counts.items():
        if name in MEAN_DIVISORS & context.arrays.keys() and not context.arrays[name].minimum:
            proof.add_paragraph("free-divisor", name=Var(name, ()), count=count)
    show_interpretations(proof, [*module.interpretations, *list_padding_notes(module)])
    if lines := {
        unchecked_formula.span.line
        for unchecked_formula in module.unchecked_formulas
        if unchecked_formula.reason != "unused-definition"
    }:
        proof.add_paragraph("unchecked-formulas", lines=", ".join(map(str, sorted(lines))))
    for loss, source in ((p.loss.term, source) for p in passes for source in p.sources):
        intermediates = list_intermediates(context, loss, [source])
        consumers = [
            name
            for name in intermediates
            if source.term.name in get_definition_body(context, name).array_names
        ]
        if len(consumers) > 1 and len(source.term.indices) > 1:
            proof.add_paragraph(
                "shared-weights",
                weight=to_checked_formula(extend_context(context, source.ranges), source.term),
            )

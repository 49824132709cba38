"""Predicates that decide whether a claim is checked, and whether it may be refuted."""

import re
from collections.abc import Collection, Mapping, Sequence

from proofs.formulas.algebra.activations import STANDARD_FUNCTIONS
from proofs.formulas.algebra.factors import get_terms
from proofs.formulas.algebra.traversal import find_nodes
from proofs.formulas.elaboration.conventions import PARAMETER_STEMS, get_stem, is_loss
from proofs.formulas.elaboration.dependencies import collect_dependencies
from proofs.formulas.elaboration.resolution.assertions import Assertion
from proofs.formulas.elaboration.resolution.roles import is_asserted, is_constant
from proofs.formulas.elaboration.resolution.values import is_closed
from proofs.formulas.elaboration.resolved_tree import ArrayOperation, Gradient
from proofs.formulas.elaboration.shapes.equations import Equation
from proofs.formulas.syntax import tree
from proofs.formulas.syntax.flattening import flatten_expression
from proofs.kernel.context import Context
from proofs.kernel.terms import ZERO, Call, Mul, Num, Partial, Relation, Symbol, Term, Var


def is_subtracted_later(update: Assertion, assertions: Sequence[Assertion]) -> bool:
    """Return whether `update` is a Δw that another update applies, so that its sign is unknown."""
    return (
        update.role == "update"
        and update.name[0] == "Δ"
        and any(
            other.role == "update"
            and other.name[0] != "Δ"
            and update.name in other.right.term.array_names
            for other in assertions
        )
    )


def can_assume_hypothesis(claim: Assertion, hypothesis: Assertion) -> bool:
    """Return whether `claim` may use `hypothesis`.

    At a stationary point every multiple of the gradient is equal, so an update, or a formula for
    the gradient that is not set to zero, must hold without that hypothesis.
    """
    if not hypothesis.is_stationary:
        return True
    terms = claim.formula.terms
    is_gradient_formula = terms[0] is hypothesis.left.term and ZERO not in terms
    return claim.role == "claim" and not (is_gradient_formula or claim.formula.updated_weight)


def is_possible_premise(
    claim: Assertion, dependencies: set[str], bodies: Mapping[str, Term]
) -> bool:
    """Return whether the prose may introduce `claim` as a redefinition, not as a consequence."""
    source, first_side = claim.source, claim.formula.sides[0].term
    if isinstance(first_side, Var) and find_nodes(bodies.get(first_side.name, ZERO), Gradient):
        return False  # the name of a derivative
    is_introduced_by_prose = source.is_inline or (claim.is_first_link and source.follows_prose)
    uses_defined_name = (
        not (dependencies | first_side.array_names).isdisjoint(bodies) and claim.role == "claim"
    )
    return (
        is_introduced_by_prose
        and uses_defined_name
        and not is_derivative(claim)
        and source.cue != "conclude"
        and not source.quantified_names
        and not is_numeric(claim)
    )


def has_scalar_conditions(claim: Assertion, context: Context) -> bool:
    """Return whether each condition that may apply to `claim` has all the indices of its arrays."""
    conditions = claim.formula.case_qualifiers
    return not any(find_nodes(condition, ArrayOperation) for condition in conditions) and all(
        entry.name in context.arrays and len(entry.indices) == len(context.arrays[entry.name].axes)
        for condition in conditions
        for entry in find_nodes(condition, Var)
    )


def is_named_learning_rule(candidates: Sequence[Equation]) -> bool:
    """Return whether the first of `candidates` is the perceptron, Hebb or competitive rule."""
    return bool(candidates) and any(r.rule.endswith("-rule") for r in candidates[0].interpretations)


def is_other_optimizer(
    update: Assertion, equation: Equation, bodies: Mapping[str, Term], model_arrays: Collection[str]
) -> bool:
    """Return whether `update` may be an accumulator, or a residual, normalized or projected step.

    `bodies` maps each defined name to its indexed right side. `model_arrays` holds the arrays in
    the right sides of the definitions that are not updates.
    """
    weight = update.formula.updated_weight
    assert weight is not None
    step_names = collect_dependencies([equation.right], bodies)
    model_names = collect_dependencies([equation.left], bodies) - {weight.name}
    scaling_functions = {"sign", "abs"} & step_names or {"sqrt", "step"} & step_names - model_names
    is_accumulator = weight.name not in model_arrays
    has_weights = any(get_stem(name) in PARAMETER_STEMS for name in model_names)
    updates_input = has_weights and get_stem(weight.name) not in PARAMETER_STEMS | set("acmk")
    is_residual = isinstance(equation.left, Partial) and equation.left.body in get_terms(
        equation.right
    )
    is_nonstandard_update = (
        scaling_functions
        or is_residual
        or updates_input
        or (is_accumulator and not find_nodes(equation.right, Partial))
    )
    has_loss = any(is_loss(name) for name in bodies)
    return bool(is_nonstandard_update) and (has_loss or not is_named_learning_rule([equation]))


def is_numeric(claim: Assertion) -> bool:
    """Return whether `claim` uses `≈` or values, or its chain has a constant other than 0 or 1."""
    terms = [term for term in claim.formula.terms if is_closed(term)]
    return (
        claim.relation == "≈"
        or claim.is_substitution
        or any(not isinstance(t, Num) or t.value not in (0, 1) for t in terms)
    )


def is_inline_example(
    claim: Assertion,
    inputs: set[str],
    example_names: set[str],
    *,
    is_unreadable: bool,
    is_guarded: bool,
) -> bool:
    """Return whether `claim` is an inline example value or inline pseudocode.

    `inputs` are its dependencies that have no value, and `example_names` are the names to which
    some sentence assigns a value. `is_guarded` is whether it has a refutation guard.
    """
    source = claim.source
    is_example_value = "example" in source.topics and is_constant(claim.right.term)
    if (
        not source.is_inline
        or source.is_problem_statement
        or (claim.is_assumed and not is_example_value)
        or is_asserted(claim)
        or (source.quantified_names and not is_unreadable)
    ):
        return False
    is_example = "example" in source.topics
    if claim.role != "claim":
        return is_example and claim.role == "update" and (is_unreadable or is_guarded)
    sides = (side.term for side in (claim.left, claim.right) if not side.error)
    is_value_or_inequality = claim.relation != "=" or any(map(is_constant, sides))
    if is_derivative(claim):
        return is_value_or_inequality and (is_example or claim.relation == "≈") and bool(inputs)
    if is_unreadable:
        return True
    guards = [q for q in claim.qualifiers if isinstance(q, Relation) and q.op == "="]
    # Its condition is in words, or sets a defined name to a limit such as 1.
    has_informal_condition = not claim.qualifiers or any(
        isinstance(g.left, Var) and g.left.name not in inputs | {"f"} for g in guards
    )
    is_comparison = is_value_or_inequality or all(isinstance(t, Var) for t in claim.formula.terms)
    if source.is_conditional and has_informal_condition and is_comparison and inputs:
        return True
    if not is_value_or_inequality:
        return is_example and bool(claim.name) and claim.name not in STANDARD_FUNCTIONS
    is_later_step = not claim.is_first_link and not set(source.chain.signs) <= set("<≤>≥")
    is_conclusion = not is_example and (
        source.cue == "conclude" or is_later_step or "stationary" in source.topics
    )
    is_conclusion |= source.cue == "reason" and claim.relation == "=" and not claim.name
    is_conclusion |= (
        _is_quoted_bound(claim)
        and not (claim.left.term.array_names | claim.right.term.array_names)
        <= inputs | example_names
    )
    # An earlier example value of x says nothing about a later "where x > 0".
    is_range_of_name = claim.relation != "=" and bool(claim.name) and claim.name in example_names
    if not any(number.places for node in claim.nodes for number in find_nodes(node, Num)):
        inputs = inputs.difference(*(guard.left.array_names for guard in guards))
    has_free_value = bool(inputs) or is_range_of_name
    return has_free_value and not is_conclusion and "property" not in source.topics


def _is_quoted_bound(claim: Assertion) -> bool:
    """Return whether `claim` is an inequality in a sentence, after a word such as "because"."""
    return claim.source.is_inline and claim.source.cue == "reason" and claim.relation in "<≤>≥"


def is_derivative(claim: Assertion) -> bool:
    """Return whether the chain of `claim` starts with a derivative, even an unresolved one."""
    parts = claim.source.chain.sides[0].walk()
    return any(
        isinstance(part, tree.Derivative)
        or tree.get_base_text(part) in ("∇", "∂")
        or "′" in flatten_expression(part)
        for part in parts
    )


def is_possible_assumption(claim: Assertion) -> bool:
    """Return whether `claim` may be only assumed, quoted or assigned, as in "where ∂E/∂w = 0"."""
    source = claim.source
    is_introduced_by_prose = source.is_inline or (source.follows_prose and claim.is_first_link)
    is_comparison_with_zero = (
        is_introduced_by_prose
        and claim.right.term is ZERO
        and (claim.relation == "=" or is_derivative(claim))
    )
    is_consequence = source.cue == "conclude" and (
        is_derivative(claim) or "stationary" in source.topics
    )
    # Inline, the e of `Σ_i e^i = 31.9` more likely denotes errors than an exponential.
    calls = find_nodes(claim.left.term, Call)
    has_error_terms = source.is_inline and any(isinstance(call.argument, Symbol) for call in calls)
    is_assignment = claim.role == "claim" and claim.is_first_link and source.chain.signs[0] == "←"
    # The `w(0)` of an iteration is read as a product.
    is_iterate = isinstance(claim.formula.terms[0], Mul) and re.fullmatch(
        r"\w+\([0-9]\)", flatten_expression(source.chain.sides[0])
    )
    is_truncated = "held_constant" in source.topics and any(
        map(is_loss, claim.left.term.array_names)
    )
    is_property = source.is_inline and "property" in source.topics and not is_derivative(claim)
    return (
        "denial" in source.topics
        or is_truncated
        or has_error_terms
        or is_assignment
        or is_property
        or _is_quoted_bound(claim)
        or bool(is_iterate)
        or (is_comparison_with_zero and not is_consequence)
    )

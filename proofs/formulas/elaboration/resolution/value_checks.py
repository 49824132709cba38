"""Checking the numbers that a worked example gives for a gradient or for an updated weight."""

import re
from collections.abc import Sequence
from dataclasses import replace

from proofs.formulas.algebra.activations import STANDARD_FUNCTIONS
from proofs.formulas.algebra.identifiers import append_word, split_name
from proofs.formulas.algebra.traversal import find_nodes, rewrite_terms
from proofs.formulas.elaboration.conventions import LOCAL_SUFFIX, get_stem, is_loss, is_parameter
from proofs.formulas.elaboration.dependencies import collect_dependencies
from proofs.formulas.elaboration.resolution.assertions import Assertion
from proofs.formulas.elaboration.resolution.gradient_names import find_gradient_variable
from proofs.formulas.elaboration.resolved_tree import Gradient, mark_unchecked
from proofs.kernel.terms import Add, Call, Symbol, Term, Var

_RATE_NAMES = ("η", "α", "lr")
_MAX_INLINED_DEFINITIONS = 8


def add_value_checks(assertions: Sequence[Assertion]) -> list[Assertion]:
    """Return `assertions` with a claim for each value that the loss determines."""
    bodies = {a.name: a.right.term for a in reversed(assertions) if a.role == "definition"}
    result: list[Assertion] = []
    values: set[str] = set()
    # Consecutive new values belong to one step, and are checked at `step_start`, before the first.
    step_start, step_names = 0, set[str]()
    for assertion in assertions:
        if assertion.role == "value" and assertion.name in values:
            if not step_names or assertion.name in step_names:
                step_start, step_names = len(result), set()
            result[step_start:step_start] = _list_reassignment_checks(assertion, bodies, values)
            step_names.add(assertion.name)
        elif assertion.is_first_link:
            step_names = set()
        result.append(assertion)
        if assertion.role in ("definition", "value") and not assertion.source.is_problem_statement:
            result += _list_iterate_checks(assertion, bodies, values)
            if assertion.role == "value":
                result += _list_value_checks(assertion, bodies, values)
                values.add(assertion.name)
    return result


def _list_reassignment_checks(
    value: Assertion, bodies: dict[str, Term], value_names: set[str]
) -> list[Assertion]:
    """Return the check of `w ← 0.5 − 0.1 × 4` as a `w_new`, made while w has its old value."""
    entry = value.left.term
    if not isinstance(entry, Var) or not is_parameter(entry.name):
        return []
    if not isinstance(value.formula.terms[1], Add) and "after_update" not in value.source.topics:
        return []
    new_value = value.left.replace_term(Var(append_word(entry.name, "new"), entry.indices))
    return _list_value_checks(replace(value, left=new_value), bodies, value_names)


def _list_iterate_checks(
    iterate: Assertion, bodies: dict[str, Term], values: set[str]
) -> list[Assertion]:
    """Return the check that `w_2 = 2 − 0.1 × 4` is a descent step from `w_1`, if w has a loss."""
    if not (match := re.fullmatch(r"(\w+)_([1-9])", iterate.name)):
        return []
    losses = [name for name in bodies if is_loss(name)] or sorted(bodies.keys() & {"f"})
    rates = sorted(values.intersection(_RATE_NAMES))
    if not (len(losses) == 1 and rates and isinstance(iterate.formula.terms[1], Add)):
        return []
    variable, loss = Var(match[1], ()), Var(losses[0], ())
    check = replace(iterate, role="claim", right=iterate.formula.sides[-1], is_uncertain=True)
    start = Var(f"{variable.name}_{int(match[2]) - 1}", ())
    if variable.name + LOCAL_SUFFIX in bodies[loss.name].array_names:  # a function of one variable
        step = start - Var(rates[0], ()) * Call(loss.name, (), start, 1)
        is_defined = start.name in values or start.name in bodies
        return [replace(check, left=iterate.left.replace_term(step))] if is_defined else []
    loss_names = collect_dependencies([loss], bodies) - (STANDARD_FUNCTIONS - {"f"})
    model = {n: collect_dependencies([bodies[n]], bodies) for n in loss_names & bodies.keys()}
    inputs = loss_names - model.keys() - values
    previous = {name: f"{name}_{int(match[2]) - 1}" for name in sorted(inputs)}
    if variable.name not in inputs or not set(previous.values()) <= values | bodies.keys():
        return []
    if len(model) > _MAX_INLINED_DEFINITIONS or any(
        find_nodes(bodies[name], Symbol) or name in names for name, names in model.items()
    ):
        return []  # the model is large, has indices, or is circular

    def evaluate_at_previous(term: Term) -> Term:
        if isinstance(term, Var) and term.name in model:
            return rewrite_terms(bodies[term.name], evaluate_at_previous)
        return Var(previous.get(term.name, term.name), ()) if isinstance(term, Var) else term

    step = variable - Var(rates[0], ()) * Gradient(loss, variable)
    left = iterate.left.replace_term(rewrite_terms(step, evaluate_at_previous))
    return [replace(check, left=left)]


def _list_value_checks(
    value: Assertion, bodies: dict[str, Term], value_names: set[str]
) -> list[Assertion]:
    """Return the check of a number that is named as a gradient or as an updated weight.

    `bodies` are the definitions, and `value_names` the names that have been given a value.
    """
    loss = next((name for name in reversed(bodies) if is_loss(name)), None)
    if not loss or value.name in value_names:
        return []
    if value.name in (loss_names := collect_dependencies([bodies[loss]], bodies)):
        return []
    name, right = split_name(value.name), value.formula.sides[-1]
    weight = str(name._replace(word=name.word.removesuffix("new")))
    rates = sorted(value_names.intersection(_RATE_NAMES) - loss_names)
    check = replace(value, role="claim", right=right, is_uncertain=True)
    if variable := find_gradient_variable(value.name, loss_names):
        left: Term = Gradient(Var(loss, ()), Var(variable, ()))
        inputs = (n for n in loss_names - bodies.keys() if n not in STANDARD_FUNCTIONS)
        check.is_uncertain = not value_names.issuperset(inputs)
    elif weight != value.name and weight in loss_names and rates:
        left = Var(weight, ()) - Var(rates[0], ()) * Gradient(Var(loss, ()), Var(weight, ()))
    elif get_stem(value.name) == "δ" and len(value.formula.sides) > 2:
        return [
            replace(
                check,
                role="unchecked",
                formula=mark_unchecked(value.formula, is_possible_answer=True),
            )
        ]
    else:
        return []
    return [replace(check, left=value.left.replace_term(left))]

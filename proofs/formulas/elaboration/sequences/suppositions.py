"""Suppositions about the state of a recurrence at a free step, such as "suppose `h_k ≤ 1`".

Assuming one for all steps would make a proof by induction circular. So it is a claim, which the
kernel must prove, and which is never refuted because it was only supposed. The later formulas about
the same step may use it as a condition, as the step of an induction does.
"""

from collections.abc import Sequence
from dataclasses import replace

from proofs.formulas.algebra.traversal import rewrite_terms
from proofs.formulas.elaboration.dependencies import collect_dependencies
from proofs.formulas.elaboration.resolution.assertions import Assertion
from proofs.formulas.elaboration.resolution.roles import is_constant
from proofs.formulas.elaboration.resolved_tree import ArrayOperation, Gradient
from proofs.formulas.elaboration.sequences.induction_variables import (
    find_induction_letters,
    list_value_letters,
)
from proofs.formulas.elaboration.sequences.step_indices import substitute_step
from proofs.formulas.elaboration.sequences.steps import (
    find_step_symbols,
    get_step,
    iter_indexed_entries,
)
from proofs.kernel.terms import ONE, ZERO, Range, Relation, Symbol, Term, Var, substitute_symbols


def resolve_step_suppositions(assertions: Sequence[Assertion]) -> list[Assertion]:
    """Return `assertions` with no hypothesis about a free step or the variable of an induction.

    No claim of a proof, or about the state of a recurrence, is left as a remark.
    """
    recurrences = [a for a in assertions if a.role == "definition" and a.formula.recurrence]
    if not recurrences and not any("proof" in a.source.topics for a in assertions):
        return list(assertions)
    states = _collect_state_names(assertions, {recurrence.name for recurrence in recurrences})
    result: list[Assertion] = []
    conditions: list[Relation] = []
    for assertion in assertions:
        left, right = assertion.left.term, assertion.right.term
        free_symbols = left.free_symbols | right.free_symbols
        steps = find_step_symbols([left, right], states) & free_symbols
        if assertion.formula.is_supposed and assertion.formula.role == "claim":
            assertion = replace(_mark_conclusion(assertion), supposition="incomplete-induction")
        elif _is_supposed(assertion) and (steps or _is_circular(assertion, assertions)):
            is_inductive = _is_induction_hypothesis(assertion, recurrences, assertions)
            if is_inductive:
                conditions.append(Relation(left, assertion.relation, right))
            assertion = replace(
                _mark_conclusion(assertion),
                role="claim",
                is_stationary=False,
                supposition="induction-hypothesis" if is_inductive else "step-supposition",
            )
        elif assertion.role == "claim" and not assertion.source.proof_step:
            topics = assertion.source.topics
            if "base_case" in topics or (
                steps and (conditions or {"induction", "all_steps"} & topics)
            ):
                assertion = _mark_conclusion(assertion)
            elif "proof" in topics or not states.isdisjoint(left.array_names | right.array_names):
                assertion = _require_proof(assertion)
            if "induction_proof" in topics:  # "if h_k ≤ 1" supposes it, too
                result += _list_supposed_conditions(assertion, states)
            assertion.is_uncertain |= "some_steps" in topics
            result += _list_initial_instances(assertion, steps, recurrences)
            if conditions:
                assertion = _apply_conditions(assertion, conditions)
        result.append(assertion)
    return result


def _list_supposed_conditions(claim: Assertion, states: set[str]) -> list[Assertion]:
    """Return each condition of `claim` on one of `states` at a free step, as a supposition."""
    guards = (q for q in claim.qualifiers if isinstance(q, Relation) and claim.is_first_link)
    return [
        replace(
            _mark_conclusion(claim),
            left=claim.left.replace_term(guard.left),
            relation=guard.op,
            right=claim.right.replace_term(guard.right),
            qualifiers=(),
            supposition="induction-hypothesis",
        )
        for guard in guards
        if find_step_symbols([guard], states) & guard.free_symbols
    ]


def _require_proof(claim: Assertion) -> Assertion:
    """Return `claim` as one that is no remark. If it might have been one, it is never refuted."""
    source, sides = claim.source, (claim.left.term, claim.right.term)
    is_aside = source.cue != "conclude" and (claim.relation != "=" or any(map(is_constant, sides)))
    is_exempt = "proof" not in source.topics and bool(
        claim.error or any(claim.formula.find_nodes(Gradient))
    )
    if not source.is_inline or is_exempt or ("example" in source.topics and claim.relation == "="):
        return claim
    if is_aside or claim.error or "example" in source.topics:
        return replace(_mark_conclusion(claim), is_uncertain=True)
    return claim


def _list_initial_instances(
    claim: Assertion, steps: set[Symbol], recurrences: Sequence[Assertion]
) -> list[Assertion]:
    """Return `claim` at step 0, if its words may include that step. Its default range does not."""
    topics, sides = claim.source.topics, (claim.left.term, claim.right.term)
    if (
        len(steps) != 1
        or "from_one" in topics
        or any(isinstance(q, (Range, Relation)) for q in claim.qualifiers)
    ):
        return []
    [step] = steps
    initialized_names = {
        a.name
        for a in recurrences
        if a.formula.recurrence and (initial := a.formula.recurrence.initial) and initial.span
        if isinstance(a.qualifiers[0], Range) and a.qualifiers[0].low is ONE
    }
    entries = [entry for entry in iter_indexed_entries(sides) if get_step(entry).base is step]
    exists = all(e.name in initialized_names and get_step(e).offset >= 0 for e in entries)
    exists &= not any(claim.formula.find_nodes(Gradient))
    is_stated = "from_zero" in topics
    is_possible = {"all_steps", "maybe_from_zero"} & topics or (
        claim.relation != "=" and "induction" not in topics
    )
    if not is_stated and not (exists and is_possible):
        return []
    formula = substitute_step(claim.formula.replace_qualifiers(()), step, ZERO)
    position = claim.formula.sides.index(claim.left)
    left, right = formula.sides[position : position + 2]
    instance = replace(claim, formula=formula, left=left, right=right, qualifiers=())
    return [replace(instance, is_first_link=True, is_uncertain=not is_stated)]


def _mark_conclusion(assertion: Assertion) -> Assertion:
    """Return `assertion` as one that must be proved, and is neither a remark nor a premise."""
    cue = "goal" if assertion.source.cue == "goal" else "conclude"
    source = replace(assertion.source, cue=cue, is_inline=False, follows_prose=False)
    return replace(assertion, formula=replace(assertion.formula, source=source))


def _collect_state_names(assertions: Sequence[Assertion], recursive_names: set[str]) -> set[str]:
    """Return `recursive_names` and the names whose definitions depend on one of them."""
    bodies = {a.name: a.right.term for a in reversed(assertions) if a.role == "definition"}
    return {
        name
        for name in bodies
        if not recursive_names.isdisjoint(collect_dependencies([Var(name, ())], bodies))
    }


def _is_supposed(assertion: Assertion) -> bool:
    """Return whether the writer assumes `assertion`, and a problem statement does not give it."""
    if assertion.source.is_problem_statement or assertion.is_assumed:
        return False
    is_supposed_claim = assertion.role == "claim" and assertion.formula.is_supposed
    return assertion.role == "hypothesis" or is_supposed_claim


def _is_circular(hypothesis: Assertion, assertions: Sequence[Assertion]) -> bool:
    """Return whether `hypothesis` may be the statement that a proof by induction is to prove.

    It then has the variable of the induction, or a claim differs from it only in its indices.
    """
    if "induction_proof" not in hypothesis.source.topics or hypothesis.source.proof_step:
        return False
    letters = find_induction_letters(term for a in assertions for term in a.formula.terms)
    sides = hypothesis.left.term, hypothesis.right.term
    if "base_case" in hypothesis.source.topics or any(
        letters & list_value_letters(s) for s in sides
    ):
        return True
    definitions = (a.left.term for a in assertions if a.role == "definition")
    new_letters = letters - {s.name for term in definitions for s in term.free_symbols}
    is_about_one_step = not {"universal", "all_steps"} & hypothesis.source.topics and any(
        symbol.name in new_letters for side in sides for symbol in side.free_symbols
    )
    return is_about_one_step or any(
        _erase_indices(other) == _erase_indices(hypothesis)
        for other in assertions
        if other.role == "claim" and other.source.cue != "reason"
    )


def _erase_indices(assertion: Assertion) -> tuple[object, ...]:
    def erase_indices(term: Term) -> Term:
        return Var(term.name, ()) if isinstance(term, Var) else term

    sides = assertion.left.term, assertion.right.term
    return assertion.relation, *(rewrite_terms(side, erase_indices) for side in sides)


def _is_induction_hypothesis(
    supposition: Assertion,
    recurrences: Sequence[Assertion],
    assertions: Sequence[Assertion],
) -> bool:
    """Return whether `supposition` is one scalar relation, about one step and no other.

    A new letter or the word "induction" singles out one step.
    """
    left, right = supposition.left.term, supposition.right.term
    steps = left.free_symbols | right.free_symbols
    following = next((a for a in assertions if a.span > supposition.source.span), supposition)
    is_universal = "universal" in supposition.source.topics | following.source.topics
    has_new_letter = all(steps.isdisjoint(a.left.term.free_symbols) for a in recurrences)
    has_induction_cue = any("induction" in a.source.topics for a in assertions)
    return (
        (has_new_letter or has_induction_cue)
        and not (is_universal or supposition.source.conditions or supposition.error)
        and len(steps) == 1
        and not any(
            isinstance(p, (ArrayOperation, Gradient)) for s in (left, right) for p in s.walk()
        )
    )


def _apply_conditions(claim: Assertion, conditions: Sequence[Relation]) -> Assertion:
    """Return `claim` with a further reading under `conditions`, if it is about their step.

    A `claim` that states one of `conditions` at another index is the conclusion of the induction.
    """
    relation = Relation(claim.left.term, claim.relation, claim.right.term)
    is_general = "all_steps" in claim.source.topics or claim.source.conditions
    if is_general or not all(c.free_symbols <= relation.free_symbols for c in conditions):
        is_conclusion = any(
            substitute_symbols(condition, dict.fromkeys(condition.free_symbols, index)) is relation
            for condition in conditions
            for index in relation.free_symbols
        )
        return replace(claim, is_part_of_induction=is_conclusion)
    source = replace(claim.source, is_inside_case=True)
    case_qualifiers = (*claim.formula.case_qualifiers, *conditions)
    formula = replace(claim.formula, source=source, case_qualifiers=case_qualifiers)
    return replace(claim, formula=formula, is_part_of_induction=True)

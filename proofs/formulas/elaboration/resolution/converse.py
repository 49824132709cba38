"""The converse part of a proof, as in "conversely, given A x = c, take W = A and b = −c".

Such a part instantiates the model with other parameters. Its names get the subscript `conv`,
so that its assignments do not apply to the rest of the document, nor the reverse.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import takewhile

from proofs.formulas.algebra.factors import get_terms, strip_sign
from proofs.formulas.algebra.identifiers import append_word
from proofs.formulas.algebra.traversal import find_nodes
from proofs.formulas.elaboration.conventions import PARAMETER_STEMS, get_stem
from proofs.formulas.elaboration.dependencies import collect_bodies, collect_dependencies
from proofs.formulas.elaboration.prose.statements import SourceFormula
from proofs.formulas.elaboration.resolution.linear_systems import is_rearrangement
from proofs.formulas.elaboration.resolution.roles import is_array_listing, is_general_entry
from proofs.formulas.elaboration.resolved_tree import (
    ArrayOperation,
    Gradient,
    ResolvedFormula,
    mark_unchecked,
)
from proofs.kernel.terms import ZERO, Mul, Neg, Range, Sum, Term, Var

CONVERSE_WORD = "conv"
MAX_ASSIGNMENT_DISTANCE = 4  # formulas from the cue to the first assignment of a parameter
_GAINS = frozenset(Var(name, ()) for name in "kcαλγ")  # as in the activation f(s) = k s
_BIAS_STEMS = frozenset("bθΘ")


def find_converse(formulas: Sequence[ResolvedFormula]) -> int:
    """Return the index of the first formula of the converse part, or `len(formulas)`.

    That part follows a cue and the model's definitions, and soon assigns a parameter.
    """
    for index, formula in enumerate(formulas):
        if "converse" in formula.source.topics and not formula.source.is_problem_statement:
            bodies = _collect_definitions(formulas[:index])
            following_formulas = formulas[index : index + MAX_ASSIGNMENT_DISTANCE]
            if bodies and any(
                _is_parameter_assignment(other, bodies) for other in following_formulas
            ):
                return index
    return len(formulas)


def separate_converse(formulas: Sequence[ResolvedFormula]) -> list[ResolvedFormula]:
    """Return `formulas` with the names of the converse part, if there is one, made distinct.

    In that part the linear system is a hypothesis, each equation for a parameter is a definition,
    and the other formulas are claims about a copy of the model.
    """
    start = find_converse(formulas)
    if start == len(formulas):
        return list(formulas)
    section = formulas[start].source.section
    part = list(takewhile(lambda f: f.source.section == section, formulas[start:]))
    before, after = formulas[:start], formulas[start + len(part) :]
    bodies = _collect_definitions(before)
    assignments = [formula for formula in part if _is_parameter_assignment(formula, bodies)]
    if not assignments or any(any(formula.find_nodes(Gradient)) for formula in part):
        return list(formulas)
    if any(
        is_rearrangement(assignment.terms[0], assignment.terms[1], bodies)
        for assignment in assignments
    ):
        part = [_mark_rearrangement(f, bodies) if f in assignments else f for f in part]
        return [*before, *part, *after]
    return [*before, *_instantiate_model(before, part, assignments), *after]


def _collect_definitions(formulas: Sequence[ResolvedFormula]) -> dict[str, Term]:
    """Return the bodies in `formulas`, except listings, single entries and solutions for inputs."""
    bodies: dict[str, Term] = {}
    defining_formulas = (
        f
        for f in formulas
        if is_general_entry(f.terms[0]) and not is_array_listing(f.terms[0], f.terms[1])
    )
    for name, body in collect_bodies(defining_formulas).items():
        if name not in collect_dependencies([body], bodies):
            bodies[name] = body
    return bodies


def _is_parameter_assignment(formula: ResolvedFormula, bodies: dict[str, Term]) -> bool:
    """Return whether `formula` assigns a parameter that `bodies` leaves free."""
    left = formula.terms[0]
    return (
        isinstance(left, Var)
        and [operator.text for operator in formula.relations] == ["="]
        and get_stem(left.name) in PARAMETER_STEMS
        and left.name not in bodies
    )


def _is_linear_system(formula: ResolvedFormula) -> bool:
    """Return whether `formula` has the form `A x = c`, `A x + c = 0` or `Σ_j a_ij x_j = c_i`."""
    products = (
        isinstance(term, (Mul, Sum))
        or (isinstance(term, Var) and re.fullmatch("A[Xx]|XA", term.name))
        for term in get_terms(formula.terms[0])
    )
    return [operator.text for operator in formula.relations] == ["="] and any(products)


def _replace_source(formula: ResolvedFormula, **changes: object) -> ResolvedFormula:
    source: SourceFormula = replace(formula.source, **changes)  # type: ignore[arg-type]
    return replace(formula, source=source)


def _mark_rearrangement(assignment: ResolvedFormula, bodies: dict[str, Term]) -> ResolvedFormula:
    """Make `assignment` a claim if it solves one of the definitions in `bodies` for a parameter."""
    left, right = assignment.terms
    if not is_rearrangement(left, right, bodies):
        return assignment
    return replace(_replace_source(assignment, cue="conclude"), role="claim")


def _instantiate_model(
    before: Sequence[ResolvedFormula],
    part: Sequence[ResolvedFormula],
    assignments: Sequence[ResolvedFormula],
) -> Iterator[ResolvedFormula]:
    """Yield the formulas of `part` with renamed arrays, after the definitions that they use."""
    assigned_names = {
        name for assignment in assignments for name in assignment.terms[0].array_names
    }
    given_names = {name for assignment in assignments for name in assignment.terms[1].array_names}
    systems = (
        f
        for f in part
        if _is_linear_system(f) and assigned_names.isdisjoint(f.terms[0].array_names)
    )
    system = next(systems, None)
    given_names |= {name for term in system.terms for name in term.array_names} if system else set()
    bodies = {n: body for n, body in _collect_definitions(before).items() if n not in given_names}
    claims = [f for f in part if f not in assignments and not (system and f.terms == system.terms)]
    used_names = collect_dependencies((term for f in claims for term in f.terms), bodies)
    model_names = {
        name
        for name, body in bodies.items()
        if not assigned_names.isdisjoint(collect_dependencies([body], bodies))
    }
    size_names = {
        n for f in (*before, *part) for over in f.find_nodes(Range) for n in over.array_names
    }
    renamed_names = (assigned_names | given_names | model_names) - size_names

    def rename_entry(term: Term) -> Term:
        if isinstance(term, Var) and term.name in renamed_names:
            return Var(append_word(term.name, CONVERSE_WORD), term.indices)
        return term

    pending_names = model_names & used_names
    for formula in before:
        left, right = formula.terms[:2]
        if isinstance(left, Var) and left.name in pending_names and bodies[left.name] is right:
            pending_names.remove(left.name)
            copy = replace(formula, sides=formula.sides[:2], relations=formula.relations[:1])
            yield replace(copy, role="definition").map(rename_entry)
    # The prose may set the remaining parameters, as in "with zero bias".
    has_free_parameter = any(
        get_stem(name) in PARAMETER_STEMS for name in used_names - renamed_names - bodies.keys()
    )
    is_checked = bool(used_names & model_names)
    for formula in [*filter(None, [system]), *assignments, *claims]:
        if formula is system:
            formula = replace(formula, role="hypothesis") if is_checked else mark_unchecked(formula)
        elif formula in assignments:
            formula = _classify_assignment(
                formula, _collect_definitions(before), is_checked=is_checked
            )
        else:
            formula = _classify_consequence(formula, renamed_names, has_free_parameter)
        yield formula.map(rename_entry)


def _classify_assignment(
    assignment: ResolvedFormula, bodies: dict[str, Term], *, is_checked: bool
) -> ResolvedFormula:
    """Give `assignment` its role. If unchecked, it is a possible answer unless a direct copy."""
    left, right = assignment.terms
    assert isinstance(left, Var)
    if is_checked:
        return replace(assignment, role="hypothesis" if left.indices else "definition")
    if isinstance(right, ArrayOperation) and right.name == "transpose":
        right = right.operands[0]
    is_bias = get_stem(left.name) in _BIAS_STEMS or ZERO in left.indices
    if is_bias:  # the output is 0 at a solution, so the bias term equals −c
        negated = (part.operand for body in bodies.values() for part in find_nodes(body, Neg))
        is_subtracted = any(isinstance(term, Var) and term.name == left.name for term in negated)
        operand = strip_sign(right)
        is_direct_copy = right is ZERO or (
            isinstance(operand, Var) and is_subtracted == (operand is right)
        )
    else:
        products = (part for body in bodies.values() for part in find_nodes(body, Mul))
        has_gain = any(product.factors[0] in _GAINS for product in products)
        is_direct_copy = isinstance(right, Var) and not has_gain
    return mark_unchecked(assignment, is_possible_answer=not is_direct_copy)


def _classify_consequence(
    formula: ResolvedFormula, renamed_names: set[str], has_free_parameter: bool
) -> ResolvedFormula:
    """Make `formula` a claim if its first side uses one of `renamed_names`."""
    if formula.terms[0].array_names.isdisjoint(renamed_names) or any(
        s.error for s in formula.sides
    ):
        return formula
    formula = _replace_source(formula, cue="conclude", is_uncertain=has_free_parameter)
    return replace(formula, role="claim")

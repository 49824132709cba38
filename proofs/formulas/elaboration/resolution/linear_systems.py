"""Recognizing the formulas that turn a model into a system of equations.

These are a required output (`W x + b = y`), a solution for an input (`x = W⁻¹ (y − b)`), a dummy
entry (`x_0 = 1`, `w_0 = b`), and the matrix form of an indexed equation (`Y = X W`).
"""

import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from proofs.formulas.algebra.factors import strip_sign
from proofs.formulas.algebra.traversal import UNKNOWN, find_nodes
from proofs.formulas.elaboration.conventions import is_capital
from proofs.formulas.elaboration.dependencies import collect_bodies, collect_dependencies
from proofs.formulas.elaboration.resolved_tree import (
    Apply,
    ArrayOperation,
    Gradient,
    ResolvedFormula,
    mark_unchecked,
)
from proofs.kernel.terms import ONE, ZERO, Call, Div, Mul, Neg, Pow, Range, Sum, Term, Var

_IDENTITY_FUNCTIONS = frozenset(["purelin"])


def inline_identity_calls(formulas: Sequence[ResolvedFormula]) -> list[ResolvedFormula]:
    """Replace `purelin(u)` by u, and its derivative by 1."""

    def inline_call(term: Term) -> Term:
        match term:
            case Apply(name, (), (argument,), order) if name in _IDENTITY_FUNCTIONS and order < 2:
                return Pow(argument, 0) if order else argument
        return term

    return [
        f.map(inline_call) if any(a.name in _IDENTITY_FUNCTIONS for a in f.find_nodes(Apply)) else f
        for f in formulas
    ]


def is_rearrangement(left: Term, right: Term, bodies: Mapping[str, Term]) -> bool:
    """Return whether `left = right` solves one of the definitions in `bodies` for its input `left`.

    `right` must use the defined name and all the other inputs of its definition, or else several
    defined names, between which it eliminates the other inputs.
    """
    if not isinstance(left, Var) or left.name in bodies or left.name in right.array_names:
        return False
    if any(isinstance(node, (Call, Gradient)) for node in right.walk()):
        return False
    inputs = collect_dependencies([right], bodies) - bodies.keys()
    is_elimination = len(right.array_names & bodies.keys()) > 1 and not left.indices
    return left.name in inputs and (is_elimination or inputs - {left.name} <= right.array_names)


def has_inverse_operation(term: Term) -> bool:
    """Return whether `term` has a subtraction, a division or a negative power."""
    has_negative_power = any(power.exponent < 0 for power in find_nodes(term, Pow))
    return has_negative_power or bool(find_nodes(term, Neg) or find_nodes(term, Div))


def is_required_output(left: Term, name: str, bodies: Mapping[str, Term]) -> bool:
    """Return whether `left = name` only names the value of one of the definitions in `bodies`."""
    is_output = left in bodies.values() or (isinstance(left, Var) and left.name in bodies)
    is_unused_name = name not in collect_dependencies(bodies.values(), {})
    return (
        is_output and is_unused_name and bool(left.array_names) and not find_nodes(left, Gradient)
    )


def mark_dummy_entries(formulas: Sequence[ResolvedFormula]) -> list[ResolvedFormula]:
    """Make the first `x_0 = 1` or `w_0 = b` a hypothesis, if a sum of the document starts at 0.

    If such hypotheses directly follow the first sum that needs them, that formula is moved after
    them. It is then located at the last one, where it becomes decidable.
    """
    formulas = _bound_open_sums(formulas)
    first_sum_formula = next((f for f in formulas if _has_zero_based_sum(f)), None)
    if first_sum_formula is None or first_sum_formula.source.is_problem_statement:
        return list(formulas)
    sums = [s for formula in formulas for s in formula.find_nodes(Sum) if s.over.low is ZERO]
    entries = (e for s in sums for e in find_nodes(s.body, Var) if s.over.index in e.indices)
    summed_names = {entry.name for entry in entries}
    free_names = summed_names - collect_bodies(f for f in formulas if not _get_dummy_name(f)).keys()
    result: list[ResolvedFormula] = []
    for formula in formulas:
        name = _get_dummy_name(formula)
        if name not in free_names or formula.source.is_problem_statement:
            result.append(formula)
            continue
        free_names.remove(name)
        if result and result[-1] is first_sum_formula and len(first_sum_formula.sides) == 2:
            operator = first_sum_formula.relations[0]
            line = max(operator.span.line, formula.source.span.line)
            first_sum_formula = replace(
                first_sum_formula,
                relations=(operator._replace(span=operator.span._replace(line=line)),),
            )
            result[-1:] = [replace(formula, role="hypothesis"), first_sum_formula]
        else:
            result.append(replace(formula, role="hypothesis"))
    left = first_sum_formula.terms[0]
    # With all its dummy entries set, `first` cannot be a redefinition.
    if isinstance(left, Var) and not free_names - {n + "^" for n in summed_names}:
        index = next(n for n, formula in enumerate(result) if formula is first_sum_formula)
        if left.name in collect_bodies(result[:index]):
            result[index] = replace(
                first_sum_formula,
                role="claim",
                source=replace(first_sum_formula.source, cue="conclude"),
            )
    return result


def _bound_open_sums(formulas: Sequence[ResolvedFormula]) -> Sequence[ResolvedFormula]:
    """Start each open sum over `w_i` at 1 before `w_0 = b`, and at 0 after it.

    This applies if a formula before that equation has both such a sum and the bias b.
    """
    dummies = ((n, f) for n, f in enumerate(formulas) if _get_dummy_name(f))
    position, dummy = next(((n, f) for n, f in dummies if f.terms[1].array_names), (0, None))
    if not dummy:
        return formulas
    weight, bias = (term.array_names for term in dummy.terms)
    sums = [s for f in formulas for s in f.find_nodes(Sum) if weight <= s.body.array_names]
    size = next((s.over.high for s in sums if s.over.high is not UNKNOWN), Var("n", ()))
    open_sums = {total for total in sums if total.over.low is UNKNOWN}
    has_bias = any(
        bias <= f.terms[1].array_names and open_sums.intersection(f.find_nodes(Sum))
        for f in formulas[:position]
    )

    def set_range(term: Term, low: Term) -> Term:
        if isinstance(term, Sum) and term in open_sums:
            return term.replace(over=Range(term.over.index, low, size))
        return term

    if not has_bias:
        return formulas
    later = [f.map(partial(set_range, low=ZERO)) for f in formulas[position:]]
    if not any(map(_has_zero_based_sum, later)):  # no formula restates the model with `w_0`
        later = [formula.mark_uncertain() for formula in later]
    return [*(f.map(partial(set_range, low=ONE)) for f in formulas[:position]), *later]


def _has_zero_based_sum(formula: ResolvedFormula) -> bool:
    return any(over.low is ZERO for term in formula.terms for over in find_nodes(term, Range))


def _get_dummy_name(formula: ResolvedFormula) -> str:
    """Return w if `formula` equates an entry of w at index 0 with a number or a signed name."""
    left, right = formula.terms[:2]
    if not isinstance(left, Var) or ZERO not in left.indices or len(formula.sides) > 2:
        return ""
    operand = strip_sign(right)
    is_name_or_constant = isinstance(operand, Var) or not operand.array_names
    is_equation = formula.relations[0].text == "=" and not formula.sides[1].error
    return (
        left.name
        if is_name_or_constant and is_equation and "stationary" not in formula.source.topics
        else ""
    )


def mark_matrix_forms(formulas: Sequence[ResolvedFormula]) -> list[ResolvedFormula]:
    """Mark `y = W̃ x̃` or `X w = y` as a restatement, if it only introduces its matrix.

    No other formula may use that matrix. Unless it is augmented (has a tilde), an earlier sum must
    start at 0, so that no bias is omitted.
    """
    if any(any(formula.find_nodes(Gradient)) for formula in formulas):
        return list(formulas)

    def is_matrix_form(index: int) -> bool:
        match formulas[index].terms:
            case (Var(_, ()), Mul((_, _) as factors)) | (Mul((_, _) as factors), Var(_, ())):
                others = (*formulas[:index], *formulas[index + 1 :])
                entries = {entry for formula in others for entry in formula.find_nodes(Var)}
            case _:
                return False
        names = {name for factor in factors for name in factor.array_names}
        new_names = names - {entry.name for entry in entries}
        if not all(isinstance(f, (Var, ArrayOperation)) and not f.free_symbols for f in factors):
            return False
        if all("\u0303" in unicodedata.normalize("NFD", name) for name in names):
            return new_names == names and index > 0
        matrices = {entry.name for entry in entries if len(entry.indices) > 1}
        has_new_matrix = any(is_capital(n) and n.lower() not in matrices for n in new_names)
        return has_new_matrix and any(map(_has_zero_based_sum, formulas[:index]))

    return [
        mark_unchecked(f) if f.source.follows_prose and is_matrix_form(n) else f
        for n, f in enumerate(formulas)
    ]

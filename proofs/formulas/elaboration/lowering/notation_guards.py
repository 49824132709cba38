"""Refutation guards for notation that has a second customary meaning."""

from collections.abc import Collection, Sequence
from itertools import pairwise

from proofs.formulas.algebra.activations import PIECEWISE_FUNCTIONS
from proofs.formulas.algebra.extrema import EXTREMA
from proofs.formulas.algebra.index_arithmetic import evaluate_constant
from proofs.formulas.algebra.traversal import find_nodes
from proofs.formulas.elaboration.conventions import get_stem, is_capital
from proofs.formulas.elaboration.lowering.declared_properties import LABEL_STEMS
from proofs.formulas.elaboration.module import RefutationGuard
from proofs.formulas.elaboration.resolution.assertions import Assertion
from proofs.formulas.elaboration.resolution.roles import is_constant
from proofs.formulas.elaboration.resolved_tree import Gradient
from proofs.formulas.syntax import tree
from proofs.formulas.syntax.flattening import flatten_expression
from proofs.kernel.terms import (
    ONE,
    Add,
    Call,
    Delta,
    Div,
    Mul,
    Neg,
    Num,
    Sum,
    Term,
    Var,
    VectorCall,
)

_TRIGONOMETRIC_FUNCTIONS = frozenset({"sin", "cos", "arctan"})
_FUNCTIONS_WITH_CASES = PIECEWISE_FUNCTIONS.union(EXTREMA)


def find_notation_guard(
    claim: Assertion, terms: Sequence[Term], topics: set[str]
) -> RefutationGuard | None:
    """Return a refutation guard for `claim`, or None.

    Args:
        claim: The assertion to be checked.
        terms: Its indexed left side, and the bodies of the definitions that it depends on.
        topics: The topics that the prose of the document cues.
    """
    left, right = claim.left.term, claim.right.term
    for total, other in ((left, right), (right, left)):
        if isinstance(total, Sum) and total.body is other and other.free_symbols:
            return RefutationGuard("total-or-term", total.over.index.name)
        if isinstance(total, Neg) and _is_class_term(total.operand, other):
            return RefutationGuard("total-or-term", min(other.free_symbols, key=str).name)
        if count := _count_listed_terms(total, other):
            return RefutationGuard("listed-terms", str(count))
    if name := _find_matrix_power([left, right]):
        return RefutationGuard("matrix-power", name)
    if name := _find_step_count_power(claim):
        return RefutationGuard("step-count-power", name)
    if "degrees" in topics | claim.source.topics and _has_call(
        [*terms, right], _TRIGONOMETRIC_FUNCTIONS
    ):
        return RefutationGuard("degrees")
    if "other_base" in topics and _has_call([*terms, right], {"log"}):
        return RefutationGuard("other-base")
    if left.array_names | right.array_names == {"π"}:  # it may be the circle constant
        return RefutationGuard("unexplained", "π")
    is_case_value = claim.source.follows_prose and is_constant(right) and bool(left.free_symbols)
    if is_case_value and _has_call(terms, {"max", "min"}):
        return RefutationGuard("case-in-words")
    if "verbal_case" in claim.source.topics and has_omitted_cases(claim, terms):
        return RefutationGuard("case-in-words")
    has_extra_index = claim.formula.has_implicit_index or right.free_symbols - left.free_symbols
    if "summation_convention" in topics | claim.source.topics and has_extra_index:
        return RefutationGuard("uncertain")
    if "unit_length" in topics and _is_about_lengths(claim):
        return RefutationGuard("case-in-words")
    if "single_sample" in claim.source.topics and _has_unindexed_label(right, terms):
        return RefutationGuard("uncertain")
    is_label_sum = isinstance(left, Add) and set(map(get_stem, left.array_names)) <= {*LABEL_STEMS}
    if is_label_sum and left.array_names and right is ONE and len(terms) == 1:
        return RefutationGuard("uncertain")  # the coding of labels that have explicit entries
    if _is_floored_size(left, right):
        return RefutationGuard("rounded-down")
    if any(map(_has_lost_exponent, (*terms, right))):
        return RefutationGuard("unexplained", "e")
    if claim.source.is_inline and "restriction" in claim.source.topics:
        return RefutationGuard("case-in-words")
    return None


def has_omitted_cases(claim: Assertion, terms: Sequence[Term]) -> bool:
    """Return whether the left side of `claim` has cases, and nothing in `claim` selects one."""
    right = claim.right.term
    has_cases = claim.formula.has_implicit_index or _has_call(terms, _FUNCTIONS_WITH_CASES)
    return has_cases and not (
        claim.qualifiers or find_nodes(right, Delta) or _has_call([right], _FUNCTIONS_WITH_CASES)
    )


def _is_about_lengths(claim: Assertion) -> bool:
    """Return whether the chain of `claim` starts with a norm, as `‖x − w‖² = 2 − 2 wᵀ x` does."""
    return flatten_expression(claim.source.chain).startswith("‖")


def _has_unindexed_label(right: Term, terms: Sequence[Term]) -> bool:
    """Return whether `right` has a bare label y, which a sum in `terms` indexes by the sample."""
    sums = (total for term in terms for total in find_nodes(term, Sum))
    names = {e.name for s in sums for e in find_nodes(s, Var) if s.over.index in e.indices}
    return any(Var(name, ()) in right.walk() for name in names.intersection(LABEL_STEMS))


def _is_floored_size(left: Term, right: Term) -> bool:
    """Return whether `left` is an output size such as `(7 − 2)/2 + 1`, and `right` its floor."""
    match left, right:
        case Add((Div(Add() as extent, Num() as stride), Num(1, 0))), Num(size, 0):
            if (length := evaluate_constant(extent)) is not None and stride.value:
                quotient, remainder = divmod(length, stride.value)
                return remainder != 0 and size == quotient + 1
    return False


def _has_lost_exponent(term: Term) -> bool:
    """Return whether `term` has `e − z` with the constant e, which may be `e^(−z)`."""
    return any(
        isinstance(second, Neg) and first is Call("exp", (), ONE, 0)
        for total in find_nodes(term, Add)
        for first, second in pairwise(total.terms)
    )


def _is_class_term(total: Term, term: Term) -> bool:
    """Return whether `total` is `Σ_k t_k log p_k`, and `term` is `−log p_k` for the true class."""
    match total, term:
        case Sum(body=Mul(factors)), Neg(Call("log") as logarithm):
            return logarithm in factors and bool(term.free_symbols)
    return False


def _find_matrix_power(terms: Sequence[Term]) -> str | None:
    """Return the W of a power `W^k` with a symbolic exponent, which is read entry by entry."""
    for call in (call for term in terms for call in find_nodes(term, Call)):
        match call:
            case Call("exp", _, Mul((_, Call("log", _, base, _))), _):
                entries = find_nodes(base, Var)
                if matrix := next(
                    (e for e in entries if is_capital(e.name) and not e.indices), None
                ):
                    return matrix.name
    return None


def _find_step_count_power(claim: Assertion) -> str | None:
    """Return a `w^T` or `w^L` in `claim` whose exponent is the step of its left side."""
    left, right = claim.left.term, claim.source.chain.sides[-1]
    left = left.body if isinstance(left, Gradient) else left
    if not isinstance(left, Var) or left.name not in claim.formula.sequence_names:
        return None
    steps = [index.name for index in left.indices[:1] if isinstance(index, Var)]
    powers = (
        flatten_expression(part)
        for part in right.walk()
        if tree.get_base_text(part) not in ("Σ", "Π")
        for script in tree.split_scripts(part)[1]
        if script.kind == "^" and flatten_expression(script.content) in steps
    )
    return next(powers, None)


def _has_call(terms: Sequence[Term], function_names: Collection[str]) -> bool:
    parts = (part for term in terms for part in term.walk())
    return any(isinstance(p, (Call, VectorCall)) and p.name in function_names for p in parts)


def _count_listed_terms(total: Term, listing: Term) -> int:
    """Return n if `total` has a sum of unstated length and `listing` has the indices 1..n, or 0."""
    open_sums = [part for part in find_nodes(total, Sum) if not isinstance(part.over.high, Num)]
    if not open_sums or find_nodes(listing, Sum):
        return 0
    entries = [e for e in find_nodes(listing, Var) if e.name in open_sums[0].body.array_names]
    indices = {index.value for entry in entries for index in entry.indices if type(index) is Num}
    return len(indices) if len(indices) > 1 and max(indices) <= len(indices) else 0

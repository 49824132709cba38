"""Screening: a numeric test of each reading of a claim selects the candidates for proof search."""

from collections.abc import Iterator
from dataclasses import dataclass

from proofs.decision.interval_check import compare_rounded, is_decimal_relation
from proofs.decision.multiples import list_multiples
from proofs.decision.numeric_test import get_numeric_tester
from proofs.formulas.algebra.activations import PIECEWISE_FUNCTIONS
from proofs.formulas.algebra.higher_derivatives import reduce_derivative_order
from proofs.formulas.algebra.traversal import find_nodes
from proofs.formulas.elaboration.choices import has_low_confidence
from proofs.formulas.elaboration.module import Claim, ClaimReading, ElaboratedModule
from proofs.kernel.context import Context
from proofs.kernel.errors import KernelError, SideConditionError
from proofs.kernel.terms import (
    Num,
    Relation,
    Statement,
    Term,
    add_quantifiers,
    create_equation,
    strip_quantifiers,
)
from proofs.kernel.well_formedness import check_well_formed

MAX_CANDIDATES = 3
# One sample lies on one piece of a piecewise function, so a match is confirmed with these seeds.
_PIECEWISE_SEEDS = range(1, 7)
_MAX_TESTED_DECIMAL_PLACES = 6


@dataclass(frozen=True)
class Screening:
    """The readings of `claim` that remain after the numeric test."""

    claim: Claim
    candidates: tuple[ClaimReading, ...]  # readings that may be true, most likely first
    default: ClaimReading | None  # the reading to refute; None if the claim has an error
    is_numerically_true: bool = False

    @property
    def is_failure(self) -> bool:
        """Whether a guard is likely to block the proof, or every candidate has low confidence."""
        guard = self.claim.refutation_guard
        is_blocked = guard is not None and (
            guard.blocks_proof or (guard.reason == "unexplained" and not self.is_numerically_true)
        )
        return is_blocked or all(has_low_confidence(c.interpretations) for c in self.candidates)


def screen_claims(module: ElaboratedModule) -> list[Screening]:
    """Screen each claim of `module`, except those of the problem statement.

    Consecutive links of a chain give their shared side the same value, so that its ends are equal.
    """
    screenings: list[Screening] = []
    origin = None  # the first side of the chain, while all its links hold
    for claim in module.claims:
        previous = (
            screenings[-1] if screenings and _is_next_link(screenings[-1].claim, claim) else None
        )
        shared_side = None
        if previous and previous.is_numerically_true and previous.claim.kind == "relation":
            relation = strip_quantifiers(previous.candidates[0].statement)[1]
            shared_side = relation.right
            origin = origin or relation.left
        origin = origin if shared_side and relation.op in "=≈" else None
        if (
            module.find_proof(claim)
            and not claim.error
            and (proof_reading := _get_exact_reading(claim))
        ):
            screenings.append(Screening(claim, (proof_reading,), proof_reading))
        elif claim.line or not module.has_problem_statement:
            screening = _screen_claim(claim, shared_side, module.topics)
            screenings.append(_screen_rounded_result(screening, origin) or screening)
    return screenings


def _is_next_link(previous: Claim, claim: Claim) -> bool:
    """Return whether the left side of `claim` is the right side of `previous`."""
    shares_side = claim.full_span.start < previous.span.end <= claim.span.start
    return shares_side and previous.first_side is claim.first_side


def _screen_rounded_result(screening: Screening, origin: Term | None) -> Screening | None:
    """Return a screening that compares a decimal result with `origin`, if that one holds.

    A writer often shows rounded operands, but computes the result from the exact ones.
    """
    if not (origin and screening.default) or screening.is_numerically_true:
        return None
    binders, relation = strip_quantifiers(screening.default.statement)
    if (
        binders
        or relation.op not in "=≈"
        or not is_decimal_relation(screening.claim.context, relation)
    ):
        return None
    reading = screening.default._replace(statement=Relation(origin, "≈", relation.right))
    comparison = compare_rounded(screening.claim.context, reading.statement)
    if not (comparison and comparison[0]):
        return None
    return Screening(screening.claim, (reading,), reading, is_numerically_true=True)


def _get_exact_reading(claim: Claim) -> ClaimReading | None:
    """Return the first reading of `claim` if it is an exact relation, which is not screened.

    The context of a claim in a proof by contradiction lacks the hypotheses that it depends on.
    """
    reading = next(claim.list_readings())
    binders, relation = strip_quantifiers(reading.statement)
    is_exact = not binders and relation.op != "≈"
    return reading if is_exact and not is_decimal_relation(claim.context, relation) else None


def _screen_claim(claim: Claim, shared_side: Term | None, topics: frozenset[str]) -> Screening:
    """Return the candidate readings of `claim`, and the default reading to refute."""
    if claim.error:
        return Screening(claim, (), None)
    default, is_default_well_formed = None, False
    candidates: list[ClaimReading] = []
    for reading, holds in _test_readings(claim, shared_side, topics):
        if holds is False and is_default_well_formed and not reading.is_reversed:
            continue
        is_well_formed = _can_be_well_formed(claim.context, reading.statement)
        if default is None or (holds is False and is_well_formed and claim.kind != "relation"):
            default, is_default_well_formed = reading, is_well_formed
        # A step of an induction may need its hypothesis, even if it holds at the sample values.
        is_sufficient = not (
            has_low_confidence(reading.interpretations) or claim.is_part_of_induction
        )
        if holds and is_well_formed and is_sufficient:
            return Screening(claim, (reading,), default, is_numerically_true=True)
        if holds is not False and is_well_formed and len(candidates) < MAX_CANDIDATES:
            candidates.append(reading)
    return Screening(claim, tuple(candidates), default)


def _test_readings(
    claim: Claim, shared_side: Term | None, topics: frozenset[str]
) -> Iterator[tuple[ClaimReading, bool | None]]:
    """Yield each reading of `claim` with its numeric test result, which is None if inconclusive."""
    context, first = claim.context, next(claim.list_readings())
    has_different_left_side = (
        shared_side is not None and strip_quantifiers(first.statement)[1].left is not shared_side
    )
    readings = claim.list_readings()
    if has_different_left_side:
        readings = iter(
            sorted(
                readings, key=lambda r: strip_quantifiers(r.statement)[1].left is not shared_side
            )
        )
    for reading in readings:
        binders, relation = strip_quantifiers(reading.statement)
        if claim.kind != "relation":
            for multiple in list_multiples(claim, reading, topics):
                yield multiple, get_numeric_tester(context).test_statement(multiple.statement)
            continue
        if shared_side and _has_different_values(context, binders, relation.left, shared_side):
            relation = Relation(shared_side, relation.op, relation.right)
            reading = reading._replace(statement=add_quantifiers(binders, relation))
        if relation.op == "≈":
            comparison = compare_rounded(context, reading.statement)
            yield reading, comparison and comparison[0]
            continue
        holds = get_numeric_tester(context).test_statement(reading.statement)
        if holds and not PIECEWISE_FUNCTIONS.isdisjoint(claim.dependencies):
            testers = (get_numeric_tester(context, seed=seed) for seed in _PIECEWISE_SEEDS)
            holds = all(tester.test_statement(reading.statement) is not False for tester in testers)
        is_rounded = relation.op == "=" and not binders and is_decimal_relation(context, relation)
        if holds and is_rounded and _has_long_decimal(relation):
            holds = False
        if holds or not is_rounded:
            yield reading, holds
        if is_rounded:
            rounded = Relation(relation.left, "≈", relation.right)
            comparison = compare_rounded(context, rounded)
            yield reading._replace(statement=rounded), comparison and comparison[0]


def _has_long_decimal(relation: Relation) -> bool:
    """Return whether `relation` has a decimal whose rounding error the numeric test would miss."""
    return any(number.places > _MAX_TESTED_DECIMAL_PLACES for number in find_nodes(relation, Num))


def _has_different_values(
    context: Context, binders: tuple[object, ...], first: Term, second: Term
) -> bool:
    """Return whether `first` and `second` have the same free symbols but different values."""
    if first is second or first.free_symbols != second.free_symbols:
        return False
    equation = add_quantifiers(binders, create_equation(first, second))  # type: ignore[arg-type]
    return get_numeric_tester(context).test_statement(equation) is False


def _can_be_well_formed(context: Context, statement: Statement) -> bool:
    """Return whether `statement` is well-formed, or first fails on a side condition.

    A side condition can still be proved or assumed.
    """
    binders, relation = strip_quantifiers(statement)
    equation = add_quantifiers(binders, create_equation(relation.left, relation.right))
    try:
        check_well_formed(context, reduce_derivative_order(context, equation))
    except SideConditionError:
        return True
    except KernelError:
        return False
    return True

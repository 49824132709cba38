"""Selecting one reading of a document, and recording where another reading changes a result."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from proofs.decision.screening import Screening, screen_claims
from proofs.formulas.elaboration.choices import (
    LOW_CONFIDENCE_RULES,
    ChoiceKey,
    ChoicePoint,
    Interpretation,
)
from proofs.formulas.elaboration.lowering.module_builder import LoweringOptions
from proofs.formulas.elaboration.module import Claim, ElaboratedModule
from proofs.formulas.elaboration.pipeline import ParsedDocument
from proofs.formulas.syntax.source import Span
from proofs.kernel.errors import ProofsError

MAX_DOCUMENT_READINGS = 20
_PREMISE_DEFAULTS = frozenset({"announced", "zero-derivative"})
_INDEX_RULES = frozenset({"one-array", "summed-index"})

type ClaimKey = tuple[Span, str]


@dataclass
class DocumentReading:
    """A document elaborated under one set of choices, with the screening of each claim."""

    module: ElaboratedModule
    screenings: list[Screening]
    # For each claim, another plausible interpretation under which its screening result differs.
    alternatives: dict[ClaimKey, Interpretation] = field(default_factory=dict)

    @property
    def failures(self) -> dict[ClaimKey, Screening]:
        """The failed screenings of the claims that are not optional, by claim key."""
        screenings = (s for s in self.screenings if s.is_failure and not s.claim.is_optional)
        return {get_claim_key(screening.claim): screening for screening in screenings}


def get_claim_key(claim: Claim) -> ClaimKey:
    """Return a key that identifies `claim` across readings of its document."""
    return claim.span, claim.kind


def select_reading(document: ParsedDocument, options: LoweringOptions) -> DocumentReading:
    """Return the reading of `document` with the fewest failing claims that a greedy search finds.

    The search changes one choice at a time, and tries at most `MAX_DOCUMENT_READINGS` changes.
    """
    best = _create_reading(document, options, {})
    alternatives: dict[ClaimKey, Interpretation] = {}
    pending_changes, tried_changes = list(_iter_changes(best)), set[tuple[ChoiceKey, str]]()
    while pending_changes and len(tried_changes) < MAX_DOCUMENT_READINGS:
        key, choice_point, rule = pending_changes.pop(0)
        if (key, rule) in tried_changes:
            continue
        tried_changes.add((key, rule))
        try:
            other = _create_reading(document, options, {**best.module.choices.overrides, key: rule})
        except ProofsError:
            continue
        failures, other_failures = best.failures, other.failures
        if any(
            s.is_failure and s.claim.is_optional and get_claim_key(s.claim) in failures
            for s in other.screenings
        ):
            continue  # that reading only turns a failing claim into a remark
        if "one-step" in choice_point.rules and not failures.keys() <= {
            get_claim_key(s.claim) for s in other.screenings
        }:
            continue  # that reading only turns a failing claim into a definition
        interpretation = Interpretation(rule, choice_point.span, choice_point.subject)
        # An announced equation, or a derivative set to 0, that fails as a claim is a premise.
        fixed_lines = {span.line for span, _ in failures.keys() - other_failures.keys()}
        is_premise = key[0] in _PREMISE_DEFAULTS and choice_point.span.line in fixed_lines
        if rule not in LOW_CONFIDENCE_RULES and _is_better(other, best, allows_tie=is_premise):
            known_failures = {
                key for key, screening in failures.items() if not screening.claim.error
            }
            # A solution has no meaning without its stationary point.
            if rule != "stationary-point" and not is_premise:
                # A claim whose screening is inconclusive is no failure, but may still be refuted.
                unconfirmed_claims = {
                    get_claim_key(s.claim) for s in other.screenings if not s.is_numerically_true
                }
                alternatives |= dict.fromkeys(
                    (unconfirmed_claims | other_failures.keys()) - known_failures,
                    _get_default_interpretation(choice_point),
                )
            best, pending_changes = other, list(_iter_changes(other))
            continue
        unreadable_claims = {get_claim_key(s.claim) for s in other.screenings if s.claim.error}
        fixed_claims = failures.keys() - other_failures.keys() - unreadable_claims
        if rule == "redefinition" and fixed_claims:  # a claim that it makes unreadable may be true
            fixed_claims |= failures.keys() & unreadable_claims
        if "one-array" in choice_point.rules:  # a claim that is absent from `other` is not fixed
            fixed_claims &= {get_claim_key(screening.claim) for screening in other.screenings}
        alternatives |= dict.fromkeys(fixed_claims, interpretation)
        if rule == "capitals-as-matrices" and not any(
            s.claim.error for s in other_failures.values()
        ):
            alternatives |= dict.fromkeys(other_failures.keys() - failures.keys(), interpretation)
    best.alternatives = alternatives
    return best


def _create_reading(
    document: ParsedDocument, options: LoweringOptions, overrides: dict[ChoiceKey, str]
) -> DocumentReading:
    module = document.elaborate(options, overrides)
    return DocumentReading(module, screen_claims(module))


def _get_default_interpretation(choice_point: ChoicePoint) -> Interpretation:
    return Interpretation(choice_point.rules[0], choice_point.span, choice_point.subject)


def _is_better(other: DocumentReading, best: DocumentReading, *, allows_tie: bool) -> bool:
    """Return whether `other` has fewer failing claims than `best`, and no more with errors.

    With `allows_tie`, it may have equally many failing claims.
    """
    error_counts = [sum(bool(s.claim.error) for s in r.screenings) for r in (other, best)]
    has_fewer_failures = len(other.failures) < len(best.failures) + allows_tie
    return has_fewer_failures and error_counts[0] <= error_counts[1]


def _iter_changes(reading: DocumentReading) -> Iterator[tuple[ChoiceKey, ChoicePoint, str]]:
    """Yield the alternative choices that affect a failing claim, those on its line first.

    A redefinition comes last, since it removes a claim that another choice may prove.
    """
    failures: Sequence[Claim] = [screening.claim for screening in reading.failures.values()]
    lines = {claim.span.line for claim in failures}
    names = {name.rstrip("^_") for claim in failures for name in claim.dependencies}
    choices = reading.module.choices
    for key, choice_point in sorted(
        choices.points.items(),
        key=lambda item: ("redefinition" in item[1].rules, item[1].span.line not in lines),
    ):
        choice_names = {subject.rstrip("^_") for subject in re.split(", ", choice_point.subject)}
        is_relevant = choice_point.span.line in lines or not names.isdisjoint(choice_names)
        # The subject of these choices is an index letter, which no claim lists as a dependency.
        is_relevant |= bool(failures) and not _INDEX_RULES.isdisjoint(choice_point.rules)
        if key not in choices.overrides and (
            is_relevant or "capitals-as-matrices" in choice_point.rules
        ):
            yield from ((key, choice_point, rule) for rule in choice_point.rules[1:])

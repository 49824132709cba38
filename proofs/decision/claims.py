"""Deciding each claim of a document, according to the rules for verdicts."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

from proofs.decision.contradiction import ContradictionDecider
from proofs.decision.conventions import ConventionTracker
from proofs.decision.interval_check import compare_rounded
from proofs.decision.label_codings import find_label_coding
from proofs.decision.readings import DocumentReading, get_claim_key
from proofs.decision.screening import Screening
from proofs.decision.signed_factors import find_negative_base
from proofs.decision.statement import Decision, decide_statement, extend_chains
from proofs.formulas.algebra.identifiers import format_display_name
from proofs.formulas.elaboration.choices import LOW_CONFIDENCE_RULES, Interpretation
from proofs.formulas.elaboration.module import Claim, ClaimReading
from proofs.formulas.printing.diagnostics import describe_error_at_line
from proofs.formulas.printing.printer import to_unicode
from proofs.i18n.catalogues import load_catalogue
from proofs.kernel.context import Context
from proofs.kernel.rules import Theorem
from proofs.kernel.terms import Term, strip_quantifiers
from proofs.tactics.step_limit import SearchLimitError, limit_steps

MAX_CLAIM_STEPS = 2_000_000


@dataclass(frozen=True)
class ClaimOutcome:
    """A claim, its decision, and the interpretations under which it was decided."""

    claim: Claim
    decision: Decision
    interpretations: tuple[Interpretation, ...] = ()

    @property
    def is_optional_unproved(self) -> bool:
        """Whether the claim is optional and unproved, so that it does not affect the verdict."""
        return self.claim.is_optional and not self.decision


def describe_interpretation(interpretation: Interpretation, lang: str) -> str:
    """Return the description of `interpretation` in `lang`."""
    subject = interpretation.subject.replace("^", "").rstrip("_")
    templates = load_catalogue("interpretations", lang)
    return templates.get(
        interpretation.rule, load_catalogue("messages", lang)["other-reading"]
    ).format(subject=subject)


def decide_claims(
    reading: DocumentReading, lang: str, max_steps: int = MAX_CLAIM_STEPS
) -> Iterator[ClaimOutcome]:
    """Yield the outcome of each claim of `reading`, in order.

    Args:
        reading: The selected reading of the document.
        lang: The language of the reasons.
        max_steps: The step limit of each proof search.
    """
    decider = _ClaimDecider(reading, lang, max_steps)
    return map(decider.decide, reading.screenings)


class _ClaimDecider:
    """Decides claims in order, keeping proved equations and rounded results for later claims."""

    def __init__(self, reading: DocumentReading, lang: str, max_steps: int) -> None:
        self.reading, self.lang, self.max_steps = reading, lang, max_steps
        self.messages = load_catalogue("messages", lang)
        self.chains: list[Theorem] = []  # `first term = last term` of each chain, as lemmas
        self.rounded_results: list[Term] = []  # the right sides of confirmed `≈` claims
        module = reading.module
        self.conventions = ConventionTracker(module.context)
        self.proof_deciders = {proof: ContradictionDecider(proof, lang) for proof in module.proofs}
        sizes = (to_unicode(size, module.signatures) for size in module.size_lower_bounds)
        self.size_conditions = (*sizes, *_list_fixed_ranges(module.signatures))

    def decide(self, screening: Screening) -> ClaimOutcome:
        """Return the outcome of the claim of `screening`."""
        claim = screening.claim
        if screening.default is None:
            assert claim.error
            reason = describe_error_at_line(claim.error, claim.line, self.lang)
            return ClaimOutcome(claim, Decision("undecided", "", claim.line, reason=reason))
        decision, reading = self._search_readings(screening)
        if reason := self._find_undecided_reason(claim, decision, reading):
            decision = replace(
                decision, verdict="undecided", counterexample=None, theorem=None, reason=reason
            )
        if decision and not decision.theorem and decision.statement:
            self.rounded_results.append(strip_quantifiers(decision.statement)[1].right)
        is_lemma = claim.kind == "relation" and not self.reading.module.find_proof(claim)
        if decision.theorem and is_lemma:
            with suppress(SearchLimitError):
                self.chains = extend_chains(self.chains, decision.theorem)[-40:]
        conditions = (*self.size_conditions, *decision.conditions)
        return ClaimOutcome(
            claim,
            replace(decision, line=claim.line, conditions=conditions),
            reading.interpretations,
        )

    def _search_readings(self, screening: Screening) -> tuple[Decision, ClaimReading]:
        """Return the first proof; else the first undecided reading; else the refuted default."""
        claim, default = screening.claim, screening.default
        assert default is not None
        results: list[tuple[Decision, ClaimReading]] = []
        if proof := self.reading.module.find_proof(claim):
            reading = (*screening.candidates, default)[0]
            with limit_steps(self.max_steps):
                return self.proof_deciders[proof].decide(claim, reading.statement), reading
        is_unprovable = not screening.candidates and (claim.refutation_guard or claim.is_optional)
        if is_unprovable or (claim.refutation_guard and claim.refutation_guard.blocks_proof):
            text = to_unicode(default.statement, claim.context)
            return Decision(
                "refuted", text, statement=default.statement, context=claim.context
            ), default
        for reading in dict.fromkeys([*screening.candidates, default]):
            if reading is default and any(decision.verdict != "refuted" for decision, _ in results):
                break
            with limit_steps(self.max_steps):
                results.append(
                    (
                        decide_statement(
                            claim.context, reading.statement, self.lang, self.chains[::-1]
                        ),
                        reading,
                    )
                )
            if results[-1][0]:
                return results[-1]
        undecided = (result for result in results if result[0].verdict == "undecided")
        return next(undecided, results[-1])

    def _find_undecided_reason(
        self, claim: Claim, decision: Decision, reading: ClaimReading
    ) -> str:
        """Return why `decision` may not apply to `claim` as intended, or "" if it does."""
        messages, refutation_guard = self.messages, claim.refutation_guard
        low_confidence_interpretation = next(
            (rule for rule in reading.interpretations if rule.rule in LOW_CONFIDENCE_RULES), None
        )
        alternative = self.reading.alternatives.get(get_claim_key(claim))
        if decision:
            if low_confidence_interpretation:
                return messages["depends-on-interpretation"].format(
                    reading=describe_interpretation(low_confidence_interpretation, self.lang)
                )
            if name := self._find_negative_base(decision):
                return messages["negative-base"].format(name=format_display_name(name))
            if key := self.conventions.find_conflict(claim, reading):
                return messages[key]
            if name := self.conventions.find_mixed_derivative(claim, reading):
                return messages["mixed-derivatives"].format(name=format_display_name(name))
            is_shape_ambiguous = alternative and alternative.rule == "capitals-as-matrices"
            return (
                messages["declare-shapes"].format(names=alternative.subject)
                if alternative and is_shape_ambiguous
                else ""
            )
        if self.reading.module.find_proof(claim) and not refutation_guard and not claim.is_optional:
            return ""
        if refutation_guard and (
            decision.verdict == "refuted" or refutation_guard.reason == "unexplained"
        ):
            return messages[refutation_guard.reason].format(
                name=format_display_name(refutation_guard.name)
            )
        if decision.verdict != "refuted" or claim.is_assumed:
            return ""
        if claim.is_optional:
            return messages["remark"]
        if alternative:
            return messages["depends-on-interpretation"].format(
                reading=describe_interpretation(alternative, self.lang)
            )
        return self._find_numeric_reason(decision, reading)

    def _find_negative_base(self, decision: Decision) -> str | None:
        """Return a name whose positivity the proof assumed, although the text does not need it."""
        if not (decision.theorem and decision.context and decision.statement):
            return None
        stated_hypotheses = [premise.statement for premise in self.reading.module.hypotheses]
        with suppress(SearchLimitError):
            return find_negative_base(decision.context, decision.statement, stated_hypotheses)
        return None

    def _find_numeric_reason(self, decision: Decision, reading: ClaimReading) -> str:
        """Return why a refutation is inconclusive (rounding, update rule, label coding), or ""."""
        context = decision.context
        assert context is not None
        if strip_quantifiers(reading.statement)[1].op == "≈":
            is_rounding_error = (
                compare_rounded(context, reading.statement, self.rounded_results) is None
            )
            return self.messages["propagated-rounding"] if is_rounding_error else ""
        is_named_rule = any(rule.endswith("-rule") for rule, *_ in reading.interpretations)
        has_unit = all(rule != "unitless-perceptron-rule" for rule, *_ in reading.interpretations)
        if is_named_rule and not (reading.is_reversed and has_unit):
            return self.messages["unknown-rule"]
        with suppress(SearchLimitError):
            if not self.reading.module.has_problem_statement and (
                match := find_label_coding(context, reading.statement)
            ):
                coding, name = match
                return self.messages[f"coding-{coding}"].format(name=name.rstrip("^"))
        return ""


def _list_fixed_ranges(context: Context) -> list[str]:
    """Return the axes of `context` that have a constant upper limit, as text.

    After `i = 1..2`, a sum prints as `Σ_i` but is proved for two terms only.
    """
    axes = (axis for array in context.arrays.values() for axis in array.axes)
    fixed_axes = (axis for axis in axes if not axis.high.array_names and not axis.high.free_symbols)
    return list(dict.fromkeys(map(to_unicode, fixed_axes)))

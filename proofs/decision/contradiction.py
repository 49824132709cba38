"""Deciding the lines of a proof by contradiction, whose hypotheses may be inconsistent.

A line is proved if it follows from a consistent subset of the hypotheses and the earlier proved
lines. It is refuted if it has a counterexample under every maximal consistent subset, or if it
contradicts the consistent facts that it cites.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from proofs.decision.contradiction_checks import iter_findings
from proofs.decision.facts import Fact, FactBase
from proofs.decision.justification import (
    has_derivable_constant,
    has_omitted_citation,
    is_contradicted,
    is_false_constant,
    is_false_sum,
    is_implied_by_citations,
    is_plain_sum,
    is_residual,
    is_sum_of_other_lines,
)
from proofs.decision.statement import Decision, apply_counterexample, decide_statement
from proofs.formulas.elaboration.lowering.proof_claims import FALSE
from proofs.formulas.elaboration.module import Claim, ContradictionProof, Premise
from proofs.formulas.elaboration.prose.citations import ORDINAL_PREFIX
from proofs.formulas.printing.diagnostics import describe_error
from proofs.formulas.printing.printer import to_unicode
from proofs.formulas.syntax.relations import NON_STRICT_SIGNS
from proofs.formulas.syntax.source import Span
from proofs.i18n.catalogues import load_catalogue
from proofs.kernel.context import Context
from proofs.kernel.errors import KernelError
from proofs.kernel.rules import Theorem
from proofs.kernel.terms import Call, Relation, Statement
from proofs.tactics.basic import extend_context
from proofs.tactics.linear_systems import negate_relation, solve_system
from proofs.tactics.step_limit import SearchLimitError


@dataclass
class _ChainState:
    """What the links of one chain have done so far."""

    proved_links: list[Span] = field(default_factory=list)
    has_used_citations: bool = False
    has_false_sum: bool = False  # only the last link may be the contradiction


def assume_hypotheses(context: Context, hypotheses: Sequence[Premise]) -> FactBase:
    """Return the facts for those of `hypotheses` that are relations without quantifiers."""
    facts = FactBase(context)
    for premise in hypotheses:
        if isinstance(premise.statement, Relation):
            facts.assume(premise.span, premise.statement)
    return facts


class ContradictionDecider:
    """Decides the claims of one proof by contradiction, in source order."""

    def __init__(self, proof: ContradictionProof, lang: str) -> None:
        self.proof, self.lang = proof, lang
        self.messages = load_catalogue("contradiction", lang)
        self.fact_base: FactBase | None = None
        self.proved_lines: list[tuple[Span, Relation]] = []
        # No hypothesis can have been missed.
        self.has_complete_hypotheses = proof.outline.is_complete
        self.chains: list[_ChainState] = []

    def decide(self, claim: Claim, statement: Statement) -> Decision:
        """Return the decision on `statement`, which is the reading of `claim`."""
        context = claim.context
        undecided = Decision(
            "undecided", to_unicode(statement, context), statement=statement, context=context
        )
        try:
            if claim is self.proof.conclusion:
                fact_base = self._update_facts(claim)
                return self._apply_findings(
                    fact_base, self._decide_conclusion(fact_base, undecided), undecided
                )
            is_discharged = self._is_outside_supposition(claim)
            if is_discharged or not isinstance(statement, Relation) or statement.op == "≈":
                return self._decide_without_discharged(claim, statement)
            fact_base = self._update_facts(claim)
            decision = self._decide_line(fact_base, claim, statement, undecided)
            return (
                self._apply_findings(fact_base, decision, undecided)
                if statement is FALSE
                else decision
            )
        except SearchLimitError, RecursionError:
            return replace(undecided, reason=load_catalogue("messages", self.lang)["timeout"])
        except KernelError as error:
            return replace(undecided, reason=describe_error(error, self.lang))

    def _is_outside_supposition(self, claim: Claim) -> bool:
        """Return whether `claim` follows the proof, is its goal, or is stated for all values."""
        step = self.proof.steps.get(claim.span)
        return claim.span.start > self.proof.outline.end or bool(step and step.is_general)

    def _apply_findings(
        self, fact_base: FactBase, decision: Decision, undecided: Decision
    ) -> Decision:
        """Return `decision` on the contradiction, or `undecided` if the text asserts another."""
        chains = [chain.proved_links for chain in self.chains]
        findings = iter_findings(fact_base, self.proof.outline, chains) if decision else ()
        finding = min(findings, key=lambda finding: finding.is_note, default=None)
        if finding is None:
            return decision
        reason = self.messages[finding.key].format(line=finding.line)
        return replace(decision if finding.is_note else undecided, reason=reason)

    def _update_facts(self, claim: Claim) -> FactBase:
        """Return the facts that precede `claim`, in its context."""
        fact_base = self.fact_base
        is_stale = fact_base is None or fact_base.base_context is not claim.context
        fact_base = FactBase(claim.context) if is_stale or fact_base is None else fact_base
        spans = {fact.span for fact in fact_base.facts}
        for premise in self.proof.hypotheses:
            is_new_hypothesis = premise.span < claim.span and premise.span not in spans
            if is_new_hypothesis and isinstance(premise.statement, Relation):
                fact_base.assume(premise.span, premise.statement)
        for span, relation in self.proved_lines if is_stale else ():
            if theorem := _prove_line(fact_base, relation):
                fact_base.add_fact(span, theorem)
        self.fact_base = fact_base
        return fact_base

    def _decide_line(
        self, fact_base: FactBase, claim: Claim, goal: Relation, undecided: Decision
    ) -> Decision:
        """Decide the intermediate line `goal`, and add it to `fact_base` if it is proved."""
        if claim.is_first_link or not self.chains:
            self.chains.append(_ChainState())
        chain = self.chains[-1]
        if chain.has_false_sum:
            return replace(undecided, reason=self.messages["false-sum"])
        chain.has_false_sum = is_false_sum(fact_base, goal)
        cited_facts = self._list_cited_facts(fact_base, claim)
        step = self.proof.steps.get(claim.span)
        if is_contradicted(fact_base, cited_facts, goal) and (
            witness := fact_base.find_model(cited_facts, goal)
        ):
            if step and step.is_cited_exactly:
                return apply_counterexample(undecided, witness)
            return replace(undecided, reason=self._format_citations("contradicts-citation", claim))
        if self._is_restated_supposition(fact_base, claim, goal):
            return replace(undecided, reason=self.messages["concludes-supposition"])
        if theorem := _prove_line(fact_base, goal):
            is_accepted, reason = self._check_justification(fact_base, claim, goal, cited_facts)
            fact_base.add_fact(claim.span, theorem)
            self.proved_lines.append((claim.span, goal))
            chain.proved_links.append(claim.span)
            decision = (
                self._create_proved_decision(undecided, theorem) if is_accepted else undecided
            )
            return replace(decision, reason=reason)
        # `1 > 2` may be `θ > 2θ` divided by θ, even if no word says so.
        is_quotient = (step and step.is_quotient) or bool(self.proved_lines and goal.op != "=")
        if is_quotient and is_false_constant(fact_base, goal):
            return replace(undecided, reason=self.messages["unstated-combination"])
        # The reported counterexample satisfies the cited facts, or else the most hypotheses.
        subsets = sorted(
            fact_base.list_subsets(),
            key=lambda facts: (
                -sum(fact in cited_facts for fact in facts),
                -sum(fact.is_hypothesis for fact in facts),
            ),
        )
        witnesses = [fact_base.find_model(subset, goal) for subset in subsets]
        if not all(witnesses):
            return replace(
                undecided,
                reason=load_catalogue("messages", self.lang)["no-proof-or-counterexample"],
            )
        if not (step and step.is_derived):  # it may be the hypothesis that the others contradict
            hypotheses = [fact for fact in fact_base.facts if fact.is_hypothesis]
            self.has_complete_hypotheses &= not fact_base.is_implied(
                hypotheses, negate_relation(goal)
            )
        if reason := self._find_undecided_reason(fact_base, goal):
            return replace(undecided, reason=reason)
        return apply_counterexample(undecided, witnesses[0])

    def _check_justification(
        self, fact_base: FactBase, claim: Claim, goal: Relation, cited_facts: Sequence[Fact]
    ) -> tuple[bool, str]:
        """Return whether the text justifies the provable `goal`, and a note or the reason."""
        if is_false_constant(fact_base, goal):
            is_accepted = is_residual(fact_base, goal)
            return is_accepted, "" if is_accepted else self.messages["other-constant"]
        step = self.proof.steps.get(claim.span)
        is_consequence = step and step.is_consequence and claim.is_first_link
        if is_consequence and is_contradicted(fact_base, fact_base.facts[-1:], goal):
            return False, self.messages["contradicts-antecedent"]
        is_sum = len(cited_facts) > 1 and self.proof.steps[claim.span].is_sum
        is_justified = is_implied_by_citations(fact_base, cited_facts, goal, is_sum=is_sum)
        is_evident = is_justified if cited_facts else len(fact_base.list_subsets()) == 1
        needs_citations = self._consume_citations(fact_base, claim, goal)
        if not (is_evident or is_plain_sum(fact_base, goal)):
            return False, self.messages["unstated-combination"]
        if is_justified or not needs_citations:
            return True, ""
        is_miscited = has_omitted_citation(fact_base, cited_facts, goal) or is_sum_of_other_lines(
            fact_base, len(cited_facts), goal
        )
        message_key = "insufficient-citations" if is_miscited else "unjustified"
        return is_miscited, self._format_citations(message_key, claim)

    def _consume_citations(self, fact_base: FactBase, claim: Claim, goal: Relation) -> bool:
        """Return whether the citations of `claim` apply to its link `goal`.

        In a chain, they apply to the first link that no single fact implies.
        """
        step = self.proof.steps.get(claim.span)
        if step is None or step.is_cited_exactly:
            return True
        if self.chains[-1].has_used_citations or any(
            fact_base.is_implied([fact], goal) for fact in fact_base.facts
        ):
            return False
        self.chains[-1].has_used_citations = True
        return True

    def _is_restated_supposition(self, fact_base: FactBase, claim: Claim, goal: Relation) -> bool:
        """Return whether `goal` only weakens a hypothesis, and ends a proof with no conflict."""
        if self.proof.outline.conflicts or claim.span != max(self.proof.steps, default=None):
            return False
        if self.proof.steps[claim.span].is_contrasted:
            return False
        hypotheses = (fact for fact in fact_base.facts if fact.is_hypothesis)
        return bool(self.proved_lines) and any(
            fact_base.is_implied([hypothesis], goal) for hypothesis in hypotheses
        )

    def _decide_conclusion(self, fact_base: FactBase, undecided: Decision) -> Decision:
        """Decide whether the facts in `fact_base` are inconsistent."""
        facts = fact_base.facts
        if theorem := fact_base.prove_contradiction():
            return self._create_proved_decision(undecided, theorem)
        if not (model := fact_base.find_model(facts)):
            return replace(undecided, reason=self.messages["unproved"])
        refuted = replace(apply_counterexample(undecided, model), sides=None)
        values = ", ".join(map(" = ".join, (refuted.counterexample or {}).items()))
        reason = self.messages["consistent"].format(values=values)
        has_all_hypotheses = (
            self._has_complete_system(fact_base) and self._has_readable_hypotheses()
        )
        return replace(refuted if has_all_hypotheses else undecided, reason=reason)

    def _decide_without_discharged(self, claim: Claim, statement: Statement) -> Decision:
        """Decide `statement` under the hypotheses that the contradiction does not discharge."""
        retained_hypotheses = tuple(
            premise.statement
            for premise in self.proof.retained_hypotheses
            if premise.statement and premise.span.start < self.proof.outline.discharge_start
        )
        is_after_proof = self._is_outside_supposition(claim)
        context = extend_context(claim.context, retained_hypotheses if is_after_proof else ())
        decision = decide_statement(context, statement, self.lang)
        if decision.verdict != "refuted":
            return decision
        if isinstance(statement, Relation) and statement.op != "≈":
            fact_base = self._update_facts(claim)
            if all(fact_base.find_model(subset, statement) for subset in fact_base.list_subsets()):
                return decision
        reason = self.messages["discharged" if is_after_proof else "quantified"]
        return replace(decision, verdict="undecided", counterexample=None, reason=reason)

    def _create_proved_decision(self, undecided: Decision, theorem: Theorem) -> Decision:
        context = theorem.context
        conditions = tuple(to_unicode(hypothesis, context) for hypothesis in context.hypotheses)
        return replace(
            undecided, verdict="proved", theorem=theorem, context=context, conditions=conditions
        )

    def _has_complete_system(self, fact_base: FactBase) -> bool:
        """Return whether every row of a truth table was read. It has more rows than unknowns."""
        constraints = [fact.constraint for fact in fact_base.facts if fact.is_hypothesis]
        unknowns = {term for constraint in constraints for term, _ in constraint.coefficients}
        return self.has_complete_hypotheses and len(unknowns) < len(self.proof.hypotheses)

    def _has_readable_hypotheses(self) -> bool:
        return all(isinstance(p.statement, Relation) for p in self.proof.hypotheses)

    def _find_undecided_reason(self, fact_base: FactBase, goal: Relation) -> str:
        """Return why the counterexamples to `goal` may be due to a misreading, or ""."""
        if not self._has_readable_hypotheses():
            return self.messages["incomplete"]
        if not self._has_complete_system(fact_base):
            facts = assume_hypotheses(fact_base.base_context, self.proof.hypotheses).facts
            if solve_system(frozenset(fact.constraint for fact in facts)) is not None:
                return self.messages["incomplete"]
        non_strict_goal = Relation(goal.left, NON_STRICT_SIGNS.get(goal.op, goal.op), goal.right)
        for fact in fact_base.facts:
            calls = (part for part in fact.relation.walk() if isinstance(part, Call))
            has_step_or_sign = any(call.name in ("step", "sign") for call in calls)
            if has_step_or_sign and fact_base.is_implied([fact], non_strict_goal):
                return self.messages["boundary"]
        return ""

    def _list_cited_facts(self, fact_base: FactBase, claim: Claim) -> list[Fact]:
        """Return the facts on the lines that `claim` cites, or [] if a label is unknown."""
        step = self.proof.steps.get(claim.span)
        spans = [self.proof.outline.labels.get(key) for key in (step.citations if step else ())]
        groups = [
            [fact for fact in fact_base.facts if span and fact.is_within(span)] for span in spans
        ]
        return [fact for group in groups for fact in group] if all(groups) else []

    def _format_citations(self, message_key: str, claim: Claim) -> str:
        assert self.fact_base
        keys = self.proof.steps[claim.span].citations
        if any(key.startswith(ORDINAL_PREFIX) for key in keys):  # the text shows no such label
            facts = self._list_cited_facts(self.fact_base, claim)
            keys = tuple(to_unicode(fact.relation, claim.context) for fact in facts)
        return self.messages[message_key].format(labels=", ".join(f"({key})" for key in keys))


def _prove_line(fact_base: FactBase, goal: Relation) -> Theorem | None:
    """Return `goal` from a consistent subset of `fact_base`, or None.

    A goal that is false for all values, such as `θ < θ`, states the contradiction itself. It must
    be a linear combination of the facts, which may then be inconsistent.
    """
    if is_false_constant(fact_base, goal):
        is_derivable = has_derivable_constant(fact_base, goal)
        return fact_base.prove_linearly(fact_base.facts, goal) if is_derivable else None
    subsets = sorted(
        fact_base.list_subsets(), key=lambda facts: not fact_base.is_implied(facts, goal)
    )
    for facts in ([], *subsets):
        if not fact_base.find_model(facts) or fact_base.find_model(facts, goal):
            continue
        if theorem := fact_base.prove_linearly(facts, goal) or fact_base.prove_by_search(
            facts, goal
        ):
            return theorem
    is_unsatisfiable = fact_base.prove_by_search([], negate_relation(goal))
    return fact_base.prove_linearly(fact_base.facts, goal) if is_unsatisfiable else None

"""Checking that a proved contradiction is the one that the text asserts."""

from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

from proofs.decision.facts import Fact, FactBase
from proofs.decision.truth_tables import iter_matching_conventions
from proofs.formulas.elaboration.prose.statements import AssertedConflict, LabelledRow, ProofOutline
from proofs.formulas.printing.printer import to_unicode
from proofs.formulas.syntax.source import Span
from proofs.tactics.linear_systems import Constraint, solve_system


class Finding(NamedTuple):
    """A defect of a proof. `key` is an entry of the `contradiction` catalogue."""

    key: str
    line: int
    is_note: bool = False  # it does not affect the verdict


def iter_findings(
    fact_base: FactBase, outline: ProofOutline, chains: Iterable[Sequence[Span]]
) -> Iterator[Finding]:
    """Yield each defect of the proof `outline`, whose inconsistent facts are in `fact_base`.

    `chains` has the spans of the proved links of each chain.
    """
    hypotheses = [fact for fact in fact_base.facts if fact.is_hypothesis and fact.span]
    hypotheses = [fact for fact in hypotheses if not _is_normalization(fact, hypotheses)]
    for fact in hypotheses:
        is_constant = not fact.relation.array_names
        must_be_satisfiable = is_constant or len(hypotheses) > 1
        if fact.span and must_be_satisfiable and not _is_consistent([fact]):
            yield Finding("false-hypothesis", fact.span.line, is_note=not is_constant)
    constraints = [fact.constraint for fact in hypotheses]
    if outline.functions and not any(
        any(iter_matching_conventions(constraints, table)) for table in outline.functions
    ):
        yield Finding("not-truth-table", outline.conclusion.line)
    elif outline.functions and (key := _check_unit(fact_base, constraints, outline)):
        yield Finding(key, outline.conclusion.line)
    elif outline.functions and (row := _find_mislabelled_row(hypotheses, outline)):
        yield Finding("mislabelled-row", row.span.line)
    for spans in chains:
        if _has_mixed_premises(fact_base, _select_facts(fact_base, spans)):
            yield Finding("mixed-subsets", spans[0].line)
    yield from (Finding("unknown-citation", span.line) for span in outline.unknown_citations)
    for conflict in outline.conflicts:
        if finding := _check_conflict(fact_base, conflict):
            yield finding


def _is_normalization(fact: Fact, hypotheses: Sequence[Fact]) -> bool:
    """Return whether `fact`, such as `θ = 1`, only fixes the scale of the other `hypotheses`.

    They must be homogeneous, and one of them must give that unknown the same strict sign.
    """
    coefficients, constant, op = fact.constraint
    others = [other.constraint for other in hypotheses if other is not fact]
    if op != "=" or not constant or len(coefficients) != 1 or any(c.constant for c in others):
        return False
    [(unknown, coefficient)] = coefficients
    sign = -coefficient * constant / abs(constant)
    return Constraint(((unknown, sign),), Fraction(), ">") in others


def _has_mixed_premises(fact_base: FactBase, links: Sequence[Fact]) -> bool:
    """Return whether each of `links` follows from consistent hypotheses, but not from the same.

    A chain that is itself the contradiction, such as `θ > 2θ > θ`, may do so.
    """
    if len(links) < 2 or not _is_consistent(links):
        return False
    subsets = ([f for f in facts if f.is_hypothesis] for facts in fact_base.list_subsets())
    is_implied = [[fact_base.is_implied(s, link.relation) for link in links] for s in subsets]
    return all(map(any, zip(*is_implied, strict=True))) and not any(map(all, is_implied))


def _check_unit(
    fact_base: FactBase, constraints: Sequence[Constraint], outline: ProofOutline
) -> str | None:
    """Return a message key if `constraints` encode another unit than the one that is stated."""
    comparisons, bias_signs = outline.unit
    unknowns = {
        to_unicode(term, fact_base.context).replace("_", ""): term
        for constraint in constraints
        for term, _ in constraint.coefficients
    }
    biases = [(unknowns[name], sign) for name, sign in bias_signs if name in unknowns]
    # The outputs of the unit where its net input equals the threshold. A text may leave it open.
    boundary_outputs = {sign in "≥<" for sign in comparisons}
    conventions = [
        convention
        for table in outline.functions
        for convention in iter_matching_conventions(constraints, table)
        if convention.bias in biases or (convention.bias and not biases)
    ]
    if not conventions:
        return "other-threshold-sign"
    if len(boundary_outputs) == 1 and all(
        boundary_outputs <= c.strict_outputs for c in conventions
    ):
        return "omitted-boundary"
    is_all_strict = all(constraint.op == ">" for constraint in constraints)
    return "omitted-boundary" if is_all_strict and comparisons & {"≤", "≥"} else None


def _find_mislabelled_row(hypotheses: Sequence[Fact], outline: ProofOutline) -> LabelledRow | None:
    """Return a row whose label fits neither its hypothesis nor the stated function, or None."""
    constraints = [fact.constraint for fact in hypotheses]
    mismatches = (
        [
            row
            for fact, inputs in zip(hypotheses, convention.inputs, strict=True)
            for row in outline.rows
            if fact.is_within(row.span)
            and (row.inputs != inputs or row.output == (not table[2 * inputs[0] + inputs[1]]))
        ]
        for table in sorted(outline.functions)
        for convention in iter_matching_conventions(constraints, table)
    )
    fewest_mismatches = min(mismatches, key=len)
    return fewest_mismatches[0] if fewest_mismatches else None


def _check_conflict(fact_base: FactBase, conflict: AssertedConflict) -> Finding | None:
    """Return a finding if the lines of `conflict` have a common solution.

    It is a note if a derived line conflicts with the cited lines given one uncited fact.
    """
    earlier_facts = [
        fact for fact in fact_base.facts if not fact.span or fact.span.start < conflict.end
    ]
    if not conflict.cited:
        is_premature = len(earlier_facts) < len(fact_base.facts) and fact_base.find_model(
            earlier_facts
        )
        return Finding("premature", conflict.line) if is_premature else None
    cited_facts, conflicting_facts = (
        _select_facts(fact_base, s) for s in (conflict.cited, conflict.subjects)
    )
    context_facts = [fact for fact in fact_base.facts if not fact.span]
    if not fact_base.find_model([*context_facts, *cited_facts, *conflicting_facts]):
        return None
    omits_one_citation = any(not fact.is_hypothesis for fact in conflicting_facts) and any(
        _is_consistent([*conflicting_facts, fact])
        and not _is_consistent([*cited_facts, *conflicting_facts, fact])
        for fact in earlier_facts
    )
    return Finding("cited-consistent", conflict.line, is_note=omits_one_citation)


def _select_facts(fact_base: FactBase, spans: Sequence[Span]) -> list[Fact]:
    return [fact for fact in fact_base.facts if any(map(fact.is_within, spans))]


def _is_consistent(facts: Sequence[Fact]) -> bool:
    return solve_system(frozenset(fact.constraint for fact in facts)) is not None

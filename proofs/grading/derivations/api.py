"""Deciding each line of a derivation, and reporting the first wrong one."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from proofs.decision.claims import ClaimOutcome, decide_claims
from proofs.decision.confirmation import find_unparsed_formula, is_mostly_undecided
from proofs.decision.parts import select_part_readings
from proofs.decision.statement import resolve_side_condition
from proofs.decision.verdicts import find_unchecked_formula
from proofs.formulas.elaboration.lowering.module_builder import LoweringOptions
from proofs.formulas.elaboration.lowering.proof_claims import FALSE
from proofs.formulas.elaboration.module import ElaboratedModule
from proofs.formulas.elaboration.pipeline import parse_document
from proofs.formulas.printing.diagnostics import describe_error_at_line
from proofs.formulas.printing.printer import to_unicode
from proofs.formulas.syntax.clauses import Prose
from proofs.formulas.syntax.source import ReadError, SourceDocument
from proofs.grading.derivations.diagnosis import Correction, find_correction
from proofs.grading.derivations.given_systems import iter_unmatched_hypotheses
from proofs.grading.derivations.goals import count_goals, iter_unreached_goals
from proofs.grading.derivations.listing import list_interpretations, list_lines, list_unchecked
from proofs.grading.derivations.parts import grade_parts
from proofs.grading.derivations.problems import DerivationProblem
from proofs.grading.derivations.report import LineResult, StepsMark
from proofs.i18n.catalogues import load_catalogue
from proofs.kernel.terms import strip_quantifiers
from proofs.tactics.step_limit import SearchLimitError, limit_steps

# Step limits: per file (a base, an increment per line and a maximum), and per search.
BASE_FILE_STEPS = 800_000
STEPS_PER_LINE = 40_000
MAX_FILE_STEPS = 8_000_000
MAX_CLAIM_STEPS = 400_000
MAX_DIAGNOSIS_STEPS = 300_000


def check_text(
    text: str | SourceDocument,
    file: str = "",
    problem: DerivationProblem | None = None,
    lang: str = "en",
) -> StepsMark:
    """Grade the derivation `text`, against `problem` if there is one. `file` labels the result.

    Raises:
        ProofsError: If `text` has no readable claim.
    """
    source = SourceDocument(text) if isinstance(text, str) else text
    messages = load_catalogue("steps", lang)
    mark = StepsMark(file=file, verdict="undecided", message="", lang=lang, source=source)
    systems = problem.systems if problem else ()
    max_steps = BASE_FILE_STEPS + STEPS_PER_LINE * source.text.count("\n")
    with limit_steps(min(max_steps, MAX_FILE_STEPS)):
        try:
            document = parse_document(source, problem.source if problem and not systems else None)
            readings = list(select_part_readings(document, LoweringOptions(resolve_side_condition)))
        except SearchLimitError, RecursionError:
            return replace(mark, message=messages["timeout"])
        parts = [(r.module, list(decide_claims(r, lang, MAX_CLAIM_STEPS))) for r in readings]
    mark = replace(mark, items=tuple(document.items))
    return grade_parts(mark, parts, partial(_grade_part, mark, problem))


def _grade_part(
    mark: StepsMark,
    problem: DerivationProblem | None,
    module: ElaboratedModule,
    all_outcomes: list[ClaimOutcome],
) -> StepsMark:
    """Return `mark` with the verdict on one problem of its source.

    Raises:
        ProofsError: If `module` has no readable claim.
    """
    source, lang, messages = mark.source, mark.lang, load_catalogue("steps", mark.lang)
    assert source is not None
    all_outcomes += iter_unmatched_hypotheses(module, problem.systems if problem else (), lang)
    if problem:
        all_outcomes = [o for o in all_outcomes if not _assumes_side_condition(problem, module, o)]
    outcomes = [outcome for outcome in all_outcomes if not outcome.is_optional_unproved]
    error = module.first_error
    has_no_readable_claim = all(isinstance(outcome.claim.error, ReadError) for outcome in outcomes)
    if has_no_readable_claim and (
        error or not any(formula.is_possible_answer for formula in module.unchecked_formulas)
    ):
        raise error or ReadError("no-claim")
    outcomes, correction = _confirm_refutations(mark, module, outcomes)
    decisions = [outcome.decision for outcome in outcomes if outcome.decision]
    mark = replace(
        mark,
        lines=list_lines(module, outcomes, lang),
        conditions=tuple(dict.fromkeys(c for decision in decisions for c in decision.conditions)),
        interpretations=list_interpretations(module, outcomes, lang),
        unchecked=list_unchecked(source, module, all_outcomes, lang),
        has_prose=module.has_prose,
        goals=count_goals(problem, module, outcomes),
        error_code=error.code if error else None,
    )
    if any(outcome.decision.verdict == "refuted" for outcome in outcomes):
        return _report_wrong_line(mark, outcomes, correction)
    if reason := next(_iter_undecided_reasons(mark, module, outcomes, problem), None):
        return replace(mark, message=reason)
    message = messages["goal-reached" if problem else "right"]
    message += messages["under-conditions" if mark.conditions else "no-conditions"]
    message += messages["computed"] * any(line.status == "computed" for line in mark.lines)
    notes = [(line.line, line.note) for line in mark.lines if line.status == "proved" and line.note]
    notes += [(r.span.line, r.note) for r in mark.unchecked if r.rule == "verbal-statement"][-1:]
    for line, note in notes:
        message += messages["note"].format(location=mark.describe_location(line), note=note)
    ends_in_words = any(
        isinstance(item, Prose) and any(map(str.isalpha, item.text)) for item in mark.items[-1:]
    )
    message += messages["prose"] * (module.has_prose or ends_in_words)
    return replace(mark, verdict="right", message=message)


def _assumes_side_condition(
    problem: DerivationProblem, module: ElaboratedModule, outcome: ClaimOutcome
) -> bool:
    """Return whether `outcome` is an unproved condition, such as u ≠ 0, that `problem` allows."""
    claim = outcome.claim
    if outcome.decision or claim.error:
        return False
    is_strict = strip_quantifiers(claim.statement)[1].op in ("≠", "<", ">")
    return is_strict and problem.is_allowed(to_unicode(claim.statement, module.context))


def _confirm_refutations(
    mark: StepsMark, module: ElaboratedModule, outcomes: Sequence[ClaimOutcome]
) -> tuple[list[ClaimOutcome], Correction | None]:
    """Return `outcomes` in source order, and the correction of the first refuted one.

    If a formula near it could not be read, a line is wrong only if a known mistake explains it.
    """
    sorted_outcomes = sorted(outcomes, key=lambda outcome: outcome.claim.span)
    corrections: list[Correction | None] = []
    messages = load_catalogue("steps", mark.lang)
    if is_mostly_undecided(module, outcomes):
        return [
            _convert_refutation_to_undecided(o, messages["mostly-undecided"])
            for o in sorted_outcomes
        ], None
    with limit_steps(MAX_DIAGNOSIS_STEPS):
        for index, outcome in enumerate(sorted_outcomes):
            if outcome.decision.verdict != "refuted":
                continue
            unparsed_formula = find_unparsed_formula(module, outcome.claim, sorted_outcomes)
            needs_correction = (unparsed_formula or not corrections) and not module.find_proof(
                outcome.claim
            )
            correction = (
                _find_correction(sorted_outcomes[: index + 1]) if needs_correction else None
            )
            if unparsed_formula is None or (
                correction and correction.mistake and not unparsed_formula.affects_model
            ):
                corrections.append(correction)
                continue
            key = (
                "possible-premise"
                if unparsed_formula.span == outcome.claim.span
                else "after-unparsed-formula"
            )
            reason = messages[key].format(
                location=mark.describe_location(unparsed_formula.span.line)
            )
            sorted_outcomes[index] = _convert_refutation_to_undecided(outcome, reason)
    return sorted_outcomes, next(iter(corrections), None)


def _convert_refutation_to_undecided(outcome: ClaimOutcome, reason: str) -> ClaimOutcome:
    """Return `outcome`, as undecided for `reason` if it is refuted."""
    if outcome.decision.verdict != "refuted":
        return outcome
    decision = replace(outcome.decision, verdict="undecided", counterexample=None, reason=reason)
    return replace(outcome, decision=decision)


def _find_correction(outcomes: Sequence[ClaimOutcome]) -> Correction | None:
    """Return the correction of the last of `outcomes`."""
    claim, decision = outcomes[-1].claim, outcomes[-1].decision
    if not decision.context or not decision.statement or claim.is_assumed:
        return None
    first_link = next(
        (o for o in reversed(outcomes) if o.claim.is_first_link), outcomes[0]
    ).decision.statement
    origin = (
        strip_quantifiers(first_link)[1].left
        if first_link and claim.kind == "relation"
        else claim.first_side
    )
    is_rule = claim.kind != "relation"
    return find_correction(decision.context, decision.statement, origin, is_rule=is_rule)


def _report_wrong_line(
    mark: StepsMark, sorted_outcomes: Sequence[ClaimOutcome], correction: Correction | None
) -> StepsMark:
    """Return `mark` with the verdict `wrong`, for the first refuted one of `sorted_outcomes`."""
    messages = load_catalogue("steps", mark.lang)
    index = next(
        n for n, outcome in enumerate(sorted_outcomes) if outcome.decision.verdict == "refuted"
    )
    claim, decision = sorted_outcomes[index].claim, sorted_outcomes[index].decision
    mistake = "extra-assumption" if claim.is_assumed else correction.mistake if correction else None
    context = mark.lines[0].context
    corrected_line = (
        LineResult(claim.line, "proved", correction.statement, context, claim.span)
        if correction
        else None
    )
    cause = load_catalogue("steps-mistakes", mark.lang)[mistake] if mistake else ""
    cause = decision.reason if decision.statement is FALSE and not mistake else cause
    location = mark.describe_location(claim.line)
    message = messages["wrong-with-mistake" if cause else "wrong"].format(
        location=location, cause=cause
    )
    if undecided_lines := [
        outcome.claim.line for outcome in sorted_outcomes[:index] if not outcome.decision
    ]:
        message += messages["after-undecided"].format(
            location=mark.describe_location(undecided_lines[0])
        )
    return replace(
        mark,
        verdict="wrong",
        message=message,
        wrong_line=claim.line,
        mistake=mistake,
        counterexample=decision.counterexample,
        sides=decision.sides,
        corrected=corrected_line,
    )


def _iter_undecided_reasons(
    mark: StepsMark,
    module: ElaboratedModule,
    outcomes: Sequence[ClaimOutcome],
    problem: DerivationProblem | None,
) -> Iterator[str]:
    """Yield each reason why `module`, with no refuted claim, cannot get the verdict `right`."""
    lang, messages = mark.lang, load_catalogue("steps", mark.lang)
    for outcome in outcomes:
        if not outcome.decision:
            location = mark.describe_location(outcome.claim.line)
            yield messages["undecided"].format(location=location, reason=outcome.decision.reason)
    if error := module.first_error:
        line = int(str(error.values.get("line", 0)))
        reason = describe_error_at_line(error, line, lang)
        yield messages["undecided"].format(location=mark.describe_location(line), reason=reason)
    if unchecked_formula := find_unchecked_formula(module, lang):
        yield messages["undecided"].format(
            location=mark.describe_location(unchecked_formula[0]), reason=unchecked_formula[1]
        )
    if problem and problem.systems:
        if not module.proofs:
            yield load_catalogue("contradiction", lang)["no-contradiction"]
    elif problem:
        for goal in iter_unreached_goals(module, outcomes):
            relation = strip_quantifiers(goal)[1]
            displayed_goal = relation.left if relation.left is relation.right else goal
            yield messages["goal-not-reached"].format(
                goal=to_unicode(displayed_goal, module.signatures)
            )
        stated_hypotheses = {
            to_unicode(h.statement, module.context)
            for h in module.hypotheses
            if h.line and h.statement
        }
        for condition in mark.conditions:
            if condition not in stated_hypotheses and not problem.is_allowed(condition):
                yield messages["extra-assumption"].format(condition=condition)

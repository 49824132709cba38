"""Deciding one closed statement: a proof, a counterexample, or the verdict "undecided"."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Literal

from proofs.decision.counterexamples import StatementCounterexample, find_counterexample
from proofs.decision.interval_check import compare_rounded, is_decimal_relation
from proofs.decision.models import has_instance, has_model
from proofs.decision.numeric_test import get_numeric_tester
from proofs.formulas.algebra.factors import list_bases
from proofs.formulas.algebra.higher_derivatives import reduce_with_side_conditions
from proofs.formulas.algebra.side_conditions import ensure_well_formed, generalize_condition
from proofs.formulas.printing.diagnostics import describe_error
from proofs.formulas.printing.printer import to_unicode
from proofs.i18n.catalogues import load_catalogue
from proofs.kernel import rules
from proofs.kernel.context import Context
from proofs.kernel.errors import KernelError, SideConditionError
from proofs.kernel.rules import Theorem
from proofs.kernel.signs import is_provable_by_sign_analysis
from proofs.kernel.terms import (
    ONE,
    Partial,
    Range,
    Relation,
    Statement,
    Term,
    Var,
    add_quantifiers,
    as_term,
    create_equation,
    strip_quantifiers,
    substitute_symbols,
)
from proofs.tactics.backward_unfolding import depends_on_recurrence
from proofs.tactics.basic import (
    extend_context,
    generalize_theorem,
    get_relation,
    specialize_theorem,
)
from proofs.tactics.extrema import assume_extremum_bounds
from proofs.tactics.induction import prove_with_induction
from proofs.tactics.search import prove_by_search
from proofs.tactics.step_limit import SearchLimitError, count_iteration

Verdict = Literal["proved", "refuted", "undecided"]


@dataclass(frozen=True)
class Decision:
    """The verdict on a claim, with its evidence. It is truthy only if the claim is proved.

    Attributes:
        verdict: "proved", "refuted" or "undecided".
        claim: The claim as it was interpreted, in Unicode.
        line: The line number of the claim, if it comes from a text.
        conditions: The hypotheses, and side conditions such as u ≠ 0.
        counterexample: For a refuted claim, the formatted value of each name.
        reason: Why the claim is undecided, or which range a refuted claim violates.
        theorem: The kernel's theorem for a proved claim. None for `≈` between numbers.
        sides: The values of the two sides, at the counterexample or in an `≈` claim.
        statement: The claim as a kernel statement.
        context: The context of `statement`, including the side conditions.
    """

    verdict: Verdict
    claim: str
    line: int | None = None
    conditions: tuple[str, ...] = ()
    counterexample: dict[str, str] | None = None
    reason: str = ""
    theorem: Theorem | None = field(default=None, repr=False)
    sides: tuple[str, str] | None = None
    statement: Statement | None = field(default=None, repr=False)
    context: Context | None = field(default=None, repr=False)

    def __bool__(self) -> bool:
        return self.verdict == "proved"


def extend_chains(chains: list[Theorem], link: Theorem) -> list[Theorem]:
    """Return `chains` with the equation `link` joined to the last chain by transitivity.

    If `link` does not continue that chain, it starts a new one if its left side is an entry or a
    derivative.
    """
    claim = get_relation(link)
    if claim.op == "=" and chains and get_relation(chains[-1]).right is claim.left:
        binders, chain_relation = strip_quantifiers(chains[-1].statement)
        with suppress(KernelError):
            inner_context = extend_context(link.context, binders)
            certificate = [
                (ONE, specialize_theorem(inner_context, theorem)) for theorem in (chains[-1], link)
            ]
            joined_theorem = rules.combine_linearly(
                inner_context, create_equation(chain_relation.left, claim.right), certificate
            )
            return [*chains[:-1], generalize_theorem(link.context, binders, joined_theorem)]
    return [*chains, link] if claim.op == "=" and isinstance(claim.left, (Var, Partial)) else chains


def decide_statement(
    context: Context, claim: Statement, lang: str, lemmas: Sequence[Theorem] = ()
) -> Decision:
    """Decide the closed statement `claim`. Exceeding the step limit gives the verdict "undecided".

    Args:
        context: The definitions and hypotheses.
        claim: The statement to decide.
        lang: The language of `Decision.reason`.
        lemmas: Proved equations that the search may use.
    """
    undecided = Decision("undecided", to_unicode(claim, context), statement=claim, context=context)
    try:
        count_iteration()
        return _prove_or_refute(context, claim, lang, lemmas, undecided)
    except SearchLimitError, RecursionError:  # as in a chain of hundreds of definitions
        return replace(undecided, reason=load_catalogue("messages", lang)["timeout"])


def _prove_or_refute(
    context: Context, claim: Statement, lang: str, lemmas: Sequence[Theorem], undecided: Decision
) -> Decision:
    """Return `undecided` updated with a proof, a counterexample, or a reason."""
    messages, claim = load_catalogue("messages", lang), _merge_equal_indices(claim)
    binders, claim_relation = strip_quantifiers(claim)
    exact_claim = (
        add_quantifiers(binders, create_equation(claim_relation.left, claim_relation.right))
        if claim_relation.op == "≈"
        else claim
    )
    try:
        context, goal = reduce_with_side_conditions(context, exact_claim, resolve_side_condition)
    except KernelError as error:
        undecided = replace(undecided, reason=describe_error(error, lang))
        if error.code == "out-of-range" and _is_possible_redefinition(context, claim_relation.left):
            return replace(
                undecided,
                reason=messages["possible-redefinition"].format(
                    name=to_unicode(claim_relation.left)
                ),
            )
        if error.code == "out-of-range" and exact_claim is claim:
            return apply_counterexample(
                undecided, find_counterexample(context, claim, equal_sizes=True)
            )
        return undecided
    context = assume_extremum_bounds(context, goal)
    conditions = tuple(to_unicode(hypothesis, context) for hypothesis in context.hypotheses)
    undecided = replace(undecided, conditions=conditions, context=context)
    if conditions and not has_model(context):  # contradictory hypotheses would prove any claim
        return replace(undecided, reason=messages["no-model"])
    if exact_claim is not claim and (comparison := compare_rounded(context, claim)):
        if comparison[0]:
            return replace(undecided, verdict="proved", sides=comparison[1])
        return replace(undecided, verdict="refuted", counterexample={}, sides=comparison[1])
    if not has_instance(context, claim):
        return replace(undecided, reason=messages["vacuous"])
    is_numerically_false = (
        exact_claim is claim and get_numeric_tester(context).test_statement(claim) is False
    )
    if is_numerically_false and (witness := find_counterexample(context, claim)):
        return apply_counterexample(undecided, witness)
    try:
        return replace(
            undecided, verdict="proved", theorem=prove_with_induction(lemmas)(context, goal)
        )
    except KernelError as error:
        if exact_claim is not claim:
            is_numeric = not binders and is_decimal_relation(context, claim_relation)
            key = "propagated-rounding" if is_numeric else "no-rounded-side"
            return replace(undecided, reason=messages[key])
        if not is_numerically_false and (witness := find_counterexample(context, claim)):
            return apply_counterexample(undecided, witness)
        reason = (
            describe_error(error, lang)
            if error.code == "too-large"
            else messages["no-proof-or-counterexample"]
        )
        return replace(undecided, reason=reason)


def _is_possible_redefinition(context: Context, left: Term) -> bool:
    """Return whether `left` is a defined array with other index symbols than in its definition.

    An example is the hidden layer's `δ_j = …`, after a claim and a definition of the output's
    `δ_k`.
    """
    if not isinstance(left, Var) or not (clauses := context.arrays[left.name].clauses):
        return False
    if depends_on_recurrence(context, left):
        return False
    return left.free_symbols != strip_quantifiers(clauses[-1])[1].left.free_symbols


def _merge_equal_indices(claim: Statement) -> Statement:
    """Rewrite `P(i, j) for i = j` in `claim` to `P(i, i)`, if i and j have the same range."""
    binders, claim_relation = strip_quantifiers(claim)
    ranges = {binder.index: binder for binder in binders if isinstance(binder, Range)}
    for guard in binders:
        if isinstance(guard, Relation) and guard.op == "=" and guard.left is not guard.right:
            pair = [over for index, over in ranges.items() if index in (guard.left, guard.right)]
            if len(pair) == 2 and pair[0].fields[1:] == pair[1].fields[1:]:
                position = binders.index(pair[1])
                body = add_quantifiers(
                    tuple(binder for binder in binders[position + 1 :] if binder is not guard),
                    claim_relation,
                )
                merged_claim = substitute_symbols(body, {pair[1].index: pair[0].index})
                return _merge_equal_indices(add_quantifiers(binders[:position], merged_claim))
    return claim


def apply_counterexample(undecided: Decision, witness: StatementCounterexample | None) -> Decision:
    """Return `undecided` as refuted by `witness`, or unchanged if `witness` is None."""
    if witness is None:
        return undecided
    return replace(
        undecided,
        verdict="refuted",
        counterexample=_format_counterexample(witness),
        sides=witness.sides,
    )


def resolve_side_condition(context: Context, error: SideConditionError) -> Context:
    """Return `context` with the side condition of `error` proved, or else assumed.

    An assumed condition becomes a hypothesis, which `Decision.conditions` reports.
    """
    condition = generalize_condition(context, error)
    with suppress(KernelError):
        return rules.add_lemma(context, prove_by_search()(context, condition))
    binders, claim = strip_quantifiers(condition)
    # Assuming that each base is non-zero also covers other forms of `claim.left`.
    for factor in list_bases(claim.left) if claim.op == "≠" else [claim.left]:
        part = add_quantifiers(
            tuple(
                binder
                for binder in binders
                if binder.children[0] in factor.free_symbols or factor is claim.left
            ),
            Relation(factor, claim.op, claim.right),
        )
        context = ensure_well_formed(context, part, resolve_side_condition)
        context = (
            context
            if is_provable_by_sign_analysis(context, part)
            else rules.assume_hypothesis(context, part).context
        )
    return context


def _format_counterexample(witness: StatementCounterexample) -> dict[str, str]:
    entries = {
        to_unicode(Var(name, tuple(map(as_term, indices)))): str(value)
        for (name, indices), value in sorted(witness.entries.items())
    }
    symbols = {symbol.name: str(value) for symbol, value in witness.symbols.items()}
    functions = {f"{name}(u)": to_unicode(body) for name, body in witness.functions.items()}
    return {**entries, **symbols, **functions}

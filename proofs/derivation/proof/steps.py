"""Proof steps and calculations. A step is created only after the kernel has accepted it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from proofs.documents.model import InlineFormula
from proofs.formulas.algebra.rearrangement import rename_shadowing_indices, reorder_term
from proofs.kernel import rules
from proofs.kernel.context import Context
from proofs.kernel.errors import KernelError
from proofs.kernel.rules import Theorem
from proofs.kernel.terms import ONE, Relation, Statement, Term
from proofs.kernel.well_formedness import check_well_formed
from proofs.tactics.basic import (
    QuantifierPrefix,
    Tactic,
    extend_context,
    generalize_theorem,
    get_relation,
    lift_tactic,
    prove_by_algebra,
    prove_by_instance,
    prove_by_rewriting_left,
    prove_by_rewriting_premise,
    swap_sides,
)
from proofs.tactics.rewriting import apply_lemmas

type PlaceholderValue = str | int | Term | InlineFormula | Theorem | Reason


@dataclass(frozen=True)
class Reason:
    """A catalogue key and the values of its placeholders."""

    key: str
    values: Mapping[str, PlaceholderValue] = field(default_factory=dict)


def create_reason(key: str, /, **values: PlaceholderValue) -> Reason:
    """Return the reason `key`: `topic.name`, or a bare name in the shared topic `reasons`."""
    return Reason(key if "." in key else f"reasons.{key}", values)


def to_checked_formula(context: Context, term: Term) -> InlineFormula:
    """Return `term` as an inline formula, after the kernel checks that it is well formed."""
    check_well_formed(context, term)
    return InlineFormula(term, context)


@dataclass(frozen=True)
class ProofStep:
    """A proved statement with the reason that is shown beside it."""

    theorem: Theorem
    reason: Reason
    tactic: Tactic  # the tactic that proved `theorem`
    is_continuation: bool = False  # the step continues the previous step's calculation
    matrix_view: Statement | None = None  # a matrix formula whose expansion is `theorem`
    is_system: bool = False  # `theorem` is displayed as a system of equations in a brace
    other_cases: tuple[Theorem, ...] = ()  # displayed in one brace with `theorem`

    @property
    def displayed_statement(self) -> Statement:
        return self.matrix_view or self.theorem.statement


def prove_step(
    context: Context,
    statement: Statement,
    reason: Reason,
    tactic: Tactic,
    *,
    is_continuation: bool = False,
    matrix_view: Statement | None = None,
) -> ProofStep:
    """Run `tactic` on `statement` in `context`, and return the step.

    Raises:
        KernelError: The tactic fails, proves another statement, or uses a context that `context`
            does not include.
    """
    theorem = tactic(context, statement)
    if theorem.statement is not statement or not context.includes(theorem.context):
        raise KernelError("does-not-follow", goal=statement)
    return ProofStep(theorem, reason, tactic, is_continuation, matrix_view)


class Calculation:
    """A chain `left = … ≤ …` that holds for all values that `binders` allows.

    Each step proves `left = line` or, after an inequality, the relation between the previous line
    and `line`.

    Attributes:
        outer_context: The context in which the conclusion holds.
        binders: The binders and guards, outermost first.
        context: `outer_context` extended by `binders`, in which the steps are proved.
        left: The first term of the chain.
        steps: The steps added so far.
    """

    def __init__(self, context: Context, binders: QuantifierPrefix, left: Term) -> None:
        self.outer_context, self.binders, self.left = context, binders, left
        self.context = extend_context(context, binders)
        self.steps: list[ProofStep] = []
        self._accumulated: Theorem | None = None  # relates `left` to the current line

    @property
    def current(self) -> Term:
        """The last line of the chain, or `left` if there is no step."""
        return get_relation(self.steps[-1].theorem).right if self.steps else self.left

    def add_step(
        self, line: Term, reason: Reason, tactic: Tactic | None = None, op: str = "="
    ) -> None:
        """Append `line`, unless it is the current line.

        `tactic` proves `current op line`. The default is algebraic normalization.
        """
        if line is self.current:
            return
        step_tactic, accumulated = tactic or prove_by_algebra(), self._accumulated
        if accumulated is None:
            self._add_accumulating_step(op, line, reason, step_tactic)
        elif (previous_op := get_relation(accumulated).op) == "=":
            self._add_accumulating_step(
                op, line, reason, _chain_transitively(accumulated, step_tactic)
            )
        else:
            local_goal = Relation(self.current, op, line)
            step = prove_step(self.context, local_goal, reason, step_tactic, is_continuation=True)
            goal = Relation(self.left, op if op in "<>" else previous_op, line)
            self._accumulated = rules.combine_linearly(
                self.context, goal, [(ONE, accumulated), (ONE, step.theorem)]
            )
            self.steps.append(step)

    def _add_accumulating_step(self, op: str, line: Term, reason: Reason, tactic: Tactic) -> None:
        """Append the step in which `tactic` proves `left op line`."""
        step = prove_step(
            self.context,
            Relation(self.left, op, line),
            reason,
            tactic,
            is_continuation=self._accumulated is not None,
        )
        self._accumulated = step.theorem
        self.steps.append(step)

    def rewrite(self, equations: Theorem | Sequence[Theorem], reason: Reason) -> None:
        """Append the line in which each left side of `equations` is replaced by its right side."""
        equations = [equations] if isinstance(equations, Theorem) else equations
        line = apply_lemmas(self.context, self.current, equations)
        if line is self.current:
            return
        line, accumulated = (
            rename_shadowing_indices(self.context, reorder_term(line)),
            self._accumulated,
        )
        if accumulated is None or get_relation(accumulated).op != "=":
            self.add_step(line, reason, prove_by_rewriting_left(equations))
        elif line is not self.current:
            tactic = prove_by_rewriting_premise(accumulated, equations)
            self._add_accumulating_step("=", line, reason, tactic)

    def fold_definition(self, definition: Theorem) -> None:
        """Append the line in which the body of `definition` is replaced by the defined name."""
        reason = create_reason("known", equation=definition)
        self.rewrite(swap_sides(definition.context, definition), reason)

    def prove_conclusion(self) -> Theorem:
        """Return the relation between `left` and the last line, quantified over `binders`."""
        return generalize_theorem(
            self.outer_context, self.binders, self._accumulated or self.steps[-1].theorem
        )

    def generalize_last_step(self) -> ProofStep:
        """Return the last step, quantified over `binders`."""
        last_step = self.steps[-1]
        return replace(
            last_step,
            theorem=generalize_theorem(self.outer_context, self.binders, last_step.theorem),
        )

    def to_single_step(self, reason: Reason | None = None) -> ProofStep:
        """Return the conclusion as one step. `reason` defaults to that of the last step."""
        last_step, conclusion = self.steps[-1], self.prove_conclusion()
        tactic = (
            last_step.tactic
            if last_step.theorem is self._accumulated
            else prove_by_instance(conclusion)
        )
        return ProofStep(conclusion, reason or last_step.reason, tactic)


def _chain_transitively(previous: Theorem, tactic: Tactic) -> Tactic:
    """Return a tactic for `a op c`, where `previous` is `a = b` and `tactic` proves `b op c`."""

    def prove_relation(context: Context, goal: Relation) -> Theorem:
        last_relation = tactic(context, Relation(get_relation(previous).right, goal.op, goal.right))
        return rules.combine_linearly(context, goal, [(ONE, previous), (ONE, last_relation)])

    return lift_tactic(prove_relation)

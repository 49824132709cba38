"""The facts of a proof by contradiction, and what follows from a consistent subset of them."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from typing import NamedTuple

from proofs.decision.counterexamples import StatementCounterexample, find_counterexample
from proofs.decision.models import RandomAssignment
from proofs.formulas.elaboration.lowering.proof_claims import FALSE
from proofs.formulas.syntax.source import Span
from proofs.kernel import rules
from proofs.kernel.context import Context
from proofs.kernel.errors import KernelError, ProofsError
from proofs.kernel.rules import Theorem
from proofs.kernel.terms import ONE, ZERO, Call, Num, Relation, Term, Var, add_quantifiers
from proofs.tactics.basic import extend_context, get_relation, lift_tactic, prove_by_cases
from proofs.tactics.linear_arithmetic import prove_by_linear_arithmetic
from proofs.tactics.linear_systems import (
    Constraint,
    System,
    create_constraint,
    extend_maximal_subsets,
    negate_relation,
    solve_system,
)
from proofs.tactics.search import prove_by_search
from proofs.tactics.unfolding import iter_unfoldings


class Fact(NamedTuple):
    """A hypothesis or a proved line. `theorem` is a consequence of `relation` without `step`."""

    span: Span | None
    relation: Relation
    theorem: Theorem
    constraint: Constraint
    is_hypothesis: bool

    def is_within(self, span: Span) -> bool:
        """Return whether this fact starts within `span`."""
        return self.span is not None and span.start <= self.span.start < span.end


class FactBase:
    """Facts that may be inconsistent, with their maximal consistent subsets.

    Every search runs on one consistent subset in `base_context`, so nothing is proved ex falso.

    Attributes:
        base_context: The context without the hypotheses of the proof.
        context: `base_context` with those hypotheses. The theorems of all facts hold in it.
    """

    def __init__(self, base_context: Context) -> None:
        self.base_context = self.context = base_context
        self.facts: list[Fact] = []
        self._subsets: list[System] = [frozenset()]
        self._subset_fact_count = 0
        for hypothesis in rules.list_hypotheses(base_context):
            if isinstance(hypothesis.statement, Relation):
                self.add_fact(None, hypothesis, is_hypothesis=True)

    def assume(self, span: Span, relation: Relation) -> None:
        """Add the hypothesis `relation`, or raise `KernelError` if it is ill-formed."""
        theorem = rules.assume_hypothesis(self.context, relation)
        self.context = theorem.context
        self.add_fact(span, theorem, is_hypothesis=True)

    def add_fact(self, span: Span | None, theorem: Theorem, *, is_hypothesis: bool = False) -> None:
        """Add `theorem`, which states a relation in `context`."""
        relation = get_relation(theorem)
        if inversion := self._invert_step(relation):
            theorem = rules.apply_modus_ponens(self.context, inversion, theorem)
        constraint = self.create_constraint(get_relation(theorem))
        self.facts.append(Fact(span, relation, theorem, constraint, is_hypothesis))

    def create_constraint(self, relation: Relation) -> Constraint:
        """Return `relation` as a constraint, with its definitions unfolded."""
        unfolded = get_relation(self._unfold_difference(relation)).right
        return create_constraint(self.base_context, unfolded, relation.op)

    def list_subsets(self) -> list[list[Fact]]:
        """Return the maximal subsets of the facts whose constraints are consistent."""
        for fact in self.facts[self._subset_fact_count :]:
            self._subsets = extend_maximal_subsets(self._subsets, fact.constraint)
            self._subset_fact_count += 1
        return [[f for f in self.facts if f.constraint in subset] for subset in self._subsets]

    def list_implying_subsets(self, goal: Relation) -> list[list[Fact]]:
        """Return the maximal consistent subsets whose constraints imply `goal`."""
        return [facts for facts in self.list_subsets() if self.is_implied(facts, goal)]

    def is_implied(self, facts: Sequence[Fact], goal: Relation) -> bool:
        """Return whether the constraints of `facts` imply `goal`. This is not a proof."""
        return solve_system(self._create_system(facts, goal)) is None

    def prove_linearly(self, facts: Sequence[Fact], goal: Relation) -> Theorem | None:
        """Return `goal` as a linear combination of `facts`, or None. They may be inconsistent."""
        relations = [goal, *(get_relation(fact.theorem) for fact in facts)]
        unfoldings = map(self._unfold_difference, relations)
        tactic = prove_by_linear_arithmetic(*(fact.theorem for fact in facts), *unfoldings)
        with suppress(KernelError):
            return tactic(self.context, goal)
        return None

    def prove_by_search(self, facts: Sequence[Fact], goal: Relation) -> Theorem | None:
        """Return `goal` from a search that assumes only `facts`, or None."""
        theorems = {fact.theorem.statement: fact.theorem for fact in facts}
        with suppress(KernelError):
            theorem = prove_by_search()(self.base_context, add_quantifiers(tuple(theorems), goal))
            for premise in theorems.values():
                theorem = rules.apply_modus_ponens(self.context, theorem, premise)
            return theorem
        return None

    def prove_contradiction(self) -> Theorem | None:
        """Return `FALSE` from all the facts, or None."""
        if theorem := self.prove_linearly(self.facts, FALSE):
            return theorem
        for fact in reversed(self.facts):  # it may be false by itself, like `x² < 0`
            if negation := self.prove_by_search([], negate_relation(get_relation(fact.theorem))):
                with suppress(KernelError):
                    return prove_by_linear_arithmetic(fact.theorem, negation)(self.context, FALSE)
        return self.prove_by_search(self.facts, FALSE)

    def find_model(
        self, facts: Sequence[Fact], goal: Relation = FALSE
    ) -> StatementCounterexample | None:
        """Return confirmed values that satisfy `facts` and violate `goal`, or None."""
        values = solve_system(self._create_system(facts, goal))
        if values is None:
            return None
        relations = [fact.relation for fact in facts]
        with suppress(ProofsError):
            if assignment := self._confirm_values(values, [*relations, negate_relation(goal)]):
                sides = (assignment.format_value(side, {}) for side in (goal.left, goal.right))
                return StatementCounterexample(
                    assignment.entries, {}, assignment.functions, (next(sides), next(sides))
                )
            return find_counterexample(extend_context(self.base_context, tuple(relations)), goal)
        return None

    def _create_system(self, facts: Sequence[Fact], goal: Relation) -> System:
        negation = self.create_constraint(negate_relation(goal))
        return frozenset([negation, *(fact.constraint for fact in facts)])

    def _confirm_values(
        self, values: dict[Term, Fraction], relations: Sequence[Relation]
    ) -> RandomAssignment | None:
        """Return an assignment with `values` if the evaluator confirms `relations`, or None."""
        assignment = RandomAssignment(self.base_context, 0, ())
        for entry, value in values.items():
            if isinstance(entry, Var) and self.base_context.arrays[entry.name].minimum is None:
                indices = tuple(int(i.value) for i in entry.indices if isinstance(i, Num))
                assignment.entries[entry.name, indices] = value
        quantified_hypotheses = [
            h for h in self.base_context.hypotheses if not isinstance(h, Relation)
        ]
        is_model = all(
            assignment.is_certainly_true(s, {}) for s in (*relations, *quantified_hypotheses)
        )
        return assignment if is_model else None

    def _unfold_difference(self, relation: Relation) -> Theorem:
        *_, last_unfolding = iter_unfoldings(self.base_context, relation.difference)
        return last_unfolding

    def _invert_step(self, relation: Relation) -> Theorem | None:
        """Return `relation ⇒ u ≥ 0` or `relation ⇒ u < 0`, if `relation` fixes its `step(u)`."""
        unfolded = get_relation(self._unfold_difference(relation)).right
        step_arguments = {
            p.argument for p in unfolded.walk() if isinstance(p, Call) and p.name == "step"
        }
        if len(step_arguments) != 1 or any(
            isinstance(p, Var) for p in _walk_outside_calls(unfolded)
        ):
            return None
        [step_argument] = step_arguments
        for op, opposite in (("≥", "<"), ("<", "≥")):
            cases = prove_by_cases(
                step_argument, {op: prove_by_search(), opposite: _prove_ex_falso}
            )
            with suppress(KernelError):
                return cases(
                    self.base_context,
                    add_quantifiers((relation,), Relation(step_argument, op, ZERO)),
                )
        return None


@lift_tactic
def _prove_ex_falso(context: Context, goal: Relation) -> Theorem:
    """Prove `goal` in a case that contradicts the hypotheses of `context`."""
    contradiction = prove_by_search(max_splits=0)(context, FALSE)
    return rules.combine_linearly(context, goal, [(ONE, contradiction)], remainder=goal.difference)


def _walk_outside_calls(term: Term) -> Iterator[Term]:
    yield term
    for child in () if isinstance(term, Call) else term.children:
        if isinstance(child, Term):
            yield from _walk_outside_calls(child)

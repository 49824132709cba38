"""Basic tactics and combinators, for goals whose premises are known.

A tactic is a function `(context, goal) -> Theorem` that raises `KernelError` on failure.
`prove_by_sign_analysis` is a tactic; the other `prove_by_*` functions return one.
"""

from collections.abc import Callable, Sequence
from functools import partial

from proofs.kernel import rules
from proofs.kernel.context import Context
from proofs.kernel.errors import KernelError
from proofs.kernel.rules import Theorem
from proofs.kernel.terms import (
    ONE,
    ZERO,
    Add,
    Binder,
    ForAll,
    Implies,
    Mul,
    Neg,
    Relation,
    Statement,
    Term,
    add_quantifiers,
    create_equation,
    strip_quantifiers,
)

Tactic = Callable[[Context, Statement], Theorem]
QuantifierPrefix = tuple[Binder | Statement, ...]  # binders and guards, outermost first
RewriteStage = str | Theorem | Sequence[Theorem]  # a string names a definition
Certificate = Sequence[tuple[Term, Theorem]]


def lift_tactic(prove_relation: Callable[[Context, Relation], Theorem]) -> Tactic:
    """Extend `prove_relation` to a tactic for relations under binders and guards."""
    return partial(_prove_quantified, prove_relation)


def _prove_quantified(
    prove_relation: Callable[[Context, Relation], Theorem], context: Context, goal: Statement
) -> Theorem:
    if isinstance(goal, (ForAll, Implies)):
        return rules.close_goal(
            context, goal, _prove_quantified(prove_relation, *rules.open_goal(context, goal))
        )
    return prove_relation(context, strip_quantifiers(goal)[1])


def extend_context(context: Context, binders: QuantifierPrefix) -> Context:
    """Return `context` with each binder in `binders` fixed and each guard assumed."""
    for binder in binders:
        if isinstance(binder, Statement):
            context = rules.assume_hypothesis(context, binder).context
        else:
            context = rules.fix_symbol(context, binder)
    return context


def generalize_theorem(context: Context, binders: QuantifierPrefix, theorem: Theorem) -> Theorem:
    """Quantify `theorem`, proved in `extend_context(context, binders)`, over `binders`."""
    goal = add_quantifiers(binders, theorem.statement)
    if not binders or not isinstance(goal, (ForAll, Implies)):
        return theorem
    return rules.close_goal(
        context,
        goal,
        generalize_theorem(extend_context(context, binders[:1]), binders[1:], theorem),
    )


def get_relation(theorem: Theorem) -> Relation:
    """Return the relation of `theorem`, without its binders and guards."""
    return strip_quantifiers(theorem.statement)[1]


def apply_rewrite_stages(context: Context, term: Term, stages: Sequence[RewriteStage]) -> Theorem:
    """Prove `term = …` by applying the equations of each of `stages` once, in order."""
    theorem = rules.combine_linearly(context, create_equation(term, term))
    for stage in stages:
        if isinstance(stage, str):
            stage = rules.get_definition(context, stage)
        theorem = rules.rewrite_relation(
            context, theorem, [stage] if isinstance(stage, Theorem) else stage
        )
    return theorem


def prove_by_algebra(
    *stages: RewriteStage, certificate: Certificate = (), remainder: Term = ZERO
) -> Tactic:
    """Return a tactic that proves its goal with `rules.combine_linearly`, after rewriting.

    Args:
        stages: Equations that rewrite to zero the part of the goal's difference that `certificate`
            and `remainder` do not cover.
        certificate: The (multiplier, premise) pairs of the linear combination.
        remainder: A term whose sign follows from sign analysis.
    """

    def prove_goal(context: Context, goal: Relation) -> Theorem:
        if not stages:
            return rules.combine_linearly(context, goal, certificate, remainder)
        products = (
            Mul((factor, get_relation(premise).difference)) for factor, premise in certificate
        )
        residual = goal.difference
        if certificate or remainder is not ZERO:
            residual = Add((residual, Neg(Add((remainder, *products)))))
        return rules.combine_linearly(
            context,
            goal,
            [*certificate, (ONE, apply_rewrite_stages(context, residual, stages))],
            remainder,
        )

    return lift_tactic(prove_goal)


def prove_by_rewriting_left(lemmas: Sequence[Theorem]) -> Tactic:
    """Return a tactic that rewrites the unnormalized left side to the right side with `lemmas`."""

    def prove_goal(context: Context, goal: Relation) -> Theorem:
        identity = apply_rewrite_stages(context, goal.left, ())
        return prove_by_rewriting_premise(identity, lemmas)(context, goal)

    return lift_tactic(prove_goal)


def prove_by_rewriting_premise(premise: Theorem, lemmas: Sequence[Theorem]) -> Tactic:
    """Return a tactic that rewrites the unnormalized right side of `premise` with `lemmas`.

    The result is normalized only if it is not already the goal.
    """

    def prove_goal(context: Context, goal: Relation) -> Theorem:
        rewritten = rules.rewrite_relation(context, premise, lemmas, as_written=True)
        if rewritten.statement is goal:
            return rewritten
        return rules.combine_linearly(context, goal, [(ONE, rewritten)])

    return lift_tactic(prove_goal)


def specialize_theorem(context: Context, theorem: Theorem, *values: Term) -> Theorem:
    """Instantiate all quantifiers of `theorem`, and discharge its guards.

    The outermost quantifiers take `values`; each remaining one takes the symbol of the same name.
    Each guard must be a hypothesis of `context` or follow from sign analysis.
    """
    remaining_values = list(values)
    while isinstance(statement := theorem.statement, (ForAll, Implies)):
        if isinstance(statement, ForAll):
            value = remaining_values.pop(0) if remaining_values else statement.over.index
            theorem = rules.instantiate_quantifier(context, theorem, value)
        else:
            theorem = rules.apply_modus_ponens(
                context, theorem, _prove_guard(context, statement.guard)
            )
    return theorem


def _prove_guard(context: Context, guard: Statement) -> Theorem:
    for hypothesis in rules.list_hypotheses(context):
        if hypothesis.statement is guard:
            return hypothesis
    return prove_by_sign_analysis(context, guard)


@lift_tactic
def prove_by_sign_analysis(context: Context, goal: Relation) -> Theorem:
    """Prove `goal` by sign analysis of its difference: a square, an exponential or a fact."""
    return rules.combine_linearly(context, goal, remainder=goal.difference)


def try_tactics(*tactics: Tactic) -> Tactic:
    """Return a tactic that tries `tactics` in order and returns the first proof."""

    def prove_goal(context: Context, goal: Statement) -> Theorem:
        for alternative in tactics[:-1]:
            try:
                return alternative(context, goal)
            except KernelError:
                continue
        return tactics[-1](context, goal)

    return prove_goal


def prove_by_instance(theorem: Theorem, *values: Term) -> Tactic:
    """Return a tactic for an instance of `theorem` at `values`, rearranged or reversed."""

    def prove_goal(context: Context, goal: Relation) -> Theorem:
        instance = specialize_theorem(context, theorem, *values)
        signs = (-ONE, ONE) if get_relation(instance).left is goal.right else (ONE, -ONE)
        signed_tactics = (prove_by_algebra(certificate=[(sign, instance)]) for sign in signs)
        return try_tactics(*signed_tactics)(context, goal)

    return lift_tactic(prove_goal)


def swap_sides(context: Context, theorem: Theorem) -> Theorem:
    """Derive `b = a` from `theorem`, which states `a = b`, under the same binders and guards."""
    binders, equality = strip_quantifiers(theorem.statement)
    return prove_by_instance(theorem)(
        context, add_quantifiers(binders, create_equation(equality.right, equality.left))
    )


def prove_by_cases(pivot: Term, branches: dict[str, Tactic]) -> Tactic:
    """Return a tactic that splits on the sign of `pivot`.

    `branches` maps each operator `op` to the tactic for the case `pivot op 0`.
    """

    def prove_goal(context: Context, goal: Relation) -> Theorem:
        proofs = (
            tactic(context, Implies(Relation(pivot, op, ZERO), goal))
            for op, tactic in branches.items()
        )
        return rules.combine_cases(context, goal, pivot, *proofs)

    return lift_tactic(prove_goal)


def prove_from_induction_cases(base: Theorem, step: Theorem, *, downward: bool = False) -> Tactic:
    """Return a tactic that applies induction to the proved cases `base` and `step`."""

    def prove_goal(context: Context, goal: Statement) -> Theorem:
        if not isinstance(goal, ForAll):
            raise KernelError("no-range.induction", goal=goal)
        return rules.apply_induction(context, goal, base, step, downward=downward)

    return prove_goal

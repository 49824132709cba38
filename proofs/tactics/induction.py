"""Automatic induction on the layer or time step of a claim about a recurrence."""

from collections.abc import Iterator, Sequence
from functools import partial

from proofs.formulas.algebra.offsets import shift_index, split_offset
from proofs.formulas.algebra.traversal import contains_node
from proofs.kernel import rules
from proofs.kernel.context import Context
from proofs.kernel.rules import Theorem
from proofs.kernel.terms import (
    ONE,
    ForAll,
    Node,
    Partial,
    Range,
    Statement,
    Sum,
    Symbol,
    Term,
    Var,
    strip_quantifiers,
)
from proofs.tactics.backward_unfolding import depends_on_recurrence, is_recursive
from proofs.tactics.basic import Tactic, extend_context, generalize_theorem, try_tactics
from proofs.tactics.induction_step import prove_induction_step
from proofs.tactics.search import prove_by_search


def prove_with_induction(lemmas: Sequence[Theorem] = ()) -> Tactic:
    """Return a tactic that searches for a direct proof, and then for one by induction.

    `lemmas` are proved equations, as for `prove_by_search`.
    """

    def prove_goal(context: Context, goal: Statement) -> Theorem:
        tactics = [prove_by_search(lemmas)]
        if depends_on_recurrence(context, goal):
            # A derivative in step j is known at the last step, and a value at the first.
            has_derivative = contains_node(goal, Partial)
            inductions = [
                partial(_prove_by_induction, induction_goal, lemmas, is_downward)
                for induction_goal in _iter_induction_goals(context, goal)
                for is_downward in (has_derivative, not has_derivative)
            ]
            inductions += [partial(_prove_by_inner_induction, lemmas)] * _has_inner_steps(goal)
            # A sum that starts at step j needs induction, and is expensive to unfold.
            sums = (part for part in goal.walk() if isinstance(part, Sum))
            has_partial_sum = any(total.over.low.free_symbols for total in sums)
            tactics = (
                [*inductions, *tactics]
                if has_partial_sum and has_derivative
                else [*tactics, *inductions]
            )
        return try_tactics(*tactics)(context, goal)

    return prove_goal


def _prove_by_induction(
    induction_goal: ForAll,
    lemmas: Sequence[Theorem],
    is_downward: bool,
    context: Context,
    goal: Statement,
) -> Theorem:
    """Prove `induction_goal` by induction on its first index, and derive `goal` from it."""
    search = prove_by_search(lemmas)
    base_case, step_case = rules.build_induction_cases(induction_goal, downward=is_downward)
    base = search(context, base_case)
    step_tactics = [] if is_downward else [prove_induction_step(induction_goal.over.index)]
    step = try_tactics(*step_tactics, search)(context, step_case)
    theorem = rules.apply_induction(context, induction_goal, base, step, downward=is_downward)
    if induction_goal is goal:
        return theorem
    if isinstance(goal, ForAll) and goal.body is induction_goal.body:  # only the range is wider
        inner = extend_context(context, (goal.over,))
        instance = rules.instantiate_quantifier(inner, theorem, goal.over.index)
        return generalize_theorem(context, (goal.over,), instance)
    return prove_by_search([theorem])(context, goal)


def _has_inner_steps(goal: Statement) -> bool:
    """Return whether `goal` is for each t, and then for each k in a range that ends at t."""
    match goal:
        case ForAll(Range(index), ForAll(Range(_, _, high))):
            return index in high.free_symbols
    return False


def _prove_by_inner_induction(
    lemmas: Sequence[Theorem], context: Context, goal: Statement
) -> Theorem:
    """Prove `goal` for an arbitrary value of its first index, by induction on its second."""
    assert isinstance(goal, ForAll)
    inner, body = rules.open_goal(context, goal)
    assert isinstance(body, ForAll)
    return rules.close_goal(context, goal, _prove_by_induction(body, lemmas, True, inner, body))


def _iter_induction_goals(context: Context, goal: Statement) -> Iterator[ForAll]:
    """Yield `goal` if it ranges over steps, then its generalizations from one step to all."""
    relation = strip_quantifiers(goal)[1]
    entries = [part for part in relation.walk() if isinstance(part, Var) and part.indices]
    recurrence_entries = [
        e
        for e in entries
        if any(is_recursive(context, n) for n in context.arrays[e.name].dependencies)
    ]
    steps = {split_offset(entry.indices[0]).base for entry in recurrence_entries}
    if isinstance(goal, ForAll) and isinstance(goal.over, Range) and goal.over.index in steps:
        yield goal
        # A claim about step k + 1 for k = 1..T − 1 may have no base case, unlike one for k = 0.
        if split_offset(goal.over.high).offset == -1:
            index, low, high = goal.over.fields
            yield ForAll(Range(index, shift_index(low, -1), high), goal.body)
    # In `y^(L) = A^(L) x`, the last step L becomes any step.
    for size in sorted((step for step in steps if isinstance(step, Var)), key=lambda s: s.key):
        index = Symbol("%step")
        for low in (ONE, shift_index(ONE, 1)):
            yield ForAll(Range(index, low, size), _replace_size(goal, size, index))


def _replace_size[N: Node](node: N, size: Var, index: Term) -> N:
    return index if node is size else node.map(lambda child: _replace_size(child, size, index))  # type: ignore[return-value]

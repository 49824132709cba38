"""Checking that the claims of a submission reach the goals of its problem."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import combinations, permutations

from proofs.decision.claims import ClaimOutcome
from proofs.formulas.algebra.factors import strip_sign
from proofs.formulas.algebra.traversal import find_nodes
from proofs.formulas.reading import ElaboratedModule
from proofs.grading.derivations.problems import PROBLEM_LINE, DerivationProblem
from proofs.grading.derivations.recursive_answers import StepEquation, find_determined_names
from proofs.grading.derivations.report import GoalCounts
from proofs.kernel.context import Context
from proofs.kernel.errors import KernelError
from proofs.kernel.normal_form import normalize_term
from proofs.kernel.terms import (
    ZERO,
    Call,
    Node,
    Num,
    Partial,
    Range,
    Relation,
    Statement,
    Symbol,
    Term,
    Var,
    strip_quantifiers,
    substitute_symbols,
)
from proofs.tactics.basic import extend_context
from proofs.tactics.linear_systems import negate_relation


@dataclass
class _RelationChain:
    """Consecutive claims, each of which starts from the right side of the previous one."""

    sides: list[Term]
    guards: tuple[Statement, ...]
    operators: set[str]
    ranges: list[Range]  # of all its links


def _list_goals(module: ElaboratedModule) -> list[Statement]:
    return [
        claim.statement
        for claim in module.claims
        if claim.line == PROBLEM_LINE and claim.kind == "relation"
    ]


def count_goals(
    problem: DerivationProblem | None, module: ElaboratedModule, outcomes: Sequence[ClaimOutcome]
) -> GoalCounts | None:
    """Count the goals that `outcomes` reach, or return None if `problem` has none to count."""
    if problem is None or problem.systems:
        return None
    proved_outcomes = [
        outcome
        for outcome in outcomes
        if outcome.decision and all(map(problem.is_allowed, outcome.decision.conditions))
    ]
    total = len(_list_goals(module))
    answered, proved = (
        total - len(list(iter_unreached_goals(module, selection)))
        for selection in (outcomes, proved_outcomes)
    )
    return GoalCounts(total, answered, proved) if total else None


def iter_unreached_goals(
    module: ElaboratedModule, outcomes: Sequence[ClaimOutcome]
) -> Iterator[Statement]:
    """Yield the goals of `module`, from the problem file, that `outcomes` do not reach."""
    chains = _collect_chains(outcomes)
    goals = _list_goals(module)
    definitions = {
        premise.name: strip_quantifiers(premise.statement)[1]
        for premise in module.premises
        if premise.name and premise.statement
    }
    bodies = {name: definition.right for name, definition in definitions.items()}
    # An activation's derivative may remain in an answer, unless it is the goal. The derivative g′
    # of a function that the submission defines may not.
    left_sides = [strip_quantifiers(goal)[1].left for goal in goals]
    unevaluated_names = {f"{name}′" for name, line in module.definitions.items() if line}
    unevaluated_names |= {
        f"{left.name}′" for left in left_sides if isinstance(left, Call) and left.order
    }
    for _ in range(len(bodies) + 1):
        unevaluated_names |= {
            name for name, body in bodies.items() if _has_derivative(body, unevaluated_names)
        }
    derivative_names = set(unevaluated_names)
    step_equations = _list_step_equations(definitions.values(), chains)
    for _ in derivative_names:  # a name for a derivative is removed once a chain evaluates it
        unevaluated_names -= find_determined_names(
            module.context, step_equations, unevaluated_names
        )
        unevaluated_names -= {
            name
            for name in unevaluated_names & bodies.keys()
            if not _has_derivative(bodies[name], unevaluated_names)
            or _is_evaluated(definitions[name].left, chains, unevaluated_names)
            or _is_evaluated(bodies[name], chains, unevaluated_names)
        }
    for statement in goals:
        binders, goal = strip_quantifiers(statement)
        guards = tuple(binder for binder in binders if isinstance(binder, Statement))
        is_reached = False
        if goal.op == "=" and (
            goal.left is goal.right or _has_derivative(goal.left, derivative_names)
        ):
            is_reached = _is_evaluated(goal.left, chains, unevaluated_names, guards)
        if not is_reached and goal.left is not goal.right:  # a recurrence may keep derivatives
            context = module.context
            with suppress(KernelError):
                context = extend_context(context, tuple(b for b in binders if b not in guards))
            is_reached = any(_is_proved_by_chain(context, goal, chain) for chain in chains)
        if not is_reached:
            yield statement


def _collect_chains(outcomes: Sequence[ClaimOutcome]) -> list[_RelationChain]:
    chains: list[_RelationChain] = []
    for outcome in outcomes:
        claim, statement = outcome.claim, outcome.decision.statement
        if statement is None:
            continue
        binders, link = strip_quantifiers(statement)
        if link.op == "≈" and max(n.digits for n in [ZERO, *find_nodes(link.right, Num)]) < 10:
            continue  # a significand below 10 has fewer than the two digits that an answer needs
        guards = tuple(binder for binder in binders if isinstance(binder, Statement))
        if not chains or claim.is_first_link or chains[-1].sides[-1] is not link.left:
            chains.append(_RelationChain([link.left], guards, set(), []))
        chains[-1].sides.append(link.right)
        chains[-1].operators.add(link.op)
        chains[-1].ranges += (binder for binder in binders if isinstance(binder, Range))
    return chains


def _list_step_equations(
    definitions: Iterable[Relation], chains: Sequence[_RelationChain]
) -> list[StepEquation]:
    """Return each equation for an entry in `definitions`, or between two sides of `chains`."""
    equations = [
        StepEquation(definition.left, definition.right, ())
        for definition in definitions
        if isinstance(definition.left, Var)
    ]
    for chain in chains:
        if chain.operators == {"="} and not chain.guards:
            equations += (
                StepEquation(entry, value, chain.ranges)
                for entry, value in permutations(map(strip_sign, chain.sides), 2)
                if isinstance(entry, Var)
            )
    return equations


def _is_evaluated(
    target: Term,
    chains: Sequence[_RelationChain],
    unevaluated_names: set[str],
    goal_guards: tuple[Statement, ...] = (),
) -> bool:
    """Return whether `chains` equate `target`, for all its indices, to a derivative-free term.

    The names in `unevaluated_names` count as derivatives. `goal_guards` restricts the case.
    """
    cases, target = set(), strip_sign(target)
    for chain in chains:
        sides = list(map(strip_sign, chain.sides))
        other_sides = [
            side
            for side in sides
            if _canonicalize_indices(side) is not _canonicalize_indices(target)
        ]
        if not chain.operators <= {"=", "≈"} or all(
            _has_derivative(side, unevaluated_names) for side in other_sides
        ):
            continue
        for side in sides:
            if _canonicalize_indices(side) is _canonicalize_indices(target):
                cases.add(
                    tuple(
                        substitute_symbols(guard, _number_free_indices(side))
                        for guard in chain.guards
                    )
                )
            elif not chain.guards:
                cases.update(_iter_diagonal_guards(target, side))
    goal_case = tuple(
        substitute_symbols(guard, _number_free_indices(target)) for guard in goal_guards
    )
    single_guards = [case[0] for case in cases if len(case) == 1 and isinstance(case[0], Relation)]
    return bool(cases & {(), goal_case}) or any(
        _is_exhaustive_split(a, b, isinstance(target, Partial))
        for a in single_guards
        for b in single_guards
    )


def _iter_diagonal_guards(target: Term, side: Term) -> Iterator[tuple[Statement, ...]]:
    """Yield the guards under which `target` is `side`: `∂p_i/∂z_i` is `∂p_i/∂z_j` if i = j."""
    placeholders = _number_free_indices(target)
    for first, second in combinations(placeholders, 2):
        if _canonicalize_indices(
            substitute_symbols(target, {second: first})
        ) is _canonicalize_indices(side):
            yield (Relation(placeholders[first], "=", placeholders[second]),)


def _is_exhaustive_split(first: Relation, second: Relation, is_derivative: bool) -> bool:
    """Return whether the guards `first` and `second` cover all cases.

    If `is_derivative`, they may exclude their boundary, where the derivative need not exist.
    """
    if first.op == "=":
        return second.op == "≠" and {first.left, first.right} == {second.left, second.right}
    is_opposite = first.op in "<>" and negate_relation(first).op == second.op
    excludes_boundary = is_derivative and (first.op, second.op) == ("<", ">")
    return (
        (is_opposite or excludes_boundary)
        and first.left is second.left
        and first.right is second.right
    )


def _is_proved_by_chain(context: Context, goal: Relation, chain: _RelationChain) -> bool:
    """Return whether `chain` leads from one side of `goal` to the other."""
    if (
        chain.guards
        or not chain.operators <= {"=", goal.op}
        or (goal.op != "=" and goal.op not in chain.operators)
    ):
        return False
    sides = chain.sides
    if _canonicalize_indices(sides[0]) is _canonicalize_indices(
        goal.left
    ):  # use the goal's indices
        indices = zip(_number_free_indices(sides[0]), _number_free_indices(goal.left), strict=True)
        renaming: dict[Symbol, Term] = dict(indices)
        if not any(side.free_symbols - renaming.keys() for side in sides):
            sides = [substitute_symbols(side, renaming) for side in sides]
    positions = [
        [index for index, side in enumerate(sides) if _is_equivalent(context, side, end)]
        for end in (goal.left, goal.right)
    ]
    return any(a < b or (goal.op == "=" and a != b) for a in positions[0] for b in positions[1])


def _is_equivalent(context: Context, first: Term, second: Term) -> bool:
    with suppress(KernelError, KeyError):
        return _canonicalize_indices(first) is _canonicalize_indices(second) or normalize_term(
            context, first
        ) == normalize_term(context, second)
    return False


def _number_free_indices(term: Term) -> dict[Symbol, Term]:
    free_indices = dict.fromkeys(
        p for p in term.walk() if isinstance(p, Symbol) and p in term.free_symbols
    )
    return {symbol: Symbol(f"%{index}") for index, symbol in enumerate(free_indices)}


def _canonicalize_indices(term: Term) -> Term:
    """Rename the free indices of `term`, so that terms that differ only in them are identical."""
    return substitute_symbols(term, _number_free_indices(term))


def _has_derivative(node: Node, unevaluated_names: set[str]) -> bool:
    return any(
        isinstance(part, Partial)
        or (isinstance(part, (Var, Call)) and part.name in unevaluated_names)
        or (isinstance(part, Call) and part.order and f"{part.name}′" in unevaluated_names)
        for part in node.walk()
    )

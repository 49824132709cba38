"""Automatic proof search: unfolding, rewriting by hypotheses, termwise sums and case splits."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import partial

from proofs.formulas.algebra.activations import step
from proofs.formulas.algebra.higher_derivatives import list_derivatives
from proofs.formulas.algebra.side_conditions import ensure_well_formed
from proofs.formulas.algebra.traversal import find_nodes
from proofs.kernel import polynomials as poly
from proofs.kernel import rules
from proofs.kernel.context import Context, enter_binder
from proofs.kernel.errors import KernelError
from proofs.kernel.normal_form import normalize_term
from proofs.kernel.rules import Theorem
from proofs.kernel.signs import RELATION_SIGNS, infer_signs
from proofs.kernel.terms import (
    ONE,
    ZERO,
    Add,
    Call,
    Delta,
    ForAll,
    Mul,
    Pow,
    Range,
    Reals,
    Relation,
    Sum,
    Symbol,
    Term,
    Var,
    as_term,
    create_equation,
)
from proofs.kernel.well_formedness import check_well_formed
from proofs.tactics.backward_unfolding import (
    depends_on_recurrence,
    is_recursive,
    iter_backward_forms,
)
from proofs.tactics.basic import (
    Tactic,
    apply_rewrite_stages,
    generalize_theorem,
    get_relation,
    lift_tactic,
    prove_by_algebra,
    prove_by_cases,
    prove_by_sign_analysis,
)
from proofs.tactics.extrema import iter_bound_instances
from proofs.tactics.function_identities import iter_identity_forms
from proofs.tactics.inner_sums import iter_inner_sum_lemmas
from proofs.tactics.linear_arithmetic import prove_by_linear_arithmetic
from proofs.tactics.logarithms import derive_logarithm_lemmas
from proofs.tactics.signs import prove_sign_condition, prove_sign_from_form
from proofs.tactics.stationary_points import prove_from_stationary
from proofs.tactics.step_limit import count_iteration
from proofs.tactics.unfolding import iter_unfoldings, unfold_theorem

MAX_SPLITS = 3
MAX_EXPANSIONS = 3
MAX_STATE_LEMMAS = 4


def prove_by_search(lemmas: Sequence[Theorem] = (), max_splits: int = MAX_SPLITS) -> Tactic:
    """Return a tactic that searches for a proof without hints.

    Args:
        lemmas: Proved equations. Each is tried alone, in a single rewrite of the goal.
        max_splits: The maximum depth of case splits on the argument of a `step` call.
    """

    def prove_goal(context: Context, goal: Relation) -> Theorem:
        check_well_formed(context, goal)
        for form in _iter_lemma_targets(context, goal) if lemmas else ():
            for lemma in lemmas:
                if get_relation(lemma).left.array_names <= form.statement.array_names:
                    with suppress(KernelError):
                        rewritten = rules.rewrite_relation(context, form, [lemma], as_written=True)
                        return rules.combine_linearly(context, goal, [(ONE, rewritten)])
        hypotheses = [*rules.list_hypotheses(context), *_derive_zero_deltas(context)]
        equations = [
            solution for hypothesis in hypotheses for solution in solve_hypothesis(hypothesis)
        ]
        if depends_on_recurrence(context, goal):
            if any(isinstance(part, Call) and part.order for part in goal.walk()):
                with suppress(KernelError):  # an identity of functions needs no array unfolded
                    difference = apply_rewrite_stages(context, goal.difference, ())
                    *_, form = unfold_theorem(context, difference, Call)
                    return _prove_from_form(context, goal, form, [])
            # A lemma for an earlier step may apply only after a definition has been unfolded.
            equations += [
                lemma for lemma in lemmas if _is_recursive_array_equation(context, lemma)
            ][:MAX_STATE_LEMMAS]
            for unfolded in iter_backward_forms(context, goal.difference):
                with suppress(KernelError):
                    return _prove_from_form(context, goal, unfolded, equations)
        pivots = []
        for unfolded in _iter_forms(context, goal.difference):
            with suppress(KernelError):
                return _prove_from_form(context, goal, unfolded, equations)
            pivots += _list_step_pivots(context, get_relation(unfolded).right) if max_splits else []
        if goal.op == "=" and context.hypotheses:
            with suppress(KernelError):
                return prove_from_stationary(context, goal, unfolded)
        for pivot in pivots[:1]:
            operators = (op for op in "<=>" if RELATION_SIGNS[op] <= infer_signs(context, pivot))
            return prove_by_cases(
                pivot, dict.fromkeys(operators, prove_by_search(max_splits=max_splits - 1))
            )(context, goal)
        raise KernelError("does-not-follow", goal=goal)

    return lift_tactic(prove_goal)


def _iter_lemma_targets(context: Context, goal: Relation) -> Iterator[Theorem]:
    """Yield equations for the difference of `goal`: as written, then with `Δw` as `−η ∂E/∂w`."""
    with suppress(KernelError):
        yield apply_rewrite_stages(context, goal.difference, ())
        left = goal.left
        if isinstance(left, Var) and any(map(list_derivatives, context.arrays[left.name].clauses)):
            yield apply_rewrite_stages(context, goal.difference, [left.name])


def _is_recursive_array_equation(context: Context, lemma: Theorem) -> bool:
    """Return whether `lemma` gives the value of a recursive array."""
    left = get_relation(lemma).left
    return (
        context.includes(lemma.context)
        and isinstance(left, Var)
        and is_recursive(context, left.name)
    )


def _list_step_calls(term: Term) -> list[Call]:
    return [call for call in find_nodes(term, Call) if call.name == "step"]


def _list_step_pivots(context: Context, term: Term) -> list[Term]:
    """Return the arguments of the `step` calls in `term` whose value is not determined."""
    calls = _list_step_calls(term)
    arguments = (call.argument for call in calls if call.free_symbols <= context.bound.keys())
    return [
        u for u in arguments if -1 in infer_signs(context, u) and len(infer_signs(context, u)) > 1
    ]


def _iter_forms(context: Context, term: Term) -> Iterator[Theorem]:
    """Yield the unfoldings of `term`, then the first and the last with logarithms expanded."""
    theorems = []
    for unfolded in iter_unfoldings(context, term):
        theorems.append(unfolded)
        yield unfolded
    for form in dict.fromkeys([theorems[0], theorems[-1]]):
        for _ in range(MAX_EXPANSIONS):
            right = poly.to_term(normalize_term(context, get_relation(form).right))
            if not (lemmas := list(derive_logarithm_lemmas(context, right))):
                break
            expanded = rules.rewrite_relation(context, form, lemmas)
            for form in unfold_theorem(context, expanded):
                yield form
        yield from iter_identity_forms(context, form)


def _prove_from_form(
    context: Context, goal: Relation, unfolded: Theorem, lemmas: list[Theorem]
) -> Theorem:
    """Prove `goal` from `unfolded`, an equation for its difference, rewriting with `lemmas`."""
    right = get_relation(unfolded).right
    lemmas = [*_split_boundary_terms(context, right), *_derive_step_powers(context, right), *lemmas]
    lemmas += list(iter_inner_sum_lemmas(context, right, lemmas))
    variants = [(lemma, as_written) for lemma in lemmas for as_written in (False, True)]
    forms = [
        unfolded,
        *(
            rules.rewrite_relation(context, unfolded, [lemma], as_written=as_written)
            for lemma, as_written in variants
        ),
    ]
    fully_rewritten = unfolded
    for lemma in lemmas:
        fully_rewritten = rules.rewrite_relation(context, fully_rewritten, [lemma])
    final_forms = [fully_rewritten] if lemmas else []
    if lemmas and depends_on_recurrence(context, goal):  # an induction hypothesis may have a power
        final_forms += iter_identity_forms(context, fully_rewritten)
    for form in {form.statement: form for form in [*forms, *final_forms]}.values():
        count_iteration()
        with suppress(KernelError):
            if goal.op != "=":
                return prove_sign_from_form(context, goal, form)
            sums = [(ONE, zero) for zero in _derive_zero_sums(context, get_relation(form).right)]
            return rules.combine_linearly(context, goal, [(ONE, form), *sums])
    hypotheses = [
        hypothesis
        for hypothesis in rules.list_hypotheses(context)
        if isinstance(hypothesis.statement, Relation)
    ]
    hypotheses += iter_bound_instances(context)
    if goal.op == "=" and not lemmas and not hypotheses:
        raise KernelError("does-not-follow", goal=goal)
    expansions = [
        last
        for hypothesis in hypotheses
        for *_, last in [iter_unfoldings(context, get_relation(hypothesis).difference)]
    ]
    return prove_by_linear_arithmetic(*forms, *hypotheses, *expansions)(context, goal)


def solve_hypothesis(hypothesis: Theorem) -> Iterator[Theorem]:
    """Yield the equation `hypothesis` solved for each monomial that has a single atom."""
    if get_relation(hypothesis).op != "=":
        return
    context = inner = hypothesis.context
    while not isinstance(statement := hypothesis.statement, Relation):
        if not isinstance(statement, ForAll):
            return
        inner, index, _ = enter_binder(inner, statement)
        hypothesis = rules.instantiate_quantifier(inner, hypothesis, index)
    binders = tuple(inner.bound.values())[len(context.bound) :]
    for monomial, coefficient in normalize_term(inner, statement.difference).items():
        if len(monomial) == 1:
            quantity, factor = poly.to_monomial_term(monomial), as_term(1 / Fraction(coefficient))
            solution = create_equation(quantity, quantity - factor * statement.difference)
            with suppress(KernelError):
                yield generalize_theorem(
                    context,
                    binders,
                    rules.combine_linearly(inner, solution, [(factor, hypothesis)]),
                )


def _derive_zero_deltas(context: Context) -> Iterator[Theorem]:
    """Yield δ_ij = 0 for each hypothesis that i ≠ j, using (i − j) δ_ij = 0."""
    for hypothesis in rules.list_hypotheses(context):
        guard = hypothesis.statement
        if isinstance(guard, Relation) and guard.op in "≠<>" and guard.free_symbols:
            delta = Delta(guard.left, guard.right)
            branches = {
                ">": lift_tactic(partial(_refute_positive_delta, hypothesis, delta)),
                "=": prove_by_sign_analysis,
            }
            with suppress(KernelError):
                yield prove_by_cases(delta, branches)(context, create_equation(delta, ZERO))


def _refute_positive_delta(
    hypothesis: Theorem, delta: Term, context: Context, goal: Relation
) -> Theorem:
    contradiction = rules.combine_linearly(
        context, Relation(ZERO, "≠", ZERO), [(delta, hypothesis)]
    )
    return rules.combine_linearly(context, goal, [(ONE, contradiction)], remainder=goal.difference)


def _derive_step_powers(context: Context, term: Term) -> Iterator[Theorem]:
    """Yield step(u)ⁿ = step(u) for each such power in `term`. Case splits do not enter sums."""
    if _list_step_calls(term):
        parts = poly.to_term(normalize_term(context, term)).walk()
        exponents = {
            p.exponent
            for p in parts
            if isinstance(p, Pow) and getattr(p.base, "name", "") == "step"
        }
        u = Symbol("%u")
        for exponent in sorted(n for n in exponents if n > 0):
            lemma = ForAll(Reals(u), create_equation(step(u) ** exponent, step(u)))
            yield prove_by_cases(u, dict.fromkeys(("<", "≥"), prove_by_algebra("step")))(
                context, lemma
            )


def _split_boundary_terms(context: Context, term: Term) -> Iterator[Theorem]:
    """Yield equations that split the first or last term off each sum of n + 1 terms in `term`."""
    for total in poly.list_atoms(normalize_term(context, term)):
        if isinstance(total, Sum) and isinstance(total.over.high, Add):
            for last_index in (ONE, total.over.high - 1):
                with suppress(KernelError):
                    yield rules.split_sum(context, total, last_index)


def _derive_zero_sums(context: Context, term: Term) -> Iterator[Theorem]:
    """Merge the sums in `term` by range, and yield `Σ … = 0` where the summand is zero.

    Each summand is tested after clearing its denominators.
    """
    summands: dict[Range, list[Term]] = {}
    for monomial, coefficient in normalize_term(context, term).items():
        for part, exponent in sorted(monomial, key=lambda factor: factor[0].key):
            if isinstance(part, Sum) and exponent == 1:
                cofactor = poly.to_term({monomial - {(part, exponent)}: coefficient})
                summands.setdefault(part.over, []).append(Mul((cofactor, part.body)))
                break
    for over, terms in summands.items():
        count_iteration()
        if len(terms) < 2 and not any(isinstance(part, Delta) for part in terms[0].walk()):
            continue  # no other summand can cancel it
        with suppress(KernelError):
            goal = ForAll(over, create_equation(Add(tuple(terms)), ZERO))
            yield rules.sum_relation(
                context,
                _prove_termwise(ensure_well_formed(context, goal, prove_sign_condition), goal),
            )


@lift_tactic
def _prove_termwise(context: Context, goal: Relation) -> Theorem:
    return rules.combine_linearly(
        context, goal, [(ONE, zero) for zero in _derive_zero_sums(context, goal.left)]
    )

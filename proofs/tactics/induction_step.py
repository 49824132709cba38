"""Proving the step of an induction as a textbook does: unfold one step, then use the hypothesis.

The general search unfolds a name at every step at once, which also removes the terms of the
induction hypothesis.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, combinations

from proofs.kernel import polynomials as poly
from proofs.kernel import rules
from proofs.kernel.context import Context
from proofs.kernel.errors import KernelError
from proofs.kernel.normal_form import normalize_term
from proofs.kernel.rules import Theorem
from proofs.kernel.terms import ONE, ZERO, ForAll, Partial, Relation, Sum, Symbol, Term, Var
from proofs.tactics.backward_unfolding import is_recursive
from proofs.tactics.basic import Tactic, apply_rewrite_stages, get_relation, lift_tactic
from proofs.tactics.function_identities import iter_identity_forms
from proofs.tactics.linear_arithmetic import prove_by_linear_arithmetic
from proofs.tactics.search import solve_hypothesis
from proofs.tactics.step_limit import count_iteration

MAX_UNFOLDINGS = 8  # of definitions that use each other within one step
MAX_FACTORS = 8  # inequalities that are multiplied in pairs


def prove_induction_step(step: Symbol) -> Tactic:
    """Return a tactic for a goal about the index `step`, with a hypothesis about the one before."""

    def prove_goal(context: Context, goal: Relation) -> Theorem:
        form = _unfold_step(context, goal.difference, step)
        hypotheses = list(_iter_hypotheses(context, step))
        if goal.op == "=":
            return _prove_by_rewriting(context, goal, form, hypotheses)
        bounds = [h for h in hypotheses if isinstance(h.statement, Relation)][-MAX_FACTORS:]
        products = _iter_products(context, bounds)
        return prove_by_linear_arithmetic(form, *bounds, *products)(context, goal)

    return lift_tactic(prove_goal)


def _prove_by_rewriting(
    context: Context, goal: Relation, form: Theorem, hypotheses: Sequence[Theorem]
) -> Theorem:
    """Prove `goal` by rewriting `form`, an equation for its difference, with a hypothesis."""
    for equation in chain.from_iterable(map(solve_hypothesis, reversed(hypotheses))):
        count_iteration()
        rewritten = rules.rewrite_relation(context, form, [equation])
        for candidate in chain([rewritten], iter_identity_forms(context, rewritten)):
            with suppress(KernelError):
                return rules.combine_linearly(context, goal, [(ONE, candidate)])
    raise KernelError("does-not-follow", goal=goal)


def _unfold_step(context: Context, term: Term, step: Symbol) -> Theorem:
    """Prove `term = …` with the recurrences unfolded at `step`, and each sum up to it split."""
    theorem = apply_rewrite_stages(context, term, ())
    for _ in range(MAX_UNFOLDINGS):
        count_iteration()
        form = normalize_term(context, get_relation(theorem).right)
        lemmas = list(_iter_step_lemmas(context, form, step))
        theorem = rules.rewrite_relation(context, theorem, lemmas)
        if normalize_term(context, get_relation(theorem).right) == form:
            break
    return theorem


def _iter_step_lemmas(context: Context, form: poly.Polynomial, step: Symbol) -> Iterator[Theorem]:
    """Yield the definitions and derivatives in `form`, those of a recurrence at `step` only."""
    for part in dict.fromkeys(poly.to_term(form).walk()):
        match part:
            case Var(name) if context.arrays[name].clauses:
                clauses = rules.get_definition(context, name)
            case Partial(Var(name), wrt) if wrt.free_symbols <= context.bound.keys():
                clauses = rules.differentiate_definition(context, name, wrt)
            case _:
                continue
        for clause in clauses:
            if not is_recursive(context, name):
                yield clause
                continue
            with suppress(KernelError):
                yield rules.instantiate_quantifier(context, clause, step)
    for atom in poly.list_atoms(form):
        if isinstance(atom, Sum) and atom.over.high is step:
            with suppress(KernelError):
                yield rules.split_sum(context, atom, step - 1)


def _iter_hypotheses(context: Context, step: Symbol) -> Iterator[Theorem]:
    """Yield each hypothesis as it is, at `step` if it has a quantifier, and unfolded."""
    for hypothesis in rules.list_hypotheses(context):
        statement = hypothesis.statement
        if isinstance(statement, Relation):
            form = _unfold_step(context, statement.difference, step)
            unfolded = Relation(get_relation(form).right, statement.op, ZERO)
            yield rules.combine_linearly(context, unfolded, [(ONE, hypothesis), (-ONE, form)])
            continue
        yield hypothesis
        if isinstance(statement, ForAll):
            with suppress(KernelError):
                yield rules.instantiate_quantifier(context, hypothesis, step)


def _iter_products(context: Context, bounds: Sequence[Theorem]) -> Iterator[Theorem]:
    """Yield the sign of the product of each pair of `bounds`, as `a (1 − h) ≥ 0`."""
    for first, second in combinations(bounds, 2):
        count_iteration()
        factor = get_relation(second).difference
        for op in "><≥≤":
            with suppress(KernelError):
                product = Relation(factor * get_relation(first).difference, op, ZERO)
                yield rules.combine_linearly(context, product, [(factor, first)])
                break

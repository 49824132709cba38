"""The inference rules. Only this module constructs theorems.

A rule takes the context in which it applies, and accepts a premise only if that context includes
the premise's context. A rule that does not apply raises `KernelError`. Python cannot seal a type,
so code can still forge a theorem deliberately.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from proofs.kernel import polynomials as poly
from proofs.kernel import terms as t
from proofs.kernel.calculus import differentiate_clause, differentiate_term, expand_chain_rule
from proofs.kernel.context import (
    ANY_SIGN,
    ARGUMENT,
    Context,
    add_binder,
    add_hypothesis,
    enter_binder,
)
from proofs.kernel.errors import KernelError
from proofs.kernel.indices import is_at_most, is_in_range
from proofs.kernel.matching import find_instance
from proofs.kernel.normal_form import is_zero, normalize_term
from proofs.kernel.signs import (
    RELATION_SIGNS,
    add_signs,
    infer_range_signs,
    infer_signs,
    is_provable_by_sign_analysis,
    multiply_signs,
)
from proofs.kernel.well_formedness import check_differentiable, check_well_formed


@dataclass(frozen=True, init=False, eq=False)
class Theorem:
    """`statement` holds for all values of the names in `context` that satisfy its hypotheses.

    Each symbol in `context.bound` adds the implicit hypothesis that its range is not empty.
    `rule` and `arguments` record the derivation for other provers. No rule reads them.
    """

    context: Context
    statement: t.Statement
    rule: str  # the name of the function that returned this theorem
    arguments: tuple[Any, ...]  # the premises and terms that `statement` does not determine

    def __init__(self, *_: object, **__: object) -> None:
        raise KernelError("forged-theorem")

    def __repr__(self) -> str:
        return f"{[*self.context.bound.values(), *self.hypotheses]} ⊢ {self.statement}"

    @property
    def hypotheses(self) -> tuple[t.Statement, ...]:
        return self.context.hypotheses


def _create_theorem(
    context: Context, statement: t.Statement, rule: str, *arguments: Any
) -> Theorem:
    theorem = object.__new__(Theorem)
    vars(theorem).update(context=context, statement=statement, rule=rule, arguments=arguments)
    return theorem


def _unwrap_premise(context: Context, premise: Theorem) -> t.Statement:
    """Return the statement of `premise`, after checking that it holds in `context`."""
    if type(premise) is not Theorem or not context.includes(premise.context):
        raise KernelError("foreign-premise")
    return premise.statement


def _check_premise(context: Context, premise: Theorem, statement: t.Statement) -> None:
    if _unwrap_premise(context, premise) is not statement:
        raise KernelError("wrong-premise", expected=statement, actual=premise.statement)


def _create_rule_error(rule: str, subject: object) -> KernelError:
    return KernelError("misapplied-rule", rule=rule, subject=subject)


# Contexts


def fix_symbol(context: Context, binder: t.Binder) -> Context:
    """Return `context` with the symbol of `binder` fixed at an arbitrary value."""
    check_well_formed(context, binder)
    if binder.index in context.bound:
        raise KernelError("name-in-use", name=binder.index.name)
    return add_binder(context, binder)[0]


def assume_hypothesis(context: Context, statement: t.Statement) -> Theorem:
    """Return `statement` as a theorem whose context is `context` plus that hypothesis."""
    t.strip_quantifiers(statement)
    check_well_formed(context, statement)
    return _create_theorem(add_hypothesis(context, statement), statement, "assume_hypothesis")


def add_lemma(context: Context, lemma: Theorem) -> Context:
    """Return `context` with `lemma` available to sign analysis and side conditions."""
    facts = (*context.facts, _unwrap_premise(context, lemma))
    return context.replace(facts=facts, lemmas=(*context.lemmas, lemma))


def list_hypotheses(context: Context) -> list[Theorem]:
    """Return each hypothesis of `context` as a theorem."""
    return [_create_theorem(context, fact, "list_hypotheses") for fact in context.hypotheses]


def _create_call(name: str, argument: t.Term = ARGUMENT) -> t.Term:
    return t.Call(name, (), argument, 0)


def _create_axiom(left: t.Term, right: t.Term, *, guard_op: str | None = None) -> t.Statement:
    """Return `left = right` for every real u or, with `guard_op`, where `u guard_op 0`."""
    guards = [t.Relation(ARGUMENT, guard_op, t.ZERO)] if guard_op else []
    return t.add_quantifiers((t.Reals(ARGUMENT), *guards), t.create_equation(left, right))


AXIOMS: dict[str, list[t.Statement]] = {
    "exp": [_create_axiom(_create_call("exp", _create_call("log")), ARGUMENT, guard_op=">")],
    "exp-tangent": [
        t.ForAll(t.Reals(ARGUMENT), t.Relation(_create_call("exp"), "≥", 1 + ARGUMENT))
    ],
    "log": [_create_axiom(_create_call("log", _create_call("exp")), ARGUMENT)],
    "sin-cos": [_create_axiom(_create_call("sin") ** 2 + _create_call("cos") ** 2, t.ONE)],
    "sqrt": [_create_axiom(_create_call("sqrt") ** 2, ARGUMENT, guard_op="≥")],
    "step": [
        _create_axiom(_create_call("step"), t.ONE, guard_op="≥"),
        _create_axiom(_create_call("step"), t.ZERO, guard_op="<"),
    ],
}


def get_definition(context: Context, name: str) -> list[Theorem]:
    """Return the equations that define the array or function `name`, or `AXIOMS[name]`."""
    declaration = context.arrays.get(name) or context.functions.get(name)
    clauses = AXIOMS.get(name) or (declaration.clauses if declaration else ())
    if not clauses:
        raise KernelError("not-defined", name=name)
    return [_create_theorem(context, clause, "get_definition", name) for clause in clauses]


# Logic


def open_goal(context: Context, goal: t.ForAll | t.Implies) -> tuple[Context, t.Statement]:
    """Return the context and the subgoal whose proof `close_goal` needs for `goal`."""
    if isinstance(goal, t.Implies):
        return assume_hypothesis(context, goal.guard).context, goal.body
    if not isinstance(goal, t.ForAll) or not goal.free_symbols <= context.bound.keys():
        raise _create_rule_error("close_goal", goal)
    check_well_formed(context, goal.over)
    inner, _, body = enter_binder(context, goal)
    return inner, body


def close_goal(context: Context, goal: t.ForAll | t.Implies, proof: Theorem) -> Theorem:
    """Prove `goal` by generalization or by discharging its guard, from `proof` of its body."""
    inner, body = open_goal(context, goal)
    _check_premise(inner, proof, body)
    return _create_theorem(context, goal, "close_goal", proof)


def instantiate_quantifier(context: Context, theorem: Theorem, value: t.Term) -> Theorem:
    """Derive `P(value)` from `theorem`, which states `for all x, P(x)`."""
    statement = _unwrap_premise(context, theorem)
    if not isinstance(statement, t.ForAll) or not isinstance(value, t.Term):
        raise _create_rule_error("instantiate_quantifier", statement)
    check_well_formed(context, value)
    if isinstance(statement.over, t.Range) and not is_in_range(context, value, statement.over):
        raise _create_rule_error("instantiate_quantifier", value)
    instance = t.substitute_symbols(statement.body, {statement.over.index: value})
    return _create_theorem(context, instance, "instantiate_quantifier", theorem, value)


def apply_modus_ponens(context: Context, theorem: Theorem, guard: Theorem) -> Theorem:
    """Derive `Q` from `theorem`, which states `if P then Q`, and `guard`, which states `P`."""
    statement = _unwrap_premise(context, theorem)
    if not isinstance(statement, t.Implies):
        raise _create_rule_error("apply_modus_ponens", statement)
    _check_premise(context, guard, statement.guard)
    return _create_theorem(context, statement.body, "apply_modus_ponens", theorem, guard)


def combine_cases(
    context: Context, goal: t.Statement, pivot: t.Term, *branches: Theorem
) -> Theorem:
    """Prove `goal` from `branches` such as `if pivot ≥ 0 then goal`, which cover every sign."""
    t.strip_quantifiers(goal)
    check_well_formed(context, goal)
    check_well_formed(context, t.create_equation(pivot, t.ZERO))
    uncovered_signs = ANY_SIGN
    for branch in branches:
        statement = _unwrap_premise(context, branch)
        guard = isinstance(statement, t.Implies) and statement.body is goal and statement.guard
        if not isinstance(guard, t.Relation) or guard.difference is not pivot:
            raise _create_rule_error("combine_cases", statement)
        uncovered_signs -= RELATION_SIGNS[guard.op]
    if uncovered_signs & infer_signs(context, pivot):
        raise KernelError("missing-case.sign", term=pivot)
    return _create_theorem(context, goal, "combine_cases", pivot, branches)


def build_induction_cases(
    goal: t.ForAll, *, downward: bool = False
) -> tuple[t.Statement, t.Statement]:
    """Return the base case and the step for `goal`. With `downward`, the base is the last index."""
    if not isinstance(goal, t.ForAll) or not isinstance(goal.over, t.Range):
        raise _create_rule_error("apply_induction", goal)
    index, low, high = goal.over.index, goal.over.low, goal.over.high
    start, previous = (high, index + 1) if downward else (low, index - 1)
    step_range = (
        t.Range(index, low, high - 1) if downward else t.Range(index, t.increment_index(low), high)
    )
    step = t.ForAll(
        step_range, t.Implies(t.substitute_symbols(goal.body, {index: previous}), goal.body)
    )
    return t.substitute_symbols(goal.body, {index: start}), step


def apply_induction(
    context: Context, goal: t.ForAll, base: Theorem, step: Theorem, *, downward: bool = False
) -> Theorem:
    """Prove `goal` from `base` and `step`, which state the results of `build_induction_cases`."""
    cases = build_induction_cases(goal, downward=downward)
    check_well_formed(context, goal)
    _check_premise(context, base, cases[0])
    _check_premise(context, step, cases[1])
    return _create_theorem(context, goal, "apply_induction", base, step, downward)


# Algebra


def _normalize_difference(context: Context, left: t.Term, right: t.Term) -> poly.Polynomial:
    if left is right:
        return {}
    negated = poly.scale_polynomial(normalize_term(context, right), -1)
    return poly.add_polynomials([normalize_term(context, left), negated])


def combine_linearly(
    context: Context,
    goal: t.Relation,
    certificate: Sequence[tuple[t.Term, Theorem]] = (),
    remainder: t.Term = t.ZERO,
) -> Theorem:
    """Prove `goal` as a linear combination of premises.

    Args:
        context: The context of the result.
        goal: A relation whose difference is Σ multiplier · (premise's difference) + `remainder`.
            This identity is checked by normal form.
        certificate: The (multiplier, premise) pairs. Each premise states a relation.
        remainder: A term whose sign follows from sign analysis, such as a square.

    Raises:
        KernelError: The identity fails, or the signs of the premises, the multipliers and
            `remainder` do not imply the sign that `goal` claims.
    """
    if not isinstance(goal, t.Relation):
        raise _create_rule_error("combine_linearly", goal)
    check_well_formed(context, goal)
    check_well_formed(context, t.create_equation(remainder, t.ZERO))
    parts, part_signs = [normalize_term(context, remainder)], [infer_signs(context, remainder)]
    for multiplier, premise in certificate:
        relation = _unwrap_premise(context, premise)
        if not isinstance(relation, t.Relation):
            raise _create_rule_error("combine_linearly", relation)
        check_well_formed(context, t.create_equation(multiplier, t.ZERO))
        difference = _normalize_difference(context, relation.left, relation.right)
        # The intersection is empty for a false premise such as 0 > 0, so any goal follows.
        sign = RELATION_SIGNS[relation.op] & infer_range_signs(context, difference)
        parts.append(poly.multiply_polynomials([normalize_term(context, multiplier), difference]))
        part_signs.append(
            multiply_signs([sign, infer_signs(context, multiplier)]) if sign - {0} else sign
        )
    parts.append(_normalize_difference(context, goal.right, goal.left))
    if not is_zero(context, poly.add_polynomials(parts)):
        raise KernelError("does-not-follow", goal=goal)
    if not add_signs(part_signs) <= RELATION_SIGNS[goal.op]:
        raise KernelError("wrong-sign", goal=goal)
    return _create_theorem(context, goal, "combine_linearly", tuple(certificate), remainder)


def rewrite_relation(
    context: Context,
    theorem: Theorem,
    equations: Sequence[Theorem] = (),
    *,
    as_written: bool = False,
) -> Theorem:
    """Apply `equations` once, left to right, to the right side of `theorem` (congruence).

    The right side is normalized first, unless `as_written` is set. An equation applies wherever its
    indices are in range and sign analysis proves its guards. Nothing is rewritten under ∂, because
    terms with equal values may have different derivatives.
    """
    relation = _unwrap_premise(context, theorem)
    lemmas = [
        (lemma, t.strip_quantifiers(lemma)[1])
        for lemma in (_unwrap_premise(context, equation) for equation in equations)
    ]
    if not isinstance(relation, t.Relation) or any(equality.op != "=" for _, equality in lemmas):
        raise _create_rule_error("rewrite_relation", relation)

    @cache  # subterms are shared, so a tree can be exponentially larger than its nodes
    def rewrite_term(context: Context, term: t.Term) -> t.Term:
        for lemma, equality in lemmas:
            match = type(equality.left) is type(term) and find_instance(
                context, lemma, equality.left, term
            )
            if (
                match
                and all(is_provable_by_sign_analysis(context, guard) for guard in match[0])
                and normalize_term(context, match[1].left) == normalize_term(context, term)
            ):
                return match[1].right
        if isinstance(term, (t.Var, t.Partial, t.Delta)):
            return term
        if isinstance(term, t.Call):
            return term.replace(argument=rewrite_term(context, term.argument))
        if isinstance(term, (t.Sum, t.VectorCall)):
            inner, index, body = enter_binder(context, term)
            return term.replace(over=inner.bound[index], body=rewrite_term(inner, body))
        return term.map(lambda part: rewrite_term(context, part))

    right = relation.right if as_written else poly.to_term(normalize_term(context, relation.right))
    result = t.Relation(relation.left, relation.op, rewrite_term(context, right))
    return _create_theorem(context, result, "rewrite_relation", theorem, tuple(equations), right)


def sum_relation(context: Context, theorem: Theorem) -> Theorem:
    """Sum both sides of `theorem`, which states `a = b` (or ≤, <, …) for each index of a range."""
    match _unwrap_premise(context, theorem):
        case t.ForAll(t.Range() as over, t.Relation(left, op, right)) if op != "≠":
            if not is_at_most(context, over.low, over.high):
                op = {"<": "≤", ">": "≥"}.get(op, op)
            summed = t.Relation(t.Sum(over, left, None), op, t.Sum(over, right, None))
            return _create_theorem(context, summed, "sum_relation", theorem)
    raise _create_rule_error("sum_relation", theorem.statement)


def split_sum(context: Context, total: t.Sum, last_index: t.Term) -> Theorem:
    """Prove that the sum `total` equals its terms up to `last_index` plus its remaining terms."""
    if not isinstance(total, t.Sum):
        raise _create_rule_error("split_sum", total)
    check_well_formed(context, t.create_equation(total, t.Delta(last_index, last_index)))
    index, low, high = total.over.index, total.over.low, total.over.high
    if not is_in_range(context, last_index, t.Range(index, low - 1, high)):
        raise _create_rule_error("split_sum", last_index)
    ranges = t.Range(index, low, last_index), t.Range(index, last_index + 1, high)
    partial_sums = t.Add(tuple(t.Sum(over, total.body, total.skip) for over in ranges))
    return _create_theorem(context, t.create_equation(total, partial_sums), "split_sum")


# Calculus


def differentiate_definition(context: Context, name: str, wrt: t.Var) -> list[Theorem]:
    """Differentiate each clause that defines the array `name` with respect to `wrt`."""
    if name not in context.arrays:
        raise _create_rule_error("differentiate_definition", name)
    results = []
    for clause in get_definition(context, name):
        check_well_formed(context, t.create_equation(wrt, t.ZERO))
        statement = differentiate_clause(context, clause.statement, wrt)
        binders, relation = t.strip_quantifiers(statement)
        check_well_formed(
            context, t.add_quantifiers(binders, t.create_equation(relation.left, t.ZERO))
        )
        results.append(_create_theorem(context, statement, "differentiate_definition", clause))
    return results


def apply_chain_rule(context: Context, partial: t.Partial) -> Theorem:
    """Prove ∂E/∂b = Σ ∂E/∂y · ∂y/∂b for `partial`, over the entries y defined directly from b."""
    if not isinstance(partial, t.Partial) or not isinstance(partial.body, t.Var):
        raise _create_rule_error("apply_chain_rule", partial)
    check_well_formed(context, partial)
    expansion = expand_chain_rule(context, partial.body, partial.wrt)
    return _create_theorem(context, t.create_equation(partial, expansion), "apply_chain_rule")


def differentiate_identity(context: Context, theorem: Theorem) -> Theorem:
    """Differentiate both sides of `theorem`, an equation that holds on an open set of reals."""
    statement = _unwrap_premise(context, theorem)
    if not isinstance(statement, t.ForAll) or not isinstance(statement.over, t.Reals):
        raise _create_rule_error("differentiate_identity", statement)
    inner, variable, body = enter_binder(context, statement)
    guards, relation = t.strip_quantifiers(body)
    for guard in guards:
        if not isinstance(guard, t.Relation) or 0 in RELATION_SIGNS[guard.op]:
            raise _create_rule_error("differentiate_identity", guard)
        check_differentiable(inner, guard, variable)  # so it is continuous, and the set is open
        inner = add_hypothesis(inner, guard)
    if relation.op != "=":
        raise _create_rule_error("differentiate_identity", relation)
    check_differentiable(inner, relation, variable)
    derivatives = relation.map(
        lambda side: differentiate_term(inner, side, variable, lambda _: t.ZERO)
    )
    result = t.add_quantifiers((t.Reals(variable), *guards), derivatives)
    return _create_theorem(context, result, "differentiate_identity", theorem)

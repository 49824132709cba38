"""Whether a provable line of a proof by contradiction is one that its writer has derived.

Nearly consistent hypotheses imply lines that result from a slip, such as `w_1 + w_2 ≥ 100 θ`. So
a line that its citations do not justify must be a plain sum of facts. These tests use linear
programming; they only withhold a proof, and never replace one.
"""

from collections import defaultdict
from collections.abc import Sequence
from fractions import Fraction
from itertools import combinations, product

from proofs.decision.facts import Fact, FactBase
from proofs.kernel.normal_form import normalize_term
from proofs.kernel.terms import Add, Relation, Term
from proofs.tactics.linear_systems import Constraint, negate_relation, solve_system

MAX_SUMMANDS = 3


def is_false_sum(fact_base: FactBase, goal: Relation) -> bool:
    """Return whether `goal` equates a sum of numbers with another value, as `1 + 1 = 3` does."""
    is_numeric = isinstance(goal.left, Add) and goal.op == "=" and not goal.array_names
    return is_numeric and bool(normalize_term(fact_base.base_context, goal.difference))


def is_false_constant(fact_base: FactBase, goal: Relation) -> bool:
    """Return whether `goal` reduces to a false relation between numbers, as `θ < θ` does."""
    constraint = fact_base.create_constraint(goal)
    return not constraint.coefficients and solve_system(frozenset([constraint])) is None


def has_derivable_constant(fact_base: FactBase, goal: Relation) -> bool:
    """Return whether the constant of the false `goal` can result from those of `fact_base`."""
    has_constants = any(fact.constraint.constant for fact in fact_base.facts)
    return has_constants or not fact_base.create_constraint(goal).constant


def is_residual(fact_base: FactBase, goal: Relation) -> bool:
    """Return whether substituting consistent facts into another one gives the false `goal`.

    Only an equation among equations is tested, because an inequality may be weakened.
    """
    if any(relation.op != "=" for relation in (goal, *(f.relation for f in fact_base.facts))):
        return True
    return any(
        fact_base.is_implied(subset, Relation(fact.relation.difference, "=", residual))
        for subset in fact_base.list_subsets()
        for fact in fact_base.facts
        if fact not in subset
        for residual in (goal.difference, -goal.difference)
    )


def is_contradicted(fact_base: FactBase, facts: Sequence[Fact], goal: Relation) -> bool:
    """Return whether `goal` is satisfiable, but not together with `facts`."""
    negation = negate_relation(goal)
    return (
        bool(facts)
        and fact_base.is_implied(facts, negation)
        and not fact_base.is_implied([], negation)
    )


def is_implied_by_citations(
    fact_base: FactBase, cited_facts: Sequence[Fact], goal: Relation, *, is_sum: bool
) -> bool:
    """Return whether `goal` follows from `cited_facts`, or is nonlinear so that this is unknown.

    The previous proved line may be used too, unless `is_sum` is true or `goal` has the unknowns
    of the one cited fact.
    """
    if not cited_facts or not fact_base.list_implying_subsets(goal):
        return True
    is_restatement = _is_restatement(fact_base, cited_facts, goal)
    previous_facts = (
        [] if is_restatement or is_sum else [f for f in fact_base.facts if not f.is_hypothesis][-1:]
    )
    return fact_base.is_implied([*cited_facts, *previous_facts], goal)


def has_omitted_citation(fact_base: FactBase, cited_facts: Sequence[Fact], goal: Relation) -> bool:
    """Return whether a consistent derivation of `goal` needs all of `cited_facts`, and others."""
    derivations = (
        [*cited_facts, *added_facts]
        for subset in fact_base.list_implying_subsets(goal)
        if all(fact in subset for fact in cited_facts)
        for size in range(1, MAX_SUMMANDS)
        for added_facts in combinations([f for f in subset if f not in cited_facts], size)
    )
    return not _is_restatement(fact_base, cited_facts, goal) and any(
        fact_base.is_implied(facts, goal)
        and not any(
            fact_base.is_implied([f for f in facts if f is not fact], goal) for fact in cited_facts
        )
        for facts in derivations
    )


def is_sum_of_other_lines(fact_base: FactBase, line_count: int, goal: Relation) -> bool:
    """Return whether `line_count` consistent facts give `goal` exactly, and nothing stronger."""
    constraint = fact_base.create_constraint(goal)
    return any(
        fact_base.is_implied(facts, goal)
        and (constraint.op == "=" or _is_equivalent(constraint, facts))
        for subset in fact_base.list_implying_subsets(goal)
        for facts in combinations(subset, min(line_count, MAX_SUMMANDS))
    )


def is_plain_sum(fact_base: FactBase, goal: Relation) -> bool:
    """Return whether `goal` follows from one sum of consistent inequalities, or is nonlinear.

    Equations, and bounds on one unknown, may be used with any coefficient.
    """
    subsets = fact_base.list_implying_subsets(goal)
    negation = fact_base.create_constraint(negate_relation(goal))
    form = normalize_term(fact_base.base_context, goal.difference)
    scale = max((abs(Fraction(value)) for monomial, value in form.items() if monomial), default=0)
    for size, facts in product(range(MAX_SUMMANDS + 1), subsets):
        constraints = dict.fromkeys(fact.constraint for fact in facts)
        summands = [c for c in constraints if c.op in ">≥" and len(c.coefficients) > 1]
        bounds = constraints.keys() - summands
        for selection in combinations(summands, size):
            total = _add_inequalities(selection)
            is_scaled_up = size > 1 and all(abs(value) < scale for _, value in total.coefficients)
            if not is_scaled_up and solve_system(frozenset([negation, total, *bounds])) is None:
                return True
    return not subsets


def _is_restatement(fact_base: FactBase, cited_facts: Sequence[Fact], goal: Relation) -> bool:
    """Return whether `cited_facts` is one fact with the same unknowns as `goal`."""
    unknowns = dict(fact_base.create_constraint(goal).coefficients).keys()
    return [dict(fact.constraint.coefficients).keys() for fact in cited_facts] == [unknowns]


def _is_equivalent(inequality: Constraint, facts: Sequence[Fact]) -> bool:
    """Return whether `inequality` is a positive multiple of the sum of `facts`."""
    total = _add_inequalities([fact.constraint for fact in facts if fact.constraint.coefficients])
    scale = max((abs(value) for _, value in total.coefficients), default=0) or 1
    coefficients = {term: value / scale for term, value in total.coefficients if value}
    expected = dict(inequality.coefficients), inequality.constant, inequality.op
    return (coefficients, total.constant / scale, total.op) == expected


def _add_inequalities(inequalities: Sequence[Constraint]) -> Constraint:
    """Return the sum of `inequalities`, each scaled so that its least coefficient is ±1."""
    coefficients: dict[Term, Fraction] = defaultdict(Fraction)
    constant = Fraction()
    for inequality in inequalities:
        scale = min(abs(value) for _, value in inequality.coefficients)
        constant += inequality.constant / scale
        for term, value in inequality.coefficients:
            coefficients[term] += value / scale
    is_strict = any(inequality.op == ">" for inequality in inequalities)
    return Constraint(tuple(coefficients.items()), constant, ">" if is_strict else "≥")

"""Shared lemmas for proofs of bounds: absolute values, exp, and explicit induction."""

from collections.abc import Callable
from typing import cast

from proofs.derivation.proof.steps import ProofStep, create_reason
from proofs.documents.model import InlineFormula
from proofs.formulas.algebra.activations import ACTIVATIONS, build_call, exp, step
from proofs.formulas.algebra.rearrangement import multiply_factors
from proofs.kernel import rules
from proofs.kernel.context import Context
from proofs.kernel.declarations import define_function
from proofs.kernel.rules import Theorem
from proofs.kernel.terms import (
    ZERO,
    ForAll,
    Implies,
    Operand,
    Range,
    Reals,
    Relation,
    Statement,
    Sum,
    Symbol,
    Term,
    add_quantifiers,
    as_term,
    create_equation,
    strip_quantifiers,
)
from proofs.tactics.basic import (
    QuantifierPrefix,
    Tactic,
    extend_context,
    generalize_theorem,
    prove_by_algebra,
    prove_by_cases,
    prove_by_instance,
    prove_from_induction_cases,
)
from proofs.tactics.forward_reasoning import (
    Fact,
    derive_fact,
    instantiate_fact,
    prove_from_facts,
    resolve_fact,
    scale_fact,
    sum_fact,
)
from proofs.theorems.builder import TheoremBuilder
from proofs.theorems.lemmas.vectors import build_relation


def build_abs(term: Term) -> Term:
    """Return the term `|term|`."""
    return build_call("abs", term)


def build_le(left: Operand, right: Operand) -> Relation:
    """Return the relation `left ≤ right`."""
    return build_relation(left, "≤", right)


def build_ge(left: Operand, right: Operand) -> Relation:
    """Return the relation `left ≥ right`."""
    return build_relation(left, "≥", right)


def choose_real_symbols(builder: TheoremBuilder) -> tuple[Symbol, Symbol]:
    """Return two symbols for real variables that do not collide with the notation."""
    get_unused_name = builder.notation.choose_nonconflicting_letter
    second_name = next(
        (letter for letter in "vzs" if get_unused_name(letter) == letter), get_unused_name("v")
    )
    return Symbol(get_unused_name("u")), Symbol(second_name)


def apply_theorem(theorem: Theorem, values: tuple[Term, ...], *facts: Fact) -> Fact:
    """Return `theorem` instantiated at `values`, with its guards discharged.

    The guards must follow from `facts` and the unquantified, unguarded hypotheses in scope.
    """

    def prove_instance(context: Context) -> Theorem:
        hypotheses = [
            hypothesis
            for hypothesis in rules.list_hypotheses(context)
            if isinstance(hypothesis.statement, Relation)
        ]
        result, remaining_values = theorem, list(values)
        premises = [*hypotheses, *(resolve_fact(context, fact) for fact in facts)]
        while isinstance(statement := result.statement, (ForAll, Implies)):
            if isinstance(statement, ForAll):
                result = rules.instantiate_quantifier(context, result, remaining_values.pop(0))
            else:
                guard = next(
                    (premise for premise in premises if premise.statement is statement.guard), None
                )
                guard = guard or prove_from_facts(*premises)(context, statement.guard)
                result = rules.apply_modus_ponens(context, result, guard)
        return result

    return prove_instance


def show_exp_tangent_bound(builder: TheoremBuilder) -> Theorem:
    """Show and return `exp(u) ≥ 1 + u`, and list it among the assumptions of the proof."""
    u, _ = choose_real_symbols(builder)
    tactic = prove_by_instance(rules.get_definition(builder.context, "exp-tangent")[0], u)
    statement = ForAll(Reals(u), build_ge(exp(u), 1 + u))
    inequality = InlineFormula(statement.body, extend_context(builder.context, (statement.over,)))
    with builder.omit_from_brief():
        builder.add_unchecked_assumption("estimates.tangent-axiom", inequality=inequality)
    return builder.prove_and_show(statement, create_reason("estimates.tangent"), tactic)


def define_sigmoid(builder: TheoremBuilder) -> Theorem:
    """Define σ in the context of `builder`, then show and return its definition."""
    u, _ = choose_real_symbols(builder)
    builder.context = define_function(builder.context, "σ", u, ACTIVATIONS["sigmoid"].formula(u))
    [definition] = rules.get_definition(builder.context, "σ")
    return builder.show_theorems((definition, create_reason("activations.sigmoid")))[0]


def build_induction_step(
    builder: TheoremBuilder,
    goal: ForAll,
    base_tactic: Tactic,
    prove_step_case: Callable[[Theorem], Theorem],
    *,
    downward: bool = False,
) -> ProofStep:
    """Show the inductive case of `goal`, and return the concluding step without showing it.

    Args:
        builder: The proof under construction.
        goal: A statement quantified over an index range.
        base_tactic: Proves the base case.
        prove_step_case: Takes the induction hypothesis, shows the inductive case and returns it.
        downward: Start at the upper bound of the range.
    """
    outer_context = builder.context
    base_case, step_case = rules.build_induction_cases(goal, downward=downward)
    index_range, hypothesis_statement = binders = strip_quantifiers(step_case)[0][:2]
    builder.context = extend_context(outer_context, (index_range,))
    [hypothesis] = builder.assume(
        (cast(Statement, hypothesis_statement), create_reason("estimates.hypothesis"))
    )
    step_theorem = generalize_theorem(outer_context, binders, prove_step_case(hypothesis))
    builder.context = outer_context
    tactic = prove_from_induction_cases(
        base_tactic(outer_context, base_case), step_theorem, downward=downward
    )
    return builder.prove_step(goal, create_reason("estimates.induction"), tactic)


class AbsoluteValueLemmas:
    """The standard laws of `|u|`, which are checked and recorded but not shown.

    The constructor defines `|u|` in `builder`, and adds `|u| ≥ 0` to its context.
    """

    def __init__(self, builder: TheoremBuilder) -> None:
        self._builder, (self._u, self._v) = builder, choose_real_symbols(builder)
        u, u_binder = self._u, Reals(self._u)
        builder.context = context = define_function(
            builder.context, "abs", u, u * (2 * step(u) - 1)
        )
        unfold_tactic = prove_by_algebra("abs", "step")
        zero_tactic = prove_from_facts(derive_fact(create_equation(u, 0)), stages=("abs", "step"))
        self._sign_cases = [
            self._record_lemma(
                (u_binder, Relation(u, op, ZERO)), create_equation(build_abs(u), value), tactic
            )
            for op, value, tactic in (
                ("≥", u, unfold_tactic),
                ("≤", -u, prove_by_cases(u, {"<": unfold_tactic, "=": zero_tactic})),
            )
        ]
        self._lower_bounds = [
            self.split_on_sign(u)(context, ForAll(u_binder, build_ge(build_abs(u), side)))
            for side in (u, -u)
        ]
        self.nonnegative = self._record_lemma(
            (u_binder,), build_ge(build_abs(u), 0), self.split_on_sign(u)
        )
        builder.context = rules.add_lemma(context, self.nonnegative)

    def split_on_sign(self, term: Term, *facts: Fact) -> Tactic:
        """Return a tactic that proves a goal from `facts` in both cases of `|term|`."""
        branches = {
            op: prove_from_facts(
                instantiate_fact(sign_case, term), derive_fact(Relation(term, op, ZERO)), *facts
            )
            for op, sign_case in zip("≥≤", self._sign_cases, strict=True)
        }
        return prove_by_cases(term, branches)

    def _record_lemma(
        self, binders: QuantifierPrefix, statement: Relation, tactic: Tactic
    ) -> Theorem:
        lemma_step = self._builder.prove_step(
            add_quantifiers(binders, statement), create_reason("estimates.absolute-value"), tactic
        )
        self._builder.record_steps([lemma_step])
        return lemma_step.theorem

    def prove_product_rule(self) -> Theorem:
        """Return `|u v| = |u| |v|`."""
        u, v = self._u, self._v
        tactic = prove_by_cases(
            u,
            dict.fromkeys(
                "≥≤", prove_by_cases(v, dict.fromkeys("≥≤", prove_by_algebra(self._sign_cases)))
            ),
        )
        return self._record_lemma(
            (Reals(u), Reals(v)),
            create_equation(build_abs(u * v), build_abs(u) * build_abs(v)),
            tactic,
        )

    def list_lower_bounds(self, term: Term, factor: Operand = 1) -> list[Fact]:
        """Return the facts `factor · |term| ≥ ±factor · term`, for a non-negative `factor`."""
        return [scale_fact(factor, instantiate_fact(bound, term)) for bound in self._lower_bounds]

    def bound_sum(self, index_range: Range, term: Term, factor: Operand = 1) -> Fact:
        """Return the fact `|Σ factor · term| ≤ Σ factor · |term|`, for a non-negative `factor`."""
        sum_term = Sum(index_range, multiply_factors([as_term(factor), term]), None)
        facts = (sum_fact(index_range, fact) for fact in self.list_lower_bounds(term, factor))
        return derive_fact(
            build_le(build_abs(sum_term), Sum(index_range, factor * build_abs(term), None)),
            self.split_on_sign(sum_term, *facts),
        )

"""One hidden layer of sigmoids approximates a Lipschitz function, with an explicit error bound."""

from typing import cast

from proofs.derivation.layers import with_indices
from proofs.derivation.proof.result import Proved
from proofs.formulas.algebra.rearrangement import multiply_factors
from proofs.kernel import rules
from proofs.kernel.context import Context
from proofs.kernel.declarations import Definition
from proofs.kernel.rules import Theorem
from proofs.kernel.terms import (
    ONE,
    ZERO,
    ForAll,
    Implies,
    Range,
    Reals,
    Relation,
    Sum,
    Symbol,
    Term,
    create_equation,
)
from proofs.tactics.basic import (
    extend_context,
    generalize_theorem,
    get_relation,
    prove_by_algebra,
    prove_by_cases,
    specialize_theorem,
)
from proofs.tactics.forward_reasoning import (
    Fact,
    derive_fact,
    instantiate_fact,
    prove_by_induction,
    prove_from_facts,
    scale_fact,
    split_sum_after,
    sum_fact,
)
from proofs.theorems.builder import TheoremBuilder
from proofs.theorems.lemmas.inequalities import (
    AbsoluteValueLemmas,
    apply_theorem,
    build_abs,
    build_ge,
    build_le,
)
from proofs.theorems.lemmas.step_approximation import StepApproximation, prove_sigmoid_tail_bounds
from proofs.theorems.lemmas.vectors import choose_array_letter, cite_equations
lazy from proofs.theorems.lemmas.step_approximation_example import show_example  # imports NumPy


def build_proof(builder: TheoremBuilder) -> Proved:
    """Construct the network, prove its error bound, and show a numerical example."""
    builder.add_heading("tails-heading")
    abs_lemmas, j = AbsoluteValueLemmas(builder), builder.declare_index("j", "q")
    builder.set_text_scope()
    tail_bounds = prove_sigmoid_tail_bounds(builder, j.high)

    estimate = _ErrorEstimate(builder, j, abs_lemmas)
    builder.add_heading("network-heading")
    estimate.assume_hypotheses()
    construction = estimate.define_network()
    builder.add_heading("cell-heading")
    estimate.bound_target_change()
    estimate.bound_hidden_outputs(*tail_bounds)
    builder.add_heading("error-heading")
    results = estimate.prove_results(estimate.bound_error_in_cell())
    builder.record_results(construction)

    with builder.omit_from_brief():
        if builder.has_plots:
            builder.add_heading("example-heading")
            show_example(builder, construction | results)
        builder.add_heading("general-heading")
        builder.add_paragraph("general")
    return builder.build(bound=results["bound"], y=estimate.y, **estimate.template_values)


class _ErrorEstimate(StepApproximation):
    """The error of the network at an input `x` that lies in the cell `k`."""

    def __init__(self, builder: TheoremBuilder, j: Range, abs_lemmas: AbsoluteValueLemmas) -> None:
        super().__init__(builder, j, abs_lemmas)
        self.k = builder.create_range("k", self.q)
        self.earlier_units = Range(j.index, ONE, self.k.index - 1)
        self.later_units = Range(j.index, self.k.index + 1, self.q)

    def bound_error_in_cell(self) -> Theorem:
        """Show that the error is at most `2 max_change`. Return this for every cell `k`."""
        builder, k, t, x = self.builder, self.k.index, self.apply_target, self.x
        start, end, h = self.get_knot(k - 1), self.get_knot(k), with_indices(self.h, k)
        definitions = self._define_remainders()
        left, right = (get_relation(definition).left for definition in definitions)
        decomposition = self._decompose_output(*definitions)

        general_context, guards = builder.context, (build_ge(x, start), build_le(x, end))
        builder.context = extend_context(general_context, (self.k,))
        self.add_explanation("input-cell", k=k, left=left, right=right)
        builder.assume(*((guard, builder.create_namespaced_reason("in-cell")) for guard in guards))
        j = self.j.index
        remainder_bounds = (
            self._bound_remainder(
                definitions[0], 1 - self.h, self.active_bound, self.order_knots(j, k - 1), k - 1
            ),
            self._bound_remainder(
                definitions[1], self.h, self.inactive_bound, self.order_knots(k, j - 1), self.q - k
            ),
        )

        self.add_explanation("total-error", k=k)
        start_error, end_error = t(start) - t(x), t(end) - t(x)
        error = (1 - h) * start_error + h * end_error - left + right
        error_identity = builder.prove_and_show(
            create_equation(self.y - t(x), error),
            cite_equations(decomposition),
            prove_by_algebra(specialize_theorem(builder.context, decomposition, k)),
        )
        calculation = builder.start_calculation(build_abs(self.y - t(x)))
        absolute_error = derive_fact(
            create_equation(calculation.left, build_abs(error)),
            prove_by_algebra(specialize_theorem(builder.context, decomposition, k)),
        )
        parts = ((start_error, 1 - h), (end_error, h), (left, ONE), (right, ONE))
        lower_bounds = (fact for part in parts for fact in self.abs_lemmas.list_lower_bounds(*part))
        calculation.add_step(
            (1 - h) * build_abs(start_error)
            + h * build_abs(end_error)
            + build_abs(left)
            + build_abs(right),
            builder.create_namespaced_reason("triangle", equation=error_identity),
            self.abs_lemmas.split_on_sign(error, absolute_error, *lower_bounds),
            "≤",
        )
        calculation.add_step(
            self.max_change + build_abs(left) + build_abs(right),
            cite_equations(self.target_bound),
            prove_from_facts(
                scale_fact(1 - h, self.apply_target_bound(k, start, x)),
                scale_fact(h, self.apply_target_bound(k, end, x)),
            ),
            "≤",
        )
        calculation.add_step(
            self.max_change + self._build_total_deviation(self.q - 1),
            cite_equations(*remainder_bounds),
            prove_from_facts(*remainder_bounds),
            "≤",
        )
        tactic = prove_from_facts(derive_fact(build_ge(self.max_change / self.q, 0)))
        reason = builder.create_namespaced_reason("below-one", fraction=(self.q - 1) / self.q)
        calculation.add_step(2 * self.K * self.width, reason, tactic, "≤")
        cell_bound = builder.show_calculation(calculation)
        builder.context = general_context
        return generalize_theorem(general_context, (self.k, *guards), cell_bound)

    def _build_total_deviation(self, unit_count: Term) -> Term:
        """Return the bound on the contribution of `unit_count` units outside the cell of `x`."""
        return multiply_factors([unit_count, self.max_change]) / self.q

    def _define_remainders(self) -> list[Theorem]:
        """Define the deviations from 1 of the earlier units and from 0 of the later, weighted."""
        builder = self.builder
        builder.set_text_scope(self.k)
        left, right = (
            Definition(choose_array_letter(builder, letters), (self.k,), total)
            for letters, total in (
                ("AU", Sum(self.earlier_units, (1 - self.h) * self.v, None)),
                ("BR", Sum(self.later_units, self.h * self.v, None)),
            )
        )
        return builder.define(
            (left, builder.create_namespaced_reason("earlier-units")),
            (right, builder.create_namespaced_reason("later-units")),
            introduction=builder.create_namespaced_reason("remainders", k=self.k.index),
        )

    def _decompose_output(self, left_definition: Theorem, right_definition: Theorem) -> Theorem:
        """Write the output as a mean of the target at the ends of cell `k`, plus remainders."""
        builder, k, t, j = self.builder, self.k.index, self.apply_target, self.j.index
        height, base, output = (self.definitions[name] for name in ("height", "base", "output"))
        builder.add_paragraph("weight-sum")
        origin, start, end = (t(self.get_knot(index)) for index in (ZERO, k - 1, k))
        weight_sum = Sum(self.earlier_units, self.v, None)
        telescoped_sum = builder.prove_and_show(
            ForAll(self.k, create_equation(weight_sum, start - origin)),
            builder.create_namespaced_reason("telescoping", equation=height),
            prove_by_induction(
                prove_by_algebra(),
                split_sum_after(weight_sum, k - 2),
                instantiate_fact(height, k - 1),
            ),
        )

        left, right = get_relation(left_definition).left, get_relation(right_definition).left
        builder.add_paragraph("decomposition", k=k, left=left, right=right)
        h, v, summand = with_indices(self.h, k), with_indices(self.v, k), self.h * self.v
        calculation = builder.start_calculation(self.y, self.k)
        total = Sum(self.j, summand, None)
        calculation.add_step(
            origin + total, cite_equations(base, output), prove_by_algebra(output, base)
        )
        calculation.add_step(
            origin - left + h * v + right + weight_sum,
            cite_equations(left_definition, right_definition),
            prove_from_facts(
                split_sum_after(total, k),
                split_sum_after(Sum(Range(j, ONE, k), summand, None), k - 1),
                left_definition,
                right_definition,
            ),
        )
        calculation.add_step(
            (1 - h) * start + h * end - left + right,
            cite_equations(height, telescoped_sum),
            prove_from_facts(telescoped_sum, scale_fact(h, instantiate_fact(height, k))),
        )
        return builder.show_calculation(calculation)

    def _bound_remainder(
        self,
        definition: Theorem,
        deviation: Term,
        deviation_bound: Theorem,
        knot_order: Fact,
        unit_count: Term,
    ) -> Theorem:
        """Bound the sum of `unit_count` terms `deviation · v` that `definition` defines.

        `deviation_bound` states `deviation ≤ 1/q`, and its guard follows from `knot_order`.
        """
        remainder, total = get_relation(definition).left, get_relation(definition).right
        units = cast(Sum, total).over
        calculation = self.builder.start_calculation(build_abs(remainder))
        unfolded = derive_fact(
            create_equation(build_abs(remainder), build_abs(total)), prove_by_algebra(definition)
        )
        calculation.add_step(
            Sum(units, deviation * build_abs(self.v), None),
            self.builder.create_namespaced_reason("triangle", equation=definition),
            prove_from_facts(unfolded, self.abs_lemmas.bound_sum(units, self.v, deviation)),
            "≤",
        )
        deviation_fact = apply_theorem(deviation_bound, (units.index,), knot_order)
        # A quotient cannot leave a sum that may be empty, so clear the denominator first.
        deviation_sum = sum_fact(units, scale_fact(self.q, deviation_fact))
        calculation.add_step(
            self._build_total_deviation(unit_count),
            cite_equations(self.weight_bound, deviation_bound),
            prove_from_facts(
                sum_fact(units, scale_fact(deviation, self.weight_bound)),
                scale_fact(self.max_change / self.q, deviation_sum),
            ),
            "≤",
        )
        return self.builder.show_calculation(calculation)

    def _prove_bound_on_interval(self, cell_bound: Theorem) -> Fact:
        """Return `cell_bound` without its guards, by induction on the last cell that is covered."""
        context, k = self.builder.context, self.k.index
        claim = ForAll(
            self.k, Implies(build_le(self.x, self.get_knot(k)), get_relation(cell_bound))
        )
        base_goal, step_goal = rules.build_induction_cases(claim)
        first_knot, last_knot = (
            derive_fact(
                create_equation(self.get_knot(index), endpoint),
                prove_by_algebra(self.knot_definition, self.width_definition),
            )
            for index, endpoint in ((ZERO, self.low), (self.q, self.high))
        )

        def apply_induction_hypothesis(case_context: Context) -> Theorem:
            *_, hypothesis = (
                theorem
                for theorem in rules.list_hypotheses(case_context)
                if isinstance(theorem.statement, Implies)
            )
            return specialize_theorem(case_context, hypothesis)

        base_case = prove_from_facts(apply_theorem(cell_bound, (ONE,), first_knot))
        step_case = prove_by_cases(
            self.x - self.get_knot(k - 1),
            {
                "≤": prove_from_facts(apply_induction_hypothesis),
                "≥": prove_from_facts(apply_theorem(cell_bound, (k,))),
            },
        )
        bound = rules.apply_induction(
            context, claim, base_case(context, base_goal), step_case(context, step_goal)
        )
        return apply_theorem(bound, (self.q,), last_knot)

    def prove_results(self, cell_bound: Theorem) -> dict[str, Theorem]:
        """Derive the error bound from `cell_bound`, and the unit count for any tolerance.

        Return both theorems by result name.
        """
        builder, q, error = self.builder, self.q, get_relation(cell_bound).left
        numerator = 2 * self.K * (self.high - self.low)
        self.add_explanation("every-cell")
        [bound] = builder.show_steps(
            builder.prove_step(
                build_le(error, numerator / q),
                builder.create_namespaced_reason("bound", equation=self.width_definition),
                prove_from_facts(
                    self._prove_bound_on_interval(cell_bound),
                    scale_fact(self.K, self.width_definition),
                ),
            ),
            is_result=True,
        )

        tolerance = Symbol(builder.notation.choose_nonconflicting_letter("ε"))
        unit_count_guard = build_ge(q, numerator / tolerance)
        binders = Reals(tolerance), Relation(tolerance, ">", ZERO), unit_count_guard
        general_context = builder.context
        builder.context = extend_context(general_context, binders)
        builder.set_text_scope()
        builder.add_paragraph(
            "arbitrary-tolerance", tolerance=tolerance, q=q, unit_count=unit_count_guard.right
        )
        accuracy = builder.prove_and_show(
            build_le(error, tolerance),
            cite_equations(bound),
            prove_from_facts(bound, scale_fact(tolerance / q, derive_fact(unit_count_guard))),
        )
        builder.context = general_context
        results = {
            "bound": bound,
            "accuracy": generalize_theorem(general_context, binders, accuracy),
        }
        builder.record_results(results)
        return results

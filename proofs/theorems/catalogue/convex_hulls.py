"""If the convex hulls of two classes intersect, no hyperplane separates the classes."""

from dataclasses import dataclass
from fractions import Fraction

from proofs.derivation.proof.result import Proved
from proofs.derivation.proof.steps import Calculation, create_reason
from proofs.documents.model import PlaneFigure
from proofs.kernel.declarations import Definition
from proofs.kernel.rules import Theorem
from proofs.kernel.terms import (
    ONE,
    ZERO,
    ForAll,
    Range,
    Relation,
    Sum,
    Term,
    Var,
    create_equation,
    rename_bound_symbol,
)
from proofs.tactics.basic import (
    prove_by_algebra,
    prove_by_cases,
    prove_by_sign_analysis,
)
from proofs.tactics.forward_reasoning import (
    derive_fact,
    prove_by_contradiction,
    prove_by_division,
    prove_from_facts,
    scale_fact,
    sum_fact,
)
from proofs.theorems.builder import TheoremBuilder

# The vertices of the two classes in the figure. Both triangles contain the centroid of the first.
TRIANGLES = ((0, 0), (11, 1), (1, 8)), ((1, 1), (12, 4), (8, 10))


@dataclass(frozen=True)
class _ConvexCombination:
    """An arbitrary point in the convex hull of one class."""

    point_range: Range  # indexes the points of the class
    point: Var
    coefficient: Var
    mean: Var  # the convex combination of the points
    normalization: Theorem  # the coefficients sum to 1
    definition: Theorem  # the definition of `mean`


def build_proof(builder: TheoremBuilder) -> Proved:
    """Derive a contradiction from a separating hyperplane and a point in both hulls."""
    notation, get_unused_name = builder.notation, builder.notation.choose_nonconflicting_letter
    i, j, k = (
        builder.declare_index("i", "n"),
        builder.declare_index("j", "m"),
        builder.declare_index("k", "q"),
    )
    builder.enable_abbreviations(i)
    x, u = (
        builder.declare_array(notation.input, j, i),
        builder.declare_array(get_unused_name("u"), k, i),
    )
    w, bias = builder.declare_array(notation.weight, i), builder.declare_array(notation.bias)

    def build_affine_value(point: Term) -> Term:
        return notation.apply_bias(Sum(i, w * point, None), bias)

    builder.add_heading("setting")
    builder.add_paragraph("classes", m=j.high, q=k.high, n=i.high, x=x, u=u)
    first_hull = _define_convex_combination(
        builder, j, i, x, get_unused_name("λ"), get_unused_name("a")
    )
    builder.add_paragraph("second-class")
    second_hull = _define_convex_combination(
        builder, k, i, u, get_unused_name("μ"), get_unused_name("b")
    )
    builder.add_paragraph("plane", w=w, bias=bias)
    first_side, second_side = builder.assume(
        (
            ForAll(j, Relation(build_affine_value(x), "≥", ZERO)),
            create_reason("convex-hulls.first-side"),
        ),
        (
            ForAll(k, Relation(build_affine_value(u), "<", ZERO)),
            create_reason("convex-hulls.second-side"),
        ),
    )

    builder.add_heading("half-spaces")
    builder.add_paragraph("weighted-mean", point=first_hull.mean)
    calculation = _build_mean_calculation(
        builder, first_hull, build_affine_value(first_hull.mean), build_affine_value(x)
    )
    first_mean = calculation.prove_conclusion()
    termwise_tactic = prove_from_facts(sum_fact(j, scale_fact(first_hull.coefficient, first_side)))
    calculation.add_step(
        ZERO,
        builder.create_namespaced_reason("no-negative-term", equation=first_side),
        termwise_tactic,
        "≥",
    )
    first_nonnegative = builder.show_calculation(calculation)
    builder.add_paragraph(
        "second-mean",
        point=second_hull.mean,
        coefficient=second_hull.coefficient,
        normalization=second_hull.normalization,
        side=second_side,
    )
    calculation = _build_mean_calculation(
        builder, second_hull, build_affine_value(second_hull.mean), build_affine_value(u)
    )
    second_mean = calculation.prove_conclusion()
    negative_sum = _prove_sum_negative(builder, second_hull, build_affine_value(u))
    calculation.add_step(
        ZERO, builder.create_namespaced_reason("negative-term"), prove_from_facts(negative_sum), "<"
    )
    second_negative = builder.show_calculation(calculation)
    with builder.omit_from_brief():
        builder.add_paragraph("opposite-sides")
        builder.show_theorems(
            (first_nonnegative, builder.create_namespaced_reason("first-hull")),
            (second_negative, builder.create_namespaced_reason("second-hull")),
            is_result=True,
        )

    builder.add_heading("intersection-heading")
    builder.add_paragraph("common-point", first=first_hull.mean, second=second_hull.mean)
    intersection_claim = ForAll(i, create_equation(first_hull.mean, second_hull.mean))
    [intersection] = builder.assume(
        (intersection_claim, create_reason("convex-hulls.intersection"))
    )
    reason = create_reason("both", first=first_nonnegative, second=intersection)
    nonnegative_claim = Relation(build_affine_value(second_hull.mean), "≥", ZERO)
    [second_nonnegative] = builder.show_steps(
        builder.prove_step(
            nonnegative_claim,
            reason,
            prove_from_facts(first_nonnegative, sum_fact(i, scale_fact(w, intersection))),
        )
    )
    contradiction = prove_from_facts(second_nonnegative, second_negative)(
        builder.context, Relation(ZERO, ">", ZERO)
    )
    builder.record_results(
        {"first-point": first_hull.definition, "second-point": second_hull.definition}
    )
    builder.record_results({"first-mean": first_mean, "second-mean": second_mean})
    builder.record_results(
        {
            "first-side": first_nonnegative,
            "second-side": second_negative,
            "contradiction": contradiction,
        }
    )
    builder.add_paragraph("contradiction", first=second_nonnegative, second=second_negative)
    with builder.omit_from_brief():
        builder.add_heading("examples-heading")
        builder.add_paragraph("examples")
        builder.add_block(_build_hull_figure(builder))
    return builder.build()


def _define_convex_combination(
    builder: TheoremBuilder,
    point_range: Range,
    i: Range,
    point: Var,
    coefficient_name: str,
    name: str,
) -> _ConvexCombination:
    """Define the array `name` as an arbitrary convex combination of `point` over `point_range`."""
    coefficient = builder.declare_array(coefficient_name, point_range)
    mean = Definition(name, (i,), Sum(point_range, coefficient * point, None))
    [definition] = builder.define((mean, create_reason("convex-hulls.hull-point")))
    builder.add_paragraph("where")
    _, normalization = builder.assume(
        (
            ForAll(point_range, Relation(coefficient, "≥", ZERO)),
            create_reason("convex-hulls.nonnegative-coefficients"),
        ),
        (
            create_equation(Sum(point_range, coefficient, None), 1),
            create_reason("convex-hulls.normalization"),
        ),
    )
    return _ConvexCombination(
        point_range, point, coefficient, mean.entry, normalization, definition
    )


def _build_mean_calculation(
    builder: TheoremBuilder, hull: _ConvexCombination, mean_value: Term, point_value: Term
) -> Calculation:
    """Return the calculation that `mean_value` is the weighted mean of `point_value`."""
    calculation = builder.start_calculation(mean_value)
    calculation.rewrite(hull.definition, create_reason("known", equation=hull.definition))
    bias = Var(builder.notation.bias, ())
    calculation.add_step(
        Sum(hull.point_range, hull.coefficient * point_value, None),
        create_reason("convex-hulls.exchange", normalization=hull.normalization),
        prove_from_facts(scale_fact(bias, hull.normalization)),
    )
    return calculation


def _prove_sum_negative(
    builder: TheoremBuilder, hull: _ConvexCombination, point_value: Term
) -> Theorem:
    """Prove that the weighted mean of the negative values `point_value` is negative.

    Coefficients may be 0, so summing the termwise bounds gives only `≤ 0`. A sum that is not
    negative would bound each term from below, and so make every coefficient 0.
    """
    over, summand = hull.point_range, hull.coefficient * point_value
    total = Sum(over, summand, None)
    renamed_sum = rename_bound_symbol(total, builder.create_range("r", ONE).index)
    other_terms = renamed_sum.replace(skip=over.index)
    nonnegative_term = derive_fact(
        Relation(summand, "≥", ZERO),
        prove_from_facts(
            derive_fact(Relation(total, "≤", summand), prove_by_algebra(remainder=other_terms)),
            derive_fact(Relation(total, "≥", ZERO)),
        ),
    )
    zero_coefficient = derive_fact(
        Relation(hull.coefficient, "≤", ZERO), prove_by_division(nonnegative_term, point_value)
    )
    contradiction_tactic = prove_by_contradiction(
        sum_fact(over, zero_coefficient), hull.normalization
    )
    tactic = prove_by_cases(total, {"<": prove_by_sign_analysis, "≥": contradiction_tactic})
    return tactic(builder.context, Relation(total, "<", ZERO))


def _build_hull_figure(builder: TheoremBuilder) -> PlaneFigure:
    first, second = (
        tuple((Fraction(a), Fraction(b)) for a, b in triangle) for triangle in TRIANGLES
    )
    centroid_x, centroid_y = (Fraction(sum(axis), len(first)) for axis in zip(*first, strict=True))
    edges = tuple(
        (vertices[n - 1], vertices[n]) for vertices in (first, second) for n in range(len(vertices))
    )
    axes = builder.render_text("x-axis"), builder.render_text("y-axis")
    return PlaneFigure(
        builder.render_text("caption"), axes, first, second, edges, (centroid_x, centroid_y)
    )

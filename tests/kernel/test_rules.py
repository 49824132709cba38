"""Valid and invalid applications of each inference rule."""

import pytest

from proofs.kernel import rules
from proofs.kernel.declarations import Definition, declare_array, define_arrays, define_function
from proofs.kernel.terms import (
    ONE,
    ZERO,
    Delta,
    ForAll,
    Implies,
    Partial,
    Reals,
    Symbol,
    Var,
    VectorCall,
    add_quantifiers,
    as_term,
    create_equation,
)
from proofs.kernel.well_formedness import check_well_formed
from tests.support.kernel_context import (
    BASE_CONTEXT,
    a,
    b,
    can_prove_equal,
    cost,
    create_call_builder,
    create_entry_builder,
    create_range,
    create_relation,
    create_sum,
    depth,
    error,
    exp,
    expect_kernel_error,
    extend_context,
    f,
    h,
    i,
    is_true,
    j,
    k,
    l,
    log,
    m,
    n,
    net,
    out,
    prove_goal,
    sigmoid,
    step,
    u,
    w,
    weight,
    width,
    x,
    y,
    z,
)
from tests.support.term_ids import format_case_id

r = create_entry_builder("r")
TRIVIAL = rules.combine_linearly(BASE_CONTEXT, create_equation(a, a))


# Declarations and well-formedness


@pytest.mark.parametrize(
    ("code", "action"),
    [
        pytest.param("name-in-use", lambda: declare_array(BASE_CONTEXT, "exp"), id="builtin-name"),
        pytest.param(
            "name-in-use",
            lambda: declare_array(extend_context(create_range(i, 1, n)), "i"),
            id="bound-symbol-name",
        ),
        pytest.param(
            "name-in-use",
            lambda: define_arrays(BASE_CONTEXT, Definition("a", (), ONE)),
            id="declared-name",
        ),
        pytest.param(
            "name-in-use",
            lambda: define_arrays(BASE_CONTEXT, Definition("r", (), a), Definition("r", (), b)),
            id="duplicate-definition",
        ),
        pytest.param(
            "bad-size", lambda: declare_array(BASE_CONTEXT, "r", minimum=-1), id="negative-minimum"
        ),
        pytest.param(
            "repeated-index",
            lambda: declare_array(
                BASE_CONTEXT, "r", (create_range(i, 1, n), create_range(i, 1, n))
            ),
            id="repeated-axis",
        ),
        pytest.param(
            "not-an-index",
            lambda: declare_array(BASE_CONTEXT, "r", (create_range(i, 1, a),)),
            id="real-axis-bound",
        ),
        pytest.param(
            "unbound-index",
            lambda: declare_array(
                extend_context(create_range(j, 1, n)), "r", (create_range(i, 1, j),)
            ),
            id="open-axis-bound",
        ),
        pytest.param(
            "unbound-index",
            lambda: define_arrays(extend_context(create_range(i, 1, n)), Definition("r", (), x(i))),
            id="open-body",
        ),
        pytest.param(
            "index-count",
            lambda: define_arrays(BASE_CONTEXT, Definition("r", (), a, start=b)),
            id="scalar-with-start",
        ),
        pytest.param(
            "out-of-range",
            lambda: define_arrays(
                BASE_CONTEXT, Definition("r", (create_range(i, 1, n),), r(i - 1))
            ),
            id="recursion-without-start",
        ),
        pytest.param(
            "out-of-range",
            lambda: define_arrays(
                BASE_CONTEXT, Definition("r", (create_range(i, 1, m),), a, start=b)
            ),
            id="start-on-empty-range",
        ),
        pytest.param(
            "side-condition",
            lambda: define_arrays(BASE_CONTEXT, Definition("r", (), 1 / a)),
            id="unguarded-division",
        ),
        pytest.param(
            "side-condition",
            lambda: define_function(BASE_CONTEXT, "p", u, log(u)),
            id="unguarded-log",
        ),
        pytest.param(
            "unknown-function",
            lambda: define_function(BASE_CONTEXT, "p", u, create_call_builder("p")(u) + 1),
            id="recursive-function",
        ),
    ],
)
def test_invalid_declaration_is_rejected(code, action):
    with expect_kernel_error(code):
        action()


@pytest.mark.parametrize(
    ("code", "node"),
    [
        ("unbound-index", x(i)),
        ("index-count", x(1, 1)),
        ("out-of-range", x(2)),
        ("out-of-range", z(1)),
        ("out-of-range", create_sum(i, 1, n, x(i + 1))),
        ("out-of-range", create_call_builder("g", depth + 1)(a)),
        ("out-of-range", VectorCall("loss", (), create_range(i, 1, n), x(i), n + 1)),
        ("not-an-index", x(a)),
        ("not-an-index", Delta(n / 2, ONE)),
        ("not-an-index", create_sum(i, 1, n, a, skip=a)),
        ("not-an-index", ForAll(Reals(u), create_equation(x(u), 0))),
        ("name-in-use", create_sum(Symbol("a"), 1, n, 1)),
        ("unknown-relation", create_relation(a, "≈", b)),
        ("not-differentiable", Partial(n * n, n)),
        ("not-differentiable", create_call_builder("step", order=1)(a)),
        ("no-dependence", Partial(y(1), cost)),
    ],
    ids=format_case_id,
)
def test_check_well_formed_rejects_invalid_term(code, node):
    with expect_kernel_error(code):
        check_well_formed(BASE_CONTEXT, node)


def test_get_definition_returns_start_and_step_clauses():
    start, step_clause = rules.get_definition(BASE_CONTEXT, "h")
    assert start.statement is create_equation(h(0), a * b)
    assert is_true(step_clause)


@pytest.mark.parametrize("name", sorted(rules.AXIOMS))
def test_axioms_hold_numerically(name):
    assert all(is_true(axiom) for axiom in rules.get_definition(BASE_CONTEXT, name))


@pytest.mark.parametrize("name", ["a", "f", "nothing"])
def test_get_definition_rejects_undefined_name(name):
    with expect_kernel_error("not-defined"):
        rules.get_definition(BASE_CONTEXT, name)


# Contexts


def test_fix_symbol_rejects_bound_symbol():
    context = rules.fix_symbol(BASE_CONTEXT, create_range(i, 1, n))
    assert can_prove_equal(x(i), x(i), context)
    with expect_kernel_error("name-in-use"):
        rules.fix_symbol(context, create_range(i, 1, m))


def test_theorem_records_hypotheses():
    hypothesis = rules.assume_hypothesis(BASE_CONTEXT, create_equation(a, 1))
    theorem = rules.combine_linearly(
        hypothesis.context, create_equation(2 * a, 2), [(as_term(2), hypothesis)]
    )
    assert theorem.hypotheses == (create_equation(a, 1),)
    assert [premise.statement for premise in rules.list_hypotheses(hypothesis.context)] == [
        create_equation(a, 1)
    ]


def test_assume_hypothesis_requires_well_formed_statement():
    with expect_kernel_error("not-a-statement"):
        rules.assume_hypothesis(BASE_CONTEXT, a)
    with expect_kernel_error("side-condition"):
        rules.assume_hypothesis(BASE_CONTEXT, create_relation(1 / a, ">"))


def test_add_lemma_discharges_side_condition():
    quadratic = a * a - 2 * a + 2
    with expect_kernel_error("side-condition"):
        check_well_formed(BASE_CONTEXT, log(quadratic))
    lemma = rules.combine_linearly(
        BASE_CONTEXT, create_relation(quadratic, ">"), remainder=(a - 1) ** 2 + 1
    )
    assert can_prove_equal(quadratic / quadratic, 1, rules.add_lemma(BASE_CONTEXT, lemma))


@pytest.mark.parametrize(
    "apply_rule",
    [
        pytest.param(rules.add_lemma, id="add_lemma"),
        pytest.param(rules.rewrite_relation, id="rewrite_relation"),
        pytest.param(rules.sum_relation, id="sum_relation"),
        pytest.param(rules.differentiate_identity, id="differentiate_identity"),
        pytest.param(
            lambda context, premise: rules.instantiate_quantifier(context, premise, ONE),
            id="instantiate_quantifier",
        ),
        pytest.param(
            lambda context, premise: rules.apply_modus_ponens(context, premise, TRIVIAL),
            id="apply_modus_ponens",
        ),
        pytest.param(
            lambda context, premise: rules.rewrite_relation(context, TRIVIAL, [premise]),
            id="rewrite_relation-equation",
        ),
        pytest.param(
            lambda context, premise: rules.combine_cases(
                context, create_equation(a, 1), a, premise
            ),
            id="combine_cases",
        ),
        pytest.param(
            lambda context, premise: rules.combine_linearly(
                context, create_equation(a, 1), [(ONE, premise)]
            ),
            id="combine_linearly",
        ),
        pytest.param(
            lambda context, premise: rules.close_goal(
                context, ForAll(Reals(u), create_equation(a, 1)), premise
            ),
            id="close_goal",
        ),
    ],
)
def test_rule_rejects_premise_from_inner_context(apply_rule):
    with expect_kernel_error("foreign-premise"):
        apply_rule(BASE_CONTEXT, rules.assume_hypothesis(BASE_CONTEXT, create_equation(a, 1)))


def test_add_lemma_rejects_conflicting_definition():
    first, second = (
        define_arrays(BASE_CONTEXT, Definition("r", (), value)) for value in (ZERO, ONE)
    )
    with expect_kernel_error("foreign-premise"):
        rules.add_lemma(first, *rules.get_definition(second, "r"))


def test_add_lemma_rejects_same_hypothesis_about_conflicting_definition():
    first, second = (
        rules.assume_hypothesis(
            define_arrays(BASE_CONTEXT, Definition("r", (), value)),
            create_equation(a, Var("r", ())),
        ).context
        for value in (ZERO, ONE)
    )
    with expect_kernel_error("foreign-premise"):
        rules.add_lemma(first, *rules.list_hypotheses(second))


def test_add_lemma_accepts_theorem_from_before_a_definition():
    theorem = rules.combine_linearly(BASE_CONTEXT, create_equation(a, a))
    context = define_arrays(BASE_CONTEXT, Definition("r", (), ONE))
    assert rules.add_lemma(context, theorem).facts[-1] is theorem.statement


def test_add_lemma_rejects_unproved_statement():
    with expect_kernel_error("foreign-premise"):
        rules.add_lemma(BASE_CONTEXT, create_equation(0, 1))


# Logic


def test_close_goal_generalizes_fixed_index():
    goal = ForAll(create_range(i, 1, n), create_relation(i, "≥", 1))
    assert prove_goal(goal, remainder=i - 1).statement is goal


def test_close_goal_requires_same_statement_and_range():
    narrow = rules.combine_linearly(
        extend_context(create_range(i, 2, n)), create_relation(i, "≥", 2), remainder=i - 2
    )
    with expect_kernel_error("foreign-premise"):
        rules.close_goal(BASE_CONTEXT, ForAll(create_range(i, 1, n), narrow.statement), narrow)
    with expect_kernel_error("wrong-premise"):
        rules.close_goal(
            BASE_CONTEXT, ForAll(create_range(i, 1, n), create_equation(a, b)), TRIVIAL
        )
    with expect_kernel_error("misapplied-rule"):
        rules.close_goal(BASE_CONTEXT, create_equation(a, a), TRIVIAL)


def test_close_goal_rejects_index_in_hypothesis():
    hypothesis = rules.assume_hypothesis(
        extend_context(create_range(i, 1, n)), create_equation(x(i), 0)
    )
    with expect_kernel_error("wrong-premise"):
        rules.close_goal(
            hypothesis.context, ForAll(create_range(i, 1, n), hypothesis.statement), hypothesis
        )


def test_instantiate_quantifier_requires_defined_value_in_range():
    (general,), (over_reals,) = (
        rules.get_definition(BASE_CONTEXT, "y"),
        rules.get_definition(BASE_CONTEXT, "sigmoid"),
    )
    assert rules.instantiate_quantifier(BASE_CONTEXT, general, n).statement.left is y(n)
    for code, theorem, value in [
        ("misapplied-rule", general, n + 1),
        ("misapplied-rule", TRIVIAL, n),
        ("not-an-index", general, a),
        ("side-condition", over_reals, 1 / a),
    ]:
        with expect_kernel_error(code):
            rules.instantiate_quantifier(BASE_CONTEXT, theorem, value)


def test_apply_modus_ponens_requires_proof_of_guard():
    guarded = rules.instantiate_quantifier(
        BASE_CONTEXT, rules.get_definition(BASE_CONTEXT, "step")[0], a**2
    )
    guard = prove_goal(create_relation(a**2, "≥"), remainder=a**2)
    assert rules.apply_modus_ponens(BASE_CONTEXT, guarded, guard).statement is create_equation(
        step(a**2), 1
    )
    with expect_kernel_error("wrong-premise"):
        rules.apply_modus_ponens(BASE_CONTEXT, guarded, TRIVIAL)
    with expect_kernel_error("misapplied-rule"):
        rules.apply_modus_ponens(BASE_CONTEXT, TRIVIAL, guard)


def test_combine_cases_requires_all_signs_of_pivot():
    goal = create_equation(b, b)
    negative, zero, positive = (prove_goal(Implies(create_relation(a, op), goal)) for op in "<=>")
    assert rules.combine_cases(BASE_CONTEXT, goal, a, negative, zero, positive).statement is goal
    with expect_kernel_error("missing-case"):
        rules.combine_cases(BASE_CONTEXT, goal, a, negative, positive)
    with expect_kernel_error("misapplied-rule"):
        rules.combine_cases(BASE_CONTEXT, goal, b, negative, zero, positive)
    with expect_kernel_error("misapplied-rule"):
        rules.combine_cases(BASE_CONTEXT, create_equation(b, 0), a, negative, zero, positive)


@pytest.mark.parametrize(
    "downward", [pytest.param(False, id="upward"), pytest.param(True, id="downward")]
)
def test_apply_induction_checks_base_and_step(downward):
    neighbours = create_equation(x(i), x(i + 1)) if downward else create_equation(x(i), x(i - 1))
    recurrence = ForAll(
        create_range(i, 1, n - 1) if downward else create_range(i, 2, n), neighbours
    )
    hypothesis = rules.assume_hypothesis(BASE_CONTEXT, recurrence)
    context = hypothesis.context
    goal = ForAll(create_range(i, 1, n), create_equation(x(i), x(n if downward else 1)))
    base_goal, step_goal = rules.build_induction_cases(goal, downward=downward)
    step_context, implication = rules.open_goal(context, step_goal)
    inner, claim = rules.open_goal(step_context, implication)
    premises = [
        (ONE, rules.list_hypotheses(inner)[-1]),
        (ONE, rules.instantiate_quantifier(inner, hypothesis, i)),
    ]
    induction_step = rules.close_goal(
        step_context, implication, rules.combine_linearly(inner, claim, premises)
    )
    base, induction_step = (
        prove_goal(base_goal),
        rules.close_goal(context, step_goal, induction_step),
    )

    assert (
        rules.apply_induction(context, goal, base, induction_step, downward=downward).statement
        is goal
    )
    with expect_kernel_error("wrong-premise"):
        rules.apply_induction(context, goal, base, induction_step, downward=not downward)
    with expect_kernel_error("wrong-premise"):
        rules.apply_induction(context, goal, TRIVIAL, induction_step, downward=downward)
    with expect_kernel_error("wrong-premise"):
        rules.apply_induction(context, goal, base, TRIVIAL, downward=downward)


def test_apply_induction_rejects_real_binder():
    with expect_kernel_error("misapplied-rule"):
        rules.apply_induction(
            BASE_CONTEXT, ForAll(Reals(u), create_equation(u, u)), TRIVIAL, TRIVIAL
        )


# Algebra


def test_square_remainder_proves_only_nonstrict_inequality():
    assert is_true(prove_goal(create_relation(a**2 + b**2, "≥", 2 * a * b), remainder=(a - b) ** 2))
    with expect_kernel_error("wrong-sign"):
        prove_goal(create_relation(a**2 + b**2, ">", 2 * a * b), remainder=(a - b) ** 2)
    with expect_kernel_error("does-not-follow"):
        prove_goal(create_relation(a**2 + b**2, "≥", 3 * a * b), remainder=(a - b) ** 2)


@pytest.mark.parametrize(
    "multiplier",
    [
        pytest.param(b, id="unknown-sign"),
        pytest.param(-ONE, id="negative"),
        pytest.param(b**2, id="possibly-zero"),
    ],
)
def test_combine_linearly_requires_positive_inequality_multiplier(multiplier):
    hypothesis = rules.assume_hypothesis(BASE_CONTEXT, create_relation(a, ">"))
    assert rules.combine_linearly(
        hypothesis.context, create_relation(exp(b) * a, ">"), [(exp(b), hypothesis)]
    ).hypotheses
    with expect_kernel_error("wrong-sign"):
        rules.combine_linearly(
            hypothesis.context, create_relation(multiplier * a, ">"), [(multiplier, hypothesis)]
        )


def test_combine_linearly_rejects_possibly_zero_denominator():
    hypothesis = rules.assume_hypothesis(BASE_CONTEXT, create_equation(a * b, 0))
    with expect_kernel_error("side-condition"):
        rules.combine_linearly(hypothesis.context, create_equation(b, 0), [(1 / a, hypothesis)])
    with expect_kernel_error("side-condition"):
        rules.combine_linearly(BASE_CONTEXT, create_relation(1, "≥"), remainder=(a / a) ** 2)


def test_contradictory_hypotheses_prove_contradiction():
    context = extend_context(create_relation(a, ">"), create_relation(a, "≤"))
    above, below = rules.list_hypotheses(context)
    contradiction = rules.combine_linearly(
        context, create_relation(0, ">"), [(ONE, above), (-ONE, below)]
    )
    assert len(contradiction.hypotheses) == 2


def test_combine_linearly_accepts_only_relations():
    (general,) = rules.get_definition(BASE_CONTEXT, "y")
    with expect_kernel_error("misapplied-rule"):
        rules.combine_linearly(BASE_CONTEXT, general.statement)
    with expect_kernel_error("misapplied-rule"):
        rules.combine_linearly(BASE_CONTEXT, create_equation(a, a), [(ONE, general)])


def test_combine_linearly_clears_denominators_and_splits_deltas():
    assert can_prove_equal(1 / (1 + exp(a)) + 1 / (1 + exp(-a)), 1)
    assert can_prove_equal(
        Delta(i, j) * x(i),
        Delta(i, j) * x(j),
        extend_context(create_range(i, 1, n), create_range(j, 1, n)),
    )


def test_rewrite_relation_descends_into_sums_and_calls():
    term = create_sum(i, 1, n, exp(y(i)))
    theorem = rules.rewrite_relation(
        BASE_CONTEXT,
        prove_goal(create_equation(term, term)),
        rules.get_definition(BASE_CONTEXT, "y"),
    )
    unfolded = create_sum(j, 1, n, exp(f(create_sum(i, 1, n, w(j, i) * x(i)) + b)))
    assert can_prove_equal(theorem.statement.right, unfolded)


@pytest.mark.parametrize(
    ("equation", "term"),
    [
        pytest.param(
            ForAll(create_range(i, 2, n), create_equation(x(i), 0)),
            create_sum(i, 1, n, x(i)),
            id="narrower-range",
        ),
        pytest.param(
            ForAll(create_range(i, 1, n), create_equation(w(i, i), 0)), w(1, n), id="diagonal-only"
        ),
        pytest.param(
            add_quantifiers((Reals(u), create_relation(u, ">")), create_equation(f(u), 0)),
            f(a),
            id="unproved-guard",
        ),
        pytest.param(
            add_quantifiers(
                (Reals(u), create_relation(u, "≠")), create_equation(f(u) * f(1 / u), 1)
            ),
            f(0) * f(a),
            id="false-guard",
        ),
        pytest.param(
            add_quantifiers((create_range(j, 1, m),), create_equation(a, 0)),
            a,
            id="possibly-empty-range",
        ),
        pytest.param(create_equation(x(k), 0), create_sum(k, 1, n, x(k)), id="shadowed-index"),
    ],
)
def test_rewrite_relation_respects_range_and_guard(equation, term):
    hypothesis = rules.assume_hypothesis(extend_context(create_range(k, 1, n)), equation)
    theorem = rules.rewrite_relation(
        hypothesis.context,
        prove_goal(create_equation(term, term), hypothesis.context),
        [hypothesis],
    )
    assert can_prove_equal(theorem.statement.right, term, hypothesis.context)


def test_rewrite_relation_requires_equations_and_relation():
    with expect_kernel_error("misapplied-rule"):
        rules.rewrite_relation(
            BASE_CONTEXT, TRIVIAL, [prove_goal(create_relation(1, ">"), remainder=ONE)]
        )
    with expect_kernel_error("misapplied-rule"):
        rules.rewrite_relation(BASE_CONTEXT, *rules.get_definition(BASE_CONTEXT, "y"))


@pytest.mark.parametrize(
    ("size", "op"), [pytest.param(n, ">", id="nonempty"), pytest.param(m, "≥", id="possibly-empty")]
)
def test_sum_relation_is_strict_only_for_nonempty_range(size, op):
    general = prove_goal(ForAll(create_range(i, 1, size), create_relation(i, ">")), remainder=i)
    assert rules.sum_relation(BASE_CONTEXT, general).statement.op == op


@pytest.mark.parametrize(
    "statement",
    [
        pytest.param(create_equation(a, a), id="no-binder"),
        pytest.param(ForAll(create_range(i, 1, n), create_relation(x(i), "≠")), id="not-equal"),
        pytest.param(ForAll(Reals(u), create_equation(u, u)), id="real-binder"),
    ],
)
def test_sum_relation_requires_order_or_equation_over_range(statement):
    hypothesis = rules.assume_hypothesis(BASE_CONTEXT, statement)
    with expect_kernel_error("misapplied-rule"):
        rules.sum_relation(hypothesis.context, hypothesis)


def test_split_sum_requires_index_in_range():
    summation = create_sum(i, 1, n, x(i))
    assert can_prove_equal(
        rules.split_sum(BASE_CONTEXT, summation, n - 1).statement.right,
        create_sum(i, 1, n - 1, x(i)) + x(n),
    )
    for term, last in [
        (summation, n + 1),
        (summation, n - 2),
        (create_sum(j, 1, m, z(j)), ONE),
        (a, ONE),
    ]:
        with expect_kernel_error("misapplied-rule"):
            rules.split_sum(BASE_CONTEXT, term, last)


# Calculus


def test_differentiate_definition_unfolds_one_level():
    context = extend_context(create_range(j, 1, n), create_range(i, 1, n))
    (general,) = rules.differentiate_definition(context, "y", w(j, i))
    derivative = rules.instantiate_quantifier(context, general, j).statement.right
    expected = create_call_builder("f", order=1)(create_sum(k, 1, n, w(j, k) * x(k)) + b) * x(i)
    assert can_prove_equal(derivative, expected, context)


@pytest.mark.parametrize(
    ("code", "name", "wrt"),
    [
        ("misapplied-rule", "sigmoid", a),
        ("not-defined", "x", a),
        ("out-of-range", "y", x(n + 1)),
        ("no-dependence", "y", cost),
        ("side-condition", "r", a),
    ],
    ids=format_case_id,
)
def test_differentiate_definition_rejects_invalid_arguments(code, name, wrt):
    with expect_kernel_error(code):
        rules.differentiate_definition(
            define_arrays(BASE_CONTEXT, Definition("r", (), step(a))), name, wrt
        )


def test_chain_rule_derives_backpropagation_recurrence():
    context = extend_context(create_range(l, 1, depth - 1), create_range(i, 1, width(l)))
    theorem = rules.apply_chain_rule(context, Partial(error, out(l, i)))
    expected = create_sum(j, 1, width(l + 1), Partial(error, net(l + 1, j)) * weight(l + 1, j, i))
    assert can_prove_equal(theorem.statement.right, expected, context)
    assert is_true(theorem, sizes={"L": 3})


def test_chain_rule_requires_derivative_of_dependent_entry():
    with expect_kernel_error("misapplied-rule"):
        rules.apply_chain_rule(BASE_CONTEXT, Partial(cost * 2, a))
    with expect_kernel_error("no-dependence"):
        rules.apply_chain_rule(BASE_CONTEXT, Partial(b, a))


def test_earlier_layer_is_independent_of_later_layer():
    context = extend_context(create_range(l, 1, depth - 1))
    assert can_prove_equal(Partial(out(l, 1), net(l + 1, 1)), 0, context)
    assert not can_prove_equal(Partial(out(l, 1), net(l, 1)), 0, context)
    assert not can_prove_equal(Partial(net(l + 1, 1), net(l, 1)), 0, context)


def test_differentiate_identity_derives_sigmoid_derivative():
    theorem = rules.differentiate_identity(
        BASE_CONTEXT, *rules.get_definition(BASE_CONTEXT, "sigmoid")
    )
    equation = rules.instantiate_quantifier(BASE_CONTEXT, theorem, a).statement
    assert equation.left is create_call_builder("sigmoid", order=1)(a)
    assert can_prove_equal(equation.right, exp(a) / (1 + exp(a)) ** 2)


@pytest.mark.parametrize(
    ("code", "statement"),
    [
        pytest.param("misapplied-rule", create_equation(f(a), 0), id="no-binder"),
        pytest.param(
            "misapplied-rule",
            ForAll(create_range(i, 1, n), create_equation(f(i), 0)),
            id="integer-binder",
        ),
        pytest.param(
            "misapplied-rule", ForAll(Reals(u), create_relation(sigmoid(u), ">")), id="inequality"
        ),
        pytest.param(
            "misapplied-rule",
            add_quantifiers((Reals(u), create_relation(u, "≥")), create_equation(f(u), 0)),
            id="closed-guard",
        ),
        pytest.param(
            "misapplied-rule",
            add_quantifiers((Reals(u), create_relation(u, "=")), create_equation(f(u), 0)),
            id="point-guard",
        ),
        pytest.param(
            "side-condition",
            add_quantifiers((Reals(u), create_relation(step(u), ">")), create_equation(f(u), 0)),
            id="discontinuous-guard",
        ),
        pytest.param(
            "side-condition",
            ForAll(Reals(u), create_equation(f(u), u * step(u))),
            id="nonsmooth-body",
        ),
    ],
)
def test_differentiate_identity_requires_open_domain(code, statement):
    hypothesis = rules.assume_hypothesis(BASE_CONTEXT, statement)
    with expect_kernel_error(code):
        rules.differentiate_identity(hypothesis.context, hypothesis)


def test_declare_array_accepts_product_as_size():
    context = declare_array(BASE_CONTEXT, "r", (create_range(i, 1, n * n),))
    summation = create_sum(i, 1, n * n, Var("r", (i,)))
    assert can_prove_equal(2 * summation, summation + summation, context)

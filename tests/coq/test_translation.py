"""Each exported statement, read from the file's text, has the values of the line that it states."""

from functools import cache, partial

import mpmath
import pytest

import proofs
from proofs.coq.source import render_source
from proofs.kernel import terms as t
from proofs.kernel.context import BUILT_IN_FUNCTIONS
from tests.support.catalogue import build_model, get_proof, is_refutation, iter_models
from tests.support.coq_evaluator import (
    RELATIONS,
    CoqEvaluator,
    CoqModule,
    curry_function,
    parse_term,
)
from tests.support.coq_exports import export_with_translator, get_export
from tests.support.oracle import DIGITS, Model, compare_numbers


def create_evaluator(module, translator, model):
    """Return an evaluator whose section variables have their values in the oracle `model`."""
    context = model.context

    def evaluate_entry(name, *indices):
        value = model.evaluate(t.Var(name, tuple(map(t.as_term, indices))))
        return value if context.arrays[name].minimum is None else int(value)

    def evaluate_call(name, *arguments):
        indices, value = tuple(map(t.as_term, arguments[:-1])), arguments[-1]
        if not isinstance(value, list):
            return model.evaluate(t.Call(name, indices, t.Symbol("u"), 0), {"u": value})
        env, index = {f"u{k}": item for k, item in enumerate(value, 1)}, t.Symbol("j")
        terms = (t.Delta(index, t.as_term(k)) * t.Symbol(u) for k, u in enumerate(env, 1))
        over = t.Range(index, t.ONE, t.as_term(len(value)))
        return model.evaluate(t.VectorCall(name, indices, over, t.Add(tuple(terms)), None), env)

    variables = {
        translator.declare_array(context, name): (partial(evaluate_entry, name), len(array.axes))
        for name, array in context.arrays.items()
        if not array.clauses
    } | {
        translator.declare_function(context, name): (partial(evaluate_call, name), len(f.axes) + 1)
        for name, f in context.functions.items()
        if not f.clauses and name not in BUILT_IN_FUNCTIONS
    }
    return CoqEvaluator(module, lambda name: curry_function(*variables[name]))


@cache
def compare_premise(model, evaluator, premise, tree, env_items, coq_env_items):
    """Return the truth value of `premise`, after asserting that the Coq `tree` has the same."""
    holds = model.satisfies(premise, dict(env_items))
    assert evaluator.evaluate(tree, dict(coq_env_items)) == holds
    return holds


def iter_instances(model, evaluator, binders, tree, env, coq_env, holds=True):
    """Descend through `binders` and the Coq `tree` together, and compare their premises.

    Yields:
        Whether all premises hold, the conclusion of `tree`, and both environments.
    """
    if not binders:
        yield holds, tree, env, coq_env
        return
    binder, *inner_binders = binders
    descend = partial(iter_instances, model, evaluator, inner_binders)
    if isinstance(binder, t.Statement):
        keyword, premise, body = tree
        assert keyword == "->"
        items = tuple(env.items()), tuple(coq_env.items())
        holds = holds and compare_premise(model, evaluator, binder, premise, *items)
        yield from descend(body, env, coq_env, holds)
        return
    keyword, name, sort, body = tree
    assert (keyword, sort) == ("forall", "Z" if isinstance(binder, t.Range) else "R")
    points = [mpmath.mpf(n) / 6 for n in (2, -2, 0, 6, 4, -4, 15, -15, 1, -1, 3)]
    if isinstance(binder, t.Range):
        _, membership, body = body
        low, high = (int(model.evaluate(limit, env)) for limit in (binder.low, binder.high))
        points = list(range(high, low - 1, -1))
        for point in range(low - 1, high + 2):
            assert evaluator.evaluate(membership, coq_env | {name: point}) == (point in points)
    for point in points:
        yield from descend(body, env | {binder.index: point}, coq_env | {name: point}, holds)


def compare_line(module, evaluator, model, line):
    """Compare the sides of `line` at one point. Return whether that point meets its premises."""
    theorem = line.source.theorem
    binders, relation = t.strip_quantifiers(theorem.statement)
    binders = [*theorem.context.scope, *binders]
    tree = parse_term(module.statements[line.name])
    with mpmath.workdps(DIGITS):
        for instance in iter_instances(model, evaluator, binders, tree, {}, {}):
            if instance[0]:
                break
        is_reached, (op, *sides), env, coq_env = instance
        assert RELATIONS[op] == relation.op
        for side, term in zip(sides, (relation.left, relation.right), strict=True):
            actual, expected = evaluator.evaluate(side, coq_env), model.evaluate(term, env)
            assert compare_numbers(actual, expected) == 0, line.source
    return is_reached


@pytest.mark.slow
@pytest.mark.parametrize("name", proofs.THEOREMS)
def test_catalogue_statements_have_the_values_of_the_lines(name):
    export, translator = get_export(name)
    assert export.omitted_lines == {}
    module = CoqModule(render_source([export]))
    lines = get_proof(name).steps
    models = dict(iter_models(name, "standard", enumerate(line.theorem for line in lines), seed=1))
    evaluators, unreached_lines = {}, []
    for position, line in enumerate(export.lines):
        context = line.source.theorem.context
        model = models.get(position) or build_model(name, context, 1)
        if model not in evaluators:
            evaluators[model] = create_evaluator(module, translator, model)
        is_reached = compare_line(module, evaluators[model], model, line)
        # One model cannot meet the guards of all cases, nor hypotheses that are to be refuted.
        has_guard = any(isinstance(n, t.Implies) for n in line.source.theorem.statement.walk())
        if not (is_reached or has_guard or is_refutation(name, "standard", context)):
            unreached_lines.append(line.source)
    assert unreached_lines == []


MODELS = {
    "elementary-functions": "y = sin(w x) - cos(w)/3 + arctan(-w) sqrt(1 + w^2)\nE = log(1 + y^2)",
    "error-function": "E = gelu(w x)",
    "convolution": "y_i = sum_k w_k x_{i+k-1}\nE = sum_i y_i^2",
    "recurrence": "h_t = tanh(w h_{t-1} + x_t)\nE = sum_t (h_t - d_t)^2",
}


@pytest.mark.parametrize("text", MODELS.values(), ids=MODELS)
@pytest.mark.slow
def test_derived_statements_have_the_values_of_the_lines(text):
    export, translator = export_with_translator(proofs.derive(text, wrt="w"))
    assert export.omitted_lines == {}
    module = CoqModule(render_source([export]))
    for line in export.lines:
        model = Model(line.source.theorem.context, seed=1)
        assert compare_line(module, create_evaluator(module, translator, model), model, line)


@pytest.mark.parametrize(
    ("original", "replacement"),
    [("Sum 1 n", "Sum 2 n"), ("w j i * x p i", "w j i + x p i"), ("+ ε *", "- ε *")],
    ids=["range", "operator", "increment"],
)
@pytest.mark.slow
def test_comparison_detects_a_wrong_translation(original, replacement):
    export, translator = get_export("delta-rule")
    source = render_source([export])
    assert original in source
    module = CoqModule(source.replace(original, replacement))
    with pytest.raises(AssertionError):
        for line in export.lines:
            model = build_model("delta-rule", line.source.theorem.context, 1)
            compare_line(module, create_evaluator(module, translator, model), model, line)

"""Giving an undefined `x̄`, `ŷ` or `x_0` its conventional meaning."""

import unicodedata
from collections.abc import Sequence
from dataclasses import replace

from proofs.formulas.algebra.identifiers import split_name
from proofs.formulas.algebra.traversal import UNKNOWN, find_nodes
from proofs.formulas.elaboration.choices import Choices
from proofs.formulas.elaboration.conventions import is_loss
from proofs.formulas.elaboration.dependencies import collect_bodies
from proofs.formulas.elaboration.resolved_tree import ArrayOperation, Gradient, ResolvedFormula
from proofs.kernel.terms import ONE, ZERO, Add, Div, Mul, Pow, Sum, Term, Var

BAR, _HAT = "\u0304", "\u0302"


def define_conventional_names(
    formulas: Sequence[ResolvedFormula], choices: Choices
) -> list[ResolvedFormula]:
    """Return `formulas` with a definition for each undefined mean, prediction and dummy input."""
    formulas = _define_prediction(_separate_model_from_data(formulas, choices), choices)
    formulas = _assume_dummy_input(formulas, choices)
    return _define_means(formulas, choices)


def remove_accent(name: str, accent: str) -> str:
    """Return `name` without the combining character `accent`."""
    return unicodedata.normalize("NFC", unicodedata.normalize("NFD", name).replace(accent, ""))


def _assume_dummy_input(
    formulas: Sequence[ResolvedFormula], choices: Choices
) -> Sequence[ResolvedFormula]:
    """Assume `x_0 = 1` before `θᵀ x = θ_0 + Σ θ_k x_k`, if no formula has `x_0`."""
    entries = {entry for formula in formulas for entry in formula.find_nodes(Var)}
    if any(entry.name in ("x", "x^") and ZERO in entry.indices for entry in entries):
        return formulas
    for position, formula in enumerate(formulas):
        intercepts = {
            term.name
            for total in formula.find_nodes(Add)
            for term in total.terms
            if isinstance(term, Var) and term.indices == (ZERO,)
        }
        if any(
            product.factors == (ArrayOperation("transpose", (Var(name, ()),)), Var("x", ()))
            for product in formula.find_nodes(Mul)
            for name in intercepts
        ):
            choices.pick(formula.source.span, "x_0", "dummy-input")
            equation = create_implied_definition(formula, Var("x", (ZERO,)), ONE)
            hypothesis = replace(equation, role="hypothesis", is_implied=False)
            return [*formulas[:position], hypothesis, *formulas[position:]]
    return formulas


def _define_means(formulas: Sequence[ResolvedFormula], choices: Choices) -> list[ResolvedFormula]:
    """Define `x̄` as the mean of `x_i` over the range of a sum that has `x_i`."""
    result = list(formulas)
    entries = dict.fromkeys(entry for formula in formulas for entry in formula.find_nodes(Var))
    sums = [part for formula in formulas for part in formula.find_nodes(Sum)]
    ranges = {
        s.over.index: s.over for s in sums if s.over.low is ONE and s.over.high is not UNKNOWN
    }
    equations = [(f, term) for f in formulas for term in f.terms if f.relations[0].text == "="]
    for mean in entries:
        name = remove_accent(mean.name, BAR)
        if name == mean.name or any(e.name == mean.name and e.indices for e in entries):
            continue
        position = next(n for n, f in enumerate(result) if mean in f.find_nodes(Var))
        samples = [
            e
            for e in entries
            if e.name.replace("^", "") == name and len(e.indices) == 1 and e.indices[0] in ranges
        ]
        if not samples or any(term is mean for _, term in equations):
            continue
        over, first = ranges[samples[0].indices[0]], result[position]  # type: ignore[index]
        choices.pick(first.source.span, mean.name, "sample-mean")
        body = Mul((Div(ONE, over.high), Sum(over, samples[0], None)))
        result.insert(position, create_implied_definition(first, mean, body))
    return result


def create_implied_definition(use: ResolvedFormula, left: Term, right: Term) -> ResolvedFormula:
    """Return the definition `left = right`, at the source location of `use`."""
    sides = use.sides[0].replace_term(left), use.sides[0].replace_term(right)
    return ResolvedFormula(
        use.source, sides, (use.relations[0]._replace(text="="),), is_implied=True
    )


def _separate_model_from_data(
    formulas: Sequence[ResolvedFormula], choices: Choices
) -> Sequence[ResolvedFormula]:
    """Let `y = w x` define ŷ if a loss has the residual `y_i − w x_i`, which would else be 0."""
    bodies = collect_bodies(formulas)
    model = next((f for f in formulas if f.terms[0] is Var("y", ())), None)
    if not model or "ŷ" in bodies or len(inputs := model.terms[1].array_names) < 2:
        return formulas
    totals = (total for name in filter(is_loss, bodies) for total in find_nodes(bodies[name], Add))
    names = ({n.rstrip("^") for n in t.array_names} for t in totals if not find_nodes(t, Pow))
    if not any(residual_names == inputs | {"y"} for residual_names in names):
        return formulas
    choices.pick(model.source.span, "ŷ", "hat-prediction")
    left = model.sides[0].replace_term(Var("ŷ", ()))
    return [replace(f, sides=(left, *f.sides[1:])) if f is model else f for f in formulas]


def _define_prediction(
    formulas: Sequence[ResolvedFormula], choices: Choices
) -> list[ResolvedFormula]:
    """Choose whether the model `y = w x + b` defines the prediction ŷ that a loss compares to y."""
    bodies = collect_bodies(formulas)
    losses = [body for name, body in bodies.items() if is_loss(name)]
    for prediction in sorted(set[str]().union(*(body.array_names for body in losses))):
        name = remove_accent(prediction, _HAT)
        if prediction in bodies or name not in bodies or find_nodes(bodies[name], Gradient):
            continue
        position, model = next((n, f) for n, f in enumerate(formulas) if f.terms[1] is bodies[name])
        head = model.terms[0]
        if (
            not isinstance(head, Var)
            or split_name(name).stem != "y"
            or not bodies[name].array_names
        ):
            continue
        variables = {g.variable for f in formulas for g in f.find_nodes(Gradient)}
        if any(name in variable.array_names for variable in variables):
            continue
        rules = ("hat-target", "hat-prediction")
        if choices.pick(model.source.span, prediction, *rules) == rules[1]:
            left = model.sides[0].replace_term(Var(prediction, head.indices))
            renamed = replace(model, sides=(left, *model.sides[1:]))
            return [*formulas[:position], renamed, *formulas[position + 1 :]]
    return list(formulas)

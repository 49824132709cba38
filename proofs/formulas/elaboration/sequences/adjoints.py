"""Defining the adjoints of a recurrence, such as `δ^(l)` and `dz^[l]`, as derivatives of the loss.

Their own equations run from the last step to the first, so those are claims, not definitions.
"""

import re
from collections.abc import Iterator, Sequence
from fractions import Fraction

from proofs.formulas.algebra.factors import get_factors, strip_sign
from proofs.formulas.algebra.identifiers import format_display_name
from proofs.formulas.algebra.traversal import find_nodes
from proofs.formulas.elaboration.choices import Choices
from proofs.formulas.elaboration.conventions import get_stem, is_loss
from proofs.formulas.elaboration.dependencies import collect_bodies, collect_dependencies
from proofs.formulas.elaboration.resolution.gradient_names import (
    find_gradient_variable,
)
from proofs.formulas.elaboration.resolved_tree import ArrayOperation, Gradient, ResolvedFormula
from proofs.formulas.elaboration.sequences.steps import get_step
from proofs.kernel.terms import ONE, Call, Div, Mul, Neg, Sum, Symbol, Term, Var, as_term

_SCALES: dict[str, int | Fraction] = {
    "adjoint": 1,
    "negated-adjoint": -1,
    "halved-adjoint": Fraction(1, 2),
    "negated-halved-adjoint": Fraction(-1, 2),
}


def define_adjoints(formulas: Sequence[ResolvedFormula], choices: Choices) -> list[ResolvedFormula]:
    """Return `formulas` with a definition for all steps before the first use of each adjoint."""
    result = list(formulas)
    recursive_formulas = [formula for formula in formulas if formula.recurrence]
    if not recursive_formulas:
        return result
    bodies = collect_bodies([*recursive_formulas, *formulas])
    step = recursive_formulas[0].terms[0].children[0]
    assert isinstance(step, Symbol)
    states = {formula.terms[0].fields[0] for formula in recursive_formulas}
    count = _find_sample_count(formulas)
    entries = [e for f in formulas for e in f.terms if isinstance(e, Var) and e.indices]
    for name in dict.fromkeys(
        e.name for e in entries if e.name in recursive_formulas[0].sequence_names
    ):
        uses = [f for f in result if any(name in term.array_names for term in f.terms)]
        position = next(n for n, formula in enumerate(result) if formula is uses[0])
        derivative_equation = next(_iter_derivative_equations(name, uses), None)
        if (
            derivative_equation
            and derivative_equation is uses[0]
            and isinstance(derivative_equation.terms[0].children[0], Symbol)
        ):
            continue
        if derivative_equation:
            sides = [_generalize_step(term, step) for term in derivative_equation.terms[:2]]
            result.insert(position, _create_definition(derivative_equation, *sides))
            continue
        entry = next(entry for entry in entries if entry.name == name)
        symbolic_entry = Var(name, (step, *entry.indices[1:]))
        if body := _infer_adjoint(symbolic_entry, uses, recursive_formulas, bodies, choices):
            is_state = not find_nodes(body, Gradient)[0].variable.array_names.isdisjoint(states)
            if (
                is_state
                and count
                and choices.pick(uses[0].source.span, count.name, "sample-adjoint", "mean-adjoint")
                == "sample-adjoint"
            ):
                body = Mul((count, body))
            result.insert(position, _create_definition(uses[0], symbolic_entry, body))
            if _has_unknown_scale(symbolic_entry, body, bodies):
                result = [f.mark_uncertain() if any(f is u for u in uses) else f for f in result]
    return result


def _find_sample_count(formulas: Sequence[ResolvedFormula]) -> Var | None:
    """Return the m of `dW = 1/m dZ Aᵀ`, in which dZ is the gradient of one sample's loss."""
    for left, right, *_ in (formula.terms for formula in formulas):
        match left, get_factors(right)[0]:
            case Var(name), Div(numerator, Var("m" | "N" | "n", ()) as count) if (
                numerator is ONE and re.match("d[Ww]", name)
            ):
                return count
    return None


def _iter_derivative_equations(
    name: str, formulas: Sequence[ResolvedFormula]
) -> Iterator[ResolvedFormula]:
    """Yield each of `formulas` that has the form `δ^(l) = ±∂C/∂z^(l)`, at any one step."""
    for formula in formulas:
        left, right = formula.terms[:2]
        gradient = strip_sign(right)
        if isinstance(left, Var) and left.name == name and isinstance(gradient, Gradient):
            variable = gradient.variable
            if (
                isinstance(variable, Var)
                and left.indices
                and variable.indices[:1] == left.indices[:1]
            ):
                yield formula


def _generalize_step(term: Term, step: Symbol) -> Term:
    """Return the entry or derivative `term` with `step` as the step of its entry or variable."""
    if isinstance(term, Var):
        return Var(term.name, (step, *term.indices[1:]))
    if isinstance(term, Gradient):
        return Gradient(term.body, _generalize_step(term.variable, step))
    return term.map(lambda child: _generalize_step(child, step))


def _create_definition(template: ResolvedFormula, left: Term, right: Term) -> ResolvedFormula:
    sides = template.sides[0].replace_term(left), template.sides[1].replace_term(right)
    sign = template.relations[0]._replace(text="=")
    return ResolvedFormula(
        template.source, sides, (sign,), sequence_names=template.sequence_names, is_implied=True
    )


def _infer_adjoint(
    entry: Var,
    uses: Sequence[ResolvedFormula],
    recursive_formulas: Sequence[ResolvedFormula],
    bodies: dict[str, Term],
    choices: Choices,
) -> Term | None:
    """Return the derivative that the name of `entry` conventionally denotes, or None."""
    span, display_name = uses[0].source.span, format_display_name(entry.name)
    model_names = collect_dependencies([f.terms[0] for f in recursive_formulas], bodies)
    scale: int | Fraction = 1
    slope: Term | None = None  # that of the activation, if the variable is its unnamed argument
    if not (variable := find_gradient_variable(entry.name, model_names)):
        if get_stem(entry.name) != "δ" and not _is_backward_recurrence(entry.name, uses):
            return None
        # A preactivation is the likelier variable, and its formula is the one that is not a call.
        states = sorted(recursive_formulas, key=lambda formula: isinstance(formula.terms[1], Call))
        names = [str(formula.terms[0].fields[0]) for formula in states][:2]
        interpretations = [f"reading-{number}" for number in range(len(names))]
        activation = states[0].terms[1]
        if len(names) == 1 and isinstance(activation, Call):
            interpretations.append("unnamed-preactivation")
        rule = choices.pick(span, display_name, *interpretations, key=(entry.name, "variable"))
        if rule == "unnamed-preactivation" and isinstance(activation, Call):
            variable = names[0]
            slope = Call(activation.name, activation.indices, activation.argument, 1)
        else:
            variable = names[interpretations.index(rule)]
        scale = _SCALES[choices.pick(span, display_name, *_SCALES)]
    differentiated_terms = (g.body for f in uses for g in f.find_nodes(Gradient))
    losses = [
        Var(name, ())
        for name in reversed(bodies)
        if is_loss(name) and variable in collect_dependencies([bodies[name]], bodies)
    ]
    loss = next((b for b in differentiated_terms if isinstance(b, Var) and is_loss(b.name)), None)
    used_names = {
        entry.name for formula in recursive_formulas for entry in formula.find_nodes(Var)
    } | bodies.keys()
    default_loss = next((name for name in "LJEC" if name not in used_names), "loss")
    gradient: Term = Gradient(
        loss or next(iter(losses), Var(default_loss, ())), Var(variable, entry.indices)
    )
    gradient = ArrayOperation("elementwise", (gradient, slope)) if slope else gradient
    magnitude = gradient if abs(scale) == 1 else Mul((as_term(abs(Fraction(scale))), gradient))
    return Neg(magnitude) if scale < 0 else magnitude


def _is_backward_recurrence(name: str, formulas: Sequence[ResolvedFormula]) -> bool:
    """Return whether an equation in `formulas` gives `name` from its value at the next step."""
    return re.fullmatch("[dse]|err", get_stem(name)) is not None and any(
        get_step(entry) == get_step(left).shift(1)
        for left, right, *_ in (formula.terms for formula in formulas)
        if isinstance(left, Var) and left.name == name and left.indices
        for entry in find_nodes(right, Var)
        if entry.name == name and entry.indices
    )


def _has_unknown_scale(entry: Var, body: Term, bodies: dict[str, Term]) -> bool:
    """Return whether `entry` may be one sample's gradient, and `body` that of a mean."""
    [gradient] = find_nodes(body, Gradient)
    loss = bodies.get(min(gradient.body.array_names))
    if loss is None:
        return get_stem(entry.name) != "δ"
    return bool(find_nodes(loss, Sum)) and any(
        part.denominator.array_names for part in find_nodes(loss, Div)
    )

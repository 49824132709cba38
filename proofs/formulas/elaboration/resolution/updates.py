"""Recognizing weight updates in each supported notation, and naming the new value."""

import re
from collections.abc import Sequence
from dataclasses import replace

from proofs.formulas.algebra.identifiers import Name, append_word, split_name
from proofs.formulas.algebra.traversal import find_nodes, replace_terms
from proofs.formulas.elaboration.conventions import (
    HYPERPARAMETER_STEMS,
    PARAMETER_STEMS,
    get_stem,
    is_parameter,
    is_previous_step,
)
from proofs.formulas.elaboration.dependencies import collect_bodies
from proofs.formulas.elaboration.resolution.stationarity import get_estimated_name
from proofs.formulas.elaboration.resolved_tree import Gradient, ResolvedFormula, mark_unchecked
from proofs.kernel.terms import Add, Call, Div, Neg, Symbol, Term, Var


def normalize_updates(formulas: Sequence[ResolvedFormula]) -> list[ResolvedFormula]:
    """Rewrite `w = w + …` as `w_new = w + …`, and set `updated_weight` for it and for `Δw = …`."""
    formulas = _rename_primed_values(_rename_scaled_gradients(_inline_temporaries(formulas)))
    formulas = _merge_increments([_rename_old_values(_rename_accented_value(f)) for f in formulas])
    bodies = collect_bodies(formulas)
    computed_names = {name for name, body in bodies.items() if body.array_names}
    weights = {part.variable for formula in formulas for part in formula.find_nodes(Gradient)}
    inputs = {name for weight in weights for name in weight.array_names}
    inputs.update(*(body.array_names for name, body in bodies.items() if "new" not in name))
    formulas = [_normalize_update(formula, computed_names, inputs) for formula in formulas]
    # Newton's method follows no learning rule, so it is a definition.
    newton_weights = {f.updated_weight for f in formulas if f.updated_weight and _is_newton_step(f)}
    return [
        replace(f, updated_weight=None) if f.updated_weight in newton_weights else f
        for f in formulas
    ]


def _inline_temporaries(formulas: Sequence[ResolvedFormula]) -> list[ResolvedFormula]:
    """Rewrite `temp := w − …` and a later `w := temp` as one update of w."""
    bodies = collect_bodies(formulas)
    weights: dict[Term, Term] = {
        right: left
        for left, right, *_ in (formula.terms for formula in formulas)
        if isinstance(left, Var) and isinstance(right, Var) and re.match("te?mp", right.name)
        if isinstance(step := bodies.get(right.name), Add) and left is step.children[0]
    }
    return (
        [
            mark_unchecked(f)
            if f.terms[1] in weights
            else f.map(lambda term: weights.get(term, term))
            for f in formulas
        ]
        if weights
        else list(formulas)
    )


def _rename_scaled_gradients(formulas: Sequence[ResolvedFormula]) -> list[ResolvedFormula]:
    """Rename `dw` to `Δw` if it is defined as `−η ∂E/∂w`, which is a change and not a gradient."""
    names = {
        name
        for name, body in collect_bodies(formulas).items()
        if re.match("d[wWbθ]", name) and "η" in body.array_names
    }

    def rename_entry(term: Term) -> Term:
        if isinstance(term, Var) and term.name in names:
            return Var("Δ" + term.name[1:], term.indices)
        return term

    return [formula.map(rename_entry) if names else formula for formula in formulas]


def _rename_primed_values(formulas: Sequence[ResolvedFormula]) -> list[ResolvedFormula]:
    """Rename `w′` to `w_new` in all `formulas`, if one of them makes it the new value of w."""
    formulas = list(map(_move_index_prime, formulas))
    values = {name for name, body in collect_bodies(formulas).items() if not body.array_names}
    new_names: dict[str, str] = {}
    for left, right, *_ in (formula.terms for formula in formulas):
        if isinstance(left, Var) and (name := split_name(left.name)).stem.endswith("′"):
            weight = str(name._replace(stem=name.stem.rstrip("′")))
            is_numeric_step = weight in values and isinstance(right, Add) and not right.array_names
            is_step = weight in right.array_names and _is_increment(right, weight)
            if is_parameter(weight) and (is_step or is_numeric_step):
                new_names[left.name] = append_word(weight, "new")

    def rename_value(term: Term) -> Term:
        if isinstance(term, Var):
            return Var(new_names.get(term.name, term.name), term.indices)
        return term

    return [formula.map(rename_value) if new_names else formula for formula in formulas]


def _move_index_prime(formula: ResolvedFormula) -> ResolvedFormula:
    """Rewrite the left side of `w_i′ = w_i + …` as `w′_i`, if the right side has no index i′."""
    left, right = formula.terms[:2]
    match left:
        case Var(name, (*others, Symbol(letter) as index)) if letter.endswith("′"):
            weight = Var(name, (*others, Symbol(letter[:-1])))
            if index not in right.free_symbols and weight in find_nodes(right, Var):
                parts = split_name(name)
                primed = Var(str(parts._replace(stem=parts.stem + "′")), weight.indices)
                return formula.map(lambda term: primed if term is left else term)
    return formula


def _merge_increments(formulas: Sequence[ResolvedFormula]) -> list[ResolvedFormula]:
    """Rename `Δw(k+1)` to `Δw`, if `formulas` define only the latter."""
    defined_names = collect_bodies(formulas).keys()
    names = {append_word(name, "new"): name for name in defined_names if name[0] == "Δ"}
    names = {new_name: name for new_name, name in names.items() if new_name not in defined_names}

    def rename_increment(term: Term) -> Term:
        return Var(names.get(term.name, term.name), term.indices) if isinstance(term, Var) else term

    return [formula.map(rename_increment) if names else formula for formula in formulas]


def _rename_accented_value(formula: ResolvedFormula) -> ResolvedFormula:
    """Rewrite the `w*` or `ŵ` of `w* = w − η …` as `w_new`."""
    left, right = formula.terms[:2]
    if not isinstance(left, Var) or not isinstance(right, Add):
        return formula
    weight = Var(get_estimated_name(left.name), left.indices)
    if weight is not right.children[0] or not _has_rate(right):
        return formula
    new_value = Var(append_word(weight.name, "new"), left.indices)
    return formula.map(lambda term: new_value if term is left else term)


def _is_newton_step(update: ResolvedFormula) -> bool:
    """Return whether `update` divides a function or its derivative by the next derivative."""
    for quotient in find_nodes(update.terms[1], Div):
        match quotient.denominator:
            case Call(name, indices, argument, order) if order:
                dividend: Term = Call(name, indices, argument, order - 1)
            case Gradient(dividend, _):
                pass
            case _:
                continue
        if dividend in quotient.numerator.walk():
            return True
    return False


def _rename_old_values(formula: ResolvedFormula) -> ResolvedFormula:
    """Normalize the pairs `w_old`/`w` and `w(t−1)`/`w(t)` in an update to `w`/`w_new`."""
    left = formula.sides[0].term
    if not isinstance(left, Var):
        return formula
    name, entries = split_name(left.name), list(formula.find_nodes(Var))
    base = name._replace(word=name.word.removesuffix("new"), stem=name.stem.rstrip("′"))
    old_names = {str(base._replace(word=base.word + "old"))}
    if name.stem[0] in "wWθb":
        old_names |= {
            e.name for e in entries if is_previous_step(e.name) and _strip_label(e.name) == base
        }
    is_state = base.stem in ("h", "c", "s")  # h_new = … h_old defines the next state
    if is_state or not any(entry.name in old_names for entry in entries):
        return formula
    new_name = str(base._replace(word=base.word + "new"))

    def rename_value(term: Term) -> Term:
        if not isinstance(term, Var):
            return term
        return Var(
            str(base)
            if term.name in old_names
            else new_name
            if term.name == left.name
            else term.name,
            term.indices,
        )

    return formula.map(rename_value)


def _is_increment(value: Term, name: str) -> bool:
    """Return whether `value` adds to the weight `name` or has a rate, unlike `W U`."""
    terms = value.terms if isinstance(value, Add) else ()
    return _has_rate(value) or any(isinstance(term, Var) and term.name == name for term in terms)


def _has_rate(term: Term) -> bool:
    return not HYPERPARAMETER_STEMS.isdisjoint(map(get_stem, term.array_names))


def _strip_label(name: str) -> Name:
    return split_name(name)._replace(label="")


def _normalize_update(
    formula: ResolvedFormula, computed_names: set[str], inputs: set[str]
) -> ResolvedFormula:
    """Return `formula` with `=` as its operator and `updated_weight` set, if it is an update.

    `computed_names` are defined from other names. `inputs` occur in definitions or derivatives.
    """
    left, right = formula.sides[:2]
    entry, operator = left.term, formula.relations[0].text
    if (
        not isinstance(entry, Var)
        or left.error
        or operator not in ("=", ":=", "←", "→", "+=", "-=", "∝")
    ):
        return formula
    name = split_name(entry.name)
    relations = (formula.relations[0]._replace(text="="), *formula.relations[1:])
    is_increment = name.stem[0] == "Δ" and name.stem not in ("Δ", "ΔE", "ΔL", "ΔJ")
    if is_increment and operator in ("=", ":=", "←", "∝"):
        weight = Var(str(name._replace(stem=name.stem[1:])), entry.indices)
        return replace(formula, relations=relations, updated_weight=weight)
    if name.word.endswith("new") and operator != "∝":
        weight = Var(str(name._replace(word=name.word.removesuffix("new"))), entry.indices)
        is_update = any(part.name == weight.name for part in find_nodes(right.term, Var))
        is_update &= name.stem in PARAMETER_STEMS or (
            weight in right.term.children and entry.name not in inputs
        )
        return replace(formula, relations=relations, updated_weight=weight if is_update else None)
    if operator in ("+=", "-="):
        right = right.map(lambda step: Add((entry, Neg(step) if operator == "-=" else step)))
    is_update = isinstance(right.term, Add) and entry in find_nodes(right.term, Var)
    if not is_update or (operator == "=" and entry.name in computed_names):
        return replace(formula, relations=relations) if operator in (":=", "←") else formula
    if entry.name not in inputs and entry.name[0] in "vm":  # a velocity, as in v = β v + ∂E/∂w
        previous_value = Var(str(name._replace(label="t−1")), entry.indices)
        right = right.map(lambda term: replace_terms(term, {entry: previous_value}))
        return replace(formula, sides=(left, right, *formula.sides[2:]), relations=relations)
    new_left = left.replace_term(Var(str(name._replace(word=name.word + "new")), entry.indices))
    sides = (new_left, right, *formula.sides[2:])
    return replace(formula, sides=sides, relations=relations, updated_weight=entry)

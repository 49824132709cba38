"""Completing the equations of a layer from those that a text gives in passing."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from proofs.formulas.algebra.identifiers import split_name
from proofs.formulas.algebra.traversal import find_nodes, rewrite_terms
from proofs.formulas.elaboration.choices import Choices
from proofs.formulas.elaboration.conventions import is_loss
from proofs.formulas.elaboration.dependencies import collect_bodies, collect_dependencies
from proofs.formulas.elaboration.resolved_tree import Gradient, ResolvedFormula
from proofs.formulas.elaboration.sequences.step_indices import substitute_step
from proofs.formulas.elaboration.sequences.steps import (
    find_step_symbols,
    get_left_entry,
    get_step,
    iter_indexed_entries,
    iter_lags,
)
from proofs.kernel.terms import ONE, ZERO, Call, Node, Relation, Symbol, Term, Var, as_term

_STATE_STEMS = frozenset(("a", "h", "o", "s", "u", "v", "y", "z", "net"))


def define_chained_states(formulas: Sequence[ResolvedFormula]) -> list[ResolvedFormula]:
    """Insert `z^l = W^l a^(l−1)` before `a^l = σ(z^l) = σ(W^l a^(l−1))`, if nothing defines z."""
    defined_keys = {_get_layer_key(f.terms[0]) for f in formulas if not any(f.find_nodes(Gradient))}
    result = []
    for formula in formulas:
        is_layer = _get_layer_key(formula.terms[0]) and not any(formula.find_nodes(Gradient))
        is_equation = all(sign.text == "=" for sign in formula.relations)
        for first, second in pairwise(formula.terms[1:]) if is_layer and is_equation else ():
            for entry, body in _iter_abbreviations(first, second):
                if _get_layer_key(entry) not in defined_keys:
                    defined_keys.add(_get_layer_key(entry))
                    result.append(create_layer_equation(formula, entry, body))
        result.append(formula)
    return result


def _get_layer_key(term: Term) -> tuple[str, bool] | None:
    """Return the stem of the entry `term` and whether its layer is general, or None if no layer."""
    if not isinstance(term, Var):
        return None
    name = split_name(term.name)
    letter = name.label[:1] or (term.indices and getattr(get_step(term).base, "name", ""))
    return (name.stem, letter.islower()) if letter and letter.isalpha() else None


def _iter_abbreviations(first: Term, second: Term) -> Iterator[tuple[Var, Term]]:
    """Yield a state and a compound term, if `first` and `second` differ only in those."""
    if len(differences := set(_iter_differences(first, second))) == 1:
        [pair] = differences
        for entry, body in (pair, pair[::-1]):
            key = isinstance(entry, Var) and _get_layer_key(entry)
            is_compound = isinstance(body, Term) and not isinstance(body, Var) and body.array_names
            if key and key[0] in _STATE_STEMS and is_compound and entry not in body.walk():
                yield entry, body  # type: ignore[misc]


def _iter_differences(first: Node, second: Node) -> Iterator[tuple[Node, Node]]:
    """Yield the outermost pairs of subterms in which `first` and `second` differ."""
    others = iter(second.children)
    is_similar = type(first) is type(second) and len(first.children) == len(second.children)
    if is_similar and not isinstance(first, Var) and first.map(lambda _: next(others)) is second:
        for pair in zip(first.children, second.children, strict=True):
            yield from _iter_differences(*pair)
    elif first is not second:
        yield first, second


def create_layer_equation(template: ResolvedFormula, left: Term, right: Term) -> ResolvedFormula:
    """Return `left = right` at the location of `template`, with a chain of its own."""
    source = replace(template.source, chain=replace(template.source.chain), cue="")
    sides = template.sides[0].replace_term(left), template.sides[-1].replace_term(right)
    return ResolvedFormula(source, sides, template.relations[-1:], template.qualifiers)


def fold_preactivations(
    formulas: Sequence[ResolvedFormula], equations: Sequence[ResolvedFormula]
) -> list[ResolvedFormula]:
    """Rewrite `a^l = σ(W^l a^(l−1))` as `σ(z^l)`, if one of `equations` names that argument."""
    entries = {f.terms[1]: f.terms[0] for f in equations if any(lag for _, lag in iter_lags(f))}
    entries = {body: entry for body, entry in entries.items() if not isinstance(body, Var)}

    def fold_arguments(body: Term) -> Term:
        return body.map(lambda part: rewrite_terms(part, lambda term: entries.get(term, term)))

    return [
        replace(f, sides=(f.sides[0], f.sides[1].map(fold_arguments), *f.sides[2:]))
        if any(f is equation for equation in equations)
        else f
        for f in formulas
    ]


def define_network_input(
    formulas: Sequence[ResolvedFormula], equations: dict[str, ResolvedFormula]
) -> list[ResolvedFormula]:
    """Insert `a^0 = x` before `z^1 = W^1 x`, if that is otherwise an instance of `equations`."""
    left_entries = [get_left_entry(formula) for formula in formulas]
    for position, left in enumerate(left_entries):
        if not left or left.name not in equations or get_step(left).base is not None:
            continue
        general, formula = equations[left.name], formulas[position]
        index, offset = get_step(general.terms[0])  # type: ignore[arg-type]
        step = get_step(left).shift(-offset).to_term()
        instance = substitute_step(general, index, step)  # type: ignore[arg-type]
        match list(set(_iter_differences(instance.terms[1], formula.terms[1]))):
            case [(Var(name, (first, *_)) as state, Var() as value)] if (
                first in (ZERO, ONE)
                and name in equations
                and value.name not in equations
                and formula.source.cue != "conclude"
                and not any(e and e.name == name and e.indices[0] is first for e in left_entries)
                and state.free_symbols == value.free_symbols
            ):
                initial = create_layer_equation(formula, state, value)
                return [*formulas[:position], initial, *formulas[position:]]
    return list(formulas)


def infer_variable_layers(
    formula: ResolvedFormula, sequence_names: frozenset[str]
) -> ResolvedFormula:
    """Give the a of `δ^L = ∇_a C ⊙ σ′(z^L)` the one layer that `formula` has."""
    entries = (e for term in formula.terms for e in find_nodes(term, Var))
    steps = {
        entry.indices[0] for entry in entries if entry.name in sequence_names and entry.indices
    }
    steps = (
        {step for step in steps if isinstance(step, (Symbol, Var))} if len(steps) == 1 else set()
    )

    def add_layer(term: Term) -> Term:
        match term:
            case Gradient(body, Var(name, ())):
                layered_name = str(split_name(name)._replace(has_superscript_index=True))
                if layered_name in sequence_names:
                    return Gradient(body, Var(layered_name, tuple(steps)))
        return term

    return formula.map(add_layer) if steps else formula


def restrict_to_output_layer(
    formulas: Sequence[ResolvedFormula],
    state_names: frozenset[str],
    last_step: Var,
    choices: Choices,
) -> list[ResolvedFormula]:
    """Relate the loss, and the formulas that words say are about the output, to the last layer.

    An undefined ŷ in the loss is the last activation. A loss at a numbered layer ends the range of
    each formula that uses the next layer.
    """
    bodies = collect_bodies(formulas)
    losses = [f for f in formulas if isinstance(f.terms[0], Var) and is_loss(f.terms[0].name)]
    states = [f.terms[0] for f in formulas if f.recurrence and isinstance(f.terms[1], Call)]
    result = [_adjust_range(formula, state_names, last_step, choices) for formula in formulas]
    if not all(split_name(name).has_superscript_index for name in state_names):
        return result
    loss_terms = [loss.terms[1] for loss in losses]
    loss_names = collect_dependencies(loss_terms, bodies)
    predictions = [e for term in loss_terms for e in find_nodes(term, Var) if e.name == "ŷ"]
    if predictions and states and "ŷ" not in bodies and state_names.isdisjoint(loss_names):
        [name, (_, *units)] = states[0].fields
        if len(predictions[0].indices) <= 1:
            choices.pick(losses[0].source.span, "ŷ", "last-activation")
            indices = predictions[0].indices or tuple(units)
            definition = create_layer_equation(
                losses[0], Var("ŷ", indices), Var(name, (last_step, *indices))
            )
            position = next(n for n, formula in enumerate(formulas) if formula is losses[0])
            result.insert(position, replace(definition, qualifiers=(), is_implied=True))
    terms = [*loss_terms, *(bodies[name] for name in loss_names & bodies.keys() - state_names)]
    layers = {get_step(e) for e in iter_indexed_entries(terms) if e.name in state_names}
    if len(layers) == 1 and (last := layers.pop()).base is None:
        result = [_restrict_layer_range(formula, last.offset) for formula in result]
    return result


def _adjust_range(
    formula: ResolvedFormula, state_names: frozenset[str], last_step: Var, choices: Choices
) -> ResolvedFormula:
    """Return `formula` at the last layer if words may say so, and `δ^l = ∂C/∂z^l` at all layers."""
    steps = find_step_symbols(formula.terms, state_names)
    if len(steps) != 1 or formula.recurrence or formula.source.conditions:
        return formula
    [step] = steps
    unbounded = formula.replace_qualifiers(
        tuple(q for q in formula.qualifiers if step not in q.children)
    )
    if isinstance(formula.terms[0], Var) and isinstance(formula.terms[-1], Gradient):
        has_layers = all(split_name(name).has_superscript_index for name in state_names)
        return unbounded if has_layers else formula
    span = formula.source.span
    if "output_layer" in formula.source.topics and (
        choices.pick(span, step.name, "every-layer", "output-layer", key=span) == "output-layer"
    ):
        return substitute_step(unbounded, step, last_step)
    return formula


def _restrict_layer_range(formula: ResolvedFormula, last: int) -> ResolvedFormula:
    entries = iter_indexed_entries(formula.terms)
    steps = {get_step(e) for e in entries if split_name(e.name).has_superscript_index}
    bounds = [
        Relation(base, "≤", as_term(last - 1))
        for base, offset in steps
        if isinstance(base, Symbol) and offset == 1 and not formula.recurrence
    ]
    return formula.replace_qualifiers((*formula.qualifiers, *bounds))

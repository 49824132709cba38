"""Texts that define particular layers only, and state formulas for a general layer."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from proofs.formulas.algebra.identifiers import split_name
from proofs.formulas.algebra.offsets import OffsetIndex
from proofs.formulas.algebra.traversal import find_nodes
from proofs.formulas.elaboration.choices import Choices
from proofs.formulas.elaboration.conventions import is_loss
from proofs.formulas.elaboration.resolved_tree import Gradient, ResolvedFormula
from proofs.formulas.elaboration.sequences.labels import convert_to_label
from proofs.formulas.elaboration.sequences.steps import get_step
from proofs.kernel.terms import Call, Sum, Symbol, Term, Var

_LAYER = re.compile("([lℓL]?)([+−]?[0-9])?")

type Layer = tuple[str, int]  # a letter or "", and an offset


def _split_layer(term: Term) -> tuple[str, Layer, tuple[Term, ...]] | None:
    """Return the stem, the layer and the other indices of `term`, or None if it has no layer."""
    if not isinstance(term, Var):
        return None
    name = split_name(term.name)
    if term.indices and not name.label:
        base, offset = get_step(term)
        letter = base.name if isinstance(base, (Symbol, Var)) else ""
        if letter in ("l", "ℓ", "L", "") and (name.has_superscript_index or not term.indices[1:]):
            return name.stem, (letter, offset), term.indices[1:]
        return None
    text = name.label or name.word
    if text and (match := _LAYER.fullmatch(text)):
        return name.stem, (match[1], int((match[2] or "0").replace("−", "-"))), term.indices
    return None


def _list_layers(terms: Sequence[Term]) -> set[tuple[str, Layer]]:
    entries = (_split_layer(entry) for term in terms for entry in find_nodes(term, Var))
    return {entry[:2] for entry in entries if entry}


def _iter_model_equations(
    formulas: Sequence[ResolvedFormula],
) -> Iterator[tuple[str, Layer, ResolvedFormula]]:
    """Yield the stem and the layer that each equation of the forward pass defines."""
    for formula in formulas:
        is_equation = formula.relations[0].text == "=" and not formula.updated_weight
        entry = _split_layer(formula.terms[0]) if is_equation else None
        is_adjoint = entry and (entry[0][0] in "δdΔ" or any(formula.find_nodes(Gradient)))
        if entry and not is_adjoint and not is_loss(entry[0]):
            yield entry[0], entry[1], formula


def generalize_last_layer(
    formulas: Sequence[ResolvedFormula], choices: Choices
) -> list[ResolvedFormula]:
    """Restate the two equations of layer L for any layer l, if other layers of them are used.

    The hidden layers may differ from the last, so a formula about one is never refuted.
    """
    equations = list(_iter_model_equations(formulas))
    last = {stem: f for stem, layer, f in reversed(equations) if layer == ("L", 0)}
    sums = [
        s for s, f in last.items() if any(e == ("L", -1) for _, e in _list_layers(f.terms[1:2]))
    ]
    activations = [
        stem
        for stem, f in last.items()
        if isinstance(f.terms[1], Call) and {s for s, _ in _list_layers(f.terms[1:2])} == set(sums)
    ]
    if len(sums) != 1 or len(activations) != 1 or any(layer[0] != "L" for _, layer, _ in equations):
        return list(formulas)
    stems = sums[0], activations[0]
    known_layers = _list_layers([term for stem in stems for term in last[stem].terms[:2]])
    known_layers |= {(stem, layer) for stem, layer, _ in equations}
    users = [
        f for f in formulas if any(e[0] in stems for e in _list_layers(f.terms) - known_layers)
    ]
    if not users:
        return list(formulas)
    choices.pick(last[stems[0]].source.span, ", ".join(sorted(stems)), "any-layer")

    def generalize_entry(term: Term) -> Term:
        entry = _split_layer(term)
        if not entry or entry[1][0] != "L" or not isinstance(term, Var):
            return term
        step = OffsetIndex(Symbol("l"), entry[1][1]).to_term()
        name = split_name(term.name)
        is_superscript = bool(name.label) or name.has_superscript_index
        name = name._replace(
            label="", word=name.word * is_superscript, has_superscript_index=is_superscript
        )
        return Var(str(name), (step, *entry[2]))

    result = []
    for formula in formulas:
        if any(formula is last[stem] for stem in stems):
            result.append(_copy_formula(formula, link_count=1).map(generalize_entry))
        result.append(formula.mark_uncertain() if any(formula is f for f in users) else formula)
    return result


def _copy_formula(formula: ResolvedFormula, link_count: int) -> ResolvedFormula:
    source = replace(formula.source, chain=replace(formula.source.chain))
    sides, relations = formula.sides[: link_count + 1], formula.relations[:link_count]
    return replace(formula, source=source, sides=sides, relations=relations)


def instantiate_general_layers(
    formulas: Sequence[ResolvedFormula], choices: Choices
) -> list[ResolvedFormula]:
    """State each formula about layer l for every numbered layer at which all its terms exist.

    `formulas` are unchanged unless they define two numbered layers, and no general one.
    """
    equations = list(_iter_model_equations(formulas))
    numbers = {
        offset for _, (letter, offset), f in equations if not letter and f.terms[1].array_names
    }
    is_general = [
        any(letter in ("l", "ℓ") for _, (letter, _) in _list_layers(f.terms)) for f in formulas
    ]
    if len(numbers) < 2 or not any(is_general) or any(layer[0] for _, layer, _ in equations):
        return list(formulas)
    if any(total.over.index.name in "lℓ" for f in formulas for total in f.find_nodes(Sum)):
        return list(formulas)  # l numbers units
    stems = {stem for f in formulas for stem, (letter, _) in _list_layers(f.terms) if letter}

    def convert_entry(term: Term) -> Term:
        entry = _split_layer(term)
        is_numbered = entry and entry[0] in stems and not entry[1][0]
        has_index = entry and isinstance(term, Var) and len(entry[2]) < len(term.indices)
        return convert_to_label(term) if is_numbered and has_index else term  # type: ignore[arg-type]

    formulas = [formula.map(convert_entry) for formula in formulas]
    entries = ((_split_layer(e), e.name) for f in formulas for e in f.find_nodes(Var))
    names = {(e[0], e[1][1]): name for e, name in entries if e and not e[1][0]}
    result: list[ResolvedFormula] = []
    for formula, is_about_any_layer in zip(formulas, is_general, strict=True):
        candidates = (
            range(max(numbers), -1, -1) if is_about_any_layer and not formula.qualifiers else ()
        )
        instances = [
            f for n in candidates if (f := _instantiate_layer(formula, n, max(numbers), names))
        ]
        if instances:
            choices.pick(formula.source.span, "l", "numbered-layers")
        result += instances or [formula]
    return result


def _instantiate_layer(
    formula: ResolvedFormula, number: int, last: int, names: dict[tuple[str, int], str]
) -> ResolvedFormula | None:
    """Return `formula` at the layer `number`, or None if `names` lacks one of its entries.

    A δ that `formula` defines is added to `names`.
    """

    def get_key(stem: str, layer: Layer) -> tuple[str, int]:
        return stem, layer[1] + {"": 0, "L": last}.get(layer[0], number)

    left = _split_layer(formula.terms[0])
    defined_keys = {get_key(*left[:2])} if left and left[0] == "δ" else set()
    keys = {get_key(*entry) for entry in _list_layers(formula.terms)}
    if not keys - defined_keys <= names.keys() or keys == defined_keys:
        return None
    for stem, layer_number in defined_keys:
        names.setdefault(
            (stem, layer_number), str(split_name(stem)._replace(label=str(layer_number)))
        )

    def instantiate_entry(term: Term) -> Term:
        entry = _split_layer(term)
        name = entry and names.get(get_key(*entry[:2]))
        if not (entry and name):
            return term
        old_name, new_name = split_name(term.fields[0]), split_name(name)
        if new_name.label:  # as in the `W^(l)_new` of an update
            new_name = new_name._replace(word=old_name.word)
        return Var(str(new_name), entry[2])

    return _copy_formula(formula, len(formula.relations)).map(instantiate_entry)

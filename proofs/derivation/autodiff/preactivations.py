"""Extraction of inline preactivations into definitions, so that each can have an adjoint."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial, reduce
from typing import cast

from proofs.derivation.autodiff.dependency_graph import get_definition_body
from proofs.derivation.autodiff.inline_activations import (
    define_with_activations,
    find_inline_activations,
)
from proofs.derivation.autodiff.time_steps import create_step_names
from proofs.derivation.matrix_results import list_matrix_names
from proofs.derivation.model_selection import ModelReading
from proofs.formulas.algebra.fresh_names import generate_fresh_name
from proofs.formulas.algebra.traversal import contains_node, replace_terms
from proofs.formulas.elaboration.lowering.contexts import AddDefinition
from proofs.formulas.reading import ElaboratedModule, check_elaborated_module
from proofs.kernel import rules
from proofs.kernel.context import Context
from proofs.kernel.declarations import Definition, declare_array, define_arrays
from proofs.kernel.terms import Call, Div, Range, Sum, Term, Var, strip_quantifiers
from proofs.tactics.backward_unfolding import is_recursive
from proofs.tactics.basic import extend_context, swap_sides
from proofs.tactics.rewriting import apply_lemmas


def extract_preactivations(reading: ModelReading, letter: str) -> ElaboratedModule:
    """Return the model of `reading`, with a name for each inline activation and preactivation.

    `letter` is the preferred name of a preactivation. If it is "net", the definition
    `h_j = f(Σ_i w_ji x_i)` becomes `net_j = Σ_i w_ji x_i` and `h_j = f(net_j)`.
    """
    activations = find_inline_activations(reading.module)

    def elaborate_model(add_definition: AddDefinition) -> ElaboratedModule:
        add_parts = partial(define_with_activations, activations, add_definition)
        module = replace(reading, add_definition=add_parts).module
        check_elaborated_module(module)
        return module

    module = elaborate_model(reading.add_definition) if activations else reading.module
    context = module.context
    dependency_names = {name for array in context.arrays.values() for name in array.dependencies}
    output_names = [
        name
        for name, array in context.arrays.items()
        if array.clauses
        and name in dependency_names
        and _find_inline_preactivation(
            get_definition_body(context, name), is_in_recurrence=is_recursive(context, name)
        )
    ]
    if not output_names:
        return module
    if not list_matrix_names(module).isdisjoint(output_names):
        letter = "Z"  # a matrix is one capital letter, so that its gradient reads dZ
    letter = generate_fresh_name(context, letter, "net", "z", "a", any_layer=True)
    labels = (
        f"^({number})" if len(output_names) > 1 else "" for number, _ in enumerate(output_names, 1)
    )
    preactivation_names = {
        output_name: letter + label for output_name, label in zip(output_names, labels, strict=True)
    }
    if any(is_recursive(context, name) for name in output_names):
        preactivation_names = create_step_names(letter, output_names)
    return elaborate_model(partial(_split_definitions, preactivation_names, reading.add_definition))


def _find_inline_preactivation(body: Term, *, is_in_recurrence: bool) -> Term | None:
    """Return the argument of the activation `body` if it has a sum, or is in a recurrence."""
    match body:
        case Call(name, _, preactivation, 0) | Div(Call(name, _, preactivation, 0), Sum()):
            is_activation = name not in ("log", "sqrt") and (name != "exp" or isinstance(body, Div))
            is_compound = is_in_recurrence and not isinstance(preactivation, Var)
            is_compound |= contains_node(preactivation, Sum)
            return preactivation if is_activation and is_compound else None
    return None


def _split_definitions(
    preactivation_names: Mapping[str, str],
    add_definition: AddDefinition,
    context: Context,
    *definitions: Definition,
) -> Context:
    """Define `definitions`, which may be mutually recursive, and their preactivations."""
    provisional_context = context
    for definition in definitions:
        provisional_context = declare_array(provisional_context, definition.name, definition.axes)
    parts: list[Definition] = []
    for definition in definitions:
        if name := preactivation_names.get(definition.name):
            parts += _split_definition(provisional_context, definition, name)
        else:
            parts.append(definition)
    if len(definitions) > 1 or definitions[0].start:
        return add_definition(context, *parts)
    return reduce(add_definition, parts, context)


def _split_definition(context: Context, definition: Definition, name: str) -> list[Definition]:
    """Return the definition of the preactivation `name`, and `definition` in terms of it."""
    preactivation = _find_inline_preactivation(definition.body, is_in_recurrence=True)
    assert preactivation is not None
    ranges = cast(tuple[Range, ...], strip_quantifiers(definition.clauses[-1])[0])
    axes = tuple(axis for axis in ranges if axis.index in preactivation.free_symbols)
    extracted = Definition(name, axes, preactivation)
    context = define_arrays(context, extracted)
    folding_equation = swap_sides(context, rules.get_definition(context, name)[0])
    # The denominator of a softmax has the preactivation at another index.
    body = replace_terms(definition.body, {preactivation: extracted.entry})
    body = apply_lemmas(extend_context(context, ranges), body, [folding_equation])
    return [extracted, replace(definition, body=body)]

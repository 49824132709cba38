"""Derivation of every gradient of a multilayer perceptron, in index form and matrix form."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from proofs.derivation.arguments import ModelError
from proofs.derivation.autodiff.backward_pass import BackwardPass
from proofs.derivation.autodiff.dependency_graph import Entry, create_general_entry
from proofs.derivation.autodiff.matrix_form import MatrixConverter
from proofs.derivation.layer_options import LayerActivation, parse_activations, resolve_loss_key
from proofs.derivation.layers import SymbolicLayer, build_loss_definition, declare_layer
from proofs.derivation.model_section import show_model
from proofs.derivation.proof.builder import ProofBuilder
from proofs.derivation.proof.steps import create_reason, to_checked_formula
from proofs.formulas.algebra.side_conditions import retry_with_side_conditions
from proofs.formulas.notation.model import Notation
from proofs.kernel import rules
from proofs.kernel.declarations import define_arrays
from proofs.kernel.rules import Theorem
from proofs.kernel.terms import ONE, Range, Sum, Symbol, Var, add_quantifiers, create_equation
from proofs.tactics.basic import extend_context, prove_by_algebra
lazy from proofs.decision.statement import resolve_side_condition

MAX_HIDDEN_LAYERS = 200


def derive_mlp(
    proof: ProofBuilder, hidden_layers: int, activations: str | Sequence[str], loss: str | None
) -> BackwardPass:
    """Write the derivation for a multilayer perceptron into `proof`.

    Args:
        proof: An empty builder.
        hidden_layers: The number of hidden layers, from 0 to `MAX_HIDDEN_LAYERS`.
        activations: The activation names, as `parse_activations` accepts them.
        loss: The name of the loss, or None for the notation's squared error.

    Returns:
        The completed backward pass.

    Raises:
        ModelError: `hidden_layers`, `activations` or `loss` is invalid.
    """
    if type(hidden_layers) is not int or not 0 <= hidden_layers <= MAX_HIDDEN_LAYERS:
        raise ModelError("layer-count", maximum=MAX_HIDDEN_LAYERS, value=hidden_layers)
    layer_activations = parse_activations(activations, hidden_layers + 1)
    layer_notations = _create_layer_notations(proof.notation, len(layer_activations))
    proof.add_heading("model-heading")
    layers = _add_layers(proof, layer_activations, layer_notations)
    loss_entry = _add_loss(proof, layers, resolve_loss_key(loss, layer_activations[-1]))

    parameters = [entry for layer in layers[::-1] for entry in (layer.weight, layer.bias)]
    backward_pass = BackwardPass(
        proof,
        Entry(loss_entry, ()),
        [create_general_entry(proof.context, p.name) for p in parameters],
    )
    array_reasons = [
        (definition.name, reason) for layer in layers for definition, reason in layer.definitions
    ]
    show_model(
        proof,
        [*array_reasons, (loss_entry.name, create_reason("derive.loss"))],
        proof.context.hypotheses,
    )
    backward_pass.assume_differentiability()
    backward_pass.differentiate_functions()
    backward_pass.derive_adjoints(
        {layer_notation.net: layer_notation.delta for layer_notation in layer_notations[::-1]}
    )
    backward_pass.derive_gradients()
    updates = backward_pass.derive_updates(
        {s: [g] for s, g in zip(backward_pass.sources, backward_pass.gradients, strict=True)}
    )
    backward_pass.record_results(backward_pass.gradients, updates)

    if proof.is_brief:
        proof.add_paragraph("summary")
        proof.show_theorems(
            *((adjoint, create_reason("adjoint")) for adjoint in backward_pass.adjoints),
            *((gradient, create_reason("derive.gradient")) for gradient in backward_pass.gradients),
            *((update, create_reason("derive.update")) for update in updates),
            is_result=True,
        )
    else:
        _show_matrix_section(backward_pass, layer_notations, updates)
    return backward_pass


def _show_matrix_section(
    backward_pass: BackwardPass, layer_notations: Sequence[Notation], updates: Sequence[Theorem]
) -> None:
    """Show the net inputs, adjoints, gradients and `updates` in matrix form."""
    proof = backward_pass.proof
    proof.add_heading("matrices-heading")
    proof.add_paragraph(f"matrices-{proof.notation.weight_order}")
    preactivations = [
        rules.get_definition(proof.context, layer_notation.net)[0]
        for layer_notation in layer_notations
    ]
    weights = {layer_notation.weight for layer_notation in layer_notations}
    ranks = {
        name: 2 if name.removeprefix("Δ") in weights else 1
        for name, array in proof.context.arrays.items()
        if array.axes
    }
    uses_row_vectors = proof.notation.weight_order == "from-to"
    converter = MatrixConverter(ranks, uses_row_vectors, capitalizes_matrices=True)
    _show_matrices(proof, converter, preactivations, is_result=False)
    for theorems in (backward_pass.adjoints, backward_pass.gradients, updates):
        _show_matrices(proof, converter, theorems)


def _create_layer_notations(notation: Notation, layer_count: int) -> list[Notation]:
    """Return one notation for each layer, with distinct symbols."""
    if layer_count < 3:
        return list(notation.split_layers()) if layer_count == 2 else [notation]

    def create_numbered_notation(layer: int) -> Notation:
        label, is_output_layer = f"^({layer})", layer == layer_count
        output = notation.output if is_output_layer else notation.hidden
        return replace(
            notation,
            net=notation.net + label,
            weight=notation.weight + label,
            bias=notation.bias + label,
            delta=notation.delta + label,
            output=output if is_output_layer and output != notation.hidden else output + label,
        )

    return [create_numbered_notation(layer) for layer in range(1, layer_count + 1)]


def _add_layers(
    proof: ProofBuilder,
    layer_activations: Sequence[LayerActivation],
    layer_notations: Sequence[Notation],
) -> list[SymbolicLayer]:
    """Declare the input, define one layer for each of `layer_activations`, and return them."""
    choose_letter = proof.notation.choose_nonconflicting_letter
    p = proof.declare_index(choose_letter("p"), choose_letter("P"))
    i, j, k, r = (Symbol(choose_letter(letter)) for letter in "ijkr")
    widths = [
        proof.declare_size(f"{choose_letter('n')}_{number}")
        for number in range(len(layer_activations) + 1)
    ]
    input_name = proof.declare_array(proof.notation.input, p, Range(i, ONE, widths[0])).name
    layers = []
    for layer_index, (layer_activation, layer_notation) in enumerate(
        zip(layer_activations, layer_notations, strict=True)
    ):
        # With one hidden layer, textbooks give each layer a different index letter.
        index_symbols = (j, k) if (layer_index, len(layer_activations)) == (1, 2) else (i, j)
        inputs, outputs = (
            Range(index_symbols[offset], ONE, widths[layer_index + offset]) for offset in (0, 1)
        )
        proof.context = layer_activation.extend_context(proof.context)
        input_entry, activation = (
            Var(input_name, (p.index, inputs.index)),
            partial(layer_activation.apply, outputs, r),
        )
        layer = declare_layer(
            proof,
            input_entry,
            inputs,
            (p, outputs),
            activation,
            layer_notation.output,
            layer_notation=layer_notation,
        )
        proof.context = define_arrays(define_arrays(proof.context, layer.net), layer.output)
        layers.append(layer)
        input_name = layer_notation.output
    return layers


def _add_loss(proof: ProofBuilder, layers: Sequence[SymbolicLayer], loss_key: str) -> Var:
    """Add the targets and the loss, and describe the network."""
    notation, first_layer, y = proof.notation, layers[0], layers[-1].output
    p, outputs = y.axes
    t = proof.declare_array(notation.target, p, outputs)
    loss = build_loss_definition(proof, loss_key, y.entry, t, (p,), outputs)
    proof.context = retry_with_side_conditions(
        proof.context,
        lambda context: define_arrays(context, loss),
        lambda context, error: resolve_side_condition(context, error),  # defers the lazy import
    )
    if loss_key.startswith("categorical"):
        sum_to_one = add_quantifiers((p,), create_equation(Sum(outputs, t, None), ONE))
        proof.context = rules.assume_hypothesis(proof.context, sum_to_one).context
    x, j = create_general_entry(proof.context, notation.input), first_layer.net.axes[-1]
    i = x.ranges[-1]
    proof.set_text_scope(p, i, j)
    sizes = {"P": p.high, "inputs": i.high, "outputs": outputs.high}
    symbols = {
        "x": x.term,
        "w": first_layer.weight,
        "bias": first_layer.bias,
        "p": p.index,
        "i": i.index,
        "j": j.index,
    }
    bias_kind = create_reason("derive.bias" if notation.bias_sign > 0 else "derive.threshold")
    targets = to_checked_formula(extend_context(proof.context, y.axes), t)
    proof.add_paragraph(
        "network", hidden=len(layers) - 1, kind=bias_kind, t=targets, **sizes, **symbols
    )
    return loss.entry


def _show_matrices(
    proof: ProofBuilder,
    converter: MatrixConverter,
    theorems: Sequence[Theorem],
    *,
    is_result: bool = True,
) -> None:
    """Show `theorems` in matrix form."""
    steps = (
        proof.prove_matrix_step(
            converter.convert_equation(theorem.statement),
            create_reason("known", equation=theorem),
            prove_by_algebra(theorem),
        )
        for theorem in theorems
    )
    proof.show_steps(*steps, is_result=is_result)

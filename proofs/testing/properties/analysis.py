"""Properties of sigmoid and threshold networks: expressiveness and gradient behaviour."""

from dataclasses import asdict, replace
from functools import cache

import numpy as np
from hypothesis import reject
from hypothesis import strategies as st

import nncore
from proofs.formulas.backends.to_numpy import ArrayFormula, enter_equation
from proofs.inputs.notation_file import load_notation
from proofs.reference.compiled import Array, ProvedActivation, compile_formula, get_proof
from proofs.testing.properties.registry import Draw, assert_arrays_close, register_property
from proofs.testing.strategies import problems, rates, scales, schedules
from proofs.testing.subject import Subject
from proofs.theorems.lemmas.step_approximation_example import StepNetworkFactory
from proofs.theorems.lemmas.two_samples import (
    HIGH_TARGET,
    LARGE_INPUT,
    LEFT_WEIGHT,
    LOW_TARGET,
    RIGHT_WEIGHT,
)

SQUARED_LOSSES = ("sse", "squared", "mse")
TOLERANCE_FACTOR = 1 + 1e-9


def _replace_parameters(
    network: nncore.Network, weights: list[Array], biases: list[Array]
) -> nncore.Network:
    return nncore.Network(weights, biases, network.activations, network.loss)


@register_property("sigmoid-and-tanh-layers-give-the-same-outputs", case_count=100)
def check_sigmoid_tanh_equivalence(draw: Draw, subject: Subject) -> None:
    """Check that converting a hidden layer between sigmoid and tanh preserves the outputs."""
    case = draw(problems(layers=(2, 4), losses=("sse",)))
    old_activation, new_activation = draw(st.permutations(["sigmoid", "tanh"]))
    weights, thresholds = list(case.network.weights), list(case.network.thresholds)
    names, layer_index = list(case.network.activations), draw(st.integers(0, len(weights) - 2))

    def compute_outputs(activation: str) -> Array:
        names[layer_index] = activation
        return subject.predict(nncore.Network.from_thresholds(weights, thresholds, names), case.x)

    original_outputs = compute_outputs(old_activation)
    values = {f"w^({n + 1})": weights[layer_index + n] for n in (0, 1)}
    values |= {f"θ^({n + 1})": thresholds[layer_index + n] for n in (0, 1)}
    for n, layer in enumerate(("hidden", "output")):
        weights[layer_index + n], thresholds[layer_index + n] = (
            compile_formula("sigmoid-tanh-equivalence", f"{old_activation}-{layer}-{part}")(values)
            for part in ("weight", "bias")
        )
    assert_arrays_close(
        [compute_outputs(new_activation)],
        [original_outputs],
        f"outputs with {new_activation} for {old_activation}",
    )


@cache
def _get_network_factory() -> StepNetworkFactory:
    return StepNetworkFactory(
        get_proof("universal-approximation").theorems, load_notation("standard")
    )


@register_property("a-staircase-of-sigmoids-keeps-its-error-bound", case_count=100)
def check_approximation_error_bound(draw: Draw, subject: Subject) -> None:
    """Check that the sigmoid step approximation satisfies its proved error bound."""
    rng, unit_count = np.random.default_rng(draw(st.integers(0, 2**32))), draw(st.integers(1, 200))
    knots = rng.normal() + np.cumsum(rng.uniform(0.1, 1, draw(st.integers(2, 8))))
    knot_values = rng.normal(0, draw(scales), len(knots))
    low, high, lipschitz_constant = (
        knots[0],
        knots[-1],
        np.abs(np.diff(knot_values) / np.diff(knots)).max(),
    )

    def evaluate_target(x: Array) -> Array:
        return np.interp(x, knots, knot_values)

    x = np.concatenate([knots, rng.uniform(low, high, 200)])
    outputs = subject.predict(
        _get_network_factory().build_network(evaluate_target, low, high, unit_count), x[:, None]
    )
    bound = _get_network_factory().compute_error_bound(lipschitz_constant, low, high, unit_count)
    np.testing.assert_array_less(
        np.abs(outputs[:, 0] - evaluate_target(x)), bound * TOLERANCE_FACTOR, "error"
    )


@register_property("the-error-of-threshold-units-is-flat", case_count=100)
def check_step_gradient_is_zero(draw: Draw, subject: Subject) -> None:
    """Check that a small parameter change leaves the loss of threshold units unchanged."""
    case = draw(problems(layers=(1, 4), names=("step",), losses=SQUARED_LOSSES, softmax=False))
    network, x, t = case.network, case.x, case.t
    # A perturbation too small to change the sign of any net input.
    margin = min(np.abs(net).min() for net in network.trace(x).net_inputs)
    perturbation = margin / 2 / max(1, np.abs(x).max())
    loss, layer = subject.error(network, x, t), draw(st.integers(0, len(network.weights) - 1))
    widths = [x.shape[1], *map(len, network.weights)]
    for parameter_index, part in enumerate(("weight", "bias")):
        gradient = compile_formula("step-gradient", f"{part}-gradient")(
            {"l": layer + 1, "n": widths}
        )
        index = tuple(draw(st.integers(0, length - 1)) for length in gradient.shape)
        parameters = [list(map(np.array, arrays)) for arrays in (network.weights, network.biases)]
        parameters[parameter_index][layer][index] += perturbation
        change = subject.error(_replace_parameters(network, *parameters), x, t) - loss
        assert_arrays_close([change / perturbation], [gradient[index]], f"{part} gradient")


@cache
def _compile_previous_layer_bound() -> ArrayFormula:
    result = get_proof("vanishing-gradient").theorems["bound"]
    *_, bound_recurrence = result.hypotheses
    context, equation, _ = enter_equation(result.context, bound_recurrence)
    return ArrayFormula(context, equation.right, ())


@register_property("signals-of-sigmoid-units-keep-their-bound", case_count=150)
def check_vanishing_gradient_bound(draw: Draw, subject: Subject) -> None:
    """Check that the deltas of sigmoid layers satisfy the proved bound."""
    case = draw(
        problems(layers=(2, 6), max_width=3, max_samples=1, names=("sigmoid",), softmax=False)
    )
    network = case.network
    deltas = subject.gradients(network, case.x, case.t)[1]  # of one sample, up to sign
    magnitudes = [np.abs(delta).max() for delta in deltas]
    c = max(np.abs(outgoing).sum(axis=0).max() for outgoing in network.weights[1:])
    for layer in range(1, len(magnitudes)):
        bound = _compile_previous_layer_bound()({"c": c, "M": magnitudes, "l": layer})
        assert magnitudes[layer - 1] <= bound * TOLERANCE_FACTOR, (
            f"a delta of layer {layer} exceeds {bound}"
        )


@register_property("units-that-start-alike-stay-alike", case_count=100)
def check_symmetric_units_stay_equal(draw: Draw, subject: Subject) -> None:
    """Check that two hidden units with equal initial parameters stay equal in training."""
    case, schedule = draw(problems(layers=(2, 4))), draw(schedules(momentum=False))
    weights, biases = list(case.network.weights), list(case.network.biases)
    layer_index = draw(st.integers(0, len(weights) - 2))
    copied_unit = draw(st.integers(0, len(biases[layer_index]) - 1))
    units = [*range(len(biases[layer_index])), copied_unit]  # the last is a copy
    weights[layer_index], biases[layer_index] = (
        weights[layer_index][units],
        biases[layer_index][units],
    )
    weights[layer_index + 1] = weights[layer_index + 1][:, units]
    settings = asdict(replace(schedule, rate=schedule.rate / 100))  # so that few runs diverge
    try:
        trained_network = subject.train(
            _replace_parameters(case.network, weights, biases), case.x, case.t, **settings
        )
    except nncore.DivergenceError:
        reject()
    unit_parameters = (
        trained_network.weights[layer_index],
        trained_network.biases[layer_index],
        trained_network.weights[layer_index + 1].T,
    )
    assert_arrays_close(
        [array[-1] for array in unit_parameters],
        [array[copied_unit] for array in unit_parameters],
        "parameters of the copied unit",
    )


@register_property("descent-is-trapped-in-the-local-minimum", case_count=40)
def check_descent_stays_in_local_minimum(draw: Draw, subject: Subject) -> None:
    """Check that gradient descent stays in the proved interval around a local minimum."""
    x, t = (
        [[float(LARGE_INPUT.value)], [1.0]],
        [[float(LOW_TARGET.value)], [float(HIGH_TARGET.value)]],
    )
    sigmoid = ProvedActivation.from_name("sigmoid").evaluate

    def compute_loss(weight: float) -> Array:
        return compile_formula("local-minimum", "error")({"w": weight, "σ": sigmoid})

    def build_unit(weight: float) -> nncore.Network:
        return nncore.Network([[[weight]]], activations="sigmoid")

    sampled_weight = draw(st.floats(-5, 5))
    assert_arrays_close(
        [subject.error(build_unit(sampled_weight), x, t)], [compute_loss(sampled_weight)], "error"
    )
    left, right = float(LEFT_WEIGHT.value), float(RIGHT_WEIGHT.value)
    start = draw(st.floats(1, 2))
    end = subject.train(build_unit(start), x, t, rate=draw(rates), epochs=50).weights[0].item()
    assert left < end < right, f"descent from {start} ended at {end}, outside ({left}, {right})"
    assert compute_loss(0) < compute_loss(end) <= compute_loss(start) * TOLERANCE_FACTOR, (
        f"error at {end} is not between the errors at 0 and {start}"
    )

"""Properties of layered networks (outputs, gradients, training) and of the perceptron."""

from dataclasses import asdict, replace
from fractions import Fraction

import numpy as np
from hypothesis import assume
from hypothesis import strategies as st

import nncore
from proofs.formulas.algebra.activations import ACTIVATIONS
from proofs.reference.backprop import ReferenceNetwork
from proofs.reference.compiled import Array, ProvedActivation, compile_formula
from proofs.separability.boolean.enumeration import list_input_rows
from proofs.testing.properties.registry import Draw, assert_arrays_close, register_property
from proofs.testing.strategies import (
    DIFFERENTIABLE_ACTIVATIONS,
    Problem,
    Schedule,
    activations,
    integer_arrays,
    problems,
    rates,
    scales,
    schedules,
)
from proofs.testing.subject import Subject
from proofs.testing.sympy_oracle import compute_sympy_gradients

MAX_NET_INPUT = 100  # the formulas, evaluated literally, overflow not far beyond this


def _build_reference(case: Problem) -> ReferenceNetwork:
    """Return the proved formulas for `case`. Discard the case if they could overflow."""
    network = case.network
    reference = ReferenceNetwork(network.weights, network.biases, network.activations, network.loss)
    assume(
        all(np.abs(net).max() < MAX_NET_INPUT for net in reference.run_forward_pass(case.x)["net^"])
    )
    return reference


def _list_parameters(network: nncore.Network | ReferenceNetwork) -> list[Array]:
    return [*network.weights, *network.biases]


def _compute_changes(
    trained_network: nncore.Network | ReferenceNetwork, initial_network: nncore.Network
) -> list[Array]:
    return list(
        map(
            np.subtract,
            _list_parameters(trained_network),
            _list_parameters(initial_network),
            strict=True,
        )
    )


@register_property("activations-match-their-definitions", case_count=150)
def check_activation_values(draw: Draw, subject: Subject) -> None:
    """Check that each activation's values match its definition."""
    name = draw(activations(tuple(ACTIVATIONS)))
    unit, one_unit = (
        ProvedActivation.from_name(name),
        nncore.Network([[[1]]], [[0]], activations=name),
    )
    nets = draw(integer_arrays(4, 1)) * draw(scales)  # includes the breakpoints
    assert_arrays_close(
        [subject.predict(one_unit, nets)], [unit.evaluate(nets)], f"values of {name}"
    )


@register_property("outputs-and-losses-match-their-definitions", case_count=150)
def check_outputs_and_losses(draw: Draw, subject: Subject) -> None:
    """Check that a network's outputs and loss match the proved formulas."""
    case = draw(problems())
    network, reference = case.network, _build_reference(case)
    values = reference.run_forward_pass(case.x)
    assert_arrays_close([subject.predict(network, case.x)], values["y^"][-1:], "outputs")
    if network.loss != "cross-entropy" or np.abs(values["net^"][-1]).max() < 10:  # 1 − y rounds
        expected = reference.compute_loss(case.x, case.t)
        assert_arrays_close([subject.error(network, case.x, case.t)], [expected], "loss")


@register_property("gradients-match-backprop", case_count=400)
def check_gradients_match_backprop(draw: Draw, subject: Subject) -> None:
    """Check that the gradients match the `backprop` theorem."""
    case = draw(problems())
    weight_gradients, bias_gradients = _build_reference(case).compute_gradients(case.x, case.t)
    weights, biases = subject.gradients(case.network, case.x, case.t)
    assert_arrays_close(
        [*weights, *biases], weight_gradients + bias_gradients, "weight then bias gradients"
    )


@register_property("gradients-match-sympy-diff", case_count=20)
def check_gradients_match_sympy(draw: Draw, subject: Subject) -> None:
    """Check that the gradients of a small network match `sympy.diff`."""
    case = draw(problems(layers=(1, 2), max_width=2, max_samples=2))
    assume(np.abs(_build_reference(case).run_forward_pass(case.x)["net^"][-1]).max() < 40)
    weights, biases = subject.gradients(case.network, case.x, case.t)
    assert_arrays_close(
        [*weights, *biases], compute_sympy_gradients(case), "weight then bias gradients"
    )


@register_property("output-deltas-match", case_count=100)
def check_output_deltas(draw: Draw, subject: Subject) -> None:
    """Check that a single layer's bias gradient is the sum of the proved output deltas."""
    case = draw(problems(layers=(1, 1), losses=("sse", "squared", "mse"), softmax=False))
    values = _build_reference(case).run_forward_pass(case.x)
    bindings = {"net": values["net^"][0], "y": values["y^"][1], "t": case.t, "f′": values["f′"][0]}
    net_gradients = compile_formula("output-deltas", case.network.loss)(bindings)
    bias_gradients = subject.gradients(case.network, case.x, case.t)[1]
    assert_arrays_close(bias_gradients, [net_gradients.sum(axis=0)], "bias gradient")


@register_property("a-step-of-one-layer-is-the-delta-rule", case_count=150)
def check_delta_rule_step(draw: Draw, subject: Subject) -> None:
    """Check that one update of a single layer matches the `delta-rule` theorem."""
    case, rate = draw(problems(layers=(1, 1), losses=("sse",), softmax=False)), draw(rates)
    values, [name] = _build_reference(case).run_forward_pass(case.x), case.network.activations
    bindings = {"net": values["net^"][0], "y": values["y^"][1], "f′": values["f′"][0]}
    bindings |= {"x": case.x, "t": case.t, "η": rate}
    changes = _compute_changes(
        subject.train(case.network, case.x, case.t, rate=rate, epochs=1), case.network
    )
    for result in ["weight-update"] + [f"{name}-update"] * (name in ("identity", "sigmoid")):
        expected = [
            compile_formula("delta-rule", result)(bindings),
            -compile_formula("delta-rule", "bias-update")(bindings),
        ]
        assert_arrays_close(changes, expected, result)


@register_property("a-step-with-one-hidden-layer-is-backprop", case_count=150)
def check_one_hidden_layer_step(draw: Draw, subject: Subject) -> None:
    """Check that one update with one hidden layer matches the `backprop` theorem."""
    variant = draw(st.sampled_from(["one-hidden", "sigmoid", "bipolar-sigmoid"]))
    activation_names = DIFFERENTIABLE_ACTIVATIONS if variant == "one-hidden" else (variant,)
    case = draw(
        problems(
            layers=(2, 2), max_samples=1, losses=("sse",), softmax=False, names=activation_names
        )
    )
    values, rate = _build_reference(case).run_forward_pass(case.x), draw(rates)
    bindings = dict(
        zip(
            ("x", "h", "y", "net^(1)", "net^(2)", "t"),
            (row for [row] in (*values["y^"], *values["net^"], case.t)),
            strict=True,
        )
    )
    bindings |= {"w^(2)": case.network.weights[1], "f′": values["f′"], "η": rate}
    bindings["δ^(2)"] = compile_formula("backprop", f"{variant}-output-delta")(bindings)
    bindings["δ^(1)"] = compile_formula("backprop", f"{variant}-hidden-delta")(bindings)
    expected = [
        sign * compile_formula("backprop", f"one-hidden-{layer}-{part}")(bindings)
        for part, sign in (("weight", 1), ("bias", -1))
        for layer in ("hidden", "output")
    ]
    trained_network = subject.train(case.network, case.x, case.t, rate=rate, epochs=1)
    assert_arrays_close(
        _compute_changes(trained_network, case.network), expected, "weight then bias changes"
    )


def _assert_run_matches_reference(case: Problem, schedule: Schedule, subject: Subject) -> None:
    """Assert that `subject` and the proved formulas train `case` equally under `schedule`."""
    reference, batches = _build_reference(case), schedule.list_batches(case.x, case.t)
    perturbed_reference = replace(
        reference, weights=[(1 + 1e-12) * array for array in reference.weights]
    )
    trained_reference, trained_perturbed = (
        start.train(batches, schedule.rate, schedule.momentum)
        for start in (reference, perturbed_reference)
    )
    # A run that diverges or amplifies rounding error cannot be compared.
    differences = map(
        np.subtract,
        _list_parameters(trained_reference),
        _list_parameters(trained_perturbed),
        strict=True,
    )
    assume(all(np.abs(difference).max() < 1e-9 for difference in differences))
    assume(all(np.abs(array).max() < 30 for array in _list_parameters(trained_reference)))
    assume(np.abs(trained_reference.run_forward_pass(case.x)["y^"][-1]).max() < 100)
    trained_network = subject.train(case.network, case.x, case.t, **asdict(schedule))
    assert_arrays_close(
        _compute_changes(trained_network, case.network),
        _compute_changes(trained_reference, case.network),
        "weight then bias changes",
    )


@register_property("training-is-gradient-descent", case_count=250)
def check_gradient_descent_run(draw: Draw, subject: Subject) -> None:
    """Check that a training run without momentum matches the proved updates."""
    _assert_run_matches_reference(
        draw(problems(layers=(1, 4))), draw(schedules(momentum=False)), subject
    )


@register_property("momentum-adds-a-share-of-the-last-change", case_count=150)
def check_momentum_run(draw: Draw, subject: Subject) -> None:
    """Check that a training run with momentum matches the proved updates."""
    _assert_run_matches_reference(
        draw(problems(layers=(1, 3))), draw(schedules(momentum=True)), subject
    )


@register_property("each-loss-of-a-run-is-the-error-before-that-update", case_count=100)
def check_loss_history(draw: Draw, subject: Subject) -> None:
    """Check that each recorded loss is the loss before the corresponding update."""
    case = draw(problems(layers=(1, 3), losses=("sse", "squared", "mse")))
    reference, samples = _build_reference(case), (case.x, case.t)
    history = [
        reference.train([samples] * update_count, 0.01, 0.0).compute_loss(*samples)
        for update_count in range(3)
    ]
    assume(max(history) < 100)
    assert_arrays_close(
        [subject.losses(case.network, *samples, rate=0.01, epochs=3)], [history], "losses"
    )


@register_property("each-network-of-a-stack-has-its-own-gradients", case_count=100)
def check_stacked_gradients(draw: Draw, subject: Subject) -> None:
    """Check that each network of a stack gets the gradients that it has separately."""
    case = draw(problems(layers=(1, 3)))
    first = _build_reference(case)
    members = [first, replace(first, weights=[-0.5 * array for array in first.weights])]
    weights, biases = (
        [*map(np.stack, zip(*arrays, strict=True))]
        for arrays in zip(*((m.weights, m.biases) for m in members), strict=True)
    )
    stack = nncore.Network(weights, biases, first.activations, first.loss)
    weight_gradients, bias_gradients = subject.gradients(stack, case.x, case.t)
    for index, member in enumerate(members):
        expected = member.compute_gradients(case.x, case.t)
        assert_arrays_close(
            [array[index] for array in (*weight_gradients, *bias_gradients)],
            [*expected[0], *expected[1]],
            f"network {index}",
        )


@register_property("a-threshold-is-minus-the-bias-and-a-weight", case_count=100)
def check_threshold_bias_equivalence(draw: Draw, subject: Subject) -> None:
    """Check that a threshold equals the negated bias, and a weight on the input −1."""
    case = draw(problems(layers=(1, 1)))
    network, x, t = case.network, case.x, case.t
    values = _build_reference(case).run_forward_pass(x)
    [weights], [thresholds] = values["w^"], values["θ^"]
    options = {"activations": network.activations, "loss": network.loss}
    threshold_network = nncore.Network.from_thresholds([weights], [thresholds], **options)
    assert_arrays_close(
        [subject.predict(threshold_network, x), *threshold_network.thresholds],
        [values["y^"][1], thresholds],
        "outputs, θ",
    )
    augmented_network = nncore.Network([np.column_stack([thresholds, weights])], None, **options)
    augmented_x = np.column_stack([np.full(len(x), -1), x])
    assert_arrays_close(
        [subject.predict(augmented_network, augmented_x)], values["y^"][1:], "outputs with x_0 = −1"
    )
    [weight_gradients], [bias_gradients] = _build_reference(case).compute_gradients(x, t)
    expected = np.column_stack([-bias_gradients, weight_gradients])
    assert_arrays_close(
        subject.gradients(augmented_network, augmented_x, t)[0],
        [expected],
        "gradient with x_0 = −1",
    )


@register_property("the-perceptron-adds-rate-times-error-times-input", case_count=150)
def check_perceptron_update(draw: Draw, subject: Subject) -> None:
    """Check that the perceptron adds rate · error · input to the weights."""
    input_count, unit_count, sample_count = (draw(st.integers(1, 4)) for _ in range(3))
    name, rate = draw(st.sampled_from(["step", "sign"])), Fraction(draw(st.integers(1, 4)), 2)
    weights, biases = (
        draw(integer_arrays(unit_count, input_count)),
        draw(integer_arrays(unit_count)),
    )
    x, unit = draw(integer_arrays(sample_count, input_count)), ProvedActivation.from_name(name)
    t = unit.evaluate(draw(integer_arrays(sample_count, unit_count))).astype(int)
    run = subject.train_perceptron(weights, biases, x, t, rate=rate, epochs=1, activation=name)
    for row, target in zip(x[:, None], t[:, None], strict=True):
        y = ReferenceNetwork([weights], [biases], [name], "sse").run_forward_pass(row)["y^"][1]
        # The Widrow–Hoff formula, with y the output of the threshold unit.
        bindings = {"x": row, "t": target, "y": y, "net": y, "η": float(rate), "f′": np.ones_like}
        weights = weights + compile_formula("delta-rule", "identity-update")(bindings)
        biases = biases - compile_formula("delta-rule", "bias-update")(bindings)
    assert_arrays_close([run.weights, run.biases], [weights, biases], "weights, then biases")


@register_property("linear-layers-collapse-to-the-proved-matrix", case_count=150)
def check_linear_collapse(draw: Draw, subject: Subject) -> None:
    """Check that a linear network collapses to the proved matrix and bias."""
    case = draw(problems(layers=(1, 6), names=("identity",), losses=("sse",), softmax=False))
    network = case.network
    values: dict[str, Array] = {
        "w^": network.weights,
        "θ^": [-b for b in network.biases],
        "A^": [],
        "c^": [],
    }
    for layer in range(1, len(network.weights) + 1):
        values["l"], prefix = layer, "first" if layer == 1 else "next"
        values["A^"].append(compile_formula("linear-collapse", f"{prefix}-matrix")(values))
        values["c^"].append(compile_formula("linear-collapse", f"{prefix}-bias")(values))
    assert_arrays_close(
        _list_parameters(subject.collapse(network)),
        [values["A^"][-1], -values["c^"][-1]],
        "matrix, bias",
    )
    outputs = [
        compile_formula("linear-collapse", "collapse")({**values, "x": row}) for row in case.x
    ]
    assert_arrays_close(subject.predict(network, case.x), outputs, "outputs")


@register_property("no-threshold-unit-computes-xor", case_count=300)
def check_single_unit_fails_xor(draw: Draw, subject: Subject) -> None:
    """Check that a single threshold unit neither computes nor learns XOR."""
    scale, x = draw(scales), np.array(list_input_rows(2))
    weights, biases, xor = draw(integer_arrays(1, 2)), draw(integer_arrays(1)), x[:, :1] ^ x[:, 1:]
    unit = nncore.Network([scale * weights], [scale * biases], activations="step")
    if np.array_equal(subject.predict(unit, x), xor):
        raise AssertionError("a threshold unit computed XOR")
    if subject.train_perceptron(weights, biases, x, xor, epochs=10).converged:
        raise AssertionError("the perceptron reported convergence on XOR")

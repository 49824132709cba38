"""Properties of learning rules: convergence, descent of loss or energy, and recall."""

from fractions import Fraction

import numpy as np
from hypothesis import reject
from hypothesis import strategies as st

import nncore
from proofs.reference.compiled import Array, ProvedActivation, compile_formula
from proofs.testing.assertions import assert_result_holds, evaluate_right_side
from proofs.testing.properties.registry import Draw, assert_arrays_close, register_property
from proofs.testing.strategies import integer_arrays, problems, rates
from proofs.testing.subject import Subject

sizes = st.integers(1, 4)


def _prepend_constant_input(x: Array) -> Array:
    return np.column_stack([np.full(len(x), -1), x])


@register_property("the-perceptron-converges-within-the-bound", case_count=120)
def check_perceptron_convergence_bound(draw: Draw, subject: Subject) -> None:
    """Check that the perceptron converges within the proved mistake bound."""
    input_count, rate = draw(sizes), Fraction(draw(st.integers(1, 4)), 2)
    x = draw(integer_arrays(draw(st.integers(1, 6)), input_count))
    # A half-integer threshold keeps every sample off the hyperplane.
    separator = draw(integer_arrays(input_count + 1)) + np.eye(input_count + 1)[0] / 2
    u, rows = separator / np.linalg.norm(separator), _prepend_constant_input(x)
    values = {"u": u, "γ": np.abs(rows @ u).min(), "R": np.linalg.norm(rows, axis=1).max()}
    max_mistakes = evaluate_right_side("perceptron-convergence", "bound", values)
    zeros, t = np.zeros((1, input_count), int), (rows @ u > 0).astype(int)[:, None]
    run = subject.train_perceptron(zeros, [0], x, t, rate=rate, epochs=int(max_mistakes) + 2)
    if not run.converged:
        raise AssertionError(f"no convergence after more than {max_mistakes} epochs")
    weights = np.array([-run.biases[0], *run.weights[0]], float)
    values |= {"w^": [weights], "M": [run.mistakes], "k": 0, "K": 0, "η": float(rate)}
    for result in ("bound", "progress", "length"):
        assert_result_holds("perceptron-convergence", result, values)


@register_property("a-safe-rate-never-raises-the-linear-error", case_count=100)
def check_stable_rate_descends(draw: Draw, subject: Subject) -> None:
    """Check that a rate within the proved limit never increases a linear layer's loss."""
    case = draw(problems(layers=(1, 1), names=("identity",), losses=("sse",), softmax=False))
    network, samples, x = case.network, (case.x, case.t), _prepend_constant_input(case.x)
    rate = draw(st.sampled_from([2, 1.9, 1, 0.1])) / np.linalg.eigvalsh(x.T @ x)[-1]
    values = {"x": x, "t": case.t, "y": subject.predict(network, case.x), "η": rate}
    values["g"] = compile_formula("lms-step-size", "gradient")(values)
    values["z"] = compile_formula("lms-step-size", "effect")(values)
    trained_network = subject.train(network, *samples, rate=rate, epochs=1)
    values["E"] = subject.error(network, *samples)
    values["E^(new)"] = subject.error(
        nncore.Network(trained_network.weights, trained_network.biases, "identity"), *samples
    )
    for result in ("descent", "change"):
        assert_result_holds("lms-step-size", result, values)


@register_property("a-rate-beyond-the-limit-diverges", case_count=40)
def check_unstable_rate_diverges(draw: Draw, subject: Subject) -> None:
    """Check that a rate above the proved limit increases the loss by the proved factor."""
    x, w = (draw(st.sampled_from([1.0, -0.5, 3.0])) for _ in range(2))
    curvature = evaluate_right_side("lms-step-size", "example-curvature", {"x": x})
    values = {"λ": curvature, "η": draw(st.floats(2.001, 3)) / curvature}
    unit = nncore.Network([[[w]]], None, "identity")
    values["E^"] = subject.losses(unit, [[x]], [[0]], rate=values["η"], epochs=5)
    values["r"] = evaluate_right_side("lms-step-size", "example-excess", values)
    for k in range(1, 5):
        for result in ("example-factor", "diverges"):
            assert_result_holds("lms-step-size", result, {**values, "k": k})


@register_property("decay-shrinks-each-weight-before-the-usual-update", case_count=100)
def check_weight_decay_update(draw: Draw, subject: Subject) -> None:
    """Check that weight decay follows the proved update and does not apply to biases."""
    case = draw(problems(layers=(1, 3), losses=("sse", "mse")))
    network, samples = case.network, (case.x, case.t)
    values = {"η": draw(rates), "λ": draw(st.sampled_from([0.5, 0.01, 0.9]))}
    weight_gradients, bias_gradients = subject.gradients(network, *samples)
    try:
        trained_network = subject.train(
            network, *samples, rate=values["η"], epochs=1, decay=values["λ"]
        )
    except nncore.DivergenceError:
        reject()
    update = compile_formula("weight-decay", "update")
    expected = [
        update({**values, "w": w, "∂E/∂w": gradient})
        for w, gradient in zip(network.weights, weight_gradients, strict=True)
    ] + [
        update({**values, "λ": 0, "w": b, "∂E/∂w": gradient})
        for b, gradient in zip(network.biases, bias_gradients, strict=True)
    ]
    assert_arrays_close(
        [*trained_network.weights, *trained_network.biases], expected, "weights, then biases"
    )


@register_property("the-linear-associator-recalls-with-the-proved-cross-talk", case_count=100)
def check_linear_associator_recall(draw: Draw, subject: Subject) -> None:
    """Check that the linear associator has the proved weights and cross-talk."""
    pair_count, input_count = draw(sizes), draw(sizes)
    x, t = (
        draw(integer_arrays(pair_count, input_count)),
        draw(integer_arrays(pair_count, draw(sizes))),
    )
    values, associator = {"x": x, "t": t}, subject.linear_associator(x, t)
    values["c"] = compile_formula("hebb-recall", "cross-talk")(values)
    expected = [
        compile_formula("hebb-recall", result)(values) for result in ("weights", "any-patterns")
    ]
    assert_arrays_close(
        [associator.weights, associator.predict(x)], expected, "weights, then recall"
    )
    basis, basis_targets = np.linalg.qr(x.T.astype(float))[0].T, t[:input_count]
    exact_recall = compile_formula("hebb-recall", "exact")({"t": basis_targets})
    assert_arrays_close(
        [subject.linear_associator(basis, basis_targets).predict(basis)],
        [exact_recall],
        "orthonormal recall",
    )


@register_property("no-hopfield-update-raises-the-energy", case_count=80)
def check_hopfield_energy_descent(draw: Draw, subject: Subject) -> None:
    """Check that no asynchronous Hopfield update increases the energy."""
    unit_count = draw(st.integers(1, 5))
    w = np.triu(draw(integer_arrays(unit_count, unit_count)))
    w = w + w.T
    np.fill_diagonal(w, draw(integer_arrays(unit_count, low=0, high=2)))
    state = 2 * draw(integer_arrays(unit_count, low=0, high=1)) - 1
    values = {
        "w": w,
        "θ": draw(integer_arrays(unit_count)),
        "sign": ProvedActivation.from_name("sign").evaluate,
    }
    order = draw(st.permutations(range(unit_count)))
    network = subject.hopfield(w, values["θ"])
    energy = network.energy(state)
    for update in network.recall(state, order=order, sweeps=2).steps:
        values |= {"s": state, "E": float(energy)}
        assert_result_holds("hopfield-energy", "energy", values)
        values["net"] = compile_formula("hopfield-energy", "net")(values)
        values["Δs"] = compile_formula("hopfield-energy", "flip")(values)
        [unit], next_state = update.units, np.asarray(update.state, int)
        assert_arrays_close(
            [next_state], [state + values["Δs"] * (np.arange(unit_count) == unit)], "states"
        )
        values |= {"k": unit + 1, "E^": {unit: float(update.energy)}}
        for result in ("descent", "change"):
            assert_result_holds("hopfield-energy", result, values)
        state, energy = next_state, update.energy

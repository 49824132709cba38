"""Properties that compare the models without gradient training with their definitions."""

from fractions import Fraction
from itertools import groupby
from typing import Any

import numpy as np
from hypothesis import strategies as st

import nncore
from proofs.reference.compiled import Array
from proofs.testing.properties.registry import Draw, assert_arrays_close, register_property
from proofs.testing.subject import Subject

_sizes = st.integers(1, 4)
_rates = st.sampled_from([Fraction(1, 10), Fraction(1, 3), Fraction(1)])
_metrics = st.sampled_from(list(nncore.DISTANCES))


def _draw_integers(draw: Draw, *shape: int, choices: tuple[int, ...] = (-2, -1, 0, 1, 2)) -> Array:
    """Draw an array of `shape` from few `choices`, so that ties and zero net inputs are common."""
    return np.random.default_rng(draw(st.integers(0, 2**32))).choice(choices, shape).astype(object)


def _assert_equal(actual: Any, expected: Any, label: str) -> None:
    if not np.array_equal(actual, expected):  # the assertion explains a failure, but is slower
        np.testing.assert_array_equal(np.asarray(actual), np.asarray(expected), label)


@register_property("mcculloch-pitts-fires-at-its-threshold", case_count=40)
def check_mcculloch_pitts_outputs(draw: Draw, subject: Subject) -> None:
    """Check that a McCulloch–Pitts unit fires if it reaches its threshold uninhibited."""
    input_count = draw(_sizes)
    x, w = _draw_integers(draw, 8, input_count, choices=(0, 1)), _draw_integers(draw, input_count)
    threshold, inhibitory = draw(st.integers(-1, 2)), draw(st.sets(st.integers(0, input_count - 1)))
    expected = [int(row @ w >= threshold and not any(row[i] for i in inhibitory)) for row in x]
    _assert_equal(
        subject.mcculloch_pitts(x, w, threshold, inhibitory=sorted(inhibitory)), expected, "outputs"
    )


@register_property("perceptron-steps-add-up-the-corrections", case_count=60)
def check_perceptron_batch_steps(draw: Draw, subject: Subject) -> None:
    """Check that each perceptron step adds the sum of its batch's corrections."""
    unit_count, input_count, rate, batch_size = (
        draw(_sizes),
        draw(_sizes),
        draw(_rates),
        draw(_sizes),
    )
    low, uses_margin, updates_biases = (
        draw(st.sampled_from([0, -1])),
        draw(st.booleans()),
        draw(st.booleans()),
    )
    w, b, x = (
        _draw_integers(draw, unit_count, input_count),
        _draw_integers(draw, unit_count),
        _draw_integers(draw, 4, input_count),
    )
    t, at_zero = (
        _draw_integers(draw, 4, unit_count, choices=(low, 1)),
        draw(st.sampled_from([1, 0, low])),
    )
    options = {
        "activation": "sign" if low else "step",
        "at_zero": at_zero,
        "batch_size": batch_size,
    }
    options |= {"update": "margin" if uses_margin else "error", "update_biases": updates_biases}
    run = subject.train_perceptron(w, b, x, t, rate=rate, epochs=2, **options)
    _assert_equal(
        [n for step in run.steps for n in step.samples], [0, 1, 2, 3] * run.epochs, "samples"
    )
    for step in run.steps:
        net, targets = x[step.samples] @ w.T + b, t[step.samples]
        y, class_sign = (
            np.select([net > 0, net < 0], [1, low], at_zero),
            np.where(targets == 1, 1, -1),
        )
        update_factor = class_sign * (class_sign * net <= 0) if uses_margin else targets - y
        w, b = (
            w + rate * update_factor.T @ x[step.samples],
            b + updates_biases * rate * update_factor.sum(axis=0),
        )
        _assert_equal(step.y, y, "outputs")
        _assert_equal(
            np.c_[step.weights, step.biases], np.c_[w, b], "weights and biases after a step"
        )
    _assert_equal(run.weights, w, "final weights")


@register_property("hebb-adds-the-product-of-the-activities", case_count=40)
def check_hebb_update(draw: Draw, subject: Subject) -> None:
    """Check that the Hebb rule adds rate · (target or output) · input to the weights."""
    unit_count, input_count, rate, has_targets = (
        draw(_sizes),
        draw(_sizes),
        draw(_rates),
        draw(st.booleans()),
    )
    w, x, t = (
        _draw_integers(draw, unit_count, input_count),
        _draw_integers(draw, 3, input_count),
        _draw_integers(draw, 3, unit_count),
    )
    run = subject.train_hebb(w, None, x, t if has_targets else None, rate=rate, activation="sign")
    for sample, target in zip(x, t, strict=True):
        w = w + rate * np.outer(target if has_targets else np.where(w @ sample >= 0, 1, -1), sample)
    _assert_equal(run.weights, w, "weights")


@register_property("feedback-returns-one-time-later", case_count=40)
def check_feedback_delay(draw: Draw, subject: Subject) -> None:
    """Check that feedback connections have a delay of one time step."""
    n, hidden_count, m = draw(_sizes), draw(_sizes), draw(_sizes)
    hidden_weights, output_weights, x = (
        _draw_integers(draw, hidden_count, n),
        _draw_integers(draw, m, hidden_count),
        _draw_integers(draw, 4, n),
    )
    recurrent_weights, feedback_weights = (
        _draw_integers(draw, hidden_count, hidden_count),
        _draw_integers(draw, hidden_count, m),
    )
    h, y = _draw_integers(draw, hidden_count), _draw_integers(draw, m)
    layers = [
        nncore.Units(hidden_weights, None, "sign"),
        nncore.Units(output_weights, None, "identity"),
    ]
    outputs = subject.run_feedback(
        layers, {(0, 0): recurrent_weights, (1, 0): feedback_weights}, x, [h, y]
    )
    for time, sample in enumerate(x):
        h = np.where(
            hidden_weights @ sample + recurrent_weights @ h + feedback_weights @ y >= 0, 1, -1
        )
        y = output_weights @ h
        _assert_equal([*outputs[0][time], *outputs[1][time]], [*h, *y], f"outputs at time {time}")


@register_property("hopfield-updates-follow-their-schedule", case_count=50)
def check_hopfield_schedule(draw: Draw, subject: Subject) -> None:
    """Check that Hopfield states and energies follow the requested update schedule."""
    n, low, synchronous = draw(_sizes), draw(st.sampled_from([0, -1])), draw(st.booleans())
    w, thresholds, s = (
        _draw_integers(draw, n, n),
        _draw_integers(draw, n),
        _draw_integers(draw, n, choices=(low, 1)),
    )
    at_zero, order = draw(st.sampled_from([1, low, "keep"])), draw(st.permutations(range(n)))
    network = subject.hopfield(w, thresholds, "sign" if low else "step", at_zero)
    run = network.recall(s, order=order, synchronous=synchronous, sweeps=3)

    def compute_next_state(state: Array) -> Array:
        net = w @ state - thresholds
        return np.select([net > 0, net < 0], [1, low], state if at_zero == "keep" else at_zero)

    schedule = [order] if synchronous else [[unit] for unit in order]
    for step, units in zip(run.steps, schedule * run.steps[-1].sweep, strict=True):
        s = np.where(np.isin(range(n), units), compute_next_state(s), s)
        _assert_equal(step.state, s, "state")
        _assert_equal(step.energy, thresholds @ s - Fraction(s @ w @ s, 2), "energy")
    _assert_equal(
        run.stable, (compute_next_state(s) == s).all(), "whether the last state is stable"
    )


@register_property("only-the-winner-moves-towards-the-sample", case_count=40)
def check_competitive_update(draw: Draw, subject: Subject) -> None:
    """Check that only the winning unit's weights move towards each sample."""
    input_count, rate, uses_dot_product = draw(_sizes), draw(_rates), draw(st.booleans())
    w, x = _draw_integers(draw, 3, input_count), _draw_integers(draw, 4, input_count)
    run = subject.train_competitive(
        w.copy(), x, rate=rate, winner="dot" if uses_dot_product else "distance"
    )
    for sample in x:
        costs = [
            -row @ sample if uses_dot_product else (row - sample) @ (row - sample) for row in w
        ]
        winner = costs.index(min(costs))
        w[winner] = (1 - rate) * w[winner] + rate * sample
    _assert_equal(run.weights, w, "weights")


@register_property("rewarded-actions-become-likelier", case_count=30)
def check_reward_penalty_update(draw: Draw, subject: Subject) -> None:
    """Check that each step on a single sample raises the probability of the rewarded action."""
    input_count, rewarded_action, penalty = draw(_sizes), draw(st.integers(0, 1)), draw(_rates)
    w, x = _draw_integers(draw, input_count) / 4, _draw_integers(draw, 1, input_count)
    actions = []

    def compute_reward(sample: Array, y: int) -> int:
        actions.append(y)
        return int(y == rewarded_action)

    options = {"rate": 0.5, "penalty": penalty, "epochs": 6, "seed": draw(st.integers(0, 99))}
    run = subject.train_reward_penalty(w, 0, x, compute_reward, **options)
    net = float(x[0] @ w)
    for y in actions:
        error = rewarded_action - 1 / (1 + np.exp(-net))
        net += 0.5 * (1 if y == rewarded_action else float(penalty)) * error * (x[0] @ x[0] + 1)
    assert_arrays_close(
        [np.array(x[0] @ run.weights + run.bias)], [np.array(net)], "the final net input"
    )


@register_property("distances-match-their-definitions", case_count=40)
def check_distance_metrics(draw: Draw, subject: Subject) -> None:
    """Check that each distance metric matches the corresponding NumPy norm."""
    input_count, metric, scale = draw(_sizes), draw(_metrics), draw(st.sampled_from([1, 0.3]))
    x, points = (
        scale * _draw_integers(draw, 2, input_count),
        scale * _draw_integers(draw, 3, input_count),
    )
    order = {"hamming": 0, "manhattan": 1, "chebyshev": np.inf}.get(metric, 2)
    norms = np.linalg.norm((x[:, None] - points).astype(float), order, axis=2)
    expected = norms**2 if metric == "squared-euclidean" else norms
    assert_arrays_close([subject.distances(x, points, metric)], [expected], metric)


@register_property("the-nearest-class-wins", case_count=150)
def check_nearest_neighbour_classification(draw: Draw, subject: Subject) -> None:
    """Check that votes, discriminants and predicted classes match their definitions."""
    input_count, metric, k = draw(_sizes), draw(_metrics), draw(_sizes)
    points, x = _draw_integers(draw, 6, input_count), _draw_integers(draw, 3, input_count)
    labels = [0, 1, *_draw_integers(draw, 4, choices=(0, 1))]
    predictions = subject.nearest_neighbour(points, labels, k=k, metric=metric).predict(x)
    methods = {"nearest": np.min, "average": np.mean}
    for row, prediction, sample in zip(
        nncore.distances(x, points, metric), predictions, x, strict=True
    ):
        nearest_labels = [labels[n] for n in sorted(range(6), key=row.__getitem__)[:k]]
        if k > 1:
            _assert_equal(
                prediction, max(nearest_labels, key=nearest_labels.count), f"the vote of {k}"
            )
        pairs = groupby(sorted(zip(labels, row, strict=True)), lambda pair: pair[0])
        first_distances, second_distances = ([float(d) for _, d in group] for _, group in pairs)
        method = draw(st.sampled_from(list(methods)))
        classifier = subject.nearest_neighbour(points, labels, metric=metric, method=method)
        f = methods[method](first_distances) - methods[method](second_distances)  # type: ignore[operator]
        assert_arrays_close(
            [np.array(classifier.discriminant([sample]))], [np.array([f])], "d₁ − d₂"
        )
        _assert_equal(classifier.predict([sample]), [int(f > 1e-9)], f"the class by {method}")

"""Tests of training steps that are not one iteration of a loop, and of long inner loops."""

import pytest

from tests.support.program_analysis import (
    analyze_source,
    edit_source,
    isolated_interpreter,  # noqa: F401
    render_message,
)

pytestmark = pytest.mark.slow

DEFINITIONS = """import numpy as np
X, T = np.random.randn(12, 3), np.random.randn(12, 2)
U, V, rate = np.random.randn(3, 4), np.random.randn(4, 2), 0.1
def forward(x, t):
    h = np.tanh(x @ U)
    return h, h @ V - t
def train(x, t):
    h, error = forward(x, t)
    dU, dV = x.T @ (error @ V.T * (1 - h**2)), h.T @ error
    U[:] -= rate * dU
    V[:] -= rate * dV
"""
SETUP = DEFINITIONS.partition("def train")[0]
FORWARD_LAST = f"""{SETUP}h, error = forward(X, T)
while np.sum(error**2) > 0.01:
    U -= rate * X.T @ (error @ V.T * (1 - h**2))
    V -= rate * h.T @ error
    h, error = forward(X, T)
"""
PERIODIC_UPDATE = f"""{SETUP}sum_U, sum_V = 0 * U, 0 * V
for index in range(12):
    h, error = forward(X[index], T[index])
    sum_U += np.outer(X[index], V @ error * (1 - h**2))
    sum_V += np.outer(h, error)
    if (index + 1) % 3 == 0:
        U -= rate * sum_U
        V -= rate * sum_V
        sum_U, sum_V = 0 * U, 0 * V
"""
REPEATED_CALLS = f"""{DEFINITIONS}for _ in range(99):
    train(X[:6], T[:6])
    train(X[6:], T[6:])
"""
COMPREHENSION = f"{DEFINITIONS}results = [train(X, T) for _ in range(99)]\n"
UPDATE_BY_SAMPLE = f"""{SETUP}for _ in range(99):
    h, error = forward(X, T)
    delta = error @ V.T * (1 - h**2)
    for index in range(12):
        U -= rate * np.outer(X[index], delta[index])
        V -= rate * np.outer(h[index], error[index])
"""
BATCHES = f"""{SETUP}batch_size = 5
for start in range(0, len(X), batch_size):
    x = X[start : start + batch_size]
    h, error = forward(x, T[start : start + batch_size])
    U -= rate * x.T @ (error @ V.T * (1 - h**2)) / batch_size
    V -= rate * h.T @ error / batch_size
"""
RECURRENCE = """import numpy as np
x, W = np.random.randn(40, 3), 0.5 * np.random.randn(3, 3)
for _ in range(99):
    states = [np.ones(3)]
    for row in x:
        states.append(np.tanh(W @ states[-1] + row))
    dh, dW = states[-1] - x[0], 0 * W
    for index in range(len(x) - 1, -1, -1):
        delta = dh * (1 - states[index + 1] ** 2)
        dW += np.outer(delta, states[index])
        dh = W.T @ delta
    W -= 0.1 * dW
"""


@pytest.mark.parametrize(
    ("source", "edit"),
    [
        pytest.param(FORWARD_LAST, "1 - h => 1 + h", id="forward-pass-last"),
        pytest.param(PERIODIC_UPDATE, "sum_U += => sum_U =", id="periodic-update"),
        pytest.param(REPEATED_CALLS, "1 - h => 1 + h", id="repeated-calls"),
        pytest.param(COMPREHENSION, "1 - h => 1 + h", id="comprehension"),
        pytest.param(UPDATE_BY_SAMPLE, "1 - h => 1 + h", id="update-by-sample"),
        pytest.param(BATCHES, "error / batch_size => error / len(x)", id="partial-batch"),
    ],
)
def test_step_passes_and_its_mistake_is_found(source, edit):
    assert analyze_source(source).verdict == "right"
    assert analyze_source(edit_source(source, edit)).verdict == "wrong"


def test_forward_pass_on_the_previous_sample_is_not_right():
    source = edit_source(
        FORWARD_LAST,
        "while np.sum(error**2) > 0.01 => for X, T in [(X, T), (-X, T)] * 9",
    )
    assert analyze_source(source).verdict != "right"


def test_long_recurrence_is_shortened_so_that_its_first_step_counts():
    finding = analyze_source(RECURRENCE)
    assert finding.verdict == "right"
    assert "40 → 7" in render_message(finding)
    finding = analyze_source(edit_source(RECURRENCE, "- 1, -1, -1 => - 1, 0, -1"))
    assert (finding.line, finding.correction) == (8, "for index in range(len(x) - 1, -1, -1):")


@pytest.mark.parametrize(
    ("edit", "reason"),
    [
        pytest.param("U[:] -= rate => U[:] -= rate / W.shape[0]", "unequal-rates", id="fan-in"),
        pytest.param(
            "U[:] -= rate * dU => U[:] = (U - rate * dU) / 2", "not-additive", id="scaled"
        ),
    ],
)
def test_unusual_update_of_a_correct_gradient_is_undecided(edit, reason):
    source = edit_source(COMPREHENSION, edit).replace("U", "W")
    assert analyze_source(source).reason == reason

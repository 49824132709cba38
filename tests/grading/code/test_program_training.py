"""Tests of training loops with badly scaled data, optimizers, or several losses or mistakes."""

import pytest

from tests.support.program_analysis import (
    analyze_source,
    edit_source,
    isolated_interpreter,  # noqa: F401
)

SCRIPT = """import numpy as np
x, t = np.random.randn(6, 3), np.random.rand(6, 2)
W1, W2, rate = np.random.rand(3, 4), np.random.rand(4, 2), 0.1
for step in range(100):
    h = np.tanh(x @ W1)
    y = h @ W2
    loss = 0.5 * np.sum((y - t) ** 2)
    error = y - t
    delta = error @ W2.T * (1 - h**2)
    dW1 = x.T @ delta
    dW2 = h.T @ error
    W1 -= rate * dW1
    W2 -= rate * dW2
"""
SAMPLES = """import math
w, b, v = 0.3, 0.1, 0.5
for x, t in [(1, 0), (2, 1), (-1, 1), (1, 1)]:
    h = math.tanh(w * x + b)
    delta = (v * h - t) * v * (1 - h * h)
    dw, dv = delta * x, (v * h - t) * h
    w -= 0.1 * dw
    b -= 0.1 * delta
    v -= 0.1 * dv
"""
LOSS = "0.5 * np.sum((y - t) ** 2)"
NO_LOSS = f"loss = {LOSS} => pass"
SATURATION = "np.random.randn(6, 3) => 5000 + 1000 * np.random.randn(6, 3)"
ADAM = "rate * dW2 => rate * dW2 / (np.sqrt(dW2**2) + 1e-8)"
RIGHT = {
    "saturated-layer": [SATURATION],
    "warm-up": ["    h = =>     rate = step / 1000\n    h ="],
    "rounded-weights": ["W1 -= rate * dW1 => W1 = np.round(W1 - rate * dW1, 4)"],
    "decoupled-decay": [ADAM, "1e-8) => 1e-8) + 0.01 * W2"],
    "l1-penalty-not-in-loss": ["h.T @ error => h.T @ error + 0.01 * np.sign(W2)"],
    "moving-average-of-loss": [
        "for step => smooth_loss = 1.0\nfor step",
        "    error = =>     smooth_loss = 0.999 * smooth_loss + 0.001 * loss\n    error =",
    ],
    "absolute-error-logged": [f"{LOSS} => np.abs(y - t).mean()"],
    "root-logged": [f"{LOSS} => np.sqrt(np.mean((y - t) ** 2))"],
    "rate-for-each-layer": ["for step => lr1 = 0.3\nfor step", "rate * dW1 => lr1 * x.T @ delta"],
}
WRONG = {
    "saturated-layer": ([SATURATION, "1 - h => 1 + h"], 9),
    "sum-with-targets": ([NO_LOSS, "error = y - t => error = y + t"], 8),
    "factor-in-one-layer": (
        ["(1 - h**2) => (1 - h**2) * 2", "dW1 = x.T @ delta => pass", "* dW1 => * x.T @ delta"],
        9,
    ),
    "net-input-for-output": (
        ["h = np.tanh(x @ W1) => h = np.tanh(z := x @ W1)", "h**2 => z * z"],
        9,
    ),
    "update-by-other-array": (["rate * dW2 => rate * W1.T @ x.T @ error"], None),
    "two-mistakes": (
        ["error = y - t => error = (y - t) * np.exp(h[:, :2])", "1 - h**2 => h"],
        None,
    ),
    "sum-not-reset": (["for step => dW2 = 0 * W2\nfor step", "dW2 = h => dW2 += h"], None),
    "lambda": (
        ["for step => slope = lambda y: 1 + y**2\nfor step", "(1 - h**2) => slope(h)"],
        4,
    ),
    "multiline-statement": (["W2.T * (1 - h**2) => W2.T * (\n        1 + h**2\n    )"], 10),
}
UNDECIDED = {
    "growing-penalty": [ADAM, "1e-8) => 1e-8) - 0.01 * abs(W2)"],
    "gradient-times-activation": ["rate * dW2 => rate * dW2 / np.sqrt(1 + h[:4, :2] ** 2 * 99)"],
    "penalty-with-no-loss": [NO_LOSS, "error @ W2.T * => (error @ W2.T + 0.1 * h) *"],
    "loss-between-updates": [
        "    W2 -= rate * dW2 => "
        "    h = np.tanh(x @ W1)\n    second_loss = np.sum(h @ W2)\n    W2 -= h.T @ (0 * y + 0.1)"
    ],
    "prefixed-weights-not-updated": [
        "for step => hidden_weights = W1\nfor step",
        "for step => del W1\nfor step",
        "x @ W1 => x @ hidden_weights",
        "W1 -= rate * dW1 => pass",
    ],
}


@pytest.mark.parametrize("name", RIGHT)
def test_correct_loop_is_right(name):
    finding = analyze_source(edit_source(SCRIPT, *RIGHT[name]))
    assert (finding.verdict, sorted(finding.arrays)) == ("right", ["W1", "W2"])


@pytest.mark.slow
@pytest.mark.parametrize("name", WRONG)
def test_incorrect_loop_is_wrong_at_its_line(name):
    edits, line = WRONG[name]
    finding = analyze_source(edit_source(SCRIPT, *edits))
    assert finding.verdict == "wrong"
    assert line in (None, finding.line)


@pytest.mark.slow
@pytest.mark.parametrize("name", UNDECIDED)
def test_ambiguous_loop_is_undecided(name):
    assert analyze_source(edit_source(SCRIPT, *UNDECIDED[name])).verdict == "undecided"


@pytest.mark.parametrize(
    ("cost", "verdict"), [("-t * np.log(y)", "undecided"), ("(y - t) ** 2", "right")]
)
def test_loss_method_that_is_never_called_must_agree(cost, verdict):
    source = f"""import numpy as np
class Network:
    def compute_cost(self, y, t):
        return np.mean({cost})
    def train(self, x, t):
        self.W = np.random.randn(3, 2)
        for step in range(100):
            y = 1 / (1 + np.exp(-x @ self.W))
            self.W -= 0.1 * x.T @ ((y - t) * y * (1 - y))
Network().train(np.random.randn(6, 3), np.random.rand(6, 2))
"""
    assert analyze_source(source).verdict == verdict


@pytest.mark.parametrize(("update", "verdict"), [("W -=", "right"), ("W = W -", "undecided")])
def test_update_must_reach_global_parameter(update, verdict):
    source = f"""import numpy as np
x, t, W = np.random.randn(6, 3), np.random.rand(6, 2), np.random.randn(3, 2)
def compute_gradient():
    return x.T @ (x @ W - t)
def train(W):
    for step in range(100):
        {update} 0.1 * compute_gradient()
train(W)
"""
    assert analyze_source(source).verdict == verdict


def test_second_loop_ignores_momentum_of_first():
    momentum = "W2 -= rate * dW2 => v = 0.9 * v + dW2\n    W2 -= rate * v"
    source = edit_source(SCRIPT, "for step => v = 0 * W2\nfor step", momentum)
    assert analyze_source(source + source[source.index("for step") :]).verdict == "right"


def test_mistake_that_two_samples_hide_is_wrong():
    finding = analyze_source(edit_source(SAMPLES, "w -= 0.1 * dw => w -= 0.1 * delta"))
    assert (finding.verdict, finding.line) == ("wrong", 7)


def test_repair_must_hold_for_other_samples():
    finding = analyze_source(edit_source(SAMPLES, "b -= 0.1 * delta => b -= 0.1 * h"))
    assert (finding.line, finding.correction) == (8, "b -= 0.1 * delta")


@pytest.mark.parametrize(("row_count", "verdict"), [(6, "right"), (10**7, "unreadable")])
def test_strided_view_must_stay_within_its_array(row_count, verdict):
    view = f"x = np.lib.stride_tricks.as_strided(x, ({row_count}, 3), x.strides)\nfor step"
    assert analyze_source(edit_source(SCRIPT, f"for step => {view}")).verdict == verdict

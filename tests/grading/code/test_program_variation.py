"""Tests of the settings that a script does not select, and of arrays that it does not fill."""

import pytest

from tests.support.program_analysis import (
    analyze_source,
    edit_source,
    isolated_interpreter,  # noqa: F401
    render_message,
)

pytestmark = pytest.mark.slow

NETWORK = """import numpy as np
def softmax(z):
    return np.exp(z) / np.exp(z).sum(axis=1, keepdims=True)
FUNCTIONS = {
    "tanh": (np.tanh, lambda z: 1 - np.tanh(z) ** 2),
    "softplus": (lambda z: np.log1p(np.exp(z)), lambda z: 1 / (1 + np.exp(-z))),
    "linear": (lambda z: z, lambda z: 1),
    "softmax": (softmax, None),
}
class Network:
    def __init__(self, hidden="tanh", output="softmax"):
        self.U, self.V = np.random.randn(3, 4), np.random.randn(4, 3)
        (self.f, self.slope), self.g = FUNCTIONS[hidden], FUNCTIONS[output][0]
    def train(self, x, t, loss="mse", dropout=0, l2=0, clip=False):
        for _ in range(99):
            mask = (np.random.rand(len(x), 4) >= dropout) / (1 - dropout)
            z = x @ self.U
            h = self.f(z) * mask
            y = self.g(h @ self.V)
            if loss == "cross_entropy":
                cost = -np.sum(t * np.log(y))
                delta = y - t
            elif loss == "mae":
                cost = np.sum(abs(y - t))
                delta = np.sign(y - t)
            else:
                cost = np.sum((y - t) ** 2) / 2
                delta = y - t
            dU = x.T @ (delta @ self.V.T * mask * self.slope(z)) + l2 * self.U
            dV = h.T @ delta
            if clip:
                dU = np.clip(dU, -50, 50)
            self.U -= 0.1 * dU
            self.V -= 0.1 * dV
x, t = np.random.randn(5, 3), np.eye(3)[[0, 1, 2, 0, 1]]
Network(output="linear").train(x, t)
"""
SCRIPT = """import numpy as np
KIND = "tanh"
x, t = np.random.randn(5, 3), np.random.rand(5, 2)
U, V = np.empty((3, 4)), np.random.randn(4, 2)
for _ in range(99):
    z = x @ U
    h, slope = np.empty_like(z), np.empty_like(z)
    if KIND == "tanh":
        h[:], slope[:] = np.tanh(z), 1 - np.tanh(z) ** 2
    else:
        h[z > 0], slope[z > 0] = z[z > 0], 1
        h[z <= 0], slope[z <= 0] = 0, 0
    error = h @ V - t
    U -= 0.1 * x.T @ (error @ V.T * slope)
    V -= 0.1 * h.T @ error
"""
LAYER = """from numpy import *
class Relu:
    def forward(self, x):
        self.x, y = x, empty(x.shape)
        y[x > 0] = x[x > 0]
        y[x <= 0] = 0
        return y
    def backward(self, dout):
        return dout * (self.x > 0)
"""
CLASSIFIER = edit_source(NETWORK, 'output="linear").train(x, t) => ).train(x, t, "cross_entropy")')
FIXED_SOFTMAX = edit_source(CLASSIFIER, ', output="softmax" => ', "FUNCTIONS[output][0] => softmax")


@pytest.mark.parametrize("source", [NETWORK, CLASSIFIER], ids=["regression", "classifier"])
def test_each_loss_is_checked_with_its_output_layer(source):
    finding = analyze_source(source)
    assert finding.verdict == "right"
    assert not finding.notes.keys() & {"unconfirmed-settings", "missed-branches"}


def test_simplified_delta_with_another_loss_is_only_noted():
    finding = analyze_source(FIXED_SOFTMAX)
    assert finding.verdict == "right"
    assert "could not be confirmed" in render_message(finding)


@pytest.mark.parametrize(
    ("edit", "setting", "line"),
    [
        pytest.param("V.T * mask => V.T", "dropout=0.3", 29, id="zero-rate"),
        pytest.param("+ l2 => - l2", "l2=0.3", 29, id="penalty-sign"),
        pytest.param("np.exp(-z) => np.exp(z)", "hidden='softplus'", 6, id="table"),
        pytest.param("sign(y - t) => sign(t - y)", "loss='mae'", 25, id="compared-string"),
        pytest.param("np.clip(dU => np.clip(-dU", "clip=True", 32, id="switch"),
    ],
)
def test_mistake_at_another_setting_is_wrong(edit, setting, line):
    finding = analyze_source(edit_source(NETWORK, edit))
    assert finding.verdict == "wrong"
    assert line in [number for _, number, _ in finding.list_repairs()]
    assert f"also checked with {setting}" in render_message(finding)


def test_option_that_departs_from_the_gradient_is_not_wrong():
    source = edit_source(NETWORK, "np.clip(dU, -50, 50) => dU + z.mean()", "clip => noisy")
    assert analyze_source(source).verdict != "wrong"


def test_penalty_that_the_loss_lacks_is_a_convention():
    source = edit_source(NETWORK, "l2 * self.U => l2 * np.sign(self.U)")
    assert analyze_source(source).verdict == "right"


@pytest.mark.parametrize(
    ("source", "edit"),
    [
        pytest.param(SCRIPT, "h[z > 0], slope[z > 0] = z[z > 0], 1 => h[z > 0] = z[z > 0]"),
        pytest.param(SCRIPT, "h[z <= 0], slope[z <= 0] = 0, 0 => slope[z <= 0] = 0"),
        pytest.param(LAYER, "y[x <= 0] = 0 => pass"),
    ],
    ids=["slope", "activation", "layer"],
)
def test_read_of_unset_entry_is_not_right(source, edit):
    assert analyze_source(source).verdict == "right"
    assert analyze_source(edit_source(source, edit)).verdict in ("wrong", "undecided")

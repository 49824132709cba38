"""Tests of layers that update themselves, and of containers whose loss needs a softmax."""

import pytest

from tests.support.program_analysis import (
    analyze_source,
    edit_source,
    isolated_interpreter,  # noqa: F401
)

pytestmark = pytest.mark.slow

ADAPTIVE_LAYER = """import numpy as np
class Scaler:
    def __init__(self):
        self.mean_square = 0
    def scale(self, gradient):
        self.mean_square = 0.9 * self.mean_square + 0.1 * gradient**2
        return 0.01 * gradient / (np.sqrt(self.mean_square) + 1e-8)
class Dense:
    def __init__(self, input_size, output_size):
        self.W = np.random.randn(input_size, output_size)
        self.scaler = Scaler()
    def forward(self, x):
        self.x = x
        return x @ self.W
    def backward(self, upstream):
        dx = upstream @ self.W.T
        dW = self.x.T @ upstream
        self.W -= self.scaler.scale(dW)
        return dx
"""
CONTAINER = """import numpy as np
class Dense:
    def __init__(self, input_size, output_size):
        self.W = np.random.randn(input_size, output_size)
    def forward(self, x):
        self.x = x
        return x @ self.W
    def backward(self, upstream):
        self.dW = self.x.T @ upstream
        return upstream @ self.W.T
    def update(self, rate):
        self.W -= rate * self.dW
class Tanh:
    def forward(self, x):
        self.y = np.tanh(x)
        return self.y
    def backward(self, upstream):
        return upstream * (1 - self.y**2)
    def update(self, rate):
        pass
class Softmax:
    def forward(self, x):
        self.p = np.exp(x) / np.exp(x).sum(axis=1, keepdims=True)
        return self.p
    def backward(self, upstream):
        return self.p * (upstream - (upstream * self.p).sum(axis=1, keepdims=True))
    def update(self, rate):
        pass
class CrossEntropy:
    def forward(self, p, labels):
        self.p, self.rows = p, (np.arange(len(p)), labels)
        return -np.log(p[self.rows])
    def backward(self):
        result = np.zeros_like(self.p)
        result[self.rows] = -1 / self.p[self.rows]
        return result
class Network:
    def __init__(self, layers, loss):
        self.layers, self.loss = layers, loss
    def train(self, x, labels, rate):
        for layer in self.layers:
            x = layer.forward(x)
        self.loss.forward(x, labels)
        upstream = self.loss.backward()
        for layer in reversed(self.layers):
            upstream = layer.backward(upstream)
        for layer in self.layers:
            layer.update(rate)
"""


@pytest.mark.parametrize("source", [ADAPTIVE_LAYER, CONTAINER], ids=["adaptive-layer", "container"])
def test_correct_program_is_right(source):
    assert analyze_source(source).verdict == "right"


@pytest.mark.parametrize(
    "edit", ["self.W -= => self.W +=", "self.x.T @ upstream => self.x.T**2 @ upstream"]
)
def test_adaptive_update_that_leaves_the_gradient_is_not_right(edit):
    assert analyze_source(edit_source(ADAPTIVE_LAYER, edit)).verdict != "right"


@pytest.mark.parametrize(
    ("source", "edit", "line"),
    [
        pytest.param(ADAPTIVE_LAYER, "dx = upstream => dx = -upstream", 16, id="adaptive-layer"),
        pytest.param(CONTAINER, "1 - self.y**2 => 1 + self.y**2", 18, id="container"),
    ],
)
def test_planted_bug_is_located(source, edit, line):
    finding = analyze_source(edit_source(source, edit))
    assert (finding.verdict, finding.line) == ("wrong", line)


SMALL_RATE = """import numpy as np
X, T = np.random.randn(12, 3), np.random.randn(12, 2)
U, V, rate = np.random.randn(3, 4), np.random.randn(4, 2), 1e-7
for _ in range(99):
    h = np.tanh(X @ U)
    error = h @ V - T
    U -= rate * X.T @ (error @ V.T * (1 - h**2))
    V -= rate * h.T @ error
"""


def test_early_update_is_found_at_a_small_learning_rate():
    assert analyze_source(SMALL_RATE).verdict == "right"
    *lines, hidden_update, output_update = SMALL_RATE.splitlines()
    finding = analyze_source("\n".join([*lines, output_update, hidden_update]))
    assert (finding.verdict, finding.line) == ("wrong", 7)
    assert finding.mistake == "updated-weights-used-for-hidden-delta"

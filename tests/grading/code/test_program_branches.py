"""Tests that check-code accounts for each gradient and each branch, and for constant factors."""

import pytest

from tests.support.program_analysis import (
    analyze_source,
    edit_source,
    isolated_interpreter,  # noqa: F401
    render_message,
)

pytestmark = pytest.mark.slow

GAIN = """def gain_forward(x, gamma, beta):
    return x * gamma + beta, (x, gamma)
def gain_backward(dout, cache):
    x, gamma = cache
    dx = dout * gamma
    dgamma = (dout * x).sum(axis=0)
    dbeta = dout.sum(axis=0)
    return dx, dgamma, dbeta
"""
STORED = """import numpy as np
class Projection:
    def __init__(self, input_size, output_size):
        self.W_input = np.random.randn(input_size, output_size)
    def forward(self, x):
        self.x = x
        return x @ self.W_input
    def backward(self, dout):
        self.dW_input = self.x.T @ dout
        return dout @ self.W_input.T
"""
MOMENTUM = edit_source(
    STORED,
    "    def forward =>         self.v = np.zeros_like(self.W_input)\n    def forward",
    "self.dW_input = self.x.T @ dout => dx = dout @ self.W_input.T\n"
    "        self.v = 0.9 * self.v - 0.1 * self.x.T @ dout",
    "return dout @ self.W_input.T => self.W_input += self.v\n        return dx",
)
PIECEWISE = """import numpy as np
x, t = 0.3 * np.random.randn(6, 3), 0.1 * np.random.randn(6, 2)
W, width = 0.1 * np.random.randn(3, 2), 3.0
for step in range(50):
    r = x @ W - t
    loss = np.where(abs(r) < width, r**2 / 2, width * (abs(r) - width / 2)).sum()
    dr = np.where(abs(r) < width, r, width * np.sign(r))
    W -= 0.01 * x.T @ dr
"""
PENALTY = """import numpy as np
x, t = np.random.randn(6, 3), np.random.randn(6, 2)
U, V = np.random.randn(3, 4), np.random.randn(4, 2)
for step in range(50):
    h = np.tanh(x @ U)
    loss = np.sum((h @ V - t) ** 2) / 6 + 0.03 * np.sum(V**2)
    dy = (h @ V - t) / 3
    dU = x.T @ (dy @ V.T * (1 - h**2))
    dV = h.T @ dy + 2 * 0.03 * V
    U -= 0.01 * dU
    V -= 0.01 * dV
"""
AVERAGED = """import numpy as np
x, t = np.random.randn(6, 3), np.random.randn(6, 2)
W, b, rate = np.random.randn(3, 2), np.zeros(2), 0.1
for step in range(50):
    dy = x @ W + b - t
    dW = x.T @ dy / len(x)
    db = dy.sum(axis=0) / len(x)
    W -= rate * dW
    b -= rate * db
"""
NOISE = """import numpy as np
class Noise:
    def __init__(self, p=0.2):
        self.p = p
    def forward(self, x):
        self.noise = np.random.rand(*x.shape)
        return x * self.noise / (1 + self.p)
    def backward(self, dout):
        return dout * self.noise / (1 + self.p)
"""
LOSS_LAYER = """import numpy as np
class QuarticLoss:
    def forward(self, prediction, target):
        self.residual = prediction - target
        return np.mean(self.residual**4, axis=None)
    def backward(self):
        return 4 * self.residual**3 / self.residual.size
"""
COST = """import numpy as np
def compute_loss(scores, targets):
    residual = scores - targets
    loss = 0.5 * np.sum(residual**2) / len(scores)
    dscores = residual
    return loss, dscores / len(scores)
"""
SLOPE = """import numpy as np
def tanh_forward(z):
    return np.tanh(z), z
def tanh_backward(z):
    return 1 - np.tanh(z) ** 2
"""
SIZES = """import numpy as np
class Network:
    def __init__(self, num_units, activation):
        self.weights = [np.random.randn(a, b) for a, b in zip(num_units, num_units[1:])]
        self.activation = activation
    def sigmoid(self, z):
        y = 1 / (1 + np.exp(-z))
        return y, y * (1 - y)
    def tanh(self, z):
        slope = 1 - np.tanh(z) ** 2
        return np.tanh(z), slope
    def train(self, x, targets, epochs):
        for _ in range(epochs):
            inputs, slopes = [x], []
            for weight in self.weights:
                y, slope = getattr(self, self.activation)(inputs[-1] @ weight)
                inputs, slopes = [*inputs, y], [*slopes, slope]
            delta = y - targets
            for index in reversed(range(len(slopes))):
                delta = delta * slopes[index]
                gradient = inputs[index].T @ delta
                delta = delta @ self.weights[index].T
                self.weights[index] -= 0.1 * gradient
"""
# The source, its number of gradients, a mistake, and the line to report.
PROGRAMS = {
    "returned-parameter-gradient": (GAIN, 3, "dout.sum => dout.mean", 7),
    "stored-gradient-named-input": (STORED, 2, "= self.x.T => = -self.x.T", 9),
    "branch-beyond-data": (PIECEWISE, 1, "width * np.sign => np.sign", 7),
    "penalty-factor": (PENALTY, 2, "2 * 0.03 => 0.03", 9),
    "one-gradient-summed": (AVERAGED, 2, "0) / len(x) => 0)", 7),
    "forward-scale": (NOISE, 1, "dout * self.noise / (1 + self.p) => dout * self.noise", 9),
    "momentum-in-layer": (MOMENTUM, 2, "dx = dout => dx = -dout", 10),
    "divisor": (LOSS_LAYER, 1, "residual.size => residual.shape[0]", 7),
    "cost-without-mean": (COST, 1, "dscores / len(scores) => dscores", 5),
    "activation-slope": (SLOPE, 1, "1 - np => 1 + np", 5),
    "sizes-and-method-name": (SIZES, 3, "1 - np.tanh => 1 + np.tanh", 10),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_every_gradient_of_correct_program_is_checked(name):
    source, array_count, *_ = PROGRAMS[name]
    finding = analyze_source(source)
    assert (finding.verdict, len(finding.arrays)) == ("right", array_count)
    assert "missed-branches" not in finding.notes


@pytest.mark.parametrize("name", PROGRAMS)
def test_mistake_is_reported_at_its_line(name):
    source, _, mistake, line = PROGRAMS[name]
    finding = analyze_source(edit_source(source, mistake))
    assert (finding.verdict, finding.line) == ("wrong", line)


MISSED_BRANCHES = {
    "unreachable-threshold": edit_source(PIECEWISE, "3.0 => 3000.0"),
    "clipping": edit_source(
        AVERAGED,
        "    W -= =>     if np.linalg.norm(dW) > 50:\n        dW = dW / 9\n    W -=",
        "    db = dy.sum(axis=0) / len(x)\n => ",
        "rate * db => rate * dy.mean(axis=0)",
    ),
    "disabled-option": edit_source(
        PENALTY, "    dy = (h @ V - t) / 3 =>     dy = (h @ V - t) / 3 if x.ndim == 2 else t"
    ),
}


@pytest.mark.parametrize("name", MISSED_BRANCHES)
def test_report_names_missed_branch(name):
    finding = analyze_source(MISSED_BRANCHES[name])
    assert (finding.verdict, finding.notes["missed-branches"]) == ("right", "7")
    assert "never ran" in render_message(finding) and "{" not in render_message(finding, "zh")


def test_mismatch_in_branch_without_repair_is_undecided():
    finding = analyze_source(edit_source(PIECEWISE, "width * np.sign(r) => np.cos(r)"))
    assert (finding.verdict, finding.reason) == ("undecided", "branch-differs")
    assert "line 7" in render_message(finding) and "{" not in render_message(finding, "zh")


CONVENTIONS = {
    "factor-in-learning-rate": (edit_source(AVERAGED, " / len(x) => "), "right"),
    "slope-from-output": (edit_source(SLOPE, "1 - np.tanh(z) => 1 - z"), "right"),
    "derivative-applied-by-caller": (
        edit_source(STORED, "x @ self.W_input => np.sin(x @ self.W_input)"),
        "undecided",
    ),
    "caller-averages": (edit_source(LOSS_LAYER, " / self.residual.size => "), "undecided"),
}


@pytest.mark.parametrize("name", CONVENTIONS)
def test_convention_is_not_wrong(name):
    source, verdict = CONVENTIONS[name]
    assert analyze_source(source).verdict == verdict

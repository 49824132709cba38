"""Tests of check-code on common styles of script and layer, each with and without a mistake."""

import io
from pathlib import Path

import numpy as np
import pytest

from proofs.grading.code.programs.checkpoints import ResumableProgram
from proofs.grading.code.programs.recorder import RunOptions
from tests.support.program_analysis import (
    TIMEOUT_SECONDS,
    analyze_source,
    edit_source,
    isolated_interpreter,  # noqa: F401
    render_message,
)

pytestmark = pytest.mark.slow

SETUP = """import numpy as np
x, t = np.random.randn(6, 3), np.random.randn(6, 1)
W, V = np.random.randn(3, 4), np.random.randn(4, 1)
"""
SCRIPT = f"""{SETUP}for step in range(500):
    h = np.tanh(x @ W)
    loss = np.sum((h @ V - t) ** 2)
    error = 2 * (h @ V - t)
    dW = x.T @ (error @ V.T * (1 - h**2))
    V -= 0.01 * h.T @ error
    W -= 0.01 * dW
"""
MISTAKE = "1 - h**2 => 1 + h**2"
UPDATES_AFTER_LOOP = edit_source(
    SCRIPT, "for step in range(500) => epochs = 5000\nfor step in range(epochs)", "    V -= => V -="
).replace("    W -=", "W -=")
SWEEP = f"""{SETUP}functions = {{
    "relu": (lambda z: np.maximum(0, z), lambda h: h > 0),
    "tanh": (np.tanh, lambda h: 1 - h**2),
}}
def train(W, V, f, slope):
    errors = []
    for step in range(500):
        h = f(x @ W)
        errors.append(h @ V - t)
        W, V = W - 0.01 * x.T @ (errors[-1] @ V.T * slope(h)), V - 0.01 * h.T @ errors[-1]
    return errors[-1]
for name in ["relu", "tanh"]:
    for repeat in range(3):
        train(W, V, *functions[name])
"""
CLIPPED_ADAGRAD = edit_source(
    SCRIPT,
    "    W -= 0.01 * dW => "
    "    if W[0, 0] > W[0, 1]:\n        unused = 2 * dW + 1\n"
    "    g = np.clip(dW, -1e3, 1e3)\n    W -= 0.01 * g / np.sqrt(g**2 + 1)",
    "error = 2 * (h @ V - t) => error = 2 * (h @ V - t)\n"
    "    extra = 1 + W if W[0, 0] > W[0, 1] else None",
)
MODEL = """import numpy as np
class Model:
    def __init__(self):
        self.W, self.V, self.count = np.random.randn(3, 4), np.random.randn(4, 1), 0
    def backpropagate(self, x, targets, epochs):
        for _ in range(epochs):
            self.count += 1
            h = np.tanh(x @ self.W)
            error = h @ self.V - targets
            self.W -= 0.1 * x.T @ (error @ self.V.T * (1 - h**2))
            self.V -= 0.1 * h.T @ error
"""
OPTIONAL_DERIVATIVE = """import numpy as np
def sigmoid(z):
    return 1 / (1 + np.exp(-z))
def train(x, targets, activation, activation_derivative=None):
    W, V = np.random.randn(3, 4), np.random.randn(4, 2)
    for _ in range(9):
        h = activation(x @ W)
        error = h @ V - targets
        slope = activation_derivative(x @ W) if activation_derivative else 1 - h**2
        W, V = W - 0.1 * x.T @ (error @ V.T * slope), V - 0.1 * h.T @ error
"""
POOLING = """import numpy as np
def pool_forward(x, options):
    size, stride = options["pool_width"], options["stride"]
    starts = range(0, x.shape[1] - size + 1, stride)
    return np.stack([x[:, i : i + size].sum(1) for i in starts], 1), (x, size, stride)
def pool_backward(dout, cache):
    x, size, stride = cache
    dx = np.zeros_like(x)
    for i in range(dout.shape[1]):
        dx[:, i * stride : i * stride + size] += dout[:, i : i + 1]
    return dx
"""
DROPOUT = """import numpy as np
def dropout_forward(x, p_keep):
    mask = np.random.binomial(1, p_keep, x.shape) / p_keep
    return x * mask, mask
def dropout_backward(dout, mask):
    return dout * mask
"""
DROPOUT_LAYER = """import numpy as np
class Dropout:
    def __init__(self, share):
        self.share, self.training = share, False
    def forward(self, x, inference=True):
        is_active = self.training and not inference
        self.mask = np.random.rand(*x.shape) < (self.share if is_active else 1)
        return x * self.mask
    def backward(self, grad):
        return grad * self.mask
"""
IMAGE_LAYER = """import numpy as np
class Scale:
    def __init__(self, dim, bias=False):
        self.gamma, self.beta = np.ones(dim), np.zeros(dim) if bias else None
    def forward(self, x):
        self.x, self.g = x, self.gamma if x.ndim == 2 else self.gamma[:, None, None]
        return x * self.g if self.beta is None else x * self.g + self.beta
    def backward(self, grad):
        if self.beta is not None:
            self.dbeta = grad.sum(0)
        if grad.ndim == 2:
            self.dgamma = (grad * self.x).sum(0)
        else:
            self.dgamma = (grad * self.x).sum((0, 2, 3))
        return grad * self.g
"""
LAYER = """import numpy as np
class Affine:
    def __init__(self):
        self.W, self.b = np.random.randn(3, 2), np.zeros(2)
    def call(self, input_layer: np.ndarray):
        self.x = input_layer
        return input_layer @ self.W + self.b
    def backward(self, grad, lr, is_first: bool):
        dx = None if is_first else grad @ self.W.T
        self.W -= lr * self.x.T @ grad
        self.b -= lr * grad.sum(0)
        return dx
"""
CELL = """import numpy as np
class Cell:
    def forward(self, x, state):
        h, c = state
        self.y, self.c = np.tanh(x.sum(1, keepdims=True) + h), c
        return self.y * c
    def backward(self, dout):
        return dout * self.c * (1 - self.y**2), dout * self.y
"""
COST_LIST = """import numpy as np
def compute_cost(theta, X, y):
    costs = np.empty(len(y))
    costs[:] = (X @ theta - y) ** 2
    grad = X.T @ (X @ theta - y)
    return [costs.sum() / 2, grad.copy()]
"""
TEXT_SCRIPT = edit_source(
    SCRIPT,
    "x, t = np.random.randn(6, 3), => with open('absent.txt') as stream:\n"
    "    text = stream.read()\nx, t = np.eye(3)[[ord(c) % 3 for c in text[:6]]],",
)
PROGRAMS = {
    "script": (SCRIPT, MISTAKE, 8),
    "updates-after-loop": (UPDATES_AFTER_LOOP, MISTAKE, 9),
    "loop-over-lambdas": (SWEEP, MISTAKE, 6),
    "branch-before-gradient": (CLIPPED_ADAGRAD, MISTAKE, 9),
    "prompt": (edit_source(SCRIPT, "range(500) => range(int(input('Steps? ')))"), MISTAKE, 8),
    "absent-text": (TEXT_SCRIPT, MISTAKE, 10),
    "epochs-in-backward-pass": (MODEL, MISTAKE, 10),
    "default-derivative": (OPTIONAL_DERIVATIVE, "h.T @ error => h.T @ -error", 10),
    "overlapping-windows": (POOLING, "] += dout => ] = dout", 10),
    "keep-probability": (DROPOUT, "dout * mask => +dout", 6),
    "evaluation-mode": (DROPOUT_LAYER, "grad * self.mask => +grad", 10),
    "optional-bias": (IMAGE_LAYER, "grad.sum(0) => -grad.sum(0)", 10),
    "branch-for-images": (IMAGE_LAYER, "sum((0, 2, 3)) => mean((0, 2, 3))", 14),
    "one-rate-in-layer": (LAYER, "grad.sum(0) => grad.mean(0)", 11),
    "state-pair": (CELL, "1 - self.y => 1 + self.y", 8),
    "list-of-results": (COST_LIST, "X.T @ (X @ theta - y) => X.T @ (X @ theta + y)", 5),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_mistake_is_located_and_original_is_right(name, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO())
    source, edit, line = PROGRAMS[name]
    assert analyze_source(source).verdict == "right"
    finding = analyze_source(edit_source(source, edit))
    assert (finding.verdict, finding.line) == ("wrong", line)


def test_loop_that_runs_once_before_long_training_is_not_awaited():
    source = f"""{SETUP}def forward(rows):
    h = np.zeros(4)
    for row in rows:
        h = np.tanh(row @ W + h)
    return h
forward(x[:2])
"""
    training = SCRIPT.removeprefix(SETUP).replace("range(500)", "range(10**9)")
    assert analyze_source(source + training).verdict == "right"


def test_lambda_that_never_ran_is_named():
    finding = analyze_source(edit_source(SWEEP, '["relu", "tanh"] => ["relu"]', MISTAKE))
    assert finding.notes["unused-derivatives"] == "functions['tanh'][1]"


@pytest.mark.parametrize("target", ["self.loss", "loss"])
def test_summed_gradient_of_mean_loss_is_wrong(target):
    source = f"""{SETUP}t = (t > 0) * 1.0
class Model:
    def fit(self, w, rate):
        for _ in range(9):
            y = 1 / (1 + np.exp(-x @ w))
            {target} = -np.mean(t * np.log(y) + (1 - t) * np.log(1 - y))
            grad = x.T @ (y - t)
            w -= rate * grad
Model().fit(np.random.randn(3, 1), 0.1)
"""
    assert analyze_source(source).mistake == "sum-for-mean"


def test_unwritten_template_and_uncallable_reshape_are_named():
    source = f"""{DROPOUT}def cell_forward(x):
    h, cache = None, None
    return h, cache
def cell_backward(dh, cache):
    dx, dW = None, None
    return dx, dW
class Reshape:
    def forward(self, x):
        return x.reshape(11, 13, 17, self.depth)
    def backward(self, grad):
        return grad.reshape(-1, self.depth)
"""
    finding = analyze_source(source)
    assert finding.verdict == "right"
    for lang in ("en", "zh"):
        assert all(name in render_message(finding, lang) for name in ("cell_backward", "Reshape"))


def test_slow_report_and_preparation_in_function_are_not_repeated():
    body = edit_source(
        SCRIPT.removeprefix(SETUP),
        "    h = np.tanh => "
        "    if step % 100 == 0:\n        note([abs(i) for i in range(5000)])\n    h = np.tanh",
    )
    source = f"""{SETUP}def note(values):
    with open("runs", "a") as stream:
        stream.write(".")
def main(W, V):
    note([])
    {body.replace("\n", "\n    ")}
main(W, V)
"""
    assert analyze_source(source).verdict == "right"
    assert len(Path("runs").read_text()) < 30


def test_replay_sees_assignment_through_closure():
    source = """def main(w):
    def predict():
        return 2 * w
    for _ in range(3):
        w = w - 0.1 * predict()
main(1.0)
"""
    program = ResumableProgram(source, str(Path("a.py").absolute()), TIMEOUT_SECONDS)
    (loop,) = program.run(RunOptions()).loops
    program.run(RunOptions(loop=loop))
    assert program.run(RunOptions(loop=loop, values={(0, "w"): np.array(5.0)})).after[0, "w"] == 4


def test_unused_variable_is_tried_as_missing_term():
    source = """import numpy as np
def center_forward(x):
    return np.tanh(x) - x.mean(0), x
def center_backward(dout, cache):
    shift = dout.mean(0)
    return dout * (1 - np.tanh(cache) ** 2)
"""
    finding = analyze_source(source)
    assert (finding.line, finding.mistake) == (6, "missing-term")

"""Layer libraries and array differentiation engines that nothing calls, and their conventions."""

import pytest

from tests.support.program_analysis import (
    analyze_source,
    edit_source,
    isolated_interpreter,  # noqa: F401
)

pytestmark = pytest.mark.slow

SUBCLASSES = """import numpy as np
class Elementwise:
    def forward(self, x):
        self.x = x
        return self.apply(x)
    def backward(self, upstream):
        return upstream * self.get_slope(self.x)
class Square(Elementwise):
    def apply(self, x): return x**2
    def get_slope(self, x): return 2 * x
class Sine(Elementwise):
    def apply(self, x): return np.sin(x)
    def get_slope(self, x): return np.cos(x)
"""
SLOPES = """import numpy as np
class Tanh:
    def forward(self, x):
        self.y = np.tanh(x)
        return self.y
    def backward(self):
        return 1 - self.y**2
class Softplus:
    def forward(self, x):
        return np.log1p(np.exp(x))
    def backward(self, z):
        return 1 / (1 + np.exp(-z))
"""
PARAMETER_FREE = """import numpy as np
class Dropout:
    def forward(self, x):
        self.kept = np.random.rand(*x.shape) < 0.5
        return x * self.kept
    def backward(self, upstream):
        return upstream * self.kept
class Identity:
    def forward(self, x):
        return x
    def backward(self, upstream):
        self.dx = upstream.copy()
class Softmax:
    def forward(self, x):
        self.y = np.exp(x) / np.exp(x).sum(axis=1, keepdims=True)
        return self.y
    def backward(self, upstream):
        return self.y * (upstream - (upstream * self.y).sum(axis=1, keepdims=True))
"""
JACOBIAN = "self.y * (upstream - (upstream * self.y).sum(axis=1, keepdims=True))"
LOSSES = """import numpy as np
class SquaredLoss:
    def forward(self, output, targets):
        self.diff = output - targets
        return np.sum(self.diff**2)
    def backward(self):
        return 2 * self.diff
class QuarticLoss:
    def forward(self, output, targets):
        self.error = output - targets
        return np.sum(self.error**4)
    def backward(self):
        return 4 * self.error**3
"""
UNNAMED_UPSTREAM = """import numpy as np
class Cube:
    def __init__(self, rng, name):
        self.scale = int(rng.integers(2, 5))
    def forward(self, x):
        return x**3
    def backward(self, saved_inputs, next_inputs):
        return 3 * saved_inputs**2 * next_inputs
"""
ACCUMULATING = """import numpy as np
class Regression:
    def __init__(self, n_in, n_out):
        self.W, self.dW = np.random.randn(n_in, n_out), np.zeros((n_in, n_out))
    def zero_grad(self):
        self.dW = np.zeros_like(self.W)
    def forward(self, x):
        self.x, self.y = x, np.tanh(x @ self.W)
        return self.y
    def backward(self, targets):
        self.dW += self.x.T @ ((self.y - targets) * (1 - self.y**2))
"""
SCALAR_WEIGHTS = """import numpy as np
class Neuron:
    def __init__(self):
        self.w1, self.w2 = 0.3, -0.2
    def train(self, data, v):
        for x, t in zip(data, v):
            y = np.tanh(self.w1 * x[0] + self.w2 * x[1])
            delta = (y - t) * (1 - y**2)
            self.w1 -= 0.1 * delta * x[0]
            self.w2 -= 0.1 * delta * x[1]
"""
OWN_ARGUMENTS = """import numpy as np
class Chain:
    def __init__(self, plan):
        self.W = np.random.randn(*plan["first"]["shape"][::-1])
        self.gain = plan["first"].pop("gain")
    def fit(self, x, targets):
        for _ in range(2):
            y = np.tanh(self.gain * x @ self.W)
            self.W -= 0.1 * x.T @ ((y - targets) * (1 - y**2))
chain = Chain({"first": {"shape": (2, 3), "gain": 2}})
"""
OPTIONS = """import numpy as np
def sigmoid(z):
    return 1 / (1 + np.exp(-z))
def sigmoid_prime(z):
    return sigmoid(z) * (1 - sigmoid(z))
def tanh_prime(z):
    return 1 - np.tanh(z) ** 2
PAIRS = {"s": (sigmoid, sigmoid_prime), "t": (np.tanh, tanh_prime)}
def train(x, targets, kind="s"):
    (f, slope), W = PAIRS[kind], np.random.randn(3, 2)
    for _ in range(2 if kind == "s" else 3):
        z = x @ W
        W -= 0.1 * x.T @ ((f(z) - targets) * slope(z))
"""
FLAGGED_LOSS = """import numpy as np
def compute_loss(y, t, deriv=False):
    if deriv:
        return 2 * (y - t)
    return np.sum((y - t) ** 2)
x, t, W = np.random.randn(9, 3), np.random.randn(9, 2), np.random.randn(3, 2)
for step in range(9):
    y = np.tanh(x[:6] @ W)
    loss = compute_loss(y, t[:6])
    val_loss = compute_loss(np.tanh(x[6:] @ W), t[6:])
    W -= 0.1 * x[:6].T @ (compute_loss(y, t[:6], True) * (1 - y**2))
"""
NEGATED_QUOTIENT = """import numpy as np
x, t, W = np.random.randn(3, 6), np.eye(2)[np.arange(6) % 2], np.random.randn(2, 3)
for step in range(9):
    y = 1 / (1 + np.exp(-W @ x))
    delta = -t.T / y + (1 - t.T) / (1 - y)
    W -= 0.1 * (delta * y * (1 - y)) @ x.T
"""
ENGINE = """import numpy as np
class Tensor:
    def __init__(self, value, edges=()):
        self.value, self.edges, self.grad = value, edges, np.zeros(np.shape(value))
    def __add__(self, other):
        return Tensor(self.value + other.value, [(self, lambda g: g), (other, lambda g: g)])
    def __mul__(self, other):
        edges = [(self, lambda g: g * other.value), (other, lambda g: g * self.value)]
        return Tensor(self.value * other.value, edges)
    def __matmul__(self, other):
        edges = [(self, lambda g: g @ other.value.T), (other, lambda g: self.value.T @ g)]
        return Tensor(self.value @ other.value, edges)
    def sum(self):
        return Tensor(self.value.sum(), [(self, lambda g: g + 0 * self.value)])
    def backward(self, upstream=1.0):
        self.grad += upstream
        for parent, function in self.edges:
            parent.backward(function(upstream))
def tanh(node):
    value = np.tanh(node.value)
    return Tensor(value, [(node, lambda g: g * (1 - value**2))])
"""
CALLABLE_LAYER = """import numpy as np
class Cube:
    def __call__(self, x):
        self.x = x
        return self.forward(x)
    def forward(self, x):
        return x**3
    def backward(self, upstream):
        return 3 * self.x**2 * upstream
"""
LOSS_ARGUMENT = """import numpy as np
def train(x, targets, loss_grad):
    W = np.random.randn(3, 2)
    for _ in range(2):
        W -= 0.1 * x.T @ loss_grad(targets, x @ W)
"""
TANH_MISTAKE = "1 - y**2 => 1 + y**2"
# Each program, an edit that makes it wrong, and the line that is then reported.
PROGRAMS = {
    "inherited-backward": (SUBCLASSES, "return np.cos => return -np.cos", 13),
    "stored-slope": (SLOPES, "1 - self => 1 + self", 7),
    "slope-of-argument": (SLOPES, "exp(-z) => exp(z)", 12),
    "dropout-without-mask": (PARAMETER_FREE, "upstream * self.kept => upstream", 7),
    "softmax-diagonal": (PARAMETER_FREE, f"{JACOBIAN} => self.y * (1 - self.y) * upstream", None),
    "negated-loss": (LOSSES, "4 * self => -4 * self", 13),
    "accumulated-gradient": (ACCUMULATING, "1 - self => 1 + self", 11),
    "scalar-weights": (SCALAR_WEIGHTS, "delta * x[1] => delta * x[0]", 10),
    "own-arguments": (OWN_ARGUMENTS, TANH_MISTAKE, 9),
    "output-form-option": (OPTIONS, "np.tanh(z) ** 2 => z**2", 7),
    "flagged-loss": (FLAGGED_LOSS, TANH_MISTAKE, 11),
    "negated-quotient": (NEGATED_QUOTIENT, "y * (1 - y)) => y * (1 + y))", 6),
    "callable-layer": (CALLABLE_LAYER, "x**2 => x**3", 9),
    "loss-argument": (LOSS_ARGUMENT, "W -= => W +=", None),
    "engine-method": (ENGINE, "other.value.T => other.value", 11),
    "engine-function": (ENGINE, "1 - value => 1 + value", 21),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_analysis_accepts_program_and_rejects_its_mutant(name):
    source, edit, line = PROGRAMS[name]
    assert analyze_source(source).verdict == "right"
    finding = analyze_source(edit_source(source, edit))
    assert (finding.verdict, finding.line) == ("wrong", line)


@pytest.mark.parametrize(
    "source",
    [
        pytest.param(edit_source(PARAMETER_FREE, f"{JACOBIAN} => upstream"), id="fused-softmax"),
        pytest.param(
            edit_source(
                SLOPES,
                "Tanh => SoftmaxActivation",
                "np.tanh(x) => np.exp(x) / np.exp(x).sum()",
                "1 - self.y**2 => 1",
            ),
            id="fused-slope",
        ),
        pytest.param(ENGINE.replace("edges", "broadcast_edges"), id="failing-broadcast"),
        pytest.param(edit_source(ENGINE, "def tanh => def squash"), id="unknown-operation"),
        pytest.param(
            edit_source(SUBCLASSES, "np.sin(x) => self.absent(x)"), id="uncallable-subclass"
        ),
    ],
)
def test_unchecked_convention_is_undecided(source):
    assert analyze_source(source).verdict == "undecided"


def test_either_argument_may_be_upstream_gradient():
    assert analyze_source(UNNAMED_UPSTREAM).verdict == "right"
    assert (
        analyze_source(edit_source(UNNAMED_UPSTREAM, "3 * saved => 2 * saved")).verdict != "right"
    )


def test_activation_that_we_chose_is_not_blamed():
    source = """import numpy as np
def sigmoid(z):
    return 1 / (1 + np.exp(-z))
def relu(z):
    return np.maximum(z, 0)
def train(x, targets, activation):
    U, V = np.random.randn(3, 4), np.random.randn(4, 2)
    for _ in range(2):
        h = activation(x @ U)
        error = h @ V - targets
        U -= 0.1 * x.T @ (error @ V.T * (h > 0))
        V -= 0.1 * h.T @ error
"""
    assert analyze_source(source).verdict != "wrong"


def test_sign_of_only_update_has_two_repairs():
    source = """import numpy as np
x, t, W = np.random.randn(6, 3), np.random.randn(6, 2), np.random.randn(3, 2)
for step in range(9):
    error = t - x @ W
    W -= 0.1 * x.T @ error
"""
    finding = analyze_source(source)
    assert (finding.line, [line for _, line, _ in finding.alternatives]) == (None, [4, 5])


def test_mask_of_forward_pass_is_not_blamed():
    source = """import numpy as np
class Rectifier:
    def forward(self, x):
        self.mask = x < 0
        y = x.copy()
        y[self.mask] = 0
        return y
    def backward(self, upstream):
        upstream[~self.mask] = 0
        return upstream
"""
    finding = analyze_source(source)
    assert finding.verdict == "wrong" and finding.line != 4

"""No verdict may result from the arguments that a generated call happens to pass."""

from tests.support.program_analysis import (
    analyze_source,
    isolated_interpreter,  # noqa: F401
)

CLASSIFIER = """import numpy as np
def train(Xtr, ytr, steps=5):
    W, b = np.random.randn(3, 3), np.zeros(3)
    for _ in range(steps):
        n = len(Xtr)
        p = np.exp(Xtr @ W + b)
        p /= p.sum(axis=1, keepdims=True)
        error = p - np.eye(3)[ytr[:n]]
        W -= 0.1 * Xtr.T @ error / n
        b -= 0.1 * error.mean(axis=0)
    return W, b
"""
DEFAULT_DERIVATIVE = """import numpy as np
def sigmoid(z):
    return 1 / (1 + np.exp(-z))
def train(X, y, activation_func, activation_func_derivative=None):
    W1, W2 = np.random.randn(X.shape[1], 4), np.random.randn(4, y.shape[1])
    for _ in range(5):
        z = X @ W1
        h = activation_func(z)
        loss = 0.5 * np.sum((h @ W2 - y) ** 2)
        error = h @ W2 - y
        slope = activation_func_derivative(z) if activation_func_derivative else 1 - h**2
        delta = error @ W2.T * slope
        W1 -= 0.1 * X.T @ delta
        W2 -= 0.1 * h.T @ error
"""
SCALED_BY_MOMENTUM = """import numpy as np
x, t = np.random.randn(6, 3), np.random.rand(6, 2)
W, b, lr, momentum = np.random.rand(3, 2), np.zeros(2), 0.05, 0.9
for step in range(100):
    error = x @ W + b - t
    change = x.T @ error
    W -= momentum * change + lr * change
    b -= lr * error.sum(axis=0)
"""


def test_summed_bias_gradient_is_found_with_abbreviated_argument_names():
    assert analyze_source(CLASSIFIER).verdict == "right"
    assert analyze_source(CLASSIFIER.replace("error.mean", "error.sum")).verdict == "wrong"


def test_default_derivative_for_another_activation_is_not_wrong():
    assert analyze_source(DEFAULT_DERIVATIVE).verdict != "wrong"


def test_momentum_that_only_scales_a_step_is_not_wrong():
    assert analyze_source(SCALED_BY_MOMENTUM).verdict != "wrong"

"""Tests of generated calls that need variadic arguments, stubs, setup methods or other settings."""

import pytest

from tests.support.program_analysis import (
    analyze_source,
    edit_source,
    isolated_interpreter,  # noqa: F401
)

DENSE = """import numpy as np
class Dense:
    def __init__(self, n_in, n_out):
        self.W = np.random.randn(n_in, n_out)
    def forward(self, x):
        self.x, self.y = x, np.tanh(x @ self.W)
        return self.y
    def backward(self, grad):
        dz = grad * (1 - self.y**2)
        self.dW = self.x.T @ dz
        return dz @ self.W.T
"""
DENSE_MISTAKE = "self.x.T @ dz => self.x.T @ grad"
ENUMERATION = edit_source(
    DENSE,
    "class Dense: => import enum\nKind = enum.Enum('Kind', 'PLAIN DOUBLED')\nclass Dense:",
    "n_out): => n_out, kind: Kind):\n        self.kind = kind",
    "return self.y => return 2 * self.y if self.kind is Kind.DOUBLED else self.y",
    "dz = grad => if self.kind is Kind.DOUBLED:\n            grad = grad + grad\n        dz = grad",
)
PARAMETER_OBJECTS = """import numpy as np
class Parameter:
    def __init__(self, *shape):
        self.data, self.grad = np.random.randn(*shape), np.zeros(shape)
class Dense:
    def __init__(self, n_in, n_out):
        self.weight, self.bias = Parameter(n_in, n_out), Parameter(n_out)
        self.backward_count = 0
    def forward(self, x):
        self.x = x
        return x @ self.weight.data + self.bias.data
    def backward(self, grad):
        self.backward_count += 1
        self.weight.grad += self.x.T @ grad
        self.bias.grad += grad.sum(axis=0)
        return grad @ self.weight.data.T
"""
PRODUCT = """class Product:
    def forward(self, *operands):
        self.a, self.b = operands
        return self.a * self.b
    def backward(self, grad):
        return grad * self.b, grad * self.a
"""
NETWORK = """import numpy as np
class Network:
    def __init__(self, sizes):
        self.weights = [np.random.randn(m, n) for m, n in zip(sizes, sizes[1:])]
    def forward(self, x):
        self.a = [x]
        for w in self.weights:
            self.a.append(np.tanh(self.a[-1] @ w))
        return self.a[-1], self.a
    def backward(self, y, lr):
        signal = self.a[-1] - y
        for i in reversed(range(len(self.weights))):
            delta = signal * (1 - self.a[i + 1] ** 2)
            signal = delta @ self.weights[i].T
            self.weights[i] -= lr * self.a[i].T @ delta
"""
PROPAGATION = "signal = delta @ self.weights[i].T\n"
UPDATE = "self.weights[i] -= lr * self.a[i].T @ delta\n"
NETWORK_MISTAKE = f"{PROPAGATION}            {UPDATE} => {UPDATE}            {PROPAGATION}"
FUNCTIONS = """import numpy as np
def init_parameters(n_x, n_h, n_y):
    return {"W1": np.random.randn(n_x, n_h), "W2": np.random.randn(n_h, n_y)}
def forward(x, parameters):
    cache = np.tanh(x @ parameters["W1"])
    out = cache @ parameters["W2"]
    return out, cache
def backward(x, y, out, cache, parameters):
    delta = (out - y) @ parameters["W2"].T * (1 - cache**2)
    return {"W1": x.T @ delta, "W2": cache.T @ (out - y)}
def update(params, grads, lr):
    return {key: value - lr * grads[key] for key, value in params.items()}
"""
REGRESSION = """import numpy as np
def propagate(w, b, X, Y):
    p = 1 / (1 + np.exp(-(X @ w + b)))
    cost = -np.sum(Y * np.log(p) + (1 - Y) * np.log(1 - p))
    grads = {"dw": X.T @ (p - Y), "db": np.sum(p - Y)}
    return grads, cost
"""
SEPARATE_COST = """import numpy as np
def compute_cost(theta, X, y, strength):
    return np.sum((np.tanh(X @ theta) - y) ** 2) + strength * np.sum(theta**2)
def compute_gradient(theta, X, y, strength):
    out = np.tanh(X @ theta)
    return 2 * X.T @ ((out - y) * (1 - out**2)) + 2 * strength * theta
"""
RECORDS = """import numpy as np
class Network:
    def __init__(self, n_in, n_hidden, n_out):
        self.W1, self.W2 = np.random.randn(n_hidden, n_in), np.random.randn(n_out, n_hidden)
    def fit(self, train, lr):
        for row in train:
            x, target = np.array(row[:-1]), np.eye(len(self.W2))[row[-1]]
            h = np.tanh(self.W1 @ x)
            error = self.W2 @ h - target
            self.W1 -= lr * np.outer(self.W2.T @ error * (1 - h**2), x)
            self.W2 -= lr * np.outer(error, h)
"""
MASKED_AVERAGE = """import numpy as np
class Average:
    def forward(self, x, mask=None):
        self.keep = np.ones(x.shape) if mask is None else np.broadcast_to(mask, x.shape)
        return (x * self.keep).sum(axis=1) / self.keep.sum(axis=1)
    def backward(self, grad):
        return self.keep * (grad / self.keep.sum(axis=1))[:, None]
"""
IGNORED_LABEL = '''import numpy as np
class NegativeLogLikelihood:
    def __init__(self, ignore_index=-100):
        self.ignore_index = ignore_index
    def forward(self, probs, labels):
        """Take the outputs of a softmax."""
        self.probs, self.rows = probs, np.eye(probs.shape[1])[labels]
        self.keep = (labels != self.ignore_index)[:, None]
        return -np.sum(self.keep * self.rows * np.log(probs))
    def backward(self):
        return -1 * self.keep * self.rows / self.probs
'''
SCALED_LOSS = """import numpy as np
class Loss:
    def __init__(self, margin=1.0):
        self.margin = margin
    def forward(self, pred, targets):
        self.residual = (pred - targets) / self.margin
        return np.sum(np.log(np.cosh(self.residual)))
    def backward(self, dout=1.0):
        return dout * np.tanh(self.residual) / self.margin
"""
FUSED_SOFTMAX = """import numpy as np
class Softmax:
    def forward(self, x):
        self.p = np.exp(x) / np.exp(x).sum(axis=1, keepdims=True)
        return self.p
    def backward(self, delta, targets):
        return delta * (self.p - targets)
"""
SCALED_EXPONENTIAL = """import numpy as np
def unit_forward(x, alpha=1):
    out = alpha * np.exp(x) - alpha
    return out, (out, alpha)
def unit_backward(dout, cache):
    out, alpha = cache
    return dout * (out + alpha)
"""
NORMALIZATION = """import numpy as np
def rmsnorm_forward(x, weight):
    scale = np.mean(x**2, axis=-1, keepdims=True) ** -0.5
    return x * scale * weight, (x * scale, scale, weight)
def rmsnorm_backward(dout, cache):
    unit, scale, weight = cache
    grad = dout * weight
    dx = scale * (grad - unit * np.mean(grad * unit, axis=-1, keepdims=True))
    return dx, np.sum(dout * unit, axis=0)
"""
SEQUENCE = """class Sequence:
    def __init__(self, layers):
        self.layers = layers
    def forward(self, x):
        for layer in self.layers:
            x = layer.forward(x)
        return x
    def backward(self, grad):
        for layer in self.layers[::-1]:
            grad = layer.backward(grad)
        return grad
"""
CONSTRUCTOR = "n_in, n_out):\n        self.W = np.random.randn(n_in, n_out)"
DENSE_EDITS = {
    "keyword-dictionary": [
        f"{CONSTRUCTOR} => **options):\n"
        "        self.W = np.random.randn(options['n_in'], options['n_out'])"
    ],
    "positional-only": ["self, x) => self, x, /)", "self, grad) => self, grad, /)"],
    "configuration-object": [
        f"{CONSTRUCTOR} => args):\n        self.W = np.random.randn(args.n_in, args.n_out)"
    ],
    "initializer": ["n_out): => n_out, init_fn):", "np.random.randn(n_in, => init_fn(n_in,"],
    "setup-method": [
        f"{CONSTRUCTOR} => n_out):\n        self.n_out = n_out\n    def connect(self, n_in):\n"
        "        self.W = np.random.randn(n_in, self.n_out)"
    ],
    "optimizer-of-layers": [
        "self, grad) => self, grad, optimizer)",
        "return dz => optimizer.step(self)\n        return dz",
    ],
    "optional-upstream": ["self, grad): => self, d_loss=None):\n        grad = d_loss"],
    "unnamed-forward": ["def forward => def apply"],
    "gradient-in-update": [
        "self.dW = self.x.T @ dz\n        return dz @ self.W.T => self.error = grad\n"
        "        return dz @ self.W.T\n    def update(self, lr):\n"
        "        grad, dz = self.error, self.error * (1 - self.y**2)\n"
        "        self.W -= lr * self.x.T @ dz"
    ],
    "split-backward": [
        "randn(n_in, n_out) => randn(n_in, n_out)\n        self.dW = np.zeros((n_in, n_out))",
        "self.dW = self.x.T @ dz\n        return dz @ self.W.T => return dz @ self.W.T\n"
        "    def backward_weights(self, grad):\n        dz = grad * (1 - self.y**2)\n"
        "        self.dW += self.x.T @ dz",
    ],
}
NETWORK_EDITS = {
    "variadic-sizes": ["self, sizes => self, *sizes"],
    "layer-tuples": [
        "self, sizes => self, specs",
        "(m, n) for m, n in zip(sizes, sizes[1:]) => (n_in, n_out) for n_in, n_out in specs",
    ],
    "descent-takes-cache": [
        "backward(self, y, lr): => gradient_descent(self, y, cache, lr):\n        self.a = cache",
        "return self.a[-1], self.a => cache = self.a\n        return cache[-1], cache",
    ],
    "unnamed-targets": ["self, y, lr): => self, goal, lr):", "[-1] - y => [-1] - goal"],
}
CASES = {
    **{name: (edit_source(DENSE, *edits), DENSE_MISTAKE) for name, edits in DENSE_EDITS.items()},
    **{
        key: (edit_source(NETWORK, *edits), NETWORK_MISTAKE) for key, edits in NETWORK_EDITS.items()
    },
    "enumeration": (ENUMERATION, "grad + grad => grad - 2 * grad"),
    "parameter-objects": (PARAMETER_OBJECTS, "bias.grad += => bias.grad -="),
    "variadic-operands": (PRODUCT, "grad * self.a => grad * self.b"),
    "returned-parameters": (FUNCTIONS, "1 - cache**2 => 1 + cache**2"),
    "scalar-bias": (REGRESSION, "np.sum(p - Y) => np.sum(p + Y)"),
    "separate-cost": (SEPARATE_COST, "1 - out**2 => 1 + out**2"),
    "labelled-rows": (RECORDS, "1 - h**2 => 1 + h**2"),
    "optional-mask": (MASKED_AVERAGE, "grad / self.keep.sum(axis=1) => grad / self.keep.shape[1]"),
    "loss-setting": (SCALED_LOSS, "tanh(self.residual) => tanh(self.residual * self.margin)"),
    "setting-named-like-targets": (
        edit_source(SCALED_LOSS, "margin => target_margin"),
        "tanh(self.residual) => tanh(self.residual * self.target_margin)",
    ),
    "normalization-weight": (NORMALIZATION, "grad - unit => grad + unit"),
    "ignored-label": (IGNORED_LABEL, "-1 * self.keep * => -1 *"),
}


@pytest.mark.slow
@pytest.mark.parametrize(("source", "mistake"), CASES.values(), ids=CASES)
def test_generated_call_passes_and_finds_mistake(source, mistake):
    assert analyze_source(source).verdict == "right"
    assert analyze_source(edit_source(source, mistake)).verdict == "wrong"


@pytest.mark.slow
@pytest.mark.parametrize(("name", "verdict"), [("skip", "wrong"), ("inference", "right")])
def test_boolean_default_is_switched_on_unless_it_is_a_mode(name, verdict):
    source = edit_source(
        DENSE,
        f"n_out): => n_out, {name}=False):\n        self.flag = {name}",
        "return self.y => return self.y + x[:, :1] if self.flag else self.y",
    )
    assert analyze_source(source).verdict == verdict


@pytest.mark.slow
def test_upstream_beside_targets_may_be_scalar():
    assert analyze_source(FUSED_SOFTMAX).verdict == "right"
    assert analyze_source(edit_source(FUSED_SOFTMAX, "p - t => p + t")).verdict != "right"


@pytest.mark.slow
def test_axis_of_loss_is_not_varied():
    source = """import numpy as np
class CrossEntropy:
    def forward(self, logits, targets, axis=-1):
        probs = np.exp(logits) / np.exp(logits).sum(axis, keepdims=True)
        self.residual = probs - targets
        return -np.sum(targets * np.log(probs))
    def backward(self):
        return self.residual
"""
    assert analyze_source(source).verdict == "right"


@pytest.mark.slow
def test_option_that_cannot_be_checked_is_undecided():
    source = edit_source(ENUMERATION, "grad + grad => grad * grad")
    assert analyze_source(source).verdict == "undecided"


@pytest.mark.slow
def test_repair_does_not_fit_varied_setting_only():
    finding = analyze_source(edit_source(SCALED_EXPONENTIAL, "out + alpha => out + 1"))
    assert finding.verdict == "wrong"
    assert finding.correction is None or "alpha" in finding.correction


@pytest.mark.slow
def test_repair_that_deletes_guessed_argument_is_not_evidence():
    source = edit_source(
        DENSE,
        "self, grad) => self, next_weights, next_delta)",
        "dz = grad * => dz = next_delta @ next_weights.T *",
        "return dz @ self.W.T => return dz",
    )
    assert analyze_source(source).verdict == "undecided"


@pytest.mark.slow
def test_linear_layer_is_wrong_with_no_repair():
    source = edit_source(
        DENSE,
        "np.tanh(x @ self.W) => x @ self.W",
        "dz = grad * (1 - self.y**2) => dz = np.roll(grad, 1)",
    )
    assert analyze_source(source).verdict == "wrong"


@pytest.mark.slow
def test_container_gets_layers_of_sibling_module(tmp_path):
    (tmp_path / "layers.py").write_text(DENSE)
    assert analyze_source(SEQUENCE).verdict == "right"
    assert analyze_source(edit_source(SEQUENCE, "grad = layer => layer")).verdict != "right"


@pytest.mark.slow
def test_labels_include_last_of_many_classes():
    source = edit_source(
        NETWORK,
        "self, sizes): => self):\n        sizes = [30, 4, 10]",
        "self.a[-1] - y => self.a[-1] - np.eye(y.max() + 1)[y]",
    )
    assert analyze_source(source).verdict == "right"

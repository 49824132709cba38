"""Tests of arguments that are inferred from their usage, and from the errors that they cause."""

import pytest

from proofs.grading.code.programs.shape_errors import iter_repaired_shapes
from proofs.grading.code.programs.usage import infer_usage
from tests.support.program_analysis import (
    analyze_source,
    edit_source,
    isolated_interpreter,  # noqa: F401
)

USAGES = '''
def select(kind):
    return kind.lower() == "max"
class Block:
    def __init__(self, window, kind, config, repeat_count, image, rule):
        """image: an array of shape (height, width, 3)"""
        self.window, self.config, self.rule = window, config, rule
        self.is_max = select(kind)
        self.steps = [None for _ in range(repeat_count)]
    def run(self):
        rows, columns = self.window
        return [self.rule(layer["units"]) for layer in self.config]
'''
LAYER_CONFIGS = """import numpy as np
def init_weights(plan):
    return {f"W{i}": np.random.randn(row["n_in"], row["n_out"]) for i, row in enumerate(plan)}
def forward(x, store, plan):
    cache = [x]
    for i, row in enumerate(plan):
        z = cache[-1] @ store[f"W{i}"]
        cache.append(np.tanh(z) if row["kind"] == "tanh" else z)
    out = cache[-1]
    return out, cache
def backward(targets, cache, store, plan):
    error, grads = cache[-1] - targets, {}
    for i in reversed(range(len(plan))):
        error = error * (1 - cache[i + 1] ** 2)
        grads[f"dW{i}"] = cache[i].T @ error
        error = error @ store[f"W{i}"].T
    return grads
"""
STACKED_STATE = """import numpy as np
def cell_forward(x, h_prev, W, b):
    stack = np.concatenate((h_prev, x), axis=0)
    h = np.tanh(W @ stack + b)
    return h, (stack, h, W)
def cell_backward(dh, cache):
    stack, h, W = cache
    dz = dh * (1 - h**2)
    dstack = W.T @ dz
    return dstack[len(h) :], dstack[: len(h)], dz @ stack.T, dz.sum(axis=1, keepdims=True)
"""
BIAS_COLUMN = """import numpy as np
def compute_cost(theta1, theta2, x, targets, strength):
    inputs = np.insert(x, 0, 1, axis=1)
    h = np.tanh(inputs @ theta1.T)
    units = np.insert(h, 0, 1, axis=1)
    error = units @ theta2.T - targets
    cost = (np.sum(error**2) + strength * np.sum(theta2**2)) / 2
    grad1 = ((error @ theta2)[:, 1:] * (1 - h**2)).T @ inputs
    grad2 = error.T @ units + strength * theta2
    return cost, grad1, grad2
"""
UNPACKED_SHAPE = """import numpy as np
class Gain:
    def __init__(self, volume):
        self.planes, self.rows, self.columns = volume
        self.W = np.random.randn(self.planes, self.rows, self.columns)
    def forward(self, x):
        self.x = x.reshape(-1, self.planes, self.rows, self.columns)
        return self.x * self.W
    def backward(self, dout):
        self.dW = np.sum(dout * self.x, axis=0)
        return dout * self.W
"""
STORED_PROBABILITIES = """import numpy as np
def normalize(z):
    return np.exp(z) / np.exp(z).sum(axis=1, keepdims=True)
class SoftmaxLoss:
    def forward(self, inputs, y_true):
        self.output = normalize(inputs)
        return -np.sum(y_true * np.log(self.output))
    def backward(self, y_pred, y_true):
        self.dinputs = y_pred - y_true
"""
WEIGHT_LISTS = """import numpy as np
def run(x, targets, weights):
    values = [x]
    for W in weights:
        values.append(np.tanh(values[-1] @ W))
    error, grads = values[-1] - targets, []
    loss = np.sum(error**2) / 2
    for i in reversed(range(len(weights))):
        error = error * (1 - values[i + 1] ** 2)
        grad = values[i].T @ error
        error, grads = error @ weights[i].T, [grad, *grads]
    return loss, grads
"""
WINDOW_VIEW = """import numpy as np
class Blur:
    def __init__(self, stride=1):
        self.stride = stride
    def forward(self, x):
        N, C, H, W = self.shape = x.shape
        self.view = np.lib.stride_tricks.sliding_window_view(x, 3, 3)[:, :, :, :: self.stride]
        return np.sum(self.view**2, axis=4)
    def backward(self, dout):
        dx, starts = np.zeros(self.shape), range(0, self.shape[3] - 2, self.stride)
        for i, start in enumerate(starts):
            dx[..., start : start + 3] += 2 * self.view[..., i, :] * dout[..., i, None]
        return dx
"""
TARGET_SOFTMAX = """import numpy as np
class Softmax:
    def forward(self, x):
        self.p = np.exp(x) / np.exp(x).sum(axis=1, keepdims=True)
        return self.p
    def backward(self, targets):
        return self.p - targets
"""
CROPPED = """import numpy as np
def shift_forward(x, beta, pad=0):
    out = np.pad(x + beta, [(0, 0), (pad, pad)])
    cache = pad
    return out, cache
def shift_backward(dout, cache):
    dx = dout[:, cache:-cache]
    dbeta = dout[:, cache : dout.shape[1] - cache].sum(axis=0)
    return dx, dbeta
"""
PENALIZED = """import numpy as np
class Affine:
    def __init__(self, input_size, output_size, l1=0, l2=0):
        self.W = np.random.randn(input_size, output_size)
        self.l1, self.l2 = l1, l2
    def forward(self, x):
        self.x = x
        return x @ self.W
    def backward(self, dout):
        self.dW = self.x.T @ dout
        if self.l1 > 0:
            self.dW += self.l1 * np.sign(self.W)
        if self.l2 > 0:
            self.dW += self.l2 * self.W
        return dout @ self.W.T
"""
PENALTY_LOSS = """import numpy as np
def compute_penalty(layer):
    return layer.l2 * np.sum(layer.W**2)
"""
FUSED_SOFTMAX = """class Softmax:
    def forward(self, x):
        return np.exp(x) / np.exp(x).sum(axis=1, keepdims=True)
    def backward(self, dout):
        return dout  # the gradient of the cross-entropy is already that for the logits
"""
FUSED_LOSS = """import numpy as np
class CrossEntropy:
    def forward(self, y_pred, y_true):
        return -np.sum(y_true * np.log(y_pred))
    def backward(self, y_pred, y_true):
        return y_pred - y_true  # together with the softmax
"""


def test_usage_is_followed_through_attributes_loops_and_calls():
    namespace = {}
    exec(USAGES, namespace)
    names = ["window", "kind", "config", "repeat_count", "image", "rule"]
    window, kind, config, count, image, rule = (
        infer_usage(USAGES, namespace["Block"], name) for name in names
    )
    assert window.parts == ["rows", "columns"]
    assert kind.strings == ["max"]
    assert list(config.item.keys) == ["units"]
    assert (count.kinds, rule.kinds) == ({"integer"}, {"callable"})
    assert image.axes == ["height", "width", "3"]


@pytest.mark.parametrize(
    ("shape", "message", "expected"),
    [
        ((4, 3), "shapes (4,3) and (8,7) not aligned: 3 (dim 1) != 8 (dim 0)", (4, 8)),
        ((3, 2), "matmul: (size 3 is different from 2)", (2, 3)),
        ((2,), "operands could not be broadcast together with shapes (2,7) (2,)", (2, 1)),
        ((26,), "cannot reshape array of size 6 into shape (5,4)", (40,)),
    ],
    ids=["axis", "transpose", "column", "unrolled"],
)
def test_error_message_suggests_shape(shape, message, expected):
    assert expected in iter_repaired_shapes(shape, message)


def test_other_error_suggests_no_shape():
    assert not list(iter_repaired_shapes((3, 2), "index 2 is out of bounds"))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("source", "mistake"),
    [
        pytest.param(LAYER_CONFIGS, "(1 - cache => (1 + cache", id="layer-configs"),
        pytest.param(STACKED_STATE, "1 - h => 1 + h", id="stacked-state"),
        pytest.param(BIAS_COLUMN, "units + strength => units - strength", id="bias-column"),
        pytest.param(UNPACKED_SHAPE, "dout * self.W => dout / self.W", id="unpacked-shape"),
        pytest.param(STORED_PROBABILITIES, "y_pred - => y_pred +", id="stored-probabilities"),
        pytest.param(WEIGHT_LISTS, "(1 - values => (1 + values", id="weight-lists"),
        pytest.param(
            WINDOW_VIEW,
            "(0, self.shape[3] - 2, => ((self.shape[3] - 3) % self.stride, self.shape[3] - 2,",
            id="uneven-stride",
        ),
        pytest.param(TARGET_SOFTMAX, "p - targets => p + targets", id="softmax-with-targets"),
        pytest.param(PENALIZED, "+= self.l1 => -= self.l1", id="l1-penalty"),
        pytest.param(PENALIZED, "+= self.l2 => -= self.l2", id="l2-penalty"),
    ],
)
def test_inferred_call_passes_and_finds_mistake(source, mistake):
    assert analyze_source(source).verdict == "right"
    assert analyze_source(edit_source(source, mistake)).verdict == "wrong"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("factor", "verdict"), [("1", "wrong"), ("2", "right"), ("3", "wrong")], ids=str
)
def test_penalty_factor_comes_from_loss_in_sibling_file(tmp_path, factor, verdict):
    (tmp_path / "losses.py").write_text(PENALTY_LOSS)
    source = edit_source(PENALIZED, f"+= self.l2 => += {factor} * self.l2")
    assert analyze_source(source).verdict == verdict


@pytest.mark.slow
def test_empty_input_gradient_is_wrong():
    finding = analyze_source(CROPPED)
    assert (finding.verdict, finding.values["actual"]) == ("wrong", "(7, 0)")
    assert analyze_source(edit_source(CROPPED, ":-cache] => : -cache or None]")).verdict == "right"
    assert analyze_source(edit_source(CROPPED, "pad=0 => pad")).verdict == "undecided"


@pytest.mark.slow
def test_unknown_penalty_is_undecided():
    finding = analyze_source(edit_source(PENALIZED, "np.sign(self.W) => np.cos(self.W)"))
    assert (finding.verdict, finding.reason) == ("undecided", "unchecked-penalty")


@pytest.mark.slow
@pytest.mark.parametrize(
    "source", [UNPACKED_SHAPE + FUSED_SOFTMAX, FUSED_LOSS], ids=["layer", "loss"]
)
def test_fused_softmax_is_accepted_only_with_comment(source):
    finding = analyze_source(source)
    assert (finding.verdict, list(finding.notes)) == ("right", ["fused-softmax"])
    assert analyze_source(source.partition("  #")[0]).verdict == "undecided"

"""Tests of the generated calls for layers with declared shapes, caches and several outputs."""

import pytest

from tests.support.program_analysis import (
    analyze_source,
    edit_source,
    isolated_interpreter,  # noqa: F401
)

pytestmark = pytest.mark.slow

DECLARED_SHAPES = """import numpy as np
class Window:
    def __init__(self, shape_in, shape_out, kernel_size):
        height, width, channels = shape_in
        assert shape_out[:2] == (height - kernel_size + 1, width - kernel_size + 1)
        self.shape_in, self.shape_out, self.k = shape_in, shape_out, kernel_size
        self.w = np.random.randn(kernel_size, kernel_size, channels, shape_out[2])
        self.corners = [[i, j] for i in range(shape_out[0]) for j in range(shape_out[1])]
    def forward(self, x):
        assert x.shape == self.shape_in
        self.x, y = x, np.zeros(self.shape_out)
        for i, j in self.corners:
            y[i, j] = np.tensordot(x[i : i + self.k, j : j + self.k], self.w, 3)
        return y
    def backward(self, dout):
        dx = np.zeros(self.shape_in)
        for i, j in self.corners:
            dx[i : i + self.k, j : j + self.k] += self.w @ dout[i, j]
        return dx
"""
CACHING_VARIANT = """import numpy as np
class Unit:
    def __init__(self, in_d, out_d):
        self.W = np.random.randn(in_d, out_d)
    def forward(self, x):
        return np.tanh(x @ self.W)
    def cached_forward(self, x):
        self.x = x
        self.y = np.tanh(x @ self.W)
        return self.y
    def backward(self, dout):
        dz = dout * (1 - self.y**2)
        self.dW = self.x.T @ dz
        return dz @ self.W.T
"""
RESULT_NAMED_HIDDEN = """import numpy as np
def loadData():
    return np.load("absent.npy")
def init_params(layer_widths):
    first, second, *_, last = layer_widths
    return {"W1": np.random.randn(first, second), "W2": np.random.randn(second, last)}
def forward(x, params):
    hidden = np.tanh(x @ params["W1"])
    out = hidden @ params["W2"]
    assert out.shape[1] == 6
    return hidden, out
def backward(x, targets, params, hidden, out):
    error = out - targets
    dz = error @ params["W2"].T * (1 - hidden**2)
    return {"dW1": x.T @ dz, "dW2": hidden.T @ error}
"""
GATED_CELL = """import numpy as np
def cell_forward(x, h_prev, c_prev, Wx, Wh):
    size = h_prev.shape[1]
    gates = np.tanh(x @ Wx + h_prev @ Wh)
    p, q, r = gates[:, :size], gates[:, size : 2 * size], gates[:, 2 * size :]
    c_next = p * c_prev + q
    h_next = r * c_next
    return h_next, c_next, (x, c_prev, Wh, gates, p, r, c_next)
def cell_backward(dh_next, dc_next, cache):
    x, c_prev, Wh, gates, p, r, c = cache
    dc = dc_next + dh_next * r
    dz = np.hstack([dc * c_prev, dc, dh_next * c]) * (1 - gates**2)
    dWx, dh_prev, dc_prev = x.T @ dz, dz @ Wh.T, dc * p
    return dWx, dh_prev, dc_prev
"""
UNROLLED_CELLS = """import numpy as np
class Step:
    def __init__(self, Wx, Wh):
        self.params = [Wx, Wh]
        self.grads = [np.zeros_like(Wx), np.zeros_like(Wh)]
    def apply(self, x, state):
        self.saved = x, state, np.tanh(x @ self.params[0] + state @ self.params[1])
        return self.saved[2]
    def undo(self, error):
        x, state, result = self.saved
        dz = error * (1 - result**2)
        self.grads = [x.T @ dz, state.T @ dz]
        return dz @ self.params[1].T
class Recurrence:
    def __init__(self, Wx, Wh):
        self.params = [Wx, Wh]
    def forward(self, xs):
        count, length, _ = xs.shape
        self.h = np.zeros((count, len(self.params[1])))
        self.steps = [Step(*self.params) for _ in range(length)]
        out = np.zeros((count, length, self.h.shape[1]), dtype="f")
        for t, step in enumerate(self.steps):
            self.h = step.apply(xs[:, t], self.h)
            out[:, t] = self.h
        return out
    def backward(self, dout):
        self.dh = 0
        for t in range(len(self.steps))[::-1]:
            self.dh = self.steps[t].undo(dout[:, t] + self.dh)
        self.grads = [sum(step.grads[i] for step in self.steps) for i in (0, 1)]
"""
PADDED = """import numpy as np
def pad_forward(x, pad):
    return np.pad(x**2, [(0, 0), (pad, pad)]), (x, pad)
def pad_backward(dout, cache):
    x, pad = cache
    dx = np.zeros_like(x)
    for index, column in enumerate(dout.T[pad : dout.shape[1] - pad]):
        dx[:, index] = 2 * x[:, index] * column
    return dx
"""
UNFINISHED = """def norm_forward(x):
    out = None
    return out, None
def norm_backward(dout, cache):
    dx = None
    return dx
"""
UNROLLED_PARAMETERS = """import numpy as np
def compute_cost(params, input_size, hidden_size, output_size, x, targets):
    count = hidden_size * (input_size + 1)
    first = params[:count].reshape(-1, hidden_size)
    second = params[count:].reshape(hidden_size + 1, output_size)
    inputs = np.insert(x, 0, 1, axis=1)
    h = np.tanh(inputs @ first)
    units = np.insert(h, 0, 1, axis=1)
    error = units @ second - targets
    cost = np.sum(error**2) / 2
    dh = (error @ second.T)[:, 1:]
    grad = np.append(inputs.T @ (dh * (1 - h**2)), units.T @ error)
    return cost, grad
"""


@pytest.mark.parametrize(
    ("source", "mistake", "line"),
    [
        pytest.param(DECLARED_SHAPES, "+= self.w => -= self.w", 18, id="declared-shapes"),
        pytest.param(CACHING_VARIANT, "1 - self.y => 1 + self.y", 12, id="caching-variant"),
        pytest.param(RESULT_NAMED_HIDDEN, "1 - hidden => 1 + hidden", 14, id="hidden-result"),
        pytest.param(GATED_CELL, "dc_next + dh => -dc_next + dh", 11, id="two-outputs"),
        pytest.param(UNROLLED_CELLS, "t] + self.dh => t] - self.dh", 29, id="unrolled-cells"),
        pytest.param(UNROLLED_PARAMETERS, "[:, 1:] => [:, :-1]", 11, id="bias-slice"),
    ],
)
def test_layer_passes_and_mistake_is_located(source, mistake, line):
    assert analyze_source(source).verdict == "right"
    finding = analyze_source(edit_source(source, mistake))
    assert finding.verdict == "wrong"
    assert line in [repair[1] for repair in finding.list_repairs()]


def test_zero_padding_is_checked_beside_unfinished_function():
    assert analyze_source(PADDED).verdict == "right"
    source = edit_source(PADDED, "dout.shape[1] - pad => -pad")
    assert analyze_source(UNFINISHED + source).verdict == "wrong"
    finding = analyze_source(UNFINISHED + PADDED)
    assert (finding.verdict, finding.notes["unimplemented"]) == ("right", "norm_backward")
    source = edit_source(UNFINISHED, "out = None => out = 2 * x")
    assert analyze_source(source + PADDED).verdict == "undecided"


@pytest.mark.parametrize("parameter", ["padding", "padding=1"], ids=["required", "optional"])
def test_backward_pass_gets_padding_of_forward_pass(parameter):
    source = edit_source(
        PADDED,
        f"(dout, cache) => (dout, cache, {parameter})",
        "x, pad = cache => x, pad = cache[0], padding",
    )
    assert analyze_source(source).verdict == "right"


def test_unmatched_upstream_gradient_is_not_given_forward_value():
    finding = analyze_source(edit_source(GATED_CELL, "dc_next => grad_memory"))
    assert (finding.verdict, finding.values["unchecked"][0]["argument"]) == (
        "undecided",
        "grad_memory",
    )


def test_unreduced_gradient_does_not_hide_wrong_gradient():
    source = edit_source(
        CACHING_VARIANT,
        "def forward => def apply",
        "x @ self.W) => x @ self.W + self.b)",
        "(in_d, out_d) => (in_d, out_d); self.b = np.zeros(out_d)",
        "self.dW = self.x.T @ dz => self.dW, self.db = self.x.T @ dz, dz[:4] ** 2",
    )
    finding = analyze_source(edit_source(source, "dz @ self.W.T => dz @ self.W.T * self.x"))
    assert (finding.verdict, finding.arrays) == ("wrong", ["x"])

"""Tests of settings, object arguments and optimizer state that names alone do not reveal."""

import numpy as np
import pytest

from proofs.grading.code.programs.execution import Program
from proofs.grading.code.programs.gradients import record_driver
from proofs.grading.code.programs.measurement import Fit, Measurement
from proofs.grading.code.programs.recorder import RunOptions
from tests.support.program_analysis import (
    TIMEOUT_SECONDS,
    analyze_source,
    edit_source,
    isolated_interpreter,  # noqa: F401
    render_message,
)

pytestmark = pytest.mark.slow

ELSE_BRANCH = """import numpy as np
class Activation:
    def __init__(self, kind="tanh"):
        self.kind = kind
    def forward(self, x):
        self.y = np.tanh(x) if self.kind == "tanh" else 1 / (1 + np.exp(-x))
        return self.y
    def backward(self, dout):
        if self.kind == "tanh":
            return dout * (1 - self.y**2)
        return dout * self.y * (1 - self.y)
"""
NETWORK = """import numpy as np
class Network:
    def __init__(self, n_in, n_out, l=0, beta=1):
        self.U, self.V = np.random.randn(n_in, 4), np.random.randn(4, n_out)
        self.l, self.beta = l, beta
    def train(self, x, t, lr):
        step_U, step_V = np.zeros_like(self.U), np.zeros_like(self.V)
        for _ in range(9):
            h = np.tanh(self.beta * x @ self.U)
            error = h @ self.V - t
            step_U = lr * x.T @ (error @ self.V.T * (1 - h**2) * self.beta) + 0.97 * step_U
            step_V = lr * (h.T @ error + self.l * self.V) + 0.97 * step_V
            self.U -= step_U
            self.V -= step_V
"""
TRANSFER_CLASS = """import numpy as np
class Squash:
    def apply(self, z):
        return np.tanh(z)
    def slope(self, z):
        return 1 - np.tanh(z) ** 2
"""
OBJECT_LIST = """import numpy as np
class Network:
    def __init__(self, n_in, n_out, transfers):
        self.W, self.transfers = np.random.randn(n_in, n_out), transfers
    def train(self, x, t, lr):
        self.backward(x, self.transfers[0].apply(x @ self.W), t, lr)
    def backward(self, x, y, t, lr):
        self.W -= lr * x.T @ ((y - t) * self.transfers[0].slope(x @ self.W))
"""
BASE_CLASS = """import numpy as np
class Network:
    def __init__(self, n_in, n_out):
        self.shape, self.W = (n_in, n_out), None
    def initialize(self):
        self.W = np.random.randn(*self.shape)
    def train(self, x, t, lr):
        self.initialize()
        for _ in range(9):
            self.W -= lr * self.backward(x, self.forward(x), t)
"""
SUBCLASS = """import numpy as np
import base
class Network(base.Network):
    def forward(self, x):
        return np.tanh(x @ self.W)
    def backward(self, x, y, t):
        return x.T @ ((y - t) * (1 - y**2))
"""
LAZY_LAYER = """import numpy as np
class Dense:
    W = None
    def forward(self, x):
        if self.W is None: self.W = np.random.randn(x.shape[1], 2)
        self.x = x
        return x @ self.W
    def backward(self, dout, lr):
        dx = dout @ self.W.T
        self.W -= lr * self.x.T @ dout
        return dx
"""
KINK_DRIVER = """import numpy as np
W = np.full(3, 1e-7)
for _ in range(1):
    loss = np.sum(np.maximum(W, 0))
"""
AVERAGED_SUM = """import numpy as np
x, t = np.random.randn(5, 3), np.random.randn(5, 2)
W, dW = np.random.randn(3, 2), np.zeros((3, 2))
for step in range(100):
    dW.fill(0)
    error = x @ W - t
    loss = np.sum(error**2) / 10
    dW += x.T @ error
    dW /= len(x)
    W -= 0.1 * dW
"""


@pytest.mark.parametrize(
    ("source", "mistakes"),
    [
        pytest.param(ELSE_BRANCH, ["y * (1 - => y * (1 +"], id="else-branch"),
        pytest.param(NETWORK, ["+ self.l => - self.l", " * self.beta) => )"], id="penalty-gain"),
        pytest.param(TRANSFER_CLASS + OBJECT_LIST, ["(y - t) => (y + t)"], id="object-list"),
        pytest.param(SUBCLASS, ["1 - y => 1 + y"], id="base-of-same-name"),
        pytest.param(AVERAGED_SUM, ["dW.fill(0) => pass"], id="averaged-sum"),
    ],
)
def test_program_passes_and_each_mistake_is_found(tmp_path, source, mistakes):
    (tmp_path / "base.py").write_text(BASE_CLASS)
    assert analyze_source(source).verdict == "right"
    for mistake in mistakes:
        assert analyze_source(edit_source(source, mistake)).verdict == "wrong"


def test_weights_drawn_in_every_forward_pass_are_wrong():
    assert analyze_source(LAZY_LAYER).verdict == "right"
    finding = analyze_source(edit_source(LAZY_LAYER, "if self.W is None:  => "))
    assert (finding.verdict, finding.line) == ("wrong", 5)
    assert "new random values to self.W" in render_message(finding)


def test_else_branch_for_a_listed_option_gets_no_other_string():
    edit = 'np.tanh(x) if self.kind == "tanh" => np.tanh(x) if self.kind != "sigmoid"'
    assert analyze_source(edit_source(ELSE_BRANCH, edit)).verdict == "right"


@pytest.mark.parametrize(
    ("source", "module", "verdict"),
    [
        (OBJECT_LIST, TRANSFER_CLASS, "right"),
        (edit_source(OBJECT_LIST, "y - t => y + t"), TRANSFER_CLASS, "wrong"),
        (OBJECT_LIST, edit_source(TRANSFER_CLASS, "1 - np => 1 + np"), "undecided"),
        (OBJECT_LIST, TRANSFER_CLASS + "print(1)\n", "undecided"),
    ],
    ids=["correct", "mistake-in-file", "mistake-in-module", "module-is-script"],
)
def test_object_comes_from_module_that_is_not_imported(tmp_path, source, module, verdict):
    (tmp_path / f"{tmp_path.name}.py").write_text(module)  # a name that `sys.modules` lacks
    assert analyze_source(source).verdict == verdict


def test_single_point_at_a_kink_rejects_no_repair(tmp_path):
    program = Program("pass", str(tmp_path / "program.py"), TIMEOUT_SECONDS)
    options, trace = record_driver(program, RunOptions(), KINK_DRIVER)
    path = next(path for path in trace.before if path[1] == "W")
    measurement = Measurement(program, options, {path: trace.before[path]}, set())
    loss = next(item for item in measurement.objectives if item.kind == "loss")
    assert measurement.fit_gradient(loss, path, [np.ones(3)]) == Fit(None)
    assert measurement.fit_gradient(loss, path, [np.ones(3)] * 4) is None

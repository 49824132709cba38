"""Tests of the line that check-code names, and of the limits of its search for repairs."""

from pathlib import Path

import pytest

import proofs
from proofs.grading.code.programs import analysis, budget
from tests.support.program_analysis import (
    analyze_source,
    edit_source,
    isolated_interpreter,  # noqa: F401
    render_message,
)

pytestmark = pytest.mark.slow

LOOP = """import numpy as np
def compute_slope(z):
    return 1 - np.tanh(z) ** 2
x, t = np.random.randn(6, 3), np.random.randn(6, 2)
U, V = np.random.randn(3, 4), np.random.randn(4, 2)
for step in range(100):
    z = x @ U
    h = np.tanh(z)
    loss = 0.5 * np.sum((h @ V - t) ** 2)
    dy = h @ V - t
    dh = dy @ V.T
    dz = dh * compute_slope(z)
    dU = x.T @ dz
    dV = h.T @ dy
    U -= 0.01 * dU
    V -= 0.01 * dV
"""
DENSE = """import numpy as np
class Dense:
    def __init__(self, input_size, output_size):
        self.W, self.b = np.zeros((input_size, output_size)), np.zeros((1, output_size))
    def forward(self, x):
        self.x = x
        return x @ self.W + self.b
    def backward(self, grad):
        self.dW = self.x.T @ grad
        self.db = grad.sum(axis=0, keepdims=True)
        return grad @ self.W.T
"""
AFFINE = """def affine_forward(x, w, b):
    return x @ w + b, (x, w)
def affine_backward(dout, cache):
    x, w = cache
    return dout @ w.T, x.T @ dout, dout.sum(axis=0)
"""
RELU = """import numpy as np
def relu_forward(z):
    output, cache = np.maximum(z, 0), z
    return output, cache
def relu_backward(dout, cache):
    dz = dout.copy()
    dz[cache <= 0] = 0
    return dz
"""
UNROLLED = """import numpy as np
def compute_cost(params, input_size, hidden_size, output_size, X, Y):
    count = input_size * hidden_size
    U = params[:count].reshape(input_size, hidden_size)
    V = params[count:].reshape(hidden_size, output_size)
    h = np.tanh(X @ U)
    cost = 0.5 * np.sum((h @ V - Y) ** 2)
    dy = h @ V - Y
    dU = X.T @ (dy @ V.T * (1 - h**2))
    grad = np.append(dU, h.T @ dy)
    return cost, grad
"""
FIXED_SIZES = """import numpy as np
class Network:
    def __init__(self, X, Y):
        self.X, self.Y, self.W = X, Y, np.random.randn(9, 6)
    def train(self):
        for step in range(5):
            e = np.exp(self.X @ self.W)
            p = e / e.sum(axis=1, keepdims=True)
            self.W -= 0.01 * self.X.T @ (p - self.Y)
"""
MISTAKES = {
    "first-adjoint": (LOOP, "dy @ V.T => -dy @ V.T", 11),
    "middle-adjoint": (LOOP, "dh * compute => -dh * compute", 12),
    "gradient": (LOOP, "x.T @ dz => -x.T @ dz", 13),
    "update": (LOOP, "U -= => U +=", 15),
    "derivative-function": (LOOP, "1 - np.tanh(z) ** 2 => np.tanh(z)", 3),
    "copied-adjoint": (LOOP, "dh * compute_slope(z) => dh", 12),
    "mask-in-target": (RELU, "cache <= 0 => dout <= 0", 7),
    "stored-gradient-shape": (DENSE, "axis=0 => axis=1", 10),
    "returned-gradient-shape": (AFFINE, "axis=0 => axis=1", 5),
    "unrolled-parameters": (UNROLLED, "1 - h**2 => 1 + h**2", 9),
}


@pytest.mark.parametrize("name", MISTAKES)
def test_analysis_names_edited_line(name):
    source, edit, line = MISTAKES[name]
    finding = analyze_source(edit_source(source, edit))
    assert (finding.verdict, finding.line) == ("wrong", line)


@pytest.mark.parametrize(
    "source",
    [RELU, DENSE, AFFINE, UNROLLED, FIXED_SIZES],
    ids=["mask", "dense", "affine", "unrolled", "fixed-sizes"],
)
def test_analysis_accepts_unedited_program(source):
    assert analyze_source(source).verdict == "right"


def test_analysis_does_not_reject_gradient_that_caller_reduces():
    source = edit_source(DENSE, "grad.sum(axis=0, keepdims=True) => grad.copy()")
    assert analyze_source(source).verdict == "undecided"


LOGISTIC = """import numpy as np
x, t, w = np.random.randn(6, 3), np.arange(6) % 2, np.zeros(3)
for step in range(100):
    p = 1 / (1 + np.exp(-(x @ w)))
    loss = -np.mean(t * np.log(p) + (1 - t) * np.log(1 - p))
    w -= 0.1 * x.T @ (p - t) / 6
"""
NEGATED_SUMS = {
    "in-loss": LOGISTIC,
    "in-metric": edit_source(LOGISTIC, "loss = => J ="),
    "in-earlier-statement": edit_source(
        LOGISTIC, "-np.mean => np.mean", "    w -= =>     loss = -loss\n    w -="
    ),
}


@pytest.mark.parametrize("name", NEGATED_SUMS)
def test_analysis_rejects_descent_of_log_likelihood(name):
    assert analyze_source(NEGATED_SUMS[name]).verdict == "right"
    assert analyze_source(edit_source(NEGATED_SUMS[name], "p - t => t - p")).verdict == "wrong"


COMPENSATED_EDITS = {
    "every-update-ascends": ["U -= => U +=", "V -= => V +="],
    "every-penalty-halved": [
        "t) ** 2) => t) ** 2) + 0.3 * (np.sum(U**2) + np.sum(V**2))",
        "x.T @ dz => x.T @ dz + 0.3 * U",
        "h.T @ dy => h.T @ dy + 0.3 * V",
    ],
}


@pytest.mark.parametrize("name", COMPENSATED_EDITS)
def test_analysis_does_not_name_line_of_true_adjoint(name):
    finding = analyze_source(edit_source(LOOP, *COMPENSATED_EDITS[name]))
    assert (finding.verdict, finding.line, finding.mistake) == ("wrong", None, None)
    assert finding.line_range == (10, 16)
    assert "already computes a true derivative" in render_message(finding)


@pytest.mark.parametrize("lang", ["en", "zh"])
def test_report_lists_each_repair_without_evidence(lang):
    Path("a.py").write_text(edit_source(LOOP, "* compute_slope(z) => * compute_slope(h)"))
    (mark,) = proofs.check_code("a.py", lang=lang)
    repairs = mark.counterexample["repairs"]
    assert (mark.verdict, mark.line) == ("wrong", None)
    assert {item["line"]: item["correction"] for item in repairs} == {
        3: "return 1 - z ** 2",
        12: "dz = dh * compute_slope(z)",
    }
    assert all(item["correction"] in str(mark) for item in repairs)


def test_analysis_does_same_work_on_slower_clock(monkeypatch):
    source, results = edit_source(LOOP, "dh * compute_slope(z) => np.sin(dh) + np.cos(z)"), []
    for seconds_per_step in (0, 1e-3):
        limits = budget.Budget(deadline=1e6, search_seconds=1e6)
        monkeypatch.setattr("proofs.grading.code.programs.execution.Budget", lambda *_, b=limits: b)
        with monkeypatch.context() as patch:
            patch.setattr(
                "time.process_time", lambda b=limits, s=seconds_per_step: b.step_count * s
            )
            results.append((analyze_source(source), limits.step_count))
    assert results[0] == results[1] and results[0][0].verdict == "wrong"


def test_search_time_postpones_deadline(monkeypatch):
    limits = budget.Budget(deadline=10, search_seconds=10)
    monkeypatch.setattr("time.process_time", iter([5, 20, 24]).__next__)
    with limits.charge_search():
        pass
    limits.check_limits()
    assert limits.deadline == 25 and not limits.can_search(100)


def test_report_says_that_timeout_ended_search(monkeypatch):
    limits = budget.Budget(deadline=1e9, search_seconds=-1)
    monkeypatch.setattr("proofs.grading.code.programs.execution.Budget", lambda *_: limits)
    source = edit_source(LOOP, "dh * compute_slope(z) => dh")
    finding = analysis.analyze_program(source, str(Path("a.py").absolute()), 0.5)
    assert (finding.verdict, finding.line) == ("wrong", None)
    assert "--timeout" in render_message(finding)

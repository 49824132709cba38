"""Tests of check-code on whole programs, which are checked against their own forward pass."""

import json
from pathlib import Path

import pytest
from click.testing import CliRunner

import proofs
from proofs.cli import main
from proofs.grading.code import directory_copy
from proofs.grading.code.source_loader import read_source
from tests.support.program_analysis import (
    TIMEOUT_SECONDS,
    analyze_source,
    edit_source,
    isolated_interpreter,  # noqa: F401
)

SCRIPT = """import numpy as np
x, t = np.random.randn(6, 3), np.random.rand(6, 2)
W1, b1, W2 = np.random.randn(3, 4), np.zeros(4), np.zeros((4, 2))
rate = 0.1
for step in range(10**9):
    h = np.tanh(x @ W1 + b1)
    y = 1 / (1 + np.exp(-h @ W2))
    loss = 0.5 * np.sum((y - t) ** 2)
    delta2 = (y - t) * y * (1 - y)
    delta1 = delta2 @ W2.T * (1 - h**2)
    dW1, db1 = x.T @ delta1, delta1.sum(axis=0)
    dW2 = h.T @ delta2
    W1 -= rate * dW1
    b1 -= rate * db1
    W2 -= rate * dW2
"""
OPTIMIZER_SCRIPT = SCRIPT.replace("rate = 0.1", "rate, m = 0.1, [0 * W1, 0 * b1, 0 * W2]").replace(
    "    W1 -= rate * dW1\n    b1 -= rate * db1\n    W2 -= rate * dW2\n",
    "    for k, (p, g) in enumerate([(W1, dW1), (b1, db1), (W2, dW2)]):\n"
    "        m[k] = 0.9 * m[k] + g\n        p -= rate * m[k]\n",
)
SCALAR_SCRIPT = """import math
w, v, c = [[0.1, 0.2], [0.3, 0.4]], [0.5, 0.6], 0
for epoch in range(1000):
    for x, t in [([0, 0], 0), ([0, 1], 1), ([1, 0], 1), ([1, 1], 0)]:
        h = [math.tanh(row[0] * x[0] + row[1] * x[1]) for row in w]
        y = 1 / (1 + math.exp(-(v[0] * h[0] + v[1] * h[1] + c)))
        delta = (t - y) * y * (1 - y)
        for j in range(2):
            for i in range(2):
                w[j][i] += 0.5 * delta * v[j] * (1 - h[j] ** 2) * x[i]
            v[j] += 0.5 * delta * h[j]
        c += 0.5 * delta
"""
LAYER = """import numpy as np
class Dense:
    def __init__(self, input_size, output_size):
        self.W, self.scale = np.zeros((input_size, output_size)), np.ones(output_size)
    def forward(self, x):
        self.x = x
        return x @ self.W * self.scale
    def backward(self, grad):
        grad = grad * self.scale
        self.dW = self.x.T @ grad
        return grad @ self.W.T
"""
CONVOLUTION = """import numpy as np
def conv_forward(x, w, stride):
    out = np.zeros((len(x), len(w), (x.shape[2] - 3) // stride + 1, (x.shape[3] - 3) // stride + 1))
    for i, j in np.ndindex(out.shape[2:]):
        window = x[:, :, i * stride : i * stride + 3, j * stride : j * stride + 3]
        out[:, :, i, j] = np.einsum("nchw,fchw->nf", window, w)
    return out, (x, w, stride)
def conv_backward(dout, cache):
    x, w, stride = cache
    dx, dw = np.zeros_like(x), np.zeros_like(w)
    for i, j in np.ndindex(dout.shape[2:]):
        window = np.s_[:, :, i * stride : i * stride + 3, j * stride : j * stride + 3]
        dw += np.einsum("nf,nchw->fchw", dout[:, :, i, j], x[window])
        dx[window] += np.einsum("nf,fchw->nchw", dout[:, :, i, j], w)
    return dx, dw
"""
COST_FUNCTION = """import numpy as np
def compute_cost(theta, X, y):
    p = 1 / (1 + np.exp(-X @ theta))
    cost = -np.mean(y * np.log(p) + (1 - y) * np.log(1 - p))
    grad = X.T @ (p - y) / len(y)
    return cost, grad
"""
NETWORK = """import numpy as np
class Network:
    def __init__(self, input_size, output_size):
        self.W, self.b = np.zeros((input_size, output_size)), np.zeros(output_size)
    def forward(self, x):
        self.output = np.tanh(x @ self.W + self.b)
    def backward(self, X, y):
        delta = (self.output - y) * (1 - self.output**2)
        self.W -= 0.1 * X.T @ delta
        self.b -= 0.1 * delta.sum(axis=0)
"""
SIGNATURE = """import numpy as np
def gradients(weights, biases, x, t):
    outputs = [x]
    for W, b in zip(weights, biases):
        outputs.append(1 / (1 + np.exp(-(outputs[-1] @ W.T + b))))
    error, dW, db = outputs[-1] - t, [], []
    for W, y, below in zip(weights[::-1], outputs[:0:-1], outputs[-2::-1]):
        delta = error * y * (1 - y)
        dW.insert(0, delta.T @ below)
        db.insert(0, delta.sum(axis=0))
        error = delta @ W
    return dW, db
"""


NO_LOSS = "loss = 0.5 * np.sum((y - t) ** 2) => pass"
PENALTY = "(y - t) ** 2) => (y - t) ** 2) + 0.05 * np.sum(W2**2)"
CORRECT_PROGRAMS = {
    "zero-initial-weights": (SCRIPT, "loss", []),
    "no-loss": (edit_source(SCRIPT, NO_LOSS), "squared-error", []),
    "cross-entropy": (
        edit_source(SCRIPT, NO_LOSS, " * y * (1 - y) => "),
        "binary-cross-entropy",
        [],
    ),
    "constant-factor": (edit_source(SCRIPT, "0.5 * np.sum => np.sum"), "loss", ["constant-factor"]),
    "decay": (
        edit_source(SCRIPT, "rate * dW2 => rate * (dW2 + 0.1 * W2)"),
        "loss",
        ["weight-decay"],
    ),
    "penalty": (
        edit_source(SCRIPT, PENALTY, "h.T @ delta2 => h.T @ delta2 + 0.1 * W2"),
        "loss",
        [],
    ),
    "float32": (edit_source(SCRIPT, "(3, 4) => (3, 4).astype(np.float32)"), "loss", []),
    "momentum": (OPTIMIZER_SCRIPT, "loss", []),
    "clipping": (
        edit_source(SCRIPT, "* dW2 => * np.clip(dW2, -0.01, 0.01)"),
        "loss",
        ["adaptive-step"],
    ),
    "adaptive-rate": (
        edit_source(
            OPTIMIZER_SCRIPT,
            "m[k] + g => m[k] + g**2",
            "rate * m[k] => rate * g / np.sqrt(m[k] + 1e-8)",
        ),
        "loss",
        ["adaptive-step"],
    ),
    "scalar-loops": (SCALAR_SCRIPT, "squared-error", []),
    "input-under-two-names": (NETWORK, "squared-error", []),
    "layer": (LAYER, "upstream", []),
    "convolution": (CONVOLUTION, "upstream", []),
    "cost-function": (COST_FUNCTION, "loss", []),
}


@pytest.mark.parametrize("name", CORRECT_PROGRAMS)
@pytest.mark.slow
def test_analysis_accepts_correct_program(name):
    source, loss, notes = CORRECT_PROGRAMS[name]
    finding = analyze_source(source)
    assert (finding.verdict, finding.loss, list(finding.notes)) == ("right", loss, notes)


INCORRECT_PROGRAMS = {
    "hidden-derivative": (edit_source(SCRIPT, " * (1 - h**2) => "), 10, "missing-derivative"),
    "output-derivative": (edit_source(SCRIPT, " * y * (1 - y) => "), 9, "missing-derivative"),
    "ascent": (edit_source(SCRIPT, "b1 -= => b1 +="), 14, "wrong-sign"),
    "bias-mean": (edit_source(SCRIPT, "delta1.sum => delta1.mean"), 11, "mean-for-sum"),
    "mean-loss": (edit_source(SCRIPT, "(y - t) ** 2) => (y - t) ** 2) / 6"), 9, "sum-for-mean"),
    "momentum": (edit_source(OPTIMIZER_SCRIPT, "1 - h**2 => 1 + h**2"), 10, "wrong-sign"),
    "zero-first-sample": (edit_source(SCALAR_SCRIPT, "1 - h[j] => 1 + h[j]"), 10, "wrong-sign"),
    "unit-scale": (edit_source(LAYER, "grad * self.scale => +grad"), 9, "missing-factor"),
    "cost-function": (edit_source(COST_FUNCTION, " / len(y) => "), 5, "sum-for-mean"),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", INCORRECT_PROGRAMS)
def test_analysis_locates_mistake_with_correction_that_passes(name):
    source, line, mistake = INCORRECT_PROGRAMS[name]
    finding = analyze_source(source)
    assert (finding.verdict, finding.line, finding.mistake) == ("wrong", line, mistake)
    assert finding.counterexample["got"] != pytest.approx(finding.counterexample["expected"])
    lines = source.split("\n")
    lines[line - 1] = lines[line - 1].replace(lines[line - 1].strip(), finding.correction)
    assert analyze_source("\n".join(lines)).verdict == "right"


def test_analysis_locates_early_update():
    early_update = "    delta1 = =>     W2 -= rate * h.T @ delta2\n    delta1 ="
    finding = analyze_source(edit_source(SCRIPT, early_update, "    W2 -= rate * dW2\n => "))
    assert (finding.line, finding.mistake) == (10, "updated-weights-used-for-hidden-delta")


@pytest.mark.slow
@pytest.mark.parametrize(
    "source",
    [edit_source(SCRIPT, PENALTY), edit_source(CONVOLUTION, "dx[window] += => dx[window] =")],
    ids=["penalty-not-differentiated", "overlapping-windows"],
)
def test_analysis_rejects_incorrect_program(source):
    assert analyze_source(source).verdict == "wrong"


@pytest.mark.slow
def test_analysis_does_not_accept_gradient_of_one_loss_term():
    total = "    delta2 = =>     total_loss = loss + 0.1 * abs(W1).sum()\n    delta2 ="
    assert analyze_source(edit_source(SCRIPT, total)).reason == "other-loss"


@pytest.mark.slow
def test_analysis_checks_second_training_loop():
    finding = analyze_source(SCRIPT + edit_source(SCRIPT, "b1 -= => b1 +="))
    assert (finding.verdict, finding.line) == ("wrong", 29)


UNDECIDED_PROGRAMS = {
    "nothing-found": "print(1)",
    "not-updated": edit_source(SCRIPT, "    b1 -= rate * db1\n => "),
    "unused-parameter": edit_source(SCRIPT, "x @ W1 + b1 => x @ W1"),
    "unequal-rates": edit_source(SCRIPT, "b1 -= rate => b1 -= 0.37"),
    "accumulator-not-reset": edit_source(
        SCRIPT, "rate = 0.1 => rate, v = 0.1, 0 * W2", "dW2 = h => dW2 = v = v + h"
    ),
    "other-loss": edit_source(SCRIPT, "0.5 * np.sum((y - t) ** 2) => np.mean((y - t) ** 4)"),
    "cannot-call": LAYER + "def pool_backward(unknown):\n    return 2 * unknown\n",
}


@pytest.mark.parametrize("reason", UNDECIDED_PROGRAMS)
def test_analysis_is_undecided_without_evidence(reason):
    finding = analyze_source(UNDECIDED_PROGRAMS[reason])
    assert (finding.verdict, finding.reason) == ("undecided", reason)


@pytest.mark.parametrize(
    "source",
    [
        "class Softmax:\n    def forward(self, x):\n        self.y = np.exp(x)\n"
        "        return self.y / self.y.sum()\n"
        "    def backward(self, grad):\n        return 1 * grad\n",
        "def square_forward(x):\n    return x**2\n"
        "def square_backward(dx):\n    return dx.missing + 1\n",
    ],
    ids=["fused-with-loss", "call-raises"],
)
def test_analysis_does_not_blame_program_for_generated_call(source):
    assert analyze_source("import numpy as np\n" + source).verdict == "undecided"


@pytest.mark.slow
@pytest.mark.parametrize("lang", ["en", "zh"])
def test_command_reports_line_and_proved(lang):
    for name, source in {
        "a": SCRIPT,
        "b": INCORRECT_PROGRAMS["ascent"][0],
        "c": "",
        "d": "1 / 0",
    }.items():
        Path(f"{name}.py").write_text(source)
    result = CliRunner().invoke(
        main, f"check-code . --json --feedback out --lang {lang} --timeout {TIMEOUT_SECONDS}"
    )
    assert [
        (row["verdict"], row["line"], row["proved"]) for row in json.loads(result.stdout)["results"]
    ] == [
        ("right", None, True),
        ("wrong", 14, False),
        ("undecided", None, False),
        ("unreadable", None, False),
    ]
    assert "for step in range(2)" in Path("out/c.html").read_text(encoding="utf-8")


@pytest.mark.slow
def test_program_runs_in_copy_of_directory_with_sibling_module_and_plots():
    Path("data.txt").write_text("0.25")
    Path("model.py").write_text(
        edit_source(
            SCRIPT,
            "rate = 0.1 => rate = float(Path('data.txt').read_text())",
            "import numpy as np => import numpy as np; from pathlib import Path",
        )
    )
    Path("main.py").write_text(
        "from pathlib import Path\nimport matplotlib.pyplot as plt\n"
        "figure, axes = plt.subplots()\nplt.show()\n"
        "Path('data.txt').write_text(Path('data.txt').read_text()[:3])\nimport model\n"
    )
    assert proofs.check_code("main.py").verdict == "right"
    assert Path("data.txt").read_text() == "0.25"


def test_copy_directory_omits_hidden_and_oversized_files(tmp_path, monkeypatch):
    monkeypatch.setattr(directory_copy, "MAX_COPY_BYTES", 10)
    Path("source/data").mkdir(parents=True)
    Path("copy").mkdir()
    for name, size in {".hidden": 1, "large": 11, "data/small": 4}.items():
        Path("source", name).write_bytes(b"x" * size)
    directory_copy.copy_directory(tmp_path / "source", tmp_path / "copy")
    assert sorted(path.name for path in Path("copy").rglob("*")) == ["data", "small"]


def write_notebook(*cells):
    code = [{"cell_type": "code", "source": text} for text in cells]
    Path("a.ipynb").write_text(json.dumps({"cells": code}))
    return Path("a.ipynb")


@pytest.mark.slow
@pytest.mark.parametrize("source", [SCRIPT, SIGNATURE], ids=["program", "signature"])
def test_check_code_accepts_ipython_syntax(source):
    cells = ["import asyncio\nlen?", "files = !ls", "%%bash\nexit 1", "%%writefile a.py\n1 / 0"]
    write_notebook(*cells, "%time a = 3", "await asyncio.sleep(0)\nassert a == 3", source)
    assert proofs.check_code("a.ipynb").verdict == "right"


def test_read_source_keeps_line_numbers_of_transformed_cells():
    source = read_source(write_notebook("\n\n%pwd\nfirst = 1", "%%bash\nls\nls", "second = 2"))
    lines = source.text.split("\n")
    assert lines[3] == "first = 1" and lines[source.cell_offsets[2]] == "second = 2"


SIGNATURE_VARIANTS = {
    "weight-decay": (edit_source(SIGNATURE, "@ below) => @ below + 0.01 * W)"), "right"),
    "weight-decay-and-main-loop": (
        edit_source(SIGNATURE, "@ below) => @ below + 0.01 * W)")
        + "if __name__ == '__main__':\n    for W, dW in pairs:\n        W -= 0.1 * dW\n",
        "right",
    ),
    "no-biases": (
        edit_source(SIGNATURE, " + b) => )", "delta.sum(axis=0) => np.zeros(len(W))"),
        "right",
    ),
    "bias-gradient-zero": (
        edit_source(SIGNATURE, "delta.sum(axis=0) => np.zeros(len(W))"),
        "wrong",
    ),
    "negative-decay": (edit_source(SIGNATURE, "@ below) => @ below - 0.01 * W)"), "wrong"),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", SIGNATURE_VARIANTS)
def test_documented_signature_may_omit_biases_or_add_decay(name):
    source, verdict = SIGNATURE_VARIANTS[name]
    Path("a.py").write_text(source)
    assert proofs.check_code("a.py").verdict == verdict


@pytest.mark.slow
def test_suggested_sizes_do_not_mask_mistake():
    Path("a.py").write_text(
        edit_source(
            SIGNATURE,
            "delta @ W => delta.sum(axis=1, keepdims=True) * W.sum()",
            "    error, dW =>     assert len(weights) == 2 and t.shape[1] == 1\n    error, dW",
        )
    )
    (mark,) = proofs.check_code("a.py")
    assert (mark.verdict, mark.suggestion) == ("wrong", None)


@pytest.mark.slow
def test_timeout_excludes_waiting():
    Path("a.py").write_text("import time\ntime.sleep(2.5)\n" + SIGNATURE)
    assert proofs.check_code("a.py", timeout=2).verdict == "right"


@pytest.mark.slow
def test_assert_backward_raises_with_report():
    Path("a.py").write_text(LAYER)
    Path("b.py").write_text(INCORRECT_PROGRAMS["ascent"][0])
    proofs.assert_backward("a.py")
    with pytest.raises(AssertionError, match=r"line\s14"):
        proofs.assert_backward("b.py")

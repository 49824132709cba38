"""Tests that check-code covers a whole program: every backward pass, setting and training loop."""

from pathlib import Path

import numpy as np
import pytest

import proofs
from proofs.grading.code.programs.plotting import PlottingMock
from proofs.grading.code.programs.snapshots import take_snapshot
from tests.support.program_analysis import (
    analyze_source,
    edit_source,
    isolated_interpreter,  # noqa: F401
    render_message,
)

LOOP = """import numpy as np
x, t = np.random.randn(6, 3), np.random.randn(6, 2)
U, V = np.random.randn(3, 4), np.random.randn(4, 2)
for step in range(10**9):
    h = np.tanh(x @ U)
    loss = 0.5 * np.sum((h @ V - t) ** 2)
    delta = h @ V - t
    dU = x.T @ (delta @ V.T * (1 - h**2))
    dV = h.T @ delta
    U -= 0.01 * dU
    V -= 0.01 * dV
"""
GAIN = """import numpy as np
class Gain:
    def __init__(self, gain=1.0, offset=0.0):
        self.gain, self.offset = gain, offset
    def forward(self, x, is_training):
        self.x = x
        return self.gain * x + self.offset
    def backward(self, dout):
        self.dgain = (dout * self.x).sum(axis=0)
        self.doffset = dout.sum(axis=0)
        return dout * self.gain
"""
WINDOW = """import numpy as np
def sum_forward(x, stride=1, padding=0):
    x = np.pad(x, [(0, 0), (padding, padding)])
    starts = range(0, x.shape[1] - 2, stride)
    out = np.stack([x[:, i : i + 3].sum(axis=1) for i in starts], axis=1)
    return out, (x.shape, stride, padding)
def sum_backward(dout, cache):
    shape, stride, padding = cache
    dx = np.zeros(shape)
    for i in range(dout.shape[1]):
        dx[:, i * stride : i * stride + 3] += dout[:, [i]]
    return dx[:, padding : shape[1] - padding]
"""
WINDOW_LOOP = """v, t = np.random.randn(2, 5), np.random.randn(2, 3)
for step in range(10**9):
    y, cache = sum_forward(v)
    loss = 0.5 * np.sum((y - t) ** 2)
    v -= 0.1 * sum_backward(y - t, cache)
"""
LEAKY = """import numpy as np
def leaky_forward(x, slope=0.01):
    return np.where(x > 0, x, slope * x)
def leaky_backward(dout, x, alpha=0.01):
    return np.where(x > 0, dout, alpha * dout)
"""
SELF_UPDATING = """import numpy as np
class Mixer:
    def __init__(self, input_shape, depth):
        self.kernels = np.random.randn(depth, input_shape[0])
        self.gain = 1
    def forward(self, image):
        self.image = image
        return self.gain * np.einsum("fc,chw->fhw", self.kernels, image)
    def backprop(self, d_out, learn_rate):
        self.kernels -= learn_rate * self.gain * np.einsum("fhw,chw->fc", d_out, self.image)
"""
RECURRENT = """import numpy as np
class Accumulator:
    def __init__(self, input_size, output_size):
        self.W, self.b = np.ones((output_size, input_size)), np.zeros((output_size, 1))
    def forward(self, inputs):
        self.inputs = inputs
        return sum(self.W @ x + self.b for x in inputs)
    def backward(self, dy, rate=0.02):
        self.W -= rate * np.clip(sum(dy @ x.T for x in self.inputs), -1, 1)
        self.b -= rate * np.clip(len(self.inputs) * dy, -1, 1)
"""
LOOKUP = """import numpy as np
class Lookup:
    def __init__(self, vocab_size, embedding_dim):
        self.table = np.random.randn(vocab_size, embedding_dim)
    def forward(self, ids):
        self.ids = ids
        return self.table[ids]
    def backward(self, dout):
        self.dtable = np.zeros_like(self.table)
        np.add.at(self.dtable, self.ids, dout)
"""
UNCALLABLE = "class Gate:\n    def forward(self, x, optimizer): return x[optimizer]\n" + (
    "    def backward(self, dout): return dout.ravel()\n"
)
ADAM = edit_source(
    LOOP, "0.01 * dU => 0.01 * dU / np.sqrt(dU**2 + 1e-8)", "* dV => * dV / np.sqrt(dV**2 + 1e-8)"
)
MEAN_SQUARE = "0.5 * np.sum( => np.mean("
NO_LOSS = "loss = 0.5 * np.sum((h @ V - t) ** 2) => pass"
LATER_LOSS = "def compute_loss(y, t):\n    return np.mean((y - t) ** 2)\n"
LOGGED = LATER_LOSS + edit_source(LOOP, NO_LOSS) + "print(compute_loss(h @ V, t))\n"
CORRECT_PROGRAMS = {
    "scalar-parameters": (GAIN, ["model.gain", "model.offset", "x"]),
    "stored-input-gradient": (
        edit_source(GAIN, "return dout * => self.dinputs = dout *"),
        ["model.gain", "model.offset", "x"],
    ),
    "stride-and-padding": (WINDOW, ["x"]),
    "layer-in-training": (WINDOW + WINDOW_LOOP, ["v"]),
    "setting-under-two-names": (LEAKY, ["x"]),
    "setting-required-by-backward": (
        edit_source(LEAKY, "alpha=0.01 => slope", "alpha => slope"),
        ["x"],
    ),
    "self-updating": (SELF_UPDATING, ["model.kernels"]),
    "clipped-sequence": (RECURRENT, ["model.W", "model.b"]),
    "repeated-indices": (LOOKUP, ["model.table"]),
    "loop-and-unused-layer": (LEAKY + LOOP, ["U", "V", "x"]),
    "abstract-method": ("class Layer:\n    def backward(self, g): pass\n" + LOOP, ["U", "V"]),
    "separate-rates": (edit_source(LOOP, "0.01 * dU => 0.03 * dU"), ["U", "V"]),
    "mean-square-without-constants": (edit_source(LOOP, MEAN_SQUARE), ["U", "V"]),
    "loss-function-after-loop": (LOGGED, ["U", "V"]),
}


@pytest.mark.parametrize("name", CORRECT_PROGRAMS)
@pytest.mark.slow
def test_analysis_lists_every_checked_array(name):
    source, arrays = CORRECT_PROGRAMS[name]
    finding = analyze_source(source)
    assert (finding.verdict, finding.arrays) == ("right", arrays)


PENALTY = "- t) ** 2) => - t) ** 2) + 0.05 * (np.sum(U**2) + np.sum(V**2))"
INCORRECT_PROGRAMS = {
    "unit-gain": (edit_source(GAIN, "dout * self.gain => +dout"), ["x"], 11),
    "stored-scalar-gradient": (
        edit_source(GAIN, "dout * self.x => dout + self.x"),
        ["model.gain"],
        9,
    ),
    "stride": (edit_source(WINDOW, "i * stride => i"), ["x"], None),
    "padding": (
        edit_source(WINDOW, "padding : shape[1] - padding => : shape[1] - 2 * padding"),
        ["x"],
        None,
    ),
    "default-slope": (edit_source(LEAKY, ", alpha=0.01 => ", "alpha => 0.01"), ["x"], None),
    "unused-layer": (edit_source(LEAKY, "alpha * dout => -alpha * dout") + LOOP, ["x"], 5),
    "stride-unused-in-training": (
        edit_source(WINDOW, "i * stride => i") + WINDOW_LOOP,
        ["x"],
        None,
    ),
    "index-overwritten": (
        LEAKY
        + edit_source(
            LOOKUP, "np.add.at(self.dtable, self.ids, dout) => self.dtable[self.ids] += dout"
        ),
        ["model.table"],
        None,
    ),
    "sixth-loop": (5 * LOOP + edit_source(LOOP, "1 - h**2 => 1 + h**2"), ["U"], 63),
    "adaptive-step": (edit_source(ADAM, "1 - h**2 => 1 + h**2"), ["U"], 8),
    "hidden-factor": (edit_source(LOOP, "tanh(x @ U) => tanh(2 * x @ U)"), ["U"], 8),
    "penalty-omitted": (edit_source(LOOP, PENALTY), ["U", "V"], None),
    "sign-in-list": (edit_source(LOOP, "    U -= =>     dU, dV = [dU, -dV]\n    U -="), ["V"], 10),
    "loop-stops-near-minimum": (
        edit_source(
            LOOP,
            "    delta = =>     if loss < 40: break\n    delta =",
            "1 - h**2 => 1 + h**2",
            "randn(3, 4), np.random.randn(4, 2) => randn(3, 4), np.random.randn(4, 2) * 5",
        ),
        ["U"],
        9,
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", INCORRECT_PROGRAMS)
def test_analysis_rejects_masked_mistake(name):
    source, arrays, line = INCORRECT_PROGRAMS[name]
    finding = analyze_source(source)
    assert (finding.verdict, finding.arrays, finding.line) == ("wrong", arrays, line)


def test_analysis_varies_unit_attribute():
    source = edit_source(
        GAIN,
        "self.gain, self.offset = gain, offset => self.gain = 1",
        " + self.offset => ",
        ".gain => .stretch",
    )
    source = edit_source(source, "dout * self.stretch => +dout")
    lines = [line for line in source.split("\n") if "self.d" not in line]
    assert analyze_source("\n".join(lines)).correction == "return +dout * self.stretch"


UNDECIDED_PROGRAMS = {
    "unknown-argument": (LEAKY + UNCALLABLE, "Gate.backward at line 8, a value for optimizer"),
    "beside-training-loop": (UNCALLABLE + LOOP, "The gradients for U, V passed"),
    "call-raises": (
        edit_source(LEAKY, "alpha * dout => dout.missing"),
        "fails with AttributeError",
    ),
    "fails-with-padding": (
        edit_source(WINDOW, "padding : shape[1] - padding => :"),
        "With padding=1",
    ),
    "loop-after-error": (LOOP + "1 / 0\n" + LOOP, "training loop at line 16"),
    "loop-not-run": (LOOP + "if False:\n    for _ in x:\n        V -= 0.1 * dW\n", "at line 13"),
    "unmatched-gradient": (
        edit_source(GAIN, "dgain => dg", "dout * self.x => dout"),
        "stores model.dg",
    ),
    "other-loss-function": (
        edit_source(LOGGED, "(y - t) ** 2 => np.exp(y) - t * y"),
        "loss at line 1",
    ),
    "rate-omitted": (edit_source(LOOP, "0.01 * dU => dU"), "learning rates differ"),
}


@pytest.mark.parametrize("name", UNDECIDED_PROGRAMS)
@pytest.mark.slow
def test_report_names_unchecked_code(name):
    source, text = UNDECIDED_PROGRAMS[name]
    finding = analyze_source(source)
    assert finding.verdict == "undecided" and text in render_message(finding)
    assert "{" not in render_message(finding, "zh")


def test_report_does_not_attribute_arrays_to_loss_of_other_loop():
    assert "line" not in render_message(analyze_source(LOOP + LOOP.replace("U", "A")))


@pytest.mark.slow
def test_report_locates_mistake_in_imported_module():
    Path("model.py").write_text(edit_source(LOOP, "V -= => V +="))
    Path("main.py").write_text("import model\n")
    (mark,) = proofs.check_code("main.py")
    assert (mark.line, mark.counterexample["module"]) == (11, "model.py")
    assert "line 11 of model.py" in mark.message


@pytest.mark.parametrize(
    "statement",
    [
        "figure, (a, b, c) = plt.subplots(1, 3)",
        "(line,) = plt.plot([1])",
        "a, b, c, *others = plt.subplots(2, 2)[1].ravel()",
        "label = f'{plt.xlim()[1] / 2 - 1:.1f}'",
        "class Locator(plt.Locator): pass",
    ],
    ids=["nested", "single", "starred", "arithmetic", "subclass"],
)
def test_plotting_mock_supports_statement(statement):
    namespace = {"plt": PlottingMock("plt")}
    exec(statement, namespace)
    assert len(namespace) > 2  # the statement bound a name


@pytest.mark.slow
def test_check_code_falls_back_to_real_plotting_package(tmp_path, monkeypatch):
    Path("site/matplotlib").mkdir(parents=True)
    Path("site/matplotlib/__init__.py").write_text("def get_limit(): return 3\n")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    statement = "import matplotlib\nassert matplotlib.get_limit() < 4\n"
    Path("a.py").write_text(LOOP + statement + LOOP)
    assert proofs.check_code("a.py").verdict == "right"


def test_analysis_skips_slow_preparation():
    preparation = "with open('runs', 'a') as stream: stream.write('.')\n"
    finding = analyze_source(preparation + edit_source(LOOP, "1 - h**2 => 1 + h**2"))
    assert (finding.verdict, finding.line) == ("wrong", 9)
    assert len(Path("runs").read_text()) < 10


def test_analysis_discards_checkpoint_that_loses_state():
    source = edit_source(
        LOOP, "for step in range(10**9) => steps = iter(range(1, 9))\nfor step in steps"
    )
    assert analyze_source(edit_source(source, "h @ V - t => h @ V - step * t")).verdict == "right"


def test_snapshot_restores_views_and_generators():
    array, generator = np.zeros(4), np.random.default_rng(0)
    state = {"view": array[:2], "items": [array], "generator": generator}
    actions = take_snapshot([state], [], [])
    state["items"].pop()[0] = expected = generator.random()
    for restore in actions:
        restore()
    assert state["items"][0] is array and not array.any() and state["view"].base is array
    assert generator.random() == expected

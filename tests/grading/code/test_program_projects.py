"""Programs that span several modules, and networks that are too large to check at full size."""

from pathlib import Path

import pytest

import proofs
from proofs.grading.code.directory_copy import copy_project
from tests.support.program_analysis import (
    analyze_source,
    edit_source,
    isolated_interpreter,  # noqa: F401
    render_message,
)

pytestmark = pytest.mark.slow

LAYERS = """import numpy as np
import absent_downloader
class Affine:
    def __init__(self, n_in, n_out):
        self.W = np.random.randn(n_in, n_out)
    def forward(self, x):
        self.x = x
        return x @ self.W
    def backward(self, upstream):
        self.dW = self.x.T @ upstream
        return upstream @ self.W.T
class Tanh:
    def forward(self, x):
        self.y = np.tanh(x)
        return self.y
    def backward(self, upstream):
        return upstream * (1 - self.y**2)
"""
NETWORK = """from toy.parts.layers import Affine
class Stack:
    def __init__(self, *layers):
        self.layers = layers
    def fit(self, x, targets, epochs, batch_size=1):
        for _ in range(epochs):
            output = x[:batch_size]
            for layer in self.layers:
                output = layer.forward(output)
            delta = output - targets[:batch_size]
            for layer in self.layers[::-1]:
                delta = layer.backward(delta)
                if isinstance(layer, Affine):
                    layer.W -= 0.1 * layer.dW
"""
WIDE_SCRIPT = """import numpy as np
from tqdm.auto import trange
x, t = np.random.randn(6, 40), np.random.randn(6, 2)
U, V = np.random.randn(40, 900) / 9, np.random.randn(900, 2) / 30
for step in (bar := trange(50, desc="training")):
    h = np.tanh(x @ U)
    error = h @ V - t
    delta = error @ V.T * (1 - h**2)
    U -= 0.01 * x.T @ delta
    V -= 0.01 * h.T @ error
    bar.set_postfix(step=step)
"""


def write_project(network, layers):
    Path("project/toy/parts").mkdir(parents=True, exist_ok=True)
    Path("project/toy/parts/layers.py").write_text(layers)
    Path("project/toy/network.py").write_text(network)
    return Path("project/toy/network.py")


@pytest.mark.parametrize("package", ["toy.parts", ".parts", "parts"])
def test_check_code_builds_network_from_imported_layers(package):
    network = edit_source(NETWORK, f"toy.parts => {package}")
    assert proofs.check_code(write_project(network, LAYERS)).verdict == "right"
    (mark,) = proofs.check_code(write_project(network, edit_source(LAYERS, "1 - self => 1 + self")))
    assert (mark.verdict, mark.line) == ("wrong", 17)
    assert Path(mark.counterexample["module"]) == Path("parts/layers.py")


def test_default_batch_of_one_hides_no_mistake():
    layers = edit_source(LAYERS, "self.x.T @ upstream => self.x[:1].T @ upstream[:1]")
    assert proofs.check_code(write_project(NETWORK, layers)).verdict != "right"


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        pytest.param("import toy.parts.layers", {"tools.py", "toy"}, id="ancestor"),
        pytest.param("import parts.layers, absent", {"network.py", "parts"}, id="own-directory"),
    ],
)
def test_copy_project_takes_only_modules_from_ancestors(source, expected):
    path = write_project(source, LAYERS)
    for name in ("tools.py", "notes.txt"):
        Path("project", name).touch()
    assert copy_project(path, source, Path("copy").absolute()).exists()
    assert {item.name for item in Path("copy").iterdir()} == expected


def test_wide_network_is_checked_at_reduced_width():
    finding = analyze_source(WIDE_SCRIPT)
    assert (finding.verdict, finding.notes["reduced-widths"]) == ("right", "40 → 13, 900 → 17")
    assert all("900 → 17" in render_message(finding, lang) for lang in ("en", "zh"))
    finding = analyze_source(edit_source(WIDE_SCRIPT, "1 - h**2 => 1 + h**2"))
    assert (finding.verdict, finding.line) == ("wrong", 8)


def test_width_that_is_also_a_factor_is_kept():
    source = edit_source(WIDE_SCRIPT, "tanh(x @ U) => tanh(x @ U / 40)", "h**2) => h**2) * 0.025")
    finding = analyze_source(source)
    assert (finding.verdict, finding.notes["reduced-widths"]) == ("right", "900 → 13")


def test_sample_counts_are_fitted_to_generated_data():
    source = edit_source(
        WIDE_SCRIPT,
        "np.random.randn(6, 40), np.random.randn(6, 2) => np.load('absent.npz'); "
        "x, t, batch_size = x.reshape(60000, 40), np.eye(2)[t], 8",
    )
    assert analyze_source(source).verdict == "right"
    assert analyze_source(edit_source(source, "1 - h**2 => 1 + h**2")).line == 8

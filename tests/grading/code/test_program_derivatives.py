"""Tests that check-code accounts for the derivative functions that an argument selects."""

import pytest

from tests.support.program_analysis import (
    analyze_source,
    edit_source,
    isolated_interpreter,  # noqa: F401
    render_message,
)

pytestmark = pytest.mark.slow

LOOKUP = """import numpy as np
def sigmoid(z):
    return 1 / (1 + np.exp(-z))
def sigmoid_prime(z):
    return sigmoid(z) * (1 - sigmoid(z))
def tanh_prime(z):
    return 1 - np.tanh(z) ** 2
def find_derivative(key):
    return {"sigmoid": sigmoid_prime, "tanh": tanh_prime}.get(key, sigmoid_prime)
class Unit:
    def __init__(self, input_size, output_size, activation="sigmoid"):
        self.W = np.random.randn(input_size, output_size)
        self.f = {"sigmoid": sigmoid, "tanh": np.tanh}.get(activation, sigmoid)
        self.slope = find_derivative(activation)
    def train(self, x, targets, epochs):
        for _ in range(epochs):
            z = x @ self.W
            self.W -= 0.1 * x.T @ ((self.f(z) - targets) * self.slope(z))
"""
REQUIRED = edit_source(LOOKUP, 'activation="sigmoid" => activation')
INTEGER_KEYS = edit_source(LOOKUP, '"sigmoid" => None', '"tanh" => 7')
CALLABLE_DEFAULTS = edit_source(
    LOOKUP,
    '{"sigmoid": sigmoid_prime, "tanh": tanh_prime}.get(key, sigmoid_prime) => None',
    '{"sigmoid": sigmoid, "tanh": np.tanh}.get(activation, sigmoid) => f',
    'activation="sigmoid" => f=sigmoid, slope=sigmoid_prime',
    "find_derivative(activation) => slope",
)
SCRIPT = "Unit(3, 2).train(np.random.randn(6, 3), np.random.rand(6, 2), 20)\n"
MISTAKE = "1 - np.tanh => 1 + np.tanh"


@pytest.mark.parametrize(
    "source", [LOOKUP, REQUIRED, LOOKUP + SCRIPT], ids=["optional", "required", "own-script"]
)
def test_each_dictionary_key_is_checked(source):
    finding = analyze_source(source)
    assert finding.verdict == "right" and "unused-derivatives" not in finding.notes
    finding = analyze_source(edit_source(source, MISTAKE))
    assert (finding.verdict, finding.line) == ("wrong", 7)


@pytest.mark.parametrize("source", [INTEGER_KEYS, CALLABLE_DEFAULTS], ids=["integer", "callable"])
def test_selectable_derivative_that_never_ran_is_undecided(source):
    finding = analyze_source(edit_source(source, MISTAKE))
    assert (finding.verdict, finding.values) == ("undecided", {"functions": "tanh_prime"})
    assert all("tanh_prime" in render_message(finding, lang) for lang in ("en", "zh"))


def test_elementwise_softmax_derivative_is_not_right():
    source = edit_source(
        LOOKUP,
        "1 - np.tanh(z) ** 2 => softmax(z) * (1 - softmax(z))",
        "np.tanh => softmax",
        "tanh => softmax",
    )
    source += "def softmax(z):\n    return np.exp(z) / np.exp(z).sum(axis=1, keepdims=True)\n"
    assert analyze_source(source).verdict in ("wrong", "undecided")


@pytest.mark.parametrize(
    "source",
    [
        CALLABLE_DEFAULTS + SCRIPT,
        edit_source(LOOKUP, ', "tanh": tanh_prime => ', ', "tanh": np.tanh => '),
    ],
    ids=["own-script", "unreferenced"],
)
def test_right_report_names_unused_derivative(source):
    finding = analyze_source(edit_source(source, MISTAKE))
    assert (finding.verdict, finding.notes["unused-derivatives"]) == ("right", "tanh_prime")
    assert all("tanh_prime" in render_message(finding, lang) for lang in ("en", "zh"))


SUPPLIED_DERIVATIVE = """import numpy as np
class Net:
    def __init__(self, input_size, output_size, activation, activation_grad):
        self.W = np.random.randn(input_size, output_size)
        self.f, self.slope = activation, activation_grad
    def train(self, x, targets, epochs):
        for _ in range(epochs):
            z = x @ self.W
            y = self.f(z)
            self.W -= 0.1 * x.T @ ((y - targets) * self.slope(z))
"""
ACTIVATION_SLOPE = """import numpy as np
class Tanh:
    def forward(self, x):
        return np.tanh(x)
    def backward(self, x):
        return 1 - np.tanh(x) ** 2
"""
SHARED_DERIVATIVE = """import numpy as np
def tanh_prime(z):
    return 1 - np.tanh(z) ** 2
x, t = np.random.randn(6, 3), np.random.rand(6, 2)
V, W = np.random.randn(3, 4), np.random.randn(4, 2)
for _ in range(9):
    h = np.tanh(x @ V)
    y = np.tanh(h @ W)
    outer = (y - t) * tanh_prime(y)
    inner = outer @ W.T * tanh_prime(h)
    W -= 0.1 * h.T @ outer
    V -= 0.1 * x.T @ inner
"""


def test_supplied_derivative_convention_is_reported():
    finding = analyze_source(SUPPLIED_DERIVATIVE)
    assert (finding.verdict, finding.notes["supplied-derivatives"]) == ("right", "activation_grad")
    ambiguous = analyze_source(edit_source(SUPPLIED_DERIVATIVE, "slope(z) => slope(y)"))
    assert (ambiguous.verdict, ambiguous.reason) == ("undecided", "derivative-convention")
    for lang in ("en", "zh"):
        assert all("activation_grad" in render_message(f, lang) for f in (finding, ambiguous))
    assert analyze_source(edit_source(SUPPLIED_DERIVATIVE, "W -= => W +=")).verdict == "wrong"


def test_slope_in_terms_of_output_is_reported():
    assert "output-operand" not in analyze_source(ACTIVATION_SLOPE).notes
    finding = analyze_source(edit_source(ACTIVATION_SLOPE, "1 - np.tanh(x) => 1 - x"))
    assert finding.verdict == "right"
    assert render_message(finding).startswith("The verdict assumes")


def test_correct_derivative_with_wrong_arguments_gets_range():
    finding = analyze_source(SHARED_DERIVATIVE)
    assert (finding.verdict, finding.line, finding.line_range) == ("wrong", None, (3, 10))
    assert finding.values["callers"] == [(None, 9), (None, 10)]
    assert all("10" in render_message(finding, lang) for lang in ("en", "zh"))

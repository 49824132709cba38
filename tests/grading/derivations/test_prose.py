"""Tests of check-steps on formulas embedded in prose."""

import pytest

from proofs import check_steps

LINEAR = "$y = w x + b$, $E = (t - y)^2/2$, $dE/dw = (y - t) x$.\n"
PARABOLA = "$E = (w - 3)^2$, $dE/dw = 2(w - 3)$.\n"
LINE_FIT = "E = sum_{i=1}^n (y_i - w x_i - b)^2\nlet dE/dw = 0\nlet dE/db = 0\n"
LEAST_SQUARES_SLOPE = (
    "w = (n sum_i x_i y_i {} (sum_i x_i)(sum_i y_i))/(n sum_i x_i^2 - (sum_i x_i)^2)"
)
QUADRATIC = "Let $A$ be a {} and $x$ a vector.\n$f = x^T A x$\n$\\nabla_x f = {}$"
RIDGE = "$J = \\|y - Xw\\|^2 + \\lambda\\|w\\|^2$\n"
EXERCISES = (
    "## Problem 1\n$y = wx$, $E = (y-t)^2$, $dE/dw = 2(y-t)x$\n"
    "## Problem 2\n$y = \\sigma(wx)$\n$E = -\\ln y$\n"
)
IMAGE = '<img src="https://latex.codecogs.com/svg.latex?{}" />\n'

# A text with one `{}`, a right and a wrong way to fill it, and the line of the wrong one.
ANSWER_CASES = [
    ("f = 3 y\ndf/dy = 3\nFinal answer: df/dy = {}", "3", "4", 3),
    ("$y = w x - b$\n- weight: $dy/dw = x$\n- bias: $dy/db = {}$", "-1", "1", 3),
    ("Let $w = 2$, $x = 3$.\n$$y = w x = 6$$\nThe error is $E = (y - 1)^2 = {}$.", "25", "36", 3),
    ("Given w = 3, x = 2.\nForward pass:\ny = w x = {}\nE = y^2\ndE/dy = 2 y", "6", "7", 3),
    ("Let w = 1, x = 1.\ny = w x = {}", "1", "0", 2),
    ("Note that, for example, $\\tanh(-u) = {}$.", "-\\tanh(u)", "\\tanh(u)", 1),
    (PARABOLA + "Setting this to zero gives $w = {}$.", "3", "-3", 2),
    (PARABOLA + "The minimum is at $w = {}$.", "3", "-3", 2),
    (LINE_FIT + LEAST_SQUARES_SLOPE, "-", "+", 4),
    (QUADRATIC.format("non-symmetric matrix", "{}"), "(A + A^T) x", "2 A x", 3),
    (QUADRATIC.format("matrix (not necessarily symmetric)", "{}"), "(A + A^T) x", "2 A x", 3),
    (RIDGE + "$\\nabla_w J = 2(X^TX + \\lambda \\mathbf{I})w {} 2X^Ty$", "-", "+", 2),
    (RIDGE + "$\\nabla_w J = 0$\n$w = {}(X^TX + \\lambda I)^{-1}X^Ty$", "", "2", 3),
    (EXERCISES + "$dE/dw = {}$", "(y - 1) x", "(1 - y) x", 6),
    ("y = σ(w x)\ns = w x\ndy/ds = {}", "y (1 - y)", "y (1 + y)", 3),
    ("y = x**-1 + x\ndy/dx = {}", "1 - 1/x^2", "1", 2),
    ("y = logistic(z)\ndy/dz = {}", "y (1 - y)", "1 - y", 2),
    ("$y = \\log_2 x$\n$dy/dx = {}$", "1/(x \\ln 2)", "1/x", 2),
    ("$z = w^t x$\n$\\nabla_w z = {}$", "x", "2 x", 2),
    ("z1 = W1 x    (3×1)\nE = z1^2\ndE/dz_1 = {}", "2 z_1", "6 z_1", 3),
    ("y = step(sum_i w_i x_i)\nw_i <- w_i {} eta (t - y) x_i", "+", "-", 2),
    ("$y = a x$\n(a) $dy/dx = {}$", "a", "a^2", 2),
    ("$y = w x$\n解：(ii) $dy/dw = {}$", "x", "w", 2),
    ("y = w x (1)\nE = y^2 (2)\ndE/dw = {} (3)", "2 y x", "y x", 3),
    ("$y = w x$, $dy/dw = x$.\n$dy/dx$ is ${}$.", "w", "2w", 2),
    ("$y = w x$, $dy/dw = x$.\n\n| a | b |\n|--|--|\n| $dy/dx$ | ${}$ |", "w", "2w", 5),
    ("$y = w x$\n$$dy/dx := {}$$", "w", "2w", 2),
    ("$y = x^2$, $dy/dx = 2x$. Clearly $y {} 0$.", "\\ge", "<", 1),
    (PARABOLA + "$w^* = {}$", "3", "4", 2),
    ("net = Σ wi xi\ndnet/dwi = {}", "xi", "2 xi", 2),
    ("y = w1 x1 + ... + wn xn\ndy/dwi = {}", "xi", "wi", 2),
    ("$E = x^T A x$, $A$ is a matrix\n$\\nabla_x E = {}$", "(A + A^T) x", "A x", 2),
    (
        "$$p_i = e^{z_i}/\\sum_k e^{z_k}$$\n"
        "$${\\rm if}~i=j,~\\frac{\\partial p_i}{\\partial z_j} = p_i (1 {} p_i)$$",
        "-",
        "+",
        2,
    ),
    (IMAGE.format("y=x%5E2") + IMAGE.format("\\frac{dy}{dx}={}"), "2x", "x", 2),
    (
        "The matrix $w_{ij}$ is symmetric.\n$$E = \\frac12 \\sum_{i,j} w_{ij} x_i x_j$$\n"
        "$$\\frac{\\partial E}{\\partial x_k} = {} \\sum_j w_{kj} x_j$$",
        "",
        "2",
        3,
    ),
]


def check_text(text):
    [mark] = check_steps(text=text)
    return mark


@pytest.mark.slow
@pytest.mark.parametrize(
    ("template", "right", "wrong", "line"),
    ANSWER_CASES,
    ids=[
        "final-answer",
        "bullet-list",
        "numeric-loss",
        "forward-pass",
        "numeric-values",
        "example-identity",
        "zero-derivative",
        "minimum",
        "least-squares-slope",
        "non-symmetric-matrix",
        "not-necessarily-symmetric",
        "ridge-gradient",
        "ridge-solution",
        "separate-exercises",
        "late-definition",
        "negative-exponent",
        "logistic-alias",
        "log-base",
        "lowercase-transpose",
        "shape-annotation",
        "perceptron-rule",
        "part-label",
        "chinese-part-label",
        "equation-numbers",
        "is-as-equality",
        "table-cell",
        "definition-sign",
        "inequality",
        "starred-optimum",
        "implicit-subscripts",
        "ellipsis-sum",
        "matrix-declaration",
        "leading-condition",
        "formula-image",
        "symmetric-matrix",
    ],
)
def test_right_answer_is_accepted_and_wrong_answer_is_located(template, right, wrong, line):
    assert check_text(template.replace("{}", right)).verdict == "right"
    mark = check_text(template.replace("{}", wrong))
    assert (mark.verdict, mark.wrong_line) == ("wrong", line)


@pytest.mark.parametrize(
    "text",
    [
        LINEAR + "Also $dE/db = 0$.",
        LINEAR + "For the bias, $dE/db = 0$.",
        LINEAR + "The gradient for the bias is $g_b = t - y$.",
        "Let $y = w x$. For example, $x = 0$ at some inputs.\n$$\\frac{dy}{dw} = 2 x$$",
        "Let $y = w x$. If $x = 0$, nothing happens.\n$$\\frac{dy}{dw} = 2 x$$",
        "y = w x\ndy/dw = x\n2 y + w",
        "$y = (2x)^2$\n$$dy/dx = 2 \\cdot 2x \\cdot 2$$\nwhich simplifies to $4x$.",
        "$y = x - 1$, $dy/dx = 1$.\nSetting $y = 0$ gives $x = 5$.",
        "$y = \\sigma(z)$, $dy/dz = y(1 - y)$. Therefore $y \\in (1, 2)$.",
        "E = w^2\nw = 1\ndE/dw = 2\nw <- w - 0.1 * 2 = 0.8\ndE/dw = 2",
        "assume a > 0; a^3 < 0\na + a = 2 a",
        "ℓ(3 x, y) + ℓ(x, y) = 2 ℓ(2 x, y)",
    ],
    ids=[
        "also",
        "for-the-bias",
        "gradient-in-prose",
        "example-value",
        "conditional-value",
        "bare-expression",
        "simplifies-to",
        "root",
        "interval",
        "stale-value",
        "contradictory-assumptions",
        "unknown-function",
    ],
)
def test_false_or_unchecked_answer_is_not_right(text):
    assert check_text(text).verdict in ("wrong", "undecided")


@pytest.mark.parametrize(
    "text",
    [
        "E = w^2\ng = dE/dw\nr <- 0.9 r + 0.1 g^2",
        "E = w^2\nw <- w - eta sign(dE/dw)",
        "E = w^2\nw <- w - eta dE/dw\neta <- 0.5 eta",
        "The loss is $J = \\sum_i (y_i - w x_i)^2$. Differentiation gives\n"
        "$$\\sum_i (y_i - w x_i) x_i = 0$$",
        "The activation has this slope.\n$$\\frac{d}{dz} g(z) = e^z$$",
        "y = softplus(z)\ndy/dz = 1/(1 + exp(-z))",
        "$y = \\sigma(z)$\nA common mistake is to write $dy/dz = 1 - y$.",
        "The model has a slope.\n$$J = \\sum_i (y_i - \\hat y_i)^2 = \\sum_i (y_i - m x_i)^2$$",
        "With softmax, $p_k = e^{s_k}/\\sum_j e^{s_j}$ and $L = -\\log p_y$.\n"
        "$$\\frac{\\partial L}{\\partial p_k} = -\\frac{1}{p_k}$$",
        "We train $y = v x$. Each parameter is updated by\n$$v \\leftarrow v + \\Delta v$$",
    ],
    ids=[
        "moving-average",
        "sign-update",
        "rate-decay",
        "stationary-point",
        "undefined-activation",
        "undefined-softplus",
        "quoted-mistake",
        "implicit-model",
        "true-class-index",
        "generic-update",
    ],
)
def test_ambiguous_line_is_undecided(text):
    assert check_text(text).verdict == "undecided"


@pytest.mark.parametrize(
    "annotation",
    [
        "Here the symbols are these.\n- w = slope",
        "Signs: 正数 = 正数",
        "### $i \\neq k$",
        "We look for\n$$w = \\arg\\min_w E$$",
    ],
    ids=["symbol-list", "chinese-words", "heading", "argmin"],
)
def test_annotation_or_heading_does_not_change_verdict(annotation):
    assert check_text(LINEAR + annotation).verdict == "right"


@pytest.mark.parametrize(("label", "verdict"), [("2x", "right"), ("3x", "undecided")])
def test_equation_under_a_brace_is_checked(label, verdict):
    text = f"$y = x^2$\n$$2 \\frac{{dy}}{{dx}} = 2 \\underbrace{{dy/dx}}_{{={label}}}$$\n$$= 4x$$"
    assert check_text(text).verdict == verdict


@pytest.mark.parametrize(
    ("ending", "is_listed"),
    [
        ("So the network is not linear.", True),
        ("因此该网络不是线性的。", True),
        ("Therefore the two layers merge, which gives\n$z - B b = B A x$.", False),
    ],
    ids=["english", "chinese", "introduces-formula"],
)
def test_conclusion_in_words_is_reported_as_unchecked(ending, is_listed):
    mark = check_text(f"$y = A x + b$\n$z = B y$\n$z = B A x + B b$\n{ending}")
    assert [remark.span.line for remark in mark.unchecked] == [4] * is_listed
    assert ("Line 4: this conclusion is stated only in words" in mark.message) is is_listed

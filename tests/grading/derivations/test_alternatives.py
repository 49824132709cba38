"""Conditions that list several values or alternatives."""

import pytest

from proofs.grading.derivations.api import check_text

pytestmark = pytest.mark.slow

RECURRENCE = "$$h_t = 2 h_{t-1}$$\n"
LISTS = [
    "$%s$ for $t = 1, 3$.",
    "$%s$ for $t = 1$ or $3$.",
    "$%s$ for $t = 1$ and for $t = 3$.",
    r"$$%s \quad (t = 1, 3)$$",
    r"$%s$ for $t \in \{1, 3\}$.",
    "For $t = 1$ and $t = 3$, $%s$.",
    "At $t = 1, 3$:\n$$%s$$",
    "当 $t = 1$ 或 $3$ 时，$%s$。",
    "$%s$ 对 $t=1$ 及 $t=3$ 成立。",
]


@pytest.mark.parametrize("template", LISTS)
def test_claim_is_checked_at_each_listed_value(template):
    claims = "(h_t - 2 h_0)(h_t - 8 h_0) = 0", "h_t = 2 h_0", "h_t = 8 h_0"
    verdicts = [check_text(RECURRENCE + template % claim).verdict for claim in claims]
    assert verdicts == ["right", "wrong", "wrong"]


@pytest.mark.parametrize(
    "values",
    ["1, T", "1, t", "1, T - 1", "1 and t = T", "1、3", "1 and later", "1, etc.", "1 and three"],
)
def test_claim_that_holds_at_the_first_value_only_is_not_right(values):
    assert check_text(f"h_t = 2 h_{{t-1}}\nh_t = 2 h_0 for t = {values}").verdict != "right"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("y = abs(x)\ny > 1 for x > 1 or x < -1", "right"),
        ("y = abs(x)\ny = x for x > 1 or x < -1", "wrong"),
        ("y = x^2\ny = x for x = 1, a", "undecided"),
        ("y = x^2\ny > 0 for x = " + ", ".join(map(str, range(30, -1, -1))), "undecided"),
        ("$y = x^2$\nWhen $x = 1$, $y$ is one and $y^2 = 1$.", "right"),
        ("h_t = 2 h_{t-1}\nh_t = 2 h_0 (t = 1)", "right"),
        ("h_t = 2 h_{t-1}\nh_t = 2 h_0 at t = 2", "wrong"),
    ],
    ids=["or", "or-false", "name", "too-many", "subject-after-comma", "brackets", "at"],
)
def test_condition_verdict(text, expected):
    assert check_text(text).verdict == expected

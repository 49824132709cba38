"""Proofs by contradiction in `check-steps`, `decide` and `prove FILE`."""

from pathlib import Path

import pytest

import proofs
from proofs.grading.derivations.api import check_text

XOR_PROBLEM = Path(__file__).parents[3] / "docs/examples/problems/xor.txt"
CASES = Path(__file__).with_name("contradictions.txt").read_text(encoding="utf-8").split("\n=== ")
HYPOTHESES = "Suppose a unit computes XOR.\nθ > 0 (1)\nw1 ≥ θ (2)\nw2 ≥ θ (3)\nw1 + w2 < θ (4)\n"


@pytest.mark.parametrize("case", CASES[1:], ids=lambda case: case.partition(":")[0])
@pytest.mark.slow
def test_verdict_and_line(case):
    heading, text = case.split("\n", 1)
    mark = check_text(text)
    assert str(mark.wrong_line or mark.verdict) == heading.partition(": ")[2], mark.message


@pytest.mark.parametrize(
    ("citation", "has_note"),
    [("(2) and (3)", False), ("(1) and (2)", True), ("equations 2 and 3", False), ("②", True)],
)
def test_miscited_line_gets_a_note(citation, has_note):
    mark = check_text(f"{HYPOTHESES}By {citation}, w1 + w2 ≥ 2θ. This is a contradiction.")
    assert mark.verdict == "right"
    assert ("does not follow from" in mark.message) is has_note


@pytest.mark.parametrize("previous_line", ["", "So 2θ > θ.\n"], ids=["first", "after-a-step"])
def test_sum_that_needs_an_uncited_line_gets_a_note(previous_line):
    text = f"{HYPOTHESES}{previous_line}Adding (2) and (3), w1 + w2 > θ. This contradicts (4)."
    assert "does not follow from (2), (3) alone" in check_text(text).message


def test_latex_numbers_skip_unnumbered_rows():
    rows = r"a &> 0 \nonumber \\ b &> a \\ b &< 0 \label{last}"
    text = rf"Suppose \begin{{align}} {rows} \end{{align}}" + "\nBy {}, $2b < 0$, a contradiction."
    messages = [
        check_text(text.replace("{}", citation)).message
        for citation in ("(2)", r"\eqref{last}", "(1)")
    ]
    assert ["does not follow from" in message for message in messages] == [False, False, True]


def test_consistent_hypotheses_are_reported_with_values():
    mark = check_text(HYPOTHESES.replace("w1 + w2 <", "w1 + w2 >") + "Contradiction.")
    values = {name: float(value) for name, value in mark.counterexample.items()}
    assert min(values["w1"], values["w2"]) >= values["θ"] > 0
    assert "do not contradict" in mark.message


@pytest.mark.parametrize(
    ("hypotheses", "expected"),
    [
        ("θ > 0; w1 ≥ θ; w2 ≥ θ; w1 + w2 < θ", "right"),
        ("c ≤ 0; a + c > 0; b + c > 0; a + b + c ≤ 0", "right"),
        ("b − p − q < 0; b + p − q ≥ 0; b − p + q ≥ 0; b + p + q < 0", "right"),
        ("θ > 0; w1 ≥ θ; w2 ≥ θ; w1 + w2 < 0", "5"),
        ("θ > 0; w1 ≥ θ; w2 < θ; w1 + w2 < θ", "4"),
        ("θ > 0; θ < 0", "undecided"),
    ],
    ids=["threshold", "bias", "signed-inputs", "other-bound", "reversed-row", "unrelated"],
)
@pytest.mark.slow
def test_problem_checks_the_hypotheses(hypotheses, expected):
    text = "\n".join(["Suppose a unit computes XOR.", *hypotheses.split("; "), "Contradiction."])
    [mark] = proofs.check_steps(text=text, problem=XOR_PROBLEM)
    assert str(mark.wrong_line or mark.verdict) == expected, mark.message


def test_problem_requires_a_contradiction():
    [mark] = proofs.check_steps(text="(a + b)^2 = a^2 + 2 a b + b^2", problem=XOR_PROBLEM)
    assert mark.verdict == "undecided"


def test_decide_returns_a_kernel_theorem():
    decision = proofs.decide(HYPOTHESES + "This is a contradiction.")
    assert decision.claim == "0 > 0"
    assert len(decision.theorem.context.hypotheses) == 4


def test_user_theorem_ends_in_the_contradiction():
    text = "assume a > 0\nassume b >= a\nassume b < 0\nb > 0\n0 > 0  # a contradiction\n"
    assert len(proofs.theorem(text).theorems["result"].context.hypotheses) == 3
    with pytest.raises(proofs.ProofsError):
        proofs.theorem(text.replace("b < 0", "b < 9"))


@pytest.mark.parametrize(
    "step",
    [
        "Adding the second and third, w1 + w2 ≥ {}.",
        "Adding (2) and (3), w1 + w2 ≥ {} > 0.",
        "Adding (2) and (3), θ > w1 + w2 ≥ {}.",
        "Adding w1 ≥ θ and w2 ≥ θ gives w1 + w2 ≥ {}.",
        "Add (2) and (3). We get w1 + w2 ≥ {}.",
        "第二、三式相加得 w1 + w2 ≥ {}。",
    ],
    ids=["ordinals", "first-link", "second-link", "quoted", "next-sentence", "chinese"],
)
def test_slip_that_other_hypotheses_imply_gets_a_note(step):
    marks = [check_text(f"{HYPOTHESES}{step.format(b)} Contradiction.") for b in ("2θ", "θ")]
    assert [mark.verdict for mark in marks] == ["right", "right"]
    assert ["does not follow from" in mark.message for mark in marks] == [False, True]


@pytest.mark.parametrize(
    ("unit", "expected"),
    [
        ("It fires if $w_1 x_1 + w_2 x_2 ≥ θ$.", "right"),
        ("It fires if $θ ≤ w_1 x_1 + w_2 x_2$.", "right"),
        ("It is silent if $w_1 x_1 + w_2 x_2 - θ < 0$.", "right"),
        ("Its output is $y = step(w_1 x_1 + w_2 x_2 - θ)$.", "right"),
        ("It fires if $w_1 x_1 + w_2 x_2 + θ ≥ 0$.", "undecided"),
        ("It fires if $w_1 x_1 + w_2 x_2 ≥ -θ$.", "undecided"),
        ("Its output is $y = step(w_1 x_1 + w_2 x_2 + θ)$.", "undecided"),
        ("It fires if $w_1 x_1 + w_2 x_2 > θ$.", "undecided"),
    ],
)
def test_hypotheses_must_describe_the_stated_unit(unit, expected):
    rows = "$θ > 0$\n$w_1 ≥ θ$\n$w_2 ≥ θ$\n$w_1 + w_2 < θ$"
    mark = check_text(f"Take one unit. {unit} Suppose it computes XOR.\n{rows}\nContradiction.")
    assert mark.verdict == expected, mark.message

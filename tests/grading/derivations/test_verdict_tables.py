"""No invalid proof passes, and no aside or customary notation is called wrong."""

from pathlib import Path

import pytest

import proofs
from tests.support.verdict_tables import assert_verdict, read_cases

TABLE_NAMES = ("invalid_proofs.txt", "asides.txt", "customary_notation.txt", "worked_updates.txt")
TABLES = [Path(__file__).with_name(name) for name in TABLE_NAMES]


@pytest.mark.parametrize(("expected", "text"), [case for t in TABLES for case in read_cases(t)])
@pytest.mark.slow
def test_check_steps_gives_expected_verdict(expected, text):
    assert_verdict(expected, text)


@pytest.mark.slow
def test_correction_of_an_update_holds_at_all_values():
    text = "w = 1, x = 2, t = 3, η = 0.1\ny = w x\nE = (t - y)^2/2\nΔw = η (t - y) w"
    [mark] = proofs.check_steps(text=text)
    assert mark.mistake == "wrong-variable"
    assert mark.correction.endswith("η (t − y) x")

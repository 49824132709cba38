"""Tables of short texts with their expected verdicts. A row `@NAME = text` defines a macro."""

import pytest

import proofs

ALLOWED_VERDICTS = {
    "right": {"right"},
    "not-right": {"wrong", "undecided"},
    "not-wrong": {"right", "undecided"},
    "unreadable": {"unreadable"},
}


def read_cases(path):
    """Return the parameters `expected` and `text` of each row of the table at `path`."""
    macros, cases = {}, []
    for row in path.read_text(encoding="utf-8").splitlines():
        expected, _, text = row.partition(" ")
        for name, value in macros.items():
            text = text.replace(name, value)
        if expected.startswith("@"):
            macros[expected] = text.removeprefix("= ")
        elif row and expected != "#":
            cases.append(pytest.param(expected, text.replace(" ¶ ", "\n"), id=row))
    return cases


def assert_verdict(expected, text):
    """Assert that `text` has a verdict that `expected` allows, or is wrong at that line number."""
    [mark] = proofs.check_steps(text=text)
    assert "nnproofs itself failed" not in mark.message
    if expected.isdigit():
        assert (mark.verdict, mark.first_wrong_line) == ("wrong", int(expected)), mark.message
    else:
        assert mark.verdict in ALLOWED_VERDICTS[expected], mark.message

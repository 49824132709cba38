"""Tests of the limits on macro expansion and nesting, and that LaTeX commands open no file."""

import builtins
import gc
import io
import time
from itertools import pairwise

import pytest

from proofs.formulas.printing.printer import to_unicode
from proofs.formulas.reading import ReadError, read
from proofs.formulas.syntax.blocks import split_blocks
from proofs.formulas.syntax.clauses import Clause, parse_blocks
from proofs.formulas.syntax.source import SourceDocument

MAX_CPU_SECONDS = 5
DEPTH = 300
DOUBLING_MACROS = "".join(
    rf"\def\m{name}{{\m{other}\m{other}}}" for name, other in pairwise("abcdefghijklmnopqrstuvwxyz")
)


def capture_read_error(text):
    gc.freeze()  # do not time a collection of the objects that earlier tests left
    start = time.process_time()
    with pytest.raises(ReadError) as raised:
        read(text)
    assert time.process_time() - start < MAX_CPU_SECONDS
    return raised.value


@pytest.mark.parametrize(
    ("definitions", "use"),
    [
        (r"\def\a{\a}", r"\a"),
        (r"\newcommand{\a}{x + \a}", r"\a"),
        (r"\def\a{\b} \def\b{\a}", r"\a"),
        (r"\newcommand{\a}[1]{\a{#1#1}}", r"\a{x}"),
        (r"\def\a{\def\b{\a}\b}", r"\a"),
        (r"\def\mz{x}" + DOUBLING_MACROS, r"\ma"),
    ],
    ids=["direct", "growing", "mutual", "doubling-argument", "redefining", "exponential"],
)
def test_read_rejects_runaway_macro_at_use_site(definitions, use):
    error = capture_read_error(f"{definitions}\n$$y = {use}$$")
    assert (error.code, error.values["line"]) == ("runaway-macro", 2)
    assert str(error).startswith("line 2, column 7: the macro \\")


@pytest.mark.slow
def test_runaway_macro_uses_share_expansion_limit():
    assert capture_read_error("\\def\\a{\\a}\n" + "$$y = \\a$$\n\n" * 2000).code == "runaway-macro"


def test_runaway_macro_does_not_affect_other_formulas():
    source = SourceDocument("\\def\\a{\\a} \\def\\b{w}\n$$y = \\a$$\n$$z = \\b$$")
    items = parse_blocks(source, split_blocks(source))
    first, second = (item.expression for item in items if isinstance(item, Clause))
    assert (first.error.code, second.sides[1].text) == ("runaway-macro", "w")


@pytest.mark.parametrize(
    ("opening", "closing"),
    [
        ("(", ")"),
        ("{", "}"),
        ("f(", ")"),
        ("e^{", "}"),
        ("x_{", "}"),
        (r"\frac{1}{", "}"),
        (r"\sqrt{", "}"),
        (r"\hat{", "}"),
        (r"\mathbf{", "}"),
        (r"\mathrm{", "}"),
        (r"1 \over ", ""),
        (r"\sum_i ", ""),
        (r"\ln ", ""),
        ("√", ""),
        ("Δ", ""),
        ("x/", ""),
    ],
)
def test_read_rejects_deep_nesting(opening, closing):
    error = capture_read_error(f"$$y = {opening * DEPTH}x{closing * DEPTH}$$")
    assert str(error).endswith(
        "the expression is nested too deeply; define a subexpression separately"
    )


@pytest.fixture
def opened_files(tmp_path, monkeypatch):
    """Create `other.tex` in the working directory, and record each path that is opened."""
    (tmp_path / "other.tex").write_text("$$z = 7 x$$", encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    paths, original = [], io.open

    def record_open(path, *arguments, **options):
        paths.append(str(path))
        return original(path, *arguments, **options)

    monkeypatch.setattr(builtins, "open", record_open)
    monkeypatch.setattr(io, "open", record_open)
    return paths


@pytest.mark.parametrize(
    "command",
    [r"\input{other}", r"\input{other.tex}", r"\include{other}", r"\def\a{\input{other}} \a"],
)
def test_read_does_not_open_included_file(command, opened_files):
    parsed = read(f"\\begin{{document}}\n$$y = 2 x$$\n{command}\n\\end{{document}}")
    assert [to_unicode(premise.statement) for premise in parsed.premises] == ["y = 2 x"]
    assert capture_read_error(f"$$y = {command}$$").code == "unknown-command"
    assert [path for path in opened_files if "other" in path] == []

"""Every command shows the shared progress line on a terminal, and only there."""

import io
import sys
import time

import pytest

from proofs.cli import main, progress
from proofs.cli.progress import show_progress


def replace_stderr(monkeypatch, *, is_terminal=True, delay_seconds=0):
    stream = io.StringIO()
    stream.isatty = lambda: is_terminal
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.setattr(progress, "DELAY_SECONDS", delay_seconds)
    monkeypatch.setattr(progress, "REFRESH_SECONDS", 0.01)
    return stream


def wait_for_text(stream, text):
    deadline = time.monotonic() + 20
    while text not in stream.getvalue():
        assert time.monotonic() < deadline, stream.getvalue()
        time.sleep(0.005)


def test_line_shows_count_and_is_erased(monkeypatch):
    stream = replace_stderr(monkeypatch)
    with show_progress("zh", "checking") as line:
        line.set_count(1, 2)
        wait_for_text(stream, "正在检查  [############------------] 1/2  ")
    *_, last_text, blanks, end = stream.getvalue().split("\r")
    assert (blanks, end) == (" " * (len(last_text) + len("正在检查")), "")


@pytest.mark.parametrize(
    "options", [{"is_terminal": False}, {"delay_seconds": 60}], ids=["no-terminal", "fast-command"]
)
def test_line_is_hidden(monkeypatch, options):
    stream = replace_stderr(monkeypatch, **options)
    with show_progress("en", "checking") as line:
        line.set_count(1, 2)
        time.sleep(0.05)
    assert stream.getvalue() == ""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "target", "label"),
    [
        ("prove xor", "proofs.prove", "Proving"),
        ("prove xor --recheck", "proofs.cli.commands.prove.recheck_proofs", "Checking with Coq"),
        ("derive --hidden-layers 1", "proofs.derive", "Deriving"),
        ("docs site", "proofs.docs", "Writing"),
        ("test", "proofs.cli.commands.test.run_property", "Checking"),
        ("train table.csv", "proofs.train", "Training"),
        ("predict model.json table.csv", "proofs.predict", "Computing"),
        ("work problem.toml", "proofs.work", "Computing"),
        ("separable table.csv", "proofs.separable", "Computing"),
        ("census 7", "proofs.census", "Computing"),
        ("assign problem.toml --roster roster.csv -o out", "proofs.assign", "Writing"),
        ("check-code network.py", "proofs.check_code", "Checking"),
        ("check-steps homework.txt", "proofs.check_steps", "Checking"),
    ],
    ids=lambda value: value.rpartition(".")[2].split()[0],
)
def test_command_shows_progress_while_working(monkeypatch, command, target, label):
    def wait_then_interrupt(*_, **__):
        wait_for_text(stream, label)
        raise KeyboardInterrupt

    stream = replace_stderr(monkeypatch)
    monkeypatch.setattr("proofs.cli.commands.prove.find_coqc", lambda: "coqc")
    monkeypatch.setattr("os.process_cpu_count", lambda: 1)  # a worker would not see the patch
    monkeypatch.setattr(target, wait_then_interrupt)
    with pytest.raises(SystemExit, match="130"):
        main(command.split())

"""Tests of batch grading: file discovery, per-file errors, progress and saved reports."""

import csv
import io
import os
from fractions import Fraction
from pathlib import Path

import pytest

from proofs import ProofsError
from proofs.documents.writers.csv import render_csv
from proofs.grading.batch import format_path, grade_files
from proofs.grading.file_discovery import find_files
from proofs.grading.results import Mark
from proofs.inputs.files import read_text


@pytest.fixture(autouse=True)
def empty_working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def grade_verdict_files(files, lang="en", paths="class"):
    """Write and grade `files`, a mapping from file name to the verdict that the file contains."""
    for name, text in files.items():
        Path("class", name).parent.mkdir(parents=True, exist_ok=True)
        Path("class", name).write_text(text)

    def check_file(path):
        verdict = {value: value for value in ("right", "wrong", "undecided")}[read_text(path)]
        return Mark(file=format_path(path), verdict=verdict, message="=1+1", lang=lang)

    return grade_files(find_files(paths, [".txt"], ["class/problem.txt"]), check_file, Mark, lang)


def read_csv_rows(path):
    return list(csv.reader(io.StringIO(Path(path).read_text(encoding="utf-8-sig"))))


def test_find_files_returns_submissions_in_natural_order():
    names = ["10.txt", "2.TXT", "li/1.txt", "problem.txt", ".1.txt", "__MACOSX/1.txt", "1.jpg"]
    files = [
        Path(mark.file).as_posix() for mark in grade_verdict_files(dict.fromkeys(names, "right"))
    ]
    assert files == ["class/2.TXT", "class/10.txt", "class/li/1.txt"]


def test_grade_files_continues_after_missing_file_empty_directory_and_internal_error():
    os.mkdir("empty")
    marks = grade_verdict_files(
        {"a.txt": "?", "b.txt": "right"}, paths=["none.txt", "empty", "class"]
    )
    assert [mark.verdict for mark in marks] == ["unreadable", "unreadable", "undecided", "right"]
    assert "none.txt" in marks[0].message and "KeyError" in marks[2].message
    assert marks.status == 2


def test_find_files_without_suffixes_returns_every_visible_file():
    grade_verdict_files(
        dict.fromkeys(["a.txt", "b.pdf", "li/c", ".d", "~$e.docx", "Thumbs.db"], "right")
    )
    assert [path.name for path in find_files("class", None)] == ["a.txt", "b.pdf", "c"]


def test_only_unreadable_results_have_error_code():
    os.mkdir("empty")
    marks = grade_verdict_files({"a.txt": "right"}, paths=["none.txt", "empty", "class"])
    codes = [result["error_code"] for result in marks.as_json()["results"]]
    assert codes == ["unreadable-file", "empty-directory", None]


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs FIFOs")
def test_fifo_gets_row_without_being_opened():
    os.mkdir("class")
    os.mkfifo("class/a.txt")
    assert [mark.error_code for mark in grade_verdict_files({"b.txt": "right"})] == [
        "special-file",
        None,
    ]


def test_progress_is_reported_before_first_file_and_after_each():
    events = []

    def check_file(path):
        events.append(path.name)
        return Mark(file=path.name, verdict="right", message="")

    paths = [Path("a"), Path("b")]
    grade_files(paths, check_file, Mark, "en", on_progress=lambda *counts: events.append(counts))
    assert events == [(0, 2), "a", (1, 2), "b", (2, 2)]


@pytest.mark.parametrize(
    ("verdicts", "status"),
    [("right right", 0), ("right undecided", 3), ("undecided wrong right", 1)],
)
def test_status_reflects_worst_verdict(verdicts, status):
    assert (
        grade_verdict_files(
            {f"{n}.txt": verdict for n, verdict in enumerate(verdicts.split())}
        ).status
        == status
    )


def test_csv_is_translated_and_escapes_formulas():
    grade_verdict_files({"张三.txt": "wrong"}, "zh").save("marks.csv")
    assert Path("marks.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    assert read_csv_rows("marks.csv") == [
        ["文件", "结论", "错误类型", "说明"],
        [str(Path("class/张三.txt")), "错误", "", "'=1+1"],
    ]


def test_save_requires_force_for_different_csv():
    grade_verdict_files({"a.txt": "wrong"}).save("marks.csv")
    marks = grade_verdict_files({"a.txt": "right"})
    with pytest.raises(ProofsError, match="content differs"):
        marks.save("marks.csv")
    marks.save("marks.csv", force=True)
    marks.save("marks.csv")
    assert read_csv_rows("marks.csv")[1][1] == "right"
    with open("marks.csv", "a") as csv_file:
        csv_file.write("late,wrong\n")
    with pytest.raises(ProofsError, match="will not replace"):
        marks.save("marks.csv")
    marks.save("marks.csv", force=True)
    assert len(read_csv_rows("marks.csv")) == 2


def test_save_feedback_writes_one_page_per_file():
    marks = grade_verdict_files(
        {"li/hw.txt": "right", "wu/hw.txt": "wrong", "wu-hw.txt": "undecided"}
    )
    pages = marks.save_feedback("feedback")
    assert [page.name for page in pages] == ["li-hw.html", "wu-hw-1.html", "wu-hw-2.html"]
    assert "wu" not in pages[0].read_text(encoding="utf-8")
    report = marks.save("all.md")[0].read_text(encoding="utf-8")
    assert "1 right, 1 wrong, 1 undecided" in report and "hw.txt: wrong" in report


@pytest.mark.parametrize("text", ["=A1", "+A1", "-1+A1", "@SUM(1)", "\t=1", " =1", "＝1", "--"])
def test_render_csv_escapes_formula_prefix(text):
    assert render_csv([[text]]) == f"\ufeff'{text}\r\n"


def test_render_csv_does_not_escape_numbers():
    row = [-1, -2.5, "-3e-2", "+4", Fraction(-3, 2), None]
    assert render_csv([row]) == "\ufeff-1,-2.5,-3e-2,+4,-1.5,\r\n"

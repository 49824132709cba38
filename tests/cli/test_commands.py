"""Output, exit codes and error handling of the `prove`, `docs`, `test` and `derive` commands."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from proofs import THEOREMS
from proofs.cli import main
from proofs.testing import suite
from proofs.testing.properties import PROPERTIES

ROOT = Path(__file__).parents[2]


def run_cli(*arguments):
    return CliRunner().invoke(main, [*map(str, arguments)], catch_exceptions=False)


def run_python(*arguments, cwd, **environment):
    environment = {**os.environ, "PYTHONPATH": str(ROOT), **environment}
    command = [sys.executable, *arguments]
    return subprocess.run(command, cwd=cwd, env=environment, capture_output=True, check=True)


@pytest.mark.slow
def test_prove_without_name_prints_one_line_per_theorem():
    result = run_cli("prove")
    assert result.exit_code == 0
    assert [line.split()[:2] for line in result.stdout.splitlines()] == [
        ["proved", name] for name in THEOREMS
    ]


def test_prove_prints_full_proof_in_selected_notation():
    output = run_cli("prove", "delta-rule", "--notation", "slides").stdout
    assert "chain rule" in output
    assert "Δw_ij = η Σ_p (d_pj − y_pj) f′(s_pj) x_pi" in output


def test_prove_json_has_documented_keys():
    [theorem] = json.loads(run_cli("prove", "backprop", "--json").stdout)["theorems"]
    assert (theorem["name"], theorem["verdict"]) == ("backprop", "proved")
    assert "any depth" in theorem["statement"]
    assert all("differentiable" in fact for fact in theorem["assumes"])
    step = {
        "formula": "δ^(2)_k = −∂E/∂y_k · ∂y_k/∂net^(2)_k",
        "reason": "chain rule",
        "number": None,
    }
    assert step in theorem["steps"]


@pytest.mark.parametrize(
    ("filename", "expected_text"),
    [("a.md", "```math"), ("a.HTML", "<math"), ("a.txt", "≥ 0")],
    ids=["markdown", "html", "text"],
)
def test_prove_selects_format_by_extension(tmp_path, filename, expected_text):
    assert run_cli("prove", "xor", "-o", tmp_path / filename).exit_code == 0
    assert expected_text in (tmp_path / filename).read_text(encoding="utf-8")


@pytest.mark.slow
@pytest.mark.parametrize("format_", ["md", "html"])
def test_docs_writes_theorem_pages_and_index(tmp_path, format_):
    result = run_cli("docs", tmp_path / "book", "--format", format_, "--json")
    files = {Path(file) for file in json.loads(result.stdout)["files"]}
    assert files == set((tmp_path / "book").iterdir())
    assert {f"{name}.{format_}" for name in ("index", *THEOREMS)} <= {file.name for file in files}


def test_prove_suggests_similar_names_for_unknown_theorem():
    result = run_cli("prove", "delta-rules", "--json")
    assert result.exit_code == 2
    assert "did you mean delta-rule" in result.stderr
    assert json.loads(result.stdout)["error"]["code"] == "unknown-theorem"


@pytest.mark.slow
@pytest.mark.parametrize("command", [("prove", "xor", "-o"), ("docs",)], ids=["prove", "docs"])
def test_unwritable_output_error_names_path(tmp_path, command):
    (tmp_path / "file").write_text("mine")
    path = tmp_path / "file" / "out.md"
    result = run_cli(*command, path)
    assert result.exit_code == 2
    assert str(path) in result.stderr


def test_prove_overwrites_user_file_only_with_force(tmp_path):
    notes = tmp_path / "notes.md"
    notes.write_text("mine")
    assert run_cli("prove", "delta-rule", "-o", notes).exit_code == 2
    assert notes.read_text() == "mine"
    assert run_cli("prove", "delta-rule", "-o", notes, "--force").exit_code == 0
    assert "delta rule" in notes.read_text(encoding="utf-8")


def raise_assertion_error(_draw, _subject):
    raise AssertionError("planted")


@pytest.mark.slow
def test_suite_exits_with_1_on_failed_property(monkeypatch):
    name = "output-deltas-match"
    monkeypatch.setattr(suite, "PROPERTIES", {name: PROPERTIES[name]})
    result = run_cli("test")
    assert (result.exit_code, result.stdout.splitlines()[-1]) == (0, "1 passed, 0 failed")
    suite.PROPERTIES["broken"] = raise_assertion_error, 1
    result = run_cli("test", "--json")
    report = json.loads(result.stdout)
    assert (result.exit_code, report["passed"], report["failed"]) == (1, 1, 1)


@pytest.mark.slow
def test_suite_creates_no_files_in_working_directory(tmp_path):
    script = "from proofs.testing import suite; suite.check('output-deltas-match')"
    run_python("-c", script, cwd=tmp_path)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.slow
def test_prove_output_is_independent_of_hash_seed_and_encoding(tmp_path):
    first, second = (
        run_python(
            "-m",
            "proofs",
            "prove",
            "--json",
            cwd=tmp_path,
            PYTHONHASHSEED=seed,
            PYTHONIOENCODING=encoding,
        )
        for seed, encoding in (("1", "utf-8"), ("2", "cp1252"))
    )
    assert json.loads(first.stdout) == json.loads(second.stdout)


def test_help_imports_no_heavy_library(tmp_path):
    imports = run_python("-X", "importtime", "-m", "proofs", "--help", cwd=tmp_path).stderr.decode()
    assert "click" in imports
    assert not any(library in imports for library in ("sympy", "numpy", "hypothesis"))


def test_usage_error_is_json_with_json_flag():
    result = run_cli("docs", "site", "--format", "pdf", "--json")
    assert (result.exit_code, json.loads(result.stdout)["error"]["code"]) == (2, "bad-choice")


@pytest.mark.slow
@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_full_disk_exits_with_2():
    with open("/dev/full", "w") as device:
        command = [sys.executable, "-m", "proofs", "prove", "xor"]
        result = subprocess.run(command, cwd=ROOT, stdout=device, stderr=subprocess.PIPE, text=True)
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)


def test_derive_writes_json_and_code(tmp_path):
    model = tmp_path / "model.txt"
    model.write_text("# 线性单元的误差\ny = Σ_i w_i x_i\nE = (t - y)^2 / 2\n", encoding="gb18030")
    result = run_cli("derive", model, "--wrt", "w_i", "--json", "-o", tmp_path / "g.py")
    assert json.loads(result.stdout)["result"] == "∂E/∂w_i = −(t − y) x_i"
    assert "def gradient(*, " in (tmp_path / "g.py").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("y = w x\nE = (t - y))^2", 2, ")"),
        ("y = w_i x_i\nE = y^2", 1, "sum_i"),
        ("y = w z\nz = y + 1\nE = y^2", 1, "is circular"),
        ("y = v x\nz = w x\nE = y^2", 3, "does not contain w"),
    ],
    ids=["unmatched-bracket", "free-index", "circular-definition", "independent-of-variable"],
)
def test_derive_error_names_file_line_and_cause(tmp_path, text, line, cause):
    (tmp_path / "model.txt").write_text(text)
    result = run_cli("derive", tmp_path / "model.txt", "--wrt", "w")
    assert result.exit_code == 2
    assert all(part in result.stderr for part in ("model.txt", f"line {line}", cause))


def test_derive_does_not_overwrite_model_file(tmp_path):
    model = tmp_path / "model.txt"
    model.write_text("E = w^2")
    assert run_cli("derive", model, "--wrt", "w", "-o", model).exit_code == 2
    assert model.read_text() == "E = w^2"


def test_error_output_is_utf8_under_legacy_code_page():
    command = [sys.executable, "-m", "proofs", "prove", "nothing", "--lang", "zh"]
    result = subprocess.run(
        command, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "cp1252"}
    )
    assert result.stderr.decode().startswith("错误：")

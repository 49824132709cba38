"""The entry points: `check_code` for files, and the assertions for tests."""

import ast
import os
import re
import warnings
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np

from proofs.formulas.printing.diagnostics import localize_errors
from proofs.grading.batch import ProgressCallback, format_path, grade_files
from proofs.grading.code.mark import CodeMark
from proofs.grading.code.programs.findings import Finding
from proofs.grading.code.programs.report import ProgramReporter
from proofs.grading.code.source_loader import SubmissionSource, read_source
from proofs.grading.code.subprocess_client import FunctionRunner, WorkerProcessRunner
from proofs.grading.code.worker import ARGUMENT_NAMES
from proofs.grading.file_discovery import PathArgument, PathArguments, find_files
from proofs.grading.results import Marks
from proofs.kernel.errors import ProofsError
lazy from proofs.grading.code.conventions import parse_convention
lazy from proofs.grading.code.diagnosis import diagnose_function
lazy from proofs.grading.code.programs.callables import analyze_callables
lazy from proofs.grading.code.proving.prover import prove_computations
lazy from proofs.grading.code.report import CodeReporter
lazy from proofs.grading.code.test_cases import generate_test_cases
lazy from proofs.reference.compiled import prove_reference_theorems

_SETUP_LOCK = Lock()
_DOTTED_NAME_PATTERN = r"[^\W\d]\w*(\.[^\W\d]\w*)*"
_SIGNATURE_DRIVER = """def run_driver():
    import numpy as np
    weights = [np.random.randn(4, 3), np.random.randn(5, 4), np.random.randn(2, 5)]
    biases = [np.random.randn(len(matrix)) for matrix in weights]
    x, t = np.random.randn(7, 3), np.eye(2)[np.arange(7) % 2]
    for _ in range(1):
        for arrays, results in zip((weights, biases), {name}(weights, biases, x, t)):
            for array, result in zip(arrays, results):
                array -= 0.01 * np.asarray(result)

run_driver()
"""
DEFAULT_TIMEOUT_SECONDS = 30


def check_code(
    files: PathArguments,
    *,
    function: str | None = None,
    timeout: float = DEFAULT_TIMEOUT_SECONDS,
    memory: int = 1024,
    lang: str = "en",
    skip: Iterable[PathArgument] = (),
    on_progress: ProgressCallback | None = None,
    **convention: Any,
) -> Marks[CodeMark]:
    """Test hand-written backpropagation.

    A program is compared with the derivative of its own forward pass, and then proved if possible.
    A function with the signature `gradients(weights, biases, x, t)` is compared with the proved
    formulas, and so is any function if `function` or `convention` is given.

    Each file runs in a worker process, which is not a sandbox.

    Args:
        files: One or more files, `FILE:function` strings or directories.
        function: The name of the function to test, for a file that does not specify one.
        timeout: The limit in processor seconds for loading a file, and again for its calls.
        memory: The memory limit of each worker process, in MB.
        lang: The language of the messages, "en" or "zh".
        skip: Files and directories to exclude when searching a directory.
        on_progress: Called with the number of files completed and the total.
        **convention: The options of `check-code`, such as `activations="relu,softmax"`.

    Returns:
        One result per file. A file that cannot be loaded has the verdict `unreadable`.

    Raises:
        ProofsError: If `files` is empty or an option is invalid.
    """
    with localize_errors(lang):
        if convention:
            parse_convention(**convention)  # raise now, instead of once per file
        _validate_limits(timeout, memory)
        targets = find_files(files, [".py", ".ipynb"], skip)

    def check_file(target: Path) -> CodeMark:
        path, name = _split_target(target, function)
        with _SETUP_LOCK:  # `read_source` changes the warning filters, which threads share
            source = read_source(path)
            has_signature = _has_documented_signature(source.text)
        label = format_path(target)
        if not (name or convention or has_signature):
            return check_program(label, path, source)
        mark = check_function(label, path, source, name or "gradients")
        if not convention and _is_possible_model_mismatch(mark):
            alternative = check_program(
                label, path, source, _SIGNATURE_DRIVER.format(name=name or "gradients")
            )
            return alternative if alternative.verdict == "right" else mark
        return mark

    def check_program(
        label: str, path: Path, source: SubmissionSource, driver: str = ""
    ) -> CodeMark:
        with closing(WorkerProcessRunner(timeout, memory)) as runner:
            result = runner.analyze_program(path, source.text, driver)
            is_right = isinstance(result, Finding) and result.verdict == "right"
            computations = runner.trace_program() if is_right else []
        with _SETUP_LOCK:  # the kernel interns terms, which is not atomic
            proofs = prove_computations(computations, timeout) if computations else []
        reporter = ProgramReporter(label, lang, source.cell_offsets)
        return reporter.report_result(result, proofs, timeout)

    def check_function(label: str, path: Path, source: SubmissionSource, name: str) -> CodeMark:
        file = str(path) if source.is_standalone else None
        with closing(WorkerProcessRunner(timeout, memory)) as runner:
            with _SETUP_LOCK:  # cached, so it runs once, while the first worker starts
                parsed_convention = parse_convention(**convention)
                prove_reference_theorems()
                generate_test_cases(parsed_convention)
                reporter = CodeReporter(
                    label, file, name, parsed_convention, lang, source.cell_offsets
                )
            if failure := runner.load(path, source.text, name):
                return reporter.report_load_failure(failure, runner)
            return reporter.report_diagnosis(diagnose_function(runner, parsed_convention))

    pool = ThreadPoolExecutor(min(os.process_cpu_count() or 1, 4))
    try:
        mapper = pool.map if len(targets) > 1 else map
        return grade_files(targets, check_file, CodeMark, lang, mapper, on_progress=on_progress)
    finally:
        pool.shutdown(cancel_futures=True)


def assert_gradients(
    function: Callable[..., Any] | PathArgument, *, lang: str = "en", **options: Any
) -> None:
    """Assert that `function` computes the gradients of the proved formulas.

    Args:
        function: A callable, run in this process with no limits, or a path, run by `check_code`.
        lang: The language of the report, "en" or "zh".
        **options: The options of `check-code`, such as `hidden_layers=1`.

    Raises:
        AssertionError: If the verdict is not `right`. The message is the report.
        ProofsError: If an option is invalid, or the callable has the wrong number of parameters.
    """
    __tracebackhide__ = True  # pytest shows the caller's line
    result: CodeMark | Marks[CodeMark]
    if callable(function):
        name = getattr(function, "__name__", "")
        name = name if name.isidentifier() else "function"
        with localize_errors(lang):
            convention = parse_convention(**options)
            diagnosis = diagnose_function(FunctionRunner(function, timeout=600), convention)
            result = CodeReporter(name, None, name, convention, lang).report_diagnosis(diagnosis)
    else:
        result = check_code(function, lang=lang, **options)
    if result.verdict != "right":
        raise AssertionError(str(result))


def assert_backward(
    forward: Callable[..., Any] | PathArgument,
    backward: Callable[..., Any] | None = None,
    *example_inputs: Any,
    require_proof: bool = False,
    timeout: float = DEFAULT_TIMEOUT_SECONDS,
    memory: int = 1024,
    lang: str = "en",
) -> Marks[CodeMark]:
    """Assert that a backward pass is the derivative of its own forward pass.

    Two functions are tested in this process, at random values in the shapes of `example_inputs`
    and with a random upstream gradient. A path is checked by `check_code`, in a worker process.

    Args:
        forward: A function of `example_inputs` that returns an output or `(output, cache)`, or the
            path of a script, a module or a notebook.
        backward: A function of the upstream gradient, then of the cache or the inputs. It returns
            one gradient for each float array in `example_inputs`, or None to skip one.
        *example_inputs: The arguments of `forward`.
        require_proof: Whether a program that is only tested, and not proved, fails. Needs a path.
        timeout: The limit in processor seconds.
        memory: The memory limit of the worker process, in MB.
        lang: The language of the report, "en" or "zh".

    Returns:
        The marks, as from `check_code`. Each has `proved`, and the derivation if that is true.

    Raises:
        AssertionError: If the verdict is not `right`, or a required proof is not found. The message
            is the report.
        ProofsError: If the arguments have neither form, or an option is invalid.
    """
    __tracebackhide__ = True
    with localize_errors(lang):
        if not callable(forward) and backward is None and not example_inputs:
            marks = check_code(forward, timeout=timeout, memory=memory, lang=lang)
        elif callable(forward) and callable(backward) and example_inputs and not require_proof:
            _validate_limits(timeout, memory)
            finding = analyze_callables(forward, backward, example_inputs, timeout)
            reporter = ProgramReporter(getattr(backward, "__name__", "backward"), lang)
            marks = Marks((reporter.report_result(finding, [], timeout),), lang)
        else:
            raise ProofsError("backward-arguments")
    if marks.verdict != "right" or (require_proof and not all(mark.proved for mark in marks)):
        raise AssertionError(str(marks))
    return marks


def _validate_limits(timeout: float, memory: int) -> None:
    if not (0 < timeout <= 86_400 and memory >= 100):
        raise ProofsError("code-limits", timeout=timeout, memory=memory)


def _has_documented_signature(source: str) -> bool:
    """Return whether `source` binds a function `gradients`, or one of `(weights, biases, x, t)`."""
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source)
    except SyntaxError, ValueError, RecursionError, MemoryError:
        return False  # the worker process reports it
    for node in tree.body:
        match node:
            case ast.FunctionDef(name, ast.arguments(args=parameters)):
                names = [parameter.arg.lower() for parameter in parameters]
                takes_data_first = len(names) > 1 and names[0] in ("x", "inputs", "data")
                if names[:4] == list(ARGUMENT_NAMES) or (
                    name == "gradients" and not takes_data_first
                ):
                    return True
            case ast.ImportFrom(names=aliases):
                if any((alias.asname or alias.name) == "gradients" for alias in aliases):
                    return True
            case ast.Assign([ast.Name("gradients")], ast.Lambda() | ast.Name() | ast.Attribute()):
                return True
    return False


def _is_possible_model_mismatch(mark: CodeMark) -> bool:
    """Return whether `mark` may be `wrong` only because of weight decay or a lack of biases."""
    if mark.verdict != "wrong" or not (actual := (mark.counterexample or {}).get("got")):
        return False
    return mark.mistake == "weight-decay-added" or not any(
        np.any(np.not_equal(array, 0)) for array in actual[1]
    )


def _split_target(target: Path, default_function: str | None) -> tuple[Path, str | None]:
    """Split `target`, of the form `FILE:function`, into a path and a function name.

    A drive letter, or the name of an existing file that contains a colon, is not split.
    """
    file, _, name = target.name.rpartition(":")
    if file and re.fullmatch(_DOTTED_NAME_PATTERN, name) and not os.path.exists(target):
        return target.with_name(file), name
    return target, default_function

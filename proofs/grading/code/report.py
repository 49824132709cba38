"""Rendering of a `Diagnosis` as a result with a message, a feedback document and JSON."""

from typing import Any

import numpy as np

from proofs.documents.model import Heading, Listing
from proofs.grading.code.convention_search import SHAPE_ERRORS
from proofs.grading.code.conventions import Convention
from proofs.grading.code.diagnosis import Diagnosis
from proofs.grading.code.invocation import CaseOutcome
from proofs.grading.code.mark import CodeMark, CodeMarkBuilder
from proofs.grading.code.reproducer import generate_reproducer
from proofs.grading.code.subprocess_client import (
    RESOURCE_LIMIT_KINDS,
    ExecutionFailure,
    FunctionRunner,
)
from proofs.grading.code.test_cases import parse_parameters
from proofs.grading.code.worker import ARGUMENT_NAMES
from proofs.grading.results import Verdict

# The function needs a missing module or standard input, so its mathematics is not tested.
_ENVIRONMENT_ERRORS = ("ImportError", "ModuleNotFoundError", "EOFError")
_SCRIPT_FAILURES = ("timeout", "ended", "SystemExit", "EOFError", "FileNotFoundError")
_MAX_TABLE_ROWS = 12


class CodeReporter(CodeMarkBuilder):
    """A builder of the `CodeMark` for one file. Call one `report_*` method, once."""

    def __init__(
        self,
        label: str,  # the file name as the user specified it
        file: str | None,
        function: str,
        convention: Convention,
        lang: str,
        cell_offsets: tuple[int, ...] = (),  # of a notebook, as in `SubmissionSource`
    ) -> None:
        super().__init__(label, lang, cell_offsets)
        self.file, self.function, self.convention = file, function, convention

    def report_load_failure(self, failure: ExecutionFailure, runner: FunctionRunner) -> CodeMark:
        """Return the `unreadable` result for a file whose import ended in `failure`."""
        sentences = [
            self.render_string("load-failed"),
            self.describe_failure(failure, runner.timeout),
        ]
        sentences += [self.render_string("main-guard")] * (failure.kind in _SCRIPT_FAILURES)
        return self.create_mark("unreadable", sentences, error_code="load-failed")

    def report_diagnosis(self, diagnosis: Diagnosis) -> CodeMark:
        """Return the result for `diagnosis`, with any verdict."""
        outcome, run_count = diagnosis.outcome, diagnosis.run_count
        if outcome is None:
            if not diagnosis.is_complete:
                return self.create_mark(
                    "undecided",
                    [self.render_string("incomplete", run_count=run_count)],
                    tried=run_count,
                )
            sentences = [
                self.render_string("right", run_count=run_count),
                *self._list_notes(diagnosis),
            ]
            self._add_convention(diagnosis)
            return self.create_mark("right", sentences, tried=run_count)
        failure = outcome.response.failure
        if failure and failure.kind in (*RESOURCE_LIMIT_KINDS, *_ENVIRONMENT_ERRORS):
            verdict: Verdict = "undecided" if failure.kind in RESOURCE_LIMIT_KINDS else "unreadable"
            error_code = None if failure.kind in RESOURCE_LIMIT_KINDS else "load-failed"
            sentences = [self.describe_failure(failure, diagnosis.executor.runner.timeout)]
            return self.create_mark(verdict, sentences, tried=run_count, error_code=error_code)
        if diagnosis.is_rejected:
            options = diagnosis.suggestion and diagnosis.suggestion.format_options(
                diagnosis.convention
            )
            sentences = [
                self._describe_mismatch(diagnosis, outcome),
                self.render_string("other-shapes" if options else "see-options", options=options),
            ]
            return self.create_mark("undecided", sentences, tried=run_count, suggestion=options)
        return self._report_counterexample(diagnosis, outcome)

    def _report_counterexample(self, diagnosis: Diagnosis, outcome: CaseOutcome) -> CodeMark:
        """Return the `wrong` result for `outcome`, with its mistake, comparison and reproducer."""
        data, difference = outcome.test_case.data, self._describe_mismatch(diagnosis, outcome)
        failure = outcome.response.failure
        mistake = diagnosis.mistake or ("raises-error" if failure else None)
        options = diagnosis.suggestion and diagnosis.suggestion.format_options(diagnosis.convention)
        has_description = mistake not in (None, "raises-error", "wrong-shape")
        sentences = (
            [self.render_string(f"code-mistakes.{mistake}")] if has_description else [difference]
        )
        if (parameter := diagnosis.fitted_parameter) is not None:
            sentences.append(self.render_string("fitted-parameter", parameter=f"{parameter:.3g}"))
        if names := ", ".join(diagnosis.equivalent_mistakes):
            sentences.append(self.render_string("equivalent-mistakes", names=names))
        if options:
            sentences.append(self.render_string("suggestion", options=options))
        elif mistake is None:
            sentences += [self.render_string("unknown-mistake"), self.render_string("see-options")]
        elif not has_description and (failure is None or failure.kind in SHAPE_ERRORS):
            sentences.append(self.render_string("see-options"))
        key = "case" if len(data.x) > 1 else "case-with-one-sample"
        sizes = "-".join(map(str, data.sizes))
        details = [self.render_string(key, sizes=sizes, samples=len(data.x))]
        details += [self.render_string("second-call")] * bool(diagnosis.preceding_cases)
        details += [difference] * has_description
        if outcome.has_wrong_values and outcome.mismatch and outcome.mismatch.affects_both_parts:
            details.append(self.render_string("both-gradients-wrong"))
        if not outcome.is_correct and (
            modified_names := outcome.test_case.list_illegal_modifications(outcome.response)
        ):
            details.append(self.render_string("modified-argument", name=", ".join(modified_names)))
        reproducer = generate_reproducer(diagnosis, outcome, self.file, self.function)
        title = self.render_string(
            "counterexample-with-mistake" if mistake else "counterexample", mistake=mistake
        )
        self.add_block(Heading((title,)))
        self.add_plain_paragraph(*details)
        self._add_comparison_table(outcome)
        self.add_paragraph("script")
        self.add_block(Listing(reproducer))
        self._add_convention(diagnosis)
        return self.create_mark(
            "wrong",
            sentences,
            tried=diagnosis.run_count,
            mistake=mistake,
            counterexample=_serialize_counterexample(outcome),
            suggestion=options or None,
            script=reproducer,
        )

    def _describe_mismatch(self, diagnosis: Diagnosis, outcome: CaseOutcome) -> str:
        """Return one sentence about the failure or the first mismatch of `outcome`."""
        test_case = outcome.test_case
        mismatch = outcome.mismatch
        actual = parse_parameters(outcome.response.value)
        if failure := outcome.response.failure:
            return self.describe_failure(failure, diagnosis.executor.runner.timeout)
        if mismatch is None or actual is None or mismatch.kind == "structure":
            return self.render_string(
                "structure",
                layers=len(test_case.data.weights),
                actual=_describe_structure(outcome.response.value),
            )
        if mismatch.kind == "modified-argument":
            return self.render_string(
                "modified-argument",
                name=", ".join(test_case.list_illegal_modifications(outcome.response)),
            )
        actual_array = actual[mismatch.part][mismatch.layer]
        expected_array = test_case.expected[mismatch.part][mismatch.layer]
        location = {
            "layer": mismatch.layer + 1,
            "layers": len(test_case.data.weights),
            "quantity": self._describe_quantity(mismatch.part),
        }
        if mismatch.kind == "shape":
            return self.render_string(
                "shape",
                **location,
                actual=str(actual_array.shape),
                expected=str(expected_array.shape),
            )
        if test_case.is_at_breakpoint:
            return self.render_string(
                "at-breakpoint", **location, actual=_format_number(actual_array[mismatch.entry])
            )
        numbers = {
            "actual": _format_number(actual_array[mismatch.entry]),
            "expected": _format_number(expected_array[mismatch.entry]),
        }
        return self.render_string("value", **location, entry=list(mismatch.entry), **numbers)

    def _add_comparison_table(self, outcome: CaseOutcome) -> None:
        """Append the actual and expected entries, last layer first, if few and comparable."""
        test_case, actual = outcome.test_case, parse_parameters(outcome.response.value)
        if not actual or not outcome.has_wrong_values or test_case.is_at_breakpoint:
            return
        if sum(array.size for part in test_case.expected for array in part) > _MAX_TABLE_ROWS:
            return
        rows = []
        for layer in reversed(range(len(test_case.data.weights))):
            for part in (0, 1):
                actual_array, expected_array = actual[part][layer], test_case.expected[part][layer]
                for entry in (
                    np.ndindex(expected_array.shape)
                    if actual_array.shape == expected_array.shape
                    else ()
                ):
                    is_close = abs(
                        actual_array[entry] - expected_array[entry]
                    ) <= test_case.get_tolerance(part, layer)
                    name = f"{self._describe_quantity(part)} {list(entry)}"
                    numbers = map(_format_number, (actual_array[entry], expected_array[entry]))
                    note = "" if is_close else self.render_string("differs")
                    rows.append((layer + 1, name, *numbers, note))
        self.add_table(["layer", "quantity", "actual", "expected", ("",)], rows)

    def _list_notes(self, diagnosis: Diagnosis) -> list[str]:
        is_rate_inferred = (
            diagnosis.convention.rate != self.convention.rate
            and 5 not in diagnosis.executor.runner.argument_counts
        )
        flags = {
            "uses-lists": diagnosis.executor.uses_lists,
            "math-overflow": diagnosis.has_overflow,
        }
        notes = [self.render_string(key) for key, applies in flags.items() if applies]
        if is_rate_inferred:
            notes.append(self.render_string("inferred-rate", rate=f"{diagnosis.convention.rate:g}"))
        return notes

    def _add_convention(self, diagnosis: Diagnosis) -> None:
        options = diagnosis.convention.format_options(Convention(activations=(), loss=""))
        self.add_plain_paragraph(self.render_string("convention", options=options))

    def _describe_quantity(self, part: int) -> str:
        return self.render_string(f"{self.convention.returns}-{ARGUMENT_NAMES[part]}")


def _serialize_counterexample(outcome: CaseOutcome) -> dict[str, Any]:
    test_case, mismatch, failure = outcome.test_case, outcome.mismatch, outcome.response.failure
    array_mismatch = mismatch if mismatch and mismatch.kind in ("value", "shape") else None
    return {
        **dict(zip(ARGUMENT_NAMES, _to_json_value(test_case.arguments), strict=True)),
        "layer": array_mismatch and array_mismatch.layer + 1,
        "quantity": array_mismatch and ARGUMENT_NAMES[array_mismatch.part],
        "expected": _to_json_value(test_case.expected),
        "got": _to_json_value(outcome.response.value)
        if parse_parameters(outcome.response.value)
        else None,
        "changed": test_case.list_illegal_modifications(outcome.response),
        "error": failure and str(failure),
    }


def _to_json_value(value: Any) -> Any:
    """Return `value` as nested lists, with NaN and ∞ as strings because JSON lacks them."""
    if isinstance(value, np.ndarray):
        return value.tolist() if np.isfinite(value).all() else _to_json_value(value.tolist())
    if isinstance(value, (list, tuple)):
        return [_to_json_value(item) for item in value]
    return value if np.isfinite(value) else str(value)


def _format_number(value: float) -> str:
    return f"{value + 0.0:.6g}"


def _describe_structure(value: Any) -> str:
    """Return the types and shapes in `value`, such as "[list(2), array(3, 2), float]"."""

    def describe_type(item: Any) -> str:
        if isinstance(item, np.ndarray):
            return f"array{item.shape}"
        if isinstance(item, list):
            return f"list({len(item)})"
        return "float" if isinstance(item, float) else str(item)[:40]

    return (
        f"[{', '.join(map(describe_type, value[:6]))}]"
        if isinstance(value, list)
        else describe_type(value)
    )

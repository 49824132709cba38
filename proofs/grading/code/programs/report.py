"""Rendering of a `Finding` as a result with a message, a feedback document and JSON."""

from dataclasses import replace
from typing import Any

from proofs.documents.model import Listing
from proofs.grading.code.mark import CodeMark, CodeMarkBuilder
from proofs.grading.code.programs.findings import POINT_COUNT, Finding
from proofs.grading.code.subprocess_client import ExecutionFailure
lazy from proofs.grading.code.proving.prover import BackwardProof
lazy from proofs.grading.code.proving.report import add_derivation, list_assumption_keys

_TRAINING_LOOP_TEMPLATE = """for step in range(2):
    output = forward(x)
    loss = 0.5 * np.sum((output - t) ** 2)
    dW, db = backward(output - t)
    W -= 0.1 * dW
    b -= 0.1 * db
"""
_ASSERTION_TEMPLATE = "proofs.assert_backward(layer.forward, layer.backward, x)\n"
_PARTIAL_REASONS = ("cannot-call", "unchecked-derivatives", "timeout")
_REASONS_WITH_TEMPLATE = (
    "nothing-found",
    "cannot-call",
    "no-loss",
    "no-loss-fits",
    "derivative-convention",
    "several-updates",
)
# These limit the verdict.
_LEADING_NOTES = (
    "other-settings",
    "fixed-biases",
    "generated-data",
    "skipped-statements",
    "reduced-widths",
    "reduced-lengths",
    "supplied-derivatives",
    "output-operand",
    "fused-softmax",
    "unimplemented",
    "uncalled-reshapes",
)
_MAX_LISTED_NAME_COUNT = 8


class ProgramReporter(CodeMarkBuilder):
    """A builder of the `CodeMark` for a whole program. Call `report_result` once."""

    def report_result(
        self, result: Finding | ExecutionFailure, proofs: list[BackwardProof], timeout: float
    ) -> CodeMark:
        """Return the mark for `result` and its `proofs`, from a run limited to `timeout` s."""
        if isinstance(result, ExecutionFailure):
            return self.create_mark("undecided", [self.describe_failure(result, timeout)])
        if result.verdict == "unreadable":
            failure = self.describe_failure(ExecutionFailure(**result.values), timeout)
            sentences = [self.render_string("load-failed"), failure]
            return self.create_mark("unreadable", sentences, error_code="load-failed")
        values = {
            "names": self._format_names(result.arrays),
            "loss": result.loss
            and self._render_message(
                f"loss-{result.loss}", location=self.describe_location(result.loss_line)
            ),
            "count": POINT_COUNT,
            "location": self.describe_location(result.values.get("line")),
            **result.values,
        }
        unchecked = values.pop("unchecked", [])
        notes = {k: v for k, v in result.notes.items() if not (proofs and k == "missed-branches")}
        sentences = [
            self._render_message(k, value=notes.pop(k)) for k in _LEADING_NOTES if k in notes
        ]
        result = replace(result, notes=notes)
        sentences.append(
            self._render_message(result.reason or ("proved" if proofs else "right"), **values)
        )
        sentences += map(self._describe_unchecked, unchecked[:_MAX_LISTED_NAME_COUNT])
        if result.verdict == "undecided" and result.reason in _PARTIAL_REASONS and result.arrays:
            sentences.append(self._render_message("passed", names=values["names"]))
        if result.verdict == "right":
            sentences += map(self._render_message, list_assumption_keys(proofs) if proofs else ())
            sentences += [
                self._render_message(key, value=value) for key, value in result.notes.items()
            ]
        elif result.verdict == "wrong":
            sentences += self._add_evidence(result)
        elif result.reason in _REASONS_WITH_TEMPLATE:
            self.add_plain_paragraph(self._render_message("template"))
            self.add_block(Listing(_TRAINING_LOOP_TEMPLATE))
            if any(item["name"] for item in unchecked):
                self.add_plain_paragraph(self._render_message("assertion-template"))
                self.add_block(Listing(_ASSERTION_TEMPLATE))
        if result.driver:
            self.add_plain_paragraph(self._render_message("driver"))
            self.add_block(Listing(result.driver))
        for proof in proofs:
            add_derivation(self, proof)
        return self.create_mark(
            result.verdict,
            sentences,
            proved=bool(proofs),
            tried=POINT_COUNT if result.verdict != "undecided" else 0,
            mistake=result.mistake if result.verdict == "wrong" else None,
            line=result.line,
            counterexample=result.counterexample
            and {
                **result.counterexample,
                "correction": result.correction,
                "line_range": result.line_range,
                "module": result.module,
                "repairs": [
                    {"module": module, "line": line, "correction": correction}
                    for module, line, correction in result.list_repairs()
                ],
            },
        )

    def _describe_unchecked(self, item: dict[str, Any]) -> str:
        """Return a sentence about a function or a loop that was not checked, with the cause."""
        cause = next((key for key in ("argument", "settings", "error") if key in item), "function")
        key = f"unchecked-{cause if item['name'] else 'loop'}"
        return self._render_message(key, location=self.describe_location(item["line"]), **item)

    def _add_evidence(self, finding: Finding) -> list[str]:
        """Append the repair and the counterexample. Return sentences that locate the mistake."""

        def format_location(line: int, module: str | None = finding.module) -> str:
            if module:
                return self._render_message("module-line", module=module, line=line)
            return self.describe_location(line)

        sentences = []
        locations = [format_location(line, module) for module, line, _ in finding.alternatives]
        if finding.values.get("is_truncated"):
            sentences.append(self._render_message("search-timeout"))
        elif len(locations) > 1:
            text = self._render_message("comma").join(dict.fromkeys(map(str.strip, locations)))
            sentences.append(self._render_message("mistake-alternatives", locations=text))
        elif callers := finding.values.get("callers"):
            text = self._render_message("comma").join(
                dict.fromkeys(format_location(line, module).strip() for module, line in callers)
            )
            sentences.append(
                self._render_message("mistake-argument", location=locations[0], locations=text)
            )
        elif locations:
            sentences.append(self._render_message("mistake-compensated", location=locations[0]))
        elif modules := finding.values.get("modules"):
            sentences.append(self._render_message("mistake-modules", modules=modules))
        elif updates := finding.values.get("early_updates"):
            locations = list(
                dict.fromkeys(format_location(line, module).strip() for module, line in updates)
            )
            text = self._render_message("comma").join(locations)
            sentences.append(self._render_message("mistake-locations", locations=text))
        elif name := finding.values.get("repaired_name"):
            location = format_location(finding.line or 0)
            sentences.append(self._render_message("mistake-partial", location=location, name=name))
        elif lines := finding.values.get("suspects"):
            text = self._render_message("comma").join(
                format_location(line).strip() for line in lines
            )
            sentences.append(self._render_message("mistake-suspects", locations=text))
        elif finding.line:
            sentences.append(
                self._render_message("mistake-location", location=format_location(finding.line))
            )
        elif finding.line_range:
            first, last = map(format_location, finding.line_range)
            sentences.append(self._render_message("mistake-range", first=first, last=last))
        if finding.mistake and finding.reason == "gradient-differs":
            sentences.append(self._render_message(f"mistake-{finding.mistake}"))
        key = "partial-correction" if "repaired_name" in finding.values else "correction"
        for module, line, correction in finding.list_repairs():
            self.add_plain_paragraph(
                self._render_message(key, location=format_location(line, module))
            )
            self.add_block(Listing(correction))
        if example := finding.counterexample:
            self.add_heading("counterexample")
            self.add_plain_paragraph(
                self._render_message(
                    "entry",
                    name=example["array"] + (str(example["entry"]) if example["entry"] else ""),
                    actual=f"{example['got']:.6g}",
                    expected=f"{example['expected']:.6g}",
                ),
                *(self._render_message(key, value=value) for key, value in finding.notes.items()),
            )
        return sentences

    def _format_names(self, names: list[str]) -> str:
        ellipsis = ["…"] * (len(names) > _MAX_LISTED_NAME_COUNT)
        return self._render_message("comma").join([*names[:_MAX_LISTED_NAME_COUNT], *ellipsis])

    def _render_message(self, key: str, /, **values: str | int) -> str:
        return self.render_string(f"check-program.{key}", **values)

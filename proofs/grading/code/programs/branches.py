"""Branch coverage: other scales of the parameters, at which a threshold is crossed."""

from collections.abc import Callable, Collection
from dataclasses import replace

import numpy as np

from proofs.grading.code.programs.findings import Finding
from proofs.grading.code.programs.instrumentation import Branch
from proofs.grading.code.programs.measurement import Measurement

_SCALES = (4, 16, 64, 1 / 4, 1 / 16)


def list_missed_branches(taken: Collection[Branch]) -> list[Branch]:
    """Return the other outcome of each condition that has only one in `taken`."""
    opposites = (replace(branch, outcome=not branch.outcome) for branch in taken)
    return sorted(b for b in opposites if b not in taken and (b.outcome or b.has_alternative))


def check_branches[Result: (Finding, Finding | None)](
    measurement: Measurement, check: Callable[[Measurement], Result]
) -> Result:
    """Return `check(measurement)`, unless it is `right` and a missed branch fails `check`."""
    finding, taken = check(measurement), _collect_branches(measurement)
    if not finding or finding.verdict != "right":
        return finding
    for scale in _SCALES:
        if not (
            missed := [branch for branch in list_missed_branches(taken) if branch.is_threshold]
        ):
            break
        point = measurement.points[0]
        values = {path: np.asarray(scale * value) for path, value in point.values.items()}
        if measurement.program.run(replace(point, values=values)).branches.isdisjoint(missed):
            continue
        rescaled = measurement.rescale(scale)
        new = _collect_branches(rescaled).intersection(missed)
        # Clipping departs from the derivative by design, unless the loss has a branch too.
        if all(branch.is_clipping for branch in new) or not (other := check(rescaled)):
            continue
        if other.verdict == "right":
            taken |= new
        elif other.verdict == "wrong" or other.reason == "no-loss-fits":
            is_located = any(b.line <= (other.line or 0) <= b.end_line for b in new)
            if is_located and other.loss in ("loss", "upstream"):
                return other
            # Saturation at this scale may be the cause.
            return Finding("undecided", "branch-differs", {"line": max(new).line})
    return replace(finding, branches=tuple(taken))


def _collect_branches(measurement: Measurement) -> set[Branch]:
    return {branch for trace in measurement.traces for branch in trace.branches}

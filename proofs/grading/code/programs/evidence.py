"""The evidence for a `wrong` verdict: a counterexample, and a repair or a range of lines."""

import ast
import os
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from itertools import dropwhile
from typing import Any

import numpy as np

from proofs.grading.code.programs.attribution import list_suspect_callers, select_repairs
from proofs.grading.code.programs.edits import find_edited_line
from proofs.grading.code.programs.findings import Finding
from proofs.grading.code.programs.instrumentation import Site
from proofs.grading.code.programs.measurement import Measurement
from proofs.grading.code.programs.objectives import Objective
from proofs.grading.code.programs.recorder import Trace
from proofs.grading.code.programs.repairs import Repair, RepairSearch
from proofs.grading.code.programs.slicing import compute_slice
from proofs.grading.code.programs.state import Array, Path

_MAX_ENTRY_COUNT = 6
_MAX_LISTED_SIZE = 200
_MAX_LISTED_LINE_COUNT = 6


def get_module_path(measurement: Measurement, site: Site) -> str | None:
    """Return the relative path of the imported module that has `site`, or None for the program."""
    file = measurement.program.file
    return None if site.file == file else os.path.relpath(site.file, os.path.dirname(file))


def search_repair(
    measurement: Measurement,
    objective: Objective,
    is_correct: Callable[[list[Trace]], bool],
    failing: Collection[Path] = (),
    passing: Collection[Path] = (),
    mistakes: Collection[str] = (),
) -> Repair | None:
    """Return a repair of the backward pass. `failing` and `passing` are as in `compute_slice`."""
    with measurement.program.budget.suppress_timeout():
        groups = compute_slice(measurement, objective, failing, passing).groups
        return RepairSearch(measurement, groups, is_correct, mistakes=mistakes).find_repair()
    return None


def build_wrong_finding(
    measurement: Measurement,
    objective: Objective,
    gradients: Mapping[Path, list[Array]],
    repair: Repair | None,
    failing: Collection[Path] = (),
    passing: Collection[Path] = (),
) -> Finding:
    """Return the finding that `gradients`, which have one array per point, are wrong.

    Without a `repair`, it has the lines of the slice of `failing`, as in `compute_slice`.
    """
    path = next(iter(gradients))
    finding = Finding(
        "wrong",
        "gradient-differs",
        arrays=[name for _, name in gradients],
        loss=objective.kind,
        loss_line=objective.site.node.lineno
        if objective.site.file == measurement.program.file
        else None,
    )
    driver = measurement.program.driver

    def locate_mistake(final: Finding) -> Finding:
        assert repair
        measurement.program.driver = driver
        repairs = select_repairs(measurement, objective, repair, failing, passing)
        final = replace(final, line=None, correction=None, module=None, locate=None)
        if len({(item.site.file, item.site.node.lineno) for item in repairs}) == 1:
            if not (callers := list_suspect_callers(measurement, repairs[0])):
                return _add_repair(measurement, final, repairs[0])
            sites = [repairs[0].site, *callers]
            locations = [(get_module_path(measurement, s), s.node.lineno) for s in callers]
            values = final.values | {"callers": locations}
            final = replace(final, values=values, mistake="wrong-derivative")
        else:
            sites = [item.site for item in repairs]
        if not repairs:  # the repair compensates for the statements that follow it
            suspects = compute_slice(measurement, objective, failing, passing).suspects
            later = dropwhile(lambda site: site is not repair.site, suspects)
            sites = [
                repair.site,
                *(site for site in later if not isinstance(site.node, ast.Return)),
            ]
        mistakes = {item.mistake for item in repairs}
        return replace(
            _add_range(measurement, final, sites),
            mistake=final.mistake if len(mistakes) == 1 else None,
            alternatives=[
                (get_module_path(measurement, item.site), item.site.node.lineno, item.correction)
                for item in repairs or [repair]
            ],
        )

    with measurement.program.budget.suppress_timeout():
        counterexample = _find_counterexample(measurement, objective, path, gradients[path])
        finding = replace(finding, counterexample=counterexample)
        if repair:
            return replace(_add_repair(measurement, finding, repair), locate=locate_mistake)
        sites = compute_slice(measurement, objective, failing, passing).suspects
        return _add_range(measurement, finding, sites)
    return finding


def _add_repair(measurement: Measurement, finding: Finding, repair: Repair) -> Finding:
    return replace(
        finding,
        mistake=repair.mistake,
        line=find_edited_line(repair.site, repair.source),
        correction=repair.correction,
        module=get_module_path(measurement, repair.site),
    )


def _add_range(measurement: Measurement, finding: Finding, sites: list[Site]) -> Finding:
    lines = [site.node.lineno for site in sites]
    if len({site.file for site in sites}) != 1:  # no single range holds the backward pass
        modules = dict.fromkeys(os.path.basename(site.file) for site in sites)
        return replace(finding, values=finding.values | {"modules": ", ".join(modules)})
    module = get_module_path(measurement, sites[0])
    values = {"suspects": sorted(set(lines))} if len(set(lines)) <= _MAX_LISTED_LINE_COUNT else {}
    return replace(
        finding, line_range=(min(lines), max(lines)), module=module, values=finding.values | values
    )


def _find_counterexample(
    measurement: Measurement, objective: Objective, path: Path, gradients: list[Array]
) -> dict[str, Any] | None:
    """Return the entry of `gradients` that differs most from the derivative, among a few."""
    column, candidates = measurement.objectives.index(objective), []
    for point_index, gradient in enumerate(gradients):
        shape = measurement.points[point_index].values[path].shape
        if gradient.size != np.prod(shape):
            return None
        for entry in np.unique(np.linspace(0, gradient.size - 1, _MAX_ENTRY_COUNT).astype(int)):
            direction = (np.arange(gradient.size) == entry).astype(float)
            trace = measurement.traces[point_index]
            expected, error = measurement.differentiate(trace, {path: direction})[:, column]
            actual = gradient.flat[entry]
            if 10 * error + 1e-4 * abs(expected) < abs(actual - expected) < np.inf:
                index = [int(number) for number in np.unravel_index(entry, shape)]
                candidates.append((float(actual), float(expected), index))
        if candidates:
            actual, expected, index = max(candidates, key=lambda row: abs(row[0] - row[1]))
            values = measurement.points[point_index].values
            return {
                "array": path[1],
                "entry": index,
                "got": actual,
                "expected": expected,
                "parameters": {
                    name: value.tolist()
                    for (_, name), value in values.items()
                    if value.size <= _MAX_LISTED_SIZE
                },
            }
    return None

"""The search for one edit of one statement after which the gradients are correct."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace

import numpy as np

from proofs.grading.code.programs.edits import (
    PRIORITY_COUNT,
    format_statement,
    iter_candidates,
    list_pure_expressions,
    list_unused_names,
    mangle_names,
)
from proofs.grading.code.programs.instrumentation import Site
from proofs.grading.code.programs.measurement import Measurement
from proofs.grading.code.programs.recorder import Trace
from proofs.grading.code.programs.state import Path

MAX_SEARCH_STEP_COUNT = 450_000
_CANDIDATE_STEP_COUNT = 100  # to generate an edit and to evaluate `is_correct`
_ALTERNATIVES_STEP_COUNT = 250_000


@dataclass(frozen=True)
class Repair:
    """An edit of `site` that corrects the gradients. `traces` are runs of the edited program."""

    site: Site
    priority: int
    mistake: str
    source: str  # of the new value
    correction: str
    traces: list[Trace]
    search: RepairSearch


@dataclass
class RepairSearch:
    """A search for edits that satisfy `is_correct`: by group, then by priority, then by site.

    Attributes:
        measurement: The runs of the unedited program.
        site_groups: The statements to edit.
        is_correct: Takes the traces of the first point, and then those of all points.
        result_paths: If `is_correct` reads only these slots, the first point is run without
            recording anything else, which is faster.
        mistakes: If given, only the edits that correct one of them are tried.
    """

    measurement: Measurement
    site_groups: list[list[Site]]
    is_correct: Callable[[list[Trace]], bool]
    result_paths: Collection[Path] = ()
    mistakes: Collection[str] = ()

    def __post_init__(self) -> None:
        scopes, passed = self.measurement.scopes, self.measurement.points[0].passed_sites
        self.site_groups = [
            [site for site in sites if (site in passed) == has_passed]
            for has_passed in (False, True)
            for sites in self.site_groups
        ]
        expressions = list_pure_expressions(scopes)
        unused_names = list_unused_names(scopes)
        self._candidates = {
            site: iter_candidates(site, scopes[site], expressions, unused_names)
            for sites in self.site_groups
            for site in sites
        }
        self._priorities = dict.fromkeys(self._candidates, 0)  # the next to try for each site

    def find_repair(self, max_step_count: int = MAX_SEARCH_STEP_COUNT) -> Repair | None:
        """Return the first repair, or None if there is none within `max_step_count` steps."""
        return next(self._iter_repairs(self.site_groups, PRIORITY_COUNT, max_step_count), None)

    def iter_alternatives(self, repair: Repair, max_priority: int) -> Iterator[Repair]:
        """Yield a repair of each other statement that has one, in the group of `repair`."""
        groups = [self.get_group(repair.site)]
        return self._iter_repairs(groups, max_priority, _ALTERNATIVES_STEP_COUNT)

    def get_group(self, site: Site) -> list[Site]:
        return next(sites for sites in self.site_groups if site in sites)

    def _iter_repairs(
        self, groups: list[list[Site]], max_priority: int, max_step_count: int
    ) -> Iterator[Repair]:
        budget = self.measurement.program.budget
        step_limit = budget.step_count + max_step_count
        queue = [
            (site, priority)
            for sites in groups
            for priority in range(min(max_priority + 1, PRIORITY_COUNT))
            for site in sites
        ]
        for site, priority in queue:
            if self._priorities[site] != priority or not budget.can_search(step_limit):
                continue
            self._priorities[site] += 1
            for mistake, source in next(self._candidates[site]):
                if not budget.can_search(step_limit):
                    return
                budget.step_count += _CANDIDATE_STEP_COUNT
                with budget.charge_search():
                    is_allowed = not self.mistakes or mistake in self.mistakes
                    traces = self._test_edit(site, source) if is_allowed else []
                if traces:
                    self._priorities[site] = PRIORITY_COUNT
                    correction = format_statement(site, source)
                    yield Repair(site, priority, mistake, source, correction, traces, self)
                    break

    def _test_edit(self, site: Site, source: str) -> list[Trace]:
        """Return the traces with `source` as the value of `site`, or none unless they pass."""
        measurement, paths = self.measurement, self.result_paths
        source = mangle_names(source, measurement.traces[0].scopes[site])
        replacement = (site, compile(source, "<repair>", "eval"))
        points = [replace(point, replacement=replacement) for point in measurement.points]
        trace = measurement.program.run(
            replace(points[0], is_detailed=not paths, result_paths=paths)
        )
        if not (trace.is_complete and self.is_correct([trace])):
            return []
        traces = list(map(measurement.program.run, points))
        # An edit such as `y - y` removes a part of the network, and corrects nothing.
        is_degenerate = _is_constant(site, traces) > _is_constant(site, measurement.traces)
        is_valid = all(run.is_complete for run in traces) and not is_degenerate
        return traces if is_valid and self.is_correct(traces) else []


def _is_constant(site: Site, traces: list[Trace]) -> bool:
    """Return whether `site` has the same values in each of `traces`."""
    first, *others = ([e.value for e in trace.events if e.site is site] for trace in traces)
    return bool(first) and all(
        one.shape == other.shape and np.allclose(one, other, rtol=1e-12, atol=0)
        for values in others
        for one, other in zip(first, values, strict=False)
    )

"""Fitting of the updates of a training step to the derivatives of its objectives."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import count
from math import isclose

import numpy as np

from proofs.grading.code.programs.instrumentation import DERIVATIVE_NAME, Site
from proofs.grading.code.programs.measurement import Fit, Measurement
from proofs.grading.code.programs.names import RATE_NAME
from proofs.grading.code.programs.objectives import STANDARD_LOSSES, Objective, group_events
from proofs.grading.code.programs.parameters import StateSummary
from proofs.grading.code.programs.recorder import Trace
from proofs.grading.code.programs.state import Array, Path

SCALE_TOLERANCE = 2e-3
_MAX_GRADIENT_CANDIDATES = 200
_MAX_PENALTY_TEST_COUNT = 4
ADAPTIVE_OPERATION = re.compile(
    r"sqrt|clip|norm|sign\(|(?<!soft)(?<!arg)max(?!imum\(0,)|min(?!i_?b)|\*\* -?0\.5"
)
_VALIDATION_NAME = re.compile(r"(?i)(?<![a-z])(val(id[a-z]*)?|test|dev)_(loss|cost)")
Fits = dict[Path, Fit | None]


def list_scales(fits: Iterable[Fit | None]) -> list[float]:
    return [fit.scale for fit in fits if fit and fit.scale is not None]


def is_uniform(scales: list[float]) -> bool:
    return bool(scales) and 0 < min(scales) >= max(scales) * (1 - SCALE_TOLERANCE)


def _select_training_losses(losses: list[Objective], trace: Trace) -> list[Objective]:
    """Return `losses` without validation losses, and results such as that of `loss(…, deriv=True)`.

    The latter are the arrays that are returned after a scalar loss.
    """
    lines = {site.node.lineno for site in trace.scopes if _VALIDATION_NAME.search(site.name)}
    groups, selected, has_scalar = group_events(trace), [], False
    for item in losses:
        is_scalar = groups[item.contexts[0]][0].value.size == 1
        is_gradient = has_scalar and not is_scalar and isinstance(item.site.node, ast.Return)
        if not is_gradient and lines.isdisjoint([item.site.node.lineno, *item.contexts[0][1:]]):
            selected.append(item)
            has_scalar |= is_scalar
    return selected


class TrainingStep:
    """The measured updates of one iteration, and the objectives that they may descend."""

    def __init__(self, measurement: Measurement, state: StateSummary) -> None:
        self.measurement, self.state, self.traces = measurement, state, measurement.traces
        self.paths = measurement.paths
        self.standard_objectives = [
            item for item in measurement.objectives if item.kind in STANDARD_LOSSES
        ]
        self.own_objectives = [
            item for item in measurement.objectives if item.kind not in STANDARD_LOSSES
        ]
        events = self.traces[0].events
        first_update = min(update.event_indices[0] for update in state.parameters.values())
        early_contexts = {event.context for event in events[:first_update]}
        # A loss that is computed after the update may only monitor other data.
        losses = [
            item
            for item in self.own_objectives
            if item.kind == "loss" and item.contexts[0] in early_contexts
        ]
        self.declared_losses = _select_training_losses(losses, self.traces[0])
        last_update = max(update.event_indices[0] for update in state.parameters.values())
        # As in a GAN, whose generator has its own loss, with the updated discriminator.
        self.has_second_loss = any(
            event.site.role == "loss" and event.value.size == 1
            for event in events[first_update:last_update]
        )
        squared_norms = [
            np.sum(value**2) for value in measurement.points[0].values.values() if value.size > 1
        ]
        scalars = [event.value.item() for event in events[:first_update] if event.value.size == 1]
        self.has_penalty = bool(self.declared_losses) and any(
            isclose(scalar, norm) for norm in squared_norms for scalar in scalars
        )
        self.may_be_adaptive = any(
            ADAPTIVE_OPERATION.search(ast.unparse(site.node)) for site in self.traces[0].scopes
        )
        residual_sites = {item.site for item in self.standard_objectives}
        self.batch_sizes = {
            size
            for event in events
            if event.site in residual_sites
            for size in (*event.value.shape, event.value.size)
            if size > 2
        }

    @cached_property
    def deferred_trace(self) -> Trace:
        """The run at the first point in which the updates are recorded and not applied."""
        sites = frozenset(self.state.update_sites)
        return self.measurement.program.run(replace(self.traces[0].options, deferred_sites=sites))

    def compute_steps(self, path: Path, traces: list[Trace]) -> list[Array]:
        """Return the decrease of the parameter `path` in each of `traces`, flattened."""
        pairs = [(trace.before[path], trace.after.get(path, np.zeros(0))) for trace in traces]
        return [
            old.ravel() - new.ravel() if old.size == new.size else np.nan * old.ravel()
            for old, new in pairs
        ]

    def fit_steps(
        self,
        objective: Objective,
        path: Path,
        traces: list[Trace],
        excluded_point: int | None = None,
    ) -> Fit | None:
        steps = self.compute_steps(path, traces)
        return self.measurement.fit_gradient(
            objective, path, steps, allows_decay=not self.has_penalty, excluded_point=excluded_point
        )

    def list_fits(self, objective: Objective, traces: list[Trace]) -> list[Fit | None]:
        """Return the fit of each parameter's steps in `traces`."""
        return [self.fit_steps(objective, path, traces) for path in self.paths]

    def iter_gradient_fits(
        self,
        objective: Objective,
        path: Path,
        traces: list[Trace],
        *,
        is_named: bool = False,
        allows_decay: bool = False,
    ) -> Iterator[tuple[Fit, tuple[int, ...]]]:
        """Yield the events that fit the derivative for `path`, the most recent first.

        Each has an index in each of `traces`. If `is_named` is true, only values that are assigned
        to a gradient's name are candidates.
        """
        shape = traces[0].before[path].squeeze().shape
        size = traces[0].before[path].size
        # A branch may add events to one trace, so they are matched by site and occurrence.
        columns: list[dict[tuple[Site, int], int]] = []
        for trace in traces:
            counts = defaultdict[Site, Iterator[int]](count)
            columns.append(
                {
                    (event.site, next(counts[event.site])): index
                    for index, event in enumerate(trace.events)
                    if event.value.size == size
                    and event.value.squeeze().shape == shape
                    and (not is_named or DERIVATIVE_NAME.search(event.site.name))
                }
            )
        keys = [key for key in columns[0] if all(key in column for column in columns)]
        rows = [tuple(column[key] for column in columns) for key in keys[::-1]]
        del rows[_MAX_GRADIENT_CANDIDATES:]
        arrays = np.reshape(
            [_get_values(traces, row) for row in rows], (len(rows), len(traces), size)
        )
        measurement = self.measurement
        for row in measurement.screen_gradients(objective, path, arrays, allows_decay=allows_decay):
            if fit := measurement.fit_gradient(
                objective, path, list(arrays[row]), allows_decay=allows_decay
            ):
                yield fit, rows[row]

    def explain_steps(self, objective: Objective, traces: list[Trace]) -> Fits | None:
        """Return a fit for each parameter if all descend `objective` at one rate, or else None."""
        fits: Fits = {}
        for path in self.paths:
            fits[path] = self.fit_steps(objective, path, traces)
            if not fits[path]:
                return self.explain_adaptive_steps(objective, traces)
        if is_uniform(list_scales(fits.values())):
            return fits
        # At a single point, a scale and a decay fit any step.
        return self.explain_adaptive_steps(objective, traces) if len(traces) == 1 else None

    def explain_adaptive_steps(self, objective: Objective, traces: list[Trace]) -> Fits | None:
        """Explain steps that increase with a correct gradient, as with clipping or Adam."""
        if not self.may_be_adaptive:
            return None
        candidates: dict[Path, list[Fit]] = {}
        for path in self.paths:
            candidates[path] = self.list_adaptive_fits(objective, path, traces)
            if not candidates[path]:
                return None
        for scale in list_scales(fit for fits in candidates.values() for fit in fits):
            fits: Fits = {
                path: next(
                    (fit for fit in options if is_uniform([scale, fit.scale or scale])), None
                )
                for path, options in candidates.items()
            }
            if all(fits.values()):
                return fits
        return None

    def list_adaptive_fits(
        self, objective: Objective, path: Path, traces: list[Trace]
    ) -> list[Fit]:
        """Return the fits of the correct gradients that the steps of `path` increase with.

        A penalty that the loss lacks may be added to the gradient, or to the step as in AdamW.
        """
        steps = self.compute_steps(path, traces)

        def is_applied(fit: Fit, indices: tuple[int, ...], steps: list[Array]) -> bool:
            return not fit.scale or all(
                _is_monotonic(gradient / fit.scale, step)
                for gradient, step in zip(_get_values(traces, indices), steps, strict=True)
            )

        allows_decay = not self.has_penalty and len(traces) > 1
        gradients = list(
            self.iter_gradient_fits(objective, path, traces, allows_decay=allows_decay)
        )
        fits = [fit for fit, indices in gradients if is_applied(fit, indices, steps)]
        for fit, indices in gradients[:_MAX_PENALTY_TEST_COUNT] if not fits else ():
            penalties = self._measure_penalties(path, traces, indices)
            if penalties and is_applied(fit, indices, list(np.subtract(steps, penalties))):
                fits.append(fit)
        return [Fit(fit.scale and abs(fit.scale)) for fit in fits]

    def _measure_penalties(
        self, path: Path, traces: list[Trace], indices: tuple[int, ...]
    ) -> list[Array]:
        """Return the steps of `path` with the events `indices` set to 0, if they only shrink it."""
        penalties = []
        for trace, index in zip(traces, indices, strict=True) if not self.has_penalty else ():
            options = replace(trace.options, offset=(index, -trace.events[index].value))
            if not (run := self.measurement.program.run(options)).is_complete:
                return []
            penalties += self.compute_steps(path, [run])
            if not _is_monotonic(trace.before[path].ravel(), penalties[-1]):
                return []
        return penalties

    def is_program_number(self, value: float) -> bool:
        """Return whether `value` is a float in a variable, or a literal in an update."""
        nodes = [node for site in self.state.update_sites for node in ast.walk(site.node)]
        numbers: list[object] = [node.value for node in nodes if isinstance(node, ast.Constant)]
        for scope in self.traces[0].scopes.values():
            numbers += [*scope.values(), *getattr(scope.get("self"), "__dict__", {}).values()]
        return any(
            isinstance(number, float) and isclose(number, value, rel_tol=1e-3) for number in numbers
        )

    def list_learning_rates(self) -> dict[str, float]:
        """Return the value of each slot that is named like a learning rate."""
        return {
            name: value.item()
            for (_, name), value in self.traces[0].before.items()
            if RATE_NAME.search(name) and value.size == 1 and value.item() > 0
        }

    def format_rates(self, fits: list[Fit | None]) -> str:
        pairs = zip(self.paths, fits, strict=True)
        return ", ".join(f"{path[1]}: {fit.scale:.3g}" for path, fit in pairs if fit and fit.scale)


def _get_values(traces: list[Trace], indices: tuple[int, ...]) -> list[Array]:
    return [trace.events[index].value.ravel() for trace, index in zip(traces, indices, strict=True)]


def _is_monotonic(gradient: Array, step: Array) -> bool:
    """Return whether `step` is a nondecreasing function of `gradient` with the same signs."""
    tolerance = 1e-9 * abs(step).max()
    is_significant = abs(gradient) > 1e-9 * abs(gradient).max()
    has_same_signs = (np.sign(gradient) == np.sign(step))[is_significant].all()
    return bool(has_same_signs and (np.diff(step[np.argsort(gradient)]) >= -tolerance).all())

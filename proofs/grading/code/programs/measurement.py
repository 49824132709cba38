"""Directional derivatives of the objectives, and their comparison with claimed gradients."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from proofs.grading.code.programs.execution import Program
from proofs.grading.code.programs.findings import POINT_COUNT, Claim
from proofs.grading.code.programs.instrumentation import DRIVER_FILE, Site
from proofs.grading.code.programs.objectives import Objective, group_events, list_objectives
from proofs.grading.code.programs.recorder import RunOptions, Trace
from proofs.grading.code.programs.sampling import draw_values, run_unsaturated
from proofs.grading.code.programs.state import Array, Path

TOLERANCE = 1e-4
_DIRECTION_COUNT = 2
_FIT_STEP_COUNT = 20
_OTHER_FILL_VALUE = 0.61
_STEP_SIZE = 1e-6
_ROUNDING_ERROR = 2e-15
_MAX_RELATIVE_ROUNDING = 0.1
_MIN_SIGNAL_TO_NOISE = 100


@dataclass(frozen=True)
class Fit:
    """The relation `claimed gradient = scale * (derivative + decay * parameter)`.

    `scale` is None if the derivative and the claimed gradient are both negligible.
    """

    scale: float | None
    decay: float = 0


def _is_usable(trace: Trace, update_sites: set[Site]) -> bool:
    """Return whether `trace` has a finite loss in its driver, and ran any `update_sites`."""
    losses = [e.value for e in trace.events if e.site.file == DRIVER_FILE and e.site.role == "loss"]
    # A loop that stops once its loss is small runs no update.
    is_updated = not update_sites or any(event.site in update_sites for event in trace.events)
    return trace.is_complete and all(np.isfinite(loss).all() for loss in losses) and is_updated


class Measurement:
    """Runs of one iteration at random parameter values, called points, and derivatives there."""

    def __init__(
        self,
        program: Program,
        options: RunOptions,
        initial: Mapping[Path, Array],
        update_sites: set[Site],
        scale: float = 1,
    ) -> None:
        self.program, self.initial, self.paths = program, initial, list(initial)
        self.rescale = partial(Measurement, program, options, initial, update_sites)
        generator = np.random.default_rng(1)
        self.points: list[RunOptions] = []
        self.traces: list[Trace] = []
        for variant in range(6 * POINT_COUNT):
            values = {path: draw_values(item, variant, generator) for path, item in initial.items()}
            trace = run_unsaturated(program, options, values)
            if scale != 1:
                values = {path: np.asarray(scale * a) for path, a in trace.options.values.items()}
                trace = program.run(replace(options, values=values))
            if _is_usable(trace, update_sites) and all(
                np.array_equal(trace.before[path], value)
                and np.isfinite(trace.after.get(path, np.nan)).all()
                for path, value in trace.options.values.items()
            ):
                self.points.append(trace.options)
                self.traces.append(trace)
            if len(self.points) == POINT_COUNT:
                break
        self.objectives = (
            list_objectives(self.traces, self.paths, update_sites) if self.traces else []
        )
        self._directions = {
            path: generator.standard_normal(
                (len(self.points), min(array.size, _DIRECTION_COUNT), array.size)
            )
            for path, array in initial.items()
        }
        self._derivatives: dict[Path, Array] = {}

    @cached_property
    def scopes(self) -> dict[Site, dict[str, Any]]:
        """The scopes of the first point, with objects that no later run changes."""
        return self.program.run_from_start(self.points[0]).scopes

    def run_with_value(self, path: Path, value: Array) -> Trace:
        """Return the run at the first point, with `value` in the slot `path`."""
        point = self.points[0]
        return self.program.run(replace(point, values={**point.values, path: value}))

    def is_repeatable(self) -> bool:
        """Return whether there are enough points, and a second run gives the same values.

        In that run `np.empty` has other entries, so it differs if one is read before it is set.
        """
        if len(self.points) < POINT_COUNT:
            return False
        points = [replace(self.points[0], is_detailed=False)]
        if self.traces[0].has_empty_array:
            points = [replace(point, fill_value=_OTHER_FILL_VALUE) for point in self.points]
        runs = self.traces[: len(points)], map(self.program.run, points)
        first, second = (list(map(self.evaluate_objectives, traces)) for traces in runs)
        return np.allclose(first, second, 1e-13, 0, True)

    def create_claim(self, objective: Objective, outputs: dict[Path, Path]) -> Claim:
        """Return the claim that `outputs` follow the derivative of `objective`."""
        return Claim(
            self.program, self.program.driver, self.points[0], self.traces[0], objective, outputs
        )

    def differentiate(self, trace: Trace, directions: Mapping[Path, Array]) -> Array:
        """Return the central differences of the objectives at `trace`, and their error bounds."""
        center = self.evaluate_objectives(trace)
        sites = {self.program.sites[c[0]] for item in self.objectives for c in item.contexts}
        counts = Counter(event.site for event in trace.events if event.site in sites)
        point = replace(trace.options, is_detailed=False, event_counts=counts)

        def evaluate_offset(step_size: float) -> Array:
            values = dict(point.values)
            for path, direction in directions.items():
                values[path] = np.asarray(
                    values[path] + step_size * direction.reshape(values[path].shape)
                )
            return self.evaluate_objectives(self.program.run(replace(point, values=values)))

        high, low = evaluate_offset(_STEP_SIZE), evaluate_offset(-_STEP_SIZE)
        # The second difference bounds the error at a kink.
        error = abs(high + low - 2 * center) + _ROUNDING_ERROR * (
            abs(center) + np.sqrt(abs(center))
        )
        return np.array([(high - low) / 2, error]) / _STEP_SIZE

    def get_derivatives(self, objective: Objective, path: Path) -> tuple[Array, Array]:
        """Return the derivatives and their error bounds, each of shape (points, directions)."""
        if path not in self._derivatives:
            self._derivatives[path] = np.array(
                [
                    [self.differentiate(self.traces[index], {path: row}) for row in rows]
                    for index, rows in enumerate(self._directions[path])
                ]
            )
        table = self._derivatives[path][..., self.objectives.index(objective)]
        return table[..., 0], table[..., 1]

    def fit_gradient(
        self,
        objective: Objective,
        path: Path,
        gradients: Sequence[Array],
        *,
        allows_decay: bool = False,
        min_decay: float = 0,
        excluded_point: int | None = None,
        tolerance: float = TOLERANCE,
    ) -> Fit | None:
        """Fit `gradients`, one for each of the first points, to the derivative of `objective`.

        Returns:
            The fit, or None if there is no constant scale, with a decay of at least `min_decay`.
        """
        derivatives, errors = self.get_derivatives(objective, path)
        self.program.budget.step_count += _FIT_STEP_COUNT
        rows = [
            index
            for index in range(len(gradients))
            if index != excluded_point and np.isfinite(errors[index]).all()
        ]
        if len(rows) < min(len(gradients), POINT_COUNT - 1) or any(
            gradient.size != self._directions[path].shape[-1] for gradient in gradients
        ):
            return None
        claimed, values = (
            np.concatenate(
                [self._directions[path][index] @ arrays[index].ravel() for index in rows]
            )
            for arrays in (gradients, [point.values[path] for point in self.points])
        )
        derivatives = derivatives[rows]
        bounds = (
            errors[rows] + tolerance * abs(derivatives).max(axis=1, keepdims=True)
        ).ravel() + 1e-300
        expected = derivatives.ravel()
        if not np.isfinite(claimed).all():
            return None
        is_negligible = (abs(expected) < _MIN_SIGNAL_TO_NOISE * errors[rows].ravel() + 1e-300).all()
        # A single point only screens candidates, so it rejects none if a kink hides its derivative.
        is_hidden = len(gradients) == 1 and abs(expected).max() > 1e-6
        if is_negligible and (is_hidden or abs(claimed).max() < 1e-6):
            return Fit(None)
        for columns in [[claimed], [claimed, -values]][: 1 + allows_decay]:
            matrix = np.transpose(columns) * (bounds.min() / bounds)[:, None]
            norms = abs(matrix).max(axis=0) + 1e-300
            solution = (
                np.linalg.lstsq(matrix / norms, expected * (bounds.min() / bounds))[0] / norms
            )
            rounding = _ROUNDING_ERROR * abs(solution[0]) * (1 + abs(values).max())
            # With a scale near zero, the rounding allowance would exceed any derivative.
            if (
                0 < rounding < _MAX_RELATIVE_ROUNDING * abs(expected).max()
                and not is_negligible
                and (abs(solution @ columns - expected) <= 2 * bounds + rounding).all()
            ):
                decay = float(solution[1]) if len(solution) > 1 else 0
                return Fit(float(1 / solution[0]), decay) if decay >= min_decay else None
        return None

    def screen_gradients(
        self, objective: Objective, path: Path, candidates: Array, *, allows_decay: bool
    ) -> list[int]:
        """Return the indices of the `candidates` that `fit_gradient` may accept, in one pass.

        `candidates` has shape (candidates, points, entries).
        """
        point_count = candidates.shape[1]
        derivatives, errors = (item[:point_count] for item in self.get_derivatives(objective, path))
        bounds = errors + TOLERANCE * abs(derivatives).max(axis=1, keepdims=True) + 1e-300
        values = np.array([point.values[path].ravel() for point in self.points[:point_count]])
        projections = np.einsum("pde,cpe->cpd", self._directions[path][:point_count], candidates)
        decay = np.einsum("pde,pe->pd", self._directions[path][:point_count], values)
        rows = np.nan_to_num([derivatives, decay, *projections] / bounds).reshape(-1, bounds.size)
        if abs(rows[0]).max() < _MIN_SIGNAL_TO_NOISE:
            return list(range(len(candidates)))
        units = rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-300)
        if allows_decay:
            rows -= np.outer(rows @ units[1], units[1])
            units = rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-300)
        residuals = rows[0] - (units[2:] @ rows[0])[:, None] * units[2:]
        return [int(index) for index in np.flatnonzero(abs(residuals).max(axis=1) < 10)]

    def compute_ratio(self, first: Objective, second: Objective) -> float | None:
        """Return the ratio of the gradient of `first` to that of `second`, if it is about constant.

        One point may deviate, as when an epsilon in a logarithm matters at a saturated output.
        """
        numerators, denominators = (
            np.hstack([self.get_derivatives(objective, path)[0] for path in self.paths])
            for objective in (first, second)
        )
        ratios = (numerators * denominators).sum(axis=1) / (denominators**2).sum(axis=1)
        ratio = float(np.median(np.nan_to_num(ratios)))
        deviations = abs(numerators - ratio * denominators).max(axis=1)
        return (
            ratio
            if (deviations < 3e-3 * abs(numerators).max(axis=1)).sum() >= POINT_COUNT - 1
            else None
        )

    def evaluate_objectives(self, trace: Trace) -> Array:
        """Return the value of each objective in `trace`, or NaN if it has none."""
        groups = group_events(trace) if trace.is_complete else {}
        return np.array([objective.evaluate(groups) for objective in self.objectives])

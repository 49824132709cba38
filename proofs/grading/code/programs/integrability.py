"""A test that needs no loss: the Jacobian of any gradient is symmetric."""

import ast
import re
from dataclasses import replace
from itertools import combinations_with_replacement

import numpy as np

from proofs.grading.code.programs.objectives import Objective
from proofs.grading.code.programs.slicing import contains_site, get_influences
from proofs.grading.code.programs.state import Array, Path
from proofs.grading.code.programs.step_fitting import TrainingStep

_STEP_SIZE = 1e-6
_POINT_COUNT = 3
_MAX_PATH_COUNT = 6
_MIN_ASYMMETRY = 0.003
_MAX_RATE_RATIO = 1e4
_DERIVATIVE_SOURCE = re.compile(r"deriv|prime|grad|_der\b|\b1(\.0)? [-+] \w", re.IGNORECASE)
_OTHER_RULE_SOURCE = re.compile(
    r"\b(sqrt|clip\w*|norm|sign|max|min|maximum|minimum|solve|inv|abs|round)\(|\*\* -?0\.5|random"
)


def is_backpropagation(step: TrainingStep, objective: Objective) -> bool:
    """Return whether the steps are meant to be gradients, with no adaptive optimizer.

    `objective` separates the forward pass, which may use any operation, from the backward pass.
    """
    sites = [
        site
        for site, influence in get_influences(step.measurement).items()
        if influence and objective not in influence.objectives
        if not influence.outputs.isdisjoint(step.paths)
    ]
    source = "\n".join(f"{site.name} {ast.unparse(site.node)}" for site in sites)
    has_residual = any(
        contains_site(site, item.site) for site in sites for item in step.standard_objectives
    )
    is_differentiable = any(
        np.nan_to_num(step.measurement.get_derivatives(objective, path)[0]).any()
        for path in step.paths
    )
    is_plain = is_differentiable and not _OTHER_RULE_SOURCE.search(source)
    is_loss_gradient = has_residual and objective in step.declared_losses
    return is_plain and (is_loss_gradient or bool(_DERIVATIVE_SOURCE.search(source)))


def is_nonintegrable(step: TrainingStep, objective: Objective) -> bool:
    """Return whether the steps are the gradient of no function, at any learning rates.

    For two arrays, `u J v / v J u` must be the ratio of their rates, where J is the Jacobian of
    the steps, and u and v are directions of one array each. Of many arrays, those that do not
    follow `objective` are tested.
    """
    paths = sorted(step.paths, key=lambda path: bool(step.fit_steps(objective, path, step.traces)))
    del paths[_MAX_PATH_COUNT - 1 : -1]
    products, errors = np.stack([_project_jacobian(step, paths, i) for i in range(_POINT_COUNT)], 1)
    for first, second in combinations_with_replacement(range(len(paths)), 2):
        (forward, backward), bounds = (
            np.array([table[:, first, 0, second, 1], table[:, second, 1, first, 0]])
            for table in (products, errors)
        )
        bounds = 10 * bounds + _MIN_ASYMMETRY * abs(np.array([forward, backward]))
        # Each point allows an interval of ratios.
        signs = np.sign(forward * backward)
        highs = (signs * abs(forward) + bounds[0]) / np.maximum(abs(backward) - bounds[1], 0)
        lows = (abs(forward) - bounds[0]) / (abs(backward) + bounds[1])
        highs[abs(backward) <= bounds[1]] = np.inf
        limit = 1 if first == second else _MAX_RATE_RATIO
        if np.nanmax([*lows, 1 / limit]) > np.nanmin([*highs, limit]):
            return True
    return False


def _project_jacobian(step: TrainingStep, paths: list[Path], point_index: int) -> Array:
    """Return `u J v` and its error bound, each of shape (paths, 2, paths, 2) for v and then u."""
    point, generator = step.measurement.points[point_index], np.random.default_rng(point_index)
    directions = {path: generator.standard_normal((2, point.values[path].size)) for path in paths}

    def project_steps(path: Path, offset: Array) -> Array:
        value = np.asarray(point.values[path] + offset.reshape(point.values[path].shape))
        values = {**point.values, path: value}
        options = replace(point, values=values, is_detailed=False, result_paths=paths)
        if not (trace := step.measurement.program.run(options)).is_complete:
            return np.full((len(paths), 2), np.nan)
        return np.array([directions[item] @ step.compute_steps(item, [trace])[0] for item in paths])

    center = project_steps(paths[0], 0 * directions[paths[0]][0])
    high, low = (
        np.array([[project_steps(path, size * row) for row in directions[path]] for path in paths])
        for size in (_STEP_SIZE, -_STEP_SIZE)
    )
    norms = np.array([[np.linalg.norm(point.values[path])] for path in paths])
    # The second difference is large at a kink.
    return np.array([high - low, abs(high + low - 2 * center) + 1e-15 * (norms + abs(center))])

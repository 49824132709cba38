"""Updates that a layer's own backward pass makes through an optimizer such as Adam."""

import ast
from collections import defaultdict

import numpy as np

from proofs.grading.code.programs.instrumentation import Site
from proofs.grading.code.programs.measurement import Measurement
from proofs.grading.code.programs.objectives import Objective
from proofs.grading.code.programs.state import Array, Path


def is_adaptive(measurement: Measurement, path: Path) -> bool:
    """Return whether the update of `path` is not an affine function of the upstream gradient."""
    trace = measurement.traces[0]
    for upstream in (item for item in trace.before if item[1] == "upstream"):
        value = trace.before[upstream]
        runs = [measurement.run_with_value(upstream, factor * value) for factor in (0, 2)]
        values = [run.after[path] for run in runs if run.is_complete]
        return len(values) == 2 and not np.allclose(sum(values), 2 * trace.after[path], 1e-9, 1e-12)
    return False


def is_descent_update(measurement: Measurement, objective: Objective, path: Path) -> bool:
    """Return whether a statement computes the gradient for `path`, and its update descends."""
    traces, size = measurement.traces, measurement.initial[path].size
    values: dict[Site, dict[int, Array]] = defaultdict(dict)  # the last one at each point
    for index, trace in enumerate(traces):
        for event in trace.events:
            if isinstance(event.site.node, ast.stmt) and event.value.size == size:
                values[event.site][index] = event.value.ravel()
    steps = [(trace.before[path] - trace.after[path]).ravel() for trace in traces]
    for gradients in (list(item.values()) for item in values.values() if len(item) == len(traces)):
        if (fit := measurement.fit_gradient(objective, path, gradients)) and fit.scale:
            return all(fit.scale * (a @ b) > 0 for a, b in zip(steps, gradients, strict=True))
    return False

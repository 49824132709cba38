"""Random parameter values at which the units of a network are not saturated."""

import ast
from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from proofs.grading.code.programs.execution import Program
from proofs.grading.code.programs.recorder import RunOptions, Trace
from proofs.grading.code.programs.source_index import get_identifier
from proofs.grading.code.programs.state import Array, Path

_MAX_NET_INPUT = 12
_MAX_SATURATED_FRACTION = 0.1
_NORMALIZED_NET_INPUT = 1.5
_INVERSES: dict[str, Callable[[Array], Array]] = {
    "exp": np.log,
    "tanh": np.arctanh,
    "expit": lambda y: np.log(y / (1 - y)),
}


def draw_values(initial: Array, variant: int, generator: np.random.Generator) -> Array:
    """Return random values for a parameter. `variant` selects the mean and the scale."""
    noise = generator.standard_normal(initial.shape)
    default_scale = 0.7 / np.sqrt(max(initial.shape, default=1))
    scale = np.sqrt(np.mean(initial**2)) or default_scale
    variants = [
        initial + 0.5 * scale * noise,
        min(scale, 1) * noise,
        default_scale * noise,
        0.3 * min(scale, 1) * noise,
    ]
    if variant >= 3 * len(variants):  # far from a minimum, at which training may stop
        return np.asarray(2 * noise)
    if variant >= 2 * len(variants):  # within the domain of a logarithm or a root
        return np.asarray(np.where(initial, initial / (1 + abs(noise)), default_scale * noise))
    return np.asarray(variants[variant % len(variants)])


def run_unsaturated(program: Program, options: RunOptions, values: Mapping[Path, Array]) -> Trace:
    """Run at `values`. If that saturates a layer, first shrink each array whose effect is large.

    The effect is the change of the first computed value that depends on the array, such as `x @ W`.
    """
    trace = program.run(replace(options, values=values))
    for path in values if is_saturated(trace) else ():
        values = trace.options.values
        zeroed = program.run(replace(options, values={**values, path: 0 * values[path]}))
        changes = (
            np.sqrt(np.mean((first.value - second.value) ** 2))
            for first, second in zip(trace.events, zeroed.events, strict=False)
            if first.site is second.site and first.value.shape == second.value.shape
            if not np.array_equal(first.value, second.value)
            if not np.isin(first.value, values[path]).all()  # a transpose or a slice
        )
        if (scale := _NORMALIZED_NET_INPUT / next(changes, 1)) < 1:
            scaled = np.asarray(scale * values[path])
            trace = program.run(replace(options, values={**values, path: scaled}))
    return trace


def is_saturated(trace: Trace) -> bool:
    """Return whether many arguments of one exponential or `tanh` in `trace` are far from zero."""
    inverses = {
        site: _INVERSES.get(get_identifier(site.node.func))
        for site in {event.site for event in trace.events}
        if isinstance(site.node, ast.Call)
    }
    return any(
        np.mean(abs(inverse(event.value)) > _MAX_NET_INPUT) > _MAX_SATURATED_FRACTION
        for event in trace.events
        if (inverse := inverses.get(event.site))
    )

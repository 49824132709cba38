"""The verdict on gradients that a generated driver obtains from a function or a layer."""

import ast
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import permutations
from math import isclose
from typing import Literal

import numpy as np

from proofs.grading.code.programs.adaptive_updates import is_adaptive, is_descent_update
from proofs.grading.code.programs.arguments import CONSTANT_NAMES
from proofs.grading.code.programs.arrays import IMAGE_BATCH_SIZE
from proofs.grading.code.programs.branches import check_branches
from proofs.grading.code.programs.call_search import BATCH_SIZE
from proofs.grading.code.programs.evidence import build_wrong_finding, search_repair
from proofs.grading.code.programs.execution import Program
from proofs.grading.code.programs.findings import Finding
from proofs.grading.code.programs.instrumentation import DRIVER_FILE
from proofs.grading.code.programs.measurement import Fit, Measurement
from proofs.grading.code.programs.names import get_role
from proofs.grading.code.programs.pairing import (
    find_named_input,
    is_returned,
    list_gradients,
    list_stored_arrays,
)
from proofs.grading.code.programs.parameters import find_updates
from proofs.grading.code.programs.recorder import RunOptions, Trace
from proofs.grading.code.programs.state import Array, Path

_UNFUSED_LAYER = re.compile(
    r"(?i)(model|result) = \w*(dropout|relu|tanh)"
)  # never merged with a loss
_BINARY_LOSS = re.compile(r"log\(1(\.0)? -")


def record_driver(program: Program, options: RunOptions, driver: str) -> tuple[RunOptions, Trace]:
    """Run the source code `driver`. Return the options that record its loop, and that record.

    If `driver` fails, the trace is incomplete and has the error.
    """
    program.driver = driver
    survey = program.run(options)
    for loop in survey.loops:
        if program.sites[loop[0]].file == DRIVER_FILE:
            options = replace(options, loop=loop)
            return options, program.run(options)
    return options, survey


def check_gradients(
    program: Program,
    options: RunOptions,
    trace: Trace,
    *,
    is_call_known: bool = False,
    is_loss_layer: bool = False,
    is_sign_known: bool = False,
    allows_decay: bool = True,
) -> Finding | None:
    """Compare the gradients in `trace` with the derivative of the driver's variable `loss`.

    If `is_call_known` is true, a difference is `wrong` without further evidence. If
    `is_loss_layer` is true, a constant factor is `wrong` only if the gradient is divided by
    another size than the loss, or if it is negated and `is_sign_known` is true. If `allows_decay`
    is true, the gradient for an attribute may include weight decay.

    Returns:
        The finding, or None if the driver does not call the program in a meaningful way.
    """
    updates, outputs = find_updates(trace), list_gradients(trace)
    candidates = [
        path for path in trace.before if path[1] not in CONSTANT_NAMES and path not in outputs
    ]
    named = {output: find_named_input(output, candidates) for output in outputs}
    has_scalar = any(trace.after[path].size == 1 for path in outputs)

    def is_varied(path: Path) -> bool:
        value = trace.before[path]
        if path in named.values() or path in updates:
            return True
        if "." in path[1]:
            return bool(value.ndim)
        # Any other integer is an index or a size.
        is_real = (value % 1).any() or get_role(path[1]) in ("weights", "bias")
        return bool((value.ndim or has_scalar) and is_real)

    initial = {path: trace.before[path] for path in candidates if is_varied(path)}
    owners = {
        trace.aliases[path]: path for path in sorted(initial, key=lambda p: "." in p[1])[::-1]
    }
    initial = {path: value for path, value in initial.items() if path in owners.values()}
    named = {output: path and owners.get(trace.aliases[path]) for output, path in named.items()}
    if not (outputs or updates) or not initial:
        return None
    measurement = Measurement(program, options, initial, set())
    constants = _find_momentum_state(measurement)
    if not measurement.points:
        constants = _find_fixed_arrays(program, options, initial)
    if state := constants - set(named.values()):
        initial = {path: value for path, value in initial.items() if path not in state}
        measurement = Measurement(program, options, initial, set())
    mistakes = ["wrong-divisor", *["wrong-sign"] * is_sign_known] if is_loss_layer else []
    return check_branches(
        measurement,
        lambda item: _compare_gradients(item, trace, named, is_call_known, mistakes, allows_decay),
    )


def _find_fixed_arrays(
    program: Program, options: RunOptions, initial: dict[Path, Array]
) -> set[Path]:
    """Return the slots of `initial` that reject other values: indices, and views of windows."""
    paths = set()
    for path, value in initial.items():
        shifted = value + np.linspace(0.25, 0.5, value.size).reshape(value.shape)
        trace = program.run(replace(options, values={path: shifted}))
        if not (trace.is_complete and np.array_equal(trace.before[path], shifted)):
            paths.add(path)
    return paths


def _find_momentum_state(measurement: Measurement) -> set[Path]:
    """Return the slots that start at zero and that no loss reads, unless steps are adaptive."""
    paths = set()
    for trace in measurement.traces[:1]:
        if any(re.search(r"sqrt|\*\* -?0\.5", ast.unparse(site.node)) for site in trace.scopes):
            break
        for path, value in measurement.initial.items():
            if not value.any():
                reset = measurement.run_with_value(path, value)
                if _get_loss(reset) == _get_loss(trace):
                    paths.add(path)
    return paths


def _get_loss(trace: Trace) -> list[float]:
    return [
        e.value.sum() for e in trace.events if e.site.file == DRIVER_FILE and e.site.name == "loss"
    ]


def _compare_gradients(
    measurement: Measurement,
    trace: Trace,
    named: dict[Path, Path | None],
    is_call_known: bool,
    factor_mistakes: list[str],
    allows_decay: bool,
) -> Finding | None:
    """Return the finding for the gradients in `named`, which maps each to its input by name.

    For a loss layer, `factor_mistakes` are those that make a constant factor `wrong`.
    """
    is_loss_layer = bool(factor_mistakes)
    program, initial, outputs = measurement.program, measurement.initial, list(named)
    objective = next(
        (
            item
            for item in measurement.objectives
            if item.site.file == DRIVER_FILE and item.kind == "loss"
        ),
        None,
    )
    if not objective or not measurement.is_repeatable():
        return None
    traces, measurement.objectives = measurement.traces, [objective]
    # An update may underflow at the initial values.
    updated = {path: item for run in (trace, traces[0]) for path, item in find_updates(run).items()}
    updates = [path for path in trace.before if path in updated]
    inputs = [
        path
        for path in initial
        if np.nan_to_num(measurement.get_derivatives(objective, path)[0]).any()
    ]

    def read_gradients(output: Path, runs: list[Trace]) -> list[Array]:
        arrays = [run.after.get(output, np.zeros(0)) for run in runs]
        if output in updates and output in inputs:
            return [
                run.before[output] - new if new.shape == run.before[output].shape else new
                for run, new in zip(runs, arrays, strict=True)
            ]
        if (path := named.get(output)) and path in initial and not is_returned(output):
            # A scalar parameter may be broadcast, with one gradient for each of its uses.
            return [np.asarray(a.sum()) if initial[path].size == 1 else a for a in arrays]
        return arrays

    def fit_gradient(output: Path, path: Path, runs: list[Trace]) -> Fit | None:
        is_attribute = "." in path[1]
        return measurement.fit_gradient(
            objective,
            path,
            read_gradients(output, runs),
            allows_decay=allows_decay and is_attribute,
        )

    def can_be_averaged(path: Path) -> bool:
        """Return whether a layer may average its gradient for `path` over the samples."""
        is_parameter = "." in path[1] or get_role(path[1]) in ("weights", "bias")
        return is_loss_layer or (is_parameter and loss == "upstream")

    def is_derivative(
        output: Path, path: Path, runs: list[Trace], averages: Sequence[float] = ()
    ) -> bool:
        fit = fit_gradient(output, path, runs)
        if not fit or fit.scale is None:
            return bool(fit)
        if output == path:
            other = fit_gradient(largest, largest, runs) if has_one_rate else None
            return fit.scale > 0 and isclose(
                fit.scale, abs((other and other.scale) or fit.scale), rel_tol=1e-3
            )
        allowed = (averages or scales) if can_be_averaged(path) else [1]
        return any(isclose(fit.scale, scale, rel_tol=1e-3) for scale in allowed)

    loss = "upstream" if "upstream" in program.driver else "loss"
    has_images = re.search(rf"randn\({IMAGE_BATCH_SIZE}(, \d+){{3}}\)", program.driver)
    scales = all_scales = [1, 1 / (IMAGE_BATCH_SIZE if has_images else BATCH_SIZE)]
    # Match each gradient to an input: by its name, or else by its size and values, or in order.
    pairs = {path: path for path in updates if path in inputs}
    rate_names = {frozenset(updated[path].list_factors()) for path in pairs}
    has_one_rate = list(map(len, rate_names)) == [1]
    largest = max(pairs or initial, key=lambda path: initial[path].size)
    for output, path in named.items():
        is_input = path in (initial if is_returned(output) else inputs)
        if path and is_input and read_gradients(output, traces)[0].size == initial[path].size:
            pairs[output] = path
    misshapen: list[Path] = []
    # The gradient for a state that the forward pass overwrites is an intermediate value.
    intermediates = [
        output
        for output, path in named.items()
        if path and path not in inputs and not is_returned(output)
        if not np.array_equal(traces[0].before[path], traces[0].after.get(path, []))
    ]
    intermediates += [  # a counter or a flag that is named like a gradient
        output
        for output in outputs
        if trace.after[output].size == 1 and not (is_returned(output) or output in pairs)
        if all(np.array_equal(run.after.get(output, []), trace.after[output]) for run in traces)
        if not any(initial[path].size == 1 for path in inputs)
    ]
    unpaired = [path for path in outputs if path not in pairs and path not in intermediates]
    for size, is_stored in sorted({(trace.after[p].size, not is_returned(p)) for p in unpaired}):
        group = [
            path
            for path in unpaired
            if trace.after[path].size == size and is_returned(path) != is_stored
        ]
        candidates = [path for path in inputs if initial[path].size == size]
        if len(candidates) > 5:
            return None
        if len(group) > len(candidates):  # inner layers that share a parameter hold partial sums
            group = [path for path in group if path[1].count(".") == 1] or group
        if len(group) > len(candidates):
            misshapen += group
            continue
        order = max(
            permutations(candidates, len(group)),
            key=lambda paths: sum(
                is_derivative(*pair, traces) for pair in zip(group, paths, strict=True)
            ),
        )
        pairs.update(zip(group, order, strict=True))
    for output in misshapen:
        candidates = [path for path in inputs if path not in pairs.values()]
        candidates = [path for path in candidates if path == named.get(output)] or candidates
        if len(candidates) != 1 or len(misshapen) > 1:
            return None
        pairs[output] = candidates[0]
    # If one gradient is a sum, so must the others be.
    averaged = [
        fit_gradient(o, p, traces) for o, p in pairs.items() if o != p and can_be_averaged(p)
    ]
    if any(fit and isclose(fit.scale or 0, 1, rel_tol=1e-3) for fit in averaged):
        scales = [1]
    failing = {
        output: path for output, path in pairs.items() if not is_derivative(output, path, traces)
    }
    adaptive = [path for path in failing if path in updates and is_adaptive(measurement, path)]
    for path in adaptive:
        del failing[path]
        if not is_descent_update(measurement, objective, path):
            return Finding("undecided", "no-loss-fits", {"names": path[1]})
    pairs = {output: path for output, path in pairs.items() if output not in adaptive}
    if not (pairs or adaptive) or (misshapen and len(failing) == len(pairs)):
        return None
    if not failing:
        for output in list_stored_arrays(trace):
            others = [path for path in inputs if "." in path[1] and path not in pairs.values()]
            others = [path for path in others if path not in adaptive]
            others = [path for path in others if initial[path].size == trace.after[output].size]
            if output in (*pairs, *intermediates, *adaptive):
                continue
            if not (others or output[1].startswith(("model.d", "model.g"))):
                continue
            if not (others := [path for path in others if is_derivative(output, path, traces)]):
                return Finding("undecided", "unmatched-gradient", {"name": output[1]})
            pairs[output] = others[0]
        fits = {
            path: fit_gradient(path, path, traces) for path in updates if pairs.get(path) == path
        }
        rates = {name: fit.scale for (_, name), fit in fits.items() if fit and fit.scale}
        if rates and not isclose(min(rates.values()), max(rates.values()), rel_tol=1e-3):
            text = ", ".join(f"{name}: {rate:.3g}" for name, rate in rates.items())
            return Finding("undecided", "unequal-rates", {"rates": text})
        claim = measurement.create_claim(objective, pairs)
        names = [name for _, name in (*adaptive, *pairs.values())]
        return Finding("right", arrays=names, loss=loss, claims=() if adaptive else (claim,))
    # A layer that returns the upstream gradient, or is not linear in it, has another convention.
    factors = [fit.scale for pair in pairs.items() if (fit := fit_gradient(*pair, traces))]
    is_rescaled = len(factors) == len(pairs)
    if loss == "upstream" and not is_call_known and len(failing) == len(pairs):
        results = [path for path in pairs if path not in updates]
        kind = _classify_dependence(measurement, results)
        if kind == "other" or (kind == "identity" and not _UNFUSED_LAYER.search(program.driver)):
            return None
        # With a single input or no activation, the caller has no part of the derivative to supply.
        is_single = [trace.after[p].shape for p in results] == [initial[p].shape for p in inputs]
        is_single &= len(inputs) == 1 and not updates
        is_call_known = kind != "nonlinear" and not is_rescaled
        is_call_known &= is_single or (bool(results) and _is_multilinear(measurement, inputs))
    names = [name for _, name in pairs.values()]
    unexplained = Finding("undecided", "no-loss-fits", {"names": ", ".join(names)})
    # The caller may supply a factor. A binary cross-entropy may be meant for one output only.
    allows_factor = is_loss_layer and is_rescaled
    if allows_factor and any(_BINARY_LOSS.search(ast.unparse(s.node)) for s in trace.scopes):
        return unexplained
    passing = pairs.keys() - failing.keys()
    repair = search_repair(
        measurement,
        objective,
        lambda runs: any(
            all(is_derivative(*pair, runs, [scale]) for pair in pairs.items())
            for scale in all_scales
        ),
        failing,
        passing,
        factor_mistakes * allows_factor,
    )
    if allows_factor and not repair:
        return unexplained
    if misshapen and not repair:  # the caller may be meant to reduce it
        failing = {output: path for output, path in failing.items() if output not in misshapen}
        misshapen = []
        if not (failing and passing):
            return None
    is_summed = (
        is_rescaled
        and loss == "loss"
        and all(isclose(factor or 0, BATCH_SIZE, rel_tol=1e-3) for factor in factors)
    )
    if is_call_known and loss == "loss" and not is_rescaled:
        # An epsilon in a logarithm, which the gradient ignores, makes a small difference.
        is_call_known = not all(
            measurement.fit_gradient(
                objective, path, read_gradients(output, traces), tolerance=0.02
            )
            for output, path in pairs.items()
        )
    if not (repair or is_call_known or is_summed) and len(failing) == len(pairs):
        return unexplained
    gradients = {path: read_gradients(output, traces) for output, path in failing.items()}
    finding = build_wrong_finding(measurement, objective, gradients, repair, failing, passing)
    for output in misshapen:
        path = pairs[output]
        shapes = {"actual": str(trace.after[output].shape), "expected": str(initial[path].shape)}
        finding = replace(finding, reason="gradient-shape", values={"name": path[1], **shapes})
    mistake = "sum-for-mean" if is_summed else finding.mistake
    return replace(finding, loss=loss, mistake=mistake, is_partly_right=bool(passing))


def _is_multilinear(measurement: Measurement, inputs: list[Path]) -> bool:
    """Return whether the driver's loss is an affine function of each of `inputs`."""
    point, center = measurement.points[0], _get_loss(measurement.traces[0])
    for path in inputs:
        values = (np.asarray(factor * point.values[path]) for factor in (-1, 3))
        runs = (measurement.run_with_value(path, value) for value in values)
        losses = [loss for run in runs for loss in _get_loss(run)]
        if len(losses) != 2 or not isclose(sum(losses), 2 * center[0], rel_tol=1e-9):
            return False
    return True


def _classify_dependence(
    measurement: Measurement, outputs: list[Path]
) -> Literal["linear", "nonlinear", "identity", "other"]:
    """Return how `outputs` depend on the upstream gradient. "other" is also for no dependence."""
    trace = measurement.traces[0]
    path = next(path for path in trace.before if path[1] == "upstream")
    upstream = trace.before[path]
    negated = measurement.run_with_value(path, -upstream)
    if not negated.is_complete:
        return "other"
    pairs = [
        (trace.after[output], negated.after[output])
        for output in outputs
        if trace.after[output].any() and (is_returned(output) or len(outputs) == 1)
    ]
    if any(np.array_equal(value, other) for value, other in pairs):
        return "other"
    if any(v.shape == upstream.shape and np.ptp(v / upstream) < 1e-12 for v, _ in pairs):
        return "identity"
    return "linear" if all(np.allclose(value, -other) for value, other in pairs) else "nonlinear"

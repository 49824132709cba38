"""The verdict on a training step whose updates all descend one objective."""

import ast
import re
from dataclasses import replace
from math import isclose

import numpy as np

from proofs.grading.code.programs.evidence import search_repair
from proofs.grading.code.programs.findings import Finding
from proofs.grading.code.programs.instrumentation import DERIVATIVE_NAME
from proofs.grading.code.programs.loss_functions import find_conflicting_loss
from proofs.grading.code.programs.objectives import Objective, group_events
from proofs.grading.code.programs.recorder import LOCAL_NAMES, Trace
from proofs.grading.code.programs.result_names import match_result
from proofs.grading.code.programs.step_evidence import build_finding, search_evidence
from proofs.grading.code.programs.step_fitting import (
    SCALE_TOLERANCE,
    Fits,
    TrainingStep,
    is_uniform,
    list_scales,
)

_BIAS_NAME = re.compile(r"(^|[.'])(bias\w*|b(\d\w*|_\w+|[hio]|out)?)\b", re.IGNORECASE)
_VALIDATION_NAME = re.compile(r"val|test|dev", re.IGNORECASE)


def check_explained_step(step: TrainingStep, objective: Objective, fits: Fits) -> Finding:
    negligible = [path for path, fit in fits.items() if fit and fit.scale is None]
    # A bias before a normalization has no gradient. Anything else has inactive inputs.
    if 3 * len(negligible) > len(fits) or any(
        np.squeeze(step.traces[0].before[path]).ndim > 1 for path in negligible
    ):
        return Finding("undecided", "zero-gradient", {"name": negligible[0][1]})
    if step.state.frozen_paths and not _has_fixed_biases(step):
        path, trace = step.state.frozen_paths[0], step.traces[0]
        is_fixed = np.array_equal(trace.before[path], trace.after.get(path, trace.before[path]))
        return Finding(
            "undecided", "not-updated" if is_fixed else "not-additive", {"name": path[1]}
        )
    if name := _find_stale_global(step):
        return Finding("undecided", "not-updated", {"name": name})
    if step.state.unused_paths:
        return Finding("undecided", "unused-parameter", {"name": step.state.unused_paths[0][1]})
    if finding := _check_other_losses(step, objective):
        return finding
    step_fits = step.list_fits(objective, step.traces)
    notes = {} if all(step_fits) else {"adaptive-step": ""}
    if all(step_fits):
        if step.state.accumulators and not step.measurement.program.step:
            return _report_accumulator(step)
        rate = list_scales(step_fits)[0]
        if not is_uniform(list_scales(step_fits)):
            notes["separate-rates"] = step.format_rates(step_fits)
        elif factor := _find_gradient_factor(step, objective, rate):
            if _is_missing_divisor(step, objective, factor):
                return _report_factor(step, objective, rate / factor, factor)
            notes["constant-factor"] = f"{factor:.3g}"
    if monitors := _list_monitors(step, objective):
        notes["monitored-error"] = str(monitors[-1].site.node.lineno)
    if step.state.frozen_paths:
        notes["fixed-biases"] = ", ".join(
            dict.fromkeys(name for _, name in step.state.frozen_paths)
        )
    if decay := max(fit.decay for fit in fits.values() if fit):
        notes["weight-decay"] = f"{decay:.3g}"
    is_local = objective.site.file == step.measurement.program.file
    # A proof about a substitute would not be one about the loss that the program declares.
    is_provable = not step.declared_losses or objective in step.declared_losses
    claim = step.measurement.create_claim(objective, {path: path for path in step.paths})
    return Finding(
        "right",
        arrays=[name for _, name in step.paths],
        loss=objective.kind,
        loss_line=objective.site.node.lineno if is_local else None,
        notes=notes,
        claims=(claim,) if is_provable else (),
    )


def _find_stale_global(step: TrainingStep) -> str | None:
    """Return a global parameter that a function reads, although only a local copy is updated."""
    trace, names = step.traces[0], {name for _, name in step.paths}
    stale = {
        path[1]
        for path, value in trace.before.items()
        if path[1] in names and path not in step.paths
        if np.array_equal(value, trace.after.get(path, []))
    }
    reads = (
        node.id
        for site, scope in trace.scopes.items()
        for node in ast.walk(site.node)
        if isinstance(node, ast.Name) and node.id in stale - scope[LOCAL_NAMES]
    )
    return next(reads, None)


def _report_accumulator(step: TrainingStep) -> Finding:
    """Return `wrong` for a sum of gradients that keeps all of its old value, unlike a momentum."""
    path, update = next(iter(step.state.accumulators.items()))
    trace = step.measurement.run_with_value(path, update.initial + 1)
    retained = trace.after.get(path, np.nan) - step.traces[0].after[path]
    is_kept = any(np.allclose(retained, 1 / count, 0, 1e-6) for count in (1, *step.batch_sizes))
    if is_kept and DERIVATIVE_NAME.search(path[1]) and not step.measurement.program.driver:
        return Finding("wrong", "sum-not-reset", {"name": path[1]}, arrays=[path[1]])
    return Finding("undecided", "accumulator-not-reset", {"name": path[1]})


def _list_monitors(step: TrainingStep, objective: Objective) -> list[Objective]:
    """Return the losses that are the root, or the absolute error, of the squared `objective`."""
    groups = list(map(group_events, step.traces))
    squares, absolutes = (
        np.array([replace(objective, kind=kind).evaluate(group) for group in groups])
        for kind in ("squared-error", "absolute-error")
    )
    return [
        item
        for item in step.own_objectives
        if item.kind == "loss" and objective.kind == "squared-error"
        for errors in (np.sqrt(squares), absolutes)
        if is_uniform(list([item.evaluate(group) for group in groups] / errors))
    ]


def _has_fixed_biases(step: TrainingStep) -> bool:
    """Return whether only the biases are frozen, all of them, and none has a gradient."""
    frozen = [name for _, name in step.state.frozen_paths]
    targets = {word for site in step.traces[0].scopes for word in re.findall(r"\w+", site.name)}
    names = targets | {name for _, name in step.traces[0].after}
    return (
        all(map(_BIAS_NAME.search, frozen))
        and not step.measurement.program.driver
        and not any(map(_BIAS_NAME.search, [*targets, *(name for _, name in step.paths)]))
        and not any(match_result(name, frozen) for name in names)
    )


def _check_other_losses(step: TrainingStep, objective: Objective) -> Finding | None:
    """Return a finding if the program computes a loss that conflicts with `objective`."""
    compute_ratio = step.measurement.compute_ratio
    final = next(
        (
            item
            for item in reversed(step.declared_losses)
            if not _VALIDATION_NAME.search(item.site.name)
        ),
        None,
    )
    # `objective` may be only one term of the final loss.
    if (
        final
        and objective in step.declared_losses[: step.declared_losses.index(final)]
        and final.site is not objective.site
        and not compute_ratio(final, objective)
    ):
        return search_evidence(step, [final]) or Finding(
            "undecided",
            "other-loss",
            {"line": final.site.node.lineno},
            loss="loss",
            loss_line=objective.site.node.lineno,
        )
    monitors = _list_monitors(step, objective)
    if objective.kind == "loss" or any(
        item.kind == "loss" and (item in monitors or compute_ratio(item, objective))
        for item in step.own_objectives
    ):
        return None
    for rival in sorted(step.own_objectives, key=lambda item: item.kind != "loss"):
        kinds = {item.kind for item in step.standard_objectives if compute_ratio(rival, item)}
        if compute_ratio(rival, objective) or objective.kind in kinds:
            continue
        if kinds and rival.kind == "loss" and (finding := search_evidence(step, [rival])):
            return finding
        if kinds or rival in step.declared_losses:
            return Finding(
                "undecided", "other-loss", {"line": rival.site.node.lineno}, loss=objective.kind
            )
    is_measured = any(compute_ratio(item, objective) for item in step.own_objectives)
    if (
        objective.kind == "squared-error"
        and not is_measured
        and (line := find_conflicting_loss(step.measurement, objective))
    ):
        return Finding("undecided", "other-loss", {"line": line}, loss=objective.kind)
    return None


def _find_gradient_factor(step: TrainingStep, objective: Objective, rate: float) -> float | None:
    """Return the factor between the named gradients and the declared loss's, unless it is 1.

    It counts as 1 if the update compensates for it, so that `rate` is a number of the program.
    """
    factors = [
        abs(fit.scale)
        for path in step.paths
        for fit, _ in step.iter_gradient_fits(objective, path, step.traces, is_named=True)
        if fit.scale
    ]
    if (
        objective.kind != "loss"
        or step.is_program_number(rate)
        or any(isclose(factor, 1, rel_tol=1e-3) for factor in factors)
    ):
        return None
    return next((factor for factor in factors if step.is_program_number(rate / factor)), None)


def _is_missing_divisor(step: TrainingStep, objective: Objective, factor: float) -> bool:
    """Return whether `factor` is the count that `objective` divides by, or its reciprocal."""
    # A mean of squares also has a factor of 2, which two outputs would disguise.
    is_mean_of_squares = any(
        re.search(r"mean\(.*(\*\* 2|square)", ast.unparse(site.node))
        for site in step.traces[0].scopes
        if site.role == "loss"
    ) and any(isclose(2 * factor, size, rel_tol=1e-3) for size in step.batch_sizes)
    return (
        objective in step.declared_losses
        and not is_mean_of_squares
        and any(isclose(max(factor, 1 / factor), n, rel_tol=1e-3) for n in step.batch_sizes)
    )


def _report_factor(step: TrainingStep, objective: Objective, rate: float, factor: float) -> Finding:
    def is_correct(traces: list[Trace]) -> bool:
        scales = list_scales((step.explain_steps(objective, traces) or {}).values())
        return bool(scales) and isclose(scales[0], rate, rel_tol=SCALE_TOLERANCE)

    repair = search_repair(step.measurement, objective, is_correct)
    finding = build_finding(step, objective, step.paths, rate, repair)
    return replace(finding, mistake="sum-for-mean" if factor > 1 else "mean-for-sum")

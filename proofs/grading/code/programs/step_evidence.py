"""The evidence that a training step is wrong: a repair, or updates that run too early."""

import ast
import re
from collections.abc import Collection
from dataclasses import replace
from functools import partial
from math import isclose

import numpy as np

from proofs.grading.code.programs.edits import get_value_node
from proofs.grading.code.programs.evidence import build_wrong_finding, get_module_path
from proofs.grading.code.programs.findings import Finding
from proofs.grading.code.programs.instrumentation import DRIVER_FILE, Site
from proofs.grading.code.programs.objectives import Objective
from proofs.grading.code.programs.recorder import Trace
from proofs.grading.code.programs.repairs import MAX_SEARCH_STEP_COUNT, Repair, RepairSearch
from proofs.grading.code.programs.slicing import compute_slice, contains_site
from proofs.grading.code.programs.state import Array, Path
from proofs.grading.code.programs.step_fitting import (
    ADAPTIVE_OPERATION,
    SCALE_TOLERANCE,
    TrainingStep,
    is_uniform,
    list_scales,
)

_BOUNDED_CALL = re.compile(r"\b(sign|tanh|clip)\(")
_FALLBACK_STEP_COUNT = 150_000
_OTHER_SKIP_COUNTS = (1, 2)
_FORWARD_MISTAKES = ("wrong-variable", "wrong-sign", "wrong-transpose", "wrong-index")


def _run_deferred(step: TrainingStep, deferred: list[Site]) -> list[Trace] | None:
    """Return the traces in which the updates at `deferred` take effect after the iteration."""
    traces = [
        step.measurement.program.run(replace(point, deferred_sites=frozenset(deferred)))
        for point in step.measurement.points
    ]
    if not all(trace.is_complete for trace in traces):
        return None
    sites = step.state.update_sites
    for trace in traces:
        new_values: dict[float, float] = {}
        for event in trace.events:
            if event.site in sites and event.operands:
                new_values.update(zip(event.operands[0].flat, event.value.flat, strict=False))
        for path in step.paths:
            trace.after[path] = np.array(
                [new_values.get(old, np.nan) for old in trace.before[path].flat]
            )
    return traces


def _list_changed_paths(step: TrainingStep, first: list[Trace], second: list[Trace]) -> list[Path]:
    """Return the parameters whose updates add other values in `first` than in `second`."""

    def list_steps(traces: list[Trace], sites: frozenset[Site]) -> list[Array]:
        events = (event for trace in traces for event in trace.events if event.site in sites)
        return [event.operands[1] for event in events if event.operands]

    return [
        path
        for path in step.paths
        if (sites := step.state.parameters[path].sites)
        and not all(
            map(np.array_equal, list_steps(first, sites), list_steps(second, sites), strict=False)
        )
    ]


def depends_on_update_order(step: TrainingStep) -> bool:
    """Return whether an update of `step` changes if the earlier updates are deferred."""
    return bool(_list_changed_paths(step, step.traces[:1], [step.deferred_trace]))


def check_update_order(step: TrainingStep, candidates: list[Objective]) -> Finding | None:
    """Return a finding if the steps change, and are correct, once some updates are deferred."""
    executed = dict.fromkeys(event.site for event in step.traces[0].events)
    required = [site for site in executed if site in step.state.update_sites]
    if not (traces := _run_deferred(step, required)):
        return None
    changed_paths = _list_changed_paths(step, step.traces, traces)
    for objective in candidates:
        if not (fits := step.explain_steps(objective, traces)):
            continue
        rate = list_scales(fits.values())[0]
        # At a small learning rate, the steps that read an updated weight are within the tolerance.
        is_within_tolerance = bool(step.explain_steps(objective, step.traces))
        paths = changed_paths if is_within_tolerance else list_failing_paths(step, objective, rate)
        if not paths:
            continue
        for site in required[::-1]:
            others = [other for other in required if other is not site]
            runs = _run_deferred(step, others) if others else None
            is_sufficient = runs and (
                not _list_changed_paths(step, runs, traces)
                if is_within_tolerance
                else step.explain_steps(objective, runs)
            )
            required = others if is_sufficient else required
        finding = build_finding(step, objective, paths, rate, None)
        locations = [
            (get_module_path(step.measurement, site), site.node.lineno)
            for site in required
            if site.file != DRIVER_FILE
        ]
        module, line = locations[0] if locations else (None, None)
        return replace(
            finding,
            mistake="updated-weights-used-for-hidden-delta",
            line=line,
            line_range=None,
            values={"early_updates": locations} if len(required) > 1 else {},
            module=module,
        )
    return None


def search_evidence(step: TrainingStep, candidates: list[Objective]) -> Finding | None:
    """Return a `wrong` finding if an edit makes the steps descend one of `candidates`."""
    best = find_best_objective(step, candidates)
    declared = [item for item in candidates if item in step.declared_losses]
    targets = [best] if best else declared or candidates
    finding = _search_targets(step, best, targets)
    # An edit that ignores the output's derivative fits a cross-entropy, which may not be meant.
    intended = declared or [item for item in candidates if item.kind == "squared-error"]
    kind = finding.loss if finding else best and best.kind
    if kind == "binary-cross-entropy" and intended:
        return _search_targets(step, None, intended, _FALLBACK_STEP_COUNT) or finding
    return finding


def _search_targets(
    step: TrainingStep,
    best: Objective | None,
    targets: list[Objective],
    max_step_count: int = MAX_SEARCH_STEP_COUNT,
) -> Finding | None:
    def has_own_rate(objective: Objective, traces: list[Trace]) -> bool:
        return any(map(step.is_program_number, list_scales(step.list_fits(objective, traces))))

    # An edit that rescales exact gradients compensates for a missing factor in another term.
    is_exact = best in step.declared_losses and has_own_rate(targets[0], step.traces)

    def find_objective(traces: list[Trace]) -> Objective | None:
        objective = next((item for item in targets if step.explain_steps(item, traces)), None)
        is_rescaled = objective and is_exact and traces[1:] and not has_own_rate(objective, traces)
        return None if is_rescaled else objective

    def is_correct(traces: list[Trace]) -> bool:
        if not (objective := find_objective(traces)):
            return False
        return len(traces) == 1 or _is_correct_for_other_samples(step, objective, traces)

    groups = compute_slice(step.measurement, targets[0], *_split_paths(step, best)).groups
    is_adaptive = any(
        ADAPTIVE_OPERATION.search(ast.unparse(site.node)) for sites in groups for site in sites
    )
    repair = RepairSearch(
        step.measurement,
        groups,
        is_correct,
        result_paths=() if is_adaptive else step.paths,
    ).find_repair(max_step_count)
    if not repair or not (objective := find_objective(repair.traces)):
        return None
    targets = [objective]  # for the alternatives to `repair`
    # With no declared loss, a bounded function of the residual is the gradient of a robust one.
    old_count, new_count = (
        len(_BOUNDED_CALL.findall(text))
        for text in (ast.unparse(repair.site.node), repair.correction)
    )
    if (
        new_count < old_count
        and not (best or step.declared_losses)
        and contains_site(repair.site, objective.site)
    ):
        return None
    scales = list_scales(step.list_fits(objective, repair.traces))
    if not scales:  # an adaptive step does not reveal the gradient
        paths = [p for p in step.paths if not step.list_adaptive_fits(objective, p, step.traces)]
        finding = build_finding(step, objective, paths or step.paths, 1, repair)
        return replace(finding, counterexample=None, notes={})
    rate = scales[0]
    return build_finding(step, objective, list_failing_paths(step, objective, rate), rate, repair)


def find_best_objective(step: TrainingStep, candidates: list[Objective]) -> Objective | None:
    """Return the first of `candidates` that the most parameters follow, if any does."""

    def count_fits(objective: Objective) -> int:
        return len(list_scales(step.list_fits(objective, step.traces)))

    return max(filter(count_fits, candidates), key=count_fits, default=None)


def _split_paths(step: TrainingStep, objective: Objective | None) -> tuple[list[Path], list[Path]]:
    """Return the parameters that follow `objective` at no rate, and those that descend it."""
    if not objective:
        return [], []
    fits = {path: step.fit_steps(objective, path, step.traces) for path in step.paths}
    failing = [path for path, fit in fits.items() if not fit]
    passing = [path for path, fit in fits.items() if fit and (fit.scale or 0) > 0]
    return failing, passing if failing else []


def locate_mistakes(
    step: TrainingStep, objective: Objective, paths: list[Path], rate: float
) -> Finding:
    """Return the finding that `paths` are wrong, though no edit of the backward pass corrects all.

    It has an edit of the forward pass that does, or else an edit that corrects one parameter.
    Neither is evidence for the verdict: removing its threshold would "correct" a perceptron.
    """
    with step.measurement.program.budget.suppress_timeout():
        if finding := _search_other_repairs(step, objective, paths, rate):
            return finding
    return build_finding(step, objective, paths, rate, None)


def _search_other_repairs(
    step: TrainingStep, objective: Objective, paths: list[Path], rate: float
) -> Finding | None:
    measurement, (failing, passing) = step.measurement, _split_paths(step, objective)
    forward = compute_slice(measurement, objective, failing, passing).forward
    is_descent = partial(_is_descent, step, objective)
    search = RepairSearch(measurement, [forward], is_descent, step.paths, _FORWARD_MISTAKES)
    repair = search.find_repair(_FALLBACK_STEP_COUNT)
    if repair and not _is_result_discarded(repair, step.traces[0].scopes):
        return build_finding(step, objective, paths, rate, repair)
    if len(failing) > 1:
        slices = {path: compute_slice(measurement, objective, [path], passing) for path in failing}
        path = min(failing, key=lambda path: len(slices[path].suspects))

        def is_correct(traces: list[Trace]) -> bool:
            fits = [step.fit_steps(objective, other, traces) for other in (path, *passing)]
            scales = list_scales(fits)
            is_descent = len(scales) == len(fits) and min(scales) > 0
            return is_descent and (
                not passing or any(is_uniform([scales[0], s]) for s in scales[1:])
            )

        search = RepairSearch(measurement, slices[path].groups[:1], is_correct, step.paths)
        if repair := search.find_repair(_FALLBACK_STEP_COUNT):
            finding = build_finding(step, objective, paths, rate, repair)
            is_complete = step.explain_steps(objective, repair.traces)
            return replace(finding, values={} if is_complete else {"repaired_name": path[1]})
    return None


def _is_result_discarded(repair: Repair, sites: Collection[Site]) -> bool:
    """Return whether `repair` removes the only read of a variable, as of the result of dropout."""
    others = [site.node for site in sites if site is not repair.site]
    reads = {
        ast.unparse(node)
        for root in [ast.parse(repair.source), *others]
        for node in ast.walk(root.value if isinstance(root, ast.AugAssign) else root)
        if isinstance(getattr(node, "ctx", None), ast.Load)
    }
    operands = map(ast.unparse, ast.walk(get_value_node(repair.site.node)))
    return not reads.issuperset({site.name for site in sites}.intersection(operands))


def has_copied_values(step: TrainingStep, objective: Objective) -> bool:
    """Return whether a hand calculation is correct at its own parameters, which it has copied.

    A literal that stands for a weight or an activation is stale at the random points.
    """
    initial = {path: update.initial for path, update in step.state.parameters.items()}
    trace = step.measurement.program.run(replace(step.measurement.points[0], values=initial))
    values = [
        value.ravel()
        for path, value in [*trace.before.items(), *trace.after.items()]
        if not np.array_equal(
            step.traces[0].after.get(path, []), step.traces[1].after.get(path, [])
        )
    ]
    literals = [
        node.value
        for site in compute_slice(step.measurement, objective, (), ()).suspects
        for node in ast.walk(site.node)
        if isinstance(node, ast.Constant) and isinstance(node.value, float) and node.value % 1
    ]
    is_copied = any(
        np.isclose(abs(array), number, 1e-2).any() for array in values for number in literals
    )
    return is_copied and _is_descent(step, objective, [trace])


def _is_correct_for_other_samples(
    step: TrainingStep, objective: Objective, traces: list[Trace]
) -> bool:
    """Return whether a repair is correct in later iterations, where no input of 1 disguises it."""
    if not all(fit and not fit.decay for fit in step.list_fits(objective, traces)):
        return True  # `_list_rates` assumes plain gradient descent
    for skip_count in _OTHER_SKIP_COUNTS:
        trace = step.measurement.program.run(replace(traces[0].options, skip_count=skip_count))
        is_updated = trace.is_complete and all(path in trace.after for path in step.paths)
        rates = _list_rates(step, objective, trace) if is_updated else []
        if any(rates) and not is_uniform(rates):
            return False
    return True


def _is_descent(step: TrainingStep, objective: Objective, traces: list[Trace]) -> bool:
    """Return whether the steps in `traces` descend their own value of `objective` at one rate."""
    moving = [
        path
        for path in step.paths
        if all(map(np.any, step.compute_steps(path, step.traces)))
        or not step.fit_steps(objective, path, step.traces)  # its derivative is not zero
    ]
    if not all(value.any() for path in moving for value in step.compute_steps(path, traces)):
        return False  # the edit disconnects a parameter
    rates = [rate for trace in traces for rate in _list_rates(step, objective, trace)]
    return len(rates) > len(traces) and bool(np.isfinite(rates).all()) and is_uniform(rates)


def _list_rates(step: TrainingStep, objective: Objective, trace: Trace) -> list[float]:
    """Return the ratio of the steps in `trace` to the derivative, along two random directions."""
    generator, column = np.random.default_rng(0), step.measurement.objectives.index(objective)
    steps = {path: step.compute_steps(path, [trace])[0] for path in step.paths}
    # Each parameter has the same weight, whatever the magnitude of its step.
    norms = {path: float(np.linalg.norm(value)) for path, value in steps.items()}
    smallest, rates = min(filter(None, norms.values()), default=1), []
    for _ in range(2):
        directions = {
            path: generator.standard_normal(steps[path].size) * smallest / (norm or smallest)
            for path, norm in norms.items()
        }
        derivative, error = step.measurement.differentiate(trace, directions)[:, column]
        if 1e4 * error < abs(derivative):  # not at a kink
            rates.append(sum(steps[path] @ directions[path] for path in steps) / derivative)
    return rates


def list_failing_paths(step: TrainingStep, objective: Objective, rate: float) -> list[Path]:
    fits = {path: step.fit_steps(objective, path, step.traces) for path in step.paths}
    failing = [
        path
        for path, fit in fits.items()
        if not fit or (fit.scale and not isclose(fit.scale, rate, rel_tol=SCALE_TOLERANCE))
    ]
    return failing or step.paths


def build_finding(
    step: TrainingStep, objective: Objective, paths: list[Path], rate: float, repair: Repair | None
) -> Finding:
    gradients = {
        path: [value / rate for value in step.compute_steps(path, step.traces)] for path in paths
    }
    passing = [path for path in step.paths if path not in paths]
    finding = build_wrong_finding(step.measurement, objective, gradients, repair, paths, passing)
    scales = list_scales(step.fit_steps(objective, path, step.traces) for path in passing)
    return replace(finding, notes={"rate": f"{rate:.3g}"}, is_partly_right=is_uniform(scales))

"""The verdict on a training step whose updates descend no objective at a common rate."""

from dataclasses import replace
from math import isclose

import numpy as np

from proofs.grading.code.programs.explained_steps import check_explained_step
from proofs.grading.code.programs.findings import POINT_COUNT, Finding
from proofs.grading.code.programs.instrumentation import DERIVATIVE_NAME
from proofs.grading.code.programs.integrability import is_backpropagation, is_nonintegrable
from proofs.grading.code.programs.measurement import Fit
from proofs.grading.code.programs.objectives import Objective
from proofs.grading.code.programs.step_evidence import (
    build_finding,
    check_update_order,
    find_best_objective,
    has_copied_values,
    list_failing_paths,
    locate_mistakes,
    search_evidence,
)
from proofs.grading.code.programs.step_fitting import (
    SCALE_TOLERANCE,
    TrainingStep,
    is_uniform,
    list_scales,
)


def check_unexplained_step(step: TrainingStep, candidates: list[Objective]) -> Finding:
    if step.measurement.program.step and has_copied_values(step, candidates[0]):
        return Finding("undecided", "copied-values")
    for objective in candidates:
        fits = step.list_fits(objective, step.traces)
        if all(fits) and not (scales := list_scales(fits)):
            return Finding("undecided", "zero-gradient", {"name": step.paths[0][1]})
        if all(fits) and min(scales) > 0:
            ratio = max(scales) / min(scales)
            is_mean = any(isclose(ratio, n, rel_tol=SCALE_TOLERANCE) for n in step.batch_sizes)
            if not is_mean and (finding := _check_unequal_rates(step, objective, fits)):
                return finding
        elif not all(fits) and _computes_gradients(step, objective):
            if is_backpropagation(step, objective) and is_nonintegrable(step, objective):
                break  # with no optimizer, the update uses another value than the gradient
            # Other edits could succeed by merely removing a part of the optimizer.
            finding = search_evidence(step, [objective])
            if finding and finding.mistake in ("wrong-sign", "sum-for-mean", "mean-for-sum"):
                return finding
            paths = [
                p for p in step.paths if not step.list_adaptive_fits(objective, p, step.traces)
            ]
            names = ", ".join(name for _, name in paths or step.paths)
            return Finding("undecided", "unknown-optimizer", {"names": names})
    # The verdict comes before the search for a repair, which may use up the time.
    best = find_best_objective(step, candidates)
    unexplained = Finding(
        "undecided", "no-loss-fits", {"names": ", ".join(name for _, name in step.paths)}
    )
    if best and _has_other_loss_term(step, best):
        return unexplained
    is_no_gradient = (
        not best
        and is_backpropagation(step, candidates[0])
        and is_nonintegrable(step, candidates[0])
    )
    with step.measurement.program.budget.suppress_timeout():
        if finding := check_update_order(step, candidates) or search_evidence(step, candidates):
            return finding
    for objective in candidates:
        for point in range(POINT_COUNT):
            fits = [step.fit_steps(objective, path, step.traces, point) for path in step.paths]
            if all(fits) and is_uniform(list_scales(fits)):
                return Finding("undecided", "differs-at-one-point")
    # A parameter that fits shows that the program means to differentiate this objective.
    if best:
        rate = abs(list_scales(step.list_fits(best, step.traces))[-1])
        return locate_mistakes(step, best, list_failing_paths(step, best, rate), rate)
    if finding := _check_penalty(step) or _check_named_gradients(step, candidates):
        return finding
    if is_no_gradient:
        rate = next(iter(step.list_learning_rates().values()), 1)
        return locate_mistakes(step, candidates[0], step.paths, rate)
    return unexplained


def _has_other_loss_term(step: TrainingStep, objective: Objective) -> bool:
    """Return whether the steps may descend `objective` plus a term that has no variable."""
    fits = zip(step.paths, step.list_fits(objective, step.traces), strict=True)
    return (
        not step.declared_losses
        and any(not fit and step.traces[0].before[path].size > 1 for path, fit in fits)
        and not is_nonintegrable(step, objective)
    )


def _check_unequal_rates(
    step: TrainingStep, objective: Objective, fits: list[Fit | None]
) -> Finding | None:
    """Decide whether the rates explain steps of different scales, or return None for one rate."""
    rates = step.list_learning_rates()
    factors = [step.state.parameters[path].list_factors() for path in step.paths]
    if not any(factors):  # as in `W += change`, where the rate is a factor of `change`
        sites = step.traces[0].scopes
        factors = [step.state.parameters[path].list_step_factors(sites) for path in step.paths]
    # For each parameter, the possible learning rates, by the scale of the gradient that they imply.
    options: list[dict[float, float]] = []
    for path, fit, names in zip(step.paths, fits, factors, strict=True):
        if fit and fit.scale:
            named = step.iter_gradient_fits(objective, path, step.traces, is_named=True)
            ratios = [fit.scale / abs(scale) for scale in list_scales(item for item, _ in named)]
            values = [r for r in ratios if r < 1 - SCALE_TOLERANCE and step.is_program_number(r)]
            values += [
                rates[name]
                for name in names & rates.keys()
                if name not in set.intersection(*factors)
            ]
            options.append({fit.scale / value: value for value in values})
    if _has_common_value([list(group) for group in options]):
        return check_explained_step(step, objective, dict(zip(step.paths, fits, strict=True)))
    # With no slot, a rate that every update names may be a different argument each time.
    rate_count = len(set(rates.values()) or {name for name in factors[0] if name[0].isdigit()})
    has_one_rate = rate_count == 1 and all(names and names == factors[0] for names in factors)
    if has_one_rate or _has_common_value([list(group.values()) for group in options]):
        return None
    return Finding("undecided", "unequal-rates", {"rates": step.format_rates(fits)})


def _check_penalty(step: TrainingStep) -> Finding | None:
    """Return a finding if the steps lack some of the loss's penalty on the weights."""
    if not step.has_penalty:
        return None
    loss = step.declared_losses[-1]
    fits = [
        step.measurement.fit_gradient(
            loss,
            path,
            step.compute_steps(path, step.traces),
            allows_decay=True,
            min_decay=-np.inf,
        )
        for path in step.paths
    ]
    paths = [path for path, fit in zip(step.paths, fits, strict=True) if fit and fit.decay < 0]
    if not (all(fits) and paths and is_uniform(scales := list_scales(fits))):
        return None
    return replace(build_finding(step, loss, paths, scales[0], None), mistake="wrong-penalty")


def _check_named_gradients(step: TrainingStep, candidates: list[Objective]) -> Finding | None:
    """Return a finding if an adaptive optimizer is given some correct gradients, not all."""
    for objective in candidates if step.may_be_adaptive else []:
        scales = {
            path: [fit.scale for fit, _ in step.iter_gradient_fits(objective, path, step.traces)]
            for path in step.paths
        }
        failing = [path for path in step.paths if not scales[path]]
        shapes = {
            event.value.shape
            for event in step.traces[0].events
            if DERIVATIVE_NAME.search(event.site.name) or objective in step.declared_losses[-1:]
        }
        is_stored = all(step.traces[0].before[path].shape in shapes for path in failing)
        if failing and is_stored and any(any(group) for group in scales.values()):
            finding = build_finding(step, objective, failing, 1, None)
            return replace(finding, counterexample=None, notes={})
    return None


def _computes_gradients(step: TrainingStep, objective: Objective) -> bool:
    """Return whether the program computes the gradient of `objective` for every parameter."""
    groups = []
    for path in sorted(step.paths, key=lambda p: bool(step.fit_steps(objective, p, step.traces))):
        if not (fits := [fit for fit, _ in step.iter_gradient_fits(objective, path, step.traces)]):
            return False
        groups += [[abs(scale) for scale in list_scales(fits)]] * any(list_scales(fits))
    # A multiple of a scalar gradient may be the gradient of another parameter.
    has_scalars = sum(step.traces[0].before[path].size == 1 for path in step.paths) > 1
    return _has_common_value(groups) if has_scalars else bool(groups)


def _has_common_value(groups: list[list[float]]) -> bool:
    return any(
        all(any(is_uniform([value, other]) for other in group) for group in groups)
        for value in (groups[0] if groups else [])
    )

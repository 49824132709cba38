"""The verdict on a training step: its updates must descend the gradient of its loss."""

from dataclasses import replace

import numpy as np

from proofs.grading.code.programs.branches import check_branches
from proofs.grading.code.programs.execution import Program
from proofs.grading.code.programs.explained_steps import check_explained_step
from proofs.grading.code.programs.findings import Finding
from proofs.grading.code.programs.measurement import Measurement
from proofs.grading.code.programs.objectives import Objective
from proofs.grading.code.programs.parameters import StateSummary
from proofs.grading.code.programs.recorder import RunOptions
from proofs.grading.code.programs.step_evidence import check_update_order, depends_on_update_order
from proofs.grading.code.programs.step_fitting import TrainingStep
from proofs.grading.code.programs.unexplained_steps import check_unexplained_step


def check_training_step(program: Program, options: RunOptions, state: StateSummary) -> Finding:
    """Return the finding for the iteration that `options` selects, whose slots are in `state`."""
    if options.truncated_loops:  # which leave a momentum behind
        options = replace(options, reset_paths=state.list_optimizer_paths(program.run(options)))
    initial = {path: update.initial for path, update in state.parameters.items()}
    measurement = Measurement(program, options, initial, state.update_sites)
    return check_branches(measurement, lambda item: _check_updates(item, state))


def _check_updates(measurement: Measurement, state: StateSummary) -> Finding:
    if not measurement.is_repeatable():
        return Finding("undecided", "not-repeatable")
    for path, value in measurement.initial.items():
        if (shape := measurement.traces[0].after[path].shape) != value.shape and np.prod(
            shape
        ) != value.size:
            return Finding(
                "wrong" if value.ndim and not measurement.program.driver else "undecided",
                "shape-changes",
                {"name": path[1], "before": str(value.shape), "after": str(shape)},
                arrays=[path[1]],
                mistake="wrong-shape",
            )
    if not measurement.objectives:
        return Finding("undecided", "no-loss")
    return _find_verdict(TrainingStep(measurement, state))


def _find_verdict(step: TrainingStep) -> Finding:
    candidates = step.declared_losses[-1:] if step.has_penalty else _sort_objectives(step)
    for objective in candidates:
        if fits := step.explain_steps(objective, step.traces):
            finding = check_explained_step(step, objective, fits)
            # With one update each, only a gradient can read another parameter's new value.
            counts = {len(update.event_indices) for update in step.state.parameters.values()}
            if finding.verdict != "right" or counts != {1} or not depends_on_update_order(step):
                return finding
            is_stale = not _has_read_after_update(step)
            return (check_update_order(step, [objective]) if is_stale else None) or finding
    if _has_read_after_update(step):
        return Finding("undecided", "several-updates")
    if step.has_second_loss:
        return Finding("undecided", "several-losses")
    return check_unexplained_step(step, candidates)


def _has_read_after_update(step: TrainingStep) -> bool:
    """Return whether a loss or a residual before the last update depends on an earlier update."""
    trace, sites = step.traces[0], step.state.update_sites
    objectives = [*step.standard_objectives, *step.declared_losses]
    contexts = {context for item in objectives for context in item.contexts}
    end = max(index for index, event in enumerate(trace.events) if event.site in sites)
    return any(
        first.site is second.site
        and first.context in contexts
        and not np.array_equal(first.value, second.value, equal_nan=True)
        for first, second in zip(trace.events[:end], step.deferred_trace.events, strict=False)
    )


def _sort_objectives(step: TrainingStep) -> list[Objective]:
    objectives = [*step.declared_losses[::-1], *step.standard_objectives, *step.own_objectives]
    return [item for item in dict.fromkeys(objectives) if not _is_negated_loss(step, item)]


def _is_negated_loss(step: TrainingStep, objective: Objective) -> bool:
    """Return whether descending `objective` ascends a loss, as with the sum in `-np.sum(...)`."""
    if objective not in step.own_objectives:
        return False
    later = step.own_objectives[step.own_objectives.index(objective) + 1 :]
    losses = [item for item in later if item.kind == "loss"]
    losses += step.standard_objectives if objective.kind == "metric" else []
    return any((step.measurement.compute_ratio(loss, objective) or 0) < 0 for loss in losses)

"""The scalar functions of a trace that a backward pass may differentiate."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from proofs.grading.code.programs.instrumentation import Site
from proofs.grading.code.programs.recorder import Context, Event, Trace
from proofs.grading.code.programs.state import Array, Path

STANDARD_LOSSES = ("squared-error", "cross-entropy", "binary-cross-entropy")


@dataclass(frozen=True)
class Objective:
    """A loss that the program computes, or a standard loss of a difference that it computes.

    Attributes:
        kind: The role of `site`, or one of `STANDARD_LOSSES`.
        site: The site of the loss or of the difference.
        contexts: The contexts whose events are summed.
        output_side: The index of the output among the operands of the difference.
    """

    kind: str
    site: Site
    contexts: tuple[Context, ...]
    output_side: int = 0

    def evaluate(self, groups: dict[Context, list[Event]]) -> float:
        """Return the value for `groups`, from `group_events`, or NaN if it has none."""
        events = [event for context in self.contexts for event in groups.get(context, [])]
        if not events:
            return np.nan
        if self.kind in ("loss", "metric"):
            return float(
                sum(
                    event.value.sum()
                    for event in (events[-1:] if self.site.is_accumulation else events)
                )
            )
        pairs = [event.operands for event in events if event.operands]
        return sum(
            _compute_loss(self.kind, pair[self.output_side], pair[1 - self.output_side])
            for pair in pairs
        )


def group_events(trace: Trace) -> dict[Context, list[Event]]:
    """Return the events of the possible losses and residuals in `trace`, by context."""
    groups = defaultdict(list)
    for event in trace.events:
        if event.context:
            groups[event.context].append(event)
    return groups


def list_objectives(
    traces: list[Trace], paths: list[Path], update_sites: set[Site]
) -> list[Objective]:
    """Return the objectives, sums first and then as executed. `traces` differ only in `paths`."""
    objectives = []
    # The first scalar residual of each output value, by the side of the output.
    residuals: dict[int, dict[float, tuple[Site, Context]]] = defaultdict(dict)
    events = traces[0].events
    end = max((i for i, event in enumerate(events) if event.site in update_sites), default=None)
    early_contexts = {event.context for event in events[:end]}  # before the last update
    all_groups = [group_events(trace) for trace in traces]
    for context, events in all_groups[0].items():
        site, runs = events[0].site, [groups[context] for groups in all_groups if context in groups]
        if site in update_sites:
            continue
        is_scalar = events[0].value.size == 1
        if (site.role == "loss" or (site.role == "metric" and is_scalar)) and _is_variable(
            [[event.value for event in run] for run in runs]
        ):
            objectives.append(Objective(site.role, site, (context,)))
        if site.can_be_residual and events[0].operands:
            is_variable = [
                _is_variable(
                    [[event.operands[side] for event in run if event.operands] for run in runs]
                )
                for side in (0, 1)
            ]
            if sum(is_variable) == 1:
                side = is_variable.index(True)
                outputs = [run[0].operands[side] for run in runs if run[0].operands]
                if any(
                    _is_multiple(outputs, [trace.before[path] for trace in traces])
                    for path in paths
                ):
                    continue  # a weight decay term
                objectives += [Objective(kind, site, (context,), side) for kind in STANDARD_LOSSES]
                if is_scalar and context in early_contexts:
                    residuals[side].setdefault(outputs[0].item(), (site, context))
    for side, members in residuals.items():
        if len(members) > 1:  # outputs that are written out one by one
            sites, contexts = zip(*members.values(), strict=True)
            objectives[:0] = [Objective(kind, sites[0], contexts, side) for kind in STANDARD_LOSSES]
    return [
        item
        for item in objectives
        if "entropy" not in item.kind or np.isfinite(list(map(item.evaluate, all_groups))).any()
    ]


def _is_variable(runs: list[list[Array]]) -> bool:
    return any(
        not np.array_equal(first, second)
        for run in runs[1:]
        for first, second in zip(runs[0], run, strict=False)
    )


def _is_multiple(arrays: list[Array], bases: list[Array]) -> bool:
    """Return whether `arrays` are `bases` times one constant."""
    if [array.size for array in arrays] != [base.size for base in bases]:
        return False
    ratios = np.concatenate([a.ravel() / b.ravel() for a, b in zip(arrays, bases, strict=True)])
    return np.allclose(ratios, ratios[0], rtol=1e-9, atol=0)


def _compute_loss(kind: str, output: Array, target: Array) -> float:
    if kind == "squared-error":
        return float(np.sum((output - target) ** 2) / 2)
    if kind == "absolute-error":
        return float(np.sum(abs(output - target)))
    if target.min() < 0 or target.max() > 1:
        return np.nan
    loss = -np.where(target == 0, 0, target * np.log(output))
    if kind == "binary-cross-entropy":
        loss = loss - np.where(target == 1, 0, (1 - target) * np.log1p(-output))
    elif not (target == 1).all() and not _is_normalized(output):
        return np.nan
    return float(loss.sum())


def _is_normalized(output: Array) -> bool:
    """Return whether `output` may come from a softmax. A single entry cannot be tested."""
    return output.size == 1 or any(
        abs(output.sum(axis) - 1).max() < 1e-6 for axis in (None, *range(output.ndim))
    )

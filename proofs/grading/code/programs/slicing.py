"""The dynamic backward slice of a wrong gradient, found by perturbing each statement in turn."""

import ast
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

import numpy as np

from proofs.grading.code.programs.edits import get_value_node, mangle_names
from proofs.grading.code.programs.instrumentation import DRIVER_FILE, Site
from proofs.grading.code.programs.measurement import Measurement
from proofs.grading.code.programs.objectives import Objective
from proofs.grading.code.programs.recorder import Trace
from proofs.grading.code.programs.state import Path

_COLLECTIONS = (ast.List, ast.Tuple, ast.Dict)


@dataclass(frozen=True)
class Influence:
    """The objectives and the final slots that change if the value of one statement changes."""

    objectives: frozenset[Objective]
    outputs: frozenset[Path]


# None stands for a statement whose value cannot be perturbed, such as a tuple or an index.
_INFLUENCES = WeakKeyDictionary[Measurement, dict[Site, Influence | None]]()


def get_influences(measurement: Measurement) -> dict[Site, Influence | None]:
    """Return the influence of each statement that stores or returns a value, as executed."""
    if measurement not in _INFLUENCES:
        _INFLUENCES[measurement] = {
            site: _measure_influence(measurement, site)
            for site in measurement.traces[0].scopes
            if site.file != DRIVER_FILE and site.name
        }
    return _INFLUENCES[measurement]


def contains_site(statement: Site, site: Site) -> bool:
    """Return whether `site` starts on one of the lines of `statement`."""
    first, last = statement.node.lineno, statement.node.end_lineno or 0
    return statement.file == site.file and first <= site.node.lineno <= last


def _measure_influence(measurement: Measurement, site: Site) -> Influence | None:
    original, value = measurement.traces[0], ast.unparse(get_value_node(site.node))
    is_mask = isinstance(get_value_node(site.node), ast.Compare)  # which must stay an index
    text = f"({value}) == 0" if is_mask else f"({value}) * 1.37 + 0.11"
    source = mangle_names(text, original.scopes[site])
    if not any(event.site is site for event in original.events):
        return None
    replacement = (site, compile(source, "<slice>", "eval"))
    altered = measurement.program.run(replace(measurement.points[0], replacement=replacement))
    if not altered.is_complete:
        return None
    before, after = map(measurement.evaluate_objectives, (original, altered))
    # The replacement is not instrumented, so an objective within it has no value.
    is_inside = [contains_site(site, objective.site) for objective in measurement.objectives]
    is_changed = np.isfinite(before) & (before != after) & ~(np.isnan(after) & is_inside)
    return Influence(
        frozenset(measurement.objectives[index] for index in np.flatnonzero(is_changed)),
        frozenset(
            path
            for path, array in original.after.items()
            if not np.array_equal(array, altered.after.get(path, []), equal_nan=True)
        ),
    )


@dataclass(frozen=True)
class GradientSlice:
    """The statements that the wrong gradients depend on, each list outwards from the loss.

    Attributes:
        groups: The statements that leave the loss unchanged, the most suspicious group first.
        suspects: Those of them that may hold the mistake.
        forward: The statements that change the loss.
    """

    groups: list[list[Site]]
    suspects: list[Site]
    forward: list[Site]


def compute_slice(
    measurement: Measurement,
    objective: Objective,
    failing: Collection[Path],
    passing: Collection[Path],
) -> GradientSlice:
    """Return the slice of the slots `failing`, or of every output if there are none.

    `passing` are the slots whose gradient of `objective` is correct.
    """
    trace, influences = measurement.traces[0], get_influences(measurement)
    outputs = set(failing) or {
        path
        for path in trace.after
        if path in measurement.paths or path[1].startswith(("gradients", "model."))
    }
    backward, earlier = _sort_statements(trace, objective)
    groups: list[list[Site]] = [[], [], [], []]
    exclusive, packing, forward = [], [], []
    for site in [*backward, *earlier]:
        if site not in influences:
            continue
        if not (influence := influences[site]):
            # A list of gradients may hold any of them.
            is_packing = site in backward and isinstance(get_value_node(site.node), _COLLECTIONS)
            groups[0 if is_packing else 1 if site.name == "range" else 2].append(site)
            packing += [site] * is_packing
        elif objective in influence.objectives:
            forward += [site] * (site.role != "loss")
        elif influence.outputs & outputs:
            is_exclusive = influence.outputs.isdisjoint(passing)
            exclusive += [site] * is_exclusive
            # One edit can only correct the gradients that its statement reaches.
            groups[1 - is_exclusive if influence.outputs.issuperset(failing) else 3].append(site)
    # A statement in a loop or a function may be correct for one gradient and not for another.
    counts = Counter(event.site for event in trace.events)
    shared = [site for site in groups[1] if counts[site] > 1 or not exclusive]
    suspects = (exclusive or groups[3]) + shared + packing
    return GradientSlice(groups, suspects or groups[2][:1], forward)


def _sort_statements(trace: Trace, objective: Objective) -> tuple[list[Site], list[Site]]:
    """Return the statements from `objective` on, as they complete, and the others in reverse."""
    sites = [event.site for event in trace.events]
    later = list(dict.fromkeys(sites[sites.index(objective.site) :]))
    positions = {site: float(index) for index, site in enumerate(later) if site in trace.scopes}
    recorded, position = set(sites), None
    for site in trace.scopes:  # a statement with no numeric value follows its predecessor
        if site in recorded:
            position = positions.get(site)
        elif position is not None:
            positions[site] = position + 0.5
    backward = sorted(positions, key=positions.__getitem__)
    return backward, [site for site in reversed(trace.scopes) if site not in positions]

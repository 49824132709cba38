"""Discovery of the parameters: state that one iteration updates additively and the loss reads."""

import ast
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from proofs.grading.code.programs.execution import Program
from proofs.grading.code.programs.instrumentation import DERIVATIVE_NAME, Site
from proofs.grading.code.programs.names import RATE_NAME
from proofs.grading.code.programs.recorder import RunOptions, Trace
from proofs.grading.code.programs.sampling import draw_values, is_saturated, run_unsaturated
from proofs.grading.code.programs.source_index import get_identifier
from proofs.grading.code.programs.state import Array, Path

_MIN_RETAINED_FRACTION = 0.95  # weight decay retains more of the old value, and momentum less
_MAX_MOMENTUM = 0.9999
_MAX_CHAIN_LENGTH = 100
_MAX_DISCOVERY_ROUNDS = 6
_PARAMETER_NAME = re.compile(
    r"(^|[.'])(?!sample|class|loss|pos_)((\w+_)?(weight|bias)\w*|[wb]\d*)\b", re.IGNORECASE
)
_SUM_NAME = re.compile(r"(?i)(\w+_)?(loss|cost|total|sum|count|correct|grad(ient)?s?)|d[wb]\w*")
_FACTOR = re.compile(r"^0\.|momentum|fan_?in|\b[wW]\w*\.shape$")
_RESIDUAL_NAME = re.compile(r"delta|err(or)?|diff|residual|e")
_WEIGHT_NAME = re.compile(r"w(\d\w*|_?(in|out|[hio]+)\d*)", re.IGNORECASE)


@dataclass(frozen=True)
class Update:
    """The additive update of one slot.

    Attributes:
        initial: The value before the update.
        event_indices: The events that perform the update, in order.
        sites: The sites of those events.
    """

    initial: Array
    event_indices: tuple[int, ...]
    sites: frozenset[Site]

    def list_factors(self) -> set[str]:
        """Return the learning rates, momentum, fractions and fan-ins in `sites`, as source."""
        return {
            text
            for site in self.sites
            for node in ast.walk(site.node)
            if isinstance(node, (ast.Name, ast.Attribute, ast.Constant))
            if RATE_NAME.search(text := ast.unparse(node)) or _FACTOR.search(text)
        }

    def list_step_factors(self, sites: Iterable[Site]) -> set[str]:
        """Like `list_factors`, for those of `sites` that assign an operand of the update."""
        operands = {ast.unparse(node) for site in self.sites for node in ast.walk(site.node)}
        return replace(self, sites=frozenset(s for s in sites if s.name in operands)).list_factors()


@dataclass(frozen=True)
class StateSummary:
    """The roles of the slots in one iteration.

    Attributes:
        parameters: The updated slots that a loss or a residual depends on.
        accumulators: The other updated slots that an update of `parameters` depends on.
        frozen_paths: Slots that are named like parameters and that the loss reads, with no update.
        unused_paths: Updated slots that are named like parameters, and that nothing depends on.
    """

    parameters: dict[Path, Update]
    accumulators: dict[Path, Update]
    frozen_paths: list[Path]
    unused_paths: list[Path]

    @property
    def update_sites(self) -> set[Site]:
        return {site for update in self.parameters.values() for site in update.sites}

    def list_optimizer_paths(self, trace: Trace) -> list[Path]:
        """Return the other slots that `trace` changes and that have the shape of a parameter."""
        shapes = {update.initial.shape for update in self.parameters.values()} - {()}
        aliases = {trace.aliases[path] for path in self.parameters}
        return [
            path
            for path, value in trace.before.items()
            if value.shape in shapes and trace.aliases[path] not in aliases
            if not np.array_equal(value, trace.after.get(path, value))
        ]


def find_updates(trace: Trace) -> dict[Path, Update]:
    """Return the slots whose new value is their old value plus or minus something."""
    changed = {}
    for path, old in trace.before.items():
        new = trace.after.get(path, old)
        is_counter = not old.ndim and not old % 1 and np.array_equal(old + 1, new)
        if not (is_counter or np.array_equal(old, new)):
            changed[path] = (old, new)
    max_size = sum(new.size for _, new in changed.values())  # one matrix may fill several slots
    additions = [
        (index, event.value, event.operands)
        for index, event in enumerate(trace.events)
        if event.operands and event.value.size <= max_size
    ]
    if not additions:
        return {}
    indices = np.repeat(
        [index for index, _, _ in additions], [value.size for _, value, _ in additions]
    )
    results = np.concatenate([value.ravel() for _, value, _ in additions])
    lefts, rights = (
        np.concatenate(
            [
                np.resize(pair[side], value.size)
                if pair[side].size in (1, value.size)
                else np.broadcast_to(pair[side], value.shape).ravel()
                for _, value, pair in additions
            ]
        )
        for side in (0, 1)
    )

    order = np.argsort(results)
    sorted_results = results[order]

    def find_positions(values: Array) -> NDArray[np.intp]:
        """Return the positions in `results` of the distinct numbers `values`."""
        starts = np.searchsorted(sorted_results, values, "left")
        counts = np.searchsorted(sorted_results, values, "right") - starts
        return order[np.repeat(starts + counts - counts.cumsum(), counts) + np.arange(counts.sum())]

    def find_chain(old: float, new: float) -> list[int]:
        """Return the positions in `results` of the additions that lead from `old` to `new`."""
        chain: list[int] = []
        while len(chain) < _MAX_CHAIN_LENGTH:
            positions = np.flatnonzero(results[: chain[-1] if chain else None] == new)
            if not len(positions):
                break
            for position in positions:
                for operand in (lefts[position], rights[position]):
                    if operand == old or (
                        old and _MIN_RETAINED_FRACTION < operand / old < 1 and not chain
                    ):
                        return [*chain, int(position)]
            chain.append(int(positions[0]))
            new = lefts[positions[0]]
        return []

    updates, seen = {}, set()
    # Of two slots that overlap, the larger is kept.
    for path, (old, new) in sorted(changed.items(), key=lambda item: -item[1][0].size):
        try:
            start = (
                old.reshape(new.shape) if old.size == new.size else np.broadcast_to(old, new.shape)
            )
        except ValueError:
            continue
        entry = np.argmax(abs(new - start))
        if trace.aliases[path] in seen or not abs(new.flat[entry] - start.flat[entry]) > 0:
            continue
        if chain := find_chain(start.flat[entry], new.flat[entry]):
            seen.add(trace.aliases[path])
            positions = find_positions(np.unique(new[new != start]))
            positions = positions[np.isin(lefts[positions], start)]
            event_indices = np.union1d(indices[chain], indices[positions]).tolist()
            sites = frozenset(trace.events[index].site for index in event_indices)
            updates[path] = Update(old, tuple(event_indices), sites)
    return {path: updates[path] for path in changed if path in updates}


def has_parameter_update(trace: Trace) -> bool:
    """Return whether `trace` updates a slot that is not named like a total or a gradient."""
    names = (name.rpartition(".")[2].partition("[")[0] for _, name in find_updates(trace))
    return not all(map(_SUM_NAME.fullmatch, names))


def find_zero_updates(trace: Trace) -> dict[Path, Update]:
    """Return the nonzero slots that are unchanged, because a negligible step is added to them."""
    slots = {
        value.tobytes(): path
        for path, value in reversed(trace.before.items())
        if (value % 1).any() and np.array_equal(value, trace.after.get(path, []))
    }
    return {
        path: Update(trace.before[path], (index,), frozenset([event.site]))
        for index, event in enumerate(trace.events)
        if event.operands and (path := slots.get(event.operands[0].tobytes()))
        if np.array_equal(event.operands[0], event.value)
    }


def summarize_state(program: Program, options: RunOptions, known_paths: set[Path]) -> StateSummary:
    """Classify the slots of the iteration that `options` selects, by perturbing each.

    `known_paths` are the parameters of other iterations, which an input of zero may hide.
    """
    generator = np.random.default_rng(0)
    trace = program.run(options)
    # A saturated or inactive unit, or a learning rate of zero, hides a parameter.
    hidden = find_zero_updates(trace) | (find_updates(trace) if is_saturated(trace) else {})
    values = {
        path: draw_values(update.initial, 1, generator)
        for path, update in hidden.items()
        if update.initial.size > 1 and update.initial.any()
    }
    parameters: dict[Path, Update] = {}
    accumulators: dict[Path, Update] = {}
    unused: dict[Path, Update] = {}

    def perturb_slot(path: Path, initial: Array) -> Trace:
        return program.run(
            replace(options, values={**values, path: draw_values(initial, 0, generator)})
        )

    def changes_loss(perturbed: Trace, end: int, own_sites: frozenset[Site] = frozenset()) -> bool:
        # A moving average of the loss, as in `loss = 0.99 * loss + ...`, changes only itself.
        own_lines = {site.node.lineno for site in own_sites}
        for first, second in zip(trace.events[:end], perturbed.events, strict=False):
            if first.site is not second.site:
                return bool(parameters) or any(
                    event.site.can_be_residual for event in trace.events[:end]
                )
            is_loss = first.site.role != "other" and first.site.node.lineno not in own_lines
            if (
                (is_loss or first.site.can_be_residual)
                and first.site not in update_sites
                and not np.array_equal(first.value, second.value)
            ):
                return True
        return False

    # Zero weights hide the layers below them, so repeat with the known parameters randomized.
    for round_index in range(_MAX_DISCOVERY_ROUNDS):
        if values:
            trace = run_unsaturated(program, options, values)
            values = dict(trace.options.values)
        updates = find_updates(trace)
        # With a zero output, `error = output - target` looks like an update of `error = 0`.
        update_sites = {
            site
            for (_, name), update in updates.items()
            for site in update.sites
            if update.initial.any() or not _RESIDUAL_NAME.fullmatch(name)
        }
        known_count, accumulators, unused = len(parameters), {}, {}
        for path, update in updates.items():
            if path in parameters:
                parameters[path] = replace(update, initial=parameters[path].initial)
                continue
            if trace.aliases[path] in {trace.aliases[known] for known in parameters}:
                continue
            perturbed = perturb_slot(path, update.initial)
            if not perturbed.is_complete:
                continue
            group = None
            if path in known_paths or changes_loss(
                perturbed, update.event_indices[0], update.sites
            ):
                group = parameters
            elif perturbed.after.get(path, np.zeros(0)).shape != trace.after[path].shape:
                continue
            elif any(not np.array_equal(trace.after[key], perturbed.after[key]) for key in values):
                # A sum retains all of its old value, and a momentum buffer only a fraction.
                old = abs(perturbed.before[path] - trace.before[path]).max()
                new = abs(perturbed.after[path] - trace.after[path]).max()
                if not _MIN_RETAINED_FRACTION / 2 < new / old < _MAX_MOMENTUM:
                    group = accumulators
            elif _PARAMETER_NAME.search(path[1]) and not DERIVATIVE_NAME.search(path[1]):
                group = unused
            # A velocity that starts at zero looks additive until it is perturbed.
            if group is not None and (
                np.array_equal(perturbed.before[path], perturbed.after.get(path, []))
                or path in find_updates(perturbed)
            ):
                group[path] = update
        if not parameters or (len(parameters) == known_count and round_index > 1):
            break
        values |= {
            path: draw_values(update.initial, round_index, generator)
            for path, update in parameters.items()
        }
    # A sum that is then averaged in place, as in `dW /= n`, is not an additive update.
    for path in _list_averaged_sums(trace):
        after = perturb_slot(path, trace.before[path]).after
        if any(not np.array_equal(trace.after[key], after.get(key, [])) for key in parameters):
            accumulators[path] = Update(trace.before[path], (), frozenset())
    patterns = {_get_name_pattern(path) for path in parameters}
    aliases = {trace.aliases[path] for path in parameters}
    frozen_paths = [
        path
        for path, value in trace.before.items()
        if (
            _get_name_pattern(path) in patterns
            or (_PARAMETER_NAME.search(path[1]) and value.size > 1 and (value != 1).any())
            or _WEIGHT_NAME.fullmatch(path[1])
        )
        and not (path[1] == "B" and value.squeeze().ndim > 1)  # a matrix of data
        and trace.aliases[path] not in aliases
        and changes_loss(perturb_slot(path, value), len(trace.events))
    ]
    for path, update in find_zero_updates(trace).items() if parameters else ():
        alias = trace.aliases[path]
        if path in frozen_paths and alias not in aliases and _has_zero_gradient(trace, path):
            parameters[path] = update
            aliases.add(alias)
    frozen_paths = [path for path in frozen_paths if trace.aliases[path] not in aliases]
    return StateSummary(parameters, accumulators, frozen_paths, list(unused))


def _list_averaged_sums(trace: Trace) -> list[Path]:
    """Return the gradients that `trace` divides in place."""
    names = {
        get_identifier(site.node.target)
        for site in trace.scopes
        if isinstance(site.node, ast.AugAssign) and isinstance(site.node.op, ast.Div)
    }
    paths = [path for path in trace.before if path[1].rpartition(".")[2] in names]
    return [path for path in paths if DERIVATIVE_NAME.search(path[1])]


def _has_zero_gradient(trace: Trace, path: Path) -> bool:
    """Return whether a gradient with the shape of `path` is zero, as opposed to its rate."""
    return any(
        DERIVATIVE_NAME.search(name) and array.shape == trace.before[path].shape and not array.any()
        for (_, name), array in trace.after.items()
    )


def _get_name_pattern(path: Path) -> str:
    return re.sub(r"\d+", "", path[1])

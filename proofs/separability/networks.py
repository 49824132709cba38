"""Construction of a threshold network with one hidden layer for any Boolean function.

The hidden units form a decision list. Each separates some rows of one class from the remaining
rows, until all remaining rows have the same output. Each output weight is just large enough to
override the later hidden units.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import product
from math import ceil
from typing import Any

import numpy as np
from numpy.typing import NDArray

import nncore
from proofs.kernel.errors import ProofsError
from proofs.separability.boolean.enumeration import list_input_rows

MAX_INPUTS = 12
_MAX_EXHAUSTIVE_INPUTS = 5  # up to this many inputs, every small direction is tried
_MAX_INITIAL_DIRECTIONS = 256  # with more inputs, this many rows each supply a direction
_EXACT_FLOAT_LIMIT = 2**53  # below this, nncore's floats represent integers exactly

IntArray = NDArray[np.int32]


@dataclass(frozen=True)
class Unit:
    """A threshold unit, whose output is 1 if `weights · x ≥ threshold` and 0 otherwise."""

    weights: tuple[int, ...]
    threshold: int

    def as_json(self) -> dict[str, Any]:
        return {"weights": list(map(str, self.weights)), "threshold": str(self.threshold)}


@dataclass(frozen=True)
class ThresholdNetwork:
    """A network of threshold units with one hidden layer and one output."""

    hidden: tuple[Unit, ...]
    output: Unit  # one weight for each hidden unit

    @property
    def network(self) -> nncore.Network:
        layers = self.hidden, (self.output,)
        weights = [[unit.weights for unit in layer] for layer in layers]
        thresholds = [[unit.threshold for unit in layer] for layer in layers]
        return nncore.Network.from_thresholds(weights, thresholds, "step")

    def matches_truth_table(self, table: Sequence[int]) -> bool:
        """Return whether nncore's output equals `table` on every input row."""
        outputs = self.network.predict(list_input_rows(len(self.hidden[0].weights)))
        return bool(outputs[:, 0].tolist() == list(table))

    def as_json(self) -> dict[str, Any]:
        return {"hidden": [unit.as_json() for unit in self.hidden], "output": self.output.as_json()}


def threshold_network(table: Sequence[int], inputs: int) -> ThresholdNetwork:
    """Build a network that computes a Boolean function. It is small, but not always minimal.

    Args:
        table: The `2**inputs` outputs, each 0 or 1, with the input rows in lexicographic order.
        inputs: The number of inputs, from 1 to `MAX_INPUTS`.

    Returns:
        A network that has been checked on every row of `table`.

    Raises:
        ProofsError: `inputs` is out of range, or `table` has the wrong length or values.
    """
    outputs = _validate_truth_table(table, inputs)
    rows = np.array(list_input_rows(inputs), dtype=np.int32)
    cube = outputs.reshape((2,) * inputs)
    relevant_inputs = np.array(
        [np.diff(cube, axis=axis).any() for axis in range(inputs)], dtype=np.int32
    )

    best_network = None
    # Parallel hyperplanes suit parity and similar functions. Covering the rows of only one class
    # always succeeds.
    for classes, use_local_search in (((0, 1), False), ((1,), True), ((0,), True), ((0, 1), True)):
        max_units = len(best_network.hidden) - 1 if best_network else len(rows)
        best_network = (
            _build_greedy_network(
                rows, outputs, relevant_inputs, classes, use_local_search, max_units
            )
            or best_network
        )
    if best_network is None or not best_network.matches_truth_table(table):
        raise ProofsError("bad-network")
    return best_network


def _validate_truth_table(table: Sequence[int], input_count: int) -> IntArray:
    if not isinstance(input_count, (int, np.integer)) or not 1 <= input_count <= MAX_INPUTS:
        raise ProofsError("network-inputs", maximum=MAX_INPUTS, inputs=input_count)
    if len(table) != 2**input_count or any(output not in (0, 1) for output in table):
        raise ProofsError("network-table", inputs=input_count, rows=2**input_count)
    return np.array(table, dtype=np.int32)


def _build_greedy_network(
    rows: IntArray,
    outputs: IntArray,
    relevant_inputs: IntArray,
    classes: tuple[int, ...],
    use_local_search: bool,
    max_units: int,
) -> ThresholdNetwork | None:
    """Return a network whose hidden units cover rows of `classes`, or None if none is found.

    The network has at most `max_units` hidden units.
    """
    decision_list: list[tuple[Unit, NDArray[np.intp]]] = []
    remaining_rows = np.arange(len(rows))
    while outputs[remaining_rows].any() and not outputs[remaining_rows].all():
        if len(decision_list) == max_units:
            return None
        points, labels = rows[remaining_rows], outputs[remaining_rows]
        initial_directions = (
            _list_initial_directions(points[np.isin(labels, classes)])
            if use_local_search
            else np.ones_like(rows[:1])
        ) * relevant_inputs
        weights = _select_direction(points, labels, classes, initial_directions, use_local_search)
        sums = points @ weights
        is_covered = sums > min(sums[labels == output].max() for output in (0, 1))
        if not is_covered.any():
            return None
        decision_list.append(
            (Unit(tuple(weights.tolist()), int(sums[is_covered].min())), remaining_rows[is_covered])
        )
        remaining_rows = remaining_rows[~is_covered]
    return _assemble_network(
        rows, outputs, decision_list, default_output=int(outputs[remaining_rows[0]])
    )


def _list_initial_directions(points: IntArray) -> IntArray:
    """Return directions, one of which separates at least one of `points` from the other rows."""
    if points.shape[1] <= _MAX_EXHAUSTIVE_INPUTS:
        return _list_small_directions(points.shape[1])
    return 2 * points[:: ceil(len(points) / _MAX_INITIAL_DIRECTIONS)] - 1


@cache
def _list_small_directions(input_count: int) -> IntArray:
    directions = product((1, 0, -1, 2, -2), repeat=input_count)
    return np.array(
        sorted(directions, key=lambda direction: sum(map(abs, direction))), dtype=np.int32
    )


def _select_direction(
    points: IntArray,
    labels: IntArray,
    classes: tuple[int, ...],
    initial_directions: IntArray,
    use_local_search: bool,
) -> IntArray:
    """Return the one of `initial_directions` that covers the most rows of `classes`.

    With `use_local_search`, change one weight at a time for as long as that covers more rows.
    """
    columns = [points[labels == output].T.astype(np.float32) for output in (0, 1)]
    unit_steps = np.eye(points.shape[1], dtype=np.int32)

    def count_covered_rows(directions: IntArray) -> Any:
        sums = [directions.astype(np.float32) @ class_points for class_points in columns]
        return sum((sums[c] > sums[1 - c].max(1, keepdims=True)).sum(1) for c in classes)

    best_direction: IntArray = initial_directions[count_covered_rows(initial_directions).argmax()]
    while use_local_search:
        neighbours = np.vstack(
            [
                best_direction,
                best_direction + unit_steps,
                best_direction - unit_steps,
                2 * best_direction + unit_steps,
                2 * best_direction - unit_steps,
            ]
        )
        best_index = count_covered_rows(neighbours).argmax()
        best_direction, use_local_search = neighbours[best_index], best_index > 0
    return best_direction // max(np.gcd.reduce(best_direction), 1)


def _assemble_network(
    rows: IntArray,
    outputs: IntArray,
    decision_list: list[tuple[Unit, NDArray[np.intp]]],
    default_output: int,
) -> ThresholdNetwork | None:
    """Return the network for `decision_list`, or None if its weights are too large to be exact.

    The first active unit determines the output. If no unit is active, it is `default_output`.
    """
    threshold = 1 - default_output
    if not decision_list:
        return ThresholdNetwork((Unit((0,) * rows.shape[1], 1),), Unit((0,), threshold))
    net = np.full(len(rows), -threshold, dtype=np.int64)
    layer = []
    for unit, covered_rows in reversed(decision_list):
        if outputs[covered_rows[0]]:
            weight = max(0, -int(net[covered_rows].min()))
        else:
            weight = min(0, -int(net[covered_rows].max()) - 1)
        if weight:
            layer.append((unit, weight))
            net += weight * (rows @ unit.weights >= unit.threshold)
        if sum(abs(weight) for _, weight in layer) >= _EXACT_FLOAT_LIMIT:
            return None
    hidden, weights = zip(*layer, strict=True)
    return ThresholdNetwork(hidden, Unit(weights, threshold))

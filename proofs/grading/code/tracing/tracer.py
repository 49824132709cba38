"""The tracer: it performs each operation on concrete values, and adds its node to a graph.

What is not understood is never guessed. An unsupported operation gives the opaque node, which no
proof may depend on. A use that could change the control flow aborts the trace.
"""

import math
import operator
from collections import Counter
from contextlib import suppress
from functools import partial
from typing import Any, NoReturn

import numpy as np

from proofs.grading.code.tracing.graph import OPAQUE, Graph, UnsupportedTraceError, list_ancestors
from proofs.grading.code.tracing.literals import is_literal
from proofs.grading.code.tracing.operations import COMPARISONS, COPIES, Operations, is_full_slice
from proofs.grading.code.tracing.traced_value import (
    TracedValue,
    list_leaves,
    map_leaves,
    unwrap_values,
)

NUMBER_TYPES = (int, float, np.integer, np.floating, np.bool_)
_MASK_OPERATIONS = (*COPIES, "multiply", "invert", "transpose", "getitem", "reshape")


class Tracer:
    """The state of one trace.

    Attributes:
        graph: The operations so far.
        operations: The translator of calls into `graph`.
        equal_sizes: The pairs of sizes whose equality the control flow depends on.
        failure: Why the trace was aborted, even if the program caught the exception; or "".
        allows_branch: Whether the condition being evaluated only guards reporting code.
        branch_count: The number of traced values that such conditions have tested.
    """

    def __init__(self) -> None:
        self.graph = Graph()
        self.operations = Operations(self.graph, self.get_node)
        self.equal_sizes: list[tuple[int, int]] = []
        self.failure, self.allows_branch, self.branch_count = "", False, 0
        self._versions: Counter[int] = Counter()
        self._constants: dict[int, tuple[Any, int]] = {}  # by identity, with a reference
        self._selections: dict[tuple[int, str], int] = {}

    def abort_trace(self, reason: str) -> NoReturn:
        """Record `reason` in `failure`, and raise `UnsupportedTraceError`."""
        self.failure = self.failure or reason
        raise UnsupportedTraceError(reason)

    def get_version(self, value: Any) -> int:
        """Return the number of in-place changes to the memory of the concrete `value`."""
        return self._versions[get_memory_id(value)]

    def get_node(self, value: Any) -> int:
        """Return the node of the operand `value`. A number of unknown origin is arbitrary."""
        if type(value) is TracedValue:
            return value.node if value.version == self.get_version(value.concrete) else OPAQUE
        if not isinstance(value, NUMBER_TYPES) or not math.isfinite(value):
            return OPAQUE
        return (
            self.graph.add_literal(float(value)) if is_literal(value) else self.add_constant(value)
        )

    def add_constant(self, value: Any) -> int:
        """Return an arbitrary number for `value`, shared with other uses of the same object."""
        if type(value) in (int, bool, np.bool_):  # equal values may be one object by coincidence
            return self.graph.add_leaf(value)
        if id(value) not in self._constants:
            self._constants[id(value)] = value, self.graph.add_leaf(value)
        return self._constants[id(value)][1]

    def apply(self, name: str, function: Any, /, *arguments: Any, **keywords: Any) -> TracedValue:
        """Call `function`, which computes `numpy.NAME`, and return the traced result."""
        try:
            result = function(*unwrap_values(arguments), **unwrap_values(keywords))
        except Exception as error:  # a handler in the program would be a branch
            self.abort_trace(repr(error))
        if result is None:
            self.abort_trace(f"{function!r} is called for its side effect")
        node = OPAQUE
        if _is_real_arithmetic(name, result, arguments):
            with suppress(TypeError, ValueError, LookupError, UnsupportedTraceError):
                node = self._translate_call(name, result, arguments, keywords)
        if node and tuple(self.graph.nodes[node].shape) != np.shape(result):
            node = OPAQUE
        traced = TracedValue(self, result, node)
        if name in ("equal", "not_equal") and np.all(result) == (name == "equal"):
            first, second = map(self.get_node, arguments)
            if {self.graph.nodes[index].kind for index in (first, second)} <= {"size", "literal"}:
                traced.equal_sizes = first, second
        return traced

    def draw_random(self, function: Any, /, *arguments: Any, **keywords: Any) -> TracedValue:
        """Call the random generator's method `function`. The result is an arbitrary value."""
        result = self.apply("", function, *arguments, **keywords).concrete
        operands = [x for x in list_leaves((arguments, keywords)) if type(x) is TracedValue]
        shape = keywords.get("size", arguments[-1] if arguments else ())
        node = OPAQUE
        if all(map(self._get_data_node, operands)) and isinstance(result, (np.ndarray, float, int)):
            node = self.graph.add_leaf(result)
        traced = TracedValue(self, result, node)
        if node and np.ndim(result):
            shape = arguments if function.__name__ in ("rand", "randn") else shape
            return self.apply("reshape", lambda array, _: array.copy(), traced, shape)
        return traced

    def get_attribute(self, value: TracedValue, name: str) -> Any:
        """Return the attribute or bound method `name` of `value`."""
        concrete, node = value.concrete, self.get_node(value)
        if name in ("shape", "ndim") and node == OPAQUE:  # even the rank may depend on sizes
            return self.apply("", getattr(np, name), value)
        if name == "shape":
            sizes = self.graph.list_sizes(node)
            return tuple(map(partial(TracedValue, self), np.shape(concrete), sizes, strict=True))
        if name in ("ndim", "dtype"):
            return np.ndim(concrete) if name == "ndim" else getattr(concrete, name)
        if not callable(getattr(concrete, name)):
            operation = {"T": "transpose", "size": "size"}.get(name, "")
            return self.apply(operation, operator.attrgetter(name), value)

        def call_method(*arguments: Any, **keywords: Any) -> Any:
            if isinstance(concrete, list):
                self._set_node(value, OPAQUE)
                result = getattr(concrete, name)(*unwrap_values(arguments), **keywords)
                return None if result is None else TracedValue(self, result, OPAQUE)
            if name in ("reshape", "transpose") and len(arguments) > 1:
                arguments = (arguments,)
            return self.apply(name, getattr(type(concrete), name), value, *arguments, **keywords)

        return call_method

    def assign_result(self, target: TracedValue, result: TracedValue) -> TracedValue:
        """Complete an augmented assignment to `target`, which is in place for an array."""
        if isinstance(target.concrete, list):
            self.abort_trace("a list is changed in place")
        if not isinstance(target.concrete, np.ndarray):
            return result
        self._store_items(target, ..., result, self.get_node(result))
        return target

    def assign_items(self, target: TracedValue, key: Any, value: Any) -> None:
        """Perform `target[key] = value`."""
        node = OPAQUE
        if key is ... or is_full_slice(key):
            node = self.get_node(value)
        elif type(key) is TracedValue and not np.ndim(unwrap_values(value)):
            mask = self.operations.add_like("reshape", self.get_node(key), self.get_node(target))
            if mask and np.shape(key.concrete) == np.shape(target.concrete):
                node = self.operations.translate_where(
                    TracedValue(self, key.concrete, mask), value, target
                )
        elif gather := self._gather_labels(target, key):
            node = self.operations.class_labels.add_scatter(gather, self.get_node(value))
        self._store_items(target, key, value, node)

    def evaluate_condition(self, value: TracedValue) -> bool:
        """Return the truth of `value`, or abort if the trace would then depend on it."""
        if self.allows_branch:
            self.branch_count += 1
        elif value.equal_sizes:
            self.equal_sizes.append(value.equal_sizes)
        else:
            self.abort_trace("a branch depends on a size or a value")
        return bool(value.concrete)

    def _store_items(self, target: TracedValue, key: Any, value: Any, node: int) -> None:
        """Store `value` at `key`, after which the whole of `target` equals `node`."""
        old_node, concrete = self.get_node(target), target.concrete
        is_exact = (
            isinstance(concrete, np.ndarray)
            and concrete.dtype == float
            and tuple(self.graph.nodes[node].shape) == concrete.shape
        )
        try:
            concrete[unwrap_values(key)] = unwrap_values(value)
        except Exception as error:  # as for a view, which is read-only
            self.abort_trace(repr(error))
        self._set_node(
            target, self.operations.add_like("reshape", node, old_node) if is_exact else OPAQUE
        )

    def _set_node(self, target: TracedValue, node: int) -> None:
        """Set the node of `target`. Every other view of its memory becomes opaque."""
        self._versions[get_memory_id(target.concrete)] += 1
        target.node, target.version = node, self.get_version(target.concrete)

    def _translate_call(self, name: str, result: Any, arguments: Any, keywords: Any) -> int:
        if name == "power" and any(unwrap_values(arguments[0]) is e for e in (np.e, math.e)):
            name, arguments = "exp", arguments[1:]
        translate = self.operations.find_translator(name)
        node = translate(*arguments, **keywords) if translate else OPAQUE
        if name == "getitem" and node == OPAQUE:
            array, key = arguments
            return self._gather_labels(array, key) or self._select_samples(array, key, result)
        if name in ("max", "amax"):
            index = node
            if self.graph.nodes[node].kind == "view":
                [index] = self.graph.nodes[node].operands
            self.graph.values[index] = np.array(result, float).reshape(
                self.graph.nodes[index].shape
            )
        return node

    def _gather_labels(self, array: Any, key: Any) -> int:
        if type(key) is not tuple or [*map(type, key)] != [TracedValue, TracedValue]:
            return OPAQUE
        source, rows, labels = map(self.get_node, (array, *key))
        return self.operations.class_labels.add_gather(source, rows, labels, key[1].concrete)

    def _select_samples(self, array: Any, key: Any, result: Any) -> int:
        """Return an arbitrary input for `array[key]`, if that selects data as in `X[i : i + n]`."""
        source = self.get_node(array)
        nodes = map_leaves(lambda item: item if item is None else self._get_data_node(item), key)
        if self.graph.nodes[source].kind != "input" or OPAQUE in list_leaves(nodes):
            return OPAQUE
        if not any(type(item) is TracedValue for item in list_leaves(key)):
            return OPAQUE
        if (source, repr(nodes)) not in self._selections:
            self._selections[source, repr(nodes)] = self.graph.add_leaf(result)
        return self._selections[source, repr(nodes)]

    def _get_data_node(self, item: Any) -> int:
        """Return the node of `item` if it is traced and independent of the parameters."""
        node = self.get_node(item) if type(item) is TracedValue else OPAQUE
        ancestors = list_ancestors(self.graph.nodes, [node], includes_shapes=False)
        return OPAQUE if any(self.graph.nodes[x].kind == "parameter" for x in ancestors) else node


def get_memory_id(value: Any) -> int:
    """Return the identity of the object that owns the memory of the concrete `value`."""
    while isinstance(value, np.ndarray) and value.base is not None:
        value = value.base
    return id(value)


def _is_real_arithmetic(name: str, result: Any, arguments: tuple[Any, ...]) -> bool:
    """Return whether `result` is that of real arithmetic, and not of logic, rounding or lists."""
    if type(result) is not np.ndarray and not isinstance(result, NUMBER_TYPES):
        return (name, type(result)) in (("getitem", list), ("arange", range))
    kind = np.asarray(result).dtype.kind
    if name in (*COMPARISONS, "len", "size") or kind == "f":
        return True
    operands = arguments[:1] if name in ("getitem", "reshape") else arguments
    kinds = {
        np.asarray(unwrap_values(item)).dtype.kind for item in operands if type(item) is TracedValue
    }
    if kind == "b":
        return name in _MASK_OPERATIONS and kinds == {"b"}
    return kind == "i" and "f" not in kinds

"""Replacement of every array and number in a program's state by an arbitrary traced value."""

import re
from collections.abc import Callable, Iterable, Iterator, MutableMapping
from types import FunctionType, MethodType
from typing import Any

import numpy as np

from proofs.grading.code.programs.state import is_numeric
from proofs.grading.code.tracing.graph import OPAQUE
from proofs.grading.code.tracing.hooks import DEPTH_NAME
from proofs.grading.code.tracing.literals import is_literal
from proofs.grading.code.tracing.traced_value import TracedValue
from proofs.grading.code.tracing.tracer import NUMBER_TYPES, Tracer, get_memory_id

_WIDTHS_NAME = re.compile(r"(?i)(.*\.)?(layers|(layers?_?)?(sizes|dims))")
_MAX_ITEM_COUNT = 200


class AxisLength(int):
    """The length of `array` along `axis`, read before the traced iteration."""

    array: Any
    axis: int

    @classmethod
    def list_lengths(cls, array: np.ndarray) -> tuple[AxisLength, ...]:
        """Return `array.shape`, with each length tied to its axis."""
        lengths = tuple(map(cls, array.shape))
        for axis, length in enumerate(lengths):
            length.array, length.axis = array, axis
        return lengths


class StateCapture:
    """A converter of namespaces, in place.

    A sequence that holds no parameter may hold samples, so its length is a size. Its items become
    opaque, because a loop over them would be unrolled at that length.

    Attributes:
        leaves: The traced value of each array and parameter, by the identity of the original.
        names: The access path of each new node.
        sample_sequences: The sequences whose lengths are sizes, by identity.
    """

    def __init__(self, tracer: Tracer, parameters: Iterable[Any], module_names: set[str]) -> None:
        self.tracer, self.module_names = tracer, module_names
        self.leaves: dict[int, TracedValue] = {}
        self.names: dict[int, str] = {}
        self.sample_sequences: dict[int, Any] = {}
        self._visited: dict[int, Any] = {}
        for value in parameters:
            if type(value) is not np.ndarray and not isinstance(value, float):
                tracer.abort_trace(f"a parameter has the type {type(value).__name__}")
            node = tracer.graph.add_leaf(value, is_parameter=True)
            self.leaves[id(value)] = TracedValue(tracer, value, node)
        self._parameter_ids = set(self.leaves)
        self._parameter_memory = {get_memory_id(leaf.concrete) for leaf in self.leaves.values()}

    def convert_namespace(
        self,
        namespace: MutableMapping[Any, Any],
        format_path: Callable[[Any], str] = str,
        is_opaque: bool = False,
    ) -> None:
        """Convert each value of `namespace`. `format_path` gives the access path of a key."""
        for key, value in list(namespace.items()):
            if not (str(key).startswith("__") or DEPTH_NAME.fullmatch(str(key))):
                converted = self._convert_value(value, format_path(key), is_opaque)
                if converted is not value:
                    namespace[key] = converted

    def _convert_value(self, value: Any, path: str, is_opaque: bool) -> Any:
        if type(value) is TracedValue:
            return value
        if id(value) in self._parameter_ids:
            return self._set_name(self.leaves[id(value)], path)
        if _WIDTHS_NAME.fullmatch(path) and _is_integer_list(value):  # its length is the depth
            value[:] = map(self._convert_numeric, value)
            self._visited[id(value)] = value
            return value
        if isinstance(value, (np.ndarray, *NUMBER_TYPES)) or (
            type(value) is list and id(value) not in self._visited and is_numeric(value)
        ):
            if is_opaque:
                return TracedValue(self.tracer, value, OPAQUE)
            return self._set_name(self._convert_numeric(value), path)
        if type(value) in (list, tuple):
            return self._convert_sequence(value, path, is_opaque)
        if id(value) not in self._visited:
            self._visited[id(value)] = value
            self._convert_members(value, path, is_opaque)
        return value

    def _convert_numeric(self, value: Any) -> TracedValue:
        tracer = self.tracer
        if isinstance(value, AxisLength) and value.array.ndim > value.axis:
            array = self._convert_numeric(value.array)
            if array.node and value.array.shape[value.axis] == value:
                return TracedValue(tracer, value, tracer.graph.list_sizes(array.node)[value.axis])
        if isinstance(value, NUMBER_TYPES):
            return TracedValue(tracer, value, tracer.add_constant(value))
        if id(value) not in self.leaves:
            is_plain = type(value) is list or (
                type(value) is np.ndarray and value.dtype.kind in "fiub"
            )
            is_input = is_plain and get_memory_id(value) not in self._parameter_memory
            node = tracer.graph.add_leaf(value) if is_input else OPAQUE
            self.leaves[id(value)] = TracedValue(tracer, value, node)
        return self.leaves[id(value)]

    def _convert_sequence(self, value: Any, path: str, is_opaque: bool) -> Any:
        if type(value) is list and id(value) in self._visited:
            return value
        self._visited[id(value)] = value
        if len(value) > _MAX_ITEM_COUNT:
            return TracedValue(self.tracer, value, OPAQUE)
        # A flat tuple, such as `(x, t)`, is a record.
        is_record = type(value) is tuple and not any(type(x) in (tuple, list) for x in value)
        holds_samples = not is_record and self._parameter_ids.isdisjoint(
            self._iter_reachable_ids(value, set())
        )
        items = [
            self._convert_value(item, f"{path}[{index}]", is_opaque or holds_samples)
            for index, item in enumerate(value)
        ]
        if type(value) is list:
            value[:] = items
        else:
            value = tuple(items)
        if holds_samples:
            self.sample_sequences[id(value)] = value
        return value

    def _convert_members(self, value: Any, path: str, is_opaque: bool) -> None:
        if isinstance(value, dict):
            self.convert_namespace(value, lambda key: f"{path}[{key!r}]", is_opaque)
        elif isinstance(value, MethodType):
            self._convert_value(value.__self__, path, is_opaque)
        elif isinstance(value, FunctionType) and value.__module__ in self.module_names:
            for name, cell in zip(value.__code__.co_freevars, value.__closure__ or (), strict=True):
                try:
                    cell.cell_contents = self._convert_value(cell.cell_contents, name, False)
                except ValueError:  # the variable is unassigned
                    continue
            value.__defaults__ = value.__defaults__ and tuple(
                item
                if is_literal(item) or type(item) is bool
                else self._convert_value(item, path, False)
                for item in value.__defaults__
            )
        elif self._is_instance(value):
            self.convert_namespace(vars(value), lambda name: f"{path}.{name}", is_opaque)

    def _is_instance(self, value: Any) -> bool:
        return type(value).__module__ in self.module_names and hasattr(value, "__dict__")

    def _iter_reachable_ids(self, value: Any, visited: set[int]) -> Iterator[int]:
        if type(value) is TracedValue:
            yield id(value.concrete)
        elif id(value) not in visited:
            visited.add(id(value))
            yield id(value)
            members = vars(value) if self._is_instance(value) else value
            if isinstance(members, (dict, list, tuple)):
                for item in members.values() if isinstance(members, dict) else members:
                    yield from self._iter_reachable_ids(item, visited)

    def _set_name(self, value: TracedValue, path: str) -> TracedValue:
        self.names.setdefault(value.node, path)
        return value


def _is_integer_list(value: Any) -> bool:
    return type(value) is list and all(issubclass(type(item), int) for item in value)

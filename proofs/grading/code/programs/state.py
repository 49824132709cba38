"""The numeric state of a running program: arrays, nested lists and numbers, by access path."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from types import FunctionType, ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Path = tuple[int, str]  # a namespace index and an access path
_MAX_DEPTH = 7
MAX_ITEM_COUNT = 200  # a longer container holds samples, not parameters
_MAX_SIZE = 5_000_000


@dataclass(frozen=True)
class Slot:
    """The location `container[key]` of a numeric value."""

    container: Any
    key: Any

    def get_value(self) -> Any:
        return self.container[self.key]

    def assign_array(self, array: Array) -> None:
        """Store `array`, in place if possible so that aliases see it."""
        value = self.get_value()
        if isinstance(value, np.ndarray) and value.dtype == float and value.size == array.size:
            value[...] = array.reshape(value.shape)
        elif isinstance(value, list):
            for index, item in enumerate(array):
                Slot(value, index).assign_array(item)
        else:
            self.container[self.key] = array.copy() if array.ndim else float(array)


def convert_to_array(value: Any) -> Array | None:
    """Return a float copy of `value`, or None unless it is a rectangular array of real numbers."""
    if _is_plain_numeric(value):
        return np.array(value, float)
    if isinstance(value, list):
        first = value
        while isinstance(first, list) and first:
            first = first[0]
        if not isinstance(first, (float, int, np.number)):
            return None
    elif not isinstance(value, (float, int, np.ndarray, np.number)) and not hasattr(
        type(value), "to_numpy"
    ):
        return None
    with suppress(ValueError, TypeError, OverflowError):
        array = np.asarray(value)
        if array.dtype.kind in "fiubO" and 0 < array.size <= _MAX_SIZE:
            return array.astype(float)
    return None


def read_slots(slots: Mapping[Path, Slot]) -> dict[Path, Array]:
    """Return a float copy of each of `slots` that is numeric."""
    arrays = {path: convert_to_array(slot.get_value()) for path, slot in slots.items()}
    return {path: array for path, array in arrays.items() if array is not None}


def is_numeric(value: Any) -> bool:
    """Return whether `value` is a real number, or a rectangular array of them."""
    return _is_plain_numeric(value) or convert_to_array(value) is not None


def _is_plain_numeric(value: Any) -> bool:
    if type(value) is np.ndarray:
        return value.dtype.kind in "fib" and 0 < value.size <= _MAX_SIZE
    return isinstance(value, float) or (type(value) is int and value.bit_length() < 64)


def find_slots(
    namespaces: Sequence[Mapping[str, Any]],
    module_names: set[str],
    is_leaf: Callable[[Any], bool],
    paths: Collection[Path] | None = None,
) -> dict[Path, Slot]:
    """Return the slots in `namespaces` that satisfy `is_leaf`, by namespace index and access path.

    Only instances of classes defined in `module_names` are entered. If `paths` are given, so are
    only the containers that lead to one of them.
    """
    names = "".join(f"\n{name}" for _, name in paths or ())

    def iter_slots(
        container: Any, key: Any, path: str, parents: tuple[int, ...]
    ) -> Iterator[tuple[str, Slot]]:
        if paths is not None and f"\n{path}" not in names:
            return
        value = container[key]
        if (
            id(value) in parents
            or len(parents) > _MAX_DEPTH
            or isinstance(value, (ModuleType, FunctionType))
        ):
            return
        if is_leaf(value):
            yield path, Slot(container, key)
            return
        parents = (*parents, id(value))
        if isinstance(value, (dict, list, tuple)):
            if len(value) <= MAX_ITEM_COUNT:
                for item in list(value) if isinstance(value, dict) else range(len(value)):
                    yield from iter_slots(value, item, f"{path}[{item!r}]", parents)
        elif isinstance(value, np.ndarray) and value.dtype == object and value.ndim == 1:
            for index in range(min(len(value), MAX_ITEM_COUNT)):
                yield from iter_slots(value, index, f"{path}[{index}]", parents)
        elif type(value).__module__ in module_names and id(value) not in visited:
            visited.add(id(value))
            attributes = getattr(value, "__dict__", {})
            for name in list(attributes):
                yield from iter_slots(attributes, name, f"{path}.{name}", parents)

    visited: set[int] = set()
    return {
        (index, path): slot
        for index, namespace in enumerate(namespaces)
        for name in list(namespace)
        if not name.startswith("__")
        for path, slot in iter_slots(namespace, name, name, ())
    }


def identify_aliases(slots: Mapping[Path, Slot], arrays: Mapping[Path, Array]) -> dict[Path, int]:
    """Return a number for each path of `arrays`, equal for `slots` that share storage."""

    def iter_lists(value: Any) -> Iterator[Any]:
        if isinstance(value, list):
            yield value
            for item in value if value and isinstance(value[0], list) else ():
                yield from iter_lists(item)

    aliases, list_owners = {}, dict[int, int]()
    views: dict[int, list[tuple[Any, int]]] = {}  # by the identity of the base array
    for path in sorted(arrays, key=lambda path: -arrays[path].size):
        value = slots[path].get_value()
        if isinstance(value, np.ndarray):
            group = views.setdefault(id(value if value.base is None else value.base), [])
            owners = (owner for other, owner in group if np.may_share_memory(value, other))
            aliases[path] = next(owners, id(value))
            group.append((value, aliases[path]))
        elif isinstance(value, list):
            aliases[path] = list_owners.get(id(value), id(value))
            list_owners.update(dict.fromkeys(map(id, iter_lists(value)), aliases[path]))
        else:
            aliases[path] = hash((path[1], id(value)))
    return aliases

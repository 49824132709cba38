"""Snapshots of mutable objects, which are restored in place so that aliases and views survive."""

import random
from collections import deque
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from functools import partial
from types import CellType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from proofs.grading.code.programs.state import MAX_ITEM_COUNT

_MAX_OBJECT_COUNT = 200_000
_MAX_ARRAY_SIZE = 5_000_000  # a larger array holds samples, not parameters
_IMMUTABLE_TYPES = (int, float, str, bytes, np.generic, ModuleType)


def take_snapshot(
    roots: Iterable[Any], module_names: Collection[str], excluded: Iterable[Any]
) -> list[Callable[[], object]] | None:
    """Return the calls that restore what `roots` reach, or None if there are too many objects.

    Functions and classes are entered only if they are defined in `module_names`. The objects
    in `excluded` are not entered.
    """
    actions: list[Callable[[], object]] = []
    visited = {
        id(value): value for value in excluded
    }  # holding an object keeps its identity unique
    stack = list(roots)
    while stack:
        value = stack.pop()
        if isinstance(value, _IMMUTABLE_TYPES) or id(value) in visited:
            continue
        visited[id(value)] = value
        if len(visited) > _MAX_OBJECT_COUNT:
            return None
        match value:
            case np.ndarray() if value.flags.writeable and value.size <= _MAX_ARRAY_SIZE:
                actions.append(partial(np.copyto, value, value.copy()))
                stack += list(value.flat) if value.dtype == object else []
            case dict() | set():
                actions += [value.clear, partial(value.update, value.copy())]
                stack += value.values() if isinstance(value, dict) else []
            case list() | deque():
                actions += [value.clear, partial(value.extend, list(value))]
                stack += value if len(value) <= MAX_ITEM_COUNT else ()
            case tuple():
                stack += value
            case np.random.Generator():
                actions.append(
                    partial(setattr, value.bit_generator, "state", value.bit_generator.state)
                )
            case np.random.RandomState():
                actions.append(partial(value.set_state, value.get_state()))
            case random.Random():
                actions.append(partial(value.setstate, value.getstate()))
            case MethodType():
                stack.append(value.__self__)
            case CellType():
                with suppress(ValueError):  # it is empty
                    actions.append(partial(setattr, value, "cell_contents", value.cell_contents))
                    stack.append(value.cell_contents)
            case FunctionType() if value.__module__ in module_names:
                stack += [value.__defaults__, value.__closure__, vars(value)]
            case type() if value.__module__ in module_names:
                stack += vars(value).values()
            case FunctionType() | type():
                pass
            case _:
                stack.append(getattr(value, "__dict__", None))
    return actions

"""Validation of non-array arguments. The parameter `name` is the argument's name in errors."""

import math
from collections.abc import Mapping, Set
from difflib import get_close_matches
from numbers import Integral
from typing import Any

from nncore.arrays import as_numbers, is_number, to_float
from nncore.errors import SettingError, ShapeError


def look_up_option[Record](name: str, value: object, table: Mapping[str, Record]) -> Record:
    """Return `table[value]`, or raise a `SettingError` that lists the keys and close matches."""
    if isinstance(value, str) and value in table:
        return table[value]
    choices = tuple(table)
    if suggestions := tuple(get_close_matches(str(value).lower(), choices)):
        raise SettingError(
            "misspelt-name", name=name, value=value, near=suggestions, choices=choices
        )
    raise SettingError("unknown-name", name=name, value=value, choices=choices)


def as_list(name: str, value: Any) -> list[Any]:
    """Convert `value` to a list. Raise `ShapeError` for a string, mapping, set or non-iterable."""
    if not isinstance(value, (str, Mapping, Set)):
        try:
            return list(value)
        except TypeError:
            pass
    raise ShapeError("not-a-list", name=name, value=value)


def as_layer_list(name: str, value: object, layer_count: int) -> list[Any]:
    """Convert `value` to a list, and raise `ShapeError` unless it has `layer_count` items."""
    items = as_list(name, value)
    if len(items) != layer_count:
        raise ShapeError("layer-count", name=name, count=len(items), layers=layer_count)
    return items


def as_count(name: str, value: object, minimum: int = 1) -> int:
    """Convert `value` to an int. Raise `SettingError` unless it is an integer ≥ `minimum`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        raise SettingError("bad-count", name=name, value=value, least=minimum)
    return int(value)


def as_rate(value: object) -> float:
    """Convert `value` to a float. Raise `SettingError` unless it is finite and positive."""
    if not (is_number(value) and 0 < to_float(value) < math.inf):
        raise SettingError("bad-rate", value=value)
    return to_float(value)


def as_momentum(value: object) -> float:
    """Convert `value` to a float. Raise `SettingError` unless 0 ≤ `value` < 1."""
    if not (is_number(value) and 0 <= to_float(value) < 1):
        raise SettingError("bad-momentum", value=value)
    return to_float(value)


def as_nonnegative(name: str, value: object) -> Any:
    """Return `value`, exact unless it is a float. Raise `SettingError` unless finite and ≥ 0."""
    if not (is_number(value) and 0 <= to_float(value) < math.inf):
        raise SettingError("bad-amount", name=name, value=value)
    return as_numbers(name, value).item()


def as_indices(name: str, values: object, size: int) -> list[int]:
    """Convert `values` to a list of ints. Raise `SettingError` unless each is in `range(size)`."""
    indices = as_list(name, values)
    for i, index in enumerate(indices):
        if (
            isinstance(index, bool)
            or not isinstance(index, Integral)
            or int(index) not in range(size)
        ):
            raise SettingError("bad-index", name=f"{name}[{i}]", value=index, last=size - 1)
    return [int(index) for index in indices]

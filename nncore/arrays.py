"""Conversion of arguments to arrays of finite numbers, either float64 or exact.

The parameter `name` is the argument's name in error messages.
"""

import math
from decimal import Decimal
from fractions import Fraction
from numbers import Integral, Rational, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nncore.errors import DataError, ShapeError

type Array = NDArray[np.float64]
type Numbers = NDArray[Any]  # float64, or objects that are all int or Fraction
type Values = Any  # an array or nested lists; NumPy's ArrayLike excludes Fraction


def as_floats(name: str, values: Values, *, copy: bool = True) -> Array:
    """Return `values` as a float64 array, which may share its memory only if `copy` is false.

    Raises:
        ShapeError: `values` is ragged or empty.
        DataError: An entry is not a finite real number.
    """
    try:
        array = np.asarray(values)
    except ValueError:
        raise ShapeError("ragged", name=name) from None
    if array.size == 0:
        raise ShapeError("empty", name=name, shape=array.shape)
    if array.dtype.kind in "biuf":
        floats = array.astype(np.float64, order="C", copy=copy)
    else:
        # NumPy converts every entry to a string if one is a string, so inspect the originals.
        entries = array if array.dtype.kind in "mM" else np.array(values, dtype=object)
        floats = np.empty(entries.shape)
        for position, entry in np.ndenumerate(entries):
            if not is_number(entry):
                raise DataError("not-a-number", **_describe_entry(name, position, entry))
            floats[position] = to_float(entry)
    require_entries(np.isfinite(floats), "not-finite", name, floats)
    return floats


def as_numbers(name: str, values: Values) -> Numbers:
    """Return an exact copy of `values` if it has no float, and otherwise a float64 copy.

    Raises the same errors as `as_floats`.
    """
    if _is_exact_array(values):
        return np.array(values)
    floats = as_floats(name, values)
    if isinstance(values, np.ndarray) and values.dtype.kind == "f":
        return floats
    entries = np.array(values, dtype=object)
    if not all(isinstance(entry, (Rational, Decimal, np.bool_)) for entry in entries.flat):
        return floats
    return np.array([_to_exact(entry) for entry in entries.flat], object).reshape(entries.shape)


def to_common_dtype(*arrays: Numbers | None, exact: bool = True) -> list[Any]:
    """Return copies of `arrays` with one dtype. None is passed through.

    The copies are exact if `exact` is true and every array is exact, and otherwise float64.
    """
    exact = exact and all(array is None or array.dtype == object for array in arrays)
    return [None if array is None else array.astype(object if exact else float) for array in arrays]


def is_number(value: object) -> bool:
    """Return whether `value` is a real number, a `Decimal` or a boolean."""
    return isinstance(value, (Real, Decimal, np.bool_)) and not isinstance(value, np.timedelta64)


def to_float(number: Any) -> float:
    """Convert `number` to a float, or to ±inf if it overflows."""
    try:
        return float(number)
    except OverflowError:
        return math.inf if number > 0 else -math.inf


def make_read_only(array: Numbers) -> Numbers:
    """Clear the writeable flag of `array`, and return the same array."""
    array.flags.writeable = False
    return array


def require_entries(is_valid: Numbers, code: str, name: str, array: Numbers, **values: Any) -> None:
    """Raise `DataError(code)` for the first entry of `array` where the mask `is_valid` is false."""
    if not is_valid.all():
        position = tuple(np.argwhere(~is_valid)[0].tolist())
        raise DataError(code, **_describe_entry(name, position, array.item(position)), **values)


def require_no_overflow(*results: Array) -> None:
    """Raise `DataError` if any entry of `results` is not finite."""
    if not all(np.isfinite(result).all() for result in results):
        raise DataError("overflow")


def _describe_entry(name: str, position: tuple[int, ...], value: object) -> dict[str, Any]:
    indexed_name = f"{name}{list(position)}" if position else name
    return {"name": indexed_name, "position": position, "value": value}


def _is_exact_array(values: Values) -> bool:
    """Return whether `values` is an exact array whose entries are small enough for float64.

    This check is much faster than a conversion.
    """
    if not (isinstance(values, np.ndarray) and values.dtype == object and values.size):
        return False
    return all(type(v) in (int, Fraction) and v.numerator.bit_length() < 1000 for v in values.flat)


def _to_exact(number: Any) -> int | Fraction:
    # NumPy integers overflow, and Python integers do not.
    return int(number) if isinstance(number, (Integral, np.bool_)) else Fraction(number)

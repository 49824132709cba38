"""Conversion of a caller's points to exact rational numbers."""

from collections.abc import Callable, Iterable
from decimal import Decimal
from fractions import Fraction
from functools import cached_property
from itertools import chain
from math import inf, isfinite, lcm
from numbers import Integral, Number, Rational, Real
from typing import Any

lazy import numpy as np

from proofs.kernel.errors import Phrase, ProofsError
lazy from proofs.inputs import files  # plain numbers do not need it
lazy from proofs.inputs.tables import number_parsing

MAX_EXPONENT = 1000
MAX_EAGER_CELLS = 400  # up to this size, parsing every cell exactly is faster than importing NumPy


class TableError(ProofsError):
    """The points or the labels are invalid."""


class Points:
    """A matrix of rational numbers. Exact conversion is slow, so each row is converted on demand.

    `read_cells` returns the cells of a 0-based row. `floats`, if supplied, holds the nearest
    floating-point numbers, with shape (row_count, column_count).
    """

    def __init__(
        self,
        row_count: int,
        column_count: int,
        read_cells: Callable[[int], Iterable[Any]],
        floats: Any = None,
    ) -> None:
        self.row_count, self.column_count, self._read_cells, self._supplied_floats = (
            row_count,
            column_count,
            read_cells,
            floats,
        )
        self._integer_rows: dict[int, list[int]] = {}

    @property
    def is_small(self) -> bool:
        """Whether there are at most `MAX_EAGER_CELLS` cells."""
        return self.row_count * self.column_count <= MAX_EAGER_CELLS

    def get_integer_row(self, row: int) -> list[int]:
        """Return `row` in integer homogeneous coordinates: numerators, then the denominator."""
        if row not in self._integer_rows:
            cells = list(self._read_cells(row))
            if set(map(type, cells)) == {int}:
                return self._integer_rows.setdefault(row, [*cells, 1])
            ratios = [
                to_integer_ratio(cell, row + 1, column) for column, cell in enumerate(cells, 1)
            ]
            common_denominator = lcm(*[denominator for _, denominator in ratios])
            self._integer_rows[row] = [
                *[
                    numerator * (common_denominator // denominator)
                    for numerator, denominator in ratios
                ],
                common_denominator,
            ]
        return self._integer_rows[row]

    def get_exact_row(self, row: int) -> tuple[Fraction, ...]:
        """Return the coordinates of `row` as fractions."""
        *numerators, common_denominator = self.get_integer_row(row)
        return tuple(Fraction(numerator, common_denominator) for numerator in numerators)

    @cached_property
    def floats(self) -> Any:
        if self._supplied_floats is not None:
            return np.asarray(self._supplied_floats, dtype=float)
        rows = map(self.get_integer_row, range(self.row_count))
        return np.array(
            [[_to_nearest_float(numerator, row[-1]) for numerator in row[:-1]] for row in rows]
        )

    @cached_property
    def max_magnitude(self) -> float:
        return float(max(self.floats.max(initial=0), -self.floats.min(initial=0)))

    @cached_property
    def precision(self) -> Any:
        """The `finfo` of the type to which the numbers were rounded."""
        dtype = getattr(self._supplied_floats, "dtype", None)
        return np.finfo(dtype if dtype in ("float16", "float32") else float)


def _to_nearest_float(numerator: int, denominator: int) -> float:
    try:
        return numerator / denominator
    except OverflowError:
        return inf if numerator > 0 else -inf


def to_integer_ratio(
    cell: Any, row: int | None = None, column: int | None = None
) -> tuple[int, int]:
    """Return the numerator and denominator of `cell`. `row` and `column` locate it in an error.

    A float is treated as the decimal that it prints as, which is the number that the user typed.
    """
    if type(cell) is int or type(cell) is Fraction:
        return cell.as_integer_ratio()
    if isinstance(cell, float) and isfinite(cell):
        return Decimal(repr(float(cell))).as_integer_ratio()
    if type(cell) is Decimal and cell.is_finite() and abs(cell.adjusted()) <= MAX_EXPONENT:
        return cell.as_integer_ratio()
    cell = cell.item() if getattr(cell, "dtype", None) == "bool" else cell
    if isinstance(cell, Rational):
        return int(cell.numerator), int(cell.denominator)
    try:
        return number_parsing.parse_fraction(str(cell), None).as_integer_ratio()
    except files.InputError as error:
        cell = float(cell) if isinstance(cell, Real) else cell
        raise TableError("not-a-number", row=row, column=column, cell=cell) from error


def to_points(points: Any) -> Points:
    """Convert lists, an array or a data frame. Raise `TableError` if a cell is not a number."""
    rows = _to_rows(points)
    table = Points(len(rows), len(rows[0]) if len(rows) else 0, rows.__getitem__)
    rows_to_validate: Iterable[int] = range(table.row_count)
    if not table.is_small and (floats := _to_float_array(rows)) is not None:
        # Python numbers convert faster than NumPy scalars, but `tolist` would add digits to a
        # float16 or float32.
        can_use_tolist = floats is rows and (rows.dtype == float or rows.dtype.kind != "f")
        read_cells = (lambda row: rows[row].tolist()) if can_use_tolist else rows.__getitem__
        table = Points(table.row_count, table.column_count, read_cells, floats)
        rows_to_validate = (
            () if table.max_magnitude < inf else np.flatnonzero(~np.isfinite(table.floats).all(1))
        )
    for row in rows_to_validate:
        table.get_integer_row(int(row))
    return table


def _to_rows(points: Any) -> Any:
    if hasattr(points, "iloc") and points.ndim == 2 and len(set(points.dtypes)) > 1:
        # One array for all the columns would round long integers.
        points = zip(*(column.to_numpy() for _, column in points.items()), strict=True)
    points = points.to_numpy() if hasattr(points, "to_numpy") else points
    if getattr(points, "ndim", 0) == 2 and hasattr(points, "__array__"):
        return points.tolist() if hasattr(points, "mask") else points.__array__()
    elements = to_list(points, Phrase("points"))
    if all(isinstance(element, Number) for element in elements):  # one input
        return [[element] for element in elements]
    rows = [to_list(cells, Phrase("point"), row) for row, cells in enumerate(elements, 1)]
    for row, point in enumerate(rows, 1):
        if len(point) != len(rows[0]):
            raise TableError("ragged-row", row=row, count=len(point), expected=len(rows[0]))
    return rows


def _to_float_array(rows: Any) -> Any:
    """Return `rows` as an array if NumPy can round the cells without parsing them, or else None."""
    if isinstance(rows, np.ndarray) and rows.dtype.kind != "O":
        return rows if np.can_cast(rows.dtype, float) else None
    kinds = set(map(type, chain.from_iterable(rows)))
    try:
        is_numeric = all(issubclass(kind, (float, Integral, np.bool_)) for kind in kinds)
        return np.array(rows, dtype=float) if is_numeric else None
    except OverflowError:
        return None


def to_list(values: object, description: Phrase, row: int | None = None) -> list[Any]:
    """Return `values` as a list. `description` and `row` identify it if it is not a collection."""
    if isinstance(values, (str, bytes)) or not isinstance(values, Iterable):
        raise TableError("not-a-list", description=description, value=values, row=row)
    return list(values)

"""Detection of missing-value codes, total rows and other values that are far from their column."""

from collections.abc import Sequence

import numpy as np

from nncore.arrays import Array
from proofs.inputs.files import InputError
from proofs.inputs.tables.table import Column, DataTable
from proofs.training.data_quality import DataWarning
from proofs.training.features import ColumnStatistics

_CODE_MAGNITUDES = (999, 999.9, 999.99, 9999, 9999.9, 32766, 32767, 99999, 999999)
MISSING_CODES = (
    *_CODE_MAGNITUDES,
    *(-code for code in (*_CODE_MAGNITUDES, 99, 99.9, 99.99, 32768)),
)
MIN_FILL_VALUE = 1e20  # netCDF and GIS files mark missing data with larger magnitudes
MIN_DISTINCT_VALUES = 10  # among which one repeated value is conspicuous
REPEATED_CODE_GAP = 5  # as a multiple of the range of the other values
MIN_REFERENCE_ROWS = 3  # whose range is compared with a code
MIN_OUTLIER_ROWS = 10
OUTLIER_GAP = 2  # as a multiple of the range of the central values
MAX_OUTLIER_WARNINGS = 5


def reject_missing_codes(
    table: DataTable,
    columns: Sequence[Column],
    values: Array,
    statistics: Sequence[ColumnStatistics] = (),
) -> None:
    """Raise `InputError` if one of `columns` seems to contain a code such as −999.

    A code counts if its distance from the other values exceeds their range (half their range, if it
    is negative), or if it is negative and none of them is. `values` has shape (rows, columns). The
    training ranges in `statistics`, if any, count among the other values.
    """
    for index, cells in enumerate(values.T):
        is_code = np.isin(cells, [*MISSING_CODES, *_find_isolated_extremes(cells)])
        is_code |= abs(cells) >= MIN_FILL_VALUE
        if not is_code.any():
            continue
        reference = cells[~is_code]
        if statistics:
            reference = np.r_[reference, statistics[index].low, statistics[index].high]
        elif len(reference) < MIN_REFERENCE_ROWS:
            continue
        low, high = reference.min(), reference.max()
        distances = np.maximum(low - cells, cells - high)
        is_outlier = np.where(cells < 0, 2, 1) * distances > high - low
        if rows := np.flatnonzero(is_code & (is_outlier | ((cells < 0) & (low >= 0)))).tolist():
            with table.locate_errors(rows[0], columns[index]):
                raise InputError("study-missing-code", value=cells[rows[0]], row_count=len(rows))


def _find_isolated_extremes(cells: Array) -> list[float]:
    """Return the minimum or maximum of `cells` if it is repeated, nonzero and far from the rest.

    For the only negative value, twice the widest gap between the other values is far.
    """
    distinct, counts = np.unique(cells, return_counts=True)
    if len(distinct) <= MIN_DISTINCT_VALUES:
        return []
    gaps, extremes = np.diff(distinct), []
    for end, other_gaps in (0, gaps[1:]), (-1, gaps[:-1]):
        is_only_negative = end == 0 and distinct[0] < 0 <= distinct[1]
        min_gap = 2 * other_gaps.max() if is_only_negative else REPEATED_CODE_GAP * other_gaps.sum()
        if counts[end] > 1 and distinct[end] != 0 and gaps[end] > min_gap:
            extremes.append(float(distinct[end]))
    return extremes


def reject_total_row(table: DataTable, values: Array) -> None:
    """Raise `InputError` if the last row of `values` is the sum of the others, and no sample."""
    samples, last = values[:-1], values[-1]
    is_outlier = len(samples) > MIN_REFERENCE_ROWS and (abs(last) > 2 * abs(samples).max(0)).any()
    if is_outlier and (abs(samples.sum(0) - last) <= 0.01 * abs(samples).sum(0)).all():
        with table.locate_errors(len(samples)):
            raise InputError("study-total-row")


def collect_outlier_warnings(
    table: DataTable, columns: Sequence[Column], values: Array
) -> list[DataWarning]:
    """Return a warning for each of `columns` with a wide gap among its outer 5% at either end.

    `values` has shape (rows, columns).
    """
    if len(values) < MIN_OUTLIER_ROWS:
        return []
    warnings, tail_size = [], max(1, len(values) // 20)
    for column, cells in zip(columns, values.T, strict=True):
        ordered = np.sort(cells)
        spread = ordered[-tail_size - 1] - ordered[tail_size]
        gaps = np.flatnonzero(np.diff(ordered) > OUTLIER_GAP * spread)
        if spread > 0 and len(gaps):
            low = ordered[gaps[gaps < tail_size].max(initial=-1) + 1]
            high = ordered[gaps[gaps >= tail_size].min(initial=len(cells) - 1)]
            rows = np.flatnonzero((cells < low) | (cells > high)).tolist()
            location = {"name": column.name, "row": table.line_numbers[rows[0]], "rows": len(rows)}
            numbers = {"value": float(cells[rows[0]]), "low": float(low), "high": float(high)}
            warnings.append(DataWarning("outlier", location | numbers))
    return warnings[:MAX_OUTLIER_WARNINGS]

"""The rows of a table as numeric arrays, divided into training rows and test rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nncore.arrays import Array
from proofs.inputs.files import InputError
from proofs.inputs.tables.table import DataTable
from proofs.training.columns import ColumnSelection
from proofs.training.data_quality import DataWarning, collect_time_warnings
from proofs.training.features import (
    ColumnStatistics,
    build_features,
    compute_column_statistics,
    is_constant,
    read_column_values,
)
from proofs.training.outliers import (
    collect_outlier_warnings,
    reject_missing_codes,
    reject_total_row,
)

MAX_INPUTS = 300  # including lagged inputs
MAX_VALUES = 20_000_000

Indices = NDArray[np.intp]


@dataclass(frozen=True, eq=False)
class Split:
    """The ascending indices of the training rows and of the test rows, counted from row `lags`."""

    training: Indices
    test: Indices
    is_stratified: bool = False


@dataclass(frozen=True, eq=False)
class Dataset:
    """The inputs and the target of a `table`, with the statistics of its training rows."""

    table: DataTable
    inputs: tuple[ColumnStatistics, ...]
    values: Array  # the inputs, shape (rows, inputs)
    observed: NDArray[Any]  # the target values or class indices, shape (rows − lags,)
    lags: int
    split: Split
    warnings: tuple[DataWarning, ...]

    def build_features(self, rows: Indices) -> Array:
        """Return the standardised features of `rows`, with shape (rows, features)."""
        return build_features(self.values, self.inputs, self.lags)[rows]


def split_last_rows(row_count: int, lags: int, test_last: int | None) -> Split:
    """Hold out the last `test_last` of a table's `row_count` rows. None means about a quarter."""
    test_row_count = (row_count + 2) // 4 if test_last is None else test_last
    rows = np.arange(row_count - lags)
    training_row_count = max(len(rows) - test_row_count, 0)
    return Split(rows[:training_row_count], rows[training_row_count:])


def split_stratified(class_indices: Indices, seed: int) -> Split:
    """Hold out a random quarter of each class. A class of one or two rows is not held out."""
    order = np.random.default_rng(seed).permutation(len(class_indices))
    is_test = np.zeros(len(order), bool)
    for class_index in np.unique(class_indices):
        rows = order[class_indices[order] == class_index]
        is_test[rows[: (len(rows) + 1) // 4]] = True
    return Split(np.flatnonzero(~is_test), np.flatnonzero(is_test), is_stratified=True)


def check_size(table: DataTable, feature_count: int, split: Split, min_row_count: int) -> None:
    """Raise `InputError` for too many features or values, or too few training rows."""
    with table.locate_errors():
        value_count = feature_count * len(table)
        if feature_count > MAX_INPUTS or value_count > MAX_VALUES:
            raise InputError(
                "study-too-large",
                input_count=feature_count,
                value_count=value_count,
                max_inputs=MAX_INPUTS,
                max_values=MAX_VALUES,
            )
        if len(split.training) < min_row_count:
            raise InputError(
                "study-too-small", minimum=min_row_count, row_count=len(split.training)
            )


def read_dataset(
    table: DataTable,
    selection: ColumnSelection,
    observed: NDArray[Any],
    lags: int,
    split: Split,
    target_warnings: Sequence[DataWarning],
    *,
    omit_constant_inputs: bool,
    keep_codes: bool,
) -> Dataset:
    """Read the input columns of `selection`, and compute their statistics without the test rows.

    Raises:
        InputError: A cell is invalid, `lags` > 0 and the newest row is first, or an input is
            constant in the training rows. With `omit_constant_inputs`, only if all inputs are.
            Unless `keep_codes` is true, a missing-value code is invalid.
    """
    columns = list(selection.inputs)
    values = read_column_values(table, columns)
    if not keep_codes:
        reject_total_row(table, values)
        reject_missing_codes(table, columns, values)
    warnings = [
        *collect_outlier_warnings(table, columns, values),
        *target_warnings,
        *selection.warnings,
        *([] if split.is_stratified else collect_time_warnings(table, lags)),
    ]
    training_values = np.delete(values, split.test + lags, axis=0)
    indices = list(range(len(columns)))
    varying_indices = [index for index in indices if not is_constant(training_values[:, index])]
    if omit_constant_inputs and 0 < len(varying_indices) < len(indices):
        names = [columns[index].name for index in indices if index not in varying_indices]
        warnings.append(DataWarning("constant-inputs", {"names": names}))
        indices = varying_indices
    inputs = tuple(
        compute_column_statistics(table, columns[index], training_values[:, index])
        for index in indices
    )
    return Dataset(table, inputs, values[:, indices], observed, lags, split, tuple(warnings))

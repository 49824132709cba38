"""Selection of the input and target columns, and detection of the task from the target's cells."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from proofs.inputs.files import InputError
from proofs.inputs.tables.column_roles import (
    has_class_codes,
    reject_target_leakage,
    reject_unit_suffixes,
    select_default_target,
)
from proofs.inputs.tables.number_parsing import is_missing, is_number, is_text_cell
from proofs.inputs.tables.table import Column, DataTable
from proofs.training.data_quality import DataWarning

MIN_IDENTIFIER_ROWS = 30  # with fewer rows, a measurement may well repeat no value
# A number with a unit, a currency or a bound, or a date: "7 cm", "$12", "<0.1", "2020-01-31".
_QUANTITY = re.compile(r"[<>≤≥~≈约(]?=? ?[-−+]?[$¥￥€£]? ?[.,]?\d")

Task = Literal["regression", "classification"]


@dataclass(frozen=True)
class ColumnSelection:
    """The `inputs`, `target` and `task`, with `warnings` about omitted or suspicious columns."""

    inputs: tuple[Column, ...]
    target: Column
    task: Task
    warnings: tuple[DataWarning, ...]


def select_columns(
    table: DataTable,
    inputs: str | Sequence[str | int] | None,
    target: str | int | None,
    task: Task | None,
) -> ColumnSelection:
    """Resolve `inputs`, `target` and `task`. None selects the default of each.

    Raises:
        InputError: A column is unknown, ambiguous or repeated, or there is no input.
    """
    keys = table.split_column_names(inputs) if isinstance(inputs, str) else inputs
    columns = [] if keys is None else list(map(table.resolve_column, keys))
    warnings = []
    if target is None:
        text_columns = [column for column in table.columns if column.kind == "text"]
        non_targets = columns + (text_columns if task == "regression" else [])
        target_column = select_default_target(table, table.columns, "target", non_targets)
        if target_column != table.columns[-1] or set(text_columns) - {target_column}:
            warnings.append(DataWarning("default-target", {"name": target_column.name}))
    else:
        target_column = table.resolve_column(target)
    if inputs is None:
        other_columns = [column for column in table.columns if column != target_column]
        columns = [column for column in other_columns if column.kind == "number"]
        reject_unit_suffixes(table, [c for c in other_columns if c.kind == "text"], "inputs")
        if names := [column.name for column in other_columns if column.kind != "number"]:
            warnings.append(DataWarning("omitted-columns", {"names": names}))
    if not columns:
        raise InputError("study-no-inputs")
    for index, column in enumerate([*columns, target_column]):
        # This raises if the name is ambiguous: a model looks the column up by name only.
        table.resolve_column(column.name)
        if column in columns[:index]:
            with table.locate_errors(column=column):
                raise InputError("study-repeated")
    task = task or _detect_task(table, target_column)
    if inputs is None:
        has_classes = task == "classification"
        reject_target_leakage(table, columns, target_column, "inputs", has_classes=has_classes)
    warnings += [
        DataWarning("identifier-input", {"name": column.name})
        for column in columns
        if column.kind == "identifier" or (inputs is None and _is_unnamed_identifier(table, column))
    ]
    return ColumnSelection(tuple(columns), target_column, task, tuple(warnings))


def _detect_task(table: DataTable, target: Column) -> Task:
    """Return classification if `target` has text labels, two numbers or codes, else regression.

    A missing value does not affect the result; reading the column rejects it.

    Raises:
        InputError: `target` mixes numbers and text, or has quantities such as "7 cm".
    """
    cells = table.read_strings(target)
    distinct_cells = [cell for cell in dict.fromkeys(cells) if not is_missing(cell)]
    numbers = list(filter(is_number, distinct_cells))
    texts = [cell for cell in distinct_cells if not is_number(cell)]
    if not texts:
        keys = set()
        for cell in numbers:
            with table.locate_errors(cells.index(cell), target):
                keys.add(table.normalize_label(cell))
            if len(keys) > 2:
                break
        return (
            "classification" if len(keys) == 2 or has_class_codes(table, target) else "regression"
        )
    if not numbers and 2 * sum(bool(_QUANTITY.match(cell)) for cell in texts) <= len(texts):
        return "classification"
    if numbers and target.kind != "number":
        with table.locate_errors(cells.index(numbers[0]), target):
            raise InputError("study-number-among-labels", cell=numbers[0])
    if not is_text_cell(texts[0]):
        return "regression"  # reading the column rejects a value such as "inf"
    with table.locate_errors(cells.index(texts[0]), target):
        raise InputError("cell-not-a-number.target", cell=texts[0][:40])


def _is_unnamed_identifier(table: DataTable, column: Column) -> bool:
    """Return whether `column` is the first of a headerless `table`, with distinct integers."""
    if table.has_header or column.number != 1 or len(table) < MIN_IDENTIFIER_ROWS:
        return False
    cells = table.read_strings(column)
    return all(map(str.isdecimal, cells)) and len(set(cells)) == len(cells)

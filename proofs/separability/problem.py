"""Construction of a separability problem from arrays, a table file or a Boolean formula."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from os import PathLike
from typing import TYPE_CHECKING, Any

from proofs.separability.boolean.enumeration import list_input_rows
from proofs.separability.certificates import PositiveMask
from proofs.separability.labels import Labels, to_labels
from proofs.separability.points import MAX_EAGER_CELLS, Points, TableError, to_points
lazy from proofs.inputs.tables.column_roles import (
    reject_target_leakage,
    reject_unit_suffixes,
    select_default_target,
)
lazy from proofs.inputs.tables.table import read_table
lazy from proofs.separability.boolean.parser import parse_boolean_function

if TYPE_CHECKING:  # not lazy: a dataclass reads its annotations, which would import the module
    from proofs.inputs.tables.table import Column, DataTable

Columns = str | Sequence[str | int]  # names or numbers; a single string is comma-separated


@dataclass(frozen=True)
class SeparabilityProblem:
    """Labelled points, with a description of their source."""

    points: Points
    labels: Labels
    columns: tuple[str, ...] = ()  # the names of the inputs, if they have any
    formula: str = ""  # the canonical text of the formula
    table: DataTable | None = None
    label: str = ""  # the name of the label column
    excluded_columns: tuple[str, ...] = ()

    def to_truth_table(self, positive_mask: PositiveMask) -> list[int] | None:
        """Return `positive_mask` in truth table order, or None if the rows are not a full table."""
        points = self.points
        if points.row_count != 2**points.column_count:
            return None
        outputs = {
            tuple(points.get_integer_row(row)): int(positive_mask[row])
            for row in range(points.row_count)
        }
        rows = [(*input_row, 1) for input_row in list_input_rows(points.column_count)]
        return [outputs[row] for row in rows] if outputs.keys() == set(rows) else None

    def as_json(self, lang: str) -> dict[str, Any]:
        """Return the JSON fields that describe the source, with notes in `lang`."""
        data: dict[str, Any] = {"samples": self.points.row_count}
        data |= {"columns": list(self.columns)} if self.columns else {}
        data |= {"formula": self.formula} if self.formula else {}
        if self.table is not None:
            data |= {"label": self.label, "left_out": list(self.excluded_columns)}
            data["notes"] = self.table.render_notes(lang)
        return data


def build_problem(
    points: Any,
    labels: Any,
    formula: str | None,
    label: str | int | None,
    columns: Columns,
    ignore: Columns,
) -> SeparabilityProblem:
    """Return the problem that the arguments of `separable` describe.

    Raises:
        ProofsError: The arguments conflict, or the points, labels or formula are invalid.
    """
    is_file = isinstance(points, (str, PathLike)) and labels is None
    if (formula is None) == (points is None) or (formula is not None and labels is not None):
        raise TableError("which-problem")
    if hasattr(points, "iloc") and labels is None and label is not None:
        if label not in (frame_columns := list(getattr(points, "columns", ()))):
            raise TableError("frame-column", name=label, columns=frame_columns)
        points, labels, label = points.drop(columns=label), points[label], None
    if not is_file and (label is not None or columns or ignore):
        raise TableError("no-file")
    if formula is not None:
        function = parse_boolean_function(formula)
        rows = to_points(list_input_rows(len(function.inputs)))
        return SeparabilityProblem(
            rows, Labels(function.outputs, [0, 1]), function.inputs, function.canonical_text
        )
    if is_file:
        return build_table_problem(read_table(points), label, columns, ignore)
    exact_points = to_points(points)
    names = tuple(map(str, getattr(points, "columns", ())))
    return SeparabilityProblem(exact_points, to_labels(labels, exact_points.row_count), names)


def build_table_problem(
    table: DataTable, label: str | int | None, columns: Columns, ignore: Columns
) -> SeparabilityProblem:
    """Return the problem in `table`.

    `label` defaults to `select_default_target`, and `columns` to the other numeric columns.
    """
    ignored_columns, selected_columns = (
        _resolve_columns(table, ignore),
        _resolve_columns(table, columns),
    )
    remaining_columns = [column for column in table.columns if column not in ignored_columns]
    label_column = (
        select_default_target(table, remaining_columns or table.columns, "label", selected_columns)
        if label is None
        else table.resolve_column(label)
    )
    numeric_columns = [
        column for column in remaining_columns if column.kind == "number" and column != label_column
    ]
    inputs = (
        [column for column in selected_columns if column not in ignored_columns]
        if selected_columns
        else numeric_columns
    )
    if label_column in inputs:
        raise TableError("label-as-input", name=label_column.name, file=table.path)
    text_columns = [
        column for column in remaining_columns if column.kind == "text" and column != label_column
    ]
    if not selected_columns:
        reject_unit_suffixes(table, text_columns, "columns")
    if not inputs:
        raise TableError("no-inputs", name=label_column.name, file=table.path)
    if not selected_columns:
        reject_target_leakage(table, inputs, label_column, "columns", has_classes=True)

    read_cells = partial(table.read_fractions, columns=inputs)
    if len(table) * len(inputs) <= MAX_EAGER_CELLS:
        points = to_points(map(read_cells, range(len(table))))
    else:
        points = Points(len(table), len(inputs), read_cells, table.read_floats(inputs))
    try:
        labels = to_labels(table.read_labels(label_column), len(table))
    except TableError as error:
        error.values |= {
            "file": table.path,
            "column": f"{label_column.number} ({label_column.name})",
        }
        raise
    if label is None and text_columns and len(labels.classes) > max(3, len(table) / 2):
        raise TableError("label-is-measure", name=label_column.name, file=table.path)
    excluded_columns = tuple(
        column.name for column in table.columns if column not in {*inputs, label_column}
    )
    names = tuple(column.name for column in inputs)
    return SeparabilityProblem(
        points,
        labels,
        names,
        table=table,
        label=label_column.name,
        excluded_columns=excluded_columns,
    )


def _resolve_columns(table: DataTable, columns: Columns) -> list[Column]:
    keys: list[str | int] = []
    for selector in [columns] if isinstance(columns, str) else columns:
        keys += [selector] if isinstance(selector, int) else table.split_column_names(selector)
    return list(dict.fromkeys(map(table.resolve_column, keys)))

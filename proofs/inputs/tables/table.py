"""An input table, with column lookup and conversion of cells to floats, fractions or labels."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from difflib import get_close_matches
from fractions import Fraction
from os import PathLike
from pathlib import Path
from typing import Literal

lazy import numpy as np
lazy from numpy.typing import NDArray

from proofs.formulas.printing.diagnostics import localize_errors
from proofs.i18n.catalogues import load_catalogue
from proofs.inputs.files import InputError, attach_error_path
from proofs.inputs.tables import number_parsing
from proofs.inputs.tables.column_names import match_column_name, normalize_column_name
from proofs.inputs.tables.csv_reader import ColumnMapping, Grid, convert_columns_to_grid, read_grid
from proofs.inputs.tables.header_detection import (
    SkippedLine,
    TableLayout,
    detect_layout,
    sample_rows,
    split_header_row,
)
from proofs.inputs.tables.label_spelling import is_case_sensitive, normalize_spelling

TableSource = str | PathLike[str] | ColumnMapping
# Rows per `np.loadtxt` call. A cell that NumPy cannot parse slows down only its block.
_BLOCK_ROW_COUNT = 2000
_THREE_DIGIT_EXPONENT = re.compile(r"[eE][-+]?\d{3}")
_IDENTIFIER = re.compile(r"(.*[ .-])?id|.*(编号|序号|学号)|name|姓名|名称")
_ROW_NUMBER_HEADING = re.compile(
    r"|#|unnamed: 0|(row|sample|pattern|case|example|obs|observation|trial|item|point)?"
    r" ?(#|no\.?|nr\.?|num|number|idx|index)?|(样本|模式|样例)号?|行号|编码"
)
_REMARKS = re.compile(r"(remark|comment|note|memo)s?|bemerkung(en)?|.*备注|[附批]?注|注释|说明")
_POINT_GROUP, _HUNDREDS = re.compile(r"\d\.\d{3}(?!\d)"), re.compile(r"[-−]?\d{3}")

ColumnKind = Literal["number", "text", "identifier", "remarks"]


@dataclass(frozen=True)
class Column:
    """The name, position and detected type of a column of a `DataTable`."""

    name: str  # x1, x2, … by position if the file has no heading for it
    number: int  # its 1-based position in the file
    kind: ColumnKind


@dataclass(frozen=True)
class DataTable:
    """The columns and data rows of an input table. Row indices are 0-based.

    A cell is validated when it is accessed, and the resulting `InputError` has its location.
    """

    path: Path
    columns: tuple[Column, ...]
    has_header: bool
    skipped_lines: tuple[SkippedLine, ...]
    sheet_names: tuple[str, ...]
    decimal_mark: str | None
    _data: Grid
    _ambiguous_rows: Mapping[Column, int]  # the first row in which a point may group thousands

    def __len__(self) -> int:
        return len(self._data.records)

    def __repr__(self) -> str:
        return f"<Table {self.path}: {len(self)} rows of {self.column_summary}>"

    @property
    def line_numbers(self) -> Sequence[int]:
        """The line number in the file, or row number in the worksheet, of each data row."""
        return self._data.line_numbers

    @property
    def column_summary(self) -> str:
        """The first 30 column names, joined for use in a message."""
        return ", ".join(column.name for column in self.columns[:30]) + ", …" * (
            len(self.columns) > 30
        )

    def render_notes(self, lang: str = "en") -> list[str]:
        """Return a sentence in `lang` for each skipped line and for any unread worksheets.

        The caller must show these to the user.
        """
        templates = load_catalogue("tables", lang)
        notes = [
            templates[skipped.reason].format(line=skipped.line, text=skipped.text)
            for skipped in self.skipped_lines
        ]
        if len(self.sheet_names) > 1:
            notes.append(
                templates["sheet"].format(
                    name=self.sheet_names[0], others=", ".join(self.sheet_names[1:])
                )
            )
        return notes

    def resolve_column(self, key: str | int) -> Column:
        """Return the column whose name (see `match_column_name`) or else number is `key`.

        Raises:
            InputError: No column, or more than one column, matches `key`.
        """
        query = str(key).strip()
        indices = (
            []
            if isinstance(key, int)
            else match_column_name(query, [column.name for column in self.columns])
        )
        candidates = [self.columns[index] for index in indices]
        candidates = candidates or [
            column for column in self.columns if str(column.number) == query
        ]
        if len(candidates) == 1:
            return candidates[0]
        names_by_key = {normalize_column_name(column.name): column.name for column in self.columns}
        with self.locate_errors():
            if candidates:
                numbers = ", ".join(str(column.number) for column in candidates)
                raise InputError("column-twice", name=query, numbers=numbers)
            suggestions = get_close_matches(normalize_column_name(query), names_by_key, 1)
            if suggestions := suggestions or [
                normalized_name
                for normalized_name in names_by_key
                if query and normalize_column_name(query) in normalized_name
            ]:
                raise InputError(
                    "column-misspelt", name=query, suggestion=names_by_key[suggestions[0]]
                )
            raise InputError("column-unknown", name=query, choices=self.column_summary)

    def list_columns_named(self, name: str, *, ignore_unit: bool = False) -> list[Column]:
        """Return the columns that match `name`, as `match_column_name` compares them."""
        names = [column.name for column in self.columns]
        indices = match_column_name(name, names, ignore_unit=ignore_unit)
        return [self.columns[index] for index in indices]

    def split_column_names(self, text: str) -> list[str]:
        """Split `text` at each comma that is not part of a column name such as "rain, mm"."""
        tokens, names = re.split("([,，、])", text), []
        normalized_names = {normalize_column_name(column.name) for column in self.columns}
        max_token_count = 1 + 2 * max(len(re.findall("[,、]", name)) for name in normalized_names)
        while tokens:
            sizes = range(min(max_token_count, len(tokens)), 1, -2)
            size = next(
                (
                    n
                    for n in sizes
                    if normalize_column_name("".join(tokens[:n])) in normalized_names
                ),
                1,
            )
            names.append("".join(tokens[:size]))
            del tokens[: size + 1]
        return [name for name in names if name.strip()]

    def read_strings(self, column: Column) -> list[str]:
        """Return the unparsed cells of `column`, which may be empty."""
        return _extract_column(self._data, column.number - 1)

    def read_normalized_strings(self, column: Column) -> list[str]:
        """Return the cells of `column`, with decimal commas converted to decimal points."""
        texts = self.read_strings(column)
        if self.decimal_mark != "," or column.kind != "number":
            return texts
        return [
            text.replace(".", "").replace(",", ".") if number_parsing.is_number(text) else text
            for text in texts
        ]

    def read_labels(self, column: Column) -> list[str]:
        """Return the class label of each row of `column`.

        Labels with the same `normalize_label` key get their most frequent spelling. Codes such as
        AA, Aa and aa stay distinct if the column has no other label.

        Raises:
            InputError: A label is empty or missing, or its letter case may be significant.
        """
        texts = self.read_strings(column)
        counts = Counter(texts)
        keys: dict[str, Fraction | str] = {}
        for text in counts:
            try:
                keys[text] = self._parse_label(text)
            except InputError:
                with self.locate_errors(texts.index(text), column):
                    raise
        if len(set(keys.values())) == 1 and is_case_sensitive(texts[0]):
            keys = {text: normalize_spelling(text) for text in counts}
        spellings: dict[Fraction | str, str] = {}
        for text, _ in counts.most_common():
            spelling = spellings.setdefault(key := keys[text], text)
            is_code = isinstance(key, str) and is_case_sensitive(text)
            if is_code and normalize_spelling(text) != normalize_spelling(spelling):
                with self.locate_errors(texts.index(text), column):
                    raise InputError("label-respelt", cell=text, first_spelling=spelling)
        labels = {text: unicodedata.normalize("NFC", spellings[key]) for text, key in keys.items()}
        return [labels[text] for text in texts]

    def normalize_label(self, text: str) -> Fraction | str:
        """Return a key that is equal for all spellings of the class label `text`.

        Raises:
            InputError: `text` is a number that is out of range or has another decimal mark.
        """
        if number_parsing.is_number(text):
            return number_parsing.parse_fraction(text, self.decimal_mark)
        return normalize_spelling(text).casefold()

    def read_fractions(self, row: int, columns: Sequence[Column]) -> tuple[Fraction, ...]:
        """Return the exact values of `columns` in `row`. An invalid cell raises `InputError`."""
        self._reject_ambiguous_points(columns)
        return tuple(self._parse_row(row, columns, number_parsing.parse_fraction))

    def read_floats(
        self, columns: Sequence[Column], rows: range | None = None
    ) -> NDArray[np.float64]:
        """Return cells as correctly rounded floats, so that 1e400 is infinite and 1e-400 is 0.

        Args:
            columns: The columns to read.
            rows: The row indices to read. The default is all rows.

        Returns:
            An array of shape (len(rows), len(columns)).

        Raises:
            InputError: A cell is not a valid number.
        """
        self._reject_ambiguous_points(columns)
        rows = range(len(self)) if rows is None else rows
        values = np.empty((len(rows), len(columns)))
        column_indices = [column.number - 1 for column in columns]
        for start in range(0, len(rows) if columns else 0, _BLOCK_ROW_COUNT):
            block, out = (
                rows[start : start + _BLOCK_ROW_COUNT],
                values[start : start + _BLOCK_ROW_COUNT],
            )
            records = [self._data.records[row] for row in block]
            if self.decimal_mark == ",":
                comma_replacement = "," if self._data.separator == "," else "."
                records = [
                    record.replace(".", "?").replace(",", comma_replacement) for record in records
                ]
            try:
                out[:] = np.loadtxt(
                    records, delimiter=self._data.separator, usecols=column_indices, comments=None
                ).reshape(out.shape)
            except ValueError:
                out[:] = np.nan
            rows_to_reparse = set(np.flatnonzero(~np.isfinite(out).all(axis=1)).tolist())
            rows_with_zero = np.flatnonzero((out == 0).any(axis=1)).tolist()
            rows_to_reparse.update(
                index for index in rows_with_zero if _THREE_DIGIT_EXPONENT.search(records[index])
            )
            for index in sorted(rows_to_reparse):
                out[index] = self._parse_row(block[index], columns, number_parsing.parse_float)
        return values

    @contextmanager
    def locate_errors(self, row: int | None = None, column: Column | None = None) -> Iterator[None]:
        """Add the file path, `row` and `column` as the location of an `InputError` in the block."""
        with localize_errors(), attach_error_path(self.path):
            try:
                yield
            except InputError as error:
                if row is not None:
                    error.values["row"] = self.line_numbers[row]
                if column is not None:
                    name = f" ({column.name})" if self.has_header else ""
                    error.values["column"] = f"{column.number}{name}"
                raise

    def _parse_row[Value](
        self, row: int, columns: Iterable[Column], parse_cell: Callable[[str, str | None], Value]
    ) -> list[Value]:
        cells, values = self._data.split_row(row), []
        for column in columns:
            try:
                values.append(parse_cell(cells[column.number - 1], self.decimal_mark))
            except InputError:
                with self.locate_errors(row, column):
                    raise
        return values

    def _parse_label(self, text: str) -> Fraction | str:
        if not text:
            raise number_parsing.create_empty_cell_error()
        if number_parsing.is_missing(text):
            raise InputError("label-missing", cell=text)
        return self.normalize_label(text)

    def _reject_ambiguous_points(self, columns: Iterable[Column]) -> None:
        for column in columns if self._ambiguous_rows else ():
            if (row := self._ambiguous_rows.get(column)) is not None:
                cell = self._data.split_row(row)[column.number - 1]
                with self.locate_errors(row, column):
                    raise InputError("cell-ambiguous.point", cell=cell)


def read_table(source: TableSource) -> DataTable:
    """Read a table, and detect its header, column types and decimal mark.

    Args:
        source: A CSV, TSV, space-separated or Excel file, a DataFrame, or a dict of columns.

    Returns:
        The table. Its cells are validated only when they are accessed.

    Raises:
        InputError: `source` is unreadable, empty or too large, or its rows differ in length.
    """
    path = Path(source if isinstance(source, (str, PathLike)) else type(source).__name__)
    with localize_errors(), attach_error_path(path):
        if isinstance(source, (str, PathLike)):
            layout = detect_layout(grid := read_grid(path))
        else:
            layout = split_header_row(grid := convert_columns_to_grid(source))
    data = layout.data
    rows = [
        data.split_row(row) for row in sample_rows(range(len(data.records)), layout.column_count)
    ]
    columns = tuple(_detect_columns(layout, rows))
    numeric_columns = [column for column in columns if column.kind == "number"]
    mark = _detect_decimal_mark(rows, numeric_columns)
    ambiguous_rows: dict[Column, int] = {}
    if mark is None and grid.delimiter not in (None, ",", "，"):
        mark, ambiguous_rows = _inspect_points(data, rows, numeric_columns, grid.delimiter)
    return DataTable(
        path,
        columns,
        bool(layout.header),
        layout.skipped_lines,
        grid.sheet_names,
        mark,
        data,
        ambiguous_rows,
    )


def _detect_decimal_mark(rows: Collection[list[str]], columns: list[Column]) -> str | None:
    cells = (row[column.number - 1] for column in columns for row in rows)
    return number_parsing.detect_decimal_mark(cells)


def _inspect_points(
    data: Grid, sampled_rows: list[list[str]], columns: list[Column], delimiter: str | None
) -> tuple[str | None, dict[Column, int]]:
    """Return the decimal mark or else, by column, the first row whose point may group thousands.

    Semicolons are the delimiter of locales that write 1016 as 1.016. With another `delimiter`, such
    a cell is ambiguous only if its column also has integers of three digits.
    """
    indices = [row for row, text in enumerate(data.records) if _POINT_GROUP.search(text)]
    rows = {row: data.split_row(row) for row in sample_rows(indices, len(sampled_rows[0]))}
    if mark := _detect_decimal_mark(rows.values(), columns):
        return mark, {}
    ambiguous_rows: dict[Column, int] = {}
    for column in columns if rows else ():
        index = column.number - 1
        if delimiter in (";", "；") or any(_HUNDREDS.fullmatch(row[index]) for row in sampled_rows):
            for row, cells in rows.items():
                if _POINT_GROUP.search(cells[index]):
                    ambiguous_rows.setdefault(column, row)
    return None, ambiguous_rows


def _detect_columns(layout: TableLayout, rows: list[list[str]]) -> Iterator[Column]:
    """Yield each nonempty column of `layout`, with the kind that the sampled `rows` indicate."""
    for index in range(layout.column_count):
        name = unicodedata.normalize("NFC", layout.header[index]) if layout.header else ""
        cells = [row[index] for row in rows]
        if not any(cells):
            cells = _extract_column(layout.data, index)
        if name or any(cells):
            heading = normalize_column_name(name) if layout.header else None
            yield Column(name or f"x{index + 1}", index + 1, _detect_kind(heading, index, cells))


def _detect_kind(heading: str | None, index: int, cells: list[str]) -> ColumnKind:
    """Return the kind of the column at `index`. `heading` is None if the table has no header."""
    # If text cells are a minority, the column is numeric and they are invalid numbers.
    text_count = sum(map(number_parsing.is_text_cell, cells))
    is_text = text_count > sum(map(number_parsing.is_number, cells)) if text_count else False
    if heading is not None:
        has_gaps = not all(cells)
        # A full column named "note" holds musical notes, or German marks.
        if _REMARKS.fullmatch(heading) and (has_gaps or (is_text and heading != "note")):
            return "remarks"
        if is_text or all(cell.removesuffix(".0").isdigit() for cell in cells):
            is_row_number = (
                index == 0
                and _ROW_NUMBER_HEADING.fullmatch(heading)
                and len(set(cells)) == len(cells)
            )
            if is_row_number or _IDENTIFIER.fullmatch(heading):
                return "identifier"
    return "text" if is_text or not any(cells) else "number"


def _extract_column(data: Grid, index: int) -> list[str]:
    separator = data.separator
    # The last column needs no split.
    if all(record.count(separator) == index for record in data.records):
        return [record.rpartition(separator)[2].strip() for record in data.records]
    return [record.split(separator, index + 1)[index].strip() for record in data.records]

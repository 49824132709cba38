"""Reading a delimited text file or a worksheet as a grid of unparsed cells."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Protocol

from proofs.inputs.files import InputError, decode_text, read_bytes
from proofs.inputs.tables.number_parsing import is_number
lazy from proofs.inputs.tables.workbook_reader import (
    read_sheet,  # it imports python_calamine
)

MAX_BYTES = 200_000_000
MAX_ROWS = 2_000_000
MAX_COLUMNS = 5_000

_INTERNAL_SEPARATOR = "\x01"  # joins cells that may contain the file's delimiter
_DELIMITERS = ("\t", ";", ",", "；", "，", "|")  # beside spaces
_FULL_WIDTH_TO_ASCII = {"；": ";", "，": ","}  # such files mix both forms
_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_MARKUP_LINE = re.compile(r"```\w*|[-=+|: ]*(---|===)[-=+|: ]*|\\(begin|end|centering).*")
# What separates cells, beside spaces, in a table typed as `0 1 | 1`, `(0, 1) -> 1` or LaTeX.
_TYPED_SEPARATOR = re.compile(
    r"^(?![|])([^|]*)[|](?=[^|]*$)|&|--?>|[→⇒]|\\\\|\\(?:hline|[a-z]+rule)"
)
_TUPLE = re.compile(r"\(([^(),]+(?:,[^(),]+)+)\),?")
_TYPED_SYMBOL = re.compile(r"[|&>→⇒\\(]")
_ESCAPED_FORMULA = re.compile(r"'{1,99}\s{0,99}[-=+@－＝＋＠]")
_SAMPLE_LINE_COUNT = 40


class ColumnMapping(Protocol):
    """A DataFrame, or a dict of columns."""

    def items(self) -> Iterable[tuple[Any, Any]]: ...


@dataclass(frozen=True)
class Grid:
    """The rows of a table. Each is one string in `records`, and is split only when accessed."""

    records: list[str]
    line_numbers: list[int]  # as an editor or a spreadsheet numbers them
    separator: str
    sheet_names: tuple[str, ...] = ()  # of a workbook: the one read, then the other nonempty ones
    delimiter: str | None = None  # of a text file

    def split_row(self, row: int) -> list[str]:
        """Return the cells of the row with index `row`, without surrounding whitespace."""
        return [cell.strip() for cell in self.records[row].split(self.separator)]


def read_grid(path: Path) -> Grid:
    """Return the nonblank rows of the text file or workbook at `path`.

    Raises:
        InputError: The file is unreadable or too large, or has an unclosed quote.
    """
    data = read_bytes(path, MAX_BYTES)
    if data.startswith(_WORKBOOK_SIGNATURES):
        sheet_names, rows = read_sheet(data, path, MAX_BYTES)
        return _build_grid(enumerate(map(_join_cells, rows), 1), _INTERNAL_SEPARATOR, sheet_names)
    text = decode_text(data, path)
    del data
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    _check_size(text.count("\n") - 1, 0)
    lines, has_quotes = text.split("\n"), '"' in text
    has_escapes = "'" in text and bool(_ESCAPED_FORMULA.search(text))
    del text
    for index in {*range(len(lines))[:_SAMPLE_LINE_COUNT], *range(len(lines))[-3:]}:
        if len(lines[index]) < 500 and _MARKUP_LINE.fullmatch(lines[index].strip()):
            lines[index] = ""
    if declaration := re.fullmatch(r'"?sep=([;,:|\t ])"?[;,\s]*', lines[0], re.IGNORECASE):
        delimiter, lines[0] = declaration[1], ""
    else:
        delimiter = _detect_delimiter(lines)
    if has_quotes or has_escapes or delimiter in (" ", *_FULL_WIDTH_TO_ASCII):
        records = (
            (line, _join_cells(_unescape_cells(cells) if has_escapes else cells))
            for line, cells in _parse_records(lines, delimiter)
        )
        return replace(_build_grid(records, _INTERNAL_SEPARATOR), delimiter=delimiter)
    return replace(_build_grid(enumerate(lines, 1), delimiter), delimiter=delimiter)


def convert_columns_to_grid(table: ColumnMapping) -> Grid:
    """Return the column names of `table` as line 0, followed by its rows as lines 1, 2, …."""
    try:
        columns = [[name, *cells] for name, cells in table.items()]
        records = [
            _join_cells(["" if cell is None else str(cell) for cell in row])
            for row in zip(*columns, strict=True)
        ]
    except (AttributeError, TypeError, ValueError) as error:
        raise InputError("not-columns") from error
    return Grid(records, list(range(len(records))), _INTERNAL_SEPARATOR)


def _build_grid(
    rows: Iterable[tuple[int, str]], separator: str, sheet_names: tuple[str, ...] = ()
) -> Grid:
    blank_characters = separator + " \t\v\f\x1a\x1c\x1d\x1e\x1f\x85\u00a0\u2028\u2029\u3000"
    nonblank_rows = [row for row in rows if row[1].lstrip(blank_characters)]
    for _, record in nonblank_rows[:: len(nonblank_rows) // _SAMPLE_LINE_COUNT + 1]:
        _check_size(len(nonblank_rows), record.rstrip(blank_characters).count(separator) + 1)
    return Grid(
        [record for _, record in nonblank_rows],
        [line for line, _ in nonblank_rows],
        separator,
        sheet_names,
    )


def _check_size(row_count: int, column_count: int) -> None:
    if row_count > MAX_ROWS or column_count > MAX_COLUMNS:
        raise InputError("table-too-large", max_rows=MAX_ROWS, max_columns=MAX_COLUMNS)


def _join_cells(cells: list[str]) -> str:
    record = _INTERNAL_SEPARATOR.join(cells)
    return record.replace("\n", " ").replace("\r", " ")


def _unescape_cells(cells: list[str]) -> list[str]:
    """Remove the apostrophe with which a writer, such as `render_csv`, disables a formula."""
    return [cell[1:] if _ESCAPED_FORMULA.match(cell) else cell for cell in cells]


def _split_typed_row(line: str) -> list[str]:
    """Split `line` at spaces, at the commas of a tuple, and at each `_TYPED_SEPARATOR`."""
    if _TYPED_SYMBOL.search(line):  # most rows of a large file have none
        line = _TUPLE.sub(lambda match: f" {match[1].replace(',', ' ')} ", line)
        line = _TYPED_SEPARATOR.sub(r"\1 ", line)
    return line.split()


def _parse_records(lines: Iterable[str], delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Yield the starting line number and the cells of each row in `lines`."""
    if delimiter == " ":
        lines = (" ".join(_split_typed_row(line)) for line in lines)
    elif delimiter in _FULL_WIDTH_TO_ASCII:
        full_width_delimiter, delimiter = delimiter, _FULL_WIDTH_TO_ASCII[delimiter]
        lines = (line.replace(full_width_delimiter, delimiter) for line in lines)
    reader = csv.reader((line + "\n" for line in lines), delimiter=delimiter, skipinitialspace=True)
    start_line = 1
    try:
        for cells in reader:
            # A multi-line cell with a full row of delimiters indicates an unclosed quote.
            if reader.line_num > start_line and any(
                "\n" in cell and cell.count(delimiter) >= max(len(cells) - 1, 1) for cell in cells
            ):
                raise InputError("table-open-quote", line=start_line)
            yield start_line, cells
            start_line = reader.line_num + 1
    except csv.Error as error:
        raise InputError("table-open-quote", line=start_line) from error


def _detect_delimiter(lines: list[str]) -> str:
    """Return the delimiter that splits `lines` most uniformly and into the most numeric cells."""
    sampled_lines = (
        lines[:_SAMPLE_LINE_COUNT]
        + lines[_SAMPLE_LINE_COUNT :: len(lines) // _SAMPLE_LINE_COUNT + 1]
    )
    sampled_lines = [
        line for line in sampled_lines if line.strip() and not line.startswith("#")
    ] or sampled_lines
    sample = [re.sub(r'"[^"]*"', "0", line[:400]) for line in sampled_lines if line.strip()]

    def score_delimiter(delimiter: str) -> float:
        ascii_delimiter = _FULL_WIDTH_TO_ASCII.get(delimiter, delimiter)
        rows = [
            _split_typed_row(line)
            if ascii_delimiter == " "
            else line.replace(delimiter, ascii_delimiter).split(ascii_delimiter)
            for line in sample
        ]
        split_rows = [row for row in rows if len(row) > 1]
        if (
            not split_rows
            or 3 * len(split_rows) < len(rows)
            or (len(rows[-1]) == 1 == len(split_rows) and ascii_delimiter == " ")
        ):
            return 0
        cells = [cell for row in split_rows for cell in row if cell.strip()]
        numeric_score = sum(
            1 if is_number(cell) else -bool(re.search("[,;，；|]", cell)) for cell in cells
        )
        uniformity = max(Counter(map(len, split_rows)).values()) / len(rows)
        return (
            len(split_rows) / len(rows) * (1 + numeric_score / max(len(cells), 1)) + uniformity / 4
        )

    candidates = [candidate for candidate in _DELIMITERS if any(candidate in s for s in sample)]
    best_delimiter = max([*candidates, " "], key=score_delimiter)
    return best_delimiter if score_delimiter(best_delimiter) else ","

"""CSV output that spreadsheet programs do not misread as formulas, dates or another encoding."""

import csv
import io
import re
from collections.abc import Iterable
from fractions import Fraction

# Leading apostrophes are included, so that the table reader can remove exactly one.
_FORMULA_PREFIX = re.compile(r"'*([\t\r\n]|\s*[-=+@－＝＋＠])")
_SIGN_OR_NUMBER = re.compile(r"[-+]| *[-+]?(\d+[.,]?\d*|\.\d+)([eE][-+]?\d+)?%? *", re.ASCII)


def render_csv(rows: Iterable[Iterable[object]]) -> str:
    r"""Return `rows` as CSV text for `atomic_write.write_files`. `None` is an empty cell.

    The text starts with a byte order mark, without which Excel does not detect UTF-8.

    >>> render_csv([["=1+1", "-2.5", -3, None]])
    "\ufeff'=1+1,-2.5,-3,\r\n"
    """
    buffer = io.StringIO()
    csv.writer(buffer).writerows(map(_escape_cell, row) for row in rows)
    return "\ufeff" + buffer.getvalue()


def _escape_cell(value: object) -> object:
    if isinstance(value, Fraction):  # 3/2 would become a date
        return value.numerator if value.denominator == 1 else float(value)
    if value is None or isinstance(value, (int, float)):
        return value
    text = str(value)
    is_formula = _FORMULA_PREFIX.match(text) and not _SIGN_OR_NUMBER.fullmatch(text)
    return "'" + text if is_formula else text

"""The default target column of a table, and rejection of tables for which it is ambiguous."""

import re
from collections.abc import Collection, Sequence
from functools import partial
from itertools import pairwise, takewhile

from proofs.inputs.files import InputError
from proofs.inputs.tables.column_names import split_unit
from proofs.inputs.tables.number_parsing import is_missing
from proofs.inputs.tables.table import Column, DataTable

_CLASS_NAME = re.compile(
    r"class( ?labels?)?|category|species|(样本|所属)?(类别|分类|种类)(标签|号)?|类"
)
_TARGET_NAME = re.compile(
    rf"{_CLASS_NAME.pattern}|(true ?)?labels?|(target|output|outcome|result)s?|out|desired"
    r"|(样本|所属)?标签号?|(期望)?输出|目标值?|结果"
)
_FORMULA_TARGET_NAME = re.compile("[yf]")  # these may also be coordinates or inputs
_INPUT_NAME = re.compile(r"(x|in|input|feature|pixel|输入|特征) ?\d*")
_OUTPUT_NAME = re.compile(
    rf"(?!({_CLASS_NAME.pattern})$)({_TARGET_NAME.pattern}|(y ?)?pred(icted|ictions?)?"
    r"|y ?(hat|true)|ŷ|actual|实际输出|预测值?)"
)
_NUMBERED_INPUT_NAME = re.compile(rf"{_INPUT_NAME.pattern}\d")
_FEATURE_PREFIX = re.compile(rf"({_INPUT_NAME.pattern})(?![a-z]{{2}})")
_CALENDAR_NAME = re.compile(r"(.* )?(year|season|month|(week)?day|date|time)|.*[年季月日期].?")
_NUMBER_WITH_UNIT = re.compile(
    r"[$¥￥€£<>≤≥~]=? ?[\d.,]+|\([\d.,]+\)|[-−+]?\d[\d.,]* ?[^\d\s.,]{1,6}"
)
_MAX_CODE_COUNT = 10  # of distinct integers that may be class codes
_MIN_COUNTER_ROWS = 4


def select_default_target(
    table: DataTable, columns: Sequence[Column], option: str, non_targets: Collection[Column] = ()
) -> Column:
    """Return the last of `columns` that does not hold remarks.

    Args:
        table: The table that has `columns`.
        columns: The columns that are not ignored. There is at least one.
        option: The name of the argument that selects the target, for error messages.
        non_targets: Columns that the other arguments exclude as alternative targets.

    Raises:
        InputError: That column is mostly empty or holds identifiers, or another is as plausible.
    """
    *others, last = [column for column in columns if column.kind != "remarks"] or columns
    cells, values = table.read_strings(last), {"name": last.name, "option": option}
    with table.locate_errors():
        if _is_transposed(table, columns[0]):
            raise InputError("table-transposed", option=option)
        if 2 * sum(map(bool, cells)) <= len(cells):
            raise InputError("cell-empty.target", **values)
        if last.kind == "identifier" and len(set(cells)) == len(cells):
            raise InputError("label-is-name", **values)
        others = [column for column in others if column.kind != "identifier"]
        if not others or _has_name(last, _TARGET_NAME):
            return last
        is_named_target = _has_name(last, _FORMULA_TARGET_NAME)
        if table.has_header and not is_named_target and _is_row_counter(table, last, others):
            raise InputError("label-is-name", **values)
        for column in (
            *_find_named_targets(table, others, last),
            *_find_truth_table_outputs(table, others, last),
            *_find_leading_class_columns(table, others, last),
        ):
            if column not in non_targets:
                raise InputError("label-ambiguous", **values, alternative=column.name)
        for column in _find_class_columns(table, others, last):
            if column not in non_targets:
                raise InputError("label-is-measure.class-column", **values, alternative=column.name)
    return last


def reject_target_leakage(
    table: DataTable, inputs: Sequence[Column], target: Column, option: str, *, has_classes: bool
) -> None:
    """Raise `InputError` if one of the default `inputs` seems to be a row counter or an output.

    Such an input can reveal `target` by itself. `option` is the argument that selects inputs.
    Unless `target` has classes, only names count: time and a factorial design are valid inputs.
    """
    outputs = _find_named_outputs(inputs, target)
    with table.locate_errors():
        if has_classes and _is_row_counter(table, inputs[0], [*inputs[1:], target]):
            raise InputError("column-row-counter", name=inputs[0].name, option=option)
        if has_classes and table.has_header:
            outputs += _find_dependent_columns(table, inputs)
        for column in outputs:
            raise InputError("column-other-output", name=column.name, option=option)


def reject_unit_suffixes(table: DataTable, columns: Sequence[Column], option: str) -> None:
    """Raise `InputError` if one of the text `columns` has values such as `7 cm`.

    Omitting it from the default inputs could change the result. `option` selects the inputs.
    """
    for column in columns:
        cells = table.read_strings(column)[:20]
        quantities = list(filter(_NUMBER_WITH_UNIT.fullmatch, cells))
        if 2 * len(quantities) > len(cells):
            values = {"name": column.name, "cell": quantities[0], "option": option}
            with table.locate_errors():
                raise InputError("units-in-cells", **values)


def has_class_codes(table: DataTable, column: Column) -> bool:
    """Return whether `column` has a name such as `class`, and a few repeated integers."""
    return _has_name(column, _CLASS_NAME) and _has_classes(table, column)


def _is_transposed(table: DataTable, first: Column) -> bool:
    """Return whether the cells of the column `first` are a header, such as x1, x2, y."""
    if first.kind == "number" or not 2 <= len(table) < len(table.columns):
        return False
    names = [split_unit(cell)[0] for cell in table.read_strings(first)]
    previous, last = names[-2:]
    if names.count(last) > 1 or _INPUT_NAME.fullmatch(last):
        return False
    return bool(_INPUT_NAME.fullmatch(previous) or _TARGET_NAME.fullmatch(last)) or last == "y"


def _is_row_counter(table: DataTable, column: Column, others: Sequence[Column]) -> bool:
    """Return whether `column` has consecutive integers, and `others` suffice for a problem."""
    if len(table) < _MIN_COUNTER_ROWS or len(others) < 3:
        return False
    if table.has_header and _has_name(column, _INPUT_NAME):
        return False
    cells = _collect_values(table, column)
    if len(cells) < len(table) or not all(cell.isdecimal() and len(cell) < 20 for cell in cells):
        return False
    return max(map(int, cells)) - min(map(int, cells)) == len(table) - 1


def _find_named_outputs(inputs: Sequence[Column], target: Column) -> list[Column]:
    """Return the `inputs` that are named like outputs, if `target` is too."""
    is_output = _has_name(target, _OUTPUT_NAME) or _has_name(target, _FORMULA_TARGET_NAME)
    return [column for column in inputs if is_output and _has_name(column, _OUTPUT_NAME)]


def _find_dependent_columns(table: DataTable, inputs: Sequence[Column]) -> list[Column]:
    """Return the `inputs` that follow a full truth table, except features such as x3 or x1·x2."""
    bit_count = len(table).bit_length() - 1
    if bit_count < 2 or len(table) != 2**bit_count:
        return []
    varying = [column for column in inputs if len(_collect_values(table, column)) > 1]
    if not _is_full_truth_table(table, varying[:bit_count]):
        return []
    return [c for c in varying[bit_count:] if not _FEATURE_PREFIX.match(split_unit(c.name)[0])]


def _is_full_truth_table(table: DataTable, columns: Sequence[Column]) -> bool:
    """Return whether `columns` are binary, and each combination of their values is in one row."""
    if len(table) != 2 ** len(columns):
        return False
    cells = list(map(table.read_strings, columns))
    is_binary = all(len(set(values)) == 2 for values in cells)
    return is_binary and len(set(zip(*cells, strict=True))) == len(table)


def _find_named_targets(table: DataTable, others: list[Column], last: Column) -> list[Column]:
    """Return those of `others` whose name is more like that of a target than the name of `last`."""
    if not table.has_header:
        return []
    matches = [column for column in others if _has_name(column, _TARGET_NAME)]
    if last.kind == "number" and _has_name(others[0], _FORMULA_TARGET_NAME):
        matches.append(others[0])
    matches += (
        column
        for previous, column in pairwise(others)
        if _has_name(previous, _NUMBERED_INPUT_NAME) and _has_name(column, _FORMULA_TARGET_NAME)
    )
    if _has_name(last, _INPUT_NAME) and _has_name(others[-1], _INPUT_NAME):
        matches += (column for column in others if not _has_name(column, _INPUT_NAME))
    return [] if _has_name(last, _FORMULA_TARGET_NAME) else matches


def _find_leading_class_columns(
    table: DataTable, others: list[Column], last: Column
) -> list[Column]:
    """Return the leading text columns that may hold classes, if `last` may hold classes too."""
    if _has_measurements(table, last) or _has_name(last, _FORMULA_TARGET_NAME):
        return []
    return [
        column
        for column in takewhile(lambda column: column.kind == "text", others)
        if _has_classes(table, column) and not _has_name(column, _CALENDAR_NAME)
    ]


def _find_class_columns(table: DataTable, others: list[Column], last: Column) -> list[Column]:
    """Return those of `others` that may hold classes, if `last` has more than two numbers."""
    if not _has_measurements(table, last) or _has_name(last, _FORMULA_TARGET_NAME):
        return []
    has_classes = partial(_has_classes, table)
    matches = [column for column in others if column.kind == "text" and has_classes(column)]
    # Integer codes are also common as inputs, so they count only before measurements.
    if len(others) > 1 and has_classes(others[0]) and not any(map(has_classes, (others[1], last))):
        matches.append(others[0])
    return [column for column in matches if not _has_name(column, _CALENDAR_NAME)]


def _has_measurements(table: DataTable, column: Column) -> bool:
    return column.kind == "number" and len(_collect_values(table, column)) > 2


def _has_classes(table: DataTable, column: Column) -> bool:
    values = _collect_values(table, column)
    is_code = len(values) <= _MAX_CODE_COUNT and all(v.lstrip("+-").isdecimal() for v in values)
    return 2 <= len(values) <= len(table) / 2 and (column.kind == "text" or is_code)


def _find_truth_table_outputs(table: DataTable, others: list[Column], last: Column) -> list[Column]:
    """Return the columns without which the rows are a full truth table, unless `last` is one."""
    if len(table) != 2 ** len(others) or _has_name(last, _FORMULA_TARGET_NAME):
        return []

    def is_output(column: Column) -> bool:
        return _is_full_truth_table(table, [other for other in (*others, last) if other != column])

    return [] if is_output(last) else list(filter(is_output, others))


def _collect_values(table: DataTable, column: Column) -> set[str]:
    """Return the distinct cells of `column`, without missing values, case or a fraction of 0."""
    cells = (cell for cell in set(table.read_strings(column)) if not is_missing(cell))
    return {cell.casefold().removesuffix(".0") for cell in cells}


def _has_name(column: Column, pattern: re.Pattern[str]) -> bool:
    return bool(pattern.fullmatch(split_unit(column.name)[0]))

"""Substitutes for the data sets and packages that a program cannot load."""

import ast
import heapq
import random
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
lazy import pandas as pd  # type: ignore[import-untyped,import-not-found,unused-ignore]

from proofs.grading.code.programs.call_search import has_labels
from proofs.grading.code.programs.execution import list_error_lines
from proofs.grading.code.programs.names import get_role
from proofs.grading.code.programs.recorder import Trace

GENERATOR_NAME = "__generate__"
_TABLE_READER = re.compile(r"\b(read_(csv|excel|table)|loadtxt|genfromtxt)\(")
_NUMBER_PROMPT = re.compile(r"""\b(int|float)\(input\((f?'[^'\n]*'|f?"[^"\n]*")?\)\)""")
_TEXT_READER = re.compile(r"(open\(.*\)|\w+)\.read\(\)(\.\w+\(\))*")
_OUTPUT_CALL = re.compile(r"(print|plt|sns|display)\b")
# The sizes of well-known training sets, and any large first axis.
_SAMPLE_COUNT = re.compile(r"(?<![\w.])([567]0|42)000\b|((?<=reshape\()|(?<=reshape\(\())\d{5,}\b")
_MAX_ATTEMPT_COUNT = 40
_MAX_SIZE = 5000
_TEXT_LENGTH = 400
_TARGET_LAYOUTS = ("N", "N1", "1N", "NK", "KN")  # N samples and K classes


@dataclass(frozen=True)
class DataLayout:
    """The shapes of generated data. `features` is the shape of one sample."""

    features: tuple[int, ...]
    class_count: int
    targets: str = "N"
    has_sample_columns: bool = False


def has_outer_broadcast(trace: Trace) -> bool:
    """Return whether a residual in `trace` is larger than both operands, or than its labels."""
    return any(
        event.value.size > max(operand.size for operand in event.operands)
        or any(has_labels(item) and 1 < item.size < event.value.size for item in event.operands)
        for event in trace.events
        if event.operands and event.site.can_be_residual
    )


class Substitution:
    """A search for a version of `source` that runs. Every statement keeps its line number.

    Attributes:
        error: The error of the last attempt, which the caller of `iter_sources` must set.
    """

    def __init__(self, source: str, file: str, error: BaseException) -> None:
        self.source, self.file, self.error = source, file, error
        self._part_size = 131 if "batch" in source.lower() else 23  # a mini-batch must be full
        self._splits = sorted({int(text) for text in re.findall(r"\[(\d{4,}) ?:", source)})
        self._row_count = self._part_size * (len(self._splits) + 1)
        self._has_pixels = "255" in source
        is_mnist = re.search(r"(?i)\b784\b|mnist", source)
        self._layout = DataLayout((784,), 10) if is_mnist else DataLayout((4,), 2)

    def iter_sources(self) -> Iterator[str]:
        """Yield the source for each attempt, continuing from the layouts that ran furthest."""
        queue: list[tuple[list[int], int, DataLayout]] = []
        seen, furthest = {self._layout}, list[int]()
        for _ in range(_MAX_ATTEMPT_COUNT):
            lines = list_error_lines(self.error, self.file)
            if not self._replace_statement(lines):
                furthest = max(furthest, lines)
                is_promising = lines[:1] == furthest[:1] and GENERATOR_NAME in self.source
                for layout in self._iter_neighbors() if is_promising else ():
                    if layout not in seen:
                        seen.add(layout)
                        heapq.heappush(queue, ([-line for line in lines], len(seen), layout))
                if not queue:
                    return
                self._layout = heapq.heappop(queue)[-1]
            yield self._scale_counts() if GENERATOR_NAME in self.source else self.source

    def generate_value(self, role: str, columns: list[str] | None = None) -> Any:
        """Return random data for `role`. A table with `columns`, even none, is a data frame."""
        if role in ("int", "float"):  # an answer to `input()`
            return random.randint(2, 4) if role == "int" else random.uniform(0.1, 0.9)
        if role == "text":
            return "".join(random.Random(0).choices("abcdefgh  \n", k=_TEXT_LENGTH))
        layout, generator = self._layout, np.random.default_rng(0)
        labels = np.arange(self._row_count) % layout.class_count
        if role == "targets":
            array: Any = np.eye(layout.class_count)[labels] if "K" in layout.targets else labels
            array = array[:, None] if "1" in layout.targets else array
            return array if layout.targets[0] == "N" else array.T
        shape = (self._row_count, *layout.features)
        inputs = (
            generator.integers(256, size=shape) if self._has_pixels else generator.random(shape)
        )
        if role == "input":
            return inputs.T if layout.has_sample_columns else inputs
        # The labels may be in the first column, the last, or any that the program names.
        table = np.column_stack([labels, inputs.reshape(len(labels), -1)])
        named = columns or []
        for index in range(-min(len(named) or 1, table.shape[1]), 0):
            table[:, index] = generator.permutation(labels)
        if columns is None:
            return table
        return pd.DataFrame(table, columns=[*range(table.shape[1] - len(named)), *named])

    def _scale_counts(self) -> str:
        """Return the source with its sample counts, as in `data[1000:]`, fitted to the data."""
        source = re.sub(r"(?i)(batch_?size ?= ?)\d{3,}\b", r"\g<1>32", self.source)
        for index, split in enumerate(self._splits, 1):
            pattern = rf"(?<=\[){split}(?= ?:)|(?<=:){split}(?=[],])"
            source = re.sub(pattern, str(index * self._part_size), source)
        return _SAMPLE_COUNT.sub(str(self._row_count), source)

    def _iter_neighbors(self) -> Iterator[DataLayout]:
        """Yield the layouts that differ in one respect. The error message suggests sizes."""
        layout = self._layout
        for size in map(int, re.findall(r"\b\d+\b", str(self.error))):
            if 0 < size < _MAX_SIZE and size != self._row_count:
                yield replace(layout, features=(size,))
                yield from [replace(layout, class_count=size)] * (1 < size < self._row_count)
        if f"{GENERATOR_NAME}('targets')" in self.source:
            yield from (replace(layout, targets=targets) for targets in _TARGET_LAYOUTS)
            yield replace(layout, features=(28, 28) if layout.features == (784,) else (4, 4, 3))
            yield replace(layout, has_sample_columns=True)

    def _replace_statement(self, lines: list[int]) -> bool:
        """Replace the innermost statement at `lines` that has a substitute, if there is one."""
        if isinstance(self.error, EOFError):
            self.source, count = _NUMBER_PROMPT.subn(rf"{GENERATOR_NAME}('\1')", self.source)
            return bool(count)
        nodes = list(ast.walk(ast.parse(self.source)))
        for line in reversed(lines):
            for node in nodes:
                if (
                    isinstance(node, ast.stmt)
                    and node.lineno <= line <= (node.end_lineno or 0)
                    and (text := self._write_substitute(node, is_outermost=line == lines[0]))
                ):
                    rows = self.source.encode().split(b"\n")
                    first, last = node.lineno - 1, (node.end_lineno or 0) - 1
                    prefix = rows[first][: node.col_offset]
                    suffix = rows[last][node.end_col_offset :]
                    rows[first : last + 1] = [prefix + text.encode() + suffix]
                    rows[first + 1 : first + 1] = [b""] * (last - first)
                    self.source = b"\n".join(rows).decode()
                    return True
        return False

    def _write_substitute(self, node: ast.stmt, *, is_outermost: bool) -> str | None:
        is_absent = isinstance(self.error, (OSError, ImportError, NameError))
        match node:
            case ast.Import() | ast.ImportFrom() if is_absent:
                return "pass"
            case ast.Expr() if is_outermost and (
                is_absent or _OUTPUT_CALL.match(ast.unparse(node))
            ):
                return "pass"
            case ast.Assign([target], value) | ast.With(_, [ast.Assign([target], value)]) if (
                is_absent and _TEXT_READER.fullmatch(ast.unparse(value))
            ):
                return f"{ast.unparse(target)} = {GENERATOR_NAME}('text')"
            case ast.Assign([target], value) if is_absent and self._is_loader(value, is_outermost):
                text = self._write_data(target, ast.unparse(value))
                return f"{ast.unparse(target)} = {text}" if GENERATOR_NAME in text else None
        return None

    def _is_loader(self, value: ast.expr, is_outermost: bool) -> bool:
        """Return whether `value` reads data. An undefined name elsewhere is the program's bug."""
        text = ast.unparse(value)
        return bool(_TABLE_READER.search(text)) or (
            bool(re.search(r"(?i)(load|read|fetch|get_?data)\w*\(", text))
            if isinstance(self.error, NameError)
            else is_outermost or not re.search(r"open\(|File\(", text)
        )

    def _write_data(self, target: ast.expr, value: str) -> str:
        if isinstance(target, (ast.Tuple, ast.List)):
            return f"({', '.join(self._write_data(item, value) for item in target.elts)},)"
        name = ast.unparse(target)
        if reader := _TABLE_READER.search(value):
            if (
                "read_" in reader[0]
                and "pandas" in sys.modules
                and not re.search(r"\.(values|to_numpy)", value)
            ):
                return f"{GENERATOR_NAME}('table', {self._list_columns(name)})"
            if get_role(name) not in ("input", "targets"):
                return f"{GENERATOR_NAME}('table')"
        if get_role(name) == "targets" or re.search(r"(?i)^y|_y(_|$)", name):
            return f"{GENERATOR_NAME}('targets')"
        is_input = get_role(name) in ("input", "dataset") or re.match("(?i)x|data", name)
        return f"{GENERATOR_NAME}('input')" if is_input else "None"

    def _list_columns(self, variable: str) -> list[str]:
        """Return the column names that the program uses with the data frame `variable`."""
        prefix = rf"(?<![\w.'\"/]){re.escape(variable)}"
        text = ast.unparse(ast.parse(self.source))
        keys = re.findall(prefix + r"(?:\[|\.(?:drop|pop|loc)\b)([^\])\n]*)", text)
        names = re.findall(r"'([^']+)'", " ".join(keys)) + re.findall(prefix + r"\.(\w+)", text)
        return [name for name in dict.fromkeys(names) if not hasattr(pd.DataFrame, name)]

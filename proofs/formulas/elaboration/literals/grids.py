"""Matrices of fixed size whose entries are terms, and the algebra on them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import product

from proofs.formulas.algebra.factors import concatenate_products, create_sum
from proofs.formulas.elaboration.resolved_tree import Tabulate
from proofs.kernel.terms import Add, Div, Mul, Neg, Range, Sum, Term, substitute_symbols

MAX_POWER = 4


class GridError(Exception):
    """An operation on explicit arrays is unsupported, or its operands have incompatible sizes."""


@dataclass(frozen=True)
class Grid:
    """A matrix or vector with explicit entries. An entry may be a block, such as W in `[W b]`."""

    rows: tuple[tuple[Term, ...], ...]
    is_flat: bool = False  # a vector written as a list, which may be a row or a column

    def __post_init__(self) -> None:
        if len({len(row) for row in self.rows}) != 1:
            raise GridError

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), len(self.rows[0])

    @property
    def entries(self) -> list[Term]:
        """The entries in row-major order."""
        return [entry for row in self.rows for entry in row]

    @property
    def positions(self) -> list[tuple[int, ...]]:
        """The indices of each of `entries`, which count from 1. A vector has one index."""
        sizes = (len(self.entries),) if self.is_vector else self.shape
        return list(product(*(range(1, size + 1) for size in sizes)))

    @property
    def is_vector(self) -> bool:
        return 1 in self.shape

    def map(self, rewrite: Callable[[Term], Term]) -> Grid:
        return replace(self, rows=tuple(tuple(map(rewrite, row)) for row in self.rows))

    def transpose(self) -> Grid:
        """Return this grid with its axes exchanged. Blocks are not transposed."""
        return replace(self, rows=tuple(zip(*self.rows, strict=True)))

    def get_entry(self, indices: Sequence[int]) -> Term:
        """Return the entry at `indices`, which count from 1."""
        sizes = (len(self.entries),) if len(indices) == 1 and self.is_vector else self.shape
        if len(indices) != len(sizes) or not all(map(_is_in_range, indices, sizes, strict=True)):
            raise GridError
        return (self.entries if len(indices) == 1 else self.rows[indices[0] - 1])[indices[-1] - 1]


type Value = Grid | Term


def _is_in_range(index: int, size: int) -> bool:
    return 1 <= index <= size


def create_column(entries: Iterable[Term]) -> Grid:
    """Return a flat vector of `entries`, which is a column by default."""
    return Grid(tuple((entry,) for entry in entries), is_flat=True)


def combine_entries(values: Sequence[Value], combine: Callable[[list[Term]], Term]) -> Value:
    """Apply `combine` elementwise to `values`. Scalars are broadcast.

    A row matches a column of the same length only if one of them is flat.
    """
    grids = [value for value in values if isinstance(value, Grid)]
    if not grids:
        return combine([value for value in values if isinstance(value, Term)])
    first = min(grids, key=lambda grid: grid.is_flat)
    if any(
        g.shape != first.shape and not (g.is_flat and g.shape[::-1] == first.shape) for g in grids
    ):
        raise GridError
    entry_count = len(first.entries)
    operands = [v.entries if isinstance(v, Grid) else [v] * entry_count for v in values]
    results = (combine(list(entries)) for entries in zip(*operands, strict=True))
    return first.map(lambda _: next(results))


def broadcast_vectors(values: Sequence[Value]) -> list[Value]:
    """Return `values` with each vector repeated to the size of the matrix among them, if any.

    A vector is repeated along its own orientation if the sizes allow, and otherwise across it.
    """
    matrix = next((v for v in values if isinstance(v, Grid) and not v.is_vector), None)

    def repeat_vector(vector: Value) -> Value:
        if not matrix or not isinstance(vector, Grid) or not vector.is_vector:
            return vector
        row_count, column_count = matrix.shape
        entries = tuple(vector.entries)
        if row_count == column_count and vector.is_flat:
            raise GridError  # either axis is possible
        if vector.shape == (row_count, 1) or len(entries) != column_count:
            return Grid((entries,) * column_count).transpose()
        return Grid((entries,) * row_count)

    return list(map(repeat_vector, values))


def multiply_values(left: Value, right: Value) -> Value:
    """Return the matrix product of `left` and `right`. A result of size 1×1 is a scalar.

    A flat vector is transposed if only then do the sizes match.
    """
    if not isinstance(left, Grid) or not isinstance(right, Grid):
        return combine_entries([left, right], concatenate_products)
    pairs = [(left, right), (left, right.transpose()), (left.transpose(), right)]
    pairs.append((left.transpose(), right.transpose()))  # the outer product of two rows
    if left.is_vector and left.shape == right.shape:  # only as an inner product
        pairs = [pairs[1 if left.shape[0] == 1 else 2]]
    for first, second in pairs:
        is_allowed = (first is left or left.is_flat) and (second is right or right.is_flat)
        if is_allowed and first.shape[1] == second.shape[0]:
            columns = second.transpose().rows
            rows = (tuple(_multiply_row(row, column) for column in columns) for row in first.rows)
            result = Grid(tuple(rows))
            is_flat = result.is_vector and (left.is_flat or right.is_flat)
            return result.rows[0][0] if result.shape == (1, 1) else replace(result, is_flat=is_flat)
    raise GridError


def _multiply_row(row: Sequence[Term], column: Sequence[Term]) -> Term:
    return create_sum(list(map(_multiply_blocks, row, column, strict=True)))


def _multiply_blocks(left: Term, right: Term) -> Term:
    """Return the product of two entries, which is a sum if both are ranges such as `x_1 … x_n`."""
    if not isinstance(left, Tabulate) and not isinstance(right, Tabulate):
        return Mul((left, right))
    if not isinstance(left, Tabulate) or not isinstance(right, Tabulate):
        raise GridError
    if (left.low, left.high) != (right.low, right.high) or left.index in right.free_symbols - {
        right.index
    }:
        raise GridError
    factor = substitute_symbols(right.body, {right.index: left.index})
    return Sum(Range(left.index, left.low, left.high), Mul((left.body, factor)), None)


def correlate_grids(first: Value, second: Value) -> Grid:
    """Return the cross-correlation of the larger of `first` and `second` with the other."""
    if not isinstance(first, Grid) or not isinstance(second, Grid):
        raise GridError
    kernel, image = sorted((first, second), key=lambda grid: grid.shape)
    height, width = kernel.shape

    def sum_window(row: int, column: int) -> Term:
        lines = image.rows[row : row + height]
        window = [entry for line in lines for entry in line[column : column + width]]
        return _multiply_row(window, kernel.entries)

    if not (columns := range(image.shape[1] - width + 1)):
        raise GridError
    rows = range(image.shape[0] - height + 1)
    return Grid(tuple(tuple(sum_window(row, column) for column in columns) for row in rows))


def compute_matrix_power(matrix: Grid, exponent: int) -> Value:
    """Return the power of a square `matrix`: the inverse if it is 2×2, or up to `MAX_POWER`."""
    if exponent == -1 and matrix.shape == (2, 2):
        a, b, c, d = matrix.entries
        determinant = Add((Mul((a, d)), Neg(Mul((b, c)))))
        return Grid(((d, Neg(b)), (Neg(c), a))).map(lambda entry: Div(entry, determinant))
    if not 1 <= exponent <= MAX_POWER:
        raise GridError
    return (
        multiply_values(compute_matrix_power(matrix, exponent - 1), matrix)
        if exponent > 1
        else matrix
    )

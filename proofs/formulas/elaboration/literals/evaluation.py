"""Evaluating a resolved tree that has explicit arrays to a scalar term or a `Grid`."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import reduce
from itertools import pairwise, product, starmap
from typing import Protocol

from proofs.formulas.algebra.activations import build_call, exp
from proofs.formulas.algebra.factors import concatenate_products, create_sum
from proofs.formulas.algebra.traversal import UNKNOWN, find_nodes
from proofs.formulas.elaboration.literals.grids import (
    Grid,
    GridError,
    Value,
    broadcast_vectors,
    combine_entries,
    compute_matrix_power,
    correlate_grids,
    create_column,
    multiply_values,
)
from proofs.formulas.elaboration.resolved_tree import ArrayOperation, Gradient, Select, Tabulate
from proofs.kernel.terms import (
    ONE,
    ZERO,
    Add,
    Call,
    Div,
    Mul,
    Neg,
    Num,
    Pow,
    Sum,
    Symbol,
    Term,
    Var,
    as_term,
    substitute_symbols,
)

MAX_ENTRIES = 64


class Environment(Protocol):
    """The names of a document, as far as explicit arrays determine them."""

    def get_array(self, name: str) -> Grid | None:
        """Return the entries of `name`, or None if it is not an explicit array."""

    def get_indexed_array(self, name: str) -> Grid | None:
        """Return the explicit array of which `name` with indices is an entry, or None."""

    def resolve_entry(self, entry: Var) -> Term:
        """Return the canonical term for the scalar `entry`, as in `x_1` for `x1`."""

    def infer_addend(self, term: Term, other: Grid) -> Value:
        """Return the value of `term`, which is not a known array and is added to `other`."""

    def infer_factor(self, term: Term, other: Grid, *, is_right: bool) -> Value:
        """Return the value of `term`, which is not a known array and multiplies `other`."""

    def is_block(self, term: Term) -> bool:
        """Return whether the entry `term` is itself an array of unknown size."""


def is_literal(term: Term) -> bool:
    """Return whether `term` is an explicit list, or an explicit matrix whose rows are lists."""
    return isinstance(term, ArrayOperation) and term.name in ("list", "matrix", "elided")


class Evaluator:
    """Evaluates terms in `environment`. Each method raises `GridError` on a size mismatch."""

    def __init__(self, environment: Environment, vector_product: str = "inner-product") -> None:
        """`vector_product` is the product of two vectors of one length, if one is a flat list."""
        self.environment, self.vector_product = environment, vector_product

    def evaluate(self, term: Term) -> Value:
        """Return `term` as a `Grid` if it denotes an explicit array, or else as a scalar term."""
        match term:
            case Var(name, ()) if array := self.environment.get_array(name):
                return array
            case Var(name, (_, *_) as indices) if array := self.environment.get_indexed_array(name):
                return _select_entry(array, indices)
            case Var():
                return self.environment.resolve_entry(term)
            case ArrayOperation() if is_literal(term):
                return self._evaluate_literal(term)
            case Sum() if size := self.find_index_size(term.body, term.over.index):
                return self._unroll_sum(term, size)
            case Tabulate() if any(map(is_literal, find_nodes(term, ArrayOperation))):
                raise GridError
            case Tabulate() | Symbol() | Num():
                return term
            case Sum(over, body, skip):
                if isinstance(value := self.evaluate(body), Term):
                    return Sum(over, value, skip)
                if over.index not in body.free_symbols:
                    raise GridError
                return value.map(lambda entry: Sum(over, entry, skip))
            case Mul(factors) if contraction := self._contract_chain_rule(factors):
                return contraction
        operands = [self.evaluate(child) for child in term.children if isinstance(child, Term)]

        def rebuild_term(children: Sequence[Value]) -> Term:
            remaining = iter(children)
            return term.map(lambda child: next(remaining) if isinstance(child, Term) else child)  # type: ignore[arg-type, return-value]

        grid = next((operand for operand in operands if isinstance(operand, Grid)), None)
        return (
            self._apply_operator(term, operands, grid, rebuild_term)
            if grid
            else rebuild_term(operands)
        )

    def _apply_operator(
        self, term: Term, operands: list[Value], grid: Grid, rebuild: Callable[[list[Term]], Term]
    ) -> Value:
        """Apply the operator of `term` to `operands`, among which `grid` is the first array."""
        match term:
            case Mul():
                return self._multiply_factors(operands)
            case Add():
                infer = self.environment.infer_addend
                addends = [v if isinstance(v, Grid) else infer(v, grid) for v in operands]
                return combine_entries(broadcast_vectors(addends), rebuild)
            case Pow(_, exponent) if not grid.is_vector:
                if any(map(self.environment.is_block, grid.entries)):
                    raise GridError
                return compute_matrix_power(grid, exponent)
            case Neg() | Div() | Pow() | Call():
                return combine_entries(operands, rebuild)
            case Gradient():
                return _build_derivative(*operands)
            case Select(_, indices):
                return _select_entry(grid, indices)
            case ArrayOperation("transpose", _):
                return grid.transpose().map(self._transpose_block)
            case ArrayOperation("correlate", _):
                return correlate_grids(*operands)
            case ArrayOperation("elementwise", _):
                return combine_entries(operands, concatenate_products)
            case ArrayOperation("dot" | "inner", _):
                first, second = operands
                if isinstance(first, Grid) and isinstance(second, Grid):
                    is_inner_product = first.is_vector and len(first.entries) == len(second.entries)
                    if is_inner_product and second.is_vector:
                        row = Grid((tuple(map(self._transpose_block, first.entries)),))
                        return multiply_values(row, create_column(second.entries))
                return self._multiply_factors(operands)
            case ArrayOperation(name, _) if not any(map(self._is_block_or_range, grid.entries)):
                return _apply_function(name, grid)
        raise GridError

    def _contract_chain_rule(self, factors: Sequence[Term]) -> Value | None:
        """Return `∂L/∂Y ∂Y/∂W` as a sum over the entries of Y, or None for other `factors`."""
        links = {f.body: f.variable for f in factors if isinstance(f, Gradient)}
        starts = links.keys() - links.values()
        if len(links) < len(factors) or len(starts) != 1:
            return None
        path = [*starts]
        while path[-1] in links:
            path.append(links.pop(path[-1]))
        first, *inner, last = map(self.evaluate, path)
        if links or not any(isinstance(value, Grid) for value in inner):
            return None
        layers = [value.entries if isinstance(value, Grid) else [value] for value in inner]
        if math.prod(map(len, layers)) > MAX_ENTRIES:
            raise GridError

        def sum_paths(derivative: Term) -> Term:
            body, variable = derivative.children
            paths = (pairwise((body, *entries, variable)) for entries in product(*layers))
            return create_sum([Mul(tuple(starmap(Gradient, pairs))) for pairs in paths])

        total = _build_derivative(first, last)
        return total.map(sum_paths) if isinstance(total, Grid) else sum_paths(total)

    def _is_block_or_range(self, entry: Term) -> bool:
        return isinstance(entry, Tabulate) or self.environment.is_block(entry)

    def _transpose_block(self, entry: Term) -> Term:
        if isinstance(entry, ArrayOperation) and entry.name == "transpose":
            return entry.operands[0]
        return ArrayOperation("transpose", (entry,)) if self.environment.is_block(entry) else entry

    def _evaluate_literal(self, term: ArrayOperation) -> Value:
        if term.name == "elided":
            raise GridError
        if term.name == "matrix":
            rows = [_concatenate_blocks(map(self.evaluate, row.children)) for row in term.operands]  # type: ignore[arg-type]
            grid = Grid(tuple(row for block in rows for row in block.rows))
        elif all(map(is_literal, term.operands)):  # the rows of `[[1, 2], [3, 4]]`
            nested = [self._evaluate_literal(row) for row in term.operands]  # type: ignore[arg-type]
            if not all(isinstance(row, Grid) and row.is_vector for row in nested):
                raise GridError
            grid = Grid(tuple(tuple(row.entries) for row in nested if isinstance(row, Grid)))
        else:
            grid = _concatenate_blocks(map(self.evaluate, term.operands))
            grid = replace(grid, is_flat=grid.is_vector)
        if len(grid.entries) > MAX_ENTRIES:
            raise GridError
        return grid.rows[0][0] if grid.shape == (1, 1) else grid

    def _multiply_factors(self, factors: list[Value]) -> Value:
        infer = self.environment.infer_factor
        start = next(n for n, factor in enumerate(factors) if isinstance(factor, Grid))
        result = factors[start]
        for factor in reversed(factors[:start]):
            if isinstance(result, Grid) and isinstance(factor, Term):
                factor = infer(factor, result, is_right=False)
            result = multiply_values(factor, result)
        for factor in factors[start + 1 :]:
            if isinstance(result, Grid) and isinstance(factor, Term):
                factor = infer(factor, result, is_right=True)
            result = self._multiply_pair(result, factor)
        return result

    def _multiply_pair(self, left: Value, right: Value) -> Value:
        if isinstance(left, Grid) and isinstance(right, Grid) and (left.is_flat or right.is_flat):
            has_vectors = left.is_vector and right.is_vector
            if has_vectors and self.vector_product == "product-of-entries":
                return combine_entries([left, right], concatenate_products)
            if has_vectors and self.vector_product == "outer-product":
                return Grid(tuple(tuple(Mul((a, b)) for b in right.entries) for a in left.entries))
        return multiply_values(left, right)

    def find_index_size(self, term: Term, index: Symbol) -> int:
        """Return the size of the first explicit axis that `index` indexes in `term`, or 0."""
        return next(self._iter_index_sizes(term, index), 0)

    def _iter_index_sizes(self, term: Term, index: Symbol) -> Iterator[int]:
        for entry in find_nodes(term, Var):
            if index in entry.indices and (array := self.environment.get_indexed_array(entry.name)):
                is_vector = len(entry.indices) == 1
                yield (
                    len(array.entries) if is_vector else array.shape[entry.indices[0] is not index]
                )

    def _unroll_sum(self, total: Sum, size: int) -> Value:
        low, high = total.over.low, total.over.high
        has_symbolic_limit = high is UNKNOWN or (isinstance(high, Var) and not high.indices)
        if (
            total.skip
            or low not in (UNKNOWN, ONE)
            or not (has_symbolic_limit or high is as_term(size))
        ):
            raise GridError
        bodies = (
            substitute_symbols(total.body, {total.over.index: as_term(n + 1)}) for n in range(size)
        )
        return combine_entries(list(map(self.evaluate, bodies)), create_sum)


def _concatenate_blocks(values: Iterator[Value]) -> Grid:
    """Return `values` side by side. A flat vector beside a scalar is a row."""
    blocks = [value if isinstance(value, Grid) else Grid(((value,),)) for value in values]
    if any(block.shape == (1, 1) for block in blocks):
        blocks = [Grid((tuple(b.entries),)) if b.is_flat else b for b in blocks]
    if len({block.shape[0] for block in blocks}) > 1:
        raise GridError
    return reduce(lambda a, b: Grid(tuple(map(tuple.__add__, a.rows, b.rows, strict=True))), blocks)


def _select_entry(array: Grid, indices: Sequence[Term]) -> Term:
    if not all(isinstance(index, Num) for index in indices):
        raise GridError
    return array.get_entry([index.digits for index in indices if isinstance(index, Num)])


def _build_derivative(body: Value, variable: Value) -> Value:
    """Return a gradient in the shape of `variable`, or a Jacobian with a row for each output."""
    if isinstance(body, Grid) and isinstance(variable, Grid):
        if not body.is_vector or not variable.is_vector:
            raise GridError
        return Grid(tuple(tuple(Gradient(y, x) for x in variable.entries) for y in body.entries))
    result = combine_entries([body, variable], lambda parts: Gradient(*parts))
    return replace(result, is_flat=result.is_vector) if isinstance(result, Grid) else result


def _apply_function(name: str, array: Grid) -> Value:
    """Return the built-in array function `name` at `array`."""
    entries, (row_count, column_count) = array.entries, array.shape
    match name:
        case "row" | "column" if array.is_vector:
            row = Grid((tuple(entries),))
            return row if name == "row" else row.transpose()
        case "norm":
            return build_call("sqrt", create_sum([Pow(entry, 2) for entry in entries]))
        case "mean":
            return Div(create_sum(entries), as_term(len(entries)))
        case "tr" if row_count == column_count:
            return create_sum([row[n] for n, row in enumerate(array.rows)])
        case "softmax" if array.is_vector:
            return array.map(lambda entry: Div(exp(entry), create_sum(list(map(exp, entries)))))
        case "diag" if array.is_vector:
            indices = range(len(entries))
            return Grid(
                tuple(tuple(entries[i] if i == j else ZERO for j in indices) for i in indices)
            )
    raise GridError

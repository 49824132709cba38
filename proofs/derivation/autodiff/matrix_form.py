"""Conversion of an indexed equation to matrix form. The kernel checks the form's expansion."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from proofs.formulas.algebra.factors import concatenate_products, list_factors
from proofs.formulas.algebra.matrices import multiply_elementwise, to_matrix_view, transpose_view
from proofs.formulas.algebra.rearrangement import multiply_factors
from proofs.formulas.algebra.traversal import find_nodes
from proofs.formulas.algebra.view_nodes import DotProduct, Identity, Ones
from proofs.kernel.errors import ProofsError
from proofs.kernel.terms import (
    Add,
    Call,
    Delta,
    Div,
    Mul,
    Neg,
    Node,
    Partial,
    Pow,
    Range,
    Statement,
    Sum,
    Symbol,
    Term,
    Var,
    add_quantifiers,
    create_equation,
    strip_quantifiers,
)

type Axes = tuple[Term, ...]  # the row index and the column index, or the index of a vector


@dataclass(frozen=True)
class MatrixConverter:
    """Converts indexed terms to views in which the trailing indices of each array are implicit.

    Attributes:
        ranks: The number of implicit indices of each array: 1 for a vector, 2 for a matrix.
        uses_row_vectors: Whether vectors are rows, or else columns.
        capitalizes_matrices: Whether the matrix of the entries `w_ij` is written `W`.
    """

    ranks: Mapping[str, int]
    uses_row_vectors: bool = False
    capitalizes_matrices: bool = False

    def convert_equation(self, statement: Statement) -> Statement:
        """Return the view of `statement`.

        Raises:
            ProofsError: `not-a-matrix`, if a subterm has no matrix form.
        """
        binders, equation = strip_quantifiers(statement)
        entry = equation.left.wrt if isinstance(equation.left, Partial) else equation.left
        axes = self.get_axes(entry) if isinstance(entry, Var) else ()
        return add_quantifiers(
            tuple(b for b in binders if not (isinstance(b, Range) and b.index in axes)),
            create_equation(
                self.convert_term(equation.left, axes), self.convert_term(equation.right, axes)
            ),
        )

    def get_axes(self, entry: Var) -> Axes:
        """Return the implicit indices of `entry`."""
        return entry.indices[len(entry.indices) - self.ranks.get(entry.name, 0) :]

    def is_implicit(self, index: Symbol, node: Node) -> bool:
        """Return whether `index` is an implicit index of an entry in `node`."""
        return any(index in self.get_axes(entry) for entry in find_nodes(node, Var))

    def convert_term(self, term: Term, axes: Axes) -> Term:
        """Return `term` as an array with the given `axes`, or as a scalar if it has none."""
        free_axes = tuple(axis for axis in axes if axis in term.free_symbols)
        if not free_axes:
            return self._convert_scalar(term)
        if free_axes != axes and not isinstance(term, Neg):
            vector = self.convert_term(term, free_axes)
            pair = (vector, Ones()) if free_axes == axes[:1] else (Ones(), vector)
            return self._multiply_outer(*pair)
        match term:
            case Var() if set(self.get_axes(term)) == set(axes):
                view = Var(term.name, term.indices[: -len(axes)])
                view = to_matrix_view(term) if self.capitalizes_matrices and axes[1:] else view
                return view if self.get_axes(term) == axes else transpose_view(view)
            case Partial(body, wrt) if self.get_axes(wrt) == axes[::-1] != axes:
                return transpose_view(self.convert_term(term, axes[::-1]))
            case Delta() if set(term.children) == set(axes) and "I" not in self.ranks:
                return Identity()
            case Pow(base, exponent) if exponent > 0:
                return multiply_elementwise([self.convert_term(base, axes)] * exponent)
            case Mul(factors):
                return self._convert_product(factors, axes)
            case Sum(over, body, None) if self.is_implicit(over.index, body):
                return self._convert_contraction(term, axes)
            case Sum(over, body, None):
                return Sum(over, self.convert_term(body, axes), None)
            case Add() | Neg() | Div() | Call() | Partial():
                return term.map(lambda part: self.convert_term(part, axes))
        raise ProofsError("not-a-matrix", term=term)

    def _convert_scalar(self, term: Term) -> Term:
        """Return `term` with each sum over a vector as a dot product. Other sums keep indices."""
        if isinstance(term, Sum) and term.skip is None and not self.capitalizes_matrices:
            with suppress(ProofsError):
                if self.is_implicit(term.over.index, term.body):
                    return self._convert_contraction(term, ())
                return Sum(term.over, self._convert_scalar(term.body), None)
        is_operation = isinstance(term, (Add, Neg, Mul, Div, Pow, Call))
        return term.map(self._convert_scalar) if is_operation else term

    def _convert_contraction(self, total: Sum, axes: Axes) -> Term:
        """Return the sum `total` as a dot product, a matrix-vector product or a matrix product."""
        index, factors = total.over.index, list_factors(total.body)
        if constants := [factor for factor in factors if index not in factor.free_symbols]:
            body = multiply_factors(factor for factor in factors if factor not in constants)
            return self.convert_term(
                multiply_factors([*constants, Sum(total.over, body, None)]), axes
            )
        groups = _group_by_axes(factors, axes)
        if not axes:
            first, *others = (self.convert_term(factor, (index,)) for factor in factors)
            return DotProduct(first, multiply_elementwise(others) if others else Ones())
        if len(axes) == 2:
            row, column = axes
            if groups.keys() != {(row,), (column,)}:
                raise ProofsError("not-a-matrix", term=total)
            left = self._convert_product(groups[row,], (row, index))
            return Mul((left, self._convert_product(groups[column,], (index, column))))
        vector = self._convert_product(groups[()], (index,)) if () in groups else Ones()
        if self.uses_row_vectors:
            return Mul((vector, self._convert_product(groups[axes], (index, *axes))))
        return Mul((self._convert_product(groups[axes], (*axes, index)), vector))

    def _convert_product(self, factors: Sequence[Term], axes: Axes) -> Term:
        """Return the product of `factors` as a scaled elementwise product or outer product."""
        if len(factors) == 1:
            return self.convert_term(factors[0], axes)
        # Textbooks put Wᵀδ before the activation's derivative.
        groups = _group_by_axes(sorted(factors, key=lambda f: not isinstance(f, Sum)), axes)
        scalars = [self._convert_scalar(factor) for factor in groups.pop((), [])]
        arrays = [self.convert_term(factor, axes) for factor in groups.pop(axes, [])]
        if groups:
            row_vector, column_vector = (
                self._convert_product(groups[axis,], (axis,)) if (axis,) in groups else Ones()
                for axis in axes
            )
            arrays.append(self._multiply_outer(row_vector, column_vector))
        if not scalars:
            return multiply_elementwise(arrays)
        return concatenate_products([*scalars, multiply_elementwise(arrays)])

    def _multiply_outer(self, first: Term, second: Term) -> Term:
        """Return the matrix whose rows follow the vector `first`, and its columns `second`."""
        if self.uses_row_vectors:
            return Mul((transpose_view(first), second))
        return Mul((first, transpose_view(second)))


def _group_by_axes(factors: Sequence[Term], axes: Axes) -> dict[Axes, list[Term]]:
    """Group `factors` by those of `axes` that are free in them."""
    groups: dict[Axes, list[Term]] = {}
    for factor in factors:
        groups.setdefault(tuple(a for a in axes if a in factor.free_symbols), []).append(factor)
    return groups

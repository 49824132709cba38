"""Edges of a model's dependency graph, and the local derivative along each edge."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import cast

import sympy

from proofs.formulas.algebra.extrema import is_extremum
from proofs.formulas.algebra.fresh_names import generate_fresh_index
from proofs.formulas.algebra.ranges import fold_constants
from proofs.formulas.algebra.rearrangement import (
    add_terms,
    multiply_factors,
    reorder_term,
)
from proofs.formulas.backends.sympy_algebra import ScalarConverter
from proofs.formulas.backends.to_sympy import Expression
from proofs.kernel.context import Array, Context, Function, enter_binder
from proofs.kernel.indices import (
    is_at_most,
    is_in_range,
    normalize_index,
    solve_for_symbol,
)
from proofs.kernel.terms import (
    Add,
    Delta,
    ForAll,
    Neg,
    Node,
    Partial,
    Range,
    Statement,
    Sum,
    Symbol,
    Term,
    Var,
    VectorCall,
    rename_bound_symbol,
    strip_quantifiers,
    substitute_symbols,
)

IndexEqualities = list[tuple[Term, Term]]  # indices that must be equal for a term to be nonzero


@dataclass(frozen=True)
class DependencyEdge:
    """A definition `entry = body` that contains the source entry, for all values of `ranges`."""

    ranges: tuple[Range, ...]
    entry: Var
    body: Term
    local_derivative: Term  # of `body`, with all other entries held constant


def list_edges(context: Context, result: Var, source: Var) -> list[DependencyEdge]:
    """Return the edges from `source` to the entries on which `result` depends, or to `result`."""
    edges: list[DependencyEdge] = []
    dependent_clauses = _index_clauses(context.declarations).get(source.name, {})
    for name in (*reversed(list(context.arrays[result.name].dependencies)), result.name):
        for clause in dependent_clauses.get(name, ()):
            if name == result.name:  # only this entry of `result` is relevant
                definition = strip_quantifiers(clause)[1]
                indices = cast(tuple[Symbol, ...], definition.left.children)
                clause = substitute_symbols(
                    definition, dict(zip(indices, result.indices, strict=True))
                )
            edges += _iter_clause_edges(context, clause, source, ())
    return edges


@lru_cache(maxsize=16)  # a deep network has hundreds of definitions, and a search for each
def _index_clauses(
    declarations: tuple[Array | Function, ...],
) -> Mapping[str, Mapping[str, list[Statement]]]:
    """Return the array clauses by each array on their right side, then by the defined array."""
    index: dict[str, dict[str, list[Statement]]] = {}
    for declaration in declarations:
        for clause in declaration.clauses:
            definition = strip_quantifiers(clause)[1]
            if isinstance(definition.left, Var):
                for name in definition.right.array_names:
                    index.setdefault(name, {}).setdefault(definition.left.name, []).append(clause)
    return index


def _iter_clause_edges(
    context: Context, clause: Statement, source: Var, ranges: tuple[Range, ...]
) -> Iterator[DependencyEdge]:
    """Yield the edge from `source` that `clause` defines, if there is one.

    A quantified index is substituted if `source` determines it, or else appended to `ranges`.
    """
    definition = strip_quantifiers(clause)[1]
    if isinstance(clause, ForAll):
        clause = rename_bound_symbol(
            clause, generate_fresh_index(context, clause.over.index, *_list_inner_indices(clause))
        )
        inner_context, index, body = enter_binder(context, clause)
        over = inner_context.bound[index]
        values = {
            next(
                (
                    solution
                    for equality in equalities
                    if (solution := _solve_for_index(reference_context, equality, index))
                    and solution.free_symbols <= context.bound.keys()
                ),
                None,
            )
            for reference_context, equalities in _iter_references(inner_context, body, source)
        }
        value = values.pop() if len(values) == 1 else None
        if isinstance(over, Range) and value is not None and is_in_range(context, value, over):
            yield from _iter_clause_edges(
                context, substitute_symbols(body, {index: value}), source, ranges
            )
        elif isinstance(over, Range):
            yield from _iter_clause_edges(inner_context, body, source, (*ranges, over))
    elif isinstance(definition.left, Var) and any(_iter_references(context, clause, source)):
        entry, body = definition.left, definition.right
        yield DependencyEdge(
            ranges, entry, body, compute_local_derivative(context, entry, body, source)
        )


def compute_local_derivative(context: Context, entry: Var, body: Term, source: Var) -> Term:
    """Return ∂`body`/∂`source`, where `body` defines `entry` and other entries are constant."""
    if any(
        isinstance(part, VectorCall) and not is_extremum(part) and source.name in part.array_names
        for part in body.walk()
    ):
        # the derivative of an unspecified function stays symbolic
        return Partial(entry, source)
    summands = _iter_derivative_terms(context, body, source)
    return add_terms(
        multiply_factors([coefficient, *(Delta(*equality) for equality in equalities)])
        for equalities, coefficient in summands
    )


def _list_inner_indices(clause: ForAll) -> list[Symbol]:
    return [part.index for part in clause.body.walk() if isinstance(part, Range)]


def _iter_references(
    context: Context, node: Node, source: Var
) -> Iterator[tuple[Context, IndexEqualities]]:
    """Yield the context and the index equalities of each entry in `node` that may be `source`.

    In a clause, only the right side is searched.
    """
    if isinstance(node, (ForAll, Sum, VectorCall)):
        inner_context, _, body = enter_binder(context, node)
        yield from _iter_references(inner_context, body, source)
    elif isinstance(node, Var) and node.name == source.name:
        if (equalities := _unify_indices(context, node, source)) is not None:
            yield context, equalities
    elif source.name in node.array_names:
        for child in node.children[1:] if isinstance(node, Statement) else node.children:
            yield from _iter_references(context, child, source)


def _unify_indices(context: Context, entry: Var, source: Var) -> IndexEqualities | None:
    """Return the index equalities under which `entry` is `source`, or None if it cannot be."""
    equalities = _drop_identities(context, zip(entry.indices, source.indices, strict=True))
    are_distinct = (
        is_at_most(context, a, b, gap=1) or is_at_most(context, b, a, gap=1) for a, b in equalities
    )
    return None if any(are_distinct) else equalities


def _drop_identities(context: Context, pairs: Iterable[tuple[Term, Term]]) -> IndexEqualities:
    return [
        (fold_constants(a), fold_constants(b))
        for a, b in pairs
        if normalize_index(context, a) != normalize_index(context, b)
    ]


def _solve_for_index(context: Context, equality: tuple[Term, Term], index: Symbol) -> Term | None:
    value = solve_for_symbol(normalize_index(context, Add((equality[0], Neg(equality[1])))), index)
    return value and fold_constants(reorder_term(value))


@lru_cache(maxsize=256)  # the layers of a network repeat a few expressions
def _differentiate_expression(expression: Expression, symbol: Expression) -> Expression:
    return sympy.factor_terms(expression.diff(symbol))


def _iter_derivative_terms(
    context: Context, term: Term, source: Var
) -> Iterator[tuple[IndexEqualities, Term]]:
    """Yield the summands of ∂`term`/∂`source`, each with its index equalities.

    SymPy differentiates with respect to each entry or sum that contains `source`.
    """
    converter = ScalarConverter()
    expression = converter.to_expression(term)
    for leaf, symbol in list(converter.symbols.items()):
        if source.name not in leaf.array_names:
            continue
        outer_derivative = converter.to_term(_differentiate_expression(expression, symbol))
        if isinstance(leaf, Var):
            equalities = _unify_indices(context, leaf, source)
            if equalities is not None:
                yield equalities, outer_derivative
        elif isinstance(leaf, (Sum, VectorCall)):
            for equalities, inner_derivative in _iter_sum_derivative_terms(context, leaf, source):
                yield equalities, multiply_factors([outer_derivative, inner_derivative])


def _iter_sum_derivative_terms(
    context: Context, summation: Sum | VectorCall, source: Var
) -> Iterator[tuple[IndexEqualities, Term]]:
    """Yield the summands of ∂`summation`/∂`source`, each with its index equalities.

    The sum reduces to one term if an equality determines its index. A maximum contributes like a
    sum whose weights are its derivatives in its arguments.
    """
    summation = rename_bound_symbol(summation, generate_fresh_index(context, summation.over.index))
    inner_context, index, body = enter_binder(context, summation)
    weights: list[Term] = []
    if isinstance(summation, VectorCall):
        extremum = rename_bound_symbol(summation, generate_fresh_index(inner_context, index))
        weights.append(VectorCall(extremum.name, (), extremum.over, extremum.body, index))
    elif summation.skip is not None:
        body = (1 - Delta(index, summation.skip)) * body
    for equalities, inner_derivative in _iter_derivative_terms(inner_context, body, source):
        derivative = multiply_factors([*weights, inner_derivative]) if weights else inner_derivative
        values = (_solve_for_index(inner_context, equality, index) for equality in equalities)
        value = next((v for v in values if v and is_in_range(context, v, summation.over)), None)
        if value is None:
            bound_deltas = [
                Delta(*equality)
                for equality in equalities
                if any(index in side.free_symbols for side in equality)
            ]
            free_equalities = [
                equality for equality in equalities if Delta(*equality) not in bound_deltas
            ]
            yield (
                free_equalities,
                Sum(
                    Range(index, summation.over.low, summation.over.high),
                    multiply_factors([*bound_deltas, derivative]),
                    None,
                ),
            )
        else:  # the sum collapses to one term
            substitution = {index: value}
            pairs = (
                (substitute_symbols(a, substitution), substitute_symbols(b, substitution))
                for a, b in equalities
            )
            yield _drop_identities(context, pairs), substitute_symbols(derivative, substitution)

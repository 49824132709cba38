"""Inference of the range of an index from the axes that it indexes."""

from functools import lru_cache
from typing import NamedTuple

from proofs.formulas.algebra.factors import create_sum, get_terms
from proofs.kernel.context import Array, Context, Function
from proofs.kernel.terms import (
    Add,
    Binding,
    Call,
    Neg,
    Node,
    Num,
    Range,
    Symbol,
    Term,
    Var,
    VectorCall,
    as_term,
    substitute_symbols,
)


class _Use(NamedTuple):
    term: Var | Call | VectorCall
    inner_indices: frozenset[Symbol]  # on which the range must not depend


def infer_ranges(context: Context, index: Symbol, *nodes: Node) -> list[Range | None]:
    """Return the distinct ranges of the axes whose index in `nodes` is exactly `index`.

    They are in order of appearance. None represents an axis whose bounds depend on `index` or on
    an index that is bound inside `nodes`.
    """
    ranges = (
        over
        for node in nodes
        for use in _list_uses(index, node)
        for over in _list_axis_ranges(index, use, _get_declaration(context, use.term))
    )
    return list(dict.fromkeys(ranges))


def is_range_inferable(context: Context, over: Range, *nodes: Node) -> bool:
    """Return whether `over` is the only range that `nodes` imply for its index."""
    return infer_ranges(context, over.index, *nodes) == [over.map(fold_constants)]


def _get_declaration(context: Context, term: Var | Call | VectorCall) -> Array | Function | None:
    return (context.arrays if isinstance(term, Var) else context.functions).get(term.name)


@lru_cache(maxsize=4096)  # consecutive lines of a proof share most of their subterms
def _list_uses(index: Symbol, node: Node) -> tuple[_Use, ...]:
    """Return the entries and calls in `node` that have `index` among their indices."""
    # The bounds of other ranges are ignored, because the printer may omit those ranges too.
    if index not in node.free_symbols or isinstance(node, Range):
        return ()
    uses = []
    if isinstance(node, (Var, Call, VectorCall)) and index in node.indices:
        uses.append(_Use(node, frozenset([index])))
    if not isinstance(node, Binding):
        uses += (use for child in node.children for use in _list_uses(index, child))
    elif node.over.index is not index:
        uses += (
            _Use(term, inner_indices | {node.over.index})
            for term, inner_indices in _list_uses(index, node.body)
        )
    return tuple(dict.fromkeys(uses))


@lru_cache(maxsize=4096)
def _list_axis_ranges(
    index: Symbol, use: _Use, declaration: Array | Function | None
) -> tuple[Range | None, ...]:
    """Return the range of each axis of `declaration` that `use` indexes with `index`."""
    if declaration is None or len(declaration.axes) != len(use.term.indices):
        return ()
    values = dict(zip((axis.index for axis in declaration.axes), use.term.indices, strict=True))
    ranges = (
        substitute_symbols(axis.replace(index=index), values)
        for axis in declaration.axes
        if values[axis.index] is index
    )
    return tuple(
        over.map(fold_constants) if over.free_symbols.isdisjoint(use.inner_indices) else None
        for over in ranges
    )


@lru_cache(maxsize=4096)
def fold_constants(term: Term) -> Term:
    """Add up the integer constants in the index expression `term`: `l + 1 − 1` becomes `l`."""
    term = term.map(fold_constants)
    if not isinstance(term, Add):
        return term
    offset, other_summands = 0, []
    for part in term.terms:
        for summand in get_terms(part):
            match summand:
                case Num(digits, 0) | Neg(Neg(Num(digits, 0))):
                    offset += digits
                case Neg(Num(digits, 0)):
                    offset -= digits
                case _:
                    other_summands.append(summand)
    if offset or not other_summands:
        other_summands.append(as_term(offset))
    return create_sum(other_summands)

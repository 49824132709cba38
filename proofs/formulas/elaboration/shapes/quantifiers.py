"""Implicit quantification: inferring the ranges of an equation's sums and free indices."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from proofs.formulas.algebra.factors import create_product
from proofs.formulas.algebra.fresh_names import choose_fresh_symbol
from proofs.formulas.algebra.index_arithmetic import compute_length
from proofs.formulas.algebra.ranges import infer_ranges
from proofs.formulas.algebra.traversal import UNKNOWN, find_nodes
from proofs.formulas.elaboration.resolved_tree import IMPLICIT_INDEX
from proofs.formulas.elaboration.shapes.equations import Equation
from proofs.formulas.syntax.source import MAX_NESTING, Span
from proofs.kernel.context import Context
from proofs.kernel.terms import (
    ZERO,
    Binder,
    Binding,
    Call,
    Delta,
    Node,
    Pow,
    Range,
    Reals,
    Relation,
    Statement,
    Sum,
    Symbol,
    Term,
    Var,
    VectorCall,
    add_quantifiers,
    rename_bound_symbol,
)


def list_free_symbols(nodes: Iterable[Node]) -> list[Symbol]:
    """Return the free symbols of `nodes`, in order of first occurrence."""
    symbols = (
        part for node in nodes for part in find_nodes(node, Symbol) if part in node.free_symbols
    )
    return list(dict.fromkeys(symbols))


def collect_index_symbols(nodes: Iterable[Node]) -> set[Symbol]:
    """Return the free symbols of `nodes` that occur in a position that requires an integer."""
    symbols: set[Symbol] = set()
    for node in (node for node in nodes if node.free_symbols):
        symbols.update(*(term.free_symbols for term in _list_integer_terms(node)))
        if isinstance(node, Binding):
            inner = collect_index_symbols([node.body]) - {node.over.index}
            symbols |= collect_index_symbols([node.over]) | inner
        else:
            symbols |= collect_index_symbols(node.children)
    return symbols


def _list_integer_terms(node: Node) -> Iterator[Term]:
    if isinstance(node, (Var, Call, VectorCall)):
        yield from node.indices
    match node:
        case Delta(first, second) | Range(_, first, second):
            yield from (first, second)
        case Sum(skip=Term() as index) | VectorCall(slot=Term() as index):
            yield index


@dataclass(frozen=True)
class Quantifier:
    """Binds sums and free symbols. `context` declares every name; errors are located at `span`."""

    context: Context
    span: Span
    letter_ranges: Mapping[Symbol, Range] = field(default_factory=dict)

    def bind_sums[N: Node](self, node: N) -> N:
        """Return `node` with a range for every sum."""
        if UNKNOWN.name not in node.array_names:
            return node
        if size := self._count_entries(node):
            return size  # type: ignore[return-value]
        node = node.map(self.bind_sums)
        if isinstance(node, (Sum, VectorCall)) and node.over.low is UNKNOWN:
            over = self.infer_range(node.over.index, [node.body])
            return node.replace(over=over)  # type: ignore[return-value]
        return node

    def _count_entries(self, node: Node) -> Term | None:
        """Return the number of terms if `node` is `Σ_i x_i⁰`, the divisor of `mean(x)`."""
        indices = []
        while isinstance(node, Sum) and node.over.low is UNKNOWN and node.skip is None:
            indices.append(node.over.index)
            node = node.body
        if not (indices and isinstance(node, Pow) and node.exponent == 0):
            return None
        return create_product([compute_length(self.infer_range(i, [node])) for i in indices])

    def close_equation(self, equation: Equation, first_side: Sequence[Term] = ()) -> Statement:
        """Return `equation`, quantified over every symbol that the context does not bind.

        Args:
            equation: The relation, with its explicit ranges and guards.
            first_side: Terms from the first side of the chain, used as a fallback to infer ranges.

        Raises:
            ReadError: An index has no range, ranges are circular, or nesting exceeds `MAX_NESTING`.
        """
        qualifiers = equation.qualifiers
        guards = [
            self.bind_sums(qualifier)
            for qualifier in qualifiers
            if isinstance(qualifier, Statement)
        ]
        relation = self.bind_sums(Relation(equation.left, equation.relation, equation.right))
        scope = [relation, *guards]
        explicit_binders = {
            qualifier.index: qualifier
            for qualifier in qualifiers
            if not isinstance(qualifier, Statement)
        }
        indices = collect_index_symbols([relation, *qualifiers, *first_side])
        binders: dict[Symbol, Binder] = {}
        for symbol in [*explicit_binders, *list_free_symbols([*scope, *explicit_binders.values()])]:
            if symbol in binders or (
                symbol in self.context.bound and symbol not in explicit_binders
            ):
                continue
            binders[symbol] = explicit_binders.get(symbol, Reals(symbol))
            is_index = symbol in indices or symbol in self.letter_ranges
            if is_index and isinstance(binders[symbol], Reals):
                binders[symbol] = self.infer_range(symbol, scope, first_side)
        if len(binders) + len(guards) > MAX_NESTING:
            raise self.span.create_depth_error()
        return self.rename_shadowing_binders(
            add_quantifiers((*self._sort_binders(binders), *guards), relation)
        )

    def infer_range(self, index: Symbol, *scopes: Sequence[Node]) -> Range:
        """Return the range of `index` from the first of `scopes` in which it indexes an axis.

        The fallback is the document-wide range of `index`, or of an index that it is compared with.
        """
        ranges_by_scope = (
            [*filter(None, infer_ranges(self.context, index, *scope))] for scope in scopes
        )
        if ranges := next(filter(None, ranges_by_scope), None):
            # In `w_0 + Σ_i w_i x_i` the weights start at 0, but the sum does not.
            return next((over for over in ranges if over.low is not ZERO), ranges[0])
        deltas = (delta for scope in scopes for node in scope for delta in find_nodes(node, Delta))
        compared_indices = [
            other for delta in deltas if index in delta.children for other in delta.free_symbols
        ]
        for symbol in (index, *compared_indices):
            if (over := self.letter_ranges.get(symbol)) and index is not IMPLICIT_INDEX:
                return Range(index, over.low, over.high)
        name = "Σ_i" if index is IMPLICIT_INDEX else index.name
        raise self.span.create_error("no-range.index", name=name)

    def _sort_binders(self, binders: dict[Symbol, Binder]) -> Iterator[Binder]:
        pending = dict(binders)
        while pending:
            ready = (
                symbol for symbol, over in pending.items() if over.free_symbols.isdisjoint(pending)
            )
            if (symbol := next(ready, None)) is None:
                raise self.span.create_error("circular-range", name=next(iter(pending)).name)
            yield pending.pop(symbol)

    def rename_shadowing_binders[N: Node](self, node: N) -> N:
        """Rename the bound symbols in `node` that shadow a scalar, which the kernel rejects."""
        binders = (over for over in find_nodes(node, Node) if isinstance(over, (Range, Reals)))
        return self._rename_binders(node) if any(self.is_scalar(b.index) for b in binders) else node

    def _rename_binders[N: Node](self, node: N) -> N:
        node = node.map(self._rename_binders)
        if isinstance(node, Binding) and self.is_scalar(node.over.index):
            return rename_bound_symbol(node, self.generate_fresh_symbol(node.over, [node]))
        return node

    def generate_fresh_symbol(self, over: Binder, neighbors: Iterable[Node]) -> Symbol:
        """Return a symbol that is unused in `neighbors`, to replace that of the binder `over`.

        An index gets a new letter, and a real variable gets a prime.
        """
        used_names = {symbol.name for node in neighbors for symbol in find_nodes(node, Symbol)}
        used_names |= self.context.arrays.keys() | self.context.functions.keys()
        index_names = "kjirsqlmc" if isinstance(over, Range) else ""
        return choose_fresh_symbol([*index_names, over.index.name], set(map(Symbol, used_names)))

    def is_scalar(self, symbol: Symbol) -> bool:
        array = self.context.arrays.get(symbol.name)
        return array is not None and not array.axes

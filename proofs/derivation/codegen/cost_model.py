"""Estimates of array sizes. They select among equivalent programs, and never affect a value."""

from collections import Counter
from collections.abc import Iterable, Iterator
from math import prod

from proofs.derivation.codegen.program import get_range, list_operands
from proofs.formulas.algebra.index_arithmetic import compute_length, evaluate_constant
from proofs.formulas.backends.to_numpy import enter_equation
from proofs.kernel.context import Context
from proofs.kernel.terms import Range, Sum, Symbol, Term, Var, VectorCall

TYPICAL_LENGTH = 100  # of an axis with a symbolic size
TYPICAL_WINDOW_LENGTH = 4  # of a convolution kernel or a pooling window

# The sizes that determine a length, or the length itself if it is constant.
type Dimension = frozenset[str] | int


class CostModel:
    """Compares temporaries with the arrays of `context`, and with the sums in its definitions."""

    def __init__(self, context: Context) -> None:
        self._window_sizes = _find_window_sizes(context)
        shapes = [array.axes for array in context.arrays.values() if array.minimum is None]
        for clause in (clause for array in context.arrays.values() for clause in array.clauses):
            inner, relation, _ = enter_equation(context, clause)
            shapes += _iter_reduction_shapes(inner, relation.right)
        self._ranked_dimensions = [
            self._get_dimension(axis)
            for array in sorted(context.arrays.values(), key=lambda array: not array.clauses)
            for axis in array.axes
        ]
        self._shapes = [Counter(map(self._get_dimension, axes)) for axes in shapes]

    def estimate_size(self, context: Context, symbols: Iterable[Symbol]) -> int:
        """Return the typical number of entries of an array with the axes `symbols`."""
        return prod(self._estimate_length(get_range(context, symbol)) for symbol in symbols)

    def is_oversized(self, context: Context, symbols: Iterable[Symbol]) -> bool:
        """Return whether no declared array has all the axes `symbols`, so memory would grow."""
        shape = Counter(self._get_dimension(get_range(context, symbol)) for symbol in symbols)
        return shape.total() > 1 and not any(shape <= declared for declared in self._shapes)

    def is_window(self, context: Context, symbol: Symbol) -> bool:
        """Return whether `symbol` has a short range, such as that of a convolution kernel."""
        return self.estimate_size(context, [symbol]) <= TYPICAL_WINDOW_LENGTH

    def rank_loop_symbol(self, context: Context, symbol: Symbol) -> tuple[int, int]:
        """Return a key that is least for the best loop variable: a window, else a sample index.

        It does not depend on the name of `symbol`, so that loops agree and can be fused.
        """
        dimension = self._get_dimension(get_range(context, symbol))
        position = [*self._ranked_dimensions, dimension].index(dimension)
        return self.estimate_size(context, [symbol]), position

    def _estimate_length(self, over: Range) -> int:
        dimension = self._get_dimension(over)
        if isinstance(dimension, int):
            return max(dimension, 1)
        is_window = dimension and dimension <= self._window_sizes
        return TYPICAL_WINDOW_LENGTH if is_window else TYPICAL_LENGTH

    def _get_dimension(self, over: Range) -> Dimension:
        length = compute_length(over)
        constant = evaluate_constant(length)
        sizes = length.array_names
        return (sizes - self._window_sizes or sizes) if constant is None else constant


def _iter_reduction_shapes(context: Context, term: Term) -> Iterator[tuple[Range, ...]]:
    """Yield the axes of each reduction in `term`, which is an array that has no name."""
    if isinstance(term, (Sum, VectorCall)):
        binders = (context.bound[symbol] for symbol in term.free_symbols)
        yield tuple(binder for binder in binders if isinstance(binder, Range))
    for inner, operand, _ in list_operands(context, term, ()):
        yield from _iter_reduction_shapes(inner, operand)


def _find_window_sizes(context: Context) -> frozenset[str]:
    """Return the strides, and the sizes of the reduced symbols in indices such as `s i + k`.

    Only the first use of an array counts, because a gradient sums over the positions instead.
    """
    sizes: set[str] = set()
    seen_axes = set()
    clauses = (clause for array in context.arrays.values() for clause in array.clauses)
    for node in (node for clause in clauses for node in clause.walk()):
        if isinstance(node, (Sum, VectorCall)):
            for entry in (part for part in node.body.walk() if isinstance(part, Var)):
                for position, index in enumerate(entry.indices):
                    axis = entry.name, position
                    if {node.over.index} < index.free_symbols and axis not in seen_axes:
                        seen_axes.add(axis)
                        sizes |= node.over.array_names | index.array_names
    return frozenset(sizes)

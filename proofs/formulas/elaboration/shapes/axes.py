"""Axis range inference: axes that share an index are unified and have the same range."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain, count
from typing import NamedTuple

from proofs.formulas.algebra.factors import create_sum
from proofs.formulas.algebra.offsets import OffsetIndex, shift_index, split_offset
from proofs.formulas.algebra.ranges import fold_constants
from proofs.formulas.algebra.traversal import UNKNOWN, find_nodes
from proofs.formulas.elaboration.conventions import SIZE_STEMS, get_stem
from proofs.formulas.elaboration.shapes.equations import Equation
from proofs.formulas.elaboration.shapes.layer_widths import (
    OWN_LAYER,
    Axis,
    AxisUse,
    solve_positions,
)
from proofs.formulas.elaboration.shapes.term_counts import Divisor, find_term_counts
from proofs.kernel.context import Context
from proofs.kernel.declarations import Axes, declare_array
from proofs.kernel.errors import KernelError
from proofs.kernel.indices import is_at_most, normalize_index
from proofs.kernel.polynomials import Polynomial, to_term
from proofs.kernel.terms import (
    ONE,
    ZERO,
    Binding,
    Call,
    Delta,
    Mul,
    Neg,
    Node,
    Num,
    Range,
    Sum,
    Symbol,
    Term,
    Var,
    VectorCall,
    generate_fresh_symbol,
    substitute_symbols,
)

type Bounds = tuple[Term, Term]


@dataclass(eq=False)
class _AxisClass:
    """An equivalence class of axes that have the same range."""

    axes: list[Axis]
    is_fixed: bool  # used by a definition, so only a definition may merge two fixed classes
    bounds: list[Bounds] = field(default_factory=list)  # explicit ranges that it must contain
    declared_size: str = ""
    width_name: str = ""  # the n of an explicit limit `n_l`


@dataclass
class _IndexUse:
    over: Range | None  # the explicit range, if any
    axis: Axis | None = None  # the first axis that it indexes
    divisor: Divisor | None = None  # the divisor of its sum
    uses: list[AxisUse] = field(default_factory=list)


class _Window(NamedTuple):
    """An index expression such as `i + k − 1` or `2 i`, with the use of each of its symbols."""

    expression: Term
    uses: Mapping[Symbol, _IndexUse]


@dataclass(frozen=True)
class AxisTable:
    """The result of `AxisInference`: the axes of every name, and the ranges of index letters."""

    context: Context  # with the sizes declared
    shapes: Mapping[str, Axes]
    letter_ranges: Mapping[Symbol, Range]  # for an index that indexes no axis in its formula
    term_counts: Mapping[str, Term]  # maps the divisor of each mean to its number of terms


class AxisInference:
    """Collects and solves constraints on axes. Add the definitions before the other equations."""

    def __init__(
        self,
        free_scalars: set[str],
        sequence_names: frozenset[str],
        recursive_names: Collection[str],
        centring_divisors: set[str],
    ) -> None:
        """The first axis of each of `sequence_names` is a layer or a time step."""
        self.free_scalars, self.centring_divisors = free_scalars, centring_divisors
        self.divisor_names = {n for n in free_scalars if get_stem(n) in SIZE_STEMS}
        self.divisor_names |= centring_divisors
        self.sequence_names, self.recursive_names = sequence_names, recursive_names
        self.index_uses: list[list[AxisUse]] = []  # of each index in a definition
        self.divisors: list[tuple[Axis, Divisor]] = []
        self.premise_names: set[str] = set()  # the names in definitions and hypotheses
        self.ranks: dict[str, int] = {}
        self.classes: dict[Axis, _AxisClass] = {}
        self.letters: dict[Axis, Symbol] = {}
        self.windows: dict[Axis, list[_Window]] = {}
        self.literals: dict[Axis, set[int]] = defaultdict(set)
        self.min_sizes: dict[str, int] = {}  # the minimum value of each size

    def add_equation(
        self, equation: Equation, *, is_definition: bool, is_premise: bool, defines_name: bool
    ) -> None:
        """Record the index uses in `equation`.

        Args:
            equation: An indexed relation.
            is_definition: Whether it is a definition of the model, which fixes its axes.
            is_premise: Whether it is such a definition, or a hypothesis.
            defines_name: Whether it is any definition, including one that answers a problem.
        """
        nodes = equation.nodes
        scope = {symbol: _IndexUse(None) for node in nodes for symbol in node.free_symbols}
        scope |= {h.index: _IndexUse(h) for h in equation.qualifiers if isinstance(h, Range)}
        for delta in find_nodes(equation.right, Delta) if is_definition else ():
            first, second = (scope.get(index) for index in delta.children)  # type: ignore[call-overload]
            if first and second and not (first.over or second.over):  # a diagonal matrix is square
                scope[delta.second] = first  # type: ignore[index]
        class_uses: dict[Node, _IndexUse] = {}
        for total, letter in _list_class_sums(equation.right) if is_definition else ():
            if letter in scope and not scope[letter].over:  # the class is one of the summed values
                scope[letter].over = _get_explicit_range(total)
                class_uses[total] = scope[letter]
        names = {name for node in nodes for name in node.array_names}
        self.premise_names |= names if is_premise else set()
        # In `Σ_i (y_i − b) = Σ_i y_i − n b`, n can only be the number of terms.
        count_names = sorted(names & SIZE_STEMS & set(self.free_scalars) - self.premise_names)
        for node in nodes:
            for over in find_nodes(node, Range):
                self.min_sizes |= {
                    name: self.min_sizes.get(name, 1)
                    for name in sorted(over.array_names)
                    if name in self.free_scalars - self.sequence_names
                }
            divisors: dict[Node, Divisor] = {}
            if sums := find_nodes(node, Sum):
                divisors = {total: Divisor(count_names[0], False) for total in sums if count_names}
                divisors.update(find_term_counts(node, self.divisor_names))
            bound_uses: dict[Node, _IndexUse] = {
                total: _IndexUse(_get_explicit_range(total), divisor=divisors.get(total))
                for total in sums
            }
            for entry, indices in _list_entries(node, scope, bound_uses | class_uses):
                self.ranks.setdefault(entry.name, len(entry.indices))
                for position, index in enumerate(entry.indices):
                    self._add_use((entry.name, position), index, indices, is_definition)
                    if defines_name and self.sequence_names and isinstance(index, Symbol):
                        self._add_layer_use(entry, position, indices[index])

    def _add_layer_use(self, entry: Var | Call | VectorCall, position: int, use: _IndexUse) -> None:
        is_sequence = entry.name in self.sequence_names
        if position or not is_sequence:
            self.index_uses += [] if use.uses else [use.uses]
            layer = split_offset(entry.indices[0]) if is_sequence else None
            use.uses.append(AxisUse((entry.name, position), layer))

    def _add_use(
        self, axis: Axis, index: Term, scope: Mapping[Symbol, _IndexUse], is_definition: bool
    ) -> None:
        """Record the constraints on `axis` from `index`, whose symbols are described by `scope`."""
        axis_class = self.classes.setdefault(axis, _AxisClass([axis], is_definition))
        if isinstance(index, Num):
            self.literals[axis].add(index.digits)
        size, offset = split_offset(index)
        if isinstance(size, Var) and size.name in self.min_sizes and axis[0] in self.sequence_names:
            self.min_sizes[size.name] = max(self.min_sizes[size.name], 1 - offset)  # as in `L − 1`
        is_window = len(index.free_symbols) > 1 or bool(
            index.free_symbols and find_nodes(index, Mul)
        )
        if is_window and is_definition:
            uses = {symbol: scope[symbol] for symbol in index.free_symbols}
            self.windows.setdefault(axis, []).append(_Window(index, uses))
            for name in sorted(index.array_names & self.free_scalars):  # a stride or a padding
                self.min_sizes.setdefault(name, 1)
        if len(index.free_symbols) != 1:
            return
        [symbol] = index.free_symbols
        self.letters.setdefault(axis, symbol)
        use = scope[symbol]
        width = use.over and use.over.high
        if isinstance(width, Var) and width.name in self.sequence_names:
            axis_class.width_name = width.name
        elif use.over and not use.over.free_symbols:
            is_bounded = axis_class.bounds or self._list_windows(axis_class)
            if is_definition or not (axis_class.is_fixed and is_bounded):
                ends = use.over.low, use.over.high
                low, high = (
                    fold_constants(substitute_symbols(index, {symbol: end})) for end in ends
                )
                axis_class.bounds.append((low, high))
            return
        if index is symbol:
            if use.divisor and not use.axis:
                is_mean = use.divisor.is_mean and is_definition
                self.divisors.append((axis, Divisor(use.divisor.name, is_mean)))
            use.axis = use.axis or axis
            self._merge_classes(self.classes[use.axis], axis_class, is_definition)

    def _merge_classes(self, first: _AxisClass, second: _AxisClass, is_definition: bool) -> None:
        if first is second or (first.is_fixed and second.is_fixed and not is_definition):
            return
        first.axes += second.axes
        first.bounds += second.bounds
        first.is_fixed |= second.is_fixed
        first.width_name = first.width_name or second.width_name
        first.declared_size = first.declared_size or second.declared_size
        self.classes.update(dict.fromkeys(second.axes, first))

    def add_lengths(self, lengths: Mapping[Axis, int]) -> None:
        """Give each axis in `lengths` that many entries, unless it has a range or a window."""
        for axis, length in lengths.items():
            axis_class = self.classes.get(axis)
            if axis_class and not axis_class.bounds and not self._list_windows(axis_class):
                axis_class.bounds.append((ONE, Num(length, 0)))

    def add_declared_sizes(self, declarations: Sequence[tuple[str, tuple[str, ...]]]) -> None:
        """Merge axes that `declarations` give the same size, unless both have explicit bounds."""
        by_size: dict[str, Axis] = {}
        for name, sizes in declarations:
            for position, size in enumerate(sizes, self.ranks.get(name, 0) - len(sizes)):
                if axis_class := self.classes.get((name, position)):
                    axis_class.declared_size = axis_class.declared_size or size
                    other = self.classes[by_size.setdefault(size, (name, position))]
                    if not (axis_class.bounds and other.bounds):
                        self._merge_classes(other, axis_class, is_definition=True)

    def _sort_window_classes(self, classes: Sequence[_AxisClass]) -> list[_AxisClass]:
        """Return those of `classes` whose range a sliding window sets, as in `x_{i+k-1}`.

        Each follows the classes of its window's indices, as the input of two stacked convolutions
        follows that of the second.
        """
        pending = [c for c in classes if not c.bounds and self._list_windows(c)]
        sorted_classes: list[_AxisClass] = []

        def has_range(use: _IndexUse) -> bool:
            if use.over and not use.over.free_symbols:
                return True
            return use.axis is not None and self.classes[use.axis] not in pending

        while ready := [
            axis_class
            for axis_class in pending
            if all(
                has_range(use) for w in self._list_windows(axis_class) for use in w.uses.values()
            )
        ]:
            sorted_classes += ready
            pending = [axis_class for axis_class in pending if axis_class not in ready]
        return sorted_classes

    def _list_windows(self, axis_class: _AxisClass) -> list[_Window]:
        return [window for axis in axis_class.axes for window in self.windows.get(axis, ())]

    def _compute_window_bounds(
        self, context: Context, window: _Window, hulls: Mapping[_AxisClass, Bounds]
    ) -> Bounds:
        index, uses = window
        subtracted_symbols = {
            symbol for part in find_nodes(index, Neg) for symbol in part.free_symbols
        }
        lows, highs = {}, {}
        for symbol, use in uses.items():
            over, axis = use.over, use.axis or ("", 0)
            ends = (over.low, over.high) if over else hulls[self.classes[axis]]
            lows[symbol], highs[symbol] = ends[::-1] if symbol in subtracted_symbols else ends
        low, high = (_simplify_bound(context, substitute_symbols(index, e)) for e in (lows, highs))
        return low, high

    def _solve_widths(self, axis_class: _AxisClass) -> Mapping[Axis, OffsetIndex] | None:
        """Return the layer whose width each axis has, or None if `axis_class` has one size."""
        has_literals = any(self.literals[axis] for axis in axis_class.axes)
        if axis_class.bounds or axis_class.declared_size.isalpha() or has_literals:
            return None
        anchors = (axis for axis in axis_class.axes if axis[0] in self.recursive_names and axis[1])
        solutions = (solve_positions(axis_class.axes, self.index_uses, axis) for axis in anchors)
        return next(filter(None, solutions), None)

    def bind_divisors(self, *, binds_all: bool) -> list[str]:
        """Use each sum's divisor as its number of terms, and return the names of those divisors.

        Without `binds_all`, this applies only to `centring_divisors`, on an axis whose length no
        window sets.
        """
        names = []
        # Only a mean in a definition can give a second axis the same size.
        for axis, (size, is_mean) in sorted(self.divisors, key=lambda use: not use[1].is_mean):
            is_selected = (binds_all and get_stem(size) in SIZE_STEMS) or (
                size in self.centring_divisors and not self._list_windows(self.classes[axis])
            )
            if (
                is_selected
                and not self.classes[axis].bounds
                and (is_mean or size not in self.min_sizes)
            ):
                self.min_sizes[size] = 1
                self.classes[axis].bounds.append((ONE, Var(size, ())))
                names.append(size)
        return names

    def resolve(self, context: Context, used_names: Collection[str]) -> AxisTable:
        """Solve the constraints and return all axes, with their sizes declared in `context`.

        An axis without an explicit size gets a new size name that is not in `used_names`.
        """
        sizes = self.min_sizes
        candidate_names = (name for name in chain("nmrsqpNMK", map("n{}".format, count(1))))
        classes = list(dict.fromkeys(self.classes.values()))
        windows = self._sort_window_classes(classes)
        declared_sizes = {axis_class.declared_size for axis_class in classes}
        layered_classes = {c: positions for c in classes if (positions := self._solve_widths(c))}
        for axis_class in (c for c in classes if c not in windows and c not in layered_classes):
            if not axis_class.bounds:
                size = axis_class.declared_size
                if not size.isalpha() or (size in used_names and size not in sizes):
                    size = next(
                        n
                        for n in candidate_names
                        if n not in used_names and n not in declared_sizes
                    )
                sizes[size] = sizes.get(size, 1)
                axis_class.bounds.append((ONE, Var(size, ())))
            high, offset = split_offset(axis_class.bounds[0][1])
            if isinstance(high, Var) and high.name in sizes:  # `x_3` requires 3 entries
                is_sequence = axis_class.axes[0][0] in self.sequence_names
                literals = (
                    literal - offset * is_sequence
                    for axis in axis_class.axes
                    for literal in self.literals[axis]
                    if is_sequence or not offset
                )
                sizes[high.name] = max([sizes[high.name], *literals])
        for name, minimum in sizes.items():
            context = declare_array(context, name, minimum=minimum)
        hulls = {
            axis_class: _compute_hull(context, axis_class.bounds)
            for axis_class in classes
            if axis_class.bounds
        }
        for axis_class in windows:
            uses = self._list_windows(axis_class)
            hulls[axis_class] = _compute_hull(
                context, [self._compute_window_bounds(context, use, hulls) for use in uses]
            )
        widths: dict[Axis, Term] = {}
        for axis_class, positions in layered_classes.items():
            name = axis_class.width_name or next(
                n for n in candidate_names if n not in used_names and n not in context.arrays
            )
            last_layer = hulls[self.classes[next(iter(positions))[0], 0]][1]
            layers = Range(Symbol("%l"), ZERO, shift_index(last_layer, 1))
            if name not in context.arrays:
                context = declare_array(context, name, (layers,), minimum=1)
            widths |= {axis: Var(name, (layer.to_term(),)) for axis, layer in positions.items()}
        scalars = frozenset(
            map(Symbol, [*sizes, *(n for n, rank in self.ranks.items() if not rank)])
        )
        shapes: dict[str, Axes] = {}
        for name, rank in self.ranks.items():
            axes: list[Range] = []
            for axis in ((name, position) for position in range(rank)):
                low, high = (ONE, widths[axis]) if axis in widths else hulls[self.classes[axis]]
                high = substitute_symbols(high, {OWN_LAYER: axes[0].index}) if axes else high
                used_symbols = scalars.union(over.index for over in axes)
                index_symbol = generate_fresh_symbol(
                    self.letters.get(axis, Symbol("i")), used_symbols
                )
                axes.append(Range(index_symbol, ZERO if 0 in self.literals[axis] else low, high))
            shapes[name] = tuple(axes)
        axis_symbols = [
            (a, index_symbol)
            for a, index_symbol in reversed(self.letters.items())
            if a not in widths
        ]
        return AxisTable(
            context,
            shapes,
            {
                index_symbol: Range(index_symbol, *hulls[self.classes[axis]])
                for axis, index_symbol in axis_symbols
            },
            {d.name: hulls[self.classes[axis]][1] for axis, d in self.divisors if d.is_mean},
        )


def _list_class_sums(body: Term) -> Iterator[tuple[Sum, Symbol]]:
    """Yield each `Σ_k [k = y] …` in `body` with its y, if y indexes no array in `body`."""
    indices = {symbol for entry in find_nodes(body, Var) for symbol in entry.free_symbols}
    for total in find_nodes(body, Sum):
        for delta in find_nodes(total.body, Delta):
            match [index for index in delta.children if index is not total.over.index]:
                case [Symbol() as letter] if letter not in indices:
                    yield total, letter


def _get_explicit_range(node: Binding) -> Range | None:
    return node.over if isinstance(node.over, Range) and node.over.low is not UNKNOWN else None


def _list_entries(
    node: Node, scope: Mapping[Symbol, _IndexUse], bound_uses: Mapping[Node, _IndexUse]
) -> Iterator[tuple[Var | Call | VectorCall, Mapping[Symbol, _IndexUse]]]:
    if isinstance(node, (Var, Call, VectorCall)) and node is not UNKNOWN:
        yield node, scope
    children = node.children
    if isinstance(node, Binding):
        use = bound_uses.get(node) or _IndexUse(_get_explicit_range(node))
        yield from _list_entries(node.body, {**scope, node.over.index: use}, bound_uses)
        children = tuple(child for child in children if child is not node.body)
    for child in children:
        yield from _list_entries(child, scope, bound_uses)


def _simplify_bound(context: Context, bound: Term) -> Term:
    """Return `bound` with its constants folded, and multiplied out if it has a stride."""
    with suppress(KernelError):
        if find_nodes(bound, Mul):
            return _format_polynomial(normalize_index(context, bound))
    return fold_constants(bound)


def _format_polynomial(polynomial: Polynomial) -> Term:
    """Return `polynomial` as a sum in decreasing degree, such as `n s + m − s`."""
    monomials = sorted(polynomial, key=lambda m: (polynomial[m] < 0, -len(m), str(to_term({m: 1}))))
    terms = [
        to_term({m: polynomial[m]}) if polynomial[m] > 0 else Neg(to_term({m: -polynomial[m]}))
        for m in monomials
    ]
    return create_sum(terms)


def _compute_hull(context: Context, bounds: list[Bounds]) -> Bounds:
    """Return the smallest range containing `bounds`, skipping those the kernel cannot compare."""
    low, high = bounds[0]
    for other_low, other_high in bounds[1:]:
        try:
            low = other_low if is_at_most(context, other_low, low, gap=1) else low
            high = other_high if is_at_most(context, high, other_high, gap=1) else high
        except KernelError:
            continue
    return low, high

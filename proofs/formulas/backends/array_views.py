"""Array entries with affine indices, as slices and sliding windows that copy nothing."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from proofs.formulas.algebra.factors import strip_sign
from proofs.formulas.algebra.index_arithmetic import (
    compute_length,
    evaluate_constant,
    find_coefficient,
    is_nonnegative,
    may_become_empty,
    simplify_index,
)
from proofs.formulas.algebra.traversal import contains_node
from proofs.formulas.backends.array_code import ArrayCode
from proofs.kernel.context import Context
from proofs.kernel.terms import ONE, ZERO, Neg, Range, Term, substitute_symbols

WINDOW_FUNCTION = "np.lib.stride_tricks.sliding_window_view"


@dataclass(frozen=True)
class _Stride:
    """An index symbol `over.index`, which advances a subscript by `step` for each increment."""

    over: Range
    step: Term

    @property
    def is_descending(self) -> bool:
        return isinstance(self.step, Neg)

    @property
    def span(self) -> Term:
        """The distance between the lowest and the highest subscript."""
        span = self.step * (self.over.high - self.over.low)
        return -span if self.is_descending else span


def render_view(
    context: Context,
    source: str,
    subscripts: Sequence[tuple[Term, Range]],
    ranges: Sequence[Range],
    render: Callable[[Term], str],
) -> ArrayCode | None:
    """Return a view of the array `source`, or None if its subscripts need an index array.

    Args:
        context: The scope of the symbols.
        source: The expression of the array.
        subscripts: The index on each axis of the array, with that axis's declared range.
        ranges: The ranges of the vectorized symbols.
        render: Renders a scalar index expression.
    """
    strides = [_list_strides(context, index, ranges) for index, _ in subscripts]
    used_strides = [stride for group in strides for stride in group or ()]
    if None in strides or len({stride.over for stride in used_strides}) < len(used_strides):
        return None
    slices, window_lengths = [], {}
    kept_strides: list[_Stride] = []
    window_strides: list[_Stride] = []
    for (index, axis), group in zip(subscripts, strides, strict=True):
        if not group:
            slices.append(render(index - axis.low))
            continue
        first, *others = group
        lowest = {s.over.index: s.over.high if s.is_descending else s.over.low for s in group}
        start = substitute_symbols(index, lowest) - axis.low
        step = ONE if others or first.is_descending else first.step
        stop = sum((stride.span for stride in group), start + step)
        slices.append(_render_slice(context, start, stop, step, compute_length(axis), render))
        if others:
            window_lengths[len(kept_strides)] = render(others[0].span + 1)
        kept_strides.append(first if step is ONE else _Stride(first.over, ONE))
        window_strides += others
    source = _append_subscripts(source, slices)
    if window_lengths:
        lengths, positions = ", ".join(window_lengths.values()), [*map(str, window_lengths)]
        source = f"{WINDOW_FUNCTION}({source}, ({lengths}), axis=({', '.join(positions)}))"
    view_strides = [*kept_strides, *window_strides]
    steps = [":" if s.step is ONE else f"::{render(s.step)}" for s in view_strides]
    return ArrayCode(_append_subscripts(source, steps), tuple(s.over.index for s in view_strides))


def _list_strides(context: Context, index: Term, ranges: Sequence[Range]) -> list[_Stride] | None:
    """Return the at most two vectorized symbols of `index`, or None if a view cannot have it."""
    symbols = simplify_index(index).free_symbols
    strides = []
    for over in ranges:
        if over.index in symbols:
            step = find_coefficient(index, over.index)
            if step is None or step.free_symbols or not _has_known_sign(step):
                return None
            strides.append(_Stride(over, step))
    if len(strides) == 2 and any(may_become_empty(context, s.over) for s in strides):
        return None  # NumPy has no window of an empty slice
    return strides if len(strides) <= 2 else None


def _has_known_sign(step: Term) -> bool:
    """Return whether `step` is a sum of positive terms, or the negation of one."""
    magnitude = strip_sign(step)
    return not contains_node(magnitude, Neg)


def _render_slice(
    context: Context,
    start: Term,
    stop: Term,
    step: Term,
    length: Term,
    render: Callable[[Term], str],
) -> str:
    start_source = "" if simplify_index(start) is ZERO else render(start)
    margin = evaluate_constant(length - stop)
    if is_nonnegative(context, simplify_index(stop - length)):
        stop_source = ""
    elif margin and evaluate_constant(stop) is None:
        stop_source = str(-margin)
    elif is_nonnegative(context, stop):
        stop_source = render(stop)
    else:  # a negative stop of an empty range would count from the end
        stop_source = f"max({render(stop)}, 0)"
    return f"{start_source}:{stop_source}" + ("" if step is ONE else f":{render(step)}")


def _append_subscripts(source: str, subscripts: Sequence[str]) -> str:
    subscripts = list(subscripts)
    while subscripts and subscripts[-1] == ":":
        subscripts.pop()
    return f"{source}[{', '.join(subscripts)}]" if subscripts else source

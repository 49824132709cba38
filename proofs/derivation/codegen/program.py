"""The intermediate form: assignments of kernel terms to arrays, in loops.

An assignment is vectorized over its `axes`, and every other bound symbol is a loop variable. Each
array entry is defined once, so a term has the same value wherever it can be evaluated.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from proofs.formulas.algebra.factors import create_product, get_factors
from proofs.formulas.backends.array_code import Axes
from proofs.kernel.context import Context, add_binder, enter_binder
from proofs.kernel.terms import (
    Call,
    Range,
    Sum,
    Symbol,
    Term,
    Var,
    VectorCall,
    substitute_symbols,
)

# "define" binds the target's name to the value. The other modes write into an allocated array.
Mode = Literal["define", "store", "sum", "max", "min"]


@dataclass(frozen=True)
class Assignment:
    """`target = value` for all indices in `axes`. The modes sum, max and min accumulate."""

    target: Var
    axes: tuple[Range, ...]
    value: Term
    mode: Mode = "define"

    @property
    def symbols(self) -> Axes:
        return tuple(over.index for over in self.axes)

    def substitute(self, values: dict[Symbol, Term]) -> Assignment:
        """Return this assignment with `values` substituted for symbols, and without their axes."""
        axes = (substitute_symbols(over, values) for over in self.axes if over.index not in values)
        target, value = (substitute_symbols(part, values) for part in (self.target, self.value))
        return replace(self, target=target, axes=tuple(axes), value=value)  # type: ignore[arg-type]


@dataclass(frozen=True)
class Allocation:
    """The creation of the array `name`, filled with the identity element of `mode`."""

    name: str
    mode: Mode = "store"


@dataclass(frozen=True)
class Comment:
    """The formula that the next instructions compute."""

    text: str


@dataclass(frozen=True)
class Loop:
    """`body` for each index in `over`. Only a recurrence has an order, and may be descending."""

    over: Range
    body: Block
    is_recurrence: bool = False
    is_descending: bool = False


@dataclass(frozen=True)
class Conditional:
    """`body`, if the loop variable `over.index` is in `over`."""

    over: Range
    body: Block


type Instruction = Assignment | Allocation | Comment | Loop | Conditional
type Block = Sequence[Instruction]


@dataclass(frozen=True)
class Reduction:
    """Directly nested sums, maxima or minima with independent ranges, as one operation."""

    kind: Literal["sum", "max", "min"]
    ranges: tuple[Range, ...]
    body: Term
    context: Context  # in which `ranges` are bound

    @property
    def symbols(self) -> Axes:
        return tuple(over.index for over in self.ranges)

    def to_term(self) -> Term:
        term = self.body
        for over in reversed(self.ranges):
            is_sum = self.kind == "sum"
            term = Sum(over, term, None) if is_sum else VectorCall(self.kind, (), over, term, None)
        return term


@dataclass(frozen=True)
class ArrayCall:
    """A call `template` that computes a sum, and returns an array with `axes`."""

    template: str
    operands: tuple[tuple[Term, tuple[Range, ...]], ...]  # each with the ranges of its axes
    axes: Axes


def match_reduction(context: Context, term: Term) -> Reduction | None:
    """Return `term` as a `Reduction`, or None if it is not one."""
    kind = _get_reduction_kind(term)
    if kind is None:
        return None
    ranges: list[Range] = []
    while (
        isinstance(term, (Sum, VectorCall))
        and _get_reduction_kind(term) == kind
        and all(over.index not in term.over.free_symbols for over in ranges)
    ):
        context, index, term = enter_binder(context, term)
        ranges.append(get_range(context, index))
    return Reduction(kind, tuple(ranges), term, context)


def _get_reduction_kind(term: Term) -> Literal["sum", "max", "min"] | None:
    match term:
        case Sum():
            return "sum"
        case VectorCall("max" | "min" as kind, _, _, _, None):
            return kind
    return None


def map_operands(
    context: Context, term: Term, axes: Axes, transform: Callable[[Context, Term, Axes], Term]
) -> Term:
    """Return `term` with `transform` applied to each array that its top operation evaluates.

    `transform` also receives the operand's context and vectorized symbols. The operands of a
    contraction are its factors, because their product is never formed. Indices are not operands.
    """
    if reduction := match_reduction(context, term):
        factors = get_factors(reduction.body) if reduction.kind == "sum" else [reduction.body]
        inner_axes = (*axes, *reduction.symbols)
        body = create_product([transform(reduction.context, part, inner_axes) for part in factors])
        return replace(reduction, body=body).to_term()
    match term:
        case Var():
            return term
        case Call(name, indices, argument, order):
            return Call(name, indices, transform(context, argument, axes), order)
        case VectorCall(name, indices, _, _, slot):
            inner, index, body = enter_binder(context, term)
            body = transform(inner, body, (*axes, index))
            return VectorCall(name, indices, get_range(inner, index), body, slot)
    return term.map(lambda operand: transform(context, operand, axes))


def list_operands(context: Context, term: Term, axes: Axes) -> list[tuple[Context, Term, Axes]]:
    """Return the arguments with which `map_operands` calls its `transform`."""
    operands = []

    def record_operand(inner: Context, operand: Term, inner_axes: Axes) -> Term:
        operands.append((inner, operand, inner_axes))
        return operand

    map_operands(context, term, axes, record_operand)
    return operands


def map_assignments(
    context: Context, block: Block, transform: Callable[[Context, Assignment], Block]
) -> Block:
    """Return `block` with each assignment replaced by `transform(context, assignment)`."""
    instructions: list[Instruction] = []
    for instruction in block:
        match instruction:
            case Assignment():
                instructions += transform(context, instruction)
            case Loop(over, body) | Conditional(over, body):
                body = map_assignments(bind_ranges(context, [over]), body, transform)
                instructions.append(replace(instruction, body=body))
            case _:
                instructions.append(instruction)
    return instructions


def iter_assignments(block: Block) -> Iterator[Assignment]:
    """Yield the assignments of `block`, including those in its loops."""
    for instruction in block:
        if isinstance(instruction, Assignment):
            yield instruction
        elif isinstance(instruction, (Loop, Conditional)):
            yield from iter_assignments(instruction.body)


def bind_ranges(context: Context, ranges: Iterable[Range]) -> Context:
    """Return `context` with `ranges` bound. A range of a bound symbol replaces the earlier one."""
    for over in ranges:
        if over.index in context.bound:
            context = replace(context, bound={**context.bound, over.index: over})
        else:
            context = add_binder(context, over)[0]
    return context


def get_range(context: Context, symbol: Symbol) -> Range:
    """Return the range of the index `symbol`."""
    over = context.bound[symbol]
    assert isinstance(over, Range)
    return over


def select_axes(term: Term, axes: Axes) -> Axes:
    """Return those of `axes` on which `term` depends."""
    return tuple(axis for axis in axes if axis in term.free_symbols)


def is_ragged(axes: Sequence[Range]) -> bool:
    """Return whether a range in `axes` depends on the first index, as a layer's width does."""
    return any(axes[0].index in over.free_symbols for over in axes[1:])


def list_scalar_symbols(context: Context, term: Term) -> frozenset[Symbol]:
    """Return the symbols over which the top operation of `term` cannot be vectorized."""
    if reduction := match_reduction(context, term):
        parts: Sequence[Term | Range] = reduction.ranges
    elif isinstance(term, (Call, VectorCall)):
        parts = [*term.indices, *([term.over] if isinstance(term, VectorCall) else [])]
    elif isinstance(term, Var):
        array = context.arrays[term.name]
        is_list = array.minimum is not None or is_ragged(array.axes)
        parts = term.indices[:1] if is_list else ()
    else:
        parts = ()
    return frozenset().union(*(part.free_symbols for part in parts))

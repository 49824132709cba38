"""The arrays of a program: their declarations, and the names of temporaries."""

from dataclasses import replace
from itertools import count

from proofs.derivation.codegen.program import Assignment, get_range, select_axes
from proofs.formulas.backends.array_code import Axes
from proofs.formulas.backends.to_numpy import to_python_identifier
from proofs.kernel.context import Array, Context
from proofs.kernel.terms import (
    Add,
    Call,
    Delta,
    Div,
    Mul,
    Neg,
    Num,
    Pow,
    Range,
    Sum,
    Symbol,
    Term,
    Var,
    VectorCall,
)

MAX_NAME_LENGTH = 22  # of a temporary that is named after its formula
_GENERIC_NAMES = {Add: "total", Sum: "total", Mul: "product", Div: "ratio"}


class SymbolTable:
    """Declares arrays in `context`, and in every context that is derived from it."""

    def __init__(self, context: Context) -> None:
        self._arrays = dict(context.arrays)
        self._identifiers = set(map(to_python_identifier, (*context.arrays, *context.functions)))
        self.context = replace(context, arrays=self._arrays)
        self.temporaries: set[str] = set()

    def declare_array(self, name: str, axes: tuple[Range, ...]) -> None:
        """Declare the array `name` with the ranges `axes`."""
        self._arrays[name] = Array(axes)
        self._identifiers.add(to_python_identifier(name))

    def define_temporary(self, context: Context, value: Term, axes: Axes) -> Assignment:
        """Return the assignment of `value` to a new array, over those of `axes` that it uses."""
        stem = to_python_identifier(_describe_term(value) + " slice" * isinstance(value, Var))
        if len(stem) > MAX_NAME_LENGTH or stem.startswith("value_"):
            is_call = isinstance(value, (Call, VectorCall))
            stem = f"{value.name} term" if is_call else _GENERIC_NAMES.get(type(value), "term")  # type: ignore[attr-defined]
            stem = to_python_identifier(stem)
        names = (stem if number == 1 else f"{stem}_{number}" for number in count(1))
        name = next(name for name in names if name not in self._identifiers)
        symbols = _order_axes(value, select_axes(value, axes))
        ranges = tuple(get_range(context, symbol) for symbol in symbols)
        self.declare_array(name, ranges)
        self.temporaries.add(name)
        return Assignment(Var(name, symbols), ranges, value)


def _order_axes(value: Term, axes: Axes) -> Axes:
    """Return `axes` in the order of an array in `value` that has them all, to keep its layout."""
    for entry in value.walk():
        if isinstance(entry, Var) and entry.free_symbols >= set(axes):
            return tuple(
                dict.fromkeys(s for s in entry.walk() if isinstance(s, Symbol) and s in axes)
            )
    return axes


def _describe_term(term: Term) -> str:
    """Return `term` in words, such as `y minus t`. Indices and indicators are omitted."""
    match term:
        case Var(name):
            return name
        case Num(1, 0):
            return "one"
        case Neg(operand):
            return f"minus {_describe_term(operand)}"
        case Add((first, *others)):
            words = ("plus " * (not isinstance(t, Neg)) + _describe_term(t) for t in others)
            return " ".join([_describe_term(first), *words])
        case Mul(factors):
            return " ".join(map(_describe_term, factors))
        case Div(numerator, denominator):
            return f"{_describe_term(numerator)} over {_describe_term(denominator)}"
        case Pow(base, exponent):
            return f"{_describe_term(base)} {'squared' if exponent == 2 else 'power'}"
        case Call(name, _, argument, order):
            return f"{'sigmoid' if name == 'σ' else name}{'′' * order} {_describe_term(argument)}"
        case Sum(_, Mul((Delta(), *_, value))):
            return f"scattered {_describe_term(value)}"
        case Sum(_, Mul((left, right))):
            return f"{_describe_term(left)} dot {_describe_term(right)}"
        case Sum(_, body):
            return "sum " * (not isinstance(body, Sum)) + _describe_term(body)
        case VectorCall(name, _, _, body):
            return f"{name} {_describe_term(body)}"
    return ""

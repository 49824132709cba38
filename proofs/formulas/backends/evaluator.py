"""Numeric evaluation of terms, in a number type that the caller selects."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import reduce
from operator import add, mul
from typing import Any

from proofs.formulas.algebra.extrema import EXTREMA
from proofs.formulas.algebra.higher_derivatives import list_derivatives
from proofs.kernel.calculus import create_identity_delta, differentiate_term
from proofs.kernel.context import ARGUMENT, Context
from proofs.kernel.errors import ProofsError
from proofs.kernel.polynomials import MAX_BITS, STEP_HOOK, create_too_large_error
from proofs.kernel.terms import (
    ZERO,
    Add,
    Call,
    Delta,
    Div,
    Mul,
    Neg,
    Num,
    Partial,
    Pow,
    Range,
    Sum,
    Symbol,
    Term,
    Var,
    VectorCall,
    as_term,
    strip_quantifiers,
    substitute_symbols,
)

MAX_SUMMANDS = 20_000  # in total, over all the sums that one evaluator computes
STEPS_PER_OPERATION = 2
Number = Any
Entry = tuple[str, tuple[int, ...]]  # an array name and its indices
Scope = Mapping[Symbol, Number]  # the value of an index is an int


@dataclass(frozen=True)
class Arithmetic:
    """A number type: its conversion from int or Fraction, and its built-in functions by name."""

    to_number: Callable[[int | Fraction], Number]
    functions: Mapping[str, Callable[[Number], Number]]


FLOAT_ARITHMETIC = Arithmetic(
    float,
    {
        "exp": math.exp,
        "log": math.log,
        "sqrt": math.sqrt,
        "sin": math.sin,
        "cos": math.cos,
        "arctan": math.atan,
        "erf": math.erf,
        "step": lambda x: float(x >= 0),
    },
)


class Evaluator:
    """Evaluates terms numerically, and caches the values of array entries.

    Args:
        context: Declares the arrays and functions that the terms use.
        arithmetic: The number type of the results.
        get_input: Returns the value of a size, or of an entry that has no definition.
        get_function_body: Returns a formula in `ARGUMENT` for a function that has no definition.
    """

    def __init__(
        self,
        context: Context,
        arithmetic: Arithmetic,
        get_input: Callable[[Entry], int | Fraction],
        get_function_body: Callable[[str], Term],
    ) -> None:
        self.context, self.arithmetic = context, arithmetic
        self.get_input, self.get_function_body = get_input, get_function_body
        self._remaining_summands = MAX_SUMMANDS
        self._entry_cache: dict[tuple[Entry, Entry | None], Number] = {}
        self._function_bodies: dict[tuple[str, int], Term] = {}  # by name and derivative order

    def evaluate(self, term: Term, scope: Scope) -> Number:
        """Return the value of `term`, with the values of its free symbols taken from `scope`.

        Raises:
            ProofsError: `term` contains an unsupported node, or the evaluation exceeds
                `MAX_SUMMANDS` or `MAX_BITS`.
        """
        to_number = self.arithmetic.to_number
        match term:
            case Var():
                return self._get_entry_value(self._resolve_entry(term, scope), None)
            case Num():
                return to_number(term.value)
            case Symbol():
                value = scope[term]
                return to_number(value) if type(value) in (int, Fraction) else value
            case Neg(operand):
                return -self.evaluate(operand, scope)
            case Add(terms):
                return self._reduce_values(add, [self.evaluate(part, scope) for part in terms], 0)
            case Mul(factors):
                return self._reduce_values(mul, [self.evaluate(part, scope) for part in factors], 1)
            case Div(numerator, denominator):
                return _check_bit_length(
                    self.evaluate(numerator, scope) / self.evaluate(denominator, scope)
                )
            case Pow(base, exponent):
                return _check_bit_length(self.evaluate(base, scope), abs(exponent)) ** exponent
            case Delta(first, second):
                return to_number(
                    int(self.evaluate_index(first, scope) == self.evaluate_index(second, scope))
                )
            case Call(name, _, argument, order):
                return self._evaluate_call(name, order, self.evaluate(argument, scope))
            case Sum(over, body, skip):
                skipped_index = skip and self.evaluate_index(skip, scope)
                scopes = (
                    inner
                    for inner in self.iter_scopes(over, scope)
                    if inner[over.index] != skipped_index
                )
                return self._reduce_values(add, [self.evaluate(body, inner) for inner in scopes], 0)
            case VectorCall(name) if name in EXTREMA:
                return self._evaluate_extremum(term, scope)
            case Partial(Var() as entry, wrt):
                return self._get_entry_value(
                    self._resolve_entry(entry, scope), self._resolve_entry(wrt, scope)
                )
            case Partial(body, wrt):
                body = self._expand_derivatives(body, scope) if list_derivatives(body) else body
                return self.evaluate(
                    differentiate_term(self.context, body, wrt, lambda e: Partial(e, wrt)), scope
                )
        raise ProofsError("no-value", term=term)

    def list_evaluated_entries(self) -> list[Entry]:
        """Return every array entry that has been evaluated or differentiated in."""
        return [entry for pair in self._entry_cache for entry in pair if entry]

    def evaluate_index(self, term: Term, scope: Scope) -> int:
        """Return the value of the index expression `term`, in integer arithmetic."""
        if type(term) is Symbol:
            return int(scope[term])
        if type(term) is Num:
            return int(term.value)
        return int(
            Evaluator(self.context, _INTEGERS, self.get_input, self.get_function_body).evaluate(
                term, scope
            )
        )

    def iter_scopes(self, over: Range, scope: Scope) -> Iterator[Scope]:
        """Yield `scope` extended with each value of the index of `over`."""
        low, high = self.evaluate_index(over.low, scope), self.evaluate_index(over.high, scope)
        self._consume_summands(max(0, high - low + 1))
        for value in range(low, high + 1):
            yield {**scope, over.index: value}

    def _reduce_values(
        self, operation: Callable[..., Number], values: list[Number], identity: int
    ) -> Number:
        STEP_HOOK.get()(STEPS_PER_OPERATION * len(values))
        result = values[0] if values else self.arithmetic.to_number(identity)
        for value in values[1:]:
            result = _check_bit_length(operation(result, value))
        return result

    def _consume_summands(self, count: int) -> None:
        self._remaining_summands -= count
        if self._remaining_summands < 0:
            raise create_too_large_error()

    def _resolve_entry(self, entry: Var, scope: Scope) -> Entry:
        return entry.name, tuple([self.evaluate_index(index, scope) for index in entry.indices])

    def _get_entry_value(self, entry: Entry, wrt: Entry | None) -> Number:
        """Return the cached value of `entry`, or with `wrt` its partial derivative."""
        if (entry, wrt) not in self._entry_cache:
            self._entry_cache[entry, wrt] = self._compute_entry_value(entry, wrt)
        return self._entry_cache[entry, wrt]

    def _compute_entry_value(self, entry: Entry, wrt: Entry | None) -> Number:
        array = self.context.arrays[entry[0]]
        if wrt and (entry == wrt or wrt[0] not in array.dependencies):
            return self.arithmetic.to_number(int(entry == wrt))
        if not array.clauses:
            return self.arithmetic.to_number(self.get_input(entry))
        body = self._get_definition_body(entry)
        return self.evaluate(Partial(body, _create_entry(wrt)) if wrt else body, {})

    def _get_definition_body(self, entry: Entry) -> Term:
        """Return the right side of the clause that defines `entry`, at its indices."""
        name, indices = entry
        array = self.context.arrays[name]
        is_base_case = len(array.clauses) > 1 and indices[0] == self.evaluate_index(
            array.axes[0].low, {}
        )
        definition = strip_quantifiers(array.clauses[0 if is_base_case else -1])[1]
        index_values = zip(definition.left.children, indices, strict=True)
        return substitute_symbols(
            definition.right, {s: as_term(i) for s, i in index_values if isinstance(s, Symbol)}
        )

    def _expand_derivatives(self, term: Term, scope: Scope) -> Term:
        """Return a derivative-free term that equals `term` in `scope`, with defined names kept."""
        if not list_derivatives(term):
            return term
        match term:
            case Sum(over, body, skip):
                skipped_index = skip and self.evaluate_index(skip, scope)
                indices = (inner[over.index] for inner in self.iter_scopes(over, scope))
                summands = (
                    substitute_symbols(body, {over.index: as_term(index)})
                    for index in indices
                    if index != skipped_index
                )
                term = Add((ZERO, *summands))
            case Partial(Var(name) as entry, wrt):
                term = create_identity_delta(entry, wrt)
                if wrt.name in self.context.arrays[name].dependencies:
                    body = self._get_definition_body(self._resolve_entry(entry, scope))
                    term = Add((term, Partial(body, wrt)))
            case Partial(body, wrt):
                body = self._expand_derivatives(body, scope)
                term = differentiate_term(self.context, body, wrt, lambda e: Partial(e, wrt))
            case _:
                return term.map(lambda part: self._expand_derivatives(part, scope))
        self._consume_summands(1)
        return self._expand_derivatives(term, scope)

    def _evaluate_extremum(self, call: VectorCall, scope: Scope) -> Number:
        """Return the maximum or minimum `call`, or its derivative in the argument `call.slot`.

        Raises:
            ArithmeticError: The range is empty, or the derivative may be taken at a tie.
        """
        step, sign = self.arithmetic.functions["step"], 1 if call.name == "max" else -1
        values = {
            inner[call.over.index]: sign * self.evaluate(call.body, inner)
            for inner in self.iter_scopes(call.over, scope)
        }
        if not values:
            raise ArithmeticError
        if call.slot is None:
            return sign * reduce(
                lambda a, b: step(b - a) * b + (1 - step(b - a)) * a, values.values()
            )
        selected = values.pop(self.evaluate_index(call.slot, scope))
        margins = [selected - value for value in values.values()]
        if any(step(margin) * step(-margin) != 0 for margin in margins):
            raise ArithmeticError
        return reduce(mul, map(step, margins), self.arithmetic.to_number(1))

    def _evaluate_call(self, name: str, order: int, argument: Number) -> Number:
        if name in self.arithmetic.functions:
            return self.arithmetic.functions[name](argument)
        if (name, order) not in self._function_bodies:
            self._function_bodies[name, order] = self._build_function_body(name, order)
        return self.evaluate(self._function_bodies[name, order], {ARGUMENT: argument})

    def _build_function_body(self, name: str, order: int) -> Term:
        """Return the derivative of `order` of the function `name`, as a formula in `ARGUMENT`."""
        clauses = self.context.functions[name].clauses
        if clauses:
            (parameter,), definition = strip_quantifiers(clauses[0])
            body = substitute_symbols(definition.right, dict.fromkeys(parameter.children, ARGUMENT))  # type: ignore[arg-type]
        else:
            body = self.get_function_body(name)
        for _ in range(order):
            body = differentiate_term(self.context, body, ARGUMENT, lambda entry: entry)
        return body


def _create_entry(entry: Entry) -> Var:
    return Var(entry[0], tuple(map(as_term, entry[1])))


def _check_bit_length(value: Number, power: int = 1) -> Number:
    """Return `value`, or raise an error if it is exact and `value ** power` may exceed `MAX_BITS`.

    Exact numbers can grow doubly exponentially, and a limit cannot interrupt a single operation.
    """
    if type(value) in (int, Fraction):
        bit_count = max(value.numerator.bit_length(), value.denominator.bit_length())
        if bit_count * power > MAX_BITS:
            raise create_too_large_error()
    return value


_INTEGERS = Arithmetic(int, {})

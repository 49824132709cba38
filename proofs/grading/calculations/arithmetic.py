"""Evaluating the numeric sides of a student's equations."""

from decimal import Decimal
from functools import reduce

from proofs.exercises.graph import intervals
from proofs.exercises.graph.intervals import Interval
from proofs.formulas.algebra.activations import find_builtin
from proofs.formulas.syntax import tree
from proofs.formulas.syntax.flattening import flatten_expression
from proofs.grading.calculations.claims import Array, WrittenNumber

MAX_MAGNITUDE = 1e100
_TRANSPOSE_SIGNS = ("T", "⊤", "t", "′")


class _NotNumericError(Exception):
    """An expression has a name, or an operation that is not evaluated."""


def evaluate_expression(node: tree.Expression, *, is_rounded: bool) -> Array[Interval] | None:
    """Return the value of `node`, or None if it is not numeric.

    If `is_rounded`, a literal with two or more decimals stands for any number within one unit of
    its last place.
    """
    try:
        result = _Evaluator(is_rounded).evaluate(node)
    except _NotNumericError, OverflowError, ValueError:
        return None
    is_finite = all(abs(end) < MAX_MAGNITUDE for entry in result.entries for end in entry)
    return result if is_finite else None


def read_value(node: tree.Expression) -> Array[WrittenNumber] | None:
    """Return the value of `node` with the decimal places of each entry, or None."""
    result = evaluate_expression(node, is_rounded=False)
    if result is None:
        return None
    entries = _list_entries(node)
    entries = entries if len(entries) == len(result.entries) else [node] * len(result.entries)
    numbers = zip(result.entries, map(_count_decimals, entries), strict=True)
    return Array(result.shape, tuple(WrittenNumber(v.midpoint, count) for v, count in numbers))


def is_literal(node: tree.Expression) -> bool:
    """Return whether each entry of `node` is a single number, with an optional sign."""
    return all(
        sum(isinstance(part, (tree.Number, tree.Word)) for part in entry.walk()) == 1
        for entry in _list_entries(node)
    )


def is_sum_of_products(node: tree.Expression) -> bool:
    """Return whether `node` has explicit `+`, `−` and `×` operators, and no other operation."""
    return not is_literal(node) and all(
        isinstance(part, (tree.Number, tree.Addition, tree.Group))
        or (isinstance(part, tree.Product) and not {"/", " "} & set(part.operators))
        for part in node.walk()
    )


def list_factors(node: tree.Expression) -> tuple[WrittenNumber, ...]:
    """Return the factors of the numeric `node` if it is a product of literals, or else none."""
    if isinstance(node, tree.Addition) and len(node.terms) == 1:
        node = node.terms[0]
    values = [is_literal(factor) and read_value(factor) for factor in tree.get_factors(node)]
    if len(values) < 2 or not all(values):
        return ()
    return tuple(entry for value in values if value for entry in value.entries)


def _strip_transpose(node: tree.Expression) -> tuple[tree.Expression, bool]:
    base, scripts = tree.split_scripts(node)
    if len(scripts) == 1 and flatten_expression(scripts[0].content) in _TRANSPOSE_SIGNS:
        return base, True
    return node, False


def _list_entries(node: tree.Expression) -> list[tree.Expression]:
    node = _strip_transpose(node)[0]
    if isinstance(node, (tree.Group, tree.Matrix)):
        return [entry for child in node.children for entry in _list_entries(child)]
    return [node]


def _count_decimals(node: tree.Expression) -> int | None:
    """Return the decimal places to which `node` is stated, or None if it is exact."""
    counts = [
        len(part.text.partition(".")[2]) for part in node.walk() if isinstance(part, tree.Number)
    ]
    if is_literal(node):
        return counts[0]
    mantissa, _, exponent = flatten_expression(node).replace("−", "-").partition("10^")
    if exponent and mantissa[:-1].lstrip("-").replace(".", "", 1).isdigit():
        power = exponent.strip("(){}")
        return counts[0] - int(power) if power.removeprefix("-").isdecimal() else None
    return max(counts, default=0) or None


class _Evaluator:
    def __init__(self, is_rounded: bool) -> None:
        self.is_rounded = is_rounded

    def evaluate(self, node: tree.Expression) -> Array[Interval]:
        match node:
            case tree.Number(text=text) if text.isascii():
                decimal_count = len(text.partition(".")[2])
                radius = 10.0**-decimal_count * (self.is_rounded and decimal_count > 1)
                value = float(Decimal(text))
                return _create_scalar(Interval(value - radius, value + radius))
            case tree.Group(bracket="|", items=[item]):
                return self._apply_function("abs", item)
            case tree.Group(bracket="(" | "[" | "{" | "", items=items) if items:
                return _stack_arrays([self.evaluate(item) for item in items])
            case tree.Matrix(rows=rows):
                return _stack_arrays([_stack_arrays(list(map(self.evaluate, r))) for r in rows])
            case tree.Addition():
                return self._evaluate_sum(node)
            case tree.Product():
                return self._evaluate_product(node)
            case tree.Fraction(numerator=numerator, denominator=denominator):
                divisor = intervals.invert_interval(self._evaluate_scalar(denominator))
                return _multiply_arrays(self.evaluate(numerator), _create_scalar(divisor))
            case tree.Root(radicand=radicand):
                return self._apply_function("sqrt", radicand)
            case tree.Scripted():
                return self._evaluate_power(node)
        raise _NotNumericError

    def _evaluate_scalar(self, node: tree.Expression) -> Interval:
        if (result := self.evaluate(node)).shape:
            raise _NotNumericError
        return result.entries[0]

    def _apply_function(self, name: str, argument: tree.Expression) -> Array[Interval]:
        return _create_scalar(intervals.apply_function(name, self._evaluate_scalar(argument)))

    def _evaluate_sum(self, node: tree.Addition) -> Array[Interval]:
        terms = list(map(self.evaluate, node.terms))
        if len({term.shape for term in terms}) > 1:
            raise _NotNumericError
        rows = [
            map(intervals.negate_interval, term.entries) if sign == "-" else term.entries
            for term, sign in zip(terms, node.signs, strict=True)
        ]
        return Array(terms[0].shape, tuple(map(intervals.add_intervals, zip(*rows, strict=True))))

    def _evaluate_product(self, node: tree.Product) -> Array[Interval]:
        factors: list[Array[Interval]] = []
        pairs = iter(zip(node.operators, node.factors, strict=True))
        for operator, factor in pairs:
            text = factor.text if isinstance(factor, (tree.Word, tree.Sign)) else ""
            function = {"√": "sqrt", "σ": "σ"}.get(text) or find_builtin(text)
            if function in intervals.FUNCTION_NAMES and (argument := next(pairs, None)):
                value = self._apply_function(str(function), argument[1])
            else:
                value = self.evaluate(factor)
            if operator == "/":
                if value.shape:
                    raise _NotNumericError
                value = _create_scalar(intervals.invert_interval(value.entries[0]))
            elif factors and not operator.strip() and isinstance(factor, tree.Number):
                raise _NotNumericError  # `1 2` is a list or a mixed number, and no product
            factors.append(value)
        return reduce(_multiply_arrays, factors)

    def _evaluate_power(self, node: tree.Scripted) -> Array[Interval]:
        base, is_transposed = _strip_transpose(node)
        if is_transposed:
            shape, entries = self.evaluate(base)
            if len(shape) == 2:
                columns = (entries[column :: shape[1]] for column in range(shape[1]))
                return Array(shape[::-1], tuple(entry for column in columns for entry in column))
            return Array(shape, entries)
        if [script.kind for script in node.scripts] != ["^"]:
            raise _NotNumericError
        if tree.get_base_text(node) == "e":
            return self._apply_function("exp", node.scripts[0].content)
        low, high = self._evaluate_scalar(node.scripts[0].content)
        if low != high or not low.is_integer():
            raise _NotNumericError
        return _create_scalar(intervals.raise_interval(self._evaluate_scalar(node.base), int(low)))


def _create_scalar(value: Interval) -> Array[Interval]:
    return Array((), (value,))


def _stack_arrays(items: list[Array[Interval]]) -> Array[Interval]:
    """Stack `items` along a new first axis. An axis of length 1 is dropped."""
    if len(items) == 1:
        return items[0]
    if len({item.shape for item in items}) != 1 or len(items[0].shape) > 1:
        raise _NotNumericError
    return Array((len(items), *items[0].shape), tuple(e for item in items for e in item.entries))


def _multiply_arrays(first: Array[Interval], second: Array[Interval]) -> Array[Interval]:
    """Multiply an array by a scalar. A product of two arrays depends on their layout."""
    if first.shape and second.shape:
        raise _NotNumericError
    array, scalar = (first, second) if first.shape else (second, first)
    products = (intervals.multiply_intervals(e, scalar.entries[0]) for e in array.entries)
    return Array(array.shape, tuple(products))

"""Desugaring built-in functions, powers and case distinctions to kernel terms."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import partial, reduce

from proofs.formulas.algebra.activations import build_call, exp, log, step
from proofs.formulas.algebra.extrema import EXTREMA
from proofs.formulas.algebra.factors import create_product
from proofs.formulas.algebra.fresh_names import choose_fresh_symbol
from proofs.formulas.algebra.traversal import find_nodes
from proofs.formulas.elaboration.resolved_tree import ArrayOperation, create_open_range
from proofs.formulas.syntax.source import Span
from proofs.kernel.calculus import PI
from proofs.kernel.signs import RELATION_SIGNS
from proofs.kernel.terms import (
    ONE,
    ZERO,
    Add,
    Call,
    Delta,
    Div,
    Mul,
    Neg,
    Num,
    Pow,
    Relation,
    Sum,
    Symbol,
    Term,
    Var,
    substitute_symbols,
)

MAX_EXPONENT = 64
MAX_EXTREMUM_ARGUMENTS = 9  # the size of the desugared term doubles with each argument
_ARRAY_FUNCTION_ARITIES = {"diag": 1, "tr": 1, "mean": 1, "row_sum": 1, "softmax": 1, "dot": 2}
_DERIVED_FORMULAS: dict[str, Callable[[Term], Term]] = {
    "sinh": lambda u: (exp(u) - exp(-u)) / 2,
    "cosh": lambda u: (exp(u) + exp(-u)) / 2,
    "sech": lambda u: 2 / (exp(u) + exp(-u)),
    "tan": lambda u: build_call("sin", u) / build_call("cos", u),
    "cot": lambda u: build_call("cos", u) / build_call("sin", u),
    "sec": lambda u: 1 / build_call("cos", u),
}


def apply_builtin(span: Span, name: str, arguments: Sequence[Term], order: int) -> Term:
    """Return the built-in `name`, or its derivative of order `order`, applied to `arguments`.

    Raises:
        ReadError: At `span`, if `name` does not support that argument count or order.
    """
    first = arguments[0]
    if name in EXTREMA and (order or len(arguments) > MAX_EXTREMUM_ARGUMENTS):
        raise span.create_error("unsupported-maximum")
    if name in EXTREMA and len(arguments) > 1:
        return reduce(partial(_desugar_extremum, name), arguments)
    if name in EXTREMA:
        return ArrayOperation(name, (first,))
    if name == "prod" and not order:
        return create_product(list(arguments))
    if name == "outer" and len(arguments) == 2 and not order:
        return Mul((first, ArrayOperation("transpose", (arguments[1],))))
    is_desugared = name in _ARRAY_FUNCTION_ARITIES or name in _DERIVED_FORMULAS
    if len(arguments) != _ARRAY_FUNCTION_ARITIES.get(name, 1) or (order and is_desugared):
        raise span.create_error("bad-arguments", name=name, count=len(arguments), order=order)
    if name in _ARRAY_FUNCTION_ARITIES:
        return ArrayOperation(name, tuple(arguments))
    if is_desugared:
        return _DERIVED_FORMULAS[name](first)
    return Call(name, (), first, order)


def _desugar_extremum(name: str, first: Term, second: Term) -> Term:
    first, second = (second, first) if second is ZERO else (first, second)
    if first is ZERO:
        return build_call("relu", second) if name == "max" else -build_call("relu", -second)
    if name == "max":
        return first + build_call("relu", second - first)
    return first - build_call("relu", first - second)


def desugar_normal_distribution(argument: Term, order: int) -> Term:
    """Return Φ(`argument`) of the standard normal distribution, or its density if `order` is 1."""
    if order:
        return exp(-(argument**2 / 2)) / build_call("sqrt", 2 * PI)
    return (1 + build_call("erf", argument / build_call("sqrt", Num(2, 0)))) / 2


def desugar_softmax(argument: Term, index: Symbol, used_letters: frozenset[Symbol]) -> Term:
    """Return entry `index` of the softmax of `argument`. Its sum index avoids `used_letters`."""
    used_letters |= frozenset(find_nodes(argument, Symbol))
    sum_index = choose_fresh_symbol("mrsqc", used_letters)
    summand = exp(substitute_symbols(argument, {index: sum_index}))
    return Div(exp(argument), Sum(create_open_range(sum_index), summand, None))


def desugar_power(span: Span, base: Term, exponent: Term) -> Term:
    """Return `base` to the power `exponent`, as `exp(exponent · log base)` in general.

    A constant multiple of 1/2 uses `Pow` and `sqrt`, and raises `ReadError` if its magnitude
    exceeds `MAX_EXPONENT`.
    """
    value = _evaluate_constant(exponent)
    if value is None or value.denominator > 2:
        return exp(Mul((exponent, log(base))))
    if abs(value) > MAX_EXPONENT:
        raise span.create_error("bad-power", value=value, limit=MAX_EXPONENT)
    if value.denominator == 1:
        return Pow(base, int(value))
    root = build_call("sqrt", base)
    return root if value.numerator == 1 else Pow(root, value.numerator)


def _evaluate_constant(term: Term) -> Fraction | None:
    match term:
        case Num():
            return Fraction(term.value)
        case Neg(operand) if (value := _evaluate_constant(operand)) is not None:
            return -value
        case Div(numerator_term, Num() as denominator) if denominator.digits:
            numerator = _evaluate_constant(numerator_term)
            return None if numerator is None else numerator / denominator.value
    return None


def desugar_indicator(relation: Relation) -> Term:
    """Return the term that is 1 where `relation` holds, and 0 elsewhere."""
    left, operator, right = relation.left, relation.op, relation.right
    if operator in "=≠":
        return Delta(left, right) if operator == "=" else 1 - Delta(left, right)
    lower, upper = (right, left) if operator in "<≥" else (left, right)
    indicator = step(upper if lower is ZERO else -lower if upper is ZERO else upper - lower)
    return indicator if operator in "≤≥" else 1 - indicator


def desugar_cases(
    span: Span, rows: Sequence[tuple[Term, Relation | None]], *, is_derivative: bool
) -> Term:
    """Return a term equal to the value of the first of `rows` whose condition holds.

    Raises:
        ReadError: The conditions are not exhaustive. With `is_derivative`, they may omit the
            boundary point.
    """
    conditions = [condition for _, condition in rows if condition]
    covered_signs: set[int] = set()
    for condition in conditions:
        first = conditions[0]
        if (condition.left, condition.right) == (first.left, first.right):
            covered_signs |= RELATION_SIGNS[condition.op]
        elif (condition.right, condition.left) == (first.left, first.right):
            covered_signs |= {-sign for sign in RELATION_SIGNS[condition.op]}
    if len(conditions) == len(rows) and not covered_signs >= {-1, 1, int(is_derivative)}:
        raise span.create_error("missing-case.value")
    value = rows[-1][0]
    for term, row_condition in reversed(rows[:-1]):
        if row_condition is None:
            value = term
            continue
        is_negated = row_condition.op == "≠"
        indicator = desugar_indicator(
            Relation(row_condition.left, "=", row_condition.right) if is_negated else row_condition
        )
        complement: Term = Add((ONE, Neg(indicator)))
        indicator, complement = (complement, indicator) if is_negated else (indicator, complement)
        value = Add((Mul((indicator, term)), Mul((complement, value))))
    return value


def convert_to_index(term: Term) -> Term:
    """Convert one-letter names in `term` to indices: y in `[k = y]`, or `y_i` for one sample."""
    if isinstance(term, Var):
        return Symbol(term.name[0]) if len(term.name.rstrip("^")) == 1 else term
    return term.map(convert_to_index) if isinstance(term, (Add, Neg)) else term

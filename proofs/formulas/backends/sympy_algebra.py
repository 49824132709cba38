"""Scalar algebra in SymPy, with results converted back to terms in conventional form.

Entries, sums and derivatives are replaced by plain symbols, so SymPy never receives a bound index.
Its derivatives of expressions with bound indices are sometimes wrong, without an error. Decimals
are symbols too, so that SymPy neither turns them into fractions nor extracts their denominators.
"""

from collections.abc import Iterator
from fractions import Fraction
from functools import cached_property, lru_cache

import sympy

from proofs.formulas.algebra.decimals import to_decimal_term
from proofs.formulas.algebra.factors import get_terms
from proofs.formulas.algebra.rearrangement import add_terms, multiply_factors
from proofs.formulas.backends.to_sympy import SYMPY_FUNCTIONS, Expression, convert_scalar
from proofs.kernel.calculus import PI
from proofs.kernel.terms import Add, Call, Div, Mul, Neg, Node, Num, Pow, Term, as_term


class sqrt(sympy.Function):  # type: ignore[misc]
    """An opaque square root. SymPy's `sqrt` would be merged with powers of its argument."""

    def fdiff(self, argindex: int = 1) -> Expression:
        return 1 / (2 * self)


# SymPy's versions of these apply identities that the kernel lacks, such as sin(−u) = −sin u.
class sin(sympy.Function):  # type: ignore[misc]
    """An opaque sine."""

    def fdiff(self, argindex: int = 1) -> Expression:
        return cos(self.args[0])


class cos(sympy.Function):  # type: ignore[misc]
    """An opaque cosine."""

    def fdiff(self, argindex: int = 1) -> Expression:
        return -sin(self.args[0])


class arctan(sympy.Function):  # type: ignore[misc]
    """An opaque inverse tangent."""

    def fdiff(self, argindex: int = 1) -> Expression:
        return 1 / (1 + self.args[0] ** 2)


class erf(sympy.Function):  # type: ignore[misc]
    """An opaque error function."""

    def fdiff(self, argindex: int = 1) -> Expression:
        return 2 * sympy.exp(-(self.args[0] ** 2)) / sqrt(4 * arctan(1))


class step(sympy.Function):  # type: ignore[misc]
    """The unit step. SymPy's `Heaviside` expands its argument, which can take minutes."""

    @classmethod
    def eval(cls, argument: Expression) -> Expression:
        return sympy.Integer(bool(argument >= 0)) if argument.is_Rational else None

    def fdiff(self, argindex: int = 1) -> Expression:
        return sympy.S.Zero  # the kernel requires an argument other than the breakpoint


_FUNCTIONS = SYMPY_FUNCTIONS | {f.__name__: f for f in (sqrt, sin, cos, arctan, erf, step)}


class ScalarConverter:
    """Converts scalar terms to and from SymPy.

    Results reuse the order and the parentheses of `examples` and of the terms converted earlier.
    """

    def __init__(self, *examples: Term) -> None:
        self.symbols: dict[Term, Expression] = {}
        self._source_terms = list(examples)
        self._expressions: dict[Term, Expression] = {}
        self._sort_keys: dict[Expression, tuple[bool, int, bool]] = {}

    def to_expression(self, term: Term) -> Expression:
        """Convert `term` to a SymPy expression, and record its subterms for `to_term`."""
        # The caller will rewrite a top-level sum, so only its summands are recorded.
        self._source_terms += get_terms(term)
        return self._convert_term(term)

    def _convert_term(self, term: Term) -> Expression:
        if term not in self._expressions:
            self._expressions[term] = convert_scalar(
                term,
                self._intern_leaf,
                _FUNCTIONS,
                has_decimal_leaves=True,
                convert_operand=self._convert_term,
            )
        return self._expressions[term]

    def _intern_leaf(self, leaf: Term) -> Expression:
        if isinstance(leaf, Num) and leaf.places and leaf.value.denominator == 1:
            return sympy.Rational(leaf.value)
        return self.symbols.setdefault(leaf, sympy.Symbol(f"s{len(self.symbols)}"))

    @cached_property
    def _source_forms(self) -> dict[Expression, Term]:
        """The source term of each parenthesized sum, call and leaf, in order of appearance."""
        forms: dict[Expression, Term] = {}
        parts = (part for term in self._source_terms for part in _iter_source_forms(term))
        for part in dict.fromkeys(parts):
            expression = self._convert_term(part)
            if not isinstance(part, Add):
                forms.setdefault(expression, part)
            elif expression.is_Add and len(expression.args) == len(part.terms):  # no like terms
                forms.setdefault(expression, _flatten_summands(part))
        return forms

    def to_term(self, expression: Expression) -> Term:
        """Convert `expression` to a term, reusing the source form of each recorded subterm."""
        if expression.is_Rational:
            return as_term(Fraction(expression.p, expression.q))
        if expression.is_Symbol:
            return next(leaf for leaf, symbol in self.symbols.items() if symbol == expression)
        if (value := self._evaluate_decimals(expression)) is not None:
            return to_decimal_term(value)
        if expression in self._source_forms:
            return self._source_forms[expression]
        if expression.is_Add:
            if -expression in self._source_forms:
                return Neg(self._source_forms[-expression])
            parts = sorted(
                expression.args,
                key=lambda a: (_has_negative_coefficient(a), self._compute_sort_key(a)),
            )
            return add_terms(map(self.to_term, parts))
        if expression.is_Mul or (expression.is_Pow and expression.exp.is_Integer):
            return self._convert_product(expression)
        return self._convert_call(expression)

    def _evaluate_decimals(self, expression: Expression) -> Fraction | None:
        """Return the value of `expression` if it is a polynomial in decimals, or else None."""
        values = {
            symbol: sympy.Rational(leaf.value)
            for leaf, symbol in self.symbols.items()
            if isinstance(leaf, Num)
        }
        if not values or not expression.free_symbols or expression.free_symbols - values.keys():
            return None
        value = expression.xreplace(values)
        is_number = value.is_Rational and expression.is_polynomial()
        return Fraction(value.p, value.q) if is_number else None

    def _compute_sort_key(self, expression: Expression) -> tuple[bool, int, bool]:
        """Sort numbers first, then by source order, with a factor before sums that contain it."""
        if expression not in self._sort_keys:
            positions = self._source_positions
            position = positions.get(expression, positions.get(-expression))
            parts = sympy.preorder_traversal(expression)
            self._sort_keys[expression] = (
                (True, position, False)
                if position is not None
                else (
                    not expression.is_Rational,
                    max(positions.get(part, 0) for part in parts),
                    expression.is_Add,
                )
            )
        return self._sort_keys[expression]

    @cached_property
    def _source_positions(self) -> dict[Expression, int]:
        return {expression: position for position, expression in enumerate(self._source_forms)}

    def _convert_product(self, expression: Expression) -> Term:
        coefficient, factors = expression.as_coeff_mul()
        decimals = [factor for factor in factors if self._evaluate_decimals(factor) is not None]
        numerator_factors: list[Term] = []
        if value := self._evaluate_decimals(sympy.Mul(coefficient, *decimals)):
            coefficient = sympy.Integer(1 if value > 0 else -1)
            factors = [factor for factor in factors if factor not in decimals]
            numerator_factors.append(to_decimal_term(abs(value)))
        denominator_factors: list[Term] = []
        powers = [f.args if f.is_Pow and f.exp.is_Integer else (f, 1) for f in factors]
        for base, exponent in sorted(powers, key=lambda power: self._compute_sort_key(power[0])):
            if base.is_Add and self._should_negate(base, coefficient < 0):
                base, coefficient = -base, coefficient * (-1) ** exponent
            magnitude = abs(int(exponent))
            factor = self.to_term(base) if magnitude == 1 else Pow(self.to_term(base), magnitude)
            (numerator_factors if exponent > 0 else denominator_factors).append(factor)
        if not denominator_factors:
            return multiply_factors([self.to_term(coefficient), *numerator_factors])
        # A factor that follows a root may seem to be under it.
        denominator_factors.sort(
            key=lambda factor: isinstance(factor, Call) and factor.name == "sqrt"
        )
        fraction = Div(
            multiply_factors([as_term(abs(coefficient.p)), *numerator_factors]),
            multiply_factors([as_term(coefficient.q), *denominator_factors]),
        )
        return Neg(fraction) if coefficient < 0 else fraction

    def _should_negate(self, sum_factor: Expression, cancels_sign: bool) -> bool:
        """Return whether to write `sum_factor` negated, such as y − 1 as −(1 − y)."""
        if sum_factor in self._source_forms or -sum_factor in self._source_forms:
            return sum_factor not in self._source_forms
        if constant := sum_factor.as_coeff_add()[0]:
            return bool(constant < 0)
        return cancels_sign and any(map(_has_negative_coefficient, sum_factor.args))

    def _convert_call(self, expression: Expression) -> Term:
        if expression == sqrt(4 * arctan(1)):
            return Call("sqrt", (), PI, 0)
        if expression is sympy.E:
            return Call("exp", (), as_term(1), 0)
        point = expression.point[0] if isinstance(expression, sympy.Subs) else None
        expression = expression if point is None else expression.expr
        order = int(expression.derivative_count) if expression.is_Derivative else 0
        function_call = expression.expr if order else expression
        *indices, argument = function_call.args
        argument = self.to_term(argument if point is None else point)
        return Call(function_call.func.__name__, tuple(map(self.to_term, indices)), argument, order)


@lru_cache(maxsize=1024)  # every converter for one line has the same examples
def _flatten_summands(total: Add) -> Term:
    return add_terms(multiply_factors([summand]) for summand in total.terms)


def _has_negative_coefficient(expression: Expression) -> bool:
    return bool(expression.as_coeff_Mul()[0] < 0)


def _iter_source_forms(node: Node) -> Iterator[Term]:
    if isinstance(node, (Add, Neg, Mul, Div, Pow)):
        for child in node.children:
            yield from _iter_source_forms(child)
    elif isinstance(node, Call):
        yield from _iter_source_forms(node.argument)
    if isinstance(node, Term) and not isinstance(node, (Neg, Mul, Div, Pow)):
        yield node


def measure_complexity(term: Term) -> int:
    """Return the node count of `term`, without products, negations and the inside of leaves."""
    if isinstance(term, (Add, Neg, Mul, Div, Pow)):
        child_complexity = sum(
            measure_complexity(child) for child in term.children if isinstance(child, Term)
        )
        return child_complexity + (not isinstance(term, (Neg, Mul)))
    return 1 + (measure_complexity(term.argument) if isinstance(term, Call) else 0)


def collect_like_terms(term: Term, *examples: Term) -> Term:
    """Collect like terms in `term` and extract common factors, parenthesized as in `examples`."""
    converter = ScalarConverter(*examples)
    return converter.to_term(sympy.factor_terms(converter.to_expression(term)))


def extract_common_factors(term: Term, *examples: Term) -> Term:
    """Return `term` as a common factor times a sum of products. Bracketed factors stay closed."""
    converter = ScalarConverter(*examples)
    summands = list(_iter_summands(converter.to_expression(term)))
    powers = [summand.as_powers_dict() for summand in summands]
    common = sympy.S.One
    for base in powers[0]:
        exponents = [power.get(base, 0) for power in powers]
        if not base.is_Number and (min(exponents) > 0 or max(exponents) < 0):
            common *= base ** min(exponents, key=abs)
    remainder = add_terms(converter.to_term(summand / common) for summand in summands)
    return multiply_factors([converter.to_term(common), remainder])


def _iter_summands(expression: Expression) -> Iterator[Expression]:
    """Yield the summands of `expression`, distributing over each sum that contains a quotient."""
    for summand in sorted(sympy.Add.make_args(expression), key=sympy.count_ops):
        sums = (factor for factor in sympy.Mul.make_args(summand) if factor.is_Add)
        if inner := next((factor for factor in sums if factor.as_numer_denom()[1] != 1), None):
            yield from (part * (summand / inner) for part in _iter_summands(inner))
        else:
            yield summand


def expand_term(term: Term, *examples: Term) -> Term:
    """Multiply out `term`, with summands and factors ordered as in `examples`."""
    converter = ScalarConverter(*examples)
    return converter.to_term(converter.to_expression(term).expand())


def map_exponentials_to_symbols(expression: Expression) -> dict[Expression, Expression]:
    """Map each exponential in `expression` to an integer power of a new symbol.

    For example, if e^(−u) maps to e0, then e^(−2u) maps to e0².
    """
    bases: dict[Expression, Expression] = {}
    powers = {}
    exponentials = expression.atoms(sympy.exp)
    for power in sorted(exponentials, key=lambda e: (abs(e.exp.as_coeff_Mul()[0]), e.sort_key())):
        base = next((base for base in bases if (power.exp / base.exp).is_Integer), power)
        symbol = bases.setdefault(base, sympy.Symbol(f"e{len(bases)}"))
        powers[power] = symbol ** (power.exp / base.exp)
    return powers


@lru_cache(maxsize=1024)  # leaves are numbered in order, so terms of one shape share an entry
def _factorize_expression(expression: Expression) -> Expression:
    return sympy.factor(expression)


def factorize_term(term: Term, *examples: Term) -> Term:
    """Return `term` as one fraction in lowest terms, with both parts factorized."""
    converter = ScalarConverter(*examples)
    expression = converter.to_expression(term)
    powers = map_exponentials_to_symbols(expression)  # otherwise SymPy rewrites e^(−u) as 1/e^u
    coefficient, rest = _factorize_expression(expression.xreplace(powers)).as_coeff_Mul()
    rest = rest.xreplace({symbol: power for power, symbol in powers.items()})
    # The product stays unevaluated, so that SymPy does not distribute the coefficient.
    factors = sympy.Mul.make_args(rest)
    return converter.to_term(
        rest if coefficient == 1 else sympy.Mul(coefficient, *factors, evaluate=False)
    )

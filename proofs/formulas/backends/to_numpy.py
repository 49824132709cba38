"""Lowering of terms to NumPy source code, which is used both for display and for execution.

The source contains only identifiers generated here, so user input is never executed.
"""

import ast
import keyword
import math
import re
import unicodedata
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from proofs.formulas.algebra.factors import get_factors, strip_sign
from proofs.formulas.algebra.identifiers import GREEK
from proofs.formulas.algebra.index_arithmetic import (
    compute_length,
    find_coefficient,
    has_same_limits,
    instantiate_axes,
    is_nonnegative,
    simplify_index,
)
from proofs.formulas.backends.array_code import ArrayCode, Axes, contract_codes, fill_template
from proofs.formulas.backends.array_views import render_view
from proofs.kernel.context import Context, enter_binder
from proofs.kernel.errors import ProofsError
from proofs.kernel.terms import (
    ONE,
    Add,
    Call,
    Delta,
    Div,
    ForAll,
    Implies,
    Mul,
    Neg,
    Node,
    Num,
    Partial,
    Pow,
    Range,
    Relation,
    Statement,
    Sum,
    Symbol,
    Term,
    Var,
    strip_quantifiers,
)

_CALL_TEMPLATES = {
    "exp": "np.exp({0})",
    "log": "np.log({0})",
    "sqrt": "np.sqrt({0})",
    "sin": "np.sin({0})",
    "cos": "np.cos({0})",
    "arctan": "np.arctan({0})",
    "erf": "np.vectorize(math.erf, otypes=[float])({0})",
}
_ASCII_SPELLINGS = {letter: f" {word} " for word, letter in GREEK.items()}
_ASCII_SPELLINGS |= {"′": " prime ", "\u0302": " hat ", "\u0303": " tilde ", "\u0304": " bar "}


class NumpyLowering:
    """Lowers terms to NumPy expressions, with one Python identifier for each name.

    Args:
        reserved: Identifiers that must not be generated, in addition to those that any code needs.
    """

    def __init__(self, *reserved: str) -> None:
        self.identifiers: dict[str, str] = {}
        # source expressions that get a size from an array's shape
        self.size_sources: dict[Term, str] = {}
        self.discovered_size_sources: dict[Term, str] = {}
        # the source of a call of each named function, with `{0}` for its argument
        self.call_templates = dict(_CALL_TEMPLATES)
        self._reserved = ("np", "math", "float", "max", *reserved)

    def render_term(self, context: Context, term: Term, axes: Axes) -> str:
        """Return a NumPy expression for `term`, with one axis for each symbol in `axes`.

        Raises:
            ProofsError: `term` cannot be vectorized.
        """
        code = self.lower_term(context, term, axes)
        source = code.align_to(axes)
        if set(code.axes) != set(axes):
            sizes = (self.render_length(context, _get_range(context, axis)) for axis in axes)
            source = f"np.full(({', '.join(sizes)},), {source}, dtype=float)"
        return ast.unparse(ast.parse(source))

    def get_identifier(self, name: str) -> str:
        """Return the Python identifier of `name`, allocating a unique one on first use."""
        if name not in self.identifiers:
            identifier = to_python_identifier(name)
            while identifier in (*self.identifiers.values(), *self._reserved) or keyword.iskeyword(
                identifier
            ):
                identifier += "_"
            self.identifiers[name] = identifier
        return self.identifiers[name]

    def get_symbol_identifier(self, symbol: Symbol) -> str:
        """Return the Python identifier of the scalar `symbol`."""
        return self.get_identifier(symbol.name)

    def lower_term(self, context: Context, term: Term, axes: Axes) -> ArrayCode:
        """Return the code for `term`, and those of `axes` along which its value varies."""

        def lower_operands(template: str, *parts: Term) -> ArrayCode:
            codes = [self.lower_term(context, part, axes) for part in parts]
            return fill_template(template, codes, axes)

        match term:
            case Num(digits, decimal_places):
                return ArrayCode(f"{digits}e-{decimal_places}" if decimal_places else str(digits))
            case Symbol() | Add() if symbol := _find_shifted_symbol(term, axes):
                over = _get_range(context, symbol)
                start, stop = (
                    self.render_index(context, end + term - symbol, axes)
                    for end in (over.low, over.high + 1)
                )
                limits = stop if start == "0" else f"{start}, {stop}"
                return ArrayCode(f"np.arange({limits})", (symbol,))
            case Symbol():
                return ArrayCode(self.get_symbol_identifier(term))
            case Var(name) if (
                context.arrays[name].minimum is not None and term in self.size_sources
            ):
                return ArrayCode(self.size_sources[term])
            case Var(name):
                return self._lower_entry(context, name, term, axes)
            case Partial(Var(name, ()), wrt):
                return self._lower_entry(context, f"∂{name}/∂{wrt.name}", wrt, axes)
            case Add((first, *others)):
                signs = "".join(" - {}" if isinstance(part, Neg) else " + {}" for part in others)
                magnitudes = (strip_sign(part) for part in others)
                return lower_operands("{}" + signs, first, *magnitudes)
            case Delta(Symbol() as first, Symbol() as second) if len(
                {first, second} & {*axes}
            ) == 2 and has_same_limits(
                over := _get_range(context, first), _get_range(context, second)
            ):
                eye_axes = tuple(axis for axis in axes if axis in (first, second))
                return ArrayCode(f"np.eye({self.render_length(context, over)})", eye_axes)
            case Mul() | Delta() | Call("step", _, _, 0):
                return self._lower_product(context, get_factors(term), axes)
            case Neg(operand):
                return lower_operands("-{}", operand)
            case Div(numerator, denominator):
                return lower_operands("{} / {}", numerator, denominator)
            case Pow(base, exponent):
                return lower_operands(
                    f"{{}} ** {exponent if exponent >= 0 else float(exponent)}", base
                )
            case Call(name, _, argument, 0) if name in self.call_templates:
                return lower_operands(self.call_templates[name], argument)
            case Call(name, indices, argument, order):
                indices_and_axes = zip(indices, context.functions[name].axes, strict=True)
                subscripts = "".join(
                    f"[{self.render_index(context, i - a.low, axes)}]" for i, a in indices_and_axes
                )
                return lower_operands(
                    self.get_identifier(name + "′" * order) + subscripts + "({})", argument
                )
            case Sum():
                return self._lower_sum(context, term, axes)
        raise create_vectorization_error(term)

    def render_index(self, context: Context, index: Term, axes: Axes = ()) -> str:
        """Return a scalar expression for `index`, which must not depend on `axes`."""
        index = simplify_index(index)
        if not index.free_symbols.isdisjoint(axes):
            raise create_vectorization_error(index)
        return ast.unparse(ast.parse(self.lower_term(context, index, ()).source))

    def render_length(self, context: Context, over: Range) -> str:
        """Return an expression for the number of indices in `over`."""
        length = compute_length(over)
        source = self.render_index(context, length)
        return source if is_nonnegative(context, length) else f"max({source}, 0)"

    def _lower_product(self, context: Context, factors: tuple[Term, ...], axes: Axes) -> ArrayCode:
        """Return the product of `factors`. An indicator stays Boolean, which is faster."""
        codes, has_number = [], False
        for factor in factors:
            match factor:
                case Call("step", _, argument, 0):
                    template, operands = "{} >= 0", [argument]
                case Delta(first, second) if len(factors) == 1 or not (
                    isinstance(first, Symbol) and isinstance(second, Symbol)
                ):
                    template, operands = "{} == {}", [simplify_index(first), simplify_index(second)]
                case _:
                    template, operands, has_number = "{}", [factor], True
            operand_codes = [self.lower_term(context, operand, axes) for operand in operands]
            codes.append(fill_template(template, operand_codes, axes))
        codes = codes if has_number else [ArrayCode("1.0"), *codes]
        return fill_template(" * ".join(["{}"] * len(codes)), codes, axes)

    def _lower_entry(self, context: Context, name: str, entry: Var, axes: Axes) -> ArrayCode:
        """Return the code that indexes the array `name` at the indices of `entry`."""
        source = self.get_identifier(name)
        declared_axes = instantiate_axes(context.arrays[entry.name].axes, entry.indices)
        subscripts = list(zip(entry.indices, declared_axes, strict=True))
        # Leading scalar subscripts are applied one at a time, so that the array may be a list.
        while subscripts and subscripts[0][0].free_symbols.isdisjoint(axes):
            index, axis = subscripts.pop(0)
            source += f"[{self.render_index(context, index - axis.low)}]"
        for position, (_, axis) in enumerate(subscripts):
            if axis.low is ONE:
                self.discovered_size_sources.setdefault(
                    simplify_index(axis.high), f"{source}.shape[{position}]"
                )
        ranges = [_get_range(context, axis) for axis in axes if axis in entry.free_symbols]
        if view := render_view(
            context, source, subscripts, ranges, partial(self.render_index, context)
        ):
            return view
        offsets = [
            self.lower_term(context, simplify_index(index - axis.low), axes)
            for index, axis in subscripts
        ]
        return fill_template(f"{source}[{', '.join(['{}'] * len(offsets))}]", offsets, axes)

    def _lower_sum(self, context: Context, term: Sum, axes: Axes) -> ArrayCode:
        """Lower `term`, with the sums directly inside it, to one reduction or contraction."""
        body: Term = term
        summed: Axes = ()
        masks: list[Term] = []
        while isinstance(body, Sum):
            if not body.over.free_symbols.isdisjoint((*axes, *summed)):
                raise create_vectorization_error(term)
            skip = body.skip
            context, index, body = enter_binder(context, body)
            summed += (index,)
            masks += [] if skip is None else [1 - Delta(index, skip)]
        factors = (*get_factors(body), *masks)
        codes = [self.lower_term(context, factor, (*axes, *summed)) for factor in factors]
        for index in summed:
            if all(index not in code.axes for code in codes):
                length = self.render_length(context, _get_range(context, index))
                codes.append(ArrayCode(f"np.ones({length})", (index,)))
        return contract_codes(codes, summed, axes)


class ArrayFormula:
    """A term compiled to a function of arrays, with one result axis for each symbol in `axes`.

    Call it with a mapping from names to values: "w" for an array, "f′" for a function, "∂E/∂y" for
    a derivative, "l" for any other symbol. Arrays are zero-based. An array or function whose
    leading index is not in `axes`, such as a layer, may be a list. Sizes are taken from the shapes
    of the arrays where possible. A missing name raises `ProofsError`.

    Attributes:
        source: The NumPy expression.
        inputs: The identifier in `source` of each required name.
    """

    def __init__(self, context: Context, term: Term, axes: Axes) -> None:
        first_pass, lowering = NumpyLowering(), NumpyLowering()
        first_pass.render_term(context, term, axes)  # finds an array shape for each size
        lowering.size_sources = first_pass.discovered_size_sources
        self.source, self.inputs = lowering.render_term(context, term, axes), lowering.identifiers
        self._compiled = compile(self.source, "<formula>", "eval")

    def __call__(self, values: Mapping[str, Any]) -> Any:
        try:
            arguments = {identifier: values[name] for name, identifier in self.inputs.items()}
        except KeyError:
            missing = ", ".join(sorted(self.inputs.keys() - values.keys()))
            raise ProofsError("missing-input", names=missing) from None
        return eval(self._compiled, {"np": np, "math": math}, arguments)


def enter_equation(context: Context, statement: Statement) -> tuple[Context, Relation, Axes]:
    """Enter the quantifiers of a `statement` of the form `entry = …` or `∂E/∂entry = …`.

    Returns:
        The inner context, the relation, and the index symbols of its left side.
    """
    while isinstance(statement, (ForAll, Implies)):
        if isinstance(statement, Implies):
            statement = statement.body
        else:
            context, _, statement = enter_binder(context, statement)
    relation = strip_quantifiers(statement)[1]
    entries = (part for part in relation.left.walk() if isinstance(part, Var))
    indices = (index for entry in entries for index in entry.indices if isinstance(index, Symbol))
    return context, relation, tuple(dict.fromkeys(indices))


def compile_equation(context: Context, statement: Statement) -> ArrayFormula:
    """Compile the right side of `statement`, vectorized over the left side's non-layer indices."""
    context, relation, axes = enter_equation(context, statement)
    layer_indices = [
        p.indices[0] for p in relation.left.walk() if isinstance(p, Var) and p.name[-1] == "^"
    ]
    return ArrayFormula(
        context, relation.right, tuple(axis for axis in axes if axis not in layer_indices)
    )


def _find_shifted_symbol(term: Term, axes: Axes) -> Symbol | None:
    """Return the one of `axes` that `term` equals up to a scalar index shift, or None."""
    used_axes = [axis for axis in axes if axis in term.free_symbols]
    is_index = all(
        isinstance(part, (Symbol, Add, Neg)) or _is_integer(part) for part in term.walk()
    )
    if is_index and len(used_axes) == 1 and find_coefficient(term, used_axes[0]) is ONE:
        return used_axes[0]
    return None


def _is_integer(node: Node) -> bool:
    return isinstance(node, Num) and not node.places


def _get_range(context: Context, index: Symbol) -> Range:
    over = context.bound[index]
    if not isinstance(over, Range):
        raise create_vectorization_error(index)
    return over


def to_python_identifier(name: str) -> str:
    """Convert `name` to ASCII: θ^(1) becomes theta_1, Δw becomes Delta_w and ŷ becomes y_hat."""
    spelled_out = "".join(
        _ASCII_SPELLINGS.get(letter, letter) for letter in unicodedata.normalize("NFKD", name)
    )
    identifier = "_".join(re.findall("[A-Za-z0-9]+", re.sub("∂ *", " d", spelled_out)))
    return identifier if identifier[:1].isalpha() else "value_" + identifier


def create_vectorization_error(term: Term | str) -> ProofsError:
    """Return the error for a `term` that cannot be lowered to array operations."""
    return ProofsError("not-vectorised", term=term)

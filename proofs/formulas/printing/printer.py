"""Rendering of terms and statements as Unicode or LaTeX, by way of a layout tree.

This module is trusted: the text must denote exactly the term. Order and nesting are preserved, so
`a + (b + c)` keeps its parentheses.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum, auto
from functools import lru_cache
from itertools import chain, pairwise
from typing import NamedTuple

from proofs.formulas.algebra.declared_names import index_array_names
from proofs.formulas.algebra.extrema import EXTREMA
from proofs.formulas.algebra.identifiers import (
    INDICATOR_PREFIXES,
    SHORT_INDEX,
    SUBSCRIPT_WORDS,
    Name,
    split_name,
)
from proofs.formulas.algebra.ranges import is_range_inferable
from proofs.formulas.algebra.traversal import contains_node
from proofs.formulas.algebra.view_nodes import (
    DotProduct,
    Identity,
    Norm,
    Ones,
    ValueSet,
    has_forward_implication,
)
from proofs.formulas.printing.layout_tree import Layout, intersperse_parts, join_layout
from proofs.formulas.printing.name_collisions import collect_scalar_symbols, find_colliding_names
from proofs.formulas.printing.styles import LatexStyle, UnicodeStyle
from proofs.kernel.calculus import PI
from proofs.kernel.context import Context
from proofs.kernel.terms import (
    ONE,
    ZERO,
    Add,
    Binder,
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
    Reals,
    Relation,
    Statement,
    Sum,
    Symbol,
    Term,
    Var,
    VectorCall,
    generate_fresh_symbol,
    rename_bound_symbol,
    strip_quantifiers,
    substitute_symbols,
)

type StatementParts[T] = tuple[T, T, T, T]  # left side, operator, right side, condition or ""
_UNICODE, _LATEX, _EMPTY_CONTEXT = UnicodeStyle(), LatexStyle(), Context()
_HALF = Div(ONE, Num(2, 0))
_ONES_VECTORS = Ones(), Call("transpose", (), Ones(), 0)


def to_unicode(node: Node, context: Context | None = None) -> str:
    """Render `node` as one line of Unicode text.

    Args:
        node: A term, a statement or a binder.
        context: If present, index ranges that follow from its declarations are omitted.
    """
    return _create_printer(_UNICODE, node, context).render(node)


def to_latex(node: Node, context: Context | None = None) -> str:
    """Render `node` as LaTeX, without math delimiters. `context` is used as in `to_unicode`."""
    return _create_printer(_LATEX, node, context).render(node)


def to_layout(node: Node, context: Context | None = None) -> Layout:
    """Return the layout tree whose text is `to_latex(node, context)`."""
    return _create_printer(_LATEX, node, context).build_layout(node)


def to_unicode_parts(statement: Statement, context: Context | None = None) -> StatementParts[str]:
    """Render the left side, operator, right side and condition of `statement` as Unicode."""
    parts = _create_printer(_UNICODE, statement, context).render_parts(statement)
    left, operator, right, condition = map(join_layout, parts)
    return left, operator, right, condition


def to_layout_parts(statement: Statement, context: Context | None = None) -> StatementParts[Layout]:
    """Return the LaTeX layout trees of the left side, operator, right side and condition."""
    return _create_printer(_LATEX, statement, context).render_parts(statement)


class _Precedence(IntEnum):
    """The precedence of rendered text, lowest first."""

    ADDITION = auto()
    ELEMENTWISE = auto()
    NEGATION = auto()
    PRODUCT = auto()
    JUXTAPOSITION = auto()  # a product without dots, which needs no parentheses as a numerator
    BIG_SUM = auto()
    SLASH = auto()
    FRACTION = auto()  # ½, or a stacked fraction
    SUPERSCRIPT = auto()  # already has a superscript
    ATOM = auto()


class _Fragment(NamedTuple):
    layout: Layout
    precedence: _Precedence = _Precedence.ATOM
    ends_in_sum: bool = False  # ends in a Σ, whose scope would extend over a following factor


def _create_printer(style: UnicodeStyle, node: Node, context: Context | None) -> _Printer:
    context, parts = context or _EMPTY_CONTEXT, set(node.walk())
    entries = {part for part in parts if isinstance(part, Var)}
    undeclared_names = frozenset(
        part.name
        for part in parts
        if isinstance(part, (Var, Symbol)) and part.name not in context.arrays
    )
    return _get_shared_printer(
        style,
        context,
        undeclared_names,
        find_colliding_names(entries, context),
        collect_scalar_symbols(entries),
    )


@lru_cache(maxsize=64)  # consecutive lines then reuse the fragments of their common subterms
def _get_shared_printer(
    style: UnicodeStyle,
    context: Context,
    undeclared_names: frozenset[str],
    colliding_names: frozenset[str],
    scalars: frozenset[Symbol],
) -> _Printer:
    other_names = frozenset(map(split_name, undeclared_names.union(context.functions)))
    array_names = index_array_names(context).names
    return _Printer(style, context, array_names, other_names, colliding_names, scalars)


@dataclass(frozen=True, eq=False)
class _Printer:
    style: UnicodeStyle
    context: Context
    array_names: frozenset[Name]  # of `context`
    other_names: frozenset[Name]  # of the functions, and of the rest of the printed node
    colliding_names: frozenset[str]
    scalars: frozenset[Symbol]  # a bound index must not print as one of these
    operator_spacing: str = " "  # around + and −
    fragments: dict[Node, _Fragment] = field(default_factory=dict, init=False)  # a cache

    def render(self, node: Node) -> str:
        return join_layout(self.build_layout(node))

    def build_layout(self, node: Node) -> Layout:
        match node:
            case Statement():
                return self.join_parts(self.render_parts(node))
            case Range(index, low, high):
                interval = self.style.format_interval(
                    self.build_layout(low), self.build_layout(high)
                )
                return self.build_layout(index), self.pad_sign("="), interval
            case Reals(index):
                return self.build_layout(index), self.pad_sign("∈"), self.style.format_sign("ℝ")
        return self.render_term(node).layout

    def pad_sign(self, sign: str) -> Layout:
        return " ", self.style.format_sign(sign), " "

    def render_script(self, term: Term) -> str:
        """Render `term` for a subscript or superscript, without spaces around + and −."""
        if isinstance(term, Symbol):
            return self.style.format_name(term.name)
        if isinstance(term, Num):
            return join_layout(self.render_term(term).layout)
        return replace(self, operator_spacing="").render(term)

    def is_visible(self, name: Name) -> bool:
        """Return whether `name` is in use, so that the output could be confused with it."""
        return name in self.array_names or name in self.other_names

    def is_stem_visible(self, stem: str) -> bool:
        return any(name.stem == stem for name in chain(self.array_names, self.other_names))

    def get_printed_name(self, name: str) -> Name:
        if name in self.colliding_names:
            return Name("#" + name)
        return split_name(name)

    # Statements

    def render_parts(
        self, statement: Statement, *, is_guard: bool = False
    ) -> StatementParts[Layout]:
        """Return the layouts of the left side, operator, right side and condition."""
        prefixes, relation = strip_quantifiers(
            _rename_shadowing_binders(statement, statement.free_symbols | self.scalars)
        )
        scope = [relation, *(prefix for prefix in prefixes if isinstance(prefix, Statement))]
        explicit_prefixes = [
            prefix for prefix in prefixes if is_guard or not self.is_implicit(prefix, scope)
        ]
        left, right = self.build_layout(relation.left), self.build_layout(relation.right)
        parts = left, self.style.format_sign(relation.op), right
        if has_forward_implication(statement):
            guards = [prefix for prefix in explicit_prefixes if isinstance(prefix, Statement)]
            explicit_prefixes = [prefix for prefix in explicit_prefixes if prefix not in guards]
            premises = intersperse_parts(
                (",", self.style.list_space), self.render_conditions(guards)
            )
            parts = premises, self.style.format_sign("⇒"), intersperse_parts(" ", parts)
        conditions = self.render_conditions(explicit_prefixes)
        return *parts, self.style.format_condition(conditions) if conditions else ""

    def render_conditions(self, prefixes: Sequence[Binder | Statement]) -> list[Layout]:
        """Return the layouts of binders and guards. Consecutive inequalities form one chain."""
        conditions: list[Layout] = []
        for previous, prefix in zip([None, *prefixes], prefixes, strict=False):
            if isinstance(prefix, Relation) and _can_chain_inequalities(previous, prefix):
                conditions[-1] = (
                    conditions[-1],
                    self.pad_sign(prefix.op),
                    self.build_layout(prefix.right),
                )
            elif isinstance(prefix, (ForAll, Implies)):
                inner = self.join_parts(self.render_parts(prefix, is_guard=True))
                conditions.append(self.style.parenthesize(inner))
            else:
                conditions.append(self.build_layout(prefix))
        return conditions

    def join_parts(self, parts: StatementParts[Layout]) -> Layout:
        body = intersperse_parts(" ", parts[:3])
        return self.style.append_condition(body, parts[3]) if parts[3] else body

    def is_implicit(self, prefix: Binder | Statement, scope: list[Statement]) -> bool:
        if isinstance(prefix, Statement) or prefix.index in self.context.bound:
            return False
        if isinstance(prefix, Reals):
            return _is_short_index(prefix.index) and prefix.index.name not in self.context.arrays
        match scope:  # a definition cannot take a range from the array that it defines
            case [Relation(Var(name), "=", body)]:
                clauses = self.context.arrays[name].clauses if name in self.context.arrays else ()
                if any(strip_quantifiers(clause)[1] is scope[0] for clause in clauses):
                    return is_range_inferable(self.context, prefix, body)
        return is_range_inferable(self.context, prefix, *scope)

    # Terms

    def render_term(self, term: Node) -> _Fragment:
        """Return the layout of `term` and its precedence, without outer parentheses."""
        if term not in self.fragments:
            self.fragments[term] = self.build_fragment(term)
        return self.fragments[term]

    def build_fragment(self, term: Node) -> _Fragment:
        style = self.style
        match term:
            case Num(digits, decimal_places):
                text = str(digits).zfill(decimal_places + 1)
                return _Fragment(
                    f"{text[:-decimal_places]}.{text[-decimal_places:]}" if decimal_places else text
                )
            case Symbol(name):
                return _Fragment(
                    style.format_name(name),
                    _Precedence.SUPERSCRIPT if "′" in name else _Precedence.ATOM,
                )
            case Var(name, indices):
                printed_name = self.get_printed_name(name)
                return self.render_entry(
                    printed_name, indices, style.format_name(printed_name.stem)
                )
            case Add() if term is PI and not self.is_stem_visible("π"):
                return _Fragment(style.format_name("π"))
            case Add(()) | Mul(()):
                return self.render_term(ZERO if isinstance(term, Add) else ONE)
            case Add((only,)) | Mul((only,)):
                return self.render_term(only)
            case Add((first, *others)):
                head = self.render_operand(_Precedence.NEGATION, first).layout
                return _Fragment((head, *map(self.render_addend, others)), _Precedence.ADDITION)
            case Neg(operand):
                layout = self.render_operand(_Precedence.PRODUCT, operand).layout
                return _Fragment((style.format_sign("−"), layout), _Precedence.NEGATION)
            case Mul():
                return self.render_product(term)
            case Div():
                return self.render_quotient(term)
            case Pow(Call("tanh", (), argument, 0) as call, 2) if not style.is_single_line:
                square = style.format_power(self.render_function_name(call), 2)
                layout = square, style.parenthesize(self.build_layout(argument))
                return _Fragment(layout, _Precedence.SUPERSCRIPT)
            case Pow(base, exponent):
                layout = self.render_operand(_Precedence.ATOM, base).layout
                return _Fragment(style.format_power(layout, exponent), _Precedence.SUPERSCRIPT)
            case Delta(first, second):
                return _Fragment(
                    style.format_indicator(f"{self.render(first)} = {self.render(second)}")
                )
            case Partial(Partial(body, inner), outer) if not isinstance(body, Partial):
                sign, layout = style.format_sign("∂"), self.build_layout(body)
                numerator = layout if isinstance(body, Var) else style.parenthesize(layout)
                variables = [Pow(inner, 2)] if inner is outer else [outer, inner]
                denominator = tuple((sign, self.build_layout(variable)) for variable in variables)
                return self.build_fraction((style.format_power(sign, 2), numerator), denominator)
            case Partial(body, wrt):
                sign, layout = style.format_sign("∂"), self.build_layout(body)
                numerator = layout if isinstance(body, Var) else style.parenthesize(layout)
                return self.build_fraction((sign, numerator), (sign, self.build_layout(wrt)))
            case Sum():
                return self.render_sum(self.rename_index(term))
            case Call():
                return self.render_call(term)
            case VectorCall(name, (), over, body, None) if name in EXTREMA:
                return self.render_sum(self.rename_index(Sum(over, body, None)), name)
            case VectorCall():
                return self.render_vector_call(self.rename_index(term))
            case DotProduct(left, right):
                vectors = (self.render_operand(_Precedence.SUPERSCRIPT, v) for v in (left, right))
                layout = intersperse_parts(style.dot, (vector.layout for vector in vectors))
                return _Fragment(layout, _Precedence.PRODUCT)
            case Ones():
                return _Fragment(style.ones)
            case Identity():
                return _Fragment(style.format_name("I"))
            case Norm(vector):
                return _Fragment(style.format_norm(self.build_layout(vector)))
            case ValueSet(values):
                return _Fragment(
                    style.format_set(intersperse_parts(", ", map(self.render, values)))
                )
        return _Fragment(style.parenthesize(self.build_layout(term)))

    def rename_index[B: (Sum, VectorCall)](self, term: B) -> B:
        """Return `term` with a bound index that shadows no free symbol and no scalar."""
        index = generate_fresh_symbol(term.over.index, term.free_symbols | self.scalars)
        return rename_bound_symbol(term, index)

    def render_operand(
        self, min_precedence: _Precedence, term: Term, *, encloses_sum: bool = False
    ) -> _Fragment:
        """Render `term`, in parentheses if its precedence is below `min_precedence`.

        With `encloses_sum`, a term that ends in a Σ is parenthesized too.
        """
        fragment = self.render_term(term)
        if fragment.precedence < min_precedence or (encloses_sum and fragment.ends_in_sum):
            return _Fragment(self.style.parenthesize(fragment.layout))
        return fragment

    def render_addend(self, term: Term) -> Layout:
        sign, magnitude = ("−", term.operand) if isinstance(term, Neg) else ("+", term)
        operand = self.render_operand(_Precedence.PRODUCT, magnitude).layout
        return self.operator_spacing, self.style.format_sign(sign), self.operator_spacing, operand

    def render_product(self, term: Mul) -> _Fragment:
        """Render the factors of `term`, separated by dots where juxtaposition is ambiguous."""
        factors = [
            self.render_operand(_Precedence.BIG_SUM, part, encloses_sum=True)
            for part in term.factors[:-1]
        ]
        factors.append(self.render_operand(_Precedence.BIG_SUM, term.factors[-1]))
        has_partial = contains_node(term, Partial)
        dot_flags = [
            (has_partial or _needs_dot(*fragments) or _is_ambiguous_juxtaposition(*parts))
            and parts[1] not in _ONES_VECTORS
            for fragments, parts in zip(pairwise(factors), pairwise(term.factors), strict=True)
        ]
        layouts = [factors[0].layout]
        for has_dot, factor in zip(dot_flags, factors[1:], strict=True):
            layouts += self.style.dot if has_dot else self.style.space, factor.layout
        is_juxtaposition = not any(dot_flags) and all(
            factor.precedence >= _Precedence.SUPERSCRIPT for factor in factors
        )
        return _Fragment(
            tuple(layouts),
            _Precedence.JUXTAPOSITION if is_juxtaposition else _Precedence.PRODUCT,
            factors[-1].ends_in_sum,
        )

    def render_quotient(self, term: Div) -> _Fragment:
        """Render `term` as a stacked fraction, or with a slash in a single-line style."""
        if not self.style.is_single_line:
            dividend, divisor = (
                self.build_layout(term.numerator),
                self.build_layout(term.denominator),
            )
            starts_with_d = re.match(r"\\mathrm\{d|d(?![_^])", join_layout(dividend))
            # Without parentheses, d…/d… would parse as a derivative.
            if starts_with_d and re.match(r"\\mathrm\{d|d\\,", join_layout(divisor)):
                divisor = self.style.parenthesize(divisor)
            return self.build_fraction(dividend, divisor)
        if term is _HALF:
            return _Fragment("½", _Precedence.FRACTION)
        numerator = self.render_term(term.numerator)
        omits_parentheses = (
            numerator.precedence is _Precedence.JUXTAPOSITION
            or numerator.precedence >= _Precedence.SUPERSCRIPT
        )
        denominator = self.render_operand(_Precedence.SUPERSCRIPT, term.denominator).layout
        # Without parentheses, d…/d… would parse as a derivative.
        if re.search(r"\bd(?!_)", join_layout(numerator.layout)) and re.match(
            "d[^_]", join_layout(denominator)
        ):
            denominator = self.style.parenthesize(denominator)
        return self.build_fraction(
            numerator.layout if omits_parentheses else self.style.parenthesize(numerator.layout),
            denominator,
        )

    def build_fraction(self, numerator: Layout, denominator: Layout) -> _Fragment:
        precedence = _Precedence.SLASH if self.style.is_single_line else _Precedence.FRACTION
        return _Fragment(self.style.format_fraction(numerator, denominator), precedence)

    def render_sum(self, term: Sum, sign: str = "Σ") -> _Fragment:
        """Render `term` with the operator `sign`: Σ, Π, max or min."""
        over = term.over
        has_short_index = self.style.is_single_line and _is_short_index(over.index)
        omits_bounds = (
            has_short_index
            and over.low is ONE
            and is_range_inferable(self.context, over, term.body)
        )
        bounds = (
            None if omits_bounds else (self.render_script(over.low), self.render_script(over.high))
        )
        skip = None if term.skip is None else self.render_script(term.skip)
        operator = self.style.format_big_operator(sign, self.render(over.index), bounds, skip)
        precedence = _Precedence.SUPERSCRIPT if sign in EXTREMA else _Precedence.PRODUCT
        body = self.render_operand(precedence, term.body).layout
        return _Fragment((operator, " ", body), _Precedence.BIG_SUM, ends_in_sum=True)

    def render_entry(
        self, name: Name, indices: tuple[Term, ...], base: str, *, is_function: bool = False
    ) -> _Fragment:
        """Render `base` with the layer superscript and the subscripts of `name` and `indices`."""
        layer = f"({name.label})" if name.label else ""
        if name.has_superscript_index and indices:
            layer_index, indices = self.render_script(indices[0]), indices[1:]
            collides_with_label = self.is_visible(Name(name.stem, name.word, layer_index))
            layer = f"[{layer_index}]" if collides_with_label else f"({layer_index})"
        index_text = "".join(map(_get_index_text, indices))
        is_subscript_word = index_text in SUBSCRIPT_WORDS or self.is_visible(
            Name(name.stem, index_text, *name[2:])
        )
        is_compact = all(map(_is_short_index, indices)) and not is_subscript_word
        if is_function:
            # f_j′ would parse as a derivative.
            is_compact = is_compact and not index_text.endswith("′")
        text = self.style.attach_scripts(
            base, layer, name.word, [*map(self.render_script, indices)], is_compact
        )
        return _Fragment(
            text, _Precedence.SUPERSCRIPT if layer or name.stem[-1:] in "′²" else _Precedence.ATOM
        )

    def render_call(self, call: Call) -> _Fragment:
        """Render `call` in its conventional notation, such as √u or e^u, or else as `name(u)`."""
        match call:
            case Call(name) if name in self.colliding_names:
                pass
            case Call("transpose", (), argument, 0):
                layout = self.render_operand(_Precedence.ATOM, argument).layout
                return _Fragment(self.style.format_transpose(layout), _Precedence.SUPERSCRIPT)
            case Call("hadamard", (), Mul(factors), 0):
                layouts = [
                    self.render_operand(_Precedence.FRACTION, factor).layout for factor in factors
                ]
                return _Fragment(
                    intersperse_parts(self.pad_sign("⊙"), layouts), _Precedence.ELEMENTWISE
                )
            case Call("abs", (), argument, 0) if not _contains_abs(argument):
                return _Fragment(self.style.format_abs(self.build_layout(argument)))
            case Call("sqrt", (), argument, 0):
                return _Fragment(
                    self.style.format_sqrt(self.build_layout(argument)), _Precedence.SUPERSCRIPT
                )
            case Call("exp", (), Sum(over, Call("log", (), factor, 0), skip), 0):
                return self.render_sum(self.rename_index(Sum(over, factor, skip)), "Π")
            case Call("exp", (), Mul((exponent, Call("log", (), base, 0))), 0) if _is_symbolic(
                exponent
            ):
                # Without its parentheses, the base would parse as a name with a layer index.
                layout = self.style.parenthesize(self.build_layout(base))
                power = self.style.format_real_power(layout, self.render(exponent))
                return _Fragment(power, _Precedence.SUPERSCRIPT)
            case Call("exp", (), argument, 0) if self.can_use_e_notation(argument):
                return _Fragment(
                    self.style.format_exponential(self.build_layout(argument)),
                    _Precedence.SUPERSCRIPT,
                )
        arguments = self.style.parenthesize(self.build_layout(call.argument))
        return _Fragment((self.render_function_name(call, call.order), arguments))

    def can_use_e_notation(self, exponent: Term) -> bool:
        is_arithmetic_only = not any(
            isinstance(p, (Sum, Div, Partial, Call)) for p in exponent.walk()
        )
        return is_arithmetic_only and not self.is_stem_visible("e")

    def render_function_name(self, call: Call | VectorCall, order: int = 0) -> Layout:
        name = Name("ln") if call.name == "log" else self.get_printed_name(call.name)
        base = self.style.format_function(name.stem, order)
        return self.render_entry(name, call.indices, base, is_function=True).layout

    def render_vector_call(self, call: VectorCall) -> _Fragment:
        style, over = self.style, call.over
        # The first and last arguments must determine the range, and ∂_k must refer to argument k.
        # An index that is also used as a value would make `ℓ(1, …, n)` a list of constants.
        is_subscript = over.index in call.body.free_symbols and not _is_value(over.index, call.body)
        if over.low is ONE and over.high is not ONE and is_subscript:
            first, last = (
                substitute_symbols(call.body, {over.index: bound}) for bound in (ONE, over.high)
            )
            arguments = intersperse_parts(
                ", ", [self.build_layout(first), style.dots, self.build_layout(last)]
            )
        else:
            arguments = style.append_condition(
                self.build_layout(call.body), style.format_condition([self.build_layout(over)])
            )
        layout = self.render_function_name(call), style.parenthesize(arguments)
        if call.slot is None:
            return _Fragment(layout)
        operator = self.render_entry(Name("∂"), (call.slot,), join_layout(style.format_sign("∂")))
        # The space is an atom: a line break there would print ∂_k as a factor.
        return _Fragment((operator.layout, join_layout(style.space), layout), _Precedence.FRACTION)


def _is_symbolic(exponent: Term) -> bool:
    """Return whether `exponent` parses as a real exponent, and not as a constant or a transpose."""
    names = {*exponent.array_names, *(symbol.name for symbol in exponent.free_symbols)}
    return bool(names) and "T" not in names


def _is_value(symbol: Symbol, node: Node) -> bool:
    """Return whether `symbol` occurs in `node` outside the indices of array entries."""
    return node is symbol or (
        not isinstance(node, Var) and any(_is_value(symbol, child) for child in node.children)
    )


def _contains_abs(term: Term) -> bool:
    return any(isinstance(part, Call) and part.name == "abs" for part in term.walk())


def _get_index_text(index: Term) -> str:
    match index:
        case Symbol(name) | Var(name, ()):
            return name
        case Num(digits, 0):
            return str(digits)
    return ""


@lru_cache(maxsize=1024)
def _is_short_index(index: Term) -> bool:
    return re.fullmatch(SHORT_INDEX, _get_index_text(index)) is not None


def _needs_dot(left: _Fragment, right: _Fragment) -> bool:
    """Return whether juxtaposing `left` and `right` would read as one number or one fraction."""
    is_mixed_number = (
        right.precedence is _Precedence.FRACTION and join_layout(left.layout)[0].isdigit()
    )
    return (
        _Precedence.SLASH in (left.precedence, right.precedence)
        or join_layout(right.layout)[0].isnumeric()
        or is_mixed_number
    )


def _is_ambiguous_juxtaposition(left: Term, right: Term) -> bool:
    """Return whether `left` and `right` need a dot, as in `2 · (−1)` and `p · [i = j]`."""
    if isinstance(left, Var) and isinstance(right, Delta):
        return not left.free_symbols and split_name(left.name).stem in INDICATOR_PREFIXES
    return isinstance(right, Neg) and not any(
        part.array_names or part.free_symbols for part in (left, right)
    )


def _can_chain_inequalities(previous: Node | None, guard: Relation) -> bool:
    if not isinstance(previous, Relation) or previous.right is not guard.left:
        return False
    return {previous.op, guard.op} <= {"<", "≤"} or {previous.op, guard.op} <= {">", "≥"}


def _rename_shadowing_binders(statement: Statement, reserved: frozenset[Symbol]) -> Statement:
    """Rename the binders of `statement` to differ from each other and from `reserved`.

    All conditions are printed in one list, where a letter can have only one meaning.
    """
    if isinstance(statement, Implies):
        return Implies(statement.guard, _rename_shadowing_binders(statement.body, reserved))
    if isinstance(statement, ForAll):
        renamed = rename_bound_symbol(
            statement,
            generate_fresh_symbol(statement.over.index, reserved | statement.free_symbols),
        )
        return ForAll(
            renamed.over, _rename_shadowing_binders(renamed.body, reserved | {renamed.over.index})
        )
    return statement

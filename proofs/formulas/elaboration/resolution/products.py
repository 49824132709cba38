"""Resolving a flat factor sequence: the scope of each function, sum, slash and ∂."""

import re
from dataclasses import replace
from typing import TYPE_CHECKING

from proofs.formulas.algebra.activations import build_call, exp, find_builtin, log
from proofs.formulas.algebra.extrema import EXTREMA
from proofs.formulas.algebra.factors import create_product
from proofs.formulas.algebra.identifiers import Name, add_rank_suffix
from proofs.formulas.algebra.traversal import UNKNOWN, find_nodes
from proofs.formulas.elaboration.conventions import FUNCTION_STEMS, INDEX_LETTERS, PROBABILITY_STEMS
from proofs.formulas.elaboration.resolution import builtins
from proofs.formulas.elaboration.resolution.builtin_calls import BuiltinResolver
from proofs.formulas.elaboration.resolution.difference_quotients import match_difference_quotient
from proofs.formulas.elaboration.resolution.indicators import IndicatorResolver
from proofs.formulas.elaboration.resolution.sum_limits import resolve_limits
from proofs.formulas.elaboration.resolved_tree import (
    IMPLICIT_INDEX,
    Apply,
    ArrayOperation,
    Gradient,
    Tabulate,
    create_open_range,
)
from proofs.formulas.elaboration.symbols.identifiers import Identifier
from proofs.formulas.elaboration.symbols.occurrences import is_argument_list, strip_transpose
from proofs.formulas.syntax import tree
from proofs.formulas.syntax.derivatives import MAX_ORDER
from proofs.formulas.syntax.flattening import flatten_expression
from proofs.formulas.syntax.source import MAX_NESTING, ReadError
from proofs.formulas.syntax.times_signs import is_likely_times_sign, iter_spaced_letters
from proofs.formulas.syntax.tree import Expression, Script
from proofs.kernel.errors import Phrase
from proofs.kernel.terms import (
    ONE,
    Delta,
    Div,
    Num,
    Range,
    Sum,
    Symbol,
    Term,
    Var,
    VectorCall,
    substitute_symbols,
)

if TYPE_CHECKING:
    from proofs.formulas.elaboration.resolution.expressions import ExpressionResolver

_OPTIONAL_BRACKET_FUNCTIONS = frozenset(
    ["log", "exp", "sqrt", "tanh", "sinh", "cosh", "sech", "tr"]
)
_OPTIONAL_BRACKET_FUNCTIONS |= {"sin", "cos", "tan", "cot", "sec", "arctan", "erf"}
_UNSUPPORTED_FUNCTIONS = re.compile(
    "(?i:(?:a|arc)(?:sin|cos|cot)|csc|(?:a|arc)(?:sin|cos|tan)h|arg(?:max|min)?|lim|sup|det|erfc|lg|log[0-9]+|norm)"
)
_MULTIPLICATION_SIGNS = ("*", "·", "×", "@")


def _is_shape_annotation(previous: Expression, last: Expression) -> bool:
    """Return whether `last` is an annotation such as `(3×1)`, separated by a wide space."""
    is_separated = last.span.start - previous.span.end > 1
    return is_separated and bool(re.fullmatch(r"\(\w+×\w+\)", flatten_expression(last)))


def _is_squared_norm(node: Expression) -> bool:
    return bool(re.fullmatch(r"‖.*‖(?:_.)?\^2(?:_.)?", flatten_expression(node)))


class ProductResolver:
    """A recursive-descent resolver for the factors of one product.

    In increasing precedence, the operators are ⊙, `*`, `/` and juxtaposition.
    """

    def __init__(self, parent: ExpressionResolver, node: Expression) -> None:
        self.parent, self.table, self.choices = parent, parent.table, parent.choices
        self.span = node.span
        self.factors: list[Expression] = []
        self.operators: list[str] = []
        if isinstance(node, tree.Product) and self.table.has_letter_times_sign:
            node = self._replace_times_letters(node)
        operators = node.operators if isinstance(node, tree.Product) else ("",)
        for operator, factor in zip(operators, tree.get_factors(node), strict=True):
            subfactors = self._split_factor(factor)
            self.factors += subfactors
            is_elementwise = operator == "*" and self.table.has_elementwise_star
            self.operators += ["⊙" if is_elementwise else operator, *[""] * (len(subfactors) - 1)]
        if len(self.factors) > 1 and _is_shape_annotation(*self.factors[-2:]):
            del self.factors[-1], self.operators[-1]
        self.index = self.depth = 0

    def _replace_times_letters(self, product: tree.Product) -> tree.Product:
        """Return `product` with × in place of each x that is chosen to be a multiplication sign."""
        factors, operators = list(product.factors), list(product.operators)
        for index in reversed(list(iter_spaced_letters(product))):
            span, rules = factors[index].span, ("times-letter", "letter-as-name")
            rules = rules if is_likely_times_sign(product, index) else rules[::-1]
            if operators[index + 1] == " " and (
                self.choices.pick(span, "x", *rules, key=span) == "times-letter"
            ):
                del factors[index]
                operators[index : index + 2] = ["×"]
        return tree.Product(product.span, tuple(factors), tuple(operators))

    def _split_factor(self, factor: Expression) -> list[Expression]:
        base, scripts = tree.split_scripts(factor)
        if not isinstance(base, tree.Word):
            return [factor]
        is_strided_index = self.parent.is_in_index and (
            len(base.text) == 2 and not self.table.running_letters.isdisjoint(base.text)
        )  # as in `x_{si+k}`
        is_split = is_strided_index and base.text.isalpha() and not base.is_atomic
        stems = list(base.text) if is_split else self.table.split_word(base.text)
        words: list[Expression] = [replace(base, text=stem) for stem in stems]
        return [
            *words[:-1],
            tree.Scripted(factor.span, words[-1], scripts) if scripts else words[-1],
        ]

    @property
    def operator(self) -> str | None:
        """The operator before the next factor, or None at the end."""
        return self.operators[self.index].strip() if self.index < len(self.factors) else None

    def peek(self) -> Expression | None:
        """Return the next factor if no operator precedes it."""
        return self.factors[self.index] if self.operator == "" else None

    def consume_factor(self) -> Expression:
        if self.index == len(self.factors):
            raise self.factors[-1].span.create_error("unexpected-end", expected=Phrase("term"))
        self.index += 1
        return self.factors[self.index - 1]

    def resolve(self) -> Term:
        parts = [self.resolve_product()]
        while self.operator in ("⊙", "⊗"):
            is_outer = self.operator == "⊗" and self._is_outer_product()
            parts.append(self.resolve_product())
            if is_outer:
                parts[-2:] = [builtins.apply_builtin(self.span, "outer", parts[-2:], 0)]
        return ArrayOperation("elementwise", tuple(parts)) if len(parts) > 1 else parts[0]

    def _is_outer_product(self) -> bool:
        """Choose whether the next `⊗` is an outer product. Some texts use it in place of `⊙`."""
        span = self.factors[self.index].span
        rules = ("outer-product", "product-of-entries")
        return self.choices.pick(span, "⊗", *rules, key=span) == rules[0]

    def resolve_product(self) -> Term:
        factors = self.resolve_quotient()
        while self.operator in _MULTIPLICATION_SIGNS:
            if self.operator == "@":
                operands = create_product(factors), create_product(self.resolve_quotient())
                factors = [ArrayOperation("dot", operands)]
            else:
                factors += self.resolve_quotient()
        return create_product(factors)

    def resolve_quotient(self) -> list[Term]:
        """Consume juxtaposed factors and `/` operators, and return the resulting factors."""
        completed_factors: list[Term] = []
        factors = self.resolve_juxtaposition()
        while self.operator == "/":
            numerator, denominator = (
                create_product(factors),
                self.resolve_factor(is_denominator=True),
            )
            if self._is_doubled_size(denominator):
                denominator = create_product([denominator, self.resolve_factor()])
            elif (following := self.peek()) and self._is_long_denominator(
                numerator, denominator, following
            ):
                denominator = create_product(
                    [denominator, *self.resolve_juxtaposition(stops_at_sum=True)]
                )
            factors = [Div(numerator, denominator)]
            if self.peek():
                completed_factors, factors = (
                    completed_factors + factors,
                    self.resolve_juxtaposition(),
                )
        return completed_factors + factors

    def _is_doubled_size(self, denominator: Term) -> bool:
        """Choose whether the m of `1/2m` or `λ/2m` is in the denominator, with no later factor."""
        size = self.peek()
        if not size or self.operators[self.index] or not isinstance(denominator, Num):
            return False
        rules = ("long-denominator", "short-denominator")
        subject = flatten_expression(size)
        return subject in ("n", "m", "N") and (
            self.choices.pick(size.span, subject, *rules, key=size.span) == rules[0]
        )

    def _is_long_denominator(
        self, numerator: Term, denominator: Term, following: Expression
    ) -> bool:
        """Return whether the denominator extends over `following`.

        `1/2 x`, `1/N Σ` and `1/N ‖v‖²` are unambiguous; `a/b c` and `1/2m` are choice points.
        """
        is_juxtaposed = self.operators[self.index] == "" and isinstance(following, tree.Word)
        is_fraction = isinstance(numerator, Num) and isinstance(denominator, Num)
        if tree.get_base_text(following) == "Σ" or (is_fraction and not is_juxtaposed):
            return False
        if _is_squared_norm(following) and not find_nodes(denominator, ArrayOperation):
            return False
        is_size = isinstance(denominator, Var) and denominator.name in ("n", "m", "N")
        if (
            numerator is ONE
            and is_size
            and re.match(r"[(\[].*(?:Σ|\^[T⊤])", flatten_expression(following))
        ):
            return False  # a mean, as in `1/N (X w − y)ᵀ (X w − y)`
        interpretations = ("short-denominator", "long-denominator")
        subject = flatten_expression(following)
        return self.choices.pick(following.span, subject, *interpretations, key=following.span) != (
            "short-denominator"
        )

    def resolve_juxtaposition(self, *, stops_at_sum: bool = False) -> list[Term]:
        factors = [self.resolve_factor()]
        while (following := self.peek()) and not (stops_at_sum and self.is_operator(following)):
            factors.append(self.resolve_factor())
        return factors

    def is_operator(self, node: Expression) -> bool:
        text = tree.get_base_text(node)
        is_function = find_builtin(text) in _OPTIONAL_BRACKET_FUNCTIONS
        return text in ("Σ", "Π") or is_function or _is_squared_norm(node)

    def resolve_factor(self, *, is_denominator: bool = False) -> Term:
        """Consume and resolve one factor, with its operand if it is a function or an operator."""
        node = self.consume_factor()
        base, scripts = tree.split_scripts(node)
        text = tree.get_base_text(base)
        self.depth += 1
        if self.depth > MAX_NESTING:
            raise node.span.create_depth_error()
        indicators = IndicatorResolver(self)
        if indicator := indicators.match_indicator(base, scripts) or indicators.match_one_hot(node):
            term = indicator
        elif self._is_ones_vector(base, scripts):
            term = self.parent.apply_scripts(ArrayOperation("ones", (ONE,)), scripts)
        elif isinstance(base, tree.Word):
            term = self.resolve_name(base, scripts)
        elif text in ("Σ", "Π"):
            term = self.resolve_big_operator(node, is_denominator)
        elif text in ("∂", "∇") or (isinstance(base, tree.Derivative) and base.body is None):
            term = self.resolve_derivative_operator(base, scripts)
        elif text == "√":
            term = build_call("sqrt", self.resolve_factor())
        else:
            term = self.parent.apply_scripts(self.parent.resolve_atom(base), scripts)
        self.depth -= 1
        return term

    def _is_ones_vector(self, base: Expression, scripts: tuple[Script, ...]) -> bool:
        """Return whether `base` is the bold 1 of a product. In a sum, it is a broadcast number."""
        is_bold_one = isinstance(base, tree.Number) and base.is_bold and base.text == "1"
        is_transposed = all(strip_transpose(content) == (None, True) for _, content in scripts)
        return is_bold_one and is_transposed and len(self.factors) > 1 and "/" not in self.operators

    # Sums and derivatives

    def resolve_big_operator(self, node: Expression, is_denominator: bool) -> Term:
        """Resolve a Σ or Π. A product becomes `exp Σ log`, which requires positive factors."""
        ranges, excluded_values = resolve_limits(self.parent, node)
        bracket = self.peek()
        if (
            isinstance(bracket, tree.Group)
            and len(bracket.items) > 1
            and not isinstance(node, tree.Scripted)
        ):
            return self._resolve_axis_sum(self.consume_factor())
        self.parent.bound_indices += [over.index for over in ranges]
        is_call = isinstance(bracket, tree.Group) and not isinstance(node, tree.Scripted)
        if is_call and self.table.has_elementwise_star:
            body = self.resolve_factor()
        else:
            body = create_product(self.resolve_quotient()) if is_denominator else self.resolve()
        del self.parent.bound_indices[-len(ranges) :]
        if ranges[0].index is IMPLICIT_INDEX:
            ranges = self._infer_summed_indices(ranges[0], body)
        if single_term := self._match_single_term(node, body):
            return single_term
        is_product = tree.get_base_text(node) == "Π"
        body = log(body) if is_product else body
        for over in reversed(ranges):
            body = Sum(over, body, excluded_values.get(over.index))
        return exp(body) if is_product else body

    def _match_single_term(self, node: Expression, body: Term) -> Term | None:
        """Return `body` at k = i if `node` is `Σ_{k=i}`, with no upper limit, and else None."""
        limit = re.fullmatch("Σ_([i-lc])=([i-lc])", flatten_expression(node))
        return limit and substitute_symbols(body, {Symbol(limit[1]): Symbol(limit[2])})

    def _resolve_axis_sum(self, bracket: Expression) -> Term:
        options = ",".join(map(flatten_expression, bracket.children[1:]))
        if not (axis := re.fullmatch(r"(?:axis=|dim=)?(0|1|-1)(?:,keepdims?=True)?", options)):
            raise self.parent.create_unsupported_error(bracket)
        name = "column_sum" if axis[1] == "0" else "row_sum"
        return ArrayOperation(name, (self.parent.resolve(bracket.children[0]),))

    def _infer_summed_indices(self, over: Range, body: Term) -> list[Range]:
        """Return the ranges of a sum without an index: the otherwise unbound letters of `body`."""
        index_letters = [
            s for s in dict.fromkeys(find_nodes(body, Symbol)) if s in body.free_symbols
        ]
        index_letters = [
            letter for letter in index_letters if letter not in self.parent.bound_indices
        ]
        left = self.parent.left.free_symbols if self.parent.left else frozenset()
        summed_indices = [
            letter for letter in index_letters if letter not in left
        ] or index_letters[-1:]
        if summed_indices:
            self.choices.pick(
                self.span, ", ".join(s.name for s in summed_indices), "inferred-sum-index"
            )
        if len(summed_indices) > 1:
            return [create_open_range(letter) for letter in summed_indices]
        return [Range(summed_indices[0], over.low, over.high)] if summed_indices else [over]

    def resolve_derivative_operator(self, base: Expression, scripts: tuple[Script, ...]) -> Term:
        """Resolve `∂/∂w`, `∂_w` or `∇_w`, applied to the rest of the product or to one factor."""
        orders = [flatten_expression(content) for kind, content in scripts if kind != "_"]
        if orders and (orders != ["2"] or tree.get_base_text(base) != "∇"):
            raise base.span.create_error("unsupported-higher-derivative", limit=MAX_ORDER)
        scripts = tuple(script for script in scripts if script.kind == "_")
        if len(self.factors) == 1 and isinstance(base, tree.Derivative):
            return self.parent.create_gradient(base, UNKNOWN)
        start, body = self.index, self.resolve_factor()
        match body:
            case Apply(name, indices, (Tabulate() as vector,), 0) if scripts and (
                tree.get_base_text(base) == "∂"
                and flatten_expression(scripts[0].content) in ("i", "j", "k")
            ):  # `∂_k ℓ(y_1, …, y_m)` is the derivative in argument k
                body = VectorCall(name, indices, Range(*vector.fields[:3]), vector.body, None)
        if tree.get_base_text(base) == "∂" and isinstance(body, VectorCall) and scripts:
            derivative_index = self.parent.identifiers.read_index(scripts[0].content)
            return VectorCall(body.name, body.indices, body.over, body.body, derivative_index)
        if self.operator in ("", "/", *_MULTIPLICATION_SIGNS):
            is_name = isinstance(body, (Var, Apply)) and tree.get_base_text(base) == "∇"
            interpretations = ("long-derivative", "short-derivative")[:: -1 if is_name else 1]
            if (
                self.choices.pick(base.span, "∂", *interpretations, key=base.span)
                == "long-derivative"
            ):
                self.index = start
                body = self.resolve_product()
        if isinstance(base, tree.Derivative):
            return self.parent.create_gradient(base, body)
        if not scripts and tree.get_base_text(base) == "∂":
            raise self.parent.create_unsupported_error(base)
        variable = self.parent.resolve(scripts[0].content) if scripts else UNKNOWN
        if not orders:
            return Gradient(body, variable)
        hessian = Gradient(Gradient(body, variable), variable)
        interpretation = self.choices.pick(base.span, "∇²", "hessian", "laplacian", key=base.span)
        return hessian if interpretation == "hessian" else ArrayOperation("tr", (hessian,))

    # Names and calls

    def resolve_name(self, word: tree.Word, scripts: tuple[Script, ...]) -> Term:
        """Resolve `word` with `scripts` as an exponential, a built-in, a call or an array entry."""
        table, stem = self.table, word.text
        if exponential := self._match_exponential(stem, scripts):
            return exponential
        following = self.peek()
        bracket, trailing_scripts = tree.split_scripts(following) if following else (None, ())
        if not isinstance(bracket, tree.Group) or bracket.bracket not in ("(", "[", "{"):
            bracket = None
        if stem == "lim" and following:
            return self._resolve_limit(word, scripts)
        if stem == "E" and not scripts and bracket and bracket.bracket == "[":
            raise word.span.create_error("unsupported-notation", text="E[…]")
        if _UNSUPPORTED_FUNCTIONS.fullmatch(stem) and (following or scripts):
            raise self._create_unknown_function_error(word)
        suffixes = [flatten_expression(content) for kind, content in scripts if kind == "_"]
        if (
            bracket
            and len(suffixes) == 1
            and (compound_name := find_builtin(f"{stem}_{suffixes[0]}"))
        ):
            return BuiltinResolver(self).resolve(word, compound_name, ())
        builtin = find_builtin(stem)
        if builtin and (
            bracket or (following and (builtin in _OPTIONAL_BRACKET_FUNCTIONS or scripts))
        ):
            return BuiltinResolver(self).resolve(word, builtin, scripts)
        if builtin in EXTREMA and following:  # the maximum of a function, as in `max f(x)`
            raise word.span.create_error("unsupported-maximum")
        is_function = bracket is not None and self._is_call(stem, bracket)
        if any(strip_transpose(content)[1] for _, content in trailing_scripts):  # as in δ (a)ᵀ
            is_function &= stem in FUNCTION_STEMS or stem == "σ" or len(stem) > 2
        is_entry = not (INDEX_LETTERS | table.running_letters).isdisjoint("".join(suffixes))
        # `P_mk [i = j]` is a product, unlike `P[y = 1]`.
        is_delta = bracket and re.fullmatch(r"\[[i-n]=[i-n]\]", flatten_expression(bracket))
        is_entry |= bool(bracket and re.fullmatch(r"\[[i-n].[i-n]\]", flatten_expression(bracket)))
        if tree.is_indicator(bracket) and (is_entry or is_delta or stem not in PROBABILITY_STEMS):
            bracket, is_function = None, False
        identifier = self.parent.identifiers.resolve(stem, scripts, is_function=is_function)
        time_step = flatten_expression(bracket)[1:-1] if bracket else ""
        if bracket and stem in table.stepped_stems and len(time_step) <= 3:
            identifier.name = identifier.name._replace(has_superscript_index=True)
            identifier.indices.insert(0, self.parent.identifiers.read_index(bracket.children[0]))
            self.consume_factor()
            identifier.operations += trailing_scripts
        elif bracket and stem in table.bracket_index_stems:
            identifier.indices += self.parent.identifiers.read_indices(bracket)
            self.consume_factor()
            identifier.operations += trailing_scripts
        elif stem not in table.function_stems and identifier.apply_time_step(
            time_step, table.time_letters
        ):
            self.consume_factor()
            identifier.operations += trailing_scripts
        elif is_function:
            return self.resolve_call(identifier)
        return self._resolve_entry(word, identifier)

    def _resolve_limit(self, word: tree.Word, scripts: tuple[Script, ...]) -> Term:
        """Resolve `lim_{h→0}` of a difference quotient. Raise `ReadError` for any other limit."""
        match scripts:
            case (("_", tree.Chain(sides=(increment, tree.Number(text="0")))),):
                quotient = self.resolve_product()
                if gradient := match_difference_quotient(quotient, self.parent.resolve(increment)):
                    return gradient
        raise word.span.create_error("unknown-function.limit")

    def _match_exponential(self, stem: str, scripts: tuple[Script, ...]) -> Term | None:
        if stem != "e" or any(kind != "^" for kind, _ in scripts):
            return None
        if not scripts:
            return None if self.table.is_e_a_name or self.table.context_names else exp(ONE)
        exponent = scripts[0].content
        text = flatten_expression(exponent)
        is_label = ("e", text.strip("()[]").replace("-", "−")) in self.table.superscript_labels
        is_script_of_name = (
            text.isdigit() or text in ("T", "⊤") or is_label or "e" in self.table.layered_stems
        )
        if self.table.is_e_a_name and is_script_of_name:
            return None
        return self.parent.apply_scripts(exp(self.parent.resolve(exponent)), scripts[1:])

    def _is_call(self, stem: str, bracket: tree.Group) -> bool:
        """Return whether `stem` is called. `y(1 − y)` is a product even if `y(x)` occurs."""
        is_list = len(bracket.items) > 1 and bracket.bracket == "("
        is_condition = stem in PROBABILITY_STEMS and isinstance(bracket.items[0], tree.Chain)
        is_condition &= self.table.context_names is None
        if stem not in self.table.function_stems:
            is_quantity = stem in self.table.quantity_stems and is_argument_list(bracket)
            return is_list or is_quantity or is_condition
        item = bracket.items[0]
        return not (isinstance(item, tree.Addition) and stem in map(tree.get_base_text, item.terms))

    def _create_unknown_function_error(self, word: tree.Word) -> ReadError:
        return word.span.create_error("unknown-function.suggestion", name=word.text)

    def _resolve_entry(self, word: tree.Word, identifier: Identifier) -> Term:
        name, indices, operations = identifier.name, identifier.indices, identifier.operations
        if name == Name("δ") and len(indices) == 2 and self.table.has_kronecker_delta:
            return self.parent.apply_scripts(Delta(*indices), operations)
        while operations and operations[0].kind == "′":
            name, operations = name._replace(stem=name.stem + "′"), operations[1:]
        if name.stem in self.table.squared_stems:
            square = Var(str(name._replace(stem=name.stem + "²")), tuple(indices))
            return self.parent.apply_scripts(build_call("sqrt", square), operations)
        entry = Var(self.table.get_kernel_name(name), tuple(indices))
        if entry.name in ("step", "sign"):  # a variable may not have the name of a built-in
            entry = Var(add_rank_suffix(entry.name, 1), entry.indices)
        if word.is_bold:
            self.parent.bold_entries.append(entry)
        return self.parent.apply_scripts(entry, operations)

    def split_operations(self, operations: list[Script]) -> tuple[int, list[Script]]:
        """Split a function's `operations` into its derivative order and its exponents."""
        powers = [script for script in operations if script.kind != "′"]
        if any(flatten_expression(content)[0] in "-(" for _, content in powers):
            raise self.span.create_error("ambiguous.inverse")
        return len(operations) - len(powers), powers

    def resolve_call(self, identifier: Identifier) -> Term:
        """Consume the bracket after `identifier`, and return the call."""
        bracket, trailing_scripts = tree.split_scripts(self.consume_factor())
        order, powers = self.split_operations(identifier.operations)
        name, indices = self.table.get_kernel_name(identifier.name), tuple(identifier.indices)
        items = bracket.children
        term: Term
        if any(isinstance(item, tree.Chain) for item in items):  # a probability, such as P(y = 1|x)
            term = Apply(name, indices, tuple(map(self._resolve_event, items)), order)
        elif isinstance(items[0], tree.Qualified):
            [over], body = self.parent.resolve_conditions(items[0].conditions), items[0].body
            if not isinstance(over, Range):
                raise self.parent.create_unsupported_error(bracket)
            term = VectorCall(name, indices, over, self.parent.resolve(body), None)
        else:
            term = Apply(name, indices, tuple(map(self.parent.resolve, items)), order)
            match term.arguments:
                case (Tabulate(index, low, high, entry),) if self.table.context_names is not None:
                    term = VectorCall(name, indices, Range(index, low, high), entry, None)
        return self.parent.apply_scripts(term, [*trailing_scripts, *powers])

    def _resolve_event(self, item: Expression) -> Term:
        """Resolve an argument of a probability. A relation becomes an `event` operation."""
        if not isinstance(item, tree.Chain):
            return self.parent.resolve(item)
        if len(item.sides) != 2:
            raise self.parent.create_unsupported_error(item)
        subject, value = item.sides
        is_index = re.fullmatch("[a-z]", flatten_expression(value))
        resolve_value = self.parent.identifiers.read_index if is_index else self.parent.resolve
        operands = self.parent.resolve(subject), resolve_value(value)
        return ArrayOperation(f"event{item.signs[0]}", operands)

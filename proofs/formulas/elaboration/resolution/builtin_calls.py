"""Resolving the call of a built-in function: its scripts, and the extent of its argument."""

from typing import TYPE_CHECKING

from proofs.formulas.algebra.activations import log
from proofs.formulas.algebra.extrema import EXTREMA
from proofs.formulas.algebra.factors import create_product
from proofs.formulas.algebra.identifiers import split_name
from proofs.formulas.algebra.traversal import find_nodes
from proofs.formulas.elaboration.resolution import builtins
from proofs.formulas.elaboration.resolution.sum_limits import resolve_limits
from proofs.formulas.elaboration.resolved_tree import (
    Apply,
    Select,
    Tabulate,
)
from proofs.formulas.syntax import tree
from proofs.formulas.syntax.flattening import flatten_expression
from proofs.formulas.syntax.tree import Expression, Script
from proofs.kernel.terms import (
    ONE,
    Div,
    Num,
    Range,
    Symbol,
    Term,
    Var,
    VectorCall,
)

if TYPE_CHECKING:
    from proofs.formulas.elaboration.resolution.products import ProductResolver


class BuiltinResolver:
    """Consumes the factors of `product` that are the arguments of one built-in function."""

    def __init__(self, product: ProductResolver) -> None:
        self.product, self.parent = product, product.parent
        self.table, self.choices = product.table, product.choices

    def resolve(self, word: tree.Word, name: str, scripts: tuple[Script, ...]) -> Term:
        """Consume the arguments of the built-in function `name`, and return its application."""
        subscripts = [content for kind, content in scripts if kind == "_"]
        order, powers = self.product.split_operations(
            [script for script in scripts if script.kind != "_"]
        )
        base = subscripts.pop() if subscripts and name == "log" and not order else None
        if subscripts and name in EXTREMA and not order:
            return self._resolve_extremum(tree.Scripted(word.span, word, scripts), name)
        if subscripts and name != "softmax":
            raise self.parent.create_unsupported_error(tree.Scripted(word.span, word, scripts))
        bracket, trailing_scripts = tree.split_scripts(self.product.factors[self.product.index])
        if isinstance(bracket, tree.Group) and bracket.bracket in ("(", "[", "{"):
            self.product.consume_factor()
            if name in EXTREMA and not order and (call := self._match_vector_call(name, bracket)):
                self.choices.pick(word.span, name, "extremum")
                return self.parent.apply_scripts(call, [*trailing_scripts, *powers])
            arguments = [self.parent.resolve(item) for item in bracket.items]
            is_power = name == "log" and trailing_scripts and self.table.context_names is None
            if is_power and self._is_power_inside(word, trailing_scripts):
                arguments, trailing_scripts = (
                    [self.parent.apply_scripts(arguments[0], trailing_scripts)],
                    (),
                )
        else:
            arguments, trailing_scripts = [self._resolve_unbracketed_argument(word)], ()
        if name == "softmax":
            subscripts += [content for kind, content in trailing_scripts if kind == "_"]
            trailing_scripts = tuple(script for script in trailing_scripts if script.kind != "_")
            term = self._resolve_softmax(word, arguments, subscripts, order)
        elif name == "σ" and self.table.context_names is None:
            term = Apply("sigmoid", (), tuple(arguments), order)
        else:
            term = builtins.apply_builtin(word.span, name, arguments, order)
        if base and flatten_expression(base) != "e":
            term = Div(term, log(self.parent.resolve(base)))
        return self.parent.apply_scripts(term, [*trailing_scripts, *powers])

    def _match_vector_call(self, name: str, bracket: tree.Group) -> VectorCall | None:
        """Resolve `name` of a `bracket` such as `(x_1, …, x_n)` or `(x_k for k = 0..1)`."""
        match bracket.items:
            case (tree.Qualified(body=body, conditions=conditions),):
                match self.parent.resolve_conditions(conditions):
                    case (Range() as over,):
                        return VectorCall(name, (), over, self.parent.resolve(body), None)
            case (tree.Interval() as interval,):
                if isinstance(vector := self.parent.resolve(interval), Tabulate):
                    return VectorCall(name, (), Range(*vector.fields[:3]), vector.body, None)
        return None

    def _resolve_extremum(self, node: Expression, name: str) -> Term:
        """Resolve `max_k` or `min_k`, applied to the following factors up to the last with k."""
        ranges, excluded_values = resolve_limits(self.parent, node)
        indices = [over.index for over in ranges]
        self.parent.bound_indices += indices
        start, factors = self.product.index, self.product.resolve_quotient()
        while self.product.operator in ("*", "·", "×"):
            factors += self.product.resolve_quotient()
        del self.parent.bound_indices[-len(ranges) :]
        if excluded_values or not create_product(factors).free_symbols.issuperset(indices):
            raise node.span.create_error("unsupported-maximum")
        end = max(n for n, f in enumerate(factors, 1) if not f.free_symbols.isdisjoint(indices))
        inner_factors, outer_factors = factors[:end], factors[end:]
        match inner_factors[-1]:
            case Div(numerator, denominator) if "/" in self.product.operators[
                start : self.product.index
            ] and (denominator.free_symbols.isdisjoint(indices)):
                inner_factors[-1], outer_factors = (
                    numerator,
                    [Div(ONE, denominator), *outer_factors],
                )
        interpretations = ("short-argument", "long-argument")
        if (
            outer_factors
            and self.choices.pick(node.span, name, *interpretations, key=node.span)
            == interpretations[1]
        ):
            inner_factors, outer_factors = factors, []
        self.choices.pick(node.span, name, "extremum")
        body = create_product(inner_factors)
        for over in reversed(ranges):
            body = VectorCall(name, (), over, body, None)
        return create_product([body, *outer_factors])

    def _is_power_inside(self, word: tree.Word, scripts: tuple[Script, ...]) -> bool:
        is_number = flatten_expression(scripts[0].content).isdigit()
        interpretations = ("power-of-value", "long-argument")[:: 1 if is_number else -1]
        return (
            self.choices.pick(word.span, word.text, *interpretations, key=word.span)
            == "long-argument"
        )

    def _resolve_unbracketed_argument(self, word: tree.Word) -> Term:
        """Resolve an argument without brackets. `ln 2x` may be `ln(2) x` or `ln(2x)`."""
        argument, following = self.product.resolve_factor(), self.product.peek()
        if self.product.operator == "/" and word.text in ("log", "ln"):
            return self._resolve_quotient_argument(word, argument)
        if not following or self.product.is_operator(following):
            return argument
        interpretations = ("short-argument", "long-argument")[
            :: -1 if isinstance(argument, Num) else 1
        ]
        if (
            self.choices.pick(word.span, word.text, *interpretations, key=word.span)
            == "short-argument"
        ):
            return argument
        return create_product([argument, *self.product.resolve_juxtaposition(stops_at_sum=True)])

    def _resolve_quotient_argument(self, word: tree.Word, numerator: Term) -> Term:
        """Resolve the argument in `log p/q`, which is `numerator` alone or the quotient."""
        rules = ("short-argument", "long-argument")
        if self.choices.pick(word.span, word.text, *rules, key=word.span) == rules[0]:
            return numerator
        return Div(numerator, self.product.resolve_factor(is_denominator=True))

    def _is_step_vector(self, word: tree.Word, argument: Term) -> bool:
        """Choose whether `softmax(o_t)` is that of a vector for each step or sample t."""
        if len(argument.free_symbols) != 1 or self.table.context_names is not None:
            return False
        [index] = argument.free_symbols
        entries = [entry for entry in find_nodes(argument, Var) if entry.free_symbols]
        is_step = index.name == "t" and "t" in self.table.shifted_letters
        if not is_step and not all(
            split_name(entry.name).has_superscript_index for entry in entries
        ):
            return False
        interpretations = ("per-step-softmax", "all-steps-softmax")
        rule = self.choices.pick(word.span, index.name, *interpretations, key=word.span)
        return rule == interpretations[0]

    def _resolve_softmax(
        self, word: tree.Word, arguments: list[Term], subscripts: list[Expression], order: int
    ) -> Term:
        """Resolve a softmax over its subscript, or the last index of its argument or left side."""
        array_softmax = builtins.apply_builtin(word.span, "softmax", arguments, order)
        argument, left = arguments[0], self.parent.left
        explicit_indices = [
            index for part in subscripts for index in self.parent.identifiers.read_indices(part)
        ]
        if (
            explicit_indices
            and isinstance(argument, Var)
            and explicit_indices[-1] not in argument.free_symbols
        ):
            argument = Var(argument.name, (*argument.indices, *explicit_indices))
        if not explicit_indices and self._is_step_vector(word, argument):
            return array_softmax
        entries = [term.indices for term in (argument, left) if isinstance(term, Var)]
        candidates = explicit_indices[-1:] or next(
            (list(indices) for indices in entries if indices), [*find_nodes(argument, Symbol)]
        )
        index_letters = [
            s for s in reversed(candidates) if isinstance(s, Symbol) and s in argument.free_symbols
        ]
        if not index_letters:
            return (
                Select(array_softmax, tuple(explicit_indices))
                if explicit_indices
                else array_softmax
            )
        index = index_letters[0]
        if len(index_letters) > 1:
            interpretations = ("softmax-last-index", "softmax-first-index")
            if (
                self.choices.pick(word.span, "softmax", *interpretations, key=word.span)
                != interpretations[0]
            ):
                index = index_letters[-1]
        return builtins.desugar_softmax(argument, index, self.parent.used_letters)

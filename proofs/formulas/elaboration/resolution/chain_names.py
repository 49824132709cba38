"""Defining the names that a chain introduces elsewhere than as its first side."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise

from proofs.formulas.algebra.activations import exp
from proofs.formulas.algebra.factors import strip_sign
from proofs.formulas.algebra.traversal import find_nodes, replace_terms
from proofs.formulas.elaboration.choices import Choices
from proofs.formulas.elaboration.conventions import (
    FUNCTION_STEMS,
    PROBABILITY_STEMS,
    get_stem,
    is_loss,
    is_result_name,
)
from proofs.formulas.elaboration.dependencies import (
    collect_bodies,
    collect_dependencies,
    collect_names,
)
from proofs.formulas.elaboration.resolution.conventional_names import create_implied_definition
from proofs.formulas.elaboration.resolved_tree import Apply, Gradient, ResolvedFormula, Select
from proofs.kernel.terms import Call, Div, Neg, Sum, Symbol, Term, Var

_SIGMOID_NAMES = ("sigmoid", "σ")


def separate_chain_definitions(
    formulas: Sequence[ResolvedFormula], choices: Choices
) -> list[ResolvedFormula]:
    """Return `formulas` with an equation of its own for each name that only a chain defines."""
    splitter = _ChainSplitter(formulas, choices)
    return [part for formula in formulas for part in splitter.split_formula(formula)]


def _get_defined_name(term: Term) -> str | None:
    """Return the name of `term` if it is a general entry, or a call whose arguments are names."""
    term = term.array if isinstance(term, Select) else term
    if isinstance(term, Apply) and (term.order or not all(map(_get_defined_name, term.arguments))):
        return None
    is_general = isinstance(term, (Var, Apply)) and all(type(i) is Symbol for i in term.indices)
    return str(term.fields[0]) if is_general else None


def _get_operator(term: Term) -> tuple[object, ...]:
    """Return what `term` has apart from its operands. A leaf or a binder is its own operator."""
    if not term.children or not all(isinstance(child, Term) for child in term.children):
        return (term,)
    return type(term), len(term.children), *(f for f in term.fields if isinstance(f, (str, int)))


def _slice_chain(formula: ResolvedFormula, start: int, end: int) -> ResolvedFormula:
    """Return the chain of `formula.sides[start:end]`."""
    return replace(
        formula, sides=formula.sides[start:end], relations=formula.relations[start : end - 1]
    )


class _ChainSplitter:
    """Splits chains in source order. `defined_names` are those that have an equation."""

    def __init__(self, formulas: Sequence[ResolvedFormula], choices: Choices) -> None:
        self.choices, self.bodies = choices, collect_bodies(formulas)
        heads = [f.terms[0] for f in formulas if f.relations[0].text in ("=", ":=")]
        self.defined_names = set(filter(None, map(_get_defined_name, heads)))
        # `f(x_i) = …` may be about one point, so a chain can still define the function f.
        self.function_names = {
            head.name
            for head in heads
            if isinstance(head, Apply) and _get_defined_name(head)
            if not head.arguments[0].free_symbols
        }
        self.earlier_functions = set[str]()
        self.earlier_heads = set[str | None]()
        self.earlier_names = set[str]()

    def split_formula(self, formula: ResolvedFormula) -> Iterator[ResolvedFormula]:
        """Yield the definitions in `formula`, and what remains of it."""
        rules = (
            self._split_function,
            self._remove_summand_name,
            self._split_alias,
            self._solve_logarithm,
            self._split_argument,
        )
        results = (rule(formula) for rule in rules[: 1 if formula.source.proof_step else None])
        if parts := next(filter(None, results), None):
            self.defined_names.update(filter(None, (_get_defined_name(p.terms[0]) for p in parts)))
            yield from (piece for part in parts for piece in self.split_formula(part))
            return
        self.earlier_heads.add(head := _get_defined_name(formula.terms[0]))
        self.earlier_functions |= {head or ""} & self.function_names
        self.earlier_names.update(*map(collect_names, formula.terms))
        yield formula

    def _split_function(self, formula: ResolvedFormula) -> list[ResolvedFormula]:
        """Split a definition of f out of `y = f(net) = 1/(1 + e^(−net))`, if f has no other."""
        for position, (side, body) in enumerate(pairwise(formula.sides)):
            match side.term:
                case Apply(name, _, (argument,), 0) if name not in (
                    self.earlier_functions if position else self.function_names
                ):
                    is_word = position and len(get_stem(name)) > 3 and name not in _SIGMOID_NAMES
                    if not (get_stem(name) in FUNCTION_STEMS or (is_word and not is_loss(name))):
                        continue
                case _:
                    continue
            parameter = Var("u" if "u" not in body.term.array_names else "u′", ())
            body = body.map(partial(replace_terms, replacements={argument: parameter}))
            if body.term.free_symbols or body.term.array_names != {parameter.name}:
                continue
            self.function_names.add(name)
            self.earlier_functions.add(name)
            definition = replace(
                _slice_chain(formula, position, position + 2),
                sides=(side.replace_term(Apply(name, (), (parameter,), 0)), body),
                qualifiers=(),
            )
            sides = formula.sides[: position + 1] + formula.sides[position + 2 :]
            relations = formula.relations[:position] + formula.relations[position + 1 :]
            remainder = replace(formula, sides=sides, relations=relations)
            return [definition, remainder] if relations else [definition]
        return []

    def _split_alias(self, formula: ResolvedFormula) -> list[ResolvedFormula]:
        """Split `ŷ = a = σ(z)` into `a = σ(z)` and `ŷ = a`, if a has no other equation."""
        if [sign.text for sign in formula.relations[:2]] != ["=", "="]:
            return []
        first, second, body = formula.terms[:3]
        head, name = _get_defined_name(first), _get_defined_name(second)
        if not head or not name or head in self.earlier_heads or name in self.defined_names:
            return []
        if not body.array_names or {head, name} & collect_names(body) or find_nodes(body, Gradient):
            return []
        if isinstance(second, Var):
            is_new = name not in self.earlier_names or is_result_name(name) or is_loss(name)
        elif name in _SIGMOID_NAMES:  # a σ that normalizes its entries is a softmax
            is_new = name == "σ" and bool(second.free_symbols and find_nodes(body, Sum))
            is_new &= body.array_names == second.array_names
        else:
            is_new = is_loss(name) or name[0] in PROBABILITY_STEMS
            is_new |= not second.array_names.isdisjoint(body.array_names)
        if not is_new or first.free_symbols != second.free_symbols:
            return []
        alias = replace(_slice_chain(formula, 0, 2), is_implied=isinstance(first, Var))
        return [_slice_chain(formula, 1, len(formula.sides)), alias]

    def _split_argument(self, formula: ResolvedFormula) -> list[ResolvedFormula]:
        """Define an undefined z by a link such as `σ(z) = σ(w x)`, which remains a claim."""
        for position, (left, right) in enumerate(pairwise(formula.terms)):
            differences = set(self._list_differences(left, right))
            if len(differences) != 1 or formula.relations[position].text != "=":
                continue
            [(entry, value)] = differences
            if (
                isinstance(entry, Var)
                and entry is not left
                and _get_defined_name(entry)
                and all(get_stem(n).lower() != get_stem(entry.name) for n in self.defined_names)
                and is_result_name(entry.name)
                and entry.name not in collect_dependencies([value], self.bodies)
                and len(value.array_names) > 1
                and value.free_symbols == entry.free_symbols
            ):
                definition = create_implied_definition(formula, entry, value)
                return [definition, formula]
        return []

    def _list_differences(self, left: Term, right: Term) -> Iterator[tuple[Term, Term]]:
        """Yield each outermost pair of unequal subterms. A sigmoid also matches its formula."""
        if left is right:
            return
        exponents = {call.argument for call in find_nodes(right, Call) if call.name == "exp"}
        match left, right, list(exponents):
            case Apply(name, (), (argument,), 0), Div(), [Neg(value)] if (
                name in _SIGMOID_NAMES or name in self.function_names
            ):
                yield argument, value
            case _ if _get_operator(left) == _get_operator(right) and not isinstance(left, Var):
                for pair in zip(left.children, right.children, strict=True):
                    yield from self._list_differences(*pair)  # type: ignore[arg-type]
            case _:
                yield left, right

    def _remove_summand_name(self, formula: ResolvedFormula) -> list[ResolvedFormula]:
        """Remove the side `Σ_i ℓ(y_i, t_i)` of a definition, if only the next side defines ℓ."""
        head = _get_defined_name(formula.terms[0])
        if (
            not head
            or head in self.earlier_heads
            or [s.text for s in formula.relations[:2]] != ["=", "="]
        ):
            return []
        names = {
            call.name
            for sum_term in find_nodes(formula.terms[1], Sum)
            for call in find_nodes(sum_term, Apply)
            if is_loss(call.name) or call.name[0] in PROBABILITY_STEMS
        }
        body = formula.terms[2]
        if len(names) != 1 or names <= (self.defined_names - {head}) | collect_names(body):
            return []
        if not find_nodes(body, Sum):
            return []
        self.choices.pick(formula.source.span, min(names), "defined-by-next-side")
        sides = formula.sides[0], *formula.sides[2:]
        return [replace(formula, sides=sides, relations=formula.relations[1:])]

    def _solve_logarithm(self, formula: ResolvedFormula) -> list[ResolvedFormula]:
        """Define an undefined likelihood L by `log L = …` or `−log L = …`."""
        left, body = formula.terms[:2]
        logarithm = strip_sign(left)
        if not isinstance(logarithm, Call) or logarithm.name != "log":
            return []
        name = _get_defined_name(likelihood := logarithm.argument)
        is_likelihood = name and (is_loss(name) or isinstance(likelihood, Apply))
        if not is_likelihood or name in self.defined_names or name in collect_names(body):
            return []
        if formula.relations[0].text != "=" or formula.sides[1].error or not body.array_names:
            return []
        link = _slice_chain(formula, 0, 2)
        value = link.sides[1].map(lambda term: exp(term if left is logarithm else Neg(term)))
        definition = replace(link, sides=(link.sides[0].replace_term(likelihood), value))
        remainder = _slice_chain(formula, 1, len(formula.sides))
        return [definition, remainder] if remainder.relations else [definition]

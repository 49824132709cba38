"""The context of a wrong line: its sides, and the terms of its model that a correction may use."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from fractions import Fraction
from functools import cached_property, partial
from itertools import permutations
from math import prod

from proofs.formulas.algebra.factors import create_product, list_factors
from proofs.formulas.algebra.fresh_names import choose_fresh_symbol
from proofs.formulas.algebra.identifiers import split_name
from proofs.kernel import polynomials as poly
from proofs.kernel.calculus import differentiate_term
from proofs.kernel.context import Context
from proofs.kernel.errors import KernelError
from proofs.kernel.normal_form import normalize_term
from proofs.kernel.terms import (
    ONE,
    ZERO,
    Add,
    Call,
    Div,
    Mul,
    Neg,
    Num,
    Partial,
    Range,
    Statement,
    Sum,
    Symbol,
    Term,
    Var,
    as_term,
    strip_quantifiers,
    substitute_symbols,
)

Indices = tuple[Symbol, ...]


class CorrectionContext:
    """A refuted claim, with the definitions and candidate terms for correcting its right side."""

    def __init__(self, context: Context, claim: Statement, origin: Term) -> None:
        """Analyze `claim` in `context`. `origin` is the first side of the claim's chain."""
        self.context, self.origin = context, origin
        self.binders, relation = strip_quantifiers(claim)
        self.left, self.right = relation.left, relation.right
        self.indices = tuple(binder.index for binder in self.binders if isinstance(binder, Range))
        clauses = (array.clauses[-1] for array in context.arrays.values() if array.clauses)
        definitions = (strip_quantifiers(clause)[1] for clause in clauses)
        self.definitions = {d.left: d.right for d in definitions if isinstance(d.left, Var)}
        used_symbols = {part for part in claim.walk() if isinstance(part, Symbol)}
        used_symbols.update(map(Symbol, context.arrays))
        self.fresh_index = choose_fresh_symbol("kjimlrs", used_symbols)
        self.sizes = [Var(name, ()) for name, array in context.arrays.items() if array.minimum]
        name = split_name(origin.name if isinstance(origin, Var) else "")
        self.is_update = (name.stem[:1] == "Δ" and name.stem != "Δ") or name.word.endswith("new")

    @property
    def sign_mistake(self) -> str:
        """The name of the mistake if the entire right side has the wrong sign."""
        wrt_names = [part.wrt.name for part in self.origin.walk() if isinstance(part, Partial)]
        if self.is_update:
            wrt_names = [
                name.removeprefix("Δ").replace("_new", "") for name in self.origin.array_names
            ]
        subtracted_names = (
            part.operand.name
            for body in self.definitions.values()
            for subterm in body.walk()
            if isinstance(subterm, Add) and isinstance(subterm.terms[0], (Sum, Mul, Var))
            if not subterm.terms[0].array_names <= {"t", "d", "y", "x"}  # a residual or a distance
            for part in subterm.terms[1:]
            if isinstance(part, Neg) and isinstance(part.operand, Var)
        )
        if any(
            name in wrt_names and not self.context.arrays[name].clauses for name in subtracted_names
        ):
            return "threshold-sign"
        return "update-goes-uphill" if self.is_update else "sign-lost"

    def classify_missing_sum(self, over: Range) -> str:
        """Return the name of the mistake of omitting a sum with the range `over`.

        Weights have an axis for the units of a layer but none for the samples, which distinguishes
        the two kinds of range.
        """
        wrt_names = {p.wrt.name for p in self._parts if isinstance(p, Partial)}
        weights = (self.context.arrays[name] for name in wrt_names)
        is_unit_range = any(
            axis.high is over.high for array in weights if not array.clauses for axis in array.axes
        )
        is_sample_range = over.index.name in "pnd" or any(
            entry.indices and self.context.arrays[entry.name].axes[0].high is over.high
            for entry in self._entries
            if split_name(entry.name).stem == "x"
        )
        return (
            "sum-over-samples-dropped"
            if is_sample_range and not is_unit_range
            else "sum-over-outputs-dropped"
        )

    def is_free_entry(self, entry: Var) -> bool:
        """Return whether the array of `entry` has no definition."""
        return not self.context.arrays[entry.name].clauses

    def is_weight(self, entry: Var) -> bool:
        """Return whether `entry` has no definition, and is not named like an input or a target."""
        is_input = split_name(entry.name).stem in ("x", "t", "d")
        return self.is_free_entry(entry) and not is_input

    def is_activation_pair(self, first: Var, second: Var) -> bool:
        """Return whether one of `first` and `second` is an activation of the other."""
        pairs = (
            (y.name, call.argument.array_names)
            for y, call in self._activations + self._quotient_activations
        )
        names = {first.name, second.name}
        return any(y in names and names - {y} <= inputs for y, inputs in pairs)

    def is_possible_derivative_factor(self, factor: Term) -> bool:
        """Return whether `factor` uses only the output and the argument of an activation."""
        units = ({y.name, *call.argument.array_names} for y, call in self._activations)
        outputs = {y.name for y, _ in self._quotient_activations}
        return factor.array_names <= outputs or any(factor.array_names <= names for names in units)

    def iter_entries(self, indices: Indices) -> Iterator[Var]:
        """Yield the model's array entries, indexed by `indices` in every order."""
        return _permute_indices(self._entries, indices)  # type: ignore[return-value]

    def iter_activation_arguments(self, indices: Indices) -> Iterator[Term]:
        """Yield the argument of each activation, indexed by `indices` in every order."""
        return _permute_indices([call.argument for _, call in self._activations], indices)

    def iter_activation_derivatives(self, indices: Indices) -> Iterator[Term]:
        """Yield each activation's derivative at `indices`, in output form where one exists."""
        derivatives = [
            self.to_output_form(Call(c.name, c.indices, c.argument, 1))
            for _, c in self._activations
        ]
        for y, _ in self._quotient_activations:
            derivatives += [y * (1 - y), 1 - y**2, (1 - y**2) / 2]
        return _permute_indices(derivatives, indices)

    def to_output_form(self, term: Term) -> Term:
        """Rewrite σ′ in `term` as `y (1 − y)`, and tanh′ as `1 − y²`."""
        term = term.map(lambda part: self.to_output_form(part) if isinstance(part, Term) else part)
        if not isinstance(term, Call) or term.order != 1 or term.name not in ("σ", "tanh"):
            return term
        output: Term = Call(term.name, (), term.argument, 0)
        for y, call in self._activations:
            values = _match_indices(call, term)
            is_same_function = call.name == term.name and call.array_names == term.array_names
            if self.definitions[y] is call and is_same_function and y.free_symbols <= values.keys():
                output = substitute_symbols(y, values)
        return output * (1 - output) if term.name == "σ" else 1 - output**2

    def iter_candidate_factors(self, indices: Indices) -> Iterator[Term]:
        """Yield factors over `indices` that a product may lack.

        These include inner derivatives, the factors of the left side, and array entries.
        """
        products = (part for part in self.left.walk() if isinstance(part, (Mul, Div)))
        left_factors = [factor for part in products for factor in list_factors(part)]
        binomials = [part for part in self._parts if isinstance(part, Add) and len(part.terms) == 2]
        yield from (term for term in self.inner_derivatives if term.free_symbols <= set(indices))
        yield from (term for term in left_factors if term.free_symbols <= set(indices))
        yield from _permute_indices([*self._entries, *binomials], indices)
        partials = [
            Partial(y, call.argument)
            for y, call in self._activations
            if isinstance(call.argument, Var)
        ]
        yield from _permute_indices(partials, indices)
        yield from (Div(ONE, entry) for entry in self.iter_entries(indices))

    @cached_property
    def inner_derivatives(self) -> list[Term]:
        """The derivative of each function's argument with respect to the line's variables."""
        wrt_entries = [
            p.wrt for s in (self.left, self.origin) for p in s.walk() if isinstance(p, Partial)
        ]
        bodies = [
            strip_quantifiers(f.clauses[0])[1].right
            for n, f in self.context.functions.items()
            if f.clauses and n != "tanh"
        ]
        parts = [*self._parts, *(part for body in bodies for part in body.walk())]
        arguments = dict.fromkeys(part.argument for part in parts if isinstance(part, Call))
        derivatives = []
        for argument in arguments:
            real_symbols = [
                s
                for s in argument.free_symbols
                if not any(s in e.free_symbols for e in argument.walk() if isinstance(e, Var))
            ]
            names = {term.name for term in wrt_entries}
            entries = [p for p in argument.walk() if isinstance(p, Var) and p.name in names]
            variables: list[Var | Symbol] = [*entries, *real_symbols]
            for wrt in variables:
                with suppress(KernelError):
                    inner_derivative = differentiate_term(
                        self.context, argument, wrt, partial(_differentiate_entry, wrt)
                    )
                    derivatives += [
                        poly.to_term(normalize_term(self.context, s))
                        for s in (inner_derivative, -inner_derivative)
                    ]
        derivatives += [
            f
            for term in derivatives
            for f in list_factors(term)
            if not f.array_names and not f.free_symbols
        ]
        return [term for term in dict.fromkeys(derivatives) if term not in (ONE, Neg(ONE), ZERO)]

    def scale_term(self, term: Term, scale: Fraction) -> Term:
        """Return `scale` × `term`, with the numeric factors combined into one."""
        parts = list_factors(term)
        numbers = [
            part for part in parts if all(isinstance(p, (Num, Div, Neg)) for p in part.walk())
        ]
        values = (
            normalize_term(self.context, number).get(poly.UNIT_MONOMIAL, 0) for number in numbers
        )
        symbolic_factors = (part for part in parts if part not in numbers)
        return build_product(as_term(prod(values, start=scale)), *symbolic_factors)

    @cached_property
    def _parts(self) -> list[Term]:
        sides = (self.right, self.left, self.origin, *self.definitions, *self.definitions.values())
        return list(dict.fromkeys(p for side in sides for p in side.walk() if isinstance(p, Term)))

    @cached_property
    def _entries(self) -> list[Var]:
        entry_by_name = {
            p.name: p for p in self._parts[::-1] if isinstance(p, Var) and p not in self.sizes
        }
        return [
            entry
            for entry in entry_by_name.values()
            if entry.name not in self.origin.array_names or isinstance(self.origin, Partial)
        ][::-1]

    @cached_property
    def _activations(self) -> list[tuple[Var, Call]]:
        return [
            (entry, part)
            for entry, body in self.definitions.items()
            for part in body.walk()
            if isinstance(part, Call)
            and not part.order
            and part.name not in ("exp", "log", "sqrt", "step")
        ]

    @cached_property
    def _quotient_activations(self) -> list[tuple[Var, Call]]:
        """The activations that are defined as a quotient with exp."""
        return [
            (entry, part)
            for entry, body in self.definitions.items()
            if isinstance(body, Div)
            for part in body.denominator.walk()
            if isinstance(part, Call)
        ]


def _differentiate_entry(wrt: Term, entry: Term) -> Term:
    return ONE if entry is wrt else ZERO


def _match_indices(pattern: Term, term: Term) -> dict[Symbol, Term]:
    """Return a heuristic substitution of indices that turns `pattern` into `term`."""
    entries = {part.name: part for part in term.walk() if isinstance(part, Var)}
    return {
        index: value
        for part in pattern.walk()
        if isinstance(part, Var) and part.name in entries
        for index, value in zip(part.indices, entries[part.name].indices, strict=True)
        if isinstance(index, Symbol) and index in pattern.free_symbols
    }


def _permute_indices(terms: Iterable[Term], indices: Indices) -> Iterator[Term]:
    """Yield each of `terms` with its free indices replaced by each permutation of `indices`."""
    for term in terms:
        free_indices = sorted(
            term.free_symbols, key=lambda symbol: (symbol not in indices, symbol.name)
        )
        assignments = sorted(
            permutations(indices, len(free_indices)),
            key=lambda assignment: list(assignment) != free_indices,
        )
        yield from (
            substitute_symbols(term, dict(zip(free_indices, assignment, strict=True)))
            for assignment in assignments
        )


def build_product(*terms: Term) -> Term:
    """Return the product of `terms`, with its sign and numbers first and its sums last."""
    parts = [factor for term in terms for factor in list_factors(term) if factor is not ONE]
    factors = sorted(
        (p for p in parts if p is not Neg(ONE)),
        key=lambda p: (isinstance(p, Sum), not isinstance(p, Num)),
    )
    magnitude = create_product(factors)
    return Neg(magnitude) if (len(parts) - len(factors)) % 2 else magnitude


def negate_term(term: Term) -> Term:
    """Return −`term`, without a double negation."""
    return term.operand if isinstance(term, Neg) else Neg(term)

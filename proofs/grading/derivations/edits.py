"""Single edits to the right side of a wrong line, each with the name of the mistake it fixes."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import combinations, product

from proofs.formulas.algebra.factors import create_sum, list_factors
from proofs.formulas.algebra.ranges import infer_ranges
from proofs.grading.derivations.correction_context import (
    CorrectionContext,
    build_product,
    negate_term,
)
from proofs.kernel.terms import (
    ONE,
    Add,
    Call,
    Delta,
    Div,
    Mul,
    Neg,
    Node,
    Num,
    Partial,
    Pow,
    Range,
    Sum,
    Symbol,
    Term,
    Var,
    as_term,
    substitute_symbols,
)

Edit = tuple[str, Term]  # the name of a mistake, and the replacement term that fixes it
_SCALES = [Fraction(n, d) for n, d in ((2, 1), (1, 2), (4, 1), (1, 4), (3, 1), (1, 3))]


@dataclass(frozen=True)
class EditSite:
    """A subterm of the right side that an edit may replace."""

    term: Term
    rebuild: Callable[[Term], Term]  # returns the entire side with `term` replaced
    indices: tuple[Symbol, ...]  # the indices in scope
    parent: Term | None = None

    @property
    def is_outermost_product(self) -> bool:
        """Whether `term` is not a factor of a larger product, so that it may lack a factor."""
        return (
            not isinstance(self.parent, (Mul, Neg)) and not isinstance(self.term, Partial)
        ) or self.parent is None

    def walk(self) -> Iterator[EditSite]:
        """Yield this site and its descendants in preorder, excluding subscripts and ranges."""
        yield self
        term = self.term
        if isinstance(term, (Var, Delta, Partial)):
            return
        indices = (*self.indices, term.over.index) if isinstance(term, Sum) else self.indices
        for position, child in enumerate(term.children):
            is_script = isinstance(term, (Sum, Call)) and child is not (
                term.body if isinstance(term, Sum) else term.argument
            )
            if isinstance(child, Term) and not is_script:
                yield from EditSite(
                    child, self._create_child_rebuilder(position), indices, term
                ).walk()

    def _create_child_rebuilder(self, position: int) -> Callable[[Term], Term]:
        def replace_child(replacement: Term) -> Term:
            children = iter(
                [*self.term.children[:position], replacement, *self.term.children[position + 1 :]]
            )
            return self.rebuild(self.term.map(lambda _: next(children)))

        return replace_child


def iter_edits(context: CorrectionContext, side: Term) -> Iterator[Edit]:
    """Yield edited versions of `side`, with the likelier and more specific mistakes first."""
    sites = list(EditSite(side, lambda replacement: replacement, context.indices).walk())
    yield context.sign_mistake, negate_term(side)
    for rule in _EDIT_RULES:
        for site in sites:
            for mistake, replacement in rule(context, site):
                yield mistake, site.rebuild(replacement)


def _iter_sign_edits(context: CorrectionContext, site: EditSite) -> Iterator[Edit]:
    term = site.term
    if isinstance(site.parent, (Add, Call)):
        is_update_increment = site.parent is context.right and context.is_update
        yield (context.sign_mistake if is_update_increment else "sign-lost"), negate_term(term)
    if isinstance(term, Add) and site.parent is not None:
        yield "sign-lost", negate_term(term)
    if isinstance(term, Add) and len(term.terms) > 2:
        for position in range(1, len(term.terms) - 1):
            yield (
                "sign-lost",
                Add((*term.terms[: position + 1], *map(negate_term, term.terms[position + 1 :]))),
            )


def _iter_index_order_edits(context: CorrectionContext, site: EditSite) -> Iterator[Edit]:
    for entry in _collect_entries(site.term) if isinstance(site.term, (Var, Partial)) else ():
        for first, second in combinations(entry.indices, 2):
            swap = {first: second, second: first}
            swapped = Var(entry.name, tuple(swap.get(index, index) for index in entry.indices))
            yield "weight-indices-swapped", _replace_entries(site.term, {entry: swapped})
    if site.is_outermost_product and not isinstance(site.term, Var):  # as in x δᵀ for δ xᵀ
        for first_index, other in combinations(site.indices, 2):
            yield (
                "weight-indices-swapped",
                substitute_symbols(site.term, {first_index: other, other: first_index}),
            )


def _iter_constant_factor_edits(context: CorrectionContext, site: EditSite) -> Iterator[Edit]:
    """Yield edits that scale `site.term` by a small constant, a size or its reciprocal."""
    if not site.is_outermost_product:
        return
    is_diagonal = isinstance(site.parent, Add) and any(
        len(set(entry.indices)) < len(entry.indices) for entry in _collect_entries(site.term)
    )
    for scale in _SCALES:
        mistake = "constant-factor-wrong"
        if is_diagonal and scale == 2:
            mistake = "diagonal-term-halved"
        elif as_term(scale) in context.inner_derivatives:
            mistake = "inner-derivative-factor-dropped"
        yield mistake, context.scale_term(site.term, scale)
    for size in context.sizes:
        other_factors = [part for part in list_factors(site.term) if part is not Div(ONE, size)]
        yield "mean-factor-wrong", build_product(Div(ONE, size), site.term)
        yield "mean-factor-wrong", build_product(Div(as_term(2), size), site.term)
        yield (
            "mean-factor-wrong",
            build_product(*other_factors)
            if Div(ONE, size) in list_factors(site.term)
            else build_product(size, site.term),
        )


def _insert_activation_derivatives(context: CorrectionContext, site: EditSite) -> Iterator[Edit]:
    if site.is_outermost_product:
        for derivative in context.iter_activation_derivatives(site.indices):
            is_backpropagated = (
                isinstance(site.parent, Sum) and site.parent.over.index in derivative.free_symbols
            )
            mistake = "activation-derivative-dropped"
            if is_backpropagated and any(
                len(entry.indices) > 1
                and not entry.free_symbols <= derivative.free_symbols
                and context.is_weight(entry)
                for entry in _collect_entries(site.term)
            ):
                mistake = "error-passed-back-without-derivative"
            yield mistake, build_product(site.term, derivative)


def _insert_sums(context: CorrectionContext, site: EditSite) -> Iterator[Edit]:
    """Yield edits that sum some or all occurrences of an index over its range."""
    term = site.term
    if isinstance(site.parent, (Mul, Neg)) or isinstance(term, Num):
        return
    for index in (symbol for symbol in site.indices if symbol in term.free_symbols):
        entries = [entry for entry in _collect_entries(term) if index in entry.free_symbols]
        sum_index = index if index not in context.left.free_symbols else context.fresh_index
        groups = [c for n in range(len(entries), 0, -1) for c in combinations(entries, n)]
        for selected_entries in groups[:64] if sum_index is not index else groups[:1]:
            body = _replace_entries(
                term,
                {
                    entry: substitute_symbols(entry, {index: sum_index})
                    for entry in selected_entries
                },
            )
            for over in filter(None, infer_ranges(context.context, sum_index, body)):
                yield context.classify_missing_sum(over), Sum(over, body, None)


def _iter_sum_edits(context: CorrectionContext, site: EditSite) -> Iterator[Edit]:
    """Yield edits that remove a sum, change its range or skipped index, or merge two sums."""
    term = site.term
    if isinstance(term, Sum):
        for index in site.indices:
            yield "extra-sum", substitute_symbols(term.body, {term.over.index: index})
            for over in filter(None, infer_ranges(context.context, index, term.body)):
                yield "sum-over-wrong-index", Sum(over, term.body, None)
        skips = [None] if term.skip else site.indices
        for skip in skips:
            yield "diagonal-term-miscounted", Sum(term.over, term.body, skip)
    parts = list_factors(term) if isinstance(term, Mul) else []
    sums = [(position, part) for position, part in enumerate(parts) if isinstance(part, Sum)]
    for (position, first), (second_position, second) in combinations(sums, 2):
        index = first.over.index
        body = build_product(
            first.body, substitute_symbols(second.body, {second.over.index: index})
        )
        merged = [
            *parts[:position],
            Sum(first.over, body, None),
            *parts[position + 1 : second_position],
            *parts[second_position + 1 :],
        ]
        yield "sum-of-products-split", build_product(*merged)
        for divisor_position in (n for n, part in enumerate(merged) if isinstance(part, Div)):
            yield (
                "sum-of-products-split",
                build_product(*merged[:divisor_position], *merged[divisor_position + 1 :]),
            )
    if isinstance(term, Sum) and all(isinstance(p, Pow) for p in list_factors(term.body)):
        bases = build_product(*(p.base for p in list_factors(term.body) if isinstance(p, Pow)))
        yield "sum-of-products-split", Pow(Sum(term.over, bases, term.skip), 2)
    if isinstance(term, Pow) and isinstance(total := term.base, Sum):
        yield "sum-of-products-split", Sum(total.over, Pow(total.body, term.exponent), total.skip)


def _replace_wrong_entries(context: CorrectionContext, site: EditSite) -> Iterator[Edit]:
    """Yield edits that replace one entry, or all its occurrences in a product, with another."""
    term = site.term
    if not (isinstance(term, (Var, Partial)) or site.is_outermost_product):
        return
    for entry in _collect_entries(term):
        for other in context.iter_entries(site.indices):
            if other.name == entry.name:
                mistake = "wrong-index"
            elif context.is_activation_pair(entry, other) and _is_in_derivative(entry, other, site):
                mistake = "derivative-at-wrong-place"
            else:
                mistake = "wrong-variable"
            yield mistake, _replace_entries(term, {entry: other})
    if isinstance(term, Var) and isinstance(site.parent, Call) and site.parent.order:
        for argument in context.iter_activation_arguments(site.indices):
            yield "derivative-at-wrong-place", argument


def _is_in_derivative(entry: Var, other: Var, site: EditSite) -> bool:
    parts = [*site.term.walk(), site.parent]
    is_argument = any(isinstance(p, (Call, Pow)) and entry in p.children for p in parts)
    return (
        is_argument
        or parts.count(entry) > 1
        or (isinstance(site.parent, Add) and ONE in site.parent.terms)
    )


def _iter_operator_edits(context: CorrectionContext, site: EditSite) -> Iterator[Edit]:
    """Yield edits that change the operator, exponent or derivative order of `site.term`."""
    match site.term:
        case Add(terms):
            for position, second in enumerate(terms[1:]):
                is_negated = isinstance(second, Neg)
                merged = build_product(
                    terms[position], negate_term(second) if is_negated else second
                )
                rest = (*terms[:position], merged, *terms[position + 2 :])
                mistake = (
                    "product-written-as-difference" if is_negated else "product-written-as-sum"
                )
                yield mistake, Add(rest) if len(rest) > 1 else merged
        case Mul(parts):
            for position in range(1, len(parts)):
                yield (
                    "sum-written-as-product",
                    Add((build_product(*parts[:position]), build_product(*parts[position:]))),
                )
        case Div(numerator, denominator):
            yield "fraction-inverted", build_product(numerator, denominator)
            yield "fraction-inverted", Div(denominator, numerator)
        case Call(name, indices, argument, order) if name not in ("exp", "log", "sqrt", "step"):
            yield "function-and-derivative-confused", Call(name, indices, argument, int(not order))
        case Num() if site.term is ONE and isinstance(site.parent, Add):
            for pair in combinations(site.indices, 2):
                yield "kronecker-delta-dropped", Delta(*pair)
    term = site.term
    if isinstance(term, Pow):
        for exponent in (term.exponent + 1, term.exponent - 1, -term.exponent):
            yield "wrong-power", term.base if exponent == 1 else Pow(term.base, exponent)
    elif site.parent is not None and not isinstance(term, (Num, Neg)):
        yield "wrong-power", Pow(term, 2)
        if isinstance(site.parent, Mul):
            yield "fraction-inverted", Div(ONE, term)


def _insert_factors(context: CorrectionContext, site: EditSite) -> Iterator[Edit]:
    if not site.is_outermost_product:
        return
    for pair in combinations(site.indices, 2):
        yield "kronecker-delta-dropped", build_product(site.term, Delta(*pair))
    for factor in context.iter_candidate_factors(site.indices):
        is_inner_derivative = factor in context.inner_derivatives
        yield (
            "inner-derivative-factor-dropped" if is_inner_derivative else "factor-dropped",
            build_product(site.term, factor),
        )


def _iter_assumption_edits(context: CorrectionContext, site: EditSite) -> Iterator[Edit]:
    """Yield edits for a line that relies on a common assumption that is not stated."""
    term = site.term
    if isinstance(term, Var) and len(term.indices) == 2:
        yield "symmetry-assumed", (term + Var(term.name, term.indices[::-1])) / 2
    if isinstance(term, Var):
        for entry in context.iter_entries((*site.indices, context.fresh_index)):
            is_target = entry.indices[-1:] == (context.fresh_index,) and context.is_free_entry(
                entry
            )
            for over in (
                infer_ranges(context.context, context.fresh_index, entry) if is_target else ()
            ):
                if over:
                    yield (
                        "targets-assumed-to-sum-to-one",
                        build_product(term, Sum(over, entry, None)),
                    )


def _remove_extra_operands(context: CorrectionContext, site: EditSite) -> Iterator[Edit]:
    term = site.term
    if isinstance(term, Add):
        for position in range(len(term.terms)):
            rest = (*term.terms[:position], *term.terms[position + 1 :])
            yield "extra-term", create_sum(rest)
    if isinstance(term, Div):
        yield "extra-factor", term.numerator
    if site.is_outermost_product:
        for remaining in _iter_factor_subsets(list_factors(term), 2):
            yield "extra-factor", build_product(*remaining)


def _replace_activation_derivatives(context: CorrectionContext, site: EditSite) -> Iterator[Edit]:
    if site.is_outermost_product:
        subsets = _iter_factor_subsets(
            list_factors(site.term), 3, context.is_possible_derivative_factor
        )
        for remaining, derivative in product(
            subsets, context.iter_activation_derivatives(site.indices)
        ):
            yield "wrong-activation-derivative", build_product(*remaining, derivative)


def _iter_factor_subsets(
    parts: Sequence[Term], max_removed: int, is_removable: Callable[[Term], bool] = lambda _: True
) -> Iterator[list[Term]]:
    """Yield `parts` without 1 to `max_removed` of the factors that satisfy `is_removable`."""
    positions = [
        position
        for position, part in enumerate(parts)
        if part is not Neg(ONE) and is_removable(part)
    ]
    for count in range(1, max_removed + 1):
        for removed in combinations(positions[:10], count):
            yield [part for position, part in enumerate(parts) if position not in removed]


def _collect_entries(term: Term) -> list[Var]:
    """Return the distinct array entries in `term`, excluding those in range bounds."""
    if isinstance(term, Var):
        return [term]
    parts = (part for part in term.children if not isinstance(part, Range))
    return list(dict.fromkeys(entry for part in parts for entry in _collect_entries(part)))  # type: ignore[arg-type]


def _replace_entries(term: Term, replacements: dict[Var, Var]) -> Term:
    def visit_node(node: Node) -> Node:
        return replacements.get(node, node) if isinstance(node, Var) else node.map(visit_node)

    return visit_node(term)  # type: ignore[return-value]


_EDIT_RULES = (
    _iter_sign_edits,
    _iter_index_order_edits,
    _insert_sums,
    _iter_constant_factor_edits,
    _insert_activation_derivatives,
    _iter_sum_edits,
    _replace_wrong_entries,
    _remove_extra_operands,
    _iter_operator_edits,
    _replace_activation_derivatives,
    _insert_factors,
    _iter_assumption_edits,
)

"""Algebraic optimization: each sum becomes a sequence of contractions of two operands.

Factors move out of sums, indicators are eliminated, and sums are distributed where that avoids an
oversized temporary. An indicator that remains is the first factor of its sum, which is a scatter.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from math import prod

from proofs.derivation.codegen.cost_model import CostModel
from proofs.derivation.codegen.indicators import Solution, solve_indicator
from proofs.derivation.codegen.products import (
    Factor,
    Product,
    build_product,
    build_sum,
    multiply_products,
    split_product,
    split_sum,
)
from proofs.derivation.codegen.program import (
    Assignment,
    Block,
    bind_ranges,
    get_range,
    map_assignments,
    map_operands,
    select_axes,
)
from proofs.formulas.algebra.activations import step
from proofs.formulas.algebra.index_arithmetic import (
    compute_length,
    has_same_limits,
    is_nonnegative,
    simplify_index,
)
from proofs.formulas.backends.array_code import Axes
from proofs.kernel.context import Context, enter_binder
from proofs.kernel.terms import (
    Add,
    Call,
    Delta,
    Div,
    Mul,
    Neg,
    Pow,
    Sum,
    Symbol,
    Term,
    Var,
    VectorCall,
    create_nested_sum,
    substitute_symbols,
)

MAX_DISTRIBUTED_TERMS = 64  # a sum that would expand to more terms is evaluated in a loop


def optimize_contractions(context: Context, block: Block, costs: CostModel) -> Block:
    """Return `block` with the value of each assignment optimized."""
    optimizer = _Optimizer(costs)

    def optimize_assignment(outer: Context, assignment: Assignment) -> Block:
        inner = bind_ranges(outer, assignment.axes)
        value = optimizer.optimize_term(inner, assignment.value, assignment.symbols)
        return [replace(assignment, value=value)]

    return map_assignments(context, block, optimize_assignment)


@dataclass(frozen=True)
class _Contraction:
    """The sum of `product` over `summed`, vectorized over `axes`. `context` binds both."""

    context: Context
    summed: Axes
    product: Product
    axes: Axes

    @property
    def symbols(self) -> Axes:
        return (*self.axes, *self.summed)

    def create_sum(self, symbols: Axes, body: Term) -> Term:
        return create_nested_sum(tuple(get_range(self.context, s) for s in symbols), body)


@dataclass(frozen=True)
class _Optimizer:
    costs: CostModel

    def optimize_term(self, context: Context, term: Term, axes: Axes) -> Term:
        """Return an equal term that is cheaper to evaluate over `axes`."""
        match term:
            case Var():
                return term.map(simplify_index)
            case Delta(first, second) if not term.array_names - _list_sizes(context):
                return Delta(simplify_index(first), simplify_index(second))
            case Sum():
                inner, index, body = enter_binder(context, term)
                body = self.optimize_term(inner, body, (*axes, index))
                product = split_product(body)
                contraction = _Contraction(inner, (index,), Product(factors=product.factors), axes)
                total = split_product(build_sum(self._expand_contraction(contraction), axes))
                return build_product(Product(product.coefficient) * total, axes)
        term = map_operands(context, term, axes, self.optimize_term)
        if isinstance(term, Add):
            return build_sum(split_sum(term), axes)
        if isinstance(term, (Mul, Div, Neg, Pow)):
            return build_product(_fuse_softmax(context, split_product(term)), axes)
        return term

    def _expand_contraction(self, contraction: _Contraction) -> list[Product]:
        """Return summands whose total is `contraction`."""
        contraction = _eliminate_indicators(_merge_sums(contraction))
        factor = self._select_distributed_factor(contraction)
        if factor is None:
            return [self._contract_scatters(contraction)]
        cofactor = contraction.product * Product(factors=((factor, -1),))
        return [
            summand
            for part in split_sum(factor)
            for summand in self._expand_contraction(replace(contraction, product=cofactor * part))
        ]

    def _select_distributed_factor(self, contraction: _Contraction) -> Term | None:
        """Return a sum among the factors that contains an indicator, or that is oversized.

        A product of oversized sums is never expanded, nor is a pairwise difference `x_pi − c_ji`:
        the result would lose the digits that `x` and `c` have in common.
        """
        context, summed = contraction.context, contraction.summed
        factors = [f for f in contraction.product.factors if select_axes(f[0], summed)]
        sums = [
            (base, exponent)
            for base, exponent in factors
            if isinstance(base, Add) and exponent > 0
            if self._is_oversized(contraction, base) or _has_indicator(context, base, summed)
        ]
        if not sums or prod(_count_terms(b) ** e for b, e in sums) > MAX_DISTRIBUTED_TERMS:
            return None
        for base, _ in sums:
            if _has_indicator(context, base, summed):
                return base
        return sums[0][0] if self._is_separable(contraction, factors) else None

    def _is_separable(self, contraction: _Contraction, factors: Sequence[Factor]) -> bool:
        """Return whether linear distribution splits `factors` into operands of acceptable size."""
        match [
            (base, exponent)
            for base, exponent in factors
            if not isinstance(base, (Var, Delta)) and self._is_oversized(contraction, base)
        ]:
            case []:
                return True
            case [(Add() as base, 1)] if any(
                self._is_oversized(contraction, t) for t in base.terms
            ):
                return all(self._is_separable(contraction, p.factors) for p in split_sum(base))
        return False

    def _is_oversized(self, contraction: _Contraction, term: Term) -> bool:
        return self.costs.is_oversized(contraction.context, select_axes(term, contraction.symbols))

    def _contract_scatters(self, contraction: _Contraction) -> Product:
        """Contract the factors of each scatter, innermost first, and then the remaining factors."""
        scatters = _list_scatters(contraction)
        targets = {scatter.symbol for scatter in scatters}
        innermost = [s for s in scatters if targets.isdisjoint(s.value.free_symbols)]
        if not innermost:
            return self._order_factors(contraction)
        group, factors = _gather_scatter(contraction, innermost)
        indicators = [scatter.indicator for scatter in group]
        other_factors = [
            factor
            for factor in contraction.product.factors
            if factor not in factors and factor[0] not in indicators
        ]
        sources = tuple(
            s for s in contraction.summed if any(s in g.value.free_symbols for g in group)
        )
        local = tuple(
            symbol
            for symbol in contraction.summed
            if all(symbol not in part.free_symbols for part in (*indicators, *dict(other_factors)))
        )
        axes = tuple(symbol for symbol in contraction.symbols if symbol not in local)
        value = self._order_factors(
            _Contraction(contraction.context, local, Product(factors=tuple(factors)), axes)
        )
        scatter = contraction.create_sum(sources, Mul((*indicators, build_product(value, axes))))
        remainder = replace(
            contraction,
            summed=tuple(s for s in contraction.summed if s not in (*sources, *local)),
            product=replace(contraction.product, factors=(*other_factors, (scatter, 1))),
        )
        return self._contract_scatters(remainder)

    def _order_factors(self, contraction: _Contraction) -> Product:
        """Contract the cheapest pair of operands repeatedly, until no summed symbol is left."""
        context, symbols = contraction.context, contraction.symbols
        operands = [Product(factors=(factor,)) for factor in contraction.product.factors]
        summed = list(contraction.summed)
        result = Product(contraction.product.coefficient)
        while summed:
            for operand in operands.copy():
                if not _select_symbols([operand], tuple(summed)):
                    operands.remove(operand)
                    result *= operand
            if unused := [s for s in summed if not _select_symbols(operands, (s,))]:
                length = compute_length(get_range(context, unused[0]))
                result *= split_product(
                    length if is_nonnegative(context, length) else length * step(length)
                )
                summed.remove(unused[0])
                continue
            _, group, reduced = min(
                self._iter_candidates(contraction, operands, tuple(summed)), key=lambda c: c[0]
            )
            merged = multiply_products(group)
            if reduced:
                body = [build_product(operand, symbols) for operand in group]
                match body:
                    case [Pow(base, 2)] if not self._is_oversized(contraction, base):
                        body = [base, base]  # a dot product needs no array of squares
                term = contraction.create_sum(reduced, Mul(tuple(body)) if body[1:] else body[0])
                merged = Product(factors=((term, 1),))
            position = operands.index(group[0])
            operands = [operand for operand in operands if operand not in group]
            operands.insert(position, merged)
            summed = [symbol for symbol in summed if symbol not in reduced]
        return multiply_products([result, *operands])

    def _iter_candidates(
        self, contraction: _Contraction, operands: Sequence[Product], summed: Axes
    ) -> Iterator[tuple[tuple[int, ...], Sequence[Product], Axes]]:
        """Yield each next step: its cost, its one or two operands, and the symbols it sums over."""
        context = contraction.context
        for group in (*combinations(operands, 1), *combinations(operands, 2)):
            others = [operand for operand in operands if operand not in group]
            used = _select_symbols(group, contraction.symbols)
            reduced = tuple(s for s in used if s in summed and not _select_symbols(others, (s,)))
            kept = [symbol for symbol in used if symbol not in reduced]
            if len(group) == 2:
                positions = [s for s in kept if not self.costs.is_window(context, s)]
                is_oversized = self.costs.is_oversized(context, positions)
                sizes = (self.costs.estimate_size(context, axes) for axes in (used, kept))
                yield (is_oversized, *sizes), group, reduced
            elif reduced:
                yield (), group, reduced


def _select_symbols(operands: Sequence[Product], symbols: Axes) -> Axes:
    bases = [base for operand in operands for base, _ in operand.factors]
    return tuple(s for s in symbols if any(s in base.free_symbols for base in bases))


def _list_sizes(context: Context) -> set[str]:
    return {name for name, array in context.arrays.items() if array.minimum is not None}


def _count_terms(term: Term) -> int:
    """Return the number of terms that `term` has when it is multiplied out."""
    if not isinstance(term, Add):
        return 1
    return sum(
        prod(_count_terms(base) ** max(exponent, 0) for base, exponent in summand.factors)
        for summand in split_sum(term)
    )


def _has_indicator(context: Context, term: Term, summed: Axes) -> bool:
    """Return whether a summand of `term` has an indicator that would remove a sum."""
    if isinstance(term, Sum):
        inner, _, body = enter_binder(context, term)
        return _has_indicator(inner, body, summed)
    if isinstance(term, (Add, Mul, Neg)):
        bases = (base for part in split_sum(term) for base, power in part.factors if power > 0)
        return any(_has_indicator(context, base, summed) for base in bases)
    is_index_equation = isinstance(term, Delta) and term.array_names <= _list_sizes(context)
    return is_index_equation and bool(select_axes(term, summed))


def _merge_sums(contraction: _Contraction) -> _Contraction:
    """Return `contraction` with the sums among its factors merged into it."""
    for base, exponent in contraction.product.factors:
        if (
            isinstance(base, Sum)
            and exponent == 1
            and select_axes(base, contraction.summed)
            and base.over.free_symbols.isdisjoint(contraction.symbols)
        ):
            inner, index, body = enter_binder(contraction.context, base)
            product = contraction.product * Product(factors=((base, -1),)) * split_product(body)
            summed = (*contraction.summed, index)
            return _merge_sums(_Contraction(inner, summed, product, contraction.axes))
    return contraction


def _eliminate_indicators(contraction: _Contraction) -> _Contraction:
    """Substitute for each summed symbol that an indicator equates to a shift of another symbol."""
    context, product = contraction.context, contraction.product
    for base, _ in product.factors:
        solution = solve_indicator(context, base, contraction.summed)
        if solution and len(select_axes(solution.value, contraction.symbols)) <= 1:
            values = {solution.symbol: solution.value}
            factors = (
                Product(factors=((substitute_symbols(other, values), exponent),))
                for other, exponent in product.factors
                if other is not base
            )
            remainder = replace(
                contraction,
                summed=tuple(s for s in contraction.summed if s is not solution.symbol),
                product=multiply_products([Product(product.coefficient), *factors]),
            )
            return _eliminate_indicators(remainder)
    return contraction


def _list_scatters(contraction: _Contraction) -> list[Solution]:
    """Return the indicators that give a symbol in terms of summed ones, one for each symbol."""
    scatters: dict[Symbol, Solution] = {}
    for base, _ in contraction.product.factors:
        solution = solve_indicator(contraction.context, base, contraction.symbols)
        if solution and select_axes(solution.value, contraction.summed):
            scatters.setdefault(solution.symbol, solution)
    return list(scatters.values())


def _gather_scatter(
    contraction: _Contraction, scatters: Sequence[Solution]
) -> tuple[list[Solution], list[Factor]]:
    """Return those of `scatters` that share operands with the first, and those operands."""
    group = [scatters[0]]
    while True:
        sources = tuple(s for g in group for s in select_axes(g.value, contraction.summed))
        factors = [f for f in contraction.product.factors if select_axes(f[0], sources)]
        linked = _select_symbols([Product(factors=tuple(factors))], contraction.summed)
        extended = [s for s in scatters if select_axes(s.value, linked)]
        if len(extended) == len(group):
            return group, [f for f in factors if all(f[0] is not g.indicator for g in group)]
        group = extended


def _fuse_softmax(context: Context, product: Product) -> Product:
    """Replace `exp(z_k) / Σ_r exp(z_r)` by a softmax, which cannot overflow."""
    exponents = dict(product.factors)
    for total, total_exponent in product.factors:
        match total:
            case Sum(over, Call("exp", _, logit, 0) as power, None) if total_exponent < 0:
                for symbol, binder in context.bound.items():
                    numerator = substitute_symbols(power, {over.index: symbol})
                    if (
                        exponents.get(numerator, 0) > 0
                        and symbol not in total.free_symbols
                        and has_same_limits(get_range(context, binder.index), over)
                    ):
                        softmax = VectorCall("softmax", (), over, logit, symbol)
                        change = Product(factors=((softmax, 1), (numerator, -1), (total, 1)))
                        return _fuse_softmax(context, product * change)
    return product

"""Loops for the operations that NumPy cannot vectorize, or only with an oversized temporary.

A convolution becomes a loop over the offsets of its window that accumulates shifted slices. Its
transpose, a sum with an indicator, accumulates into shifted slices of the result.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

from proofs.derivation.codegen.array_calls import match_array_call
from proofs.derivation.codegen.cost_model import CostModel
from proofs.derivation.codegen.indicators import Solution, solve_indicator
from proofs.derivation.codegen.program import (
    Allocation,
    Assignment,
    Block,
    Instruction,
    Loop,
    Mode,
    Reduction,
    bind_ranges,
    get_range,
    is_ragged,
    list_operands,
    list_scalar_symbols,
    map_assignments,
    map_operands,
    match_reduction,
    select_axes,
)
from proofs.derivation.codegen.subexpressions import can_store
from proofs.derivation.codegen.symbol_table import SymbolTable
from proofs.formulas.algebra.factors import create_product, get_factors
from proofs.formulas.algebra.index_arithmetic import (
    compute_length,
    find_coefficient,
    simplify_index,
)
from proofs.formulas.backends.array_code import Axes
from proofs.kernel.context import Context
from proofs.kernel.terms import ZERO, Range, Sum, Symbol, Term, Var, VectorCall


def introduce_loops(block: Block, symbols: SymbolTable, costs: CostModel) -> Block:
    """Return `block` with loops, so that each remaining term is one NumPy expression."""
    return map_assignments(symbols.context, block, _LoopBuilder(symbols, costs).lower_assignment)


@dataclass(frozen=True)
class _LoopBuilder:
    symbols: SymbolTable
    costs: CostModel

    def lower_assignment(self, context: Context, assignment: Assignment) -> Block:
        """Return instructions that are equivalent to `assignment`."""
        inner, value = bind_ranges(context, assignment.axes), assignment.value
        name, is_definition = assignment.target.name, assignment.mode == "define"
        if is_ragged(assignment.axes):
            over, *other_axes = assignment.axes
            mode = "store" if is_definition else assignment.mode
            step = replace(assignment, axes=tuple(other_axes), mode=mode)
            loop = Loop(over, self.lower_assignment(bind_ranges(context, [over]), step))
            return [*[Allocation(name)] * is_definition, loop]
        if is_definition and self._needs_loop(inner, value, assignment.symbols):
            reduction = match_reduction(inner, value)
            mode = reduction.kind if reduction else "store"
            return [
                Allocation(name, mode),
                *self._expand_reduction(context, replace(assignment, mode="store"), mode),
            ]
        instructions, value = self._extract_terms(context, assignment, self._needs_loop)
        return [*instructions, replace(assignment, value=value)]

    def _extract_terms(
        self,
        context: Context,
        assignment: Assignment,
        is_extracted: Callable[[Context, Term, Axes], bool],
    ) -> tuple[Block, Term]:
        """Return the code for the outermost terms that `is_extracted` selects, and what remains."""
        instructions: list[Instruction] = []

        def extract_term(scope: Context, term: Term, axes: Axes) -> Term:
            if not is_extracted(scope, term, axes):
                return map_operands(scope, term, axes, extract_term)
            temporary = self.symbols.define_temporary(scope, term, axes)
            instructions.extend(self.lower_assignment(context, temporary))
            return temporary.target

        inner = bind_ranges(context, assignment.axes)
        return instructions, extract_term(inner, assignment.value, assignment.symbols)

    def _expand_reduction(self, context: Context, assignment: Assignment, mode: Mode) -> Block:
        """Return loops that accumulate into the target, which is allocated for `mode`."""
        inner, value, axes = (
            bind_ranges(context, assignment.axes),
            assignment.value,
            assignment.symbols,
        )
        reduction = match_reduction(inner, value)
        if reduction is None and assignment.mode == "sum":
            product = Reduction("sum", (), value, inner)
            if _list_scatters(product, axes):
                return self._expand_reduction(context, _convert_scatter(assignment, product), mode)
        if not self._needs_loop(inner, value, axes) or (reduction and reduction.kind != mode):
            return self.lower_assignment(context, assignment)
        symbol = self._select_loop_symbol(inner, value, axes)
        if symbol is None:
            assert reduction is not None
            return self._expand_reduction(context, _convert_scatter(assignment, reduction), mode)
        over = get_range(reduction.context if reduction else inner, symbol)
        if reduction and symbol in reduction.symbols:
            other_ranges = tuple(other for other in reduction.ranges if other is not over)
            value = replace(reduction, ranges=other_ranges).to_term()
            assignment = replace(assignment, value=value, mode=mode)
        offsets = Range(symbol, ZERO, simplify_index(compute_length(over) - 1))
        step = assignment.substitute({symbol: simplify_index(symbol + over.low)})

        def is_invariant_reduction(scope: Context, term: Term, term_axes: Axes) -> bool:
            """Select a reduction that may need loops, which could not be hoisted afterwards."""
            ranges = (get_range(scope, axis) for axis in select_axes(term, term_axes))
            return (
                isinstance(term, (Sum, VectorCall))
                and all(symbol not in part.free_symbols for part in (term, *ranges))
                and can_store(scope, term, term_axes, self.costs)
            )

        inner = bind_ranges(context, [offsets])
        invariants, value = self._extract_terms(inner, step, is_invariant_reduction)
        body = self._expand_reduction(inner, replace(step, value=value), mode)
        return [*invariants, Loop(offsets, body)]

    def _needs_loop(self, context: Context, term: Term, axes: Axes) -> bool:
        if match_array_call(context, term, axes):
            return False
        reduction = match_reduction(context, term)
        is_scatter = reduction is not None and bool(_list_scatters(reduction, axes))
        return is_scatter or self._select_loop_symbol(context, term, axes) is not None

    def _select_loop_symbol(self, context: Context, term: Term, axes: Axes) -> Symbol | None:
        """Return a symbol of `axes`, or of the reduction `term`, that must be a loop variable."""
        scalar_symbols = list_scalar_symbols(context, term)
        reduction = match_reduction(context, term)
        if reduction is None or not scalar_symbols.isdisjoint(axes):
            return next((axis for axis in axes if axis in scalar_symbols), None)
        symbols = (*reduction.symbols, *axes)
        scatters = _list_scatters(reduction, axes)
        indices = [scatter.value for scatter in scatters]
        operands = [operand for _, operand, _ in list_operands(context, term, axes)]
        if not scatters:
            indices += (index for operand in operands for index in _list_indices(operand))
        conflicts = [used for index in indices if len(used := select_axes(index, symbols)) > 1]
        conflicts += (
            select_axes(scatter.value, symbols)
            for scatter in scatters
            if not _is_injective(scatter.value, symbols)
        )
        if not scatters:
            conflicts += (
                used
                for operand in operands
                if not isinstance(operand, Var)
                and self.costs.is_oversized(
                    reduction.context, used := select_axes(operand, symbols)
                )
            )
        if not conflicts:
            return None
        return min(conflicts[0], key=lambda s: self.costs.rank_loop_symbol(reduction.context, s))


def _list_indices(term: Term) -> list[Term]:
    return [index for part in term.walk() if isinstance(part, Var) for index in part.indices]


def _is_injective(index: Term, symbols: Axes) -> bool:
    """Return whether `index` is linear in each of `symbols`, with a step that cannot be zero."""
    steps = (find_coefficient(index, symbol) for symbol in select_axes(index, symbols))
    return all(step is not None and not step.free_symbols for step in steps)


def _list_scatters(reduction: Reduction, axes: Axes) -> list[Solution]:
    """Return the indicators among the factors of a sum that determine one of `axes`."""
    factors = get_factors(reduction.body) if reduction.kind == "sum" else ()
    solutions = (solve_indicator(reduction.context, factor, axes) for factor in factors)
    return [solution for solution in solutions if solution]


def _convert_scatter(assignment: Assignment, reduction: Reduction) -> Assignment:
    """Move an indicator of `reduction` into the target: `y_i += Σ_j [2 j = i] g_j` sets `y_2j`."""
    scatter = _list_scatters(reduction, assignment.symbols)[0]
    sources = tuple(over for over in reduction.ranges if over.index in scatter.value.free_symbols)
    remainder = replace(
        reduction,
        ranges=tuple(over for over in reduction.ranges if over not in sources),
        body=create_product([f for f in get_factors(reduction.body) if f is not scatter.indicator]),
    )
    scattered = Assignment(
        assignment.target, (*assignment.axes, *sources), remainder.to_term(), "sum"
    )
    return scattered.substitute({scatter.symbol: scatter.value})

"""Loop-invariant code motion. In a recurrence, a hoisted term is computed for all steps at once."""

from dataclasses import dataclass, field, replace

from proofs.derivation.codegen.cost_model import CostModel
from proofs.derivation.codegen.program import (
    Assignment,
    Block,
    Conditional,
    Instruction,
    Loop,
    bind_ranges,
    get_range,
    iter_assignments,
    list_operands,
    list_scalar_symbols,
    map_assignments,
    map_operands,
    select_axes,
)
from proofs.derivation.codegen.subexpressions import can_store
from proofs.derivation.codegen.symbol_table import SymbolTable
from proofs.formulas.backends.array_code import Axes
from proofs.kernel.context import Context
from proofs.kernel.terms import Add, Mul, Neg, Symbol, Term


def hoist_invariants(
    context: Context, block: Block, symbols: SymbolTable, costs: CostModel
) -> Block:
    """Return `block` with the terms that read nothing that their loop writes computed before it."""
    instructions: list[Instruction] = []
    for instruction in block:
        if isinstance(instruction, (Loop, Conditional)):
            inner = bind_ranges(context, [instruction.over])
            body = hoist_invariants(inner, instruction.body, symbols, costs)
            if isinstance(instruction, Loop):
                written = {assignment.target.name for assignment in iter_assignments(body)}
                hoister = _Hoister(symbols, costs, instruction, written, {*context.bound})
                body = map_assignments(inner, body, hoister.hoist_from_assignment)
                instructions += hoister.hoisted
            instruction = replace(instruction, body=body)
        instructions.append(instruction)
    return instructions


@dataclass
class _Hoister:
    symbols: SymbolTable
    costs: CostModel
    loop: Loop
    written_names: set[str]
    outer_symbols: set[Symbol]  # the variables of the enclosing loops
    hoisted: list[Assignment] = field(default_factory=list)

    def hoist_from_assignment(self, context: Context, assignment: Assignment) -> Block:
        inner = bind_ranges(context, assignment.axes)
        return [
            replace(
                assignment,
                value=self._hoist_invariants(inner, assignment.value, assignment.symbols),
            )
        ]

    def _hoist_invariants(self, context: Context, term: Term, axes: Axes) -> Term:
        if self._is_invariant(context, term, axes):
            outer_axes = self._extend_axes(axes)
            if can_store(context, term, outer_axes, self.costs):
                self.hoisted.append(self.symbols.define_temporary(context, term, outer_axes))
                return self.hoisted[-1].target
        elif isinstance(term, (Add, Mul)):
            invariants = [
                part
                for part in term.children
                if isinstance(part, Term) and self._is_invariant(context, part, axes)
            ]
            if isinstance(term, Add) and invariants and isinstance(invariants[0], Neg):
                invariants.sort(key=lambda part: isinstance(part, Neg))
            if len(invariants) > 1:
                others = [part for part in term.fields[0] if part not in invariants]
                term = type(term)((*others, type(term)(tuple(invariants))))
        return map_operands(context, term, axes, self._hoist_invariants)

    def _extend_axes(self, axes: Axes) -> Axes:
        return (self.loop.over.index, *axes) if self.loop.is_recurrence else axes

    def _is_invariant(self, context: Context, term: Term, axes: Axes) -> bool:
        step = self.loop.over.index
        ranges = [get_range(context, axis) for axis in select_axes(term, axes)]
        return (
            term.array_names.isdisjoint(self.written_names)
            and term.free_symbols <= {*self.outer_symbols, *self._extend_axes(axes)}
            and all(over.free_symbols <= self.outer_symbols for over in ranges)
            and not _needs_scalar(context, term, step)
        )


def _needs_scalar(context: Context, term: Term, symbol: Symbol) -> bool:
    return symbol in term.free_symbols and (
        symbol in list_scalar_symbols(context, term)
        or any(_needs_scalar(c, part, symbol) for c, part, _ in list_operands(context, term, ()))
    )

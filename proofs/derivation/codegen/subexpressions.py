"""Common subexpression elimination, up to the names of indices and the order of operands."""

from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import lru_cache

from proofs.derivation.codegen.cost_model import CostModel
from proofs.derivation.codegen.program import (
    Assignment,
    Block,
    Conditional,
    Instruction,
    Loop,
    bind_ranges,
    get_range,
    list_operands,
    map_operands,
    select_axes,
)
from proofs.derivation.codegen.symbol_table import SymbolTable
from proofs.formulas.algebra.index_arithmetic import simplify_index
from proofs.formulas.backends.array_code import Axes
from proofs.kernel.context import Context
from proofs.kernel.terms import (
    Add,
    Delta,
    Mul,
    Neg,
    Node,
    Num,
    Sum,
    Symbol,
    Term,
    Var,
    VectorCall,
    rename_bound_symbol,
    substitute_symbols,
)

# An array entry that holds a computed value, with the symbols of that value in canonical order.
type StoredValue = tuple[Var, Axes]


def eliminate_subexpressions(block: Block, symbols: SymbolTable, costs: CostModel) -> Block:
    """Return `block` with each repeated term computed once."""
    return _Eliminator(symbols, costs, {}, {}).rewrite_block(symbols.context, block)


def can_store(context: Context, term: Term, axes: Axes, costs: CostModel) -> bool:
    """Return whether `term` is a computation whose value fits in a rectangular temporary."""
    used_axes = select_axes(term, axes)
    return (
        not isinstance(term, (Var, Num, Symbol, Neg))
        and not (isinstance(term, Delta) and all(_is_index(context, p) for p in term.children))
        and not _is_index(context, term)
        and all(get_range(context, axis).free_symbols.isdisjoint(axes) for axis in used_axes)
        and not costs.is_oversized(context, used_axes)
    )


def _is_index(context: Context, node: Node) -> bool:
    return all(context.arrays[name].minimum is not None for name in node.array_names)


@dataclass
class _Eliminator:
    symbols: SymbolTable
    costs: CostModel
    available: dict[Hashable, StoredValue]
    aliases: dict[str, StoredValue]  # the temporaries that equal an entry of another array

    def rewrite_block(self, context: Context, block: Block) -> Block:
        counts: Counter[Hashable] = Counter()
        for instruction in block:
            if isinstance(instruction, Assignment):
                inner = bind_ranges(context, instruction.axes)
                _count_terms(inner, instruction.value, instruction.symbols, counts)
        instructions: list[Instruction] = []
        for instruction in block:
            match instruction:
                case Assignment():
                    instructions += self._rewrite_assignment(context, instruction, counts)
                case Loop(over, body) | Conditional(over, body):
                    nested = replace(self, available=dict(self.available))
                    body = nested.rewrite_block(bind_ranges(context, [over]), body)
                    instructions.append(replace(instruction, body=body))
                case _:
                    instructions.append(instruction)
        return instructions

    def _rewrite_assignment(
        self, context: Context, assignment: Assignment, counts: Counter[Hashable]
    ) -> Block:
        temporaries: list[Assignment] = []

        def rewrite_term(scope: Context, term: Term, axes: Axes, is_root: bool = False) -> Term:
            if isinstance(term, Var):
                alias = self.aliases.get(term.name)
                return _instantiate_entry(alias, term.indices) if alias else term
            key, key_symbols = _compute_key(scope, term, axes)
            if key in self.available:
                return _instantiate_entry(self.available[key], key_symbols)
            value = map_operands(scope, term, axes, rewrite_term)
            if is_root:
                self.available[key] = assignment.target, key_symbols
            elif counts[key] > 1 and can_store(scope, term, axes, self.costs):
                temporaries.append(self.symbols.define_temporary(scope, value, axes))
                value = temporaries[-1].target
                self.available[key] = value, key_symbols
            return value

        inner, axes = bind_ranges(context, assignment.axes), assignment.symbols
        is_reusable = (
            assignment.mode in ("define", "store") and select_axes(assignment.value, axes) == axes
        )
        value = rewrite_term(inner, assignment.value, axes, is_reusable)
        is_temporary = assignment.target.name in self.symbols.temporaries
        if is_temporary and assignment.mode == "define" and isinstance(value, Var):
            self.aliases[assignment.target.name] = value, axes
            return temporaries
        return [*temporaries, replace(assignment, value=value)]


def _instantiate_entry(stored: StoredValue, indices: tuple[Term, ...]) -> Var:
    entry, symbols = stored
    return substitute_symbols(entry, dict(zip(symbols, indices, strict=True))).map(simplify_index)


def _count_terms(context: Context, term: Term, axes: Axes, counts: Counter[Hashable]) -> None:
    """Count `term` and its subterms. The subterms of a repeated term count once."""
    if not isinstance(term, Var):
        counts[key := _compute_key(context, term, axes)[0]] += 1
        if counts[key] == 1:
            for operand in list_operands(context, term, axes):
                _count_terms(*operand, counts)


def _compute_key(context: Context, term: Term, axes: Axes) -> tuple[Hashable, Axes]:
    """Return a key that is equal for equal arrays, and the axes of `term` in the key's order."""
    canonical = canonicalize_node(term)
    symbols = tuple(
        dict.fromkeys(s for s in canonical.walk() if isinstance(s, Symbol) and s in axes)
    )
    renaming: dict[Symbol, Term] = {s: Symbol(f"%{n}") for n, s in enumerate(symbols)}
    ranges = (substitute_symbols(get_range(context, symbol), renaming) for symbol in symbols)
    limits = tuple((simplify_index(over.low), simplify_index(over.high)) for over in ranges)
    return (substitute_symbols(canonical, renaming), limits), symbols


@lru_cache(maxsize=4096)
def canonicalize_node(node: Node) -> Node:
    """Sort the operands of sums and products, and name each bound symbol by its nesting height."""
    if isinstance(node, Var):
        return node.map(simplify_index)
    node = node.map(canonicalize_node)
    if isinstance(node, (Add, Mul)):
        return type(node)(
            tuple(sorted(node.fields[0], key=lambda part: (_describe_structure(part), part.key)))
        )
    if isinstance(node, (Sum, VectorCall)):
        height = sum(isinstance(part, (Sum, VectorCall)) for part in node.walk())
        return rename_bound_symbol(node, Symbol(f"#{height}"))
    return node


def _describe_structure(term: Term) -> list[str]:
    """Return a sort key of `term` that does not depend on the names of its symbols."""
    return [part.name if isinstance(part, Var) else type(part).__name__ for part in term.walk()]

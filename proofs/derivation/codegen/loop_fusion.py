"""Fusion of loops over equal ranges, so that they can share subexpressions."""

from dataclasses import replace

from proofs.derivation.codegen.cost_model import CostModel
from proofs.derivation.codegen.program import (
    Allocation,
    Assignment,
    Block,
    Comment,
    Conditional,
    Instruction,
    Loop,
    bind_ranges,
    iter_assignments,
)
from proofs.formulas.algebra.index_arithmetic import (
    compute_length,
    evaluate_constant,
    has_same_limits,
    simplify_index,
)
from proofs.kernel.context import Context
from proofs.kernel.terms import Range, Symbol, Term, Var, generate_fresh_symbol, substitute_symbols


def fuse_loops(context: Context, block: Block, costs: CostModel) -> Block:
    """Return `block` with each loop merged into the previous one, where that keeps the values.

    Loops over a window stay apart: they only read slices, so they have nothing to share.
    """
    instructions: list[Instruction] = []
    for instruction in block:
        positions = [p for p, earlier in enumerate(instructions) if isinstance(earlier, Loop)]
        if (
            isinstance(instruction, Loop)
            and positions
            and not costs.is_window(
                bind_ranges(context, [instruction.over]), instruction.over.index
            )
        ):
            first, *between = instructions[positions[-1] :]
            assert isinstance(first, Loop)
            if fused := _fuse_pair(context, first, between, instruction):
                instructions[positions[-1] :] = fused
                continue
        instructions.append(instruction)
    return [
        replace(i, body=fuse_loops(bind_ranges(context, [i.over]), i.body, costs))
        if isinstance(i, (Loop, Conditional))
        else i
        for i in instructions
    ]


def _fuse_pair(context: Context, first: Loop, between: Block, second: Loop) -> Block | None:
    """Return `first`, `between` and `second` with one loop, or None if they cannot share it."""
    if first.is_recurrence or second.is_recurrence or not has_same_limits(first.over, second.over):
        return None
    declared_axes = (
        axis
        for assignment in iter_assignments([first, second])
        for axis in context.arrays[assignment.target.name].axes
    )
    if any(axis.free_symbols & {first.over.index, second.over.index} for axis in declared_axes):
        return None
    used_symbols = _collect_symbols([*first.body, *second.body]) | context.bound.keys()
    symbol = generate_fresh_symbol(first.over.index, frozenset(used_symbols))
    over = Range(symbol, first.over.low, first.over.high)
    body, second_body = (
        _substitute_block(loop.body, {loop.over.index: symbol}) for loop in (first, second)
    )
    needed_names = {name for a in iter_assignments(second_body) for name in a.value.array_names}
    for assignment in reversed([*iter_assignments(between)]):
        if assignment.target.name in needed_names:
            needed_names |= assignment.value.array_names
    before: list[Instruction] = []
    after: list[Instruction] = []
    comments: list[Instruction] = []  # they stay before the next instruction that is delayed
    for instruction in between:
        if isinstance(instruction, Comment):
            comments.append(instruction)
        elif isinstance(instruction, Allocation) or not _depends_on([instruction], [*body, *after]):
            before.append(instruction)
        else:
            step = None
            if isinstance(instruction, Assignment) and instruction.target.name in needed_names:
                step = _find_aligned_step(instruction, over, body)
            if step and not _depends_on([step], after):
                before.append(Allocation(step.target.name))
                body = [*body, *comments, step]
            else:
                after += [*comments, instruction]
            comments = []
    if _depends_on(second_body, after) or not _is_aligned(second_body, body, symbol):
        return None
    return [*before, Loop(over, [*body, *comments, *second_body]), *after]


def _find_aligned_step(assignment: Assignment, over: Range, body: Block) -> Assignment | None:
    """Return a slice of `assignment` that needs only the iteration `over.index` of `body`."""
    for axis in assignment.axes if assignment.mode == "define" else ():
        if compute_length(axis) is compute_length(over):
            index = simplify_index(over.index - over.low + axis.low)
            step = replace(assignment.substitute({axis.index: index}), mode="store")
            if over.index not in step.symbols and _is_aligned([step], body, over.index):
                return step
    return None


def _is_aligned(consumer: Block, producer: Block, symbol: Symbol) -> bool:
    """Return whether `consumer` uses only those results of `producer` that one iteration completes.

    An iteration completes the slice that it writes at an index `symbol + constant`.
    """
    entries = [
        entry
        for assignment in iter_assignments(consumer)
        for entry in (assignment.target, *assignment.value.walk())
        if isinstance(entry, Var)
    ]
    return all(
        any(
            evaluate_constant(written - symbol) is not None
            and evaluate_constant(read - written) == 0
            for read, written in zip(entry.indices, assignment.target.indices, strict=True)
        )
        for assignment in iter_assignments(producer)
        for entry in entries
        if entry.name == assignment.target.name
    )


def _depends_on(consumer: Block, producer: Block) -> bool:
    """Return whether `consumer` reads or writes an array that `producer` writes."""
    names = {assignment.target.name for assignment in iter_assignments(producer)}
    return any(
        assignment.target.name in names or not names.isdisjoint(assignment.value.array_names)
        for assignment in iter_assignments(consumer)
    )


def _collect_symbols(block: Block) -> set[Symbol]:
    """Return the axes and the loop variables that `block` binds."""
    symbols: set[Symbol] = set()
    for instruction in block:
        if isinstance(instruction, Assignment):
            symbols.update(instruction.symbols)
        elif isinstance(instruction, Loop):
            symbols |= {instruction.over.index, *_collect_symbols(instruction.body)}
    return symbols


def _substitute_block(block: Block, values: dict[Symbol, Term]) -> Block:
    instructions: list[Instruction] = []
    for instruction in block:
        if isinstance(instruction, Assignment):
            instruction = instruction.substitute(values)
        elif isinstance(instruction, Loop):
            over = substitute_symbols(instruction.over, values)
            instruction = replace(
                instruction, over=over, body=_substitute_block(instruction.body, values)
            )
        instructions.append(instruction)
    return instructions

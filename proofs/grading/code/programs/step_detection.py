"""Detection of the steps that a script performs with no loop, from the slots that it changes."""

import ast
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np

from proofs.grading.code.programs.execution import Program
from proofs.grading.code.programs.instrumentation import call_recorder
from proofs.grading.code.programs.recorder import Recorder, RunOptions, StopProgram
from proofs.grading.code.programs.result_names import (
    ResultKind,
    is_momentum_name,
    is_parameter_name,
    is_result_name,
    match_result,
)
from proofs.grading.code.programs.single_step import SingleStep, list_blocks
from proofs.grading.code.programs.state import Array, convert_to_array

State = dict[str, Array]  # by access path
Pairs = dict[str, tuple[ResultKind, str]]  # the result of each parameter
_MAX_SLOT_SIZE = 200_000
_MAX_STEP_COUNT = 4
_MAX_ITERATION_COUNT = 2000  # a step is recorded with all of its inner loops
INPUT_NAME = re.compile(r"x|inputs?", re.IGNORECASE)
_TARGETS = {"y", "Y", "t", "T"}
_COMPARISON_NAME = re.compile(r"diff|err|norm|num|check", re.IGNORECASE)
# The conventional update for each kind of result, and the one with the opposite sign.
_UPDATE_TEMPLATES: dict[ResultKind, tuple[str, str]] = {
    "new-value": ("{0} = {1}", "{0} = {1}"),
    "change": ("{0} = {0} + {1}", "{0} = {0} - {1}"),
    "gradient": ("{0} = {0} - 0.1 * {1}", "{0} = {0} + 0.1 * {1}"),
}


class UnpairedResultError(Exception):
    """A script has a gradient or an update that is part of no step that can be checked."""


@dataclass(frozen=True)
class _Effect:
    """The variables that one statement reads and writes, and the state around it."""

    reads: set[str]
    writes: set[str]
    before: State
    changes: State


class _StateRecorder(Recorder):
    """A recorder of the state before each statement of each block, and at its end."""

    def __init__(self, program: Program, options: RunOptions) -> None:
        super().__init__(program.sites, program.module_names, options)
        self.states: dict[int, list[State]] = defaultdict(list)

    def should_break(self, index: int) -> bool:
        if self._iteration_counts.total() > _MAX_ITERATION_COUNT and not self.is_closed:
            raise StopProgram
        return super().should_break(index)

    def record_state(self, block_index: int) -> None:
        states = self.states[block_index]
        previous, state = states[-1] if states else {}, {}
        slots = self._find_slots(self._list_frames()[:1], _is_small_numeric)
        for (_, name), slot in reversed(slots.items()):  # a local variable hides a global one
            if (array := convert_to_array(slot.get_value())) is not None:
                is_same = name in previous and np.array_equal(previous[name], array, True)
                state[name] = previous[name] if is_same else array
        states.append(dict(reversed(state.items())))


def _is_small_numeric(value: object) -> bool:
    return getattr(value, "size", 0) <= _MAX_SLOT_SIZE and convert_to_array(value) is not None


def find_steps(program: Program, options: RunOptions) -> list[SingleStep]:
    """Run `program` once, and return the steps of its first block that has any.

    Raises:
        UnpairedResultError: If the steps would leave a gradient or an update unchecked.
    """

    def insert_recorder_calls(tree: ast.Module, source: str) -> None:
        for index, block in enumerate(list_blocks(tree) if source == program.source else []):
            call = ast.Expr(call_recorder("record_state", index))
            block[:] = [call, *(node for statement in block for node in (statement, call))]
            # A `__future__` import must be first. It changes no slot, so the order is immaterial.
            block.sort(key=lambda node: getattr(node, "module", "") != "__future__")

    recorder, tree = _StateRecorder(program, options), ast.parse(program.source)
    program.run_recorder(recorder, insert_recorder_calls)
    definitions = _list_definitions(tree)
    for index, block in enumerate(list_blocks(tree)):
        states = recorder.states[index]
        effects = [
            _compute_effect(*triple, definitions)
            for triple in zip(block, states, states[1:], strict=False)
        ]
        if steps := list(_iter_steps(index, effects)):
            if len(steps) > _MAX_STEP_COUNT:
                raise UnpairedResultError
            return steps
    return []


def _iter_reads(node: ast.AST) -> Iterator[str]:
    """Yield the variables whose values `node` reads. A shape is not a value."""
    match node:
        case ast.Name(name, ast.Load()) | ast.AugAssign(ast.Name(name)):
            yield name
        case ast.Attribute(attr="shape" | "size"):
            return
        case ast.Call(ast.Name("len") | ast.Attribute(attr="zeros_like" | "ones_like")):
            return
    for child in ast.iter_child_nodes(node):
        yield from _iter_reads(child)


def _list_writes(node: ast.AST) -> set[str]:
    return {
        child.arg if isinstance(child, ast.arg) else child.id
        for child in ast.walk(node)
        if isinstance(child, ast.arg)
        or (isinstance(child, ast.Name) and isinstance(child.ctx, ast.Store))
    }


def _list_definitions(tree: ast.Module) -> dict[str, set[str]]:
    """Return the global variables that each function and class of `tree` reads."""
    return {
        node.name: set(_iter_reads(node)) - _list_writes(node)
        | {name for item in ast.walk(node) if isinstance(item, ast.Global) for name in item.names}
        for node in ast.walk(tree)
        if isinstance(node, (ast.FunctionDef, ast.ClassDef))
    }


def _get_variable(name: str) -> str:
    return re.split(r"\W", name)[0]


def _compute_effect(
    statement: ast.stmt, before: State, after: State, definitions: dict[str, set[str]]
) -> _Effect:
    if isinstance(statement, (ast.FunctionDef, ast.ClassDef)):
        return _Effect(set(), set(), before, {})
    reads: set[str] = set()
    pending = set(_iter_reads(statement))
    while pending:
        reads |= pending
        pending = {name for read in pending for name in definitions.get(read, ())} - reads
    changes = {name: value for name, value in after.items() if before.get(name) is not value}
    return _Effect(
        reads, _list_writes(statement) | set(map(_get_variable, changes)), before, changes
    )


def _list_dependent(effects: list[_Effect], indices: range, names: Collection[str]) -> list[int]:
    """Return the `indices` of the statements that write something that depends on `names`."""
    variables, dependent = set(map(_get_variable, names)), []
    for index in indices:
        effect = effects[index]
        # A statement that adds a parameter to a container reads the container.
        is_growth = any(name in names and name not in effect.before for name in effect.changes)
        if effect.writes and variables & (
            effect.reads - effect.writes if is_growth else effect.reads
        ):
            dependent.append(index)
            variables |= effect.writes
    return dependent


def _iter_steps(block_index: int, effects: list[_Effect]) -> Iterator[SingleStep]:
    """Split the statements where a parameter is updated a second time or initialized again."""
    names = {
        name
        for effect in effects
        for name in (*effect.before, *effect.changes)
        if is_parameter_name(name)
    }
    dependent = set(_list_dependent(effects, range(len(effects)), names))
    begin = 0
    while begin < len(effects):
        updated_masks: dict[str, np.ndarray] = {}
        update_indices: dict[str, int] = {}
        end = len(effects)
        for index, effect in enumerate(effects[begin:], begin):
            masks = {
                name: np.resize(effect.before[name], value.shape) != value
                for name, value in effect.changes.items()
                if name in names and name in effect.before
            }
            if index not in dependent:
                if masks and dependent.intersection(range(begin, index)):
                    end = index
                    break
            elif any(
                np.resize(updated_masks.get(name, False), mask.shape)[mask].any()
                for name, mask in masks.items()
            ):
                end = index
                break
            else:
                for name, mask in masks.items():
                    updated_masks[name] = mask | np.resize(
                        updated_masks.get(name, False), mask.shape
                    )
                    update_indices[name] = index
        step = _create_step(block_index, effects, range(begin, end), update_indices)
        begin = step.stop if step else end
        if step:
            yield step


def _pair_results(state: State, written: Collection[str], updated: Collection[str]) -> Pairs:
    """Return the result among the slots `written` of each parameter that is not `updated`."""
    names = [name for name in state if is_parameter_name(name) or INPUT_NAME.fullmatch(name)]
    results: dict[tuple[ResultKind, str], list[str]] = defaultdict(list)
    for name in written:
        if match := match_result(name, names):
            kind, (parameter, *others) = match
            is_unique = all(np.array_equal(state[parameter], state[other]) for other in others)
            ratio = state[name].size / state[parameter].size  # above 1 if an update broadcasts
            if is_unique and (ratio == 1 or (kind == "new-value" and ratio.is_integer())):
                results[kind, parameter].append(name)
    # The kind of result that is closest to an update is computed from the others.
    kinds = [kind for kind in _UPDATE_TEMPLATES if any(kind == key[0] for key in results)]
    if not kinds or (updated and kinds[0] != "new-value"):
        return {}
    matches = {name: results[kinds[0], name] for name in names if name not in updated}
    if any(len(found) > 1 for found in matches.values()):
        raise UnpairedResultError
    return {name: (kinds[0], found[0]) for name, found in matches.items() if found}


def _create_step(
    block_index: int, effects: list[_Effect], indices: range, update_indices: dict[str, int]
) -> SingleStep | None:
    """Return the step in `indices`. `update_indices` has the last in-place update of each slot."""
    state = {**effects[indices[-1]].before, **effects[indices[-1]].changes}
    last_writes = {name: i for i in indices for name in effects[i].changes if name in state}
    pairs = _pair_results(state, last_writes, update_indices)
    result_indices = [*update_indices.values(), *(last_writes[name] for _, name in pairs.values())]
    prefix = range(indices.start, max(result_indices, default=indices.start - 1) + 1)
    derived = _list_dependent(effects, prefix, [*pairs, *update_indices])
    # A value that is computed from a parameter is not one.
    initializations = {
        name: index
        for index in prefix
        for name in effects[index].changes
        if name not in effects[index].before or index not in derived
    }
    leaves = [name for name in state if initializations.get(name) not in derived]
    parameters = [name for name in leaves if name in pairs or name in update_indices]
    pairs = {name: pair for name, pair in pairs.items() if name in parameters}
    # A parameter with no result is read within the step too, so that its missing update shows.
    dependent = _list_dependent(effects, prefix, [*parameters, *filter(is_parameter_name, leaves)])
    if not dependent or not parameters:
        return None
    unread = set(last_writes).difference(*(effects[index].reads for index in prefix))
    if any(
        name[0] == "d" and name[1:] in set(leaves) - set(parameters) - _TARGETS for name in unread
    ):
        raise UnpairedResultError  # the gradient of an array that is not named like a parameter
    _check_remainder(effects, range(prefix.stop, indices.stop), pairs)
    start = max(dependent[0], *(initializations.get(name, -1) + 1 for name in parameters))
    writes = {name for index in dependent if index < start for name in effects[index].writes}
    repeated_indices = tuple(
        index
        for index in range(indices.start, start)
        if effects[index].writes & writes and effects[index].changes.keys().isdisjoint(parameters)
    )
    resets = [f"{name} = 0.0 * {name}" for name in effects[start].before if is_momentum_name(name)]
    updates, opposite_updates = (
        tuple(
            _UPDATE_TEMPLATES[kind][side].format(parameter, name)
            for parameter, (kind, name) in pairs.items()
        )
        for side in (0, 1)
    )
    return SingleStep(
        block_index,
        start,
        prefix.stop,
        repeated_indices,
        tuple(resets),
        updates,
        opposite_updates,
        len(parameters),
    )


def _check_remainder(effects: list[_Effect], indices: range, pairs: Pairs) -> None:
    """Raise `UnpairedResultError` if `indices` process a gradient, or start another step."""
    for index in _list_dependent(effects, indices, [name for _, name in pairs.values()]):
        state = effects[index].before
        sizes = {state[name].size for kind, name in pairs.values() if kind != "new-value"}
        for name, value in effects[index].changes.items():
            if (value.size in sizes or is_result_name(name)) and not _COMPARISON_NAME.search(name):
                raise UnpairedResultError

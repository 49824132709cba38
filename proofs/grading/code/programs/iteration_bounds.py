"""Training steps whose bounds are not those of one iteration of their loop."""

import ast
from collections.abc import Iterator
from dataclasses import replace

from proofs.grading.code.programs.coverage import is_update
from proofs.grading.code.programs.names import BACKWARD_NAME, TRAINING_NAME, UPDATE_NAME, get_role
from proofs.grading.code.programs.recorder import RunOptions, Trace
from proofs.grading.code.programs.source_index import collect_variable_names, get_identifier

_MAX_PERIOD = 128


def iter_other_bounds(loop: ast.AST, trace: Trace) -> Iterator[RunOptions]:
    """Yield other ways to record a step of `loop`, of which `trace` has one iteration."""
    assert isinstance(loop, (ast.For, ast.While))
    updates = [node for node in loop.body if any(map(_is_possible_update, ast.walk(node)))]
    if not updates:
        return
    # The body may repeat the same calls for each sample.
    repeated = [node for node in updates if _list_callees(node) == _list_callees(updates[-1])]
    if repeated[1:] and _list_callees(updates[-1]):
        start = loop.body.index(repeated[-2]) + 1
        callees = set().union(*map(_list_callees, loop.body[start:]))
        setup = [node for node in loop.body[:start] if not _list_callees(node) & callees]
        yield _select_statements(trace.options, setup + loop.body[start:])
    # The forward pass for the next iteration may follow the update.
    later = loop.body[loop.body.index(updates[-1]) + 1 :]
    moved = [node for node in later if not (isinstance(node, ast.If) or _is_report(node))]
    targets = collect_variable_names(loop.target) if isinstance(loop, ast.For) else set()
    operands = (getattr(node, "value", node) for node in moved)
    if moved and not any(targets & collect_variable_names(node) for node in operands):
        yield _select_statements(trace.options, moved + loop.body)
    # The gradients of several iterations may be summed for one update.
    if isinstance(update := updates[-1], ast.If):
        values = {name: array for (_, name), array in trace.before.items() if not array.ndim}
        periods = {
            int(period)
            for node in ast.walk(update.test)
            if isinstance(period := getattr(node, "value", None), int)
            or (period := values.get(ast.unparse(node))) is not None
            if 1 < period <= _MAX_PERIOD
        }
        for period in sorted(periods | {period + 1 for period in periods}):
            yield replace(trace.options, iteration_count=period)


def _select_statements(options: RunOptions, statements: list[ast.stmt]) -> RunOptions:
    return replace(options, body_lines=tuple(dict.fromkeys(node.lineno for node in statements)))


def _is_possible_update(node: ast.AST) -> bool:
    match node:
        case ast.Call(function):
            patterns = BACKWARD_NAME, TRAINING_NAME, UPDATE_NAME
            return any(pattern.search(get_identifier(function)) for pattern in patterns)
        case ast.AugAssign(target) if "weights" in map(get_role, collect_variable_names(target)):
            return True
    return is_update(node)


def _list_callees(node: ast.AST) -> set[str]:
    return {ast.unparse(child.func) for child in ast.walk(node) if isinstance(child, ast.Call)}


def _is_report(node: ast.stmt) -> bool:
    call = node.value if isinstance(node, ast.Expr) else None
    return isinstance(call, ast.Call) and get_identifier(call.func) in ("print", "append")

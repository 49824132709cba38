"""Reduction of the layer widths of a large network, and of the lengths of long inner loops."""

import ast
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from proofs.grading.code.programs.instrumentation import SITE_KIND
lazy from proofs.grading.code.programs.execution import Program
lazy from proofs.grading.code.programs.recorder import Trace

Widths = tuple[tuple[int, int], ...]  # each a literal of the source, and its replacement
_MAX_PARAMETER_COUNT = 20_000
_MIN_REDUCED_WIDTH = 32
_MIN_REDUCED_LENGTH = 16
_SMALL_LENGTHS = (7, 6, 9, 11)
_SMALL_WIDTHS = (13, 17, 19, 21, 22, 23, 26, 27, 29, 31)


def replace_literals(tree: ast.Module, widths: Widths) -> None:
    """Apply `widths` to the numbers of the instrumented `tree` that come from its source."""
    replacements = dict[float, int](widths)
    for node in ast.walk(tree):
        match node:
            case ast.Constant(int() | float() as value, kind) if kind != SITE_KIND:
                node.value = type(value)(replacements.get(value, value))


def reduce_widths(program: Program, trace: Trace) -> Widths:
    """Return the widths of the matrices that change in `trace`, with smaller replacements.

    There are none for a small network. A width stays if the program fails without it, or if the
    iteration computes with it as a literal, which another literal may have to match.
    """
    options, shapes = trace.options, _list_changed_shapes(trace)
    if sum(np.prod(shape) for shape in shapes) <= _MAX_PARAMETER_COUNT:
        return ()
    operands = {
        operand.value
        for site in trace.scopes
        for node in ast.walk(site.node)
        if isinstance(node, ast.BinOp) and not isinstance(node.op, ast.Mod)
        for operand in (node.left, node.right)
        if isinstance(operand, ast.Constant)
    }
    lengths = {length for array in trace.after.values() for length in array.shape}
    candidates = {length for shape in shapes for length in shape if length >= _MIN_REDUCED_WIDTH}
    unused = (width for width in _SMALL_WIDTHS if width not in lengths)
    widths: Widths = ()
    for pair in zip(sorted(candidates - operands), unused, strict=False):
        trace = program.run_from_start(replace(options, widths=(*widths, pair)))
        reduced = _list_changed_shapes(trace)
        if len(reduced) == len(shapes) and reduced != shapes:
            widths, shapes = (*widths, pair), reduced
    return widths


def reduce_lengths(program: Program, trace: Trace) -> Widths:
    """Return the literals that make the inner loops of `trace` long, with smaller replacements.

    A long loop over samples or time steps is slow, and hides a mistake in a term that vanishes.
    """
    options, counts = trace.options, set(trace.iteration_counts.values())
    if max(counts, default=0) < _MIN_REDUCED_LENGTH - 1 or _has_periodic_test(program, trace):
        return ()
    literals = set(_iter_numbers(ast.parse(program.source)))
    operands = {
        number for site in trace.scopes for number in _iter_numbers(site.node, ast.Subscript)
    }
    candidates = [
        int(number)
        for number in sorted(literals - operands - dict(options.widths).keys(), reverse=True)
        if number >= _MIN_REDUCED_LENGTH and number % 1 == 0
        if any(count % number == 0 or count + 1 == number for count in counts)
        if literals.isdisjoint([number - 1, number + 1])  # which would have to change too
    ]
    lengths = {length for array in trace.after.values() for length in array.shape}
    unused = [length for length in _SMALL_LENGTHS if length not in lengths]
    reduced: Widths = ()
    for number in candidates[: len(unused)]:
        pair = number, unused[len(reduced)]
        shorter = program.run_from_start(replace(options, widths=(*options.widths, *reduced, pair)))
        has_same_code = shorter.is_complete and shorter.scopes.keys() == trace.scopes.keys()
        # If an array keeps that length, the loop now covers only a part of it.
        is_partial = any(number in array.shape for array in shorter.after.values())
        if has_same_code and not is_partial and shorter.step_count < 0.8 * trace.step_count:
            reduced, trace = (*reduced, pair), shorter
    return reduced


def _iter_numbers(node: ast.AST, *excluded: type[ast.AST]) -> Iterator[float]:
    """Yield the numeric literals of `node`, except those within a node of an `excluded` type."""
    if isinstance(node, ast.Constant) and isinstance(node.value, (int, float)):
        yield node.value
    for child in () if isinstance(node, excluded) else ast.iter_child_nodes(node):
        yield from _iter_numbers(child, *excluded)


def _has_periodic_test(program: Program, trace: Trace) -> bool:
    """Return whether an inner loop of `trace` does something at every n-th iteration."""
    loops = (program.sites[index].node for index in trace.iteration_counts)
    return any(isinstance(node, ast.Mod) for loop in loops for node in ast.walk(loop))


def _list_changed_shapes(trace: Trace) -> list[tuple[int, ...]]:
    return [
        array.shape
        for path, array in trace.before.items()
        if array.ndim > 1 and not np.array_equal(array, trace.after.get(path, array))
    ]

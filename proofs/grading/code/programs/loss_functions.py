"""Loss functions that a program uses only outside the iteration that is checked."""

import ast
import re
from contextlib import suppress
from inspect import signature
from types import FunctionType
from typing import Any

import numpy as np

from proofs.grading.code.programs.instrumentation import DERIVATIVE_NAME
from proofs.grading.code.programs.measurement import Measurement
from proofs.grading.code.programs.names import get_role
from proofs.grading.code.programs.objectives import Objective, group_events
from proofs.grading.code.programs.source_index import collect_variable_names
from proofs.grading.code.programs.state import Array

_LOSS_NAME = re.compile(r"loss|cost", re.IGNORECASE)
_STEP_SIZE = 1e-6
_DIRECTION_COUNT = 4


def find_conflicting_loss(measurement: Measurement, objective: Objective) -> int | None:
    """Return the line of a loss function, if the program has some and none is a squared error.

    Each is called on a random output and the target of `objective`, a squared error.
    """
    trace, program = measurement.traces[0], measurement.program
    operands = group_events(trace)[objective.contexts[0]][0].operands
    assert operands
    output, target = operands[objective.output_side], operands[1 - objective.output_side]
    # Near a constant output, the gradient of a cross-entropy is also parallel to the residual.
    output = np.random.default_rng(0).uniform(0.05, 0.95, output.shape)
    names = collect_variable_names(ast.parse(program.source))
    functions: set[Any] = {
        value
        for scope in trace.scopes.values()
        for name, value in scope.items()
        if isinstance(value, FunctionType) and name in names
    } | {
        getattr(scope["self"], name)  # even if nothing calls it
        for scope in trace.scopes.values()
        for name, value in vars(type(scope.get("self"))).items()
        if isinstance(value, (FunctionType, staticmethod))
    }
    functions = {
        item
        for item in functions
        if _LOSS_NAME.search(item.__name__) and not DERIVATIVE_NAME.search(item.__name__)
        if item.__code__.co_filename == program.file
        if len(roles := list(map(get_role, signature(item).parameters))) == 2
        if "input" not in roles or isinstance(item, FunctionType)
    }
    lines = []
    for function in functions:
        for order in (1, -1):
            with suppress(Exception):  # it takes other arguments
                if _is_squared_error(function, order, output, target):
                    return None
                lines.append(function.__code__.co_firstlineno)
    return min(lines, default=None)


def _is_squared_error(function: FunctionType, order: int, output: Array, target: Array) -> bool:
    """Return whether the gradient of `function` is parallel to `output - target`.

    Raises:
        ValueError: If `function` has no finite, nonzero derivative at `output`.
    """

    def evaluate_loss(offset: Array) -> float:
        return float(np.sum(function(*(output + offset, target.copy())[::order])))

    directions = np.random.default_rng(0).standard_normal((_DIRECTION_COUNT, *output.shape))
    actual = np.array(
        [evaluate_loss(step) - evaluate_loss(-step) for step in _STEP_SIZE * directions]
    )
    expected = np.array([np.sum((output - target) * direction) for direction in directions])
    if not (np.isfinite(actual).all() and actual.any()):
        raise ValueError(actual)
    return bool(actual @ expected > 0.999 * np.linalg.norm(actual) * np.linalg.norm(expected))

"""The recorder of the traced run. It implements the hooks, and traces the selected iteration."""

import ast
import math
import random
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from types import FrameType
from typing import Any

import numpy as np

from proofs.grading.code.programs.instrumentation import Site
from proofs.grading.code.programs.recorder import Context, Recorder, RunOptions, StopProgram
from proofs.grading.code.programs.state import Path
from proofs.grading.code.tracing.graph import OPAQUE
from proofs.grading.code.tracing.literals import create_distinct_number, create_literal, is_literal
from proofs.grading.code.tracing.state_capture import AxisLength, StateCapture
from proofs.grading.code.tracing.traced_value import TracedValue, list_leaves, unwrap_values
from proofs.grading.code.tracing.tracer import NUMBER_TYPES, Tracer

# The functions that do not dispatch on their arguments, with their names in `Operations`.
_INTERCEPTED_FUNCTIONS: dict[int, str] = {
    **{
        id(getattr(np, name)): name
        for name in ("array", "asarray", "float64", "zeros", "ones", "arange")
    },
    **{id(getattr(math, name)): name for name in ("exp", "log", "tanh", "sqrt")},
    **{id(function): "" for function in (int, math.isnan)},
    id(float): "item",
    id(range): "arange",
}
_GENERATOR_TYPES = (np.random.RandomState, np.random.Generator, random.Random)


class TracingRecorder(Recorder):
    """A recorder of symbolic values.

    Attributes:
        tracer: The tracer of the iteration.
        names: The first name that the source gives to each node.
        events: The nodes of each possible loss or residual: its value, then any operands.
        before: The node of each parameter at the start of the iteration.
        after: The node of each of `outputs` at its end.
    """

    mark_literal = staticmethod(create_literal)
    unwrap_values = staticmethod(unwrap_values)

    def __init__(
        self,
        sites: list[Site],
        module_names: set[str],
        options: RunOptions,
        parameters: Iterable[Path],
        outputs: Iterable[Path],
    ) -> None:
        super().__init__(sites, module_names, options)
        self.tracer = Tracer()
        self.names: dict[int, str] = {}
        self.events: dict[Context, list[list[int]]] = defaultdict(list)
        self.before = dict.fromkeys(parameters, OPAQUE)
        self.after = dict.fromkeys(outputs, OPAQUE)
        self._sample_sequences: dict[int, Any] = {}

    def mark_number(self, value: float) -> Any:
        """Return the numeral `value`: a literal in the iteration, and arbitrary before it."""
        return create_literal(value) if self._is_recording else create_distinct_number(value)

    def trace_number(self, value: Any) -> Any:
        """Return the attribute `value`, traced if it is a number that the state capture missed."""
        is_missed = issubclass(type(value), NUMBER_TYPES) and not is_literal(value)
        if self._is_recording and is_missed and math.isfinite(value):
            return TracedValue(self.tracer, value, self.tracer.add_constant(value))
        return value

    def resolve_function(self, function: Any) -> Any:
        """Return the function to call instead of `function`."""
        if function is len:
            return self._get_length
        if not self._is_recording:
            return function
        if function is sum:
            return self._compute_sum
        if function is type:
            return lambda *arguments: type(*unwrap_values(arguments))
        if isinstance(getattr(function, "__self__", None), _GENERATOR_TYPES):
            return partial(self.tracer.draw_random, function)
        if id(function) in _INTERCEPTED_FUNCTIONS:
            return partial(self._call_intercepted, function)
        return function

    def get_shape(self, array: Any) -> Any:
        """Return `array.shape`."""
        if type(array) is not np.ndarray:
            return array.shape
        if self._is_recording:  # an array that is not traced
            return TracedValue(self.tracer, array.shape, OPAQUE)
        return AxisLength.list_lengths(array)

    def test_report(self, condition: Callable[[], Any], has_effects: bool) -> bool:
        """Evaluate the `condition` of a reporting branch. If it `has_effects`, close the graph."""
        self.tracer.allows_branch, branch_count = True, self.tracer.branch_count
        try:
            return bool(condition())
        finally:
            self.tracer.allows_branch = False
            self.tracer.graph.is_closed |= has_effects and self.tracer.branch_count > branch_count

    def record_value(self, index: int, value: Any) -> Any:
        if self._is_recording:
            self._add_nodes(index, value, [])
        return value

    def apply_operator(self, index: int, left: Any, right: Any) -> Any:
        function = self.sites[index].function
        if not self._is_recording:
            return function(left, right)
        is_residual = self.sites[index].can_be_residual and TracedValue in map(type, (left, right))
        operands = [*map(self.tracer.get_node, (left, right))] if is_residual else []
        result = function(left, right)
        self._add_nodes(index, result, operands)
        return result

    def _add_nodes(self, index: int, value: Any, operands: list[int]) -> None:
        site = self.sites[index]
        node = self.tracer.get_node(value) if type(value) is TracedValue else OPAQUE
        if site.name and not isinstance(site.node, ast.Return):
            self.names.setdefault(node, site.name)
        if site.can_be_residual or site.role != "other":
            node = OPAQUE if self.tracer.graph.is_closed else node
            self.events[self._get_context(index)].append([node, *operands])

    def _get_length(self, value: Any) -> Any:
        if type(value) is TracedValue:
            return self.tracer.apply("len", len, value)
        if type(value) is np.ndarray and value.ndim:
            return self.get_shape(value)[0]
        if id(value) in self._sample_sequences:
            return TracedValue(self.tracer, len(value), OPAQUE)
        return len(value)

    def _compute_sum(self, values: Any, /, start: Any = None) -> Any:
        if type(values) is TracedValue and start is None:
            return self.tracer.apply("sum", np.sum, values, 0)
        return sum(values, create_literal(0) if start is None else start)

    def _call_intercepted(self, function: Any, /, *arguments: Any, **keywords: Any) -> Any:
        if not any(type(leaf) is TracedValue for leaf in list_leaves((arguments, keywords))):
            return function(*arguments, **keywords)
        name = _INTERCEPTED_FUNCTIONS[id(function)]
        if function is np.asarray and type(value := arguments[0]) is TracedValue:
            converted = np.asarray(value.concrete, *arguments[1:], **keywords)
            if converted is value.concrete:
                return value
        return self.tracer.apply(name, function, *arguments, **keywords)

    @contextmanager
    def _record_iteration(self, frames: list[FrameType]) -> Iterator[None]:
        slots = self._find_slots(frames)
        for path, array in self.options.values.items():
            slots[path].assign_array(array)
        parameters = {path: slots[path].get_value() for path in self.before}
        capture = StateCapture(self.tracer, parameters.values(), self.module_names)
        self.before = {path: capture.leaves[id(value)].node for path, value in parameters.items()}
        for frame in frames:
            capture.convert_namespace(frame.f_locals)
        for name in sorted(self.module_names & sys.modules.keys()):
            capture.convert_namespace(vars(sys.modules[name]))
        self.names, self._sample_sequences = capture.names, capture.sample_sequences
        self._is_recording = True
        try:
            yield
        finally:
            self._is_recording = False
        slots = self._find_slots(frames, lambda value: type(value) is TracedValue)
        for path in self.after.keys() & slots.keys():
            self.after[path] = self.tracer.get_node(slots[path].get_value())
        self.trace.is_complete = True
        raise StopProgram

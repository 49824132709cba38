"""The run-time side of the instrumentation: recording, and altering, one loop iteration."""

import sys
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, field
from math import inf
from types import CodeType, FrameType
from typing import Any

import numpy as np

from proofs.grading.code.programs.budget import ENTRIES_PER_STEP
from proofs.grading.code.programs.instrumentation import DRIVER_FILE, RECORDER_NAME, Branch, Site
from proofs.grading.code.programs.state import (
    Array,
    Path,
    Slot,
    convert_to_array,
    find_slots,
    identify_aliases,
    is_numeric,
    read_slots,
)

# A site index, then the line numbers of the callers. That of a loop has, between these, the hash of
# the settings that enclosing loops have selected, and its own line number.
Context = tuple[int, ...]
LOCAL_NAMES = "__local_names__"  # the key of those names in a scope of `Trace`
_MAX_GRID_LENGTH = 128
_SUBSAMPLED_GRID_LENGTH = 16
_MAX_EVENT_COUNT = 300_000
_TRUNCATED_ITERATION_COUNT = 2
_MAX_LOOP_ENTRY_COUNT = 30_000


class StopProgram(BaseException):
    """The recording is complete. The program's `except Exception` does not catch this."""


@dataclass(slots=True)
class Event:
    """One value that the program computed. `operands` is set if its site has an operator."""

    site: Site
    context: Context
    value: Array
    operands: tuple[Array, Array] | None = None


@dataclass(frozen=True)
class RunOptions:
    """What to record in one run of a program, and what to alter.

    Attributes:
        loop: The loop to record, or None to list the loops in the order that they complete.
        known_loops: If set, the run stops once a loop outside this set completes its first
            iteration, unless that adds no real numbers.
        skip_count: The number of iterations of `loop` to skip before the recorded one.
        iteration_count: The number of consecutive iterations that are recorded as one.
        body_lines: If given, the statements of the body of `loop` to run, in this order.
        seed: The seed of the global random generators.
        truncated_loops: The loops that end early, because they are already checked.
        values: The values to assign before the recorded iteration.
        reset_paths: The slots to set to zero before `values` are assigned.
        is_detailed: Whether to record every value and the state, or only the possible losses.
        replacement: A statement, and the code to evaluate instead of its value.
        result_paths: If not `is_detailed`, the slots whose final values are recorded.
        deferred_sites: Updates that are recorded and not applied.
        offset: The index of an event, and an array to add to its value.
        widths: Layer widths and lengths that are literals in the source, each with its replacement.
        literals: The line and column of each setting in the program's file, with its value.
        passed_sites: The sites that have passed with other `literals`, and so are edited last.
        max_start_step_count: The run stops if the recorded iteration has not started by then.
        fill_value: The value of the entries of `np.empty`, which no formula is meant to have.
        skips_reports: Whether the recorded iteration skips blocks such as `if step % 100 == 0`.
        event_counts: If not `is_detailed`, the only sites to record. The run stops once each has
            this number of events.
    """

    loop: Context | None = None
    known_loops: frozenset[Context] | None = None
    skip_count: int = 0
    iteration_count: int = 1
    body_lines: tuple[int, ...] = ()
    seed: int = 0
    truncated_loops: frozenset[Context] = frozenset()
    values: Mapping[Path, Array] = field(default_factory=dict)
    reset_paths: Collection[Path] = ()
    is_detailed: bool = True
    replacement: tuple[Site, CodeType] | None = None
    result_paths: Collection[Path] = ()
    deferred_sites: frozenset[Site] = frozenset()
    offset: tuple[int, Array] | None = None
    widths: tuple[tuple[int, int], ...] = ()
    literals: tuple[tuple[tuple[int, int], object], ...] = ()
    passed_sites: Collection[Site] = ()
    max_start_step_count: float = inf
    fill_value: float = 1.37
    skips_reports: bool = False
    event_counts: Mapping[Site, int] = field(default_factory=dict)

    def get_start_options(self) -> tuple[object, ...]:
        """Return the options that determine the state at the start of the recorded iteration."""
        alterations = self.truncated_loops, self.widths, self.literals, self.fill_value
        bounds = self.loop, self.skip_count, self.iteration_count, self.body_lines
        return *bounds, self.seed, *alterations


@dataclass
class Trace:
    """The record of one run. `before` and `after` hold the state around the recorded iteration."""

    events: list[Event] = field(default_factory=list)
    before: dict[Path, Array] = field(default_factory=dict)
    after: dict[Path, Array] = field(default_factory=dict)
    aliases: dict[Path, int] = field(default_factory=dict)  # equal for slots that overlap
    scopes: dict[Site, dict[str, Any]] = field(default_factory=dict)  # of each statement
    branches: set[Branch] = field(default_factory=set)  # that the iteration took
    loops: set[Context] = field(default_factory=set)  # that completed an iteration
    iteration_counts: Counter[int] = field(default_factory=Counter)  # of inner loops, by site
    new_loop: tuple[Context, ...] = ()  # the first outside `known_loops`, then its parents
    has_empty_array: bool = False  # which `np.empty` returned, in the iteration or before it
    is_complete: bool = False
    start_step_count: int = 0  # before the recorded iteration, in a run from the start
    step_count: int = 0  # of the recorded iteration
    error: BaseException | None = None
    options: RunOptions = field(default_factory=RunOptions)


class Recorder:
    """The object that instrumented code calls. Each method takes the index of a site."""

    def __init__(self, sites: list[Site], module_names: set[str], options: RunOptions) -> None:
        self.sites, self.module_names, self.options = sites, module_names, options
        self.trace = Trace(options=options)
        self.is_closed = False  # true once the run has ended; its functions may still be called
        self.step_count = 0  # one for each value, and more for a large array
        self.base_frame: FrameType | None = None  # which calls the program
        self._is_recording = False
        self._missing_counts = dict(options.event_counts)
        self._loop_sites = {loop[0] for loop in (options.loop, *options.truncated_loops) if loop}
        self._settings: tuple[str, ...] = ()
        self._addition_count = 0  # of real numbers, as in an update
        self._active_loops: list[Context] = []
        self._iteration_counts: Counter[Context] = Counter()
        self._execution_counts: Counter[Site] = Counter()
        self._loop: Context = options.loop or ()  # the loop whose iteration is about to start
        self._span, self._span_count = ExitStack(), 0  # the recording of several iterations
        self._entry_count = 0  # the iterations since the last new loop
        self._count_since_skip = 0  # the iterations of any loop since `options.loop` first ran

    def should_break(self, index: int) -> bool:
        if self._is_recording:
            self.trace.iteration_counts[index] += 1
        if self._is_recording or self.is_closed:
            return False
        if self.trace.is_complete:
            raise StopProgram  # a bare `except` caught the first one
        # After its skipped iterations, the loop to record may never run again.
        self._count_since_skip += bool(self._iteration_counts[self.options.loop or ()])
        is_late = self.step_count > self.options.max_start_step_count
        if is_late or self._count_since_skip > _MAX_LOOP_ENTRY_COUNT:
            raise StopProgram
        if self.options.loop and index not in self._loop_sites:
            self._loop = ()
            return False
        callers = self._get_context(index)[1:]
        self._loop = loop = (index, hash(self._settings), self.sites[index].node.lineno, *callers)
        self._iteration_counts[loop] += 1
        self._entry_count = self._entry_count + 1 if loop in self.trace.loops else 0
        if self.options.loop is None and self._entry_count > _MAX_LOOP_ENTRY_COUNT:
            raise StopProgram
        is_truncated = loop in self.options.truncated_loops
        return is_truncated and not self._iteration_counts[loop] % (_TRUNCATED_ITERATION_COUNT + 1)

    def should_continue(self, index: int) -> bool:
        if self._is_recording or self.is_closed or self._loop != self.options.loop:
            return False
        skip_count = self.options.skip_count if self.options.iteration_count == 1 else 0
        if is_skipped := self._iteration_counts[self._loop] <= skip_count:
            np.random.random()  # so that an iteration that draws its sample gets another
        return is_skipped

    def track_iteration(self, index: int) -> AbstractContextManager[None]:
        if self.is_closed or (self._is_recording and not self._is_in_span(index)):
            return nullcontext()
        if self._loop == self.options.loop:
            is_single = self.options.iteration_count == 1
            return self._record_iteration(self._list_frames()) if is_single else self._extend_span()
        return nullcontext() if self.options.loop else self._register_iteration(self._loop)

    def _is_in_span(self, index: int) -> bool:
        return self._span_count > 0 and index == self._loop[0]

    @contextmanager
    def _extend_span(self) -> Iterator[None]:
        """Record one of `options.iteration_count` iterations."""
        if not self._span_count:
            self._span.enter_context(self._record_iteration(self._list_frames()))
        self._span_count += 1
        yield
        if self._span_count == self.options.iteration_count:
            self._span.close()

    @contextmanager
    def select_settings(self, index: int, *values: Any) -> Iterator[None]:
        """Make the loops in the block distinct for each string and function among `values`."""
        outer = self._settings
        names = (getattr(value, "__name__", value) for value in values)
        self._settings += tuple(name for name in names if isinstance(name, str))
        try:
            yield
        finally:
            self._settings = outer

    def get_literal(self, index: int) -> object:
        """Return the value of the setting `index` of `options.literals`, which is not a site."""
        return self.options.literals[index][1]

    def allows_report(self) -> bool:
        return not (self._is_recording and self.options.skips_reports)

    def is_replaced(self, index: int) -> bool:
        if not self._is_recording:
            return False
        site, replacement = self.sites[index], self.options.replacement
        # The second execution is kept: in the first, a recurrent term or a running sum is zero.
        if self.options.is_detailed and not replacement and self._execution_counts[site] < 2:
            self._execution_counts[site] += 1
            frame = sys._getframe(1)
            variables = {**frame.f_locals, LOCAL_NAMES: set(frame.f_locals)}
            self.trace.scopes[site] = frame.f_globals | variables
        return replacement is not None and replacement[0] is site

    def evaluate_replacement(self, index: int) -> Any:
        assert self.options.replacement
        frame = sys._getframe(1)
        return eval(self.options.replacement[1], {**frame.f_globals, **frame.f_locals})

    def record_value(self, index: int, value: Any) -> Any:
        self._count_steps(value)
        if self._is_recording and (self.options.is_detailed or self._is_objective(index)):
            return self._add_event(index, value, None)
        return value

    def _is_objective(self, index: int) -> bool:
        site = self.sites[index]
        if self.options.event_counts:
            return site in self.options.event_counts
        return site.can_be_residual or site.role != "other"

    def record_condition(self, index: int, value: Any) -> Any:
        if self._is_recording and self.options.is_detailed:
            outcomes = [value] if isinstance(value, (bool, np.bool)) else []
            if isinstance(value, np.ndarray) and value.size:
                outcomes = [value.any(), value.all()]
            self.trace.branches.update(self.sites[index].branches[bool(item)] for item in outcomes)
        return value

    def _count_steps(self, value: Any) -> None:
        self.step_count += 1 + (value.size // ENTRIES_PER_STEP if type(value) is np.ndarray else 0)

    def fill_array(self, index: int, array: Any) -> Any:
        """Return `array`, a result of `np.empty`, with `options.fill_value` in each entry."""
        self.trace.has_empty_array = True
        if isinstance(array, np.ndarray):
            array[...] = np.array(self.options.fill_value)
        return self.record_value(index, array)

    def subsample_axis(self, index: int, axis: Any) -> Any:
        """Return `axis`, the coordinates of a grid that is only plotted, with a bounded length."""
        if isinstance(axis, np.ndarray) and axis.ndim == 1 and len(axis) > _MAX_GRID_LENGTH:
            return axis[:: len(axis) // _SUBSAMPLED_GRID_LENGTH]
        return axis

    def apply_operator(self, index: int, left: Any, right: Any) -> Any:
        self._count_steps(left)
        site = self.sites[index]
        function = site.function
        if not self._is_recording:
            result = function(left, right)
            self._addition_count += not isinstance(result, (int, str))
            return result
        if type(left) is type(right) is int or not (
            self.options.is_detailed or self._is_objective(index)
        ):
            return function(left, right)
        first, second = convert_to_array(left), convert_to_array(right)
        is_concatenation = type(left) is type(right) is list and "." not in site.operator
        if first is None or second is None or is_concatenation:
            return function(left, right)
        is_deferred = site in self.options.deferred_sites
        result = function(first.copy() if is_deferred else left, right)
        result = self._add_event(index, result, (first, second))
        return left if is_deferred else result

    def _add_event(self, index: int, value: Any, operands: tuple[Array, Array] | None) -> Any:
        """Record `value`, and return it with any offset for this event."""
        if isinstance(value, int) or (array := convert_to_array(value)) is None:
            return value
        if (offset := self.options.offset) and offset[0] == len(self.trace.events):
            value = value + offset[1]
        site = self.sites[index]
        has_context = site.can_be_residual or site.role != "other"
        self.trace.events.append(
            Event(site, self._get_context(index) if has_context else (), array, operands)
        )
        if site in self._missing_counts:
            self._missing_counts[site] -= 1
            self.trace.is_complete = max(self._missing_counts.values()) <= 0
        if self.trace.is_complete or len(self.trace.events) > _MAX_EVENT_COUNT:
            raise StopProgram
        return value

    def _list_frames(self) -> list[FrameType]:
        frames = []
        frame: FrameType | None = sys._getframe(1)
        while frame and frame is not self.base_frame:
            if frame.f_globals.get(RECORDER_NAME) is self:
                frames.append(frame)
            frame = frame.f_back
        return frames

    def _find_slots(
        self,
        frames: list[FrameType],
        is_leaf: Callable[[Any], bool] = is_numeric,
        paths: Collection[Path] | None = None,
    ) -> dict[Path, Slot]:
        namespaces = [frame.f_locals for frame in frames]
        is_driver = frames[0].f_code.co_filename == DRIVER_FILE
        namespaces += [frames[0].f_globals] * (not is_driver)
        return find_slots(namespaces, self.module_names, is_leaf, paths)

    def _get_context(self, index: int) -> Context:
        return (index, *(frame.f_lineno for frame in self._list_frames()[1:]))

    @contextmanager
    def _register_iteration(self, loop: Context) -> Iterator[None]:
        self._active_loops.append(loop)
        addition_count, known_loops = self._addition_count, self.options.known_loops
        try:
            yield
        finally:
            self._active_loops.pop()
        is_new = known_loops is not None and loop not in known_loops
        is_new &= loop not in self.trace.loops and self._addition_count > addition_count
        self.trace.loops.add(loop)
        if is_new:
            self.trace.new_loop, self.trace.is_complete = (loop, *self._active_loops), True
            raise StopProgram

    @contextmanager
    def _record_iteration(self, frames: list[FrameType]) -> Iterator[None]:
        paths: Collection[Path] | None = (
            None if self.options.is_detailed else {*self.options.values, *self.options.reset_paths}
        )
        slots = self._find_slots(frames, paths=paths)
        state = read_slots({path: slots[path] for path in slots.keys() & self.options.reset_paths})
        zeros = {path: np.zeros_like(array) for path, array in state.items()}
        for path, array in (zeros | dict(self.options.values)).items():
            slots[path].assign_array(array)
        if self.options.is_detailed:
            self.trace.before = read_slots(slots)
            self.trace.aliases = identify_aliases(slots, self.trace.before)
        self._is_recording, self.trace.start_step_count = True, self.step_count
        try:
            yield
        finally:
            self._is_recording = False
            self.trace.step_count = self.step_count - self.trace.start_step_count
        if self.options.is_detailed:
            self.trace.after = read_slots(self._find_slots(frames))
        elif paths := self.options.result_paths:
            slots = self._find_slots(frames, paths=paths)
            self.trace.before = dict(self.options.values)
            self.trace.after = read_slots({path: slots[path] for path in paths if path in slots})
        self.trace.is_complete = True
        raise StopProgram

"""Replay of one loop iteration from a snapshot, without the code that runs before it."""

import ast
import inspect
import random
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from types import CodeType, FrameType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from proofs.grading.code.programs.execution import Program
from proofs.grading.code.programs.instrumentation import RECORDER_NAME, is_iteration
from proofs.grading.code.programs.recorder import Recorder, RunOptions, Trace
from proofs.grading.code.programs.snapshots import take_snapshot
from proofs.grading.code.programs.source_index import collect_variable_names

_MAX_CHECKPOINT_COUNT = 3
_SYSTEM_NAMES = (RECORDER_NAME, "__builtins__", "__loader__", "__spec__")  # never restored


@dataclass(frozen=True)
class _Checkpoint:
    """The state at the start of an iteration. `frames` are copies, the innermost first."""

    modules: dict[str, ModuleType]
    restore_actions: list[Callable[[], object]]
    frames: list[Any]
    has_empty_array: bool


class _CheckpointRecorder(Recorder):
    """A recorder that also takes a checkpoint, unless the state has too many objects."""

    checkpoint: _Checkpoint | None = None

    @contextmanager
    def _record_iteration(self, frames: list[FrameType]) -> Iterator[None]:
        modules = {name: sys.modules[name] for name in self.module_names if name in sys.modules}
        copies = list(map(_copy_frame, frames))
        namespaces = [vars(module) for module in modules.values()]
        excluded = [item.get(name) for item in namespaces for name in _SYSTEM_NAMES]
        roots = namespaces + [frame.f_locals for frame in copies]
        if actions := take_snapshot(roots, self.module_names, excluded):
            actions.append(partial(random.setstate, random.getstate()))
            actions.append(partial(np.random.set_state, np.random.get_state()))
            self.checkpoint = _Checkpoint(modules, actions, copies, self.trace.has_empty_array)
        with super()._record_iteration(frames):
            yield


class _ReplayRecorder(Recorder):
    """A recorder for the body of a loop, whose `callers` have already returned."""

    callers: list[Any]

    def _list_frames(self) -> list[FrameType]:
        return super()._list_frames() + self.callers


class ResumableProgram(Program):
    """A program that runs only the recorded iteration, after the first run that reaches it.

    A checkpoint is used only if a run from it reproduces the run that took it.
    """

    def __init__(self, source: str, file: str, timeout: float, driver: str = "") -> None:
        super().__init__(source, file, timeout, driver)
        self._replays: dict[object, Callable[[RunOptions], Trace]] = {}
        self._blocks: dict[object, list[ast.With]] = {}  # of each tree

    def run(self, options: RunOptions) -> Trace:
        if not options.loop:
            return self.run_from_start(options)
        key = (self.driver, options.get_start_options())
        if key in self._replays:
            return self._replays[key](options)
        self.budget.check_limits()
        recorder = _CheckpointRecorder(self.sites, self.module_names, options)
        trace = self.run_recorder(recorder)
        if trace.is_complete and options.is_detailed:
            if len(self._replays) == _MAX_CHECKPOINT_COUNT:
                del self._replays[next(iter(self._replays))]
            self._replays[key] = self.run_from_start
            if (checkpoint := recorder.checkpoint) and (
                code := self._compile_iteration(options.loop[0], checkpoint.frames[0])
            ):
                replay = partial(self._replay_iteration, checkpoint, code)
                if _is_same(trace, replay(options)):
                    self._replays[key] = replay
        return trace

    def _compile_iteration(self, index: int, frame: Any) -> CodeType | None:
        """Return code for the body of the loop `index`. In a function, it defines a function."""
        loop, original = self.sites[index].node, frame.f_code
        file = self.sites[index].file
        if (key := self.get_tree_key(file)) not in self._blocks:
            nodes = ast.walk(self.build_tree(file))
            self._blocks[key] = [node for node in nodes if isinstance(node, ast.With)]
        blocks = [node for node in self._blocks[key] if is_iteration(node, index)]
        body: list[ast.stmt] = [ast.copy_location(ast.While(ast.Constant(True), [*blocks]), loop)]
        if original.co_flags & inspect.CO_OPTIMIZED:
            # A closure from before the loop would keep reading the variables of the original frame.
            if original.co_freevars or any(
                isinstance(item, CodeType) and set(item.co_freevars) - {"self"}
                for item in original.co_consts
                if getattr(item, "co_name", "") != "<genexpr>"
                if getattr(item, "co_firstlineno", 0) < loop.lineno
            ):
                return None
            names = list(dict.fromkeys(original.co_varnames + original.co_cellvars))
            assigned = collect_variable_names(blocks[0])
            header = [f"def {original.co_name}({', '.join(f'{name}=0' for name in names)}):"]
            header += [f"global {name}" for name in assigned - set(names)]
            header += [f"del {name}" for name in names if name not in frame.f_locals]
            function: Any = ast.parse("\n ".join(header)).body[0]
            function.body += body
            body = [function]
        with suppress(SyntaxError):  # as for `await`
            module = ast.fix_missing_locations(ast.Module(body))
            return compile(module, original.co_filename, "exec", dont_inherit=True)
        return None

    def _replay_iteration(
        self, checkpoint: _Checkpoint, code: CodeType, options: RunOptions
    ) -> Trace:
        self.budget.check_limits()
        recorder = _ReplayRecorder(self.sites, self.module_names, options)
        recorder.trace.has_empty_array = checkpoint.has_empty_array
        frame, *recorder.callers = checkpoint.frames
        for name in self.module_names:
            sys.modules.pop(name, None)
        sys.modules.update(checkpoint.modules)
        with self._activate_recorder(recorder):
            for restore in checkpoint.restore_actions:
                restore()
            for module in checkpoint.modules.values():
                vars(module)[RECORDER_NAME] = recorder
            try:
                if frame.f_locals is frame.f_globals:
                    exec(code, frame.f_globals)
                else:
                    definitions: dict[str, Any] = {}
                    exec(code, frame.f_globals, definitions)
                    definitions[frame.f_code.co_name](**frame.f_locals)
            except BaseException as error:
                recorder.trace.error = error
        return recorder.trace


def _copy_frame(frame: FrameType) -> Any:
    is_global = frame.f_locals is frame.f_globals
    return SimpleNamespace(
        f_code=frame.f_code,
        f_lineno=frame.f_lineno,
        f_globals=frame.f_globals,
        f_locals=frame.f_globals if is_global else dict(frame.f_locals),
    )


def _is_same(first: Trace, second: Trace) -> bool:
    return (
        second.is_complete
        and first.after.keys() == second.after.keys()
        and len(first.events) == len(second.events)
        and all(
            one.site is other.site
            and one.context == other.context
            and one.value.tobytes() == other.value.tobytes()
            for one, other in zip(first.events, second.events, strict=True)
        )
    )

"""Repeatable execution of an instrumented program and of the modules beside it."""

import ast
import importlib.util
import inspect
import os
import pickle
import random
import sys
import time
import traceback
import warnings
from collections.abc import Callable, Iterator
from contextlib import chdir, contextmanager, suppress
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, Self
lazy import asyncio
lazy from unittest.mock import MagicMock

import numpy as np
from numpy.lib.array_utils import byte_bounds
from numpy.lib.stride_tricks import as_strided

from proofs.grading.code.programs.budget import RUN_STEP_COUNT, Budget
from proofs.grading.code.programs.error_guards import (
    PLACEHOLDER_NAME,
    ImportPlaceholder,
    guard_statements,
)
from proofs.grading.code.programs.instrumentation import (
    DRIVER_FILE,
    RECORDER_NAME,
    LiteralInstrumenter,
    Site,
    Transform,
    instrument_source,
    is_iteration,
)
from proofs.grading.code.programs.plotting import PLOTTING_PACKAGES, PlottingMock, ProgressBarMock
from proofs.grading.code.programs.recorder import Recorder, RunOptions, Trace
from proofs.grading.code.programs.single_step import SingleStep
from proofs.grading.code.programs.widths import replace_literals


def list_error_lines(error: BaseException, file: str) -> list[int]:
    """Return the lines of `file` in the traceback of `error`, outermost first."""
    frames = traceback.walk_tb(error.__traceback__)
    return [line for frame, line in frames if frame.f_code.co_filename == file]


def _create_bounded_view(x: Any, *arguments: Any, **keywords: Any) -> Any:
    """Like `as_strided`, but raise `ValueError` for a view that an edit moves out of its buffer."""
    view = as_strided(owner := np.asanyarray(x), *arguments, **keywords)
    while isinstance(owner.base, np.ndarray):
        owner = owner.base
    (start, end), (low, high) = byte_bounds(view), byte_bounds(owner)
    if view.size and (start < low or end > high):
        raise ValueError("as_strided: the view exceeds the buffer of its array")
    return view


class Program(MetaPathFinder, Loader):
    """A program that can be run many times. It also imports the modules of its project.

    The project is the working directory, and the program runs in the directory of `file`. Plotting
    packages and progress bars are replaced by mocks, so they neither block nor take time.
    """

    def __init__(self, source: str, file: str, timeout: float, driver: str = "") -> None:
        self.source, self.file = source, file
        self._mocked_packages = set(PLOTTING_PACKAGES)
        self.sites: list[Site] = []
        self.budget = Budget(time.process_time() + timeout, timeout)
        self.driver = driver  # source code to run after the program, which is then imported
        self._code_cache: dict[tuple[object, ...], CodeType] = {}
        # The instrumented tree of each source and file. Unpickling is the fastest way to copy one.
        self._trees: dict[tuple[str, str], bytes] = {}
        self._sources: dict[str, str] = {}  # the last that ran, by file
        self.imported_sources: dict[str, str] = {}  # of the project's modules, by name
        self.sibling_modules: list[str] = []  # that only generated drivers import
        root = Path.cwd()
        ancestors = [str(path) for path in Path(file).parents if path.is_relative_to(root)]
        self._directories = ancestors or [str(root)]  # that are searched for modules
        self._package = ".".join(Path(self._directories[0]).relative_to(root).parts)
        self.variables: dict[str, Any] = {"display": print, "get_ipython": lambda: MagicMock()}
        self.step: SingleStep | None = None  # set before the first run, if `source` has no loop
        self._transform: Transform | None = None
        self._skips_errors = False
        self.module_names = {"__main__", "submission"}
        self._recorder = Recorder(self.sites, self.module_names, RunOptions())

    @classmethod
    def create_variant(cls, program: Program, source: str) -> Self:
        """Return a program for `source` that shares the file, budget and modules of `program`."""
        variant = cls(source, program.file, 0)
        variant.budget = program.budget
        variant.variables, variant.module_names = program.variables, program.module_names
        variant.imported_sources = program.imported_sources
        return variant

    def run(self, options: RunOptions) -> Trace:
        """Run the program. An exception is stored in the trace.

        Raises:
            AnalysisTimeoutError: If the processor time is past the deadline of `budget`.
        """
        return self.run_from_start(options)

    def run_from_start(self, options: RunOptions) -> Trace:
        """Like `run`, but with no shortcut in a subclass."""
        self.budget.check_limits()
        return self.run_recorder(Recorder(self.sites, self.module_names, options))

    def import_module(self, recorder: Recorder) -> ModuleType:
        """Import the program. From now on, a run with a driver skips statements that raise."""
        imports = [f"__import__({name!r})" for name in self.sibling_modules]
        self.driver, self._skips_errors = "\n".join(["pass", *imports]), True
        self.run_recorder(recorder)
        return sys.modules["submission"]

    def run_recorder(self, recorder: Recorder, transform: Transform | None = None) -> Trace:
        """Run the program with `recorder`, after applying `transform` to its instrumented code."""
        trace = recorder.trace
        for name in self.module_names:
            sys.modules.pop(name, None)
        module = ModuleType("submission" if self.driver else "__main__")
        sys.modules[module.__name__] = module
        vars(module).update(self.variables, __file__=self.file, __package__=self._package)
        with self._activate_recorder(recorder, transform):
            for source, file in [(self.source, self.file), (self.driver, DRIVER_FILE)]:
                if trace.is_complete or not source:
                    break
                try:
                    trace.error = None
                    self._execute_source(source, file, module)
                except BaseException as error:
                    trace.error = error
        return trace

    @contextmanager
    def _activate_recorder(
        self, recorder: Recorder, transform: Transform | None = None
    ) -> Iterator[None]:
        """Prepare for a run in the calling frame, and afterwards charge its steps to `budget`."""
        self._recorder, self._transform = recorder, transform
        recorder.base_frame = sys._getframe(2)
        with self._patch_environment(recorder.options.seed):
            yield
        recorder.is_closed, recorder.base_frame = True, None
        self.budget.step_count += RUN_STEP_COUNT + recorder.step_count

    def disable_plotting_mocks(self) -> bool:
        """Use the real Matplotlib, with no windows, if it was mocked and is installed."""
        packages = self._mocked_packages - {"plotly"}  # which would open a browser
        mocks = [
            name
            for name, module in sys.modules.items()
            if isinstance(module, PlottingMock) and name.partition(".")[0] in packages
        ]
        if not mocks or not all(PathFinder.find_spec(name.partition(".")[0]) for name in mocks):
            return False
        os.environ["MPLBACKEND"] = "agg"
        self._mocked_packages -= packages
        for name in mocks:
            del sys.modules[name]
        import matplotlib  # type: ignore[import-not-found,unused-ignore]

        matplotlib.use = lambda *arguments, **keywords: None
        with suppress(ImportError):
            figure = importlib.import_module("matplotlib.figure").Figure
            figure.draw = figure.savefig = figure.tight_layout = matplotlib.use  # which are slow
        return True

    def call_function(self, function: Callable[[], None]) -> None:
        """Call `function`, which runs code of the imported program, in its environment."""
        with self._patch_environment(0):
            function()

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        if name.partition(".")[0] in (*self._mocked_packages, "tqdm"):
            return ModuleSpec(name, self, is_package=True)
        if name in sys.stdlib_module_names or name == "numpy":
            return None
        # Given only the last name, the finder makes no assumption about the parent package.
        spec = PathFinder.find_spec(name.rpartition(".")[2], list(path or self._directories))
        if not spec or not all(item.startswith(self._directories[-1]) for item in path or ()):
            return None
        is_own = path or name in self._package.split(".")
        if not spec.origin and (is_own or not PathFinder.find_spec(name)):  # it has no __init__.py
            locations = list(spec.submodule_search_locations or ())
            spec = ModuleSpec(name, None)
            spec.submodule_search_locations = locations
        elif not (spec.origin or "").endswith(".py"):
            return None
        else:
            spec.name, spec.loader = name, self
        self.module_names.add(name)
        return spec

    def create_module(self, spec: ModuleSpec) -> Any:
        if spec.origin:
            return None
        return (ProgressBarMock if spec.name.startswith("tqdm") else PlottingMock)(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        if module.__spec__ and (file := module.__spec__.origin):
            with open(file, "rb") as stream:
                source = importlib.util.decode_source(stream.read())
            self._execute_source(source, file, module)
            if file != self.file:
                self.imported_sources[module.__name__] = source

    def build_tree(self, file: str) -> ast.Module:
        """Return a copy of the instrumented tree of `file`, as altered for the last run."""
        source = self._sources[file]
        if (source, file) not in self._trees:
            step = self.step if file == self.file else None
            instrumented = instrument_source(source, file, self.sites, step)
            self._trees[source, file] = pickle.dumps(instrumented)
        tree: ast.Module = pickle.loads(self._trees[source, file])
        if widths := self._recorder.options.widths:
            replace_literals(tree, widths)
        if positions := self._list_literal_positions(file):
            LiteralInstrumenter(positions).visit(tree)
        if (loop := self._recorder.options.loop) and (lines := self._recorder.options.body_lines):
            for block in [node for node in ast.walk(tree) if is_iteration(node, loop[0])]:
                block.body = [node for line in lines for node in block.body if node.lineno == line]
        if self._transform:
            self._transform(tree, source)
            ast.fix_missing_locations(tree)
        return tree

    def get_tree_key(self, file: str) -> tuple[object, ...]:
        """Return the values that determine `build_tree(file)`."""
        options, positions = self._recorder.options, self._list_literal_positions(file)
        body = options.body_lines and (options.loop, options.body_lines)
        return self._sources[file], file, options.widths, positions, body, self._transform

    def _list_literal_positions(self, file: str) -> tuple[tuple[int, int], ...]:
        return tuple(dict(self._recorder.options.literals)) if file == self.file else ()

    def _compile_source(self, source: str, file: str) -> CodeType:
        self._sources[file] = source
        is_guarded = self._skips_errors and bool(self.driver) and file != DRIVER_FILE
        key = (*self.get_tree_key(file), is_guarded)
        if key not in self._code_cache:
            tree = self.build_tree(file)
            if is_guarded or file not in (self.file, DRIVER_FILE):
                guard_statements(tree, is_limited_to_imports=not is_guarded)
            flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
            self._code_cache[key] = compile(tree, file, "exec", flags, True)
        return self._code_cache[key]

    def _execute_source(self, source: str, file: str, module: ModuleType) -> None:
        code = self._compile_source(source, file)
        vars(module)[PLACEHOLDER_NAME] = ImportPlaceholder
        vars(module)[RECORDER_NAME] = self._recorder
        result = eval(code, vars(module))
        if inspect.iscoroutine(result):  # a notebook with top-level `await`
            asyncio.run(result)

    @contextmanager
    def _patch_environment(self, seed: int) -> Iterator[None]:
        """Seed every random generator that the program leaves unseeded, and disable `sleep`."""

        def inject_seed(function: Any) -> Any:
            return lambda seed=None: function(random.getrandbits(32) if seed is None else seed)

        random.seed(seed)
        np.random.seed(seed)
        patches: list[tuple[Any, str, Any]] = [(time, "sleep", lambda seconds: None)]
        for owner, name in [(np.random, "seed"), (np.random, "default_rng"), (random, "seed")]:
            patches.append((owner, name, inject_seed(getattr(owner, name))))
        patches.append((np.lib.stride_tricks, "as_strided", _create_bounded_view))
        originals = [(owner, name, getattr(owner, name)) for owner, name, _ in patches]
        for patch in patches:
            setattr(*patch)
        sys.meta_path.insert(0, self)
        try:
            with (
                chdir(self._directories[0]),
                warnings.catch_warnings(action="ignore"),
                np.errstate(all="ignore"),
            ):
                yield
        finally:
            sys.meta_path.remove(self)
            for patch in originals:
                setattr(*patch)

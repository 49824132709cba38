"""A bounded search for calls that a program accepts.

A plan writes a `Script`, and runs each statement as it writes it. Wherever there are several ways
to proceed, it makes a named choice. The search changes one choice at a time, and continues from
the scripts that ran furthest into the program.
"""

import ast
import copy
import heapq
import re
import sys
import textwrap
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from typing import Any, Literal, NamedTuple

import numpy as np

from proofs.grading.code.programs.budget import RUN_STEP_COUNT
from proofs.grading.code.programs.execution import Program, list_error_lines
from proofs.grading.code.programs.instrumentation import DRIVER_FILE
from proofs.grading.code.programs.recorder import Recorder, RunOptions
from proofs.grading.code.programs.shape_errors import Shape, iter_repaired_shapes, parse_shape
from proofs.grading.code.programs.source_index import get_identifier

BATCH_SIZE = 7  # no other length may equal it
_MAX_ATTEMPT_COUNT = 600
_MAX_STALLED_COUNT = 240  # the attempts since the last that got further; half after a success
_MAX_STEP_COUNT = 300_000  # in one search, so that its result does not depend on the machine
_MAX_STATEMENT_COUNT = 5000  # in one call; its loops then end
_MAX_SIZE = 4000
_FIRST_LEVEL = (sys.maxsize, 0)  # of the queue that is served first
_GLOBAL_LAYOUTS = ("input", "vectors", "matrices", "regression")  # each shapes several arrays
_MAX_COPY_SIZE = 100_000  # a larger global holds samples, not parameters


class Choice(NamedTuple):
    """A decision of a plan.

    Attributes:
        kind: "size" for a length, and "layout" for a rank or an order of axes. "setting" for an
            optional number, and "option" for a string. "convention" if the source supports the
            first alternative, and "guess" if it supports none.
        name: The parameter or quantity that is chosen.
    """

    kind: Literal["size", "layout", "setting", "option", "convention", "guess"]
    name: str


Selection = Mapping[Choice, str]
INPUT_CHOICE = Choice("layout", "input")


class UnknownArgumentError(Exception):
    """There is no value for the parameter that is the message."""


class BroadcastError(Exception):
    """The program accepts a generated array only by broadcasting it."""


class _Probe(Recorder):
    """A recorder of how far a call gets. It also bounds loops, and rejects broadcast arguments."""

    def reset(self) -> None:
        self.reached: set[int] = set()
        self.statement_count = self.step_count = 0
        self.generated: list[Any] = []
        self.is_forward = False

    def should_break(self, index: int) -> bool:
        return self.statement_count > _MAX_STATEMENT_COUNT

    def should_continue(self, index: int) -> bool:
        return False

    def is_replaced(self, index: int) -> bool:
        self.statement_count += 1
        return False

    def record_value(self, index: int, value: Any) -> Any:
        self.reached.add(index)
        self._count_steps(value)
        return value

    def apply_operator(self, index: int, left: Any, right: Any) -> Any:
        result = super().apply_operator(index, left, right)
        if isinstance(left, np.ndarray) and isinstance(right, np.ndarray):
            is_outer = {left.shape, right.shape} == {(left.size,), (left.size, 1)}
            if self.is_forward and is_outer and left.size > 1:
                raise BroadcastError(f"shapes {left.shape} and {right.shape}")
            for operand in (
                (left, right) if left.size != right.size or result.size > left.size else ()
            ):
                is_generated = any(operand is array for array in self.generated)
                is_target = self.sites[index].can_be_residual and has_labels(operand)
                if (is_generated and np.size(result) > max(left.size, right.size)) or (
                    is_target and np.size(result) > operand.size
                ):
                    raise BroadcastError(f"shapes {left.shape} and {right.shape}")
        is_label = self.sites[index].can_be_residual and np.int64 in (type(left), type(right))
        # An update in place keeps the shape of a parameter, unless that is a number.
        site = self.sites[index]
        is_update = site.operator in ("iadd", "isub") and site.role == "other"
        is_scalar = is_label or (is_update and isinstance(left, float) and left != 0)
        if (
            is_scalar
            and type(result) is np.ndarray
            and result.dtype.kind == "f"
            and result.size > 1
        ):
            raise BroadcastError(f"shapes {np.shape(left)} and {np.shape(right)}")
        self.reached.add(index)
        return result


def _has_same_batch_axes(old: Shape, new: Shape) -> bool:
    """Return whether `new` has as many axes of samples as `old`. A parameter must have none."""
    if len(old) == len(new) == 1:  # unrolled parameters may have any length
        return BATCH_SIZE not in (*old, *new)
    return sum(not size % BATCH_SIZE for size in old) == sum(not size % BATCH_SIZE for size in new)


def has_labels(array: Any) -> bool:
    if array.dtype.kind not in "fi":
        return False
    return array.item() == 1 if array.size == 1 else np.ptp(array) > 0 and not (array % 1).any()


@dataclass
class Script:
    """A driver: the statements `setup`, then one iteration of `body`.

    Attributes:
        namespace: The variables of the program's module, and those that the script assigned.
        imports: The module of each class in `namespace` that the program has not imported.
        selection: The alternatives to take. Any other choice takes its first.
        choices: The alternatives of each choice that was made.
        taken: The alternative that each of them took.
        shapes: The shape of each generated array that an error message may change.
        phases: The phase in which each choice was first made.
        phase: The name of the step that the plan has reached.
        progress: The number of that step, and of the expressions that it evaluated.
        comparison: How to check the script: by the `gradients` of a function or of a loss
            layer, by the slope of an activation, or by the updates that it makes.
        input_name: The parameter that takes the input of the forward pass or of training.
        is_call_known: Whether no convention of a caller can explain a difference.
        has_own_penalty: Whether the loss includes the program's regularization term.
        penalties: The settings that are regularization strengths.
        gains: The other settings that are arithmetic operands with a default of 1.
        supplied_derivatives: The source of each derivative function that the script passes and
            the program does not define, by parameter name.
    """

    namespace: dict[str, Any]
    imports: Mapping[str, str]
    selection: Selection
    probe: _Probe
    choices: dict[Choice, Sequence[str]] = field(default_factory=dict)
    taken: dict[Choice, str] = field(default_factory=dict)
    shapes: dict[Choice, Shape] = field(default_factory=dict)
    phases: dict[Choice, str] = field(default_factory=dict)
    setup: list[str] = field(default_factory=list)
    body: list[str] = field(default_factory=list)
    phase: str = ""
    progress: tuple[int, int] = (0, 0)
    comparison: Literal["gradients", "loss-layer", "slope", "updates"] = "updates"
    reached: set[int] = field(default_factory=set)  # the indices of the evaluated sites
    input_name: str = ""
    is_call_known: bool = False
    has_own_penalty: bool = False
    penalties: set[Choice] = field(default_factory=set)
    gains: set[Choice] = field(default_factory=set)
    supplied_derivatives: dict[str, str] = field(default_factory=dict)
    error: BaseException | None = None

    @property
    def source(self) -> str:
        words = dict.fromkeys(re.findall(r"\w+", " ".join(self.setup + self.body)))
        imports = [f"from {self.imports[w]} import {w}" for w in words if w in self.imports]
        lines = ["import numpy as np", *imports, *self.setup, "for _ in range(1):"]
        text = textwrap.indent("\n".join(lines + [f"    {line}" for line in self.body]), "    ")
        return f"def run_driver():\n{text}\n\nrun_driver()\n"

    def choose(self, choice: Choice, alternatives: Sequence[str]) -> str:
        """Return one of `alternatives`. A size or a shape may be any that an error suggested."""
        if not alternatives:
            raise UnknownArgumentError(choice.name)
        self.choices.setdefault(choice, list(dict.fromkeys(alternatives)))
        self.phases.setdefault(choice, self.phase)
        value = self.selection.get(choice, alternatives[0])
        is_valid = value in alternatives or choice.kind == "size" or choice in self.shapes
        self.taken[choice] = value if is_valid else alternatives[0]
        return self.taken[choice]

    def choose_shape(self, name: str, alternatives: Sequence[str]) -> str:
        """Return the sizes of the array `name`, separated by commas."""
        choice = Choice("layout", f"{name}.shape")
        self.shapes[choice] = ()
        self.shapes[choice] = parse_shape(text := self.choose(choice, alternatives))
        return text

    def start_phase(self, name: str) -> None:
        self.phase, self.progress = name, (self.progress[0] + 1, 0)
        self.reached |= self.probe.reached
        self.probe.reached.clear()
        self.probe.is_forward = name == "forward"

    def evaluate(self, expression: str) -> Any:
        return eval(expression, self.namespace)

    def execute(self, statement: str, *, is_setup: bool = False) -> None:
        (self.setup if is_setup else self.body).append(statement)
        self.probe.statement_count = 0
        exec(compile(statement, DRIVER_FILE, "exec"), self.namespace)

    @property
    def has_repaired_shapes(self) -> bool:
        return any(self.taken[choice] not in self.choices[choice] for choice in self.shapes)

    @property
    def has_batch(self) -> bool:
        return "N" in self.taken.get(INPUT_CHOICE, "N")

    @property
    def has_unused_targets(self) -> bool:
        """Whether the targets are a batch, and the input is one sample, which hides a wrong sum."""
        has_one_row = any(len(shape) > 1 and shape[0] == 1 for shape in self.shapes.values())
        functions = {  # that are called with the number of samples
            get_identifier(node.func)
            for node in ast.walk(ast.parse(self.source))
            if isinstance(node, ast.Call)
            and BATCH_SIZE in [getattr(n, "value", 0) for n in node.args]
        }
        is_unused = "arange" in functions and "randn" not in functions
        return self.comparison == "updates" and has_one_row and is_unused

    def list_changes(self, *kinds: str) -> list[tuple[Choice, str]]:
        """Return the alternatives that were not taken, for the choices of `kinds` in that order."""
        return [
            (choice, value)
            for kind in kinds
            for choice, alternatives in self.choices.items()
            if choice.kind == kind
            for value in alternatives
            if value != self.selection.get(choice, alternatives[0])
        ]


Plan = Callable[[Script], None]


class CallSearch:
    """Runs `plan` on one import of `program`.

    Attributes:
        scripts: The scripts that run, most likely first.
        closest: The script that got furthest, among those that failed so far.
    """

    def __init__(self, program: Program, options: RunOptions, plan: Plan) -> None:
        self._program, self._plan, self._lines = program, plan, program.source.split("\n")
        self._probe = _Probe(program.sites, program.module_names, options)
        self._probe.reset()
        self._module = program.import_module(self._probe)
        self._variables = {
            name: value
            for name, value in vars(self._module).items()
            if isinstance(value, (np.ndarray, list, dict)) and not name.startswith("__")
            if (value.size if isinstance(value, np.ndarray) else 1000 * len(value)) < _MAX_COPY_SIZE
        }
        self._classes = {
            name: value
            for module in program.imported_sources
            for name, value in getattr(sys.modules.get(module), "__dict__", {}).items()
            if isinstance(value, type) and value.__module__ == module
            if name not in vars(self._module)
        }
        self.closest: Script | None = None
        self.scripts = self._iter_scripts()

    def run_plan(self, selection: Selection) -> Script:
        """Return the script for `selection`. An exception is stored in it."""
        for name, value in self._variables.items():  # an earlier script may have changed them
            with suppress(TypeError):  # it cannot be copied
                vars(self._module)[name] = copy.deepcopy(value)
        self._probe.reset()
        imports = {name: value.__module__ for name, value in self._classes.items()}
        namespace = {**self._classes, **vars(self._module), "np": np}
        script = Script(namespace, imports, selection, self._probe)
        script.namespace["globals"] = lambda: vars(self._module)
        try:
            self._program.call_function(lambda: self._plan(script))
        except (Exception, SystemExit) as error:
            script.error = error
        self._program.budget.step_count += RUN_STEP_COUNT + self._probe.step_count
        script.progress = (script.progress[0], len(self._probe.reached))
        script.reached |= self._probe.reached
        return script

    def _iter_scripts(self) -> Iterator[Script]:
        """Yield scripts that run, each with no more changed choices than it needs."""
        order = count()
        queues: dict[tuple[int, int], list[tuple[float, int, Selection]]] = defaultdict(list)
        queues[0, 0].append((0, next(order), {}))
        visits: Counter[tuple[int, int]] = Counter()
        seen, sources, step_count = set[frozenset[tuple[Choice, str]]](), set[str](), 0
        # For a selection that repairs a shape, the progress at the error that it should avoid.
        failures: dict[frozenset[tuple[Choice, str]], tuple[int, int]] = {}
        end = _MAX_STALLED_COUNT
        while queues and len(seen) < min(end, _MAX_ATTEMPT_COUNT) and step_count < _MAX_STEP_COUNT:
            self._program.budget.check_limits()
            # Most attempts go to the furthest scripts, and a few to the others.
            ranks = {level: rank for rank, level in enumerate(sorted(queues, reverse=True), 1)}
            level = min(ranks, key=lambda level: (visits[level] + 10) * ranks[level] ** 3)
            visits[level] += 1
            cost, _, selection = heapq.heappop(queues[level])
            if not queues[level]:
                del queues[level]
            if (key := frozenset(selection.items())) in seen:
                continue
            seen.add(key)
            script = self.run_plan(selection)
            step_count += self._probe.step_count
            if script.error and script.progress <= failures.get(key, (-1, 0)):
                continue
            # A number passes through matrix products, so its progress says little about the rest.
            if script.error and "0.3" in (v for c, v in selection.items() if c.kind == "layout"):
                script.progress = (0, 0)
            if not script.error:
                if (shrunk := self._shrink_script(script)).source not in sources:
                    sources.add(shrunk.source)
                    end = len(seen) + _MAX_STALLED_COUNT // 2
                    yield shrunk
            elif not self.closest or script.progress > self.closest.progress:
                self.closest, end = script, max(end, len(seen) + _MAX_STALLED_COUNT)
            # No argument supplies an absent global.
            if type(script.error) in (NameError, ImportError):
                return
            # Every single change is tried before any pair.
            level = script.progress if selection else _FIRST_LEVEL
            for step, choice, value in self._list_steps(script):
                changed = {**selection, choice: value}
                if choice.name in _GLOBAL_LAYOUTS:  # which makes the repairs obsolete
                    changed = {c: v for c, v in changed.items() if c not in script.shapes}
                if frozenset(changed.items()) not in seen:
                    heapq.heappush(queues[level], (cost + step, next(order), changed))
            is_promising = key in failures or all(c.name in _GLOBAL_LAYOUTS for c in selection)
            for step, choice, value in self._list_repairs(script):
                changed = {**selection, choice: value}
                failures[frozenset(changed.items())] = script.progress
                queue = queues[_FIRST_LEVEL if is_promising and step < 1 else level]
                heapq.heappush(queue, (cost + step, next(order), changed))

    def _shrink_script(self, script: Script) -> Script:
        for choice in list(script.selection):
            rest = {key: value for key, value in script.selection.items() if key != choice}
            if not (simpler := self.run_plan(rest)).error:
                script = simpler
        return script

    def _list_failing_lines(self, script: Script) -> list[str]:
        lines = list_error_lines(script.error, self._program.file) if script.error else []
        return [self._lines[line - 1] for line in lines]

    def _list_repairs(self, script: Script) -> Iterator[tuple[float, Choice, str]]:
        """Yield the changes of a shape that the error suggests, with their costs."""
        words = re.findall(r"\w+", " ".join(self._list_failing_lines(script)[-2:]))
        for choice, shape in script.shapes.items():
            is_suspect = choice.name.removesuffix(".shape") in words or len(script.shapes) == 1
            cost = 0.2 if is_suspect else 1
            for index, new in enumerate(iter_repaired_shapes(shape, str(script.error))):
                if min(new) > 0 and 1 < max(new) < _MAX_SIZE and _has_same_batch_axes(shape, new):
                    yield cost + index / 50, choice, ", ".join(map(str, new))

    def _list_steps(self, script: Script) -> Iterator[tuple[float, Choice, str]]:
        """Yield changes with their costs. The error names likely choices, and suggests sizes."""
        failing = self._list_failing_lines(script)
        words = set(re.findall(r"\w+", " ".join(failing[-2:])))
        assertion = failing[-1:] if isinstance(script.error, AssertionError) else []
        text = " ".join([str(script.error), *assertion])
        numbers = dict.fromkeys(map(int, re.findall(r"\b\d+\b", text)))
        sizes = [str(size) for size in numbers if 1 < size < _MAX_SIZE and size != BATCH_SIZE]
        for choice, alternatives in script.choices.items():
            if choice.kind == "setting":
                continue
            values = [*(sizes if choice.kind == "size" else ()), *alternatives[1:]]
            for index, value in enumerate(values):
                # An axis of length 1, a number and a vector of indices fit many shapes by accident.
                is_degenerate = (choice.kind, value) == ("size", "1") or (
                    choice.name.endswith(".form") and "random" not in value
                )
                yield (
                    (1 + index / 10 + 2 * is_degenerate)
                    / (1 + (choice.name.partition(".")[0] in words)),
                    choice,
                    value,
                )

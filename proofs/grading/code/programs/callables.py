"""The check of a forward and a backward function of this process, on example inputs."""

import copy
import inspect
import random
import sys
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from proofs.grading.code.programs.arguments import CONSTANT_NAMES
from proofs.grading.code.programs.budget import AnalysisTimeoutError
from proofs.grading.code.programs.execution import Program
from proofs.grading.code.programs.findings import Finding
from proofs.grading.code.programs.gradients import check_gradients, record_driver
from proofs.grading.code.programs.names import get_role
from proofs.grading.code.programs.recorder import RunOptions
from proofs.grading.code.programs.state import convert_to_array
from proofs.kernel.errors import ProofsError

Function = Callable[..., Any]
_DRIVER = """def run_driver():
    pair = create_pair()
    [{names}] = pair.get_variables()
    model = type("Model", (), {{}})()
    model.__dict__ = pair.attributes
    upstream = pair.draw_upstream()
    for _ in range(1):
        loss = (pair.call_forward([{names}]) * upstream).sum()
        gradients = pair.call_backward(upstream)

run_driver()
"""
_RESERVED_NAMES = (
    *CONSTANT_NAMES,
    "pair",
    "create_pair",
    "model",
    "loss",
    "gradients",
    "type",
    "range",
)


def analyze_callables(
    forward: Function, backward: Function, inputs: Sequence[Any], timeout: float
) -> Finding:
    """Return the finding for `backward` as the derivative of `forward(*inputs)`.

    An exception of either function at `inputs` propagates.

    Raises:
        ProofsError: If the parameters of `backward` or the output of `forward` are unsupported.
    """
    with (
        _preserve_global_state(),
        warnings.catch_warnings(action="ignore"),
        np.errstate(all="ignore"),
    ):
        example = _Pair(forward, backward, inputs, [])
        upstream = example.draw_upstream()
        results = example.compute_results(upstream)
        indices = _match_inputs(inputs, results)
        if indices is None:
            values = {
                "gradient_count": len(results),
                "input_count": len(_list_float_arrays(inputs)),
            }
            return Finding("undecided", "gradient-count", values)
        for index, result in zip(indices, results, strict=True):
            if result is not None and np.squeeze(result).shape != np.squeeze(inputs[index]).shape:
                shapes = {"actual": str(np.shape(result)), "expected": str(np.shape(inputs[index]))}
                name = example.names[index]
                return Finding(
                    "wrong", "gradient-shape", {"name": name, **shapes}, mistake="wrong-shape"
                )
        selection = [
            None if result is None else i for i, result in zip(indices, results, strict=True)
        ]
        program = _CallableProgram(lambda: _Pair(forward, backward, inputs, selection), timeout)
        names = ", ".join(example.names[index] for index in selection if index is not None)
        try:
            options, trace = record_driver(program, RunOptions(), _DRIVER.format(names=names))
            finding = check_gradients(program, options, trace, is_call_known=True)
        except AnalysisTimeoutError:
            return Finding("undecided", "timeout", {"seconds": f"{timeout:g}"})
    return (
        replace(finding, claims=(), locate=None)
        if finding
        else Finding("undecided", "no-gradient-measured")
    )


class _CallableProgram(Program):
    """A driver for functions that already exist, and so are not instrumented."""

    def __init__(self, create_pair: Callable[[], _Pair], timeout: float) -> None:
        super().__init__("pass", "<functions>", timeout)
        self.variables["create_pair"] = create_pair

    def find_spec(self, name: str, path: Any, target: Any = None) -> None:
        return None  # imports belong to the caller


class _Pair:
    """Calls to `forward` and `backward`, on copies of their inputs and of a method's object.

    `selection` has the input index of each result of `backward`, or None to ignore that result.
    """

    def __init__(
        self,
        forward: Function,
        backward: Function,
        inputs: Sequence[Any],
        selection: list[int | None],
    ) -> None:
        self.forward, self.backward = copy.deepcopy((forward, backward))
        self.inputs = [_convert_to_double(value) for value in inputs]
        self.selection = selection
        self.indices = [index for index in selection if index is not None]
        owner = self.forward.__self__ if inspect.ismethod(self.forward) else None
        self.attributes = getattr(owner, "__dict__", {})
        declared = [parameter.name for parameter in _list_positional(forward)]
        self.parameter_names = declared[: len(inputs)]
        self.names = [name + "_" * (name in _RESERVED_NAMES) for name in self.parameter_names] + [
            f"input_{index}" for index in range(len(declared), len(inputs))
        ]
        self.output: Any = None
        self.caches: list[Any] = []

    def get_variables(self) -> list[Any]:
        return [np.array(self.inputs[index], float) for index in self.indices]

    def draw_upstream(self) -> Any:
        output = self.call_forward(self.get_variables())
        if output.dtype.kind != "f" or output.dtype.itemsize < 8:
            raise ProofsError("backward-output", dtype=str(output.dtype))
        return np.random.standard_normal(output.shape)

    def call_forward(self, variables: list[Any]) -> Any:
        for index, value in zip(self.indices, variables, strict=True):
            self.inputs[index] = value.copy() if np.ndim(value) else float(value)
        result = self.forward(*copy.deepcopy(self.inputs))
        self.output, *self.caches = result if isinstance(result, tuple) else (result,)
        return np.asarray(self.output)

    def call_backward(self, upstream: Any) -> dict[str, Any]:
        results = zip(self.selection, self.compute_results(upstream), strict=True)
        return {self.names[index]: np.array(value) for index, value in results if index is not None}

    def compute_results(self, upstream: Any) -> list[Any]:
        arguments, has_upstream = self._bind_arguments(copy.copy(upstream))
        result = self.backward(*arguments)
        if isinstance(result, Mapping):
            result = tuple(result.get(name, result.get(f"d{name}")) for name in self.names)
        if isinstance(result, list) and np.shape(self.inputs[0]) != (len(result),):
            result = tuple(result)
        results = list(result) if isinstance(result, tuple) else [result]
        # The gradient of a loss takes no upstream gradient, so apply the chain rule here.
        return [v if v is None or has_upstream else upstream * np.asarray(v) for v in results]

    def _bind_arguments(self, upstream: Any) -> tuple[list[Any], bool]:
        """Return the arguments of `backward`, and whether `upstream` is among them."""
        inputs = copy.deepcopy(self.inputs)
        known = dict(zip(self.parameter_names, inputs, strict=False))
        parameters = _list_positional(self.backward)
        names = [p.name for p in parameters if p.default is p.empty or p.name in known]
        for name in names:
            if get_role(name) == "cache" and len(self.caches) == 1:
                known.setdefault(name, self.caches[0])
        unknown = [name for name in names if name not in known]
        if has_upstream := bool(unknown):
            known[min(unknown, key=lambda name: get_role(name) != "upstream")] = upstream
        elif not parameters and inspect.signature(self.backward).parameters:
            return [upstream, *(self.caches or inputs)], True
        elif np.ndim(upstream):
            raise ProofsError("backward-parameters", names=", ".join(names))
        for name in unknown:
            if (name == "y" or get_role(name) == "output") and not self.caches:
                known.setdefault(name, self.output)
        unknown = [name for name in names if name not in known]
        values = self.caches or inputs
        if unknown and len(unknown) != len(values):
            raise ProofsError("backward-parameters", names=", ".join(names))
        known.update(zip(unknown, values, strict=False))
        count = max((i + 1 for i, p in enumerate(parameters) if p.name in known), default=0)
        arguments = [known.get(p.name, p.default) for p in parameters[:count]]
        is_variadic = any(
            p.kind is p.VAR_POSITIONAL for p in inspect.signature(self.backward).parameters.values()
        )
        return arguments + (values if is_variadic and len(arguments) == 1 else []), has_upstream


def _list_positional(function: Function) -> list[inspect.Parameter]:
    parameters = inspect.signature(function).parameters.values()
    return [p for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]


def _convert_to_double(value: Any) -> Any:
    is_float = isinstance(value, np.ndarray) and value.dtype.kind == "f"
    return value.astype(float) if is_float else value


def _list_float_arrays(inputs: Sequence[Any]) -> list[int]:
    return [i for i in _list_arrays(inputs) if np.asarray(inputs[i]).dtype.kind == "f"]


def _list_arrays(inputs: Sequence[Any]) -> list[int]:
    return [
        i
        for i, value in enumerate(inputs)
        if convert_to_array(value) is not None and np.ndim(value)
    ]


def _match_inputs(inputs: Sequence[Any], results: list[Any]) -> list[int] | None:
    """Return the index in `inputs` of each of `results`, or None if their counts differ."""
    if all(result is None for result in results):
        return [0] * len(results)  # the gradients may be stored
    floats = [i for i, value in enumerate(inputs) if isinstance(value, float)]
    arrays = _list_float_arrays(inputs)
    choices = [arrays, sorted(arrays + floats), _list_arrays(inputs), list(range(len(inputs)))]
    return next((indices for indices in choices if len(indices) == len(results)), None)


@contextmanager
def _preserve_global_state() -> Iterator[None]:
    """Restore the random generators and the modules that running a `Program` replaces."""
    python_state, numpy_state = random.getstate(), np.random.get_state()
    modules = {name: sys.modules.get(name) for name in ("__main__", "submission")}
    try:
        yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)
        for name, module in modules.items():
            sys.modules.pop(name, None)
            sys.modules.update({name: module} if module else {})

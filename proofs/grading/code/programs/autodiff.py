"""Calls of an automatic differentiation engine: a class of nodes with a value and `grad`."""

import ast
import inspect
import math
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache

import numpy as np

lazy from proofs.grading.code.programs.call_search import Script

# The terms for each method whose name matches. `a` and `b` have shape (3, 4), unless scalar.
_OPERATIONS = {
    "__add__": ["a + b", "a + a"],
    "__mul__": ["a * b", "a * a"],
    "__sub__": ["a - b"],
    "__neg__": ["-a"],
    "__truediv__": ["a / positive"],
    "__pow__": ["positive ** 3", "positive ** -1"],
    "__radd__": ["1.5 + a"],
    "__rmul__": ["1.5 * a"],
    "__rsub__": ["1.5 - a"],
    "__rtruediv__": ["1.5 / positive"],
    r"(?i).*(elu|tanh?|sigmoid|exp|sin|cos|abs|soft(plus|sign)|silu|swish)": [
        "a.{}()",
        "negated.{}()",
    ],
    r"log\d*|ln|sqrt": ["positive.{}()"],
}
# An engine may lack any of these forms, so those that raise are left out.
_ARRAY_OPERATIONS = {
    "__add__": ["a + row", "row + a"],
    "__mul__": ["a * row", "row * a"],
    "__sub__": ["a - row", "row - a"],
    "__matmul__": ["a @ matrix"],
    "__getitem__": ["a[1:]"],
    "matmul|dot|mm": ["a.{}(matrix)"],
    "add|sub|mul|div": ["a.{}(positive)"],
    "pow": ["positive.pow(3)"],
    "sum|mean|max|min|var": ["a.{}()", "a.{}(axis=0)", "a.{}(axis=1, keepdims=True)"],
    "reshape|view": ["a.{}((2, 6))"],
    "T": ["a.T"],
    "transpose|permute": ["a.{}()", "a.{}(1, 0)", "a.{}((1, 0))"],
    "flatten": ["a.flatten()"],
    "(log_?)?softmax": ["a.{}()"],
}
# The nodes that are differentiated, each with the name and the source of its value.
_SCALAR_LEAVES = {"a": ("x", "0.7"), "b": ("w", "-0.4"), "c": ("v", "1.3")}
_ARRAY_LEAVES = {
    node: (name, "np.random.randn(3, 4)") for node, (name, _) in _SCALAR_LEAVES.items()
}
_ARRAY_LEAVES |= {"row": ("u", "np.random.randn(1, 4)"), "matrix": ("m", "np.random.randn(4, 4)")}
_VALUE_NAMES = ("data", "value", "val")
_ARRAY_NAMES = {"shape", "matmul", "__matmul__", "zeros_like", "ones_like"}


@cache
def _list_names(owner: ast.ClassDef) -> set[str]:
    return {getattr(node, "attr", getattr(node, "name", "")) for node in ast.walk(owner)}


def is_engine(owner: ast.ClassDef) -> bool:
    names = _list_names(owner)
    return names >= {"__add__", "__mul__", "backward", "grad"} and not names.isdisjoint(
        _VALUE_NAMES
    )


def has_scalar_engine(tree: ast.Module) -> bool:
    return any(
        isinstance(node, ast.ClassDef) and is_engine(node) and not _list_names(node) & _ARRAY_NAMES
        for node in tree.body
    )


def iter_operations(tree: ast.Module) -> Iterator[ast.FunctionDef]:
    """Yield the functions that create a node of an engine, with a closure for its gradient."""
    for owner in tree.body:
        if isinstance(owner, ast.ClassDef) and is_engine(owner):
            for node in owner.body + tree.body:
                if isinstance(node, ast.FunctionDef) and node.name not in ("__init__", "backward"):
                    _, *children = ast.walk(node)
                    if any(isinstance(c, (ast.FunctionDef, ast.Lambda)) for c in children) and (
                        node in owner.body or f"{owner.name}(" in ast.unparse(node)
                    ):
                        yield node


def call_engine(script: Script, owner: ast.ClassDef) -> None:
    """Differentiate one expression that has every known operation of `owner`."""
    _EngineCaller(script, owner).write_script()


class _EngineCaller:
    def __init__(self, script: Script, owner: ast.ClassDef) -> None:
        names = _list_names(owner)
        self.script, self.name, self.engine = script, owner.name, script.evaluate(owner.name)
        self.field = next(name for name in _VALUE_NAMES if name in names)
        self.is_array = bool(names & _ARRAY_NAMES)
        self.has_broadcasting = "broadcast" in ast.unparse(owner)
        self.methods = list(vars(self.engine))
        reductions = [f".{name}()" for name in ("sum", "mean") if name in self.methods]
        self.reduction = reductions[0] if reductions and self.is_array else ""
        self.leaves = _ARRAY_LEAVES if self.is_array else _SCALAR_LEAVES
        constant = "np.full((3, 4), {})" if self.is_array else "{}"
        self.operands = [
            *(f"{node} = {self._format_node(name)}" for node, (name, _) in self.leaves.items()),
            # With a factor of -1, the two terms of an odd function would cancel.
            f"negated = a * {self._format_node(constant.format(-0.6))}",
            f"positive = b * b + {self._format_node(constant.format(0.5))}",
        ]

    def write_script(self) -> None:
        script, reduction = self.script, self.reduction
        script.comparison = "gradients"
        for name, value in self.leaves.values():
            script.execute(f"{name} = {value}", is_setup=True)
        terms = dict(self._iter_terms())
        for statement in [*self.operands, f"output = c{reduction}"]:
            script.execute(statement)
        for term, factor in terms.items():  # twice, so that a gradient that is assigned differs
            script.execute(f"output = output + (({term}) * {factor} + ({term})){reduction}")
        script.execute(f"loss = np.sum(output.{self.field})")
        script.execute("output.backward()")
        used = {"c", *re.findall(r"\w+", " ".join(terms))}
        suffix = f".{self.field}" * isinstance(script.evaluate("a.grad"), self.engine)
        items = [
            f"{name!r}: {node}.grad{suffix}"
            for node, (name, _) in self.leaves.items()
            if node in used
        ]
        script.execute(f"gradients = {{{', '.join(items)}}}")

    def _format_node(self, value: str) -> str:
        has_flag = "requires_grad" in inspect.signature(self.engine).parameters
        return f"{self.name}({value}{', requires_grad=True' * has_flag})"

    def _iter_terms(self) -> Iterator[tuple[str, str]]:
        """Yield each term that the engine supports, with a factor of the same shape."""
        for term in _format_terms(_OPERATIONS, self.methods):
            if not self.is_array or self._find_shape(term):  # a number may not be broadcast
                yield term, "c"
        functions = [
            name for name, item in self.script.namespace.items() if inspect.isfunction(item)
        ]
        for term in _format_terms(_OPERATIONS, functions):
            call = re.sub(r"(\w+)\.(\w+)\(\)", r"\2(\1)", term)  # as `relu(a)`
            if self._find_shape(call) is not None:
                yield call, "c"
        for term in _format_terms(_ARRAY_OPERATIONS, self.methods) if self.is_array else ():
            shape = self._find_shape(term)
            if shape is None and "row" in term and self.has_broadcasting:
                raise ValueError(f"{term} cannot be differentiated, for shapes (3, 4) and (1, 4)")
            if shape is not None and (self.reduction or shape == (3, 4)):
                factor = f"np.linspace(0.5, 2, {math.prod(shape)}).reshape({shape})"
                yield term, self._format_node(factor)

    def _find_shape(self, term: str) -> tuple[int, ...] | None:
        """Return the shape of `term`, or None if it or its backward pass raises."""
        statements = [*self.operands, f"term = {term}", f"term{self.reduction}.backward()"]
        with suppress(Exception):
            exec("\n".join(statements), self.script.namespace)
            return tuple(np.shape(self.script.evaluate(f"term.{self.field}")))
        return None


def _format_terms(operations: dict[str, list[str]], names: list[str]) -> list[str]:
    return [
        term.format(name)
        for name in names
        for pattern, terms in operations.items()
        if re.fullmatch(pattern, name)
        for term in terms
    ]


def is_descent_loop(loop: ast.For | ast.While) -> bool:
    """Return whether `loop` zeroes an engine's gradients, computes them and subtracts them."""
    rate = r"(\w+|[\d.]+)"
    update = rf"(\w+)\.data (-= |\+= -)({rate} \* \1\.grad|\1\.grad \* {rate})$"
    patterns = {"reset": r"\.grad = 0(\.0)?$|zero_grad\(\)$", "backward": r"\.backward\(\)$"}
    patterns |= {"update": update, "other": r"\.(data|grad) [-+*/]?= "}
    kinds = [
        next((kind for kind, pattern in patterns.items() if re.search(pattern, line)), "")
        for line in ast.unparse(loop).split("\n")
    ]
    return " ".join(filter(None, kinds)) in ("reset backward update", "backward update reset")

"""Inference of a parameter's type and shape from the expressions that use it.

The analysis follows a value through assignments, attributes of `self`, loops and calls. It ignores
conditions, so its result orders the alternatives of a search and is never taken as a fact.
"""

import ast
import inspect
import re
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any, Literal

import numpy as np

from proofs.grading.code.programs.source_index import get_identifier

# A "record" is a row whose last entry is its label.
Kind = Literal["array", "callable", "index", "integer", "mapping", "operand", "record", "sequence"]
_COPY_NAME = re.compile(r"(as)?array|(deep)?copy|list|tuple|reversed|lower|upper|strip|int|float")
_CONSTRUCTOR_NAME = re.compile(r"a?range|zeros|ones|empty|eye|randn?")
_PRODUCT_NAME = re.compile(r"dot|matmul|outer|einsum|tensordot|concatenate|[hv]stack|\w+_like")


@dataclass
class Usage:
    """What the program does with one value.

    Attributes:
        kinds: The types that it is used as.
        fields: The usage of each attribute that is read from it, except those of an array.
        strings: The strings that it is compared with.
        keys: The usage of the entry for each string key.
        parts: The names that it is unpacked into.
        axes: A name or an expression for each axis, from the docstring or from unpacking `shape`.
        min_rank: The number of axes that its subscripts need.
    """

    kinds: set[Kind] = field(default_factory=set)
    fields: dict[str, Usage] = field(default_factory=lambda: defaultdict(Usage))
    strings: list[str] = field(default_factory=list)
    keys: dict[str, Usage] = field(default_factory=lambda: defaultdict(Usage))
    parts: list[str] = field(default_factory=list)
    axes: list[str] = field(default_factory=list)
    min_rank: int = 0

    @cached_property
    def item(self) -> Usage:
        return Usage()

    @property
    def attributes(self) -> set[str]:
        return set(self.fields)

    def allows_rank(self, rank: int) -> bool:
        return rank == len(self.axes) if self.axes else rank >= self.min_rank


def infer_usage(source: str, function: Any, parameter: str) -> Usage:
    """Return the usage of `parameter` of `function`, a function or a class that `source` has."""
    function = function.__init__ if inspect.isclass(function) else function
    return _infer_usage(source, getattr(function, "__qualname__", ""), parameter)


@cache
def _infer_usage(source: str, qualified_name: str, parameter: str) -> Usage:
    usage, analyzer = Usage(), _create_analyzer(source)
    if definition := analyzer.definitions.get(qualified_name):
        analyzer.visited.clear()
        analyzer.follow_name(definition, parameter, 0, usage)
        for other in analyzer.definitions.values() if usage.item.keys or usage.keys else ():
            analyzer.follow_name(other, parameter, 0, usage)  # which may read other keys
        for name, entry in [(parameter, usage), *usage.keys.items()]:
            pattern = rf"^\W*(?:param )?{re.escape(name)}\b.*?[(\[]([\w +*]+,[\w +*,]*)[)\]]"
            match = re.search(pattern, ast.get_docstring(definition) or "", re.MULTILINE)
            axes = match[1].replace(" ", "").strip(",").split(",") if match else []
            if axes and entry.allows_rank(len(axes)) and "optional" not in axes:
                entry.axes = axes
    return usage


@cache
def _create_analyzer(source: str) -> _UsageAnalyzer:
    return _UsageAnalyzer(ast.parse(source))


class _UsageAnalyzer:
    def __init__(self, tree: ast.Module) -> None:
        self.parents = {c: node for node in ast.walk(tree) for c in ast.iter_child_nodes(node)}
        self.classes = {node.name: node for node in tree.body if isinstance(node, ast.ClassDef)}
        self.definitions = {
            f"{name}.{node.name}".removeprefix("."): node
            for name, body in [*((c.name, c.body) for c in self.classes.values()), ("", tree.body)]
            for node in body
            if isinstance(node, ast.FunctionDef)
        }
        self.visited: set[ast.AST] = set()

    def follow_name(self, scope: ast.AST, name: str, start: int, usage: Usage) -> None:
        """Add the uses of the variable `name` after line `start`, until it is assigned again."""
        nodes = [n for n in ast.walk(scope) if isinstance(n, ast.Name) and n.id == name]
        stores = [
            node.lineno
            for node in nodes
            if isinstance(node.ctx, ast.Store) and node.lineno > start
            if not isinstance(self.parents[node], ast.AugAssign)
        ]
        for node in nodes:
            if start < node.lineno <= min(stores, default=node.lineno):
                self._add_use(node, usage)

    def _find_ancestor[Node: ast.AST](self, node: ast.AST, kind: type[Node]) -> Node | None:
        while (parent := self.parents.get(node)) and not isinstance(parent, kind):
            node = parent
        return parent if isinstance(parent, kind) else None

    def _follow_target(self, target: ast.expr, usage: Usage) -> None:
        match target:
            case ast.Name(name) if scope := self._find_ancestor(target, ast.FunctionDef):
                is_comprehension = bool(self._find_ancestor(target, ast.comprehension))
                self.follow_name(scope, name, target.lineno - is_comprehension, usage)
            case ast.Attribute(_, name) if owner := self._find_ancestor(target, ast.ClassDef):
                bases = (self.classes.get(get_identifier(base)) for base in owner.bases)
                for node in (n for scope in filter(None, [owner, *bases]) for n in ast.walk(scope)):
                    if isinstance(node, ast.Attribute) and node.attr == name:
                        self._add_use(node, usage)
            case ast.Tuple(elements):
                usage.parts = usage.parts or list(map(get_identifier, elements))

    def _add_use(self, node: ast.expr, usage: Usage) -> None:
        if node in self.visited or isinstance(getattr(node, "ctx", None), ast.Store):
            return
        self.visited.add(node)
        parent = self.parents[node]
        match parent:
            case ast.Assign([target]) | ast.AnnAssign(target):
                self._follow_target(target, usage)
            case ast.For(target) | ast.comprehension(target):
                usage.kinds.add("sequence")
                self._follow_target(target, usage.item)
            case ast.Tuple(elements):
                match self.parents[parent]:
                    case ast.Assign([ast.Tuple(targets)]) if len(targets) == len(elements):
                        self._follow_target(targets[elements.index(node)], usage)
                    case ast.Subscript():
                        usage.kinds.add("index")
            case ast.IfExp(test) if node is not test:
                self._add_use(parent, usage)
            case ast.Compare(_, _, [other]) if node is not other:
                texts = (getattr(item, "value", None) for item in getattr(other, "elts", [other]))
                usage.strings += [text for text in texts if isinstance(text, str)]
            case ast.BinOp(_, operator) | ast.UnaryOp(ast.USub() as operator):
                usage.kinds.add("array" if isinstance(operator, ast.MatMult) else "operand")
            case ast.Subscript(value, key) if node is value:
                self._add_subscript(parent, key, usage)
            case ast.Subscript():
                usage.kinds.add("index")
            case ast.Attribute():
                self._add_attribute(parent, usage)
            case ast.Call(function) if node is function:
                usage.kinds.add("callable")
            case ast.Call(_, arguments):
                self._add_argument(parent, arguments.index(node), usage)
            case ast.keyword(str(name)) if call := self._find_ancestor(parent, ast.Call):
                self._add_argument(call, name, usage)

    def _add_subscript(self, node: ast.expr, key: ast.expr, usage: Usage) -> None:
        match key:
            case ast.Constant(str(text)):
                self._add_use(node, usage.keys[text])
            case ast.JoinedStr() | ast.BinOp(ast.Constant(str())):
                usage.kinds.add("mapping")
            case ast.Tuple(elements):
                usage.kinds.add("array")
                rank = sum(not re.search(r"None|newaxis|\.\.\.", ast.unparse(e)) for e in elements)
                usage.min_rank = max(usage.min_rank, rank)
            case _:
                usage.kinds.add("sequence")
                if ast.unparse(key) == ":-1":
                    usage.kinds.add("record")
                self._add_use(node, usage if isinstance(key, ast.Slice) else usage.item)

    def _add_attribute(self, node: ast.Attribute, usage: Usage) -> None:
        parent = self.parents[node]
        if _COPY_NAME.fullmatch(node.attr) and isinstance(parent, ast.Call):
            self._add_use(parent, usage)
        elif hasattr(np.ndarray, node.attr):
            usage.kinds.add("array")
        elif node.attr not in ("get", "items", "keys", "values"):
            self._add_use(node, usage.fields[node.attr])
        match node.attr, parent:
            case "shape", ast.Assign([ast.Tuple(elements)]) if all(map(get_identifier, elements)):
                usage.axes = usage.axes or list(map(get_identifier, elements))
            case "shape", ast.Subscript(_, ast.Constant(int(axis))):
                usage.min_rank = max(usage.min_rank, axis + 1)
            case "transpose", ast.Call(_, arguments):
                usage.min_rank = max(usage.min_rank, len(arguments))

    def _add_argument(self, call: ast.Call, position: int | str, usage: Usage) -> None:
        name, owner = get_identifier(call.func), self._find_ancestor(call, ast.ClassDef)
        scopes = [owner.name] if owner and name != "__init__" else []
        scopes += map(get_identifier, owner.bases if owner else ())
        keys = [f"{scope}.{name}" for scope in scopes if ast.unparse(call.func).startswith("s")]
        keys = [key for key in [*keys, name, f"{name}.__init__"] if key in self.definitions]
        if keys:
            definition = self.definitions[keys[0]]
            names = [item.arg for item in definition.args.args if item.arg != "self"]
            for parameter in [position] if isinstance(position, str) else names[position:][:1]:
                self.follow_name(definition, parameter, 0, usage)
        elif name in ("len", "enumerate", "zip", "map"):
            usage.kinds.add("sequence")
            loop = self._find_ancestor(call, ast.comprehension) or self._find_ancestor(
                call, ast.For
            )
            targets = getattr(loop and loop.target, "elts", []) if name != "len" else []
            index = 1 if name == "enumerate" else position
            if loop and call in ast.walk(loop.iter) and isinstance(index, int):
                for target in targets[index:][:1]:
                    self._follow_target(target, usage.item)
        elif _COPY_NAME.fullmatch(name):
            self._add_use(call, usage)
        elif _CONSTRUCTOR_NAME.fullmatch(name):
            usage.kinds.add("integer")
        else:
            usage.kinds.add("array" if _PRODUCT_NAME.fullmatch(name) else "operand")

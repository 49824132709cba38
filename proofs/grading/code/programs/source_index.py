"""What the source of a program says about its functions: their arguments, results and options."""

import annotationlib
import ast
import inspect
import re
import symtable
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from typing import Any

from proofs.grading.code.programs.names import (
    ACTIVATION_NAME,
    BACKWARD_NAME,
    DERIVATIVE_AFFIX,
    FORWARD_NAME,
    LOSS_NAME,
    SETUP_NAME,
    TRAINING_NAME,
    get_role,
    normalize_name,
)

_PREFERRED_STRINGS = ("train", "sigmoid", "tanh", "mse")
_ACTIVATION_KEY = re.compile(r"sigmoid|logistic|tanh|relu|softmax", re.IGNORECASE)
_ACTIVATION_PARAMETER = re.compile(r"activ|(^|_)acts?(_|$)|nonlin", re.IGNORECASE)


def get_identifier(node: ast.AST) -> str:
    """Return the last name in a variable, attribute or item, such as `a` for `self.a[0]`."""
    match node:
        case ast.Name(name) | ast.Attribute(_, name):
            return name
        case ast.Subscript(value):
            return get_identifier(value)
    return ""


def collect_variable_names(root: ast.AST) -> set[str]:
    """Return the names of the variables that `root` reads or assigns."""
    return {node.id for node in ast.walk(root) if isinstance(node, ast.Name)}


def get_lines(source: str, node: ast.stmt) -> str:
    """Return the lines of `node` in `source`, with their comments."""
    return "\n".join(source.split("\n")[node.lineno - 1 : node.end_lineno])


def list_methods(owner: type) -> list[str]:
    """Return the methods that `owner` defines or inherits, in order of definition."""
    members = [item for base in owner.__mro__[:-1] for item in vars(base).items()]
    functions = (name for name, value in members if inspect.isroutine(value))
    return list(dict.fromkeys(functions))


def is_layer(owner: type) -> bool:
    methods = list_methods(owner)
    return not LOSS_NAME.search(owner.__name__) and all(
        any(map(pattern.search, methods)) for pattern in (FORWARD_NAME, BACKWARD_NAME)
    )


def _expand_variadic(parameter: inspect.Parameter, source: str) -> list[inspect.Parameter]:
    """Return the parameters that `parameter` stands for, in the function with `source`.

    `*args` gives one for each name that it is unpacked into. It is otherwise kept if it holds
    sizes or layers, and so is a `**kwargs` that is subscripted.
    """
    name = parameter.name
    if parameter.kind is parameter.VAR_KEYWORD:
        return [parameter] * bool(re.search(rf"\b{name}\['", source))
    if parameter.kind is not parameter.VAR_POSITIONAL:
        return [parameter]
    if match := re.search(rf"(?m)^ +([\w.]+,[\w., ]*) = {name}$|([\w.]+) = {name}\[0\]$", source):
        parts = re.findall(r"(\w+)(?:,|$)", match[1] or match[2])
        return [inspect.Parameter(part, parameter.POSITIONAL_ONLY) for part in parts]
    return [parameter] * bool(get_role(name) == "sizes" or re.search("layer|module", name))


class SourceIndex:
    """An index of the syntax tree `tree`, and of the definitions in the modules that it imports.

    Functions are passed to it as live objects.
    """

    def __init__(self, tree: ast.Module, imported_sources: Iterable[str] = ()) -> None:
        imported = [
            node
            for source in imported_sources
            for node in ast.parse(source).body
            if isinstance(node, (ast.ClassDef, ast.FunctionDef))
        ]
        aliases = {node.name for node in ast.walk(tree) if isinstance(node, ast.alias)}
        self._functions = [
            node.name
            for node in tree.body + imported
            if isinstance(node, ast.FunctionDef)
            and (node in tree.body or not aliases.isdisjoint([node.name, "*"]))
        ]
        self._classes: dict[str, ast.ClassDef] = {}
        for definition in tree.body[::-1] + imported:  # the last definition in `tree` is in effect
            if isinstance(definition, ast.ClassDef):
                self._classes.setdefault(definition.name, definition)
        self._classes = dict(
            sorted(self._classes.items(), key=lambda i: (i[1] in imported, i[1].lineno))
        )
        self._imported_classes = {n.name: n for n in imported if isinstance(n, ast.ClassDef)}
        project = ast.Module(tree.body + imported, [])
        self.text = ast.unparse(project)
        self.get_source = cache(ast.unparse)
        # A notebook may await at the top level.
        text = re.sub(r"\b(await|async) ", "", ast.unparse(tree))
        tables = symtable.symtable(text, "<program>", "exec").get_children()
        self.global_names = {  # that top-level functions use
            name
            for table in tables
            if isinstance(table, symtable.Function)
            for name in table.get_globals()
        }
        self._definitions: dict[str, list[ast.FunctionDef]] = defaultdict(list)
        self._calls: dict[str, list[ast.Call]] = defaultdict(list)
        self._targets: dict[str, list[ast.expr]] = defaultdict(list)  # assigned from each function
        self._strings: dict[str, list[str]] = defaultdict(list)  # compared with each identifier
        self._activation_keys: list[str] = []  # of the dictionaries of activations
        self._parameters: dict[Any, list[inspect.Parameter]] = {}
        self._key_groups: list[list[str]] = []  # the string keys of each dictionary
        for node in ast.walk(project):
            match node:
                case ast.FunctionDef(name):
                    self._definitions[name].append(node)
                case ast.Call(function):
                    self._calls[get_identifier(function)].append(node)
                case ast.Assign([target], ast.Call(function)):
                    self._targets[get_identifier(function)].append(target)
                case ast.Dict(keys):
                    texts = [str(key.value) for key in keys if isinstance(key, ast.Constant)]
                    self._key_groups.append(texts)
                    if any(map(_ACTIVATION_KEY.fullmatch, texts)):
                        self._activation_keys += texts
                case ast.Compare(subject, _, others) | ast.Match(subject, others):
                    patterns = [getattr(other, "pattern", other) for other in others]
                    self._strings[get_identifier(subject).lower().strip("_")] += [
                        item.value
                        for pattern in patterns
                        for item in ast.walk(pattern)
                        if isinstance(item, ast.Constant) and isinstance(item.value, str)
                    ]

    def find_definition(self, function: Any) -> ast.FunctionDef | None:
        line = getattr(getattr(function, "__code__", None), "co_firstlineno", 0)
        nodes = self._definitions.get(getattr(function, "__name__", ""), [])
        return next((n for n in nodes if n.lineno - len(n.decorator_list) == line), None)

    def get_function_source(self, function: Any) -> str:
        """Return the source of `function`, or the empty string if it has no definition here."""
        definition = self.find_definition(function)
        return self.get_source(definition) if definition else ""

    def list_parameters(self, function: Any) -> list[inspect.Parameter]:
        """Return the parameters of a function, bound method or class, as in `_expand_variadic`."""
        key = getattr(function, "__func__", function)
        if key not in self._parameters:
            signature = inspect.signature(function, annotation_format=annotationlib.Format.STRING)
            text = self.get_function_source(key.__init__ if inspect.isclass(key) else key)
            self._parameters[key] = [
                item
                for parameter in signature.parameters.values()
                for item in _expand_variadic(parameter, text)
            ]
        return self._parameters[key]

    def list_arguments(self, function: Any, parameter: str) -> list[ast.expr]:
        """Return what the program passes for `parameter`, if the function's name is unique."""
        position = [item.name for item in self.list_parameters(function)].index(parameter)
        if len(self._definitions[function.__name__]) > 1:
            return []
        return [
            node
            for call in self._calls[function.__name__]
            for node in call.args[position : position + 1]
            + [keyword.value for keyword in call.keywords if keyword.arg == parameter]
        ]

    def list_result_names(self, function: Any, length: int | None) -> list[tuple[str, ...]]:
        """Return the names of each of the `length` items that `function` returns, or of its result.

        They come from its `return` statements, then from the assignments of its calls.
        """
        definition = self.find_definition(function)
        returns = ast.walk(definition) if definition else ()
        nodes = [node.value for node in returns if isinstance(node, ast.Return) and node.value]
        if len(self._definitions[function.__name__]) == 1:
            nodes += self._targets[function.__name__]
        rows = [getattr(node, "elts", []) if length is not None else [node] for node in nodes]
        count = 1 if length is None else length
        return [
            tuple(filter(None, (get_identifier(row[i]) for row in rows if len(row) == count)))
            for i in range(count)
        ]

    def may_return(self, function: str, variable: str) -> bool:
        """Return whether a `return` statement of `function` has `variable` among its results."""
        return any(
            variable in map(get_identifier, getattr(node.value, "elts", [node.value]))
            for definition in self._definitions[function]
            for node in ast.walk(definition)
            if isinstance(node, ast.Return) and node.value
        )

    def list_strings(self, name: str, default: str = "") -> list[str]:
        """Return the strings that the program compares with `name` or a variant, or looks up.

        They include the keys of any dictionary that has one of them, or `default`, as a key.
        """
        stem = name.lower().removesuffix("s")
        strings = [
            text
            for key, texts in self._strings.items()
            if key == name.lower()
            or (min(len(key), len(stem)) > 2 and (key.startswith(stem) or stem.startswith(key)))
            for text in texts
            if not re.match("test|eval|infer|predict", text)  # which have no backward pass
        ]
        if re.search(rf"getattr\(\w+, (self\.)?{name}\)", self.text):  # it selects a method
            names = filter(ACTIVATION_NAME.search, self._definitions)
            strings += [item for item in names if not DERIVATIVE_AFFIX.search(item)]
        if not strings and _ACTIVATION_PARAMETER.search(name):
            strings = self._activation_keys or re.findall(r"(?i)= '(sigmoid|tanh|relu)'", self.text)
        known = {default, *strings}
        strings = strings + [key for keys in self._key_groups if known & set(keys) for key in keys]
        return sorted(dict.fromkeys(strings), key=lambda text: text not in _PREFERRED_STRINGS)

    def list_functions(self, pattern: re.Pattern[str]) -> list[str]:
        return list(filter(pattern.search, self._functions))

    def list_classes(self, pattern: re.Pattern[str]) -> list[str]:
        """Return the classes that match `pattern`, except base classes."""
        pairs = [(name, get_identifier(b)) for name, c in self._classes.items() for b in c.bases]
        bases = {base for name, base in pairs if base != name}
        return [name for name in self._classes if pattern.search(name) and name not in bases]

    def has_unfused_cross_entropy(self) -> bool:
        """Return whether the only loss classes are cross-entropies of probabilities."""
        losses = [self.get_source(self._classes[name]) for name in self.list_classes(LOSS_NAME)]
        return bool(losses) and all(
            re.match(r"(?i)class (?!\w*bin)\w*entropy", source)
            and not re.search(r"(?i)exp\(|softmax\w*\(|log\(1(\.0?)? -", source)
            for source in losses
        )

    def list_bases(self, owner: ast.ClassDef) -> list[ast.ClassDef]:
        """Return the classes of the project that `owner` inherits from, the closest first."""
        classes = [owner]
        for child in classes:
            # A class may have the name of its base, as in `class Network(base.Network)`.
            parents = (
                (self._imported_classes if name == child.name else self._classes).get(name)
                for name in map(get_identifier, child.bases)
            )
            classes += [parent for parent in parents if parent and parent not in classes]
        return classes[1:]

    def list_subclasses(self, *names: str) -> list[str]:
        """Return the most derived classes that have a base class called one of `names`."""
        return [
            name
            for name in self.list_classes(re.compile(""))
            for base in self.list_bases(self._classes[name])
            if normalize_name(base.name) in map(normalize_name, names)
        ]

    def has_layers(self, namespace: dict[str, Any]) -> bool:
        """Return whether the program has a layer class, besides the network."""
        names = self.list_classes(re.compile(r"(?i)dense|linear|layer|affine|connected|^fc"))
        return any(is_layer(namespace[name]) for name in names if name in namespace)

    def list_setup_methods(self, instance: Any) -> list[str]:
        """Return the methods that prepare `instance`, and that it does not call itself."""
        return [
            name
            for name in list_methods(type(instance))
            if SETUP_NAME.match(name) or self._is_weight_initializer(instance, name)
            if f"self.{name}(" not in self.text
        ]

    def _is_weight_initializer(self, instance: Any, method: str) -> bool:
        """Return whether `method` only prepares `instance`, and draws weights that it lacks."""
        text = self.get_function_source(getattr(instance, method))
        names = re.findall(r"self\.(\w+)(?: = |\.append\().*rand", text)
        is_step = any(item.search(method) for item in (FORWARD_NAME, TRAINING_NAME, BACKWARD_NAME))
        return not (is_step or re.search(r"return (?!self$)", text, re.MULTILINE)) and any(
            get_role(name) == "weights" and repr(getattr(instance, name, None)) in ("None", "[]")
            for name in names
        )

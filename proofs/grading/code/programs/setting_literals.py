"""The literals with which a script configures its training, and their alternatives."""

import ast
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from proofs.grading.code.programs.arguments import generate_alternative_number
from proofs.grading.code.programs.names import (
    DERIVATIVE_AFFIX,
    PENALTY_NAME,
    RATE_NAME,
    SETUP_NAME,
    get_role,
)
from proofs.grading.code.programs.settings import has_default_branch, is_penalty_factor
from proofs.grading.code.programs.source_index import get_identifier

# These select evaluation, or a function that is not meant to be differentiated.
_EXCLUDED_OPTION = re.compile(r"(?i)test|eval|predict|infer|step|sign$|thresh|heaviside|binary$")
_GAIN_NAME = re.compile(r"(?i)beta|gain|slope|steepness|temp\w*")
_MAX_BATCH_SIZE = 500


@dataclass(frozen=True)
class Setting:
    """The literal `value` at `position`, a line and a column, and the values to try instead."""

    name: str
    position: tuple[int, int]
    value: object
    alternatives: tuple[object, ...]
    is_penalty: bool


def list_settings(source: str, lines: Collection[int], max_length: int) -> list[Setting]:
    """Return the settings of `source`, where `lines` are those of a training loop and its callers.

    A literal elsewhere, such as the "relu" of a forward pass, must agree with other code.
    `max_length` is that of the longest array, so that a larger batch size leaves a partial batch.
    """
    tree, settings = ast.parse(source), []
    options = _collect_options(tree)
    variables = [item for item in _iter_variables(tree) if not _GAIN_NAME.fullmatch(item[0])]
    arguments = [*_iter_arguments(tree, lines), *variables]
    # An activation cannot change alone if its derivative is another argument.
    has_derivative = any(
        DERIVATIVE_AFFIX.search(name) and get_role(name) == "activation" for name, _ in arguments
    )
    for name, node in (pair for item in arguments for pair in _iter_literals(*item)):
        value, role = node.value, get_role(name)
        is_penalty = bool(PENALTY_NAME.search(name))
        alternatives: list[object] = []
        if isinstance(value, bool):
            alternatives = [not value] * (role != "flag" and not _EXCLUDED_OPTION.search(name))
        elif isinstance(value, (int, float)) and value in (0, 1):
            is_penalty |= not value and is_penalty_factor(source, name)
            is_rate = role == "rate" and (not value or not RATE_NAME.search(name))
            is_gain = value and _GAIN_NAME.fullmatch(name)
            if is_penalty or is_rate or is_gain or role == "fraction":
                alternatives = [generate_alternative_number(float(value))]
        elif isinstance(value, int) and role == "batch-size" and "batch" in name.lower():
            is_divisor = re.search(rf"[^/]/ *(self\.)?{name}\b", source)
            if is_divisor and value < max_length <= _MAX_BATCH_SIZE:
                alternatives = [max_length * 3 // 2 + 1]
        elif (value is None or isinstance(value, str)) and not has_derivative:
            groups = (g for key, g in options.items() if key == name or str(value).lower() in g)
            texts = {text: original for group in groups for text, original in group.items()}
            if value and has_default_branch(source, frozenset(texts.values())):
                texts["other"] = "other"
            texts.pop(str(value).lower(), None)
            alternatives = [text for text in texts.values() if not _EXCLUDED_OPTION.match(text)]
        if alternatives:
            position = node.lineno, node.col_offset
            settings.append(Setting(name, position, value, tuple(alternatives), is_penalty))
    return settings


def _collect_options(tree: ast.Module) -> dict[str, dict[str, str]]:
    """Return the strings that each name is compared with, or that select a function from a table.

    The key of each string is its lower case.
    """
    options: dict[str, dict[str, str]] = defaultdict(dict)
    for node in ast.walk(tree):
        nodes: list[ast.AST | None]
        match node:
            case ast.Compare(subject, [ast.Eq() | ast.NotEq() | ast.Is() | ast.In()], [other]):
                nodes = getattr(other, "elts", [other])
            case ast.Match(subject, cases):
                nodes = [item for case in cases for item in ast.walk(case.pattern)]
            case ast.Dict(keys, values) if not any(isinstance(v, ast.Constant) for v in values):
                subject, nodes = ast.Name(f"<{node.lineno}>"), list(keys)
            case _:
                continue
        name = re.sub(r"^self\.|\.lower\(\)$", "", ast.unparse(subject))
        for item in nodes:
            if isinstance(item, ast.Constant) and isinstance(item.value, str):
                options[name][item.value.lower()] = item.value
    return options


def _iter_arguments(tree: ast.Module, lines: Collection[int]) -> Iterator[tuple[str, ast.expr]]:
    """Yield what constructors and training functions are given, by parameter."""
    definitions: dict[str, ast.FunctionDef] = {}
    for owner in [None, *(node for node in tree.body if isinstance(node, ast.ClassDef))]:
        for node in (item for item in (owner or tree).body if isinstance(item, ast.FunctionDef)):
            if node.name == "__init__":
                definitions[getattr(owner, "name", "")] = node
            elif SETUP_NAME.match(node.name) or any(
                node.lineno <= line <= (node.end_lineno or 0) for line in lines
            ):
                definitions[node.name] = node
    passed = defaultdict[str, list[set[str]]](list)
    for call in (node for node in ast.walk(tree) if isinstance(node, ast.Call)):
        if get_identifier(call.func) == "add_argument" and call.args:
            name = ast.unparse(call.args[-1]).strip("'-").replace("-", "_")
            yield from ((name, item.value) for item in call.keywords if item.arg == "default")
        elif function := definitions.get(name := get_identifier(call.func)):
            names = [item.arg for item in function.args.args if item.arg != "self"]
            pairs = [*zip(names, call.args, strict=False)]
            pairs += [(item.arg, item.value) for item in call.keywords if item.arg]
            passed[name].append(set(dict(pairs)))
            yield from pairs
    for name, function in definitions.items():
        signature = function.args
        for item, default in [
            *zip(signature.args[::-1], signature.defaults[::-1], strict=False),
            *zip(signature.kwonlyargs, signature.kw_defaults, strict=True),
        ]:
            if default and not all(item.arg in names for names in passed[name] or [set()]):
                yield item.arg, default


def _iter_variables(tree: ast.Module) -> Iterator[tuple[str, ast.expr]]:
    scopes = [node for node in tree.body if isinstance(node, (ast.If, ast.FunctionDef))]
    blocks = [node.body for node in scopes if getattr(node, "name", "main") == "main"]
    for statement in (node for block in [tree.body, *blocks] for node in block):
        match statement:
            case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)):
                yield from zip(map(get_identifier, targets), values, strict=False)
            case ast.Assign([target], value) | ast.AnnAssign(target, _, ast.expr() as value):
                yield get_identifier(target), value


def _iter_literals(name: str, node: ast.expr) -> Iterator[tuple[str, ast.Constant]]:
    """Yield the literals in the display `node`, each with its key in a dictionary, or `name`."""
    match node:
        case ast.Constant():
            yield name, node
        case ast.List(elements) | ast.Tuple(elements):
            for element in elements:
                yield from _iter_literals(name, element)
        case ast.Dict(keys, values):
            for key, value in zip(keys, values, strict=True):
                yield from _iter_literals(str(getattr(key, "value", name)), value)

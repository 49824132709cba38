"""The candidate edits of one statement, each with the name of the mistake that it corrects."""

import ast
import copy
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import permutations, product
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from proofs.grading.code.programs.instrumentation import Site
from proofs.grading.code.programs.names import ACTIVATION_NAME
from proofs.grading.code.programs.recorder import LOCAL_NAMES
from proofs.grading.code.programs.source_index import collect_variable_names
from proofs.grading.code.programs.state import Array, convert_to_array, is_numeric

PRIORITY_COUNT = 4
_MAX_VARIABLE_COUNT = 30
_DERIVATIVE_FUNCTION_NAME = re.compile(r"der|prime|dash|grad|diff|^d|_d$", re.IGNORECASE)
_SWAPPED_OPERATORS: dict[type, list[tuple[str, ast.operator]]] = {
    ast.Add: [("wrong-sign", ast.Sub()), ("wrong-operator", ast.Mult())],
    ast.Sub: [("wrong-sign", ast.Add())],
    ast.Mult: [("wrong-operator", ast.Div()), ("wrong-operator", ast.Add())],
    ast.Div: [("wrong-operator", ast.Mult())],
}
_SWAPPED_METHODS = {
    "sum": ("sum-for-mean", "mean"),
    "mean": ("mean-for-sum", "sum"),
    **{f"convolve{suffix}": ("wrong-operator", f"correlate{suffix}") for suffix in ("", "2d")},
    **{f"correlate{suffix}": ("wrong-operator", f"convolve{suffix}") for suffix in ("", "2d")},
}
_SLOPE_FORMULAS = ("1 - {0} ** 2", "{0} * (1 - {0})", "{0} > 0")  # of an activation's output
_RESHAPING_MISTAKES = ("wrong-variable", "overwritten-sum")  # whose value may be broadcast
# A priority (lowest first), the name of the mistake, and the source of the replacement.
Edit = tuple[int, str, str]


def mangle_names(source: str, scope: Mapping[str, Any]) -> str:
    """Return `source` with its private attributes renamed, as the compiler does in a class."""
    return re.sub(r"(?<=self\.)(?=__\w*[^\W_]\b)", f"_{type(scope.get('self')).__name__}", source)


def get_value_node(statement: Any) -> ast.expr:
    match statement:
        case ast.Expr(ast.Call(ast.Attribute(_, "append"), [argument])):
            return argument
    value: ast.expr = statement.value
    return value


def format_statement(site: Site, source: str) -> str:
    statement: Any = copy.deepcopy(site.assignment or site.node)
    value = ast.parse(source, mode="eval").body
    match statement, value:
        case ast.For(target), _:
            return f"for {ast.unparse(target)} in {ast.unparse(value)}:"
        case _ if site.assignment and isinstance(site.node, ast.Return):
            getattr(statement, "value", statement).body = value
        case _ if site.assignment:
            statement.targets[0].slice = value
        case ast.AugAssign(op=ast.Add() | ast.Sub() as op), ast.UnaryOp(ast.USub(), operand):
            statement.op, statement.value = _SWAPPED_OPERATORS[type(op)][0][1], operand
        case ast.Expr(ast.Call(ast.Attribute(_, "append"), [_]) as call), _:
            call.args = [value]
        case _:
            statement.value = value
    return ast.unparse(statement)


def find_edited_line(site: Site, source: str) -> int:
    """Return the line of the first expression of `site` that the new value `source` changes."""
    old, new = get_value_node(site.node), ast.parse(source, mode="eval").body
    line = site.node.lineno
    for first, second in zip(ast.walk(old), ast.walk(new), strict=False):
        if not ast.compare(first, second):
            line = getattr(first, "lineno", line)
            if type(first) is not type(second):
                break
    return line


def list_pure_expressions(sites: Iterable[Site]) -> list[str]:
    """Return the subscripts, call arguments and factors in `sites` that have no side effects."""
    nodes: list[ast.expr] = []
    for site in sites:
        for node in ast.walk(get_value_node(site.node)):
            if isinstance(node, ast.Subscript):
                nodes.append(node)
            elif isinstance(node, ast.Call) and len(node.args) == 1:
                nodes += [item for item in node.args if isinstance(item, (ast.BinOp, ast.Call))]
            elif isinstance(node, ast.BinOp) and isinstance(node.op, (ast.Mult, ast.Div)):
                nodes += [node.right] * isinstance(node.right, (ast.BinOp, ast.Call))
    sources = (
        f"({ast.unparse(node)})"
        for node in nodes
        if all(
            ast.unparse(child.func).endswith((".dot", ".matmul", ".sqrt"))
            for child in ast.walk(node)
            if isinstance(child, ast.Call)
        )
    )
    return list(dict.fromkeys(sources))


def list_unused_names(sites: Collection[Site]) -> set[str]:
    """Return the variables that one of `sites` assigns and that none of them reads."""
    values = (ast.walk(get_value_node(site.node)) for site in sites)
    names = {node.id for nodes in values for node in nodes if isinstance(node, ast.Name)}
    return {site.name for site in sites if site.name.isidentifier()} - names


def _iter_sibling_subscripts(root: ast.expr, scope: Mapping[str, Any]) -> Iterator[str]:
    """Yield the items of each list of arrays in `scope`, at and next to the indices in `root`."""
    containers = {**scope, **_list_attributes("self", scope.get("self"))}
    indices = dict.fromkeys(
        name.id
        for node in ast.walk(root)
        if isinstance(node, ast.Subscript)
        for name in ast.walk(node.slice)
        if isinstance(name, ast.Name)
    )
    subscripts = (node for node in ast.walk(root) if isinstance(node, ast.Subscript))
    indices |= {ast.unparse(n.slice): None for n in subscripts if isinstance(n.slice, ast.UnaryOp)}
    for name, value in containers.items():
        if isinstance(value, list) and value and isinstance(value[-1], np.ndarray):
            for index, offset in product(indices, ("", " + 1", " - 1")):
                yield f"{name}[{index}{offset}]"


def iter_candidates(
    site: Site, scope: dict[str, Any], expressions: list[str], unused_names: set[str]
) -> Iterator[Iterator[tuple[str, str]]]:
    """Yield, for each priority, the edited values of `site` that differ and keep the shape.

    `expressions` are from other statements, and may replace a variable or supply a factor. A
    variable in `unused_names` may be a term that was left out.
    """

    def evaluate_expression(source: str) -> Array | None:
        try:
            value = eval(mangle_names(source, scope), scope)
        except Exception:
            return None
        return convert_to_array(value)

    root = get_value_node(site.node)
    root_source = ast.unparse(root)
    original = evaluate_expression(root_source)
    variables = _list_variables(root, scope)
    members = {f"self.{name}": value for name, value in vars(type(scope.get("self"))).items()}
    functions = [
        f"self.{value.__name__}" if name in members else name
        for name, value in (scope | members).items()
        if isinstance(value, (FunctionType, staticmethod))
        and _DERIVATIVE_FUNCTION_NAME.search(name.removeprefix("self."))
    ]
    operands = {
        source: array
        for source in [*_iter_sibling_subscripts(root, scope), *expressions]
        if (array := evaluate_expression(source)) is not None
        and array.ndim
        and not isinstance(site.node, ast.Return)  # the caller chooses the argument
    }
    operands = dict(list(operands.items())[:_MAX_VARIABLE_COUNT])
    activations = [name for name in scope | members if ACTIVATION_NAME.search(name)]
    activations = ["np.tanh", *(name for name in activations if name not in functions)]
    occurrences: dict[str, list[ast.expr]] = defaultdict(list)
    for node in ast.walk(tree := ast.parse(root_source, mode="eval").body):
        if isinstance(node, ast.expr) and isinstance(getattr(node, "ctx", ast.Load()), ast.Load):
            occurrences[ast.unparse(node)].append(node)
    edits = []
    for text, nodes in occurrences.items():
        node, value = nodes[0], evaluate_expression(text)
        if value is None and not isinstance(node, (ast.BinOp, ast.Compare)):
            continue
        changes = list(_iter_edits(node, value, node is tree, variables, functions))
        changes += [
            (2, mistake, new)
            for name, array in operands.items()
            if value is not None and array.shape == value.shape
            for _, mistake, new in _iter_edits(node, value, node is tree, {name: array}, functions)
            if mistake == "wrong-variable" or (mistake == "missing-derivative" and node is tree)
        ]
        if node is tree or isinstance(getattr(node, "op", None), (ast.Add, ast.Sub)):
            divisors = [f" / {name}" for name, a in variables.items() if not (a.ndim or a % 1)]
            changes += [
                (1 + bool(divisor), "missing-term", f"({text}) {sign} {name}{divisor}")
                for name in variables
                if name in unused_names and variables[name].ndim
                for sign, divisor in product("+-", ["", *divisors[:3]])
            ]
        names = {ast.unparse(child) for child in ast.walk(node)} & variables.keys()
        is_polynomial = isinstance(node, ast.BinOp) and not re.search(r"\w\(", text)
        if is_polynomial and len(names) == 1:  # it may be the derivative of another activation
            changes += [(2, "wrong-derivative", item.format(*names)) for item in _SLOPE_FORMULAS]
        if text in variables:  # a derivative in terms of the output, given the net input
            changes += [(3, "wrong-derivative", f"{name}({text})") for name in activations]
        # A repeated expression is edited in each position, and then in all of them.
        for group in [*([item] for item in nodes), *[nodes] * (len(nodes) > 1)]:
            edits += [
                (priority, mistake, _replace_nodes(root_source, group, new))
                for priority, mistake, new in changes
                if len(group) == 1
                or mistake in ("wrong-variable", "wrong-derivative", "extra-term")
            ]
    edits += [
        (2, "missing-factor", f"({root_source}) {operator} {source}")
        for source in expressions
        if (array := evaluate_expression(source)) is not None and not array.ndim
        for operator in "*/"
    ]
    if isinstance(site.node, ast.Assign):
        edits.append((1, "overwritten-sum", f"{site.name} + ({root_source})"))
    if site.operator:
        edits.insert(0, (0, "wrong-sign", f"-({root_source})"))
    seen = set() if original is None else {original.tobytes()}

    def iter_distinct(level: int) -> Iterator[tuple[str, str]]:
        for priority, mistake, source in edits:
            if priority != level:
                continue
            if original is not None:
                value = evaluate_expression(source)
                if (
                    value is None
                    or (
                        value.size != original.size and level and mistake not in _RESHAPING_MISTAKES
                    )
                    or (
                        value.tobytes() in seen
                        and original.size > 1
                        and mistake != "overwritten-sum"
                    )
                ):
                    continue
                seen.add(value.tobytes())
            elif not _is_expression(source):
                continue
            yield mistake, source

    yield from map(iter_distinct, range(PRIORITY_COUNT))


def _replace_nodes(source: str, nodes: list[ast.expr], text: str) -> str:
    """Return `source`, a single line, with `text` in place of each of its disjoint `nodes`."""
    encoded = source.encode()
    for node in sorted(nodes, key=lambda node: -node.col_offset):
        encoded = encoded[: node.col_offset] + f"({text})".encode() + encoded[node.end_col_offset :]
    return encoded.decode()


def _can_replace(new: Array, old: Array) -> bool:
    """Return whether the ranks agree, and `new` is not a counter in place of a coefficient."""
    return new.ndim == old.ndim and bool(old.ndim or new % 1 or not old % 1)


def _is_expression(source: str) -> bool:
    try:
        ast.parse(source, mode="eval")
    except SyntaxError:
        return False
    return True


def _list_attributes(name: str, value: Any) -> dict[str, Any]:
    attributes = {} if isinstance(value, ModuleType) else getattr(value, "__dict__", {})
    return {f"{name}.{key}": item for key, item in attributes.items()}


def _list_variables(root: ast.expr, scope: Mapping[str, Any]) -> dict[str, Array]:
    """Return the numeric variables and attributes of `self` in `scope`, most recent first."""
    names = collect_variable_names(root)
    # A statement that reads no global number is not meant to.
    if not any(is_numeric(scope.get(name)) for name in names - scope[LOCAL_NAMES]):
        scope = {k: v for k, v in scope.items() if k in scope[LOCAL_NAMES] or not is_numeric(v)}
    candidates = dict(reversed(list(scope.items())))
    for name, value in reversed(list(scope.items())):
        if type(value).__module__ == scope.get("__name__") and name != "self":
            candidates |= _list_attributes(name, value)
    candidates = dict(reversed(_list_attributes("self", scope.get("self")).items())) | candidates
    for node in ast.walk(root):
        if isinstance(node, ast.Name) and isinstance(mapping := scope.get(node.id), dict):
            candidates = {
                f"{node.id}[{key!r}]": value for key, value in mapping.items()
            } | candidates
        if isinstance(node, ast.Attribute):
            owner = ast.unparse(node.value)
            if re.fullmatch(r"\w+(\.\w+)?", owner):
                name, _, field = owner.partition(".")
                value = getattr(scope.get(name), field, None) if field else scope.get(name)
                candidates = _list_attributes(owner, value) | candidates
    arrays = (
        (name, convert_to_array(value))
        for name, value in candidates.items()
        if not name.startswith("_")
    )
    return dict(
        [(name, array) for name, array in arrays if array is not None][:_MAX_VARIABLE_COUNT]
    )


def _iter_edits(
    node: ast.expr,
    value: Array | None,
    is_root: bool,
    variables: Mapping[str, Array],
    functions: list[str],
) -> Iterator[Edit]:
    """Yield replacements for `node`, whose value is `value` if it is numeric."""
    text = f"({ast.unparse(node)})"
    if match := re.fullmatch(r"\(([\w.]+)\.shape\[-?\d\]\)|\(len\(([\w.]+)\)\)", text):
        yield 1, "wrong-divisor", f"{match[1] or match[2]}.size"
    match node:
        case ast.BinOp(left, op, right):
            for mistake, swapped in _SWAPPED_OPERATORS.get(type(op), []):
                yield 0, mistake, ast.unparse(ast.BinOp(left, swapped, right))
            if isinstance(op, ast.Sub):
                yield 0, "wrong-sign", ast.unparse(ast.BinOp(right, op, left))
            if isinstance(op, (ast.Add, ast.Sub)) and isinstance(right, ast.BinOp):
                doubled = ast.parse(f"2 * {ast.unparse(right)}", mode="eval").body
                yield 1, "missing-factor", ast.unparse(ast.BinOp(left, op, doubled))
            if isinstance(op, (ast.Add, ast.Sub)):
                counts = [name for name, a in variables.items() if not (a.ndim or a % 1) and a > 2]
                for divisor, side in product(["2", *counts[:3]], (0, 1)):
                    terms = [left, right]
                    if isinstance(terms[side], (ast.BinOp, ast.Call)):
                        terms[side] = ast.BinOp(terms[side], ast.Div(), ast.Name(divisor))
                        yield 2, "missing-factor", ast.unparse(ast.BinOp(terms[0], op, terms[1]))
            for operand in (left, right):
                yield 1, "extra-term", ast.unparse(operand)
        case ast.UnaryOp(ast.USub(), operand):
            yield 0, "wrong-sign", ast.unparse(operand)
        case ast.Compare(left, [_], [right]):
            for comparison in (ast.Gt(), ast.LtE()):
                yield 0, "wrong-comparison", ast.unparse(ast.Compare(left, [comparison], [right]))
        case ast.Attribute(owner, "T"):
            yield 0, "wrong-transpose", ast.unparse(owner)
        case ast.Constant(int() | float() as number):
            for constant in (number + 1, number - 1, 2 * number):
                yield 1, "wrong-constant", repr(constant)
        case ast.Subscript(owner, index) if not isinstance(index, (ast.Slice, ast.Tuple)):
            for offset in ("+ 1", "- 1"):
                yield 1, "wrong-index", f"{ast.unparse(owner)}[{ast.unparse(index)} {offset}]"
        case ast.Subscript(owner, index):
            items = list(map(ast.unparse, getattr(index, "elts", [])))
            for start in range(len(items) - 1):
                exchanged = [*items[:start], items[start + 1], items[start], *items[start + 2 :]]
                yield 1, "wrong-transpose", f"{ast.unparse(owner)}[{', '.join(exchanged)}]"
            # The bias unit is dropped from the wrong end.
            for old, new in permutations(("1:", ":-1")):
                for match in re.finditer(rf"(?<=[\[ ]){old}(?=[,\]])", text):
                    yield 1, "wrong-index", text[: match.start()] + new + text[match.end() :]
        case ast.Call(ast.Attribute(_, "where") as function, [_, _, _] as arguments):
            factors = ["2", *(name for name, array in variables.items() if not array.ndim)]
            for position, factor in product((1, 2), factors):
                texts = list(map(ast.unparse, arguments))
                texts[position] = f"{factor} * ({texts[position]})"
                yield 2, "missing-factor", f"{ast.unparse(function)}({', '.join(texts)})"
        case ast.Call(function, arguments, keywords):
            if isinstance(function, ast.Attribute) and function.attr in _SWAPPED_METHODS:
                mistake, method = _SWAPPED_METHODS[function.attr]
                swapped_call = ast.Call(ast.Attribute(function.value, method), arguments, keywords)
                yield 0, mistake, ast.unparse(swapped_call)
                for axis in range(2) if len(arguments) < 2 else ():
                    call = ast.unparse(ast.Call(function, arguments, []))[:-1]
                    call += f"{', ' * len(arguments)}axis={axis}"
                    yield from ((0, "wrong-axis", call + end) for end in (", keepdims=True)", ")"))
            if len(arguments) == 1:
                yield 1, "extra-term", ast.unparse(arguments[0])
                for name in functions:
                    yield 1, "wrong-derivative", f"{name}({ast.unparse(arguments[0])})"
    if value is None or isinstance(node, ast.Constant):
        return
    if is_root:
        yield 1, "wrong-sign", f"-{text}"
        yield 2, "missing-factor", f"0.5 * {text}"
    if value.ndim > 1 and value.shape[-2] == value.shape[-1] > 1:
        yield 0, "wrong-transpose", f"{text}.T" if value.ndim == 2 else f"{text}.swapaxes(-1, -2)"
    for formula in (
        *(item.format(text) for item in _SLOPE_FORMULAS),
        f"1 - {text}",
        f"1 + {text}",
        f"{text} ** 2",
    ):
        yield 2, "wrong-derivative", formula
    is_variable = isinstance(node, (ast.Name, ast.Attribute, ast.Subscript))
    for name, array in variables.items():
        if is_variable and _can_replace(array, value):
            yield 1 if array.shape == value.shape else 2, "wrong-variable", name
        elif isinstance(node, ast.Call) and not is_root and array.shape == value.shape:
            yield 3, "wrong-variable", name
        if not is_root and not isinstance(node, (ast.BinOp, ast.Call)):
            continue
        if is_root or (array.shape == value.shape and "mask" in name.lower()):
            yield 2, "missing-factor", f"{text} * {name}"
        if array.squeeze().shape == value.squeeze().shape:
            for factor in (
                *(f"{function}({name})" for function in functions),
                f"{name} * (1 - {name})",
                f"(1 - {name} ** 2)",
                f"({name} > 0)",
                f"(1 - {name})",
            ):
                yield 2 if is_root else 3, "missing-derivative", f"{text} * {factor}"
        if is_root:
            yield 3, "missing-factor", f"{text} / {name}"
            for sign in "+-" * (array.shape == value.shape):
                yield 3, "missing-term", f"{text} {sign} {name}"
            for axis in range(min(array.ndim, 2)):
                yield 2, "sum-for-mean", f"{text} / {name}.shape[{axis}]"
    if is_root:
        yield 2, "missing-factor", f"2 * {text}"

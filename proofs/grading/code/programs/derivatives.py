"""The derivative functions of a file's activations and losses, and which of them never ran."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass

from proofs.grading.code.programs.coverage import AUXILIARY_NAME, is_covered
from proofs.grading.code.programs.names import ACTIVATION_NAME, LOSS_NAME
from proofs.grading.code.programs.source_index import get_identifier

_DERIVATIVE_NAME = re.compile(r"deriv|prime", re.IGNORECASE)
# These mark a derivative only if the name of the function or its class has an activation or a loss.
_AMBIGUOUS_AFFIX = re.compile(r"grad|diff|slope|^_?d(?!is|ata|e[cfn]|ice|r)|_d(er)?$", re.I)
_OTHER_ACTIVATION_NAME = re.compile(r"elu|softplus|swish|silu|identity|linear", re.IGNORECASE)
_UNRELATED_NAME = re.compile(r"numeric|approx|finite|zero|reset|clear", re.IGNORECASE)


@dataclass(frozen=True)
class Derivative:
    """A function that computes a derivative. `owner` is the name of its class, if it has one."""

    owner: str
    function: ast.FunctionDef  # a `lambda` is converted to one

    @property
    def name(self) -> str:
        return f"{self.owner}.{self.function.name}".removeprefix(".")


def list_unchecked_derivatives(tree: ast.Module, lines: set[int]) -> list[Derivative]:
    """Return the derivative functions of `tree` that have none of `lines`."""
    return [item for item in _iter_derivatives(tree) if not is_covered(item.function, lines)]


def is_selectable(derivative: Derivative, tree: ast.Module, driver: str) -> bool:
    """Return whether other arguments in the source code `driver` may select `derivative`.

    That holds if `tree` refers to it, looks functions up by name, or takes derivatives as
    arguments.
    """
    name = derivative.function.name.partition("[")[0]  # or that of its dictionary
    if {name, "getattr", "globals", "eval"} & set(_iter_references(tree)):
        return True
    arguments = [
        node
        for root in (tree, ast.parse(driver))
        for node in ast.walk(root)
        if isinstance(node, ast.arguments if root is tree else ast.keyword)
    ]
    passed = {name for node in arguments for name in _iter_references(node)}
    return any(item.function.name in passed for item in _iter_derivatives(tree))


def _iter_derivatives(parent: ast.AST, owner: str = "") -> Iterator[Derivative]:
    for node in ast.iter_child_nodes(parent):
        yield from _iter_lambda_derivatives(node, owner)
        if isinstance(node, ast.FunctionDef):
            if AUXILIARY_NAME.match(node.name) or _UNRELATED_NAME.search(node.name):
                continue
            if _has_derivative_name(item := Derivative(owner, node)) and _has_formula(node):
                yield item
        yield from _iter_derivatives(node, node.name if isinstance(node, ast.ClassDef) else owner)


def _iter_lambda_derivatives(parent: ast.AST, owner: str) -> Iterator[Derivative]:
    """Yield the `lambda`s that `parent` names as derivatives, or pairs with an activation."""
    entries: list[tuple[str, ast.expr]] = []
    match parent:
        case ast.Assign([target], ast.Dict(keys, values)):
            for key, value in zip(keys, values, strict=True):
                name = f"{ast.unparse(target)}[{ast.unparse(key) if key else ''}]"
                match value:
                    case ast.Tuple([_, second]) | ast.List([_, second]):
                        entries += [(f"{name}[1]", second)] * bool(ACTIVATION_NAME.search(name))
                    case _ if _DERIVATIVE_NAME.search(name):
                        entries.append((name, value))
        case ast.Assign([ast.Name(name)], value) if _DERIVATIVE_NAME.search(name):
            entries.append((name, value))
    for name, node in entries:
        if isinstance(node, ast.Lambda):
            body: list[ast.stmt] = [ast.copy_location(ast.Return(node.body), node.body)]
            yield Derivative(owner, ast.copy_location(ast.FunctionDef(name, node.args, body), node))


def _has_derivative_name(item: Derivative) -> bool:
    """Return whether `item` is named like a derivative, or has a flag such as `deriv=False`."""
    patterns = (ACTIVATION_NAME, _OTHER_ACTIVATION_NAME, LOSS_NAME)
    if not any(pattern.search(item.name) for pattern in patterns):
        return bool(_DERIVATIVE_NAME.search(item.name))
    names = [item.name, *(parameter.arg for parameter in item.function.args.args)]
    return any(map(_DERIVATIVE_NAME.search, names)) or bool(
        _AMBIGUOUS_AFFIX.search(item.function.name)
    )


def _has_formula(parent: ast.AST) -> bool:
    """Return whether `parent` computes a value, as opposed to selecting or defining a function."""
    for node in ast.iter_child_nodes(parent):
        match node:
            case ast.Lambda() | ast.FunctionDef() | ast.Raise():
                continue
            case (
                ast.BinOp()
                | ast.Compare(_, [ast.Lt() | ast.LtE() | ast.Gt() | ast.GtE()])
                | ast.Call(ast.Attribute(ast.Name("np" | "numpy" | "math")))
                | ast.Return(ast.Constant(int() | float()))
            ):
                return True
            case ast.Return(ast.Name(name)) if isinstance(parent, ast.FunctionDef):
                if name in (parameter.arg for parameter in parent.args.args):
                    return True
        if _has_formula(node):
            return True
    return False


def _iter_references(parent: ast.AST) -> Iterator[str]:
    """Yield the variables and attributes in `parent`, except in functions that test or plot."""
    for node in ast.iter_child_nodes(parent):
        if isinstance(node, (ast.Name, ast.Attribute)):
            yield get_identifier(node)
        if not (isinstance(node, ast.FunctionDef) and AUXILIARY_NAME.match(node.name)):
            yield from _iter_references(node)

"""The backward passes and training loops of a file, which a `right` verdict must all cover."""

import ast
import re
from collections.abc import Iterator

from proofs.grading.code.programs.autodiff import is_descent_loop
from proofs.grading.code.programs.drivers import DriverFamily, is_abstract, is_backward_pass
from proofs.grading.code.programs.names import TRAINING_NAME
from proofs.grading.code.programs.source_index import get_identifier, get_lines

AUXILIARY_NAME = re.compile(r"test|check|plot|print|show|draw|verify", re.IGNORECASE)
_RATE_NAME = re.compile(r"\b(lr|eta|alpha|step_?size|\w*rate)\b", re.IGNORECASE)
_GRADIENT_NAME = re.compile(r"(?i:grad|nabla|delta)|\bd_?[A-Zw]")
_FUSED_TEXT = re.compile(r"entropy|loss|cost|combined|fused", re.IGNORECASE)

Definition = ast.FunctionDef | ast.For | ast.While


def is_covered(node: Definition | ast.ClassDef, lines: set[int]) -> bool:
    """Return whether any of `lines` is in the body of `node`."""
    return any(node.body[0].lineno <= line <= (node.end_lineno or 0) for line in lines)


def find_exemption(family: DriverFamily, source: str) -> str:
    """Return the key of a note if `family` has no gradient to check, or else the empty string.

    That is a softmax that leaves its derivative to the loss and says so, or the backward pass of a
    template whose forward pass is not written either.
    """
    function, owner = family.function, family.owner
    if not _is_trivial(function):
        return ""
    if "softmax" in f"{owner and owner.name}.{function.name}".lower():
        return "fused-softmax" * bool(_FUSED_TEXT.search(get_lines(source, owner or function)))
    name = function.name.replace("backward", "forward")
    scope = owner or ast.parse(source)
    forwards = [n for n in scope.body if isinstance(n, ast.FunctionDef) and n.name == name]
    is_template = all(re.search(r"= \(?None", ast.unparse(n)) for n in [function, *forwards])
    return "unimplemented" * bool(forwards and is_template and all(map(_is_trivial, forwards)))


def is_reshape(family: DriverFamily) -> bool:
    """Return whether `family` is a layer that only reshapes, so that no derivative is involved."""
    names = ("reshape", "flatten", "ravel", "len", "super", "__init__")
    owner = family.owner
    return bool(owner and "reshape" in ast.unparse(family.function) and _is_trivial(owner, *names))


def _is_trivial(function: ast.AST, *names: str) -> bool:
    """Return whether `function` only moves values, and calls the functions `names`."""
    return not any(
        isinstance(node, (ast.BinOp, ast.AugAssign))
        or (isinstance(node, ast.Call) and get_identifier(node.func) not in ("copy", "get", *names))
        for node in ast.walk(function)
    )


def sort_callers_first(families: list[DriverFamily]) -> list[DriverFamily]:
    """Return `families`, with each backward pass that another calls by its own name last."""
    names = [item.function.name for item in families]
    called = {
        get_identifier(node.func)
        for item in families
        for node in ast.walk(item.function)
        if isinstance(node, ast.Call) and not item.is_training
        if get_identifier(node.func) != item.function.name
    }
    return sorted(
        families,
        key=lambda item: (
            is_backward_pass(item.function)
            and item.function.name in called
            and names.count(item.function.name) == 1
        ),
    )


def iter_uncovered(
    parent: ast.AST, lines: set[int], prefix: str = "", may_train: bool = True
) -> Iterator[tuple[str, Definition]]:
    """Yield the backward passes and training loops in `parent` that have none of `lines`.

    Each comes with its qualified name, which is empty for a loop. A loop counts only at the top
    level or in a function that is named like training, so an unused optimizer does not.
    """
    for node in ast.iter_child_nodes(parent):
        match node:
            case ast.ClassDef(name):
                yield from iter_uncovered(node, lines, f"{prefix}{name}.", may_train)
            case ast.FunctionDef(name):
                is_auxiliary = is_abstract(node) or AUXILIARY_NAME.match(name)
                if is_backward_pass(node) and not (is_auxiliary or is_covered(node, lines)):
                    yield prefix + name, node
                else:
                    is_training = bool(TRAINING_NAME.search(name)) or name == "main"
                    yield from iter_uncovered(node, lines, f"{prefix}{name}.", is_training)
            case ast.For() | ast.While():
                if (
                    may_train
                    and not is_covered(node, lines)
                    and any(map(is_update, ast.walk(node)))
                    and not is_descent_loop(node)
                ):
                    yield "", node
                yield from iter_uncovered(node, lines, prefix, may_train=False)
            case _:
                yield from iter_uncovered(node, lines, prefix, may_train)


def is_update(node: ast.AST) -> bool:
    """Return whether `node` adds a multiple of a learning rate or a gradient to its target."""
    match node:
        case ast.AugAssign(target, ast.Add() | ast.Sub(), step):
            pass
        case ast.Assign([target], ast.BinOp(left, ast.Add() | ast.Sub(), step)):
            if ast.unparse(target) != ast.unparse(left):
                return False
        case _:
            return False
    text = ast.unparse(step)
    is_scaled = any(isinstance(child, ast.Mult) for child in ast.walk(step))
    return is_scaled and bool(_RATE_NAME.search(text) or _GRADIENT_NAME.search(text))

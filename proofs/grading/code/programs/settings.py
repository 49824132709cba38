"""What the source of a program says about a setting, whatever the setting is called."""

import ast
import re
from functools import cache

from proofs.grading.code.programs.instrumentation import DERIVATIVE_NAME
from proofs.grading.code.programs.names import RATE_NAME, get_role
from proofs.grading.code.programs.source_index import get_identifier

# A branch with one of these words is not meant to have a derivative of its own.
_EXCLUDED_BRANCH = re.compile(r"\b(raise|assert|print|exit)\b|softmax|'(train|test|eval)", re.I)


@cache
def is_penalty_factor(source: str, name: str) -> bool:
    """Return whether `source` adds or subtracts a product of the setting `name` with weights."""
    names = {name, *re.findall(rf"(?m)self\.(\w+) = {name}$", source)}
    for node in ast.walk(ast.parse("" if RATE_NAME.search(name) else source)):
        if isinstance(node, (ast.BinOp, ast.AugAssign)) and isinstance(node.op, (ast.Add, ast.Sub)):
            term = node.right if isinstance(node, ast.BinOp) else node.value
            factors = set(map(get_identifier, ast.walk(term)))
            roles = {get_role(item) for item in factors - names if not DERIVATIVE_NAME.search(item)}
            if names & factors and "weights" in roles:
                return True
    return False


def _has_else(node: ast.If) -> bool:
    match node.orelse:
        case [ast.If() as other]:
            return _has_else(other)
    return bool(node.orelse)


@cache
def has_default_branch(source: str, options: frozenset[str]) -> bool:
    """Return whether a string that is not in `options` selects an `else` branch, and is valid.

    Each scope must test all of `options`, or else its `else` may stand for one of them.
    """
    defaults: list[ast.AST] = []
    tree = ast.parse(source)
    script = [n for n in tree.body if not isinstance(n, (ast.FunctionDef, ast.ClassDef))]
    functions = [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)]
    scopes: list[ast.FunctionDef | ast.Module] = [*functions, ast.Module(script)]
    for function in scopes:
        tested = set[str]()
        for node in (n for n in ast.walk(function) if isinstance(n, (ast.If, ast.IfExp))):
            if texts := {text for text in options if repr(text) in ast.unparse(node.test)}:
                tested |= texts
                nodes = [node.orelse] if isinstance(node, ast.IfExp) else node.orelse
                is_outermost = function in functions and node in function.body
                if isinstance(node, ast.If) and is_outermost and not _has_else(node):
                    nodes = function.body[function.body.index(node) + 1 :]  # a fall-through
                defaults += [item for item in nodes if not isinstance(item, ast.If)]
        if set() < tested < options:
            return False
    text = " ".join([*map(ast.unparse, defaults), *(repr(o) for o in options if o != "softmax")])
    return bool(defaults) and not _EXCLUDED_BRANCH.search(text)

"""The modules of a project that define the objects which a file takes, and does not import."""

import ast
from contextlib import suppress
from itertools import islice
from pathlib import Path

from proofs.grading.code.programs.source_index import get_identifier

_MAX_FILE_COUNT = 50
# A module with any other top-level statement is a script, which must not run.
_DEFINITIONS = (ast.Import, ast.ImportFrom, ast.ClassDef, ast.FunctionDef)


def find_sibling_modules(source: str, file: str) -> dict[str, str]:
    """Return the modules under the directory of `file` with a method that `source` calls."""
    nodes, directory, modules = list(ast.walk(ast.parse(source))), Path(file).parent, {}
    calls = [node.func for node in nodes if isinstance(node, ast.Call)]
    methods = [node for node in calls if isinstance(node, ast.Attribute)]
    names = {node.attr for node in methods if get_identifier(node.value) not in ("self", "")}
    for path in islice(sorted(directory.rglob("*.py")), _MAX_FILE_COUNT):
        with suppress(OSError, SyntaxError, ValueError):
            body = ast.parse(text := path.read_text(encoding="utf-8")).body
            members = [n for node in body if isinstance(node, ast.ClassDef) for n in node.body]
            values = [getattr(node, "value", node) for node in body]
            parts = path.relative_to(directory).with_suffix("").parts
            if (
                any(isinstance(node, ast.FunctionDef) and node.name in names for node in members)
                and all(isinstance(node, (*_DEFINITIONS, ast.Constant)) for node in values)
                and all(map(str.isidentifier, parts))
                and path != Path(file)
            ):
                modules[".".join(parts)] = text
    return modules

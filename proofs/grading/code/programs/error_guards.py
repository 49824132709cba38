"""An AST pass that lets a module define its functions although its data or imports are absent."""

import ast
from typing import Any, NoReturn

from proofs.grading.code.programs.autodiff import has_scalar_engine

PLACEHOLDER_NAME = "__placeholder__"


class ImportPlaceholder:
    """The value of a name whose import raised `error`. Any use but as a base class raises it."""

    def __init__(self, error: Exception) -> None:
        self._message = str(error)

    def __getattr__(self, name: str) -> NoReturn:
        raise (AttributeError if name.startswith("_") else ImportError)(vars(self).get("_message"))

    def __call__(self, *arguments: Any, **keywords: Any) -> NoReturn:
        raise ImportError(self._message)

    def __mro_entries__(self, bases: tuple[Any, ...]) -> tuple[type, ...]:
        return (type("Base", (), {"__init__": lambda *_, **__: None}),)


def guard_statements(tree: ast.Module, *, is_limited_to_imports: bool = False) -> None:
    """Make each top-level statement of `tree` a no-op if it raises.

    An import then binds an `ImportPlaceholder`. Beside a differentiation engine, whose training is
    slow, only the definitions are kept.
    """
    if not is_limited_to_imports and has_scalar_engine(tree):
        definitions = (ast.Import, ast.ImportFrom, ast.ClassDef, ast.FunctionDef)
        tree.body = [node for node in tree.body if isinstance(node, definitions)]
    errors = "ModuleNotFoundError" if is_limited_to_imports else "(Exception, SystemExit)"
    for index, statement in reversed(list(enumerate(tree.body))):
        names = []
        if isinstance(statement, (ast.Import, ast.ImportFrom)):
            if getattr(statement, "module", "") == "__future__":  # only a docstring may precede it
                break
            names = [alias.asname or alias.name.partition(".")[0] for alias in statement.names]
        elif is_limited_to_imports:
            continue
        fallback = "".join(
            f"globals().setdefault({name!r}, {PLACEHOLDER_NAME}(__error__)); " for name in names
        )
        (guard,) = ast.parse(f"try: pass\nexcept {errors} as __error__: {fallback}pass").body
        assert isinstance(guard, ast.Try)
        guard.body = [statement]
        tree.body[index] = guard

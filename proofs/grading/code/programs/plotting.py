"""Replacements for plotting packages and progress bars, which neither block nor take time."""

import ast
import dis
import re
import sys
from collections.abc import Iterable, Iterator
from types import ModuleType
from typing import Any

PLOTTING_PACKAGES = ("matplotlib", "seaborn", "pylab", "mpl_toolkits", "plotly")
_DEFAULT_LENGTH = 2
_ZIPPED_LENGTH = 12


def find_plotted_grids(tree: ast.Module) -> set[ast.expr]:
    """Return the `meshgrid` calls for a contour plot, such as that of a decision boundary.

    The scope must take the size of the grid from its shape, and have no loop after the call.
    """
    grids: set[ast.expr] = set()
    for scope in ast.walk(tree):
        body = scope.body if isinstance(scope, (ast.Module, ast.FunctionDef)) else []
        for index, statement in enumerate(body):
            match statement:
                case ast.Assign(
                    [ast.Tuple([ast.Name(name), _])], ast.Call(ast.Attribute(_, "meshgrid")) as call
                ):
                    rest = ast.Module(body[index:], [])
                    source = ast.unparse(rest)
                    if (
                        re.search(rf"\.(contourf?|pcolor(mesh)?)\({name},", source)
                        and f".reshape({name}.shape)" in source
                        and not any(isinstance(n, (ast.For, ast.While)) for n in ast.walk(rest))
                    ):
                        grids.add(call)
    return grids


class PlottingMock(ModuleType):
    """A module whose attributes, calls, items, operators and context managers all return itself."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return self

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self

    def __iter__(self) -> Iterator[Any]:
        """Return as many items as the caller unpacks, as in `a, b, c = axes`."""
        frame, count = sys._getframe(1), _DEFAULT_LENGTH
        operation, argument = frame.f_code.co_code[frame.f_lasti : frame.f_lasti + 2]
        if dis.opname[operation] == "UNPACK_SEQUENCE":
            count = argument
        elif dis.opname[operation] == "UNPACK_EX":
            count += argument
        elif "zip" in frame.f_code.co_names and dis.opname[operation].startswith("CALL"):
            count = _ZIPPED_LENGTH  # so that the other arguments decide the length
        return iter([self] * count)

    def __exit__(self, *exception: Any) -> None:
        pass

    def __format__(self, specification: str) -> str:
        return ""

    def __mro_entries__(self, bases: tuple[Any, ...]) -> tuple[type, ...]:
        return ()

    __getitem__ = __setitem__ = __enter__ = __neg__ = __call__
    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __call__
    __truediv__ = __rtruediv__ = __call__


class ProgressBarMock(PlottingMock):
    """The package `tqdm`, or one of its progress bars, which iterates over `iterable`."""

    iterable: Iterable[Any] = ()

    def __call__(self, iterable: Any = (), *arguments: Any, **keywords: Any) -> Any:
        bar = ProgressBarMock(self.__name__)
        bar.iterable = iterable
        return bar

    def __iter__(self) -> Iterator[Any]:
        return iter(self.iterable)

    def trange(self, *bounds: int, **keywords: Any) -> Any:
        return self(range(*bounds))

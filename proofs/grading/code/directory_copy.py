"""A copy of a program's directory, and of the modules of its project, of bounded size."""

import ast
import shutil
import sys
import warnings
from collections import deque
from contextlib import suppress
from importlib.machinery import PathFinder
from pathlib import Path

MAX_COPY_BYTES = 100_000_000
MAX_ENTRY_COUNT = 1000
_MAX_PROJECT_DEPTH = 3
_IGNORED_PREFIXES = (".", "__pycache__", "node_modules", "venv")


def copy_project(path: Path, source: str, destination: Path) -> Path:
    """Copy what `source`, the code of `path`, needs into `destination`. Return the new `path`.

    That is the directory of `path`, and the Python files of any ancestor that it imports from.
    """
    directory = path.absolute().parent.resolve()
    root = _find_project_root(directory, source)
    target = destination / directory.relative_to(root)
    target.mkdir(parents=True, exist_ok=True)
    copy_directory(directory, target)
    if root != directory:
        copy_directory(root, destination, ".py")
    return target / path.name


def copy_directory(source: Path, destination: Path, suffix: str = "") -> None:
    """Copy the visible files of `source` that end in `suffix`, the least nested first.

    Symbolic links to directories, special files and whatever exceeds the limits are omitted.
    """
    directories, remaining_bytes, remaining_count = deque([source]), MAX_COPY_BYTES, MAX_ENTRY_COUNT
    while directories and remaining_count > 0:
        paths = []
        with suppress(OSError):
            entries = sorted(directories.popleft().iterdir())
            paths = [p for p in entries if p.name.endswith(suffix) or p.is_dir()][:remaining_count]
        remaining_count -= len(paths)
        for path in paths:
            target = destination / path.relative_to(source)
            if path.name.startswith(_IGNORED_PREFIXES) or destination.is_relative_to(
                path.resolve()
            ):
                continue
            with suppress(OSError):
                if path.is_dir(follow_symlinks=False):
                    target.mkdir(exist_ok=True)
                    directories.append(path)
                elif path.is_file() and (size := path.stat().st_size) <= remaining_bytes:
                    shutil.copyfile(path, target)
                    remaining_bytes -= size


def _find_project_root(directory: Path, source: str) -> Path:
    """Return the closest of `directory` and its ancestors that resolves the imports of `source`."""
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source)
    except SyntaxError, ValueError, RecursionError, MemoryError:
        return directory  # the worker process reports it
    ancestors, depth = [directory, *directory.parents][: _MAX_PROJECT_DEPTH + 1], 0
    for node in ast.walk(tree):
        match node:
            case ast.Import(aliases):
                depth = max(depth, *(_find_module(ancestors, item.name) for item in aliases))
            case ast.ImportFrom(str(module), aliases, 0):
                names = [module, *(f"{module}.{item.name}" for item in aliases)]
                depth = max(depth, *(_find_module(ancestors, name) for name in names))
            case ast.ImportFrom(level=level):
                depth = max(depth, min(level, len(ancestors) - 1))
    while 0 < depth < len(ancestors) - 1 and (ancestors[depth] / "__init__.py").exists():
        depth += 1
    return ancestors[depth]


def _find_module(directories: list[Path], name: str) -> int:
    """Return the index of the first of `directories` with the module `name`, unless installed."""
    package = name.partition(".")[0]
    for index, directory in enumerate(directories):
        stem = directory.joinpath(*name.split("."))
        if stem.with_suffix(".py").exists() or (stem / "__init__.py").exists():
            spec = PathFinder.find_spec(package) if name == package else None
            is_installed = spec and "site-packages" in (spec.origin or "")
            return 0 if is_installed or package in sys.stdlib_module_names else index
    return 0

"""Finding the submissions among the given files and directories."""

import os
import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from proofs.kernel.errors import ProofsError

PathArgument = str | os.PathLike[str]
PathArguments = PathArgument | Iterable[PathArgument]  # files and directories
_IGNORED_PREFIXES = (".", "~$", "__pycache__", "__MACOSX", "__init__.py")
_SYSTEM_FILES = ("thumbs.db", "desktop.ini")  # Windows hides these by attribute, not by name
_UNSUPPORTED_SUFFIXES = (
    ".doc",
    ".docx",
    ".odt",
    ".wps",
    ".pdf",
    ".jpg",
    ".jpeg",
    ".png",
    ".zip",
    ".rar",
)


def find_files(
    paths: PathArguments, suffixes: Collection[str] | None, skip: Iterable[PathArgument] = ()
) -> list[Path]:
    """Return each file in `paths`, and the visible files of each directory, at any depth.

    Args:
        paths: One or more files or directories.
        suffixes: The suffixes to accept in directories, or None to accept all.
        skip: Files and directories that are not submissions, such as the teacher's problem file.

    Raises:
        ProofsError: If `paths` is empty.
    """
    roots = [Path(path) for path in ([paths] if isinstance(paths, (str, os.PathLike)) else paths)]
    if not roots:
        raise ProofsError("nothing-to-mark")
    skipped_paths = {os.path.realpath(path) for path in skip}
    files: list[Path] = []
    for root in roots:
        contents = list(_iter_files(root, suffixes, skipped_paths)) if os.path.isdir(root) else []
        # An empty directory stays in the list, so that it gets a result.
        files += sorted(contents, key=_compute_natural_sort_key) or [root]
    return list(dict.fromkeys(files))


def find_unsupported_files(
    paths: Iterable[PathArgument], skip: Iterable[PathArgument] = ()
) -> list[Path]:
    """Return the documents, images and archives in the directories among `paths`.

    They may be submissions in a format that is not read. `skip` is as in `find_files`.
    """
    skipped_paths = {os.path.realpath(path) for path in skip}
    directories = (Path(path) for path in paths if os.path.isdir(path))
    return sorted(
        (
            path
            for directory in directories
            for path in _iter_files(directory, _UNSUPPORTED_SUFFIXES, skipped_paths)
        ),
        key=_compute_natural_sort_key,
    )


def _iter_files(
    directory: Path, suffixes: Collection[str] | None, skipped_paths: Collection[str]
) -> Iterator[Path]:
    """Yield the visible files under `directory`, then the directories that cannot be listed."""

    def is_included(path: Path) -> bool:
        is_hidden = path.name.startswith(_IGNORED_PREFIXES) or path.name.lower() in _SYSTEM_FILES
        return not is_hidden and os.path.realpath(path) not in skipped_paths

    access_errors: list[OSError] = []
    for parent, subdirectories, names in os.walk(directory, onerror=access_errors.append):
        subdirectories[:] = [name for name in subdirectories if is_included(Path(parent, name))]
        for path in filter(is_included, (Path(parent, name) for name in names)):
            if suffixes is None or path.suffix.lower() in suffixes:
                yield path
    yield from (Path(error.filename) for error in access_errors)


def _compute_natural_sort_key(path: Path) -> list[str]:
    """Return a sort key for `path` that compares digit runs as numbers, so 2 precedes 10."""
    return [re.sub(r"\d+", lambda digits: digits[0].zfill(20), part.lower()) for part in path.parts]

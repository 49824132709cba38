"""Batch grading of files, in which an error in one file never stops the others."""

import gc
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any
lazy from concurrent.futures import ProcessPoolExecutor

from proofs.formulas.printing.diagnostics import describe_error
from proofs.grading.file_discovery import PathArgument
from proofs.grading.results import Mark, Marks
from proofs.i18n.catalogues import load_catalogue
from proofs.kernel.errors import ProofsError

ProgressCallback = Callable[[int, int], None]  # called with the completed count and the total

FILES_PER_JOB = 10  # fewer would not amortize the startup of a process


def grade_files[Kind: Mark](
    files: Sequence[Path],
    check: Callable[[Path], Kind],
    mark_type: type[Kind],
    lang: str,
    mapper: Callable[[Callable[[Path], Kind], Iterable[Path]], Iterable[Kind]] = map,
    *,
    on_progress: ProgressCallback | None = None,
) -> Marks[Kind]:
    """Apply `check` to each of `files`, and return the results in the same order.

    Args:
        files: The submissions.
        check: Grades one file. If it raises `ProofsError` the verdict is `unreadable`, and if it
            raises another exception, `undecided`.
        mark_type: The result class, instantiated for a file that `check` does not grade.
        lang: The language of the messages.
        mapper: `map`, or the `map` of a thread or process pool.
        on_progress: Called in this thread, before the first result and after each one.
    """
    load_catalogue("marking", lang)  # raise now for an unknown `lang`, instead of once per file
    results = mapper(partial(_grade_file, check, mark_type, lang), files)
    return Marks(tuple(track_progress(results, len(files), on_progress)), lang)


def track_progress[Item](
    items: Iterable[Item], total: int, on_progress: ProgressCallback | None
) -> Iterator[Item]:
    """Yield `items`, and call `on_progress` before the first and after each one."""
    if on_progress:
        on_progress(0, total)
    for count, item in enumerate(items, 1):
        if on_progress:
            on_progress(count, total)
        yield item


@contextmanager
def open_mapper(jobs: int, item_count: int) -> Iterator[Callable[..., Iterable[Any]]]:
    """Yield a `map` on at most `jobs` processes, or the built-in if `item_count` is small."""
    if (jobs := min(jobs, item_count // FILES_PER_JOB)) < 2:
        yield map
        return
    with ProcessPoolExecutor(
        jobs, initializer=gc.set_threshold, initargs=gc.get_threshold()
    ) as pool:
        yield partial(pool.map, chunksize=2)


def format_path(path: PathArgument) -> str:
    """Return `path` as encodable text, even if it came from an archive in another encoding."""
    return os.fsencode(path).decode(errors="replace")


def _grade_file[Kind: Mark](
    check: Callable[[Path], Kind], mark_type: type[Kind], lang: str, path: Path
) -> Kind:
    file, messages = format_path(path), load_catalogue("marking", lang)
    create_unreadable = partial(mark_type, file=file, verdict="unreadable", lang=lang)
    if os.path.isdir(path):
        return create_unreadable(message=messages["empty-directory"], error_code="empty-directory")
    if os.path.exists(path) and not os.path.isfile(path):  # opening a FIFO blocks
        return create_unreadable(message=messages["special-file"], error_code="special-file")
    try:
        return check(path)
    except ProofsError as error:
        message = describe_error(error, lang).replace(str(path), file)
        return create_unreadable(message=message, error_code=error.code)
    except Exception as error:  # an internal error must not abort the other files
        message = messages["internal-error"].format(error=repr(error))
        return mark_type(file=file, verdict="undecided", message=message, lang=lang)

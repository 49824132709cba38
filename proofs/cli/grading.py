"""The options, output and exit status that `check-steps` and `check-code` share."""

import glob
import os
import sys
from collections.abc import Callable
from typing import Any

import click

from proofs.cli import options
from proofs.cli.output import print_document, print_json, print_text, report_errors
from proofs.cli.progress import show_progress
from proofs.i18n.catalogues import load_catalogue
lazy from proofs.documents.output import check_output_path
lazy from proofs.grading.batch import format_path
lazy from proofs.grading.file_discovery import find_unsupported_files
lazy from proofs.grading.results import Marks

_GRADING_OPTIONS = (
    click.argument("files", nargs=-1, required=True, metavar="FILE|FOLDER..."),
    click.option(
        "-o",
        "--output",
        metavar="FILE",
        help="Write a marking sheet (.csv), or all the feedback as one .html, .pdf, .docx, .md, "
        ".tex or .txt file.",
    ),
    click.option("--feedback", metavar="DIR", help="Write a document for each file, to hand back."),
    options.page_format,
    options.lang,
    options.force,
    options.as_json,
)


def add_grading_options(command: Callable[..., None]) -> Callable[..., None]:
    """Decorate `command` with the argument and options that `run_check` consumes."""
    for option in reversed(_GRADING_OPTIONS):
        command = option(command)
    return command


def expand_wildcards(patterns: tuple[str, ...]) -> tuple[str, ...]:
    """Replace each of `patterns` that is not an existing path by its matches, if it has any."""
    return tuple(
        path
        for pattern in map(os.path.expanduser, patterns)
        for path in ([] if os.path.exists(pattern) else sorted(glob.glob(pattern))) or [pattern]
    )


def run_check(
    check: Callable[..., Marks[Any]],
    *,
    reports_skipped_files: bool = False,
    files: tuple[str, ...],
    output: str | None,
    feedback: str | None,
    format: str,
    lang: str,
    force: bool,
    as_json: bool,
    **request: Any,
) -> None:
    """Call `check(files, lang=, skip=, on_progress=, **request)`, report its marks, and exit.

    If `reports_skipped_files` is true, documents and images that get no row in the marks are listed
    on standard error. The other parameters are the values of the `add_grading_options` options.
    """
    if sys.platform == "win32":  # its shells pass wildcards on unexpanded
        files = expand_wildcards(files)
    with report_errors(as_json, lang):
        if output is not None:
            check_output_path(output, force=force, extra_extensions=[".csv"])
        output_paths = [path for path in (output, feedback) if path is not None]
        with show_progress(lang, "checking") as progress:
            marks = check(
                files, lang=lang, skip=output_paths, on_progress=progress.set_count, **request
            )
        with show_progress(lang, "writing"):
            written_paths = [] if output is None else marks.save(output, force=force)
            written_paths += (
                [] if feedback is None else marks.save_feedback(feedback, format, force=force)
            )
        if as_json:
            print_json({**marks.as_json(), "files": list(map(str, written_paths))})
        elif written_paths:
            print_text("\n".join(output_paths))
            click.echo(marks.summary, err=True)
        else:
            print_document(marks.document)
        for path in find_unsupported_files(files, output_paths) if reports_skipped_files else ():
            note = load_catalogue("marking", lang)["unsupported-file"]
            click.echo(note.format(file=format_path(path)), err=True)
    sys.exit(marks.status)

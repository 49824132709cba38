"""Printing results to standard output and errors to standard error."""

import io
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
lazy import json

import click

from proofs.i18n.catalogues import load_catalogue
from proofs.i18n.nncore_errors import convert_nncore_errors
from proofs.kernel.errors import KernelError, ProofsError
lazy from proofs.documents.model import Document
lazy from proofs.documents.writers.plain_text import render_plain_text
lazy from proofs.formulas.printing.diagnostics import describe_error

EXIT_WRONG, EXIT_BAD_INPUT, EXIT_UNDECIDED = 1, 2, 3
EXIT_INTERRUPTED, EXIT_BROKEN_PIPE = 130, 141  # 128 plus SIGINT or SIGPIPE, as in a shell
MAX_OUTPUT_WIDTH = 110


def set_utf8_output() -> None:
    """Write standard output and standard error as UTF-8."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # no legacy code page has all the symbols
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")


def print_text(text: str) -> None:
    """Print `text` with one trailing newline. Raise `ProofsError` if stdout is unwritable."""
    try:
        click.echo(text.rstrip("\n"))
    except BrokenPipeError:  # `exit_on_interruption` handles this
        raise
    except OSError as error:
        sys.stdout = io.StringIO()  # otherwise Python flushes it again at exit
        raise ProofsError("unwritable", path="stdout", cause=error) from error


def render_for_terminal(document: Document) -> str:
    """Return `document` as plain text, wrapped to the terminal width or `MAX_OUTPUT_WIDTH`."""
    width = min(shutil.get_terminal_size((100, 24)).columns, MAX_OUTPUT_WIDTH)
    return render_plain_text(document, width)


def print_document(document: Document) -> None:
    """Print `document` as plain text."""
    print_text(render_for_terminal(document))


def print_json(value: Any) -> None:
    """Print `value` as indented JSON, without escaping non-ASCII characters."""
    print_text(json.dumps(value, ensure_ascii=False, indent=2))


@contextmanager
def exit_on_interruption() -> Iterator[None]:
    """Exit silently on Ctrl-C or a closed pipe. Click's status for both, 1, means "wrong"."""
    try:
        yield
    except KeyboardInterrupt:
        sys.exit(EXIT_INTERRUPTED)
    except BrokenPipeError:
        sys.stdout = io.StringIO()  # otherwise Python flushes it again at exit
        sys.exit(EXIT_BROKEN_PIPE)


@contextmanager
def report_errors(as_json: bool, lang: str = "en") -> Iterator[None]:
    """Convert a `ProofsError` in the block to a message and an exit status.

    The message is printed in `lang` on standard error, and also on standard output as JSON if
    `as_json` is true.
    """
    try:
        with convert_nncore_errors():
            yield
    except ProofsError as error:
        message = describe_error(error, lang)
        click.echo(load_catalogue("messages", lang)["error"].format(message=message), err=True)
        if as_json:
            print_json({"error": {"code": error.code, "message": message}})
        if error.code == "undecided-step":
            sys.exit(EXIT_UNDECIDED)
        sys.exit(EXIT_WRONG if isinstance(error, KernelError) else EXIT_BAD_INPUT)

"""The `prove` command."""

import sys
from collections.abc import Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import click

import proofs
from proofs.cli import options
from proofs.cli.output import (
    EXIT_UNDECIDED,
    print_json,
    print_text,
    render_for_terminal,
    report_errors,
)
from proofs.cli.parallel import map_in_parallel
from proofs.cli.progress import show_progress
from proofs.i18n.catalogues import load_catalogue
lazy from proofs.cli.recheck import count_rechecked_lines, print_recheck_report
lazy from proofs.coq.recheck import find_coqc, recheck_proofs
lazy from proofs.coq.source import render_source
lazy from proofs.derivation.proof.result import Proved
lazy from proofs.documents.atomic_write import write_files
lazy from proofs.documents.captions import number_title
lazy from proofs.documents.model import Document
lazy from proofs.documents.output import check_output_path
lazy from proofs.theorems.registry import resolve_theorem_name

# SymPy imports its tensor module when it first adds two expressions.
_SHARED_MODULES = "proofs.theorems.builder", "sympy.tensor.tensor"


@click.command()
@click.argument("names", nargs=-1, metavar="[NAME]...")
@click.option(
    "-o",
    "--output",
    metavar="FILE",
    help="Write a .html, .pdf, .docx, .md, .tex or .txt file, or a .v file for Coq.",
)
@click.option("--recheck", is_flag=True, help="Have Coq check each line again. Needs coqc.")
@options.brief
@options.author
@options.notation
@options.lang
@options.force
@options.as_json
def prove(
    names: tuple[str, ...],
    output: str | None,
    recheck: bool,
    brief: bool,
    author: str,
    notation: str | None,
    lang: str,
    force: bool,
    as_json: bool,
) -> None:
    """Prove theorems and show each step.

    With no NAME, prove them all and list them, a line each. A NAME with an extension, such as
    .txt, is a file with a theorem of your own.
    """
    with report_errors(as_json, lang):
        selected_names = dict.fromkeys(
            name if Path(name).suffix else resolve_theorem_name(name) for name in names
        )
        is_listing = not (names or output or as_json)  # no document is shown
        request = _Request(
            tuple(selected_names or proofs.THEOREMS), notation, lang, brief, author, is_listing
        )
        if output is not None or recheck:
            _export_proofs(request, output, recheck=recheck, force=force, as_json=as_json)
        else:
            _print_proofs(request, as_json=as_json)


class _Request(NamedTuple):
    """The theorems to prove, and the options for their documents."""

    names: tuple[str, ...]  # catalogue names and file paths
    notation: str | None
    lang: str
    brief: bool
    author: str
    is_listing: bool

    def prove_theorem(self, index: int) -> Proved:
        """Prove the theorem `names[index]`."""
        name, author = self.names[index], "" if index else self.author  # under the first title only
        if Path(name).suffix:
            return proofs.theorem(Path(name), lang=self.lang, brief=self.brief, author=author)
        return proofs.prove(
            name,
            notation=self.notation,
            lang=self.lang,
            brief=self.brief,
            author=author,
            plots=not self.is_listing,
        )

    def get_document(self, index: int, result: Proved) -> Document:
        """Return the document of `result`, numbered if it is one of several brief proofs."""
        is_numbered = self.brief and len(self.names) > 1
        return number_title(result.document, index + 1) if is_numbered else result.document


class _RenderedProof(NamedTuple):
    """What is printed of a proof. Unlike `Proved`, a worker process can return it."""

    content: Any  # a JSON object, a title, or the text of the document
    step_count: int
    advice: tuple[str, ...]


def _render_proof(request: _Request, index: int, *, as_json: bool) -> _RenderedProof:
    result = request.prove_theorem(index)
    content: Any
    if as_json:
        content = result.as_json()
    elif request.is_listing:
        content = result.document.title
    else:
        content = render_for_terminal(request.get_document(index, result))
    return _RenderedProof(content, len(result.steps), result.advice)


def _collect_results[Result: (Proved, _RenderedProof)](
    request: _Request, pending_results: Iterator[Result]
) -> list[Result]:
    """Exhaust `pending_results` under a progress line, and then print their advice."""
    results = []
    with show_progress(request.lang, "proving") as progress:
        for count in range(len(request.names)):
            progress.set_count(count, len(request.names))
            results.append(next(pending_results))
    for note in chain.from_iterable(result.advice for result in results):
        click.echo(note, err=True)
    return results


def _print_proofs(request: _Request, *, as_json: bool) -> None:
    """Prove the theorems of `request` in parallel, and print them or a list of them."""
    render_proof, indices = (
        partial(_render_proof, request, as_json=as_json),
        range(len(request.names)),
    )
    with map_in_parallel(render_proof, indices, _SHARED_MODULES) as pending_results:
        results = _collect_results(request, pending_results)
    contents = [result.content for result in results]
    if as_json:
        print_json({"theorems": contents, "files": []})
    elif request.is_listing:
        templates, name_width = load_catalogue("cli", request.lang), max(map(len, request.names))
        for name, title in zip(request.names, contents, strict=True):
            print_text(f"{templates['proved']}  {name:{name_width}}  {title}")
        step_count = sum(result.step_count for result in results)
        click.echo(
            templates["proof-summary"].format(theorems=len(results), steps=step_count), err=True
        )
    else:
        print_text("\n\n".join(contents))


def _export_proofs(
    request: _Request, output: str | None, *, recheck: bool, force: bool, as_json: bool
) -> None:
    """Prove the theorems of `request`, and write them to `output`, recheck them in Coq, or both."""
    if output is not None:
        check_output_path(output, force=force, extra_extensions=[".v"])
    if recheck:
        find_coqc()
    lang = request.lang
    results = _collect_results(request, map(request.prove_theorem, range(len(request.names))))
    is_coq_output = output is not None and Path(output).suffix.lower() == ".v"
    with show_progress(lang, "rechecking" if recheck else "writing"):
        exports = [result.export_to_coq() for result in results if recheck or is_coq_output]
        if recheck:
            exports = recheck_proofs(exports)
        if output is None:
            files = []
        elif is_coq_output:
            files = write_files({Path(output): render_source(exports)}, force=force)
        else:
            documents = [request.get_document(*pair) for pair in enumerate(results)]
            files = proofs.save(documents, output, force=force)
    omitted_count = sum(len(export.omitted_lines) for export in exports)
    if omitted_count and not recheck:
        click.echo(load_catalogue("cli", lang)["left-out"].format(count=omitted_count), err=True)
    if as_json:
        theorems = [result.as_json() for result in results]
        for theorem, export in zip(theorems, exports if recheck else (), strict=False):
            theorem |= count_rechecked_lines(export)
        print_json({"theorems": theorems, "files": list(map(str, files))})
    else:
        if recheck:
            print_recheck_report(exports, lang)
        for file in files:
            print_text(str(file))
    if recheck and omitted_count:
        sys.exit(EXIT_UNDECIDED)

"""The `separable` command."""

import sys
from pathlib import Path
from typing import Any

import click

import proofs
from proofs.cli import options
from proofs.cli.output import EXIT_WRONG, print_document, print_json, print_text, report_errors
from proofs.cli.progress import show_progress
lazy from proofs.documents.output import check_output_path


@click.command()
@click.argument("file", required=False)
@click.option(
    "--formula",
    metavar="TEXT",
    help='In place of FILE: "a xor b", "majority(5)", or a truth table such as 0110.',
)
@click.option("--label", metavar="COLUMN", help="The classes. The default is the last column.")
@click.option(
    "--positive",
    metavar="VALUE",
    help="The class to set against the rest. The default is the greater of two, or each in turn.",
)
@click.option(
    "--columns",
    "--inputs",
    multiple=True,
    metavar="A,B",
    help="The inputs, by name or number. The default is every other column of numbers.",
)
@click.option("--ignore", multiple=True, metavar="A,B", help="Columns to leave out.")
@click.option(
    "--verify",
    metavar="CERT",
    help='Check a saved certificate, or your own {"weights": [1, 1], "threshold": 1.5}.',
)
@click.option(
    "-o",
    "--output",
    metavar="FILE",
    help="Write a document as prove does, or .json for the certificate.",
)
@options.brief
@options.author
@options.notation
@options.lang
@options.force
@options.as_json
def separable(
    file: str | None,
    verify: str | None,
    output: str | None,
    force: bool,
    as_json: bool,
    **request: Any,
) -> None:
    """Decide whether a plane separates two classes, with a proof either way.

    FILE is a CSV, TSV or Excel table with a row for each sample.
    """
    with report_errors(as_json, request["lang"]):
        if output is not None:
            check_output_path(output, force=force, extra_extensions=[".json"])
        path = None if file is None else Path(file)
        with show_progress(request["lang"], "computing"):
            if verify is None:
                result = proofs.separable(path, **request)
            else:
                result = proofs.verify(verify, path, **request)
            files = [] if output is None else list(map(str, result.save(output, force=force)))
        if as_json:
            print_json({**result.as_json(), **({"files": files} if files else {})})
        elif files:
            print_text("\n".join(files))
        else:
            print_document(result.document)
    if verify is not None and not result:
        sys.exit(EXIT_WRONG)

"""The `census` command."""

import click

import proofs
from proofs.cli import options
from proofs.cli.output import print_document, print_json, print_text, report_errors
from proofs.cli.progress import show_progress


# Parse -1 as an out-of-range number instead of an unknown option.
@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("n", type=int)
@options.document
@options.lang
@options.force
@options.as_json
def census(n: int, output: str | None, lang: str, force: bool, as_json: bool) -> None:
    """Count the Boolean functions that one threshold unit computes.

    N is the number of inputs, from 0 to 7.
    """
    with report_errors(as_json, lang):
        with show_progress(lang, "computing"):
            result = proofs.census(n, lang=lang)
            files = [] if output is None else list(map(str, result.save(output, force=force)))
        if as_json:
            print_json({**result.as_json(), "files": files})
        elif files:
            print_text("\n".join(files))
        else:
            print_document(result.document)

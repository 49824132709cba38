"""The `predict` command."""

import click

import proofs
from proofs.cli import options
from proofs.cli.output import print_document, print_json, print_text, report_errors
from proofs.cli.progress import show_progress
lazy from proofs.documents.output import check_output_path


@click.command()
@click.argument("model")
@click.argument("file")
@click.option(
    "--change",
    multiple=True,
    metavar="TEXT",
    help='Change an input first, as in "rain*1.1", "rain-10%" or "heat+1". May be repeated.',
)
@click.option(
    "--keep-codes", is_flag=True, help="Use missing-value codes, such as -999, as numbers."
)
@click.option(
    "-o",
    "--output",
    metavar="FILE",
    help="Write a document as prove does, or .csv for the table with its predictions.",
)
@options.lang
@options.force
@options.as_json
def predict(
    model: str,
    file: str,
    change: tuple[str, ...],
    keep_codes: bool,
    output: str | None,
    lang: str,
    force: bool,
    as_json: bool,
) -> None:
    """Predict each row of a table with a MODEL that train saved."""
    with report_errors(as_json, lang):
        if output is not None:
            check_output_path(output, force=force, extra_extensions=[".csv"])
        with show_progress(lang, "computing"):
            forecast = proofs.predict(model, file, change=change, keep_codes=keep_codes, lang=lang)
            files = [] if output is None else list(map(str, forecast.save(output, force=force)))
        if as_json:
            print_json({**forecast.as_json(), "files": files})
        elif files:
            for note in forecast.notes:
                click.echo(note, err=True)
            print_text("\n".join(files))
        else:
            print_document(forecast.document)

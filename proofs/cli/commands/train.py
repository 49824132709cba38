"""The `train` command."""

from pathlib import Path
from typing import Any

import click

import proofs
from proofs.cli import options
from proofs.cli.output import print_document, print_json, print_text, report_errors
from proofs.cli.progress import show_progress
lazy from proofs.documents.output import check_output_path
lazy from proofs.training.model_file import check_model_path


@click.command()
@click.argument("file")
@click.option(
    "--inputs", metavar="A,B", help="Columns, by name or number. By default, the numeric ones."
)
@click.option("--target", metavar="COLUMN", help="The column to predict. By default, the last.")
@click.option(
    "--task",
    type=click.Choice(["regression", "classification"]),
    help="By default, a target with text labels or two values is classified.",
)
@click.option(
    "--hidden", type=int, metavar="N", help="Hidden units. The default is 6, or 32 for classes."
)
@click.option("--lags", default=0, metavar="K", help="Also use the inputs of K earlier rows.")
@click.option(
    "--test-last",
    type=int,
    metavar="N",
    help="Test on the last N rows. The default is the last quarter, or a quarter of each class.",
)
@click.option(
    "--seed",
    default=0,
    metavar="S",
    help="Picks the starting weights, and the test rows of each class.",
)
@click.option("--plain", is_flag=True, help="The course's network, free to bend: it may overfit.")
@click.option(
    "--decay",
    type=float,
    metavar="X",
    help="Weight decay. By default it is cross-validated, or 0.1 for classes.",
)
@click.option(
    "--rate", type=float, metavar="X", help="Learning rate. By default it suits the data."
)
@click.option(
    "--epochs",
    type=int,
    metavar="N",
    help="The default is 1000, or 200 for classes; fewer on long tables.",
)
@click.option(
    "--keep-codes", is_flag=True, help="Use missing-value codes, such as -999, as numbers."
)
@click.option("--save", metavar="MODEL.json", help="Keep the model, for predict.")
@options.document
@options.author
@options.lang
@options.force
@options.as_json
def train(
    file: str, save: str | None, output: str | None, force: bool, as_json: bool, **request: Any
) -> None:
    """Train a BP network to predict or classify, and test it beside a linear model.

    FILE is a CSV, TSV or Excel table. A time series runs from oldest to newest.
    """
    with report_errors(as_json, request["lang"]):
        if save is not None:
            check_model_path(Path(save), force=force)
        if output is not None:
            check_output_path(output, force=force)
        with show_progress(request["lang"], "training") as progress:
            # A callback makes each update slower.
            on_progress = progress.set_fraction if progress.is_visible else None
            study = proofs.train(file, progress=on_progress, **request)
            written_paths = [] if save is None else study.model.save(save, force=force)
            written_paths += [] if output is None else study.save(output, force=force)
        files = list(map(str, written_paths))
        if as_json:
            print_json({**study.as_json(), "files": files})
            return
        if output is None:
            print_document(study.document)
        else:
            for note in study.notes:
                click.echo(note, err=True)
        if files:
            print_text("\n" * (output is None) + "\n".join(files))

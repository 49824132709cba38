"""The `derive` command."""

from pathlib import Path
from typing import Any

import click

import proofs
from proofs.cli import options
from proofs.cli.output import print_document, print_json, print_text, report_errors
from proofs.cli.progress import show_progress
lazy from proofs.documents.output import check_output_path


@click.command()
@click.argument("file", required=False)
@click.option(
    "--wrt",
    multiple=True,
    metavar="SYMBOL",
    help="What to differentiate in, such as w_ji. May be repeated.",
)
@click.option(
    "--of",
    metavar="SYMBOL",
    help="What to differentiate. The default is the last quantity defined.",
)
@click.option(
    "--order",
    type=int,
    default=1,
    metavar="N",
    help="1 for the gradient, which is the default, or 2 for the Hessian.",
)
@click.option(
    "--problem",
    metavar="FILE",
    help="In place of FILE and --wrt: a problem file. Gives its answer key.",
)
@click.option(
    "--hidden-layers",
    type=int,
    metavar="K",
    help="In place of FILE: the usual network, with K hidden layers.",
)
@click.option(
    "--activations",
    metavar="NAMES",
    help="One for all layers; hidden,output; or one for each. The default is sigmoid.",
)
@click.option(
    "--loss",
    metavar="NAME",
    help="sse, squared, mse or cross-entropy. The default is the notation's.",
)
@click.option(
    "-o",
    "--output",
    metavar="FILE",
    help="Write a document as prove does; .py for NumPy code; .txt for the formula language; "
    ".v for Coq.",
)
@options.brief
@options.author
@options.notation
@options.lang
@options.force
@options.as_json
def derive(
    file: str | None, output: str | None, force: bool, as_json: bool, **request: Any
) -> None:
    """Derive the gradient of a model, step by step.

    FILE holds definitions, such as:

    \b
      net_j = sum_i w_ji x_i - theta_j
      y_j = sigmoid(net_j)
      E = 1/2 sum_j (t_j - y_j)^2
    """
    with report_errors(as_json, request["lang"]):
        if output is not None:
            check_output_path(output, force=force, extra_extensions=[".py", ".v"])
        with show_progress(request["lang"], "deriving") as progress:
            derivation = proofs.derive(None if file is None else Path(file), **request)
            for note in derivation.advice:
                with progress.suspend_drawing():
                    click.echo(note, err=True)
            files = [] if output is None else list(map(str, derivation.save(output, force=force)))
        if as_json:
            print_json({**derivation.as_json(), "files": files})
        elif files:
            print_text("\n".join(files))
        else:
            print_document(derivation.document)

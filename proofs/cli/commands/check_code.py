"""The `check-code` command."""

from typing import Any

import click

import proofs
from proofs.cli.grading import add_grading_options, run_check


@click.command()
@click.option(
    "--activations",
    metavar="NAMES",
    help="One for all layers; hidden,output; or one for each. The default is sigmoid.",
)
@click.option("--loss", metavar="NAME", help="sse (the default), squared, mse or cross-entropy.")
@click.option(
    "--mean/--no-mean", default=None, help="The loss is averaged over the samples, not summed."
)
@click.option("--function", metavar="NAME", help="The function to call. The default is gradients.")
@click.option(
    "--weights",
    type=click.Choice(["units-by-inputs", "inputs-by-units"]),
    help="The shape of a weight matrix. The default is units-by-inputs.",
)
@click.option(
    "--samples",
    type=click.Choice(["rows", "columns", "single"]),
    help="Samples are rows (the default), columns, or come one at a time, shaped like a bias.",
)
@click.option(
    "--biases",
    type=click.Choice(["flat", "column", "row"]),
    help="Their shape: (n,), which is the default; (n, 1); or (1, n).",
)
@click.option(
    "--thresholds/--no-thresholds", default=None, help="The second argument is subtracted: Wx − θ."
)
@click.option("--hidden-layers", type=int, metavar="K", help="The code is for this depth only.")
@click.option("--sizes", metavar="2,3,1", help="The code is for these widths only, inputs first.")
@click.option(
    "--returns",
    type=click.Choice(["gradients", "updated", "changes"]),
    help="Gradients (the default), the weights and biases after one step, or that step's changes.",
)
@click.option("--rate", type=float, help="The learning rate of that step.")
@click.option(
    "--timeout",
    type=float,
    metavar="SECONDS",
    help="Processor time for each file. The default is 30.",
)
@click.option("--memory", type=int, metavar="MB", help="For each file. The default is 1024.")
@add_grading_options
def check_code(output: str | None, feedback: str | None, **option_values: Any) -> None:
    """Find and name the bug in hand-written backpropagation.

    Each FILE is a script, module or notebook, and is checked against its own forward pass.

    If it defines gradients(weights, biases, x, t), which returns a list of weight gradients and a
    list of bias gradients, that is compared with the proved formulas. The options from
    --activations to --rate describe that function, and FILE:NAME calls another.

    The code is run, with your permissions. This is not a sandbox.
    """
    request = {name: value for name, value in option_values.items() if value is not None}
    run_check(
        proofs.check_code, reports_skipped_files=True, output=output, feedback=feedback, **request
    )

"""The `work` command."""

import click

import proofs
from proofs.cli import options
from proofs.cli.output import print_document, print_json, print_text, report_errors
from proofs.cli.progress import show_progress
lazy from proofs.documents.output import check_output_path
lazy from proofs.exercises.answer_section import prepend_answer


@click.command()
@click.argument("problem", metavar="PROBLEM.toml")
@click.option("--digits", type=int, help="The decimal places shown. The default is 4.")
@click.option(
    "--at-zero",
    metavar="VALUE",
    help="What step and sign give for a net input of 0: a number, or keep in a Hopfield network. "
    "The default is 1.",
)
@click.option(
    "--batch/--per-sample",
    default=None,
    help="One update in each epoch, or one after each sample (the default).",
)
@click.option("--epochs", type=int, help="The most passes through the samples.")
@click.option(
    "--show",
    "shown_step_count",
    type=int,
    metavar="N",
    help="Write out the first N steps in full. By default, a few pages of them.",
)
@options.document
@options.brief
@options.author
@options.notation
@options.lang
@options.force
@options.as_json
def work(
    problem: str,
    shown_step_count: int | None,
    output: str | None,
    brief: bool,
    author: str,
    notation: str | None,
    lang: str,
    force: bool,
    as_json: bool,
    **settings: object,
) -> None:
    """Do a textbook calculation, and show every number.

    The file's rule is forward, perceptron, delta, backprop, hebb, competitive, hopfield or
    nearest-neighbour. An option takes the place of the file's key of the same name. For example:

    \b
        rule = "perceptron"
        rate = 0.1
        epochs = 5
        [[layer]]
        activation = "step"
        weights = [[0.3, -0.1]]
        thresholds = [0.2]
        [[sample]]
        x = [0, 1]
        t = [1]
    """
    with report_errors(as_json, lang):
        if output is not None:
            check_output_path(output, force=force)
        overrides = {
            key: value
            for key, value in {**settings, "show": shown_step_count}.items()
            if value is not None
        }
        with show_progress(lang, "computing"):
            solution = proofs.work(
                problem, notation=notation, lang=lang, brief=brief, author=author, **overrides
            )
            files = [] if output is None else solution.save(output, force=force)
        if as_json:
            print_json({**solution.as_json(), "files": list(map(str, files))})
        elif files:
            print_text("\n".join(map(str, files)))
        else:
            print_document(prepend_answer(solution.document))

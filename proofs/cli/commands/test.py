"""The `test` command."""

import os
import sys
import textwrap
from functools import partial

import click

from proofs.cli import options
from proofs.cli.output import EXIT_WRONG, print_json, print_text, report_errors
from proofs.cli.parallel import map_in_parallel
from proofs.cli.progress import show_progress
from proofs.i18n.catalogues import load_catalogue
lazy from proofs.testing.suite import PropertyResult, SuiteReport, list_property_names, run_property


@click.command()
@click.option(
    "--seed", type=int, default=0, show_default=True, help="Another seed draws other cases."
)
@options.as_json
def test(seed: int, as_json: bool) -> None:
    """Check that nncore's code matches the proved formulas."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # NumPy's threads would prevent forking
    with report_errors(as_json):
        templates, results = load_catalogue("cli", "en"), []
        names = list_property_names()
        with (
            map_in_parallel(partial(run_property, seed=seed), names) as pending_results,
            show_progress("en", "checking") as progress,
        ):
            for result in pending_results:
                results.append(result)
                progress.set_count(len(results), len(names))
                if not as_json:
                    with progress.suspend_drawing():
                        print_text(_format_result(result))
        report = SuiteReport(tuple(results))
        if as_json:
            print_json(report.as_json())
        else:
            print_text(templates["test-summary"].format(passed=report.passed, failed=report.failed))
        sys.exit(EXIT_WRONG if report.failed else 0)


def _format_result(result: PropertyResult) -> str:
    templates = load_catalogue("cli", "en")
    if result.failure:
        return f"{templates['failed']}  {result.name}\n{textwrap.indent(result.failure, '    ')}"
    return templates["passed"].format(name=result.name, count=result.cases)

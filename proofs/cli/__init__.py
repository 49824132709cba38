"""The command-line interface. A command's module is imported only when it is needed."""

import gc
import sys
from collections.abc import Callable, Mapping

import click

from proofs.cli.usage_errors import TranslatingGroup
lazy from proofs.cli.commands.assign import assign
lazy from proofs.cli.commands.census import census
lazy from proofs.cli.commands.check_code import check_code
lazy from proofs.cli.commands.check_steps import check_steps
lazy from proofs.cli.commands.derive import derive
lazy from proofs.cli.commands.docs import docs
lazy from proofs.cli.commands.predict import predict
lazy from proofs.cli.commands.prove import prove
lazy from proofs.cli.commands.separable import separable
lazy from proofs.cli.commands.test import test
lazy from proofs.cli.commands.train import train
lazy from proofs.cli.commands.work import work

# A lambda defers the lazy import until the command is used.
_COMMANDS: Mapping[str, Callable[[], click.Command]] = {
    "assign": lambda: assign,
    "census": lambda: census,
    "check-code": lambda: check_code,
    "check-steps": lambda: check_steps,
    "derive": lambda: derive,
    "docs": lambda: docs,
    "predict": lambda: predict,
    "prove": lambda: prove,
    "separable": lambda: separable,
    "test": lambda: test,
    "train": lambda: train,
    "work": lambda: work,
}
# The garbage collector would free about 2% of the objects that these commands make it scan.
_ACYCLIC_COMMANDS = frozenset(["derive", "docs", "prove"])


class _LazyCommandGroup(TranslatingGroup):
    """A group that imports each of `_COMMANDS` on first use."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return _COMMANDS[cmd_name]() if cmd_name in _COMMANDS else None


@click.group(cls=_LazyCommandGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="nnproofs")
def main() -> None:
    """Machine-checked proofs for a first neural-network course.

    Exit status: 0 holds or done, 1 wrong, 2 bad input, 3 undecided.
    """


def run() -> None:
    """Run the `nnproofs` executable."""
    # Imports and terms allocate many objects and few reference cycles.
    gc.set_threshold(250_000, 20)
    if _ACYCLIC_COMMANDS.intersection(sys.argv[1:2]):
        gc.disable()
    try:
        # On Windows, Click would expand `~a` and `a*b` in a formula as paths.
        main(prog_name="nnproofs", windows_expand_args=False)
    finally:
        # Skip the garbage collection at exit. This saves 0.17 s of 0.90 s of processor time on
        # `nnproofs prove backprop`; see the row "without gc.freeze" in tests/benchmarks/prove.py.
        gc.freeze()

"""Testing whether a refuted claim holds under a conventional label coding that is not stated."""

from collections.abc import Callable
from fractions import Fraction
from functools import partial
from itertools import takewhile

from proofs.decision.numeric_test import NumericTester, get_numeric_tester
from proofs.formulas.elaboration.conventions import get_stem
from proofs.formulas.elaboration.dependencies import collect_used_arrays
from proofs.formulas.elaboration.lowering.declared_properties import LABEL_STEMS
from proofs.kernel.context import Context
from proofs.kernel.terms import Statement

# Computes a label entry from its indices, an offset that varies the sample, and the class count.
type Coding = Callable[[tuple[int, ...], int, int], int]

_CODINGS: dict[str, Coding] = {
    "binary": lambda indices, offset, _: (sum(indices) + offset) % 2,
    "signed": lambda indices, offset, _: 2 * ((sum(indices) + offset) % 2) - 1,
    "one-hot": lambda indices, offset, n: int(indices[-1] == 1 + (sum(indices[:-1]) + offset) % n),
    "one-hot-columns": lambda indices, offset, n: int(
        indices[0] == 1 + (sum(indices[1:]) + offset) % n
    ),
}
_SAMPLES = ((2, 0), (3, 0), (3, 1), (3, 2))  # (size, offset) pairs, cheapest first


def find_label_coding(context: Context, statement: Statement) -> tuple[str, str] | None:
    """Return the coding and the name of a label for which `statement` holds at sample values."""
    names = collect_used_arrays(context, statement)
    inputs = [
        n for n in sorted(names) if not (context.arrays[n].clauses or context.arrays[n].minimum)
    ]
    inputs = [n for n in inputs if n != "T" or context.arrays[n].axes]  # else it is a temperature
    labels = ([name for name in inputs if get_stem(name) == stem] for stem in (*LABEL_STEMS, "p"))
    match = None
    for name in next(filter(None, labels), ()):
        for coding, compute_label in list(_CODINGS.items())[
            : 2 + min(len(context.arrays[name].axes), 2)
        ]:
            testers = (
                NumericTester(
                    context, size, {name: partial(_get_label, compute_label, offset, size)}
                )
                for size, offset in _SAMPLES
            )
            tests = (tester.test_statement(statement) for tester in testers)
            results = list(takewhile(lambda holds: holds is not False, tests))
            if len(results) == len(_SAMPLES) and results[0]:
                match = coding.removesuffix("-columns"), name
                if all(results):
                    return (
                        None if get_numeric_tester(context, 3).test_statement(statement) else match
                    )
    return match  # the larger samples may have too many terms to evaluate


def _get_label(coding: Coding, offset: int, size: int, indices: tuple[int, ...]) -> Fraction:
    return Fraction(coding(indices, offset, size))

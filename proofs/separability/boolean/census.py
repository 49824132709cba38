"""Counting the Boolean functions of n inputs that one threshold unit computes.

Those functions are in bijection with the self-dual threshold functions of n + 1 inputs, and each of
these is a regular function with its inputs permuted and negated.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from math import factorial, prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from proofs.documents.builder import DocumentBuilder
from proofs.documents.model import Document, InlineFormula
from proofs.documents.renderable import Renderable
from proofs.formulas.printing.diagnostics import localize_errors
from proofs.i18n.catalogues import check_language
from proofs.kernel.context import Context
from proofs.kernel.errors import ProofsError
from proofs.kernel.terms import Num, as_term
from proofs.separability.boolean.enumeration import list_input_rows
from proofs.separability.boolean.regular_functions import iter_self_dual_regular
lazy from proofs.separability.api import separable  # slow to load, and seldom needed

MAX_INPUTS = 7
_MAX_EPOCHS = 100
_ASSUMPTION_KEYS = ("self-dual", "regular", "chow")

IntArray = NDArray[np.int64]


@dataclass(frozen=True)
class Census(Renderable):
    """The number of threshold functions for each number of inputs up to `inputs`."""

    counts: tuple[int, ...]  # for 0, 1, … inputs, up to `inputs`
    candidates: int  # the number of self-dual regular functions that were tested
    classes: int  # the number of candidates that are threshold functions
    lang: str = "en"

    @property
    def inputs(self) -> int:
        return len(self.counts) - 1

    @property
    def count(self) -> int:
        return self.counts[-1]

    @property
    def functions(self) -> int:
        """The number of all Boolean functions of `inputs` inputs."""
        return _count_boolean_functions(self.inputs)

    @property
    def assumes(self) -> tuple[str, ...]:
        """The standard theorems which ensure that each function is counted exactly once."""
        return tuple(map(self._create_builder().render_string, _ASSUMPTION_KEYS))

    @cached_property
    def document(self) -> Document:
        rows = (
            (
                n,
                f"{count:,}",
                _format_function_count(n),
                _format_proportion(count, _count_boolean_functions(n)),
            )
            for n, count in enumerate(self.counts)
        )
        builder = self._create_builder()
        builder.add_paragraph("answer")
        builder.add_table(["inputs", "count", "functions", "proportion"], rows)
        builder.add_heading("method-heading")
        builder.add_paragraph("method")
        builder.add_heading("basis")
        builder.add_paragraph("assumptions-introduction")
        builder.add_bullet_list(map(builder.render_text, _ASSUMPTION_KEYS))
        return builder.build_document("census", builder.render_string("title"))

    def as_json(self) -> dict[str, Any]:
        return {
            "count": self.count,
            "inputs": self.inputs,
            "functions": str(self.functions),
            "counts": list(self.counts),
            "candidates": self.candidates,
            "classes": self.classes,
            "assumes": list(self.assumes),
        }

    def _create_builder(self) -> DocumentBuilder:
        builder = DocumentBuilder("census", self.lang)
        builder.default_values = {
            "n": self.inputs,
            "count": f"{self.count:,}",
            "functions": _format_function_count(self.inputs),
            "candidates": f"{self.candidates:,}",
            "classes": f"{self.classes:,}",
        }
        return builder


def census(inputs: int, *, lang: str = "en") -> Census:
    """Count the Boolean functions that a single threshold unit computes.

    Args:
        inputs: The number of inputs, from 0 to `MAX_INPUTS`.
        lang: The language of the document and of error messages.

    Returns:
        The counts for 0 to `inputs` inputs.

    Raises:
        ProofsError: `inputs` is not an integer in that range, or `lang` is not supported.
    """
    with localize_errors(lang):
        check_language(lang)
        is_integer = isinstance(inputs, (int, np.integer)) and not isinstance(inputs, bool)
        if not is_integer or not 0 <= inputs <= MAX_INPUTS:
            raise ProofsError("census-inputs", maximum=MAX_INPUTS, inputs=inputs)
    counts = []
    for input_count in range(1, inputs + 2):
        candidates = list(iter_self_dual_regular(input_count))
        orbit_sizes = compute_orbit_sizes(candidates, input_count)
        counts.append(sum(orbit_sizes))
    return Census(tuple(counts), len(candidates), sum(map(bool, orbit_sizes)), lang)


def compute_orbit_sizes(functions: Sequence[int], input_count: int) -> list[int]:
    """Return the orbit size of each self-dual regular function, or 0 if it is not separable."""
    points: IntArray = 2 * np.array(list_input_rows(input_count), dtype=np.int64) - 1
    bits = "".join(f"{function:0{len(points)}b}"[::-1] for function in functions)
    is_output_true = np.frombuffer(bits.encode(), np.uint8).reshape(-1, len(points)) == ord("1")
    outputs: IntArray = np.where(is_output_true, 1, -1)
    verdicts = _decide_separability(points, outputs)
    return [
        _compute_orbit_size(chow_parameters) if verdict else 0
        for chow_parameters, verdict in zip((outputs @ points).tolist(), verdicts, strict=True)
    ]


def _decide_separability(points: IntArray, outputs: IntArray) -> list[bool]:
    """Return whether each row of `outputs`, of shape (functions, points), is separable.

    The batch perceptron rule runs on all functions at once, and `separable` decides those on which
    it does not converge. A weight grows by at most the number of points in an epoch, so the
    integers cannot overflow.
    """
    weights = np.zeros((len(outputs), points.shape[1]), dtype=np.int64)
    unconverged_functions = np.arange(len(outputs))
    for _ in range(_MAX_EPOCHS):
        is_misclassified = (
            outputs[unconverged_functions] * (weights[unconverged_functions] @ points.T) <= 0
        )
        has_errors = is_misclassified.any(axis=1)
        unconverged_functions, is_misclassified = (
            unconverged_functions[has_errors],
            is_misclassified[has_errors],
        )
        weights[unconverged_functions] += (
            is_misclassified * outputs[unconverged_functions]
        ) @ points
    verdicts = [True] * len(outputs)
    for function in unconverged_functions:
        verdicts[function] = separable(points, outputs[function]).separable
    return verdicts


def _compute_orbit_size(chow_parameters: list[int]) -> int:
    """Count the distinct functions that permuting and negating the inputs produces.

    Inputs with equal `chow_parameters` are interchangeable. An input whose parameter is 0 has no
    effect on the output.
    """
    permutation_count = factorial(len(chow_parameters)) // prod(
        factorial(len(list(run))) for _, run in groupby(chow_parameters)
    )
    return permutation_count << sum(map(bool, chow_parameters))


def _count_boolean_functions(input_count: int) -> int:
    return 1 << (1 << input_count)


def _format_function_count(input_count: int) -> str | InlineFormula:
    total = _count_boolean_functions(input_count)
    return (
        f"{total:,}" if total < 10**10 else InlineFormula(as_term(2) ** 2**input_count, Context())
    )


def _format_proportion(count: int, total: int) -> str | InlineFormula:
    proportion = count / total
    if proportion >= 1e-5:
        return f"{100 * proportion:.3g}%"
    digits, exponent = map(int, f"{proportion:.1e}".replace(".", "").split("e"))
    return InlineFormula(Num(digits, 1) * as_term(10) ** exponent, Context())

"""The property registry, and the array comparison that the properties share."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from hypothesis import strategies as st

from proofs.reference.compiled import Array
from proofs.testing.subject import Subject

Draw = Callable[[st.SearchStrategy[Any]], Any]
Property = Callable[[Draw, Subject], None]

RELATIVE_TOLERANCE = 1e-7
PROPERTIES: dict[str, tuple[Property, int]] = {}  # public name -> (function, case count)


def register_property(name: str, *, case_count: int) -> Callable[[Property], Property]:
    """Return a decorator that registers a check as `name`, to run on `case_count` cases."""

    def register_check(check: Property) -> Property:
        PROPERTIES[name] = check, case_count
        return check

    return register_check


def assert_arrays_close(actual: Sequence[Array], expected: Sequence[Array], label: str) -> None:
    """Assert that the arrays in `actual` and `expected` have equal shapes and close values.

    `label` identifies the arrays in the failure message.
    """
    absolute_tolerance = 1e-10 * max(1.0, *(np.abs(array).max() for array in expected))
    for number, (actual_array, expected_array) in enumerate(zip(actual, expected, strict=True), 1):
        pair = np.asarray(actual_array, float), np.asarray(expected_array, float)
        tolerances = RELATIVE_TOLERANCE, absolute_tolerance
        # `assert_allclose` makes the same comparison and explains a failure, but is slower.
        if pair[0].shape != pair[1].shape or not _is_within_tolerance(*pair, absolute_tolerance):
            message = f"{label}, array {number} of {len(expected)}"
            np.testing.assert_allclose(*pair, *tolerances, False, message, strict=True)


def _is_within_tolerance(actual: Array, expected: Array, absolute_tolerance: float) -> bool:
    excess = abs(actual - expected) - RELATIVE_TOLERANCE * abs(expected)  # NaN if one is infinite
    return bool((excess <= absolute_tolerance).all())

"""The runner of the property suite, usable with or without pytest."""

from dataclasses import dataclass
from tempfile import TemporaryDirectory
from typing import Any

import hypothesis
import numpy as np
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from hypothesis.configuration import set_hypothesis_home_dir

from proofs.testing.properties import PROPERTIES
from proofs.testing.subject import Subject

DEFAULT_SUBJECT = Subject()


@dataclass(frozen=True)
class PropertyResult:
    """The result of running the property `name`. The field names are JSON keys."""

    name: str
    cases: int  # number of cases compared, excluding discarded ones
    failure: str | None = None  # the error message and the smallest failing case


@dataclass(frozen=True)
class SuiteReport:
    """The results of all properties."""

    outcomes: tuple[PropertyResult, ...]

    @property
    def failed(self) -> int:
        return sum(outcome.failure is not None for outcome in self.outcomes)

    @property
    def passed(self) -> int:
        return len(self.outcomes) - self.failed

    def as_json(self) -> dict[str, Any]:
        properties = [vars(outcome) for outcome in self.outcomes]
        return {"passed": self.passed, "failed": self.failed, "properties": properties}


def list_property_names() -> list[str]:
    """Return the public name of each property, in the order of the report."""
    return list(PROPERTIES)


def check(
    name: str, subject: Subject = DEFAULT_SUBJECT, *, seed: int = 0, shrink: bool = True
) -> int:
    """Run one property.

    Args:
        name: The property's public name, such as "gradients-match-backprop".
        subject: The code under test.
        seed: The seed for generating cases.
        shrink: Whether to minimise a failing case.

    Returns:
        The number of cases compared.

    Raises:
        AssertionError: A case failed. Any other exception that a case raises also propagates.
        KeyError: No property is called `name`.
    """
    check_property, case_count = PROPERTIES[name]
    compared_count = 0

    @hypothesis.seed(seed)
    @settings(
        max_examples=case_count,
        database=None,
        deadline=None,
        derandomize=False,
        print_blob=False,
        report_multiple_bugs=False,
        phases=[Phase.generate, Phase.shrink] if shrink else [Phase.generate],
        suppress_health_check=[HealthCheck.too_slow, HealthCheck.filter_too_much],
    )
    @given(st.data())
    def run_case(data: st.DataObject) -> None:
        nonlocal compared_count
        with np.errstate(all="ignore"):  # a case that overflows is discarded, or fails on NaN
            check_property(data.draw, subject)
        compared_count += 1

    # Hypothesis would otherwise write caches to the working directory.
    with TemporaryDirectory() as temporary_directory:
        set_hypothesis_home_dir(temporary_directory)
        try:
            run_case()
        finally:
            set_hypothesis_home_dir(None)
    return compared_count


def run_property(name: str, subject: Subject = DEFAULT_SUBJECT, *, seed: int = 0) -> PropertyResult:
    """Run the property `name` as `check` does, and return any failure instead of raising it."""
    try:
        return PropertyResult(name, check(name, subject, seed=seed))
    except Exception as error:  # a crash in the code under test also counts as a failure
        notes = getattr(error, "__notes__", [])
        return PropertyResult(
            name, 0, "\n".join([f"{type(error).__name__}: {str(error).strip()}", *notes])
        )


def test(subject: Subject = DEFAULT_SUBJECT, *, seed: int = 0) -> SuiteReport:
    """Run the whole property suite, in this process.

    Args:
        subject: The code under test.
        seed: The seed for generating cases. The same seed generates the same cases.

    Returns:
        The result of each property. Failures are reported, not raised.
    """
    return SuiteReport(tuple(run_property(name, subject, seed=seed) for name in PROPERTIES))


test.__test__ = False  # type: ignore[attr-defined]  # not for pytest to collect where it is imported

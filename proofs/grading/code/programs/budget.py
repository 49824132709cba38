"""The limits of an analysis: its timeout, and step counts that do not depend on the machine."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from math import inf

# A step is the evaluation of one instrumented expression. These are the other costs, in steps.
RUN_STEP_COUNT = 150
ENTRIES_PER_STEP = 1000
# A search leaves this much of a limit, to report a verdict that needs no result from it.
_RESERVED_STEP_COUNT = 150_000


class AnalysisTimeoutError(Exception):
    """The analysis used up its processor time."""


class _StepLimitError(Exception):
    """The block of `Budget.limit_steps` used up its steps."""


@dataclass
class Budget:
    """The work that a program and its variants have done, and its limits.

    Attributes:
        deadline: The processor time at which the user's timeout expires.
        search_seconds: The processor time left for searches, which does not count to `deadline`.
        step_count: The steps so far.
        step_limit: The `step_count` at which the current `limit_steps` block ends.
        is_truncated: Whether a timeout has ended a search that had steps left.
    """

    deadline: float
    search_seconds: float
    step_count: int = 0
    step_limit: float = inf
    is_truncated: bool = False
    _allows_search: bool = True

    def check_limits(self) -> None:
        """Raise `AnalysisTimeoutError` after `deadline`, or exit `limit_steps` at its limit."""
        if time.process_time() > self.deadline:
            raise AnalysisTimeoutError
        if self.step_count > self.step_limit:
            raise _StepLimitError

    @contextmanager
    def limit_steps(self, step_count: int) -> Iterator[None]:
        """Exit the block at the first run after `step_count` more steps."""
        outer_limit = self.step_limit
        self.step_limit = min(outer_limit, self.step_count + step_count)
        try:
            with suppress(_StepLimitError):
                yield
        finally:
            self.step_limit = outer_limit

    @contextmanager
    def suppress_timeout(self) -> Iterator[None]:
        """Exit the block at `deadline`, and set `is_truncated`. A `wrong` verdict can follow."""
        try:
            yield
        except AnalysisTimeoutError:
            self.is_truncated = True

    @contextmanager
    def charge_search(self) -> Iterator[None]:
        """Charge the time of the block to `search_seconds`, and postpone `deadline` by as much."""
        start, deadline, self.deadline = time.process_time(), self.deadline, inf
        try:
            yield
        finally:
            seconds = time.process_time() - start
            self.deadline, self.search_seconds = deadline + seconds, self.search_seconds - seconds

    @contextmanager
    def disable_search(self) -> Iterator[None]:
        """Make `can_search` return false in the block."""
        outer, self._allows_search = self._allows_search, False
        try:
            yield
        finally:
            self._allows_search = outer

    def can_search(self, step_limit: float) -> bool:
        """Return whether a search that ends at `step_limit` may continue."""
        step_limit = min(step_limit, self.step_limit - _RESERVED_STEP_COUNT)
        if self.step_count > step_limit or not self._allows_search:
            return False
        self.is_truncated |= self.search_seconds < 0
        return not self.is_truncated

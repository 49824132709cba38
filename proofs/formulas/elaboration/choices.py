"""Choice points of ambiguous text, recorded so that a later run can override each choice."""

from collections import deque
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from proofs.formulas.syntax.source import ReadError, Span

MAX_LOCAL_READINGS = 24  # per side, or per relation

# A claim that holds only under one of these rules is undecided: the rule is too unlikely to justify
# accepting the claim, and too likely to justify refuting it.
LOW_CONFIDENCE_RULES = frozenset(
    {
        "possible-redefinition",
        "possible-case",
        "possible-factor",
        "possible-single-sample",
        "possible-direct-derivative",
        "possible-immediate-derivative",
        "possible-activation",
        "possible-local-derivative",
        "possible-outer-product",
        "possible-omitted-index",
        "missing-axis",
        "transposed-gradient",
        "capitals-as-matrices",
    }
)
# `derive` rejects a model whose reading depends on one of these rules.
HEURISTIC_RULES = frozenset({"short-denominator", "short-argument", "free-index", "implicit-sum"})

type ChoiceKey = tuple[str, str]  # the default rule, and the subject


class Interpretation(NamedTuple):
    """The rule selected at a choice point. `rule` is also a key in the message catalogue."""

    rule: str
    span: Span
    subject: str = ""


class ChoicePoint(NamedTuple):
    """An ambiguity at `span`, with the `rules` that can resolve it."""

    rules: tuple[str, ...]  # the default comes first
    span: Span
    subject: str


class Choices:
    """Resolves each ambiguity by `overrides` or by its default rule, and records it in `points`."""

    def __init__(self, overrides: Mapping[ChoiceKey, str] | None = None) -> None:
        self.overrides = dict(overrides or {})
        self.points: dict[ChoiceKey, ChoicePoint] = {}

    def pick(self, span: Span, subject: str, *rules: str, key: object = None) -> str:
        """Record a choice point and return the selected rule.

        Args:
            span: The source location of the ambiguity.
            subject: The text that a diagnostic shows for it.
            *rules: The alternatives, with the default first.
            key: Identifies the choice point in place of `subject`, if that is not unique.
        """
        full_key = rules[0], subject if key is None else repr(key)
        self.points.setdefault(full_key, ChoicePoint(rules, span, subject))
        return self.overrides.get(full_key, rules[0])

    @property
    def interpretations(self) -> tuple[Interpretation, ...]:
        return tuple(
            Interpretation(self.overrides.get(key, point.rules[0]), point.span, point.subject)
            for key, point in self.points.items()
        )

    def list_alternatives(self) -> Iterator[tuple[ChoicePoint, dict[ChoiceKey, str]]]:
        """Yield each override map that changes one additional choice, with that choice point."""
        for key, point in self.points.items():
            if key not in self.overrides:
                yield from ((point, {**self.overrides, key: rule}) for rule in point.rules[1:])


def has_low_confidence(interpretations: tuple[Interpretation, ...]) -> bool:
    """Return whether any of `interpretations` uses a rule in `LOW_CONFIDENCE_RULES`."""
    return any(interpretation.rule in LOW_CONFIDENCE_RULES for interpretation in interpretations)


def enumerate_readings[Result](
    compute: Callable[[Choices], Result],
) -> Iterator[tuple[Result, tuple[Interpretation, ...]]]:
    """Yield the result of `compute` under each set of choices, with its interpretations.

    The search is breadth-first in the number of overrides, and stops after `MAX_LOCAL_READINGS`
    attempts.

    Raises:
        ReadError: The first error, if every attempt raises one.
    """
    queue: deque[dict[ChoiceKey, str]] = deque([{}])
    seen, errors, attempt_count = set(), [], 0
    while queue and attempt_count < MAX_LOCAL_READINGS:
        choices, attempt_count = Choices(queue.popleft()), attempt_count + 1
        try:
            result = compute(choices)
        except ReadError as error:
            errors.append(error)
        else:
            yield result, choices.interpretations
        for _, overrides in choices.list_alternatives():
            if (overrides_key := frozenset(overrides.items())) not in seen:
                seen.add(overrides_key)
                queue.append(overrides)
    if len(errors) == attempt_count:
        raise errors[0]

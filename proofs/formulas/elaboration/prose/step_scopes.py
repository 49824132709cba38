"""Words that say at which layer or time step a formula holds, in its sentence or in a heading."""

from bisect import bisect_left

from proofs.formulas.elaboration.prose.conditions import is_index_relation, is_index_value
from proofs.formulas.elaboration.prose.cue_words import search_pattern
from proofs.formulas.elaboration.prose.statements import SourceFormula, UncheckedFormula
from proofs.formulas.syntax.headings import SECTION_HEADING
from proofs.formulas.syntax.tree import Chain

_MAX_PHRASE_LENGTH = 60  # characters that are searched beside a condition


def _has_wider_scope(text: str) -> bool:
    return bool(search_pattern("other_steps", text) or search_pattern("every_step", text))


class StepScopes:
    """Reads the step words of the formulas of `text`."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.headings = list(SECTION_HEADING.finditer(text))

    def add_topics(self, formula: SourceFormula, prefix: str) -> None:
        """Add `output_layer` or `named_step` to `formula`, whose sentence starts with `prefix`.

        With `output_layer` it may hold at the last step only. With `named_step` it may hold at
        other steps that are not identified, so it is not refuted at a general step.
        """
        start = formula.span.start
        position = bisect_left(self.headings, start, key=lambda heading: heading.start())
        heading = self.headings[position - 1] if position else None
        if "output_layer" in formula.topics and search_pattern("other_steps", prefix):
            formula.topics = formula.topics - {"output_layer"} | {"named_step"}
        elif search_pattern("step_phrase", prefix):
            formula.topics |= {"named_step"}
        elif heading and not _has_wider_scope(self.text[heading.start() : start]):
            if search_pattern("last_step", heading[0]):
                formula.topics |= {"output_layer"}
            elif search_pattern("named_step", heading[0]):
                formula.topics |= {"named_step"}

    def find_shifted_condition(
        self, formula: SourceFormula, previous: SourceFormula | None
    ) -> UncheckedFormula | None:
        """Return a condition `t = 1` of `formula` whose meaning a word such as "except" changes.

        The condition may have been read as the `previous` formula.
        """
        for condition in (*formula.conditions, previous and previous.chain):
            if not isinstance(condition, Chain) or condition.signs != ("=",):
                continue
            start, end = condition.span[:2]
            before = self.text[max(start - _MAX_PHRASE_LENGTH, 0) : start]
            after = self.text[end : max(formula.span.start, end)][:_MAX_PHRASE_LENGTH]
            if (is_index_value(condition) or is_index_relation(condition)) and (
                search_pattern("shift_before", before) or search_pattern("shift_after", after)
            ):
                return UncheckedFormula(condition.span, "shifted-step", is_possible_answer=True)
        return None

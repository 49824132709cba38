"""Assigning each formula of a proof by contradiction its role and its citations."""

import re
from collections.abc import Sequence

from proofs.formulas.elaboration.prose.citations import ReferenceIndex
from proofs.formulas.elaboration.prose.cue_words import find_cues, search_pattern
from proofs.formulas.elaboration.prose.proof_text import (
    get_last_sentence,
    strip_commands,
)
from proofs.formulas.elaboration.prose.statements import (
    ProofStep,
    SourceFormula,
)
from proofs.formulas.syntax.flattening import flatten_expression

TRUTH_TABLE_ROWS = 4


class StepAssigner:
    """Classifies the formulas of one proof as hypotheses or, by default, as claims."""

    def __init__(
        self,
        prose: str,
        formulas: Sequence[SourceFormula],
        index: ReferenceIndex,
        has_truth_table: bool,
    ) -> None:
        self.prose, self.formulas, self.index = prose, formulas, index
        self.has_truth_table = has_truth_table
        self.used_inputs: set[str] = set()
        self.hypothesis_count = 0
        self.is_in_hypothesis_list = True  # no formula has been derived from several others yet
        self.has_input_per_hypothesis = True  # each hypothesis so far is introduced by an input

    def assign_steps(self, first_index: int, group: Sequence[SourceFormula]) -> None:
        """Set the `step` of each formula in `group`, which starts at `first_index`."""
        is_conditional = False
        quoted_numbers: list[int] = []  # the formulas of this sentence that the next may rest on
        for number, formula in enumerate(group, first_index):
            start = self.formulas[number - 1].span.end if number else 0
            preceding_text = strip_commands(self.prose[start : formula.span.start])
            sentence = get_last_sentence(preceding_text)
            cues = {name for name, _ in find_cues("leading", sentence)}
            is_assumed = "assume" in cues and not search_pattern("restatement", sentence)
            is_hypothesis = self._is_hypothesis(number, preceding_text, sentence, cues, is_assumed)
            self.hypothesis_count += is_hypothesis
            is_same_sentence = sentence == preceding_text and "\n" not in preceding_text
            is_conditional &= is_same_sentence
            is_conditional |= not is_hypothesis and bool(search_pattern("hedge", sentence))
            formula.is_uncertain = is_conditional
            is_asserted = re.match(r"[ $]*(?:[^\w $]|$)", self.prose[formula.span.end :][:8])
            citations = dict.fromkeys(() if is_conditional else self.index.citations[number])
            inputs = [reference.key for reference in self.index.inputs[number]]
            if is_hypothesis and len(inputs) == 1:
                self.index.quotations[inputs[0]] = number
            elif len(inputs) > 1 and not (citations or is_conditional or is_hypothesis):
                citations = dict.fromkeys(inputs)
                self.index.loosely_citing_formulas.add(number)
            if not (is_same_sentence and number > first_index):
                quoted_numbers = []
            is_consequence = search_pattern("implication", preceding_text) is not None
            if is_consequence and not (citations or is_conditional or is_hypothesis):
                citations = dict.fromkeys(map(self._label_by_text, quoted_numbers))
                self.index.loosely_citing_formulas.add(number)
            is_quoted = search_pattern("quotation", sentence) or re.match(
                r"[ $]*(?:[⇒⟹]|=>)", self.prose[formula.span.end :][:8]
            )
            if quoted_numbers or is_quoted:
                quoted_numbers.append(number)
            is_cited_exactly = len(formula.chain.sides) == 2 and bool(is_asserted)
            is_cited_exactly &= number not in self.index.loosely_citing_formulas
            formula.proof_step = ProofStep(
                is_hypothesis,
                is_hypothesis and is_assumed,
                self._is_derived(number, sentence),
                tuple(citations),
                is_sum=search_pattern("sum", sentence) is not None,
                is_cited_exactly=is_cited_exactly,
                is_consequence=not is_conditional
                and bool(search_pattern("inference", preceding_text)),
                is_quotient=search_pattern("division", sentence) is not None,
                is_general=self._is_general(sentence),
                is_contrasted=search_pattern("contrast", sentence) is not None,
            )

    def _is_general(self, sentence: str) -> bool:
        """Return whether `sentence` quantifies over all numbers, or announces the proof's goal.

        After the rows of a truth table, a goal is only the next step.
        """
        is_goal = not self.has_truth_table and search_pattern("announcement", sentence)
        return bool(is_goal or search_pattern("generalization", sentence))

    def _label_by_text(self, number: int) -> str:
        """Label formula `number` with its own text, so that a later formula can cite it."""
        key = flatten_expression(self.formulas[number].chain)
        self.index.quotations[key] = number
        return key

    def _is_derived(self, number: int, sentence: str) -> bool:
        """Return whether formula `number` cites a label, or `sentence` has a word like "adding"."""
        is_citing = any(map(self.index.is_label, self.index.citations[number]))
        return is_citing or search_pattern("derivation", sentence) is not None

    def _is_hypothesis(
        self, number: int, preceding_text: str, sentence: str, cues: set[str], is_assumed: bool
    ) -> bool:
        """Return whether formula `number` is a hypothesis, and update the state of the list."""
        inputs = [reference.key for reference in self.index.inputs[number]]
        is_derived = self._is_derived(number, sentence)
        if self.hypothesis_count and not is_assumed and search_pattern("goal", sentence):
            self.is_in_hypothesis_list = False
            return False
        is_new_row = bool(inputs) and inputs[-1] not in self.used_inputs and not is_derived
        if not self.hypothesis_count or (is_new_row and self.has_input_per_hypothesis):
            is_table = len(inputs) > 2  # a whole truth table precedes a list of its constraints
            self.has_input_per_hypothesis = bool(inputs) and not is_table
            self.used_inputs.update(inputs)
            return True
        if is_assumed and not is_derived and "conclude" not in cues:
            return True
        is_implied = "conclude" in cues or bool(re.search("[⇒⟹⇔⟺∴]|=>", preceding_text))
        if is_implied and not is_derived and (self.has_truth_table or "\n" not in preceding_text):
            return False  # a simplified form of the previous formula
        is_separator = (
            search_pattern("list_separator", re.sub("&&.*", "", preceding_text)) is not None
        )
        if self.has_truth_table:
            self.is_in_hypothesis_list &= (
                self.hypothesis_count < TRUTH_TABLE_ROWS and not is_derived
            )
            is_separator |= "\n" in preceding_text or bool(inputs) or len(preceding_text) < 40
        else:
            previous = self.formulas[number - 1].proof_step
            follows_inline_assumption = (
                previous and previous.is_supposed and self._is_inline(number - 1)
            )
            is_separator &= not (
                follows_inline_assumption
                and "\n" in preceding_text
                and not re.search(r"[,\w]", preceding_text)
            )
            self.is_in_hypothesis_list &= not is_derived and not is_implied
        self.is_in_hypothesis_list &= is_separator
        return self.is_in_hypothesis_list

    def _is_inline(self, number: int) -> bool:
        start = self.formulas[number].span.start
        prefix = self.prose[self.prose.rfind("\n", 0, start) + 1 : start]
        return bool(re.search(r"[^\W\d]", strip_commands(prefix)))

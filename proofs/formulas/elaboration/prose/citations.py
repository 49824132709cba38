"""Assigning the labels, citations and truth-table inputs of a text to its formulas."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence

from proofs.formulas.elaboration.prose.cue_words import find_cues, search_pattern
from proofs.formulas.syntax.references import Reference
from proofs.formulas.syntax.source import Span

_PUNCTUATION = re.compile(
    r"(?:[\s$&~,;:.*|\\{}()\[\]]|q?quad|text\w*|item|eqno|begin\{\w+\*?\}|label\{[^{}]*\}|式)*"
)
_ANNOTATION_START = re.compile(r"[ $&]*(?:#|\(|\[|&|  |\\q?quad|\\text)[^.。]*")
_SENTENCE_BREAK = re.compile(r"[.!?](?=\s)|。|\n[ \t]*\n(?![\s$]*$)")
ORDINAL_PREFIX = "#"  # of a key such as `#2` or `#-1`, which counts the hypotheses of a proof


class ReferenceIndex:
    """The references of each formula, by the index of its span.

    Attributes:
        labels: The formula that each key names.
        quotations: The same, for the text of a formula that its sentence gives as a reason.
        citations: The keys that each formula cites.
        inputs: The truth-table inputs that introduce or annotate each formula.
        loosely_citing_formulas: Those whose citations may not be their premises.
    """

    def __init__(self, text: str, spans: Sequence[Span], references: Sequence[Reference]) -> None:
        """Index `references` for the sorted `spans` of `text`, in which they are masked."""
        self.text, self.spans = text, spans
        self.labels: dict[str, int] = {}
        self.quotations: dict[str, int] = {}
        self.citations: dict[int, list[str]] = defaultdict(list)
        self.inputs: dict[int, list[Reference]] = defaultdict(list)
        self.loosely_citing_formulas: set[int] = set()
        self._ordinals: dict[str, int] = {}
        self._citing_references: list[Reference] = []
        for reference in sorted([*references, *_iter_ordinals(text)], key=lambda r: r.start):
            index = self._find_labelled_formula(reference)
            if index is None and reference.kind in ("number", "citation"):
                self._citing_references.append(reference)
            if index is not None:
                self.labels[reference.key] = index
            elif (
                reference.kind != "label"
                and (index := self._find_referring_formula(reference)) is not None
            ):
                if reference.kind == "input":
                    self.inputs[index].append(reference)
                    continue
                self.citations[index].append(reference.key)
                if not self._is_premise(reference, index):
                    self.loosely_citing_formulas.add(index)

    def number_hypotheses(self, formula_indices: Sequence[int]) -> None:
        """Make ordinals count `formula_indices`. So do numbers, if no formula has a label."""
        self._ordinals = {
            f"{prefix}{position}": formula_index
            for n, formula_index in enumerate(formula_indices)
            for prefix in ([ORDINAL_PREFIX] if self.labels else [ORDINAL_PREFIX, ""])
            for position in (n + 1, n - len(formula_indices))
        }

    def list_keys(self) -> list[str]:
        """Return the labels, the ordinals and the quotations."""
        return [*self.labels, *self._ordinals, *self.quotations]

    def is_label(self, key: str) -> bool:
        """Return whether a formula has `key` as its label or its list number."""
        return key in self.labels or f"{key}." in self.labels

    def resolve_key(self, key: str) -> int | None:
        """Return the formula with the label, list number or ordinal `key`, or None."""
        default = self._ordinals.get(key, self.quotations.get(key))
        return self.labels.get(key, self.labels.get(f"{key}.", default))

    def list_unresolved(self, start: int, end: int) -> list[Reference]:
        """Return the citations in `start:end` that name no formula. `(a)` may be a heading."""
        return [
            reference
            for reference in self._citing_references
            if start <= reference.start < end and self.resolve_key(reference.key) is None
            if reference.kind == "citation" or reference.key.isdigit()
        ]

    def _is_premise(self, reference: Reference, index: int) -> bool:
        """Return whether the text says that formula `index` is derived from `reference`."""
        if reference.key.startswith(ORDINAL_PREFIX) or not self.is_label(reference.key):
            return False
        line_start = self.text.rfind("\n", 0, reference.start) + 1
        start = max(line_start, self.spans[index - 1].end if index else 0)
        sentence = _SENTENCE_BREAK.split(self.text[start : self.spans[index].start])[-1]
        return _is_punctuation(sentence) or search_pattern("support", sentence) is not None

    def list_cited_formulas(self, start: int, end: int) -> list[int]:
        """Return the formulas that the text `start:end` cites. "(1)–(4)" cites four."""
        formula_indices: list[int] = []
        previous: Reference | None = None
        for reference in self._citing_references:
            formula_index = self.resolve_key(reference.key)
            if formula_index is None or not start <= reference.start < end:
                continue
            if previous and self._is_range(previous, reference):
                formula_indices += [
                    n for n in self.labels.values() if formula_indices[-1] < n < formula_index
                ]
            formula_indices.append(formula_index)
            previous = reference
        return sorted(set(formula_indices))

    def _is_range(self, first: Reference, last: Reference) -> bool:
        if first.start == last.start:
            return last.is_range_end
        return search_pattern("range", self.text[first.end : last.start]) is not None

    def _get_gaps(self, reference: Reference) -> tuple[int, str | None, str | None]:
        """Return the index of the next formula, and the text to the previous and the next one."""
        spans = self.spans
        index = bisect_left(spans, reference.start, key=lambda span: span.start)
        before = self.text[spans[index - 1].end : reference.start] if index else None
        after = self.text[reference.end : spans[index].start] if index < len(spans) else None
        return index, before, after

    def _find_labelled_formula(self, reference: Reference) -> int | None:
        """Return the index of the formula that `reference` labels, or None if it is not a label."""
        is_new_number = reference.kind == "number" and reference.key not in self.labels
        if reference.kind != "label" and not is_new_number:
            return None
        index, before, after = self._get_gaps(reference)
        line_prefix = self.text[self.text.rfind("\n", 0, reference.start) + 1 : reference.start]
        is_leading = after is not None and "\n" not in after
        is_trailing = before is not None and "\n" not in before
        if is_leading and not re.search(r"\w", line_prefix.replace("\\item", "")):
            return index
        is_cited = is_new_number and self.is_label(reference.key)
        is_cited |= is_new_number and search_pattern("citing", before or "") is not None
        can_label_previous = reference.kind == "label" or index - 1 not in self.labels.values()
        ends_line = re.match(r"[\s$.,;:)\\\]]*?(?:\n|$)", self.text[reference.end :])
        if (
            is_trailing
            and can_label_previous
            and not is_cited
            and (ends_line or _is_punctuation(before))
        ):
            return index - 1
        if is_leading and not is_cited and _is_punctuation(after):
            return index
        if reference.kind != "label":
            return None
        if _is_punctuation(before) and "begin" not in (before or ""):
            return index - 1
        return index if _is_punctuation(after) else None

    def _find_referring_formula(self, reference: Reference) -> int | None:
        """Return the formula that `reference` annotates on its line, or else that it introduces."""
        index, before, after = self._get_gaps(reference)
        prefix_text = _SENTENCE_BREAK.split(before or "")[-1][-24:]
        suffix_text = _SENTENCE_BREAK.split(after or "")[0]
        if reference.kind != "input" and (
            search_pattern("contradiction_stem", prefix_text + suffix_text)
            or search_pattern("contrast", suffix_text)
            or search_pattern("comparison", prefix_text + suffix_text)
        ):
            return None  # the formula may conflict with the reference, and not follow from it
        is_trailing = before is not None and "\n" not in before
        is_annotation = is_trailing and _ANNOTATION_START.fullmatch(before or "")
        if is_annotation and (after is None or "\n" in after):
            return index - 1
        if after is not None and not _SENTENCE_BREAK.search(after):
            is_other_row = reference.kind == "input" and after.count("\n") > 3
            return None if is_other_row else index
        *earlier_sentences, introduction = _SENTENCE_BREAK.split(after or "")
        is_instruction = search_pattern("derivation", prefix_text + suffix_text) is not None
        if (
            is_instruction
            and len(earlier_sentences) == 1
            and search_pattern("outcome", introduction)
        ):
            return index  # as in "Add (2) and (3). This gives …"
        is_suffix = is_trailing and not _SENTENCE_BREAK.search(before or "")
        return index - 1 if is_suffix and reference.kind == "input" else None


def _iter_ordinals(text: str) -> Iterator[Reference]:
    """Yield a citation for each line that a phrase such as "the first two" or "row 4" names."""
    for name, phrase in find_cues("line_references", text):
        words = [word.removeprefix("n") for word, _ in find_cues("ordinals", phrase[0])]
        positions = [-1 if word == "last" else int(word) for word in words]
        if name == "run":
            start, count = positions
            positions = [start * n for n in range(1, count + 1)]
        for position in [2, 3] if name == "middle" else positions:
            yield Reference("citation", f"{ORDINAL_PREFIX}{position}", *phrase.span())


def _is_punctuation(text: str | None) -> bool:
    return text is not None and len(text) < 80 and _PUNCTUATION.fullmatch(text) is not None

"""Listing the conclusions that a text states only in words, none of which is checked."""

import re
from collections.abc import Iterator, Sequence
from itertools import zip_longest

from proofs.formulas.elaboration.prose.cue_words import search_pattern
from proofs.formulas.elaboration.prose.proof_text import strip_commands
from proofs.formulas.elaboration.prose.statements import DocumentStatements, UncheckedFormula
from proofs.formulas.syntax.clauses import Clause, Prose
from proofs.formulas.syntax.macros import normalize_width
from proofs.formulas.syntax.source import SourceDocument
from proofs.formulas.syntax.tree import Addition

_SENTENCE = re.compile(r"\w(?:[^.!?。\n]|\.(?=\w)|\n(?= *[a-z]))*")


def iter_verbal_conclusions(
    source: SourceDocument, items: Sequence[Prose | Clause], statements: DocumentStatements
) -> Iterator[UncheckedFormula]:
    """Yield each conclusion in the prose of `items` that is not followed by its formula.

    One that ends a proof by stating a sign, a trend or a sum of terms is a possible answer.
    """
    text = normalize_width(source.text)
    spans = sorted(
        item.span
        for item in items
        if isinstance(item, Clause) and (item.has_relation or item.is_display)
    )
    is_proof = any({"proof", "supposition"} & formula.topics for formula in statements.formulas)
    sum_offsets = [
        item.span.start
        for item in items
        if isinstance(item, Clause) and isinstance(item.expression, Addition)
    ]
    prose_lines = {item.span.line for item in items if isinstance(item, Prose)}
    prose_lines -= {f.span.line for f in statements.unchecked_formulas if f.is_possible_answer}
    for previous, following in zip_longest(spans, spans[1:]):
        end = following.start if following else len(text)
        for sentence in _SENTENCE.finditer(text, previous.end, end):
            words = strip_commands(sentence[0])
            cue = search_pattern("consequence", words) or search_pattern("conclusion", words)
            cue = None if search_pattern("cross_reference", words) else cue
            is_final = is_proof and not following
            is_answer = is_final and bool(cue or search_pattern("induction_proof", words))
            has_sum = any(sentence.start() <= start < sentence.end() for start in sum_offsets)
            is_answer = is_answer and (has_sum or bool(search_pattern("verbal_relation", words)))
            is_finished = not following or text[sentence.end()] in ".!。"
            is_conclusion = cue and is_finished and re.search(r"\w", words[cue.end() :])
            if not (is_answer or is_conclusion):
                continue
            span = source.create_span(*sentence.span())
            if is_answer:
                yield UncheckedFormula(span, "verbal-conclusion", is_possible_answer=True)
            elif span.line in prose_lines:
                yield UncheckedFormula(span, "verbal-statement")

"""The topics that a whole sentence gives to each of its formulas."""

from collections.abc import Sequence

from proofs.formulas.elaboration.prose.chains import is_derivative
from proofs.formulas.elaboration.prose.conditions import is_literal
from proofs.formulas.elaboration.prose.cue_words import search_pattern
from proofs.formulas.elaboration.prose.sentences import Sentence
from proofs.formulas.elaboration.prose.statements import SourceFormula
from proofs.formulas.syntax.clauses import Prose
from proofs.formulas.syntax.flattening import flatten_expression
from proofs.formulas.syntax.relations import INEQUALITIES

# The topic that each pattern, anywhere in a sentence, gives to all its formulas.
_SENTENCE_TOPICS = {
    "retraction": "denial",
    "verbal_sum": "summation_convention",
    "verbal_restriction": "restriction",
}


def add_sentence_topics(sentence: Sentence, formulas: Sequence[SourceFormula]) -> None:
    """Add the topics that the `formulas` of `sentence` have in common."""
    text = " ".join(
        item.text if isinstance(item, Prose) else flatten_expression(item.expression)
        for item in (sentence if formulas else ())
        if isinstance(item, Prose) or not item.has_relation
    )
    is_numeric = all(
        formula.is_inline and is_literal(formula.chain.sides[-1]) and not formula.conditions
        for formula in formulas
    )
    is_numeric &= not any(INEQUALITIES.issuperset(f.chain.signs) for f in formulas[-1:])
    if is_numeric and len(formulas) > 1 and is_derivative(formulas[-1].chain.sides[0]):
        for formula in formulas:
            formula.topics |= {"example"}
    for pattern, topic in _SENTENCE_TOPICS.items():
        for formula in formulas if search_pattern(pattern, text) else ():
            formula.topics |= {topic}

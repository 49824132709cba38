"""Placing the equation that an underbrace states after the formula that contains it."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from proofs.formulas.elaboration.prose.statements import (
    SourceFormula,
)
from proofs.formulas.syntax.clauses import Clause
from proofs.formulas.syntax.tree import Chain


def insert_labels(
    labels: Sequence[Clause], formulas: Sequence[SourceFormula]
) -> Iterator[SourceFormula]:
    """Yield `formulas`, each followed by the equations of its brace `labels`.

    Such an equation may hold only locally, so it is marked uncertain and is never refuted.
    """
    parents = sorted(
        (f for f in formulas if not f.is_problem_statement), key=lambda formula: formula.span
    )
    chains: dict[SourceFormula, list[Chain]] = defaultdict(list)
    for label in labels:
        insertion_index = bisect_right(parents, label.span, key=lambda formula: formula.span)
        if insertion_index and isinstance(label.expression, Chain):
            chains[parents[insertion_index - 1]].append(label.expression)
    for formula in formulas:
        yield formula
        yield from (replace(formula, chain=chain, is_uncertain=True) for chain in chains[formula])

"""Removing the formulas that only explain a name: `m = slope`, or the cases of `δ_ij`."""

import re
from collections import Counter
from collections.abc import Sequence

from proofs.formulas.algebra.traversal import find_nodes
from proofs.formulas.elaboration.prose.statements import (
    DocumentStatements,
    SourceFormula,
    UncheckedFormula,
)
from proofs.formulas.elaboration.resolved_tree import ResolvedFormula
from proofs.formulas.syntax import tree
from proofs.formulas.syntax.flattening import flatten_expression
from proofs.kernel.terms import Num, Term, Var

_KRONECKER_DELTA = re.compile(r"δ_([a-z]),?([a-z])|[1𝟙I]_?[(\[{]?([a-z])=([a-z])[)\]}]?")


def remove_descriptions(
    formulas: Sequence[ResolvedFormula], statements: DocumentStatements
) -> list[ResolvedFormula]:
    """Return `formulas` without each equation whose right side has only otherwise unused words.

    The removed equations are added to `statements.unchecked_formulas`.
    """
    counts = Counter(
        name for f in formulas for name in {n for term in f.terms for n in term.array_names}
    )

    def is_verbal(term: Term) -> bool:
        words = term.array_names
        has_only_words = all(re.fullmatch("[A-Z]?[a-z]{4,}", w) and counts[w] == 1 for w in words)
        return bool(words) and has_only_words and not find_nodes(term, Num)

    def is_description(formula: ResolvedFormula) -> bool:
        left, right, *others = formula.terms
        return (
            statements.has_prose
            and not (others or formula.source.is_problem_statement or right.free_symbols)
            and (isinstance(left, Var) or is_verbal(left))
            and is_verbal(right)
        )

    statements.unchecked_formulas += (
        UncheckedFormula(f.source.span, "not-a-claim") for f in formulas if is_description(f)
    )
    return [formula for formula in formulas if not is_description(formula)]


def remove_kronecker_definitions(statements: DocumentStatements) -> None:
    """Move each correct case of the Kronecker delta from the formulas to the unchecked ones."""
    definitions = dict.fromkeys(filter(_defines_kronecker_delta, statements.formulas))
    statements.formulas = [f for f in statements.formulas if f not in definitions]
    statements.unchecked_formulas += (UncheckedFormula(f.span, "restatement") for f in definitions)


def _defines_kronecker_delta(formula: SourceFormula) -> bool:
    """Return whether `formula` gives `δ_ij` the value 1 only for i = j, and 0 only otherwise."""
    left, right, *others = formula.chain.sides
    match = _KRONECKER_DELTA.fullmatch(flatten_expression(left))
    if not match or others or formula.chain.signs != ("=",):
        return False
    i, j = filter(None, match.groups())
    rows = right.rows if isinstance(right, tree.Cases) else ()
    cases = [(row.body, row.conditions) for row in rows] or [(right, formula.conditions)]
    default = "|0:" if rows or formula.cue == "otherwise" else ""
    pattern = f"1:(?:{i}={j}|{j}={i})|0:(?:{i}≠{j}|{j}≠{i}){default}"
    return all(
        re.fullmatch(
            pattern, flatten_expression(value) + ":" + "".join(map(flatten_expression, conditions))
        )
        for value, conditions in cases
    )

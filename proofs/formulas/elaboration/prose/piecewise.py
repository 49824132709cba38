"""Merging `f(x) = x for x > 0` and `f(x) = 0 otherwise` into one piecewise formula."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

from proofs.formulas.elaboration.resolution.builtins import desugar_cases
from proofs.formulas.elaboration.resolved_tree import Apply, ResolvedFormula
from proofs.formulas.syntax.source import ReadError
from proofs.kernel.terms import Relation, Term, Var


def join_piecewise_cases(formulas: Sequence[ResolvedFormula]) -> list[ResolvedFormula]:
    """Merge consecutive cases in `formulas` that define a name or end in "otherwise".

    Cases that are claims remain separate formulas.
    """
    joined: list[ResolvedFormula] = []
    defined_terms: set[Term] = set()
    for left, group in groupby(formulas, lambda formula: formula.sides[0].term):
        pieces = list(group)
        is_name = isinstance(left, Var) or (isinstance(left, Apply) and not left.order)
        piece_count = next(
            (n for n, piece in enumerate(pieces) if not _is_piece(piece)), len(pieces)
        )
        has_default_case = piece_count > 1 and pieces[piece_count - 1].source.cue == "otherwise"
        if has_default_case or (piece_count > 1 and is_name and left not in defined_terms):
            pieces[:piece_count] = _merge_pieces(pieces[:piece_count])
        # A default case that was not merged lacks the condition under which it applies.
        joined += (p.mark_uncertain() if p.source.cue == "otherwise" else p for p in pieces)
        defined_terms.add(left)
    return joined


def _is_piece(formula: ResolvedFormula) -> bool:
    has_guard = len(formula.qualifiers) == 1 and isinstance(formula.qualifiers[0], Relation)
    is_equation = len(formula.sides) == 2 and not any(side.error for side in formula.sides)
    return is_equation and (has_guard or formula.source.cue == "otherwise")


def _merge_pieces(pieces: list[ResolvedFormula]) -> list[ResolvedFormula]:
    first = pieces[0]
    rows = [
        (piece.sides[1].term, next((h for h in piece.qualifiers if isinstance(h, Relation)), None))
        for piece in pieces
    ]
    has_default_case = rows[-1][1] is None
    if not has_default_case and any(condition and condition.op in "=≠" for _, condition in rows):
        return pieces
    try:
        value = desugar_cases(first.source.span, rows, is_derivative=False)
    except ReadError:
        return pieces
    return [
        replace(first, sides=(first.sides[0], first.sides[1].replace_term(value)), qualifiers=())
    ]

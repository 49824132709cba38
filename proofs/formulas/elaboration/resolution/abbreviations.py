"""Folding subterms into abbreviations that the document defines and differentiates by."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import permutations

from proofs.formulas.algebra.traversal import find_nodes, rewrite_terms
from proofs.formulas.elaboration.dependencies import collect_bodies, collect_dependencies
from proofs.formulas.elaboration.resolved_tree import Gradient, ResolvedFormula
from proofs.kernel.terms import Symbol, Term, Var, substitute_symbols


def fold_abbreviations(formulas: Sequence[ResolvedFormula]) -> list[ResolvedFormula]:
    """Rewrite `y = σ(w x)` as `y = σ(s)` if `formulas` have `s = w x` and a derivative in s."""
    result = list(formulas)
    gradients = [part for formula in formulas for part in formula.find_nodes(Gradient)]
    bodies = collect_bodies(result)
    for gradient in dict.fromkeys(gradients):
        variable = gradient.variable
        if not isinstance(variable, Var) or variable.name not in bodies:
            continue
        model_names = collect_dependencies([gradient.body], bodies)
        if variable.name in model_names:
            continue
        rewritable_names = model_names - collect_dependencies([variable], bodies)
        for entry, body in _list_equivalent_bodies(result, variable.name):
            result = [_fold_formula(formula, entry, body, rewritable_names) for formula in result]
        bodies = collect_bodies(result)
    return result


def _list_equivalent_bodies(
    formulas: Sequence[ResolvedFormula], name: str
) -> Iterator[tuple[Var, Term]]:
    """Yield each right side of the first chain for `name`. Later links are checked as claims."""
    for formula in formulas:
        left, *others = formula.terms
        if isinstance(left, Var) and left.name == name and not formula.qualifiers:
            for body, operator in zip(others, formula.relations, strict=False):
                if operator.text not in ("=", ":=") or find_nodes(body, Gradient):
                    return
                if (
                    body.array_names
                    and not isinstance(body, Var)
                    and body.free_symbols == left.free_symbols
                ):
                    yield left, body
            return


def _fold_formula(
    formula: ResolvedFormula, entry: Var, body: Term, names: set[str]
) -> ResolvedFormula:
    """Replace `body` by `entry` in the second side of `formula`, if it defines one of `names`."""
    left = formula.sides[0].term
    if not isinstance(left, Var) or left.name not in names or formula.updated_weight:
        return formula
    body_indices: list[Symbol] = sorted(body.free_symbols, key=str)

    def fold_term(term: Term) -> Term:
        if type(term) is type(body) and term.array_names == body.array_names:
            for permutation in permutations(sorted(term.free_symbols, key=str), len(body_indices)):
                renaming: dict[Symbol, Term] = dict(zip(body_indices, permutation, strict=True))
                if substitute_symbols(body, renaming) is term:
                    return substitute_symbols(entry, renaming)
        return term

    first, second, *others = formula.sides
    definition = second.map(lambda term: rewrite_terms(term, fold_term))
    is_equation = [sign.text for sign in formula.relations[:2]] == ["=", "="]
    if definition.term is second.term and is_equation and not (second.error or others[0].error):
        # In `y = σ(x) = 1/(1 + e^(−x))`, the third side has the subterm, so it defines y.
        folded = others[0].map(lambda term: rewrite_terms(term, fold_term))
        if folded.term is not others[0].term and folded.term.free_symbols <= left.free_symbols:
            definition = replace(folded, span=second.span)
            others[0] = replace(second, span=others[0].span)
    return replace(formula, sides=(first, definition, *others))

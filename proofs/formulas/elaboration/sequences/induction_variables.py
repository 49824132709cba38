"""The variable of an induction that is used as a number, as in `n² ≥ n`. It is an integer."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from proofs.formulas.algebra.traversal import find_nodes
from proofs.formulas.elaboration.resolved_tree import ResolvedFormula
from proofs.kernel.terms import ONE, ZERO, Add, Node, Range, Reals, Symbol, Term, Var

_CONVENTIONAL_LETTERS = frozenset("kmn")


def find_induction_letters(terms: Iterable[Term]) -> frozenset[str]:
    """Return the letters that an induction may be on: k, m, n, and the v of `v + 1`."""
    letters = set(_CONVENTIONAL_LETTERS)
    for addition in (part for term in terms for part in find_nodes(term, Add)):
        match addition.children:
            case (Var(name, ()) | Symbol(name), increment) if increment is ONE:
                letters.add(name)
    return frozenset(letters)


def list_value_letters(node: Node) -> set[str]:
    """Return the scalar names and symbols in `node` that are outside all indices."""
    if isinstance(node, Symbol) or (isinstance(node, Var) and not node.indices):
        return {node.name}
    children = () if isinstance(node, Var) else node.children
    return set[str]().union(*map(list_value_letters, children))


def bind_induction_variables(formulas: Sequence[ResolvedFormula]) -> list[ResolvedFormula]:
    """Give k, m and n an integer range in each formula of an induction that has no index.

    An equation such as `n = 1` only names a case, and is no value for the later formulas.
    """
    if not any("induction_proof" in formula.source.topics for formula in formulas):
        return list(formulas)
    terms = [term for formula in formulas for term in formula.terms]
    letters, names = find_induction_letters(terms), {n for t in terms for n in t.array_names}
    sizes = {name for f in formulas for over in f.find_nodes(Range) for name in over.array_names}
    last = Var(next(name for name in ("N", "K", "M", "N0") if name not in names), ())
    has_bounds = any(formula.source.conditions for formula in formulas)
    result = []
    for formula in formulas:
        left, right = formula.terms[:2]
        is_case = isinstance(left, (Var, Symbol)) and left.name in letters and not left.children
        is_case &= formula.relations[0].text == "=" and len(formula.sides) == 2
        if is_case and right.array_names <= letters and formula.source.cue != "conclude":
            result.append(replace(formula, role="restatement"))
        elif any(term.free_symbols for term in formula.terms) or formula.source.proof_step:
            result.append(formula)
        else:
            bound = _bind_letters(formula, _CONVENTIONAL_LETTERS - sizes, last)
            is_exact = (
                not has_bounds and not {"maybe_from_zero", "base_case"} & formula.source.topics
            )
            result.append(bound if is_exact or bound is formula else bound.mark_uncertain())
    return result


def _bind_letters(formula: ResolvedFormula, letters: frozenset[str], last: Var) -> ResolvedFormula:
    """Return `formula` with each of `letters` as an index from 0 or 1 to `last`."""
    used_letters = letters & set[str]().union(*map(list_value_letters, formula.terms))
    if not used_letters:
        return formula
    symbols: dict[Term, Symbol] = {Var(name, ()): Symbol(name) for name in sorted(used_letters)}
    qualifiers = [
        q for q in formula.qualifiers if not (isinstance(q, Reals) and q.index.name in letters)
    ]
    starts_at_zero = {"from_zero", "maybe_from_zero"} & formula.source.topics or qualifiers
    bound_symbols = {q.index for q in qualifiers if isinstance(q, Range)}
    ranges = [
        Range(symbol, ZERO if starts_at_zero else ONE, last)
        for symbol in symbols.values()
        if symbol not in bound_symbols
    ]
    return formula.replace_qualifiers((*ranges, *qualifiers)).map(lambda t: symbols.get(t, t))

"""Block arrays of unknown size, such as `β = [w; b]` or a design matrix with a column of ones."""

from collections.abc import Sequence
from dataclasses import replace

from proofs.formulas.algebra.traversal import find_nodes, replace_terms
from proofs.formulas.elaboration.conventions import get_stem, is_capital
from proofs.formulas.elaboration.dependencies import collect_bodies, collect_dependencies
from proofs.formulas.elaboration.literals.evaluation import is_literal
from proofs.formulas.elaboration.resolved_tree import (
    ArrayOperation,
    ResolvedFormula,
    Tabulate,
    mark_unchecked,
)
from proofs.kernel.terms import ONE, ZERO, Neg, Num, Term, Var, substitute_symbols

_LAYOUT_OPERATIONS = ("list", "matrix", "elided", "row", "column", "transpose")


def _list_blocks(term: Term) -> list[Term]:
    """Return the entries and the `Tabulate` runs of the array `term`, in row-major order."""
    if isinstance(term, ArrayOperation) and term.name in _LAYOUT_OPERATIONS:
        return [block for operand in term.operands for block in _list_blocks(operand)]
    return [term]


def extract_dummy_entry(
    formula: ResolvedFormula, formulas: Sequence[ResolvedFormula]
) -> list[ResolvedFormula]:
    """Rewrite `w = (b, w_1, …, w_n)` as `w_0 = b`, and return any other `formula` unchanged.

    A matrix with such rows also keeps its listing, if another of `formulas` uses its entries.
    """
    left, right = formula.terms[:2]
    if not isinstance(left, Var) or len(formula.sides) > 2:
        return [formula]
    blocks = _list_blocks(right)
    row = blocks[0].body if len(blocks) == 1 and isinstance(blocks[0], Tabulate) else right
    match _list_blocks(row):
        case [first, Tabulate(index, low, high, Var() as entry)] if (
            low is ONE and index in entry.indices and not find_nodes(first, Tabulate)
        ):
            sides = (
                formula.sides[0].replace_term(substitute_symbols(entry, {index: ZERO})),
                formula.sides[1].replace_term(first),
            )
            dummy_entry = replace(formula, sides=sides, bold_entries=())
            if row is right:
                is_whole = entry.name == left.name and entry.indices[:-1] == left.indices
                return [dummy_entry if is_whole else formula]
            use_count = sum(any(entry.name in t.array_names for t in f.terms) for f in formulas)
            if use_count > 1 and get_stem(entry.name).lower() == get_stem(left.name).lower():
                listing = replace_terms(right, {row: Tabulate(index, ZERO, high, entry)})
                sides = formula.sides[0], formula.sides[1].replace_term(listing)
                return [replace(formula, sides=sides), replace(dummy_entry, role="hypothesis")]
    return [formula]


def separate_listing(formula: ResolvedFormula) -> list[ResolvedFormula]:
    """Split `Y = f(X) = (y_1, …, y_n)` into that listing of Y and `Y = f(X)`.

    Of several listings only the first is kept. Any other `formula` is returned unchanged.
    """
    left, *others = formula.terms
    if not isinstance(left, Var) or left.indices or {r.text for r in formula.relations} != {"="}:
        return [formula]

    def is_listing(term: Term) -> bool:
        entries = [block for block in _list_entries(term) if not isinstance(block, Num)]
        stems = {get_stem(e.name).lower() if isinstance(e, Var) else "" for e in entries}
        operations = {operation.name for operation in find_nodes(term, ArrayOperation)}
        has_ellipsis = "elided" in operations or bool(find_nodes(term, Tabulate))
        return has_ellipsis and stems == {get_stem(left.name).lower()}

    def select_sides(positions: Sequence[int]) -> ResolvedFormula:
        sides = tuple(formula.sides[n] for n in (0, *positions))
        relations = tuple(formula.relations[n - 1] for n in positions)
        return replace(formula, sides=sides, relations=relations)

    listings = [n for n, term in enumerate(others, 1) if is_listing(term)]
    remainder = [n for n in range(1, len(formula.sides)) if n not in listings]
    if not listings or len(others) == 1 or (remainder and not is_capital(left.name)):
        return [formula]
    return [select_sides(positions) for positions in (listings[:1], remainder) if positions]


def _list_entries(array: Term) -> list[Term]:
    """Return the entries of `array` without their signs, with one general entry for each run."""
    match array:
        case Tabulate(body=operand) | Neg(operand):
            return _list_entries(operand)
        case ArrayOperation(name, operands) if name in _LAYOUT_OPERATIONS:
            return [entry for operand in operands for entry in _list_entries(operand)]
    return [array]


def _is_symmetric(array: Term) -> bool:
    """Return whether `array` is an elided square matrix whose written entries are symmetric."""
    if not isinstance(array, ArrayOperation) or array.name != "elided":
        return False
    rows = [row.children for row in array.operands]
    return all(len(row) == len(rows) for row in rows) and rows == list(zip(*rows, strict=True))


def _is_description(formula: ResolvedFormula) -> bool:
    """Return whether `formula` gives a name to an array that has only names and numbers in it."""
    left, right = formula.terms[:2]
    if not isinstance(left, Var) or len(formula.sides) > 2:
        return False
    if not all(isinstance(entry, (Var, Num)) for entry in _list_entries(right)):
        return False
    if not right.array_names and not _is_symmetric(right):
        return False
    is_gradient_name = left.name[0] in "δΔd" or left.name.lower().startswith("grad")
    return any(map(is_literal, find_nodes(right, ArrayOperation))) and not is_gradient_name


def abstract_block_arrays(formulas: Sequence[ResolvedFormula]) -> list[ResolvedFormula]:
    """Return `formulas` with each described array as an arbitrary one, or [] if there is none.

    A claim about any array holds for the one described. A formula that relates the array to its
    blocks has the description in place of the name, and is never refuted.
    """
    descriptions = [formula for formula in formulas if _is_description(formula)]
    if not descriptions:
        return []
    arrays = {formula.terms[0]: formula.terms[1] for formula in reversed(descriptions)}
    names = {name for array in arrays for name in array.array_names}
    entries = (e for array in arrays.values() for e in find_nodes(array, Var))
    limits = {
        n for a in arrays.values() for t in find_nodes(a, Tabulate) for n in t.high.array_names
    }
    block_names = {entry.name for entry in entries} - names - limits
    constant_names = {min(name.array_names) for name, a in arrays.items() if not a.array_names}
    bodies = collect_bodies(formula for formula in formulas if formula not in descriptions)

    def abstract_formula(formula: ResolvedFormula) -> ResolvedFormula:
        if formula in descriptions:
            if not _is_symmetric(formula.terms[1]):
                return mark_unchecked(formula)
            transpose = formula.sides[1].replace_term(
                ArrayOperation("transpose", (formula.terms[0],))
            )
            return replace(formula, sides=(formula.sides[0], transpose), role="hypothesis")
        dependencies = collect_dependencies(formula.terms, bodies)
        if not dependencies.isdisjoint(constant_names):
            return formula.mark_uncertain()  # it may depend on the values of the entries
        if dependencies.isdisjoint(names) or dependencies.isdisjoint(block_names):
            return formula
        sides = tuple(side.map(lambda term: replace_terms(term, arrays)) for side in formula.sides)
        return replace(formula, sides=sides).mark_uncertain()

    return list(map(abstract_formula, formulas))

"""Classifying each ambiguous letter as an index, a size or a variable."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from proofs.formulas.algebra.traversal import UNKNOWN, find_nodes, rewrite_terms
from proofs.formulas.elaboration.resolved_tree import (
    Apply,
    Gradient,
    Qualifier,
    ResolvedFormula,
    Tabulate,
)
from proofs.kernel.terms import (
    Mul,
    Node,
    Range,
    Reals,
    Relation,
    Sum,
    Symbol,
    Term,
    Var,
    VectorCall,
)


def classify_letters(
    formulas: Sequence[ResolvedFormula], ranges: Sequence[Range]
) -> list[ResolvedFormula]:
    """Convert indices to `Symbol` and sizes to `Var`, and apply the document-wide `ranges`."""
    ranges_by_index = {over.index: over for over in reversed(ranges)}
    indices = [{symbol.name for symbol in _list_symbols(formula)} for formula in formulas]
    variable_names = {
        entry.name
        for formula, formula_indices in zip(formulas, indices, strict=True)
        for term in formula.terms
        for entry in _list_values(term)
        if entry.name not in formula_indices or entry.indices
    }
    variable_names |= {
        term.name for formula in formulas for term in formula.terms[:1] if isinstance(term, Var)
    }
    binders = [*ranges, *(over for formula in formulas for over in formula.find_nodes(Range))]
    limits = [limit for over in binders for limit in (over.low, over.high)]
    limits += [part.high for formula in formulas for part in formula.find_nodes(Tabulate)]
    size_names = {entry.name for limit in limits for entry in _list_values(limit)} - {
        over.index.name for over in binders
    }
    size_names -= {name for formula in formulas for name in _collect_index_limits(formula)}
    size_names |= _collect_window_constants(formulas, binders)
    return [
        _classify_formula(formula, ranges_by_index, variable_names, size_names)
        for formula in formulas
    ]


def _collect_window_constants(
    formulas: Sequence[ResolvedFormula], binders: Sequence[Range]
) -> set[str]:
    """Return the stride s and padding p of `x_{s i + k − p}`: letters that are never an index."""
    indices = {index for f in formulas for entry in f.find_nodes(Var) for index in entry.indices}
    summed_symbols = {over.index for over in binders}
    running_symbols = summed_symbols | indices
    windows = (index for index in indices if not summed_symbols.isdisjoint(index.free_symbols))
    return {
        symbol.name
        for index in windows
        if len(index.free_symbols & running_symbols) > 1 or find_nodes(index, Mul)
        for symbol in index.free_symbols - running_symbols
    }


def _collect_index_limits(formula: ResolvedFormula) -> set[str]:
    """Return the left side's indices that are also limits: j in `y_j = Σ_{i=1..j} x_i`."""
    left = formula.sides[0].term
    left = left.variable if isinstance(left, Gradient) else left
    indices = {symbol.name for symbol in left.free_symbols} if isinstance(left, Var) else set()
    sums = formula.find_nodes(Sum)
    return {name for sum_term in sums for name in sum_term.over.array_names & indices}


def _list_symbols(formula: ResolvedFormula) -> set[Symbol]:
    return set(formula.find_nodes(Symbol))


def _list_values(node: Node) -> Iterator[Var]:
    """Yield each `Var` in `node` that is outside indices and limits."""
    if isinstance(node, Var):
        yield node
    elif not isinstance(node, Range):
        for child in node.children:
            yield from _list_values(child)


def _classify_formula(
    formula: ResolvedFormula,
    ranges_by_index: dict[Symbol, Range],
    variable_names: set[str],
    size_names: set[str],
) -> ResolvedFormula:
    """Classify the letters of `formula`, and add the ranges of its free indices as qualifiers."""
    first = formula.sides[0].term
    first = first.variable if isinstance(first, Gradient) else first
    left_indices = first.free_symbols if isinstance(first, (Var, Apply)) else frozenset()
    products = (part for part in find_nodes(first, Mul) if len(part.free_symbols) > 1)
    left_indices -= {factor for part in products for factor in part.factors}  # a stride
    symbols = _list_symbols(formula)
    reals = {qualifier.index for qualifier in formula.qualifiers if isinstance(qualifier, Reals)}
    size_variables = {s: Var(s.name, ()) for s in symbols - left_indices if s.name in size_names}

    def classify_term(term: Term) -> Term:
        if isinstance(term, Var) and not term.indices and Symbol(term.name) in symbols:
            is_index = term.name not in variable_names and term.name not in size_names
            return Symbol(term.name) if is_index or Symbol(term.name) in reals else term
        if (
            isinstance(term, (Sum, VectorCall))
            and term.over.low is UNKNOWN
            and term.over.index in ranges_by_index
        ):
            return term.replace(over=ranges_by_index[term.over.index])
        return size_variables.get(term, term) if isinstance(term, Symbol) else term

    def classify_guard(qualifier: Qualifier) -> Qualifier:
        """Treat the letters of a guard such as `i ≠ j` as indices, even if they name values."""
        index_by_variable = {
            Var(symbol.name, ()): symbol for symbol in symbols - size_variables.keys()
        }
        is_index_comparison = (
            isinstance(qualifier, Relation)
            and set(find_nodes(qualifier, Var)) <= index_by_variable.keys()
        )
        if not is_index_comparison:
            return qualifier
        return rewrite_terms(qualifier, lambda term: index_by_variable.get(term, term))  # type: ignore[call-overload]

    formula = replace(
        formula,
        qualifiers=tuple(map(classify_guard, formula.qualifiers)),
        case_qualifiers=tuple(map(classify_guard, formula.case_qualifiers)),
    )
    needs_rewrite = (
        ranges_by_index
        or size_variables
        or any(Symbol(v.name) in symbols for v in formula.find_nodes(Var))
    )
    formula = formula.map(classify_term) if needs_rewrite else formula
    ranged_indices = {
        qualifier.index for qualifier in formula.qualifiers if isinstance(qualifier, Range)
    }
    free_indices = (
        frozenset().union(*(term.free_symbols for term in formula.terms)) - ranged_indices
    )
    document_ranges = (over for index, over in ranges_by_index.items() if index in free_indices)
    return replace(formula, qualifiers=(*document_ranges, *formula.qualifiers))

"""Queries on the step index, which is the first index of a layer or time sequence."""

from collections.abc import Collection, Iterable, Iterator, Sequence

from proofs.formulas.algebra.offsets import OffsetIndex, split_offset
from proofs.formulas.algebra.ranges import fold_constants
from proofs.formulas.algebra.traversal import find_nodes
from proofs.formulas.elaboration.resolved_tree import Gradient, ResolvedFormula
from proofs.kernel.terms import Call, Node, Symbol, Term, Var


def get_step(entry: Var | Call) -> OffsetIndex:
    """Return the first index of `entry`, which must have one."""
    return split_offset(entry.indices[0])


def fold_indices(term: Term) -> Term:
    """Return the entry `term` with `h_{3−1}` as `h_2`, and any other `term` unchanged."""
    if isinstance(term, (Var, Call)):
        return type(term)(term.name, tuple(map(fold_constants, term.indices)), *term.fields[2:])
    return term


def iter_indexed_entries(nodes: Iterable[Node]) -> Iterator[Var | Call]:
    """Yield the array entries and calls in `nodes` that have an index."""
    parts = (part for node in nodes for part in find_nodes(node, Var | Call))  # type: ignore[arg-type]
    return (part for part in parts if part.indices)


def find_step_symbols(nodes: Iterable[Node], sequence_names: Collection[str]) -> set[Symbol]:
    """Return the symbols in `nodes` that are the step of an entry of `sequence_names`."""
    steps = (get_step(e).base for e in iter_indexed_entries(nodes) if e.name in sequence_names)
    return {base for base in steps if isinstance(base, Symbol)}


def collect_sequence_names(formulas: Sequence[ResolvedFormula], roots: set[str]) -> frozenset[str]:
    """Return `roots` and each name whose first index is, in some formula, the step of one."""
    names = set(roots)
    while True:
        name_count = len(names)
        for formula in formulas:
            symbols = find_step_symbols(formula.terms, names)
            entries = iter_indexed_entries([*formula.terms, *formula.qualifiers])
            names.update(entry.name for entry in entries if get_step(entry).base in symbols)
        if len(names) == name_count:
            return frozenset(names)


def get_left_entry(formula: ResolvedFormula) -> Var | None:
    """Return the left side of `formula`, if it is an indexed entry that the formula may define."""
    left, right = formula.terms[:2]
    is_equation = formula.relations[0].text == "=" and not (
        formula.updated_weight or formula.is_proved_later
    )
    if isinstance(left, Var) and left.indices and is_equation and not find_nodes(right, Gradient):
        has_symbolic_indices = all(isinstance(index, Symbol) for index in left.indices[1:])
        return left if has_symbolic_indices and left not in find_nodes(right, Var) else None
    return None


def iter_lags(formula: ResolvedFormula) -> Iterator[tuple[str, int]]:
    """Yield each name on the right of `formula`, with how many steps it precedes the left side."""
    left, right = formula.terms[:2]
    assert isinstance(left, Var)
    base, offset = get_step(left)
    for entry in iter_indexed_entries([right]):
        if get_step(entry).base is base:
            yield entry.name, offset - get_step(entry).offset

"""Resolve the step index of a sequence, its last step, and the conditions and sums over steps."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from proofs.formulas.algebra.identifiers import split_name
from proofs.formulas.algebra.offsets import shift_index, split_offset
from proofs.formulas.algebra.traversal import UNKNOWN, find_nodes, replace_terms
from proofs.formulas.elaboration.choices import Choices
from proofs.formulas.elaboration.conventions import is_loss
from proofs.formulas.elaboration.dependencies import collect_names
from proofs.formulas.elaboration.resolved_tree import Gradient, Qualifier, ResolvedFormula
from proofs.formulas.elaboration.sequences.steps import (
    find_step_symbols,
    fold_indices,
    get_left_entry,
    get_step,
    iter_indexed_entries,
)
from proofs.kernel.terms import ZERO, Call, Node, Range, Relation, Sum, Symbol, Term, Var


def bind_step_symbols(formula: ResolvedFormula, sequence_names: Collection[str]) -> ResolvedFormula:
    """Return `formula` with the j of `Σ_{k=j+1}` or the n of `s_n = 2 n` as its step index."""
    steps = find_step_symbols(formula.terms, sequence_names)
    symbols: dict[Term, Term] = {
        Var(symbol.name, ()): symbol for symbol in steps if symbol.name.islower()
    }
    return formula.map(lambda term: symbols.get(term, term)) if symbols else formula


def restore_step_letters(
    formulas: Sequence[ResolvedFormula], steps: Collection[Symbol]
) -> list[ResolvedFormula]:
    """Return `formulas` with each of `steps` as an index where `∏_{i=k+1}^t` made it a size."""
    symbols: dict[Term, Term] = {Var(step.name, ()): step for step in steps}

    def restore_letters(term: Term) -> Term:
        if isinstance(term, (Var, Call)) and term.indices:
            indices = replace_terms(term.indices[0], symbols), *term.indices[1:]
            return type(term)(term.name, indices, *term.fields[2:])
        return term

    return [formula.map(restore_letters) for formula in formulas]


def substitute_step(formula: ResolvedFormula, index: Symbol, value: Term) -> ResolvedFormula:
    """Return `formula` with `value` for the step `index` on its sides, and its indices folded."""

    def substitute_index(term: Term) -> Term:
        return value if term is index else fold_indices(term)

    return (
        formula.replace_qualifiers(()).map(substitute_index).replace_qualifiers(formula.qualifiers)
    )


def narrow_range(over: Range, qualifiers: Sequence[Qualifier]) -> tuple[Range, list[Qualifier]]:
    """Replace the limits of `over` by those that `qualifiers` state, as a range or as bounds.

    Returns:
        The range, and the other qualifiers.
    """
    index, low, high = over.fields
    other_qualifiers: list[Qualifier] = []
    for qualifier in qualifiers:
        match qualifier:
            case Range() if qualifier.index is index:
                low, high = qualifier.low, qualifier.high
            case Relation(left, "<" | "≤" | ">" | "≥" as op, right) if index in (left, right):
                limit, is_upper = (right, op in "<≤") if left is index else (left, op in ">≥")
                limit = shift_index(limit, (op in "<>") * (-1 if is_upper else 1))
                low, high = (low, limit) if is_upper else (limit, high)
            case _:
                other_qualifiers.append(qualifier)
    return Range(index, low, high), other_qualifiers


def declare_last_step(
    formulas: Sequence[ResolvedFormula], sequence_names: Collection[str], choices: Choices
) -> tuple[list[ResolvedFormula], Var]:
    """Return `formulas` with the capital of `a^(L)` or `t = 1..T` as a size, and that size."""
    names = set[str]().union(*(collect_names(term) for f in formulas for term in f.terms))
    has_superscript_index = any(split_name(name).has_superscript_index for name in sequence_names)
    unused_name = next(
        (n for n in ("LKDNM" if has_superscript_index else "TKDNM") if n not in names), "L0"
    )
    letter, formula = next(_iter_last_step_names(formulas, sequence_names), (unused_name, None))
    size = Var(letter, ())
    if formula and letter in _collect_computed_names(formulas):  # L is also the loss
        size = Var(unused_name, ())
        choices.pick(formula.source.span, size.name, "step-count")
    substitutions: dict[Term, Term] = {Symbol(letter): size, Var(letter, ()): size}

    def convert_limits[N: Node](node: N) -> N:
        if node is Symbol(letter):  # the index of `h_T` is also a value, as in `∂h_T/∂b = T`
            return size  # type: ignore[return-value]
        if isinstance(node, (Range, Relation)):
            return node.map(lambda limit: replace_terms(limit, substitutions))  # type: ignore[return-value]
        if isinstance(node, (Var, Call)):
            indices = tuple(replace_terms(index, substitutions) for index in node.indices)
            return type(node)(node.name, indices, *node.fields[2:])
        return node.map(lambda child: convert_limits(child) if isinstance(child, Range) else child)

    converted = [
        f.map(convert_limits).replace_qualifiers(tuple(map(convert_limits, f.qualifiers)))
        for f in formulas
    ]
    return converted, size


def _iter_last_step_names(
    formulas: Sequence[ResolvedFormula], sequence_names: Collection[str]
) -> Iterator[tuple[str, ResolvedFormula]]:
    """Yield each letter that ends a range of steps or is a fixed step, with its formula."""
    defined_steps = find_step_symbols(
        (f.terms[0] for f in formulas if (head := get_left_entry(f)) and head.name[0] not in "δd"),
        sequence_names,
    )
    for formula in formulas:
        left, right = formula.terms[:2]
        is_total_loss = isinstance(left, Var) and is_loss(left.name) and not left.indices
        symbols = find_step_symbols(formula.terms, sequence_names)
        limits = [over.high for over in formula.find_nodes(Range) if over.index in symbols]
        limits += (
            e.indices[0] for e in iter_indexed_entries(formula.terms) if e.name in sequence_names
        )
        for base, _ in map(split_offset, limits):
            is_size = isinstance(base, Var) and base is not UNKNOWN and not base.indices
            is_size |= is_total_loss and base in right.free_symbols - defined_steps  # `h^(l)`
            if isinstance(base, (Var, Symbol)) and (is_size or base.name.isupper()):
                yield base.name, formula


def _collect_computed_names(formulas: Sequence[ResolvedFormula]) -> set[str]:
    """Return the names that `formulas` define from several others, or differentiate."""
    defined_terms = (f.terms[0] for f in formulas if find_nodes(f.terms[1], Var)[1:])
    differentiated_terms = (part.body for f in formulas for part in f.find_nodes(Gradient))
    return {term.name for term in (*defined_terms, *differentiated_terms) if isinstance(term, Var)}


def apply_step_conditions(
    formulas: Sequence[ResolvedFormula], sequence_names: Collection[str], last_step: Var
) -> list[ResolvedFormula]:
    """Make `j < N` or `let t = 3` a condition of the next formula, and substitute fixed steps.

    The condition may also be meant for later formulas, so those are never refuted.
    """
    result: list[ResolvedFormula] = []
    conditions: list[Relation] = []
    fixed_indices: set[Symbol] = set()
    for formula, following in zip(formulas, [*formulas[1:], None], strict=True):
        if following and (
            relations := _read_conditions(formula, following, sequence_names, last_step)
        ):
            conditions = relations
            continue
        steps = find_step_symbols(formula.terms, sequence_names)
        has_named_step = steps and "named_step" in formula.source.topics
        if has_named_step or (not conditions and not fixed_indices.isdisjoint(steps)):
            formula = formula.mark_uncertain()
        fixed_indices.update(*(c.free_symbols for c in conditions if c.op == "="))
        formula = formula.replace_qualifiers((*formula.qualifiers, *conditions))
        conditions = []
        for guard in formula.qualifiers if not formula.recurrence else ():
            if isinstance(guard, Relation) and guard.op == "=" and guard.left in steps:
                assert isinstance(guard.left, Symbol)
                other_qualifiers = tuple(
                    q for q in formula.qualifiers if guard.left not in q.children[:1]
                )
                formula = substitute_step(
                    formula.replace_qualifiers(other_qualifiers), guard.left, guard.right
                )
                formula = replace(formula, source=replace(formula.source, is_inline=False))
                formula = bind_step_symbols(formula, sequence_names)
        result.append(formula)
    return result


def _read_conditions(
    formula: ResolvedFormula,
    following: ResolvedFormula,
    sequence_names: Collection[str],
    last_step: Var,
) -> list[Relation]:
    """Return the links of `formula` if it only restricts a step of `following`, or else []."""
    steps = find_step_symbols(following.terms, sequence_names)
    symbols: dict[Term, Term] = {Var(symbol.name, ()): symbol for symbol in steps}
    sides = [replace_terms(term, symbols) for term in formula.terms]
    constrains_only_steps = not steps.isdisjoint(sides) and all(
        s.array_names <= {last_step.name} for s in sides
    )
    signs = [sign.text for sign in formula.relations]
    if (
        not constrains_only_steps
        or formula.source.cue == "conclude"
        or following.recurrence
        or set(signs) - set("=<≤>≥")
    ):
        return []
    relations = list(map(Relation, sides, signs, sides[1:], strict=False))
    return (
        relations
        if all(r.left.free_symbols.isdisjoint(r.right.free_symbols) for r in relations)
        else []
    )


def bind_step_sums(
    formulas: Sequence[ResolvedFormula], sequence_names: Collection[str], steps: Range
) -> list[ResolvedFormula]:
    """Return `formulas` with the limits of `steps` on each sum over steps that has no range.

    A sum starts at 0 if the text uses the entry at step 0 of each of its inputs.
    """
    initial_values = [
        f.recurrence.initial.term for f in formulas if f.recurrence and f.recurrence.initial
    ]
    zero_based_names = {
        e.name for e in iter_indexed_entries(initial_values) if e.indices[0] is ZERO
    }

    def bind_sum(term: Term) -> Term:
        if not isinstance(term, Sum) or term.over.low is not UNKNOWN:
            return term
        index = term.over.index
        entries = (e for e in iter_indexed_entries([term.body]) if get_step(e).base is index)
        if not (names := {entry.name for entry in entries if entry.name in sequence_names}):
            return term
        return Sum(
            Range(index, ZERO if names <= zero_based_names else steps.low, steps.high),
            term.body,
            term.skip,
        )

    return [formula.map(bind_sum) for formula in formulas]

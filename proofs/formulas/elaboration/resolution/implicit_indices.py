"""Inserting the sample or class indices that definitions omit."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from proofs.formulas.algebra.fresh_names import choose_fresh_symbol
from proofs.formulas.algebra.identifiers import add_rank_suffix, split_name
from proofs.formulas.algebra.traversal import UNKNOWN, find_nodes
from proofs.formulas.elaboration.choices import Choices
from proofs.formulas.elaboration.conventions import (
    CLASS_LETTERS,
    HYPERPARAMETER_STEMS,
    LOCAL_SUFFIX,
    PARAMETER_STEMS,
    SIZE_STEMS,
    get_stem,
    is_capital,
    is_loss,
)
from proofs.formulas.elaboration.dependencies import collect_bodies, collect_dependencies
from proofs.formulas.elaboration.resolution.design_matrix import rename_single_sample, stack_samples
from proofs.formulas.elaboration.resolved_tree import (
    IMPLICIT_INDEX,
    ArrayOperation,
    Gradient,
    Qualifier,
    ResolvedFormula,
    Tabulate,
    create_open_range,
)
from proofs.kernel.terms import (
    Call,
    Neg,
    Node,
    Range,
    Relation,
    Sum,
    Symbol,
    Term,
    Var,
    create_nested_sum,
)


def insert_implicit_indices(
    formulas: Sequence[ResolvedFormula], has_arrays: bool, choices: Choices
) -> list[ResolvedFormula]:
    """Return `formulas` with omitted indices inserted, resolving ambiguities by `choices`.

    `has_arrays` is whether the document declares a matrix or a vector.
    """
    formulas = _insert_sample_superscripts(
        _raise_sample_subscripts(rename_single_sample(formulas), choices)
    )
    formulas = _insert_sample_subscripts(formulas, has_arrays)
    formulas = [_index_sample_gradient(formula, formulas) for formula in formulas]
    formulas = stack_samples(_insert_summed_indices(formulas, choices), choices)
    return _bind_free_indices(formulas, choices)


def _list_entries(formulas: Iterable[ResolvedFormula]) -> list[Var]:
    return list(dict.fromkeys(entry for formula in formulas for entry in formula.find_nodes(Var)))


def _collect_recursive_names(formulas: Iterable[ResolvedFormula]) -> set[str]:
    return {name for f in formulas if f.recurrence for name in f.recurrence.names}


def _uses_matrices(formula: ResolvedFormula) -> bool:
    """Return whether an unindexed capital in `formula` denotes an array, so other names do too."""
    names = {entry.name for entry in formula.find_nodes(Var) if not entry.indices}
    return any(name in ("X", "Y", "A", "Φ") for name in names)


def _collect_dependents(
    roots: set[str], bodies: dict[str, Term], sample_indices: frozenset[Symbol] = frozenset()
) -> set[str]:
    """Return `roots` and each name whose definition uses one transitively, outside sample sums."""
    names = set(roots)
    while new_names := {
        name
        for name, body in bodies.items()
        if name not in names and not names.isdisjoint(_collect_unsummed_names(body, sample_indices))
    }:
        names |= new_names
    return names


def _collect_unsummed_names(
    term: Term, sample_indices: frozenset[Symbol] = frozenset()
) -> set[str]:
    """Return the names that `term` uses with no sample index, outside any sum over samples."""
    if isinstance(term, Sum) and (
        term.over.index not in term.body.free_symbols
        or term.over.index in {IMPLICIT_INDEX, *sample_indices}
    ):
        return set()
    if isinstance(term, Sum) and any(
        split_name(entry.name).has_superscript_index and entry.indices[:1] == (term.over.index,)
        for entry in find_nodes(term.body, Var)
    ):
        return set()
    if isinstance(term, Var):
        return {term.name}
    return set().union(
        *(
            _collect_unsummed_names(child, sample_indices)
            for child in term.children
            if isinstance(child, Term)
        )
    )


def _prepend_index(
    formula: ResolvedFormula, letter: Symbol, renaming: dict[str, str], explicit: frozenset[Symbol]
) -> ResolvedFormula:
    """Prepend `letter` to each entry in `renaming`, unless its first index is in `explicit`."""

    def prepend_to_entry(term: Term) -> Term:
        is_open_sum = isinstance(term, Sum) and term.over.index is IMPLICIT_INDEX
        if is_open_sum and isinstance(term, Sum) and term.body.free_symbols == {letter}:
            return Sum(Range(letter, term.over.low, term.over.high), term.body, term.skip)
        if not isinstance(term, Var) or term.name not in renaming:
            return term
        if term.indices[:1] and term.indices[0] in explicit:
            return term
        return Var(renaming[term.name], (letter, *term.indices))

    if renaming.keys().isdisjoint(entry.name for entry in formula.find_nodes(Var)):
        return formula
    indexed_formula = formula.map(prepend_to_entry)
    indexed_formula = replace(
        indexed_formula,
        qualifiers=_bind_compared_letter(indexed_formula.qualifiers, letter),
        case_qualifiers=_bind_compared_letter(indexed_formula.case_qualifiers, letter),
    )
    return (
        replace(indexed_formula, has_implicit_index=True)
        if indexed_formula.terms != formula.terms
        else formula
    )


def _bind_compared_letter(qualifiers: Sequence[Qualifier], letter: Symbol) -> tuple[Qualifier, ...]:
    """Return `qualifiers` with the index `letter` for the name y of a condition such as `j ≠ y`."""

    def convert_label(side: Node) -> Node:  # the `y_i` of one sample is y too
        return letter if isinstance(side, Var) and side.name.rstrip("^") == letter.name else side

    return tuple(
        q.map(convert_label)
        if isinstance(q, Relation) and any(isinstance(side, Symbol) for side in q.children)
        else q
        for q in qualifiers
    )


def _raise_sample_subscripts(
    formulas: Sequence[ResolvedFormula], choices: Choices
) -> Sequence[ResolvedFormula]:
    """Choose whether `y_i` beside `y^(i)` is that sample, or a component of one sample."""
    entries = _list_entries(formulas)
    sample_indices = {e.indices[0] for e in entries if e.indices and "^" in e.name}
    recursive_names = _collect_recursive_names(formulas)
    renaming = {
        entry: Var(_add_layer(entry.name), entry.indices)
        for entry in entries
        if entry.indices and "^" not in entry.name and get_stem(entry.name) in {*"xyŷth"}
        if entry.indices[0] in sample_indices and entry.name not in recursive_names
    }
    uses = (f for f in formulas if not renaming.keys().isdisjoint(f.find_nodes(Var)))
    if not (first := next(uses, None)):
        return formulas
    subject = ", ".join(sorted({entry.name for entry in renaming}))
    rules = ("component-subscript", "sample-subscript")
    if choices.pick(first.source.span, subject, *rules) == rules[0]:
        return formulas
    return [formula.map(lambda term: renaming.get(term, term)) for formula in formulas]  # type: ignore[call-overload]


def _insert_sample_superscripts(formulas: Sequence[ResolvedFormula]) -> list[ResolvedFormula]:
    """If `x^(i)` occurs, add the sample index to an unindexed x and the names defined from it."""
    entries = _list_entries(formulas)
    superscript_by_name = {
        e.name: e.indices[0]
        for e in reversed(entries)
        if split_name(e.name).has_superscript_index and e.indices
    }
    bodies = collect_bodies(formulas)
    names = {entry.name for entry in entries if not entry.name.endswith(LOCAL_SUFFIX)}
    roots = {
        name
        for name in names
        if _add_layer(name) in superscript_by_name and name != _add_layer(name)
    }
    roots -= {
        name for name in roots if name in bodies and _add_layer(name) in bodies[name].array_names
    }
    # A y with its own definition is not an abbreviation of a recursively defined y^(l).
    recursive_names = _collect_recursive_names(formulas)
    roots -= {name for name in roots & bodies.keys() if _add_layer(name) in recursive_names}
    letter = next((superscript_by_name[_add_layer(name)] for name in sorted(roots)), None)
    if not isinstance(letter, Symbol):
        return list(formulas)
    scalar_bodies = collect_bodies(formula for formula in formulas if not _uses_matrices(formula))
    # The `x^(i)` of `h(x^(i))` no longer occurs, since that call became `h^(i)`.
    roots |= {"x"} & collect_dependencies((Var(name, ()) for name in roots), scalar_bodies)
    per_sample_names = {
        name for name in _collect_dependents(roots, scalar_bodies) if "^" not in name
    }
    if not recursive_names.isdisjoint(per_sample_names):  # their first index must be the step
        return list(formulas)
    renaming = {
        name: _add_layer(name)
        for name in per_sample_names
        if get_stem(name)[0] not in "Δ" and "new" not in name
    }
    array_renaming = {name: _add_layer(name) for name in roots}
    return [
        formula.map(
            lambda term: (
                Var(array_renaming[term.name], term.indices)
                if isinstance(term, Var) and term.name in array_renaming
                else term
            )
        )
        if _uses_matrices(formula)
        else _prepend_index(formula, _choose_letter(formula, letter), renaming, frozenset())
        for formula in formulas
    ]


def _choose_letter(formula: ResolvedFormula, letter: Symbol) -> Symbol:
    """Return `letter`, or p if `formula` uses `letter` as a subscript."""
    entries = [e for e in formula.find_nodes(Var) if not split_name(e.name).has_superscript_index]
    is_used_as_subscript = any(letter in entry.indices for entry in entries)
    return Symbol("p") if is_used_as_subscript else letter


def _add_layer(name: str) -> str:
    return str(split_name(name)._replace(has_superscript_index=True))


def _insert_sample_subscripts(
    formulas: Sequence[ResolvedFormula], has_arrays: bool
) -> list[ResolvedFormula]:
    """Add the sample index i to a definition such as `p = σ(wᵀ x)`, if `p_i` and `x_i` occur."""
    first_entries = {
        left.name: left for f in reversed(formulas) if isinstance(left := f.terms[0], Var)
    }
    matrix_names = {
        left.name for f in formulas if isinstance(left := f.terms[0], Var) and len(left.indices) > 1
    }
    unindexed_formulas = [
        f
        for f in formulas
        if isinstance(f.terms[0], Var) and not f.terms[0].indices and f.role != "claim"
        # With more indices in its first equation, the formula restates a whole array.
        if len(first_entries[f.terms[0].name].indices) <= (f.terms[0].name[0] not in "Δδd")
        if not (is_capital(f.terms[0].name) and f.terms[0].name in matrix_names)
    ]
    bodies = collect_bodies(
        formula for formula in unindexed_formulas if not _uses_matrices(formula)
    )
    first_indices_by_name: dict[str, set[Symbol]] = defaultdict(set)
    for entry in _list_entries(formulas):
        first_indices_by_name[entry.name].update(
            i for i in entry.indices[:1] if isinstance(i, Symbol)
        )
    for name, index in _find_summed_outputs(formulas, bodies):
        first_indices_by_name[name].add(index)
    operations = [part for formula in formulas for part in formula.find_nodes(ArrayOperation)]
    has_arrays = has_arrays or bool(operations) or any(f.bold_entries for f in formulas)
    per_sample_names: set[str] = set()
    for name, body in bodies.items():
        closure = collect_dependencies([body], bodies)
        parts = [body, *(bodies[other] for other in closure & bodies.keys())]
        operation_names = {op.name for part in parts for op in find_nodes(part, ArrayOperation)}
        has_dot_product = operation_names == {"transpose"} or any(
            find_nodes(part, Sum) for part in parts
        )
        has_matrix = any(map(is_capital, closure)) and has_arrays and not has_dot_product
        is_scalar = has_dot_product or not has_arrays
        if (
            first_indices_by_name[name]
            and "softmax" not in operation_names
            and not has_matrix
            and is_scalar
        ):
            per_sample_names.add(name)
    sample_indices = frozenset().union(*(first_indices_by_name[name] for name in per_sample_names))
    inputs = collect_dependencies(map(bodies.__getitem__, per_sample_names), bodies) - bodies.keys()
    data_names = {
        name
        for name in inputs
        if first_indices_by_name[name] & sample_indices and _is_data_name(name)
    }
    data_names |= {"x"} & inputs if not has_arrays and not first_indices_by_name["x"] else set()
    if not data_names:
        return list(formulas)
    data_names |= {
        name
        for name in ("y", "t")
        if first_indices_by_name[name] & sample_indices and name not in bodies
    }
    names = _collect_dependents(data_names | per_sample_names, bodies, sample_indices)
    names -= {name for name in names if "new" in name or name[0] == "Δ"}
    letter, renaming = min(sample_indices, key=str), {name: name for name in names}
    return [
        formula
        if _uses_matrices(formula)
        else _prepend_index(formula, letter, renaming, sample_indices)
        for formula in formulas
    ]


def _index_sample_gradient(
    formula: ResolvedFormula, formulas: Sequence[ResolvedFormula]
) -> ResolvedFormula:
    """Add i to the x of `∂L_i/∂w = … x`, if the right side lacks i and `L_i` uses only `x_i`."""
    match formula.terms[0]:
        case Gradient(Var(name, (Symbol() as index,)) as loss, variable) if is_loss(name):
            if index in variable.free_symbols.union(*(t.free_symbols for t in formula.terms[1:])):
                return formula
        case _:
            return formula
    bodies = collect_bodies(formulas)
    parts = (bodies[n] for n in collect_dependencies([loss], bodies) & bodies.keys())
    entries = {entry for part in parts for entry in find_nodes(part, Var)}
    names = {entry.name for entry in entries if entry.indices == (index,)}
    names -= {entry.name for entry in entries if entry.indices != (index,)}
    return _prepend_index(formula, index, {name: name for name in names}, frozenset([index]))


def _find_summed_outputs(
    formulas: Sequence[ResolvedFormula], bodies: dict[str, Term]
) -> Iterator[tuple[str, Symbol]]:
    """Yield each unindexed p that a loss compares to `y_i` in a sum, if p uses the x of `x_i`."""
    entries = _list_entries(formulas)
    for name, body in bodies.items():
        for sum_term in find_nodes(body, Sum) if is_loss(name) else ():
            index = sum_term.over.index
            indexed_names = {entry.name for entry in entries if index in entry.indices}
            if "x" not in indexed_names or not all(map(_is_data_name, indexed_names)):
                continue
            for entry in find_nodes(sum_term.body, Var):
                definition = bodies.get(entry.name, entry)
                if not entry.indices and Var("x", ()) in find_nodes(definition, Var):
                    yield entry.name, index


def _is_data_name(name: str) -> bool:
    stem = get_stem(name).rstrip("0123456789")
    return stem not in PARAMETER_STEMS | HYPERPARAMETER_STEMS | SIZE_STEMS


def _insert_summed_indices(
    formulas: Sequence[ResolvedFormula], choices: Choices
) -> list[ResolvedFormula]:
    """In a sum with an unused index, as in `Σ_x (y − a)²`, index every name except the weights."""
    bodies = collect_bodies(formulas)
    objectives = [part.body for formula in formulas for part in formula.find_nodes(Gradient)]
    # A sum in a loss that no derivative is about must not change the names of the other lines.
    unused_losses = set(filter(is_loss, bodies)) - collect_dependencies(objectives, bodies)
    implicit_sums = [
        (formula, sum_term)
        for formula in formulas
        for sum_term in find_nodes(formula.terms[1], Sum)
        if isinstance(formula.terms[0], Var)
        and not (objectives and formula.terms[0].name in unused_losses)
        and _has_unused_index(sum_term)
        and sum_term.over.low.array_names <= UNKNOWN.array_names
        and not sum_term.over.low.free_symbols
        and _has_scalar_summand(sum_term, bodies, formulas)
    ]
    if not implicit_sums:
        return list(formulas)
    closure = collect_dependencies((sum_term.body for _, sum_term in implicit_sums), bodies)
    variables = {
        name
        for f in formulas
        for part in f.find_nodes(Gradient)
        for name in part.variable.array_names
    }
    entries = {entry.name for entry in _list_entries(formulas)}
    unsummed_names = {
        name for formula, _ in implicit_sums for name in _collect_unsummed_names(formula.terms[1])
    }
    inputs = (closure & entries) - bodies.keys() - unsummed_names
    data_names = {
        name for name in inputs if name not in variables and (_is_data_name(name) or name == "D")
    }
    if not data_names:
        return list(formulas)
    names = _collect_dependents(data_names, bodies) | {name for name in inputs if name[0] in "azyŷ"}
    names -= {name for name in names if "new" in name or name[0] == "Δ"}
    used_letters = {symbol for formula in formulas for symbol in formula.find_nodes(Symbol)}
    letter = choose_fresh_symbol("pnsqr", used_letters.union(map(Symbol, entries)))
    choices.pick(implicit_sums[0][0].source.span, ", ".join(sorted(data_names)), "implicit-sum")
    implicit_indices = {sum_term.over.index for _, sum_term in implicit_sums}

    def bind_sum(term: Term) -> Term:
        has_implicit_index = isinstance(term, Sum) and (
            term.over.index in implicit_indices or _has_unused_index(term)
        )
        if (
            isinstance(term, Sum)
            and has_implicit_index
            and term.over.index not in term.body.free_symbols
        ):
            return Sum(Range(letter, term.over.low, term.over.high), term.body, term.skip)
        return term

    renaming = {name: name for name in names}
    return [
        _prepend_index(formula.map(bind_sum), letter, renaming, frozenset()) for formula in formulas
    ]


def _has_unused_index(sum_term: Sum) -> bool:
    return sum_term.over.index not in sum_term.body.free_symbols and bool(sum_term.body.array_names)


def _has_scalar_summand(
    sum_term: Sum, bodies: dict[str, Term], formulas: Sequence[ResolvedFormula]
) -> bool:
    """Return whether the summand is a scalar, so that `sum_term` is not over array entries."""
    names = collect_dependencies([sum_term.body], bodies)
    parts = [sum_term.body, *(bodies[name] for name in names & bodies.keys())]
    operation_names = {op.name for part in parts for op in find_nodes(part, ArrayOperation)}
    has_bold_name = any(
        e.name in sum_term.body.array_names for f in formulas for e in f.bold_entries
    )
    has_transposed_name = any(
        operation.name == "transpose" and operation.array_names & names
        for formula in formulas
        for operation in formula.find_nodes(ArrayOperation)
    )
    is_matrix = any(
        is_capital(name) and not is_loss(name) and name not in SIZE_STEMS for name in names
    )
    return "dot" not in operation_names and (
        sum_term.over.index is not IMPLICIT_INDEX
        or not (has_bold_name or (is_matrix and (operation_names or has_transposed_name)))
    )


def _bind_free_indices(
    formulas: Sequence[ResolvedFormula], choices: Choices
) -> list[ResolvedFormula]:
    """Bind each index that occurs only on the right side of a definition.

    `L = −ln p_y` defines one loss per class y. `y = w_i x_i` may be either such a family or a sum.
    """
    formulas = list(formulas)
    defined_names: set[str] = set()
    for position in range(len(formulas)):
        formula = formulas[position]
        left, right = formula.terms[:2]
        is_equation = formula.relations[0].text == "=" and not formula.updated_weight
        if not isinstance(left, Var) or not is_equation or left.name in defined_names:
            continue
        defined_names.add(left.name)
        bound_indices = {IMPLICIT_INDEX, *(part.index for part in find_nodes(right, Tabulate))}
        unbound_indices = sorted(right.free_symbols - left.free_symbols - bound_indices, key=str)
        if not unbound_indices or left.name in right.array_names or left.name[0] in "δd":
            continue
        span, subject = formula.source.span, ", ".join(letter.name for letter in unbound_indices)
        are_class_indices = all(letter.name in CLASS_LETTERS for letter in unbound_indices)
        match right:
            case Neg(Call("log", (), Var(_, (_,)), 0)):
                are_class_indices = True
        interpretations = ("class-index",) if are_class_indices else ("free-index", "summed-index")
        if choices.pick(span, subject, *interpretations, key=span) == "summed-index":
            ranges = tuple(map(create_open_range, unbound_indices))
            summed_side = formula.sides[1].map(
                lambda term, over=ranges: create_nested_sum(over, term)  # type: ignore[misc]
            )
            formulas[position] = replace(
                formula, sides=(formula.sides[0], summed_side, *formula.sides[2:])
            )
            continue
        bodies = collect_bodies(f for f in formulas if not f.updated_weight)
        for letter in unbound_indices:
            names = _collect_dependents({left.name}, bodies)
            renaming = {name: add_rank_suffix(name, 0) for name in names}
            formulas = [_prepend_index(f, letter, renaming, frozenset([letter])) for f in formulas]
    return formulas

"""Replacing each formula that has explicit arrays by one scalar formula for each entry."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TypeGuard

from proofs.formulas.algebra.identifiers import append_word
from proofs.formulas.algebra.traversal import UNKNOWN, find_nodes, replace_terms
from proofs.formulas.elaboration.conventions import get_stem
from proofs.formulas.elaboration.dependencies import collect_bodies, collect_dependencies
from proofs.formulas.elaboration.literals.blocks import (
    abstract_block_arrays,
    extract_dummy_entry,
    separate_listing,
)
from proofs.formulas.elaboration.literals.environment import ArrayEnvironment
from proofs.formulas.elaboration.literals.evaluation import Evaluator, is_literal
from proofs.formulas.elaboration.literals.grids import Grid, GridError, Value, create_column
from proofs.formulas.elaboration.literals.tabulation import convert_label
from proofs.formulas.elaboration.resolved_tree import (
    Apply,
    ArrayOperation,
    Gradient,
    ResolvedFormula,
    Select,
    Side,
    Tabulate,
    mark_unchecked,
)
from proofs.formulas.syntax.flattening import flatten_expression
from proofs.kernel.terms import (
    ONE,
    ZERO,
    Add,
    Call,
    Neg,
    Range,
    Relation,
    Term,
    Var,
    as_term,
    substitute_symbols,
)

EXAMPLE_WORD = "ex"  # the subscript of a scalar that a worked example computes from explicit arrays


def has_literal(formula: ResolvedFormula) -> bool:
    """Return whether `formula` contains an explicit list or matrix."""
    return any(map(is_literal, formula.find_nodes(ArrayOperation)))


def prepare_literals(formulas: Sequence[ResolvedFormula]) -> list[ResolvedFormula]:
    """Disambiguate the left sides that are equated with explicit arrays, before calls are resolved.

    A `∇f` gets its variables from `f(x, y)` or from that array. The `σ(z)` of `σ(z) = (0.5, 0.7)`
    is enclosed in a list, so that it is not the head of a function definition.
    """

    def enclose_call(formula: ResolvedFormula) -> ResolvedFormula:
        left, right = formula.terms[:2]
        if not isinstance(left, Apply) or right.array_names:
            return formula
        side = formula.sides[0].replace_term(ArrayOperation("list", (left,)))
        return replace(formula, sides=(side, *formula.sides[1:]))

    def complete_gradient(formula: ResolvedFormula, term: Term) -> Term:
        if not isinstance(term, Gradient) or term.variable is not UNKNOWN:
            return term
        name = term.body.fields[0] if isinstance(term.body, (Var, Apply)) else ""
        heads = (f.terms[0] for f in formulas)
        head = next((h for h in heads if isinstance(h, Apply) and h.name == name), None)
        variables = [g.variable for g in formula.find_nodes(Gradient) if g.variable is not UNKNOWN]
        variables = list(head.arguments if head and not variables else dict.fromkeys(variables))
        variables = variables or _list_scalar_inputs(term.body, formula, formulas)
        if len(variables) < 2:
            return term
        return ArrayOperation("list", tuple(Gradient(term.body, v) for v in variables))

    return [
        enclose_call(f.map(partial(complete_gradient, f))) if has_literal(f) else f
        for f in formulas
    ]


def _list_scalar_inputs(
    name: Term, gradient: ResolvedFormula, formulas: Sequence[ResolvedFormula]
) -> list[Term]:
    """Return the x and y of `E = x² + y²`, if `gradient` lists one entry for each of them."""
    body = next((f.terms[1] for f in formulas if f.terms[0] is name), UNKNOWN)
    entries = sorted(set(find_nodes(body, Var)), key=lambda entry: entry.name)
    lists = (part for part in gradient.find_nodes(ArrayOperation) if part.name == "list")
    is_listed = any(len(part.operands) == len(entries) for part in lists)
    return list(entries) if is_listed and not any(entry.indices for entry in entries) else []


def scalarize_literals(formulas: Sequence[ResolvedFormula]) -> list[ResolvedFormula]:
    """Return `formulas` without explicit arrays. A formula whose sizes do not match has an error.

    If block arrays cannot be expanded in every formula, their names denote arbitrary arrays.
    """
    formulas = [part for formula in formulas for part in _split_tuple_guards(formula)]
    formulas = [part for formula in formulas for part in separate_listing(formula)]
    formulas = [part for formula in formulas for part in extract_dummy_entry(formula, formulas)]
    results = _scalarize_document(formulas)
    if _count_errors(results) and (abstracted := abstract_block_arrays(formulas)):
        return min(_scalarize_document(abstracted), results, key=_count_errors)
    return results


def _split_tuple_guards(formula: ResolvedFormula) -> list[ResolvedFormula]:
    """Split the guard `(i, j) = (k, l)` into two guards, or `(i, j) ≠ (k, l)` into two formulas."""
    for position, guard in enumerate(formula.qualifiers):
        match guard:
            case Relation(
                ArrayOperation("list", left), "=" | "≠" as sign, ArrayOperation("list", right)
            ) if len(left) == len(right):
                guards = [Relation(a, sign, b) for a, b in zip(left, right, strict=True)]
                before, after = formula.qualifiers[:position], formula.qualifiers[position + 1 :]
                cases = [guards] if sign == "=" else [[guard] for guard in guards]
                return [formula.replace_qualifiers((*before, *case, *after)) for case in cases]
    return [formula]


def _count_errors(formulas: Sequence[ResolvedFormula]) -> int:
    """Return the number of `formulas` with an explicit array that could not be evaluated."""
    return sum(
        any(side.error and side.error.code == "unsupported-matrix" for side in formula.sides)
        for formula in formulas
    )


def _scalarize_document(formulas: list[ResolvedFormula]) -> list[ResolvedFormula]:
    """Scalarize `formulas`. Claims before the first explicit array keep their symbolic sizes."""
    start = next((n for n, formula in enumerate(formulas) if has_literal(formula)), None)
    if start is None:
        return list(formulas)
    environment, symbolic_formulas = ArrayEnvironment(formulas), formulas[:start]
    definitions = {
        name: equations[0]
        for name, equations in environment.equations.items()
        if any(equations[0] is formula for formula in symbolic_formulas)
    }
    if len(definitions) == len(symbolic_formulas) and all(
        len(formula.sides) == 2 for formula in symbolic_formulas
    ):
        return [part for formula in formulas for part in _scalarize_formula(formula, environment)]
    bodies = collect_bodies(definitions.values())
    used_names = collect_dependencies(
        (t for formula in formulas[start:] for t in formula.terms), bodies
    )
    copied_names = {
        name
        for name in used_names & bodies.keys()
        if any(map(environment.get_array, collect_dependencies([bodies[name]], bodies) | {name}))
    }
    copies = [
        replace(f, sides=f.sides[:2], relations=f.relations[:1])
        for name, f in definitions.items()
        if name in copied_names
    ]

    def rename_scalar(term: Term) -> Term:
        if isinstance(term, Var) and term.name in copied_names:
            return Var(append_word(term.name, EXAMPLE_WORD), term.indices)
        return term

    parts = (
        part for f in (*copies, *formulas[start:]) for part in _scalarize_formula(f, environment)
    )
    return [*symbolic_formulas, *(part.map(rename_scalar) for part in parts)]


def _scalarize_formula(
    formula: ResolvedFormula, environment: ArrayEnvironment
) -> list[ResolvedFormula]:
    if id(formula) in environment.listings:
        return [mark_unchecked(formula)]
    if _has_numpy_meaning(formula, environment):
        formula = replace(formula, source=replace(formula.source, is_uncertain=True))
    try:
        instances = list(_instantiate_indices(formula, environment))
        return [part for instance in instances for part in _split_entries(instance, environment)]
    except GridError:
        error = formula.source.span.create_error("unsupported-matrix.list")
        failed = formula.attach_error(error)
        if isinstance(left := formula.terms[0], Var) and not environment.get_array(left.name):
            return [failed]
        return [
            replace(failed, sides=(Side(formula.sides[0].span, error=error), *failed.sides[1:]))
        ]


def _has_numpy_meaning(formula: ResolvedFormula, environment: ArrayEnvironment) -> bool:
    """Return whether `formula` may use zero-based indices, or `*` as an elementwise product."""
    stems = {get_stem(name) for term in formula.terms for name in term.array_names}
    array_count = sum(bool(environment.get_array(e.name)) for e in formula.find_nodes(Var))
    has_star = array_count > 1 and "*" in flatten_expression(formula.source.chain)
    return has_star or not stems.isdisjoint(environment.zero_based_stems)


def _instantiate_indices(
    formula: ResolvedFormula, environment: ArrayEnvironment
) -> Iterator[ResolvedFormula]:
    """Yield `formula` for each value of each free index that indexes an explicit array."""
    for term in formula.terms:
        for index in sorted(term.free_symbols, key=lambda symbol: symbol.name):
            if not (size := environment.evaluator.find_index_size(term, index)):
                continue
            left = formula.terms[0]
            defines_symbolic_array = isinstance(left, Var) and not environment.get_indexed_array(
                left.name
            )
            if defines_symbolic_array or not all(
                isinstance(q, Range) and q.low is ONE for q in formula.qualifiers
            ):
                raise GridError
            for value in range(1, size + 1):
                values = {index: as_term(value)}
                sides = tuple(
                    s if s.error else s.replace_term(substitute_symbols(s.term, values))
                    for s in formula.sides
                )
                yield from _instantiate_indices(
                    replace(formula, sides=sides, qualifiers=()), environment
                )
            return
    yield formula


def _split_entries(
    formula: ResolvedFormula, environment: ArrayEnvironment
) -> Iterator[ResolvedFormula]:
    """Yield the formula for each entry of `formula`, or `formula` itself if it is scalar."""
    evaluate = environment.evaluator.evaluate
    values = [evaluate(term) for term in formula.terms]
    grids = [value for value in values if isinstance(value, Grid)]
    grid = min(grids, key=lambda grid: len(grid.entries), default=None)
    has_symbolic_side = any(map(_is_symbolic_array, values))
    if grid:
        values = [
            _fit_side(term, value, grid, environment)
            for term, value in zip(formula.terms, values, strict=True)
        ]
    bold_entries = tuple(e for e in formula.bold_entries if not environment.get_array(e.name))
    qualifiers = tuple(q.map(partial(_evaluate_scalar, environment)) for q in formula.qualifiers)
    formula = replace(formula, bold_entries=bold_entries, qualifiers=qualifiers)
    if grid is None:
        sides = tuple(side.map(partial(_evaluate_scalar, environment)) for side in formula.sides)
        yield replace(formula, sides=sides)
        return
    if any(sign.text == "≠" for sign in formula.relations) or any(
        find_nodes(e, Tabulate) for e in grid.entries
    ):
        raise GridError
    is_listing = all(isinstance(entry, Var) for entry in grid.entries)
    has_sum = any(
        sum(bool(addend.array_names) for addend in total.terms) > 1
        for entry in grid.entries
        for total in find_nodes(entry, Add)
    )
    if (has_sum and any(map(_is_symbolic_array, values))) or (is_listing and has_symbolic_side):
        formula = formula.mark_uncertain()  # it may hold only for the size of `grid`
    columns = [_list_entries(value, grid, environment) for value in values]
    if symbolic_names := {n for v in values if _is_symbolic_array(v) for n in v.array_names}:
        entries = (e for e in formula.find_nodes(Var) if get_stem(e.name) in symbolic_names)
        indexed: dict[Term, Term] = {
            e: convert_label(e) for e in entries if e.name not in symbolic_names
        }
        columns = [[replace_terms(term, indexed) for term in column] for column in columns]
    weights = formula.updated_weight and _list_entries(
        evaluate(formula.updated_weight), grid, environment
    )
    source = formula.source
    is_assumed = source.cue in ("assume", "define") or bool(
        {"example", "supposition"} & source.topics
    )
    if source.is_inline and is_assumed:  # it may give an example value for a computed array
        formula = replace(formula, source=replace(source, is_uncertain=True))
    is_last_side_zero = all(entry is ZERO for entry in columns[-1])
    if is_last_side_zero and len(columns) > 2 and all(isinstance(e, Gradient) for e in columns[-2]):
        topics = source.topics | {"stationary"}  # as in `∇L = (∂L/∂w, ∂L/∂b) = 0`
        formula = replace(formula, source=replace(formula.source, topics=topics))
    for n, terms in enumerate(zip(*columns, strict=True)):
        sides = tuple(
            s if s.error else s.replace_term(t) for s, t in zip(formula.sides, terms, strict=True)
        )
        weight = weights[n] if weights else None
        # One zero entry of a gradient does not set a stationary point.
        is_claim = isinstance(terms[0], Gradient) and terms[-1] is ZERO and not is_last_side_zero
        is_claim |= isinstance(terms[0], Call)  # nor does `σ(z_1) = …` define σ
        yield replace(
            formula,
            sides=sides,
            updated_weight=weight if isinstance(weight, Var) else None,
            role="claim" if is_claim else formula.role,
            is_array_entry=True,
        )


def _fit_side(side: Term, value: Value, shape: Grid, environment: ArrayEnvironment) -> Value:
    """Return the `value` of `side`, or another reading of it that has the size of `shape`.

    A Jacobian may stand for its diagonal, and a product of two lists need not be the inner one.
    """
    length = len(shape.entries)
    if isinstance(value, Grid):
        is_diagonal = isinstance(side, Gradient) and value.shape == (length, length)
        return create_column(value.entries[:: length + 1]) if is_diagonal else value
    rule = "product-of-entries" if shape.is_vector else "outer-product"
    with suppress(GridError):
        if isinstance(result := Evaluator(environment, rule).evaluate(side), Grid):
            return result
    return value


def _evaluate_scalar[N](environment: ArrayEnvironment, node: N) -> N:
    value = environment.evaluator.evaluate(node) if isinstance(node, Term) else node
    if isinstance(value, Grid):
        raise GridError
    return value  # type: ignore[return-value]


def _is_symbolic_array(side: Value) -> TypeGuard[Term]:
    """Return whether `side`, equated with an explicit array, is an expression in arrays."""
    return (
        isinstance(side, Term)
        and not isinstance(side, (Var, Neg))
        and any(not entry.indices for entry in find_nodes(side, Var))
        and "I" not in side.array_names
    )


def _list_entries(value: Value, shape: Grid, environment: ArrayEnvironment) -> list[Term]:
    """Return the entries of the side `value`, which must have the size of `shape` or be 0."""
    if value is ZERO or value is UNKNOWN:
        return [value] * len(shape.entries)
    if _is_symbolic_array(value):
        return [Select(value, tuple(map(as_term, indices))) for indices in shape.positions]
    if isinstance(value, Term):
        value = environment.infer_addend(value, shape)
    if not isinstance(value, Grid) or value.shape not in (
        shape.shape,
        shape.shape[::-1] if shape.is_vector else None,
    ):
        raise GridError
    return value.entries

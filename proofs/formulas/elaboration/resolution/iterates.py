"""Separating the iterates `w_t` of gradient descent from the variable w of its loss.

The equation for `w_{t+1}` then has two roles. It defines the sequence, with each derivative taken
at the current iterate. It is also an update of w, which is checked against the loss.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from proofs.formulas.algebra.identifiers import add_rank_suffix, split_name
from proofs.formulas.algebra.traversal import find_nodes, rewrite_terms
from proofs.formulas.elaboration.conventions import LOCAL_SUFFIX, get_stem, is_loss
from proofs.formulas.elaboration.dependencies import collect_bodies, collect_dependencies
from proofs.formulas.elaboration.resolved_tree import ArrayOperation, Gradient, ResolvedFormula
from proofs.formulas.elaboration.sequences.steps import get_step
from proofs.formulas.syntax.source import ReadError
from proofs.kernel.terms import Add, Call, Symbol, Term, Var


def separate_iterates(formulas: Sequence[ResolvedFormula]) -> list[ResolvedFormula]:
    """Return `formulas` with each recurrence for the variable of an objective also as an update."""
    formulas = [part for formula in formulas for part in _add_numbered_update(formula, formulas)]
    variables: dict[str, Var] = {}  # by the name of its sequence
    iterates = list(filter(None, map(_find_previous_iterate, formulas)))
    for iterate in iterates:
        name = split_name(iterate.name)._replace(has_superscript_index=False)
        variable = Var(str(name), iterate.indices[1:])
        # Beside a recurrence for the vector `h_t`, `h_tj` is its entry, and no iterate of `h_j`.
        is_state = any(
            (e.name, len(e.indices)) == (variable.name, len(variable.indices)) for e in iterates
        )
        if not is_state and _has_objective(formulas, variable):
            variables.setdefault(iterate.name, variable)
    if not variables:
        return list(formulas)
    for sequence, variable in variables.items():
        formulas = [_rename_sequence(formula, sequence, variable) for formula in formulas]
    pending = {_get_sequence_name(variable): variable for variable in variables.values()}
    bodies = {name: body for name, body in collect_bodies(formulas).items() if name not in pending}
    variable_names = {variable.name for variable in variables.values()}
    result: list[ResolvedFormula] = []
    unreadable_names = set[str]()
    for formula in formulas:
        previous = _find_previous_iterate(formula)
        if not previous or previous.name not in pending:
            result.append(formula)
            continue
        variable = pending.pop(previous.name)
        *functions, recurrence = _bind_derivatives(formula, previous, variable, bodies)
        function_bodies = (function.terms[1] for function in functions)
        inputs = collect_dependencies([recurrence.terms[1], *function_bodies], bodies)
        if other_names := inputs & variable_names - {variable.name}:
            recurrence = recurrence.attach_error(_create_error(formula, min(other_names)))
        if recurrence.sides[1].error:
            unreadable_names.add(previous.name)
        result += [*functions, recurrence, _create_update(formula, previous, variable)]
    return [
        f.mark_uncertain() if any(t.array_names & unreadable_names for t in f.terms) else f
        for f in result
    ]


def _add_numbered_update(
    formula: ResolvedFormula, formulas: Sequence[ResolvedFormula]
) -> Iterator[ResolvedFormula]:
    """Yield `formula`, and then an update of w if it is like `w_1 = w_0 − η 2 w_0`."""
    yield formula
    match formula.terms[:2]:
        case Var(name, ()), Add((Var(previous_name, ()) as previous, step)):
            stem = get_stem(previous_name)
            old, new = (n.word or n.label for n in map(split_name, (previous_name, name)))
            is_next = old.isdigit() and (get_stem(name), new) == (stem, str(int(old) + 1))
            has_loss = is_next and any(map(is_loss, collect_bodies(formulas)))
            if has_loss and previous in step.walk() and _has_objective(formulas, Var(stem, ())):
                yield _create_update(formula, previous, Var(stem, ())).mark_uncertain()


def _create_error(recurrence: ResolvedFormula, name: str) -> ReadError:
    return recurrence.source.span.create_error("iterate-dependency", name=name)


def _get_sequence_name(variable: Var) -> str:
    """Return a name for the iterates of `variable` that is distinct, but prints like it."""
    return add_rank_suffix(variable.name, len(variable.indices) + 1)


def _find_previous_iterate(formula: ResolvedFormula) -> Var | None:
    """Return the `w_t` of `w_{t+1} = … w_t …`, or None if `formula` has another form."""
    left, right = formula.terms[:2]
    if not isinstance(left, Var) or not left.indices or formula.relations[0].text != "=":
        return None
    step = get_step(left).shift(-1)
    entries = (entry for entry in find_nodes(right, Var) if entry.name == left.name)
    previous = next((e for e in entries if e.indices and get_step(e) == step), None)
    return previous if isinstance(step.base, Symbol) else None


def _has_objective(formulas: Sequence[ResolvedFormula], variable: Var) -> bool:
    """Return whether a loss depends on `variable`, or a function has it as its parameter."""
    bodies = collect_bodies(formulas)
    names = collect_dependencies([Var(name, ()) for name in bodies if is_loss(name)], bodies)
    has_loss = any(
        entry.name == variable.name and len(entry.indices) == len(variable.indices)
        for name in names & bodies.keys()
        for entry in find_nodes(bodies[name], Var)
    )
    heads = (formula.terms[0] for formula in formulas)
    return has_loss or any(
        isinstance(head, Call)
        and {name.removesuffix(LOCAL_SUFFIX) for name in head.array_names} == {variable.name}
        for head in heads
    )


def _rename_sequence(formula: ResolvedFormula, name: str, variable: Var) -> ResolvedFormula:
    """Return `formula` with the entries of `name` that have a step as iterates of `variable`."""

    def rename_entry(term: Term) -> Term:
        if isinstance(term, Var) and (term.name, len(term.indices) - 1) == (
            name,
            len(variable.indices),
        ):
            return Var(_get_sequence_name(variable), term.indices)
        return term

    return formula.map(rename_entry)


def _create_update(formula: ResolvedFormula, previous: Var, variable: Var) -> ResolvedFormula:
    """Return the first link of `formula` without its steps, as `w_new = … w …`."""

    def strip_step(term: Term) -> Term:
        if term is previous:
            return variable
        if (
            isinstance(term, Var)
            and term.indices
            and previous.indices
            and get_step(term) == get_step(previous)
        ):
            return Var(
                str(split_name(term.name)._replace(has_superscript_index=False)), term.indices[1:]
            )
        return term

    name = split_name(variable.name)
    left = Var(str(name._replace(word=name.word + "new")), variable.indices)
    right = formula.sides[1].map(lambda term: rewrite_terms(term, strip_step))
    sides = formula.sides[0].replace_term(left), right
    update = ResolvedFormula(formula.source, sides, formula.relations[:1])
    # With momentum, the right side still has other steps.
    has_other_steps = previous.indices and get_step(previous).base in right.term.free_symbols
    return update.mark_uncertain() if has_other_steps else update


def _bind_derivatives(
    formula: ResolvedFormula, previous: Var, variable: Var, bodies: Mapping[str, Term]
) -> Iterator[ResolvedFormula]:
    """Yield `formula` with each `∂E/∂w` as `E′(w_t)`, after a definition of that function of w.

    The formula gets an error if `variable` is not a scalar, or if it is hidden in another name.
    """
    functions: dict[Term, Term] = {}

    def inline_entry(term: Term) -> Term:
        if not isinstance(term, Var):
            return term
        if term.name not in bodies or variable.name not in collect_dependencies([term], bodies):
            return term
        if term.indices or term.name in collect_dependencies([bodies[term.name]], bodies):
            raise _create_error(formula, term.name)
        return rewrite_terms(bodies[term.name], inline_entry)

    def bind_derivative(term: Term) -> Term:
        if not isinstance(term, Gradient):
            return term
        name = min(term.body.array_names, default=variable.name)
        is_loss_gradient = isinstance(term.body, Var) and term.variable in (variable, previous)
        body = inline_entry(Var(name, ()))
        is_scalar = not variable.indices and not find_nodes(body, ArrayOperation)
        if not (is_loss_gradient and is_scalar and name in bodies) or find_nodes(body, Gradient):
            raise _create_error(formula, name)
        functions[Call(name + LOCAL_SUFFIX, (), variable, 0)] = body
        return Call(name + LOCAL_SUFFIX, (), previous, 1)

    recurrence = formula.map(bind_derivative).map(inline_entry)
    recurrence = recurrence.map(lambda term: previous if term is variable else term)
    for head, body in functions.items():
        sides = formula.sides[0].replace_term(head), formula.sides[1].replace_term(body)
        source = replace(formula.source, chain=replace(formula.source.chain))
        yield ResolvedFormula(source, sides, formula.relations[:1], is_implied=True)
    yield recurrence

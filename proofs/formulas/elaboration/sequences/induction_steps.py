"""Reading an induction step whose hypothesis introduces names: "suppose `a^(k) = U x + c`".

Such a hypothesis is about one arbitrary step, so it is not a claim about all steps. From there on,
each entry at step k or k + 1 is an array of its own. The hypothesis defines the state at step k,
and the recurrence defines it at the next step.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from proofs.formulas.algebra.offsets import OffsetIndex
from proofs.formulas.elaboration.choices import Choices
from proofs.formulas.elaboration.dependencies import collect_bodies, collect_dependencies
from proofs.formulas.elaboration.resolution.patterns import match_new_names
from proofs.formulas.elaboration.resolved_tree import ResolvedFormula, Side
from proofs.formulas.elaboration.sequences.labels import convert_to_label
from proofs.formulas.elaboration.sequences.step_indices import substitute_step
from proofs.formulas.elaboration.sequences.steps import (
    find_step_symbols,
    get_left_entry,
    get_step,
    iter_indexed_entries,
    iter_lags,
)
from proofs.kernel.terms import Call, Relation, Symbol, Term, Var


def resolve_induction_hypothesis(
    formulas: Sequence[ResolvedFormula], choices: Choices
) -> list[ResolvedFormula]:
    """Return `formulas` specialized to steps k and k + 1 after a supposition with new names.

    Any other supposition about a defined sequence is marked for `resolve_step_suppositions`.
    """
    result = list(formulas)
    for position, hypothesis in enumerate(formulas):
        state, earlier, later = hypothesis.terms[0], result[:position], result[position + 1 :]
        source = hypothesis.source
        is_assumed = source.cue == "assume" or "supposition" in source.topics
        if not is_assumed:
            continue
        if isinstance(state, Var) and _has_next_step(state, later) and get_left_entry(hypothesis):
            base_formulas = _inline_base_values(earlier, hypothesis)
            background_formulas = [f for f in base_formulas if not _has_same_names(f, hypothesis)]
            known_names = _collect_model_names(background_formulas, state.name)
            if new_names := hypothesis.terms[1].array_names - known_names:
                choices.pick(source.span, state.name, "induction-hypothesis")
                return _specialize_to_induction_step(
                    base_formulas, background_formulas, hypothesis, later, new_names
                )
        defined_names = {left.name for f in earlier if (left := get_left_entry(f))}
        is_about_sequence = bool(find_step_symbols(hypothesis.terms, defined_names))
        if is_about_sequence and source.cue != "conclude":
            result[position] = replace(hypothesis, is_supposed=True)
    return result


def _inline_base_values(
    formulas: Sequence[ResolvedFormula], hypothesis: ResolvedFormula
) -> list[ResolvedFormula]:
    """Return `formulas` without the `U = W^(1)` that gives a name of `hypothesis` its first value.

    The recurrence must not use that name, and the base case gets its value.
    """
    general_names = {
        name
        for formula in formulas
        if (left := get_left_entry(formula)) and get_step(left).base is not None
        if not _has_same_names(formula, hypothesis)
        for term in formula.terms
        for name in term.array_names
    }
    values: dict[Term, Term] = {}
    for name, value, *others in (formula.terms for formula in formulas):
        entries = list(iter_indexed_entries([value]))
        is_first_value = bool(entries) and all(get_step(e).base is None for e in entries)
        if isinstance(name, Var) and not name.indices and not others and is_first_value:
            values[name] = value
    names = hypothesis.terms[1].array_names - general_names
    values = {name: value for name, value in values.items() if name.array_names <= names}
    return [
        f if _has_same_names(f, hypothesis) else f.map(lambda term: values.get(term, term))
        for f in formulas
        if f.terms[0] not in values
    ]


def _has_next_step(state: Var, formulas: Sequence[ResolvedFormula]) -> bool:
    """Return whether `state` is at a general step, and `formulas` mention the step after it."""
    if not state.indices or not isinstance(get_step(state).base, Symbol):
        return False
    entries = iter_indexed_entries(term for formula in formulas for term in formula.terms)
    return any(e.name == state.name and get_step(e) == get_step(state).shift(1) for e in entries)


def _specialize_to_induction_step(
    earlier: Sequence[ResolvedFormula],
    background_formulas: Sequence[ResolvedFormula],
    hypothesis: ResolvedFormula,
    later: Sequence[ResolvedFormula],
    new_names: frozenset[str],
) -> list[ResolvedFormula]:
    """Return all the formulas, with those from `hypothesis` on about its step and the next."""
    state = hypothesis.terms[0]
    assert isinstance(state, Var)
    index = get_step(state).base
    assert isinstance(index, Symbol)
    if not (instances := list(_instantiate_recurrence(background_formulas, state, hypothesis))):
        # The step itself says how the next state is computed.
        later = [
            _mark_definition(f) if f.terms[0].array_names == {state.name} else f for f in later
        ]
    before, after = (_add_case_claims(part, hypothesis, new_names) for part in (earlier, later))
    # The theorem's statement is marked `is_proved_later` only if it has a base case and a step.
    input_names = hypothesis.terms[1].array_names - new_names
    bodies = collect_bodies([*earlier, hypothesis, *instances, *later])
    variable_names = input_names | {
        name
        for name in bodies.keys() - new_names
        if input_names & collect_dependencies([bodies[name]], bodies)
    }
    base_case, next_step = (
        any(
            _matches_hypothesis(formula, hypothesis, new_names, variable_names, is_base=is_base)
            for formula in part
        )
        for part, is_base in ((before, True), (after, False))
    )
    # Names with no step, such as the c of `h_k = c x`, differ between steps only if words say so.
    are_names_local = all(
        entry.indices for entry in hypothesis.find_nodes(Var) if entry.name in new_names
    ) or any("existential" in f.source.topics for f in (*earlier, hypothesis, *later))
    are_names_local |= any(f"{name}′" in collect_bodies(later) for name in new_names)
    has_base_case_and_step = base_case and next_step and are_names_local
    before = [
        replace(f, is_proved_later=has_base_case_and_step and _is_induction_claim(f, hypothesis))
        for f in before
    ]
    before = [f.mark_uncertain() if _has_same_names(f, hypothesis) else f for f in before]
    step = [_mark_definition(hypothesis).replace_qualifiers(()), *instances]
    result = [_convert_to_labels(formula, None, new_names) for formula in before]
    result += (_convert_to_labels(formula, index, new_names) for formula in step)
    for formula in after:
        if _is_general(formula, state):
            is_proved = has_base_case_and_step and _is_induction_claim(formula, hypothesis)
            formula = replace(formula, is_proved_later=is_proved).mark_uncertain()
            result.append(_convert_to_labels(formula, None, new_names))
        else:
            result.append(_convert_to_labels(formula, index, new_names))
    if "induction_proof" in hypothesis.source.topics and not (base_case and next_step):
        unproved = replace(hypothesis, role="claim", is_supposed=True)
        result.append(_convert_to_labels(unproved, None, new_names))
    return result


def _is_general(formula: ResolvedFormula, state: Var) -> bool:
    """Return whether `formula`, which follows a supposition about `state`, may be about all steps.

    Only a formula that has the next step, or no state at all, is certainly about the supposed one.
    """
    source = formula.source
    steps = {get_step(e) for e in iter_indexed_entries(formula.terms) if e.name == state.name}
    is_bound = source.cue == "assume" and formula.relations[0].text != "="
    if steps and (is_bound or get_step(state).shift(1) not in steps):
        return True
    has_range = any(get_step(state).base in set(q.walk()) for q in formula.qualifiers)
    return source.cue != "define" and (
        "all_steps" in source.topics or (has_range and bool(source.conditions))
    )


def _is_induction_claim(formula: ResolvedFormula, hypothesis: ResolvedFormula) -> bool:
    """Return whether `formula` is `hypothesis` at a general step."""
    left = get_left_entry(formula)
    if not left or get_step(left).base is None:
        return False
    return formula.terms == _instantiate_at(hypothesis, get_step(left)).terms


def _instantiate_at(formula: ResolvedFormula, step: OffsetIndex) -> ResolvedFormula:
    """Return the instance of `formula` whose left side is at `step`."""
    index, offset = get_step(formula.terms[0])  # type: ignore[arg-type]
    assert isinstance(index, Symbol)
    return substitute_step(formula, index, step.shift(-offset).to_term())


def _matches_hypothesis(
    formula: ResolvedFormula,
    hypothesis: ResolvedFormula,
    new_names: frozenset[str],
    variable_names: frozenset[str],
    *,
    is_base: bool,
) -> bool:
    """Return whether `formula` gives the first or the next state in the form of `hypothesis`.

    The values of `new_names` must be free of `variable_names`, which depend on the input.
    """
    if formula.source.is_uncertain or any(sign.text != "=" for sign in formula.relations):
        return False
    if any(
        not q.array_names <= {"L", "T", "N"} for q in formula.qualifiers if isinstance(q, Relation)
    ):
        return False
    left, state = get_left_entry(formula), hypothesis.terms[0]
    if not left or not isinstance(state, Var) or left.name != state.name:
        return False
    step = get_step(left)
    if step not in ([(None, 0), (None, 1)] if is_base else [get_step(state).shift(1)]):
        return False
    pattern = _instantiate_at(hypothesis, step).terms[1]
    if formula.terms[-1] is pattern:
        return True
    values = match_new_names(pattern, formula.terms[-1], new_names)
    return bool(
        variable_names
        and values
        and all(variable_names.isdisjoint(v.array_names) for v in values.values())
    )


def _mark_definition(formula: ResolvedFormula) -> ResolvedFormula:
    return replace(formula, source=replace(formula.source, cue="define"))


def _has_same_names(formula: ResolvedFormula, hypothesis: ResolvedFormula) -> bool:
    """Return whether `formula` is about a general step, in the same names as `hypothesis`."""
    left = get_left_entry(formula)
    names = [
        frozenset().union(*(t.array_names for t in f.terms[:2])) for f in (formula, hypothesis)
    ]
    return left is not None and get_step(left).base is not None and names[0] == names[1]


def _collect_model_names(formulas: Sequence[ResolvedFormula], state: str) -> set[str]:
    """Return the names in `formulas`, except those that are given only at a constant step."""
    names = {state}
    for formula in formulas:
        left = get_left_entry(formula)
        is_instance = left is not None and get_step(left).base is None
        names.update(*(term.array_names for term in formula.terms[is_instance:]))
    return names


def _instantiate_recurrence(
    formulas: Sequence[ResolvedFormula], state: Var, hypothesis: ResolvedFormula
) -> Iterator[ResolvedFormula]:
    """Yield the equations in `formulas` that lead from the entry `state` to its next step."""
    equations: dict[str, ResolvedFormula] = {}
    for formula in formulas:
        if (left := get_left_entry(formula)) and isinstance(get_step(left).base, Symbol):
            equations.setdefault(left.name, formula)
    pending, instantiated = [state.name], set[str]()
    while pending:
        if (name := pending.pop()) in instantiated or name not in equations:
            continue
        instantiated.add(name)
        formula = equations[name]
        pending += (dependency for dependency, lag in iter_lags(formula) if not lag)
        sides = _instantiate_at(formula, get_step(state).shift(1)).sides[:2]
        yield ResolvedFormula(hypothesis.source, sides, hypothesis.relations[:1], is_implied=True)


def _add_case_claims(
    formulas: Sequence[ResolvedFormula], hypothesis: ResolvedFormula, new_names: frozenset[str]
) -> list[ResolvedFormula]:
    """Return `formulas`, claiming `hypothesis` at each step at which they choose all `new_names`.

    After "take `M_1 = w^1` and `c_1 = b^1`", the claim is `a^1 = M_1 x + c_1`.
    """
    assigned_names: dict[OffsetIndex, set[str]] = defaultdict(set)
    result: list[ResolvedFormula] = []
    for formula in formulas:
        result.append(formula)
        if (left := get_left_entry(formula)) and left.name in new_names:
            step = get_step(left)
            assigned_names[step].add(left.name)
            if assigned_names[step] == new_names:
                terms = _instantiate_at(hypothesis, step).terms
                sides = tuple(map(Side.replace_term, formula.sides[:2], terms, strict=False))
                source = replace(
                    formula.source, cue="conclude", is_inline=False, follows_prose=False
                )
                result.append(ResolvedFormula(source, sides, formula.relations[:1]))
    return result


def _convert_to_labels(
    formula: ResolvedFormula, index: Symbol | None, new_names: frozenset[str]
) -> ResolvedFormula:
    """Return `formula` with a label such as `k+1` for each step near `index`.

    The constant steps of `new_names` become labels too.
    """

    def convert_entry(term: Term) -> Term:
        if not isinstance(term, (Var, Call)) or not term.indices:
            return term
        base = get_step(term).base
        is_local = base is index if base else term.name in new_names
        return convert_to_label(term) if is_local else term

    qualifiers = tuple(q for q in formula.qualifiers if not index or index not in q.walk())
    local = formula.replace_qualifiers(qualifiers).map(convert_entry)
    return local.map(lambda term: Var(index.name, ()) if index and term is index else term)

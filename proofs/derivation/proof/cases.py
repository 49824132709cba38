"""Piecewise results as cases: one checked equation for each sign of the arguments of `step`."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import product

from proofs.derivation.autodiff.dependency_graph import get_definition_body
from proofs.derivation.proof.builder import ProofBuilder
from proofs.derivation.proof.steps import create_reason
from proofs.formulas.algebra.factors import get_terms, list_factors
from proofs.formulas.algebra.fresh_names import generate_fresh_name
from proofs.formulas.algebra.rearrangement import add_terms, multiply_factors, reorder_term
from proofs.formulas.algebra.traversal import find_nodes, replace_terms, rewrite_terms
from proofs.formulas.backends.sympy_algebra import collect_like_terms
from proofs.kernel import rules
from proofs.kernel.context import Context, enter_binder
from proofs.kernel.declarations import Definition
from proofs.kernel.errors import KernelError
from proofs.kernel.rules import Theorem
from proofs.kernel.signs import infer_signs
from proofs.kernel.terms import (
    ZERO,
    Add,
    Call,
    Div,
    ForAll,
    Mul,
    Neg,
    Num,
    Range,
    Relation,
    Sum,
    Symbol,
    Term,
    Var,
    create_equation,
    strip_quantifiers,
)
from proofs.tactics.basic import (
    extend_context,
    generalize_theorem,
    get_relation,
    prove_by_algebra,
    prove_by_sign_analysis,
    specialize_theorem,
)
from proofs.tactics.search import prove_by_search

MAX_PIVOT_COUNT = 3  # with more arguments of `step` than this, the cases are too many to read
_SIGN_TACTIC = prove_by_search(max_splits=0)
_MIRRORED_OPERATORS = {">": "<", "<": ">", "≥": "≤"}


def split_cases(theorem: Theorem) -> list[Theorem]:
    """Return the equation `theorem` as one guarded equation for each piece, or else unchanged."""
    binders, equation = strip_quantifiers(theorem.statement)
    context = extend_context(theorem.context, binders)
    if not 0 < len(_list_pivots(context, equation.right)) <= MAX_PIVOT_COUNT:
        return [theorem]
    cases = _iter_cases(context, specialize_theorem(context, theorem))
    return [generalize_theorem(theorem.context, binders, case) for case in cases]


def _iter_cases(context: Context, theorem: Theorem) -> Iterator[Theorem]:
    """Yield the cases of the unquantified equation `theorem`, each under its guards."""
    equation = get_relation(theorem)
    pivots = _list_pivots(context, equation.right)
    if not pivots:
        yield theorem
        return
    for pivot, op in product(pivots, "≥<"):
        with suppress(KernelError):  # the guards so far may determine its sign
            tactic = prove_by_sign_analysis if _is_unconstrained(context, pivot) else _SIGN_TACTIC
            determined = _evaluate_step(
                context, theorem, tactic(context, Relation(pivot, op, ZERO))
            )
            return (yield from _iter_cases(context, determined))
    pivot = pivots[0]
    for op in ("≥" if 0 in infer_signs(context, pivot) else ">", "<"):
        guards = (_create_guard(pivot, op),)
        inner = extend_context(context, guards)
        sign = _SIGN_TACTIC(inner, Relation(pivot, op.replace(">", "≥"), ZERO))
        for case in _iter_cases(inner, _evaluate_step(inner, theorem, sign)):
            yield generalize_theorem(context, guards, case)


def _is_unconstrained(context: Context, pivot: Term) -> bool:
    """Return whether `pivot` has a free entry that no hypothesis bounds."""
    hypotheses = [h for h in context.hypotheses if strip_quantifiers(h)[1].op != "≠"]
    bounded_entries = {entry for h in hypotheses for entry in find_nodes(h, Var)}
    bounded_names = {name for h in hypotheses if isinstance(h, ForAll) for name in h.array_names}
    return any(
        not (context.arrays[entry.name].clauses or entry.name in bounded_names)
        for entry in set(find_nodes(pivot, Var)) - bounded_entries
    )


def _evaluate_step(context: Context, theorem: Theorem, sign: Theorem) -> Theorem:
    """Return `theorem` with the value of step(u), where `sign` states u ≥ 0 or u < 0."""
    guard, equation = get_relation(sign), get_relation(theorem)
    axiom = rules.get_definition(context, "step")[guard.op == "<"]
    instance = rules.instantiate_quantifier(context, axiom, guard.left)
    step_value = rules.apply_modus_ponens(context, instance, sign)
    step_equation = get_relation(step_value)
    right = replace_terms(equation.right, {step_equation.left: step_equation.right})
    return prove_by_algebra(theorem, step_value)(
        context, create_equation(equation.left, _simplify_piece(right, equation.right))
    )


def _simplify_piece(term: Term, example: Term) -> Term:
    def simplify_summand(part: Term) -> Term:
        if not isinstance(part, Sum):
            return part
        return reorder_term(Sum(part.over, collect_like_terms(part.body, part.body), part.skip))

    return reorder_term(collect_like_terms(rewrite_terms(term, simplify_summand), example))


def _create_guard(pivot: Term, op: str) -> Relation:
    """Return `pivot op 0` with no negative terms or constant factor: `1 − t y > 0` is `t y < 1`."""
    terms = get_terms(reorder_term(collect_like_terms(pivot, pivot)))
    if len(terms) == 1:
        terms = (multiply_factors(f for f in list_factors(terms[0]) if not isinstance(f, Num)),)
    positive = add_terms(term for term in terms if not isinstance(term, Neg))
    negative = add_terms(term.operand for term in terms if isinstance(term, Neg))
    if ZERO in (positive, negative):  # `z + 1 > 0` is `z > −1`
        variable_part = add_terms(term for term in terms if _count_variables(term))
        if not isinstance(variable_part, Neg):
            constants = (reorder_term(-term) for term in terms if not _count_variables(term))
            return Relation(variable_part, op, add_terms(constants))
    if _count_variables(negative) > _count_variables(positive):
        return Relation(negative, _MIRRORED_OPERATORS[op], positive)
    return Relation(positive, op, negative)


def _count_variables(term: Term) -> int:
    return len(find_nodes(term, Var)) + len(find_nodes(term, Call))


def _list_step_arguments(context: Context, term: Term) -> list[Term]:
    """Return the arguments of `step` in `term`, except the net inputs of plain ReLU units."""
    bodies = {get_definition_body(context, n) for n, a in context.arrays.items() if a.clauses}
    rectified_names = {
        body.argument.name
        for body in bodies
        if isinstance(body, Call) and body.name == "relu" and isinstance(body.argument, Var)
    }
    arguments = (call.argument for call in find_nodes(term, Call) if call.name == "step")
    return [
        argument
        for argument in dict.fromkeys(arguments)
        if not (isinstance(argument, Var) and argument.name in rectified_names)
    ]


def _list_pivots(context: Context, term: Term) -> list[Term]:
    """Return those arguments of `step` that have no summation index of `term`."""
    arguments = _list_step_arguments(context, term)
    return [argument for argument in arguments if argument.free_symbols <= context.bound.keys()]


def name_piecewise_factors(proof: ProofBuilder, theorem: Theorem) -> tuple[Theorem, list[Theorem]]:
    """Define a name for the piecewise factors under each sum of the equation `theorem`.

    Returns:
        `theorem` in terms of those names, and their definitions, which `split_cases` can split.
    """
    binders, equation = strip_quantifiers(theorem.statement)
    definitions: list[Theorem] = []

    def rewrite_sums(context: Context, term: Term) -> Term:
        if not any(call.name == "step" for call in find_nodes(term, Call)):
            return term
        if not isinstance(term, Sum):
            return (
                term.map(lambda part: rewrite_sums(context, part))
                if isinstance(term, (Add, Neg, Mul, Div))
                else term
            )
        inner, index, body = enter_binder(context, term)
        factors = list_factors(rewrite_sums(inner, body))
        pieces = [
            factor
            for factor in factors
            if any(index in pivot.free_symbols for pivot in _list_pivots(inner, factor))
        ]
        if pieces:
            definitions.append(_define_factor(proof, inner, multiply_factors(pieces)))
            factors[factors.index(pieces[0])] = get_relation(definitions[-1]).left
        body = multiply_factors(factor for factor in factors if factor not in pieces)
        return Sum(Range(index, term.over.low, term.over.high), body, term.skip)

    right = rewrite_sums(extend_context(proof.context, binders), equation.right)
    if not definitions:
        return theorem, []
    calculation = proof.start_calculation(equation.left, *binders)
    reason = create_reason("both", first=theorem, second=definitions[-1])
    calculation.add_step(right, reason, prove_by_algebra(theorem, *reversed(definitions)))
    return proof.show_calculation(calculation), definitions


def _define_factor(proof: ProofBuilder, context: Context, factor: Term) -> Theorem:
    """Return the definition of an array equal to `factor`, whose indices `context` binds.

    The definition is added to `proof`, unless an earlier array has the same one.
    """
    ranges = [over for over in context.bound.values() if isinstance(over, Range)]
    axes = tuple(over for over in ranges if over.index in factor.free_symbols)
    for name, array in proof.context.arrays.items():
        if array.clauses == Definition(name, axes, factor).clauses:
            return rules.get_definition(proof.context, name)[0]
    names = (name for name in ("c", "s", "q", "ψ") if Symbol(name) not in context.bound)
    definition = Definition(
        generate_fresh_name(proof.context, *names, any_layer=True), axes, factor
    )
    return proof.define(
        (definition, create_reason("derive.definition")),
        introduction=create_reason("derive.piecewise-factor"),
    )[0]

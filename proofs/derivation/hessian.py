"""Second derivatives. The kernel has no nested derivative, so a gradient is named and derived.

An array `g` is defined by the checked formula of ∂E/∂w, and ∂g/∂w is displayed as ∂²E/∂w∂w. That
is valid if the formula holds for every w in an open set. It does if w is a free array that only
strict inequalities constrain. Otherwise the displayed line is proved again, from the reduction in
`higher_derivatives`.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import cast

from proofs.derivation.arguments import ModelError
from proofs.derivation.autodiff.backward_pass import BackwardPass
from proofs.derivation.autodiff.dependency_graph import (
    Entry,
    get_definition_body,
    list_intermediates,
)
from proofs.derivation.autodiff.matrix_form import MatrixConverter
from proofs.derivation.proof.steps import ProofStep, create_reason
from proofs.formulas.algebra.extrema import is_extremum
from proofs.formulas.algebra.fresh_names import generate_fresh_name
from proofs.formulas.algebra.higher_derivatives import reduce_derivative_order
from proofs.formulas.algebra.matrices import expand_view
from proofs.kernel.calculus import can_vary
from proofs.kernel.context import BUILT_IN_FUNCTIONS, Context
from proofs.kernel.declarations import Definition, define_arrays
from proofs.kernel.errors import KernelError, ProofsError
from proofs.kernel.rules import Theorem
from proofs.kernel.terms import (
    Call,
    Partial,
    Range,
    Relation,
    Statement,
    Symbol,
    Term,
    Var,
    VectorCall,
    add_quantifiers,
    create_equation,
    strip_quantifiers,
)
from proofs.tactics.backward_unfolding import depends_on_recurrence
from proofs.tactics.basic import prove_by_algebra, prove_by_instance
from proofs.tactics.search import prove_by_search


def check_twice_differentiable(context: Context, quantity: Var, sources: Sequence[Entry]) -> None:
    """Raise `ModelError` if `quantity` is a kind of model that has no second derivative here."""
    if depends_on_recurrence(context, quantity):
        raise ModelError("unsupported-order.recurrence", name=quantity.name)
    names = [quantity.name, *list_intermediates(context, quantity, sources)]
    for name in names:
        for call in get_definition_body(context, name).walk():
            if not isinstance(call, (Call, VectorCall)) or call.name in BUILT_IN_FUNCTIONS:
                continue
            is_varying = any(can_vary(context, call, source.term) for source in sources)
            if is_varying and is_extremum(call):
                raise ModelError("unsupported-order.extremum", name=call.name)
            if is_varying and not context.functions[call.name].clauses:
                raise ModelError("unsupported-order.function", name=call.name)


def derive_second_derivative(
    backward_pass: BackwardPass, gradient: Theorem, variable: Entry
) -> ProofStep:
    """Show the derivative in `variable` of `gradient`, an equation with no δ on its right side.

    Returns:
        A step whose theorem is about the named gradient, and whose view has a nested derivative.

    Raises:
        ModelError: The formula of `gradient` may hold only where a constraint does.
    """
    proof = backward_pass.proof
    binders, equation = strip_quantifiers(gradient.statement)
    letters = (name for name in "gGqγφψωΓΦΨΩ" if Symbol(name) not in variable.term.free_symbols)
    name = generate_fresh_name(proof.context, *letters, any_layer=True)
    definition = Definition(name, cast(tuple[Range, ...], binders), equation.right)
    proof.add_heading("hessian-heading")
    proof.define(
        (definition, create_reason("derive.named-gradient", equation=gradient)),
        introduction=create_reason("derive.hessian-method"),
    )
    is_constrained = not _is_unconstrained(proof.context, variable.term)
    if is_constrained and not can_vary(proof.context, definition.entry, variable.term):
        raise ModelError("unsupported-order.constrained", wrt=variable.term)
    theorem = backward_pass.differentiate_entry(Entry(definition.entry, definition.axes), variable)
    view = replace_left_side(theorem.statement, Partial(equation.left, variable.term))
    if is_constrained:
        try:
            prove_by_search([theorem])(proof.context, reduce_derivative_order(proof.context, view))
        except KernelError:
            raise ModelError("unsupported-order.constrained", wrt=variable.term) from None
    return ProofStep(
        theorem, create_reason("derive.hessian"), prove_by_instance(theorem), matrix_view=view
    )


def _is_unconstrained(context: Context, variable: Var) -> bool:
    """Return whether `variable` is free, and the hypotheses hold on an open set of its values."""
    constraints = (h for h in context.hypotheses if can_vary(context, h, variable))
    return not context.arrays[variable.name].clauses and all(
        _to_strict(constraint) in context.hypotheses for constraint in constraints
    )


def _to_strict(statement: Statement) -> Statement | None:
    """Return `statement` with < for ≤ and > for ≥, or None if it is an equation."""
    binders, relation = strip_quantifiers(statement)
    op = {"≤": "<", "≥": ">"}.get(relation.op, relation.op)
    strict = add_quantifiers(binders, Relation(relation.left, op, relation.right))
    return None if op == "=" else strict


def is_second_derivative(step: ProofStep) -> bool:
    """Return whether `step` is displayed with a nested derivative on its left side."""
    left = strip_quantifiers(step.displayed_statement)[1].left
    return isinstance(left, Partial) and isinstance(left.body, Partial)


def replace_left_side(statement: Statement, left: Term) -> Statement:
    """Return the equation `statement` with the left side `left`."""
    binders, equation = strip_quantifiers(statement)
    return add_quantifiers(binders, create_equation(left, equation.right))


def convert_hessian(converter: MatrixConverter, step: ProofStep) -> ProofStep:
    """Return `step` as a matrix, if it is the Hessian of a scalar in a vector and has that form."""
    context = step.theorem.context
    binders, equation = strip_quantifiers(step.displayed_statement)
    match equation.left, binders:
        case Partial(Partial(Var(_, ()) as loss, Var(name, (_,))), Var(other_name, (_,))), (
            Range() as rows,
            Range() as columns,
        ) if name == other_name and converter.ranks.get(name) == 1:
            # The view is checked as an equation for a matrix with the entries of the Hessian.
            matrix = Definition(generate_fresh_name(context, "H"), (rows, columns), equation.right)
            context = define_arrays(context, matrix)
            with suppress(ProofsError):
                converter = replace(converter, ranks={**converter.ranks, matrix.name: 2})
                view = converter.convert_equation(matrix.clauses[0])
                prove_by_algebra(matrix.name)(context, expand_view(context, view))
                left = Partial(Partial(loss, Var(name, ())), Var(name, ()))
                return replace(step, matrix_view=replace_left_side(view, left))
    return step

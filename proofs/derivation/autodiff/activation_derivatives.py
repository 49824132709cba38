"""Derivatives of activations, and their forms in terms of the output, such as y (1 − y)."""

from collections.abc import Iterator
from functools import lru_cache

import sympy

from proofs.derivation.proof.steps import Calculation, create_reason
from proofs.formulas.backends.sympy_algebra import (
    ScalarConverter,
    factorize_term,
    map_exponentials_to_symbols,
    measure_complexity,
)
from proofs.kernel import rules
from proofs.kernel.context import Context
from proofs.kernel.errors import SideConditionError
from proofs.kernel.rules import Theorem
from proofs.kernel.terms import (
    Add,
    Call,
    Div,
    Mul,
    Neg,
    Node,
    Pow,
    Range,
    Reals,
    Symbol,
    Term,
    strip_quantifiers,
    substitute_symbols,
)
from proofs.kernel.well_formedness import check_well_formed
from proofs.tactics.basic import extend_context, get_relation, prove_by_algebra
from proofs.tactics.rewriting import apply_lemmas, iter_instances


def _iter_exponentials(node: Node) -> Iterator[Call]:
    if isinstance(node, Call) and node.name == "exp":
        yield node
    elif isinstance(node, (Add, Neg, Mul, Div, Pow)):
        for child in node.children:
            yield from _iter_exponentials(child)


def rewrite_with_output(context: Context, term: Term, definition: Theorem) -> Term:
    """Solve `definition`, `output = formula`, for its exponential, and substitute that in `term`.

    Return `term` unchanged unless the result is shorter and well formed in `context`.
    """
    pattern = next(_iter_exponentials(get_relation(definition).right), None)
    matches = {
        exponential: equation
        for exponential in _iter_exponentials(term)
        for equation in (
            iter_instances(context, definition, pattern, exponential) if pattern else ()
        )
    }
    if not matches:
        return term
    outputs = {
        Symbol(f"%{position}"): equation.left for position, equation in enumerate(matches.values())
    }
    formulas = tuple(
        zip(outputs, matches, (equation.right for equation in matches.values()), strict=True)
    )
    candidate = substitute_symbols(_eliminate_exponentials(term, formulas), outputs)
    try:
        check_well_formed(context, candidate)
    except SideConditionError:  # a denominator may be zero
        return term
    return min(term, candidate, key=measure_complexity)


@lru_cache(maxsize=64)  # the same activation recurs under other names
def _eliminate_exponentials(term: Term, formulas: tuple[tuple[Symbol, Call, Term], ...]) -> Term:
    """Eliminate exponentials from `term`. `formulas` has (output, exponential, formula) triples."""
    converter = ScalarConverter()
    expression = converter.to_expression(term)
    powers = map_exponentials_to_symbols(expression)
    solutions = {}
    for output, exponential, formula in formulas:
        unknown = powers.get(converter.to_expression(exponential))
        numerator, denominator = converter.to_expression(formula).xreplace(powers).as_numer_denom()
        polynomial = (
            sympy.Poly(numerator - converter.to_expression(output) * denominator, unknown)
            if unknown and unknown.is_Symbol
            else None
        )
        if polynomial and polynomial.degree() == 1:
            coefficient, constant = polynomial.all_coeffs()
            solutions[unknown] = -constant / coefficient
    if len(solutions) < len(formulas):
        return term
    powers_by_symbol = {symbol: power for power, symbol in powers.items() if symbol.is_Symbol}
    factored = sympy.factor(expression.xreplace(powers).xreplace(solutions)).xreplace(
        powers_by_symbol
    )
    return min(
        converter.to_term(factored),
        converter.to_term(sympy.factor_terms(factored.expand())),
        key=measure_complexity,
    )


@lru_cache(maxsize=64)
def _differentiate_formula(formula: Term, variable: Symbol) -> Term:
    converter = ScalarConverter()
    derivative = converter.to_term(
        converter.to_expression(formula).diff(converter.to_expression(variable))
    )
    return (
        factorize_term(derivative, formula)
        if any(
            isinstance(p, Div) and variable in p.denominator.free_symbols for p in derivative.walk()
        )
        else derivative
    )


def add_output_form_steps(
    calculation: Calculation, output_form: Term, definition: Theorem, cited_theorem: Theorem
) -> None:
    """Extend `calculation` to `output_form`, which contains the output that `definition` defines.

    The first step has the output's formula in place of the output.
    The second step cites `cited_theorem`.
    """
    if output_form is not calculation.current:
        calculation.add_step(
            apply_lemmas(calculation.context, output_form, [definition]), create_reason("rearrange")
        )
        calculation.add_step(
            output_form,
            create_reason("known", equation=cited_theorem),
            prove_by_algebra(cited_theorem),
        )


def derive_function_derivative(
    context: Context, definition: Theorem, cited_theorem: Theorem | None = None
) -> Calculation:
    """Return the calculation of f′(u) from `definition`, which is `f(u) = formula`.

    `definition` holds for every real u, or under open conditions. The reasons cite `cited_theorem`,
    which defaults to `definition`.
    """
    binders, identity = strip_quantifiers(definition.statement)
    index_ranges = tuple(binder for binder in binders if isinstance(binder, Range))
    real_binder = next(binder for binder in binders if isinstance(binder, Reals))
    instance = definition
    for over in index_ranges:
        instance = rules.instantiate_quantifier(
            extend_context(context, index_ranges), instance, over.index
        )
    derivative_identity = rules.differentiate_identity(
        extend_context(context, index_ranges), instance
    )
    calculation = Calculation(context, binders, get_relation(derivative_identity).left)
    derivative = _differentiate_formula(identity.right, real_binder.index)
    calculation.add_step(
        derivative,
        create_reason("differentiate", equation=cited_theorem or definition),
        prove_by_algebra(derivative_identity),
    )
    output_form = rewrite_with_output(calculation.context, derivative, instance)
    add_output_form_steps(calculation, output_form, instance, cited_theorem or definition)
    return calculation

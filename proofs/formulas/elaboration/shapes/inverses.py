"""Eliminating a matrix inverse from an equation such as `w = (XᵀX)⁻¹ Xᵀ y`."""

from collections.abc import Iterator

from proofs.formulas.algebra.factors import create_product, list_factors
from proofs.formulas.algebra.traversal import find_nodes
from proofs.formulas.elaboration.choices import Choices, Interpretation
from proofs.formulas.elaboration.resolved_tree import ArrayOperation, Reading
from proofs.formulas.elaboration.shapes.expansion import Expander, Shapes
from proofs.formulas.elaboration.shapes.shape_errors import format_term
from proofs.formulas.syntax.source import ReadError, Span
from proofs.kernel.terms import Add, Div, Neg, Pow, Term


def eliminate_inverse(
    shapes: Shapes, span: Span, left: Reading, right: Reading
) -> tuple[Reading, Reading]:
    """Multiply the sides `left` and `right` of an equation by A, if that removes each `A⁻¹`.

    The result has the interpretation, at `span`, that A is invertible. Any other sides are
    returned unchanged.
    """
    expander = Expander(shapes, Choices(), span)

    def compute_rank(term: Term) -> int:
        try:
            return expander.expand(term).rank
        except ReadError:
            return 2  # it has an inverse

    def list_inverses(*terms: Term) -> Iterator[Pow]:
        powers = (power for term in terms for power in find_nodes(term, Pow))
        return (p for p in powers if p.exponent == -1 and compute_rank(p.base) == 2)

    def multiply_side(term: Term, inverse: Pow, step: int) -> Term:
        """Multiply `term` by the base of `inverse`: on the left if `step` is 1, else the right."""
        if isinstance(term, (Add, Neg)) and inverse in find_nodes(term, Pow):
            return term.map(lambda part: multiply_side(part, inverse, step))
        if isinstance(term, Div) and not compute_rank(term.denominator):
            return Div(multiply_side(term.numerator, inverse, step), term.denominator)
        if isinstance(term, ArrayOperation) and term.name == "dot":
            term = create_product(term.operands)
        factors = list(list_factors(term))[::step]
        arrays = [factor for factor in factors if compute_rank(factor)]
        if arrays[:1] == [inverse] and len(arrays) > 1:
            factors.remove(inverse)
            return create_product(factors[::step])
        return create_product([inverse.base, *factors][::step])

    def is_column(term: Term) -> bool:
        return compute_rank(term) == 1 and expander.expand(term).orientation == "column"

    if inverse := next(list_inverses(left.term, right.term), None):
        for step in (1,) if is_column(left.term) else (1, -1):
            first, second = (multiply_side(side.term, inverse, step) for side in (left, right))
            if not any(list_inverses(first, second)):
                rule = Interpretation("invertible", span, format_term(inverse.base))
                return Reading(first, (*left.interpretations, rule)), right._replace(term=second)
    return left, right

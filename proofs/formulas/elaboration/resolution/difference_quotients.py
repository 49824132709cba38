"""Recognizing the limit of a difference quotient as the derivative that it defines."""

from proofs.formulas.algebra.traversal import find_nodes, replace_terms
from proofs.formulas.elaboration.resolved_tree import Gradient
from proofs.kernel.terms import Add, Div, Neg, Term, Var


def match_difference_quotient(quotient: Term, increment: Term) -> Gradient | None:
    """Return `∂F(x)/∂x` if `quotient` is `(F(x + h) − F(x))/h` for h = `increment`, else None."""
    match quotient:
        case Div(Add((shifted, Neg(value))), divisor) if divisor is increment:
            entries = dict.fromkeys(find_nodes(value, Var))
            for variable in entries if increment not in entries else ():
                if replace_terms(value, {variable: Add((variable, increment))}) is shifted:
                    return Gradient(value, variable)
    return None

"""Reading `∇f(1, 2)` as a derivative at a point, and not as the derivative of a constant."""

from collections.abc import Mapping
from functools import partial

from proofs.formulas.algebra.traversal import replace_terms
from proofs.formulas.elaboration.resolved_tree import Apply, Gradient, ResolvedFormula
from proofs.kernel.terms import Relation, Term


def move_evaluation_point(
    formula: ResolvedFormula, parameters: Mapping[str, tuple[Term, ...]]
) -> ResolvedFormula:
    """Rewrite `∂f(1, 2)/∂x = …` as `∂f(x, y)/∂x = … for x = 1, y = 2`.

    `parameters` has those of each defined function. If `formula` has several such points, or one
    that is not numeric, it is only marked as uncertain.
    """
    calls = {
        call
        for gradient in formula.find_nodes(Gradient)
        if isinstance(call := gradient.body, Apply)
        and gradient.variable in parameters.get(call.name, ())
        and len(call.arguments) == len(parameters[call.name])
        and gradient.variable.array_names.isdisjoint(call.array_names)
    }
    if len(calls) != 1 or any(call.array_names for call in calls):
        return formula.mark_uncertain() if calls else formula
    [call] = calls
    general_call = Apply(call.name, call.indices, parameters[call.name], call.order)
    pairs = zip(general_call.arguments, call.arguments, strict=True)
    guards = (Relation(parameter, "=", value) for parameter, value in pairs)
    general = formula.map(partial(replace_terms, replacements={call: general_call}))
    return general.replace_qualifiers((*general.qualifiers, *guards))

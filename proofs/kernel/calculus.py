"""Differentiation: one rule for each type of term, and the chain rule for arrays."""

from collections.abc import Callable, Iterable

from proofs.kernel import terms as t
from proofs.kernel.context import INDEX_UNORDERED, Context, enter_binder
from proofs.kernel.errors import KernelError
from proofs.kernel.indices import is_at_most

# π is 4 arctan 1. The sum of one term keeps these factors together inside a product.
PI = t.Add((4 * t.Call("arctan", (), t.ONE, 0),))


def can_vary(context: Context, node: t.Node, wrt: t.Var | t.Symbol) -> bool:
    """Return whether `node` can depend on `wrt`, directly or through definitions."""
    if isinstance(wrt, t.Symbol):
        return wrt in node.free_symbols
    return any(
        wrt.name == name or wrt.name in context.arrays[name].dependencies
        for name in node.array_names
    )


def differentiate_term(
    context: Context,
    term: t.Term,
    wrt: t.Var | t.Symbol,
    differentiate_entry: Callable[[t.Var], t.Term],
) -> t.Term:
    """Differentiate `term` with respect to `wrt`, using `differentiate_entry` for array entries.

    The caller must have checked that `term` is differentiable.
    """

    def visit_term(term: t.Term) -> t.Term:
        if not can_vary(context, term, wrt):
            return t.ZERO
        if isinstance(term, (t.Sum, t.VectorCall)):
            term = t.rename_bound_symbol(
                term, t.generate_fresh_symbol(term.over.index, wrt.free_symbols | term.free_symbols)
            )
        match term:
            case t.Symbol():
                return t.ONE
            case t.Var():
                return differentiate_entry(term)
            case t.Neg(operand):
                return t.Neg(visit_term(operand))
            case t.Add(terms):
                return _create_sum(map(visit_term, terms))
            case t.Mul(factors):
                return _create_sum(
                    _create_product(
                        *factors[:position], visit_term(factor), *factors[position + 1 :]
                    )
                    for position, factor in enumerate(factors)
                )
            case t.Div(numerator, denominator):
                return visit_term(t.Mul((numerator, t.Pow(denominator, -1))))
            case t.Pow(base, n):
                return _create_product(t.as_term(n), t.Pow(base, n - 1), visit_term(base))
            case t.Call():
                return _create_product(
                    _differentiate_outer_function(term), visit_term(term.argument)
                )
            case t.Sum(over, body, skip):
                return t.Sum(over, visit_term(body), skip)
            case t.VectorCall(name, indices, over, body, None):
                outer_derivative = t.VectorCall(name, indices, over, body, over.index)
                return t.Sum(over, _create_product(outer_derivative, visit_term(body)), None)
        raise KernelError("not-differentiable", term=term)

    return visit_term(term)


def _differentiate_outer_function(call: t.Call) -> t.Term:
    match call.name:
        case "exp":
            return call
        case "log":
            return t.Pow(call.argument, -1)
        case "sqrt":
            return t.Pow(2 * call, -1)
        case "sin":
            return t.Call("cos", (), call.argument, 0)
        case "cos":
            return t.Neg(t.Call("sin", (), call.argument, 0))
        case "arctan":
            return t.Pow(1 + call.argument**2, -1)
        case "erf":
            return 2 * t.Call("exp", (), -(call.argument**2), 0) / t.Call("sqrt", (), PI, 0)
        case "step":
            return t.ZERO
    return t.Call(call.name, call.indices, call.argument, call.order + 1)


def _create_sum(terms: Iterable[t.Term]) -> t.Term:
    operands = tuple(term for term in terms if term is not t.ZERO)
    return t.Add(operands) if len(operands) > 1 else operands[0] if operands else t.ZERO


def _create_product(*factors: t.Term) -> t.Term:
    operands = tuple(factor for factor in factors if factor is not t.ONE)
    if t.ZERO in operands:
        return t.ZERO
    return t.Mul(operands) if len(operands) > 1 else operands[0] if operands else t.ONE


def create_identity_delta(entry: t.Var, wrt: t.Var) -> t.Term:
    """Return a term that is 1 if `entry` and `wrt` are the same entry, and 0 otherwise."""
    if entry.name != wrt.name:
        return t.ZERO
    return _create_product(*map(t.Delta, entry.indices, wrt.indices, strict=True))


def can_depend(context: Context, entry: t.Var, wrt: t.Var) -> bool:
    """Return whether `entry` can be defined from `wrt`; false if `wrt` is in a later layer."""
    lag = context.arrays[entry.name].dependencies.get(wrt.name)
    if lag is None or lag == INDEX_UNORDERED:
        return lag is not None
    return not is_at_most(context, entry.indices[0], wrt.indices[0], gap=lag + 1)


def differentiate_clause(context: Context, clause: t.Statement, wrt: t.Var) -> t.Statement:
    """Differentiate both sides of the definition clause `clause` with respect to `wrt`."""
    if isinstance(clause, t.ForAll):
        inner, index, body = enter_binder(context, clause)
        return t.ForAll(inner.bound[index], differentiate_clause(inner, body, wrt))
    definition = t.strip_quantifiers(clause)[1]
    right_derivative = differentiate_term(
        context, definition.right, wrt, lambda part: t.Partial(part, wrt)
    )
    entry: t.Var = definition.left  # type: ignore[assignment]
    return t.create_equation(
        t.Partial(entry, wrt), _create_sum([create_identity_delta(entry, wrt), right_derivative])
    )


def expand_chain_rule(context: Context, result: t.Var, wrt: t.Var) -> t.Term:
    """Return ∂`result`/∂`wrt` as a sum over the entries whose definitions contain `wrt`."""

    def compute_contribution(context: Context, clause: t.Statement) -> t.Term:
        if isinstance(clause, t.ForAll):
            inner, index, body = enter_binder(context, clause)
            return t.Sum(inner.bound[index], compute_contribution(inner, body), None)  # type: ignore[arg-type]
        definition = t.strip_quantifiers(clause)[1]
        local_derivative = differentiate_term(
            context, definition.right, wrt, lambda entry: create_identity_delta(entry, wrt)
        )
        return _create_product(t.Partial(result, definition.left), local_derivative)  # type: ignore[arg-type]

    contributions = [
        compute_contribution(context, clause)
        for name in dict.fromkeys([result.name, *context.arrays[result.name].dependencies])
        for clause in context.arrays[name].clauses
        if wrt.name in clause.array_names  # a fast necessary condition
        and wrt.name in t.strip_quantifiers(clause)[1].right.array_names
    ]
    return _create_sum([create_identity_delta(result, wrt), *contributions])

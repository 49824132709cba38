"""Unfolding definitions one name at a time, which is much cheaper than unfolding all at once."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, permutations, takewhile
from types import UnionType
from typing import cast

from proofs.kernel import polynomials as poly
from proofs.kernel import rules
from proofs.kernel.context import ARGUMENT, Context, memoize_per_context
from proofs.kernel.errors import KernelError
from proofs.kernel.normal_form import normalize_term
from proofs.kernel.rules import Theorem
from proofs.kernel.signs import is_provable_by_sign_analysis
from proofs.kernel.terms import (
    Call,
    Node,
    Partial,
    Range,
    Reals,
    Symbol,
    Term,
    Var,
    cache_recent,
    substitute_symbols,
)
from proofs.tactics.basic import (
    QuantifierPrefix,
    apply_rewrite_stages,
    extend_context,
    generalize_theorem,
    get_relation,
)
from proofs.tactics.step_limit import count_iteration

MAX_ROUNDS = 200


def iter_unfoldings(context: Context, term: Term) -> Iterator[Theorem]:
    """Yield equations `term = …`, each with one more definition unfolded than the previous one."""
    return unfold_theorem(context, apply_rewrite_stages(context, term, ()))


def unfold_derivatives(context: Context, term: Term) -> Term:
    """Return a term equal to `term`, with its derivatives unfolded and its defined names kept."""
    *_, last = unfold_theorem(context, apply_rewrite_stages(context, term, ()), Partial)
    return get_relation(last).right


def unfold_adjoints(context: Context, theorem: Theorem) -> Theorem:
    """Return `theorem` with each name that is defined by a derivative, such as δ, unfolded."""
    for name in sorted(get_relation(theorem).right.array_names):
        if _is_defined_by_derivative(context, name):
            theorem = rules.rewrite_relation(context, theorem, rules.get_definition(context, name))
    return theorem


def unfold_theorem(
    context: Context, theorem: Theorem, term_type: type[Term] | UnionType = Term
) -> Iterator[Theorem]:
    """Yield `theorem`, then successive unfoldings of the `term_type` subterms of its right side.

    Stop at a fixed point, or after `MAX_ROUNDS` theorems.
    """
    for _ in range(MAX_ROUNDS):
        count_iteration()
        yield theorem
        form = normalize_term(context, get_relation(theorem).right)
        parts = [
            p
            for p in _list_unfoldable_terms(context, poly.to_term(form))
            if isinstance(p, term_type)
        ]
        for lemmas in chain(
            _derive_chain_rules(context, parts),
            (_derive_unfolding_lemmas(context, p) for p in parts),
        ):
            next_theorem = rules.rewrite_relation(context, theorem, lemmas)
            if normalize_term(context, get_relation(next_theorem).right) != form:
                theorem = next_theorem
                break
        else:
            return


def _list_unfoldable_terms(context: Context, term: Term) -> list[Var | Call | Partial]:
    """Return one subterm of `term` for each definition or derivative lemma that could apply.

    Derivatives come first, the most local first, because they cancel soonest. Values follow: the
    outermost first, then the most recently defined.
    """
    positions = {item: position for position, item in enumerate(context.declarations)}
    parts: dict[tuple[int, int, int, int, str], Var | Call | Partial] = {}
    for part, depth in _list_named_terms(term, 0):
        match part:
            case Partial(Var(name), wrt):
                parts[1, -depth, -positions[context.arrays[name]], 1, wrt.name] = part
            case Var(name) if context.arrays[name].clauses:
                priority = 2 * _is_defined_by_derivative(context, name)
                parts[priority, -depth, positions[context.arrays[name]], 0, name] = part
            case Call(name, _, _, order) if context.functions[name].clauses or name in rules.AXIOMS:
                # unfold `step` or relu′ while its argument still matches the hypotheses
                is_guarded = bool(order and context.functions[name].derivative_conditions)
                priority = int(name == "step" or is_guarded)
                parts[priority, -depth, positions.get(context.functions[name], -1), order, name] = (
                    part
                )
    return [parts[key] for key in sorted(parts, reverse=True)]


def _derive_chain_rules(
    context: Context, parts: list[Var | Call | Partial]
) -> Iterator[list[Theorem]]:
    """Yield ∂E/∂w in terms of ∂E/∂y, if both are in `parts`, without unfolding E."""
    partials = list(takewhile(lambda part: isinstance(part, Partial), parts))
    for upstream, downstream in permutations(cast(list[Partial], partials), 2):
        is_intermediate = upstream.wrt.name in context.arrays[downstream.wrt.name].dependencies
        if upstream.body is downstream.body and not upstream.body.free_symbols and is_intermediate:
            axes, wrt = _create_generic_entry(context, upstream.wrt.name)
            with suppress(KernelError):
                lemma = rules.apply_chain_rule(
                    extend_context(context, axes), Partial(upstream.body, wrt)
                )
                yield [generalize_theorem(context, axes, lemma)]


@memoize_per_context
def _is_defined_by_derivative(context: Context, name: str) -> bool:
    parts = (part for clause in context.arrays[name].clauses for part in clause.walk())
    return any(isinstance(part, Partial) for part in parts)


@cache_recent  # successive unfoldings share most of their subterms
def _list_named_terms(node: Node, depth: int) -> tuple[tuple[Node, int], ...]:
    """Return the entries, calls and derivatives in `node`, each with its call nesting depth.

    They are in preorder, and the subterms of a derivative are excluded.
    """
    parts: list[tuple[Node, int]] = (
        [(node, depth)] if isinstance(node, (Var, Call, Partial)) else []
    )
    for child in () if isinstance(node, Partial) else node.children:
        parts += _list_named_terms(child, depth + isinstance(node, Call))
    return tuple(parts)


@memoize_per_context
def _derive_unfolding_lemmas(context: Context, part: Var | Call | Partial) -> list[Theorem]:
    if isinstance(part, Partial):
        return derive_derivative_lemmas(context, cast(Var, part.body).name, part.wrt.name)
    lemmas = rules.get_definition(context, part.name)
    if isinstance(part, Call) and part.order:
        theorem = restrict_to_differentiable(context, part.name, Symbol("%"))
        for _ in range(part.order):
            theorem = rules.differentiate_identity(context, theorem)
        return [theorem]
    return lemmas


def restrict_to_differentiable(context: Context, name: str, variable: Symbol) -> Theorem:
    """Return the definition of the function `name`, guarded by its derivative conditions.

    The result is quantified over `variable`, which must not have the name of a scalar.
    """
    conditions = sorted(
        context.functions[name].derivative_conditions, key=lambda condition: condition.key
    )
    unguarded_context = extend_context(context, (Reals(variable),))
    guards = (
        substitute_symbols(condition, {ARGUMENT: variable})
        for condition in conditions
        if condition.free_symbols
    )
    binders: QuantifierPrefix = (
        Reals(variable),
        *(guard for guard in guards if not is_provable_by_sign_analysis(unguarded_context, guard)),
    )
    [definition] = rules.get_definition(context, name)
    return generalize_theorem(
        context,
        binders,
        rules.instantiate_quantifier(extend_context(context, binders), definition, variable),
    )


def derive_derivative_lemmas(context: Context, name: str, wrt_name: str) -> list[Theorem]:
    """Return the derivative of the defined array `name` in an arbitrary entry of `wrt_name`."""
    axes, wrt = _create_generic_entry(context, wrt_name)
    lemmas = rules.differentiate_definition(extend_context(context, axes), name, wrt)
    return [generalize_theorem(context, axes, lemma) for lemma in lemmas]


def _create_generic_entry(context: Context, name: str) -> tuple[tuple[Range, ...], Var]:
    """Return ranges with fresh indices for the array `name`, and its entry at those indices."""
    axes: list[Range] = []
    renaming: dict[Symbol, Term] = {}
    for axis in context.arrays[name].axes:
        limits = substitute_symbols(axis, renaming)
        axes.append(Range(Symbol(f"%{len(axes)}"), limits.low, limits.high))
        renaming[axis.index] = axes[-1].index
    return tuple(axes), Var(name, tuple(renaming.values()))

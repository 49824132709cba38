"""Immutable contexts: the declared names, bound symbols and hypotheses in scope.

This module validates nothing. `declarations` and `rules` validate before they extend a context.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import wraps
from typing import Any

from proofs.kernel import terms as t
from proofs.kernel.polynomials import STEP_HOOK, STEPS_PER_SUBTERM

Signs = frozenset[int]  # the signs, among -1, 0 and 1, that a value may have
ANY_SIGN: Signs = frozenset([-1, 0, 1])
POSITIVE: Signs = frozenset([1])

# The lag of a dependency: how its first index compares with that of the entry defined from it.
INDEX_LESS, INDEX_LESS_EQUAL, INDEX_UNORDERED = -1, 0, 1


@dataclass(frozen=True, eq=False)
class Array:
    """A free array, a defined array (`clauses` is set), or integer sizes (`minimum` is set)."""

    axes: tuple[t.Range, ...]
    minimum: int | None = None
    clauses: tuple[t.Statement, ...] = ()
    dependencies: Mapping[str, int] = field(default_factory=dict)  # transitive; array name to lag
    derivative_conditions: frozenset[t.Statement] = frozenset()  # for differentiability
    signs: Signs = ANY_SIGN


@dataclass(frozen=True, eq=False)
class Function:
    """A family of real functions: built in, defined, or opaque and differentiable."""

    axes: tuple[t.Range, ...] = ()
    takes_vector: bool = False
    clauses: tuple[t.Statement, ...] = ()
    is_smooth: bool = False  # it has derivatives of every order on its domain
    derivative_conditions: frozenset[t.Statement] = frozenset()  # in terms of ARGUMENT
    signs: Signs = ANY_SIGN


ARGUMENT = t.Symbol("u")
BUILT_IN_FUNCTIONS: Mapping[str, Function] = {
    "exp": Function(is_smooth=True, signs=POSITIVE),
    "log": Function(is_smooth=True),
    "sin": Function(is_smooth=True),
    "cos": Function(is_smooth=True),
    "arctan": Function(is_smooth=True),
    "erf": Function(is_smooth=True),
    "sqrt": Function(derivative_conditions=frozenset([t.Relation(ARGUMENT, ">", t.ZERO)])),
    "step": Function(
        derivative_conditions=frozenset([t.Relation(ARGUMENT, "≠", t.ZERO)]),
        signs=frozenset([0, 1]),
    ),
}


@dataclass(frozen=True, eq=False)
class Context:
    """The scope in which terms are checked and theorems hold. `Context()` is empty."""

    declarations: tuple[Array | Function, ...] = ()  # in order; compared by identity
    scope: tuple[t.Binder | t.Statement, ...] = ()  # the binders and hypotheses, in order
    arrays: Mapping[str, Array] = field(default_factory=dict)
    functions: Mapping[str, Function] = field(default_factory=lambda: BUILT_IN_FUNCTIONS)
    bound: Mapping[t.Symbol, t.Binder] = field(default_factory=dict)
    hypotheses: tuple[t.Statement, ...] = ()
    facts: tuple[t.Statement, ...] = ()  # hypotheses and lemmas, for side conditions
    lemmas: tuple[Any, ...] = ()  # the theorems that state the lemmas among `facts`
    memo: dict[Any, Any] = field(default_factory=lambda: defaultdict(dict), init=False, repr=False)

    def replace(self, **changes: Any) -> Context:
        """Return a copy with `changes` and an empty memo. `dataclasses.replace` is much slower."""
        context = object.__new__(Context)
        vars(context).update(vars(self), **changes, memo=defaultdict(dict))
        return context

    def includes(self, other: Context) -> bool:
        """Return whether this context extends `other`, so that theorems of `other` hold in it."""
        return self.scope[: len(other.scope)] == other.scope and (
            self.declarations is other.declarations
            or self.declarations[: len(other.declarations)] == other.declarations
        )


def memoize_per_context[Key, Result](
    compute: Callable[[Context, Key], Result],
) -> Callable[[Context, Key], Result]:
    """Cache the results of `compute(context, argument)` for the lifetime of `context`."""

    @wraps(compute)
    def compute_cached(context: Context, argument: Key) -> Result:
        results: dict[Key, Result] = context.memo[compute]
        if argument not in results:
            STEP_HOOK.get()(STEPS_PER_SUBTERM)
            results[argument] = compute(context, argument)
        return results[argument]

    return compute_cached


@memoize_per_context
def add_binder(context: Context, binder: t.Binder) -> tuple[Context, t.Symbol]:
    """Return `context` extended by `binder`, and the bound symbol, renamed if already bound."""
    index = t.generate_fresh_symbol(binder.index, context.bound)
    binder = binder if index is binder.index else binder.replace(index=index)
    scope, bound = (*context.scope, binder), {**context.bound, index: binder}
    return context.replace(scope=scope, bound=bound), index


@memoize_per_context
def add_hypothesis(context: Context, statement: t.Statement) -> Context:
    """Return `context` extended by the hypothesis `statement`."""
    hypotheses, facts = (*context.hypotheses, statement), (*context.facts, statement)
    return context.replace(scope=(*context.scope, statement), hypotheses=hypotheses, facts=facts)


def enter_binder(context: Context, node: t.Binding) -> tuple[Context, t.Symbol, Any]:
    """Return the context inside the binder of `node`, the bound symbol, and the renamed body."""
    inner, index = add_binder(context, node.over)
    return inner, index, t.rename_bound_symbol(node, index).body

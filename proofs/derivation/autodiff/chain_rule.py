"""The chain rule as proof steps: expand a gradient, then evaluate each factor in turn."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache

from proofs.derivation.autodiff.activation_derivatives import (
    add_output_form_steps,
    rewrite_with_output,
)
from proofs.derivation.autodiff.local_derivatives import (
    DependencyEdge,
    compute_local_derivative,
    list_edges,
)
from proofs.derivation.proof.steps import Calculation, Reason, create_reason, to_checked_formula
from proofs.documents.model import InlineFormula
from proofs.formulas.algebra.factors import strip_sign
from proofs.formulas.algebra.rearrangement import (
    add_terms,
    multiply_factors,
    rename_shadowing_indices,
    reorder_term,
)
from proofs.kernel import rules
from proofs.kernel.context import Context
from proofs.kernel.errors import KernelError
from proofs.kernel.rules import Theorem
from proofs.kernel.terms import (
    Call,
    Num,
    Partial,
    Range,
    Term,
    Var,
    add_quantifiers,
    create_equation,
    create_nested_sum,
    strip_quantifiers,
)
from proofs.tactics.basic import (
    QuantifierPrefix,
    Tactic,
    extend_context,
    generalize_theorem,
    get_relation,
    prove_by_algebra,
    prove_by_instance,
)
from proofs.tactics.rewriting import apply_lemmas


@dataclass(frozen=True)
class FanOut:
    """The outgoing edges of `source`, which the expansion reaches under `binders`."""

    binders: QuantifierPrefix
    source: Var
    edges: Sequence[DependencyEdge]


@dataclass
class _ChainRuleBuilder:
    """Expands ∂`loss`/∂source until each path reaches `loss` or an entry with an adjoint."""

    context: Context
    loss: Var
    adjoint_definitions: Sequence[Theorem]  # the definition of each δ
    is_error: bool
    expansions: list[Theorem] = field(default_factory=list)
    local_derivatives: list[Theorem] = field(default_factory=list)
    fan_outs: list[FanOut] = field(default_factory=list)
    factors: list[tuple[Theorem, Reason]] = field(default_factory=list)  # left to right

    def expand_gradient(self, binders: QuantifierPrefix, source: Var) -> Term:
        """Return the chain rule expansion of ∂`loss`/∂`source` under `binders`."""
        context = extend_context(self.context, binders)
        gradient = Partial(self.loss, source)
        edges = list_edges(context, self.loss, source)
        self.fan_outs.append(FanOut(binders, source, edges))
        if [edge.entry for edge in edges] == [self.loss]:
            return self._record_factor(binders, edges[0], source)
        used_binders = _filter_used_binders(binders, gradient)
        expansion = rules.apply_chain_rule(extend_context(self.context, used_binders), gradient)
        self.expansions.append(generalize_theorem(self.context, used_binders, expansion))
        return add_terms(self._expand_edge(binders, edge, source) for edge in edges)

    def _expand_edge(self, binders: QuantifierPrefix, edge: DependencyEdge, source: Var) -> Term:
        if edge.entry is self.loss:
            return edge.local_derivative
        binders = (*binders, *edge.ranges)
        upstream_gradient = self._find_adjoint_gradient(
            binders, edge.entry
        ) or self.expand_gradient(binders, edge.entry)
        return create_nested_sum(
            edge.ranges,
            multiply_factors([upstream_gradient, self._record_factor(binders, edge, source)]),
        )

    def _find_adjoint_gradient(self, binders: QuantifierPrefix, source: Var) -> Term | None:
        """Return ∂`loss`/∂`source` and record it as a factor if a δ defines it, or else None."""
        gradient = Partial(self.loss, source)
        for definition in self.adjoint_definitions:
            if source.name in definition.statement.array_names:
                gradient_equation = _solve_for_gradient(definition, self.loss)
                if (
                    apply_lemmas(
                        extend_context(self.context, binders), gradient, [gradient_equation]
                    )
                    is not gradient
                ):
                    self.factors.append(
                        (gradient_equation, create_reason("known", equation=definition))
                    )
                    return gradient
        return None

    def _record_factor(self, binders: QuantifierPrefix, edge: DependencyEdge, source: Var) -> Term:
        """Return ∂entry/∂`source` for `edge`, and record the theorem that gives its value."""
        factor = Partial(edge.entry, source)
        binders = _filter_used_binders(binders, factor)
        context = extend_context(self.context, binders)
        if edge.local_derivative is factor:
            return factor
        try:
            theorem = _create_definition_tactic(context, edge.entry, source)(
                context, create_equation(factor, edge.local_derivative)
            )
        except KernelError:  # another path also leads to the entry, and is counted there
            return edge.local_derivative
        self.local_derivatives.append(generalize_theorem(self.context, binders, theorem))
        self.factors.append(
            (self.local_derivatives[-1], self._create_factor_reason(context, edge, source))
        )
        return factor

    def _create_factor_reason(self, context: Context, edge: DependencyEdge, source: Var) -> Reason:
        if edge.entry is self.loss and self.is_error:
            return create_reason("loss-derivative")
        if isinstance(edge.body, Call):
            with suppress(KernelError):  # in a recurrence, the body is unfolded as well
                definition = prove_by_algebra(edge.entry.name)(
                    context, create_equation(edge.entry, edge.body)
                )
                return create_reason("since", equation=InlineFormula(definition.statement, context))
        value = edge.local_derivative
        if isinstance(strip_sign(value), (Var, Num)):
            equation = create_equation(Partial(edge.entry, source), value)  # the caller proved it
            return create_reason("since", equation=InlineFormula(equation, context))
        entry, wrt = to_checked_formula(context, edge.entry), to_checked_formula(context, source)
        return create_reason(
            "local-derivative" if source.name in edge.local_derivative.array_names else "linear",
            entry=entry,
            source=wrt,
        )


def _filter_used_binders(binders: QuantifierPrefix, term: Term) -> QuantifierPrefix:
    """Drop the ranges whose index is not free in `term`: matching could not instantiate them."""
    return tuple(
        binder
        for binder in binders
        if not isinstance(binder, Range) or binder.index in term.free_symbols
    )


def _create_definition_tactic(context: Context, entry: Var, source: Var) -> Tactic:
    return prove_by_algebra(rules.differentiate_definition(context, entry.name, source))


def _iter_gradients(term: Term, loss: Var) -> Iterator[Partial]:
    return (part for part in term.walk() if isinstance(part, Partial) and part.body is loss)


@lru_cache(maxsize=16)  # each path into a layer cites the same definition
def _solve_for_gradient(adjoint_definition: Theorem, loss: Var) -> Theorem:
    binders, definition = strip_quantifiers(adjoint_definition.statement)
    gradient = next(_iter_gradients(definition.right, loss))
    value = definition.left if definition.right is gradient else -definition.left
    return prove_by_instance(adjoint_definition)(
        adjoint_definition.context, add_quantifiers(binders, create_equation(gradient, value))
    )


class ChainRuleExpansion:
    """The chain rule expansion of the derivative of `loss` in a calculation's current line."""

    def __init__(
        self,
        calculation: Calculation,
        loss: Var,
        adjoint_definitions: Sequence[Theorem],
        *,
        is_error: bool = True,
    ) -> None:
        """`is_error` is whether the reasons call `loss` "the error"."""
        gradient = next(_iter_gradients(calculation.current, loss))
        self._calculation, self._builder = (
            calculation,
            _ChainRuleBuilder(calculation.context, loss, adjoint_definitions, is_error),
        )
        self._equation = create_equation(gradient, self._builder.expand_gradient((), gradient.wrt))
        self.fan_outs = self._builder.fan_outs

    def add_steps(self, derivative_lemmas: Sequence[Theorem] = ()) -> None:
        """Append the expansion to the calculation, and then one step for each factor.

        A factor that one of `derivative_lemmas` evaluates is cited from it.
        """
        calculation, builder = self._calculation, self._builder
        if self._equation.right is not self._equation.left:
            tactic = prove_by_algebra(*builder.expansions, builder.local_derivatives)
            calculation.rewrite(
                tactic(calculation.context, self._equation), create_reason("chain-rule")
            )
        for theorem, reason in builder.factors:
            lemma = next(
                (
                    candidate
                    for candidate in derivative_lemmas
                    if _is_same_derivative(candidate, theorem)
                ),
                None,
            )
            calculation.rewrite(
                lemma or theorem, create_reason("known", equation=lemma) if lemma else reason
            )
        calculation.add_step(
            reorder_term(calculation.current, hoist=True), create_reason("rearrange")
        )


def _is_same_derivative(lemma: Theorem, theorem: Theorem) -> bool:
    """Return whether both left sides differentiate one array with respect to the same array."""
    first, second = (
        [part.name for part in get_relation(t).left.children if isinstance(part, Var)]
        for t in (lemma, theorem)
    )
    return first == second


def apply_chain_rule(
    calculation: Calculation,
    loss: Var,
    *adjoint_definitions: Theorem,
    derivative_lemmas: Sequence[Theorem] = (),
) -> None:
    """Append the steps that evaluate the derivative of `loss` in the current line.

    Args:
        calculation: The calculation to extend.
        loss: The entry that is differentiated.
        adjoint_definitions: The definitions of the δ terms at which the expansion stops.
        derivative_lemmas: Local derivatives that are already proved, and are cited.
    """
    ChainRuleExpansion(calculation, loss, adjoint_definitions).add_steps(derivative_lemmas)


def derive_local_derivative(
    context: Context, binders: QuantifierPrefix, definition: Theorem, entry: Var, source: Var
) -> Calculation:
    """Return the calculation of ∂`entry`/∂`source`, where `definition` is their only path."""
    calculation = Calculation(context, binders, Partial(entry, source))
    inner_context = calculation.context
    derivative = compute_local_derivative(
        inner_context, entry, apply_lemmas(inner_context, entry, [definition]), source
    )
    derivative = rename_shadowing_indices(inner_context, derivative)
    tactic = _create_definition_tactic(inner_context, entry, source)
    calculation.add_step(derivative, create_reason("differentiate", equation=definition), tactic)
    output_form = rewrite_with_output(inner_context, derivative, definition)
    add_output_form_steps(calculation, output_form, definition, definition)
    return calculation

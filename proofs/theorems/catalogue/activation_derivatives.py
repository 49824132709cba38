"""The derivative of every activation, and the points where it is not differentiable."""

from collections.abc import Iterable
from contextlib import nullcontext
from dataclasses import replace

from proofs.derivation.autodiff.activation_derivatives import derive_function_derivative
from proofs.derivation.proof.result import Proved
from proofs.derivation.proof.steps import ProofStep, create_reason
from proofs.formulas.algebra.activations import ACTIVATIONS, SymbolicActivation, build_call
from proofs.formulas.algebra.rearrangement import add_terms, reorder_term
from proofs.formulas.backends.sympy_algebra import expand_term
from proofs.kernel import rules
from proofs.kernel.context import ARGUMENT, BUILT_IN_FUNCTIONS
from proofs.kernel.rules import Theorem
from proofs.kernel.terms import (
    ONE,
    ZERO,
    Reals,
    Relation,
    Symbol,
    Term,
    add_quantifiers,
    as_term,
    create_equation,
)
from proofs.tactics.basic import (
    QuantifierPrefix,
    apply_rewrite_stages,
    extend_context,
    get_relation,
    prove_by_algebra,
)
from proofs.theorems.builder import TheoremBuilder
lazy from proofs.theorems.lemmas.activation_graphs import build_activation_figure

u, h = ARGUMENT, Symbol("h")
# The activations of the statement and of the brief form.
S_SHAPED_ACTIVATIONS = ("sigmoid", "bipolar-sigmoid", "hyperbolic", "tanh")


def build_proof(builder: TheoremBuilder) -> Proved:
    """Derive each activation's derivative, with one-sided quotients at its breakpoints."""
    gain = builder.declare_array("k")
    builder.set_text_scope(Reals(u), Reals(h))
    builder.add_paragraph("setting", u=u, k=gain)
    with builder.omit_from_brief():
        builder.add_unchecked_assumption("limit-assumption")
    first_piecewise = next(name for name, entry in ACTIVATIONS.items() if entry.breakpoints)
    derivatives = {}
    for name in ACTIVATIONS:
        with nullcontext() if name in S_SHAPED_ACTIVATIONS else builder.omit_from_brief():
            builder.add_heading(name)
            if name == "hyperbolic":
                builder.add_paragraph("positive-gain", k=gain)
                builder.assume(
                    (Relation(gain, ">", ZERO), builder.create_namespaced_reason("gain"))
                )
            if name == first_piecewise:
                _show_step_function(builder)
            derivatives[name] = _differentiate_activation(builder, name, gain)
        if name == "tanh":
            with builder.omit_from_brief():
                _show_tanh_identities(builder, gain)

    def show_derivatives(names: Iterable[str]) -> None:
        labelled_derivatives = (
            (derivative, create_reason(f"activations.{name}"))
            for name in names
            for derivative in derivatives[name]
        )
        builder.show_theorems(*labelled_derivatives, is_result=True)

    builder.add_heading("summary")
    builder.add_paragraph("summary-introduction")
    show_derivatives(S_SHAPED_ACTIVATIONS)
    with builder.omit_from_brief():
        builder.add_paragraph("other-derivatives")
        show_derivatives(name for name in ACTIVATIONS if name not in S_SHAPED_ACTIVATIONS)
    formulas = {name.replace("-", "_"): derivatives[name][0] for name in S_SHAPED_ACTIVATIONS}
    for name in S_SHAPED_ACTIVATIONS:
        [definition] = rules.get_definition(builder.context, ACTIVATIONS[name].symbol)
        formulas[f"{name.replace('-', '_')}_definition"] = definition
    return builder.build(k=gain, **formulas)


def _show_step_function(builder: TheoremBuilder) -> None:
    """Show the definition of the step function, which the piecewise activations use."""
    builder.add_paragraph("step-function")
    builder.show_theorems(
        *(
            (definition, create_reason("activations.step"))
            for definition in rules.get_definition(builder.context, "step")
        )
    )


def _differentiate_activation(builder: TheoremBuilder, name: str, gain: Term) -> list[Theorem]:
    """Define and graph the activation `name`. Show and return its derivative on each piece."""
    activation = ACTIVATIONS[name]
    # Only a defined function has a name for its derivative.
    if activation.symbol in BUILT_IN_FUNCTIONS:
        activation = replace(activation, symbol="H")
    if activation.breakpoints:
        builder.add_paragraph(f"{name}-description", u=u, scaled_argument=reorder_term(gain * u))
    builder.context = activation.define_in(builder.context, gain)
    [definition] = builder.show_theorems(
        (
            rules.get_definition(builder.context, activation.symbol)[0],
            create_reason(f"activations.{name}"),
        )
    )
    if activation.breakpoints:
        derivatives = _differentiate_piecewise(
            builder, name, activation, gain if activation.has_gain else ONE
        )
    else:
        derivatives = [
            builder.show_calculation(derive_function_derivative(builder.context, definition))
        ]
        builder.record_results({name: derivatives[0]})
    builder.record_results({f"{name}-definition": definition})
    if builder.has_plots:
        builder.add_block(
            build_activation_figure(builder, name, activation, gain, definition, derivatives)
        )
    return derivatives


def _show_tanh_identities(builder: TheoremBuilder, gain: Term) -> None:
    """Express the bipolar sigmoid and the hyperbolic activation in terms of tanh."""
    builder.add_paragraph("tanh-identities", half_argument=u / 2, scaled_argument=gain * u / 2)
    steps = []
    for name, argument in (("bipolar-sigmoid", u / 2), ("hyperbolic", gain * u / 2)):
        symbol = ACTIVATIONS[name].symbol
        claim = add_quantifiers(
            (Reals(u),), create_equation(build_call(symbol, u), build_call("tanh", argument))
        )
        steps.append(
            builder.prove_step(
                claim,
                create_reason("activation-derivatives.unfold"),
                prove_by_algebra(symbol, "tanh"),
            )
        )
    builder.show_steps(*steps)


def _differentiate_piecewise(
    builder: TheoremBuilder, name: str, activation: SymbolicActivation, gain: Term
) -> list[Theorem]:
    """Return the derivative on each piece of `activation`; show that no breakpoint has one."""
    scaled_argument, breakpoints = (
        reorder_term(gain * u),
        [as_term(breakpoint_value) for breakpoint_value in activation.breakpoints],
    )
    pieces = [
        tuple(Relation(scaled_argument, op, end) for op, end in ((">", low), ("<", high)) if end)
        for low, high in zip([None, *breakpoints], [*breakpoints, None], strict=True)
    ]
    builder.add_paragraph("pieces")
    value = build_call(activation.symbol, u)
    values = builder.show_steps(
        *(_evaluate_on_piece(builder, activation, (Reals(u), *guards), value) for guards in pieces)
    )
    derivatives = builder.show_steps(
        *(
            derive_function_derivative(builder.context, piece_value).to_single_step()
            for piece_value in values
        )
    )
    builder.record_results(
        {f"{name}-{n}": derivative for n, derivative in enumerate(derivatives, 1)}
    )
    for index, breakpoint_value in enumerate(activation.breakpoints):
        point = reorder_term(as_term(breakpoint_value) / gain) if breakpoint_value else ZERO
        quotients = []
        for side in (1, -1):
            binders: QuantifierPrefix = (Reals(h), Relation(h, ">", ZERO))
            if 0 <= index + side < len(breakpoints):  # h must not reach the adjacent breakpoint
                breakpoint_distance = abs(activation.breakpoints[index + side] - breakpoint_value)
                binders = (
                    *binders,
                    Relation(reorder_term(gain * h), "<", as_term(breakpoint_distance)),
                )
            endpoint_values = [
                build_call(activation.symbol, add_terms([point, h if side > 0 else -h])),
                build_call(activation.symbol, point),
            ]
            right_value, left_value = endpoint_values[::side]
            quotients.append(
                _evaluate_on_piece(
                    builder,
                    activation,
                    binders,
                    (right_value - left_value) / h,
                    "right" if side > 0 else "left",
                )
            )
        builder.add_paragraph("breakpoint-value", point=point)
        builder.show_steps(
            _evaluate_on_piece(builder, activation, (), build_call(activation.symbol, point))
        )
        builder.add_paragraph("difference-quotients", point=point, h=h)
        right, left = builder.show_steps(*quotients)
        builder.add_paragraph("no-derivative", point=point, h=h)
        builder.record_results(
            {f"{name}-right-of-{index + 1}": right, f"{name}-left-of-{index + 1}": left}
        )
    return derivatives


def _evaluate_on_piece(
    builder: TheoremBuilder,
    activation: SymbolicActivation,
    binders: QuantifierPrefix,
    term: Term,
    reason_key: str = "piece",
) -> ProofStep:
    """Return a step that evaluates `term`, where `binders` fix each step function at 0 or 1."""
    stages = activation.symbol, "step"
    value = get_relation(
        apply_rewrite_stages(extend_context(builder.context, binders), term, stages)
    ).right
    claim = add_quantifiers(
        binders,
        create_equation(
            term,
            expand_term(
                value, *(binder.left for binder in binders if isinstance(binder, Relation))
            ),
        ),
    )
    return builder.prove_step(
        claim, create_reason(f"activation-derivatives.{reason_key}"), prove_by_algebra(*stages)
    )

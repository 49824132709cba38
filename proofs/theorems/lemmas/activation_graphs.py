"""The graphs of an activation and its derivative, evaluated from the theorems that state them."""

import math
import operator
from collections.abc import Sequence
from functools import partial

from proofs.derivation.proof.builder import ProofBuilder
from proofs.documents.figures.graphs import create_graph
from proofs.documents.model import FigureGrid, InlineFormula
from proofs.formulas.algebra.activations import SymbolicActivation
from proofs.formulas.backends.evaluator import FLOAT_ARITHMETIC, Evaluator
from proofs.kernel.context import ARGUMENT
from proofs.kernel.rules import Theorem
from proofs.kernel.terms import ZERO, Relation, Term, as_term, create_equation, strip_quantifiers

_GAIN = 2
_COMPARISONS = {"<": operator.lt, ">": operator.gt}


def build_activation_figure(
    builder: ProofBuilder,
    name: str,
    activation: SymbolicActivation,
    gain: Term,
    definition: Theorem,
    derivatives: Sequence[Theorem],
) -> FigureGrid:
    """Return the graph of the activation `name` beside the graph of its derivative.

    Args:
        builder: Supplies the context and the texts.
        name: The key of `activation` in `ACTIVATIONS`.
        activation: Supplies the breakpoints.
        gain: The symbol of the gain.
        definition: The equation that defines the activation.
        derivatives: The equation of the derivative on each piece, guarded by its bounds.
    """
    evaluator = Evaluator(builder.context, FLOAT_ARITHMETIC, lambda _: _GAIN, lambda _: ZERO)
    scale = _GAIN if activation.has_gain else 1
    breakpoints = [point / scale for point in activation.breakpoints]
    panels = tuple(
        create_graph(
            partial(_evaluate_pieces, evaluator, theorems),
            (-activation.graph_radius, activation.graph_radius),
            breakpoints,
            (
                builder.render_value(ARGUMENT),
                (InlineFormula(strip_quantifiers(theorems[0].statement)[1].left),),
            ),
            colour_index,
        )
        for colour_index, theorems in enumerate(([definition], derivatives))
    )
    caption = builder.render_text(
        "plots.activation-with-gain" if activation.has_gain else "plots.activation",
        name=builder.render_string(f"activations.{name}"),
        gain=InlineFormula(create_equation(gain, as_term(_GAIN))),
    )
    note = builder.render_text("plots.hollow-dots") if breakpoints else ()
    return FigureGrid((*caption, *note), panels)


def _evaluate_pieces(
    evaluator: Evaluator, theorems: Sequence[Theorem], arguments: Sequence[float]
) -> list[float]:
    """Evaluate at each of `arguments` the right side of the theorem whose guards hold, or NaN."""
    pieces = [strip_quantifiers(theorem.statement) for theorem in theorems]

    def evaluate_at(argument: float) -> float:
        evaluate = partial(evaluator.evaluate, scope={ARGUMENT: argument})
        for binders, equation in pieces:
            guards = (binder for binder in binders if isinstance(binder, Relation))
            if all(_COMPARISONS[g.op](evaluate(g.left), evaluate(g.right)) for g in guards):
                return float(evaluate(equation.right))
        return math.nan

    return list(map(evaluate_at, arguments))

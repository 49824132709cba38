"""Hypotheses from declared properties: "one-hot", "symmetric", "positive", `t ∈ {0, 1}`."""

from collections.abc import Iterator, Sequence

from proofs.formulas.elaboration.conventions import get_stem
from proofs.formulas.elaboration.shapes.declared_ranks import ShapeDeclaration
from proofs.formulas.elaboration.shapes.indexed_model import IndexedModel
from proofs.formulas.syntax.source import Span
from proofs.kernel.terms import (
    ONE,
    ZERO,
    Relation,
    Statement,
    Sum,
    Var,
    add_quantifiers,
    create_equation,
)

LABEL_STEMS = ("t", "y", "d", "T", "Y")


def lower_properties(
    model: IndexedModel, declarations: Sequence[ShapeDeclaration]
) -> Iterator[tuple[Span, Statement]]:
    """Yield a hypothesis, with its span, for each property in `declarations`.

    Only the inputs of `model` get one; a defined name needs no hypothesis.
    """
    defined_names = {a.name for a in model.assertions if a.role in ("definition", "value")}
    used_names = {
        name
        for a, e in model.equations.items()
        if a.role == "definition"
        for name in e.right.array_names
    }
    inputs = [
        name
        for name, array in model.signatures.arrays.items()
        if name not in defined_names and array.minimum is None
    ]
    for kind, declared_entry, span, _ in declarations:
        names = [name for name in inputs if name.rstrip("^") == declared_entry.name.rstrip("^")]
        if not names and kind == "one_hot":
            names = [
                name for name in inputs if get_stem(name) in LABEL_STEMS and name in used_names
            ]
        elif not declared_entry.name and kind == "symmetric":
            names = [name for name in inputs if get_stem(name) in "wWAQ"]
        for name in names:
            axes = model.axes.shapes[name]
            entry = Var(name, tuple(axis.index for axis in axes))
            is_square = len(axes) == 2 and axes[0].fields[1:] == axes[1].fields[1:]
            if kind in ("one_hot", "distribution") and axes:
                yield (
                    span,
                    add_quantifiers(axes[:-1], create_equation(Sum(axes[-1], entry, None), ONE)),
                )
            elif kind == "symmetric" and is_square:
                yield (
                    span,
                    add_quantifiers(axes, create_equation(entry, Var(name, entry.indices[::-1]))),
                )
            elif kind in ("binary", "signed"):
                yield (
                    span,
                    add_quantifiers(
                        axes, create_equation(entry**2, entry if kind == "binary" else ONE)
                    ),
                )
            elif kind == "positive":
                yield span, add_quantifiers(axes, Relation(entry, ">", ZERO))

"""The ranks that a text declares, or shows by bold type. They precede rank inference."""

from collections.abc import Sequence
from typing import NamedTuple

from proofs.formulas.algebra.identifiers import split_name
from proofs.formulas.algebra.traversal import find_nodes
from proofs.formulas.elaboration.conventions import (
    get_stem,
    is_capital,
    is_loss,
)
from proofs.formulas.elaboration.resolved_tree import (
    ArrayOperation,
)
from proofs.formulas.elaboration.shapes.ranks import RankInference
from proofs.formulas.syntax.source import Span
from proofs.kernel.terms import (
    Symbol,
    Var,
)

DECLARED_RANKS = {"scalar": 0, "vector": 1, "row_vector": 1, "matrix": 2}


class ShapeDeclaration(NamedTuple):
    """A `Declaration` with its subject resolved to `entry` and its `sizes` as text."""

    kind: str
    entry: Var
    span: Span
    sizes: tuple[str, ...] = ()


def apply_declarations(
    inference: RankInference, declarations: Sequence[ShapeDeclaration], capitals_are_matrices: bool
) -> None:
    """Set the declared ranks. A declaration of W covers each undeclared layer of W."""
    shapes, min_index_counts = inference.shapes, dict[str, int]()
    for entry in inference.entries:
        min_index_counts[entry.name] = min(
            min_index_counts.get(entry.name, len(entry.indices)), len(entry.indices)
        )
    # With the norm of an output, a layer has several units.
    operations = (
        o for a in inference.definitions for o in find_nodes(a.right.term, ArrayOperation)
    )
    has_vector_layers = (
        any(o.name == "norm" for o in operations) and sum(n[0] == "W" for n in shapes.ranks) > 1
    )
    inference.has_weight_matrices = has_vector_layers or any(
        d.kind == "matrix" for d in declarations
    )
    declarations = [_generalize_layer(inference, declaration) for declaration in declarations]
    declared_names = {declaration.entry.name for declaration in declarations}
    listed_stems = {  # their numbered names are the entries of an explicit array
        get_stem(a.name) for a in inference.assertions if a.formula.is_array_entry
    }
    for kind, entry, *_ in declarations:
        names = [
            name
            for name in shapes.ranks
            if name == entry.name or (name not in declared_names and get_stem(name) == entry.name)
            # θ_0 is the bias, not a part of θ
            if name == entry.name or split_name(name).word != "0"
            if name == entry.name or entry.name not in listed_stems
        ]
        for name in (name for name in names if name not in inference.declared_names):
            index_count = len(entry.indices) if name == entry.name else int(name.endswith("^"))
            if kind == "matrix" and name in inference.sequence_names:  # each W_l is a matrix
                index_count = max(index_count, 1)
            # "the matrix w_ij" indexes the declared axes
            index_count *= index_count != 2 or kind != "matrix"
            shapes.ranks[name] = max(shapes.ranks[name], index_count + DECLARED_RANKS[kind])
            inference.declared_names.add(name)
            if kind == "row_vector":
                shapes.default_orientation = "row"
    for assertion in inference.assertions:
        inference.span = assertion.span
        for entry in assertion.formula.bold_entries:
            min_index_count = min_index_counts.get(entry.name, 0)
            if (
                min_index_count == len(entry.indices) < 2
                and not is_loss(entry.name)
                and entry.name not in ("I", *inference.plain_names)
            ):
                inference.require_array(entry, is_certain=True)
    for entry in inference.entries if capitals_are_matrices else ():
        if is_capital(entry.name) and not is_loss(entry.name):
            inference.set_array_rank(entry, 2)


def _generalize_layer(inference: RankInference, declaration: ShapeDeclaration) -> ShapeDeclaration:
    """Return `declaration` for every layer, if it is about `W^(l)` and W is a sequence."""
    name, indices = split_name(declaration.entry.name), declaration.entry.indices
    family = str(name._replace(label="", has_superscript_index=True))
    if (
        name.label
        and family in inference.sequence_names
        and declaration.entry.name not in inference.shapes.ranks
    ):
        return declaration._replace(entry=Var(family, (Symbol(name.label), *indices)))
    return declaration

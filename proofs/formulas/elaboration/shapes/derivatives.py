"""Expanding derivatives of arrays and by arrays, and their products under the chain rule."""

import re
from collections.abc import Sequence
from itertools import combinations, islice
from typing import TYPE_CHECKING

from proofs.formulas.algebra.tensors import Indices
from proofs.formulas.elaboration.resolved_tree import ArrayOperation, Gradient, create_open_range
from proofs.formulas.elaboration.shapes.shape_errors import format_term
from proofs.formulas.elaboration.shapes.symbolic_tensors import Tensor
from proofs.kernel.terms import Mul, Partial, Term, Var, create_nested_sum

if TYPE_CHECKING:
    from proofs.formulas.elaboration.shapes.expansion import Expander

# By the ranks of a body and a variable: the axes of each, and then those of their derivative.
# The axis s is one that both share, and that the derivative lacks.
_DERIVATIVE_LAYOUTS = {
    (0, 2): {"gradient": ",ij>ij", "transposed-gradient": ",ij>ji"},
    (1, 1): {
        "jacobian": "i,j>ij",
        "transposed-jacobian": "i,j>ji",
        "derivative-of-entries": "i,i>i",
    },
    (1, 2): {"full-derivative": "i,jk>ijk", "shared-row": "s,sj>j", "shared-column": "s,js>j"},
    (2, 1): {
        "full-derivative": "ij,k>ijk",
        "broadcast-row": "ij,j>ij",
        "broadcast-column": "ij,i>ij",
    },
    (2, 2): {
        "derivative-of-entries": "ij,ij>ij",
        "jacobian": "ij,kl>ijkl",
        "shared-column": "is,js>ji",
        "shared-row": "si,sj>ij",
        "shared-column-transposed": "is,js>ij",
        "shared-row-transposed": "si,sj>ji",
        "shared-column-and-row": "is,sj>ij",
        "shared-column-and-row-transposed": "is,sj>ji",
        "shared-row-and-column": "si,js>ij",
        "shared-row-and-column-transposed": "si,js>ji",
    },
}


def expand_gradient(expander: Expander, term: Gradient) -> Tensor:
    """Expand `term`. A gradient has its variable's shape; a Jacobian's body axes are first."""
    body, variable = expander.expand(term.body), term.variable
    is_transposed = isinstance(variable, ArrayOperation) and variable.name == "transpose"
    variable = variable.children[0] if is_transposed else variable  # type: ignore[assignment]
    if not isinstance(variable, Var):
        raise expander.span.create_error(
            "bad-derivative.not-a-name", variable=format_term(variable)
        )
    rank = expander.shapes.get_unindexed_rank(variable)
    if rank and isinstance(term.body, Gradient) and expander.expand(term.body.body).rank:
        raise expander.create_operand_error(term, [body])  # only a scalar has a Hessian

    rules = _DERIVATIVE_LAYOUTS.get((body.rank, rank), {})
    layout = expander.select_rule(term, *rules) if rules else ""
    axes = "ijklmnop"[: body.rank + rank]
    body_axes, variable_axes, axes = re.split(
        "[,>]", rules.get(layout, f"{axes[: body.rank]},{axes[body.rank :]}>{axes}")
    )
    if "s" in body_axes:
        expander.select_rule(variable, "shared-axis")
    axes = axes[::-1] if is_transposed and len(axes) == 2 else axes

    def get_entry(position: Indices, depth: int) -> Term:
        # An axis that the result lacks has a free index, so the claim is about each value.
        indices = {"s": expander.shapes.shared_index, **dict(zip(axes, position, strict=True))}
        return Partial(
            body.get_entry(tuple(map(indices.__getitem__, body_axes)), depth),
            expander.shapes.select_entry(variable, tuple(map(indices.__getitem__, variable_axes))),
        )

    return Tensor(len(axes), get_entry, body.orientation if axes == body_axes else "any")


def contract_chain_rule(expander: Expander, factors: Sequence[Term]) -> Tensor:
    """Contract `factors` over each array that is both a body and a variable.

    An example is z in `∂L/∂z ∂z/∂W`. The order of two Jacobians selects the layout of the result.
    """
    derivatives = [factor for factor in factors if isinstance(factor, Gradient)]
    bodies: list[Var] = [part.body for part in derivatives]  # type: ignore[misc]
    variables: list[Var] = [part.variable for part in derivatives]  # type: ignore[misc]
    contracted_arrays = [entry for entry in bodies if entry in variables]
    free_arrays = [entry for entry in (*bodies, *variables) if entry not in contracted_arrays]
    ranks = {
        entry: expander.shapes.get_unindexed_rank(entry)
        for entry in (*free_arrays, *contracted_arrays)
    }
    jacobians = [d for d in derivatives if all(ranks[entry] == 1 for entry in d.children)]  # type: ignore[index]
    is_transposed = False
    for left, right in combinations(jacobians, 2):
        if left.variable is right.body:
            expander.select_rule(left, "jacobian")
        elif left.body is right.variable:
            expander.select_rule(left, "transposed-jacobian")
            is_transposed = [ranks[entry] for entry in free_arrays] == [1, 1]

    def get_entry(position: Indices, depth: int) -> Term:
        dummies = expander.get_dummy_indices(
            depth, sum(ranks[entry] for entry in contracted_arrays)
        )
        remaining_indices = iter((*position[:: -1 if is_transposed else 1], *dummies))
        entries = {
            entry: expander.shapes.select_entry(entry, tuple(islice(remaining_indices, rank)))
            for entry, rank in ranks.items()
        }
        parts = [
            Partial(entries[f.body], entries[f.variable]) if isinstance(f, Gradient) else f  # type: ignore[index]
            for f in factors
        ]
        return create_nested_sum(tuple(map(create_open_range, dummies)), Mul(tuple(parts)))

    return Tensor(sum(ranks[entry] for entry in dict.fromkeys(free_arrays)), get_entry)

"""Parsing and validation of the `of` and `wrt` arguments of `derive`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from proofs.derivation.autodiff.dependency_graph import (
    Entry,
    create_general_entry,
    get_definition_body,
    list_intermediates,
)
from proofs.derivation.autodiff.upstream import find_loss_argument
from proofs.formulas.algebra.activations import ACTIVATIONS
from proofs.formulas.algebra.extrema import is_extremum
from proofs.formulas.algebra.fresh_names import generate_fresh_index
from proofs.formulas.algebra.traversal import find_nodes
from proofs.formulas.printing.printer import to_unicode
from proofs.kernel.context import Context
from proofs.kernel.errors import KernelError, ProofsError
from proofs.kernel.terms import (
    ONE,
    ZERO,
    Call,
    Partial,
    Range,
    Symbol,
    Term,
    Var,
    VectorCall,
    substitute_symbols,
)
from proofs.kernel.well_formedness import check_well_formed
from proofs.tactics.basic import extend_context
lazy from proofs.formulas.elaboration.resolution.concatenation import collect_blocks
lazy from proofs.formulas.reading import ElaboratedModule
lazy from proofs.formulas.syntax.source import ReadError


class ModelError(ProofsError):
    """The model is invalid, or does not have the requested gradient."""


@dataclass(frozen=True)
class Request:
    """The arguments of `derive` that select derivatives. A problem has its goals instead."""

    wrt: Sequence[str] = ()
    of: str | None = None
    order: int = 1
    is_for_code: bool = False  # one formula for each array, which uses no hypothesis


def select_default_quantity(module: ElaboratedModule) -> str:
    """Return the last defined array that no other depends on.

    Constants, derivatives and updates are excluded.

    Raises:
        ModelError: `no-quantity`, if there is none.
    """
    context, excluded_names = module.context, collect_update_and_gradient_names(module)
    quantities = [
        name
        for name in module.definitions
        if name in context.arrays
        and context.arrays[name].dependencies
        and not _contains_derivative(context, name)
    ]
    for name in reversed(quantities):
        is_dependency = any(
            name in context.arrays[other_name].dependencies for other_name in quantities
        )
        if not is_dependency and name not in excluded_names:
            return name
    raise ModelError("no-quantity")


def collect_update_and_gradient_names(module: ElaboratedModule) -> set[str]:
    """Return the defined names that stand for an update or a gradient, such as `Δw` and `dw`."""
    spans = {claim.span for claim in module.claims if claim.kind != "relation"}
    return {premise.name for premise in module.premises if premise.name and premise.span in spans}


def _contains_derivative(context: Context, name: str) -> bool:
    defined_names = (
        array_name
        for array_name in (name, *context.arrays[name].dependencies)
        if context.arrays[array_name].clauses
    )
    return any(
        isinstance(part, Partial)
        for array_name in defined_names
        for part in get_definition_body(context, array_name).walk()
    )


def parse_entry(
    module: ElaboratedModule, text: str, argument_name: str, used_indices: Sequence[Symbol] = ()
) -> Entry:
    """Parse `text`, the value of the argument `argument_name`, as an array entry of `module`.

    A bare array name gets index letters that are not in `used_indices`.

    Raises:
        ModelError: `text` is not an entry of the model, or its indices may be out of range.
    """
    context = module.context
    if text in context.arrays and context.arrays[text].axes and not context.arrays[text].minimum:
        return create_fresh_entry(context, text, used_indices)  # q is no index here
    layered_name = re.sub(r"(?:\^[({]*[a-zℓ][)}]*)?$", "^", text, count=1)  # W or W^(l), for W^
    if layered_name in context.arrays and text not in context.arrays:
        return create_fresh_entry(context, layered_name, used_indices)
    if (initial_name := text.removesuffix("_0") + "^(0)") in context.arrays and text[-2:] == "_0":
        return create_fresh_entry(context, initial_name, used_indices)
    try:
        term = module.parse(text)
    except ReadError as error:
        if error.code == "index-count" and str(error.values.get("name")) in context.arrays:
            # the bare name is accepted
            return create_fresh_entry(context, str(error.values["name"]), used_indices)
        term = None
    array = context.arrays.get(term.name) if isinstance(term, Var) else None
    if (
        not isinstance(term, Var)
        or not array
        or array.minimum is not None
        or len(array.axes) != len(term.indices)
    ):
        valid_entries = [
            create_general_entry(context, name).term
            for name, declaration in context.arrays.items()
            if declaration.minimum is None
        ]
        raise ModelError(
            "unknown-quantity",
            argument=argument_name,
            text=text,
            choices=", ".join(map(to_unicode, valid_entries)),
        )
    index_substitutions = {
        axis.index: index for axis, index in zip(array.axes, term.indices, strict=True)
    }
    ranges = {
        index: Range(
            index,
            *(substitute_symbols(bound, index_substitutions) for bound in (axis.low, axis.high)),
        )
        for axis, index in zip(array.axes, term.indices, strict=True)
        if isinstance(index, Symbol)
    }
    try:
        check_well_formed(extend_context(context, tuple(ranges.values())), term)
    except KernelError:
        general_entry = create_general_entry(context, term.name).term
        raise ModelError("entry-beyond-sizes", term=term, general_entry=general_entry) from None
    return Entry(term, tuple(ranges.values()))


def expand_blocks(module: ElaboratedModule, arguments: Sequence[str]) -> list[str]:
    """Return `arguments`, with the blocks of each weight that multiplies a concatenation."""
    blocks = collect_blocks(module.interpretations)
    return [name for text in arguments for name in blocks.get(re.sub("[{}]", "", text), [text])]


def split_zero_entry(context: Context, source: Entry) -> list[Entry]:
    """Split `source` into indices from 1 and index 0, if the model writes entry 0 separately."""
    bodies = (
        get_definition_body(context, name)
        for name, array in context.arrays.items()
        if array.clauses
    )
    entries = [part for body in bodies for part in body.walk() if isinstance(part, Var)]
    for over in (over for over in source.ranges if over.low is ZERO):
        position = source.term.indices.index(over.index)
        if any(
            part.name == source.term.name and part.indices[position] is ZERO for part in entries
        ):
            ranges_from_one = tuple(
                Range(r.index, ONE, r.high) if r is over else r for r in source.ranges
            )
            other_ranges = tuple(
                index_range for index_range in source.ranges if index_range is not over
            )
            return [
                Entry(source.term, ranges_from_one),
                Entry(substitute_symbols(source.term, {over.index: ZERO}), other_ranges),
            ]
    return [source]


def create_fresh_entry(context: Context, name: str, used_indices: Sequence[Symbol]) -> Entry:
    """Return a general entry of the array `name`, with index letters not in `used_indices`."""
    index_substitutions: dict[Symbol, Term] = {}
    ranges: list[Range] = []
    for axis in context.arrays[name].axes:
        fresh_index = generate_fresh_index(
            context, axis.index, *used_indices, *(over.index for over in ranges)
        )
        ranges.append(
            Range(
                fresh_index,
                substitute_symbols(axis.low, index_substitutions),
                substitute_symbols(axis.high, index_substitutions),
            )
        )
        index_substitutions[axis.index] = fresh_index
    return Entry(Var(name, tuple(index_substitutions.values())), tuple(ranges))


def check_request(module: ElaboratedModule, name: str, sources: Sequence[Entry]) -> None:
    """Raise `ModelError` unless `name` can be differentiated with respect to `sources`."""
    context = module.context
    if name not in module.definitions:
        raise ModelError("not-a-defined-quantity", name=name)
    dependencies = context.arrays[name].dependencies
    free_entries = [
        create_general_entry(context, array_name).term
        for array_name in context.arrays
        if array_name in dependencies and not context.arrays[array_name].clauses
    ]
    error_values = {
        "name": name,
        "line": module.definitions[name],
        "choices": ", ".join(map(to_unicode, free_entries)),
    }
    if not sources:
        raise ModelError("no-wrt", **error_values)
    names = [source.term.name for source in sources]
    for source in sources:
        if names.count(source.term.name) > 1:
            raise ModelError("repeated-wrt", wrt=source.term)
        if source.term.name not in dependencies:
            raise ModelError("not-in-the-loss", wrt=source.term, **error_values)
    for array_name in (name, *list_intermediates(context, Var(name, ()), sources)):
        body = get_definition_body(context, array_name)
        calls = [call for call in find_nodes(body, VectorCall) if not is_extremum(call)]
        if calls and not (array_name == name and find_loss_argument(body)):
            raise create_unspecified_error(calls[0].name, module.definitions[name])
    discontinuous_symbols = {
        activation.symbol for activation in ACTIVATIONS.values() if activation.is_piecewise_constant
    }
    for array_name in list_intermediates(context, Var(name, ()), sources):
        if (
            isinstance(body := get_definition_body(context, array_name), Call)
            and body.name in discontinuous_symbols
        ):
            raise create_zero_derivative_error(body.name, line=module.definitions[array_name])


def create_unspecified_error(name: str, line: int) -> ModelError:
    """Return the error for the function `name`, used on `line`, which has no formula."""
    return ModelError("unspecified-function", name=name, line=line)


def create_zero_derivative_error(name: str, **location: int) -> ModelError:
    """Return the error for the activation `name`, whose derivative is 0 wherever it exists."""
    return ModelError("flat-activation", name=name, **location)

"""Expanding matrix and vector notation to indexed scalar terms."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import islice

from proofs.formulas.algebra import tensors
from proofs.formulas.algebra.activations import build_call
from proofs.formulas.algebra.factors import concatenate_products
from proofs.formulas.algebra.fresh_names import choose_fresh_symbol, iter_fresh_symbols
from proofs.formulas.algebra.offsets import shift_index
from proofs.formulas.algebra.tensors import Indices, Shape
from proofs.formulas.algebra.traversal import UNKNOWN, find_nodes
from proofs.formulas.elaboration.choices import Choices
from proofs.formulas.elaboration.conventions import PARAMETER_STEMS, get_stem
from proofs.formulas.elaboration.resolution.builtins import desugar_softmax
from proofs.formulas.elaboration.resolved_tree import (
    IMPLICIT_INDEX,
    Apply,
    ArrayOperation,
    Gradient,
    Select,
    Tabulate,
    WithInitial,
    create_open_range,
)
from proofs.formulas.elaboration.shapes.derivatives import contract_chain_rule, expand_gradient
from proofs.formulas.elaboration.shapes.shape_errors import create_shape_error, format_term
from proofs.formulas.elaboration.shapes.symbolic_tensors import Orientation, Tensor
from proofs.formulas.syntax.source import ReadError, Span
from proofs.kernel.terms import (
    ONE,
    Add,
    Call,
    Delta,
    Div,
    Mul,
    Neg,
    Node,
    Pow,
    Range,
    Sum,
    Symbol,
    Term,
    Var,
    VectorCall,
    create_nested_sum,
    substitute_symbols,
)

MAX_DUMMY_INDICES = 40

_TRANSPOSED_ORIENTATIONS: dict[Orientation, Orientation] = {
    "column": "row",
    "row": "column",
    "any": "any",
}
_IDENTITY = Tensor(2, lambda position, _: Delta(*position))


@dataclass
class Shapes:
    """The rank (number of axes) of each name, and the orientation of each vector."""

    ranks: dict[str, int] = field(default_factory=dict)
    orientations: dict[str, Orientation] = field(default_factory=dict)
    default_orientation: Orientation = "column"
    has_row_samples: bool = False  # as in `X W + b`, where b is added to each row
    defined: frozenset[str] = frozenset()
    letters: tuple[Symbol, ...] = ()  # unused in the document; two are for free indices
    shared_index: Symbol = IMPLICIT_INDEX  # also unused: the i of `∂z_i/∂W_ij` for `∂z/∂W = xᵀ`
    is_identity_free: bool = False  # whether `I` is the identity matrix
    product_rules: dict[Term, str] = field(default_factory=dict)  # implied by a written sign
    entries: tuple[Var, ...] = ()  # each name with each list of indices that the document gives it
    # Arrays whose ranks follow from the definitions, and fit every formula except one.
    reliable_names: set[str] = field(default_factory=set)
    penalty_ranges: dict[str, Range] = field(default_factory=dict)  # of the θ in `Σ_{j=1} θ_j²`
    scalar_losses: set[str] = field(default_factory=set)  # sums, if their formulas are arrays
    transposed_names: frozenset[str] = frozenset()  # matrices whose first index selects a column

    def allocate_letters(self, used_names: set[str]) -> None:
        """Set `letters` to `MAX_DUMMY_INDICES` symbols that are not in `used_names`."""
        subscripts = {name.partition("_")[2] for name in used_names}  # the k of a name `d_k`
        symbols = iter_fresh_symbols("jikrsqmlc", set(map(Symbol, used_names | subscripts)))
        self.letters = tuple(islice(symbols, MAX_DUMMY_INDICES))
        self.shared_index = choose_fresh_symbol("puv", {*map(Symbol, used_names), *self.letters})

    def get_unindexed_rank(self, entry: Var) -> int:
        """Return the number of axes of `entry` that have no explicit index."""
        return max(self.ranks.get(entry.name, 0) - len(entry.indices), 0)

    def select_entry(self, array: Var, position: Indices) -> Var:
        """Return the entry of `array` at `position`, which has an index for each unindexed axis."""
        is_transposed = array.name in self.transposed_names and not array.indices
        return Var(array.name, (*array.indices, *position[:: -1 if is_transposed else 1]))


@lru_cache(maxsize=2**14)
def _collect_kernel_entries(node: Node) -> frozenset[tuple[str, int]] | None:
    """Return each outermost entry's name and index count, or None if `node` needs expansion."""
    if isinstance(node, Var):
        return frozenset([(node.name, len(node.indices))])
    if isinstance(node, (Gradient, Select, Tabulate, ArrayOperation, Apply)):
        return None
    parts = list(map(_collect_kernel_entries, node.children))
    return None if None in parts else frozenset().union(*filter(None, parts))


class Expander:
    """Evaluates a resolved tree to a `Tensor`, resolving ambiguous operations by `choices`."""

    def __init__(self, shapes: Shapes, choices: Choices, span: Span) -> None:
        self.shapes, self.choices, self.span = shapes, choices, span

    def create_operand_error(self, term: Term, operands: Sequence[Tensor]) -> ReadError:
        """Return the `shapes` error for `term`, whose first children expand to `operands`."""
        children = (child for child in term.children if isinstance(child, Term))
        ranks = zip(children, (operand.rank for operand in operands), strict=False)
        return create_shape_error(self.span, format_term(term), ranks)

    def get_dummy_indices(self, depth: int, index_count: int) -> tuple[Symbol, ...]:
        if 4 + depth + index_count > len(self.shapes.letters):
            raise self.span.create_depth_error()
        return self.shapes.letters[2 + depth : 2 + depth + index_count]

    def bind_axes(self, axes: Shape, depth: int) -> tuple[Shape, int]:
        """Return an open range with a dummy index for each of `axes`, and the depth inside them."""
        dummies = self.get_dummy_indices(depth, len(axes))
        return tuple(map(create_open_range, dummies)), depth + len(axes)

    def select_rule(self, term: Term, *rules: str) -> str:
        return self.choices.pick(self.span, "", *rules, key=id(term))

    def expand(self, term: Term) -> Tensor:
        """Return `term` as a `Tensor`. Raise `ReadError` if operand ranks are incompatible."""
        if self._is_scalar(term):
            return Tensor(0, lambda _, __: term)
        match term:
            case Var("I", ()) if self.shapes.is_identity_free:
                return _IDENTITY
            case Var(name, (*layers, index)) if self._is_column_slice(term):
                return Tensor(
                    1, lambda position, _: Var(name, (*layers, *position, index)), "column", True
                )
            case Var(name):
                orientation = self.shapes.orientations.get(name, self.shapes.default_orientation)
                rank, is_input = (
                    self.shapes.get_unindexed_rank(term),
                    name not in self.shapes.defined,
                )
                return Tensor(
                    rank,
                    lambda position, _: self.shapes.select_entry(term, position),
                    orientation,
                    is_input,
                )
            case Mul(factors):
                return self.expand_product(term, factors)
            case Sum():
                return self.expand_sum(term)
            case VectorCall(name, indices, over, body, slot) if not self.expand(body).rank:
                argument = self.expand(body)
                return Tensor(
                    0,
                    lambda _, depth: VectorCall(
                        name, indices, over, argument.get_entry((), depth), slot
                    ),
                )
            case Gradient():
                return expand_gradient(self, term)
            case Select(array, explicit_indices):
                value = self.expand(array)
                if not value.rank and array.free_symbols.issuperset(explicit_indices):
                    for index in reversed(explicit_indices):  # as in `[∂E/∂x_i]_i`
                        assert isinstance(index, Symbol)
                        array = Tabulate(index, UNKNOWN, UNKNOWN, array)
                    return self.expand(array)
                if value.rank < len(explicit_indices):
                    raise self.create_operand_error(term, [value])
                return Tensor(
                    value.rank - len(explicit_indices),
                    lambda position, depth: value.get_entry((*explicit_indices, *position), depth),
                )
            case Tabulate():
                return self.expand_table(term, is_vertical=False)
            case ArrayOperation("column", (Tabulate() as table,)):
                return self.expand_table(table, is_vertical=True)._replace(orientation="column")
            case ArrayOperation("elided" | "list" | "matrix"):
                raise self.span.create_error("unsupported-matrix.list")
            case ArrayOperation("elementwise", (Mul((*factors, last)), other)) if (
                self._is_narrow_hadamard(term, factors, last)
            ):
                return self.expand(Mul((*factors, ArrayOperation("elementwise", (last, other)))))
            case ArrayOperation():
                return self.expand_operation(term)
            case Pow(base, exponent):
                return self.expand_power(term, base, exponent)
            case Call("exp", _, Sum(_, Call("log", _, factor, _), _), _) if (
                value := self.expand(factor)
            ).rank + bool(value.rank and find_nodes(factor, Gradient)) > 1:
                raise create_shape_error(
                    self.span, format_term(term), [(factor, value.rank)]
                )  # a product of matrices
            case Call(name, indices, argument, order):
                return self.broadcast(term, [argument], lambda u: Call(name, indices, u[0], order))
            case Add() | Neg() | Div() | WithInitial():
                rebuild = (
                    (lambda p: Add(tuple(p))) if isinstance(term, Add) else lambda p: type(term)(*p)
                )
                return self.broadcast(term, term.children, rebuild)  # type: ignore[arg-type]
            case Apply(name):
                raise self.span.create_error("unknown-function.arguments", name=name)
        ranks = ((entry, self.shapes.get_unindexed_rank(entry)) for entry in find_nodes(term, Var))
        raise create_shape_error(self.span, format_term(term), ranks)

    def _is_column_slice(self, weight: Var) -> bool:
        """Choose whether `w_j` is a column, if the document also writes entries such as `w_jk`."""
        shapes = self.shapes
        return (
            get_stem(weight.name) in PARAMETER_STEMS
            and shapes.get_unindexed_rank(weight) == 1
            and len(weight.indices) == 1 + weight.name.endswith("^")
            and any(
                e.name == weight.name and not shapes.get_unindexed_rank(e) for e in shapes.entries
            )
            and self.choices.pick(self.span, weight.name, "row-slice", "column-slice")
            != "row-slice"
        )

    def _is_narrow_hadamard(self, term: Term, factors: list[Term], last: Term) -> bool:
        """Choose whether the ⊙ of `term`, as in `W u ⊙ v`, binds only the `last` of the factors."""
        has_matrix = any(self.expand(factor).rank == 2 for factor in factors)
        return (
            has_matrix
            and self.expand(last).rank > 0
            and self.select_rule(term, "wide-hadamard", "narrow-hadamard") == "narrow-hadamard"
        )

    def expand_table(self, table: Tabulate, *, is_vertical: bool) -> Tensor:
        """Expand `table`. Unless `is_vertical`, the vectors that it lists are usually columns."""
        item = self.expand(table.body)
        step = 1
        if item.rank == 1 and not is_vertical and table.high is not UNKNOWN:
            rules = ("listed-columns", "listed-rows")[:: -1 if item.orientation == "row" else 1]
            step = -1 if self.select_rule(table, *rules) == "listed-columns" else 1

        def get_entry(position: Indices, depth: int) -> Term:
            first, *others = position[::step]
            return substitute_symbols(item.get_entry(tuple(others), depth), {table.index: first})

        return Tensor(item.rank + 1, get_entry)

    def _is_scalar(self, term: Term) -> bool:
        """Return whether `term` contains no array and is already a kernel term."""
        if (entries := _collect_kernel_entries(term)) is None:
            return False
        ranks, is_identity_free = self.shapes.ranks, self.shapes.is_identity_free
        for name, index_count in entries:
            if ranks.get(name, 0) > index_count or (is_identity_free and name == "I"):
                return False
        return True

    def broadcast(
        self, term: Term, operands: Sequence[Term], combine: Callable[[list[Term]], Term]
    ) -> Tensor:
        parts = [self.expand(part) for part in operands]
        if isinstance(term, Add) and any(part.rank for part in parts):
            parts = self._select_addends(term, dict(zip(operands, parts, strict=True)))
        is_elementwise = isinstance(term, Call) or any(
            p.is_elementwise or not p.rank for p in parts
        )
        return self.combine_entries(term, parts, combine)._replace(is_elementwise=is_elementwise)

    def _select_addends(self, total: Add, values: dict[Term, Tensor]) -> list[Tensor]:
        """Return the addends of `total`, which has an array, given their `values` on their own."""
        if any(not v.rank and find_nodes(addend, ArrayOperation) for addend, v in values.items()):
            self.select_rule(total, "scalar-beside-array")
        has_jacobian = any(v.rank == 2 and type(addend) is Gradient for addend, v in values.items())
        rules = "one-as-identity", "one-in-each-entry"
        if has_jacobian and ONE in values and self.select_rule(total, *rules) == rules[0]:
            values[ONE] = _IDENTITY
        return [values[addend] for addend in total.terms]

    def combine_entries(
        self, term: Term, parts: Sequence[Tensor], combine: Callable[[list[Term]], Term]
    ) -> Tensor:
        """Apply `combine` to `parts` elementwise, broadcasting a vector along a matrix axis."""
        rank = max(part.rank for part in parts)
        orientations = {part.orientation for part in parts if part.rank == 1} - {"any"}
        if rank > 2 and any(0 < part.rank < rank for part in parts):
            raise self.create_operand_error(term, parts)
        if rank == 1 and len(orientations) > 1:
            self.select_rule(term, "row-beside-column")
        if rank == 2 and any(part.rank == 1 for part in parts):
            is_row = "row" in orientations or (
                self.shapes.has_row_samples and all(p.is_input for p in parts if p.rank == 1)
            )
            rules = ("broadcast-column", "broadcast-row")[:: -1 if is_row else 1]
            axis = int(self.select_rule(term, *rules) == "broadcast-row")
            parts = [_broadcast_vector(part, axis) if part.rank == 1 else part for part in parts]
        result = tensors.combine_tensors([part.to_operand() for part in parts], combine)
        return Tensor(rank, result.get_entry, min(orientations, default="any"))

    def expand_power(self, term: Term, base: Term, exponent: int) -> Tensor:
        """Expand `term`, which is `base` to the power `exponent`, or a squared norm."""
        if isinstance(base, ArrayOperation) and base.name == "norm" and exponent == 2:
            return self.sum_entries(self.apply_square(self.expand(base.operands[0])))
        value = self.expand(base)
        if value.rank == 2 and (exponent < 0 or value.is_input):
            raise self.span.create_error("unsupported-inverse", power=format_term(term))
        power = self.combine_entries(term, [value], lambda parts: Pow(parts[0], exponent))
        is_ambiguous = value.rank and exponent == 2 and (isinstance(base, Add) or value.is_input)
        if (
            is_ambiguous
            and self.select_rule(term, "square-of-entries", "squared-norm") == "squared-norm"
        ):
            return self.sum_entries(power)
        return power

    def apply_square(self, value: Tensor) -> Tensor:
        return value._replace(
            get_entry=lambda position, depth: Pow(value.get_entry(position, depth), 2)
        )

    def sum_entries(
        self, value: Tensor, axes: Sequence[int] | None = None, over: Range | None = None
    ) -> Tensor:
        """Sum `value` over `axes`, or over all axes if that is None."""
        summed_axes = list(range(value.rank) if axes is None else axes)

        def get_entry(position: Indices, depth: int) -> Term:
            dummies, free_indices = self.get_dummy_indices(depth, len(summed_axes)), iter(position)
            all_indices = [
                dummies[summed_axes.index(n)] if n in summed_axes else next(free_indices)
                for n in range(value.rank)
            ]
            ranges = [create_open_range(dummy) for dummy in dummies]
            if over and len(ranges) == 1:
                ranges = [Range(dummies[0], over.low, over.high)]
            return create_nested_sum(
                tuple(ranges), value.get_entry(tuple(all_indices), depth + len(summed_axes))
            )

        orientation: Orientation = "row" if summed_axes == [0] else "column"
        return Tensor(value.rank - len(summed_axes), get_entry, orientation)

    def expand_sum(self, total: Sum) -> Tensor:
        """Expand `total`. If its body is an array without its index, select the axes to sum."""
        body = self.expand(total.body)
        if total.over.index in total.body.free_symbols or not body.rank:
            return body._replace(
                get_entry=lambda position, depth: Sum(
                    total.over, body.get_entry(position, depth), total.skip
                ),
                is_input=False,
            )
        rules = ["sum-of-entries", *["sum-of-rows", "sum-of-columns"] * (body.rank == 2)]
        rules += ["sum-of-copies"] * (total.over.index is not IMPLICIT_INDEX)
        rule = self.select_rule(total, *rules)
        if rule == "sum-of-copies":
            return body._replace(
                get_entry=lambda position, depth: Sum(
                    total.over, body.get_entry(position, depth), total.skip
                )
            )
        axes = {"sum-of-rows": [0], "sum-of-columns": [1]}.get(rule)
        return self.sum_entries(body, axes, total.over)

    def expand_operation(self, term: ArrayOperation) -> Tensor:
        """Expand the array operator `term`. Raise `ReadError` if an operand has the wrong rank."""
        name, operands = term.name, [self.expand(operand) for operand in term.operands]
        value = operands[0]
        match name, value.rank:
            case "elementwise", _:
                return self.combine_entries(term, operands, concatenate_products)
            case "dot" | "inner", _:
                is_inner_product = name == "inner" or {part.rank for part in operands} == {1}
                if is_inner_product and (name == "inner" or operands[1].orientation != "row"):
                    return self.sum_entries(
                        self.combine_entries(term, operands, concatenate_products)
                    )
                return self.multiply(term, *operands, is_matrix_product=True)
            case "correlate", 1 | 2 if operands[1].rank == value.rank:
                return self.expand_correlation(term, operands)
            case "transpose", 2:
                return Tensor(2, tensors.transpose_tensor(value.to_operand()).get_entry)
            case "transpose", 1 if isinstance(term.operands[0], Tabulate):
                return value._replace(orientation="column")
            case "transpose", 0 if term.operands[0] is ONE:
                return Tensor(1, lambda _, __: ONE, "row")
            case "transpose", 0 | 1:
                orientation = _TRANSPOSED_ORIENTATIONS[
                    value.orientation
                    if value.orientation != "any"
                    else self.shapes.default_orientation
                ]
                return value._replace(orientation=orientation, is_input=False)
            case "row" | "column", _:
                return value._replace(orientation="row" if name == "row" else "column")
            case "ones", _:
                return Tensor(1, lambda _, __: ONE, "column")
            case "norm", _:
                total = self.sum_entries(self.apply_square(value))
                return Tensor(0, lambda _, depth: build_call("sqrt", total.get_entry((), depth)))
            case "diag", 1:
                return Tensor(
                    2,
                    lambda position, depth: Mul(
                        (Delta(*position), value.get_entry(position[:1], depth))
                    ),
                )
            case "tr", 0 | 2:
                diagonal = Tensor(1, lambda position, depth: value.get_entry(position * 2, depth))
                return self.sum_entries(diagonal) if value.rank else value
            case "row_sum" | "column_sum", 2:
                return self.sum_entries(value, [int(name == "row_sum")])
            case "mean", 1 | 2:
                if value.rank == 2:
                    self.select_rule(term, "mean-of-entries")
                total = self.sum_entries(value)
                size = self.sum_entries(
                    value._replace(
                        get_entry=lambda position, depth: Pow(value.get_entry(position, depth), 0)
                    )
                )
                return Tensor(
                    0,
                    lambda _, depth: Mul(
                        (Div(ONE, size.get_entry((), depth)), total.get_entry((), depth))
                    ),
                )
            case "max" | "min", 1:
                return self.expand_extremum(term, value)
            case "softmax", 1 | 2:
                return self.expand_softmax(term, value)
            case "softmax", _:
                raise self.span.create_error("softmax-index")
        raise self.create_operand_error(term, operands)

    def expand_correlation(self, term: Term, operands: Sequence[Tensor]) -> Tensor:
        """Expand `term`, which slides one of its two `operands` over the other with no padding."""
        self.select_rule(term, "cross-correlation")
        order = self.choices.pick(self.span, "", "image-first", "kernel-first", key=term)
        image, kernel = operands[:: 1 if order == "image-first" else -1]
        offset = -(self.choices.pick(self.span, "", "zero-based", "one-based") == "one-based")

        def get_entry(position: Indices, depth: int) -> Term:
            dummies = self.get_dummy_indices(depth, kernel.rank)
            window = (shift_index(a + b, offset) for a, b in zip(dummies, position, strict=True))
            depth += kernel.rank
            factors = image.get_entry(tuple(window), depth), kernel.get_entry(dummies, depth)
            return create_nested_sum(tuple(map(create_open_range, dummies)), Mul(factors))

        return Tensor(kernel.rank, get_entry)

    def expand_extremum(self, term: ArrayOperation, vector: Tensor) -> Tensor:
        """Expand `max(z)` or `min(z)` over the entries of `vector`."""
        self.choices.pick(self.span, term.name, "extremum")

        def get_entry(_: Indices, depth: int) -> Term:
            [dummy] = self.get_dummy_indices(depth, 1)
            body = vector.get_entry((dummy,), depth + 1)
            return VectorCall(term.name, (), create_open_range(dummy), body, None)

        return Tensor(0, get_entry)

    def expand_softmax(self, term: Term, value: Tensor) -> Tensor:
        """Expand the softmax `term` of the vector `value`, or along one axis of a matrix."""
        rules = ("softmax-last-index", "softmax-first-index")
        axis = (
            value.rank - 1 if value.rank == 1 or self.select_rule(term, *rules) == rules[0] else 0
        )

        def get_entry(position: Indices, depth: int) -> Term:
            [dummy] = self.get_dummy_indices(depth, 1)
            general_entry = value.get_entry(
                (*position[:axis], dummy, *position[axis + 1 :]), depth + 1
            )
            used_symbols = frozenset(
                [*self.shapes.letters[: depth + 3], *(s for i in position for s in i.free_symbols)]
            )
            return substitute_symbols(
                desugar_softmax(general_entry, dummy, used_symbols), {dummy: position[axis]}
            )

        return value._replace(get_entry=get_entry, is_input=False)

    def expand_product(self, term: Term, factors: Sequence[Term]) -> Tensor:
        """Expand `term`, the product of `factors`, by the chain rule or from left to right."""
        derivatives = [factor for factor in factors if isinstance(factor, Gradient)]
        array_derivatives = [
            f
            for f in derivatives
            if any(self.shapes.get_unindexed_rank(v) for v in f.children if isinstance(v, Var))
        ]
        if (
            len(array_derivatives) > 1
            and all(f in derivatives or self._is_scalar(f) for f in factors)
            and all(isinstance(v, Var) for f in derivatives for v in f.children)
            and self.select_rule(term, "chain-rule-product", "matrix-product")
            == "chain-rule-product"
        ):
            return contract_chain_rule(self, factors)
        parts = [self.expand(factor) for factor in factors]
        product, remaining_factors = parts[0], iter(factors[1:])
        for part, factor in zip(parts[1:], remaining_factors, strict=True):
            product = self.multiply(
                Mul((term, factor)), product, part, default_rule=self.shapes.product_rules.get(term)
            )
        return product

    def multiply(
        self,
        key: Term,
        left: Tensor,
        right: Tensor,
        *,
        is_matrix_product: bool = False,
        default_rule: str | None = None,
    ) -> Tensor:
        """Return the product of `left` and `right`. `key` identifies its choice point."""
        if not left.rank or not right.rank:
            return self.combine_entries(key, [left, right], concatenate_products)
        rules: tuple[str, ...] = ("matrix-product",)
        if left.rank == right.rank and (left.is_elementwise or right.is_elementwise):
            rules += ("product-of-entries",)
        if {left.rank, right.rank} == {1, 2} and (left if left.rank == 1 else right).is_elementwise:
            rules += ("diagonal-factor",)
        if left.rank == right.rank == 1:
            rules = self._list_vector_products(left, right)
        if default_rule and left.rank == right.rank:
            rules = tuple(dict.fromkeys((default_rule, *rules)))
        rule = (
            rules[0]
            if is_matrix_product or len(rules) == 1
            else self.choices.pick(self.span, "", *rules, key=key)
        )
        if rule == "diagonal-factor":
            left = _broadcast_vector(left, 0) if left.rank == 1 else left
            right = _broadcast_vector(right, 1) if right.rank == 1 else right
        if rule in ("product-of-entries", "diagonal-factor"):
            return self.combine_entries(key, [left, right], concatenate_products)
        contracted_rank = 0 if "outer" in rule else min(left.rank, max(right.rank - 2, 1))
        product = tensors.contract_tensors(
            left.to_operand(), right.to_operand(), contracted_rank, self.bind_axes
        )
        orientation: Orientation = "column" if left.rank > contracted_rank else "row"
        return Tensor(len(product.shape), product.get_entry, orientation)

    def _list_vector_products(self, left: Tensor, right: Tensor) -> tuple[str, ...]:
        match left.orientation, right.orientation:
            case "row", "column":
                return ("inner-product",)
            case "column", "row":
                return ("outer-product",)
            case ("any", "row") | ("column", "any"):
                return "outer-product", "product-of-entries", "inner-product"
            case "row", "any":
                return "inner-product", "outer-product", "product-of-entries"
        rules = ("product-of-entries", "inner-product")
        rules = rules[::-1] if left.is_input and right.is_input else rules
        has_free_orientation = "any" in (left.orientation, right.orientation)
        return (*rules, "outer-product" if has_free_orientation else "possible-outer-product")


def _broadcast_vector(vector: Tensor, axis: int) -> Tensor:
    """Return the matrix whose entries are those of `vector` at the index of `axis`."""
    return Tensor(2, lambda position, depth: vector.get_entry(position[axis : axis + 1], depth))

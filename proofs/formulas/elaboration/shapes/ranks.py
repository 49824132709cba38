"""Rank inference: which names are matrices or vectors, from declarations, typeface and use."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple, TypeGuard

from proofs.formulas.algebra.factors import get_factors, strip_sign
from proofs.formulas.algebra.traversal import find_nodes
from proofs.formulas.elaboration.choices import Choices, enumerate_readings
from proofs.formulas.elaboration.conventions import (
    HYPERPARAMETER_STEMS,
    PARAMETER_STEMS,
    get_stem,
    is_capital,
    is_loss,
)
from proofs.formulas.elaboration.dependencies import collect_dependencies
from proofs.formulas.elaboration.resolution.assertions import Assertion
from proofs.formulas.elaboration.resolved_tree import (
    ArrayOperation,
    Gradient,
    Select,
    Tabulate,
    WithInitial,
)
from proofs.formulas.elaboration.shapes.expansion import Expander, Shapes
from proofs.formulas.elaboration.shapes.listings import find_transposed_names
from proofs.formulas.elaboration.shapes.losses import find_scalar_losses, list_penalty_ranges
from proofs.formulas.elaboration.shapes.product_signs import GAIN_AND_MASK_NAMES, SignInference
from proofs.formulas.elaboration.shapes.symbolic_tensors import Tensor
from proofs.formulas.syntax.source import ReadError, Span
from proofs.kernel.terms import (
    Add,
    Call,
    Div,
    Mul,
    Neg,
    Node,
    Pow,
    Sum,
    Symbol,
    Term,
    Var,
)

MAX_ROUNDS = 24
_ARRAY_OPERATIONS = (
    "transpose",
    "norm",
    "dot",
    "inner",
    "softmax",
    "mean",
    "max",
    "min",
    "tr",
    "diag",
    "row_sum",
    "column_sum",
)


class Revision(NamedTuple):
    """Overrides of rank inference: fixed `ranks` by name, and names whose bold type is ignored."""

    ranks: tuple[tuple[str, int], ...] = ()
    plain_names: frozenset[str] = frozenset()


def expand_definition(shapes: Shapes, definition: Assertion) -> list[tuple[Tensor, Choices]]:
    """Return the readings of `definition`'s right side, preferring the rank of its left side.

    A loss is read as a scalar if possible.
    """
    span = definition.right.span

    def expand_body(choices: Choices) -> tuple[Tensor, Choices]:
        return Expander(shapes, choices, span).expand(definition.right.term), choices

    readings = [result for result, _ in enumerate_readings(expand_body)]
    left = definition.left.term
    expected_rank = shapes.get_unindexed_rank(left) if isinstance(left, Var) else 0
    if expected_rank or is_loss(definition.name):
        readings.sort(key=lambda reading: reading[0].rank != expected_rank)
    if definition.name in shapes.scalar_losses and readings[0][0].rank > expected_rank == 0:
        value, choices = readings[0]
        choices.pick(span, definition.name, "summed-loss")
        return [(Expander(shapes, choices, span).sum_entries(value), choices)]
    return readings


class RankInference:
    """Applies the rank inference rules until a fixed point, for at most `MAX_ROUNDS` rounds."""

    def __init__(
        self, assertions: Sequence[Assertion], choices: Choices, revision: Revision
    ) -> None:
        self.assertions = [a for a in assertions if a.role not in ("update", "gradient")]
        self.choices, self.plain_names = choices, revision.plain_names
        self.definitions = [
            a for a in self.assertions if a.role == "definition" and isinstance(a.left.term, Var)
        ]
        self.shapes = Shapes(defined=frozenset(a.name for a in self.definitions))
        # The rank of a recursive name does not follow from its definition alone.
        self.computed_names = {a.name for a in self.definitions if not a.formula.recurrence}
        self.sequence_names = frozenset().union(*(a.formula.sequence_names for a in assertions))
        recursive_bodies = (a.right.term for a in self.definitions if a.formula.recurrence)
        self.recurrence_inputs = frozenset().union(*(body.array_names for body in recursive_bodies))
        self.declared_names = set(dict(revision.ranks))  # inference never changes their ranks
        self.entries = [e for a in self.assertions for n in a.nodes for e in find_nodes(n, Var)]
        for entry in self.entries:
            self.shapes.ranks[entry.name] = max(
                self.shapes.ranks.get(entry.name, 0), len(entry.indices)
            )
        self.shapes.ranks |= revision.ranks
        self.shapes.entries = tuple(dict.fromkeys(self.entries))
        self.shapes.penalty_ranges = dict(list_penalty_ranges(self.definitions, self.shapes))
        unindexed_names = {entry.name for entry in self.entries if not entry.indices}
        # In `x − μ` with `μ = 1/d Σ_i x_i`, the sum has already consumed an axis of x.
        self.statistic_names = {
            a.name
            for a in self.definitions
            for total in find_nodes(a.right.term, Sum)
            for entry in find_nodes(total, Var)
            if entry.indices == (total.over.index,) and entry.name in unindexed_names
        }
        self.statistic_names |= {
            a.name
            for a in self.definitions
            if any(o.name == "mean" for o in find_nodes(a.right.term, ArrayOperation))
        }
        self.bodies = {a.name: a.right.term for a in self.definitions}
        symbol_names = {s.name for a in assertions for n in a.nodes for s in find_nodes(n, Symbol)}
        self.shapes.allocate_letters(symbol_names | self.shapes.ranks.keys())
        self.has_weight_matrices = False  # a capital W cannot be a vector
        self.min_ranks: dict[str, int] = {}  # of defined names, ignoring their definitions
        self.span = Span(0, 0, 1, 1)

    def run(self) -> None:
        """Update `shapes` to a fixed point, unless the document has no arrays."""
        signs = SignInference(self)
        self.shapes.product_rules = signs.collect_product_rules()
        has_arrays = any(self.shapes.get_unindexed_rank(entry) for entry in self.entries) or any(
            find_nodes(node, ArrayOperation) for a in self.assertions for node in a.nodes
        )
        if not (has_arrays or self._infer_matrices_from_capitals() or signs.infer_from_dots()):
            return
        self.shapes.is_identity_free = "I" not in self.shapes.defined and not self.shapes.ranks.get(
            "I"
        )
        if self.shapes.default_orientation == "column" and self._has_row_vectors():
            self.shapes.default_orientation = "row"
        self.shapes.scalar_losses = find_scalar_losses(self.assertions, self.shapes)
        steps = (
            self.infer_from_capital_vectors,
            self.infer_from_products,
            self.infer_from_transposes,
            self.infer_from_inner_products,
            self.infer_from_row_products,
            self.propagate_definitions,
            signs.infer_from_arrays,
            self.infer_from_sums,
            self.infer_from_operations,
            self.infer_from_matrix_products,
        )
        for _ in range(MAX_ROUNDS):
            previous_ranks = dict(self.shapes.ranks)
            for step in steps:  # in decreasing order of reliability
                step()
                if self.shapes.ranks != previous_ranks:
                    break
            else:
                break
        if self.shapes.default_orientation == "column" and self._has_row_vectors():
            self.shapes.default_orientation = "row"
        self.shapes.has_row_samples = self._has_row_samples()
        self.shapes.transposed_names = find_transposed_names(
            self.assertions, self.shapes, self.choices
        )
        signs.record_scalar_factors()
        self._select_loss_ranks()
        for listing in (a for a in self.assertions if a.role == "unchecked"):
            if isinstance(listing.right.term, Tabulate):  # `(y_1, …, y_n)` may be a row or a column
                self.shapes.orientations[listing.name] = "any"

    def _select_loss_ranks(self) -> None:
        """Choose whether each loss with an array as its formula is that array, or else its sum."""
        for definition in self.definitions:
            name = definition.name
            if name in self.shapes.scalar_losses and not definition.error:
                with suppress(ReadError):
                    [(_, choices), *_] = expand_definition(self.shapes, definition)
                    rules = "summed-loss", "loss-of-entries"
                    if (rules[0], name) in choices.points and (
                        self.choices.pick(definition.span, name, *rules) == rules[1]
                    ):
                        self.shapes.scalar_losses.remove(name)
                        self.propagate_definitions()

    def list_scalar_operands(self) -> set[Term]:
        """Return the names that are scalars, although an array operation is applied to them."""
        operands = {operand for _, operand in self._list_operands() if isinstance(operand, Var)}
        return {operand for operand in operands if not self.shapes.get_unindexed_rank(operand)}

    def _has_row_samples(self) -> bool:
        """Return whether the definitions multiply data by weights only on the right: `X W`."""
        weight_positions = set()
        for definition in self.definitions:
            for product in find_nodes(definition.right.term, Mul):
                for pair in pairwise(product.factors):
                    if all(self.compute_rank(factor) == 2 for factor in pair):
                        stems = (
                            {get_stem(n).rstrip("0123456789") for n in f.array_names} for f in pair
                        )
                        weight_positions.add(tuple(names <= PARAMETER_STEMS for names in stems))
        return (False, True) in weight_positions and (True, False) not in weight_positions

    def _infer_matrices_from_capitals(self) -> bool:
        """Choose whether the capitals in `Z = X W` are matrices, and return whether they are.

        This applies only if the document has no other evidence of arrays.
        """
        for definition in [*self.definitions, *self.assertions]:
            if definition.formula.is_array_entry:
                continue
            denominators = {part.denominator for part in find_nodes(definition.right.term, Div)}
            for product in find_nodes(definition.right.term, Mul):
                capitals = [f for f in product.factors if isinstance(f, Var) and is_capital(f.name)]
                if definition.role != "definition":  # the order of two weights may be the claim
                    capitals = [f for f in capitals if f.name[0] in "WMAUV"]
                is_denominator = product in denominators  # as in 1/(N K)
                if (
                    not is_denominator
                    and len(capitals) > 1
                    and not any(len(e.indices) > (e.name in self.sequence_names) for e in capitals)
                ):
                    subject = ", ".join(entry.name for entry in capitals)
                    rules = ("capitals-as-numbers", "capitals-as-matrices")
                    if self.choices.pick(definition.span, subject, *rules) == rules[0]:
                        return False
                    for entry in capitals:
                        self.set_array_rank(entry, 2)
                    return True
        return False

    def _has_row_vectors(self) -> bool:
        """Return whether a definition multiplies a vector by a matrix, as in `s = x W`."""
        return any(
            isinstance(first, Var)
            and isinstance(second, Var)
            and (self.compute_rank(first), self.compute_rank(second)) == (1, 2)
            and (assertion.role == "definition" or bool(first.indices))
            for assertion in self.assertions
            for product in find_nodes(assertion.right.term, Mul)
            for first, second in pairwise(product.factors)
        )

    def compute_rank(self, term: Term) -> int:
        """Return the rank of `term` under the current shapes, or 0 if it cannot be expanded."""
        try:
            return Expander(self.shapes, Choices(), self.span).expand(term).rank
        except ReadError:
            return 0

    def set_array_rank(self, entry: Var, rank: int) -> None:
        """Give `entry` `rank` unindexed axes, unless it is declared or already an array."""
        is_inferable = entry.name not in self.declared_names and entry.name in self.shapes.ranks
        if rank and is_inferable and not self.shapes.get_unindexed_rank(entry):
            self.shapes.ranks[entry.name] = len(entry.indices) + rank
            if entry.name in self.min_ranks:
                self.min_ranks[entry.name] = len(entry.indices) + rank

    def require_array(
        self, entry: Var, *, is_certain: bool = False, is_matrix: bool = False
    ) -> None:
        """Make `entry` an array: by default a matrix if it is a capital, and otherwise a vector."""
        if self.shapes.get_unindexed_rank(entry) or entry.name in self.declared_names:
            return
        is_matrix |= is_capital(entry.name)
        rules = ("matrix", "vector")[:: 1 if is_matrix else -1]
        is_unambiguous = (is_certain and not entry.name.startswith(("w", "θ"))) or (
            not is_matrix and get_stem(entry.name) not in ("w", "θ", "x")
        )
        is_unambiguous |= is_capital(entry.name) and (
            entry.name in self.recurrence_inputs
            or (self.has_weight_matrices and entry.name[0] == "W")
            or self._is_linear_map(entry)
        )
        rule = self.choices.pick(self.span, entry.name, *rules[: 1 if is_unambiguous else 2])
        self.set_array_rank(entry, 2 if rule == "matrix" else 1)

    def _is_linear_map(self, entry: Var) -> bool:
        """Return whether the capital `entry` is the X of `X w`, or the W of `W x` under a norm.

        Reading it as a vector would hide a missing transpose.
        """
        terms = [definition.right.term for definition in self.definitions]
        pairs = (pair for t in terms for p in find_nodes(t, Mul) for pair in pairwise(p.factors))
        has_operand = any(
            first is entry and self.is_input(second) and not is_capital(second.name)
            for first, second in pairs
        )
        has_output_norm = any(
            operation.name == "norm" and not isinstance(operation.operands[0], Var)
            for term in terms
            for operation in find_nodes(term, ArrayOperation)
        )
        return has_operand and (has_output_norm or get_stem(entry.name) not in PARAMETER_STEMS)

    def require_rank(self, term: Term, rank: int) -> None:
        """Promote scalar names in `term` to arrays, so that `term` has rank `rank`."""
        match term:
            case Var(name) if get_stem(name) not in HYPERPARAMETER_STEMS:
                self.set_array_rank(term, rank)
            case WithInitial(step, initial):
                self.require_rank(step, rank)
                self.require_rank(initial, rank)
            case Add(parts) | ArrayOperation("elementwise", parts):
                # A bias may be broadcast, which `infer_from_sums` decides.
                has_product = isinstance(term, Add) and any(isinstance(p, Mul) for p in parts)
                for part in parts:
                    if not (has_product and self._is_bias(part)):
                        self.require_rank(part, rank)
            case Neg(part) | Pow(part, _) | Call(_, _, part, _) | Div(part, _) | Sum(_, part, _):
                if not self.compute_rank(part):
                    self.require_rank(part, rank)
            case ArrayOperation("softmax", (part,)):
                self.require_rank(part, rank)
            case Mul(factors) if not self.compute_rank(term):
                names = [
                    f
                    for f in factors
                    if any(get_stem(n) not in HYPERPARAMETER_STEMS for n in f.array_names)
                ]
                for factor in names[-1:]:
                    is_matrix = (
                        isinstance(factor, Var) and is_capital(factor.name) and len(names) > 1
                    )
                    self.require_rank(factor, 2 if is_matrix else rank)

    def is_input(self, term: Term) -> TypeGuard[Var]:
        """Return whether `term` is an undefined, undeclared name that is not a hyperparameter."""
        return (
            isinstance(term, Var)
            and term.name not in self.shapes.defined | self.declared_names
            and get_stem(term.name) not in HYPERPARAMETER_STEMS
        )

    def _is_bias(self, term: Term) -> bool:
        return self.is_input(term) and not term.indices and term.name[0] == "b"

    def _is_rank_free(self, term: Term) -> bool:
        """Return whether `term` is a scalar only by default: no input fixes its rank."""
        names = collect_dependencies([term], self.bodies) & self.shapes.ranks.keys()
        return (
            not any(self.shapes.ranks[name] for name in names)
            and self.declared_names.isdisjoint(names)
            and any(self.is_input(Var(name, ())) for name in names)
        )

    def propagate_definitions(self) -> None:
        """Recompute the rank of each defined name, which can decrease as inputs become arrays."""
        self.shapes.ranks |= self.min_ranks
        self.shapes.orientations.clear()
        for definition in [*self.definitions, *reversed(self.definitions)]:
            left, self.span = definition.left.term, definition.span
            if definition.error or not isinstance(left, Var):
                continue
            if weight := definition.formula.updated_weight:
                self.set_array_rank(left, self.shapes.get_unindexed_rank(weight))
                continue
            try:
                value = expand_definition(self.shapes, definition)[0][0]
            except ReadError:
                continue
            if (
                value.rank == 1
                and value.orientation != "any"
                and left.name not in self.declared_names
            ):
                self.shapes.orientations[left.name] = value.orientation
            if (
                value.rank > self.shapes.get_unindexed_rank(left)
                and left.name not in self.declared_names
            ):
                if left.name in self.computed_names:
                    self.min_ranks.setdefault(left.name, self.shapes.ranks[left.name])
                self.shapes.ranks[left.name] = len(left.indices) + value.rank
            elif not value.rank and self.shapes.get_unindexed_rank(left):
                self.require_rank(definition.right.term, self.shapes.get_unindexed_rank(left))
            for body in find_nodes(definition.right.term, WithInitial):
                self.require_rank(body.initial, self.shapes.get_unindexed_rank(left))

    def _list_nodes[N: Node](self, node_type: type[N]) -> Iterable[N]:
        for assertion in self.assertions:
            self.span = assertion.span
            for term in (assertion.left.term, assertion.right.term):
                yield from find_nodes(term, node_type)

    def infer_from_products(self) -> None:
        """Promote each name that multiplies a matrix, or follows a row vector, to an array."""
        for product in self._list_nodes(Mul):
            self._infer_factor_ranks([f for f in product.factors if f.array_names])

    def infer_from_sums(self) -> None:
        """Promote each name that is added to an array to an array."""
        for total in self._list_nodes(Add):
            if rank := max(map(self.compute_rank, total.terms)):
                is_per_sample = rank == 1 and any(map(self._is_design_product, total.terms))
                for part in total.terms:
                    addend = strip_sign(part)
                    self._infer_addend_rank(addend, rank, is_per_sample=is_per_sample)
        for operation in self._list_nodes(ArrayOperation):
            if operation.name == "elementwise" and (
                rank := max(map(self.compute_rank, operation.operands))
            ):
                for part in operation.operands:
                    if (
                        isinstance(part, Var)
                        and part.name not in self.shapes.defined
                        and (len(part.name) > 1 or part.name in GAIN_AND_MASK_NAMES)
                    ) or isinstance(part, Call):
                        self.require_rank(part, rank)

    def _is_design_product(self, term: Term) -> bool:
        """Return whether `term` is `X w`, whose entries are samples that share one bias."""
        stems = [get_stem(f.name) for f in get_factors(term) if isinstance(f, Var)]
        return stems in (["X", "w"], ["X", "θ"], ["X", "β"])

    def _infer_addend_rank(self, addend: Term, rank: int, *, is_per_sample: bool) -> None:
        """Infer the ranks of the names in `addend`, which is added to an array of rank `rank`."""
        if isinstance(addend, Mul) and addend.array_names & self.sequence_names:
            return self.require_rank(addend, rank)  # the `U x_t` of `W h_{t−1} + U x_t`
        if isinstance(addend, Var) and addend.name in self.statistic_names:
            return None
        if not isinstance(addend, Var) or addend.name in self.shapes.defined:
            return (
                self.require_rank(addend, rank)
                if isinstance(addend, (Var, Mul)) and addend.array_names <= self.shapes.defined
                else None
            )
        stem = get_stem(addend.name).rstrip("0123456789")
        has_entry_index = len(addend.indices) > (addend.name in self.sequence_names)
        if (
            self.shapes.get_unindexed_rank(addend)
            or addend.name in self.declared_names
            or has_entry_index
        ):
            return None
        if stem in ("b", "B", "c", "θ", "β", "μ"):
            rules = ["vector", "number", *["matrix"] * (rank == 2)]
            rules = rules[::-1] if is_per_sample and stem == "b" else rules
            rule = self.choices.pick(self.span, addend.name, *rules)
            return self.set_array_rank(addend, {"number": 0, "vector": 1, "matrix": 2}[rule])
        return self.require_rank(addend, rank)

    def _infer_factor_ranks(self, factors: list[Term]) -> None:
        """Infer the rank of each name in `factors` from those of the adjacent factors."""
        ranks = list(map(self.compute_rank, factors))
        for position, factor in enumerate(factors):
            if not isinstance(factor, Var) or ranks[position] or factor.name in self.computed_names:
                continue
            stem = get_stem(factor.name)
            previous_rank, next_rank = (
                ranks[position - 1] if position else 0,
                sum(ranks[position + 1 :][:1]),
            )
            previous = factors[position - 1]
            follows_row = (
                previous_rank == 1
                and isinstance(previous, ArrayOperation)
                and previous.name == "transpose"
            )
            if stem in HYPERPARAMETER_STEMS or stem in ("n", "m", "N") or is_loss(factor.name):
                continue
            if is_capital(factor.name) and (previous_rank or next_rank) and len(factor.indices) < 2:
                self.require_array(factor)
            elif next_rank and self._is_layer_weight(factor):
                self.require_array(factor, is_matrix=True)
            elif (
                previous_rank == 2
                or follows_row
                or (
                    next_rank == 2
                    and position + 2 == len(factors)
                    and stem in ("x", "a", "h", "y", "z")
                )
            ):
                self.set_array_rank(factor, 1)

    def _is_layer_weight(self, entry: Var) -> bool:
        """Return whether `entry` is the w of `w^(l) a^(l−1)`, with no index but its layer."""
        return entry.name == "w^" and entry.name in self.sequence_names and len(entry.indices) == 1

    def infer_from_inner_products(self) -> None:
        """Promote the defined name h of a definition `y = vᵀ h` to a vector."""
        products = (p for a in self.definitions for p in find_nodes(a.right.term, Mul))
        for pair in (pair for product in products for pair in pairwise(product.factors)):
            match pair:
                case ArrayOperation("transpose", (Var() as weight,)), Var(name) as entry if (
                    get_stem(weight.name) in PARAMETER_STEMS
                    and self.shapes.get_unindexed_rank(weight) == 1
                    and name in self.computed_names
                    and get_stem(name)[0] in "ahzφ"
                ):
                    self.set_array_rank(entry, 1)

    def infer_from_capital_vectors(self) -> None:
        """Promote the W and X of `y = Wᵀ X` or `y = Xᵀ W` to vectors by default: y is lowercase."""

        def is_free_capital(entry: Var) -> bool:
            return (
                self.is_input(entry)
                and is_capital(entry.name)
                and not self.shapes.ranks[entry.name]
            )

        for definition in (a for a in self.definitions if not is_capital(a.name)):
            for product in find_nodes(definition.right.term, Mul):
                match product.factors:
                    case ArrayOperation("transpose", (Var() as row,)), Var() as column if sum(
                        get_stem(e.name) in PARAMETER_STEMS for e in (row, column)
                    ) == 1 and all(map(is_free_capital, (row, column))):
                        for entry in (row, column):
                            rule = self.choices.pick(
                                definition.span, entry.name, "vector", "matrix"
                            )
                            self.set_array_rank(entry, 1 if rule == "vector" else 2)

    def infer_from_row_products(self) -> None:
        """Promote the `ln p` of `yᵀ ln p` to a vector. The definition of p then follows."""
        for factors in self._list_factor_pairs():
            match factors:
                case [ArrayOperation("transpose") as row, last] if self.compute_rank(row) == 1:
                    if self._is_rank_free(last):
                        self.require_rank(last, 1)

    def infer_from_matrix_products(self) -> None:
        """Promote the defined capital H of `H W` to a matrix, if W is one."""
        for factors in self._list_factor_pairs():
            match factors:
                case [Var(name) as first, last] if is_capital(name) and not is_loss(name):
                    if self._is_rank_free(first) and self.compute_rank(last) == 2:
                        self.set_array_rank(first, 2)

    def _list_factor_pairs(self) -> Iterable[list[Term]]:
        """Yield the last two factors with a name of each product in a definition."""
        for product in (p for a in self.definitions for p in find_nodes(a.right.term, Mul)):
            yield [factor for factor in product.factors if factor.array_names][-2:]

    def _list_operands(self) -> Iterable[tuple[str, Term]]:
        for operation in self._list_nodes(ArrayOperation):
            if operation.name in _ARRAY_OPERATIONS:
                yield from ((operation.name, operand) for operand in operation.operands)

    def infer_from_transposes(self) -> None:
        """Promote each transposed lowercase name to a vector, or the w of `w x` to a matrix."""
        weights = {
            first
            for product in self._list_nodes(Mul)
            for first, second in pairwise(product.factors)
            if isinstance(first, Var) and isinstance(second, Var) and get_stem(first.name) == "w"
        }
        for _, operand in self._list_operands():
            is_undefined = isinstance(operand, Var) and operand.name not in self.shapes.defined
            if is_undefined and isinstance(operand, Var) and not is_capital(operand.name):
                self.require_array(operand, is_matrix=operand in weights and not operand.indices)

    def infer_from_operations(self) -> None:
        """Promote the remaining operands of transpose, norm and similar operations to arrays."""
        previous_ranks = dict(self.shapes.ranks)
        for _, operand in self._list_operands():
            if isinstance(operand, Var) and operand.name not in self.shapes.defined:
                self.require_array(operand)
        for name, operand in self._list_operands() if self.shapes.ranks == previous_ranks else ():
            is_matrix = all(map(is_capital, operand.array_names)) or name == "tr"
            if not self.compute_rank(operand) and not isinstance(operand, (Gradient, Select)):
                self.require_rank(operand, 2 if is_matrix else 1)

"""Products over steps that are written with dots, such as `W_L W_{L−1} ⋯ W_1`."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from proofs.formulas.algebra.activations import exp, log
from proofs.formulas.algebra.factors import create_product, get_factors
from proofs.formulas.algebra.fresh_names import choose_fresh_symbol
from proofs.formulas.algebra.offsets import OffsetIndex
from proofs.formulas.algebra.traversal import find_nodes, rewrite_terms
from proofs.formulas.elaboration.resolved_tree import ArrayOperation, Gradient, ResolvedFormula
from proofs.formulas.elaboration.sequences.layer_equations import create_layer_equation
from proofs.formulas.elaboration.sequences.steps import get_step, iter_indexed_entries
from proofs.kernel.terms import Call, Mul, Range, Sum, Symbol, Term, Var

MAX_PERIOD = 3  # the factors of one step
_DOTS = "dotted-product"
_ELLIPSIS = ArrayOperation(_DOTS, ())


class _Run(NamedTuple):
    """The factors `before`, then `factor` for each index of `over`, then the factors `after`."""

    before: Sequence[Term]
    over: Range
    factor: Term
    is_descending: bool
    after: Sequence[Term]


def mark_dotted_products(formulas: Sequence[ResolvedFormula]) -> list[ResolvedFormula]:
    """Distinguish `A B ⋯ C` from a list, before the explicit arrays are evaluated."""

    def mark_product(term: Term) -> Term:
        match term:
            case ArrayOperation("elided", (ArrayOperation("list", (first, last)),)) if Mul in (
                type(first),
                type(last),
            ):
                return ArrayOperation(_DOTS, (first, last))
            case ArrayOperation("elided", ()):
                return _ELLIPSIS
            case Mul(factors) if _ELLIPSIS in factors[1:-1]:  # as in `A · ⋯ · C`
                position = factors.index(_ELLIPSIS, 1)
                parts = factors[:position], factors[position + 1 :]
                return ArrayOperation(_DOTS, tuple(create_product(list(part)) for part in parts))
        return term

    return [formula.map(mark_product) for formula in formulas]


def resolve_dotted_products(
    formulas: Sequence[ResolvedFormula], sequence_names: Collection[str]
) -> list[ResolvedFormula]:
    """Replace each dotted product by a `∏` of derivatives, or else by a recursive array Π."""
    result: list[ResolvedFormula] = []
    names: dict[tuple[Term, Term, bool], str] = {}

    orders: list[bool] = []  # whether each product of the current formula is descending

    def resolve_product(term: Term, formula: ResolvedFormula) -> Term:
        if not (isinstance(term, ArrayOperation) and term.name == _DOTS):
            return term
        run = next(_iter_runs(term, sequence_names), None) if term.operands else None
        if run and find_nodes(run.factor, Gradient):
            product = exp(Sum(run.over, log(run.factor), None))
            orders.append(run.is_descending)
        elif run and not run.over.low.free_symbols and not run.over.low.array_names:
            key = run.factor, run.over.low, run.is_descending
            if key not in names:
                names[key] = "Π" + "′" * len(names)
                result.extend(_define_product(formula, names[key], run))
            product = Var(names[key], (run.over.high,))
        else:
            raise formula.source.span.create_error("unsupported-notation", text="…")
        return create_product([*run.before, product, *run.after])

    for formula in formulas:
        has_dots = any(part.name == _DOTS for part in formula.find_nodes(ArrayOperation))
        resolved = formula.map(lambda t, f=formula: resolve_product(t, f)) if has_dots else formula  # type: ignore[misc]
        result.append(replace(resolved, is_descending=orders[0]) if orders else resolved)
        orders.clear()
    return result


def _iter_runs(product: ArrayOperation, sequence_names: Collection[str]) -> Iterator[_Run]:
    """Yield each way in which the factors around the dots of `product` repeat with the step."""
    left, right = (list(get_factors(operand)) for operand in product.operands)
    index = choose_fresh_symbol("ijmr", set(find_nodes(product, Symbol)))
    for period in range(1, min(len(left), len(right), MAX_PERIOD) + 1):
        blocks = create_product(left[-period:]), create_product(right[:period])
        entries = (
            [e for e in iter_indexed_entries([b]) if e.name in sequence_names] for b in blocks
        )
        steps = [get_step(block_entries[0]) for block_entries in entries if block_entries]
        if len(steps) < 2 or steps[0].base is steps[1].base:
            continue
        first, last = steps
        factor = _move_step(blocks[0], first, OffsetIndex(index, 0), sequence_names)
        if _move_step(blocks[0], first, last, sequence_names) is not blocks[1]:
            continue
        for direction in (-1, 1):
            before, after, start, end = left[:-period], right[period:], first, last
            while before[-period:] == _list_shifted_factors(
                blocks[0], first, start.shift(-direction), sequence_names
            ):
                before, start = before[:-period], start.shift(-direction)
            while after[:period] == _list_shifted_factors(
                blocks[0], first, end.shift(direction), sequence_names
            ):
                after, end = after[period:], end.shift(direction)
            low, high = (start, end)[::direction]
            has_direction = (start, end) != (first, last) or low.base is None or _is_last(high)
            has_direction |= direction < 0 and isinstance(factor, Gradient) and not _is_last(low)
            if high.base is not None and has_direction:
                over = Range(index, low.to_term(), high.to_term())
                yield _Run(before, over, factor, direction < 0, after)


def _is_last(step: OffsetIndex) -> bool:
    return isinstance(step.base, (Symbol, Var)) and step.base.name.isupper()


def _list_shifted_factors(
    block: Term, old: OffsetIndex, new: OffsetIndex, names: Collection[str]
) -> list[Term]:
    return list(get_factors(_move_step(block, old, new, names)))


def _move_step(term: Term, old: OffsetIndex, new: OffsetIndex, names: Collection[str]) -> Term:
    """Return `term` with the entries of `names` near the step `old` moved near the step `new`."""

    def move_entry(entry: Term) -> Term:
        if isinstance(entry, (Var, Call)) and entry.indices and entry.name in names:
            base, offset = get_step(entry)
            if base is old.base:
                indices = new.shift(offset - old.offset).to_term(), *entry.indices[1:]
                return type(entry)(entry.name, indices, *entry.fields[2:])
        return entry

    return rewrite_terms(term, move_entry)


def _define_product(formula: ResolvedFormula, name: str, run: _Run) -> Iterator[ResolvedFormula]:
    """Yield the initial value and the recurrence of `name`, the product of the factors of `run`."""
    index, low = OffsetIndex(run.over.index, 0), get_step(Var(name, (run.over.low,)))
    names = {entry.name for entry in iter_indexed_entries([run.factor])}
    factors = run.factor, Var(name, (index.shift(-1).to_term(),))
    template = replace(formula, qualifiers=())
    first_factor = _move_step(run.factor, index, low, names)
    yield create_layer_equation(template, Var(name, (run.over.low,)), first_factor)
    recurrence = Mul(factors if run.is_descending else factors[::-1])
    yield create_layer_equation(template, Var(name, (run.over.index,)), recurrence)

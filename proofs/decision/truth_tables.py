"""Matching linear constraints to the truth table of a threshold unit with two inputs."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from itertools import permutations, product
from typing import NamedTuple

from proofs.formulas.elaboration.prose.statements import TruthTable
from proofs.kernel.terms import Term
from proofs.tactics.linear_systems import Constraint

_INPUT_CODINGS = ((0, 1), (-1, 1))
_UNKNOWN_COUNT = 3  # two weights, and a bias or a threshold

type Coefficients = tuple[Fraction | int, ...]
type Bound = tuple[Fraction, str]  # the constant and the operator of a constraint


class Convention(NamedTuple):
    """A way in which constraints encode a truth table."""

    bias: tuple[Term, int] | None  # the unknown and its sign, if the weights are added as written
    strict_outputs: frozenset[bool]  # the outputs whose rows exclude the threshold itself
    inputs: tuple[tuple[bool, ...], ...]  # the row that each constraint encodes


def iter_matching_conventions(
    constraints: Sequence[Constraint], table: TruthTable
) -> Iterator[Convention]:
    """Yield each convention under which `constraints` are exactly the four rows of `table`.

    The unknowns may have any names and signs, with the weights in alphabetical order, and false may
    be 0 or −1. The rows with one output must share a bound or a target value.
    """
    unknowns = list(dict.fromkeys(term for c in constraints for term, _ in c.coefficients))
    if len(unknowns) != _UNKNOWN_COUNT:
        return
    orders = [order for order in permutations(unknowns) if order[0].key < order[1].key]
    for coding, signs, order in product(
        _INPUT_CODINGS, product((1, -1), repeat=_UNKNOWN_COUNT), orders
    ):
        outputs: dict[Coefficients, bool] = dict(
            zip(((*inputs, 1) for inputs in product(coding, repeat=2)), table, strict=True)
        )
        rows = [
            (
                tuple(
                    s * dict(c.coefficients).get(u, 0) for u, s in zip(order, signs, strict=True)
                ),
                c,
            )
            for c in constraints
        ]
        if bounds := _match_rows(rows, outputs):
            bias = (order[-1], signs[-1]) if signs[:-1] == (1, 1) else None
            strict_outputs = (output for output, (_, op) in bounds.items() if op == ">")
            inputs = tuple(tuple(c * row[-1] > 0 for c in row[:-1]) for row, _ in rows)
            yield Convention(bias, frozenset(strict_outputs), inputs)


def _match_rows(
    rows: Iterable[tuple[Coefficients, Constraint]], outputs: Mapping[Coefficients, bool]
) -> dict[bool, Bound] | None:
    """Return the bound for each output, or None if `rows` do not give exactly `outputs`."""
    matched_inputs: set[Coefficients] = set()
    bounds: dict[bool, Bound] = {}
    for coefficients, constraint in rows:
        sign = 1 if coefficients in outputs else -1
        inputs = tuple(sign * coefficient for coefficient in coefficients)
        if inputs not in outputs or constraint.op == "≠":
            return None
        if constraint.op != "=" and outputs[inputs] != (sign > 0):
            return None
        matched_inputs.add(inputs)
        bound = sign * constraint.constant, constraint.op
        if bounds.setdefault(outputs[inputs], bound) != bound:
            return None
    return bounds if matched_inputs == outputs.keys() else None

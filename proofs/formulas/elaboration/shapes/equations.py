"""Stage 7: convert each reading of an assertion to a relation between indexed terms."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, islice, product

from proofs.formulas.algebra.offsets import shift_index
from proofs.formulas.algebra.traversal import find_nodes
from proofs.formulas.elaboration.choices import (
    MAX_LOCAL_READINGS,
    Choices,
    Interpretation,
    enumerate_readings,
)
from proofs.formulas.elaboration.resolution.assertions import Assertion
from proofs.formulas.elaboration.resolved_tree import Gradient, Qualifier, Reading, WithInitial
from proofs.formulas.elaboration.shapes.expansion import Expander, Shapes
from proofs.formulas.elaboration.shapes.inverses import eliminate_inverse
from proofs.formulas.elaboration.shapes.omitted_indices import list_completions
from proofs.formulas.elaboration.shapes.ranks import expand_definition
from proofs.formulas.elaboration.shapes.shape_errors import create_shape_error, format_term
from proofs.formulas.elaboration.shapes.symbolic_tensors import Tensor
from proofs.formulas.syntax.source import ReadError, Span
from proofs.kernel.terms import (
    ZERO,
    Call,
    Node,
    Partial,
    Range,
    Relation,
    Symbol,
    Term,
    Var,
    substitute_symbols,
)

MAX_SIDE_PAIRS = 12


@dataclass(frozen=True)
class Equation:
    """A relation between scalar entries. Sums and free indices may not have ranges yet."""

    left: Term
    relation: str
    right: Term
    qualifiers: tuple[Qualifier, ...] = ()
    interpretations: tuple[Interpretation, ...] = ()
    initial: Equation | None = None  # the initial value of a recursive definition

    @property
    def nodes(self) -> tuple[Node, ...]:
        return (
            self.left,
            self.right,
            *self.qualifiers,
            *([self.initial.right] if self.initial else []),
        )


def index_definition(shapes: Shapes, definition: Assertion, choices: Choices) -> Equation:
    """Return `definition` as an indexed equation, in the reading that `choices` selects.

    Raises:
        ReadError: `definition` has an error, or the ranks of its sides differ.
    """
    if definition.error:
        raise definition.error
    _check_index_counts(shapes, definition)
    left, [(right, rules), *_] = definition.left.term, definition.right.readings
    if not isinstance(left, Var):
        return Equation(left, "=", right, definition.qualifiers, rules)
    rank = shapes.get_unindexed_rank(left)
    indices = shapes.letters[:rank]
    expansions = expand_definition(shapes, definition)
    interpretations_by_body = {
        value.get_entry(indices[: value.rank], max(rank - 2, 0)): local_choices.interpretations
        for value, local_choices in reversed(expansions)
        if value.rank == rank or not right.array_names
    }
    if not interpretations_by_body:
        raise _create_rank_error(definition, [(left, rank), (right, expansions[0][0].rank)])
    readings = list(interpretations_by_body.items())[::-1][:3]
    names = [f"reading-{number}" for number in range(len(readings))]
    key = definition.span, "shapes"
    selected_name = (
        choices.pick(definition.span, left.name, *names, key=key) if names[1:] else names[0]
    )
    body, shape_rules = readings[names.index(selected_name)]
    entry = shapes.select_entry(left, indices)
    initial = None
    if isinstance(body, WithInitial):
        over = definition.qualifiers[0]
        assert isinstance(over, Range)
        first_entry = substitute_symbols(entry, {over.index: shift_index(over.low, -1)})
        initial = Equation(first_entry, "=", body.initial)
        body = body.step
    return Equation(entry, "=", body, definition.qualifiers, (*rules, *shape_rules), initial)


def _check_index_counts(shapes: Shapes, assertion: Assertion) -> None:
    """Raise `ReadError` if an entry in `assertion` has more indices than its name has axes."""
    for entry in (entry for node in assertion.nodes for entry in find_nodes(node, Var)):
        if len(entry.indices) > (rank := shapes.ranks.get(entry.name, len(entry.indices))):
            operands = [(Var(entry.name, ()), rank)]
            raise create_shape_error(assertion.span, format_term(entry), operands)


def _create_rank_error(assertion: Assertion, operands: Sequence[tuple[Term, int]]) -> ReadError:
    """Return the `shapes` error for `assertion`, whose sides are the first two `operands`."""
    left, right = (format_term(term) for term, _ in operands[:2])
    return create_shape_error(assertion.span, f"{left} {assertion.relation} {right}", operands)


def list_equations(shapes: Shapes, assertion: Assertion) -> Iterator[Equation]:
    """Yield each distinct reading of `assertion` as an indexed equation, most likely first.

    Raises:
        ReadError: `assertion` has no valid reading.
    """
    if assertion.error:
        raise assertion.error
    _check_index_counts(shapes, assertion)
    errors: list[ReadError] = []
    seen: set[tuple[Node, ...]] = set()
    pairs = list(islice(product(assertion.left.readings, assertion.right.readings), MAX_SIDE_PAIRS))

    def complete_pairs() -> Iterator[tuple[Reading, Reading]]:
        rule = Interpretation("omitted-index", assertion.span)
        for left, right in () if seen else pairs:
            sides, terms = (left.term, right.term), assertion.formula.terms
            for first, second in list_completions(shapes, assertion.span, sides, terms):
                rules = [*left.interpretations, rule]
                if _list_outer_entries(sides) != _list_outer_entries((first, second)):
                    rules.append(Interpretation("possible-omitted-index", assertion.span))
                yield Reading(first, tuple(rules)), right._replace(term=second)

    for left, right in chain(pairs, complete_pairs()):
        if assertion.relation == "=" and assertion.role in ("claim", "hypothesis"):
            left, right = eliminate_inverse(shapes, assertion.span, left, right)
        try:
            for equation in _expand_pair(shapes, assertion, left, right):
                if equation.nodes not in seen and len(seen) < 2 * MAX_LOCAL_READINGS:
                    seen.add(equation.nodes)
                    yield equation
        except ReadError as error:
            errors.append(error)
    if not seen:
        if not (broadcast_equation := _broadcast_gradient(shapes, assertion)):
            raise errors[0]
        yield broadcast_equation


def _list_outer_entries(terms: Iterable[Node]) -> list[Var]:
    """Return the entries of `terms` that are outside every call and derivative."""
    entries: list[Var] = []
    for term in terms:
        if isinstance(term, Var):
            entries.append(term)
        elif not isinstance(term, (Call, Gradient)):
            entries += _list_outer_entries(term.children)
    return entries


def _broadcast_gradient(shapes: Shapes, claim: Assertion) -> Equation | None:
    """Return `claim` with its right side repeated, if it is a gradient that lacks an axis.

    Such a claim omits a factor, as `∂L/∂w = y − t` omits x. Return None for any other claim.
    """
    match claim.formula.terms[0], claim.role:
        case Gradient(Var(loss, ()), Var(name, ())), "claim" if name in shapes.reliable_names:
            expander = Expander(shapes, Choices(), claim.span)
        case _:
            return None
    entries = find_nodes(claim.right.term, Var)
    if (
        shapes.ranks.get(loss)
        or not entries
        or not shapes.reliable_names >= claim.right.term.array_names
    ):
        return None
    with suppress(ReadError):
        left, right = (expander.expand(side.term) for side in (claim.left, claim.right))
        if shapes.ranks[name] == left.rank > right.rank:
            sides = (side.get_entry(shapes.letters[: side.rank], 0) for side in (left, right))
            rule = Interpretation("missing-axis", claim.span, name)
            return Equation(next(sides), claim.relation, next(sides), claim.qualifiers, (rule,))
    return None


def _expand_pair(
    shapes: Shapes, assertion: Assertion, left: Reading, right: Reading
) -> Iterator[Equation]:
    """Yield an indexed equation for each valid expansion of the sides `left` and `right`."""

    def expand_sides(choices: Choices) -> tuple[Term, Term, tuple[Qualifier, ...]]:
        expander = Expander(shapes, choices, assertion.span)
        sides = expander.expand(left.term), expander.expand(right.term)
        operands = [(left.term, sides[0].rank), (right.term, sides[1].rank)]
        if len({side_rank for term, side_rank in operands if term.array_names}) > 1:
            raise _create_rank_error(assertion, operands)
        indices = shapes.letters[: (rank := max(side.rank for side in sides))]

        def get_entry(term: Term, value: Tensor) -> Term:
            if value.rank not in (0, rank):
                raise _create_rank_error(assertion, [*operands, (term, value.rank)])
            return value.get_entry(indices[: value.rank], max(rank - 2, 0))

        qualifiers = tuple(
            qualifier.map(lambda side: get_entry(side, expander.expand(side)))
            if isinstance(qualifier, Relation)
            else qualifier
            for qualifier in assertion.qualifiers
        )
        first, second = get_entry(left.term, sides[0]), get_entry(right.term, sides[1])
        return first, second, qualifiers

    for (first, second, qualifiers), rules in enumerate_readings(expand_sides):
        interpretations = (*left.interpretations, *right.interpretations, *rules)
        equation = Equation(first, assertion.relation, second, qualifiers, interpretations)
        yield equation
        yield from _exclude_intercept(shapes, equation, assertion.span)


def _exclude_intercept(shapes: Shapes, equation: Equation, span: Span) -> Iterator[Equation]:
    """Yield `equation` for j ≥ 1 only, if it is about `θ_j` and a penalty leaves out `θ_0`."""
    subject = equation.left.wrt if isinstance(equation.left, Partial) else equation.left
    if not isinstance(subject, Var) or not subject.indices or equation.qualifiers:
        return
    name, index = subject.name.removesuffix("_new"), subject.indices[-1]
    if isinstance(index, Symbol) and (over := shapes.penalty_ranges.get(name)):
        rule = "without-intercept" if Var(name, (ZERO,)) in shapes.entries else "possible-case"
        yield replace(
            equation,
            qualifiers=(Range(index, over.low, over.high),),
            interpretations=(*equation.interpretations, Interpretation(rule, span, name)),
        )

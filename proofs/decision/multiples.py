"""Finding the factor by which an update or a named gradient is a multiple of a derivative."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction

from proofs.decision.numeric_test import get_numeric_tester
from proofs.formulas.algebra.identifiers import split_name
from proofs.formulas.algebra.rearrangement import add_terms, multiply_factors
from proofs.formulas.algebra.traversal import find_nodes, rewrite_terms
from proofs.formulas.elaboration.choices import Interpretation
from proofs.formulas.elaboration.conventions import (
    LIKELIHOOD_STEMS,
    get_stem,
    is_gradient_name,
    is_previous_step,
    is_signal,
)
from proofs.formulas.elaboration.dependencies import collect_used_arrays
from proofs.formulas.elaboration.module import Claim, ClaimReading
from proofs.kernel import polynomials as poly
from proofs.kernel.context import Array, Context, add_binder
from proofs.kernel.errors import KernelError
from proofs.kernel.normal_form import normalize_term
from proofs.kernel.terms import (
    ONE,
    ZERO,
    Add,
    Call,
    Div,
    Node,
    Num,
    Partial,
    Pow,
    Relation,
    Statement,
    Symbol,
    Term,
    Var,
    add_quantifiers,
    as_term,
    strip_quantifiers,
    substitute_symbols,
)

_MAX_DENOMINATOR = 10**6


@dataclass(frozen=True)
class _Decomposition:
    """The written value is `rate · factor · direction + remainder`, for a factor still unknown."""

    rate: Term = ONE
    remainder: Term = ZERO


def list_multiples(
    claim: Claim, reading: ClaimReading, topics: frozenset[str]
) -> Iterator[ClaimReading]:
    """Yield each equation that justifies `reading` at sample values, then a fallback to refute.

    The fallback has the default factor ±1, or the negation of the written factor if that has the
    wrong sign.
    """
    binders, relation = strip_quantifiers(reading.statement)
    context, direction, actual = claim.context, relation.left, relation.right
    signs = _list_signs(claim, reading, direction, topics)
    decompositions = [_Decomposition()]
    if claim.kind == "update":
        decompositions = list(_decompose_step(context, reading))
    sizes = [Var(name, ()) for name, array in context.arrays.items() if array.minimum]
    is_named_gradient = reading.interpretations[-1].rule == "gradient-name"
    if is_named_gradient and not (
        isinstance(direction, Partial) and context.arrays[direction.wrt.name].clauses
    ):
        sizes = []  # only a layer's gradient may be that of one sample

    signals = filter(is_signal, collect_used_arrays(context, actual))
    general_context = remove_values(context, collect_used_arrays(context, direction).union(signals))
    has_values = general_context is not context
    literals = _collect_literals(context, direction, actual) if has_values else set()
    is_named_rule = reading.interpretations[-1].rule.endswith("-rule")
    # A step in symbols may equal one of several rules by coincidence, as `t − y = −y` at t = 0.
    is_coincidence = is_named_rule and has_values and len(literals - {0, 1}) < 2
    stated_factors = set() if is_coincidence else {1, *literals}
    is_symbolic = is_named_rule or not has_values or _is_symbolic(actual, reading.weight, literals)

    def create_statement(decomposition: _Decomposition, factor: Term) -> Statement:
        expected = add_terms(
            [
                reading.weight,
                multiply_factors([factor, decomposition.rate, direction]),
                decomposition.remainder,
            ]
        )
        return add_quantifiers(binders, Relation(expected, "=", actual))

    fallback = reading._replace(statement=create_statement(decompositions[0], as_term(signs[0])))
    for decomposition in decompositions:
        for scale in (ONE, *sizes, *(Div(ONE, size) for size in sizes)):
            value = actual - reading.weight - decomposition.remainder
            ratio = _measure_ratio(
                context, binders, value, multiply_factors([scale, decomposition.rate, direction])
            )
            if ratio is None or (is_named_gradient and abs(ratio) != 1):
                continue
            statement = create_statement(decomposition, multiply_factors([as_term(ratio), scale]))
            if not get_numeric_tester(context).test_statement(statement):
                continue
            is_general = _is_true_at_other_samples(general_context, statement)
            is_stated = scale is ONE and abs(ratio) in stated_factors
            if not (is_general or is_stated) and is_symbolic:
                continue
            if ratio * signs[0] > 0 or len(signs) > 1:
                rules = reading.interpretations
                if not (is_general or is_stated):
                    factor = f"{float(abs(ratio)):.4g}"
                    rules = (Interpretation("possible-factor", claim.span, factor), *rules)
                yield reading._replace(statement=statement, interpretations=rules)
            elif is_general or not is_named_rule:
                statement = create_statement(
                    decomposition, multiply_factors([as_term(-ratio), scale])
                )
                fallback = reading._replace(statement=statement, is_reversed=True)
    if is_coincidence and get_numeric_tester(context).test_statement(fallback.statement):
        # It would be proved at these values. The opposite factor holds only for a step of 0.
        statement = create_statement(decompositions[0], as_term(-signs[0]))
        fallback = reading._replace(statement=statement)
    yield fallback


def remove_values(context: Context, names: frozenset[str]) -> Context:
    """Return `context` with each of `names` that has a numeric value as a free array.

    At fixed values, any step with the correct sign is some positive multiple of the gradient.
    """
    arrays = {n: context.arrays[n] for n in names}
    free_arrays = {n: Array(a.axes) for n, a in arrays.items() if _is_value(a)}
    return replace(context, arrays={**context.arrays, **free_arrays}) if free_arrays else context


def _collect_literals(context: Context, direction: Term, step: Term) -> set[Fraction]:
    """Return the magnitudes of the numbers in `step` and in the values that `direction` lacks."""
    names = collect_used_arrays(context, step) - collect_used_arrays(context, direction)
    values = (c for n in names if _is_value(context.arrays[n]) for c in context.arrays[n].clauses)
    return {abs(Fraction(n.value)) for node in (step, *values) for n in find_nodes(node, Num)}


def _is_symbolic(step: Term, weight: Term, literals: set[Fraction]) -> bool:
    """Return whether `step` is a formula whose only number, other than 0 and 1, is its rate."""
    names = step.array_names - weight.array_names
    return len(literals - {0, 1}) < 2 and any(name[0] != "Δ" for name in names)


def _is_signal_or_step(name: str) -> bool:
    return is_signal(name) or is_gradient_name(name)


def _is_value(array: Array) -> bool:
    return bool(array.clauses) and not array.dependencies


def _is_true_at_other_samples(context: Context, statement: Statement) -> bool:
    """Return whether a measured factor is not a coincidence of one size or one set of values."""
    return bool(get_numeric_tester(context, 3).test_statement(statement)) and (
        get_numeric_tester(context, seed=1).test_statement(statement) is not False
    )


def _list_signs(
    claim: Claim, reading: ClaimReading, direction: Term, topics: frozenset[str]
) -> tuple[int, ...]:
    """Return the accepted signs of the factor, the default first.

    A loss is minimized and a log-likelihood is maximized. An adjoint δ may have either sign.
    """
    rule = reading.interpretations[-1].rule
    if claim.kind == "gradient":
        return (1,) if rule == "gradient-name" else (1, -1)
    if not rule.startswith("descent") or not isinstance(direction, Partial):
        return (-1,)
    context, objective = claim.context, direction.body
    names = collect_used_arrays(context, objective)
    parts: list[Node] = [objective, *(c for name in names for c in context.arrays[name].clauses)]
    has_logarithm = any(call.name == "log" for part in parts for call in find_nodes(part, Call))
    binders = strip_quantifiers(reading.statement)[0]
    is_negative = get_numeric_tester(context).test_statement(
        add_quantifiers(binders, Relation(objective, "<", ZERO))
    )
    is_negative = is_negative and "E" not in map(get_stem, objective.array_names)  # E names a loss
    if (has_logarithm and is_negative) or LIKELIHOOD_STEMS & set(
        map(get_stem, objective.array_names)
    ):
        return (1,)
    squares = [p for part in parts for p in find_nodes(part, Pow) if p.exponent == 2]
    # The square of an output, unlike that of an error, may be maximized.
    has_square = any(isinstance(p.base, Add) or "ascent" not in topics for p in squares)
    bodies = [
        strip_quantifiers(c)[1].right
        for n in objective.array_names
        for c in context.arrays[n].clauses
    ]
    is_exponential = any(isinstance(body, Call) and body.name == "exp" for body in bodies)
    is_loss = (has_logarithm or has_square) and not is_negative and not is_exponential
    if is_loss or topics.isdisjoint(["ascent", "likelihood"]):
        return (-1,)
    return (1,) if "ascent" in topics and "descent" not in topics else (-1, 1)


def _measure_ratio(
    context: Context, binders: tuple[Node, ...], value: Term, direction: Term
) -> Fraction | None:
    """Return `value / direction` at sample values as a fraction, or None if zero or undefined."""
    ratio = get_numeric_tester(context).measure_ratio(
        add_quantifiers(binders, Relation(value, "=", direction))  # type: ignore[arg-type]
    )
    return (Fraction(ratio).limit_denominator(_MAX_DENOMINATOR) or None) if ratio else None


def _decompose_step(context: Context, reading: ClaimReading) -> Iterator[_Decomposition]:
    """Yield the update's rate with momentum as the remainder, then with weight decay included."""
    binders, relation = strip_quantifiers(reading.statement)
    arrays = context.arrays
    model_names = collect_used_arrays(context, relation.left)
    step = _unfold_increments(context, relation.right, model_names) - reading.weight

    def has_negative_value(name: str) -> bool:
        return bool(get_numeric_tester(context).test_statement(Relation(Var(name, ()), "<", ZERO)))

    rates = {
        name
        for name in step.array_names - model_names
        if not (arrays[name].axes or arrays[name].dependencies or arrays[name].minimum)
        and not (arrays[name].clauses and (has_negative_value(name) or _is_signal_or_step(name)))
    }
    try:
        for binder in binders:
            context = context if isinstance(binder, Statement) else add_binder(context, binder)[0]
        polynomial = normalize_term(context, step)
    except KernelError:
        yield _Decomposition()
        return
    momentum = {
        m: c for m, c in polynomial.items() if any(_is_previous_value(atom) for atom, _ in m)
    }
    weights = {part.wrt for part in find_nodes(relation.left, Partial)}

    def is_decay(monomial: poly.Monomial) -> bool:
        other_atoms = [atom for atom, _ in monomial if atom not in weights]
        has_only_rates_and_sizes = all(
            atom.array_names <= rates or arrays[min(atom.array_names)].minimum
            for atom in other_atoms
        )
        return len(other_atoms) == len(monomial) - 1 and has_only_rates_and_sizes

    decay = {m: c for m, c in polynomial.items() if c < 0 and m not in momentum and is_decay(m)}
    for remainder in [momentum, *[momentum | decay] * bool(decay)]:
        rates_by_monomial: dict[poly.Monomial, dict[poly.Monomial, int | Fraction]] = {}
        for monomial, coefficient in polynomial.items():
            rate_factors = frozenset(
                factor
                for factor in monomial
                if factor[0].array_names and factor[0].array_names <= rates
            )
            if monomial not in remainder:
                rates_by_monomial.setdefault(monomial - rate_factors, {})[rate_factors] = (
                    coefficient
                )
        rate = max(
            rates_by_monomial.values(),
            key=lambda r: (poly.UNIT_MONOMIAL not in r, -len(r)),
            default={poly.UNIT_MONOMIAL: 1},
        )
        lowest_monomial = min(rate, key=lambda monomial: sum(n for _, n in monomial))
        yield _Decomposition(
            poly.to_term(poly.scale_polynomial(rate, 1 / Fraction(rate[lowest_monomial]))),
            poly.to_term(remainder),
        )


def _is_previous_value(atom: Term) -> bool:
    return any(
        is_previous_step(n) or split_name(n).word in ("prev", "old") for n in atom.array_names
    )


def _unfold_increments(context: Context, step: Term, model_names: frozenset[str]) -> Term:
    """Replace each Δw or velocity in `step` by its definition, which contains the rate."""

    def unfold_entry(term: Term) -> Term:
        if not isinstance(term, Var) or term.name in model_names:
            return term
        array = context.arrays[term.name]
        if not array.clauses or all(
            name in model_names or context.arrays[name].clauses for name in array.dependencies
        ):
            return term
        definition = strip_quantifiers(array.clauses[0])[1]
        index_pairs = zip(definition.left.children, term.indices, strict=True)
        body = substitute_symbols(
            definition.right, {s: i for s, i in index_pairs if isinstance(s, Symbol)}
        )
        return rewrite_terms(body, unfold_entry)

    return rewrite_terms(step, unfold_entry)

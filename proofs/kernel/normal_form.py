"""The normal form, which decides equality.

Products are expanded, constant factors are moved out of sums, Kronecker deltas are contracted, and
bound indices get canonical names. Defined names, their derivatives and calls are atoms. Terms with
the same normal form are equal. The converse may fail, so the test is sound but incomplete. Terms
must be well-formed: every denominator is then non-zero, so cancellation is sound.
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from fractions import Fraction

from proofs.kernel import polynomials as poly
from proofs.kernel import terms as t
from proofs.kernel.calculus import can_depend, create_identity_delta, differentiate_term
from proofs.kernel.context import Context, add_binder, memoize_per_context
from proofs.kernel.errors import KernelError
from proofs.kernel.indices import (
    canonicalize_indices,
    divide_index,
    find_out_of_range_index,
    is_at_most,
    is_in_range,
    normalize_index,
    solve_for_symbol,
)
from proofs.kernel.polynomials import Polynomial, Rational

MAX_UNROLLED_TERMS = 64  # a sum of at most this many terms is unrolled

Factors = list[tuple[t.Term, Rational]]


@memoize_per_context
def normalize_term(context: Context, term: t.Term) -> Polynomial:
    """Return the normal form of `term`, which must be well-formed in `context`."""
    match term:
        case t.Var(name, indices):
            return poly.from_atom(t.Var(name, canonicalize_indices(context, indices)))
        case t.Num():
            return poly.from_constant(term.value)
        case t.Symbol():
            return poly.from_atom(term)
        case t.Neg(operand):
            return poly.scale_polynomial(normalize_term(context, operand), -1)
        case t.Add(terms):
            return poly.add_polynomials(normalize_term(context, part) for part in terms)
        case t.Mul(factors):
            return poly.multiply_polynomials(normalize_term(context, part) for part in factors)
        case t.Div(numerator, denominator):
            return poly.multiply_polynomials(
                [normalize_term(context, numerator), _normalize_reciprocal(context, denominator)]
            )
        case t.Pow(base, n):
            return poly.raise_to_power(
                (normalize_term if n >= 0 else _normalize_reciprocal)(context, base), abs(n)
            )
        case t.Call("exp", _, argument, _):
            return poly.multiply_polynomials(
                poly.from_atom(t.Call("exp", (), poly.to_monomial_term(monomial), 0), coefficient)
                for monomial, coefficient in normalize_term(context, argument).items()
            )
        case t.Call(name, indices, argument, order):
            argument = poly.to_term(normalize_term(context, argument))
            return poly.from_atom(
                t.Call(name, canonicalize_indices(context, indices), argument, order)
            )
        case t.VectorCall(name, indices, over, body, position):
            limits = canonicalize_indices(context, (over.low, over.high))
            inner, canonical_range = _bind_canonical_index(context, *limits)
            body = t.substitute_symbols(body, {over.index: canonical_range.index})
            body = poly.to_term(normalize_term(inner, body))
            position = position and canonicalize_indices(context, (position,))[0]
            indices = canonicalize_indices(context, indices)
            return poly.from_atom(t.VectorCall(name, indices, canonical_range, body, position))
        case t.Delta(first, second):
            return _normalize_delta(context, first, second)
        case t.Partial(t.Var() as entry, wrt):
            if not can_depend(context, entry, wrt):
                return normalize_term(context, create_identity_delta(entry, wrt))
            return poly.from_atom(
                term.map(lambda part: poly.to_term(normalize_term(context, part)))
            )
        case t.Partial(body, wrt):
            derivative = differentiate_term(context, body, wrt, lambda part: t.Partial(part, wrt))
            return normalize_term(context, derivative)
        case t.Sum():
            return _normalize_sum(context, term)
    raise KernelError("not-a-term", term=term)


def _normalize_reciprocal(context: Context, term: t.Term) -> Polynomial:
    # Invert each factor separately, so that 1/(a b) and 1/a · 1/b have the same normal form.
    if isinstance(term, t.Mul):
        return poly.multiply_polynomials(
            _normalize_reciprocal(context, factor) for factor in term.factors
        )
    if isinstance(term, t.Pow):
        return normalize_term(context, t.Pow(term.base, -term.exponent))
    polynomial = normalize_term(context, term)
    if not polynomial:
        raise KernelError("division-by-zero", term=term)
    scale = 1 / Fraction(poly.get_leading_coefficient(polynomial))
    if len(polynomial) > 1:
        return poly.scale_polynomial(
            poly.from_atom(poly.to_term(poly.scale_polynomial(polynomial, scale)), -1), scale
        )
    factors = (
        normalize_term(context, t.Pow(part, int(-n)))
        if isinstance(part, t.Add)
        else poly.from_atom(part, -n)
        for part, n in next(iter(polynomial))
    )
    return poly.scale_polynomial(poly.multiply_polynomials(factors), scale)


def _normalize_delta(context: Context, first: t.Term, second: t.Term) -> Polynomial:
    if is_at_most(context, first, second, gap=1) or is_at_most(context, second, first, gap=1):
        return {}
    difference = normalize_index(context, t.Add((first, t.Neg(second))))
    if not difference:
        return poly.from_constant(1)
    if digits := divide_index(context, difference):  # s q + r = 0 with |r| < s means q = r = 0
        return poly.multiply_polynomials(_normalize_delta(context, d, t.ZERO) for d in digits)
    if poly.get_leading_coefficient(difference) < 0:
        difference = poly.scale_polynomial(difference, -1)
    return poly.from_atom(t.Delta(poly.to_term(difference), t.ZERO))


def _bind_canonical_index(context: Context, low: t.Term, high: t.Term) -> tuple[Context, t.Range]:
    """Bind an index over `low..high` whose name depends only on the nesting depth."""
    inner, index = add_binder(context, t.Range(t.Symbol(f"#{len(context.bound)}"), low, high))
    return inner, t.Range(index, low, high)


def _normalize_sum(context: Context, term: t.Sum) -> Polynomial:
    """Return the normal form of the sum `term`, unrolled if it is short and of constant length."""
    over, body = term.over, term.body
    length = over.high if over.low is t.ONE else t.Add((over.high, t.Neg(over.low), t.ONE))
    term_count = normalize_index(context, length)
    is_constant = term_count.keys() <= {poly.UNIT_MONOMIAL}
    fixed_count = term_count.get(poly.UNIT_MONOMIAL, 0) if is_constant else None
    inner, canonical_range = _bind_canonical_index(context, t.ONE, poly.to_term(term_count))
    shifted_index = (
        canonical_range.index
        if over.low is t.ONE
        else t.Add((canonical_range.index, over.low, t.Neg(t.ONE)))
    )
    body = t.substitute_symbols(body, {over.index: shifted_index})
    if term.skip is not None:
        body = t.Mul((1 - t.Delta(shifted_index, term.skip), body))
    if fixed_count is not None and fixed_count <= MAX_UNROLLED_TERMS:
        indices = [t.Num(k + 1, 0) for k in range(int(fixed_count))]
        return poly.add_polynomials(
            normalize_term(context, t.substitute_symbols(part, {canonical_range.index: index}))
            for part, only_index in _split_contractible(inner, canonical_range, body)
            for index in ([only_index] if only_index else indices)
        )
    return poly.add_polynomials(
        poly.scale_polynomial(_sum_monomial(context, (canonical_range, monomial)), coefficient)
        for monomial, coefficient in normalize_term(inner, body).items()
    )


def _split_contractible(
    inner: Context, over: t.Range, body: t.Term
) -> Iterator[tuple[t.Term, t.Term | None]]:
    """Yield the summands of `body`, each with the only index in `over` where it can be nonzero."""
    if not is_at_most(inner, t.ONE, over.high) or not any(
        isinstance(p, (t.Delta, t.Partial)) for p in body.walk()
    ):
        yield body, None
        return
    for monomial, coefficient in normalize_term(inner, body).items():
        values = (_solve_delta(inner, p, over) for p, _ in monomial if isinstance(p, t.Delta))
        solutions = sorted(filter(None, values), key=lambda value: value.key)
        yield poly.to_term({monomial: coefficient}), next(iter(solutions), None)


def _solve_delta(inner: Context, delta: t.Delta, over: t.Range) -> t.Term | None:
    """Return the index of `over` at which `delta` is 1, if there is one that is in its range."""
    difference = normalize_index(inner, t.Add((delta.first, t.Neg(delta.second))))
    value = solve_for_symbol(difference, over.index)
    return value if value and is_in_range(inner, value, over) else None


@memoize_per_context
def _sum_monomial(context: Context, summation: tuple[t.Range, poly.Monomial]) -> Polynomial:
    """Return the normal form of a monomial's sum over a range whose index `context` lacks."""
    over, factors = summation
    # A factor that is defined only if the range is non-empty must stay inside the sum.
    is_nonempty = is_at_most(context, t.ONE, over.high)
    inner_factors: Factors = []
    outer_factors: Factors = []
    for factor in factors:
        term = poly.to_monomial_term([factor])
        is_inner = over.index in term.free_symbols or not (
            is_nonempty or _is_always_defined(context, term)
        )
        (inner_factors if is_inner else outer_factors).append(factor)
    if not inner_factors and is_at_most(context, t.ZERO, over.high):
        inner_sum = normalize_index(context, over.high)
    else:
        inner = add_binder(context, over)[0]
        inner_sum = _contract_deltas(context, *_flatten_sums(inner, [over], inner_factors))
    outer_product = normalize_term(context, poly.to_monomial_term(outer_factors))
    return poly.multiply_polynomials([outer_product, inner_sum])


def _is_always_defined(context: Context, node: t.Node) -> bool:
    """Return whether `node` needs no side condition and all its indices are provably in range."""
    match node:
        case t.Pow(_, exponent) if exponent < 0:
            return False
        case t.Call(f, order=n) if f in ("log", "sqrt") or (
            n and context.functions[f].derivative_conditions
        ):
            return False
        case t.Partial(t.Var(name)) if context.arrays[name].derivative_conditions:
            return False
        case t.VectorCall(over=over, slot=t.Term() as derivative_index) if not is_in_range(
            context, derivative_index, over
        ):
            return False
        case t.Var(name, indices) | t.Call(name, indices) | t.VectorCall(name, indices):
            declaration = context.arrays.get(name) or context.functions[name]
            if find_out_of_range_index(context, indices, declaration.axes):
                return False
    if isinstance(node, t.Binding):
        context, index = add_binder(context, node.over)
        node = t.rename_bound_symbol(node, index)
    return all(_is_always_defined(context, child) for child in node.children)


def _flatten_sums(
    inner: Context, ranges: list[t.Range], factors: Factors
) -> tuple[Context, list[t.Range], Factors]:
    """Move the sums among `factors` into `ranges`: Σ a (Σ b) becomes Σ Σ a b."""
    flat_factors: Factors = []
    pending = sorted(factors, key=lambda factor: factor[0].key)
    while pending:
        term, exponent = pending.pop()
        if isinstance(term, t.Mul):
            pending += [(part, 1) for part in term.factors]
        elif isinstance(term, t.Sum) and exponent > 0:
            if len(ranges) > MAX_UNROLLED_TERMS:
                raise poly.create_too_large_error()
            inner, over = _bind_canonical_index(inner, term.over.low, term.over.high)
            ranges = [*ranges, over]
            pending += [(term, exponent - 1)] if exponent > 1 else []
            pending.append((t.substitute_symbols(term.body, {term.over.index: over.index}), 1))
        else:
            flat_factors.append((term, exponent))
    return inner, ranges, flat_factors


def _contract_deltas(
    context: Context, inner: Context, ranges: list[t.Range], factors: Factors
) -> Polynomial:
    """Sum the product of `factors` over `ranges`. Each in-range delta removes one range."""
    body = poly.to_monomial_term(factors)
    for delta in (term for term, _ in factors if isinstance(term, t.Delta)):
        for position, over in enumerate(ranges):
            if not (value := _solve_delta(inner, delta, over)):
                continue
            inner_ranges = ranges[position + 1 :]
            if all(r.index not in value.free_symbols for r in inner_ranges):
                contracted = t.substitute_symbols(
                    t.create_nested_sum(tuple(inner_ranges), body), {over.index: value}
                )
            elif all(over.index not in r.free_symbols for r in inner_ranges):
                contracted = t.create_nested_sum(
                    tuple(inner_ranges), t.substitute_symbols(body, {over.index: value})
                )
            else:
                continue
            return normalize_term(
                context, t.create_nested_sum(tuple(ranges[:position]), contracted)
            )
    return _canonicalize_binders(context, ranges, factors)


def _canonicalize_binders(context: Context, ranges: list[t.Range], factors: Factors) -> Polynomial:
    """Order and rename `ranges` by their signatures in `factors`, without backtracking."""
    labels = {over.index: "?" for over in ranges}
    renaming: dict[t.Symbol, t.Term] = {}
    ordered_ranges: list[t.Range] = []
    pending_ranges = list(ranges)
    while pending_ranges:
        pending_indices = {over.index for over in pending_ranges}
        independent_ranges = [
            over for over in pending_ranges if pending_indices.isdisjoint(over.free_symbols)
        ]
        next_range = independent_ranges[0]
        if len(independent_ranges) > 1:
            signatures = {
                over: _compute_signature(over, factors, labels) for over in independent_ranges
            }
            signature_counts = Counter(signatures.values())
            next_range = min(
                independent_ranges,
                key=lambda over: (signature_counts[signatures[over]], signatures[over]),
            )
        pending_ranges.remove(next_range)
        limits = t.substitute_symbols(next_range, renaming)
        context, over = _bind_canonical_index(
            context, *canonicalize_indices(context, (limits.low, limits.high))
        )
        renaming[next_range.index], labels[next_range.index] = over.index, f"!{len(ordered_ranges)}"
        ordered_ranges.append(over)
    body = normalize_term(context, t.substitute_symbols(poly.to_monomial_term(factors), renaming))
    return poly.add_polynomials(
        poly.scale_polynomial(
            poly.from_atom(
                t.create_nested_sum(tuple(ordered_ranges), poly.to_monomial_term(monomial))
            ),
            coefficient,
        )
        for monomial, coefficient in body.items()
    )


def _compute_signature(over: t.Range, factors: Factors, labels: Mapping[t.Symbol, str]) -> str:
    """Return a string that describes how the index of `over` occurs in `factors`."""
    marked_labels = {**labels, over.index: "*"}
    dependent_product = poly.to_monomial_term(
        factor for factor in factors if over.index in factor[0].free_symbols
    )
    return _serialize_structure(over.high, marked_labels) + _serialize_structure(
        dependent_product, marked_labels
    )


def _serialize_structure(node: t.Node, labels: Mapping[t.Symbol, str]) -> str:
    """Serialize `node`, ignoring bound names and the operand order of sums and products."""
    if isinstance(node, t.Symbol):
        return labels.get(node, node.name)
    if isinstance(node, (t.Sum, t.VectorCall)):
        labels = {**labels, node.over.index: "?"}
    parts = [_serialize_structure(child, labels) for child in node.children]
    literals = [field for field in node.fields if isinstance(field, (str, int))]
    if isinstance(node, (t.Add, t.Mul)):
        parts.sort()
    return f"{type(node).__name__}{literals}({','.join(parts)})"


def is_zero(context: Context, polynomial: Polynomial) -> bool:
    """Return whether `polynomial` is zero, after clearing denominators and splitting on deltas."""
    for term in sorted(poly.list_atoms(polynomial), key=lambda term: -len(term.key)):
        if isinstance(term, t.Add):
            return is_zero(context, _clear_denominator(context, polynomial, term))
        if isinstance(term, t.Delta):
            for symbol in reversed(list(context.bound)):
                value = solve_for_symbol(normalize_index(context, term.first), symbol)
                if value is not None:
                    unequal_case = {m: c for m, c in polynomial.items() if term not in dict(m)}
                    equal_case = t.substitute_symbols(poly.to_term(polynomial), {symbol: value})
                    return is_zero(context, unequal_case) and is_zero(
                        context, normalize_term(context, equal_case)
                    )
    return not polynomial


def _clear_denominator(context: Context, polynomial: Polynomial, denominator: t.Term) -> Polynomial:
    """Multiply `polynomial` by the lowest power of `denominator` that cancels it."""
    exponents = {monomial: int(dict(monomial).get(denominator, 0)) for monomial in polynomial}
    min_exponent = min(exponents.values())
    products = []
    for monomial, exponent in exponents.items():
        cofactor = {monomial - {(denominator, exponent)}: polynomial[monomial]}
        power = normalize_term(context, t.Pow(denominator, exponent - min_exponent))
        products.append(poly.multiply_polynomials([cofactor, power]))
    return poly.add_polynomials(products)

"""Detecting divisors that may be term counts, such as N in `1/N Σ_n …` with no explicit range."""

from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from proofs.formulas.algebra.factors import get_factors, list_factors
from proofs.formulas.algebra.traversal import UNKNOWN, find_nodes
from proofs.kernel.terms import ONE, Add, Div, Mul, Neg, Node, Sum, Term, Var


class Divisor(NamedTuple):
    """A size `name` that divides a sum."""

    name: str
    is_mean: bool  # the numerator has no other name, unlike in the penalty `λ/m Σ_j w_j²`


def find_term_counts(
    node: Node, scalars: Collection[str], outer_divisors: tuple[Divisor, ...] = ()
) -> Iterator[tuple[Sum, Divisor]]:
    """Yield each sum in `node` that has no explicit range, with its divisor from `scalars`."""
    if isinstance(node, Sum) and node.over.low is UNKNOWN:
        divisor = _match_divisor(node, outer_divisors or tuple(_list_divisors(node.body, scalars)))
        if divisor:
            yield node, divisor
        yield from find_term_counts(
            node.body, scalars, tuple(d for d in outer_divisors if d != divisor)
        )
    elif isinstance(node, (Mul, Div)):
        factors = node.factors if isinstance(node, Mul) else (node.numerator,)
        first = next((factor for factor in factors if find_nodes(factor, Sum)), None)
        for child in node.children if first else ():
            divisors = (*outer_divisors, *_list_divisors(node, scalars)) if child is first else ()
            yield from find_term_counts(child, scalars, divisors)
    else:
        for child in node.children:
            yield from find_term_counts(
                child, scalars, outer_divisors if isinstance(node, (Add, Neg)) else ()
            )


def find_centring_divisors(bodies: Mapping[str, Term], scalars: Collection[str]) -> set[str]:
    """Return each of `scalars` that is the n of a mean `1/n Σ x` that is subtracted from x.

    `bodies` maps each defined name to the right side of its definition.
    """
    names = set[str]()
    for difference in (part for body in bodies.values() for part in find_nodes(body, Add)):
        minuends = {part.name for part in difference.terms if isinstance(part, Var)}
        for mean in (part.operand for part in difference.terms if isinstance(part, Neg)):
            mean = bodies.get(mean.name, mean) if isinstance(mean, Var) else mean
            match _list_summed_factors(mean, divisors := list[Term]()):
                case [Var(name)] if name in minuends and len(divisors) == len(
                    find_nodes(mean, Sum)
                ):
                    names |= {d.name for d in divisors if isinstance(d, Var) and d.name in scalars}
    return names


def _list_summed_factors(term: Term, divisors: list[Term]) -> list[Term]:
    """Return the factors of `term` inside and outside its sums, and append its `divisors`."""
    if isinstance(term, Div):
        divisors += list_factors(term.denominator)
        return _list_summed_factors(term.numerator, divisors)
    if isinstance(term, (Mul, Sum)):
        parts = term.factors if isinstance(term, Mul) else [term.body]
        return [factor for part in parts for factor in _list_summed_factors(part, divisors)]
    return [] if term is ONE else [term]


def _match_divisor(total: Sum, divisors: tuple[Divisor, ...]) -> Divisor | None:
    """Select the divisor of `total`: N pairs with the index n if any, else the outermost sum."""
    index_name, *inner_index_names = (part.over.index.name for part in find_nodes(total, Sum))
    matching = [divisor for divisor in divisors if divisor.name.lower() == index_name]
    others = [divisor for divisor in divisors if divisor.name.lower() not in inner_index_names]
    return next(iter(matching + others), None)


def _list_divisors(node: Node, scalars: Collection[str]) -> Iterator[Divisor]:
    if isinstance(node, Div):
        denominator = node.denominator
        is_mean = not node.numerator.array_names or bool(find_nodes(node.numerator, Sum))
        for part in get_factors(denominator):
            if isinstance(part, Var) and not part.indices and part.name in scalars:
                yield Divisor(part.name, is_mean)
    elif isinstance(node, (Mul, Neg)):
        for factor in node.children:
            if not find_nodes(factor, Sum):
                yield from _list_divisors(factor, scalars)

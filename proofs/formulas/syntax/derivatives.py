"""Recognising Leibniz notation in a parsed fraction or in a run of factors around a slash."""

from dataclasses import replace

from proofs.formulas.algebra.identifiers import GREEK
from proofs.formulas.syntax.flattening import flatten_expression
from proofs.formulas.syntax.tree import (
    Addition,
    Derivative,
    Expression,
    Group,
    Number,
    Product,
    Scripted,
    Sign,
    Word,
    create_product,
    get_base_text,
    get_factors,
    split_scripts,
)

MAX_ORDER = 4
_UNSUPPORTED_ORDER = MAX_ORDER + 1  # stands for a symbolic or a higher order


def match_fraction(numerator: Expression, denominator: Expression) -> Derivative | None:
    """Return the derivative that `numerator/denominator` spells with ∂, d or δ, if any."""
    numerator_parts, denominator_parts = (
        _split_differential(side) for side in (numerator, denominator)
    )
    if numerator_parts and numerator_parts[0] == "∂" and not _starts_differential(denominator, "∂"):
        is_name = isinstance(split_scripts(denominator)[0], Word)  # `∂E/w` lacks its second ∂
        denominator_parts = ("∂", 1, denominator) if is_name and not denominator_parts else None
    if (
        numerator_parts is None
        or denominator_parts is None
        or numerator_parts[0] != denominator_parts[0]
    ):
        return None
    sign, order, body = numerator_parts
    remainder = denominator_parts[2]
    if remainder is None or denominator_parts[1] != 1:
        return None
    variables = [remainder]
    if order == 1 and isinstance(remainder, Product):  # the exponent of `∂E/∂v∂w` is omitted
        order += sum(get_base_text(factor) == "∂" for factor in remainder.factors)
    if order > 1:
        variables = _split_variables(remainder, sign, order)
    elif (
        sign != "∂"
        and body is not None
        and isinstance(remainder, Group)
        and not any(isinstance(part, Word) for part in remainder.walk())
    ):
        return None
    return Derivative(numerator.span.extend_to(denominator.span), body, tuple(variables), sign)


def match_scaled_fraction(
    numerator: Expression, denominator: Expression
) -> tuple[Derivative, Expression] | None:
    """Return the derivative and the divisor T of `∂E/(T ∂w)`, if the fraction has that form."""
    if not isinstance(denominator, Product) or get_base_text(denominator.factors[1]) != "∂":
        return None
    differential = create_product(denominator.factors[1:], denominator.operators[1:])
    derivative = match_fraction(numerator, differential)
    return (derivative, denominator.factors[0]) if derivative else None


def fold_slash_derivatives(
    factors: list[Expression], operators: list[str]
) -> tuple[list[Expression], list[str]]:
    """Replace each `∂E/∂w` in a flat product by one factor."""
    index = 0
    while (index := index + 1) < len(factors):
        denominator_differential = (
            _split_differential(factors[index]) if operators[index] == "/" else None
        )
        if denominator_differential is None:
            continue
        if denominator_differential[0] == "δ" and not _is_loss_variation(factors[:index]):
            continue
        end = index + (1 if denominator_differential[2] else 2)
        if end > len(factors) or (end == index + 2 and operators[index + 1].strip()):
            continue
        start = index - 1
        while start and not _starts_differential(factors[start], denominator_differential[0]):
            if operators[start].strip():
                break
            start -= 1
        numerator = create_product(tuple(factors[start:index]), tuple(operators[start:index]))
        order = (_split_differential(numerator) or ("", 1, None))[1]
        while (
            order > 1
            and end < len(factors)
            and _starts_differential(factors[end], denominator_differential[0])
        ):
            end += 1 if isinstance(split_scripts(factors[end])[0], Word) else 2
        if _is_argument(factors[end - 1 : end + 1], operators[end : end + 1]):
            end += 1
        denominator = create_product(tuple(factors[index:end]), tuple(operators[index:end]))
        if derivative := match_fraction(numerator, denominator):
            factors[start:end], operators[start + 1 : end], index = [derivative], [], start
    return factors, operators


def _is_loss_variation(factors: list[Expression]) -> bool:
    """Whether `factors` end in the `δE` of `δE/δw`, which is no product with an error signal."""
    return "".join(map(flatten_expression, factors[-2:])).endswith(("δE", "δL", "δJ", "δC"))


def _is_argument(factors: list[Expression], operators: list[str]) -> bool:
    """Whether `factors` are the `w(n)` of `∂E/∂w(n)`, or the `g(x)` of `∂E/∂g(x)`."""
    match factors, operators:
        case [_, Group(bracket="(", items=(Word(text="n" | "t" | "k"),))], ["" | " "]:
            return True
        case [name, Group(bracket="(", items=(argument,))], ["" | " "]:
            is_function = get_base_text(name).removeprefix("d") in ("f", "g", "σ", "φ")
            return is_function and not isinstance(argument, Addition)
    return False


def _starts_differential(factor: Expression, sign: str) -> bool:
    return (_split_differential(factor) or ("",))[0] == sign


def _split_differential(node: Expression) -> tuple[str, int, Expression | None] | None:
    """Split `∂² E` into its sign, its order and the rest."""
    if isinstance(node, Addition) and get_base_text(get_factors(node.terms[0])[0]) == "∂":
        _, order, first_term = _split_differential(node.terms[0]) or ("", 1, None)
        applies_to_sum = first_term and not node.signs[0] and order == 1  # as in `∂ w x + b`
        terms = (first_term, *node.terms[1:]) if first_term else ()
        return ("∂", 1, replace(node, terms=terms)) if applies_to_sum else None
    first, *rest = get_factors(node)
    operators = node.operators if isinstance(node, Product) else ("",)
    base, scripts = split_scripts(first)
    text = get_base_text(first)
    if text[:1] not in ("∂", "d", "δ") or (rest and operators[1].strip()):
        return None
    if len(text) > 1 and isinstance(base, Word):
        if text in GREEK or text[1].isdigit():
            return None
        name: Expression = replace(base, text=text[1:], is_atomic=True)
        name = Scripted(first.span, name, scripts) if scripts else name
        return text[0], 1, create_product((name, *rest), operators)
    order = 1
    if scripts:
        kind, content = scripts[0]
        if len(scripts) > 1 or kind != "^" or not isinstance(content, (Number, Word)):
            return None
        order = int(content.text) if content.text.isdigit() else _UNSUPPORTED_ORDER
        order = min(order, _UNSUPPORTED_ORDER)
    return text, order, create_product(tuple(rest), operators[1:]) if rest else None


def _split_variables(node: Expression, sign: str, order: int) -> list[Expression]:
    """Split `w_i ∂w_j` or `w²` into one variable for each order.

    If their number is not `order`, return more than `MAX_ORDER`, which the resolver rejects.
    """
    variables: list[Expression] = []
    for factor in get_factors(node):
        if factor in (Sign(factor.span, sign), Word(factor.span, sign)):
            continue
        if variables and (differential := _split_differential(factor)) and differential[0] == sign:
            factor = differential[2] or factor  # the `dy` of `dx dy`
        base, scripts = split_scripts(factor)
        powers = [s for s in scripts if s.kind == "^" and isinstance(s.content, Number)]
        exponent = flatten_expression(powers[-1].content) if powers else ""
        if not exponent.isdigit() or int(exponent) > order:
            variables.append(factor)
            continue
        other_scripts = tuple(script for script in scripts if script is not powers[-1])
        variables += [Scripted(factor.span, base, other_scripts) if other_scripts else base] * int(
            exponent
        )
    return variables if len(variables) == order else [node] * _UNSUPPORTED_ORDER

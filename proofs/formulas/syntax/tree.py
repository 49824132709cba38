"""The surface syntax tree. It records what was written; `elaboration` decides what it means."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from proofs.formulas.syntax.source import ReadError, Span


@dataclass(frozen=True, slots=True)
class Expression:
    """Equality ignores the span, so it compares what was written."""

    span: Span = field(compare=False, repr=False)

    @property
    def children(self) -> tuple[Expression, ...]:
        return ()

    def walk(self) -> Iterator[Expression]:
        stack = [self]
        while stack:
            yield (node := stack.pop())
            stack += node.children[::-1]


@dataclass(frozen=True, slots=True)
class Number(Expression):
    text: str
    is_bold: bool = field(default=False, compare=False)


@dataclass(frozen=True, slots=True)
class Word(Expression):
    """A run of letters, with any adjacent digits. It may be a product of names."""

    text: str
    is_bold: bool = field(default=False, compare=False)
    is_atomic: bool = field(default=False, compare=False)
    is_tex: bool = field(default=False, compare=False)


@dataclass(frozen=True, slots=True)
class Sign(Expression):
    """An operand that is not a name, such as Σ, ∇, ⊤ or an ellipsis."""

    text: str


class Script(NamedTuple):
    kind: str  # _, ^ or ′
    content: Expression  # for a prime, its sign


@dataclass(frozen=True, slots=True)
class Scripted(Expression):
    base: Expression
    scripts: tuple[Script, ...]

    @property
    def children(self) -> tuple[Expression, ...]:
        return (self.base, *(script.content for script in self.scripts))


@dataclass(frozen=True, slots=True)
class Group(Expression):
    """A list in brackets. `bracket` is the opening one, or "" for a list in a script."""

    bracket: str
    items: tuple[Expression, ...]

    @property
    def children(self) -> tuple[Expression, ...]:
        return self.items


@dataclass(frozen=True, slots=True)
class Product(Expression):
    """Factors, each with the operator before it: "" if adjacent, and " " after a space.

    The list is flat, because the scope of a function, a sum or a slash depends on the names.
    """

    factors: tuple[Expression, ...]
    operators: tuple[str, ...]

    @property
    def children(self) -> tuple[Expression, ...]:
        return self.factors


@dataclass(frozen=True, slots=True)
class Addition(Expression):
    """Terms, each with the sign before it. The first sign may be ""."""

    terms: tuple[Expression, ...]
    signs: tuple[str, ...]

    @property
    def children(self) -> tuple[Expression, ...]:
        return self.terms


@dataclass(frozen=True, slots=True)
class Fraction(Expression):
    numerator: Expression
    denominator: Expression

    @property
    def children(self) -> tuple[Expression, ...]:
        return self.numerator, self.denominator


@dataclass(frozen=True, slots=True)
class Root(Expression):
    radicand: Expression

    @property
    def children(self) -> tuple[Expression, ...]:
        return (self.radicand,)


@dataclass(frozen=True, slots=True)
class Derivative(Expression):
    """Leibniz notation or a gradient. With no `body` it acts on the factors that follow."""

    body: Expression | None
    variables: tuple[Expression, ...]  # one for each order; none in `∇J`
    sign: str = field(default="∂", compare=False)  # ∂, d or δ

    @property
    def children(self) -> tuple[Expression, ...]:
        return (self.body, *self.variables) if self.body else self.variables


@dataclass(frozen=True, slots=True)
class Interval(Expression):
    """`first, …, last`, with any items that are written before the ellipsis."""

    leading: tuple[Expression, ...]
    last: Expression

    @property
    def children(self) -> tuple[Expression, ...]:
        return (*self.leading, self.last)


class RelationSign(NamedTuple):
    text: str
    span: Span


@dataclass(frozen=True, slots=True)
class Chain(Expression):
    """Sides joined by relations. One that continues an earlier chain has no first side."""

    sides: tuple[Expression, ...]
    relations: tuple[RelationSign, ...]

    @property
    def children(self) -> tuple[Expression, ...]:
        return self.sides

    @property
    def is_continuation(self) -> bool:
        return len(self.sides) == len(self.relations)

    @property
    def signs(self) -> tuple[str, ...]:
        return tuple(relation.text for relation in self.relations)


@dataclass(frozen=True, slots=True)
class Qualified(Expression):
    """`body for conditions`, in brackets or as one row of cases. "Otherwise" has no condition."""

    body: Expression
    conditions: tuple[Expression, ...]

    @property
    def children(self) -> tuple[Expression, ...]:
        return (self.body, *self.conditions)


@dataclass(frozen=True, slots=True)
class Cases(Expression):
    rows: tuple[Qualified, ...]

    @property
    def children(self) -> tuple[Expression, ...]:
        return self.rows


@dataclass(frozen=True, slots=True)
class Matrix(Expression):
    rows: tuple[tuple[Expression, ...], ...]

    @property
    def children(self) -> tuple[Expression, ...]:
        return tuple(entry for row in self.rows for entry in row)


@dataclass(frozen=True, slots=True)
class Invalid(Expression):
    """A side that could not be parsed. The other sides of its chain are kept."""

    error: ReadError


def split_scripts(node: Expression) -> tuple[Expression, tuple[Script, ...]]:
    return (node.base, node.scripts) if isinstance(node, Scripted) else (node, ())


def get_factors(node: Expression) -> tuple[Expression, ...]:
    return node.factors if isinstance(node, Product) else (node,)


def get_base_text(node: Expression) -> str:
    """Return the text of a word or sign, with or without scripts, or else ""."""
    base = split_scripts(node)[0]
    return base.text if isinstance(base, (Word, Sign)) else ""


def is_indicator(node: Expression | None) -> bool:
    """Return whether `node` is one relation in square brackets, such as `[i = j]`."""
    match node:
        case Group(bracket="[", items=(Chain(),)):
            return True
    return False


def create_product(factors: tuple[Expression, ...], operators: tuple[str, ...]) -> Expression:
    if len(factors) == 1:
        return factors[0]
    return Product(factors[0].span.extend_to(factors[-1].span), factors, ("", *operators[1:]))


def iter_signed_words(node: Expression) -> Iterator[tuple[str, str, str]]:
    """Yield each `·` or `*` in `node` between its two words. Any other operand has no text."""
    for product in (part for part in node.walk() if isinstance(part, Product)):
        bases = (split_scripts(factor)[0] for factor in product.factors)
        words = [base.text if isinstance(base, Word) else "" for base in bases]
        for left, sign, right in zip(words, product.operators[1:], words[1:], strict=False):
            if sign in ("·", "*"):
                yield left, sign, right

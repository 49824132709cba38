"""Terms and statements: immutable trees that preserve the written order and brackets.

Nodes are interned: equal trees are one object, so `is`, `==` and hashing take constant time.
"""

from annotationlib import get_annotations
from collections.abc import Callable, Iterator, Mapping
from dataclasses import FrozenInstanceError
from fractions import Fraction
from functools import cached_property, lru_cache
from types import GenericAlias
from typing import Any, ClassVar, Self, cast, dataclass_transform
from weakref import WeakValueDictionary

from proofs.kernel.errors import KernelError

_INTERNED_NODES: WeakValueDictionary[tuple[Any, ...], Node] = WeakValueDictionary()


def cache_recent[F: Callable[..., Any]](function: F) -> F:
    """Cache the recent results of the pure `function`. This also keeps those nodes alive."""
    return cast(F, lru_cache(maxsize=2**16, typed=True)(function))


@cache_recent  # most nodes then share their sets
def _compute_union[T](*sets: frozenset[T]) -> frozenset[T]:
    return frozenset().union(*sets)


def _extract_children(field: Any, field_type: Any) -> tuple[Node, ...]:
    """Return the nodes in `field`, after checking it against `field_type`.

    The type check guarantees that the well-formedness check visits every subtree.
    """
    if type(field_type) is GenericAlias:
        if type(field) is tuple and all(isinstance(item, Term) for item in field):
            return field
    elif field_type is int and type(field) is not int:
        raise KernelError("not-exact.integer", value=field)
    elif isinstance(field, field_type):
        return (field,) if isinstance(field, Node) else ()
    raise KernelError("not-a-term.operand", term=field)


@dataclass_transform(frozen_default=True, eq_default=False)
class Node:
    """A term, binder or statement. Constructors take every field as a positional argument."""

    fields: tuple[Any, ...]
    children: tuple[Node, ...]
    field_types: ClassVar[dict[str, Any]] = {}

    @cache_recent
    def __new__(cls, *fields: Any) -> Self:
        node = object.__new__(cls)
        attributes = vars(node)
        children: list[Node] = []
        for (name, field_type), field in zip(cls.field_types.items(), fields, strict=True):
            attributes[name] = field
            children += _extract_children(field, field_type)
        attributes["fields"], attributes["children"] = fields, tuple(children)
        node.__post_init__()
        return _INTERNED_NODES.setdefault((cls, *fields), node)  # type: ignore[return-value]

    def __init_subclass__(cls) -> None:
        cls.field_types = cls.field_types | get_annotations(cls)
        cls.__match_args__ = tuple(cls.field_types)  # type: ignore[attr-defined, misc]

    def __post_init__(self) -> None:
        """Raise `KernelError` if a field has the right type and an invalid value."""

    def __setattr__(self, name: str, value: object = None) -> None:
        raise FrozenInstanceError(name)

    __delattr__ = __setattr__

    @cached_property
    def free_symbols(self) -> frozenset[Symbol]:
        """The symbols that occur in this node outside the scope of a binder for them."""
        if isinstance(self, Symbol):
            return frozenset([self])
        symbol_sets = [child.free_symbols for child in self.children]
        if isinstance(self, Binder):
            del symbol_sets[0]  # of `index`
        elif isinstance(self, Binding):
            symbol_sets[self.children.index(self.body)] -= {self.over.index}
        return _compute_union(*symbol_sets)

    @cached_property
    def array_names(self) -> frozenset[str]:
        """The names of the arrays that occur in this node."""
        names = _compute_union(*[child.array_names for child in self.children])
        return names | {self.name} if isinstance(self, Var) else names

    @cached_property
    def key(self) -> str:
        """The serialized tree: a sort key that is the same in every run."""
        return f"{type(self).__name__}({', '.join(map(repr, self.fields))})"

    def __repr__(self) -> str:
        return self.key

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self.fields

    def replace(self, **overrides: Node) -> Self:
        """Return this node with the fields that `overrides` names replaced."""
        return type(self)(*map(overrides.get, self.field_types, self.fields, strict=True))

    def map(self, transform: Callable[[Any], Node], **overrides: Node) -> Self:
        """Return this node with `transform` applied to each child not replaced by `overrides`."""
        fields: list[Any] = []
        for field in self.fields:
            if overrides and (name := self.__match_args__[len(fields)]) in overrides:  # type: ignore[attr-defined]
                field = overrides[name]
            elif type(field) is tuple:
                field = tuple([transform(item) for item in field])
            elif isinstance(field, Node):
                field = transform(field)
            fields.append(field)
        return self if tuple(fields) == self.fields else type(self)(*fields)

    def walk(self) -> Iterator[Node]:
        """Yield this node and its descendants in preorder."""
        stack: list[Node] = [self]
        while stack:
            yield (node := stack.pop())
            stack += node.children[::-1]


class Term(Node):
    """A real-valued expression. Its operators build the same tree as the parser does."""

    def __add__(self, other: Operand) -> Term:
        return Add((*(self.terms if isinstance(self, Add) else [self]), as_term(other)))

    def __sub__(self, other: Operand) -> Term:
        return self + Neg(as_term(other))

    def __mul__(self, other: Operand) -> Term:
        if isinstance(self, Neg):
            return Neg(self.operand * other)
        return Mul((*(self.factors if isinstance(self, Mul) else [self]), as_term(other)))

    def __truediv__(self, other: Operand) -> Term:
        if isinstance(self, Neg):
            return Neg(self.operand / other)
        return Div(self, as_term(other))

    def __pow__(self, exponent: int) -> Term:
        return Pow(self, exponent)

    def __neg__(self) -> Term:
        return Neg(self)

    def __radd__(self, other: Operand) -> Term:
        return as_term(other) + self

    def __rsub__(self, other: Operand) -> Term:
        return as_term(other) - self

    def __rmul__(self, other: Operand) -> Term:
        return as_term(other) * self

    def __rtruediv__(self, other: Operand) -> Term:
        return as_term(other) / self


Operand = Term | int | Fraction


def as_term(value: Operand) -> Term:
    """Convert an integer or a fraction to a term. Return a term unchanged."""
    if isinstance(value, Term):
        return value
    if not isinstance(value, (int, Fraction)):
        raise KernelError("not-exact.rational", value=value)
    magnitude: Term = Num(abs(value.numerator), 0)
    if value.denominator != 1:
        magnitude = Div(magnitude, Num(value.denominator, 0))
    return Neg(magnitude) if value < 0 else magnitude


class Num(Term):
    """An unsigned decimal literal: 0.50 is `Num(50, 2)`."""

    digits: int  # the significand, not a digit count
    places: int  # the number of decimal places

    def __post_init__(self) -> None:
        if min(self.digits, self.places) < 0:
            raise KernelError("not-exact.natural", value=min(self.digits, self.places))

    @property
    def value(self) -> int | Fraction:
        return Fraction(self.digits, 10**self.places) if self.places else self.digits


class Symbol(Term):
    """A variable that a binder introduces: an index, or the real argument of a function."""

    name: str


class Var(Term):
    """An entry of a named array. Scalars and sizes are arrays too."""

    name: str
    indices: tuple[Term, ...]


class Add(Term):
    """The sum of `terms`."""

    terms: tuple[Term, ...]


class Neg(Term):
    """The negation of `operand`."""

    operand: Term


class Mul(Term):
    """The product of `factors`."""

    factors: tuple[Term, ...]


class Div(Term):
    """The quotient `numerator / denominator`."""

    numerator: Term
    denominator: Term


class Pow(Term):
    """`base` raised to the integer `exponent`."""

    base: Term
    exponent: int


class Call(Term):
    """The call `name_indices(argument)`, or its derivative of order `order`."""

    name: str
    indices: tuple[Term, ...]
    argument: Term
    order: int


class Delta(Term):
    """The Kronecker delta: 1 if the indices `first` and `second` are equal, otherwise 0."""

    first: Term
    second: Term


class Partial(Term):
    """The partial derivative of `body` with respect to the array entry `wrt`.

    Every entry that is defined from `wrt` is recomputed; all other entries are held constant.
    """

    body: Term
    wrt: Var


class Range(Node):
    """Binds `index` to the integers `low..high`. The range may be empty."""

    index: Symbol
    low: Term
    high: Term


class Reals(Node):
    """Binds `index` to the real numbers."""

    index: Symbol


Binder = Range | Reals


class Sum(Term):
    """The sum of `body` over the range `over`, excluding the index `skip` unless it is None."""

    over: Range
    body: Term
    skip: Term | None


class VectorCall(Term):
    """`name_indices(body at low, …, body at high)`, or its derivative in the argument `slot`."""

    name: str
    indices: tuple[Term, ...]
    over: Range
    body: Term
    slot: Term | None  # the index of the differentiated argument; None for the function's value


class Statement(Node):
    """A proposition: a relation under zero or more quantifiers and guards."""


class Relation(Statement):
    """The comparison `left op right`, where `op` is one of = ≠ < ≤ > ≥."""

    left: Term
    op: str
    right: Term

    @cached_property
    def difference(self) -> Term:
        return self.left if self.right is ZERO else Add((self.left, Neg(self.right)))


class ForAll(Statement):
    """`body` holds for every value of the binder `over`."""

    over: Binder
    body: Statement


class Implies(Statement):
    """`body` holds if `guard` holds."""

    guard: Statement
    body: Statement


Binding = Sum | VectorCall | ForAll  # the nodes that bind `over.index` in their `body`
ZERO, ONE = Num(0, 0), Num(1, 0)


def increment_index(index: Term) -> Term:
    """Return `index + 1`, evaluated if `index` is a literal."""
    return as_term(index.value + 1) if isinstance(index, Num) else index + 1


def create_equation(left: Operand, right: Operand) -> Relation:
    """Return the relation `left = right`."""
    return Relation(as_term(left), "=", as_term(right))


def add_quantifiers(binders: tuple[Binder | Statement, ...], body: Statement) -> Statement:
    """Wrap `body` in `binders`, which lists binders and guards, outermost first."""
    for binder in reversed(binders):
        body = Implies(binder, body) if isinstance(binder, Statement) else ForAll(binder, body)
    return body


@cache_recent
def strip_quantifiers(statement: Statement) -> tuple[tuple[Binder | Statement, ...], Relation]:
    """Return the binders and guards of `statement`, and its relation. Inverts `add_quantifiers`."""
    if isinstance(statement, Relation):
        return (), statement
    if not isinstance(statement, (ForAll, Implies)):
        raise KernelError("not-a-statement", term=statement)
    binders, relation = strip_quantifiers(statement.body)
    outermost = statement.over if isinstance(statement, ForAll) else statement.guard
    return (outermost, *binders), relation


def create_nested_sum(ranges: tuple[Range, ...], body: Term) -> Term:
    """Return the sum of `body` over `ranges`, outermost first."""
    for over in reversed(ranges):
        body = Sum(over, body, None)
    return body


def generate_fresh_symbol(
    symbol: Symbol, used_symbols: frozenset[Symbol] | Mapping[Symbol, object]
) -> Symbol:
    """Return `symbol` with primes appended until it is not in `used_symbols`."""
    while symbol in used_symbols:
        symbol = Symbol(symbol.name + "′")
    return symbol


def substitute_symbols[N: Node](node: N, values: Mapping[Symbol, Term]) -> N:
    """Replace the free symbols of `node` by `values` simultaneously, avoiding capture."""
    if node.free_symbols.isdisjoint(values):
        return node
    if isinstance(node, Symbol):
        return values[node]  # type: ignore[return-value]
    pairs = tuple([(s, v) for s, v in values.items() if s is not v and s in node.free_symbols])
    return _substitute_pairs(node, pairs) if pairs else node


@cache_recent
def _substitute_pairs[N: Node](node: N, pairs: tuple[tuple[Symbol, Term], ...]) -> N:
    values = dict(pairs)
    if isinstance(node, Range):
        return node.map(lambda limit: substitute_symbols(limit, values), index=node.index)
    if not isinstance(node, Binding):
        return node.map(lambda child: substitute_symbols(child, values))
    body_symbols = node.body.free_symbols - {node.over.index}
    body_values = {symbol: values[symbol] for symbol in body_symbols if symbol in values}
    index = generate_fresh_symbol(
        node.over.index, body_symbols.union(*(value.free_symbols for value in body_values.values()))
    )
    if index is not node.over.index:
        body_values[node.over.index] = index
    over = node.over.map(lambda limit: substitute_symbols(limit, values), index=index)
    body = substitute_symbols(node.body, body_values)
    return node.map(lambda child: substitute_symbols(child, values), over=over, body=body)  # type: ignore[return-value]


@cache_recent
def rename_bound_symbol[N: Node](node: N, index: Symbol) -> N:
    """Rename the symbol that `node` binds to `index`, with primes if that is free in the body."""
    if not isinstance(node, Binding) or index is node.over.index:
        return node
    index = generate_fresh_symbol(index, node.body.free_symbols)
    body = substitute_symbols(node.body, {node.over.index: index})
    return node.replace(over=node.over.replace(index=index), body=body)  # type: ignore[return-value]

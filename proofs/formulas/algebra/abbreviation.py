"""Abbreviation of indexed statements to textbook views: `w · x`, `‖w‖`, `t ∈ {0, 1}`, `p ⇒ q`.

The rewriting is not trusted: a view is returned only if `expand_view` converts it back to the
original statement, up to the names of bound indices.
"""

from proofs.formulas.algebra.matrices import expand_view, to_vector_view
from proofs.formulas.algebra.view_nodes import (
    BINARY_VALUES,
    BIPOLAR_VALUES,
    DotProduct,
    ForwardImplies,
    Norm,
)
from proofs.kernel.context import Context
from proofs.kernel.errors import ProofsError
from proofs.kernel.terms import (
    ONE,
    ZERO,
    Binding,
    Call,
    ForAll,
    Implies,
    Mul,
    Node,
    Pow,
    Range,
    Relation,
    Statement,
    Sum,
    Symbol,
    Term,
    Var,
    cache_recent,
    create_equation,
    rename_bound_symbol,
    strip_quantifiers,
)


def abbreviate_statement(
    context: Context, statement: Statement, vector_axis: Range | None = None
) -> Statement:
    """Return the textbook view of `statement`, or `statement` itself if it has none.

    Args:
        context: The context that declares the arrays of `statement`.
        statement: A statement in indexed form.
        vector_axis: The range of the components of vectors. With None, sums are not abbreviated.
    """
    view = _rewrite_statement(statement, vector_axis)
    if view is statement:
        return statement
    try:
        expansion = expand_view(context, view)
    except ProofsError:
        return statement
    return view if _rename_canonically(expansion) is _rename_canonically(statement) else statement


def abbreviate_term(context: Context, term: Term, vector_axis: Range) -> Term:
    """Return the textbook view of `term`: a vector, if the index of `vector_axis` is free in it."""
    statement: Statement = create_equation(term, ZERO)
    if vector_axis.index in term.free_symbols:
        statement = ForAll(vector_axis, statement)
    return strip_quantifiers(abbreviate_statement(context, statement, vector_axis))[1].left


def _rewrite_statement(statement: Statement, axis: Range | None) -> Statement:
    match statement:
        case Implies(guard, body):
            return ForwardImplies(_rewrite_statement(guard, axis), _rewrite_statement(body, axis))
        case ForAll(over, body):
            view = _rewrite_statement(body, axis)
            if over is axis and isinstance(view, Relation) and view.op == "=":
                return _remove_index(view, over.index)
            return ForAll(over, view)
        case Relation(Pow(Var() as entry, 2), "=", square) if square in (entry, ONE):
            return Relation(entry, "∈", BIPOLAR_VALUES if square is ONE else BINARY_VALUES)
    return statement.map(lambda side: _rewrite_sums(side, axis))


@cache_recent  # consecutive lines share most of their subterms
def _rewrite_sums(node: Node, axis: Range | None) -> Node:
    """Replace the sums of products and of squares over `axis` by dot products and norms."""
    match node.map(lambda child: _rewrite_sums(child, axis)):
        case Call("sqrt", (), Pow(Norm() as norm, 2), 0):
            return norm
        case Sum(over, Pow(entry, 2), None) if over is axis:
            return Pow(Norm(_remove_index(entry, over.index)), 2)
        case Sum(over, Mul((left, right)), None) if over is axis and (
            over.index in left.free_symbols & right.free_symbols
        ):
            return DotProduct(_remove_index(left, over.index), _remove_index(right, over.index))
        case rewritten:
            return rewritten


def _remove_index[N: Node](node: N, index: Symbol) -> N:
    """Replace each entry in `node` whose last index is `index` by its vector."""
    if isinstance(node, Var) and node.indices[-1:] == (index,):
        return to_vector_view(node)  # type: ignore[return-value]
    return node.map(lambda child: _remove_index(child, index))


@cache_recent
def _rename_canonically(node: Node, depth: int = 0) -> Node:
    """Rename each bound symbol of `node` after its nesting depth."""
    if isinstance(node, Binding):
        node = rename_bound_symbol(node, Symbol(f"#{depth}"))
    return node.map(lambda child: _rename_canonically(child, depth + 1))

"""Searching and rewriting the subterms of a tree."""

from collections.abc import Callable, Mapping

from proofs.kernel.terms import (
    Node,
    Term,
    Var,
    cache_recent,
)

UNKNOWN = Var("?", ())  # a placeholder for a limit or variable that is not yet inferred


def rewrite_terms[N: Node](node: N, rewrite: Callable[[Term], Term]) -> N:
    """Apply `rewrite` to every term in `node`, bottom-up."""
    node = node.map(lambda child: rewrite_terms(child, rewrite)) if node.children else node
    return rewrite(node) if isinstance(node, Term) else node  # type: ignore[return-value]


def replace_terms(term: Term, replacements: Mapping[Term, Term]) -> Term:
    """Replace each outermost subterm of `term` that is a key of `replacements`."""
    if term in replacements:
        return replacements[term]
    return term.map(lambda part: replace_terms(part, replacements)) if term.children else term


@cache_recent
def contains_node(node: Node, node_type: type[Node]) -> bool:
    """Return whether `node` or one of its descendants has the type `node_type`."""
    return any(isinstance(part, node_type) for part in node.walk())


def find_nodes[N: Node](node: Node, node_type: type[N]) -> list[N]:
    """Return the nodes of type `node_type` in `node`, in preorder, excluding `UNKNOWN`."""
    return list(find_nodes_in_trees((node,), node_type))


@cache_recent  # each reading of a document searches the same trees again
def find_nodes_in_trees[N: Node](roots: tuple[Node, ...], node_type: type[N]) -> tuple[N, ...]:
    """Return the results of `find_nodes` for each of `roots`, concatenated."""
    parts = (part for root in roots for part in root.walk())
    return tuple([part for part in parts if isinstance(part, node_type) and part is not UNKNOWN])

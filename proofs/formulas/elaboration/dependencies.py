"""Dependency analysis: the names that a term uses, directly or through definitions."""

from collections.abc import Iterable, Mapping
from functools import lru_cache

from proofs.formulas.algebra.traversal import UNKNOWN, find_nodes
from proofs.formulas.elaboration.resolved_tree import Apply, ResolvedFormula
from proofs.kernel.context import Context
from proofs.kernel.terms import Call, Node, Term, Var, VectorCall


@lru_cache(maxsize=4096)
def collect_names(node: Node) -> frozenset[str]:
    """Return the names of the arrays and functions that occur in `node`."""
    node_names = [node.name] if isinstance(node, (Var, Call, VectorCall, Apply)) else []
    return frozenset(node_names if node is not UNKNOWN else ()).union(
        *map(collect_names, node.children)
    )


def collect_dependencies(nodes: Iterable[Node], bodies: Mapping[str, Term]) -> set[str]:
    """Return the names in `nodes`, closed transitively over the definitions in `bodies`."""
    names, pending = set[str](), [name for node in nodes for name in collect_names(node)]
    while pending:
        if (name := pending.pop()) not in names:
            names.add(name)
            pending += collect_names(bodies[name]) if name in bodies else ()
    return names


def collect_used_arrays(context: Context, node: Node) -> frozenset[str]:
    """Return the arrays in `node`, closed transitively over the definitions in `context`."""
    names = node.array_names & context.arrays.keys()  # a built-in function may be used as a name
    return frozenset(names).union(*(context.arrays[name].dependencies for name in names))


def collect_bodies(formulas: Iterable[ResolvedFormula]) -> dict[str, Term]:
    """Map each name to the right side of its first non-circular equation in `formulas`.

    This approximates the definitions before roles are assigned.
    """
    bodies: dict[str, Term] = {}
    for formula in formulas:
        left, right = formula.terms[:2]
        is_equation = formula.relations[0].text in ("=", ":=")
        if isinstance(left, Var) and is_equation and left not in find_nodes(right, Var):
            bodies.setdefault(left.name, right)
    return bodies

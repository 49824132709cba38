"""Detection of names that differ in the kernel but would be printed identically.

Such a name is quoted and prefixed with `#`, so that a true theorem never prints as a false one.
"""

from collections.abc import Collection, Mapping
from functools import lru_cache

from proofs.formulas.algebra.declared_names import index_array_names, normalize_name
from proofs.formulas.algebra.identifiers import Name, split_name
from proofs.kernel.context import ARGUMENT, Context, Function
from proofs.kernel.terms import (
    Call,
    Symbol,
    Var,
    as_term,
    rename_bound_symbol,
    strip_quantifiers,
)

ABSOLUTE_VALUE = ARGUMENT * (2 * Call("step", (), ARGUMENT, 0) - 1)


def find_colliding_names(entries: Collection[Var], context: Context) -> frozenset[str]:
    """Return which names of `entries`, and of the functions in `context`, must be quoted."""
    spellings = index_array_names(context).spellings
    ranks = {
        name: len(context.arrays[name].axes)
        for entry in entries
        for name in spellings.get(normalize_name(entry.name), ())
    }
    ranks |= {entry.name: len(entry.indices) for entry in entries}
    colliding_names = _find_homographs(ranks) | _find_colliding_functions(
        *context.functions.items()
    )
    colliding_names |= {entry.name for entry in entries if _to_numbered_entry(entry) in entries}
    return colliding_names


def _find_homographs(ranks: Mapping[str, int]) -> frozenset[str]:
    """Return each name in `ranks` but the shortest, of those that print alike at the same rank."""
    groups: dict[tuple[Name, int], list[str]] = {}
    for name in sorted(ranks, key=len):
        groups.setdefault((normalize_name(name), ranks[name]), []).append(name)
    return frozenset(name for group in groups.values() for name in group[1:])


@lru_cache(maxsize=256)
def _find_colliding_functions(*declarations: tuple[str, Function]) -> frozenset[str]:
    functions = dict(declarations)
    homographs = _find_homographs({name: len(f.axes) for name, f in functions.items()})
    return homographs | {
        name for name in functions if _is_misleading_function_name(name, functions)
    }


def collect_scalar_symbols(entries: Collection[Var]) -> frozenset[Symbol]:
    """Return the scalars in `entries` as symbols. A bound index must not print as one of them."""
    return frozenset(Symbol(str(split_name(entry.name))) for entry in entries if not entry.indices)


@lru_cache(maxsize=4096)
def _to_numbered_entry(entry: Var) -> Var | None:
    """Convert the scalar `x_1` to entry 1 of the array `x`, which prints identically.

    Return None if `entry` is not a scalar with a numeric subscript.
    """
    name = split_name(entry.name)
    if entry.indices or not name.word.isdigit():
        return None
    return Var(str(name._replace(word="")), tuple(as_term(int(digit)) for digit in name.word))


def _is_misleading_function_name(name: str, functions: Mapping[str, Function]) -> bool:
    """Return whether the function `name` would print as a built-in function or a derivative."""
    if name == "abs":
        clauses = [rename_bound_symbol(clause, ARGUMENT) for clause in functions[name].clauses]
        return [strip_quantifiers(clause)[1].right for clause in clauses] != [ABSOLUTE_VALUE]
    is_primed = name.endswith("′") and name.rstrip("′") in functions
    return is_primed or name in ("ln", "transpose", "hadamard")

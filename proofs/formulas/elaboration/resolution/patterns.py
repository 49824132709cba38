"""Defining new names by matching: `(W₂ W₁) x + (W₂ b₁ + b₂) = W′ x + b′` defines W′ and b′."""

from collections.abc import Collection

from proofs.kernel.terms import Add, Mul, Term, Var


def match_new_names(
    pattern: Term, term: Term, new_names: Collection[str]
) -> dict[Var, Term] | None:
    """Return the subterm of `term` for each of `new_names` in `pattern`, or None on a mismatch.

    A name matches a bracketed subterm, a run of factors, or the last terms of a sum.
    """
    if pattern.array_names.isdisjoint(new_names):
        return {} if pattern is term else None
    if isinstance(pattern, Var):
        return {pattern: term}
    if not isinstance(pattern, (Add, Mul)) or type(term) is not type(pattern):
        return None
    patterns, parts = list(pattern.fields[0]), list(term.fields[0])
    extra_part_count = len(parts) - len(patterns)
    positions = [n for n, p in enumerate(patterns) if isinstance(p, Var) and p.name in new_names]
    if extra_part_count > 0 and len(positions) == 1:
        matched_slice = slice(positions[0], positions[0] + extra_part_count + 1)
        parts[matched_slice] = [type(term)(tuple(parts[matched_slice]))]
    if len(parts) != len(patterns):
        return None
    values: dict[Var, Term] = {}
    for part_pattern, part in zip(patterns, parts, strict=True):
        match = match_new_names(part_pattern, part, new_names)
        if match is None or any(values.setdefault(name, v) is not v for name, v in match.items()):
            return None
    return values

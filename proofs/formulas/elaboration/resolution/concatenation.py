"""Splitting a weight that multiplies a concatenation, as in `W_f [h_{t−1}, x_t]`, into blocks."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from proofs.formulas.algebra.factors import create_product, get_factors, get_terms
from proofs.formulas.algebra.identifiers import append_word, split_name
from proofs.formulas.algebra.offsets import split_offset
from proofs.formulas.algebra.traversal import find_nodes, rewrite_terms
from proofs.formulas.elaboration.choices import Interpretation
from proofs.formulas.elaboration.conventions import get_stem, is_previous_step
from proofs.formulas.elaboration.resolved_tree import (
    Apply,
    ArrayOperation,
    Reading,
    ResolvedFormula,
    Side,
)
from proofs.kernel.terms import Add, Mul, Term, Var


def split_concatenations(formulas: Sequence[ResolvedFormula]) -> list[ResolvedFormula]:
    """Return `formulas` with `W_f [h_{t−1}, x_t]` as `W_fh h_{t−1} + W_fx x_t`.

    A weight is split only if it has no other use, which would be about the whole matrix.
    """
    terms = [part for formula in formulas for part in formula.find_nodes(Term)]
    use_counts = Counter(part.name for part in terms if isinstance(part, (Var, Apply)))
    match_counts = Counter(match[0] for match in map(_match_product, terms) if match)
    weights = {name for name, count in match_counts.items() if count == use_counts[name]}
    if not weights:
        return list(formulas)
    return [
        replace(formula, sides=tuple(_split_side(side, weights) for side in formula.sides))
        for formula in formulas
    ]


def collect_blocks(interpretations: Iterable[Interpretation]) -> dict[str, list[str]]:
    """Return the block names of each weight that `interpretations` report as split."""
    subjects = (subject for rule, _, subject in interpretations if rule == "weight-blocks")
    pairs = (subject.removesuffix(")").split(" (") for subject in subjects)
    return {weight: blocks.split(", ") for weight, blocks in pairs}


def _match_product(term: Term) -> tuple[str, dict[str, Term]] | None:
    """Match a weight times a list with an earlier state: return it, and each block's operand."""
    match term:
        case Apply(name, (), operands, 0) | Mul((Var(name, ()), ArrayOperation("list", operands))):
            blocks = {_name_block(name, operand): operand for operand in operands}
            entries = (entry for operand in operands for entry in find_nodes(operand, Var))
            is_weight = get_stem(name) in ("W", "w", "U", "V")
            if is_weight and 1 < len(blocks) == len(operands) and any(map(_is_lagged, entries)):
                return name, blocks
    return None


def _is_lagged(entry: Var) -> bool:
    offsets = (split_offset(index).offset for index in entry.indices[:1])
    return is_previous_step(entry.name) or -1 in offsets


def _name_block(weight: str, operand: Term) -> str:
    """Return the name of the block of `weight` that multiplies `operand`, from its last name."""
    stems = [split_name(entry.name).stem for entry in find_nodes(operand, Var)]
    letters = unicodedata.normalize("NFD", "".join(stems[-1:])).encode("ascii", "ignore").decode()
    return append_word(weight, letters)


def _split_side(side: Side, weights: set[str]) -> Side:
    """Return `side` with each of `weights` split, and an interpretation that names its blocks."""
    interpretations: list[Interpretation] = []
    block_sums: set[Term] = set()

    def split_term(term: Term) -> Term:
        if isinstance(term, Add):
            summands = (get_terms(part) if part in block_sums else [part] for part in term.terms)
            return Add(tuple(summand for group in summands for summand in group))
        if not (match := _match_product(term)) or match[0] not in weights:
            return term
        weight, blocks = match
        subject = f"{weight} ({', '.join(blocks)})"
        interpretations.append(Interpretation("weight-blocks", side.span, subject))
        products = (create_product([Var(n, ()), *get_factors(x)]) for n, x in blocks.items())
        block_sums.add(total := Add(tuple(products)))
        return total

    terms = [rewrite_terms(reading.term, split_term) for reading in side.readings]
    readings = (
        Reading(term, (*reading.interpretations, *dict.fromkeys(interpretations)))
        for term, reading in zip(terms, side.readings, strict=True)
    )
    return replace(side, readings=tuple(readings))

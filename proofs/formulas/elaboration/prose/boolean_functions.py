"""Finding the Boolean functions of two inputs that a text names or tabulates."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import product

from proofs.formulas.elaboration.prose.cue_words import find_cues, search_pattern
from proofs.formulas.elaboration.prose.statements import LabelledRow, ProofOutline, TruthTable
from proofs.formulas.syntax.references import Reference
from proofs.formulas.syntax.source import Span

_OUTPUTS = {
    "XOR": "0110",
    "XNOR": "1001",
    "AND": "0001",
    "NAND": "1110",
    "OR": "0111",
    "NOR": "1000",
}
_SENTENCE = re.compile(r"[^.!?。\n]+")
_CLAUSE_BREAK = re.compile(r"[;,]|\b(?:but|while|whereas|unlike|although)\b|[但而却]")


def find_named_functions(text: str, limit: int | None = None) -> frozenset[TruthTable]:
    """Return the truth tables of the first `limit` Boolean functions that `text` names."""
    names = (name for name, _ in find_cues("boolean_functions", text)[:limit])
    return frozenset(tuple(bit == "1" for bit in _OUTPUTS[name]) for name in names)


def find_displayed_function(references: Sequence[Reference]) -> frozenset[TruthTable]:
    """Return the truth table whose rows are in `references`, or the empty set if one is missing."""
    outputs = {_parse_bits(row.key): row.output for row in references if row.output}
    rows = list(product((False, True), repeat=2))
    if outputs.keys() != set(rows):
        return frozenset()
    return frozenset([_parse_bits(",".join(outputs[row] for row in rows))])


def list_labelled_rows(inputs: Mapping[Span, Sequence[Reference]]) -> list[LabelledRow]:
    """Return the row of each hypothesis in `inputs`, or [] unless each has exactly one."""
    if any(len(references) != 1 for references in inputs.values()):
        return []
    return [
        LabelledRow(span, _parse_bits(row.key), _parse_bits(row.output)[0] if row.output else None)
        for span, [row] in inputs.items()
    ]


def iter_unsupported_statements(
    text: str, bounds: tuple[int, int], proofs: Sequence[ProofOutline]
) -> Iterator[tuple[int, int]]:
    """Yield the offsets of each sentence within `bounds` that `proofs` do not support.

    It supposes a function that is not recognized, denies that one unit computes a separable
    function, extends the result to networks, or asserts what a proof refutes.
    """
    functions = frozenset[TruthTable]().union(*(proof.functions for proof in proofs))
    for sentence in _SENTENCE.finditer(text, *bounds) if proofs else ():
        if sentence.end() > proofs[-1].end and search_pattern("affirmation", sentence[0]):
            yield sentence.span()
        if not search_pattern("computability", sentence[0]):
            continue
        is_conclusion = sentence.end() > proofs[-1].end and not any(
            search_pattern(name, sentence[0])
            for name in ("inability", "other_model", "supposition")
        )
        denials = [c for c in _CLAUSE_BREAK.split(sentence[0]) if search_pattern("inability", c)]
        if (
            not functions
            or any(_is_separable(f) for clause in denials for f in find_named_functions(clause))
            or any(search_pattern("wider_scope", clause) for clause in denials)
            or (is_conclusion and not functions.isdisjoint(find_named_functions(sentence[0])))
        ):
            yield sentence.span()


def _parse_bits(text: str) -> tuple[bool, ...]:
    return tuple(bit.lstrip("+") == "1" for bit in text.split(","))


def _is_separable(table: TruthTable) -> bool:
    return not table[0] == table[3] != table[1] == table[2]

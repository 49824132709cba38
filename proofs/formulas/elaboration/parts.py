"""Splitting a document that holds several problems into parts that are elaborated separately.

A title such as "Problem 2" always starts a part. A numbered line or another heading may instead
be a step of one derivation, so it starts a part only if the formulas after it have their own model.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise, zip_longest

from proofs.formulas.algebra.identifiers import split_name
from proofs.formulas.elaboration.conventions import get_stem, is_loss
from proofs.formulas.elaboration.dependencies import collect_names
from proofs.formulas.elaboration.module import ElaboratedModule
from proofs.formulas.elaboration.pipeline import ParsedDocument, parse_document
from proofs.formulas.elaboration.prose.statements import DocumentStatements, SourceFormula
from proofs.formulas.elaboration.resolved_tree import Apply, Gradient, ResolvedFormula
from proofs.formulas.syntax import tree
from proofs.formulas.syntax.flattening import flatten_expression
from proofs.formulas.syntax.headings import Heading, find_headings, mask_source
from proofs.formulas.syntax.source import Span
from proofs.kernel.terms import Term, Var


def find_part_offsets(document: ParsedDocument) -> list[int]:
    """Return the offset of each heading in `document` that starts a problem, in ascending order.

    The first offset is 0, unless the text before problem 1 is a preamble that all parts share.
    """
    candidates = find_headings(document.source)
    headings = [
        heading
        for heading, next_heading in zip_longest(candidates, candidates[1:])
        if not heading.is_example
        or _is_numeric_system(
            _select_formulas(document, heading.start, next_heading and next_heading.start)
        )
    ]
    offsets, title = [0], None
    item_number = ""  # of the last numbered line in the current part
    for heading, end in zip(headings, [*(h.start for h in headings[1:]), None], strict=False):
        if heading.is_example:
            starts_part = True
        elif heading.is_title:
            starts_part = not (heading.is_subpart and title and title.number == heading.number)
        else:
            earlier_formulas = _select_formulas(document, offsets[-1], heading.start)
            section = _select_formulas(document, heading.start, end)
            is_list_item = heading.number in ("", "1", _get_next_number(item_number))
            starts_part = _has_independent_model(
                earlier_formulas, section, heading, is_list_item=is_list_item
            )
            if not starts_part and heading.number and document.statements.proofs:
                starts_part = _is_proof_boundary(document, offsets[-1], heading.start, end)
        if starts_part and offsets == [0] and heading.number and not (title and title.number):
            earlier_formulas = _select_formulas(document, 0, heading.start)
            is_preamble = not earlier_formulas or (
                heading.number == "1" and not _is_derivation(earlier_formulas)
            )
            offsets = [heading.start] if is_preamble else [0, heading.start]
        elif starts_part and heading.start:
            offsets.append(heading.start)
        title = heading if heading.is_title else title
        item_number = "" if starts_part and heading.is_title else heading.number or item_number
    return offsets


def find_section_offsets(document: ParsedDocument) -> list[int]:
    """Return 0 and the offset of each heading after which `document` can be read on its own.

    The formulas from there to the next such heading must define a model and differentiate it.
    """
    offsets = [len(document.source.text)]
    for heading in reversed(find_headings(document.source)):
        earlier_formulas = _select_formulas(document, 0, heading.start)
        section = _select_formulas(document, heading.start, offsets[0])
        if _is_gradient_derivation(earlier_formulas) and _is_gradient_derivation(section):
            earlier_definitions, definitions = map(
                _collect_definitions, (earlier_formulas, section)
            )
            has_restatement = any(
                "restatement" in f.source.introduction or f.source.cue == "conclude"
                for stem, f in definitions.items()
                if stem in earlier_definitions
            )
            inherited_stems = earlier_definitions.keys() - definitions.keys()
            if not has_restatement and _collect_used_stems(section).isdisjoint(inherited_stems):
                offsets.insert(0, heading.start)
    return [0, *offsets[:-1]]


def _is_gradient_derivation(formulas: Sequence[ResolvedFormula]) -> bool:
    has_gradient = any(isinstance(formula.terms[0], Gradient) for formula in formulas)
    return has_gradient and bool(_collect_definitions(formulas))


def _get_next_number(number: str) -> str:
    return str(int(number) + 1) if number.isdecimal() else ""


def _select_formulas(
    document: ParsedDocument, start: int, end: int | None
) -> list[ResolvedFormula]:
    end = len(document.source.text) if end is None else end
    return [formula for formula in document.formulas if start <= formula.source.span.start < end]


def _collect_stems(terms: Iterable[Term]) -> set[str]:
    return {get_stem(name) for term in terms for name in collect_names(term)}


def _collect_used_stems(formulas: Iterable[ResolvedFormula]) -> set[str]:
    return _collect_stems(term for formula in formulas for term in formula.terms)


def _get_defined_stem(formula: ResolvedFormula) -> str:
    """Return the stem of the name on the left of the equation `formula`, or ""."""
    left = formula.terms[0]
    is_name = isinstance(left, Var) or (isinstance(left, Apply) and not left.order)
    if not is_name or formula.relations[0].text not in ("=", ":="):
        return ""
    is_update = split_name(left.fields[0]).word.endswith("new") or left in formula.terms[1].children
    return "" if is_update else get_stem(left.fields[0])


def _collect_definitions(formulas: Sequence[ResolvedFormula]) -> dict[str, ResolvedFormula]:
    """Map each stem to the first equation for it in `formulas`."""
    return {stem: f for f in reversed(formulas) if (stem := _get_defined_stem(f))}


def _is_derivation(formulas: Sequence[ResolvedFormula]) -> bool:
    """Return whether `formulas` have more relations than first equations for names."""
    return sum(len(f.relations) for f in formulas) > max(len(_collect_definitions(formulas)), 1)


def _has_independent_model(
    earlier_formulas: Sequence[ResolvedFormula],
    section: Sequence[ResolvedFormula],
    heading: Heading,
    *,
    is_list_item: bool,
) -> bool:
    """Return whether `section`, under `heading`, is independent of `earlier_formulas`.

    `is_list_item` is whether `heading` has no number, or starts or continues a numbered list.
    """
    if not _is_derivation(earlier_formulas) or not _is_derivation(section):
        return False
    earlier_definitions, section_definitions = (
        _collect_definitions(earlier_formulas),
        _collect_definitions(section),
    )
    used_stems = _collect_used_stems(section)
    bodies = (gradient.body for formula in section for gradient in formula.find_nodes(Gradient))
    objectives = {get_stem(body.fields[0]) for body in bodies if isinstance(body, (Var, Apply))}
    if not objectives.isdisjoint(earlier_definitions.keys() - section_definitions.keys()):
        return False
    if not is_list_item:
        return bool(section_definitions) or used_stems.isdisjoint(earlier_definitions)
    earlier_stems = _collect_used_stems(earlier_formulas)
    changed_definitions = [
        f
        for stem, f in section_definitions.items()
        if stem in earlier_definitions and f.terms[:2] != earlier_definitions[stem].terms[:2]
    ]
    is_redefined = any(
        not _collect_stems(f.terms[1:2]) <= earlier_stems for f in changed_definitions
    )
    is_self_contained = used_stems.isdisjoint(
        earlier_definitions.keys() - section_definitions.keys()
    )
    if is_redefined and is_self_contained:
        return True
    if (
        is_self_contained
        and sum(_redefines_array_rank(f, earlier_formulas) for f in section_definitions.values())
        > 1
    ):
        return True
    array_stems = {
        stem for stem, formula in earlier_definitions.items() if isinstance(formula.terms[0], Var)
    }
    generalizes_to_any_layer = any(
        _is_layer_recurrence(formula) and stem in array_stems
        for formula in section
        if (stem := _get_defined_stem(formula))
    ) and not any(
        map(_is_layer_recurrence, (f for f in earlier_formulas if not f.source.is_inline))
    )
    if generalizes_to_any_layer and used_stems.isdisjoint(array_stems - section_definitions.keys()):
        return True
    premises = (f for f in earlier_formulas if f.source.cue in ("assume", "define", "reason"))
    needs_hypothesis = any(
        not _get_defined_stem(f) and _collect_stems(f.terms) <= used_stems for f in premises
    )
    new_stems = section_definitions.keys() - earlier_definitions.keys()
    has_objective = any(map(is_loss, objectives & new_stems))
    is_independent = is_redefined or (
        not changed_definitions and (has_objective or (is_self_contained and bool(new_stems)))
    )
    return bool(heading.number) and is_independent and not needs_hypothesis


def _is_proof_boundary(document: ParsedDocument, start: int, offset: int, end: int | None) -> bool:
    """Return whether `offset` separates a proof by contradiction from a derivation without one.

    Such a proof absorbs the formulas around it, so the text from `start` to `end` is parsed again.
    """
    bounds = pairwise([start, offset, len(document.source.text) if end is None else end])
    parts = [parse_document(mask_source(document.source, [range(*pair)])) for pair in bounds]
    derivation, proof = sorted(parts, key=lambda part: len(part.statements.proofs))
    if derivation.statements.proofs or not proof.statements.proofs:
        return False
    relations = [sign.text for formula in derivation.formulas for sign in formula.relations]
    constants = [formula for formula in derivation.formulas if not formula.terms[-1].array_names]
    # The inequalities and the truth table of the proof may be under their own headings.
    is_symbolic_derivation = 2 * len(constants) < len(derivation.formulas) and {
        "<",
        "≤",
        "≥",
    }.isdisjoint(relations)
    return is_symbolic_derivation and _is_derivation(derivation.formulas)


def _redefines_array_rank(formula: ResolvedFormula, earlier: Sequence[ResolvedFormula]) -> bool:
    """Return whether `formula` defines an array whose name has other indices in `earlier`."""
    left, right = formula.terms[:2]
    if not isinstance(left, Var) or not left.free_symbols or not right.array_names:
        return False
    ranks = {len(e.indices) for f in earlier for e in f.find_nodes(Var) if e.name == left.name}
    return bool(ranks - {0}) and len(left.indices) not in ranks


def _is_numeric_system(formulas: Sequence[ResolvedFormula]) -> bool:
    """Return whether `formulas` start with equations such as `2 x_1 + x_2 = 5`, in one array."""
    terms = [term for formula in formulas for term in formula.terms]
    return (
        len(formulas) > 2
        and len(_collect_stems(terms)) == 1
        and not any(term.free_symbols for term in terms)
        and not any(formula.terms[-1].array_names for formula in formulas)
        and any(f.terms[0].array_names and not _get_defined_stem(f) for f in formulas)
    )


def _is_layer_recurrence(formula: ResolvedFormula) -> bool:
    """Return whether `formula` has the layer l on its left side, and l − 1 on its right side."""
    left, right = map(flatten_expression, formula.source.chain.sides[:2])
    return bool(re.search(r"\^[(\[]?[lℓ]\b", left) and re.search("[lℓ]-1", right))


def iter_part_ranges(offsets: Sequence[int], length: int) -> Iterator[tuple[range, range]]:
    """Yield the offsets of the shared preamble and of each part, in a text of `length`."""
    return ((range(offsets[0]), range(*bounds)) for bounds in pairwise([*offsets, length]))


def collect_inherited_statements(
    part: ParsedDocument,
    earlier_parts: Sequence[tuple[ParsedDocument, ElaboratedModule]],
    failure_spans: Iterable[Span],
) -> DocumentStatements:
    """Return the definitions in `earlier_parts` that `part` uses and does not restate.

    The latest definition of a name is used. The declarations of the names in those definitions are
    included, and hypotheses are not. Numeric values are included only if each of `failure_spans`
    is in a chain that ends in a number, because they could hide an error in a general formula.
    """
    numeric_spans = [f.source.span for f in part.formulas if _is_numeric(f.terms[-1])]
    includes_values = all(
        any(chain.start <= span.start < chain.end for chain in numeric_spans)
        for span in failure_spans
    )
    inherited = DocumentStatements()
    defined_stems = set(_collect_definitions(part.formulas))
    used_stems = _collect_used_stems(part.formulas)
    for document, module in reversed(earlier_parts):
        offsets = {p.span.start for p in module.premises if p.name and not p.error}
        definitions = [
            formula
            for formula in document.formulas
            if formula.relations[0].span.start in offsets or formula.source.span.start in offsets
            if includes_values or not _is_numeric(formula.terms[1])
        ]
        selected_definitions: list[ResolvedFormula] = []
        while new_definitions := [
            f for f in definitions if _get_defined_stem(f) in used_stems - defined_stems
        ]:
            selected_definitions += new_definitions
            defined_stems |= set(map(_get_defined_stem, new_definitions))
            used_stems |= _collect_stems(term for f in new_definitions for term in f.terms[:2])
        inherited.formulas += (_keep_first_link(formula.source) for formula in selected_definitions)
        stems = _collect_used_stems(selected_definitions)
        inherited.declarations += (
            declaration
            for declaration in document.statements.declarations
            if declaration.kind in ("scalar", "vector", "row_vector", "matrix")
            if declaration.subject and tree.get_base_text(declaration.subject) in stems
        )
    inherited.formulas.sort(key=lambda formula: formula.span)
    return inherited


def _is_numeric(term: Term) -> bool:
    return not term.array_names


def _keep_first_link(formula: SourceFormula) -> SourceFormula:
    chain = replace(formula.chain, sides=formula.chain.sides[:2])
    return replace(formula, chain=replace(chain, relations=chain.relations[:1]), exercise=0)

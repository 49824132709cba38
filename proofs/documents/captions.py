"""Localized text that the writers add to a document, and the numbering of figures and titles."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import count

from proofs.documents.model import Block, Document, Figure
from proofs.i18n.catalogues import format_phrase


def render_document_phrase(name: str, lang: str, **values: object) -> str:
    """Return the catalogue entry `documents.<name>` in `lang`, with `values` filled in."""
    return "".join(map(str, format_phrase(f"documents.{name}", lang, values)))


def number_title(document: Document, number: int) -> Document:
    """Return `document` with its title labelled as problem `number`."""
    label = render_document_phrase("problem", document.lang, number=number)
    return replace(document, title=label + document.title)


def number_figures(document: Document) -> Iterator[Block]:
    """Yield the blocks of `document`, with each caption prefixed by "Figure 1." and so on."""
    numbers = count(1)
    for block in document.blocks:
        if isinstance(block, Figure):
            label = render_document_phrase("figure", document.lang, number=next(numbers))
            block = replace(block, caption=(label, *block.caption))
        yield block

"""The document builder, which turns catalogue entries and values into blocks."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import TypeIs

from proofs.documents.model import (
    Block,
    BulletList,
    Document,
    Equations,
    Heading,
    InlineFormula,
    PageLink,
    Paragraph,
    Row,
    Table,
    Text,
)
from proofs.documents.writers.plain_text import to_plain_string
from proofs.i18n.catalogues import format_phrase, has_phrase
from proofs.kernel.context import Context
from proofs.kernel.errors import ProofsError
from proofs.kernel.terms import Node


class DocumentBuilder[Value = object]:
    """A mutable builder for one document. `Value` is the type of placeholder values and cells.

    The `render_*` methods return text, and the `add_*` methods append to `blocks`. A parameter
    named `key` is a catalogue key, relative to `topic` unless it contains a dot, and `values` fills
    the placeholders of that entry. A subclass overrides `render_value` to format its own values.

    In the brief form, the entry `KEY-brief` replaces the entry `KEY`, and a heading without such an
    entry is omitted. In both forms, a heading or paragraph whose entry is empty is omitted.

    Attributes:
        topic: The catalogue topic of keys without a dot.
        lang: The language of the document.
        is_brief: Whether the document is the brief form, which a student hands in.
        author: The literal text under the title, such as a name and a student number.
        context: The kernel context of inline formulas.
        default_values: The values of the placeholders that `values` omits.
        blocks: The blocks appended so far.
    """

    def __init__(self, topic: str, lang: str, *, is_brief: bool = False, author: str = "") -> None:
        self.topic, self.lang, self.is_brief = topic, lang, is_brief
        self.author = normalize_author(author)
        self._is_omitting = False  # true inside `omit_from_brief`, in the brief form
        self.context = Context()
        self.default_values: dict[str, Value] = {}
        self.blocks: list[Block] = []
        self._sentence_separator = " " if lang == "en" else ""

    # Text

    def render_value(self, value: Value | Text | str) -> Text:
        """Convert `value` to text: a kernel node to a formula, and other objects with `str`."""
        if isinstance(value, (str, InlineFormula, PageLink)):
            return (value,)
        if isinstance(value, Node):
            return (InlineFormula(value, self.context),)
        return value if is_text(value) else (str(value),)

    def render_text(self, key: str, /, **values: Value) -> Text:
        """Return the entry `key`, with each of `values` converted by `render_value`."""
        return self._fill_template(key, values, self.render_value)

    def render_string(self, key: str, /, **values: Value) -> str:
        """Return the entry `key` as a plain string, with formulas in Unicode."""
        return to_plain_string(self.render_text(key, **values))

    def join_values(self, values: Iterable[Value | Text], separator: str) -> Text:
        """Convert each of `values` to text, and concatenate them with `separator` between them."""
        return tuple(part for value in values for part in (separator, *self.render_value(value)))[
            1:
        ]

    def join_names(self, names: Iterable[str]) -> str:
        """Concatenate `names` with the topic's entry `comma` between them."""
        return self.render_string("comma").join(names)

    def join_sentences(self, sentences: Iterable[str]) -> str:
        """Concatenate the nonempty `sentences`, with a space between them if `lang` uses one."""
        return self._sentence_separator.join(filter(None, sentences))

    def join_texts(self, *sentences: Text) -> Text:
        """Concatenate the nonempty `sentences` as `join_sentences` does, keeping their formulas."""
        return tuple(
            filter(None, self.join_values(filter(None, sentences), self._sentence_separator))
        )

    def _fill_template(
        self, key: str, values: Mapping[str, Value], render: Callable[[Value | str], Text]
    ) -> Text:
        """Return the entry `key`, with each segment converted by `render`."""
        full_key = self._resolve_key(key)
        segments = format_phrase(full_key, self.lang, {**self.default_values, **values})
        return tuple(part for segment in segments for part in render(segment))

    def _resolve_key(self, key: str) -> str:
        """Return `key` with its topic, and with the suffix `-brief` if that entry applies."""
        full_key = key if "." in key else f"{self.topic}.{key}"
        brief_key = f"{full_key}-brief"
        return brief_key if self.is_brief and has_phrase(brief_key, self.lang) else full_key

    # Blocks

    @contextmanager
    def omit_from_brief(self) -> Iterator[None]:
        """Exclude from the brief form the blocks that the body of the `with` statement appends."""
        was_omitting, self._is_omitting = self._is_omitting, self.is_brief
        try:
            yield
        finally:
            self._is_omitting = was_omitting

    def add_block(self, block: Block) -> None:
        """Append `block`, such as a figure or a listing."""
        if not self._is_omitting and not (
            isinstance(block, (Heading, Paragraph)) and not block.text
        ):
            self.blocks.append(block)

    def add_heading(self, key: str, /, **values: Value) -> None:
        """Append the entry `key` as a heading."""
        if not self.is_brief or self._resolve_key(key).endswith("-brief"):
            self.add_block(Heading(self.render_text(key, **values)))

    def add_paragraph(self, key: str, /, **values: Value) -> None:
        """Append the entry `key` as a paragraph."""
        self.add_block(Paragraph(self.render_text(key, **values)))

    def add_sentence(self, key: str, /, **values: Value) -> None:
        """Append the entry `key` to the last block if it is a paragraph, or else as a paragraph."""
        self.append_text(self.render_text(key, **values))

    def append_text(self, text: Text) -> None:
        """Append `text` to the last block if it is a paragraph, or else as a paragraph."""
        if self.blocks and isinstance(last := self.blocks[-1], Paragraph) and not self._is_omitting:
            self.blocks[-1] = Paragraph(self.join_texts(last.text, text))
        else:
            self.add_block(Paragraph(text))

    def insert_sentence(self, index: int, key: str) -> None:
        """Prepend the entry `key` to `blocks[index]` if it is a paragraph, or else insert it."""
        text = self.render_text(key)
        if isinstance(block := self.blocks[index], Paragraph):
            self.blocks[index] = Paragraph(self.join_texts(text, block.text))
        else:
            self.blocks.insert(index, Paragraph(text))

    def add_plain_paragraph(self, *sentences: str) -> None:
        """Append a paragraph of `sentences`, which are localized strings and not catalogue keys."""
        self.add_block(Paragraph((self.join_sentences(sentences),)))

    def add_bullet_list(self, items: Iterable[Value | Text]) -> None:
        """Append a list of `items`, each converted by `render_value`."""
        self.add_block(BulletList(tuple(map(self.render_value, items))))

    def add_table(
        self, header: Iterable[Value | Text | str], rows: Iterable[Iterable[Value | Text | str]]
    ) -> None:
        """Append a table, with each cell converted by `render_value`.

        A string in `header` is a catalogue key; pass a literal title as `Text`. A string in `rows`
        is literal.
        """
        titles = tuple(
            self.render_text(title) if isinstance(title, str) else self.render_value(title)
            for title in header
        )
        self.add_block(Table(titles, tuple(tuple(map(self.render_value, row)) for row in rows)))

    def add_equations(self, rows: Iterable[Row], *, is_result: bool = False) -> None:
        """Append `rows` as one aligned block, which is highlighted if `is_result` is true."""
        self.add_block(Equations(tuple(rows), is_result))

    def build_document(self, name: str, title: str) -> Document:
        """Return `blocks` as a document with the file stem `name` and the literal `title`."""
        return Document(name, title, tuple(self.blocks), self.lang, self.author, self.is_brief)


def normalize_author(author: str) -> str:
    """Return `author` on one line, for `Document.author`.

    Raises:
        ProofsError: `author` has a control character, or another that cannot be printed.
    """
    line = " ".join(str(author).split())
    if not line.isprintable():
        raise ProofsError("bad-author", author=line)
    return line


def is_text(value: object) -> TypeIs[Text]:
    """Return whether `value` is a tuple of strings, inline formulas and links."""
    return isinstance(value, tuple) and all(
        isinstance(part, (str, InlineFormula, PageLink)) for part in value
    )

"""The title, headings, sentences and comments of a user-defined theorem, as ordered fragments."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import groupby
from typing import Literal, NamedTuple

from proofs.documents.model import InlineFormula
from proofs.documents.writers.plain_text import to_plain_string
from proofs.formulas.reading import parse
from proofs.formulas.syntax.blocks import detect_dialect, split_blocks
from proofs.formulas.syntax.clauses import Clause, parse_blocks
from proofs.formulas.syntax.source import Block, SourceDocument, Span
from proofs.formulas.syntax.typesetting import Typeset, Typesetter, join_typeset, typeset_words
from proofs.inputs.markup.prose import remove_unprintable, strip_markup
from proofs.kernel.context import Context
from proofs.kernel.errors import ProofsError
from proofs.theorems.user.premises import PremiseRow

_COMMENT = re.compile(r"(?m)(?P<mark>[#＃]+|^[ \t]*%+|(?:^|[ \t])//)(?P<text>.*)")
_MATH = re.compile(r"\$([^\s$](?:[^$]*[^\s$])?)\$(?!\d)")  # pandoc's rule: excludes prices
_DECLARATION = re.compile(r"\s*(?:matri(?:x|ces)|vectors?|scalars?)\b", re.IGNORECASE)
_FIELD = (  # of a LaTeX preamble or of Markdown's front matter
    r"(?m)^[ \t]*\\NAME\{((?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*)\}"
    r"|\A---\n(?:\w.*\n)*?NAME: *[\"']?(.+?)[\"']?$"
)
# What the text shows of the source between two blocks: a reference, an escaped sign or a space.
_GAP_CONTENT = re.compile(
    r"\\(?:eqref|[Cc]?ref|cite[a-z]*)(?:\[[^]]*\])?\{(?P<label>[^{}]*)\}|(?<=\\)[$%]|\s+"
)

Role = Literal["title", "heading", "sentence", "comment"]


class Reference(NamedTuple):
    """A LaTeX cross-reference or citation."""

    label: str


type Content = str | InlineFormula | Reference | PremiseRow


class Fragment(NamedTuple):
    """A piece of the author's text, on one source line."""

    span: Span
    role: Role
    content: Content


def _render_line(contents: Iterable[Content]) -> str:
    text = tuple(content for content in contents if isinstance(content, (str, InlineFormula)))
    return " ".join(to_plain_string(text).split())


class ProseReader:
    """Reads the text of `source` around its `rows` and `claim_spans`, as `fragments`.

    A sentence keeps a definition, and omits any other premise or claim, which the caller displays.
    """

    def __init__(
        self,
        source: SourceDocument,
        context: Context,
        rows: Sequence[PremiseRow],
        claim_spans: Sequence[Span],
    ) -> None:
        # `(\ref{a})` and `\eqref{a}` have the same length, so no span moves.
        text = re.sub(r"\(\\ref(\{[^{}]*\})\)", r"\\eqref\1", source.text)
        self.source = replace(source, text=text, dialect=source.dialect or detect_dialect(text))
        self.context, self.blocks = context, split_blocks(self.source)
        self.macros = [block for block in self.blocks if block.kind == "macro"]
        self.formulas: list[tuple[Span, PremiseRow | None]] = [
            *((row.span, row if row.role == "definition" else None) for row in rows),
            *((span, None) for span in claim_spans),
        ]
        self.formula_lines = {span.line for span, _ in self.formulas}
        self.fragments = self._list_fragments()

    def render_title(self) -> str:
        return self._render_field("title") or _render_line(
            fragment.content for fragment in self.fragments if fragment.role == "title"
        )

    def render_author(self) -> str:
        return self._render_field("author")

    def _find_field(self, name: str) -> re.Match[str] | None:
        return re.search(_FIELD.replace("NAME", name), self.source.text)

    def _render_field(self, name: str) -> str:
        match = self._find_field(name)
        text = match and (match[1] or match[2])
        return _render_line(self._typeset_text(text or "", has_markup=True))

    def _list_fragments(self) -> list[Fragment]:
        """Return the fragments in source order. Only plain text has comments."""
        comments = list(self._iter_comments()) if self.source.dialect == "plain" else []
        comment_lines = {comment.span.line for comment in comments}
        fields = list(filter(None, map(self._find_field, ("title", "author"))))
        sentences = (
            fragment
            for fragment in self._iter_sentences()
            if fragment.span.line not in comment_lines
            and not any(field.start() <= fragment.span.start < field.end() for field in fields)
        )
        fragments = sorted([*comments, *sentences], key=lambda fragment: fragment.span)
        title_line = None if self._find_field("title") else self._find_title_line(fragments)
        return [f._replace(role="title") if f.span.line == title_line else f for f in fragments]

    def _find_title_line(self, fragments: Sequence[Fragment]) -> int | None:
        """Return the first line, if it is a comment, a top-level heading or the only heading."""
        line = fragments[0].span.line if fragments else 0
        if not line or any(other <= line for other in self.formula_lines):
            return None
        heading_lines = {fragment.span.line for fragment in fragments if fragment.role == "heading"}
        is_title = fragments[0].role == "comment" or (
            self.source.dialect != "plain"
            and (heading_lines == {line} or self.source.text.split("\n")[line - 1].startswith("# "))
        )
        return line if is_title else None

    def _iter_comments(self) -> Iterator[Fragment]:
        """Yield the fragments of each comment, except separators such as `# ---`."""
        for match in _COMMENT.finditer(self.source.text):
            text = re.sub(" #+$", "", remove_unprintable(" ".join(match["text"].split())))
            span = self.source.create_span(*match.span())
            is_heading = span.line not in self.formula_lines and re.match("[#＃]{2}", match["mark"])
            for content in self._typeset_text(text) if text.strip("#-=*_ ") else ():
                yield Fragment(span, "heading" if is_heading else "comment", content)

    def _iter_sentences(self) -> Iterator[Fragment]:
        """Yield the fragments of each line that is running text or a heading."""
        is_plain = self.source.dialect == "plain"
        heading_lines = {block.span.line for block in self.blocks if block.is_heading}
        # Beside an undelimited formula, the only prose is its keywords, such as `assume` and `for`.
        keyword_lines = self.formula_lines - {
            block.span.line for block in self.blocks if self._is_delimited(block)
        }
        for line, group in groupby(self._iter_contents(), lambda pair: pair[0].line):
            pairs = list(group)
            words = "".join(content for _, content in pairs if isinstance(content, str))
            if line in keyword_lines or (is_plain and _DECLARATION.match(words)):
                continue
            if re.search(r"\w", words) or not (is_plain or line in self.formula_lines):
                role: Role = "heading" if line in heading_lines else "sentence"
                yield from (Fragment(span, role, content) for span, content in pairs)

    def _is_delimited(self, block: Block) -> bool:
        before = self.source.text[max(block.span.start - 9, 0) : block.span.start]
        return block.kind == "math" and before.rstrip(" ").endswith(("$", "\\(", "\\["))

    def _iter_contents(self) -> Iterator[tuple[Span, Content]]:
        source = self.source
        offset = self.blocks[0].span.start
        for block in self.blocks:
            for match in _GAP_CONTENT.finditer(source.text, offset, block.span.start):
                content = Reference(match["label"]) if match["label"] else match[0][0]
                is_blank_line = not match["label"] and match[0].count("\n") > 1
                if not is_blank_line and content != "\n":
                    yield source.create_span(*match.span()), content
            start, offset = block.span[:2]
            if block.kind == "math" and not block.is_display:
                yield from ((block.span, content) for content in self._read_math(block))
            for text in source.get_text(block.span).split("\n") if block.kind == "prose" else ():
                span = source.create_span(start, start + len(text))
                indentation = source.text[start - span.column + 1 : start]
                yield span, strip_markup(text, starts_line=not indentation.strip(" \t>"))
                start = span.end + 1

    def _read_math(self, block: Block) -> Sequence[Content]:
        """Return what a sentence shows of the inline math `block`."""
        start, end = block.span[:2]
        rows = [row for span, row in self.formulas if span.start < end and start < span.end]
        if None in rows:
            return []
        if rows:
            return [content for row in rows if row for content in (", ", row)][1:]
        text = self.source.get_text(block.span)
        if not (self._is_delimited(block) or re.search(r"[\\_^=<>]", text)):  # a word, such as L2
            return [text]
        return [self._typeset_formula(self.source, [*self.macros, block])]

    def _typeset_text(self, text: str, *, has_markup: bool = False) -> Iterator[Content]:
        """Yield the words of `text`, and each `$…$` in it as a formula."""
        for index, part in enumerate(_MATH.split(text)):
            if index % 2:
                source = SourceDocument(part, "plain")
                block = Block("math", source.create_span(0, len(source.text)), "\\" in part)
                yield self._typeset_formula(source, [block])
            else:
                yield strip_markup(part, starts_line=False) if has_markup else part

    def _typeset_formula(self, source: SourceDocument, blocks: Sequence[Block]) -> Content:
        """Return the last of `blocks` as a term of the proof, else as written, else as text."""
        text = " ".join(source.get_text(blocks[-1].span).split())
        with suppress(ProofsError):
            return InlineFormula(parse(text, self.context), self.context)
        with suppress(ValueError):  # it has a part that cannot be parsed
            parts = []
            for item in parse_blocks(source, blocks):
                parts += [Typeset(",", ",")] * (isinstance(item, Clause) and item.is_attached)
                parts.append(
                    Typesetter(source).typeset(item.expression)
                    if isinstance(item, Clause)
                    else typeset_words(item.text)
                )
            return InlineFormula(join_typeset(parts, Typeset(" ", r"\ "))) if parts else ""
        return remove_unprintable(f"${text}$")

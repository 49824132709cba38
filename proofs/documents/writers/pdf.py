"""The PDF writer. Text enters the Typst source only as string literals, never as markup."""

import re
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from proofs.documents import fonts
from proofs.documents.atomic_write import OutputError
from proofs.documents.captions import number_figures
from proofs.documents.figures import svg
from proofs.documents.layout import alignment
from proofs.documents.layout.latex_breaking import break_latex
from proofs.documents.layout.widths import estimate_latex_width
from proofs.documents.model import (
    Block,
    BulletList,
    Document,
    Equations,
    Heading,
    InlineFormula,
    Listing,
    PageLink,
    Paragraph,
    Table,
    Text,
)
from proofs.documents.writers import typst_math
from proofs.documents.writers.plain_text import to_plain_string

_FORMULA_WIDTH = 37  # in ems: the line of `layout.typ` minus the indent, relation and number
# In ems. A wider inline formula may break before an operator, and a narrower one never breaks.
_MAX_INLINE_WIDTH = 20
_MAX_JUSTIFIED_FORMULA_WIDTH = 9


def render_files(
    documents: Sequence[Document], file_name: str, page_names: Collection[str]
) -> dict[str, bytes]:
    """Return `documents` as one PDF, keyed by `file_name`. `page_names` is unused.

    Raises:
        OutputError: Typst is not installed or fails, or no installed font has a required glyph.
    """
    try:
        import typst
    except ImportError:
        raise OutputError("no-typst", path=file_name) from None
    try:
        # PDF/A makes a missing glyph an error instead of a placeholder box, and needs a date.
        pdf = typst.compile(
            render_typst_source(documents).encode(), pdf_standards=["a-2b"], timestamp=0
        )
    except typst.TypstError as error:
        if match := re.search(r'"(.+?)".* could not be displayed', error.message):
            raise OutputError("no-pdf-font", path=file_name, text=match[1]) from error
        raise OutputError("typst-failed", path=file_name, cause=error.message) from error
    return {file_name: pdf}


def render_typst_source(documents: Sequence[Document]) -> str:
    """Return the text of `layout.typ`, followed by calls of its functions for `documents`."""
    document_names = [document.name for document in documents]
    title = _format_string(" · ".join(document.title for document in documents))
    lines = [
        f"#let chinese-fonts = {_format_array(map(_format_string, fonts.CHINESE_FONTS))}",
        Path(__file__).with_name("layout.typ").read_text(encoding="utf-8"),
        f"#show: book.with({title}, is-brief: {_format_boolean(documents[0].is_brief)})",
    ]
    for index, document in enumerate(documents):
        blocks = list(number_figures(document))
        lines.append(
            f"#article({_format_string(document.title)}, "
            f"{_format_string(document.lang)}, {index}, "
            f"author: {_format_string(document.author)}, "
            f"is-combined: {_format_boolean(len(documents) > 1)}, "
            f"is-brief: {_format_boolean(document.is_brief)}, {{"
        )
        for block, next_block in zip(blocks, [*blocks[1:], None], strict=False):
            is_statement = document.is_brief and block is blocks[0]
            is_sticky = is_statement or isinstance(next_block, (Equations, BulletList, Table))
            lines.append(_render_block(block, document.lang, document_names, is_sticky=is_sticky))
        lines.append("})")
    return "\n".join(lines)


def _render_block(
    block: Block, lang: str, document_names: Sequence[str], *, is_sticky: bool
) -> str:
    """Return the Typst call for `block`. `is_sticky` keeps a paragraph with the next block."""

    def render_texts(texts: Iterable[Text]) -> str:
        return _format_array(_render_text(text, document_names) for text in texts)

    match block:
        case Heading():
            return f"heading(level: {block.level + 1}, {_render_text(block.text, document_names)})"
        case Paragraph():
            # Justification would stretch the spaces of a line that precedes a long formula.
            is_justified = all(
                estimate_latex_width(inline.to_latex()) <= _MAX_JUSTIFIED_FORMULA_WIDTH
                for inline in block.text
                if isinstance(inline, InlineFormula)
            )
            paragraph = (
                f"par(justify: {_format_boolean(is_justified)}, "
                f"{_render_text(block.text, document_names)})"
            )
            return f"block(sticky: {_format_boolean(is_sticky)}, width: 100%, {paragraph})"
        case BulletList():
            return f"list(..{render_texts(block.items)})"
        case Equations():
            return _render_equations(block, document_names)
        case Listing():
            lines = (_format_string(line, preserve_spaces=True) for line in block.lines)
            return f"listing({_format_array(lines)})"
        case Table():
            return (
                f"ruled({render_texts(block.header)}, "
                f"{_format_array(map(render_texts, block.rows))})"
            )
    image = _format_string(svg.render_svg(block, lang, standalone=False))
    return f"drawing({image}, {_render_text(block.caption, document_names)})"


def _render_equations(block: Equations, document_names: Sequence[str]) -> str:
    def render_line(left: str, right: str) -> str:
        sides = left or "{}", "{} " + right
        return _format_array(typst_math.render_typst_math(side, display=True) for side in sides)

    rows = []
    aligned_rows = alignment.align_equations(block, _FORMULA_WIDTH)
    for row, lines in zip(block.rows, aligned_rows, strict=True):
        reason = _render_text(row.reason, document_names) if row.reason else "none"
        number = "none" if row.number is None else _format_string(f"({row.number})")
        formula = _format_array(render_line(*aligned_line) for aligned_line in lines)
        error = _format_boolean(row.is_error)
        rows.append(f"(lines: {formula}, reason: {reason}, number: {number}, error: {error})")
    return f"equations({_format_array(rows)}, {_format_boolean(block.is_result)})"


def _render_text(text: Text, document_names: Sequence[str]) -> str:
    def render_inline(inline: str | InlineFormula | PageLink) -> str:
        if isinstance(inline, InlineFormula):
            return "".join(map(_render_formula, break_latex(inline.to_layout(), _MAX_INLINE_WIDTH)))
        if isinstance(inline, PageLink) and inline.page in document_names:
            return (
                f"#link(<article-{document_names.index(inline.page)}>, "
                f"{_format_string(inline.label)});"
            )
        return f"#{_format_string(to_plain_string((inline,)))};"

    return f"[{''.join(map(render_inline, text))}]"


def _render_formula(latex: str) -> str:
    formula = typst_math.render_typst_math(latex)
    formula = f"tall({formula})" if re.search(r"\\sum|\\frac", latex) else formula
    return f"#box({formula});"  # Typst would break the formula after a relation or an operator


def _format_string(text: str, *, preserve_spaces: bool = False) -> str:
    text = text if preserve_spaces else re.sub(r"[ \t\r\n]+", " ", text)
    return '"' + re.sub(r'["\\]', r"\\\g<0>", text) + '"'


def _format_array(items: Iterable[str]) -> str:
    return f"({''.join(f'{item}, ' for item in items)})"


def _format_boolean(value: bool) -> str:
    return str(value).lower()

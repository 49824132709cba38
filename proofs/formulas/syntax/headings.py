"""Finding the lines of a document that may start a new problem."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from proofs.formulas.syntax.blocks import detect_dialect, split_blocks
from proofs.formulas.syntax.source import Dialect, SourceDocument

_CHINESE_DIGITS = "一二三四五六七八九十"
_NUMBER = rf"[0-9]+(?:[.-][0-9]+)*|[{_CHINESE_DIGITS}]"
_MARKUP = r"(?:[ \t#*_【]|\\(?:noindent|(?:sub)*section|paragraph|chapter|textbf|item)\*?[{\[]?)*"
_TITLE = re.compile(
    rf"{_MARKUP}(?:(?:HW|Homework) *[0-9]+\W*)?"
    rf"(?:(?i:problem|exercise|question|task) *|Q|习题 *|题目? *|问题 *|练习 *|第 *(?=\w+ *题))"
    rf"(?P<number>{_NUMBER})(?P<subpart> *[(（]?[a-h]\b)?"
    r"(?![0-9])(?(subpart)|(?! *题? *[a-z的中=_]|,))"
)
_NUMBERED = re.compile(rf"{_MARKUP}(?P<number>[0-9]{{1,2}}|[{_CHINESE_DIGITS}])[.)、．](?![0-9])")
SECTION_HEADING = re.compile(r"(?m)^ {0,3}#+.*|\\(?:(?:sub)*section|paragraph)\b.*")
_UNNUMBERED_HEADING = re.compile(r"For example, |例如，|#+ |\\(?:sub)*section|\\documentclass")


class Heading(NamedTuple):
    """A line that starts at the offset `start`."""

    start: int
    number: str  # in decimal digits, or "" if it has none
    is_title: bool  # it has a word such as "Problem" or "题"
    is_subpart: bool = False  # it has a letter, as in "Problem 2(b)"
    is_example: bool = False  # it is a paragraph that starts with "For example"


def find_headings(source: SourceDocument) -> list[Heading]:
    """Return the titles, numbered lines and headings of `source`, outside math and code blocks."""
    headings = []
    for line in re.finditer(r"(?m)^.+", source.text):
        if (
            match := _TITLE.match(line[0])
            or _NUMBERED.match(line[0])
            or _UNNUMBERED_HEADING.match(line[0])
        ):
            groups = match.groupdict()
            number = groups.get("number", "")
            number = str(_CHINESE_DIGITS.index(number) + 1) if number.isalpha() else number
            is_title = match.re is _TITLE or "documentclass" in match[0]
            is_subpart, is_example = bool(groups.get("subpart")), match[0][:2] in ("Fo", "例如")
            headings.append(Heading(line.start(), number, is_title, is_subpart, is_example))
    if not any(heading.start for heading in headings):
        return headings
    spans = [block.span for block in split_blocks(source) if block.kind in ("math", "code")]
    hidden_offsets = {offset for span in spans for offset in range(span.start + 1, span.end)}
    return [heading for heading in headings if heading.start not in hidden_offsets]


def mask_source(source: SourceDocument, ranges: Sequence[range]) -> SourceDocument:
    """Return `source` with spaces for the text outside `ranges`, except for macro definitions.

    Offsets and line numbers are unchanged.
    """
    text = _mask_text(source.text, source.dialect)
    for offsets in ranges:
        start, stop = offsets.start, offsets.stop
        text = text[:start] + source.text[start:stop] + text[stop:]
    is_latex = detect_dialect(source.text) == "latex"
    dialect = source.dialect or ("latex" if is_latex else None)
    return replace(source, text=text.rstrip(), dialect=dialect)


@lru_cache(maxsize=1)  # each problem of a document masks the same text
def _mask_text(text: str, dialect: Dialect | None) -> str:
    """Return `text` with spaces for everything but line breaks and macro definitions."""
    characters = list(re.sub(".", " ", text))
    for block in split_blocks(SourceDocument(text, dialect=dialect)):
        if block.kind == "macro":
            offsets = slice(block.span.start, block.span.end)
            characters[offsets] = text[offsets]
    return "".join(characters)

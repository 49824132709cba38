"""Stage 1 for text: plain text, Markdown or LaTeX to blocks of prose, math, comment and code.

One scanner serves all three, because real files mix them: `$…$` in a text file, an `align`
environment in Markdown, and formulas with no delimiters anywhere.
"""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from proofs.formulas.syntax.macros import DEFINING_COMMANDS, normalize_width
from proofs.formulas.syntax.source import Block, BlockKind, Dialect, SourceDocument
from proofs.formulas.syntax.undelimited import UndelimitedScanner

_EQUATIONS = "equation|align|alignat|aligned|gather|gathered|multline|eqnarray|flalign|displaymath"
_LISTINGS = "verbatim|lstlisting|minted|tikzpicture|comment|python|thebibliography"
_REFERENCES = (
    "includegraphics|usepackage|documentclass|label|ref|eqref|[Cc]ref|cite[a-z]*|url|href|input"
    "|include|[vh]space|setlength|setcounter|bibliography|end"
)
_OPENINGS = {
    "blank": r"\s{80,}\n",  # skipped in one step, since a masked document is mostly blank
    "escape": r"\\[$%]",
    "macro": DEFINING_COMMANDS,
    "fence": r"^[ \t>]*(?:```+|~~~+)[^`\n]*$",
    "display": r"\$\$|\\\\?\[(?![0-9.]+ *[a-z]{2}\])",
    "inline": r"\$|\\\\?\(",
    "environment": rf"\\begin *\{{(?:{_EQUATIONS}|split|math)\*?\}}",
    "listing": rf"\\begin *\{{(?:{_LISTINGS})\}}",
    "html_comment": "<!--",
    "markup": (
        rf"\\(?:{_REFERENCES})(?![A-Za-z])\*?(?:\[[^]\n]{{0,200}}\])?\{{(?!cases|.?matrix|array)"
        r"[^{}\n]{0,200}\}"
        r"|\\begin\{(?!cases|.?matrix|array)\w+\*?\}(?:\[[^]\n]{0,200}\])?(?:\{[^{}\n]{0,99}\})?"
        r"|!\[[^]\n]{0,200}\](?:\([^)\n]{0,2000}\))?|(?<=\])\((?:https?:|[#./])[^)\n]{0,2000}\)"
        r"|\\(?:allowbreak|nobreak)\b"
        r"|https?://[!-~]+|:\w{3,12}:`[^`\n]{0,99}`|\{(?:[#:.]| ?width=)[^{}\n]{0,99}\}"
        r"|\{%[^%\n]{0,200}%\}"
        r"|</?(?!su[bp]>)(?:[a-z][a-z0-9]{1,9}|[abipu])(?: +[a-z-]+ *=[^<>]{0,2000})? */?>"
    ),
}
_STRIKETHROUGH = r"(?<![\w~])~~[^\s~][^~\n]{0,400}(?<=\S)~~(?!~)"
_COMMENTS = {
    "plain": rf"(?<![&\w])#[^\n]*|^[ \t]*%[^\n]*|{_STRIKETHROUGH}",
    "markdown": rf"(?<=[^\s#])[ \t]+#[ \t][^\n$]*$|{_STRIKETHROUGH}",
    "latex": r"%[^\n]*",
}
_CLOSINGS = {"$$": "$$", "$": "$", "\\[": "\\]", "\\(": "\\)", "<!--": "-->"}
_PROGRAM = re.compile(
    r"^\s*(?:def|class|import|from|return|for .*:|while|function|print|>>>|#include)\b|\bself\."
    r"|\b(?:plt|torch|tf|pd|nd|random)\.|[\w)](?<!\bnp)(?<!\bmath)\.[a-z_]{2,}",
    re.MULTILINE,
)
_PSEUDOCODE_LANGUAGES = ("", "text", "txt", "plain", "python", "py", "matlab", "octave")
_HEADING = {
    "plain": r"\\(?:sub)*section",
    "markdown": r"^[ \t]{0,3}#+(?=\s|[^\x00-\x7f])",
    "latex": r"\\(?:(?:sub)*section|chapter|paragraph)",
}


def detect_dialect(text: str) -> Dialect:
    """Return the dialect of `text`, which determines whether `#` starts a comment or a heading."""
    if r"\documentclass" in text or r"\begin{document}" in text:
        return "latex"
    has_delimiters = re.search(r"(?m)^[^#\n$\\]*(?:\$|\\[\[(])|^```|^\| *:?---", text.strip(" \n"))
    return "markdown" if has_delimiters else "plain"


@lru_cache(maxsize=2)  # finding the headings and parsing both split a document
def split_blocks(source: SourceDocument) -> Sequence[Block]:
    """Return the blocks of `source` in order. Markup that shows no words is in no block."""
    text = normalize_width(source.text)
    dialect = source.dialect or detect_dialect(text)
    pieces = list(_MarkupScanner(text, dialect).scan())
    scanner = UndelimitedScanner(text, dialect, [p[1:3] for p in pieces if p[0] == "prose"])
    first_offset = text.rfind("\n", 0, len(text) - len(text.lstrip())) + 1
    headings = re.compile(_HEADING[dialect], re.MULTILINE).finditer(text, first_offset)
    heading_lines = {source.create_span(*match.span()).line for match in headings}
    blocks = []
    for kind, start, end, is_display in pieces:
        parts = scanner.split(start, end) if kind == "prose" else [(kind, start, end)]
        for part_kind, part_start, part_end in parts:
            span = source.create_span(part_start, part_end)
            is_tex = kind != "prose" or "\\" in text[part_start:part_end]
            blocks.append(Block(part_kind, span, is_tex, is_display, span.line in heading_lines))
    return tuple(blocks)


class _MarkupScanner:
    def __init__(self, text: str, dialect: Dialect) -> None:
        self.text, self.dialect = text, dialect
        self.missing_closings: set[str] = set()  # so that none is searched for twice
        # As in `\newcommand{\be}{\begin{equation}}`.
        aliases = re.findall(
            rf"{DEFINING_COMMANDS} *\{{? *(\\[A-Za-z]+) *\}}? *\{{\s*\\(begin|end)"
            rf"\{{(?:{_EQUATIONS})\*?\}}\s*\}}",
            text,
        )
        self.alias_closings = [re.escape(name) for name, role in aliases if role == "end"]
        openings = {**_OPENINGS, "comment": _COMMENTS[dialect]}
        if names := [re.escape(name) for name, role in aliases if role == "begin"]:
            openings["alias"] = f"(?:{'|'.join(names)})(?![A-Za-z])"
        alternatives = (f"(?P<{name}>{pattern})" for name, pattern in openings.items())
        self.opening = re.compile("|".join(alternatives), re.MULTILINE)

    def scan(self) -> Iterator[tuple[BlockKind, int, int, bool]]:
        """Yield the kind, start and end of each piece, and whether it is display math."""
        text = self.text
        has_body = "{document}" in text
        body = has_body and re.search(r"(?m)^[^%\n]*\\begin\{document\}", text)
        front_matter = re.match(r"---\n(?:[\w -]+:.*\n|[ -].*\n){1,40}---\n", text)
        body_start = (body or front_matter).end() if body or front_matter else 0  # type: ignore[union-attr]
        ending = has_body and re.search(r"(?m)^[ \t]*\\end\{document\}", text)
        position, limit = 0, ending.start() if ending else len(text)
        while position < limit:
            match = self.opening.search(text, position, limit)
            start = match.start() if match else limit
            if max(position, body_start) < start:
                yield "prose", max(position, body_start), start, False
            if not match:
                break
            kind, content_start, content_end, position = self.read_construct(match)
            if kind and (start >= body_start or kind == "macro"):
                yield kind, content_start, content_end, match.lastgroup != "inline"

    def read_construct(self, match: re.Match[str]) -> tuple[BlockKind | None, int, int, int]:
        """Return the kind, start and end of the content that `match` opens, and the offset after
        it.
        """
        start, end, opening = match.start(), match.end(), match[0]
        match match.lastgroup:
            case "comment":
                return "comment", start, end, end
            case "macro":
                end = self._find_macro_end(end)
                return "macro", start, end, end
            case "blank" | "markup" | "escape":
                return None, end, end, end
            case "fence":
                return self.read_fence(match)
            case "alias":
                pattern = "|".join(self.alias_closings) or r"\\end"
            case "environment" | "listing":
                pattern = r"\\end *" + re.escape(opening[opening.index("{") :])
            case _:
                pattern = re.escape(_CLOSINGS[opening[-4:] if opening == "<!--" else opening[-2:]])
                pattern = (r"\\" if len(opening) == 3 else r"(?<!\\)" * (opening == "$")) + pattern
                pattern += r"|\n[ \t]*\n" * (match.lastgroup == "inline")
        closing = self._search_closing(pattern, end)
        if not closing or not closing[0].strip():
            return None, end, end, end
        if match.lastgroup in ("listing", "html_comment"):
            return "code" if match.lastgroup == "listing" else "comment", end, *closing.span()
        if match.lastgroup == "environment":
            return "math", start, closing.end(), closing.end()
        return "math", end, *closing.span()

    def read_fence(self, match: re.Match[str]) -> tuple[BlockKind | None, int, int, int]:
        """Classify the fenced block that `match` opens as TeX math, plain-text formulas or code."""
        end = match.end()
        closing = self._search_closing(r"(?m)^[ \t>]*(?:```|~~~)[`~]*[ \t]*$", end)
        if not closing:
            return None, end, end, end
        content = self.text[end : closing.start()]
        language = match[0].strip(" \t>`~").lower()  # in braces, it marks an executable cell
        if re.fullmatch(r"\{?(?:math(?:jax!?)?|(?:la|ka)?tex)\}?", language):
            return "math", end, *closing.span()
        if language in _PSEUDOCODE_LANGUAGES and not _PROGRAM.search(content):
            return "prose", end, *closing.span()
        return "code", end, *closing.span()

    def _search_closing(self, pattern: str, position: int) -> re.Match[str] | None:
        if pattern in self.missing_closings:
            return None
        match = re.compile(pattern).search(self.text, position)
        if not match:
            self.missing_closings.add(pattern)
        return match

    def _find_macro_end(self, position: int) -> int:
        """Return the end of the name, the parameters and the body after a defining command."""
        header = re.compile(r"\s*(?:\{\s*\\\w+\s*\}|\\\w+)(?:\s*(?:\[[^]\n]*\]|#[1-9]))*\s*\{")
        if not (match := header.match(self.text, position)):
            return position
        depth = 1
        for brace in re.compile(r"\\.|[{}]").finditer(self.text, match.end()):
            depth += (brace[0] == "{") - (brace[0] == "}")
            if not depth:
                return brace.end()
        return len(self.text)

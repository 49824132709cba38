"""Stage 2: tokenize a math block, resolving fonts, accents, layout commands and TeX braces."""

import re
import unicodedata
from typing import NamedTuple

from proofs.formulas.algebra.activations import is_prefix_operator
from proofs.formulas.algebra.identifiers import LATIN, LETTER
from proofs.formulas.syntax import spellings
from proofs.formulas.syntax.macros import HAN, Lexeme, LexemeStream, MacroExpander, scan_lexemes
from proofs.formulas.syntax.source import (
    MAX_FORMULA_LENGTH,
    MAX_NAME_LENGTH,
    MAX_NESTING,
    Block,
    SourceDocument,
    Span,
)
from proofs.formulas.syntax.spellings import SPELLINGS, WORD_SPELLINGS, TokenKind

_WORD = re.compile(f"(?:{LATIN})+|{LETTER}")
_CASES = ("cases", "dcases")
_BRACKETED_MATRICES = ("pmatrix", "bmatrix", "Bmatrix")
_MODULES = ("np", "numpy", "math", "torch")


class Token(NamedTuple):
    """A unit of a formula. `text` is its canonical spelling."""

    kind: TokenKind
    text: str
    span: Span
    is_spaced: bool = False  # a space precedes it
    is_tex: bool = False
    is_bold: bool = False
    is_atomic: bool = False  # a word that cannot be a product of letters
    is_in_system: bool = False  # it is in a braced system of relations, after the first row


def tokenize_math(source: SourceDocument, block: Block, macros: MacroExpander) -> list[list[Token]]:
    """Return the tokens of `block`, and then those of each equation in a brace's label.

    Raises a `ReadError` if it is past a size limit.
    """
    lines = source.get_text(block.span).split("\n")
    if max(map(len, lines)) > MAX_FORMULA_LENGTH:
        raise block.span.create_length_error(MAX_FORMULA_LENGTH)
    lexer = _Lexer(source, block)
    lexer.read_lexemes(macros.expand(block.span))
    return [_mark_remark(lexer.tokens) if block.is_tex else lexer.tokens, *lexer.equations]


def _mark_remark(tokens: list[Token]) -> list[Token]:
    """Return `tokens`, with a final `(two words)`, or a `(word)` after a wide space, as text."""
    start = max((n for n, token in enumerate(tokens) if token.text == "("), default=0)
    content = tokens[start + 1 : -1]
    if not start or tokens[-1].text != ")" or any(token.kind != "word" for token in content):
        return tokens
    if tokens[start - 1].kind in ("operator", "relation", "script"):
        return tokens
    words = [t.text for t in content if len(t.text) > 3 and not is_prefix_operator(t.text)]
    if len(words) < (1 if tokens[start - 1].kind == "gap" else 2):
        return tokens
    text = " ".join(token.text for token in content)
    return [*tokens[:start], tokens[start]._replace(kind="text", text=text)]


class _Lexer:
    def __init__(self, source: SourceDocument, block: Block) -> None:
        self.source, self.block, self.is_tex = source, block, block.is_tex
        self.tokens: list[Token] = []
        self.equations: list[list[Token]] = []  # that the labels of braces state
        self.environments: list[str] = []  # the closing bracket of each open one, if it has one
        self.system_starts: dict[int, int] = {}  # by environment depth, the first token index
        self.depth = 0
        self.is_spaced = False

    def emit(self, kind: TokenKind, text: str, lexeme: Lexeme, *, is_atomic: bool = False) -> None:
        span = self.source.create_span(lexeme.offset, lexeme.offset + len(lexeme.text))
        if kind == "space":
            kind = "gap" if self.tokens and self.tokens[-1].kind in ("space", "gap") else kind
        if self.tokens and self.tokens[-1].kind == "space":
            self.tokens.pop()
            self.is_spaced = True
        self.tokens.append(Token(kind, text, span, self.is_spaced, self.is_tex, False, is_atomic))
        self.is_spaced = False

    def read_lexemes(self, lexemes: list[Lexeme]) -> None:
        """Read a whole block, or the content of a pair of braces."""
        self.depth += 1
        if self.depth > 2 * MAX_NESTING:
            raise self.block.span.create_depth_error()
        stream, start = LexemeStream(lexemes), len(self.tokens)
        for lexeme in stream:
            if lexeme.text == r"\over":
                numerator, self.tokens[start:] = self.tokens[start:], []
                self.emit("command", "frac", lexeme)
                self.emit("open", "{", lexeme)
                self.tokens += numerator
                self.emit("close", "}", lexeme)
                self.read_braced(list(stream), lexeme)
            elif lexeme.text == r"\bf":
                self.read_bold(list(stream))
            else:
                self.read_lexeme(lexeme, stream)
        self.depth -= 1

    def read_braced(self, lexemes: list[Lexeme], origin: Lexeme) -> None:
        self.emit("open", "{", origin)
        self.read_lexemes(lexemes)
        self.emit("close", "}", lexemes[-1] if lexemes else origin)

    def read_brace(self, command: Lexeme, stream: LexemeStream) -> None:
        """Read `\\underbrace{a}_{b}` as `(a)`. A label `= b` also makes the equation `a = b`."""
        self.emit("open", "(", command)
        start = len(self.tokens)
        self.read_lexemes(stream.read_argument())
        body = [token for token in self.tokens[start:] if token.kind != "space"]
        self.emit("close", ")", command)
        if stream.peek() in ("_", "^"):
            stream.stack.pop()
            label, end = self._read_operand_lexemes(stream), len(self.tokens)
            if body and "".join(lexeme.text for lexeme in label).lstrip().startswith("="):
                self.read_lexemes(label)
                self.equations.append([*body, *(t for t in self.tokens[end:] if t.kind != "space")])
                del self.tokens[end:]

    def read_operand(self, stream: LexemeStream, command: Lexeme) -> None:
        """Read an argument of a fraction or a root. The parser reports a missing `}`."""
        self.read_braced(self._read_operand_lexemes(stream), command)
        if stream.is_unclosed:
            self.tokens.pop()

    def read_lexeme(self, lexeme: Lexeme, stream: LexemeStream) -> None:
        """Emit the tokens for `lexeme`, consuming its arguments from `stream`."""
        text = lexeme.text
        following = stream.stack[-1].text if stream.stack else ""
        if text.isspace():
            self.is_spaced = True
            if not self.is_tex and (len(text) > 1 or text == "\t"):
                self.emit("gap", " ", lexeme)
        elif text[0].isdecimal() or (text[0] == "." and text[1:2].isdigit()):
            self.emit("number", unicodedata.normalize("NFKC", text), lexeme)
            self.tokens[-1] = self.tokens[-1]._replace(is_bold=text == "𝟏")
        elif text.startswith("\\\\"):
            self.read_row_break(lexeme, stream, following)
        elif text in ("_", "^", r"\_") and self.is_tex:
            content = stream.read_argument() if stream.peek() == "{" else None
            if content is None or any(part.text.strip() for part in content):
                self.emit(*SPELLINGS[text], lexeme)
                if content:
                    self.read_braced(content, lexeme)
        elif text == "**" and self.tokens and self.tokens[-1].kind in ("relation", "gap"):
            self.is_spaced = True  # Markdown's bold marker, as in `y = **2**`
        elif text == "<" and following == "-" and self._is_arrow(stream):
            stream.stack.pop()
            self.emit("relation", "←", lexeme)
        elif text == r"\sigma" and following == "{":  # the braces stand for parentheses
            self.emit(*SPELLINGS[text], lexeme, is_atomic=True)
            if argument := stream.read_argument():
                self.read_lexemes(
                    [Lexeme("(", lexeme.offset), *argument, Lexeme(")", argument[-1].offset)]
                )
        elif text.startswith("..."):  # a longer run leads to an equation number
            self.emit(*SPELLINGS["..."], lexeme)
        elif text in SPELLINGS:
            self.emit(*SPELLINGS[text], lexeme, is_atomic=True)
        elif text[0] == "\\":
            self.read_command(lexeme, stream)
        elif text == "{" and self.is_tex:
            self.read_lexemes(stream.read_until("{", "}"))
        elif text in _MODULES and following == ".":
            stream.stack.pop()
        elif text == "prod" and following == "_":  # `prod(a, b)` is a function
            self.emit(*SPELLINGS["∏"], lexeme)
        elif _WORD.fullmatch(text):
            self.read_word(lexeme)
        else:
            self.read_character(lexeme, stream, following)

    def _is_previous_token(self, text: str) -> bool:
        return bool(self.tokens) and self.tokens[-1].text == text

    def _is_arrow(self, stream: LexemeStream) -> bool:
        """Return whether `<-` is an assignment, as in `w <- w - 1`, and not a comparison like
        `x<-1`.
        """
        after = stream.stack[-2].text if len(stream.stack) > 1 else ""
        return after.isspace() or (bool(self.tokens) and after == self.tokens[0].text)

    def read_row_break(self, lexeme: Lexeme, stream: LexemeStream, following: str) -> None:
        """Read a double backslash as a row break, or as the Markdown-escaped start of a command."""
        command = "\\" + following
        if command in spellings.COMMANDS and (len(following) > 3 or following in ("sum", "log")):
            stream.stack[-1] = Lexeme(command, lexeme.offset)
        elif following != "_":
            self.emit("row", "\\\\", lexeme)

    def read_word(self, lexeme: Lexeme) -> None:
        if len(lexeme.text) > MAX_NAME_LENGTH:
            span = self.source.create_span(lexeme.offset, lexeme.offset)
            raise span.create_length_error(MAX_NAME_LENGTH)
        is_script = bool(self.tokens) and self.tokens[-1].kind == "script"
        if lexeme.text in WORD_SPELLINGS and not (is_script and not self.is_spaced):
            self.emit(*WORD_SPELLINGS[lexeme.text], lexeme)
        elif lexeme.text.endswith("\u20d7"):
            self.read_bold([Lexeme(lexeme.text[:-1], lexeme.offset)])
        else:
            self.emit("word", lexeme.text, lexeme)

    def read_character(self, lexeme: Lexeme, stream: LexemeStream, following: str) -> None:
        """Read punctuation, prose or a Unicode compatibility character such as `²` or `½`."""
        text = lexeme.text
        decomposition_tag = unicodedata.decomposition(text[0]).partition(" ")[0]
        normalized = unicodedata.normalize("NFKC", text)
        if decomposition_tag in ("<sub>", "<super>"):
            while (
                stream.stack
                and unicodedata.decomposition(stream.stack[-1].text[0])[: len(decomposition_tag)]
                == decomposition_tag
            ):
                normalized += unicodedata.normalize("NFKC", stream.stack.pop().text)
            self.emit("script", "_" if decomposition_tag == "<sub>" else "^", lexeme)
            self.read_braced(scan_lexemes(normalized, lexeme.offset), lexeme)
        elif text in ("<sub>", "<sup>"):
            self.emit("script", "_" if text == "<sub>" else "^", lexeme)
            self.read_braced(stream.read_until(text, text.replace("<", "</")), lexeme)
        elif decomposition_tag == "<fraction>":
            self.emit("command", "frac", lexeme)
            for part in normalized.split("⁄"):
                self.read_braced([Lexeme(part, lexeme.offset)] if part else [], lexeme)
        elif (
            decomposition_tag == "<circle>"
            or text in "`$∎□"
            or (text == "." and not following.strip())
        ):
            self.emit("gap", " ", lexeme)
        elif normalized != text and normalized.strip():
            is_bold = "BOLD" in unicodedata.name(text[0], "")
            (self.read_bold if is_bold else self.read_lexemes)(
                scan_lexemes(normalized, lexeme.offset)
            )
        elif text == "%" and self.is_tex:
            while stream.stack and "\n" not in stream.stack[-1].text:
                stream.stack.pop()
        elif text == "." and following == "T":
            self.emit("script", "^", lexeme)
        elif text == "." and (following[0] in "\\&" or self._is_previous_token("…")):
            self.emit("gap", " ", lexeme)
        elif text == "." and (following == "(" or (self.is_tex and following[0].isalpha())):  # W.X
            self.emit("operator", "·", lexeme)
        elif text == "~":
            self.emit("space", " ", lexeme)
        elif re.match(rf"{HAN}|//|s\.t\.", text):
            self.emit("text", text, lexeme)
        else:
            kinds: dict[str, TokenKind] = {"{": "open", "}": "close"}
            self.emit(kinds.get(text, "error"), text, lexeme)

    def read_command(self, lexeme: Lexeme, stream: LexemeStream) -> None:
        """Read the TeX command `lexeme`, consuming its arguments from `stream`."""
        name = lexeme.text
        if name in spellings.LAYOUT:
            for _ in range(spellings.LAYOUT[name]):
                stream.read_argument()
            if name in (r"\left", r"\right") and stream.peek()[:1] == ".":
                stream.stack.pop()
        elif name in spellings.FRACTIONS:
            self.emit("command", "frac", lexeme)
            for _ in range(2):
                self.read_operand(stream, lexeme)
        elif name == r"\sqrt":
            self.read_root(lexeme, stream)
        elif name == r"\bbox":
            stream.read_option()
        elif name in spellings.DECORATIONS:
            *_, content = (stream.read_argument() for _ in range(spellings.DECORATIONS[name]))
            self.read_lexemes(content)
        elif name in (r"\underbrace", r"\overbrace"):
            self.read_brace(lexeme, stream)
        elif name in (r"\begin", r"\end"):
            self.read_environment(lexeme, stream)
        elif name == r"\not" and stream.peek() == "=":
            stream.stack.pop()
            self.emit("relation", "≠", lexeme)
        elif name[1:].isspace() or name in ("\\", r"\(", r"\)", r"\[", r"\]"):
            self.emit("space", " ", lexeme)
        else:
            self.read_font(lexeme, stream)

    def read_root(self, command: Lexeme, stream: LexemeStream) -> None:
        """Read a square root, or a root of degree n as the power 1/n."""
        if degree := stream.read_option():
            self.read_braced(self._read_operand_lexemes(stream), command)
            self.emit("script", "^", command)
            prefix, suffix = (scan_lexemes(text, command.offset) for text in (r"\frac{1}{", "}"))
            self.read_braced([*prefix, *degree, *suffix], command)
        else:
            self.emit("command", "sqrt", command)
            self.read_operand(stream, command)

    def _read_operand_lexemes(self, stream: LexemeStream) -> list[Lexeme]:
        r"""Read an argument, which as in `\hat\mathbf{y}` may be a command with its own."""
        argument = stream.read_argument()
        name = argument[0].text if len(argument) == 1 else ""
        fonts = (spellings.ACCENTS, spellings.BOLD_FONTS, spellings.NAME_FONTS)
        if any(name in group for group in (*fonts, spellings.TEXT_FONTS)):
            brace = argument[0].offset
            argument += [Lexeme("{", brace), *stream.read_argument(), Lexeme("}", brace)]
        return argument

    def read_font(self, lexeme: Lexeme, stream: LexemeStream) -> None:
        """Read an accent or font command. Any other command becomes an error token."""
        name = lexeme.text
        if name in spellings.ACCENTS:
            for index in self.read_words(self._read_operand_lexemes(stream))[:1]:
                word = self.tokens[index].text
                accented = unicodedata.normalize("NFC", word[0] + spellings.ACCENTS[name])
                kind: TokenKind = "word" if self.tokens[index].kind == "word" else "error"
                self.tokens[index] = self.tokens[index]._replace(
                    kind=kind, text=accented + word[1:]
                )
        elif name in spellings.BOLD_FONTS:
            self.read_bold(self._read_operand_lexemes(stream))
        elif name in spellings.BLACKBOARD_FONTS:
            argument = stream.read_argument()
            letter = "".join(part.text for part in argument).strip()
            if sign := spellings.BLACKBOARD_SIGNS.get(letter):
                self.emit("sign", sign, lexeme)
            elif letter in spellings.BLACKBOARD_OPERATORS:
                self.emit("error", name, lexeme)
            else:
                self.read_bold(argument)
        elif name in spellings.NAME_FONTS or name in spellings.TEXT_FONTS:
            self.read_text(lexeme, self._read_operand_lexemes(stream))
        elif name in spellings.BOLD_MACROS:
            self.read_bold([Lexeme(spellings.BOLD_MACROS[name], lexeme.offset)])
            self.tokens[-1] = self.tokens[-1]._replace(
                span=self.source.create_span(lexeme.offset, lexeme.offset + len(name))
            )
        else:
            self.emit("error", name, lexeme)

    def read_words(self, lexemes: list[Lexeme]) -> list[int]:
        """Read `lexemes`, and return the token index of each word outside their scripts."""
        start = len(self.tokens) - (bool(self.tokens) and self.tokens[-1].kind == "space")
        self.read_lexemes(lexemes)
        indices, depth = [], 0
        for index in range(start, len(self.tokens)):
            token = self.tokens[index]
            depth += (token.text == "{") - (token.text == "}")
            is_script = index > start and self.tokens[index - 1].kind == "script"
            if token.kind in ("word", "number") and not depth and not is_script:
                indices.append(index)
        return indices

    def read_bold(self, lexemes: list[Lexeme]) -> None:
        for index in self.read_words(lexemes):
            self.tokens[index] = self.tokens[index]._replace(is_bold=True)

    def read_text(self, command: Lexeme, lexemes: list[Lexeme]) -> None:
        r"""Read `\text{net}` as a name, `\text{so}` as prose, and `\text{if $x > 0$}` as both."""
        if len(lexemes) > 2 and lexemes[0].text in _MODULES and lexemes[1].text == ".":
            lexemes = lexemes[2:]
        content = "".join(lexeme.text for lexeme in lexemes)
        has_words = re.search(rf"(?<![\\A-Za-z])[A-Za-z]{{2}}|{HAN}", content)
        is_name = re.fullmatch(r"\s*[A-Za-z](?:\w|\\_)*\s*", content, re.ASCII)
        is_font = command.text not in spellings.TEXT_FONTS
        if is_name and content != content.strip() and has_words and not is_font:
            self.emit("text", content.strip(), command)
        elif is_name or not has_words or (is_font and "\\" in content):
            if command.text == r"\textbf":
                return self.read_bold(lexemes)
            for index in self.read_words(lexemes)[:1] if is_name else ():
                self.tokens[index] = self.tokens[index]._replace(is_atomic=True)
            if not is_name:
                self.read_lexemes(lexemes)
        elif re.search(r"[$=<>≠≤≥]", content):
            stream = LexemeStream(lexemes)
            for lexeme in stream:
                if lexeme.text == "$":
                    self.read_lexemes(stream.read_until("", "$"))
                elif re.fullmatch("[A-Za-z]{2,}", lexeme.text):
                    self.emit("text", lexeme.text, lexeme)
                else:
                    self.read_lexeme(lexeme, stream)
        else:
            self.emit("text", content.strip(), command)
        return None

    def _mark_system(self, start: int) -> None:
        """Set `is_in_system` on the tokens after the first row break from the index `start`."""
        has_row_break = False
        for index, token in enumerate(self.tokens[start:], start):
            self.tokens[index] = token._replace(is_in_system=has_row_break)
            has_row_break |= token.kind == "row"

    def read_environment(self, command: Lexeme, stream: LexemeStream) -> None:
        """Emit a bracket token for a cases or matrix environment, and ignore other environments."""
        name_lexemes = stream.read_argument()
        name = "".join(lexeme.text for lexeme in name_lexemes).strip("* ")
        if command.text == r"\end":
            if (start := self.system_starts.pop(len(self.environments), None)) is not None:
                self._mark_system(start)
            if self.environments and (closing := self.environments.pop()):
                end = name_lexemes[-1].offset + len(name_lexemes[-1].text) + 1 if name else 0
                span = self.source.create_span(command.offset, end)
                self.emit("close", closing, command)
                self.tokens[-1] = self.tokens[-1]._replace(
                    span=self.tokens[-1].span.extend_to(span)
                )
            return
        if name in ("array", "alignat", "alignedat"):
            stream.read_argument()
        recent_tokens = [token for token in self.tokens[-3:] if token.kind not in ("space", "gap")]
        bracket = (
            recent_tokens[-1].text if recent_tokens and recent_tokens[-1].kind == "open" else ""
        )
        kind = ""
        if name in _CASES or bracket == "{":
            if bracket == "{":
                del self.tokens[self.tokens.index(recent_tokens.pop(), -3) :]
            follows_expression = recent_tokens and recent_tokens[-1].kind not in (
                "text",
                "row",
                "separator",
            )
            kind = "cases" if follows_expression else ""
            if not kind:
                self.system_starts[len(self.environments) + 1] = len(self.tokens)
        elif name in _BRACKETED_MATRICES or (bracket and name in ("array", "matrix")):
            kind = "matrix"
        self.environments.append(kind and f"end {kind}")
        if kind:
            self.emit("open", kind, command)

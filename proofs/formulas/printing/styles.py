"""The Unicode and LaTeX syntax of each construct. `printer` decides where parentheses go."""

import re
import unicodedata
lazy import json

from proofs.formulas.algebra.extrema import EXTREMA
from proofs.formulas.algebra.identifiers import GREEK, SUBSCRIPT_WORDS, is_valid_unquoted_stem
from proofs.formulas.printing.layout_tree import (
    BreakRank,
    Fraction,
    Group,
    Layout,
    Operator,
    intersperse_parts,
    join_layout,
)

_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


class UnicodeStyle:
    """Single-line Unicode syntax, which the parser accepts as input."""

    is_single_line = True  # fractions use a slash, and the limits of a sum are in its subscript
    space: Layout = " "
    list_space: Layout = " "  # follows the separator in a list of conditions
    dot: Layout = " · "
    ones = "𝟏"
    dots: Layout = "…"

    def format_sign(self, sign: str) -> Layout:
        return sign

    def format_name(self, stem: str) -> str:
        return stem if is_valid_unquoted_stem(stem) else json.dumps(stem, ensure_ascii=False)

    def format_function(self, stem: str, order: int) -> str:
        return self.format_name(stem) + "′" * order

    def attach_scripts(
        self, base: str, layer: str, word: str, indices: list[str], is_compact: bool
    ) -> str:
        index_text = "".join(indices) if is_compact else "{" + ",".join(indices) + "}"
        subscript = "".join(f"_{part}" for part in (word, index_text if indices else "") if part)
        return base + (f"^{layer}" if layer else "") + subscript

    def parenthesize(self, content: Layout) -> Layout:
        return "(", content, ")"

    def format_abs(self, content: Layout) -> Layout:
        return "|", content, "|"

    def format_norm(self, content: Layout) -> Layout:
        return "‖", content, "‖"

    def format_set(self, content: Layout) -> Layout:
        return "{", content, "}"

    def format_indicator(self, text: str) -> Layout:
        return f"[{text}]"

    def format_fraction(self, numerator: Layout, denominator: Layout) -> Layout:
        return numerator, "/", denominator

    def format_power(self, base: Layout, exponent: int) -> Layout:
        return base, str(exponent).translate(_SUPERSCRIPTS)

    def format_real_power(self, base: Layout, exponent: str) -> Layout:
        return base, f"^({exponent})"

    def format_exponential(self, exponent: Layout) -> Layout:
        return "e^(", exponent, ")"

    def format_sqrt(self, radicand: Layout) -> Layout:
        return "√(", radicand, ")"

    def format_transpose(self, base: Layout) -> Layout:
        return base, "ᵀ"

    def format_interval(self, low: Layout, high: Layout) -> Layout:
        return low, "..", high

    def format_big_operator(
        self, sign: str, index: str, bounds: tuple[str, str] | None, skip: str | None
    ) -> Layout:
        limits = [f"{index}={join_layout(self.format_interval(*bounds))}"] if bounds else []
        limits += [f"{index}≠{skip}"] if skip else []
        return f"{sign}_{{{', '.join(limits)}}}" if limits else f"{sign}_{index}"

    def format_condition(self, parts: list[Layout]) -> Layout:
        return "for ", intersperse_parts(", ", parts)

    def append_condition(self, body: Layout, condition: Layout) -> Layout:
        return body, " ", condition


ROOT_OPENING, EXPONENTIAL_OPENING = r"\sqrt{", "e^{"
LATEX_OPERATORS = {
    text: Operator(text, rank)
    for rank, texts in {
        BreakRank.CONDITION: [r"\quad"],
        BreakRank.LIST: [r"\ "],
        BreakRank.RELATION: ["=", ":=", "+=", "-=", "<", ">", r"\le", r"\ge", r"\ne"],
        BreakRank.ADDITION: ["+", "-", r"\dots"],
        BreakRank.PRODUCT: [r"\cdot", r"\odot", r"\,"],
    }.items()
    for text in texts
}
_LATEX_SIGNS = {
    "−": "-",
    "≠": r"\ne",
    "≤": r"\le",
    "≥": r"\ge",
    "≈": r"\approx",
    "∂": r"\partial ",
    "∈": r"\in",
    "⇒": r"\Rightarrow",
    "⊙": r"\odot",
    "ℝ": r"\mathbf{R}",
}
ACCENT_COMMANDS = {
    "\u0300": "grave",
    "\u0301": "acute",
    "\u0302": "hat",
    "\u0303": "tilde",
    "\u0304": "bar",
    "\u0306": "breve",
    "\u0307": "dot",
    "\u0308": "ddot",
    "\u030c": "check",
    "\u20d7": "vec",
}
_LATEX_CHARACTERS = {
    **{letter: "\\" + word for word, letter in GREEK.items()},
    **{special: "\\" + special for special in "#$%&_{} "},
    "ε": r"\varepsilon",
    "ℓ": r"\ell",
    "\\": r"\backslash",
    "^": r"\wedge",
    "~": r"\sim",
    "'": r"\prime",
    "′": r"\prime",
    "`": r"\grave{\ }",
}


class LatexStyle(UnicodeStyle):
    """The subset of LaTeX that TeX with amsmath, MathJax and math-core all accept."""

    is_single_line = False
    space, dots = LATEX_OPERATORS[r"\,"], LATEX_OPERATORS[r"\dots"]
    list_space = LATEX_OPERATORS[r"\ "]
    dot = " ", LATEX_OPERATORS[r"\cdot"], " "
    ones = r"\mathbf{1}"

    def format_sign(self, sign: str) -> Layout:
        text = _LATEX_SIGNS.get(sign, sign)
        return LATEX_OPERATORS.get(text, text)

    def format_name(self, stem: str) -> str:
        if not is_valid_unquoted_stem(stem):
            return rf"\text{{“}}\mathrm{{{_join_tokens(_escape_characters(stem))}}}\text{{”}}"
        if stem.startswith("Δ") and is_valid_unquoted_stem(stem[1:]):
            return r"\Delta " + self.format_name(stem[1:])
        if stem.endswith("²"):
            return f"{{{self.format_name(stem[:-1])}^{{2}}}}"
        unprimed = stem.rstrip("′")
        letters = _escape_characters(unprimed)
        text = letters[0] if len(letters) == 1 else rf"\mathrm{{{_join_tokens(letters)}}}"
        return text + "'" * (len(stem) - len(unprimed))

    def format_function(self, stem: str, order: int) -> str:
        return (
            "\\" + stem
            if stem in ("exp", "ln", "tanh", "sin", "cos", "arctan")
            else self.format_name(stem)
        ) + "'" * order

    def attach_scripts(
        self, base: str, layer: str, word: str, indices: list[str], is_compact: bool
    ) -> str:
        if layer[1:-1] in SUBSCRIPT_WORDS:
            layer = rf"{layer[0]}\mathrm{{{layer[1:-1]}}}{layer[-1]}"
        subscript_parts = [rf"\mathrm{{{word}}}"] if word else []
        subscript_parts += [_join_tokens(indices)] if is_compact and indices else indices
        subscript = f"_{{{','.join(subscript_parts)}}}" if subscript_parts else ""
        return base.rstrip() + (f"^{{{layer.replace('−', '-')}}}" if layer else "") + subscript

    def parenthesize(self, content: Layout) -> Layout:
        is_tall = re.search(r"\\frac|\\sum|\\Vert", join_layout(content))
        return Group(r"\left(", content, r"\right)") if is_tall else Group("(", content, ")")

    def format_abs(self, content: Layout) -> Layout:
        return Group(r"\left|", content, r"\right|")

    def format_norm(self, content: Layout) -> Layout:
        return Group(r"\left\Vert ", content, r"\right\Vert ")

    def format_set(self, content: Layout) -> Layout:
        return rf"\lbrace {join_layout(content)}\rbrace "

    def format_indicator(self, text: str) -> Layout:
        return Group("{", f"[{text}]", "}")  # after `\\`, TeX would parse a bare `[` as an option

    def format_fraction(self, numerator: Layout, denominator: Layout) -> Layout:
        return Fraction(numerator, denominator)

    def format_power(self, base: Layout, exponent: int) -> Layout:
        return base, f"^{{{exponent}}}"

    def format_real_power(self, base: Layout, exponent: str) -> Layout:
        return base, f"^{{{exponent}}}"

    def format_exponential(self, exponent: Layout) -> Layout:
        return Group(EXPONENTIAL_OPENING, exponent, "}")

    def format_sqrt(self, radicand: Layout) -> Layout:
        return Group(ROOT_OPENING, radicand, "}")

    def format_transpose(self, base: Layout) -> Layout:
        return base, r"^{\mathsf T}"

    def format_interval(self, low: Layout, high: Layout) -> Layout:
        return low, ", ", self.dots, ", ", high

    def format_big_operator(
        self, sign: str, index: str, bounds: tuple[str, str] | None, skip: str | None
    ) -> Layout:
        if sign in EXTREMA and bounds:  # an upper limit would look like an exponent
            return Group(rf"\{sign}_{{", rf"{index}={bounds[0]},\dots,{bounds[1]}", "}")
        limits = [f"{index}={bounds[0]}"] if bounds else []
        limits += [rf"{index} \ne {skip}"] if skip else []
        command = {"Σ": "sum", "Π": "prod"}[sign]
        return Group(
            rf"\{command}_{{", r",\,".join(limits), "}"
        ), f"^{{{bounds[1]}}}" if bounds else ""

    def format_condition(self, parts: list[Layout]) -> Layout:
        return self.parenthesize(intersperse_parts((";", self.list_space), parts))

    def append_condition(self, body: Layout, condition: Layout) -> Layout:
        return body, " ", LATEX_OPERATORS[r"\quad"], " ", condition


def _escape_characters(text: str) -> list[str]:
    """Return each character of `text`, with its accents, escaped as LaTeX."""
    letters: list[str] = []
    for character in unicodedata.normalize("NFD", text):
        if character in ACCENT_COMMANDS and letters:
            letters[-1] = rf"\{ACCENT_COMMANDS[character]}{{{letters[-1]}}}"
        elif character in _LATEX_CHARACTERS:
            letters.append(_LATEX_CHARACTERS[character])
        elif not character.isprintable() or unicodedata.combining(character):
            letters.append(rf"\text{{U+{ord(character):04X}}}")
        else:
            letters.append(character if character.isascii() else rf"\text{{{character}}}")
    return letters


def _join_tokens(tokens: list[str]) -> str:
    return "".join(token + " " * bool(re.search(r"\\[A-Za-z]+$", token)) for token in tokens)

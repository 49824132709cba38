"""A surface syntax tree as Unicode and LaTeX, in the author's own symbols and order.

The LaTeX is generated from the tree. Only letters, digits and spaces of the source reach it.
"""

import re
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple

from proofs.formulas.algebra.activations import find_builtin, is_prefix_operator
from proofs.formulas.algebra.identifiers import LETTER, SUBSCRIPT_WORDS, to_greek
from proofs.formulas.printing.layout_tree import (
    Fraction,
    Group,
    Layout,
    intersperse_parts,
    join_layout,
)
from proofs.formulas.printing.styles import (
    EXPONENTIAL_OPENING,
    LATEX_OPERATORS,
    ROOT_OPENING,
    LatexStyle,
)
from proofs.formulas.syntax import tree
from proofs.formulas.syntax.source import SourceDocument


class Typeset(NamedTuple):
    """One piece of mathematics as Unicode text and as a LaTeX layout tree."""

    unicode: str = ""
    latex: Layout = ""


EMPTY = Typeset()
_SIGN_COMMANDS = (
    "· cdot × times ⊙ odot ≠ ne ≤ le ≥ ge ≈ approx ← leftarrow → to ∈ in ∝ propto ∼ sim Σ sum "
    "Π prod ∂ partial ∇ nabla … dots ⊤ top ∞ infty ± pm ′ prime ⇒ Rightarrow ∀ forall "
    "⇔ Leftrightarrow ∵ because"
)
_SIGNS = {
    **{sign: sign for sign in [*"+-*/=<>:,;", ":=", "+=", "-="]},
    **{sign: "\\" + name for sign, name in re.findall(r"(\S) (\w+) ?", _SIGN_COMMANDS)},
    "@": r"\mathrm{@}",
    "√": r"\sqrt{\ }",
    "ℝ": r"\mathbb{R}",
    "𝟙": r"\mathbf{1}",
}
# For each opening bracket: the closing one, and both in LaTeX.
_BRACKETS = {
    "(": (")", "(", ")"),
    "[": ("]", "[", "]"),
    "|": ("|", r"\left|", r"\right|"),
    "{": ("}", r"\lbrace ", r"\rbrace "),
    "⟨": ("⟩", r"\langle ", r"\rangle "),
    "‖": ("‖", r"\Vert ", r"\Vert "),
}
_TALL_CONSTRUCT = re.compile(r"\\(?:frac|sum|prod|begin)")
_UPRIGHT_NAME = re.compile(r"(?=.*[aeou])[A-Za-z][a-z]{2,}[0-9]*")
_ROMAN_DIFFERENTIAL = re.compile(r"(?:\\[dtc]?frac|\\mathrm|\\rm|[\s{])*d")
_SUPERSCRIPTS = str.maketrans("0123456789−T⊤", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻ᵀᵀ")
_COMMA, _SPACE = Typeset(", ", ", "), Typeset(" ", LATEX_OPERATORS[r"\,"])
_QUAD = Typeset("  ", (" ", LATEX_OPERATORS[r"\quad"], " "))


def join_typeset(parts: Iterable[Typeset], separator: Typeset = EMPTY) -> Typeset:
    """Concatenate `parts` with `separator`, in both Unicode and LaTeX."""
    parts = list(parts)
    return Typeset(
        separator.unicode.join(part.unicode for part in parts),
        intersperse_parts(separator.latex or " ", (part.latex for part in parts if part.latex)),
    )


def typeset_sign(sign: str) -> Typeset:
    """Typeset the operator or symbol `sign`. An unknown one is typeset as text."""
    if sign not in _SIGNS:
        return typeset_words(sign)
    return Typeset(sign.replace("-", "−"), LATEX_OPERATORS.get(_SIGNS[sign], _SIGNS[sign]))


def typeset_words(text: str) -> Typeset:
    """Return `text` upright. In LaTeX, a character that could be markup becomes a space."""
    return Typeset(text, rf"\text{{{re.sub(r'[^\w,.:;，。：；]|_', ' ', text)}}}")


class Typesetter:
    """Typesets the trees of `source`, whose text supplies spacing and a derivative's `d` or `∂`.

    `default_case` labels a row of cases that has no condition.
    """

    def __init__(
        self, source: SourceDocument, default_case: str = "otherwise", *, is_script: bool = False
    ) -> None:
        self.source, self.default_case, self.is_script = source, default_case, is_script

    def typeset(self, node: tree.Expression) -> Typeset:
        """Return `node` as Unicode and LaTeX. Raise `ValueError` for an `Invalid` node."""
        match node:
            case tree.Number(text=text):
                return Typeset(text, text) if text.isascii() else typeset_words(text)
            case tree.Word():
                return _typeset_word(node)
            case tree.Sign(text=text):
                return typeset_sign(text)
            case tree.Scripted():
                return self._typeset_scripts(node)
            case tree.Group(bracket=bracket, items=items):
                return _enclose_in_brackets(bracket, self._typeset_list(items))
            case tree.Product():
                return self._typeset_product(node)
            case tree.Addition(terms=terms, signs=signs):
                return self._typeset_infix(signs, terms)
            case tree.Chain(sides=sides):
                return self._typeset_infix(("",) * (not node.is_continuation) + node.signs, sides)
            case tree.Fraction(numerator=numerator, denominator=denominator):
                numerator_part, denominator_part = map(
                    self._typeset_operand, (numerator, denominator)
                )
                return _create_fraction(numerator_part, denominator_part)
            case tree.Root(radicand=radicand):
                text, latex = self._typeset_operand(radicand)
                return Typeset("√" + text, Group(ROOT_OPENING, latex, "}"))
            case tree.Derivative():
                return self._typeset_derivative(node)
            case tree.Interval(leading=leading, last=last):
                return self._typeset_list([*leading, tree.Sign(node.span, "…"), last])
            case tree.Qualified(body=body, conditions=conditions):
                condition = _enclose_in_brackets("(", self._typeset_list(conditions))
                return join_typeset([self.typeset(body), condition], _QUAD)
            case tree.Cases(rows=rows):
                return _create_array("cases", "{}", list(map(self._typeset_case, rows)))
            case tree.Matrix(rows=entries):
                return _create_array("bmatrix", "[]", [[*map(self.typeset, r)] for r in entries])
        raise ValueError(f"cannot typeset a node of type {type(node).__name__}")

    def _typeset_case(self, row: tree.Qualified) -> list[Typeset]:
        default = typeset_words(self.default_case)
        return [
            self.typeset(row.body),
            self._typeset_list(row.conditions) if row.conditions else default,
        ]

    def _typeset_list(self, items: Iterable[tree.Expression]) -> Typeset:
        return join_typeset(
            map(self.typeset, items), Typeset(",", ",") if self.is_script else _COMMA
        )

    def _typeset_operand(self, node: tree.Expression) -> Typeset:
        """Typeset `node` as the operand of a fraction or root, with Unicode brackets if needed."""
        text, latex = self.typeset(node)
        is_atom = isinstance(node, (tree.Number, tree.Word, tree.Sign, tree.Scripted, tree.Group))
        return Typeset(text if is_atom else f"({text})", latex)

    def _typeset_infix(self, signs: Iterable[str], operands: Iterable[tree.Expression]) -> Typeset:
        parts: list[Typeset] = []
        for sign, operand in zip(signs, operands, strict=True):
            if sign:
                text, latex = typeset_sign(sign)
                parts.append(Typeset(f" {text} " if parts and not self.is_script else text, latex))
            parts.append(self.typeset(operand))
        return join_typeset(parts)

    def _typeset_product(self, node: tree.Product) -> Typeset:
        """Typeset the factors of `node` with their operators.

        A ratio of numbers becomes a fraction.
        """
        factors = list(map(self.typeset, node.factors))
        if node.operators == ("", "/") and all(isinstance(f, tree.Number) for f in node.factors):
            return _create_fraction(*factors)
        has_ratio = (  # in `1/4 (t − y)` the group is no part of the denominator
            node.operators[:3] == ("", "/", " ")
            and all(isinstance(factor, tree.Number) for factor in node.factors[:2])
            and not isinstance(node.factors[2], tree.Number)
        )
        parts = [_create_fraction(*factors[:2])] if has_ratio else factors[:1]
        for index, operator in list(enumerate(node.operators))[1 + has_ratio :]:
            previous, factor = node.factors[index - 1 : index + 1]
            if previous == tree.Sign(previous.span, "√"):
                parts[-1] = self.typeset(tree.Root(factor.span, factor))
                continue
            if operator.strip():
                text, latex = typeset_sign(operator)
                parts.append(Typeset(text if operator == "/" else f" {text} ", latex))
            else:
                parts.append(self._get_spacing(previous, factor, is_spaced=bool(operator)))
            is_negative = isinstance(factor, tree.Addition)
            text, latex = factors[index]
            is_operand = operator == "/" or find_builtin(tree.get_base_text(previous))
            needs_parentheses = isinstance(factor, (tree.Fraction, tree.Derivative)) and is_operand
            parts.append(
                Typeset(
                    f"({text})" if needs_parentheses else text,
                    _enclose_in_braces(latex) if is_negative else latex,
                )
            )
        return join_typeset(parts)

    def _get_spacing(
        self, previous: tree.Expression, factor: tree.Expression, *, is_spaced: bool
    ) -> Typeset:
        """Return the separator between the juxtaposed factors `previous` and `factor`."""
        if isinstance(previous, (tree.Fraction, tree.Derivative)):
            # Without the dot, on one line the factor would join the denominator.
            is_operator = isinstance(previous, tree.Derivative) and previous.body is None
            return Typeset(" · ", r"\," if is_operator else _SPACE.latex)
        if self.is_script and not isinstance(factor, tree.Number):
            return EMPTY
        if isinstance(factor, tree.Group):  # only the source tells `f(x)` from `y (1 − y)`
            start = factor.span.start
            space = " " * self.source.text[start - 1 : start].isspace()
            return Typeset(space, _SPACE.latex if isinstance(previous, tree.Group) else "")
        if not is_spaced and not isinstance(previous, tree.Scripted):
            return EMPTY
        if is_prefix_operator(tree.get_base_text(previous)):
            return Typeset(" ", r"\,")  # an atom: a line break would print the operator as a factor
        return _SPACE

    def _typeset_scripts(self, node: tree.Scripted) -> Typeset:
        text, latex = self.typeset(node.base)
        if not isinstance(node.base, (tree.Word, tree.Sign, tree.Number, tree.Group)):
            text, latex = _enclose_in_brackets("(", Typeset(text, latex))
        typesetter, used_positions = (
            Typesetter(self.source, self.default_case, is_script=True),
            set[str](),
        )
        for kind, content in node.scripts:
            if kind == "′" and join_layout(latex).endswith("'"):
                text, latex = text + "′", (latex, "'")
                continue
            position = "_" if kind == "_" else "^"
            if position in used_positions:  # TeX allows one script in each position
                latex, used_positions = _enclose_in_braces(latex), set()
            used_positions.add(position)
            script = typesetter.typeset(content)
            text += "′" if kind == "′" else _flatten_script(kind, script.unicode)
            latex = (latex, "'") if kind == "′" else _attach_script(latex, kind, script.latex)
        return Typeset(text, latex)

    def _typeset_derivative(self, node: tree.Derivative) -> Typeset:
        is_roman = _ROMAN_DIFFERENTIAL.match(self.source.get_text(node.span))
        sign = Typeset("d", "d") if is_roman else typeset_sign("∂")
        numerator_part = [sign]
        if (order := len(node.variables)) > 1:
            numerator_part = [
                Typeset(sign.unicode + _flatten_script("^", str(order)), (sign.latex, f"^{order}"))
            ]
        if node.body:
            numerator_part.append(self._typeset_operand(node.body))
        denominator_part = (
            part for v in node.variables for part in (sign, self._typeset_operand(v))
        )
        return _create_fraction(join_typeset(numerator_part), join_typeset(denominator_part))


def _typeset_word(word: tree.Word) -> Typeset:
    """Typeset `word` upright if it is one multi-letter name, or else character by character."""
    text, style = to_greek(word.text), LatexStyle()
    stem = text.rstrip("0123456789")
    text = to_greek(stem) + text[len(stem) :]
    characters = re.findall(f"{LETTER}|[0-9]", text)
    if not text or "".join(characters) != text:
        return typeset_words(text)
    is_name = (
        word.is_atomic
        or text in SUBSCRIPT_WORDS
        or find_builtin(text)
        or _UPRIGHT_NAME.fullmatch(text)
    )
    if is_name and len(text) > 1 and text.isascii():
        return Typeset(text, rf"\math{'bf' if word.is_bold else 'rm'}{{{text}}}")
    latex = " ".join(
        letter if letter.isdigit() else style.format_name(letter) for letter in characters
    )
    if word.is_bold:
        is_latin = unicodedata.normalize("NFD", text)[0].isascii()
        latex = rf"\{'mathbf' if is_latin else 'boldsymbol'}{{{latex}}}"
    return Typeset(text, latex)


def _flatten_script(kind: str, text: str) -> str:
    if kind == "^" and re.fullmatch("−?[0-9]+|[T⊤]", text):
        return text.translate(_SUPERSCRIPTS)
    return kind + (
        text if re.fullmatch(r"[^\W_]+′*|.|\([^()]*\)|\[[^][]*\]", text) else f"{{{text}}}"
    )


def _attach_script(base: Layout, kind: str, script: Layout) -> Layout:
    """Return `base` with `script` in the position `kind`. A power of e is an exponential."""
    if kind == "^" and isinstance(base, str) and base.split(" ")[-1] == "e":
        # In e^{(l)}, e is a variable with a layer superscript.
        is_layer = re.fullmatch(r"[(\[][^()]*[)\]]", join_layout(script))
        if not is_layer:
            return base.removesuffix("e"), Group(EXPONENTIAL_OPENING, script, "}")
    return base, kind, _enclose_in_braces(script)


def _enclose_in_braces(content: Layout) -> Layout:
    return Group("{", content, "}")


def _enclose_in_brackets(bracket: str, content: Typeset) -> Typeset:
    if not bracket:
        return content
    closing, left, right = _BRACKETS[bracket]
    if bracket in ("(", "[") and _TALL_CONSTRUCT.search(join_layout(content.latex)):
        left, right = r"\left" + left, r"\right" + right
    # Lines break between other brackets as they do outside them.
    is_group = left == "(" or left.startswith(r"\left")
    latex = Group(left, content.latex, right) if is_group else (left, content.latex, right)
    return Typeset(bracket + content.unicode + closing, latex)


def _create_fraction(numerator_part: Typeset, denominator_part: Typeset) -> Typeset:
    return Typeset(
        f"{numerator_part.unicode}/{denominator_part.unicode}",
        Fraction(numerator_part.latex, denominator_part.latex),
    )


def _create_array(environment: str, brackets: str, rows: list[list[Typeset]]) -> Typeset:
    """Typeset `rows` in the LaTeX `environment`, and between `brackets` in Unicode.

    Braces around the array prevent line breaks in it. Braces around each cell prevent a leading
    `[` from being parsed as an optional argument.
    """
    text = "; ".join(", ".join(cell.unicode for cell in row if cell.unicode) for row in rows)
    body = r" \\ ".join(
        " & ".join(f"{{{join_layout(c.latex)}}}" for c in row if c.latex) for row in rows
    )
    latex = _enclose_in_braces(rf"\begin{{{environment}}} {body} \end{{{environment}}}")
    return Typeset(brackets[0] + text + brackets[1], latex)

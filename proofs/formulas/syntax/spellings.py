"""The one table that maps ASCII, Unicode and LaTeX spellings to token kinds and canonical text."""

from string import ascii_letters
from typing import Literal

from proofs.formulas.algebra.identifiers import GREEK
from proofs.formulas.printing.styles import ACCENT_COMMANDS

TokenKind = Literal[
    "number",
    "word",
    "sign",  # an operand that is not a name, such as Σ, ∂ or …
    "operator",
    "relation",
    "script",  # _, ^ or ′
    "open",
    "close",
    "bar",
    "separator",
    "command",  # a fraction or a root, whose arguments follow in braces
    "text",
    "space",
    "gap",  # a wide space
    "column",
    "row",
    "error",
]

_SPELLINGS: dict[tuple[TokenKind, str], str] = {
    ("operator", "+"): "+",
    ("operator", "-"): r"- \- − ‐ ‑ ‒ – — \textendash",
    ("operator", "*"): r"* ∗ \* \ast \star",
    ("operator", "·"): r"· ⋅ ∙ • ・ \cdot \cdotp \bullet \centerdot",
    ("operator", "×"): r"× \times",
    ("operator", "@"): "@",
    ("operator", "/"): r"/ ÷ ∕ ⁄ \div",
    ("operator", "⊙"): r"⊙ ∘ ○ ◦ ⨀ .* ·* \odot \circ \bigodot",
    ("operator", "⊗"): r"⊗ \otimes",
    ("relation", "="): r"= == ≡ \equiv",
    ("relation", ":="): r":= ≜ ≔ ≝ \triangleq \coloneqq \coloneq",
    ("relation", "+="): "+=",
    ("relation", "-="): "-=",
    ("relation", "≠"): r"≠ != <> \ne \neq",
    ("relation", "<"): r"< &lt; \lt",
    ("relation", ">"): r"> &gt; \gt",
    ("relation", "≤"): r"≤ <= &lt;= ⩽ ≦ \le \leq \leqslant \leqq",
    ("relation", "≥"): r"≥ >= &gt;= ⩾ ≧ \ge \geq \geqslant \geqq",
    ("relation", "≈"): r"≈ ~= ≃ ≅ ≐ \approx \simeq \cong \doteq \thickapprox",
    ("relation", "←"): r"← ⟵ \leftarrow \gets \longleftarrow \Leftarrow",
    ("relation", "→"): r"→ ⟶ ↦ -> \to \rightarrow \longrightarrow \mapsto",
    ("relation", "∈"): r"∈ \in",
    ("relation", "∝"): r"∝ \propto",
    ("relation", "∼"): r"∼ << >> ≪ ≫ ⊂ ⊆ ∉ \sim \ll \gg \subset \subseteq \notin",
    ("script", "_"): r"_ \_",
    ("script", "^"): "^ **",
    ("script", "′"): r"′ ' ‘ ’ ʹ ´ \prime \'",
    ("open", "("): r"( \lparen",
    ("open", "["): r"[ 【 \lbrack",
    ("open", "{"): r"\{ \lbrace",
    ("open", "⟨"): r"⟨ \langle",
    ("close", ")"): r") \rparen",
    ("close", "]"): r"] 】 \rbrack",
    ("close", "}"): r"\} \rbrace",
    ("close", "⟩"): r"⟩ \rangle",
    ("bar", "|"): r"| ∣ \vert \lvert \rvert \mid",
    ("bar", "‖"): r"‖ ∥ || \| \Vert \lVert \rVert \parallel",
    ("separator", ","): ", 、",
    ("separator", ";"): "; 。",
    ("sign", ":"): r": \colon",
    ("sign", "Σ"): r"Σ ∑ \sum \Sigma",
    ("sign", "Π"): r"Π ∏ \prod",
    ("sign", "∂"): r"∂ \partial \part",
    ("sign", "∇"): r"∇ ▽ \nabla \triangledown \bigtriangledown",
    ("sign", "√"): "√",
    ("sign", "…"): r"… ⋯ ⋮ ⋱ ... .. \dots \ldots \cdots \dotsc \dotsb \dotsm \hdots \vdots \ddots",
    ("sign", "⊤"): r"⊤ \top \intercal",
    ("sign", "ℝ"): "ℝ",
    ("sign", "𝟙"): "𝟙 𝕀",
    ("sign", "∞"): r"∞ \infty",
    ("sign", "±"): r"± \pm",
    ("text", "so"): r"⇒ ⟹ ⇔ ⟺ ∴ => \Rightarrow \Longrightarrow \implies \therefore \iff "
    r"\Leftrightarrow \Longleftrightarrow",
    ("text", "since"): r"∵ \because",
    ("text", "for"): r"∀ \forall",
    ("space", " "): r"\, \: \; \> \enspace \thinspace \space \thickspace \medspace &nbsp;",
    ("gap", " "): r"\quad \qquad \hfill",
    ("column", "&"): "& &amp;",
    ("row", "\\\\"): r"\\ \cr \newline",
    ("word", "ℓ"): r"\ell",
    ("word", "Δ"): r"∆ △ \triangle \varDelta \vartriangle \bigtriangleup",
    **{("word", letter): rf"\{name} \var{name}" for name, letter in GREEK.items() if letter != "Δ"},
}
_OPERATOR_NAMES = (
    "exp ln log lg tanh sinh cosh max min arg sin cos tan cot sec arctan erf det lim sup"
)
_CONNECTIVES = "for if when where with and then otherwise else since let Let thus hence"
SPELLINGS: dict[str, tuple[TokenKind, str]] = {
    **{spelling: token for token, group in _SPELLINGS.items() for spelling in group.split()},
    "\\ ": ("space", " "),
    ": =": ("relation", ":="),
    r"\Delta": ("word", "Δ"),
    r"\Pi": ("sign", "Π"),
    **{"\\" + name: ("word", name) for name in _OPERATOR_NAMES.split()},
}
# Words that are signs, and words that join formulas.
WORD_SPELLINGS: dict[str, tuple[TokenKind, str]] = {
    "sum": ("sign", "Σ"),
    "partial": ("sign", "∂"),
    **{word: ("text", word) for word in _CONNECTIVES.split()},
}

ACCENTS = {"\\" + name: accent for accent, name in ACCENT_COMMANDS.items() if name != "vec"}
ACCENTS |= {r"\widehat": "\u0302", r"\widetilde": "\u0303", r"\overline": "\u0304"}


def _parse_commands(names: str) -> frozenset[str]:
    return frozenset("\\" + name for name in names.split())


FRACTIONS = _parse_commands("frac dfrac tfrac cfrac nicefrac")
BOLD_FONTS = _parse_commands("mathbf boldsymbol bm pmb bold vec overrightarrow symbf")
NAME_FONTS = _parse_commands("mathrm mathit mathsf mathtt operatorname operatorname* mathop")
TEXT_FONTS = _parse_commands("text textrm textit textsf texttt textnormal textbf emph mbox hbox")
TEXT_FONTS |= _parse_commands("intertext shortintertext")
BLACKBOARD_FONTS = _parse_commands("mathbb Bbb mathds mathbbm")
BLACKBOARD_SIGNS = {"R": "ℝ", "1": "𝟙", "I": "𝟙"}
BLACKBOARD_OPERATORS = frozenset("EPVDNZQC")  # moments, probability and sets of numbers
# Commands that only decorate their last argument, by their number of arguments.
DECORATIONS = {
    **dict.fromkeys(_parse_commands("mathcal mathscr boxed underline ensuremath cancel"), 1),
    **dict.fromkeys(_parse_commands("mathrel mathbin substack lefteqn smash mathclap"), 1),
    **dict.fromkeys(_parse_commands("fbox framebox"), 1),
    **dict.fromkeys(_parse_commands("textcolor overset stackrel colorbox"), 2),
}
# Commands that are dropped, by their number of arguments.
LAYOUT = {
    **dict.fromkeys(
        _parse_commands(
            "left right middle big Big bigg Bigg bigl bigr Bigl Bigr biggl biggr Biggl Biggr "
            "limits nolimits displaystyle textstyle scriptstyle nonumber notag ! rm it sf cal "
            "large Large LARGE huge Huge small normalsize hline allowbreak mathstrut qedhere "
            "qed square blacksquare checkmark"
        ),
        0,
    ),
    **dict.fromkeys(_parse_commands("label tag tag* color vspace phantom vphantom eqno"), 1),
}
COMMANDS = frozenset(
    [*SPELLINGS, *ACCENTS, *FRACTIONS, *BOLD_FONTS, *NAME_FONTS, *BLACKBOARD_FONTS, *DECORATIONS]
) | _parse_commands("sqrt text over left right big Big limits underbrace bf rm")
# By a common convention, `\vx`, `\btheta` and `\mW` are macros for bold letters.
BOLD_MACROS = {
    f"\\{prefix}{name}": letter
    for name, letter in (GREEK | {letter: letter for letter in ascii_letters}).items()
    for prefix in ("bvm" if letter.isupper() else "bv")
}
# The commands of common packages, which a document may redefine.
PACKAGE_MACROS = r"""
\def\R{\mathbb{R}} \def\T{\top} \def\dd{\mathrm{d}} \def\norm#1{\|#1\|} \def\abs#1{|#1|}
\def\pdv#1#2{\frac{\partial #1}{\partial #2}} \def\dv#1#2{\frac{\mathrm{d}#1}{\mathrm{d}#2}}
\def\argmin{\arg\min} \def\argmax{\arg\max} \def\underset#1#2{#2_{#1}} \def\hspace#1{\quad}
\def\xlongequal#1{=} \def\cancelto#1#2{#2} \def\bcancel#1{#1} \def\xcancel#1{#1}
\def\lang{\langle} \def\rang{\rangle} \def\pd#1#2{\pdv{#1}{#2}} \def\require#1{}
\def\d{\mathrm{d}} \def\diff{\mathrm{d}} \def\dif{\mathrm{d}}
"""

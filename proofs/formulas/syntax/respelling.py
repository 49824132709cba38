"""Token-level rewrites of a row, from informal spellings to those that the parser accepts."""

import re
from collections.abc import Callable, Sequence
from decimal import Decimal

from proofs.formulas.algebra.identifiers import SUBSCRIPT_WORDS
from proofs.formulas.syntax.lexer import Token
from proofs.formulas.syntax.macros import HAN
from proofs.formulas.syntax.spellings import TokenKind

TOKEN_CLASSES = {
    "word": "w",
    "number": "n",
    "open": "(",
    "close": ")",
    "relation": "=",
    "operator": "o",
    "separator": ",",
    "gap": " ",
    "row": " ",
    "space": " ",
    "column": " ",
    "text": "t",
}
_LITERALS = frozenset("*+<>|_^{}:/Σ")
BRACED_GROUP = r"\{(?:[^{}]|\{[^{}]*\})*\}"
_NAME = rf"w(?:n|_(?:[wn]|{BRACED_GROUP}))?"
_DESCRIPTION = re.compile(rf"\w+\W+\w+\W+\w|(?:{HAN}){{3}}")  # at least three words
_EVALUATION_BAR = re.compile(rf"\|_(?=\{{[^=]*=){BRACED_GROUP}")


def normalize_row_tokens(tokens: list[Token]) -> list[Token]:
    """Return `tokens` after each rewrite of `_REWRITES`, and with an evaluation bar moved."""
    _replace_implication_arrows(tokens)
    tokens = _convert_percentages(tokens)
    classes = classify_tokens(tokens)
    for pattern, rewrite in _REWRITES:
        for match in reversed(list(pattern.finditer(classes))):
            tokens[slice(*match.span())] = rewrite(tokens[slice(*match.span())])
            classes = classify_tokens(tokens)
    return _move_evaluation_bar(tokens, classes)


def classify_tokens(tokens: Sequence[Token]) -> str:
    """Return one character for each token, so that regular expressions can match token runs."""
    return "".join(
        t.text if t.text in _LITERALS else TOKEN_CLASSES.get(t.kind, "x") for t in tokens
    )


def _convert_star_to_superscript(tokens: list[Token]) -> list[Token]:
    """Rewrite the `*` of `y* + y` to a superscript. After a space, it multiplies."""
    [star] = tokens
    return [star] if star.is_spaced else [star._replace(kind="script", text="^"), star]


def _replace_angle_brackets(tokens: list[Token]) -> list[Token]:
    """Rewrite `<w, x>` to `⟨w, x⟩`."""
    opening, *content, closing = tokens
    return [
        opening._replace(kind="open", text="⟨"),
        *content,
        closing._replace(kind="close", text="⟩"),
    ]


def _replace_step_brackets(tokens: list[Token]) -> list[Token]:
    """Rewrite the superscript `<t>` or `⟨t⟩` to `(t)`."""
    opening, *content, closing = tokens
    if opening.text not in ("<", "⟨"):
        return tokens
    return [
        opening._replace(kind="open", text="("),
        *content,
        closing._replace(kind="close", text=")"),
    ]


def _replace_shape_colon(tokens: list[Token]) -> list[Token]:
    """Rewrite the `: m × n` after a name to `∈ ℝ^{m × n}`."""
    colon, *sizes = (token for token in tokens if token.kind not in ("gap", "column"))
    if sizes[1].text != "×":
        return tokens
    prefix: list[tuple[TokenKind, str]] = [
        ("relation", "∈"),
        ("sign", "ℝ"),
        ("script", "^"),
        ("open", "{"),
    ]
    opening = (colon._replace(kind=kind, text=text) for kind, text in prefix)
    return [*opening, *sizes, sizes[-1]._replace(kind="close", text="}")]


def _replace_colon(tokens: list[Token]) -> list[Token]:
    """Rewrite the colon after a label or a condition, as in `i = j: …`, to a separator."""
    return [*tokens[:-1], tokens[-1]._replace(kind="separator", text=",")]


def _convert_ratios(tokens: list[Token]) -> list[Token]:
    """Rewrite the proportion `80:20 = 4:1` to an equation of quotients."""
    return [t._replace(kind="operator", text="/") if t.text == ":" else t for t in tokens]


def _drop_question(tokens: list[Token]) -> list[Token]:
    """Drop the `= ?` after a term that is still to be found."""
    return [] if tokens[0].text + tokens[-1].text == "=?" else tokens


def _join_digit_groups(tokens: list[Token]) -> list[Token]:
    """Rewrite `78,400` or `0,25` to one number. The list `0,1` stays a list."""
    text = "".join(" " * token.is_spaced + token.text for token in tokens).lstrip()
    is_decimal = re.fullmatch(r"0,(?:[3-9]|[0-9]{2,})", text)
    if not is_decimal and not re.fullmatch(r"[1-9][0-9]{0,2}(?:,[0-9]{3})+(?:\.[0-9]+)?", text):
        return tokens
    span = tokens[0].span.extend_to(tokens[-1].span)
    return [tokens[0]._replace(text=text.replace(",", "." if is_decimal else ""), span=span)]


def _drop_verbal_side(tokens: list[Token]) -> list[Token]:
    r"""Drop the side `= \text{the slope at x}` of a longer chain. A last side remains prose."""
    index = classify_tokens(tokens).index("=t")
    sign, words = tokens[index : index + 2]
    if sign.text != "=" or not _DESCRIPTION.search(words.text) or re.search(r"\d", words.text):
        return tokens
    return [*tokens[:index], tokens[-1] if tokens[-1].kind == "relation" else words]


def _drop_elided_side(tokens: list[Token]) -> list[Token]:
    """Rewrite the `= … =` of a chain with omitted steps to `=`."""
    texts = [token.text for token in tokens if TOKEN_CLASSES.get(token.kind) != " "]
    return tokens[-1:] if texts == ["=", "…", "="] else tokens


def _convert_derivative_name(tokens: list[Token]) -> list[Token]:
    """Rewrite the identifier `dz_dw` to `dz/dw`."""
    numerator, underscore, denominator = tokens[0], *tokens[-2:]
    if not all(re.fullmatch(r"d[^\W\d]+", word.text) for word in (numerator, denominator)):
        return tokens
    if numerator.text.startswith("delta") or denominator.text in SUBSCRIPT_WORDS:
        return tokens
    return [*tokens[:-2], underscore._replace(kind="operator", text="/"), denominator]


def _mark_transpose(tokens: list[Token]) -> list[Token]:
    """Rewrite the `T` of `A^[1]T` to a superscript."""
    *superscript, letter = tokens
    if letter.text != "T" or letter.is_spaced or letter.is_tex:
        return tokens
    return [*superscript, superscript[0]._replace(span=letter.span), letter]


def _group_members(tokens: list[Token]) -> list[Token]:
    """Rewrite the `x, y ∈` of a shared membership to `(x, y) ∈`."""
    *names, sign = tokens
    if sign.text != "∈" or names[0].text in "ijkl":
        return tokens
    opening, closing = (
        names[0]._replace(kind="open", text="("),
        names[-1]._replace(kind="close", text=")"),
    )
    return [opening, *names, closing, sign]


def _convert_percentages(tokens: list[Token]) -> list[Token]:
    """Rewrite `66.5%` to `0.665`, or drop the sign if the row multiplies by a bare 100."""
    texts = [token.text.removeprefix("\\") for token in tokens]
    if "%" not in texts:
        return tokens
    is_scaled = re.search("[×*·] 100 [=≈]", " ".join(texts)) is not None
    result: list[Token] = []
    for token, text in zip(tokens, texts, strict=True):
        if text == "%" and result and (number := result[-1]).kind == "number":
            value = format(Decimal(number.text).scaleb(0 if is_scaled else -2), "f")
            result[-1] = number._replace(text=value, span=number.span.extend_to(token.span))
        else:
            result.append(token)
    return result


def _convert_signed_label(tokens: list[Token]) -> list[Token]:
    """Rewrite the `= ±1` of a label y, t or d to `∈ {-1, 1}`."""
    *label, relation, sign, one = tokens
    if label[0].text not in ("y", "t", "d") or relation.text + sign.text + one.text != "=±1":
        return tokens
    prefix: list[tuple[TokenKind, str]] = [
        ("open", "{"),
        ("operator", "-"),
        ("number", "1"),
        ("separator", ","),
    ]
    opening = (sign._replace(kind=kind, text=text) for kind, text in prefix)
    return [
        *label,
        relation._replace(text="∈"),
        *opening,
        one,
        one._replace(kind="close", text="}"),
    ]


def _mark_time_step(tokens: list[Token]) -> list[Token]:
    """Rewrite `h<t>` or `h<t-1>`, with no spaces, to a superscript."""
    name, *step = tokens
    if step[1].text != "t" or any(token.is_spaced for token in step):
        return tokens
    return [name, step[0]._replace(kind="script", text="^"), *_replace_step_brackets(step)]


def _replace_implication_arrows(tokens: list[Token]) -> None:
    """Rewrite the `→` of `a = b → c = d`, or of a row `→ c = d`, to the word "so"."""
    content = [n for n, token in enumerate(tokens) if TOKEN_CLASSES.get(token.kind) != " "]
    signs = [n for n in content if tokens[n].kind in ("relation", "separator", "text")]
    for previous, index, following in zip([None, *signs], signs, signs[1:], strict=False):
        follows_equation = previous is not None and tokens[previous].text in ("=", "≠")
        follows_equation |= index == content[0]
        if follows_equation and tokens[index].text + tokens[following].text == "→=":
            tokens[index] = tokens[index]._replace(kind="text", text="so")


def _move_evaluation_bar(tokens: list[Token], classes: str) -> list[Token]:
    """Rewrite `∂y/∂x|_{x = 3} = 6` to `∂y/∂x = 6 for x = 3`, if the row has one such bar."""
    matches = list(_EVALUATION_BAR.finditer(classes))
    if len(matches) != 1 or classes.count("|") != 1:
        return tokens
    start, end = matches[0].span()
    if "=" in classes[:start] or classes[end : end + 1] != "=":
        return tokens
    condition = tokens[start + 3 : end - 1]
    keyword = tokens[start]._replace(kind="text", text="for")
    return [*tokens[:start], *tokens[end:], keyword, *condition]


_REWRITES: tuple[tuple[re.Pattern[str], Callable[[list[Token]], list[Token]]], ...] = (
    (re.compile(r"(?<=\^\{)[<(][wno+_]+[>)](?=\})|(?<=\^)<[wno+]+>"), _replace_step_brackets),
    (re.compile(r"(?<![({,_])n(?:,n)++(?![)},])"), _join_digit_groups),
    (re.compile(r"(?<=w)\*(?=[)}=,+ ]|$)"), _convert_star_to_superscript),
    (re.compile(r"(?:(?<=[=(+o/ ])|^)<[^<>=,]+,[^<>=,]+>"), _replace_angle_brackets),
    (re.compile(r": *[wn]o[wn](?= *$)"), _replace_shape_colon),
    (re.compile(r"=t(?:[^=]*t)?=|=[^=t,]+=t(?:[^=]*t)?(?= *$)"), _drop_verbal_side),
    (re.compile(r"(?<!_)wn?_w"), _convert_derivative_name),
    (re.compile(r"\^\([wno+]+\)w(?![_^])"), _mark_transpose),
    (re.compile(rf"(?<![^ t]){_NAME}(?:,{_NAME})+=(?=\{{)"), _group_members),
    (re.compile(rf"(?<![^ t,]){_NAME}=xn(?![^ t,])"), _convert_signed_label),
    (re.compile(r"w<w(?:[o+]n)?>"), _mark_time_step),
    (re.compile(r"= *x *="), _drop_elided_side),
    (re.compile(r"= *x(?= *$)"), _drop_question),
    (re.compile(r"(?<![^ t,])n:n(?:=n:n)*(?:=n(?::n)?)(?![^ t,])"), _convert_ratios),
    (re.compile(r"^[^({:]*[wn]:(?= *[^ =])"), _replace_colon),
)

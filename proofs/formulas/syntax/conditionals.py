"""Rewriting `a if c else b` to the tokens of a `cases` environment."""

import re
from collections.abc import Sequence

from proofs.formulas.syntax.lexer import Token
from proofs.formulas.syntax.respelling import TOKEN_CLASSES

_BOUNDARY_KINDS = ("relation", "close", "row", "separator", "text")
_KEYWORD_CLASSES = {"if": "I", "else": "E"}
# One character for each token, in which x is any part of an operand.
_CONDITIONAL = re.compile(r"(?<==)(?:x+,?Ix+=x+,?E)+x+(?![x=I])")


def rewrite_conditionals(tokens: Sequence[Token]) -> list[Token]:
    """Return `tokens` with each conditional expression on the right of a relation as cases."""
    rewritten = list(tokens)
    for match in reversed(list(_CONDITIONAL.finditer(_classify_tokens(tokens)))):
        start, end = match.span()
        cases = [tokens[start]._replace(kind="open", text="cases")]
        for token, token_class in zip(tokens[start:end], match[0], strict=True):
            cases.append(token._replace(kind="row", text="\\\\") if token_class == "E" else token)
        cases.append(tokens[end - 1]._replace(kind="text", text="else"))
        rewritten[start:end] = [*cases, tokens[end - 1]._replace(kind="close", text="end cases")]
    return rewritten


def _classify_tokens(tokens: Sequence[Token]) -> str:
    """Return the class of each token. Brackets and their content are parts of an operand."""
    classes, depth = [], 0
    for token in tokens:
        depth += token.kind == "open"
        keyword_class = _KEYWORD_CLASSES.get(token.text) if token.kind == "text" else None
        is_operand = depth or token.kind not in _BOUNDARY_KINDS
        classes.append("x" if is_operand else keyword_class or TOKEN_CLASSES[token.kind])
        depth = max(depth - (token.kind == "close"), 0)
    return "".join(classes)

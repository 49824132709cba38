"""Restoring the subscripts of plain text that has lost them, such as `netj = Σi wij xi`."""

import re
from collections.abc import Iterator, Sequence

from proofs.formulas.syntax.lexer import Token

_UNMARKED_SUM = re.compile(r"[Σ∑][ijk](?= *[^\W\d]| *\()")
_INDEXED_WORD = re.compile(r"(d?(?:net|[^\W\dijk]))?([ijk]{1,2})")


def has_unmarked_sum(text: str) -> bool:
    """Return whether `text` has a sum such as `Σi`, and no sum with a marked index."""
    return _UNMARKED_SUM.search(text) is not None and not re.search("[Σ∑]_", text)


def mark_subscripts(tokens: Sequence[Token]) -> Iterator[Token]:
    """Yield `tokens`, with a `_` before the index letters that end a name or directly follow Σ."""
    for index, token in enumerate(tokens):
        previous = tokens[index - 1] if index else token
        match = _INDEXED_WORD.fullmatch(token.text) if token.kind == "word" else None
        is_limit = previous.text in ("Σ", "δ", "θ") and not token.is_spaced
        if not match or token.is_tex or previous.kind == "script" or not (match[1] or is_limit):
            yield token
            continue
        if match[1]:
            yield token._replace(text=match[1])
        yield token._replace(kind="script", text="_", is_spaced=False)
        yield token._replace(text=match[2], is_spaced=False)

"""Parsing of a Boolean function from a formula, or from the bits of its truth table."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from operator import and_, or_, xor
from typing import NamedTuple

from proofs.kernel.errors import ProofsError
from proofs.separability.boolean.enumeration import list_input_rows

MAX_INPUTS, MAX_LENGTH, MAX_DEPTH = 12, 20_000, 50

_SPELLINGS = {
    "not": r"not ¬ ! ~ ∼ \neg \lnot \bar \overline 非",
    "'": "' ′ ’",
    "and": r"and ∧ & && · ⋅ ∙ • . * × /\ \land \wedge \cdot 与 且 并且",
    "nand": "nand ↑ ⊼ 与非",
    "xor": r"xor ⊕ ^ ⊻ != ≠ \oplus 异或",
    "xnor": r"xnor ⊙ \odot 同或",
    "or": r"or ∨ | || + \/ \lor \vee 或 或者",
    "nor": "nor ↓ ⊽ 或非",
    "implies": r"implies → -> => ⇒ \to \implies \rightarrow 蕴含 蕴涵",
    "iff": r"iff ↔ <-> <=> ⇔ ≡ == \iff \leftrightarrow 等价 等价于",
    "majority": "majority maj 多数 多数表决",
    "parity": "parity 奇偶 奇偶校验",
    "0": "0 false",
    "1": "1 true",
    "(": "( [ {",
    ")": ") ] }",
    ",": ", 、",
}
_TOKEN_KINDS = {word: kind for kind, words in _SPELLINGS.items() for word in words.split()}
_OPERATOR_PATTERN = "|".join(
    re.escape(word)
    for word in sorted(_TOKEN_KINDS, key=len, reverse=True)
    if not word.encode().isalnum()
)
_TOKEN = re.compile(
    rf"{_OPERATOR_PATTERN}|\d+|(?:(?!{_OPERATOR_PATTERN})[^\W\d_]|_(?=[^\W\d]))+(?:_?\d+)?|\S"
)
# Matches `f(a, b) =` and `y =`, but not `a = b`, which may be an equivalence.
_FUNCTION_HEADER = re.compile(
    r"\s*\w+(?:\((?P<inputs>[\w\s,]*)\)|(?!\s*=\s*[A-Za-z]\d*\s*$))\s*=(?![=>])"
)
_ORDERED_LETTERS = re.compile("a?b?c?d?e?f?|p?q?r?s?|w?x?y?z?", re.IGNORECASE)
_VARIABLE_LETTERS = re.compile("[a-fp-sw-z]{2,}", re.IGNORECASE)
_SHORT_WORD = re.compile("[A-Z]{2,3}|[a-z]{2}")
_CAPITALIZED_NAME = re.compile("[A-Z][a-z]*")
_SPACED_FACTOR = re.compile(r".*\d|[A-TWYZ]")  # U, V and X may be typed for ∪, ∨ and ×
_ALGEBRAIC_OPERATORS = ("+", "⊕", "'", "′", "’", r"\oplus")
_MACRON = re.compile("\u0304(_?[0-9]*)")
# The binary gates, from lowest to highest precedence.
_PRECEDENCE_LEVELS = (("iff",), ("implies",), ("or", "nor"), ("xor", "xnor"), ("and", "nand"))
_CHAINABLE_GATES = ("and", "or", "xor")  # the others need brackets
_GATES = ("and", "or", "xor", "nand", "nor", "xnor", "majority", "parity")
_INFIX_SYMBOLS = {"and": "∧", "or": "∨", "xor": "⊕", "nand": "↑", "nor": "↓", "xnor": "⊙"}
_INFIX_SYMBOLS |= {"implies": "→", "iff": "↔"}


class LogicError(ProofsError):
    """A Boolean formula cannot be parsed."""


@dataclass(frozen=True)
class BooleanFunction:
    """A parsed Boolean function: its input names and its truth table."""

    inputs: tuple[str, ...]
    outputs: list[int]  # one for each row of `list_input_rows`
    canonical_text: str  # the formula, fully parenthesized


class _Token(NamedTuple):
    kind: str
    text: str
    start: int


class _Gate(NamedTuple):
    kind: str
    operands: Sequence[_Gate | str] = ()  # a string is an input name
    is_unbracketed_infix: bool = False  # written as infix, with no enclosing brackets


def parse_boolean_function(source: str) -> BooleanFunction:
    """Parse `source`: a formula, or the output bits of a truth table.

    The inputs are in alphabetical order, unless `source` begins like `f(b, a) =`.

    >>> parse_boolean_function("not a and b or c").canonical_text
    '(¬a ∧ b) ∨ c'
    """
    if len(source := str(source)) > MAX_LENGTH:
        raise LogicError("logic-too-long", maximum=MAX_LENGTH)
    text_with_primes = _MACRON.sub(r"\1'", unicodedata.normalize("NFKD", source))  # ā is a'
    text, declared_inputs = unicodedata.normalize("NFC", text_with_primes), []
    if header := _FUNCTION_HEADER.match(text):
        text = " " * header.end() + text[header.end() :]
        declared_inputs = re.findall(r"\w+", header["inputs"] or "")
    if re.fullmatch(r"[01\s,\[\]]+", text):
        return _from_bits(re.sub(r"\D", "", text))
    parser = _BooleanParser(
        _split_implicit_products(_tokenize_formula(text), declared_inputs), source
    )
    gate = parser.parse_formula()
    inputs = tuple(dict.fromkeys([*declared_inputs, *sorted(parser.inputs, key=_get_sort_key)]))
    _check_input_count(len(inputs))
    # Each value is one column of the truth table, packed into the bits of an integer.
    rows = list_input_rows(len(inputs))
    columns = (int("".join(map(str, column)), 2) for column in zip(*rows, strict=True))
    value = _evaluate_gate(gate, dict(zip(inputs, columns, strict=True)), 2 ** len(rows) - 1)
    return BooleanFunction(inputs, list(map(int, f"{value:0{len(rows)}b}")), _render_gate(gate))


def _from_bits(bits: str) -> BooleanFunction:
    if len(bits) < 2 or len(bits).bit_count() != 1:
        raise LogicError("logic-bits", count=len(bits))
    return BooleanFunction(
        _generate_input_names(len(bits).bit_length() - 1), list(map(int, bits)), bits
    )


def _generate_input_names(count: int) -> tuple[str, ...]:
    _check_input_count(count)
    return tuple(f"x{number}" for number in range(1, count + 1))


def _check_input_count(count: int) -> None:
    if not 1 <= count <= MAX_INPUTS:
        raise LogicError("logic-inputs", maximum=MAX_INPUTS, count=count)


def _get_sort_key(name: str) -> tuple[str, int, str]:
    return name.rstrip("0123456789").casefold(), len(name), name


def _tokenize_formula(text: str) -> list[_Token]:
    tokens = []
    for match in _TOKEN.finditer(text):
        word, start = match[0], match.start()
        if word in ("与非", "或非") and re.match(r"\S[\w(]{3}", text[max(start - 1, 0) :][:4]):
            raise LogicError("logic-two-words", word=word)
        kind = _TOKEN_KINDS.get(word.lower(), "name" if word[0].isalpha() else "other")
        tokens.append(_Token(kind, word, start))
    return [*tokens, _Token("end", "", len(text))]


def _split_implicit_products(tokens: list[_Token], declared_inputs: Sequence[str]) -> list[_Token]:
    """Split words that are products into letters: those in `AB + BC`, but not `rain or snow`."""
    words = {token.text for token in tokens if token.kind == "name"} - set(declared_inputs)
    products = {
        word
        for word in words
        if _ORDERED_LETTERS.fullmatch(
            "".join(sorted(word)) if _SHORT_WORD.fullmatch(word) else word
        )
    }
    single_letter_inputs = {
        *"".join(products),
        *(word for word in (*words, *declared_inputs) if len(word) == 1),
    }
    products |= {word for word in words if single_letter_inputs >= set(word)}
    # In algebraic notation without an AND operator, as in `AX + BY`, a word may be a product.
    is_algebraic = any(token.text in _ALGEBRAIC_OPERATORS for token in tokens) and not any(
        token.kind in ("and", "other") for token in tokens
    )
    for word in sorted(words - products):
        is_short = _SHORT_WORD.fullmatch(word)
        if (is_short and single_letter_inputs & set(word)) or (
            is_algebraic and (is_short or _VARIABLE_LETTERS.fullmatch(word))
        ):
            raise LogicError("logic-product", word=word, product="*".join(word))
        factors = _CAPITALIZED_NAME.findall(word)  # A and Cin, of ACin
        if is_algebraic and "".join(factors) == word != word.upper() and 1 in map(len, factors):
            raise LogicError("logic-product", word=word, product="*".join(factors))
    return [
        _Token(kind, name, start + offset)
        for kind, text, start in tokens
        for offset, name in enumerate(text if text in products else [text])
    ]


class _BooleanParser:
    def __init__(self, tokens: list[_Token], source: str) -> None:
        self.source = source  # for error messages
        self.tokens, self.position = tokens, 0
        self.inputs: set[str] = set()

    def parse_formula(self) -> _Gate | str:
        first_token, *remaining_tokens = self.tokens[:-1] or self.tokens
        count_match = re.fullmatch(
            r"\(?([2-9]|[1-9]\d{1,8})\)?", "".join(token.text for token in remaining_tokens)
        )
        # A gate without operands, such as `majority(5)` or `xor`, has the inputs x1, x2, ….
        if first_token.kind in _GATES and (
            count_match or (not remaining_tokens and first_token.kind in _INFIX_SYMBOLS)
        ):
            self.inputs.update(
                names := _generate_input_names(int(count_match[1]) if count_match else 2)
            )
            return _Gate(first_token.kind, names)
        gate = self._parse_binary(0, 0)
        self._expect_token("end")
        return gate

    def _parse_binary(self, level: int, depth: int) -> _Gate | str:
        """Parse a chain of gates at the precedence `level`. `depth` is the nesting depth."""
        if level == len(_PRECEDENCE_LEVELS):
            return self._parse_operand(depth)
        operands, kinds = [self._parse_binary(level + 1, depth)], []
        operator_token = self.tokens[self.position]
        while kind := self._accept_token(*_PRECEDENCE_LEVELS[level]) or self._match_implicit_and(
            level
        ):
            kinds.append(kind)
            operands.append(self._parse_binary(level + 1, depth))
        if not kinds:
            return operands[0]
        operator = operator_token.text if operator_token.kind == kinds[0] else kinds[0]
        conflicting_kinds = [
            other_kind
            for other_kind in kinds[1:]
            if other_kind != kinds[0] or other_kind not in _CHAINABLE_GATES
        ]
        if operator in ("==", "!="):  # these bind tighter than `and` in code, and looser in algebra
            conflicting_kinds += [
                operand.kind
                for operand in operands
                if isinstance(operand, _Gate) and operand.is_unbracketed_infix
            ]
        if conflicting_kinds:
            raise LogicError("logic-brackets", first=operator, second=conflicting_kinds[0])
        return _Gate(kinds[0], operands, is_unbracketed_infix=True)

    def _match_implicit_and(self, level: int) -> str | None:
        """Return "and" if the next token is a juxtaposed factor, as in a'b, a(b + c), A B or x1 x2.

        A word after a space is not a factor, because it may be a misspelt gate.
        """
        previous, token = self.tokens[self.position - 1 : self.position + 1]
        is_adjacent = previous.start + len(previous.text) == token.start
        is_bracket_pair = (previous.kind, token.kind) == (")", "(")
        cannot_be_gate = is_bracket_pair or _SPACED_FACTOR.fullmatch(token.text)
        is_factor = token.kind in ("name", "(", "not") and (is_adjacent or cannot_be_gate)
        is_call = token.kind == "(" and previous.text.isalpha() and len(previous.text) > 1
        return "and" if "and" in _PRECEDENCE_LEVELS[level] and is_factor and not is_call else None

    def _parse_operand(self, depth: int) -> _Gate | str:
        """Parse a negation, input, constant, bracketed formula or gate call at nesting `depth`."""
        if depth > MAX_DEPTH:
            raise LogicError("logic-too-deep", maximum=MAX_DEPTH)
        token = self._expect_token("not", "name", "0", "1", "(", *_GATES)
        gate: _Gate | str
        if token.kind == "not":
            return _Gate("not", [self._parse_operand(depth + 1)])
        if token.kind == "name":
            self.inputs.add(gate := token.text)
        elif token.kind in ("0", "1"):
            gate = _Gate(token.kind)
        elif token.kind == "(":
            gate = self._parse_binary(0, depth + 1)
            gate = gate if isinstance(gate, str) else gate._replace(is_unbracketed_infix=False)
            self._expect_token(")")
        else:
            self._expect_token("(")
            operands = [self._parse_binary(0, depth + 1)]
            while self._expect_token(",", ")").kind == ",":
                operands.append(self._parse_binary(0, depth + 1))
            gate = _Gate(token.kind, operands)
        is_negated = False
        while self._accept_token("'"):
            is_negated = not is_negated
        return _Gate("not", [gate]) if is_negated else gate

    def _accept_token(self, *kinds: str) -> str | None:
        return self._expect_token(*kinds).kind if self.tokens[self.position].kind in kinds else None

    def _expect_token(self, *kinds: str) -> _Token:
        token = self.tokens[self.position]
        if token.kind in kinds:
            self.position += 1
            return token
        if token.kind == "end":
            raise LogicError("logic-ends", text=self.source.strip()[-40:])
        raise LogicError("logic-unexpected", word=token.text[:40], position=token.start + 1)


def _evaluate_gate(gate: _Gate | str, inputs: dict[str, int], all_ones: int) -> int:
    """Return the truth table column of `gate`, from the bit-packed columns in `inputs`."""
    if isinstance(gate, str):
        return inputs[gate]
    operands = [_evaluate_gate(operand, inputs, all_ones) for operand in gate.operands]
    match gate.kind:
        case "and" | "nand" | "not" | "1":
            value = reduce(and_, operands, all_ones)
        case "or" | "nor" | "0":
            value = reduce(or_, operands, 0)
        case "implies":
            value = (all_ones ^ operands[0]) | operands[1]
        case "majority":
            row_bits = zip(
                *(f"{operand:0{all_ones.bit_length()}b}" for operand in operands), strict=True
            )
            value = int("".join("01"[2 * bits.count("1") > len(operands)] for bits in row_bits), 2)
        case _:
            value = reduce(xor, operands)
    return all_ones ^ value if gate.kind in ("not", "nand", "nor", "xnor", "iff") else value


def _render_gate(gate: _Gate | str, *, is_nested: bool = False) -> str:
    if isinstance(gate, str) or not gate.operands:
        return gate if isinstance(gate, str) else gate.kind
    if gate.kind == "not":
        return "¬" + _render_gate(gate.operands[0], is_nested=True)
    count = len(gate.operands)
    if gate.kind in _INFIX_SYMBOLS and (
        count == 2 or (count > 2 and gate.kind in _CHAINABLE_GATES)
    ):
        text = f" {_INFIX_SYMBOLS[gate.kind]} ".join(
            _render_gate(operand, is_nested=True) for operand in gate.operands
        )
        return f"({text})" if is_nested else text
    return f"{gate.kind}({', '.join(map(_render_gate, gate.operands))})"

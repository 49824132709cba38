"""Stage 3: tokens to a surface syntax tree, by precedence, with no symbol table.

list      = chain {separator chain}
chain     = [addition] {relation addition}
addition  = [±] product {± product}
product   = factor {[operator] factor}
factor    = atom {script}
atom      = number | word | sign | bracket | fraction | root | cases | matrix
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from decimal import Decimal
from functools import cached_property

from proofs.formulas.algebra.activations import find_builtin
from proofs.formulas.algebra.identifiers import GREEK, SUBSCRIPT_WORDS
from proofs.formulas.syntax import tree
from proofs.formulas.syntax.derivatives import (
    fold_slash_derivatives,
    match_fraction,
    match_scaled_fraction,
)
from proofs.formulas.syntax.lexer import Token
from proofs.formulas.syntax.matrix_tokens import normalize_matrix_tokens
from proofs.formulas.syntax.source import MAX_NESTING, ReadError, Span
from proofs.formulas.syntax.tree import Expression
from proofs.kernel.errors import Phrase

_CLOSING = {"(": ")", "[": "]", "{": "}", "⟨": "⟩", "cases": "end cases", "matrix": "end matrix"}
_OPERAND_KINDS = frozenset(["number", "word", "sign", "open", "bar", "command", "error"])
_INDEX = r"(?:[^\W\d_]′*(?:[-+][0-9]+)?|[0-9]+|:|None)"
_INDEX_LIST = rf"\[{_INDEX}(?:,{_INDEX})*\]"
_OTHERWISE = re.compile(r"(?i)otherwise|else|o\.?w\b|others|其他|其它|否则")
_CONDITION_WORDS = re.compile(r"(?i)[\s,:]*(?:if|for|for all|when|and|当|若|如果|时|且)?[\s,.:]*")


def parse_statement(tokens: Sequence[Token]) -> Expression:
    """Parse one clause. A side of a chain that cannot be parsed becomes an `Invalid` node."""
    return _Parser(normalize_matrix_tokens(tokens)).parse_clause()


class _Parser:
    def __init__(self, tokens: list[Token]) -> None:
        last = tokens[-1].span
        end = Span(last.end, last.end, last.line, last.column + last.end - last.start)
        self.tokens = [*tokens, Token("row", "", end)]
        self.index = self.depth = self.script_depth = 0
        self.open_bar = ""

    @property
    def token(self) -> Token:
        return self.tokens[self.index]

    @cached_property
    def clause_text(self) -> str:
        return "".join(" " * token.is_spaced + token.text for token in self.tokens)

    def advance(self) -> Token:
        self.index += 1
        return self.tokens[self.index - 1]

    def accept(self, text: str) -> bool:
        is_next = self.token.text == text and self.token.kind != "word"
        self.index += is_next
        return is_next

    def get_span(self, first: Token) -> Span:
        return first.span.extend_to(self.tokens[self.index - 1].span)

    def create_syntax_error(self, expected: Phrase | str) -> ReadError:
        span, found = self.token.span, self.token.text
        if self.token.kind == "error" and found.startswith("\\"):
            return span.create_error("unknown-command", name=found)
        if self.index < len(self.tokens) - 1:
            return span.create_error("unexpected-text", expected=expected, found=found)
        return span.create_error("unexpected-end", expected=expected)

    @contextmanager
    def enter_nesting(self, open_bar: str = "") -> Iterator[None]:
        outer_bar, self.open_bar = self.open_bar, open_bar
        self.depth += 1
        try:
            if self.depth > MAX_NESTING:
                raise self.token.span.create_depth_error()
            yield
        finally:
            self.depth, self.open_bar = self.depth - 1, outer_bar

    # Chains and lists

    def parse_clause(self) -> Expression:
        first = self.token
        sides = [] if first.kind == "relation" else [self.parse_side()]
        relations = []
        while self.token.kind == "relation":
            relations.append(tree.RelationSign(self.token.text, self.advance().span))
            sides.append(self.parse_side())
        if not relations:
            return sides[0]
        return tree.Chain(self.get_span(first), tuple(sides), tuple(relations))

    def parse_side(self) -> Expression:
        """Parse up to the next relation outside brackets, or skip there after an error."""
        start, first = self.index, self.token
        try:
            items = [self.parse_addition()]
            while self.accept(",") or self._is_list_ellipsis():
                items.append(self.parse_item(is_chain=False))
            if self.token.kind != "relation" and self.index < len(self.tokens) - 1:
                raise self.create_syntax_error(Phrase("end-of-formula"))
            return self._create_list(first, items)
        except ReadError as error:
            self.index, self.script_depth, depth = start, 0, 0
            while self.index < len(self.tokens) - 1 and (depth or self.token.kind != "relation"):
                kind = self.advance().kind
                depth = max(depth + (kind == "open") - (kind == "close"), 0)
            return tree.Invalid(self.get_span(first), error)

    def _is_list_ellipsis(self) -> bool:
        previous = self.tokens[self.index - 1]
        follows_ellipsis = previous.text == "…" and self.token.kind in _OPERAND_KINDS
        return self.token.text == "…" or follows_ellipsis

    def _create_list(self, first: Token, items: list[Expression]) -> Expression:
        items = _fold_intervals(items)
        return items[0] if len(items) == 1 else tree.Group(self.get_span(first), "", tuple(items))

    def parse_item(self, *, is_chain: bool = True) -> Expression:
        first = self.token
        if first.text == "…" and self.tokens[self.index + 1].kind != "operator":
            return tree.Sign(self.advance().span, "…")
        sides, relations = [self.parse_addition()], []
        while is_chain and self.token.kind == "relation":
            relations.append(tree.RelationSign(self.token.text, self.advance().span))
            sides.append(self.parse_addition())
        if not relations:
            return sides[0]
        return tree.Chain(self.get_span(first), tuple(sides), tuple(relations))

    def parse_list(self) -> list[Expression]:
        """Parse items up to a closing bracket. `|` is also a separator, as in `p(y|x)`."""
        items = [self.parse_item()]
        while True:
            is_divider = self.token.text == "|" and not self.open_bar
            if self.token.kind in ("separator", "row") or is_divider:
                if self.index == len(self.tokens) - 1:
                    break
                self.advance()
            elif self.token.kind == "text" and self.token.text == "for":
                self.advance()
                with self.enter_nesting():
                    conditions = tuple(self.parse_list())
                items[-1] = tree.Qualified(items[-1].span, items[-1], conditions)
                break
            elif not self._is_list_ellipsis():
                break
            items.append(self.parse_item())
        return _fold_intervals(items)

    # Arithmetic

    def parse_addition(self) -> Expression:
        first, terms, signs = self.token, list[Expression](), list[str]()
        while not terms or self._is_sign():
            signs.append(self.advance().text if self._is_sign() else "")
            terms.append(self.parse_signed() if self._is_sign() else self.parse_product())
        _extend_unit_denominator(terms, signs)
        if signs == [""]:
            return terms[0]
        return tree.Addition(self.get_span(first), tuple(terms), tuple(signs))

    def _is_sign(self) -> bool:
        return self.token.kind == "operator" and self.token.text in "+-"

    def parse_signed(self, *, is_factor: bool = False) -> Expression:
        """Parse the `−b` of `a − −b`, `a · −b` or `e^−b`."""
        sign = self.advance()
        with self.enter_nesting(self.open_bar):
            operand = self.parse_factor() if is_factor else self.parse_product()
        return tree.Addition(self.get_span(sign), (operand,), (sign.text,))

    def parse_product(self) -> Expression:
        factors, operators = [self.parse_factor()], [""]
        while True:
            token = self.token
            if token.kind == "operator" and not self._is_sign():
                operators.append(self.advance().text)
            elif self._is_sign() and _needs_operand(factors[-1]):  # as in `Σ_i −y_i log p_i`
                operators.append(" ")
                factors.append(self.parse_signed())
                break
            elif self._is_next_factor(factors[-1]):
                operators.append(" " if token.is_spaced or token.is_tex else "")
                is_number = isinstance(factors[-1], tree.Number) and not token.is_tex
                if self._is_lost_exponent(factors[-1]):
                    raise token.span.create_error("ambiguous.scope")
                if is_number and (token.kind in ("number", "command") or self._is_exponent()):
                    raise token.span.create_error("ambiguous.scope")
            else:
                break
            is_negative = self._is_sign()
            factors.append(
                self.parse_signed(is_factor=True) if is_negative else self.parse_factor()
            )
        if "/" in operators:
            factors, operators = fold_slash_derivatives(factors, operators)
        return tree.create_product(tuple(factors), tuple(operators))

    def _is_lost_exponent(self, previous: Expression) -> bool:
        """Whether the next token is the 2 of `(t − y)2` or `tanh2(z)`, which may be an exponent."""
        token, following = self.token, self.tokens[min(self.index + 1, len(self.tokens) - 1)]
        if token.text != "2" or token.is_spaced or token.is_tex:
            return False
        if isinstance(previous, tree.Group):
            return following.kind not in _OPERAND_KINDS
        return following.text == "(" and find_builtin(tree.get_base_text(previous)) == "tanh"

    def _is_exponent(self) -> bool:
        """Whether the `e-3` of `1e-3` follows."""
        following = self.tokens[self.index : self.index + 3]
        adjacent_text = "".join(token.text for token in following if not token.is_spaced)
        return not self.token.is_spaced and bool(re.match("[eE][-+]?[0-9]", adjacent_text))

    def _is_next_factor(self, previous: Expression) -> bool:
        token = self.token
        if token.kind == "bar":
            return token.text != self.open_bar and self._has_closing_bar()
        if token.kind == "text":
            return bool(self.script_depth) and token.text != "for"
        is_operator = tree.get_base_text(previous) == "…" or token.text == "…"
        return token.kind in _OPERAND_KINDS and not is_operator

    def _has_closing_bar(self) -> bool:
        depth = 0
        for index in range(self.index + 1, len(self.tokens)):
            token = self.tokens[index]
            depth += (token.kind == "open") - (token.kind == "close")
            if depth < 0 or (not depth and token.text == self.token.text):
                return not depth
        return False

    def parse_factor(self) -> Expression:
        first, base, scripts = self.token, self.parse_atom(), list[tree.Script]()
        while True:
            if self.token.kind == "script":
                scripts += self.parse_script(base)
            elif isinstance(base, tree.Word) and self._is_index_list(base):
                items = self.parse_bracket().children
                scripts.append(tree.Script("_", tree.Group(self.get_span(first), "", items)))
            else:
                break
        match base, scripts:
            case tree.Group(bracket="[", items=(tree.Word() as name,)), [("_", _), *_]:
                base = name  # `[H]_ij` is the entry `H_ij`
        return tree.Scripted(self.get_span(first), base, tuple(scripts)) if scripts else base

    def _is_index_list(self, base: tree.Word) -> bool:
        """Whether the `[j, i]` of `w[j, i]` follows.

        In `x[i + k]`, a letter must be a subscript elsewhere in the clause, as in `w[k]`.
        """
        if self.token.text != "[" or self.token.is_spaced or find_builtin(base.text):
            return False
        if base.text == "E" and not re.fullmatch("[i-npt]", self.tokens[self.index + 1].text):
            return False  # an expectation
        text = "".join(token.text for token in self.tokens[self.index : self.index + 40])
        if re.match(_INDEX_LIST, text):
            return True
        arithmetic = re.match(r"\[([-+*·,()A-Za-z0-9]+)\]", text)
        index_lists = re.findall(rf"(?<=[^\W\d]){_INDEX_LIST}", self.clause_text.replace(", ", ","))
        letters = set(re.findall("[a-z]", "".join(index_lists)))
        return arithmetic is not None and not letters.isdisjoint(arithmetic[1])

    # Scripts

    def parse_script(self, base: Expression) -> list[tree.Script]:
        script_token = self.advance()
        prime = tree.Script("′", tree.Sign(script_token.span, "′"))
        if script_token.text == "′":
            return [prime]
        count = 0
        while self.tokens[self.index + count + (self.token.text == "{")].text == "′":
            count += 1
        if count and script_token.text == "^":
            if self.token.text == "{" and self.tokens[self.index + count + 1].text != "}":
                opening = self.token  # `x^{′ 2}` is `x′^{2}`
                self.index += count - 1
                self.tokens[self.index : self.index + 2] = [script_token, opening]
                return [prime] * count
            self.index += count + 2 * (self.token.text == "{")
            self.index = min(self.index, len(self.tokens) - 1)
            return [prime] * count
        self.script_depth += 1
        with self.enter_nesting(self.open_bar):
            content = self.parse_script_content(script_token.text, tree.get_base_text(base))
        self.script_depth -= 1
        return [tree.Script(script_token.text, content)]

    def parse_script_content(self, kind: str, base_text: str) -> Expression:
        """Parse the subscript or superscript, according to `kind`, of the base `base_text`."""
        first = self.token
        is_braced = first.text == "{"
        sign = self.tokens[self.index + is_braced]
        is_single_operator = (
            sign.kind == "operator" and self.tokens[self.index + 2 * is_braced].text == "}"
        )
        if is_single_operator or (sign is first and sign.text in ("*", "+") and base_text != "e"):
            self.index += 1 + 2 * is_braced
            return tree.Sign(sign.span, sign.text)
        if is_braced:
            return self._create_list(first, list(self.parse_bracket().children))
        if self._is_sign():
            following = "".join(token.text for token in self.tokens[self.index : self.index + 4])
            if re.fullmatch("-[0-9]/2", following) and base_text != "e":  # as in `x^-1/2`
                raise first.span.create_error("ambiguous.scope")
            return self.parse_signed(is_factor=True)
        if kind == "^" and base_text == "e" and not first.is_tex:
            exponent = self.parse_factor()
            if self.token.kind in ("word", "number") and not self.token.is_spaced:
                raise self.token.span.create_error("ambiguous.scope")
            return exponent
        if first.kind not in ("word", "number"):
            return self.parse_atom()
        return self.parse_unbraced_script(kind, base_text)

    def parse_unbraced_script(self, kind: str, base_text: str) -> Expression:
        """Parse a script without braces. Unlike in TeX, `w_ji` has a two-letter subscript."""
        first = self.token
        text, following = first.text, self.tokens[self.index + 1]
        consumes_whole_token = (
            first.is_atomic or text in SUBSCRIPT_WORDS or text in GREEK or not first.is_tex
        )
        if first.kind == "word" and kind == "^" and text[0] == "T":
            consumes_whole_token = text == "T"
        elif first.kind == "word" and kind == "_" and not consumes_whole_token:
            consumes_whole_token = bool(re.fullmatch("[i-n]+", text)) and following.text not in (
                "_",
                "^",
            )
        elif (
            first.kind == "word" and len(text) == 2 and text not in SUBSCRIPT_WORDS and kind == "_"
        ):
            consumes_whole_token = (following.text != "_" and base_text != "Σ") or text[
                1
            ] in "ijklmnpq"
            indices = self.tokens[min(self.index + 2, len(self.tokens) - 1)].text
            consumes_whole_token |= bool(  # `W_xh_jk` is an entry, unlike `W_hh_t`
                re.fullmatch("Δ?(?:[WUV][a-s]{2}|b[a-s])", base_text + indices)
            )
        elif first.kind == "number" and first.is_tex:
            consumes_whole_token = kind == "_" and text.isdigit()
        if not consumes_whole_token and len(text) > 1 and text.isalnum():
            rest = first.span._replace(start=first.span.start + 1, column=first.span.column + 1)
            remainder = first._replace(text=text[1:], span=rest, is_spaced=False)
            self.tokens[self.index : self.index + 1] = [first._replace(text=text[0]), remainder]
            return self.parse_atom(takes_digits=False)
        parts = [self.parse_atom(takes_digits=False)]
        while kind == "_" and not first.is_tex and self._continues_subscript(parts[-1]):
            is_prime = self.token.text == "′"
            prime = (tree.Script("′", tree.Sign(self.token.span, "′")),)
            if is_prime:
                self.advance()
                base, scripts = tree.split_scripts(parts[-1])
                parts[-1] = tree.Scripted(base.span, base, scripts + prime)
            else:
                parts.append(self.parse_atom(takes_digits=False))
        return tree.create_product(tuple(parts), ("",) * len(parts))

    def _continues_subscript(self, previous: Expression) -> bool:
        """Whether the next token is more of a plain subscript, as in `net_h1` or `x_i′`."""
        token, following = self.token, self.tokens[min(self.index + 1, len(self.tokens) - 1)]
        if token.is_spaced:
            return False
        if token.text == "′":
            return following.text != "(" or following.is_spaced
        if token.kind == "word" and isinstance(previous, tree.Number):
            letters = "i-npμ" + "".join(re.findall(r"Σ_\{?([a-z])", self.clause_text))
            return following.text != "_" and bool(re.fullmatch(f"[{letters}]+", token.text))
        return token.kind == "number" or (token.kind == "word" and following.text != "_")

    # Atoms

    def parse_atom(self, *, takes_digits: bool = True) -> Expression:
        token = self.token
        match token.kind:
            case "number" if takes_digits and (decimal := self._match_scientific_notation()):
                self.index += 4
                return tree.Number(self.get_span(token), decimal)
            case "number":
                return tree.Number(self.advance().span, token.text, token.is_bold)
            case "word":
                return self.parse_word(takes_digits)
            case "text" if self.script_depth:
                return tree.Word(self.advance().span, re.sub(r"\W", "", token.text), False, True)
            case "sign":
                return tree.Sign(self.advance().span, token.text)
            case "open":
                return self.parse_bracket()
            case "bar":
                self.advance()
                with self.enter_nesting(token.text):
                    content = self.parse_addition()
                if not self.accept(token.text):
                    raise self.create_syntax_error(token.text)
                return tree.Group(self.get_span(token), token.text, (content,))
            case "command":
                return self.parse_command()
        raise self.create_syntax_error(Phrase("operand"))

    def _match_scientific_notation(self) -> str | None:
        """Return the decimal digits of a following `1e-5`. `2e-1` may be `2 e − 1`, and is None."""
        tokens = self.tokens[self.index : self.index + 5]
        text = "".join(" " * token.is_spaced + token.text for token in tokens[:4]).lstrip()
        match = re.fullmatch(r"([0-9]+\.?[0-9]*)[eE]-([0-9]{1,2})", text)
        if not match or len(tokens) < 5 or tokens[4].kind == "script":
            return None
        is_unambiguous = re.fullmatch(r"1|[1-9]\.[0-9]+", match[1]) or int(match[2]) > 2
        return format(Decimal(text), "f") if is_unambiguous else None

    def parse_word(self, takes_digits: bool) -> tree.Word:
        token = self.advance()
        word = tree.Word(token.span, token.text, token.is_bold, token.is_atomic, token.is_tex)
        if prefix := re.match("Δ$|Delta(?![a-z]{2})", token.text):
            has_underscore = self.token.text == "_" and not token.is_tex and len(token.text) > 1
            following = self.tokens[self.index + has_underscore]
            if rest := token.text[prefix.end() :]:
                word = replace(word, text="Δ" + rest)
            elif following.kind == "word" and not (
                has_underscore and re.fullmatch("[ijk]+", following.text)
            ):
                self.index += has_underscore
                with self.enter_nesting(self.open_bar):
                    name = self.parse_word(takes_digits)
                return replace(name, span=self.get_span(token), text="Δ" + name.text)
        digits = self.token
        is_suffix = digits.kind == "number" and digits.text.isdigit() and not digits.is_spaced
        is_suffix &= word.is_bold or not digits.is_bold  # `b𝟏` is a product
        if takes_digits and is_suffix and not find_builtin(word.text):
            return replace(word, span=self.get_span(token), text=word.text + self.advance().text)
        return word

    def parse_command(self) -> Expression:
        command = self.advance()
        arguments = []
        for _ in range(2 if command.text == "frac" else 1):
            group = self.parse_bracket()
            arguments.append(self._create_list(command, list(group.children)))
        span = self.get_span(command)
        if command.text == "sqrt":
            return tree.Root(span, arguments[0])
        if derivative := match_fraction(*arguments):
            return replace(derivative, span=span)
        if scaled_derivative := match_scaled_fraction(*arguments):
            return tree.Fraction(span, *scaled_derivative)
        match arguments:  # the sign in the numerator of `−∂E/∂w`
            case [tree.Addition(terms=(body,), signs=("-",)) as negation, variable] if (
                derivative := match_fraction(body, variable)
            ):
                return tree.Group(span, "(", (replace(negation, terms=(derivative,)),))
        return tree.Fraction(span, *arguments)

    def parse_bracket(self) -> Expression:
        opening = self.advance()
        with self.enter_nesting():
            if opening.text == "cases":
                cases = tuple(self.parse_cases())
                return tree.Cases(self.get_span(opening), cases)
            if opening.text == "matrix":
                rows = tuple(self.parse_matrix_rows())
                return tree.Matrix(self.get_span(opening), rows)
            items = self.parse_list()
        if not self.accept(_CLOSING[opening.text]):
            raise self.create_syntax_error(_CLOSING[opening.text])
        return tree.Group(self.get_span(opening), opening.text, tuple(items))

    def _skip_tokens(self, *kinds: str) -> None:
        while self.token.kind in kinds and self.index < len(self.tokens) - 1:
            self.advance()

    def parse_cases(self) -> Iterator[tree.Qualified]:
        """Yield the value and the conditions of each row of a `cases` environment."""
        while True:
            self._skip_tokens("row", "column", "gap")
            if self.accept("end cases"):
                return
            value, conditions, is_default = self.parse_addition(), list[Expression](), False
            while self.token.kind != "row" and self.token.text != "end cases":
                if self.token.kind == "text":
                    is_default |= bool(_OTHERWISE.search(self.token.text))
                    is_remark = bool(conditions) and self.token.text.startswith("(")
                    if not (is_default or is_remark or _CONDITION_WORDS.fullmatch(self.token.text)):
                        raise self.create_syntax_error(Phrase("condition"))
                    self.advance()
                elif self.token.kind in ("column", "separator", "gap"):
                    self.advance()
                else:
                    condition = self.parse_item()
                    is_bracketed = isinstance(condition, tree.Group)
                    conditions += condition.children if is_bracketed else [condition]
            if not conditions and not is_default:
                raise self.create_syntax_error(Phrase("condition"))
            yield tree.Qualified(value.span, value, tuple(conditions))

    def parse_matrix_rows(self) -> Iterator[tuple[Expression, ...]]:
        while True:
            self._skip_tokens("row")
            if self.accept("end matrix"):
                return
            entries: list[Expression] = []
            while not entries or (self.token.kind != "row" and self.token.text != "end matrix"):
                self._skip_tokens("column", "separator", "gap")
                if self._skip_rule():
                    if self.token.kind == "row" or self.token.text == "end matrix":
                        break
                    continue
                entries.append(self.parse_item(is_chain=False))
                self._skip_tokens("column", "separator", "gap")
            if entries:
                yield tuple(entries)

    def _skip_rule(self) -> bool:
        """Skip a matrix cell that has only dashes or bars, which draw the extent of a vector."""
        end = self.index
        while self.tokens[end].text in ("-", "|"):
            end += 1
        is_cell_end = self.tokens[end].kind in ("column", "row")
        if end == self.index or not (is_cell_end or self.tokens[end].text == "end matrix"):
            return False
        self.index = end
        self._skip_tokens("column", "separator", "gap")
        return True


def _extend_unit_denominator(terms: list[Expression], signs: list[str]) -> None:
    """Rewrite `a/1 + e^u` in `terms` and `signs` to `a/(1 + e^u)`: no writer divides by 1.

    Raises:
        ReadError: For any other name after `/1`, as in `1 − y/1 − a`.
    """
    for index in reversed(range(1, len(terms))):
        quotient, exponential = terms[index - 1 : index + 1]
        if not isinstance(quotient, tree.Product) or quotient.operators[-1] != "/":
            continue
        *numerator, one = quotient.factors
        first_name = tree.get_base_text(tree.get_factors(exponential)[0])
        if one == tree.Number(one.span, "1") and first_name:
            if first_name not in ("e", "exp") or signs[index] != "+":
                raise one.span.create_error("ambiguous.scope")
            span = one.span.extend_to(terms.pop(index).span)
            total = tree.Addition(span, (one, exponential), ("", signs.pop(index)))
            factors = (*numerator, tree.Group(span, "(", (total,)))
            terms[index - 1] = tree.create_product(factors, quotient.operators)


def _needs_operand(factor: Expression) -> bool:
    """Return whether `factor` is a sum, product or derivative sign, which acts on what follows."""
    is_differentiation = isinstance(factor, tree.Derivative) and factor.body is None
    return is_differentiation or tree.get_base_text(factor) in ("Σ", "Π", "∇")


def _fold_intervals(items: list[Expression]) -> list[Expression]:
    """Fold `a, b, …, z` into an `Interval`, and `i = 1, …, n` into a chain that ends in one."""
    folded: list[Expression] = []
    pending = iter(items)
    for item in pending:
        is_ellipsis = isinstance(item, tree.Sign) and item.text == "…"
        last = next(pending, None) if is_ellipsis and folded else None
        if last is None:
            folded.append(item)
            continue
        leading: list[Expression] = []
        while folded and not isinstance(folded[-1], (tree.Chain, tree.Interval)):
            leading.insert(0, folded.pop())
        chain = folded.pop() if folded and isinstance(folded[-1], tree.Chain) else None
        if isinstance(chain, tree.Chain):
            leading.insert(0, chain.sides[-1])
        interval = tree.Interval(
            (leading or [item])[0].span.extend_to(last.span), tuple(leading), last
        )
        if isinstance(chain, tree.Chain):
            folded.append(replace(chain, sides=(*chain.sides[:-1], interval)))
        else:
            folded.append(interval)
    return folded

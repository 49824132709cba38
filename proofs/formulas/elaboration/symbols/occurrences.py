"""Collecting every occurrence of an identifier, with its scripts and following bracket."""

import re
from typing import NamedTuple

from proofs.formulas.algebra.activations import find_builtin
from proofs.formulas.algebra.identifiers import LETTER, SUBSCRIPT_WORDS
from proofs.formulas.elaboration.prose.conditions import is_range
from proofs.formulas.elaboration.prose.statements import DocumentStatements, SourceFormula
from proofs.formulas.syntax import tree
from proofs.formulas.syntax.flattening import flatten_expression
from proofs.formulas.syntax.limits import match_bounded_letters
from proofs.formulas.syntax.times_signs import is_likely_times_sign, iter_spaced_letters
from proofs.formulas.syntax.tree import Expression


class Occurrence(NamedTuple):
    """One occurrence of `word` in `formula`, with its syntactic context."""

    word: str
    formula: SourceFormula
    subscripts: tuple[str, ...] = ()
    superscripts: tuple[str, ...] = ()  # excluding transpose signs
    arguments: str = ""  # the content of the bracket that follows, if any
    side_index: int = 0  # within the chain
    is_head: bool = False  # it is the whole left side of the chain
    is_derivative_operand: bool = False  # it is the whole body or variable of a derivative
    is_atomic: bool = False
    is_primed: bool = False
    is_argument: bool = False  # it is the only content of a bracket after a name
    is_in_update: bool = False  # the right side of the chain is a sum, as in an update
    has_name_arguments: bool = False
    has_upright_label: bool = False  # its subscript is like `{\mathrm{out},j}`


def is_argument_list(node: Expression) -> bool:
    """Return whether `node` is a bracketed list of names, such as `(w, b)` or `(x_1, …, x_n)`."""
    if not isinstance(node, tree.Group) or node.bracket not in "([" or not node.bracket:
        return False
    return len(node.items) > 1 or all(
        isinstance(tree.split_scripts(item)[0], (tree.Word, tree.Interval))
        and not any(flatten_expression(part).isdigit() for kind, part in _get_superscripts(item))
        for item in node.items
    )


def _get_superscripts(node: Expression) -> list[tree.Script]:
    return [script for script in tree.split_scripts(node)[1] if script.kind == "^"]


def _starts_with_upright_label(script: tree.Script) -> bool:
    match script:
        case "_", tree.Group(items=(tree.Word(text=label, is_atomic=True), index, *_)):
            return label.isascii() and not (isinstance(index, tree.Word) and index.is_atomic)
    return False


def strip_transpose(superscript: Expression) -> tuple[Expression | None, bool]:
    """Return `superscript` without its transpose sign, and whether it had one, as `(l)T` does.

    The first item is None if `superscript` is only the sign.
    """
    *others, last = tree.get_factors(superscript)
    if flatten_expression(last) in ("T", "⊤") and all(isinstance(o, tree.Group) for o in others):
        return (others[0] if others else None), True
    base, scripts = tree.split_scripts(superscript)
    if [flatten_expression(content) for _, content in scripts] in (["T"], ["⊤"]):
        return base, True
    return superscript, False


class OccurrenceCollector:
    """Traverses the formulas of `statements`, collecting `occurrences` and running indices."""

    def __init__(self, statements: DocumentStatements) -> None:
        self.occurrences: list[Occurrence] = []
        # bound by a sum or range, or in index arithmetic
        self.running_letters: set[str] = set()
        self.has_matrix_product_sign = self.has_letter_times_sign = False
        for chain in statements.ranges:
            self._add_condition(chain)
        for formula in statements.formulas:
            self._formula = formula
            for self._side_index, side in enumerate(formula.chain.sides):
                self._visit_node(side, is_head=self._is_head(side))
            for condition in formula.conditions:
                self._add_condition(condition)
                if not is_range(condition):
                    self._visit_node(condition)
                    continue
                for part in condition.walk():  # a size such as `n_2`
                    if isinstance(part, tree.Scripted):
                        self._visit_node(part)
        self.occurrences = list(map(self._separate_indices, self.occurrences))

    def _separate_indices(self, occurrence: Occurrence) -> Occurrence:
        """Return `occurrence` with `w_ocuv` as `w_{o,c,u,v}`, if each letter is a running index."""

        def is_index_list(text: str) -> bool:
            has_fixed_step = bool(re.fullmatch("[01T][i-npqrs]{2,}", text))  # as in `H_0ji`
            is_running = len(text) > 2 and self.running_letters.issuperset(text)
            return has_fixed_step or (is_running and text not in SUBSCRIPT_WORDS)

        subscripts = (",".join(s) if is_index_list(s) else s for s in occurrence.subscripts)
        return occurrence._replace(subscripts=tuple(subscripts))

    def _is_head(self, side: Expression) -> bool:
        """Return whether `side` is a name or call that the current formula may define."""
        first, *rest = tree.get_factors(side)
        is_call = len(rest) == 1 and isinstance(tree.split_scripts(rest[0])[0], tree.Group)
        if is_call and not is_argument_list(bracket := tree.split_scripts(rest[0])[0]):
            is_call = bool(re.fullmatch(r"\([a-z][-+]1\)", flatten_expression(bracket)))
        is_equation = self._formula.chain.signs[0] in ("=", ":=", "←", "→", "+=", "-=")
        is_primed = is_call and any(kind == "′" for kind, _ in tree.split_scripts(first)[1])
        texts = map(flatten_expression, self._formula.chain.sides[:2])
        if tree.get_base_text(side) == "e" and re.match(r"e\^[^_=]*=.*exp", "=".join(texts)):
            return False  # as in `e^u = exp(u/2)²`, which does not define e
        return self._side_index == 0 and is_equation and (not rest or is_call) and not is_primed

    def _add_condition(self, condition: Expression) -> None:
        if is_range(condition):
            letter = condition.children[len(condition.children) - 2]
            self.running_letters.add(flatten_expression(letter).rstrip("′"))
        elif re.fullmatch(r"[a-z][=≠][a-z]", text := flatten_expression(condition)):
            self.running_letters.update(text[::2])

    def _visit_node(
        self, node: Expression, *, is_head: bool = False, is_derivative_operand: bool = False
    ) -> None:
        """Record the occurrences and running indices in `node`, recursively."""
        if isinstance(node, tree.Derivative):
            for part in node.children:
                first, *rest = tree.get_factors(part)
                is_single_operand = not rest or (len(rest) == 1 and is_argument_list(rest[0]))
                is_word = len(tree.get_base_text(first)) > 2 or part is not node.body
                self._visit_node(part, is_derivative_operand=is_single_operand and is_word)
            return
        if isinstance(node, tree.Addition) and any(
            tree.get_base_text(t) == "…" for t in node.terms
        ):
            self._add_ellipsis(node.terms[-1])
        elif isinstance(node, tree.Interval):
            self._add_ellipsis(node.last)
        elif isinstance(node, tree.Chain) and (
            position := re.fullmatch("[-+()a-z0-9]*[-+][a-z0-9]+=([a-z])", flatten_expression(node))
        ):  # the a of the indicator `[2 j − 1 = a]`
            self.running_letters.add(position[1])
        if isinstance(node, tree.Product):
            self.has_matrix_product_sign |= "@" in node.operators
            self.has_letter_times_sign |= any(
                is_likely_times_sign(node, index) for index in iter_spaced_letters(node)
            )
        factors = tree.get_factors(node)
        for index, factor in enumerate(factors):
            base, scripts = tree.split_scripts(factor)
            following = factors[index + 1] if index + 1 < len(factors) else None
            if isinstance(node, tree.Product) and following and node.operators[index + 1].strip():
                following = None
            if tree.get_base_text(base) in ("max", "min") and following:
                self._add_limits(scripts)
            if isinstance(base, tree.Word):
                self._add_word(
                    base, scripts, following, is_head and not index, is_derivative_operand
                )
            elif tree.get_base_text(base) in ("Σ", "Π"):
                self._add_limits(scripts)
            elif tree.get_base_text(base) in ("∂", "∇"):
                for _, content in scripts[:1]:
                    self._visit_node(content, is_derivative_operand=True)
            elif (
                isinstance(base, (tree.Derivative, tree.Addition, tree.Interval))
                and base is not node
            ):
                self._visit_node(base)
            else:
                first_index = len(self.occurrences)
                for child in base.children:
                    self._visit_node(child)
                if (
                    index
                    and isinstance(base, tree.Group)
                    and re.fullmatch(r"\([a-z](?:[-+]1)?\)", flatten_expression(base))
                ):
                    self.occurrences[first_index] = self.occurrences[first_index]._replace(
                        is_argument=True
                    )
            is_exponential = tree.get_base_text(base) == "e" or not isinstance(
                base, (tree.Word, tree.Sign)
            )
            for kind, content in scripts if is_exponential else ():
                if kind == "^" and not strip_transpose(content)[1]:
                    self._visit_node(content)

    def _add_ellipsis(self, last: Expression) -> None:
        """Record the subscript letters of `last` as running indices: n in `x_1 + … + x_n`."""
        for part in last.walk():
            for kind, content in tree.split_scripts(part)[1]:
                if kind == "_" and isinstance(content, tree.Word) and len(content.text) == 1:
                    self.running_letters.add(content.text)

    def _add_limits(self, scripts: tuple[tree.Script, ...]) -> None:
        """Record the indices that the limits in `scripts` bind, and visit the sizes in them."""
        for kind, content in scripts:
            limits = content.items if isinstance(content, tree.Group) else (content,)
            bounded = match_bounded_letters(limits) if kind == "_" else None
            self.running_letters.update(bounded.letters if bounded else ())
            for limit in limits if kind == "_" and not bounded else ():
                letters = limit.sides[0] if isinstance(limit, tree.Chain) else limit
                self.running_letters.update(re.findall(LETTER, flatten_expression(letters)))
            last = content.children[-1] if isinstance(content, tree.Chain) else content
            if kind == "^" or isinstance(last, tree.Interval):  # the j of `y_j = Σ_{i=1..j} x_i`
                end = flatten_expression(last.children[-1] if kind == "_" else last)
                left_scripts = tree.split_scripts(self._formula.chain.sides[0])[1]
                if end[0] in "ijkt" and any(
                    end[0] == flatten_expression(c) for _, c in left_scripts
                ):
                    self.running_letters.add(end[0])
            for part in content.walk():  # a size such as `n_in`
                if isinstance(part, tree.Scripted) and (
                    kind == "^" or isinstance(content, tree.Chain)
                ):
                    self._visit_node(part)

    def _add_word(
        self,
        word: tree.Word,
        scripts: tuple[tree.Script, ...],
        following: Expression | None,
        is_head: bool,
        is_derivative_operand: bool,
    ) -> None:
        """Record one occurrence of `word`. `following` is the juxtaposed next factor, or None."""
        bracket = tree.split_scripts(following)[0] if following else None
        has_arguments = isinstance(bracket, tree.Group) and bracket.bracket in ("(", "[", "{")
        has_arguments &= not tree.is_indicator(bracket)
        superscripts = (strip_transpose(content)[0] for kind, content in scripts if kind == "^")
        subscripts = tuple(flatten_expression(content) for kind, content in scripts if kind == "_")
        for subscript in subscripts:
            if re.search("[-+]", subscript) and len(set(re.findall(LETTER, subscript))) > 1:
                self.running_letters.update(re.findall(LETTER, subscript))
        self.has_matrix_product_sign |= find_builtin(word.text) == "dot"
        right = self._formula.chain.sides[1]
        self.occurrences.append(
            Occurrence(
                word.text,
                self._formula,
                subscripts,
                tuple(flatten_expression(content) for content in superscripts if content),
                flatten_expression(bracket)[1:-1] if bracket and has_arguments else "",
                self._side_index,
                is_head=is_head,
                is_derivative_operand=is_derivative_operand,
                is_atomic=word.is_atomic,
                is_primed=any(kind == "′" for kind, _ in scripts),
                is_in_update=isinstance(right, tree.Addition),
                has_name_arguments=bool(bracket and is_argument_list(bracket)),
                has_upright_label=any(map(_starts_with_upright_label, scripts)),
            )
        )

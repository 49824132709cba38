"""Classifying the formulas within a proof by contradiction, from their syntax alone."""

import re
from collections.abc import Iterable, Iterator, Set
from itertools import pairwise
from typing import Literal

from proofs.formulas.algebra.activations import find_builtin
from proofs.formulas.elaboration.prose.conditions import is_literal
from proofs.formulas.elaboration.prose.declarations import is_name
from proofs.formulas.elaboration.prose.statements import StatedUnit
from proofs.formulas.syntax import tree
from proofs.formulas.syntax.flattening import flatten_expression
from proofs.formulas.syntax.relations import INEQUALITIES, MIRRORED_SIGNS
from proofs.formulas.syntax.tree import Chain, Expression

type FormulaKind = Literal["step", "unchecked", "other"]

_OUTPUT_NAME = re.compile(r"[ytdoŷ]|out(?:put)?|target|XOR|xor|label|class")
_ARGUMENT_NAME = re.compile(r"[zuvsxn]|net")
_CALL = re.compile(r"([fghHuφϕσ]|[A-Za-z]{3,}) ?\((.*)\)")


def has_inequality(node: Expression) -> bool:
    """Return whether `node` contains an inequality."""
    return any(isinstance(p, Chain) and not INEQUALITIES.isdisjoint(p.signs) for p in node.walk())


def is_input_value(chain: Chain) -> bool:
    """Return whether `chain` gives a number to an input, as `x = 2` and `x_1 = x_2 = 0` do."""
    *names, value = chain.sides
    is_input = all(re.fullmatch("x_?[0-9]?", flatten_expression(name)) for name in names)
    return set(chain.signs) == {"="} and is_input and is_literal(value)


def list_names(node: Expression) -> set[str]:
    """Return the words in `node`, without their scripts."""
    return {part.text for part in node.walk() if isinstance(part, tree.Word)}


def _iter_signed_terms(node: Expression, sign: int) -> Iterator[tuple[Expression, int]]:
    """Yield each term of the sum `node` that is no number, with its own sign times `sign`."""
    if isinstance(node, tree.Addition):
        for term, text in zip(node.terms, node.signs, strict=True):
            yield from _iter_signed_terms(term, -sign if text == "-" else sign)
    elif not is_literal(node):
        yield node, sign


class FormulaClassifier:
    """Separates the steps of a proof from definitions and from descriptions of a threshold unit."""

    def __init__(self, *, has_truth_table: bool) -> None:
        self.has_truth_table = has_truth_table
        self.input_dependents: set[str] = set()  # such as z, after `z = w_1 x_1 + w_2 x_2`
        self.defined_functions: set[str] = set()

    def uses_truth_table_input(self, node: Expression) -> bool:
        """Return whether `node` depends on the inputs of the truth table."""
        return self.has_truth_table and any(
            name in self.input_dependents or re.fullmatch(r"(?:[wWabθ][0-9]?)?[xX][0-9]?", name)
            for name in list_names(node)
        )

    def describe_unit(self, nodes: Iterable[Expression]) -> StatedUnit:
        """Return the comparisons of the net input in `nodes`, and the sign of its bias."""
        comparisons, bias_signs = set[str](), set[tuple[str, int]]()
        for part in (part for node in nodes for part in node.walk()):
            differences = [(list(_iter_signed_terms(part, 1)), "")] * isinstance(
                part, tree.Addition
            )
            if isinstance(part, Chain) and not part.is_continuation:
                differences = [
                    ([*_iter_signed_terms(left, 1), *_iter_signed_terms(right, -1)], sign)
                    for (left, right), sign in zip(pairwise(part.sides), part.signs, strict=True)
                    if sign in MIRRORED_SIGNS
                ]
            for terms, comparison in differences:
                input_signs = {sign for term, sign in terms if self._is_net_input(term)}
                if len(input_signs) != 1:
                    continue
                [input_sign] = input_signs
                if comparison:
                    comparisons.add(comparison if input_sign > 0 else MIRRORED_SIGNS[comparison])
                bias_signs.update(
                    (flatten_expression(term).replace("_", ""), sign * input_sign)
                    for term, sign in terms
                    if is_name(term) and not self._is_net_input(term)
                )
        return StatedUnit(frozenset(comparisons), frozenset(bias_signs))

    def _is_net_input(self, term: Expression) -> bool:
        is_argument = _ARGUMENT_NAME.fullmatch(flatten_expression(term)) is not None
        return is_argument or self.uses_truth_table_input(term)

    def classify(
        self,
        chain: Chain,
        known_names: Set[str],
        *,
        is_defining: bool,
        follows_unchecked_formula: bool,
    ) -> tuple[FormulaKind, Chain]:
        """Return the kind of `chain`, and its part that is a step.

        Args:
            chain: A formula that is not a continuation.
            known_names: The names in the earlier steps of the proof.
            is_defining: Whether a cue such as "let" introduces `chain`.
            follows_unchecked_formula: Whether one precedes `chain` in its sentence.
        """
        has_derivative = any(isinstance(part, tree.Derivative) for part in chain.walk())
        if has_derivative or not INEQUALITIES.union("=").issuperset(chain.signs):
            return "other", chain
        first, is_equation = chain.sides[0], set(chain.signs) == {"="}
        call = _CALL.fullmatch(flatten_expression(first))
        if call and is_equation and _ARGUMENT_NAME.fullmatch(call[2]):
            if (
                self.has_truth_table and follows_unchecked_formula
            ):  # the condition of this case came first
                return "unchecked", chain
            self.defined_functions.add(call[1])
            return "other", chain
        if self.has_truth_table:
            if len(chain.sides) > 2 and chain.signs[0] == "=" and self._is_row_name(chain):
                sides = chain.sides[1:]
                rest = Chain(sides[0].span.extend_to(chain.span), sides, chain.relations[1:])
                return self.classify(
                    rest, known_names, is_defining=False, follows_unchecked_formula=False
                )
            is_argument = not known_names and _ARGUMENT_NAME.fullmatch(flatten_expression(first))
            if is_argument and len(chain.sides) == 2 and not is_equation:
                return "unchecked", chain  # the condition under which the unit fires
            if self._is_description(chain, call[1] if call else ""):
                return "unchecked", chain
        is_definition = is_name(first) and not list_names(first) <= known_names
        is_definition &= bool(list_names(chain.sides[1])) and chain.signs[0] == "="
        if is_definition or (is_equation and is_defining):
            return "other", chain
        return "step", chain

    def _is_row_name(self, chain: Chain) -> bool:
        """Return whether the first side of `chain` only names the unit's value at one input."""
        name = flatten_expression(chain.sides[0])
        is_unit_value_name = name in self.input_dependents or re.fullmatch("net|[zsy]", name)
        depends_on_input = is_unit_value_name or self.uses_truth_table_input(chain.sides[0])
        return bool(depends_on_input) and not self.uses_truth_table_input(chain.sides[1])

    def _is_description(self, chain: Chain, function: str) -> bool:
        """Return whether `chain` states how the unit works or what it outputs."""
        first, last = chain.sides[0], chain.sides[-1]
        is_output = chain.signs[0] == "=" and _OUTPUT_NAME.fullmatch(flatten_expression(first))
        if any(map(self.uses_truth_table_input, chain.sides[1:])) and is_name(first):
            self.input_dependents |= list_names(first) if chain.signs[0] == "=" else set()
        if self.uses_truth_table_input(chain) or is_output:
            return has_inequality(chain) or not list_names(last) or len(chain.sides) == 2
        if function and flatten_expression(first).endswith("(0)"):  # as in `step(0) = 1`
            return True
        is_undefined_function = function and function not in self.defined_functions
        return bool(is_undefined_function) and not find_builtin(function) and not list_names(last)

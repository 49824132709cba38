"""The builder of a worked solution. The solvers compute every value and pass it in."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import prod
from typing import Any

import numpy as np

from proofs.documents.builder import DocumentBuilder, is_text
from proofs.documents.model import Block, Equations, Heading, Paragraph, Row, Table, Text
from proofs.exercises.formulas import SAMPLES, StepFormula, momentum, rewrite_top_down
from proofs.exercises.number_format import format_numbers, is_shown_exactly, to_numeral
from proofs.formulas.printing.printer import to_unicode
from proofs.kernel.terms import (
    ONE,
    Add,
    Mul,
    Neg,
    Node,
    Num,
    Sum,
    Symbol,
    Term,
    Var,
    as_term,
    create_equation,
    substitute_symbols,
)

DEFAULT_TERM_BUDGET, MAX_TERM_BUDGET = 72, 5000  # number of products shown in a solution
MAX_DEFAULT_STEP_TERMS = 300  # a step with more products is shown only if `show` is set
HEAD_ROW_COUNT, TAIL_ROW_COUNT = 40, 8  # rows kept when a long table is truncated


@dataclass(frozen=True)
class CalculationStep:
    """One computed number, as formula, substitution and value."""

    section: str
    quantity: Term
    formula: Term
    substitution: Term
    value: Any  # not rounded

    def as_json(self) -> dict[str, Any]:
        texts = {k: to_unicode(getattr(self, k)) for k in ("quantity", "formula", "substitution")}
        return {"section": self.section, **texts, "value": float(self.value)}


class SolutionBuilder(DocumentBuilder):
    """Accumulates the blocks, steps and formulas of a worked solution.

    Formulas are passed with the standard letters and all their indices. `format_variable` converts
    each variable to its displayed form.
    """

    def __init__(
        self,
        lang: str,
        digits: int,
        show: int | None,
        sample_letter: str,
        *,
        is_brief: bool = False,
        author: str = "",
    ) -> None:
        super().__init__("work", lang, is_brief=is_brief, author=author)
        self.digits, self._show = digits, show
        self._index_substitutions: dict[Node, Term] = {SAMPLES.index: Symbol(sample_letter)}
        self.format_variable: Callable[[Var], Term] = lambda entry: entry
        self.samples: Sequence[int] = ()  # the 1-based range of a sum over p
        self.is_batched = False  # whether formulas have a sample index
        self.is_exact = True  # until a number is rounded
        self.steps: list[CalculationStep] = []
        self.formulas: dict[Node, Row] = {}  # the formulas used, in their general form
        self._registered_keys: set[object] = set()
        self._values: dict[tuple[Any, ...], Any] = {}
        self._section, self._remaining_terms = "", MAX_TERM_BUDGET

    # Text and tables

    def render_value(self, value: object) -> Text:
        """Convert `value` to text, with the notation applied and numbers rounded to `digits`."""
        if isinstance(value, Node):
            value = self._apply_notation(value)
        elif not (isinstance(value, str) or is_text(value)):
            self.is_exact &= all(map(is_shown_exactly, np.array(value, object).flat))
            value = format_numbers(value, self.digits)
        return super().render_value(value)

    def add_heading(self, key: str, /, **values: object) -> None:
        """Append the entry `key` as a heading, which names the section of the following steps."""
        self.add_block(Heading(self.render_text(key, **values), 2 if self.is_brief else 1))
        self._section = self.render_string(key, **values)

    def add_block(self, block: Block) -> None:
        """Append `block`. The brief form omits figures, and merges adjacent equations."""
        if not self.is_brief:
            super().add_block(block)
        elif isinstance(block, Equations) and isinstance(last := self.blocks[-1], Equations):
            self.blocks[-1] = Equations((*last.rows, *block.rows))
        elif isinstance(block, (Heading, Paragraph, Equations, Table)):
            super().add_block(block)

    def add_table(self, header: Iterable[object], rows: Iterable[Iterable[object]]) -> None:
        """Append a table, with the middle of `rows` replaced by an ellipsis if it is long."""
        titles, shown_rows = list(header), list(rows)
        if len(shown_rows) > HEAD_ROW_COUNT + TAIL_ROW_COUNT + 2:
            shown_rows[HEAD_ROW_COUNT:-TAIL_ROW_COUNT] = [["…"] * len(titles)]
        super().add_table(titles, shown_rows)

    def allocate_steps(
        self, step_count: int, terms_per_step: int, default_budget: int = DEFAULT_TERM_BUDGET
    ) -> int:
        """Return how many of `step_count` steps to show in full, and deduct their terms.

        Each step has about `terms_per_step` products. `default_budget` limits the products if the
        problem does not set `show`.
        """
        default_count = (
            max(1, default_budget // terms_per_step)
            if terms_per_step <= MAX_DEFAULT_STEP_TERMS
            else 0
        )
        requested_count = default_count if self._show is None else self._show
        shown_count = min(step_count, requested_count, self._remaining_terms // terms_per_step)
        self._remaining_terms -= shown_count * terms_per_step
        return shown_count

    def add_truncation_note(self, shown_count: int, step_count: int) -> None:
        if shown_count < step_count:
            self.add_sentence("truncation-note", count=shown_count, total=step_count)

    # Numbers

    def set_values(
        self, entry: Var, values: Any, *leading_indices: int, first_index: int = 1
    ) -> None:
        """Store the array `values` of the variable `entry`.

        `leading_indices` fixes the first indices of `entry`. The first axis of `values` is numbered
        from `first_index`, and the other axes from 1.
        """
        for position, value in np.ndenumerate(np.array(values, object)):
            indices = [n + (1 if axis else first_index) for axis, n in enumerate(position)]
            self._values[entry.name, *leading_indices, *indices] = value

    def register_formula(self, formula: StepFormula, **indices: int) -> None:
        """Add `formula` to the formula list, with `indices` substituted and the rest symbolic."""
        key = formula, tuple(indices.items()), self.is_batched, len(self.samples) == 1
        if key in self._registered_keys:
            return
        self._registered_keys.add(key)

        def simplify_sample_sum(node: Node) -> Node | None:
            if self.is_batched:  # batches differ in size
                return Symbol("P") if node is SAMPLES.high else None
            is_over_samples = isinstance(node, Sum) and node.over.index is SAMPLES.index
            return node.children[1] if is_over_samples and len(self.samples) == 1 else None

        general_equation = _simplify_node(
            rewrite_top_down(
                _substitute_indices(create_equation(formula.left, formula.right), indices),
                simplify_sample_sum,
            )
        )
        statement, reason = (
            _simplify_node(self._apply_notation(general_equation)),
            self.render_text(f"reason-{formula.reason}"),
        )
        if momentum.name in formula.right.array_names and formula.reason != "momentum-only":
            reason = self.render_text("with-momentum", reason=reason)
        if formula.theorem:
            reason = self.render_text("proved-in", reason=reason, theorem=formula.theorem)
        self.formulas.setdefault(statement, Row(statement, self.context, reason))

    def add_step(
        self, step_formula: StepFormula, *, intermediate: Term | None = None, **indices: int
    ) -> None:
        """Append the instance of `step_formula` at `indices`.

        `intermediate` is an extra stage between the substitution and the value.
        """
        left, right = (
            self._instantiate_term(side, indices)
            for side in (step_formula.left, step_formula.right)
        )
        if isinstance(left, Var) and isinstance(right, Add):
            self._clear_rounding_error(left, right)
        value = self._evaluate_term(left)
        formula, substitution = self._apply_notation(right), self._substitute_values(right)
        quantity = self._apply_notation(left)
        self.steps.append(CalculationStep(self._section, quantity, formula, substitution, value))
        stages = (
            []
            if intermediate is None
            else [self._substitute_values(self._instantiate_term(intermediate, indices))]
        )
        formulas = [] if self.is_brief else [formula]  # the list of formulas has its general form
        sides = dict.fromkeys([*formulas, substitution, *stages, self._format_value(left)])
        rows = (
            Row(create_equation(quantity, side), None, (), n > 0) for n, side in enumerate(sides)
        )
        self.add_equations(rows)

    def _clear_rounding_error(self, left: Var, right: Add) -> None:
        """Set `left` to 0 if it is only float64 cancellation error, as in 0.1 + 0.2 − 0.3."""
        value = self._evaluate_term(left)
        if isinstance(value, float) and abs(value) < 1e-14:
            magnitudes = (
                prod(abs(self._evaluate_term(part)) for part in _iter_variables(term))
                for term in right.terms
            )
            if abs(value) < 1e-14 * max(magnitudes):
                self._values[self._compute_key(left)] = 0.0

    def _instantiate_term(self, term: Term, indices: dict[str, int]) -> Term:
        def expand_sum(node: Node) -> Node | None:
            if not isinstance(node, Sum):
                return None
            index = node.over.index
            index_values = (
                self.samples
                if index is SAMPLES.index
                else range(1, self._evaluate_term(node.over.high) + 1)
            )
            terms = (_substitute_indices(node.body, {index.name: n}) for n in index_values)
            return Add(tuple(rewrite_top_down(term, expand_sum) for term in terms))

        instance: Term = _simplify_node(
            rewrite_top_down(_substitute_indices(term, indices), expand_sum)
        )
        return instance

    def _apply_notation(self, node: Node) -> Any:
        def format_node(part: Node) -> Node | None:
            if not isinstance(part, Var):
                return self._index_substitutions.get(part)
            entry = part.map(
                lambda n: (
                    self._apply_notation(n) if n.free_symbols else as_term(self._evaluate_term(n))
                )
            )
            is_size = part.name in ("n", "P") and not entry.free_symbols
            return as_term(self._evaluate_term(entry)) if is_size else self.format_variable(entry)

        return rewrite_top_down(node, format_node)

    def _substitute_values(self, term: Term) -> Any:
        return rewrite_top_down(
            term, lambda v: self._format_value(v) if isinstance(v, Var) else None
        )

    def _format_value(self, entry: Term) -> Term:
        value = self._evaluate_term(entry)
        self.is_exact &= is_shown_exactly(value)
        return to_numeral(value, self.digits)

    def _compute_key(self, entry: Var) -> tuple[Any, ...]:
        return entry.name, *map(self._evaluate_term, entry.indices)

    def _evaluate_term(self, term: Term) -> Any:
        """Return the value of `term`: a variable, or an index expression such as l − 1."""
        match term:
            case Var("P", ()):
                return len(self.samples)
            case Var():
                return self._values[self._compute_key(term)]
            case Num():
                return term.value
            case Neg(operand):
                return -self._evaluate_term(operand)
        return sum(self._evaluate_term(part) for part in term.children if isinstance(part, Term))


def _iter_variables(term: Term) -> Iterable[Var]:
    return (part for part in term.walk() if isinstance(part, Var))


def _substitute_indices(node: Any, indices: dict[str, int]) -> Any:
    return _substitute_pairs(node, tuple(indices.items()))


@lru_cache(maxsize=4096)  # the variants of an assignment share their formulas
def _substitute_pairs(node: Any, indices: tuple[tuple[str, int], ...]) -> Any:
    return substitute_symbols(node, {Symbol(name): as_term(n) for name, n in indices})


@lru_cache(maxsize=4096)
def _simplify_node(node: Any) -> Any:
    """Remove the parentheses, unit factors and double negations that substitution leaves."""
    node = node if isinstance(node, Var) else node.map(_simplify_node)
    match node:
        case Neg(Neg(operand)):
            return operand
        case Sum(over, body, _) if over.high is ONE:
            return substitute_symbols(body, {over.index: ONE})
        case Add(terms):
            parts = [q for term in terms for q in (term.terms if isinstance(term, Add) else [term])]
            return parts[0] if len(parts) == 1 else Add(tuple(parts))
        case Mul(factors):
            parts = [q for f in factors for q in (f.factors if isinstance(f, Mul) else [f])]
            parts = [part for part in parts if part is not ONE] or [ONE]
            return parts[0] if len(parts) == 1 else Mul(tuple(parts))
    return node

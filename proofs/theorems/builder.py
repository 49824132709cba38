"""The proof builder of catalogue theorems, which adapts one proof to any notation."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from proofs.derivation.proof.builder import ProofBuilder
from proofs.derivation.proof.steps import Calculation, PlaceholderValue, ProofStep, create_reason
from proofs.documents.model import InlineFormula, Row, Text
from proofs.formulas.algebra.abbreviation import abbreviate_statement, abbreviate_term
from proofs.formulas.algebra.view_nodes import has_forward_implication
from proofs.formulas.notation.model import Notation
from proofs.kernel import declarations, rules
from proofs.kernel.context import Context
from proofs.kernel.declarations import Definition
from proofs.kernel.rules import Theorem
from proofs.kernel.terms import ONE, Range, Statement, Symbol, Term
from proofs.kernel.well_formedness import check_well_formed
from proofs.theorems.lemmas.vectors import cite_equations


class TheoremBuilder(ProofBuilder):
    """A proof builder that renames index and size letters that collide with the notation.

    Every template may use the placeholders `{threshold}` and `{thresholds}`, which expand to the
    notation's term for a bias.

    Attributes:
        has_plots: Whether to compute the numerical plots, on which no checked line depends.
    """

    def __init__(
        self,
        name: str,
        notation: Notation,
        lang: str,
        *,
        is_brief: bool = False,
        author: str = "",
        has_plots: bool = True,
    ) -> None:
        super().__init__(name, notation, lang, is_brief=is_brief, author=author)
        self.has_plots = has_plots and not is_brief
        singular, plural = (
            ("bias", "biases") if notation.bias_sign > 0 else ("threshold", "thresholds")
        )
        self.default_values = {
            "threshold": create_reason(f"notation.{singular}"),
            "thresholds": create_reason(f"notation.{plural}"),
        }
        self._is_abbreviating = False
        self._condensed_steps: list[ProofStep] | None = None  # a list inside `condense_in_brief`
        self._vector_axis: Range | None = None

    def enable_abbreviations(self, vector_axis: Range | None = None) -> None:
        """Display later formulas with `t ∈ {0, 1}` for `t² = t`, and with guards before `⇒`.

        With `vector_axis`, entries along that range are displayed as vectors, and their sums as dot
        products and norms. The theorems keep their indexed form.
        """
        self._is_abbreviating, self._vector_axis = True, vector_axis

    def declare_index(self, letter: str, size: str) -> Range:
        return super().declare_index(
            self.notation.choose_nonconflicting_letter(letter),
            self.notation.choose_nonconflicting_letter(size),
        )

    def create_range(self, letter: str, high: Term) -> Range:
        """Return a range with index `letter` from 1 to `high`, an already declared size."""
        return Range(Symbol(self.notation.choose_nonconflicting_letter(letter)), ONE, high)

    def define_clauses(self, definitions: Sequence[Definition], *reason_keys: str) -> list[Theorem]:
        """Define arrays and show each clause with the corresponding key of `reason_keys`.

        The base case of a recursive definition is a separate clause, with a separate reason.
        """
        self.context = declarations.define_arrays(self.context, *definitions)
        clauses = [
            clause
            for definition in definitions
            for clause in rules.get_definition(self.context, definition.name)
        ]
        return self.show_theorems(*zip(clauses, map(create_reason, reason_keys), strict=True))

    @contextmanager
    def condense_in_brief(self, *, is_result: bool = False) -> Iterator[None]:
        """In the brief form, show only the conclusions of the calculations, in one block.

        Each cites the lines that its calculation cites, of which there must be one to three. It
        says "likewise", unless `is_result` marks the block as a result.
        """
        if not self.is_brief:
            yield
            return
        steps: list[ProofStep] = []
        self._condensed_steps = steps
        try:
            yield
        finally:
            self._condensed_steps = None
        if not is_result:
            steps = [
                replace(step, reason=create_reason("proof.likewise", reason=step.reason))
                for step in steps
            ]
        self.show_steps(*steps, is_result=is_result)

    def show_calculation(self, calculation: Calculation) -> Theorem:
        if self._condensed_steps is None:
            return super().show_calculation(calculation)
        values = (value for step in calculation.steps for value in step.reason.values.values())
        cited_theorems = dict.fromkeys(value for value in values if isinstance(value, Theorem))
        self._condensed_steps.append(calculation.to_single_step(cite_equations(*cited_theorems)))
        return self._condensed_steps[-1].theorem

    def explain_separate_bias(self, bias: Term, net: Term) -> None:
        """Explain the gradient of `bias` if the notation excludes it from the net input `net`."""
        if not self.notation.bias_in_net:
            self.add_paragraph("notation.separate-bias-gradient", bias=bias, net=net)

    def _record_row(self, step: ProofStep, numbered_theorem: Theorem | None) -> Row:
        if self._is_abbreviating and step.matrix_view is None:
            theorem = step.theorem
            view = abbreviate_statement(theorem.context, theorem.statement, self._vector_axis)
            # A continuation omits its left side, which in a forward implication is the guard.
            if not (step.is_continuation and has_forward_implication(view)):
                step = replace(step, matrix_view=view)
        return super()._record_row(step, numbered_theorem)

    def _render_in_context(self, context: Context, value: PlaceholderValue | Text) -> Text:
        match value:
            case Term() if self._vector_axis:
                check_well_formed(context, value)
                value = InlineFormula(abbreviate_term(context, value, self._vector_axis), context)
            case InlineFormula(Statement() as statement, Context() as scope) if (
                self._is_abbreviating
            ):
                view = abbreviate_statement(scope, statement, self._vector_axis)
                value = InlineFormula(view, scope)
        return super()._render_in_context(context, value)

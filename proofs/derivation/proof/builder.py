"""The proof builder, which assembles checked steps and catalogue texts into a document."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial

from proofs.derivation.proof.result import Line, Proved
from proofs.derivation.proof.selection import Citation, RecordedLine, select_lines
from proofs.derivation.proof.steps import (
    Calculation,
    PlaceholderValue,
    ProofStep,
    Reason,
    create_reason,
    prove_step,
    to_checked_formula,
)
from proofs.documents.builder import DocumentBuilder
from proofs.documents.model import Block, Equations, InlineFormula, Paragraph, Row, Text
from proofs.documents.writers.plain_text import to_plain_string
from proofs.formulas.algebra.matrices import expand_view
from proofs.formulas.notation.model import Notation
from proofs.i18n.catalogues import has_phrase
from proofs.kernel import declarations, rules
from proofs.kernel.context import Context
from proofs.kernel.declarations import Definition
from proofs.kernel.errors import ProofsError
from proofs.kernel.rules import Theorem
from proofs.kernel.terms import ONE, Binder, ForAll, Range, Statement, Symbol, Term, Var
from proofs.tactics.basic import QuantifierPrefix, Tactic, extend_context, prove_by_instance


class ProofBuilder(DocumentBuilder[PlaceholderValue]):
    """A mutable builder for one proof. `build` returns the immutable result.

    The `declare_*` methods, `define` and `assume` extend `context`. The `prove_*` methods have the
    kernel check a statement. The `show_*` and `add_*` methods append to the document.

    The brief form has the same checked steps. A line shown inside `omit_from_brief` appears in it
    only if another line depends on it.

    Attributes:
        name: The name of the proof, which is also its catalogue topic.
        notation: The symbols and sign conventions of the proof.
        context: The kernel context in which the next step is proved.
        is_solution: Whether the statement sets a task, so that the brief form has "Solution." in
            place of "Proof." and ∎.
    """

    def __init__(
        self, name: str, notation: Notation, lang: str, *, is_brief: bool = False, author: str = ""
    ) -> None:
        super().__init__(name, lang, is_brief=is_brief, author=author)
        self.name, self.notation = name, notation
        self.is_solution = False
        self._advice: list[str] = []
        self._lines: list[RecordedLine] = []
        self._numbers_by_theorem: dict[Theorem, int] = {}
        # equation numbers for theorems that are proved again
        self._numbers_by_statement: dict[Statement, int] = {}
        self._results: dict[str, Theorem] = {}
        self._unchecked_assumptions: list[Text] = []
        self._brief_assumptions: list[Text] = []  # those not added inside `omit_from_brief`
        self._text_binders: QuantifierPrefix = ()

    # Declarations, definitions and hypotheses

    def reset_context(self) -> None:
        """Clear the context and the text scope. The document is not changed."""
        self.context, self._text_binders = Context(), ()

    def declare_size(self, name: str, *axes: Range) -> Var:
        """Declare `name` as an integer of at least 1, indexed by `axes`, and return its entry."""
        self.context = declarations.declare_array(self.context, name, axes, minimum=1)
        return Var(name, tuple(axis.index for axis in axes))

    def declare_index(self, letter: str, size_name: str) -> Range:
        """Declare `size_name`, and return the range of `letter` from 1 to that size.

        The range is added to the text scope, so paragraphs may refer to the index.
        """
        index_range = Range(Symbol(letter), ONE, self.declare_size(size_name))
        self.set_text_scope(*self._text_binders, index_range)
        return index_range

    def set_text_scope(self, *binders: Binder | Statement) -> None:
        """Set the binders and guards under which terms in paragraphs are checked."""
        self._text_binders = binders

    def declare_array(self, name: str, *axes: Range) -> Var:
        """Declare the real array `name` with `axes`, and return its general entry."""
        self.context = declarations.declare_array(self.context, name, axes)
        return Var(name, tuple(axis.index for axis in axes))

    def declare_function(self, name: str, *axes: Range, of_vector: bool = False) -> InlineFormula:
        """Declare `name` as an arbitrary differentiable function, and return it for use in text."""
        self.context = declarations.declare_function(
            self.context, name, axes, takes_vector=of_vector
        )
        return InlineFormula(Var(name, tuple(axis.index for axis in axes)), self.context)

    def define(
        self, *definitions: tuple[Definition, Reason], introduction: Reason | None = None
    ) -> list[Theorem]:
        """Add `definitions` to the context, and show them in one block.

        Args:
            definitions: Pairs of a definition and the reason that is shown beside it.
            introduction: A paragraph to add before the block. It may refer to the new arrays.

        Returns:
            One theorem for each clause of each definition.
        """
        self.context = declarations.define_arrays(
            self.context, *(definition for definition, _ in definitions)
        )
        if introduction:
            self.add_paragraph(introduction.key, **introduction.values)
        return self.show_theorems(
            *(
                (clause, reason)
                for definition, reason in definitions
                for clause in rules.get_definition(self.context, definition.name)
            )
        )

    def assume(self, *hypotheses: tuple[Statement, Reason]) -> list[Theorem]:
        """Add `hypotheses` to the context, show them, and return them as theorems."""
        return self.show_steps(*(self.assume_step(*hypothesis) for hypothesis in hypotheses))

    def assume_step(self, statement: Statement, reason: Reason) -> ProofStep:
        """Add the hypothesis `statement` to the context, and return its step without showing it."""
        theorem = rules.assume_hypothesis(self.context, statement)
        self.context = theorem.context
        return ProofStep(theorem, reason, prove_by_instance(theorem))

    def add_unchecked_assumption(self, key: str, /, **values: PlaceholderValue) -> None:
        """Record the text `key` as an assumption that the kernel does not check."""
        self._unchecked_assumptions.append(self.render_text(key, **values))
        if not self._is_omitting:
            self._brief_assumptions.append(self._unchecked_assumptions[-1])

    # Steps

    def prove_step(self, statement: Statement, reason: Reason, tactic: Tactic) -> ProofStep:
        """Prove `statement` with `tactic`, and return the step without showing it."""
        return prove_step(self.context, statement, reason, tactic)

    def prove_and_show(self, statement: Statement, reason: Reason, tactic: Tactic) -> Theorem:
        """Prove `statement` with `tactic`, show it as one row, and return the theorem."""
        return self.show_steps(self.prove_step(statement, reason, tactic))[0]

    def prove_matrix_step(
        self, matrix_view: Statement, reason: Reason, tactic: Tactic
    ) -> ProofStep:
        """Prove the indexed expansion of `matrix_view`; the step is displayed in matrix form."""
        return prove_step(
            self.context,
            expand_view(self.context, matrix_view),
            reason,
            tactic,
            matrix_view=matrix_view,
        )

    def start_calculation(self, left: Term, *binders: Binder | Statement) -> Calculation:
        """Return an empty calculation that starts from `left`, under `binders`."""
        return Calculation(self.context, binders, left)

    def show_theorems(
        self, *theorems: tuple[Theorem, Reason], is_result: bool = False
    ) -> list[Theorem]:
        """Show `theorems`, which are already proved, beside their reasons, and return them."""
        self.show_steps(
            *(
                ProofStep(theorem, reason, prove_by_instance(theorem))
                for theorem, reason in theorems
            ),
            is_result=is_result,
        )
        return [theorem for theorem, _ in theorems]

    def show_cases(self, cases: Sequence[Theorem], reason: Reason) -> None:
        """Show `cases`, which are guarded equations with the same left side, in one brace."""
        first, *other_cases = cases
        self.show_steps(
            ProofStep(first, reason, prove_by_instance(first), other_cases=tuple(other_cases))
        )

    def show_steps(self, *steps: ProofStep, is_result: bool = False) -> list[Theorem]:
        """Show `steps` in one block, and return their theorems.

        Each step gets an equation number, unless the next step continues it or it has a brace.
        `is_result` marks the block as a result.
        """
        continuation_flags = [*(step.is_continuation for step in steps[1:]), False]
        rows = [
            self._record_row(
                step, None if is_continued or step.is_system or step.other_cases else step.theorem
            )
            for step, is_continued in zip(steps, continuation_flags, strict=True)
        ]
        self.blocks.append(Equations(tuple(rows), is_result))  # `select_lines` filters the rows
        return [step.theorem for step in steps]

    def show_calculation(self, calculation: Calculation) -> Theorem:
        """Show `calculation`, and return its conclusion, to which its equation number refers."""
        *earlier_steps, last_step = calculation.steps
        # The last row shows the binders and guards, unless one is an induction hypothesis, which is
        # already shown above.
        if not any(isinstance(binder, ForAll) for binder in calculation.binders):
            last_step = calculation.generalize_last_step()
        conclusion = calculation.prove_conclusion()
        rows = [
            *(self._record_row(step, None) for step in earlier_steps),
            self._record_row(last_step, conclusion),
        ]
        self.blocks.append(Equations(tuple(rows)))
        return conclusion

    def show_results(self, results: Mapping[str, Theorem]) -> None:
        """Record `results`, and show each beside the catalogue text whose key is its name."""
        self.record_results(results)
        labelled_theorems = (
            (theorem, create_reason(f"{self.name}.{name}")) for name, theorem in results.items()
        )
        self.show_theorems(*labelled_theorems, is_result=True)

    def record_results(self, results: Mapping[str, Theorem]) -> None:
        """Store `results` by name for `Proved.theorems`, without showing them.

        Raises:
            ProofsError: `open-result`, if the context of a theorem has a bound symbol.
        """
        for name, theorem in results.items():
            if theorem.context.bound:  # a bound symbol would be an unlisted hypothesis
                raise ProofsError("open-result", name=name)
        self._results.update(results)

    def record_steps(self, steps: Iterable[ProofStep]) -> None:
        """Record `steps` without showing them, because a table or a figure represents them."""
        for step in steps:
            self._record_row(step, None)

    def _record_row(self, step: ProofStep, numbered_theorem: Theorem | None) -> Row:
        """Record `step` and return its row, with the equation number of `numbered_theorem`."""
        reason = self._render_reason(step)
        number = None
        if numbered_theorem is not None:
            number = self._numbers_by_theorem.setdefault(
                numbered_theorem, len(self._numbers_by_theorem) + 1
            )
            self._numbers_by_statement[numbered_theorem.statement] = number
        row = Row(
            step.displayed_statement,
            step.theorem.context,
            reason,
            step.is_continuation,
            number,
            is_system=step.is_system,
            other_cases=tuple(case.statement for case in step.other_cases),
        )
        self._lines.append(RecordedLine(step, row, is_full_only=self._is_omitting))
        return row

    # Text

    def add_paragraph(self, key: str, /, **values: PlaceholderValue) -> None:
        """Append the entry `key`. The brief form records `KEY-advice`, if any, for the user."""
        super().add_paragraph(key, **values)
        advice_key = f"{key if '.' in key else f'{self.topic}.{key}'}-advice"
        if self.is_brief and has_phrase(advice_key, self.lang):
            self._advice.append(self.render_string(advice_key, **values))

    def create_namespaced_reason(self, key: str, /, **values: PlaceholderValue) -> Reason:
        """Return the reason `key` from this proof's catalogue topic."""
        return create_reason(f"{self.name}.{key}", **values)

    def render_value(self, value: PlaceholderValue | Text) -> Text:
        """Convert `value` to text, with its terms checked in the text scope."""
        return self._render_in_context(extend_context(self.context, self._text_binders), value)

    def render_text(self, key: str, /, **values: PlaceholderValue) -> Text:
        """Return the entry `key`, with the terms in `values` checked in the text scope."""
        return self.render_value(Reason(key, values))  # extends the context once for all `values`

    def _render_reason(self, step: ProofStep) -> Text:
        return self._render_in_context(step.theorem.context, step.reason)

    def _render_in_context(self, context: Context, value: PlaceholderValue | Text) -> Text:
        """Convert `value`: a term is checked in `context`, and a theorem becomes its number."""
        if isinstance(value, Reason):
            render = partial(self._render_in_context, context)
            return self._fill_template(value.key, value.values, render)
        if isinstance(value, Theorem):
            number = self._numbers_by_theorem.get(value) or self._numbers_by_statement.get(
                value.statement
            )
            return (Citation(number) if number else _to_formula(value),)
        if isinstance(value, Term):
            return (to_checked_formula(context, value),)
        return super().render_value(value)

    def build(self, **values: PlaceholderValue | ProofStep) -> Proved:
        """Return the finished proof.

        `values` fills the catalogue entry `statement`. A theorem or a step among them is quoted in
        full, not by its equation number.
        """
        statement_values = {
            name: _to_formula(value) if isinstance(value, (Theorem, ProofStep)) else value
            for name, value in values.items()
        }
        statement = self.render_text("statement", **statement_values)
        page = DocumentBuilder(self.name, self.lang, is_brief=self.is_brief, author=self.author)
        if self.is_brief:
            lines, page.blocks = self._build_brief_form(statement, values)
        else:
            lines, page.blocks = self._lines, [Paragraph(statement), *self.blocks]
            page.add_heading("proof.basis")
            page.add_paragraph("proof.relies" if self._unchecked_assumptions else "proof.complete")
            if self._unchecked_assumptions:
                page.add_bullet_list(self._unchecked_assumptions)
        return Proved(
            self.name,
            to_plain_string(statement),
            tuple(map(to_plain_string, self._unchecked_assumptions)),
            tuple(Line(line.step, line.row.reason, line.row.number) for line in lines),
            self._results,
            page.build_document(self.name, self.render_string("title")),
            advice=tuple(self._advice),
        )

    def _build_brief_form(
        self, statement: Text, values: Mapping[str, PlaceholderValue | ProofStep]
    ) -> tuple[list[RecordedLine], list[Block]]:
        """Return the selected lines, and `statement` with the selected blocks in "Proof." and ∎.

        The entry `brief-conclusion`, if any, is filled by `values`, with theorems cited by number.
        """
        conclusion: Text = ()
        if has_phrase(f"{self.topic}.brief-conclusion", self.lang):
            cited_values = {
                name: value.theorem if isinstance(value, ProofStep) else value
                for name, value in values.items()
            }
            conclusion = self.render_text("brief-conclusion", **cited_values)
        page = DocumentBuilder("proof", self.lang)
        if self._brief_assumptions:
            given = self.join_texts(page.render_text("given"), *self._brief_assumptions)
            page.add_block(Paragraph(given))
        body_index = len(page.blocks)
        page.blocks += self.blocks
        page.append_text(conclusion)
        lines, page.blocks = select_lines(self._lines, page.blocks)
        page.insert_sentence(body_index, "solution-opening" if self.is_solution else "opening")
        if not self.is_solution:
            if not isinstance(page.blocks[-1], Paragraph):
                page.add_paragraph("default-conclusion")
            page.add_sentence("closing")
        return lines, [Paragraph(statement), *page.blocks]


def _to_formula(theorem_or_step: Theorem | ProofStep) -> InlineFormula:
    if isinstance(theorem_or_step, Theorem):
        return InlineFormula(theorem_or_step.statement, theorem_or_step.context)
    return InlineFormula(theorem_or_step.displayed_statement, theorem_or_step.theorem.context)

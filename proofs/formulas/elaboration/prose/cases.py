"""Attaching conditions to formulas, and tracking the case that a text is in."""

from dataclasses import replace

from proofs.formulas.elaboration.prose.alternatives import (
    ConditionList,
    split_alternatives,
)
from proofs.formulas.elaboration.prose.conditions import (
    find_diagonal_case,
    has_opposite_cases,
    is_index_relation,
    is_range,
)
from proofs.formulas.elaboration.prose.statements import (
    DocumentStatements,
    SourceFormula,
)
from proofs.formulas.syntax.source import Span
from proofs.formulas.syntax.tree import Chain, Expression


class CaseTracker:
    """Assigns the conditions of one document to the formulas of `statements`."""

    def __init__(self, statements: DocumentStatements, is_problem_statement: bool) -> None:
        self.statements, self.is_problem_statement = statements, is_problem_statement
        self.pending_conditions: list[Expression] = []  # conditions that precede their formula
        self.open_case: tuple[Expression, ...] = ()
        self.case_formulas: list[SourceFormula] = []
        self.previous_case_length = 0  # the last case is likely to have the same length
        self.condition_lists: dict[Span, ConditionList] = {}  # by the span of the first condition

    def add_condition(
        self, alternatives: ConditionList, formula: SourceFormula | None
    ) -> SourceFormula | None:
        """Attach the first of `alternatives` to `formula`, or store it for the following formulas.

        Returns:
            The formula that has the condition, which is new if the condition starts another case
            of `formula`. None if the condition was stored.
        """
        chain = alternatives.conditions[0]
        self.condition_lists[chain.span] = alternatives
        if formula and not self.pending_conditions:
            has_other_case = formula.conditions and _is_new_case(formula, chain)
            formula = self._start_case(formula) if has_other_case else formula
            formula.conditions += (chain,)
            return formula
        if is_range(chain):
            self.statements.ranges.append(chain)
            return None
        if has_opposite_cases(self.pending_conditions):  # they only announced the cases
            self.pending_conditions = []
        self.pending_conditions.append(chain)
        self.statements.leading_conditions += [] if self.is_problem_statement else [chain]
        for member in self.case_formulas:
            member.is_inside_case = True
        self.previous_case_length, self.case_formulas = len(self.case_formulas), []
        return None

    def apply_to_formula(self, formula: SourceFormula) -> None:
        """Attach pending conditions to `formula`, or else the case that is still open.

        A case applies to its first formula, and may extend to later ones if that formula is on
        another line or the document has prose.
        """
        if self.pending_conditions:
            formula.conditions, formula.has_condition_word = tuple(self.pending_conditions), True
            is_same_line = self.pending_conditions[-1].span.line == formula.span.line
            is_closed = is_same_line and not self.statements.has_prose
            self.open_case, self.pending_conditions = () if is_closed else formula.conditions, []
        elif case := find_diagonal_case(formula.chain, formula.introduction):
            formula.open_case, formula.is_inside_case = (case,), True
        elif self.open_case:
            formula.open_case = self.open_case
            formula.is_inside_case = len(self.case_formulas) < self.previous_case_length
            self.case_formulas.append(formula)

    def apply_to_last_line(self, formula: SourceFormula, has_earlier_lines: bool) -> SourceFormula:
        """Attach pending conditions to the last line of `formula`, and return its formula."""
        if self.pending_conditions:
            formula = self._start_case(formula) if has_earlier_lines else formula
            formula.conditions, self.pending_conditions = tuple(self.pending_conditions), []
        return formula

    def finish_sentence(self) -> None:
        """Make the pending conditions an open case, which need not apply to the next formula."""
        if not all(map(is_index_relation, self.pending_conditions)):
            self.open_case, self.pending_conditions = tuple(self.pending_conditions), []
            self.previous_case_length = 0

    def split_formulas(self) -> None:
        """Replace each formula of this document by one for each alternative of its conditions."""
        statements = self.statements
        formulas, statements.formulas = statements.formulas, []
        for formula in formulas:
            is_own = formula.is_problem_statement == self.is_problem_statement
            for case in split_alternatives(formula, self.condition_lists if is_own else {}):
                if isinstance(case, SourceFormula):
                    statements.formulas.append(case)
                else:
                    statements.unchecked_formulas.append(case)

    def _start_case(self, formula: SourceFormula) -> SourceFormula:
        """Split the last line off `formula`, and return it as a case with the same left side."""
        chain = formula.chain
        last_line = chain.relations[-1].span.line
        link_count = sum(sign.span.line == last_line for sign in chain.relations)
        sides = chain.sides[0], *chain.sides[-link_count:]
        relations = chain.relations[-link_count:]
        formula.chain = Chain(chain.span, chain.sides[:-link_count], chain.relations[:-link_count])
        case = replace(formula, chain=Chain(relations[0].span, sides, relations), conditions=())
        self.statements.formulas.append(case)
        return case


def _is_new_case(formula: SourceFormula, condition: Chain) -> bool:
    """Return whether `condition` is on a later line of `formula` than its other conditions."""
    is_later = formula.conditions[-1].span.line < formula.chain.relations[-1].span.line
    return is_later and condition not in formula.conditions and len(formula.chain.sides) > 2

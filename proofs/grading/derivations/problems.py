"""Loading a teacher's problem file, which has definitions and goals."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from proofs.decision.claims import decide_claims
from proofs.decision.readings import select_reading
from proofs.decision.statement import decide_statement, resolve_side_condition
from proofs.formulas.elaboration.lowering.module_builder import LoweringOptions
from proofs.formulas.elaboration.pipeline import parse_document
from proofs.formulas.reading import check_elaborated_module, parse
from proofs.formulas.syntax.source import SourceDocument
from proofs.grading.derivations.given_systems import GivenSystem, list_given_systems
from proofs.inputs.markup import read_document
from proofs.kernel import rules
from proofs.kernel.context import Context
from proofs.kernel.errors import ProofsError
from proofs.kernel.signs import is_provable_by_sign_analysis
from proofs.kernel.terms import (
    ForAll,
    Range,
    Statement,
)

MAX_GOAL_STEPS = 1_000_000
VARY_LINE = re.compile(r"^[ \t]*(?:vary +|变体 *)(\w+) *[:：](.*)$", re.MULTILINE)
PROBLEM_LINE = 0  # the line number of every formula that comes from the problem file


class ProblemError(ProofsError):
    """The problem file is invalid, so no submission can be graded against it."""


@dataclass(frozen=True)
class DerivationProblem:
    """A teacher's problem file, parsed and validated."""

    source: SourceDocument  # each goal is read as a claim; `G = G` asks for the value of G
    context: Context
    conditions: frozenset[str]  # its assumptions, and the side conditions of its goals
    systems: tuple[GivenSystem, ...] = ()  # if its goal is a contradiction, the accepted hypotheses

    def is_allowed(self, condition: str) -> bool:
        """Return whether `condition` is in `conditions`, or can be proved from them."""
        if condition in self.conditions:
            return True
        with suppress(ProofsError):
            statement = parse(condition, self.context)
            if isinstance(statement, Statement):
                if any(self._implies_statement(given, statement) for given in self.conditions):
                    return True
                decision = decide_statement(self.context, statement, "en")
                return bool(decision) and self.conditions.issuperset(decision.conditions)
        return False

    def _implies_statement(self, condition: str, statement: Statement) -> bool:
        """Return whether `condition` gives `statement`, whose indices may have other letters."""
        with suppress(ProofsError):
            if isinstance(hypothesis := parse(condition, self.context), Statement):
                theorem = rules.assume_hypothesis(self.context, hypothesis)
                context = theorem.context
                match hypothesis:  # as in `v_j > 0 for n = 1..N`
                    case ForAll(Range(index, low), body) if index not in body.free_symbols:
                        instance = rules.instantiate_quantifier(context, theorem, low)
                        context = rules.add_lemma(context, instance)
                return is_provable_by_sign_analysis(context, statement)
        return False


def load_problem(path: Path, lang: str) -> DerivationProblem:
    """Load the problem file at `path`.

    Raises:
        ProblemError: If it has a `vary` line, an unreadable formula, no goal or a refuted goal.
        ProofsError: If the file cannot be read.
    """
    source = replace(read_document(path), is_problem_statement=True)
    if VARY_LINE.search(source.text):
        raise ProblemError("bad-problem.template", path=path)
    try:
        options = LoweringOptions(resolve_side_condition, includes_all_definitions=True)
        reading = select_reading(parse_document(source), options)
        check_elaborated_module(reading.module)
        outcomes = list(decide_claims(reading, lang, MAX_GOAL_STEPS))
        if not outcomes:
            raise ProblemError("no-goal")
        for outcome in outcomes:
            if outcome.decision.verdict == "refuted":
                raise ProblemError("false-goal", line=outcome.claim.span.line)
    except ProofsError as error:
        raise ProblemError("bad-problem", path=path, cause=error) from error
    conditions = (c for outcome in outcomes for c in outcome.decision.conditions)
    return DerivationProblem(
        source,
        replace(reading.module.context),
        frozenset(conditions),
        list_given_systems(reading.module),
    )

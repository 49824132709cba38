"""Marking one submission against a problem of either kind: a derivation or a calculation."""

from pathlib import Path

from proofs.formulas.syntax.source import SourceDocument
from proofs.grading.batch import format_path
from proofs.grading.derivations.report import StepsMark
from proofs.inputs.markup import read_document
from proofs.inputs.notation_file import NotationSpec
from proofs.kernel.errors import ProofsError
lazy from proofs.grading.calculations import api as calculations  # it imports NumPy
lazy from proofs.grading.calculations.report import CalculationMark
lazy from proofs.grading.derivations.api import check_text
lazy from proofs.grading.derivations.problems import DerivationProblem, load_problem


def is_calculation_problem(path: Path | None) -> bool:
    return path is not None and path.suffix.lower() == ".toml"


class SubmissionChecker:
    """Marks submissions against the problem file at `path`, or against none.

    Raises:
        ProofsError: The problem is invalid, or has no use for `notation`.
    """

    def __init__(self, path: Path | None, lang: str, notation: NotationSpec = None) -> None:
        self.lang = lang
        self.mark_type: type[StepsMark] = StepsMark
        self._derivation: DerivationProblem | None = None
        self._calculation: calculations.CalculationProblem | None = None
        if path and is_calculation_problem(path):
            self._calculation = calculations.load_calculation_problem(path, notation, lang)
            self.mark_type = CalculationMark
        elif notation is not None:
            raise ProofsError("notation-unused")
        elif path:
            self._derivation = load_problem(path, lang)

    def check_file(self, path: Path) -> StepsMark:
        source = read_document(path, keeps_tables=self._calculation is not None)
        return self.check_source(source, format_path(path))

    def check_source(self, source: SourceDocument, file: str) -> StepsMark:
        if self._calculation:
            return calculations.check_calculation(source, file, self._calculation, self.lang)
        return check_text(source, file, self._derivation, self.lang)

"""`check_steps`: mark derivations or calculations, alone, against a problem or as an assignment."""

from collections.abc import Iterable
from pathlib import Path

from proofs.formulas.printing.diagnostics import localize_errors
from proofs.formulas.syntax.source import SourceDocument
from proofs.grading.batch import ProgressCallback, grade_files, open_mapper
from proofs.grading.derivations.report import StepsMark
from proofs.grading.file_discovery import PathArgument, PathArguments, find_files
from proofs.grading.results import Marks
from proofs.grading.submissions import SubmissionChecker
from proofs.inputs.notation_file import NotationSpec
from proofs.kernel.errors import ProofsError
lazy from proofs.grading.assignments.marking import mark_assignment
lazy from proofs.grading.assignments.report import AssignmentMarks


def check_steps(
    files: PathArguments = (),
    *,
    text: str | None = None,
    problem: PathArgument | None = None,
    assignment: PathArgument | None = None,
    notation: NotationSpec = None,
    lang: str = "en",
    skip: Iterable[PathArgument] = (),
    jobs: int = 1,
    on_progress: ProgressCallback | None = None,
) -> Marks[StepsMark] | AssignmentMarks:
    """Check each line of one or more derivations, or each number of hand calculations.

    Args:
        files: One or more files or directories. A directory contributes its visible files.
        text: A submission as a string, instead of `files`.
        problem: A problem file. A `.toml` file is a `work` problem, whose calculation is marked.
            Any other fixes the definitions, the assumptions and the goal of a derivation.
        assignment: The output directory of `assign`, instead of `problem`. Each of `files` is
            matched to a student, and marked against that student's variant.
        notation: The notation of a `work` problem. None selects its own, or the one of `lang`.
        lang: The language of the messages, "en" or "zh".
        skip: Files and directories to exclude when searching a directory.
        jobs: The maximum number of worker processes. A small batch runs in this process.
        on_progress: Called with the number of files completed and the total.

    Returns:
        One result per submission, or with `assignment` one per student and per unmatched file.
        A submission that cannot be read has the verdict `unreadable`.

    Raises:
        ProofsError: If the arguments conflict, or `problem` or `assignment` is invalid.
    """
    with localize_errors(lang):
        if assignment is not None:
            if (problem, text, notation) != (None, None, None):
                raise ProofsError("assignment-options")
            return mark_assignment(files, Path(assignment), lang, skip, jobs, on_progress)
        checker = SubmissionChecker(None if problem is None else Path(problem), lang, notation)
        if text is not None:
            if files:
                raise ProofsError("files-and-text")
            return grade_files(
                [Path("<text>")],
                lambda path: checker.check_source(SourceDocument(text), path.name),
                checker.mark_type,
                lang,
            )
        paths = find_files(files, None, [*skip, *([] if problem is None else [problem])])
        with open_mapper(jobs, len(paths)) as mapper:
            return grade_files(
                paths, checker.check_file, checker.mark_type, lang, mapper, on_progress=on_progress
            )

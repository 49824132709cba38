"""Marking each student's submission against that student's own variant."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path

from proofs.grading.assignments.manifest import MANIFEST_NAME, Variant, read_manifest
from proofs.grading.assignments.matching import StudentMatcher
from proofs.grading.assignments.report import AssignmentMarks, StudentMark
from proofs.grading.batch import ProgressCallback, format_path, grade_files, open_mapper
from proofs.grading.derivations.report import StepsMark
from proofs.grading.file_discovery import PathArgument, PathArguments, find_files
from proofs.grading.submissions import SubmissionChecker, is_calculation_problem
from proofs.i18n.catalogues import load_catalogue
from proofs.inputs.files import read_bytes
from proofs.inputs.markup.formats import IMAGE_SUFFIXES
from proofs.kernel.errors import ProofsError

MAX_SUGGESTION_COUNT = 5
# Beside a document, these are its figures or its compiled forms, and not further submissions.
_ATTACHMENT_SUFFIXES = {*IMAGE_SUFFIXES, ".pdf", ".aux", ".log", ".out", ".toc", ".gz"}

_checkers: dict[tuple[bytes, str], SubmissionChecker] = {}  # by problem text and language


def mark_assignment(
    files: PathArguments,
    directory: Path,
    lang: str,
    skip: Iterable[PathArgument],
    jobs: int,
    on_progress: ProgressCallback | None,
) -> AssignmentMarks:
    """Mark `files` against the assignment in `directory`. The rest is as in `check_steps`."""
    variants, messages = read_manifest(directory), load_catalogue("assignment", lang)
    matcher = StudentMatcher(variants)
    own_paths = {directory / MANIFEST_NAME}
    own_paths |= {path.parent for v in variants for path in (v.problem, v.question, v.key)}
    paths_by_student: dict[int, list[Path]] = defaultdict(list)
    unmatched = []
    for path, parts in _iter_submissions(files, [*skip, *own_paths]):
        if len(indices := matcher.find_students(parts)) == 1:
            paths_by_student[indices[0]].append(path)
            continue
        suggestions = indices or matcher.suggest_students(parts)[:MAX_SUGGESTION_COUNT]
        candidates = messages["comma"].join(matcher.students[index].label for index in suggestions)
        key = "ambiguous" if indices else "partial-name" if suggestions else "no-student"
        message = messages[key].format(students=candidates)
        file = format_path(path)
        mark = StudentMark(file=file, verdict="undecided", message=message, lang=lang)
        unmatched.append(replace(mark, submission="unmatched", files=(file,)))
    documents = {
        index: [path for path in paths if path.suffix.lower() not in _ATTACHMENT_SUFFIXES]
        or paths[:1]
        for index, paths in paths_by_student.items()
    }
    problems = {paths[0]: variants[n].problem for n, paths in documents.items() if len(paths) == 1}
    for problem in problems.values():
        read_bytes(problem)  # a missing problem is the teacher's error, and not the student's
    check = partial(_check_file, {str(path): str(p) for path, p in problems.items()}, lang)
    with open_mapper(jobs, len(problems)) as mapper:
        marks = grade_files([*problems], check, StepsMark, lang, mapper, on_progress=on_progress)
    marks_by_path = dict(zip(problems, marks, strict=True))
    results = [
        _create_result(variant, documents.get(index, []), marks_by_path, lang)
        for index, variant in enumerate(variants)
    ]
    return AssignmentMarks((*results, *unmatched), lang)


def _iter_submissions(
    files: PathArguments, skip: Sequence[PathArgument]
) -> Iterator[tuple[Path, list[str]]]:
    """Yield each file once, with the parts of its path below the directory that was given."""
    roots = [Path(path) for path in ([files] if isinstance(files, (str, PathLike)) else files)]
    if missing_root := next((root for root in roots if not root.exists()), None):
        raise ProofsError("no-submissions", path=missing_root)
    for path in find_files(roots, None, skip):
        root = next(root for root in roots if path.is_relative_to(root))
        if path != root or not path.is_dir():
            directories = path.relative_to(root).parent.parts
            yield path, [format_path(part) for part in (*directories, path.stem)]


def _check_file(problems: Mapping[str, str], lang: str, path: Path) -> StepsMark:
    problem = Path(problems[str(path)])
    if is_calculation_problem(problem):
        return SubmissionChecker(problem, lang).check_file(path)
    key = problem.suffix.encode() + read_bytes(problem), lang  # many students share a derivation
    if key not in _checkers:
        _checkers[key] = SubmissionChecker(problem, lang)
    return _checkers[key].check_file(path)


def _create_result(
    variant: Variant, paths: Sequence[Path], marks: Mapping[Path, StepsMark], lang: str
) -> StudentMark:
    messages, files = load_catalogue("assignment", lang), tuple(map(format_path, paths))
    result = StudentMark(
        student=variant.student,
        name=variant.name,
        page_name=variant.question.stem,
        file="; ".join(files),
        files=files,
        verdict="undecided",
        message=messages["no-file"],
        lang=lang,
    )
    if not paths:
        return replace(result, submission="missing")
    if len(paths) > 1:
        names = messages["comma"].join(format_path(path.name) for path in paths)
        message = messages["several-files"].format(files=names)
        return replace(result, submission="doubled", message=message)
    work = marks[paths[0]]
    fields = ("verdict", "message", "mistake", "counterexample", "error_code")
    return replace(result, work=work, **{field: getattr(work, field) for field in fields})

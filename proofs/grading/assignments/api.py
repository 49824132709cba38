"""`assign`: write a variant of a problem, its question sheet and its key for each student."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from proofs.documents.atomic_write import OutputError, wrap_os_errors, write_files
from proofs.documents.builder import DocumentBuilder
from proofs.documents.model import Document
from proofs.documents.output import FORMATS
from proofs.documents.renderable import Renderable
from proofs.formulas.printing.diagnostics import localize_errors
from proofs.grading.assignments.allocation import DrawnProblem, allocate_problems
from proofs.grading.assignments.manifest import (
    MANIFEST_NAME,
    Variant,
    generate_stems,
    render_manifest,
)
from proofs.grading.batch import ProgressCallback, open_mapper, track_progress
from proofs.grading.file_discovery import PathArgument
from proofs.grading.submissions import is_calculation_problem
from proofs.i18n.catalogues import check_language
from proofs.inputs.files import attach_error_path
from proofs.inputs.notation_file import NotationSpec, load_notation
from proofs.inputs.roster import Student, read_roster
lazy from proofs.grading.assignments.calculation_template import CalculationTemplate
lazy from proofs.grading.assignments.derivation_template import DerivationTemplate


@dataclass(frozen=True)
class Assignment(Renderable):
    """The result of `assign`: one of `variants` for each student, in the roster's order."""

    directory: Path
    variants: tuple[Variant, ...]
    distinct_count: int  # the number of different problems among them
    lang: str = "en"
    warning: str = ""

    def __iter__(self) -> Iterator[Variant]:
        return iter(self.variants)

    def __len__(self) -> int:
        return len(self.variants)

    def __getitem__(self, index: int) -> Variant:
        return self.variants[index]

    @property
    def summary(self) -> str:
        builder: DocumentBuilder = DocumentBuilder("assignment", self.lang)
        summary = builder.render_string(
            "assigned",
            count=len(self),
            distinct=self.distinct_count,
            questions=self[0].question.parent,
            keys=self[0].key.parent,
        )
        return builder.join_sentences([summary, self.warning])

    @property
    def document(self) -> Document:
        builder: DocumentBuilder = DocumentBuilder("assignment", self.lang)
        builder.add_plain_paragraph(self.summary)
        rows = ((variant.student, variant.name, variant.question.name) for variant in self)
        builder.add_table(["student", "name", "marking.file"], rows)
        return builder.build_document("assignment", builder.render_string("title"))

    def as_json(self) -> dict[str, Any]:
        variants = [variant.as_json() for variant in self]
        return {
            "variants": variants,
            "distinct_count": self.distinct_count,
            "warning": self.warning or None,
        }


def assign(
    problem: PathArgument,
    roster: PathArgument,
    output_directory: PathArgument,
    *,
    seed: int = 0,
    format: str = "html",
    notation: NotationSpec = None,
    lang: str = "en",
    force: bool = False,
    jobs: int = 1,
    on_progress: ProgressCallback | None = None,
) -> Assignment:
    """Set a variant of `problem` for each student in `roster`.

    Args:
        problem: A `work` problem (`.toml`), or a derivation problem with `vary` lines.
        roster: A CSV file or workbook, with a column of ids, of names, or both.
        output_directory: It gets the subdirectories `questions`, `keys` and `problems`.
        seed: With the students' ids, it determines the variants.
        format: The file extension of the questions and keys, without the dot.
        notation: The notation of the documents. None selects the problem's, or the one of `lang`.
        lang: The language of the documents.
        force: Whether to replace a student's variant by another, or a file that was edited.
        jobs: The maximum number of worker processes. A small class runs in this process.
        on_progress: Called with the number of students completed and the total.

    Raises:
        ProofsError: An input is invalid, no variant exists, or writing fails.
    """
    check_language(lang)
    with localize_errors(lang):
        path, directory, format = Path(problem), Path(output_directory), format.lower()
        if f".{format}" not in FORMATS:
            choices = ", ".join(name.removeprefix(".") for name in FORMATS)
            raise OutputError("unknown-format.pages", path=directory, value=format, choices=choices)
        students = read_roster(Path(roster))
        selected_notation = None if notation is None else load_notation(notation)
        template_type = CalculationTemplate if is_calculation_problem(path) else DerivationTemplate
        template = template_type.load(path, selected_notation, lang)
        variants = tuple(
            Variant(
                *student,
                directory / "problems" / f"{stem}{template.suffix}",
                directory / "questions" / f"{stem}.{format}",
                directory / "keys" / f"{stem}.{format}",
            )
            for student, stem in zip(students, generate_stems(students), strict=True)
        )
        files: dict[Path, str | bytes] = {}
        # Derivations have few distinct variants, which one process computes once each.
        job_count = jobs if is_calculation_problem(path) or format in ("pdf", "docx") else 1
        with attach_error_path(path), open_mapper(job_count, len(variants)) as mapper:
            problems = allocate_problems(template, variants, seed, mapper, force=force)
            results = mapper(partial(_render_variant, template, format), variants, problems)
            for result in track_progress(results, len(variants), on_progress):
                files |= result
        files[directory / MANIFEST_NAME] = render_manifest(variants, directory, seed)
        for subdirectory in dict.fromkeys(file.parent for file in files):
            with wrap_os_errors(subdirectory):
                subdirectory.mkdir(parents=True, exist_ok=True)
        write_files(files, force=force)
        return Assignment(
            directory, variants, len({drawn.text for drawn in problems}), lang, template.warning
        )


def _render_variant(
    template: CalculationTemplate | DerivationTemplate,
    format: str,
    variant: Variant,
    drawn: DrawnProblem,
) -> dict[Path, str | bytes]:
    """Return the content of each file of `variant`."""
    question, key = template.build_documents(drawn, format)
    files: dict[Path, str | bytes] = {variant.problem: drawn.text}
    author, writer = Student(variant.student, variant.name).label, FORMATS[f".{format}"]()
    for path, document in (variant.question, question), (variant.key, key):
        if isinstance(document, str):
            files[path] = document
        else:
            contents = writer([replace(document, author=author)], path.name, ())
            files |= {path.with_name(name): content for name, content in contents.items()}
    return files

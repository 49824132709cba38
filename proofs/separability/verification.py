"""`verify`: checking a user-supplied certificate. No solver is involved."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from operator import mul
from os import PathLike
from typing import Any

from proofs.documents.builder import DocumentBuilder
from proofs.documents.figures.axes import format_short_number
from proofs.documents.model import Document
from proofs.formulas.algebra.decimals import to_decimal_term
from proofs.formulas.printing.diagnostics import localize_errors
from proofs.inputs.files import InputError
from proofs.inputs.notation_file import NotationSpec
from proofs.inputs.tables.table import read_table
from proofs.separability.certificate_proof import CertificateProofBuilder, is_within_bit_limit
from proofs.separability.certificate_reader import CertificateSet, load_certificates
from proofs.separability.certificates import Certificate, CertificateViolation, find_first_violation
from proofs.separability.problem import (
    Columns,
    SeparabilityProblem,
    build_problem,
    build_table_problem,
)
from proofs.separability.report import add_figure, describe_problem
from proofs.separability.results import JsonResult, ReportContext, resolve_notation
lazy from proofs.documents.builder import normalize_author


@dataclass(frozen=True)
class Verification(JsonResult):
    """The result of `verify`. It is truthy if the certificate is valid.

    For several certificates, it describes the first invalid one.
    """

    valid: bool
    row: int | None  # the first failing row, 1-based, if the violation is in a row
    reason: str
    certificate: Certificate = field(repr=False)
    report_context: ReportContext = field(repr=False, compare=False)

    def __bool__(self) -> bool:
        return self.valid

    @cached_property
    def document(self) -> Document:
        builder = CertificateProofBuilder(self.report_context)
        builder.add_plain_paragraph(self.reason)
        describe_problem(builder, self.report_context.problem)
        if self.certificate.separable and len(self.certificate.weights) == 2:
            with builder.omit_from_brief():
                add_figure(builder, self.certificate)
        return builder.build_document("verify", builder.render_string("verify-title"))

    def as_json(self) -> dict[str, Any]:
        verdict = {"valid": self.valid, "verdict": "right" if self.valid else "wrong"}
        details = {
            "positive": str(self.certificate.positive),
            "row": self.row,
            "reason": self.reason,
        }
        return verdict | details | self.report_context.problem.as_json(self.report_context.lang)


def verify(
    certificate: Any,
    points: Any = None,
    labels: Any = None,
    *,
    formula: str | None = None,
    positive: Hashable = None,
    label: str | int | None = None,
    columns: Columns = (),
    ignore: Columns = (),
    notation: NotationSpec = None,
    lang: str = "en",
    brief: bool = False,
    author: str = "",
) -> Verification:
    """Check a certificate against labelled points or a Boolean formula.

    A positive row may lie on the plane, because the step function is 1 at zero.

    Args:
        certificate: A result of `separable`, a dictionary, JSON text or the path of a JSON file.
        points: As for `separable`.
        labels: As for `separable`.
        formula: As for `separable`.
        positive: Selects one of several certificates, or overrides the class of a single one.
        label: The column of labels. The default is the one that `certificate` names.
        columns: The input columns. The default is those that `certificate` names.
        ignore: The columns of a file to exclude.
        notation: The notation of the document.
        lang: The language of the document and of error messages.
        brief: Whether to keep only the main argument, as a student would hand it in.
        author: A name and number to print under the title.

    Returns:
        The verdict, with the reason and the first failing row.

    Raises:
        ProofsError: The certificate is malformed, or the points, labels or formula are invalid.
    """
    with localize_errors(lang):
        author = author and normalize_author(author)
        notation, certificate_set = resolve_notation(notation, lang), load_certificates(certificate)
        if isinstance(points, (str, PathLike)) and labels is None and formula is None:
            problem = _load_table_problem(points, certificate_set, label, columns, ignore)
        else:
            problem = build_problem(points, labels, formula, label, columns, ignore)
        results = []
        for candidate_certificate in _assign_positive_classes(certificate_set, problem, positive):
            positive_mask = problem.labels.compute_mask(
                candidate_certificate.positive, problem.points
            )
            violation = find_first_violation(
                candidate_certificate, problem.points, positive_mask, strict=False
            )
            report_context = ReportContext(problem, positive_mask, notation, lang, brief, author)
            reason = _render_reason(candidate_certificate, violation, report_context)
            results.append(
                Verification(
                    not violation,
                    violation.row if violation else None,
                    reason,
                    candidate_certificate,
                    report_context,
                )
            )
    failures = [result for result in results if not result.valid]
    if failures or len(results) == 1:
        return (failures or results)[0]
    return replace(results[0], reason=" ".join(result.reason for result in results))


def _load_table_problem(
    path: str | PathLike[str],
    certificate_set: CertificateSet,
    label: str | int | None,
    columns: Columns,
    ignore: Columns,
) -> SeparabilityProblem:
    """Load `path`. Columns default to those that `certificate_set` names, if the file has them."""
    table = read_table(path)
    if (
        label is None
        and certificate_set.label
        and len(table.list_columns_named(certificate_set.label)) == 1
    ):
        label = certificate_set.label
    if not (columns or ignore) and all(
        len(table.list_columns_named(name)) == 1 for name in certificate_set.columns
    ):
        columns = certificate_set.columns
    return build_table_problem(table, label, columns, ignore)


def _assign_positive_classes(
    certificate_set: CertificateSet, problem: SeparabilityProblem, positive: Hashable
) -> list[Certificate]:
    """Return the certificates with their classes resolved against the labels of `problem`.

    `positive` selects one of several certificates, or overrides the class of a single one.
    """
    certificates, labels = certificate_set.certificates, problem.labels
    resolved_certificates = []
    for candidate_certificate in certificates:
        requested_label = (
            positive
            if len(certificates) == 1 and positive is not None
            else candidate_certificate.positive
        )
        if requested_label is None and len(labels.classes) > 2:
            raise InputError("certificate-class")
        resolved_certificates.append(
            replace(
                candidate_certificate, positive=labels.select_positive_classes(requested_label)[0]
            )
        )
    if positive is None:
        return resolved_certificates
    if selected_certificates := [
        certificate
        for certificate in resolved_certificates
        if certificate.positive in labels.select_positive_classes(positive)
    ]:
        return selected_certificates
    raise InputError("certificate-silent", label=positive)


def _render_reason(
    certificate: Certificate, violation: CertificateViolation | None, report_context: ReportContext
) -> str:
    """Return the sentence that explains `violation`, or, if it is None, confirms `certificate`."""
    problem, label = report_context.problem, str(certificate.positive)
    builder = DocumentBuilder("separable", report_context.lang)
    if violation is None:
        key = "valid-hyperplane" if certificate.separable else "valid-infeasibility-certificate"
        return builder.render_string(key, label=label, count=problem.points.row_count)
    values: dict[str, Any] = {
        "label": label,
        "row": violation.row,
        "count": problem.points.row_count,
    }
    values |= {
        "weight_count": len(certificate.weights),
        "column_count": problem.points.column_count,
    }
    if violation.column:
        values["column"] = (
            problem.columns[violation.column - 1] if problem.columns else violation.column
        )
    if violation.kind != "misclassified-row" or violation.row is None:
        return builder.render_string(violation.kind, **values)
    row = violation.row - 1
    point = problem.points.get_exact_row(row)
    net = sum(map(mul, certificate.weights, point, strict=True), Fraction(certificate.bias))
    values["net"] = to_decimal_term(net) if is_within_bit_limit([net]) else format_short_number(net)
    values["actual"] = str(problem.labels.rows[row])
    if problem.table is not None and problem.table.line_numbers[row] != violation.row:
        values["row"] = builder.render_string(
            "row-with-line-number", row=violation.row, line=problem.table.line_numbers[row]
        )
    else:
        values["row"] = builder.render_string("row-number", row=violation.row)
    return builder.render_string(
        "false-negative" if report_context.positive_mask[row] else "false-positive", **values
    )

"""The result of building a proof."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from proofs.derivation.proof.steps import ProofStep
from proofs.documents.model import Document, Text
from proofs.documents.renderable import Renderable
from proofs.documents.writers.plain_text import to_plain_string
from proofs.formulas.backends.to_sympy import Expression, to_sympy
from proofs.formulas.printing.printer import to_unicode
from proofs.kernel.rules import Theorem
lazy from proofs.coq.export import ExportedProof, export_proof
lazy from proofs.coq.source import render_source


@dataclass(frozen=True)
class Line:
    """A step of a finished proof, with its reason."""

    step: ProofStep = field(repr=False)
    reason_text: Text = field(repr=False)
    number: int | None = None  # the equation number, by which reasons refer to it

    @property
    def theorem(self) -> Theorem:
        return self.step.theorem

    @property
    def reason(self) -> str:
        return to_plain_string(self.reason_text)

    @property
    def formula(self) -> str:
        return to_unicode(self.step.displayed_statement, self.step.theorem.context)

    def __repr__(self) -> str:
        return f"Line({self.formula!r}, {self.reason!r})"


@dataclass(frozen=True)
class Proved(Renderable):
    """A finished proof, every step of which the kernel has checked."""

    name: str
    statement: str
    assumes: tuple[str, ...]  # the assumptions that the kernel did not check
    steps: tuple[Line, ...] = field(repr=False)
    theorems: Mapping[str, Theorem] = field(repr=False)  # the results, by name
    document: Document = field(repr=False)
    # notes for the user, which the brief form omits from `document`
    advice: tuple[str, ...] = field(default=(), repr=False, kw_only=True)

    verdict = "proved"  # a step that the kernel rejects raises an error instead

    @property
    def formulas(self) -> dict[str, Expression]:
        """The results as SymPy relations, without their ranges and conditions."""
        return {name: to_sympy(theorem.statement) for name, theorem in self.theorems.items()}

    def export_to_coq(self) -> ExportedProof:
        """Return the Coq commands for the steps."""
        return export_proof(self.name, self.document.title, self.steps)

    def as_coq(self) -> str:
        """Return a self-contained Coq file that proves each step."""
        return render_source([self.export_to_coq()])

    def _get_custom_writers(self) -> Mapping[str, Callable[[], str]]:
        return {".v": self.as_coq}

    def as_json(self) -> dict[str, Any]:
        """Return the data that `nnproofs prove --json` prints."""
        return {
            "name": self.name,
            "verdict": self.verdict,
            "statement": self.statement,
            "assumes": list(self.assumes),
            "steps": [
                {"formula": line.formula, "reason": line.reason, "number": line.number}
                for line in self.steps
            ],
            "results": {
                name: to_unicode(theorem.statement, theorem.context)
                for name, theorem in self.theorems.items()
            },
        }

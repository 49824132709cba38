"""A derivation problem as the template of an assignment.

A line `vary NAME: a, b, c` lists alternatives, and each `{{NAME}}` is replaced by one of them.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import groupby
from math import prod
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from proofs.derivation.api import derive
from proofs.documents.builder import DocumentBuilder
from proofs.documents.model import Document, InlineFormula, Paragraph, Text
from proofs.exercises.variants import select_item
from proofs.formulas.printing.diagnostics import describe_error
from proofs.formulas.syntax.blocks import split_blocks
from proofs.formulas.syntax.clauses import Clause, Prose, parse_blocks
from proofs.formulas.syntax.macros import normalize_width
from proofs.formulas.syntax.source import SourceDocument
from proofs.formulas.syntax.typesetting import Typesetter
from proofs.grading.assignments.allocation import DrawnProblem
from proofs.grading.derivations.problems import VARY_LINE, load_problem
from proofs.inputs.files import attach_error_path
from proofs.inputs.markup import read_document
from proofs.inputs.markup.prose import remove_unprintable
from proofs.inputs.notation_file import NotationSpec
from proofs.inputs.roster import MAX_STUDENT_COUNT
from proofs.kernel.context import Context
from proofs.kernel.errors import ProofsError
from proofs.theorems.user.prose import ProseReader

_PLACEHOLDER = re.compile(r"\{\{ *(\w\w+) *\}\}")
_KEYWORDS = {
    "find": r"goal|find|求",
    "prove": r"prove|show|求证",
    "assume": r"assume|given|假设|设",
}
_SUFFIXES = {"markdown": ".md", "latex": ".tex"}


@dataclass(frozen=True)
class DerivationTemplate:
    """The `text` of a problem, with the `alternatives` of each placeholder."""

    text: str
    alternatives: Mapping[str, list[str]]
    suffix: str
    notation: NotationSpec
    lang: str
    _cache: dict[str, tuple[Document, Document | str]] = field(default_factory=dict)
    warning = ""

    @classmethod
    def load(cls, path: Path, notation: NotationSpec, lang: str) -> DerivationTemplate:
        """Read the problem at `path`. `notation` is that of the keys."""
        source = read_document(path)
        alternatives: dict[str, list[str]] = {}
        text = VARY_LINE.sub("", source.text)
        with attach_error_path(path):
            for match in VARY_LINE.finditer(source.text):
                line, values = source.create_span(*match.span()).line, _split_list(match[2])
                is_used = match[1] in _PLACEHOLDER.findall(text)
                if match[1] in alternatives or not all(values) or not is_used:
                    raise ProofsError("bad-vary", line=line, name=match[1])
                alternatives[match[1]] = values
            for match in _PLACEHOLDER.finditer(text):
                if match[1] not in alternatives and source.dialect != "latex":
                    line = text.count("\n", 0, match.start()) + 1
                    raise ProofsError("bad-vary.undeclared", line=line, name=match[1])
        return cls(text, alternatives, _SUFFIXES.get(source.dialect or "", ".txt"), notation, lang)

    @property
    def max_draw_count(self) -> int:
        """A number of draws that all but certainly includes an unused variant, if there is one."""
        variant_count = prod(len(set(items)) for items in self.alternatives.values())
        return 30 * min(variant_count, MAX_STUDENT_COUNT)

    def draw_problem(self, random: Random) -> DrawnProblem:
        """Return a random variant, whose `values` are the chosen alternatives."""
        values = {name: select_item(random, items) for name, items in self.alternatives.items()}
        text = _PLACEHOLDER.sub(lambda match: values.get(match[1], match[0]), self.text)
        return DrawnProblem(text, values)

    def build_documents(self, drawn: DrawnProblem, format: str) -> tuple[Document, Document | str]:
        """Return the question sheet and the key of `drawn`."""
        text, values = drawn
        if text not in self._cache:
            with TemporaryDirectory() as directory:
                path = Path(directory, f"problem{self.suffix}")
                path.write_text(text, encoding="utf-8")
                try:
                    source = load_problem(path, self.lang).source
                except ProofsError as error:
                    choices = "; ".join(f"{name}: {value}" for name, value in values.items())
                    cause = error.values.get("cause", error)
                    raise ProofsError(
                        "bad-variant" if values else "bad-variant.fixed",
                        choices=choices,
                        cause=cause,
                    ) from error
                question = _build_question(source, self.lang)
                self._cache[text] = question, self._build_key(path, question, format)
        return self._cache[text]

    def _build_key(self, path: Path, question: Document, format: str) -> Document | str:
        """Return the derivation of the goals at `path`, or else `question` with the reason."""
        try:
            derived = derive(problem=path, notation=self.notation, lang=self.lang, brief=True)
        except ProofsError as error:
            error.values.pop("file", None)
            builder: DocumentBuilder = DocumentBuilder("question", self.lang)
            builder.add_paragraph("no-key", reason=describe_error(error, self.lang))
            return replace(question, blocks=(*question.blocks[:-1], *builder.blocks))
        return derived.as_formulas() if format == "txt" else derived.document


def _split_list(text: str) -> list[str]:
    """Split `text` at each comma outside brackets."""
    items, depth = [""], 0
    for character in normalize_width(text):
        depth += (character in "([{") - (character in ")]}")
        if character in ",、" and not depth:
            items.append("")
        else:
            items[-1] += character
    return [item.strip() for item in items]


def _build_question(source: SourceDocument, lang: str) -> Document:
    """Return the words and formulas of `source`, without its comments, which may be answers.

    A comment or a heading on its first line is the title.
    """
    builder: DocumentBuilder = DocumentBuilder("question", lang)
    typesetter = Typesetter(source, builder.render_string("feedback.otherwise"))

    def render_item(item: Prose | Clause) -> Text:
        if isinstance(item, Clause):
            comma = (builder.render_string("comma"),) * item.is_attached
            try:
                return *comma, InlineFormula(typesetter.typeset(item.expression))
            except ValueError:  # it has a part that only elaboration reads
                return *comma, source.get_text(item.span)
        words = remove_unprintable(item.text).strip("# ")
        keys = (k for k, w in _KEYWORDS.items() if re.fullmatch(f"(?:{w}):?", words, re.I))
        return (builder.render_string(key) if (key := next(keys, "")) else words,)

    items = list(_split_lines(source))
    spans = [item.span for item in items if isinstance(item, Clause) and item.has_relation]
    reader = ProseReader(source, Context(), (), spans)
    title_lines = {fragment.span.line for fragment in reader.fragments if fragment.role == "title"}
    for line, group in groupby(items, lambda item: item.span.line):
        if line not in title_lines:
            parts = [text for text in map(render_item, group) if any(text)]
            builder.add_block(Paragraph(builder.join_values(parts, " ")))
    builder.add_paragraph("derivation-format")
    title = reader.render_title() or builder.render_string("title-derivation")
    return builder.build_document("question", title)


def _split_lines(source: SourceDocument) -> Iterator[Prose | Clause]:
    """Yield the clauses of `source`, and its prose one line at a time."""
    for item in parse_blocks(source, split_blocks(source)):
        if isinstance(item, Clause):
            yield item
            continue
        for offset, text in enumerate(item.text.split("\n")):
            yield item._replace(text=text, span=item.span._replace(line=item.span.line + offset))

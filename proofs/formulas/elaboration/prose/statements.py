"""The output of stage 4: a document's formulas with their cues, and its declarations."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from proofs.formulas.syntax.source import Span
from proofs.formulas.syntax.tree import Chain, Expression

type TruthTable = tuple[bool, ...]  # the outputs for the inputs 00, 01, 10 and 11


class ProofStep(NamedTuple):
    """The role of a formula in a proof by contradiction."""

    is_hypothesis: bool
    is_supposed: bool  # a cue such as "suppose" introduces it
    is_derived: bool  # a citation or a cue such as "adding" introduces it
    citations: tuple[str, ...]  # the labels that it cites
    is_sum: bool = False  # it is stated to be a sum or a difference of lines
    is_cited_exactly: bool = False  # `citations` are certainly the premises of each of its links
    is_consequence: bool = False  # a word such as "so" joins it to the previous formula
    is_contrasted: bool = False  # a word such as "but" introduces it
    is_quotient: bool = False  # it is stated to result from a division
    is_general: bool = False  # it is a goal or holds for all values, so it may use no supposition


class AssertedConflict(NamedTuple):
    """A sentence that asserts a contradiction, and ends at the offset `end`."""

    line: int
    end: int
    cited: tuple[Span, ...]  # the formulas that it names; if empty, all the earlier ones
    subjects: tuple[Span, ...]  # the formulas that are said to contradict `cited`


class LabelledRow(NamedTuple):
    """A hypothesis with the row of a truth table that introduces it."""

    span: Span
    inputs: tuple[bool, ...]
    output: bool | None  # None if the row gives none


class StatedUnit(NamedTuple):
    """What a text says of its threshold unit. The inputs are on the left of each inequality."""

    comparisons: frozenset[str] = frozenset()  # the signs that compare them with the threshold
    bias_signs: frozenset[tuple[str, int]] = frozenset()  # each name added to them, or subtracted


class ProofOutline(NamedTuple):
    """A proof by contradiction, which covers the offsets `start:end` of its document."""

    start: int
    end: int
    conclusion: Span  # the cue that concludes it, or else the end of its last formula
    is_complete: bool  # it has a hypothesis for each row of a truth table, so none is in words
    labels: Mapping[str, Span]  # the formula that each label names
    discharge_start: int  # no hypothesis from this offset on holds after the proof
    conflicts: tuple[AssertedConflict, ...]
    functions: frozenset[TruthTable]  # the hypotheses must encode one of these, if there are any
    rows: tuple[LabelledRow, ...]  # empty unless each hypothesis has exactly one
    unit: StatedUnit
    unknown_citations: tuple[Span, ...]  # these name no formula


@dataclass(eq=False)
class SourceFormula:
    """One relation chain, joined across lines, with attributes from the surrounding prose."""

    chain: Chain
    cue: str = ""  # a key of the `leading` table in `cues.toml`
    topics: frozenset[str] = frozenset()  # cued by the prose since the previous formula
    introduction: frozenset[str] = (
        frozenset()
    )  # "words" and its `introductions` cues, if it has one
    conditions: tuple[Expression, ...] = ()
    has_condition_word: bool = False  # the conditions follow "for" or "if", not only a comma
    open_case: tuple[Expression, ...] = ()  # conditions of an earlier case that may still apply
    quantified_names: frozenset[str] = frozenset()  # it is stated "for all" values of these
    is_inside_case: bool = False  # another case follows, so `open_case` is likely to apply
    is_inline: bool = False  # it is part of a sentence
    is_conditional: bool = False  # an "if" or a "when" precedes it in its sentence
    is_display: bool = False
    follows_prose: bool = False
    is_uncertain: bool = False  # it may have been joined incorrectly, so it is never refuted
    is_problem_statement: bool = False
    starts_section: bool = False  # a heading separates it from the previous formula
    section: int = 0  # the number of headings before it
    exercise: int = 0  # the number of titles such as "Problem 2" before it
    proof_step: ProofStep | None = None  # set if it is in a proof by contradiction

    @property
    def span(self) -> Span:
        return self.chain.span


class Declaration(NamedTuple):
    """A shape or property that the document declares for `subject`.

    `kind` is a key of the `properties` table in `cues.toml`, or "binary" or "signed" for a class
    label.
    """

    kind: str
    subject: Expression | None  # None if the prose specifies no name
    span: Span
    sizes: tuple[Expression, ...] = ()
    is_problem_statement: bool = False


class UncheckedFormula(NamedTuple):
    """A formula that is not checked. `reason` is a key in the message catalogue."""

    span: Span
    reason: str
    is_possible_answer: bool = False


@dataclass
class DocumentStatements:
    """The formulas and declarations of a document, in source order."""

    formulas: list[SourceFormula] = field(default_factory=list)
    declarations: list[Declaration] = field(default_factory=list)
    ranges: list[Chain] = field(default_factory=list)  # document-wide index ranges
    leading_conditions: list[Chain] = field(default_factory=list)  # read before their formula
    unchecked_formulas: list[UncheckedFormula] = field(default_factory=list)
    proofs: list[ProofOutline] = field(default_factory=list)
    topics: set[str] = field(default_factory=set)
    # The losses and activations that the prose names, and "variant" if it qualifies one of them.
    kinds: set[str] = field(default_factory=set)
    has_prose: bool = False
    has_problem_statement: bool = False  # the first formulas come from a problem statement

"""Find the proofs by contradiction in a document, and the hypotheses of each.

Only a text with a cue from the `contradiction` table of `proof_cues.toml` has such a proof.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

from proofs.formulas.elaboration.prose.boolean_functions import (
    find_displayed_function,
    find_named_functions,
    iter_unsupported_statements,
    list_labelled_rows,
)
from proofs.formulas.elaboration.prose.citations import ReferenceIndex
from proofs.formulas.elaboration.prose.cue_words import find_cues, search_pattern
from proofs.formulas.elaboration.prose.proof_conclusions import Goal, mark_conclusion, mark_goal
from proofs.formulas.elaboration.prose.proof_formulas import (
    FormulaClassifier,
    has_inequality,
    is_input_value,
    list_names,
)
from proofs.formulas.elaboration.prose.proof_steps import TRUTH_TABLE_ROWS, StepAssigner
from proofs.formulas.elaboration.prose.proof_text import (
    SENTENCE_END,
    find_statement_end,
    get_last_sentence,
    strip_commands,
)
from proofs.formulas.elaboration.prose.statements import (
    AssertedConflict,
    DocumentStatements,
    ProofOutline,
    SourceFormula,
    TruthTable,
    UncheckedFormula,
)
from proofs.formulas.syntax.blocks import detect_dialect, split_blocks
from proofs.formulas.syntax.clauses import Clause, Prose, parse_blocks
from proofs.formulas.syntax.headings import SECTION_HEADING
from proofs.formulas.syntax.macros import normalize_width
from proofs.formulas.syntax.references import Reference, mask_references
from proofs.formulas.syntax.source import SourceDocument
from proofs.formulas.syntax.tree import Chain, Expression

MIN_SYSTEM_SIZE = 3  # a list of this many formulas after a contradiction is a new system
_CITING_REASON = re.compile(r"[^&\n]*&& *\\text\{[^&\n]*;")  # a citation is masked as `;`


@dataclass
class ProofExtraction:
    """The proofs by contradiction of one document, and the items that are outside them."""

    other_items: list[Prose | Clause]
    proofs: list[ProofOutline] = field(default_factory=list)
    formulas: list[SourceFormula] = field(default_factory=list)
    unchecked_formulas: list[UncheckedFormula] = field(default_factory=list)
    goals: list[Goal] = field(default_factory=list)
    # By the offset of each formula after a proof: the prose before it, and the names of the proof.
    later_formulas: dict[int, tuple[str, set[str]]] = field(default_factory=dict)

    def merge_into(self, statements: DocumentStatements) -> None:
        """Add the proofs to `statements`, which already has the formulas of `other_items`."""
        formulas = statements.formulas
        for formula in formulas:
            if not formula.is_problem_statement and formula.span.start in self.later_formulas:
                mark_conclusion(formula, *self.later_formulas[formula.span.start])
        goal_formulas: list[SourceFormula] = []
        for goal in self.goals:
            proofs = [proof for proof in self.proofs if proof.start > goal.chains[0].span.start]
            has_premises = any(proof.start < proof.discharge_start for proof in proofs[:1])
            goal_formulas += mark_goal(goal, formulas, has_premises=has_premises)
        for formula in (*goal_formulas, *self.formulas):
            is_later = (not f.is_problem_statement and f.span > formula.span for f in formulas)
            index = next((n for n, later in enumerate(is_later) if later), len(formulas))
            if index:
                previous = formulas[index - 1]
                formula.section, formula.exercise = previous.section, previous.exercise
            formulas.insert(index, formula)
        statements.proofs += self.proofs
        statements.unchecked_formulas += self.unchecked_formulas
        # Within a proof, "θ is positive" is a consequence and not a hypothesis.
        statements.declarations = [
            declaration
            for declaration in statements.declarations
            if declaration.kind != "positive"
            or not any(proof.start < declaration.span.start for proof in self.proofs)
        ]


def extract_proofs(source: SourceDocument, items: list[Prose | Clause]) -> ProofExtraction:
    """Separate the proofs by contradiction in `source` from its other `items`."""
    text = normalize_width(source.text)
    if not search_pattern("contradiction_stem", text):
        return ProofExtraction(items)
    dialect = source.dialect or detect_dialect(text)
    for block in split_blocks(source):
        if block.kind == "code" or (block.kind == "comment" and dialect != "plain"):
            start, end = block.span[:2]
            text = text[:start] + re.sub(".", " ", text[start:end]) + text[end:]
    cues = [
        ("conclude" if name == "impossible" and _is_clause_predicate(text, match) else name, match)
        for name, match in find_cues("contradiction", text)
        if not search_pattern("contradiction_negation", text[: match.start()][-12:])
    ]
    if not (offsets := [m.start() for name, m in cues if name not in ("truth_table", "suppose")]):
        return ProofExtraction(items)
    titles = [line.start() for line in re.finditer("(?m)^.+", text) if _is_title(line[0])]
    start = max((title for title in titles if title <= offsets[0]), default=0)
    end = min((title for title in titles if title > offsets[-1]), default=len(text))
    masked_text, references = mask_references(text, start, end)
    masked = replace(source, text=masked_text, dialect=dialect)
    cues = [(name, match) for name, match in cues if start <= match.start() < end]
    reader = _ProofReader(masked, (start, end), cues, references)
    if extraction := reader.read_items(list(parse_blocks(masked, split_blocks(masked)))):
        return extraction
    names = {name for name, _ in cues}
    conclusions = [source.create_span(*match.span()) for name, match in cues if name == "conclude"]
    spans = conclusions[-1:] if names & {"suppose", "announce"} else []
    return ProofExtraction(
        items, unchecked_formulas=[UncheckedFormula(s, "no-hypotheses", True) for s in spans]
    )


def _is_clause_predicate(text: str, cue: re.Match[str]) -> bool:
    """Return whether `cue` is the whole predicate of a clause, as in "This is impossible."."""
    ends_clause = re.compile(r"的?[ *]*(?:[.,;!。\n]|$)").match(text, cue.end())
    prefix = get_last_sentence(text[max(cue.start() - 80, 0) : cue.start()])
    return bool(ends_clause and search_pattern("anaphor", prefix))


def _is_title(line: str) -> bool:
    return search_pattern("title", re.sub(r"^\\\w+\*?", "", line)) is not None


class _ProofReader:
    """A state machine that assigns each formula within `bounds` to at most one proof."""

    def __init__(
        self,
        source: SourceDocument,
        bounds: tuple[int, int],
        cues: Sequence[tuple[str, re.Match[str]]],
        references: Sequence[Reference],
    ) -> None:
        self.source, self.bounds, self.references = source, bounds, references
        is_plain = source.dialect == "plain"
        self.text = source.text
        self.prose = re.sub("#.*", lambda m: " " * len(m[0]), self.text) if is_plain else self.text
        self.cue_names = {name for name, _ in cues}
        self.ending_cues = [m for name, m in cues if name in ("conclude", "impossible", "announce")]
        self.contradiction_cues = [m for name, m in cues if name == "conclude"]
        self.announcement_cues = [m for name, m in cues if name == "announce"]
        if self.contradiction_cues:  # an announcement ends a proof only if nothing later does
            last = self.contradiction_cues[-1].start()
            self.ending_cues = [
                m for m in self.ending_cues if m not in self.announcement_cues or m.start() > last
            ]
        self.assumption_offsets = [m.start() for name, m in cues if name in ("suppose", "announce")]
        inputs = {reference.key for reference in references if reference.kind == "input"}
        self.has_truth_table = "truth_table" in self.cue_names or len(inputs) > 2
        self.classifier = FormulaClassifier(has_truth_table=self.has_truth_table)
        self.result = ProofExtraction([])
        self.groups: list[list[SourceFormula]] = []  # the formulas of each proof
        self.relations: list[Clause] = []
        self.descriptions: list[Expression] = []  # the clauses that are in no proof
        self.goal_end = 0  # the end of the sentence of the latest goal

    def read_items(self, items: Sequence[Prose | Clause]) -> ProofExtraction | None:
        """Return the proofs in `items`, or None if there is none."""
        previous_end, is_previous_outside = self.bounds[0], False
        self.relations = [i for i in items if isinstance(i, Clause) and i.has_relation]
        for item in items:
            if not isinstance(item, Clause) or not self.bounds[0] <= item.span[0] < self.bounds[1]:
                self.result.other_items.append(item)
                continue
            preceding_text = self.prose[previous_end : item.span.start]
            is_outside = not self._read_clause(item, preceding_text, is_previous_outside)
            self.result.other_items += [item] * is_outside
            self.descriptions += [item.expression] * is_outside
            if item.has_relation:
                previous_end, is_previous_outside = item.span.end, is_outside
        formulas = [formula for group in self.groups for formula in group]
        index = ReferenceIndex(self.text, [formula.span for formula in formulas], self.references)
        first = 0
        for group in self.groups:
            StepAssigner(self.prose, formulas, index, self.has_truth_table).assign_steps(
                first, group
            )
            index.number_hypotheses(
                [
                    n
                    for n, f in enumerate(group, first)
                    if f.proof_step and f.proof_step.is_hypothesis
                ]
            )
            self.result.proofs.append(self._create_outline(group, index, formulas))
            first += len(group)
        self.result.formulas = formulas
        self.result.unchecked_formulas += self._iter_unsupported_assertions()
        is_explicit = self.has_truth_table or self.cue_names & {"conclude", "announce"}
        hypothesis_count = sum(bool(f.proof_step and f.proof_step.is_hypothesis) for f in formulas)
        return self.result if hypothesis_count >= (1 if is_explicit else 2) else None

    def _read_clause(self, clause: Clause, preceding_text: str, is_previous_outside: bool) -> bool:
        """Add `clause` to a proof or to the unchecked formulas, and return whether it was added."""
        chain, group = clause.expression, self.groups[-1] if self.groups else []
        if clause.is_label or not isinstance(chain, Chain):
            return False
        sentence = get_last_sentence(preceding_text)
        cues = [name for name, _ in find_cues("leading", sentence[-40:])]
        if chain.is_continuation:
            if (
                not group
                or is_previous_outside
                or re.search(r"[^\W\d_]{2}", strip_commands(preceding_text))
            ):
                return False
            earlier = group[-1].chain
            sides, relations = earlier.sides + chain.sides, earlier.relations + chain.relations
            group[-1].chain = Chain(earlier.span.extend_to(chain.span), sides, relations)
            return True
        offset = clause.span.start
        is_assumed = any(
            offset - len(preceding_text) <= start < offset for start in self.assumption_offsets
        )
        is_after_proof = bool(group) and offset >= (self._find_end(group) or len(self.text))
        has_later_ending = any(match.start() > offset for match in self.ending_cues)
        known_names = set[str]().union(*(list_names(formula.chain) for formula in group))
        if (not group or is_after_proof) and self._read_goal(chain, preceding_text):
            return False
        is_step = is_assumed or has_inequality(chain) or not list_names(chain)
        if is_after_proof and not (has_later_ending and is_step):
            self.result.later_formulas[chain.span.start] = sentence, known_names
            return False
        is_condition = is_previous_outside and sentence == preceding_text
        is_condition &= clause.is_attached or cues[-1:] == ["condition"]
        is_condition &= "\n" not in preceding_text and not self.classifier.uses_truth_table_input(
            chain
        )
        if not group and (is_condition or (cues[-1:] == ["goal"] and not self.has_truth_table)):
            return False
        unchecked_formulas = self.result.unchecked_formulas
        if is_input_value(chain) and (
            search_pattern("index_value", sentence)
            or self._is_after_unchecked_formula(clause, preceding_text)
        ):
            unchecked_formulas.append(UncheckedFormula(clause.span, "unit-description"))
            return True
        kind, chain = self.classifier.classify(
            chain,
            known_names,
            is_defining="define" in cues[-1:],
            follows_unchecked_formula=self._is_after_unchecked_formula(clause, preceding_text),
        )
        if kind == "unchecked":
            is_answer = (
                bool(group) and not is_after_proof and self.classifier.uses_truth_table_input(chain)
            )
            unchecked_formulas.append(UncheckedFormula(clause.span, "unit-description", is_answer))
            self.descriptions.append(chain)
        if kind != "step":
            return kind == "unchecked"
        is_remark = not list_names(chain) and offset < min(self.assumption_offsets, default=0)
        if not group and (is_remark or not self._can_start_proof(offset)):
            return False
        if not group or (
            is_after_proof and (is_assumed or self._is_new_system(clause, preceding_text))
        ):
            self.groups.append([])
        self.groups[-1].append(SourceFormula(chain, "conclude", is_display=clause.is_display))
        return True

    def _is_after_unchecked_formula(self, clause: Clause, preceding_text: str) -> bool:
        """Return whether only a few words separate `clause` from an unchecked formula."""
        previous_end = clause.span.start - len(preceding_text)
        return len(strip_commands(preceding_text)) < 12 and any(
            formula.span.end == previous_end for formula in self.result.unchecked_formulas[-1:]
        )

    def _read_goal(self, chain: Chain, preceding_text: str) -> bool:
        """Add `chain` to the goals if its sentence announces a claim, and return whether it did."""
        offset, goals, sentence = (
            chain.span.start,
            self.result.goals,
            get_last_sentence(preceding_text),
        )
        if offset < self.goal_end and not any(
            offset - len(preceding_text) <= start < offset for start in self.assumption_offsets
        ):
            goals[-1].chains.append(chain)
            goals[-1].gaps.append(preceding_text)
            return True
        cue = search_pattern("goal", sentence)
        if not cue and not search_pattern("goal_heading", preceding_text):
            return False
        end = find_statement_end(self.prose, chain.span.end)
        prefix_text = sentence[cue.end() :] if cue else sentence
        prose = strip_commands(prefix_text + self.prose[offset:end])
        may_be_negated_or_existential = bool(
            search_pattern("denial", prose) or search_pattern("existence", prose)
        )
        names = {name for name, _ in find_cues("contradiction", prose)}
        is_announced = "announce" in names and not search_pattern("goal_clause", prefix_text)
        is_assumed = is_announced or bool(search_pattern("imperative", prefix_text))
        if is_assumed or not any(start > offset for start in self.assumption_offsets):
            return False
        is_description = self.classifier.uses_truth_table_input(chain) or "truth_table" in names
        if self.has_truth_table and (
            may_be_negated_or_existential or is_description or not has_inequality(chain)
        ):
            return False
        goals.append(
            Goal([chain], [prefix_text], may_be_negated_or_existential or bool(names - {"suppose"}))
        )
        self.goal_end = end
        return True

    def _is_new_system(self, clause: Clause, preceding_text: str) -> bool:
        """Return whether `clause`, which follows a contradiction, starts other hypotheses."""
        sentence = get_last_sentence(preceding_text)
        if search_pattern("derivation", sentence) or _CITING_REASON.match(
            self.text, clause.span.end
        ):
            return False
        known_functions = find_named_functions(self.prose[: self.groups[-1][-1].span.start])
        if find_named_functions(preceding_text) - known_functions:
            return True
        if not any(
            self.groups[-1][0].span.start < m.start() < clause.span.start
            for m in self.contradiction_cues
        ):
            return False
        next_relations = [c for c in self.relations if c.span >= clause.span][:MIN_SYSTEM_SIZE]
        gaps = (
            strip_commands(self.prose[a.span.end : b.span.start])
            for a, b in pairwise(next_relations)
        )
        is_list = len(next_relations) == MIN_SYSTEM_SIZE and all(
            search_pattern("list_separator", text) and not re.search("[⇒⟹]|=>", text)
            for text in gaps
        )
        return is_list or search_pattern("requirement", sentence) is not None

    def _can_start_proof(self, offset: int) -> bool:
        if self.has_truth_table:
            return any(m.start() > offset for m in self.ending_cues) or bool(
                self.assumption_offsets
            )
        if self.assumption_offsets and self.assumption_offsets[0] <= self.ending_cues[-1].start():
            return self.assumption_offsets[0] < offset
        line_prefix = self.text[self.text.rfind("\n", 0, offset) + 1 : offset]
        return not re.search(r"[^\W\d]", line_prefix) and self.ending_cues[-1].start() > offset

    def _find_ending(self, group: Sequence[SourceFormula]) -> re.Match[str] | None:
        """Return the first concluding cue whose sentence does not end before `group` does."""
        endings = (match for match in self.ending_cues if match.start() > group[0].span.start)
        return next((m for m in endings if self._find_sentence_end(m) > group[-1].span.start), None)

    def _find_end(self, group: Sequence[SourceFormula]) -> int | None:
        ending = self._find_ending(group)
        return self._find_sentence_end(ending) if ending else None

    def _find_sentence_end(self, cue: re.Match[str]) -> int:
        """Return the end of the sentence of `cue`, or of its section if it is in a heading."""
        text, offset = self.text, cue.end()
        line_start = text.rfind("\n", 0, offset) + 1
        if self.source.dialect != "plain" and SECTION_HEADING.match(text, line_start):
            heading = SECTION_HEADING.search(text, offset)
            return heading.start() if heading else len(text)
        is_verb = cue[0].endswith(("ts", "ing"))
        if not is_verb and (rest := re.compile(r"[^\w:\n]*\n").match(text, offset)):
            return rest.end()
        paragraph_end = re.compile(r"(?<![:\s])[ \t]*\n[ \t]*\n").search(text, offset)
        ends = (SENTENCE_END.search(text, offset), paragraph_end)
        end = min((match.end() for match in ends if match), default=len(text))
        consequence = search_pattern("consequence", text[offset:end])
        if consequence and cue not in self.announcement_cues:
            prefix = text[offset : offset + consequence.start()]
            if not search_pattern("explanation", prefix):
                return offset + consequence.start()  # what follows is outside the proof
        return end

    def _find_sentence_start(self, offset: int) -> int:
        ends = SENTENCE_END.finditer(self.text, 0, offset)
        return max([self.text.rfind("\n", 0, offset) + 1, *(match.end() for match in ends)])

    def _iter_conflicts(
        self, group: Sequence[SourceFormula], index: ReferenceIndex, end: int
    ) -> Iterator[AssertedConflict]:
        """Yield each contradiction that is asserted between the start of `group` and `end`."""
        for cue in self.ending_cues:
            earlier = [f.span for f in group if f.span.start < cue.start()]
            if not earlier or cue.start() >= end or cue in self.announcement_cues:
                continue
            is_reason = _CITING_REASON.match(self.text, earlier[-1].end, cue.start())
            is_same_row = is_reason and "\n" not in self.text[earlier[-1].end : cue.start()]
            if is_same_row and not list_names(group[len(earlier) - 1].chain):
                continue  # the row, such as `0 > 0`, is itself checked as a step
            start, stop = self._find_sentence_start(cue.start()), self._find_sentence_end(cue)
            prefix_text = self.text[max(start, earlier[-1].end) : cue.start()]
            numbers = index.list_cited_formulas(cue.start() - len(prefix_text), stop)
            cited_spans = [index.spans[number] for number in numbers]
            is_explicit = len(cited_spans) > 1 and earlier[-1].end <= start
            is_explicit &= not search_pattern("demonstrative", prefix_text)
            is_explicit &= not search_pattern("latest", self.text[start:stop])
            later = [f.span for f in group if cue.end() <= f.span.start < stop]
            conflicting_spans = [span for span in earlier[:-1] if span.start >= start] + earlier[
                -1:
            ]
            if cited_spans or cue[0].endswith(("ts", "ing")):
                cited_spans += later
            if cited_spans or (
                cue in self.contradiction_cues and not search_pattern("forecast", prefix_text)
            ):
                line = self.source.create_span(*cue.span()).line
                conflicting_spans = [] if is_explicit else conflicting_spans
                yield AssertedConflict(line, stop, tuple(cited_spans), tuple(conflicting_spans))

    def _find_functions(self, start: int, first: int, end: int) -> frozenset[TruthTable]:
        """Return the Boolean functions that the proof in `start:end` may be about.

        A supposition before its first formula, at the offset `first`, takes precedence.
        """
        for offset in reversed(self.assumption_offsets):
            if start <= offset < first:
                sentence = SENTENCE_END.split(self.text[offset:first])[0]
                if functions := find_named_functions(sentence, limit=1):
                    return functions
        rows = [reference for reference in self.references if start <= reference.start < end]
        return (
            find_named_functions(self.text[start:first])
            or find_displayed_function(rows)
            or find_named_functions(self.text[first:end])
        )

    def _iter_unsupported_assertions(self) -> Iterator[UncheckedFormula]:
        """Yield each statement in words about a Boolean function that no proof supports."""
        proofs = self.result.proofs
        for span in iter_unsupported_statements(self.prose, self.bounds, proofs):
            yield UncheckedFormula(self.source.create_span(*span), "verbal-conclusion", True)
        functions = frozenset[TruthTable]().union(*(proof.functions for proof in proofs))
        for cue in self.contradiction_cues if functions else ():
            start = self._find_sentence_start(cue.start())
            named_functions = find_named_functions(self.text[start : self._find_sentence_end(cue)])
            if named_functions and named_functions.isdisjoint(functions):
                yield UncheckedFormula(self.source.create_span(*cue.span()), "no-hypotheses", True)

    def _find_discharge_start(self, group: Sequence[SourceFormula]) -> int:
        """Return the offset of the first hypothesis of `group` that the contradiction refutes."""
        offsets = [formula.span.start for formula in group]
        if self.has_truth_table:
            return offsets[0]
        sentences = {n: self.text[self._find_sentence_start(n) : n] for n in offsets}
        announced_offsets = (
            n
            for n in offsets
            for m in self.announcement_cues
            if 0 < n - m.start() <= len(sentences[n])
        )
        assumed_offsets = (n for n in offsets if search_pattern("supposition", sentences[n]))
        return next(announced_offsets, next(assumed_offsets, offsets[-1]))

    def _create_outline(
        self, group: list[SourceFormula], index: ReferenceIndex, formulas: list[SourceFormula]
    ) -> ProofOutline:
        """Return the offsets, labels and asserted contradictions of the proof with the steps
        `group`.
        """
        ending, last = self._find_ending(group), group[-1].span
        cue_span = self.source.create_span(last.end, last.end)
        if ending and ending.start() >= last.end:
            cue_span = self.source.create_span(*ending.span())
        hypothesis_inputs = {
            formula.span: index.inputs[number]
            for number, formula in enumerate(group, formulas.index(group[0]))
            if formula.proof_step and formula.proof_step.is_hypothesis
        }
        label_indices = ((key, index.resolve_key(key)) for key in index.list_keys())
        first, end = group[0].span.start, self._find_end(group) or last.end
        start = self.result.proofs[-1].end if self.result.proofs else self.bounds[0]
        is_last_proof = group is self.groups[-1]
        return ProofOutline(
            first,
            end,
            cue_span,
            is_complete=self.has_truth_table
            and len(hypothesis_inputs) >= TRUTH_TABLE_ROWS
            and not any(formula.is_uncertain for formula in group),
            labels={
                key.rstrip("."): formulas[number].span
                for key, number in sorted(label_indices, reverse=True)
                if number is not None
            },
            discharge_start=self._find_discharge_start(group),
            conflicts=tuple(
                self._iter_conflicts(group, index, self.bounds[1] if is_last_proof else end)
            ),
            functions=self._find_functions(start, first, end),
            rows=tuple(list_labelled_rows(hypothesis_inputs)),
            unit=self.classifier.describe_unit(d for d in self.descriptions if d.span.start < end),
            unknown_citations=tuple(
                self.source.create_span(r.start, r.end) for r in index.list_unresolved(first, end)
            ),
        )

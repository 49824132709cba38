"""Reading the sentence around each formula of a text with a recurrence or a proof.

The keys of the `scopes` table of `proof_cues.toml` become topics of the formulas. Whatever the
reader of cues took for a condition, and no formula depends on, becomes a formula again.
"""

import re
from bisect import bisect_left, insort
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from proofs.formulas.elaboration.prose.conditions import is_literal
from proofs.formulas.elaboration.prose.cue_words import find_cues, search_pattern
from proofs.formulas.elaboration.prose.layer_cases import split_layer_cases
from proofs.formulas.elaboration.prose.proof_formulas import list_names
from proofs.formulas.elaboration.prose.proof_text import (
    SENTENCE_END,
    find_statement_end,
    get_last_sentence,
)
from proofs.formulas.elaboration.prose.statements import (
    Declaration,
    DocumentStatements,
    SourceFormula,
    UncheckedFormula,
)
from proofs.formulas.elaboration.prose.step_scopes import StepScopes
from proofs.formulas.syntax import tree
from proofs.formulas.syntax.clauses import Clause, Prose
from proofs.formulas.syntax.flattening import flatten_expression
from proofs.formulas.syntax.macros import normalize_width
from proofs.formulas.syntax.source import SourceDocument, Span
from proofs.formulas.syntax.tree import Chain, Expression


def mark_scopes(
    source: SourceDocument, items: Sequence[Prose | Clause], statements: DocumentStatements
) -> None:
    """Update `statements`, which has the formulas of `items`, from the sentences of `source`."""
    if source.is_problem_statement:
        return
    prose = " ".join(item.text for item in items if isinstance(item, Prose))
    is_induction = search_pattern("induction_proof", prose) is not None
    is_proof = is_induction or bool(statements.proofs)
    chains = [
        i.expression for i in items if isinstance(i, Clause) and isinstance(i.expression, Chain)
    ]
    sentences = _SentenceIndex(normalize_width(source.text), [chain.span for chain in chains])
    statements.unchecked_formulas += _iter_withdrawals(source, sentences, statements)
    state_names = {name for chain in chains for name in _iter_state_names(chain)}
    if not (is_proof or state_names):
        return
    _remove_step_labels(statements, {letter for c in chains for letter in _iter_step_letters(c)})
    for chain in chains:
        if (is_proof or state_names & list_names(chain)) and not _is_index_bound(chain):
            _restore_claim(chain, chains, sentences, statements)
            _require_limit_check(chain, sentences, statements, is_proof=is_proof)
    step_scopes = StepScopes(sentences.text)
    for previous, formula in pairwise([None, *statements.formulas]):
        if formula and not formula.is_problem_statement:
            _add_topics(formula, sentences)
            start = formula.span.start
            step_scopes.add_topics(formula, sentences.text[sentences.find_start(start) : start])
            if condition := step_scopes.find_shifted_condition(formula, previous):
                statements.unchecked_formulas.append(condition)
                formula.is_uncertain = True
            formula.topics |= {"proof"} if is_proof else set()
            formula.topics |= {"induction", "induction_proof"} if is_induction else set()
    statements.formulas = [case for f in statements.formulas for case in split_layer_cases(f)]


class _SentenceIndex:
    """The sentences of `text`, whose relations are at `spans`."""

    def __init__(self, text: str, spans: Sequence[Span]) -> None:
        self.text, self.spans = text, sorted(spans)

    def get_gap(self, offset: int) -> str:
        """Return the text between the previous relation and `offset`."""
        position = bisect_left(self.spans, offset, key=lambda span: span.start)
        return self.text[self.spans[position - 1].end if position else 0 : offset]

    def find_start(self, offset: int) -> int:
        """Return the start of the sentence of the relation at `offset`, over earlier relations."""
        gap = self.get_gap(offset)
        start = offset - len(get_last_sentence(gap))
        if start > offset - len(gap) or not start or re.match(r"[ $]*\n", gap):
            return start
        position = bisect_left(self.spans, offset, key=lambda span: span.start)
        line_start = self.text.rfind("\n", 0, self.spans[position - 1].start) + 1
        previous_gap = self.get_gap(self.spans[position - 1].start)
        previous_start = self.spans[position - 1].start - len(get_last_sentence(previous_gap))
        ends = SENTENCE_END.finditer(self.text, min(line_start, previous_start), start)
        return max((end.end() for end in ends), default=min(line_start, previous_start))

    def get_sentence(self, span: Span) -> str:
        """Return the sentence that contains the formula at `span`."""
        return self.text[self.find_start(span.start) : find_statement_end(self.text, span.end)]


def _iter_state_names(chain: Chain) -> Iterator[str]:
    """Yield the names in `chain` if it is an equation with a step such as `t − 1`."""
    if chain.signs[0] == "=" and any(_iter_step_letters(chain)):
        yield tree.get_base_text(chain.sides[0])
        yield from (tree.get_base_text(p) for p in chain.walk() if isinstance(p, tree.Scripted))


def _iter_step_letters(chain: Chain) -> Iterator[str]:
    """Yield the t of each script in `chain` that starts with `t − 1` or `t + 1`."""
    matches = (re.match(r"\W?([A-Za-zℓ])[−+-]1", text) for text in _iter_script_texts(chain))
    return (match[1] for match in matches if match)


def _remove_step_labels(statements: DocumentStatements, step_letters: set[str]) -> None:
    """Remove each `t = k + 1` that only names the step of a formula in which t does not occur."""

    def is_label(node: Expression, formula: SourceFormula) -> bool:
        if not isinstance(node, Chain) or node.signs != ("=",) or not _is_index_bound(node):
            return False
        letter = flatten_expression(node.sides[0])
        is_used = any(letter in name for name in list_names(formula.chain) if len(name) < 4)
        return letter in step_letters and not is_used and any(_iter_script_texts(formula.chain))

    formulas = statements.formulas
    labels = {f for f, following in pairwise(formulas) if is_label(f.chain, following)}
    statements.formulas = [formula for formula in formulas if formula not in labels]
    for formula in statements.formulas:
        formula.conditions = tuple(c for c in formula.conditions if not is_label(c, formula))
        formula.open_case = tuple(c for c in formula.open_case if not is_label(c, formula))


def _is_index_bound(chain: Chain) -> bool:
    """Return whether `chain` only restricts an index, as `t ≥ 1` and `n = k + 1` do."""
    has_letter = any(re.fullmatch("[A-Za-zℓ]′*", flatten_expression(s)) for s in chain.sides)
    has_script = any(isinstance(part, tree.Scripted) for part in chain.walk())
    is_index = all(re.fullmatch("[i-nptℓK-NT]+′*", name) for name in list_names(chain))
    return has_letter and not has_script and (is_index or chain.signs[0] == "∈")


def _restore_claim(
    chain: Chain,
    chains: Sequence[Chain],
    sentences: _SentenceIndex,
    statements: DocumentStatements,
) -> None:
    """Make `chain` a formula if it is asserted, as in "for t = 2, h_t = 3", and is a condition."""
    formulas, start = statements.formulas, sentences.find_start(chain.span.start)
    own_formulas = [formula for formula in formulas if not formula.is_problem_statement]
    spans = [
        *(formula.span for formula in own_formulas),
        *(formula.span for formula in statements.unchecked_formulas),
        *(over.span for over in statements.ranges),
    ]
    if (
        chain.is_continuation
        or chain.signs[0] == "∈"
        or any(s.start < chain.span.end and chain.span.start < s.end for s in spans)
    ):
        return
    users = [formula for formula in own_formulas if chain in formula.conditions]
    bounds = [c for c in chains if start <= c.span.start < chain.span.start and _is_index_bound(c)]
    gap = get_last_sentence(sentences.get_gap(chain.span.start))
    is_general = not bounds and re.search(r"[A-Za-z]", "".join(_iter_script_texts(chain)) or "?")
    is_introduced = is_general or search_pattern("conditional", gap)
    if users and (is_introduced or users[0].span < chain.span):
        return
    header: list[Expression] = [*bounds, chain]
    is_instance = bool(
        bounds or search_pattern("induction_proof", sentences.get_gap(chain.span.start))
    )
    for formula in own_formulas if is_instance else ():
        formula.conditions = tuple(c for c in formula.conditions if c not in header)
        formula.open_case = () if chain in formula.open_case else formula.open_case
    claim = SourceFormula(chain, "conclude", conditions=tuple(bounds), is_uncertain=not is_instance)
    claim.is_conditional = search_pattern("conditional", gap) is not None
    if previous := [formula for formula in own_formulas if formula.span < chain.span]:
        claim = replace(claim, section=previous[-1].section, exercise=previous[-1].exercise)
    insort(formulas, claim, key=lambda formula: (not formula.is_problem_statement, formula.span))


def _require_limit_check(
    chain: Chain, sentences: _SentenceIndex, statements: DocumentStatements, *, is_proof: bool
) -> None:
    """Make the unchecked `h_t → 0` or `h_t ∈ [0, 1]` a possible answer, if it is a conclusion."""
    is_concluded = is_proof or search_pattern("consequence", sentences.get_sentence(chain.span))
    if is_concluded and chain.signs[-1] in "→∈" and not list_names(chain.sides[-1]):
        statements.unchecked_formulas = [
            f._replace(is_possible_answer=True)
            if f.reason == "not-a-claim" and f.span.end == chain.span.end
            else f
            for f in statements.unchecked_formulas
        ]


def _iter_script_texts(chain: Chain) -> Iterator[str]:
    scripts = (script for part in chain.walk() for script in tree.split_scripts(part)[1])
    return (flatten_expression(script.content) for script in scripts)


def _add_topics(formula: SourceFormula, sentences: _SentenceIndex) -> None:
    """Add the scopes in the sentence of `formula` to its topics."""
    gap = sentences.get_gap(formula.span.start)
    scopes = {name for name, _ in find_cues("scopes", sentences.get_sentence(formula.span))}
    scopes |= {"base_case", "from_zero"} & {name for name, _ in find_cues("scopes", gap)}
    formula.topics |= scopes
    if "all_steps" in scopes:
        formula.open_case = ()
    if "held_constant" in formula.topics and not _has_constant_state_cue(gap):
        formula.topics -= {"held_constant"}


def _has_constant_state_cue(text: str) -> bool:
    """Return whether `text` says to hold an earlier state constant, and never takes that back."""
    sentences = SENTENCE_END.split(text)
    return not search_pattern("total_derivative", text) and any(
        search_pattern("earlier_state", sentence)
        and any(name == "held_constant" for name, _ in find_cues("topics", sentence))
        and not search_pattern("prohibition", " ".join(sentences[position:]))
        for position, sentence in enumerate(sentences)
    )


def _iter_withdrawals(
    source: SourceDocument, sentences: _SentenceIndex, statements: DocumentStatements
) -> Iterator[UncheckedFormula]:
    """Yield the first phrase or formula that drops an earlier assumption, which stays in effect."""
    formulas = [formula for formula in statements.formulas if not formula.is_problem_statement]
    constraints = list(_iter_constraints(formulas, statements.declarations))
    if not (constraints and formulas):
        return
    text = sentences.text[: find_statement_end(sentences.text, formulas[-1].span.end)]
    first_offsets: dict[str, int] = {}  # the end of the first sentence that constrains each name
    for names, span in sorted(constraints, key=lambda constraint: constraint[1]):
        for name in names - first_offsets.keys():
            first_offsets[name] = find_statement_end(text, span.end)
    generalizations = [(f.quantified_names, f.span) for f in formulas if not f.conditions]
    generalizations += (
        (frozenset(re.findall(r"\b\w\b", match[0])), source.create_span(*match.span()))
        for _, match in find_cues("generalizations", text)
    )
    spans = [
        span
        for names, span in generalizations
        if any(first_offsets.get(name, len(text)) <= span.start for name in names)
    ]
    if assumption := next(filter(_is_assumed_constraint, formulas), None):
        offset = assumption.span.start
        start = offset - len(get_last_sentence(sentences.get_gap(offset)))
        if cue := search_pattern("withdrawal", text[start:]):
            spans.append(source.create_span(start + cue.start(), start + cue.end()))
    for span in sorted(spans)[:1]:
        yield UncheckedFormula(span, "withdrawn-assumption", is_possible_answer=True)


def _is_assumed_constraint(formula: SourceFormula) -> bool:
    is_constraint = set(formula.chain.signs) != {"="} or not list_names(formula.chain.sides[-1])
    return formula.cue == "assume" and not formula.proof_step and is_constraint


def _iter_constraints(
    formulas: Sequence[SourceFormula], declarations: Sequence[Declaration]
) -> Iterator[tuple[set[str], Span]]:
    """Yield the names and the span of each assumption, displayed value and declared property."""
    for formula in formulas:
        chain = formula.chain
        if _is_assumed_constraint(formula):
            yield _list_value_names(chain), formula.span
        elif chain.signs == ("=",) and is_literal(chain.sides[1]) and not formula.is_inline:
            # An index has a value in a base case.
            yield {flatten_expression(chain.sides[0])}.difference("ijklmnt"), formula.span
    for kind, subject, span, _, is_problem_statement in declarations:
        if kind in ("symmetric", "one_hot") and subject and not is_problem_statement:
            yield {flatten_expression(subject)}, span


def _list_value_names(chain: Chain) -> set[str]:
    """Return the names in `chain` that are in no subscript or bracketed superscript."""
    scripts = (script for part in chain.walk() for script in tree.split_scripts(part)[1])
    indices = (s.content for s in scripts if s.kind == "_" or isinstance(s.content, tree.Group))
    return list_names(chain).difference(*map(list_names, indices))

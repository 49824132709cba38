"""Stage 4: join clauses into formulas, and attach the cues and conditions from the prose."""

import re
from collections.abc import Sequence
from dataclasses import replace

from proofs.formulas.elaboration.prose.alternatives import (
    ConditionList,
    has_unread_values,
    read_condition_list,
)
from proofs.formulas.elaboration.prose.brace_labels import insert_labels
from proofs.formulas.elaboration.prose.cases import CaseTracker
from proofs.formulas.elaboration.prose.chains import (
    RECENT_COUNT,
    has_only_new_words,
    is_constraint,
    is_derivative,
    is_dimension_check,
    is_further_value,
    is_other_root,
    is_possible_answer,
    is_setting,
    join_chains,
    split_at_arrows,
    split_shared_value,
)
from proofs.formulas.elaboration.prose.class_labels import define_class_labels
from proofs.formulas.elaboration.prose.conditions import (
    has_defined_name,
    has_script,
    is_case_label,
    is_index_relation,
    is_index_value,
    is_input_value,
    is_instance,
    is_literal,
    is_possible_condition,
    is_range,
    read_quantifier,
)
from proofs.formulas.elaboration.prose.cue_words import find_cues, search_pattern
from proofs.formulas.elaboration.prose.declarations import (
    find_declarations,
    find_normalized_name,
    is_name,
    read_membership,
)
from proofs.formulas.elaboration.prose.optimization import (
    iter_solution_steps,
    list_equivalences,
    strip_optimization_operator,
)
from proofs.formulas.elaboration.prose.phrases import rewrite_phrases
from proofs.formulas.elaboration.prose.sentence_topics import add_sentence_topics
from proofs.formulas.elaboration.prose.sentences import Sentence, split_prose, split_sentences
from proofs.formulas.elaboration.prose.statements import (
    Declaration,
    DocumentStatements,
    SourceFormula,
    UncheckedFormula,
)
from proofs.formulas.syntax import tree
from proofs.formulas.syntax.clauses import Clause, Prose
from proofs.formulas.syntax.flattening import flatten_expression
from proofs.formulas.syntax.limits import is_optimization
from proofs.formulas.syntax.relations import INEQUALITIES
from proofs.formulas.syntax.tree import Chain, RelationSign

_MAX_CUE_DISTANCE = 24  # characters between "suppose" or "if" and its formula
_STOPS = (".", "。", "?", "!")
_WORDS_OR_TABLE_ROW = re.compile(r"[^\W\d]|\|\s*\|")


def attach_prose_cues(
    items: Sequence[Prose | Clause],
    statements: DocumentStatements,
    *,
    is_problem_statement: bool = False,
) -> None:
    """Add the formulas, declarations and unchecked formulas of one document to `statements`.

    Args:
        items: The prose and clauses in source order, followed by the brace labels.
        statements: The accumulator, which is modified in place.
        is_problem_statement: Whether the document is a problem statement.
    """
    reader = _SentenceReader(statements, is_problem_statement)
    labels = [item for item in items if isinstance(item, Clause) and item.is_label]
    for sentence in split_sentences(rewrite_phrases(items[: len(items) - len(labels)])):
        reader.read_sentence(sentence)
    reader.finish_expression()
    reader.finish_optimization()
    reader.cases.split_formulas()
    define_class_labels(statements.formulas)
    for label in labels if not is_problem_statement else ():
        if isinstance(chain := label.expression, Chain) and (name := find_normalized_name(chain)):
            statements.declarations.append(Declaration("distribution", name, chain.span))
    if labels and not is_problem_statement:
        statements.formulas = list(insert_labels(labels, statements.formulas))


def _has_back_reference(text: str) -> bool:
    """Return whether the words `text` before a leading `=` end in, say, "which is"."""
    cues = find_cues("leading", text)
    ends_in_cue = any(not re.search(r"\w{2}", text[match.end() :]) for _, match in cues[-1:])
    return ends_in_cue or search_pattern("back_reference", text) is not None


class _SentenceReader:
    """A state machine that consumes sentences and appends their formulas to `statements`."""

    def __init__(self, statements: DocumentStatements, is_problem_statement: bool) -> None:
        self.statements, self.is_problem_statement = statements, is_problem_statement
        self.leading_text = ""  # the prose of this sentence since the last formula
        self.sentence_text = ""  # the prose of this sentence so far
        self.preceding_text = ""  # all the prose since the last formula
        self.section = self.exercise = self.heading_line = 0
        self.main_formula: SourceFormula | None = None  # the chain that a leading `=` continues
        self.previous_formula: SourceFormula | None = None  # within this sentence
        self.pending_expression: Clause | None = None  # may be a left side on its own line
        self.term_introduction: frozenset[str] = frozenset()  # that of `pending_expression`
        # the latest term without a relation in this sentence
        self.last_term: Clause | None = None
        self.last_term_offset = 0  # the length of `leading_text` at `last_term`
        self.cases = CaseTracker(statements, is_problem_statement)
        self.quantified_names: frozenset[str] = frozenset()  # by a "for all" in this sentence
        self.optimization: tuple[Chain, Clause] | None = None  # a leading `=` may continue it
        self.assumed_row: SourceFormula | None = None  # its reason calls it a hypothesis
        self.sentence_formulas: list[SourceFormula] = []
        self.has_where_clause = False  # the main formula is followed by `where g = …`
        self.prose_line = 0  # of the latest words
        self.is_in_given_list = False  # only formulas have followed a line such as "Given:"

    def read_sentence(self, sentence: Sentence) -> None:
        """Record the declarations, formulas and conditions in `sentence`."""
        declarations = find_declarations(sentence)
        self.statements.declarations += (
            d._replace(is_problem_statement=self.is_problem_statement) for d in declarations
        )
        fragments = [item.text for item in sentence if isinstance(item, Prose)]
        text = "".join(fragments)
        has_default_case = any(search_pattern("default_case", part) for part in fragments)
        # A keyword between a formula and its condition does not count as prose.
        starts_with_formula = not isinstance(sentence[0], Prose)
        prose = re.sub(r"\b(?:for|if|when)\b", "", text) if starts_with_formula else text
        is_inline = bool(re.search(r"[^\W\d]{2}|[^\x00-\x7f\W]", prose))
        first = sentence[0]
        is_subordinate = isinstance(first, Prose) and re.match(
            r"\W*(?:where|with|for|when|since|其中|式中|这里)", first.text
        )
        chains = [item for item in sentence if isinstance(item, Clause) and item.has_relation]
        is_unterminated = text.rstrip().endswith((":", ",")) and isinstance(sentence[-1], Prose)
        continues_previous = (
            is_subordinate and not self.preceding_text.strip(" ,") and not is_unterminated
        )
        self.previous_formula = self.main_formula if continues_previous else None
        self.sentence_text = ""
        has_prefix, self.last_term, self.quantified_names = False, None, frozenset()
        list_end, self.sentence_formulas = 0, []
        for index, item in enumerate(sentence):
            if index < list_end:
                continue
            if isinstance(item, Prose):
                self.read_prose(item)
            elif (
                item.has_relation
                and item.span.end - item.span.start == 1
                and len(item.expression.children) < 2
                and self.leading_text.strip()
            ):
                continue  # an equals sign between words
            elif not isinstance(item.expression, Chain):
                is_embedded = is_inline and item is not sentence[-1] and len(prose.strip()) > 3
                is_standalone = len(sentence) == 1 and not self.statements.has_prose
                is_display = (item.is_display and not is_embedded) or is_standalone
                self.read_expression(item._replace(is_display=is_display))
            elif self._is_main_clause(item.expression, sentence[index + 1 :], has_prefix):
                self.read_main_clause(item, item.expression, is_inline and not item.is_display)
            elif not (
                alternatives := self._read_conditions(
                    item, item.expression, sentence[index + 1 :], is_inline
                )
            ):
                self.read_chain(item, item.expression, is_inline and not item.is_display)
            else:
                list_end = index + 1 + alternatives.item_count
                last = chains[-1].expression
                ends_in_condition = isinstance(last, Chain) and is_possible_condition(last)
                ends_in_condition |= chains[-1] in sentence[index:list_end]
                if has_default_case:
                    ends_in_condition = bool(self.sentence_formulas)
                is_suffix = (item.is_attached and not self.leading_text) or (
                    ends_in_condition and not has_prefix and not text.rstrip().endswith(":")
                )
                has_prefix |= not (self.previous_formula and is_suffix)
                self.read_condition(alternatives, self.previous_formula if is_suffix else None)
        add_sentence_topics(sentence, self.sentence_formulas)
        if self.last_term and self.previous_formula and self._get_cue() == "otherwise":
            self.statements.unchecked_formulas.append(
                UncheckedFormula(self.last_term.span, "no-relation", is_possible_answer=True)
            )
        elif self.previous_formula and self._get_cue() == "otherwise":
            self.previous_formula.cue, self.leading_text = "otherwise", ""
        if isinstance(last_item := sentence[-1], Prose) and last_item.text.endswith(_STOPS):
            self.leading_text = ""
            self.cases.finish_sentence()

    def read_prose(self, prose: Prose) -> None:
        """Update the section, the topics and the accumulated text from `prose`."""
        if prose.is_reason:  # it describes the previous formula, and is no cue for the next
            topics = {name for name, _ in find_cues("topics", prose.text)}
            self.statements.topics |= topics
            if self.main_formula:
                self.main_formula.topics |= topics
                signs = self.main_formula.chain.signs
                if search_pattern("assumed", prose.text) and len(signs) == 1:
                    self.main_formula.cue, self.assumed_row = "assume", self.main_formula
            return
        is_title = prose.span.column < 8 and search_pattern("title", prose.text) is not None
        self.exercise += is_title
        if (is_title or prose.is_heading) and prose.span.line != self.heading_line:
            self.section, self.heading_line = self.section + 1, prose.span.line
            self.cases.open_case, self.cases.pending_conditions, self.leading_text = (), [], ""
        if (
            self.previous_formula
            and not (self.leading_text or self.last_term)
            and search_pattern("modifier", prose.text)
        ):
            *sides, last = self.previous_formula.chain.sides
            invalid = tree.Invalid(last.span, prose.span.create_error("words-in-formula"))
            self.previous_formula.chain = replace(
                self.previous_formula.chain, sides=(*sides, invalid)
            )
        if (
            self.previous_formula
            and not self.leading_text
            and re.match(r"\s*(?:\?|~~|bits?\b|比特)", prose.text)
        ):
            self.previous_formula.is_uncertain = (
                True  # a question, a struck-out line or a base-2 logarithm
            )
        is_unconditional = self.previous_formula and not self.previous_formula.conditions
        default_case = re.match(r"\s*(?:otherwise|else) *[,;]", prose.text)
        if self.previous_formula and is_unconditional and default_case and not self.leading_text:
            self.previous_formula.cue = "otherwise"
            prose = prose._replace(text=prose.text[default_case.end() :])
        topics = {name for name, _ in find_cues("topics", prose.text)}
        self.statements.topics |= topics
        kinds = {name for name, _ in find_cues("kinds", prose.text)}
        is_variant = search_pattern("function_variant", prose.text) or (
            kinds and search_pattern("function_contrast", prose.text)
        )
        self.statements.kinds |= {"variant"} if is_variant else kinds
        self.statements.has_prose |= bool(re.search(r"[A-Za-z]{3} |[^\x00-\x7f\W]{3}", prose.text))
        if "general" in topics:
            self.cases.open_case = ()
        if re.search(r"[^\W\d]", prose.text):
            self.prose_line = prose.span.line
        self.leading_text = (self.leading_text + " " + prose.text)[-400:]
        self.sentence_text = (self.sentence_text + " " + prose.text)[-400:]
        self.preceding_text = (self.preceding_text + " " + prose.text)[-2000:]

    def _get_cue(self) -> str:
        for name, match in reversed(find_cues("leading", self.leading_text)):
            is_within_cue_distance = len(self.leading_text) - match.end() <= _MAX_CUE_DISTANCE
            if is_within_cue_distance or name in ("define", "conclude"):
                return name
        return ""

    def read_expression(self, clause: Clause) -> None:
        """Read a term without a relation: a reference, a goal, or a left side on its own line."""
        if quantifier := read_quantifier(self.leading_text, clause.expression):
            self._add_quantifier(flatten_expression(clause.expression), *quantifier)
        last_term, text_between = self.last_term, self.leading_text[self.last_term_offset :]
        self.last_term, self.last_term_offset = clause, len(self.leading_text)
        self.finish_expression()
        cue, node = self._get_cue(), clause.expression
        follows_answer_cue = cue == "answer" and bool(
            re.search(r"(?:is|为|是)\W*$", self.leading_text)
        )
        follows_answer_cue |= (
            bool(search_pattern("result", self.leading_text)) and self.main_formula is not None
        )
        is_value = not (is_name(node) or is_derivative(node)) and "×" not in flatten_expression(
            node
        )
        is_value &= not (self.main_formula and node == self.main_formula.chain.sides[-1])
        is_value &= not (is_literal(node) and search_pattern("supposed", self.leading_text))
        follows_equality_word = last_term is not None and bool(
            search_pattern("equals", text_between)
        )
        if self.is_problem_statement and cue == "goal" and len(self.leading_text.split()) <= 3:
            sides, sign = (node, node), RelationSign("=", clause.span)
            self.read_chain(clause, Chain(clause.span, sides, (sign,)), is_inline=False)
        elif clause.has_relation and isinstance(node, tree.Invalid):
            sides, sign = (node, node), RelationSign("=", clause.span)
            self.read_chain(clause, Chain(clause.span, sides, (sign,)), bool(self.leading_text))
        elif (
            last_term
            and follows_equality_word
            and is_derivative(last_term.expression)
            and "×" not in flatten_expression(node)
        ):
            sides, sign = (last_term.expression, node), RelationSign("=", clause.span)
            chain = Chain(last_term.span.extend_to(clause.span), sides, (sign,))
            self.add_formula(chain, clause, is_inline=True)
        elif (
            self.main_formula
            and is_value
            and clause.is_display
            and search_pattern("continuation", self.preceding_text)
        ):
            sides, sign = (self.main_formula.chain.sides[-1], node), RelationSign("=", clause.span)
            self.preceding_text = ""
            self.add_formula(Chain(clause.span, sides, (sign,)), clause, is_inline=False)
            self.main_formula.is_uncertain = True
        elif is_value and (
            follows_answer_cue
            or (
                last_term
                and "|" in text_between
                and follows_equality_word
                and self._is_answer_row(last_term, node)
            )
        ):
            self.statements.unchecked_formulas.append(
                UncheckedFormula(clause.span, "no-relation", is_possible_answer=True)
            )
        else:
            self.pending_expression, self.term_introduction = clause, self._get_introduction()
            self.preceding_text += " " + flatten_expression(node)[:20] * bool(self.preceding_text)

    def _is_answer_row(self, label: Clause, cell: tree.Expression) -> bool:
        """Return whether `cell` may be a result for `label`, the previous cell of a table row."""
        if is_name(label.expression):
            return not is_literal(cell) and bool(
                search_pattern("differentiation", self.preceding_text)
            )
        return not is_literal(label.expression)

    def _add_quantifier(self, name: str, offset: int, conditions: tuple[Chain, ...]) -> None:
        """Quantify over `name` in the formula that directly precedes `offset`, or in the next."""
        if self.previous_formula and not self.leading_text[:offset].strip(" ,"):
            self.previous_formula.quantified_names |= {name}
            self.previous_formula.conditions += conditions
        else:
            self.quantified_names |= {name}
            self.cases.pending_conditions += conditions

    def finish_expression(self) -> None:
        """Clear the pending expression, and record it as unchecked if it is a displayed formula."""
        clause, self.pending_expression = self.pending_expression, None
        if clause and clause.is_display and not is_name(node := clause.expression):
            is_answer = is_possible_answer(node, self.term_introduction, self.statements.formulas)
            self.statements.unchecked_formulas.append(
                UncheckedFormula(clause.span, "no-relation", is_answer)
            )

    def read_main_clause(self, clause: Clause, chain: Chain, is_inline: bool) -> None:
        """Read `chain` without the cue of the preceding "for" or "if", which does not govern it."""
        cues = [
            match for name, match in find_cues("leading", self.leading_text) if name == "condition"
        ]
        self.leading_text = self.leading_text[: cues[-1].start() if cues else None]
        self.read_chain(clause, chain, is_inline)
        if self.previous_formula and is_instance(chain) and not self.previous_formula.cue:
            self.previous_formula.cue = "conclude"

    def _is_main_clause(self, chain: Chain, rest: Sentence, has_prefix: bool) -> bool:
        """Return whether `chain` is what its sentence asserts, although it follows "for" or "if".

        `rest` is the remainder of the sentence, and `has_prefix` is whether a condition precedes.
        """
        tail = "".join(item.text if isinstance(item, Prose) else "?" for item in rest).strip()
        if self.previous_formula or is_range(chain) or is_index_relation(chain):
            return False
        if self.quantified_names and not has_prefix:
            return "?" not in tail and (not tail or tail.endswith((".", "。")))
        if tail.strip(".。") or not is_possible_condition(chain):
            return False
        if not has_defined_name(chain, self.statements.formulas):
            return False
        if has_prefix:
            return not self.leading_text.strip(" ,")
        return is_instance(chain) and self.leading_text.endswith(":")  # as in "Case 1: h_1 = 2"

    def _read_conditions(
        self, clause: Clause, chain: Chain, rest: Sentence, is_inline: bool
    ) -> ConditionList | None:
        """Return the alternatives that start at `chain` and go on in `rest`, or else None."""
        alternatives = read_condition_list(chain, rest)
        first, *others = alternatives.conditions
        if not others and not self.previous_formula and self._is_sample(chain, rest):
            self.leading_text = ""
            return None
        is_condition = self._is_condition(clause, first, is_inline)
        following = next(
            (item.text for item in rest[alternatives.item_count :][:1] if isinstance(item, Prose)),
            "",
        )
        is_condition |= is_possible_condition(first) and bool(
            search_pattern("condition_end", following)
        )
        if not is_condition and is_index_value(first):
            is_introduced = search_pattern("index_value", self.leading_text) is not None
            if previous := self.previous_formula:
                is_adjacent = is_introduced or clause.is_bracketed or bool(others)
                is_condition = is_adjacent and has_script(previous.chain, first.sides[0])
            else:
                is_condition = is_introduced and bool(others)
        if others and not is_condition and first.signs == ("=",):
            previous = self.previous_formula
            if previous and clause.is_bracketed and first.sides[0] in previous.chain.walk():
                return alternatives
            if has_unread_values(alternatives):
                self.statements.unchecked_formulas.append(
                    UncheckedFormula(chain.span, "listed-value", is_possible_answer=True)
                )
        return alternatives if is_condition else None

    def _is_sample(self, chain: Chain, rest: Sentence) -> bool:
        """Return whether `chain` and `rest` only give data, as "for x = 2, the target is t = 1"."""
        chains = [chain, *(i.expression for i in rest if isinstance(i, Clause) and i.has_relation)]
        formulas = self.statements.formulas
        return (
            self._get_cue() == "condition"
            and len(chains) > 1
            and flatten_expression(chain).startswith("x")
            and all(isinstance(c, Chain) and is_input_value(c, formulas) for c in chains)
        )

    def _is_condition(self, clause: Clause, chain: Chain, is_inline: bool) -> bool:
        """Return whether `chain` is a condition on another formula."""
        if clause.is_bracketed and self.previous_formula and all(map(is_name, chain.sides)):
            is_case = is_literal(self.previous_formula.chain.sides[-1])  # c = 0 (u = v)
            if is_case and chain.signs == ("=",) and clause.is_display:
                return True
        if not is_possible_condition(chain):
            return False
        cue, previous = self._get_cue(), self.previous_formula
        is_case = all(flatten_expression(side) in ("i", "j", "k", "l") for side in chain.sides)
        if is_range(chain) or (cue == "condition" and not is_case):
            return is_range(chain) or not clause.is_display or previous is not None
        if is_index_relation(chain) and (is_inline or clause.is_attached or is_case):
            return cue != "assume"
        if (
            self.cases.pending_conditions
            and not self.leading_text.strip(" ,and且")
            and (clause.is_attached or self.leading_text.strip(" ,"))
        ):
            return True
        is_listed = self.leading_text.strip(" ,") in ("", "and", "且")
        if previous and is_listed and is_further_value(previous, chain):
            return True
        if previous is None or not INEQUALITIES.issuperset(chain.signs):
            return False
        continues_list = previous.cue == "assume" or previous.chain.sides[0] == chain.sides[0]
        continues_list |= previous.cue == "reason" and is_constraint(previous.chain)
        follows_comma = clause.is_attached and not self.leading_text.strip(" ,")
        return not continues_list and (
            follows_comma or self.leading_text.strip(" ,") in ("where", "其中")
        )

    def read_condition(self, alternatives: ConditionList, formula: SourceFormula | None) -> None:
        """Attach `alternatives` to `formula`, or store them for the following formulas."""
        case = self.cases.add_condition(alternatives, formula)
        if case and case is not formula:
            self.main_formula = self.previous_formula = case
        if case:
            case.has_condition_word |= self._get_cue() == "condition"
        self.leading_text = ""

    def read_chain(self, clause: Clause, chain: Chain, is_inline: bool) -> None:
        """Add `chain` as a continuation, a declaration, an unchecked formula or new formulas."""
        if chain.is_continuation and self.pending_expression and not is_inline:
            left, self.pending_expression = self.pending_expression.expression, None
            chain = Chain(left.span.extend_to(chain.span), (left, *chain.sides), chain.relations)
        self.finish_expression()
        if chain.is_continuation and self.optimization:
            first, first_clause = self.optimization
            self.optimization = join_chains(first, chain), first_clause
            return
        if chain.is_continuation and is_inline and not {"=", "≈"} & set(chain.signs):
            # A bound such as the "> 0" of a list item need not continue the last chain.
            self.statements.unchecked_formulas.append(
                UncheckedFormula(chain.span, "no-relation", "→" not in chain.signs)
            )
            return
        is_in_words = chain.is_continuation and is_inline and bool(self.leading_text.strip())
        has_verbal_subject = is_in_words and not _has_back_reference(self.leading_text)
        if (
            (is_in_words and has_only_new_words(chain, self.statements.formulas))
            or (has_verbal_subject and is_setting(chain, self.statements.formulas))
            or is_dimension_check(chain)
        ):
            self.statements.unchecked_formulas.append(UncheckedFormula(chain.span, "not-a-claim"))
            return
        if has_verbal_subject and self.main_formula:  # the words may name the previous result
            sides = self.main_formula.chain.sides[-1], *chain.sides
            self.add_formula(replace(chain, sides=sides), clause, is_inline)
            self.sentence_formulas[-1].is_uncertain = True
            return
        if chain.is_continuation and self.main_formula:
            self.extend_chain(self.main_formula, chain)
            return
        if chain.is_continuation:
            left = tree.Invalid(chain.span, chain.span.create_error("no-left-side"))
            chain = replace(chain, sides=(left, *chain.sides))
        if is_inline and search_pattern("rejection", self.leading_text):
            self.statements.unchecked_formulas.append(UncheckedFormula(chain.span, "remark"))
            self.leading_text = ""
            return
        is_disjunction = self.leading_text.strip(" ,") in ("or", "或", "或者")
        if (
            self.previous_formula
            and is_disjunction
            and is_other_root(self.previous_formula.chain, chain, self.statements.formulas)
        ):
            self.previous_formula.is_uncertain = True
            self.statements.unchecked_formulas.append(
                UncheckedFormula(chain.span, "disjunction", True)
            )
            return
        if set(chain.signs) == {"→"} and not any(split_at_arrows(chain)):
            self.statements.unchecked_formulas.append(UncheckedFormula(chain.span, "not-a-claim"))
        if is_inline and self._get_cue() != "assume" and (name := find_normalized_name(chain)):
            self.statements.declarations.append(
                Declaration("distribution", name, chain.span, (), self.is_problem_statement)
            )
        for part in map(strip_optimization_operator, split_at_arrows(chain)):
            if any(map(is_optimization, part.sides[:2])):
                self.finish_optimization()
                self.optimization, self.main_formula = (part, clause), None
            elif remainder := self._read_memberships(part):
                for equation in split_shared_value(remainder, self.statements.formulas):
                    self.add_formula(equation, clause, is_inline)

    def finish_optimization(self) -> None:
        """List the pending `argmin` chain as unchecked, and add the formulas for its links."""
        if not self.optimization:
            return
        (chain, clause), self.optimization = self.optimization, None
        equivalences, steps = list_equivalences(chain), list(iter_solution_steps(chain))
        has_result = len(chain.sides) > 2 and not is_optimization(chain.sides[-1])
        is_possible_answer = equivalences is None or (has_result and not steps)
        self.statements.unchecked_formulas.append(
            UncheckedFormula(
                chain.span, "optimization", is_possible_answer and len(chain.sides) > 2
            )
        )
        for part in (*(equivalences or ()), *steps):
            self.statements.formulas.append(
                SourceFormula(
                    part,
                    topics=frozenset(["stationary"] if part in steps else []),
                    is_display=clause.is_display,
                    is_uncertain=part not in steps,
                    is_problem_statement=self.is_problem_statement,
                    section=self.section,
                    exercise=self.exercise,
                )
            )

    def extend_chain(self, formula: SourceFormula, chain: Chain) -> None:
        """Append `chain` to `formula`, and move `formula` after any intervening assumptions."""
        previous_chain = formula.chain
        formula.chain = self._read_memberships(join_chains(previous_chain, chain)) or previous_chain
        formula.is_uncertain |= self.has_where_clause or bool(
            search_pattern("differentiation", self.preceding_text)
            and not any(map(is_derivative, previous_chain.walk()))
            and "′" not in flatten_expression(previous_chain)
        )
        formula.is_inline = False
        if formula is self.assumed_row:  # its reason cited a hypothesis for the first step
            formula.cue = ""
        formulas = self.statements.formulas
        if formulas[-1] is not formula:
            formulas.remove(formula)
            formulas.append(formula)
        case = self.cases.apply_to_last_line(formula, len(previous_chain.sides) > 1)
        if case is not formula:
            self.main_formula = formula = case
        self.previous_formula, self.leading_text, self.preceding_text = formula, "", ""

    def _read_memberships(self, chain: Chain) -> Chain | None:
        """Record a trailing `∈ …` as a declaration. Return the rest of `chain`, if any."""
        if chain.signs[-1] != "∈":
            return chain
        left_terms = (
            chain.sides[0].items if isinstance(chain.sides[0], tree.Group) else chain.sides[:1]
        )
        for subject in filter(is_name, left_terms):
            if declaration := read_membership(subject, chain.sides[-1]):
                self.statements.declarations.append(
                    declaration._replace(is_problem_statement=self.is_problem_statement)
                )
            else:
                self.statements.unchecked_formulas.append(
                    UncheckedFormula(chain.span, "not-a-claim", self._get_cue() == "conclude")
                )
        if len(chain.sides) > 2 and re.fullmatch(
            r"[(\[][-\d.,/]+[)\]]", flatten_expression(chain.sides[-1])
        ):
            self.statements.unchecked_formulas.append(
                UncheckedFormula(chain.sides[-1].span, "not-a-claim")
            )
        rest = Chain(chain.span, chain.sides[:-1], chain.relations[:-1])
        return rest if rest.relations else None

    def add_formula(self, chain: Chain, clause: Clause, is_inline: bool) -> None:
        """Add `chain` to `statements`, with the cue and topics of the preceding prose."""
        cue, previous = self._get_cue(), self.previous_formula
        topics = frozenset(name for name, _ in find_cues("topics", self.preceding_text))
        if self.optimization and "0" in map(flatten_expression, chain.sides):
            topics |= {"stationary"}
        self.finish_optimization()
        if (
            cue == "condition"
            and len(self.leading_text) - find_cues("leading", self.leading_text)[-1][1].end() > 6
        ):
            cue = ""  # as in "for the bias, …"
        continues_list = bool(re.fullmatch(r"[\s,;、]*(?:and|和|且)?\s*", self.leading_text))
        continues_list &= is_name(chain.sides[0]) or not clause.follows_semicolon
        if previous and continues_list and previous.cue in ("assume", "define", "reason"):
            cue = previous.cue if clause.is_attached or self.leading_text else cue
        is_value = chain.signs == ("=",) and is_name(chain.sides[0]) and is_literal(chain.sides[1])
        if previous and continues_list and is_value and previous.cue == "conclude":
            cue = previous.cue  # as in "this gives u = 1, v = 2"
        if clause.continues_system and self.main_formula and not cue:
            cue = self.main_formula.cue
        if re.search(r"[^\W\d]", self.preceding_text):
            self.is_in_given_list = cue == "assume" and self.prose_line < chain.span.line
        elif self.is_in_given_list and not cue and is_constraint(chain):
            cue = "assume"
        else:
            self.is_in_given_list &= not any(map(is_derivative, chain.walk()))
        formula = SourceFormula(
            chain,
            cue="assume" if cue == "condition" and is_inline else cue,
            topics=topics,
            introduction=self._get_introduction(),
            is_inline=is_inline,
            is_display=clause.is_display,
            follows_prose=bool(_WORDS_OR_TABLE_ROW.search(self.preceding_text)),
            is_problem_statement=self.is_problem_statement,
            starts_section=self.main_formula is not None
            and self.main_formula.section != self.section,
            section=self.section,
            exercise=self.exercise,
            quantified_names=self.quantified_names,
        )
        if self.sentence_formulas:
            label = self.sentence_formulas[0].chain
            formula.is_uncertain = is_case_label(label, self.statements.formulas[-RECENT_COUNT:])
        elif INEQUALITIES.issuperset(chain.signs):
            formula.is_uncertain = search_pattern("gloss", self.leading_text) is not None
        self.sentence_formulas.append(formula)
        formula.is_conditional = bool(search_pattern("proviso", self.sentence_text))
        if previous and is_inline:
            formula.topics |= previous.topics
        if "substitution" in formula.topics and self.sentence_text.lstrip(" ,").startswith("where"):
            cue = "reason"
        is_reason = (cue == "reason" and is_inline) or (clause.is_reason and cue != "condition")
        formulas = self.statements.formulas
        if is_reason and previous and self.main_formula in formulas[-8:]:
            formulas.insert(formulas.index(self.main_formula, -min(8, len(formulas))), formula)
            self.has_where_clause |= self.leading_text.strip(" ,") in ("where", "其中")
        else:
            formulas.append(formula)
        if not is_reason or self.main_formula is None:
            self.cases.apply_to_formula(formula)
            self.main_formula, self.has_where_clause = formula, False
        self.previous_formula, self.leading_text, self.preceding_text, self.last_term = (
            formula,
            "",
            "",
            None,
        )

    def _get_introduction(self) -> frozenset[str]:
        """Return the cues of the table `introductions` in the sentence before the next formula.

        Consecutive definitions share one introduction.
        """
        if words := [
            part for part in split_prose(self.preceding_text) if re.search(r"[^\W\d]", part)
        ]:
            matches = find_cues("introductions", words[-1]) + find_cues("kinds", words[-1])
            return frozenset(["words", *(name for name, _ in matches)])
        previous = self.main_formula
        is_listed = previous and not any(
            isinstance(n, tree.Derivative) for n in previous.chain.walk()
        )
        return previous.introduction if previous and is_listed else frozenset()

"""Stage 5: build the symbol table, classifying each script as an index, a label or a power."""

import re
from collections import defaultdict
from collections.abc import Iterable
from itertools import chain

from proofs.formulas.algebra.activations import find_builtin
from proofs.formulas.algebra.identifiers import LETTER, SUBSCRIPT_WORDS, to_greek
from proofs.formulas.elaboration.conventions import (
    FUNCTION_STEMS,
    INDEX_LETTERS,
    PARAMETER_STEMS,
    is_loss,
)
from proofs.formulas.elaboration.prose.statements import DocumentStatements
from proofs.formulas.elaboration.symbols.class_indices import find_true_class
from proofs.formulas.elaboration.symbols.iterate_letters import is_iterated, iter_scripts
from proofs.formulas.elaboration.symbols.label_subscripts import find_label_subscripts
from proofs.formulas.elaboration.symbols.occurrences import Occurrence, OccurrenceCollector
from proofs.formulas.elaboration.symbols.symbol_table import (
    FUNCTION_WORDS,
    SymbolTable,
    normalize_label,
)
from proofs.formulas.syntax import tree
from proofs.formulas.syntax.flattening import flatten_expression

_STATE_STEMS = frozenset("achsyzACHSYZ")  # `h_t = w h_{t−1} + …` is a recurrence, not an update
_CENTERED_VALUE = re.compile(r"[^-+]+-(?:μ|mu|mean|.\u0304)[^-+]*")  # as in `g_j (x_j − μ)`
_CIRCLE_CONSTANT = re.compile(r"(?:(?:sqrt|√|Root|log|ln)\(+2[/*·]?|(?:sin|cos)\([0-9]*[*·]?)pi")
_GREEK_EXPONENT = re.compile("[α-κλξρ-ω](?:[-+][0-9]+)?")  # μ, ν and π name a pattern or a policy
_UNIT_LABEL = re.compile("[ho][0-9]")  # a hidden or output unit, as in `net_h1`
_LAYER_STEP = re.compile("[lℓ](?:[-+]1)?")


def build_symbol_table(
    statements: DocumentStatements, *, reads_recurrences: bool = True
) -> SymbolTable:
    """Build the symbol table, classifying each name from all its occurrences in `statements`."""
    collector = OccurrenceCollector(statements)
    table = SymbolTable(running_letters=collector.running_letters)
    table.has_elementwise_star = collector.has_matrix_product_sign
    table.has_letter_times_sign = collector.has_letter_times_sign
    _register_stems(table, collector.occurrences)
    by_stem: dict[str, list[Occurrence]] = defaultdict(list)
    for occurrence in collector.occurrences:
        *others, last = table.split_word(occurrence.word)
        if last in table.indexed_words:
            last, occurrence = last[:-1], occurrence._replace(subscripts=(last[-1],))
        occurrence = occurrence._replace(word=last, is_head=occurrence.is_head and not others)
        by_stem[last].append(occurrence)
        for other in others:
            by_stem[other].append(Occurrence(other, occurrence.formula))
    table.stems |= by_stem.keys()
    _register_time_letters(table, by_stem)
    if reads_recurrences:
        _register_stepped_stems(table, by_stem)
    _register_bracket_indices(table, by_stem)
    table.subscript_labels |= find_label_subscripts(by_stem, table.shifted_letters & {*"tlkn"})
    label_letters = _find_label_letters(table, by_stem)
    table.sample_letters = {
        text
        for stem in ("y", "ŷ")
        for use in by_stem.get(stem, ())
        for text in use.superscripts
        if any(text in other.superscripts for other in by_stem.get("x", ()))
    }
    heads = [use for uses in by_stem.values() for use in uses if use.is_head]
    head_subscripts = {text for h in heads if h.word[0] not in "δΔd" for text in h.subscripts}
    table.has_numbered_layers = {"1", "2"} <= head_subscripts and not any(
        map(_LAYER_STEP.fullmatch, head_subscripts)
    )
    for stem, occurrences in by_stem.items():
        # Δw has the same script classification as w.
        related_occurrences = [
            *by_stem.get(stem.removeprefix("Δ"), ()),
            *by_stem.get("Δ" + stem, ()),
        ]
        related_occurrences = (
            [*occurrences, *related_occurrences] if stem[0] == "Δ" else related_occurrences
        )
        _classify_subscripts(table, stem, related_occurrences, label_letters)
        _classify_superscripts(table, stem, related_occurrences, heads)
        _classify_brackets(table, stem, occurrences)
    if true_class := find_true_class(statements, by_stem):
        table.true_class = true_class
        table.subscript_labels -= {
            (s, true_class.letter) for s in (true_class.probability_stem, *true_class.label_stems)
        }
    table.is_e_a_name = any(
        use.is_head or use.is_derivative_operand or use.subscripts for use in by_stem["e"]
    )
    table.has_kronecker_delta = not any(
        len(_list_letters(occurrence.subscripts)) == 2
        for occurrence in by_stem["δ"]
        if occurrence.is_head
    )
    return table


def _register_stems(table: SymbolTable, occurrences: list[Occurrence]) -> None:
    """Add to `table` each word that occurs on its own or cannot be split into other names."""
    subscripted_stems = {
        to_greek(occurrence.word) for occurrence in occurrences if occurrence.subscripts
    }
    single_letter_words = {
        occurrence.word for occurrence in occurrences if len(occurrence.word) == 1
    }
    index_letters = {
        c for use in occurrences for c in _list_letters(use.subscripts)
    } | table.running_letters
    for occurrence in occurrences:
        word = occurrence.word
        is_indexed = len(word) == 2 and word[1] in index_letters & INDEX_LETTERS and word != "ln"
        if word == "pi" and _CIRCLE_CONSTANT.search(flatten_expression(occurrence.formula.chain)):
            is_indexed = False
        if is_indexed and not occurrence.subscripts and not occurrence.is_atomic:
            is_summed = word[1] in table.running_letters and word[1] not in single_letter_words
            if word[0] in subscripted_stems or (is_summed and word[0] != "d"):
                table.indexed_words.add(word)
    table.indexed_words |= _find_indexed_words(occurrences)
    for occurrence in occurrences:
        word = occurrence.word
        is_product = len(word) == 2 and single_letter_words.issuperset(word) and word[0] != "d"
        is_whole_name = (occurrence.is_head and not is_product) or occurrence.is_derivative_operand
        is_call = occurrence.has_name_arguments and word[-1] not in FUNCTION_STEMS
        is_whole_name |= (
            is_call and len(word) > 2 and word.isascii() and single_letter_words.issuperset(word)
        )
        is_whole_name |= word in FUNCTION_WORDS and bool(occurrence.arguments)
        if word not in table.indexed_words and (is_whole_name or occurrence.is_atomic):
            table.stems.add(to_greek(word))
    words = sorted(
        {occurrence.word for occurrence in occurrences}, key=lambda word: (len(word), word)
    )
    has_gradients = any(stem[0] == "d" and stem[1:] in words for stem in table.stems)
    for word in words:
        if has_gradients and word[0] == "d" and to_greek(word[1:]) in table.stems:
            table.stems.add(word)
        table.stems.update(set(table.split_word(word)) - table.indexed_words)


def _find_indexed_words(occurrences: list[Occurrence]) -> set[str]:
    """Return the words whose last character is an index, in `Σ wi xi` or `w1 x1 + … + wn xn`.

    These are the cases in which no subscript elsewhere identifies the index.
    """
    words = {use.word for use in occurrences if not use.subscripts}
    candidates = {word for word in words if re.fullmatch("[twxy][0-9ijn]", word)}
    formulas = {use.formula for use in occurrences if use.word in candidates}
    parts = (part for formula in formulas for part in formula.chain.walk())
    signs = (
        {tree.get_base_text(part) for part in parts}
        if {"wi", "xi"} <= words or {"w1", "wn"} <= words
        else set()
    )
    return candidates if {"Σ", "…"} & signs else set()


def _list_letters(scripts: Iterable[str]) -> list[str]:
    parts = (
        part for script in scripts for part in script.split(",") if not _is_word_subscript(part)
    )
    return [letter for part in parts for letter in re.findall(LETTER, part)]


def _is_word_subscript(subscript: str) -> bool:
    is_long = len(subscript) > 2 and not re.fullmatch("[a-dhi-npqrstμ]{3}|[i-n]{4}", subscript)
    is_alphanumeric = subscript.isalnum() and not subscript.isdigit()
    return subscript in SUBSCRIPT_WORDS or (
        is_alphanumeric and (is_long or not re.match(f"{LETTER}|\\d", subscript))
    )


def _register_time_letters(table: SymbolTable, by_stem: dict[str, list[Occurrence]]) -> None:
    """Add to `table` each letter that an update increments, or that occurs only as in `w(t)`."""
    stems_by_letter: dict[str, set[str]] = defaultdict(set)
    for stem, occurrences in by_stem.items():
        for head in occurrences:
            for script_kind, text in iter_scripts(head):
                step = re.fullmatch(rf"({LETTER})([-+]1)?", text)
                if not step or (script_kind == "(" and find_builtin(stem)):
                    continue
                letter = step[1]
                table.shifted_letters.update(letter if step[2] else ())
                if script_kind == "(" and letter in "ntk":
                    stems_by_letter[letter].add(stem)
                previous_step_script = (script_kind, letter if step[2] else f"{letter}-1")
                is_incremented = head.is_head and any(
                    other.formula is head.formula and previous_step_script in iter_scripts(other)
                    for other in occurrences
                    if other is not head
                )
                is_update = head.is_in_update and stem not in _STATE_STEMS
                if is_incremented and is_iterated(head, script_kind, letter, occurrences):
                    table.running_letters.add(letter)
                    if script_kind == "(":
                        table.stepped_stems.add(stem)
                        table.time_letters.add(letter)
                elif is_incremented and script_kind == "(":
                    table.time_letters.add(letter)
                elif is_incremented and letter not in table.running_letters and is_update:
                    time_letters = (
                        table.subscript_time_letters if script_kind == "_" else table.time_letters
                    )
                    time_letters.add(letter)
    for letter, stems in stems_by_letter.items():
        value_occurrences = [
            occurrence for occurrence in by_stem.get(letter, ()) if not occurrence.is_argument
        ]
        is_applied = any(
            occurrence.arguments and not re.fullmatch(rf"{letter}(?:[-+]1)?", occurrence.arguments)
            for stem in stems
            for occurrence in by_stem[stem]
            if stem in FUNCTION_STEMS or stem == "σ" or occurrence.arguments.isdigit()
        )
        if len(stems) > 1 and "σ" not in stems and not value_occurrences and not is_applied:
            table.time_letters.add(letter)


def _register_stepped_stems(table: SymbolTable, by_stem: dict[str, list[Occurrence]]) -> None:
    """Treat `(t)` as an index if the state h has a recurrence in t, and no weight has an update."""
    for letter in sorted(table.time_letters):
        steps = {letter, f"{letter}-1", f"{letter}+1"}
        brackets = {stem: {o.arguments for o in uses} & steps for stem, uses in by_stem.items()}
        if len(brackets.get("h", ())) > 1 and not any(brackets.get(s) for s in PARAMETER_STEMS):
            table.stepped_stems.update(stem for stem in brackets if brackets[stem])


def _register_bracket_indices(table: SymbolTable, by_stem: dict[str, list[Occurrence]]) -> None:
    """Treat the brackets of `I(i + m, j + n)` as indices, if the name has no other arguments."""
    for stem, occurrences in by_stem.items():
        arguments = [occurrence.arguments for occurrence in occurrences if occurrence.arguments]
        letters = set(re.findall(LETTER, "".join(arguments)))
        if (
            arguments
            and all(re.fullmatch(r"[-+*a-z0-9]+(?:,[-+*a-z0-9]+)+", text) for text in arguments)
            and letters <= table.running_letters | INDEX_LETTERS | {"s"}
            and letters & table.running_letters
            and not find_builtin(stem)
        ):
            table.bracket_index_stems.add(stem)


def _find_label_letters(table: SymbolTable, by_stem: dict[str, list[Occurrence]]) -> set[str]:
    """Return the subscript letters that a definition would leave unbound, such as f in `w_f x`.

    A subscript that occurs only on the left of its definition, as in `E_k = ½ Σ_j …`, is also a
    label, and is added to `table`.
    """
    left_sides: dict[object, Occurrence] = {}
    right_letters: dict[object, set[str]] = defaultdict(set)
    for occurrence in (
        occurrence for occurrences in by_stem.values() for occurrence in occurrences
    ):
        letters = _list_letters(
            [*occurrence.subscripts, *occurrence.superscripts[:1], occurrence.arguments]
        )
        if occurrence.is_head:
            left_sides.setdefault(occurrence.formula, occurrence)
        elif occurrence.side_index == 1:
            right_letters[occurrence.formula].update(
                letters if occurrence.subscripts or occurrence.superscripts else ()
            )
    unbound_letters: set[str] = set()
    defined_heads = set()
    for formula, head in sorted(left_sides.items(), key=lambda item: item[1].formula.span.start):
        if (head.word, head.subscripts) in defined_heads:
            continue
        defined_heads.add((head.word, head.subscripts))
        left_letters = set(_list_letters([*head.subscripts, *head.superscripts, head.arguments]))
        unbound_letters |= right_letters[formula] - left_letters
        subscript_letters = set(_list_letters(head.subscripts))
        is_bound = subscript_letters & (right_letters[formula] | table.running_letters)
        others = {occurrence.subscripts for occurrence in by_stem[head.word]} - {
            head.subscripts,
            (),
        }
        if table.shifted_letters.intersection(_list_letters(chain(head.subscripts, *others))):
            is_bound |= subscript_letters & (INDEX_LETTERS | table.shifted_letters)  # it is a step
        is_only_indexed_use = all(
            not INDEX_LETTERS.intersection(_list_letters(other)) for other in others
        )
        if (
            subscript_letters
            and not is_bound
            and (is_only_indexed_use or not subscript_letters & INDEX_LETTERS)
        ):
            table.subscript_labels.add((head.word, head.subscripts[0]))
    unindexed_stems = {stem for stem, subscripts in defined_heads if not subscripts}
    labels = unbound_letters - table.running_letters - (INDEX_LETTERS - unindexed_stems)
    # If `p_i` occurs, the c of `p_c` is also an index.
    for stem, occurrences in by_stem.items():
        subscripts = {text for use in occurrences for text in use.subscripts[-1:]}
        letters_by_use = [
            set(_list_letters([text]))
            for text in subscripts
            if (stem, text) not in table.subscript_labels
        ]
        if any(letters - labels for letters in letters_by_use):
            labels -= {
                c for letters in letters_by_use for c in letters if c.islower() and c.isascii()
            }
    return labels


def _classify_subscripts(
    table: SymbolTable, stem: str, occurrences: list[Occurrence], label_letters: set[str]
) -> None:
    """Record in `table` which subscripts of `stem` are labels, and whether it has one index."""
    subscripts = {subscript for occurrence in occurrences for subscript in occurrence.subscripts}
    labels = {
        part
        for subscript in subscripts
        for part in {subscript, subscript.partition(",")[0]}
        if _is_word_subscript(part)
        or (
            part == "θ"
            and stem in ("h", "f")
            and part not in table.running_letters
            and any(not use.arguments for use in occurrences)
        )
        or (stem, part) in table.subscript_labels
        or (_UNIT_LABEL.fullmatch(part) and part[0] not in table.running_letters)
        or (part.isalnum() and set(_list_letters([part]) or "?") <= label_letters)
    }
    others = subscripts - labels - table.subscript_time_letters
    if table.has_numbered_layers:  # a remark about layer l leaves `W_1` and `W_2` separate names
        others = {subscript for subscript in others if not _LAYER_STEP.fullmatch(subscript)}
    if all(re.fullmatch("[0-9,]+", subscript) for subscript in others if "+" not in subscript):
        labels |= {subscript for subscript in others if "+" not in subscript}
    elif all(len(_list_letters([subscript])) <= 1 for subscript in others):
        table.single_index_stems.add(stem)
    table.subscript_labels.update((stem, label) for label in labels)
    if any(re.fullmatch("[2-9][a-z][-+][^,]+", subscript) for subscript in others):
        table.strided_stems.add(stem)


def _classify_superscripts(
    table: SymbolTable, stem: str, occurrences: list[Occurrence], heads: list[Occurrence]
) -> None:
    """Record in `table` which superscripts of `stem` are labels or indices, not exponents."""
    defined_stems = {head.word for head in heads}
    has_layer_labels = any(
        re.fullmatch(r"\([0-9]\)", text) for h in heads for text in h.superscripts
    )
    contents = {text.strip("()") for use in occurrences for text in use.superscripts}
    # Beside `δ^(f)` and `δ^(o)`, the i of `δ^(i)` names a gate too.
    names_gates = len(contents & defined_stems - table.running_letters) > 1
    running_letters = table.running_letters - (defined_stems if names_gates else set())
    if stem == "e" and not any(occurrence.is_head for occurrence in occurrences):
        return
    superscripts = [
        (occurrence, text) for occurrence in occurrences for text in occurrence.superscripts
    ]
    occurs_without_superscript = any(not occurrence.superscripts for occurrence in occurrences)
    has_subscripts = any(occurrence.subscripts for occurrence in occurrences)
    defined_superscripts = {
        text
        for occurrence, text in superscripts
        if occurrence.is_head or occurrence.is_derivative_operand
    }
    # The 1 of `p^1 (1 − p)^0` is an exponent.
    is_plain_output = stem in ("h", "p", "ŷ") and not defined_superscripts
    is_plain_output &= any(occurrence.is_head for occurrence in occurrences)
    if (
        "2" in defined_superscripts
        and stem in ("σ", "s")
        and not any(
            occurrence.is_head and not occurrence.superscripts and not occurrence.arguments
            for occurrence in occurrences
        )
    ):
        table.squared_stems.add(stem)
    elif (any(text in ("0", "1") for _, text in superscripts) and not is_plain_output) or any(
        text == "2"
        and not occurs_without_superscript
        and (occurrence.is_head or _is_layer_weight(occurrence))
        for occurrence, text in superscripts
    ):
        table.digit_label_stems.add(stem)
    for _, text in superscripts:
        content = text[1:-1] if text[0] in "([" else text
        if not re.fullmatch(r"[^\W_]+(?:[-+][^\W_]+)?|\*", content):
            continue
        is_bracketed = content != text
        greek_content = re.sub("[a-z]+", lambda word: to_greek(word[0]), content)
        if _GREEK_EXPONENT.fullmatch(greek_content) and not (
            greek_content[0] in running_letters or text in defined_superscripts
        ):
            continue
        if content.isdigit():
            is_label = is_bracketed and (
                has_subscripts or not occurs_without_superscript or text in defined_superscripts
            )
            is_label |= stem in table.digit_label_stems or text[0] == "["
            is_label |= is_bracketed and has_layer_labels
        else:
            is_layer = bool(re.fullmatch("[lLℓ](?:[-+][0-9])?|[ho]|[a-z]{3,}|\\*", content))
            is_sample = content in table.running_letters and content in "ijknp"
            is_sample &= has_subscripts or content in table.sample_letters
            is_label = (
                is_bracketed
                or is_layer
                or is_sample
                or text in defined_superscripts
                or not occurs_without_superscript
            )
            is_label &= (
                bool(re.match("[^0-9]", content)) and stem != "e"
            ) or text in defined_superscripts
        if is_label and content[0] in running_letters and len(re.findall(r"\w+", content)[0]) == 1:
            table.layered_stems.add(stem)
        elif is_label:
            table.superscript_labels.add((stem, normalize_label(content)))
    if stem in table.layered_stems:
        table.superscript_labels -= {
            (stem, label)
            for label_stem, label in table.superscript_labels
            if label_stem == stem and len(label) == 1
        }


def _is_layer_weight(occurrence: Occurrence) -> bool:
    """Return whether `occurrence` has its left side's label: w in `z^2_j = Σ_k w^2_jk a^1_k`."""
    scripts = tree.split_scripts(occurrence.formula.chain.sides[0])[1]
    is_labelled = [(k, flatten_expression(c)) for k, c in scripts[:1]] == [("^", "2")]
    return occurrence.word in ("w", "W", "b") and len(scripts) > 1 and is_labelled


def _is_value_of_function(head: Occurrence, calls: list[Occurrence]) -> bool:
    """Return whether `head` is like `f_min`, a new name beside the function `f(x)`."""
    scripts = head.subscripts, head.superscripts
    has_same_scripts = any((call.subscripts, call.superscripts) == scripts for call in calls)
    is_function = head.word == "σ" or any(call.is_head for call in calls)
    has_same_scripts &= head.word != "σ"  # `σ_i (1 − σ_i)` is a product
    return any(scripts) and is_function and not has_same_scripts


def _is_squared_difference_weight(call: Occurrence) -> bool:
    """Return whether `call` is the weight h in `h_j (x − w_j)²`."""
    is_difference = re.fullmatch("[^-+]+-[^-+]+", call.arguments) is not None
    return is_difference and f"({call.arguments})^2" in flatten_expression(call.formula.chain)


def _classify_brackets(table: SymbolTable, stem: str, occurrences: list[Occurrence]) -> None:
    """Record in `table` whether a bracket after `stem` is a call, given its `occurrences`."""
    calls = [occurrence for occurrence in occurrences if occurrence.arguments]
    is_defined_without_arguments = any(
        use.is_head
        and not (use.arguments or use.is_primed)
        and not _is_value_of_function(use, calls)
        for use in occurrences
    )
    occurs_without_arguments = any(not occurrence.arguments for occurrence in occurrences)
    time_steps = {f"{letter}{step}" for letter in table.time_letters for step in ("", "+1", "-1")}
    calls = [occurrence for occurrence in calls if occurrence.arguments not in time_steps]
    if not calls or stem in table.stepped_stems | table.bracket_index_stems:
        return
    is_defined = any(occurrence.is_head for occurrence in calls)
    is_conventional_function_name = (
        stem in FUNCTION_STEMS or stem == "σ" or (len(stem) > 2 and stem[0] != "Δ")
    )
    is_primed = stem not in ("η", "α") and any(occurrence.is_primed for occurrence in calls)
    is_gain = stem == "g" and all(_CENTERED_VALUE.fullmatch(call.arguments) for call in calls)
    is_gain |= stem in ("g", "h") and any(map(_is_squared_difference_weight, calls))
    if is_gain and not (is_defined or is_primed):
        return
    has_only_name_arguments = all(occurrence.has_name_arguments for occurrence in calls)
    if not is_defined_without_arguments and (
        is_defined
        or is_primed
        or (is_conventional_function_name and not occurs_without_arguments)
        or (stem == "f" and not any(occurrence.subscripts for occurrence in occurrences))
        or (stem == "σ" and not all(call.subscripts for call in calls))
        or (has_only_name_arguments and not occurs_without_arguments)
    ):
        table.function_stems.add(stem)
    elif is_defined_without_arguments or is_loss(stem) or is_conventional_function_name:
        table.quantity_stems.add(stem)

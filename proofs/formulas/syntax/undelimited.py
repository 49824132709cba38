"""Separate formulas from prose in text that has no math delimiters."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from proofs.formulas.algebra.activations import find_builtin, is_prefix_operator
from proofs.formulas.algebra.identifiers import GREEK, LATIN, to_greek
from proofs.formulas.syntax.labels import find_label_spans
from proofs.formulas.syntax.macros import HAN
from proofs.formulas.syntax.source import BlockKind, Dialect
from proofs.formulas.syntax.spellings import COMMANDS

_RELATION = r"[=≠<≤>≥≈←∈]|&[lg]t;|\\(?:[lgn]eq?|approx|leftarrow|gets|in)(?![A-Za-z])"
_INDEX_LIST = r"\[ ?[a-z0-9](?:[-+][0-9])?(?:, ?[a-z0-9](?:[-+][0-9])?)* ?\]"
_LINE = re.compile(r"(?:\\begin\{(cases|.?matrix|array)\}[^$]{0,4000}?\\end\{\1\}|[^\n])+")
_ATOM = re.compile(
    r"(?P<environment>\\begin\{(cases|.?matrix|array)\}[^$]{0,4000}?\\end\{\2\})"
    r"|(?P<tex_text>\\(?:text[a-z]*|math[a-z]+|operatorname|mbox|label|tag) *\{[^{}]*\})"
    r"|(?P<command>\\(?:[A-Za-z]+|.))|(?P<comment>(?<!\S)(?:#|//(?= *\w{3})).*)"
    r"|(?P<escaped_tag>&lt;/?[A-Za-z][\w/-]*&gt;)|(?P<entity>&[lg]t;=?)"
    r"|(?P<script></?su[bp]>|[_^]\{[^{}]*\}|_\w+?(?![A-Za-z0-9])|\.T\b|\^[A-Za-z]+)"
    rf"|(?P<prose>{HAN}+|[、。“”\"?`①-⑳\u2500-\u257f✓✔✅]|(?<=[a-z])['’](?:s|t|ll|re|ve|m|d)\b(?<=[A-Za-z][a-z]..)"
    r"|\b(?i:off|non|skew|anti)-[a-z]{4,}\b|\b(?i:one|two|multi|cross)-[a-z]{3,}\b(?!\()"
    r"|\b(?:[A-Za-z]\.){2,}|:(?![=,\]]|(?<=\d:)\d+ ?(?:=|\.?(?:\s|$)))"
    r"|(?<![.\d])\.(?=\s|$|[^\x00-\x7f])|(?<=\d)\.(?=\s|$)"
    r"|-{3,}|={3,}|_{3,}|\*{3,})"
    rf"|(?P<word>(?:np\.|math\.)?(?:{LATIN})+[0-9]*)|(?P<other>\S)"
)
_LIST_MARKER = (
    r"[ \t>]*(?:#+|[0-9]+[.)](?= )|[0-9]+、|\([0-9]+\)(?! *[-+*/=^²])|\(?[a-d]\)(?= +\w)|[•·])?"
)
_EMPHASIS = re.compile(
    r"(?<![\w)\]}*])(?<![\w)\]] )\*\*(?=\S)|(?<=[a-z]{2} )\*\*(?=[A-Za-z])"
    rf"|(?<=\S)\*\*(?![\w(-])|\*\*(?={HAN})|(?<={HAN})\*\*"
    r"|(?<!\S)\*(?=[A-Za-z]{2}[^*=]*\*)|(?<=[a-z.:][.:]|[a-z]{2})\*(?!\S)"
    r"|(?<=[a-z]{2} )\*(?=[A-Za-z]\*(?!\w))|(?<=[a-z]{2} \*[A-Za-z])\*(?!\w)"
)
_BOLD_RESULT = re.compile(r"[=≈] *(\*\*)[^*\s]")
_REMARK = re.compile(r"\(((?:[A-Za-z0-9]+(?:-|,? +)?)++)\)(?![_^²'′])")  # has no operator
# Such brackets are factors: `(1-target)` and `eta (error) (input)`.
_WORD_FACTOR = re.compile(
    r"(?:\(\w+-(?!wise|layer|[Dd]\b)\w+\)|\b(?:eta|alpha|lr|rate|[ηα])(?: \(\w+\))+)$"
)
_STOP_WORD_LIST = """
    a an the and or so then thus hence therefore now this that these it its we us our let where
    with by from of to in into on at as is are be was get gives have has if when for all since
    because given assume suppose not no which also use using but each any my do can will cross
    entropy rule case otherwise else goal find prove show derive one two up eq eqs see via
    becomes equals holds respectively
"""
_STOP_WORDS = frozenset(_STOP_WORD_LIST.split())
_SIGN_WORDS = frozenset(["sum", "partial", "Delta", "dot", "None", *GREEK])


@dataclass(slots=True)
class _Atom:
    start: int
    end: int
    text: str
    kind: BlockKind


class UndelimitedScanner:
    """Splits text into prose and math. A word is math if it is used beside an operator."""

    def __init__(self, text: str, dialect: Dialect, ranges: Sequence[tuple[int, int]]) -> None:
        self.text, self.dialect = text, dialect
        lines = [line for start, end in ranges for line in text[start:end].split("\n")]
        equations = [line for line in lines if re.search(_RELATION, line)]
        formulas = _EMPHASIS.sub(" ", "\n".join(equations))
        word = f"(?:{LATIN})++[0-9]*+"
        self.defined_names = set(
            re.findall(rf"(?<![\\\w])({word})(?:{_INDEX_LIST})*(?: *:?=|_)", formulas)
        )
        self.operands = self.defined_names | _SIGN_WORDS
        patterns = (
            rf"(?<![\\\w])({word})"
            rf"(?:[(^′²³]|'(?!s\b)|{_INDEX_LIST}| *[*·×+@⊙<>≤≥≈←∈≠]| +[-−/] |/ ?[d∂])",
            rf"(?:[=*·×+@⊙∂Δ½≈←]| [-−/]|/d?|\w\(|\bd\(|(?<![\w.])[0-9.]+(?=[A-Za-z]))\s*({word})",
        )
        for pattern in patterns:
            self.operands |= set(re.findall(pattern, formulas)) - _STOP_WORDS
        self.letter_names = set(re.findall(r"(?<![A-Za-z])[A-Za-z](?![A-Za-z])", formulas))
        self.label_offsets = {
            position for span in find_label_spans(text) for position in range(*span)
        }
        dash_lines = [line for line in equations if re.match(r"\s*- ", line)]
        self.has_dash_bullets = dialect == "markdown" or len(dash_lines) > 1

    def split(self, start: int, end: int) -> Iterator[tuple[BlockKind, int, int]]:
        """Yield the kind, start and end of each run of prose, math or comment."""
        for line in _LINE.finditer(self.text, start, end):
            if line[0].isspace():
                continue
            atoms = self._classify_line(*line.span())
            _mark_entities_as_prose(atoms)
            _mark_conditionals_as_math(atoms)
            self._mark_remarks(atoms)
            _mark_brackets_as_prose(atoms)
            runs: list[list[_Atom]] = []
            for atom in atoms:
                if runs and runs[-1][-1].kind == atom.kind:
                    runs[-1].append(atom)
                else:
                    runs.append([atom])
            yield from _merge_runs(runs)

    def _classify_line(self, start: int, end: int) -> list[_Atom]:
        """Split the line `start:end` into atoms, and classify each as math, prose or comment."""
        text = self.text
        has_relation = bool(re.search(_RELATION, text[start:end]))
        markup_offsets = self.label_offsets.intersection(range(start, end))
        if start == 0 or text[start - 1] == "\n":
            marker = re.compile(_LIST_MARKER).match(text, start, end)
            position = marker.end() if marker and not self._continues_chain(start, end) else start
            bullet = re.compile(r"[ \t]*([-*+])(?: |$)").match(text, position, end)
            is_operator = bullet and not has_relation and self.dialect == "plain"
            if bullet and not is_operator and (bullet[1] != "-" or self.has_dash_bullets):
                position = bullet.end()
            markup_offsets.update(range(start, position))
        line_start = text.rfind("\n", 0, start) + 1
        if self.dialect == "markdown" and text[line_start] == "|":
            markup_offsets.update(
                start + bar.start() for bar in re.finditer(r"\|", text[start:end])
            )
        for emphasis in _EMPHASIS.finditer(text, start, end):
            markup_offsets.update(range(*emphasis.span()))
        matches = list(_ATOM.finditer(text, start, end))
        if result := _BOLD_RESULT.search(text, start, end):  # the lexer drops its opening marker
            markup_offsets.difference_update(range(*result.span(1)))
        atoms: list[_Atom] = []
        for index, match in enumerate(matches):
            kind: BlockKind = "math"
            if match.lastgroup == "comment" and match.start() not in markup_offsets:
                kind = "comment"
            elif match.lastgroup == "comment":  # the mark of a heading
                heading_level = len(match[0]) - len(match[0].lstrip("#"))
                heading = _Atom(match.start(), match.start() + heading_level, "#", "prose")
                return [*atoms, heading, *self._classify_line(heading.end, end)]
            elif match.lastgroup in ("prose", "escaped_tag") or match.start() in markup_offsets:
                kind = "prose"
            elif match.lastgroup in ("command", "tex_text"):
                name = re.match(r"\\[A-Za-z]*", match[0])[0]  # type: ignore[index]
                is_math_command = name in COMMANDS and (has_relation or name != r"\text")
                is_math = is_math_command or (has_relation and self.dialect != "latex")
                kind = "math" if is_math else "prose"
            elif match.lastgroup == "word":
                following = matches[index + 1][0] if index + 1 < len(matches) else ""
                is_math = self._is_math_word(match[0], atoms, following, has_relation)
                kind = "math" if is_math else "prose"
            atoms.append(_Atom(*match.span(), match[0], kind))
        return atoms

    def _mark_remarks(self, atoms: list[_Atom]) -> None:
        """Mark words in brackets after an operand, as in `y = w x (one neuron)`, as a remark."""
        for index, (previous, opening) in enumerate(pairwise(atoms), 1):
            is_operand = previous.kind == "math" and re.search(r"[\w)\]}|‖]$", previous.text)
            is_function = is_prefix_operator(to_greek(previous.text)) or previous.text in "fg"
            match = _REMARK.match(self.text, opening.start)
            if not match or not is_operand or is_function or previous.end == opening.start:
                continue
            is_separated = opening.start - previous.end > 1
            if not is_separated and _WORD_FACTOR.search(self.text, atoms[0].start, match.end()):
                continue
            if any(map(self._is_remark_word, re.findall("[A-Za-z]{3,}[0-9]*", match[1]))):
                remark = [atom for atom in atoms[index:] if atom.end <= match.end()]
                rest = atoms[index + len(remark) :]
                continues_formula = bool(rest) and rest[0].text in "+-−"
                for atom in remark:
                    atom.kind = "comment" if continues_formula else "prose"

    def _is_remark_word(self, word: str) -> bool:
        """Return whether `word` is neither a name nor a product of one-letter names."""
        is_name = word in self.operands and not find_builtin(word)
        return not is_name and not (len(word) == 3 and self.letter_names.issuperset(word))

    def _continues_chain(self, start: int, end: int) -> bool:
        """Return whether the line `start:end` begins with the relation `>`, and not a quotation."""
        line = self.text[start:end].lstrip()
        if not line.startswith(">") or line.startswith(">="):
            return line.startswith(">=")
        previous = self.text[: max(start - 1, 0)].rpartition("\n")[2]
        is_term = not re.search(
            f"{_RELATION}|[A-Za-z]{{2}} [A-Za-z]{{2}}|{HAN}", line[1:].split("#")[0]
        )
        return self.dialect == "plain" and is_term and bool(re.search(_RELATION, previous))

    def _is_math_word(
        self, word: str, previous_atoms: list[_Atom], following: str, has_relation: bool
    ) -> bool:
        """Return whether `word` belongs to a formula, given the text before and after it."""
        previous = (
            previous_atoms[-1].text if previous_atoms and previous_atoms[-1].kind == "math" else ""
        )
        follows_operator = bool(re.fullmatch("[-−=+*·×/(]", previous))
        precedes_word = bool(re.fullmatch("[A-Za-z]{3,}", following))
        if word in ("a", "A", "I"):
            is_article = precedes_word and following not in self.operands | _STOP_WORDS
            return follows_operator or not is_article
        if len(word.rstrip("0123456789")) == 1 or not word.isascii() or "." in word:
            return True
        if word == "step" and re.fullmatch("[a-z]", following) and not follows_operator:
            return False  # as in "at step t = 1"
        if word.lower() in _STOP_WORDS and word not in self.defined_names:
            return word in ("by", "an", "at", "as") and follows_operator and not precedes_word
        if not has_relation and not follows_operator and not re.match("[_^(/]", following):
            return False
        if word in self.operands or find_builtin(word) or following[:1] in ("_", "^"):
            precedes_prose = precedes_word and following not in self.operands and not previous
            return not precedes_prose or following.lower() in _STOP_WORDS
        is_in_formula = (
            bool(previous) and previous not in ",;[(" and (has_relation or previous == "/")
        )
        is_before_operator = bool(re.fullmatch("[-−+/=)]", following))
        return (is_in_formula and (follows_operator or not precedes_word)) or (
            is_before_operator and (previous == "(" or following in "/=")
        )


def _mark_entities_as_prose(atoms: list[_Atom]) -> None:
    """Mark `&lt;` and `&gt;` as prose, unless between operands or before a line's first one."""
    for index, atom in enumerate(atoms):
        if atom.kind == "math" and atom.text.startswith(("&lt;", "&gt;")):
            neighbors = atoms[max(index - 1, 0) : index + 2]
            if atom is atoms[-1] or any(neighbor.kind != "math" for neighbor in neighbors):
                atom.kind = "prose"


def _mark_conditionals_as_math(atoms: list[_Atom]) -> None:
    """Mark the keywords of `y = a if c else b` as math, so that it remains one formula."""
    classes = "".join(
        {"if": "I", "else": "E", "=": "="}.get(atom.text, "x" if atom.kind == "math" else " ")
        for atom in atoms
    )
    for match in re.finditer(r"=x+(?:I[x=]+Ex+)+(?![x=I])", classes):
        for atom in atoms[match.start() : match.end()]:
            atom.kind = "math"


def _mark_brackets_as_prose(atoms: list[_Atom]) -> None:
    """Mark brackets around prose as prose. The word `for` is allowed inside math brackets."""
    open_brackets: list[tuple[_Atom, int]] = []
    prose_count = 0
    for index, atom in enumerate(atoms):
        if atom.text == "for" and open_brackets and open_brackets[-1][1] == prose_count:
            atom.kind = "math" if atoms[index - 1] is not open_brackets[-1][0] else "prose"
        prose_count += atom.kind == "prose"
        if atom.kind == "math" and atom.text in "([{":
            open_brackets.append((atom, prose_count))
        elif atom.kind == "math" and atom.text in ")]}" and open_brackets:
            opening, count = open_brackets.pop()
            if count < prose_count:
                opening.kind = atom.kind = "prose"
    for opening, count in open_brackets:
        if count < prose_count:
            opening.kind = "prose"


def _merge_runs(runs: list[list[_Atom]]) -> list[tuple[BlockKind, int, int]]:
    """Return the kind and offsets of `runs`. Isolated punctuation and numbers become prose."""
    parts: list[tuple[BlockKind, int, int]] = []

    def add_part(kind: BlockKind, atoms: list[_Atom]) -> None:
        if atoms and parts and parts[-1][0] == kind == "prose":
            parts[-1] = (kind, parts[-1][1], atoms[-1].end)
        elif atoms:
            parts.append((kind, atoms[0].start, atoms[-1].end))

    for run in runs:
        text = "".join(atom.text for atom in run)
        has_content = re.search(r"[^\W\d_]", text) or (
            re.search(r"\d", text) and (re.search(_RELATION, text) or re.match("[-+*]", text))
        )
        if run[0].kind != "math" or not (has_content or text == "="):
            add_part("prose" if run[0].kind == "math" else run[0].kind, run)
            continue
        first, last = 0, len(run)
        while run[first].text in ",;)]}" and first < last - 1:
            first += 1
        while run[last - 1].text in ",;([" and last > first + 1:
            last -= 1
        add_part("prose", run[:first])
        add_part("math", run[first:last])
        add_part("prose", run[last:])
    return parts

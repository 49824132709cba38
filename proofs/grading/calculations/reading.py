"""Reading a submission as a list of claims, from its equations, tables and sentences."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate

from proofs.exercises.model import ExerciseProblem
from proofs.formulas.syntax import tree
from proofs.formulas.syntax.blocks import split_blocks
from proofs.formulas.syntax.clauses import Clause, Prose, parse_blocks
from proofs.formulas.syntax.flattening import flatten_expression
from proofs.formulas.syntax.source import SourceDocument
from proofs.grading.calculations import arithmetic, sentences
from proofs.grading.calculations.claims import Array, Claim, Position, Substitution
from proofs.grading.calculations.positions import update_position
from proofs.grading.calculations.spelling import normalize_equations, normalize_numbers
from proofs.grading.calculations.tables import find_tables, get_sample_letter, read_table
from proofs.grading.calculations.vocabulary import FINAL_WORDS, find_role_word

_EQUALITIES = ("=", "≈", ":=", "←")
# A line that defines a function by cases states no result.
_DEFINITION = re.compile(
    r"\b(?:otherwise|else)\b|否则|(?:\bif\b|\bwhen\b|若|如果|当)[^0-9=]*(?:[<>≤≥]|\\[lg]e)", re.I
)
# Counters and sizes, such as `k = 2`, and the constant input of a bias.
_COUNTER = re.compile(r"[ijlmnNPKk]|epochs?|iter\w*|step|sample|[xX]_?0")


_LITERAL = re.compile(r"[0-9]\.[0-9]|\A[^A-Za-z_]*[0-9]")  # a number that is no index


@dataclass
class _Equation:
    """Expressions that are stated to be equal, with the words before the first."""

    description: str
    sides: list[tree.Expression]
    extra_entries: list[tree.Expression] = field(default_factory=list)  # `w = 1, 2` has one
    follows_arrow: bool = False


def read_claims(source: SourceDocument, problem: ExerciseProblem) -> list[Claim]:
    """Return the claims of `source` about `problem`, in the order written."""
    lines = normalize_numbers(source.text).split("\n")
    positions = list(accumulate(lines, update_position, initial=Position()))

    claims: list[Claim] = []
    for table in find_tables(lines):
        claims += read_table(table, positions[table.line - 1], problem)
        for line in (table.line, *(line for line, _ in table.rows)):
            lines[line - 1] = ""
    positions = list(accumulate(lines, update_position, initial=Position()))
    text = SourceDocument(normalize_equations("\n".join(lines)), source.dialect)
    text_claims = [claim for claim in _iter_text_claims(text) if _is_result(claim, problem)]
    for line, content in enumerate(lines, 1):
        if problem.rule == "competitive":
            text_claims += sentences.iter_winner_claims(line, content)
        elif problem.labels and problem.k == 1 and problem.method == "nearest":
            text_claims += sentences.iter_nearest_claims(line, content)
    if problem.labels:
        text_claims += sentences.iter_label_claims(lines, problem.classes)
    claims += [
        replace(claim, position=positions[claim.line])
        for claim in text_claims
        if not (_DEFINITION.search(lines[claim.line - 1]) and not claim.is_computed)
    ]
    return sorted(claims, key=lambda claim: claim.sort_key)


def _is_result(claim: Claim, problem: ExerciseProblem) -> bool:
    """Return whether `claim` is neither a counter nor a conclusion, which is read from its line."""
    if claim.name.lower() in ("winner", "label", "class"):
        return False
    if claim.name == get_sample_letter(problem) and claim.text.isdecimal():
        return False
    is_counter = _COUNTER.fullmatch(claim.name) and re.fullmatch(r"[-−+0-9, ]+", claim.text)
    is_net = problem.notation and claim.name == problem.notation.net
    return bool(is_net) or claim.is_computed or not is_counter


def _iter_text_claims(source: SourceDocument) -> Iterator[Claim]:
    for item in _group_equations(source, list(parse_blocks(source, split_blocks(source)))):
        if isinstance(item, _Equation):
            yield from _iter_equation_claims(source, item)
            continue
        for offset, text in enumerate(item.text.split("\n")):
            starts_line = offset > 0 or item.span.column < 8
            line = item.span.line + offset
            for claim in sentences.iter_sentence_claims(line, text, starts_line=starts_line):
                yield replace(claim, offset=0 if offset else item.span.column)


def _group_equations(
    source: SourceDocument, items: Sequence[Prose | Clause]
) -> list[_Equation | Prose]:
    """Join each chain with its continuation lines, and split it at arrows and inequalities."""
    groups: list[_Equation | Prose] = []
    current, previous = None, None
    for item in items:
        if isinstance(item, Prose):
            groups.append(previous := item)
            continue
        is_after_words = previous and previous.span.line == item.span.line
        description = previous.text if previous and is_after_words else ""
        description = re.split(r"[,.;。]", description)[-1]
        expression, previous = item.expression, None
        if not isinstance(expression, tree.Chain):
            sentence = Prose(f"{description} {source.get_text(item.span)}".lstrip(), item.span)
            if item.has_relation:
                groups.append(current := _Equation(description, [expression]))
            elif arithmetic.read_value(expression) is None:
                is_name = isinstance(expression, tree.Word)
                previous = sentence
                groups += (
                    [] if is_name or not re.search(r"[0-9]\.[0-9]", previous.text) else [previous]
                )
            elif current and item.is_attached and current is groups[-1]:
                current.extra_entries.append(expression)
            else:
                groups.append(sentence)
            continue
        sides = iter(expression.sides)
        if not expression.is_continuation:
            groups.append(current := _Equation(description, [next(sides)]))
        elif current is None or re.search(r"\w", description):
            groups.append(current := _Equation(description, []))
        for sign, side in zip(expression.signs, sides, strict=True):
            if sign in _EQUALITIES:
                current.sides.append(side)
            else:
                groups.append(current := _Equation("", [side], follows_arrow=sign in "→⇒"))
    return groups


def _iter_equation_claims(source: SourceDocument, equation: _Equation) -> Iterator[Claim]:
    if not (sides := equation.sides):
        return
    values = [arithmetic.read_value(side) for side in sides]
    is_described = find_role_word(equation.description) or FINAL_WORDS.search(equation.description)
    last_side = sides[-1]
    has_name = values[0] is None and not isinstance(sides[0], tree.Invalid)
    name = flatten_expression(sides[0]) if has_name else ""
    if isinstance(last_side, tree.Invalid) and _LITERAL.search(source.get_text(last_side.span)):
        text = source.get_text(last_side.span)
        yield Claim(last_side.span.line, name, None, text, equation.description)
        return
    indices = [index for index, value in enumerate(values) if value]
    if not indices:
        return
    if len(sides) == 1 and not is_described:
        if equation.follows_arrow:
            text = source.get_text(last_side.span)
            yield Claim(last_side.span.line, "", values[0], text, "→", is_prose=True)
        return
    last_index = indices[-1]
    value, last_side = values[last_index], sides[last_index]
    assert value is not None
    text = source.get_text(last_side.span.extend_to([last_side, *equation.extra_entries][-1].span))
    if equation.extra_entries:
        extras = filter(None, map(arithmetic.read_value, equation.extra_entries))
        entries = tuple(entry for array in (value, *extras) for entry in array.entries)
        value = Array((len(entries),), entries)
    is_literal = arithmetic.is_literal(last_side)
    substitutions = tuple(
        Substitution(
            side.span.line,
            bounds,
            arithmetic.is_sum_of_products(side),
            arithmetic.list_factors(side),
        )
        for side in (sides[index] for index in indices[:-1])
        if (bounds := arithmetic.evaluate_expression(side, is_rounded=True))
    )
    claim = Claim(
        last_side.span.line,
        name,
        value,
        " ".join(text.split()),
        equation.description,
        substitutions=substitutions,
        offset=last_side.span.column,
        is_computed=not is_literal
        or any(not isinstance(side, (tree.Word, tree.Scripted)) for side in sides[1:last_index]),
    )
    yield from _distribute_claim(claim, sides[:last_index] if has_name else [])


def _distribute_claim(claim: Claim, names: Sequence[tree.Expression]) -> Iterator[Claim]:
    """Yield one claim for each name of `(w1, w2, b) = (1, 2, 3)` or of `w1 = w2 = 0`."""
    assert claim.value is not None
    entries = claim.value.entries
    group = tree.split_scripts(names[0])[0] if names else None
    if isinstance(group, tree.Group) and len(group.items) == len(entries) > 1:
        for item, entry in zip(group.items, entries, strict=True):
            name, value = flatten_expression(item), Array((), (entry,))
            yield replace(claim, name=name, value=value, text=f"{entry.value:g}", substitutions=())
        return
    yield claim
    stem = re.fullmatch(r"(\D+?)_?[0-9]+", claim.name)
    for name in map(flatten_expression, names[1:] if stem and not claim.value.shape else ()):
        if stem and name != claim.name and re.fullmatch(rf"{re.escape(stem[1])}_?[0-9]+", name):
            yield replace(claim, name=name, substitutions=())

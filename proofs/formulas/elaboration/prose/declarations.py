"""Extracting declarations such as `W ∈ ℝ^{m×n}`, "the vector x" and "t is one-hot"."""

import re
from collections.abc import Iterator, Sequence

from proofs.formulas.elaboration.prose.cue_words import find_cues, search_pattern
from proofs.formulas.elaboration.prose.statements import Declaration
from proofs.formulas.syntax import tree
from proofs.formulas.syntax.clauses import Clause, Prose
from proofs.formulas.syntax.flattening import flatten_expression

_SHAPE_KINDS = ("matrix", "row_vector", "vector", "scalar")
_LABEL_SETS = {"{0,1}": "binary", "{1,0}": "binary"}
_LABEL_SETS |= dict.fromkeys(["{-1,1}", "{-1,+1}", "{+1,-1}", "{1,-1}", "{±1}"], "signed")
_MAX_DESCRIPTION_LENGTH = 40  # characters between a name and its property word


def is_name(node: tree.Expression) -> bool:
    """Return whether `node` is one word, with or without scripts."""
    return isinstance(tree.split_scripts(node)[0], tree.Word)


def read_membership(subject: tree.Expression, domain: tree.Expression) -> Declaration | None:
    """Return the shape or label encoding that `subject ∈ domain` declares, or None."""
    if kind := _LABEL_SETS.get(flatten_expression(domain)):
        return Declaration(kind, subject, subject.span)
    base, scripts = tree.split_scripts(domain)
    if tree.get_base_text(base) not in ("ℝ", "R"):
        return None
    exponent = scripts[0].content if scripts and scripts[0].kind == "^" else None
    if isinstance(exponent, tree.Group) and len(exponent.items) == 1:
        exponent = exponent.items[0]
    sizes = tree.get_factors(exponent) if exponent else ()
    if isinstance(exponent, tree.Word) and re.fullmatch(".x.", exponent.text):
        sizes = tuple(tree.Word(exponent.span, letter) for letter in exponent.text[::2])
    sizes = tuple(size for size in sizes if flatten_expression(size) != "x")
    texts = [flatten_expression(size) for size in sizes]
    sizes = tuple(size for size, text in zip(sizes, texts, strict=True) if text != "1")
    if len(sizes) > 2:
        return None
    is_row = len(sizes) == 1 and texts[0] == "1"
    kind = "row_vector" if is_row else ("scalar", "vector", "matrix")[len(sizes)]
    return Declaration(kind, subject, subject.span, sizes)


def find_normalized_name(chain: tree.Chain) -> tree.Expression | None:
    """Return the `t_k` of `Σ_k t_k = 1`, if that is the name of a label."""
    is_sum = re.fullmatch(r"Σ_([a-z])(?:=[01]\^\w)?[tyqp]_\1=1", flatten_expression(chain))
    return tree.get_factors(chain.sides[0])[-1] if is_sum else None


def find_declarations(sentence: Sequence[Prose | Clause]) -> Iterator[Declaration]:
    """Yield a declaration for each property word in `sentence` and each name that it describes."""
    subscript_offsets = {  # the z of `U\_z`, whose underscore is escaped for Markdown
        item.span.end for item in sentence if isinstance(item, Prose) and item.text.endswith("\\_")
    }
    for index, prose in enumerate(sentence):
        if not isinstance(prose, Prose):
            continue
        for kind, match in find_cues("properties", prose.text):
            before, after = prose.text[: match.start()], prose.text[match.end() :]
            prefix = "".join(item.text for item in sentence[:index] if isinstance(item, Prose))
            negation = "shape_negation" if kind in _SHAPE_KINDS else "negation"
            leading_text = f"{prefix} {before}" if before.strip() else prefix + before
            if search_pattern(negation, leading_text) or search_pattern("indifference", after):
                continue
            declared_names = []
            if not after.strip(" :`*}"):
                declared_names = _collect_names(sentence[index + 1 :])
            elif kind in _SHAPE_KINDS and search_pattern("part_of", match[0] + after[:1]):
                continue
            declared_names = declared_names or _find_declared_names(sentence[:index], before, kind)
            if kind in ("one_hot", "symmetric") and not declared_names:
                yield Declaration(kind, None, prose.span)
            subjects = (name for name in declared_names if name.span.start not in subscript_offsets)
            yield from (Declaration(kind, subject, prose.span) for subject in subjects)


def _collect_names(items: Sequence[Prose | Clause]) -> list[tree.Expression]:
    """Return the list of names at the start of `items`."""
    names: list[tree.Expression] = []
    for item in items:
        if isinstance(item, Prose):
            if not re.fullmatch(r"[\s,、`]*(?:and|和|与|及)?[\s`]*", item.text):
                break
        elif is_name(node := item.expression):
            if names and not item.is_attached and item.span.line != names[-1].span.line:
                break
            names.append(node)
        else:
            starts_with_name = isinstance(node, tree.Chain) and is_name(node.sides[0])
            return [node.children[0]] if starts_with_name and not names else names
    return names


def _find_declared_names(
    previous_items: Sequence[Prose | Clause], description: str, kind: str
) -> list[tree.Expression]:
    """Return the names before "is a matrix", skipping sizes as in "A 是 n 行 d 列的矩阵"."""
    index = len(previous_items)
    while not search_pattern("copula", description) and index >= 2:
        size, prose = previous_items[index - 1], previous_items[index - 2]
        if not isinstance(size, Clause) or not isinstance(prose, Prose):
            break
        description, index = prose.text + description, index - 2
    describes_component = kind in _SHAPE_KINDS and search_pattern("part_of", description)
    is_short_phrase = len(description) <= _MAX_DESCRIPTION_LENGTH and not re.search(
        "[,;]", description
    )
    if describes_component or not is_short_phrase or not search_pattern("copula", description):
        return []
    return _collect_names(previous_items[:index][::-1])

"""Resolving a word and its scripts to a name, indices and postfix operations."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from proofs.formulas.algebra.identifiers import LETTER, Name
from proofs.formulas.elaboration.conventions import PARAMETER_STEMS
from proofs.formulas.elaboration.symbols.occurrences import strip_transpose
from proofs.formulas.elaboration.symbols.symbol_table import (
    NEW_VALUE_LABELS,
    OLD_VALUE_LABELS,
    SymbolTable,
    normalize_label,
)
from proofs.formulas.syntax import tree
from proofs.formulas.syntax.flattening import flatten_expression
from proofs.formulas.syntax.tree import Expression, Script
from proofs.kernel.terms import Symbol, Term, as_term


@dataclass
class Identifier:
    """A `name` with its `indices`, and the `operations` that apply to its value."""

    name: Name
    indices: list[Term] = field(default_factory=list)
    operations: list[Script] = field(default_factory=list)  # powers, transposes and primes

    def apply_time_step(self, text: str, time_letters: set[str]) -> bool:
        """Apply the time step `text` to the name. Return False if it is not in `time_letters`.

        `t` is the current value, `t+1` is the new value, and `t-1` is a separate array.
        """
        step = re.fullmatch(rf"({LETTER})([-+]1)?", text)
        if not step or step[1] not in time_letters:
            return False
        if step[2] == "+1":
            self.name = self.name._replace(word=self.name.word + "new")
        elif step[2]:
            self.name = self.name._replace(label=normalize_label(text))
        return True


class IdentifierResolver:
    """Classifies each script as a label, an index or an operation, according to `table`."""

    def __init__(self, table: SymbolTable, resolve_index: Callable[[Expression], Term]) -> None:
        self.table, self.resolve_index = table, resolve_index

    def resolve(self, stem: str, scripts: Sequence[Script], *, is_function: bool) -> Identifier:
        """Return the identifier for `stem` with `scripts`. `is_function` is set if it is called."""
        table, identifier = self.table, Identifier(Name(stem))
        if stem in table.indexed_words:
            stem, index = stem[:-1], _read_character(stem[-1])
            identifier = Identifier(Name(stem), [index])
        for position, script in enumerate(scripts):
            text = flatten_expression(script.content)
            if script.kind == "_":
                self._read_subscript(identifier, stem, script.content, text, is_function)
            elif script.kind == "′":
                identifier.operations.append(script)
            else:
                content, is_transposed = strip_transpose(script.content)
                if text == "t" and self._is_transposed_by_t(stem):
                    content, is_transposed = None, True
                precedes_index = any(kind == "_" for kind, _ in scripts[position + 1 :])
                if content and not self._read_superscript(
                    identifier, stem, content, precedes_index
                ):
                    identifier.operations.append(Script("^", content))
                if is_transposed:
                    identifier.operations.append(Script("^", tree.Sign(script.content.span, "⊤")))
        return identifier

    def _is_transposed_by_t(self, stem: str) -> bool:
        """Return whether `stem^t` is a transpose: t must not be a time step, index or label."""
        table = self.table
        is_time_step = "t" in table.time_letters | table.running_letters | table.shifted_letters
        is_label = (stem, "t") in table.superscript_labels or stem in table.layered_stems
        return (
            stem in PARAMETER_STEMS
            and table.context_names is None
            and not (is_time_step or is_label)
        )

    def _read_subscript(
        self, identifier: Identifier, stem: str, content: Expression, text: str, is_function: bool
    ) -> None:
        """Add the subscript `content` to `identifier` as a step, label, operation or indices."""
        table, name = self.table, identifier.name
        label, comma, _ = text.partition(",")
        has_indices = len(identifier.indices) > (name.has_superscript_index and text.isalpha())
        if identifier.apply_time_step(text, table.subscript_time_letters):
            return
        if text in (":,None", "None,:"):
            identifier.operations.append(Script("_", content))
        elif (
            text.isdigit()
            and stem + text in table.stems
            and table.context_names is None
            and not name.word
        ):
            identifier.name = name._replace(stem=stem + text)  # z_2 in a formula is z2 in code
        elif text == "new" and has_indices and table.context_names is None:
            identifier.name = name._replace(word=name.word + text)
        elif text == "hat":
            identifier.name = name._replace(stem=_add_hat(name.stem))
        elif text in OLD_VALUE_LABELS and table.context_names is None:
            identifier.name = name._replace(word=name.word + "old")
        elif (stem, text) in table.subscript_labels and not (name.word or has_indices):
            is_digits = re.fullmatch("[0-9](?:,[0-9])+", text)
            identifier.name = name._replace(word=text.replace(",", "" if is_digits else "x"))
        elif comma and (stem, label) in table.subscript_labels and not label.isdigit():
            identifier.name = name._replace(word=label)
            index_items = content.children[1:]
            is_concatenated = len(index_items) == 1 and stem not in table.single_index_stems
            for item in index_items:
                identifier.indices += self.read_indices(item, has_one_index=not is_concatenated)
        elif is_function and table.context_names is None and re.fullmatch("[θwWβv](?:,b)?", text):
            return  # the θ of h_θ(x) only marks a dependency of h
        elif stem in table.strided_stems and "," not in text:
            identifier.indices.append(self.read_index(content))
        else:
            has_one_index = stem in table.single_index_stems
            if name.has_superscript_index and table.context_names is not None:
                has_one_index = stem + "^" in table.single_index_stems
            identifier.indices += self.read_indices(content, has_one_index=has_one_index)

    def _read_superscript(
        self, identifier: Identifier, stem: str, content: Expression, precedes_index: bool
    ) -> bool:
        """Add `content` to `identifier` as a label or index. Return False if it is an exponent."""
        table, name, text = self.table, identifier.name, flatten_expression(content)
        is_bracketed = isinstance(content, tree.Group) and len(content.items) == 1
        label = normalize_label(text[1:-1] if is_bracketed else text)
        allows_new_names = table.context_names is None
        primed_stem = stem + "′" * sum(kind == "′" for kind, _ in identifier.operations)
        if (
            not allows_new_names
            and primed_stem != stem
            and (primed_stem, label) in table.superscript_labels
        ):
            identifier.name = name._replace(label=label)  # as in `w′^(1)`
            return True
        # In `f′^(l)`, the layer belongs to the function.
        operations = [
            op
            for op in identifier.operations
            if op.kind != "′" or not is_bracketed or text[1].isdigit()
        ]
        is_unlabeled = not (name.label or name.has_superscript_index or operations)
        if allows_new_names and identifier.apply_time_step(text.strip("()[]"), table.time_letters):
            return True
        if allows_new_names and text in (*NEW_VALUE_LABELS, *OLD_VALUE_LABELS):
            word = "new" if text in NEW_VALUE_LABELS else "old"
            identifier.name = name._replace(word=name.word + word)
        elif text == "2" and stem in table.squared_stems and is_unlabeled:
            identifier.name = name._replace(stem=stem + "²")
        elif not is_unlabeled:
            return False
        elif (stem, label) in table.superscript_labels and not (
            (
                (label.isdigit() and not is_bracketed and stem not in table.digit_label_stems)
                and not (precedes_index and not allows_new_names)
            )
            or (text[0] == "[" and stem in table.layered_stems)
        ):
            identifier.name = name._replace(label=label)
        elif stem in table.layered_stems and (
            is_bracketed
            or (
                allows_new_names
                and (text[0].isalpha() or (text.isdigit() and stem in table.digit_label_stems))
            )
        ):
            identifier.name = name._replace(has_superscript_index=True)
            identifier.indices.insert(
                0, self.read_index(content.children[0] if is_bracketed else content)
            )
        else:
            return False
        return True

    def read_indices(self, content: Expression, *, has_one_index: bool = False) -> list[Term]:
        """Return the indices in `content`: one per list item or concatenated letter.

        With `has_one_index`, `12` is one number instead of two indices.
        """
        if isinstance(content, tree.Group) and (len(content.items) > 1 or not content.bracket):
            return [self.read_index(item) for item in content.items]
        text = flatten_expression(content)
        is_concatenated = re.fullmatch(rf"\(?(?:{LETTER}′*|[0-9])+\)?", text)
        is_product = has_one_index and (text.isdigit() or self.table.context_names is not None)
        if is_concatenated and not (is_product and len(text) > 1):
            letters = re.findall(rf"{LETTER}′*|[0-9]", text)
            return list(map(_read_character, letters))
        factors = tree.get_factors(content)
        is_juxtaposed = isinstance(content, tree.Product) and not "".join(content.operators).strip()
        if is_juxtaposed and not has_one_index:
            return [index for factor in factors for index in self.read_indices(factor)]
        return [self.read_index(content)]

    def read_index(self, content: Expression) -> Term:
        text = flatten_expression(content)
        is_letter = re.fullmatch(rf"{LETTER}′*", text)
        return Symbol(text) if is_letter else self.resolve_index(content)


def _read_character(character: str) -> Term:
    return as_term(int(character)) if character.isdigit() else Symbol(character)


def _add_hat(stem: str) -> str:
    return unicodedata.normalize("NFC", stem[0] + "\u0302") + stem[1:]

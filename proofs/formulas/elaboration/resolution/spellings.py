"""Merging the spellings of one name that differ in letter case, layer label or parameter list."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from proofs.formulas.algebra.identifiers import Name, split_name
from proofs.formulas.algebra.traversal import find_nodes
from proofs.formulas.elaboration.choices import Choices
from proofs.formulas.elaboration.conventions import (
    INDEX_LETTERS,
    SIZE_STEMS,
    is_capital,
    is_gradient_name,
    is_loss,
)
from proofs.formulas.elaboration.dependencies import collect_names
from proofs.formulas.elaboration.resolution.design_matrix import find_sample_name
from proofs.formulas.elaboration.resolved_tree import Apply, Gradient, ResolvedFormula, Select
from proofs.kernel.terms import Range, Term, Var

_CASE_SENSITIVE_STEMS = SIZE_STEMS - {"B", "P"} | INDEX_LETTERS - {"p"} | {*"IJKLEeΔδΣ"}
_SAMPLE_LETTERS = frozenset("ijn")
_STATISTICS = frozenset(["μ", "σ²"])  # `μ_B` is often written without its subscript
_LAYER_OR_SAMPLE = re.compile("[0-9]+|[ijnho]|[lLℓk](?:[−+]1)?")
_MAX_TARGETS = 3
_LOSS_KEY = ("loss", "")


def merge_spellings(formulas: Sequence[ResolvedFormula], choices: Choices) -> list[ResolvedFormula]:
    """Rename each name that the model lacks to its other spelling in the model.

    Examples are `z` for `Z` or `z^(2)`, `h(x)` for `h_θ(x)`, and `L` for the only loss. Two names
    that share a formula are distinct.
    """
    model = _Model(formulas)
    result = list(formulas)
    for name, targets, is_certain in model.list_synonyms():
        if {name, *targets} & {"X", "Y"} and find_sample_name(formulas):
            continue
        span = next(f for f in formulas if name in _collect_formula_names(f)).source.span
        rules = [f"reading-{n}" for n in range(len(targets))]
        target = targets[rules.index(choices.pick(span, name, *rules)) if targets[1:] else 0]
        rules = ["one-name", "distinct-names"][
            :: -1 if model.is_likely_distinct(name, target) else 1
        ]
        if choices.pick(span, f"{name}, {target}", *rules) == "one-name":
            result = [_replace_name(formula, name, target, is_certain) for formula in result]
    return result


def _collect_formula_names(formula: ResolvedFormula) -> frozenset[str]:
    return frozenset[str]().union(*map(collect_names, formula.terms))


def _replace_name(
    formula: ResolvedFormula, name: str, target: str, is_certain: bool
) -> ResolvedFormula:
    def rename_node(term: Term) -> Term:
        is_match = isinstance(term, (Var, Apply)) and term.name == name
        return type(term)(target, *term.fields[1:]) if is_match else term

    if name not in _collect_formula_names(formula):
        return formula
    renamed = formula.map(rename_node)
    return renamed if is_certain else renamed.mark_uncertain()


class _Model:
    """The names that a document defines without derivatives, and the `inputs` that they use."""

    def __init__(self, formulas: Sequence[ResolvedFormula]) -> None:
        self.name_sets = list(map(_collect_formula_names, formulas))
        self.heads, self.outputs, self.inputs = set[str](), set[str](), set[str]()
        self.ranks: dict[str, int] = {}
        self.called_names = {call.name for f in formulas for call in f.find_nodes(Apply)}
        gradients = [part for f in formulas for part in f.find_nodes(Gradient)]
        self.objectives = {g.body.name for g in gradients if isinstance(g.body, (Var, Apply))}
        self.sizes = {name for f in formulas for r in f.find_nodes(Range) for name in r.array_names}
        for formula in formulas:
            for entry in formula.find_nodes(Var):
                self.ranks[entry.name] = max(self.ranks.get(entry.name, 0), len(entry.indices))
            head, body = formula.terms[:2]
            head = head.array if isinstance(head, Select) else head
            if not isinstance(head, (Var, Apply)) or formula.relations[0].text not in ("=", ":="):
                continue
            is_update = head.name in collect_names(body) or head.name.endswith("new")
            if is_update or (isinstance(head, Apply) and head.order):
                continue
            self.heads.add(head.name)
            if not find_nodes(body, Gradient) and not is_gradient_name(head.name):
                self.outputs.add(head.name)
                self.inputs |= collect_names(body)

    def list_synonyms(self) -> Iterator[tuple[str, list[str], bool]]:
        """Yield each undefined name, what it may stand for, and whether that may refute a line."""
        groups: dict[tuple[str, str], list[str]] = defaultdict(list)
        for name in sorted(set[str]().union(*self.name_sets) - self.sizes):
            groups[self._get_key(name)].append(name)
        for key, names in groups.items():
            for name in sorted(set(names) - self.heads):
                targets = self._list_targets(name, key, names)
                if not targets or any({name, t} <= s for s in self.name_sets for t in targets):
                    continue
                has_same_case = is_capital(name) == is_capital(targets[0])
                has_same_axes = has_same_case or self.ranks.get(name) == 2 or key == _LOSS_KEY
                yield name, targets, has_same_axes and len(targets) == 1

    def is_likely_distinct(self, name: str, target: str) -> bool:
        """Return whether `name` more likely has a meaning of its own than that of `target`."""
        if _split_layer(name).label in _SAMPLE_LETTERS or _split_layer(name).stem in _STATISTICS:
            return False
        return name in self.inputs or (is_loss(target) and target in self.objectives)

    def _get_key(self, name: str) -> tuple[str, str]:
        """Return what the spellings of `name` have in common."""
        stem, word, label, _ = _split_layer(name)
        if label and not _LAYER_OR_SAMPLE.fullmatch(label):  # `w*` and `w^(t−1)` are other values
            return name, label
        if is_loss(name) and (name in self.objectives or name in self.outputs):
            return _LOSS_KEY
        if stem not in _CASE_SENSITIVE_STEMS and name not in self.called_names:
            stem = stem.lower()
        stem = stem.replace("ω", "w")
        if stem == "ŷ" and "y" in self.outputs:
            stem = "y"
        is_marker = name in self.called_names and word in ("θ", "w", "W", "β", "wxb", "Wxb")
        return stem, "" if is_marker or (stem in _STATISTICS and word.isalpha()) else word

    def _list_targets(self, name: str, key: tuple[str, str], names: Sequence[str]) -> list[str]:
        """Return the names of the model among `names` that the undefined `name` may stand for."""
        others = [other for other in reversed(names) if other != name]
        if key == _LOSS_KEY:  # the outermost loss
            losses = [n for n in others if n in self.outputs - self.inputs]
            is_scalar = not any(self.ranks.get(n) for n in (name, *losses))
            return losses if name not in self.inputs and is_scalar and len(losses) == 1 else []
        if any(split_name(other).has_superscript_index for other in names):
            return []
        label = _split_layer(name).label
        if label and len({_split_layer(other).label for other in names} - {""}) > 1:
            others = [other for other in others if _split_layer(other).label == label]
        is_input = name in self.inputs and label not in _SAMPLE_LETTERS
        targets = [n for n in others if n in self.outputs or (n in self.inputs and not is_input)]
        if is_capital(name) and not self.objectives and any(map(self.ranks.get, targets)):
            return []  # `merge_matrix_names` handles the matrix form of indexed equations
        if _has_digit_subscript(name) != any(map(_has_digit_subscript, targets)):
            targets = [target for target in targets if _split_layer(target).label == label]
        has_one_stem = len({_split_layer(target).stem for target in targets}) == 1
        return targets if has_one_stem and len(targets) <= _MAX_TARGETS else []


def _has_digit_subscript(name: str) -> bool:
    """Return whether `name` is like `w_1` or `w1`, which may also be an entry of w."""
    return _split_layer(name) != split_name(name)


def _split_layer(name: str) -> Name:
    """Split `name`, with the digit of `W_2` or `W2` as the label of `W^(2)`."""
    parts = split_name(name)
    if parts.label or not (match := re.fullmatch(r"(\D+?)_?([0-9])", name)):
        return parts
    return Name(match[1], "", match[2])

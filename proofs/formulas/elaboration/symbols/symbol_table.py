"""The symbol table: which words are identifiers, and what their scripts and brackets mean."""

import re
import unicodedata
from dataclasses import dataclass, field

from proofs.formulas.algebra.activations import find_builtin
from proofs.formulas.algebra.identifiers import LETTER, Name, split_name, to_greek
from proofs.formulas.elaboration.symbols.class_indices import TrueClass
from proofs.kernel.context import Array, Context, Function

NEW_VALUE_LABELS = ("new", "+", "(new)", "next")
OLD_VALUE_LABELS = ("old", "(old)", "cur", "current")
_RESERVED_WORDS = frozenset(["lr", "eps", "arg", "None", "axis"])
# Unsupported functions, which must not be split into a product with a supported one.
_RESERVED_WORDS |= {"erfc", "csc", "asin", "acos", "arcsin", "arccos", "arccot", "lg"}
_RESERVED_WORDS |= {"arcsinh", "arccosh", "arctanh"}
FUNCTION_WORDS = frozenset(["act", "net", "out", "cov", "Cov", "var", "Var", "logit"])
_EMBEDDED_FUNCTIONS = ("exp", "log", "ln", "tanh", "sigmoid", "softmax", "sqrt", "max", "relu")


@dataclass
class SymbolTable:
    """The lexical classification of a document's identifiers, keyed by stem."""

    stems: set[str] = field(default_factory=set)  # letter sequences that are one name
    indexed_words: set[str] = field(default_factory=set)  # such as `wi`, for `w_i`
    subscript_labels: set[tuple[str, str]] = field(default_factory=set)  # (stem, label)
    superscript_labels: set[tuple[str, str]] = field(default_factory=set)
    layered_stems: set[str] = field(default_factory=set)  # the superscript is an index
    digit_label_stems: set[str] = field(default_factory=set)  # `^2` is a label, not an exponent
    squared_stems: set[str] = field(default_factory=set)  # `σ²` is a name
    function_stems: set[str] = field(default_factory=set)  # any bracket after these is a call
    quantity_stems: set[str] = field(default_factory=set)  # only a bracket of names is a call
    time_letters: set[str] = field(default_factory=set)  # as in `w(t+1)`
    subscript_time_letters: set[str] = field(default_factory=set)
    stepped_stems: set[str] = field(default_factory=set)  # the bracket of `h(t)` is an index
    bracket_index_stems: set[str] = field(default_factory=set)  # `K(m, n)` is `K_mn`
    strided_stems: set[str] = field(default_factory=set)  # `x_{2i}` has one index
    running_letters: set[str] = field(default_factory=set)
    sample_letters: set[str] = field(default_factory=set)  # as in `y^i`
    shifted_letters: set[str] = field(default_factory=set)  # as in `h_{t−1}`
    single_index_stems: set[str] = field(default_factory=set)  # `x_12` is entry 12
    has_numbered_layers: bool = False  # `z_1` and `z_2` have equations, and `z_l` has none
    has_elementwise_star: bool = False
    has_letter_times_sign: bool = False  # as in `0.5 x 2`
    has_sample_labels: bool = False  # the `y_i` of `p_{i,y_i}` is under a sum over i
    true_class: TrueClass | None = None
    is_e_a_name: bool = False
    has_kronecker_delta: bool = True
    context_names: dict[Name, str] | None = None  # if set, the only names allowed

    @classmethod
    def from_context(cls, context: Context) -> SymbolTable:
        """Return a symbol table that allows exactly the names declared in `context`."""
        declarations: dict[str, Array | Function] = {**context.arrays, **context.functions}
        names = {split_name(name): name for name in sorted(declarations, reverse=True)}
        ranks = {
            name: len(declarations[name].axes) - key.has_superscript_index
            for key, name in names.items()
        }
        return cls(
            stems={name.stem for name in names},
            subscript_labels={(name.stem, name.word) for name in names if name.word},
            superscript_labels={(name.stem, name.label) for name in names if name.label},
            layered_stems={name.stem for name in names if name.has_superscript_index},
            squared_stems={name.stem[:-1] for name in names if name.stem.endswith("²")},
            function_stems={split_name(name).stem for name in context.functions},
            single_index_stems={
                key.stem + "^" * key.has_superscript_index
                for key, name in names.items()
                if ranks[name] == 1
            },
            is_e_a_name=any(name.stem == "e" for name in names),
            has_kronecker_delta=ranks.get("δ") != 2,
            context_names=names,
        )

    def get_kernel_name(self, name: Name) -> str:
        return (self.context_names or {}).get(name) or str(name)

    def split_word(self, word: str) -> list[str]:
        """Split `word` into stems: one known name, else a product of names, else one new name."""
        if word in self.stems:
            return [word]
        if self._is_name(word) or word in self.indexed_words:
            return [word if word in self.indexed_words else to_greek(word)]
        # The best split of each suffix, by start index, with its number of unknown letters.
        splits: dict[int, tuple[int, list[str]]] = {len(word): (0, [])}
        for start in reversed(range(len(word))):
            candidates = [
                (unknown_count + (not self._is_factor(substring)), [to_greek(substring), *rest])
                for end, (unknown_count, rest) in splits.items()
                if self._is_factor(substring := word[start:end])
                or re.fullmatch(f"{LETTER}[0-9]*", substring)
            ]
            if candidates:
                splits[start] = min(
                    candidates, key=lambda candidate: (candidate[0], len(candidate[1]))
                )
        unknown_count, factors = splits.get(0, (0, [word]))
        has_few_factors = len(factors) <= 2 or (len(factors) == 3 and unknown_count <= 1)
        has_few_factors &= self.running_letters.isdisjoint(factors)  # the n of `np` is not a factor
        has_function = any(len(substring) > 1 and find_builtin(substring) for substring in factors)
        return (
            factors
            if not unknown_count or has_few_factors or (has_function and unknown_count <= 2)
            else [word]
        )

    def _is_name(self, word: str) -> bool:
        is_letter = re.fullmatch(f"Δ?{LETTER}[0-9]*", word)
        is_known = to_greek(word) in self.stems or to_greek(word) != word
        return bool(is_letter or is_known or find_builtin(word) or word in _RESERVED_WORDS)

    def _is_factor(self, substring: str) -> bool:
        is_greek = len(substring) > 2 and to_greek(substring) != substring
        return substring in self.stems or substring in _EMBEDDED_FUNCTIONS or is_greek


def normalize_label(text: str) -> str:
    """Return the canonical spelling of the superscript label `text`."""
    return "star" if text == "*" else unicodedata.normalize("NFC", text.replace("-", "−"))

"""Conventional meanings of identifiers. They only rank readings, and never enter a proof."""

import re
import unicodedata

from proofs.formulas.algebra.identifiers import split_name

LOSS_STEMS = frozenset("ELJCℓlRFξ").union(
    ["loss", "Loss", "LOSS", "cost", "Cost", "error", "Error"],
    ["MSE", "mse", "SSE", "RSS", "NLL", "CE", "ll", "LL"],
)
LIKELIHOOD_STEMS = frozenset(["ll", "LL", "reward", "Reward"])
PARAMETER_STEMS = frozenset("wWvVUθΘbβγω")
HYPERPARAMETER_STEMS = frozenset(["η", "α", "λ", "ε", "lr", "eps", "rate", "κ", "ρ", "τ"])
SIZE_STEMS = frozenset("nmNMPKBTD")
INDEX_LETTERS = frozenset("ijklmnpq")
CLASS_LETTERS = frozenset("yct")  # as in `−ln p_y`
PROBABILITY_STEMS = frozenset(["P", "p", "Pr"])
FUNCTION_STEMS = frozenset("fghφψFGHΦΨ")
_SIGNAL_STEMS = frozenset("xyztdaoheδgŷ")
LOCAL_SUFFIX = "____"  # marks a local parameter, and is not printed


def get_stem(name: str) -> str:
    """Return `name` without its labels and word subscript."""
    return split_name(name).stem


def is_loss(name: str) -> bool:
    """Return whether `name` conventionally denotes a loss."""
    return get_stem(name).rstrip("0123456789") in LOSS_STEMS or get_stem(name)[:2] == "J̃"


def is_capital(name: str) -> bool:
    """Return whether `name` is one capital letter, ignoring scripts, accents and a Δ or d."""
    stem = get_stem(name).removeprefix("Δ").rstrip("0123456789")
    stem = re.sub(r"[\u0300-\u036f]", "", unicodedata.normalize("NFD", stem))
    stem = stem[1:] if len(stem) == 2 and stem[0] == "d" else stem
    return len(stem) == 1 and stem.isupper()


def is_result_name(name: str) -> bool:
    """Return whether `name` conventionally denotes a computed value: an output or a probability."""
    stem = unicodedata.normalize("NFD", get_stem(name))
    return bool(re.fullmatch("[aghopsuz][0-9]*|net|out|[Pp].+|.[\u0302-\u0304]", stem))


def is_signal(name: str) -> bool:
    """Return whether `name` conventionally denotes an input, a target, an output or an error."""
    return get_stem(name).rstrip("0123456789") in _SIGNAL_STEMS


def is_gradient_name(name: str) -> bool:
    """Return whether `name` conventionally denotes a gradient or a change, such as δ or `dw`."""
    return re.match("Δ|δ|d[^^_]|[Gg]rad", name) is not None


def is_event_name(name: str) -> bool:
    """Return whether `name` stands for an uninterpreted call on a relation, such as `P(y=1)`."""
    return re.search("[=≠<≤>≥≈∈]", name) is not None


def is_previous_step(name: str) -> bool:
    """Return whether `name` denotes an earlier time step of a quantity, such as `h^(t−1)`."""
    return "−" in split_name(name).label


def is_parameter(name: str) -> bool:
    """Return whether `name` is a weight or a bias, with or without a number or a prime."""
    return get_stem(name).rstrip("0123456789′") in PARAMETER_STEMS

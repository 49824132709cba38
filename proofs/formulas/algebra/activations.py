"""Symbolic definitions of the activations and losses. Derivatives are derived, not listed."""

from collections.abc import Callable
from dataclasses import dataclass

from proofs.formulas.algebra.extrema import EXTREMA
from proofs.kernel.context import ARGUMENT, BUILT_IN_FUNCTIONS, Context
from proofs.kernel.declarations import define_function
from proofs.kernel.terms import ONE, Call, Range, Term, as_term, create_nested_sum

HALF = as_term(1) / 2


def build_call(name: str, argument: Term) -> Call:
    """Return the term `name(argument)`, without indices or primes."""
    return Call(name, (), argument, 0)


def exp(argument: Term) -> Term:
    """Return the term e^`argument`."""
    return build_call("exp", argument)


def log(argument: Term) -> Term:
    """Return the term for the natural logarithm of `argument`."""
    return build_call("log", argument)


def step(argument: Term) -> Term:
    """Return the term that is 1 if `argument` ≥ 0, and otherwise 0."""
    return build_call("step", argument)


@dataclass(frozen=True)
class SymbolicActivation:
    """An activation function, defined by a formula in its argument."""

    symbol: str  # the function name in formulas
    formula: Callable[[Term], Term]
    has_gain: bool = False  # if true, `formula` is applied to gain · u
    breakpoints: tuple[int, ...] = ()  # where a piecewise formula changes piece
    is_piecewise_constant: bool = False  # if true, there is no useful gradient
    # NumPy source in `u`, if a direct translation of `formula` would overflow or be hard to read
    numpy_source: str = ""

    @property
    def graph_radius(self) -> int:
        """The bound on |u| within which a graph shows the shape of this function."""
        return max(map(abs, self.breakpoints)) + 2 if self.breakpoints else 6

    def define_in(self, context: Context, gain: Term = ONE) -> Context:
        """Return `context` with this function defined, or unchanged if it has the symbol."""
        if self.symbol in context.functions:
            return context
        argument = gain * ARGUMENT if self.has_gain and gain is not ONE else ARGUMENT
        return define_function(context, self.symbol, ARGUMENT, self.formula(argument))


def _build_saturation(u: Term) -> Term:
    return (u + 1) * step(u + 1) - (u - 1) * step(u - 1) - 1


def _build_bipolar_sigmoid(u: Term) -> Term:
    return (1 - exp(-u)) / (1 + exp(-u))


ACTIVATIONS = {
    "identity": SymbolicActivation("id", lambda u: u),
    "proportional": SymbolicActivation("lin", lambda u: u, has_gain=True),
    "sigmoid": SymbolicActivation(
        "σ", lambda u: 1 / (1 + exp(-u)), numpy_source="1 / (1 + np.exp(np.minimum(-u, 700)))"
    ),
    "bipolar-sigmoid": SymbolicActivation(
        "bisig", _build_bipolar_sigmoid, numpy_source="np.tanh(u / 2)"
    ),
    "hyperbolic": SymbolicActivation(
        "hyp", _build_bipolar_sigmoid, has_gain=True, numpy_source="np.tanh(u / 2)"
    ),
    "tanh": SymbolicActivation(
        "tanh", lambda u: (1 - exp(-2 * u)) / (1 + exp(-2 * u)), numpy_source="np.tanh(u)"
    ),
    "relu": SymbolicActivation(
        "relu", lambda u: u * step(u), breakpoints=(0,), numpy_source="np.maximum(u, 0)"
    ),
    "saturation": SymbolicActivation(
        "sat",
        _build_saturation,
        has_gain=True,
        breakpoints=(-1, 1),
        numpy_source="np.clip(u, -1, 1)",
    ),
    "step": SymbolicActivation("step", step, breakpoints=(0,), is_piecewise_constant=True),
    "sign": SymbolicActivation(
        "sign", lambda u: 2 * step(u) - 1, breakpoints=(0,), is_piecewise_constant=True
    ),
}


def define_activation(context: Context, name: str, gain: Term = ONE) -> Context:
    """Return `context` with the function `ACTIVATIONS[name]` defined, with `gain` if it has one."""
    return ACTIVATIONS[name].define_in(context, gain)


def find_activation_name(context: Context, symbol: str) -> str | None:
    """Return the key in `ACTIVATIONS` of the function `symbol` of `context`, or None."""
    for name, activation in ACTIVATIONS.items():
        if activation.symbol == symbol:
            expected_clauses = activation.define_in(Context()).functions[symbol].clauses
            return name if context.functions[symbol].clauses == expected_clauses else None
    return None


# Builds a loss term from an output, its target, and the ranges of the samples and outputs.
LossBuilder = Callable[[Term, Term, tuple[Range, ...]], Term]


def _build_squared_error(y: Term, t: Term, ranges: tuple[Range, ...]) -> Term:
    return create_nested_sum(ranges, (t - y) ** 2)


def _build_mean_squared_error(y: Term, t: Term, ranges: tuple[Range, ...]) -> Term:
    entry_count = ranges[0].high
    for over in ranges[1:]:
        entry_count *= over.high
    return 1 / entry_count * _build_squared_error(y, t, ranges)


LOSSES: dict[str, LossBuilder] = {
    "sse": lambda y, t, ranges: HALF * _build_squared_error(y, t, ranges),
    "squared": _build_squared_error,
    "mse": _build_mean_squared_error,
    "binary-cross-entropy": lambda y, t, ranges: (
        -create_nested_sum(ranges, t * log(y) + (1 - t) * log(1 - y))
    ),
    "categorical-cross-entropy": lambda y, t, ranges: -create_nested_sum(ranges, t * log(y)),
}


OPAQUE_FUNCTION = "f"  # an arbitrary differentiable function, unless a document defines it
PIECEWISE_FUNCTIONS = frozenset({"relu", "step", "sign", "abs", "sat"})
STANDARD_FUNCTIONS = frozenset(
    [*BUILT_IN_FUNCTIONS, *EXTREMA, OPAQUE_FUNCTION, *(a.symbol for a in ACTIVATIONS.values())]
)
# Functions that are expanded into the standard functions before they reach the kernel.
_DERIVED_FUNCTIONS = "softmax diag abs sinh cosh sech tan cot sec tr dot outer prod mean row_sum"
_BUILTIN_SPELLINGS = {
    **{name: name for name in (*STANDARD_FUNCTIONS, *_DERIVED_FUNCTIONS.split()) if len(name) > 1},
    "sigmoid": "σ",
    "logistic": "σ",
    "sigm": "σ",
    "expit": "σ",
    "logsig": "σ",
    "tansig": "tanh",
    "ln": "log",
    "atan": "arctan",
    "sgn": "sign",
    "trace": "tr",
    "matmul": "dot",
    "maximum": "max",
}


def find_builtin(word: str) -> str | None:
    """Return the canonical name of the built-in function that `word` spells in any letter case."""
    return _BUILTIN_SPELLINGS.get(word.lower())


def is_prefix_operator(word: str) -> bool:
    """Return whether `word` applies to a juxtaposed operand, instead of multiplying it."""
    return word in ("Σ", "Π", "∂", "∇", "∀", "σ") or find_builtin(word) is not None

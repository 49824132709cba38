"""Hypothesis strategies for networks, samples and training runs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import pairwise, product
from math import prod
from typing import Any

import numpy as np
from hypothesis import strategies as st

import nncore
from proofs.formulas.algebra.activations import ACTIVATIONS
from proofs.reference.compiled import Array

DIFFERENTIABLE_ACTIVATIONS = tuple(
    name for name, activation in ACTIVATIONS.items() if not activation.is_piecewise_constant
)

# Several magnitudes: tiny weights mask a missing f′, and a small rate masks a δ computed from
# updated weights.
_SCALES, _RATES = (1.0, 0.3, 3.0, 0.01), (0.5, 0.1, 1.0, 0.001)
scales, rates = st.sampled_from(_SCALES), st.sampled_from(_RATES)
_SHUFFLE_SEEDS = st.integers(0, 9)
_GAIN_SUFFIXES = "", ":3", ":0.5"
_PROBLEM_BYTE_COUNT, _LAYER_BYTE_COUNT = 12, 2  # the calls to `_select_option` in `problems`
_MAX_ENTRY_DRAWS = 2  # a larger array is decoded from one byte string


@dataclass(frozen=True)
class Problem:
    """A generated `network` with inputs `x` and targets `t`."""

    network: nncore.Network
    x: Array  # (samples, inputs)
    t: Array  # (samples, outputs)


@dataclass(frozen=True)
class Schedule:
    """The keyword arguments of `nncore.train`."""

    rate: float
    epochs: int = 1
    batch_size: int | None = None
    momentum: float = 0.0
    shuffle: bool = False
    seed: int = 0

    def list_batches(self, x: Array, t: Array) -> list[tuple[Array, Array]]:
        """Return the rows of `x` and `t` for each update, in the order that nncore documents."""
        rng, batch_size = np.random.default_rng(self.seed), self.batch_size or len(x)
        orders = [
            rng.permutation(len(x)) if self.shuffle else np.arange(len(x))
            for _ in range(self.epochs)
        ]
        batch_indices = [
            order[start : start + batch_size]
            for order in orders
            for start in range(0, len(x), batch_size)
        ]
        return [(x[indices], t[indices]) for indices in batch_indices]


@cache
def _list_activation_variants(names: tuple[str, ...]) -> tuple[str, ...]:
    """Return each of `names` equally often, with each gain suffix if it accepts a gain."""
    return tuple(
        name + suffix * ACTIVATIONS[name].has_gain for suffix in _GAIN_SUFFIXES for name in names
    )


def _select_option[T](selectors: Iterator[int], options: Sequence[T]) -> T:
    """Return the element of `options` that the next byte of `selectors` selects."""
    return options[next(selectors) * len(options) // 256]


# Hypothesis validates each new strategy object, which costs more than a draw. So the functions
# that return strategies are cached.
@cache
def _byte_strings(length: int) -> st.SearchStrategy[bytes]:
    return st.binary(min_size=length, max_size=length)


@cache
def _combinations(*option_lists: Sequence[Any]) -> st.SearchStrategy[Any]:
    """Generate one element of each of `option_lists` in one draw, uniformly up to 256 tuples."""
    return st.sampled_from(list(product(*option_lists)))


@cache
def activations(names: tuple[str, ...] = DIFFERENTIABLE_ACTIVATIONS) -> st.SearchStrategy[str]:
    """Generate one of the activation `names`, with a gain suffix or without."""
    return st.sampled_from(_list_activation_variants(names))


@cache
@st.composite
def problems(
    draw: st.DrawFn,
    *,
    layers: tuple[int, int] = (1, 5),
    max_width: int = 5,
    max_samples: int = 6,
    names: tuple[str, ...] = DIFFERENTIABLE_ACTIVATIONS,
    losses: tuple[str, ...] = tuple(nncore.LOSSES),
    softmax: bool = True,
) -> Problem:
    """Generate a network and its samples.

    A problem is decoded from one byte string, and shrinks with its bytes. With a draw for each
    option, generation would cost more than the checks, and most cases would be copies of an earlier
    one with one option changed.

    Args:
        draw: Supplied by Hypothesis.
        layers: The minimum and maximum number of weight layers.
        max_width: The maximum number of inputs, and of units in a layer.
        max_samples: The maximum number of samples.
        names: The activations to choose from.
        losses: The losses to choose from.
        softmax: Whether the output layer may be softmax.
    """
    byte_count = _PROBLEM_BYTE_COUNT + _LAYER_BYTE_COUNT * layers[1]
    data = draw(_byte_strings(byte_count))
    select = partial(_select_option, iter(data))
    depth = select(range(layers[0], layers[1] + 1))
    sample_count, loss = select(range(1, max_samples + 1)), select(losses)
    is_softmax, is_one_hot = select((False, False, softmax)), select((False, True))
    scale, input_scale = select(_SCALES), select(_SCALES)
    # Entries are random reals, so no terms cancel.
    rng = np.random.default_rng([select(range(256)) for _ in range(4)])
    widths = range(1, max_width + 1)
    sizes, layer_activations = [select(widths)], []
    # Shrinking moves nonzero bytes to the end. They describe the first layers, so depth can fall.
    select = partial(_select_option, reversed(data))
    for _ in range(depth):
        sizes.append(select(widths))
        layer_activations.append(select(_list_activation_variants(names)))
    if is_softmax or loss == "cross-entropy":
        layer_activations[-1] = "softmax" if is_softmax else "sigmoid"
    weights = [rng.normal(0, scale, (units, inputs)) for inputs, units in pairwise(sizes)]
    biases = [rng.normal(0, scale, units) for units in sizes[1:]]
    x = rng.normal(0, input_scale, (sample_count, sizes[0]))
    t = rng.uniform(0 if loss == "cross-entropy" else -2, 1, (sample_count, sizes[-1]))
    if loss == "cross-entropy" and is_one_hot:
        t = np.eye(sizes[-1])[t.argmax(axis=1)]
    network = nncore.Network(weights, biases, activations=layer_activations, loss=loss)
    return Problem(network, x, t)


@cache
@st.composite
def schedules(draw: st.DrawFn, *, momentum: bool) -> Schedule:
    """Generate training schedules, with nonzero momentum if `momentum` is true."""
    options = _combinations(
        _RATES, (1, 2, 3), (None, 1, 2, 3, 4), (0.9, 0.3) if momentum else (0.0,), (False, True)
    )
    rate, epochs, batch_size, momentum_factor, shuffle = draw(options)
    return Schedule(rate, epochs, batch_size, momentum_factor, shuffle, draw(_SHUFFLE_SEEDS))


@cache
def integer_arrays(*shape: int, low: int = -3, high: int = 3) -> st.SearchStrategy[Array]:
    """Generate arrays of `shape` with small integers, so that net inputs are often exactly 0."""
    size, options = prod(shape), sorted(range(low, high + 1), key=abs)  # shrink towards 0

    def decode_entries(data: bytes) -> list[int]:
        selectors = iter(data)
        return [_select_option(selectors, options) for _ in range(size)]

    # A draw for each entry is slower, but never repeats a case, which matters if there are few.
    entries = (
        st.lists(st.integers(low, high), min_size=size, max_size=size)
        if size <= _MAX_ENTRY_DRAWS
        else _byte_strings(size).map(decode_entries)
    )
    return entries.map(lambda flat: np.reshape(flat, shape))

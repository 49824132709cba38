"""The activation functions and their derivatives.

Arrays have shape (..., units, samples). Results are written in place, because training reuses its
arrays. Each derivative is expressed in terms of the output y, as in textbooks.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from numpy import divide, exp, maximum, reciprocal, subtract

from nncore.arrays import Array
from nncore.errors import NotDifferentiableError, SettingError
from nncore.settings import look_up_option
from nncore.summaries import format_summary
from nncore.tanh import apply_tanh

# NumPy converts a Python scalar on every call, which costs as much as a small network's arithmetic.
ZERO, HALF, ONE = np.array(0.0), np.array(0.5), np.array(1.0)
# Up to this Euclidean norm of softmax's net inputs, exp neither overflows nor underflows.
MAX_UNSHIFTED_NORM = 700.0


@dataclass(frozen=True, slots=True)
class NumericActivation:
    """An activation function and its derivative, both of which write their results in place."""

    name: str
    function: Callable[[Array, Array], None]  # (net, y): sets y = f(net)
    derivative: Callable[[Array, Array], None]  # (y, delta): converts ∂E/∂y to ∂E/∂net
    takes_gain: bool = False
    gain: float = 1.0  # k in f(k · net)
    linear_gain: float | None = None  # k if f(net) = k · net, otherwise None
    levels: tuple[int, int] | None = None  # threshold unit: the outputs for net < 0 and net ≥ 0

    def __repr__(self) -> str:
        return format_summary(
            self, name=self.name, **({"gain": self.gain} if self.takes_gain else {})
        )


def sum_over_units(values: Array) -> Array:
    """Sum `values` of shape (..., units, samples) to shape (..., 1, samples)."""
    # A product with a row of ones has much less call overhead than `sum`.
    ones = _get_ones_row(values.shape[-2])
    sums: Array = ones.dot(values) if values.ndim == 2 else ones @ values
    return sums


@cache
def _get_ones_row(length: int) -> Array:
    return np.ones((1, length))


def _apply_identity(net: Array, y: Array) -> None:
    y[...] = net


def _apply_identity_derivative(y: Array, delta: Array) -> None:
    """Leave `delta` unchanged, because the derivative is 1."""


def _apply_saturation(net: Array, y: Array) -> None:
    net.clip(-1.0, 1.0, y)


def _apply_saturation_derivative(y: Array, delta: Array) -> None:
    delta *= np.abs(y) < ONE  # 0 at both breakpoints


def _apply_sigmoid(net: Array, y: Array) -> None:
    # Without a subtraction, small outputs keep their precision. On overflow, 1/∞ = 0 is correct.
    reciprocal(ONE + exp(-net), y)


def _apply_sigmoid_derivative(y: Array, delta: Array) -> None:
    delta *= y * (ONE - y)


def _apply_bipolar(net: Array, y: Array) -> None:
    # Equals (1 − exp(−net)) / (1 + exp(−net)), which could evaluate to ∞/∞.
    apply_tanh(HALF * net, y)


def _apply_bipolar_derivative(y: Array, delta: Array) -> None:
    _apply_tanh_derivative(y, delta)
    delta *= HALF


def _apply_tanh_derivative(y: Array, delta: Array) -> None:
    squares = y * y
    delta *= subtract(ONE, squares, squares)


def _apply_relu(net: Array, y: Array) -> None:
    maximum(net, ZERO, out=y)


def _apply_relu_derivative(y: Array, delta: Array) -> None:
    delta *= (y > ZERO).astype(np.float64)  # 0 at net = 0; an implicit cast is slower


def _apply_softmax(net: Array, y: Array) -> None:
    if not np.vdot(net, net) <= MAX_UNSHIFTED_NORM**2:
        # Subtracting the maximum net input does not change y, and prevents overflow in exp.
        net = subtract(net, maximum.reduce(net, -2, keepdims=True), y)
    exp(net, y)
    divide(y, sum_over_units(y), y)


def _apply_softmax_derivative(y: Array, delta: Array) -> None:
    # Every output depends on every net input: ∂y_k/∂net_j = y_k ([k = j] − y_j).
    delta -= sum_over_units(delta * y)
    delta *= y


def _create_threshold_activation(name: str, low: int, high: int) -> NumericActivation:
    def apply_function(net: Array, y: Array) -> None:
        y[...] = np.where(net >= 0, high, low)

    def apply_derivative(y: Array, delta: Array) -> None:
        raise NotDifferentiableError("not-differentiable", activation=name)

    return NumericActivation(name, apply_function, apply_derivative, levels=(low, high))


_RECORDS = (
    NumericActivation("identity", _apply_identity, _apply_identity_derivative, linear_gain=1.0),
    NumericActivation(
        "proportional",
        _apply_identity,
        _apply_identity_derivative,
        takes_gain=True,
        linear_gain=1.0,
    ),
    NumericActivation(
        "saturation", _apply_saturation, _apply_saturation_derivative, takes_gain=True
    ),
    _create_threshold_activation("step", 0, 1),
    _create_threshold_activation("sign", -1, 1),
    NumericActivation("sigmoid", _apply_sigmoid, _apply_sigmoid_derivative),
    NumericActivation("bipolar-sigmoid", _apply_bipolar, _apply_bipolar_derivative),
    NumericActivation("hyperbolic", _apply_bipolar, _apply_bipolar_derivative, takes_gain=True),
    NumericActivation("tanh", apply_tanh, _apply_tanh_derivative),
    NumericActivation("relu", _apply_relu, _apply_relu_derivative),
    NumericActivation("softmax", _apply_softmax, _apply_softmax_derivative),
)
ACTIVATIONS: Mapping[str, NumericActivation] = frozendict({a.name: a for a in _RECORDS})


def parse_activation(text: object) -> NumericActivation:
    """Return the activation for `text`: a name such as "tanh", or with a gain, "hyperbolic:3".

    Raises:
        SettingError: The name is unknown, the gain is not finite, or the activation takes no gain.
    """
    if not isinstance(text, str) or ":" not in text:
        return look_up_option("activation", text, ACTIVATIONS)
    name, _, gain_text = text.partition(":")
    activation = look_up_option("activation", name, ACTIVATIONS)
    if not activation.takes_gain:
        choices = tuple(a.name for a in ACTIVATIONS.values() if a.takes_gain)
        raise SettingError("unexpected-gain", value=text, activation=name, choices=choices)
    numerator, slash, denominator = gain_text.partition("/")
    try:
        gain = float(numerator) / float(denominator if slash else 1)
    except ValueError, ZeroDivisionError:
        gain = math.nan
    if not math.isfinite(gain):
        raise SettingError("bad-gain", value=text, activation=name)
    return _add_gain(activation, gain)


def _add_gain(base: NumericActivation, gain: float) -> NumericActivation:
    """Return the activation f(gain · net), whose derivative is gain · f′, where f is `base`."""

    def apply_function(net: Array, y: Array) -> None:
        base.function(gain * net, y)

    def apply_derivative(y: Array, delta: Array) -> None:
        base.derivative(y, delta)
        delta *= gain

    linear_gain = None if base.linear_gain is None else gain * base.linear_gain
    return replace(
        base,
        function=apply_function,
        derivative=apply_derivative,
        gain=gain,
        linear_gain=linear_gain,
    )

"""A test oracle independent of the kernel: `sympy.diff` on a small, fully expanded network."""

from functools import partial

import numpy as np
import sympy

import nncore
from proofs.formulas.algebra.activations import ACTIVATIONS
from proofs.formulas.backends.to_sympy import Expression, convert_scalar
from proofs.kernel.context import ARGUMENT
from proofs.reference.compiled import Array, ProvedActivation
from proofs.testing.strategies import Problem


def compute_sympy_gradients(case: Problem) -> list[Array]:
    """Return the loss gradient for each weight matrix of `case`, then for each bias vector.

    Each parameter p becomes p + ε dp, and the loss of one sample is differentiated once, in ε. The
    gradient is the coefficient of each dp at ε = 0, summed over the samples.
    """
    network = case.network
    arrays: list[Array] = [*network.weights, *network.biases]
    create_symbols, epsilon = partial(sympy.symarray, real=True), sympy.Symbol("ε", real=True)
    parameters, directions = (
        [create_symbols(f"{prefix}{index}", array.shape) for index, array in enumerate(arrays)]
        for prefix in ("p", "dp")
    )
    x, t = create_symbols("x", case.x.shape[1]), create_symbols("t", case.t.shape[1])
    perturbed = [p + epsilon * dp for p, dp in zip(parameters, directions, strict=True)]
    derivative = _build_sample_loss(network, perturbed, x, t, len(case.x)).diff(epsilon)
    differential: Expression = sum(
        derivative.xreplace(
            {epsilon: sympy.S.Zero} | _bind_symbols([*parameters, x, t], [*arrays, *sample])
        )
        for sample in zip(case.x, case.t, strict=True)
    )
    return [np.vectorize(differential.diff, [float])(symbols) for symbols in directions]


def _bind_symbols(symbol_arrays: list[Array], arrays: list[Array]) -> dict[Expression, Expression]:
    return {
        symbol: sympy.Float(value, 40)
        for symbols, array in zip(symbol_arrays, arrays, strict=True)
        for symbol, value in zip(symbols.flat, array.flat, strict=True)
    }


def _build_sample_loss(
    network: nncore.Network, parameters: list[Array], x: Array, t: Array, sample_count: int
) -> Expression:
    """Return the term of the loss for the input vector `x` and the target vector `t`."""
    y = x
    for layer, name in enumerate(network.activations):
        y = _apply_activation(
            name, parameters[layer] @ y + parameters[len(network.weights) + layer]
        )
    if network.loss != "cross-entropy":
        divisor = {"sse": 2, "squared": 1, "mse": sample_count * t.size}[network.loss]
        return ((t - y) ** 2).sum() / divisor
    log = np.vectorize(sympy.log, otypes=[object])
    if network.activations[-1] == "softmax":
        return -(t * log(y)).sum()
    return -(t * log(y) + (1 - t) * log(1 - y)).sum()


def _apply_activation(activation: str, nets: Array) -> Array:
    if activation == "softmax":
        exponentials = np.vectorize(sympy.exp, otypes=[object])(nets)
        return exponentials / exponentials.sum()
    unit = ProvedActivation.from_name(activation)
    definition = ACTIVATIONS[unit.name].formula(ARGUMENT)
    return np.vectorize(
        lambda net: convert_scalar(definition, lambda _: unit.gain * net), otypes=[object]
    )(nets)

"""The results of the theorems, compiled to NumPy. This module has no hand-written formula."""

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from typing import Any

import numpy as np

from proofs.derivation.proof.result import Proved
from proofs.formulas.algebra.activations import ACTIVATIONS
from proofs.formulas.backends.to_numpy import ArrayFormula, compile_equation
from proofs.kernel.signs import RELATION_SIGNS
from proofs.kernel.terms import Relation, strip_quantifiers
from proofs.theorems.registry import prove

Array = Any


@cache
def get_proof(theorem: str) -> Proved:
    """Return the cached proof of the theorem named `theorem`, in the standard notation."""
    # nncore's index order, with thresholds θ = −b
    return prove(theorem, notation="standard", plots=False)


def prove_reference_theorems() -> None:
    """Prove and cache the theorems that `ReferenceNetwork` needs, ahead of their first use."""
    for theorem in ("backprop", "output-deltas", "activation-derivatives"):
        get_proof(theorem)


@cache
def compile_formula(theorem: str, result_name: str) -> ArrayFormula:
    """Return the equation `result_name` of `theorem` as a cached NumPy function."""
    proved_result = get_proof(theorem).theorems[result_name]
    return compile_equation(proved_result.context, proved_result.statement)


@cache
def _compile_derivative_pieces(
    name: str,
) -> list[tuple[list[tuple[ArrayFormula, str]], ArrayFormula]]:
    """Return the compiled guards and derivative for each piece of the activation `name`."""
    breakpoint_count = len(ACTIVATIONS[name].breakpoints)
    result_names = (
        [f"{name}-{n + 1}" for n in range(breakpoint_count + 1)] if breakpoint_count else [name]
    )
    pieces = []
    for result_name in result_names:
        proved_result = get_proof("activation-derivatives").theorems[result_name]
        guards = [
            binder
            for binder in strip_quantifiers(proved_result.statement)[0]
            if isinstance(binder, Relation)
        ]
        conditions = [
            (ArrayFormula(proved_result.context, guard.difference, ()), guard.op)
            for guard in guards
        ]
        pieces.append((conditions, compile_formula("activation-derivatives", result_name)))
    return pieces


@dataclass(frozen=True)
class ProvedActivation:
    """An activation as `activation-derivatives` defines it, and the derivative proved there."""

    name: str
    gain: float

    @classmethod
    @cache
    def from_name(cls, name_with_gain: str) -> ProvedActivation:
        """Parse `name_with_gain`, such as "tanh" or "hyperbolic:3". The default gain is 1."""
        name, _, gain = name_with_gain.partition(":")
        return cls(name, float(Fraction(gain or 1)))

    def evaluate(self, u: Array) -> Array:
        """Return f(u), elementwise."""
        definition = compile_formula("activation-derivatives", f"{self.name}-definition")
        if "exp" in definition.source:  # clip `u`: f saturates long before exp gives ∞/∞
            u = np.minimum(np.maximum(u, -300 / self.gain), 300 / self.gain)
        return definition({"u": u, "k": self.gain})

    def differentiate(self, u: Array, y: Array = None) -> Array:
        """Return f′(u), elementwise, with NaN at a breakpoint, where it is undefined.

        If `y` is not None, it replaces f(u) in the derivative's formula.
        """
        values: dict[str, Array | Callable[[Array], Array]] = {"u": u, "k": self.gain}
        values[ACTIVATIONS[self.name].symbol] = self.evaluate if y is None else lambda _: y
        derivative = np.full(np.shape(u), np.nan)
        for conditions, piece in _compile_derivative_pieces(self.name):
            piece_mask = True
            for difference, op in conditions:
                piece_mask &= np.equal.outer(
                    np.sign(difference(values)), list(RELATION_SIGNS[op])
                ).any(-1)
            derivative = np.where(piece_mask, piece(values), derivative)
        return derivative

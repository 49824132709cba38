"""A fast floating-point test of a statement. It guides the search and never decides a verdict."""

import math
from collections.abc import Callable, Mapping
from fractions import Fraction
from functools import lru_cache

from proofs.decision.models import find_generic_model
from proofs.formulas.backends.evaluator import FLOAT_ARITHMETIC, Entry, Evaluator, Number, Scope
from proofs.kernel.context import Context
from proofs.kernel.errors import ProofsError
from proofs.kernel.signs import RELATION_SIGNS
from proofs.kernel.terms import (
    ForAll,
    Implies,
    Range,
    Statement,
    Symbol,
    Term,
    strip_quantifiers,
)
from proofs.tactics.step_limit import count_iteration

type Labels = Mapping[str, Callable[[tuple[int, ...]], Fraction]]
_REAL_SAMPLES = (0.37, -0.81)
_MAX_SUMMANDS = 5_000  # for each statement
_EVALUATION_ERRORS = (ArithmeticError, ValueError, KeyError, ProofsError, RecursionError)


class NumericTester(Evaluator):
    """Evaluates terms at one model of the hypotheses, caching the values of shared subterms."""

    def __init__(
        self, context: Context, size: int = 2, labels: Labels | None = None, seed: int = 0
    ) -> None:
        """Sample a model whose sizes are at least `size`, as `find_generic_model` does with `seed`.

        `labels` maps an array name to a function from its indices to its entries.
        """
        model, label_functions = find_generic_model(context, size, seed), labels or {}
        self.has_model = model is not None

        def get_entry(entry: Entry) -> int | Fraction:
            assert model is not None
            return (
                label_functions[entry[0]](entry[1])
                if entry[0] in label_functions
                else model.sample_entry(entry)
            )

        if model:
            super().__init__(context, FLOAT_ARITHMETIC, get_entry, model.sample_function)
        self._values: dict[tuple[object, ...], float] = {}

    def evaluate(self, term: Term, scope: Scope) -> Number:
        key = (term, *map(scope.__getitem__, term.free_symbols))
        if key not in self._values:
            self._values[key] = super().evaluate(term, scope)
        return self._values[key]

    def evaluate_index(self, term: Term, scope: Scope) -> int:
        return int(scope[term] if isinstance(term, Symbol) else self.evaluate(term, scope))

    def test_statement(self, statement: Statement) -> bool | None:
        """Return whether `statement` holds at the model, or None if it cannot be evaluated."""
        count_iteration()
        self._remaining_summands = _MAX_SUMMANDS
        try:
            return self._evaluate_statement(statement, {}) if self.has_model else None
        except _EVALUATION_ERRORS:
            return None

    def measure_ratio(self, statement: Statement) -> float | None:
        """Return the left side over the right side at the last value of each index."""
        binders, relation = strip_quantifiers(statement)
        scope: Scope = {}
        self._remaining_summands = _MAX_SUMMANDS
        if not self.has_model:
            return None
        try:
            for binder in binders:
                *_, scope = (
                    self.iter_scopes(binder, scope) if isinstance(binder, Range) else [scope]
                )
            left, right = (self.evaluate(side, scope) for side in (relation.left, relation.right))
            return float(left / right) if math.isfinite(left / right) else None
        except _EVALUATION_ERRORS:
            return None

    def _evaluate_statement(self, statement: Statement, scope: Scope) -> bool:
        match statement:
            case ForAll(Range() as over, body):
                return all(
                    self._evaluate_statement(body, inner_scope)
                    for inner_scope in self.iter_scopes(over, scope)
                )
            case ForAll(over, body):
                shift = len(scope) / 7  # gives nested real symbols distinct values
                return all(
                    self._evaluate_statement(body, {**scope, over.index: u + shift})
                    for u in _REAL_SAMPLES
                )
            case Implies(guard, body):
                return not self._evaluate_statement(guard, scope) or self._evaluate_statement(
                    body, scope
                )
        relation = strip_quantifiers(statement)[1]
        left, right = self.evaluate(relation.left, scope), self.evaluate(relation.right, scope)
        is_equal = math.isclose(left, right, rel_tol=1e-8, abs_tol=1e-12)
        return (0 if is_equal else 1 if left > right else -1) in RELATION_SIGNS[relation.op]


@lru_cache(maxsize=12)  # the claims of one text share their context
def get_numeric_tester(context: Context, size: int = 2, seed: int = 0) -> NumericTester:
    """Return the cached `NumericTester` for `context`, `size` and `seed`."""
    return NumericTester(context, size, seed=seed)

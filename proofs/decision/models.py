"""Random search over small numbers for values that satisfy the hypotheses of a context."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import lru_cache
from itertools import product
from math import isqrt
from random import Random

from proofs.decision.interval_arithmetic import (
    INTERVAL_ARITHMETIC,
    REAL_LINE,
    format_midpoint,
    raise_inexact,
)
from proofs.formulas.algebra.activations import ACTIVATIONS, OPAQUE_FUNCTION
from proofs.formulas.backends.evaluator import Arithmetic, Entry, Evaluator, Number, Scope
from proofs.kernel.context import ANY_SIGN, ARGUMENT, BUILT_IN_FUNCTIONS, Context, Signs
from proofs.kernel.declarations import define_function
from proofs.kernel.errors import KernelError, ProofsError
from proofs.kernel.signs import RELATION_SIGNS
from proofs.kernel.terms import (
    Call,
    ForAll,
    Implies,
    Num,
    Range,
    Relation,
    Statement,
    Term,
    strip_quantifiers,
)
from proofs.tactics.search import prove_by_search
from proofs.tactics.step_limit import count_iteration

MAX_ATTEMPTS = 60
_MARGINS = [Fraction(1, 2), Fraction(-1, 2)]
_SAMPLE_VALUES = [Fraction(n, 2) for n in (2, 4, 1, -2, 6, 0, -4, 3, -1, -6)]


def _compute_exact_sqrt(x: Fraction) -> Fraction:
    root = Fraction(isqrt(abs(x.numerator)), isqrt(x.denominator))
    return root if root * root == x else raise_inexact(x)


_EXACT_ARITHMETIC = Arithmetic(
    Fraction,
    {
        **dict.fromkeys(("exp", "log", "sin", "cos", "arctan", "erf"), raise_inexact),
        "sqrt": _compute_exact_sqrt,
        "step": lambda x: Fraction(x >= 0),
    },
)


@lru_cache(maxsize=8)
def _solve_activation_hypotheses(
    hypotheses: tuple[Statement, ...],
) -> tuple[dict[str, Term], set[Statement]]:
    """Find an activation that provably satisfies `hypotheses` such as `f′(u) = f(u) (1 − f(u))`.

    Return its formula by function name and the satisfied hypotheses, or two empty collections.
    """
    equations = []
    for hypothesis in hypotheses:
        function_names = {
            part.name for part in hypothesis.walk() if isinstance(part, Call)
        } - BUILT_IN_FUNCTIONS.keys()
        if (
            not hypothesis.array_names
            and function_names == {OPAQUE_FUNCTION}
            and strip_quantifiers(hypothesis)[1].op == "="
        ):
            equations.append(hypothesis)
    for activation in ACTIVATIONS.values() if equations else ():
        body = activation.formula(ARGUMENT)
        with suppress(KernelError):
            context = define_function(Context(), OPAQUE_FUNCTION, ARGUMENT, body)
            return {OPAQUE_FUNCTION: body}, {
                prove_by_search()(context, hypothesis).statement for hypothesis in equations
            }
    return {}, set()


@lru_cache(maxsize=4)
def _collect_step_counts(context: Context) -> frozenset[str]:
    """Return the sizes that are the number of steps of a recursive array in `context`."""
    arrays = (array for name, array in context.arrays.items() if name in array.dependencies)
    return frozenset().union(*(array.axes[0].high.array_names for array in arrays))


class RandomAssignment:
    """An assignment of values to sizes, entries and functions, each sampled on first access."""

    def __init__(
        self,
        context: Context,
        attempt: int,
        boundary_values: Sequence[Fraction],
        fixed_size: int | None = None,
    ) -> None:
        """Seed the sampler with `attempt`. Later attempts also sample from `boundary_values`.

        If `fixed_size` is set, every size is `fixed_size`, or its minimum if that is larger.
        """
        self.fixed_size = fixed_size
        self.context, self.random = context, Random(attempt)
        self.size_choice_count = 1 + min(attempt // 4, 3)
        # Fractions between 0 and 1 suit hypotheses about probabilities.
        self.sample_values = [Fraction(n, 4) for n in (1, 2, 3)]
        if attempt % 3 != 2:
            self.sample_values = [
                *_SAMPLE_VALUES[: 3 + attempt],
                *(boundary_values if attempt > 10 else ()),
            ]
        self.entries: dict[Entry, int | Fraction] = {}
        solutions, self.proved_hypotheses = _solve_activation_hypotheses(context.hypotheses)
        self.functions = dict(solutions)
        self.accessed_entries: list[Entry] = []
        self.reset_evaluators()

    def reset_evaluators(self) -> None:
        """Discard the cached values, which are stale after an entry changes."""
        self.exact_evaluator, self.interval_evaluator = (
            Evaluator(self.context, arithmetic, self.sample_entry, self.sample_function)
            for arithmetic in (_EXACT_ARITHMETIC, INTERVAL_ARITHMETIC)
        )

    def sample_function(self, name: str) -> Term:
        """Return the formula assigned to the arbitrary function `name`."""
        u = ARGUMENT
        return self.functions.setdefault(
            name, self.random.choice([u**3 + u**2, 1 + u**2, -1 - u**4])
        )

    def sample_entry(self, entry: Entry) -> int | Fraction:
        """Return the value assigned to the size or free entry `entry`."""
        minimum = self.context.arrays[entry[0]].minimum
        if minimum is not None and self.fixed_size:
            # Two steps of a recurrence hide many errors, such as a truncated sum over time.
            size = self.fixed_size + (entry[0] in _collect_step_counts(self.context))
            return self.entries.setdefault(entry, max(minimum, size))
        if minimum is not None:
            return self.entries.setdefault(
                entry, minimum + self.random.randrange(self.size_choice_count)
            )
        self.accessed_entries.append(entry)
        return self.entries.setdefault(entry, self.random.choice(self.sample_values))

    def evaluate_signs(self, term: Term, scope: Scope) -> Signs:
        """Return the possible signs of `term` in `scope`, by exact or interval arithmetic."""
        count_iteration()
        try:
            if any(value is REAL_LINE for value in scope.values()):
                raise ArithmeticError
            low = high = self.exact_evaluator.evaluate(term, scope)
        except ArithmeticError:
            try:
                bounds = self.interval_evaluator.evaluate(term, scope)
            except ArithmeticError:
                return ANY_SIGN
            low, high = bounds.a, bounds.b
        is_possible_by_sign = {-1: not low >= 0, 0: not (low > 0 or high < 0), 1: not high <= 0}
        return frozenset(sign for sign in is_possible_by_sign if is_possible_by_sign[sign])

    def format_value(self, term: Term, scope: Scope) -> str:
        """Format the value of `term` in `scope` as a small exact fraction, or else as a decimal."""
        with suppress(ArithmeticError):
            if (exact := self.exact_evaluator.evaluate(term, scope)).denominator <= 10_000:
                return str(exact)
        return format_midpoint(self.interval_evaluator.evaluate(term, scope))

    def iter_instances(
        self, statement: Statement, scope: Scope, reals: Sequence[Number]
    ) -> Iterator[tuple[Relation, Scope, bool]]:
        """Yield each instance of `statement`: its relation, its scope, and whether its guards hold.

        Real symbols take the values `reals`. The flag is false if a guard is not certainly true.
        """
        match statement:
            case ForAll(Range() as over, body):
                for inner_scope in self.exact_evaluator.iter_scopes(over, scope):
                    yield from self.iter_instances(body, inner_scope, reals)
            case ForAll(over, body):
                for number in reals:
                    yield from self.iter_instances(body, {**scope, over.index: number}, reals)
            case Implies(guard, body) if self.find_violation(guard, scope) is None:
                is_certain = self.is_certainly_true(guard, scope)
                yield from (
                    (r, s, is_certain and is_body_certain)
                    for r, s, is_body_certain in self.iter_instances(body, scope, reals)
                )
            case Relation():
                yield statement, scope, True

    def is_certainly_true(self, statement: Statement, scope: Scope) -> bool:
        """Return whether `statement` certainly holds. A real symbol is evaluated as `REAL_LINE`."""
        return all(
            self.evaluate_signs(relation.difference, inner_scope) <= RELATION_SIGNS[relation.op]
            for relation, inner_scope, _ in self.iter_instances(statement, scope, [REAL_LINE])
        )

    def find_violation(self, statement: Statement, scope: Scope) -> Scope | None:
        """Return values of the symbols of `statement` at which it is certainly false, or None."""
        for relation, inner_scope, is_certain in self.iter_instances(
            statement, scope, self.random.sample(self.sample_values, 3)
        ):
            if is_certain and self.evaluate_signs(relation.difference, inner_scope).isdisjoint(
                RELATION_SIGNS[relation.op]
            ):
                return inner_scope
        return None

    def has_valid_indices(self) -> bool:
        """Return whether the indices of every sampled or computed entry are in range."""
        evaluate_index = self.exact_evaluator.evaluate_index
        evaluators = self.exact_evaluator, self.interval_evaluator
        for name, indices in {
            *self.entries,
            *(e for evaluator in evaluators for e in evaluator.list_evaluated_entries()),
        }:
            axes = self.context.arrays[name].axes
            scope = {axis.index: index for axis, index in zip(axes, indices, strict=True)}
            for index, low, high in (axis.fields for axis in axes):
                if not evaluate_index(low, scope) <= scope[index] <= evaluate_index(high, scope):
                    return False
        return True

    def try_satisfy_hypotheses(self, *, adjusts_inequalities: bool = False) -> bool:
        """Adjust the assignment in two passes, and return whether every hypothesis then holds."""
        for hypothesis in self.context.hypotheses * 2:
            self.adjust_for_hypothesis(hypothesis, adjusts_inequalities=adjusts_inequalities)
        return all(
            statement in self.proved_hypotheses or self.is_certainly_true(statement, {})
            for statement in self.context.hypotheses
        )

    def adjust_for_hypothesis(
        self, hypothesis: Statement, *, adjusts_inequalities: bool = False
    ) -> None:
        """Change one entry in each violated equation of `hypothesis` to a candidate root.

        With `adjusts_inequalities`, an entry in a violated inequality is moved beside its root.
        """
        for relation, scope, _ in self.iter_instances(hypothesis, {}, ()):
            self.reset_evaluators()
            self.accessed_entries = []
            signs = RELATION_SIGNS[relation.op]
            margins = [Fraction(0)] if relation.op == "=" else _MARGINS
            if (
                not (relation.op == "=" or adjusts_inequalities)
                or self.evaluate_signs(relation.difference, scope) <= signs
                or not self.accessed_entries
            ):
                continue
            entry = self.random.choice(self.accessed_entries)
            with suppress(ArithmeticError):
                roots = self._list_roots(relation.difference, scope, entry)
                for root, margin in product(roots, margins):
                    self.entries[entry] = root + margin
                    self.reset_evaluators()
                    if self.evaluate_signs(relation.difference, scope) <= signs:
                        break
        self.reset_evaluators()

    def _list_roots(self, difference: Term, scope: Scope, entry: Entry) -> list[Fraction]:
        """Return values for `entry`: the secant root of `difference`, and the labels 1, 0, -1."""
        start, residual = self.entries[entry], self.exact_evaluator.evaluate(difference, scope)
        self.entries[entry] += 1
        self.reset_evaluators()
        difference_quotient = self.exact_evaluator.evaluate(difference, scope) - residual
        self.entries[entry] = start
        labels = [Fraction(value) for value in self.random.sample([1, 0, -1], 3)]
        return (
            [
                start - residual / difference_quotient,
                *labels,
                start - residual / difference_quotient,
            ]
            if difference_quotient
            else labels
        )


def iter_models(
    context: Context, *claims: Statement, equal_sizes: bool = False
) -> Iterator[RandomAssignment]:
    """Yield the sampled assignments that satisfy the hypotheses of `context`."""
    # The truth value of a statement is most likely to change near its numeric literals.
    parts = (part for statement in (*context.hypotheses, *claims) for part in statement.walk())
    literals = sorted({Fraction(part.value) for part in parts if isinstance(part, Num)})
    boundary_values = [
        value for n in literals for value in (n, n + 1, n / 2, -n, -n - 1, n * Fraction(11, 10))
    ]
    binders = (binder for claim in claims for binder in strip_quantifiers(claim)[0])
    guards = [b for b in binders if isinstance(b, Relation) and b.op == "=" and not b.free_symbols]
    for attempt in range(MAX_ATTEMPTS):
        fixed_size = (
            max(2 + attempt // 30, _compute_largest_minimum(context)) if equal_sizes else None
        )
        assignment = RandomAssignment(context, attempt, boundary_values, fixed_size)
        for guard in guards if len(guards) > 1 else ():  # samples rarely meet several equations
            assignment.adjust_for_hypothesis(guard)
        if assignment.try_satisfy_hypotheses(adjusts_inequalities=2 * attempt >= MAX_ATTEMPTS):
            yield assignment


def _compute_largest_minimum(context: Context) -> int:
    return max((array.minimum or 0 for array in context.arrays.values()), default=0)


def find_generic_model(context: Context, size: int = 2, seed: int = 0) -> RandomAssignment | None:
    """Return a model with generic values, or None. Sizes are at least `size`, so indices differ.

    The values are between 0 and 1 if `seed` is 0, and otherwise between −2 and 2.
    """
    numerators = range(-421, 422, 10) if seed else range(23, 190, 2)
    with suppress(ProofsError):
        for attempt in range(6 * seed, 6 * seed + 6):
            assignment = RandomAssignment(
                context, attempt, (), max(size, _compute_largest_minimum(context))
            )
            assignment.sample_values = [Fraction(n, 211) for n in numerators]
            if assignment.try_satisfy_hypotheses():
                return assignment
    return None


@lru_cache(maxsize=1)  # the claims of one text share their context
def has_model(context: Context) -> bool:
    """Return whether the search finds values that satisfy every hypothesis of `context`."""
    with suppress(ProofsError):  # no sample formula exists for a function of a vector
        return any(True for _ in iter_models(context))
    return False


def has_instance(context: Context, claim: Statement) -> bool:
    """Return whether the search finds values that satisfy the guards and ranges of `claim`."""
    binders = strip_quantifiers(claim)[0]
    fixed_range_flags = (
        isinstance(binder, Range) and not binder.high.array_names for binder in binders
    )
    if not any(isinstance(binder, Statement) for binder in binders) and not any(fixed_range_flags):
        return True
    with suppress(ProofsError):
        for assignment in iter_models(context, claim):
            if any(
                is_certain
                for _, _, is_certain in assignment.iter_instances(
                    claim, {}, assignment.sample_values
                )
            ):
                return True
    return False

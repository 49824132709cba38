"""A state machine composes the inference rules, and the oracle checks every resulting theorem.

Set KERNEL_RUNS for a longer search and KERNEL_SEED for a different one.
"""

import inspect
import os
from collections import Counter
from contextlib import suppress
from functools import wraps

import pytest
from hypothesis import HealthCheck, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test

from proofs.kernel import declarations, rules
from proofs.kernel.errors import KernelError
from proofs.kernel.terms import (
    ONE,
    ZERO,
    Call,
    ForAll,
    Implies,
    Partial,
    Reals,
    Relation,
    Sum,
    Var,
    create_equation,
    substitute_symbols,
)
from tests.support import kernel_context
from tests.support.kernel_context import create_range, create_relation, i, n, u
from tests.support.kernel_strategies import (
    INDEX_SYMBOLS,
    INDEXED_CONTEXT,
    SCOPE,
    TermGenerator,
    sample_environments,
    substitute_argument,
)

OPS = ("=", "≠", "<", "≤", ">", "≥")
DEFINED_NAMES = [*rules.AXIOMS, "y", "h", "C", "net", "out", "sigmoid", "relu"]
RULES = {
    name: function
    for module in (rules, declarations)
    for name, function in inspect.getmembers(module, inspect.isfunction)
    if function.__module__ == module.__name__ and not name.startswith("_")
}
MAX_PREMISE_SIZE = 150  # the node count below which a theorem is reused as a premise
CALL_COUNTS, CHECK_COUNTS = Counter(), Counter()


def to_machine_rule(method):
    """Wrap `method` as a rule of the machine. Invalid steps are intended: try up to three times."""

    @rule(data=st.data())
    @wraps(method, assigned=["__name__"], updated=[])
    def run_step(self, data):
        self.generator = TermGenerator(data.draw)
        for _ in range(3):
            with suppress(KernelError):
                return method(self)
        return None

    del run_step.__wrapped__
    return run_step


class ProverMachine(RuleBasedStateMachine):
    @initialize(model_seed=st.integers(0, 10**6))
    def initialize_state(self, model_seed):
        self.seed, self.context, self.scope = model_seed, INDEXED_CONTEXT, SCOPE
        self.scope_stack = []  # the state before each open binder or hypothesis
        self.defined_names, self.theorems = (
            [*DEFINED_NAMES],
            rules.get_definition(INDEXED_CONTEXT, "step"),
        )

    def apply_rule(self, name, *arguments, context=None, **options):
        result = RULES[name](context or self.context, *arguments, **options)
        CALL_COUNTS[name] += 1
        for theorem in result if isinstance(result, list) else [result]:
            if isinstance(theorem, rules.Theorem):
                self.check_theorem(name, theorem)
        return result

    def check_theorem(self, name, theorem):
        assert theorem.statement.free_symbols <= theorem.context.bound.keys()
        for model, env in sample_environments(theorem.context, self.seed):
            assert model.satisfies(theorem.statement, env), theorem
            CHECK_COUNTS[name] += 1
        if len(list(theorem.statement.walk())) < MAX_PREMISE_SIZE:
            self.theorems.append(theorem)

    def pick_premise(self, *kinds):
        """Usually return a recent theorem that is valid in this context, occasionally any."""
        candidates = [
            theorem
            for theorem in self.theorems
            if isinstance(theorem.statement, kinds or object)
            and self.context.includes(theorem.context)
        ]
        return self.generator.pick(
            *candidates[-3:] * 3, *candidates[-9:], self.generator.pick(*self.theorems)
        )

    def pick_term(self, size=1):
        parts = [*self.pick_premise(Relation).statement.walk()]
        existing_terms = [part for part in parts if isinstance(part, Sum | Call | Var)] or [ONE]
        return self.generator.pick(
            *[self.generator.generate_term(self.scope, size)] * 2,
            self.generator.pick(*existing_terms),
        )

    def prove_goal(self, goal, context=None):
        """Prove `goal` by normalization or from one premise, under its binders and guards."""
        context = context or self.context
        if not isinstance(goal, Relation):
            inner, body = self.apply_rule("open_goal", goal, context=context)
            return self.apply_rule(
                "close_goal", goal, self.prove_goal(body, inner), context=context
            )
        for premise in self.apply_rule("list_hypotheses", context=context)[-1:]:
            with suppress(KernelError):
                remainder = goal.difference - kernel_context.get_relation(premise).difference
                return self.apply_rule(
                    "combine_linearly", goal, [(ONE, premise)], remainder, context=context
                )
        return self.apply_rule("combine_linearly", goal, (), goal.difference, context=context)

    def generate_claim(self, scope):
        """Return a random relation that is often true."""
        term, gap = (
            self.generator.generate_term(scope, 1),
            self.generator.generate_positive_term(scope, 0),
        )
        return self.generator.pick(
            create_relation(gap, self.generator.pick(*OPS, ">", "≥")),
            create_relation(term + gap, self.generator.pick(*OPS, ">", "≥"), term),
            create_relation(term * gap / gap, "=", term),
        )

    def generate_name(self):
        return f"r{len(self.context.declarations) + len(self.context.scope)}"

    # Contexts

    @to_machine_rule
    def declare_name(self):
        name, axes = self.generate_name(), (create_range(i, 1, n),)
        kind = self.generator.pick("declare_array", "declare_function", "declare_any_function")
        self.context = self.apply_rule(kind, name, axes)
        entry = (
            Var(name, (i,)) if kind == "declare_array" else Call(name, (i,), kernel_context.a, 0)
        )
        derivative = Partial(entry * kernel_context.a, kernel_context.a)
        self.apply_rule(
            "rewrite_relation", self.prove_goal(create_equation(derivative, derivative))
        )

    @to_machine_rule
    def define_array(self):
        name, generator = self.generate_name(), self.generator
        earlier = generator.pick(ONE, *(Var(name, (index,)) for index in (i - 1, i - 1, i, n)))
        body, start = generator.generate_term({i: "n"}, 1) * earlier, generator.generate_term({}, 1)
        definition = declarations.Definition(name, (create_range(i, 0, n),), body, start)
        self.context = self.apply_rule("define_arrays", definition)
        self.defined_names += [name] * 4
        self.apply_rule("get_definition", name)

    @to_machine_rule
    def define_function(self):
        name = self.generate_name()
        self.context = self.apply_rule(
            "define_function", name, u, substitute_argument(self.generator.generate_term({}, 2))
        )
        self.apply_rule("differentiate_identity", *self.apply_rule("get_definition", name))

    @to_machine_rule
    def fix_symbol(self):
        over, scope = self.generator.generate_binder(self.scope)
        inner = self.apply_rule("fix_symbol", over)
        self.scope_stack.append((self.context, self.scope, over))
        self.context, self.scope = inner, scope

    @to_machine_rule
    def assume_hypothesis(self):
        guard = create_relation(
            self.pick_term(0),
            self.generator.pick(*OPS[1:]),
            self.generator.pick(ZERO, self.pick_term(0)),
        )
        inner = self.apply_rule("assume_hypothesis", guard).context
        self.scope_stack.append((self.context, self.scope, guard))
        self.context = inner

    @to_machine_rule
    def add_lemma(self):
        self.context = self.apply_rule("add_lemma", self.pick_premise())
        self.prove_goal(create_relation(self.pick_term(), self.generator.pick(*OPS)))

    @to_machine_rule
    def close_goal(self):
        if self.scope_stack:
            proof = self.pick_premise()
            self.context, self.scope, quantifier = self.scope_stack.pop()
            goal = (Implies if isinstance(quantifier, Relation) else ForAll)(
                quantifier, proof.statement
            )
            self.apply_rule("close_goal", goal, proof)

    # Logic

    @to_machine_rule
    def instantiate_quantifier(self):
        self.apply_rule("get_definition", self.generator.pick(*self.defined_names, "sin-cos"))
        theorem = self.pick_premise(ForAll)
        while isinstance(theorem.statement, ForAll):
            is_real = isinstance(theorem.statement.over, Reals)
            value = self.pick_term() if is_real else self.generator.generate_index(self.scope)
            theorem = self.apply_rule("instantiate_quantifier", theorem, value)

    @to_machine_rule
    def apply_modus_ponens(self):
        equation = self.generator.pick(
            *rules.get_definition(self.context, self.generator.pick("exp", "sqrt", "step"))
        )
        self.apply_rule(
            "instantiate_quantifier", equation, self.generator.generate_positive_term(self.scope, 1)
        )
        theorem = self.pick_premise(Implies)
        if isinstance(theorem.statement, Implies):
            guard = self.generator.pick(
                *[self.prove_goal(theorem.statement.guard)] * 3, self.pick_premise()
            )
            self.apply_rule("apply_modus_ponens", theorem, guard)

    @to_machine_rule
    def combine_cases(self):
        pivot = self.pick_term()
        goal = self.generator.pick(
            self.generate_claim(self.scope), create_relation(pivot, self.generator.pick(*OPS))
        )
        branches = []
        for op in self.generator.random.sample(OPS, 4):
            with suppress(KernelError):
                branches.append(self.prove_goal(Implies(create_relation(pivot, op), goal)))
        self.apply_rule("combine_cases", goal, pivot, *branches)

    @to_machine_rule
    def apply_induction(self):
        over, scope = self.generator.generate_binder(self.scope)
        bound = create_relation(
            over.index, self.generator.pick(*OPS), self.generator.pick(over.low, over.high)
        )
        goal = ForAll(over, self.generator.pick(bound, self.generate_claim(scope)))
        downward = self.generator.pick(False, True)
        case_goals = rules.build_induction_cases(goal, downward=downward)
        CALL_COUNTS["build_induction_cases"] += 1
        self.apply_rule(
            "apply_induction", goal, *map(self.prove_goal, case_goals), downward=downward
        )

    # Algebra

    @to_machine_rule
    def combine_linearly(self):
        factors = self.generator.random.sample(
            [ONE, self.pick_term(0), self.generator.generate_positive_term(self.scope, 0)], 2
        )
        certificate = [
            (factor, self.pick_premise(Relation)) for factor in factors[self.generator.pick(0, 1) :]
        ]
        left = remainder = self.generator.pick(
            ZERO, ZERO, self.pick_term(0) ** 2, self.pick_term(0)
        )
        for factor, premise in certificate:
            left += factor * kernel_context.get_relation(premise).difference
        left = self.generator.pick(
            left, left, substitute_symbols(left, {i: self.generator.generate_index(self.scope)})
        )
        for op in OPS:
            with suppress(KernelError):
                self.apply_rule(
                    "combine_linearly", create_relation(left, op), certificate, remainder
                )

    @to_machine_rule
    def rewrite_relation(self):
        term = self.pick_term(2)
        theorem = self.generator.pick(
            self.prove_goal(create_equation(term, term)), self.pick_premise(Relation)
        )
        equations = [
            self.pick_premise(),
            *rules.get_definition(self.context, self.generator.pick(*self.defined_names)),
        ]
        equations = [
            equation for equation in equations if kernel_context.get_relation(equation).op == "="
        ]
        self.apply_rule(
            "rewrite_relation", theorem, equations, as_written=self.generator.pick(False, True)
        )

    @to_machine_rule
    def rewrite_with_quantified_equation(self):
        """Rewrite with an equation whose real symbol may share the name of an index inside it."""
        term, real = (
            self.generator.generate_sum(self.scope, 1),
            self.generator.pick(*INDEX_SYMBOLS[2:]),
        )
        equation = self.prove_goal(ForAll(Reals(real), create_equation(term, term + real - real)))
        self.apply_rule(
            "rewrite_relation",
            self.prove_goal(create_equation(term, term)),
            [equation],
            as_written=True,
        )

    @to_machine_rule
    def sum_relation(self):
        over, scope = self.generator.generate_binder(self.scope)
        theorem = self.generator.pick(
            self.prove_goal(ForAll(over, self.generate_claim(scope))), self.pick_premise(ForAll)
        )
        self.apply_rule("rewrite_relation", self.apply_rule("sum_relation", theorem))

    @to_machine_rule
    def split_sum(self):
        last = self.generator.generate_index(self.scope) - self.generator.pick(0, 0, 1, 2)
        self.apply_rule("split_sum", self.generator.generate_sum(self.scope, 1), last)

    # Calculus

    @to_machine_rule
    def differentiate_definition(self):
        name = self.generator.pick(*self.defined_names[len(rules.AXIOMS) :])
        self.apply_rule("differentiate_definition", name, self.generator.generate_entry(self.scope))

    @to_machine_rule
    def apply_chain_rule(self):
        name = self.defined_names[-1]
        defined_entries = [Var(name, (i,))] * 2 if name in self.context.arrays else []
        result = self.generator.pick(
            *defined_entries,
            kernel_context.cost,
            kernel_context.error,
            self.generator.generate_entry(self.scope),
        )
        self.apply_rule(
            "apply_chain_rule", Partial(result, self.generator.generate_entry(self.scope))
        )

    @to_machine_rule
    def differentiate_identity(self):
        term = substitute_argument(
            self.generator.generate_term(self.scope, 1)
            + self.generator.pick(kernel_context.a, kernel_context.relu(u))
        )
        general = ForAll(
            Reals(u),
            Implies(create_relation(u, self.generator.pick(*OPS)), create_equation(term, term)),
        )
        self.apply_rule(
            "differentiate_identity",
            self.generator.pick(self.prove_goal(general), self.pick_premise()),
        )


@pytest.mark.slow
def test_state_machine_covers_all_rules_and_derives_only_true_theorems():
    search_settings = settings(
        max_examples=int(os.environ.get("KERNEL_RUNS", "56")),
        stateful_step_count=25,
        suppress_health_check=list(HealthCheck),
        phases=["generate"],
    )
    theorem_rules = {
        name for name in RULES if "Theorem" in str(RULES[name].__annotations__["return"])
    }
    # Hypothesis also draws constants from the imported modules, so one seed may miss a rare rule.
    first_seed = int(os.environ.get("KERNEL_SEED", "1"))
    for seed_value in range(first_seed, first_seed + 5):
        run_state_machine_as_test(seed(seed_value)(ProverMachine), settings=search_settings)
        if (min_check_count := min(CHECK_COUNTS[name] for name in theorem_rules)) >= 5:
            break
    assert set(CALL_COUNTS) == set(RULES)
    assert min_check_count >= 5

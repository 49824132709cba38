"""Replay of the kernel's recorded rules: each theorem becomes a Coq lemma."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from proofs.coq.algebra import find_equation_proof, prove_equation
from proofs.coq.chain_rule import ChainRule
from proofs.coq.congruence import prove_replacement
from proofs.coq.integers import is_index_statement, prove_index_goal
from proofs.coq.matching import instantiate_fact, iter_instances
from proofs.coq.printing import (
    format_application,
    format_branches,
    format_expr,
    format_tactic_term,
    format_transitivity,
)
from proofs.coq.scope import Fact, Scope
from proofs.coq.signs import (
    OPERATORS,
    Sign,
    conclude_relation,
    create_unknown_sign,
    infer_range_sign,
    infer_sign,
    infer_sum_sign,
    to_sign,
)
from proofs.coq.syntax import (
    ONE_INDEX,
    Expr,
    UnsupportedError,
    add_binders,
    apply_head,
    bind_variable,
    create_membership,
    create_relation,
    get_variable,
    strip_binders,
)
from proofs.coq.tangents import Differentiator
from proofs.coq.translation import Translator
from proofs.kernel import rules
from proofs.kernel import terms as t
from proofs.kernel.context import Context
from proofs.kernel.rules import Theorem

# The lemma for each entry of `rules.AXIOMS`.
_AXIOM_LEMMAS = {
    "exp": ["exp_ln"],
    "exp-tangent": ["exp_tangent"],
    "log": ["ln_exp"],
    "sin-cos": ["sin_cos_square"],
    "sqrt": ["sqrt_square_root"],
    "step": ["step_one", "step_zero"],
}
_SIMILAR_HEADS = {"-": "+", "/": "*", "inverse": "^"}  # those of one type of kernel term


class Replayer:
    """Adds a lemma to the module of `translator` for each theorem that it is given."""

    def __init__(self, translator: Translator) -> None:
        self.translator, self.model = translator, translator.model
        self._root = Scope(translator.module)
        self._results: dict[Theorem, Fact | UnsupportedError] = {}
        self._facts: dict[tuple[tuple[Expr, ...], Expr], Fact] = {}
        self._scopes: dict[object, Scope] = {}
        self._chain_rules: dict[str, ChainRule] = {}

    def replay_theorem(self, theorem: Theorem) -> Fact:
        """Return `theorem` as a fact that is valid in the scope of its context.

        Raises:
            UnsupportedError: The exporter cannot replay `theorem` or one of its premises.
        """
        pending = [theorem]  # a derivation can be deeper than Python's stack
        while theorem not in self._results:
            current = pending.pop()
            premises = _iter_theorems((current.arguments, current.context.lemmas))
            if missing := [premise for premise in premises if premise not in self._results]:
                pending += [current, *reversed(missing)]
            elif current not in self._results:
                try:
                    self._results[current] = self._replay_rule(current)
                except UnsupportedError as error:
                    self._results[current] = error
                except RecursionError:  # a sum of hundreds of terms is a deep tree
                    self._results[current] = UnsupportedError(current.rule)
        if isinstance(result := self._results[theorem], UnsupportedError):
            raise result
        return result

    def get_scope(self, context: Context) -> Scope:
        """Return the scope for `context`, with those of its lemmas that have been replayed."""
        binders = tuple(self.translator.translate_binders(context))
        results = (self._results.get(lemma) for lemma in context.lemmas)
        lemmas = tuple(result for result in results if isinstance(result, Fact))
        if (binders, lemmas) not in self._scopes:
            scope = self._root.add_binders(*binders)
            scope = replace(scope, facts=scope.facts + lemmas)
            self._scopes[binders, lemmas] = replace(scope, base=scope)
        return self._scopes[binders, lemmas]

    def _replay_rule(self, theorem: Theorem) -> Fact:
        scope = self.get_scope(theorem.context)
        goal = self.translator.translate_node(theorem.context, theorem.statement)
        for fact in scope.facts:  # which covers the rules that return hypotheses
            if fact.statement == goal:
                return fact
        if theorem.rule == "get_definition":
            return self._get_definition(theorem, goal, *theorem.arguments)
        if (scope.binders, goal) not in self._facts:
            prove = getattr(self, f"_replay_{theorem.rule}")
            tactic = prove(theorem, scope, goal, *theorem.arguments)
            self._facts[scope.binders, goal] = scope.add_lemma(theorem.rule, goal, tactic)
        return self._facts[scope.binders, goal]

    def _get_definition(self, theorem: Theorem, goal: Expr, name: str) -> Fact:
        context = theorem.context
        if name in rules.AXIOMS:
            return Fact(goal, _AXIOM_LEMMAS[name][rules.AXIOMS[name].index(theorem.statement)])
        if name in context.functions:
            return Fact(goal, format_tactic_term(goal, "reflexivity"))
        array = self.model.arrays[self.translator.declare_array(context, name)]
        return array.equations[context.arrays[name].clauses.index(theorem.statement)]

    # Logic

    def _replay_close_goal(self, theorem: Theorem, scope: Scope, _: Expr, proof: Theorem) -> str:
        assert isinstance(theorem.statement, (t.ForAll, t.Implies))
        inner = self.get_scope(rules.open_goal(theorem.context, theorem.statement)[0])
        return f"{inner.format_intros(scope)}exact {self.replay_theorem(proof).proof}"

    def _replay_instantiate_quantifier(
        self, theorem: Theorem, scope: Scope, goal: Expr, general: Theorem, value: t.Term
    ) -> str:
        fact = self.replay_theorem(general)
        function = fact.statement.arguments[0]
        if get_variable(function).sort == "R":
            real = self.translator.translate_node(theorem.context, value)
            return _adapt_fact(
                scope, Fact(function(real), format_application(fact.proof, real)), goal
            )
        index = self.translator.translate_index(theorem.context, value)
        membership, body = function(index).arguments
        proof = format_application(fact.proof, index, prove_index_goal(scope, membership))
        return _adapt_fact(scope, Fact(body, proof), goal)

    def _replay_apply_modus_ponens(
        self, _: Theorem, __: Scope, ___: Expr, *premises: Theorem
    ) -> str:
        return f"exact {format_application(*(self.replay_theorem(p).proof for p in premises))}"

    def _replay_combine_cases(
        self, theorem: Theorem, scope: Scope, _: Expr, pivot: t.Term, branches: Sequence[Theorem]
    ) -> str:
        sign = infer_sign(scope, self.translator.translate_node(theorem.context, pivot))
        tactics = {
            value: f"intro; refine ({fact.proof} _); lra"
            for fact in map(self.replay_theorem, branches)
            for value in OPERATORS[fact.statement.arguments[0].head][1]
        }
        if not sign.signs <= tactics.keys():
            raise UnsupportedError(sign.term)
        cases = (tactics[value] if value in sign.signs else "exact I" for value in (-1, 0, 1))
        return format_branches(f"refine (by_cases _ {sign.proof} (conj _ (conj _ _)))", *cases)

    def _replay_apply_induction(
        self, _: Theorem, scope: Scope, goal: Expr, base: Theorem, step: Theorem, downward: bool
    ) -> str:
        index = scope.create_variable(get_variable(goal.arguments[0]))
        membership, body = goal.arguments[0](index).arguments
        (low, _index, high), claim = membership.arguments, bind_variable(index, body)
        if downward:
            lemma, start, previous = "induction_down", high, index + ONE_INDEX
            step_range = create_membership(index, low, high - ONE_INDEX)
        else:
            lemma, start, previous = "induction_up", low, index - ONE_INDEX
            step_range = create_membership(index, low + ONE_INDEX, high)
        return format_branches(
            f"refine {format_application(lemma, low, high, claim, '_', '_')}",
            _adapt_fact(scope, self.replay_theorem(base), claim(start)),
            _adapt_fact(
                scope,
                self.replay_theorem(step),
                add_binders([index, step_range, claim(previous)], body),
            ),
        )

    # Algebra

    def _replay_combine_linearly(
        self,
        theorem: Theorem,
        scope: Scope,
        goal: Expr,
        certificate: Sequence[tuple[t.Term, Theorem]],
        remainder: t.Term,
    ) -> str:
        translate = partial(self.translator.translate_node, theorem.context)
        terms = [(translate(multiplier), self.replay_theorem(p)) for multiplier, p in certificate]
        if (
            goal.head == "="
            and remainder is t.ZERO
            and all(f.statement.head == "=" for _, f in terms)
        ):
            (left, right), steps = goal.arguments, []
            for multiplier, fact in terms:
                sides = fact.statement.arguments
                left -= multiplier * (sides[0] - sides[1])
                steps.append(f"apply {format_application('use_equation', multiplier, fact.proof)}")
            return "; ".join([*steps, prove_equation(scope, left, right)])
        total = infer_sign(scope, translate(remainder))
        for multiplier, fact in terms:
            sign = to_sign(fact)
            sign &= infer_range_sign(scope, sign.term)
            infer = partial(infer_sign, scope) if sign.signs - {0} else create_unknown_sign
            total += infer(multiplier) * sign
        difference = goal.arguments[0] - goal.arguments[1]
        return conclude_relation(goal, total, prove_equation(scope, difference, total.term))

    def _replay_rewrite_relation(
        self,
        theorem: Theorem,
        scope: Scope,
        goal: Expr,
        premise: Theorem,
        equations: Sequence[Theorem],
        normalized: t.Term,
    ) -> str:
        fact, lemmas = self.replay_theorem(premise), list(map(self.replay_theorem, equations))
        middle = self.translator.translate_node(theorem.context, normalized)
        normalization = prove_equation(scope, fact.statement.arguments[1], middle)
        rewriting = prove_replacement(
            scope, middle, goal.arguments[1], partial(_find_rewrite_proof, lemmas)
        )
        return (
            f"refine (holds_ext {OPERATORS[goal.head][0]} {fact.proof} eq_refl _); symmetry; "
            + _join_equations(normalization, middle, rewriting)
        )

    def _replay_sum_relation(self, _: Theorem, scope: Scope, goal: Expr, premise: Theorem) -> str:
        low, high, function = goal.arguments[0].arguments
        inner, index = scope.enter_range(get_variable(function), low, high)
        body = to_sign(instantiate_fact(inner, self.replay_theorem(premise), [index]))
        total = apply_head("Sum", low, high, bind_variable(index, body.term))
        sign = infer_sum_sign(scope, inner, total, body)
        proof = format_application(
            "sign_difference", low, high, function, goal.arguments[1].arguments[2], sign.proof
        )
        return conclude_relation(goal, Sign(total, sign.signs, proof), "reflexivity")

    def _replay_split_sum(self, _: Theorem, scope: Scope, goal: Expr) -> str:
        (low, high, function), parts = goal.arguments[0].arguments, goal.arguments[1]
        middle = parts.arguments[0].arguments[1]
        membership = prove_index_goal(scope, create_membership(middle, low - ONE_INDEX, high))
        halves = apply_head("Sum", low, middle, function) + apply_head(
            "Sum", middle + ONE_INDEX, high, function
        )
        proof = format_application("Sum_split", low, middle, high, function, membership)
        return _adapt_fact(
            scope, Fact(create_relation(goal.arguments[0], "=", halves), proof), goal
        )

    # Calculus

    def _replay_differentiate_definition(
        self, theorem: Theorem, scope: Scope, goal: Expr, clause: Theorem
    ) -> str:
        inner, equation = _enter_binders(scope, goal)
        derivative = equation.arguments[0]
        if derivative.head not in self.model.derivatives:  # the array does not depend on the entry
            return f"{inner.format_intros(scope)}{prove_equation(inner, *equation.arguments)}"
        array, partials = self.model.derivatives[derivative.head]
        position = theorem.context.arrays[clause.arguments[0]].clauses.index(clause.statement)
        values = derivative.arguments[len(array.indices) :] + inner.binders[len(scope.binders) :: 2]
        fact = partials.unfold_derivative(inner, array, position, values)
        return f"{inner.format_intros(scope)}{_adapt_fact(inner, fact, equation)}"

    def _replay_apply_chain_rule(self, _: Theorem, scope: Scope, goal: Expr) -> str:
        derivative = goal.arguments[0]
        if derivative.head not in self.model.derivatives:
            return prove_equation(scope, *goal.arguments)
        partials = self.model.derivatives[derivative.head][1]
        chain_rule = self._chain_rules.setdefault(partials.wrt.name, ChainRule(partials))
        return _adapt_fact(scope, chain_rule.expand_derivative(scope, derivative), goal)

    def _replay_differentiate_identity(
        self, _: Theorem, scope: Scope, goal: Expr, identity: Theorem
    ) -> str:
        fact = self.replay_theorem(identity)
        inner, equation = _enter_binders(scope, goal)
        point, guard_names = (
            inner.binders[len(scope.binders)],
            inner.names[len(scope.binders) + 1 :],
        )
        variable = inner.create_variable(point)
        guards, relation = strip_binders(fact.statement.arguments[0](variable))
        differentiate = partial(
            Differentiator(variable, point, self.model.tangent_rules).prove_tangent, inner
        )
        left, right = map(differentiate, relation.arguments)
        steps = [f"refine (tangent_unique {left.proof} {right.proof} _)"]
        for guard, name in reversed(list(zip(guards, guard_names, strict=True))):
            sides = " ".join(differentiate(side).proof for side in guard.arguments)
            steps.append(
                f"refine (locally_guard {OPERATORS[guard.head][0]} {sides} {name} eq_refl _)"
            )
        derived = create_relation(left.derivative, "=", right.derivative)
        tactic = "; ".join([*steps, "apply filter_forall", f"exact {fact.proof}"])
        proof = _adapt_fact(inner, Fact(derived, format_tactic_term(derived, tactic)), equation)
        return f"{inner.format_intros(scope)}{proof}"


def _iter_theorems(value: object) -> Iterator[Theorem]:
    if isinstance(value, Theorem):
        yield value
    elif isinstance(value, tuple):
        for item in value:
            yield from _iter_theorems(item)


def _enter_binders(scope: Scope, goal: Expr) -> tuple[Scope, Expr]:
    """Return `scope` extended by the variables and premises of `goal`, and its conclusion."""
    while goal.head in ("forall", "->"):
        if goal.head == "forall":
            binder = scope.create_variable(get_variable(goal.arguments[0]))
            goal = goal.arguments[0](binder)
        else:
            binder, goal = goal.arguments
        scope = scope.add_binders(binder)
    return scope, goal


def _adapt_fact(scope: Scope, fact: Fact, goal: Expr) -> str:
    """Return a tactic that proves `goal` from `fact`, whose terms are equal to those of `goal`."""
    statement = fact.statement
    if statement == goal:
        return f"exact {fact.proof}"
    if statement.head != goal.head:
        raise UnsupportedError(goal)
    if is_index_statement(goal):
        return f"exact {prove_index_goal(scope, goal)}"
    if goal.head == "forall":
        variable = scope.create_variable(get_variable(goal.arguments[0]))
        inner, body = scope.add_binders(variable), goal.arguments[0](variable)
        fact = Fact(statement.arguments[0](variable), format_application(fact.proof, variable))
    elif goal.head == "->":
        inner, body, premise = (
            scope.add_binders(goal.arguments[0]),
            goal.arguments[1],
            statement.arguments[0],
        )
        proof = format_tactic_term(premise, _adapt_fact(inner, inner.facts[-1], premise))
        fact = Fact(statement.arguments[1], format_application(fact.proof, proof))
    else:
        sides = map(
            partial(prove_equation, scope), goal.arguments, statement.arguments, strict=True
        )
        lemma = f"holds_ext {OPERATORS[goal.head][0]} ({fact.proof} : {format_expr(statement)})"
        return format_branches(f"refine ({lemma} _ _)", *sides)
    return f"{inner.format_intros(scope)}{_adapt_fact(inner, fact, body)}"


def _join_equations(first_tactic: str, middle: Expr, second_tactic: str) -> str:
    """Return a tactic for `a = c`, from those for `a = middle` and `middle = c`."""
    if "reflexivity" in (first_tactic, second_tactic):
        return second_tactic if first_tactic == "reflexivity" else first_tactic
    return format_transitivity(middle, first_tactic, second_tactic)


def _find_rewrite_proof(
    lemmas: Sequence[Fact], scope: Scope, left: Expr, right: Expr
) -> str | None:
    """Return a tactic for `left = right` by an instance of one of `lemmas`, or None."""
    for lemma in lemmas:
        head = strip_binders(lemma.statement)[1].arguments[0].head
        if _SIMILAR_HEADS.get(head, head) != _SIMILAR_HEADS.get(left.head, left.head):
            continue
        for fact in iter_instances(scope, lemma, left, right):
            old, new = fact.statement.arguments
            before = find_equation_proof(scope, left, old)
            if before and (after := find_equation_proof(scope, new, right)):
                return _join_equations(
                    before, old, _join_equations(f"exact {fact.proof}", new, after)
                )
    return None

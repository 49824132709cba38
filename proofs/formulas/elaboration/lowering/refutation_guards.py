"""Refutation guards: cases in which a claim that is false as read may be true as intended."""

from collections.abc import Mapping

from proofs.formulas.algebra.activations import STANDARD_FUNCTIONS
from proofs.formulas.algebra.identifiers import split_name
from proofs.formulas.algebra.traversal import find_nodes
from proofs.formulas.elaboration.conventions import (
    LOCAL_SUFFIX,
    get_stem,
    is_event_name,
    is_loss,
    is_previous_step,
    is_result_name,
    is_signal,
)
from proofs.formulas.elaboration.dependencies import collect_dependencies, collect_names
from proofs.formulas.elaboration.lowering.step_dependencies import find_undefined_step
from proofs.formulas.elaboration.module import RefutationGuard
from proofs.formulas.elaboration.resolution.assertions import Assertion
from proofs.formulas.elaboration.resolved_tree import Gradient
from proofs.kernel.terms import ZERO, Call, Term, Var

_BUILTIN_NAMES = STANDARD_FUNCTIONS - {"f"} | {"abs", "sigmoid", "I"}


class RefutationGuardFinder:
    """Finds the refutation guards that depend on the `definitions` in scope.

    `constrained_names` are the sizes and the names that occur in hypotheses.
    """

    def __init__(
        self, definitions: Mapping[str, Assertion], constrained_names: set[str], *, has_prose: bool
    ) -> None:
        self.definitions, self.constrained_names, self.has_prose = (
            definitions,
            constrained_names,
            has_prose,
        )
        self.bodies = {name: definition.right.term for name, definition in definitions.items()}
        calls = (call for body in self.bodies.values() for call in find_nodes(body, Call))
        # A word such as gelu denotes one function, whereas a letter may denote any function.
        self.named_functions = {call.name for call in calls if len(get_stem(call.name)) > 2}
        self.users: dict[str, list[str]] = {}
        for name, body in self.bodies.items():
            for used_name in collect_names(body):
                self.users.setdefault(used_name, []).append(name)

    def find_refutation_guard(self, claim: Assertion) -> RefutationGuard | None:
        """Return a refutation guard for `claim`, or None."""
        terms = [claim.formula.sides[0].term, claim.left.term, claim.right.term]
        gradients = [part for term in terms for part in find_nodes(term, Gradient)]
        used_names = sorted(collect_dependencies(terms, self.bodies) & self.bodies.keys())
        for term in (*terms, *(self.bodies[name] for name in used_names)):
            for gradient in find_nodes(term, Gradient):
                if name := find_undefined_step(gradient, self.bodies):
                    return RefutationGuard("recursion", name, blocks_proof=True)
        if name := self._find_vacuous_variable(claim):
            return RefutationGuard("stray", name, blocks_proof=True)
        if claim.supposition:
            return RefutationGuard(claim.supposition)
        if claim.is_uncertain or claim.source.is_uncertain:
            return RefutationGuard("uncertain")
        for gradient in gradients:
            closure = collect_dependencies([gradient.body], self.bodies)
            variable = gradient.variable
            if (
                isinstance(variable, Var)
                and variable.name not in closure
                and (isinstance(gradient.body, Var) or self._is_defined_call(gradient.body))
            ):
                return RefutationGuard(
                    "stray",
                    variable.name,
                    claim.right.term is not ZERO and variable.name not in self.users,
                )
        match terms[0]:  # the prose may specify the function
            case Gradient(Call(function, _, Var()), _) | Call(function, _, Var(), 1) if (
                self.has_prose and function not in self.bodies.keys() | _BUILTIN_NAMES
            ):
                return RefutationGuard("unexplained", function)
        name = self._find_undeclared_name(claim, terms) or self._find_unspecified_loss(claim, terms)
        if not name and not gradients and claim.role == "claim" and self.has_prose:
            name = self._find_undefined_result(terms)
        return RefutationGuard("unexplained", name) if name else None

    def _find_vacuous_variable(self, claim: Assertion) -> str | None:
        """Return the variable of the first side of `claim`, if no definition links it to the body.

        That derivative is 0, so `claim` could only be proved as `0 = 0`, unless it says so itself.
        """
        first_side = claim.formula.terms[0]
        if isinstance(first_side, Var):
            first_side = self.bodies.get(first_side.name, first_side)
        match first_side:
            case Gradient(Var(name) as body, Var(variable)) if name in self.bodies:
                is_independent = variable not in collect_dependencies([body], self.bodies)
                return variable if is_independent and ZERO not in claim.formula.terms else None
        return None

    def _is_defined_call(self, term: Term) -> bool:
        """Return whether `term` applies a function that the document defines to a single name.

        The variable of a derivative such as `∂σ/∂z` may then be only a placeholder for that name.
        """
        is_call = isinstance(term, Call) and isinstance(term.argument, Var)
        return is_call and isinstance(term, Call) and term.name in self.definitions

    def _find_undeclared_name(self, claim: Assertion, terms: list[Term]) -> str | None:
        """Return a name in `claim` that is undefined and not an input of the left side's model."""
        left_terms = (
            [Var(claim.formula.updated_weight.name, ())]
            if claim.formula.updated_weight
            else terms[:2]
        )
        if claim.role == "gradient":
            model_names = collect_dependencies(
                (b for n, b in self.bodies.items() if n[0] not in "δd"), self.bodies
            )
        else:
            model_names = self._collect_model_names(
                collect_dependencies(left_terms, self.bodies), claim
            )
        names = collect_dependencies(terms[2:], self.bodies) - self.bodies.keys()
        undeclared_names = names - model_names - self.constrained_names - _BUILTIN_NAMES
        # A word such as `swish` denotes one specific function, unlike f.
        model_terms = [*terms, *(self.bodies[name] for name in model_names & self.bodies.keys())]
        called_names = {call.name for term in model_terms for call in find_nodes(term, Call)}
        undeclared_names |= {
            n for n in called_names - self.bodies.keys() - _BUILTIN_NAMES if len(get_stem(n)) > 2
        }
        if claim.formula.updated_weight:  # its first link introduces the rate
            step_names = collect_dependencies(claim.formula.terms[:2], self.bodies)
            undeclared_names -= {
                name for name in step_names if _is_rate_or_momentum(name, terms[2])
            }
        closure = collect_dependencies(terms, self.bodies)
        undeclared_names |= (closure & self.named_functions) - self.bodies.keys() - _BUILTIN_NAMES
        undeclared_names |= set(filter(is_event_name, closure - self.bodies.keys()))
        model_entries = (
            e for term in (*terms[:2], *self.bodies.values()) for e in find_nodes(term, Var)
        )
        if Var("σ", ()) in set(find_nodes(terms[2], Var)).difference(model_entries):
            undeclared_names.add("σ")  # the sigmoid without its argument
        undeclared_names |= self._collect_foreign_names(terms[1], terms[2])
        if undeclared_names:
            return min(undeclared_names)
        # An isolated name on the left also counts, as in a chain that continues from `δ_j`.
        left = terms[1]
        is_isolated_name = (
            isinstance(left, Var) and left.name not in self.bodies and left.name not in self.users
        )
        return (
            left.name
            if is_isolated_name
            and (names or claim.name.startswith("Δ"))
            and isinstance(left, Var)
            and left.name not in names | self.constrained_names
            and claim.role == "claim"
            else None
        )

    def _collect_foreign_names(self, left: Term, right: Term) -> set[str]:
        """Return the names beside a defined one in `left` that are in no definition or `right`.

        Such a name may be an operator, as the D of `D_j S_i` is.
        """
        if left.array_names.isdisjoint(self.bodies) or find_nodes(left, Gradient):
            return set()
        known_names = self.bodies.keys() | self.users.keys() | self.constrained_names
        return {entry.name for entry in find_nodes(left, Var)} - right.array_names - known_names

    def _find_undefined_result(self, terms: list[Term]) -> str | None:
        """Return an undefined name such as ŷ on one side only, which the claim may define."""
        left, right = (collect_dependencies([term], self.bodies) for term in terms[1:])
        names = (left ^ right) - self.bodies.keys() - self.constrained_names - _BUILTIN_NAMES
        results = (n for n in names if is_result_name(n) and not n.endswith(LOCAL_SUFFIX))
        return min(results, default=None)

    def _collect_model_names(self, roots: set[str], claim: Assertion) -> set[str]:
        """Return `roots`, the quantities that depend on them, and the dependencies of all those."""
        names, pending = set[str](), list(roots - _BUILTIN_NAMES)
        while pending:
            if (name := pending.pop()) not in names:
                names.add(name)
                users = self.users.get(name, ())
                pending += (user for user in users if not self._is_update_or_gradient(user))
        return collect_dependencies((Var(name, ()) for name in names), self.bodies)

    def _is_update_or_gradient(self, name: str) -> bool:
        definition = self.definitions[name]
        return (
            bool(definition.formula.updated_weight)
            or get_stem(name)[0] == "δ"
            or (name[0] == "d" and len(get_stem(name)) > 1)
        )

    def _find_unspecified_loss(self, claim: Assertion, terms: list[Term]) -> str | None:
        """Return an undefined loss that blocks refutation. Only its chain rule can be refuted."""
        left, right = (collect_dependencies([term], self.bodies) for term in terms[1:])
        for name in sorted((left | right) & self.definitions.keys()):
            definition = self.definitions[name]
            outputs = {  # the coefficients of its linearization occur nowhere else
                used_name
                for used_name in definition.right.term.array_names
                if used_name in self.bodies or self.users.get(used_name, [name]) != [name]
            }
            is_implied_loss = definition.is_unspecified or (definition.is_implied and is_loss(name))
            if is_implied_loss and isinstance(definition.left.term, Var):
                is_chain_rule = claim.role != "claim" or (name in left and name in right)
                if not is_chain_rule or len(outputs - self.constrained_names) > 1:
                    return name
        return None


def _is_rate_or_momentum(name: str, step: Term) -> bool:
    """Return whether `name` in the update `step` is a new scalar (a rate) or an earlier change."""
    entries = [entry for entry in find_nodes(step, Var) if entry.name == name]
    is_scalar = not any(entry.indices for entry in entries) and not is_signal(name)
    is_scalar &= name[0] != "Δ"
    return is_scalar or is_previous_step(name) or split_name(name).word in ("prev", "old")

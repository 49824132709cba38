"""Inferring the variable of differentiation in `∇J`, `(…)′` and `y′`."""

from collections.abc import Sequence

from proofs.formulas.algebra.traversal import UNKNOWN, find_nodes
from proofs.formulas.elaboration.choices import Choices
from proofs.formulas.elaboration.conventions import (
    HYPERPARAMETER_STEMS,
    LOCAL_SUFFIX,
    PARAMETER_STEMS,
    SIZE_STEMS,
    get_stem,
    is_gradient_name,
    is_loss,
    is_parameter,
)
from proofs.formulas.elaboration.dependencies import collect_dependencies
from proofs.formulas.elaboration.resolved_tree import Gradient, ResolvedFormula
from proofs.kernel.errors import Phrase
from proofs.kernel.terms import Call, Term, Var

_MAX_CANDIDATES = 4


def repeat_gradient(body: Term, variable: Term, order: int) -> Term:
    """Return the derivative of order `order` of `body` with respect to `variable`."""
    return Gradient(repeat_gradient(body, variable, order - 1), variable) if order else body


def infer_variables(formulas: Sequence[ResolvedFormula], choices: Choices) -> list[ResolvedFormula]:
    """Return `formulas` with a variable in each derivative. `choices` selects among several."""
    inferrer = _VariableInferrer(formulas, choices)
    return list(map(inferrer.rewrite_formula, formulas))


class _VariableInferrer:
    def __init__(self, formulas: Sequence[ResolvedFormula], choices: Choices) -> None:
        self.choices = choices
        side_pairs = (f.terms[:2] for f in reversed(formulas))
        self.bodies = {left.name: body for left, body in side_pairs if isinstance(left, Var)}
        equations = (f for f in reversed(formulas) if isinstance(f.terms[0], Var))
        self.equations = {f.terms[0].array_names: f for f in equations}  # the first for each name
        self.gradients = [part for f in formulas for part in f.find_nodes(Gradient)]
        self.primed_names = {
            e.name for f in formulas for e in f.find_nodes(Var) if e.name.endswith("′")
        }

    def rewrite_formula(self, formula: ResolvedFormula) -> ResolvedFormula:
        has_prime = any(entry.name in self.primed_names for entry in formula.find_nodes(Var))
        if not has_prime and all(UNKNOWN not in g.children for g in formula.find_nodes(Gradient)):
            return formula
        self.formula, self.is_ambiguous = self._generalize_rule(formula), False
        inferred = self.formula.map(self._insert_variable)
        has_index = any(part.variable.free_symbols for part in inferred.find_nodes(Gradient))
        return (
            inferred.mark_uncertain()
            if has_prime and (has_index or self.is_ambiguous)
            else inferred
        )

    def _generalize_rule(self, formula: ResolvedFormula) -> ResolvedFormula:
        """Read the undefined names of `(u v)′ = u′ v + u v′` as any functions of one variable."""
        left = formula.terms[0]
        if not isinstance(left, Gradient) or left.variable is not UNKNOWN:
            return formula
        entries = set(formula.find_nodes(Var))
        names = {
            name for name in left.array_names - self.bodies.keys() if Var(name + "′", ()) in entries
        }
        if not names or any(entry.indices for entry in entries):
            return formula
        variable = Var("x" + LOCAL_SUFFIX, ())

        def apply_function(term: Term) -> Term:
            if isinstance(term, Var) and (name := term.name.rstrip("′")) in names:
                return Call(name + LOCAL_SUFFIX, (), variable, len(term.name) - len(name))
            if isinstance(term, Gradient) and term.variable is UNKNOWN:
                return Gradient(term.body, variable)
            return term

        return formula.map(apply_function)

    def _insert_variable(self, term: Term) -> Term:
        if isinstance(term, Var) and term.name in self.primed_names:
            value = Var(term.name.rstrip("′"), term.indices)
            variable = (
                self._find_variable(value, is_named=True) if value.name in self.bodies else None
            )
            if not variable or variable is value:
                return term
            return repeat_gradient(value, variable, len(term.name) - len(value.name))
        if isinstance(term, Gradient) and term.body is UNKNOWN:
            return Gradient(self._find_subject(term.variable), term.variable)
        if not isinstance(term, Gradient) or term.variable is not UNKNOWN:
            return term
        if isinstance(term.body, Gradient):
            return Gradient(term.body, term.body.variable)
        if isinstance(term.body, Var) and (loss := self._find_loss(term.body.name)):
            return Gradient(loss, term.body)
        if variable := self._find_variable(term.body, is_named=False):
            return Gradient(term.body, variable)
        raise self.formula.source.span.create_error("bad-derivative.no-variable")

    def _find_subject(self, variable: Term) -> Term:
        """Choose what `∂/∂w` alone differentiates: a loss, or the latest quantity that uses w."""
        span = self.formula.source.span
        equations = sorted(self.equations.values(), key=lambda f: f.source.span, reverse=True)
        subjects = [
            left
            for f in equations
            if f.source.span < span and isinstance(left := f.terms[0], Var)
            if not any(f.find_nodes(Gradient)) and not is_gradient_name(left.name)
            if variable.array_names <= collect_dependencies([left], self.bodies) - {left.name}
        ]
        candidates = list(dict.fromkeys([*subjects[:1], *(e for e in subjects if is_loss(e.name))]))
        if not candidates:
            raise span.create_error("unexpected-end", expected=Phrase("term"))
        rules = [f"reading-{n}" for n in range(len(candidates))]
        name = min(variable.array_names)
        subject = candidates[rules.index(self.choices.pick(span, name, *rules, key=(span, "∂")))]
        self.choices.pick(span, subject.name, "omitted-subject", key=span)
        return subject

    def _find_loss(self, name: str) -> Term | None:
        """Return the loss whose gradient `∇w` denotes, if `name` is one of its weights."""
        if name in self.bodies or get_stem(name) not in PARAMETER_STEMS:
            return None
        losses = (Var(n, ()) for n in self.bodies if is_loss(n))
        return next((e for e in losses if name in collect_dependencies([e], self.bodies)), None)

    def _find_variable(self, body: Term, *, is_named: bool) -> Term | None:
        """Return the variable of the derivative of `body`, or None.

        `is_named` is set for `y′`, which may also be a new name.
        """
        closure = collect_dependencies([body], self.bodies)
        # A `y′` with an equation of its own has the same variable in every formula.
        primed_names = frozenset(name + "′" for name in body.array_names if is_named)
        formula = self.equations.get(primed_names, self.formula)
        match first := formula.terms[0]:
            case Gradient(_, variable) | Call(_, _, Var() as variable, 1) if (
                variable is not UNKNOWN
            ):
                operands = self.bodies.get(getattr(body, "name", ""), variable).array_names
                self.is_ambiguous |= is_named and operands != variable.array_names
                return variable
            case Var(name) if (weight := name.removeprefix("Δ").removesuffix("_new")) in closure:
                return Var(weight, first.indices)
            case Gradient(subject, _):  # one variable holds for the whole chain
                body = subject
            case Var(name) if name in self.primed_names and name.rstrip("′") in self.bodies:
                body = Var(name.rstrip("′"), first.indices)
        name = body.name if isinstance(body, Var) else ""
        entries = list(dict.fromkeys(find_nodes(self.bodies.get(name, body), Var)))
        if is_named and isinstance(self.bodies.get(name), Var):
            return None  # after `U = W_1`, `U′` is a new name
        has_weights = is_loss(name or "?") and any(map(is_parameter, closure))
        if len(entries) == 1 and (is_named or not has_weights):
            return entries[0]
        if is_named and not self._is_derivative_name(name):
            return None
        candidates = self._list_candidates(body, entries)
        if not candidates:
            return None
        self.is_ambiguous |= is_named
        span = formula.source.span
        rules = [f"reading-{n}" for n in range(len(candidates))]
        variable = candidates[rules.index(self.choices.pick(span, name, *rules, key=(span, "′")))]
        self.choices.pick(span, variable.name, "prime-variable")
        return variable

    def _is_derivative_name(self, name: str) -> bool:
        """Return whether the prime on `name` is likely a derivative, unlike that of `W′`."""
        has_primed_input = any(n.rstrip("′") not in self.bodies for n in self.primed_names)
        return (
            bool(self.gradients) and get_stem(name) not in PARAMETER_STEMS and not has_primed_input
        )

    def _list_candidates(self, body: Term, entries: list[Var]) -> list[Var]:
        """Return the likeliest variables of `body`, whose definition has the operands `entries`."""
        closure = collect_dependencies([body], self.bodies) - (
            body.array_names if isinstance(body, Var) else set()
        )
        explicit_names = [
            name for g in self.gradients for name in sorted(g.variable.array_names & closure)
        ]
        constants = HYPERPARAMETER_STEMS | SIZE_STEMS
        inputs = sorted(closure - self.bodies.keys(), key=lambda name: (name not in "xz", name))
        operands = {
            entry.name: entry for entry in entries if entry.free_symbols <= body.free_symbols
        }
        arrays = set[str]().union(body.array_names, *(b.array_names for b in self.bodies.values()))
        weights = sorted(
            (name for name in closure if get_stem(name) in PARAMETER_STEMS),
            key=lambda name: (get_stem(name) == "b", name),
        )
        names = [*explicit_names, *(weights if isinstance(body, Var) else ())]
        if not (names and isinstance(body, Var) and is_loss(body.name)):
            names += [*inputs, *operands]
        return [
            operands.get(name, Var(name, ()))
            for name in dict.fromkeys(names)
            if name in arrays and get_stem(name) not in constants
        ][:_MAX_CANDIDATES]

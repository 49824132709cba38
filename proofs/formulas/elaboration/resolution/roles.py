"""Assigning each link a role: definition, value, hypothesis, claim, update or unchecked."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from proofs.formulas.algebra.activations import STANDARD_FUNCTIONS
from proofs.formulas.algebra.factors import strip_sign
from proofs.formulas.algebra.offsets import split_offset
from proofs.formulas.algebra.traversal import find_nodes
from proofs.formulas.elaboration.choices import Choices
from proofs.formulas.elaboration.conventions import get_stem
from proofs.formulas.elaboration.dependencies import (
    collect_bodies,
    collect_dependencies,
    collect_names,
)
from proofs.formulas.elaboration.prose.statements import SourceFormula
from proofs.formulas.elaboration.resolution.asides import mark_asides
from proofs.formulas.elaboration.resolution.assertions import Assertion, Role
from proofs.formulas.elaboration.resolution.calculus_rules import localize_calculus_rules
from proofs.formulas.elaboration.resolution.linear_systems import (
    has_inverse_operation,
    is_rearrangement,
    is_required_output,
)
from proofs.formulas.elaboration.resolution.patterns import match_new_names
from proofs.formulas.elaboration.resolution.redefinition import is_redefinition
from proofs.formulas.elaboration.resolution.stationarity import (
    StationarityTracker,
    list_early_solutions,
    move_zero_to_end,
)
from proofs.formulas.elaboration.resolution.values import has_unstated_values, is_substitution
from proofs.formulas.elaboration.resolved_tree import (
    ArrayOperation,
    Gradient,
    ResolvedFormula,
    Side,
    Tabulate,
    WithInitial,
)
from proofs.formulas.syntax.flattening import flatten_expression
from proofs.kernel.context import BUILT_IN_FUNCTIONS
from proofs.kernel.signs import RELATION_SIGNS
from proofs.kernel.terms import ONE, ZERO, Call, Neg, Statement, Symbol, Term, Var


def assign_roles(formulas: Sequence[ResolvedFormula], choices: Choices) -> list[Assertion]:
    """Return the assertions for the links of `formulas`, in source order.

    The formulas of a problem statement must come first. `choices` resolves ambiguous roles.
    """
    formulas = localize_calculus_rules(mark_asides(formulas))
    assigner = _RoleAssigner(formulas, choices)
    # A solution that precedes every derivative comes last, so that no other claim may assume it.
    solutions = list_early_solutions(formulas)
    for formula in formulas:
        if formula not in solutions:
            assigner.add_formula(formula)
    for formula in solutions:
        assigner.add_formula(formula)
    return assigner.assertions


def is_constant(term: Term) -> bool:
    """Return whether `term` contains no name and no free symbol."""
    return not collect_names(term) and not term.free_symbols


def is_asserted(link: Assertion) -> bool:
    """Return whether words such as "we show that" directly precede `link`."""
    return link.source.cue == "goal" and "assertion" in link.source.topics


def is_general_entry(term: Term) -> bool:
    """Return whether `term` is a `Var` whose indices are distinct symbols."""
    indices = term.indices if isinstance(term, Var) else (term,)
    return isinstance(term, Var) and len({i for i in indices if type(i) is Symbol}) == len(indices)


class _RoleAssigner:
    """Classifies links in source order, tracking the definitions so far."""

    def __init__(self, formulas: Sequence[ResolvedFormula], choices: Choices) -> None:
        self.choices = choices
        self.assertions: list[Assertion] = []
        self.bodies: dict[str, Term] = {}  # the definitions so far
        self.value_names: set[str] = set()
        self.all_bodies = collect_bodies(formulas)
        self.inputs = set[str]().union(*map(collect_names, self.all_bodies.values()))
        problem_formulas = [formula for formula in formulas if formula.source.is_problem_statement]
        self.problem_names = {
            n for f in problem_formulas for term in f.terms for n in collect_names(term)
        }
        self.has_prose = any(formula.source.follows_prose for formula in formulas)
        self.stationarity = StationarityTracker(
            choices,
            self.bodies,
            self.all_bodies,
            self.inputs,
            formulas[-1].source if formulas else None,
            has_prose=self.has_prose,
        )
        self.source_by_name: dict[str, SourceFormula] = {}  # of its latest definition
        self.label_descriptions: list[Assertion] = []
        heads = [formula.terms[0] for formula in formulas]
        self.equation_counts = Counter(head.name for head in heads if isinstance(head, Var))
        self.function_names = STANDARD_FUNCTIONS - {"f"} | {"abs", *BUILT_IN_FUNCTIONS}
        self.function_names |= {
            head.name for head in heads if isinstance(head, Call) and not head.order
        }
        self.section = 0
        # No other equation can define these names.
        self.recursive_names = {
            f.terms[0].fields[0] for f in formulas if f.recurrence or f.is_implied
        }

    def add_formula(self, formula: ResolvedFormula) -> None:
        """Classify each link of `formula`, and append the results to `assertions`."""
        if formula.source.section != self.section:
            self.section, self.stationarity.stationary_names = formula.source.section, set()
        formula = self.stationarity.normalize_optimum(move_zero_to_end(formula))
        links = [
            Assertion(
                "claim",
                formula,
                left,
                operator.text,
                right,
                operator.span.extend_to(right.span),
                formula.qualifiers,
                not n,
                is_implied=formula.is_implied,
            )
            for n, (left, operator, right) in enumerate(
                zip(formula.sides, formula.relations, formula.sides[1:], strict=False)
            )
        ]
        for link in links:
            self.assertions += self.classify(link, is_last=link is links[-1])
        if (
            isinstance(first := formula.sides[0].term, Gradient)
            and not formula.source.is_problem_statement
        ):
            self.stationarity.gradients.append(first)

    def classify(self, link: Assertion, *, is_last: bool) -> Iterator[Assertion]:
        """Yield `link` with its role, and any assertions that it implies."""
        source, left, right = link.source, link.left.term, link.right.term
        if link.relation == ":=" and (
            isinstance(left, Gradient) or _is_right_side_definition(link)
        ):
            link = replace(link, relation="=")
        if source.proof_step:
            yield self._classify_proof_step(link, is_last)
        elif link.is_first_link and (link.formula.recurrence or link.is_implied):
            yield from self._add_definition(link, "definition")
        elif link.formula.role:
            yield from self._apply_preset_role(link)
        elif link.formula.is_proved_later or _is_induction_case(link):
            yield replace(link, role="unchecked")
        elif link.name in self.recursive_names and link.relation == "=":
            yield link
        elif link.relation not in (*RELATION_SIGNS, "≈"):
            yield replace(link, role="unchecked")
        elif (
            self.problem_names
            and not source.is_problem_statement
            and self._restates_problem_name(link)
        ):
            is_restated = link.name in self.bodies and source.cue not in ("assume", "reason")
            yield replace(link, is_assumed=not is_restated and not isinstance(left, Gradient))
        elif link.is_first_link and link.formula.updated_weight:
            yield from self._classify_update(link)
        elif self.stationarity.is_implicit_stationarity(link, is_last):
            yield from (
                self.stationarity.assume_stationary_point(link, g)
                for g in self.stationarity.list_unconstrained_gradients()
            )
            yield link
        elif self.stationarity.is_explicit_stationarity(link, is_last):
            first = link.formula.sides[0]
            self.stationarity.stationary_names |= first.term.array_names
            yield replace(link, role="hypothesis", left=first, is_stationary=True)
        elif link.is_first_link and self.stationarity.is_solution(link):
            yield from self.stationarity.classify_solution(link)
        elif "converse" in source.topics and source.cue == "assume" and link.name in self.bodies:
            yield replace(link, role="unchecked")  # the function that the model must compute
        elif link.is_first_link and self._is_rearrangement(link):
            link.is_uncertain = source.cue != "conclude" and not has_inverse_operation(right)
            yield link
        elif link.is_first_link and (role := self._find_defining_role(link)):
            if role == "definition" and self._is_aside(link):
                sides = link.left.replace_term(ZERO), link.right.replace_term(ZERO)
                yield replace(link, role="unchecked", left=sides[0], right=sides[1])
            else:
                yield from self._add_definition(link, role)
        elif reverse_definition := self._find_reverse_definition(link):
            yield from self._add_definition(reverse_definition, "definition")
        elif values := self._match_new_names(link):
            for entry, value in values.items():
                sides = link.right.replace_term(entry), link.left.replace_term(value)
                definition = replace(link, left=sides[0], right=sides[1], is_implied=True)
                yield from self._add_definition(definition, "definition")
            yield link
        elif link.name not in self.bodies and _is_label_description(link):
            self.label_descriptions.append(link)
            yield replace(link, role="unchecked")
        elif is_array_listing(left, right):
            yield replace(link, role="unchecked")
        elif is_asserted(link) and link.relation != "=":
            yield replace(link, is_uncertain=True)  # its hypotheses may be in words
        elif self._is_hypothesis(link):
            yield replace(link, role="hypothesis")
        else:
            sources = {name: self.source_by_name[name] for name in self.value_names}
            link.is_substitution = is_substitution(link, self.bodies, sources)
            link.is_uncertain = (
                self.stationarity.is_possibly_stationary(link)
                or self._is_possible_constraint(link)
                or self._is_about_true_class(link)
                or (self.has_prose and has_unstated_values(link, self.bodies))
            )
            yield link

    def _is_about_true_class(self, link: Assertion) -> bool:
        """Return whether `link` has the index k of an earlier "y_k = 1", which is not general."""
        labels = (a.source.chain.sides[0] for a in self.label_descriptions if a.right.term is ONE)
        text = flatten_expression(link.source.chain) + "".join(
            map(flatten_expression, link.source.conditions)
        )
        return any(
            re.search(f"(?<!Σ)[_≠=]{re.escape(flatten_expression(label)[-1])}", text)
            for label in labels
        )

    def _is_possible_constraint(self, link: Assertion) -> bool:
        """Return whether `link` is a universal bound that may constrain an unquantified input."""
        quantified_names = link.source.quantified_names
        inputs = collect_dependencies(link.nodes, self.bodies) - self.bodies.keys()
        is_bound = link.relation != "=" or is_constant(link.right.term)
        return (
            bool(quantified_names and inputs - quantified_names - STANDARD_FUNCTIONS)
            and is_bound
            and link.source.is_inline
        )

    def _classify_proof_step(self, link: Assertion, is_last: bool) -> Assertion:
        """Classify `link` of a proof by contradiction. In `a = b ≥ 0`, `a = b` is a claim."""
        is_equation = all(operator.text == "=" for operator in link.formula.relations)
        is_constraint = link.relation != "=" or (is_equation and is_last)
        if not (link.source.proof_step and link.source.proof_step.is_hypothesis and is_constraint):
            return link
        if self.problem_names:
            return replace(link, is_assumed=True, is_uncertain=True)
        return replace(link, role="hypothesis")

    def _apply_preset_role(self, link: Assertion) -> Iterator[Assertion]:
        match link.formula.role:
            case "definition":
                yield from self._add_definition(link, "definition")
            case "hypothesis" | "claim" as role:
                yield replace(link, role=role)
            case _:
                yield replace(link, role="unchecked")

    def _is_rearrangement(self, link: Assertion) -> bool:
        """Return whether `link` solves an earlier definition for an input."""
        is_equation = link.relation == "=" and not link.error
        is_equation &= link.source.follows_prose or has_inverse_operation(link.right.term)
        return is_equation and is_rearrangement(link.left.term, link.right.term, self.bodies)

    def _restates_problem_name(self, link: Assertion) -> bool:
        """Return whether `link` assumes or defines something that must follow from the problem."""
        is_constraint = link.relation != "=" and is_constant(link.right.term) and bool(link.name)
        if (
            is_constraint
            and link.name not in self.problem_names
            and link.name not in self.all_bodies
        ):
            return False
        is_assumed = link.source.cue == "assume" or self._is_hypothesis(link)
        defines_new_name = (
            link.name and link.name not in self.problem_names and link.relation == "="
        )
        return (is_assumed and not defines_new_name) or (
            link.is_first_link
            and link.name in self.problem_names
            and isinstance(link.left.term, (Var, Call))
            and not getattr(link.left.term, "order", 0)
            and link.relation == "="
        )

    def _classify_update(self, link: Assertion) -> Iterator[Assertion]:
        """Classify an update.

        The first `Δw` is a definition and later ones are claims; all are checked.
        """
        is_increment = link.name[0] == "Δ"
        earlier = self.source_by_name.get(link.name)
        if is_increment and earlier and earlier.chain.signs[0] != "∝":
            is_other_rule = "alternative" in link.source.introduction
            link.is_uncertain = link.source.follows_prose and (
                link.source.cue != "conclude" or is_other_rule
            )
            yield link
            return
        if (
            is_general_entry(link.left.term)
            and link.right.term.free_symbols <= link.left.term.free_symbols
        ):
            yield from self._add_definition(
                replace(link, is_redefinition=link.name in self.bodies), "definition"
            )
        yield replace(link, role="update")

    def _find_defining_role(self, link: Assertion) -> Role | None:
        """Return "definition" or "value" if `link` defines its left side, or None.

        For a name that is already defined, this also sets `link.is_redefinition`.
        """
        left, right, name = link.left.term, link.right.term, link.name
        defines_function = (
            isinstance(left, Call)
            and isinstance(left.argument, Var)
            and not (left.order or left.indices or left.argument.indices)
            and name not in (*BUILT_IN_FUNCTIONS, "abs")
            and (
                name not in STANDARD_FUNCTIONS
                or name in ("f", "σ")
                or right.array_names > left.array_names
            )
            and not link.formula.is_about_builtin
        )
        if (
            link.relation != "="
            or link.left.error
            or not (defines_function or is_general_entry(left))
        ):
            return None
        if not defines_function and is_constant(right) and not link.right.error:
            if link.source.cue == "conclude" and self._is_constrained(name):
                return None  # the solution of earlier hypotheses
            is_overridable_value = (
                name in self.value_names
                or name not in self.all_bodies
                or is_constant(self.all_bodies[name])
            )
            is_overridable_value |= name not in self.bodies and self.all_bodies.get(name) is right
            return (
                "value"
                if is_overridable_value and not left.free_symbols and not link.qualifiers
                else None
            )
        if is_array_listing(left, right):
            return None
        if name in collect_dependencies([right], {} if name in self.bodies else self.bodies):
            is_recursive = name not in self.bodies and left not in find_nodes(right, Var)
            is_permuted = any(
                e.name == name and set(e.indices) == set(left.children)
                for e in find_nodes(right, Var)
            )
            return "definition" if is_recursive and not is_permuted else None
        if name not in self.bodies or name in self.value_names:
            return "definition"
        if (
            any(isinstance(qualifier, Statement) for qualifier in link.qualifiers)
            or link.right.error
        ):
            return None
        model_names = collect_dependencies([self.bodies[name]], self.bodies) | self.bodies.keys()
        new_names = collect_dependencies([right], self.bodies) - model_names - STANDARD_FUNCTIONS
        has_new_names = bool(new_names - left.array_names) and not find_nodes(
            self.bodies[name], Gradient
        )
        # A general form, such as y = f(z), may be followed by a special one.
        body = self.bodies[name]
        arbitrary_functions = collect_names(body) - body.array_names - self.function_names
        arbitrary_functions -= collect_names(right)
        is_result = link.source.cue == "conclude" or "result" in link.source.introduction
        is_announced = self.has_prose and not is_result
        has_new_names |= bool(arbitrary_functions) and is_announced
        match body, right:  # `f(x) = σ(x)` and then `f(x) = tanh(x)`
            case Call(old, _, argument, 0), Call(new, _, other, 0) if argument is other:
                has_new_names |= old != new and link.source.follows_prose and not is_result
        if find_nodes(self.bodies[name], Gradient) and not find_nodes(right, Gradient):
            return None
        is_new_exercise = self.source_by_name[name].exercise < link.source.exercise
        previous, source = self.assertions[-1], link.source
        if previous.role == "definition" and previous.line == link.line:  # one list of definitions
            source = replace(source, follows_prose=previous.source.follows_prose)
        link.is_redefinition = is_redefinition(
            self.choices,
            source,
            name,
            has_new_names,
            self.source_by_name[name].introduction,
            is_new_exercise=is_new_exercise,
        )
        return "definition" if link.is_redefinition else None

    def _is_aside(self, link: Assertion) -> bool:
        """Return whether a sentence only mentions `link`, which defines an earlier input."""
        source = link.source
        is_mention = source.is_inline and source.cue not in ("reason", "conclude")
        if not is_mention or len(link.formula.sides) > 2 or link.name in self.bodies:
            return False
        is_input = any(link.name in body.array_names for body in self.bodies.values())
        is_circular = link.name in collect_dependencies([link.right.term], self.bodies)
        return is_input and (
            is_circular
            or self.choices.pick(link.span, link.name, "inline-definition", "aside") == "aside"
        )

    def _is_constrained(self, name: str) -> bool:
        """Return whether an earlier assumed equation contains the array `name`."""
        return any(
            name in assertion.left.term.array_names
            for assertion in self.assertions
            if assertion.role == "hypothesis" and assertion.relation == "="
        )

    def _add_definition(self, link: Assertion, role: Role) -> Iterator[Assertion]:
        """Record `link` as a definition and yield it, followed by an assertion for each guard.

        A guard after a comma is a separate assertion. One after "for" or "if" makes the definition
        partial, which is an error.
        """
        guards = [qualifier for qualifier in link.qualifiers if isinstance(qualifier, Statement)]
        ranges = tuple(qualifier for qualifier in link.qualifiers if qualifier not in guards)
        right = link.right
        if guards and self._is_defined_for_case(link, guards):
            guards = []
        if guards and link.source.has_condition_word:
            right = Side(
                right.span,
                error=link.span.create_error("partial-definition", name=link.name),
            )
        elif len(right.readings) > 1:
            rules = [f"reading-{n}" for n in range(len(right.readings))]
            reading_index = rules.index(
                self.choices.pick(link.span, link.name, *rules, key=link.span)
            )
            right = replace(right, readings=right.readings[reading_index : reading_index + 1])
        if link.formula.recurrence and (initial := link.formula.recurrence.initial):
            right = right.map(lambda step: WithInitial(step, initial.term))
            right = Side(right.span, error=initial.error) if initial.error else right
        self.bodies[link.name], self.source_by_name[link.name] = right.term, link.source
        (self.value_names.add if role == "value" else self.value_names.discard)(link.name)
        yield replace(link, role=role, right=right, qualifiers=ranges)
        for guard in () if right.error else guards:
            left, operator, bound = guard.fields
            guard_assertion = replace(
                link, left=link.left.replace_term(left), relation=operator, qualifiers=()
            )
            guard_assertion = replace(guard_assertion, right=link.right.replace_term(bound))
            is_independent_of_definitions = self.bodies.keys().isdisjoint(guard.array_names)
            yield replace(
                guard_assertion, role="hypothesis" if is_independent_of_definitions else "claim"
            )

    def _is_defined_for_case(self, link: Assertion, guards: Sequence[Statement]) -> bool:
        """Return whether a sentence states when the only equation `link` for a name applies."""
        conditions, left = link.source.conditions, link.left.term
        return (
            isinstance(left, Var)
            and self.equation_counts[link.name] == 1
            and any(condition.span.line < link.source.span.line for condition in conditions)
            and all(guard.array_names for guard in guards)
        )

    def _find_reverse_definition(self, link: Assertion) -> Assertion | None:
        """Return `∂E/∂z = −δ` as a definition of δ, if δ is undefined and not a model input."""
        match link.left.term, link.right.term:  # σ(w x) = σ(z) defines z
            case Call(name, _, inner, 0), Call(other, _, Var() as argument, 0) if name == other:
                sides = link.left.replace_term(inner), link.right.replace_term(argument)
                link = replace(link, left=sides[0], right=sides[1])
        right = link.right.term
        entry = strip_sign(right)
        if not is_general_entry(entry) or not isinstance(entry, Var) or link.relation != "=":
            return None
        left = link.left.term
        is_defined = entry.name in self.all_bodies or entry.name in self.bodies
        is_input = entry.name in self.inputs and get_stem(entry.name) != "δ"
        is_input |= entry.name in self.problem_names
        is_input |= entry.name in collect_dependencies([left], self.bodies)  # as Huber's δ is
        left_names = left.array_names | collect_names(link.formula.sides[0].term)
        uses_model_names = find_nodes(left, Gradient) or not self.bodies.keys().isdisjoint(
            left_names
        )
        has_cue = link.source.cue == "define"
        if link.source.follows_prose and is_required_output(left, entry.name, self.bodies):
            is_input, has_cue = entry.name in self.problem_names, True
        if (
            is_defined
            or is_input
            or link.error
            or not (uses_model_names or has_cue)
            or left.free_symbols != entry.free_symbols
        ):
            return None
        body = link.left.map(Neg) if isinstance(right, Neg) else link.left
        return replace(link, left=link.right.replace_term(entry), right=body)

    def _match_new_names(self, link: Assertion) -> dict[Var, Term] | None:
        """Return the values of the names that first occur at the end of the chain of `link`."""
        if link.is_first_link or link.relation != "=" or link.error:
            return None
        earlier_name_sets = (node.array_names for a in self.assertions for node in a.nodes)
        used_names = link.left.term.array_names.union(
            self.all_bodies, self.inputs, *earlier_name_sets
        )
        new_names = link.right.term.array_names - used_names
        values = match_new_names(link.right.term, link.left.term, new_names) if new_names else None
        # A name for one other name, or for a number, is more likely a misspelling.
        return (
            values
            if values
            and all(
                len(find_nodes(v, Var)) > 1 and v.free_symbols == e.free_symbols
                for e, v in values.items()
            )
            else None
        )

    def _is_hypothesis(self, link: Assertion) -> bool:
        """Return whether `link` is a hypothesis.

        An assumption that the definitions decide is a claim.
        """
        source, terms = link.source, (link.left.term, link.right.term)
        if link.error or link.relation == "≈" or any(find_nodes(term, Gradient) for term in terms):
            return False
        names = set[str]().union(*map(collect_names, terms))
        defined_names = names & (self.bodies.keys() | self.all_bodies.keys()) - self.value_names
        defined_names -= {link.name} - self.bodies.keys()
        is_constraint = link.relation != "=" or any(map(is_constant, terms))
        if names and names - STANDARD_FUNCTIONS <= self.value_names:
            return False
        if source.cue == "assume":
            return is_constraint or (not defined_names and link.is_first_link)
        match terms[0]:
            case Var(name, indices) if ZERO in indices and source.cue == "define":
                return name in self.inputs and not defined_names  # as in "let w_0j = θ_j"
        if names <= source.quantified_names:
            return False
        uses_builtin = not names.isdisjoint(STANDARD_FUNCTIONS - {"f"})
        has_one_array = len(set[str]().union(*(term.array_names for term in terms))) == 1
        is_given_value = is_constraint or (has_one_array and len(link.formula.sides) == 2)
        is_given_value &= link.is_first_link or link.relation != "="
        if (
            defined_names
            or uses_builtin
            or not is_given_value
            or not any(term.array_names for term in terms)
        ):
            return False
        if _is_symmetry(link) and source.cue not in ("conclude", "goal"):
            return link.name in self.inputs
        is_entry = isinstance(terms[0], Var) and bool(terms[0].indices) and link.relation == "="
        is_stated_as_premise = source.cue in ("reason", "define") or (
            source.follows_prose and source.cue != "conclude"
        )
        is_stated_as_premise |= (
            link.relation != "=" and source.is_display and "supposition" in source.topics
        )
        if link.relation != "=" and source.cue != "conclude" and self.assertions:
            is_stated_as_premise |= self.assertions[-1].role == "hypothesis" and source.is_display
        uses_model_names = not self.inputs.isdisjoint(names) or link.relation != "="
        return (is_stated_as_premise and uses_model_names) or (
            is_entry and is_constraint and link.name in self.inputs
        )


def _is_right_side_definition(link: Assertion) -> bool:
    """Return whether `link` names an expression, as `δ x := g` does."""
    return not link.name and is_general_entry(link.right.term)


def _is_symmetry(link: Assertion) -> bool:
    """Return whether `link` is `w_ij = w_ji` or `W = Wᵀ`."""
    entry = link.left.term
    if not isinstance(entry, Var) or link.relation != "=":
        return False
    transposes = Var(entry.name, entry.indices[::-1]), ArrayOperation("transpose", (entry,))
    return link.right.term in transposes


def _is_induction_case(link: Assertion) -> bool:
    """Return whether `link` only names a case in a sentence, as in "for n = k + 1"."""
    base = split_offset(link.right.term).base
    is_induction_variable = (
        link.name in ("n", "m", "l", "t", "L", "M", "N", "T") and not link.left.term.children
    )
    return link.source.is_inline and is_induction_variable and base in (Var("k", ()), Symbol("k"))


def _is_label_description(link: Assertion) -> bool:
    """Return whether `link` is like the "y_c = 1" of a sentence, which is about one class only."""
    is_label = get_stem(link.name) in ("y", "t") and bool(link.left.term.free_symbols)
    is_code = link.relation == "=" and link.right.term in (ZERO, ONE) and link.is_first_link
    return is_label and is_code and link.source.is_inline and link.source.cue != "assume"


def is_array_listing(left: Term, right: Term) -> bool:
    """Return whether `left = right` only lists an array's entries, as in `x = (x_1, …, x_n)`."""
    if isinstance(left, Var) and isinstance(right, Var) and len(right.free_symbols) == 2:
        return not left.indices and left.name.lower() == right.name.lower()  # as in `W = (w_ij)`
    while isinstance(right, (ArrayOperation, Tabulate)):
        right = right.body if isinstance(right, Tabulate) else right.operands[0]
        if (
            isinstance(right, Var)
            and isinstance(left, Var)
            and right.free_symbols - left.free_symbols
        ):
            return get_stem(right.name).lower() == get_stem(left.name).lower()
    return False

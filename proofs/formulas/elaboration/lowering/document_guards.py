"""Refutation guards that depend on the order of a document's lines or on its inferred shapes."""

from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise

from proofs.formulas.algebra.activations import STANDARD_FUNCTIONS
from proofs.formulas.algebra.factors import get_terms, list_factors
from proofs.formulas.algebra.identifiers import append_word, split_name
from proofs.formulas.algebra.traversal import find_nodes
from proofs.formulas.elaboration.conventions import LOCAL_SUFFIX, is_loss
from proofs.formulas.elaboration.dependencies import collect_names
from proofs.formulas.elaboration.lowering.claim_kinds import (
    is_derivative,
    is_numeric,
    is_other_optimizer,
    is_possible_assumption,
)
from proofs.formulas.elaboration.lowering.notation_guards import (
    find_notation_guard,
    has_omitted_cases,
)
from proofs.formulas.elaboration.module import RefutationGuard
from proofs.formulas.elaboration.prose.statements import DocumentStatements, SourceFormula
from proofs.formulas.elaboration.resolution.assertions import Assertion
from proofs.formulas.elaboration.resolution.roles import is_constant
from proofs.formulas.elaboration.resolution.values import is_closed
from proofs.formulas.elaboration.resolved_tree import ArrayOperation, Gradient
from proofs.formulas.elaboration.shapes.equations import Equation
from proofs.formulas.elaboration.shapes.indexed_model import IndexedModel
from proofs.formulas.syntax.flattening import flatten_expression
from proofs.kernel.terms import ONE, ZERO, Call, Div, Num, Partial, Sum, Term, Var

_ACTIVATION_NAMES = {"sigmoid": "σ", "tanh": "tanh", "relu": "relu"}  # by their kind in `cues.toml`
_NONLINEAR_KINDS = frozenset({*_ACTIVATION_NAMES, "softmax"})


class DocumentGuardFinder:
    """Finds the refutation guards that require the whole document."""

    def __init__(self, model: IndexedModel, statements: DocumentStatements) -> None:
        self.has_prose, self.topics = statements.has_prose, statements.topics
        assertions = model.assertions
        self.size_names = model.axes.context.arrays.keys()
        self.value_names = {a.name for a in assertions if a.role == "value"}
        self.example_sizes = {a.name for a in assertions if a.role == "unchecked"}  # as in `m = 3`
        self.unapplied_conditions = [
            a
            for a in assertions
            if a.source.is_conditional and (a.source.cue != "conclude" or _is_restored(a))
            if a.role in ("unchecked", "claim") or (a.role == "hypothesis" and a.qualifiers)
        ]
        self.case_lines = {  # with the next line, which may be blank
            a.line + offset for a in assertions if a.source.conditions for offset in (0, 1)
        }
        self.consequences = {  # the formulas that follow a remark such as "we require r = 0"
            later.formula
            for a, later in pairwise(assertions)
            if a.role == "claim" and a.source.is_inline and len(a.formula.sides) == 2
            if a.name and a.relation == "=" and is_constant(a.right.term)
            if later.source.cue == "conclude" and not (is_derivative(later) or is_numeric(later))
        }
        self.has_stationary_point = any(a.is_stationary for a in assertions)
        self.proof_start = min((proof.start for proof in statements.proofs), default=None)
        self.last_hypothesis = max(
            (a.line for a in assertions if a.role == "hypothesis"), default=0
        )
        definitions = {a: e.right for a, e in model.equations.items() if a.role == "definition"}
        self.bodies = {a.name: body for a, body in definitions.items()}
        self.model_arrays = set[str]().union(
            *(body.array_names for a, body in definitions.items() if not a.formula.updated_weight)
        )
        self.padded_names = {  # data with an entry 0 that a sum in a definition leaves out
            entry.name
            for total in (s for body in definitions.values() for s in find_nodes(body, Sum))
            for entry in find_nodes(total.body, Var)
            if total.over.low is ONE and entry.indices[:1] == (total.over.index,)
            if len(axes := model.axes.shapes.get(entry.name, ())) > 1 and axes[0].low is ZERO
        }
        losses = [a for a in definitions if is_loss(a.name)]
        self.loss_lines = {loss.name: loss.line for loss in losses}
        self.array_losses = {  # sums to which inference added a free index
            loss.name
            for loss in losses
            if loss.name in ("E", "L", "J", "C") and find_nodes(loss.right.term, Sum)
            if model.equations[loss].left.free_symbols - loss.left.term.free_symbols
        }
        self.function_lines = {
            a.name: a.line
            for a in reversed(assertions)
            if a.role == "definition" and isinstance(a.left.term, Call) and a.source.cue != "reason"
        }
        self.activation_kinds = {  # by line, those that the introduction of its formula names
            a.source.span.line: kinds
            for a in assertions
            if (kinds := a.source.introduction & _NONLINEAR_KINDS)
        }
        self.first_calculations = {  # the first formula that gives each quantity a number
            a.formula.terms[0]: a.formula for a in reversed(assertions) if is_closed(a.right.term)
        }
        self.updates = dict(_track_updates(assertions))
        self.replaced_functions = dict(_track_replaced_functions(assertions))
        self.output_derivatives = {  # the σ′(a) of `σ′(a) = …`, for `a = σ(z)`
            call
            for a in assertions
            if isinstance(call := a.left.term, Call) and call.order and a.is_first_link
            for name in call.argument.array_names
            if isinstance(body := self.bodies.get(name.removesuffix(LOCAL_SUFFIX)), Call)
            if body.name == call.name
        }

    def find_refutation_guard(
        self,
        claim: Assertion,
        equation: Equation,
        dependencies: set[str],
        defined_names: Collection[str],
    ) -> RefutationGuard | None:
        """Return a refutation guard for `claim`, or None.

        Args:
            claim: The assertion to be checked.
            equation: Its most likely reading.
            dependencies: The names that it depends on, transitively.
            defined_names: The names whose definitions are in scope.
        """
        is_newton_step = "newton" in self.topics and any(
            quotient.denominator.array_names for quotient in find_nodes(claim.right.term, Div)
        )
        if claim.role == "update" and (
            is_newton_step or is_other_optimizer(claim, equation, self.bodies, self.model_arrays)
        ):
            return RefutationGuard("other-optimizer")
        stated_values = self.value_names.intersection(dependencies, defined_names)
        if stated_values and "generality" in claim.source.topics and not is_numeric(claim):
            return RefutationGuard("general-after-value", min(stated_values), blocks_proof=True)
        if any(self.output_derivatives.intersection(find_nodes(n, Call)) for n in claim.nodes):
            return RefutationGuard("output-derivative")
        is_aside = "aside" in claim.source.introduction and claim.source.follows_prose
        is_aside |= not self.replaced_functions[claim].isdisjoint(collect_names(claim.left.term))
        if is_aside or self._lacks_named_activation(claim, dependencies):
            return RefutationGuard("aside")
        if (
            is_possible_assumption(claim)
            or claim.formula in self.consequences
            or self._has_unapplied_condition(claim)
            or self._is_linear_constraint(claim, dependencies, defined_names)
            or self._is_other_instance(claim, dependencies)
            or self._is_about_dimensions(claim)
            or self._is_bound_on_input(claim)
            or self._is_before_premise(claim, equation)
            or (
                self.has_prose
                and any(self.function_lines.get(n, 0) > claim.line for n in dependencies)
            )
            or self._has_inferred_indices(claim, equation, dependencies)
        ):
            return RefutationGuard("uncertain")
        terms = [equation.left, *(self.bodies[n] for n in dependencies & self.bodies.keys())]
        if guard := find_notation_guard(claim, terms, self.topics):
            return guard
        follows_case = claim.source.follows_prose and claim.line - 1 in self.case_lines
        if follows_case and has_omitted_cases(claim, terms):
            return RefutationGuard("case-in-words")
        updated_names, is_later_iteration = self.updates[claim]
        if not is_numeric(claim) and not (is_later_iteration and is_constant(claim.right.term)):
            return None
        value_names = self.value_names & dependencies
        if later_names := value_names.difference(defined_names):
            return RefutationGuard("later-value", min(later_names))
        changed_names = {
            name
            for name in value_names & updated_names
            if append_word(name, "new") not in claim.left.term.array_names
        }
        return (
            RefutationGuard("new-value", min(changed_names), blocks_proof=is_later_iteration)
            if changed_names
            else None
        )

    def _lacks_named_activation(self, claim: Assertion, dependencies: set[str]) -> bool:
        """Return whether the sentence before `claim` names an activation that it lacks."""
        terms = [
            *claim.formula.terms[:1],
            *(self.bodies[n] for n in dependencies & self.bodies.keys()),
        ]
        kinds = self.activation_kinds.get(claim.source.span.line)
        names = {call.name for term in terms for call in find_nodes(term, Call)} - {"log"}
        if not kinds or not isinstance(terms[0], Gradient):
            return False
        return names <= {_ACTIVATION_NAMES[kind] for kind in _ACTIVATION_NAMES.keys() - kinds}

    def _has_unapplied_condition(self, claim: Assertion) -> bool:
        """Return whether `claim` has "if A" in its sentence, and A is not assumed in it."""
        others = (other for other in self.unapplied_conditions if other.line == claim.line)
        return any(
            _is_restored(other) or (claim.source.is_conditional and other.span < claim.source.span)
            for other in others
        )

    def _is_linear_constraint(
        self, claim: Assertion, dependencies: set[str], defined_names: Collection[str]
    ) -> bool:
        """Return whether `claim` is a row of a system to be solved, such as `x_1 − x_2 = 1`."""
        left, right, source = claim.left.term, claim.right.term, claim.source
        is_linear = all(map(_is_linear_term, (*get_terms(left), *get_terms(right))))
        # Without a hypothesis to derive it from, a later value may be the solution of the system.
        value_names = self.value_names if self.last_hypothesis else set(defined_names)
        unknowns = dependencies - self.bodies.keys() - value_names - STANDARD_FUNCTIONS
        has_proof = self.proof_start is not None
        is_row = is_constant(right) if claim.relation == "=" else has_proof or "xor" in self.topics
        is_derived = self.has_stationary_point or source.cue in ("conclude", "goal")
        is_derived |= has_proof and claim.span.start >= (self.proof_start or 0)
        is_alone = len(claim.formula.sides) == 2 and not (claim.qualifiers or claim.is_assumed)
        return is_linear and len(unknowns) > 1 and is_row and is_alone and not is_derived

    def _is_other_instance(self, claim: Assertion, dependencies: set[str]) -> bool:
        """Return whether `claim` computes a quantity for inputs that the text may give in words.

        Either an input has no value, or words introduce a second calculation of that quantity.
        """
        left, right = claim.left.term, claim.right.term
        if is_derivative(claim) or claim.role != "claim" or claim.relation not in "=≈":
            return False
        is_repeated = self.first_calculations.get(left, claim.formula) is not claim.formula
        is_repeated |= "after_update" in claim.source.topics
        inputs = dependencies - self.bodies.keys() - self.value_names - STANDARD_FUNCTIONS
        is_entry = isinstance(left, Var) and bool(left.indices)
        has_decimal = any(number.places for number in claim.formula.find_nodes(Num))
        lacks_value = has_decimal and bool(inputs) and not (self.last_hypothesis or is_entry)
        is_recalculated = isinstance(left, Var) and is_repeated and claim.source.follows_prose
        return is_closed(right) and (lacks_value or is_recalculated)

    def _is_about_dimensions(self, claim: Assertion) -> bool:
        """Return whether `claim` is an inline equation of sizes, as in `(m×n)(n×1) = m×1`."""
        names = claim.left.term.array_names | claim.right.term.array_names
        return (
            claim.source.is_inline
            and bool(names)
            and "×" in flatten_expression(claim.source.chain)
            and names.isdisjoint(self.bodies.keys() | self.model_arrays - self.size_names)
        )

    def _is_bound_on_input(self, claim: Assertion) -> bool:
        """Return whether `claim` only bounds an input of the model, as a condition would."""
        is_input = claim.name in self.model_arrays - self.bodies.keys() - self.value_names
        is_bound = claim.relation not in "=≈" and is_constant(claim.right.term)
        is_unconstrained = not self.last_hypothesis and claim.source.cue != "conclude"
        return is_input and is_bound and is_unconstrained and claim.is_first_link

    def _is_before_premise(self, claim: Assertion, equation: Equation) -> bool:
        """Return whether `claim` is a goal before its hypotheses, or an update before its loss."""
        if claim.role != "update":
            return claim.source.cue == "goal" and self.last_hypothesis > claim.line
        precedes_loss = any(
            self.loss_lines.get(name, 0) > claim.line for name in equation.left.array_names
        )
        return precedes_loss and self.has_prose and not find_nodes(equation.right, Partial)

    def _has_inferred_indices(
        self, claim: Assertion, equation: Equation, dependencies: set[str]
    ) -> bool:
        """Return whether `claim` depends on an index or a size that may be inferred wrongly."""
        formula = claim.formula
        entries = (entry for node in claim.nodes for entry in find_nodes(node, Var))
        has_literal_index = any(
            isinstance(index, Num) for entry in entries for index in entry.indices
        )
        mixes_index_and_array_notation = formula.has_implicit_index and any(
            formula.find_nodes(ArrayOperation)
        )
        return (
            (has_literal_index and not self.example_sizes.isdisjoint(dependencies))
            or (
                mixes_index_and_array_notation
                and not equation.right.free_symbols
                <= claim.left.term.free_symbols | equation.left.free_symbols
            )
            or any(op.array_names & self.padded_names for op in formula.find_nodes(ArrayOperation))
            or (self.has_prose and not self.array_losses.isdisjoint(dependencies))
        )


def _is_restored(condition: Assertion) -> bool:
    """Return whether an earlier stage made `condition` a claim that is never refuted."""
    return bool(condition.supposition) or condition.is_uncertain or condition.source.is_uncertain


def _is_linear_term(term: Term) -> bool:
    factors = [factor for factor in list_factors(term) if not is_constant(factor)]
    return len(factors) <= 1 and all(type(f) is Var and not f.free_symbols for f in factors)


def _track_replaced_functions(
    assertions: Sequence[Assertion],
) -> Iterator[tuple[Assertion, frozenset[str]]]:
    """Yield each assertion with the functions that a redefinition removed from the model.

    After `a = g(z)`, the name g may denote the activation of a later `a = tanh(z)`, or one that a
    later sentence names.
    """
    calls: dict[str, set[str]] = {}  # by defined name
    kinds: dict[str, frozenset[str]] = {}  # by function name, those named before its definition
    replaced_names = frozenset[str]()
    for assertion in assertions:
        new_kinds = assertion.source.introduction & _NONLINEAR_KINDS
        replaced_names |= {
            n for n, old in kinds.items() if new_kinds and old and not old & new_kinds
        }
        if assertion.role == "definition" and isinstance(assertion.left.term, Call):
            kinds[assertion.name] = new_kinds
        if assertion.role == "definition":
            names = {call.name for call in find_nodes(assertion.right.term, Call)}
            replaced_names |= calls.get(assertion.name, names) - STANDARD_FUNCTIONS.difference("f")
            replaced_names -= {assertion.name, *names}
            calls[assertion.name] = names
        yield assertion, replaced_names & calls.keys()


def _track_updates(
    assertions: Sequence[Assertion],
) -> Iterator[tuple[Assertion, tuple[frozenset[str], bool]]]:
    """Yield each claim with the weights updated before it, and whether a new iteration began.

    An increment Δw changes its weight only once a new iteration begins.
    """
    updated_names, is_later_iteration = frozenset[str](), False
    sources: dict[str, SourceFormula] = {}  # of the formula that gave each weight a new value
    counts: dict[Term, int] = {}  # the number of updated weights at each term's first claim
    for assertion in assertions:
        formula = assertion.formula
        if assertion.role in ("definition", "value"):
            updated_names -= {assertion.name}
        elif assertion.role not in ("hypothesis", "unchecked"):
            is_repeated = counts.setdefault(formula.terms[0], len(updated_names)) < len(
                updated_names
            )
            is_new_value = formula.updated_weight or split_name(assertion.name).word.endswith("new")
            is_later_iteration |= is_repeated and not is_new_value
            is_later_iteration |= bool(updated_names) and "iteration" in formula.source.topics
            changed_names = frozenset(
                name
                for name in updated_names
                if is_later_iteration or sources.get(name, formula.source) is not formula.source
            )
            yield assertion, (changed_names, is_later_iteration and bool(updated_names))
            if formula.updated_weight and assertion.right is formula.sides[-1]:
                updated_names |= {formula.updated_weight.name}
                if not min(formula.terms[0].array_names, default="").startswith("Δ"):
                    sources[formula.updated_weight.name] = formula.source

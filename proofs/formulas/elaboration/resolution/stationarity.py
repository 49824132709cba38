"""Recognizing the links that set a derivative to zero, or solve for a stationary point."""

import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import replace

from proofs.formulas.algebra.identifiers import split_name
from proofs.formulas.algebra.traversal import find_nodes
from proofs.formulas.elaboration.choices import Choices
from proofs.formulas.elaboration.conventions import PARAMETER_STEMS, get_stem
from proofs.formulas.elaboration.dependencies import collect_dependencies
from proofs.formulas.elaboration.prose.statements import SourceFormula
from proofs.formulas.elaboration.resolution.assertions import Assertion
from proofs.formulas.elaboration.resolved_tree import Gradient, ResolvedFormula
from proofs.kernel.terms import ZERO, Call, Pow, Term, Var

_ESTIMATOR_WORDS = frozenset(["ml", "mle", "map", "ls", "ols", "ridge", "opt"])


def get_estimated_name(name: str) -> str:
    """Return the w of `w*`, `ŵ` or `ŵ_MLE`, or "" if `name` is not that of an estimate."""
    parts = split_name(name)
    stem = unicodedata.normalize("NFD", parts.stem).replace("\u0302", "")
    word = "" if parts.word.lower() in _ESTIMATOR_WORDS else parts.word
    label = "" if parts.label == "star" else parts.label
    base_name = str(parts._replace(stem=stem, word=word, label=label))
    return "" if base_name == name else base_name


def list_early_solutions(formulas: Sequence[ResolvedFormula]) -> list[ResolvedFormula]:
    """Return each `w* = A⁻¹ b` in `formulas` that precedes the first derivative in w."""
    first_indices = {
        name: index
        for index, formula in reversed(list(enumerate(formulas)))
        for gradient in formula.find_nodes(Gradient)
        for name in gradient.variable.array_names
    }
    return [
        formula
        for index, formula in enumerate(formulas)
        if isinstance(left := formula.terms[0], Var)
        and index < first_indices.get(get_estimated_name(left.name) or left.name, 0)
        and any(power.exponent == -1 for power in formula.find_nodes(Pow))
    ]


def move_zero_to_end(formula: ResolvedFormula) -> ResolvedFormula:
    """Rewrite `0 = ∂E/∂w = …` as `∂E/∂w = … = 0`."""
    zero, *sides = formula.sides
    signs = {sign.text for sign in formula.relations}
    if zero.term is not ZERO or not isinstance(sides[0].term, Gradient) or signs != {"="}:
        return formula
    first_sign, *relations = formula.relations
    return replace(formula, sides=(*sides, zero), relations=(*relations, first_sign))


class StationarityTracker:
    """Tracks the derivatives that a document has computed, and those that it has set to zero.

    Args:
        choices: Selects among interpretations.
        bodies: The definitions so far. The caller updates this dictionary in place.
        all_bodies: The definitions of the whole document.
        inputs: The names that those definitions use.
        last_source: The last formula of the document.
        has_prose: Whether any formula of the document follows prose.
    """

    def __init__(
        self,
        choices: Choices,
        bodies: dict[str, Term],
        all_bodies: dict[str, Term],
        inputs: set[str],
        last_source: SourceFormula | None,
        *,
        has_prose: bool,
    ) -> None:
        self.choices, self.bodies, self.all_bodies = choices, bodies, all_bodies
        self.inputs, self.last_source, self.has_prose = inputs, last_source, has_prose
        self.gradients: list[Gradient] = []  # computed by earlier claims
        self.stationary_names: set[str] = set()  # the variables whose derivative is set to zero

    def normalize_optimum(self, formula: ResolvedFormula) -> ResolvedFormula:
        """After a derivative in w, rewrite `w*` and `ŵ` as w at a stationary point."""
        gradients = [*self.gradients, *formula.find_nodes(Gradient)]
        variables = set[str]().union(*(gradient.variable.array_names for gradient in gradients))
        model_names = collect_dependencies(gradients, self.all_bodies)
        left = formula.terms[0]
        is_solution = isinstance(left, Var) and left.name not in self.inputs
        right_names = formula.terms[1].array_names
        is_stationary = bool(self.stationary_names) or "stationary" in formula.source.topics
        base_names = {
            entry.name: base_name
            for entry in formula.find_nodes(Var)
            if (base_name := get_estimated_name(entry.name)) in variables
            if base_name not in right_names or entry is not left
            if entry.name not in model_names and (is_stationary or (is_solution and entry is left))
        }
        if not base_names:
            return formula
        source = replace(formula.source, topics=formula.source.topics | {"stationary"})
        return replace(formula, source=source).map(
            lambda t: Var(base_names.get(t.name, t.name), t.indices) if isinstance(t, Var) else t
        )

    def is_possibly_stationary(self, link: Assertion) -> bool:
        """Return whether `… = 0` may set another derivative to zero without naming it."""
        first = link.formula.sides[0]
        starts_new_equation = (
            link.is_first_link and link.source.cue != "conclude" and self.has_prose
        )
        may_be_derivative = bool(first.error) or (
            bool(self.stationary_names) and starts_new_equation
        )
        if isinstance(first.term, Gradient):
            is_repeated = first.term in self.gradients and link.source is self.last_source
            may_be_derivative = is_repeated and link.is_first_link and not link.qualifiers
        return may_be_derivative and link.right.term is ZERO

    def is_implicit_stationarity(self, link: Assertion, is_last: bool) -> bool:
        """Return whether `link` is an equation that must follow from "set derivatives to zero"."""
        left = link.left.term
        is_constraint = (link.right.term is ZERO and is_last) or (
            link.is_first_link
            and "stationary" in link.source.topics
            and not isinstance(left, (Var, Call))
            and not find_nodes(left, Gradient)
        )
        has_cue = "stationary" in link.source.topics or (
            bool(self.stationary_names)
            and link.source.follows_prose
            and link.source.cue != "conclude"
        )
        starts_with_gradient = isinstance(link.formula.sides[0].term, Gradient)
        is_equation = is_constraint and link.relation == "=" and not link.qualifiers
        return is_equation and has_cue and bool(self.gradients) and not starts_with_gradient

    def list_unconstrained_gradients(self) -> list[Gradient]:
        """Return the derivatives of the latest objective that are not yet set to zero."""
        objective = self.gradients[-1].body
        gradients = [gradient for gradient in self.gradients if gradient.body is objective]
        # The equation may be for a parameter whose derivative is not in the document.
        if self.stationary_names:
            names = collect_dependencies([objective], self.bodies) - self.bodies.keys()
            entries = (e for body in self.bodies.values() for e in find_nodes(body, Var))
            scalars = (e for e in entries if e.name in names and not e.indices)
            gradients += (
                Gradient(objective, e) for e in scalars if get_stem(e.name) in PARAMETER_STEMS
            )
        return [
            g
            for g in dict.fromkeys(gradients)
            if self.stationary_names.isdisjoint(g.variable.array_names)
        ]

    def assume_stationary_point(self, link: Assertion, gradient: Gradient) -> Assertion:
        self.stationary_names |= gradient.variable.array_names
        return replace(
            link,
            role="hypothesis",
            left=link.left.replace_term(gradient),
            right=link.right.replace_term(ZERO),
            qualifiers=(),
            is_stationary=True,
            is_implied=True,
        )

    def is_explicit_stationarity(self, link: Assertion, is_last: bool) -> bool:
        """Return whether `link` sets a derivative to zero: `∂E/∂w = … = 0` or `let ∂E/∂w = 0`."""
        source = link.source
        if link.right.term is not ZERO or link.relation != "=" or not is_last or link.qualifiers:
            return False
        has_cue = "stationary" in source.topics or source.cue in ("define", "assume")
        first = link.formula.sides[0].term
        if not isinstance(first, Gradient):
            return False
        if has_cue or source.is_problem_statement:
            return has_cue
        has_computed_derivative = (
            not link.is_first_link
            and not find_nodes(link.left.term, Gradient)
            and bool(link.left.term.array_names)
        )
        is_solved_later = not first.variable.array_names.isdisjoint(
            self.all_bodies.keys() - self.bodies.keys()
        )
        is_conclusion = source.cue == "conclude" or source.topics & {"general", "universal"}
        if is_conclusion and link.is_first_link and source is self.last_source:
            return False  # no later formula uses the stationary point
        if not (has_computed_derivative or is_solved_later or first in self.gradients):
            return False
        interpretation = self.choices.pick(
            link.span, "", "zero-derivative", "stationary-point", key=link.span
        )
        return interpretation == "stationary-point"

    def is_solution(self, link: Assertion) -> bool:
        """Return whether `link` solves for an earlier derivative's variable, using model names."""
        if link.relation != "=" or not isinstance(link.left.term, Var) or link.name in self.bodies:
            return False
        if link.name in self.stationary_names:
            return True
        matching_gradients = [
            part for part in self.gradients if link.name in part.variable.array_names
        ]
        model_names = collect_dependencies([part.body for part in matching_gradients], self.bodies)
        names = link.right.term.array_names - {"I"}
        may_be_solution = bool(names) or "stationary" in link.source.topics
        return (
            link.name in model_names
            and may_be_solution
            and names <= model_names
            and not link.right.error
        )

    def classify_solution(self, link: Assertion) -> Iterator[Assertion]:
        """Yield `link` as a claim, after the stationarity hypothesis if that is still missing."""
        if link.name not in self.stationary_names:
            gradient = next(
                p for p in reversed(self.gradients) if link.name in p.variable.array_names
            )
            link.is_uncertain = "stationary" not in link.source.topics
            yield self.assume_stationary_point(link, gradient)
        yield link

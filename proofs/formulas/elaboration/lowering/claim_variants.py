"""Alternative readings of a claim that keep its formula and change its guards or subject."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from proofs.formulas.algebra.traversal import find_nodes, replace_terms
from proofs.formulas.elaboration.choices import Interpretation
from proofs.formulas.elaboration.lowering.step_derivatives import iter_immediate_readings
from proofs.formulas.elaboration.lowering.update_directions import list_summands
from proofs.formulas.elaboration.resolution.assertions import Assertion
from proofs.formulas.elaboration.resolved_tree import Gradient
from proofs.formulas.elaboration.shapes.equations import Equation
from proofs.kernel.calculus import create_identity_delta, differentiate_term
from proofs.kernel.context import Context
from proofs.kernel.terms import Delta, Mul, Partial, Relation, Symbol, Term, Var, substitute_symbols

_CLASS_INDEX = Symbol("y")


@dataclass(frozen=True)
class VariantFinder:
    """Generates the variants of claims under one set of `definitions`."""

    definitions: Mapping[str, Equation]
    chain_factors: frozenset[tuple[frozenset[str], str]]  # the derivatives in chain-rule products
    diagonal_derivatives: frozenset[tuple[str, str]]  # those that a formula gives for equal indices
    topics: frozenset[str]
    has_prose: bool

    def list_variants(
        self,
        assertion: Assertion,
        equation: Equation,
        context: Context,
        values: Sequence[Assertion],
    ) -> Iterator[Equation]:
        """Yield the variants of `equation`, which is the most likely reading of `assertion`.

        `values` are the value assignments that occur in the prose before `assertion`.
        """

        def create_variant(rule: str, subject: str = "", **changes: object) -> Equation:
            rules = (*equation.interpretations, Interpretation(rule, assertion.span, subject))
            return replace(equation, interpretations=rules, **changes)  # type: ignore[arg-type]

        if qualifiers := assertion.formula.case_qualifiers:
            rule = "continued-case" if assertion.source.is_inside_case else "possible-case"
            yield create_variant(rule, qualifiers=(*equation.qualifiers, *qualifiers))
        match assertion.formula.terms[0]:
            case Gradient(Var(output, (row,)), Var(variable, (column,))) if (
                row is not column
                and (output, variable) in self.diagonal_derivatives
                and assertion.source.topics.isdisjoint(["general", "universal"])
                and not find_nodes(equation.right, Delta)
                and not any(isinstance(q, Relation) for q in equation.qualifiers)
            ):
                qualifiers = (*equation.qualifiers, Relation(row, "≠", column))
                yield create_variant("off-diagonal", qualifiers=qualifiers)
        stated_values = [
            value
            for value in values
            if value.source.cue in ("assume", "define") and "example" not in value.source.topics
        ]
        if applied_values := stated_values or values:
            guards = (Relation(v.left.term, "=", v.right.term) for v in applied_values)
            yield create_variant(
                "stated-value" if stated_values else "possible-case",
                ", ".join(value.name for value in applied_values),
                qualifiers=(*equation.qualifiers, *guards),
            )
        free_symbols = equation.left.free_symbols | equation.right.free_symbols
        for symbol in (
            sorted(free_symbols - {_CLASS_INDEX}, key=str) if _CLASS_INDEX in free_symbols else ()
        ):
            class_guard = Relation(symbol, "=", _CLASS_INDEX)
            yield create_variant("possible-case", qualifiers=(*equation.qualifiers, class_guard))
        has_single_sample_cue = "single_sample" in self.topics
        if has_single_sample_cue or assertion.formula.has_implicit_index:
            for left in self._list_single_samples(equation):
                yield create_variant(
                    "single-sample" if has_single_sample_cue else "possible-single-sample",
                    left=left,
                )
        if assertion.formula.sequence_names:
            readings = iter_immediate_readings(assertion, equation, context, self.definitions)
            yield from (create_variant(rule, left=a, right=b) for rule, a, b in readings)
        partials = [part for node in equation.nodes[:2] for part in find_nodes(node, Partial)]
        direct_derivatives = {
            p: d for p in partials if (d := self._differentiate_directly(context, p))
        }
        are_chain_rule_factors = all(
            (part.body.array_names, part.wrt.name) in self.chain_factors
            for part in direct_derivatives
        )
        if not direct_derivatives or not (are_chain_rule_factors or self.has_prose):
            return
        for subset in dict.fromkeys(
            [tuple(direct_derivatives), *zip(direct_derivatives, strict=True)]
        ):
            replacements: dict[Term, Term] = {p: direct_derivatives[p] for p in subset}
            left, right = (replace_terms(s, replacements) for s in (equation.left, equation.right))
            yield create_variant(
                "direct-derivative" if are_chain_rule_factors else "possible-direct-derivative",
                left=left,
                right=right,
            )

    def _list_single_samples(self, equation: Equation) -> Iterator[Term]:
        left, samples = equation.left, equation.right.free_symbols - equation.left.free_symbols
        if not isinstance(left, Partial) or not isinstance(left.body, Var) or len(samples) != 1:
            return
        if definition := self.definitions.get(left.body.name):
            for summand in list_summands(definition.right, min(samples, key=str)):
                yield Partial(summand, left.wrt)

    def _differentiate_directly(self, context: Context, partial: Partial) -> Term | None:
        """Return `partial` with the other names in its body held constant.

        Return None unless the body depends on the variable both directly and through those names.
        """
        body, wrt = partial.body, partial.wrt
        if isinstance(body, Var) and (array := context.arrays.get(body.name)) and array.clauses:
            definition = self.definitions[body.name]
            index_substitutions = dict(zip(definition.left.children, body.indices, strict=True))
            body = substitute_symbols(definition.right, index_substitutions)  # type: ignore[arg-type]
        body_arrays = (context.arrays.get(name) for name in body.array_names)
        if wrt.name not in body.array_names or not any(
            array and wrt.name in array.dependencies for array in body_arrays
        ):
            return None
        if find_nodes(body, Partial):
            return None
        context = replace(context, arrays={**context.arrays, "?": context.arrays[wrt.name]})
        return differentiate_term(
            context, body, wrt, lambda entry: create_identity_delta(entry, wrt)
        )


def collect_chain_factors(equations: Iterator[Equation]) -> frozenset[tuple[frozenset[str], str]]:
    """Return the body names and variable of each derivative in a product of derivatives."""
    products = (part for equation in equations for part in find_nodes(equation.right, Mul))
    return frozenset(
        (factor.body.array_names, factor.wrt.name)
        for product in products
        for factor in product.factors
        if isinstance(factor, Partial) and sum(type(f) is Partial for f in product.factors) > 1
    )


def collect_diagonal_derivatives(assertions: Sequence[Assertion]) -> frozenset[tuple[str, str]]:
    """Return the names (y, z) of each derivative `∂y_i/∂z_i` that starts a chain."""
    pairs = set()
    for assertion in assertions:
        match assertion.formula.terms[0]:
            case Gradient(Var(output, (Symbol() as row,)), Var(variable, (column,))) if (
                row is column
                or Relation(row, "=", column) in assertion.qualifiers
                or Relation(column, "=", row) in assertion.qualifiers
            ):
                pairs.add((output, variable))
    return frozenset(pairs)

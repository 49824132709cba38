"""Checking "the equivalent layer has `W = W_2 W_1` and `b = …`" as the claim `y = W x + b`."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from proofs.formulas.algebra.factors import get_terms, list_factors
from proofs.formulas.elaboration.conventions import is_parameter
from proofs.formulas.elaboration.resolved_tree import ResolvedFormula
from proofs.kernel.terms import Add, Mul, Term, Var


def add_equivalent_layer_claim(formulas: Sequence[ResolvedFormula]) -> list[ResolvedFormula]:
    """Return `formulas` with that claim, if they end in unused definitions of such a layer."""
    if not any("equivalent" in formula.source.topics for formula in formulas):
        return list(formulas)
    use_counts = Counter(name for f in formulas for term in f.terms for name in term.array_names)
    written_formulas = sorted(formulas, key=lambda formula: formula.source.span)
    for position in range(max(len(formulas) - 2, 1), len(formulas)):
        result, definitions = written_formulas[position - 1], written_formulas[position:]
        is_layer = "equivalent" in definitions[0].source.topics and all(
            _is_new_parameter(definition, use_counts) for definition in definitions
        )
        if is_layer and (layer := _create_layer(result, [d.terms[0] for d in definitions])):
            last = definitions[-1]
            source = replace(last.source, chain=replace(last.source.chain), cue="conclude")
            sides = last.sides[0].replace_term(result.terms[0]), last.sides[1].replace_term(layer)
            claim = ResolvedFormula(source, sides, last.relations[:1], role="claim")
            return [*formulas, claim.mark_uncertain()]
    return list(formulas)


def _is_new_parameter(definition: ResolvedFormula, use_counts: Counter[str]) -> bool:
    left, right = definition.terms[0], definition.terms[1]
    is_unused = isinstance(left, Var) and not left.indices and use_counts[left.name] == 1
    return is_unused and bool(right.array_names) and all(map(is_parameter, right.array_names))


def _create_layer(result: ResolvedFormula, parameters: Sequence[Term]) -> Term | None:
    """Return the layer with `parameters`, whose input is on the same side as that of `result`."""
    weight, *biases = parameters
    first_term, *_ = get_terms(result.terms[-1])
    factors = list(list_factors(first_term))
    inputs = [f for f in factors if isinstance(f, Var) and not is_parameter(f.name)]
    if len(inputs) != 1 or not isinstance(result.terms[0], Var):
        return None
    product = Mul((inputs[0], weight) if inputs[0] is factors[0] else (weight, inputs[0]))
    return Add((product, *biases)) if biases else product

"""Defining what a text only names: an activation, a loss, or the loss of one sample.

Each definition is an alternative reading. The text may mean a variant of the function, such as a
softmax with a temperature, so no claim is refuted under it.
"""

from collections.abc import Iterator, Sequence, Set
from typing import NamedTuple

from proofs.formulas.algebra.activations import log
from proofs.formulas.algebra.factors import create_product, list_factors
from proofs.formulas.algebra.identifiers import add_rank_suffix
from proofs.formulas.algebra.traversal import find_nodes, replace_terms
from proofs.formulas.elaboration.choices import Choices
from proofs.formulas.elaboration.conventions import get_stem, is_gradient_name, is_loss
from proofs.formulas.elaboration.dependencies import collect_bodies, collect_dependencies
from proofs.formulas.elaboration.resolution.conventional_names import create_implied_definition
from proofs.formulas.elaboration.resolved_tree import ArrayOperation, Gradient, ResolvedFormula
from proofs.kernel.terms import ONE, Add, Call, Div, Mul, Neg, Sum, Term, Var, as_term

# Keys of the table `kinds` of `cues.toml`. Each other key is an activation.
_LOSS_KINDS = frozenset({"squared", "cross_entropy", "absolute", "hinge", "huber"})
_FUNCTION_BY_KIND = {"sigmoid": "σ", "tanh": "tanh"}
_OUTPUT_STEMS = frozenset("yŷaopqsShYA")
_NET_INPUT_STEMS = frozenset(["z", "Z", "net", "u", "a", "o", "s", "v"])
_TARGET_STEMS = frozenset("ytdYT")


class Definition(NamedTuple):
    """The equation `head = body`, which the interpretation `rule` adds to a text."""

    head: Var
    rule: str
    body: Term


def define_named_functions(
    formulas: Sequence[ResolvedFormula], kinds: Set[str], choices: Choices
) -> list[ResolvedFormula]:
    """Return `formulas` with the definitions that `choices` selects, given the `kinds`."""
    kinds = set() if "variant" in kinds else kinds
    if len(activations := kinds - _LOSS_KINDS) == 1:
        formulas = _select_definition(formulas, _iter_activations(formulas, *activations), choices)
    if len(losses := kinds & _LOSS_KINDS) == 1:
        formulas = _select_definition(formulas, _iter_losses(formulas, *losses), choices)
    return _select_definition(formulas, _iter_sample_losses(formulas), choices)


def _select_definition(
    formulas: Sequence[ResolvedFormula], candidates: Iterator[Definition], choices: Choices
) -> list[ResolvedFormula]:
    """Return `formulas` with one of `candidates` before the first use of its name, or with none."""
    result, definitions = list(formulas), {candidate.rule: candidate for candidate in candidates}
    if not definitions:
        return result
    name = next(iter(definitions.values())).head.name
    position, use = next(
        (n, f) for n, f in enumerate(result) if any(name in term.array_names for term in f.terms)
    )
    rule = choices.pick(use.source.span, name, "undefined-name", *definitions)
    if not (definition := definitions.get(rule)):
        return result
    result.insert(position, create_implied_definition(use, definition.head, definition.body))
    bodies = collect_bodies(result)
    return [
        f.mark_uncertain() if name in collect_dependencies(f.terms, bodies) else f for f in result
    ]


def _list_derivatives(formulas: Sequence[ResolvedFormula]) -> list[tuple[str, str]]:
    """Return the names (y, z) of each `∂y/∂z` in `formulas`."""
    gradients = (gradient for formula in formulas for gradient in formula.find_nodes(Gradient))
    return [
        (g.body.name, g.variable.name)
        for g in gradients
        if isinstance(g.body, Var) and isinstance(g.variable, Var)
    ]


def _iter_activations(formulas: Sequence[ResolvedFormula], kind: str) -> Iterator[Definition]:
    """Yield the definition of the y of the only undefined `∂y/∂z`."""
    bodies = collect_bodies(formulas)
    pairs = {
        (output, variable)
        for output, variable in _list_derivatives(formulas)
        if output not in bodies and get_stem(output) in _OUTPUT_STEMS and "^" not in output
        if get_stem(variable) in _NET_INPUT_STEMS
        if output not in collect_dependencies([Var(variable, ())], bodies)
    }
    if len(pairs) == 1:
        head, argument = (Var(name, ()) for name in pairs.pop())
        if kind == "softmax":
            yield Definition(head, "named-softmax", ArrayOperation("softmax", (argument,)))
        elif function := _FUNCTION_BY_KIND.get(kind):
            yield Definition(head, f"named-{kind}", Call(function, (), argument, 0))


def _iter_losses(formulas: Sequence[ResolvedFormula], kind: str) -> Iterator[Definition]:
    """Yield each usual form of the only undefined loss."""
    bodies = collect_bodies(formulas)
    entries = {entry for formula in formulas for entry in formula.find_nodes(Var)}
    losses = {n for n, _ in _list_derivatives(formulas) if is_loss(n) and n not in bodies}
    model = {
        name: body
        for name, body in bodies.items()
        if not (find_nodes(body, Gradient) or is_gradient_name(name))
    }
    inputs = set[str]().union(*(body.array_names for body in model.values()))
    outputs = {name for name in model.keys() - inputs if get_stem(name) in _OUTPUT_STEMS}
    targets = (
        {e.name for e in entries if get_stem(e.name) in _TARGET_STEMS} - inputs - bodies.keys()
    )
    has_indexed_loss = any(entry.indices for entry in entries if entry.name in losses)
    if has_indexed_loss or not len(losses) == len(outputs) == len(targets) == 1:
        return
    head, output, target = (Var(min(names), ()) for names in (losses, outputs, targets))
    if kind == "squared":
        residual = _subtract_terms(target, output)
        total = ArrayOperation("inner", (residual, residual))
        yield Definition(head, "named-half-squared-error", Mul((Div(ONE, as_term(2)), total)))
        yield Definition(head, "named-squared-error", total)
    elif kind == "cross_entropy":
        likelihood: Term = ArrayOperation("inner", (target, log(output)))
        if _is_normalized(model[output.name]):
            yield Definition(head, "named-cross-entropy", Neg(likelihood))
        else:
            complement = _subtract_terms(ONE, target), log(_subtract_terms(ONE, output))
            likelihood = Add((likelihood, ArrayOperation("inner", complement)))
            yield Definition(head, "named-binary-cross-entropy", Neg(likelihood))


def _iter_sample_losses(formulas: Sequence[ResolvedFormula]) -> Iterator[Definition]:
    """Yield the definitions of an undefined `J_i` as a term of `J = 1/N Σ_i …`."""
    bodies, subjects = collect_bodies(formulas), {name for name, _ in _list_derivatives(formulas)}
    for total_name, body in bodies.items():
        name = add_rank_suffix(total_name, 1)
        *coefficients, total = list_factors(body)
        if name not in subjects - bodies.keys() or not isinstance(total, Sum):
            continue
        if name in body.array_names or total.body.free_symbols != {total.over.index}:
            continue
        head, size = Var(name, (total.over.index,)), total.over.high
        yield Definition(head, "mean-term", _scale_term(total.body, coefficients, size))
        if any(size in factor.walk() for factor in coefficients):
            yield Definition(head, "sum-term", _scale_term(total.body, coefficients, None))
        return


def _scale_term(term: Term, coefficients: Sequence[Term], size: Term | None) -> Term:
    """Return `term` times `coefficients`, in which `size` is replaced by 1."""
    factors = [replace_terms(factor, {size: ONE}) if size else factor for factor in coefficients]
    signs = [factor for factor in factors if factor is Neg(ONE)]
    product = create_product([*(f for f in factors if f not in (*signs, Div(ONE, ONE))), term])
    return Neg(product) if len(signs) % 2 else product


def _subtract_terms(left: Term, right: Term) -> Term:
    return Add((left, Neg(right)))


def _is_normalized(body: Term) -> bool:
    """Return whether `body` is a softmax, or divides by a sum as one does."""
    return any(part.name == "softmax" for part in find_nodes(body, ArrayOperation)) or any(
        isinstance(part.denominator, Sum) for part in find_nodes(body, Div)
    )

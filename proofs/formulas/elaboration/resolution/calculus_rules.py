"""Giving a quoted rule of calculus, such as `dy/dx = dy/du du/dx`, a model of its own.

Each quantity that the rule differentiates becomes an arbitrary function of its variables.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from proofs.formulas.algebra.identifiers import add_rank_suffix
from proofs.formulas.algebra.traversal import UNKNOWN, find_nodes
from proofs.formulas.elaboration.conventions import is_loss
from proofs.formulas.elaboration.dependencies import collect_bodies
from proofs.formulas.elaboration.resolved_tree import (
    Apply,
    ArrayOperation,
    Gradient,
    ResolvedFormula,
)
from proofs.kernel.terms import Sum, Symbol, Term, Var

_CONSTANT_NAMES = frozenset("acCk")
_SUFFIX_LENGTH = 6  # longer than any rank suffix, so that the names of a rule are local to it


def localize_calculus_rules(formulas: Sequence[ResolvedFormula]) -> list[ResolvedFormula]:
    """Return `formulas` with local names, and implied definitions, for each rule of calculus."""
    defined_names = collect_bodies(formulas).keys()
    entries = (entry for formula in formulas for entry in formula.find_nodes(Var))
    matrix_names = {entry.name for entry in entries if len(entry.indices) > 1} - defined_names
    result: list[ResolvedFormula] = []
    rule_count = 0
    for formula in formulas:
        if _is_calculus_rule(formula, defined_names):
            result += _create_model(formula, _SUFFIX_LENGTH + rule_count)
            rule_count += 1
        elif (variable := _find_only_variable(formula)) and variable.name in matrix_names:
            local = Var(add_rank_suffix(variable.name, _SUFFIX_LENGTH + rule_count), ())
            result.append(formula.map(lambda term, x=variable, u=local: u if term is x else term))  # type: ignore[misc]
            rule_count += 1
        else:
            result.append(formula)
    return result


def _find_only_variable(formula: ResolvedFormula) -> Var | None:
    """Return the x of a rule such as `∂x²/∂x = 2x`, which has no other name and no index."""
    first = formula.terms[0]
    if not isinstance(first, Gradient) or not isinstance(variable := first.variable, Var):
        return None
    is_scalar = not any(any(formula.find_nodes(kind)) for kind in (ArrayOperation, Sum, Symbol))
    return variable if is_scalar and set(formula.find_nodes(Var)) == {variable} else None


def _is_calculus_rule(formula: ResolvedFormula, defined_names: Collection[str]) -> bool:
    """Return whether `formula` expands a scalar derivative that the document's model lacks."""
    first, *others = formula.terms
    if not isinstance(first, Gradient) or formula.source.is_problem_statement or formula.qualifiers:
        return False
    entries = list(formula.find_nodes(Var))
    gradients = [gradient for term in others for gradient in find_nodes(term, Gradient)]
    subjects = first.body.array_names
    is_quoted = "rule" in formula.source.introduction and subjects.isdisjoint(defined_names)
    is_separate = all(entry.name not in defined_names for entry in entries)
    return (
        (is_quoted or is_separate)
        and bool(gradients)
        and not any(map(is_loss, subjects))
        and all(len(entry.indices) <= formula.has_implicit_index for entry in entries)
        and not any(side.error for side in formula.sides)
        and all(isinstance(g.body, Var) and isinstance(g.variable, Var) for g in gradients)
        and all(find_nodes(term, Gradient) for term in others)
    )


def _create_model(formula: ResolvedFormula, suffix_length: int) -> Iterator[ResolvedFormula]:
    """Yield the implied definitions of the rule `formula`, and then the rule with local names."""

    def rename_entry(term: Term) -> Term:
        if not isinstance(term, Var):
            return term
        return Var(add_rank_suffix("x" if term is UNKNOWN else term.name, suffix_length), ())

    constants = {rename_entry(Var(name, ())) for name in _CONSTANT_NAMES}
    rule = formula.map(rename_entry).mark_uncertain()
    first, *others = rule.find_nodes(Gradient)
    variables: dict[Term, dict[Term, None]] = {}
    for gradient in others:
        variables.setdefault(gradient.body, {})[gradient.variable] = None
    for entry in find_nodes(first.body, Var):
        if entry is not first.variable and entry not in constants:
            variables.setdefault(entry, {first.variable: None})
    for subject, arguments in variables.items():
        assert isinstance(subject, Var)
        call = Apply(subject.name, (), tuple(arguments), 0)
        sides = rule.sides[0].replace_term(subject), rule.sides[1].replace_term(call)
        source = replace(formula.source, chain=replace(formula.source.chain))
        yield ResolvedFormula(source, sides, rule.relations[:1], is_implied=True)
    yield rule

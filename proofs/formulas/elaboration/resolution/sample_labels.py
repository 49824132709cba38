"""Rewriting a class label that differs between samples, `y_i`, in terms of one-hot rows `y_ik`.

`[y_i = k]` becomes `y_ik`, and any other term `F(y_i)` becomes `Σ_k y_ik F(k)`. Both are exact for
one-hot rows, and a proof uses only the hypothesis that each row sums to 1.
"""

from collections.abc import Sequence
from dataclasses import replace

from proofs.formulas.algebra.fresh_names import choose_fresh_symbol
from proofs.formulas.algebra.traversal import find_nodes, replace_terms, rewrite_terms
from proofs.formulas.elaboration.resolution.conventional_names import create_implied_definition
from proofs.formulas.elaboration.resolved_tree import (
    ResolvedFormula,
    SampleLabel,
    create_open_range,
)
from proofs.kernel.terms import ONE, Delta, Mul, Sum, Symbol, Term, Var


def expand_sample_labels(formulas: Sequence[ResolvedFormula]) -> list[ResolvedFormula]:
    """Return `formulas` with no `SampleLabel`, and with the hypothesis for each label's rows."""
    labels = {part.entry.name: part for f in formulas for part in f.find_nodes(SampleLabel)}
    label_names = set(labels)
    result: list[ResolvedFormula] = []
    for formula in formulas:
        for part in formula.find_nodes(SampleLabel):
            if label := labels.pop(part.entry.name, None):
                row_sum = _sum_over_classes(ONE, label, formula)
                equation = create_implied_definition(formula, row_sum, ONE)
                result.append(replace(equation, role="hypothesis", is_implied=False))
        result.append(_expand_formula(formula, label_names))
    return result


def _expand_formula(formula: ResolvedFormula, label_names: set[str]) -> ResolvedFormula:
    """Expand the labels of `formula`. It gets an error if one is a number or is in a condition."""
    error = formula.source.span.create_error("unsupported-label-index")

    def expand_root(term: Term) -> Term:
        match term:
            case Delta(SampleLabel(entry), index) | Delta(index, SampleLabel(entry)):
                if not isinstance(index, Symbol):
                    raise error
                return Var(entry.name, (*entry.indices, index))
            case Sum(over, body, skip):
                for label in dict.fromkeys(find_nodes(body, SampleLabel)):
                    if over.index in label.free_symbols:
                        body = _sum_over_classes(body, label, formula)
                return Sum(over, body, skip)
        return term

    def expand_side(term: Term) -> Term:
        term = rewrite_terms(term, expand_root)
        for label in dict.fromkeys(find_nodes(term, SampleLabel)):
            term = _sum_over_classes(term, label, formula)
        return term

    unlabelled = formula.map(lambda term: ONE if isinstance(term, SampleLabel) else term)
    has_label_value = any(entry.name in label_names for entry in unlabelled.find_nodes(Var))
    sides = tuple(side.map(expand_side) for side in formula.sides)
    expanded = replace(formula, sides=sides)
    has_label_condition = any(find_nodes(q, SampleLabel) for q in formula.qualifiers)
    return expanded.attach_error(error) if has_label_value or has_label_condition else expanded


def _sum_over_classes(term: Term, label: SampleLabel, formula: ResolvedFormula) -> Term:
    """Return `Σ_k y_ik term`, with k in place of `label`. The letter k is not in `formula`."""
    used_letters = {*formula.find_nodes(Symbol), *find_nodes(term, Symbol)}
    index = choose_fresh_symbol("kcrsq", used_letters)
    weight = Var(label.entry.name, (*label.entry.indices, index))
    summand = weight if term is ONE else Mul((weight, replace_terms(term, {label: index})))
    return Sum(create_open_range(index), summand, None)

"""Stage 6: convert formulas to resolved trees, with every reading of each side."""

from collections.abc import Sequence
from dataclasses import replace

from proofs.formulas.elaboration.choices import Choices, enumerate_readings
from proofs.formulas.elaboration.prose.descriptions import remove_descriptions
from proofs.formulas.elaboration.prose.piecewise import join_piecewise_cases
from proofs.formulas.elaboration.prose.statements import DocumentStatements, SourceFormula
from proofs.formulas.elaboration.resolution.calls import resolve_calls
from proofs.formulas.elaboration.resolution.concatenation import split_concatenations
from proofs.formulas.elaboration.resolution.constants import resolve_pi
from proofs.formulas.elaboration.resolution.convolution_signs import reject_convolution_signs
from proofs.formulas.elaboration.resolution.expressions import ExpressionResolver
from proofs.formulas.elaboration.resolution.iterates import separate_iterates
from proofs.formulas.elaboration.resolution.overloads import resolve_overloads
from proofs.formulas.elaboration.resolution.sample_labels import expand_sample_labels
from proofs.formulas.elaboration.resolution.updates import normalize_updates
from proofs.formulas.elaboration.resolved_tree import Qualifier, Reading, ResolvedFormula, Side
from proofs.formulas.elaboration.symbols.index_classification import classify_letters
from proofs.formulas.elaboration.symbols.symbol_table import SymbolTable
from proofs.formulas.syntax.source import MAX_NESTING, ReadError
from proofs.formulas.syntax.tree import Expression
from proofs.kernel.terms import Node, Range, Term, Var


def resolve_formulas(statements: DocumentStatements, table: SymbolTable) -> list[ResolvedFormula]:
    """Resolve each formula of `statements` independently, using the symbol table `table`.

    The result does not depend on document-level choices.
    """
    ranges = [
        qualifier
        for chain in statements.ranges
        for qualifier in _resolve_optional_conditions(table, [chain])
        if isinstance(qualifier, Range)
    ]
    formulas = [resolve_formula(formula, table) for formula in statements.formulas]
    errors = (side.error for formula in formulas for side in formula.sides)
    if any(error and error.code == "unsupported-label-index" for error in errors):
        table = replace(table, has_sample_labels=not statements.has_problem_statement)
        formulas = expand_sample_labels([resolve_formula(f, table) for f in statements.formulas])
    formulas = split_concatenations(reject_convolution_signs(formulas, statements.topics))
    return classify_letters(join_piecewise_cases(remove_descriptions(formulas, statements)), ranges)


def resolve_names(
    formulas: Sequence[ResolvedFormula], statements: DocumentStatements, choices: Choices
) -> list[ResolvedFormula]:
    """Give each function, update and layer in `formulas` a unique name, under `choices`."""
    formulas = resolve_pi(resolve_calls(formulas, statements, choices))
    return resolve_overloads(normalize_updates(separate_iterates(formulas)), choices)


def resolve_formula(formula: SourceFormula, table: SymbolTable) -> ResolvedFormula:
    """Resolve the sides and conditions of `formula`. Errors are stored on the sides."""
    sides: list[Side] = []
    bold_entries: list[Var] = []
    for node in formula.chain.sides:
        left = sides[0].term if sides else None
        sides.append(resolve_side(node, table, left, bold_entries))
    resolved = ResolvedFormula(
        formula,
        tuple(sides),
        formula.chain.relations,
        case_qualifiers=_resolve_optional_conditions(table, formula.open_case),
        bold_entries=tuple(dict.fromkeys(bold_entries)),
    )
    try:
        qualifiers = ExpressionResolver(table, Choices()).resolve_conditions(formula.conditions)
    except ReadError as error:
        return resolved.attach_error(error)
    return resolved.replace_qualifiers(qualifiers)


def resolve_side(
    node: Expression, table: SymbolTable, left: Term | None, bold_entries: list[Var]
) -> Side:
    """Return the distinct readings of `node`, or a side that holds its error.

    `left` is the first side of the chain, or None. Bold names are appended to `bold_entries`.
    """

    def resolve_reading(choices: Choices) -> Term:
        resolver = ExpressionResolver(table, choices, left)
        term = resolver.resolve(node)
        bold_entries.extend(resolver.bold_entries)
        level: set[Node] = {term}
        for _ in range(2 * MAX_NESTING):
            if not (level := {child for part in level for child in part.children}):
                return term
        raise node.span.create_depth_error()

    try:
        readings: dict[Term, Reading] = {}
        for term, interpretations in enumerate_readings(resolve_reading):
            readings.setdefault(term, Reading(term, interpretations))
    except ReadError as error:
        return Side(node.span, error=error)
    return Side(node.span, tuple(readings.values()))


def _resolve_optional_conditions(
    table: SymbolTable, conditions: Sequence[Expression]
) -> tuple[Qualifier, ...]:
    try:
        return ExpressionResolver(table, Choices()).resolve_conditions(conditions)
    except ReadError:
        return ()

"""The front-end driver: run the stages from a source document to an `ElaboratedModule`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from proofs.formulas.elaboration.choices import ChoiceKey, Choices
from proofs.formulas.elaboration.literals.scalarization import prepare_literals, scalarize_literals
from proofs.formulas.elaboration.lowering.module_builder import LoweringOptions, lower_module
from proofs.formulas.elaboration.module import ElaboratedModule
from proofs.formulas.elaboration.prose.announcements import mark_announcements
from proofs.formulas.elaboration.prose.conditions import list_unattached_conditions
from proofs.formulas.elaboration.prose.contradictions import extract_proofs
from proofs.formulas.elaboration.prose.cues import attach_prose_cues
from proofs.formulas.elaboration.prose.descriptions import remove_kronecker_definitions
from proofs.formulas.elaboration.prose.inductions import mark_scopes
from proofs.formulas.elaboration.prose.numbered_premises import mark_numbered_premises
from proofs.formulas.elaboration.prose.statements import Declaration, DocumentStatements
from proofs.formulas.elaboration.prose.verbal_conclusions import iter_verbal_conclusions
from proofs.formulas.elaboration.resolution.abbreviations import fold_abbreviations
from proofs.formulas.elaboration.resolution.aliases import (
    merge_matrix_names,
    restore_parameters,
)
from proofs.formulas.elaboration.resolution.compound_variables import name_compound_variables
from proofs.formulas.elaboration.resolution.conventional_names import define_conventional_names
from proofs.formulas.elaboration.resolution.converse import separate_converse
from proofs.formulas.elaboration.resolution.equivalent_layer import add_equivalent_layer_claim
from proofs.formulas.elaboration.resolution.gradient_names import add_gradient_checks
from proofs.formulas.elaboration.resolution.implicit_indices import insert_implicit_indices
from proofs.formulas.elaboration.resolution.layer_loss import linearize_layer_loss
from proofs.formulas.elaboration.resolution.linear_systems import (
    inline_identity_calls,
    mark_dummy_entries,
    mark_matrix_forms,
)
from proofs.formulas.elaboration.resolution.named_functions import define_named_functions
from proofs.formulas.elaboration.resolution.resolver import (
    resolve_formulas,
    resolve_names,
    resolve_side,
)
from proofs.formulas.elaboration.resolution.roles import assign_roles
from proofs.formulas.elaboration.resolution.spellings import merge_spellings
from proofs.formulas.elaboration.resolution.unspecified_loss import (
    Linearizer,
    define_implicit_losses,
    reject_higher_derivatives,
)
from proofs.formulas.elaboration.resolution.upstream_gradients import resolve_upstream_gradients
from proofs.formulas.elaboration.resolution.value_checks import add_value_checks
from proofs.formulas.elaboration.resolved_tree import ResolvedFormula
from proofs.formulas.elaboration.sequences.adjoints import define_adjoints
from proofs.formulas.elaboration.sequences.dotted_products import mark_dotted_products
from proofs.formulas.elaboration.sequences.recurrences import resolve_recurrences
from proofs.formulas.elaboration.sequences.suppositions import resolve_step_suppositions
from proofs.formulas.elaboration.shapes.declared_ranks import DECLARED_RANKS, ShapeDeclaration
from proofs.formulas.elaboration.shapes.indexed_model import infer_shapes
from proofs.formulas.elaboration.shapes.rank_fitting import fit_ranks
from proofs.formulas.elaboration.shapes.step_ranges import infer_step_ranges
from proofs.formulas.elaboration.symbols.script_classification import build_symbol_table
from proofs.formulas.elaboration.symbols.symbol_table import SymbolTable
from proofs.formulas.syntax.blocks import split_blocks
from proofs.formulas.syntax.clauses import Clause, Prose, parse_blocks
from proofs.formulas.syntax.flattening import flatten_expression
from proofs.formulas.syntax.source import SourceDocument
from proofs.kernel.terms import Var


@dataclass(frozen=True)
class ParsedDocument:
    """The output of the stages that do not depend on document-level choices."""

    source: SourceDocument
    items: Sequence[Prose | Clause]
    statements: DocumentStatements
    formulas: Sequence[ResolvedFormula]
    declarations: Sequence[ShapeDeclaration]
    reads_recurrences: bool

    def elaborate(
        self, options: LoweringOptions, overrides: Mapping[ChoiceKey, str] | None = None
    ) -> ElaboratedModule:
        """Run the remaining stages, from name resolution to lowering.

        Args:
            options: The options of stage 8.
            overrides: The rule to select at each choice point. Other points take their default.

        Returns:
            The module for that reading. An error in one formula is stored on its premise or claim.
        """
        choices, statements = Choices(overrides), self.statements
        shape_declarations = [d for d in self.declarations if d.kind in DECLARED_RANKS]
        has_arrays = any(declaration.kind != "scalar" for declaration in shape_declarations)
        formulas = resolve_names(merge_spellings(self.formulas, choices), statements, choices)
        formulas = mark_dotted_products(formulas) if self.reads_recurrences else formulas
        formulas = define_conventional_names(formulas, choices)
        formulas = scalarize_literals(define_named_functions(formulas, statements.kinds, choices))
        formulas = name_compound_variables(resolve_upstream_gradients(formulas, choices))
        formulas = merge_matrix_names(mark_matrix_forms(formulas))
        formulas = mark_dummy_entries(separate_converse(add_equivalent_layer_claim(formulas)))
        if self.reads_recurrences:
            formulas = define_adjoints(resolve_recurrences(formulas, choices), choices)
        formulas = insert_implicit_indices(fold_abbreviations(formulas), has_arrays, choices)
        formulas = fold_abbreviations(formulas)
        assertions = resolve_step_suppositions(assign_roles(formulas, choices))
        assertions = add_value_checks(add_gradient_checks(assertions))
        assertions = reject_higher_derivatives(define_implicit_losses(assertions, choices))
        assertions = infer_step_ranges(linearize_layer_loss(assertions, choices))
        shapes = fit_ranks(assertions, shape_declarations, statements.topics, choices)
        linearizer = Linearizer(shapes, choices)
        assertions = [linearizer.rewrite(a) for a in restore_parameters(assertions, shapes)]
        model = infer_shapes(
            assertions, shapes, shape_declarations, choices, infers_sizes=options.infers_sizes
        )
        return lower_module(model, statements, self.declarations, choices, options)


def parse_document(
    source: SourceDocument,
    problem: SourceDocument | None = None,
    *,
    reads_recurrences: bool = True,
    inherited: DocumentStatements | None = None,
) -> ParsedDocument:
    """Parse `source`, build its symbol table, and resolve each formula independently.

    Args:
        source: The document.
        problem: A problem statement. Its formulas come first and have line number 0, and `source`
            cannot add assumptions to it.
        reads_recurrences: Whether recursive definitions are read, or else are circular.
        inherited: Definitions from earlier problems of the same text. It is extended in place.
    """
    statements = inherited or DocumentStatements()
    if problem:
        attach_prose_cues(
            list(parse_blocks(problem, split_blocks(problem))),
            statements,
            is_problem_statement=True,
        )
        statements.unchecked_formulas, statements.has_prose, statements.has_problem_statement = (
            [],
            False,
            True,
        )
    items = list(parse_blocks(source, split_blocks(source)))
    extraction = extract_proofs(source, items)
    attach_prose_cues(
        extraction.other_items, statements, is_problem_statement=source.is_problem_statement
    )
    extraction.merge_into(statements)
    mark_scopes(source, items, statements)
    statements.unchecked_formulas += iter_verbal_conclusions(source, items, statements)
    statements.unchecked_formulas += list_unattached_conditions(statements)
    remove_kronecker_definitions(statements)
    table = build_symbol_table(statements, reads_recurrences=reads_recurrences)
    declarations = [_resolve_declaration(d, table) for d in statements.declarations]
    items = [item for item in items if not (isinstance(item, Clause) and item.is_label)]
    formulas = prepare_literals(inline_identity_calls(resolve_formulas(statements, table)))
    formulas = mark_announcements(mark_numbered_premises(formulas, source))
    return ParsedDocument(source, items, statements, formulas, declarations, reads_recurrences)


def _resolve_declaration(declaration: Declaration, table: SymbolTable) -> ShapeDeclaration:
    subject = declaration.subject and resolve_side(declaration.subject, table, None, []).term
    entry = subject if isinstance(subject, Var) else Var("", ())
    span = (
        declaration.span._replace(line=0) if declaration.is_problem_statement else declaration.span
    )
    return ShapeDeclaration(
        declaration.kind, entry, span, tuple(map(flatten_expression, declaration.sizes))
    )

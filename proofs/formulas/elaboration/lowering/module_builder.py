"""Stage 8: lower an indexed model to kernel contexts, premises and claims, in source order."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, islice, tee

from proofs.formulas.algebra.activations import STANDARD_FUNCTIONS
from proofs.formulas.algebra.identifiers import split_name
from proofs.formulas.algebra.side_conditions import SideConditionHandler
from proofs.formulas.algebra.traversal import find_nodes, replace_terms
from proofs.formulas.elaboration.choices import Choices
from proofs.formulas.elaboration.conventions import get_stem
from proofs.formulas.elaboration.dependencies import collect_dependencies, collect_names
from proofs.formulas.elaboration.lowering.claim_kinds import (
    can_assume_hypothesis,
    has_scalar_conditions,
    is_inline_example,
    is_named_learning_rule,
    is_numeric,
    is_possible_premise,
    is_subtracted_later,
)
from proofs.formulas.elaboration.lowering.claim_variants import (
    VariantFinder,
    collect_chain_factors,
    collect_diagonal_derivatives,
)
from proofs.formulas.elaboration.lowering.contexts import (
    AddDefinition,
    ContextBuilder,
    inline_functions,
    lower_definition,
)
from proofs.formulas.elaboration.lowering.declared_properties import lower_properties
from proofs.formulas.elaboration.lowering.document_guards import DocumentGuardFinder
from proofs.formulas.elaboration.lowering.listed_ranges import find_partial_listing
from proofs.formulas.elaboration.lowering.proof_claims import insert_conclusions, lower_proof
from proofs.formulas.elaboration.lowering.refutation_guards import RefutationGuardFinder
from proofs.formulas.elaboration.lowering.unused_formulas import list_unchecked_formulas
from proofs.formulas.elaboration.lowering.update_directions import DirectionFinder
from proofs.formulas.elaboration.module import Claim, ClaimReading, ElaboratedModule, Premise
from proofs.formulas.elaboration.prose.statements import DocumentStatements, ProofOutline
from proofs.formulas.elaboration.resolution.assertions import Assertion
from proofs.formulas.elaboration.resolution.roles import is_constant
from proofs.formulas.elaboration.resolved_tree import Gradient
from proofs.formulas.elaboration.shapes.declared_ranks import ShapeDeclaration
from proofs.formulas.elaboration.shapes.equations import Equation, list_equations
from proofs.formulas.elaboration.shapes.indexed_model import IndexedModel
from proofs.formulas.syntax.source import ReadError
from proofs.kernel.context import Context
from proofs.kernel.declarations import define_arrays
from proofs.kernel.errors import ProofsError
from proofs.kernel.terms import (
    ZERO,
    Call,
    Num,
    Partial,
    Reals,
    Statement,
    Symbol,
    Term,
    Var,
    strip_quantifiers,
)

type Hypothesis = tuple[Assertion, Statement]


@dataclass(frozen=True)
class LoweringOptions:
    """Options for stages 7 and 8.

    Attributes:
        settle: The callback for side conditions that the context does not imply.
        add_definition: The function that adds a definition to a context.
        includes_all_definitions: Whether definitions that no claim uses also enter the context.
        infers_sizes: Whether the N of `1/N Σ_n` is the number of terms.
    """

    settle: SideConditionHandler | None = None
    add_definition: AddDefinition = define_arrays
    includes_all_definitions: bool = False
    infers_sizes: bool = True


@dataclass
class _Scope:
    """The claims under one set of definitions, each with its preceding hypotheses and values."""

    definitions: dict[str, Assertion]
    claims: list[tuple[Assertion, list[Hypothesis], list[Assertion]]] = field(default_factory=list)


def lower_module(
    model: IndexedModel,
    statements: DocumentStatements,
    declarations: Sequence[ShapeDeclaration],
    choices: Choices,
    options: LoweringOptions,
) -> ElaboratedModule:
    """Lower `model` to kernel contexts and statements.

    Args:
        model: The output of stage 7.
        statements: The output of stage 4, for its topics and unchecked formulas.
        declarations: The declared properties, which become hypotheses.
        choices: The choices that the earlier stages made.
        options: The lowering options.

    Returns:
        The module. An error in one formula is stored on its premise or claim.
    """
    lowering = _Lowering(model, statements, options)
    lowering.add_properties(declarations)
    lowering.partition_scopes()
    claims = {
        a: claim for scope in lowering.scopes.values() for a, claim in lowering.lower_scope(scope)
    }
    ordered_claims = [claims[a] for a in model.assertions if a in claims]
    interpretations = [
        rule
        for a, e in model.equations.items()
        if a.role == "definition"
        for rule in e.interpretations
    ]
    premises = tuple(lowering.list_premises())
    proofs = tuple(
        lower_proof(outline, model.assertions, premises, lowering.find_context(outline, claims))
        for outline in statements.proofs
    )
    return ElaboratedModule(
        lowering.context,
        model.signatures,
        premises,
        insert_conclusions(ordered_claims, proofs),
        (
            *statements.unchecked_formulas,
            *list_unchecked_formulas(model, claims, statements.has_prose),
        ),
        (*choices.interpretations, *interpretations),
        choices,
        frozenset(statements.topics),
        statements.has_prose,
        statements.has_problem_statement,
        model.axes.term_counts,
        proofs,
        model.implicit_ranks if options.includes_all_definitions else {},
        model.shapes.default_orientation == "row",
    )


class _Lowering:
    """The state of stage 8 for one document."""

    def __init__(
        self, model: IndexedModel, statements: DocumentStatements, options: LoweringOptions
    ) -> None:
        self.model, self.statements, self.options = model, statements, options
        self.hypotheses: list[Hypothesis] = []
        self.scopes: dict[frozenset[Assertion], _Scope] = {}
        self.final_scope = _Scope({})
        self.context = model.axes.context
        self.chain_factors = collect_chain_factors(iter(model.equations.values()))
        self.example_names = {
            a.name for a in model.assertions if a.role == "value" and a.source.is_inline
        }
        self.diagonal_derivatives = collect_diagonal_derivatives(model.assertions)
        self.document_guard_finder = DocumentGuardFinder(model, statements)

    def add_properties(self, declarations: Sequence[ShapeDeclaration]) -> None:
        """Add the input properties in `declarations` as hypotheses for the whole document."""
        first = next(iter(self.model.assertions), None)
        has_problem_statement = self.statements.has_problem_statement
        spans = {statement: span for span, statement in lower_properties(self.model, declarations)}
        for statement, span in spans.items() if first else ():
            assert first is not None
            is_problem_statement = has_problem_statement and span.line == 0
            source = replace(first.source, is_problem_statement=is_problem_statement)
            if is_problem_statement or not has_problem_statement:
                formula = replace(first.formula, source=source)
                assertion = replace(
                    first, role="hypothesis", span=span, formula=formula, is_implied=True
                )
                self.hypotheses.append((assertion, statement))

    def partition_scopes(self) -> None:
        """Group the claims into `scopes` by the definitions that apply to them.

        A definition applies from the start of the document until it is redefined. A value applies
        from its own line.
        """
        model = self.model
        current_definitions = {
            a.name: a for a in reversed(model.assertions) if a.role == "definition"
        }
        current_definitions = {
            a.name: a for a in model.assertions if current_definitions.get(a.name) is a
        }
        inline_values: dict[str, Assertion] = {}  # these may be only examples
        active_hypotheses = list(self.hypotheses)
        scope: _Scope | None = None
        for assertion in model.assertions:
            section = assertion.source.section
            if any(a.is_stationary and a.source.section != section for a, _ in active_hypotheses):
                active_hypotheses = [
                    pair for pair in active_hypotheses if not pair[0].is_stationary
                ]
            if (
                assertion.role == "value"
                and assertion.source.is_inline
                and not assertion.source.is_problem_statement
            ):
                inline_values[assertion.name] = assertion
            elif assertion.role in ("definition", "value"):
                inline_values.pop(assertion.name, None)
                if current_definitions.get(assertion.name) is not assertion:
                    current_definitions, scope = (
                        {**current_definitions, assertion.name: assertion},
                        None,
                    )
            elif assertion.role == "hypothesis":
                if statement := self._lower_hypothesis(assertion):
                    self.hypotheses.append((assertion, statement))
                    if not assertion.source.proof_step:
                        active_hypotheses = [*active_hypotheses, (assertion, statement)]
            elif assertion.role != "unchecked":
                hypotheses = [
                    h for h in active_hypotheses if can_assume_hypothesis(assertion, h[0])
                ]
                if inline_values and _is_computation(
                    assertion, current_definitions | inline_values
                ):
                    value_scope = self._get_scope({**current_definitions, **inline_values})
                    value_scope.claims.append((assertion, hypotheses, []))
                else:
                    scope = scope or self._get_scope(current_definitions)
                    scope.claims.append((assertion, hypotheses, list(inline_values.values())))
        self.final_scope = self._get_scope(current_definitions)

    def find_context(self, outline: ProofOutline, claims: Mapping[Assertion, Claim]) -> Context:
        """Return the context of the last of `claims` within `outline`, or else the final one."""
        steps = [
            c for a, c in claims.items() if a.source.proof_step and c.span.start <= outline.end
        ]
        return max(steps, key=lambda claim: claim.span).context if steps else self.context

    def _get_scope(self, definitions: dict[str, Assertion]) -> _Scope:
        return self.scopes.setdefault(frozenset(definitions.values()), _Scope(definitions))

    def _lower_hypothesis(self, assertion: Assertion) -> Statement | None:
        """Return `assertion` as a closed statement, or None if it has an error."""
        if assertion not in self.model.equations:
            return None
        equation = self.model.equations[assertion]
        # `assume f(u) > 0` is quantified over u, if u occurs in no other line.
        arguments = {call.argument for node in equation.nodes for call in find_nodes(node, Call)}
        other_equations = (
            [e for a, e in self.model.equations.items() if a is not assertion] if arguments else []
        )
        local_symbols: dict[Term, Term] = {
            entry: Symbol(split_name(entry.name).stem)
            for entry in arguments
            if isinstance(entry, Var) and not entry.indices
            if not any(entry.name in node.array_names for e in other_equations for node in e.nodes)
        }
        left, right = (
            replace_terms(side, local_symbols) for side in (equation.left, equation.right)
        )
        signatures = self.model.signatures
        arrays = {n: a for n, a in signatures.arrays.items() if Var(n, ()) not in local_symbols}
        quantifier = self.model.create_quantifier(assertion.span)
        try:
            return replace(quantifier, context=replace(signatures, arrays=arrays)).close_equation(
                replace(equation, left=left, right=right)
            )
        except ReadError as error:
            self.model.errors[assertion] = error
            return None

    def lower_scope(self, scope: _Scope) -> Iterator[tuple[Assertion, Claim]]:
        """Build the context of `scope`, and yield each checked assertion with its claim.

        The final scope also sets `context`.
        """
        model, options = self.model, self.options
        is_final = scope is self.final_scope
        builder = ContextBuilder(model, scope.definitions, options.settle, options.add_definition)
        bodies = {name: a.right.term for name, a in scope.definitions.items()}
        equations = {
            n: model.equations[a] for n, a in scope.definitions.items() if a in model.equations
        }
        direction_finder = DirectionFinder(equations, bodies)
        hypotheses = [
            pair for _, active_hypotheses, _ in scope.claims for pair in active_hypotheses
        ]
        hypotheses += (pair for pair in self.hypotheses if is_final or pair[0].source.proof_step)
        hypotheses = list(dict.fromkeys(hypotheses))
        constrained_names = set(model.axes.context.arrays).union(
            *(s.array_names for _, s in hypotheses)
        )
        guard_finder = RefutationGuardFinder(
            scope.definitions, constrained_names, has_prose=self.statements.has_prose
        )
        variant_finder = VariantFinder(
            equations,
            self.chain_factors,
            self.diagonal_derivatives,
            frozenset(self.statements.topics),
            self.statements.has_prose,
        )
        candidates = {a: self._list_candidates(a, direction_finder) for a, _, _ in scope.claims}
        nodes = [
            n
            for claim_equations in candidates.values()
            for equation in claim_equations[:8]
            for n in equation.nodes
        ]
        names = [
            n for node in (*nodes, *(s for _, s in hypotheses)) for n in sorted(collect_names(node))
        ]
        if options.includes_all_definitions:
            local_names = {over.index.name for _, s in hypotheses for over in find_nodes(s, Reals)}
            inputs = [n for n in model.kinds if n not in bodies and get_stem(n) not in local_names]
            names = [*inputs, *bodies, *names]
        # The names of a proof by contradiction enter the context, but its hypotheses do not.
        hypotheses = [pair for pair in hypotheses if not pair[0].source.proof_step]
        base_hypotheses = (
            [h for h in scope.claims[0][1] if not h[0].is_stationary]
            if scope.claims
            else hypotheses
        )
        builder.add_hypotheses(base_hypotheses)
        builder.add_names(names)
        base_context = builder.context
        for assertion, active_hypotheses, values in scope.claims:
            # A stationary-point hypothesis has gone out of scope.
            if not builder.assumed.keys() <= {a for a, _ in active_hypotheses}:
                builder.context, builder.assumed = base_context, dict(base_hypotheses)
            builder.add_hypotheses(active_hypotheses)
            builder.add_names(())
            if claim := self._lower_claim(
                assertion, candidates[assertion], builder, guard_finder, variant_finder, values
            ):
                yield assertion, claim
        if is_final:
            builder.add_hypotheses(
                [
                    pair
                    for pair in hypotheses
                    if options.includes_all_definitions or not pair[0].is_stationary
                ]
            )
            builder.add_names(())
            self.context = builder.context

    def _list_candidates(
        self, assertion: Assertion, direction_finder: DirectionFinder
    ) -> list[Equation]:
        """Return a relation's most likely reading, or each direction of an update or gradient."""
        if assertion not in self.model.equations:
            return []
        if assertion.role == "claim":
            return [self.model.equations[assertion]]
        if is_subtracted_later(assertion, self.model.assertions):
            return []
        readings = islice(list_equations(self.model.shapes, assertion), 4)
        return [
            candidate
            for equation in readings
            for candidate in direction_finder.list_readings(assertion, equation)
        ]

    def _lower_claim(
        self,
        assertion: Assertion,
        candidates: list[Equation],
        builder: ContextBuilder,
        guard_finder: RefutationGuardFinder,
        variant_finder: VariantFinder,
        values: list[Assertion],
    ) -> Claim | None:
        """Return the claim for `assertion`, or None if it has no `candidates` and no error.

        Its readings are generated lazily. `values` are the inline value assignments before it.
        """
        model, context = self.model, builder.context
        error = model.errors.get(assertion)
        if not candidates and not error:
            return None
        dependencies = collect_dependencies(
            [*assertion.nodes, *(candidates[0].nodes if candidates else ())], guard_finder.bodies
        )
        first_side = assertion.formula.sides[0].term
        first_side_terms = (
            [first_side.body, first_side.variable]
            if isinstance(first_side, Gradient)
            else [first_side]
        )
        if not isinstance(first_side, Gradient) and find_nodes(first_side, Gradient):
            first_side_terms = [child for child in first_side.children if isinstance(child, Term)]
        values = [value for value in values if value.name in dependencies]

        def generate_readings() -> Iterator[ClaimReading]:
            equations: Iterator[Equation] = iter(candidates)
            if assertion.role == "claim":
                others = islice(list_equations(model.shapes, assertion), 1, None)
                equations = chain(
                    candidates,
                    others,
                    variant_finder.list_variants(assertion, candidates[0], context, values),
                )
            quantifier, errors = model.create_quantifier(assertion.span), []
            for equation in equations:
                try:
                    statement = quantifier.close_equation(equation, first_side_terms)
                except ReadError as range_error:
                    errors.append(range_error)
                    continue
                if all(
                    n in context.arrays or n in context.functions for n in collect_names(statement)
                ):
                    if find_nodes(statement, Partial):
                        statement = inline_functions(context, statement)
                    yield ClaimReading(
                        statement, equation.interpretations, _find_old_weight(assertion, statement)
                    )
            if errors:
                raise errors[0]

        [readings] = tee(_stop_at_error(generate_readings(), model, assertion), 1)

        def list_readings() -> Iterator[ClaimReading]:
            return tee(readings, 1)[0]

        error = error or builder.find_error(
            n for node in candidates[0].nodes for n in collect_names(node)
        )
        if not error and next(list_readings(), None) is None:
            error = model.errors.get(assertion) or assertion.span.create_depth_error()
        refutation_guard = None if error else guard_finder.find_refutation_guard(assertion)
        if (
            refutation_guard
            and is_named_learning_rule(candidates)
            and refutation_guard.name in candidates[0].left.array_names
        ):
            refutation_guard = None  # the learning rule introduces its target
        if not error and assertion.role == "claim":
            partial_listing = find_partial_listing(assertion.nodes, model.signatures)
            refutation_guard = partial_listing or refutation_guard
        if not refutation_guard and not error:
            refutation_guard = self.document_guard_finder.find_refutation_guard(
                assertion, candidates[0], dependencies, builder.definitions
            )
        return Claim(
            assertion.line,
            assertion.span,
            assertion.left.span.extend_to(assertion.span),
            "relation" if assertion.role == "claim" else assertion.role,  # type: ignore[arg-type]
            context,
            list_readings,
            model.equations[assertion].left
            if assertion.role != "claim" and candidates
            else first_side,
            assertion.is_first_link,
            assertion.is_assumed,
            is_inline_example(
                assertion,
                dependencies - guard_finder.bodies.keys() - STANDARD_FUNCTIONS,
                self.example_names,
                is_unreadable=error is not None,
                is_guarded=refutation_guard is not None,
            )
            or self._is_custom_rule(assertion, candidates),
            error,
            refutation_guard,
            frozenset(dependencies),
            self.statements.has_prose
            and is_possible_premise(assertion, dependencies, guard_finder.bodies),
            assertion.is_part_of_induction and has_scalar_conditions(assertion, context),
        )

    def _is_custom_rule(self, update: Assertion, candidates: list[Equation]) -> bool:
        """Return whether `update` may be an arbitrary rule: it has no loss, and a claim uses Δw."""
        claims = (
            a
            for a in self.model.assertions
            if a.role == "claim" and a.formula is not update.formula
        )
        return is_named_learning_rule(candidates) and any(
            update.name in node.array_names for a in claims for node in a.nodes
        )

    def list_premises(self) -> Iterator[Premise]:
        """Yield the implied hypotheses, then the definitions and hypotheses in source order."""
        model, hypotheses = self.model, dict(self.hypotheses)
        implied_hypotheses = [a for a in hypotheses if a not in model.equations]
        for assertion in [*implied_hypotheses, *model.assertions]:
            is_hypothesis = assertion.role == "hypothesis"
            if not is_hypothesis and assertion.role not in ("definition", "value"):
                continue
            statement, initial_clauses = hypotheses.get(assertion), list[Statement]()
            if not is_hypothesis and assertion in model.equations:
                try:
                    *initial_clauses, statement = lower_definition(model, assertion)
                except ProofsError as error:
                    model.errors.setdefault(assertion, error)
            name = "" if is_hypothesis else assertion.name
            error_or_none = model.errors.get(assertion)
            initial = assertion.formula.recurrence and assertion.formula.recurrence.initial
            for clause in initial_clauses:
                if initial and initial.span:
                    line = 0 if initial.is_problem_statement else initial.span.line
                    yield Premise(line, initial.span, name, clause)
            yield Premise(
                assertion.line, assertion.span, name, statement, error_or_none, assertion.is_implied
            )


def _is_computation(claim: Assertion, definitions: Mapping[str, Assertion]) -> bool:
    """Return whether `claim` is numeric. A 0 or 1 counts if `definitions` cover all its names."""
    if is_numeric(claim) or not any(map(is_constant, claim.formula.terms)):
        return is_numeric(claim)
    bodies = {name: definition.right.term for name, definition in definitions.items()}
    heads = (definition.left.term for definition in definitions.values())
    parameters = {name for head in heads if isinstance(head, Call) for name in head.array_names}
    parameters -= claim.left.term.array_names | claim.right.term.array_names
    known_names = bodies.keys() | STANDARD_FUNCTIONS | parameters
    return collect_dependencies(claim.nodes, bodies) <= known_names


def _stop_at_error(
    readings: Iterator[ClaimReading], model: IndexedModel, assertion: Assertion
) -> Iterator[ClaimReading]:
    """Yield `readings` until one raises. If none was yielded, record the error in `model`."""
    reading_count = 0
    try:
        for reading_count, reading in enumerate(readings, 1):  # noqa: B007
            yield reading
    except ProofsError as error:
        if not reading_count:
            model.errors[assertion] = error


def _find_old_weight(assertion: Assertion, statement: Statement) -> Var | Num:
    weight = assertion.formula.updated_weight
    if assertion.role != "update" or not weight or assertion.name[0] == "Δ":
        return ZERO
    relation = strip_quantifiers(statement)[1]
    variables = [part.wrt for part in find_nodes(relation.left, Partial)]
    return next(e for e in (*variables, *find_nodes(relation, Var)) if e.name == weight.name)

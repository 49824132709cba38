"""Diagnosis of a wrong line: find the first single edit after which the kernel proves it."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice

from proofs.decision.multiples import remove_values
from proofs.decision.numeric_test import get_numeric_tester
from proofs.decision.statement import decide_statement, resolve_side_condition
from proofs.formulas.algebra.activations import STANDARD_FUNCTIONS
from proofs.formulas.algebra.fresh_names import choose_fresh_symbol
from proofs.formulas.algebra.ranges import infer_ranges
from proofs.formulas.algebra.side_conditions import ensure_well_formed
from proofs.formulas.syntax.relations import MIRRORED_SIGNS, NON_STRICT_SIGNS
from proofs.grading.derivations.correction_context import CorrectionContext, build_product
from proofs.grading.derivations.edits import Edit, iter_edits
from proofs.kernel import polynomials as poly
from proofs.kernel.context import Context
from proofs.kernel.errors import KernelError
from proofs.kernel.normal_form import normalize_term
from proofs.kernel.terms import (
    ONE,
    Call,
    Div,
    ForAll,
    Mul,
    Node,
    Pow,
    Range,
    Relation,
    Statement,
    Sum,
    Symbol,
    Term,
    add_quantifiers,
    rename_bound_symbol,
    strip_quantifiers,
)
from proofs.tactics.basic import extend_context, get_relation
from proofs.tactics.signs import extract_common_factors
from proofs.tactics.step_limit import SearchLimitError
from proofs.tactics.substitution import cancel_denominators
from proofs.tactics.unfolding import iter_unfoldings, unfold_derivatives

MAX_TERM_COUNT = 16  # in a correction that is recomputed from the left side


@dataclass(frozen=True)
class Correction:
    """A proved replacement for a wrong line, and the name of the mistake that it fixes."""

    mistake: str | None  # None if no single edit corrects the line
    statement: Statement


def find_correction(
    context: Context, claim: Statement, origin: Term, *, is_rule: bool = False
) -> Correction | None:
    """Return the first provable correction of `claim`, or None if there is none or time runs out.

    `origin` is the first side of the claim's chain. With `is_rule`, an edit that holds at all
    values is preferred to one that holds only at those of a worked example.
    """
    general_context = remove_values(context, frozenset(context.arrays if is_rule else ()))
    with suppress(SearchLimitError):
        for test_context in dict.fromkeys([general_context, context]):
            tester = get_numeric_tester(test_context)
            for mistake, candidate in _iter_candidates(context, claim, origin):
                is_eligible = (mistake or test_context is context) and not candidate.free_symbols
                if is_eligible and tester.test_statement(candidate):
                    well_formed = _find_well_formed_statement(context, candidate)
                    if well_formed and decide_statement(context, well_formed, "en"):
                        return Correction(mistake, well_formed)
    return None


def _iter_candidates(
    context: Context, claim: Statement, origin: Term
) -> Iterator[tuple[str | None, Statement]]:
    """Yield each candidate correction of `claim`, with the name of its mistake or None."""
    binders, refuted_relation = strip_quantifiers(claim)
    if refuted_relation.op == "≈":
        return
    for mistake, operators in (
        ("inequality-reversed", MIRRORED_SIGNS),
        ("equality-excluded", NON_STRICT_SIGNS),
    ):
        if refuted_relation.op in operators:
            yield (
                mistake,
                add_quantifiers(
                    binders,
                    Relation(
                        refuted_relation.left,
                        operators[refuted_relation.op],
                        refuted_relation.right,
                    ),
                ),
            )
    correction_context, seen_sides = (
        CorrectionContext(context, claim, origin),
        {refuted_relation.right},
    )
    sides = (
        chain(
            iter_edits(correction_context, refuted_relation.right),
            _iter_recomputed_sides(correction_context),
        )
        if refuted_relation.op != "≠"
        else ()
    )
    for mistake, side in sides:
        if side not in seen_sides:
            seen_sides.add(side)
            edited_relation = Relation(refuted_relation.left, refuted_relation.op, side)
            used_symbols = edited_relation.free_symbols.union(
                *(binder.free_symbols for binder in binders)
            )
            used_binders = tuple(
                binder
                for binder in binders
                if isinstance(binder, Statement) or binder.index in used_symbols
            )
            yield mistake or None, add_quantifiers(used_binders, edited_relation)


def _iter_recomputed_sides(correction_context: CorrectionContext) -> Iterator[Edit]:
    """Yield right sides that are recomputed by evaluating the derivatives in the left side.

    If the right side has some of the expected terms, first yield it with the missing ones added.
    """
    with suppress(KernelError):
        statement = add_quantifiers(
            correction_context.binders,
            Relation(correction_context.left, "=", correction_context.right),
        )
        context = extend_context(
            ensure_well_formed(correction_context.context, statement, resolve_side_condition),
            correction_context.binders,
        )
        expected, actual = (
            cancel_denominators(
                context,
                normalize_term(
                    context, correction_context.to_output_form(_evaluate_derivatives(context, side))
                ),
            )
            for side in (correction_context.left, correction_context.right)
        )
        difference = poly.add_polynomials([expected, poly.scale_polynomial(actual, -1)])
        if (
            actual
            and difference
            and actual.keys().isdisjoint(difference)
            and len(difference) <= MAX_TERM_COUNT
        ):
            yield "term-dropped", correction_context.right + _to_readable_term(difference, context)
        if len(expected) <= MAX_TERM_COUNT and expected != normalize_term(
            context, correction_context.left
        ):
            yield "", _to_readable_term(expected, context)


def _evaluate_derivatives(context: Context, side: Term) -> Term:
    """Evaluate the derivatives in `side`. That of a defined `g(x) = x σ(x)` unfolds once more."""
    if isinstance(side, Call) and side.order and side.name not in STANDARD_FUNCTIONS:
        return get_relation(list(islice(iter_unfoldings(context, side), 2))[-1]).right
    return unfold_derivatives(context, side)


def _find_well_formed_statement(context: Context, candidate: Statement) -> Statement | None:
    """Return `candidate` if it is well formed, else with inferred ranges if that is, else None."""
    for statement in dict.fromkeys([candidate, _infer_ranges(context, candidate)]):
        binders, conclusion = strip_quantifiers(statement)
        with suppress(KernelError):
            ensure_well_formed(
                context,
                add_quantifiers(binders, Relation(conclusion.left, "=", conclusion.right)),
                resolve_side_condition,
            )
            return statement
    return None


def _infer_ranges[N: Node](context: Context, node: N) -> N:
    """Give each bound index in `node` the range of the axes that it indexes, if they agree."""
    node = node.map(lambda part: _infer_ranges(context, part))
    if isinstance(node, (Sum, ForAll)):
        ranges = infer_ranges(context, node.over.index, node.body)
        if len(ranges) == 1 and ranges[0]:
            return node.replace(over=ranges[0])  # type: ignore[return-value]
    return node


def _to_readable_term(polynomial: poly.Polynomial, context: Context) -> Term:
    """Convert `polynomial` to a term with letters for its bound indices and leading signs."""

    def normalize_node(node: Node, used_symbols: frozenset[Symbol]) -> Node:
        if isinstance(node, Sum):
            index = choose_fresh_symbol("kjimrs", used_symbols)
            node, used_symbols = rename_bound_symbol(node, index), used_symbols | {index}
        node = (
            node
            if isinstance(node, Range)
            else node.map(lambda part: normalize_node(part, used_symbols))
        )
        return build_product(node) if isinstance(node, Mul) else node

    used_symbols = frozenset([*context.bound, *map(Symbol, context.arrays)])
    term = poly.to_term(polynomial)
    factors = extract_common_factors(context, term) if len(polynomial) > 1 else [(term, 1)]
    parts = (
        Pow(part, n) if n > 1 else Div(ONE, Pow(part, -n) if n < -1 else part) if n < 0 else part
        for part, n in factors
    )
    return normalize_node(build_product(*parts), used_symbols)  # type: ignore[return-value]

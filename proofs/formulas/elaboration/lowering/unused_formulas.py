"""Listing the formulas that no claim checks, and whether each may be an answer."""

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import combinations, permutations

from proofs.formulas.algebra.factors import strip_sign
from proofs.formulas.algebra.traversal import find_nodes
from proofs.formulas.elaboration.conventions import (
    PARAMETER_STEMS,
    get_stem,
    is_capital,
    is_parameter,
)
from proofs.formulas.elaboration.dependencies import collect_dependencies, collect_names
from proofs.formulas.elaboration.module import Claim
from proofs.formulas.elaboration.prose.statements import UncheckedFormula
from proofs.formulas.elaboration.resolution.assertions import Assertion
from proofs.formulas.elaboration.resolution.roles import is_constant
from proofs.formulas.elaboration.resolved_tree import Gradient
from proofs.formulas.elaboration.shapes.indexed_model import IndexedModel
from proofs.formulas.syntax.flattening import flatten_expression
from proofs.kernel.terms import Add, Mul


def list_unchecked_formulas(
    model: IndexedModel, claims: Mapping[Assertion, Claim], has_prose: bool
) -> Iterator[UncheckedFormula]:
    """Yield the formulas of `model` that are not claims and that none of `claims` uses.

    An unused definition is usually a possible answer only if it follows the model's definitions.
    """
    bodies = {a.name: a.right.term for a in model.assertions if a.role == "definition"}
    used_names = set[str]().union(*(claim.dependencies for claim in claims.values()))
    used_names |= collect_dependencies(
        (a.left.term for a in model.assertions if a.is_stationary), bodies
    )
    claim_keys = {(assertion.span, assertion.name) for assertion in claims}
    gradients = (part for a in claims for node in a.nodes for part in find_nodes(node, Gradient))
    objectives = {name for part in gradients for name in part.body.array_names} & bodies.keys()
    objectives -= {a.name for a in model.assertions if a.formula.recurrence}
    model_names: set[str] = set()  # the names in the definitions so far
    last_claim_offset = max((assertion.span.start for assertion in claims), default=0)
    follows_model = False
    for assertion in model.assertions:
        span = assertion.left.span.extend_to(assertion.span)
        if assertion.source.is_problem_statement or assertion.is_implied:
            pass
        elif assertion.role == "unchecked" and (role := assertion.formula.role):
            is_answer = role == "possible-answer"
            yield UncheckedFormula(span, "unused-definition" if is_answer else role, is_answer)
        elif assertion.role == "unchecked":
            yield UncheckedFormula(span, "not-a-claim", isinstance(assertion.left.term, Gradient))
        elif (
            assertion.role == "value"
            and assertion.source.cue == "conclude"
            and "substitution" not in assertion.source.topics
        ):
            later_claims = (claim for a, claim in claims.items() if a.span > assertion.span)
            if not any(assertion.name in claim.dependencies for claim in later_claims):
                yield UncheckedFormula(
                    span, "unused-definition", follows_model and len(assertion.formula.sides) == 2
                )
        elif (
            assertion.role == "update"
            and assertion not in claims
            and assertion.name not in used_names
        ):
            is_pseudocode = assertion.source.is_inline and "example" in assertion.source.topics
            yield UncheckedFormula(span, "update-without-loss", not is_pseudocode)
        elif assertion.role == "definition" and not assertion.formula.updated_weight:
            is_redefined_after_claims = assertion.span.start > last_claim_offset and (
                assertion.is_redefinition or _is_announced_solution(assertion)
            )
            is_used = (assertion.name in used_names and not is_redefined_after_claims) or (
                assertion.span,
                assertion.name,
            ) in claim_keys
            if not is_used and (assertion.error or not is_constant(assertion.formula.terms[-1])):
                is_answer = _is_possible_answer(assertion, model_names, follows_model, has_prose)
                is_answer |= assertion.span.start > last_claim_offset > 0 and _is_new_weight(
                    assertion, claims
                )
                yield UncheckedFormula(span, "unused-definition", is_answer)
        follows_model |= assertion in claims or assertion.name in objectives
        if assertion.role == "definition":
            model_names |= collect_dependencies(assertion.nodes, {})


def _is_possible_answer(
    definition: Assertion, model_names: set[str], follows_model: bool, has_prose: bool
) -> bool:
    """Return whether the unused `definition` may be a submitted result instead of a premise."""
    body = definition.right.term
    if isinstance(strip_sign(body), Gradient):
        return (
            body is not definition.formula.terms[1]
            and definition.source.cue != "define"
            and definition.name[0] != "δ"
        )
    if re.match("δ|d[A-Za-zθ]|[Gg]rad|.*′", definition.name):
        return True
    if _is_setup(definition):
        return False
    if definition.error:
        is_set = flatten_expression(definition.source.chain.sides[1]).startswith("{")
        return not (has_prose or is_set) or (
            follows_model
            and not definition.source.is_inline
            and definition.error.code != "unsupported-matrix"
        )
    is_introduced_as_premise = definition.source.cue in ("define", "assume", "reason")
    is_introduced_as_premise |= bool(
        re.match(r"[Pp]r?\(.*[|∣=]", flatten_expression(definition.source.chain.sides[0]))
    )
    has_new_names = not {name for name in collect_names(body) if len(name) < 3} <= model_names
    return follows_model and not is_introduced_as_premise and not (has_new_names and has_prose)


def _is_new_weight(definition: Assertion, claims: Iterable[Assertion]) -> bool:
    """Return whether `definition` combines weights, as in `W = W_2 W_1`, as no claim does."""
    body = definition.right.term
    has_only_parameters = all(map(is_parameter, (definition.name, *body.array_names)))
    if not (isinstance(body, (Add, Mul)) and len(body.array_names) > 1 and has_only_parameters):
        return False
    parts = (part for claim in claims for part in find_nodes(claim.right.term, type(body)))
    is_ordered = isinstance(body, Mul) and any(map(is_capital, body.array_names))
    select = permutations if not is_ordered and len(body.children) < 4 else combinations
    return not any(
        body.children in select(part.children[:12], len(body.children)) for part in parts
    )


def _is_announced_solution(definition: Assertion) -> bool:
    """Return whether `definition` gives a parameter's value, as in "the best weight is …"."""
    source = definition.source
    is_result = "result" in source.introduction and source.cue not in ("define", "assume", "reason")
    return is_result and get_stem(definition.name) in PARAMETER_STEMS


def _is_setup(definition: Assertion) -> bool:
    """Return whether the sentence before `definition` introduces a quantity, and not a result.

    A second equation for a name may be a miscopied one, unless it is announced as an alternative.
    """
    source = definition.source
    if definition.is_redefinition and "alternative" not in source.introduction:
        return False
    is_result = (
        source.cue == "conclude"
        or len(definition.formula.sides) > 2
        or not source.introduction.isdisjoint(["result", "restatement"])
    )
    is_announced = not source.introduction.isdisjoint(["setup", "objective", "alternative"])
    return (source.is_conditional and source.is_inline) or (is_announced and not is_result)

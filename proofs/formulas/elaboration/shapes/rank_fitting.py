"""Best-fit ranks: a local search that revises inferred ranks until the fewest formulas mismatch.

The inference rules trust every use of a name, so one inconsistent use can give many names a rank
that their other uses contradict. Each trial here fixes the rank of one name, or ignores bold type,
and runs the rules again. Declared ranks are never revised.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import starmap
from typing import NamedTuple

from proofs.formulas.algebra.traversal import find_nodes
from proofs.formulas.elaboration.choices import Choices
from proofs.formulas.elaboration.conventions import HYPERPARAMETER_STEMS, get_stem
from proofs.formulas.elaboration.dependencies import collect_dependencies
from proofs.formulas.elaboration.resolution.assertions import Assertion
from proofs.formulas.elaboration.resolved_tree import Apply
from proofs.formulas.elaboration.shapes.declared_ranks import ShapeDeclaration, apply_declarations
from proofs.formulas.elaboration.shapes.equations import index_definition, list_equations
from proofs.formulas.elaboration.shapes.expansion import Shapes
from proofs.formulas.elaboration.shapes.ranks import RankInference, Revision
from proofs.formulas.syntax.source import ReadError
from proofs.kernel.terms import Range

MAX_TRIALS = 32
MAX_EVALUATIONS = 1_600  # of one assertion under one revision; a long document gets fewer trials

# Costs, relative to that of a claim whose sides have different ranks.
_DEFINITION_COST = 1.6
_RULE_COSTS = {"omitted-index": 0.25, "scalar-beside-array": 0.4, "possible-outer-product": 1}
_HIDDEN_AXIS_COST = 0.3  # of an axis without an index, in a name that always has other indices
_SCALAR_OPERAND_COST = 4  # of a scalar name that is transposed, or has a norm
_LINK_WEIGHT = 0.05  # of each link, beside the full weight of the worst link of its chain
_REVISION_COST = 0.15
# Of changing the rank that the definitions alone give to a scalar input, and to an array.
_SCALAR_CHANGE_COST, _ARRAY_CHANGE_COST = 0.6, 1


@dataclass(frozen=True)
class _Evidence:
    """The input of rank inference. Readings of a document with equal formulas compare equal."""

    assertions: Sequence[Assertion] = field(compare=False)
    declarations: tuple[ShapeDeclaration, ...]
    capitals_are_matrices: bool
    formulas: tuple[object, ...]

    def infer_ranks(self, revision: Revision, choices: Choices) -> RankInference:
        inference = RankInference(self.assertions, choices, revision)
        apply_declarations(inference, self.declarations, self.capitals_are_matrices)
        inference.run()
        return inference

    @cached_property
    def model(self) -> Shapes:
        """The shapes that the definitions alone imply, ignoring bold type."""
        definitions = [a for a in self.assertions if a.role == "definition"]
        bold_names = frozenset(e.name for a in definitions for e in a.formula.bold_entries)
        evidence = replace(self, assertions=definitions)
        return evidence.infer_ranks(Revision((), bold_names), Choices()).shapes

    def compute_change_cost(self, name: str, rank: int) -> float:
        """Return the cost of fixing the rank of `name` at `rank`."""
        model = self.model
        if name in model.defined or model.ranks.get(name, rank) == rank:
            return _REVISION_COST
        is_array = any(model.get_unindexed_rank(e) for e in model.entries if e.name == name)
        return _REVISION_COST + (_ARRAY_CHANGE_COST if is_array else _SCALAR_CHANGE_COST)


class _Fit(NamedTuple):
    revision: Revision
    inference: RankInference
    mismatches: dict[Assertion, float]  # the nonzero cost of each assertion
    cost: float


def fit_ranks(
    assertions: Sequence[Assertion],
    declarations: Sequence[ShapeDeclaration],
    topics: set[str],
    choices: Choices,
) -> Shapes:
    """Infer the rank and orientation of every name in `assertions`.

    Args:
        assertions: The document's assertions. Updates and gradient checks are not evidence.
        declarations: The declared shapes, which take precedence over inference.
        topics: The document's topics. With "capitals", capital letters denote matrices.
        choices: Resolves ranks that remain ambiguous.
    """
    formulas = tuple((a.role, a.nodes, a.formula.bold_entries) for a in assertions)
    evidence = _Evidence(assertions, tuple(declarations), "capitals" in topics, formulas)
    revision, mismatch_count = _search_revision(evidence)
    if names := sorted({*dict(revision.ranks), *revision.plain_names}):
        spans = (a.span for a in assertions if any(names[0] in n.array_names for n in a.nodes))
        span = next(spans, assertions[0].span)
        if choices.pick(span, ", ".join(names), "fitted-rank", "first-rank") == "first-rank":
            revision = Revision()
    shapes = evidence.infer_ranks(revision, choices).shapes
    if mismatch_count == 1:
        model_ranks = evidence.model.ranks.items()
        shapes.reliable_names = {name for name, rank in model_ranks if shapes.ranks[name] == rank}
    return shapes


@lru_cache(maxsize=16)
def _search_revision(evidence: _Evidence) -> tuple[Revision, int]:
    """Return the revision of lowest cost that a greedy search of at most `MAX_TRIALS` finds.

    The second result is the number of formulas that have a rank mismatch under it.
    """
    best, trial_count = _evaluate_revision(evidence, Revision()), 0
    max_trials = min(MAX_TRIALS, MAX_EVALUATIONS // (len(evidence.assertions) or 1))
    while best.mismatches and trial_count < max_trials:
        start = best
        for revision in _list_revisions(start):
            trial_count += 1
            best = min(best, _evaluate_revision(evidence, revision), key=lambda fit: fit.cost)
            if trial_count == max_trials or best.cost <= _REVISION_COST * (len(revision.ranks) + 1):
                break
        if best is start:
            break
    return best.revision, len({id(a.formula) for a, cost in best.mismatches.items() if cost >= 1})


def _evaluate_revision(evidence: _Evidence, revision: Revision) -> _Fit:
    inference = evidence.infer_ranks(revision, Choices())
    costs = ((a, _compute_cost(inference.shapes, a)) for a in inference.assertions)
    mismatches = {assertion: cost for assertion, cost in costs if cost}
    costs_by_formula = defaultdict[int, list[float]](list)  # a side may be in two links
    for assertion, cost in mismatches.items():
        costs_by_formula[id(assertion.formula)].append(cost)
    indexed_names = {entry.name for entry in inference.entries if entry.indices}
    indexed_names -= {e.name for e in inference.entries if not e.indices} | inference.sequence_names
    hidden_axis_count = sum(
        min(inference.shapes.get_unindexed_rank(e) for e in inference.entries if e.name == name)
        for name in indexed_names
    )
    cost = (
        sum(max(costs) + _LINK_WEIGHT * sum(costs) for costs in costs_by_formula.values())
        + _HIDDEN_AXIS_COST * hidden_axis_count
        + _SCALAR_OPERAND_COST * len(inference.list_scalar_operands())
        + sum(starmap(evidence.compute_change_cost, revision.ranks))
        + _REVISION_COST * bool(revision.plain_names)
    )
    return _Fit(revision, inference, mismatches, cost)


def _compute_cost(shapes: Shapes, assertion: Assertion) -> float:
    """Return the cost of `assertion` under `shapes`, which is 0 if it has no rank mismatch."""
    has_unspecified_call = any(find_nodes(node, Apply) for node in assertion.nodes)
    if assertion.error or assertion.role == "unchecked" or has_unspecified_call:
        return 0
    is_definition = assertion.role in ("definition", "value")
    try:
        if is_definition:
            equation = index_definition(shapes, assertion, Choices())
        else:
            equation = next(list_equations(shapes, assertion))
    except ReadError as error:
        return (_DEFINITION_COST if is_definition else 1) * (error.code == "shapes")
    return sum(_RULE_COSTS.get(rule, 0) for rule in {i.rule for i in equation.interpretations})


def _list_revisions(fit: _Fit) -> Iterator[Revision]:
    """Yield the neighbors of the revision of `fit`, for the names in most mismatches first."""
    inference, (ranks, plain_names) = fit.inference, fit.revision
    counts = Counter[str]()
    for assertion in fit.mismatches:
        counts.update(sorted(collect_dependencies(assertion.nodes, inference.bodies)))
        counts.update(sorted({name for node in assertion.nodes for name in node.array_names}))
    bold_names = {e.name for a in inference.assertions for e in a.formula.bold_entries}
    if names := bold_names & (counts.keys() | inference.computed_names) - plain_names:
        yield Revision(ranks, plain_names | names)
    nodes = (node for assertion in inference.assertions for node in assertion.nodes)
    size_names = {n for node in nodes for over in find_nodes(node, Range) for n in over.array_names}
    size_names |= {name for name in "nmN" if not inference.shapes.ranks.get(name)}
    for name, _ in counts.most_common():
        index_counts = {len(e.indices) for e in inference.entries if e.name == name}
        if not index_counts or name in inference.declared_names:
            continue
        rank = inference.shapes.ranks[name]
        is_input = name not in inference.computed_names
        candidates = {count for count in index_counts if count < rank}
        if is_input and get_stem(name) not in HYPERPARAMETER_STEMS and name not in size_names:
            candidates |= {rank - 1, rank + 1, *[2] * (rank == 0 and name[0] in "wW")}
        for candidate in sorted(candidates, key=lambda other: (abs(other - rank), other)):
            if min(index_counts) <= candidate <= max(min(index_counts) + 2, *index_counts):
                yield Revision((*ranks, (name, candidate)), plain_names)

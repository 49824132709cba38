"""Stage 7 for a whole document: index its assertions and infer the axes of its names."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from proofs.formulas.algebra.activations import ACTIVATIONS, step
from proofs.formulas.algebra.traversal import find_nodes
from proofs.formulas.elaboration.choices import Choices
from proofs.formulas.elaboration.resolution.assertions import Assertion
from proofs.formulas.elaboration.resolution.builtins import desugar_normal_distribution
from proofs.formulas.elaboration.shapes.axes import AxisInference, AxisTable
from proofs.formulas.elaboration.shapes.declared_ranks import ShapeDeclaration
from proofs.formulas.elaboration.shapes.equations import Equation, index_definition, list_equations
from proofs.formulas.elaboration.shapes.expansion import Shapes
from proofs.formulas.elaboration.shapes.quantifiers import Quantifier
from proofs.formulas.elaboration.shapes.stated_sizes import select_stated_sizes
from proofs.formulas.elaboration.shapes.term_counts import find_centring_divisors
from proofs.formulas.syntax.source import Span
from proofs.kernel.context import ARGUMENT, Array, Context, Function
from proofs.kernel.declarations import define_function
from proofs.kernel.errors import ProofsError
from proofs.kernel.terms import Call, Partial, Range, Symbol, Term, Var, VectorCall

_BUILTIN_BODIES: dict[str, Callable[[Term], Term]] = {
    **{activation.symbol: activation.formula for activation in ACTIVATIONS.values()},
    "sigmoid": ACTIVATIONS["sigmoid"].formula,  # for a document in which σ has another meaning
    "abs": lambda u: u * (2 * step(u) - 1),
    "gelu": lambda u: u * desugar_normal_distribution(u, 0),
}


@dataclass
class IndexedModel:
    """The output of stage 7: each assertion's indexed equation or error, and all shapes."""

    assertions: list[Assertion]
    shapes: Shapes
    equations: dict[Assertion, Equation]  # the most likely reading, where there is one
    errors: dict[Assertion, ProofsError]
    axes: AxisTable
    kinds: dict[str, type] = field(default_factory=dict)  # Var, Call or VectorCall, by name

    @cached_property
    def signatures(self) -> Context:
        """A context that declares each name's axes and has no definitions. Not for proofs."""
        base = self.axes.context
        arrays = {n: Array(self.axes.shapes[n]) for n, kind in self.kinds.items() if kind is Var}
        functions = {n: Function(self.axes.shapes[n]) for n in self.kinds if n not in arrays}
        return Context(
            arrays=arrays | dict(base.arrays), functions=functions | dict(base.functions)
        )

    @property
    def implicit_ranks(self) -> dict[str, int]:
        """The largest number of axes that the text leaves without an index, for each array."""
        ranks: dict[str, int] = {}
        for node in (node for assertion in self.assertions for node in assertion.nodes):
            for entry in find_nodes(node, Var):
                rank = self.shapes.get_unindexed_rank(entry)
                ranks[entry.name] = max(rank, ranks.get(entry.name, 0))
        return ranks

    def create_quantifier(self, span: Span) -> Quantifier:
        return Quantifier(self.signatures, span, self.axes.letter_ranges)


def infer_shapes(
    assertions: Sequence[Assertion],
    shapes: Shapes,
    declarations: Sequence[ShapeDeclaration],
    choices: Choices,
    *,
    infers_sizes: bool,
) -> IndexedModel:
    """Convert `assertions` to indexed equations, and infer the range of every axis.

    Args:
        assertions: The document's assertions, in source order.
        shapes: The ranks from `infer_ranks`.
        declarations: The declared shapes, which name the sizes of axes.
        choices: Resolves ambiguous definitions.
        infers_sizes: Whether the N of `1/N Σ_n` is the number of terms, or else a free scalar.
    """
    assertions, axis_lengths = select_stated_sizes(assertions, choices)
    equations: dict[Assertion, Equation] = {}
    errors: dict[Assertion, ProofsError] = {}
    kinds: dict[str, type] = {}
    is_defining = {a: a.role in ("definition", "value") for a in assertions}
    for assertion in sorted(assertions, key=lambda a: not is_defining[a]):
        try:
            if is_defining[assertion]:
                equation = index_definition(shapes, assertion, choices)
            elif assertion.role != "unchecked":
                equation = next(list_equations(shapes, assertion))
            else:
                continue
            rules = {interpretation.rule for interpretation in equation.interpretations}
            assertion.is_uncertain |= "omitted-index" in rules
            previous_names = set(kinds)
            _record_kinds(kinds, equation, assertion.span)
            if is_defining[assertion] and isinstance(equation.left, Call):
                for name in (
                    equation.left.array_names - previous_names
                ):  # the parameter is bound, not an array
                    del kinds[name]
            equations[assertion] = equation
        except ProofsError as error:
            errors[assertion] = error
    limit_names = {
        n
        for e in equations.values()
        for node in e.nodes
        for r in find_nodes(node, Range)
        for n in r.array_names
    }
    size_values = [
        a for a in equations if a.role == "value" and a.name in limit_names
    ]  # as in `n = 100`
    for assertion in size_values:
        assertion.role = "unchecked"
        del equations[assertion]
    defined_names = {a.name for a in assertions if a.role in ("definition", "value")}
    nodes = [node for equation in equations.values() for node in equation.nodes]
    variables = {part.wrt.name for node in nodes for part in find_nodes(node, Partial)}
    scalars = {n for n, kind in kinds.items() if kind is Var and not shapes.ranks.get(n)}
    recursive_definitions = [
        a for a in equations if a.role == "definition" and a.formula.recurrence
    ]
    free_scalars = scalars - variables - defined_names
    bodies = {a.name: e.right for a, e in equations.items() if a.role == "definition"}
    inference = AxisInference(
        free_scalars,
        recursive_definitions[0].formula.sequence_names if recursive_definitions else frozenset(),
        [a.name for a in recursive_definitions],
        find_centring_divisors(bodies, free_scalars),
    )
    has_problem_statement = any(assertion.source.is_problem_statement for assertion in assertions)
    for assertion, equation in equations.items():
        is_definition = is_defining[assertion] and (
            assertion.source.is_problem_statement or not has_problem_statement
        )
        is_premise = is_definition or assertion.role == "hypothesis"
        for clause in filter(None, (replace(equation, initial=None), equation.initial)):
            inference.add_equation(
                clause,
                is_definition=is_definition,
                is_premise=is_premise,
                defines_name=is_defining[assertion],
            )
    inference.add_lengths(axis_lengths)
    inference.add_declared_sizes([(d.entry.name, d.sizes) for d in declarations])
    for name in inference.bind_divisors(binds_all=infers_sizes):
        span = next(
            a.span for a, e in equations.items() if any(name in n.array_names for n in e.nodes)
        )
        choices.pick(span, name, "term-count")
    # Define the built-ins first, because their parameter u may also name a scalar of the document.
    context = Context()
    for name, formula in _BUILTIN_BODIES.items():
        if kinds.get(name) is Call and name not in defined_names and name not in context.functions:
            context = define_function(context, name, ARGUMENT, formula(ARGUMENT))
    symbol_names = {symbol.name for node in nodes for symbol in find_nodes(node, Symbol)}
    calls = (e.left for a, e in equations.items() if is_defining[a] and isinstance(e.left, Call))
    parameters = {name for call in calls for name in call.array_names}
    axes = inference.resolve(context, symbol_names | kinds.keys() | defined_names | parameters)
    return IndexedModel(list(assertions), shapes, equations, errors, axes, kinds)


def _record_kinds(kinds: dict[str, type], equation: Equation, span: Span) -> None:
    """Add the node type of each name in `equation` to `kinds`. Raise `ReadError` on a conflict."""
    parts = [p for node in equation.nodes for p in find_nodes(node, Var | Call | VectorCall)]  # type: ignore[arg-type]
    expected_kinds = {part.name: kinds.get(part.name, type(part)) for part in reversed(parts)}
    for part in parts:
        if expected_kinds[part.name] is not type(part):
            raise span.create_error("name-in-use.function", name=part.name)
    kinds.update({part.name: type(part) for part in parts})

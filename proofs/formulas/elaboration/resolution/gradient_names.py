"""Names that conventionally denote a gradient: `dz`, `grad_w`, `dE_dw` and `δ`."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from proofs.formulas.algebra.activations import STANDARD_FUNCTIONS
from proofs.formulas.algebra.identifiers import split_name, to_greek
from proofs.formulas.algebra.traversal import find_nodes
from proofs.formulas.elaboration.conventions import get_stem, is_loss
from proofs.formulas.elaboration.dependencies import collect_dependencies, collect_names
from proofs.formulas.elaboration.resolution.assertions import Assertion
from proofs.formulas.elaboration.resolved_tree import Gradient
from proofs.kernel.terms import Term, Var

_OUTPUT_STEMS = frozenset(
    ["y", "ŷ", "o", "O", "Y", "a", "A", "h", "z", "Z", "p", "s", "u", "v", "e", "δ", "net", "out"]
)


def find_gradient_variable(name: str, model_names: set[str]) -> str | None:
    """Return the variable in `model_names` of the gradient `name` (w for `dw`), or None."""
    stem, subscript_word, *_ = parts = split_name(name)
    if (
        re.fullmatch("[Gg]rad(?:ient)?|d[A-Za-z]+", stem) and re.match("d.", subscript_word)
    ) or stem == "grad":
        candidates = [to_greek(subscript_word.removeprefix("d")), subscript_word]
    else:
        candidates = [str(parts._replace(stem=to_greek(stem[1:])))] if re.match("d.", stem) else []
    array_names = model_names - STANDARD_FUNCTIONS  # `dtanh` is no gradient
    return next((candidate for candidate in candidates if candidate in array_names), None)


def list_objectives(
    dependencies: Mapping[str, set[str]], gradient_dependent_names: set[str], variable: str
) -> list[str]:
    """Return the candidate objectives that depend on `variable`, outermost first.

    Names of losses are preferred; otherwise these are the names that no other definition uses.
    `dependencies` maps each defined name to the names that it uses, transitively.
    `gradient_dependent_names` holds the names whose definitions contain a gradient.
    """
    candidates = [
        name
        for name in dependencies
        if variable in dependencies[name]
        and gradient_dependent_names.isdisjoint([name, *dependencies[name]])
        and get_stem(name).rstrip("0123456789") not in _OUTPUT_STEMS
        and not re.match("Δ|δ|d.|grad|.*new", name)
        and not any(dependency.endswith("new") for dependency in dependencies[name])
    ]
    objectives = list(filter(is_loss, candidates))
    if not objectives:
        objectives = [
            n
            for n in candidates
            if not any(
                n in dependencies[other_name]
                for other_name in dependencies
                if other_name not in gradient_dependent_names
                and other_name[0] != "Δ"
                and "new" not in other_name
            )
        ]
    return sorted(
        objectives,
        key=lambda n: (
            any(n in dependencies[other_name] for other_name in objectives),
            -objectives.index(n),
        ),
    )


def add_gradient_checks(assertions: Sequence[Assertion]) -> list[Assertion]:
    """Return `assertions` with a check after each definition of a gradient name.

    An undefined upstream gradient such as `dY` gets an implied definition.
    """
    definitions = [a for a in assertions if a.role == "definition"]
    bodies = {a.name: a.right.term for a in reversed(definitions)}
    model_names = collect_dependencies(bodies.values(), bodies) | bodies.keys()
    checked_nodes = [n for a in assertions if a.role in ("claim", "update") for n in a.nodes]
    used_names = collect_dependencies(checked_nodes, bodies)
    result: list[Assertion] = []
    for assertion in assertions:
        result += _define_upstream_gradients(assertion, bodies, model_names)
        result.append(assertion)
        if (
            assertion.role != "definition"
            or assertion.error
            or assertion.source.is_problem_statement
        ):
            continue
        is_abbreviation = isinstance(assertion.right.term, Gradient)
        is_delta = (
            get_stem(assertion.name).rstrip("0123456789") == "δ"
            and assertion.name not in used_names
        )
        is_delta &= (
            not find_nodes(assertion.right.term, Gradient)
            or len(assertion.right.term.array_names) > 2
        )
        if not is_abbreviation and (
            is_delta or find_gradient_variable(assertion.name, model_names)
        ):
            result.append(replace(assertion, role="gradient"))
    return result


def _define_upstream_gradients(
    assertion: Assertion, bodies: dict[str, Term], model_names: set[str]
) -> Iterator[Assertion]:
    """Yield `dY = ∂L/∂Y` for each undefined gradient of an output Y, and add it to `bodies`."""
    for entry in find_nodes(assertion.right.term, Var):
        variable = find_gradient_variable(entry.name, model_names)
        is_output = variable in bodies and not any(
            variable in collect_names(body)
            for name, body in bodies.items()
            if not find_gradient_variable(name, model_names)
        )
        if entry.name not in bodies and variable and is_output and "L" not in bodies:
            bodies[entry.name] = Gradient(Var("L", ()), Var(variable, entry.indices))
            left, right = (assertion.left.replace_term(t) for t in (entry, bodies[entry.name]))
            yield replace(
                assertion, role="definition", left=left, right=right, relation="=", is_implied=True
            )

"""The choice among repairs, since an edit of a correct statement can compensate for a mistake."""

import ast
import re
import sys
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import chain, islice
from math import inf, isclose

import numpy as np

from proofs.grading.code.programs.adjoints import Adjoints
from proofs.grading.code.programs.edits import PRIORITY_COUNT, get_value_node, mangle_names
from proofs.grading.code.programs.instrumentation import DERIVATIVE_NAME, DRIVER_FILE, Site
from proofs.grading.code.programs.measurement import Measurement
from proofs.grading.code.programs.names import ACTIVATION_NAME
from proofs.grading.code.programs.objectives import Objective
from proofs.grading.code.programs.repairs import Repair
from proofs.grading.code.programs.slicing import get_influences
from proofs.grading.code.programs.source_index import get_identifier
from proofs.grading.code.programs.state import Array, Path

_MAX_REFERENCE_COUNT = 12


def select_repairs(
    measurement: Measurement,
    objective: Objective,
    first: Repair,
    failing: Collection[Path],
    passing: Collection[Path],
) -> list[Repair]:
    """Return those of `first` and its alternatives whose statement may hold the mistake.

    A statement is correct if its repair replaces an adjoint with a value that is none. So is one
    that runs after a statement whose repair produces an adjoint: it was given a wrong operand.
    The correct gradients `passing` show the program's convention, such as negated adjoints,
    and so do the statements that none of the gradients `failing` depends on.
    """
    adjoints, events = Adjoints(measurement, objective), measurement.traces[0].events
    sites = {
        site
        for site, influence in get_influences(measurement).items()
        if influence and objective not in influence.objectives
        if not influence.outputs.isdisjoint(passing)
        if influence.outputs.isdisjoint(failing) or site not in first.search.get_group(first.site)
    }
    values = {event.site: event.value for event in events if event.site in sites}
    arrays = islice((value for value in values.values() if value.size > 1), _MAX_REFERENCE_COUNT)
    conventions = list(chain.from_iterable(map(adjoints.list_scales, arrays))) or [1]

    def score_value(value: Array) -> int:
        """Return 2 for an adjoint or a slope, 1 for another multiple of an adjoint, or else 0."""
        if adjoints.is_slope(value):
            return 2
        scales = adjoints.list_scales(value)
        if any(isclose(scale, other, rel_tol=2e-3) for scale in scales for other in conventions):
            return 2
        return int(bool(scales) and value.size > 1)

    def compare_values(repair: Repair) -> tuple[float, int]:
        """Return the index of the first event that `repair` changes, and its change of score."""
        if repair.mistake == "overwritten-sum":  # each term of the sum is an adjoint too
            return -inf, 0
        for index, old, new in _iter_value_pairs(measurement, repair):
            if not np.array_equal(old, new):
                # The signs of two different forward values, such as z and -z, are unrelated.
                is_rescaled = old.shape == new.shape and np.allclose(
                    old * new.sum(), new * old.sum(), 1e-6, 0
                )
                scores = [min(score_value(value), 1 + is_rescaled) for value in (old, new)]
                # Negated adjoints are a convention too, unless a correct gradient shows otherwise.
                is_negated = not passing and is_rescaled and np.allclose(old, -new)
                return index, min(scores[1] - scores[0], 0 if is_negated else 2)
        return -inf, 0

    # A repair that yields no true derivative, or only deletes code, may well be a compensation.
    first_index, first_gain = compare_values(first)
    is_unmeasured = first_index == -inf  # as for a mask
    is_confirmed = first.mistake != "extra-term" and (
        is_unmeasured or first_gain >= min(first.priority, 1)
    )
    max_priority = first.priority if is_confirmed else PRIORITY_COUNT
    repairs = [first, *first.search.iter_alternatives(first, max_priority)]
    repairs = [repair for repair in repairs if not _is_copy_rewrite(repair)] or repairs
    comparisons = list(map(compare_values, repairs))
    end = min((index for index, gain in comparisons if gain > 0), default=inf)
    repairs = [
        repair
        for repair, (index, gain) in zip(repairs, comparisons, strict=True)
        # A wrong argument takes effect before the statements of the function that receives it.
        if gain >= 0 and (index <= end or repair.mistake == "wrong-variable")
    ]
    # A derivative fits anywhere in a product. A statement that only copies a variable lacks it.
    copies = [
        repair for repair in repairs if isinstance(get_value_node(repair.site.node), ast.Name)
    ]
    is_derivative = all(repair.mistake == "missing-derivative" for repair in repairs)
    return copies if copies and is_derivative else repairs


def _is_copy_rewrite(repair: Repair) -> bool:
    """Return whether `repair` makes a formula of a statement that only stores an activation."""
    match repair.site.node:
        case ast.Assign(value=ast.Name() | ast.Attribute() | ast.Subscript()):
            is_derivative = DERIVATIVE_NAME.search(repair.site.name)
            return repair.mistake == "wrong-derivative" and not is_derivative
    return False


def list_suspect_callers(measurement: Measurement, repair: Repair) -> list[Site]:
    """Return the statements that call the function of `repair`, if their argument may be wrong.

    That holds if `repair` only removes an activation that is applied to the function's parameter,
    as from `1 - tanh(x) ** 2`: the function is correct for the net input, and is given the output.
    """
    site, program = repair.site, measurement.program
    sources = {program.file: program.source} | {
        sys.modules[name].__file__: source
        for name, source in program.imported_sources.items()
        if name in sys.modules
    }
    old, new = ast.unparse(get_value_node(site.node)), ast.unparse(ast.parse(repair.source))
    for function in ast.walk(ast.parse(sources.get(site.file, ""))):
        if not isinstance(function, ast.FunctionDef):
            continue
        parameters = "|".join(item.arg for item in function.args.args)
        call = rf"[\w.]*(?i:{ACTIVATION_NAME.pattern}|activ)\w*\(({parameters})\)"
        is_enclosing = function.lineno <= site.node.lineno <= (function.end_lineno or 0)
        if is_enclosing and re.sub(call, r"\1", old) == new:
            return [
                other
                for other in measurement.traces[0].scopes
                for node in ast.walk(other.node)
                if isinstance(node, ast.Call) and get_identifier(node.func) == function.name
                if other.file != DRIVER_FILE
            ]
    return []


def _iter_value_pairs(
    measurement: Measurement, repair: Repair
) -> Iterator[tuple[int, Array, Array]]:
    """Yield an event index, and a value of the repaired statement before and after the edit."""
    site, events = repair.site, measurement.traces[0].events
    indices = [index for index, event in enumerate(events) if event.site is site]
    edited = [event.value for event in repair.traces[0].events if event.site is site]
    for index, value in zip(indices, edited, strict=False):
        yield index, events[index].value, value
    if not indices and isinstance(node := get_value_node(site.node), (ast.Tuple, ast.List)):
        scope, statements = measurement.scopes[site], list(measurement.scopes)
        later = set(statements[statements.index(site) :])
        index = next((i for i, event in enumerate(events) if event.site in later), len(events)) - 1
        with suppress(Exception):  # the scope may have changed since the statement ran
            sources = [mangle_names(text, scope) for text in (ast.unparse(node), repair.source)]
            for old, new in zip(*(eval(source, scope) for source in sources), strict=True):
                yield index, np.asarray(old, float), np.asarray(new, float)

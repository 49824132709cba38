"""Identification, by name, of the gradients that a call returns or stores, and of their inputs."""

import re
from collections.abc import Iterable, Mapping
from itertools import product, takewhile

import numpy as np

from proofs.grading.code.programs.instrumentation import DERIVATIVE_NAME, DRIVER_FILE
from proofs.grading.code.programs.names import get_role
from proofs.grading.code.programs.recorder import Event, Trace
from proofs.grading.code.programs.state import Array, Path

_AFFIX = re.compile(r"^(grad(ient)?s?|nabla|d_?l_?d|d)_?|_?grad(ient)?s?$", re.IGNORECASE)
_INTERMEDIATE_NAME = re.compile(
    r"^.*delta|^(?!.*(weight|bias|[._]d?[wb]\d*(_|\b))).*(input|output|dx|dz|da(?!lpha)|dy|dout|dvalues)",
    re.IGNORECASE,
)
_INPUT_NAME = re.compile(r"x|in(puts?)?", re.IGNORECASE)


def is_returned(path: Path) -> bool:
    return path[1].startswith("gradients")


def list_gradients(trace: Trace) -> list[Path]:
    """Return the slots that the driver's call returns, and the attributes named like gradients."""
    upstream = trace.before.get((0, "upstream"), np.zeros(0))
    forward_values = {
        event.site.name.replace("self.", "model.", 1): event.value
        for event in takewhile(lambda event: not _is_driver_loss(event), trace.events)
    }
    gradients: list[Path] = []
    copies: list[Path] = []  # of the upstream gradient or a forward value; used if nothing else is
    for path, value in trace.after.items():
        is_constant = value.any() and np.array_equal(value, trace.before.get(path, []))
        is_constant = is_constant or get_role(get_last_name(path[1])) == "flag"
        if is_returned(path):
            # A dictionary may also have the gradients for the net inputs and outputs of its layers.
            gradients += [path] * (not re.search(r"\['d[AZaz][1-9]'\]$", path[1]))
        elif path[1].startswith("model.") and not is_constant:
            if _INTERMEDIATE_NAME.search(path[1]):
                is_own = path[1].count(".") == 1  # not that of an inner layer
                is_gradient = is_own and _is_input_gradient(path)
                is_copy = np.array_equal(value, upstream)
            else:
                name, other = get_last_name(path[1]), find_named_input(path, trace.before)
                # `bias.data` is not named after `weight.data`.
                is_gradient = bool(DERIVATIVE_NAME.search(path[1])) or bool(
                    name.startswith("d") and other and get_last_name(other[1]) != name
                )
                is_copy = bool(value.any()) and np.array_equal(
                    value, forward_values.get(path[1], [])
                )
            (copies if is_copy else gradients).extend([path] * is_gradient)
    return gradients or copies


def _is_driver_loss(event: Event) -> bool:
    return event.site.file == DRIVER_FILE and event.site.name == "loss"


def find_named_input(gradient: Path, candidates: Iterable[Path]) -> Path | None:
    """Return the only one of `candidates` that `gradient` is named after, as `W` for `dW`."""
    paths = [path for path in candidates if path != gradient]
    name = get_last_name(gradient[1])
    for stem in (name, strip_gradient_affix(name)):
        matches = [path for path in paths if get_last_name(path[1]) == stem]
        if len(matches) > 1:  # the same attribute of several layers
            owner = gradient[1].rpartition(".")[0]
            matches = [p for p in matches if owner and p[1].rpartition(".")[0] == owner] or matches
        if len(matches) > 1:  # an argument, and an attribute that stores it
            matches = [path for path in matches if ("." in path[1]) != is_returned(gradient)]
        if len(matches) == 1:
            return matches[0]
    return None


def pair_arrays(
    gradients: Mapping[str, Array], parameters: Mapping[str, Array], labels: Mapping[str, str]
) -> dict[str, str]:
    """Return the parameter of each gradient that has one, by name, or else by a unique shape.

    The keys are access paths. `labels` has the name that the program gives to a returned value.
    """
    pairs: dict[str, str] = {}
    for is_named, (gradient, array) in product((True, False), gradients.items()):
        shape = array.squeeze().shape
        matches = [
            (0, path)
            for path, value in parameters.items()
            if value.squeeze().shape == shape and path not in pairs.values()
        ]
        name = labels.get(gradient, gradient)
        if is_named:
            matches = list(filter(None, [find_named_input((0, name), matches)]))
        elif _INTERMEDIATE_NAME.match(get_last_name(name)):
            continue
        if len(matches) == 1:
            pairs.setdefault(gradient, matches[0][1])
    return pairs


def list_stored_arrays(trace: Trace) -> list[Path]:
    """Return the attributes that the backward pass assigns, but those named like intermediates."""
    names: set[str] = set()
    for event in trace.events:
        if _is_driver_loss(event):
            names.clear()
        elif match := re.match(r"self\.([\w.]+)", event.site.name):
            names.add(match[1])
    return [
        path
        for path in trace.after
        if (match := re.match(r"model\.([\w.]+)", path[1]))
        if match[1] in names and not _INTERMEDIATE_NAME.search(path[1])
    ]


def _is_input_gradient(path: Path) -> bool:
    name = get_last_name(path[1])
    stem = strip_gradient_affix(name)
    return stem != name and bool(_INPUT_NAME.fullmatch(stem))


def strip_gradient_affix(name: str) -> str:
    return _AFFIX.sub("", name, count=1)


def get_last_name(path: str) -> str:
    """Return the last attribute or key of `path`, with any indices that follow it."""
    match = re.search(r"([^\W\d]\w*)(?:'\])?((?:\[\d+\])*)$", path)
    return match[1] + match[2] if match else path

"""The regularization term that belongs to a layer, whose forward pass does not compute it."""

import ast
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from proofs.grading.code.programs.call_search import BATCH_SIZE, Choice, Script
from proofs.grading.code.programs.names import DERIVATIVE_AFFIX, LOSS_NAME, PENALTY_NAME, get_role
from proofs.grading.code.programs.pairing import get_last_name
from proofs.grading.code.programs.source_index import collect_variable_names

PENALTY_CHOICE = Choice("convention", "penalty")
_MAX_FILE_COUNT = 50
_FUNCTION_NAMES = {"np", "abs", "float", "sum"}


def choose_penalty(script: Script, source: str, paths: Iterable[str]) -> str:
    """Return the term for a regularization setting that `script` varies, or the empty string.

    It is that of a loss function in `source` or in a file beside it. Otherwise it is an L1 penalty
    on some of the arrays at `paths`, or zero, since the comparison allows any weight decay.
    """
    for choice, value in script.taken.items():
        if value and choice in script.penalties:
            name = choice.name.removeprefix("model.")
            terms = _list_own_terms(source, Path.cwd(), name)[:1]
            script.has_own_penalty = bool(terms)
            role = "bias" if "bias" in name else "weights"
            arrays = [
                p for p in paths if p.startswith("model.") and get_role(get_last_name(p)) == role
            ]
            terms = terms or [f"{value} * np.sum(np.abs({path}))" for path in arrays[:1]]
            terms += [f"{BATCH_SIZE} * {term}" for term in terms]  # the layer may average
            if not script.has_own_penalty:
                terms.insert(len(terms) * ("1" in name), "0")
            return script.choose(PENALTY_CHOICE, terms)
    return ""


@cache
def _list_own_terms(source: str, directory: Path, name: str) -> list[str]:
    terms = list(_iter_terms(source, name))
    for path in sorted(directory.glob("*.py"))[:_MAX_FILE_COUNT]:
        with suppress(OSError, SyntaxError, ValueError):
            terms += _iter_terms(path.read_text(encoding="utf-8"), name)
    return terms


def _iter_terms(source: str, name: str) -> Iterator[str]:
    """Yield the products in loss functions of one layer's attribute `name` with a sum."""
    for function in ast.walk(ast.parse(source if f".{name}" in source else "")):
        if not isinstance(function, ast.FunctionDef) or DERIVATIVE_AFFIX.search(function.name):
            continue
        is_loss = LOSS_NAME.search(function.name) or PENALTY_NAME.search(function.name)
        for node in ast.walk(function) if is_loss else ():
            if isinstance(node, (ast.Assign, ast.AugAssign, ast.Return)) and node.value:
                text = ast.unparse(node.value)
                names = collect_variable_names(node.value)
                names -= _FUNCTION_NAMES
                if len(names) == 1 and "sum(" in text and re.search(rf"\.{name}\b", text):
                    yield re.sub(rf"\b{names.pop()}\.", "model.", f"({text})")

"""The functions of a file that train or differentiate, each of which may need a driver."""

import ast
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from proofs.grading.code.programs.autodiff import has_scalar_engine, is_engine
from proofs.grading.code.programs.names import (
    BACKWARD_NAME,
    FORWARD_NAME,
    GRADIENT_FUNCTION_NAME,
    TRAINING_NAME,
    UPDATE_NAME,
    get_role,
)
from proofs.grading.code.programs.source_index import SourceIndex, get_identifier

_COST_FUNCTION_NAME = re.compile(r"loss|cost|propagate", re.IGNORECASE)
_RANDOM_WEIGHTS = re.compile(r"(?i)(self\.(w|weights?)\d*) = np\.random\.rand(n|om)?\([^+]*")
PRODUCT_TEXT = re.compile(r" @ |dot\(|matmul|outer|einsum")
_GRADIENT_ASSIGNMENT = re.compile(
    rf"(?im)^ +[\w.]*(grad|delta|\bd_?w)\S* \+?= .*({PRODUCT_TEXT.pattern})"
)


@dataclass(frozen=True)
class DriverFamily:
    """The scripts that call `function`, a method of `owner` or a top-level function."""

    index: SourceIndex
    owner: ast.ClassDef | None
    function: ast.FunctionDef

    @property
    def is_inherited(self) -> bool:
        return self.owner is not None and self.function not in self.owner.body

    @cached_property
    def is_training(self) -> bool:
        name = self.function.name
        has_epochs = any(
            re.search("(?i)epoc|iterations", item.arg) for item in self.function.args.args
        )
        has_loop = any(isinstance(node, (ast.For, ast.While)) for node in self.function.body)
        calls = [get_identifier(n.func) for n in ast.walk(self.function) if isinstance(n, ast.Call)]
        is_step = not BACKWARD_NAME.search(name) and all(
            any(map(pattern.search, calls)) for pattern in (BACKWARD_NAME, UPDATE_NAME)
        )
        is_unnamed = self.takes_targets and (is_step or (has_epochs and has_loop))
        is_training = TRAINING_NAME.search(name) or is_unnamed
        return bool(is_training) and not (FORWARD_NAME.search(name) or self.takes_cache)

    @property
    def takes_cache(self) -> bool:
        """Whether `function` takes the results of a forward pass, and the targets."""
        roles = {get_role(item.arg) for item in self.function.args.args}
        return self.takes_targets and "cache" in roles

    @cached_property
    def is_optional(self) -> bool:
        """Whether `function` may be something else than a backward pass."""
        name = self.function.name
        if GRADIENT_FUNCTION_NAME.fullmatch(name) or (
            self.takes_cache and TRAINING_NAME.search(name)
        ):
            return True
        if self.is_training or is_backward_pass(self.function) or not self.takes_targets:
            return False
        is_auxiliary = re.search("(?i)check|test|numeric|plot", self.function.name)
        return not is_auxiliary and bool(_GRADIENT_ASSIGNMENT.search(ast.unparse(self.function)))

    @property
    def takes_targets(self) -> bool:
        """Whether `function` is likely that of a whole network, and so covers its layers."""
        return any(get_role(item.arg) == "targets" for item in self.function.args.args)

    @property
    def has_settings(self) -> bool:
        """Whether there may be a default or a numeric attribute to vary."""
        scope = ast.unparse(self.owner) if self.owner else self.index.text
        return bool(
            re.search(r"def .*(= ?-?\d|= ?False|mask\w*\b[^,]*= ?None)|self\.\w+ = [01]\b", scope)
        )

    def find_reinitialization(self) -> tuple[str, int] | None:
        """Return weights that `function` updates and the forward pass redraws, with that line."""
        methods = self.owner.body if self.owner and BACKWARD_NAME.search(self.function.name) else []
        forwards = [n for n in methods if FORWARD_NAME.search(getattr(n, "name", ""))]
        for statement in getattr(forwards[0], "body", []) if len(forwards) == 1 else []:
            if re.search(r"\breturn\b", text := ast.unparse(statement)):
                break  # the statements after it may run only once
            match = _RANDOM_WEIGHTS.fullmatch(text)
            if match and f"{match[1]} -= " in self.index.get_source(self.function):
                return match[1], statement.lineno
        return None


def list_driver_families(tree: ast.Module, imported_sources: Iterable[str]) -> list[DriverFamily]:
    """Return a family for each function of `tree` that trains or differentiates, in that order."""
    index = SourceIndex(tree, imported_sources)
    families = [
        DriverFamily(index, owner, node)
        for owner in [None, *(node for node in tree.body if isinstance(node, ast.ClassDef))]
        for node in [*(owner or tree).body, *(_list_inherited(owner, index) if owner else ())]
        if isinstance(node, ast.FunctionDef) and not is_abstract(node)
    ]
    if has_scalar_engine(tree):  # its nodes compute the gradients for any function that trains
        families = [item for item in families if not item.is_training]
    return sorted(
        (
            item
            for item in families
            if item.is_training or item.is_optional or is_backward_pass(item.function)
            if not item.is_training or _has_computation(item.function)
        ),
        key=lambda item: (
            not (item.owner and is_engine(item.owner)),
            not item.is_training,
            item.is_optional,
            not item.takes_targets,
            not item.is_inherited,
        ),
    )


def _list_inherited(owner: ast.ClassDef, index: SourceIndex) -> list[ast.FunctionDef]:
    """Return the methods that `owner` inherits, if it has methods of its own and no subclass."""
    methods: dict[str, ast.FunctionDef] = {}
    for base in [owner, *index.list_bases(owner)]:
        for node in base.body:
            if isinstance(node, ast.FunctionDef):
                methods.setdefault(node.name, node)
    inherited = [node for node in methods.values() if node not in owner.body]
    is_leaf = index.list_classes(re.compile(f"^{owner.name}$"))
    return inherited if is_leaf and len(inherited) < len(methods) else []


def _has_computation(function: ast.FunctionDef) -> bool:
    return any(isinstance(n, (ast.Call, ast.BinOp, ast.AugAssign)) for n in ast.walk(function))


def is_backward_pass(function: ast.FunctionDef) -> bool:
    return bool(BACKWARD_NAME.search(function.name)) or is_loss_with_gradient(function)


def is_abstract(function: ast.FunctionDef) -> bool:
    return all(
        isinstance(statement, (ast.Pass, ast.Raise))
        or re.fullmatch(r"return( None| NotImplemented\w*(\(.*\))?)?", ast.unparse(statement))
        or (isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant))
        for statement in function.body
    )


def is_loss_with_gradient(function: ast.FunctionDef) -> bool:
    """Return whether `function` is named like a loss and returns a gradient among its results."""
    return bool(_COST_FUNCTION_NAME.search(function.name)) and any(
        isinstance(node, ast.Return)
        and isinstance(node.value, (ast.Tuple, ast.List))
        and re.search(r"grad|\bd\w", ast.unparse(node.value))
        for node in ast.walk(function)
    )

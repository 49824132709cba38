"""An AST pass for the traced run. It exposes literals, calls, shapes and reporting branches."""

import ast
import re

from proofs.grading.code.programs.instrumentation import RECORDER_NAME

_PURE_FUNCTION = re.compile(
    r"print|str|repr|format|round|float|int|abs|len|sum|.*\.(format|item|round|mean|sum)"
    r"|(np|numpy|math)\.(mean|abs|square|sqrt|power|log|round|around|isnan|argmax|linalg\.norm)"
)
_REPORTING_CALL = re.compile(r"print|.*\.(append|write|flush|info|debug)|plt\..*")
DEPTH_NAME = re.compile(r"(?i)(n|no|num|number)_?(of_)?(hidden_)?layers|layer_count")
_REPORTED_NAME = re.compile(r"(?i)\w*(loss|cost|accuracy|mse)\w*|acc")
Position = tuple[int, int]


def add_hooks(instrumented: ast.Module, source: str) -> None:
    """Insert calls to the tracing recorder into `instrumented`, the instrumented `source`."""
    _HookInserter(_find_reporting_branches(ast.parse(source))).visit(instrumented)


def _find_reporting_branches(tree: ast.Module) -> dict[Position, bool]:
    """Return, for each `if` that only reports progress, whether it does more than print."""
    branches = {}
    for scope in ast.walk(tree):  # an inner scope comes later, and overrides the outer one
        if isinstance(scope, (ast.Module, ast.FunctionDef)):
            for node in ast.walk(scope):
                if isinstance(node, ast.If) and _is_reporting(node, scope):
                    branches[node.lineno, node.col_offset] = not all(
                        _is_pure(statement) for statement in [*node.body, *node.orelse]
                    )
    return branches


def _is_reporting(statement: ast.stmt, scope: ast.AST, branch: ast.If | None = None) -> bool:
    """Return whether `statement`, in `branch`, cannot assign a parameter or a gradient."""
    match statement:
        case ast.If(test, body, orelse):
            return _is_pure(test) and all(
                _is_reporting(child, scope, branch or statement) for child in [*body, *orelse]
            )
        case ast.Expr(ast.Call(function)):
            return bool(_REPORTING_CALL.fullmatch(ast.unparse(function)))
        case ast.Assign([ast.Name(name)]) if branch:
            inner = set(ast.walk(branch))
            return bool(_REPORTED_NAME.fullmatch(name)) or not any(
                isinstance(node, (ast.Name, ast.Global, ast.Nonlocal))
                and name in (getattr(node, "names", None) or [getattr(node, "id", "")])
                for node in ast.walk(scope)
                if node not in inner
            )
    return isinstance(statement, (ast.Break, ast.Pass))


def _is_pure(node: ast.AST) -> bool:
    """Return whether `node` has no effect but printing."""
    return not any(
        not _PURE_FUNCTION.fullmatch(ast.unparse(child.func))
        if isinstance(child, ast.Call)
        else isinstance(child, (ast.Assign, ast.NamedExpr, ast.Break, ast.Await, ast.Yield))
        for child in ast.walk(node)
    )


def _call_hook(method: str, node: ast.expr, *arguments: ast.expr) -> ast.expr:
    function = ast.Attribute(ast.Name(RECORDER_NAME), method)
    return ast.copy_location(ast.Call(function, list(arguments)), node)


class _HookInserter(ast.NodeTransformer):
    def __init__(self, reporting_branches: dict[Position, bool]) -> None:
        self.reporting_branches = reporting_branches
        self.is_default = False  # true inside the default values of a function's parameters

    def visit(self, node: ast.AST) -> ast.AST:
        match node:
            case ast.pattern():
                return node
            case ast.Constant(value) if type(value) in (int, float):
                return _call_hook("mark_literal" if self.is_default else "mark_number", node, node)
            case ast.arguments():
                self.is_default = True
                self.generic_visit(node)
                self.is_default = False
                return node
            case ast.Call(ast.Attribute(ast.Name(name)), [index, *others]) if name == RECORDER_NAME:
                node.args = [index, *map(self.visit, others)]  # type: ignore[list-item]
                return node
        self.generic_visit(node)
        match node:
            case ast.Call(function):
                node.func = _call_hook("resolve_function", function, function)
            case ast.Attribute(array, "shape", ast.Load()):
                return _call_hook("get_shape", node, array)
            case ast.Attribute(_, name, ast.Load()) if name != "ndim":
                return (
                    node if DEPTH_NAME.fullmatch(name) else _call_hook("trace_number", node, node)
                )
            case ast.BinOp(ast.Constant(str()), ast.Mod(), values):
                node.right = _call_hook("unwrap_values", values, values)
            case ast.If(test) if hasattr(node, "lineno"):
                has_effects = self.reporting_branches.get((node.lineno, node.col_offset))
                if has_effects is not None:
                    thunk = ast.Lambda(ast.arguments(), test)
                    node.test = _call_hook("test_report", test, thunk, ast.Constant(has_effects))
        return node

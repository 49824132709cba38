"""An AST pass that makes a program report its values and loop iterations to a `Recorder`."""

import ast
import copy
import pickle
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from typing import Any, Literal, TypeGuard

from proofs.grading.code.programs.names import FORWARD_NAME, get_role
from proofs.grading.code.programs.plotting import find_plotted_grids
from proofs.grading.code.programs.single_step import SingleStep, list_blocks
from proofs.grading.code.programs.source_index import get_identifier

DRIVER_FILE = "<driver>"
RECORDER_NAME = "__recorder__"
SITE_KIND = "site"  # marks the constants that are site indices
DERIVATIVE_NAME = re.compile(
    r"(?i:grad|deriv|prime|delta|nabla|back|diff)|(?<![A-Za-z])d(_|[A-Z]|[wbxz]\d*\b|loss|cost)"
)
_LOSS_NAME = re.compile(r"loss|cost|objective", re.IGNORECASE)
_METRIC_NAME = re.compile(
    r"(?i:loss|cost|err|[ms]se|likelihood|entropy|energy|nll)|\b[EJL](_?[tT]ot\w*)?\b"
)
_STEP_NAME = re.compile(r"^_?(train\w*|step|fit\w*|update\w*)$")
_PERIODIC_TEST = re.compile(r"% .* == 0")
_SETTING_NAME = re.compile(r"(?i)sigmoid|tanh|relu|mse|sgd|adam|act(iv\w*|s|_\w+)?|optimi[sz]ers?")
_OPERATORS: dict[object, str] = {ast.Add: "add", ast.Sub: "sub", "add": "add", "subtract": "sub"}
_NUMPY_ALIASES = {"mat": "asmatrix", "asfarray": "float64", "float": "float64", "int": "int_"}
_NUMPY_ALIASES |= {"empty": "ones", "empty_like": "ones_like"}  # which can be traced
_ALLOCATION = re.compile(r"((np|numpy)\.)?(empty(_like)?|ndarray)")

Statement = ast.Assign | ast.AugAssign | ast.AnnAssign | ast.Return | ast.Expr
Role = Literal["loss", "metric", "other"]
Transform = Callable[[ast.Module, str], None]  # changes an instrumented tree, given its source


@dataclass(frozen=True, order=True)
class Branch:
    """One outcome of a condition, in the statement from `line` to `end_line` of `file`.

    Attributes:
        has_alternative: Whether any code runs only if the condition is false.
        is_gradient: Whether the statement or its function is named like a gradient.
        is_threshold: Whether the outcome may depend on the scale of the parameters.
        is_clipping: Whether the condition of a gradient tests a gradient, or its norm.
    """

    file: str
    line: int
    end_line: int
    condition: str
    outcome: bool
    has_alternative: bool
    is_gradient: bool
    is_threshold: bool
    is_clipping: bool


@dataclass(frozen=True, eq=False)
class Site:
    """An instrumented expression, statement or loop.

    Attributes:
        file: The name of the source file.
        node: The syntax tree, before instrumentation.
        role: "loss" if the program names the value a loss, and "metric" if it may be one.
        name: The source of the assignment target, for a statement.
        operator: The name in the module `operator`, for an operation whose operands are recorded.
        can_be_residual: Whether the site may combine a target with an output, as by subtraction.
        is_accumulation: Whether each value of the site includes the preceding one.
        assignment: The `lambda` or its assignment, if the site is its body. The statement, if the
            site is the mask in `d[z < 0] = 0`. The loop, if the site is its range.
        branches: The false and the true outcome, if the site is a condition.
    """

    file: str
    node: ast.stmt | ast.expr
    role: Role = "other"
    name: str = ""
    operator: str = ""
    can_be_residual: bool = False
    is_accumulation: bool = False
    assignment: ast.Assign | ast.Lambda | ast.For | None = None
    branches: tuple[Branch, ...] = ()

    @cached_property
    def function(self) -> Any:
        """The function that `operator` names."""
        module_name, _, name = self.operator.rpartition(".")
        return getattr(import_module(module_name or "operator"), name)


def instrument_source(
    source: str, file: str, sites: list[Site], step: SingleStep | None = None
) -> ast.Module:
    """Parse `source`, add calls to the recorder, and append each instrumented site to `sites`.

    If `step` is given, its statements become the body of a loop with one iteration.
    """
    tree = ast.parse(source, file)
    _Instrumenter(file, sites, find_plotted_grids(tree)).visit(tree)
    if step:
        driver: Any = ast.parse(f"for _ in range(1): {'; '.join([*step.updates, 'pass'])}")
        _Instrumenter(DRIVER_FILE, sites, set()).visit(driver)
        block, iteration = list_blocks(tree)[step.block_index], driver.body[0].body[-1]
        indices = [*step.repeated_indices, *range(step.start, step.stop)]
        iteration.body[:0] = [block[index] for index in indices]
        block[step.start : step.stop] = ast.parse("\n".join(step.resets)).body + driver.body
    return ast.fix_missing_locations(tree)


def call_recorder(method: str, index: int, *arguments: ast.expr) -> ast.expr:
    function = ast.Attribute(ast.Name(RECORDER_NAME), method)
    return ast.Call(function, [ast.Constant(index, SITE_KIND), *arguments])


@dataclass
class LiteralInstrumenter(ast.NodeTransformer):
    """Makes the recorder supply the literals at `positions`, each a line and a column."""

    positions: tuple[tuple[int, int], ...]

    def visit_Constant(self, node: ast.Constant) -> ast.expr:
        position = node.lineno, node.col_offset
        if node.kind == SITE_KIND or position not in self.positions:
            return node
        call = call_recorder("get_literal", self.positions.index(position))
        return ast.fix_missing_locations(ast.copy_location(call, node))


def is_iteration(node: ast.AST, index: int) -> TypeGuard[ast.With]:
    """Return whether `node` is the instrumented body of the loop `index`."""
    return isinstance(node, ast.With) and ast.compare(
        node.items[0].context_expr, call_recorder("track_iteration", index)
    )


def _make_replaceable(index: int, value: ast.expr) -> ast.expr:
    replacement = call_recorder("evaluate_replacement", index)
    return ast.IfExp(call_recorder("is_replaced", index), replacement, value)


def _find_rounded_value(call: ast.Call) -> ast.expr | None:
    """Return the value that `call` rounds to two or more decimals, if it does."""
    match call.func, [*call.args, *(keyword.value for keyword in call.keywords)]:
        case (ast.Attribute(value, "round"), [ast.Constant(int(digit_count))]) | (
            ast.Name("round") | ast.Attribute(ast.Name("np" | "numpy"), "round" | "around"),
            [value, ast.Constant(int(digit_count))],
        ) if digit_count > 1:
            return value
    return None


def _is_loss_name(name: str) -> bool:
    return bool(_LOSS_NAME.search(name)) and not DERIVATIVE_NAME.search(name)


def _is_targets(node: ast.expr) -> bool:
    match node:
        case ast.Attribute(value, "T") | ast.Subscript(value):
            return _is_targets(value)
        case ast.Name(name) | ast.Attribute(_, name):
            return get_role(name) == "targets"
    return False


def _is_gradient_name(name: str) -> bool:
    return bool(DERIVATIVE_NAME.search(name)) or get_role(name) == "upstream"


def _is_backward_range(loop: ast.For) -> bool:
    return bool(re.match(r"reversed\(range|range\(.*, -1\)$", ast.unparse(loop.iter)))


def _list_settings(loop: ast.For | ast.While) -> list[ast.expr]:
    """Return the variables of `loop` if it iterates over activations, losses or optimizers."""
    if isinstance(loop, ast.While):
        return []
    names = [node.id for node in ast.walk(loop.target) if isinstance(node, ast.Name)]
    words = re.findall(r"\w+", ast.unparse(loop.iter))
    is_sweep = any(map(_SETTING_NAME.fullmatch, words + names))
    return [ast.Name(name) for name in names if is_sweep and "self" not in words]


class _Instrumenter(ast.NodeTransformer):
    def __init__(self, file: str, sites: list[Site], plotted_grids: set[ast.expr]) -> None:
        self.file, self.sites, self.plotted_grids = file, sites, plotted_grids
        self.function_name = ""
        self.role: Role = "other"  # of the calls in the current statement
        self.conditions: dict[ast.AST, tuple[Branch, ...]] = {}

    def visit(self, node: ast.AST) -> ast.AST | list[ast.stmt]:
        if isinstance(node, (ast.If, ast.Assign, ast.AugAssign, ast.AnnAssign, ast.Return)):
            self._find_conditions(node)
        if isinstance(node, ast.If) and _PERIODIC_TEST.search(ast.unparse(node.test)):
            self.generic_visit(node)
            guard = ast.Call(ast.Attribute(ast.Name(RECORDER_NAME), "allows_report"))
            node.test = ast.BoolOp(ast.And(), [guard, node.test])
            return node
        if isinstance(node, ast.expr) and (branches := self.conditions.pop(node, ())):
            index = self._add_site(Site(self.file, node, branches=branches))
            call = call_recorder("record_condition", index, self._transform_expression(node))
            return ast.copy_location(call, node)
        match node:
            case ast.FunctionDef():
                outer_name, self.function_name = self.function_name, node.name
                self.generic_visit(node)
                self.function_name = outer_name
                return node
            case ast.Assign([target], ast.Lambda()):
                self._instrument_lambda(node.value, ast.unparse(target), copy.deepcopy(node))
                return node
            case ast.Lambda():
                self._instrument_lambda(node, "lambda", copy.deepcopy(node))
                return node
            case ast.Expr(ast.ListComp(ast.Call() as call, [loop])) | ast.Assign(
                _, ast.ListComp(ast.Call() as call, [loop])
            ) if _STEP_NAME.search(get_identifier(call.func)) and not loop.ifs:
                return self._expand_comprehension(node, call, loop)
            case ast.For() | ast.While():
                return self._instrument_loop(node)
            case ast.Assign() | ast.AugAssign() | ast.AnnAssign() | ast.Return() | ast.Expr():
                return ast.copy_location(self._instrument_statement(node), node)
            # Numerical derivatives need all the digits, and double precision.
            case ast.Call() if value := _find_rounded_value(node):
                return self.visit(value)
            case ast.Call(ast.Name() | ast.Attribute(ast.Name()) as function) if (
                _ALLOCATION.fullmatch(ast.unparse(function)) and "buffer" not in ast.unparse(node)
            ):
                index = self._add_site(Site(self.file, node))
                self.generic_visit(node)
                return ast.copy_location(call_recorder("fill_array", index, node), node)
            case ast.BinOp() | ast.Call():
                return ast.copy_location(self._instrument_expression(node), node)
            case ast.Attribute(attr="float32" | "float16"):
                return ast.copy_location(ast.Attribute(node.value, "float64", node.ctx), node)
            case ast.Constant("float32" | "float16"):
                return ast.copy_location(ast.Constant("float64"), node)
            case ast.keyword("dtype", ast.Constant("f" | "f4")):
                return ast.copy_location(ast.keyword("dtype", ast.Constant("float64")), node)
            case ast.Attribute(ast.Name("np" | "numpy"), name) if name in _NUMPY_ALIASES:
                alias = ast.Attribute(node.value, _NUMPY_ALIASES[name], node.ctx)
                return ast.copy_location(alias, node)
            case ast.pattern():
                return node
        return self.generic_visit(node)

    def _instrument_lambda(self, node: Any, name: str, original: ast.Assign | ast.Lambda) -> None:
        outer, self.function_name = (self.function_name, self.role), name
        statement = ast.copy_location(ast.Return(node.body), node.body)
        result: Any = self._instrument_statement(statement, original)
        node.body, (self.function_name, self.role) = result.value, outer

    def _find_conditions(self, statement: ast.stmt) -> None:
        """Add the conditions of `statement` to `conditions`, unless it only logs or stops."""
        tests: list[ast.expr] = []
        for node in [statement] if isinstance(statement, ast.If) else ast.walk(statement):
            match node:
                case (
                    ast.If(test)
                    | ast.IfExp(test)
                    | ast.Call(ast.Attribute(_, "where"), [test, _, _])
                ):
                    tests.append(test)
                case ast.Compare(_, [ast.Lt() | ast.LtE() | ast.Gt() | ast.GtE()]):
                    tests.append(node)
        names = [
            "return" if isinstance(node, ast.Return) else ast.unparse(node)
            for node in (ast.walk(statement) if tests else ())
            if isinstance(node, ast.Return) or isinstance(getattr(node, "ctx", None), ast.Store)
        ]
        words = re.findall(r"\w+", " ".join([self.function_name, *names]))
        is_gradient = any(map(_is_gradient_name, words))
        has_alternative = not isinstance(statement, ast.If) or bool(
            statement.orelse or isinstance(statement.body[-1], ast.Return)
        )
        for test in tests if names else ():
            text = ast.unparse(test)
            is_threshold = bool(re.search("[<>]", text)) and not re.search(r"\de-|eps|tol", text)
            is_clipping = "norm" in text or any(map(_is_gradient_name, re.findall(r"\w+", text)))
            location = (self.file, statement.lineno, statement.end_lineno or 0, text)
            traits = (has_alternative, is_gradient, is_threshold, is_gradient and is_clipping)
            self.conditions[test] = tuple(Branch(*location, b, *traits) for b in (False, True))

    def _add_site(self, site: Site) -> int:
        self.sites.append(site)
        return len(self.sites) - 1

    def _transform_expression(self, node: ast.expr) -> ast.expr:
        result = self.visit(node)
        assert isinstance(result, ast.expr)
        return result

    def _instrument_loop(self, node: ast.For | ast.While) -> ast.stmt:
        index = self._add_site(Site(self.file, pickle.loads(pickle.dumps(node))))
        settings = _list_settings(node)
        self.generic_visit(node)
        match node, self.sites[index].node:
            case ast.For(), ast.For(_, ast.Call() as items) as original if _is_backward_range(
                original
            ):
                statement = ast.copy_location(ast.Expr(items), items)
                site = Site(self.file, statement, name="range", assignment=original)
                node.iter = _make_replaceable(self._add_site(site), node.iter)
        node.body = [
            ast.If(call_recorder("should_break", index), [ast.Break()]),
            ast.If(call_recorder("should_continue", index), [ast.Continue()]),
            ast.With([ast.withitem(call_recorder("track_iteration", index))], node.body),
        ]
        if settings:
            selection = call_recorder("select_settings", index, *settings)
            node.body = [ast.With([ast.withitem(selection)], node.body)]
        return node

    def _expand_comprehension(
        self, node: ast.Expr | ast.Assign, call: ast.Call, loop: ast.comprehension
    ) -> list[ast.stmt]:
        """Return a statement such as `losses = [step(x) for x in data]` as a training loop."""
        target, items = ast.unparse(loop.target), ast.unparse(loop.iter)
        text = f"_results = []\nfor {target} in ({items}): _results.append({ast.unparse(call)})"
        start, expanded = statements = ast.parse(text).body
        for child in (item for statement in statements for item in ast.walk(statement)):
            ast.copy_location(child, node)
        node.value = ast.copy_location(ast.Name("_results"), node)
        assert isinstance(expanded, ast.For)
        return [start, self._instrument_loop(expanded), node]

    def _instrument_expression(self, node: ast.BinOp | ast.Call) -> ast.expr:
        match node:
            case ast.BinOp(ast.UnaryOp(ast.USub(), left), ast.Div(), right) if _is_targets(left):
                quotient = ast.copy_location(ast.BinOp(left, ast.Div(), right), node)
                return ast.UnaryOp(ast.USub(), self._instrument_expression(quotient))
            case ast.BinOp(left, ast.Add() | ast.Sub() as op, right):
                operator = _OPERATORS[type(op)]
            case ast.Call(
                ast.Attribute(ast.Name("np" | "numpy"), "add" | "subtract" as name),
                [left, right],
                [],
            ):
                operator = f"numpy.{name}"
            # The derivative of a cross-entropy divides the targets by the outputs.
            case ast.BinOp(left, ast.Div(), right) | ast.Call(
                ast.Attribute(ast.Name("np" | "numpy"), "divide"), [left, right], []
            ) if _is_targets(left):
                operator = "truediv" if isinstance(node, ast.BinOp) else "numpy.divide"
            case _:
                index = self._add_site(Site(self.file, node, self.role))
                self.generic_visit(node)
                if isinstance(node, ast.Call) and node in self.plotted_grids:
                    node.args = [
                        axis
                        if isinstance(axis, ast.Starred)
                        else call_recorder("subsample_axis", index, axis)
                        for axis in node.args
                    ]
                return call_recorder("record_value", index, node)
        has_literal = isinstance(left, ast.Constant) or isinstance(right, ast.Constant)
        # A sum with the targets may be a residual with a wrong sign.
        is_difference = "add" not in operator or _is_targets(left) or _is_targets(right)
        can_be_residual = is_difference and not has_literal
        site = Site(self.file, node, operator=operator, can_be_residual=can_be_residual)
        operands = map(self._transform_expression, (left, right))
        return call_recorder("apply_operator", self._add_site(site), *operands)

    def _instrument_statement(
        self, node: Statement, assignment: ast.Assign | ast.Lambda | None = None
    ) -> ast.stmt:
        if node.value is None or (
            isinstance(node.value, ast.Constant) and isinstance(node, ast.Expr)
        ):
            return node
        match node:  # other forms of the residual `p[rows, labels] -= 1`
            case ast.Assign([ast.Subscript(slice=ast.Tuple()) as item], value):
                if ast.unparse(value).replace(ast.unparse(item), "p") in ("p - 1", "-(1 - p)"):
                    update = ast.copy_location(
                        ast.AugAssign(item, ast.Sub(), ast.Constant(1)), node
                    )
                    return self._instrument_statement(ast.fix_missing_locations(update))
        original, value = copy.deepcopy(node), node.value
        match node:
            case ast.Assign([target, *_]) | ast.AugAssign(target) | ast.AnnAssign(target):
                name = ast.unparse(target)
            case ast.Expr(ast.Call(ast.Attribute(receiver, "append"), [argument])):
                name, value = ast.unparse(receiver), argument
            case ast.Expr(ast.Call(ast.Attribute(receiver, method))) if FORWARD_NAME.search(method):
                name = ast.unparse(receiver)  # as in `self.loss.forward(output)`
            case ast.Return():
                name = self.function_name
            case _:
                name = ""
        is_metric = _METRIC_NAME.search(name or ast.unparse(node)) and not DERIVATIVE_NAME.search(
            name
        )
        self.role = "metric" if is_metric else "other"
        is_difference = isinstance(value, ast.BinOp) and isinstance(value.op, ast.Sub)
        is_difference = is_difference and not any(isinstance(n, ast.Call) for n in ast.walk(value))
        role: Role = "loss" if _is_loss_name(name) and not is_difference else self.role
        is_accumulation = isinstance(node, ast.AugAssign) or (
            isinstance(value, ast.BinOp) and name in map(ast.unparse, (value.left, value.right))
        )
        operator = _OPERATORS.get(type(node.op), "") if isinstance(node, ast.AugAssign) else ""
        index = self._add_site(
            Site(
                self.file,
                original,
                role,
                name,
                operator and f"i{operator}",
                operator == "sub",
                is_accumulation,
                assignment,
            )
        )
        replaceable = _make_replaceable(index, self._transform_expression(value))
        match node, original:
            case ast.Assign([ast.Subscript(slice=ast.Compare() as mask) as item]), ast.Assign():
                statement = ast.copy_location(ast.Expr(copy.deepcopy(mask)), node)
                site = Site(self.file, statement, name=name, assignment=original)
                item.slice = _make_replaceable(self._add_site(site), mask)
        self.role = "other"
        if isinstance(node, ast.AugAssign) and operator:
            current = copy.deepcopy(node.target)
            current.ctx = ast.Load()
            return ast.Assign(
                [node.target], call_recorder("apply_operator", index, current, replaceable)
            )
        recorded = call_recorder("record_value", index, replaceable)
        if isinstance(node.value, ast.Call) and value is not node.value:
            node.value.args = [recorded]
        else:
            node.value = recorded
        return node

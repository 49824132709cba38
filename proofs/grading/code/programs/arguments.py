"""The arguments of generated calls, from a pool of live values, by name and role."""

import ast
import inspect
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from enum import EnumType
from inspect import Parameter
from itertools import pairwise, product
from typing import Any

import numpy as np

from proofs.grading.code.programs.arrays import STATE_NAME
from proofs.grading.code.programs.call_search import Choice, Script
from proofs.grading.code.programs.generators import DATA_ROLES, LITERALS, ValueGenerator
from proofs.grading.code.programs.names import (
    ACTIVATION_NAME,
    BACKWARD_NAME,
    DERIVATIVE_AFFIX,
    LOSS_NAME,
    PENALTY_NAME,
    RATE_NAME,
    SETUP_NAME,
    get_role,
    normalize_name,
)
from proofs.grading.code.programs.settings import is_penalty_factor
from proofs.grading.code.programs.source_index import (
    SourceIndex,
    collect_variable_names,
    get_identifier,
    is_layer,
    list_methods,
)
from proofs.grading.code.programs.state import is_numeric
from proofs.grading.code.programs.usage import Usage, infer_usage

CONSTANT_NAMES = ("upstream", "targets", "_")
_RESERVED_NAMES = (*CONSTANT_NAMES, "np", "model", "output", "result", "loss", "gradients")
_STATE_ROLES = ("weights", "bias", "parameters", "model")
# With one of these switched on, a layer is not meant to be differentiated on its own.
_MODE_NAME = re.compile(r"test|eval|infer|predict|fr(o|ee)z|out|last|final|softmax", re.IGNORECASE)
_MIN_VARIED_MAGNITUDE = 1e-3  # a smaller default is an epsilon
# These are passed even if there is a default.
_REQUIRED_ROLES = ("flag", "epochs", "targets", "cache", "batch-size")


@dataclass(frozen=True)
class Value:
    """A live value: its expression, its names in the program, and the phase that produced it."""

    expression: str
    names: tuple[str, ...]
    phase: str


def generate_alternative_number(number: float) -> float:
    """Return another plausible value for a setting whose default is `number`."""
    if isinstance(number, int):
        return max(number + 1, 0)  # an index to ignore, such as -100, becomes a label
    if 0 < abs(number) < _MIN_VARIED_MAGNITUDE:
        return number
    return round(0.7 * number, 6) or 0.3


def _resolve_role(name: str, role: str, usage: Usage, annotation: Any) -> str:
    """Return the role that `name` suggests, or another if it conflicts with `usage`."""
    if "callable" in usage.kinds and role in (*DATA_ROLES, "upstream", "gradients"):
        return "loss" if LOSS_NAME.search(name) else "activation"
    if annotation in ("bool", bool) and role != "flag":
        return "flag" if re.search("bias|affine", name) else "switch"
    if role == "flag" and "sequence" in usage.kinds:
        return "dataset"
    if role == "fraction" and "array" in usage.kinds:
        return "output"
    is_array = "array" in str(annotation).lower() or "array" in usage.kinds
    if is_array and role in ("input-size", "output-size") and name.endswith(("layer", "features")):
        return role.removesuffix("-size")
    is_integer = "integer" in usage.kinds and not usage.kinds & {"array", "sequence"}
    if (is_integer or annotation in ("int", int)) and role in (*DATA_ROLES, "layers", "sizes"):
        return {"input": "input-size", "output": "output-size"}.get(role, "size")
    if role in ("switch", "activation", "parameters") and usage.kinds == {"operand"}:
        return role if usage.strings or usage.attributes or usage.keys else ""
    return role


def _format_arguments(parameters: list[Parameter], arguments: dict[str, str]) -> str:
    """Return `arguments` as source code, with keywords wherever `parameters` allow them."""
    kinds = {item.name: item.kind for item in parameters if item.name in arguments}
    prefixes: dict[object, str] = {Parameter.POSITIONAL_ONLY: "", Parameter.VAR_POSITIONAL: "*"}
    if Parameter.VAR_POSITIONAL in kinds.values():
        prefixes[Parameter.POSITIONAL_OR_KEYWORD] = ""
    names = [name for name in kinds if kinds[name] in prefixes]
    prefixes[Parameter.VAR_KEYWORD] = "**"
    return ", ".join(
        prefixes.get(kinds.get(name), f"{name}=") + arguments[name]
        for name in dict.fromkeys([*names, *arguments])
    )


class Pool:
    """The values that a script has generated or obtained, from which it fills its calls."""

    def __init__(self, script: Script, index: SourceIndex) -> None:
        self.script, self.index = script, index
        self.values: list[Value] = []
        self.variables: list[str] = []
        self.roles: dict[str, str] = {}  # of parameters whose names mislead
        self.generator = ValueGenerator(script, index)
        self._numbers: dict[str, str] = {}  # passed for required parameters, by name
        self._literals: dict[str, str] = {}  # the other generated arguments that have no variable
        self._arguments: dict[tuple[object, ...], str] = {}
        self._settings: dict[str, float] = {}  # the default of each
        self._constructors: list[str] = []  # the classes whose arguments are being generated
        self._widths: tuple[str, str] | None = None  # of the layer that is being constructed

    def format_call(self, callee: str, bound: dict[str, str] | None = None) -> str:
        """Return a call of `callee`, with an argument for each parameter that is not in `bound`."""
        function, arguments = self.script.evaluate(callee), dict(bound or {})
        parameters = self.index.list_parameters(function)
        self.generator.has_targets = "targets" in self.get_roles(function).values()
        if self.script.phase in ("forward", "training"):
            self._select_input(function)
        for parameter in parameters:
            if parameter.name not in arguments:
                # A repeated call gets the same arguments.
                key = (callee, parameter.name, self._widths)
                if key not in self._arguments:
                    self._arguments[key] = self._find_argument(
                        function, parameter, arguments.values()
                    )
                if argument := self._arguments[key]:
                    arguments[parameter.name] = argument
        return f"{callee}({_format_arguments(parameters, arguments)})"

    def _select_input(self, function: Any) -> None:
        """Tell the generator which parameter of the first `function` is the input."""
        generator, roles = self.generator, self.get_roles(function)
        order = ("input", "dataset", "indices", "output", "")
        names = [name for role in order for name in roles if roles[name] == role]
        names.sort(key=lambda name: (roles[name] != "input", bool(STATE_NAME.fullmatch(name))))
        if names and not self.script.input_name:
            self.script.input_name = names[0]
            generator.input_usage = infer_usage(self.index.text, function, names[0])
            generator.has_state |= any(STATE_NAME.fullmatch(n) for n in roles if n != names[0])

    def get_roles(self, function: Any) -> dict[str, str]:
        """Return the role of each parameter. Beside other targets, `y` is the output."""
        names = [item.name for item in self.index.list_parameters(function)]
        roles = {name: self.roles.get(name) or get_role(name) for name in names}
        for item in self.index.list_parameters(function):  # such as `label_smoothing=0.0`
            if roles[item.name] == "targets" and isinstance(item.default, (int, float, str)):
                roles[item.name] = "number"
        if any(roles[name] == "targets" and not re.search("y|Y|val|test", name) for name in names):
            roles |= {name: "output" for name in names if name == "y"}
        if BACKWARD_NAME.search(function.__name__):
            roles |= {
                name: "upstream"
                for name in names
                if roles[name] == "loss" and DERIVATIVE_AFFIX.search(name)
                if "callable" not in infer_usage(self.index.text, function, name).kinds
            }
        if self.script.phase == "training" and "targets" not in roles.values() and names[1:]:
            # In `train(data, v)`, the second array can only hold the targets.
            is_data = roles[names[0]] in ("input", "dataset") and not roles[names[1]]
            roles |= {names[1]: "targets"} if is_data or names[1] in ("u", "v") else {}
        return roles

    def get_reference(self, name: str) -> str:
        """Return an expression for the program's global `name`, which a variable may shadow."""
        return f"globals()[{name!r}]" if name in _RESERVED_NAMES else name

    def call(
        self,
        callee: str,
        variable: str,
        *,
        is_setup: bool = False,
        bound: dict[str, str] | None = None,
    ) -> list[Value]:
        """Call `callee`, and add its results to the pool. A tuple is unpacked."""
        script, call = self.script, self.format_call(callee, bound)
        script.execute(f"{variable} = {call}", is_setup=is_setup)
        result, function = script.evaluate(variable), script.evaluate(callee)
        if result is None:
            (script.setup if is_setup else script.body)[-1] = call
            return []
        # A list of a cost and its gradients is unpacked too.
        ranks = [np.ndim(v) for v in result if is_numeric(v)] if type(result) is list else []
        length = len(result) if isinstance(result, tuple) or ranks in ([0, 1], [0, 2]) else None
        results = []
        arguments = re.findall(r"(\w+)=([^\W\d]\w*)[,)]", call)
        parameters = {name: value for name, value in arguments if get_role(name) in _STATE_ROLES}
        for position, names in enumerate(self.index.list_result_names(function, length)):
            expression = variable if length is None else f"{variable}[{position}]"
            results.append(Value(expression, names, script.phase))
            # Parameters that are passed in and returned have been updated.
            passed = parameters.get(names[0]) if names else None
            if script.phase == "update" and len(parameters) == (length or 1):
                passed = passed or list(parameters.values())[position]
            if passed and type(script.evaluate(passed)) is type(script.evaluate(expression)):
                script.execute(f"{passed} = {expression}", is_setup=is_setup)
                results.pop()
            elif is_setup and names and length:
                results[-1] = Value(self.assign(names[0], expression), names, script.phase)
        if is_setup and length:
            script.execute(f"del {variable}", is_setup=True)
        else:
            self.variables.append(variable)
            self.values += [Value(variable, (), script.phase)] * bool(length)
        self.values += results
        return results

    def construct(self, name: str, variable: str) -> None:
        """Assign an instance of the class `name` to `variable`, and call its setup methods."""
        script = self.script
        self._constructors.append(name)
        script.execute(f"{variable} = {self.format_call(self.get_reference(name))}", is_setup=True)
        self._constructors.pop()
        self.variables.append(variable)
        for key, value in getattr(script.evaluate(variable), "__dict__", {}).items():
            if value is False and get_role(key) == "flag":  # it starts in evaluation mode
                script.execute(f"{variable}.{key} = True", is_setup=True)
        methods = self.index.list_setup_methods(script.evaluate(variable))
        adders = [method for method in methods if method.startswith("add")]
        for method in adders + [method for method in methods if method not in adders]:
            callee = f"{variable}.{method}"
            if script.choose(Choice("layout", method), ["call", "skip"]) == "skip":
                continue
            names = [item.name for item in self.index.list_parameters(script.evaluate(callee))]
            if [method] != adders:
                script.execute(self.format_call(callee), is_setup=True)
            elif names and get_role(names[0]) == "layers":
                for layer in self._list_layers():
                    script.execute(f"{callee}({layer})", is_setup=True)
            else:
                for widths in pairwise(self.generator.list_widths()):
                    script.execute(self._format_layer(callee, widths), is_setup=True)

    def assign(self, name: str, expression: str) -> str:
        """Assign `expression` to a new variable in the setup, and return its name."""
        while name in (*self.variables, *_RESERVED_NAMES) or callable(
            self.script.namespace.get(name)
        ):
            name += "_"
        self.script.execute(f"{name} = {expression}", is_setup=True)
        self.variables.append(name)
        return name

    def replace_value(self, old: str, new: str) -> None:
        """Pass the expression `new` wherever `old` would be passed."""
        self._arguments |= {key: new for key, text in self._arguments.items() if text == old}
        self.values = [
            replace(v, expression=new) if v.expression == old else v for v in self.values
        ]

    def find_role(self, role: str) -> list[str]:
        """Return the values that have a name with `role`, the most recent first."""
        return [v.expression for v in self.values[::-1] if role in map(get_role, v.names)]

    def choose_setting(self, name: str, default: float) -> str:
        """Return another value for the setting `name`, or the empty string to keep `default`."""
        if self.script.phase == "backward" and name not in self._settings:
            if get_role(name) == "upstream":
                return ""
            # The backward pass may have another name for a setting with the same default.
            name = next((key for key, value in self._settings.items() if value == default), "")
        if not name or generate_alternative_number(default) == default:
            return ""
        self._settings.setdefault(name, default)
        choice = Choice("setting", name)
        if PENALTY_NAME.search(name) or (
            not default and is_penalty_factor(self.index.text, name.removeprefix("model."))
        ):
            self.script.penalties.add(choice)
        return self.script.choose(choice, ["", repr(generate_alternative_number(default))])

    def _find_argument(self, function: Any, parameter: Parameter, used: Iterable[str]) -> str:
        """Return the expression for `parameter`, or the empty string to keep its default."""
        script, name, default = self.script, parameter.name, parameter.default
        passed = self.index.list_arguments(function, name)
        names = (name, *(node.id for node in passed if isinstance(node, ast.Name)))
        role = next(filter(None, [self.get_roles(function)[name], *map(get_role, names)]), "")
        usage = infer_usage(self.index.text, function, name)
        role = _resolve_role(name, role, usage, parameter.annotation)
        enumeration = script.namespace.get(str(parameter.annotation), type(default))
        if isinstance(enumeration, EnumType) and enumeration.__name__ in script.namespace:
            members = [f"{enumeration.__name__}.{item}" for item in enumeration.__members__]
            return script.choose(Choice("option", name), members)
        if role in ("size", "output-size") and not self._widths and "sequence" in usage.kinds:
            role = "sizes"
        if role == "weights" and usage.kinds == {"operand"} and "norm" in function.__name__.lower():
            role = "bias"  # a vector of scales, not a matrix
        if not (role or script.phase) and "drop" in function.__name__.lower():
            role = "fraction"  # at 1 or more, the mask would be constant
        if default is True and re.fullmatch(r"(is_?)?(test|eval|infer)\w*", name):
            return "False"
        if not script.phase and re.fullmatch("(?i)d_?(in|out|model|hid).*", name):
            role = get_role(f"n{name[1:]}")
        if name in self._settings and default is parameter.empty:
            return self.choose_setting(name, self._settings[name]) or repr(self._settings[name])
        own = "" if self._widths else self._find_own_argument(passed, role)
        if own and not script.phase and role not in DATA_ROLES[:-1] and role != "targets":
            return own
        if self._widths and role in ("channels", "filters"):
            role = "input-size" if role == "channels" else "output-size"
        if self._widths and role == "size" and ("sequence" in usage.kinds or usage.parts):
            return f"({', '.join(self._widths)})"
        if self._widths and re.fullmatch("(input|output)-(size|shape)|sizes?", role):
            return self._widths[not role.startswith("input")]
        if name in self._numbers and script.phase:
            return self._numbers[name]
        if name in self._literals and script.phase in ("loss", "backward", "update"):
            return self._literals[name]
        paddings = [value for key, value in self._numbers.items() if get_role(key) == "padding"]
        if role == "padding" and script.phase == "backward" and len(paddings) == 1:
            return paddings[0]  # the forward pass has another name for it
        is_optional = default is not parameter.empty and role not in _REQUIRED_ROLES
        if is_optional and role not in ("input-size", "output-size", "hidden-size"):
            if type(default) in (int, float):
                is_gain = default == 1 and role in ("", "bias") and usage.kinds == {"operand"}
                if is_gain and not RATE_NAME.search(name):
                    script.gains.add(Choice("setting", name))
                # A repair of a constant may fit an integer by accident.
                is_real = role in ("rate", "bias") and usage.kinds == {"operand"}
                return self.choose_setting(name, float(default) if is_real else default)
            if default is False and re.search("bias|affine", name):
                return script.choose(Choice("option", name), ["", "True"])
            if default is False and not (script.phase or role or _MODE_NAME.search(name)):
                return script.choose(Choice("setting", name), ["", "True"])
            if default is None and "mask" in name and script.input_name in self.variables:
                return script.choose(Choice("setting", name), ["", *self.generator.list_masks()])
            if isinstance(default, str) or (default is None and usage.strings):
                strings = self.generator.list_strings(name, usage, default or "")
                return script.choose(Choice("option", name), ["", *strings])
            if inspect.isfunction(default) and role == "activation":
                others = self.index.list_functions(ACTIVATION_NAME)
                if not any(DERIVATIVE_AFFIX.search(item) for item in [*others, name]):
                    return script.choose(Choice("option", name), ["", *others])
            if default is not None:
                return ""
        if is_optional and role != "hidden-size":
            order = -1 if role.endswith(("size", "shape")) else 1
            if not script.choose(Choice("layout", f"{name}="), ["", "pass"][::order]):
                return ""
        elif is_optional and isinstance(default, (list, tuple)) and default:
            return ""
        is_number = self._widths or role in LITERALS or role.endswith("size") or usage.strings
        # A result of the forward pass, such as `hidden`, may be named like a size.
        is_result = any(name in item.names for item in self.values if item.phase == "forward")
        is_result |= script.phase == "backward" and bool(usage.kinds & {"array", "sequence"})
        if "mapping" in usage.kinds and role not in ("cache", "gradients", "activation"):
            role = "parameters"
        if (is_result or not is_number) and (argument := self._find_value(names, role, list(used))):
            return argument
        if not own and (
            instance := self._generate_instance(name, role, usage, parameter.annotation)
        ):
            return instance
        expression = own or self.generator.generate_value(name, role, usage)
        if role in ("rate", "fraction", "stride", "padding", "kernel-size", "epsilon"):
            if script.phase == "backward" and not re.match(
                "l(r|earn)", name
            ):  # it may have another name
                others = list(self._numbers.values())
                expression = script.choose(Choice("guess", name), [expression, *others])
            self._numbers[name] = self.assign(name, expression) if role == "rate" else expression
            return self._numbers[name]
        if role == "targets":
            script.execute(f"targets = {expression}", is_setup=True)
            expression = "targets"
        elif ("np." in expression and not re.search("lambda|rng", expression)) or role in (
            "parameters",
            "cache",
        ):
            expression = self.assign(name, expression)
            script.probe.generated.append(script.evaluate(expression))
        else:
            return self._literals.setdefault(name, expression) if script.phase else expression
        is_input = role in ("dataset", "output", "") and "random" in script.setup[-1]
        is_input &= "input" not in self.get_roles(function).values()
        self.values.append(Value(expression, (*names, *["x"] * is_input), "generated"))
        return expression

    def _find_own_argument(self, passed: list[ast.expr], role: str) -> str:
        """Return one of `passed` that needs only globals, if the script reuses such arguments."""
        script = self.script
        is_fixed = role in _REQUIRED_ROLES and role != "targets"
        for node in () if is_fixed or script.phase in ("loss", "backward", "update") else passed:
            calls = {get_identifier(n.func) for n in ast.walk(node) if isinstance(n, ast.Call)}
            names = collect_variable_names(node)
            if names - script.evaluate("globals()").keys() or calls.difference(
                self._list_classes()
            ):
                continue
            if not script.choose(Choice("layout", "own arguments"), ["", "reuse"]):
                break
            text = ast.unparse(node)
            if names - calls:  # a variable of the driver may shadow a global
                text = f"eval({text!r}, globals())"
            value = script.evaluate(text)
            if role == "bias" and isinstance(value, float):
                return f"np.float64({text})"  # which gets a variable, and so is varied
            return f"np.copy({text})" if isinstance(value, np.ndarray) else text
        return ""

    def _find_value(self, names: tuple[str, ...], role: str, used: list[str]) -> str:
        """Return a value of the pool that has one of `names`, or else `role`, or else any."""
        script, values = self.script, self.values[::-1]
        if role == "targets":
            return "targets" * any(value.expression == "targets" for value in values)
        normalizers: list[Callable[[str], str]] = [str, normalize_name]
        for normalize, name in product(normalizers, names):
            # An argument and a result may have the same name, as after `x = layer.forward(x)`.
            matches = [v for v in values if normalize(name) in map(normalize, v.names)]
            matches = [v for v in matches if v.phase != "stored"] or matches
            matches.sort(key=lambda value: value.phase != "generated")
            if matches:
                return script.choose(
                    Choice("convention", names[0]), [v.expression for v in matches]
                )
        is_later = script.phase in ("loss", "backward", "update")
        if role in _STATE_ROLES and not is_later:
            methods = list_methods(type(script.namespace.get("model")))
            initializers = [f"model.{name}" for name in filter(SETUP_NAME.match, methods)]
            functions = initializers + self.index.list_functions(SETUP_NAME)
            functions = [item for item in functions if not re.search("parser|data", item)]
            for function in sorted(functions, key=lambda item: not re.search("param|weig", item)):
                is_whole = role in ("parameters", "model")
                is_called = any(f"= {function}(" in line for line in script.setup)
                is_match = self.index.may_return(function.removeprefix("model."), names[0])
                if not is_called and (is_match or (is_whole and function not in initializers)):
                    variable = f"{role}_" if is_whole else "initial"
                    if len(results := self.call(function, variable, is_setup=True)) == 1:
                        self.values.append(Value(results[0].expression, names, script.phase))
                    return self._find_value(names, role, used)
        same_role = [item for item in self.find_role(role) if role]
        if script.phase == "training" and role in ("input", "dataset"):
            return next(iter(same_role), "")
        if not is_later or role in ("activation", "loss", "optimizer"):
            return ""
        same_role = [item for item in dict.fromkeys(same_role) if item not in used]
        if len(same_role) == 1 and role in ("cache", "parameters", "gradients"):
            return same_role[0]
        others = [
            v.expression
            for v in values
            if v.expression not in (*used, "targets", *same_role) and v.phase != "stored"
        ]
        if role == "output" and "output" in script.namespace and "output" not in used:
            same_role = ["output"]
        if role == "upstream" and script.comparison == "gradients":
            others = []  # a forward value is not the gradient for another output
        others = [item for item in others if not isinstance(script.evaluate(item), float)]
        if role == "upstream" and script.comparison == "loss-layer":
            others.append("1.0")
        if same_role:
            return script.choose(Choice("convention", names[0]), same_role + others)
        return script.choose(Choice("guess", names[0]), others) if others else ""

    def _generate_instance(self, name: str, role: str, usage: Usage, annotation: Any) -> str:
        """Return an instance of a class of the program, or a list of layers, if one fits."""
        classes = self._list_classes()
        text = getattr(annotation, "__name__", str(annotation))
        if usage.item.attributes and role not in ("layers", "model", "cache"):
            if any(map(BACKWARD_NAME.search, usage.item.attributes)) and "activ" not in name:
                role = "layers"
            elif (matches := self._list_implementations(usage.item)) and not self.script.phase:
                call = self.format_call(self.script.choose(Choice("option", name), matches))
                return f"[{call} for _ in range({self.generator.choose_layer_count(name)})]"
        if role in ("layers", "model") and self.index.has_layers(self.script.namespace):
            forms = ["list", "other"][:: 1 if role == "layers" else -1]
            if self.script.choose(Choice("layout", f"{name}[]"), forms) == "list":
                layers = f"[{', '.join(self._list_layers())}]"
                # With no variable of their own, the layers are found as attributes of the model.
                return self.assign(name, layers) if self.script.phase else layers
        is_sublayer = not (role or self._widths) and f"self.{name}.backward(" in self.index.text
        if is_sublayer and self.index.has_layers(self.script.namespace):
            width = self.generator.list_widths()[0]  # square layers compose in any order
            return self._format_layer(self._choose_dense_layer(), (width, width))
        patterns = {
            "model": "net|model|mlp|nn|sequential|compose",
            "optimizer": "sgd|descent|adam|momentum",
        }
        pattern = patterns.get(
            role, re.escape(text) + "$" if role not in ("activation", "loss") else "$^"
        )
        matches = [
            item
            for item in classes
            if (re.search if role in patterns else re.match)(pattern, item, re.I)
        ]
        if role not in ("activation", "loss", "layers", *DATA_ROLES[:-1]):
            matches = matches or self.index.list_subclasses(name, text)
        # The generator selects the activations and losses that it recognizes by name.
        known = {"activation": ACTIVATION_NAME, "loss": LOSS_NAME}.get(role)
        if usage.attributes and role != "cache" and not (known and self._list_classes(known)):
            matches = matches or self._list_implementations(usage)
        matches = [item for item in matches if item not in self._constructors]
        if not matches or (self.script.phase == "backward" and role != "optimizer"):
            return self.generator.generate_stub(name, role, usage)
        variable = self.assign(name, "None")
        self.script.setup.pop()
        self.construct(self.script.choose(Choice("option", name), matches), variable)
        self.values.append(Value(variable, (name,), "generated"))
        return variable

    def _list_implementations(self, usage: Usage) -> list[str]:
        """Return the classes that have a method for each attribute in `usage`."""
        namespace, names = self.script.namespace, self._list_classes()
        return [name for name in names if usage.attributes.issubset(list_methods(namespace[name]))]

    def _list_classes(self, pattern: re.Pattern[str] = re.compile("")) -> list[str]:
        names = self.index.list_classes(pattern)
        return [name for name in names if isinstance(self.script.namespace.get(name), type)]

    def _choose_dense_layer(self) -> str:
        """Return the name of a layer class whose constructor takes a size."""
        dense = []
        for name in self._list_classes():
            if is_layer(owner := self.script.namespace[name]):
                roles = {get_role(item.name) for item in self.index.list_parameters(owner)}
                dense += [name] * bool(roles & {"output-size", "size", "channels"})
        dense.sort(key=lambda name: not re.search("(?i)dense|linear|affine|connected|^fc", name))
        return self.script.choose(Choice("layout", "layer"), dense)

    def _list_layers(self) -> list[str]:
        """Return dense layers of the program, with one of its activation layers between them."""
        script, callee = self.script, self._choose_dense_layer()
        names = self._list_classes(ACTIVATION_NAME)
        activations = [f"{name}()" for name in names if is_layer(script.namespace[name])]
        between = sorted(activations, key=lambda name: "softmax" in name.lower())[:1]
        layers = [
            item
            for widths in pairwise(self.generator.list_widths())
            for item in (*between, self._format_layer(callee, widths))
        ]
        options = ["", *activations]
        if self.index.has_unfused_cross_entropy():
            options.sort(key=lambda item: "softmax" not in item.lower())
        last = script.choose(Choice("guess", "last layer"), options)
        return layers[len(between) :] + [last] * bool(last)

    def _format_layer(self, callee: str, widths: tuple[str, str]) -> str:
        self._widths = widths
        call = self.format_call(callee)
        self._widths = None
        return call

"""Plans of calls, for code that defines a backward pass and never runs it in a loop."""

import ast
import re
from dataclasses import replace
from functools import cache

import numpy as np

from proofs.grading.code.programs.arguments import Pool, Value
from proofs.grading.code.programs.autodiff import call_engine, is_engine
from proofs.grading.code.programs.call_search import (
    INPUT_CHOICE,
    Choice,
    Plan,
    Script,
    UnknownArgumentError,
)
from proofs.grading.code.programs.drivers import PRODUCT_TEXT, DriverFamily
from proofs.grading.code.programs.instrumentation import DERIVATIVE_NAME
from proofs.grading.code.programs.linked_layers import call_linked_layer
from proofs.grading.code.programs.names import (
    BACKWARD_NAME,
    DERIVATIVE_AFFIX,
    FORWARD_NAME,
    GRADIENT_FUNCTION_NAME,
    LOSS_NAME,
    PREDICTION_NAME,
    RESET_NAME,
    SETUP_NAME,
    UPDATE_NAME,
    get_role,
)
from proofs.grading.code.programs.pairing import get_last_name, pair_arrays, strip_gradient_affix
from proofs.grading.code.programs.penalties import choose_penalty
from proofs.grading.code.programs.source_index import get_identifier, get_lines, list_methods
from proofs.grading.code.programs.state import (
    Array,
    convert_to_array,
    find_slots,
    is_numeric,
    read_slots,
)
from proofs.grading.code.programs.usage import infer_usage

UPSTREAM_CHOICE = Choice("guess", "upstream gradient")
LOGITS_CHOICE = Choice("guess", "logits")
OPERAND_CHOICE = Choice("convention", "operand")
_STRING_LITERAL = re.compile(r"""(?s)"{3}.*?"{3}|'[^'\n]*'""")
_ELEMENTWISE_NAME = re.compile(r"sigm|tanh|elu|softplus|swish|activation", re.IGNORECASE)


def create_plan(family: DriverFamily, source: str) -> Plan:
    """Return the plan for `family`, which is defined in `source`."""
    text = get_lines(source, family.owner or family.function)
    return lambda script: _Planner(family, script, text).write_script()


@cache
def _list_neutral_attributes(owner: ast.ClassDef) -> list[tuple[str, float]]:
    """Return the attributes that the constructor sets to 0 or 1, and that can be changed safely.

    Nothing else in `owner` assigns them, and the constructor derives nothing from them.
    """
    attributes = []
    for constructor in owner.body:
        if isinstance(constructor, ast.FunctionDef) and constructor.name == "__init__":
            references = [
                node.attr
                for scope, context in [(owner, ast.Store), (constructor, ast.Load)]
                for node in ast.walk(scope)
                if isinstance(node, ast.Attribute) and isinstance(node.ctx, context)
            ]
            for statement in constructor.body:
                match statement:
                    case ast.Assign(
                        [ast.Attribute(ast.Name("self"), name)],
                        ast.Constant(int() | float() as number),
                    ):
                        if repr(number) in ("0", "1", "0.0", "1.0") and references.count(name) == 1:
                            attributes.append((name, number))
    return attributes


class _Planner:
    """Writes the calls for one family: construction, forward pass, loss, backward pass, update."""

    def __init__(self, family: DriverFamily, script: Script, text: str) -> None:
        self.family, self.script, self.index = family, script, family.index
        self.text = text  # with its comments
        self.pool = Pool(script, family.index)
        self.callee = self._get_callee(family.function.name)

    def write_script(self) -> None:
        family, script, pool = self.family, self.script, self.pool
        if family.owner:
            if is_engine(family.owner):
                call_engine(script, family.owner)
                return
            if call_linked_layer(pool, family.owner, family.function):
                return
            pool.construct(family.owner.name, "model")
        else:
            pool.generator.has_single_output = self._choose_single_output()
        if family.is_training:
            script.start_phase("training")
            self._expose_globals()
            pool.call(self.callee, "result")
        elif self._is_cost_function():
            self._call_cost_function()
        elif cost := self._find_cost_function():
            script.start_phase("forward")
            pool.generator.is_cost = True
            self._call_network("", cost)
        else:
            self._call_backward_pass()

    def _choose_single_output(self) -> bool:
        """Return whether a one-layer model is a regression, whose bias is a number."""
        if not self.family.takes_targets or re.search("(?i)softmax|axis", self.text):
            return False
        forward = [*self._list_siblings(FORWARD_NAME), self.callee][0]
        biases = [name for name, role in self._list_roles(forward).items() if role == "bias"]
        usages = [infer_usage(self.index.text, self.script.evaluate(forward), b) for b in biases]
        is_possible = len(usages) == 1 and "sequence" not in usages[0].kinds
        return is_possible and bool(self.script.choose(Choice("layout", "regression"), ["yes", ""]))

    def _is_cost_function(self) -> bool:
        """Return whether the function runs its own forward pass, and returns the loss."""
        name = self.family.function.name
        if BACKWARD_NAME.search(name) or self.family.is_optional:
            forwards = set(self._list_siblings(FORWARD_NAME) + self._list_siblings(PREDICTION_NAME))
            pattern = r"return \((.*, )?(cost|loss|J)\b"
            is_whole = not forwards or (self.family.is_optional and self.family.takes_targets)
            return is_whole and bool(re.search(pattern, ast.unparse(self.family.function)))
        return not re.search("(?i)prime$", name)

    def _find_cost_function(self) -> str:
        """Return the loss function that takes the same weights and data as the gradient."""
        roles = {} if self.family.owner else self._list_roles(self.callee)
        names = (
            self._list_siblings(LOSS_NAME) if {"weights", "parameters"} & {*roles.values()} else []
        )
        callees = [self._get_callee(name) for name in names if not DERIVATIVE_AFFIX.search(name)]
        callees = [item for item in callees if self._list_roles(item) == roles]
        return callees[0] if len(callees) == 1 and "input" in roles.values() else ""

    def _get_callee(self, name: str) -> str:
        if self.family.owner and re.fullmatch(r"__\w*[^_]", name):  # a private method
            name = f"_{self.family.owner.name}{name}"
        return f"model.{name}" if self.family.owner else self.pool.get_reference(name)

    def _list_siblings(self, pattern: re.Pattern[str]) -> list[str]:
        """Return the other functions or methods that match `pattern`."""
        if self.family.owner:
            names = list(filter(pattern.search, list_methods(type(self.script.evaluate("model")))))
        else:
            names = self.index.list_functions(pattern)
        return [name for name in names if name != self.family.function.name]

    def _list_roles(self, callee: str) -> dict[str, str]:
        """Return the roles of the targets and required parameters, or of an optional upstream."""
        function = self.script.evaluate(callee)
        roles = self.pool.get_roles(function)
        parameters = self.index.list_parameters(function)
        names = [p.name for p in parameters if p.default is p.empty or roles[p.name] == "targets"]
        upstreams = [p.name for p in parameters if (p.default, roles[p.name]) == (None, "upstream")]
        return {name: roles[name] for name in names or upstreams[:1]}

    def _expose_globals(self) -> None:
        """Initialize the program's global arrays, and add them to the state of the driver."""
        values = map(self.script.namespace.get, self.index.global_names)
        if self.family.owner or not any(isinstance(v, (np.ndarray, list, dict)) for v in values):
            return
        self.pool.assign("module", "globals()")
        for name in self.index.list_functions(SETUP_NAME):
            is_called = re.search(rf"^(.* = )?{name}\(", self.index.text, re.MULTILINE)
            if not (is_called or self._list_roles(name)):
                self.script.execute(f"{name}()", is_setup=True)

    def _read_state(self) -> dict[str, Array]:
        variables = {name: self.script.namespace[name] for name in self.pool.variables}
        slots = find_slots([variables], self.script.probe.module_names, is_numeric)
        return {name: array for (_, name), array in read_slots(slots).items()}

    def _call_cost_function(self) -> None:
        script = self.script
        script.start_phase("forward")
        script.comparison, self.pool.generator.is_cost = "gradients", True
        self._expose_globals()
        results = self.pool.call(self.callee, "result")
        arrays = [convert_to_array(script.evaluate(item.expression)) for item in results]
        losses = [v for v, a in zip(results, arrays, strict=True) if a is not None and a.size == 1]
        losses = [item for item in results if "loss" in map(get_role, item.names)] or losses
        if not losses:
            raise UnknownArgumentError("loss")
        self._assign_loss(f"np.asarray({losses[0].expression}).item()")
        source = self.index.get_source(self.family.function)
        script.is_call_known = bool(re.search(r"(?i)return .*grad", source)) or any(
            "grad" in name.lower() for item in results for name in item.names
        )
        others = [item for item in results if item is not losses[0]]
        self._select_gradients(
            [item for item in others if not re.match("acc", "".join(item.names))]
        )

    def _assign_loss(self, expression: str) -> None:
        self.script.execute(f"loss = {expression}")
        if not np.isfinite(self.script.evaluate("loss")).all():
            raise ValueError("the loss is not finite")

    def _select_gradients(self, results: list[Value]) -> None:
        """Assign `gradients`: each of `results`, unless its name shows that it is not one."""

        def is_possible_gradient(name: str) -> bool:
            role = get_role(name)
            if role in ("upstream", "gradients") or DERIVATIVE_NAME.search(name):
                return True
            if self.script.phase == "backward" and (name[0] == "d" or not role):
                return True
            return name[0] in "dg" and name[1:].lstrip("_") in re.findall(r"\w+", self.index.text)

        named = [item for item in results if any(map(is_possible_gradient, item.names))]
        unnamed = [item for item in results if not item.names or item in named]
        items = ", ".join(item.expression for item in (unnamed if named else results))
        self.script.execute(f"gradients = {items or None}")

    def _choose_forward(self) -> str:
        """Return the forward pass, or the empty string if the backward pass runs its own."""
        function = self.family.function
        stem = BACKWARD_NAME.sub("", function.name)
        names = [
            name for name in self._list_siblings(FORWARD_NAME) if not BACKWARD_NAME.search(name)
        ]
        matches = [name for name in names if FORWARD_NAME.sub("", name) == stem]
        matches += self._list_siblings(re.compile(rf"^{stem.strip('_')}$"))  # as `relu`
        similar = [name for name in names if FORWARD_NAME.sub("", name).strip("_") in stem]
        predictions = list(filter(PREDICTION_NAME.fullmatch, self._list_siblings(PREDICTION_NAME)))
        siblings, names = names, matches or similar or names or predictions
        names = names or self._list_unnamed_forwards()
        if "__call__" in predictions and self._stores_state("__call__"):
            names = ["__call__"]
        elif not any(map(self._stores_state, names)):  # another variant may cache activations
            names = list(filter(self._stores_state, siblings)) + names
        roles = set(self._list_roles(self.callee).values())
        if {"input", "targets"} <= roles and not roles & {"", "output", "cache"}:
            is_called = any(get_identifier(node) in siblings + names for node in ast.walk(function))
            names.insert(0 if is_called else len(names), "")
        name = self.script.choose(
            Choice("guess" if len(names) > 1 + ("" in names) else "layout", "forward"), names
        )
        return name and self._get_callee(name)

    def _list_unnamed_forwards(self) -> list[str]:
        """Return the methods that may be a forward pass, for a backward pass that needs one."""
        if not self.family.owner or "input" in self._list_roles(self.callee).values():
            return []
        excluded = (BACKWARD_NAME, DERIVATIVE_AFFIX, LOSS_NAME, SETUP_NAME, UPDATE_NAME)
        return [
            name
            for name in self._list_siblings(re.compile("^[^_]"))
            if self._stores_state(name) and not any(item.search(name) for item in excluded)
            if {*self._list_roles(self._get_callee(name)).values()} & {"input", "dataset", ""}
        ]

    def _stores_state(self, name: str) -> bool:
        """Return whether the method `name` assigns an attribute."""
        definition = self.index.find_definition(self.script.evaluate(self._get_callee(name)))
        return bool(definition and re.search(r"self\.\w+ = ", self.index.get_source(definition)))

    def _list_changes(self, before: dict[str, Array]) -> dict[str, Array]:
        state = self._read_state().items()
        return {path: new for path, new in state if not np.array_equal(new, before.get(path, []))}

    def _call_forward(self, callee: str, before: dict[str, Array]) -> None:
        """Call `callee`, and add what it returns and stores to the pool, with its `output`."""
        script, pool = self.script, self.pool
        results = pool.call(callee, "result")
        stored = [
            Value(path, (get_last_name(path),) * (path.count(".") < 2), "stored")
            for path in self._list_changes(before)
            if not re.fullmatch(r"result(\[\d+\])*", path)
        ]
        pool.values[:0] = stored
        outputs = []
        for value in results:
            item = script.evaluate(value.expression)
            if isinstance(item, list) and len({getattr(a, "shape", ()) for a in item}) > 1:
                outputs.append(replace(value, expression=f"{value.expression}[-1]"))  # by layer
            elif isinstance(item, list) or is_numeric(item):
                outputs.append(value)
        # An argument that is returned beside other values is a cache.
        arguments = set(map(id, script.probe.generated))
        outputs = [
            v for v in outputs if id(script.evaluate(v.expression)) not in arguments
        ] or outputs
        outputs = outputs or stored[::-1]
        named = [item for item in outputs if "output" in map(get_role, item.names)]
        # Of `A1` and `A2`, the second is the output, and so is `output`.
        named.sort(key=lambda item: ("out" in item.names[0], item.names[0][-1]), reverse=True)
        if script.comparison == "loss-layer":
            named = [item for item in outputs if "loss" in map(get_role, item.names)] or named
        matches = self._match_outputs().values()
        named = [item for item in outputs if item.expression in matches] + named
        if outputs:
            choice = Choice("convention" if named or len(outputs) == 1 else "guess", "output")
            expression = script.choose(choice, [item.expression for item in named + outputs])
            script.execute(f"output = {expression}")
            pool.values.append(Value("output", ("output",), "stored"))

    def _call_backward_pass(self) -> None:
        script, pool = self.script, self.pool
        forward, roles = self._choose_forward(), self._list_roles(self.callee)
        inputs = self._list_roles(forward) if forward else {}
        text = self.index.get_source(self.family.owner or self.family.function)
        if "upstream" in roles.values() and not LOSS_NAME.search(text):
            # Beside an upstream gradient, `y` is an operand or the output.
            pool.roles["y"] = "input" if "y" in inputs else "output"
            roles, inputs = self._list_roles(self.callee), inputs and self._list_roles(forward)
        others = [name for name in roles if name not in inputs and roles[name] != "cache"]
        upstreams = sorted(others, key=lambda name: roles[name] not in ("upstream", "gradients"))
        has_targets = "targets" in roles.values() or pool.find_role("targets")
        self._expose_globals()
        script.start_phase("forward")
        if "targets" in inputs.values():
            self._call_loss_layer(
                forward, [n for n in upstreams[:1] if not has_targets and roles[n] != "rate"]
            )
        elif "targets" in roles.values() and self._is_plain_softmax():
            self._call_softmax(forward)
        elif len(roles) <= 1 and not has_targets and self._returns_slope(forward, roles):
            self._call_activation(forward, list(roles))
        elif upstreams and not has_targets:
            is_named = roles[upstreams[0]] in ("upstream", "gradients")
            # With no upstream gradient, it is a network that takes its output or the targets.
            if upstream := script.choose(
                UPSTREAM_CHOICE, upstreams[:1] if is_named else [*upstreams, ""]
            ):
                self._call_layer(forward, upstream)
            else:
                pool.roles |= {name: "targets" for name in upstreams[:1] if not roles[name]}
                self._call_network(forward)
        elif self.family.owner and len(roles) == 1 and self._is_elementwise(forward):
            self._call_layer(forward, *roles)
        else:
            self._call_network(forward)

    def _is_plain_softmax(self) -> bool:
        owner = self.family.owner
        return bool(owner and "softmax" in owner.name.lower() and not self._read_state())

    def _call_softmax(self, forward: str) -> None:
        """Differentiate the cross-entropy of a softmax, whose backward pass takes the targets."""
        self.script.comparison = "loss-layer"
        self._call_forward(forward, {})
        self.script.start_phase("backward")
        self.pool.format_call(self.callee)
        is_onehot = np.shape(self.script.evaluate("targets")) == self.script.evaluate(
            "output.shape"
        )
        onehot = "targets" if is_onehot else "np.eye(output.shape[-1])[targets]"
        self._assign_loss(f"-np.sum({onehot} * np.log(output))")
        self._select_gradients(self.pool.call(self.callee, "returned"))

    def _is_elementwise(self, forward: str) -> bool:
        owner = self.family.owner
        classes = [owner, *self.index.list_bases(owner)] if owner else []
        names = [forward, *(item.name for item in classes)]
        return bool(forward and _ELEMENTWISE_NAME.search(" ".join(names)))

    def _returns_slope(self, forward: str, roles: dict[str, str]) -> bool:
        """Return whether the backward pass of an activation takes no upstream gradient."""
        if not self._is_elementwise(forward) or "upstream" in roles.values():
            return False
        if not (self.family.owner and roles):
            return roles.keys() <= self._list_roles(forward).keys()
        # The result is linear in an upstream gradient, whatever that parameter is called.
        evaluate, array = self.script.evaluate, "np.linspace(-1, 1, 6).reshape(2, 3)"
        operands = list(self._list_roles(forward))[:1]
        evaluate(self.pool.format_call(forward, dict.fromkeys(operands, array)))
        single, double = (
            evaluate(f"np.copy({self.callee}({factor} * {array}))") for factor in (1, 2)
        )
        return is_numeric(single) and not np.allclose(2 * single, double)

    def _call_layer(self, forward: str, upstream: str) -> None:
        """Differentiate the product of the output with a random array, passed as `upstream`."""
        script, pool, owner = self.script, self.pool, self.family.owner
        script.comparison = "gradients"
        for name, number in _list_neutral_attributes(owner) if owner else ():
            if value := pool.choose_setting(f"model.{name}", number):
                script.execute(f"model.{name} = {value}", is_setup=True)
        call, before = pool.format_call(forward), self._read_state()
        script.execute(call, is_setup=True)  # it may create parameters to fit its input
        self._call_forward(forward, before)
        if "output" not in script.namespace:
            raise ValueError("the forward pass has no numeric output")
        outputs = self._match_outputs()
        if len(outputs) > 1:
            script.execute(f"output = np.stack([{', '.join(outputs.values())}])")
        scale = "1e-3 * " * ("clip(" in ast.unparse(self.family.function))  # below the threshold
        shape = ", ".join(map(str, np.shape(script.evaluate("output"))))
        if shape.isdigit() and re.search(r"== 0:\s+continue", ast.unparse(self.family.function)):
            scale = f"np.eye({shape})[0] * "  # it looks for the one entry of a cross-entropy
        script.execute(f"upstream = {scale}np.random.randn({shape})", is_setup=True)
        penalty = choose_penalty(script, self.index.text, before)
        self._assign_loss("np.sum(output * upstream)" + f" + {penalty}" * bool(penalty))
        script.start_phase("backward")
        bound = {upstream: "upstream.copy()" if shape else "upstream"}
        if len(outputs) > 1:
            bound = {name: f"upstream[{index}].copy()" for index, name in enumerate(outputs)}
        state = self._read_state()
        results = pool.call(self.callee, "returned", bound=bound)
        results += self._complete_backward_pass(before, state, bound)
        self._select_gradients(results)

    def _complete_backward_pass(
        self, parameters: dict[str, Array], before: dict[str, Array], bound: dict[str, str]
    ) -> list[Value]:
        """Call the method that computes a layer's weight gradient, if its backward pass does not.

        `before` is the state that preceded the backward pass, whose arguments include `bound`.
        """
        sizes = {
            array.size
            for path, array in parameters.items()
            if path.startswith("model.") and array.ndim > 1
            if get_role(get_last_name(path)) in ("weights", "parameters")
        }
        if sizes <= {array.size for array in self._list_changes(before).values()}:
            return []
        patterns = (BACKWARD_NAME, GRADIENT_FUNCTION_NAME, UPDATE_NAME)
        for name in (name for pattern in patterns for name in self._list_siblings(pattern)):
            callee = self._get_callee(name)
            if PRODUCT_TEXT.search(self.index.get_function_source(self.script.evaluate(callee))):
                roles = self._list_roles(callee)
                names = [item for item in roles if item in bound or roles[item] == "upstream"]
                arguments = dict(zip(names, bound.values(), strict=False))
                return self.pool.call(callee, "completed", bound=arguments)
        return []

    def _match_outputs(self) -> dict[str, str]:
        """Return the result that each upstream gradient is named after, as `h` for `dh`."""
        results = {
            name: value.expression
            for value in self.pool.values
            for name in value.names
            if value.phase == "forward"
        }
        stems = {
            name: strip_gradient_affix(name)
            for name, role in self._list_roles(self.callee).items()
            if role == "upstream" and name not in results
        }
        if len(stems) > 1 and not results.keys() >= set(stems.values()):  # as `h_t` for `dh_next`
            results = {name[0]: value for name, value in reversed(results.items())}
            stems = {name: stem[:1] for name, stem in stems.items()}
        return {name: results[stem] for name, stem in stems.items() if stem in results}

    def _call_activation(self, forward: str, operands: list[str]) -> None:
        """Differentiate the elementwise `forward`, whose backward pass returns only its slope."""
        script, pool = self.script, self.pool
        script.comparison = "slope"
        self._call_forward(forward, {})
        output = np.atleast_1d(script.evaluate("output"))
        if any(np.allclose(output.sum(axis), 1) for axis in (None, 0, -1)):
            raise ValueError("a softmax has no elementwise derivative")
        self._assign_loss("np.sum(output)")
        script.start_phase("backward")
        value = script.choose(
            OPERAND_CHOICE,
            [*pool.variables[bool(self.family.owner) :][:1], "output"],
        )
        call = pool.format_call(self.callee, dict.fromkeys(operands, f"{value}.copy()"))
        script.execute(f"gradients = {call} * np.ones_like(output)")

    def _call_loss_layer(self, forward: str, upstreams: list[str]) -> None:
        """Differentiate the output of `forward`, which takes targets."""
        script, pool = self.script, self.pool
        script.comparison = "loss-layer"
        name = (self.family.owner or self.family.function).name
        text = _STRING_LITERAL.sub("", self.index.get_function_source(script.evaluate(forward)))
        has_weights = {"weights", "parameters"} & set(self._list_roles(forward).values())
        script.is_call_known = bool(re.search("(?i)exp|softmax", f"{name} {text}"))  # on logits
        pool.generator.needs_probabilities = "log(" in text and not (
            has_weights or re.search("(?i)exp|softmax|sigm", text)
        )
        pool.format_call(forward)
        for name in pool.find_role("input")[:1] if pool.generator.needs_probabilities else ():
            script.execute(f"assert np.all(({name} > 0) & ({name} < 1))")
            if "softmax" in self.text.lower() and script.choose(LOGITS_CHOICE, ["", "yes"]):
                axis = 0 if script.taken[INPUT_CHOICE].startswith("D") else -1
                total = f"np.sum(np.exp({name}), axis={axis}, keepdims=True)"
                script.execute(f"probabilities = np.exp({name}) / {total}")
                pool.replace_value(name, "probabilities")
        self._call_forward(forward, self._read_state())
        self._assign_loss("np.sum(output)")
        script.start_phase("backward")
        pool.values = [item for item in pool.values if item.expression not in ("output", "result")]
        # Beside the targets, the backward pass may take the probabilities that the layer stores.
        pool.values += [
            Value(item.expression, (name,), "forward")
            for name, role in self._list_roles(self.callee).items()
            if role in ("output", "upstream")
            for item in pool.values
            if item.phase == "stored" and "output" in map(get_role, item.names)
            if np.ndim(script.evaluate(item.expression)) > 1
        ]
        bound = dict.fromkeys(upstreams, "1.0")
        self._select_gradients(pool.call(self.callee, "returned", bound=bound))

    def _call_network(self, forward: str, cost: str = "") -> None:
        """Make one step of training, with the program's own loss and update if it has them.

        `cost` is a loss function that runs its own forward pass.
        """
        script, pool = self.script, self.pool
        call = pool.format_call(cost or forward or self.callee)
        parameters = self._read_state()
        for name in self._list_siblings(RESET_NAME)[:1]:
            pool.call(self._get_callee(name), "reset")
        if forward:
            self._call_forward(forward, parameters)
            script.start_phase("loss")
            self._call_loss()
            script.start_phase("backward")
        elif cost:
            self._assign_loss(call)
            script.start_phase("backward")
        pool.format_call(self.callee)
        before = self._read_state()
        results = pool.call(self.callee, "returned")
        changes = self._list_changes(before)
        # Other arrays are preallocated with zeros.
        if not any(
            parameters[path].any() or get_role(get_last_name(path).partition("[")[0]) == "weights"
            for path in changes
            if path in parameters and parameters[path].ndim and not DERIVATIVE_NAME.search(path)
        ):
            script.start_phase("update")
            self._update_parameters(results, changes, parameters)

    def _call_loss(self) -> None:
        """Call the program's loss function on the output, unless it has several."""
        callees = [self._get_callee(name) for name in self._list_siblings(LOSS_NAME)]
        callees = callees or list(
            map(self.pool.get_reference, self.index.list_functions(LOSS_NAME))
        )
        callees = [
            callee
            for callee in callees
            if not DERIVATIVE_AFFIX.search(callee.rpartition(".")[2])
            and "targets" in self._list_roles(callee).values()
        ]
        if len(callees) == 1 and self.script.choose(Choice("layout", "loss"), ["call", ""]):
            self._assign_loss(self.pool.format_call(callees[0]))

    def _update_parameters(
        self, results: list[Value], changes: dict[str, Array], parameters: dict[str, Array]
    ) -> None:
        """Apply the gradients among `changes`, by the program's update function or directly."""
        script, pool = self.script, self.pool
        pool.values += [Value("returned", ("gradients",), "backward")] * bool(results)
        callees = [
            self._get_callee(name)
            for name in self._list_siblings(UPDATE_NAME)
            if f"{name}(" not in ast.unparse(self.family.function)
            and "targets" not in self._list_roles(self._get_callee(name)).values()
        ]
        if callee := script.choose(Choice("layout", "update"), [*callees, ""]):
            pool.call(callee, "updated")
            return
        labels = {item.expression: item.names[0] for item in results if item.names}
        gradients = {
            path: array
            for path, array in changes.items()
            if path.startswith("returned") or DERIVATIVE_NAME.search(path)
        }
        excluded = (*changes, *pool.find_role("input"))
        candidates = {path: a for path, a in parameters.items() if a.ndim and path not in excluded}
        operator = script.choose(Choice("convention", "sign"), ["-=", "+="])
        if not (pairs := pair_arrays(gradients, candidates, labels)):
            raise ValueError("no result matches a parameter")
        for gradient, parameter in pairs.items():
            shape = candidates[parameter].shape
            is_same = getattr(script.evaluate(gradient), "shape", None) == shape
            value = gradient if is_same else f"np.reshape({gradient}, {shape})"
            script.execute(f"{parameter} {operator} 0.1 * {value}")

"""The source code of new arguments, by the roles of their parameters."""

import re
from itertools import pairwise

from proofs.grading.code.programs.arrays import STATE_NAME, ArrayGenerator
from proofs.grading.code.programs.call_search import (
    BATCH_SIZE,
    Choice,
    UnknownArgumentError,
)
from proofs.grading.code.programs.names import (
    ACTIVATION_NAME,
    DERIVATIVE_AFFIX,
    LOSS_NAME,
    get_role,
)
from proofs.grading.code.programs.settings import has_default_branch
from proofs.grading.code.programs.usage import Usage

DATA_ROLES = ("input", "output", "dataset", "indices", "weights", "bias", "")
_SIZE_ROLES = ("input-size", "hidden-size", "output-size", "channels", "filters", "kernel-size")
LITERALS = {
    "flag": ["True"],
    "epochs": ["2"],
    "batch-size": [str(BATCH_SIZE), "1"],
    "fraction": ["0.4"],
    "rate": ["0.1"],
    "epsilon": ["1e-5"],
    "stride": ["2", "1", "(2, 2)"],
    "padding": ["1", "0"],
    "kernel-size": ["3", "2", "(3, 2)"],
    "filters": ["2", "1"],
    "seed": ["0"],
    "generator": ["np.random.default_rng(0)"],
    "text": ["'model'"],
    "switch": ["False"],
    "size": ["3", "2", "4"],
}
# In either order, because a choice of order would hide a wrong sign. Targets are integers.
_LOSS_GRADIENT = "lambda a, b: b - a if np.any(b % 1) else a - b"
_TANH_SLOPE = "lambda z: 1 - np.tanh(z) ** 2"
_OPTIMIZER_STEPS = ["lambda w, gradient: w - 0.1 * gradient", "lambda layer, rate=None: layer"]
_INITIALIZERS = [
    "lambda *sizes: np.random.randn(*sizes)",
    "lambda shape, *_: np.random.randn(*np.ravel(shape))",
]
TANH_OUTPUT_SLOPE = "lambda y: 1 - y**2"  # the same derivative, as a function of the output


def _format_dictionary(items: dict[str, str]) -> str:
    return f"{{{', '.join(f'{key!r}: {value}' for key, value in items.items())}}}"


class ValueGenerator(ArrayGenerator):
    """Generates arrays, and also numbers, options, containers and functions."""

    def _list_output_shapes(self) -> list[str]:
        """Return the output shapes of a dense, elementwise, convolutional or pooling layer."""
        sizes = map(int, self._choose_input_shape())
        layout = self._choose_layout().split(", ")
        axes = {axis: size for axis, size in zip(layout, sizes, strict=True) if axis != "N"}
        width = int(self._choose_size("output", 2, 1))
        if "H" not in axes:
            return [f"({width},)", str(width), str(tuple(axes.values()))]
        margin = int(LITERALS["kernel-size"][0]) - 1
        convolved = {"H": axes["H"] - margin, "W": axes["W"] - margin, "C": width}
        pooled = {"H": axes["H"] // 2, "W": axes["W"] // 2}
        return [
            str(tuple(changes.get(axis, size) for axis, size in axes.items()))
            for changes in (convolved, {}, pooled)
        ]

    def _generate_layer_configs(self, usage: Usage) -> str:
        """Return a list with a dictionary or tuple of sizes and options for each layer."""
        keys = usage.keys or {part: Usage() for part in usage.parts}
        widths, roles = self.list_widths(), {key: get_role(key) for key in keys}
        has_inputs = "input-size" in roles.values()
        layers = []
        for inputs, outputs in pairwise(widths if has_inputs else ["", *widths]):
            items = {}
            for key, entry in keys.items():
                if roles[key].endswith(("size", "sizes")) or "integer" in entry.kinds:
                    items[key] = inputs if roles[key] == "input-size" else outputs
                else:
                    items[key] = self.generate_value(key, roles[key], entry)
            layers.append(items)
        for choice, alternatives in self.script.choices.items():  # the loss suits only some outputs
            if choice.kind == "option" and choice.name in keys:
                guess = Choice("guess", "last layer")
                layers[-1][choice.name] = self.script.choose(guess, alternatives)
                break
        tuples = (f"({', '.join(items.values())},)" for items in layers)
        return f"[{', '.join(map(_format_dictionary, layers) if usage.keys else tuples)}]"

    def generate_value(self, name: str, role: str, usage: Usage) -> str:
        """Return the source code of a new value for the parameter `name`."""
        script = self.script

        def choose_layout(*alternatives: str) -> str:
            return script.choose(Choice("layout", name), alternatives)

        is_function = "callable" in usage.kinds and not usage.strings
        strings = [] if is_function else self.list_strings(name, usage)
        if usage.keys and role != "gradients":
            return _format_dictionary(
                {k: self.generate_value(k, get_role(k), item) for k, item in usage.keys.items()}
            )
        has_sizes = any(get_role(part).endswith(("size", "sizes")) for part in usage.item.parts)
        if (usage.item.keys or has_sizes) and role not in ("dataset", "input"):
            return self._generate_layer_configs(usage.item)
        parts = [(part, get_role(part)) for part in usage.parts or usage.axes]
        if role == "sizes" and parts and all(item in _SIZE_ROLES for _, item in parts):
            return f"({', '.join(self.generate_value(*part, Usage()) for part in parts)},)"
        if len(usage.parts) == 3 and (not script.phase or role == "input-shape"):
            if role not in ("sizes", "output-shape", "kernel-size"):
                self.input_usage, role = Usage(axes=["N", *usage.parts]), "input-shape"
        elif len(usage.parts) == 2 and role in ("stride", "padding", "kernel-size"):
            return choose_layout(*(f"({item}, {item})" for item in LITERALS[role][:2]))
        elif len(usage.parts) == 2 and script.phase == "forward" and STATE_NAME.fullmatch(name):
            state = self._generate_array(name, role, Usage())
            return f"({state}, {state})"
        if role in ("activation", "loss") or (strings and role not in LITERALS):
            value = self._choose_function(name, role, strings)
            is_list = name.endswith("s") or ("sequence" in usage.kinds and not usage.strings)
            is_list &= role != "loss"
            return f"[{value}] * {self.choose_layer_count(name)}" if is_list else value
        match role:
            case "channels":
                return self._choose_image_shape()["C"]
            case "input-size":
                return self._choose_size("input", 3, 1)
            case "output-size":
                return self._choose_size("output", 2, 1)
            case "hidden-size":
                return choose_layout(*["4", "[5, 4]", "(5, 4)"][name.endswith("rs") :], "4", "2")
            case "input-shape":
                pairs = zip(
                    self._choose_layout().split(", "), self._choose_input_shape(), strict=True
                )
                axes = [size for axis, size in pairs if axis != "N"]
                shapes = (f"({', '.join(item)},)" for item in (axes, self._choose_input_shape()))
                return choose_layout(*shapes, axes[0])
            case "output-shape":
                return choose_layout(*self._list_output_shapes())
            case "sizes" if name == "shape":
                first, *_, last = self.list_widths()
                return choose_layout(f"({first}, {last})", first, f"({first}, 4, {last})")
            case "sizes" | "layers":
                widths = self.list_widths()
                hidden = widths[1:-1] if "hid" in name.lower() else widths
                return choose_layout(*(f"[{', '.join(row)}]" for row in (hidden, widths[1:])), "4")
            case "targets":
                return self._generate_targets(usage)
            case "parameters" | "cache" if usage.attributes:
                return "type('Context', (), {})()"
            case "cache" if script.phase == "forward" and usage.parts:
                return f"({'0.0, ' * len(usage.parts)})"
            case "parameters" | "cache" if script.phase == "forward" and not usage.kinds:
                return "{}"
            case "parameters" if script.phase == "forward":  # the layers, unrolled into a vector
                inputs, *_, outputs = map(int, self.list_widths())
                sizes = [4 * (inputs + bias) + outputs * (4 + bias) for bias in (1, 0)]
                return f"np.random.randn({script.choose_shape(name, list(map(str, sizes)))})"
            case "epochs" if match := re.search(rf"if {name} <=? (\d+):\s+raise", self.index.text):
                return str(int(match[1]) + 2)
            case _ if role in LITERALS:
                return choose_layout(*LITERALS[role])
        is_misnamed = role in ("upstream", "gradients") and script.phase in ("", "training")
        if is_misnamed or (self.is_cost and name in ("gamma", "beta")):
            role = ""
        if role not in DATA_ROLES or script.phase in ("loss", "backward", "update"):
            raise UnknownArgumentError(name)  # an array would be unrelated to the forward pass
        is_operand = script.phase == "forward" and name != script.input_name and script.input_name
        if role in ("weights", "bias") and usage.kinds == {"sequence"} and usage.item.kinds:
            layers = (self._generate_array(f"{name}{index}", role, Usage()) for index in (1, 2))
            if self.script.choose(Choice("layout", "lists"), ["yes", ""]):
                return f"[{', '.join(layers)}]"
        if role in ("weights", "bias") or (role in ("input", "output") and is_operand):
            return self._generate_array(name, role, usage)
        if not role and is_operand:
            if "array" in usage.kinds or STATE_NAME.fullmatch(name):
                return self._generate_array(name, role, usage)
            numbers = ["0.5", "2"] if usage.kinds == {"operand"} else ["2", "0.5"]
            values = [self._generate_array(name, role, usage), *numbers, "1"]
            if self.is_cost:  # it is a hyperparameter
                return choose_layout(*values[1:], values[0])
            return script.choose(Choice("guess", name), values)
        if not role and script.phase != "forward":
            array = self.generate_value("x", "input", usage)
            values = ["4", "0.5", "True", "None", "[3, 4, 2]", array]
            values.sort(key=lambda value: ("[" in value) != ("sequence" in usage.kinds))
            return script.choose(Choice("guess", name), [array] * ("array" in usage.kinds) + values)
        has_records = "record" in usage.item.kinds
        if (
            has_records or (not role and f"{name}[:-1]" in self.index.text)
        ) and not self.has_targets:
            size = self._choose_size("input", 3, 1)
            records = f"[[*np.random.randn({size}).tolist(), i % 2] for i in range({BATCH_SIZE})]"
            if self.script.choose(Choice("layout", "records"), ["yes", ""]):
                return records if has_records else f"{records}[1]"
        return self._generate_input(name, role, usage)

    def generate_stub(self, name: str, role: str, usage: Usage) -> str:
        """Return an optimizer, an initializer or a record for `usage`, or the empty string."""
        if role == "optimizer" and len(usage.attributes) == 1:
            function = self.script.choose(Choice("layout", f"{name}()"), _OPTIMIZER_STEPS)
        elif "init" in name.lower() and (usage.attributes or "callable" in usage.kinds):
            function = self.script.choose(Choice("layout", f"{name}()"), _INITIALIZERS)
        elif usage.fields and not (self.script.phase or role == "cache"):
            if any("callable" in item.kinds for item in usage.fields.values()):
                return ""
            items = {k: self.generate_value(k, get_role(k), v) for k, v in usage.fields.items()}
            return f"type('Stub', (), {_format_dictionary(items)})()"
        else:
            return ""
        methods = dict.fromkeys(sorted(usage.attributes), f"staticmethod({function})")
        return f"type('Stub', (), {_format_dictionary(methods)})()" if methods else function

    def list_masks(self) -> list[str]:
        """Return masks for the input. Each row has both values, and their counts vary."""
        shape = f"np.shape({self.script.input_name})"
        shapes = [f"{shape}[:-1]", f"2 * {shape}[-2:-1]", shape]
        return [f"np.indices({item}).sum(0) % 3 > 0" for item in shapes]

    def choose_layer_count(self, name: str) -> str:
        """Return the length of the list `name`, which may have an entry for the input layer."""
        count = len(self.list_widths())
        return self.script.choose(Choice("layout", f"{name}.length"), [str(count - 1), str(count)])

    def list_strings(self, name: str, usage: Usage, default: str = "") -> list[str]:
        """Return the source of each string that may be passed for `name`."""
        texts = self.index.list_strings(name, default) or sorted(
            usage.strings + usage.item.strings, key=lambda text: text not in ("sigmoid", "train")
        )
        if texts and has_default_branch(self.index.text, frozenset(texts)):
            texts = [*texts, "other"]
        return [repr(text) for text in dict.fromkeys(texts) if text != default]

    def _choose_function(self, name: str, role: str, strings: list[str]) -> str:
        """Return an activation or a loss: its name, a function, its derivative or an instance."""
        pattern = LOSS_NAME if role == "loss" else ACTIVATION_NAME
        functions = self.index.list_functions(pattern) if role in ("loss", "activation") else []
        functions += [  # a class may only hold functions
            f"{owner}.{member}"
            for owner in self.index.list_classes(re.compile(f"(?i){role}" if role else "$^"))
            for member, value in vars(self.script.namespace.get(owner, object)).items()
            if isinstance(value, staticmethod) and pattern.search(member)
        ]
        derivatives = list(filter(DERIVATIVE_AFFIX.search, functions))
        functions = [item for item in functions if item not in derivatives]
        functions.sort(key=lambda item: not re.search("sigm|mse|squar", item, re.I))
        if DERIVATIVE_AFFIX.search(name):
            stem = self.script.selection.get(Choice("option", role), "".join(functions[:1]))
            matches = [item for item in derivatives if stem.lower() in item.lower()]
            default = [_LOSS_GRADIENT] if role == "loss" else [_TANH_SLOPE, TANH_OUTPUT_SLOPE]
            value = self.script.choose(Choice("guess", name), matches if functions else default)
            if not functions:
                self.script.supplied_derivatives[name] = value
            return value
        if strings:
            return self.script.choose(Choice("option", name), strings)
        classes = self.index.list_classes(pattern) if role in ("loss", "activation") else []
        alternatives = [
            *(f"{item}()" for item in classes),
            *classes,
            *(f"globals()[{item!r}]" if item == "loss" else item for item in functions),
        ]
        default = ["np.tanh", "'sigmoid'", "'relu'"]
        default = ["'mse'", "lambda a, b: np.sum((a - b) ** 2) / 2"] if role == "loss" else default
        if role == "activation" and re.search("(?i)out|last|final", name):
            alternatives.sort(key=lambda item: "softmax" not in item.lower())
            return self.script.choose(Choice("guess", name), alternatives + default)
        return self.script.choose(Choice("option", role), alternatives + default)

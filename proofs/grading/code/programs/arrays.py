"""The source code of random inputs, targets and parameters whose shapes agree.

Every dimension has a different size, so a wrong guess raises instead of broadcasting.
"""

import math
import re
from dataclasses import dataclass, field

from proofs.grading.code.programs.call_search import (
    BATCH_SIZE,
    INPUT_CHOICE,
    Choice,
    Script,
)
from proofs.grading.code.programs.names import (
    get_role,
)
from proofs.grading.code.programs.source_index import SourceIndex
from proofs.grading.code.programs.usage import Usage

# N samples, D features, C channels, T time steps and K outputs. Each input has its likely target.
_LAYOUTS = {
    "N, D": "{onehot}",
    "D, N": "{onehot}.T",
    "D, 1": "{onehot}[0][:, None]",
    "D": "{onehot}[0]",
    "1, D": "{onehot}[:1]",
    "N, C, H, W": "{labels}",
    "C, H, W": "np.int64(1)",
    "N, T, D": "{onehot}",
    "N, D, 1": "{onehot}[:, :, None]",
    "N, H, W, C": "({labels})[:, None]",
    "H, W, C": "({labels})[None]",
    "H, W": "np.int64(1)",
    "N, 1, D": "{onehot}[:, None]",
    "T, N, D": "({labels})[:, None].repeat(5, 1)",
    "D, N, T": "{onehot}.T[:, :, None].repeat(5, 2)",
}
_INPUT_WEIGHTS_NAME = re.compile(r"\b[Ww]_?(xh?|ih)\b")
_STATE_WEIGHTS_NAME = re.compile(r"\b[Ww]_?hh?\b")
STATE_NAME = re.compile(
    r"(?i)[achs]_?(prev|0|t_?(minus|1)|minus|init)\w*|prev_?[achs].*|.*state.*|[hc][xt]?"
)
_STATE_SIZE = 5
# The shape of a bias, and that of a recurrent state, for the inputs with each layout.
_VECTOR_FORMS = {
    "N, D": "{0}; {N}, {0}",
    "D, N": "{0}, 1; {0}, {N}",
    "D, 1": "{0}, 1; {0}, 1",
    "D": "{0}; {0}",
    "1, D": "1, {0}; 1, {0}",
    "channels first": "1, {0}, 1, 1; {0}",
    "channels last": "1, 1, 1, {0}; {0}",
}
_VECTOR_FORMS |= {"D, N, T": _VECTOR_FORMS["D, N"], "N, D, 1": _VECTOR_FORMS["D, 1"]}
# The shape of a matrix for `i` inputs and `o` outputs. With `j`, it includes the biases.
_MATRIX_FORMS = ["{i}, {o}", "{o}, {i}", "{o}, {j}", "{j}, {o}"]
_BATCH_AXIS = re.compile(r"[NBmn]|bs|.*(batch|sample|example).*")
_CHANNEL_AXIS = re.compile(r"(?i)(\w+_)?(c|ch|d|depth|chan\w*)(_\w+)?")
IMAGE_BATCH_SIZE = 4  # for a single layer, which may loop over every pixel
IMAGE_CHOICE = Choice("layout", "image")
_GATE_CHOICE = Choice("layout", "gate count")
_IMAGE_SHAPES = [  # C, H and W
    *(f"{channels} {size}" for size in ("5 9", "6 8") for channels in (3, 1)),
    *(f"{channels} {side} {side}" for side in (8, 28, 14, 32, 9, 12, 16) for channels in (3, 1)),
]


@dataclass
class ArrayGenerator:
    """Generates arrays whose sizes agree, because they come from the same choices of `script`.

    Attributes:
        input_usage: The usage of the input.
        has_state: Whether the forward pass takes a recurrent state.
        has_targets: Whether the function that is being called has a parameter for the targets.
        is_cost: Whether that function returns a loss, and so has hyperparameters.
        has_single_output: Whether the model has one output, and a number for its bias.
        needs_probabilities: Whether inputs must lie between 0 and 1.
    """

    script: Script
    index: SourceIndex
    input_usage: Usage = field(default_factory=Usage)
    has_state: bool = False
    has_targets: bool = False
    is_cost: bool = False
    has_single_output: bool = False
    needs_probabilities: bool = False

    def _choose_size(self, name: str, *sizes: int) -> str:
        if name == "output" and self.has_single_output:
            return "1"
        return self.script.choose(Choice("size", name), list(map(str, sizes)))

    def list_widths(self) -> list[str]:
        hidden = self.script.choose(Choice("layout", "widths"), ["5 4", "4", "5 4 6"])
        return [
            self._choose_size("input", 3, 1),
            *hidden.split(),
            self._choose_size("output", 2, 1),
        ]

    def _choose_image_shape(self) -> dict[str, str]:
        shape = self.script.choose(IMAGE_CHOICE, _IMAGE_SHAPES)
        return dict(zip("CHW", shape.split(), strict=True))

    def _choose_layout(self) -> str:
        """Return the axes of the input. Those that agree with its usage are tried first."""
        usage = self.input_usage

        def count_conflicts(layout: str) -> int:
            axes = layout.split(", ")
            return 9 * (not usage.allows_rank(len(axes))) + sum(
                (axis == "N" and not _BATCH_AXIS.fullmatch(name))
                + (axis != "N" and bool(_BATCH_AXIS.fullmatch(name)))
                + (axis == "C" and not _CHANNEL_AXIS.fullmatch(name))
                + (axis == "1" != name)
                for axis, name in zip(axes, usage.axes, strict=False)
                if len(axes) > 2 or any(map(_BATCH_AXIS.fullmatch, usage.axes))
            )

        layouts = self.script.choices.get(INPUT_CHOICE) or sorted(_LAYOUTS, key=count_conflicts)
        return self.script.choose(INPUT_CHOICE, layouts)

    def _choose_input_shape(self) -> list[str]:
        layout = self._choose_layout()
        axes = {"N": str(BATCH_SIZE), "T": "5", "1": "1"}
        if "D" in layout:
            axes["D"] = self._choose_size("input", 3, 1)
        if "H" in layout:
            axes |= self._choose_image_shape()
            if self.script.comparison == "gradients" and not self.is_cost:
                axes["N"] = str(IMAGE_BATCH_SIZE)
        return [axes[axis] for axis in layout.split(", ")]

    def _generate_targets(self, usage: Usage) -> str:
        shape = getattr(self.script.namespace.get("output"), "shape", ())
        likely_size = max((size for size in shape if size != BATCH_SIZE), default=2)
        size = int(self._choose_size("output", likely_size, 2, 1, 3))
        labels = f"np.arange({BATCH_SIZE}) % {max(size, 2)}"
        if size > BATCH_SIZE:  # the largest label may give the number of classes
            labels = f"np.arange({size - BATCH_SIZE}, {size})"
        onehot = f"np.eye({max(size, 2)})[{labels}]" + "[:, :1]" * (size == 1)
        likely = _LAYOUTS[self.script.taken.get(INPUT_CHOICE, "N, D")]
        layouts = [likely, "{labels}", *_LAYOUTS.values()]
        if "index" in usage.kinds | usage.item.kinds:
            layouts.insert(0, "{labels}" if self.script.has_batch else "np.int64(1)")
        layout = self.script.choose(Choice("layout", "targets"), layouts)
        if self.is_cost and "{labels}" in layout:
            labels += self.script.choose(Choice("convention", "labels"), ["", " + 1"])
        return layout.format(onehot=onehot, labels=labels)

    def _generate_input(self, name: str, role: str, usage: Usage) -> str:
        script = self.script
        shape = ", ".join(self._choose_input_shape())
        array = f"np.random.randn({shape})"
        forms = [
            array,
            f"np.arange({BATCH_SIZE}) % 3",
            f"np.arange({5 * BATCH_SIZE}).reshape(-1, 5) % 3",
            "0.3",
        ]
        if role == "dataset" and script.phase == "training" and not self.has_targets:
            pair = f"{array}, {self._generate_targets(Usage())}"
            forms[:0] = [f"list(zip({pair}))", f"({pair})"]
        if role == "indices":
            forms = forms[1:3]
        elif "index" in usage.kinds | usage.item.kinds:
            forms.insert(2, forms.pop(0))
        if self.needs_probabilities:
            forms = [f"np.random.uniform(0.1, 0.9, ({shape}))"]
        return script.choose(Choice("layout", f"{name}.form"), forms)

    def _generate_array(self, name: str, role: str, usage: Usage) -> str:
        """Return a parameter, a state or a second operand. In `W2`, 2 is the index of the layer."""
        script, layout = self.script, self._choose_layout()
        widths = [self._choose_size("input", 3, 1), "4", self._choose_size("output", 2, 1)]
        if digit := re.search(r"[1-4]", name):
            widths[2:2] = ["5", "6"][: len(set(re.findall(r"\b[Ww]([34])\b", self.index.text)))]
        inputs, outputs = [*widths, "5", "6"][int(digit[0]) - 1 :][:2] if digit else widths[::2]
        patterns = (_INPUT_WEIGHTS_NAME, _STATE_WEIGHTS_NAME)  # of a cell whose gates share them
        is_cell = _GATE_CHOICE in script.choices or any(p.fullmatch(name) for p in patterns)
        is_cell &= all(pattern.search(self.index.text) for pattern in patterns)
        if self.has_state or is_cell:  # a size that no error corrects must be that of the state
            inputs = widths[0] if _INPUT_WEIGHTS_NAME.fullmatch(name) else str(_STATE_SIZE)
            gate_count = script.choose(_GATE_CHOICE, ["1", "4", "3"]) if is_cell else 1
            outputs = str(_STATE_SIZE * int(gate_count))
        elif name in ("gamma", "beta"):
            outputs = self._choose_image_shape()["C"] if "H" in layout else inputs
        forms = [_VECTOR_FORMS.get(layout, _VECTOR_FORMS["N, D"]), *_VECTOR_FORMS.values()]
        vector, state = script.choose(Choice("layout", "vectors"), forms).split("; ")
        vectors = [form.format(outputs) for form in (vector, "{}", "1, {}", "{}, 1")] + [inputs]
        forms = [_MATRIX_FORMS[layout.startswith("D")], *_MATRIX_FORMS]
        matrix = script.choose(Choice("layout", "matrices"), forms)
        matrices = [matrix.format(i=inputs, o=outputs, j=int(inputs) + 1), f"{outputs}, {outputs}"]
        if "H" in layout:
            kernels = ["2, {C}, 3, 3", "3, 3, {C}, 2", "2, 3, 3, {C}", "2, 3, 3"]
            kernels.sort(key=lambda kernel: layout.endswith("C") and kernel.startswith("2"))
            matrices[:0] = [kernel.format(**self._choose_image_shape()) for kernel in kernels]
        shape = ", ".join(self._choose_input_shape())
        state = state.format(_STATE_SIZE, N=BATCH_SIZE)
        shapes = {
            "weights": [*[inputs, f"{inputs}, 1"] * (name == "theta"), *matrices, shape],
            "bias": vectors,
        }.get(role, [shape, state, *matrices])
        if STATE_NAME.fullmatch(name):
            shapes = [state, shape]
        shapes += vectors[:3]
        if usage.axes and (role, len(usage.axes)) != ("weights", 4):
            shapes.insert(0, ", ".join(map(self._evaluate_axis, usage.axes)))
        shapes.sort(key=lambda shape: not usage.allows_rank(shape.count(",") + 1))
        return f"np.random.randn({script.choose_shape(name, shapes)})"

    def _evaluate_axis(self, text: str) -> str:
        """Return the size of an axis that is written as `text`, such as `4H` or `n_a+n_x`."""
        sizes = dict(zip(self.input_usage.axes, self._choose_input_shape(), strict=False))

        def evaluate_factor(name: str) -> int:
            if name.isdigit() or name in sizes:
                return int(sizes.get(name, name))
            if (role := get_role(name)) in ("input-size", "output-size"):
                return int(self.list_widths()[0 if role == "input-size" else -1])
            if _BATCH_AXIS.fullmatch(name) and name not in ("m", "n"):
                return BATCH_SIZE
            return 2 if "H" in self._choose_layout() else _STATE_SIZE

        terms = (re.findall(r"\d+|\w+", term) for term in text.split("+"))
        return str(sum(math.prod(map(evaluate_factor, factors)) for factors in terms))

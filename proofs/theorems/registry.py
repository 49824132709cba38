"""The registry of catalogue theorems.

Each theorem consists of a module in `catalogue`, whose `build_proof` function follows the order of
the printed proof, and its text templates.
"""

from collections.abc import Callable, Mapping
lazy from difflib import get_close_matches

from proofs.inputs.notation_file import NotationSpec, load_notation
from proofs.kernel.errors import ProofsError
lazy from proofs.derivation.proof.result import Proved
lazy from proofs.formulas.printing.diagnostics import localize_errors
lazy from proofs.theorems.builder import (
    TheoremBuilder,  # SymPy loads only after the name is validated
)
lazy from proofs.theorems.catalogue import (
    activation_derivatives,
    backprop,
    boolean_networks,
    convex_hulls,
    delta_rule,
    hamming_euclidean,
    hebb_recall,
    hopfield_energy,
    hyperplane_distance,
    linear_collapse,
    linear_system,
    lms_step_size,
    local_minimum,
    nearest_prototype,
    output_deltas,
    perceptron_convergence,
    perceptron_or,
    sigmoid_tanh_equivalence,
    step_gradient,
    symmetric_start,
    threshold_as_weight,
    universal_approximation,
    vanishing_gradient,
    weight_decay,
    xor,
    xor_hidden_layer,
)

# In reading order. A lambda defers the lazy import until the theorem is proved.
_PROOF_FUNCTIONS: Mapping[str, Callable[[], Callable[[TheoremBuilder], Proved]]] = {
    "activation-derivatives": lambda: activation_derivatives.build_proof,
    "threshold-as-weight": lambda: threshold_as_weight.build_proof,
    "hyperplane-distance": lambda: hyperplane_distance.build_proof,
    "nearest-prototype": lambda: nearest_prototype.build_proof,
    "hamming-euclidean": lambda: hamming_euclidean.build_proof,
    "linear-system": lambda: linear_system.build_proof,
    "linear-collapse": lambda: linear_collapse.build_proof,
    "xor": lambda: xor.build_proof,
    "convex-hulls": lambda: convex_hulls.build_proof,
    "xor-hidden-layer": lambda: xor_hidden_layer.build_proof,
    "boolean-networks": lambda: boolean_networks.build_proof,
    "sigmoid-tanh-equivalence": lambda: sigmoid_tanh_equivalence.build_proof,
    "universal-approximation": lambda: universal_approximation.build_proof,
    "perceptron-or": lambda: perceptron_or.build_proof,
    "perceptron-convergence": lambda: perceptron_convergence.build_proof,
    "delta-rule": lambda: delta_rule.build_proof,
    "lms-step-size": lambda: lms_step_size.build_proof,
    "output-deltas": lambda: output_deltas.build_proof,
    "backprop": lambda: backprop.build_proof,
    "weight-decay": lambda: weight_decay.build_proof,
    "step-gradient": lambda: step_gradient.build_proof,
    "vanishing-gradient": lambda: vanishing_gradient.build_proof,
    "symmetric-start": lambda: symmetric_start.build_proof,
    "local-minimum": lambda: local_minimum.build_proof,
    "hebb-recall": lambda: hebb_recall.build_proof,
    "hopfield-energy": lambda: hopfield_energy.build_proof,
}
THEOREMS = tuple(_PROOF_FUNCTIONS)


def resolve_theorem_name(raw_name: str) -> str:
    """Return the entry of `THEOREMS` that matches `raw_name`, ignoring case and separators.

    Raises:
        ProofsError: No entry matches. The message suggests close matches, or lists all names.
    """
    name = "-".join(str(raw_name).lower().replace("_", " ").split())
    if name in THEOREMS:
        return name
    close_matches = get_close_matches(name, THEOREMS) + [
        candidate for candidate in THEOREMS if name and name in candidate
    ]
    suggestions = ", ".join(dict.fromkeys(close_matches or THEOREMS))
    raise ProofsError(
        "unknown-theorem.suggestion" if close_matches else "unknown-theorem",
        name=raw_name,
        suggestions=suggestions,
    )


def prove(
    name: str,
    *,
    notation: NotationSpec = None,
    lang: str = "en",
    brief: bool = False,
    author: str = "",
    plots: bool = True,
) -> Proved:
    """Derive a catalogue theorem, with every step checked by the kernel.

    Args:
        name: An entry of `THEOREMS`, in any case, with `-`, `_` or spaces as separators.
        notation: The notation of the proof, as accepted by `load_notation`.
        lang: The language of the text.
        brief: Whether to keep only the main argument, as a student would hand it in.
        author: A name and number to print under the title.
        plots: Whether the document has the graphs of activations and the sampled approximation.

    Returns:
        The checked steps, the named results and the document.

    Raises:
        ProofsError: `name` or `notation` is unknown, or `author` cannot be printed.
    """
    name, notation = resolve_theorem_name(name), load_notation(notation, lang)
    with localize_errors(lang):
        builder = TheoremBuilder(
            name, notation, lang, is_brief=brief, author=author, has_plots=plots
        )
    return _PROOF_FUNCTIONS[name]()(builder)

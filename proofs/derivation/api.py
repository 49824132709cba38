"""`derive`: the checked gradient of a model, as a document, NumPy code or formula source."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from proofs.derivation.arguments import ModelError, Request
from proofs.derivation.autodiff.backward_pass import BackwardPass
from proofs.derivation.mlp import derive_mlp
from proofs.derivation.proof.builder import ProofBuilder
from proofs.derivation.proof.result import Proved
from proofs.derivation.proof.steps import create_reason
from proofs.documents.builder import normalize_author
from proofs.documents.model import InlineFormula
from proofs.formulas.printing.diagnostics import localize_errors
from proofs.inputs.notation_file import NotationSpec, load_notation
from proofs.kernel.errors import KernelError, ProofsError
lazy from proofs.derivation.autodiff.upstream import define_linearized
lazy from proofs.derivation.codegen.numpy_module import generate_python_source  # it loads NumPy
lazy from proofs.derivation.codegen.signature import SizeArguments
lazy from proofs.derivation.goals import check_goals, has_goals
lazy from proofs.derivation.hessian import is_second_derivative
lazy from proofs.derivation.model_selection import read_model, select_valid_reading
lazy from proofs.derivation.proof.transcript import render_transcript
lazy from proofs.derivation.sources import load_source  # it loads the encoding detector
lazy from proofs.derivation.user_model import derive_model

if TYPE_CHECKING:  # `dataclass` would resolve a lazy import
    from proofs.derivation.model_selection import ModelReading


@dataclass(frozen=True)
class Derived(Proved):
    """A checked derivation of one or more gradients."""

    result: str  # the gradients, one per line
    _build_codegen_pass: Callable[[], BackwardPass] = field(repr=False)
    _reading: ModelReading | None = field(repr=False)  # None for a multilayer perceptron

    def as_json(self) -> dict[str, Any]:
        return {"result": self.result, **super().as_json()}

    def as_python(self) -> str:
        """Return the source of a module that defines the NumPy function `gradient`."""
        with localize_errors(self.document.lang):
            size_arguments = SizeArguments()
            if self._reading:
                source_words = re.findall(r"[^\W\d_]+", self._reading.document.source.text)
                source_words += self._reading.module.term_counts  # such as m1, or τ for `tau`
                size_arguments = SizeArguments(frozenset(source_words), self._reading.term_counts)
            return generate_python_source(self._build_codegen_pass(), size_arguments)

    def as_formulas(self) -> str:
        """Return the derivation as source text in the formula language."""
        # A transcript has a second derivative as that of a named gradient, which reaches no goal.
        is_problem_statement = self._reading is not None and self._reading.is_problem_statement
        goal_lines = (
            line.formula
            for line in self.steps
            if is_problem_statement and is_second_derivative(line.step)
        )
        return render_transcript(self) + "".join(f"\n{line}\n" for line in goal_lines)

    def _get_custom_writers(self) -> Mapping[str, Callable[[], str]]:
        return {**super()._get_custom_writers(), ".py": self.as_python, ".txt": self.as_formulas}


def derive(
    model: str | PathLike[str] | None = None,
    *,
    wrt: str | Sequence[str] = (),
    of: str | None = None,
    order: int = 1,
    problem: str | PathLike[str] | None = None,
    hidden_layers: int | None = None,
    activations: str | Sequence[str] | None = None,
    loss: str | None = None,
    notation: NotationSpec = None,
    lang: str = "en",
    brief: bool = False,
    author: str = "",
) -> Derived:
    """Derive gradients step by step, with every step checked by the kernel.

    Pass either `model` and `wrt`, or `problem`, or `hidden_layers` for a multilayer perceptron. A
    `model` that has goals is a problem if no other argument selects a derivative.

    Args:
        model: Text in the formula language, or the `Path` of a file that contains it.
        wrt: The entry or entries with respect to which to differentiate, such as "w_ji".
        of: The entry to differentiate. The default is the last defined quantity that no other uses.
        order: 1 for gradients, or 2 for the Hessian in each of `wrt`.
        problem: The path of a problem file, as for `check_steps`. Its goals must be derivatives.
        hidden_layers: The number of hidden layers of the multilayer perceptron.
        activations: One name for all layers, two (hidden, output), or one for each layer. The
            default is "sigmoid".
        loss: "sse", "squared", "mse" or "cross-entropy". The default depends on `notation`: it is
            that notation's squared error.
        notation: The notation that supplies the symbols and sign conventions.
        lang: The language of the document and of error messages.
        brief: Whether to keep only the main argument, as a student would hand it in.
        author: A name and number to print under the title.

    Returns:
        The derivation, whose `result` holds the gradients.

    Raises:
        ProofsError: The arguments conflict, or the model cannot be parsed or differentiated.
    """
    with localize_errors(lang):
        create_builder = partial(
            ProofBuilder,
            "derive",
            load_notation(notation, lang),
            lang,
            is_brief=brief,
            author=normalize_author(author),
        )
        if type(order) is not int or order not in (1, 2):
            raise ModelError("unsupported-order", order=order)
        request, reading = Request([wrt] if isinstance(wrt, str) else [*wrt], of, order), None
        selects_nothing = request == Request([])
        if problem is not None:
            if model is not None or not selects_nothing:
                raise ModelError("which-model.problem")
            model = Path(problem)
        if model is not None and (hidden_layers, activations, loss) == (None, None, None):
            with _attribute_errors_to_model(model):
                source = load_source(model)
                if problem is not None or (selects_nothing and has_goals(source)):
                    source = replace(source, is_problem_statement=True)
                    check_goals(source)
                reading = select_valid_reading(read_model(source), lang)
                proof, passes, gradients = derive_model(create_builder, reading, request)
        elif model is None and hidden_layers is not None and not request.wrt and of is None:
            if order != 1:
                raise ModelError("unsupported-order.network")
            activation_names = "sigmoid" if activations is None else activations
            proof = create_builder()
            passes = [derive_mlp(proof, hidden_layers, activation_names, loss)]
            gradients = [InlineFormula(g.statement, g.context) for g in passes[0].gradients]
        else:
            raise ModelError("which-model")

        def build_codegen_pass() -> BackwardPass:
            """Return a backward pass with one formula per array, the loss included, for code."""
            if reading is None:
                return passes[0]
            if reading.is_problem_statement:
                raise ModelError("problem-code")
            [backward_pass] = passes
            names = {source.term.name for source in backward_pass.sources}
            is_split = len(names) < len(backward_pass.sources)
            may_use_hypotheses = order == 2 and reading.module.hypotheses
            if not (is_split or backward_pass.upstream_names or may_use_hypotheses):
                return backward_pass
            linearized = replace(reading, add_definition=define_linearized)
            return derive_model(
                create_builder, linearized, replace(request, is_for_code=True)
            ).passes[0]

        title_key = "title" if order == 1 else "hessian-title"
        if reading and reading.is_problem_statement:
            title_key, claim = "problem-title", create_reason("derive.all-goals")
        elif len(gradients) == 1:
            claim = create_reason("derive.one-gradient", result=gradients[0])
        else:
            key = "derive.all-gradients" if order == 1 else "derive.all-hessians"
            claim = create_reason(key, loss=passes[0].loss_formula)
        proof.is_solution = claim.key != "derive.one-gradient"
        finished_proof = proof.build(claim=claim)
        document = replace(finished_proof.document, title=proof.render_string(title_key))
    result = "\n".join(gradient.to_unicode() for gradient in gradients)
    return Derived(
        **vars(replace(finished_proof, document=document)),
        result=result,
        _build_codegen_pass=build_codegen_pass,
        _reading=reading,
    )


@contextmanager
def _attribute_errors_to_model(model: str | PathLike[str]) -> Iterator[None]:
    """Add the path of `model` to raised errors, and convert a `KernelError` to a `ModelError`."""
    try:
        yield
    except ProofsError as error:
        location = {} if isinstance(model, str) or "path" in error.values else {"file": model}
        error_type = ModelError if isinstance(error, KernelError) else type(error)
        # The formulas of a problem have line 0, which is no line of the file.
        values = {key: value for key, value in error.values.items() if (key, value) != ("line", 0)}
        raise error_type(error.key, **values, **location) from None

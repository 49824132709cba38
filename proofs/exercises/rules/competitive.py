"""The solver for competitive learning, which updates only the winning unit's weights."""

from typing import Any

import numpy as np

import nncore
from proofs.exercises import formulas
from proofs.exercises.formulas import StepFormula, add_affixes
from proofs.exercises.model import ExerciseProblem, create_epoch_limit_error
from proofs.exercises.network_page import (
    Answer,
    NetworkParameters,
    NetworkWriter,
    format_sample_range,
)
from proofs.exercises.rules.perceptron_hebb import MAX_LISTED_WEIGHTS, compute_max_epochs
from proofs.exercises.solution_page import SolutionBuilder
from proofs.formulas.algebra.activations import build_call
from proofs.formulas.notation.model import Notation
from proofs.inputs.validation import Matrix
from proofs.kernel.terms import Sum, Symbol, Var, substitute_symbols

MAX_EXACT_SAMPLES = 200  # each presented sample adds digits to the fractions
_SQUARED_DISTANCE = Var("D^", (formulas.l, formulas.p, formulas.j))
DISTANCE = StepFormula(
    _SQUARED_DISTANCE,
    Sum(formulas.INPUTS, (formulas.x - formulas.w) ** 2, None),
    "squared-distance",
)
_CHANGE_FORMULA = StepFormula(
    formulas.w, formulas.rate * Sum(formulas.SAMPLES, formulas.x - formulas.w, None), "competitive"
)
_UPDATED_WEIGHT, _k = add_affixes(formulas.w, suffix="′"), Symbol("k")
_SQUARED_NORM = Sum(
    formulas.INPUTS.replace(index=_k),
    substitute_symbols(_UPDATED_WEIGHT, {formulas.i: _k}) ** 2,
    None,
)
NORMALISATION = StepFormula(
    add_affixes(formulas.w, suffix="′′"),
    _UPDATED_WEIGHT / build_call("sqrt", _SQUARED_NORM),
    "normalise",
)


def solve_competitive(
    builder: SolutionBuilder, problem: ExerciseProblem, notation: Notation
) -> Answer:
    """Write the training run of `problem` to `builder`, and return the answer fields."""
    epochs = problem.epochs or 1
    if epochs > compute_max_epochs(problem):
        raise create_epoch_limit_error(compute_max_epochs(problem))
    writer = NetworkWriter(builder, problem, notation)
    x = np.array(problem.x, object if epochs * len(problem.x) <= MAX_EXACT_SAMPLES else float)
    run = nncore.train_competitive(
        writer.initial_parameters.weights[0],
        x,
        rate=problem.rate,
        epochs=epochs,
        winner=problem.winner,
        normalise=problem.normalise,
        batch_size=problem.batch,
    )
    writer.write_setup()
    writer.write_schedule()
    builder.add_sentence(f"winner-by-{problem.winner}")
    shown_count = builder.allocate_steps(
        len(run.steps), problem.parameter_count * problem.batch_size
    )
    builder.add_truncation_note(shown_count, len(run.steps))
    old_parameters = writer.initial_parameters
    for step in run.steps[:shown_count]:
        writer.write_update_heading(step.epoch, step.samples)
        _write_update(writer, old_parameters, step)
        old_parameters = NetworkParameters([step.weights], [None])
    if len(run.steps) > 1:
        builder.add_heading("summary")
        header = ["epoch", "sample", "winner", "weights-after"]
        header = header if problem.parameter_count <= MAX_LISTED_WEIGHTS else header[:-1]
        rows = (
            (
                step.epoch,
                format_sample_range(step.samples),
                _to_unit_numbers(step.winners),
                step.weights,
            )
            for step in run.steps
        )
        builder.add_table(header, (row[: len(header)] for row in rows))

    builder.add_heading("result")
    final_parameters = NetworkParameters([run.weights], [None])
    writer.write_parameters(final_parameters)
    answer = {
        **writer.build_answer(final_parameters),
        "epochs": epochs,
        "winners": _write_winners(builder, run, problem.x),
    }
    if problem.query:
        builder.add_heading("queries")
        answer["query_winners"] = _write_winners(builder, run, problem.query)
    return answer


def _write_update(
    writer: NetworkWriter, old_parameters: NetworkParameters, step: nncore.Contest
) -> None:
    """Write the scores of `step`, and the weight update of each winning unit."""
    builder, problem = writer.builder, writer.problem
    writer.set_inputs(old_parameters, problem.x, step.samples)
    uses_distance = problem.winner == "distance"
    builder.set_values(
        _SQUARED_DISTANCE if uses_distance else formulas.net,
        step.scores,
        1,
        first_index=step.samples.start + 1,
    )
    writer.write_unit_steps(DISTANCE if uses_distance else writer.layers[0].build_net_input(), 1)
    new_parameters = NetworkParameters([old_parameters.weights[0] + step.weight_change], [None])
    builder.set_values(add_affixes(formulas.w, suffix="′′"), step.weights, 1)
    for unit in sorted(set(step.winners.tolist())):
        winner_rows = np.flatnonzero(step.winners == unit)
        builder.samples = [step.samples[n] + 1 for n in winner_rows]
        builder.add_sentence(
            "winning-unit", unit=unit + 1, samples=", ".join(map(str, builder.samples))
        )
        if any((step.scores[n] == step.scores[n, unit]).sum() > 1 for n in winner_rows):
            builder.add_sentence("winner-tie-break")
        writer.write_update(1, old_parameters, new_parameters, lambda _: _CHANGE_FORMULA, [unit])
        if problem.normalise:
            builder.register_formula(NORMALISATION, l=1)
            for i in range(len(problem.x[0])):
                builder.add_step(NORMALISATION, l=1, j=unit + 1, i=i + 1)


def _write_winners(builder: SolutionBuilder, run: nncore.CompetitiveRun, x: Matrix) -> list[int]:
    """Write a table of the winning unit for each row of `x`, and return their numbers."""
    winners = _to_unit_numbers(run.predict(x))
    builder.add_table(["input", "winner"], zip(x, winners, strict=True))
    return winners


def _to_unit_numbers(units: Any) -> list[int]:
    """Convert the 0-based indices `units` to 1-based numbers."""
    return [int(unit) + 1 for unit in units]

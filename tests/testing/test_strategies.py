"""The strategies reach every option, and a run has few repeated cases."""

from hypothesis import given, seed, settings

import nncore
from proofs.testing.strategies import DIFFERENTIABLE_ACTIVATIONS, problems, schedules

CASE_COUNT = 200


def test_training_cases_are_distinct_and_cover_every_option():
    cases = []

    @seed(0)
    @settings(max_examples=CASE_COUNT, database=None, deadline=None)
    @given(problems(), schedules(momentum=True))
    def record_case(problem, schedule):
        cases.append((problem, schedule))

    record_case()
    networks = [problem.network for problem, _ in cases]
    assert len({problem.x.tobytes() for problem, _ in cases}) > 0.8 * CASE_COUNT
    assert {len(network.weights) for network in networks} == {1, 2, 3, 4, 5}
    assert {len(w) for network in networks for w in network.weights} == {1, 2, 3, 4, 5}
    assert {network.loss for network in networks} == set(nncore.LOSSES)
    names = [name.partition(":") for network in networks for name in network.activations]
    assert {name for name, _, _ in names} == {*DIFFERENTIABLE_ACTIVATIONS, "softmax"}
    assert {gain for _, _, gain in names} == {"", "3", "0.5"}
    assert {schedule.batch_size for _, schedule in cases} == {None, 1, 2, 3, 4}
    assert {schedule.momentum for _, schedule in cases} == {0.9, 0.3}

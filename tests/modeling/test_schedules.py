from itertools import count

import pytest

from modeling.training import loop as training
from modeling.training.checkpoints import Checkpoints, TrainState
from modeling.training.schedules import SCHEDULES, count_plateaus
from tests.support import Scripted


@pytest.mark.parametrize(
    ("means", "cuts"),
    [
        ([1] * 9 + [2], 0),
        ([1] * 10 + [2], 1),
        ([1] * 10 + [1], 0),
        ([3] + [1] * 9 + [2], 0),
        ([3] + [1] * 10 + [2, 4, 3], 2),
    ],
)
def test_the_papers_rate_falls_when_a_hundred_updates_top_the_ten_hundreds_before(means, cuts):
    state = TrainState()
    for mean in means:
        for _ in range(5):
            state.step += 20
            count_plateaus(state, 20 * mean)
    assert SCHEDULES["plateau"](state, 0) == 0.99**cuts


def test_the_linear_rate_is_applied_and_spans_the_steps(tmp_path):
    objective = Scripted(count())
    progress = objective.run(tmp_path, schedule="linear", epochs=None, steps=12)
    assert [(report.step, report.done) for report in progress] == [
        (5, 5 / 12),
        (10, 10 / 12),
        (12, 1),
    ]
    rates = [(1 - (step + 0.5) / 12) / 0.98 for step in range(12)]
    assert objective.network.weight.item() == pytest.approx(sum(rates))


def test_momentum_is_applied(tmp_path):
    objective = Scripted(count())
    objective.run(tmp_path, momentum=0.5, steps=3)
    assert objective.network.weight.item() == 1 + 1.5 + 1.75


def test_minutes_bound_a_run_and_count_across_a_stop(tmp_path, monkeypatch):
    objective = Scripted(count())
    # Each step takes ten seconds on this clock, because it adds one to the weight.
    monkeypatch.setattr(training.time, "perf_counter", lambda: 10 * objective.network.weight.item())
    assert objective.run(tmp_path, epochs=None, minutes=1)[-1].step == 6
    assert [report.step for report in objective.run(tmp_path, epochs=None, minutes=1.5)] == [9]
    assert Checkpoints(tmp_path).train_state().seconds == 90

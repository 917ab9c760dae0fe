"""Which trials run, which are pruned, and which wins."""

import copy
import io
import math

import pytest
from rich.console import Console

from pipelines.data.sources import Sources
from pipelines.presets import load_preset
from pipelines.results import DataSummary
from pipelines.runs.selection import SelectionResult
from tuning.sweep.plan import SweepPlan
from tuning.sweep.scheduler import SweepScheduler
from tuning.sweep.search import importances
from tuning.sweep.space import Space
from tuning.trials.leaderboard import Leaderboard
from tuning.trials.trial import TrialStatus, rank_points

RATE = {"training.learning_rate": {"log-uniform": [1e-5, 1]}}
DROPOUT = {"model.dropout": {"uniform": [0, 0.9]}}
RATIO = {"negatives.random": {"grid": [1, 2, 3]}}
RUNG = 10


def scheduler_of(parameters, **search):
    space = Space("space", parameters, search=search)
    return SweepScheduler(SweepPlan(space, load_preset("cloze/gru"), {}, Sources.of(None)), RUNG)


def play(scheduler, score=lambda trial: 0.5, limit=math.inf):
    """Trials one after another, each with a flat curve."""
    while len(scheduler.trials) < limit and (trial := scheduler.next_trial()):
        trial.outcome = TrialStatus.FINISHED
        for examples in (RUNG, 2 * RUNG, 3 * RUNG):
            trial.curve[examples] = score(trial)
            if scheduler.should_prune(trial, examples):
                trial.outcome = TrialStatus.PRUNED
                break
        trial.metrics = {"accuracy": score(trial)} if trial.outcome == TrialStatus.FINISHED else {}
    return scheduler.trials


def closeness(trial):
    return -abs(math.log10(trial.values["training.learning_rate"]) + 3)


def test_a_grid_gives_each_combination_each_seed_once():
    trials = play(scheduler_of(RATIO | {"model.widths": {"grid": [[2], [2, 3]]}}, seeds=2))
    assert len(trials) == len({(str(trial.values), trial.repeat) for trial in trials}) == 12


def test_random_search_crosses_grids_and_samples_within_the_ranges():
    sizes = {"model.hidden_size": {"integer": [4, 6]}}
    points = [trial.values for trial in play(scheduler_of(RATIO | RATE | sizes, trials=60))]
    assert [point["negatives.random"] for point in points] == [1, 2, 3] * 20
    assert {point["model.hidden_size"] for point in points} == {4, 5, 6}
    rates = sorted(point["training.learning_rate"] for point in points)
    assert rates[0] >= 1e-5 and 1e-4 < rates[30] < 0.1 and rates[-1] <= 1


def test_a_small_space_is_used_up_without_repeats():
    trials = play(scheduler_of({"model.kind": {"choice": ["gru", "lstm"]}}, trials=9))
    assert sorted(trial.values["model.kind"] for trial in trials) == ["gru", "lstm"]


def test_optuna_closes_in_where_random_search_does_not():
    late = {
        method: sum(
            map(closeness, play(scheduler_of(RATE, search=method, trials=40), closeness)[20:])
        )
        for method in ("optuna", "random")
    }
    assert late["optuna"] > late["random"] / 2


def test_only_a_first_seed_is_pruned_and_then_no_other_runs():
    def score(trial):
        return {1: 0.7, 2: 0.6, 3: 0.8}[trial.values["negatives.random"]] - trial.repeat

    trials = play(scheduler_of(RATIO, seeds=2, prune=True), score)
    assert [trial.name for trial in trials] == ["1.1", "1.2", "2.1", "3.1", "3.2"]
    assert [trial.name for trial in trials if trial.outcome == TrialStatus.PRUNED] == ["2.1"]


def test_a_resumed_scheduler_goes_on_as_an_unbroken_one():
    whole = scheduler_of(RATE, search="optuna", trials=16, prune=True)
    earlier = copy.deepcopy(play(whole, closeness, limit=12))
    assert play(SweepScheduler(whole.plan, RUNG, earlier), closeness) == play(whole, closeness)
    assert {trial.outcome for trial in whole.trials} == {TrialStatus.FINISHED, TrialStatus.PRUNED}


def test_the_best_mean_of_all_seeds_wins():
    scores = {1: (0.9, 0.5), 2: (0.75, 0.75), 3: (0.99, 0.99)}
    scheduler = scheduler_of(RATIO, seeds=2)
    last = play(scheduler, lambda trial: scores[trial.values["negatives.random"]][trial.repeat])[-1]
    last.outcome = TrialStatus.FAILED
    order = [
        point.values["negatives.random"] for point in rank_points(scheduler.trials, 2, "accuracy")
    ]
    assert order == [2, 1, 3]


def test_importances_find_the_dimension_that_matters():
    scheduler = scheduler_of(RATE | DROPOUT, trials=50)
    play(scheduler, closeness)
    shares = importances(
        scheduler.plan, scheduler.points, [point.mean for point in scheduler.points]
    )
    assert shares["training.learning_rate"] > 0.8 and sum(shares.values()) == pytest.approx(1)


def test_the_live_table_puts_running_trials_first_and_keeps_values_as_text():
    scheduler = scheduler_of(
        {"mix": {"grid": {"[bold]a": {}, "b": {}, "c": {"negatives.near": 1}}}}
    )
    play(scheduler, lambda trial: 0.6 + trial.point / 10, limit=2)
    running = scheduler.next_trial()
    running.outcome, running.done = TrialStatus.RUNNING, 0.25
    Console(file=(shown := io.StringIO()), width=100).print(Leaderboard(scheduler).table())
    rows = [line.split() for line in shown.getvalue().splitlines() if ".1 " in line]
    assert rows == [
        ["3.1", "25%", "c"],
        ["2.1", "finished", "b", "0.7"],
        ["1.1", "finished", "[bold]a", "0.6"],
    ]


def test_a_wide_leaderboard_drops_the_sections_names():
    row = {f"training.setting_number_{n}": n for n in range(5)} | {"valid/accuracy": 0.5}
    header, _ = SelectionResult(DataSummary(), rows=[row]).table().splitlines()
    assert header.split() == [*(f"setting_number_{n}" for n in range(5)), "valid/accuracy"]

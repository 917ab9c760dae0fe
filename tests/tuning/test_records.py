"""What a sweep or a reproduction records and writes, as far as that needs no Ray."""

import os
import shutil
from dataclasses import asdict, replace
from types import SimpleNamespace

import mlflow
import pytest
import torch

from modeling.errors import UserError
from modeling.training.checkpoints import Checkpoints, TrainState
from pipelines.configuration import settings_of
from pipelines.data.sources import Sources
from pipelines.presets import load_preset
from tests.cluster.sweeps import logged_leaderboard
from tests.support import FIXTURES
from tuning.reproduce.plan import plan_reproduction
from tuning.sweep.checks import check_plan
from tuning.sweep.plan import SweepPlan
from tuning.sweep.space import Space
from tuning.sweep.summary import leaderboard, log_summary
from tuning.sweep.winner import _notes, choose_winner
from tuning.trials.aliases import resolve_aliases
from tuning.trials.driver import ClusterOptions, Driver
from tuning.trials.mlflow_logger import MlflowTrialLogger
from tuning.trials.parent import VERBS, OutputTarget, ParentRun
from tuning.trials.storage import CheckpointStorage
from tuning.trials.trial import Trial, TrialStatus, group_by_point


def plan_of(parameters, preset="cloze/gru", **search):
    space = Space("space", parameters, search=search)
    return SweepPlan(space, load_preset(preset), {}, Sources.of(None))


@pytest.mark.parametrize(
    ("preset", "values", "name"),
    [
        ("cloze/gru", {"model.kind": "vanilla"}, "cloze/vanilla"),
        ("cloze/gru", {"model.kind": "vanilla", "model.attention": "luong"}, "cloze/vanilla"),
        ("cloze/gru", {"model.attention": "luong"}, "cloze/gru-luong"),
        ("cloze/gru-luong", {"model.attention": None}, "cloze/gru"),
        ("cloze/gru", {"model.hidden_size": 4}, "cloze/gru"),
        ("cloze/gru", {"model.kind": "tcnn"}, "cloze/gru with model.kind tcnn"),
        ("cloze/best", {"negatives.antonym": 0}, "cloze/best with negatives.antonym 0"),
        ("next/t1-t2", {"model.hidden_size": 4}, "next/t1-t2"),
        ("next/t1-t2", {"model.attention": True}, "next/t1-t2-attention"),
        ("skip-thought/uni", {"training.learning_rate": 0.1}, "skip-thought/uni"),
    ],
)
def test_a_trial_is_named_by_a_preset_that_is_true_of_it(preset, values, name):
    plan = plan_of({key: {"grid": [value]} for key, value in values.items()}, preset)
    assert plan.job(plan.config(values)).preset == name


def test_an_alias_keeps_the_version_that_it_had_at_the_start(store):
    store.create_registered_model("reader")
    for _ in range(2):
        store.create_model_version("reader", "nowhere")
    store.set_registered_model_alias("reader", "champion", "1")
    names = ["models:/reader@champion", "models:/reader/latest", "models:/absent/latest"]
    plan = plan_of({"encoder.name": {"grid": names}})
    plan = replace(plan, versions=resolve_aliases(map(settings_of, check_plan(plan))))
    table = plan_reproduction("cloze", None, {"encoder.name": names[0]}, Sources.of(None))
    table = table.with_pinned_versions()

    store.set_registered_model_alias("reader", "champion", "2")
    plan = SweepPlan.from_json(asdict(plan))
    used = [plan.config({"encoder.name": name}).encoder.name for name in names]
    assert used == ["models:/reader/1", "models:/reader/2", "models:/absent/latest"]
    assert table.job("gru").config.encoder.name == table.settings["encoder.name"] == used[0]


def ended_trials():
    ends = [
        (TrialStatus.FINISHED, {"strict_bleu": 2.0, "perplexity": 80.0}, {10: -5.0, 30: -4.4}),
        (TrialStatus.FINISHED, {"strict_bleu": 1.0, "perplexity": 90.0}, {10: -5.0, 30: -4.5}),
        (TrialStatus.PRUNED, {"perplexity": 400.0}, {10: -6.0}),
        (TrialStatus.FAILED, {}, {}),
    ]
    return [
        Trial(point, 0, {"model.hidden_size": point + 1}, outcome, metrics=metrics, curve=curve)
        for point, (outcome, metrics, curve) in enumerate(ends)
    ]


def test_a_pruned_point_shows_the_score_that_it_has_and_a_failed_one_does_not_count():
    plan = plan_of({"model.hidden_size": {"grid": [1, 2, 3, 4]}}, "next/t1-t2", prune=True)
    trials = ended_trials()
    points = group_by_point(trials, 1, plan.metric)
    shown = [
        [row[key] for key in ("valid/strict_bleu", "valid/perplexity", "examples")]
        for row in leaderboard(plan, points)
    ]
    assert shown == [[2, 80, 30], [1, 90, 30], [None, 400, 10], [None, None, None]]
    (note,) = _notes(plan, points, trials[0])
    assert "2 finished, 1 pruned, 1 failed" in note and "from 3 trials" in note


def test_the_logged_leaderboard_has_no_dots_and_has_pruned_scores(store):
    plan = plan_of({"model.hidden_size": {"grid": [1, 2, 3, 4]}}, "next/t1-t2", prune=True)
    with mlflow.start_run() as run:
        log_summary(plan, group_by_point(ended_trials(), 1, plan.metric), 10)
    rows = logged_leaderboard(store, run.info.run_id)
    assert not [name for name in rows[0] if "." in name]  # The UI would show its cells blank.
    assert [row["model/hidden_size"] for row in rows] == [1, 2, 3, 4]
    assert (rows[2]["outcome"], rows[2]["valid/perplexity"]) == ("pruned", 400)


def test_a_sweep_of_failures_gives_their_commonest_cause():
    plan = plan_of({"model.hidden_size": {"grid": [1, 2, 3]}})
    errors = enumerate(["its worker died", "it diverged", "it diverged"])
    trials = [Trial(point, 0, {}, TrialStatus.FAILED, error=error) for point, error in errors]
    with pytest.raises(UserError, match="2 of 3 trials failed because: it diverged"):
        choose_winner(plan, trials, "run")


def truncate(path):
    path.write_bytes(path.read_bytes()[:-4])


@pytest.mark.parametrize(
    "damage",
    [
        lambda folder: truncate(folder / "latest.safetensors"),
        lambda folder: truncate(folder / "step-1.safetensors"),
        lambda folder: (folder / "latest.safetensors").unlink(),
        lambda folder: (folder / "step-1.safetensors").unlink(),
        lambda folder: shutil.rmtree(folder),
        lambda folder: shutil.rmtree(folder.parent),
    ],
)
def test_a_damaged_checkpoint_is_forgotten(damage, tmp_path):
    storage, folder = (
        CheckpointStorage(str(tmp_path), "sweep"),
        tmp_path / "sweep" / "trial" / "text",
    )
    Checkpoints(folder).save(TrainState(step=1, best=[(0.5, 1)]), torch.nn.Linear(2, 2))
    trial = Trial(0, 0, {}, checkpoint="trial", curve={10: 0.5})
    assert storage.verify_checkpoint(trial)
    damage(folder)
    assert not storage.verify_checkpoint(trial) and trial.checkpoint is None


def test_only_trials_without_a_usable_result_run_again(store, tmp_path, monkeypatch):
    queued = []
    monkeypatch.setattr(
        Driver, "run_trials", lambda _, queue, __: queued.append(list(iter(queue.next_trial, None)))
    )
    trial_logger = MlflowTrialLogger(store, store.create_run("0").info.run_id)
    driver = Driver(trial_logger, None, ClusterOptions(), str(tmp_path), "sweep")
    (tmp_path / f"sweep-{driver.run_id}" / "kept").mkdir(parents=True)
    kept = Trial(0, 0, {}, TrialStatus.FINISHED, checkpoint="kept")
    lost = Trial(1, 0, {}, TrialStatus.FINISHED, checkpoint="gone")
    failed, new = Trial(2, 0, {}, TrialStatus.FAILED), Trial(3, 0, {})
    for trials in ([kept], [kept, lost, failed, new]):
        driver.complete(trials, SimpleNamespace(plan=None))
    assert queued == [[lost, failed, new]]


def test_no_output_replaces_the_users_files(thenwhat, tmp_path):
    stories, notes = tmp_path / "cloze.csv", tmp_path / "notes.yaml"
    shutil.copy(FIXTURES / "v1/stories.jsonl", stories)
    notes.write_text("mine: true\n")
    before = stories.read_bytes(), notes.read_bytes()
    tune = ["tune", "--space=negative-ratio", f"--data={stories}"]
    assert "is an input" in thenwhat(*tune, f"--output={stories}").refusal
    assert "does not hold a preset" in thenwhat(*tune, f"--output={notes}").refusal
    reproduce = ["reproduce", "--table=cloze", f"--output={tmp_path}"]
    assert "does not hold a table" in thenwhat(*reproduce).refusal
    assert "is an input" in thenwhat(*reproduce, f"--data={stories}", "--valid=sample").refusal
    assert (stories.read_bytes(), notes.read_bytes()) == before


@pytest.mark.parametrize("kind", VERBS)
def test_a_resume_keeps_what_is_not_given_anew(kind, store):
    options = ClusterOptions("127.0.0.1:6379", "cpu", cpus=2)
    first = ParentRun(kind, options, OutputTarget("/old", overwrite=True))
    with pytest.raises(KeyboardInterrupt), first.open({"a": 1}, {}, {}, {}) as trial_logger:
        child = trial_logger.create_child_run("trial", None, {})
        raise KeyboardInterrupt
    run_id = trial_logger.parent.info.run_id
    assert store.get_run(child).info.status == "KILLED"

    resumed = ParentRun(kind, ClusterOptions(cpus=1), OutputTarget()).resuming(run_id)
    assert resumed.cluster_options == ClusterOptions(None, "cpu", cpus=1)
    assert resumed.output == first.output and resumed.record["plan"] == {"a": 1}
    moved = ParentRun(kind, ClusterOptions(), OutputTarget("/new")).resuming(run_id)
    assert moved.output == OutputTarget("/new", overwrite=False)


def test_a_stop_does_not_retry_a_failing_store(store, monkeypatch):
    retries = []

    def fail(_):
        retries.append(os.environ["MLFLOW_HTTP_REQUEST_MAX_RETRIES"])
        raise mlflow.MlflowException("the server has gone")

    monkeypatch.setattr(MlflowTrialLogger, "close_open_runs", fail)
    parent = ParentRun("sweep", ClusterOptions(), OutputTarget())
    with pytest.raises(KeyboardInterrupt), parent.open({}, {}, {}, {}):
        raise KeyboardInterrupt
    assert retries == ["0"]


@pytest.mark.parametrize(("kind", "verb"), VERBS.items())
def test_a_missing_or_newer_record_is_refused(kind, verb, thenwhat, store):
    run_id = store.create_run("0", tags={"verb": verb}).info.run_id
    assert f"cannot read {kind}.json" in thenwhat(verb, "--resume", run_id).refusal
    store.log_dict(run_id, {"format_version": 99}, f"{kind}.json")
    assert "newer thenwhat" in thenwhat(verb, "--resume", run_id).refusal

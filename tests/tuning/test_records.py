"""What a sweep or a reproduction records and writes, as far as that needs no Ray."""

import shutil
from dataclasses import replace

import pytest
import torch

from modeling.training.checkpoints import Checkpoints, TrainState
from pipelines.configuration import settings_of
from pipelines.data.sources import Sources
from pipelines.presets import load_preset
from tests.commands.conftest import store, thenwhat  # noqa: F401
from tests.support import FIXTURES
from tuning.reproduce.plan import plan_reproduction
from tuning.sweep.checks import check_plan
from tuning.sweep.plan import SweepPlan
from tuning.sweep.space import Space
from tuning.sweep.summary import leaderboard
from tuning.sweep.winner import _notes
from tuning.trials.aliases import resolve_aliases
from tuning.trials.parent import OutputTarget
from tuning.trials.storage import CheckpointStorage
from tuning.trials.trial import Trial, TrialStatus, points_of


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


def test_an_alias_keeps_the_version_that_it_had_at_the_start(store):  # noqa: F811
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
    plan = SweepPlan.from_json(plan.as_json())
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
    points = points_of(trials, 1, plan.metric)
    shown = [
        [row[key] for key in ("valid/strict_bleu", "valid/perplexity", "examples")]
        for row in leaderboard(plan, points)
    ]
    assert shown == [[2, 80, 30], [1, 90, 30], [None, 400, 10], [None, None, None]]
    (note,) = _notes(plan, points, trials[0])
    assert "2 finished, 1 pruned, 1 failed" in note and "from 3 trials" in note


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
    assert storage.check_checkpoint(trial)
    damage(folder)
    assert not storage.check_checkpoint(trial) and trial.checkpoint is None


def test_no_output_replaces_the_users_files(thenwhat, tmp_path):  # noqa: F811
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


def test_a_resume_keeps_the_output_and_leave_to_overwrite_only_that():
    stored = {"path": "/old.yaml", "overwrite": True}
    assert OutputTarget.of(None, False).over(stored) == OutputTarget("/old.yaml", True)
    assert OutputTarget.of("/new.yaml", False).over(stored) == OutputTarget("/new.yaml", False)

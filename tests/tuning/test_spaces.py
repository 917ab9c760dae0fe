"""A space is checked before anything starts."""

import json
from dataclasses import asdict

import pytest

from modeling.errors import UserError
from pipelines.data.sources import Sources
from pipelines.migrations import migrate
from tuning.sweep.checks import check_plan
from tuning.sweep.plan import SweepPlan, plan_sweep
from tuning.sweep.space import bundled_spaces

RATIO = "parameters: {negatives.random: {grid: [1, 2]}}"
NEXT = "preset: next/t1-t2\n"


@pytest.fixture
def planned(tmp_path):
    def plan(text, overrides=None, encoding="utf-8", **limits):
        (path := tmp_path / "space.yaml").write_text(text, encoding=encoding)
        found = plan_sweep(
            str(path),
            None if "preset" in text else "cloze/gru",
            overrides or {},
            limits,
            Sources.of(None),
        )
        check_plan(found)
        return found

    return plan


@pytest.mark.parametrize("space", bundled_spaces(), ids=lambda space: space.name)
def test_a_bundled_space_holds_and_can_be_stored(space):
    plan = plan_sweep(space.name, None, {}, {}, Sources.of(None))
    assert len(check_plan(plan)) > 1
    assert SweepPlan.from_json(json.loads(json.dumps(asdict(plan)))) == plan


def test_a_space_that_names_no_preset_varies_the_default(tmp_path):
    (path := tmp_path / "space.yaml").write_text(RATIO)
    assert plan_sweep(str(path), None, {}, {}, Sources.of(None)).base.model.kind == "entailment"
    path.write_text("parameters: {model.hidden_size: {grid: [1, 2]}}")
    with pytest.raises(UserError, match="add --preset cloze/gru"):
        plan_sweep(str(path), None, {}, {}, Sources.of(None))


def test_negative_ratio_tries_1_to_32_with_three_seeds_and_no_pruning():
    plan = plan_sweep("negative-ratio", None, {}, {}, Sources.of(None))
    ratios = [config.negatives.random for config in check_plan(plan)]
    assert (min(ratios), max(ratios), plan.seeds, plan.search.prune) == (1, 32, 3, False)
    assert 6 in ratios and plan.points == len(ratios)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "give `parameters`"),
        ("parameters: [", "not valid YAML"),
        (f"{RATIO}\n{RATIO}", "line 2 gives parameters a second time"),
        ("parameters: {}", "must list what varies"),
        (f"{RATIO}\ntrails: 3", "Did you mean trials?"),
        (f"{RATIO}\ntrials: 0", "trials must be above 0"),
        (f"{RATIO}\ntrials: many", "trials cannot be 'many'"),
        (f"{RATIO}\nsearch: bayes", "use one of grid, random, optuna"),
        (f"{RATIO}\nmetric: test/accuracy", "use one of accuracy, loss"),
        (f"{RATIO}\nprune_after: 10", "needs `prune: true`"),
        (f"{RATIO}\nsettings: {{training.minutes: 5}}", "faster trials more examples"),
        ("parameters: {negatives.randm: {grid: [1]}}", "Did you mean negatives.random?"),
        ("parameters: {negatives.random: [1, 2]}", "has no kind"),
        ("parameters: {negatives.random: {gird: [1, 2]}}", "Did you mean grid?"),
        ("parameters: {negatives.random: {grid: []}}", "must list its values"),
        ("parameters: {negatives.random: {grid: [1, 1]}}", "lists a value twice"),
        ("parameters: {negatives.random: {grid: [1, 0]}}", "with negatives.random 0: negatives"),
        ("parameters: {negatives.random: {uniform: [1, 4]}}", "it takes int"),
        ("parameters: {negatives.random: {integer: [1, 4.5]}}", "whole ends"),
        ("parameters: {model.dropout: {uniform: [0.5, 0.1]}}", "from low to high"),
        ("parameters: {model.dropout: {uniform: [0, 1]}}", "below 1"),
        ("parameters: {model.dropout: {uniform: 0.5}}", "two numbers"),
        ("parameters: {model.dropout: {log-uniform: [0, 0.5]}}", "above 0"),
        ("search: grid\nparameters: {model.dropout: {uniform: [0, 0.5]}}", "list its values"),
        ("parameters: {a+b: {grid: {one: {model.kind: gru}}}}", "cannot name a dimension"),
        ("prune: true\nparameters: {training.validate_every: {grid: [5, 9]}}", "the same examples"),
        (
            "parameters: {training: {steps: {grid: [5, 9]}, batch_size: {grid: [5, 9]}}}",
            "vary training.examples",
        ),
        ("parameters: {seed: {grid: [1, 2]}}", "set `seeds`"),
        ("parameters: {mix: {grid: [{model.kind: gru}]}}", "name each"),
        (f"{RATIO[:-1]}, mix: {{grid: {{a: {{negatives.random: 1}}}}}}}}", "both set"),
        (f"{NEXT}parameters: {{system.name: {{grid: [t1-t2, e1-e2]}}}}", "metric is 'strict_bleu'"),
        (
            f"{NEXT}metric: perplexity\nparameters: {{corpus.vocabulary_size: {{grid: [9, 99]}}}}",
            "set `metric` to a strict one",
        ),
    ],
)
def test_a_faulty_space_is_refused_with_its_cause(planned, text, message):
    with pytest.raises(UserError) as raised:
        planned(text)
    assert message in str(raised.value)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("parameters: {training.learning_rate: {log-uniform: [1e-4, 1e-2]}}", "utf-8-sig"),
        ("parameters:\r\n  training:\r\n    learning_rate: {Log_Uniform: [.0001, .01]}", "utf-16"),
    ],
)
def test_a_space_as_people_write_it(planned, text, encoding):
    (found,) = planned(text, encoding=encoding).dimensions
    assert (found.name, found.kind) == ("training.learning_rate", "log-uniform")
    assert found.options == (1e-4, 1e-2)


def test_the_command_line_pins_a_dimension_and_replaces_the_spaces_bound(planned):
    text = f"settings: {{training.epochs: 3}}\n{RATIO[:-1]}, model.kind: {{grid: [gru, lstm]}}}}"
    plan = planned(text, {"model.kind": "vanilla", "training.steps": "50", "seed": "7"})
    config = plan.config({"negatives.random": 2}, repeat=1)
    assert (plan.points, config.model.kind, config.seed) == (2, "vanilla", 8)
    assert (config.training.epochs, config.training.steps) == (None, 50)


@pytest.mark.parametrize(
    ("parameters", "key"),
    [
        ("{mix: {grid: {a: {negatives.random: 6}, b: {negatives.near: 6}}}}", "negatives.random"),
        ("{training.epochs: {grid: [1, 2]}}", "training.steps"),
    ],
)
def test_the_command_line_cannot_make_a_points_label_untrue(planned, parameters, key):
    with pytest.raises(UserError, match=f"--{key} would undo"):
        planned(f"parameters: {parameters}", {key: "2"})


def test_batch_sizes_get_equal_examples_and_validations(planned):
    plan = planned(f"{NEXT}parameters: {{training.batch_size: {{grid: [16, 128]}}}}")
    for size in (16, 128):
        training = plan.config({"training.batch_size": size}).training
        assert (training.steps, training.examples, training.epochs) == (None, 3000 * 64, 10)
        assert training.validate_every_examples == 1000 * 64


@pytest.mark.parametrize(("trials", "points", "seeds"), [(2, 1, 2), (5, 1, 3), (99, 2, 3)])
def test_the_limit_on_trials_keeps_points_whole(planned, trials, points, seeds):
    plan = planned(f"seeds: 3\n{RATIO}", trials=trials)
    assert (plan.points, plan.seeds) == (points, seeds)


@pytest.mark.parametrize("storage", ["s3://key:secret@bucket/path", "s3://KEY:a/b@bucket"])
def test_a_secret_is_kept_out_of_the_record(storage):
    with pytest.raises(UserError, match="leave the secret out"):
        plan_sweep("negative-ratio", None, {}, {}, Sources.of(None), storage=storage)


def test_a_version_1_sweep_of_writers_keeps_its_decoding_and_its_metric(planned):
    stored = asdict(planned("preset: next/e1-e2\nparameters: {model.dropout: {grid: [0, 0.1]}}"))
    for version, unknown, metric in (
        (2, False, "strict_event_accuracy"),
        (1, True, "event_accuracy"),
    ):
        record = migrate("sweep", {"format_version": version, "plan": stored}, "sweep")
        plan = SweepPlan.from_json(record["plan"])
        assert (plan.config({"model.dropout": 0}).decoding.unknown, plan.metric) == (
            unknown,
            metric,
        )

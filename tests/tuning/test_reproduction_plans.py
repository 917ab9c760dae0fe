"""What each table trains at each budget."""

import json
from dataclasses import asdict
from functools import cache

from pipelines.data.sources import Sources
from tuning.reproduce.plan import ReproductionPlan, plan_reproduction

NEXT = "text,events,context"


@cache
def plan_of(tables, budget):
    return plan_reproduction(tables, budget, {}, Sources.of(None))


def configs(plan):
    return {name: plan.job(name).config for name in plan.trainings(plan.row_models)}


def test_every_published_row_has_its_figures():
    tables = [*plan_of("cloze", "cpu").tables, *plan_of(NEXT, "cpu").tables]
    rows = {table.name: [row for row in table.rows if row.published] for table in tables}
    assert [len(listed) for listed in rows.values()] == [10, 5, 5, 3]
    for table in tables:
        assert all(
            row.published.keys() >= {c.key for c in table.columns} for row in rows[table.name]
        )
        checks = [check for claim in table.claims for check in (*claim.checks, *claim.premises)]
        named = {name for check in checks for name in (check.model, check.against) if name}
        assert named <= {row.model for row in table.rows}
    assert [row.published["valid/bleu"] for row in rows["context"]] == [5.80, 5.82, 6.83]


def test_rows_share_their_networks_within_a_table_and_between_tables():
    plan = plan_of(NEXT, "cpu")
    assert plan.trainings(["e1-e2-t2", "e1-e2-t2-attention"]) == ["e1-e2-t2", "e1-e2-attention"]
    assert plan.trainings(["t1-t2", "t1-t2-e2first", "t1-t1", "most-common"]) == ["t1-t2"]
    assert plan_of("cloze", "paper").trainings(["gru", "gru-both-skips"]) == ["gru"]


def test_the_cpu_budget_gives_compared_rows_equal_data():
    cloze = plan_of("cloze", "cpu")
    trained = configs(cloze)
    given = {
        (one.stories, one.training.epochs, one.training.batch_size) for one in trained.values()
    }
    assert len(given) == 1 and {cloze.models[name].seeds for name in trained} == {3}
    assert len({one.training for one in configs(plan_of(NEXT, "cpu")).values()}) == 1


def test_the_paper_budget_is_the_published_recipe():
    cloze, later = plan_of("cloze", "paper"), plan_of(NEXT, "paper")
    gru, tcnn, text, context = (
        plan.job(name).config
        for plan, names in ((cloze, ("gru", "tcnn")), (later, ("t1-t2", "context-3")))
        for name in names
    )
    assert (gru.model.hidden_size, gru.training.epochs, tcnn.training.epochs) == (1000, 10, 30)
    assert cloze.models["lstm"].encoders == cloze.encoders == ["uni-skip", "bi-skip"]
    assert cloze.job("uni-skip").config.model.hidden_size == 2400
    assert (text.training.steps, context.training.steps) == (300_000, 150_000)
    assert (text.training.optimizer, text.model.output) == ("sgd", "full")


def test_settings_reach_every_row_but_not_what_a_row_varies():
    settings = {"encoder": {"name": "mine"}, "seed": 5, "negatives.random": 3}
    plan = plan_reproduction("cloze", None, settings, Sources.of("a.csv"), "books.txt", seeds=2)
    assert plan.budget == "cpu" and plan.models["lstm"].seeds == 2
    lstm = plan.job("lstm", 1).config
    assert (lstm.encoder.names, lstm.seed) == (("mine",), 6)
    assert (lstm.negatives.random, plan.job("gru-shifted").config.negatives.random) == (3, 0)
    uris = {"uni-skip": "runs:/1/u", "bi-skip": "runs:/2/b"}
    assert plan.job("gru-bi-skip", 0, uris).config.encoder.names == ("runs:/2/b",)
    assert plan.job("bi-skip").sources == Sources.of("books.txt")


def test_a_row_named_for_its_wrong_endings_keeps_exactly_those():
    settings = {"negatives.random": 1, "negatives.antonym": 2}
    plan = plan_reproduction("cloze", "cpu", settings, Sources.of(None))
    endings = {
        name: {kind: n for kind, n in plan.job(name).config.negatives.counts.items() if n}
        for name in ("gru", "gru-six-random", "gru-mixed", "gru-shifted")
    }
    assert list(endings.values()) == [
        {"random": 1, "antonym": 2},
        {"random": 6},
        {"random": 4, "backward": 1, "near": 1},
        {"shifted": 1},
    ]
    assert plan_of("cloze", "cpu").trainings(["gru", "gru-six-random"]) == ["gru"]


def test_a_stored_plan_is_the_same_plan():
    plan = plan_of("cloze", "cpu")
    stored = json.loads(json.dumps(asdict(plan)))
    assert ReproductionPlan.from_json(stored) == plan

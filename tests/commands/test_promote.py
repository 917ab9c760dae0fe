"""`compare` and `promote`."""

import json
import re

import pytest

from tests.support import FIXTURES, GRU, TINY, write_rows

V1 = FIXTURES / "v1"
SAMPLE = [GRU, "--model.hidden_size=4", f"--encoder.name={V1}/encoder", "--training.epochs=1"]
COPY = ["--preset=next/t1-t1", "--scoring.limit=40"]
LSTM = ["--preset=next/t1-t2", "--model.hidden_size=4", "--training.steps=2", "--scoring.limit=40"]


def champion(store, name):
    return {alias: int(one) for alias, one in store.get_registered_model(name).aliases.items()}


@pytest.fixture(scope="module")
def rivals(thenwhat, tmp_path_factory):
    """Two models, and items labelled so that the second is always right and the first is not."""
    uris = [
        thenwhat("train", *SAMPLE, f"--seed={n}", "--name=rivals", "--json").json["model_uri"]
        for n in (1, 2)
    ]
    words = ["kite", "rain", "dog", "cake", "ran", "the", "a", "she", "he", "was", "won", "home"]
    items = [
        {"context": [f"Item {first} {second}."], "endings": [f"{first} {first}.", f"{second}."]}
        for first in words
        for second in words
    ]
    folder = tmp_path_factory.mktemp("rivals")
    path = write_rows(folder / "items.jsonl", items)
    first, second = (
        [row["choice"] for row in thenwhat("predict", "--model", uri, "--input", path).rows]
        for uri in uris
    )
    wins = sum(mine != theirs for mine, theirs in zip(first, second, strict=True))
    assert wins > 10
    write_rows(
        folder / "items.jsonl", [item | {"label": n} for item, n in zip(items, second, strict=True)]
    )
    return uris, f"--data={path}", wins / len(items)


@pytest.fixture
def fresh(store, rivals, request):
    """The rivals as versions 1 and 2 of a name that has no alias yet."""
    name = request.node.name.replace("[", "-").replace("]", "")
    store.create_registered_model(name)
    for version in ("1", "2"):
        store.create_model_version(name, store.get_model_version("rivals", version).source)
    return name


def test_compare_gives_each_difference(thenwhat, store, rivals):
    uris, data, gain = rivals
    models = [*uris, V1 / "models" / "recurrent"]
    result = thenwhat("compare", "--models", *models, data, "--json").json
    assert len(result["differences"]) == 3
    found = result["differences"][0]
    assert (found["model"], found["against"], found["metric"]) == (uris[1], uris[0], "accuracy")
    assert 0 < found["low"] < found["difference"] == pytest.approx(gain) and found["p_value"] < 0.01
    assert result["models"][1]["metrics"]["test/accuracy"] == 1
    assert "differences.json" in [file.path for file in store.list_artifacts(result["run_id"])]


@pytest.mark.parametrize("form", [",".join, " ".join, json.dumps])
def test_one_text_can_name_several_models(thenwhat, rivals, form):
    uris, data, gain = rivals
    printed = thenwhat("compare", "--models", form(uris), data).out
    assert f"{uris[1]} minus {uris[0]}" in printed and f"{100 * gain:+.2f} points" in printed


def test_compare_refuses_what_cannot_be_paired(thenwhat, rivals):
    uris, data, _ = rivals
    assert "two or more" in thenwhat("compare", "--models", uris[0], uris[0], data).refusal
    other = V1 / "models" / "most-common"
    assert "another task" in thenwhat("compare", "--models", uris[0], other, data).refusal


def test_promotion_keeps_the_evidence_and_can_be_undone(thenwhat, store, rivals, fresh):
    _, data, gain = rivals
    assert "no champion" in thenwhat("promote", f"--model=models:/{fresh}/1", data, "--force").out
    assert champion(store, fresh) == {"champion": 1}
    result = thenwhat("promote", f"--model=models:/{fresh}/latest", data, "--json").json
    assert result["promoted"] and champion(store, fresh) == {"champion": 2, "previous": 1}
    tags = store.get_model_version(fresh, "2").tags
    assert f"{100 * gain:+.2f} points" in tags["promotion.evidence"]
    assert f"against models:/{fresh}/1; on 144 items" in tags["promotion.evidence"]
    assert tags["promotion.run"] == result["run_id"]
    assert "already" in thenwhat("promote", f"--model=models:/{fresh}@champion", data).refusal

    assert thenwhat("promote", "--model", fresh, "--rollback").code == 0
    assert champion(store, fresh) == {"champion": 1}
    assert "no @previous" in thenwhat("promote", f"--model=models:/{fresh}", "--rollback").refusal


def test_a_first_champion_must_be_shown_to_beat_chance(thenwhat, store, rivals, fresh):
    outcome = thenwhat("promote", f"--model=models:/{fresh}/1", "--data=sample")
    assert outcome.code == 3 and "@champion stays unset" in outcome.out
    assert "is not shown to beat the 50.0% of chance" in outcome.out and not champion(store, fresh)
    assert thenwhat("promote", f"--model=models:/{fresh}/2", rivals[1]).code == 0
    assert champion(store, fresh) == {"champion": 2}


@pytest.mark.parametrize("metric", ["strict_bleu", "perplexity"])
def test_a_first_writer_must_score_above_zero(thenwhat, store, metric):
    uri = thenwhat("train", *LSTM, f"--name=mute-{metric}", "--json").json["model_uri"]
    outcome = thenwhat("promote", "--model", uri, "--metric", metric)
    assert outcome.code == 3 and "strict_bleu of 0.00" in outcome.out
    assert not champion(store, f"mute-{metric}")


@pytest.mark.parametrize(("holder", "challenger"), [(2, 1), (1, 2)])
def test_a_gain_must_clear_the_margin_unless_forced(
    thenwhat, store, rivals, fresh, holder, challenger
):
    _, data, gain = rivals
    store.set_registered_model_alias(fresh, "champion", str(holder))
    command = ["promote", f"--model=models:/{fresh}/{challenger}", data]
    command += [f"--margin={gain - 0.01}"] if challenger == 2 else []  # Within its interval.
    outcome = thenwhat(*command)
    assert outcome.code == 3 and "@champion stays" in outcome.out
    assert champion(store, fresh) == {"champion": holder}
    tags = store.get_model_version(fresh, str(challenger)).tags
    assert tags["promotion.decision"].startswith("refused: the lower bound")
    run = store.get_run(tags["promotion.run"])
    assert (run.info.status, run.data.tags["outcome"]) == ("FINISHED", "refused")
    assert "@champion stays" in run.data.tags["mlflow.note.content"]
    assert "by --force" in thenwhat(*command, "--force").out
    assert champion(store, fresh) == {"champion": challenger, "previous": holder}


def decisions(store, name):
    """Each version's history in a word an entry. The last must be its present decision."""
    found = {}
    for version in store.search_model_versions(f"name = '{name}'"):
        lines = version.tags.get("promotion.history", "").splitlines()
        entry = r"(?:undated|(?:before )?\d{4}-\d\d-\d\d [\d:]{8} UTC), (rolled back|\w+)"
        if words := [re.match(entry, line)[1] for line in lines]:
            assert version.tags["promotion.decision"].startswith(words[-1])
            found[int(version.version)] = words
    return found


def add_version(store, name):
    store.create_model_version(name, store.get_model_version(name, "1").source)


def test_a_refused_version_that_is_restored_says_so(thenwhat, store, rivals, fresh):
    steps = [(1, "--force=true"), (2, "--force=false"), (1, "--force=false")]
    codes = [
        thenwhat("promote", f"--model=models:/{fresh}/{n}", rivals[1], f).code for n, f in steps
    ]
    assert [*codes, thenwhat("promote", "--model", fresh, "--rollback").code] == [0, 0, 3, 0]
    assert champion(store, fresh) == {"champion": 1}
    assert decisions(store, fresh) == {
        1: ["promoted", "replaced", "refused", "restored"],
        2: ["promoted", "rolled back"],
    }
    assert "promotion.evidence" not in store.get_model_version(fresh, "1").tags


@pytest.mark.parametrize(("by_hand", "restored"), [({}, 2), ({"previous": "4"}, 4)])
def test_a_rollback_undoes_a_move_by_hand(thenwhat, store, rivals, fresh, by_hand, restored):
    for number in (1, 2):
        add_version(store, fresh)
        thenwhat("promote", f"--model=models:/{fresh}/{number}", rivals[1])
    for alias, version in {"champion": "3", **by_hand}.items():
        store.set_registered_model_alias(fresh, alias, version)
    assert "with --force" in thenwhat("promote", f"--model=models:/{fresh}/1", "--rollback").refusal
    assert thenwhat("promote", "--model", fresh, "--rollback").code == 0
    assert champion(store, fresh) == {"champion": restored}
    found = decisions(store, fresh)
    assert found[3] == ["set", "rolled back"] and found[restored][-1] == "restored"


@pytest.mark.parametrize(
    ("stored", "aliases", "after", "expected"),
    [
        (
            [(2, "rolled back", 1), (1, "refused: no gain", 2)],
            {"champion": 1},
            1,
            {1: ["refused", "restored"], 2: ["rolled back"]},
        ),
        (
            [(1, "promoted: the first", None), (2, "promoted: a gain", 1)],
            {"champion": 3, "previous": 1},
            2,
            {
                1: ["promoted", "replaced"],
                2: ["promoted", "replaced", "restored"],
                3: ["set", "rolled back"],
            },
        ),
    ],
)
def test_undated_decisions_become_a_history(
    thenwhat, store, fresh, stored, aliases, after, expected
):
    """The tags are as thenwhat wrote them before it kept a history."""
    add_version(store, fresh)
    for day, (version, decision, rival) in enumerate(stored, 1):
        against = f"; +9 points against models:/{fresh}/{rival}" if rival else ""
        run = store.create_run("0", start_time=day * 86_400_000).info.run_id
        tags = {"decision": decision, "evidence": f"accuracy{against}; on 9 items", "run": run}
        for key, text in tags.items():
            store.set_model_version_tag(fresh, str(version), f"promotion.{key}", text)
    for alias, version in aliases.items():
        store.set_registered_model_alias(fresh, alias, str(version))
    thenwhat("promote", "--model", fresh, "--rollback")
    assert champion(store, fresh) == {"champion": after}
    assert decisions(store, fresh) == expected
    assert store.get_model_version(fresh, "1").tags["promotion.history"].startswith("1970-01-0")


def test_not_even_force_passes_seen_data_or_another_task(thenwhat, store, fresh):
    assert thenwhat("train", *TINY, "--name", fresh).code == 0
    other = thenwhat("train", *COPY, "--name", fresh, "--json").json["model_uri"]
    store.set_registered_model_alias(fresh, "champion", "3")
    refusal = thenwhat("promote", f"--model=models:/{fresh}/1", TINY[0], "--force").refusal
    assert "6 of the 6 items" in refusal and "stories.jsonl, row 1" in refusal
    assert "another task" in thenwhat("promote", "--model", other, "--force").refusal
    assert "give --data" in thenwhat("promote", f"--model=models:/{fresh}/2").refusal
    assert champion(store, fresh) == {"champion": 3}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--model=./folder"], "no registered version"),
        (["--model=models:/absent/1"], "cannot find the model absent"),
        (["--model=models:/rivals/9"], "cannot load"),
        (["--model=models:/rivals@best"], "has no @best"),
        (["--model=models:/rivals/1", "--metric=bleu"], "use one of accuracy"),
        (["--model=models:/rivals/1", "--margin=2"], "one point is 0.01"),
        (["--model=rivals", "--rollback", "--force"], "give only --model"),
    ],
)
def test_a_mistake_is_refused(thenwhat, rivals, words, message):
    assert message in thenwhat("promote", *words).refusal


def test_text_models_are_judged_by_strict_bleu_on_validation(thenwhat, store):
    copy = thenwhat("train", *COPY, "--name=writers", "--json").json
    small = [*LSTM, "--corpus.vocabulary_size=30", "--name=writers", "--json"]
    lstm = thenwhat("train", *small).json
    store.set_registered_model_alias("writers", "champion", "1")
    result = json.loads(thenwhat("promote", "--model", lstm["model_uri"], "--json").out)
    assert not result["promoted"] and result["metric"] == "strict_bleu"
    precision = {row["metric"]: row for row in result["differences"]}["strict_unigram_precision"]
    scores = [one["metrics"]["valid/strict_unigram_precision"] for one in (lstm, copy)]
    assert precision["difference"] == pytest.approx(scores[0] - scores[1])
    assert any(note.startswith("Not compared: bleu") for note in result["notes"])


def test_a_version_says_enough_to_choose_it_by(store, trained):
    version = store.get_model_version("trained", "1")
    accuracy = trained["metrics"]["valid/accuracy"]
    facts = {"task": "cloze", "preset": "cloze/gru", "regime": "stories-only", "data": "sample"}
    assert version.tags.items() >= (facts | {"valid/accuracy": f"{accuracy:.4f}"}).items()
    assert f"accuracy {accuracy:.1%} (95% interval" in version.description

"""What users are told of their data and settings. The texts are model-written."""

import pytest

from modeling.errors import UserError
from pipelines.data.readers import read_records
from pipelines.data.readers.sentencizer import OLD_OPTIONS
from pipelines.data.records import Story
from pipelines.data.sources import Sources
from pipelines.presets import load_preset
from pipelines.results import DataSummary, counted
from pipelines.store.loading import ready_config
from pipelines.store.model_folder import read_header
from pipelines.tasks.cloze.items import LabelledItems
from pipelines.tasks.cloze.splits import StoriesConfig, make_splits
from tests.support import FIXTURES, write_rows

pytestmark = pytest.mark.usefixtures("empty_cache")


@pytest.mark.parametrize(
    ("plural", "singular"),
    [
        ("items", "item"),
        ("more stories lie beyond stories.limit.", "more story lies beyond stories.limit."),
        ("training stories are copies of it", "training story is a copy of it"),
        ("of the items also stand in it", "of the items also stands in it"),
        ("of the items helped, and are scored", "of the items helped, and is scored"),
        (
            "documents in a/tales give none, and are cut",
            "document in a/tales gives none, and is cut",
        ),
        ("items have several. Outputs are scored", "item has several. Outputs are scored"),
    ],
)
def test_a_count_of_one_is_singular(plural, singular):
    assert (counted(1, plural), counted(2000, plural)) == (f"1 {singular}", f"2,000 {plural}")


def test_one_document_is_left_out():
    (summary := DataSummary()).leave_out("key", ["a.txt, row 2"], "valid documents repeat another")
    assert summary.notes == ["1 valid document repeats another, and is left out: a.txt, row 2."]


def test_stories_from_one_template_are_refused_with_the_reason(tmp_path):
    def steps(n):
        return [
            f"Wash {n % 4} ripe pears.",
            f"Boil for {n // 4 % 4} hours.",
            f"Add {n // 16} eggs.",
        ]

    rows = [{"steps": [*steps(n), f"Serve {n % 3} cold bowls."]} for n in range(64)]
    path = write_rows(tmp_path / "a.jsonl", rows)
    with pytest.raises(UserError, match=r"one template.*--valid or --test.*--score-seen"):
        make_splits(Sources(path), StoriesConfig(), 0)


def test_further_references_are_counted(tmp_path):
    rows = [
        {"context": f"Kim met {n} goats.", "references": [f"{n} ran.", f"{n} slept."]}
        for n in range(10)
    ]
    sources = Sources(write_rows(tmp_path / "a.jsonl", rows))
    summary = make_splits(sources, StoriesConfig(), 0).summary
    key = "{}_stories_with_several_references".format
    assert [summary.counts[key(split)] for split in ("train", "valid", "test")] == [6, 2, 2]
    assert (
        key("train") not in make_splits(sources, StoriesConfig(every_step=True), 0).summary.counts
    )


def test_a_reference_is_never_the_wrong_ending():
    known = [Story((f"Day {n}.",), "Tea.", references=("Tea.", "Milk.")) for n in range(20)]
    others = [*(Story((f"Night {n}.",), "Milk.") for n in range(20)), Story(("Hi.",), "Bye.")]
    items = LabelledItems.from_stories("a", known + others).items
    assert {frozenset(item.endings) for item in items[:20]} == {frozenset(("Tea.", "Bye."))}


def test_an_earlier_releases_run_keeps_one_story_a_line(tmp_path):
    (path := tmp_path / "a.txt").write_text("Al ran. He fell.\nBo sat. She read. <|endoftext|>\n")
    assert len(list(read_records(str(path)))) == 1
    first, second = read_records(str(path), OLD_OPTIONS)
    assert first.ending == "He fell." and second.ending.endswith("<|endoftext|>")


def test_a_wrong_setting_lists_those_that_the_model_uses():
    def listed(read, model):
        with pytest.raises(UserError, match=r"^seed is not a setting") as refusal:
            read(model, {"seed": 1})
        return set(str(refusal.value).partition(" takes ")[2].split(", "))

    common = {"columns.*", "corpus.*", "stories.every_step"}
    nli, cosine = load_preset("cloze/nli-small"), load_preset("cloze/cosine")
    assert listed(ready_config, nli) == common | {
        "backbone.name",
        "backbone.int8",
        "training.precision",
    }
    assert listed(ready_config, cosine) == common | {"encoder.*"}
    stored = listed(read_header, FIXTURES / "v1/models/recurrent")
    assert stored == common | {"encoder.int8", "training.precision"}
    assert ready_config(nli, {"encoder.int8": True})  # Models that are compared share settings.

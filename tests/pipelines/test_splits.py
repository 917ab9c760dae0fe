from collections import Counter

import pytest

from modeling.errors import UserError
from pipelines.data.sources import Sources
from pipelines.tasks.cloze.splits import (
    ItemsConfig,
    StoriesConfig,
    labelled_splits,
    make_splits,
    untrained_splits,
)
from tests.support import write_rows


def story(number):
    return {"context": [f"Ann had {number} cats.", "She fed them."], "ending": f"All {number} ate."}


def item(number):
    return {"context": story(number)["context"], "endings": ["They ate.", "It snowed."], "label": 1}


@pytest.fixture
def split(tmp_path):
    def make(stories, valid=None, test=None, shift_items=0, **settings):
        given = {"stories": stories, "valid": valid, "test": test}
        paths = [rows and write_rows(tmp_path / f"{n}.jsonl", rows) for n, rows in given.items()]
        return make_splits(Sources.of(*paths), StoriesConfig(**settings), shift_items)

    return make


def stories(*numbers):
    return [story(number) for number in range(*numbers)]


def items(*numbers):
    return [item(number) for number in range(*numbers)]


def test_training_stories_that_stand_in_valid_or_test_are_left_out_and_counted(split):
    retyped = {"context": ["ANN had 2 cats", " She  fed them!"], "ending": "Another end."}
    splits = split([*stories(10), retyped], valid=items(3), test=items(2, 5))
    assert [s.ending for s in splits.stories] == [f"All {n} ate." for n in range(5, 10)]
    assert {key: count for key, count in splits.summary.counts.items() if count} == {
        "stories_read": 11,
        "stories_also_in_valid": 4,
        "stories_also_in_test": 2,
        "valid_items_also_in_test": 1,
    }
    assert splits.summary.left_out["valid_items_also_in_test"] == ["valid.jsonl, row 3"]
    assert [len(labelled.items) for labelled in splits.scored.values()] == [2, 3]


def test_the_limit_takes_the_same_stories_in_any_order(split):
    splits, turned = (split(rows, items(1), limit=2) for rows in (stories(10), stories(10)[::-1]))
    assert len(splits.stories) == 2 and set(splits.stories) == set(turned.stories)
    assert splits.summary.counts["stories_beyond_limit"] == 7
    assert list(splits.scored) == ["valid"]


def test_without_valid_stories_are_held_out_with_sampled_endings(split):
    splits = split(stories(200) * 2)
    contexts = {name: {i.context for i in held.items} for name, held in splits.scored.items()}
    assert {name: len(held) for name, held in contexts.items()} == {"valid": 10, "test": 10}
    assert len(contexts["valid"] | contexts["test"] | {s.context for s in splits.stories}) == 200
    assert len(splits.stories) == 360
    for name, held in splits.scored.items():
        assert splits.summary.datasets[name].label == "sampled endings"
        assert Counter(i.label for i in held.items) == {1: 10, 2: 10}
        for i in held.items:
            assert i.endings[i.label - 1] == f"All {i.context[0].split()[2]} ate."
            assert i.endings[0] != i.endings[1]


def test_held_out_items_do_not_depend_on_the_files_order_or_the_limit(split):
    first, second = split(stories(100)), split(stories(100)[::-1], limit=20)
    assert first.scored["valid"].items == second.scored["valid"].items


def test_stories_given_as_valid_get_sampled_endings(split):
    splits = split(stories(10), valid=stories(10, 14), test=items(20, 22))
    labels = {name: data.label for name, data in splits.summary.datasets.items()}
    assert labels == {"train": None, "valid": "sampled endings", "test": None}


def test_the_items_of_the_shift_leave_validation_and_training(split):
    splits = split(stories(10), valid=[*items(5), item(0)], shift_items=3)
    parts = splits.shift_items, splits.scored["valid"].items
    shifted, valid = ({record.context for record in part} for part in parts)
    assert (len(shifted), len(valid), len(shifted | valid)) == (3, 2, 5)
    assert len(splits.stories) == 5


def test_the_digest_follows_the_content(split):
    def digest(valid):
        return split(stories(5), valid).summary.datasets["valid"].digest

    assert digest([item(9)]) == digest([item(9) | {"id": "x"}]) != digest([item(9) | {"label": 2}])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"stories": items(3)}, "holds cloze items"),
        ({"stories": stories(3)}, "give more stories"),
        ({"stories": stories(3), "valid": items(3)}, "give more stories"),
        ({"stories": stories(9), "valid": [item(20) | {"label": None}]}, "has no labels"),
        ({"stories": stories(50), "shift_items": 1}, "pass some as --valid"),
        ({"stories": stories(9), "valid": items(20, 23), "shift_items": 3}, "leaves none"),
    ],
)
def test_data_that_cannot_be_split_is_refused(split, arguments, message):
    with pytest.raises(UserError, match=message):
        split(**arguments)


def test_the_sample_is_whole_and_its_parts_share_nothing():
    splits = make_splits(Sources.of(None), StoriesConfig(), 0)
    records = [*splits.stories, *splits.scored["valid"].items, *splits.scored["test"].items]
    assert [data.items for data in splits.summary.datasets.values()] == [310, 150, 80]
    assert {len(record.context) for record in records} == {4}
    assert len({record.context for record in records}) == 540
    assert ["model-written" in note for note in splits.summary.notes] == [True]


@pytest.mark.parametrize("given_as", ["data", "valid"])
def test_labelled_items_are_trained_on_or_chosen_on_or_tested_on(tmp_path, given_as):
    files = {"data": stories(100, 110), "valid": None, "test": items(18, 25)}
    files[given_as] = [*items(20), *items(20)]
    paths = [rows and write_rows(tmp_path / f"{n}.jsonl", rows) for n, rows in files.items()]
    splits = labelled_splits(Sources.of(*paths), ItemsConfig(train=True, holdout=0.5))
    parts = [splits.items, *(splits.scored[split].items for split in ("valid", "test"))]
    contexts = [{record.context for record in part} for part in parts]
    assert list(map(len, contexts)) == [9, 9, 7]
    assert len(set.union(*contexts)) == 25
    assert splits.summary.counts["items_also_in_test"] == 4


def test_the_sample_goes_unmentioned_where_nothing_of_it_is_used(tmp_path):
    valid = write_rows(tmp_path / "valid.jsonl", items(20))
    sources = Sources.of(None, valid, write_rows(tmp_path / "test.jsonl", items(20, 25)))
    for splits in (
        untrained_splits(sources, StoriesConfig(), None),
        labelled_splits(sources, ItemsConfig(train=True)),
    ):
        assert not any("bundled sample" in note for note in splits.summary.notes)

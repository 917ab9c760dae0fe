"""Which texts count as copies, and that the splits keep them together."""

import os
import random
from itertools import combinations
from pathlib import Path

import pytest

from pipelines.data.copies import BOILERPLATE_TEXTS, group_keys, has_copy, is_repeat
from pipelines.data.corpus import splits as corpora
from pipelines.data.corpus.shards import CorpusConfig
from pipelines.data.corpus.subsets import CorpusSubset
from pipelines.data.fingerprints import fingerprint
from pipelines.data.overlap import also_in
from pipelines.data.readers import read_records
from pipelines.data.sketches import Sketches
from pipelines.data.sources import SAMPLE, Sources
from pipelines.results import DataSummary
from pipelines.tasks.cloze import splits as cloze
from tests.support import write_rows

STORIES = [story.sentences for story in read_records(str(SAMPLE / "stories.csv"))]
FOOTER = ["This page was last edited in spring.", "All of its text may be shared freely."]


def sketch(texts):
    return Sketches.of(texts, [fingerprint(*text) for text in texts])


def with_a_word(sentence):
    first, rest = sentence.split(" ", 1)
    return f"{first} really {rest}"


def stub(number):
    return [
        f"Village{number} is a village in the district of Gmina{number // 3}, in eastern Poland.",
        f"It lies north of Gmina{number // 3}, and west of the regional capital.",
        f"The village has a population of {number % 4}0.",
    ]


@pytest.mark.parametrize(
    ("change", "least"),
    [
        (lambda story: [f"Well, {story[0].lower()}", *story[1:]], 1),
        (lambda story: [*story[:2], with_a_word(story[2]), *story[3:]], 1),
        (lambda story: [*story, *FOOTER], 1),
        (lambda story: [" ".join(story).lower().replace(".", " .")], 1),
        (lambda story: story[:4], 1),
        (lambda story: [with_a_word(sentence) for sentence in story], 0.95),
    ],
)
def test_a_changed_story_is_a_copy_and_no_other_is(change, least):
    found = has_copy(sketch(STORIES), sketch([change(story) for story in STORIES[:100]]))
    assert found[:100].mean() >= least and not found[100:].any()


def test_stories_are_found_inside_a_long_text_and_it_among_them():
    stories, long = sketch(STORIES), sketch([[" ".join(story) for story in STORIES[:50]]])
    assert has_copy(stories, long).nonzero()[0].tolist() == list(range(50))
    assert has_copy(long, stories).all()


def test_a_text_that_is_pieced_from_two_others_is_seen():
    halves = [[*STORIES[0], *STORIES[1]], [*STORIES[2], *STORIES[3]]]
    across, partly = [*STORIES[1], *STORIES[2]], [*STORIES[3], *STORIES[4]]
    assert has_copy(sketch([across, partly]), sketch(halves)).tolist() == [True, False]
    assert not has_copy(sketch([[story[0] for story in STORIES[:5]]]), sketch(STORIES)).any()


def test_neither_a_compilation_nor_an_excerpt_displaces_the_texts_that_it_holds():
    compilation = [sentence for story in STORIES[:5] for sentence in story]
    texts = [compilation, STORIES[0][:2], *STORIES[:5], STORIES[4]]
    assert is_repeat(sketch(texts)).tolist() == [True, *[False] * 6, True]


@pytest.mark.parametrize(("copies", "found"), [(1, 0), (40, 40)])
def test_near_copies_between_validation_and_test_count_unless_they_are_stray(copies, found):
    changed = [[with_a_word(story[0]), *story[1:]] for story in STORIES[:copies]]
    assert also_in(sketch(STORIES), sketch(changed)).sum() == found


@pytest.mark.realdata
def test_the_2016_sets_stay_whole():
    if not (folder := os.environ.get("THENWHAT_REAL_DATA")):
        pytest.skip("THENWHAT_REAL_DATA names no folder")
    names = (
        "rocstories.csv.gz",
        *(f"cloze_test_{s}__spring2016.csv" for s in ("val", "test")),
    )
    sources = Sources.of(*(str(next(Path(folder).rglob(name))) for name in names))
    splits = cloze.make_splits(sources, cloze.StoriesConfig(), 0)
    assert [len(labelled.items) for labelled in splits.scored.values()] == [1871, 1871]


@pytest.mark.parametrize("count", [6, 3 * BOILERPLATE_TEXTS])
def test_templated_stubs_are_no_copies(count):
    assert len(set(group_keys(sketch([stub(number) for number in range(count)])))) == count


def test_a_long_footer_that_all_texts_have_neither_joins_them_nor_hides_a_copy():
    footer = [f"{line[:-1]} in year {year}." for line in FOOTER for year in range(9)]
    texts = [[*story, *footer] for story in (*STORIES, [*STORIES[0], "And that was all."])]
    groups = group_keys(sketch(texts))
    assert len(set(groups)) == len(STORIES) and groups[0] == groups[-1]


def test_text_without_spaces_is_matched_by_its_characters():
    tale = [
        "小猫每天早上都在河边钓鱼\u3002",
        "今天它一条鱼也没有钓到\u3002",
        "于是它难过地回家去了\u3002",
    ]
    changed = [tale[0], "今天它一条大鱼也没有钓到\u3002", tale[2]]
    assert has_copy(sketch([changed, tale[:1]]), sketch([tale])).tolist() == [True, False]


def test_the_sparse_search_finds_what_a_look_at_every_pair_does():
    rng, lines = random.Random(0), [f"Line {n} of {n * n} stands here." for n in range(9)]
    texts = [rng.sample(lines, rng.randint(1, 5)) for _ in range(25)]
    for first, second in combinations(texts, 2):
        shared = len(set(first) & set(second))
        expected = first == second or (shared >= 2 and shared > 0.7 * min(len(first), len(second)))
        assert has_copy(sketch([first]), sketch([second])).tolist() == [expected]


def test_the_hashes_are_those_that_model_folders_hold():
    assert sketch([["Ann fed 3 cats at noon."]]).hashes.tolist() == [
        [-309834160, -598277939, 1513507136, -1066424551, 311402062]
    ]


def test_near_copies_of_articles_stay_in_one_split_and_are_scored_once(tmp_path):
    def splits(name, texts):
        source = write_rows(tmp_path / name, [{"text": " ".join(text)} for text in texts])
        return corpora.make_splits(Sources.of(source), CorpusConfig(), corpora.SplitConfig(), 999)

    plain = splits("plain.jsonl", STORIES)
    twice = splits("twice.jsonl", [*([*story, *FOOTER] for story in STORIES), *STORIES])
    assert list(plain.scored) == ["valid", "test"]
    for split, part in plain.scored.items():
        assert set(twice.scored[split].keys) == set(part.keys)
        assert twice.summary.counts[f"{split}_documents_repeated"] == len(part.keys) > 0
    assert len(twice.train.keys) == 2 * len(plain.train.keys)


def test_near_copies_of_stories_stay_in_one_split(tmp_path):
    texts = [*STORIES, *([with_a_word(story[0]), *story[1:]] for story in STORIES)]
    rows = [{"context": text[:4], "ending": text[4]} for text in texts]
    source = write_rows(tmp_path / "twice.jsonl", rows)
    splits = cloze.make_splits(Sources.of(source), cloze.StoriesConfig(), 0)
    parts = [splits.stories, *(labelled.items for labelled in splits.scored.values())]
    middles = [{record.context[1:] for record in part} for part in parts]
    assert len(middles) == 3 and all(middles)
    assert sum(map(len, middles)) == len(set.union(*middles)) == len(STORIES)
    assert sum(map(len, parts)) == len(texts)


def test_a_limit_samples_the_whole_of_a_sorted_file(tmp_path):
    items = [
        {"context": story[:4], "endings": [story[4], "No."], "label": 1 + (number >= 100)}
        for number, story in enumerate(STORIES[:200])
    ]
    sources = Sources.of(None, write_rows(tmp_path / "items.jsonl", items))
    valid = cloze.untrained_splits(sources, cloze.StoriesConfig(), 40).scored["valid"].items
    assert len(valid) == 40 and 12 < sum(item.label == 1 for item in valid) < 28

    text = " ".join(f"Step {number} came." for number in range(400))
    source = write_rows(tmp_path / "long.jsonl", [{"text": text}])
    part = CorpusSubset.read(source, "test", CorpusConfig(), DataSummary())
    steps = [int(item.target.tokens[1]) for item in part.items(200, 1, None)]
    assert len(steps) == 200 and 80 < sum(step < 200 for step in steps) < 120

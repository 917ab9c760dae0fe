"""Wrong endings that are written from the stories."""

import numpy as np
import pytest

from pipelines.data.records import Story
from pipelines.tasks.cloze.pools import neighbours
from pipelines.tasks.cloze.pools.generator import NegativeGenerator
from pipelines.tasks.cloze.pools.renaming import Characters, rename_characters
from pipelines.tasks.cloze.pools.reversal import antonym_edits, negation_edits
from pipelines.tasks.cloze.pools.words import WordStatistics, antonyms, sentiment
from pipelines.tasks.cloze.steps import Steps

TOLD = [
    ["Tom wanted to bake a cake.", "He had no oven.", "Tom was sad that his cake failed."],
    ["Ann wanted to bake a cake.", "She lit her oven.", "Ann was happy with her cake."],
    ["Joe went to fish at the lake.", "He cast his line.", "Joe caught a trout."],
    ["I went to fish at the lake.", "I had to walk.", "I loved my day."],
]
MORE = "They're here to see his talent, and to be paid."
STORIES = [Story(tuple(told[:-1]), told[-1]) for told in TOLD]
USAGE = WordStatistics(
    [*(entry for told in TOLD for entry in told), "They tried to decide on Monday.", MORE]
)


def test_names_are_people_and_not_days_or_opening_words():
    assert USAGE.names(["They met Ann on Monday.", "Suddenly Tom saw Tom."]) == ["Tom", "Ann"]


@pytest.mark.parametrize(
    ("ending", "retold"),
    [
        ("Ann was proud of herself.", "Tom was proud of himself."),
        ("Her mother gave her a hug.", "His mother gave him a hug."),
        (
            "She said it was Ann's, and we met her.",
            "He said it was Tom's, and we met him.",
        ),
        ("Ann thanked Sue.", None),
    ],
)
def test_an_ending_is_retold_of_another_person(ending, retold):
    assert (
        rename_characters(ending, Characters("she", ["Ann", "Sue"]), Characters("he", ["Tom"]))
        == retold
    )


@pytest.mark.parametrize(
    ("ending", "edits"),
    [
        ("Tom was there.", ["Tom was not there."]),
        ("He caught it.", ["He did not catch it.", "He never caught it."]),
        ("She finally baked it.", ["She finally did not bake it.", "She finally never baked it."]),
        ("Ann decided to go.", ["Ann decided not to go."]),
        ("He won't go.", ["He will go."]),
        ("He can\u2019t go.", ["He can go."]),
        ("She never went back.", ["She went back."]),
        ("He did not have chicken.", ["He did have chicken."]),
        ("He hadn't gone.", ["He had gone."]),
        ("She doesn't have any cake at all.", ["She does have some cake."]),
        ("Anyway, we never had anything anymore.", ["Anyway, we had something."]),
        ("What a day!", []),
    ],
)
def test_a_negation_is_put_in_or_taken_out(ending, edits):
    assert negation_edits(ending, USAGE) == edits


@pytest.mark.parametrize(
    "rest",
    [
        *(
            "chicken",
            "ten cakes",
            "red hair",
            "seed",
            "bed bugs",
            "lovely children",
            "hand-made cakes",
        ),
        *("to go", "a cake", "an oven", "the cake baked", "finally", "him taken away"),
    ],
)
def test_have_as_a_main_verb_is_negated_with_do(rest):
    for subject, have, do in (("He", "had", "did"), ("Tom", "has", "does"), ("We", "have", "do")):
        assert negation_edits(f"{subject} {have} {rest}.", USAGE) == [
            f"{subject} {do} not have {rest}.",
            f"{subject} never {have} {rest}.",
        ]


@pytest.mark.parametrize(
    "rest", ["gone", "been there", "eaten", "won", "had enough", "baked it", "finally left"]
)
def test_have_before_a_participle_is_an_auxiliary(rest):
    for start in ("He had", "Tom has", "We have"):
        assert negation_edits(f"{start} {rest}.", USAGE) == [f"{start} not {rest}."]


@pytest.mark.parametrize(
    "ending",
    [
        *("He had talented friends.", "He had ran.", "He had no oven.", "There was nothing."),
        *("They must have gone.", "Nice to have cake.", "Off to the old bed."),
    ],
)
def test_a_negation_that_could_be_ungrammatical_is_not_written(ending):
    assert negation_edits(ending, USAGE) == []


def test_an_antonym_keeps_the_capital_and_mends_the_article():
    def edits(ending):
        return set(antonym_edits(ending, np.random.default_rng(0), 100))

    assert {"It was an unhappy cat.", "It was a sad cat."} <= edits("It was a happy cat.")
    assert "Sad cats purr." in edits("Happy cats purr.")
    assert edits("He won't meet Happy.") == set()


def test_opposites_go_both_ways_and_a_negation_turns_the_tone():
    pairs = {(word, other) for word, others in antonyms().items() for other in others}
    assert ("happy", "sad") in pairs
    assert all(word != other and (other, word) in pairs for word, other in pairs)
    assert list(map(sentiment, ["He was happy.", "He was not happy.", "He sat."])) == [1, -1, 0]


def test_pools_stay_on_the_topic_with_the_story_s_own_people():
    generator = NegativeGenerator(Steps.of(STORIES))
    assert generator.near(1) == [[STORIES[other].ending] for other in (1, 0, 3, 2)]
    assert generator.renamed(1)[:2] == [
        ["Tom was happy with his cake."],
        ["Ann was sad that her cake failed."],
    ]
    assert generator.renamed(1)[3] == []  # No other story is told by an "I".
    assert generator.contrary(4)[1:3] == [
        ["Ann was sad that her cake failed."],
        ["Joe was sad that his cake failed."],
    ]


@pytest.mark.parametrize("kind", ["near", "renamed", "contrary", "antonym", "negated"])
def test_no_pool_holds_the_true_ending_even_when_stories_repeat_or_are_not_english(kind):
    stories = [*STORIES, *STORIES, Story(("雨が降った。",), "傘を買った。"), Story(("...",), "1")]
    pool = getattr(NegativeGenerator(Steps.of(stories)), kind)(3)
    assert any(pool)
    for story, endings in zip(stories, pool, strict=True):
        assert story.ending not in endings
        assert len(endings) <= 3


def test_neighbours_found_in_blocks_are_those_found_at_once(monkeypatch):
    rng = np.random.default_rng(0)
    topics = [[f"w{word}" for word in rng.integers(30, size=20)] for _ in range(40)]
    groups = [number % 2 for number in range(40)]
    at_once = neighbours.nearest_by_words(topics, groups, 3)
    monkeypatch.setattr(neighbours, "BLOCK", 7)
    assert neighbours.nearest_by_words(topics, groups, 3) == at_once
    for story, found in enumerate(at_once):
        assert story not in found
        assert [groups[entry] for entry in found] == [groups[story]] * 3

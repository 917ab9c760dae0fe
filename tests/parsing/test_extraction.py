import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from modeling.text.events import Event
from pipelines.data.documents import Word
from pipelines.data.parsing import extract_events

# Verb, subject, object, then preposition:noun.
EXPECTED = {
    "The letter was opened by a servant.": "opened letter - by:servant",
    "He gave her the letter.": "gave He letter to:her",
    "She opened the door and left.": "opened She door; left She -",
    "She didn't answer.": "answer She -",
    "In winter he marched from Paris to Moscow.": "marched he - In:winter from:Paris to:Moscow",
    "He told her that he was happy.": "told He her; was he happy",
    "A long silence.": "",
    "Anna is a doctor.": "is Anna doctor",
    "She is in Paris.": "is She - in:Paris",
    "She was proud of her work.": "was She proud of:work",
    "She is a doctor and lives in Rome.": "is She doctor; lives She - in:Rome",
    "She became a surgeon.": "became She surgeon",
    "There is a problem.": "is problem -",
    "The plan is to leave.": "is plan -; leave - -",
    "She has been working.": "working She -",
    "She is here.": "is She -",
    "The man who wrote the book died.": "wrote man book; died man -",
    "We read the book that he wrote.": "read We book; wrote he book",
    "We saw the house in which he lived.": "saw We house; lived he - in:house",
    "We liked the book he wrote.": "liked We book; wrote he -",
    "It is a film made in Rome.": "is It film; made film - in:Rome",
    "Mary Shelley wrote a novel.": "wrote Shelley novel",
    "She arrived on May 8.": "arrived She - on:May",
    "He announced a plan to leave.": "announced He plan; leave - -",
    "Tom wanted to leave.": "wanted Tom -; leave Tom -",
    "Anna asked him to stay.": "asked Anna him; stay him -",
    "She wanted him to stay.": "wanted She him; stay him -",
    "He gave up the farm.": "gave He farm",
    "He left because of the rain.": "left He - because:rain",
    "He left after selling the farm.": "left He -; selling He farm",
    "Tom and Anna bought a broken cart.": "bought Tom cart",
    "He ran out of the house.": "ran He - out:house",
    "Close the door.": "Close - door",
    "Tom ordered tea and Anna coffee.": "ordered Tom tea",
}


def brief(event):
    pairs = [f"{preposition}:{noun}" for noun, preposition in event.prepositions]
    return " ".join([event.verb, event.subject or "-", event.object or "-", *pairs])


def test_the_papers_example(gold):
    events = extract_events(gold["Napoleon sent the letter to Josephine."])
    assert events == [Event("sent", "Napoleon", "letter", (("Josephine", "to"),))]


@pytest.mark.parametrize("text", EXPECTED)
def test_each_decision(gold, text):
    assert "; ".join(map(brief, extract_events(gold[text]))) == EXPECTED[text]


def test_event_words_hold_no_white_space():
    tree = (Word("New\u00a0York City", "PROPN", 1, "nsubj"), Word("grew", "VERB", -1, "root"))
    assert extract_events(tree) == [Event("grew", "New_York_City")]


def test_a_hyphen_is_no_verb():
    assert extract_events((Word("-", "VERB", -1, "root"),)) == []


@st.composite
def tangles(draw):
    """Heads at random, so with cycles and any number of roots."""
    length = draw(st.integers(0, 7))
    relations = "nsubj nsubj:outer obj iobj obl case cop conj xcomp advcl acl:relcl flat"
    word = st.builds(
        Word,
        st.sampled_from(["who", "a b", " ", "is"]),
        st.sampled_from(["VERB", "AUX", "PROPN", "NUM"]),
        st.integers(-1, length - 1),
        st.sampled_from(relations.split()),
    )
    return tuple(draw(word) for _ in range(length))


@settings(derandomize=True, database=None, deadline=None)
@given(tangles())
def test_any_arcs_give_well_formed_events(tree):
    for event in extract_events(tree):
        words = [event.verb, event.subject, event.object, *sum(event.prepositions, ())]
        assert all(word is None or word.split() == [word] for word in words)

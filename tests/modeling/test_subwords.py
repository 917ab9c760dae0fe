import pickle
from collections import Counter

from hypothesis import given, settings
from hypothesis import strategies as st

from modeling.text.spelling import fold
from modeling.text.subwords import BYTES, MAX_PIECES, Subwords, vocabulary_of
from modeling.text.vocabulary import END, FIRST_WORD, UNKNOWN

COUNTS = Counter({"the": 2500, "then": 40, "what": 30, "naïve": 9, "</s>": 5, "once": 1})
SUBWORDS = Subwords.learn(COUNTS, 300)


@settings(derandomize=True, database=None, deadline=None)
@given(st.text(max_size=60) | st.sampled_from(["Ġ ▁the Ġthe", "</s> <s> <0x41> a<unk>b <unk>"]))
def test_any_words_come_back_as_they_were(text):
    words = fold(text).split()
    numbers = SUBWORDS.encode(words)
    assert SUBWORDS.decode(numbers) == words
    assert sum(number < FIRST_WORD for number in numbers) == words.count("<unk>")


def test_common_words_are_whole_and_come_first():
    assert SUBWORDS.encode(["the", "<unk>"]) == [FIRST_WORD, UNKNOWN]
    labels = SUBWORDS.labels([*SUBWORDS.encode(["thens", "naïve", "x"]), END])
    assert labels == ["then", "·s", "naïve", "␣", "·x", "</s>"]
    assert len(Subwords.learn(COUNTS, BYTES + 2).words) == BYTES + 2


def test_learning_storing_and_sending_give_the_same_vocabulary():
    words = ["what", "then", "日本語", "naïvely"]
    for twin in (
        Subwords.learn(dict(reversed(COUNTS.items())), 300),
        vocabulary_of(SUBWORDS.words, [list(pair) for pair in SUBWORDS.merges]),
        pickle.loads(pickle.dumps(SUBWORDS)),
    ):
        assert twin.words == SUBWORDS.words and twin.encode(words) == SUBWORDS.encode(words)


def test_noise_is_cut_and_half_a_character_is_still_text():
    assert len(SUBWORDS.encode(["q" * 10**6, "z" * 300])) == MAX_PIECES
    assert SUBWORDS.decode(SUBWORDS.encode(["what", "語"])[:-1]) == ["what", "\ufffd"]

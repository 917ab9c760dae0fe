"""What the columns mean: by their names, or by their cells when there is no header."""

import csv
import json

import pytest

from modeling.errors import UserError
from pipelines.data.readers import read_records
from pipelines.data.records import ClozeItem, Story

CONTEXT = ("Mia found a kite.", "It was torn, so she sewed it.", "A wind came up.", "She ran out.")
ENDINGS = ("The kite flew high.", "The kite wrote a poem.")
FIVE = [*CONTEXT, ENDINGS[0]]
SIX = [*CONTEXT, *ENDINGS]
STORY = Story(CONTEXT, ENDINGS[0])
LABELLED = ClozeItem(CONTEXT, ENDINGS, 2)
UNLABELLED = ClozeItem(CONTEXT, ENDINGS)
LISTS = [json.dumps(CONTEXT), json.dumps(ENDINGS)]


def numbered(stem, count):
    return [f"{stem}{number}" for number in range(1, count + 1)]


SENTENCES = numbered("sentence", 5)
QUIZ = [*numbered("InputSentence", 4), *numbered("RandomFifthSentenceQuiz", 2)]
HUB = [*numbered("input_sentence_", 4), *numbered("sentence_quiz", 2)]


@pytest.fixture
def read(tmp_path):
    def read(*rows):
        with (tmp_path / "data.csv").open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows(rows)
        return [(record, record.id) for record in read_records(str(tmp_path / "data.csv"))]

    return read


@pytest.mark.parametrize(
    ("header", "row", "record", "identifier"),
    [
        (["storyid", "storytitle", *SENTENCES], ["007", "Kite", *FIVE], STORY, "007"),
        (["InputStoryid", *QUIZ, "AnswerRightEnding"], ["a", *SIX, "2"], LABELLED, "a"),
        (["story_id", *HUB, "answer_right_ending"], ["a", *SIX, "2.0"], LABELLED, "a"),
        ([*QUIZ, "label"], [*SIX, "2E+00"], LABELLED, None),
        ([*QUIZ, "label"], [*SIX, ""], UNLABELLED, None),
        (QUIZ[::-1], SIX[::-1], UNLABELLED, None),
        (numbered(" SENTENCE ", 5), FIVE, STORY, None),
        (["", *SENTENCES, "sentence_count", "sentence1_fr"], [0, *FIVE, 5, "Oui."], STORY, None),
        (numbered("sentence", 12), FIVE[:1] * 12, Story(CONTEXT[:1] * 11, CONTEXT[0]), None),
        (["id", "context", "endings", "label"], [7, *LISTS, 2], LABELLED, "7"),
        (["context", "ending1", "ending2"], [" ".join(CONTEXT), *ENDINGS], UNLABELLED, None),
        (["context", "ending"], [LISTS[0], ENDINGS[0]], STORY, None),
        (["text"], [" ".join(FIVE)], STORY, None),
    ],
)
def test_named_columns(read, header, row, record, identifier):
    assert read(header, row) == [(record, identifier)]


@pytest.mark.parametrize(
    ("row", "record", "identifier"),
    [
        (FIVE, STORY, None),
        (["a1", *FIVE], STORY, "a1"),
        (["The Big Kite!", *FIVE], STORY, None),
        (["a1", "Text", *FIVE], STORY, "a1"),
        (["a1", "", *FIVE], STORY, "a1"),
        ([0, "a1", "Kite day", *FIVE], STORY, "a1"),
        (SIX, UNLABELLED, None),
        (["a1", *SIX], UNLABELLED, "a1"),
        ([*SIX, 2], LABELLED, None),
        ([15, *SIX, 2, "", ""], LABELLED, "15"),
        (["a1", *LISTS, 2], LABELLED, "a1"),
        (["a1", " ".join(FIVE)], STORY, "a1"),
    ],
)
def test_columns_without_a_header(read, row, record, identifier):
    assert read(row, row) == [(record, identifier)] * 2


@pytest.mark.parametrize(
    "rows",
    [
        [[*FIVE, 1]],
        [CONTEXT],
        [["Kite day", *SIX]],
        [["Kites fly.", *(f"At long last, {sentence}" for sentence in FIVE)]],
        [[1, *SIX], [2, *SIX], [1, *SIX]],
        [SIX, ["Kite", *FIVE]],
    ],
)
def test_an_ambiguous_table_asks_for_a_header(read, rows):
    with pytest.raises(UserError, match=r"row 1: .*add a header"):
        read(*rows)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([list("abcde"), *[FIVE] * 9], "row 1: the row is neither a known header"),
        ([[*"abcd", "And then?"], *[FIVE] * 9], "row 1: the row is neither a known header"),
        ([[*SENTENCES[:4], "sentnce5"], FIVE], "'sentnce5' looks like part of the story"),
        ([[*SENTENCES[:4], "option1", "option2"], SIX], "'option1' looks like part of the story"),
        ([[*QUIZ, "lable"], [*SIX, 1]], "'lable' looks like the label"),
        ([[*QUIZ, "Answer"], [*SIX, 1]], "'Answer' looks like the label"),
        ([["sentence1", "sentence3"], ENDINGS], "leave a gap"),
        ([["sentence1", "Sentence 1"], ENDINGS], "repeat"),
        ([QUIZ[:4], CONTEXT], "no column holds the endings"),
        ([QUIZ[:5], FIVE], "only one column holds a candidate"),
        ([[*SENTENCES, "label"], [*FIVE, 1]], "a label but no choice of endings"),
        ([["context", "ending"], LISTS], "row 2: a list stands where one sentence belongs"),
        (
            [["context", "endings"], [LISTS[0], str(list(ENDINGS))[:-2]]],
            "row 2: a list is not valid",
        ),
        ([["context", "ending"], ["[\u201cI sat.\u201d]", "I ate."]], "row 2: a list is not valid"),
        ([["context", "endings"], [LISTS[0], ENDINGS[0]]], "row 2: the endings are not a list"),
        ([SENTENCES, FIVE, [*CONTEXT[:3], " ", "End."]], "row 3: sentence 4 is missing"),
        ([SENTENCES, SIX], "row 2: the row has 6 cells but the header has 5"),
        ([[*SENTENCES, "notes"], [*SIX, ""]], "row 2: the row has 7 cells but the header has 6"),
        ([["id", *QUIZ, "label"], [*SIX, 1]], "row 2: the row has 7 cells but the header has 8"),
        ([[*QUIZ, "label"], [*SIX, 0]], "row 2: .*labels count from 1"),
        ([[*QUIZ, "label"], [*SIX, 3]], "row 2: the label 3 names no ending"),
        ([[*QUIZ, "label"], [*SIX, 1.5]], "row 2: the label '1.5' names no ending"),
        ([[*QUIZ, "label"], [*SIX, 1], [*SIX, ""]], "row 3: a cloze item with no label, but"),
        ([SENTENCES, FIVE, SENTENCES[::-1], FIVE], "row 3: a new header"),
        ([FIVE, SENTENCES, FIVE, FIVE], "row 2: a new header"),
        ([["text"], [CONTEXT[0]]], "row 2: a story needs at least two sentences"),
        ([["text"], ["Go on. " * 15_000]], "row 2: .*over the limit of 101,000"),
        ([["text"], ["!" * 50_000]], "row 2: .*over the limit of 1,000"),
        ([SENTENCES], "holds no stories"),
    ],
)
def test_a_fault_is_named_with_its_row(read, rows, message):
    with pytest.raises(UserError, match=message) as error:
        read(*rows)
    assert "data.csv" in str(error.value)


def test_titles_blank_rows_and_repeated_headers_are_not_records(read, caplog):
    rows = [["Kite stories", "", "2024"], [], SENTENCES, FIVE, [""] * 5, SENTENCES, FIVE]
    assert read(*rows) == [(STORY, None)] * 2
    assert "row 1: skipped as a title" in caplog.text


def test_an_ignored_column_is_reported(read, caplog):
    assert read([*SENTENCES, "author"], [*FIVE, "Kim"]) == [(STORY, None)]
    assert "ignored the columns 'author'" in caplog.text


def test_words_for_nothing_stay_text(read):
    row = ["NA", "null", "None", "42", "nan"]
    assert read(SENTENCES, row) == [(Story(tuple(row[:4]), "nan"), None)]

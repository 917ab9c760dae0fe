"""The layouts that are recognised by their columns' names."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Layout:
    """The names of a table's columns, by role.

    `a|b` takes the first that the table has, `a,b` takes both, and `a#` takes a1, a2 and so on.
    Case and punctuation do not count.
    """

    context: str = ""  # The story so far. With no ending, its last sentence is the ending.
    text: str = ""  # A whole document, as prose or as a list; with `position`, one sentence.
    endings: str = ""  # The candidates.
    ending: str = ""  # The true ending; with a label, one candidate, which it marks 0 or 1.
    references: str = ""  # Several true endings.
    label: str = "label"
    id: str = "id"
    position: str = ""  # Orders the rows that share an id.
    stem: str = ""  # The words that every candidate begins with.
    after: str = ""  # What follows every candidate.
    asks_for: str = ""  # Whether the candidates are causes or effects.
    marker: str = ""  # A column that only tells this layout from another.

    label_base: int | None = None
    labels_file: str = ""  # Holds a label a line, and is named as the table plus this.
    stem_in_context: bool = False  # The context's unfinished last sentence is the stem.
    has_markup: bool = False  # wikiHow's [header], [title] and [step].
    is_translated: bool = False  # Its files are named for their language.


# A table has the first of these whose text columns it has all of.
BENCHMARKS = {
    "HellaSwag": Layout(
        context="ctx_a", stem="ctx_b", endings="endings", id="ind", label_base=0, has_markup=True
    ),
    "SWAG": Layout(context="sent1", stem="sent2", endings="ending#", label_base=0),
    "XCOPA": Layout(
        context="premise",
        endings="choice#",
        asks_for="question",
        marker="changed",
        id="idx",
        label_base=0,
        is_translated=True,
    ),
    "COPA in SuperGLUE": Layout(
        context="premise", endings="choice#", asks_for="question", id="idx|id", label_base=0
    ),
    "COPA as XML": Layout(
        context="p",
        endings="a#",
        asks_for="asks-for",
        label="most-plausible-alternative",
        label_base=1,
    ),
    "abductive NLI": Layout(
        context="obs1|observation_1",
        endings="hyp#|hypothesis_#",
        after="obs2|observation_2",
        id="story_id",
        label_base=1,
        labels_file="-labels.lst",
    ),
    "CODAH": Layout(
        context="question_propmt",  # As the hub spells it.
        endings="candidate_answers|candidate_answer#",
        label="correct_answer_idx",
        label_base=0,
        stem_in_context=True,
    ),
    "Story Cloze": Layout(
        context="InputSentence#",
        endings="RandomFifthSentenceQuiz#|sentence_quiz#",
        label="AnswerRightEnding",
        marker="AnswerRightEnding",
        id="InputStoryid|story_id|id",
        label_base=1,
    ),
}

DOCUMENT_IDS = "doc_id|document_id|conversation_id|dialogue_id|dialog_id|chat_id|recipe_id"
# Any other table has some of these.
STANDARD = Layout(
    context="sentence#|InputSentence#|context|step#",
    text="text|sentences|steps|messages|conversations|sentence|utterance",
    endings="ending#|RandomFifthSentenceQuiz#|sentence_quiz#|endings",
    ending="ending",
    references="references|reference#",
    label="label|AnswerRightEnding",
    id=f"{DOCUMENT_IDS}|InputStoryid|story_id|id",
    position="position|sentence_index|sentence_number|step_number|turn|turn_index",
)

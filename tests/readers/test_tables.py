"""Users' own tables: documents, items, flags, and what a caller can ask of the readers."""

import csv
import json
import tracemalloc

import numpy as np
import pandas as pd
import pyarrow
import pytest
from pyarrow import parquet

from modeling.errors import UserError
from pipelines.data.readers import ColumnsConfig, ReadOptions, read_documents, read_records
from pipelines.data.readers.contexts import read_contexts
from pipelines.data.records import ClozeItem, Story
from pipelines.data.requests import cloze_item_in, context_in

TEA, TOAST = ("Boil 2 oz. water", "Pour it. Wait.", "Sip it."), ("Cut bread.", "Toast it.")
CONTEXT, ENDINGS = ("Eva ran.", "She led."), ("She won.", "It didn't rain.", 'She said "Yes".')
LONG = [(0, 10, TEA[2]), (1, 1, TOAST[0]), (0, 2, TEA[1]), (1, 2, TOAST[1]), (0, 1, TEA[0])]


def save(folder, rows):
    """Write dicts as JSON Lines, and other rows as CSV."""
    is_json = isinstance(rows[0], dict)
    with (path := folder / f"a.{'jsonl' if is_json else 'csv'}").open("w", newline="") as file:
        if is_json:
            file.writelines(json.dumps(row) + "\n" for row in rows)
        else:
            csv.writer(file).writerows(rows)
    return str(path)


def flags(**columns):
    return ReadOptions(ColumnsConfig(**columns))


def chat(turns):
    spoken = [{"role": "user", "content": turn} for turn in turns]
    return [{"role": "system", "content": "Be brief."}, *spoken]


@pytest.mark.parametrize(
    ("rows", "columns"),
    [
        ([{"steps": TEA}, {"steps": TOAST}], {}),
        ([["sentences"], [list(TEA)], [list(TOAST)]], {}),
        ([{"messages": chat(TEA)}, {"messages": chat(TOAST)}], {}),
        ([["id", "messages"], [1, chat(TEA)], [2, np.array(chat(TOAST))]], {}),
        ([["step0", "step1", "step2"], TEA, [*TOAST, ""]], {}),
        ([["sentence1", "sentence2", "sentence3"], TEA, TOAST], {}),
        ([{f"sentence{n}": s for n, s in enumerate(doc, 1)} for doc in (TEA, TOAST)], {}),
        ([["Steps"], ["Doc ID", "position", "text"], *LONG], {}),
        ([dict(zip(("id", "turn", "utterance"), row, strict=True)) for row in LONG], {}),
        ([["dish", "n", "what"], *LONG], {"id": "dish", "position": "n", "text": "what"}),
        ([["doc_id", "n", "text"], *sorted(LONG)], {"position": "row"}),
        ([{"how": TEA}, {"how": TOAST}], {"text": "method|how"}),
        ([["a", "b", "c"], TEA, [*TOAST, ""]], {"text": "a,b,c"}),
    ],
)
def test_documents_are_the_same_for_every_task(tmp_path, rows, columns):
    path, options = save(tmp_path, rows), flags(**columns)
    assert [story.sentences for story in read_records(path, options)] == [TEA, TOAST]
    documents = read_documents(path, options=options)
    assert [(doc.passages, doc.is_split) for doc in documents] == [(TEA, True), (TOAST, True)]


def test_a_whole_chat_is_the_context_to_continue(tmp_path):
    assert next(read_contexts(save(tmp_path, [{"messages": chat(TEA)}]))).texts == TEA


def test_a_corpus_document_may_be_longer_than_a_story(tmp_path):
    (document,) = read_documents(save(tmp_path, [{"steps": ["Stir. " * 200] * 150}]))
    assert len(document.passages) == 150


COUNTED = [(dish, n, "Stir it. Wait.") for dish in "ab" for n in range(3)]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([["dish", "n", "text"], *COUNTED], "--columns.id 'dish' --columns.position 'n'"),
        ([["doc_id", "n", "text"], *LONG], "--columns.position with the column"),
        ([["id", "position", "text"], *LONG, LONG[0]], "rows 2 and 7 have one id and one position"),
        ([["id", "position", "text"], [1, "cook", "Hi. Go."]], "'cook' in row 2 is not a number"),
    ],
)
def test_a_long_table_is_never_misread(tmp_path, rows, message):
    path = save(tmp_path, rows)
    for read in (read_documents, read_records):
        with pytest.raises(UserError, match=message):
            list(read(path))
    assert len(list(read_documents(path, options=flags(position="none")))) == len(rows) - 1


SECOND, TWO = ClozeItem(CONTEXT, ENDINGS, 2), ClozeItem(CONTEXT, ENDINGS, 1, also_right=(3,))
PROSE, OWN = " ".join(CONTEXT), {"context": "story", "endings": "opt#", "label": "gold"}
OWN_HEADER = ["story", "opt1", "opt2", "opt3", "gold"]


@pytest.mark.parametrize(
    ("rows", "columns", "item"),
    [
        ([{"context": CONTEXT, "endings": ENDINGS, "label": [3, 1]}], {}, TWO),
        ([["context", "endings", "label"], [PROSE, list(ENDINGS), np.array([1, 3])]], {}, TWO),
        ([["context", "endings", "label"], [np.array(CONTEXT), np.array(ENDINGS), 2]], {}, SECOND),
        (
            [["context", "endings", "label"], [list(np.array(CONTEXT)), list(ENDINGS), 2]],
            {},
            SECOND,
        ),
        ([{"context": CONTEXT, "endings": ENDINGS, "label": 1}], {"label_base": 0}, SECOND),
        ([OWN_HEADER, [PROSE, *ENDINGS, 1]], OWN | {"label_base": 0}, SECOND),
        ([OWN_HEADER, [PROSE, *ENDINGS, "[0, 2]"]], OWN, TWO),
        ([OWN_HEADER, [PROSE, *ENDINGS, "[1, 3]"]], OWN, TWO),
        ([OWN_HEADER, [PROSE, *ENDINGS, "b"]], OWN, SECOND),
        ([OWN_HEADER, [PROSE, *ENDINGS, ENDINGS[1]]], OWN, SECOND),
        (
            [{"q": CONTEXT, "a": ending, "ok": ending != ENDINGS[1]} for ending in ENDINGS],
            {"context": "q", "ending": "a", "label": "ok"},
            TWO,
        ),
    ],
)
def test_items(tmp_path, rows, columns, item):
    assert list(read_records(save(tmp_path, rows), flags(**columns))) == [item]


@pytest.mark.parametrize(
    ("label", "message"),
    [
        (2, "from 0 or from 1; say which with --columns.label_base"),
        ("[0, 1, 0]", "names an ending twice"),
        ("[1, 2, 3]", "every ending is marked right"),
        ("D", "names no ending"),
    ],
)
def test_a_label_that_reads_two_ways_or_none(tmp_path, label, message):
    with pytest.raises(UserError, match=f"row 2: .*{message}"):
        list(read_records(save(tmp_path, [OWN_HEADER, [PROSE, *ENDINGS, label]]), flags(**OWN)))


def test_a_file_without_the_flags_columns_says_so_and_keeps_its_layout(tmp_path, caplog):
    rows = [["InputSentence1", "sentence_quiz1", "sentence_quiz2", "AnswerRightEnding"]]
    path = save(tmp_path, [*rows, [PROSE, *ENDINGS[:2], 1]])
    assert next(read_records(path, flags(**OWN, label_base=0))).ending == ENDINGS[0]
    assert "has no column for --columns.context story" in caplog.text


PAIRS = [
    ["context", "ending", "label", "shop"],
    *([PROSE, "It sank.", 0, "x"], ["I sat.", "I ate.", 1, "y"]),
    *([PROSE, "She won.", 1, "x"], ["I sat.", "I flew.", 0, "y"]),
]


def test_pair_rows_join_by_context_and_no_wrong_ending_becomes_text(tmp_path):
    path = save(tmp_path, PAIRS)
    assert list(read_records(path)) == [
        ClozeItem(CONTEXT, ("It sank.", "She won."), 2),
        ClozeItem(("I sat.",), ("I ate.", "I flew."), 1),
    ]
    assert [doc.passages[-1] for doc in read_documents(path)] == ["She won.", "I ate."]
    with pytest.raises(UserError, match="row 2: no row with this context has the label 1"):
        list(read_records(save(tmp_path, PAIRS[:3])))


def test_references_are_kept(tmp_path):
    path = save(tmp_path, [{"context": CONTEXT, "references": ENDINGS}])
    assert list(read_records(path)) == [Story(CONTEXT, ENDINGS[0], references=ENDINGS)]
    assert next(read_documents(path)).references == ENDINGS
    article = save(tmp_path, [{"text": PROSE, "references": ["Lee, 1990."]}])
    assert next(read_documents(article)).passages == (PROSE,)


def test_a_json_array_is_streamed_across_its_chunks(tmp_path):
    texts = [f"Cup {n} fell. " * (n % 7 + 1) + "]" for n in range(4000)]
    pd.DataFrame({"text": texts}).to_json(path := tmp_path / "a.json", orient="records")
    assert [doc.passages[0] for doc in read_documents(str(path))] == texts


@pytest.mark.parametrize("read", [read_records, read_contexts, read_documents])
def test_columns_are_kept_and_bad_rows_listed_on_request(tmp_path, read):
    def run(path, **asked):
        return list(read(path, options=ReadOptions(**asked)))

    good = {"text": PROSE, "tags": {"a": [1]}}
    lines = [json.dumps(good), "{broken", '{"text": true}', "[]", json.dumps(good)]
    (path := tmp_path / "b.jsonl").write_text("\n".join(lines))
    with pytest.raises(UserError, match="row 2"):
        run(str(path))
    found = run(str(path), keep_columns=True, bad_rows=(bad := []))
    assert [record.columns for record in found] == [{"tags": {"a": [1]}}] * 2
    assert sorted(row.place.number for row in bad) == [2, 3, 4]

    table = save(tmp_path, [*PAIRS, ["Short."]])
    found = run(table, keep_columns=True, bad_rows=(bad := []))
    assert found[1].columns == {"shop": "y"}
    assert [row.place.number for row in bad] == [6]
    assert run(table, bad_rows=[])[0].columns is None


def test_a_bad_row_of_a_long_table_takes_its_document_with_it(tmp_path):
    path = save(tmp_path, [["id", "position", "text"], *LONG, [0, 3, ""]])
    (story,) = read_records(path, ReadOptions(bad_rows=(bad := [])))
    assert story.sentences == TOAST
    assert [row.place.number for row in bad] == [2, 4, 6, 7]


@pytest.mark.parametrize(
    "row",
    [
        {"context": np.array(CONTEXT), "endings": ENDINGS, "label": 0, "answer": "x"},
        {"Text": PROSE, "context": None, "endings": ENDINGS},
        {"messages": chat(CONTEXT), "endings": list(ENDINGS)},
        {"sentence1": CONTEXT[0], "sentence2": CONTEXT[1], "sentence3": np.nan, "endings": ENDINGS},
    ],
)
def test_a_request_has_the_layouts_of_a_file(row):
    item = cloze_item_in(row | {"id": np.int64(7)})
    assert (item, item.id) == (ClozeItem(CONTEXT, ENDINGS), "7")


def test_a_request_takes_flags_and_running_text():
    assert context_in({"body": PROSE, "endings": []}, flags(text="body")).texts == (PROSE,)


@pytest.mark.parametrize("in_a_list", [False, True])
def test_a_cell_repeated_in_parquet_is_never_held_many_times(tmp_path, in_a_list):
    cells = pyarrow.DictionaryArray.from_arrays([0] * 256, ["a " * 1_000_000])
    column = pyarrow.ListArray.from_arrays([0, 256], cells) if in_a_list else cells
    path = tmp_path / "a.parquet"
    parquet.write_table(pyarrow.table({"text": column}), path, store_schema=False)
    tracemalloc.start()
    try:
        with pytest.raises(UserError, match="row 1: the row is over the limit of 1,000,000"):
            list(read_records(str(path)))
        assert tracemalloc.get_traced_memory()[1] < 30e6
    finally:
        tracemalloc.stop()

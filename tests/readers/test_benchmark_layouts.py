"""The layouts of public benchmarks, with model-written items."""

import json

import pytest

from modeling.errors import UserError
from pipelines.data.readers import ReadOptions, read_records
from pipelines.data.records import ClozeItem

CHOICES = ["fills it.", "sings to it."]
KETTLE = ClozeItem(("A man takes a kettle.",), ("He fills it.", "He sings to it."), 1)
COPA = {"premise": "The cup broke.", "choice1": "It was blue.", "choice2": "I dropped it."}
CAUSE = ClozeItem(("The cup broke because",), ("it was blue.", "I dropped it."), 2)
ANLI = {"obs1": "Al left.", "obs2": "He got wet.", "hyp1": "It rained.", "hyp2": "He sang."}
FILES = {
    "hellaswag.jsonl": (
        {"ctx_a": "A man takes a kettle.", "ctx_b": "he", "endings": CHOICES, "label": "0"},
        KETTLE,
    ),
    "wikihow.jsonl": (
        {"ctx_a": "[header] How to nap [title] Lie down. [step] Rest.", "ctx_b": ""}
        | {"endings": ["[substeps] Sleep.", "Run."], "label": ""},
        ClozeItem(("How to nap.", "Lie down.", "Rest."), ("Sleep.", "Run.")),
    ),
    "swag.csv": (
        ",sent1,sent2,gold-source,ending0,ending1,label\n"
        "0,A man takes a kettle.,He,gold,fills it.,sings to it.,0",
        KETTLE,
    ),
    "codah.tsv": (
        "o\tA man takes a kettle. He\tfills it.\tsings to it.\tnaps.\tsinks.\t0.0\t",
        ClozeItem(KETTLE.context, (*KETTLE.endings, "He naps.", "He sinks."), 1),
    ),
    "superglue.jsonl": (COPA | {"question": "cause", "label": 1, "idx": 0}, CAUSE),
    "hidden.jsonl": (
        COPA | {"question": "effect", "label": -1},
        ClozeItem(("The cup broke therefore",), CAUSE.endings),
    ),
    "copa.xml": (
        '<?xml version="1.0"?><!DOCTYPE copa-corpus SYSTEM "copa.dtd"><copa-corpus>'
        '<item id="1" asks-for="cause" most-plausible-alternative="2"><p>The cup broke.</p>'
        "<a1>It was blue.</a1><a2>I dropped it.</a2></item></copa-corpus>",
        CAUSE,
    ),
    "val.it.jsonl": (
        {"premise": "Pioveva.", "choice1": "I cani dormivano.", "choice2": "Uscì il sole."}
        | {"question": "effect", "label": 0, "changed": False},
        ClozeItem(("Pioveva quindi",), ("i cani dormivano.", "uscì il sole."), 1),
    ),
}


@pytest.mark.parametrize("name", FILES)
def test_an_item_becomes_a_context_and_what_follows_it(tmp_path, name):
    content, item = FILES[name]
    text = content if isinstance(content, str) else json.dumps(content)
    (tmp_path / name).write_text(text, encoding="utf-8")
    assert list(read_records(str(tmp_path / name))) == [item]


def test_abductive_items_take_their_labels_from_the_file_beside_them(tmp_path, caplog):
    (tmp_path / "dev.jsonl").write_text("\n".join([json.dumps(ANLI), "{", json.dumps(ANLI)]))
    (labels := tmp_path / "dev-labels.lst").write_text("1\n1\n2\n")
    endings = "It rained. He got wet.", "He sang. He got wet."
    found = list(read_records(str(tmp_path), ReadOptions(bad_rows=[])))
    assert found == [ClozeItem(("Al left.",), endings, label) for label in (1, 2)]
    assert not caplog.text
    for wrong in ("1\n", "1\n1\n2\n2\n"):
        labels.write_text(wrong)
        with pytest.raises(UserError, match="does not have one label for each row"):
            list(read_records(str(tmp_path), ReadOptions(bad_rows=[])))

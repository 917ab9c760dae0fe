"""What an earlier release stored about text that is now split or folded otherwise."""

import shutil

import numpy as np
import pytest

from pipelines.data import tokenizer
from pipelines.data.corpus import shards
from pipelines.data.corpus.shards import Corpus, CorpusConfig
from pipelines.data.fingerprints import fingerprint
from pipelines.data.overlap import SeenData
from pipelines.data.readers import split_sentences
from pipelines.data.readers.sentencizer import old_sentences
from pipelines.data.records import ClozeItem
from pipelines.data.sketches import Sketches
from pipelines.tasks.cloze.items import LabelledItems
from tests.support import write_rows

# Each as spaCy's sentencizer cut it.
OLD_SPLITS = [
    ["The raft went out.", "A storm came up.", '"It is gone!"', "cried the girl."],
    ["Eva abrió la puerta. ¿", "Quién estaba allí? ¡", "No había nadie!"],
    ["We drove to town.", "The shop was shut.", "It opens at 9 a.m. We went home."],
]


@pytest.mark.parametrize("old", OLD_SPLITS)
def test_sketches_do_not_depend_on_the_splitter(old):
    new = split_sentences(" ".join(old).replace("¿ ", "¿").replace("¡ ", "¡"))
    assert new != old
    assert Sketches.of([old], [0]).hashes.tolist() == Sketches.of([new], [0]).hashes.tolist()


@pytest.mark.parametrize("old", OLD_SPLITS)
def test_a_key_alone_finds_a_story_whose_ending_now_starts_elsewhere(old):
    *context, ending = split_sentences(" ".join(old))
    items = [
        ClozeItem(tuple(sentences), (ending, "It snowed."), 1)
        for sentences in (context, [context[0], "Then something else happened."])
    ]
    keys = Sketches.of_keys([fingerprint(*old[:-1])])
    overlap = LabelledItems("items", items).overlap(SeenData(keys, keys))
    assert overlap.trained.tolist() == overlap.chosen.tolist() == [True, False]


@pytest.mark.parametrize("old", OLD_SPLITS)
def test_an_earlier_release_s_run_gets_its_sentences(old):
    assert old_sentences(" ".join(old).replace("¿ ", "¿").replace("¡ ", "¡")) == old


def test_an_upgrade_changes_a_digest_only_if_the_tokens_are_made_anew_and_differ(
    tmp_path, monkeypatch, empty_cache
):
    source = str(write_rows(tmp_path / "corpus.jsonl", [{"text": "Bo ran. We stopped. It fell."}]))
    before = Corpus(source, CorpusConfig()).identity
    monkeypatch.setattr(shards, "version", lambda _: "99")
    assert Corpus(source, CorpusConfig()).identity == before
    monkeypatch.setattr(tokenizer, "split_sentences", lambda text, _: text.split(" ", 2))
    assert Corpus(source, CorpusConfig()).identity == before
    shutil.rmtree(empty_cache)
    assert Corpus(source, CorpusConfig()).identity != before


def test_a_corrected_file_of_labels_is_read_again(tmp_path):
    row = {"obs1": "Bo went out.", "hyp1": "It rained.", "hyp2": "He swam.", "obs2": "He got wet."}
    source, middles = str(write_rows(tmp_path / "dev.jsonl", [row])), []
    for label in "12":
        (tmp_path / "dev-labels.lst").write_text(label)
        ((_, sentences),) = Corpus(source, CorpusConfig()).documents(np.ones(1, bool))
        middles.append(sentences[1].tokens[1])
    assert middles == ["rained", "swam"]

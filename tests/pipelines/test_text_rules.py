"""What an earlier release stored about text that is now split or folded otherwise."""

import pytest

from modeling.errors import UserError
from pipelines.data import tokenizer
from pipelines.data.corpus.shards import CorpusConfig
from pipelines.data.corpus.subsets import CorpusSubset
from pipelines.data.fingerprints import fingerprint
from pipelines.data.overlap import SeenData
from pipelines.data.readers import split_sentences
from pipelines.data.records import ClozeItem
from pipelines.data.sketches import Sketches
from pipelines.results import DataSummary
from pipelines.runs.resume import TEXT_RULES, digests_of, require_unchanged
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


@pytest.mark.parametrize(
    ("row", "resumes"),
    [
        ({"context": ["Zo\u00eb left.", "It rained."], "ending": "She ran."}, True),
        ({"context": ["Zoe\u0308 left.", "It rained."], "ending": "She ran."}, False),
        ({"text": '"Stop!" said Bo. We stopped.'}, False),
    ],
)
def test_other_rules_stop_only_the_runs_whose_text_they_touch(row, resumes, tmp_path, monkeypatch):
    source = str(write_rows(tmp_path / "corpus.jsonl", [row]))

    def inputs():
        summary = DataSummary()
        subset = CorpusSubset.read(source, "train", CorpusConfig(), summary)
        summary.datasets["train"] = subset.dataset()
        return digests_of(summary)

    now = inputs()
    monkeypatch.setattr(tokenizer, "RULES_VERSION", 1)
    before = inputs()
    del before[TEXT_RULES]  # Earlier releases stored none.
    if resumes:
        require_unchanged(now, before, "1")
    else:
        with pytest.raises(UserError, match="other rules for sentences and tokens"):
            require_unchanged(now, before, "1")
    with pytest.raises(UserError, match="the train data changed since"):
        require_unchanged(now, now | {"train data": "other"}, "1")

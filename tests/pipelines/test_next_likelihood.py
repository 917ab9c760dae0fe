"""What a next-sentence model offers to the cloze task."""

import math
from collections import Counter

import pytest

from modeling.errors import UserError
from modeling.seq2seq.objective import log_likelihoods
from pipelines.data.corpus.encoding import item_pairs
from pipelines.data.corpus.sequences import Item, Sentence
from pipelines.data.corpus.shards import Corpus, CorpusConfig
from pipelines.results import Regime
from pipelines.store.model_folder import load_model
from pipelines.tasks.next.likelihood import reference_contexts
from tests.support import CPU, FIXTURES, write_rows

CONTEXTS = [["It rained .", "She left ."], [], ["He sent the letter ."], []]
ENDINGS = [["She ran .", "He slept in the house ."], ["She ran ."], ["Oh"], ["Oh", "She ran ."]]


def stored(name):
    return load_model(FIXTURES / name, CPU)


def plain(model, context, ending):
    (stage,) = model.system.stages
    _, pairs = item_pairs(stage, [Item(0, context, Sentence(ending.split()))], model.vocabularies)
    return log_likelihoods(model.networks["text"], pairs)[0]


def test_likelihoods_equal_those_of_single_pairs_and_of_the_mean_over_references():
    predictor = stored("v1/models/t1-t2-attention")
    model = predictor.model
    references = reference_contexts(
        *model.system.stages, model.networks["text"], model.vocabularies
    )
    assert len(Counter(tuple(reference.tokens) for (reference,) in references)) > 8
    found = predictor.log_likelihoods(CONTEXTS, ENDINGS)
    for context, endings, row in zip(CONTEXTS, ENDINGS, found, strict=True):
        read = [[Sentence(context[-1].split())]] if context else references
        for ending, (score, tokens) in zip(endings, row, strict=True):
            mean = sum(math.exp(plain(model, reference, ending)) for reference in read) / len(read)
            assert score == pytest.approx(math.log(mean), abs=1e-4)
            assert tokens == len(ending.split()) + 1
    assert predictor.log_likelihoods([], []) == []


def test_a_model_of_events_scores_endings_through_its_parser():
    found = stored("v2/models/e1-e2-t2").log_likelihoods(CONTEXTS, ENDINGS)
    assert list(map(len, found)) == list(map(len, ENDINGS))
    assert all(-math.inf < score < 0 < tokens for row in found for score, tokens in row)


def test_a_baseline_has_no_likelihood_and_an_older_folder_counts_as_stories_only():
    baseline = stored("v1/models/most-common")
    with pytest.raises(UserError, match="most-common is a baseline"):
        baseline.log_likelihoods(CONTEXTS, ENDINGS)
    assert baseline.training_regime == Regime.STORIES_ONLY


def test_a_corpus_has_the_regime_of_its_files_whatever_shards_it_shares(tmp_path):
    story = {"sentence1": "Mia ran.", "sentence2": "She fell."}
    item = {"context": ["Mia ran."], "endings": ["She fell.", "It flew."], "label": 1}
    text = {"text": "Mia ran. She fell."}
    corpora = [
        Corpus(write_rows(tmp_path / f"{number}.jsonl", [row]), CorpusConfig())
        for number, row in enumerate([text, story, item])
    ]
    assert [corpus.regime for corpus in corpora] == list(Regime)
    assert corpora[1].identity == corpora[2].identity
    assert Corpus(str(tmp_path), CorpusConfig()).regime == Regime.CLOZE_LABELLED

"""The ranker's softmax, labelled items, pooled endings and the regressions."""

from dataclasses import replace

import pytest
import torch
from torch.nn import functional

from modeling.cloze.config import ScorerConfig
from modeling.cloze.examples import PADDING, Examples
from modeling.cloze.negatives import NegativeSampler, NegativesConfig
from modeling.cloze.ngrams import NgramScorer
from modeling.cloze.objective import ClozeObjective, validate
from modeling.cloze.regression import solve
from modeling.cloze.vector_scorer import VectorScorer
from modeling.training.checkpoints import Checkpoints
from modeling.training.loop import TrainingConfig, train
from tests.support import topical_data

DATA = topical_data()


def scorer_of(kind):
    torch.manual_seed(0)
    return VectorScorer(ScorerConfig(kind, hidden_size=32), 8)


def logits_of(scorer, context, endings):
    return scorer.score(DATA.vectors, Examples(context[None], endings[None]))[0]


def test_the_ranker_s_loss_is_two_softmaxes_with_no_true_ending_among_the_wrong():
    scorer, negatives = scorer_of("ranker"), NegativesConfig(random=0, backward=4, shared=300)
    objective = ClozeObjective(scorer, DATA, negatives, 20, 0, "softmax")
    batch, expected = objective.batches(0)[1], []
    assert len(batch.shared.unique()) == 300
    assert torch.isin(batch.endings[:, 0], batch.shared).any()
    for context, endings in zip(batch.context, batch.endings, strict=True):
        others = torch.cat([endings[:1], batch.shared[batch.shared != endings[0]]])
        both = (logits_of(scorer, context, rows).log_softmax(0)[0] for rows in (others, endings))
        expected.append(-sum(both))
    torch.testing.assert_close(objective.loss(batch), torch.stack(expected).mean())


def test_the_ranker_learns(tmp_path):
    scorer, config = scorer_of("ranker"), TrainingConfig("adam", 0.01, batch_size=50, epochs=4)
    objective = ClozeObjective(scorer, DATA, NegativesConfig(0, shared=99), 50, 0, "softmax")
    *_, last = train(scorer, objective, config, 0, Checkpoints(tmp_path))
    assert last.validation.score > 0.9


@pytest.mark.parametrize("loss", ["binary", "softmax"])
def test_the_padding_of_labelled_items_adds_nothing_to_the_loss(loss):
    scorer = scorer_of("gru")
    items = Examples.of([[0, 1], [5, 6]], [[2, 3, 4], [7, 8]])
    objective = ClozeObjective(scorer, replace(DATA, stories=items), NegativesConfig(), 2, 0, loss)
    rows = [logits_of(scorer, items.context[n], items.endings[n, : 3 - n]) for n in range(2)]
    expected = -torch.stack([row.log_softmax(0)[0] for row in rows]).mean()
    if loss == "binary":
        labels = torch.tensor([1.0, 0, 0, 1, 0])
        expected = functional.binary_cross_entropy_with_logits(torch.cat(rows), labels)
    torch.testing.assert_close(objective.loss(*objective.batches(0)), expected)


def test_a_story_draws_from_its_own_pool_or_else_at_random():
    pool = torch.full((400, 2), PADDING)
    pool[0] = torch.tensor([1, 2])
    data = replace(DATA, pools={"antonym": pool})
    drawn = NegativeSampler(data, NegativesConfig(random=0, antonym=2), 0).for_epoch(0).endings
    assert sorted(drawn[0, 1:].tolist()) == [1, 2]
    assert torch.isin(drawn[1:], DATA.stories.endings).all()
    assert (drawn[:, 1:] != drawn[:, :1]).all()


def test_the_cosine_is_that_of_the_ending_and_the_mean_context():
    items, vectors = Examples.of([[0, 1, 2], [7]], [[3, 9], [8, 4]]), DATA.vectors
    means = torch.stack([vectors[:3].mean(0), vectors[7]])
    expected = functional.cosine_similarity(means[:, None], vectors[items.endings], -1)
    torch.testing.assert_close(scorer_of("cosine").score(vectors, items), expected)


def test_the_linear_scorer_needs_the_story_here_and_finds_it():
    scorer = scorer_of("linear")
    solve(scorer, DATA.vectors, NegativeSampler(DATA, NegativesConfig(2), 0).for_epoch(0), 1)
    assert validate(scorer, DATA).score > 0.9


def test_the_ngram_scorer_learns_a_word_and_ignores_the_story():
    sentences = ["A.", "He was glad.", "He was sad.", "We are glad.", "We are sad.", "glad", "sad"]
    scorer = NgramScorer()
    solve(scorer, sentences, Examples.of([[0], [0]], [[1, 2], [3, 4, 2]]), 1)
    first, other = scorer.score(sentences, Examples.of([[0], [2]], [[5, 6], [5, 6]]))
    assert first[0] > first[1]
    assert torch.equal(first, other)


def test_without_filling_a_story_gets_the_kinds_that_it_has_or_else_one_random_ending():
    pool = torch.full((len(DATA.stories), 1), PADDING)
    pool[0] = 7
    data = replace(DATA, pools={"antonym": pool, "negated": torch.full_like(pool, PADDING)})
    config = NegativesConfig(random=0, antonym=1, negated=1, fill=False)
    drawn = NegativeSampler(data, config, 0).for_epoch(0).endings
    assert drawn[0, 1:].tolist() == [7, PADDING]
    assert (drawn[1:, 2] == PADDING).all() and torch.isin(drawn[1:, 1], drawn[:, 0]).all()

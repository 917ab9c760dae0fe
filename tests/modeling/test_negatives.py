import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.nn import functional

from modeling.cloze import negatives
from modeling.cloze.examples import PADDING, ClozeTensors, Examples
from modeling.cloze.negatives import NegativeSampler, NegativesConfig, draw_unlike, mean_shift
from modeling.errors import UserError
from tests.support import topical_data

MIX = NegativesConfig(random=2, backward=2, near=2)
rows = st.integers(0, 11)
stories = st.lists(st.tuples(st.lists(rows, min_size=1, max_size=5), rows), min_size=2, max_size=9)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(stories.filter(lambda drawn: len({ending // 2 for _, ending in drawn}) > 1))
def test_a_sampled_ending_is_never_worded_like_the_true_one(drawn):
    examples = Examples.of([context for context, _ in drawn], [[ending] for _, ending in drawn])
    fingerprints = torch.arange(12) // 2
    data = ClozeTensors(torch.eye(12), fingerprints, examples, examples, torch.zeros(len(drawn)))
    endings = NegativeSampler(data, MIX, seed=0).for_epoch(0).endings
    assert endings.shape == (len(drawn), 7)
    assert torch.equal(endings[:, :1], examples.endings)
    assert (endings != PADDING).all()
    assert (fingerprints[endings[:, 1:]] != fingerprints[endings[:, :1]]).all()


def test_draws_follow_the_seed_and_change_every_epoch():
    data = topical_data()

    def draw(seed, epoch):
        return NegativeSampler(data, MIX, seed).for_epoch(epoch).endings

    assert torch.equal(draw(0, 1), draw(0, 1))
    for other in (draw(0, 2), draw(1, 1)):
        assert (draw(0, 1) != other)[:, 1:].float().mean(0).min() > 0.6


def test_random_endings_are_even_over_the_other_stories():
    drawn = draw_unlike(np.array([5, 9, 5, 1]), 9000, np.random.default_rng(0))
    shares = [np.bincount(row, minlength=4) / 9000 for row in drawn]
    assert shares[0] == pytest.approx([0, 1 / 2, 0, 1 / 2], abs=0.02)
    assert shares[1] == pytest.approx([1 / 3, 0, 1 / 3, 1 / 3], abs=0.02)


def test_stories_that_all_end_alike_are_refused():
    with pytest.raises(UserError, match="at least two must end differently"):
        draw_unlike(np.array([3, 3]), 1, np.random.default_rng(0))


def test_backward_endings_are_the_storys_own_sentences_without_repeats():
    data = topical_data()
    drawn = NegativeSampler(data, NegativesConfig(random=0, backward=4), 0).for_epoch(0)
    assert torch.equal(drawn.endings[:, 1:].sort().values, data.stories.context)


def test_near_endings_found_in_blocks_equal_those_of_the_full_matrix(monkeypatch):
    monkeypatch.setattr(negatives, "SIMILARITY_BLOCK", 400 * 7)
    data = topical_data()
    drawn = NegativeSampler(data, NegativesConfig(random=0, near=3, neighbours=3), 0).for_epoch(0)
    topics = functional.normalize(data.vectors[data.stories.context].mean(1))
    nearest = (topics @ topics.T).fill_diagonal_(-1).topk(3).indices
    expected = data.stories.endings[nearest, 0]
    assert torch.equal(drawn.endings[:, 1:].sort().values, expected.sort().values)


def test_many_stories_are_searched_for_near_endings_in_equal_parts(monkeypatch):
    monkeypatch.setattr(negatives, "SEARCHED_STORIES", 150)
    data = topical_data()
    drawn = NegativeSampler(data, NegativesConfig(random=0, near=3, neighbours=3), 0).for_epoch(0)
    topics = functional.normalize(data.vectors[data.stories.context].mean(1))
    together = torch.block_diag(*(torch.ones(size, size) for size in (134, 133, 133)))
    similarity = (topics @ topics.T).masked_fill(together == 0, -1).fill_diagonal_(-1)
    expected = data.stories.endings[similarity.topk(3).indices, 0]
    assert torch.equal(drawn.endings[:, 1:].sort().values, expected.sort().values)


def test_the_shift_is_the_mean_of_wrong_minus_right():
    vectors = torch.tensor([[1.0], [4.0], [10.0], [20.0], [40.0]])
    items = Examples.of([[0], [0]], [[0, 1], [2, 3, 4]])
    assert mean_shift(vectors, items, torch.tensor([0, 2])).item() == ((4 - 1) + (15 - 40)) / 2


def test_only_the_shifted_ending_is_moved():
    data = topical_data()
    data = ClozeTensors(**vars(data) | {"shift": torch.full((8,), 2.0)})
    wrong = NegativeSampler(data, NegativesConfig(random=1, shifted=1), 0)
    endings = wrong.for_epoch(0).endings
    assert torch.equal(endings[:, 2], endings[:, 0])
    assert wrong.offsets()[:, 0].tolist() == [0, 0, 2]

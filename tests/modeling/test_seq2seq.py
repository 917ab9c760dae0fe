import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn

from benchmarks.plain.seq2seq import plain_loss
from modeling.kernels import cross_entropy, run_lstm
from modeling.kernels.lstm import run_torch_lstm
from modeling.seq2seq import grammars
from modeling.seq2seq.objective import log_likelihoods, target_counts
from modeling.seq2seq.softmax import Softmax
from modeling.text.batches import EpochBatches, PackedTokens, Pairs, Spans
from modeling.text.vocabulary import END, FIRST_WORD
from tests.modeling.sequences import (
    NETWORKS,
    WORDS,
    distribution,
    generate,
    network,
    random_pairs,
    reversal,
)
from tests.support import CPU


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def gradients(module, loss, *inputs):
    return loss, torch.autograd.grad(loss, [*module.parameters(), *inputs])


def test_the_packed_lstm_gives_torchs_outputs_and_gradients():
    lstm = nn.LSTM(3, 4).double()
    layout = PackedTokens.of(Spans.of([[1] * length for length in (2, 5, 1, 5, 3)]), CPU)
    inputs, *state = (torch.randn(*s).double().requires_grad_() for s in ((16, 3), (5, 4), (5, 4)))
    weights = torch.randn(26, 4).double()

    def outcome(run):
        states, final = run(lstm, inputs, layout, state)
        return gradients(lstm, (torch.cat([states, *final]) * weights).sum(), inputs, *state)

    torch.testing.assert_close(outcome(run_lstm), outcome(run_torch_lstm))


@pytest.mark.parametrize("name", ["full", "attention", "pointer"])
def test_the_packed_and_chunked_loss_is_the_plain_padded_one(name, monkeypatch):
    monkeypatch.setitem(cross_entropy.SCORING_LOGITS, "cpu", 7 * WORDS)
    monkeypatch.setitem(cross_entropy.TRAINING_LOGITS, "cpu", 7 * WORDS)
    model, batch = (
        network(**NETWORKS[name] | {"output": "full"}).double(),
        random_pairs(9).batch(CPU),
    )
    torch.testing.assert_close(
        gradients(model, model.loss(batch)), gradients(model, plain_loss(model, batch))
    )


@pytest.mark.parametrize("name", NETWORKS)
@pytest.mark.parametrize("rows", [7, 1000])
def test_bfloat16_gives_nearly_the_same_gradients_and_scores(name, rows, monkeypatch):
    monkeypatch.setitem(cross_entropy.TRAINING_LOGITS, "cpu", rows * WORDS)
    model, pairs = network(**NETWORKS[name]), random_pairs(9)

    def outcome(narrow):
        with torch.autocast("cpu", torch.bfloat16, enabled=narrow):
            loss = model.loss(pairs.batch(CPU))
            found = generate(model, pairs.source, grammars.TEXT, beam_size=3, max_tokens=4)
        return gradients(model, loss), [best.log_probability for (best,) in found]

    exact, narrow = outcome(False), outcome(True)
    torch.testing.assert_close(narrow, exact, rtol=0.05, atol=0.005)
    assert narrow[1] != exact[1]


def test_the_adaptive_softmax_is_torchs():
    ours = Softmax(256, 40, (8, 20)).double()
    theirs = nn.AdaptiveLogSoftmaxWithLoss(256, 40, [8, 20], head_bias=True).double()
    theirs.head = ours.head
    theirs.tail = nn.ModuleList(map(nn.Sequential, ours.narrowings, ours.tails))
    states, targets = torch.randn(50, 256).double().requires_grad_(), torch.randint(40, (50,))
    expected = theirs(states, targets)
    torch.testing.assert_close(ours.distribution(states), theirs.log_prob(states))
    torch.testing.assert_close(distribution(ours, states), theirs.log_prob(states))
    torch.testing.assert_close(ours.log_probability(states, targets), expected.output)
    torch.testing.assert_close(
        gradients(ours, ours.loss(states, targets) / 50, states),
        gradients(ours, expected.loss, states),
    )


@pytest.mark.parametrize("count", [1, 3, 12])
@torch.no_grad()
def test_the_best_tokens_are_those_of_the_whole_distribution(count):
    layer, states = Softmax(16, 40, (8, 20)), 8 * torch.randn(200, 16)
    banned = torch.rand(200, FIRST_WORD) < 0.5
    whole = distribution(layer, states)
    whole[:, :FIRST_WORD][banned] = -torch.inf
    scores, tokens = layer.topk(states, count, banned)
    torch.testing.assert_close(scores, whole.topk(count).values)
    torch.testing.assert_close(scores, whole.gather(1, tokens))
    assert (tokens >= 20).any()


@torch.no_grad()
def test_an_untrained_output_is_the_unigram_model():
    pairs, layer = random_pairs(30), Softmax(16, WORDS, (8, 12))
    counts = target_counts(pairs, WORDS)
    assert counts.tolist() == np.bincount(pairs.target.tokens, minlength=WORDS).tolist()
    layer.start_from(counts)
    expected = (counts + 1) / (counts + 1).sum()
    torch.testing.assert_close(distribution(layer, torch.zeros(1, 16))[0].exp(), expected)


@pytest.mark.parametrize("name", NETWORKS)
def test_padding_and_batch_mates_do_not_change_a_score(name):
    model, pairs = network(**NETWORKS[name]), random_pairs(12)
    alone = [log_likelihoods(model, pairs[row : row + 1])[0] for row in range(12)]
    assert log_likelihoods(model, pairs) == pytest.approx(alone, abs=1e-4)


@pytest.mark.slow(reason="300 training steps for each network")
@pytest.mark.parametrize("name", NETWORKS)
def test_each_network_learns_to_reverse(name, tmp_path):
    model, held_out = reversal(tmp_path, **NETWORKS[name])
    found = generate(model, held_out.source, grammars.TEXT)
    targets = np.split(held_out.target.tokens, held_out.target.starts[1:])
    hits = [best.tokens == target.tolist() for (best,), target in zip(found, targets, strict=True)]
    assert np.mean(hits) > 0.9


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.integers(1, 70), st.integers(1, 20), st.booleans())
def test_an_epoch_holds_each_pair_once(count, size, by_length):
    epoch = EpochBatches(random_pairs(count), size, by_length, np.random.default_rng(0), CPU)
    assert sorted(epoch.rows[epoch.rows >= 0].tolist()) == list(range(count))
    assert len(epoch) == -(-count // size)
    assert all(1 <= len(batch) <= size for batch in epoch)


def test_a_batch_by_length_mixes_four_groups_of_like_length():
    targets = Spans.of([END] * (1 + row % 40) for row in range(640))
    epoch = EpochBatches(Pairs(targets, targets), 16, True, np.random.default_rng(0), CPU)
    for rows in epoch.rows:
        groups = targets.lengths[rows].reshape(4, 4)
        assert (groups == groups[:, :1]).all()
        assert ((groups[:, 0] - 1) // 10).tolist() == [0, 1, 2, 3]

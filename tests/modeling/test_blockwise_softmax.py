"""The forms that go by blocks of words, against torch's own over the whole vocabulary."""

import pytest
import torch
from torch import nn
from torch.nn import functional

from modeling.devices import mixed_precision
from modeling.kernels import log_softmax, topk_log_probs
from modeling.kernels.softmax import BLOCK_WORDS, MAX_BLOCKWISE_K, MIN_BF16_ROWS
from modeling.seq2seq.softmax import Softmax
from modeling.text.vocabulary import FIRST_WORD

WORDS = 3 * BLOCK_WORDS + 2  # The last block has fewer words than a beam.


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.mark.parametrize("count", [1, 5, MAX_BLOCKWISE_K, MAX_BLOCKWISE_K + 1])
@pytest.mark.parametrize("rows", [0, 1, 30])
@torch.no_grad()
def test_the_likeliest_words_are_those_of_the_whole_softmax(count, rows):
    layer, states = nn.Linear(12, WORDS), torch.randn(rows, 12) * 20
    layer.bias[[0, 1, -1]] += 30
    banned = torch.rand(rows, FIRST_WORD) < 0.5
    plain = layer(states).log_softmax(1)
    torch.testing.assert_close(log_softmax(layer, states), plain, atol=1e-4, rtol=0)
    plain[:, :FIRST_WORD].masked_fill_(banned, -torch.inf)
    scores, tokens = topk_log_probs(layer, states, count, banned)
    torch.testing.assert_close(scores, plain.topk(count).values, atol=1e-4, rtol=0)
    torch.testing.assert_close(plain.gather(1, tokens), scores, atol=1e-4, rtol=0)
    assert all(len(set(row)) == count for row in tokens.tolist())


@pytest.mark.parametrize("rows", [1, MIN_BF16_ROWS])
@torch.no_grad()
def test_so_they_are_in_bfloat16_where_the_cpu_has_it(rows):
    layer, states = nn.Linear(12, WORDS), torch.randn(rows, 12) * 3
    with mixed_precision(states.device, "mixed"):
        plain = layer(states).float().log_softmax(1)
        scores, tokens = topk_log_probs(layer, states, 5)
    rounding = {"atol": 0.07, "rtol": 0}  # One step of bfloat16, for logits under 16.
    torch.testing.assert_close(scores, plain.topk(5).values, **rounding)
    torch.testing.assert_close(plain.gather(1, tokens), scores, **rounding)


def test_a_wide_cluster_is_searched_as_the_whole_distribution_is():
    output, states = Softmax(16, WORDS, [10]), torch.randn(30, 16) * 20
    plain = output.distribution(states).topk(5)  # A gradient is wanted, so there are no blocks.
    with torch.no_grad():
        scores, tokens = output.topk(states, 5, torch.zeros(30, FIRST_WORD, dtype=torch.bool))
    assert torch.equal(tokens, plain.indices) and (tokens > BLOCK_WORDS).any()
    torch.testing.assert_close(scores, plain.values.detach(), atol=1e-4, rtol=0)


def test_the_loss_and_its_gradients_are_torchs():
    output, states = Softmax(16, WORDS, []), torch.randn(30, 16, requires_grad=True)
    targets, inputs = torch.randint(WORDS, (30,)), [states, *output.parameters()]
    plain = functional.cross_entropy(output.head(states), targets, reduction="sum")
    loss = output.loss(states, targets)
    torch.testing.assert_close(loss, plain)
    torch.testing.assert_close(*(torch.autograd.grad(x, inputs) for x in (loss, plain)))
    with torch.no_grad():
        torch.testing.assert_close(-output.log_probability(states, targets).sum(), plain)

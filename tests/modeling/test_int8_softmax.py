"""Decoding with `int8`, against float32 over the whole vocabulary."""

import copy
import pickle

import pytest
import torch
from torch import nn

from modeling.kernels import topk_log_probs_int8
from modeling.kernels.int8_matmul import has_int8_kernels
from modeling.kernels.softmax import BLOCK_WORDS, MAX_BLOCKWISE_K
from modeling.seq2seq import grammars
from modeling.seq2seq.objective import log_likelihoods
from modeling.text.batches import Pairs, Spans
from modeling.text.vocabulary import FIRST_WORD
from modeling.training.loop import TrainingConfig, make_optimizer
from tests.modeling.sequences import NETWORKS, closed, generate, network, sentences
from tests.support import CPU

WORDS = 3 * BLOCK_WORDS + 2
NONE_BANNED = torch.zeros(1, FIRST_WORD, dtype=torch.bool)


@pytest.fixture
def layer():
    torch.manual_seed(0)
    layer = nn.Linear(64, WORDS)
    layer.weight.data *= 6
    return layer


@torch.no_grad()
def assert_as_in_float32(layer, states, count, banned=NONE_BANNED):
    plain = layer(states).log_softmax(1)
    plain[:, :FIRST_WORD].masked_fill_(banned, -torch.inf)
    scores, tokens = topk_log_probs_int8(layer, states, count, banned)
    assert torch.equal(tokens[:, :5], plain.topk(count).indices[:, :5])
    errors = scores - plain.gather(1, tokens)
    assert (errors.abs() < 0.05).all()  # At most one rounded logit's error.
    # The normaliser's error is the same for all of a row's words.
    torch.testing.assert_close(errors, errors[:, :1].expand_as(errors), atol=1e-4, rtol=0)
    assert (scores.diff() <= 0).all()


@pytest.mark.parametrize("count", [1, 5, MAX_BLOCKWISE_K, MAX_BLOCKWISE_K + 1])
@pytest.mark.parametrize("rows", [0, 1, 200])
def test_the_words_and_their_differences_in_score_are_those_of_float32(layer, rows, count):
    layer.bias.data[[0, 1, -1]] += 6
    states = torch.randn(rows, 64).tanh()
    assert_as_in_float32(layer, states, count, torch.rand(rows, FIRST_WORD) < 0.5)


def test_words_closer_than_the_rounding_keep_their_order(layer):
    rivals = [9, BLOCK_WORDS + 9, WORDS - 1]
    layer.weight.data[rivals] = layer.weight.data[9] + torch.randn(3, 64) * 0.002
    layer.bias.data[rivals] = 20
    assert_as_in_float32(layer, torch.randn(200, 64).tanh(), 1)


def test_saturated_states_and_weights_of_one_sign_do_not_overflow(layer):
    layer.weight.data.abs_()
    assert_as_in_float32(layer, torch.tensor([[1.0], [-1.0]]).expand(2, 64), 1)


@torch.inference_mode()
def test_a_layer_made_in_inference_mode_is_rounded_too(layer):
    assert_as_in_float32(copy.deepcopy(layer), torch.randn(20, 64).tanh(), 1)


def test_weights_that_change_are_rounded_again(layer):
    states, first = torch.randn(20, 64).tanh(), copy.deepcopy(layer.state_dict())
    assert_as_in_float32(layer, states, 1)
    layer(states).square().sum().backward()
    make_optimizer(layer, TrainingConfig("adam", 0.5)).step()
    assert_as_in_float32(layer, states, 1)
    layer.load_state_dict(first)
    assert_as_in_float32(layer, states, 1)
    assert_as_in_float32(pickle.loads(pickle.dumps(layer)), states, 1)


@pytest.mark.parametrize("name", ["full", "attention", "pointer", "adaptive"])
@pytest.mark.parametrize(
    "method", [{}, {"beam_size": 3, "no_repeat": 2}, {"sample": True, "top_k": 5}]
)
def test_outputs_are_those_of_float32(name, method):
    torch.manual_seed(0)
    output = "adaptive" if name == "adaptive" else "full"
    model = network(WORDS, **NETWORKS[name] | {"output": output})
    model.output.head.weight.data *= 60
    sources = closed(sentences(8, seed=0))
    exact, rounded = (
        [h for (h,) in generate(model, sources, grammars.TEXT, max_tokens=6, int8=on, **method)]
        for on in (False, True)
    )
    changed = sum(h.tokens != other.tokens for h, other in zip(exact, rounded, strict=True))
    # A beam compares rows, so their normalisers' errors can turn a near tie.
    assert changed <= (2 if "beam_size" in method else 0)
    scores, rounded_scores = ([h.log_probability for h in found] for found in (exact, rounded))
    written = Pairs(sources, Spans.of(h.tokens for h in rounded))
    assert rounded_scores == pytest.approx(log_likelihoods(model, written), abs=0.1)
    applies = name in ("full", "attention") and has_int8_kernels(CPU)
    assert (rounded_scores != scores) == applies

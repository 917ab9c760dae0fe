import numpy as np
import pytest
import torch
from torch.nn import functional

from modeling.encoders import recurrent
from modeling.encoders.recurrent import RecurrentEncoder
from modeling.errors import UserError
from modeling.kernels import gru
from modeling.seq2seq.network import EncoderDecoder, NetworkConfig
from modeling.skip_thought.network import SkipThought, SkipThoughtNetworkConfig
from modeling.skip_thought.objective import log_likelihoods, token_counts
from modeling.text.batches import PackedTokens, Pairs, Spans
from modeling.text.vocabulary import END
from tests.modeling.neighbours import (
    SHAPES,
    TOPICS,
    WORDS,
    gradients,
    listed,
    plain_log_likelihoods,
    plain_thought,
    small_network,
    topical_pairs,
    training,
)
from tests.support import CPU, same_weights


@pytest.mark.parametrize("form", [gru.run_gru, gru.run_torch_gru], ids=["cpu", "gpu"])
@pytest.mark.parametrize("name", SHAPES)
def test_scores_and_gradients_equal_the_plain_forms(name, form, monkeypatch):
    for module in ("encoders.recurrent", "skip_thought.network"):
        monkeypatch.setattr(f"modeling.{module}.run_gru", form)
    network, pairs = small_network(name), topical_pairs(9)
    plain = plain_log_likelihoods(network, pairs)
    assert log_likelihoods(network, pairs) == pytest.approx(plain.detach().numpy(), abs=1e-4)
    torch.testing.assert_close(
        gradients(network, network.loss(pairs.batch(CPU))),
        gradients(network, -plain.sum() / token_counts(pairs).sum()),
    )


def test_sentences_of_no_words_have_gradients_too():
    network, empty = small_network("bi"), Spans.of([[END]])
    pairs = Pairs(empty, empty)
    torch.testing.assert_close(
        gradients(network, network.loss(pairs.batch(CPU))),
        gradients(network, -plain_log_likelihoods(network, pairs).mean()),
    )


@pytest.mark.parametrize("name", ["uni", "bi"])
def test_a_vector_does_not_depend_on_its_batch(name, monkeypatch):
    monkeypatch.setitem(recurrent.BATCH_TOKENS, "cpu", 4)
    encoder, sentences = small_network(name).encoder, topical_pairs(20).source
    plain = torch.stack([plain_thought(encoder, ids) for ids in listed(sentences)])
    again = RecurrentEncoder.with_weights(encoder.state_dict())
    torch.testing.assert_close(again.vectors(sentences), functional.normalize(plain))


def test_an_encoder_decoders_vector_is_the_state_that_it_decodes_from():
    network, sentences = EncoderDecoder(NetworkConfig(4, 6), WORDS, WORDS), topical_pairs(9).source
    (state, _), _ = network.encode(PackedTokens.of(sentences, CPU))
    weights = RecurrentEncoder(network.source_embedding, [network.encoder]).state_dict()
    vectors = RecurrentEncoder.with_weights(weights).vectors(sentences)
    torch.testing.assert_close(vectors, functional.normalize(state))


@pytest.mark.slow(reason="120 training steps for each network")
@pytest.mark.parametrize("name", ["uni", "bi-adaptive"])
def test_both_decoders_learn_from_the_vector_which_then_tells_the_topic(name, tmp_path):
    network, pairs = small_network(name), topical_pairs(40, seed=2)
    list(training(network, tmp_path))
    strangers = Pairs(pairs.source, pairs.target[np.roll(np.arange(40), 1)])
    gain = log_likelihoods(network, pairs).mean(0) - log_likelihoods(network, strangers).mean(0)
    assert (gain > 2).all()
    similar = network.encoder.vectors(pairs.source) @ network.encoder.vectors(pairs.target).T
    assert torch.equal(similar.argmax(1) % TOPICS, torch.arange(40) % TOPICS)


def test_a_stop_changes_nothing(tmp_path):
    whole, stopped, resumed = (small_network("bi", dropout=0.2) for _ in range(3))
    list(training(whole, tmp_path / "whole", 40))
    next(report for report in training(stopped, tmp_path / "parts", 40) if report.validation)
    list(training(resumed, tmp_path / "parts", 40))
    assert same_weights(resumed.state_dict(), whole.state_dict())


@pytest.mark.parametrize(("bidirectional", "widths"), [(False, [2400]), (True, [1200, 1200])])
def test_the_default_is_the_published_size(bidirectional, widths):
    with torch.device("meta"):
        encoder = SkipThought(SkipThoughtNetworkConfig(bidirectional=bidirectional), WORDS).encoder
    assert [cell.hidden_size for cell in encoder.directions] == widths
    assert encoder.embedding.embedding_dim == 620


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"hidden_size": 5, "bidirectional": True}, "must be even"), ({"dropout": 1}, "dropout")],
)
def test_an_impossible_shape_is_refused(settings, message):
    with pytest.raises(UserError, match=message):
        SkipThoughtNetworkConfig(**settings)

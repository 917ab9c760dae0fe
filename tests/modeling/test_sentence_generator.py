"""The cached, padded, batched search against one that reads each whole text again."""

import numpy as np
import pytest
import torch

from modeling import devices
from modeling.errors import UserError
from modeling.hf.backbones import Backbone
from modeling.seq2seq import grammars
from modeling.seq2seq.causal import SentenceGenerator
from modeling.seq2seq.decoding import DecodingConfig, search
from modeling.text.vocabulary import END, FIRST_WORD, START
from tests.modeling.writers import ARCHITECTURES, STORY, Rereading, tiny_writer
from tests.support import CPU

CONTEXTS = ["Oh", STORY[0], " ".join(STORY[:2]), " ".join(STORY)]  # From short to long.


@pytest.fixture(scope="module", params=ARCHITECTURES)
def writer(request, tmp_path_factory):
    folder = tiny_writer(tmp_path_factory.mktemp("writer"), request.param)
    # Any mark ends a sentence, so that random outputs end at different steps.
    return SentenceGenerator(Backbone.find(folder, CPU).load(causal=True), lambda text: True)


def write(writer, contexts=CONTEXTS, **settings):
    config = DecodingConfig(**{"max_tokens": 8} | settings)
    return writer.write(contexts, config, np.random.default_rng(0))


def scores_after(writer, text, min_tokens=0):
    (tokens,) = writer.transformer.tokens([text])
    history = torch.tensor([[START, *(token + FIRST_WORD for token in tokens)]])
    logits = torch.randn(1, len(writer.kinds.breaks), generator=torch.Generator().manual_seed(0))
    return writer.sentence_scores(logits, history, DecodingConfig(min_tokens=min_tokens))[0]


@pytest.mark.parametrize(
    "settings", [{}, {"beam_size": 3, "n_best": 3}, {"sample": True, "n_best": 3, "top_k": 0}]
)
@torch.no_grad()
def test_the_cache_changes_nothing(writer, settings):
    config = DecodingConfig(max_tokens=8, **settings)
    rng = np.random.default_rng(0)
    plain = search(Rereading(writer, CONTEXTS, config), len(CONTEXTS), grammars.TEXT, config, rng)
    for found, expected in zip(write(writer, **settings), plain, strict=True):
        assert [one.text for one in found] == [writer.text_of(one.tokens) for one in expected]
        scores = [one.log_probability for one in expected]
        assert [one.log_probability for one in found] == pytest.approx(scores, abs=1e-3)
    assert len({tuple(one.tokens) for several in plain for one in several}) > 1
    if config.sample:
        assert len({len(one.tokens) for several in plain for one in several}) > 1


def test_the_end_takes_the_probability_of_what_would_follow_it(writer):
    ((word,),) = writer.transformer.tokens([" Ann"])
    begun, whole = scores_after(writer, " Ann left"), scores_after(writer, " Ann left.")
    assert whole[FIRST_WORD + word] == -torch.inf < begun[FIRST_WORD + word]
    assert whole[END] > begun[END] > -torch.inf
    assert whole.logsumexp(0).item() == pytest.approx(begun.logsumexp(0).item(), abs=1e-5)
    assert whole[-3:].isneginf().all()


def test_a_sentence_starts_with_a_word_and_keeps_its_least_length(writer):
    (stop,), (word,) = writer.transformer.tokens([".", " Ann"])
    first = scores_after(writer, "")
    assert first[END] == first[FIRST_WORD + stop] == -torch.inf < first[FIRST_WORD + word]
    assert scores_after(writer, " Ann", min_tokens=5)[FIRST_WORD + stop] == -torch.inf


def test_a_long_context_loses_its_start_and_a_long_output_is_refused(writer):
    tail = " ".join(map(str, range(200)))
    # Apart, because threads may round two rows of a batch differently.
    first, second = (write(writer, [f"{start} {tail}"]) for start in ("Ann", "Her aunt"))
    assert first == second
    with pytest.raises(UserError, match=r"lower decoding\.max_tokens"):
        write(writer, max_tokens=300)


def test_bfloat16_gives_nearly_the_same_scores(writer, monkeypatch):
    monkeypatch.setattr(devices, "has_bfloat16", lambda device: True)  # Emulated, if need be.
    exact, narrow = (write(writer, max_tokens=4, beam_size=4, bfloat16=on) for on in (False, True))
    scores = [one.log_probability for (one,) in exact]
    assert scores != [one.log_probability for (one,) in narrow] == pytest.approx(scores, rel=0.1)

"""The cached, padded, batched search against one that reads each whole text again."""

import numpy as np
import pytest
import torch

from modeling import devices
from modeling.errors import UserError
from modeling.hf.backbones import Backbone
from modeling.seq2seq import causal, grammars
from modeling.seq2seq.causal import SentenceGenerator
from modeling.seq2seq.decoding import DecodingConfig, search
from modeling.text.vocabulary import END, FIRST_WORD, START
from tests.modeling.writers import ARCHITECTURES, STORY, Rereading, tiny_writer
from tests.support import CPU

CONTEXTS = ["Oh", STORY[0], " ".join(STORY[:2]), " ".join(STORY)]  # From short to long.


@pytest.fixture(scope="module", params=ARCHITECTURES)
def generator(request, tmp_path_factory):
    folder = tiny_writer(tmp_path_factory.mktemp("writer"), request.param)
    # Any mark ends a sentence, so that random outputs end at different steps.
    return SentenceGenerator(Backbone.find(folder, CPU).load(causal=True), lambda text: True)


def generate(generator, contexts=CONTEXTS, **settings):
    config = DecodingConfig(**{"max_tokens": 8} | settings)
    return generator.generate(contexts, config, np.random.default_rng(0))


def scores_after(generator, text, min_tokens=0):
    (tokens,) = generator.transformer.tokens([text])
    history = torch.tensor([[START, *(token + FIRST_WORD for token in tokens)]])
    logits = torch.randn(1, len(generator.masks.breaks), generator=torch.Generator().manual_seed(0))
    return generator.sentence_scores(logits, history, DecodingConfig(min_tokens=min_tokens))[0]


@pytest.mark.parametrize(
    "settings", [{}, {"beam_size": 3, "n_best": 3}, {"sample": True, "n_best": 3, "top_k": 0}]
)
@torch.no_grad()
def test_the_cache_changes_nothing(generator, settings, monkeypatch):
    # The two shortest contexts are then read together, and the longest alone.
    (second,) = generator.transformer.tokens(CONTEXTS[1:2])
    monkeypatch.setitem(causal.READ_TOKENS, "cpu", 2 * (len(second) + 1))
    config = DecodingConfig(max_tokens=8, **settings)
    rng = np.random.default_rng(0)
    plain = search(
        Rereading(generator, CONTEXTS, config), len(CONTEXTS), grammars.TEXT, config, rng
    )
    for found, expected in zip(generate(generator, **settings), plain, strict=True):
        assert [h.text for h in found] == [generator.text_of(h.tokens) for h in expected]
        scores = [h.log_probability for h in expected]
        assert [h.log_probability for h in found] == pytest.approx(scores, abs=1e-3)
    assert len({tuple(h.tokens) for n_best in plain for h in n_best}) > 1
    if config.sample:
        assert len({len(h.tokens) for n_best in plain for h in n_best}) > 1


def test_the_end_takes_the_probability_of_what_would_follow_it(generator):
    ((word,),) = generator.transformer.tokens([" Ann"])
    begun, whole = scores_after(generator, " Ann left"), scores_after(generator, " Ann left.")
    assert whole[FIRST_WORD + word] == -torch.inf < begun[FIRST_WORD + word]
    assert whole[END] > begun[END] > -torch.inf
    assert whole.logsumexp(0).item() == pytest.approx(begun.logsumexp(0).item(), abs=1e-5)
    assert whole[-3:].isneginf().all()


def test_a_sentence_starts_with_a_word_and_keeps_its_least_length(generator):
    (stop,), (word,) = generator.transformer.tokens([".", " Ann"])
    first = scores_after(generator, "")
    assert first[END] == first[FIRST_WORD + stop] == -torch.inf < first[FIRST_WORD + word]
    assert scores_after(generator, " Ann", min_tokens=5)[FIRST_WORD + stop] == -torch.inf


def test_a_long_context_loses_its_start_and_a_long_output_is_refused(generator):
    tail = " ".join(map(str, range(200)))
    # Apart, because threads may round two rows of a batch differently.
    first, second = (generate(generator, [f"{start} {tail}"]) for start in ("Ann", "Her aunt"))
    assert first == second
    with pytest.raises(UserError, match=r"lower decoding\.max_tokens"):
        generate(generator, max_tokens=300)


def test_bfloat16_gives_nearly_the_same_scores(generator, monkeypatch):
    monkeypatch.setattr(devices, "has_bfloat16", lambda device: True)  # Emulated, if need be.
    exact, narrow = (
        generate(generator, max_tokens=4, beam_size=4, bfloat16=on) for on in (False, True)
    )
    scores = [h.log_probability for (h,) in exact]
    assert scores != [h.log_probability for (h,) in narrow] == pytest.approx(scores, rel=0.1)

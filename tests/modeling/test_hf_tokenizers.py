"""Tokenisers of each kind of subword mark that have no decoder and no special token at all."""

import re

import numpy as np
import pytest
import torch
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, trainers
from transformers import AutoConfig, AutoModel, AutoModelForCausalLM, PreTrainedTokenizerFast

from modeling.cloze.cross_encoder import CrossEncoder
from modeling.cloze.likelihood import log_likelihoods
from modeling.encoders.pretrained import PretrainedEncoder
from modeling.hf.backbones import Backbone
from modeling.seq2seq.causal import SentenceGenerator
from modeling.seq2seq.decoding import DecodingConfig
from modeling.text.vocabulary import END, FIRST_WORD, START
from tests.backbones import SIZES
from tests.support import CPU

TEXTS = ["It began to rain.", "Mia baked a cake, and the smell of it woke Tom up.", "No <unk> ran."]
KINDS = ["sentencepiece", "llama 2", "byte-level", "wordpiece", "suffix"]


def bare_model(folder, kind, architecture, **special):
    marks = {
        "wordpiece": {"continuing_subword_prefix": "##"},
        "suffix": {"end_of_word_suffix": "</w>"},
    }.get(kind, {})
    backend = Tokenizer(models.BPE(**marks))
    backend.pre_tokenizer = {
        "sentencepiece": pre_tokenizers.Metaspace(),
        "llama 2": pre_tokenizers.Split("▁", "merged_with_next"),
        "byte-level": pre_tokenizers.ByteLevel(add_prefix_space=False),
    }.get(kind, pre_tokenizers.Whitespace())
    if kind == "llama 2":  # It puts a space in front even of a space.
        backend.normalizer = normalizers.Sequence(
            [normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")]
        )
    trainer = trainers.BpeTrainer(vocab_size=70, show_progress=False, **marks)
    backend.train_from_iterator([*TEXTS, "a a b"], trainer)
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=backend, **special)
    tokenizer.save_pretrained(folder)
    torch.manual_seed(0)
    config = AutoConfig.for_model(architecture, **SIZES | {"vocab_size": len(tokenizer)})
    auto = AutoModel if architecture == "bert" else AutoModelForCausalLM
    auto.from_config(config).save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="module", params=KINDS)
def transformer(request, tmp_path_factory):
    folder = bare_model(tmp_path_factory.mktemp("bare"), request.param, "llama")
    return Backbone.find(folder, CPU).load(causal=True)


def test_no_mark_or_tag_is_written_unless_asked_for(transformer):
    generator = SentenceGenerator(transformer, lambda text: False)

    def written(**settings):
        config = DecodingConfig(sample=True, n_best=30, top_k=0, max_tokens=10, **settings)
        (found,) = generator.generate(TEXTS[:1], config, np.random.default_rng(0))
        return " ".join(output.text for output in found)

    assert re.fullmatch(r"[A-Za-z,.> ]{300,}", written())
    assert "<" in written(unknown=True)
    (tokens,) = transformer.tokens(["Mia baked a cake"])
    assert generator.text_of([token + FIRST_WORD for token in tokens]) == "Mia baked a cake"


@torch.no_grad()
def test_an_ending_has_the_tokens_that_it_has_in_running_text(transformer):
    story, whole = transformer.tokens([TEXTS[0], " ".join(TEXTS[:2])])
    tokens = torch.tensor([transformer.start_token, *whole])
    scores = transformer.model(tokens[None]).logits[0, :-1].log_softmax(1)
    expected = scores.gather(1, tokens[1:, None])[len(story) :]
    score, count = log_likelihoods(transformer, [TEXTS[:1]], [TEXTS[1:2]])
    assert count == len(expected)
    assert score.item() == pytest.approx(expected.sum().item(), abs=1e-3)


def test_the_unknown_token_is_neither_written_nor_an_end(tmp_path):
    folder = bare_model(tmp_path, "sentencepiece", "llama", unk_token="[UNK]", eos_token="[EOS]")
    transformer = Backbone.find(folder, CPU).load(causal=True)
    tokenizer, generator = transformer.tokenizer, SentenceGenerator(transformer, lambda text: False)
    logits = torch.zeros(1, len(tokenizer))
    logits[0, tokenizer.unk_token_id] = 20
    scores = generator.sentence_scores(
        logits, torch.tensor([[START, FIRST_WORD]]), DecodingConfig()
    )
    assert scores[0, FIRST_WORD + tokenizer.unk_token_id] == -torch.inf
    assert scores[0, END] == pytest.approx(-20, abs=1e-3)


@torch.no_grad()
def test_a_cross_encoder_needs_no_pad_token(tmp_path):
    encoder = Backbone.find(bare_model(tmp_path, "sentencepiece", "bert"), CPU).load(causal=False)
    scorer = CrossEncoder(encoder, shared=False)
    apart = [scorer([TEXTS[:1]], [[ending]]) for ending in TEXTS]
    torch.testing.assert_close(scorer([TEXTS[:1]], [TEXTS]), torch.cat(apart))


@pytest.mark.parametrize("architecture", ["bert", "gpt2"])
@pytest.mark.parametrize("special", [{}, {"eos_token": "</s>", "padding_side": "left"}])
def test_a_sentence_encoder_needs_no_pad_token(tmp_path, architecture, special):
    folder = bare_model(tmp_path / "bare", "sentencepiece", architecture, **special)
    encoder = PretrainedEncoder.find(folder, CPU)
    apart = torch.cat([encoder.encode([text]) for text in TEXTS])
    torch.testing.assert_close(encoder.encode(TEXTS), apart)
    encoder.save(tmp_path / "packed")
    packed = PretrainedEncoder.find(str(tmp_path / "packed"), CPU)
    torch.testing.assert_close(packed.encode(TEXTS), apart)

"""Each diagnostic against the plain way to get it: one item at a time, or torch's own layers."""

from dataclasses import replace
from types import SimpleNamespace

import pytest
import torch

from modeling.cloze import vector_scorer as scorer_module
from modeling.cloze.vector_scorer import VectorScorer
from modeling.seq2seq.attention import Attention
from modeling.seq2seq.decoding import DecodingConfig
from modeling.seq2seq.network import NetworkConfig
from modeling.text.vocabulary import Vocabulary
from pipelines.data.corpus.sequences import Item, Sentence
from pipelines.data.records import ClozeItem
from pipelines.tasks.cloze.diagnostics import ContextProbe
from pipelines.tasks.cloze.predictor import ClozePredictor
from pipelines.tasks.next.diagnostics import attention_map
from pipelines.tasks.next.families.lstm import LstmModel, new_network
from pipelines.tasks.next.systems import SYSTEMS
from tests.support import SCORERS, small_scorer

ITEMS = [
    ClozeItem(tuple("abcde"), tuple("fg"), 1),
    ClozeItem(tuple("h"), tuple("ijk"), 3),
    ClozeItem(tuple("lmn"), tuple("op"), 2),
]
ROWS, CHOICES = torch.arange(3), torch.tensor([1, 2, 0])
VECTORS = torch.randn(128, 6, generator=torch.Generator().manual_seed(0))


def vectors(sentences):
    return VECTORS[[ord(sentence) for sentence in sentences]]


def predictor_of(name):
    torch.manual_seed(0)
    scorer = VectorScorer(small_scorer(name), 6).eval()
    return ClozePredictor(None, None, SimpleNamespace(table=vectors), scorer, None, 0.1)


@torch.no_grad()
def alone(predictor, context, endings):
    """An empty context is one masked sentence, of any content."""
    mask = torch.tensor([[True] * len(context) or [False]])
    logits = predictor.scorer(vectors(context or "z")[None], mask, vectors(endings)[None])
    return logits[0] / predictor.temperature


@pytest.mark.parametrize("name", SCORERS)
def test_without_context_or_a_sentence_is_the_same_as_never_having_had_it(name):
    predictor = predictor_of(name)
    probe = ContextProbe(predictor, ITEMS)
    empty, support = probe.without_context(), probe.support(ROWS, CHOICES, reach=4)
    for row, (item, choice) in enumerate(zip(ITEMS, CHOICES, strict=True)):
        context, endings = item.context, item.endings
        torch.testing.assert_close(empty[row, : len(endings)], alone(predictor, (), endings))
        whole = alone(predictor, context, endings).softmax(0)[choice]
        losses = [
            float(
                whole - alone(predictor, context[:n] + context[n + 1 :], endings).softmax(0)[choice]
            )
            for n in range(len(context))
        ]
        assert support[row].tolist() == pytest.approx([0, 0, 0, *losses][-4:], abs=1e-5)


def test_a_swap_gives_another_storys_context_and_never_a_copy_of_its_own():
    predictor, first, other = predictor_of("gru"), ITEMS[0], ITEMS[2]
    items = [first, replace(first, endings=tuple("xy")), other]
    swapped = ContextProbe(predictor, items).with_swapped_context()
    for logits, item, donor in zip(swapped, items, [other, other, first], strict=True):
        torch.testing.assert_close(logits, alone(predictor, donor.context, item.endings))
    assert ContextProbe(predictor, items[:2]).with_swapped_context() is None


@pytest.mark.parametrize("name", SCORERS)
def test_attention_is_the_same_in_any_batch_and_none_falls_on_padding(name, monkeypatch):
    predictor = predictor_of(name)
    together = ContextProbe(predictor, ITEMS).attention(ROWS, CHOICES)
    if "attention" not in SCORERS[name]:
        assert together is None
        return
    monkeypatch.setattr(scorer_module, "SCORING_CELLS", 1)
    torch.testing.assert_close(ContextProbe(predictor, ITEMS).attention(ROWS, CHOICES), together)
    torch.testing.assert_close(together.sum(1), torch.ones(3))
    assert (together > 0).sum(1).tolist() == [6, 2, 4]


@torch.no_grad()
def test_the_weights_shown_are_those_that_mix_the_sentences():
    predictor, item = predictor_of("attention-only"), ITEMS[2]
    context, endings = vectors(item.context), vectors(item.endings)
    features = predictor.scorer.reader(context[None], torch.ones(1, 3, dtype=bool), endings[None])
    (weights,) = ContextProbe(predictor, [item]).attention(ROWS[:1], torch.tensor([1]))
    torch.testing.assert_close(weights @ torch.cat([context, endings[1:]]), features[0, 1, 6:])


def test_an_attention_map_holds_the_weights_that_decoding_used(monkeypatch):
    torch.manual_seed(0)
    system, vocabularies = SYSTEMS["t1-t2"], {"text": Vocabulary(list("abcdef"))}
    config = NetworkConfig(8, 8, attention=True, attention_size=4, dropout=0.5)
    network = new_network(system.stages[0], config, vocabularies)
    model = LstmModel(system, vocabularies, {"text": network})
    item = Item(0, [Sentence(["a", "rare"]), Sentence(["b"])], Sentence(["c"]))
    decoding, used = DecodingConfig(min_tokens=5, max_tokens=5), []

    def record(*inputs, energies=Attention.energies):
        used.append(energies(*inputs))
        return used[-1]

    with monkeypatch.context() as patch:
        patch.setattr(Attention, "energies", record)
        ((hypothesis,),) = model.generate([item.context], decoding, None)
    found = attention_map(model, item, hypothesis.sentence, decoding)
    assert found.source == ["a", "<unk>", "</s>", "b", "</s>"]
    assert found.output == hypothesis.sentence.tokens
    torch.testing.assert_close(torch.tensor(found.weights), torch.cat(used).softmax(1))

"""The entailment scorer against the library's own reading of each pair."""

import pickle

import pytest
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from modeling.cloze.entailment import EntailmentScorer, label_columns
from modeling.cloze.objective import LOSSES
from modeling.errors import UserError
from modeling.hf.backbones import Backbone
from modeling.hf.deberta import DisentangledAttention
from tests.backbones import NLI_LABELS, write_backbone
from tests.support import CPU, Scripted

# The letters are tokens, so the last story is too long for DeBERTa's exact distances.
CONTEXTS = [["Tom ran.", "He fell."], ["Hi."], ["Eva ran a long race in the rain."] * 6]
ENDINGS = [["It hurt.", "He was glad of it.", "No."], ["Bye."], ["She won.", "She slept."]]


def loaded(folder):
    return Backbone.find(folder, CPU).load_classifier()


@pytest.mark.parametrize(
    ("kind", "labels", "columns"),
    [
        ("deberta-v2", NLI_LABELS, (1, 0)),
        ("bert", ("ENTAILMENT", "NEUTRAL", "CONTRADICTION"), (0, 2)),
        ("roberta", ("not_entailment", "entailment"), (1, 0)),
        ("llama", NLI_LABELS, (1, 0)),
    ],
)
@torch.no_grad()
def test_scores_are_the_librarys_for_each_pair_alone(kind, labels, columns, tmp_path):
    folder = write_backbone(tmp_path, kind, labels)
    model = AutoModelForSequenceClassification.from_pretrained(folder)
    tokenizer, expected = AutoTokenizer.from_pretrained(folder), []
    for context, endings in zip(CONTEXTS, ENDINGS, strict=True):
        for ending in endings:
            logits = model(**tokenizer(" ".join(context), ending, return_tensors="pt")).logits[0]
            expected.append(logits[columns[0]] - logits[columns[1]])
    scorer = EntailmentScorer(pickle.loads(pickle.dumps(loaded(folder))))
    for rows, part in ((slice(None), expected), (slice(2), expected[:4])):
        found = scorer(CONTEXTS[rows], ENDINGS[rows])
        torch.testing.assert_close(found, torch.stack(part), atol=1e-4, rtol=0)


def test_debertas_gradients_are_the_librarys(tmp_path):
    folder = write_backbone(tmp_path, "deberta-v2", NLI_LABELS)
    plain, ours = AutoModelForSequenceClassification.from_pretrained(folder), loaded(folder)
    inputs = ours.tokenizer(["Tom ran far.", "Hi."], padding=True, return_tensors="pt")
    for model in (plain, ours.model.requires_grad_(True)):
        model(**inputs).logits.square().sum().backward()
    assert isinstance(ours.model.deberta.encoder.layer[0].attention.self, DisentangledAttention)
    torch.testing.assert_close(
        *({name: p.grad for name, p in own.named_parameters()} for own in (ours.model, plain)),
        atol=1e-4,
        rtol=1e-4,
    )


@pytest.mark.parametrize("kind", ["deberta-v2", "bert"])
@torch.no_grad()
def test_int8_comes_close_and_leaves_the_weights_exact(kind, tmp_path):
    transformer = loaded(write_backbone(tmp_path, kind, NLI_LABELS)).copy_for_training(1, 0)
    exact, rounded = EntailmentScorer(transformer), EntailmentScorer(transformer)
    before, names = exact(CONTEXTS, ENDINGS), list(exact.state_dict())
    rounded.enable_int8()
    assert 0 < (rounded(CONTEXTS, ENDINGS) - before).abs().max() < 0.1
    assert list(rounded.state_dict()) == names and torch.equal(exact(CONTEXTS, ENDINGS), before)


@pytest.mark.parametrize("labels", [("LABEL_0", "LABEL_1", "LABEL_2"), ("negative", "positive")])
def test_labels_are_never_guessed_from_their_position(labels):
    with pytest.raises(UserError, match=f"labels are {labels[0]}"):
        label_columns(dict(enumerate(labels)))


def test_a_copy_for_training_shares_its_frozen_weights_and_leaves_the_original(tmp_path):
    original = loaded(write_backbone(tmp_path, "deberta-v2", NLI_LABELS))
    before = EntailmentScorer(original)(CONTEXTS, ENDINGS)
    scorer = EntailmentScorer(original.copy_for_training(frozen_layers=1, dropout=0))
    for own, theirs in zip(scorer.parameters(), original.parameters(), strict=True):
        assert (own.data_ptr() == theirs.data_ptr()) != own.requires_grad
    scorer(CONTEXTS, ENDINGS).sum().backward()
    torch.optim.SGD(scorer.parameters(), lr=1).step()
    assert not torch.allclose(scorer(CONTEXTS, ENDINGS), before)
    assert torch.equal(EntailmentScorer(original)(CONTEXTS, ENDINGS), before)


def test_the_sigmoid_loss_gives_up_on_a_wrong_ending_that_is_far_ahead():
    logits = torch.tensor([[0.0, 0.0, 20.0, -torch.inf]], requires_grad=True)
    loss = LOSSES["sigmoid"](logits, logits.isfinite())
    loss.backward()
    assert loss.item() == pytest.approx(1.5)
    assert logits.grad[0].tolist() == pytest.approx([-0.25, 0.25, 0, 0], abs=1e-6)


def test_the_first_weights_win_unless_training_beats_them(tmp_path):
    for name, scores, weight in (("worse", [0.8, 0.7], 0), ("better", [0.8, 0.9], 5)):
        scripted = Scripted(scores)
        reports = scripted.run(tmp_path / name, validate_first=True, epochs=1)
        assert [report.step for report in reports if report.validation] == [0, 5]
        assert scripted.network.weight.item() == weight

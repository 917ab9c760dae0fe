"""These import `modeling` alone, so they run on a machine with no MLflow."""

from dataclasses import replace

import pytest
import torch

from modeling.cloze.cross_encoder import CrossEncoder
from modeling.cloze.entailment import EntailmentScorer
from modeling.cloze.likelihood import FineTunedLikelihoodScorer, LikelihoodConfig
from modeling.cloze.negatives import NegativesConfig
from modeling.cloze.objective import ClozeObjective
from modeling.cloze.vector_scorer import VectorScorer
from modeling.hf.backbones import Backbone
from modeling.seq2seq import grammars
from modeling.seq2seq.objective import log_likelihoods
from modeling.training.loop import OPTIMIZERS, take_step
from tests.backbones import NLI_LABELS, tiny_transformer, write_backbone
from tests.modeling.sequences import NETWORKS, generate, reversal
from tests.support import CPU, SCORERS, small_scorer, start_training, topical_data

pytestmark = [
    pytest.mark.gpu,
    pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device"),
]
CUDA = torch.device("cuda")


@pytest.mark.parametrize("name", SCORERS)
def test_scores_equal_the_cpus(name):
    data, scorer = topical_data(), VectorScorer(small_scorer(name), 8)
    expected = scorer.score(data.vectors, data.valid)
    on_card = scorer.to(CUDA).score(data.vectors, data.valid)
    torch.testing.assert_close(on_card, expected, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
@pytest.mark.parametrize("name", SCORERS)
def test_a_step_never_waits_for_the_card(name, optimizer):
    scorer = VectorScorer(small_scorer(name), 8).to(CUDA)
    data = replace(topical_data(), shift=torch.ones(8))
    mix = NegativesConfig(random=1, backward=1, near=1, shifted=1)
    objective = ClozeObjective(scorer, data, mix, 50, seed=0)
    updates, batches = OPTIMIZERS[optimizer](scorer.parameters(), lr=0.001), objective.batches(0)
    torch.cuda.set_sync_debug_mode("error")
    try:
        losses = [take_step(scorer, objective, batch, updates, 10)[0] for batch in batches]
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert torch.stack(losses).isfinite().all()


def test_learns_in_mixed_precision_across_a_stop(tmp_path):
    next(start_training(tmp_path, device=CUDA, epochs=12)[1])
    _, loop = start_training(tmp_path, device=CUDA, epochs=12)
    assert max(progress.validation.score for progress in loop if progress.validation) > 0.85


@pytest.mark.parametrize("name", NETWORKS)
def test_an_encoder_decoder_learns_on_the_card_and_scores_as_on_the_cpu(name, tmp_path):
    torch.manual_seed(0)
    model, pairs = reversal(tmp_path, CUDA, **NETWORKS[name])
    on_card = log_likelihoods(model, pairs)
    outputs = [best.tokens for (best,) in generate(model, pairs.source, grammars.TEXT, beam_size=3)]
    assert on_card.mean() > -0.5
    assert on_card == pytest.approx(log_likelihoods(model.cpu(), pairs), abs=0.02)
    assert outputs == [
        b.tokens for (b,) in generate(model, pairs.source, grammars.TEXT, beam_size=3)
    ]


@pytest.mark.parametrize("kind", ["bert", "roberta", "llama", "deberta-v2"])
def test_a_tuned_scorer_reads_as_on_the_cpu_and_learns_in_mixed_precision(kind, tmp_path):
    if kind == "deberta-v2":
        transformer = Backbone.find(
            write_backbone(tmp_path, kind, NLI_LABELS), CPU
        ).load_classifier()
    else:
        transformer = tiny_transformer(tmp_path, kind)
    transformer = transformer.copy_for_training(frozen_layers=1, dropout=0)
    scorer = CrossEncoder(transformer, True, "float32")
    if kind == "deberta-v2":
        scorer = EntailmentScorer(transformer, "float32")
    if kind == "llama":
        scorer = FineTunedLikelihoodScorer(transformer, LikelihoodConfig(), "float32")
    texts = [["Mia baked.", "It smelt good."], ["Tom ran."]], [["She ate.", "No."], ["Ah.", "Oh."]]
    expected = scorer(*texts)
    torch.testing.assert_close(scorer.to(CUDA)(*texts).cpu(), expected, atol=1e-3, rtol=1e-3)

    scorer.precision, updates = "mixed", OPTIMIZERS["adam"](scorer.parameters(), lr=0.01)
    for _ in range(60):
        updates.zero_grad()
        loss = -scorer(*texts).view(2, 2).log_softmax(1)[:, 0].mean()
        loss.backward()
        updates.step()
    assert loss < 0.2

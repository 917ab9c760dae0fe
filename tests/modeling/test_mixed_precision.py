"""bfloat16 on a CPU, emulated where it has none, against float32."""

from dataclasses import replace

import pytest
import torch
from torch.nn.functional import cosine_similarity

from modeling import devices
from modeling.cloze.config import ScorerConfig
from modeling.cloze.negatives import NegativesConfig
from modeling.cloze.objective import ClozeObjective
from modeling.cloze.vector_scorer import VectorScorer
from modeling.skip_thought.objective import SkipThoughtObjective
from modeling.training.loop import take_step
from tests.modeling.neighbours import SHAPES, small_network, topical_pairs
from tests.support import SCORERS, small_scorer, topical_data


@pytest.fixture(autouse=True)
def any_cpu_has_bfloat16(monkeypatch):
    monkeypatch.setattr(devices, "has_bfloat16", lambda device: True)
    torch.manual_seed(0)


def assert_steps_agree(network, objective):
    batch, standstill = next(iter(objective.batches(0))), torch.optim.SGD(network.parameters(), 0)

    def step(precision):
        loss, _ = take_step(network, objective, batch, standstill, 10, precision)
        found = [p.grad.flatten() for p in network.parameters() if p.grad is not None]
        return loss.item(), torch.cat(found)

    (exact_loss, exact), (loss, rounded) = step("float32"), step("mixed")
    assert loss == pytest.approx(exact_loss, rel=0.02)
    assert not torch.equal(rounded, exact)
    assert cosine_similarity(rounded, exact, dim=0) > 0.98


@pytest.mark.parametrize("name", SCORERS)
def test_a_cloze_step_goes_the_same_way(name):
    scorer = VectorScorer(small_scorer(name), 8)
    assert_steps_agree(scorer, ClozeObjective(scorer, topical_data(), NegativesConfig(), 50, 0))


def test_a_rankers_step_goes_the_same_way_with_shared_and_shifted_endings():
    scorer = VectorScorer(ScorerConfig("ranker", hidden_size=16), 8)
    data = replace(topical_data(), shift=torch.ones(8))
    endings = NegativesConfig(shared=20, shifted=1)
    assert_steps_agree(scorer, ClozeObjective(scorer, data, endings, 50, 0))


@pytest.mark.parametrize("name", SHAPES)
def test_a_skip_thought_step_goes_the_same_way(name):
    network, pairs = small_network(name), topical_pairs(30)
    assert_steps_agree(network, SkipThoughtObjective(network, pairs, pairs, 30, seed=0))

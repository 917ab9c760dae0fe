"""These import `modeling` alone, so they run on a machine with no MLflow."""

import pytest
import torch

from modeling.skip_thought.objective import SkipThoughtObjective, validate
from modeling.training.loop import OPTIMIZERS, take_step
from tests.modeling.neighbours import SHAPES, gradients, small_network, topical_pairs, training

pytestmark = [
    pytest.mark.gpu,
    pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device"),
    pytest.mark.parametrize("name", SHAPES),
]
CPU, CUDA = torch.device("cpu"), torch.device("cuda")
TF32 = {"atol": 3e-3, "rtol": 1e-2}  # cuDNN multiplies with ten bits of mantissa.


def test_vectors_and_gradients_equal_the_cpus(name):
    network, pairs = small_network(name), topical_pairs(30)
    vectors = network.encoder.vectors(pairs.source)
    expected = gradients(network, network.loss(pairs.batch(CPU)))
    network.to(CUDA)
    torch.testing.assert_close(network.encoder.vectors(pairs.source), vectors, **TF32)
    found = gradients(network, network.loss(pairs.batch(CUDA)))
    torch.testing.assert_close(found, expected, **TF32)


@pytest.mark.parametrize("batch_size", [8, 512])  # Large look-ups have a kernel of their own.
def test_neither_making_a_batch_nor_a_step_waits_for_the_card(name, batch_size):
    network, pairs = small_network(name, dropout=0.1).to(CUDA), topical_pairs(3 * batch_size)
    objective = SkipThoughtObjective(network, pairs, pairs, batch_size, seed=0)
    adam, batches = OPTIMIZERS["adam"](network.parameters(), lr=0.001), objective.batches(0)
    torch.cuda.set_sync_debug_mode("error")
    try:
        norms = [take_step(network, objective, batch, adam, 5)[1] for batch in batches]
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert len(norms) == 3 and all(0 < norm < 100 for norm in norms)


def test_learns_across_a_stop_and_scores_as_on_the_cpu(name, tmp_path):
    network, pairs = small_network(name).to(CUDA), topical_pairs(64, seed=2)
    before = validate(network, pairs).score
    next(report for report in training(network, tmp_path) if report.validation)
    list(training(network, tmp_path))
    after = validate(network, pairs).score
    assert after > before + 0.8
    assert after == pytest.approx(validate(network.cpu(), pairs).score, abs=0.01)

from statistics import fmean, pstdev

import pytest
import torch
from torch.nn import functional

from modeling.cloze.calibration import BOUNDS, Reliability, fit_temperature


def drawn(items, endings=3, temperature=1.0):
    """Logits, and answers that follow their softmax at the temperature. Some lack an ending."""
    rng = torch.Generator().manual_seed(0)
    logits = 2 * torch.randn(items, endings, generator=rng, dtype=torch.float64)
    logits[::3, -1] = -torch.inf
    answers = torch.multinomial(logits.softmax(1), 1, generator=rng)[:, 0]
    return logits * temperature, answers


def plain_temperature(logits, answers):
    """L-BFGS on the log loss against the smoothed targets."""
    present, doubt = logits.isfinite(), 2 / (len(answers) + 2)
    pairs = zip(logits, answers, strict=True)
    leads = [float(row[answer] - row[row.isfinite()].mean()) for row, answer in pairs]
    doubt = 1 - (1 - doubt) * (1 - pstdev(leads) / len(leads) ** 0.5 / fmean(leads))
    right = functional.one_hot(answers, logits.shape[1])
    targets = (1 - doubt) * right + doubt * present / present.sum(1, keepdim=True)
    finite, log_temperature = logits.masked_fill(~present, 0), torch.zeros(()).double()
    optimizer = torch.optim.LBFGS(
        [log_temperature.requires_grad_()], max_iter=200, line_search_fn="strong_wolfe"
    )

    def loss():
        optimizer.zero_grad()
        scaled = (finite / log_temperature.exp()).masked_fill(~present, -1e9)
        (value := functional.cross_entropy(scaled, targets.double())).backward()
        return value

    optimizer.step(loss)
    return log_temperature.exp().item()


@pytest.mark.parametrize(("items", "temperature"), [(12, 1), (300, 0.2), (300, 5)])
def test_the_temperature_is_the_one_that_a_plain_optimiser_finds(items, temperature):
    data = drawn(items, temperature=temperature)
    assert fit_temperature(*data) == pytest.approx(plain_temperature(*data), rel=1e-3)


def test_the_true_temperature_is_recovered():
    assert fit_temperature(*drawn(200_000, temperature=4)) == pytest.approx(4, rel=0.03)


def test_a_few_right_answers_do_not_lead_to_certainty():
    logits = torch.tensor([[1.0, 0.0]] * 3)
    temperature = fit_temperature(logits, torch.zeros(3, dtype=torch.long))
    assert (logits / temperature).softmax(1)[0, 0] == pytest.approx(4 / 5)


def test_sampled_endings_that_are_all_told_apart_do_not_lead_to_certainty():
    logits, answers = torch.tensor([[9.0, 0.0]] * 2000), torch.zeros(2000, dtype=torch.long)
    said = (logits / fit_temperature(logits, answers, sampled=True)).softmax(1)[0, 0]
    assert said == pytest.approx(0.75, abs=1e-3)


def test_a_temperature_from_thirty_items_is_not_too_sure_of_others():
    logits, answers = drawn(9000, temperature=0.3)
    right = sure = 0
    for rows in torch.arange(9000).split(30):
        said, choices = (logits / fit_temperature(logits[rows], answers[rows])).softmax(1).max(1)
        right += float((choices == answers)[said > 0.9].sum())
        sure += float(said[said > 0.9].sum())
    assert right > sure > 0


def test_a_model_below_chance_is_flattened_and_never_reversed():
    logits = torch.tensor([[1.0, 0.0]] * 3)
    assert fit_temperature(logits, torch.ones(3, dtype=torch.long)) == pytest.approx(BOUNDS[1])


def test_the_error_is_the_mean_gap_over_bins_of_equal_size():
    said = torch.tensor([0.9, 0.6]).repeat(25)
    answers = torch.zeros(50, dtype=torch.long)
    answers[:20] = 1  # Ten of each 25 are wrong.
    found = Reliability.of(torch.stack([said, 1 - said], 1).log(), answers)
    assert [x for x, _ in found.bins] == pytest.approx([0.6, 0.9])
    assert [right.value for _, right in found.bins] == [0.6, 0.6]
    assert found.error == pytest.approx(0.15)


def test_true_probabilities_show_the_error_of_noise_and_sharpened_ones_far_more():
    logits, _ = drawn(1000)
    rng = torch.Generator().manual_seed(1)
    draws = torch.multinomial(logits.softmax(1), 100, replacement=True, generator=rng).T
    found = [Reliability.of(logits, answers) for answers in draws]
    assert sum(diagram.error for diagram in found) / 100 == pytest.approx(found[0].noise, rel=0.1)
    assert Reliability.of(4 * logits, draws[0]).error > 4 * found[0].noise

"""A training step that reads each story's context once, against the plain form.

    python -m benchmarks.cloze_step [--device cuda] [--widths 384 768 4800] [--models gru lstm]

Both forms start from the same weights and take the loop's own step, optimiser included, on the
same batches of 100 stories with 7 endings. They take turns, and the medians are compared. The share
is that of the form that reads once.
"""

import argparse
import statistics
import time

import torch
from torch.utils.flop_counter import FlopCounterMode

from benchmarks.machine import describe, precisions, share
from benchmarks.tables import heading, row
from modeling.cloze.examples import Examples, TrainingData
from modeling.cloze.negatives import NegativesConfig
from modeling.cloze.objective import ClozeObjective
from modeling.cloze.plain import plain_copy
from modeling.cloze.scorer import Scorer, ScorerConfig
from modeling.devices import choose_device
from modeling.training import TrainingConfig, make_optimizer, take_step

MODELS = {
    "gru": ScorerConfig("gru"),
    "lstm": ScorerConfig("lstm"),
    "vanilla": ScorerConfig("vanilla"),
    "bigru": ScorerConfig("gru", bidirectional=True),
    "gru-bahdanau": ScorerConfig("gru", attention="bahdanau"),
    "gru-luong": ScorerConfig("gru", attention="luong"),
}
WARM_UP_STEPS = 2


def measure(config: ScorerConfig, width: int, steps: int, device: torch.device) -> list[float]:
    """The median seconds of the plain form and of the shared one, and the latter's operations."""
    training = TrainingConfig()
    rows = torch.arange((steps + WARM_UP_STEPS) * training.batch_size * 5).view(-1, 5)
    stories = Examples(rows[:, :4], rows[:, 4:])
    vectors = torch.randn(rows.numel(), width)
    data = TrainingData(vectors, rows.flatten(), stories, stories, torch.zeros(len(rows)))
    shared = Scorer(config, width).to(device)
    forms = [
        (
            scorer,
            ClozeObjective(scorer, data, NegativesConfig(), training.batch_size, seed=0),
            make_optimizer(scorer, training),
        )
        for scorer in (plain_copy(shared, config), shared)
    ]
    times: list[list[float]] = [[], []]
    for batch in forms[0][1].batches(0):
        for taken, (scorer, objective, optimizer) in zip(times, forms, strict=True):
            started = time.perf_counter()
            take_step(scorer, objective, batch, optimizer, training.clip_norm)
            if device.type == "cuda":
                torch.cuda.synchronize(device)
            taken.append(time.perf_counter() - started)
    with FlopCounterMode(display=False) as counter:
        forms[1][1].loss(batch).backward()
    medians = [statistics.median(taken[WARM_UP_STEPS:]) for taken in times]
    return [*medians, counter.get_total_flops()]


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--device", default="auto")
    parser.add_argument("--widths", type=int, nargs="+", default=[384, 768, 4800])
    parser.add_argument("--models", nargs="+", choices=MODELS, default=["gru"])
    parser.add_argument("--steps", type=int, default=7)
    arguments = parser.parse_args(argv)
    device = choose_device(arguments.device)
    torch.manual_seed(0)
    precision = precisions(device)[-1] if device.type == "cuda" else "float32"
    print(describe(device))
    heading("Cloze step", "Width", "Plain, ms", "Shared, ms", "Ratio", "Share")
    for name in arguments.models:
        for width in arguments.widths:
            plain, shared, work = measure(MODELS[name], width, arguments.steps, device)
            times = f"{plain * 1e3:.0f}", f"{shared * 1e3:.0f}", f"{plain / shared:.1f}"
            row(name, width, *times, share(work / shared, device, precision))


if __name__ == "__main__":
    main()

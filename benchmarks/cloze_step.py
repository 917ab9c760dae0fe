"""A training step that reads each story's context once, against the plain form.

    python -m benchmarks.cloze_step [--device cuda] [--widths 384 768 4800] [--models gru lstm]

Both forms start from the same weights and take the loop's own step, optimiser included, on the
same batches of 100 stories with 7 endings. They take turns. A share credits only the work that the
form that reads once has to do.
"""

import argparse
import time
from itertools import product

import torch
from torch.utils.flop_counter import FlopCounterMode

from benchmarks.machine import describe, precisions
from benchmarks.plain.cloze import plain_copy
from benchmarks.tables import heading, row
from benchmarks.turns import Contender, take_turns
from modeling.cloze.config import ScorerConfig
from modeling.cloze.examples import ClozeTensors, Examples
from modeling.cloze.negatives import NegativesConfig
from modeling.cloze.objective import ClozeObjective
from modeling.cloze.vector_scorer import VectorScorer
from modeling.devices import choose_device
from modeling.training.loop import TrainingConfig, make_optimizer, take_step

MODELS = {
    "gru": ScorerConfig("gru"),
    "lstm": ScorerConfig("lstm"),
    "vanilla": ScorerConfig("vanilla"),
    "bigru": ScorerConfig("gru", bidirectional=True),
    "gru-bahdanau": ScorerConfig("gru", attention="bahdanau"),
    "gru-luong": ScorerConfig("gru", attention="luong"),
}


def forms(config: ScorerConfig, width: int, steps: int, device: torch.device) -> list[Contender]:
    """Return the plain form and the one that shares the context."""
    training = TrainingConfig()
    rows = torch.arange((steps + 1) * training.batch_size * 5).view(-1, 5)
    stories = Examples(rows[:, :4], rows[:, 4:])
    vectors = torch.randn(rows.numel(), width)
    data = ClozeTensors(vectors, rows.flatten(), stories, stories, torch.zeros(len(rows)))
    shared = VectorScorer(config, width).to(device)
    precision = precisions(device)[-1] if device.type == "cuda" else "float32"

    def contender(name: str, scorer: VectorScorer, work: float) -> Contender:
        objective = ClozeObjective(scorer, data, NegativesConfig(), training.batch_size, seed=0)
        optimizer, batches = make_optimizer(scorer, training), list(objective.batches(0))

        def stories_a_second() -> float:
            ends = []  # The first step only warms up.
            for batch in batches:
                take_step(scorer, objective, batch, optimizer, training.clip_norm)
                if device.type == "cuda":
                    torch.cuda.synchronize(device)
                ends.append(time.perf_counter())
            return steps * training.batch_size / (ends[-1] - ends[0])

        return Contender(name, precision, stories_a_second, work, device)

    counted = ClozeObjective(shared, data, NegativesConfig(), training.batch_size, seed=0)
    with FlopCounterMode(display=False) as counter:
        counted.loss(next(iter(counted.batches(0)))).backward()
    shared.zero_grad()
    work = counter.get_total_flops() / training.batch_size
    return [contender("plain", plain_copy(shared, config), work), contender("shared", shared, work)]


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--device", default="auto")
    parser.add_argument("--widths", type=int, nargs="+", default=[384, 768, 4800])
    parser.add_argument("--models", nargs="+", choices=MODELS, default=["gru"])
    parser.add_argument("--steps", type=int, default=5, help="in a turn")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args(argv)
    device = choose_device(arguments.device)
    torch.manual_seed(0)
    print(describe(device))
    heading("Cloze step", "Width", "Form", "Products", "Stories a second", "Ratio", "Share")
    for name, width in product(arguments.models, arguments.widths):
        plain, shared = forms(MODELS[name], width, arguments.steps, device)
        for cells in take_turns([plain], [shared], arguments.rounds):
            row(name, width, *cells)


if __name__ == "__main__":
    main()

"""Encoder-decoder training against plain padded training with the paper's settings.

    python -m benchmarks.next_training [--device cuda] [--seconds 60] [--data CORPUS]

Each form gets the same time, the paper's sizes and the loop itself. Without `--data` the text is
random, and this imports `modeling` alone.
"""

import argparse
import tempfile
import time
from dataclasses import dataclass, replace
from pathlib import Path

import torch
from torch import Tensor

from benchmarks.machine import describe, precisions, utilisation
from benchmarks.pairs import Corpus, load_corpus, training_operations
from benchmarks.plain.seq2seq import plain_loss
from benchmarks.tables import heading, row
from modeling.devices import choose_device
from modeling.seq2seq.network import EncoderDecoder, NetworkConfig
from modeling.seq2seq.objective import NextObjective, target_counts
from modeling.seq2seq.recipes import FAST, PAPER, Recipe
from modeling.text.batches import Batch
from modeling.training.checkpoints import Checkpoints
from modeling.training.loop import train

PAPER_PAIRS = 3_000_000
FAST_AND_FULL = replace(FAST, output="full")

# The recipe, and whether the network runs in its plain form.
FORMS = {
    "plain, paper": (PAPER, True),
    "paper": (PAPER, False),
    "fast, full softmax": (FAST_AND_FULL, False),
    "fast": (FAST, False),
}


class CountingObjective(NextObjective):
    plain = False
    tokens = examples = 0

    def loss(self, batch: Batch) -> Tensor:
        self.tokens += len(batch.target.tokens)
        self.examples += len(batch)
        return plain_loss(self.network, batch) if self.plain else super().loss(batch)


@dataclass(frozen=True)
class FitResult:
    network: EncoderDecoder
    seconds: float  # With the counting of words for the start.
    tokens_a_second: float
    pairs_a_second: float
    perplexity: float


def new_network(corpus: Corpus, output: str, device: torch.device) -> EncoderDecoder:
    torch.manual_seed(0)
    network = EncoderDecoder(NetworkConfig(output=output), corpus.words, corpus.words)
    network.output.start_from(target_counts(corpus.training, corpus.words))
    return network.to(device)


def fit(
    corpus: Corpus,
    recipe: Recipe,
    device: torch.device,
    seconds: float,
    precision: str,
    batch_size: int | None = None,
    plain: bool = False,
) -> FitResult:
    config = replace(
        recipe.training,
        **{"epochs": None, "steps": None, "minutes": seconds / 60},
        **{"validate_every": 10**9, "keep_checkpoints": 1},
        precision="mixed" if precision == "bfloat16" else "float32",
        batch_size=batch_size or recipe.training.batch_size,
    )
    started = time.perf_counter()
    network = new_network(corpus, recipe.output, device)
    counting = time.perf_counter() - started
    pairs = corpus.training, corpus.valid
    objective = CountingObjective(network, *pairs, config.batch_size, recipe.by_length, 0)
    objective.plain = plain
    with tempfile.TemporaryDirectory() as folder:
        checkpoints = Checkpoints(Path(folder))
        *_, last = train(network, objective, config, 0, checkpoints)
        taken = checkpoints.train_state().seconds
    rates = objective.tokens / taken, objective.examples / taken
    return FitResult(network, counting + taken, *rates, last.validation.metrics["perplexity"])


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--device", default="auto")
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--batch-size", type=int, help="of the fast forms")
    parser.add_argument("--data")
    parser.add_argument("--forms", nargs="+", choices=FORMS, default=list(FORMS))
    arguments = parser.parse_args(argv)
    device, corpus = choose_device(arguments.device), load_corpus(arguments.data)
    print(describe(device))
    names = "Target tokens a second", "Ratio", "Share", "Minutes for 3M pairs", "Perplexity"
    heading("Form", "Products", *names)
    first = None
    for name in arguments.forms:
        recipe, plain = FORMS[name]
        size = arguments.batch_size if recipe.by_length else None
        precision = "float32" if recipe is PAPER else precisions(device)[-1]
        fitted = fit(corpus, recipe, device, arguments.seconds, precision, size, plain)
        rate, first = fitted.tokens_a_second, first or fitted.tokens_a_second
        work = training_operations(fitted.network, corpus.training)
        row(
            *(name, precision, f"{rate:,.0f}", f"{rate / first:.1f}"),
            f"{utilisation(rate * work, device, precision):.0%}",
            f"{PAPER_PAIRS / fitted.pairs_a_second / 60:,.1f}",
            f"{fitted.perplexity:.0f}",
        )


if __name__ == "__main__":
    main()

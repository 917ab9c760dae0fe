"""Encoder-decoder training against plain padded training with the paper's settings.

    python -m benchmarks.next_training [--device cuda] [--seconds 60] [--encoded FOLDER]

Each form gets the same time, the paper's sizes and the loop itself. `--encoded` takes a folder of
text from the cache's `encoded-v1`; without it the text is random, with Zipf's frequencies, which
serves for speed and says nothing about perplexity. This imports `modeling` alone.
"""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from modeling.checkpoints import Checkpoints
from modeling.devices import choose_device
from modeling.seq2seq.batches import Batch, Pairs, Spans
from modeling.seq2seq.network import EncoderDecoder, NetworkConfig
from modeling.seq2seq.objective import NextObjective, target_counts
from modeling.seq2seq.plain import plain_loss
from modeling.seq2seq.recipes import FAST, PAPER
from modeling.training import train
from modeling.vocabulary import END, FIRST_WORD

WORDS = 50_000 + FIRST_WORD
HELD_OUT = 300
PAPER_PAIRS = 3_000_000

# The recipe, and whether the network runs in its plain form.
FORMS = {
    "plain, paper": (PAPER, True),
    "paper": (PAPER, False),
    "fast, full softmax": (replace(FAST, output="full"), False),
    "fast": (FAST, False),
}


class Counted(NextObjective):
    plain = False
    tokens = examples = 0

    def loss(self, batch: Batch) -> Tensor:
        self.tokens += len(batch.target.tokens)
        self.examples += len(batch)
        return plain_loss(self.network, batch) if self.plain else super().loss(batch)


def sentences(encoded: Path | None) -> Spans:
    if encoded:
        tokens = np.fromfile(encoded / "tokens.bin", np.int32)
    else:
        rng, weights = np.random.default_rng(0), 1 / np.arange(1, WORDS - FIRST_WORD + 1)
        lengths = rng.gamma(4, 6, 200_000).astype(int).clip(3, 100)
        tokens = FIRST_WORD + rng.choice(len(weights), lengths.sum(), p=weights / weights.sum())
        tokens[lengths.cumsum() - 1] = END
    ends = np.flatnonzero(tokens == END) + 1
    lengths = np.diff(ends, prepend=0)
    return Spans(tokens, ends - lengths, lengths)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--device", default="auto")
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--batch-size", type=int, help="of the fast forms")
    parser.add_argument("--encoded", type=Path)
    parser.add_argument("--forms", nargs="+", choices=FORMS, default=list(FORMS))
    arguments = parser.parse_args()
    device, text = choose_device(arguments.device), sentences(arguments.encoded)
    pairs = Pairs(text[:-1], text[1:])
    training, held_out = pairs[: -20 * HELD_OUT], pairs[-20 * HELD_OUT :: 20]
    on_card = device.type == "cuda"
    print(torch.cuda.get_device_name(device) if on_card else f"{torch.get_num_threads()} threads")
    print("| Form | Target tokens a second | Ratio | Minutes for 3M pairs | Perplexity |")
    print("|---|---|---|---|---|")
    rates = []
    for name in arguments.forms:
        recipe, plain = FORMS[name]
        torch.manual_seed(0)
        network = EncoderDecoder(NetworkConfig(output=recipe.output), WORDS, WORDS).to(device)
        network.output.start_from(target_counts(training, WORDS))
        bounds = {"epochs": None, "steps": None, "minutes": arguments.seconds / 60}
        config = replace(recipe.training, validate_every=10**9, keep_checkpoints=1, **bounds)
        if arguments.batch_size and recipe.by_length:
            config = replace(config, batch_size=arguments.batch_size)
        objective = Counted(network, training, held_out, config.batch_size, recipe.by_length, 0)
        objective.plain = plain
        with tempfile.TemporaryDirectory() as folder:
            checkpoints = Checkpoints(Path(folder))
            *_, last = train(network, objective, config, 0, checkpoints)
            seconds = checkpoints.position().seconds
        rates.append(objective.tokens / seconds)
        assert last.validation
        minutes = PAPER_PAIRS / objective.examples * seconds / 60
        cells = f"{rates[-1]:,.0f} | {rates[-1] / rates[0]:.1f} | {minutes:,.1f}"
        print(f"| {name} | {cells} | {last.validation.metrics['perplexity']:.0f} |", flush=True)


if __name__ == "__main__":
    main()

"""Greedy and beam decoding at the paper's sizes, with each softmax and precision.

    python -m benchmarks.next_decoding [--device cuda] [--seconds 30] [--data CORPUS]

Every output has the same length. The networks are trained first, because a search skips the
clusters and blocks of words that hold no best word. Without `--data` the text is random, and this
imports `modeling` alone.
"""

import argparse
import time
from itertools import product

import numpy as np
import torch

from benchmarks.machine import describe, precisions, utilisation
from benchmarks.next_training import FAST_AND_FULL, fit
from benchmarks.pairs import load_corpus, lstm_operations
from benchmarks.tables import heading, row
from modeling.devices import choose_device
from modeling.kernels.int8_matmul import has_int8_kernels
from modeling.seq2seq import grammars
from modeling.seq2seq.decoding import DecodingConfig, decode
from modeling.seq2seq.network import EncoderDecoder
from modeling.seq2seq.recipes import FAST
from modeling.text.batches import Spans

TOKENS = 25  # About a Wikipedia sentence.
BEAMS = (1, 5)


def decoding_precisions(output: str, device: torch.device) -> list[str]:
    floats = precisions(device)
    if output != "full" or not has_int8_kernels(device):
        return floats
    return [*floats, *(f"int8, LSTM in {precision}" for precision in floats)]


def sentences_a_second(network: EncoderDecoder, sources: Spans, beam: int, precision: str) -> float:
    flags = {name: name in precision for name in ("bfloat16", "int8")}
    config = DecodingConfig(beam_size=beam, min_tokens=TOKENS, max_tokens=TOKENS, **flags)
    rng = np.random.default_rng(0)
    decode(network, sources[:1], grammars.TEXT, config, rng)  # Quantizes the weights once.
    started = time.perf_counter()
    outputs = decode(network, sources, grammars.TEXT, config, rng)
    seconds = time.perf_counter() - started
    assert all(len(best.tokens) == TOKENS for (best,) in outputs)
    return len(sources) / seconds


def decoding_operations(network: EncoderDecoder, sources: Spans, beam: int) -> float:
    """Count the operations for each sentence, without the adaptive softmax's tails."""
    step = lstm_operations(network) + 2 * network.output.head.weight.numel()
    return lstm_operations(network) * sources.lengths.mean() + step * (1 + (TOKENS - 1) * beam)


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--device", default="auto")
    parser.add_argument("--seconds", type=float, default=30, help="of training")
    parser.add_argument("--sentences", type=int, default=256)
    parser.add_argument("--data")
    arguments = parser.parse_args(argv)
    device, corpus = choose_device(arguments.device), load_corpus(arguments.data)
    print(describe(device))
    networks = {
        recipe.output: fit(corpus, recipe, device, arguments.seconds, precisions(device)[-1])
        for recipe in (FAST_AND_FULL, FAST)
    }
    sources, first = corpus.training.source[: arguments.sentences], {}
    heading("Beam", "Softmax", "Products", "Sentences a second", "Ratio", "Share")
    for beam, output in product(BEAMS, networks):
        network = networks[output].network
        for precision in decoding_precisions(output, device):
            rate = sentences_a_second(network, sources, beam, precision)
            work = decoding_operations(network, sources, beam)
            share = utilisation(rate * work, device, precision)
            ratio = rate / first.setdefault(beam, rate)
            row(beam, output, precision, f"{rate:,.1f}", f"{ratio:.1f}", f"{share:.0%}")


if __name__ == "__main__":
    main()

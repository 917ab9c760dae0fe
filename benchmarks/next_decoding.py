"""Greedy and beam decoding at the paper's sizes, with each softmax and precision.

    python -m benchmarks.next_decoding [--device cuda] [--seconds 30] [--data CORPUS]

Every output has the same length, so the work does not depend on what a network has learnt, except
that the adaptive softmax looks only at the bands that may hold a best word. That network is
therefore trained first. Without `--data` the text is random, and this imports `modeling` alone.
"""

import argparse
import time
from itertools import product

import numpy as np

from benchmarks.machine import describe, precisions, share
from benchmarks.next_training import fit, new_network
from benchmarks.pairs import load_corpus, lstm_operations
from benchmarks.tables import heading, row
from modeling.devices import choose_device
from modeling.seq2seq import grammars
from modeling.seq2seq.batches import Spans
from modeling.seq2seq.decoding import DecodingConfig, decode
from modeling.seq2seq.network import EncoderDecoder
from modeling.seq2seq.recipes import FAST

TOKENS = 25  # About a Wikipedia sentence.
BEAMS = (1, 5)


def sentences_a_second(network: EncoderDecoder, sources: Spans, beam: int, precision: str) -> float:
    config = DecodingConfig(
        beam_size=beam, min_tokens=TOKENS, max_tokens=TOKENS, bfloat16=precision == "bfloat16"
    )
    started = time.perf_counter()
    found = decode(network, sources, grammars.TEXT, config, np.random.default_rng(0))
    seconds = time.perf_counter() - started
    assert all(len(best.tokens) == TOKENS for (best,) in found)
    return len(sources) / seconds


def decoding_operations(network: EncoderDecoder, sources: Spans, beam: int) -> float:
    """For each sentence. The adaptive softmax's bands earn nothing."""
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
        "full": new_network(corpus, "full", device),
        "adaptive": fit(corpus, FAST, device, arguments.seconds, precisions(device)[-1]).network,
    }
    sources, first = corpus.training.source[: arguments.sentences], {}
    heading("Beam", "Softmax", "Products", "Sentences a second", "Ratio", "Share")
    for beam, output, precision in product(BEAMS, networks, precisions(device)):
        network = networks[output]
        sentences_a_second(network, sources[:2], beam, precision)
        rate = sentences_a_second(network, sources, beam, precision)
        reached = share(rate * decoding_operations(network, sources, beam), device, precision)
        ratio = rate / first.setdefault(beam, rate)
        row(beam, output, precision, f"{rate:,.1f}", f"{ratio:.1f}", reached)


if __name__ == "__main__":
    main()

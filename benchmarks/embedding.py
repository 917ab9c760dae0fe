"""Embedding story sentences on a CPU, against sentence-transformers' own `encode`.

    python -m benchmarks.embedding [--data stories.csv] [--sentences 1024] [--encoder NAME]

All forms have the same sentences, weights and threads, and take turns. The peer is tried at several
batch sizes and, where the CPU has it, in bfloat16; ratios are to its best. The share counts only
the linear layers' work on real tokens, against the rate in float32, so padding earns nothing, and
narrower products can take it above 100%.
"""

import argparse
import statistics
import time
from collections.abc import Callable
from functools import partial
from itertools import islice

import torch
from sentence_transformers import SentenceTransformer

from benchmarks.machine import describe, precisions, share
from benchmarks.tables import heading, row
from modeling.encoders.pretrained import EncoderConfig, PretrainedEncoder
from modeling.products import quick_products
from pipelines.readers import read_records
from pipelines.sources import locate

CPU = torch.device("cpu")
PEER_BATCHES = (16, 32, 64)


def operations(peer: SentenceTransformer, sentences: list[str]) -> int:
    layers = [
        layer
        for name, layer in peer.named_modules()
        if isinstance(layer, torch.nn.Linear) and "pooler" not in name
    ]
    tokens = sum(map(len, peer.tokenizer(sentences)["input_ids"]))
    return 2 * tokens * sum(layer.weight.numel() for layer in layers)


def median_seconds(
    forms: dict[str, Callable], sentences: list[str], rounds: int
) -> dict[str, float]:
    times: dict[str, list[float]] = {name: [] for name in forms}
    for encode in forms.values():
        encode(sentences[:32])
    for _ in range(rounds):
        for name, encode in forms.items():
            started = time.perf_counter()
            encode(sentences)
            times[name].append(time.perf_counter() - started)
    return {name: statistics.median(taken) for name, taken in times.items()}


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", default="sample")
    parser.add_argument("--sentences", type=int, default=1024)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--encoder", default=EncoderConfig().name)
    arguments = parser.parse_args(argv)
    stories = read_records(locate(arguments.data, "train"))
    sentences = list(islice((s for one in stories for s in one.context), arguments.sentences))
    ours = PretrainedEncoder.find(arguments.encoder, CPU)
    peers = {}
    for precision in precisions(CPU):
        with ours.loading() as (place, revision):
            peer = SentenceTransformer(place, revision=revision, device="cpu")
        peer.to(getattr(torch, precision))
        encode = quick_products()(peer.encode)  # The peer gets our choice of library too.
        for size in PEER_BATCHES:
            name = f"sentence-transformers, {precision}, batches of {size}"
            peers[name] = partial(encode, batch_size=size)
    forms = peers | {"ours": ours.encode, "ours, int8": ours.in_int8().encode}
    seconds = median_seconds(forms, sentences, arguments.rounds)
    best, work = min(seconds[name] for name in peers), operations(peer, sentences)
    print(describe(CPU))
    heading("Embedding", "Sentences a second", "Ratio", "Share")
    for name, taken in seconds.items():
        row(name, f"{len(sentences) / taken:.0f}", f"{best / taken:.2f}", share(work / taken, CPU))


if __name__ == "__main__":
    main()

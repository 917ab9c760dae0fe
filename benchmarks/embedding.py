"""Embedding story sentences on a CPU, against sentence-transformers' own `encode`.

    python -m benchmarks.embedding [--data stories.csv] [--sentences 1024] [--encoder NAME] [--onnx]

All forms have the same sentences, weights and threads, and take turns. The peer is tried at several
batch sizes and, where the CPU has it, in bfloat16; ratios are to its best. The share counts only
the linear layers' work on real tokens, so padding earns nothing.

`--onnx` adds the peer's ONNX backend, installed from PyPI in an environment of its own.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from copy import deepcopy
from functools import partial
from itertools import islice, product
from pathlib import Path

import torch
from huggingface_hub import snapshot_download
from sentence_transformers import SentenceTransformer

from benchmarks.machine import describe, precisions, precisions_with_int8
from benchmarks.peers.onnx_encoder import FILES, OnnxEncoder
from benchmarks.tables import heading, row
from benchmarks.turns import CPU, Contender, take_turns
from modeling.encoders.pretrained import EncoderConfig, PretrainedEncoder
from modeling.kernels import onednn_matmul
from pipelines.data.readers import read_records
from pipelines.data.sources import locate

PEER_BATCHES = (16, 32, 64)
WARM_UP_SENTENCES = 32


def operations(peer: SentenceTransformer, sentences: list[str]) -> int:
    layers = [
        layer
        for name, layer in peer.named_modules()
        if isinstance(layer, torch.nn.Linear) and "pooler" not in name
    ]
    tokens = sum(map(len, peer.tokenizer(sentences)["input_ids"]))
    return 2 * tokens * sum(layer.weight.numel() for layer in layers)


def sentences_a_second(encode: Callable, sentences: list[str]) -> float:
    encode(sentences[:WARM_UP_SENTENCES])
    started = time.perf_counter()
    encode(sentences)
    return len(sentences) / (time.perf_counter() - started)


def onnx_contenders(peer: OnnxEncoder, sentences: list[str], work: float) -> list[Contender]:
    def rate(precision: str, size: int) -> float:
        return len(sentences) / peer.encode(sentences, precision, size, WARM_UP_SENTENCES)[1]

    return [
        Contender(f"ONNX, batches of {size}", precision, partial(rate, precision, size), work)
        for precision, size in product(FILES, PEER_BATCHES)
    ]


def print_int8_error(ours: PretrainedEncoder, peer: OnnxEncoder, sentences: list[str]) -> None:
    exact = ours.encode(sentences)
    rounded = {
        "thenwhat": ours.in_int8().encode(sentences),
        "ONNX": peer.encode(sentences, "int8", PEER_BATCHES[0], WARM_UP_SENTENCES)[0],
    }
    heading("Rounded to int8", "Mean cosine to the exact vector", "Least")
    for name, vectors in rounded.items():
        cosines = torch.cosine_similarity(vectors, exact)
        row(name, f"{cosines.mean():.4f}", f"{cosines.min():.4f}")


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", default="sample")
    parser.add_argument("--sentences", type=int, default=1024)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--encoder", default=EncoderConfig().name)
    parser.add_argument("--onnx", action="store_true")
    parser.add_argument("--environments", type=Path, default=Path(".peers"))
    arguments = parser.parse_args(argv)
    stories = read_records(locate(arguments.data, "train"))
    sentences = list(islice((s for story in stories for s in story.context), arguments.sentences))
    ours = PretrainedEncoder.find(arguments.encoder, CPU)
    with ours.loading() as (path, revision):
        peer = SentenceTransformer(path, revision=revision, device="cpu")
    work = operations(peer, sentences) / len(sentences)

    def contender(name: str, precision: str, encode: Callable) -> Contender:
        return Contender(name, precision, partial(sentences_a_second, encode, sentences), work)

    peers = []
    for precision in precisions(CPU):
        # The peer gets our choice of library too.
        encode = onednn_matmul()(deepcopy(peer).to(getattr(torch, precision)).encode)
        for size in PEER_BATCHES:
            name = f"sentence-transformers, batches of {size}"
            peers.append(contender(name, precision, partial(encode, batch_size=size)))
    forms = [contender("thenwhat", "float32", ours.encode)]
    if "int8" in precisions_with_int8(CPU):
        forms.append(contender("thenwhat", "int8", ours.in_int8().encode))
    with tempfile.TemporaryDirectory() as scratch:
        if arguments.onnx:
            if ours.is_from_hub:
                path = snapshot_download(path, revision=revision, local_files_only=True)
            onnx = OnnxEncoder(arguments.environments, Path(scratch), Path(path))
            peers += onnx_contenders(onnx, sentences, work)
        print(describe(CPU))
        heading("Embedding", "Products", "Sentences a second", "Ratio", "Share")
        for cells in take_turns(peers, forms, arguments.rounds):
            row(*cells)
        if arguments.onnx:
            print_int8_error(ours, onnx, sentences)


if __name__ == "__main__":
    main()

"""Choosing by embeddings and by entailment, beside sentence-transformers."""

import time
from collections.abc import Callable, Sequence
from copy import deepcopy
from functools import partial
from pathlib import Path

import torch
from huggingface_hub import snapshot_download
from sentence_transformers import CrossEncoder, SentenceTransformer
from torch import Tensor

from benchmarks.machine import precisions
from benchmarks.peers.exported import BACKENDS, ExportedModel
from benchmarks.peers.ratios import Form, Run, choosing, compare
from benchmarks.turns import CPU
from modeling.cloze.entailment import label_columns
from modeling.cloze.text_scorer import concatenate
from modeling.hf.backbones import Backbone
from modeling.kernels import onednn_matmul
from pipelines.data.records import ClozeItem
from pipelines.presets import load_preset
from pipelines.task import configure

DEFAULT_BATCH, OTHER_BATCHES, EXPORTED_BATCHES = 32, (16, 64), (16, 32)


def compare_encoder(
    preset: str, items: Sequence[ClozeItem], rounds: int, environments: Path | None
) -> list[str]:
    """Without `environments`, the peer has only its torch backend."""
    config = configure(load_preset(preset))
    ours = choosing(preset, items)
    with Backbone.find(config.backbone.name or config.encoder.name, CPU).loading() as (name, at):
        if config.backbone.name:
            peer = CrossEncoder(name, revision=at, device="cpu")
            inputs = [(" ".join(item.context), end) for item in items for end in item.endings]
            choose = partial(_by_entailment, items, label_columns(peer.config.id2label))
        else:
            peer = SentenceTransformer(name, revision=at, device="cpu")
            inputs = concatenate([(*item.context, *item.endings) for item in items])
            choose = partial(_by_cosine, items)

    def form(label: str, infer: Callable[[list, int], tuple[Tensor, float]], size: int) -> Form:
        def run() -> Run:
            outputs, seconds = infer(inputs, size)
            return Run(len(items) / seconds, choose(outputs.float()))

        return Form(f"{label}, batches of {size}", run)

    others = []
    for precision in precisions(CPU):
        # It gets our choice of library too.
        infer = onednn_matmul()(partial(_on_torch, deepcopy(peer).to(getattr(torch, precision))))
        others += [form(f"torch {precision}", infer, size) for size in OTHER_BATCHES]
    if environments:
        source = Path(snapshot_download(name, revision=at, local_files_only=True))
        exported = ExportedModel(environments, type(peer).__name__, source)
        others += [
            form(own, partial(exported.run, own), size)
            for own in BACKENDS
            for size in EXPORTED_BATCHES
        ]
    default = form("torch float32", partial(_on_torch, peer), DEFAULT_BATCH)
    return compare(f"`{preset}`", default, others, ours, rounds)


def _on_torch(
    peer: CrossEncoder | SentenceTransformer, inputs: list, batch_size: int
) -> tuple[Tensor, float]:
    method = peer.predict if isinstance(peer, CrossEncoder) else peer.encode
    infer = partial(method, batch_size=batch_size, convert_to_tensor=True)
    infer(inputs[:8])
    started = time.perf_counter()
    return infer(inputs), time.perf_counter() - started


def _by_entailment(
    items: Sequence[ClozeItem], labels: tuple[int, int], logits: Tensor
) -> list[int]:
    scores = logits[:, labels[0]] - logits[:, labels[1]]
    return [int(own.argmax()) for own in scores.split([len(item.endings) for item in items])]


def _by_cosine(items: Sequence[ClozeItem], vectors: Tensor) -> list[int]:
    parts = vectors.split([len(part) for item in items for part in (item.context, item.endings)])
    return [
        int(torch.cosine_similarity(context.mean(0), endings).argmax())
        for context, endings in zip(parts[::2], parts[1::2], strict=True)
    ]

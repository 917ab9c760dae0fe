"""Pairs of token sequences, and batches of them that hold no padding."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
import torch
from torch import Tensor

from modeling.text.vocabulary import START

LENGTH_BUCKETS = 4


@dataclass(frozen=True)
class Spans:
    """Sequences as stretches of one flat array, which may be a memory map."""

    tokens: np.ndarray
    starts: np.ndarray
    lengths: np.ndarray

    @classmethod
    def of(cls, sequences: Iterable[Sequence[int]]) -> "Spans":
        listed = list(sequences)
        lengths = np.array([len(sequence) for sequence in listed], dtype=np.int64)
        return cls(np.fromiter(chain(*listed), np.int64), lengths.cumsum() - lengths, lengths)

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, index: np.ndarray | slice) -> "Spans":
        return Spans(self.tokens, self.starts[index], self.lengths[index])


@dataclass(frozen=True)
class PackedTokens:
    """Tokens in the order of a `PackedSequence`: step by step, the longest sequence first."""

    tokens: Tensor  # [N], on the CPU, where the output layer can sort them with no GPU sync
    previous: Tensor  # [N], the token before each, or START
    rows: Tensor  # [N], the sequence that each belongs to
    steps: Tensor  # [N], its position there
    order: Tensor  # [B], sequences from the longest to the shortest
    last: Tensor  # [B], where each sequence's last token stands
    sizes: list[int]  # How many sequences reach each step.

    @classmethod
    def of(cls, spans: Spans, device: torch.device) -> "PackedTokens":
        order = np.argsort(-spans.lengths, kind="stable")
        present = np.arange(spans.lengths.max())[:, None] < spans.lengths[order]
        steps, ranks = present.nonzero()
        rows, sizes = order[ranks], present.sum(1)
        indices = spans.starts[rows] + steps
        previous = np.where(steps == 0, START, spans.tokens[indices - 1])
        last = (sizes.cumsum() - sizes)[spans.lengths - 1] + order.argsort()
        moved = [_tensor(part, device) for part in (previous, rows, steps, order, last)]
        tokens = _tensor(spans.tokens[indices], torch.device("cpu"))
        return cls(tokens, moved[0], moved[1], moved[2], moved[3], moved[4], sizes.tolist())


@dataclass(frozen=True)
class Batch:
    source: PackedTokens
    target: PackedTokens
    source_rows: Tensor | None = None  # Each target's source, if some share one.

    def __len__(self) -> int:
        return len(self.target.order)


@dataclass(frozen=True)
class Pairs:
    source: Spans
    target: Spans

    def __len__(self) -> int:
        return len(self.source)

    def __getitem__(self, index: np.ndarray | slice) -> "Pairs":
        return Pairs(self.source[index], self.target[index])

    def batch(self, device: torch.device) -> Batch:
        return Batch(PackedTokens.of(self.source, device), PackedTokens.of(self.target, device))


class EpochBatches(Sequence[Batch]):
    """One epoch's batches, each assembled when it is indexed.

    By length, a batch takes a group of like pairs from each bucket of target lengths. Its steps
    have enough rows to multiply quickly, and yet every update sees short and long sentences. With
    one length to an update, the last few updates would decide when sentences end.
    """

    def __init__(
        self,
        pairs: Pairs,
        size: int,
        by_length: bool,
        rng: np.random.Generator,
        device: torch.device,
    ) -> None:
        self.pairs, self.device = pairs, device
        order = rng.permutation(len(pairs))
        count = -(-len(pairs) // size)
        buckets = min(LENGTH_BUCKETS, size) if by_length else 1
        if by_length:
            order = order[np.lexsort((pairs.source.lengths[order], pairs.target.lengths[order]))]
        slots = np.full(count * size, -1)
        slots[np.linspace(0, len(slots), len(order), endpoint=False).astype(np.int64)] = order
        widths = [len(part) for part in np.array_split(np.arange(size), buckets)]
        parts = np.split(slots, np.cumsum(widths[:-1], dtype=np.int64) * count)
        self.rows = np.hstack([rng.permutation(part.reshape(count, -1)) for part in parts])
        self.rows = self.rows[(self.rows >= 0).any(1)]

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: Any) -> Any:
        rows = self.rows[index]
        return self.pairs[rows[rows >= 0]].batch(self.device)


def _tensor(array: np.ndarray, device: torch.device) -> Tensor:
    return torch.from_numpy(array.astype(np.int64)).to(device, non_blocking=True)

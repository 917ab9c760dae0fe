"""Output layers: from states to the probabilities of words. Every one is exactly normalised."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn

from modeling.kernels import (
    chunked_cross_entropy,
    log_softmax,
    masked_topk,
    merge_topk,
    row_chunks,
    topk_log_probs,
    topk_log_probs_int8,
)

CHUNK_LOGITS = {"cpu": 2**24, "cuda": 2**28}
DIV_VALUE = 4  # Each band of rarer words gets states this many times narrower.


class Softmax(nn.Module):
    """The adaptive softmax of Grave et al. 2017. With no cutoffs it is the full softmax.

    The head holds the words below the first cutoff, and one entry for each band of rarer words.
    """

    def __init__(self, width: int, words: int, cutoffs: Sequence[int]) -> None:
        super().__init__()
        edges = [*(cutoff for cutoff in cutoffs if cutoff < words), words]
        self.words, self.head_words = words, edges[0]
        self.clusters = list(pairwise(edges))
        self.head = nn.Linear(width, self.head_words + len(self.clusters))
        self.narrowings, self.tails = nn.ModuleList(), nn.ModuleList()
        for number, (low, high) in enumerate(self.clusters, 1):
            narrow = max(width // DIV_VALUE**number, min(width, 16))
            self.narrowings.append(nn.Linear(width, narrow, bias=False))
            self.tails.append(nn.Linear(narrow, high - low))

    def start_from(self, counts: Tensor) -> None:
        """Begin as the unigram model, which the first updates would otherwise be spent on."""
        smoothed = counts.float() + 1
        clusters = [smoothed[low:high] for low, high in self.clusters]
        head = torch.cat(
            [smoothed[: self.head_words], *(cluster.sum()[None] for cluster in clusters)]
        )
        for layer, weights in zip([self.head, *self.tails], [head, *clusters], strict=True):
            layer.bias.data.copy_((weights / weights.sum()).log())

    def loss(self, states: Tensor, targets: Tensor) -> Tensor:
        """The summed negative log-probability of `targets`, which lie on the host."""
        parts = self._parts(states, targets)
        losses = [
            chunked_cross_entropy(layer, inputs, wanted) for _, layer, inputs, wanted in parts
        ]
        return torch.stack(losses).sum()

    def log_probability(self, states: Tensor, targets: Tensor) -> Tensor:
        """[N]. Unlike `loss`, it keeps its logits if a gradient is wanted."""
        total = self.head.weight.new_zeros(len(states))
        for rows, layer, inputs, wanted in self._parts(states, targets):
            chunks = row_chunks(layer.out_features, inputs, wanted, CHUNK_LOGITS)
            chosen = [log_softmax(layer, x).gather(1, y[:, None])[:, 0] for x, y in chunks]
            total[rows] += torch.cat(chosen)
        return total

    def distribution(self, states: Tensor) -> Tensor:
        """[N, V] log-probabilities."""
        head = log_softmax(self.head, states)
        clusters = [
            log_softmax(tail, narrowing(states)) + head[:, self.head_words + cluster, None]
            for cluster, (narrowing, tail) in enumerate(
                zip(self.narrowings, self.tails, strict=True)
            )
        ]
        return torch.cat([head[:, : self.head_words], *clusters], 1)

    def best(
        self, states: Tensor, count: int, barred: Tensor, int8: bool = False
    ) -> tuple[Tensor, Tensor]:
        """The likeliest tokens' log-probabilities and numbers, but for `barred` special tokens."""
        if not self.clusters:
            return (topk_log_probs_int8 if int8 else topk_log_probs)(
                self.head, states, count, barred
            )
        head = log_softmax(self.head, states)
        scores, tokens = masked_topk(head[:, : self.head_words], count, barred)
        for cluster, (low, _) in enumerate(self.clusters):
            # No word is likelier than its band, so most bands need no look.
            cluster_log_prob = head[:, self.head_words + cluster]
            rows = (cluster_log_prob > scores[:, -1]).nonzero()[:, 0]
            within, numbers = topk_log_probs(
                self.tails[cluster], self.narrowings[cluster](states[rows]), count
            )
            merge_topk(scores, tokens, rows, within + cluster_log_prob[rows, None], numbers + low)
        return scores, tokens

    def _parts(self, states: Tensor, targets: Tensor) -> list[tuple[Any, Any, Tensor, Tensor]]:
        """For the head and for each band in use: its rows, layer, inputs and targets."""
        in_head, parts = targets.clone(), []
        for cluster, (low, high) in enumerate(self.clusters):
            rows = ((targets >= low) & (targets < high)).nonzero()[:, 0]
            if len(rows):
                in_head[rows] = self.head_words + cluster
                wanted = (targets[rows] - low).to(states.device, non_blocking=True)
                rows = rows.to(states.device, non_blocking=True)
                parts.append(
                    (rows, self.tails[cluster], self.narrowings[cluster](states[rows]), wanted)
                )
        return [
            (slice(None), self.head, states, in_head.to(states.device, non_blocking=True)),
            *parts,
        ]


OUTPUTS: dict[str, Callable[[int, int, Sequence[int]], Softmax]] = {
    "adaptive": Softmax,
    "full": lambda width, words, cutoffs: Softmax(width, words, ()),
}

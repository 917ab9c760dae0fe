"""Output layers: from states to the probabilities of words. Every one is exactly normalised."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn

from modeling.kernels import (
    chunked_cross_entropy,
    chunked_log_probs,
    log_softmax,
    masked_topk,
    merge_topk,
    topk_log_probs,
    topk_log_probs_int8,
)

DIV_VALUE = 4  # Each cluster of rarer words gets states this many times narrower.


class Softmax(nn.Module):
    """The adaptive softmax of Grave et al. 2017. With no cutoffs it is the full softmax.

    The head holds the words below the first cutoff, and one entry for each cluster of rarer words.
    """

    def __init__(self, width: int, words: int, cutoffs: Sequence[int]) -> None:
        super().__init__()
        edges = [*(cutoff for cutoff in cutoffs if cutoff < words), words]
        self.words, self.head_words = words, edges[0]
        self.clusters = list(pairwise(edges))
        self.head = nn.Linear(width, self.head_words + len(self.clusters))
        # `narrowings` are the tails' projections. Stored state dicts have this key.
        self.narrowings, self.tails = nn.ModuleList(), nn.ModuleList()
        for depth, (low, high) in enumerate(self.clusters, 1):
            size = max(width // DIV_VALUE**depth, min(width, 16))
            self.narrowings.append(nn.Linear(width, size, bias=False))
            self.tails.append(nn.Linear(size, high - low))

    def start_from(self, counts: Tensor) -> None:
        """Set the biases to the unigram model, which the first updates would be spent on."""
        smoothed = counts.float() + 1
        clusters = [smoothed[low:high] for low, high in self.clusters]
        head = torch.cat([smoothed[: self.head_words], *(c.sum()[None] for c in clusters)])
        for layer, weights in zip([self.head, *self.tails], [head, *clusters], strict=True):
            layer.bias.data.copy_((weights / weights.sum()).log())

    def loss(self, states: Tensor, targets: Tensor) -> Tensor:
        """Return the summed negative log-probability of `targets`, which are on the CPU."""
        parts = self._split(states, targets)
        return torch.stack([chunked_cross_entropy(*part[1:]) for part in parts]).sum()

    def log_probability(self, states: Tensor, targets: Tensor) -> Tensor:
        """Return each target's log-probability. Unlike `loss`, this keeps logits for autograd."""
        total = self.head.weight.new_zeros(len(states))
        for rows, layer, inputs, labels in self._split(states, targets):
            total[rows] += chunked_log_probs(layer, inputs, labels)
        return total

    def distribution(self, states: Tensor) -> Tensor:
        """Return all log-probabilities, [N, V]."""
        head = log_softmax(self.head, states)
        clusters = [
            log_softmax(tail, self.narrowings[i](states)) + head[:, self.head_words + i, None]
            for i, tail in enumerate(self.tails)
        ]
        return torch.cat([head[:, : self.head_words], *clusters], 1)

    def topk(
        self, states: Tensor, count: int, banned: Tensor, int8: bool = False
    ) -> tuple[Tensor, Tensor]:
        """Return the top tokens' log-probabilities and ids, but for `banned` special tokens."""
        if not self.clusters:
            topk = topk_log_probs_int8 if int8 else topk_log_probs
            return topk(self.head, states, count, banned)
        head = log_softmax(self.head, states)
        scores, tokens = masked_topk(head[:, : self.head_words], count, banned)
        for cluster, (low, _) in enumerate(self.clusters):
            # No word is likelier than its cluster, so most clusters need no look.
            cluster_log_prob = head[:, self.head_words + cluster]
            rows = (cluster_log_prob > scores[:, -1]).nonzero()[:, 0]
            projected = self.narrowings[cluster](states[rows])
            within, ids = topk_log_probs(self.tails[cluster], projected, count)
            merge_topk(scores, tokens, rows, within + cluster_log_prob[rows, None], ids + low)
        return scores, tokens

    def _split(self, states: Tensor, targets: Tensor) -> list[tuple[Any, Any, Tensor, Tensor]]:
        """Return (rows, layer, inputs, targets) for the head and for each cluster in use."""
        head_targets, parts = targets.clone(), []
        for cluster, (low, high) in enumerate(self.clusters):
            rows = ((targets >= low) & (targets < high)).nonzero()[:, 0]
            if len(rows):
                head_targets[rows] = self.head_words + cluster
                labels = (targets[rows] - low).to(states.device, non_blocking=True)
                rows = rows.to(states.device, non_blocking=True)
                projected = self.narrowings[cluster](states[rows])
                parts.append((rows, self.tails[cluster], projected, labels))
        head_targets = head_targets.to(states.device, non_blocking=True)
        return [(slice(None), self.head, states, head_targets), *parts]


OUTPUTS: dict[str, Callable[[int, int, Sequence[int]], Softmax]] = {
    "adaptive": Softmax,
    "full": lambda width, words, cutoffs: Softmax(width, words, ()),
}

"""Output layers: from states to the probabilities of words. Every one is exactly normalised."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn

from modeling.devices import scratch
from modeling.seq2seq.logits import best_among, likeliest, log_softmax, merge, write_logits
from modeling.seq2seq.shortlist import likeliest_in_int8

CHUNK_LOGITS = {"cpu": 2**24, "cuda": 2**28}
# Each product packs the weights anew, so a CPU trains fastest with a whole batch in one chunk.
TRAINING_LOGITS = {"cpu": 2**27, "cuda": 2**28}
NARROWING = 4  # Each band of rarer words gets states this many times narrower.


class Softmax(nn.Module):
    """The adaptive softmax of Grave et al. 2017. With no cutoffs it is the full softmax.

    The head holds the words below the first cutoff, and one entry for each band of rarer words.
    """

    def __init__(self, width: int, words: int, cutoffs: Sequence[int]) -> None:
        super().__init__()
        edges = [*(cutoff for cutoff in cutoffs if cutoff < words), words]
        self.words, self.head_words = words, edges[0]
        self.bands = list(pairwise(edges))
        self.head = nn.Linear(width, self.head_words + len(self.bands))
        self.narrowings, self.tails = nn.ModuleList(), nn.ModuleList()
        for number, (low, high) in enumerate(self.bands, 1):
            narrow = max(width // NARROWING**number, min(width, 16))
            self.narrowings.append(nn.Linear(width, narrow, bias=False))
            self.tails.append(nn.Linear(narrow, high - low))

    def start_from(self, counts: Tensor) -> None:
        """Begin as the unigram model, which the first updates would otherwise be spent on."""
        smoothed = counts.float() + 1
        bands = [smoothed[low:high] for low, high in self.bands]
        head = torch.cat([smoothed[: self.head_words], *(band.sum()[None] for band in bands)])
        for layer, weights in zip([self.head, *self.tails], [head, *bands], strict=True):
            layer.bias.data.copy_((weights / weights.sum()).log())

    def loss(self, states: Tensor, targets: Tensor) -> Tensor:
        """The summed negative log-probability of `targets`, which lie on the host."""
        parts = self._parts(states, targets)
        losses = [
            _ChunkedLoss.apply(inputs, layer.weight, layer.bias, wanted)
            for _, layer, inputs, wanted in parts
        ]
        return torch.stack(losses).sum()

    def log_probability(self, states: Tensor, targets: Tensor) -> Tensor:
        """[N]. Unlike `loss`, it keeps its logits if a gradient is wanted."""
        total = self.head.weight.new_zeros(len(states))
        for rows, layer, inputs, wanted in self._parts(states, targets):
            chunks = _chunks(layer.out_features, inputs, wanted, CHUNK_LOGITS)
            chosen = [log_softmax(layer, x).gather(1, y[:, None])[:, 0] for x, y in chunks]
            total[rows] += torch.cat(chosen)
        return total

    def distribution(self, states: Tensor) -> Tensor:
        """[N, V] log-probabilities."""
        head = log_softmax(self.head, states)
        bands = [
            log_softmax(tail, narrowing(states)) + head[:, self.head_words + band, None]
            for band, (narrowing, tail) in enumerate(zip(self.narrowings, self.tails, strict=True))
        ]
        return torch.cat([head[:, : self.head_words], *bands], 1)

    def best(
        self, states: Tensor, count: int, barred: Tensor, int8: bool = False
    ) -> tuple[Tensor, Tensor]:
        """The likeliest tokens' log-probabilities and numbers, but for `barred` special tokens."""
        if not self.bands:
            return (likeliest_in_int8 if int8 else likeliest)(self.head, states, count, barred)
        head = log_softmax(self.head, states)
        scores, tokens = best_among(head[:, : self.head_words], count, barred)
        for band, (low, _) in enumerate(self.bands):
            # No word is likelier than its band, so most bands need no look.
            of_band = head[:, self.head_words + band]
            rows = (of_band > scores[:, -1]).nonzero()[:, 0]
            within, numbers = likeliest(
                self.tails[band], self.narrowings[band](states[rows]), count
            )
            merge(scores, tokens, rows, within + of_band[rows, None], numbers + low)
        return scores, tokens

    def _parts(self, states: Tensor, targets: Tensor) -> list[tuple[Any, Any, Tensor, Tensor]]:
        """For the head and for each band in use: its rows, layer, inputs and targets."""
        in_head, parts = targets.clone(), []
        for band, (low, high) in enumerate(self.bands):
            rows = ((targets >= low) & (targets < high)).nonzero()[:, 0]
            if len(rows):
                in_head[rows] = self.head_words + band
                wanted = (targets[rows] - low).to(states.device, non_blocking=True)
                rows = rows.to(states.device, non_blocking=True)
                parts.append((rows, self.tails[band], self.narrowings[band](states[rows]), wanted))
        return [
            (slice(None), self.head, states, in_head.to(states.device, non_blocking=True)),
            *parts,
        ]


OUTPUTS: dict[str, Callable[[int, int, Sequence[int]], Softmax]] = {
    "adaptive": Softmax,
    "full": lambda width, words, cutoffs: Softmax(width, words, ()),
}


class _ChunkedLoss(torch.autograd.Function):
    """Works out the gradients chunk by chunk along with the loss, so logits are never kept."""

    @staticmethod
    def forward(ctx: Any, states: Tensor, weight: Tensor, bias: Tensor, targets: Tensor) -> Tensor:
        kind = states.device.type
        narrow = torch.get_autocast_dtype(kind) if torch.is_autocast_enabled(kind) else weight.dtype
        loss, to_states, to_bias = weight.new_zeros(()), [], torch.zeros_like(bias)
        to_weight = scratch(weight, *weight.shape)
        weight, bias = weight.to(narrow), bias.to(narrow)
        chunks = _chunks(len(weight), states.to(narrow), targets[:, None], TRAINING_LOGITS)
        room = scratch(weight, len(chunks[0][0]), len(weight))
        for number, (chunk, wanted) in enumerate(chunks):
            logits = write_logits(chunk, weight, bias, room[: len(chunk)])
            errors = torch.softmax(logits, 1, out=logits)
            chosen = errors.gather(1, wanted)
            # A probability that underflows caps the reported loss. The gradient stays exact.
            loss -= chosen.to(loss.dtype).clamp_min(torch.finfo(narrow).tiny).log().sum()
            errors.scatter_(1, wanted, chosen - 1)
            to_states.append(errors @ weight)
            to_bias += errors.sum(0, dtype=narrow)
            if narrow == to_weight.dtype:
                to_weight.addmm_(errors.T, chunk, beta=bool(number))
            else:
                (to_weight.add_ if number else to_weight.copy_)(errors.T @ chunk)
        ctx.gradients = torch.cat(to_states).to(states.dtype), to_weight, to_bias
        return loss

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        found, ctx.gradients = ctx.gradients, None
        return (*(gradient.mul_(gradients[0]) for gradient in found), None)


def _chunks(
    words: int, states: Tensor, targets: Tensor, logits: dict[str, int]
) -> list[tuple[Tensor, Tensor]]:
    size = max(1, logits[states.device.type] // words)
    return list(zip(states.split(size), targets.split(size), strict=True))

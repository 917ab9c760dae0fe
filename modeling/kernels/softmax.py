"""From states to a vocabulary's logits, and to its likeliest words.

With so many outputs MKL falls to half its rate, so a CPU multiplies by blocks of words in oneDNN.
"""

import math
from collections.abc import Iterable, Iterator
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from modeling.devices import empty_buffer, has_bfloat16
from modeling.text.vocabulary import FIRST_WORD

BLOCK_WORDS = 1024
MERGED_WORDS = 128  # With more of the likeliest, merging them block by block gains nothing.
NARROWED_ROWS = 128  # With fewer, narrowing each block to bfloat16 costs more than it saves.
LOG2_E = math.log2(math.e)


def write_logits(states: Tensor, weight: Tensor, bias: Tensor, out: Tensor) -> Tensor:
    """No gradient passes."""
    if not _by_blocks(states, weight):
        return torch.addmm(bias, states, weight.T, out=out)
    for room, logits in zip(out.split(BLOCK_WORDS, 1), _blocks(states, weight, bias), strict=True):
        room.copy_(logits)
    return out


def log_softmax(layer: Any, states: Tensor) -> Tensor:
    """[N, V], in the weights' type."""
    if not _by_blocks(states, layer.weight):
        return functional.log_softmax(layer(states), 1, dtype=layer.weight.dtype)
    room = empty_buffer(states, len(states), layer.out_features)
    return torch.log_softmax(write_logits(states, layer.weight, layer.bias, room), 1, out=room)


def topk_log_probs(
    layer: Any, states: Tensor, count: int, barred: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """As `masked_topk` on the layer's `log_softmax`, using each block while it is in cache."""
    narrowed = _narrows(states)
    if not (
        merges_by_blocks(states, layer.weight, count)
        and (narrowed or _by_blocks(states, layer.weight))
    ):
        return masked_topk(log_softmax(layer, states), count, barred)
    blocks = _blocks(states.bfloat16() if narrowed else states, *layer.parameters())
    logits, tokens, normaliser = blockwise_topk(blocks, count, barred)
    return logits - normaliser, tokens


def merges_by_blocks(states: Tensor, weight: Tensor, count: int) -> bool:
    return count <= MERGED_WORDS and _is_wide_on_a_cpu(states, weight)


def blockwise_topk(
    blocks: Iterable[Tensor], count: int, barred: Tensor | None
) -> tuple[Tensor, Tensor, Tensor]:
    """The highest logits, their words, and the logarithm of each row's normaliser, [N, 1]."""
    peaks, sums = [], []
    for number, logits in enumerate(blocks):
        peak = logits.amax(1, keepdim=True)
        if number == 0:
            scores, tokens = masked_topk(logits.clone(), count, barred)
        elif len(rows := (peak > scores[:, -1:]).nonzero()[:, 0]):
            rivals, numbers = masked_topk(logits[rows], count)
            merge_topk(scores, tokens, rows, rivals, numbers + number * BLOCK_WORDS)
        peaks.append(peak)
        # Torch's exp goes through MKL, which on AMD's CPUs takes twice as long as its own exp2.
        powers = torch.add(peak * -LOG2_E, logits, alpha=LOG2_E, out=logits).exp2_()
        sums.append(powers.sum(1, keepdim=True))
    return scores, tokens, (torch.stack(peaks) + torch.stack(sums).log()).logsumexp(0)


def masked_topk(scores: Tensor, count: int, barred: Tensor | None = None) -> tuple[Tensor, Tensor]:
    """The highest of [N, V] scores, which it changes, but for `barred` special tokens.

    Impossible entries make up the number where there are too few.
    """
    if barred is not None:
        scores[:, :FIRST_WORD].masked_fill_(barred, -torch.inf)
    if scores.shape[1] < count:
        scores = functional.pad(scores, (0, count - scores.shape[1]), value=-torch.inf)
    values, indices = scores.topk(count)
    return values, indices


def merge_topk(
    scores: Tensor, tokens: Tensor, rows: Tensor, rivals: Tensor, numbers: Tensor
) -> None:
    """Those `rows` of the best so far take in the rivals that beat them."""
    scores[rows], picks = torch.cat([scores[rows], rivals], 1).topk(scores.shape[1])
    tokens[rows] = torch.cat([tokens[rows], numbers], 1).gather(1, picks)


def _is_wide_on_a_cpu(states: Tensor, weight: Tensor) -> bool:
    return (
        states.device.type == "cpu"
        and len(states) > 0
        and len(weight) > 2 * BLOCK_WORDS
        and torch.backends.mkldnn.is_available()
        and not torch.is_grad_enabled()
    )


def _by_blocks(states: Tensor, weight: Tensor) -> bool:
    return (
        _is_wide_on_a_cpu(states, weight)
        and states.dtype == weight.dtype == torch.float32
        and torch.backends.mkl.is_available()
        and not torch.is_autocast_enabled("cpu")
    )


def _narrows(states: Tensor) -> bool:
    return (
        len(states) >= NARROWED_ROWS
        and torch.is_autocast_enabled("cpu")
        and has_bfloat16(states.device)
    )


def _blocks(states: Tensor, weight: Tensor, bias: Tensor) -> Iterator[Tensor]:
    """Products have the states' type, and logits are float32."""
    for block in zip(weight.split(BLOCK_WORDS), bias.split(BLOCK_WORDS), strict=True):
        narrow = (part.to(states.dtype) for part in block)
        yield torch.ops.mkldnn._linear_pointwise(states, *narrow, "none", [], "").float()

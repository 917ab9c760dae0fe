"""Logits over a large vocabulary, and their top-k words.

With so many outputs MKL falls to half its rate, so a CPU multiplies by blocks of words in oneDNN.
"""

import math
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from modeling.devices import has_bfloat16
from modeling.text.vocabulary import FIRST_WORD

BLOCK_WORDS = 1024
MAX_BLOCKWISE_K = 128  # With a larger k, merging block by block gains nothing.
MIN_BF16_ROWS = 128  # With fewer, casting each block to bfloat16 costs more than it saves.
LOG2_E = math.log2(math.e)


def empty_buffer(like: Tensor, *shape: int) -> Tensor:
    """Allocate through numpy, which asks Linux for huge pages: far faster to touch first."""
    if like.device.type != "cpu":
        return like.new_empty(shape)
    size = math.prod(shape) * like.element_size()
    return torch.from_numpy(np.empty(size, np.uint8)).view(like.dtype).view(shape)


def write_logits(states: Tensor, weight: Tensor, bias: Tensor, out: Tensor) -> Tensor:
    """Compute the logits into `out`, with no gradient."""
    if not _uses_fp32_blocks(states, weight):
        return torch.addmm(bias, states, weight.T, out=out)
    blocks = _logit_blocks(states, weight, bias)
    for buffer, logits in zip(out.split(BLOCK_WORDS, 1), blocks, strict=True):
        buffer.copy_(logits)
    return out


def log_softmax(layer: Any, states: Tensor) -> Tensor:
    """Return the layer's log-probabilities, [N, V], in the weights' dtype."""
    if not _uses_fp32_blocks(states, layer.weight):
        return functional.log_softmax(layer(states), 1, dtype=layer.weight.dtype)
    buffer = empty_buffer(states, len(states), layer.out_features)
    return torch.log_softmax(write_logits(states, layer.weight, layer.bias, buffer), 1, out=buffer)


def topk_log_probs(
    layer: Any, states: Tensor, count: int, banned: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """Do `masked_topk` on the layer's `log_softmax`, using each block while it is in cache."""
    bf16 = _uses_bf16(states)
    if not (
        can_topk_by_blocks(states, layer.weight, count)
        and (bf16 or _uses_fp32_blocks(states, layer.weight))
    ):
        return masked_topk(log_softmax(layer, states), count, banned)
    blocks = _logit_blocks(states.bfloat16() if bf16 else states, *layer.parameters())
    logits, tokens, normaliser = blockwise_topk(blocks, count, banned)
    return logits - normaliser, tokens


def can_topk_by_blocks(states: Tensor, weight: Tensor, count: int) -> bool:
    return count <= MAX_BLOCKWISE_K and _is_large_on_cpu(states, weight)


def blockwise_topk(
    blocks: Iterable[Tensor], count: int, banned: Tensor | None
) -> tuple[Tensor, Tensor, Tensor]:
    """Return the top logits, their tokens, and each row's log normaliser, [N, 1]."""
    peaks, sums = [], []
    for index, logits in enumerate(blocks):
        peak = logits.amax(1, keepdim=True)
        if index == 0:
            scores, tokens = masked_topk(logits.clone(), count, banned)
        elif len(rows := (peak > scores[:, -1:]).nonzero()[:, 0]):
            new_scores, new_tokens = masked_topk(logits[rows], count)
            merge_topk(scores, tokens, rows, new_scores, new_tokens + index * BLOCK_WORDS)
        peaks.append(peak)
        # Torch's exp goes through MKL, which on AMD's CPUs takes twice as long as its own exp2.
        powers = torch.add(peak * -LOG2_E, logits, alpha=LOG2_E, out=logits).exp2_()
        sums.append(powers.sum(1, keepdim=True))
    return scores, tokens, (torch.stack(peaks) + torch.stack(sums).log()).logsumexp(0)


def masked_topk(scores: Tensor, count: int, banned: Tensor | None = None) -> tuple[Tensor, Tensor]:
    """Return the top of [N, V] scores, after masking the `banned` special tokens in place.

    Where there are fewer than `count` words, entries of minus infinity fill the result.
    """
    if banned is not None:
        scores[:, :FIRST_WORD].masked_fill_(banned, -torch.inf)
    if scores.shape[1] < count:
        scores = functional.pad(scores, (0, count - scores.shape[1]), value=-torch.inf)
    values, indices = scores.topk(count)
    return values, indices


def merge_topk(
    scores: Tensor, tokens: Tensor, rows: Tensor, new_scores: Tensor, new_tokens: Tensor
) -> None:
    """Merge new candidates into the given `rows` of a top-k, in place."""
    scores[rows], picks = torch.cat([scores[rows], new_scores], 1).topk(scores.shape[1])
    tokens[rows] = torch.cat([tokens[rows], new_tokens], 1).gather(1, picks)


def _is_large_on_cpu(states: Tensor, weight: Tensor) -> bool:
    return (
        states.device.type == "cpu"
        and len(states) > 0
        and len(weight) > 2 * BLOCK_WORDS
        and torch.backends.mkldnn.is_available()
        and not torch.is_grad_enabled()
    )


def _uses_fp32_blocks(states: Tensor, weight: Tensor) -> bool:
    return (
        _is_large_on_cpu(states, weight)
        and states.dtype == weight.dtype == torch.float32
        and torch.backends.mkl.is_available()
        and not torch.is_autocast_enabled("cpu")
    )


def _uses_bf16(states: Tensor) -> bool:
    return (
        len(states) >= MIN_BF16_ROWS
        and torch.is_autocast_enabled("cpu")
        and has_bfloat16(states.device)
    )


def _logit_blocks(states: Tensor, weight: Tensor, bias: Tensor) -> Iterator[Tensor]:
    """Yield float32 logits for each block of words, multiplied in the states' dtype."""
    for block in zip(weight.split(BLOCK_WORDS), bias.split(BLOCK_WORDS), strict=True):
        cast = (part.to(states.dtype) for part in block)
        yield torch.ops.mkldnn._linear_pointwise(states, *cast, "none", [], "").float()

"""A large softmax's likeliest words: shortlisted in 8-bit integers, then scored in float32."""

from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import torch
from torch import Tensor

from modeling.kernels.int8_matmul import MIDDLE, Int8Matmul, has_int8_kernels, quantize_weights
from modeling.kernels.softmax import BLOCK_WORDS, blockwise_topk, merges_by_blocks, topk_log_probs

SPARE_WORDS = 2  # So many may pass a likelier word by rounding alone, and it is still found.
STATE_STEPS = MIDDLE - 1


class _Rounded(NamedTuple):
    bias: Tensor
    blocks: list[Int8Matmul]


# Rounding takes as long as many steps, so it is kept for as long as the weights stay the same.
_ROUNDED: WeakKeyDictionary[Any, _Rounded] = WeakKeyDictionary()


def topk_log_probs_int8(
    layer: Any, states: Tensor, count: int, barred: Tensor
) -> tuple[Tensor, Tensor]:
    """As `likeliest`, for states between -1 and 1. The shortlist and the normaliser are rough."""
    if not (has_int8_kernels(states.device) and merges_by_blocks(states, layer.weight, count)):
        return topk_log_probs(layer, states, count, barred)
    states = states.float()
    whole = (states * STATE_STEPS + MIDDLE).round_().to(torch.int16).to(torch.uint8)
    blocks = (product(whole, 1 / STATE_STEPS) for product in _rounded(layer))
    rough, tokens, normaliser = blockwise_topk(blocks, count + SPARE_WORDS, barred)
    exact = layer.weight[tokens].mul_(states[:, None]).sum(2) + layer.bias[tokens]
    rough, exact = rough - normaliser, exact - normaliser
    others = (1 - rough.exp().sum(1, keepdim=True)).clamp_min(0)
    scores, picks = (exact - (others + exact.exp().sum(1, keepdim=True)).log()).topk(count)
    return scores, tokens.gather(1, picks)


def _rounded(layer: Any) -> list[Int8Matmul]:
    kept = _ROUNDED.get(layer)
    # Training moves the bias too. A tensor's version would not show a fused optimiser's step.
    if not (kept and torch.equal(kept.bias, layer.bias)):
        bias = layer.bias.clone()
        blocks = zip(layer.weight.split(BLOCK_WORDS), bias.split(BLOCK_WORDS), strict=True)
        products = [Int8Matmul(*quantize_weights(weight), part) for weight, part in blocks]
        kept = _ROUNDED[layer] = _Rounded(bias, products)
    return kept.blocks

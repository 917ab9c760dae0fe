"""Top-k words of a large softmax: shortlisted in int8, then scored in float32."""

from typing import Any
from weakref import WeakKeyDictionary

import torch
from torch import Tensor

from modeling.kernels.int8_matmul import ZERO_POINT, Int8Matmul, has_int8_kernels, quantize_weights
from modeling.kernels.softmax import BLOCK_WORDS, blockwise_topk, can_topk_by_blocks, topk_log_probs

SPARE_WORDS = 2  # So many may pass a likelier word by rounding alone, and it is still found.
STATE_STEPS = ZERO_POINT - 1

# Quantizing takes as long as many steps, so the result is kept until the weights change.
_CACHE: WeakKeyDictionary[Any, tuple[Tensor, list[Int8Matmul]]] = WeakKeyDictionary()


def topk_log_probs_int8(
    layer: Any, states: Tensor, count: int, banned: Tensor
) -> tuple[Tensor, Tensor]:
    """Do as `topk_log_probs`, for states in [-1, 1]. Shortlist and normaliser are approximate."""
    if not (has_int8_kernels(states.device) and can_topk_by_blocks(states, layer.weight, count)):
        return topk_log_probs(layer, states, count, banned)
    states = states.float()
    ints = (states * STATE_STEPS + ZERO_POINT).round_().to(torch.int16).to(torch.uint8)
    blocks = (matmul(ints, 1 / STATE_STEPS) for matmul in _quantized_blocks(layer))
    approx, tokens, normaliser = blockwise_topk(blocks, count + SPARE_WORDS, banned)
    exact = layer.weight[tokens].mul_(states[:, None]).sum(2) + layer.bias[tokens]
    approx, exact = approx - normaliser, exact - normaliser
    others = (1 - approx.exp().sum(1, keepdim=True)).clamp_min(0)
    scores, picks = (exact - (others + exact.exp().sum(1, keepdim=True)).log()).topk(count)
    return scores, tokens.gather(1, picks)


def _quantized_blocks(layer: Any) -> list[Int8Matmul]:
    bias, matmuls = _CACHE.get(layer, (None, []))
    # Training moves the bias too. A tensor's version would not show a fused optimiser's step.
    if bias is None or not torch.equal(bias, layer.bias):
        bias = layer.bias.clone()
        blocks = zip(layer.weight.split(BLOCK_WORDS), bias.split(BLOCK_WORDS), strict=True)
        matmuls = [Int8Matmul(*quantize_weights(weight), part) for weight, part in blocks]
        _CACHE[layer] = bias, matmuls
    return matmuls

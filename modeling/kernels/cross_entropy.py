"""Cross-entropy over a large vocabulary, without keeping the logits for the backward pass."""

from typing import Any

import torch
from torch import Tensor, nn

from modeling.kernels.softmax import empty_buffer, log_softmax, write_logits

# Each product packs the weights anew, so a CPU trains fastest with a whole batch in one chunk.
TRAINING_LOGITS = {"cpu": 2**27, "cuda": 2**28}
SCORING_LOGITS = {"cpu": 2**24, "cuda": 2**28}


def chunked_cross_entropy(layer: nn.Linear, states: Tensor, targets: Tensor) -> Tensor:
    """Return the summed cross-entropy of `layer`'s logits."""
    loss: Tensor = _ChunkedLoss.apply(states, layer.weight, layer.bias, targets)
    return loss


def chunked_log_probs(layer: nn.Linear, states: Tensor, targets: Tensor) -> Tensor:
    """Return each target's log-probability, [N]. The logits are kept if a gradient is wanted."""
    chunks = _chunks(layer.out_features, states, targets[:, None], SCORING_LOGITS)
    return torch.cat([log_softmax(layer, x).gather(1, y)[:, 0] for x, y in chunks])


class _ChunkedLoss(torch.autograd.Function):
    """Computes the gradients along with the loss, chunk by chunk, so logits are never kept."""

    @staticmethod
    def forward(ctx: Any, states: Tensor, weight: Tensor, bias: Tensor, targets: Tensor) -> Tensor:
        autocast = torch.is_autocast_enabled(device := states.device.type)
        dtype = torch.get_autocast_dtype(device) if autocast else weight.dtype
        loss, d_states, d_bias = weight.new_zeros(()), [], torch.zeros_like(bias)
        d_weight = empty_buffer(weight, *weight.shape)
        weight, bias = weight.to(dtype), bias.to(dtype)
        chunks = _chunks(len(weight), states.to(dtype), targets[:, None], TRAINING_LOGITS)
        buffer = empty_buffer(weight, len(chunks[0][0]), len(weight))
        for index, (chunk, labels) in enumerate(chunks):
            logits = write_logits(chunk, weight, bias, buffer[: len(chunk)])
            d_logits = torch.softmax(logits, 1, out=logits)
            target_probs = d_logits.gather(1, labels)
            # A probability that underflows caps the reported loss. The gradient stays exact.
            loss -= target_probs.to(loss.dtype).clamp_min(torch.finfo(dtype).tiny).log().sum()
            d_logits.scatter_(1, labels, target_probs - 1)
            d_states.append(d_logits @ weight)
            d_bias += d_logits.sum(0, dtype=dtype)
            if dtype == d_weight.dtype:
                d_weight.addmm_(d_logits.T, chunk, beta=bool(index))
            else:
                (d_weight.add_ if index else d_weight.copy_)(d_logits.T @ chunk)
        ctx.gradients = torch.cat(d_states).to(states.dtype), d_weight, d_bias
        return loss

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        saved, ctx.gradients = ctx.gradients, None
        return (*(gradient.mul_(gradients[0]) for gradient in saved), None)


def _chunks(
    vocab_size: int, states: Tensor, targets: Tensor, max_logits: dict[str, int]
) -> list[tuple[Tensor, Tensor]]:
    size = max(1, max_logits[states.device.type] // vocab_size)
    return list(zip(states.split(size), targets.split(size), strict=True))

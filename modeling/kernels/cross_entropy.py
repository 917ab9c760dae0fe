"""Cross-entropy over a large vocabulary, without keeping the logits for the backward pass."""

from typing import Any

import torch
from torch import Tensor, nn

from modeling.devices import empty_buffer
from modeling.kernels.softmax import write_logits

# Each product packs the weights anew, so a CPU trains fastest with a whole batch in one chunk.
TRAINING_LOGITS = {"cpu": 2**27, "cuda": 2**28}


def chunked_cross_entropy(layer: nn.Linear, states: Tensor, targets: Tensor) -> Tensor:
    """Return the summed cross-entropy of `layer`'s logits."""
    loss: Tensor = _ChunkedLoss.apply(states, layer.weight, layer.bias, targets)
    return loss


class _ChunkedLoss(torch.autograd.Function):
    """Works out the gradients chunk by chunk along with the loss, so logits are never kept."""

    @staticmethod
    def forward(ctx: Any, states: Tensor, weight: Tensor, bias: Tensor, targets: Tensor) -> Tensor:
        kind = states.device.type
        narrow = torch.get_autocast_dtype(kind) if torch.is_autocast_enabled(kind) else weight.dtype
        loss, to_states, to_bias = weight.new_zeros(()), [], torch.zeros_like(bias)
        to_weight = empty_buffer(weight, *weight.shape)
        weight, bias = weight.to(narrow), bias.to(narrow)
        chunks = row_chunks(len(weight), states.to(narrow), targets[:, None], TRAINING_LOGITS)
        room = empty_buffer(weight, len(chunks[0][0]), len(weight))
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


def row_chunks(
    words: int, states: Tensor, targets: Tensor, logits: dict[str, int]
) -> list[tuple[Tensor, Tensor]]:
    size = max(1, logits[states.device.type] // words)
    return list(zip(states.split(size), targets.split(size), strict=True))

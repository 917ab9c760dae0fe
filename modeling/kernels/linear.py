"""A linear layer that is applied at every step, with one product for its weights' gradient.

Autograd makes a whole gradient for each step and adds them up, which is slower for few rows.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

Uses = list[tuple[Tensor, Tensor]]  # Each one's inputs, and its outputs' gradient.


class _ThroughBias(torch.autograd.Function):
    """Every use adds the bias, so its gradient arrives only when they have all been recorded."""

    @staticmethod
    def forward(ctx: Any, weight: Tensor, bias: Tensor, uses: Uses) -> Tensor:
        ctx.uses = uses
        return bias.clone()

    @staticmethod
    def backward(ctx: Any, of_bias: Tensor) -> tuple[Tensor, Tensor, None]:
        inputs, of_outputs = (
            torch.cat([one.flatten(0, -2) for one in part]) for part in zip(*ctx.uses, strict=True)
        )
        ctx.uses.clear()
        return of_outputs.T @ inputs.to(of_outputs.dtype), of_bias, None


def recurrent_linear(layer: nn.Linear) -> Callable[[Tensor], Tensor]:
    """Stands for `layer` in one forward pass."""
    if not (torch.is_grad_enabled() and layer.weight.requires_grad):
        return layer
    uses: Uses = []
    bias = _ThroughBias.apply(layer.weight, layer.bias, uses)

    def apply(inputs: Tensor) -> Tensor:
        outputs, seen = functional.linear(inputs, layer.weight.detach(), bias), inputs.detach()
        outputs.register_hook(lambda gradient: uses.append((seen, gradient)))
        return outputs

    return apply

"""A linear layer that is applied at every step, with one product for its weights' gradient.

Autograd makes a whole gradient for each step and adds them up, which is slower for few rows.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

Calls = list[tuple[Tensor, Tensor]]  # Each call's inputs, and its outputs' gradient.


class _DeferredWeightGrad(torch.autograd.Function):
    """Computes the weight's gradient when the bias's arrives, which is after every call's."""

    @staticmethod
    def forward(ctx: Any, weight: Tensor, bias: Tensor, calls: Calls) -> Tensor:
        ctx.calls = calls
        return bias.clone()

    @staticmethod
    def backward(ctx: Any, d_bias: Tensor) -> tuple[Tensor, Tensor, None]:
        inputs, d_outputs = (
            torch.cat([t.flatten(0, -2) for t in part]) for part in zip(*ctx.calls, strict=True)
        )
        ctx.calls.clear()
        return d_outputs.T @ inputs.to(d_outputs.dtype), d_bias, None


def recurrent_linear(layer: nn.Linear) -> Callable[[Tensor], Tensor]:
    """Return a stand-in for `layer`, to be called at each step of one forward pass."""
    if not (torch.is_grad_enabled() and layer.weight.requires_grad):
        return layer
    calls: Calls = []
    bias = _DeferredWeightGrad.apply(layer.weight, layer.bias, calls)

    def apply(inputs: Tensor) -> Tensor:
        outputs, detached = functional.linear(inputs, layer.weight.detach(), bias), inputs.detach()
        outputs.register_hook(lambda gradient: calls.append((detached, gradient)))
        return outputs

    return apply

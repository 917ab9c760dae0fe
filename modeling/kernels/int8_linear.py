"""Linear layers whose products are of 8-bit integers, which a CPU does about twice as fast."""

from collections import defaultdict
from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

from modeling.kernels.int8_matmul import (
    MIDDLE,
    TINY,
    Int8Matmul,
    has_int8_kernels,
    quantize_weights,
)

QUANTIZATION_ID = "int8-v2"  # It keeps cached vectors apart, so change it with the arithmetic.
INPUT_STEPS = 254
EXACT_INPUTS = 15

# They show which of a layer's inputs are outliers. Those are the same few in any text.
CALIBRATION_TEXTS = (
    "It rained.",
    "Maya forgot her keys, so she waited outside for two hours.",
    "Why did nobody tell him?",
    "They were delighted with the new house!",
    "The treaty of 1648 ended a long war in central Europe.",
    "I could not sleep before my exam.",
    "The dog ran off, and Luis never saw it again.",
    "We ordered soup, bread and a pot of tea.",
)


class Int8Linear(nn.Module):
    """Each token has a range of its own, so its batch does not decide how it is rounded.

    The inputs that are largest in `seen` would use up that range, so they stay in floats.
    """

    weight = None  # T5 looks at it, to cast its inputs if it is a tensor.

    def __init__(self, layer: nn.Linear, seen: Tensor, use_kernel: bool) -> None:
        super().__init__()
        weight = layer.weight.detach().float()
        self.exact = seen.abs().amax(0).topk(min(EXACT_INPUTS, layer.in_features)).indices
        self.is_rounded = torch.ones_like(weight[0]).index_fill_(0, self.exact, 0)
        rounded = weight * self.is_rounded
        whole, self.weight_scale = quantize_weights(rounded)
        found = whole * self.weight_scale[:, None]
        # What the rounding of the weights takes from a typical token is put back.
        bias = (rounded - found) @ seen.sort(0).values[len(seen) // 2]
        bias += 0 if layer.bias is None else layer.bias.detach()
        self.in_floats = torch.vstack([weight[:, self.exact].T, found.sum(1), bias])
        self.whole = Int8Matmul(whole, self.weight_scale) if use_kernel else whole

    def forward(self, inputs: Tensor) -> Tensor:
        rows = inputs.reshape(-1, inputs.shape[-1])
        rest = rows * self.is_rounded
        low = rest.amin(1, keepdim=True)
        scale = (rest.amax(1, keepdim=True) - low).clamp_min(TINY) / INPUT_STEPS
        zero = (-low / scale).ceil()
        # The half turns the cast's truncation into rounding. Torch vectorises each of these steps,
        # and neither addcdiv with two columns nor the direct cast.
        whole = rest.mul_(1 / scale).add_(zero + 0.5).to(torch.int16).to(torch.uint8)
        exact = rows.gather(1, self.exact.expand(len(rows), -1))
        floats = torch.hstack([exact, (MIDDLE - zero) * scale, torch.ones_like(zero)])
        outputs = self._product(whole).mul_(scale).addmm_(floats, self.in_floats)
        return outputs.view(*inputs.shape[:-1], -1)

    def _product(self, whole: Tensor) -> Tensor:
        if isinstance(self.whole, Int8Matmul):
            return self.whole(whole)
        return functional.linear(whole.float() - MIDDLE, self.whole) * self.weight_scale


def quantize_linear_layers(
    model: nn.Module, device: torch.device, probe: Callable[[], object]
) -> None:
    """Every linear layer that `probe` calls.

    Where oneDNN has no kernel, the same arithmetic is done in floats, and gains no speed.
    """
    use_kernel = has_int8_kernels(device)
    seen: dict[nn.Module, list[Tensor]] = defaultdict(list)

    def record(layer: nn.Module, inputs: tuple[Tensor, ...]) -> None:
        seen[layer].append(inputs[0].detach().reshape(-1, inputs[0].shape[-1]).clone())

    layers = [layer for layer in model.modules() if type(layer) is nn.Linear]
    hooks = [layer.register_forward_pre_hook(record) for layer in layers]
    probe()
    for hook in hooks:
        hook.remove()
    for parent in list(model.modules()):
        for name, child in parent.named_children():
            if isinstance(child, nn.Linear) and child in seen:
                setattr(parent, name, Int8Linear(child, torch.cat(seen[child]), use_kernel))

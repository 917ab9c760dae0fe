"""Linear layers whose products are of 8-bit integers, which a CPU does about twice as fast."""

import platform

import torch
from torch import Tensor, nn
from torch.nn import functional

INPUT_LIMIT, ZERO = 127, 128
# Without VNNI, pairs of products are summed in 16 bits, which weights of 8 bits would overflow.
WEIGHT_LIMIT = 63
TINY = 1e-12


class Int8Linear(nn.Module):
    """Each token has a scale of its own, so its batch does not decide how it is rounded."""

    weight_scale: Tensor
    bias: Tensor

    def __init__(self, layer: nn.Linear, use_kernel: bool) -> None:
        super().__init__()
        weight = layer.weight.detach().float()
        scale = weight.abs().amax(1).clamp_min(TINY) / WEIGHT_LIMIT
        whole = (weight / scale[:, None]).round()
        self.weight_scale = scale
        self.bias = torch.zeros_like(scale) if layer.bias is None else layer.bias.detach()
        self.use_kernel = use_kernel
        self.whole = (
            torch.ops.onednn.qlinear_prepack(whole.to(torch.int8), None) if use_kernel else whole
        )

    def forward(self, inputs: Tensor) -> Tensor:
        rows = inputs.reshape(-1, inputs.shape[-1])
        reach = torch.maximum(rows.amax(1, keepdim=True), -rows.amin(1, keepdim=True))
        scale = reach.clamp_min(TINY) / INPUT_LIMIT
        # The half turns the cast's truncation into rounding.
        zero = scale.new_full((), ZERO + 0.5)
        whole = torch.addcdiv(zero, rows, scale).to(torch.int16).to(torch.uint8)
        product = self._product(whole)
        return torch.addcmul(self.bias, product, scale, out=product).view(*inputs.shape[:-1], -1)

    def _product(self, whole: Tensor) -> Tensor:
        if not self.use_kernel:
            return functional.linear(whole.float() - ZERO, self.whole) * self.weight_scale
        zeros = torch.zeros(len(self.weight_scale), dtype=torch.long)
        product: Tensor = torch.ops.onednn.qlinear_pointwise(
            *(whole, 1.0, ZERO, self.whole, self.weight_scale, zeros),
            *(None, 1.0, 0, torch.float32, "none", [], ""),
        )
        return product


def quantise(model: nn.Module, device: torch.device) -> None:
    """Where oneDNN has no kernel, the same arithmetic is done in floats, and gains no speed."""
    use_kernel = device.type == "cpu" and platform.machine() in ("x86_64", "AMD64")
    for parent in list(model.modules()):
        for name, child in parent.named_children():
            if type(child) is nn.Linear:
                setattr(parent, name, Int8Linear(child, use_kernel))

"""Linear layers whose products are of 8-bit integers, which a CPU does about twice as fast."""

import platform

import torch
from torch import Tensor, nn
from torch.nn import functional

ROUNDING = "int8-v2"  # It keeps cached vectors apart, so change it with the arithmetic.
INPUT_STEPS, MIDDLE = 254, 128
# Without VNNI, pairs of products are summed in 16 bits, which weights of 8 bits would overflow.
WEIGHT_LIMIT = 63
TINY = 1e-12


class Int8Linear(nn.Module):
    """Each token has a range of its own, so its batch does not decide how it is rounded.

    A transformer's outliers lie on one side of zero, so a range centred there would waste half.
    """

    weight_scale: Tensor
    weight_sums: Tensor
    bias: Tensor

    def __init__(self, layer: nn.Linear, use_kernel: bool) -> None:
        super().__init__()
        weight = layer.weight.detach().float()
        scale = weight.abs().amax(1).clamp_min(TINY) / WEIGHT_LIMIT
        whole = (weight / scale[:, None]).round()
        self.weight_scale, self.weight_sums = scale, whole.sum(1) * scale
        self.weight_zeros = torch.zeros(len(scale), dtype=torch.long)
        self.bias = torch.zeros_like(scale) if layer.bias is None else layer.bias.detach()
        self.use_kernel = use_kernel
        self.whole = (
            torch.ops.onednn.qlinear_prepack(whole.to(torch.int8), None) if use_kernel else whole
        )

    def forward(self, inputs: Tensor) -> Tensor:
        rows = inputs.reshape(-1, inputs.shape[-1])
        low = rows.amin(1, keepdim=True).clamp_max(0)
        scale = (rows.amax(1, keepdim=True).clamp_min(TINY) - low) / INPUT_STEPS
        zero = (-low / scale).ceil()
        # The half turns the cast's truncation into rounding. Torch vectorises each of these steps,
        # and neither addcdiv with two columns nor the direct cast.
        whole = (rows * (1 / scale)).add_(zero + 0.5).to(torch.int16).to(torch.uint8)
        product = self._product(whole).addcmul_(MIDDLE - zero, self.weight_sums)
        return torch.addcmul(self.bias, product, scale, out=product).view(*inputs.shape[:-1], -1)

    def _product(self, whole: Tensor) -> Tensor:
        if not self.use_kernel:
            return functional.linear(whole.float() - MIDDLE, self.whole) * self.weight_scale
        product: Tensor = torch.ops.onednn.qlinear_pointwise(
            *(whole, 1.0, MIDDLE, self.whole, self.weight_scale, self.weight_zeros),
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

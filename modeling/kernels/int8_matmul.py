"""Matrix products of 8-bit integers, by oneDNN."""

import platform

import torch
from torch import Tensor
from torch.nn import functional

ZERO_POINT = 128  # The unsigned input that stands for zero.
# Without VNNI, the products of two neighbouring weights are summed in 16 bits.
PAIR_LIMIT = 127
EPSILON = 1e-12


def has_int8_kernels(device: torch.device) -> bool:
    return device.type == "cpu" and platform.machine() in ("x86_64", "AMD64")


def quantize_weights(weight: Tensor) -> tuple[Tensor, Tensor]:
    """Return the weights as whole numbers, and each row's scale."""
    # Inputs are never negative, so neighbours of opposite signs do not add up.
    pairs = weight + functional.pad(weight[:, 1:], (0, 1))
    scale = torch.maximum(weight.abs(), pairs.abs()).amax(1).clamp_min(EPSILON) / PAIR_LIMIT
    return (weight / scale[:, None]).round(), scale


class Int8Matmul:
    def __init__(self, ints: Tensor, scale: Tensor, bias: Tensor | None = None) -> None:
        packed = torch.ops.onednn.qlinear_prepack(ints.to(torch.int8), None)
        self.weights = packed, scale, torch.zeros(len(ints), dtype=torch.long), bias

    def __call__(self, ints: Tensor, scale: float = 1.0) -> Tensor:
        """Multiply uint8 inputs by the weights, and return float32."""
        product: Tensor = torch.ops.onednn.qlinear_pointwise(
            ints, scale, ZERO_POINT, *self.weights, 1.0, 0, torch.float32, "none", [], ""
        )
        return product

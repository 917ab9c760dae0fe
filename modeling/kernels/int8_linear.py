"""Linear layers quantized to int8, which a CPU multiplies about twice as fast."""

from collections import defaultdict
from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

from modeling.kernels.int8_matmul import (
    EPSILON,
    ZERO_POINT,
    Int8Matmul,
    has_int8_kernels,
    quantize_weights,
)

QUANTIZATION_ID = "int8-v2"  # It keeps cached vectors apart, so change it with the arithmetic.
INPUT_STEPS = 254
OUTLIERS = 15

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
    """Linear layer with inputs quantized token by token, so that the batch makes no difference.

    The input features that are largest in `samples` would use up the range, so stay in floats.
    """

    weight = None  # T5 looks at it, to cast its inputs if it is a tensor.

    def __init__(self, layer: nn.Linear, samples: Tensor, use_kernel: bool) -> None:
        super().__init__()
        weight = layer.weight.detach().float()
        self.outliers = samples.abs().amax(0).topk(min(OUTLIERS, layer.in_features)).indices
        self.is_quantized = torch.ones_like(weight[0]).index_fill_(0, self.outliers, 0)
        inliers = weight * self.is_quantized
        ints, self.weight_scale = quantize_weights(inliers)
        dequantized = ints * self.weight_scale[:, None]
        # What the rounding of the weights takes from a typical token is put back.
        bias = (inliers - dequantized) @ samples.sort(0).values[len(samples) // 2]
        bias += 0 if layer.bias is None else layer.bias.detach()
        self.float_weight = torch.vstack([weight[:, self.outliers].T, dequantized.sum(1), bias])
        self.quantized = Int8Matmul(ints, self.weight_scale) if use_kernel else ints

    def forward(self, inputs: Tensor) -> Tensor:
        rows = inputs.reshape(-1, inputs.shape[-1])
        rest = rows * self.is_quantized
        low = rest.amin(1, keepdim=True)
        scale = (rest.amax(1, keepdim=True) - low).clamp_min(EPSILON) / INPUT_STEPS
        zero = (-low / scale).ceil()
        # The half turns the cast's truncation into rounding. Torch vectorises each of these steps,
        # and neither addcdiv with two columns nor the direct cast.
        ints = rest.mul_(1 / scale).add_(zero + 0.5).to(torch.int16).to(torch.uint8)
        exact = rows.gather(1, self.outliers.expand(len(rows), -1))
        floats = torch.hstack([exact, (ZERO_POINT - zero) * scale, torch.ones_like(zero)])
        outputs = self._matmul(ints).mul_(scale).addmm_(floats, self.float_weight)
        return outputs.view(*inputs.shape[:-1], -1)

    def _matmul(self, ints: Tensor) -> Tensor:
        if isinstance(self.quantized, Int8Matmul):
            return self.quantized(ints)
        return functional.linear(ints.float() - ZERO_POINT, self.quantized) * self.weight_scale


def quantize_linear_layers(
    model: nn.Module, device: torch.device, calibrate: Callable[[list[str]], object]
) -> None:
    """Quantize, in place, each linear layer that `calibrate` runs when it is given some texts.

    Where oneDNN has no kernel, the same arithmetic is done in floats, and gains no speed.
    """
    use_kernel = has_int8_kernels(device)
    samples: dict[nn.Module, list[Tensor]] = defaultdict(list)

    def record(layer: nn.Module, inputs: tuple[Tensor, ...]) -> None:
        samples[layer].append(inputs[0].detach().reshape(-1, inputs[0].shape[-1]).clone())

    layers = [layer for layer in model.modules() if type(layer) is nn.Linear]
    hooks = [layer.register_forward_pre_hook(record) for layer in layers]
    calibrate(list(CALIBRATION_TEXTS))
    for hook in hooks:
        hook.remove()
    for parent in list(model.modules()):
        for name, child in parent.named_children():
            if isinstance(child, nn.Linear) and child in samples:
                setattr(parent, name, Int8Linear(child, torch.cat(samples[child]), use_kernel))

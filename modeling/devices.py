"""Where tensors live, and at what precision a training step runs."""

import math
import re
from contextlib import AbstractContextManager, nullcontext

import numpy as np
import torch
from torch import Tensor

from modeling.errors import require

# Products in bfloat16: on cards alone, on CPUs too, or nowhere.
PRECISIONS = ("auto", "mixed", "float32")


def choose_device(name: str = "auto") -> torch.device:
    require(
        re.fullmatch(r"auto|cpu|cuda(:(0|[1-9]\d?))?", name) is not None,
        f"the device is '{name}'; use auto, cpu, cuda or cuda:N",
    )
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    device = torch.device(name)
    if device.type == "cuda":
        cards = torch.cuda.device_count() if torch.cuda.is_available() else 0
        require((device.index or 0) < cards, f"there is no {name} here; use --device cpu or auto")
    return device


def mixed_precision(
    device: torch.device, precision: str = "auto"
) -> AbstractContextManager[object]:
    """bfloat16 needs no loss scaler, which would sync. Emulated, it is slower than float32."""
    wanted = precision == "mixed" or (precision == "auto" and device.type == "cuda")
    if wanted and has_bfloat16(device):
        return torch.autocast(device.type, dtype=torch.bfloat16)
    return nullcontext()


def has_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device) >= (8, 0)
    return bool(torch.cpu._is_avx512_bf16_supported())


def device_name(device: torch.device) -> str:
    return torch.cuda.get_device_name(device) if device.type == "cuda" else "cpu"


def empty_buffer(like: Tensor, *shape: int) -> Tensor:
    """An empty tensor. numpy asks Linux for huge pages, which are far quicker to touch first."""
    if like.device.type != "cpu":
        return like.new_empty(shape)
    size = math.prod(shape) * like.element_size()
    return torch.from_numpy(np.empty(size, np.uint8)).view(like.dtype).view(shape)

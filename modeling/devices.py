"""Where tensors live, and at what precision a training step runs."""

import re
from contextlib import AbstractContextManager, nullcontext

import torch

from modeling.errors import require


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


def mixed_precision(device: torch.device) -> AbstractContextManager[object]:
    """bfloat16 on cards that have it. Unlike float16 it needs no loss scaler, which would sync."""
    if device.type == "cuda" and torch.cuda.get_device_capability(device) >= (8, 0):
        return torch.autocast("cuda", dtype=torch.bfloat16)
    return nullcontext()


def device_name(device: torch.device) -> str:
    return torch.cuda.get_device_name(device) if device.type == "cuda" else "cpu"

"""Choosing a device, and the precision of a training step."""

import re
from contextlib import AbstractContextManager, nullcontext

import torch

from modeling.errors import require

# Matrix products in bfloat16: on GPUs only, on CPUs too, or nowhere.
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
        gpus = torch.cuda.device_count() if torch.cuda.is_available() else 0
        require((device.index or 0) < gpus, f"there is no {name} here; use --device cpu or auto")
    return device


def mixed_precision(
    device: torch.device, precision: str = "auto"
) -> AbstractContextManager[object]:
    """Autocast to bfloat16, which needs no loss scaler. Emulation would be slow, so is not used."""
    enabled = precision == "mixed" or (precision == "auto" and device.type == "cuda")
    if enabled and has_bfloat16(device):
        return torch.autocast(device.type, dtype=torch.bfloat16)
    return nullcontext()


def has_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device) >= (8, 0)
    return bool(torch.cpu._is_avx512_bf16_supported())


def device_name(device: torch.device) -> str:
    return torch.cuda.get_device_name(device) if device.type == "cuda" else "cpu"

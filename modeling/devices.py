"""Choosing a device, and the precision of a training step."""

import logging
import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar

import torch

from modeling.errors import is_out_of_memory, require

# Matrix products in bfloat16: on GPUs only, on CPUs too, or nowhere.
PRECISIONS = ("auto", "mixed", "float32")

_auto_is_cpu = ContextVar("auto_is_cpu", default=False)

log = logging.getLogger(__name__)


def choose_device(name: str = "auto") -> torch.device:
    """Return the named device. `auto` is the first GPU, or with a warning the CPU if that fails."""
    require(
        re.fullmatch(r"auto|cpu|cuda(:(0|[1-9]\d?))?", name) is not None,
        f"the device is '{name}'; use auto, cpu, cuda or cuda:N",
    )
    # Unlike `is_available`, the count includes a card whose driver is too old.
    if name == "cpu" or (name == "auto" and (_auto_is_cpu.get() or not torch.cuda.device_count())):
        return torch.device("cpu")
    device = torch.device("cuda" if name == "auto" else name)
    if not (fault := gpu_fault(device)):
        return device
    require(name == "auto", f"{fault}, or use --device cpu")
    log.warning("Running on the CPU, because %s.", fault)
    return torch.device("cpu")


def gpu_fault(device: torch.device) -> str | None:
    """Return why torch cannot compute on this GPU, with the remedy, or None if it can."""
    if not torch.version.cuda and not torch.cuda.is_available():
        return f"there is no {device} for torch {torch.__version__}; install a build with CUDA"
    if (device.index or 0) >= (count := torch.cuda.device_count()):
        return f"there is no {device} here, where torch sees {count} GPUs; check nvidia-smi"
    try:
        torch.ones(1, device=device).item()  # A card that torch has no kernels for fails only here.
    except RuntimeError as error:
        cause = re.split(r"\. |\n", str(error))[0]
        if is_out_of_memory(error):
            return f"{device} is out of memory; free it"
        return (
            f"{device} does not work with this torch, which is for CUDA {torch.version.cuda} "
            f"({cause}); update the driver, or install a build of torch that suits it and the card"
        )
    return None


@contextmanager
def auto_as_cpu() -> Iterator[None]:
    """Have `auto` choose the CPU, for a library's call that cannot be given a device."""
    token = _auto_is_cpu.set(True)
    try:
        yield
    finally:
        _auto_is_cpu.reset(token)


def mixed_precision(
    device: torch.device, precision: str = "auto"
) -> AbstractContextManager[object]:
    """Autocast to bfloat16, which needs no loss scaler. Emulation would be slow, so is not used."""
    if uses_bfloat16(device, precision):
        return torch.autocast(device.type, dtype=torch.bfloat16)
    return nullcontext()


def uses_bfloat16(device: torch.device, precision: str) -> bool:
    enabled = precision == "mixed" or (precision == "auto" and device.type == "cuda")
    return enabled and has_bfloat16(device)


def has_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device) >= (8, 0)
    return bool(torch.cpu._is_avx512_bf16_supported())


def device_name(device: torch.device) -> str:
    return torch.cuda.get_device_name(device) if device.type == "cuda" else "cpu"

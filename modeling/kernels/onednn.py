"""Float32 matrix products by the fastest library that torch has for this CPU."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import torch

ONEDNN = torch.backends.mkldnn.matmul  # type: ignore[attr-defined]


def limit_kernel_caches() -> None:
    """Have oneDNN keep 32 kernels and not 1,024, unless it has made one already.

    A transformer meets new shapes in every batch, and the kept kernels fragment the heap.
    """
    for name in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(name, "32")


@contextmanager
def onednn_matmul() -> Iterator[None]:
    """Multiply through oneDNN on AMD's CPUs, where MKL leaves AVX-512 unused and is half as fast.

    Torch hands float32 to oneDNN only with leave to round it to bfloat16, which oneDNN takes only
    on Intel's AMX. The setting is the whole process's, so it is put back.
    """
    if ONEDNN.fp32_precision == "bf16" or not _onednn_is_fast_and_exact():
        yield
    else:
        with _through_onednn():
            yield


@contextmanager
def _through_onednn() -> Iterator[None]:
    before, ONEDNN.fp32_precision = ONEDNN.fp32_precision, "bf16"
    try:
        yield
    finally:
        ONEDNN.fp32_precision = before


@cache
def _onednn_is_fast_and_exact() -> bool:
    cpu = torch.cpu.get_capabilities()
    if not (cpu.get("avx512_bf16") and cpu["cpu_name"].startswith("AMD")):
        return False
    beyond_bfloat16 = torch.full((256, 256), 1 + 2**-20, dtype=torch.float32)
    with _through_onednn(), torch.autocast("cpu", enabled=False):
        return torch.equal(beyond_bfloat16 @ torch.eye(256, dtype=torch.float32), beyond_bfloat16)

"""The machine's peak rate of matrix products, and the share of it that a benchmark reaches."""

import time
from collections.abc import Callable
from functools import partial

import torch

from modeling.devices import device_name, has_bfloat16
from modeling.kernels import onednn_matmul
from modeling.kernels.int8_matmul import Int8Matmul, has_int8_kernels, quantize_weights

SIZE, ROUNDS = {"cpu": 2048, "cuda": 8192}, 7


def large_product(device: torch.device, precision: str) -> Callable[[], torch.Tensor]:
    size = SIZE[device.type]
    if precision == "int8":
        inputs = torch.randint(256, (size, size), dtype=torch.uint8)
        return partial(Int8Matmul(*quantize_weights(torch.randn(size, size))), inputs)
    left, right, out = torch.randn(3, size, size, device=device, dtype=getattr(torch, precision))
    return partial(torch.mm, left, right, out=out)


@onednn_matmul()
def peak_rate(device: torch.device, precision: str) -> float:
    """Return operations a second, in the fastest of some large matrix products."""
    multiply, times = large_product(device, precision), []
    for _ in range(ROUNDS):
        started = time.perf_counter()
        multiply()[0, 0].item()  # Reading a value waits for a GPU.
        times.append(time.perf_counter() - started)
    return 2 * SIZE[device.type] ** 3 / min(times)


def precisions(device: torch.device) -> list[str]:
    """List the float types that run natively. Emulated bfloat16 is slower than float32."""
    return ["float32", "bfloat16"] if has_bfloat16(device) else ["float32"]


def precisions_with_int8(device: torch.device) -> list[str]:
    return precisions(device) + ["int8"] * has_int8_kernels(device)


def utilisation(operations_a_second: float, device: torch.device, precision: str) -> float:
    """Return a share of the peak rate. That drifts, so call this right after the work."""
    return operations_a_second / peak_rate(device, precision.partition(",")[0])


def describe(device: torch.device) -> str:
    name = device_name(device)
    if device.type == "cpu":
        cpu, threads = torch.cpu.get_capabilities()["cpu_name"], torch.get_num_threads()
        name = f"{cpu} with{'' if has_bfloat16(device) else 'out'} bfloat16, {threads} threads"
    rates = [
        f"{peak_rate(device, precision) / 1e9:,.0f} GOP/s in {precision}"
        for precision in precisions_with_int8(device)
    ]
    return ", ".join([name, *rates])

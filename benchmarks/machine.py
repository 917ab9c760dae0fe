"""What the machine can do at best, for the share of it that a path reaches."""

import time

import torch

SIZE, ROUNDS = 2048, 7


def matrix_rate(device: torch.device) -> float:
    """Floating-point operations a second, in the quickest of some large float32 products."""
    left, right, out = torch.randn(3, SIZE, SIZE, device=device)
    times = []
    for _ in range(ROUNDS):
        started = time.perf_counter()
        torch.mm(left, right, out=out)[0, 0].item()  # Reading a value waits for a card.
        times.append(time.perf_counter() - started)
    return 2 * SIZE**3 / min(times)

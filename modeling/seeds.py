"""Random numbers as a function of the seed, a purpose, and the step or epoch.

Nothing depends on what was drawn earlier, so a resumed run needs no generator state.
"""

import zlib

import numpy as np
import torch


def seeded_rng(seed: int, purpose: str, number: int = 0) -> np.random.Generator:
    return np.random.default_rng([seed, zlib.crc32(purpose.encode()), number])


def seed_torch(seed: int, purpose: str, number: int = 0) -> None:
    torch.manual_seed(int(seeded_rng(seed, purpose, number).integers(2**63)))

"""Which sentences truly follow a context, where several stories begin alike."""

import torch
from torch import Tensor

from modeling.cloze.examples import PADDING, Examples
from modeling.seeds import seeded_rng


class TrueSteps:
    """A set of the (context, next sentence) pairs of some examples, held as 64-bit hashes."""

    def __init__(self, examples: Examples, fingerprints: Tensor) -> None:
        self.fingerprints, device = fingerprints, fingerprints.device
        weights = seeded_rng(0, "true steps").integers(2**62, size=examples.context.shape[1])
        self.weights = torch.from_numpy(2 * weights + 1).to(device)  # Odd, so that no bit is lost.
        pairs = self._hashes(examples.context.to(device), examples.endings[:, :1].to(device))
        self.pairs = pairs.unique()  # Sorted.

    def contains(self, context: Tensor, endings: Tensor) -> Tensor:
        """[N, L] and [N or 1, E] -> [N, E], true where some story goes on with that ending."""
        hashes = self._hashes(context, endings)
        places = torch.searchsorted(self.pairs, hashes).clamp(max=len(self.pairs) - 1)
        return torch.eq(self.pairs[places], hashes)

    def _hashes(self, context: Tensor, endings: Tensor) -> Tensor:
        # Weights count from the context's end, so the padding on its left makes no difference.
        terms = self.fingerprints[context] * self.weights[-context.shape[1] :]
        return (terms * (context != PADDING)).sum(1, keepdim=True) + self.fingerprints[endings]

"""Sentences to vectors, through one or several encoders side by side and through the cache."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path

import torch
from torch import Tensor

from modeling.encoders.pretrained import EncoderConfig, PretrainedEncoder
from pipelines.overlap import Seen
from pipelines.results import Regime
from pipelines.trained_encoder import REVISION, TrainedEncoder, is_trained_here
from pipelines.vector_cache import VectorCache

AnyEncoder = PretrainedEncoder | TrainedEncoder


class Embedder:
    def __init__(self, encoders: Sequence[AnyEncoder], use_cache: bool = True) -> None:
        self.encoders = encoders
        self.use_cache = use_cache

    @classmethod
    def find(
        cls, config: EncoderConfig, device: torch.device, use_cache: bool = True
    ) -> "Embedder":
        encoders = [_kind(is_trained_here(name)).find(name, device) for name in config.names]
        return cls(encoders, use_cache).with_int8(config.int8)

    @classmethod
    def load(
        cls,
        folder: Path,
        entries: Iterable[Mapping[str, str]],
        device: torch.device,
        use_cache: bool,
    ) -> "Embedder":
        encoders = [
            _kind(entry["revision"].startswith(REVISION)).of_entry(entry, folder, device)
            for entry in entries
        ]
        return cls(encoders, use_cache)

    def with_int8(self, wanted: bool) -> "Embedder":
        """Encoders that were trained here are quick as they are, and stay so."""
        if not wanted:
            return self
        encoders = [
            one.in_int8() if isinstance(one, PretrainedEncoder) else one for one in self.encoders
        ]
        return Embedder(encoders, self.use_cache)

    @property
    def exact_names(self) -> tuple[str, ...]:
        return tuple(encoder.exact_name for encoder in self.encoders)

    @property
    def identity(self) -> str:
        return " ".join(encoder.identity for encoder in self.encoders)

    @property
    def requirements(self) -> list[str]:
        """What serving with these encoders needs beyond what every model does."""
        return sorted({need for encoder in self.encoders for need in encoder.requirements})

    @property
    def regime(self) -> Regime:
        """What the encoders bring to a model's. A pretrained one is taken to know no stories."""
        return Regime.joint(*(encoder.regime for encoder in self._trained))

    @property
    def seen(self) -> Seen:
        return Seen.join(Seen(encoder.trained_on) for encoder in self._trained)

    def save(self, folder: Path, self_contained: bool, bundle: bool) -> list[dict[str, str]]:
        """Name each encoder by its revision, and pack in those that the hub could not supply."""
        entries = []
        for number, encoder in enumerate(self.encoders, 1):
            entry = {"name": encoder.name, "revision": encoder.revision}
            if isinstance(encoder, TrainedEncoder):
                entry["regime"] = encoder.regime
            if encoder.needs_packing(self_contained, bundle):
                entry["folder"] = f"encoder-{number}"
                encoder.save(folder / entry["folder"])
            entries.append(entry)
        return entries

    def store(self, sentences: Sequence[str]) -> int:
        """Put the distinct `sentences` in the cache, and return how many vectors were new."""
        return sum(cache.fill(sentences) for cache in self._caches)

    def vectors(self, sentences: Sequence[str]) -> Tensor:
        if self.use_cache:
            parts = [cache.read(sentences) for cache in self._caches]
        else:
            parts = [encoder.encode(sentences) for encoder in self.encoders]
        return parts[0] if len(parts) == 1 else torch.cat(parts, 1)

    @cached_property
    def _caches(self) -> list[VectorCache]:
        return [VectorCache(encoder) for encoder in self.encoders]

    @property
    def _trained(self) -> list[TrainedEncoder]:
        return [encoder for encoder in self.encoders if isinstance(encoder, TrainedEncoder)]


def _kind(is_trained: bool) -> type[AnyEncoder]:
    return TrainedEncoder if is_trained else PretrainedEncoder

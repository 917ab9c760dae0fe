"""Sentences to vectors, through one or several encoders side by side and through the cache."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import torch
from torch import Tensor

from modeling.encoders.pretrained import EncoderConfig, PretrainedEncoder
from pipelines.vector_cache import VectorCache


class Embedder:
    def __init__(self, encoders: Sequence[PretrainedEncoder], use_cache: bool = True) -> None:
        self.encoders = encoders
        self.use_cache = use_cache

    @classmethod
    def find(cls, config: EncoderConfig, device: torch.device) -> "Embedder":
        return cls([PretrainedEncoder.find(name, device) for name in config.names])

    @classmethod
    def load(
        cls,
        folder: Path,
        entries: Iterable[Mapping[str, str]],
        device: torch.device,
        use_cache: bool,
    ) -> "Embedder":
        return cls([PretrainedEncoder.of_entry(one, folder, device) for one in entries], use_cache)

    @property
    def exact_config(self) -> EncoderConfig:
        return EncoderConfig(tuple(encoder.exact_name for encoder in self.encoders))

    @property
    def identity(self) -> str:
        return " ".join(encoder.identity for encoder in self.encoders)

    def save(self, folder: Path, self_contained: bool, bundle: bool) -> list[dict[str, str]]:
        """Name each encoder by its revision, and pack in those that the hub could not supply."""
        entries = []
        for number, encoder in enumerate(self.encoders, 1):
            entry = {"name": encoder.name, "revision": encoder.revision}
            if encoder.needs_packing(self_contained, bundle):
                entry["folder"] = f"encoder-{number}"
                encoder.save(folder / entry["folder"])
            entries.append(entry)
        return entries

    def store(self, sentences: Sequence[str]) -> int:
        """Put the distinct `sentences` in the cache, and return how many vectors were new."""
        return sum(VectorCache(encoder).fill(sentences) for encoder in self.encoders)

    def vectors(self, sentences: Sequence[str]) -> Tensor:
        parts = [
            VectorCache(encoder).read(sentences) if self.use_cache else encoder.encode(sentences)
            for encoder in self.encoders
        ]
        return parts[0] if len(parts) == 1 else torch.cat(parts, 1)

"""Sentences to vectors, concatenated over one or several encoders, through the cache."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Self

import torch
from torch import Tensor

from modeling.encoders.pretrained import EncoderConfig, PretrainedEncoder
from pipelines.data.overlap import SeenData
from pipelines.embedding.sentence_encoder import SentenceEncoder
from pipelines.embedding.trained_encoder import REVISION_PREFIX, TrainedEncoder, is_thenwhat_model
from pipelines.embedding.vector_cache import VectorCache, mapped_vectors
from pipelines.results import Regime
from pipelines.shards import ShardFunction, ShardJob

AnyEncoder = PretrainedEncoder | TrainedEncoder


class Embedder:
    def __init__(self, encoders: Sequence[AnyEncoder], use_cache: bool = True) -> None:
        self.encoders = encoders
        self.use_cache = use_cache

    @classmethod
    def find(cls, config: EncoderConfig, device: torch.device, use_cache: bool = True) -> Self:
        encoders = [_class_of(is_thenwhat_model(name)).find(name, device) for name in config.names]
        return cls(encoders, use_cache).with_int8(config.uses_int8(device))

    @classmethod
    def load(
        cls,
        folder: Path,
        entries: Iterable[Mapping[str, str]],
        device: torch.device,
        use_cache: bool,
    ) -> Self:
        encoders = [
            _class_of(entry["revision"].startswith(REVISION_PREFIX)).of_entry(entry, folder, device)
            for entry in entries
        ]
        return cls(encoders, use_cache)

    def with_int8(self, enabled: bool) -> Self:
        """Quantise the Hugging Face encoders if `enabled`. Ours are quick as they are."""
        if not enabled:
            return self
        encoders = [
            encoder.in_int8() if isinstance(encoder, PretrainedEncoder) else encoder
            for encoder in self.encoders
        ]
        return type(self)(encoders, self.use_cache)

    @property
    def int8(self) -> bool:
        return any(isinstance(own, PretrainedEncoder) and own.int8 for own in self.encoders)

    @property
    def pinned_names(self) -> tuple[str, ...]:
        return tuple(encoder.pinned_name for encoder in self.encoders)

    @property
    def identity(self) -> str:
        return " ".join(encoder.identity for encoder in self.encoders)

    @property
    def requirements(self) -> list[str]:
        """The packages that serving these encoders needs, beyond those of every model."""
        return sorted({name for encoder in self.encoders for name in encoder.requirements})

    @property
    def regime(self) -> Regime:
        """The joint regime of the encoders. A pretrained one is taken to know no stories."""
        return Regime.joint(*(encoder.regime for encoder in self._trained))

    @property
    def seen(self) -> SeenData:
        return SeenData.join(SeenData(encoder.trained_on) for encoder in self._trained)

    def save(self, folder: Path, self_contained: bool, bundle: bool) -> list[dict[str, str]]:
        """Return each encoder's entry for config.json, and copy in those that the hub lacks."""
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

    def fill_cache(self, sentences: Sequence[str]) -> int:
        """Put the distinct `sentences` in the cache, and return how many vectors were new."""
        return sum(cache.fill(sentences) for cache in self._caches)

    def vectors(self, sentences: Sequence[str]) -> Tensor:
        if self.use_cache:
            parts = [cache.read(sentences) for cache in self._caches]
        else:
            parts = [encoder.encode(sentences) for encoder in self.encoders]
        return parts[0] if len(parts) == 1 else torch.cat(parts, 1)

    def vectors_on_disk(self, sentences: Sequence[str]) -> Tensor:
        """Return `vectors` as a memory map, for a table that may not fit in memory."""
        return mapped_vectors(self._caches, sentences)

    @cached_property
    def _caches(self) -> list[VectorCache]:
        return [VectorCache(encoder) for encoder in self.encoders]

    @property
    def _trained(self) -> list[TrainedEncoder]:
        return [encoder for encoder in self.encoders if isinstance(encoder, TrainedEncoder)]


def _class_of(is_trained: bool) -> type[AnyEncoder]:
    return TrainedEncoder if is_trained else PretrainedEncoder


def embedding_job(encoder: AnyEncoder, sentences: Sequence[str]) -> ShardJob:
    """Return the job by which workers embed the sentences that the cache lacks."""
    cache = VectorCache(encoder)
    shards = ((shard, partial(cache.add, shard)) for shard in cache.missing_shards(sentences))
    if isinstance(encoder, TrainedEncoder):  # A worker may not reach the registry.
        return ShardJob(cache.label, shards, encoder.sentence_encoder.save, _load_trained_encoder)
    pack = None if encoder.is_from_hub and not encoder.copy else encoder.save
    load = partial(_load_encoder, encoder.name, encoder.revision, encoder.int8)
    return ShardJob(cache.label, shards, pack, load)


def _load_encoder(
    name: str, revision: str, int8: bool, folder: Path | None, device: torch.device
) -> ShardFunction:
    encoder = PretrainedEncoder(name, revision, device, folder)
    return (encoder.in_int8() if int8 else encoder).encode


def _load_trained_encoder(folder: Path | None, device: torch.device) -> ShardFunction:
    assert folder
    return SentenceEncoder.load(folder, device).encode

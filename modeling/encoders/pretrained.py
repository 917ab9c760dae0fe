"""Frozen sentence-transformers and Hugging Face encoders, from the hub or from a folder."""

import logging
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Self

import torch
from torch import Tensor

from modeling.batching import by_length
from modeling.errors import require
from modeling.hf.pretrained import NO_HUB_KERNELS, Pretrained
from modeling.hf.tokenizers import ensure_pad_token
from modeling.kernels import (
    QUANTIZATION_ID,
    has_int8_kernels,
    map_batches,
    onednn_matmul,
    quantize_linear_layers,
)

if TYPE_CHECKING:
    from sentence_transformers import SentenceTransformer

BATCH_TOKENS = {"cpu": 1024, "cuda": 32_768}

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class EncoderConfig:
    name: tuple[str, ...] | str = "sentence-transformers/all-mpnet-base-v2"
    int8: bool | Literal["auto"] = False

    def __post_init__(self) -> None:
        require(bool(self.names) and all(self.names), "encoder.name must name an encoder")

    @property
    def names(self) -> tuple[str, ...]:
        return (self.name,) if isinstance(self.name, str) else tuple(self.name)

    def uses_int8(self, device: torch.device) -> bool:
        return has_int8_kernels(device) if self.int8 == "auto" else self.int8


class PretrainedEncoder(Pretrained):
    """Frozen sentence encoder. Its weights load on first use, so a warm cache skips loading."""

    role = "encoder"
    requirements = ("sentence-transformers", "transformers")
    int8 = False

    def in_int8(self) -> Self:
        quantized = type(self)(self.name, self.revision, self.device, self.copy)
        quantized.int8 = True
        return quantized

    @property
    def identity(self) -> str:
        return super().identity + (f"+{QUANTIZATION_ID}" if self.int8 else "")

    @torch.no_grad()
    @onednn_matmul()
    def encode(self, sentences: Sequence[str]) -> Tensor:
        """Return [sentences, width], in float32 on the CPU."""
        lengths = self._token_counts(sentences)
        # Quantization passes over a batch many times, and a smaller one stays in cache.
        batches = list(by_length(lengths, BATCH_TOKENS[self.device.type] // (1 + self.int8)))
        texts = [[sentences[row] for row in batch] for batch in batches]
        encoded = map_batches(self._encode_batch, texts, self.device)
        order = torch.tensor([row for batch in batches for row in batch])
        return torch.cat(encoded).float().cpu()[order.argsort()]

    def save(self, folder: Path) -> None:
        if self.copy:
            shutil.copytree(self.copy, folder, dirs_exist_ok=True)
        else:
            # Loaded anew, without the quantization and the pad token that it may have got here.
            self._load().save(str(folder), create_model_card=False)

    def _encode_batch(self, sentences: list[str]) -> Tensor:
        vectors: Tensor = self._model.encode(
            sentences, batch_size=len(sentences), convert_to_tensor=True, show_progress_bar=False
        )
        return vectors

    def _token_counts(self, sentences: Sequence[str]) -> list[int]:
        tokenizer, limit = self._model.tokenizer, self._model.max_seq_length
        if not callable(tokenizer):  # Static embeddings: no padding, and no limit.
            return [1] * len(sentences)
        counts = [len(ids) for ids in tokenizer(list(sentences), verbose=False)["input_ids"]]
        if limit and (cut := sum(count > limit for count in counts)):
            log.warning("%s reads only the first %d tokens of %d sentences.", self.name, limit, cut)
        return counts

    @cached_property
    def _model(self) -> "SentenceTransformer":
        model = self._load()
        if hasattr(model.tokenizer, "pad_token"):
            ensure_pad_token(model.tokenizer)
        if self.int8:
            # One at a time, so that no padding is seen.
            calibrate = partial(model.encode, batch_size=1, show_progress_bar=False)
            quantize_linear_layers(model.float(), self.device, calibrate)
        return model

    def _load(self) -> "SentenceTransformer":
        from sentence_transformers import SentenceTransformer

        with self.loading() as (path, revision):
            model: SentenceTransformer = SentenceTransformer(
                path, revision=revision, device=str(self.device), model_kwargs=dict(NO_HUB_KERNELS)
            )
        return model

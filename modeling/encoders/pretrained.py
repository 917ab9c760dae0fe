"""Frozen sentence-transformers and Hugging Face encoders, from the hub or from a folder."""

import hashlib
import logging
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import torch
from safetensors import SafetensorError
from torch import Tensor

from modeling.errors import UserError, require

if TYPE_CHECKING:
    from sentence_transformers import SentenceTransformer

BATCH_TOKENS = {"cpu": 1024, "cuda": 32_768}
MODEL_MARKERS = ("config.json", "modules.json")
FOLDER_REVISION = "sha256:"

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class EncoderConfig:
    name: tuple[str, ...] | str = "sentence-transformers/all-mpnet-base-v2"

    def __post_init__(self) -> None:
        require(bool(self.names) and all(self.names), "encoder.name must name an encoder")

    @property
    def names(self) -> tuple[str, ...]:
        return (self.name,) if isinstance(self.name, str) else tuple(self.name)


class PretrainedEncoder:
    """One exact revision of an encoder. Its weights load on first use, so a warm cache skips it."""

    def __init__(
        self, name: str, revision: str, device: torch.device, copy: Path | None = None
    ) -> None:
        self.name = name
        self.revision = revision
        self.device = device
        self.copy = copy

    @classmethod
    def find(cls, name: str, device: torch.device) -> "PretrainedEncoder":
        """`name` is a folder, or a hub model with an optional `@revision`."""
        folder = Path(name).expanduser()
        if folder.is_dir():
            return cls(str(folder.resolve()), _folder_revision(folder), device)
        return cls(*_hub_revision(name), device)

    @property
    def is_from_hub(self) -> bool:
        return not self.revision.startswith(FOLDER_REVISION)

    @property
    def exact_name(self) -> str:
        """The name under which `find` gives this encoder again, later and from any folder."""
        return f"{self.name}@{self.revision}" if self.is_from_hub else self.name

    @property
    def identity(self) -> str:
        return self.exact_name if self.is_from_hub else self.revision

    def encode(self, sentences: Sequence[str]) -> Tensor:
        """[sentences, width], in float32 on the CPU."""
        lengths = self._token_counts(sentences)
        batches = list(_batches(lengths, BATCH_TOKENS[self.device.type]))
        encoded = [
            self._model.encode(
                [sentences[row] for row in batch],
                batch_size=len(batch),
                convert_to_tensor=True,
                show_progress_bar=False,
            )
            for batch in batches
        ]
        order = torch.tensor([row for batch in batches for row in batch])
        return torch.cat(encoded).float().cpu()[order.argsort()]

    def save(self, folder: Path) -> None:
        if self.copy:
            shutil.copytree(self.copy, folder, dirs_exist_ok=True)
        else:
            self._model.save(str(folder), create_model_card=False)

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
        from sentence_transformers import SentenceTransformer

        _hide_loading_bar()
        local = self.copy
        if not local and not self.is_from_hub:
            local = Path(self.name)
            require(
                _folder_revision(local) == self.revision,
                f"the encoder in {local} has changed since the model was trained; put it back",
            )
        try:
            model: SentenceTransformer = SentenceTransformer(
                str(local or self.name),
                revision=None if local else self.revision,
                device=str(self.device),
            )
        except (OSError, ValueError, SafetensorError) as error:
            raise UserError(f"cannot load the encoder {self.name}: {error}") from error
        return model


def _hide_loading_bar() -> None:
    """It cuts into ours. Its switch also hides the bars of downloads, which are worth seeing."""
    from huggingface_hub.utils.tqdm import enable_progress_bars
    from transformers.utils import logging as transformers_logging

    if transformers_logging.is_progress_bar_enabled():
        transformers_logging.disable_progress_bar()
        enable_progress_bars()


def _batches(lengths: Sequence[int], tokens: int) -> Iterator[list[int]]:
    """Rows from short to long, in batches that pad to at most `tokens`."""
    batch: list[int] = []
    for row in sorted(range(len(lengths)), key=lengths.__getitem__):
        if batch and (len(batch) + 1) * lengths[row] > tokens:
            yield batch
            batch = []
        batch.append(row)
    yield batch


def _folder_revision(folder: Path) -> str:
    require(
        any((folder / marker).is_file() for marker in MODEL_MARKERS),
        f"{folder} holds no encoder: it has no {' or '.join(MODEL_MARKERS)}",
    )
    digest = hashlib.sha256()
    for path in sorted(folder.rglob("*")):
        relative = path.relative_to(folder)
        if path.is_file() and not any(part.startswith(".") for part in relative.parts):
            with path.open("rb") as file:
                digest.update(relative.as_posix().encode())
                digest.update(hashlib.file_digest(file, "sha256").digest())
    return FOLDER_REVISION + digest.hexdigest()


def _hub_revision(name: str) -> tuple[str, str]:
    """The repository and its commit. A downloaded copy wins: that is stable, and offline."""
    from huggingface_hub import hf_hub_download

    repository, _, revision = name.partition("@")
    candidates = [repository]
    if "/" not in repository:
        candidates.insert(0, f"sentence-transformers/{repository}")
    for offline in (True, False):
        for candidate in candidates:
            for marker in MODEL_MARKERS:
                try:
                    path = hf_hub_download(
                        candidate, marker, revision=revision or None, local_files_only=offline
                    )
                except (OSError, ValueError):
                    continue
                return candidate, Path(path).parent.name
    raise UserError(
        f"the encoder '{name}' is not a folder, and the Hugging Face hub does not have it or "
        "cannot be reached; check the name, or download it elsewhere and give its folder"
    )

"""Sentence vectors on disk, keyed by the encoder and the sentence's content.

An encoder has a folder of shards. A shard holds `keys`, the hashes of its sentences, and their
`vectors`. Shards never change and appear by a rename, so readers take no lock.
"""

import hashlib
import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol

import numpy as np
import torch
from filelock import FileLock
from safetensors import SafetensorError, safe_open
from torch import Tensor
from tqdm import tqdm

from modeling.files import save_tensors
from pipelines.cache import cache_root

FORMAT_VERSION = 1
SHARD_SENTENCES = 1024
KEY_BYTES = 16

log = logging.getLogger(__name__)


class Encoder(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def identity(self) -> str:
        """Differs whenever the vectors would."""

    def encode(self, sentences: Sequence[str]) -> Tensor: ...


class VectorCache:
    def __init__(self, encoder: Encoder) -> None:
        self.encoder = encoder
        digest = hashlib.sha256(encoder.identity.encode()).hexdigest()[:24]
        self.folder = cache_root() / f"vectors-v{FORMAT_VERSION}" / digest

    @property
    def label(self) -> str:
        name = self.encoder.name
        return f"Embedding with {name if ':/' in name else Path(name).name}"

    def fill(self, sentences: Sequence[str]) -> int:
        """Embed those of the distinct `sentences` that are not here yet, and return how many."""
        search = _Search(self.folder, sentences)
        queue = missing = _by_length(search.missing(), sentences)
        if not len(missing):
            return 0
        embedded = 0
        self.folder.mkdir(parents=True, exist_ok=True)
        with tqdm(total=len(queue), desc=self.label, unit=" sentences", smoothing=0.1) as bar:
            while len(queue):
                with self._turn():
                    queue = queue[np.isin(queue, search.missing())]
                    rows, queue = queue[:SHARD_SENTENCES], queue[SHARD_SENTENCES:]
                    if len(rows):
                        shard = [sentences[row] for row in rows]
                        self._write(shard, self.encoder.encode(shard))
                embedded += len(rows)
                bar.update(len(missing) - len(queue) - bar.n)
        return embedded

    def missing_shards(self, sentences: Sequence[str]) -> Iterator[list[str]]:
        """The shards that `fill` would write, for another machine to embed."""
        queue = _by_length(_Search(self.folder, sentences).missing(), sentences)
        for start in range(0, len(queue), SHARD_SENTENCES):
            yield [sentences[row] for row in queue[start : start + SHARD_SENTENCES]]

    def add(self, sentences: Sequence[str], vectors: Tensor) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        with self._turn():
            self._write(sentences, vectors)

    def read(self, sentences: Sequence[str]) -> Tensor:
        """A row for each of the distinct `sentences`. Absent ones are embedded but not stored."""
        vectors = torch.empty(0)

        def place(rows: np.ndarray, found: Tensor) -> None:
            nonlocal vectors
            if not len(vectors):
                vectors = torch.empty(len(sentences), found.shape[1])
            vectors[torch.from_numpy(rows)] = found

        missing = _Search(self.folder, sentences).missing(on_found=place)
        if len(missing):
            place(missing, self.encoder.encode([sentences[row] for row in missing]))
        return vectors

    def _write(self, sentences: Sequence[str], vectors: Tensor) -> None:
        keys = _keys(sentences)
        name = hashlib.sha256(keys.tobytes()).hexdigest()[:24]
        tensors = {"keys": torch.from_numpy(keys.view(np.uint8)), "vectors": vectors}
        save_tensors(self.folder / f"{name}.safetensors", tensors)

    @contextmanager
    def _turn(self) -> Iterator[None]:
        """One writer at a time. A waiting run holds the queue, so a long one cannot starve it."""
        writing = FileLock(self.folder / "writing.lock")
        with FileLock(self.folder / "queue.lock"):
            writing.acquire()
        try:
            yield
        finally:
            writing.release()


class _Search:
    """Looks for some sentences in the shards, and opens each shard once."""

    def __init__(self, folder: Path, sentences: Sequence[str]) -> None:
        keys = _keys(sentences)
        self.folder = folder
        self.order = keys.argsort()
        self.sorted_keys = keys[self.order]
        self.found = np.zeros(len(keys), dtype=bool)
        self.opened: set[Path] = set()

    def missing(self, on_found: Callable[[np.ndarray, Tensor], None] | None = None) -> np.ndarray:
        """The positions of the sentences that no shard holds by now."""
        for path in sorted(set(self.folder.glob("*.safetensors")) - self.opened):
            try:
                shard = safe_open(path, "pt")
            except SafetensorError:
                log.warning("%s is damaged; its sentences are embedded again.", path)
                path.unlink(missing_ok=True)
                continue
            self.opened.add(path)
            with shard:
                keys = shard.get_tensor("keys").numpy().view(self.sorted_keys.dtype)
                places = self.sorted_keys.searchsorted(keys).clip(max=len(self.order) - 1)
                hits = self.sorted_keys[places] == keys
                rows = self.order[places[hits]]
                self.found[rows] = True
                if on_found and len(rows):
                    on_found(rows, shard.get_tensor("vectors")[torch.from_numpy(hits)])
        return np.flatnonzero(~self.found)


def _by_length(rows: np.ndarray, sentences: Sequence[str]) -> np.ndarray:
    """Sentences of a like length share a shard, so its batches need next to no padding."""
    return np.array(sorted(rows, key=lambda row: len(sentences[row])))


def _keys(sentences: Sequence[str]) -> np.ndarray:
    digests = [hashlib.blake2b(text.encode(), digest_size=KEY_BYTES).digest() for text in sentences]
    return np.array(digests, dtype=f"S{KEY_BYTES}")

"""Hashes of texts and of their sentences, from which copies and near copies are found.

Model folders store sketches, so the recipe and its constants are part of their format. So they do
not use the sentence splitter, which may change: they cut at every stop, and thus give the same
hashes for a text however it was split.
"""

import re
import unicodedata
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from pipelines.cache import CachedTable
from pipelines.data.fingerprints import fingerprint

BANDS, BAND_WIDTH = 4, 5  # Of a sentence's MinHash. One equal band makes two sentences alike.
MIN_WORDS = 3  # A shorter sentence, such as "Yes.", is no evidence of copying.
LAST_STOPS = 6  # Of a story, at which its context may have ended.

_SENTENCE_END = re.compile(r"[.!?\u2026](?!\d)|[\n\u3002\u061f\u0964]")
_UNSPACED = r"\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"  # Each character counts as a word.
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+")


@dataclass(frozen=True)
class Sketches:
    """Fingerprints and MinHash bands of texts. An older model's have only the fingerprints."""

    keys: np.ndarray  # [texts], fingerprints
    sizes: np.ndarray  # [texts], the rows of `hashes` that each has
    hashes: np.ndarray  # [sentences, 1 + BANDS], of the sentence's letters and of each band

    @classmethod
    def of(cls, texts: Iterable[Sequence[str]], keys: Sequence[int] | np.ndarray) -> Self:
        """Sketch the texts, each given as its paragraphs or, equivalently, its sentences."""
        from datasketch import MinHash

        minhash = MinHash(BANDS * BAND_WIDTH, seed=1, hashfunc=zlib.crc32, scheme="affine32")
        sizes, hashes = [], []
        for passages in texts:
            text = unicodedata.normalize("NFKC", "\n".join(passages))
            split = (_WORD.findall(sentence) for sentence in _SENTENCE_END.split(text))
            sentences = {"".join(row).casefold(): row for row in split if len(row) >= MIN_WORDS}
            sizes.append(len(sentences))
            for letters, words in sentences.items():
                minhash.clear()
                minhash.update_batch(" ".join(words).casefold().encode().split())
                bands = minhash.hashvalues.astype("<u4").reshape(BANDS, BAND_WIDTH)
                # A template that is filled with other names or numbers is another sentence.
                names = sorted({word for word in words if word[0].isupper() or word[0].isdigit()})
                salt = zlib.crc32(" ".join(names).encode())
                hashes += [zlib.crc32(letters.encode()), *(zlib.crc32(b, salt) for b in bands)]
        table = np.array(hashes, np.uint32).view(np.int32).reshape(-1, 1 + BANDS)
        return cls(np.array(keys, np.int64), np.array(sizes, np.int64), table)

    @classmethod
    def of_keys(cls, keys: Sequence[int] | np.ndarray = ()) -> Self:
        """Return sketches that have fingerprints and no sentence hashes."""
        no_hashes = np.empty((0, 1 + BANDS), np.int32)
        return cls(np.array(keys, np.int64), np.zeros(len(keys), np.int64), no_hashes)

    @classmethod
    def join(cls, parts: Iterable["Sketches"]) -> Self:
        columns = zip(*(vars(part).values() for part in (cls.of_keys(), *parts)), strict=True)
        return cls(*map(np.concatenate, columns))

    @classmethod
    def from_table(cls, table: CachedTable) -> Self:
        (row,) = table.read().to_pylist()
        keys, sizes = (np.frombuffer(row[name], np.int64) for name in ("keys", "sizes"))
        return cls(keys, sizes, np.frombuffer(row["hashes"], np.int32).reshape(-1, 1 + BANDS))

    def as_columns(self) -> dict[str, list[bytes]]:
        return {name: [array.tobytes()] for name, array in vars(self).items()}

    def distinct(self) -> tuple["Sketches", np.ndarray]:
        """Return the fullest sketch for each key, and each text's index among those."""
        order = np.lexsort((-self.sizes, self.keys))
        keys, starts = np.unique(self.keys[order], return_index=True)
        kept = order[starts]
        inverse = kept.argsort().argsort()[keys.searchsorted(self.keys)]
        return self.where(np.isin(np.arange(len(self)), kept)), inverse

    def for_splits(self, version: int) -> "Sketches":
        """Drop the sentence hashes for version 1 of the splits, which knew only exact copies."""
        return Sketches.of_keys(self.keys) if version == 1 else self

    def __len__(self) -> int:
        return len(self.keys)

    def where(self, mask: np.ndarray) -> "Sketches":
        return Sketches(self.keys[mask], self.sizes[mask], self.hashes[mask.repeat(self.sizes)])


def context_keys(sentences: Sequence[str]) -> list[int]:
    """Return the keys that a story may be stored under, wherever a splitter began its ending."""
    text = unicodedata.normalize("NFKC", "\n".join(sentences))
    stops = [stop.start() for stop in _SENTENCE_END.finditer(text, len(text) // 2)]
    cuts = [a for a, b in pairwise([*stops, len(text)]) if _WORD.search(text, a, b)]
    return [fingerprint(text[:cut]) for cut in cuts[-LAST_STOPS:]]

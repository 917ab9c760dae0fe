"""Hashes of texts and of their sentences, from which copies and near copies are found.

Model folders store sketches, so the recipe and its constants are part of their format.
"""

import re
import unicodedata
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from pipelines.cache import CachedTable

BANDS, BAND_WIDTH = 4, 5  # Of a sentence's MinHash. One equal band makes two sentences alike.
MIN_WORDS = 3  # A shorter sentence, such as "Yes.", is no evidence of copying.

_SENTENCE_END = re.compile(r"[.!?\u2026](?!\d)|[\n\u3002\u061f\u0964]")
_UNSPACED = r"\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"  # Each character counts as a word.
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+")


@dataclass(frozen=True)
class Sketches:
    """Sketches of several texts. A text of an older model has a key and no sentences."""

    keys: np.ndarray  # [texts], fingerprints
    sizes: np.ndarray  # [texts], the rows of `hashes` that each has
    hashes: np.ndarray  # [sentences, 1 + BANDS], of the sentence's letters and of each band

    @classmethod
    def of(cls, texts: Iterable[Sequence[str]], keys: Sequence[int] | np.ndarray) -> Self:
        """Each text is its paragraphs or its sentences; which of them makes no difference."""
        from datasketch import MinHash

        minhash = MinHash(BANDS * BAND_WIDTH, seed=1, hashfunc=zlib.crc32, scheme="affine32")
        sizes, hashes = [], []
        for passages in texts:
            text = unicodedata.normalize("NFKC", "\n".join(passages))
            split = (_WORD.findall(sentence) for sentence in _SENTENCE_END.split(text))
            sentences = {"".join(one).casefold(): one for one in split if len(one) >= MIN_WORDS}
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
        """Texts that are known by their fingerprints alone."""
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
        """For a `CachedTable`."""
        return {name: [array.tobytes()] for name, array in vars(self).items()}

    def distinct(self) -> tuple["Sketches", np.ndarray]:
        """The fullest sketch for each key, and where each text's is among those."""
        order = np.lexsort((-self.sizes, self.keys))
        keys, starts = np.unique(self.keys[order], return_index=True)
        kept = order[starts]
        places = kept.argsort().argsort()[keys.searchsorted(self.keys)]
        return self.where(np.isin(np.arange(len(self)), kept)), places

    def for_splits(self, version: int) -> "Sketches":
        """Version 1 of the splits, which a resumed run may have, knew only identical texts."""
        return Sketches.of_keys(self.keys) if version == 1 else self

    def __len__(self) -> int:
        return len(self.keys)

    def where(self, wanted: np.ndarray) -> "Sketches":
        return Sketches(
            self.keys[wanted], self.sizes[wanted], self.hashes[wanted.repeat(self.sizes)]
        )

"""A subword vocabulary: byte-level BPE, merged within words (Sennrich et al. 2016)."""

import json
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain, islice
from typing import Any, Literal, Self

from modeling.text.vocabulary import FIRST_WORD, UNKNOWN, UNKNOWN_WORD, Vocabulary

BYTES = 256
MAX_PIECES = 512  # Of a sentence. One word can be a megabyte of noise.
MAX_TRAINING_WORD_LENGTH = 50
CACHED_WORDS = 200_000
REPEATS_PER_LINE = 1000


class Subwords(Vocabulary):
    """BPE vocabulary. Its `words` are pieces, and a word's first piece starts with a space."""

    def __init__(self, words: Sequence[str], merges: Sequence[Sequence[str]]) -> None:
        super().__init__(words)
        self.merges = [(left, right) for left, right in merges]
        self._tokenizer = _tokenizer(self._ids, self.merges)
        self._cache: dict[str, list[int]] = {}

    @classmethod
    def learn(cls, counts: Mapping[str, int], size: int) -> Self:
        """Train up to `size` pieces, every single byte among them, on counted words."""
        from tokenizers import pre_tokenizers, trainers

        counts = {word: n for word, n in counts.items() if len(word) <= MAX_TRAINING_WORD_LENGTH}
        tokenizer, alphabet = _tokenizer({}, []), pre_tokenizers.ByteLevel.alphabet()
        trainer = trainers.BpeTrainer(
            vocab_size=size, initial_alphabet=alphabet, min_frequency=2, show_progress=False
        )
        tokenizer.train_from_iterator(_lines(counts), trainer)
        bpe = json.loads(tokenizer.to_str())["model"]
        unsorted, frequencies = cls(sorted(bpe["vocab"]), bpe["merges"]), Counter[int]()
        for word, count in counts.items():
            for id_ in unsorted._encode_word(word):
                frequencies[id_] += count
        order = sorted(range(FIRST_WORD, len(unsorted)), key=lambda id_: -frequencies[id_])
        return cls([unsorted._tokens[id_] for id_ in order], bpe["merges"])

    def encode(self, words: Iterable[str]) -> list[int]:
        pieces = map(self._encode_word, self._respell(list(words)))
        return list(islice(chain.from_iterable(pieces), MAX_PIECES))

    def decode(self, ids: Iterable[int]) -> list[str]:
        """Join pieces into words. Bytes that make no character become U+FFFD."""
        return self._fold(self._text(ids)).split()

    def labels(self, ids: Iterable[int]) -> list[str]:
        texts = (self._text([id_]) for id_ in ids)
        return [text[1:] or "␣" if text.startswith(" ") else f"·{text}" for text in texts]

    def known(self, word: str) -> str:
        return word

    def _respell(self, words: list[str]) -> list[str]:
        """Spell every word by the habits of the pieces, since most words are no single piece."""
        if not self._spellings:
            return words
        apostrophe, form = self._habits
        respelt = (word[:MAX_PIECES].replace("'", apostrophe) for word in super()._respell(words))
        return [unicodedata.normalize(form, word) for word in respelt]

    @cached_property
    def _texts(self) -> Sequence[str]:
        # Without their spaces, a word's first piece and a later one can have the same text.
        texts = (self._tokenizer.decoder.decode([piece]).strip() for piece in self.words)
        return list(dict.fromkeys(texts))

    @cached_property
    def _habits(self) -> tuple[str, Literal["NFC", "NFD"]]:
        """The apostrophe and the form of accents in the commonest pieces that have them."""
        apostrophes = (mark for text in self._texts for mark in text if mark in "'\u2019")
        forms = (
            (unicodedata.is_normalized("NFC", text), unicodedata.is_normalized("NFD", text))
            for text in self._texts
        )
        is_composed = next((nfc for nfc, nfd in forms if nfc != nfd), True)
        return next(apostrophes, "'"), "NFC" if is_composed else "NFD"

    def _text(self, ids: Iterable[int]) -> str:
        pieces = [self._tokens[i] if i >= FIRST_WORD else f"Ġ{self._tokens[i]}Ġ" for i in ids]
        text: str = self._tokenizer.decoder.decode(pieces)
        return text.rstrip(" ") or text

    def _encode_word(self, word: str) -> list[int]:
        if word == UNKNOWN_WORD:  # The corpus came with it, and decoding can then ban it.
            return [UNKNOWN]
        if (word_ids := self._cache.get(word)) is None:
            if len(self._cache) >= CACHED_WORDS:
                self._cache.clear()
            word_ids = self._cache[word] = self._tokenizer.encode(f" {word[:MAX_PIECES]}").ids
        return word_ids


def vocabulary_of(words: Sequence[str], merges: Sequence[Sequence[str]] | None) -> Vocabulary:
    """Rebuild a vocabulary from its stored `words` and `merges`."""
    return Vocabulary(words) if merges is None else Subwords(words, merges)


def _tokenizer(ids: dict[str, int], merges: list[tuple[str, str]]) -> Any:
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers

    tokenizer = Tokenizer(models.BPE(ids, merges))
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [
            pre_tokenizers.Split(" ", "merged_with_next"),
            pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False),
        ]
    )
    return tokenizer


def _lines(counts: Mapping[str, int]) -> Iterator[str]:
    """Repeat each word as often as it was counted, since the trainer takes only text."""
    for word, count in counts.items():
        for done in range(0, count, REPEATS_PER_LINE):
            yield f" {word}" * min(REPEATS_PER_LINE, count - done)

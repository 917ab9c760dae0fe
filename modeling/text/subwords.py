"""A vocabulary that spells any word: byte pairs, merged within words (Sennrich et al. 2016)."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import Any, Self

from modeling.text.vocabulary import FIRST_WORD, UNKNOWN, UNKNOWN_WORD, Vocabulary

BYTES = 256
MAX_PIECES = 512  # Of a sentence. One word can be a megabyte of noise.
LONGEST_LEARNT_WORD = 50
REMEMBERED_WORDS = 200_000
REPEATS_A_LINE = 1000


class Subwords(Vocabulary):
    """Its `words` are pieces, each byte written as a letter. A word's first has a space before."""

    def __init__(self, words: Sequence[str], merges: Sequence[Sequence[str]]) -> None:
        super().__init__(words)
        self.merges = [(left, right) for left, right in merges]
        self._tokenizer = _tokenizer(self._numbers, self.merges)
        self._spellings: dict[str, list[int]] = {}

    @classmethod
    def learn(cls, counts: Mapping[str, int], size: int) -> Self:
        """Up to `size` pieces, with every single byte among them, from counted words."""
        from tokenizers import pre_tokenizers, trainers

        counts = {word: n for word, n in counts.items() if len(word) <= LONGEST_LEARNT_WORD}
        tokenizer, alphabet = _tokenizer({}, []), pre_tokenizers.ByteLevel.alphabet()
        trainer = trainers.BpeTrainer(
            vocab_size=size, initial_alphabet=alphabet, min_frequency=2, show_progress=False
        )
        tokenizer.train_from_iterator(_lines(counts), trainer)
        learnt = json.loads(tokenizer.to_str())["model"]
        unsorted, uses = cls(sorted(learnt["vocab"]), learnt["merges"]), Counter[int]()
        for word, count in counts.items():
            for number in unsorted._spell(word):
                uses[number] += count
        order = sorted(range(FIRST_WORD, len(unsorted)), key=lambda number: -uses[number])
        return cls([unsorted._tokens[number] for number in order], learnt["merges"])

    def encode(self, words: Iterable[str]) -> list[int]:
        return list(islice(chain.from_iterable(map(self._spell, words)), MAX_PIECES))

    def decode(self, numbers: Iterable[int]) -> list[str]:
        """Bytes that make no character, which a network can write, become U+FFFD."""
        return self._text(numbers).split()

    def labels(self, numbers: Iterable[int]) -> list[str]:
        texts = (self._text([number]) for number in numbers)
        return [text[1:] or "␣" if text.startswith(" ") else f"·{text}" for text in texts]

    def known(self, word: str) -> str:
        return word

    def _text(self, numbers: Iterable[int]) -> str:
        pieces = [
            self._tokens[number] if number >= FIRST_WORD else f"Ġ{self._tokens[number]}Ġ"
            for number in numbers
        ]
        text: str = self._tokenizer.decoder.decode(pieces)
        return text.rstrip(" ") or text

    def _spell(self, word: str) -> list[int]:
        if word == UNKNOWN_WORD:  # The corpus came with it, and decoding can then bar it.
            return [UNKNOWN]
        if (spelling := self._spellings.get(word)) is None:
            if len(self._spellings) >= REMEMBERED_WORDS:
                self._spellings.clear()
            spelling = self._spellings[word] = self._tokenizer.encode(f" {word[:MAX_PIECES]}").ids
        return spelling


def vocabulary_of(words: Sequence[str], merges: Sequence[Sequence[str]] | None) -> Vocabulary:
    """From the two attributes that are all there is to store of one."""
    return Vocabulary(words) if merges is None else Subwords(words, merges)


def _tokenizer(numbers: dict[str, int], merges: list[tuple[str, str]]) -> Any:
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers

    tokenizer = Tokenizer(models.BPE(numbers, merges))
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [
            pre_tokenizers.Split(" ", "merged_with_next"),
            pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False),
        ]
    )
    return tokenizer


def _lines(counts: Mapping[str, int]) -> Iterator[str]:
    """The library counts for itself."""
    for word, count in counts.items():
        for done in range(0, count, REPEATS_A_LINE):
            yield f" {word}" * min(REPEATS_A_LINE, count - done)

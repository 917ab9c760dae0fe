"""What every parser promises: a tree for each sentence, with a word for each token."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from modeling.errors import UserError
from pipelines.data.documents import Tree, Word

# Stanza's memory grows with the square of the length. A change here changes cached trees.
MAX_TOKENS = 200


class Parser(ABC):
    def __init__(self, model: str | None, language: str, device: str) -> None:
        self.model, self.language, self.device = model, language, device

    @property
    @abstractmethod
    def identity(self) -> str:
        """Differs whenever the trees would, and not when a model is merely moved."""

    @property
    def is_only_here(self) -> bool:
        """Whether its model is on this machine, and another would not download it unasked."""
        return False

    def save(self, folder: Path) -> None:
        """Copy its model, so that a parser of `folder` has the same identity and is offline."""
        raise UserError(f"{self.identity} cannot be packed into a model; leave out --bundle")

    @abstractmethod
    def parse_pieces(self, pieces: list[list[str]]) -> Iterator[Tree]:
        """A UD tree for each run of 1 to MAX_TOKENS tokens, in order."""

    def parse(self, sentences: Sequence[Sequence[str]]) -> list[Tree]:
        """UD trees. A sentence longer than MAX_TOKENS is parsed in pieces."""
        pieces = [
            [token.strip() or "_" for token in tokens[start : start + MAX_TOKENS]]
            for tokens in sentences
            for start in range(0, len(tokens), MAX_TOKENS)
        ]
        parsed = self.parse_pieces(pieces) if pieces else iter(())
        return [_join(tokens, parsed) for tokens in sentences]


def _join(tokens: Sequence[str], pieces: Iterator[Tree]) -> Tree:
    """Takes one sentence's pieces, and hangs every root but the first from the first."""
    words: list[Word] = []
    root = -1
    for start in range(0, len(tokens), MAX_TOKENS):
        for place, (_, part_of_speech, head, relation) in enumerate(next(pieces), start):
            if head >= 0:
                head += start
            elif root < 0:
                root, relation = place, "root"
            else:
                head, relation = root, "parataxis"
            words.append(Word(tokens[place], part_of_speech, head, relation))
    return tuple(words)


def weights_digest(files: Iterable[Path]) -> str:
    """Models that users train carry no version, so their weights have to stand for one."""
    digest = hashlib.sha256()
    for file in files:
        with file.open("rb") as stream:
            digest.update(hashlib.file_digest(stream, "sha256").digest())
    return digest.hexdigest()[:16]

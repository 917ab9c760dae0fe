"""Stories and cloze items as rows of one table of sentences, or of their vectors."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

PADDING = -1


@dataclass(frozen=True)
class Examples:
    """Contexts and candidate endings, as indices into the table of sentences."""

    context: Tensor  # [N, L], padded on the left
    endings: Tensor  # [N, E], with padding where an item has fewer

    @classmethod
    def of(cls, contexts: Sequence[list[int]], endings: Sequence[list[int]]) -> "Examples":
        length, count = max(map(len, contexts)), max(map(len, endings))
        return cls(
            torch.tensor([[PADDING] * (length - len(rows)) + rows for rows in contexts]),
            torch.tensor([rows + [PADDING] * (count - len(rows)) for rows in endings]),
        )

    def __len__(self) -> int:
        return len(self.context)

    def __getitem__(self, index: slice | Tensor) -> "Examples":
        return Examples(self.context[index], self.endings[index])

    def inputs(self, vectors: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Look up a vector scorer's arguments: context, mask and endings."""
        return vectors[self.context], self.context != PADDING, vectors[self.endings]

    def batches(self, size: int, device: torch.device) -> list["Examples"]:
        """Split into views of one copy on `device`, each trimmed to its own longest context."""
        lengths = (self.context != PADDING).sum(1).split(size)
        contexts, endings = self.context.to(device).split(size), self.endings.to(device).split(size)
        return [
            Examples(context[:, -int(length.max()) :], ending)
            for context, ending, length in zip(contexts, endings, lengths, strict=True)
        ]


@dataclass(frozen=True)
class ClozeTensors:
    """The table of sentences, and the training and validation examples that index it."""

    vectors: Tensor  # [rows, D]; empty for a scorer of text
    fingerprints: Tensor  # [rows]; equal for sentences that differ in case or punctuation alone
    stories: Examples  # each with its true ending first, and alone unless they are labelled items
    valid: Examples
    valid_answers: Tensor  # [items, E], true for each right ending
    shift: Tensor | None = None  # [D]; the mean of wrong minus right endings
    pools: Mapping[str, Tensor] = field(default_factory=dict)  # By kind, [stories, candidates]
    sentences: Sequence[str] = ()  # [rows], for a scorer of text
    owners: Tensor | None = None  # [stories]; if those are steps, the whole story that each is from

    @property
    def table(self) -> Any:
        """The scorer's input for each sentence: its text or its vector."""
        return self.sentences or self.vectors

    @property
    def labelled(self) -> bool:
        return self.stories.endings.shape[1] > 1

"""Stories and cloze items as rows of one table of sentences, or of their vectors."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

PADDING = -1


@dataclass(frozen=True)
class Examples:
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

    def batches(self, size: int, device: torch.device) -> list["Examples"]:
        """Views of one copy on `device`, each cut to its own longest context."""
        lengths = (self.context != PADDING).sum(1).split(size)
        contexts, endings = self.context.to(device).split(size), self.endings.to(device).split(size)
        return [
            Examples(context[:, -int(length.max()) :], ending)
            for context, ending, length in zip(contexts, endings, lengths, strict=True)
        ]


@dataclass(frozen=True)
class ClozeTensors:
    vectors: Tensor  # [rows, D]; empty for a scorer of text
    wording: Tensor  # [rows]; equal for sentences that differ only in case or punctuation
    stories: Examples  # each with its true ending first, and alone unless they are labelled items
    valid: Examples
    valid_answers: Tensor  # [items], counted from 0
    shift: Tensor | None = None  # [D]; the mean of wrong minus right endings
    pools: Mapping[str, Tensor] = field(default_factory=dict)  # By kind, [stories, candidates]
    sentences: Sequence[str] = ()  # [rows], for a scorer of text

    @property
    def table(self) -> Any:
        """What the scorer reads."""
        return self.sentences or self.vectors

    @property
    def labelled(self) -> bool:
        return self.stories.endings.shape[1] > 1

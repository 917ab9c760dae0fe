"""Distinct sentences, numbered as the rows of a table."""

from collections.abc import Iterable, Sequence
from itertools import chain

import torch
from torch import Tensor

from modeling.cloze.examples import PADDING, Examples
from pipelines.data.records import ClozeItem, Story


class SentenceTable:
    def __init__(self, records: Iterable[Story | ClozeItem], extra: Iterable[str] = ()) -> None:
        sentences = (sentence for record in records for sentence in record.sentences)
        self.sentences = list(dict.fromkeys(chain(sentences, extra)))
        self.rows = {sentence: row for row, sentence in enumerate(self.sentences)}

    def examples(self, records: Sequence[Story] | Sequence[ClozeItem]) -> Examples:
        contexts, endings = [], []
        for record in records:
            rows = [self.rows[sentence] for sentence in record.sentences]
            contexts.append(rows[: len(record.context)])
            endings.append(rows[len(record.context) :])
        return Examples.of(contexts, endings)

    def true_first(self, items: Sequence[ClozeItem]) -> Examples:
        """Return an example for each right ending, which stands before the item's wrong ones."""
        contexts, endings = [], []
        for item in items:
            wrong = [self.rows[e] for n, e in enumerate(item.endings, 1) if n not in item.labels]
            for right in item.right_endings:
                contexts.append([self.rows[sentence] for sentence in item.context])
                endings.append([self.rows[right], *wrong])
        return Examples.of(contexts, endings)

    def pool_indices(self, pool: Sequence[Sequence[str]]) -> Tensor:
        """Return the indices of each story's wrong endings, [stories, at least 1], padded."""
        width = max(1, *map(len, pool))
        rows = ([self.rows[ending] for ending in endings] for endings in pool)
        return torch.tensor([row + [PADDING] * (width - len(row)) for row in rows])


def answers(items: Sequence[ClozeItem]) -> Tensor:
    """Return a mask of the right endings, [items, E]."""
    numbers = range(1, max(len(item.endings) for item in items) + 1)
    return torch.tensor([[number in item.labels for number in numbers] for item in items])

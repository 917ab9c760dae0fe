"""Distinct sentences, numbered as the rows of a table."""

from collections.abc import Iterable, Sequence
from itertools import chain

import torch
from torch import Tensor

from modeling.cloze.examples import PADDING, Examples
from pipelines.data.records import ClozeItem, Story


class SentenceTable:
    def __init__(self, records: Iterable[Story | ClozeItem], more: Iterable[str] = ()) -> None:
        told = (sentence for record in records for sentence in record.sentences)
        self.sentences = list(dict.fromkeys(chain(told, more)))
        self.rows = {sentence: row for row, sentence in enumerate(self.sentences)}

    def examples(self, records: Sequence[Story] | Sequence[ClozeItem]) -> Examples:
        contexts, endings = [], []
        for record in records:
            rows = [self.rows[sentence] for sentence in record.sentences]
            contexts.append(rows[: len(record.context)])
            endings.append(rows[len(record.context) :])
        return Examples.of(contexts, endings)

    def true_first(self, items: Sequence[ClozeItem]) -> Examples:
        examples = self.examples(items)
        is_wrong = torch.arange(examples.endings.shape[1]) != answers(items)[:, None]
        order = is_wrong.argsort(dim=1, stable=True)
        return Examples(examples.context, examples.endings.gather(1, order))

    def candidates(self, pool: Sequence[Sequence[str]]) -> Tensor:
        """[stories, at least 1], padded on the right."""
        width = max(1, *map(len, pool))
        rows = [[self.rows[one] for one in some] + [PADDING] * (width - len(some)) for some in pool]
        return torch.tensor(rows)


def answers(items: Iterable[ClozeItem]) -> Tensor:
    """The labels, counted from 0."""
    return torch.tensor([item.label for item in items]) - 1

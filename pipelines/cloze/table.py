"""Distinct sentences, numbered as the rows of a table of vectors."""

from collections.abc import Iterable, Sequence

import torch
from torch import Tensor

from modeling.cloze.examples import Examples
from pipelines.records import ClozeItem, Story


class SentenceTable:
    def __init__(self, records: Iterable[Story | ClozeItem]) -> None:
        self.sentences = list(dict.fromkeys(s for record in records for s in record.sentences))
        self.rows = {sentence: row for row, sentence in enumerate(self.sentences)}

    def examples(self, records: Sequence[Story] | Sequence[ClozeItem]) -> Examples:
        contexts, endings = [], []
        for record in records:
            rows = [self.rows[sentence] for sentence in record.sentences]
            contexts.append(rows[: len(record.context)])
            endings.append(rows[len(record.context) :])
        return Examples.of(contexts, endings)


def answers(items: Iterable[ClozeItem]) -> Tensor:
    """The labels, counted from 0."""
    return torch.tensor([item.label for item in items]) - 1

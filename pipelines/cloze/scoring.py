"""A cloze model's scores on labelled items."""

from collections.abc import Sequence

from torch import Tensor

from modeling.metrics.intervals import proportion
from pipelines.cloze.table import answers
from pipelines.records import ClozeItem
from pipelines.results import Result


def add_scores(result: Result, split: str, items: Sequence[ClozeItem], logits: Tensor) -> None:
    hits = logits.argmax(1) == answers(items)
    result.scores[split] = {"accuracy": proportion(int(hits.sum()), len(items))}

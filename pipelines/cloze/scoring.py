"""A cloze model's scores on labelled items, and its predictions to read."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from torch import Tensor

from modeling.metrics.intervals import Estimate, share_of
from pipelines.cloze.table import answers
from pipelines.records import ClozeItem
from pipelines.results import MAX_SAMPLES, Result, evenly_spaced


class Swap(NamedTuple):
    """Some items' logits with their own contexts, and with those of other stories."""

    items: Sequence[ClozeItem]
    own: Tensor
    other: Tensor


class Outputs(NamedTuple):
    items: Sequence[ClozeItem]
    logits: Tensor  # Calibrated, [items, E].
    swap: Swap | None = None  # Once diagnosed.


def add_scores(result: Result, split: str, items: Sequence[ClozeItem], logits: Tensor) -> None:
    result.scores[split] = {"accuracy": accuracy(items, logits)}
    result.outputs[split] = Outputs(items, logits)
    choices, shares = logits.argmax(1).tolist(), logits.double().softmax(1).amax(1).tolist()
    result.samples[split] = [
        _sample(row, items[row], choices[row], shares[row])
        for row in evenly_spaced(len(items), MAX_SAMPLES)
    ]


def accuracy(items: Sequence[ClozeItem], logits: Tensor) -> Estimate:
    return share_of((logits.argmax(1) == answers(items)).numpy())


def _sample(row: int, item: ClozeItem, choice: int, probability: float) -> dict[str, Any]:
    assert item.label
    return {
        "item": row + 1,
        "id": item.id,
        "context": " ".join(item.context),
        "target": item.endings[item.label - 1],
        "prediction": item.endings[choice],
        "probability": round(probability, 4),
        "correct": choice + 1 == item.label,
    }

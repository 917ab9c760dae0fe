"""A cloze model's accuracy on labelled items, and sample predictions for the run's table."""

from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from torch import Tensor

from modeling.cloze.ties import item_credit
from modeling.metrics.intervals import Estimate, mean_credit
from modeling.text.spelling import join_sentences
from pipelines.data.copies import group_keys
from pipelines.data.records import ClozeItem
from pipelines.protocols import Row
from pipelines.results import MAX_SAMPLES, Result, evenly_spaced
from pipelines.tasks.cloze.keys import sketches_of
from pipelines.tasks.cloze.table import answers


class SwapLogits(NamedTuple):
    """Some items' logits with their own contexts, and with those of other stories."""

    items: Sequence[ClozeItem]
    own: Tensor
    other: Tensor


class Outputs(NamedTuple):
    items: Sequence[ClozeItem]
    logits: Tensor  # Calibrated, [items, E].
    swap: SwapLogits | None = None  # Once diagnosed.


def add_scores(result: Result, split: str, items: Sequence[ClozeItem], logits: Tensor) -> None:
    result.scores[split] = {"accuracy": accuracy(items, logits)}
    result.outputs[split] = Outputs(items, logits)
    result.chance["accuracy"] = fmean(1 / len(item.endings) for item in items)
    paths = [item.place.path for item in items if item.place]
    result.score_files(
        split, "accuracy", paths, lambda rows: accuracy([items[row] for row in rows], logits[rows])
    )
    choices, item_credits = logits.argmax(1).tolist(), item_credit(logits, answers(items)).tolist()
    confidences = logits.double().softmax(1).amax(1).tolist()
    result.samples[split] = [
        _sample(row, items[row], choices[row], confidences[row], item_credits[row])
        for row in evenly_spaced(len(items), MAX_SAMPLES)
    ]


def accuracy(items: Sequence[ClozeItem], logits: Tensor) -> Estimate:
    """Return accuracy with its interval. Ties share credit, and a story's copies count once."""
    return mean_credit(item_credit(logits, answers(items)).numpy(), group_keys(sketches_of(items)))


def _sample(row: int, item: ClozeItem, choice: int, probability: float, credit: float) -> Row:
    return {
        "item": row + 1,
        "place": str(item.place),
        "id": item.id,
        "context": join_sentences(item.context),
        "target": item.ending,
        "prediction": item.endings[choice],
        "probability": round(probability, 4),
        "correct": credit == 1,
        "credit": credit,
    }

"""How a report names a run's splits, and sets their scores side by side."""

from collections.abc import Mapping

from pipelines.report.blocks import Cell, Span
from pipelines.results import Result

NAMES = {"train": "Training", "valid": "Validation"}


def split_name(split: str) -> str:
    return NAMES.get(split, split.capitalize())


def is_sample(result: Result, split: str) -> bool:
    return result.data.datasets[split].source == "sample"


def score_row(result: Result, metric: str, meanings: Mapping[str, str]) -> list[Cell]:
    """Return a table's row: the metric's name and meaning, then its score on each split."""
    label = metric.replace("_", " ").capitalize().replace("Bleu", "BLEU").replace("bleu", "BLEU")
    meaning = [Span(meanings[metric], "aside")] if metric in meanings else []
    return [[Span(label), *meaning], *(scores.get(metric, "") for scores in result.scores.values())]


def split_scope(result: Result, split: str) -> str:
    """Return what stands beside a section's title: its split, and that split's items."""
    dataset = result.data.datasets[split]
    label = f", {dataset.label}" if dataset.label else ""
    return f"{split_name(split)}, {dataset.items:,} items{label}"

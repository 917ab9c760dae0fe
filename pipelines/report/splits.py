"""How a report names a run's data."""

from pipelines.results import Result

NAMES = {"train": "Training", "valid": "Validation"}


def name_of(split: str) -> str:
    return NAMES.get(split, split.capitalize())


def scope_of(result: Result, split: str) -> str:
    dataset = result.data.datasets[split]
    label = f", {dataset.label}" if dataset.label else ""
    return f"{name_of(split)}, {dataset.items:,} items{label}"


def is_sample(result: Result, split: str) -> bool:
    return result.data.datasets[split].source == "sample"

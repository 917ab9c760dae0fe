"""How a report names a run's splits."""

from pipelines.results import Result

NAMES = {"train": "Training", "valid": "Validation"}


def split_name(split: str) -> str:
    return NAMES.get(split, split.capitalize())


def describe_split(result: Result, split: str) -> str:
    """Return a split's name and size, such as "Validation, 150 items"."""
    dataset = result.data.datasets[split]
    label = f", {dataset.label}" if dataset.label else ""
    return f"{split_name(split)}, {dataset.items:,} items{label}"


def is_sample(result: Result, split: str) -> bool:
    return result.data.datasets[split].source == "sample"

"""Training stories, validation items and test items, kept apart from each other."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from modeling.errors import UserError, require
from pipelines.cloze.items import SAMPLED_NOTE, LabelledItems
from pipelines.cloze.keys import digest, story_keys
from pipelines.readers import read_records
from pipelines.records import ClozeItem, Story
from pipelines.results import Dataset, DataSummary
from pipelines.sources import Sources, locate, notes_on, require_stories

MIN_HELD_OUT = 2  # Each needs another's ending.
MAX_HELD_OUT = 2000

Record = TypeVar("Record", Story, ClozeItem)


@dataclass(frozen=True)
class StoriesConfig:
    limit: int | None = None
    holdout: float = 0.05

    def __post_init__(self) -> None:
        require(self.limit is None or self.limit >= 2, "stories.limit must be at least 2")
        require(0 < self.holdout < 0.5, "stories.holdout must be above 0 and below 0.5")


@dataclass(frozen=True)
class ItemsConfig:
    train: bool = False  # On labelled items, in place of stories.
    holdout: float = 0.15
    valid_limit: int | None = None

    def __post_init__(self) -> None:
        require(0 < self.holdout < 1, "items.holdout must be above 0 and below 1")
        limit = self.valid_limit
        require(limit is None or limit >= 2, "items.valid_limit must be at least 2")


@dataclass(frozen=True)
class Splits:
    stories: Sequence[Story]
    scored: dict[str, LabelledItems]  # "valid", and "test" if there is one
    shift_items: Sequence[ClozeItem]
    summary: DataSummary
    items: Sequence[ClozeItem] = ()  # Labelled, to train on in place of stories.


def make_splits(
    sources: Sources, config: StoriesConfig, shift_items: int, valid_limit: int | None = None
) -> Splits:
    scored, summary = _read_scored(sources)
    stories = _read_stories(sources.training_data)
    summary.counts["stories_read"] = len(stories)

    for split, labelled in scored.items():
        stories, shared = _partition(stories, set(story_keys(labelled.items)))
        summary.count(
            f"stories_also_in_{split}",
            len(shared),
            f"training stories also stand in the {split} data, and are left out.",
        )
    if not sources.valid:
        for split in ("valid",) if sources.test else ("valid", "test"):
            stories, held_out = _hold_out(stories, config.holdout)
            scored[split] = LabelledItems.from_stories(sources.training_data, held_out)
    if config.limit:
        beyond = len(stories[config.limit :])
        summary.count("stories_beyond_limit", beyond, "stories lie beyond stories.limit.")
        stories = stories[: config.limit]
    require(len(stories) >= 2, _too_few(len(stories)))

    for_shift: Sequence[ClozeItem] = ()
    if shift_items:
        whole = scored["valid"]
        for_shift, scored["valid"] = _take_for_shift(whole, shift_items)
        summary.count(
            "valid_items_taken_for_shift",
            len(whole.items) - len(scored["valid"].items),
            "validation items give the shift, and are left out of validation.",
        )

    summary.datasets["train"] = Dataset(sources.training_data, digest(stories), len(stories))
    if for_shift:
        summary.datasets["shift"] = replace(scored["valid"], items=for_shift).dataset
    return Splits(stories, _enter(scored, summary, valid_limit, for_shift), for_shift, summary)


def untrained_splits(sources: Sources, config: StoriesConfig, valid_limit: int | None) -> Splits:
    """For a model that learns nothing. Stories serve only where there are no validation items."""
    if not sources.valid:
        splits = make_splits(sources, replace(config, limit=None), 0, valid_limit)
        del splits.summary.datasets["train"]
        return replace(splits, stories=())
    scored, summary = _read_scored(sources)
    return Splits((), _enter(scored, summary, valid_limit), (), summary)


def labelled_splits(sources: Sources, config: ItemsConfig) -> Splits:
    """Trains on the items of --data or, if that holds stories, on most of those of --valid."""
    scored, summary = _read_scored(sources)
    if sources.train and isinstance(next(read_records(locate(sources.train, "train"))), ClozeItem):
        train = LabelledItems.read(sources.train, "train")
    else:
        require(
            "valid" in scored and not scored["valid"].sampled,
            "this model learns from labelled cloze items; pass them as --data or as --valid",
        )
        train = scored.pop("valid")
        summary.notes.append("The model learns from the items of --valid, and from no stories.")
    items = train.items
    for split, labelled in scored.items():
        items, shared = _partition(items, set(story_keys(labelled.items)))
        note = f"training items also stand in the {split} data, and are left out."
        summary.count(f"items_also_in_{split}", len(shared), note)
    if "valid" not in scored:
        keys = sorted(set(story_keys(items)))  # By hash, as with stories.
        items, held_out = _partition(items, set(keys[: math.ceil(config.holdout * len(keys))]))
        scored["valid"] = replace(train, items=held_out)
        note = "labelled items are held out from training, and are the valid data."
        summary.count("items_held_out", len(held_out), note)
    require(len(items) >= 2, f"only {len(items)} labelled items remain for training; give more")
    summary.datasets["train"] = replace(train, items=items).dataset
    return Splits((), _enter(scored, summary, config.valid_limit), (), summary, items)


def _read_scored(sources: Sources) -> tuple[dict[str, LabelledItems], DataSummary]:
    require_stories(sources.train, sources.valid, sources.test)
    given = {"valid": sources.valid, "test": sources.test}
    scored = {split: LabelledItems.read(source, split) for split, source in given.items() if source}
    return scored, DataSummary()


def _enter(
    scored: dict[str, LabelledItems],
    summary: DataSummary,
    valid_limit: int | None,
    for_shift: Sequence[ClozeItem] = (),
) -> dict[str, LabelledItems]:
    """Enters the splits in `summary`, and returns them as they are scored, validation first."""
    valid = scored["valid"]
    if valid_limit:
        beyond = len(valid.items[valid_limit:])
        summary.count("valid_items_beyond_limit", beyond, "items lie beyond items.valid_limit.")
        valid = replace(valid, items=valid.items[:valid_limit])
    if "test" in scored:
        summary.count(
            "test_items_also_in_valid",
            count_among(scored["test"].items, set(story_keys([*for_shift, *valid.items]))),
            "test items also stand in the valid data, so the test score is not independent.",
        )
    scored = dict(sorted((scored | {"valid": valid}).items(), reverse=True))
    summary.datasets |= {split: labelled.dataset for split, labelled in scored.items()}
    summary.notes[:0] = notes_on(*(dataset.source for dataset in summary.datasets.values()))
    if any(labelled.sampled for labelled in scored.values()):
        summary.notes.append(SAMPLED_NOTE)
    return scored


def count_among(items: Sequence[ClozeItem], keys: set[int]) -> int:
    return sum(key in keys for key in story_keys(items))


def _read_stories(source: str) -> list[Story]:
    stories = []
    for record in read_records(locate(source, "train")):
        if not isinstance(record, Story):
            raise UserError(
                f"{source} holds cloze items, and --data takes stories with their true ending; "
                "pass cloze items as --valid or --test. A model that learns can also train on "
                "them, with --items.train true"
            )
        stories.append(record)
    return stories


def _partition(records: Sequence[Record], keys: set[int]) -> tuple[list[Record], list[Record]]:
    """Those without one of `keys`, and those with."""
    parts: tuple[list[Record], list[Record]] = [], []
    for record, key in zip(records, story_keys(records), strict=True):
        parts[key in keys].append(record)
    return parts


def _hold_out(stories: list[Story], share: float) -> tuple[list[Story], list[Story]]:
    """By hash, so that neither the seed nor the file's order matters, and copies stay together."""
    keys = sorted(set(story_keys(stories)))
    count = min(max(math.ceil(share * len(keys)), MIN_HELD_OUT), MAX_HELD_OUT)
    require(len(keys) > count, _too_few(len(keys)))
    kept, held_out = _partition(stories, set(keys[:count]))
    return kept, sorted(held_out, key=lambda story: story.sentences)


def _take_for_shift(valid: LabelledItems, count: int) -> tuple[Sequence[ClozeItem], LabelledItems]:
    require(
        not valid.sampled,
        "shifted wrong endings are measured on labelled cloze items; pass some as --valid",
    )
    taken = valid.items[:count]
    rest, _ = _partition(valid.items, set(story_keys(taken)))
    require(
        bool(rest),
        f"the shift takes {count} validation items and {valid.source} has {len(valid.items)}, "
        "which leaves none to validate on; lower negatives.shift_items",
    )
    return taken, replace(valid, items=rest)


def _too_few(count: int) -> str:
    return f"only {count} distinct stories remain for training; give more stories as --data"

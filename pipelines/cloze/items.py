"""Labelled items to score on: read as they are, or made from stories with sampled endings."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from modeling.cloze.negatives import draw_unlike
from modeling.errors import require
from modeling.seeds import generator
from pipelines.cloze.keys import digest
from pipelines.fingerprints import fingerprint
from pipelines.readers import read_records
from pipelines.records import ClozeItem, Story
from pipelines.results import Dataset
from pipelines.sources import locate, require_stories

SAMPLED = "sampled endings"
SAMPLED_NOTE = (
    "Scores marked 'sampled endings' tell a story's ending from another story's. That is far "
    "easier than the Story Cloze Test, so they do not compare with published figures."
)


@dataclass(frozen=True)
class LabelledItems:
    source: str
    items: Sequence[ClozeItem]
    sampled: bool = False

    @classmethod
    def read(cls, source: str, split: str) -> "LabelledItems":
        require_stories(source)
        records = list(read_records(locate(source, split)))
        if stories := [record for record in records if isinstance(record, Story)]:
            return cls.from_stories(source, stories)
        items = [record for record in records if isinstance(record, ClozeItem)]
        require(
            all(item.label for item in items),
            f"{source} has no labels, so it cannot be scored; add an AnswerRightEnding or label "
            "column, or use `thenwhat predict` on it",
        )
        return cls(source, items)

    @classmethod
    def from_stories(cls, source: str, stories: Sequence[Story]) -> "LabelledItems":
        """One wrong ending each, from among `stories`. No setting of a run changes the draw."""
        rng = generator(0, SAMPLED)
        others = draw_unlike(np.array([fingerprint(story.ending) for story in stories]), 1, rng)
        labels = rng.permutation(len(stories)) % 2 + 1
        items = []
        for story, (other,), label in zip(stories, others.tolist(), labels.tolist(), strict=True):
            endings = story.ending, stories[other].ending
            items.append(ClozeItem(story.context, endings[:: 1 if label == 1 else -1], label))
        return cls(source, items, sampled=True)

    @property
    def dataset(self) -> Dataset:
        label = SAMPLED if self.sampled else None
        return Dataset(self.source, digest(self.items), len(self.items), label)

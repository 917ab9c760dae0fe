"""The one rule for items that a model has seen: they are left out of its score, and named."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import numpy as np
import torch
from safetensors.numpy import load_file

from modeling.errors import require
from modeling.files import save_tensors
from pipelines.results import DataSummary
from pipelines.sketches import Sketches

SEEN_FILE = "seen.safetensors"
MIN_UNSEEN = 30  # Or half of the items, if that is fewer.
IN_TRAINING, IN_VALIDATION = "copies in training", "copies in validation"

Names = Callable[[np.ndarray], list[str]]  # The places of the items that a mask picks.


@dataclass(frozen=True)
class Seen:
    """The texts that a model learnt from, and the keys of those that chose its checkpoint."""

    trained_on: Sketches = field(default_factory=Sketches.of_keys)
    chosen_on: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))

    @classmethod
    def join(cls, parts: Iterable["Seen"]) -> Self:
        listed = [Seen(), *parts]
        trained_on = Sketches.join(part.trained_on for part in listed).distinct()[0]
        return cls(trained_on, np.unique(np.concatenate([part.chosen_on for part in listed])))

    @classmethod
    def load(cls, folder: Path) -> Self:
        stored = {name: array.copy() for name, array in load_file(folder / SEEN_FILE).items()}
        texts = Sketches.of_keys(stored["trained_on"])
        if "hashes" in stored:  # Model folders before version 3 have keys alone.
            texts = Sketches(texts.keys, stored["sizes"], stored["hashes"])
        return cls(texts, np.array(stored.get("chosen_on", ()), np.int64))

    def save(self, folder: Path, more: Mapping[str, np.ndarray] | None = None) -> None:
        texts = self.trained_on
        arrays = {"trained_on": texts.keys, "sizes": texts.sizes, "hashes": texts.hashes}
        arrays |= {"chosen_on": self.chosen_on, **(more or {})}
        save_tensors(folder / SEEN_FILE, {name: torch.tensor(one) for name, one in arrays.items()})


NOTHING_SEEN = Seen()


@dataclass(frozen=True)
class Overlap:
    """For each item or document of a source, whether a model was trained or chosen on it."""

    source: str
    unit: str
    names: Names
    trained: np.ndarray
    chosen: np.ndarray

    def split_for(self, wanted: str, summary: DataSummary, score_seen: bool) -> str:
        """The data that chose a model is validation data, whatever it is given as."""
        can_test = _are_enough(~self.trained & ~self.chosen)
        if wanted == "valid" or score_seen or can_test or not _are_enough(~self.trained):
            return wanted
        summary.notes.append(
            f"{self.chosen.sum():,} of these {self.unit} helped to choose a model, so this is a "
            "validation score and no test."
        )
        return "valid"

    def apply(
        self, split: str, summary: DataSummary, score_seen: bool
    ) -> tuple[np.ndarray, str | None]:
        """Record the overlap. Returns which items to score, and the label that the score needs."""
        uses = {"trained_on": (self.trained, "are copies of what a model was trained on")}
        if split == "test":
            uses["chosen_on"] = self.chosen & ~self.trained, "helped to choose a model"
        seen = np.any([mask for mask, _ in uses.values()], 0)
        for use, (mask, fact) in uses.items():
            key, fact = f"{split}_{self.unit}_{use}", f"of the {split} {self.unit} {fact}"
            if score_seen:
                summary.count(key, int(mask.sum()), f"{fact}, and are scored all the same.")
            else:
                summary.leave_out(key, self.names(mask), fact)
        if score_seen:
            label = IN_TRAINING if self.trained.any() else IN_VALIDATION if seen.any() else None
            return np.ones_like(seen), label
        require(
            _are_enough(~seen),
            f"{seen.sum():,} of the {len(seen):,} {self.unit} of {self.source} are copies of data "
            f"that a model was {'trained' if self.trained.any() else 'chosen'} on, starting at "
            f"{''.join(self.names(seen)[:1])}, so too few are left for a {split} score; give other "
            "data, or --score-seen to score them on purpose",
        )
        return ~seen, None


def apart_from_test(
    source: str, unit: str, names: Names, shared: np.ndarray, summary: DataSummary
) -> np.ndarray:
    """Which validation items to keep. They give way, so that the test data stays whole."""
    fact = f"of the valid {unit} also stand in the test data"
    require(
        _are_enough(~shared),
        f"{shared.sum():,} {fact}, which leaves too few of {source} to choose a model on; give "
        "other data as --valid or --test, or --score-seen to use them for both",
    )
    summary.leave_out(f"valid_{unit}_also_in_test", names(shared), fact)
    return ~shared


def _are_enough(unseen: np.ndarray) -> bool:
    return bool(unseen.sum() >= min(MIN_UNSEEN, len(unseen) / 2))

"""Where a run's data comes from: files that the user names, or a data set known by name."""

import glob
import logging
import os
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

from modeling.errors import UserError, require, suggestion
from pipelines.hub_catalogue import HUB_DATASETS

SAMPLE = Path(__file__).parent / "sample"
SAMPLE_FILES = {"train": "stories.csv", "valid": "valid.csv", "test": "test.csv"}
SAMPLE_NOTE = (
    "This is the bundled sample: a few hundred model-written stories and items, for "
    "trying the commands. They are too few to learn from, so expect scores near chance and wrong "
    "answers. Train on your own files with --data, or with -P data=... under `mlflow run`."
)

NAMES = ("sample", *HUB_DATASETS)
# The names that bring their own validation and test data.
NAMED = ("sample", *(name for name, known in HUB_DATASETS.items() if "test" in known.splits))

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Sources:
    train: str
    valid: str | None = None
    test: str | None = None

    @classmethod
    def of(cls, data: str | None, valid: str | None = None, test: str | None = None) -> "Sources":
        """A name given as `data` brings its own validation and test sets, if it has any."""
        train = _pin(data) if data else "sample"
        name = train.partition(":")[0]
        brought = name if name in NAMED else None
        return cls(train, _pin(valid) if valid else brought, _pin(test) if test else brought)


class _Name(NamedTuple):
    name: str
    shards: int | None  # The 2 of `wikipedia:2`.


def locate(source: str, split: str) -> str:
    """The file, folder or glob that `source` stands for as the given split. It may download."""
    if not (parsed := _parse(source)):
        return source
    name, shards = parsed
    if name == "sample":
        return str(SAMPLE / SAMPLE_FILES[split])
    if split not in HUB_DATASETS[name].splits:
        require(
            shards is not None,
            f"{name} has no {split} data of its own, and all of it is too much to download for "
            f"that. Training splits some off by itself, and `evaluate --data {name} "
            f"--scoring.split {split}` scores that part again. For a model trained on other text, "
            f"write {name}:1 to use the first shard",
        )
        split = "train"
    from pipelines.hub_data import Download

    return str(Download(name, split, shards if split == "train" else None).folder())


def notes_on(*sources: str | None) -> list[str]:
    """Whose data each name stands for, and on what terms."""
    notes = []
    for name, shards in filter(None, map(_parse, filter(None, sources))):
        notes.append(SAMPLE_NOTE if name == "sample" else HUB_DATASETS[name].terms)
        if shards and shards < (total := _shard_count(name)):
            notes.append(f"{name}:{shards} has only the first {shards} of {total} training shards.")
    return list(dict.fromkeys(notes))


def require_stories(*sources: str | None) -> None:
    """For the cloze task to call first, since a corpus is gigabytes that it could not use."""
    for name, _ in filter(None, map(_parse, filter(None, sources))):
        require(
            name == "sample" or HUB_DATASETS[name].holds_stories,
            f"{name} is running text, and the cloze task needs stories; use rocstories, or a "
            "next-sentence model such as --preset next/t1-t2",
        )


def _pin(source: str) -> str:
    """Absolute, so that a run can be resumed from any folder."""
    return source if _parse(source) else str(Path(source).expanduser().absolute())


def _parse(source: str) -> _Name | None:
    """None for a path."""
    name, colon, count = source.partition(":")
    if os.path.lexists(source):
        if name in NAMES:
            _warn_of_clash(Path(source).absolute())
        if source != "sample":  # It is the default, so no folder may change its meaning.
            return None
    if name not in NAMES:
        _refuse_near_miss(source)
        return None
    if not colon:
        return _Name(name, None)
    total = _shard_count(name)
    require(
        total > 1,
        f"{source}: {name} has no shards; write {name}, and take fewer with --stories.limit, "
        "or with --corpus.limit for a next-sentence model",
    )
    require(
        count in map(str, range(1, total + 1)),
        f"{source}: after the colon comes the number of shards to take, from 1 to {total}",
    )
    return _Name(name, int(count))


def _shard_count(name: str) -> int:
    return HUB_DATASETS[name].splits["train"].shards if name in HUB_DATASETS else 1


@cache  # Once, though a command looks a source up several times.
def _warn_of_clash(path: Path) -> None:
    if path.name == "sample":
        log.warning("Using the bundled sample, not %s. For that, write ./sample.", path)
    else:
        remedy = "For the data set, rename it or run from another folder"
        log.warning("Using %s, not the data set named %s. %s.", path, path.name, remedy)


def _refuse_near_miss(source: str) -> None:
    """A bare word that is no file. Anything else that is missing, the readers report."""
    if glob.has_magic(source) or set(source) & set("/.~"):
        return
    if hint := suggestion(source.partition(":")[0].lower(), NAMES):
        raise UserError(
            f"found no file or folder at {Path(source).absolute()}, and no data set is named "
            f"{source}; the names are {', '.join(NAMES)}.{hint}"
        )

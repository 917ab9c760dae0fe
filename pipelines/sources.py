"""Where a run's data comes from: files that the user names, or a data set known by name."""

from dataclasses import dataclass
from pathlib import Path

SAMPLE = Path(__file__).parent / "sample"


@dataclass(frozen=True)
class Sources:
    train: str
    valid: str | None = None
    test: str | None = None

    @classmethod
    def of(cls, data: str | None, valid: str | None = None, test: str | None = None) -> "Sources":
        """A name given as `data` brings its own validation and test sets."""
        data = data or "sample"
        brought = data if data in NAMED else None
        valid, test = valid or brought, test or brought
        return cls(_pin(data), valid and _pin(valid), test and _pin(test))


NAMED = {
    "sample": {
        "train": SAMPLE / "stories.csv",
        "valid": SAMPLE / "valid.csv",
        "test": SAMPLE / "test.csv",
    }
}

NOTES = {
    "sample": "This is the bundled sample: a few hundred model-written stories and items, for "
    "trying the commands. They are too few to learn from, so expect scores near chance and wrong "
    "answers. Train on your own files with --data, or with -P data=... under `mlflow run`."
}


def locate(source: str, split: str) -> str:
    """The file, folder or glob that `source` stands for as the given split."""
    return str(NAMED[source][split]) if source in NAMED else source


def notes_on(*sources: str | None) -> list[str]:
    return [note for name, note in NOTES.items() if name in sources]


def _pin(source: str) -> str:
    """Absolute, so that a run can be resumed from any folder."""
    return source if source in NAMED else str(Path(source).expanduser().absolute())

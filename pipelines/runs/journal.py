"""A training's curves on disk, from which a resumed run gets those of the earlier attempts."""

import json
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from modeling.files import atomic_file
from modeling.training.loop import Progress
from pipelines.tracking import curve_points


class Entry(NamedTuple):
    earlier_networks: int
    step: int
    timestamp: int  # In milliseconds, as MLflow has it.
    points: dict[str, float]


class MetricJournal:
    """A training's curve points, as a JSON Lines file."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def append(self, progress: Progress) -> None:
        now = int(1000 * time.time())
        entry = Entry(progress.earlier_networks, progress.step, now, curve_points(progress))
        with self.path.open("ab") as file:
            file.write(_line(entry))

    def rewind(self, first: Progress | None) -> list[Entry]:
        """Keep and return the entries before `first`, the new attempt's first report.

        The later ones came after the last checkpoint, and so come again.
        """
        if not self.path.exists():
            return []
        entries = []
        for line in self.path.read_bytes().splitlines():
            with suppress(ValueError):  # A kill or a full disk cut it short.
                entries.append(Entry(**json.loads(line)))
        if first:
            entries = [
                entry for entry in entries if entry[:2] < (first.earlier_networks, first.step)
            ]
            with atomic_file(self.path) as file:
                file.writelines(map(_line, entries))
        return entries


def _line(entry: Entry) -> bytes:
    return json.dumps(entry._asdict()).encode() + b"\n"

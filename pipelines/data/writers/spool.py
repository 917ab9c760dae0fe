"""Rows held in a temporary file, since a table's header needs the columns of its last row too."""

import pickle
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from tempfile import TemporaryFile
from typing import IO

from pipelines.data.answers import Row

_BATCH_BYTES = 1 << 22


class Spool:
    """A table on disk, which can be read several times. A cell that a row lacks is None."""

    def __init__(self, file: IO[bytes]) -> None:
        self.names: list[str] = []
        self._known: set[str] = set()
        self._file, self._size = file, 0

    def add(self, row: Row) -> None:
        if not row.keys() <= self._known:
            position = len(self.names)
            for name in reversed(row):  # A new column goes before the one that follows it.
                if name in self._known:
                    position = self.names.index(name)
                else:
                    self.names.insert(position, name)
            self._known.update(row)
        self._size += self._file.write(pickle.dumps(row))

    def batches(self) -> Iterator[list[list[object]]]:
        self._file.seek(0)
        while (start := self._file.tell()) < self._size:
            batch = []
            while self._file.tell() < min(start + _BATCH_BYTES, self._size):
                row = pickle.load(self._file)
                batch.append([row.get(name) for name in self.names])
            yield batch

    def __iter__(self) -> Iterator[list[object]]:
        return (row for batch in self.batches() for row in batch)


@contextmanager
def spooled(rows: Iterable[Row]) -> Iterator[Spool]:
    with TemporaryFile() as file:
        table = Spool(file)
        for row in rows:
            table.add(row)
        yield table

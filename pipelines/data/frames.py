"""Data in memory -> rows: a pandas frame, an Arrow table, or any iterable of mappings."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from datetime import date, time
from decimal import Decimal
from pathlib import PurePath
from typing import Any, Protocol
from uuid import UUID

from modeling.errors import UserError, require

_BATCH_ROWS = 256


class ArrowStream(Protocol):
    """A table that Arrow can read, such as its own, pandas' or Polars'."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


Frame = ArrowStream | Iterable[Mapping[str, Any]]


def is_frame(value: object) -> bool:
    is_rows = isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)
    return is_rows or hasattr(value, "__arrow_c_stream__")


def rows_of(frame: Any) -> Iterator[Any]:
    """Stream the rows, with Python's lists and numbers, and None for an empty cell."""
    if hasattr(frame, "iloc"):  # Not through Arrow, which refuses a column of mixed types.
        frame = _pandas_rows(frame)
    elif hasattr(frame, "__arrow_c_stream__"):
        frame = _arrow_rows(frame)
    for row in frame:
        is_named = isinstance(row, Mapping)
        yield {str(name): _plain(cell) for name, cell in row.items()} if is_named else row


def json_lines(frame: Frame, name: str) -> Iterator[bytes]:
    """Encode the rows as JSON Lines, in which each keeps its own keys and types for the checks."""
    for number, row in enumerate(rows_of(frame), 1):
        try:
            if not isinstance(row, dict):
                raise ValueError(f"found {row!r:.60}")
            line = json.dumps(row, ensure_ascii=False, default=_encodable)
        except (TypeError, ValueError, RecursionError) as error:
            raise UserError(
                f"{name}, row {number}: not a row of named cells ({error}); give a dict of "
                'texts, numbers and lists, as in {"text": "It began."}'
            ) from error
        yield f"{line}\n".encode(errors="backslashreplace")  # Also JSON's escape for a surrogate.


def _pandas_rows(frame: Any) -> Iterator[dict[Any, Any]]:
    frame = frame.to_frame() if frame.ndim == 1 else frame
    # An index with a name is a column, as after set_index("id").
    if named := [name for name in frame.index.names if name is not None and name not in frame]:
        frame = frame.reset_index(named)
    _require_distinct(frame.columns)
    for start in range(0, len(frame), _BATCH_ROWS):
        batch = frame.iloc[start : start + _BATCH_ROWS].astype(object)
        yield from batch.where(batch.notna(), None).to_dict("records")


def _arrow_rows(table: ArrowStream) -> Iterator[dict[str, Any]]:
    import pyarrow as pa

    try:
        batches = pa.RecordBatchReader.from_stream(table)
    except pa.ArrowInvalid as error:
        raise UserError(f"expected a table, not a {type(table).__name__}") from error
    _require_distinct(batches.schema.names)
    for batch in batches:
        for start in range(0, len(batch), _BATCH_ROWS):
            yield from batch.slice(start, _BATCH_ROWS).to_pylist()


def _require_distinct(names: Iterable[object]) -> None:
    for name, count in Counter(map(str, names)).items():
        require(count == 1, f"the data frame has {count} columns named {name!r}; keep one")


def _plain(cell: Any) -> Any:
    cell = cell.tolist() if hasattr(cell, "tolist") else cell
    return None if isinstance(cell, float) and cell != cell else cell


def _encodable(cell: Any) -> Any:
    """Stand in for a value that JSON lacks."""
    import pandas as pd

    if hasattr(cell, "tolist"):
        return cell.tolist()
    if cell is pd.NA or cell is pd.NaT:
        return None
    if isinstance(cell, date | time | Decimal | UUID | PurePath):
        return str(cell)
    # An image may stand in a column that nothing reads, but must not pass for text.
    return {"type": type(cell).__name__}

"""Parquet -> rows, in bounded memory, though a tiny file can repeat a huge cell many times."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from modeling.errors import require
from pipelines.data.readers.files import open_seekable, reading

_BATCH_ROWS = 256
_BATCH_BYTES = 1 << 24
_BYTES_A_CHARACTER = 4


def read_parquet(
    path: Path, limit: int
) -> Iterator[tuple[int, Sequence[object], tuple[str, ...], str | None]]:
    """Yield each row's number, cells and names, and its fault if it is over `limit` characters."""
    from pyarrow.parquet import ParquetFile

    too_long = f"the row is over the limit of {limit:,} characters; shorten or split it"
    with reading(path), open_seekable(path) as file:
        metadata, number = ParquetFile(file).metadata, 0
        for index in range(metadata.num_row_groups):
            group = metadata.row_group(index)
            chunks = [group.column(column) for column in range(group.num_columns)]
            size = sum(max(chunk.total_uncompressed_size, chunk.num_values) for chunk in chunks)
            row_size = 1 + size // max(group.num_rows, 1)
            require(row_size <= _BYTES_A_CHARACTER * limit, f"{path}, row {number + 1}: {too_long}")
            # A dictionary keeps one copy of a repeated cell. Shared prefixes have no such form.
            coded = [chunk.path_in_schema for chunk in chunks if chunk.has_dictionary_page]
            has_prefixes = any("DELTA_BYTE_ARRAY" in chunk.encodings for chunk in chunks)
            rows = 1 if has_prefixes else min(_BATCH_ROWS, 1 + _BATCH_BYTES // row_size)
            table = ParquetFile(
                file,
                metadata=metadata,
                read_dictionary=coded,
                buffer_size=1 << 20,
                pre_buffer=False,
            )
            names = tuple(table.schema_arrow.names)
            for batch in table.iter_batches(rows, [index], use_threads=False):
                for cells in _rows(batch, limit):
                    number += 1
                    yield number, cells or (), names, too_long if cells is None else None


def _rows(batch: Any, limit: int) -> Iterator[Sequence[object] | None]:
    """Convert a batch in parts that hold at most `limit` characters. A longer row gives None."""
    if sum(map(_characters, batch.columns)) <= limit:
        yield from zip(*map(_values, batch.columns), strict=True)
    elif len(batch) == 1:
        yield None
    else:
        for half in (batch[: len(batch) // 2], batch[len(batch) // 2 :]):
            yield from _rows(half, limit)


def _values(column: Any) -> list[object]:
    from pyarrow import types

    # Decoding first is several times as fast.
    plain = column.dictionary_decode() if types.is_dictionary(column.type) else column
    return list(plain.to_pylist())


def _characters(array: Any) -> int:
    """Count the characters and list entries that an Arrow array has once it is decoded."""
    from pyarrow import compute, types

    if types.is_dictionary(array.type):
        counts = compute.value_counts(array.indices.drop_null())
        lengths = _lengths(array.dictionary.take(counts.field("values")))
        return int(compute.sum(compute.multiply(lengths, counts.field("counts"))).as_py() or 0)
    if types.is_struct(array.type):
        return sum(map(_characters, array.flatten()))
    if types.is_map(array.type):
        return _characters(array.values.slice(*_span(array)))
    if types.is_nested(array.type):
        entries = array.flatten()
        return len(entries) + _characters(entries)
    return int(compute.sum(_lengths(array)).as_py() or 0)


def _span(array: Any) -> tuple[int, int]:
    start, end = array.offsets[0].as_py(), array.offsets[-1].as_py()
    return start, end - start


def _lengths(array: Any) -> Any:
    from pyarrow import compute, nulls, types

    if types.is_string(array.type) or types.is_large_string(array.type):
        return compute.utf8_length(array)
    is_binary = types.is_binary(array.type) or types.is_large_binary(array.type)
    return compute.binary_length(array) if is_binary else nulls(len(array), "int64")

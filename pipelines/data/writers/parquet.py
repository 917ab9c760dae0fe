"""Rows -> Parquet. A column keeps its type, unless its cells share none and so become text."""

from collections.abc import Iterable, Sequence
from typing import Any, BinaryIO

from pipelines.data.answers import Row, as_text
from pipelines.data.writers.spool import Spool, spooled
from pipelines.tables import encoded


def write_parquet(rows: Iterable[Row], file: BinaryIO) -> None:
    import pyarrow as pa
    from pyarrow.parquet import ParquetWriter

    with spooled(rows) as table:
        types = _types(table)
        names = map(_text, table.names)
        schema = pa.schema(zip(names, (kind or pa.string() for kind in types), strict=True))
        with ParquetWriter(file, schema) as writer:
            for batch in table.batches():
                columns = zip(zip(*batch, strict=True), types, strict=True)
                cells = [list(own if kind else map(_text, own)) for own, kind in columns]
                writer.write_batch(pa.record_batch(cells, schema=schema))


def _types(table: Spool) -> list[Any]:
    import pyarrow as pa

    types = [pa.null()] * len(table.names)
    for _ in range(2):  # A type that late rows have widened must hold the early ones too.
        for batch in table.batches():
            types = list(map(_widened, types, zip(*batch, strict=True)))
    return types


def _widened(kind: Any, cells: Sequence[object]) -> Any:
    """Return the type that holds both `kind` and the cells, or None if there is none."""
    import pyarrow as pa

    if kind is None:
        return None
    try:
        schemas = [pa.schema({"": kind}), pa.schema({"": pa.array(cells).type})]
        (kind,) = pa.unify_schemas(schemas, promote_options="permissive").types
        pa.array(cells, kind)
    except (pa.ArrowException, ValueError, TypeError, OverflowError):
        return None
    return None if "struct<>" in str(kind) else kind  # Parquet has no empty object.


def _text(cell: object) -> str | None:
    return None if cell is None else encoded(as_text(cell)).decode()

"""The group that one of the user's columns puts each item in, for `evaluate --by`."""

from collections.abc import Iterable

from modeling.errors import require
from pipelines.data.answers import as_text
from pipelines.data.readers.headers import normalise
from pipelines.data.readers.rows import is_blank
from pipelines.data.records import Cells

MAX_GROUPS = 500


def groups_of(column: str, items: Iterable[Cells | None], source: str) -> list[str | None]:
    """Return each item's cell in `column`, as text. As in any header, case does not count."""
    groups: list[str | None] = []
    names: dict[str, bool] = {}  # Whether each is that column.
    for cells in (own or {} for own in items):
        names |= {name: normalise(name) == normalise(column) for name in cells if name not in names}
        cell = cells.get(column, next((cells[name] for name in cells if names[name]), None))
        # A column of whole numbers turns to floats in a frame that has a gap in it.
        text = as_text(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)
        groups.append(None if is_blank(cell) else " ".join(text.split()))
    listed = ", ".join(f"{name!r:.40}" for name in list(names)[:12]) or "none"
    require(
        any(names.values()),
        f"{source} has no column {column!r} for --by; name a table's column that is not its text, "
        f"and that has one value for each item (found {listed})",
    )
    require(
        (count := len(set(groups))) <= MAX_GROUPS,
        f"--by {column} makes {count:,} groups, over the limit of {MAX_GROUPS}; name a column "
        "with fewer values",
    )
    return groups

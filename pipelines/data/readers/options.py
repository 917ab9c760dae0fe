"""How rows are read: the flags that name a table's columns, and what a caller asks for."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from importlib.util import find_spec
from locale import locale_alias
from pathlib import Path
from typing import NamedTuple

from modeling.errors import require
from pipelines.data.readers.files import row_error
from pipelines.data.records import RecordLocation

NO_COLUMN, ROW_ORDER = "none", "row"


@dataclass(frozen=True)
class ColumnsConfig:
    """The columns of the user's tables, by role, each written as in a `Layout`."""

    context: str | None = None
    endings: str | None = None
    ending: str | None = None
    text: str | None = None
    label: str | None = None
    label_base: int | None = None
    id: str | None = None
    position: str | None = None

    def __post_init__(self) -> None:
        require(self.label_base in (None, 0, 1), "columns.label_base must be 0 or 1")

    @property
    def patterns(self) -> dict[str, str]:
        return {role: value for role, value in vars(self).items() if value and role != "label_base"}


@dataclass(frozen=True)
class TextConfig:
    language: str = "en"

    def __post_init__(self) -> None:
        require(
            self.language in _language_codes(),
            f"there is no language '{self.language}'; use a code such as en or de, or xx for any "
            "other",
        )


class BadRow(NamedTuple):
    place: RecordLocation
    problem: str


@dataclass(frozen=True)
class ReadOptions:
    columns: ColumnsConfig = field(default_factory=ColumnsConfig)
    language: str = "en"
    keep_columns: bool = False  # Puts each row's other cells on its record, as `columns`.
    bad_rows: list[BadRow] | None = None  # If given, bad rows are skipped and added to it.

    def reject(self, path: Path, numbers: Iterable[int], problem: object) -> None:
        """List the rows of one bad record, or refuse the file at the first of them."""
        for number in numbers:
            if self.bad_rows is None:
                raise row_error(path, number, problem)
            self.bad_rows.append(BadRow(RecordLocation(path, number), str(problem)))


@cache
def _language_codes() -> set[str]:
    """Return spaCy's codes, without its slow import, and others: cloze only splits sentences."""
    spacy = find_spec("spacy")
    assert spacy and spacy.origin
    packages = Path(spacy.origin).parent.glob("lang/*/__init__.py")
    locales = {name.partition("_")[0] for name in locale_alias.values() if "_" in name}
    return {package.parent.name for package in packages} | locales | {"qu"}  # XCOPA has Quechua.


DEFAULT_OPTIONS = ReadOptions()

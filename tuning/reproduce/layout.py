"""What a table consists of. A stopped run stores these by their fields' names."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

SPEED = "training_speed"  # A check of it compares by ratio, where any other takes the difference.


@dataclass(frozen=True)
class Column:
    split: str
    metric: str
    title: str
    digits: int = 1
    percent: bool = False

    @property
    def key(self) -> str:
        return f"{self.split}/{self.metric}"


@dataclass(frozen=True)
class Row:
    label: str
    model: str
    published: dict[str, float] = field(default_factory=dict)  # By the key of their column.


@dataclass(frozen=True)
class Check:
    """Bounds on the score of `model`, minus that of `against` if it is given."""

    metric: str
    model: str
    against: str | None = None
    above: float | None = None
    below: float | None = None


@dataclass(frozen=True)
class Claim:
    """A paper's claim that all `checks` hold or, if it is `mixed`, that only some do."""

    name: str
    text: str
    checks: list[Check]
    premises: list[Check] = field(default_factory=list)  # Without these it would say nothing.
    mixed: bool = False

    @classmethod
    def from_json(cls, content: Mapping[str, Any]) -> Self:
        lists = {key: [Check(**c) for c in content[key]] for key in ("checks", "premises")}
        return cls(**{**content, **lists})


@dataclass(frozen=True)
class Table:
    name: str
    title: str
    task: str
    columns: list[Column]  # The claims are judged on the split of the last that has data.
    rows: list[Row]
    claims: list[Claim]
    notes: list[str] = field(default_factory=list)

    @property
    def metrics(self) -> set[str]:
        checks = [check for claim in self.claims for check in (*claim.checks, *claim.premises)]
        return {column.metric for column in self.columns} | {check.metric for check in checks}

    @classmethod
    def from_json(cls, content: Mapping[str, Any]) -> Self:
        parts = {
            "columns": [Column(**column) for column in content["columns"]],
            "rows": [Row(**row) for row in content["rows"]],
            "claims": [Claim.from_json(claim) for claim in content["claims"]],
        }
        return cls(**{**content, **parts})

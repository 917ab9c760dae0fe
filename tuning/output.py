"""The `--output` of a sweep or a reproduction, as its record keeps it for a resume."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self


@dataclass(frozen=True)
class Output:
    path: str | None = None  # Absolute. None stands for a name of the run's own.
    overwrite: bool = False

    @classmethod
    def of(cls, path: str | None, overwrite: bool) -> Self:
        return cls(os.path.abspath(os.path.expanduser(path)) if path else None, overwrite)  # noqa: PTH100, PTH111

    def over(self, stored: Mapping[str, Any]) -> "Output":
        """Leave to overwrite the stored path does not pass to a new one."""
        if self.path:
            return self
        kept = Output(**stored)
        return replace(kept, overwrite=kept.overwrite or self.overwrite)

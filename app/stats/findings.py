"""One table of results. Pages, the report, REST and commands all show these."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from .cohort import Array


class Count(int):
    """A number of cases that knows which they are, so that it can lead to their pictures."""

    chosen: Array

    @classmethod
    def of(cls, chosen: Array) -> Self:
        count = cls(np.count_nonzero(chosen))
        count.chosen = chosen
        return count


@dataclass
class Findings:
    title: str
    columns: dict[str, str]  # key -> heading
    rows: list[dict[str, Any]] = field(default_factory=list)
    note: str = ""  # the method, or what cannot be computed and why
    metric: str | None = None  # if all of its rows are of one

    def add(self, *cells: Any) -> None:
        """Cells that are left out, or are not finite, are undefined."""
        plain = [cell.item() if isinstance(cell, np.generic) else cell for cell in cells]
        defined = [None if isinstance(c, float) and not np.isfinite(c) else c for c in plain]
        self.rows.append(
            dict.fromkeys(self.columns) | dict(zip(self.columns, defined, strict=False))
        )

    def say(self, sentence: str) -> None:
        if sentence not in self.note:
            self.note = f"{self.note} {sentence}".strip()

    def name_of(self, row: dict[str, Any]) -> str:
        """What tells a row from the others, whatever its numbers become."""
        return "|".join(row[key] or "" for key in _NAMING if key in row)


_NAMING = ("step", "metric", "by", "level", "region", "method", "a", "b", "kind", "points")

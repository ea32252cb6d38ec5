"""One table of results. Pages, the report, REST and commands all show these."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from .score_table import Array

INTERVAL_COLUMNS = {"lower": "Lower", "upper": "Upper"}
P_COLUMNS = {"p_uncorrected": "p, uncorrected", "p": "p"}

_NAMING_COLUMNS = ("step", "metric", "by", "level", "region", "method", "a", "b", "kind", "points")


class Count(int):
    """A number of cases that knows which they are, so that it can lead to their pictures."""

    cases: Array  # boolean, shape (cases,)

    @classmethod
    def of(cls, cases: Array) -> Self:
        """Return the count of the cases that are true in a boolean array of shape (cases,)."""
        count = cls(np.count_nonzero(cases))
        count.cases = cases
        return count


# A table of results, with its title and a note on how it was made.
@dataclass
class Findings:
    title: str
    columns: dict[str, str]  # key -> heading
    rows: list[dict[str, Any]] = field(default_factory=list)
    note: str = ""  # the method, or what cannot be computed and why
    metric: str | None = None  # if all of its rows are of one

    def add(self, *cells: Any) -> None:
        """Append a row, in the columns' order. Cells that are left out or not finite are None."""
        row = dict.fromkeys(self.columns)
        row.update(zip(self.columns, map(_plain_cell, cells), strict=False))
        self.rows.append(row)

    def say(self, sentence: str) -> None:
        """Append a sentence to the note, unless it is already there."""
        if sentence not in self.note:
            self.note = f"{self.note} {sentence}".strip()

    def name_of(self, row: dict[str, Any]) -> str:
        """Return what tells a row from the others, whatever its numbers become."""
        return "|".join(row[column] or "" for column in _NAMING_COLUMNS if column in row)


def _plain_cell(cell: Any) -> Any:
    """Return a cell that JSON can hold: no NumPy scalar, and None for NaN or infinity."""
    if isinstance(cell, np.generic):
        cell = cell.item()
    return None if isinstance(cell, float) and not np.isfinite(cell) else cell

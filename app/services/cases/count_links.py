"""The link from a count in a table of findings to the cases that it counts."""

from typing import NamedTuple, Self

import numpy as np

from ...stats.findings import Count, Findings


class CountLink(NamedTuple):
    """The address of a count, which a selection's `group` spells as SCOPE|TABLE|COLUMN|ROW."""

    scope: str = ""  # a policy, or "cohort"
    table: str = ""
    column: str = ""
    row: str = ""  # its name, which may itself have bars in it

    @classmethod
    def parse(cls, group: str) -> Self:
        """Return the link that `group` spells. Parts that it lacks are blank."""
        return cls(*group.split("|", len(cls._fields) - 1))

    def case_indices(self, table: Findings) -> list[int] | None:
        """Return the indices of the counted cases, or None if the table has no such count."""
        for row in table.rows:
            if table.name_of(row) == self.row and isinstance(count := row.get(self.column), Count):
                return list(np.flatnonzero(count.cases).tolist())
        return None

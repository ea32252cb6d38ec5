"""Lesion load: how much of each region of an atlas each final mask takes."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...anatomy.atlas import Atlas
from ...imaging.grid import Array
from ...stats.findings import Findings
from .members import Members

COLUMNS = ("case", "label", "region", "lesion_ml", "share_of_region", "share_of_lesion")


@dataclass(frozen=True)
class LesionLoad:
    members: Members
    name: str
    atlas: Atlas
    mm3: Array  # a row for each case in standard space, and a column for each region

    def rows(self) -> Iterator[dict[str, Any]]:
        """Yield a row for each case and region hit, with a case's largest load first."""
        atlas = self.atlas
        for (case, location), load in zip(self.members.located, self.mm3, strict=True):
            for at in np.argsort(-load, kind="stable")[: np.count_nonzero(load)]:
                numbers = load[at] / np.array([1000, atlas.volumes_mm3[at], location.volume_mm3])
                cells = case, atlas.labels[at], atlas.names[at], *numbers.tolist()
                yield dict(zip(COLUMNS, cells, strict=True))

    def as_pals(self) -> tuple[list[str], list[dict[str, Any]]]:
        """Return PALS 2's columns and rows: a row for each case, and volumes in 1 mm voxels."""
        first, subjects = (
            ["subject", "session", "UncorrectedVolume"],
            {own.case: own.subject for own in self.members.with_finals},
        )
        columns = [
            *first,
            *(f"region {name}" if name in first else name for name in self.atlas.names),
        ]
        rows = []
        for (case, location), load in zip(
            self.members.located, self.mm3.round(2).tolist(), strict=True
        ):
            session = case.removeprefix(subjects[case]).lstrip("_").removeprefix("ses-")
            cells = subjects[case].removeprefix("sub-"), session, location.volume_mm3, *load
            rows.append(dict(zip(columns, cells, strict=True)))
        return columns, rows

    def by_frequency(self) -> Findings:
        table = Findings(
            f"Regions of {self.name}",
            {
                "region": "Region",
                "n": "Cases",
                "rate": "Share of cases",
                "median_ml": "Median load (mL)",
                "share_of_region": "Median share of the region",
            },
            note="A case counts if its lesion touches the region. Medians are of those cases.",
        )
        cases, is_hit = np.array([case for case, _ in self.members.located], object), self.mm3 > 0
        for at in np.argsort(-is_hit.sum(axis=0), kind="stable")[: is_hit.any(axis=0).sum()]:
            median, hit = (
                np.median(self.mm3[is_hit[:, at], at]),
                self.members.count(set(cases[is_hit[:, at]])),
            )
            table.add(
                self.atlas.names[at],
                hit,
                hit / len(cases),
                median / 1000,
                median / self.atlas.volumes_mm3[at],
            )
        return table

"""Lesion load: how much of each region of an atlas each final mask takes."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...anatomy.atlas import Atlas
from ...core.units import MM3_PER_ML
from ...imaging.grid import Array
from ...stats.findings import Findings
from .members import Members

COLUMNS = ("case", "label", "region", "lesion_ml", "share_of_region", "share_of_lesion")
_PALS_COLUMNS = ("subject", "session", "UncorrectedVolume")  # then one for each region


@dataclass(frozen=True)
class LesionLoad:
    """The volume of each of a cohort's masks in each region of one atlas."""

    members: Members
    atlas_name: str
    atlas: Atlas
    mm3: Array  # shape (cases in standard space, regions)

    def rows(self) -> Iterator[dict[str, Any]]:
        """Yield a row for each case and region hit, with a case's largest load first."""
        atlas = self.atlas
        for (case, location), load in zip(self.members.locations, self.mm3, strict=True):
            for region in np.argsort(-load, kind="stable")[: np.count_nonzero(load)]:
                divisors = np.array([MM3_PER_ML, atlas.volumes_mm3[region], location.volume_mm3])
                ml_and_shares = (load[region] / divisors).tolist()
                cells = case, atlas.labels[region], atlas.names[region], *ml_and_shares
                yield dict(zip(COLUMNS, cells, strict=True))

    def as_pals(self) -> tuple[list[str], list[dict[str, Any]]]:
        """Return PALS 2's columns and rows: a row for each case, and volumes in 1 mm voxels."""
        subjects = {member.case: member.subject for member in self.members.with_finals}
        columns = [
            *_PALS_COLUMNS,
            *(f"region {name}" if name in _PALS_COLUMNS else name for name in self.atlas.names),
        ]
        rows = []
        for (case, location), load in zip(
            self.members.locations, self.mm3.round(2).tolist(), strict=True
        ):
            session = case.removeprefix(subjects[case]).lstrip("_").removeprefix("ses-")
            cells = subjects[case].removeprefix("sub-"), session, location.volume_mm3, *load
            rows.append(dict(zip(columns, cells, strict=True)))
        return columns, rows

    def frequency_table(self) -> Findings:
        """Return a row for each region that a lesion touches, the most often hit first."""
        table = Findings(
            f"Regions of {self.atlas_name}",
            {
                "region": "Region",
                "n": "Cases",
                "rate": "Share of cases",
                "median_ml": "Median load (mL)",
                "share_of_region": "Median share of the region",
            },
            note="A case counts if its lesion touches the region. Medians are of those cases.",
        )
        cases = np.array([case for case, _ in self.members.locations], object)
        is_hit = self.mm3 > 0
        for region in np.argsort(-is_hit.sum(axis=0), kind="stable")[: is_hit.any(axis=0).sum()]:
            median_mm3 = np.median(self.mm3[is_hit[:, region], region])
            count = self.members.count(set(cases[is_hit[:, region]]))
            table.add(
                self.atlas.names[region],
                count,
                count / len(cases),
                median_mm3 / MM3_PER_ML,
                median_mm3 / self.atlas.volumes_mm3[region],
            )
        return table

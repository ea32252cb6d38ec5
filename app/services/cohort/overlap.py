"""The overlap map: how many masks hold each voxel of standard space."""

from dataclasses import dataclass

import numpy as np

from ...anatomy.template import STANDARD_GRID
from ...imaging.mask import Mask, slices
from ...render.standard import BRAIN_BOX


@dataclass(frozen=True)
class Overlap:
    """What a page needs in order to show an overlap map."""

    version: str  # changes whenever the map does
    cases: int
    most: int  # the cases that share the fullest voxel
    peak_mm: list[int]
    least_mm: list[int]  # the corners of the pictures
    greatest_mm: list[int]


class OverlapMap:
    """A count of masks for each voxel, to which masks are added one at a time."""

    def __init__(self) -> None:
        self.counts = np.zeros(STANDARD_GRID.shape, np.int32, order="F")
        self._masks = 0

    def add(self, mask: Mask) -> None:
        """Count a mask that is on the grid of standard space."""
        self.counts[slices(mask.start, mask.stop)] += mask.voxels
        self._masks += 1

    def summary(self, version: str) -> Overlap:
        """Return the map's summary. Its peak is the most central of the fullest voxels."""
        highest_count = int(self.counts.max())
        if highest_count:
            fullest = np.argwhere(self.counts == highest_count)
            peak = fullest[np.square(fullest - fullest.mean(axis=0)).sum(axis=1).argmin()]
        else:
            peak = BRAIN_BOX.sum(axis=0) // 2
        points_mm = (
            STANDARD_GRID.to_world([peak, BRAIN_BOX[0], BRAIN_BOX[1] - 1]).astype(int).tolist()
        )
        return Overlap(version, self._masks, highest_count, *points_mm)

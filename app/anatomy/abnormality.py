"""A map of how abnormal a scan looks, in the scan's own space, and what it says of a mask.

Its thresholds were chosen on simulated strokes, with `python -m benchmarks detection`.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np
from nibabel.affines import apply_affine

from ..core.hints import Hint
from ..core.measurement import Addition
from ..imaging.grid import Array, Grid, corners
from ..imaging.mask import Mask
from ..imaging.morphology import drop_small, grow, shrink
from ..imaging.nifti import read_nifti
from ..imaging.resample import box_around, resample_scan
from ..imaging.volume import Volume
from ..imaging.write import nifti_gz
from ..metrics.shape import Shape

NORMAL, LESION, SURE = 0.05, 0.5, 0.8  # below the first, tissue looks normal

_LEAST_LESION_MM3 = 300
_LEAST_JUDGED_MM3 = 2000  # the detector overlooks many smaller lesions, so it says nothing of them
_EDGE_MM = 3  # tracers differ by about this much
_MOST_NORMAL_SHARE, _LEAST_NORMAL_MM3 = 0.2, 5000
_MOST_MISSED_SHARE, _LEAST_MISSED_MM3 = 0.2, 3000


@dataclass(frozen=True, eq=False)
class AbnormalityMap:
    volume: Volume  # from 0 to 255

    @classmethod
    def of(cls, chances: Array, grid: Grid) -> Self:
        return cls(Volume(np.rint(255 * chances).astype(np.uint8), grid))

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        return cls(read_nifti(content))

    def to_bytes(self) -> bytes:
        return nifti_gz(self.volume.raw, self.volume.grid)

    def above(self, level: float, grid: Grid) -> Mask:
        return _above(self, level, grid)

    def lesions(self, grid: Grid, level: float = LESION) -> Mask:
        """Return the clusters above a level that are large enough, and in part surely abnormal."""
        shape = Shape(drop_small(self.above(level, grid), _LEAST_LESION_MM3))
        return shape.lesions(shape.shared_with(Shape(self.above(max(level, SURE), grid))) > 0)

    def normal_part(self, mask: Mask) -> Mask:
        return drop_small(mask, _LEAST_JUDGED_MM3) - self.above(NORMAL, mask.grid)

    def missed_by(self, mask: Mask) -> Mask:
        """Return what is surely abnormal, and lies clear of the mask."""
        near = grow(mask, _EDGE_MM) if mask.count else mask
        return drop_small(self.above(SURE, mask.grid) - near, _LEAST_LESION_MM3)

    def to_add(self, mask: Mask) -> Mask:
        """Return what was missed, with its edges, so that it joins the mask."""
        missed = self.missed_by(mask)
        return (
            grow(missed, _EDGE_MM + 2) & self.above(LESION, mask.grid) if missed.count else missed
        )

    def opinion_of(self, mask: Mask) -> Addition:
        normal, missed, hints = self.normal_part(mask), self.missed_by(mask), []
        share = normal.count / mask.count if drop_small(mask, _LEAST_JUDGED_MM3).count else None
        if share and share > _MOST_NORMAL_SHARE and normal.volume_mm3 > _LEAST_NORMAL_MM3:
            words = (
                f"{share:.0%} of it, or {normal.volume_mm3 / 1000:.0f} mL, looks like normal tissue"
            )
            hints.append(Hint("covers_normal_tissue", words, _heart_of(normal)))
        if missed.volume_mm3 > max(_LEAST_MISSED_MM3, _MOST_MISSED_SHARE * mask.volume_mm3):
            words = f"{missed.volume_mm3 / 1000:.0f} mL outside of it looks like lesion"
            hints.append(Hint("missed_lesion", words, _heart_of(missed)))
        return Addition({"normal_share": share, "missed_ml": missed.volume_mm3 / 1000}, hints)


@lru_cache(6)  # a case's masks all ask for the same few levels
def _above(own: AbnormalityMap, level: float, grid: Grid) -> Mask:
    held = Mask.of(own.volume.raw > 255 * level, own.volume.grid)
    if not held.count:
        return Mask.empty(grid)
    around = apply_affine(held.grid.into(grid), corners(held.start - 1, held.stop))
    start, stop = np.clip(box_around(around), 0, grid.shape)
    if (stop <= start).any():
        return Mask.empty(grid)
    return Mask.of(resample_scan(own.volume, grid.box(start, stop)) > 255 * level, grid, start)


def _heart_of(mask: Mask) -> list[float]:
    """Return a place in the thickest part, and not in a thin rim."""
    cores = (shrink(mask, mm) for mm in (5, 3, 1.5))
    shape = Shape(next((core for core in cores if core.count), mask))
    return shape.world(shape.centres[shape.sizes.argmax()])

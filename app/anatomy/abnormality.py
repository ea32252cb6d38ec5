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
from ..core.units import MM3_PER_ML
from ..imaging.grid import Array, Grid, corners
from ..imaging.mask import Mask
from ..imaging.morphology import drop_small, grow, shrink
from ..imaging.nifti import read_nifti
from ..imaging.resample import box_around, resample_scan
from ..imaging.volume import Volume
from ..imaging.write import nifti_gz
from ..metrics.shape import Shape

# Levels of the map, from 0 to 1.
NORMAL = 0.05  # below it, tissue looks normal
LESION = 0.5
SURE = 0.8

_MIN_LESION_MM3 = 300
_MIN_JUDGED_MM3 = 2000  # the detector overlooks many smaller lesions, so it says nothing of them
_EDGE_MM = 3  # tracers differ by about this much
_JOINING_MM = _EDGE_MM + 2  # reaches across the edge that was left out, into the mask
_CORE_DEPTHS_MM = (5, 3, 1.5)
# A hint needs both a share of the mask and a volume.
_MAX_NORMAL_SHARE = 0.2
_MIN_NORMAL_MM3 = 5000
_MAX_MISSED_SHARE = 0.2
_MIN_MISSED_MM3 = 3000


@dataclass(frozen=True, eq=False)
class AbnormalityMap:
    volume: Volume  # from 0 to 255

    @classmethod
    def of(cls, chances: Array, grid: Grid) -> Self:
        """Return the map of each voxel's chance of being lesion, from 0 to 1."""
        return cls(Volume(np.rint(255 * chances).astype(np.uint8), grid))

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        return cls(read_nifti(content))

    def to_bytes(self) -> bytes:
        """Return the map as a .nii.gz file."""
        return nifti_gz(self.volume.raw, self.volume.grid)

    def above(self, level: float, grid: Grid) -> Mask:
        """Return the voxels of a grid at which the map is above a level from 0 to 1."""
        return _above(self, level, grid)

    def lesions(self, grid: Grid, level: float = LESION) -> Mask:
        """Return the clusters above a level that are large enough, and in part surely abnormal."""
        shape = Shape(drop_small(self.above(level, grid), _MIN_LESION_MM3))
        return shape.lesions(shape.shared_with(Shape(self.above(max(level, SURE), grid))) > 0)

    def normal_part(self, mask: Mask) -> Mask:
        """Return what looks normal in those of a mask's clusters that are large enough to judge."""
        return drop_small(mask, _MIN_JUDGED_MM3) - self.above(NORMAL, mask.grid)

    def missed_by(self, mask: Mask) -> Mask:
        """Return what is surely abnormal, and lies clear of the mask."""
        with_edge = grow(mask, _EDGE_MM) if mask.count else mask
        return drop_small(self.above(SURE, mask.grid) - with_edge, _MIN_LESION_MM3)

    def missed_with_edges(self, mask: Mask) -> Mask:
        """Return what a mask missed, with its edges, so that it joins the mask."""
        missed_part = self.missed_by(mask)
        if not missed_part.count:
            return missed_part
        return grow(missed_part, _JOINING_MM) & self.above(LESION, mask.grid)

    def opinion_of(self, mask: Mask) -> Addition:
        """Return the metrics and hints that the map adds to a mask's row."""
        normal_part, missed_part = self.normal_part(mask), self.missed_by(mask)
        is_judged = drop_small(mask, _MIN_JUDGED_MM3).count > 0
        share = normal_part.count / mask.count if is_judged else None
        missed_ml = missed_part.volume_mm3 / MM3_PER_ML
        hints = []
        if share and share > _MAX_NORMAL_SHARE and normal_part.volume_mm3 > _MIN_NORMAL_MM3:
            normal_ml = normal_part.volume_mm3 / MM3_PER_ML
            reason = f"{share:.0%} of it, or {normal_ml:.0f} mL, looks like normal tissue"
            hints.append(Hint("covers_normal_tissue", reason, _deep_point_mm(normal_part)))
        if missed_part.volume_mm3 > max(_MIN_MISSED_MM3, _MAX_MISSED_SHARE * mask.volume_mm3):
            reason = f"{missed_ml:.0f} mL outside of it looks like lesion"
            hints.append(Hint("missed_lesion", reason, _deep_point_mm(missed_part)))
        return Addition({"normal_share": share, "missed_ml": missed_ml}, hints)


@lru_cache(6)  # a case's masks all ask for the same few levels
def _above(abnormality: AbnormalityMap, level: float, grid: Grid) -> Mask:
    volume = abnormality.volume
    coarse_mask = Mask.of(volume.raw > 255 * level, volume.grid)
    if not coarse_mask.count:
        return Mask.empty(grid)
    box_corners = corners(coarse_mask.start - 1, coarse_mask.stop)
    box = box_around(apply_affine(volume.grid.affine_to(grid), box_corners))
    start, stop = np.clip(box, 0, grid.shape)
    if (stop <= start).any():
        return Mask.empty(grid)
    return Mask.of(resample_scan(volume, grid.box(start, stop)) > 255 * level, grid, start)


def _deep_point_mm(mask: Mask) -> list[float]:
    """Return a point in a mask's thickest part, and not in a thin rim."""
    cores = (shrink(mask, depth_mm) for depth_mm in _CORE_DEPTHS_MM)
    return Shape(next((core for core in cores if core.count), mask)).main_point_mm()

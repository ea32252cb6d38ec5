"""The size of the head in a scan, and from that, whether the scan has its skull."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import ndimage

from ..core.errors import InputError
from ..core.units import MM3_PER_ML
from ..imaging.grid import Array
from ..imaging.mask import Mask
from ..imaging.morphology import fill_holes
from ..imaging.volume import Volume
from .coarse import CoarseScan

# A head that passes any of these is more than a brain. The template's brain, which is a large one,
# has 1,904 mL, 1,862 mL and 24,012 mm².
_LARGEST_BRAIN_ML = 2100
_LARGEST_UPPER_BRAIN_ML = 1950
_LARGEST_BRAIN_FOOTPRINT_MM2 = 28_500  # its width times its length

_UPPER_PART_MM = 130  # down from the top, so that it matters little how much neck there is
_FOOTPRINT_DEPTH_MM = 90  # down from the top, which leaves out the face
_MIN_TISSUE_SHARE = 0.2  # of the usual brightness of the head
_TOP_PERCENTILE = 99.9
_SIDE_PERCENTILES = (0.2, 99.8)

# What is not blank may fill this share of the image, and this many times the head's volume. In real
# stripped scans it fills up to 1.05 times that volume; with a noisy background, over 2 times.
_MAX_FILLED_SHARE = 0.95
_MAX_FILLED_HEADS = 1.5


@dataclass(frozen=True, eq=False)
class HeadSize:
    """The measures of the largest piece of tissue in a scan, along the world's axes."""

    middle_mm: Array  # x and y
    top_mm: float
    width_mm: float
    length_mm: float
    volume_ml: float
    upper_volume_ml: float

    @classmethod
    def of(cls, scan: CoarseScan) -> Self:
        """Return the size of the head, or refuse a scan that holds none."""
        points = _head_points(scan)
        heights = points[:, 2]
        top = np.percentile(heights, _TOP_PERCENTILE)
        crown = points[heights > top - _FOOTPRINT_DEPTH_MM, :2]
        low, high = np.percentile(crown, _SIDE_PERCENTILES, axis=0)
        width, length = high - low
        volume_ml = len(points) * scan.grid.voxel_mm3 / MM3_PER_ML
        upper_volume_ml = volume_ml * (heights > top - _UPPER_PART_MM).mean()
        return cls((low + high) / 2, top, width, length, volume_ml, upper_volume_ml)

    @property
    def has_skull(self) -> bool:
        """Whether the head is too large to be a brain alone."""
        return bool(
            self.volume_ml > _LARGEST_BRAIN_ML
            or self.upper_volume_ml > _LARGEST_UPPER_BRAIN_ML
            or self.width_mm * self.length_mm > _LARGEST_BRAIN_FOOTPRINT_MM2
        )


def stripped_brain(scan: Volume, contrast: str = "") -> Mask | None:
    """Return all that a skull-stripped scan holds, or None if it has a skull or any background.

    A scan whose scalp is dark has no skull by its size, but its background is noise.
    """
    values = np.nan_to_num(scan.raw)
    nonblank = Mask.of(values != values[0, 0, 0], scan.grid)
    if nonblank.count > _MAX_FILLED_SHARE * values.size:
        return None
    head = HeadSize.of(CoarseScan.of(scan, contrast))
    if head.has_skull or nonblank.volume_mm3 / MM3_PER_ML > _MAX_FILLED_HEADS * head.volume_ml:
        return None
    return fill_holes(nonblank)


def _head_points(scan: CoarseScan) -> Array:
    """Return the points in mm, shape (n, 3), of the largest connected piece of tissue."""
    head_levels = scan.values[scan.values > scan.values.mean()]
    if head_levels.size:
        tissue = ndimage.binary_opening(scan.values > _MIN_TISSUE_SHARE * np.median(head_levels))
        labels, count = ndimage.label(tissue)
        if count:
            return scan.grid.to_world(np.argwhere(labels == np.bincount(labels[tissue]).argmax()))
    raise InputError("the scan holds no head")

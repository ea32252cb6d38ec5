"""Whether a mask can be a lesion at all. Each check returns the cause of its doubt, or None."""

import math

import numpy as np

from ..core.units import MM3_PER_ML
from .grid import Grid, corners
from .head import Head
from .mask import Mask
from .volume import Volume

LARGEST_LESION_MM3 = 1_000_000  # the largest infarct that we have seen has 860 mL
_MAX_HEAD_SHARE = 0.85
_MIN_IMAGE_SHARE = 0.03  # a smaller mask is not worth finding the head for
_MIN_IMAGE_MM3 = 1  # less is a header in metres that does not say so
_MAX_VOXEL_MM = 100
_FEW_VOXELS = 1000  # such a file may be a crop, which a lesion can fill
_WHOLE_ML_ABOVE = 10  # a smaller volume is told with a decimal


def why_no_lesion(mask: Mask) -> str | None:
    """Return why a mask seems to be inverted or in the wrong unit, or None."""
    if not mask.count:
        return None
    image_voxels = math.prod(mask.grid.shape)
    is_most = image_voxels > _FEW_VOXELS and image_voxels / 2 < mask.count < image_voxels
    if is_most and mask.holds(corners(0, np.array(mask.grid.shape) - 1)).all():
        return (
            "marks most of the image and all of its corners, so lesion and background seem to be "
            "swapped. Save it with the lesion as 1 and the background as 0"
        )
    return why_wrong_unit(mask.grid)


def why_too_large(mask: Mask, scan: Volume | None = None) -> str | None:
    """Return why a mask is too large for any brain or, given the scan, for this head; or None."""
    most_mm3 = float(LARGEST_LESION_MM3)
    if (
        scan
        and mask.volume_mm3 > _MIN_IMAGE_SHARE * scan.grid.voxel_mm3 * math.prod(scan.grid.shape)
        and (head := Head.find(scan.raw, scan.grid))
    ):
        most_mm3 = min(most_mm3, _MAX_HEAD_SHARE * head.volume_mm3)
    if mask.volume_mm3 <= most_mm3:
        return None
    volume_ml = mask.volume_mm3 / MM3_PER_ML
    decimals = 0 if volume_ml > _WHOLE_ML_ABOVE else 1
    return f"covers {volume_ml:,.{decimals}f} mL, about the whole brain. Is it a brain mask?"


def why_wrong_unit(grid: Grid) -> str | None:
    """Return why a grid is too small or too coarse to be in millimetres, or None."""
    image_voxels = math.prod(grid.shape)
    is_tiny = image_voxels > _FEW_VOXELS and image_voxels * grid.voxel_mm3 < _MIN_IMAGE_MM3
    if is_tiny or grid.spacing.min() > _MAX_VOXEL_MM:
        return f"has {grid.describe()}, so its header seems to name the wrong unit of length"
    return None

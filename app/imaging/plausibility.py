"""Whether a mask can be a lesion at all. Each check returns the cause of its doubt, or None."""

import math

import numpy as np

from .grid import Grid, corners
from .head import Head
from .mask import Mask
from .volume import Volume

LARGEST_LESION_MM3 = 1_000_000  # the largest infarct that we have seen has 860 mL
_MOST_OF_THE_HEAD = 0.85
_LEAST_IMAGE_MM3 = 1  # less is a header in metres that does not say so
_MOST_VOXEL_MM = 100
_FEW_VOXELS = 1000  # such a file may be a crop, which a lesion can fill


def why_no_lesion(mask: Mask) -> str | None:
    if not mask.count:
        return None
    whole = math.prod(mask.grid.shape)
    is_most = whole > _FEW_VOXELS and whole / 2 < mask.count < whole
    if is_most and mask.holds(corners(0, np.array(mask.grid.shape) - 1)).all():
        return (
            "marks most of the image and all of its corners, so lesion and background seem to be "
            "swapped. Save it with the lesion as 1 and the background as 0"
        )
    return why_wrong_unit(mask.grid)


def why_too_large(mask: Mask, scan: Volume | None = None) -> str | None:
    """Judge a mask against any brain's size and, given the scan, against this head's."""
    most = float(LARGEST_LESION_MM3)
    may_fill = scan and mask.volume_mm3 > 0.03 * scan.grid.voxel_mm3 * math.prod(scan.grid.shape)
    if scan and may_fill and (head := Head.find(scan.raw, scan.grid)):
        most = min(most, _MOST_OF_THE_HEAD * head.volume_mm3)
    if mask.volume_mm3 <= most:
        return None
    size = mask.volume_mm3 / 1000
    return (
        f"covers {size:,.{0 if size > 10 else 1}f} mL, about the whole brain. Is it a brain mask?"
    )


def why_wrong_unit(grid: Grid) -> str | None:
    voxels = math.prod(grid.shape)
    is_tiny = voxels > _FEW_VOXELS and voxels * grid.voxel_mm3 < _LEAST_IMAGE_MM3
    if is_tiny or grid.spacing.min() > _MOST_VOXEL_MM:
        return f"has {grid.describe()}, so its header seems to name the wrong unit of length"
    return None

"""What a few of a series' files hold."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from ..core.errors import LesionQCError
from ..core.units import MM3_PER_ML
from ..imaging.grid import Array, Grid
from ..imaging.mask import Mask, nonzero_box, slices
from ..imaging.read import read_volume
from ..imaging.volume import Volume
from ..imaging.window import ct_window

ContentKind = Literal[
    "scan",  # a graded head
    "tissues",  # a head in a few labels, or in values from 0 to 1
    "mask",
    "probability",  # graded, and small
    "field",  # a deformation
    "unread",
]
_SAMPLES_PER_AXIS = 48

# An image of several values shows a head if its non-zero voxels exceed either of these.
_HEAD_ML = 500
_HEAD_SHARE_OF_IMAGE = 0.1
# A voxel is in the head if it is this far from the lowest value to the bright percentile.
_HEAD_SHARE_OF_RANGE = 0.1
_BRIGHT_PERCENTILE = 99
_ZERO_TOLERANCE = 0.001  # a smaller value counts as zero
_FLAT_SHARE_OF_NEIGHBOURS = 0.5  # in a map of labels, more than this have the same value

# Values from 0 to 1 may overshoot. A map that stays below the least peak is on another scale.
_MIN_PROBABILITY = -0.1
_MAX_PROBABILITY = 2
_MIN_PEAK_PROBABILITY = 0.05
# Such a map is of a tissue, and not of a lesion, if its likely voxels exceed either of these.
_TISSUE_ML = 350
_TISSUE_SHARE_OF_IMAGE = 0.08
_LIKELY_SHARE_OF_PEAK = 0.25
# A mask is graded if it has a value between these.
_MIN_GRADED_PROBABILITY = 0.01
_MAX_GRADED_SHARE_OF_PEAK = 0.99
_PROBABILITY_THRESHOLD = 0.5
_HALF_LABEL_STEP = 0.5  # labels are whole numbers


@dataclass(frozen=True)
class Content:
    """What one image holds, as far as that tells its series role."""

    kind: ContentKind
    volume_ml: float = 0  # of the head, or of the mask
    grid: Grid | None = None
    mask: Mask | None = None
    is_ct: bool = False
    highest_label: float = 0  # of a mask with several labels; else 0


class Prober:
    """Tells what a study's images hold, and reads each at most once."""

    def __init__(self, locate: Callable[[str], Path]) -> None:
        self._locate = locate
        self._content_by_path: dict[str, Content] = {}

    def content(self, path: str) -> Content:
        """Return what an image holds. Its kind is `unread` if it cannot be read."""
        if path not in self._content_by_path:
            try:
                self._content_by_path[path] = content_of(read_volume(self._locate(path)))
            except LesionQCError:
                self._content_by_path[path] = Content("unread")
        return self._content_by_path[path]


def content_of(volume: Volume) -> Content:
    """Return what a volume holds. A head is judged by a sample of its voxels, a mask by all."""
    grid = volume.grid
    steps = tuple(slice(None, None, max(size // _SAMPLES_PER_AXIS, 1)) for size in grid.shape)
    sample = np.nan_to_num(volume.scaled(volume.raw[steps]).astype(np.float32))
    image_ml = grid.voxel_mm3 * float(np.prod(grid.shape)) / MM3_PER_ML
    if volume.is_field:
        return Content("field", grid=grid)

    low, high = float(sample.min()), float(sample.max())
    nonzero = np.abs(sample) > _ZERO_TOLERANCE * min(max(high, -low), 1)
    levels = np.unique(sample[nonzero])
    if len(levels) > 1 and (
        nonzero.mean() > _HEAD_SHARE_OF_IMAGE or nonzero.mean() * image_ml > _HEAD_ML
    ):
        bright_level = np.percentile(sample, _BRIGHT_PERCENTILE)
        in_head = sample > low + _HEAD_SHARE_OF_RANGE * (bright_level - low)
        head_ml = float(in_head.mean()) * image_ml
        if not (low >= _MIN_PROBABILITY and _MIN_PEAK_PROBABILITY < high <= _MAX_PROBABILITY):
            kind: ContentKind = "tissues" if _is_flat(sample, nonzero) else "scan"
            return Content(kind, head_ml, grid, is_ct=ct_window(volume, "") is not None)
        likely_share = float((sample > _LIKELY_SHARE_OF_PEAK * high).mean())
        if likely_share > _TISSUE_SHARE_OF_IMAGE or likely_share * image_ml > _TISSUE_ML:
            return Content("tissues", head_ml, grid)

    start, stop = nonzero_box(volume.raw)
    box = np.nan_to_num(volume.scaled(volume.raw[slices(start, stop)]))
    peak = float(box.max(initial=0))
    is_graded = (
        box.dtype.kind == "f"
        and peak <= _MAX_PROBABILITY
        and bool(((box > _MIN_GRADED_PROBABILITY) & (box < _MAX_GRADED_SHARE_OF_PEAK * peak)).any())
    )
    mask = Mask.of(box > (_PROBABILITY_THRESHOLD if is_graded else _ZERO_TOLERANCE), grid, start)
    has_lower_label = ((box > _HALF_LABEL_STEP) & (box < peak - _HALF_LABEL_STEP)).any()
    return Content(
        "probability" if is_graded else "mask",
        mask.volume_mm3 / MM3_PER_ML,
        grid,
        mask,
        highest_label=peak if has_lower_label else 0,
    )


def _is_flat(sample: Array, nonzero: Array) -> bool:
    """Whether neighbours mostly have the very same value, as labels do and measurements do not."""
    equals_neighbour = (sample[1:] == sample[:-1])[nonzero[1:]]
    return bool(equals_neighbour.mean() > _FLAT_SHARE_OF_NEIGHBOURS and sample.min() >= 0)

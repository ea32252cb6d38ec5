"""What a few of a series' files hold."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from ..core.errors import LesionQCError
from ..imaging.grid import Array, Grid
from ..imaging.mask import Mask, nonzero_box, slices
from ..imaging.read import read_volume
from ..imaging.volume import Volume
from ..imaging.window import ct_window

Kind = Literal[
    "scan",  # a graded head
    "tissues",  # a head in a few labels, or in values from 0 to 1
    "mask",
    "probability",  # graded, and small
    "field",
    "unread",
]
_HEAD_ML, _HEAD_SHARE = 500, 0.1  # more than this is not zero: of the millilitres, or of the image
_TISSUE_ML, _TISSUE_SHARE = 350, 0.08
_SAMPLES_PER_AXIS = 48


@dataclass(frozen=True)
class Content:
    kind: Kind
    millilitres: float = 0  # of the head, or of the mask
    grid: Grid | None = None
    mask: Mask | None = None
    is_ct: bool = False
    highest: float = 0  # of a mask's values, unless it has only one


class Prober:
    """Reads each file at most once."""

    def __init__(self, locate: Callable[[str], Path]) -> None:
        self._locate = locate
        self._read: dict[str, Content] = {}

    def content(self, path: str) -> Content:
        if path not in self._read:
            try:
                self._read[path] = describe(read_volume(self._locate(path)))
            except LesionQCError:
                self._read[path] = Content("unread")
        return self._read[path]


def describe(volume: Volume) -> Content:
    grid = volume.grid
    steps = tuple(slice(None, None, max(n // _SAMPLES_PER_AXIS, 1)) for n in grid.shape)
    values = np.nan_to_num(volume.scaled(volume.raw[steps]).astype(np.float32))
    whole_ml = grid.voxel_mm3 * float(np.prod(grid.shape)) / 1000
    if volume.is_field:
        return Content("field", grid=grid)

    low, high = float(values.min()), float(values.max())
    filled = np.abs(values) > 0.001 * min(max(high, -low), 1)
    levels = np.unique(values[filled])
    if len(levels) > 1 and (filled.mean() > _HEAD_SHARE or filled.mean() * whole_ml > _HEAD_ML):
        head_ml = float((values > low + 0.1 * (np.percentile(values, 99) - low)).mean()) * whole_ml
        if not (low >= -0.1 and 0.05 < high <= 2):
            kind: Kind = "tissues" if _is_flat(values, filled) else "scan"
            return Content(kind, head_ml, grid, is_ct=ct_window(volume, "") is not None)
        likely = float((values > 0.25 * high).mean())
        if likely > _TISSUE_SHARE or likely * whole_ml > _TISSUE_ML:
            return Content("tissues", head_ml, grid)

    start, stop = nonzero_box(volume.raw)
    box = np.nan_to_num(volume.scaled(volume.raw[slices(start, stop)]))
    top = float(box.max(initial=0))
    graded = box.dtype.kind == "f" and top <= 2 and bool(((box > 0.01) & (box < 0.99 * top)).any())
    mask = Mask.of(box > (0.5 if graded else 0.001), grid, start)
    highest = top if ((box > 0.5) & (box < top - 0.5)).any() else 0
    return Content(
        "probability" if graded else "mask", mask.volume_mm3 / 1000, grid, mask, highest=highest
    )


def _is_flat(values: Array, filled: Array) -> bool:
    """Whether neighbours mostly have the very same value, as labels do and measurements do not."""
    same = (values[1:] == values[:-1])[filled[1:]]
    return bool(same.mean() > 0.5 and values.min() >= 0)

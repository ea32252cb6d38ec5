"""The head in a sparse sample of a scan: its outline, its midline and its range of greys."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .grid import Array, Grid
from .mask import Mask
from .window import Window

_STEP_MM = 4
_MIN_SAMPLES = 16  # along each axis, however small the image is
_TALLEST_MM = 170  # from the vertex to below the brainstem; any neck under that is left out
_MIN_SLICE_SHARE = 0.02  # of the fullest slice's tissue, for a slice to be part of the head
_MARGIN_STEPS = 2  # around the head, within which nothing counts as outside

_BLACK_PERCENTILE = 5
_BRIGHT_PERCENTILE = 90  # of all that is above black
_AIR_SHARE = 0.1  # of the way from black to that percentile
# White is the top value of the tissue, or more: ordinary tissue stays mid-grey even where nothing
# is brighter, so that outlines show on it. On DWI it is darker still, as lesions are bright.
_USUAL_HIGH_AND_TOP_PER_MILLE = np.array([500, 850, 995])
_WHITE_OVER_USUAL = 1.7
_WHITE_OVER_HIGH = 1.45
_WHITE_OVER_HIGH_ON_DWI = 2

_MIN_ROW_SHARE = 0.6  # of the widest row, for a row to count towards the midline
_MIN_MIDLINE_ROWS = 20
_MIDLINE_ROUNDS = 3
_BEST_ROWS_PERCENT = 70


@dataclass(frozen=True, eq=False)
class Head:
    """What scoring and drawing need to know of a scan. Finding it is on the path of every case."""

    tissue: Array  # boolean, on every `step`-th voxel
    step: Array
    grid: Grid
    window: Window

    @classmethod
    def find(
        cls, scan: Array, grid: Grid, window: Window | None = None, contrast: str = ""
    ) -> "Head | None":
        """Return the head, or None if the scan is blank. Without a window, one is fitted to it."""
        largest_step = np.maximum(np.array(grid.shape) // _MIN_SAMPLES, 1)
        step = np.clip(_STEP_MM // grid.spacing, 1, largest_step).astype(int)
        sample = scan[:: step[0], :: step[1], :: step[2]].astype(np.float32)
        sample[~np.isfinite(sample)] = 0
        levels = np.sort(sample, axis=None)
        black = levels[len(levels) * _BLACK_PERCENTILE // 100]
        levels = levels[np.searchsorted(levels, black, "right") :]
        if not levels.size:
            return None
        air = black + _AIR_SHARE * (levels[len(levels) * _BRIGHT_PERCENTILE // 100] - black)
        levels = levels[np.searchsorted(levels, air) :]
        usual, high, top = levels[_USUAL_HIGH_AND_TOP_PER_MILLE * len(levels) // 1000] - black
        over_high = _WHITE_OVER_HIGH_ON_DWI if contrast == "dwi" else _WHITE_OVER_HIGH
        white = black + max(top, _WHITE_OVER_USUAL * usual, over_high * high)
        window = window or Window(float(black), float(white))
        tissue = np.ascontiguousarray(sample > (air if window.air is None else window.air))
        return cls(tissue, step, grid, window)

    @property
    def volume_mm3(self) -> float:
        """The volume of all that has tissue to its left and its right, so dark lesions count."""
        first, last = self._row_ends(0)
        return float(np.maximum(last - first + 1, 0).sum() * self.step.prod() * self.grid.voxel_mm3)

    @cached_property
    def box(self) -> tuple[Array, Array]:
        """The start and stop of the head, in the scan's voxels."""
        top = _extent(self.tissue.sum(axis=(0, 1)))[1]
        bottom = max(0, top - int(_TALLEST_MM / (self.step[2] * self.grid.spacing[2])))
        head = self.tissue[:, :, bottom:top]
        extents = [_extent(head.sum(axis=axes)) for axes in ((1, 2), (0, 2), (0, 1))]
        low, high = np.transpose(extents) + np.array([0, 0, bottom])
        return np.maximum((low - 1) * self.step, 0), np.minimum(high * self.step, self.grid.shape)

    @cached_property
    def midline(self) -> Array | None:
        """(a, b, c) of the plane x = a y + b z + c, in voxels, through the middles of all rows."""
        first, last = self._row_ends(0)
        widths = last - first
        y, z = np.nonzero(widths > _MIN_ROW_SHARE * widths.max())
        if len(y) < _MIN_MIDLINE_ROWS:
            return None
        rows = np.column_stack([y * self.step[1], z * self.step[2], np.ones(len(y))])
        middles = (first + last)[y, z] * self.step[0] / 2
        fits_well = np.ones(len(y), bool)
        # A lesion at the surface shortens its rows, so each round drops the worst fits.
        for _ in range(_MIDLINE_ROUNDS):
            plane: Array = np.linalg.lstsq(rows[fits_well], middles[fits_well])[0]
            errors = np.abs(rows @ plane - middles)
            fits_well = errors <= np.sort(errors)[len(errors) * _BEST_ROWS_PERCENT // 100]
        return plane

    def as_mask(self) -> Mask:
        """Return all that lies between tissue to its left and its right."""
        first, last = self._row_ends(0)
        x = np.arange(len(self.tissue))[:, None, None]
        voxels = (first <= x) & (x <= last)
        for axis, step in enumerate(self.step):
            voxels = voxels.repeat(step, axis)
        return Mask.of(voxels, self.grid, -(self.step // 2))

    def is_outside(self, voxels: Array) -> Array:
        """Whether each of n voxels, shape (n, 3), lies clear of the head.

        Dark lesions and ventricles count as inside.
        """
        samples = np.rint(voxels / self.step).astype(int)
        nearest_samples = np.clip(samples, 0, np.array(self.tissue.shape) - 1)
        is_off_the_scan = np.abs(samples - nearest_samples).max(axis=1) > 1
        return np.asarray(is_off_the_scan | ~self._interior[tuple(nearest_samples.T)])

    @cached_property
    def _interior(self) -> Array:
        """The samples that have tissue on both sides along some axis, and a margin around them."""
        interior = np.zeros_like(self.tissue)
        for axis, length in enumerate(interior.shape):
            first, last = (np.expand_dims(end, axis) for end in self._row_ends(axis))
            index = np.arange(length, dtype=np.int32).reshape(-1, *[1] * (2 - axis))
            interior |= (first <= index) & (index <= last)
        for axis in (0, 1, 2) * _MARGIN_STEPS:
            rows = np.moveaxis(interior, axis, 0)
            rows[1:] |= rows[:-1].copy()
            rows[:-1] |= rows[1:].copy()
        return interior

    def _row_ends(self, axis: int) -> tuple[Array, Array]:
        """Return the index of the first and last tissue in each row; last < first if none."""
        rows = np.ascontiguousarray(np.moveaxis(self.tissue, axis, 0))
        ramp = np.arange(1, len(rows) + 1, dtype=np.int32)[:, None, None]
        return len(rows) - (rows[::-1] * ramp).max(axis=0), (rows * ramp).max(axis=0) - 1


def _extent(areas: Array) -> tuple[int, int]:
    """Return the start and stop of the slices that hold more than a trace of tissue."""
    head_slices = np.flatnonzero(areas > _MIN_SLICE_SHARE * areas.max())
    return int(head_slices[0]), int(head_slices[-1]) + 1

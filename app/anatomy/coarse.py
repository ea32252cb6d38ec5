"""A scan at about 2 mm, which is all that registration and detection need of it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from nibabel.affines import apply_affine, from_matvec
from scipy import ndimage

from ..core.contrasts import CT
from ..imaging.grid import Array, Grid
from ..imaging.volume import Volume
from ..imaging.window import ct_window
from .template import BLUR_REACH_SIGMAS

_LARGEST_BLOCK_MM = 2.2
_AIR_PERCENTILE = 5
_WIDEST_SULCUS_MM = 16
_MIN_FIELD_SHARE = 0.1  # of the head's usual brightness, so that the air's noise stays dark


@dataclass(frozen=True, eq=False)
class CoarseScan:
    values: Array  # air is 0
    grid: Grid

    @classmethod
    def of(cls, scan: Volume, contrast: str = "") -> Self:
        """Return the means of blocks of a scan's voxels. Of a CT, only soft tissue is kept."""
        values = scan.raw
        if window := ct_window(scan, CT if contrast == CT else ""):
            greys = window.grey(values)
            values = np.where(greys < 255, greys, 0)
        steps = np.maximum((_LARGEST_BLOCK_MM / scan.grid.spacing).astype(int), 1)
        for axis in np.argsort(np.abs(values.strides))[::-1]:
            planes, step = np.moveaxis(values, axis, 0), steps[axis]
            total = planes[: len(planes) // step * step : step].astype(np.float32)
            for offset in range(1, step):
                total += planes[offset::step][: len(total)]
            values = np.moveaxis(total / np.float32(step), 0, axis)
        values = np.nan_to_num(np.ascontiguousarray(values), copy=False, posinf=0, neginf=0)
        if values.size:
            air = np.percentile(values[::2, ::2, ::2], _AIR_PERCENTILE)
            values = np.maximum(values - air, 0, dtype=np.float32)
        affine = scan.grid.affine @ from_matvec(np.diag(steps), (steps - 1) / 2)
        return cls(values, Grid(values.shape, affine, scan.grid.oriented))

    def blurred(self, sigma_mm: float) -> "CoarseScan":
        sigmas = sigma_mm / self.grid.spacing
        values = ndimage.gaussian_filter(self.values, sigmas, truncate=BLUR_REACH_SIGMAS)
        return CoarseScan(values, self.grid)

    def flattened(self) -> "CoarseScan":
        """Return the scan divided by the brightest tissue nearby, which follows a step in bias."""
        sizes = 2 * np.rint(_WIDEST_SULCUS_MM / 2 / self.grid.spacing).astype(int) + 1
        field = ndimage.grey_closing(self.values, sizes)
        head_levels = field[field > field.mean()]
        if not head_levels.size:  # the field is flat already
            return self
        floor = _MIN_FIELD_SHARE * np.median(head_levels)
        return CoarseScan(self.values / np.maximum(field, floor), self.grid)

    def sample(self, points: Array) -> Array:
        """Return the values at points in mm, shape (..., 3), by linear interpolation."""
        return self.sample_voxels(np.moveaxis(apply_affine(self.grid.inverse, points), -1, 0))

    def sample_voxels(self, voxels: Array) -> Array:
        """Return the values at fractional voxels, shape (3, ...), by linear interpolation."""
        return np.asarray(ndimage.map_coordinates(self.values, voxels, order=1, mode="nearest"))

    def covers(self, points: Array) -> Array:
        """Whether each of some points in mm, shape (..., 3), lies in the field of view."""
        voxels = apply_affine(self.grid.inverse, points)
        return np.asarray(((voxels > -1) & (voxels < self.grid.shape)).all(axis=-1))

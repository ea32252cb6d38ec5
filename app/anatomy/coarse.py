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

_WIDEST_SULCUS_MM = 16


@dataclass(frozen=True, eq=False)
class CoarseScan:
    values: Array  # air is 0
    grid: Grid

    @classmethod
    def of(cls, scan: Volume, contrast: str = "") -> Self:
        """Average blocks of voxels. Of a CT, only soft tissue is kept."""
        values = scan.raw
        if window := ct_window(scan, CT if contrast == CT else ""):
            greys = window.grey(values)
            values = np.where(greys < 255, greys, 0)
        steps = np.maximum((2.2 / scan.grid.spacing).astype(int), 1)
        for axis in np.argsort(np.abs(values.strides))[::-1]:
            planes, step = np.moveaxis(values, axis, 0), steps[axis]
            total = planes[: len(planes) // step * step : step].astype(np.float32)
            for offset in range(1, step):
                total += planes[offset::step][: len(total)]
            values = np.moveaxis(total / np.float32(step), 0, axis)
        values = np.nan_to_num(np.ascontiguousarray(values), copy=False, posinf=0, neginf=0)
        if values.size:
            values = np.maximum(
                values - np.percentile(values[::2, ::2, ::2], 5), 0, dtype=np.float32
            )
        affine = scan.grid.affine @ from_matvec(np.diag(steps), (steps - 1) / 2)
        return cls(values, Grid(values.shape, affine, scan.grid.oriented))

    def blurred(self, sigma_mm: float) -> "CoarseScan":
        sigmas = sigma_mm / self.grid.spacing
        return CoarseScan(ndimage.gaussian_filter(self.values, sigmas, truncate=2.5), self.grid)

    def flattened(self) -> "CoarseScan":
        """Divide by the brightest tissue nearby, in a way that follows a step in the bias."""
        sizes = 2 * np.rint(_WIDEST_SULCUS_MM / 2 / self.grid.spacing).astype(int) + 1
        field = ndimage.grey_closing(self.values, sizes)
        bright = field[field > field.mean()]
        if not bright.size:  # the field is flat already
            return self
        least = 0.1 * np.median(bright)
        return CoarseScan(self.values / np.maximum(field, least), self.grid)

    def at(self, points_mm: Array) -> Array:
        """Return the values at any places, which lie along the last axis."""
        return self.at_voxels(np.moveaxis(apply_affine(self.grid.inverse, points_mm), -1, 0))

    def at_voxels(self, voxels: Array) -> Array:
        return np.asarray(ndimage.map_coordinates(self.values, voxels, order=1, mode="nearest"))

    def holds(self, points_mm: Array) -> Array:
        voxels = apply_affine(self.grid.inverse, points_mm)
        return np.asarray(((voxels > -1) & (voxels < self.grid.shape)).all(axis=-1))

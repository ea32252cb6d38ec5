"""Simulated lesions on nilearn's bundled template, and the ways in which tools get them wrong."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage

from ..core.bundled import bundled
from ..imaging.grid import Array, Grid
from ..imaging.mask import Mask, slices
from ..imaging.read import read_volume

_TEMPLATE = "datasets/data/mni_icbm152_t1_tal_nlin_sym_09a_converted.nii.gz"
_FLUID = 120  # the template is darker than this in the ventricles


@dataclass(frozen=True)
class Brain:
    t1: Array
    grid: Grid

    @classmethod
    def load(cls) -> "Brain":
        volume = read_volume(bundled("nilearn", _TEMPLATE))
        return cls(np.asfortranarray(volume.raw), volume.grid)

    @cached_property
    def ventricles(self) -> Mask:
        start, stop = self._voxel((-30, -45, 2)), self._voxel((31, 30, 32))
        return Mask.of(self.t1[slices(start, stop)] < _FLUID, self.grid, start)

    def blob(self, centre_mm: Array, radius_mm: float, random: np.random.Generator) -> Mask:
        """An irregular lump of brain, longest from front to back, that stays in its hemisphere."""
        reach = np.ceil(radius_mm * np.array([1.3, 2, 1.5]) + 2).astype(int)
        centre = self._voxel(centre_mm)
        start, stop = np.maximum(centre - reach, 0), np.minimum(centre + reach, self.grid.shape)
        x, y, z = (a - c for a, c in zip(np.ogrid[slices(start, stop)], centre, strict=True))
        distance = np.sqrt((x / 0.85) ** 2 + (y / 1.3) ** 2 + z**2) / radius_mm
        inside = distance + 0.2 * _noise(distance.shape, radius_mm / 2, random) < 1
        same_side = (x + centre_mm[0]) * np.sign(centre_mm[0]) > 1
        return Mask.of(inside & same_side & (self.t1[slices(start, stop)] > 60), self.grid, start)

    def traced(self, lesion: Mask, bias: float, random: np.random.Generator) -> Mask:
        """The lesion as a tool would find it: too large if `bias` is positive."""
        start, stop = np.maximum(lesion.start - 6, 0), np.minimum(lesion.stop + 6, self.grid.shape)
        width = min(3.0, lesion.count ** (1 / 3) / 5)
        soft = ndimage.uniform_filter(
            lesion.window(start, stop).astype(np.float32), int(3 * width) | 1
        )
        level = np.clip(0.5 - bias + 0.25 * _noise(soft.shape, 3 * width, random), 0.02, None)
        return Mask.of((soft > level) & (self.t1[slices(start, stop)] > 0), self.grid, start)

    def mirrored(self, mask: Mask) -> Mask:
        start = np.array([self.grid.shape[0] - mask.stop[0], *mask.start[1:]])
        return Mask.of(mask.voxels[::-1], self.grid, start)

    def scan_with(self, lesion: Mask) -> Array:
        scan = self.t1.copy(order="F")
        start, stop = np.maximum(lesion.start - 3, 0), np.minimum(lesion.stop + 3, self.grid.shape)
        damage = ndimage.uniform_filter(lesion.window(start, stop).astype(np.float32), 3)
        part = scan[slices(start, stop)]
        part[...] = part * (1 - 0.68 * damage)
        return scan

    def _voxel(self, point_mm: object) -> Array:
        return np.asarray(
            (self.grid.inverse @ np.append(np.array(point_mm), 1))[:3].round().astype(int)
        )


def _noise(shape: tuple[int, ...], grain: float, random: np.random.Generator) -> Array:
    """Smooth, with bumps about `grain` voxels wide."""
    field: Array = random.standard_normal(
        (np.array(shape) / max(grain, 1)).astype(int) + 3, np.float32
    )
    for axis, length in enumerate(shape):
        basis = ndimage.zoom(
            np.eye(field.shape[axis], dtype=np.float32), (length / field.shape[axis], 1)
        )
        field = np.moveaxis(np.tensordot(basis, field, (1, axis)), 0, axis)
    return field

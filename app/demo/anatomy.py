"""Simulated lesions on nilearn's bundled template, and the ways in which tools get them wrong."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage

from ..anatomy.template import STANDARD, standard_image
from ..imaging.grid import Array, Grid
from ..imaging.mask import Mask, slices

_FLUID = 120  # the template is darker than this in the ventricles


@dataclass(frozen=True)
class Brain:
    t1: Array
    grid: Grid

    @classmethod
    def load(cls) -> "Brain":
        return cls(np.asfortranarray(standard_image()), STANDARD)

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
        scan, (box, damage) = self.t1.copy(order="F"), self._softened(lesion, 3)
        scan[box] = scan[box] * (1 - 0.68 * damage)
        return scan

    def flair_with(self, lesion: Mask) -> Array:
        """Fluid is dark, grey matter is brighter than white, and the lesion's rim is brightest."""
        greys = np.interp(np.arange(256), (0, 90, 165, 225), (0, 20, 150, 105)).astype(np.uint8)
        scan, (box, damage) = greys[self.t1], self._softened(lesion, 5)
        scan[box] = scan[box] + np.minimum(2 * damage, 1) * (240 - 170 * damage**8 - scan[box])
        return scan

    def probabilities(self, mask: Mask) -> Array:
        """Return an 8-bit map that is above a half just where the mask is."""
        values, (box, near) = np.zeros(self.grid.shape, np.uint8, "F"), self._softened(mask, 5)
        values[box] = 127 * near
        values[slices(mask.start, mask.stop)] += np.uint8(128) * mask.voxels
        return values

    def _softened(self, mask: Mask, width: int) -> tuple[tuple[slice, ...], Array]:
        start, stop = np.maximum(mask.start - 3, 0), np.minimum(mask.stop + 3, self.grid.shape)
        soft = ndimage.uniform_filter(mask.window(start, stop).astype(np.float32), width)
        return slices(start, stop), np.clip(soft, 0, 1)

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

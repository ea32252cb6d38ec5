"""Simulated lesions on nilearn's bundled template, and the scans and tracings that show them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from ..anatomy.template import STANDARD_GRID, standard_image
from ..imaging.grid import Array, Grid
from ..imaging.mask import Mask, slices

# The template's voxels are 1 mm wide, so a length in mm is also one in voxels.
_FLUID_GREY = 120  # the template is darker than this in the ventricles
_TISSUE_GREY = 60  # a lesion lies only where the template is brighter
_VENTRICLE_BOX_MM = (-30, -45, 2), (31, 30, 32)

# In multiples of a blob's radius.
_BLOB_HALF_WIDTH, _BLOB_HALF_LENGTH = 0.85, 1.3
_BLOB_ROUGHNESS = 0.2
_BLOB_MAX_REACH = (1.3, 2, 1.5)  # along x, y and z
_BLOB_MARGIN_MM = 2
_MIDLINE_GAP_MM = 1

_TRACING_MARGIN_MM = 6
_DETAILS_ACROSS_A_LESION = 5  # so a small lesion is traced more finely
_MAX_TRACING_DETAIL_MM = 3.0
_THRESHOLD_NOISE = 0.25
_MIN_THRESHOLD = 0.02  # above 0, or a tracing would fill its whole box

_BLUR_MARGIN_MM = 3
_T1_BLUR_MM, _FLAIR_BLUR_MM, _PROBABILITY_BLUR_MM = 3, 5, 5
_T1_SIGNAL_LOSS = 0.68  # in a lesion's core
# Background, fluid, grey matter and white matter.
_T1_GREYS, _FLAIR_GREYS = (0, 90, 165, 225), (0, 20, 150, 105)
_FLAIR_RIM_GREY, _FLAIR_CORE_GREY = 240, 70
_FLAIR_CORE_EXPONENT = 8  # the higher, the wider the bright rim


@dataclass(frozen=True)
class Brain:
    """A healthy T1 in standard space. Its scans and maps are 8-bit arrays of the grid's shape."""

    t1: Array
    grid: Grid

    @classmethod
    def load(cls) -> "Brain":
        """Return the template's brain."""
        return cls(np.asfortranarray(standard_image()), STANDARD_GRID)

    @cached_property
    def ventricles(self) -> Mask:
        start, stop = map(self._voxel_at, _VENTRICLE_BOX_MM)
        return Mask.of(self.t1[slices(start, stop)] < _FLUID_GREY, self.grid, start)

    def blob(self, centre_mm: Array, radius_mm: float, random: np.random.Generator) -> Mask:
        """Return an irregular lump of brain, longest from front to back, within one hemisphere."""
        reach = np.ceil(radius_mm * np.array(_BLOB_MAX_REACH) + _BLOB_MARGIN_MM).astype(int)
        centre = self._voxel_at(centre_mm)
        start, stop = self._padded_box(centre, centre, reach)
        box = slices(start, stop)
        x, y, z = (indices - middle for indices, middle in zip(np.ogrid[box], centre, strict=True))
        radii = np.sqrt((x / _BLOB_HALF_WIDTH) ** 2 + (y / _BLOB_HALF_LENGTH) ** 2 + z**2)
        bumps = _BLOB_ROUGHNESS * _smooth_noise(radii.shape, radius_mm / 2, random)
        is_inside = radii / radius_mm + bumps < 1
        is_same_side = (x + centre_mm[0]) * np.sign(centre_mm[0]) > _MIDLINE_GAP_MM
        return Mask.of(is_inside & is_same_side & (self.t1[box] > _TISSUE_GREY), self.grid, start)

    def tracing_of(self, lesion: Mask, bias: float, random: np.random.Generator) -> Mask:
        """Return the lesion as a tool would find it: too large if `bias` is positive.

        The lesion is blurred, and cut at a threshold that wanders around 0.5 - `bias`.
        """
        start, stop = self._padded_box(lesion.start, lesion.stop, _TRACING_MARGIN_MM)
        detail_mm = min(_MAX_TRACING_DETAIL_MM, lesion.count ** (1 / 3) / _DETAILS_ACROSS_A_LESION)
        blur_mm = 3 * detail_mm
        shares = ndimage.uniform_filter(
            lesion.window(start, stop).astype(np.float32), int(blur_mm) | 1
        )
        noise = _THRESHOLD_NOISE * _smooth_noise(shares.shape, blur_mm, random)
        thresholds = np.clip(0.5 - bias + noise, _MIN_THRESHOLD, None)
        return Mask.of((shares > thresholds) & (self.t1[slices(start, stop)] > 0), self.grid, start)

    def mirrored(self, mask: Mask) -> Mask:
        """Return the mask with left and right swapped."""
        start = np.array([self.grid.shape[0] - mask.stop[0], *mask.start[1:]])
        return Mask.of(mask.voxels[::-1], self.grid, start)

    def t1_with(self, lesion: Mask) -> Array:
        """Return a T1 in which the lesion is dark."""
        scan = self.t1.copy(order="F")
        box, damage = self._blurred(lesion, _T1_BLUR_MM)
        scan[box] = scan[box] * (1 - _T1_SIGNAL_LOSS * damage)
        return scan

    def flair_with(self, lesion: Mask) -> Array:
        """Return a FLAIR: fluid dark, grey matter brighter than white, the lesion's rim bright."""
        scan = np.interp(np.arange(256), _T1_GREYS, _FLAIR_GREYS).astype(np.uint8)[self.t1]
        box, damage = self._blurred(lesion, _FLAIR_BLUR_MM)
        darkening = (_FLAIR_RIM_GREY - _FLAIR_CORE_GREY) * damage**_FLAIR_CORE_EXPONENT
        lesion_greys = _FLAIR_RIM_GREY - darkening
        scan[box] = scan[box] + np.minimum(2 * damage, 1) * (lesion_greys - scan[box])
        return scan

    def probability_map(self, mask: Mask) -> Array:
        """Return a map from 0 to 255 that is above a half just where the mask is."""
        probabilities = np.zeros(self.grid.shape, np.uint8, "F")
        box, shares = self._blurred(mask, _PROBABILITY_BLUR_MM)
        probabilities[box] = 127 * shares
        probabilities[slices(mask.start, mask.stop)] += np.uint8(128) * mask.voxels
        return probabilities

    def _blurred(self, mask: Mask, width_mm: int) -> tuple[tuple[slice, ...], Array]:
        """Return a box around the mask, and in it the mask's share of a cube around each voxel."""
        start, stop = self._padded_box(mask.start, mask.stop, _BLUR_MARGIN_MM)
        shares = ndimage.uniform_filter(mask.window(start, stop).astype(np.float32), width_mm)
        return slices(start, stop), np.clip(shares, 0, 1)

    def _padded_box(self, start: Array, stop: Array, margin: Array | int) -> tuple[Array, Array]:
        """Return the start and stop voxels of a box with a margin, as far as the grid goes."""
        return np.maximum(start - margin, 0), np.minimum(stop + margin, self.grid.shape)

    def _voxel_at(self, point_mm: ArrayLike) -> Array:
        """Return the voxel nearest to a point, shape (3,)."""
        return np.asarray((self.grid.inverse @ np.append(point_mm, 1))[:3].round().astype(int))


def _smooth_noise(
    shape: tuple[int, ...], grain_voxels: float, random: np.random.Generator
) -> Array:
    """Return an array of `shape` with random bumps around 0, about `grain_voxels` wide."""
    coarse_shape = (np.array(shape) / max(grain_voxels, 1)).astype(int) + 3
    noise: Array = random.standard_normal(coarse_shape, np.float32)
    for axis, length in enumerate(shape):
        identity = np.eye(noise.shape[axis], dtype=np.float32)
        interpolation = ndimage.zoom(identity, (length / noise.shape[axis], 1))
        noise = np.moveaxis(np.tensordot(interpolation, noise, (1, axis)), 0, axis)
    return noise

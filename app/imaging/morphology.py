"""Changing a whole mask's shape. Sizes are in millimetres, whatever the voxels are."""

from collections.abc import Sequence

import cc3d
import numpy as np

from .grid import Array, Grid
from .mask import Mask, slices

_SLACK = 1e-6  # so that a radius of one voxel reaches the next
_MOST_ROWS = 450  # in a quarter of a ball; beyond that, a distance transform is quicker


def grow(mask: Mask, radius_mm: float) -> Mask:
    """Add every voxel of the grid within a distance of the mask."""
    reach = (radius_mm / mask.grid.spacing + _SLACK).astype(int)
    start = mask.start - reach
    grown = _dilated(mask.window(start, mask.stop + reach), mask.grid.spacing, radius_mm)
    return within_grid(Mask.of(grown, mask.grid, start)) | mask


def shrink(mask: Mask, radius_mm: float) -> Mask:
    """Remove every voxel within a distance of one that is outside the mask."""
    outside = ~mask.window(mask.start - 1, mask.stop + 1)
    return Mask.of(~_dilated(outside, mask.grid.spacing, radius_mm), mask.grid, mask.start - 1)


def smooth(mask: Mask, sigma_mm: float) -> Mask:
    """Keep the voxels whose surroundings, weighted by a Gaussian, are mostly mask."""
    from scipy import ndimage

    # What is mostly surrounded by the mask lies within its box.
    values = mask.voxels.T.astype(np.float32)
    sigmas = sigma_mm / mask.grid.spacing[::-1]
    ndimage.gaussian_filter(values, sigmas, output=values, mode="constant", truncate=3)
    return Mask.of(values.T > 0.5, mask.grid, mask.start)


def fill_holes(mask: Mask) -> Mask:
    labels = cc3d.connected_components(~mask.window(mask.start - 1, mask.stop + 1), connectivity=6)
    return Mask.of(labels != labels[0, 0, 0], mask.grid, mask.start - 1)


def drop_small(mask: Mask, least_mm3: float) -> Mask:
    labels, sizes = _clusters(mask)
    return Mask.of(
        (sizes * mask.grid.voxel_mm3 >= least_mm3)[labels] & mask.voxels, mask.grid, mask.start
    )


def keep_largest(mask: Mask) -> Mask:
    labels, sizes = _clusters(mask)
    return Mask.of((labels == sizes.argmax()) & mask.voxels, mask.grid, mask.start)


def held_by(masks: Sequence[Mask], least: int, grid: Grid) -> Mask:
    """Return the voxels that at least so many of the masks hold."""
    union = Mask.empty(grid)
    for mask in masks:
        union |= mask
    votes = sum(mask.window(union.start, union.stop).astype(np.uint8) for mask in masks)
    return Mask.of(np.asarray(votes) >= least, grid, union.start) if union.count else union


def within_grid(mask: Mask) -> Mask:
    start = np.clip(mask.start, 0, mask.grid.shape)
    return Mask.of(mask.window(start, np.clip(mask.stop, 0, mask.grid.shape)), mask.grid, start)


def _clusters(mask: Mask) -> tuple[Array, Array]:
    """Return each voxel's cluster, and each cluster's size. The background is 0, of size 0."""
    if not mask.count:
        return np.zeros(mask.voxels.shape, int), np.zeros(1, int)
    labels = cc3d.connected_components(mask.voxels, connectivity=26)
    return labels, np.bincount(labels.T[mask.voxels.T])


def _dilated(voxels: Array, spacing: Array, radius_mm: float) -> Array:
    """A ball is a bundle of rows along x, so each length is dilated once and then shifted."""
    reach = (radius_mm / spacing + _SLACK).astype(int)
    if reach[1] * reach[2] > _MOST_ROWS:
        from scipy import ndimage

        return np.asarray(ndimage.distance_transform_edt(~voxels, spacing) <= radius_mm + _SLACK)
    along_x = [voxels]
    for _ in range(reach[0]):
        wider = along_x[-1].copy("F")
        wider[1:] |= along_x[-1][:-1]
        wider[:-1] |= along_x[-1][1:]
        along_x.append(wider)
    out, shape = np.zeros_like(voxels), np.array(voxels.shape)
    for y, z in np.ndindex(*(2 * reach[1:] + 1)):
        shift = np.array([0, y, z]) - [0, *reach[1:]]
        left = radius_mm**2 - np.square(shift * spacing).sum() + _SLACK
        if left >= 0 and (np.abs(shift) < shape).all():
            row = along_x[min(int(np.sqrt(left) / spacing[0]), reach[0])]
            ahead, behind = np.maximum(shift, 0), np.maximum(-shift, 0)
            out[slices(ahead, shape - behind)] |= row[slices(behind, shape - ahead)]
    return out

"""Changing a whole mask's shape. Sizes are in millimetres, whatever the voxels are."""

from collections.abc import Sequence

import cc3d
import numpy as np

from .grid import Array, Grid
from .mask import Mask, slices

RADIUS_SLACK = 1e-6  # so that a radius of one voxel reaches the next
_MAX_ROWS = 450  # in a quarter of a ball; beyond that, a distance transform is quicker
_GAUSSIAN_REACH_SIGMAS = 3


def grow(mask: Mask, radius_mm: float) -> Mask:
    """Return the mask with every voxel of the grid that is within a distance of it."""
    reach = reach_in_voxels(radius_mm, mask.grid.spacing)
    start = mask.start - reach
    voxels = _dilate(mask.window(start, mask.stop + reach), mask.grid.spacing, radius_mm)
    return within_grid(Mask.of(voxels, mask.grid, start)) | mask


def shrink(mask: Mask, radius_mm: float) -> Mask:
    """Return the mask without the voxels that are within a distance of one outside of it."""
    outside = ~mask.window(mask.start - 1, mask.stop + 1)
    return Mask.of(~_dilate(outside, mask.grid.spacing, radius_mm), mask.grid, mask.start - 1)


def smooth(mask: Mask, sigma_mm: float) -> Mask:
    """Return the voxels whose surroundings, weighted by a Gaussian, are mostly mask."""
    from scipy import ndimage

    # What is mostly surrounded by the mask lies within its box.
    shares = mask.voxels.T.astype(np.float32)
    sigmas = sigma_mm / mask.grid.spacing[::-1]
    ndimage.gaussian_filter(
        shares, sigmas, output=shares, mode="constant", truncate=_GAUSSIAN_REACH_SIGMAS
    )
    return Mask.of(shares.T > 0.5, mask.grid, mask.start)


def fill_holes(mask: Mask) -> Mask:
    """Return the mask with all that it encloses in three dimensions."""
    labels = cc3d.connected_components(~mask.window(mask.start - 1, mask.stop + 1), connectivity=6)
    return Mask.of(labels != labels[0, 0, 0], mask.grid, mask.start - 1)


def drop_small(mask: Mask, least_mm3: float) -> Mask:
    """Return the mask's clusters that have at least this volume."""
    labels, sizes = _clusters(mask)
    is_large = sizes * mask.grid.voxel_mm3 >= least_mm3
    return Mask.of(is_large[labels] & mask.voxels, mask.grid, mask.start)


def keep_largest(mask: Mask) -> Mask:
    """Return the mask's largest cluster."""
    labels, sizes = _clusters(mask)
    return Mask.of((labels == sizes.argmax()) & mask.voxels, mask.grid, mask.start)


def marked_by_at_least(masks: Sequence[Mask], least_votes: int, grid: Grid) -> Mask:
    """Return the voxels that at least so many of the masks mark."""
    union = Mask.empty(grid)
    for mask in masks:
        union |= mask
    votes = sum(mask.window(union.start, union.stop).astype(np.uint8) for mask in masks)
    return Mask.of(np.asarray(votes) >= least_votes, grid, union.start) if union.count else union


def within_grid(mask: Mask) -> Mask:
    """Return the mask without the voxels that lie past its grid's edges."""
    start = np.clip(mask.start, 0, mask.grid.shape)
    return Mask.of(mask.window(start, np.clip(mask.stop, 0, mask.grid.shape)), mask.grid, start)


def reach_in_voxels(radius_mm: float, spacing: Array) -> Array:
    """Return how many whole voxels a radius spans along each axis, shape (3,)."""
    return (radius_mm / spacing + RADIUS_SLACK).astype(int)


def _clusters(mask: Mask) -> tuple[Array, Array]:
    """Return each voxel's cluster, and each cluster's size. The background is 0, of size 0."""
    if not mask.count:
        return np.zeros(mask.voxels.shape, int), np.zeros(1, int)
    labels = cc3d.connected_components(mask.voxels, connectivity=26)
    return labels, np.bincount(labels.T[mask.voxels.T])


def _dilate(voxels: Array, spacing: Array, radius_mm: float) -> Array:
    """Return a boolean array dilated by a ball, within the same box.

    A ball is a bundle of rows along x, so the array is widened once for each length of row, and
    then shifted. That is several times as fast as SciPy's dilation or SimpleITK's.
    """
    reach = reach_in_voxels(radius_mm, spacing)
    if reach[1] * reach[2] > _MAX_ROWS:
        from scipy import ndimage

        distances_mm = ndimage.distance_transform_edt(~voxels, spacing)
        return np.asarray(distances_mm <= radius_mm + RADIUS_SLACK)
    by_half_length = [voxels]
    for _ in range(reach[0]):
        wider_voxels = by_half_length[-1].copy("F")
        wider_voxels[1:] |= by_half_length[-1][:-1]
        wider_voxels[:-1] |= by_half_length[-1][1:]
        by_half_length.append(wider_voxels)
    dilation, shape = np.zeros_like(voxels), np.array(voxels.shape)
    for y, z in np.ndindex(*(2 * reach[1:] + 1)):
        shift = np.array([0, y, z]) - [0, *reach[1:]]
        half_length_mm2 = radius_mm**2 - np.square(shift * spacing).sum() + RADIUS_SLACK
        if half_length_mm2 >= 0 and (np.abs(shift) < shape).all():
            rows = by_half_length[min(int(np.sqrt(half_length_mm2) / spacing[0]), reach[0])]
            ahead, behind = np.maximum(shift, 0), np.maximum(-shift, 0)
            dilation[slices(ahead, shape - behind)] |= rows[slices(behind, shape - ahead)]
    return dilation

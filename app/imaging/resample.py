"""Moving masks and scans from one grid to another."""

import math

import numpy as np
from nibabel.affines import apply_affine

from ..core.errors import TooLargeError
from ..core.limits import MAX_VOXELS
from .grid import Array, Grid, corners
from .mask import Mask, slices
from .volume import Volume

# Centres that fall halfway between two voxels all go the same way, whatever the header's drift.
_TIE_BREAK_VOXELS = 1e-3
_MIN_COARSER_RATIO = 1.01  # of two voxel sizes, for one grid to count as coarser


def resample_mask(mask: Mask, grid: Grid, world_affine: Array | None = None) -> Mask:
    """Return a mask on another grid, by nearest neighbour.

    `world_affine` maps the grid's millimetres to the mask's, if they differ.
    """
    if not mask.count:
        return Mask.empty(grid)
    if world_affine is None and (offset := mask.grid.offset_in(grid)) is not None:
        return Mask(mask.voxels, mask.start + offset, grid)
    from scipy import ndimage

    world_affine = np.eye(4) if world_affine is None else world_affine
    to_mask = mask.grid.inverse @ world_affine @ grid.affine
    mask_corners = corners(mask.start - 1, mask.stop)
    start, stop = box_around(apply_affine(np.linalg.inv(to_mask), mask_corners))
    voxels = ndimage.affine_transform(
        mask.voxels.view(np.uint8),
        to_mask[:3, :3],
        apply_affine(to_mask, start) - mask.start + _TIE_BREAK_VOXELS,
        tuple(stop - start),
        order=0,
        mode="grid-constant",
    )
    return Mask.of(voxels, grid, start)


def nearest_voxels(voxels: Array, grid: Grid, target: Grid) -> Array:
    """Return the target's voxel at each of a grid's, shape (n, 3), as `resample_mask` finds it."""
    target_voxels: Array = apply_affine(grid.affine_to(target), voxels)
    return np.floor(target_voxels + 0.5 + _TIE_BREAK_VOXELS).astype(int)


def resample_to_show(mask: Mask, grid: Grid) -> Mask:
    """Return a mask on another grid, with no small cluster lost between coarser slices."""
    resampled_mask = resample_mask(mask, grid)
    if (grid.spacing <= mask.grid.spacing * _MIN_COARSER_RATIO).all():
        return resampled_mask
    hit_voxels = apply_affine(mask.grid.affine_to(grid), mask.points()).round().astype(int)
    return resampled_mask | Mask.of_indices(hit_voxels, grid)


def resample_scan(scan: Volume, grid: Grid, outside: float = 0) -> Array:
    """Return a scan's raw values on a grid, interpolated linearly unless the voxels coincide.

    `outside` is the value where the scan does not reach.
    """
    offset = grid.offset_in(scan.grid)
    if offset is not None:
        low, high = np.maximum(offset, 0), np.minimum(offset + grid.shape, scan.grid.shape)
        overlap = scan.raw[slices(low, np.maximum(high, low))]
        if overlap.shape == grid.shape:
            return overlap
        values: Array = np.full(grid.shape, outside, np.result_type(scan.raw, np.int16), order="F")
        if overlap.size:
            values[slices(low - offset, high - offset)] = overlap
        return values
    from scipy import ndimage

    to_scan = grid.affine_to(scan.grid)
    values = ndimage.affine_transform(
        scan.raw, to_scan, output_shape=grid.shape, output=np.float32, order=1, cval=outside
    )
    return np.nan_to_num(values, copy=False)


def box_around(voxels: Array) -> tuple[Array, Array]:
    """Return the start and stop of the whole voxels among some fractional ones, shape (n, 3)."""
    start, stop = np.ceil(voxels.min(axis=0)), np.floor(voxels.max(axis=0)) + 1
    if math.prod(stop - start) > MAX_VOXELS:
        raise TooLargeError(f"would cover over {MAX_VOXELS:,} voxels of the case's grid")
    return start.astype(int), np.maximum(stop, start + 1).astype(int)

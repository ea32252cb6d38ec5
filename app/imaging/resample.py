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
_TIE_BREAK = 1e-3


def resample_mask(mask: Mask, grid: Grid, world: Array | None = None) -> Mask:
    """By nearest neighbour. `world` maps the grid's millimetres to the mask's, if they differ."""
    if not mask.count:
        return Mask.empty(grid)
    if world is None and (offset := mask.grid.offset_in(grid)) is not None:
        return Mask(mask.voxels, mask.start + offset, grid)
    from scipy import ndimage

    pull = mask.grid.inverse @ (np.eye(4) if world is None else world) @ grid.affine
    start, stop = box_around(apply_affine(np.linalg.inv(pull), corners(mask.start - 1, mask.stop)))
    voxels = ndimage.affine_transform(
        mask.voxels.view(np.uint8),
        pull[:3, :3],
        apply_affine(pull, start) - mask.start + _TIE_BREAK,
        tuple(stop - start),
        order=0,
        mode="grid-constant",
    )
    return Mask.of(voxels, grid, start)


def nearest_voxels(voxels: Array, grid: Grid, other: Grid) -> Array:
    """Return the other grid's voxel at each of these, as `resample_mask` finds it."""
    exact: Array = apply_affine(grid.into(other), voxels)
    return np.floor(exact + 0.5 + _TIE_BREAK).astype(int)


def resample_to_show(mask: Mask, grid: Grid) -> Mask:
    """As `resample_mask`, but no small cluster falls between the slices of a coarser grid."""
    moved = resample_mask(mask, grid)
    if (grid.spacing <= mask.grid.spacing * 1.01).all():
        return moved
    landed = apply_affine(mask.grid.into(grid), mask.points()).round().astype(int)
    return moved | Mask.of_points(landed, grid)


def resample_scan(scan: Volume, grid: Grid, outside: float = 0) -> Array:
    """Return a scan's raw values on a grid, interpolated linearly unless the voxels coincide."""
    offset = grid.offset_in(scan.grid)
    if offset is not None:
        low, high = np.maximum(offset, 0), np.minimum(offset + grid.shape, scan.grid.shape)
        shared = scan.raw[slices(low, np.maximum(high, low))]
        if shared.shape == grid.shape:
            return shared
        padded = np.full(grid.shape, outside, np.result_type(scan.raw, np.int16), order="F")
        if shared.size:
            padded[slices(low - offset, high - offset)] = shared
        return padded
    from scipy import ndimage

    pull = grid.into(scan.grid)
    options = {"output_shape": grid.shape, "output": np.float32, "order": 1, "cval": outside}
    values: Array = ndimage.affine_transform(scan.raw, pull, **options)
    return np.nan_to_num(values, copy=False)


def box_around(points: Array) -> tuple[Array, Array]:
    """Start and stop of the voxels whose centres lie among the points."""
    start, stop = np.ceil(points.min(axis=0)), np.floor(points.max(axis=0)) + 1
    if math.prod(stop - start) > MAX_VOXELS:
        raise TooLargeError(f"would cover over {MAX_VOXELS:,} voxels of the case's grid")
    return start.astype(int), np.maximum(stop, start + 1).astype(int)

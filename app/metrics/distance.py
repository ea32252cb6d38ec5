"""Exact distances from each voxel of one set to the nearest of another."""

import sys

import numpy as np

from ..imaging.grid import Array, Grid

# Loading the Numba kernel costs a process about 0.5 s, in which a k-d tree does this many voxels.
# Once it is loaded, the kernel is several times as fast.
_VOXELS_WORTH_THE_KERNEL = 1_000_000
# What a script is taken to score. Then only surfaces of under 1,000 voxels stay with the tree,
# which costs them less than a millisecond.
MANY_MASKS = 1000
KERNEL_MODULE = f"{__package__}.distance_transform"


def nearest_mm(sources: Array, targets: Array, grid: Grid, masks_to_score: int) -> Array:
    """Return the distance in mm, shape (n,), from each of n sources to the nearest target.

    Both are voxel indices, sorted by z, then y, then x, as `Shape.surface` gives them.
    `masks_to_score` is how many such masks the process expects in all. It decides whether the
    kernel is worth loading, and never changes a distance.
    """
    expected_voxels = masks_to_score * (len(sources) + len(targets))
    kernel_pays = expected_voxels >= _VOXELS_WORTH_THE_KERNEL or KERNEL_MODULE in sys.modules
    # On a sheared grid, as with a tilted CT gantry, distances no longer split by axis.
    by_tree = grid.is_sheared or not kernel_pays
    squares = (squared_by_tree if by_tree else squared_by_kernel)(sources, targets, grid)
    return np.asarray(np.sqrt(squares.round(9)))  # so that both give the same digits


def squared_by_tree(sources: Array, targets: Array, grid: Grid) -> Array:
    """Return the squares of `nearest_mm`, by a k-d tree."""
    from pykdtree.kdtree import KDTree

    axes = grid.affine[:3, :3].T if grid.is_sheared else np.diag(grid.spacing)
    return np.asarray(KDTree(targets @ axes).query(sources @ axes, sqr_dists=True)[0])


def squared_by_kernel(sources: Array, targets: Array, grid: Grid) -> Array:
    """Return the squares of `nearest_mm`, by the Numba kernel. The grid must not be sheared."""
    from .distance_transform import nearest_squared

    corner = targets.min(axis=0)
    sources, targets = (np.ascontiguousarray((voxels - corner).T) for voxels in (sources, targets))
    return nearest_squared(sources, targets, grid.spacing**2)

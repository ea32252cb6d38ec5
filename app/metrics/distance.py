"""Exact distances from each voxel of one set to the nearest of another."""

from collections import Counter

import numpy as np

from ..imaging.grid import Array, Grid

# Loading the kernel takes as long as the k-d tree needs for this many voxels. It is then several
# times as fast, so it serves a study, while one mask from the shell does without it.
_VOXELS_WORTH_THE_KERNEL = 300_000
_measured: Counter[str] = Counter()


def nearest_mm(sources: Array, targets: Array, grid: Grid) -> Array:
    """Both are voxel indices, sorted by z, then y, then x, as `Shape.surface` gives them."""
    _measured["voxels"] += len(sources)
    # On a sheared grid, as with a tilted CT gantry, distances no longer split by axis.
    by_tree = grid.sheared or _measured["voxels"] < _VOXELS_WORTH_THE_KERNEL
    squared = (squared_by_tree if by_tree else squared_by_kernel)(sources, targets, grid)
    return np.asarray(np.sqrt(squared.round(9)))  # so that both give the same digits


def squared_by_tree(sources: Array, targets: Array, grid: Grid) -> Array:
    from pykdtree.kdtree import KDTree

    axes = grid.affine[:3, :3].T if grid.sheared else np.diag(grid.spacing)
    return np.asarray(KDTree(targets @ axes).query(sources @ axes, sqr_dists=True)[0])


def squared_by_kernel(sources: Array, targets: Array, grid: Grid) -> Array:
    from .distance_transform import nearest_squared

    corner = targets.min(axis=0)
    sources, targets = (np.ascontiguousarray((points - corner).T) for points in (sources, targets))
    return nearest_squared(sources, targets, grid.spacing**2)

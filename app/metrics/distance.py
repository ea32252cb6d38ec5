"""Exact distances from each voxel of one set to the nearest of another."""

import numpy as np

from ..imaging.grid import Array, Grid


def nearest_mm(sources: Array, targets: Array, grid: Grid) -> Array:
    """Both are voxel indices, sorted by z, then y, then x, as `Shape.surface` gives them."""
    if grid.sheared:  # as with a tilted CT gantry: distances no longer split by axis
        from scipy.spatial import KDTree

        return np.asarray(KDTree(grid.to_world(targets)).query(grid.to_world(sources))[0])
    from .distance_transform import nearest_squared

    corner = targets.min(axis=0)
    sources, targets = (np.ascontiguousarray((points - corner).T) for points in (sources, targets))
    return np.asarray(np.sqrt(nearest_squared(sources, targets, grid.spacing**2)))

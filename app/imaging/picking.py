"""The part of a mask, or of a scan, that a click means."""

from collections.abc import Callable, Sequence

import cc3d
import numpy as np

from ..core.errors import InputError
from .drawing import ball_stroke
from .grid import Array, Grid
from .mask import Mask
from .morphology import keep_largest

_REACH_MM = 4  # a click this near a mask is meant for it
_WIDEST_NECK = 2.5  # area over volume to the power 2/3; an open ball has 4.8
_LEAST_WIDENING = 2.5  # of the front, somewhere beyond the neck
_LEAST_SPLIT_MM3 = 500


def cluster_at(mask: Mask, voxel: Sequence[int]) -> Mask:
    labels = cc3d.connected_components(mask.voxels, connectivity=26) if mask.count else mask.voxels
    chosen = labels[tuple(_nearest(mask, voxel) - mask.start)]
    return Mask.of(labels == chosen, mask.grid, mask.start)


def island_at(mask: Mask, voxel: Sequence[int], slices: tuple[int, int] | None = None) -> Mask:
    """A patch that stands apart on an axial slice, followed up and down until it joins the rest.

    Given `slices`, it is followed over exactly those; where it has joined, its last outline is cut.
    """
    x, y, z = _nearest(mask, voxel) - mask.start
    first, last = np.subtract(slices, mask.start[2]) if slices else (0, mask.voxels.shape[2] - 1)
    if not first <= z <= last:
        raise InputError("the run of slices must include the one that was clicked")
    island = np.zeros_like(mask.voxels)
    labels = _patches(mask.voxels[:, :, z])
    island[:, :, z] = labels == labels[x, y]
    for step, end in ((-1, max(first, 0)), (1, min(last, island.shape[2] - 1))):
        for here in range(z + step, end + step, step):
            own = island[:, :, here - step]
            rest = mask.voxels[:, :, here - step] & ~own
            labels = _patches(mask.voxels[:, :, here])
            touched, joined = (np.unique(labels[under & (labels > 0)]) for under in (own, rest))
            if np.isin(touched, joined).any() and not slices:
                break
            island[:, :, here] = np.isin(labels, np.setdiff1d(touched, joined)) | (
                own & (labels > 0)
            )
    return Mask.of(island, mask.grid, mask.start)


def patch_at(mask: Mask, voxel: Sequence[int]) -> Mask:
    """Return the part of a cluster that lies on this side of its narrowest neck.

    A front spreads through the cluster from the click. The neck is where that front is smallest
    for the volume behind it, which also holds for a finger that has no bulb.
    """
    cluster = cluster_at(mask, voxel)
    start = cluster.start - 1
    open_voxels = cluster.window(start, cluster.stop + 1)
    unreached, strides = open_voxels.ravel("F"), np.cumprod([1, *open_voxels.shape[:2]])
    steps = np.array(list(np.ndindex(3, 3, 3))) - 1
    # Taking turns with and without the diagonals keeps the front round.
    neighbours = [steps[np.abs(steps).sum(axis=1) <= most] @ strides for most in (3, 1)]
    fronts, reached = [np.array([(_nearest(mask, voxel) - start) @ strides])], 0
    while fronts[-1].size and reached < cluster.count / 2:
        unreached[fronts[-1]] = False
        reached += fronts[-1].size
        for offsets in (neighbours[len(fronts) % 2], neighbours[0]):
            near = (fronts[-1][:, None] + offsets).ravel()
            if (front := np.unique(near[unreached[near]])).size:
                break
        fronts.append(front)
    if cluster.count < mask.count / 2 and cluster.volume_mm3 < _LEAST_SPLIT_MM3:
        return cluster
    sizes = np.array([front.size for front in fronts])
    areas = np.convolve(sizes, (0.5, 0.5))[2:-1]  # of two fronts, one of each kind
    narrowness = areas / np.cumsum(sizes)[: len(areas)] ** (2 / 3)
    widest_beyond = np.maximum.accumulate(areas[::-1])[::-1]
    narrowness[areas * _LEAST_WIDENING > widest_beyond] = np.inf
    if not narrowness.size or narrowness.min() > _WIDEST_NECK:
        if cluster.count < mask.count / 2:
            return cluster
        raise InputError("no neck lies between this place and the rest; use the lasso there")
    index = np.concatenate(fronts[: int(narrowness.argmin()) + 1])
    behind = np.transpose(np.unravel_index(index, open_voxels.shape, "F")) + start
    return cluster - keep_largest(cluster - Mask.of_points(behind, mask.grid))


def region_at(
    greys: Callable[[Grid], Array],
    grid: Grid,
    voxel: Sequence[int],
    tolerance: float,
    reach_mm: float,
) -> Mask:
    """Return the voxels that join a click, and are about as bright as the scan is there."""
    ball = ball_stroke([voxel], reach_mm, grid)
    values = greys(grid.box(ball.start, ball.stop)).astype(np.float32)
    near = ball_stroke([voxel], float(grid.spacing.min()), grid).window(ball.start, ball.stop)
    alike = np.abs(values - np.median(values[near & ball.voxels])) <= tolerance
    return cluster_at(Mask.of(alike & ball.voxels, grid, ball.start), voxel)


def _patches(plane: Array) -> Array:
    return np.asarray(cc3d.connected_components(np.ascontiguousarray(plane), connectivity=8))


def _nearest(mask: Mask, voxel: Sequence[int]) -> Array:
    reach = np.ceil(_REACH_MM / mask.grid.spacing).astype(int)
    near = np.argwhere(mask.window(voxel - reach, voxel + reach + 1)) - reach
    away = np.linalg.norm(near * mask.grid.spacing, axis=1)
    if not len(near) or away.min() > _REACH_MM:
        raise InputError("there is nothing there; click on the part that you mean")
    return np.asarray(near[away.argmin()] + voxel)

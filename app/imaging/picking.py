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
_MIN_WIDENING = 2.5  # times the neck's area, somewhere beyond it
_MIN_SPLIT_MM3 = 500  # a side cluster that is smaller is taken whole


def cluster_at(mask: Mask, voxel: Sequence[int]) -> Mask:
    """Return the cluster at a clicked voxel, or near it."""
    labels = cc3d.connected_components(mask.voxels, connectivity=26) if mask.count else mask.voxels
    label = labels[tuple(_nearest_voxel(mask, voxel) - mask.start)]
    return Mask.of(labels == label, mask.grid, mask.start)


def island_at(mask: Mask, voxel: Sequence[int], slices: tuple[int, int] | None = None) -> Mask:
    """Return a patch that stands apart on an axial slice, up and down until it joins the rest.

    Given `slices`, it is followed over exactly those; where it has joined, its last outline is cut.
    """
    x, y, clicked_z = _nearest_voxel(mask, voxel) - mask.start
    first, last = np.subtract(slices, mask.start[2]) if slices else (0, mask.voxels.shape[2] - 1)
    if not first <= clicked_z <= last:
        raise InputError("the run of slices must include the one that was clicked")
    island = np.zeros_like(mask.voxels)
    labels = _patch_labels(mask.voxels[:, :, clicked_z])
    island[:, :, clicked_z] = labels == labels[x, y]
    for step, end in ((-1, max(first, 0)), (1, min(last, island.shape[2] - 1))):
        for z in range(clicked_z + step, end + step, step):
            last_island = island[:, :, z - step]
            last_mainland = mask.voxels[:, :, z - step] & ~last_island
            labels = _patch_labels(mask.voxels[:, :, z])
            over_island = last_island & (labels > 0)
            island_labels = np.unique(labels[over_island])
            mainland_labels = np.unique(labels[last_mainland & (labels > 0)])
            if np.isin(island_labels, mainland_labels).any() and not slices:
                break
            free_labels = np.setdiff1d(island_labels, mainland_labels)
            island[:, :, z] = np.isin(labels, free_labels) | over_island
    return Mask.of(island, mask.grid, mask.start)


def patch_at(mask: Mask, voxel: Sequence[int]) -> Mask:
    """Return the part of a cluster that lies on the clicked side of its narrowest neck.

    A front spreads through the cluster from the click. The neck is where that front is smallest
    for the volume behind it, which also holds for a finger that has no bulb.
    """
    cluster = cluster_at(mask, voxel)
    is_side_cluster = cluster.count < mask.count / 2
    if is_side_cluster and cluster.volume_mm3 < _MIN_SPLIT_MM3:
        return cluster
    start = cluster.start - 1
    box = cluster.window(start, cluster.stop + 1)
    fronts = _fronts(box, _nearest_voxel(mask, voxel) - start, cluster.count / 2)
    sizes = np.array([front.size for front in fronts])
    areas = np.convolve(sizes, (0.5, 0.5))[2:-1]  # of two fronts, one of each kind
    widths = areas / np.cumsum(sizes)[: len(areas)] ** (2 / 3)
    widest_beyond = np.maximum.accumulate(areas[::-1])[::-1]
    widths[areas * _MIN_WIDENING > widest_beyond] = np.inf
    if not widths.size or widths.min() > _WIDEST_NECK:
        if is_side_cluster:
            return cluster
        raise InputError("no neck lies between this place and the rest; use the lasso there")
    flat_indices = np.concatenate(fronts[: int(widths.argmin()) + 1])
    near_side = np.transpose(np.unravel_index(flat_indices, box.shape, "F")) + start
    return cluster - keep_largest(cluster - Mask.of_indices(near_side, mask.grid))


def region_at(
    greys_on: Callable[[Grid], Array],
    grid: Grid,
    voxel: Sequence[int],
    tolerance: float,
    reach_mm: float,
) -> Mask:
    """Return the voxels that join a click, and are within `tolerance` greys of the scan there."""
    ball = ball_stroke([voxel], reach_mm, grid)
    greys = greys_on(grid.box(ball.start, ball.stop)).astype(np.float32)
    seed = ball_stroke([voxel], float(grid.spacing.min()), grid).window(ball.start, ball.stop)
    is_alike = np.abs(greys - np.median(greys[seed & ball.voxels])) <= tolerance
    return cluster_at(Mask.of(is_alike & ball.voxels, grid, ball.start), voxel)


def _fronts(box: Array, seed: Array, enough_voxels: float) -> list[Array]:
    """Return the flat indices of each front that spreads from a voxel, until enough are passed.

    The box is in Fortran order and has an empty border. The passed voxels are cleared from it.
    """
    is_open, strides = box.ravel("F"), np.cumprod([1, *box.shape[:2]])
    steps = np.array(list(np.ndindex(3, 3, 3))) - 1
    all_neighbours = steps @ strides
    face_neighbours = all_neighbours[np.abs(steps).sum(axis=1) <= 1]
    fronts, passed_voxels = [np.array([seed @ strides])], 0
    while fronts[-1].size and passed_voxels < enough_voxels:
        is_open[fronts[-1]] = False
        passed_voxels += fronts[-1].size
        # Taking turns with and without the diagonals keeps the front round.
        for offsets in (face_neighbours if len(fronts) % 2 else all_neighbours, all_neighbours):
            neighbours = (fronts[-1][:, None] + offsets).ravel()
            if (front := np.unique(neighbours[is_open[neighbours]])).size:
                break
        fronts.append(front)
    return fronts


def _patch_labels(plane: Array) -> Array:
    """Return the label of each pixel's 8-connected patch, or 0 for the background."""
    return np.asarray(cc3d.connected_components(np.ascontiguousarray(plane), connectivity=8))


def _nearest_voxel(mask: Mask, voxel: Sequence[int]) -> Array:
    """Return the mask's voxel that is nearest to a click, or refuse a click that is far off."""
    reach = np.ceil(_REACH_MM / mask.grid.spacing).astype(int)
    offsets = np.argwhere(mask.window(voxel - reach, voxel + reach + 1)) - reach
    distances_mm = np.linalg.norm(offsets * mask.grid.spacing, axis=1)
    if not len(offsets) or distances_mm.min() > _REACH_MM:
        raise InputError("there is nothing there; click on the part that you mean")
    return np.asarray(offsets[distances_mm.argmin()] + voxel)

"""Ways to correct a mask. Each leaves its input as it is."""

from collections.abc import Sequence

import cc3d
import numpy as np

from ..core.errors import InputError
from .grid import Array, Grid
from .mask import Mask

_REACH_MM = 4  # a click this near a mask is meant for it


def majority(masks: Sequence[Mask], grid: Grid) -> Mask:
    """The voxels that more than half of the masks hold."""
    union = Mask.empty(grid)
    for mask in masks:
        union |= mask
    votes = sum(mask.window(union.start, union.stop).astype(np.uint8) for mask in masks)
    return Mask.of(np.asarray(votes) > len(masks) / 2, grid, union.start) if union.count else union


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


def to_runs(mask: Mask) -> list[list[int]]:
    """(x, y, z, length) of each run of voxels along x."""
    edges = np.diff(mask.voxels.T.astype(np.int8), axis=2, prepend=0, append=0)
    starts, stops = (np.argwhere(edges == edge)[:, ::-1] for edge in (1, -1))
    runs: list[list[int]] = np.column_stack([starts + mask.start, (stops - starts)[:, 0]]).tolist()
    return runs


def from_runs(runs: Sequence[Sequence[int]], grid: Grid) -> Mask:
    voxels = np.zeros(grid.shape, bool, order="F")
    for x, y, z, length in runs:
        if (
            min(x, y, z) < 0
            or x + length > grid.shape[0]
            or y >= grid.shape[1]
            or z >= grid.shape[2]
        ):
            raise InputError(f"the stroke at ({x}, {y}, {z}) leaves the case's grid")
        voxels[x : x + length, y, z] = True
    return Mask.of(voxels, grid)


def _patches(plane: Array) -> Array:
    return np.asarray(cc3d.connected_components(np.ascontiguousarray(plane), connectivity=8))


def _nearest(mask: Mask, voxel: Sequence[int]) -> Array:
    reach = np.ceil(_REACH_MM / mask.grid.spacing).astype(int)
    near = np.argwhere(mask.window(voxel - reach, voxel + reach + 1)) - reach
    away = np.linalg.norm(near * mask.grid.spacing, axis=1)
    if not len(near) or away.min() > _REACH_MM:
        raise InputError("the mask has nothing there; click on the part that you mean")
    return np.asarray(near[away.argmin()] + voxel)

"""From what a person draws to voxels: brush strokes, lassos, and the slices between outlines."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from ..core.errors import InputError
from .grid import Array, Grid
from .mask import Mask
from .morphology import grow, within_grid


def ball_stroke(path: Sequence[Sequence[int]], radius_mm: float, grid: Grid) -> Mask:
    """Return the voxels that a ball covers on its way through some points."""
    ends = np.clip(path, 0, np.array(grid.shape) - 1)
    lines = [np.linspace(a, b, np.abs(b - a).max() + 1) for a, b in pairwise(ends)]
    return grow(
        Mask.of_points(np.rint(np.concatenate([ends, *lines])).astype(int), grid), radius_mm
    )


def prism(outline: Sequence[Sequence[float]], axis: int, first: int, last: int, grid: Grid) -> Mask:
    """Return the voxels whose centres lie within an outline, over a run of slices."""
    from matplotlib.path import Path

    size = np.delete(grid.shape, axis)
    start = np.clip(np.ceil(np.min(outline, axis=0)), 0, size).astype(int)
    shape = np.clip(np.floor(np.max(outline, axis=0)) + 1, start, size).astype(int) - start
    centres = np.indices(shape).reshape(2, -1).T + start
    inside = Path(outline).contains_points(centres).reshape(shape)
    voxels = np.repeat(np.expand_dims(inside, axis), max(last - first + 1, 0), axis)
    return within_grid(Mask.of(voxels, grid, np.insert(start, axis, first)))


def between_slices(drawn: Mask) -> Mask:
    """Fill the empty slices between drawn ones, with a shape that changes evenly between them."""
    filled = [np.flatnonzero(drawn.voxels.any(axis=other)) for other in ((1, 2), (0, 2), (0, 1))]
    axis = int(
        np.argmax(
            [1 - len(own) / max(n, 1) for own, n in zip(filled, drawn.voxels.shape, strict=True)]
        )
    )
    if len(filled[axis]) == drawn.voxels.shape[axis]:
        raise InputError("draw on two or more slices first, and leave some empty between them")
    planes = np.moveaxis(drawn.window(drawn.start - 1, drawn.stop + 1), axis, 0)
    spacing = np.delete(drawn.grid.spacing, axis)
    for low, high in pairwise(filled[axis] + 1):
        if high > low + 1:
            shares = np.linspace(0, 1, high - low + 1)[1:-1]
            planes[low + 1 : high] = _morphed(planes[low], planes[high], shares, spacing)
    return Mask.of(np.moveaxis(planes, 0, axis), drawn.grid, drawn.start - 1)


def _morphed(first: Array, last: Array, shares: Array, spacing: Array) -> list[Array]:
    """Blend two shapes' signed distances, while the centre moves from one to the other."""
    from scipy import ndimage

    def depth(shape: Array) -> Array:
        inside, outside = (
            ndimage.distance_transform_edt(side, spacing) for side in (shape, ~shape)
        )
        return np.asarray(inside - outside)

    def moved(values: Array, shift: Array) -> Array:
        return np.asarray(ndimage.shift(values, shift, order=1, mode="nearest"))

    a, b = depth(first), depth(last)
    way = np.argwhere(last).mean(axis=0) - np.argwhere(first).mean(axis=0)
    return [(1 - t) * moved(a, t * way) + t * moved(b, (t - 1) * way) > 0 for t in shares]

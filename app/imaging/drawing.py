"""From what a person draws to voxels: brush strokes, lassos, and the slices between outlines."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import cc3d
import numpy as np

from ..core.errors import InputError
from .grid import Array, Grid
from .mask import Mask
from .morphology import grow, within_grid

_MOST_PATCHES = 200
_DRIFT_MM = 10  # how far to the side a lesion may move between two drawn slices


def ball_stroke(path: Sequence[Sequence[int]], radius_mm: float, grid: Grid) -> Mask:
    """Return the voxels that a ball covers on its way through some points."""
    ends = np.clip(path, 0, np.array(grid.shape) - 1)
    if (ends == ends[0]).all():
        reach = (radius_mm / grid.spacing + 1e-6).astype(int)
        x, y, z = (mm * np.arange(-n, n + 1) for n, mm in zip(reach, grid.spacing, strict=True))
        ball = np.add.outer(x**2, y**2)[..., None] <= radius_mm**2 - z**2 + 1e-6
        return within_grid(Mask.of(ball, grid, ends[0] - reach))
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


def between_slices(drawn: Mask, axis: int) -> Mask:
    """Join each drawn patch to the next one along an axis, by a shape that changes evenly."""
    start, spacing = drawn.start - 1, np.delete(drawn.grid.spacing, axis)
    planes = np.moveaxis(drawn.window(start, drawn.stop + 1), axis, 0)
    labels, count = cc3d.connected_components(np.ascontiguousarray(planes), return_N=True)
    if count > _MOST_PATCHES:
        raise InputError(f"more than {_MOST_PATCHES} separate patches were drawn")
    patches = [_Patch.of(labels == number + 1, spacing) for number in range(count)]
    pairs = [(a, b) for a in patches for b in patches if b.low > a.high + 1 and a.faces(b)]
    if not pairs:
        raise InputError("draw on two or more slices first, and leave some empty between them")
    for a, b in pairs:
        is_next = b.low == min(other.low for one, other in pairs if one is a)
        if is_next or a.high == max(one.high for one, other in pairs if other is b):
            shares = np.linspace(0, 1, b.low - a.high + 1)[1:-1]
            planes[a.high + 1 : b.low] |= _morphed(a.last, b.first, shares, spacing)
    return Mask.of(np.moveaxis(planes, 0, axis), drawn.grid, start)


@dataclass(frozen=True, eq=False)
class _Patch:
    """Something drawn, without the thin caps that a ball leaves at its ends."""

    low: int
    high: int
    first: Array
    last: Array
    centre_mm: Array
    radius_mm: float

    @classmethod
    def of(cls, planes: Array, spacing: Array) -> Self:
        areas = planes.sum(axis=(1, 2))
        low, high = np.flatnonzero(areas > 0.8 * areas.max())[[0, -1]]
        points = np.argwhere(planes.any(axis=0)) * spacing
        radius = np.linalg.norm(points - points.mean(axis=0), axis=1).max()
        return cls(low, high, planes[low].copy(), planes[high].copy(), points.mean(axis=0), radius)

    def faces(self, other: Self) -> bool:
        apart = np.linalg.norm(self.centre_mm - other.centre_mm)
        return bool(apart <= 1.5 * (self.radius_mm + other.radius_mm) + _DRIFT_MM)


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

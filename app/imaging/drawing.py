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
from .morphology import RADIUS_SLACK, grow, reach_in_voxels, within_grid

_MAX_PATCHES = 200
_MIN_BODY_SHARE = 0.8  # of a patch's largest area; a slice with less is a cap
# How far to the side a lesion may move between two drawn slices: so many times the sum of the two
# patches' radii, and so many mm more.
_DRIFT_RADII = 1.5
_DRIFT_MM = 10


def ball_stroke(path: Sequence[Sequence[int]], radius_mm: float, grid: Grid) -> Mask:
    """Return the voxels that a ball covers on its way through a path of voxels."""
    stops = np.clip(path, 0, np.array(grid.shape) - 1)
    if (stops == stops[0]).all():
        reach = reach_in_voxels(radius_mm, grid.spacing)
        x, y, z = (mm * np.arange(-n, n + 1) for n, mm in zip(reach, grid.spacing, strict=True))
        ball = np.add.outer(x**2, y**2)[..., None] <= radius_mm**2 - z**2 + RADIUS_SLACK
        return within_grid(Mask.of(ball, grid, stops[0] - reach))
    lines = [np.linspace(a, b, np.abs(b - a).max() + 1) for a, b in pairwise(stops)]
    centres = np.rint(np.concatenate([stops, *lines])).astype(int)
    return grow(Mask.of_indices(centres, grid), radius_mm)


def prism(outline: Sequence[Sequence[float]], axis: int, first: int, last: int, grid: Grid) -> Mask:
    """Return the voxels whose centres lie within an outline, on the slices `first` to `last`."""
    from matplotlib.path import Path

    plane_shape = np.delete(grid.shape, axis)
    start = np.clip(np.ceil(np.min(outline, axis=0)), 0, plane_shape).astype(int)
    stop = np.clip(np.floor(np.max(outline, axis=0)) + 1, start, plane_shape).astype(int)
    centres = np.indices(stop - start).reshape(2, -1).T + start
    inside = Path(outline).contains_points(centres).reshape(stop - start)
    voxels = np.repeat(np.expand_dims(inside, axis), max(last - first + 1, 0), axis)
    return within_grid(Mask.of(voxels, grid, np.insert(start, axis, first)))


def between_slices(drawing: Mask, axis: int) -> Mask:
    """Return a drawing with each patch joined to the next along an axis, by an even change."""
    start, spacing = drawing.start - 1, np.delete(drawing.grid.spacing, axis)
    planes = np.moveaxis(drawing.window(start, drawing.stop + 1), axis, 0)
    labels, count = cc3d.connected_components(np.ascontiguousarray(planes), return_N=True)
    if count > _MAX_PATCHES:
        raise InputError(f"more than {_MAX_PATCHES} separate patches were drawn")
    patches = [_Patch.of(labels == label, spacing) for label in range(1, count + 1)]
    pairs = [
        (lower, upper)
        for lower in patches
        for upper in patches
        if upper.bottom > lower.top + 1 and lower.faces(upper)
    ]
    if not pairs:
        raise InputError("draw on two or more slices first, and leave some empty between them")
    for lower, upper in pairs:
        is_next = upper.bottom == min(above.bottom for below, above in pairs if below is lower)
        if is_next or lower.top == max(below.top for below, above in pairs if above is upper):
            shares = np.linspace(0, 1, upper.bottom - lower.top + 1)[1:-1]
            blends = _blends(lower.top_plane, upper.bottom_plane, shares, spacing)
            planes[lower.top + 1 : upper.bottom] |= blends
    return Mask.of(np.moveaxis(planes, 0, axis), drawing.grid, start)


@dataclass(frozen=True, eq=False)
class _Patch:
    """One connected piece of a drawing, without the thin caps that a ball leaves at its ends."""

    bottom: int  # the index of its first slice
    top: int
    bottom_plane: Array
    top_plane: Array
    centre_mm: Array  # within the plane
    radius_mm: float

    @classmethod
    def of(cls, planes: Array, spacing: Array) -> Self:
        areas = planes.sum(axis=(1, 2))
        bottom, top = np.flatnonzero(areas > _MIN_BODY_SHARE * areas.max())[[0, -1]]
        points = np.argwhere(planes.any(axis=0)) * spacing
        centre = points.mean(axis=0)
        radius = np.linalg.norm(points - centre, axis=1).max()
        return cls(bottom, top, planes[bottom].copy(), planes[top].copy(), centre, radius)

    def faces(self, other: Self) -> bool:
        """Whether the two lie near enough within the plane to be parts of one lesion."""
        gap_mm = np.linalg.norm(self.centre_mm - other.centre_mm)
        return bool(gap_mm <= _DRIFT_RADII * (self.radius_mm + other.radius_mm) + _DRIFT_MM)


def _blends(first: Array, last: Array, shares: Array, spacing: Array) -> list[Array]:
    """Return a boolean plane for each share of the way from the first plane to the last.

    The two shapes' signed distances are blended, while the centre moves from one to the other.
    """
    from scipy import ndimage

    def depth_mm(plane: Array) -> Array:
        inside, outside = (
            ndimage.distance_transform_edt(side, spacing) for side in (plane, ~plane)
        )
        return np.asarray(inside - outside)

    def shifted(depths: Array, shift: Array) -> Array:
        return np.asarray(ndimage.shift(depths, shift, order=1, mode="nearest"))

    first_depths, last_depths = depth_mm(first), depth_mm(last)
    drift = np.argwhere(last).mean(axis=0) - np.argwhere(first).mean(axis=0)
    return [
        (1 - t) * shifted(first_depths, t * drift) + t * shifted(last_depths, (t - 1) * drift) > 0
        for t in shares
    ]

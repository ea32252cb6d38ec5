"""A case's scan and masks on one grid, ready to be drawn, compared and corrected."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from nibabel.affines import apply_affine

from .grid import Array, Grid
from .head import Head
from .mask import Mask
from .resample import box_around
from .window import Window


@dataclass(frozen=True, eq=False)
class Scene:
    grid: Grid
    scan: Array | None
    masks: dict[str, Mask]  # the expert's first, if there is one
    in_template: bool = False
    window: Window | None = None  # where the scan's kind fixes it
    contrast: str = ""

    @cached_property
    def head(self) -> Head | None:
        return (
            None
            if self.scan is None
            else Head.find(self.scan, self.grid, self.window, self.contrast)
        )

    @cached_property
    def midline(self) -> Array | None:
        """(a, b, c) of the plane x = a y + b z + c between the hemispheres, in voxels."""
        if not self.grid.oriented:
            return None
        if self.in_template:
            world_x = self.grid.affine[0]
            return np.asarray(-world_x[1:] / world_x[0])
        return self.head.midline if self.head else None

    def right_of_midline(self, points: Array) -> Array:
        """In voxels; negative on the left."""
        assert self.midline is not None
        return np.asarray(points[:, 0] - points[:, 1:] @ self.midline[:2] - self.midline[2])

    def mirror(self, points: Array) -> Array:
        """Each voxel's twin in the other hemisphere, in the same row: none is lost or doubled."""
        assert self.midline is not None
        twice_middle = np.rint(2 * (points[:, 1:] @ self.midline[:2] + self.midline[2]))
        return np.column_stack([twice_middle.astype(int) - points[:, 0], points[:, 1:]])

    def grey(self, values: Array) -> Array:
        """Part of the scan as 8-bit greys."""
        return self.head.window.grey(values) if self.head else np.zeros(values.shape, np.uint8)


def case_grid(reference: Grid, scan: Grid | None, others: Iterable[Grid]) -> Grid:
    """The reference's voxels, over the field of view of every image that shares them."""
    base = scan if scan is not None and scan.offset_in(reference) is not None else reference
    covered = [grid for grid in (reference, *others) if grid.offset_in(base) is not None]
    if scan is not None and _size_mm3(scan) > 4 * _size_mm3(base):  # the reference is a crop
        covered.append(scan)
    edges = [apply_affine(grid.into(base), grid.edges) for grid in (base, *covered)]
    start, stop = box_around(np.concatenate(edges))
    return base if tuple(stop - start) == base.shape else base.box(start, stop)


def _size_mm3(grid: Grid) -> float:
    return grid.voxel_mm3 * float(np.prod(grid.shape))

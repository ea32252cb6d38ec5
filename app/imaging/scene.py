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

_MIN_CROP_RATIO = 4  # a reference whose field of view is this many times smaller is a crop


@dataclass(frozen=True, eq=False)
class Scene:
    grid: Grid
    scan: Array | None  # its raw values
    masks: dict[str, Mask]  # the expert's first, if there is one
    in_template: bool = False
    window: Window | None = None  # where the scan's kind fixes it
    contrast: str = ""

    @cached_property
    def head(self) -> Head | None:
        """The head in the scan, or None if there is no scan or it is blank."""
        if self.scan is None:
            return None
        return Head.find(self.scan, self.grid, self.window, self.contrast)

    @cached_property
    def midline(self) -> Array | None:
        """(a, b, c) of the plane x = a y + b z + c between the hemispheres, in voxels."""
        if not self.grid.oriented:
            return None
        if self.in_template:
            world_x = self.grid.affine[0]
            return np.asarray(-world_x[1:] / world_x[0])
        return self.head.midline if self.head else None

    def right_of_midline(self, voxels: Array) -> Array:
        """Return how many voxels to the right of the midline each of n voxels lies, shape (n,)."""
        assert self.midline is not None
        return np.asarray(voxels[:, 0] - voxels[:, 1:] @ self.midline[:2] - self.midline[2])

    def mirror(self, voxels: Array) -> Array:
        """Return each voxel's twin in the other hemisphere, shape (n, 3).

        A twin is in the same row, so none is lost or doubled.
        """
        assert self.midline is not None
        twice_middle = np.rint(2 * (voxels[:, 1:] @ self.midline[:2] + self.midline[2]))
        return np.column_stack([twice_middle.astype(int) - voxels[:, 0], voxels[:, 1:]])

    def grey(self, values: Array) -> Array:
        """Return some of the scan's raw values as 8-bit greys."""
        return self.head.window.grey(values) if self.head else np.zeros(values.shape, np.uint8)


def case_grid(reference: Grid, scan: Grid | None, crops: Iterable[Grid]) -> Grid:
    """Return the reference's voxels, over the field of view of every image that shares them."""
    base = scan if scan is not None and scan.offset_in(reference) is not None else reference
    grids = [grid for grid in (reference, *crops) if grid.offset_in(base) is not None]
    if scan is not None and _size_mm3(scan) > _MIN_CROP_RATIO * _size_mm3(base):
        grids.append(scan)
    corners = [apply_affine(grid.affine_to(base), grid.outer_corners) for grid in (base, *grids)]
    start, stop = box_around(np.concatenate(corners))
    return base if tuple(stop - start) == base.shape else base.box(start, stop)


def _size_mm3(grid: Grid) -> float:
    return grid.voxel_mm3 * float(np.prod(grid.shape))

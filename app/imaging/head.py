"""What a coarse look at the scan tells: the head's outline, its midline and its grey range."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .grid import Array, Grid
from .mask import Mask
from .window import Window

_STEP_MM = 4
_TALLEST_MM = 170  # from the vertex to below the brainstem; any neck under that is left out


@dataclass(frozen=True, eq=False)
class Head:
    tissue: Array  # boolean, on every `step`-th voxel
    step: Array
    grid: Grid
    window: Window

    @classmethod
    def find(
        cls, scan: Array, grid: Grid, window: Window | None = None, contrast: str = ""
    ) -> "Head | None":
        """Find the head, and a window that suits it unless one is given."""
        step = np.clip(_STEP_MM // grid.spacing, 1, np.maximum(np.array(grid.shape) // 16, 1))
        step = step.astype(int)
        coarse = scan[:: step[0], :: step[1], :: step[2]].astype(np.float32)
        coarse[~np.isfinite(coarse)] = 0
        ranked = np.sort(coarse, axis=None)
        black = ranked[len(ranked) // 20]
        above = ranked[np.searchsorted(ranked, black, "right") :]
        if not above.size:
            return None
        air = black + 0.1 * (above[len(above) * 9 // 10] - black)
        bright = above[np.searchsorted(above, air) :]
        # Ordinary tissue stays mid-grey even where nothing is brighter, so outlines show on it.
        # On DWI it is darker still, as lesions are bright.
        usual, high, top = bright[np.array([500, 850, 995]) * len(bright) // 1000] - black
        white = black + max(top, 1.7 * usual, (2 if contrast == "dwi" else 1.45) * high)
        window = window or Window(float(black), float(white))
        tissue = np.ascontiguousarray(coarse > (air if window.air is None else window.air))
        return cls(tissue, step, grid, window)

    @property
    def volume_mm3(self) -> float:
        """Of all that lies between tissue to its left and its right, so dark lesions count."""
        first, last = self._row_ends(0)
        return float(np.maximum(last - first + 1, 0).sum() * self.step.prod() * self.grid.voxel_mm3)

    @cached_property
    def box(self) -> tuple[Array, Array]:
        """Start and stop of the head, in the scan's voxels."""
        top = _extent(self.tissue.sum(axis=(0, 1)))[1]
        bottom = max(0, top - int(_TALLEST_MM / (self.step[2] * self.grid.spacing[2])))
        head = self.tissue[:, :, bottom:top]
        low, high = np.array(
            [_extent(head.sum(axis=others)) for others in ((1, 2), (0, 2), (0, 1))]
        ).T + np.array([0, 0, bottom])
        return np.maximum((low - 1) * self.step, 0), np.minimum(high * self.step, self.grid.shape)

    @cached_property
    def midline(self) -> Array | None:
        """(a, b, c) of the plane x = a y + b z + c, in voxels, through the middles of all rows."""
        first, last = self._row_ends(0)
        width = last - first
        y, z = np.nonzero(width > 0.6 * width.max())
        if len(y) < 20:
            return None
        rows = np.column_stack([y * self.step[1], z * self.step[2], np.ones(len(y))])
        middle = (first + last)[y, z] * self.step[0] / 2
        kept = np.ones(len(y), bool)
        for _ in range(3):  # a lesion at the surface shortens its rows: drop the worst fits
            plane: Array = np.linalg.lstsq(rows[kept], middle[kept])[0]
            error = np.abs(rows @ plane - middle)
            kept = error <= np.sort(error)[len(error) * 7 // 10]
        return plane

    def as_mask(self) -> Mask:
        """Return all that lies between tissue to its left and its right."""
        first, last = self._row_ends(0)
        x = np.arange(len(self.tissue))[:, None, None]
        voxels = (first <= x) & (x <= last)
        for axis, step in enumerate(self.step):
            voxels = voxels.repeat(step, axis)
        return Mask.of(voxels, self.grid, -(self.step // 2))

    def outside(self, points: Array) -> Array:
        """Which voxels lie clear of the head. Dark lesions and ventricles count as inside."""
        coarse = np.rint(points / self.step).astype(int)
        within = np.clip(coarse, 0, np.array(self.tissue.shape) - 1)
        beyond = np.abs(coarse - within).max(axis=1) > 1
        return np.asarray(beyond | ~self._filled[tuple(within.T)])

    @cached_property
    def _filled(self) -> Array:
        """Whatever has tissue on both sides along some axis, and a margin of two coarse voxels."""
        filled = np.zeros_like(self.tissue)
        for axis, length in enumerate(filled.shape):
            first, last = (np.expand_dims(end, axis) for end in self._row_ends(axis))
            index = np.arange(length, dtype=np.int32).reshape(-1, *[1] * (2 - axis))
            filled |= (first <= index) & (index <= last)
        for axis in (0, 1, 2) * 2:
            rows = np.moveaxis(filled, axis, 0)
            rows[1:] |= rows[:-1].copy()
            rows[:-1] |= rows[1:].copy()
        return filled

    def _row_ends(self, axis: int) -> tuple[Array, Array]:
        """The first and last tissue along each row; last < first where there is none."""
        rows = np.ascontiguousarray(np.moveaxis(self.tissue, axis, 0))
        rising = np.arange(1, len(rows) + 1, dtype=np.int32)[:, None, None]
        return len(rows) - (rows[::-1] * rising).max(axis=0), (rows * rising).max(axis=0) - 1


def _extent(profile: Array) -> tuple[int, int]:
    filled = np.flatnonzero(profile > 0.02 * profile.max())
    return int(filled[0]), int(filled[-1]) + 1

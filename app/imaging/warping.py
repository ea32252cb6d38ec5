"""Moving masks and maps through a nonlinear mapping, in either direction."""

import io
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from nibabel.affines import apply_affine
from scipy import ndimage

from .grid import Array, Grid, corners
from .mask import Mask
from .morphology import within_grid
from .resample import box_around

Mapping = Callable[[Array], Array]  # of places in millimetres, which lie along the last axis

_LATTICE_MM = 2  # a warp is worked out this far apart, and interpolated in between
_INVERSION_ROUNDS = 40


@dataclass(frozen=True, eq=False)
class Warp:
    """From one world to another, as in ANTs: a shift that varies with place, then an affine."""

    matrix: Array
    shifts: Array | None = None  # in millimetres, along the last axis
    grid: Grid | None = None  # of the shifts

    def forward(self, points: Array) -> Array:
        return np.asarray(apply_affine(self.matrix, points + self.shift_at(points)))

    def backward(self, points: Array) -> Array:
        return self.unshifted(apply_affine(np.linalg.inv(self.matrix), points))

    def shift_at(self, points: Array) -> Array:
        if self.shifts is None or self.grid is None:
            return np.zeros(3)
        voxels = np.moveaxis(apply_affine(self.grid.inverse, points), -1, 0)
        along = np.moveaxis(self.shifts, -1, 0)
        return np.stack(
            [ndimage.map_coordinates(s, voxels, order=1, mode="nearest") for s in along], -1
        )

    def unshifted(self, shifted: Array) -> Array:
        """Return the places that the shifts take to these."""
        wanted = shifted.reshape(-1, 3)
        points, steps = wanted.astype(float), np.full((len(wanted), 1), 0.85)
        miss = np.broadcast_to(self.shift_at(points), points.shape).copy()
        for _ in range(_INVERSION_ROUNDS):
            if not (at := np.flatnonzero(np.abs(miss).max(axis=1) > 0.05)).size:
                break
            move = -steps[at] * miss[at]
            points[at] += move
            left = points[at] + self.shift_at(points[at]) - wanted[at]
            # The secant tells how much the warp stretches there, and so how far to step next.
            stretch = np.sum(move * (left - miss[at]), axis=1) / np.sum(move * move, axis=1)
            miss[at], steps[at, 0] = left, 1 / np.clip(stretch, 0.6, 20)
        return points.reshape(shifted.shape)

    def pull(self, mask: Mask, grid: Grid) -> Mask:
        """Bring a mask of the second world onto a grid of the first, by nearest neighbour."""
        return _through(mask, grid, self.forward, self.backward)

    def push(self, mask: Mask, grid: Grid) -> Mask:
        """Bring a mask of the first world onto a grid of the second."""
        return _through(mask, grid, self.backward, self.forward)


def voxels_in(source: Grid, target: Grid, mapping: Mapping) -> Array:
    """Return each target voxel's place among the source's voxels, with x, y and z first."""
    steps = np.maximum(_LATTICE_MM // target.spacing, 1).astype(int)
    lattice = [np.arange(0, n + step, step) for n, step in zip(target.shape, steps, strict=True)]
    places = mapping(target.to_world(np.stack(np.meshgrid(*lattice, indexing="ij"), -1)))
    voxels: Array = np.moveaxis(apply_affine(source.inverse, places), -1, 0).astype(np.float32)
    for axis, (length, step) in enumerate(zip(target.shape, steps, strict=True), 1):
        below, share = np.divmod(np.arange(length), step)
        low, weights = (
            voxels.take(below, axis),
            np.float32(share / step).reshape(-1, *[1] * (3 - axis)),
        )
        voxels = low + weights * (voxels.take(below + 1, axis) - low) if step > 1 else low
    return voxels


def box_of(mask: Mask, grid: Grid, mapping: Mapping) -> tuple[Array, Array]:
    """Return the start and stop, on a grid, of where a mapping takes a mask."""
    points = mask.points()
    some = np.concatenate(
        [points[:: len(points) // 3000 + 1], points[points.argmin(0)], points[points.argmax(0)]]
    )
    landed = apply_affine(grid.inverse, mapping(mask.grid.to_world(some)))
    margin = (4 + mask.grid.spacing.max()) / grid.spacing
    start, stop = box_around(corners(landed.min(axis=0) - margin, landed.max(axis=0) + margin))
    start = np.clip(start // 2 * 2, 0, np.array(grid.shape) - 1)
    return start, np.clip(stop, start + 1, grid.shape)


def _through(mask: Mask, grid: Grid, to_mask: Mapping, to_grid: Mapping) -> Mask:
    if not mask.count:
        return Mask.empty(grid)
    start, stop = box_of(mask, grid, to_grid)
    padded = mask.window(mask.start - 1, mask.stop + 1)
    places = voxels_in(mask.grid.box(mask.start - 1, mask.stop + 1), grid.box(start, stop), to_mask)
    nearest = (
        np.clip(along + 0.5, 0, n - 1).astype(np.int16)
        for along, n in zip(places, padded.shape, strict=True)
    )
    if (moved := Mask.of(padded[tuple(nearest)], grid, start)).count:
        return moved
    # A speck can fall between the centres of the other grid's voxels.
    landed = apply_affine(grid.inverse, to_grid(mask.grid.to_world(mask.points())))
    return within_grid(Mask.of_points(np.rint(landed).astype(int), grid))


def pack_warp(warp: Warp) -> bytes:
    """Shifts are kept to an eighth of a millimetre."""
    out, parts = io.BytesIO(), {"matrix": warp.matrix}
    if warp.shifts is not None and warp.grid is not None:
        eighths = np.rint(8 * np.moveaxis(warp.shifts, -1, 0)).astype(np.int16)
        parts |= {"steps": np.diff(eighths, prepend=np.int16(0)), "affine": warp.grid.affine}
    np.savez_compressed(out, **parts)  # type: ignore[arg-type]
    return out.getvalue()


def unpack_warp(content: bytes) -> Warp:
    with np.load(io.BytesIO(content)) as stored:
        if "steps" not in stored:
            return Warp(stored["matrix"])
        shifts = np.moveaxis(stored["steps"].cumsum(-1, np.float32) / 8, 0, -1)
        return Warp(stored["matrix"], shifts, Grid(shifts.shape[:3], stored["affine"]))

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

PointMapping = Callable[[Array], Array]  # of points in mm, shape (..., 3)

_LATTICE_MM = 2  # a warp is worked out this far apart, and interpolated in between
_BOX_SAMPLES = 3000  # of a mask's voxels, to find where it lands
_BOX_MARGIN_MM = 4  # for the voxels between those
_STORED_STEPS_PER_MM = 8

_INVERSION_ROUNDS = 40
_INVERSION_TOLERANCE_MM = 0.05
_FIRST_STEP_SHARE = 0.85  # of the error
_STRETCH_RANGE = (0.6, 20)  # keeps a step within bounds where the secant is unreliable


@dataclass(frozen=True, eq=False)
class Warp:
    """A mapping from one world to another, as in ANTs: a varying shift, and then an affine."""

    affine: Array
    shifts: Array | None = None  # in mm, shape (x, y, z, 3)
    grid: Grid | None = None  # of the shifts

    def forward(self, points: Array) -> Array:
        """Return where points of the first world lie in the second, in mm, shape (..., 3)."""
        return np.asarray(apply_affine(self.affine, points + self.shift_at(points)))

    def backward(self, points: Array) -> Array:
        """Return where points of the second world lie in the first, in mm, shape (..., 3)."""
        return self.unshift(apply_affine(np.linalg.inv(self.affine), points))

    def shift_at(self, points: Array) -> Array:
        """Return the shifts in mm at some points, in a shape that broadcasts to theirs."""
        if self.shifts is None or self.grid is None:
            return np.zeros(3)
        voxels = np.moveaxis(apply_affine(self.grid.inverse, points), -1, 0)
        components = [
            ndimage.map_coordinates(component, voxels, order=1, mode="nearest")
            for component in np.moveaxis(self.shifts, -1, 0)
        ]
        return np.stack(components, -1)

    def unshift(self, shifted_points: Array) -> Array:
        """Return the points, shape (..., 3), that the shifts take to these.

        Only these points are solved for, where SimpleITK would invert the whole field.
        """
        targets = shifted_points.reshape(-1, 3)
        points = targets.astype(float)
        step_shares = np.full((len(targets), 1), _FIRST_STEP_SHARE)
        errors = np.broadcast_to(self.shift_at(points), points.shape).copy()
        for _ in range(_INVERSION_ROUNDS):
            rows = np.flatnonzero(np.abs(errors).max(axis=1) > _INVERSION_TOLERANCE_MM)
            if not rows.size:
                break
            moves = -step_shares[rows] * errors[rows]
            points[rows] += moves
            new_errors = points[rows] + self.shift_at(points[rows]) - targets[rows]
            # The secant tells how much the warp stretches there, and so how far to step next.
            changes = new_errors - errors[rows]
            stretches = np.sum(moves * changes, axis=1) / np.sum(moves * moves, axis=1)
            errors[rows] = new_errors
            step_shares[rows, 0] = 1 / np.clip(stretches, *_STRETCH_RANGE)
        return points.reshape(shifted_points.shape)

    def pull(self, mask: Mask, grid: Grid) -> Mask:
        """Return a mask of the second world on a grid of the first, by nearest neighbour."""
        return _warp_mask(mask, grid, self.forward, self.backward)

    def push(self, mask: Mask, grid: Grid) -> Mask:
        """Return a mask of the first world on a grid of the second, by nearest neighbour."""
        return _warp_mask(mask, grid, self.backward, self.forward)


def voxels_in(source: Grid, target: Grid, to_source: PointMapping) -> Array:
    """Return where each target voxel lies among the source's voxels, shape (3, *target.shape)."""
    steps = np.maximum(_LATTICE_MM // target.spacing, 1).astype(int)
    lengths_and_steps = list(zip(target.shape, steps, strict=True))
    lattice = [np.arange(0, length + step, step) for length, step in lengths_and_steps]
    points = to_source(target.to_world(np.stack(np.meshgrid(*lattice, indexing="ij"), -1)))
    voxels: Array = np.moveaxis(apply_affine(source.inverse, points), -1, 0).astype(np.float32)
    for axis, (length, step) in enumerate(lengths_and_steps, 1):
        nodes, remainders = np.divmod(np.arange(length), step)
        low = voxels.take(nodes, axis)
        weights = np.float32(remainders / step).reshape(-1, *[1] * (3 - axis))
        voxels = low + weights * (voxels.take(nodes + 1, axis) - low) if step > 1 else low
    return voxels


def landing_box(mask: Mask, grid: Grid, to_grid: PointMapping) -> tuple[Array, Array]:
    """Return the start and stop, on a grid, of where a mapping takes a mask."""
    voxels = mask.points()
    extremes = voxels[voxels.argmin(0)], voxels[voxels.argmax(0)]
    sample = np.concatenate([voxels[:: len(voxels) // _BOX_SAMPLES + 1], *extremes])
    landings = apply_affine(grid.inverse, to_grid(mask.grid.to_world(sample)))
    margin = (_BOX_MARGIN_MM + mask.grid.spacing.max()) / grid.spacing
    start, stop = box_around(corners(landings.min(axis=0) - margin, landings.max(axis=0) + margin))
    start = np.clip(start // 2 * 2, 0, np.array(grid.shape) - 1)
    return start, np.clip(stop, start + 1, grid.shape)


def _warp_mask(mask: Mask, grid: Grid, to_mask: PointMapping, to_grid: PointMapping) -> Mask:
    if not mask.count:
        return Mask.empty(grid)
    start, stop = landing_box(mask, grid, to_grid)
    box = mask.window(mask.start - 1, mask.stop + 1)
    box_grid = mask.grid.box(mask.start - 1, mask.stop + 1)
    sources = voxels_in(box_grid, grid.box(start, stop), to_mask)
    nearest_sources = tuple(
        np.clip(coordinates + 0.5, 0, length - 1).astype(np.int16)
        for coordinates, length in zip(sources, box.shape, strict=True)
    )
    if (warped_mask := Mask.of(box[nearest_sources], grid, start)).count:
        return warped_mask
    # A speck can fall between the centres of the other grid's voxels.
    landings = apply_affine(grid.inverse, to_grid(mask.grid.to_world(mask.points())))
    return within_grid(Mask.of_indices(np.rint(landings).astype(int), grid))


def pack_warp(warp: Warp) -> bytes:
    """Return a warp as an .npz file, with its shifts rounded to an eighth of a millimetre."""
    file, arrays = io.BytesIO(), {"matrix": warp.affine}
    if warp.shifts is not None and warp.grid is not None:
        eighths = np.rint(_STORED_STEPS_PER_MM * np.moveaxis(warp.shifts, -1, 0)).astype(np.int16)
        arrays |= {"steps": np.diff(eighths, prepend=np.int16(0)), "affine": warp.grid.affine}
    np.savez_compressed(file, **arrays)  # type: ignore[arg-type]
    return file.getvalue()


def unpack_warp(content: bytes) -> Warp:
    """Return the warp that `pack_warp` packed."""
    with np.load(io.BytesIO(content)) as arrays:
        if "steps" not in arrays:
            return Warp(arrays["matrix"])
        shifts = np.moveaxis(arrays["steps"].cumsum(-1, np.float32) / _STORED_STEPS_PER_MM, 0, -1)
        return Warp(arrays["matrix"], shifts, Grid(shifts.shape[:3], arrays["affine"]))

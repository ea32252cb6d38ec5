"""A set of voxels, stored as the smallest box around them."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from .grid import OFF_ROUND_NUMBERS, Array, Grid

_ORIGIN = np.zeros(3, int)


def slices(start: ArrayLike, stop: ArrayLike) -> tuple[slice, ...]:
    """Return the slices that cut the box from `start` to `stop` out of an array."""
    return tuple(map(slice, np.asarray(start).tolist(), np.asarray(stop).tolist()))


def nonzero_box(array: Array) -> tuple[Array, Array]:
    """Return the start and stop of the smallest box around all voxels that have any bit set."""
    # Work in memory order, on plain integers: one fast pass finds the planes worth a second.
    order = np.argsort(np.abs(array.strides))[::-1]
    flips = np.array(array.strides)[order] < 0
    bits = np.flip(array.transpose(order), tuple(np.flatnonzero(flips).tolist()))
    bits = bits.view(f"u{array.itemsize}") if array.itemsize <= 8 else bits != 0
    planes = np.flatnonzero(bits.max(axis=(1, 2), initial=0))
    if not planes.size:
        return _ORIGIN, _ORIGIN
    shadow = bits[planes[0] : planes[-1] + 1].max(axis=0)
    rows, columns = np.flatnonzero(shadow.max(axis=1)), np.flatnonzero(shadow.max(axis=0))
    low, high = np.array([(indices[0], indices[-1] + 1) for indices in (planes, rows, columns)]).T
    start = np.where(flips, bits.shape - high, low)
    stop = np.where(flips, bits.shape - low, high)
    return start[np.argsort(order)], stop[np.argsort(order)]


@dataclass(frozen=True, eq=False)
class Mask:
    """Some voxels of a grid, as a box of booleans and the index at which that box starts.

    The box may reach past the grid's edges, so no voxel is lost to a smaller field of view.
    The operators `|`, `&` and `-` are those of sets, for two masks on the same grid.
    """

    voxels: Array  # boolean, in Fortran order
    start: Array
    grid: Grid

    @classmethod
    def of(cls, voxels: Array, grid: Grid, start: Array = _ORIGIN) -> Self:
        """Return the mask of what is not zero in an array, whose first voxel is at `start`."""
        low, high = nonzero_box(voxels)
        return cls(np.asfortranarray(voxels[slices(low, high)], bool), start + low, grid)

    @classmethod
    def empty(cls, grid: Grid) -> Self:
        return cls(np.zeros((0, 0, 0), bool), _ORIGIN, grid)

    @classmethod
    def of_indices(cls, indices: Array, grid: Grid) -> Self:
        """Return the mask of the voxels at some indices, shape (n, 3)."""
        if not len(indices):
            return cls.empty(grid)
        start = indices.min(axis=0)
        voxels = np.zeros(indices.max(axis=0) - start + 1, bool, order="F")
        voxels[tuple((indices - start).T)] = True
        return cls(voxels, start, grid)

    @cached_property
    def stop(self) -> Array:
        """The index just past the box, along each axis."""
        return np.asarray(self.start + self.voxels.shape)

    @cached_property
    def count(self) -> int:
        """The number of voxels in the mask."""
        return int(np.count_nonzero(self.voxels))

    @property
    def volume_mm3(self) -> float:
        return self.count * self.grid.voxel_mm3

    def points(self) -> Array:
        """Return the grid's indices of the mask's voxels, shape (n, 3)."""
        return np.asarray(np.argwhere(self.voxels) + self.start)

    def window(self, start: ArrayLike, stop: ArrayLike) -> Array:
        """Return a copy of any box of voxels, which is false wherever the mask does not reach."""
        box = np.zeros(np.subtract(stop, start), bool, order="F")
        low, high = np.maximum(start, self.start), np.minimum(stop, self.stop)
        if (low < high).all():
            overlap = self.voxels[slices(low - self.start, high - self.start)]
            box[slices(low - start, high - start)] = overlap
        return box

    def dense(self) -> Array:
        """Return the mask as a boolean array of the grid's shape."""
        return self.window(_ORIGIN, self.grid.shape)

    def holds(self, indices: Array) -> Array:
        """Whether each of n voxels, shape (n, 3), is in the mask."""
        box_indices = indices - self.start
        inside = np.ones(len(indices), bool)
        for axis_indices, length in zip(box_indices.T, self.voxels.shape, strict=True):
            inside &= (axis_indices >= 0) & (axis_indices < length)
        inside[inside] = self.voxels[tuple(box_indices[inside].T)]
        return inside

    def __or__(self, other: "Mask") -> "Mask":
        if not (self.count and other.count):
            return self if self.count else Mask(other.voxels, other.start, self.grid)
        start, stop = np.minimum(self.start, other.start), np.maximum(self.stop, other.stop)
        return Mask(self.window(start, stop) | other.window(start, stop), start, self.grid)

    def __and__(self, other: "Mask") -> "Mask":
        return Mask.of(self.voxels & other.window(self.start, self.stop), self.grid, self.start)

    def __sub__(self, other: "Mask") -> "Mask":
        return Mask.of(self.voxels & ~other.window(self.start, self.stop), self.grid, self.start)

    @cached_property
    def digest(self) -> str:
        """A hash of the voxels and of where they lie, however the file stores them.

        Reviews are stored against this, so it must never change between releases.
        """
        if not self.count:
            return "empty"
        corners_mm = self.grid.to_world([self.start - 0.5, self.stop - 0.5])
        half_voxels = np.floor(corners_mm / (self.grid.spacing.min() / 2) + OFF_ROUND_NUMBERS)
        digest = hashlib.sha256(np.append(half_voxels, self.voxels.shape).astype("<i8").tobytes())
        digest.update(np.packbits(self.voxels.ravel("F")).tobytes())
        return digest.hexdigest()[:16]


def version_of(mask: Mask, expert: Mask | None) -> str:
    """Return the version that a review names: a hash of the mask's voxels and the expert's."""
    digests = f"{mask.digest} {expert.digest if expert else 'none'}"
    return hashlib.sha256(digests.encode()).hexdigest()[:16]

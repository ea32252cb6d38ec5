"""A set of voxels, held as the smallest box around them."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from .grid import Array, Grid

_ORIGIN = np.zeros(3, int)


def slices(start: ArrayLike, stop: ArrayLike) -> tuple[slice, ...]:
    return tuple(map(slice, np.asarray(start).tolist(), np.asarray(stop).tolist()))


def nonzero_box(array: Array) -> tuple[Array, Array]:
    """Start and stop of the smallest box around all voxels that have any bit set."""
    # Work in memory order, on plain integers: one fast pass finds the planes worth a second.
    order = np.argsort(np.abs(array.strides))[::-1]
    flips = np.array(array.strides)[order] < 0
    bits = np.flip(array.transpose(order), tuple(np.flatnonzero(flips).tolist()))
    bits = bits.view(f"u{array.itemsize}") if array.itemsize <= 8 else bits != 0
    planes = np.flatnonzero(bits.max(axis=(1, 2), initial=0))
    if not planes.size:
        return _ORIGIN, _ORIGIN
    shadow = bits[planes[0] : planes[-1] + 1].max(axis=0)
    filled = (planes, np.flatnonzero(shadow.max(axis=1)), np.flatnonzero(shadow.max(axis=0)))
    low, high = np.array([(indices[0], indices[-1] + 1) for indices in filled]).T
    start, stop = np.where(flips, bits.shape - high, low), np.where(flips, bits.shape - low, high)
    return start[np.argsort(order)], stop[np.argsort(order)]


@dataclass(frozen=True, eq=False)
class Mask:
    """The box may reach past the grid's edges, so no voxel is lost to a smaller field of view."""

    voxels: Array  # boolean, in Fortran order
    start: Array
    grid: Grid

    @classmethod
    def of(cls, voxels: Array, grid: Grid, start: Array = _ORIGIN) -> Self:
        low, high = nonzero_box(voxels)
        return cls(np.asfortranarray(voxels[slices(low, high)], bool), start + low, grid)

    @classmethod
    def empty(cls, grid: Grid) -> Self:
        return cls(np.zeros((0, 0, 0), bool), _ORIGIN, grid)

    @classmethod
    def of_points(cls, points: Array, grid: Grid) -> Self:
        if not len(points):
            return cls.empty(grid)
        start = points.min(axis=0)
        voxels = np.zeros(points.max(axis=0) - start + 1, bool, order="F")
        voxels[tuple((points - start).T)] = True
        return cls(voxels, start, grid)

    @cached_property
    def stop(self) -> Array:
        return np.asarray(self.start + self.voxels.shape)

    @cached_property
    def count(self) -> int:
        return int(np.count_nonzero(self.voxels))

    @property
    def volume_mm3(self) -> float:
        return self.count * self.grid.voxel_mm3

    def points(self) -> Array:
        return np.asarray(np.argwhere(self.voxels) + self.start)

    def window(self, start: ArrayLike, stop: ArrayLike) -> Array:
        """A copy of any box of voxels, false wherever the mask does not reach."""
        out = np.zeros(np.subtract(stop, start), bool, order="F")
        low, high = np.maximum(start, self.start), np.minimum(stop, self.stop)
        if (low < high).all():
            out[slices(low - start, high - start)] = self.voxels[
                slices(low - self.start, high - self.start)
            ]
        return out

    def dense(self) -> Array:
        return self.window(_ORIGIN, self.grid.shape)

    def holds(self, points: Array) -> Array:
        local = points - self.start
        inside = np.ones(len(points), bool)
        for along, length in zip(local.T, self.voxels.shape, strict=True):
            inside &= (along >= 0) & (along < length)
        inside[inside] = self.voxels[tuple(local[inside].T)]
        return inside

    def __or__(self, other: "Mask") -> "Mask":
        if not (self.count and other.count):
            return self if self.count else Mask(other.voxels, other.start, self.grid)
        box = np.minimum(self.start, other.start), np.maximum(self.stop, other.stop)
        return Mask(self.window(*box) | other.window(*box), box[0], self.grid)

    def __and__(self, other: "Mask") -> "Mask":
        return Mask.of(self.voxels & other.window(self.start, self.stop), self.grid, self.start)

    def __sub__(self, other: "Mask") -> "Mask":
        return Mask.of(self.voxels & ~other.window(self.start, self.stop), self.grid, self.start)

    @cached_property
    def digest(self) -> str:
        """Names the lesion's voxels and their place, however the file stores them.

        Reviews are stored against this, so it must never change between releases.
        """
        if not self.count:
            return "empty"
        ends = self.grid.to_world([self.start - 0.5, self.stop - 0.5])
        # In half voxels, with steps placed away from round numbers, where drift would cross them.
        place = np.floor(ends / (self.grid.spacing.min() / 2) + 0.318)
        digest = hashlib.sha256(np.append(place, self.voxels.shape).astype("<i8").tobytes())
        digest.update(np.packbits(self.voxels.ravel("F")).tobytes())
        return digest.hexdigest()[:16]


def version_of(mask: Mask, expert: Mask | None) -> str:
    """What a review is a review of: the mask's voxels and the expert's."""
    both = f"{mask.digest} {expert.digest if expert else 'none'}"
    return hashlib.sha256(both.encode()).hexdigest()[:16]

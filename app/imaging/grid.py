"""Where voxels lie in the world, and how two such grids relate."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import product
from typing import Any, Self

import numpy as np
from nibabel import orientations
from nibabel.affines import apply_affine
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]

_RAS = np.array([[0, 1], [1, 1], [2, 1]])
_UNIT_CUBE = np.array(list(product((0, 1), repeat=3)))
_COINCIDE_VOXELS = 0.01


transform: Callable[[Array, ArrayLike], Array] = apply_affine


def corners(low: ArrayLike, high: ArrayLike) -> Array:
    return np.where(_UNIT_CUBE, high, low)


@dataclass(frozen=True, eq=False)
class Grid:
    """A box of voxels whose axes run as near to right, anterior and superior as they can.

    Every file is brought to this order on reading, so no other code meets flips or axis swaps.
    """

    shape: tuple[int, ...]
    affine: Array  # voxel index -> world mm
    oriented: bool = True  # False if the header does not say which side is left
    stored_axes: Array = field(default_factory=lambda: _RAS)  # the file's own axis order
    form_code: int = 1  # NIfTI's name for the world: 1 the scanner's, 4 MNI. Only passed on

    @staticmethod
    def of_file(
        shape: tuple[int, ...], affine: Array, oriented: bool = True, form_code: int = 1
    ) -> "Grid":
        return _reoriented(shape, tuple(affine.flat), oriented, form_code)

    def from_stored(self, array: Array) -> Array:
        return np.asarray(orientations.apply_orientation(array, self.stored_axes))

    def to_stored(self, array: Array) -> Array:
        return np.asarray(orientations.apply_orientation(array, self._back_to_stored))

    @property
    def stored_shape(self) -> tuple[int, ...]:
        return tuple(self.shape[int(axis)] for axis in self.stored_axes[:, 0])

    @property
    def stored_affine(self) -> Array:
        return np.asarray(self.affine @ orientations.inv_ornt_aff(self._back_to_stored, self.shape))

    @property
    def _back_to_stored(self) -> Array:
        return np.asarray(orientations.ornt_transform(_RAS, self.stored_axes))

    @cached_property
    def inverse(self) -> Array:
        return np.linalg.inv(self.affine)

    @cached_property
    def spacing(self) -> Array:
        # Headers hold 32-bit floats: rounding keeps an oblique 1 mm voxel at exactly 1 mm.
        return np.asarray(np.linalg.norm(self.affine[:3, :3], axis=0).round(6))

    @cached_property
    def sheared(self) -> bool:
        directions = self.affine[:3, :3] / self.spacing
        return bool(np.abs(directions.T @ directions - np.eye(3)).max() > 1e-4)

    @cached_property
    def voxel_mm3(self) -> float:
        return float(abs(np.linalg.det(self.affine)) if self.sheared else self.spacing.prod())

    @property
    def edges(self) -> Array:
        """The eight outer corners, in voxels."""
        return corners(-0.5, np.array(self.shape) - 0.5)

    @property
    def looks_like_template(self) -> bool:
        """Whether this is one of the usual MNI boxes, which no scanner produces by chance."""
        first, last = self.to_world([(0, 0, 0), np.array(self.shape) - 1])
        return bool(
            self.oriented
            and np.allclose(self.affine[:3, :3], np.diag(self.spacing), atol=1e-4)
            and np.allclose(2 * first, (2 * first).round(), atol=1e-3)
            and abs(first[0] + last[0]) <= 2
            and -135 <= first[1] <= -105
            and 74 <= last[1] <= 99
            and -79 <= first[2] <= -49
        )

    @property
    def has_no_origin(self) -> bool:
        """Where a header gives no place, nibabel puts the image's middle at 0."""
        middle = self.to_world((np.array(self.shape) - 1) / 2)
        return not self.oriented and np.allclose(middle, 0, atol=1e-3)

    @property
    def geometry(self) -> str:
        """The size and direction of the voxels, in steps that drift does not cross."""
        steps = np.floor(self.affine[:3, :3] * 50 + 0.318).astype(int)
        return ",".join(map(str, steps.flat))

    def is_sized_like(self, other: "Grid") -> bool:
        return self.shape == other.shape and bool((self.spacing == other.spacing).all())

    def to_world(self, voxels: ArrayLike) -> Array:
        return np.asarray(apply_affine(self.affine, voxels))

    def into(self, other: "Grid") -> Array:
        """The matrix from this grid's indices to the other's."""
        return np.asarray(other.inverse @ self.affine)

    def offset_in(self, other: "Grid") -> Array | None:
        """The other's index of this grid's first voxel, if all voxel centres coincide."""
        if other is self:
            return np.zeros(3, int)
        matrix = self.into(other)
        offset: Array = matrix[:3, 3].round().astype(int)
        own = corners(0, np.maximum(np.array(self.shape) - 1, 1))
        drift = np.abs(apply_affine(matrix, own) - (own + offset)).max()
        return offset if drift <= _COINCIDE_VOXELS else None

    def is_crop_of(self, other: "Grid") -> bool:
        offset = self.offset_in(other)
        if offset is None:
            return False
        return bool((offset >= 0).all() and (offset + self.shape <= other.shape).all())

    def is_rescaled(self, other: "Grid") -> bool:
        """Same axes, and the same edges within one coarse voxel, at another voxel size."""
        matrix = self.into(other)
        scale = np.diag(matrix)[:3]
        same_axes = np.allclose(matrix[:3, :3] / scale, np.eye(3), atol=1e-3)
        gap = np.abs(apply_affine(matrix, self.edges) - other.edges)
        near_edges = (gap <= np.maximum(scale, 1) + _COINCIDE_VOXELS).all()
        return bool(same_axes and near_edges and not np.allclose(scale, 1, atol=1e-3))

    def box(self, start: Array, stop: Array) -> Self:
        """The same voxel centres over another range of indices."""
        affine = self.affine.copy()
        affine[:3, 3] = self.to_world(start)
        return replace(self, shape=tuple((stop - start).tolist()), affine=affine)

    def describe(self) -> str:
        size = " x ".join(f"{mm:.3g}" for mm in self.spacing)
        return f"{' x '.join(map(str, self.shape))} voxels of {size} mm"


@lru_cache(16)  # a case's files mostly share one grid
def _reoriented(
    shape: tuple[int, ...], numbers: tuple[float, ...], oriented: bool, form_code: int
) -> Grid:
    stored = np.reshape(numbers, (4, 4))
    axes = orientations.io_orientation(stored)
    ras_shape = tuple(int(shape[axis]) for axis in np.argsort(axes[:, 0]))
    affine = stored @ orientations.inv_ornt_aff(axes, shape)
    return Grid(ras_shape, affine, oriented, axes, form_code)

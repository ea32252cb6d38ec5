"""Where voxels lie in the world, and how two such grids relate."""

from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import product
from typing import Any, Self

import numpy as np
from nibabel import orientations
from nibabel.affines import apply_affine
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]

# Added before a floor, so that its steps lie away from the round numbers that headers drift
# across. Stored digests depend on it.
OFF_ROUND_NUMBERS = 0.318

_RAS = np.array([[0, 1], [1, 1], [2, 1]])
_UNIT_CUBE = np.array(list(product((0, 1), repeat=3)))
_COINCIDE_VOXELS = 0.01
_GEOMETRY_STEPS_PER_MM = 50
# Headers hold 32-bit floats, so their numbers are compared with some slack.
_SPACING_DECIMALS = 6
_AXIS_SLACK = 1e-4
_SCALE_SLACK = 1e-3
_POINT_SLACK_MM = 1e-3
# Where the outermost voxels of the usual MNI boxes lie.
_MNI_OFF_CENTRE_MM = 1  # along x
_MNI_BACK_MM = (-135, -105)
_MNI_FRONT_MM = (74, 99)
_MNI_BOTTOM_MM = (-79, -49)


def corners(low: ArrayLike, high: ArrayLike) -> Array:
    """Return the corners, shape (8, 3), of the box between two opposite ones."""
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
        """Return the grid, in RAS order, of a file that has this shape and affine."""
        return _in_ras_order(shape, tuple(affine.flat), oriented, form_code)

    def from_stored(self, array: Array) -> Array:
        """Return a view in RAS order of an array that is in the file's axis order."""
        return np.asarray(orientations.apply_orientation(array, self.stored_axes))

    def to_stored(self, array: Array) -> Array:
        """Return a view in the file's axis order of an array that is in RAS order."""
        return np.asarray(orientations.apply_orientation(array, self._back_to_stored))

    @property
    def stored_shape(self) -> tuple[int, ...]:
        return tuple(self.shape[int(axis)] for axis in self.stored_axes[:, 0])

    @property
    def stored_affine(self) -> Array:
        return np.asarray(self.affine @ orientations.inv_ornt_aff(self._back_to_stored, self.shape))

    @property
    def _back_to_stored(self) -> Array:
        """The orientation, in nibabel's form, that turns RAS order into the file's."""
        return np.asarray(orientations.ornt_transform(_RAS, self.stored_axes))

    @cached_property
    def inverse(self) -> Array:
        """The affine from world mm to voxel indices."""
        return np.linalg.inv(self.affine)

    @cached_property
    def spacing(self) -> Array:
        """The size of a voxel in mm, shape (3,). Rounding keeps an oblique 1 mm at exactly 1."""
        return np.asarray(np.linalg.norm(self.affine[:3, :3], axis=0).round(_SPACING_DECIMALS))

    @cached_property
    def is_sheared(self) -> bool:
        """Whether the axes are not at right angles."""
        directions = self.affine[:3, :3] / self.spacing
        return bool(np.abs(directions.T @ directions - np.eye(3)).max() > _AXIS_SLACK)

    @cached_property
    def voxel_mm3(self) -> float:
        return float(abs(np.linalg.det(self.affine)) if self.is_sheared else self.spacing.prod())

    @property
    def outer_corners(self) -> Array:
        """The corners of the field of view, in voxels, shape (8, 3)."""
        return corners(-0.5, np.array(self.shape) - 0.5)

    @property
    def looks_like_template(self) -> bool:
        """Whether this is one of the usual MNI boxes, which no scanner produces by chance."""
        first, last = self.to_world([(0, 0, 0), np.array(self.shape) - 1])
        return bool(
            self.oriented
            and np.allclose(self.affine[:3, :3], np.diag(self.spacing), atol=_AXIS_SLACK)
            and np.allclose(2 * first, (2 * first).round(), atol=_POINT_SLACK_MM)
            and abs(first[0] + last[0]) / 2 <= _MNI_OFF_CENTRE_MM
            and _MNI_BACK_MM[0] <= first[1] <= _MNI_BACK_MM[1]
            and _MNI_FRONT_MM[0] <= last[1] <= _MNI_FRONT_MM[1]
            and _MNI_BOTTOM_MM[0] <= first[2] <= _MNI_BOTTOM_MM[1]
        )

    @property
    def has_no_origin(self) -> bool:
        """Whether the header gives no position, so that nibabel put the image's middle at 0."""
        middle = self.to_world((np.array(self.shape) - 1) / 2)
        return not self.oriented and np.allclose(middle, 0, atol=_POINT_SLACK_MM)

    @property
    def geometry(self) -> str:
        """The size and direction of the voxels, as a key that a header's drift does not change."""
        steps = np.floor(self.affine[:3, :3] * _GEOMETRY_STEPS_PER_MM + OFF_ROUND_NUMBERS)
        return ",".join(map(str, steps.astype(int).flat))

    def is_sized_like(self, other: "Grid") -> bool:
        """Whether the two have the same shape and voxel size, wherever they lie."""
        return self.shape == other.shape and bool((self.spacing == other.spacing).all())

    def to_world(self, voxels: ArrayLike) -> Array:
        """Return the points in mm of some voxels. Both have the shape (..., 3)."""
        return np.asarray(apply_affine(self.affine, voxels))

    def affine_to(self, other: "Grid") -> Array:
        """Return the affine from this grid's voxel indices to the other's."""
        return np.asarray(other.inverse @ self.affine)

    def offset_in(self, other: "Grid") -> Array | None:
        """Return the other's index of this grid's first voxel, or None unless centres coincide."""
        if other is self:
            return np.zeros(3, int)
        affine = self.affine_to(other)
        offset: Array = affine[:3, 3].round().astype(int)
        corner_voxels = corners(0, np.maximum(np.array(self.shape) - 1, 1))
        drift = np.abs(apply_affine(affine, corner_voxels) - (corner_voxels + offset)).max()
        return offset if drift <= _COINCIDE_VOXELS else None

    def is_crop_of(self, other: "Grid") -> bool:
        """Whether each of this grid's voxels is one of the other's."""
        offset = self.offset_in(other)
        if offset is None:
            return False
        return bool((offset >= 0).all() and (offset + self.shape <= other.shape).all())

    def is_rescaled(self, other: "Grid") -> bool:
        """Whether the voxel size differs, with the same axes and edges within one coarse voxel."""
        affine = self.affine_to(other)
        scale = np.diag(affine)[:3]
        same_axes = np.allclose(affine[:3, :3] / scale, np.eye(3), atol=_SCALE_SLACK)
        gaps = np.abs(apply_affine(affine, self.outer_corners) - other.outer_corners)
        same_edges = (gaps <= np.maximum(scale, 1) + _COINCIDE_VOXELS).all()
        return bool(same_axes and same_edges and not np.allclose(scale, 1, atol=_SCALE_SLACK))

    def box(self, start: Array, stop: Array) -> Self:
        """Return the grid with the same voxel centres over another range of indices."""
        affine = self.affine.copy()
        affine[:3, 3] = self.to_world(start)
        return replace(self, shape=tuple((stop - start).tolist()), affine=affine)

    def describe(self) -> str:
        """Return the shape and the voxel size, in words for a message."""
        size = " x ".join(f"{mm:.3g}" for mm in self.spacing)
        return f"{' x '.join(map(str, self.shape))} voxels of {size} mm"


@lru_cache(16)  # a case's files mostly share one grid
def _in_ras_order(
    shape: tuple[int, ...], flat_affine: tuple[float, ...], oriented: bool, form_code: int
) -> Grid:
    stored_affine = np.reshape(flat_affine, (4, 4))
    axes = orientations.io_orientation(stored_affine)
    ras_shape = tuple(int(shape[axis]) for axis in np.argsort(axes[:, 0]))
    affine = stored_affine @ orientations.inv_ornt_aff(axes, shape)
    return Grid(ras_shape, affine, oriented, axes, form_code)

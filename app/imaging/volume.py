"""An image's values on its grid, and the checks that every format shares."""

import hashlib
import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..core.errors import TooLargeError, UnreadableError
from ..core.hints import Hint
from ..core.limits import MAX_IMAGE_BYTES, MAX_VOXELS
from .grid import Array, Grid

_MIN_VOXEL_MM3 = 1e-9  # less is an affine with no inverse
_DIGEST_SAMPLES = 48  # along each axis; stored digests depend on it


@dataclass(frozen=True, eq=False)
class Volume:
    """An image's raw values on its grid.

    They stay in the file's own dtype and memory order. Scaling waits until after a crop.
    """

    raw: Array  # in RAS order
    grid: Grid
    slope: float = 1.0
    intercept: float = 0.0
    hints: tuple[Hint, ...] = ()
    volumes: int = 1  # in the file; `raw` is the first
    has_segments: bool = False  # with names, as Slicer saves them
    is_field: bool = False  # a vector at each voxel, as in a deformation
    series: Array | None = None  # all of the volumes, along the last axis, in the file's order

    @classmethod
    def of_file(
        cls, array: Array, affine: Array, oriented: bool = True, form_code: int = 1, **fields: Any
    ) -> "Volume":
        """Return the volume of a file's array, which has any number of axes in the file's order."""
        if array.dtype.kind not in "biuf":
            raise UnreadableError("holds colours or complex numbers, not one value per voxel")
        if not np.isfinite(affine).all() or abs(np.linalg.det(affine[:3, :3])) < _MIN_VOXEL_MM3:
            raise UnreadableError("has a header that gives its voxels no size or position")
        shape = (*array.shape, 1, 1)[:3]
        series = array.reshape((*shape, -1), order="F")
        grid = Grid.of_file(shape, affine, oriented, form_code)
        is_field = array.shape[3:] == (1, 3) and array.dtype.kind == "f"
        raw = grid.from_stored(series[..., 0])
        return cls(raw, grid, volumes=series.shape[3], is_field=is_field, series=series, **fields)

    @cached_property
    def digest(self) -> str:
        """A hash of a sample of the values, however the file stores them.

        Corrections are stored against this, so it must never change between releases.
        """
        shape = self.raw.shape
        steps = tuple(slice(None, None, max(length // _DIGEST_SAMPLES, 1)) for length in shape)
        # Adding 0 turns -0.0 into 0.0.
        sample = np.nan_to_num(self.scaled(self.raw[steps]).astype("<f4")) + np.float32(0)
        return hashlib.sha256(repr(shape).encode() + sample.tobytes()).hexdigest()[:16]

    def scaled(self, raw: Array) -> Array:
        """Return some of the raw values after the header's slope and intercept."""
        if (self.slope, self.intercept) == (1, 0):
            return raw
        return raw * np.float32(self.slope) + np.float32(self.intercept)


def checked_size(shape: tuple[int, ...], itemsize: int) -> int:
    """Return how many bytes of voxels a header promises, or refuse more than the limits allow."""
    if not shape or min(shape) < 1:
        raise UnreadableError(f"has a header with the impossible shape {tuple(shape)}")
    voxels = math.prod(int(length) for length in shape)
    if voxels > MAX_VOXELS:
        raise TooLargeError(f"has {voxels:,} voxels; the limit is {MAX_VOXELS:,}")
    if voxels * itemsize > MAX_IMAGE_BYTES:
        raise TooLargeError(
            f"inflates to {voxels * itemsize:,} bytes; the limit is {MAX_IMAGE_BYTES:,}"
        )
    return voxels * itemsize

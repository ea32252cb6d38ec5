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


@dataclass(frozen=True, eq=False)
class Volume:
    """Values stay in the file's own dtype and memory order; scaling waits until after a crop."""

    raw: Array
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
        cls, stored: Array, affine: Array, oriented: bool = True, form_code: int = 1, **rest: Any
    ) -> "Volume":
        if stored.dtype.kind not in "biuf":
            raise UnreadableError("holds colours or complex numbers, not one value per voxel")
        if not np.isfinite(affine).all() or abs(np.linalg.det(affine[:3, :3])) < 1e-9:
            raise UnreadableError("has a header that gives its voxels no size or position")
        shape = (*stored.shape, 1, 1)[:3]
        series = stored.reshape((*shape, -1), order="F")
        grid = Grid.of_file(shape, affine, oriented, form_code)
        is_field = stored.shape[3:] == (1, 3) and stored.dtype.kind == "f"
        first = grid.from_stored(series[..., 0])
        return cls(first, grid, volumes=series.shape[3], is_field=is_field, series=series, **rest)

    @cached_property
    def digest(self) -> str:
        """Names the image by a sample of its values, however the file stores them.

        Corrections are stored against this, so it must never change between releases.
        """
        steps = tuple(slice(None, None, max(length // 48, 1)) for length in self.raw.shape)
        sample = np.nan_to_num(self.scaled(self.raw[steps]).astype("<f4")) + np.float32(0)
        return hashlib.sha256(repr(self.raw.shape).encode() + sample.tobytes()).hexdigest()[:16]

    def scaled(self, raw: Array) -> Array:
        if (self.slope, self.intercept) == (1, 0):
            return raw
        return raw * np.float32(self.slope) + np.float32(self.intercept)


def checked_size(shape: tuple[int, ...], itemsize: int) -> int:
    """The bytes that a header promises, refused before any of them is read if past the limits."""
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

"""A method's probability map, held as the smallest box around its values."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..core.errors import UnreadableError
from .grid import Array, Grid
from .mask import Mask, slices
from .read import ImageLike, naming, read_volume
from .resample import nearest_voxels, resample_mask
from .values import lesion_channel, nonzero_values


@dataclass(frozen=True, eq=False)
class ProbabilityMap:
    values: Array  # 32-bit, from 0 to 1
    start: Array
    grid: Grid

    @classmethod
    def of(cls, start: Array, values: Array, grid: Grid) -> Self:
        """Scale percentages and 8-bit values to run from 0 to 1, where it is plain which it is."""
        is_8_bit, values = values.dtype == np.uint8, values.astype(np.float32, copy=False)
        if not np.isfinite(top := values.max(initial=0)):
            top = (values := np.nan_to_num(values)).max(initial=0)
        if top > 255 or values.min(initial=0) < -0.5:
            span = f"{values.min():g} to {top:g}"
            raise UnreadableError(f"holds values from {span}, and not probabilities")
        if top <= (1 if is_8_bit else 2):
            return cls(values, start, grid)
        if top < 99.9:
            raise UnreadableError(
                f"has values up to {top:g}, which may be out of 100 or out of 255; "
                "save it with values from 0 to 1"
            )
        return cls(values / (255 if top > 100.1 else 100), start, grid)

    def above(self, threshold: float) -> Mask:
        return Mask.of(self.values > threshold, self.grid, self.start)

    def within(self, mask: Mask) -> Self:
        """Return the part in the box of a mask that was cut from it."""
        first = mask.start - self.start if mask.count else mask.start
        return replace(
            self, values=self.values[slices(first, first + mask.voxels.shape)], start=mask.start
        )

    def without(self, mask: Mask) -> Self:
        left_out = mask.window(self.start, self.start + self.values.shape)
        return replace(self, values=np.where(left_out, 0, self.values))

    def on(self, grid: Grid) -> Self:
        """Return it on another grid of the same space, by nearest neighbour as a mask is."""
        if (offset := self.grid.offset_in(grid)) is not None:
            return replace(self, start=self.start + offset, grid=grid)
        held = resample_mask(Mask.of(self.values > 0, self.grid, self.start), grid)
        values, points = np.zeros(held.voxels.shape, np.float32), held.points()
        sources = np.clip(
            nearest_voxels(points, grid, self.grid) - self.start, 0, np.array(self.values.shape) - 1
        )
        values[held.voxels] = self.values[tuple(sources.T)]
        return replace(self, values=values, start=held.start, grid=grid)


def read_probabilities(image: ImageLike) -> ProbabilityMap:
    volume = read_volume(image)
    with naming(image):
        return ProbabilityMap.of(*nonzero_values(lesion_channel(volume)[0]), volume.grid)

"""A method's probability map, stored as the smallest box around its values."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..core.errors import UnreadableError
from .grid import Array, Grid
from .mask import Mask, slices
from .read import ImageLike, naming, read_volume
from .resample import nearest_voxels, resample_mask
from .values import HIGHEST_PROBABILITY, lesion_channel, nonzero_values

_LOWEST_PROBABILITY = -0.5  # interpolation undershoots 0
_PERCENT_SLACK = 0.1  # around 100, for the highest value of a map in per cent


@dataclass(frozen=True, eq=False)
class ProbabilityMap:
    values: Array  # 32-bit, from 0 to 1
    start: Array  # the grid's index of the first value
    grid: Grid

    @classmethod
    def of(cls, start: Array, values: Array, grid: Grid) -> Self:
        """Return a map from 0 to 1. Per cent and 8-bit values are scaled, if it is plain which."""
        is_8_bit = values.dtype == np.uint8
        values = values.astype(np.float32, copy=False)
        top = values.max(initial=0)
        if not np.isfinite(top):
            values = np.nan_to_num(values)
            top = values.max(initial=0)
        if top > 255 or values.min(initial=0) < _LOWEST_PROBABILITY:
            span = f"{values.min():g} to {top:g}"
            raise UnreadableError(f"holds values from {span}, and not probabilities")
        if top <= (1 if is_8_bit else HIGHEST_PROBABILITY):
            return cls(values, start, grid)
        if top < 100 - _PERCENT_SLACK:
            raise UnreadableError(
                f"has values up to {top:g}, which may be out of 100 or out of 255; "
                "save it with values from 0 to 1"
            )
        return cls(values / (255 if top > 100 + _PERCENT_SLACK else 100), start, grid)

    def above(self, threshold: float) -> Mask:
        """Return the voxels whose probability is above a threshold."""
        return Mask.of(self.values > threshold, self.grid, self.start)

    def cropped_to(self, mask: Mask) -> Self:
        """Return the part of the map in the box of a mask that was cut from it."""
        offset = mask.start - self.start if mask.count else mask.start
        values = self.values[slices(offset, offset + mask.voxels.shape)]
        return replace(self, values=values, start=mask.start)

    def without(self, mask: Mask) -> Self:
        """Return the map with zeros at a mask's voxels."""
        in_mask = mask.window(self.start, self.start + self.values.shape)
        return replace(self, values=np.where(in_mask, 0, self.values))

    def on_grid(self, grid: Grid) -> Self:
        """Return the map on another grid of the same space, by nearest neighbour as for a mask."""
        if (offset := self.grid.offset_in(grid)) is not None:
            return replace(self, start=self.start + offset, grid=grid)
        support = resample_mask(self.above(0), grid)
        sources = nearest_voxels(support.points(), grid, self.grid) - self.start
        sources = np.clip(sources, 0, np.array(self.values.shape) - 1)
        values = np.zeros(support.voxels.shape, np.float32)
        values[support.voxels] = self.values[tuple(sources.T)]
        return replace(self, values=values, start=support.start, grid=grid)


def read_probabilities(image: ImageLike) -> ProbabilityMap:
    """Return the map in an image or, if that has two channels, in the lesion's."""
    volume = read_volume(image)
    with naming(image):
        return ProbabilityMap.of(*nonzero_values(lesion_channel(volume)[0]), volume.grid)

"""A method's probability map, held as the smallest box around its values."""

from dataclasses import dataclass

import numpy as np

from ..core.errors import UnreadableError
from .grid import Array, Grid
from .mask import Mask
from .read import ImageLike, naming, read_volume
from .values import lesion_channel, nonzero_values


@dataclass(frozen=True, eq=False)
class ProbabilityMap:
    values: Array  # 32-bit, from 0 to 1
    start: Array
    grid: Grid

    def above(self, threshold: float) -> Mask:
        return Mask.of(self.values > threshold, self.grid, self.start)


def read_probabilities(image: ImageLike) -> ProbabilityMap:
    """Percentages and 8-bit values are scaled to run from 0 to 1."""
    volume = read_volume(image)
    with naming(image):
        start, values = nonzero_values(lesion_channel(volume)[0])
        values = np.nan_to_num(values.astype(np.float32), copy=False)
        low, top = values.min(initial=0), values.max(initial=0)
        if top > 255 or low < -0.5:
            raise UnreadableError(f"holds values from {low:g} to {top:g}, and not probabilities")
    is_percent = top == 100 or (top < 100 and volume.raw.dtype != np.uint8)
    return ProbabilityMap(
        values / (1 if top <= 2 else 100 if is_percent else 255), start, volume.grid
    )

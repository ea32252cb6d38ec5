"""The separate clusters of all of a case's masks, in the order in which they deserve a look."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..core.words import EXPERT
from ..imaging.grid import Array
from .shape import Shape


@dataclass(frozen=True)
class Cluster:
    shape: Shape
    number: int

    @property
    def centre(self) -> Array:
        return np.asarray(self.shape.centres[self.number])

    @cached_property
    def reach_mm(self) -> float:
        return round(self.shape.reach_mm(self.number), 1)

    @property
    def share(self) -> float:
        """Of its own mask."""
        return float(self.shape.sizes[self.number] / self.shape.mask.count)


def clusters_of(shapes: Mapping[str, Shape]) -> list[Cluster]:
    """Return the main lesion, and then the others by how many voxels the masks differ on.

    Where clusters of several masks touch, only one is listed. The masks' names play no part.
    """
    filled = sorted(
        ((name, shape) for name, shape in shapes.items() if shape.mask.count),
        key=lambda own: (own[0] != EXPERT, -own[1].sizes.max(), own[1].mask.digest),
    )
    ranked = []
    for place, (_, shape) in enumerate(filled):
        others = [shape.differing_from(other) for other in shapes.values() if other is not shape]
        differing = np.max(others or [shape.sizes], axis=0)
        is_new = np.ones(len(shape.sizes), bool)
        for _, earlier in filled[:place]:
            is_new &= shape.shared_with(earlier) == 0
        if not place:
            differing[shape.sizes.argmax()] = np.iinfo(differing.dtype).max
        new = np.flatnonzero(is_new)
        keys = zip(
            (-differing[new]).tolist(), (-shape.sizes[new]).tolist(), new.tolist(), strict=True
        )
        ranked += [(first, second, place, number) for first, second, number in keys]
    return [Cluster(filled[place][1], number) for *_, place, number in sorted(ranked)]

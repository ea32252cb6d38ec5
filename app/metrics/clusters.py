"""The separate clusters of all of a case's masks, in the order in which they deserve attention."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..core.words import EXPERT
from ..imaging.grid import Array
from .shape import Shape


@dataclass(frozen=True)
class Cluster:
    """One of a shape's lesions."""

    shape: Shape
    number: int

    @property
    def centre(self) -> Array:
        """A voxel of the cluster near its centre of mass."""
        return np.asarray(self.shape.centres[self.number])

    @cached_property
    def reach_mm(self) -> float:
        """How far it extends from its centre within an axial plane."""
        return round(self.shape.reach_mm(self.number), 1)

    @property
    def share(self) -> float:
        """Its share of its mask's voxels."""
        return float(self.shape.sizes[self.number] / self.shape.mask.count)


def clusters_of(shapes: Mapping[str, Shape]) -> list[Cluster]:
    """Return the main lesion, and then the others by how many voxels the masks differ on.

    Where clusters of several masks touch, only one is listed. The methods' names play no part.
    """
    names = sorted(
        (name for name, shape in shapes.items() if shape.mask.count),
        key=lambda name: (name != EXPERT, -shapes[name].sizes.max(), shapes[name].mask.digest),
    )
    ranked_shapes = [shapes[name] for name in names]
    sort_keys: list[tuple[int, ...]] = []
    for rank, shape in enumerate(ranked_shapes):
        rivals = [rival for rival in shapes.values() if rival is not shape]
        differences = [shape.differing_from(rival) for rival in rivals]
        differing_voxels = np.max(differences or [shape.sizes], axis=0)
        if rank == 0:
            differing_voxels[shape.sizes.argmax()] = np.iinfo(differing_voxels.dtype).max
        is_new = np.ones(len(shape.sizes), bool)
        for earlier_shape in ranked_shapes[:rank]:
            is_new &= shape.shared_with(earlier_shape) == 0
        numbers = np.flatnonzero(is_new)
        ranks = np.full_like(numbers, rank)
        columns = -differing_voxels[numbers], -shape.sizes[numbers], ranks, numbers
        sort_keys += zip(*(column.tolist() for column in columns), strict=True)
    return [Cluster(ranked_shapes[rank], number) for *_, rank, number in sorted(sort_keys)]

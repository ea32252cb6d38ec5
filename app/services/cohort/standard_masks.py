"""What the slow stages left in the cache. Whatever has left it is made again."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from ...anatomy.template import STANDARD
from ...core.anatomy import Location
from ...core.errors import UnavailableError
from ...imaging.grid import Array
from ...imaging.mask import Mask, slices
from ...imaging.packing import unpack_mask
from ...pipeline.stages import NORMALISE, REGISTER, TO_STANDARD_SPACE
from ..preparation.queue import HURRIED_AT_ONCE
from ..preparation.stage_files import StageFiles


@dataclass(frozen=True)
class StandardMasks:
    files: StageFiles

    def read(self, case: str, location: Location) -> Mask:
        if (content := self.files.get(case, NORMALISE, location.file)) is None:
            raise UnavailableError(f"case {case} is being registered again; try again shortly")
        return unpack_mask(content, STANDARD)

    def ensure_cached(self, case: str, location: Location) -> bool:
        """Return whether a mask is in the cache. If it is not, have it made again."""
        return self.files.has(case, NORMALISE, location.file)

    def hurry(self, ids: Sequence[str]) -> None:
        self.files.queue.hurry_unfinished(ids[:HURRIED_AT_ONCE], TO_STANDARD_SPACE)

    def wait_for(self, ids: Sequence[str]) -> None:
        self.files.queue.wait_until_analysed(ids, TO_STANDARD_SPACE)

    def overlap(self, located: Iterable[tuple[str, Location]]) -> Array:
        """Return how many of these masks hold each voxel."""
        counts = np.zeros(STANDARD.shape, np.int32, order="F")
        for mask in (self.read(*one) for one in located):
            counts[slices(mask.start, mask.stop)] += mask.voxels
        return counts

    def registration_file(self, case: str, name: str) -> bytes:
        return self.files.wait_for(case, REGISTER, name)

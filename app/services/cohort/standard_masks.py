"""The cached masks in standard space and their registrations. A lost file is made again."""

from collections.abc import Sequence
from dataclasses import dataclass

from ...anatomy.template import STANDARD_GRID
from ...core.anatomy import Location
from ...core.errors import UnavailableError
from ...imaging.mask import Mask
from ...imaging.packing import unpack_mask
from ...pipeline.stages import NORMALISE, REGISTER, TO_STANDARD_SPACE
from ..preparation.queue import HURRIED_AT_ONCE
from ..preparation.stage_files import StageFiles


@dataclass(frozen=True)
class StandardMasks:
    stage_files: StageFiles

    def read(self, case: str, location: Location) -> Mask:
        """Return a mask on the grid of standard space, without waiting for one that is lost."""
        if (content := self.stage_files.get(case, NORMALISE, location.file)) is None:
            raise UnavailableError(f"case {case} is being registered again; try again shortly")
        return unpack_mask(content, STANDARD_GRID)

    def ensure_cached(self, case: str, location: Location) -> bool:
        """Return whether a mask is in the cache. If it is not, have it made again."""
        return self.stage_files.has(case, NORMALISE, location.file)

    def hurry(self, ids: Sequence[str]) -> None:
        """Move the first few of these cases forward in the queue for standard space."""
        self.stage_files.queue.hurry_unfinished(ids[:HURRIED_AT_ONCE], TO_STANDARD_SPACE)

    def wait_for(self, ids: Sequence[str]) -> None:
        """Wait until the stages that lead to standard space have run in these cases."""
        self.stage_files.queue.wait_until_analysed(ids, TO_STANDARD_SPACE)

    def registration_file(self, case: str, name: str) -> bytes:
        """Return the content of one of the registration's files, once it exists."""
        return self.stage_files.wait_for(case, REGISTER, name)

"""One mask from several files: all of a patient's lesions, or a consensus of experts."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from operator import or_

from ..core.case import Consensus
from ..core.errors import UnreadableError
from ..core.hints import Hint
from ..imaging.consensus import majority, staple
from ..imaging.mask import Mask
from ..imaging.read import name_of
from ..imaging.resample import resample_mask
from ..imaging.spaces import align
from ..imaging.values import Reading


def union_of(readings: Sequence[Reading], paths: Sequence[str]) -> Reading:
    """Return the voxels that any of the files marks. `paths` name them in a refusal."""
    union = reduce(or_, _on_one_grid(readings, paths))
    return replace(readings[0], mask=union, graded_values=None)


def consensus_of(readings: Sequence[Reading], paths: Sequence[str], rule: Consensus) -> Reading:
    """Return the voxels on which the experts agree. What any of them ignores is ignored."""
    masks = _on_one_grid(readings, paths)
    consensus = (staple if rule == "staple" else majority)(masks)
    is_lost = not consensus.count and any(mask.count for mask in masks)
    hints = (Hint("expert_suspect", "the experts agree on no voxel"),) if is_lost else ()
    ignored_masks = [
        resample_mask(reading.ignored_mask, consensus.grid)
        for reading in readings
        if reading.ignored_mask
    ]
    ignored_mask = reduce(or_, ignored_masks) if ignored_masks else None
    return Reading(consensus, f"{rule} of {len(masks)} experts", hints, ignored_mask)


def _on_one_grid(readings: Sequence[Reading], paths: Sequence[str]) -> list[Mask]:
    """Return the masks on the grid of the first that marks anything."""
    first = next((index for index, reading in enumerate(readings) if reading.mask.count), 0)
    masks = []
    for path, reading in zip(paths, readings, strict=True):
        if (aligned_mask := align(reading.mask, readings[first].mask.grid)) is None:
            raise UnreadableError(f"{name_of(path)} is not on the grid of {name_of(paths[first])}")
        masks.append(aligned_mask.mask)
    return masks

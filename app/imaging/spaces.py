"""Whether a mask may be scored against a reference. Headers cannot tell a space; grids can."""

from dataclasses import dataclass, replace

from ..core.errors import UnreadableError
from ..core.words import Alignment
from .grid import Grid
from .mask import Mask
from .resample import resample_mask


@dataclass(frozen=True)
class AlignedMask:
    mask: Mask  # on the reference's grid
    alignment: Alignment  # how it got there


def align(
    mask: Mask,
    reference: Grid,
    scan: Grid | None = None,
    *,
    names_differ: bool = False,
    is_confirmed: bool = False,
) -> AlignedMask | None:
    """Return the mask on the reference's grid, or None if it may be in another space.

    `names_differ` says that the files' names speak of two spaces, and `is_confirmed` that a person
    has vouched for their being one.
    """
    grid = mask.grid
    if grid.has_no_origin and not reference.oriented and grid.is_sized_like(reference):
        return AlignedMask(replace(mask, grid=reference), "same grid")
    centres_coincide = grid.offset_in(reference) is not None
    is_same_grid = centres_coincide and grid.shape == reference.shape
    is_crop = grid.is_crop_of(reference) or reference.is_crop_of(grid)
    if scan is not None and not is_crop:
        is_crop = grid.is_crop_of(scan) and reference.is_crop_of(scan)

    alignment: Alignment
    if not mask.count:  # nothing is nothing in every space
        alignment = "same grid" if is_same_grid else "empty"
    elif grid.oriented != reference.oriented and not is_confirmed:
        return None
    elif is_same_grid:
        alignment = "same grid"
    elif centres_coincide and (is_confirmed or (is_crop and not names_differ)):
        alignment = "crop"
    elif is_confirmed or grid.is_rescaled(reference):
        alignment = "resampled"
    else:
        return None
    return AlignedMask(resample_mask(mask, reference), alignment)


def why_not_aligned(grid: Grid, reference: Grid) -> str:
    """Return how a grid that `align` refused differs from the reference, in words."""
    if grid.oriented != reference.oriented:
        culprit = "the reference" if grid.oriented else "it"
        return f"{culprit} has no orientation in its header, so left and right may be swapped"
    if grid.is_sized_like(reference):
        return "its header puts it in another place than the reference"
    return f"it has {grid.describe()}, and the reference {reference.describe()}"


def with_header_of(mask: Mask, reference: Grid) -> Mask:
    """Return a mask on the reference's grid, with voxels paired by their order in the files.

    This is for a tool that writes no usable header.
    """
    if mask.grid.stored_shape != reference.stored_shape:
        raise UnreadableError(
            f"has the shape {mask.grid.stored_shape} and the reference {reference.stored_shape}, "
            'so `space = "voxels"` cannot pair them'
        )
    return Mask.of(reference.from_stored(mask.grid.to_stored(mask.dense())), reference)

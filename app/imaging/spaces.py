"""Whether a mask may be scored against a reference. Headers cannot tell a space; grids can."""

from dataclasses import dataclass, replace

from ..core.errors import UnreadableError
from ..core.words import Alignment
from .grid import Grid
from .mask import Mask
from .resample import resample_mask


@dataclass(frozen=True)
class Aligned:
    mask: Mask  # on the reference's grid
    how: Alignment


def align(
    mask: Mask,
    reference: Grid,
    scan: Grid | None = None,
    *,
    names_differ: bool = False,
    confirmed: bool = False,
) -> Aligned | None:
    """The mask on the reference's grid, or None if it may be in another space."""
    own = mask.grid
    if own.has_no_origin and not reference.oriented and own.is_sized_like(reference):
        return Aligned(replace(mask, grid=reference), "same grid")
    coincide = own.offset_in(reference) is not None
    same = coincide and own.shape == reference.shape
    cropped = own.is_crop_of(reference) or reference.is_crop_of(own)
    if scan is not None and not cropped:
        cropped = own.is_crop_of(scan) and reference.is_crop_of(scan)

    how: Alignment
    if not mask.count:  # nothing is nothing in every space
        how = "same grid" if same else "empty"
    elif own.oriented != reference.oriented and not confirmed:
        return None
    elif same:
        how = "same grid"
    elif coincide and (confirmed or (cropped and not names_differ)):
        how = "crop"
    elif confirmed or own.is_rescaled(reference):
        how = "resampled"
    else:
        return None
    return Aligned(resample_mask(mask, reference), how)


def why_not_aligned(own: Grid, reference: Grid) -> str:
    if own.oriented != reference.oriented:
        which = "the reference" if own.oriented else "it"
        return f"{which} has no orientation in its header, so left and right may be swapped"
    if own.is_sized_like(reference):
        return "its header puts it in another place than the reference"
    return f"it has {own.describe()}, and the reference {reference.describe()}"


def with_header_of(mask: Mask, reference: Grid) -> Mask:
    """Pair voxels by their order in the files, for a tool that writes no usable header."""
    if mask.grid.stored_shape != reference.stored_shape:
        raise UnreadableError(
            f"has the shape {mask.grid.stored_shape} and the reference {reference.stored_shape}, "
            'so `space = "voxels"` cannot pair them'
        )
    return Mask.of(reference.from_stored(mask.grid.to_stored(mask.dense())), reference)

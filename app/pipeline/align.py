"""Putting a mask on the grid that its case is scored on, if it is known to share that space."""

from dataclasses import dataclass, replace

from ..core.case import TEMPLATE, Source
from ..core.errors import InputError
from ..core.hints import Hint
from ..core.words import Alignment
from ..imaging.grid import Grid
from ..imaging.read import name_of
from ..imaging.resample import resample_to_show
from ..imaging.spaces import align, why_not_aligned
from .loaded import LoadedMask


@dataclass(frozen=True)
class ReferenceGrid:
    """The grid that a case's masks are put on, and what tells whether one belongs there."""

    grid: Grid
    scan: Grid | None
    space: str  # as the files' names state it
    is_expert: bool  # so masks are scored on it


def align_loaded(loaded_mask: LoadedMask, source: Source, reference: ReferenceGrid) -> LoadedMask:
    """Return a loaded mask with its copy on the reference's grid, and how it got there."""
    if loaded_mask.reading is None:
        return loaded_mask
    mask = loaded_mask.reading.mask
    try:
        aligned_mask = align(
            mask,
            reference.grid,
            reference.scan,
            names_differ=source.named_space not in ("", reference.space),
            is_confirmed=bool(source.space or source.transform),
        )
        # Without an expert's mask nothing is scored on this grid, so the picture comes first.
        if aligned_mask and reference.is_expert:
            placed_mask = aligned_mask.mask
        else:
            placed_mask = resample_to_show(mask, reference.grid)
    except InputError as error:
        return LoadedMask("unreadable", f"{name_of(source.paths[0])} {error}", kind=source.kind)
    if aligned_mask:
        transformation: Alignment = "registered" if source.space == TEMPLATE else "transformed"
        alignment = transformation if source.transform else aligned_mask.alignment
        return replace(loaded_mask, placed_mask=placed_mask, alignment=alignment)
    mismatch = why_not_aligned(mask.grid, reference.grid)
    if reference.is_expert:
        problem = (
            f"may be in another space than the expert's mask: {mismatch}. "
            "To score it, confirm the method's space or name a transform"
        )
        return replace(loaded_mask, status="other_space", problem=problem, placed_mask=placed_mask)
    hint = Hint("other_grid", f"drawn by its header, but it may be in another space: {mismatch}")
    reading = replace(loaded_mask.reading, hints=(*loaded_mask.reading.hints, hint))
    return replace(loaded_mask, reading=reading, placed_mask=placed_mask)

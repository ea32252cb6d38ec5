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
    grid: Grid
    scan: Grid | None
    space: str  # as the files' names state it
    is_expert: bool  # so masks are scored on it


def align_loaded(loaded: LoadedMask, source: Source, reference: ReferenceGrid) -> LoadedMask:
    """Return a loaded mask with its copy on the reference's grid, and how it got there."""
    if loaded.reading is None:
        return loaded
    mask = loaded.reading.mask
    try:
        aligned = align(
            mask,
            reference.grid,
            reference.scan,
            names_differ=source.named_space not in ("", reference.space),
            confirmed=bool(source.space or source.transform),
        )
        # Without an expert's mask nothing is scored on this grid, so the picture comes first.
        is_scored = aligned is not None and reference.is_expert
        placed = aligned.mask if aligned and is_scored else resample_to_show(mask, reference.grid)
    except InputError as error:
        return LoadedMask("unreadable", f"{name_of(source.paths[0])} {error}", kind=source.kind)
    if aligned:
        moved_by: Alignment = "registered" if source.space == TEMPLATE else "transformed"
        alignment = moved_by if source.transform else aligned.how
        return replace(loaded, placed=placed, alignment=alignment)
    why = why_not_aligned(mask.grid, reference.grid)
    if reference.is_expert:
        problem = (
            f"may be in another space than the expert's mask: {why}. "
            "To score it, confirm the method's space or name a transform"
        )
        return replace(loaded, status="other_space", problem=problem, placed=placed)
    hint = Hint("other_grid", f"drawn by its header, but it may be in another space: {why}")
    reading = replace(loaded.reading, hints=(*loaded.reading.hints, hint))
    return replace(loaded, reading=reading, placed=placed)

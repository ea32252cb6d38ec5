"""Storing the hints that compare a mask with the rest of its study."""

from ...core.chunks import in_chunks
from ...metrics.study_hints import MaskSummary, study_hints
from ...store import cases, measurements, values
from ...store.database import Database
from ..standing import derive_standing
from .additions import index_hints


def update_study_hints(db: Database) -> bool:
    """Return whether these hints were due. If so, they are now worked out and stored."""
    with db.read() as session:
        if not values.STUDY_HINTS_DUE.get(session):
            return False
    measured = list(measurements.rows_as(db, MaskSummary))
    hints = study_hints(measured)
    with db.read() as session:
        stored = measurements.study_hints(session)
    masks_in_study = ((mask.case, mask.method) for mask in measured)
    changed = {mask[0] for mask in masks_in_study if hints.get(mask) != stored.get(mask)}
    for chunk in in_chunks(sorted(changed)):
        with db.write() as session:
            masks, rows = cases.masks_of(session, chunk), cases.get_many(session, chunk)
            for mask in (mask for by_method in masks.values() for mask in by_method.values()):
                mask.study_hints = hints.get((mask.case, mask.method))
                index_hints(mask)
            derive_standing(session, list(rows.values()), masks)
    with db.write() as session:
        values.STUDY_HINTS_DUE.put(session, False)
    return True

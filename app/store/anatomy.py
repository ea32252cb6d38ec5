"""Rejected registrations, the lab's atlases, and where cases stand with standard space."""

from collections.abc import Sequence

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from ..core.anatomy import Fit, Location, Placement
from .cases import PRESENT
from .database import ForCases, among
from .derived import MASK_COLUMNS, Case, CaseMask
from .records import RejectedRegistration, StoredAtlas

_REJECTED = ForCases(
    select(RejectedRegistration.case, RejectedRegistration.scan), RejectedRegistration.case
)


def rejected_scans(session: Session, ids: Sequence[str]) -> dict[str, str]:
    """Return, by case, the digest of the scans whose registration someone rejected."""
    return {row[0]: row[1] for row in _REJECTED.rows(session, ids)}


def drop_rejection(session: Session, case: str) -> None:
    session.execute(delete(RejectedRegistration).where(RejectedRegistration.case == case))


def fits(session: Session) -> list[tuple[str, Placement, Fit | None]]:
    """Return the ID, placement and fit of every case that is not excluded, in order."""
    query = select(Case.id, Case.placement, Case.fit).where(PRESENT, Case.excluded.is_(None))
    return list(session.execute(query.order_by(Case.sort_key)))


def case_ids(session: Session) -> Sequence[str]:
    return session.scalars(select(Case.id).where(PRESENT).order_by(Case.sort_key)).all()


def placements(
    session: Session, ids: Sequence[str]
) -> Sequence[tuple[str, str, dict[str, str], str | None, Placement, Fit | None, list[str] | None]]:
    """Return each case's ID, subject, facts, exclusion, placement, fit and possible finals."""
    query = select(
        Case.id, Case.subject, Case.facts, Case.excluded, Case.placement, Case.fit, Case.finals
    )
    return session.execute(query.where(among(Case.id, ids)).order_by(Case.sort_key)).all()


def possible_finals(
    session: Session, ids: Sequence[str]
) -> dict[tuple[str, str], tuple[float | None, int | None, Location | None]]:
    """Return a volume in mm³, a number of lesions and a location, by case and method."""
    metrics = MASK_COLUMNS["volume_mm3"], MASK_COLUMNS["lesions"]
    query = select(CaseMask.case, CaseMask.method, *metrics, CaseMask.location)
    with_finals = query.join(Case, Case.id == CaseMask.case).where(
        among(Case.id, ids), Case.has_final
    )
    return {(row[0], row[1]): (row[2], row[3], row[4]) for row in session.execute(with_finals)}


def expert_locations(session: Session) -> list[tuple[str, Location]]:
    """Return each case whose expert's mask is in standard space, with where it lies."""
    rows = session.execute(select(Case.id, Case.expert_location).where(PRESENT))
    return [(case, location) for case, location in rows if location]


def atlases(session: Session) -> Sequence[StoredAtlas]:
    """Return the study's atlases, with the newest first."""
    return session.scalars(select(StoredAtlas).order_by(StoredAtlas.id.desc())).all()


def get_atlas(session: Session, atlas: int) -> StoredAtlas | None:
    return session.get(StoredAtlas, atlas)


def atlas_content(session: Session, atlas: int) -> bytes | None:
    """Return an atlas as `Atlas.to_bytes` wrote it, or None if it was removed."""
    return session.scalar(select(StoredAtlas.content).where(StoredAtlas.id == atlas))

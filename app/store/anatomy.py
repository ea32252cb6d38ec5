"""Rejected registrations, the lab's atlases, and where cases stand with standard space."""

from collections.abc import Sequence

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from ..core.anatomy import Fit, Placement
from .cases import PRESENT
from .database import ForCases
from .derived import Case
from .records import RejectedRegistration, StoredAtlas

_REJECTED = ForCases(
    select(RejectedRegistration.case, RejectedRegistration.scan), RejectedRegistration.case
)


def rejected_scans(session: Session, ids: Sequence[str]) -> dict[str, str]:
    return {row[0]: row[1] for row in _REJECTED.rows(session, ids)}


def drop_rejection(session: Session, case: str) -> None:
    session.execute(delete(RejectedRegistration).where(RejectedRegistration.case == case))


def fits(session: Session) -> list[tuple[str, Placement, Fit | None]]:
    """Return them for every case that is not excluded."""
    query = select(Case.id, Case.placement, Case.fit).where(PRESENT, Case.excluded.is_(None))
    return list(session.execute(query.order_by(Case.sort_key)).tuples())


def atlases(session: Session) -> Sequence[StoredAtlas]:
    """Return them with the newest first."""
    return session.scalars(select(StoredAtlas).order_by(StoredAtlas.id.desc())).all()


def atlas_content(session: Session, atlas: int) -> bytes | None:
    return session.scalar(select(StoredAtlas.content).where(StoredAtlas.id == atlas))

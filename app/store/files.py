"""Uploads, corrections, and corrections still in the making."""

from collections.abc import Sequence

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from .database import ForCases
from .records import AddedFile, DraftStep

_DRAFTS = ForCases(select(DraftStep.case, DraftStep.user_id).distinct(), DraftStep.case)


def everything(session: Session) -> Sequence[AddedFile]:
    return session.scalars(select(AddedFile).order_by(AddedFile.id)).all()


def current(session: Session) -> dict[tuple[str, str], AddedFile]:
    """Return the file that counts, by case and slot."""
    latest = {(file.case, file.slot): file for file in everything(session) if not file.held}
    return {place: file for place, file in latest.items() if file.path}


def versions(session: Session, case: str, slot: str) -> Sequence[AddedFile]:
    query = select(AddedFile).where(AddedFile.case == case, AddedFile.slot == slot)
    return session.scalars(query.order_by(AddedFile.id)).all()


def latest(session: Session, case: str, slot: str) -> AddedFile | None:
    """Return the version that counts, which may be a withdrawal."""
    return next((file for file in versions(session, case, slot)[::-1] if not file.held), None)


def any_for(session: Session, case: str) -> bool:
    return session.scalar(select(AddedFile.id).where(AddedFile.case == case).limit(1)) is not None


def draft(session: Session, case: str, user_id: int) -> Sequence[DraftStep]:
    query = select(DraftStep).where(DraftStep.case == case, DraftStep.user_id == user_id)
    return session.scalars(query.order_by(DraftStep.id)).all()


def count_drafts(session: Session) -> int:
    """Count the cases in which anyone has one."""
    return session.scalar(select(func.count(DraftStep.case.distinct()))) or 0


def with_drafts(session: Session, user_id: int, ids: Sequence[str]) -> set[str]:
    return {case for case, author in _DRAFTS.rows(session, ids) if author == user_id}

"""The changes to records that two people, or two tabs, can change."""

from collections.abc import Sequence

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from .database import among
from .records import Revision


def of_record(session: Session, case: str, record: str) -> Sequence[Revision]:
    query = select(Revision).where(Revision.case == case, Revision.record == record)
    return session.scalars(query.order_by(Revision.number)).all()


def latest_numbers(session: Session, ids: Sequence[str]) -> dict[tuple[str, str], int]:
    """Return them by case and record."""
    query = select(Revision.case, Revision.record, func.max(Revision.number))
    query = query.where(among(Revision.case, ids)).group_by(Revision.case, Revision.record)
    return {(case, record): number for case, record, number in session.execute(query)}

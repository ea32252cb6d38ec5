"""The changes to records that two people, or two tabs, can change."""

from collections.abc import Sequence

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from .database import ForCases
from .records import Revision

_RECORD = Revision.case, Revision.record
_LATEST = ForCases(select(*_RECORD, func.max(Revision.number)).group_by(*_RECORD), Revision.case)


def of_record(session: Session, case: str, record: str) -> Sequence[Revision]:
    """Return the changes to one record, oldest first."""
    query = select(Revision).where(Revision.case == case, Revision.record == record)
    return session.scalars(query.order_by(Revision.number)).all()


def latest_numbers(session: Session, ids: Sequence[str]) -> dict[tuple[str, str], int]:
    """Return the number of each record's latest revision, by case and record."""
    return {(case, record): number for case, record, number in _LATEST.rows(session, ids)}

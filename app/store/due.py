"""The cases that have a stage to run, and their order."""

from collections.abc import Collection, Sequence
from time import time

from sqlalchemy import ColumnElement, func, select, true, update
from sqlalchemy import case as choose
from sqlalchemy.orm import Session

from .cases import PRESENT
from .database import ForCases, among
from .derived import Case

# A case that someone waits for has a priority above 0. A person's are above those of bulk work.
BULK_PRIORITY = 1
_END_OF_TIME_SECONDS = 1e11

# As columns, not tests, so that the lookup goes by ID and not through every due case.
_DUE = ForCases(select(Case.id, Case.due, Case.present), Case.id)


def next_cases(
    session: Session,
    limit: int,
    busy: Collection[str] = (),
    *,
    slow: bool = False,
    awaited_only: bool = False,
) -> Sequence[Case]:
    """Return the next due cases: those that are waited for, longest first; then the rest in order.

    A case's slow stages come after its quick ones.
    """
    query = select(Case).where(_is_due(slow), ~among(Case.id, list(busy)))
    query = query.order_by(Case.priority.desc())
    if awaited_only:
        query = query.where(Case.priority > 0)
    if slow:
        query = query.where(~Case.due).order_by(Case.sort_key)
    return session.scalars(query.limit(limit)).all()


def count(session: Session, *, slow: bool = False, limit: int | None = None) -> int:
    """Return how many cases are due, without counting past `limit`."""
    due_cases = select(true()).where(_is_due(slow)).limit(limit).subquery()
    return session.scalar(select(func.count()).select_from(due_cases)) or 0


def quick_among(session: Session, ids: Sequence[str]) -> set[str]:
    """Return the cases among `ids` that have a quick stage to run."""
    return {case for case, is_due, is_present in _DUE.rows(session, ids) if is_due and is_present}


def hurry(session: Session, ids: Sequence[str]) -> None:
    """Move cases forward: first come, first served, but a single case goes before bulk work."""
    new_priority = _END_OF_TIME_SECONDS - time() if len(ids) == 1 else BULK_PRIORITY
    priority = choose((Case.priority > new_priority, Case.priority), else_=new_priority)
    session.execute(update(Case).where(among(Case.id, ids)).values(priority=priority))


def failed_cases(session: Session) -> Sequence[Case]:
    """Return the cases in which a stage failed for a cause that may not last."""
    return session.scalars(select(Case).where(Case.failed == true())).all()


def _is_due(slow: bool) -> ColumnElement[bool]:
    return ((Case.slow_due if slow else Case.due) == true()) & PRESENT

"""Cases that a person was assigned, has claimed from the queue, or put off until later."""

from collections.abc import Sequence

from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session

from .database import ForCases, among
from .records import Mark, MarkKind, Person

_MARKS = ForCases(
    select(Mark).join(Person).where(Person.active, Person.role != "viewer"), Mark.case
)


def put(session: Session, kind: MarkKind, user_id: int, ids: Sequence[str]) -> None:
    """Mark cases for one person, or renew their marks."""
    remove(session, kind, user_id, ids)
    session.add_all(Mark(case=case, kind=kind, user_id=user_id) for case in ids)


def remove(
    session: Session, kind: MarkKind, user_id: int | None, ids: Sequence[str] | None = None
) -> None:
    """Remove marks of one kind. None stands for every person, or for every case."""
    statement = delete(Mark).where(Mark.kind == kind)
    if user_id is not None:
        statement = statement.where(Mark.user_id == user_id)
    session.execute(statement if ids is None else statement.where(among(Mark.case, ids)))


def of_cases(session: Session, ids: Sequence[str]) -> Sequence[Mark]:
    """Return the marks of people who can still review."""
    return [mark for (mark,) in _MARKS.rows(session, ids)]


def count_assigned(session: Session) -> dict[int, int]:
    """Return the number of assigned cases, by person."""
    query = select(Mark.user_id, func.count()).where(Mark.kind == "assigned")
    return dict(session.execute(query.group_by(Mark.user_id)).all())

"""Cases that a person was assigned, has claimed from the queue, or put off until later."""

from collections.abc import Sequence

from sqlalchemy import Connection, func, select

from .common import Record, insert
from .database import among, now
from .records import marks, opinions, users


def put(connection: Connection, kind: str, user_id: int, ids: Sequence[str]) -> None:
    remove(connection, kind, user_id, ids)
    own = {"kind": kind, "user_id": user_id, "created_at": now()}
    insert(connection, marks, [{"case": case, **own} for case in ids])


def remove(
    connection: Connection, kind: str, user_id: int | None, ids: Sequence[str] | None = None
) -> None:
    statement = marks.delete().where(marks.c.kind == kind)
    if user_id is not None:
        statement = statement.where(marks.c.user_id == user_id)
    connection.execute(statement if ids is None else statement.where(among(marks.c.case, ids)))


def of_cases(connection: Connection, ids: Sequence[str]) -> Sequence[Record]:
    query = select(marks).join(users).where(users.c.active, among(marks.c.case, ids))
    return connection.execute(query).all()


def count_assigned(connection: Connection) -> dict[int, int]:
    query = select(marks.c.user_id, func.count()).where(marks.c.kind == "assigned")
    return {row[0]: row[1] for row in connection.execute(query.group_by(marks.c.user_id))}


def verdicts_given(connection: Connection, ids: Sequence[str]) -> Sequence[Record]:
    query = select(opinions.c.case, opinions.c.method, opinions.c.user_id)
    given = opinions.c.verdict.is_not(None)
    return connection.execute(query.where(among(opinions.c.case, ids), given)).all()

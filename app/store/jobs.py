"""Requests to look at the files again, for one case or for all."""

from collections.abc import Sequence
from datetime import timedelta

from sqlalchemy import Connection, select

from .common import Record, insert_one, update
from .database import now
from .records import jobs


def queue(connection: Connection, case: str | None) -> int:
    """One that has not started yet serves this request too."""
    waiting = select(jobs.c.id).where(jobs.c.state == "queued", jobs.c.case == case)
    return connection.scalar(waiting) or insert_one(
        connection, jobs, case=case, state="queued", created_at=now()
    )


def get(connection: Connection, job_id: int) -> Record | None:
    return connection.execute(select(jobs).where(jobs.c.id == job_id)).first()


def unfinished(connection: Connection) -> Sequence[Record]:
    query = select(jobs).where(jobs.c.state.in_(("queued", "running")))
    return connection.execute(query.order_by(jobs.c.id)).all()


def move(connection: Connection, ids: Sequence[int], state: str, error: str | None = None) -> None:
    ended = now() if state in ("done", "failed") else None
    rows = [{"id": job, "state": state, "error": error, "finished_at": ended} for job in ids]
    update(connection, jobs, rows)


def forget_old(connection: Connection) -> None:
    connection.execute(jobs.delete().where(jobs.c.finished_at < now(-timedelta(days=7))))

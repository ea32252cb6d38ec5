"""Work that goes on after its request was answered."""

from collections.abc import Sequence
from datetime import timedelta

from sqlalchemy import delete, select
from sqlalchemy.orm import Session, undefer

from .database import now
from .derived import Job

_UNFINISHED = select(Job).where(Job.state.in_(("queued", "running"))).order_by(Job.id)


def queue(session: Session, kind: str, case: str | None = None, user_id: int | None = None) -> Job:
    """Add a job. One like it that has not started yet serves this request too."""
    alike = Job.state == "queued", Job.kind == kind, Job.case == case, Job.user_id == user_id
    job = session.scalar(select(Job).where(*alike)) or Job(kind=kind, case=case, user_id=user_id)
    session.add(job)
    session.flush()
    return job


def unfinished(session: Session) -> Sequence[Job]:
    return session.scalars(_UNFINISHED).all()


def next_with_recipe(session: Session) -> Job | None:
    query = _UNFINISHED.where(Job.recipe.is_not(None)).options(undefer(Job.cases))
    return session.scalar(query.limit(1))


def among_unfinished(session: Session, ids: Sequence[int]) -> list[Job]:
    return [job for job in unfinished(session) if job.id in ids]


def finish(job: Job, error: str | None = None) -> None:
    if job.finished_at is None:
        job.state, job.error, job.finished_at = "failed" if error else "done", error, now()


def forget_old(session: Session) -> None:
    session.execute(delete(Job).where(Job.finished_at < now(-timedelta(days=7))))

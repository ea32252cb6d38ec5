"""Work that goes on after its request was answered."""

from collections.abc import Sequence
from datetime import timedelta

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from .database import now
from .derived import Job, JobCase

_KEPT_FOR = timedelta(days=7)

IS_UNFINISHED = Job.state.in_(("queued", "running"))
_HAS_FAILED_CASES = Job.id.in_(select(JobCase.job_id).where(JobCase.state == "failed"))
_IN_ORDER = select(Job).order_by(Job.id)


def get(session: Session, job_id: int) -> Job | None:
    return session.get(Job, job_id)


def queue(session: Session, kind: str, case: str | None = None, user_id: int | None = None) -> Job:
    """Return a new job, or one like it that has not started yet and so serves this request too."""
    alike = Job.state == "queued", Job.kind == kind, Job.case == case, Job.user_id == user_id
    job = session.scalar(select(Job).where(*alike)) or Job(kind=kind, case=case, user_id=user_id)
    session.add(job)
    session.flush()
    return job


def unfinished(session: Session) -> Sequence[Job]:
    return session.scalars(_IN_ORDER.where(IS_UNFINISHED)).all()


def unfinished_among(session: Session, ids: Sequence[int]) -> list[Job]:
    return [job for job in unfinished(session) if job.id in ids]


def with_failed_cases(session: Session) -> Sequence[Job]:
    return session.scalars(_IN_ORDER.where(_HAS_FAILED_CASES)).all()


def owing_masks(session: Session, method: str) -> list[Job]:
    """Return the jobs that are still to make masks under a name, or to try some again."""
    owing = session.scalars(_IN_ORDER.where(IS_UNFINISHED | _HAS_FAILED_CASES))
    return [job for job in owing if job.recipe and job.recipe.name == method]


def finish(job: Job, error: str | None = None) -> None:
    if job.finished_at is None:
        job.state, job.error, job.finished_at = "failed" if error else "done", error, now()


def reopen(job: Job) -> None:
    job.state, job.error, job.finished_at = "running", None, None


def forget_old(session: Session) -> None:
    session.execute(delete(Job).where(Job.finished_at < now(-_KEPT_FOR), ~_HAS_FAILED_CASES))

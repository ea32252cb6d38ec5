"""The cases in which jobs make masks, and how far each is."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from sqlalchemy import func, insert, select, update
from sqlalchemy.orm import Session

from ..core.kinds import KINDS
from .database import among
from .derived import Job, JobCase, JobCaseState
from .jobs import IS_UNFINISHED

_IS_DUE = (JobCase.state == "due") & JobCase.job_id.in_(select(Job.id).where(IS_UNFINISHED))


def add(session: Session, job_id: int, ids: Sequence[str]) -> None:
    rows = [
        {"job_id": job_id, "case": case, "position": position, "state": "due", "why_not": ""}
        for position, case in enumerate(ids)
    ]
    session.execute(insert(JobCase), rows)


def case_ids(session: Session, job_id: int) -> set[str]:
    return set(session.scalars(select(JobCase.case).where(JobCase.job_id == job_id)))


def next_due(session: Session, job_id: int, limit: int, busy: Collection[str]) -> Sequence[str]:
    """Return the IDs of a job's next cases, leaving out those that a worker has."""
    query = select(JobCase.case).where(JobCase.state == "due", JobCase.job_id == job_id)
    query = query.where(~among(JobCase.case, list(busy))).order_by(JobCase.position)
    return session.scalars(query.limit(limit)).all()


def get_due(session: Session, job_id: int, case: str) -> JobCase | None:
    """Return a case of a job, unless it is done or the job has ended."""
    query = select(JobCase).where(JobCase.job_id == job_id, JobCase.case == case, _IS_DUE)
    return session.scalar(query)


def count_due(session: Session, job_id: int | None = None) -> int:
    """Return how many cases one job has not done or, with None, all jobs that have not ended."""
    of_one_job = (JobCase.state == "due") & (JobCase.job_id == job_id)
    query = select(func.count()).where(_IS_DUE if job_id is None else of_one_job)
    return session.scalar(query) or 0


def reasons(session: Session, job_id: int, *states: JobCaseState) -> dict[str, str]:
    """Return why each of a job's cases in these states got no mask, in the job's order."""
    query = select(JobCase.case, JobCase.why_not).order_by(JobCase.position)
    rows = session.execute(query.where(JobCase.state.in_(states), JobCase.job_id == job_id))
    return dict(rows.all())


def move_failed(session: Session, job_id: int, state: JobCaseState) -> None:
    """Give a job's failed cases another state: `due` to try again, or `left out` to give up."""
    failed = JobCase.state == "failed", JobCase.job_id == job_id
    session.execute(update(JobCase).where(*failed).values(state=state))


def owed_masks(session: Session) -> dict[str, dict[str, str]]:
    """Return, by case and method, the masks that every case should have and a job has yet to make.

    Each comes with the cause if its last try failed, and is blank otherwise.
    """
    is_owed = _IS_DUE | (JobCase.state == "failed")
    rows = session.scalars(select(JobCase).where(is_owed)).all()
    job_ids = {row.job_id for row in rows}
    recipes = dict(session.execute(select(Job.id, Job.recipe).where(Job.id.in_(job_ids))).all())
    owed: dict[str, dict[str, str]] = defaultdict(dict)
    for row in rows:
        if (recipe := recipes[row.job_id]) and KINDS[recipe.kind].in_every_case:
            owed[row.case][recipe.name] = row.why_not if row.state == "failed" else ""
    return dict(owed)

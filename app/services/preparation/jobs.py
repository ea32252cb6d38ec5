"""Requests to look at the files again and recompute what changed, and waiting for them."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from ...core.errors import InputError, NotFoundError, UnavailableError
from ...store import cases, jobs, preferences
from ..access.user import User
from ..study import Study
from .watcher import recheck, refresh, retry_failed

_POLL_SECONDS = 0.02


@dataclass(frozen=True)
class Job:
    id: int
    state: Literal["queued", "running", "done", "failed"]
    error: str | None
    created_at: str
    finished_at: str | None
    cases_left: int


def recompute(study: Study, user: User, case: str | None = None) -> Job:
    user.require("reviewer")
    with study.db.write() as connection:
        job_id = jobs.queue(connection, case)
    study.jobs_arrived.set()
    return get_job(study, user, job_id)


def get_job(study: Study, user: User, job_id: int) -> Job:
    with study.db.read() as connection:
        row = jobs.get(connection, job_id)
        if row is None:
            raise NotFoundError(f"there is no job {job_id}")
        left = 0 if row.finished_at else cases.count_due(connection, row.case and [row.case])
    return Job(row.id, row.state, row.error, row.created_at, row.finished_at, left)


def advance_jobs(study: Study) -> None:
    """Start the queued jobs, and end those whose cases are all prepared."""
    with study.db.read() as connection:
        unfinished = jobs.unfinished(connection)
    if not unfinished:
        return
    queued = [job for job in unfinished if job.state == "queued"]
    if queued:
        with study.db.write() as connection:  # from here on, a new request needs a new job
            jobs.move(connection, [job.id for job in queued], "running")
    recheck(study, [job.case for job in queued if job.case])
    if whole := [job.id for job in queued if not job.case]:
        _look_at_everything(study, whole)

    with study.db.read() as connection:
        running = [job for job in jobs.unfinished(connection) if job.state == "running"]
        due = cases.due_among(connection, [job.case for job in running if job.case])
        settled = not (
            cases.due(connection, 1) or preferences.get(connection, "cohort_due").get("cohort_due")
        )
    if ended := [job.id for job in running if (job.case not in due if job.case else settled)]:
        with study.db.write() as connection:
            jobs.move(connection, ended, "done")


def wait_until_prepared(study: Study, ids: Sequence[str], seconds: float = 60) -> None:
    """Move the cases to the front of the queue, and return once they are done."""
    started, hurried = time.monotonic(), False
    while True:
        with study.db.read() as connection:
            due = cases.due_among(connection, ids)
        if not due:
            return
        if (waited := time.monotonic() - started) > seconds:
            raise UnavailableError(f"case {min(due)} is still being prepared; try again shortly")
        if not hurried:
            with study.db.write() as connection:
                cases.hurry(connection, list(due))
            study.work_arrived.set()
            hurried = True
        time.sleep(min(_POLL_SECONDS + waited / 10, 1))  # a crowd that asks often slows the work


def _look_at_everything(study: Study, job_ids: list[int]) -> None:
    try:
        refresh(study)
        retry_failed(study)
    except InputError as error:
        with study.db.write() as connection:
            jobs.move(connection, job_ids, "failed", str(error))
    else:
        with study.db.write() as connection:
            jobs.forget_old(connection)

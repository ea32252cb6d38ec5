"""Jobs: work that goes on after its request was answered. Each has a kind, progress and cancel."""

from dataclasses import dataclass, field
from typing import Literal, get_args

from sqlalchemy.orm import Session

from ...core.blinding import Public
from ...core.errors import ConflictError, InputError, NotFoundError
from ...core.repairs import Recipe
from ...store import cases, jobs, values
from ...store.database import Database
from ...store.derived import Job, JobState
from ..access.user import User
from ..access.visibility import Visibility
from ..setup import read_setup
from .queue import PAUSED, CaseQueue
from .uploads import check_new_method
from .watcher import Watcher

# Looking at the files and preparing what changed; running the slow stages; following a recipe.
JobKind = Literal["recompute", "analyse", "make"]
RECOMPUTE, ANALYSE, MAKE = get_args(JobKind)


@dataclass(frozen=True)
class JobRow:
    id: Public[int]
    kind: Public[str]
    state: Public[JobState]
    error: Public[str | None]
    cancelled: Public[bool]  # it then ends as failed
    created_at: Public[str]
    finished_at: Public[str | None]
    cases_left: Public[int]
    cases_done: Public[int]
    method: str | None = None  # under which a job that makes masks keeps them
    left_out: dict[str, str] = field(default_factory=dict)  # why, by case


@dataclass(frozen=True)
class Jobs:
    db: Database
    watcher: Watcher
    queue: CaseQueue

    def recompute(self, user: User, case: str | None = None) -> JobRow:
        user.require("reviewer")
        with self.db.write() as session:
            row = _row(session, jobs.queue(session, RECOMPUTE, case, user.id))
        self.queue.jobs_arrived.set()
        return row

    def follow_recipe(self, user: User, recipe: Recipe, ids: list[str]) -> JobRow:
        with self.db.write() as session:
            if any(j.recipe and j.recipe.name == recipe.name for j in jobs.unfinished(session)):
                raise ConflictError(f"the masks named {recipe.name} are already being made")
            earlier = read_setup(session).method(recipe.name)
            if not (earlier and earlier.kind == recipe.kind == "detected"):  # it may gain cases
                check_new_method(session, recipe.name)
            job = Job(kind=MAKE, user_id=user.id, recipe=recipe, cases=ids, total=len(ids))
            session.add(job)
            session.flush()
            return _row(session, job)

    def get(self, user: User, job_id: int) -> JobRow:
        with self.db.read() as session:
            return _row(session, _visible_job(session, user, job_id))

    def unfinished(self, user: User) -> list[JobRow]:
        with self.db.read() as session:
            visibility = Visibility.of(session, user)
            return [_row(session, j) for j in jobs.unfinished(session) if _shows(visibility, j)]

    def cancel(self, user: User, job_id: int) -> JobRow:
        """End a job. If it covers the study, only the cases that people open are prepared now."""
        user.require("lead")
        with self.db.write() as session:
            job = _visible_job(session, user, job_id)
            if job.finished_at and not job.cancelled:
                raise ConflictError(f"job {job_id} has already ended")
            if job.state == "running" and job.case is None and not job.recipe:
                PAUSED.put(session, True)
                values.note_change(session)
            job.cancelled = True
            jobs.finish(job, f"cancelled by {user.name}")
            return _row(session, job)

    def advance(self) -> None:
        """Start the queued jobs, and end those that have nothing left to do."""
        with self.db.read() as session:
            unfinished = [job for job in jobs.unfinished(session) if not job.recipe]
            without_job = _kinds_due(session) - {job.kind for job in unfinished if not job.case}
        for kind in without_job:  # so that work which nobody asked for can be seen and cancelled
            with self.db.write() as session:
                job = jobs.queue(session, kind)
                job.state, job.total = "running", _left(session, job)
        if queued := [job for job in unfinished if job.state == "queued"]:
            self._start(queued)
        if not unfinished:
            return
        with self.db.read() as session:
            running = [
                job for job in jobs.unfinished(session) if job.state == "running" and not job.recipe
            ]
            due = cases.due_among(session, [job.case for job in running if job.case])
            ended = [
                j.id for j in running if (j.case not in due if j.case else _is_done(session, j))
            ]
        if ended:
            with self.db.write() as session:
                for job in jobs.among_unfinished(session, ended):
                    jobs.finish(job)

    def _start(self, queued: list[Job]) -> None:
        with self.db.write() as session:  # from here on, a new request needs a new job
            for job in jobs.among_unfinished(session, [job.id for job in queued]):
                job.state, job.total = "running", 1
        self.watcher.recheck([job.case for job in queued if job.case])
        whole, error = [job for job in queued if job.case is None], None
        if not whole:
            return
        if any(job.kind == RECOMPUTE for job in whole):
            try:
                self.watcher.refresh()
                if any(job.user_id for job in whole):
                    self.queue.resume()
            except InputError as refusal:
                error = str(refusal)
        with self.db.write() as session:
            jobs.forget_old(session)
            for job in jobs.among_unfinished(session, [job.id for job in whole]):
                job.total = _left(session, job)
                if error and job.kind == RECOMPUTE:
                    jobs.finish(job, error)


def _kinds_due(session: Session) -> set[str]:
    due = {
        RECOMPUTE: cases.count_due(session) > 1,
        ANALYSE: cases.next_due(session, 1, (), slow=True),
    }
    return set() if PAUSED.get(session) else {kind for kind, is_due in due.items() if is_due}


def _left(session: Session, job: Job) -> int:
    if job.recipe:
        return job.total - job.done
    if job.case:
        return len(cases.due_among(session, [job.case]))
    return cases.count_due(session, slow=job.kind == ANALYSE)


def _is_done(session: Session, job: Job) -> bool:
    return not (values.COHORT_HINTS_DUE.get(session) or _left(session, job))


def _shows(visibility: Visibility, job: Job) -> bool:
    """An approval queues a job, so a blinded reviewer sees only those that they asked for."""
    return not visibility.hidden or job.user_id == visibility.user.id


def _visible_job(session: Session, user: User, job_id: int) -> Job:
    job = session.get(Job, job_id)
    if job is None or not _shows(Visibility.of(session, user), job):
        raise NotFoundError(f"there is no job {job_id}")
    return job


def _row(session: Session, job: Job) -> JobRow:
    left = 0 if job.state == "done" else _left(session, job)
    return JobRow(
        job.id,
        job.kind,
        job.state,
        job.error,
        job.cancelled,
        job.created_at,
        job.finished_at,
        0 if job.finished_at else left,
        max(job.total - left, 0),
        job.recipe.name if job.recipe else None,
        job.left_out or {},
    )

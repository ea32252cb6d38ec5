"""Jobs: work that goes on after its request was answered. Each has progress, and a cancel."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from sqlalchemy.orm import Session

from ...core.blinding import Public
from ...core.errors import ConflictError, InputError, NotFoundError
from ...core.repairs import Recipe
from ...core.text import counted
from ...store import due, job_cases, jobs, values
from ...store.database import Database
from ...store.derived import Job, JobState
from ..access.user import User
from ..access.visibility import Visibility
from ..setup import read_setup
from .method_names import check_new_method
from .queue import PAUSED, CaseQueue
from .tasks import RETRY_ADVICE
from .watcher import Watcher

RECOMPUTE = "recompute"  # surveying the folder, and preparing what has changed
ANALYSE = "analyse"  # running the slow stages
MAKE = "make"  # following a recipe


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
        """Return a job that prepares what has changed in one case, or in the whole study."""
        user.require("reviewer")
        with self.db.write() as session:
            row = _row(session, jobs.queue(session, RECOMPUTE, case, user.id))
        self.queue.jobs_arrived.set()
        return row

    def follow_recipe(
        self, user: User, recipe: Recipe, ids: Sequence[str], files_key: str | None = None
    ) -> JobRow:
        """Return a new job that makes a mask by the recipe in each of these cases."""
        with self.db.write() as session:
            for earlier in jobs.owing_masks(session, recipe.name):
                if not earlier.finished_at:
                    raise ConflictError(f"the masks named {recipe.name} are already being made")
                job_cases.move_failed(session, earlier.id, "left out")  # the new job takes over
            method = read_setup(session).method(recipe.name)
            if not (method and method.kind == recipe.kind == "detected"):  # it may gain cases
                check_new_method(session, recipe.name)
            job = Job(
                kind=MAKE, user_id=user.id, recipe=recipe, total=len(ids), files_key=files_key
            )
            session.add(job)
            session.flush()
            job_cases.add(session, job.id, ids)
            row = _row(session, job)
        self.queue.work_arrived.set()
        if method:
            self.watcher.refresh_quietly()  # its rows in these cases are missing no longer
        return row

    def get(self, user: User, job_id: int) -> JobRow:
        with self.db.read() as session:
            return _row(session, _visible_job(session, user, job_id))

    def unfinished(self, user: User) -> list[JobRow]:
        with self.db.read() as session:
            visibility = Visibility.of(session, user)
            visible = (job for job in jobs.unfinished(session) if _is_visible(visibility, job))
            return [_row(session, job) for job in visible]

    def cancel(self, user: User, job_id: int) -> JobRow:
        """Return a job after cancelling it, or giving up its failed cases. What it did stays."""
        user.require("lead")
        with self.db.write() as session:
            job = _visible_job(session, user, job_id)
            if job.finished_at and not (job.cancelled or _failure(session, job)):
                raise ConflictError(f"job {job_id} has already ended")
            cancel_job(session, user, job)
            row = _row(session, job)
        if job.recipe:
            self.watcher.refresh_quietly()  # so that no row waits for its masks
        return row

    def start_queued(self) -> None:
        """Start the jobs that prepare cases. Work that nobody asked for gets a job too."""
        with self.db.read() as session:
            unfinished = [job for job in jobs.unfinished(session) if not job.recipe]
            without_job = _kinds_due(session) - {job.kind for job in unfinished if not job.case}
        for kind in without_job:  # so that it can be seen and cancelled
            with self.db.write() as session:
                job = jobs.queue(session, kind)
                job.state, job.total = "running", _cases_left(session, job)
        if queued := [job for job in unfinished if job.state == "queued"]:
            with self.db.write() as session:  # from here on, a new request needs a new job
                for job in jobs.unfinished_among(session, [job.id for job in queued]):
                    job.state, job.total = "running", 1
            self.watcher.recheck([job.case for job in queued if job.case])
            if of_the_study := [job for job in queued if job.case is None]:
                self._start_for_the_study(of_the_study)

    def end_finished(self) -> bool:
        """Return whether any job had nothing left to do, and has now ended."""
        with self.db.read() as session:
            running = [job for job in jobs.unfinished(session) if job.state == "running"]
            due_ids = due.quick_among(session, [job.case for job in running if job.case])
            finished = [
                job
                for job in running
                if (job.case not in due_ids if job.case else _is_finished(session, job))
            ]
        if any(job.recipe for job in finished):
            self.watcher.refresh_quietly()  # so that their masks have rows when they end
        if finished:
            with self.db.write() as session:
                for job in jobs.unfinished_among(session, [job.id for job in finished]):
                    # Its failed cases may have been made due again meanwhile.
                    if not (job.recipe and _cases_left(session, job)):
                        jobs.finish(job, _failure(session, job))
        return bool(finished)

    def _start_for_the_study(self, started: Sequence[Job]) -> None:
        """Survey the folder, and count the cases that these jobs then have to do."""
        error = None
        if any(job.kind == RECOMPUTE for job in started):
            try:
                self.watcher.refresh()
                if any(job.user_id for job in started):
                    self.queue.resume()
            except InputError as refusal:
                error = str(refusal)
        with self.db.write() as session:
            jobs.forget_old(session)
            for job in jobs.unfinished_among(session, [job.id for job in started]):
                job.total = _cases_left(session, job)
                if error and job.kind == RECOMPUTE:
                    jobs.finish(job, error)


def jobs_making_masks(db: Database) -> list[JobRow]:
    """Return the jobs that follow a recipe and have not ended, whoever may see them."""
    with db.read() as session:
        return [_row(session, job) for job in jobs.unfinished(session) if job.recipe]


def cancel_job(session: Session, user: User, job: Job) -> None:
    """End a job for good. If it prepared the whole study, that work pauses."""
    if job.recipe:
        job_cases.move_failed(session, job.id, "left out")
    elif job.state == "running" and job.case is None:
        PAUSED.put(session, True)
        values.note_change(session)
    job.cancelled = True
    jobs.finish(job, f"cancelled by {user.name}")


def _kinds_due(session: Session) -> set[str]:
    """Return the kinds of job for which work is due in more than the case that someone has open."""
    is_due = {RECOMPUTE: due.count(session) > 1, ANALYSE: due.next_cases(session, 1, slow=True)}
    return set() if PAUSED.get(session) else {kind for kind in is_due if is_due[kind]}


def _cases_left(session: Session, job: Job) -> int:
    if job.recipe:
        return job_cases.count_due(session, job.id)
    if job.case:
        return len(due.quick_among(session, [job.case]))
    return due.count(session, slow=job.kind == ANALYSE)


def _is_finished(session: Session, job: Job) -> bool:
    lacks_hints = not job.recipe and values.STUDY_HINTS_DUE.get(session)
    return not (lacks_hints or _cases_left(session, job))


def _failure(session: Session, job: Job) -> str | None:
    """Return in words how many masks a job failed to make, and one cause."""
    failures = job_cases.reasons(session, job.id, "failed") if job.recipe else {}
    for case, cause in failures.items():
        masks = counted(len(failures), "mask")
        return f"{masks} could not be made. In case {case}, {cause}; {RETRY_ADVICE}"
    return None


def _is_visible(visibility: Visibility, job: Job) -> bool:
    """Whether a person may see a job. An approval queues one, so blinding hides those of others."""
    return not visibility.hidden or job.user_id == visibility.user.id


def _visible_job(session: Session, user: User, job_id: int) -> Job:
    job = jobs.get(session, job_id)
    if job is None or not _is_visible(Visibility.of(session, user), job):
        raise NotFoundError(f"there is no job {job_id}")
    return job


def _row(session: Session, job: Job) -> JobRow:
    cases_left = 0 if job.state == "done" else _cases_left(session, job)
    return JobRow(
        id=job.id,
        kind=job.kind,
        state=job.state,
        error=job.error,
        cancelled=job.cancelled,
        created_at=job.created_at,
        finished_at=job.finished_at,
        cases_left=0 if job.finished_at else cases_left,
        cases_done=max(job.total - cases_left, 0),
        method=job.recipe.name if job.recipe else None,
        left_out=job_cases.reasons(session, job.id, "left out", "failed") if job.recipe else {},
    )
